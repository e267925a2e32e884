//! The design's own text: places, declarations as written, and excerpts.

use std::ops::Range;
use std::path::Path;

use gdt_engine::internal::core::design::{Design, NodeId};
use gdt_engine::internal::core::diagnostic::Label;
use gdt_engine::internal::core::source::{FileId, SourceFile, Span};
use gdt_engine::internal::core::syntax::lexer::{Kind, Token, lex};
use sha2::{Digest, Sha256};

use super::html::{code, with_code};
use crate::pictures::text::markup;

/// Of the plans under a node. Without a bound, a deep tree would be repeated at each level.
const MOST_LINES: usize = 40;
const MOST_BYTES: u32 = 3000;
/// Of a line, on each side of what is quoted. A whole design may be on one line.
const MOST_BYTES_BESIDE: usize = 120;

pub struct Source<'d> {
    design: &'d Design,
    /// For each file.
    tokens: Vec<Vec<Token>>,
}

impl<'d> Source<'d> {
    pub fn new(design: &'d Design) -> Self {
        let files = (0..).map(FileId).zip(design.sources.files());
        let tokens = files.map(|(id, file)| lex(id, &file.text).tokens).collect();
        Self { design, tokens }
    }

    /// From the folder of the design, which is no business of the reader's.
    pub fn name<'f>(&self, path: &'f str) -> &'f str {
        let folder = Path::new(&self.design.sources.files()[0].name).parent();
        let relative = folder.and_then(|it| Path::new(path).strip_prefix(it).ok());
        relative.and_then(Path::to_str).unwrap_or(path)
    }

    /// `line 3`, or `line 3 of lib.gdt`.
    pub fn place(&self, span: Span) -> String {
        let sources = &self.design.sources;
        match (span.file, sources.line(span)) {
            (FileId(0), line) => format!("line {line}"),
            (file, line) => format!("line {line} of {}", self.name(&sources.file(file).name)),
        }
    }

    /// The file's tokens before the span, and those from its start on.
    fn tokens_around(&self, span: Span) -> (&[Token], &[Token]) {
        let all = &self.tokens[span.file.0 as usize];
        all.split_at(all.partition_point(|token| token.span.start < span.start))
    }

    fn tokens_in(&self, span: Span) -> &[Token] {
        let rest = self.tokens_around(span).1;
        &rest[..rest.partition_point(|token| token.span.start < span.end)]
    }

    /// On one line, with no comments and no closing `;`.
    pub fn written(&self, span: Span) -> String {
        let (mut text, mut end) = (String::new(), None);
        for Token { span, .. } in self.tokens_in(span) {
            if end.replace(span.end).is_some_and(|end| end < span.start) {
                text.push(' ');
            }
            text += self.design.sources.text(*span);
        }
        text.trim_end_matches([';', ' ']).into()
    }

    /// The declaration around `inner` that starts with `keyword` and ends with `;`.
    pub fn declaration(&self, keyword: &str, inner: Span) -> Span {
        let (before, rest) = self.tokens_around(inner);
        let mut before = before
            .iter()
            .rev()
            .take_while(|it| it.kind != Kind::Semicolon);
        let start = before.find(|it| self.design.sources.text(it.span) == keyword);
        let end = rest.iter().find(|it| it.kind == Kind::Semicolon);
        (start.map_or(inner, |it| it.span)).to(end.map_or(inner, |it| it.span))
    }

    /// The head and the clauses of the action with this name. `None` if sugar made the action.
    pub fn action(&self, name: Span) -> Option<(Span, Vec<Span>)> {
        let (before, rest) = self.tokens_around(name);
        let keyword = before.last()?.span;
        (self.design.sources.text(keyword) == "action").then_some(())?;
        let long = before.iter().nth_back(1).map(|token| token.span);
        let keyword = long
            .filter(|&it| self.design.sources.text(it) == "long")
            .unwrap_or(keyword);
        let mut depth = 0;
        let open = rest.iter().position(|token| {
            depth += nesting(token, Kind::OpenParen, Kind::CloseParen);
            depth == 0 && token.kind == Kind::OpenBrace
        })?;
        let body = self.tokens_in(self.closed(rest[open].span));
        let clauses = body[1..body.len() - 1].split(|token| token.kind == Kind::Semicolon);
        let clauses = clauses.filter_map(|it| Some(it.first()?.span.to(it.last()?.span)));
        Some((keyword.to(rest[open - 1].span), clauses.collect()))
    }

    /// On to the braces that close those that are open in it.
    fn closed(&self, span: Span) -> Span {
        let mut depth = 0;
        let last = self.tokens_around(span).1.iter().find(|token| {
            depth += nesting(token, Kind::OpenBrace, Kind::CloseBrace);
            depth <= 0 && token.span.end >= span.end
        });
        last.map_or(span, |token| span.to(token.span))
    }

    /// The lines from a head to the end of the plans under it.
    pub fn of_plans(&self, head: Span, mut pending: Vec<NodeId>) -> String {
        let (sources, mut whole) = (&self.design.sources, head);
        let file = sources.file(head.file);
        let after = file.line_starts().get(file.line_of(head.end) + MOST_LINES);
        let most = after.map_or(u32::MAX, |start| start - 1);
        let most = most.min(head.end + MOST_BYTES);
        while let Some(node) = pending.pop().filter(|_| whole.end <= most) {
            whole = whole.to(self.design[node].span);
            pending.extend(self.design[node].kind.children());
        }
        let end = match whole.end <= most {
            true => self.closed(whole).end,
            false => whole.end,
        };
        let more = if end > most {
            "<span class=\"line\">      …</span>"
        } else {
            ""
        };
        let shown = lines(file, head.start as usize..end.min(most) as usize, false);
        format!("<pre class=\"source\">{shown}{more}</pre>\n")
    }

    /// What a label is about, marked in its lines.
    pub fn excerpt(&self, label: &Label) -> String {
        let file = self.design.sources.file(label.span.file);
        format!(
            "<figure class=\"excerpt\"><figcaption>{}: {}</figcaption><pre>{}</pre></figure>\n",
            markup(&self.place(label.span)),
            with_code(&label.message),
            lines(file, label.span.range(), true)
        )
    }

    /// A formula and its place, for a sentence.
    pub fn quote(&self, span: Span) -> String {
        let (text, place) = (code(&self.written(span)), markup(&self.place(span)));
        format!("{text} <span class=\"place\">({place})</span>")
    }

    /// What `sha256sum` says of each file.
    pub fn stamp(&self) -> String {
        let line = |file: &SourceFile| {
            let digest = Sha256::digest(file.bytes());
            let name = markup(self.name(&file.name));
            format!("<li>SHA-256 of {name}: <code>{digest:x}</code></li>\n")
        };
        let lines = String::from_iter(self.design.sources.files().iter().map(line));
        format!("<ul id=\"stamp\">\n{lines}</ul>\n")
    }

    pub fn whole_files(&self) -> String {
        let shown = |file: &SourceFile| {
            let name = markup(self.name(&file.name));
            let text = lines(file, 0..file.text.trim_end().len(), false);
            format!("<details><summary>{name}</summary><pre>{text}</pre></details>\n")
        };
        self.design.sources.files().iter().map(shown).collect()
    }
}

fn nesting(token: &Token, open: Kind, close: Kind) -> isize {
    isize::from(token.kind == open) - isize::from(token.kind == close)
}

/// The lines that hold these bytes, numbered and without their common margin.
fn lines(file: &SourceFile, quoted: Range<usize>, is_marked: bool) -> String {
    let text = &file.text;
    let quoted = text.floor_char_boundary(quoted.start)..text.floor_char_boundary(quoted.end);
    let shown = text.floor_char_boundary(quoted.start.saturating_sub(MOST_BYTES_BESIDE))
        ..text.floor_char_boundary(quoted.end + MOST_BYTES_BESIDE);
    let numbers = file.line_of(quoted.start as u32)..=file.line_of(quoted.end as u32);
    let whole = |number: usize| {
        let starts = file.line_starts();
        let start = starts[number - 1] as usize;
        let end = starts.get(number).map_or(text.len(), |&it| it as usize);
        start..start + text[start..end].trim_end().len()
    };
    let indents = numbers.clone().map(whole).filter(|line| !line.is_empty());
    let indents = indents.map(|it| it.len() - text[it].trim_start_matches([' ', '\t']).len());
    let margin = indents.min().unwrap_or(0);
    let line = |number: usize| {
        let whole = whole(number);
        let unindented = (whole.start + margin).min(whole.end);
        let within = |at: usize| at.clamp(unindented, whole.end);
        let ends = [shown.start, quoted.start, quoted.end, shown.end].map(within);
        let [before, mut inside, after] = [0, 1, 2].map(|at| markup(&text[ends[at]..ends[at + 1]]));
        if is_marked && !inside.is_empty() {
            inside = format!("<mark>{inside}</mark>");
        }
        let [early, late] =
            [ends[0] > unindented, ends[3] < whole.end].map(|is_cut| match is_cut {
                true => "…",
                false => "",
            });
        format!(
            "<span class=\"line\"><span class=\"number\">{number:>4}</span>  {early}{before}{inside}{after}{late}</span>"
        )
    };
    numbers.map(line).collect()
}
