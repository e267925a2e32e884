//! The engine's control nodes, but for the parallel ones.

use super::{Exits, IDLE, Lowerer, RUNNING};
use crate::program::{Label, Note, Term, VarId};
use crate::script::Script;
use crate::tree::Status::{Failure, Running, Skipped, Success};
use crate::tree::{Memory, NodeId, Status};

impl Lowerer<'_> {
    pub fn ordered(
        &mut self,
        goes_on: Status,
        yields: bool,
        memory: Memory,
        exits: Exits,
    ) -> Label {
        self.sequence(self.children(), goes_on, yields, memory, exits)
    }

    fn sequence(
        &mut self,
        children: &[NodeId],
        goes_on: Status,
        yields: bool,
        memory: Memory,
        exits: Exits,
    ) -> Label {
        let (id, count, stops_on) = (self.here, children.len(), goes_on.opposite());
        let index = self.variable("child", count - 1);
        let accumulates = self.keeps_skip_count(id);
        let counts_skips = accumulates || children.iter().all(|&child| self.can_skip(child));
        let skipped = self.variable("skipped", count + 1);
        let beyond = Term::Int(count as i64 + 1);

        let (through, none_ran) = (self.set(skipped, 0, exits[goes_on]), self.linger(exits));
        let none_ran = self.set(skipped, 0, none_ran);
        let all_skipped = if counts_skips {
            Term::is(skipped, count as i64)
        } else {
            Term::Bool(false)
        };
        let next = self.test(all_skipped, none_ran, through);
        let next = self.set(index, 0, next);
        let mut next = self.reset_ended(children, next);

        let stop = if accumulates {
            exits[stops_on]
        } else {
            self.set(skipped, 0, exits[stops_on])
        };
        let restart = self.set(index, 0, stop);
        let restart = self.reset_ended(children, restart);
        let mut entries = vec![0; count];
        for (at, &child) in children.iter().enumerate().rev() {
            // Once a child has run, the count can no longer reach them all.
            let ran = |this: &mut Self, next| match counts_skips && !accumulates {
                true => this.assign(skipped, beyond.clone(), next),
                false => next,
            };
            let stopped = match memory {
                Memory::None => restart,
                Memory::UntilHalted | Memory::Lasting => self.set(index, at as i64, stop),
            };
            let one_more = Term::Var(skipped).plus(Term::Int(1));
            let one_more = Term::choice(
                Term::Var(skipped).below(beyond.clone()),
                one_more,
                beyond.clone(),
            );
            let inner = Exits::all(stopped)
                .with(goes_on, ran(self, next))
                .with(Running, self.set(index, at as i64, exits[Running]))
                .with(
                    Skipped,
                    if counts_skips {
                        self.assign(skipped, one_more, next)
                    } else {
                        next
                    },
                );
            let at_once = (yields && at + 1 < count).then(|| {
                let pause = self.note(Note::Yielded(id), exits[Running]);
                let pause = self.set(index, at as i64 + 1, pause);
                (goes_on, ran(self, pause))
            });
            entries[at] = self.tick_or_yield(child, inner, at_once);
            // An index that lagged would tell states apart by where their tick began.
            next = self.set(index, at as i64, entries[at]);
        }
        let resume = self.select(index, &entries);
        if !accumulates {
            return resume;
        }
        let (status, afresh) = (self.status(id), self.set(skipped, 0, resume));
        self.test(Term::is(status, IDLE), afresh, resume)
    }

    /// A flag that tells whether some child has run in this tick, and the exit that it chooses.
    pub fn unless_all_skipped(&mut self, skipped: Label, otherwise: Label) -> (VarId, Label) {
        let ran = self.scratch("ran", 2);
        let may_be_all = self.children().iter().all(|&child| self.can_skip(child));
        let none_ran = if may_be_all {
            Term::is(ran, 0)
        } else {
            Term::Bool(false)
        };
        (ran, self.test(none_ran, skipped, otherwise))
    }

    pub fn reactive(&mut self, goes_on: Status, exits: Exits) -> Label {
        let none_ran = self.linger(exits);
        let (ran, mut next) = self.unless_all_skipped(none_ran, exits[goes_on]);
        // Only a later child can still be running, so each child's exit halts those from there on.
        let (mut running, mut stopped) = (exits[Running], exits[goes_on.opposite()]);
        for (at, &child) in self.children().iter().enumerate().rev() {
            let inner = Exits::all(stopped)
                .with(goes_on, self.set(ran, 1, next))
                .with(Running, running)
                .with(Skipped, self.reset_ended(&[child], next));
            next = self.tick(child, inner);
            if at > 0 {
                (running, stopped) = (
                    self.reset_all(&[child], running),
                    self.reset_all(&[child], stopped),
                );
            }
        }
        self.set(ran, 0, next)
    }

    /// Each exit but "running" first resets the children, which have all ended.
    pub fn after_reset(&mut self, exits: Exits) -> Exits {
        Exits(Status::ALL.map(|status| match status {
            Running => exits[Running],
            Success | Failure | Skipped => self.reset_ended(self.children(), exits[status]),
        }))
    }

    fn skipped_condition(&mut self) -> Label {
        let node = &self.tree.nodes[self.here];
        let why = format!("the condition of {} is skipped", node.title());
        let help = "let the condition succeed or fail: write `_failureIf` or `_successIf`, and `then_skip=\"false\"`";
        self.throw(node.span, &why, help)
    }

    pub fn if_then_else(&mut self, exits: Exits) -> Label {
        let (children, index) = (self.children(), self.variable("child", 2));
        let ended = exits.with(Skipped, self.linger(exits));
        let ended = Exits(ended.0.map(|next| self.set(index, 0, next)));
        let ended = self.after_reset(ended);
        let mut entries = [0, 0, exits[Failure]];
        for (at, &branch) in children.iter().enumerate().skip(1) {
            let inner = ended.with(Running, self.set(index, at as i64, exits[Running]));
            entries[at] = self.tick(branch, inner);
        }
        let decided = Exits([
            entries[1],
            entries[2],
            exits[Running],
            self.skipped_condition(),
        ]);
        entries[0] = self.tick(children[0], decided);
        self.select(index, &entries[..children.len()])
    }

    pub fn while_do_else(&mut self, exits: Exits) -> Label {
        let children = self.children();
        let ended = exits.with(Skipped, self.linger(exits));
        let ended = self.after_reset(ended);
        let (body, otherwise) = (&children[1..2], &children[2..]);
        let holds = self.tick(body[0], ended);
        let holds = self.reset_all(otherwise, holds);
        let fails = otherwise
            .first()
            .map_or(ended[Failure], |&branch| self.tick(branch, ended));
        let fails = match otherwise.is_empty() {
            true => self.reset_all(children, exits[Failure]),
            false => self.reset_all(body, fails),
        };
        let throw = self.skipped_condition();
        let throw = self.reset_all(children, throw);
        self.tick(children[0], Exits([holds, fails, exits[Running], throw]))
    }

    pub fn switch(&mut self, tests: &[Script], exits: Exits) -> Label {
        let children = self.children();
        // One more than the position of the child that is running.
        let running = self.variable("child", children.len());
        let ended = Exits(exits.0.map(|next| self.set(running, 0, next)));
        let ended = self.after_reset(ended).with(Skipped, ended[Skipped]);
        let mut next = self.end;
        for (at, &child) in children.iter().enumerate().rev() {
            let inner = ended.with(Running, self.set(running, at as i64 + 1, exits[Running]));
            let tick = self.tick(child, inner);
            let halts = children.iter().map(|&old| {
                if old == child {
                    tick
                } else {
                    self.reset_all(&[old], tick)
                }
            });
            let halts = Vec::from_iter([tick].into_iter().chain(halts));
            let chosen = self.select(running, &halts);
            next = tests
                .get(at)
                .map_or(chosen, |test| self.branch_leniently(test, chosen, next));
        }
        next
    }

    pub fn try_catch(&mut self, exits: Exits) -> Label {
        let (&handler, tried) = self
            .children()
            .split_last()
            .expect("it has two children or more");
        let catching = self.variable("phase", 1);
        let failed = self.set(catching, 0, exits[Failure]);
        let failed = self.reset_ended(&[handler], failed);
        let catch = self.tick(handler, Exits::all(failed).with(Running, exits[Running]));
        let caught = self.set(catching, 1, catch);
        let attempt = self.sequence(
            tried,
            Success,
            false,
            Memory::None,
            exits.with(Failure, caught),
        );
        self.select(catching, &[attempt, catch])
    }

    /// `rest` halts whatever is running then.
    pub fn catch_halt(&mut self, rest: Label) -> Label {
        let (&handler, tried) = self
            .children()
            .split_last()
            .expect("it has two children or more");
        let catch = self.tick(handler, Exits::all(rest));
        let (catching, catch) = (self.variable("phase", 1), self.reset_all(tried, catch));
        self.select(catching, &[catch, rest])
    }

    pub fn unknown(&mut self, exits: Exits) -> Label {
        let entry = match self.settings.is_traced {
            true => self.unknown_in_order(exits),
            false => self.unknown_at_will(exits),
        };
        let entry = self.write_outputs(Success, entry);
        self.read_inputs(entry)
    }

    fn unknown_at_will(&mut self, exits: Exits) -> Label {
        self.program.may_loop = true;
        let (menu, lingers) = (self.forward(), self.linger(exits));
        let mut options =
            Vec::from_iter(exits.0.into_iter().chain([lingers]).map(|exit| ("", exit)));
        for &child in self.children() {
            options.push(("", self.tick(child, Exits::all(menu))));
            options.push(("", self.reset_all(&[child], menu)));
        }
        let choice = self.choose("decides", &options);
        self.bind(menu, choice)
    }

    /// It reaches each child after each result of the one before, and findings rest only on the
    /// runs in which it is a `Sequence`.
    fn unknown_in_order(&mut self, exits: Exits) -> Label {
        let children = self.children();
        let (status, index) = (
            self.status(self.here),
            self.variable("child", children.len()),
        );
        let rewound = Exits(exits.0.map(|next| self.set(index, 0, next)));
        let decide = |this: &mut Self, usual, onward| {
            let [onward, succeed, fail] = [onward, rewound[Success], rewound[Failure]]
                .map(|it| this.note(Note::Doubtful, it));
            this.choose(
                "decides",
                &[
                    ("as-sequence", usual),
                    ("next", onward),
                    ("succeed", succeed),
                    ("fail", fail),
                ],
            )
        };
        let (mut usual, mut onward) = (rewound[Success], rewound[Running]);
        let mut entries = vec![0; children.len()];
        for (at, &child) in children.iter().enumerate().rev() {
            let passed = decide(self, usual, onward);
            let inner = Exits::all(passed)
                .with(Failure, decide(self, rewound[Failure], onward))
                .with(Running, self.set(index, at as i64, exits[Running]))
                .with(Skipped, self.reset_ended(&[child], passed));
            entries[at] = self.tick(child, inner);
            (usual, onward) = (entries[at], entries[at]);
        }
        let (resume, start) = (self.select(index, &entries), decide(self, usual, onward));
        self.test(Term::is(status, RUNNING), resume, start)
    }
}
