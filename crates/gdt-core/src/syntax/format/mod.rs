//! The formatter.
//!
//! It changes only the space between tokens, and the spelling of pasted symbols, so it cannot
//! change a meaning. The designer's line breaks stay. A block is either all on one line, or has its
//! braces and each of its statements on lines of their own.

mod indent;
mod spacing;

use self::indent::Indenter;
use super::lexer::{Kind, lex};
use super::parse;
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{FileId, Span};

/// A block that makes its line wider than this is broken up.
const WIDEST_LINE: usize = 140;

/// A token or a comment.
#[derive(Clone, Copy, Debug)]
struct Piece<'t> {
    kind: Kind,
    text: &'t str,
    /// How many line breaks the source has before it.
    breaks: usize,
    /// For a brace, the position of the opening one.
    pair: usize,
    /// For an opening brace: it holds statements, not the values of a set, a record or an enum.
    is_block: bool,
    /// For a block: it is not on one line.
    is_broken: bool,
}

impl Piece<'_> {
    fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::BlockComment)
    }

    fn is_word(&self, words: &[&str]) -> bool {
        self.kind == Kind::Name && words.contains(&self.text)
    }
}

/// The text in the one style, or its syntax errors. Needs the stack that [`parse`] needs.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let mut pieces = pieces(text, &arrows_of(text)?);
    loop {
        let (formatted, too_wide) = write(&pieces);
        if too_wide.is_empty() {
            assert!(arrows_of(&formatted).is_ok(), "formatting broke the text");
            return Ok(formatted);
        }
        too_wide
            .into_iter()
            .for_each(|block| pieces[block].is_broken = true);
    }
}

/// Where `⇒` stands for `=>`, or the syntax errors.
fn arrows_of(text: &str) -> Result<Vec<Span>, Vec<Diagnostic>> {
    let parsed = parse(FileId(0), text);
    let mut errors = parsed.diagnostics;
    errors.retain(|diagnostic| diagnostic.severity == Severity::Error);
    match errors.is_empty() {
        true => Ok(parsed.arrows),
        false => Err(errors),
    }
}

fn pieces<'t>(text: &'t str, arrows: &[Span]) -> Vec<Piece<'t>> {
    let lexed = lex(FileId(0), text);
    let tokens = lexed
        .tokens
        .iter()
        .filter(|token| token.kind != Kind::End)
        .map(|token| (token.span, token.kind));
    let comment = |&span: &Span| {
        (
            span,
            if text[span.range()].starts_with("//") {
                Kind::LineComment
            } else {
                Kind::BlockComment
            },
        )
    };
    let mut all: Vec<(Span, Kind)> = tokens.chain(lexed.comments.iter().map(comment)).collect();
    all.sort_unstable_by_key(|&(span, _)| span);

    let (mut pieces, mut open, mut end) = (Vec::<Piece>::new(), Vec::<usize>::new(), 0);
    for (span, kind) in all {
        let breaks = text[end..span.range().start].matches('\n').count();
        let (kind, spelt) = match arrows.binary_search(&span) {
            Ok(_) => (Kind::Arrow, "=>"),
            Err(_) => spacing::plain(kind, text[span.range()].trim_end()),
        };
        end = span.range().end;
        let mut piece = Piece {
            kind,
            text: spelt,
            breaks,
            pair: pieces.len(),
            is_block: false,
            is_broken: false,
        };
        if let Some(&inner) = open.last() {
            pieces[inner].is_broken |= breaks > 0 || spelt.contains('\n');
            pieces[inner].is_block |= kind == Kind::Semicolon;
        }
        if kind == Kind::OpenBrace {
            piece.is_block = heads_block(&pieces);
            open.push(pieces.len());
        } else if kind == Kind::CloseBrace
            && let Some(inner) = open.pop()
        {
            piece.pair = inner;
            if let Some(&outer) = open.last() {
                pieces[outer].is_broken |= pieces[inner].is_broken;
                pieces[outer].is_block |= pieces[inner].is_block;
            }
        }
        pieces.push(piece);
    }
    pieces
}

/// Whether these end in the head of a block that may be empty, and so have no semicolon to tell it by.
fn heads_block(pieces: &[Piece]) -> bool {
    let mut code = pieces.iter().rev().filter(|piece| !piece.is_comment());
    let (last, before) = (code.next(), code.next());
    last.is_some_and(|last| last.kind == Kind::CloseParen || last.is_word(&["environment"]))
        || before.is_some_and(|before| before.is_word(&["action"]))
            && last.is_some_and(|last| last.kind == Kind::Name && last.text != "in")
}

/// Also returns the outermost unbroken block of each line that is too wide.
fn write(pieces: &[Piece]) -> (String, Vec<usize>) {
    let code: Vec<usize> = (0..pieces.len())
        .filter(|&at| !pieces[at].is_comment())
        .collect();
    let mut indenter = Indenter::new(pieces, &code);
    let (mut out, mut too_wide) = (String::new(), Vec::new());
    let (mut width, mut first_block, mut seen) = (0, None, 0);
    for (at, piece) in pieces.iter().enumerate() {
        let is_forced = !piece.is_comment() && indenter.needs_line(seen);
        if at == 0 || piece.breaks > 0 || is_forced {
            let is_edge =
                piece.kind == Kind::CloseBrace || at == 0 || pieces[at - 1].kind == Kind::OpenBrace;
            out.push_str(if at == 0 {
                ""
            } else if piece.breaks > 1 && !is_edge {
                "\n\n"
            } else {
                "\n"
            });
            (width, first_block) = (indenter.start_line(seen, piece.is_comment()), None);
            out.extend(std::iter::repeat_n(' ', width));
        } else if piece.is_comment()
            || pieces[at - 1].is_comment()
            || spacing::is_spaced(pieces, &code, seen)
        {
            out.push(' ');
            width += 1;
        }
        out.push_str(piece.text);
        if !piece.is_comment() {
            width += piece.text.chars().count();
            first_block = first_block.or((piece.is_block && !piece.is_broken).then_some(at));
            too_wide.extend(
                first_block.filter(|&block| width > WIDEST_LINE && too_wide.last() != Some(&block)),
            );
            indenter.pass(seen);
            seen += 1;
        }
    }
    out.push_str(if pieces.is_empty() { "" } else { "\n" });
    (out, too_wide)
}

/// Each token in its plain spelling, and whether a space or a comment parts it from the one before.
pub fn plain_tokens(text: &str) -> Vec<(bool, &str)> {
    let (tokens, mut end) = (super::lexer::lex(FileId(0), text).tokens, None);
    let written = tokens.iter().filter(|token| token.kind != Kind::End);
    let each = written.map(|token| {
        let is_spaced = end
            .replace(token.span.end)
            .is_some_and(|end| end < token.span.start);
        (
            is_spaced,
            spacing::plain(token.kind, &text[token.span.range()]).1,
        )
    });
    each.collect()
}
