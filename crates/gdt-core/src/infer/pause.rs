//! A pause, as all that can happen in it.
//!
//! The others move. Then a guard may break, or the host or a more urgent behaviour interrupt, so a
//! plan goes on only with what is still true after that. A resumed plan takes a step before it can
//! be suspended again, which is why one interruption for each pause is all.

use std::sync::Arc;

use super::guarantee::Guarantee;
use super::loops::AnyRound;
use super::{Event, Place, Scope, State, Walk};
use crate::logic::Term;

impl Walk<'_> {
    /// Whether the host or a more urgent behaviour may interrupt here.
    pub(super) fn is_open(&self) -> bool {
        self.ambient.threads.is_marked && self.ambient.locks.is_empty()
    }

    /// Returns the instant of the thread's next step.
    pub(super) fn pause(&mut self, state: &State, scope: &Scope) -> State {
        self.pause_unless_fresh(state, scope, false)
    }

    /// With `may_be_fresh`, the thread may go on although a more urgent behaviour is ready.
    pub(super) fn pause_unless_fresh(
        &mut self,
        state: &State,
        scope: &Scope,
        may_be_fresh: bool,
    ) -> State {
        if self.ambient.threads.in_par {
            return self.long_pause(state, scope).1;
        }
        let paused = self.plain_pause(state, scope);
        let mut paused = self.watch(paused);
        if !self.is_open() {
            return paused;
        }
        let must_yield = self.must_yield(&mut paused);
        let resumed = self.interrupt(&paused);
        if !may_be_fresh {
            paused = self.split(&paused, must_yield).failure;
        }
        self.merge(vec![paused, resumed])
    }

    /// A pause that may hold many interruptions, since a wait looks or a sibling steps between
    /// them. Returns any instant of it, and the instant of the thread's next step.
    pub(super) fn long_pause(&mut self, state: &State, scope: &Scope) -> (State, State) {
        let undisturbed = self.plain_pause(state, scope);
        let continuing = self.ambient.threads.continuing.as_ref();
        if continuing.is_some_and(|it| it.locks == 0) {
            return self.continuing_pause(&undisturbed);
        } else if !self.is_open() {
            return (undisturbed.clone(), self.watch(undisturbed));
        }
        let any = self.any_time_later(&undisturbed, Event::Interrupted);
        let (rounds, head) = self.enter_interruptions([state, &undisturbed], None, scope);
        let resumed = self.interrupt(&head);
        let mut since = self.plain_pause(&resumed, scope);
        self.leave_rounds(&rounds, &Arc::new(scope.clone()), scope, &head, &mut since);
        let [undisturbed, since] = [undisturbed, since].map(|state| self.watch(state));
        let undisturbed = self.unless_suspended(undisturbed);
        (any, self.merge(vec![undisturbed, since]))
    }

    /// The interruptions of one pause, as the rounds of a loop: the instant at which any begins.
    /// `own` is what the thread itself does between two.
    pub(super) fn enter_interruptions(
        &mut self,
        [last_step, undisturbed]: [&State; 2],
        own: Option<&Guarantee>,
        scope: &Scope,
    ) -> (AnyRound, State) {
        let node = self.records.visits[self.open_visit.expect("a marked goal has a visit")].node;
        let place = Place {
            of_interruptions: true,
            ..self.place(Some(node), scope)
        };
        let (nothing, span) = (Guarantee::default(), self.design[node].span);
        let own = own.unwrap_or(&nothing);
        let (rounds, mut head) =
            self.enter_rounds(place, own, span, scope, scope, undisturbed.clone());
        // Any step in between is required to find nothing owed.
        let owed = self.end_step(last_step);
        self.begin_step(&mut head, &owed);
        self.evaluate_urgent(&mut head);
        (rounds, head)
    }

    /// Guards are tested before the triggers are.
    fn evaluate_urgent(&mut self, head: &mut State) {
        if self.ambient.threads.is_guarded {
            self.must_yield(&mut head.clone());
        } else {
            self.must_yield(head);
        }
    }

    /// A thread that has just stepped goes on only if nothing more urgent is ready.
    pub(super) fn unless_suspended(&mut self, mut state: State) -> State {
        if self.ambient.threads.in_par {
            return state;
        }
        let must_yield = self.must_yield(&mut state);
        self.split(&state, must_yield).failure
    }

    /// The thread may step, and be aborted, at any instant of a suspension.
    fn continuing_pause(&mut self, undisturbed: &State) -> (State, State) {
        let any = self.any_time_later(undisturbed, Event::Interrupted);
        if self.first_suspendable().is_some() {
            // It may be the only thread that is left to answer for the methods around it.
            let outer = self.ambient.clone();
            let threads = &mut self.ambient.threads;
            let continuing = threads.continuing.as_ref().expect("it is continuing");
            threads.open.truncate(continuing.outside);
            self.ambient.tree_claims.truncate(continuing.claims);
            self.ambient.locks.clear();
            threads.is_bystander = true;
            self.must_yield(&mut any.clone());
            self.interrupt(&any);
            self.ambient = outer;
        }
        let mut step = any.clone();
        let targets = self.any_abortion(|walk, condition, scope| {
            let holds = walk.evaluate(condition, scope, &mut any.clone());
            walk.history.assume(&mut step, holds);
            walk.terms().not(holds)
        });
        self.abort(targets, &any, false);
        self.require_prompt(&step);
        (any, step)
    }

    /// Whether a more urgent behaviour is ready to suspend this one.
    pub(super) fn must_yield(&mut self, state: &mut State) -> Term {
        match self.first_suspendable() {
            Some(_) => self.is_any_ready(Some(self.ambient.threads.priority), state),
            None => Term::FALSE,
        }
    }
}
