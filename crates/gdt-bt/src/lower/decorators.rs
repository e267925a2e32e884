//! The engine's decorators. Time is not measured: a timer may run out at any tick after its first.

use super::{Exits, IDLE, Lowerer, RUNNING};
use crate::catalog::Format;
use crate::program::{Label, Note, Term};
use crate::script::Script;
use crate::tree::Status::{Failure, Running, Skipped, Success};
use crate::tree::{KeyId, Status};

impl Lowerer<'_> {
    pub fn child(&mut self, exits: Exits) -> Label {
        self.tick(self.children()[0], exits)
    }

    /// Ticks the child, for a decorator that marks itself as running first.
    pub fn pass(&mut self, exits: Exits) -> Label {
        let exits = exits.with(Skipped, self.linger(exits));
        self.child(exits)
    }

    pub fn subtree(&mut self, exits: Exits) -> Label {
        let (status, lingers) = (self.status(self.here), self.linger(exits));
        let exits = exits.with(
            Skipped,
            self.test(Term::is(status, IDLE), lingers, exits[Skipped]),
        );
        self.child(exits)
    }

    pub fn repeat(&mut self, goes_on: Status, times: &Script, exits: Exits) -> Label {
        let (count, round) = (self.count(times), self.forward());
        let [spent, stopped] =
            [goes_on, goes_on.opposite()].map(|it| self.set(count.done, 0, exits[it]));
        let pause = self.note(Note::Yielded(self.here), exits[Running]);
        let [again, again_later] = [round, pause].map(|next| {
            let mut next = self.if_rounds_left(&count, next, spent);
            if goes_on == Failure {
                // Only this one reads its port again after each attempt.
                next = self.read_number(times, "limit", next, next);
            }
            self.count_round(&count, next)
        });
        let skipped = self.linger(exits);
        let inner = Exits::all(stopped)
            .with(goes_on, again)
            .with(Running, exits[Running])
            .with(Skipped, self.reset_ended(self.children(), skipped));
        let at_once = (self.tree.format == Format::Four).then_some((goes_on, again_later));
        let tick = self.tick_or_yield(self.children()[0], inner, at_once);
        self.bind(round, tick);
        let entry = self.if_any_rounds(&count, times, round, spent);
        self.read_number(times, "limit", entry, entry)
    }

    pub fn timeout(&mut self, time: &Script, exits: Exits) -> Label {
        let (tick, child) = (self.pass(exits), self.status(self.children()[0]));
        let expired = self.reset_all(self.children(), exits[Failure]);
        let expired = self.note(Note::TookEffect(self.here), expired);
        let [armed, waited] =
            [Note::Armed(self.here), Note::Waited(self.here)].map(|it| self.note(it, tick));
        let timed = self.choose("is_in_time", &[("in-time", waited), ("expired", expired)]);
        let timed = self.test(Term::is(child, RUNNING), timed, armed);
        let entry = if self.number(time, "time") == Term::Int(0) {
            tick
        } else {
            timed
        };
        self.read_number(time, "time", entry, entry)
    }

    /// Whether the time of a `Delay` or a `Sleep` is over.
    pub fn if_due(&mut self, due: Label, exits: Exits) -> Label {
        let due = self.note(Note::TookEffect(self.here), due);
        let waiting = self.note(Note::StillRunning(self.here), exits[Running]);
        self.choose("is_due", &[("due", due), ("waiting", waiting)])
    }

    pub fn delay(&mut self, time: &Script, exits: Exits) -> Label {
        let phase = self.variable("phase", 2);
        let [success, failure] = [Success, Failure].map(|it| self.set(phase, 0, exits[it]));
        let tick = self.child(exits.with(Success, success).with(Failure, failure));
        let due = self.set(phase, 2, tick);
        let phases = [
            self.set(phase, 1, exits[Running]),
            self.if_due(due, exits),
            tick,
        ];
        let entry = self.select(phase, &phases);
        self.read_number(time, "time", entry, entry)
    }

    pub fn run_once(&mut self, then_skips: bool, exits: Exits) -> Label {
        let result = self.variable("result", 2);
        let success = self.set(result, 1, exits[Success]);
        let failure = self.set(result, if then_skips { 1 } else { 2 }, exits[Failure]);
        let first = self.pass(exits.with(Success, success).with(Failure, failure));
        match then_skips {
            true => self.select(result, &[first, exits[Skipped]]),
            false => self.select(result, &[first, exits[Success], exits[Failure]]),
        }
    }

    pub fn precondition(&mut self, test: &Script, otherwise: Status, exits: Exits) -> Label {
        let latched = self.variable("latched", 1);
        let [success, failure] = [Success, Failure].map(|it| self.set(latched, 0, exits[it]));
        let tick = self.child(exits.with(Success, success).with(Failure, failure));
        let latch = self.set(latched, 1, tick);
        let decide = self.branch(test, latch, exits[otherwise]);
        self.select(latched, &[decide, tick])
    }

    pub fn check(&mut self, test: &Script, otherwise: Status, exits: Exits) -> Label {
        let (tick, mismatch) = (
            self.child(exits),
            self.reset_all(self.children(), exits[otherwise]),
        );
        self.branch_leniently(test, tick, mismatch)
    }

    pub fn queue_loop(
        &mut self,
        items: Option<&[Script]>,
        if_empty: Status,
        exits: Exits,
    ) -> Label {
        let (status, busy) = (self.status(self.here), self.variable("phase", 1));
        let taken = self.variable("count", items.map_or(0, <[_]>::len));
        let [mut failure, onward] = [Failure, Running].map(|it| self.set(busy, 0, exits[it]));
        let mut empty = exits[if_empty];
        if !self.remembers_end(self.here) {
            failure = self.set(taken, 0, failure);
            if matches!(if_empty, Success | Failure) {
                empty = self.set(taken, 0, empty);
            }
        }
        let running = self.set(busy, 1, exits[Running]);
        let tick = self.child(Exits([onward, failure, running, onward]));
        let pop = match items {
            Some(items) => {
                let mut takes = Vec::new();
                for (at, item) in items.iter().enumerate() {
                    let next = self.set(taken, at as i64 + 1, tick);
                    takes.push(self.execute(item, next));
                }
                takes.push(empty);
                self.select(taken, &takes)
            }
            None => {
                let item = self.write_outputs(Success, tick);
                let item = self.note(Note::Bounded, item);
                let ask = self.choose("is_empty", &[("empty", empty), ("item", item)]);
                self.read_inputs(ask)
            }
        };
        let (resume, afresh) = (self.select(busy, &[pop, tick]), self.set(taken, 0, pop));
        self.test(Term::is(status, IDLE), afresh, resume)
    }

    pub fn if_updated(&mut self, key: KeyId, otherwise: Status, exits: Exits) -> Label {
        let busy = self.variable("phase", 1);
        let inner =
            Exits(Status::ALL.map(|it| self.set(busy, i64::from(it == Running), exits[it])));
        let tick = self.child(inner);
        let decide = self.was_updated(key, tick, exits[otherwise]);
        self.select(busy, &[decide, tick])
    }
}
