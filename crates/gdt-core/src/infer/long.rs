//! A long action: its start, a pause in which `during` binds as a tree's invariant does, and its end
//! or its cancellation.

use std::sync::Arc;

use super::record::Running;
use super::{ClaimOwner, Exits, Scope, State, Walk};
use crate::design::{Long, NodeId, NodeKind};
use crate::logic::Hazard;

impl Walk<'_> {
    pub(super) fn long(
        &mut self,
        node: NodeId,
        long: &Long,
        outer: &Scope,
        mut state: State,
    ) -> Exits {
        let names = outer.at(&self.view, &state.values, &state.values);
        let kept = long.kept.iter().map(|(binder, value)| {
            let ty = &self.design[*binder].ty;
            (
                *binder,
                self.lowering.argument(Hazard::Argument, value, ty, &names),
            )
        });
        let scope = &Arc::new(outer.binding(kept));
        self.require_defined(self.design[node].span, scope, &mut state);

        let around = self.ambient.clone();
        let started = self.start_long(node, long, scope, state);
        let is_stopped = self.first_suspendable().is_some() && around.threads.continuing.is_none();
        let looking = match self.is_open() && is_stopped {
            true => self.with_restarts(node, long, scope, &started),
            false => self.pause(&started, scope),
        };
        self.require_nothing_owed(&looking);
        self.ambient = around;

        let (exits, can_end) = self.attempt(
            node,
            long.action.end,
            &long.arguments,
            scope,
            looking.clone(),
        );
        let threads = &self.ambient.threads;
        self.records.runs.push(Running {
            node,
            looking,
            can_end: can_end.formula,
            exits: exits.clone(),
            is_timed: threads.is_timed,
            can_be_aborted: !threads.open.is_empty(),
        });
        exits
    }

    /// Leaves it open.
    fn start_long(&mut self, node: NodeId, long: &Long, scope: &Arc<Scope>, state: State) -> State {
        let mut state =
            (self.perform(node, long.action.start, &long.arguments, scope, state)).success;
        let claims = self.survey.claims_of(ClaimOwner::Running(node)).iter();
        let claims = Vec::from_iter(claims.map(|&claim| self.bind_claim(claim, scope.clone())));
        self.require_at_start(&claims, Some(self.design[node].span), scope, &mut state);
        self.open(scope, None);
        self.ambient.tree_claims.extend(claims);
        state
    }

    /// Each suspension cancels it, and it starts again. Returns any instant at which it is looked at.
    fn with_restarts(
        &mut self,
        node: NodeId,
        long: &Long,
        scope: &Arc<Scope>,
        started: &State,
    ) -> State {
        let first = self.plain_pause(started, scope);
        let own = self.guarantee_of_restarts(long, scope);
        let (rounds, head) = self.enter_interruptions([started, &first], Some(&own), scope);
        let mut resumed = self.interrupt(&head);
        self.close_long();
        if self.ambient.threads.in_par {
            // A sibling's step lets the next suspension come before this thread's.
            resumed = self.pause(&resumed, scope);
        }
        self.require_nothing_owed(&resumed);
        let restarted = self.start_long(node, long, scope, resumed);
        let mut again = self.plain_pause(&restarted, scope);
        self.leave_rounds(&rounds, scope, scope, &head, &mut again);
        let running = self.merge(vec![first, again]);
        let looking = self.watch(running);
        self.unless_suspended(looking)
    }

    fn close_long(&mut self) {
        let closed = self.ambient.threads.open.pop().expect("it is running");
        self.ambient.tree_claims.truncate(closed.claims);
    }

    /// If the innermost open node is a long action: closes it, cancels it and pauses.
    pub(super) fn cancel(&mut self, state: &State) -> Option<State> {
        let open = self.ambient.threads.open.last()?.clone();
        let NodeKind::Long(long) = &self.design[open.node].kind else {
            return None;
        };
        self.close_long();
        let cancelled = self.aside(true, |walk| {
            let (action, state) = (long.action.cancel, state.clone());
            walk.perform(open.node, action, &long.arguments, &open.scope, state)
        });
        Some(self.pause_aside(&cancelled.success))
    }
}
