//! Lock invariants: guessed facts about `shared` variables that hold whenever a lock is free.
//!
//! Whoever takes the lock may assume the fact, break it, and must restore it before letting go.
//! An action outside the lock must keep it if it held.

use super::interference::Bound;
use super::locks::Lock;
use super::record::{Cause, Need, Part};
use super::{Scope, State, Unit, Walk};
use crate::logic::Term;
use crate::source::Span;

impl Walk<'_> {
    fn guarded_by(&self, locks: &[Lock], wanted: bool) -> Vec<Bound> {
        let locks = Lock::wholes(locks);
        let is_guarded = |bound: &&Bound| {
            let lock = self.survey.claim(bound.id).lock;
            let mut vars = locks.iter().map(|&slot| self.view.info(slot).var);
            vars.any(|var| Some(var) == lock) == wanted
        };
        self.lock_claims
            .iter()
            .filter(is_guarded)
            .cloned()
            .collect()
    }

    fn lock_claim_holds(&mut self, bound: &Bound, state: &State) -> Term {
        let (condition, now) = (&self.survey.claim(bound.id).claim.condition, &state.values);
        let holds = self.holds(condition, &bound.scope, now, now);
        self.if_present(bound.scope.member, holds)
    }

    fn require_lock_claim(
        &mut self,
        (bound, cause): (&Bound, Cause),
        holds: Term,
        span: Span,
        scope: &Scope,
        state: &State,
    ) {
        if matches!(self.unit, Unit::Agent(_)) {
            let parts = vec![Part::whole(holds, span)];
            self.record(Need::Claim(bound.id, cause), span, parts, scope, state);
        }
    }

    /// The actor has just taken its locks from this position on.
    pub(super) fn take_locks(
        &mut self,
        first: usize,
        span: Span,
        scope: &Scope,
        state: &mut State,
    ) {
        let agent = self.actor.agent;
        let is_threaded = agent.is_some_and(|agent| self.survey.agent(agent).threaded);
        for bound in self.guarded_by(&self.ambient.locks[first..], true) {
            if is_threaded {
                // Another of its threads may hold the lock too, or an abort release it.
                self.require_lock_claim((&bound, Cause::Release), Term::FALSE, span, scope, state);
            } else {
                let holds = self.lock_claim_holds(&bound, state);
                let holds = self.as_assumed(&bound, holds);
                self.history.assume(state, holds);
            }
        }
    }

    /// The actor lets go of its locks from this position on.
    pub(super) fn release_locks(&mut self, first: usize, span: Span, scope: &Scope, state: &State) {
        for bound in self.guarded_by(&self.ambient.locks[first..], true) {
            if !state.dead {
                let holds = self.lock_claim_holds(&bound, state);
                self.require_lock_claim((&bound, Cause::Release), holds, span, scope, state);
            }
        }
    }

    /// An action keeps the invariants of the locks that its agent does not hold.
    pub(super) fn keep_lock_claims(
        &mut self,
        cause: Cause,
        span: Span,
        scope: &Scope,
        [before, after]: [&State; 2],
    ) {
        let changed = before.values.differences(&after.values);
        for bound in self.guarded_by(&self.ambient.locks, false) {
            if bound.touches(&changed) {
                let [held, holds] = [before, after].map(|it| self.lock_claim_holds(&bound, it));
                let kept = self.terms().implies(held, holds);
                self.require_lock_claim((&bound, cause), kept, span, scope, after);
            }
        }
    }
}
