//! The open documents, and the messages that change or ask about them.

use std::collections::BTreeMap;

use gdt_engine::internal::core::source::FileId;
use gdt_engine::internal::editor::{Analysis, Buffers};
use gdt_engine::internal::report::Report;
use gdt_engine::internal::show::Inferred;
use lsp_server::{Connection, ErrorCode, Notification, Request, RequestId, Response};
use lsp_types::{ClientCapabilities, MessageType, Position, TextDocumentContentChangeEvent};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::positions::{Encoding, Lines, name_of, uri_of};
use super::prover::{Answer, Finding, Prover, Ticket};
use super::{diagnostics, names, status};

pub struct Document {
    pub uri: String,
    pub version: i32,
    pub text: String,
    pub analysis: Analysis,
    /// It, or a file that it imports, has changed since `analysis` was made.
    is_stale: bool,
    /// These three are about `analysis`, and go with it.
    ticket: Option<Ticket>,
    pub proof: Option<Proof>,
    pub inferred: Option<Inferred>,
}

pub struct Proof {
    pub report: Report,
    /// If not, guessing may yet prove what has failed.
    pub is_final: bool,
}

pub struct Server<'a> {
    connection: &'a Connection,
    pub client: ClientCapabilities,
    pub encoding: Encoding,
    /// By their names.
    pub documents: BTreeMap<String, Document>,
    pub buffers: Buffers,
    prover: Prover,
    /// Requests for hints that wait for a proof, since their editor will not ask again.
    held: Vec<Request>,
    last_trouble: String,
    requests_sent: i32,
    pub is_shut_down: bool,
}

pub type Reply = Result<Value, (ErrorCode, String)>;

pub fn read<T: DeserializeOwned>(parameters: &Value) -> Result<T, (ErrorCode, String)> {
    T::deserialize(parameters).map_err(|cause| (ErrorCode::InvalidParams, cause.to_string()))
}

/// The name of the document that a message is about.
fn addressed(parameters: &Value) -> Result<String, (ErrorCode, String)> {
    read(&parameters["textDocument"]["uri"]).map(|uri: String| name_of(&uri))
}

impl<'a> Server<'a> {
    pub fn new(
        connection: &'a Connection,
        client: ClientCapabilities,
        encoding: Encoding,
        prover: Prover,
    ) -> Self {
        Self {
            connection,
            client,
            encoding,
            documents: BTreeMap::new(),
            buffers: Buffers::default(),
            prover,
            held: Vec::new(),
            last_trouble: String::new(),
            requests_sent: 0,
            is_shut_down: false,
        }
    }

    fn notify(&self, method: &str, parameters: Value) {
        let _ = self
            .connection
            .sender
            .send(Notification::new(method.into(), parameters).into());
    }

    pub fn answer(&mut self, request: Request) {
        self.check_edited();
        if self.must_wait(&request) {
            return self.held.push(request);
        }
        let reply = self.reply(&request.method, &request.params);
        self.respond(request.id, reply);
    }

    fn must_wait(&self, request: &Request) -> bool {
        let name = addressed(&request.params).ok();
        let document = name.and_then(|name| self.documents.get(&name));
        request.method == "textDocument/inlayHint"
            && !self.can_refresh_hints()
            && document.is_some_and(|it| {
                it.is_being_proved() && !it.proof.as_ref().is_some_and(|proof| proof.is_final)
            })
    }

    /// One that was made before an edit gets the hints of the newest text: Helix takes any answer
    /// as up to date, and shows a refusal as an error.
    pub fn answer_held(&mut self) {
        for request in std::mem::take(&mut self.held) {
            self.answer(request);
        }
    }

    fn cancel(&mut self, id: RequestId) {
        if let Some(position) = self.held.iter().position(|held| held.id == id) {
            self.held.remove(position);
            self.respond(id, Err((ErrorCode::RequestCanceled, "cancelled".into())));
        }
    }

    fn can_refresh_hints(&self) -> bool {
        let workspace = self.client.workspace.as_ref();
        workspace.and_then(|it| it.inlay_hint.as_ref()?.refresh_support) == Some(true)
    }

    fn respond(&self, id: RequestId, reply: Reply) {
        let response = match reply {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        };
        let _ = self.connection.sender.send(response.into());
    }

    fn reply(&mut self, method: &str, parameters: &Value) -> Reply {
        let handler: fn(&Server, &Document, &Value) -> Reply = match method {
            _ if self.is_shut_down => {
                return Err((ErrorCode::InvalidRequest, "the server is shut down".into()));
            }
            "shutdown" => {
                self.documents.clear();
                self.answer_held();
                self.is_shut_down = true;
                return Ok(Value::Null);
            }
            "textDocument/hover" => status::hover,
            "textDocument/inlayHint" => status::hints,
            "textDocument/definition" => names::definition,
            "textDocument/references" => names::references,
            "textDocument/prepareRename" => names::prepare_rename,
            "textDocument/rename" => names::rename,
            "textDocument/completion" => names::completions,
            "textDocument/documentSymbol" => names::outline,
            "textDocument/formatting" => formatting,
            _ => {
                return Err((
                    ErrorCode::MethodNotFound,
                    format!("`{method}` is not supported"),
                ));
            }
        };
        let document = self.documents.get(&addressed(parameters)?);
        document.map_or(Ok(Value::Null), |it| handler(self, it, parameters))
    }

    pub fn hear(&mut self, note: Notification) {
        let heard = match &*note.method {
            "textDocument/didOpen" => self.open(&note.params["textDocument"]),
            "textDocument/didChange" => self.change(&note.params),
            "textDocument/didClose" => {
                read(&note.params["textDocument"]["uri"]).map(|it: String| self.close(&it))
            }
            "$/cancelRequest" => read(&note.params["id"]).map(|id| self.cancel(id)),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                self.notice_changes_on_disk();
                Ok(())
            }
            _ => Ok(()),
        };
        if let Err((_, why)) = heard {
            let message = format!("cannot read `{}`: {why}", note.method);
            self.notify(
                "window/logMessage",
                json!({ "type": MessageType::ERROR, "message": message }),
            );
        }
    }

    fn open(&mut self, opened: &Value) -> Result<(), (ErrorCode, String)> {
        let (uri, text): (String, String) = (read(&opened["uri"])?, read(&opened["text"])?);
        let (name, version) = (name_of(&uri), read(&opened["version"])?);
        self.buffers.insert(&name, &text);
        self.mark_stale(&name);
        let document = Document {
            uri,
            version,
            text,
            analysis: Analysis::default(),
            is_stale: true,
            ticket: None,
            proof: None,
            inferred: None,
        };
        self.documents.insert(name, document);
        Ok(())
    }

    fn change(&mut self, change: &Value) -> Result<(), (ErrorCode, String)> {
        let name = addressed(change)?;
        let edits: Vec<TextDocumentContentChangeEvent> = read(&change["contentChanges"])?;
        let Some(document) = self.documents.get_mut(&name) else {
            return Ok(());
        };
        document.version = read(&change["textDocument"]["version"])?;
        for edit in edits {
            let lines = Lines::new(&document.text, self.encoding);
            let ends = edit
                .range
                .map(|it| [it.start, it.end].map(|end| lines.offset(end) as usize));
            let [start, end] = ends.unwrap_or([0, document.text.len()]);
            document
                .text
                .replace_range(start..end.max(start), &edit.text);
        }
        document.is_stale = true;
        self.buffers.insert(&name, &document.text);
        self.mark_stale(&name);
        Ok(())
    }

    fn close(&mut self, uri: &str) {
        let name = name_of(uri);
        self.documents.remove(&name);
        self.buffers.remove(&name);
        self.mark_stale(&name);
        self.notify(
            "textDocument/publishDiagnostics",
            json!({ "uri": uri, "diagnostics": [] }),
        );
    }

    fn mark_stale(&mut self, changed: &str) {
        for document in self.documents.values_mut() {
            document.is_stale |= document.analysis.file(changed).is_some();
        }
    }

    fn notice_changes_on_disk(&mut self) {
        for document in self.documents.values_mut() {
            document.is_stale |= document.analysis.may_be_outdated(&self.buffers);
        }
    }

    /// Checks the documents that have changed, and starts their proofs in place of the old ones.
    pub fn check_edited(&mut self) {
        let stale = self
            .documents
            .iter()
            .filter(|(_, document)| document.is_stale);
        for name in Vec::from_iter(stale.map(|(name, _)| name.clone())) {
            let Some(document) = self.documents.get_mut(&name) else {
                continue;
            };
            (document.ticket, document.inferred, document.is_stale) = (None, None, false);
            let had_proof = document.proof.take().is_some();
            document.analysis = Analysis::new(&name, &self.buffers);
            document.ticket = document
                .analysis
                .design
                .clone()
                .map(|it| self.prover.prove(it));
            self.publish(&name, had_proof);
        }
    }

    pub fn accept(&mut self, answer: Answer) {
        let is_awaited = |it: &Document| {
            !it.is_stale
                && it
                    .ticket
                    .as_ref()
                    .is_some_and(|ticket| answer.is_for(ticket))
        };
        let Some((name, document)) = self.documents.iter_mut().find(|(_, it)| is_awaited(it))
        else {
            return;
        };
        match answer.finding {
            Finding::Proof { report, is_final } => {
                document.proof = Some(Proof {
                    report: *report,
                    is_final,
                });
                let name = name.clone();
                self.publish(&name, true);
            }
            Finding::Inferred(inferred) => document.inferred = Some(inferred),
            Finding::Trouble(why) => {
                document.ticket = None;
                let message = format!("gdt cannot prove: {why}");
                if std::mem::replace(&mut self.last_trouble, why) != self.last_trouble {
                    self.notify(
                        "window/showMessage",
                        json!({ "type": MessageType::WARNING, "message": message }),
                    );
                }
            }
        }
    }

    fn publish(&mut self, name: &str, hints_changed: bool) {
        let document = &self.documents[name];
        let (uri, version) = (&document.uri, document.version);
        let all = diagnostics::of(self, document);
        self.notify(
            "textDocument/publishDiagnostics",
            json!({ "uri": uri, "version": version, "diagnostics": all }),
        );
        if hints_changed && self.can_refresh_hints() {
            self.requests_sent += 1;
            let refresh = Request::new(
                self.requests_sent.into(),
                "workspace/inlayHint/refresh".into(),
                (),
            );
            let _ = self.connection.sender.send(refresh.into());
        }
    }

    /// As the editor spells it, if it has the file open.
    pub fn uri(&self, name: &str) -> Option<String> {
        let mut open = self.documents.values();
        let open = open.find(|it| it.analysis.file(name) == Some(FileId(0)));
        open.map(|it| it.uri.clone()).or_else(|| uri_of(name))
    }

    pub fn lines<'d>(&self, document: &'d Document) -> Lines<'d> {
        Lines::new(&document.text, self.encoding)
    }

    /// The byte that a request is about.
    pub fn cursor(
        &self,
        document: &Document,
        parameters: &Value,
    ) -> Result<u32, (ErrorCode, String)> {
        Ok(self.lines(document).offset(read(&parameters["position"])?))
    }
}

impl Document {
    pub fn is_being_proved(&self) -> bool {
        self.ticket.is_some()
    }
}

/// A text with syntax errors is left alone.
fn formatting(server: &Server, document: &Document, _: &Value) -> Reply {
    let formatted = gdt_engine::internal::format(&document.uri, document.text.as_bytes());
    let end = server.lines(document).position(document.text.len() as u32);
    let range = lsp_types::Range::new(Position::new(0, 0), end);
    let changed = formatted.ok().filter(|text| *text != document.text);
    Ok(changed
        .into_iter()
        .map(|text| json!({ "range": range, "newText": text }))
        .collect())
}
