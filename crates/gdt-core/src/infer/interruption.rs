//! Pauses at which a goal may be suspended or aborted.
//!
//! Such a pause is walked as all that can happen in it: nothing, or the suspend methods, a summary
//! of any runs of the more urgent behaviours, the resume methods and the in-conditions. So a plan goes on only
//! with what is still true then. A resumed plan takes a step before it can be suspended again,
//! which is why one interruption for each pause is all.

use std::sync::Arc;

use super::frame::union;
use super::goal::Pursuit;
use super::guarantee::Guarantee;
use super::record::{Need, Part};
use super::{Event, Exits, Place, Scope, Slot, State, Values, Walk};
use crate::design::{Goal, Methods, NodeId, NodeKind};
use crate::logic::Term;

/// What else the actor itself may do during a pause.
#[derive(Clone, Debug, Default)]
pub(super) struct Threads {
    /// Of the running behaviour.
    pub priority: i64,
    /// What threads that run beside this one may do.
    pub beside: Guarantee,
    /// What an interruption that this thread survives may do.
    pub interrupting: Guarantee,
    /// The suspendable or abortable goal whose plan this is in.
    pub marked: Option<NodeId>,
    /// The tasks and goals under way from that plan inwards.
    pub open: Vec<Open>,
    /// For a continuing thread: how many of those are outside it, and what it may do.
    pub continuing: Option<(usize, Guarantee)>,
    pub in_par: bool,
    pub in_method: bool,
}

impl Threads {
    /// What the actor itself may change during a pause. Sorted.
    pub fn interfering(&self) -> Vec<Slot> {
        union(self.beside.slots(), self.interrupting.slots())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Open {
    visit: usize,
    scope: Arc<Scope>,
    kind: OpenKind,
}

#[derive(Clone, Debug)]
enum OpenKind {
    Task(Methods),
    Goal { node: NodeId, began: Values },
}

impl<'s> Walk<'s> {
    fn goal_at(&self, node: NodeId) -> &'s Goal {
        match &self.design[node].kind {
            NodeKind::Goal(goal) => goal,
            _ => unreachable!("only goals are marked or pursued"),
        }
    }

    fn open(&mut self, scope: &Arc<Scope>, kind: OpenKind) {
        let visit = self
            .open_visit
            .expect("goals and tasks are walked in a visit");
        self.ambient.threads.open.push(Open {
            visit,
            scope: scope.clone(),
            kind,
        });
    }

    pub(super) fn open_goal(&mut self, node: NodeId, scope: &Arc<Scope>, began: &Values) {
        if self.ambient.threads.marked.is_some() {
            self.open(
                scope,
                OpenKind::Goal {
                    node,
                    began: began.clone(),
                },
            );
        }
    }

    /// Returns the states in which it failed because a plan around it was aborted.
    pub(super) fn close_goal(&mut self) -> Vec<State> {
        let closed = self.ambient.threads.open.pop();
        closed
            .and_then(|goal| self.aborted.remove(&(goal.visit, false)))
            .unwrap_or_default()
    }

    /// Runs a plan that has methods, or is a goal's.
    pub(super) fn task(
        &mut self,
        methods: &Methods,
        goal: Option<(NodeId, &Goal)>,
        scope: &Arc<Scope>,
        run: impl FnOnce(&mut Self) -> Exits,
    ) -> Exits {
        let marked = goal.filter(|(_, goal)| goal.interruption.is_marked());
        if marked.is_none() && self.ambient.threads.marked.is_none() {
            return run(self);
        }
        let outer = self.ambient.threads.clone();
        let mut interrupting = outer.interrupting.clone();
        if let Some((node, goal)) = marked {
            self.ambient.threads.marked = Some(node);
            if goal.interruption.suspendable {
                interrupting = self.guarantee_above(Some(outer.priority));
            }
        }
        for method in methods.suspend.iter().chain(&methods.resume) {
            let method = self.guarantee(*method, scope);
            interrupting = interrupting.or(self.terms(), &method);
        }
        self.ambient.threads.interrupting = interrupting;
        self.open(scope, OpenKind::Task(methods.clone()));
        let Exits { success, failure } = run(self);
        self.ambient.threads = outer;

        let Some(aborted) = self
            .open_visit
            .and_then(|visit| self.aborted.remove(&(visit, true)))
        else {
            return Exits { success, failure };
        };
        let aborted = self.merge(aborted);
        let returned = self.pause_unless_fresh(&aborted, scope, true);
        Exits {
            success,
            failure: self.merge(vec![failure, returned]),
        }
    }

    fn is_open(&self) -> bool {
        self.ambient.threads.marked.is_some() && self.ambient.locks.is_empty()
    }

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
        if !self.is_open() {
            return self.plain_pause(state, scope);
        } else if self.ambient.threads.in_par {
            return self.long_pause(state, scope).1;
        }
        let mut paused = self.plain_pause(state, scope);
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
        if !self.is_open() {
            return (undisturbed.clone(), undisturbed);
        }
        let mut any = self.any_time_later(&undisturbed, Event::Interrupted);
        let Some((outside, _)) = self.ambient.threads.continuing else {
            let since = self.some_interruptions(&undisturbed, scope);
            return (any, self.merge(vec![undisturbed, since]));
        };
        self.must_yield(&mut any);
        self.interrupt(&any);
        // It may have moved on since the suspension that ends in an abort began.
        for position in 0..outside {
            if matches!(&self.ambient.threads.open[position].kind, OpenKind::Task(methods) if methods.in_condition.is_some())
            {
                self.abort(position, &any);
            }
        }
        (any.clone(), any)
    }

    /// One or more, as the rounds of a loop.
    fn some_interruptions(&mut self, state: &State, scope: &Scope) -> State {
        let node = self.records.visits[self.open_visit.expect("a marked goal has a visit")].node;
        let (scope, span) = (&Arc::new(scope.clone()), self.design[node].span);
        let place = Place {
            of_interruptions: true,
            ..self.place(Some(node), scope)
        };
        let (any, mut head) = self.enter_rounds(
            place,
            &Guarantee::default(),
            span,
            scope,
            scope,
            state.clone(),
        );
        self.must_yield(&mut head);
        let resumed = self.interrupt(&head);
        let mut since = self.plain_pause(&resumed, scope);
        self.leave_rounds(&any, scope, scope, &head, &mut since);
        since
    }

    /// Whether a more urgent behaviour is ready to suspend the marked goal.
    fn must_yield(&mut self, state: &mut State) -> Term {
        match self.ambient.threads.marked {
            Some(goal) if self.goal_at(goal).interruption.suspendable => {
                self.is_any_ready(Some(self.ambient.threads.priority), state)
            }
            _ => Term::FALSE,
        }
    }

    /// Walks `run` as the methods thread, or a more urgent behaviour, would.
    fn aside<T>(&mut self, in_method: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let threads = &self.ambient.threads;
        let mut beside = threads.beside.clone();
        if let Some((_, own)) = &threads.continuing {
            beside = beside.or(&mut self.lowering.terms, own);
        }
        let aside = Threads {
            priority: threads.priority,
            beside,
            in_method,
            ..Threads::default()
        };
        let outer = std::mem::replace(&mut self.ambient.threads, aside);
        let result = run(self);
        self.ambient.threads = outer;
        result
    }

    fn pause_aside(&mut self, state: &State) -> State {
        self.aside(true, |walk| {
            walk.plain_pause(state, &walk.scope_of(walk.actor))
        })
    }

    /// Runs a method, if there is one, and the pause after it.
    fn method(&mut self, method: Option<NodeId>, scope: &Arc<Scope>, state: State) -> State {
        let Some(method) = method else {
            return state;
        };
        let Exits {
            success,
            mut failure,
        } = self.aside(true, |walk| walk.node(method, scope, state));
        let span = self.design[method].span;
        self.require(
            Need::MethodSucceeds,
            span,
            vec![Part::whole(Term::FALSE, span)],
            scope,
            &mut failure,
        );
        self.pause_aside(&success)
    }

    /// The active tasks whose methods a suspension runs, with their places among the open.
    fn tasks(&self) -> Vec<(usize, Methods, Arc<Scope>)> {
        let threads = &self.ambient.threads;
        let outside = threads
            .continuing
            .as_ref()
            .map_or(threads.open.len(), |(outside, _)| *outside);
        let each = threads.open[..outside]
            .iter()
            .enumerate()
            .filter_map(|(position, open)| match &open.kind {
                OpenKind::Task(methods) => Some((position, methods.clone(), open.scope.clone())),
                OpenKind::Goal { .. } => None,
            });
        each.collect()
    }

    /// Returns the state after a suspension, in which the thread goes on. Aborts are noted.
    fn interrupt(&mut self, paused: &State) -> State {
        let node = self
            .ambient
            .threads
            .marked
            .expect("only a marked goal is interrupted");
        let marks = &self.goal_at(node).interruption;
        let (mut cancellable, mut resumed) = (vec![paused.clone()], self.never(paused));
        if marks.suspendable {
            let suspended = self.suspend(node, paused);
            resumed = self.resume(node, &suspended);
            cancellable.extend([suspended, resumed.clone()]);
        }
        if marks.abortable {
            let cancelled = self.merge(cancellable);
            self.abort(0, &cancelled);
        }
        resumed
    }

    /// Returns any instant at which the goal is suspended and nothing more urgent is ready.
    fn suspend(&mut self, goal: NodeId, paused: &State) -> State {
        let mut state = paused.clone();
        self.history.advance(&mut state, Event::Suspended(goal));
        state = self.pause_aside(&state);
        for (_, methods, scope) in self.tasks() {
            state = self.method(methods.suspend, &scope, state);
        }
        let idle = self.aside(false, |walk| walk.while_suspended(goal, state));
        let is_ready = self.any_trigger(Some(self.ambient.threads.priority), &idle.values);
        self.split(&idle, is_ready).failure
    }

    fn resume(&mut self, goal: NodeId, suspended: &State) -> State {
        let (marks, tasks, mut state) = (
            &self.goal_at(goal).interruption,
            self.tasks(),
            suspended.clone(),
        );
        if let Some(condition) = &marks.resume_when {
            let scope = &tasks[0].2;
            if marks.resumed_by_world {
                let holds = self.evaluate(condition, scope, &mut state);
                self.history.assume(&mut state, holds);
            } else {
                self.require_formula(Need::Resumes, condition.span, condition, scope, &mut state);
            }
        }
        self.history.advance(&mut state, Event::Resumed(goal));
        state = self.pause_aside(&state);
        for (position, methods, scope) in tasks {
            state = self.method(methods.resume, &scope, state);
            if let Some(condition) = &methods.in_condition {
                let holds = self.evaluate(condition, &scope, &mut state);
                let Exits { success, failure } = self.split(&state, holds);
                self.abort(position, &failure);
                state = self.pause_aside(&success);
            }
        }
        state
    }

    /// Aborts the task at this place among the open, and keeps the state for its exit.
    fn abort(&mut self, position: usize, state: &State) {
        let under = self.ambient.threads.open[position..].to_vec();
        let mut state = self.pause_aside(state);
        for open in under.iter().rev() {
            if let OpenKind::Task(methods) = &open.kind {
                state = self.method(methods.abort, &open.scope, state);
            }
        }
        for Open { visit, scope, kind } in under.iter().rev() {
            if let OpenKind::Goal { node, began } = kind {
                let goal = self.goal_at(*node);
                self.aborted
                    .entry((*visit, false))
                    .or_default()
                    .push(state.clone());
                self.require_marks(*node, &Pursuit { goal, scope, began }, &mut state);
                for (var, _) in &goal.locals {
                    state
                        .values
                        .set(scope.slot(&self.view, *var), Values::UNSET);
                }
            }
        }
        self.aborted
            .entry((under[0].visit, true))
            .or_default()
            .push(state);
    }
}
