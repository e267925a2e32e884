//! The language server, on standard input and output.
//!
//! One thread reads messages, checks each edit and answers requests. Another proves, and hands its
//! results back. Only the hints of an editor that cannot be told to ask again wait for a proof.

mod diagnostics;
mod names;
mod positions;
mod prover;
mod server;
mod status;
mod streams;

use gdt_engine::internal::{self, Request};
use gdt_engine::{Error, ErrorKind};
use lsp_server::Message;
use lsp_types::ClientCapabilities;
use serde_json::json;

use self::positions::Encoding;
use self::prover::Prover;
use self::server::Server;
use crate::Exit;

pub fn serve(request: Request) -> Result<Exit, Error> {
    let (connection, writer) = streams::connect();
    let (id, parameters) = connection.initialize_start().map_err(broken)?;
    let client = serde_json::from_value(parameters["capabilities"].clone());
    let client: ClientCapabilities = client.unwrap_or_default();
    let encoding = Encoding::choose(&client);
    connection
        .initialize_finish(id, greeting(encoding))
        .map_err(broken)?;
    // The protocol asks for exit code 1 if the editor goes without a `shutdown`.
    let was_shut_down = std::thread::scope(|scope| {
        let (prover, results) = Prover::start(scope, request);
        let mut server = Server::new(&connection, client, encoding, prover);
        loop {
            crossbeam_channel::select_biased! {
                recv(connection.receiver) -> message => match message {
                    Ok(Message::Request(request)) => server.answer(request),
                    Ok(Message::Notification(note)) if note.method != "exit" => server.hear(note),
                    Ok(Message::Response(_)) => {}
                    Ok(Message::Notification(_)) | Err(_) => return server.is_shut_down,
                },
                recv(results) -> result => result.into_iter().for_each(|it| server.accept(it)),
            }
            // Of a burst of edits, only the last is checked.
            if connection.receiver.is_empty() {
                server.check_edited();
                server.answer_held();
            }
        }
    });
    drop(connection);
    writer.join().unwrap_or(Ok(())).map_err(broken)?;
    Ok(if was_shut_down {
        Exit::Done
    } else {
        Exit::Fault
    })
}

fn broken(cause: impl std::fmt::Display) -> Error {
    internal::error(ErrorKind::Io, format!("cannot talk to the editor: {cause}"))
}

fn greeting(encoding: Encoding) -> serde_json::Value {
    json!({
        "serverInfo": { "name": "gdt", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": encoding.kind(),
            "textDocumentSync": {
                "openClose": true,
                "change": lsp_types::TextDocumentSyncKind::INCREMENTAL,
                "save": true,
            },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "completionProvider": { "triggerCharacters": ["."] },
            "documentSymbolProvider": true,
            "documentFormattingProvider": true,
            "inlayHintProvider": true,
        },
    })
}
