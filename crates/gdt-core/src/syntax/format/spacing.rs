//! The space between two tokens on one line.

use super::{Kind, Piece};

/// Words that a formula may follow. As any of them can also be a name, this only guides layout.
#[rustfmt::skip]
const BEFORE_FORMULA: &[&str] = &[
    "always", "array", "assert", "assume", "await", "check", "decreases", "else", "eventually", "gpf",
    "if", "in", "init", "interrupted", "invariant", "leads_to", "mailbox", "of", "post", "pre", "priority", "release",
    "rely", "stable", "then", "trigger", "unless", "until", "when", "where", "while",
    "cancel", "during", "guard", "respond", "sleep", "start", "within",
];

/// A token as it is written with ASCII alone. `∈` stays, since `in` has a second use.
pub(super) fn plain(kind: Kind, text: &str) -> (Kind, &str) {
    let spelt = match kind {
        Kind::Forall => return (Kind::Name, "forall"),
        Kind::Exists => return (Kind::Name, "exists"),
        Kind::ColonColon => "::",
        Kind::DotDot => "..",
        Kind::Becomes => ":=",
        Kind::Prime => "'",
        Kind::Iff => "<==>",
        Kind::Implies => "==>",
        Kind::Or => "||",
        Kind::And => "&&",
        Kind::Not => "!",
        Kind::Ne => "!=",
        Kind::Le => "<=",
        Kind::Ge => ">=",
        Kind::Plus => "+",
        Kind::Minus => "-",
        Kind::Star => "*",
        Kind::Slash => "/",
        _ => text,
    };
    (kind, spelt)
}

/// The tokens, without comments.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    pub pieces: &'a [Piece<'a>],
    pub code: &'a [usize],
}

impl<'a> Tokens<'a> {
    pub fn get(self, at: usize) -> Option<&'a Piece<'a>> {
        Some(&self.pieces[*self.code.get(at)?])
    }

    pub fn before(self, at: usize) -> Option<&'a Piece<'a>> {
        self.get(at.checked_sub(1)?)
    }

    /// Whether the token before this one ends a value, so that `-` subtracts and `(` calls.
    pub fn follows_value(self, at: usize) -> bool {
        let is_declared = || {
            self.before(at - 1)
                .is_some_and(|word| word.is_word(&["action", "def", "do", "tree", "use"]))
        };
        self.before(at).is_some_and(|last| match last.kind {
            Kind::Name => !last.is_word(BEFORE_FORMULA) || is_declared(),
            Kind::Int | Kind::Real | Kind::CloseParen | Kind::CloseBracket | Kind::Prime => true,
            Kind::Text => true,
            Kind::CloseBrace => !self.pieces[last.pair].is_block,
            _ => false,
        })
    }

    /// Whether this brace, opening or closing, is a set's.
    fn is_set(self, brace: &Piece) -> bool {
        let opening = self.code.partition_point(|&at| at < brace.pair);
        !self.pieces[brace.pair].is_block && !self.follows_value(opening)
    }
}

/// Whether a space stands before the token at this position.
pub(super) fn is_spaced(pieces: &[Piece], code: &[usize], at: usize) -> bool {
    let tokens = Tokens { pieces, code };
    let (Some(last), Some(this)) = (tokens.before(at), tokens.get(at)) else {
        return false;
    };
    match (last.kind, this.kind) {
        (Kind::Not, Kind::Eq | Kind::Equals) => true,
        (Kind::OpenParen | Kind::OpenBracket | Kind::Dot | Kind::DotDot | Kind::Not, _) => false,
        (_, Kind::CloseParen | Kind::CloseBracket | Kind::Comma | Kind::Semicolon) => false,
        (_, Kind::Colon | Kind::Dot | Kind::DotDot | Kind::Prime) => false,
        (Kind::OpenBrace, Kind::CloseBrace) => false,
        (Kind::OpenBrace, _) => !tokens.is_set(last),
        (_, Kind::CloseBrace) => !tokens.is_set(this),
        (Kind::Minus, _) => tokens.follows_value(at - 1),
        (Kind::Name, Kind::OpenBracket) => last.is_word(&["then", "else"]),
        (_, Kind::OpenParen | Kind::OpenBracket) => !tokens.follows_value(at),
        _ => true,
    }
}
