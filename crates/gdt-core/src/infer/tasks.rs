//! What a thread is in the middle of, and what else its agent may do meanwhile.

use std::sync::Arc;

use super::abortion::Fate;
use super::frame::union;
use super::guarantee::Guarantee;
use super::record::{Need, Part};
use super::{Exits, Scope, Slot, State, Values, Walk};
use crate::design::{Interruption, Methods, NodeId, NodeKind};
use crate::logic::Term;

/// What else the actor itself may do during a pause.
#[derive(Clone, Debug, Default)]
pub(super) struct Threads {
    /// Of the running behaviour.
    pub priority: i64,
    /// What threads that run beside this one may do, and the part of it that aborts them.
    pub beside: Guarantee,
    pub cleanup: Guarantee,
    /// The locks that they may hold.
    pub beside_locks: Vec<Slot>,
    /// What an interruption that this thread survives may do.
    pub interrupting: Guarantee,
    /// What is under way, from the outermost node that can be interrupted inwards.
    pub open: Vec<Open>,
    pub continuing: Option<Continuing>,
    /// In the plan of a suspendable or abortable goal.
    pub is_marked: bool,
    /// Under a guard, a `within` or a `race`.
    pub is_guarded: bool,
    /// Something aborts this thread if it goes on for ever.
    pub is_timed: bool,
    pub in_par: bool,
    pub in_method: bool,
    /// A continuing thread looks on at a suspension, and has seen to its own abortion.
    pub is_bystander: bool,
    /// Where threads share the agent's steps: through how many each response may have been owed.
    pub most_owed: Option<Arc<[Term]>>,
}

impl Threads {
    /// What the actor itself may change during a pause. Sorted.
    pub fn interfering(&self) -> Vec<Slot> {
        union(self.beside.slots(), self.interrupting.slots())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Continuing {
    /// How many of the open nodes, of the trees' claims and of the locks are outside the thread.
    pub outside: usize,
    pub claims: usize,
    pub locks: usize,
    pub own: Guarantee,
}

/// A task, a guard, a running long action, a `par` or a `race`; or a goal that has begun.
#[derive(Clone, Debug)]
pub(super) struct Open {
    pub node: NodeId,
    pub visit: usize,
    pub scope: Arc<Scope>,
    /// How many of the trees' claims are outside it.
    pub claims: usize,
    /// For a goal as a whole. Its plan, as a task, is open apart from it.
    pub began: Option<Values>,
}

impl<'s> Walk<'s> {
    /// Adds the node that is being visited.
    pub(super) fn open(&mut self, scope: &Arc<Scope>, began: Option<Values>) {
        let visit = self.open_visit.expect("a node is walked in a visit");
        self.ambient.threads.open.push(Open {
            node: self.records.visits[visit].node,
            visit,
            scope: scope.clone(),
            claims: self.ambient.tree_claims.len(),
            began,
        });
    }

    /// What is open at this position, unless that is a goal as a whole.
    pub(super) fn open_kind(&self, position: usize) -> Option<&'s NodeKind> {
        let open = &self.ambient.threads.open[position];
        open.began.is_none().then(|| &self.design[open.node].kind)
    }

    pub(super) fn marks_at(&self, position: usize) -> Option<&'s Interruption> {
        marks_of(self.open_kind(position)?)
    }

    pub(super) fn methods_at(&self, position: usize) -> Option<&'s Methods> {
        self.open_kind(position)?.methods()
    }

    /// The position of the outermost suspendable goal.
    pub(super) fn first_suspendable(&self) -> Option<usize> {
        let mut positions = 0..self.ambient.threads.open.len();
        positions.find(|&at| self.marks_at(at).is_some_and(|marks| marks.suspendable))
    }

    pub(super) fn open_goal(&mut self, scope: &Arc<Scope>, began: &Values) {
        if !self.ambient.threads.open.is_empty() {
            self.open(scope, Some(began.clone()));
        }
    }

    /// Returns the states in which it failed because a plan around it was aborted.
    pub(super) fn close_goal(&mut self) -> Vec<State> {
        let closed = self.ambient.threads.open.pop();
        let failed = closed.and_then(|goal| self.aborted.remove(&(goal.visit, Fate::Failed)));
        failed.unwrap_or_default()
    }

    /// Runs the plan of the goal or the `task` that is being visited.
    pub(super) fn task(
        &mut self,
        node: NodeId,
        scope: &Arc<Scope>,
        run: impl FnOnce(&mut Self) -> Exits,
    ) -> Exits {
        let kind = &self.design[node].kind;
        let marks = marks_of(kind).filter(|marks| marks.is_marked());
        if marks.is_none() && (self.ambient.threads.open.is_empty() || !kind.is_reactive()) {
            return run(self);
        }
        let outer = self.ambient.threads.clone();
        self.open(scope, None);
        let mut interrupting = outer.interrupting.clone();
        if marks.is_some_and(|marks| marks.suspendable) {
            let above = self.guarantee_above(Some(outer.priority));
            interrupting = interrupting.or(self.terms(), &above);
        }
        if let (Some(_), Some(methods)) = (self.first_suspendable(), kind.methods()) {
            for &method in methods.suspend.iter().chain(&methods.resume) {
                let method = self.guarantee(method, scope);
                interrupting = interrupting.or(self.terms(), &method);
            }
        }
        if outer.in_par && marks.is_some_and(|marks| marks.abortable) {
            // The host may abort it while the other threads stay suspended.
            let cleanup = Guarantee::havoc(self.cleanup_of(node, scope).slots().to_vec());
            let meanwhile = self.suspensions.continuing.entry((outer.priority, node));
            meanwhile.or_insert(cleanup);
        }
        self.ambient.threads.interrupting = interrupting;
        self.ambient.threads.is_marked |= marks.is_some();
        let Exits { success, failure } = run(self);
        self.ambient.threads = outer;
        let failures = [failure].into_iter().chain(self.after_abortion(scope));
        Exits {
            success,
            failure: self.merge(failures.collect()),
        }
    }

    /// Walks `run` as the methods thread, or a more urgent behaviour, would.
    pub(super) fn aside<T>(&mut self, in_method: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let threads = &self.ambient.threads;
        let mut beside = threads.beside.clone();
        if let Some(continuing) = &threads.continuing {
            beside = beside.or(&mut self.lowering.terms, &continuing.own);
        }
        let aside = Threads {
            priority: threads.priority,
            beside,
            beside_locks: threads.beside_locks.clone(),
            in_method,
            most_owed: threads.most_owed.clone(),
            ..Threads::default()
        };
        let outer = std::mem::replace(&mut self.ambient.threads, aside);
        let result = run(self);
        self.ambient.threads = outer;
        result
    }

    pub(super) fn pause_aside(&mut self, state: &State) -> State {
        self.aside(true, |walk| {
            walk.plain_pause(state, &walk.scope_of(walk.actor))
        })
    }

    /// Runs a method of the task at this position, if it has that one, and the pause after it.
    pub(super) fn method(
        &mut self,
        position: usize,
        which: fn(&Methods) -> Option<NodeId>,
        state: State,
    ) -> State {
        let Some(method) = self.methods_at(position).and_then(which) else {
            return state;
        };
        let scope = &self.ambient.threads.open[position].scope.clone();
        let Exits {
            success,
            mut failure,
        } = self.aside(true, |walk| walk.node(method, scope, state));
        let span = self.design[method].span;
        let never = vec![Part::whole(Term::FALSE, span)];
        self.require(Need::MethodSucceeds, span, never, scope, &mut failure);
        self.pause_aside(&success)
    }
}

pub(super) fn marks_of(kind: &NodeKind) -> Option<&Interruption> {
    if let NodeKind::Goal(goal) = kind {
        Some(&goal.interruption)
    } else {
        None
    }
}
