//! `guard`, `within` and the arms of a `react`.

use std::sync::Arc;

use super::abortion::Target;
use super::{Exits, Scope, State, Walk};
use crate::design::{Guarded, NodeKind, Watch};
use crate::logic::Term;

impl Walk<'_> {
    pub(super) fn guarded(
        &mut self,
        guard: &Guarded,
        scope: &Arc<Scope>,
        mut state: State,
    ) -> Exits {
        let outer = self.ambient.threads.clone();
        let holds = match &guard.watch {
            Watch::Condition(condition) => self.evaluate(condition, scope, &mut state),
            Watch::Timer(time) => {
                self.evaluate(time, scope, &mut state);
                self.ambient.threads.is_timed = true;
                Term::TRUE
            }
        };
        let tested = self.split(&state, holds);
        self.open(scope, None);
        self.ambient.threads.is_guarded = true;
        let body = self.node(guard.body, scope, tested.success);
        self.ambient.threads = outer;

        let broken = [tested.failure]
            .into_iter()
            .chain(self.after_abortion(scope));
        let broken = self.merge(broken.collect());
        let otherwise = match guard.otherwise {
            Some(plan) => self.node(plan, scope, broken),
            None => self.split(&broken, Term::FALSE),
        };
        self.merge_exits(vec![body, otherwise])
    }

    /// The state is in a step that has performed no action yet, so each guard around it holds.
    pub(super) fn assume_guards(&mut self, state: &mut State) {
        for position in 0..self.ambient.threads.open.len() {
            if let Some(NodeKind::Guard(guard)) = self.open_kind(position)
                && let Watch::Condition(condition) = &guard.watch
            {
                let scope = self.ambient.threads.open[position].scope.clone();
                let holds = self.value(condition, &scope, &state.values, &state.values);
                self.history.assume(state, holds);
            }
        }
    }

    /// At an instant of a pause, breaks each guard, time-out and race that may be. Returns the state
    /// in which none is, so that the thread may step.
    pub(super) fn watch(&mut self, paused: State) -> State {
        if self.ambient.threads.is_bystander {
            return paused;
        }
        let (mut state, mut all_hold) = (paused.clone(), Term::TRUE);
        let (mut own, mut shared) = (Vec::new(), Vec::new());
        for position in 0..self.ambient.threads.open.len() {
            match self.open_kind(position) {
                Some(NodeKind::Guard(guard)) => {
                    let mut when = all_hold;
                    if let Watch::Condition(condition) = &guard.watch {
                        let scope = self.ambient.threads.open[position].scope.clone();
                        let holds = self.evaluate(condition, &scope, &mut state);
                        self.history.assume(&mut state, holds);
                        let terms = self.terms();
                        let is_false = terms.not(holds);
                        when = terms.and([all_hold, is_false]);
                        all_hold = terms.and([all_hold, holds]);
                    }
                    own.push(Target::new(position, when));
                }
                Some(kind @ (NodeKind::Par(_) | NodeKind::Race(_))) => {
                    shared.append(&mut own);
                    let is_race = matches!(kind, NodeKind::Race(_));
                    shared.extend(is_race.then_some(Target::new(position, Term::TRUE)));
                }
                Some(_) | None => {}
            }
        }
        self.abort(own, &paused, true);
        // Other threads may be cleaned up first.
        self.abort(shared, &paused, false);
        self.require_prompt(&state);
        state
    }
}
