//! Workflow commands of GitHub Actions, whose runner looks for them in both output streams.

use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::core::source::Sources;

use crate::diagnostics::{printable, to_json};

fn escape(text: &str) -> String {
    printable(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn file_property(file: &str) -> String {
    let name = escape(file).replace(':', "%3A").replace(',', "%2C");
    format!("file={name},")
}

/// The command that shows a diagnostic at its first label.
pub fn annotation(sources: &Sources, diagnostic: &Diagnostic) -> String {
    let object = to_json(sources, diagnostic);
    let (mut properties, place) = (String::new(), &object["labels"][0]);
    if let Some(file) = place["file"].as_str() {
        let [line, column, end_line, end_column] =
            ["line", "column", "end_line", "end_column"].map(|field| &place[field]);
        properties = file_property(file)
            + &format!("line={line},col={column},endLine={end_line},endColumn={end_column},");
    }
    let mut lines = vec![diagnostic.message.clone()];
    for (position, label) in diagnostic.labels.iter().enumerate() {
        let (file, line) = (sources.file(label.span.file), sources.line(label.span));
        match position {
            _ if label.message.is_empty() => {}
            0 => lines.push(label.message.clone()),
            _ => lines.push(format!("{}:{line}: {}", file.name, label.message)),
        }
    }
    lines.extend(diagnostic.notes.iter().chain(&diagnostic.help).cloned());
    let severity = object["severity"].as_str().unwrap_or("error");
    let (code, text) = (diagnostic.code, escape(&lines.join("\n")));
    format!("::{severity} {properties}title={code}::{text}")
}

/// The command that shows an error with no place in a file.
pub fn error(file: Option<&str>, message: &str) -> String {
    let property = file.map(file_property).unwrap_or_default();
    format!("::error {property}title=gdt::{}", escape(message))
}

/// The text with a space in each `::name` that starts a line and in each `##[name`, so that the
/// runner takes none of it for a command.
pub fn inert(text: &str) -> String {
    let (mut shown, mut is_line_start) = (String::with_capacity(text.len()), true);
    for (at, letter) in text.char_indices() {
        let opens = |mark| {
            (text[at..].strip_prefix(mark))
                .is_some_and(|name| name.starts_with(char::is_alphabetic))
        };
        shown.push(letter);
        if is_line_start && opens("::") || opens("##[") {
            shown.push(' ');
        }
        is_line_start = matches!(letter, '\n' | '\r') || is_line_start && letter.is_whitespace();
    }
    shown
}
