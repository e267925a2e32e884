//! Diagnostics as text and as JSON.

use std::borrow::Cow;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{self, Config, DisplayStyle, Styles, StylesWriter};
use gdt_engine::internal::bt::FindingKind;
use gdt_engine::internal::core::diagnostic::{Diagnostic, Label, Severity};
use gdt_engine::internal::core::source::Sources;
use serde_json::{Value, json};

/// A longer line is not quoted: its diagnostic gives only the place.
const LONGEST_QUOTED_LINE: u32 = 1000;

/// The text with `?` for each byte that could steer a terminal, so offsets stay right.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) {
            shown.extend(std::iter::repeat_n('?', c.len_utf8()));
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

pub fn render(sources: &Sources, diagnostics: &[Diagnostic], colours: bool) -> Vec<u8> {
    let mut files = SimpleFiles::new();
    for file in sources.files() {
        files.add(printable(&file.name), printable(&file.text));
    }
    let styles = Styles::default();
    let mut buffer = if colours {
        Buffer::ansi()
    } else {
        Buffer::no_color()
    };
    for diagnostic in diagnostics {
        let mut config = Config::default();
        if (diagnostic.labels.iter()).any(|label| is_on_long_line(sources, label)) {
            config.display_style = DisplayStyle::Medium;
        }
        let mut writer = StylesWriter::new(&mut buffer, &styles);
        term::emit_to_write_style(&mut writer, &config, &files, &convert(diagnostic))
            .expect("a diagnostic points into its sources");
    }
    buffer.into_inner()
}

fn is_on_long_line(sources: &Sources, label: &Label) -> bool {
    let (file, line) = (sources.file(label.span.file), sources.line(label.span));
    let end = file.line_starts().get(line).copied();
    end.unwrap_or(file.text.len() as u32) - file.line_starts()[line - 1] > LONGEST_QUOTED_LINE
}

fn convert(diagnostic: &Diagnostic) -> codespan::Diagnostic<usize> {
    let labels = diagnostic.labels.iter().enumerate().map(|(at, label)| {
        let style = match at {
            0 => codespan::LabelStyle::Primary,
            _ => codespan::LabelStyle::Secondary,
        };
        codespan::Label::new(style, label.span.file.0 as usize, label.span.range())
            .with_message(printable(&label.message))
    });
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let notes = diagnostic.notes.iter().cloned().chain(help);
    let severity = match diagnostic.severity {
        Severity::Error => codespan::Severity::Error,
        Severity::Warning => codespan::Severity::Warning,
    };
    let kind = FindingKind::of_code(diagnostic.code).map(|kind| format!(" ({})", kind.name()));
    codespan::Diagnostic::new(severity)
        .with_code(diagnostic.code)
        .with_message(printable(&diagnostic.message) + &*kind.unwrap_or_default())
        .with_labels(labels.collect())
        .with_notes(notes.map(|note| printable(&note).into_owned()).collect())
}

pub fn to_json(sources: &Sources, diagnostic: &Diagnostic) -> Value {
    let labels = diagnostic.labels.iter().map(|label| {
        let file = sources.file(label.span.file);
        let place = |offset: u32| {
            let line = file.line_of(offset);
            let before = file.line_starts()[line - 1] as usize..offset as usize;
            (line, file.text[before].chars().count() + 1)
        };
        let ((line, column), (end_line, end_column)) =
            (place(label.span.start), place(label.span.end));
        json!({
            "file": file.name, "line": line, "column": column,
            "end_line": end_line, "end_column": end_column, "message": label.message,
        })
    });
    let mut object = json!({
        "severity": match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        },
        "code": diagnostic.code,
        "message": diagnostic.message,
        "labels": Vec::from_iter(labels),
        "notes": diagnostic.notes,
        "help": diagnostic.help,
    });
    if let Some(kind) = FindingKind::of_code(diagnostic.code) {
        object["finding"] = kind.name().into();
    }
    object
}
