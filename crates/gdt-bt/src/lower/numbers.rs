//! Ports that take an integer, which may come from the blackboard.

use super::Lowerer;
use crate::keys::{Content, Storage};
use crate::program::{Label, Note, Range, Term, VarId};
use crate::script::{Expr, Failure, Operand, Script, Sort, Value};

/// Rounds that a node counts.
pub struct Count {
    pub done: VarId,
    /// `None` if it is not known, or too large to follow.
    limit: Option<Term>,
}

impl Lowerer<'_> {
    fn table_of(&self, script: &Script) -> Option<&[Content]> {
        match &self.plans[script.statements[0].keys().pop()?].storage {
            Storage::Table(contents) => Some(contents),
            Storage::Declared(Sort::Int) | Storage::Counter => None,
            Storage::Declared(_) => Some(&[Content::Unknown]),
        }
    }

    fn bounds(&self, script: &Script) -> Range {
        let numbers = match (&script.statements[0], self.table_of(script)) {
            (Expr::Literal(value), _) => Vec::from_iter(value.leading_integer()),
            (_, None) => return Range::Integer,
            (_, Some(contents)) => {
                Vec::from_iter(contents.iter().filter_map(|content| match content {
                    Content::Known(value) => value.leading_integer(),
                    Content::Unset | Content::Unknown => None,
                }))
            }
        };
        let most = numbers
            .iter()
            .copied()
            .fold(self.children().len() as i64, i64::max);
        Range::Between(numbers.into_iter().fold(-1, i64::min), most)
    }

    /// Its value, once it has been read under this role.
    pub fn number(&mut self, script: &Script, role: &'static str) -> Term {
        if let Expr::Literal(Value::Int(number)) = script.statements[0] {
            return Term::Int(number);
        }
        let var = self.ranged(role, self.bounds(script));
        self.program.variables[var].is_cleared = true;
        Term::Var(var)
    }

    /// Goes to `unknown` if the value may be any.
    pub fn read_number(
        &mut self,
        script: &Script,
        role: &'static str,
        unknown: Label,
        next: Label,
    ) -> Label {
        let Term::Var(var) = self.number(script, role) else {
            return next;
        };
        self.cases(&script.statements[0], &mut |this, value| {
            let number = match value {
                Ok(Operand::Known(value)) => value.leading_integer().map(Term::Int),
                Ok(Operand::Term(term, Sort::Int)) => Some(term),
                Ok(Operand::Term(..) | Operand::Unknown) => return unknown,
                Err(failure) => return this.fail(failure, script.span),
            };
            match number {
                Some(number) => this.assign(var, number, next),
                None => this.fail(Failure::Refused("this port needs an integer"), script.span),
            }
        })
    }

    /// For one that counts children: if it is not known, it is any of those that make sense.
    pub fn read_small_number(&mut self, script: &Script, role: &'static str, next: Label) -> Label {
        let Term::Var(var) = self.number(script, role) else {
            return next;
        };
        let numbers = (0..=self.children().len() as i64).chain([-1]).rev();
        let options =
            Vec::from_iter(numbers.map(|number| (number.to_string(), self.set(var, number, next))));
        let unknown = self.choose(
            role,
            &Vec::from_iter(options.iter().map(|it| (it.0.as_str(), it.1))),
        );
        self.read_number(script, role, unknown, next)
    }

    pub fn count(&mut self, script: &Script) -> Count {
        let (limit, bounds) = (self.number(script, "limit"), self.bounds(script));
        let is_unknown = self
            .table_of(script)
            .is_some_and(|it| it.contains(&Content::Unknown));
        let (range, is_large) = match bounds {
            Range::Between(_, most) => {
                let most = if let Term::Int(limit) = limit {
                    limit.max(0)
                } else {
                    most
                };
                (
                    Range::Between(0, most + 1),
                    self.settings.counts_to.is_some_and(|it| most > it),
                )
            }
            Range::Integer | Range::Status | Range::Declared => (Range::Integer, false),
        };
        self.program.is_approximate |= is_large;
        Count {
            done: self.ranged("count", range),
            limit: Some(limit).filter(|_| !is_large && !is_unknown),
        }
    }

    /// Counts a round, unless there is no end to them.
    pub fn count_round(&mut self, count: &Count, next: Label) -> Label {
        let Some(limit) = &count.limit else {
            return next;
        };
        let (counted, endless) = (
            self.increment(count.done, next),
            self.note(Note::Repeated(self.here), next),
        );
        self.test(limit.clone().equals(Term::Int(-1)), endless, counted)
    }

    pub fn if_rounds_left(&mut self, count: &Count, yes: Label, no: Label) -> Label {
        match &count.limit {
            Some(limit) => {
                let is_endless = limit.clone().equals(Term::Int(-1));
                self.test(
                    Term::Var(count.done).below(limit.clone()).or(is_endless),
                    yes,
                    no,
                )
            }
            None => {
                let again = self.note(Note::Bounded, yes);
                self.choose("ends", &[("last", no), ("again", again)])
            }
        }
    }

    /// Before the first round of a tick.
    pub fn if_any_rounds(
        &mut self,
        count: &Count,
        script: &Script,
        yes: Label,
        no: Label,
    ) -> Label {
        match (&count.limit, &script.statements[0]) {
            (Some(_), _) => self.if_rounds_left(count, yes, no),
            (None, Expr::Literal(_)) => yes,
            (None, _) => {
                let (status, none) = (self.status(self.here), self.note(Note::Doubtful, no));
                let ask = self.choose("begins", &[("some", yes), ("none", none)]);
                self.test(Term::is(status, super::RUNNING), yes, ask)
            }
        }
    }
}
