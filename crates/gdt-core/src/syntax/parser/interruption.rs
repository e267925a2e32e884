//! `par`, `task`, and the clauses that say how a plan is interrupted.

use super::Parser;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{Expr, Interruption, Methods, Node, NodeKind, WorldCondition};
use crate::syntax::lexer::Kind;

impl Parser<'_> {
    /// The children of a `par` or a `race`.
    pub(super) fn threads(&mut self) -> Option<Vec<Node>> {
        let head = self.bump();
        let children = self.children()?;
        self.within(limits::THREADS, children.len(), head)?;
        Some(children)
    }

    pub(super) fn task(&mut self) -> Option<NodeKind> {
        self.bump();
        let mut methods = Methods::default();
        while self.method(&mut methods)? {}
        if !self.at(Kind::OpenBrace) {
            return self.expected_among("a method, an in-condition or `{`", &["on", "in"]);
        }
        Some(NodeKind::Task(methods, self.body()?))
    }

    /// A formula that an in-condition may follow.
    pub(super) fn head_formula(&mut self) -> Option<Expr> {
        self.ends.in_condition = self.interruptible;
        let formula = self.expr();
        self.ends.in_condition = false;
        formula
    }

    pub(super) fn world_condition(
        &mut self,
        formula: fn(&mut Self) -> Option<Expr>,
    ) -> Option<WorldCondition> {
        Some(WorldCondition {
            condition: formula(self)?,
            from_world: self.world_mark()?,
        })
    }

    /// Says whether `from world` came next.
    pub(super) fn world_mark(&mut self) -> Option<bool> {
        let mark = self.after("from", |parser| parser.expect_word("world"))?;
        Some(mark.is_some())
    }

    /// Says whether `while interrupted`, `resume when`, a method or an in-condition came next.
    pub(super) fn goal_clause(&mut self, interruption: &mut Interruption) -> Option<bool> {
        if self.at_word("while") && self.spelling(1) == "interrupted" {
            let keywords = self.bump().to(self.bump());
            interruption
                .while_interrupted
                .push((keywords, self.head_formula()?));
            return Some(true);
        }
        if !self.at_word("resume") || self.starts_assignment(0) {
            return self.method(&mut interruption.methods);
        }
        let start = self.bump();
        self.expect_word("when")?;
        let clause = (self.since(start), self.world_condition(Self::head_formula)?);
        self.once("resume when", &mut interruption.resume_when, clause);
        Some(true)
    }

    /// Says whether a method or an in-condition came next.
    fn method(&mut self, methods: &mut Methods) -> Option<bool> {
        let start = self.span();
        if self.starts_assignment(0) {
            return Some(false);
        }
        if self.eat_word("in") {
            let clause = (start, self.head_formula()?);
            self.once("in", &mut methods.in_condition, clause);
            return Some(true);
        }
        if !self.eat_word("on") {
            return Some(false);
        }
        let (keywords, method) = match self.spelling(0) {
            "suspend" => ("on suspend", &mut methods.suspend),
            "resume" => ("on resume", &mut methods.resume),
            "abort" => ("on abort", &mut methods.abort),
            _ => return self.expected_among("a kind of method", &["suspend", "resume", "abort"]),
        };
        let clause = (start.to(self.bump()), self.body()?);
        self.once(keywords, method, clause);
        Some(true)
    }

    pub(super) fn once<T>(
        &mut self,
        keywords: &str,
        slot: &mut Option<(Span, T)>,
        clause: (Span, T),
    ) {
        match slot {
            Some((first, _)) => self.repeated(keywords, *first, clause.0),
            None => *slot = Some(clause),
        }
    }
}
