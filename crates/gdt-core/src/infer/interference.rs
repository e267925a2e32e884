//! What others may do meanwhile, and what the claims keep of a state across that.

use std::sync::Arc;

use super::guarantee::{Effect, Guarantee, Motion};
use super::locks::Lock;
use super::tasks::Threads;
use super::{ClaimId, Event, Guess, KnownClaim, Member, Scope, Slot, SlotInfo, State, Unit, Walk};
use crate::design::{ClaimKind, Owner};
use crate::logic::{Symbol, Term};

/// A claim, as one member or one use of a tree makes it.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub id: ClaimId,
    pub scope: Arc<Scope>,
    pub slots: Arc<[Slot]>,
}

impl Bound {
    /// `slots` is sorted.
    pub(super) fn touches(&self, slots: &[Slot]) -> bool {
        self.slots
            .iter()
            .any(|slot| slots.binary_search(slot).is_ok())
    }
}

/// What the plans around a place impose on it.
#[derive(Clone, Debug, Default)]
pub(super) struct Ambient {
    /// In the order taken.
    pub locks: Vec<Lock>,
    /// Those of the trees that it is in, and a running action's `during`.
    pub tree_claims: Vec<Bound>,
    pub threads: Threads,
}

impl<'s> Walk<'s> {
    pub(super) fn bind_claim(&self, id: ClaimId, scope: Arc<Scope>) -> Bound {
        let variables = self.survey.claim(id).variables.iter();
        Bound {
            id,
            slots: variables.map(|&var| scope.slot(&self.view, var)).collect(),
            scope,
        }
    }

    pub(super) fn claims_where(
        &self,
        wanted: impl Fn(&Bound, &KnownClaim) -> bool,
    ) -> Vec<(Bound, &'s KnownClaim)> {
        let all = self.claims.iter().chain(&self.ambient.tree_claims);
        let known = all.map(|bound| (bound, self.survey.claim(bound.id)));
        let kept =
            known.filter(|(bound, known)| known.kind() != ClaimKind::Init && wanted(bound, known));
        kept.map(|(bound, known)| (bound.clone(), known)).collect()
    }

    /// Whether a step that changes these slots, which are sorted, could break the claim.
    pub(super) fn at_risk(&self, bound: &Bound, changed: &[Slot]) -> bool {
        bound.touches(changed) || self.survey.fragile.contains(&bound.id)
    }

    fn is_frozen(&self, member: Member) -> bool {
        self.hypothesis
            .as_ref()
            .is_some_and(|hypothesis| hypothesis.scope.member == member)
    }

    pub(super) fn become_actor(&mut self, actor: Member) {
        self.actor = actor;
        let slots = self.view.slots();
        let slots =
            slots.filter(|&slot| self.is_in_view(slot) && self.others_may_change(slot, &[]));
        let mut exposed = Guarantee::default();
        for slot in Vec::from_iter(slots) {
            let effect = Effect::everywhere(self.motion_by_others(slot));
            exposed.add(self.terms(), slot, &effect);
        }
        self.deferred = self.defer(exposed.slots());
        self.exposed = exposed;
    }

    /// The paper's method knows of the other agents only what is claimed, not their actions.
    fn motion_by_others(&self, slot: Slot) -> Motion {
        let var = self.view.info(slot).var;
        let sees_actions = self.hints.see_through_goals && matches!(self.unit, Unit::Agent(_));
        if !sees_actions || self.design[var].owner != Owner::Shared {
            return Motion::Any;
        }
        let writers = self.survey.writers(var).iter();
        let others =
            writers.filter(|&&it| Member::of(it) != self.actor || self.design[it].id.is_some());
        others.fold(Motion::STILL, |all, &it| {
            all.or(self.survey.motion(it, var))
        })
    }

    fn others_may_change(&self, slot: Slot, locks: &[Slot]) -> bool {
        let SlotInfo { var, holder } = self.view.info(slot);
        if locks.contains(&slot) {
            return false;
        } else if self
            .hypothesis
            .as_ref()
            .is_some_and(|waiter| waiter.busy.contains(&slot))
        {
            return true;
        }
        // A write inside a `sync`, or along with another, also waits for that lock.
        let mut writers = self.survey.writers(var).iter().filter(|&&writer| {
            let barred_by = &self.survey.agent(writer).writes[&var];
            !locks
                .iter()
                .any(|&lock| barred_by.contains(&self.view.info(lock).var))
        });
        match (self.design[var].owner, holder) {
            (Owner::World | Owner::EnvParameter(_), _) => true,
            (Owner::Shared, _) if self.survey.is_library() => true,
            (Owner::Shared, _) => writers.any(|&writer| {
                let member = Member::of(writer);
                self.design[writer].id.is_some()
                    || !(member == self.actor || self.is_frozen(member))
            }),
            (Owner::Agent(_), Some(holder)) => {
                holder != self.actor && !self.is_frozen(holder) && writers.next().is_some()
            }
            (Owner::Agent(_) | Owner::Goal(_) | Owner::OwnParameter(_), _) => false,
        }
    }

    /// The interference set: what a pause forgets here. Sorted.
    pub fn changeable(&self) -> Vec<Slot> {
        self.unless_locked_whole().slots().to_vec()
    }

    fn unless_locked_whole(&self) -> Guarantee {
        let (locks, mut all) = (Lock::wholes(&self.ambient.locks), self.exposed.clone());
        if !locks.is_empty() {
            all.retain(|slot| self.others_may_change(slot, &locks));
        }
        all
    }

    /// What the world and the other agents may do here.
    fn by_others(&mut self) -> Guarantee {
        let mut all = self.unless_locked_whole();
        for (slot, is_held) in self.held_cells() {
            all.spare(self.terms(), slot, is_held);
        }
        all
    }

    /// What may happen while the actor pauses and makes these changes.
    pub(super) fn with_interference(&mut self, own: &Guarantee) -> Guarantee {
        let (others, threads) = (self.by_others(), &self.ambient.threads);
        let parties = [&threads.beside, &threads.interrupting, own].into_iter();
        parties.fold(others, |all, party| all.or(&mut self.lowering.terms, party))
    }

    /// Any later instant of a pause, in or after any interruptions.
    pub(super) fn any_time_later(&mut self, state: &State, event: Event) -> State {
        let changes = self.with_interference(&Guarantee::default());
        self.havoc(state, &changes, &[], event)
    }

    /// A pause in which the actor is not interrupted.
    pub(super) fn plain_pause(&mut self, state: &State, scope: &Scope) -> State {
        let changes = (self.by_others()).or(&mut self.lowering.terms, &self.ambient.threads.beside);
        let owed = self.require_in_time(state);
        let mut next = self.havoc(state, &changes, &[], Event::Pause);
        self.begin_step(&mut next, &owed);
        next.held_at_pause = (self.ambient.locks.len(), self.ambient.locks.len());
        if self.is_user() && !self.trusting && !next.dead {
            // Each asks for one more move from any instant of the pause, so this must have forgotten
            // all that can change in it. Beside a continuing thread, an interruption may be under way.
            let any = match self.ambient.threads.continuing {
                Some(_) => self.any_time_later(&next, Event::Interrupted),
                None => next.clone(),
            };
            self.require_of_world(&any, scope);
            self.require_of_others(&any, scope);
            self.require_of_threads(&any, scope);
        }
        next
    }

    /// Any state that some steps lead to, if they keep a guarantee, and the actor's own change only
    /// `written`, which is sorted.
    pub(super) fn havoc(
        &mut self,
        state: &State,
        changes: &Guarantee,
        written: &[Slot],
        event: Event,
    ) -> State {
        let (mut next, _) = self.refresh(state, changes.slots());
        if !changes.slots().is_empty() {
            self.rely_on(changes, &state.values, &mut next);
            self.history.advance(&mut next, event);
            self.recall(state, &mut next, changes.slots(), written);
        }
        next
    }

    /// New names for these slots, of which nothing is known.
    pub(super) fn refresh(&mut self, state: &State, slots: &[Slot]) -> (State, Vec<Symbol>) {
        let (mut next, mut symbols) = (state.clone(), Vec::new());
        next.owed = None;
        for &slot in slots {
            let unknown = self.lowering.fresh(self.type_of(slot));
            next.values.set(slot, unknown.value);
            symbols.extend(unknown.symbols);
        }
        (next, symbols)
    }

    /// Assumes what the types and the claims keep across the steps of `havoc`.
    pub(super) fn recall(
        &mut self,
        before: &State,
        after: &mut State,
        slots: &[Slot],
        written: &[Slot],
    ) {
        let due = self.not_deferred(slots);
        self.assume_types(after, &due);
        self.assume_invariants(after, Some(&due));
        for (bound, known) in
            self.claims_where(|bound, known| known.relates_steps() && bound.touches(slots))
        {
            if known.kind() == ClaimKind::Stable || self.owner_leaves_alone(&bound, written) {
                for part in &known.lasting {
                    let (kept, _) = self.step_keeps(part, &bound.scope, before, after);
                    let kept = self.as_assumed(&bound, kept);
                    self.assume_of(bound.scope.member, kept, after);
                }
            }
        }
        self.assume_hypothesis(after);
    }

    /// A `rely` binds everyone but its owner.
    fn owner_leaves_alone(&self, rely: &Bound, written: &[Slot]) -> bool {
        let owner = rely.scope.member;
        if owner == self.actor {
            return !rely.touches(written) && !rely.touches(&self.ambient.threads.interfering());
        }
        let writes = |slot: &Slot| {
            let writers = self.survey.writers(self.view.info(*slot).var);
            writers.iter().any(|&writer| Some(writer) == owner.agent)
        };
        let waits_idly = self
            .hypothesis
            .as_ref()
            .is_some_and(|waiter| waiter.scope.member == owner && !rely.touches(&waiter.busy));
        waits_idly || !rely.slots.iter().any(writes)
    }

    pub(super) fn assume_types(&mut self, state: &mut State, slots: &[Slot]) {
        for &slot in slots {
            let fits = self.fits(state.values.get(slot), self.type_of(slot));
            self.assume_of(
                self.view.info(slot).holder.unwrap_or(Member::ANYONE),
                fits,
                state,
            );
        }
    }

    /// Those about these slots, or all.
    pub(super) fn assume_invariants(&mut self, state: &mut State, slots: Option<&[Slot]>) {
        let is_lemma = matches!(self.unit, Unit::Claim(_));
        for (bound, known) in self.claims_where(|bound, known| {
            known.kind() == ClaimKind::Invariant
                && slots.is_none_or(|slots| bound.touches(slots))
                && !(is_lemma && known.guessed)
        }) {
            let holds = self.holds(
                &known.claim.condition,
                &bound.scope,
                &state.values,
                &state.values,
            );
            let holds = self.as_assumed(&bound, holds);
            self.assume_of(bound.scope.member, holds, state);
        }
    }

    pub(super) fn as_assumed(&mut self, bound: &Bound, fact: Term) -> Term {
        let is_guess = self.survey.claim(bound.id).guessed;
        if is_guess {
            self.switched(|| Guess::Claim(bound.id), fact)
        } else {
            fact
        }
    }

    /// Assumes a fact about a member, if there is one.
    pub(super) fn assume_of(&mut self, member: Member, fact: Term, state: &mut State) {
        let fact = self.if_present(member, fact);
        self.history.assume(state, fact);
    }

    pub(super) fn if_present(&mut self, member: Member, fact: Term) -> Term {
        let present = if member == self.actor {
            Term::TRUE
        } else {
            self.present(member)
        };
        self.terms().implies(present, fact)
    }
}
