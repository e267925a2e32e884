const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

exports.activate = async () => {
  const settings = workspace.getConfiguration("gdt");
  const server = { command: settings.get("path", "gdt"), args: ["lsp", ...settings.get("flags", [])] };
  client = new LanguageClient("gdt", "GDT", server, {
    documentSelector: ["gdt", "xml"].flatMap((language) => ["file", "untitled"].map((scheme) => ({ scheme, language }))),
    synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{gdt,xml}") },
  });
  await client.start();
};

exports.deactivate = () => client?.stop();
