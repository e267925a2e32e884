//! Recursive descent. A rule that cannot go on reports why and returns `None`; the nearest block
//! then skips to the end of that declaration or plan.

mod doc;
mod expr;
mod goal;
mod interruption;
mod item;
mod message;
mod node;
mod property;
mod reactive;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::ast::{File, Ident};
use super::lexer::{Kind, Token, lex};
use crate::diagnostic::{Diagnostic, Severity};
use crate::limits::{self, Limit};
use crate::source::{FileId, Span};
use crate::{codes, suggest};

#[derive(Debug)]
pub struct Parsed {
    pub file: File,
    pub diagnostics: Vec<Diagnostic>,
    /// Any errors were repaired in place, so the tree stands for all of the text.
    pub whole: bool,
    /// Each `⇒` that is the arrow of an arm, in order.
    pub arrows: Vec<Span>,
}

/// Needs a stack of [`limits::STACK_BYTES`] to reach the limit on nesting.
pub fn parse(file: FileId, text: &str) -> Parsed {
    let mut parser = Parser::new(file, text);
    let items = parser.file();
    Parsed {
        file: File {
            doc: parser.opening_doc(),
            items,
            comments: parser.comments,
        },
        diagnostics: parser.diagnostics,
        arrows: parser.arrows,
        whole: parser.whole,
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    comments: Vec<Span>,
    arrows: Vec<Span>,
    position: usize,
    depth: usize,
    names: FxHashMap<&'a str, Arc<str>>,
    diagnostics: Vec<Diagnostic>,
    /// The position of the last error: a second one there would be its echo.
    blamed: Option<usize>,
    whole: bool,
    /// A limit was passed, so nothing more is read.
    stopped: bool,
    ends: expr::Ends,
    /// At or under a goal that is `suspendable` or `abortable`.
    interruptible: bool,
    /// The file has something called `if`, or `not`.
    declares_if: bool,
    declares_not: bool,
    in_property: bool,
}

impl<'a> Parser<'a> {
    fn new(file: FileId, text: &'a str) -> Self {
        let lexed = lex(file, text);
        let declares = |word: &str| {
            lexed.tokens.windows(2).any(|pair| {
                use Kind::{CloseBrace, Colon, Comma, Equals};
                matches!(pair[1].kind, Colon | Comma | Equals | CloseBrace)
                    && &text[pair[0].span.range()] == word
            })
        };
        Self {
            text,
            declares_if: declares("if"),
            declares_not: declares("not"),
            whole: (lexed.diagnostics.iter()).all(|d| d.severity == Severity::Warning),
            tokens: lexed.tokens,
            comments: lexed.comments,
            arrows: Vec::new(),
            diagnostics: lexed.diagnostics,
            in_property: false,
            position: 0,
            depth: 0,
            names: FxHashMap::default(),
            blamed: None,
            stopped: false,
            ends: expr::Ends::default(),
            interruptible: false,
        }
    }

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    fn spelling(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).span.range()]
    }

    fn span(&self) -> Span {
        self.token(0).span
    }

    fn previous(&self) -> Token {
        self.tokens[self.position.saturating_sub(1)]
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    fn at(&self, kind: Kind) -> bool {
        self.kind(0) == kind
    }

    fn at_word(&self, word: &str) -> bool {
        self.text.as_bytes()[self.span().range()] == *word.as_bytes()
    }

    fn on_new_line(&self) -> bool {
        let gap = self.previous().span.end as usize..self.span().start as usize;
        self.text.get(gap).is_some_and(|gap| gap.contains('\n'))
    }

    fn bump(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        span
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.at(kind).then(|| self.bump()).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word).then(|| self.bump()).is_some()
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Option<()> {
        self.eat(kind).then_some(()).or_else(|| self.expected(what))
    }

    fn expect_word(&mut self, word: &str) -> Option<()> {
        (self.eat_word(word).then_some(()))
            .or_else(|| self.expected_among(&format!("`{word}`"), &[word]))
    }

    /// Reports an error after which the parser knows what was meant.
    fn repaired(&mut self, diagnostic: Diagnostic) {
        if self.diagnostics.len() > limits::REPORTED_ERRORS {
            self.stop();
        } else if !self.stopped {
            self.diagnostics.push(diagnostic);
        }
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.whole = false;
        let echo = self.blamed.replace(self.position) == Some(self.position);
        let lost = self.at(Kind::End) && self.diagnostics.iter().any(|d| d.code == codes::UNCLOSED);
        if !echo && !lost && !self.at(Kind::Other) {
            self.repaired(diagnostic);
        }
        None
    }

    fn stop(&mut self) {
        (self.stopped, self.whole) = (true, false);
        self.position = self.tokens.len() - 1;
    }

    fn within(&mut self, limit: Limit, amount: usize, span: Span) -> Option<()> {
        if amount > limit.most {
            self.repaired(limit.exceeded(span));
            self.stop();
        }
        (!self.stopped).then_some(())
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.within(limits::NESTING, self.depth, self.span())?;
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    fn unexpected(&self, what: &str) -> Diagnostic {
        let found = match self.kind(0) {
            Kind::End => "the end of the file".to_owned(),
            _ => format!("`{:.40}`", self.spelling(0)),
        };
        Diagnostic::error(codes::SYNTAX, format!("expected {what}, found {found}"))
            .label(self.span(), format!("expected {what}"))
    }

    fn expected<T>(&mut self, what: &str) -> Option<T> {
        self.fail(self.unexpected(what))
    }

    fn expected_among<T>(&mut self, what: &str, words: &[&str]) -> Option<T> {
        let mut error = self.unexpected(what);
        error.help = suggest::did_you_mean(self.spelling(0), words.iter().copied());
        if error.help.is_none() && words.len() > 1 {
            error = error.help(format!("it starts with one of `{}`", words.join("`, `")));
        }
        self.fail(error)
    }

    fn name(&mut self, what: &str) -> Option<Ident> {
        if !self.at(Kind::Name) {
            return self.expected(what);
        }
        let written = self.spelling(0);
        let text = self.names.entry(written);
        let text = text.or_insert_with(|| match written.is_ascii() {
            true => written.into(),
            false => written.nfc().collect::<String>().into(),
        });
        Some(Ident {
            text: text.clone(),
            span: self.bump(),
        })
    }

    fn semicolon(&mut self) -> Option<()> {
        if self.eat(Kind::Semicolon) {
            return Some(());
        }
        if self.at(Kind::ColonColon) {
            let help = "an enum's value is written alone, without its type";
            return self.fail(self.unexpected("`;`").help(help));
        }
        let next_line = self.on_new_line() && self.at(Kind::Name);
        if !(next_line || self.at(Kind::CloseBrace) || self.at(Kind::End)) {
            return self.expected("`;`");
        }
        self.repaired(
            Diagnostic::error(codes::SEMICOLON, "a `;` is missing")
                .label(self.previous().span, "add `;` after this"),
        );
        Some(())
    }

    /// Items between commas, up to and with `close`. A comma may follow the last.
    fn list<T>(
        &mut self,
        (close, closer): (Kind, &str),
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let outer = std::mem::take(&mut self.ends);
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(Kind::Comma) && !self.at(close) {
                return self.expected(&format!("`,` or `{closer}`"));
            }
        }
        self.ends = outer;
        Some(items)
    }

    /// As [`Self::list`], but not empty.
    fn list1<T>(
        &mut self,
        close: (Kind, &str),
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        if self.at(close.0) {
            item(self)?;
        }
        self.list(close, item)
    }

    /// `{`, then `member` until the matching `}`, skipping each member that has an error.
    fn block(&mut self, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        let open = self.span();
        self.expect(Kind::OpenBrace, "`{`")?;
        while !self.eat(Kind::CloseBrace) {
            if self.at(Kind::End) || self.at_outermost_item() {
                let error = Diagnostic::error(codes::UNCLOSED, "this `{` is never closed")
                    .label(open, "it opens here")
                    .label(self.span(), "a `}` is due before this");
                self.fail::<()>(error);
                break;
            }
            self.recovering(&mut member);
        }
        Some(())
    }

    /// Whether what follows can only be a declaration of the file itself.
    fn at_outermost_item(&self) -> bool {
        matches!(
            (self.spelling(0), self.kind(1), self.kind(2)),
            ("agent", Kind::Name, Kind::OpenBrace) | ("environment", Kind::OpenBrace, _)
        )
    }

    fn recovering(&mut self, rule: &mut impl FnMut(&mut Self) -> Option<()>) {
        let start = self.position;
        // A `;` after a `}` is a harmless habit.
        if self.previous().kind == Kind::CloseBrace && self.eat(Kind::Semicolon) {
            return;
        }
        if rule(self).is_none() {
            self.ends = expr::Ends::default();
            self.skip_rest(start);
        }
    }

    /// Moves past the `;` or `}` that ends what began at `start`.
    fn skip_rest(&mut self, start: usize) {
        let count = |kind| {
            let taken = self.tokens[start..self.position].iter();
            taken.filter(|token| token.kind == kind).count()
        };
        let mut open = count(Kind::OpenBrace).saturating_sub(count(Kind::CloseBrace));
        let closed = open == 0 && self.previous().kind == Kind::CloseBrace;
        if closed && self.position > start && self.blamed != Some(self.position) {
            return;
        }
        while !(self.at(Kind::End) || (self.position > start && self.at_outermost_item())) {
            let kind = self.kind(0);
            if kind == Kind::CloseBrace && open == 0 && self.position > start {
                return;
            }
            self.bump();
            match kind {
                Kind::OpenBrace => open += 1,
                Kind::CloseBrace => open = open.saturating_sub(1),
                _ => {}
            }
            // A `}` inside a formula or an argument list, or before `else`, ends nothing.
            let goes_on = !matches!(self.kind(0), Kind::Name | Kind::CloseBrace | Kind::Other)
                || (self.at_word("else") && self.kind(1) != Kind::Arrow);
            if open == 0 && (kind == Kind::Semicolon || (kind == Kind::CloseBrace && !goes_on)) {
                return;
            }
        }
    }

    fn repeated(&mut self, keyword: &str, first: Span, second: Span) {
        self.repaired(
            Diagnostic::error(codes::REPEATED_CLAUSE, format!("a second `{keyword}`"))
                .label(second, "only one is allowed")
                .label(first, "the first is here")
                .help("join them into one"),
        );
    }
}

const PAREN: (Kind, &str) = (Kind::CloseParen, ")");
const BRACKET: (Kind, &str) = (Kind::CloseBracket, "]");
const BRACE: (Kind, &str) = (Kind::CloseBrace, "}");
