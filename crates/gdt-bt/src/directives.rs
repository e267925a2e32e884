//! What a user tells gdt in comments: `<!-- gdt: allow livelock -->`.

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::{Sources, Span};

use crate::xml::{Comment, Document, Element};
use crate::{FindingKind, Host};

#[derive(Default)]
pub struct Directives {
    /// A finding with a label in the span is not given.
    pub allowed: Vec<(FindingKind, Span)>,
    pub keys: Vec<String>,
    pub instant: Vec<String>,
    pub slow: Vec<String>,
    pub host: Option<Host>,
}

impl Directives {
    /// Gives a warning for each that is not understood.
    pub fn read(&mut self, document: &Document, sources: &Sources) -> Vec<Diagnostic> {
        let elements = Vec::from_iter(document.root.descendants());
        let mut warnings = Vec::new();
        for comment in &document.comments {
            let Some(text) = comment.text.trim_start().strip_prefix("gdt:") else {
                continue;
            };
            // A reason may follow, after a colon or on further lines.
            let text = text
                .trim_start()
                .split([':', '\n'])
                .next()
                .unwrap_or_default();
            let words = text.split(|c: char| c == ',' || c.is_whitespace());
            let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
            if let Err(help) = self.obey(&words, subject(comment, &elements, sources)) {
                let message = "this comment is not understood";
                let warning = Diagnostic::warning(codes::BAD_DIRECTIVE, message);
                warnings.push(warning.label(comment.span, "it has no effect").help(help));
            }
        }
        warnings
    }

    fn obey(&mut self, words: &[&str], subject: Span) -> Result<(), String> {
        let names = words.iter().skip(1).map(|word| word.to_string());
        match words {
            ["keys" | "key", _, ..] => self.keys.extend(names),
            ["instant", _, ..] => self.instant.extend(names),
            ["slow", _, ..] => self.slow.extend(names),
            ["host", way] => self.host = self.host.or(Some(way.parse()?)),
            ["allow", _, ..] => {
                let kinds = names.map(|name| Ok((name.parse()?, subject)));
                self.allowed
                    .extend(kinds.collect::<Result<Vec<_>, String>>()?);
            }
            _ => {
                let forms =
                    "`allow FINDING`, `keys KEY`, `instant LEAF`, `slow LEAF` or `host WAY`";
                return Err(format!("after `gdt:`, write {forms}"));
            }
        }
        Ok(())
    }

    pub fn silence(&self, kind: FindingKind, diagnostic: &Diagnostic) -> bool {
        let covers = |outer: Span, inner: Span| {
            outer.file == inner.file && (outer.start..outer.end).contains(&inner.start)
        };
        let mut allowed = self.allowed.iter().filter(|it| it.0 == kind);
        allowed.any(|it| {
            diagnostic
                .labels
                .iter()
                .any(|label| covers(it.1, label.span))
        })
    }
}

/// The element that opens before it on its line, or else the next one, or else the root.
fn subject(comment: &Comment, elements: &[&Element], sources: &Sources) -> Span {
    let next = elements.partition_point(|it| it.span.start < comment.span.start);
    let on_its_line =
        |element: &&&Element| sources.line(element.span) == sources.line(comment.span);
    let after = elements.get(next);
    let before = elements[..next].last().filter(on_its_line);
    let subject = after.filter(on_its_line).or(before).or(after);
    subject.unwrap_or(&elements[0]).extent
}
