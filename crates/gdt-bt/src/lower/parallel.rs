//! `Parallel` and `ParallelAll`. A child that has ended shows so in its status.

use gdt_core::design::BinaryOp;

use super::{ENDED, Exits, Lowerer};
use crate::catalog::Format;
use crate::program::{Label, Note, Term};
use crate::script::Script;
use crate::tree::Status::{Failure, Running, Skipped, Success};

impl Lowerer<'_> {
    /// A negative one counts from the number of children.
    fn threshold(&self, given: Term) -> Term {
        let from_end = given
            .clone()
            .plus(Term::Int(self.children().len() as i64 + 1));
        let from_end = Term::choice(from_end.clone().below(Term::Int(0)), Term::Int(0), from_end);
        Term::choice(given.clone().below(Term::Int(0)), from_end, given)
    }

    /// Reads the port, and throws if it asks for more children than there are.
    fn read_threshold(&mut self, script: &Script, role: &'static str, next: Label) -> Label {
        let (count, given) = (self.children().len(), self.number(script, role));
        let why = format!("this threshold is above the number of children, {count}");
        let throw = self.throw(script.span, &why, "lower it, or write -1 for all of them");
        let next = self.test(
            Term::Int(count as i64).below(self.threshold(given)),
            throw,
            next,
        );
        self.read_small_number(script, role, next)
    }

    pub fn parallel(&mut self, successes: &Script, failures: &Script, exits: Exits) -> Label {
        let (children, count) = (self.children(), self.children().len());
        let (given, allowed) = (
            self.number(successes, "needed"),
            self.number(failures, "allowed"),
        );
        let (needed, allowed) = (self.threshold(given.clone()), self.threshold(allowed));
        let is_fixed = matches!((&needed, &allowed), (Term::Int(_), Term::Int(_)));
        let (succeeded, failed) = (
            self.variable("successes", count),
            self.variable("failures", count),
        );
        let skipped = self.scratch("passed", count);
        let [succeed, fail] = [Success, Failure].map(|result| {
            let next = self.set(succeeded, 0, exits[result]);
            let next = self.set(failed, 0, next);
            self.reset_all(children, next)
        });
        let can_skip = children.iter().any(|&child| self.can_skip(child));
        let counts_skips = Term::binary(
            BinaryOp::And,
            Term::Bool(can_skip),
            given.below(Term::Int(0)),
        );
        let good =
            Term::Var(succeeded).plus(Term::choice(counts_skips, Term::Var(skipped), Term::Int(0)));
        let spare = Term::binary(BinaryOp::Sub, Term::Int(count as i64), needed.clone());
        let is_lost = spare
            .below(Term::Var(failed))
            .or(Term::Var(failed).equals(allowed));

        let all_skipped = if self.can_linger[self.here] {
            Term::is(skipped, count as i64)
        } else {
            Term::Bool(false)
        };
        let none_ran = self.linger(exits);
        let mut next = self.test(all_skipped, none_ran, exits[Running]);
        let recounts = self.tree.format == Format::Three;
        for &child in children.iter().rev() {
            let judge = self.test(is_lost.clone(), fail, next);
            let judge = self.test(good.clone().below(needed.clone()), judge, succeed);
            let inner = Exits::all(judge)
                .with(Success, self.increment(succeeded, judge))
                .with(Failure, self.increment(failed, judge))
                .with(Skipped, self.increment(skipped, judge));
            let (status, tick) = (self.status(child), self.tick(child, inner));
            let ended = match recounts {
                true => self.test(Term::is(status, ENDED), inner[Success], inner[Failure]),
                false if is_fixed => next,
                false => judge,
            };
            next = self.test(Term::Var(status).below(Term::Int(ENDED)), tick, ended);
        }
        for var in [skipped]
            .into_iter()
            .chain([succeeded, failed].into_iter().filter(|_| recounts))
        {
            next = self.set(var, 0, next);
        }
        let next = self.read_threshold(failures, "allowed", next);
        self.read_threshold(successes, "needed", next)
    }

    pub fn parallel_all(&mut self, failures: &Script, exits: Exits) -> Label {
        const SOME_ENDED: i64 = 1;
        const SOME_RUNNING: i64 = 2;
        let (children, allowed) = (self.children(), self.number(failures, "allowed"));
        let (allowed, failed) = (
            self.threshold(allowed),
            self.variable("failures", children.len()),
        );
        let [succeed, fail] = [Success, Failure].map(|result| self.set(failed, 0, exits[result]));
        let always = self.note(Note::Discarded(children[0]), fail);
        let fail = self.test(allowed.clone().equals(Term::Int(0)), always, fail);
        let judge = self.test(Term::Var(failed).below(allowed), succeed, fail);
        let (judge, none_ran) = (self.reset_ended(children, judge), self.linger(exits));
        let (seen, over) = self.unless_all_skipped(none_ran, judge);
        let mut next = self.test(Term::is(seen, SOME_RUNNING), exits[Running], over);
        for &child in children.iter().rev() {
            let first = self.set(seen, SOME_ENDED, next);
            let ended = if self.can_linger[self.here] {
                self.test(Term::is(seen, 0), first, next)
            } else {
                next
            };
            let inner = Exits([
                ended,
                self.increment(failed, ended),
                self.set(seen, SOME_RUNNING, next),
                next,
            ]);
            let (status, tick) = (self.status(child), self.tick(child, inner));
            next = self.test(Term::is(status, ENDED), ended, tick);
        }
        let next = self.set(seen, 0, next);
        self.read_threshold(failures, "allowed", next)
    }
}
