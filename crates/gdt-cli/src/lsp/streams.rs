//! Messages on standard input and output. `lsp_server` would trust any length that a header states.

use std::io::{self, BufRead, Read, Write};
use std::thread::JoinHandle;

use lsp_server::{Connection, Message};

const LONGEST_HEADER: u64 = 4096;

/// The thread that writes ends once the connection is dropped.
pub fn connect() -> (Connection, JoinHandle<io::Result<()>>) {
    let (sender, outgoing) = crossbeam_channel::bounded::<Message>(0);
    let (incoming, receiver) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        loop {
            match read(&mut input) {
                Ok(Some(message)) => _ = incoming.send(message),
                Ok(None) => break,
                Err(cause) => {
                    let _ = writeln!(
                        io::stderr(),
                        "error: cannot read the editor's message: {cause}"
                    );
                    break;
                }
            }
        }
    });
    let writer = std::thread::spawn(move || {
        let mut output = io::stdout().lock();
        outgoing.iter().try_for_each(|it| it.write(&mut output))
    });
    (Connection { sender, receiver }, writer)
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.trim_end().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some(_) => {}
            None => break,
        }
    }
    let length = length.ok_or_else(|| io::Error::other("it has no `Content-Length`"))?;
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(Some(serde_json::from_slice(&body)?))
}
