//! The protocol between a controller and its host: the two halves of a step, and what surrounds them.

use gdt_automata::automaton::ThreadId;

use super::flow::Flow;
use super::store::Key;
use crate::ir::*;
use crate::lower::model::Func;
use crate::lower::writer::Writer;

/// The methods that make up a step, with no monitor and no protocol around them.
pub struct Behaviour {
    /// From a pause to the next, or to an action, once the arbiter has granted it.
    pub decide: Func,
    pub pending: Func,
    pub take_effects: Func,
    pub conclude: Func,
    pub outcome_holds: Func,
    /// The parameter of the last two.
    pub succeeded: Expr,
}

impl<'a> Flow<'a> {
    pub fn behaviour(&mut self) -> Behaviour {
        let (store, succeeded) = (self.store, local("succeeded", Type::Bool));
        let ([go_on, conclude], pending) = (self.entries(&succeeded), store.pending());
        let take_effects = store.take_effects(&pending, |w| self.out_of_turn(w));
        let outcome_holds = store.outcome_holds(&pending, &succeeded);
        if self.automaton.is_threaded() {
            let threads =
                (1..self.automaton.threads.len() as u32).map(|it| Key::Thread(ThreadId(it)));
            threads
                .chain([Key::Ledger, Key::Turns])
                .for_each(|key| _ = store.writer().memory(key));
        }
        let decide = if store.has(Key::Ledger) {
            self.take_turn(&go_on)
        } else {
            go_on
        };
        Behaviour {
            decide,
            pending,
            take_effects,
            conclude,
            outcome_holds,
            succeeded,
        }
    }

    /// Works out a step, and keeps it only if the arbiter grants what it needs.
    fn attempt(&self, go_on: &Func, state: &Expr, before: &Expr) -> Func {
        let (store, mut w) = (self.store, self.store.writer());
        w.set(&store.this.get("state"), state.clone());
        w.set(&store.this.get("memory"), before.clone());
        if store.has_scratch("is_settled") {
            w.set(&store.this.get("is_settled"), truth(false));
        }
        w.give(self.step(Answer::Refused, None));
        let take_back = w.finish(Name::free("take back"));
        let (take_back, mut w) = (
            take_back.fallible(&self.step_type()).doc(""),
            store.writer(),
        );
        let refuse = |w: &mut Writer| {
            w.give_if(!w.acquire(&w.memory(Key::Ledger)), w.call(&take_back, &[]));
        };
        let step = w.bind("step", self.step(Answer::Wait, None));
        w.attempt(
            |w| w.set(&step, w.call(go_on, &[])),
            |w, fault| {
                refuse(w);
                w.pass_on(fault);
            },
        );
        refuse(&mut w);
        w.give(step);
        w.finish(Name::free("attempt"))
            .fallible(&self.step_type())
            .doc("Works out a step, and keeps it only if the arbiter grants what it needs.")
    }

    fn take_turn(&self, go_on: &Func) -> Func {
        let (store, mut w, is_threaded) = (
            self.store,
            self.store.writer(),
            self.automaton.is_threaded(),
        );
        let (memory, search) = (
            store.this.get("memory"),
            store.scratch("search", "", self.model.words.search.ty()),
        );
        let (state, before) = (
            w.bind("state", store.this.get("state")),
            w.bind("before", memory.clone()),
        );
        let (attempt, has_turns) = (
            self.attempt(go_on, &state, &before),
            store.has_scratch("turns"),
        );
        let new_search = self.model.words.search.record([0, 0, 1, 1].map(int).into());
        w.set(&search, new_search.clone());
        let deferral = store.has_scratch("to_defer").then(|| {
            let (to_defer, is_heeding) = self.deferral();
            w.set(&is_heeding, truth(false));
            (w.bind("deferred", int(0)), to_defer, is_heeding)
        });
        if has_turns {
            w.set(&self.next_turns(&w), w.memory(Key::Turns));
        }
        let is_refused = w.bind("is refused", truth(false));
        w.repeat(truth(true), |w| {
            if let Some((deferred, to_defer, _)) = &deferral {
                w.set(to_defer, deferred.clone());
            }
            let (step, waits) = (w.bind("step", w.call(&attempt, &[])), truth(is_threaded));
            let waits = waits.and(&step.is_step(Answer::Wait));
            w.either(
                step.is_step(Answer::Refused),
                |w| w.set(&is_refused, truth(true)),
                |w| {
                    w.when((!waits.clone()).or(&memory.ne(&before)), |w| {
                        if has_turns {
                            w.set(&w.memory(Key::Turns), self.next_turns(w));
                        }
                        w.give_if(waits.clone(), self.step(Answer::Continue, None));
                        w.give(step.clone());
                    });
                },
            );
            w.when(!w.search_on(&search), |w| {
                let give_up = |w: &mut Writer| {
                    w.give_if(is_refused.clone(), self.step(Answer::Refused, None));
                    w.give(self.step(Answer::Wait, None));
                };
                let Some((deferred, _, is_heeding)) = &deferral else {
                    return give_up(w);
                };
                w.when(!is_refused.and(is_heeding), give_up);
                w.set(deferred, deferred.plus(&int(1)));
                w.set(is_heeding, truth(false));
                w.set(&search, new_search);
            });
        });
        let doc = "Takes the step that the arbiter chooses or, if that one is refused or only waits, any other.";
        w.finish(Name::free("take turn"))
            .fallible(&self.step_type())
            .doc(doc)
    }

    fn release(&self, w: &mut Writer) {
        if self.store.has(Key::Ledger) {
            w.release(&w.memory(Key::Ledger));
        }
    }

    /// After a fault it takes no more steps.
    fn halting(&self, w: &mut Writer<'a>, halt: &Func, body: impl FnOnce(&mut Writer<'a>)) {
        w.attempt(body, |w, fault| {
            w.run(halt, &[]);
            w.pass_on(fault);
        });
    }

    /// The methods that a host calls to take steps.
    pub fn driver(&mut self, behaviour: &Behaviour) -> Vec<Func> {
        let (store, common) = (self.store, &self.model.common);
        let (this, outcome, watcher) = (&store.this, &store.outcome, self.watcher(behaviour));
        let mut w = store.writer();
        self.release(&mut w);
        w.set(&this.get("state"), store.states.halted());
        let halt = w.finish(Name::free("halt")).cold().doc("");

        let mut w = store.writer();
        w.monitor_or(
            |w| w.run(&watcher.outcome, &[]),
            |w| {
                let succeeded = w.bind("succeeded", w.call(&behaviour.take_effects, &[]));
                w.run(&behaviour.conclude, &[(&behaviour.succeeded, &succeeded)]);
            },
        );
        self.release(&mut w);
        let end_step = w.named("end step", "");

        let (mut w, now, is_timed) = (
            store.writer(),
            local("now", Type::Int),
            !store.timers().is_empty(),
        );
        if is_timed {
            let latest = w.memory(Key::Now);
            w.when(now.gt(&latest), |w| w.set(&latest, now.clone()));
        }
        let step = w.bind("step", self.step(Answer::Wait, None));
        self.halting(&mut w, &halt, |w| {
            if let Some(check) = store.first_step() {
                let has_started = store.scratch(
                    "has_started",
                    "It has checked the environment that it first sensed.",
                    Type::Bool,
                );
                w.when(!has_started.clone(), |w| {
                    w.set(&has_started, truth(true));
                    w.run(&check, &[]);
                });
            }
            w.monitor_or(
                |w| w.set(&step, w.call(&watcher.step, &[])),
                |w| w.set(&step, w.call(&behaviour.decide, &[])),
            );
            if store.has_scratch("is_settled") {
                w.when(this.get("is_settled"), |w| {
                    w.set(&this.get("is_settled"), truth(false));
                    w.run(&end_step, &[(outcome, &this.get("outcome"))]);
                });
            }
        });
        w.when(!step.is_step(Answer::Perform), |w| self.release(w));
        if is_timed {
            // A time-out may be all that frees it of a lock, so a refusal has the deadline too.
            let is_held_up = step
                .is_step(Answer::Wait)
                .or(&step.is_step(Answer::Refused));
            w.when(is_held_up, |w| self.with_deadline(w, &step));
        }
        w.give(step);
        let mut signature = vec![
            (this, Pass::Mutable),
            (&common.env, Pass::Mutable),
            (&common.arbiter, Pass::Mutable),
        ];
        signature.splice(2..2, is_timed.then_some((&now, Pass::Value)));
        let mut doc = String::from(
            "Begins a step from the sensed `env`, and ends it too unless it holds an action for the host.\n\n\
            It changes `env` only where the design has an assignment to it, or a long action ends.",
        );
        doc.extend(is_timed.then_some("\n\n`now` is the time in milliseconds, from 0 on. One earlier than the last counts as the last."));
        let step_with = w
            .finish("step_with")
            .exposed(Access::Public, &signature)
            .doc(doc);

        let mut w = store.writer();
        self.halting(&mut w, &halt, |w| w.run(&end_step, &[]));
        let signature = [
            (this, Pass::Mutable),
            (&common.env, Pass::Mutable),
            (outcome, Pass::Value),
            (&common.arbiter, Pass::Mutable),
        ];
        let report_with = w.finish("report_with").exposed(Access::Public, &signature).fallible(&Type::Unit).doc(
            "Ends the step whose action the host has performed.\n\n\
            `env` is still as it was sensed. The action's effects are applied to it and to the agent's variables: all of them or, if one is a fault, none.",
        );
        let allows = self.allows(behaviour);
        let others = self
            .allows_end(&allows)
            .into_iter()
            .chain(watcher.measuring);
        [step_with, report_with, allows, self.locks()]
            .into_iter()
            .chain(others)
            .collect()
    }

    fn allows(&self, behaviour: &Behaviour) -> Func {
        let (store, common, mut w) = (self.store, &self.model.common, self.store.writer());
        let (after, later) = (
            w.bind("after", store.this.clone()),
            w.bind("later", common.env.clone()),
        );
        let succeeded = w.bind("succeeded", truth(true));
        let apply = w.call(
            &behaviour.take_effects,
            &[(&store.this, &after), (&common.env, &later)],
        );
        w.attempt(
            |w| w.set(&succeeded, apply),
            |w, fault| {
                // Any other is the controller's own, which `report` is left to return.
                let is_hosts = ["range", "protocol", "halted"].map(|kind| w.is_kind(fault, kind));
                w.give(!is_hosts.iter().fold(truth(false), |any, it| any.or(it)));
            },
        );
        let holds = w.call(
            &behaviour.outcome_holds,
            &[
                (&store.after, &after),
                (&common.later, &later),
                (&behaviour.succeeded, &succeeded),
            ],
        );
        match &behaviour.outcome_holds.body[..] {
            [Stmt::Return(Some(always))] if always.is_literal() => w.give(always.clone()),
            _ => w.give_unless_fault(|w| w.hoist("holds", holds)),
        }
        let signature = [
            (&store.this, Pass::Shared),
            (&common.env, Pass::Shared),
            (&store.outcome, Pass::Value),
        ];
        w.finish("allows").exposed(Access::Public, &signature).doc(
            "Whether the design lets the action that the host is performing end so.\n\nLike the other `allows` methods, it passes over what a controller cannot evaluate.",
        )
    }

    fn locks(&self) -> Func {
        let mut w = self.store.writer();
        w.give(if self.store.has(Key::Ledger) {
            w.memory(Key::Ledger).get("held")
        } else {
            zero(&Type::Locks)
        });
        let locks = w
            .finish("locks")
            .exposed(Access::Public, &[(&self.store.this, Pass::Shared)]);
        locks.doc(
            "What it has locked with `sync`. Nothing else may change these until it unlocks them.",
        )
    }

    /// For an agent with threads.
    pub fn is_idle(&self) -> Func {
        let (store, mut w) = (self.store, self.store.writer());
        w.each_cell(&store.threads(&store.this), &mut |w, thread| {
            w.give_if(thread.ne(&store.states.halted()), truth(false))
        });
        w.give(
            store
                .this
                .get("state")
                .eq(&store.states.at(gdt_automata::automaton::Automaton::START)),
        );
        let is_idle = w
            .finish("is_idle")
            .exposed(Access::Public, &[(&store.this, Pass::Shared)]);
        is_idle.doc("Whether it is between behaviours, with none running or suspended.")
    }
}
