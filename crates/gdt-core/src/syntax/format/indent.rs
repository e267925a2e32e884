//! Where lines must start, and how far in.

use super::spacing::Tokens;
use super::{Kind, Piece};

const STEP: usize = 2;

/// The file, or what is between two brackets.
#[derive(Default)]
struct Level {
    /// The indent of the line that opened it.
    outer: usize,
    /// The indent of its statements.
    inner: usize,
    has_statements: bool,
    is_broken: bool,
    /// It is a method's, so the goal that has it goes on afterwards.
    is_method: bool,
    /// Of the statement under way: the indent of the line with its innermost goal or loop, and of
    /// its latest clause.
    statement: Option<(usize, usize)>,
    in_goal: bool,
    /// The next `;` ends only a goal's own variable.
    in_local: bool,
}

pub(super) struct Indenter<'a> {
    tokens: Tokens<'a>,
    levels: Vec<Level>,
    line: usize,
}

impl<'a> Indenter<'a> {
    pub fn new(pieces: &'a [Piece<'a>], code: &'a [usize]) -> Self {
        let file = Level {
            has_statements: true,
            is_broken: true,
            ..Level::default()
        };
        Self {
            tokens: Tokens { pieces, code },
            levels: vec![file],
            line: 0,
        }
    }

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the file's level stays")
    }

    /// Whether this token starts a statement of a broken block, or ends that block.
    pub fn needs_line(&mut self, at: usize) -> bool {
        let closes = self
            .tokens
            .get(at)
            .is_some_and(|token| token.kind == Kind::CloseBrace);
        let level = self.level();
        level.has_statements && level.is_broken && (closes || level.statement.is_none())
    }

    /// The indent of a line that starts with this token, or with a comment before it.
    pub fn start_line(&mut self, at: usize, is_comment: bool) -> usize {
        let (tokens, token) = (self.tokens, self.tokens.get(at));
        let is_operator = |piece: &Piece| {
            use Kind::*;
            matches!(
                piece.kind,
                And | Or
                    | Implies
                    | Iff
                    | Eq
                    | Ne
                    | Lt
                    | Le
                    | Gt
                    | Ge
                    | Plus
                    | Slash
                    | Percent
                    | Equals
                    | ColonColon
            )
        };
        let goes_on = token.is_some_and(is_operator) || tokens.before(at).is_some_and(is_operator);
        let level = self.level();
        let indent = match (token, &mut level.statement) {
            (Some(closer), _) if is_closer(closer) && !is_comment => level.outer,
            (Some(closer), _) if is_closer(closer) => level.inner,
            (None, _) | (_, None) => level.inner,
            _ if !level.has_statements => level.inner,
            (_, Some((_, clause))) if goes_on => *clause + STEP,
            (Some(token), Some((anchor, _))) if token.is_block => *anchor,
            (Some(token), Some((anchor, _)))
                if token.is_word(&["else"]) && !tokens.follows_value(at) =>
            {
                *anchor
            }
            (_, Some((anchor, clause))) => {
                *clause = *anchor + STEP;
                *clause
            }
        };
        self.line = indent;
        indent
    }

    /// Takes note of a token that has been written.
    pub fn pass(&mut self, at: usize) {
        let (tokens, line) = (self.tokens, self.line);
        let Some(token) = tokens.get(at) else {
            return;
        };
        if is_closer(token) && self.levels.len() > 1 {
            let closed = self.levels.pop().unwrap_or_default();
            let is_arm = tokens
                .get(at + 2)
                .is_some_and(|next| next.kind == Kind::Arrow);
            let has_else = tokens
                .get(at + 1)
                .is_some_and(|next| next.is_word(&["else"]) && !is_arm);
            let is_declaration = token.kind == Kind::CloseBrace
                && self.levels.len() == 1
                && tokens
                    .get(at + 1)
                    .is_some_and(|next| next.kind == Kind::Name);
            if (closed.has_statements || is_declaration) && !closed.is_method && !has_else {
                self.end_statement();
            }
            return;
        }
        let level = self.level();
        let statement = level.statement.get_or_insert((line, line));
        let is_goal = token.is_word(&["goal"])
            && tokens
                .get(at + 2)
                .is_some_and(|colon| colon.kind == Kind::Colon);
        if is_goal || token.is_word(&["iter", "for", "pick", "task", "await", "guard", "within"]) {
            *statement = (line, line);
        }
        level.in_goal |= is_goal;
        level.in_local |= level.in_goal && token.is_word(&["var"]);
        match token.kind {
            Kind::Semicolon if level.in_local => level.in_local = false,
            Kind::Semicolon => self.end_statement(),
            Kind::OpenBrace | Kind::OpenParen | Kind::OpenBracket => {
                let is_method = at >= 2
                    && tokens
                        .before(at - 1)
                        .is_some_and(|word| word.is_word(&["on"]));
                let (has_statements, is_broken) = (token.is_block, token.is_broken);
                self.levels.push(Level {
                    outer: line,
                    inner: line + STEP,
                    has_statements,
                    is_broken,
                    is_method,
                    ..Level::default()
                });
            }
            _ => {}
        }
    }

    fn end_statement(&mut self) {
        let level = self.level();
        (level.statement, level.in_goal, level.in_local) = (None, false, false);
    }
}

fn is_closer(piece: &Piece) -> bool {
    matches!(
        piece.kind,
        Kind::CloseBrace | Kind::CloseParen | Kind::CloseBracket
    )
}
