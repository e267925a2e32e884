//! What others may do meanwhile, and the claims that limit them and the actor.

use std::sync::Arc;

use super::record::{Cause, LockNeed, Need, Part};
use super::walk::defined_parts;
use super::{
    ClaimId, ClaimOwner, Event, Guess, KnownClaim, Member, Scope, Slot, SlotInfo, State, Unit, Walk,
};
use crate::design::{ActionId, ClaimKind, Condition, NodeId, Owner};
use crate::logic::{Check, Symbol, Term};
use crate::source::Span;

/// A claim, as one member or one use of a tree makes it.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    pub id: ClaimId,
    pub scope: Arc<Scope>,
    slots: Arc<[Slot]>,
}

impl Bound {
    /// `slots` is sorted.
    fn touches(&self, slots: &[Slot]) -> bool {
        self.slots
            .iter()
            .any(|slot| slots.binary_search(slot).is_ok())
    }
}

/// What the plans around a place impose on it.
#[derive(Clone, Debug, Default)]
pub(super) struct Ambient {
    /// In the order taken.
    pub locks: Vec<Slot>,
    pub tree_claims: Vec<Bound>,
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

    fn claims_where(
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
    fn at_risk(&self, bound: &Bound, changed: &[Slot]) -> bool {
        bound.touches(changed) || self.survey.fragile.contains(&bound.id)
    }

    fn is_frozen(&self, member: Member) -> bool {
        self.hypothesis
            .as_ref()
            .is_some_and(|hypothesis| hypothesis.scope.member == member)
    }

    pub(super) fn become_actor(&mut self, actor: Member) {
        self.actor = actor;
        self.exposed = self
            .view
            .slots()
            .filter(|&slot| self.others_may_change(slot))
            .collect();
    }

    fn others_may_change(&self, slot: Slot) -> bool {
        let SlotInfo { var, holder } = self.view.info(slot);
        let writers = self.survey.writers(var);
        match (self.design[var].owner, holder) {
            (Owner::World | Owner::EnvParameter(_), _) => true,
            (Owner::Shared, _) => writers.iter().any(|&writer| {
                let member = Member::of(writer);
                self.design[writer].id.is_some()
                    || !(member == self.actor || self.is_frozen(member))
            }),
            (Owner::Agent(_), Some(holder)) => {
                holder != self.actor && !self.is_frozen(holder) && !writers.is_empty()
            }
            (Owner::Agent(_) | Owner::Goal(_) | Owner::OwnParameter(_), _) => false,
        }
    }

    /// The interference set: what a pause forgets here. Sorted.
    pub fn changeable(&self) -> Vec<Slot> {
        self.exposed
            .iter()
            .copied()
            .filter(|slot| !self.ambient.locks.contains(slot))
            .collect()
    }

    pub(super) fn pause(&mut self, state: &State, scope: &Scope) -> State {
        let mut next = self.forget(state, &self.changeable(), &[], Event::Pause);
        next.held_at_pause = (self.ambient.locks.len(), self.ambient.locks.len());
        if matches!(self.unit, Unit::Agent(_)) && !self.trusting && !next.dead {
            self.require_of_world(&next, scope);
            self.require_of_others(&next, scope);
        }
        next
    }

    /// Any state that some steps lead to, if they change only `slots`, and the actor's own change
    /// only `written`. Both are sorted.
    pub(super) fn forget(
        &mut self,
        state: &State,
        slots: &[Slot],
        written: &[Slot],
        event: Event,
    ) -> State {
        let (mut next, _) = self.refresh(state, slots);
        if !slots.is_empty() {
            self.history.advance(&mut next, event);
            self.recall(state, &mut next, slots, written);
        }
        next
    }

    /// New names for these slots, of which nothing is known.
    pub(super) fn refresh(&mut self, state: &State, slots: &[Slot]) -> (State, Vec<Symbol>) {
        let (mut next, mut symbols) = (state.clone(), Vec::new());
        for &slot in slots {
            let unknown = self.lowering.fresh(self.type_of(slot));
            next.values.set(slot, unknown.value);
            symbols.extend(unknown.symbols);
        }
        (next, symbols)
    }

    /// Assumes what the types and the claims keep across the steps of `forget`.
    pub(super) fn recall(
        &mut self,
        before: &State,
        after: &mut State,
        slots: &[Slot],
        written: &[Slot],
    ) {
        self.assume_types(after, slots);
        self.assume_invariants(after, Some(slots));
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
            return !rely.touches(written);
        }
        let writes = |slot: &Slot| {
            let writers = self.survey.writers(self.view.info(*slot).var);
            writers.iter().any(|&writer| Some(writer) == owner.agent)
        };
        self.is_frozen(owner) || !rely.slots.iter().any(writes)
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

    fn as_assumed(&mut self, bound: &Bound, fact: Term) -> Term {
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

    fn if_present(&mut self, member: Member, fact: Term) -> Term {
        let present = if member == self.actor {
            Term::TRUE
        } else {
            self.present(member)
        };
        self.terms().implies(present, fact)
    }

    /// Whether a `stable` or `rely` condition holds of a step, and what makes it defined.
    pub(super) fn step_keeps(
        &mut self,
        condition: &Condition,
        scope: &Scope,
        before: &State,
        after: &State,
    ) -> (Term, Vec<Check>) {
        let parts = self.claim_parts(condition, true, scope, before, after);
        (self.all(&parts), std::mem::take(&mut self.lowering.checks))
    }

    /// What a claim says of the step to `after`. The checks are left pending.
    fn claim_parts(
        &mut self,
        condition: &Condition,
        of_steps: bool,
        scope: &Scope,
        before: &State,
        after: &State,
    ) -> Vec<Part> {
        let Condition { expr, relational } = condition;
        let mut premise = Term::TRUE;
        if of_steps && !relational {
            premise = self
                .lowering
                .lower(expr, &scope.at(&self.view, &before.values, &before.values));
        }
        let mut parts = self.conjuncts([(expr, *relational)], scope, &before.values, &after.values);
        parts
            .iter_mut()
            .for_each(|part| part.holds = self.terms().implies(premise, part.holds));
        parts
    }

    /// The parts of a claim about a step and the parts of its being defined, if its maker exists.
    fn demands(&mut self, bound: &Bound, before: &State, after: &State) -> [Vec<Part>; 2] {
        let known = self.survey.claim(bound.id);
        let parts = self.claim_parts(
            &known.claim.condition,
            known.relates_steps(),
            &bound.scope,
            before,
            after,
        );
        let mut checks = std::mem::take(&mut self.lowering.checks);
        // No run evaluates a guess.
        checks.retain(|_| !known.guessed);
        [parts, defined_parts(checks)].map(|mut parts| {
            parts
                .iter_mut()
                .for_each(|part| part.holds = self.if_present(bound.scope.member, part.holds));
            parts
        })
    }

    /// Records that a step keeps a claim, and returns that it does.
    fn record_claim(&mut self, bound: &Bound, step: Step, proved_here: bool) -> Term {
        let Step {
            cause,
            span,
            scope,
            before,
            after,
        } = step;
        let [parts, defined] = self.demands(bound, before, after);
        let kept = self.all(&parts);
        if proved_here {
            let mut state = after.clone();
            if !defined.is_empty() {
                let all_defined = self.all(&defined);
                self.record(Need::Defined, span, defined, scope, after);
                self.history.assume(&mut state, all_defined);
            }
            self.record(Need::Claim(bound.id, cause), span, parts, scope, &state);
        }
        self.as_assumed(bound, kept)
    }

    /// Requires an action to keep each claim that binds it, each on its own.
    pub(super) fn require_of_action(
        &mut self,
        action: ActionId,
        span: Span,
        scope: &Scope,
        before: &State,
        after: &mut State,
    ) {
        let changed = before.values.differences(&after.values);
        let binding = self.claims_where(|bound, known| {
            let is_own_rely = known.kind() == ClaimKind::Rely && bound.scope.member == self.actor;
            !is_own_rely && self.at_risk(bound, &changed)
        });
        let mut kept = Vec::new();
        for (bound, known) in binding {
            let is_agent = matches!(self.unit, Unit::Agent(_));
            let proved_here = match known.owner {
                ClaimOwner::Tree(tree) if scope.site.uses.starts_with(&bound.scope.site.uses) => {
                    self.proves_text_of(Some(tree))
                }
                // The action is in a plan that was passed to the tree.
                ClaimOwner::Tree(_) => is_agent,
                _ => {
                    let is_own = bound.scope.member == self.actor;
                    is_agent && (is_own || !self.hints.proved_at_pauses.contains(&bound.id))
                }
            };
            let step = Step {
                cause: Cause::Action(action),
                span,
                scope,
                before,
                after,
            };
            kept.push(self.record_claim(&bound, step, proved_here));
        }
        kept.into_iter()
            .for_each(|fact| self.history.assume(after, fact));
    }

    /// Requires invariants to hold as an agent or a tree's use starts, and assumes them.
    pub(super) fn require_at_start(
        &mut self,
        claims: &[Bound],
        span: Option<Span>,
        scope: &Scope,
        state: &mut State,
    ) {
        let mut kept = Vec::new();
        for bound in claims {
            let known = self.survey.claim(bound.id);
            if known.kind() == ClaimKind::Invariant {
                let span = span.unwrap_or(known.claim.span);
                let step = Step {
                    cause: Cause::Start,
                    span,
                    scope,
                    before: state,
                    after: state,
                };
                kept.push(self.record_claim(bound, step, self.proves_text_of(scope.tree)));
            }
        }
        kept.into_iter()
            .for_each(|fact| self.history.assume(state, fact));
    }

    /// Whose claims this walk answers for when others move.
    fn answers_for(&self, bound: &Bound, known: &KnownClaim) -> bool {
        match known.owner {
            ClaimOwner::Environment => self.unit == Unit::Environment,
            ClaimOwner::Agent(_) | ClaimOwner::Tree(_) => bound.scope.member == self.actor,
        }
    }

    /// One more move of the world, at any instant of a pause: the claims that limit it are defined
    /// for every candidate, and it keeps the others.
    pub(super) fn require_of_world(&mut self, state: &State, scope: &Scope) {
        if !self.survey.has_world {
            return;
        }
        let mut moved = self.changeable();
        moved.retain(|&slot| self.design[self.view.info(slot).var].owner == Owner::World);
        let at_stake = self.claims_where(|bound, known| {
            let own_stable =
                matches!(known.owner, ClaimOwner::Agent(_)) && known.kind() == ClaimKind::Stable;
            self.answers_for(bound, known) && !own_stable && self.at_risk(bound, &moved)
        });
        if at_stake.is_empty() {
            return;
        }
        let mut after = self.one_move(state, &moved, true);
        for (bound, known) in at_stake.iter().filter(|(_, known)| known.limits_world()) {
            let [_, defined] = self.demands(bound, state, &after);
            if !defined.is_empty() {
                self.record(
                    Need::Defined,
                    known.claim.span,
                    defined,
                    &bound.scope,
                    &after,
                );
            }
        }
        let limits =
            self.claims_where(|bound, known| known.limits_world() && bound.touches(&moved));
        self.assume_step(limits, state, &mut after);
        for (bound, known) in at_stake.iter().filter(|(_, known)| !known.limits_world()) {
            self.record_move(bound, known, Cause::World, scope, state, &after);
        }
    }

    /// One more step by anyone else keeps the claims that nobody else proves.
    fn require_of_others(&mut self, state: &State, scope: &Scope) {
        let is_own_job = |walk: &Self, bound: &Bound, known: &KnownClaim| {
            matches!(known.owner, ClaimOwner::Tree(_))
                || walk.hints.proved_at_pauses.contains(&bound.id)
        };
        if self.ambient.tree_claims.is_empty() && self.hints.proved_at_pauses.is_empty() {
            return;
        }
        let mut moved = self.changeable();
        // What the world alone changes has been seen to.
        moved.retain(|&slot| {
            let writers = self.survey.writers(self.view.info(slot).var);
            writers
                .iter()
                .any(|&agent| Member::of(agent) != self.actor || self.design[agent].id.is_some())
        });
        let at_stake = self.claims_where(|bound, known| {
            is_own_job(self, bound, known)
                && self.answers_for(bound, known)
                && self.at_risk(bound, &moved)
        });
        if at_stake.is_empty() {
            return;
        }
        let mut after = self.one_move(state, &moved, false);
        let limits = self.claims_where(|bound, known| {
            let binds_others =
                known.owner == ClaimOwner::Environment || bound.scope.member == self.actor;
            binds_others && !is_own_job(self, bound, known) && bound.touches(&moved)
        });
        self.assume_step(limits, state, &mut after);
        for (bound, known) in &at_stake {
            self.record_move(bound, known, Cause::Others, scope, state, &after);
        }
    }

    fn one_move(&mut self, state: &State, moved: &[Slot], by_world: bool) -> State {
        let (mut after, _) = self.refresh(state, moved);
        self.history.advance(&mut after, Event::Move { by_world });
        self.assume_types(&mut after, moved);
        after
    }

    fn assume_step(
        &mut self,
        claims: Vec<(Bound, &KnownClaim)>,
        before: &State,
        after: &mut State,
    ) {
        for (bound, _) in claims {
            let [parts, _] = self.demands(&bound, before, after);
            let kept = self.all(&parts);
            let kept = self.as_assumed(&bound, kept);
            self.history.assume(after, kept);
        }
    }

    /// All the pauses make one requirement, named after the claim's maker.
    fn record_move(
        &mut self,
        bound: &Bound,
        known: &KnownClaim,
        cause: Cause,
        scope: &Scope,
        before: &State,
        after: &State,
    ) {
        let scope = &Scope {
            site: bound.scope.site.clone(),
            ..scope.clone()
        };
        self.record_claim(
            bound,
            Step {
                cause,
                span: known.claim.span,
                scope,
                before,
                after,
            },
            true,
        );
    }

    /// Notes that the present step is not taken while another agent has this slot locked.
    pub(super) fn need_lock(
        &mut self,
        node: NodeId,
        needed: Slot,
        takes: bool,
        scope: &Scope,
        state: &State,
    ) {
        let locks = &self.ambient.locks;
        // Only a team's walk, which trusts the others, has a use for these.
        if self.trusting && self.view.info(needed).holder.is_none() && !locks.contains(&needed) {
            let (surely, perhaps) = state.held_at_pause;
            let [surely_held, perhaps_held] =
                [surely, perhaps].map(|n| locks[..n.min(locks.len())].to_vec());
            let (member, site, state) = (self.actor, scope.site.clone(), state.clone());
            let need = LockNeed {
                node,
                member,
                site,
                state,
                needed,
                takes,
                surely_held,
                perhaps_held,
            };
            self.records.lock_needs.push(need);
        }
    }
}

#[derive(Clone, Copy)]
struct Step<'a> {
    cause: Cause,
    span: Span,
    scope: &'a Scope,
    before: &'a State,
    after: &'a State,
}
