const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

exports.activate = async () => {
  const settings = workspace.getConfiguration("gdt");
  const server = { command: settings.get("path", "gdt"), args: ["lsp", ...settings.get("flags", [])] };
  client = new LanguageClient("gdt", "GDT", server, {
    documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "gdt" })),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.gdt") },
  });
  await client.start();
};

exports.deactivate = () => client?.stop();
