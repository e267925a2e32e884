//! An agent's behaviours: the loop that starts one when its trigger holds.

use std::sync::Arc;

use super::record::{Need, Overlap, Rest};
use super::{Exits, Scope, State, Walk};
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
    pub(super) fn behave(&mut self, initial: State) -> State {
        let idle = self.plain_pause(&initial, &self.scope_of(self.actor));
        if self
            .behaviours_above(None)
            .iter()
            .any(|(_, behaviour)| behaviour.trigger.is_some())
        {
            return self.dispatch(None, None, idle);
        }
        let ready = self.start_run(None, true, idle);
        self.run_to_rest(None, None, &ready)
    }

    /// Any instant between the runs of the behaviours above a priority, which is that of the
    /// `suspended` goal if there is one.
    pub(super) fn dispatch(
        &mut self,
        above: Option<i64>,
        suspended: Option<NodeId>,
        first: State,
    ) -> State {
        let (scope, behaviours) = (&self.scope_of(self.actor), self.behaviours_above(above));
        let Some((_, Behaviour { span, .. })) = behaviours.first() else {
            return first;
        };
        let mut ready = self.start_run(above, suspended.is_none(), first.clone());
        let require = |walk: &mut Self, on_entry, state: &mut State| {
            suspended.inspect(|&goal| walk.require_while_interrupted(goal, on_entry, state));
        };
        require(self, true, &mut ready);
        let mut idle = vec![first];
        // These are walked at every pause of the goal, so one exact run must do.
        let exact_runs =
            self.hints
                .exact_rounds
                .min(if suspended.is_some() { 1 } else { usize::MAX });
        for _ in 0..exact_runs {
            if !ready.dead {
                let mut rest = self.run_to_rest(above, None, &ready);
                require(self, false, &mut rest);
                ready = self.start_run(above, false, rest.clone());
                idle.push(rest);
            }
        }
        let (any, mut head) = self.enter_rounds(
            self.place(suspended, scope),
            &self.frame_above(above),
            *span,
            scope,
            scope,
            ready,
        );
        if let Some(goal) = suspended {
            let holds = self.holds_while_interrupted(goal, &head.values);
            self.history.assume(&mut head, holds);
        }
        let mut rest = self.run_to_rest(above, None, &head);
        require(self, false, &mut rest);
        let mut again = self.start_run(above, false, rest.clone());
        self.leave_rounds(&any, scope, scope, &head, &mut again);
        idle.push(rest);
        self.merge(idle)
    }

    /// Evaluates the triggers above a priority, and returns whether any holds.
    pub(super) fn is_any_ready(&mut self, above: Option<i64>, state: &mut State) -> Term {
        let scope = &self.scope_of(self.actor);
        let each = self
            .behaviours_above(above)
            .into_iter()
            .map(|(_, behaviour)| {
                behaviour
                    .trigger
                    .as_ref()
                    .map_or(Term::TRUE, |trigger| self.evaluate(trigger, scope, state))
            });
        let triggers: Vec<Term> = each.collect();
        self.terms().or(triggers)
    }

    /// The state in which this behaviour is ready, and none that is more urgent.
    fn choosing(&mut self, behaviour: &Behaviour, state: &State) -> State {
        let (scope, mut chosen) = (&self.scope_of(self.actor), state.clone());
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
