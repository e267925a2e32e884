//! Messages on standard input and output. `lsp_server` would trust any length that a header states,
//! and would end at the first message that it cannot read.

use std::io::{self, BufRead, Read, Write};
use std::thread::JoinHandle;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request};
use serde::Deserialize;
use serde_json::{Value, json};

const LONGEST_HEADER: u64 = 4096;

/// The thread that writes ends once the connection is dropped.
pub fn connect() -> (Connection, JoinHandle<io::Result<()>>) {
    let (sender, outgoing) = crossbeam_channel::bounded::<Message>(0);
    let (incoming, receiver) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        if let Err(cause) = listen(|message| _ = incoming.send(message)) {
            let _ = writeln!(
                io::stderr(),
                "error: cannot read the editor's message: {cause}"
            );
        }
    });
    let writer = std::thread::spawn(move || {
        (outgoing.iter()).try_for_each(|it| it.write(&mut io::stdout().lock()))
    });
    (Connection { sender, receiver }, writer)
}

fn listen(mut take: impl FnMut(Message)) -> io::Result<()> {
    let mut input = io::stdin().lock();
    while let Some(header) = read_header(&mut input)? {
        let Header::Length(length) = header else {
            let why = "the message has no `Content-Length`";
            refuse(&Value::Null, ErrorCode::ParseError, why)?;
            continue;
        };
        let mut body = Vec::new();
        if (&mut input).take(length).read_to_end(&mut body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match serde_json::from_slice(&body) {
            Err(cause) => refuse(&Value::Null, ErrorCode::ParseError, cause)?,
            // No answer to a request of the server's is needed, and none may be answered.
            Ok(Value::Object(it)) if it.contains_key("result") || it.contains_key("error") => {}
            Ok(value) => match message(&value) {
                Ok(message) => take(message),
                Err(cause) => refuse(&value["id"], ErrorCode::InvalidRequest, cause)?,
            },
        }
    }
    Ok(())
}

enum Header {
    Length(u64),
    NoLength,
}

/// `None` at the end of the input.
fn read_header(input: &mut impl BufRead) -> io::Result<Option<Header>> {
    let mut header = None;
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST_HEADER).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // What is left of a message with a wrong length, or with none, stands before the name.
        let stated = line.rsplit_once("content-length:");
        match stated.and_then(|(_, length)| length.trim().parse().ok()) {
            Some(length) => header = Some(Header::Length(length)),
            None if !line.trim().is_empty() => _ = header.get_or_insert(Header::NoLength),
            None if header.is_some() => return Ok(header),
            None => {}
        }
    }
}

/// Read as a whole `Message`, a request with a bad part would pass for a notification.
fn message(value: &Value) -> serde_json::Result<Message> {
    match value.is_object() && value.get("id").is_none() {
        true => Notification::deserialize(value).map(Message::Notification),
        false => Request::deserialize(value).map(Message::Request),
    }
}

/// `lsp_server` has no response whose id is null.
fn refuse(id: &Value, code: ErrorCode, why: impl ToString) -> io::Result<()> {
    let id = Some(id).filter(|id| id.is_number() || id.is_string());
    let error = json!({ "code": code as i32, "message": why.to_string() });
    let body = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
    let mut output = io::stdout().lock();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}
