//! A suspension: the cancellation and the suspend methods, a summary of any runs of the more urgent
//! behaviours, the resume methods and the in-conditions.

use std::ops::Range;

use super::abortion::Target;
use super::record::Need;
use super::{Event, Exits, State, Walk};
use crate::design::NodeId;
use crate::logic::Term;

impl Walk<'_> {
    /// The positions of all that is open at or under a suspendable goal.
    fn suspended_part(&self) -> Range<usize> {
        let end = self.ambient.threads.open.len();
        self.first_suspendable().unwrap_or(end)..end
    }

    /// With their positions.
    fn suspendable_goals(&self) -> Vec<(usize, NodeId)> {
        let is_marked = |&at: &usize| self.marks_at(at).is_some_and(|marks| marks.suspendable);
        let positions = self.suspended_part().filter(is_marked);
        Vec::from_iter(positions.map(|at| (at, self.ambient.threads.open[at].node)))
    }

    /// Returns the state after a suspension, in which the thread goes on. Aborts are noted.
    pub(super) fn interrupt(&mut self, paused: &State) -> State {
        self.abort_by_host(paused, false);
        let Some(&(_, goal)) = self.suspendable_goals().first() else {
            return self.never(paused);
        };
        let (outer, mut state) = (self.ambient.clone(), paused.clone());
        self.history.advance(&mut state, Event::Suspended(goal));
        state = self.pause_aside(&state);
        if let Some(cancelled) = self.cancel(&state) {
            state = cancelled;
        }
        for position in self.suspended_part() {
            state = self.method(position, |methods| methods.suspend, state);
        }
        let resumed = self.stay_suspended(state);
        self.ambient = outer;
        resumed
    }

    /// From an instant at which the behaviour is suspended, to the thread's next step.
    pub(super) fn stay_suspended(&mut self, first: State) -> State {
        let goals = Vec::from_iter(self.suspendable_goals().into_iter().map(|it| it.1));
        let idle = self.aside(false, |walk| walk.while_suspended(&goals, first));
        let is_ready = self.any_trigger(Some(self.ambient.threads.priority), &idle.values);
        let idle = self.split(&idle, is_ready).failure;
        self.require_nothing_owed(&idle);
        self.abort_by_host(&idle, true);
        let resumed = self.resume(idle);
        let resumed = self.watch(resumed);
        self.abort_by_host(&resumed, false);
        resumed
    }

    fn resume(&mut self, mut state: State) -> State {
        let goals = self.suspendable_goals();
        for &(position, _) in &goals {
            let marks = self.marks_at(position).expect("it is marked");
            let Some(condition) = &marks.resume_when else {
                continue;
            };
            let scope = &self.ambient.threads.open[position].scope.clone();
            if marks.resumed_by_world {
                let holds = self.evaluate(condition, scope, &mut state);
                self.history.assume(&mut state, holds);
            } else {
                self.require_formula(Need::Resumes, condition.span, condition, scope, &mut state);
            }
        }
        self.history.advance(&mut state, Event::Resumed(goals[0].1));
        state = self.pause_aside(&state);
        for position in self.suspended_part() {
            state = self.method(position, |methods| methods.resume, state);
            if let Some(condition) = self
                .methods_at(position)
                .and_then(|it| it.in_condition.as_ref())
            {
                let scope = &self.ambient.threads.open[position].scope.clone();
                let holds = self.evaluate(condition, scope, &mut state);
                let Exits { success, failure } = self.split(&state, holds);
                self.abort(vec![Target::new(position, Term::TRUE)], &failure, false);
                state = self.pause_aside(&success);
            }
        }
        state
    }

    fn abort_by_host(&mut self, state: &State, is_suspended: bool) {
        self.abort(self.of_host(is_suspended), state, false);
    }

    /// What the host may abort.
    pub(super) fn of_host(&self, is_suspended: bool) -> Vec<Target> {
        let outermost = self.suspended_part().start;
        let positions = 0..self.ambient.threads.open.len();
        let abortable = positions.filter(|&at| self.marks_at(at).is_some_and(|it| it.abortable));
        Vec::from_iter(abortable.map(|position| Target {
            stays_suspended: is_suspended && outermost < position,
            ..Target::new(position, Term::TRUE)
        }))
    }
}
