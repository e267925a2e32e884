//! Goals and their loops.

use super::Parser;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{
    Expr, GivenClause, Goal, Interruption, Item, ItemKind, LoopClause, Node, NodeKind,
};
use crate::syntax::lexer::Kind;
use crate::{codes, limits};

impl Parser<'_> {
    pub(super) fn goal(&mut self) -> Option<(NodeKind, Span)> {
        let outer = self.interruptible;
        let goal = self.marks_and_goal();
        self.interruptible = outer;
        goal
    }

    fn marks_and_goal(&mut self) -> Option<(NodeKind, Span)> {
        let (start, doc) = (self.span(), self.doc());
        let (mut lazy, mut ns) = (None, None);
        let mut interruption = Box::<Interruption>::default();
        loop {
            let mark = match self.spelling(0) {
                "lazy" => &mut lazy,
                "ns" => &mut ns,
                "suspendable" => &mut interruption.suspendable,
                "abortable" => &mut interruption.abortable,
                "continuing" => &mut interruption.continuing,
                _ => break,
            };
            *mark = Some(self.bump());
        }
        self.interruptible |= interruption
            .suspendable
            .or(interruption.abortable)
            .is_some();
        self.expect_word("goal")?;
        let name = self.name("the goal's name")?;
        let head = self.since(start);
        self.expect(Kind::Colon, "`:` and the goal's condition")?;
        let (sc, mut gpf, mut locals) = (self.head_formula()?, None, Vec::new());
        while self.gpf(&mut gpf)?
            || self.local(&mut locals)?
            || self.goal_clause(&mut interruption)?
        {}
        let goal = Goal {
            name,
            doc,
            lazy: lazy.is_some(),
            ns: ns.is_some(),
            sc,
            gpf: gpf.map(|(_, gpf)| gpf),
            locals,
            interruption,
            plan: self.plan_of_goal()?,
        };
        Some((NodeKind::Goal(goal), head))
    }

    /// Says whether a `gpf` came next.
    fn gpf(&mut self, gpf: &mut Option<(Span, Expr)>) -> Option<bool> {
        let keyword = self.span();
        let formula = self.after("gpf", Self::head_formula)?;
        Some(
            formula
                .map(|formula| self.once("gpf", gpf, (keyword, formula)))
                .is_some(),
        )
    }

    /// Says whether a variable came next.
    fn local(&mut self, locals: &mut Vec<Item>) -> Option<bool> {
        if !((self.at_word("var") || self.at_word("ghost")) && self.kind(1) == Kind::Name) {
            return Some(false);
        }
        let item = self.item()?;
        if matches!(&item.kind, ItemKind::Variables(local) if local.initial.is_none()) {
            self.repaired(
                Diagnostic::error(codes::SYNTAX, "a goal's variable needs a first value")
                    .label(item.span, "add `= value`"),
            );
        }
        locals.push(item);
        Some(true)
    }

    fn plan_of_goal(&mut self) -> Option<Node> {
        if self.at(Kind::Semicolon) && (self.starts_node(1) || self.spelling(1) == "iter") {
            let error = Diagnostic::error(codes::SYNTAX, "a `;` between a goal and its plan");
            let span = self.bump();
            self.repaired(error.label(span, "remove this"));
        }
        if self.at_word("iter") && !self.starts_assignment(0) {
            return self.nested(Self::iteration);
        }
        let plan = self.node()?;
        if matches!(*plan.kind, NodeKind::Goal(_)) {
            self.repaired(
                Diagnostic::error(codes::SYNTAX, "expected a plan, found a goal")
                    .label(plan.head, "a goal cannot be the whole plan of another")
                    .help("put it in `seq_and { .. }`"),
            );
        }
        Some(plan)
    }

    fn iteration(&mut self) -> Option<Node> {
        let (head, mut clauses) = (self.bump(), Vec::new());
        let (mut guard, mut variant) = (None, None);
        while !self.at(Kind::OpenBrace) {
            let (word, span) = (self.spelling(0), self.span());
            let (clause, first) = if self.eat_word("while") {
                (LoopClause::While(self.expr()?), guard.replace(span))
            } else if self.eat_word("decreases") {
                (
                    LoopClause::Decreases(self.variant()?),
                    variant.replace(span),
                )
            } else if self.eat_word("invariant") {
                (LoopClause::Invariant(self.expr()?), None)
            } else {
                let words = ["while", "decreases", "invariant"];
                return self.expected_among("a loop's clause or `{`", &words);
            };
            if let Some(first) = first {
                self.repeated(word, first, span);
            }
            clauses.push(clause);
            self.reject_clause_semicolon();
        }
        let (open, blamed) = (self.span(), self.blamed);
        let nodes = self.nodes()?;
        let body = self.only_node("an `iter`", nodes, open, blamed)?;
        Some(self.finish(NodeKind::Iter(clauses, body), head))
    }

    /// The next clause of a `use`, if there is one.
    pub(super) fn given_clause(&mut self) -> Option<Option<GivenClause>> {
        let is_invariant = self.at_word("invariant");
        if !(is_invariant || self.at_word("decreases")) || self.starts_assignment(0) {
            return Some(None);
        }
        let (keyword, mut target) = (self.bump(), None);
        // A variable called `at` is followed by a name only in `at in set`.
        let ends_target = |ahead| self.kind(ahead) == Kind::Colon;
        if self.at_word("at")
            && self.kind(1) == Kind::Name
            && (ends_target(2) || ends_target(5) && self.kind(2) == Kind::OpenBracket)
        {
            self.bump();
            target = Some((self.name("a loop's goal or index")?, self.ordinal()?));
            self.bump();
        }
        let clause = match is_invariant {
            true => LoopClause::Invariant(self.expr()?),
            false => LoopClause::Decreases(self.variant()?),
        };
        Some(Some(GivenClause {
            target,
            clause,
            keyword,
        }))
    }

    /// A number in brackets, if one comes next.
    pub(super) fn ordinal(&mut self) -> Option<Option<usize>> {
        if !self.eat(Kind::OpenBracket) {
            return Some(None);
        }
        let number = self.spelling(0).parse().unwrap_or(usize::MAX);
        self.expect(Kind::Int, "a number")?;
        self.expect(Kind::CloseBracket, "`]`")?;
        Some(Some(number))
    }

    pub(super) fn reject_clause_semicolon(&mut self) {
        if self.at(Kind::Semicolon) {
            let error = Diagnostic::error(codes::SYNTAX, "a loop's clause takes no `;`");
            let span = self.bump();
            self.repaired(error.label(span, "remove this"));
        }
    }

    fn variant(&mut self) -> Option<Option<Vec<Expr>>> {
        if self.eat(Kind::Star) {
            return Some(None);
        }
        let mut parts = vec![self.expr()?];
        while self.eat(Kind::Comma) && !self.at(Kind::OpenBrace) {
            let clause = matches!(self.spelling(0), "while" | "invariant" | "decreases");
            if clause && self.starts_expr(1) {
                break;
            }
            parts.push(self.expr()?);
        }
        self.within(limits::LIST, parts.len(), parts[0].span)?;
        Some(Some(parts))
    }
}
