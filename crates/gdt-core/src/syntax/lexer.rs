//! Text to tokens. A symbol pasted from a paper gives the token of its plain spelling.

use logos::Logos;

use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};
use crate::{codes, limits};

#[rustfmt::skip]
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0b\x0c]+")]
pub enum Kind {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")] Name,
    #[regex(r"[0-9]+(_[0-9]+)*")] Int,
    #[regex(r"[0-9]+(_[0-9]+)*(\.[0-9]+(_[0-9]+)*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")] Real,
    #[token("\"")] #[token("“")] Text,
    #[token("//")] LineComment,
    #[token("/*")] BlockComment,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token("::")] #[token("∷")] ColonColon,
    #[token(".")] Dot,
    #[token("..")] #[token("‥")] DotDot,
    #[token("=")] Equals,
    #[token(":=")] #[token("≔")] Becomes,
    #[token("=>")] Arrow,
    #[token("'")] #[token("′")] #[token("’")] #[token("‘")] #[token("´")] Prime,
    #[token("<==>")] #[token("⇔")] #[token("⟺")] #[token("↔")] Iff,
    #[token("==>")] #[token("⇒")] #[token("⟹")] #[token("→")] Implies,
    #[token("||")] #[token("∨")] Or,
    #[token("&&")] #[token("∧")] And,
    #[token("!")] #[token("¬")] Not,
    #[token("==")] Eq,
    #[token("!=")] #[token("≠")] #[token("=\u{338}")] Ne,
    #[token("<")] Lt,
    #[token("<=")] #[token("≤")] #[token("⩽")] #[token("⊆")] Le,
    #[token(">")] Gt,
    #[token(">=")] #[token("≥")] #[token("⩾")] #[token("⊇")] Ge,
    #[token("+")] #[token("∪")] Plus,
    #[token("-")] #[token("−")] #[token("–")] #[token("‑")] #[token("∖")] Minus,
    #[token("*")] #[token("×")] #[token("⋅")] #[token("∩")] Star,
    #[token("/")] #[token("÷")] Slash,
    #[token("%")] Percent,
    #[token("∀")] Forall,
    #[token("∃")] Exists,
    #[token("∈")] In,
    /// An operator of another language, which the parser corrects.
    #[token("&")] #[token("|")] #[token("->")] #[token("<=>")] #[token("<->")] #[token("<>")]
    #[token("===")] #[token("!==")] #[token("=<")] #[token("/\\")] #[token("\\/")] Foreign,
    #[regex(r"[^\x00-\x7f]", priority = 1)] Other,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Lexed {
    /// Without comments. The last is `End`.
    pub tokens: Vec<Token>,
    pub comments: Vec<Span>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn lex(file: FileId, text: &str) -> Lexed {
    let mut lexed = Lexed::default();
    lexed.tokens.reserve(text.len() / 2);
    let mut lexer = Kind::lexer(text);
    let span_of = |start: usize, end: usize| Span {
        file,
        start: start as u32,
        end: end as u32,
    };
    while let Some(kind) = lexer.next() {
        let kind = match kind.unwrap_or(Kind::Other) {
            Kind::Other if lexer.slice().starts_with(unicode_ident::is_xid_start) => Kind::Name,
            Kind::Other if lexer.slice().starts_with(is_blank) => continue,
            kind => kind,
        };
        let length = rest_of_token(kind, lexer.remainder());
        lexer.bump(length.unwrap_or_else(|unclosed| unclosed));
        let span = span_of(lexer.span().start, lexer.span().end);
        if length.is_err() {
            lexed.report(unclosed(kind, span, lexer.slice()));
        }
        match kind {
            Kind::LineComment | Kind::BlockComment => lexed.comment(span, lexer.slice()),
            Kind::Text if length.is_err() => lexed.tokens.push(Token {
                kind: Kind::Other,
                span,
            }),
            Kind::Other => lexed.stray(span, lexer.slice()),
            _ => lexed.tokens.push(Token { kind, span }),
        }
    }
    let end = text.trim_end().len();
    lexed.tokens.push(Token {
        kind: Kind::End,
        span: span_of(end, end),
    });
    lexed
}

/// White space, and the invisible characters that editors leave behind.
fn is_blank(character: char) -> bool {
    character.is_whitespace()
        || matches!(
            character,
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}'
        )
}

/// How much of `rest` belongs to the token just begun. An error if its end is missing.
fn rest_of_token(kind: Kind, rest: &str) -> Result<usize, usize> {
    let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
    match kind {
        Kind::Name => {
            let end = rest.find(|next| !unicode_ident::is_xid_continue(next));
            Ok(end.unwrap_or(rest.len()))
        }
        Kind::LineComment => Ok(line()),
        Kind::BlockComment => rest.find("*/").map(|at| at + 2).ok_or(rest.len()),
        Kind::Text => match rest.match_indices(['"', '”', '\n']).next() {
            Some((at, quote)) if quote != "\n" => Ok(at + quote.len()),
            _ => Err(line()),
        },
        _ => Ok(0),
    }
}

fn unclosed(kind: Kind, span: Span, text: &str) -> Diagnostic {
    let (what, closer, opener) = match kind {
        Kind::BlockComment => ("comment", "*/", 2),
        _ => ("path", "\"", text.chars().next().map_or(0, char::len_utf8)),
    };
    let end = span.start + opener as u32;
    Diagnostic::error(codes::UNCLOSED, format!("this {what} is never closed"))
        .label(Span { end, ..span }, "it opens here")
        .help(format!("end it with `{closer}`"))
}

impl Lexed {
    fn report(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() <= limits::REPORTED_ERRORS {
            self.diagnostics.push(diagnostic);
        }
    }

    fn comment(&mut self, span: Span, text: &str) {
        self.comments.push(span);
        if text.contains(char::REPLACEMENT_CHARACTER) && self.diagnostics.is_empty() {
            self.report(
                Diagnostic::warning(codes::DAMAGED_COMMENT, "this comment is not valid UTF-8")
                    .label(span, "some of its characters are lost")
                    .help("save the file as UTF-8"),
            );
        }
    }

    fn stray(&mut self, span: Span, text: &str) {
        // The parser then knows that something stood here, and says no more about it.
        let kind = Kind::Other;
        if let Some(last) = self.tokens.last_mut()
            && (last.kind, last.span.end) == (kind, span.start)
        {
            last.span.end = span.end;
            return;
        }
        self.tokens.push(Token { kind, span });
        let character = text.chars().next().unwrap_or_default();
        let error = if character == char::REPLACEMENT_CHARACTER {
            Diagnostic::error(codes::ENCODING, "the file is not valid UTF-8")
                .help("save the file as UTF-8")
        } else {
            let (shown, number) = (character.escape_debug(), character as u32);
            let message = format!("`{shown}` (U+{number:04X}) is no part of the language");
            Diagnostic::error(codes::CHARACTER, message).help(match character {
                '#' => "a comment starts with `//`",
                '~' => "negation is `!`",
                '^' => "there is no power operator: multiply with `*`",
                '?' => "a conditional is `if c then a else b`",
                '`' => "a prime is `'`",
                '\u{1b}' => "it starts a terminal's colour code: copy the text without colours",
                '…' => "a range is `low..high`",
                _ => "remove it, or put it in a comment",
            })
        };
        self.report(error.label(span, "this cannot be read"));
    }
}
