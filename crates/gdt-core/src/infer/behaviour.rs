//! An agent's behaviours: the loop that starts one when its trigger holds.

use std::sync::Arc;

use super::record::{Need, Overlap, Rest};
use super::{Exits, Scope, State, Values, Walk};
use crate::design::{Arm, Behaviour, NodeId};
use crate::logic::Term;

impl<'s> Walk<'s> {
    /// With their positions. `None` is below every priority.
    pub(super) fn behaviours_above(&self, priority: Option<i64>) -> Vec<(usize, &'s Behaviour)> {
        let all = self
            .actor
            .agent
            .iter()
            .flat_map(|&agent| &self.design[agent].behaviours);
        all.enumerate()
            .filter(|(_, behaviour)| Some(behaviour.priority) > priority)
            .collect()
    }

    /// Runs the actor from an initial state. Returns any instant at which it waits for a trigger
    /// or, with none, has ended.
    pub(super) fn behave(&mut self, mut initial: State) -> State {
        self.clear_counts(&mut initial);
        let idle = self.plain_pause(&initial, &self.scope_of(self.actor));
        if self
            .behaviours_above(None)
            .iter()
            .any(|(_, behaviour)| behaviour.trigger.is_some())
        {
            self.suspensions = Default::default();
            let resting = self.dispatch(idle.clone());
            self.run_interrupters(&idle);
            return resting;
        }
        let ready = self.start_run(None, true, idle);
        let finished = self.run_to_rest(None, None, &ready);
        self.require_nothing_owed(&finished);
        finished
    }

    /// Any instant at which no behaviour has begun.
    fn dispatch(&mut self, first: State) -> State {
        let (scope, span) = (
            &self.scope_of(self.actor),
            self.behaviours_above(None)[0].1.span,
        );
        let mut ready = self.start_run(None, true, first.clone());
        let mut idle = vec![first];
        for _ in 0..self.hints.exact_rounds {
            if !ready.dead {
                let rest = self.run_to_rest(None, None, &ready);
                ready = self.start_run(None, false, rest.clone());
                idle.push(rest);
            }
        }
        let runs = self.of_rounds(self.frame_above(None), |walk| walk.guarantee_above(None));
        let (any, head) =
            self.enter_rounds(self.place(None, scope), &runs, span, scope, scope, ready);
        let rest = self.run_to_rest(None, None, &head);
        let mut again = self.start_run(None, false, rest.clone());
        self.leave_rounds(&any, scope, scope, &head, &mut again);
        idle.push(rest);
        self.merge(idle)
    }

    /// Whether a trigger above a priority holds, defined or not.
    pub(super) fn any_trigger(&mut self, above: Option<i64>, now: &Values) -> Term {
        let scope = &self.scope_of(self.actor);
        let each = self.behaviours_above(above).into_iter().map(|(_, it)| {
            (it.trigger.as_ref()).map_or(Term::TRUE, |trigger| self.value(trigger, scope, now, now))
        });
        let triggers = Vec::from_iter(each);
        self.terms().or(triggers)
    }

    /// Evaluates the triggers above a priority, and returns whether any holds.
    pub(super) fn is_any_ready(&mut self, above: Option<i64>, state: &mut State) -> Term {
        let scope = &self.scope_of(self.actor);
        for (_, behaviour) in self.behaviours_above(above) {
            (behaviour.trigger.iter()).for_each(|trigger| _ = self.evaluate(trigger, scope, state));
        }
        self.any_trigger(above, &state.values)
    }

    /// The state in which this behaviour is ready, and none that is more urgent.
    fn choosing(&mut self, behaviour: &Behaviour, state: &State) -> State {
        let (scope, mut chosen) = (&self.scope_of(self.actor), state.clone());
        self.assume_deferred(
            behaviour.trigger.iter().chain(&behaviour.pre),
            scope,
            &mut chosen,
        );
        let urgent = self
            .behaviours_above(Some(behaviour.priority))
            .into_iter()
            .map(|(_, other)| (other, false));
        for (each, is_ready) in [(behaviour, true)].into_iter().chain(urgent) {
            if let Some(trigger) = &each.trigger {
                let fires = self.value(trigger, scope, &state.values, &state.values);
                let fact = if is_ready {
                    fires
                } else {
                    self.terms().not(fires)
                };
                self.history.assume(&mut chosen, fact);
            }
        }
        chosen
    }

    /// Sees some trigger true, and requires the precondition of whichever behaviour may start.
    pub(super) fn start_run(
        &mut self,
        above: Option<i64>,
        first_run: bool,
        mut state: State,
    ) -> State {
        let scope = &self.scope_of(self.actor);
        let is_ready = self.is_any_ready(above, &mut state);
        if above.is_none() && !self.responses().is_empty() {
            let idle = self.split(&state, is_ready).failure;
            self.require_nothing_owed(&idle);
        }
        self.history.assume(&mut state, is_ready);
        for (_, behaviour) in self.behaviours_above(above) {
            if let Some(pre) = &behaviour.pre {
                let mut chosen = self.choosing(behaviour, &state);
                self.require_formula(
                    Need::BehaviourPre { first_run },
                    pre.span,
                    pre,
                    scope,
                    &mut chosen,
                );
            }
        }
        state
    }

    /// One run of whichever behaviour starts, or of `only` that one, and the pause after it.
    pub(super) fn run_to_rest(
        &mut self,
        above: Option<i64>,
        only: Option<usize>,
        ready: &State,
    ) -> State {
        let (outermost, now) = (self.scope_of(self.actor), &ready.values);
        let (outer_priority, mut rests) = (self.ambient.threads.priority, Vec::new());
        for (position, behaviour) in self.behaviours_above(above) {
            if only.is_some_and(|only| only != position) {
                continue;
            }
            let mut state = self.choosing(behaviour, ready);
            let pre = behaviour
                .pre
                .as_ref()
                .map_or(Term::TRUE, |pre| self.value(pre, &outermost, now, now));
            self.history.assume(&mut state, pre);
            let fields = behaviour
                .bindings
                .iter()
                .map(|(binder, field)| (*binder, self.evaluate(field, &outermost, &mut state)));
            let scope = Arc::new(outermost.binding(fields));
            self.ambient.threads.priority = behaviour.priority;
            let Exits { success, failure } = self.node(behaviour.root, &scope, state);
            let ended = self.merge(vec![success, failure]);
            let state = self.plain_pause(&ended, &outermost);
            self.records.rests.push(Rest {
                member: self.actor,
                behaviour: position,
                state: state.clone(),
            });
            rests.push(state);
        }
        self.ambient.threads.priority = outer_priority;
        self.merge(rests)
    }

    /// If this `case` chooses among the handlers of a message, notes where two of them apply.
    pub(super) fn note_overlaps(
        &mut self,
        node: NodeId,
        arms: &[Arm],
        guards: &[Term],
        scope: &Scope,
        state: &State,
    ) {
        let mut behaviours = self
            .actor
            .agent
            .iter()
            .flat_map(|&agent| &self.design[agent].behaviours);
        if self.trusting
            || !behaviours.any(|behaviour| behaviour.root == node && behaviour.mailbox.is_some())
        {
            return;
        }
        let handlers = arms
            .iter()
            .zip(guards)
            .filter_map(|(arm, &holds)| Some((arm.guard.as_ref()?.span, holds)));
        let handlers: Vec<_> = handlers.collect();
        for (position, &(second, holds)) in handlers.iter().enumerate() {
            for &(first, also) in &handlers[..position] {
                let both = self.terms().and([also, holds]);
                let (binders, state) = (scope.binders.clone(), self.history.assuming(state, both));
                self.records.overlaps.push(Overlap {
                    guards: [first, second],
                    binders,
                    state,
                });
            }
        }
    }
}
