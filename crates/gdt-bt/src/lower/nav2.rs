//! Nav2's control nodes and decorators.

use super::{Exits, IDLE, Lowerer, RUNNING};
use crate::program::{Label, Note, Term};
use crate::script::Script;
use crate::tree::Status::{Failure, Running, Skipped, Success};

impl Lowerer<'_> {
    pub fn pipeline(&mut self, exits: Exits) -> Label {
        let children = self.children();
        let furthest = self.variable("child", children.len() - 1);
        let (ran, through) = self.unless_all_skipped(exits[Skipped], exits[Success]);
        let [mut next, fail] = [through, exits[Failure]].map(|next| {
            let next = self.set(furthest, 0, next);
            self.reset_all(children, next)
        });
        for (at, &child) in children.iter().enumerate().rev() {
            let (onward, wait) = (
                self.set(ran, 1, next),
                self.set(furthest, at as i64, exits[Running]),
            );
            let running = self.test(
                Term::Int(at as i64).below(Term::Var(furthest)),
                onward,
                wait,
            );
            next = self.tick(child, Exits([onward, fail, running, next]));
        }
        self.set(ran, 0, next)
    }

    pub fn recovery(&mut self, retries: &Script, exits: Exits) -> Label {
        let (children, status) = (self.children(), self.status(self.here));
        let (count, recovering) = (self.count(retries), self.variable("child", 1));
        let over = exits.with(Skipped, self.set(status, IDLE, exits[Skipped]));
        let over = Exits(over.0.map(|next| {
            let next = self.set(count.done, 0, next);
            self.set(recovering, 0, next)
        }));
        let attempt = self.forward();
        let retry = self.set(recovering, 0, attempt);
        // A recovery that is skipped keeps the count.
        let given_up = self.set(recovering, 0, exits[Failure]);
        let inner = Exits([
            self.count_round(&count, retry),
            over[Failure],
            self.set(recovering, 1, exits[Running]),
            self.reset_ended(&children[1..], given_up),
        ]);
        let recover = self.tick(children[1], inner);
        let inner = over
            .with(Failure, self.if_rounds_left(&count, recover, over[Failure]))
            .with(Running, exits[Running])
            .with(Skipped, self.reset_ended(&children[..1], over[Skipped]));
        let tick = self.tick(children[0], inner);
        self.bind(attempt, tick);
        let entry = self.select(recovering, &[attempt, recover]);
        self.read_number(retries, "limit", entry, entry)
    }

    pub fn round_robin(&mut self, wraps: bool, exits: Exits) -> Label {
        let (children, count) = (self.children(), self.children().len());
        let (status, index) = (self.status(self.here), self.variable("child", count - 1));
        let (failed, skipped) = (
            self.variable("failures", count),
            self.scratch("passed", count),
        );
        let can_skip = children.iter().any(|&child| self.can_skip(child));
        let passed = if can_skip {
            Term::Var(skipped)
        } else {
            Term::Int(0)
        };
        let none_ran = self.set(status, IDLE, exits[Skipped]);
        let over = self.test(
            passed.clone().equals(Term::Int(count as i64)),
            none_ran,
            exits[Failure],
        );
        let over = self.set(failed, 0, over);
        let over = self.set(index, 0, over);
        let over = self.reset_ended(children, over);
        let succeed = self.set(failed, 0, exits[Success]);
        let succeed = self.reset_ended(children, succeed);
        let has_more = Term::Var(failed)
            .plus(passed)
            .below(Term::Int(count as i64));
        let entries = Vec::from_iter(children.iter().map(|_| self.forward()));
        for (at, &child) in children.iter().enumerate() {
            let after = (at + 1) % count;
            let (success, onward) = match after == 0 && !wraps {
                true => (self.note(Note::Discarded(child), over), over),
                false => (
                    self.set(index, after as i64, succeed),
                    self.test(has_more.clone(), entries[after], over),
                ),
            };
            let inner = Exits([
                success,
                self.increment(failed, onward),
                self.set(index, at as i64, exits[Running]),
                self.increment(skipped, onward),
            ]);
            let tick = self.tick(child, inner);
            self.bind(entries[at], tick);
        }
        let entry = self.select(index, &entries);
        self.set(skipped, 0, entry)
    }

    pub fn nonblocking(&mut self, exits: Exits) -> Label {
        let (children, waits) = (self.children(), self.scratch("waits", 1));
        let succeed = self.reset_ended(children, exits[Success]);
        let fail = self.reset_all(children, exits[Failure]);
        let mut next = self.select(waits, &[succeed, exits[Running]]);
        for &child in children.iter().rev() {
            let why = "a child of `NonblockingSequence` is skipped";
            let throw = self.throw(
                self.tree.nodes[child].span,
                why,
                "write `_successIf` in place of `_skipIf`",
            );
            let inner = Exits([next, fail, self.set(waits, 1, next), throw]);
            next = self.tick(child, inner);
        }
        self.set(waits, 0, next)
    }

    pub fn persistent(&mut self, index: &Script, moves: &[Script], exits: Exits) -> Label {
        let (children, start) = (self.children(), self.number(index, "start"));
        let [mut next, fail] = [Success, Failure].map(|result| {
            let next = self.execute(&moves[0], exits[result]);
            self.reset_all(children, next)
        });
        let mut entry = next;
        for (at, &child) in children.iter().enumerate().rev() {
            let onward = self.execute(&moves[at + 1], next);
            next = self.tick(child, Exits([onward, fail, exits[Running], onward]));
            entry = self.test(start.clone().below(Term::Int(at as i64 + 1)), next, entry);
        }
        self.read_small_number(index, "start", entry)
    }

    pub fn pause_resume(&mut self, exits: Exits) -> Label {
        // A phase is the position of the child that runs in it.
        const RESUMED: usize = 0;
        const PAUSED: usize = 1;
        const ON_PAUSE: usize = 2;
        const ON_RESUME: usize = 3;
        let (children, status, phase) = (
            self.children(),
            self.status(self.here),
            self.variable("phase", 3),
        );
        let ticks = [RESUMED, PAUSED, ON_PAUSE, ON_RESUME].map(|at| {
            let done = match at {
                RESUMED => exits[Success],
                ON_RESUME => self.set(phase, RESUMED as i64, exits[Running]),
                _ => self.set(phase, PAUSED as i64, exits[Running]),
            };
            let inner = exits.with(Success, done).with(Skipped, done);
            children
                .get(at)
                .map_or(done, |&child| self.tick(child, inner))
        });
        let [pause, resume] = [ON_PAUSE, ON_RESUME].map(|at| self.set(phase, at as i64, ticks[at]));
        let requested = self.test(Term::is(phase, PAUSED as i64), resume, pause);
        let requested = self.reset_all(children, requested);
        let (requested, undisturbed) = (
            self.note(Note::Bounded, requested),
            self.select(phase, &ticks),
        );
        let ask = self.choose(
            "is_undisturbed",
            &[("no-request", undisturbed), ("request", requested)],
        );
        let afresh = self.set(phase, RESUMED as i64, ask);
        self.test(Term::is(status, IDLE), afresh, ask)
    }

    pub fn limiter(&mut self, exits: Exits) -> Label {
        let (status, child) = (self.status(self.here), self.status(self.children()[0]));
        let (tick, held) = (
            self.pass(exits),
            self.note(Note::TookEffect(self.here), exits[Running]),
        );
        let ask = self.choose("is_early", &[("early", held), ("due", tick)]);
        let entry = self.test(Term::is(child, RUNNING), tick, ask);
        // Unless its parent keeps its status, it is running only while its child is.
        let may_hold = self.remembers_end(self.here) || self.can_linger[self.here];
        let entry = if may_hold {
            self.test(Term::is(status, IDLE), tick, entry)
        } else {
            tick
        };
        self.read_inputs(entry)
    }

    pub fn single_trigger(&mut self, exits: Exits) -> Label {
        let (status, tick) = (self.status(self.here), self.pass(exits));
        let spent = self.note(Note::TookEffect(self.here), exits[Failure]);
        self.test(
            Term::Var(status).below(Term::Int(super::ENDED)),
            tick,
            spent,
        )
    }

    pub fn goal_updater(&mut self, exits: Exits) -> Label {
        let tick = self.child(exits);
        let tick = self.write_outputs(Success, tick);
        self.read_inputs(tick)
    }

    pub fn path_longer(&mut self, exits: Exits) -> Label {
        let tick = self.pass(exits);
        let tick = self.note(Note::Bounded, tick);
        let ask = self.choose(
            "is_no_longer",
            &[("no-longer", exits[Success]), ("longer", tick)],
        );
        self.read_inputs(ask)
    }

    /// It starts to measure when it is idle, and fails then.
    pub fn elapsed(&mut self, exits: Exits) -> Label {
        let (status, passed) = (
            self.status(self.here),
            self.note(Note::TookEffect(self.here), exits[Success]),
        );
        let ask = self.choose("is_early", &[("early", exits[Failure]), ("due", passed)]);
        self.test(Term::is(status, IDLE), exits[Failure], ask)
    }
}
