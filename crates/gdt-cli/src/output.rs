//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;

use clap::ValueEnum;
use clap::builder::styling::{AnsiColor, Style};
use gdt_engine::Error;
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::core::source::Sources;
use gdt_engine::internal::error_diagnostics;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Exit, diagnostics, github};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// Text, and each diagnostic as an annotation for GitHub Actions
    Github,
}

/// Where a command's results and diagnostics go. Writing never fails: once the reader has gone the
/// rest is dropped, and the exit code is still the verdict's.
pub struct Output {
    format: Format,
    stdout: BufWriter<Stdout>,
    is_terminal: bool,
    colours: bool,
    failure: Option<io::Error>,
    wrote_json: bool,
    /// Those shown so far, for the JSON object.
    diagnostics: Vec<Value>,
    /// With several files, the object of each so far.
    parts: Vec<Value>,
    /// The file that an error with no place of its own is about.
    subject: Option<String>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        let stdout = io::stdout();
        Output {
            format,
            is_terminal: stdout.is_terminal(),
            colours: wants_colour(&stdout),
            stdout: BufWriter::new(stdout),
            failure: None,
            wrote_json: false,
            diagnostics: Vec::new(),
            parts: Vec::new(),
            subject: None,
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Writes a line of the result, unless the format is JSON.
    pub fn line(&mut self, line: impl Display) {
        self.text(format_args!("{line}\n"));
    }

    /// Writes part of the result, unless the format is JSON.
    pub fn text(&mut self, text: impl Display) {
        match self.format {
            Format::Text => self.write(|stdout| write!(stdout, "{text}")),
            Format::Json => {}
            Format::Github => {
                let text = github::inert(&text.to_string());
                self.write(|stdout| stdout.write_all(text.as_bytes()));
            }
        }
    }

    /// Writes the result, if the format is JSON. The object gains the field `diagnostics`.
    pub fn json(&mut self, object: &impl Serialize) {
        #[derive(Serialize)]
        struct Report<'a, T> {
            #[serde(flatten)]
            object: &'a T,
            diagnostics: Vec<Value>,
        }
        let is_json = self.is_json();
        if let Some(Value::Object(part)) = self.parts.last_mut().filter(|_| is_json) {
            let diagnostics = std::mem::take(&mut self.diagnostics);
            if let Ok(Value::Object(fields)) = serde_json::to_value(Report {
                object,
                diagnostics,
            }) {
                part.extend(fields);
            }
        } else if is_json && !std::mem::replace(&mut self.wrote_json, true) {
            let diagnostics = std::mem::take(&mut self.diagnostics);
            let report = Report {
                object,
                diagnostics,
            };
            self.write(|stdout| {
                serde_json::to_writer_pretty(&mut *stdout, &report)?;
                writeln!(stdout)
            });
        }
    }

    /// An error that follows and has no place of its own is about this file.
    pub fn set_subject(&mut self, file: &Path) {
        self.subject = (file.as_os_str() != "-").then(|| file.to_string_lossy().into_owned());
    }

    /// What follows is about this file, one of several.
    pub fn begin_part(&mut self, file: &Path, needs_heading: bool) {
        self.set_subject(file);
        let name = file.to_string_lossy();
        if needs_heading {
            self.line(format_args!("== {}", diagnostics::printable(&name)));
        }
        // Running out of memory on this file must not lose the results of those before it.
        self.write(Write::flush);
        self.parts.push(json!({ "file": name }));
    }

    pub fn end_parts(&mut self, worst: Exit) {
        let files = std::mem::take(&mut self.parts);
        let verdict = match worst {
            Exit::Done => files
                .first()
                .and_then(|file| file["verdict"].as_str())
                .unwrap_or("ok"),
            Exit::Fault => "failed",
            Exit::Undecided => "unknown",
            Exit::CouldNotStart | Exit::Internal => "error",
        };
        self.json(&json!({ "verdict": verdict, "files": files }));
    }

    /// Whether the reader of standard output has gone.
    pub fn is_closed(&self) -> bool {
        self.failure.is_some()
    }

    /// The text in this style, if standard output takes colour.
    pub fn paint(&self, style: Style, text: impl Display) -> String {
        let style = if self.colours { style } else { Style::new() };
        format!("{style}{text}{style:#}")
    }

    /// Writes a line to standard error.
    pub fn note(&mut self, line: impl Display) {
        self.write_stderr(format!("{line}\n").as_bytes());
    }

    /// Shows the diagnostics on standard error, and keeps them for the JSON object.
    pub fn diagnostics(&mut self, sources: &Sources, diagnostics: &[Diagnostic]) {
        if diagnostics.is_empty() {
            return;
        }
        let colours = wants_colour(&io::stderr());
        self.write_stderr(&diagnostics::render(sources, diagnostics, colours));
        if self.format == Format::Github {
            for diagnostic in diagnostics {
                let annotation = github::annotation(sources, diagnostic);
                self.write(|stdout| writeln!(stdout, "{annotation}"));
            }
        }
        if self.is_json() {
            let objects = diagnostics.iter().map(|d| diagnostics::to_json(sources, d));
            self.diagnostics.extend(objects);
        }
    }

    /// Gives each of the diagnostics that were last shown a further field in JSON.
    pub fn add_to_diagnostics(&mut self, field: &str, values: Vec<Option<Value>>) {
        for (object, value) in self
            .diagnostics
            .iter_mut()
            .rev()
            .zip(values.into_iter().rev())
        {
            value.into_iter().for_each(|value| object[field] = value);
        }
    }

    pub fn error(&mut self, error: &Error) {
        self.explain(error);
        self.json_error(&error.to_string());
    }

    /// Shows an error on standard error, and leaves the JSON object to the caller.
    pub fn explain(&mut self, error: &Error) {
        if error.kind() == gdt_engine::ErrorKind::Memory {
            self.write(Write::flush);
            crate::exhaustion::end_for_a_stack();
        }
        match error_diagnostics(error) {
            (_, []) => self.complain(&error.to_string()),
            (sources, diagnostics) => self.diagnostics(sources, diagnostics),
        }
    }

    /// Says why there is no result.
    pub fn fail(&mut self, message: &str) {
        self.complain(message);
        self.json_error(message);
    }

    fn complain(&mut self, message: &str) {
        let colours = wants_colour(&io::stderr());
        let style = if colours { BAD } else { Style::new() };
        let shown = diagnostics::printable(message);
        self.note(format_args!("{style}error{style:#}: {shown}"));
        if self.format == Format::Github {
            let annotation = github::error(self.subject.as_deref(), message);
            self.write(|stdout| writeln!(stdout, "{annotation}"));
        }
    }

    pub fn json_error(&mut self, message: &str) {
        self.json(&json!({ "verdict": "error", "error": message }));
    }

    /// A result that could not be written is no success.
    pub fn finish(mut self, exit: Exit) -> Exit {
        self.write(Write::flush);
        match self.failure.take() {
            Some(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                self.note(format_args!("error: cannot write the result: {cause}"));
                match exit {
                    Exit::Done => Exit::CouldNotStart,
                    other => other,
                }
            }
            _ => exit,
        }
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) {
        if self.failure.is_none() {
            let mut written = write(&mut self.stdout);
            if self.is_terminal {
                written = written.and_then(|()| self.stdout.flush());
            }
            self.failure = written.err();
        }
    }

    fn write_stderr(&mut self, bytes: &[u8]) {
        // Keeps the order when both streams go to one place.
        self.write(Write::flush);
        let _ = match self.format {
            Format::Text | Format::Json => io::stderr().write_all(bytes),
            Format::Github => {
                io::stderr().write_all(github::inert(&String::from_utf8_lossy(bytes)).as_bytes())
            }
        };
    }
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let is_capable = stream.is_terminal() && variable("TERM").is_none_or(|term| term != "dumb");
    variable("NO_COLOR").is_none() && (is_capable || variable("CLICOLOR_FORCE").is_some())
}
