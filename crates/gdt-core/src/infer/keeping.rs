//! That each step keeps the claims that bind it: an action, a move of the world, another's step.

use super::guarantee::Guarantee;
use super::interference::Bound;
use super::record::{Cause, Need, Part};
use super::walk::defined_parts;
use super::{ClaimOwner, Event, KnownClaim, Member, Scope, Slot, State, Unit, Walk};
use crate::design::{ActionId, AgentId, ClaimKind, Condition, Owner};
use crate::logic::{Check, Term};
use crate::source::Span;

#[derive(Clone, Copy)]
struct Step<'a> {
    cause: Cause,
    span: Span,
    scope: &'a Scope,
    before: &'a State,
    after: &'a State,
}

#[derive(Clone, Copy, PartialEq)]
enum Party {
    World,
    OtherAgent,
    OwnThread,
}

impl Walk<'_> {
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
        self.keep_lock_claims(Cause::Action(action), span, scope, [before, after]);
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
                ClaimOwner::Tree(_) => is_agent || matches!(self.unit, Unit::Tree(_)),
                ClaimOwner::Running(_) => true,
                ClaimOwner::Environment | ClaimOwner::Agent(_) => self.holds_actions_to(&bound),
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

    /// Whether this walk answers for what its actions do to a claim that is no tree's.
    pub(super) fn holds_actions_to(&self, bound: &Bound) -> bool {
        let is_own = bound.scope.member == self.actor;
        self.is_user() && (is_own || !self.hints.proved_at_pauses.contains(&bound.id))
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
            ClaimOwner::Agent(_) | ClaimOwner::Tree(_) | ClaimOwner::Running(_) => {
                bound.scope.member == self.actor
            }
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
        let mut after = self.one_move(state, &moved, Party::World);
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
    pub(super) fn require_of_others(&mut self, state: &State, scope: &Scope) {
        let is_own_job = |walk: &Self, bound: &Bound, known: &KnownClaim| {
            known.owner.is_temporary() || walk.hints.proved_at_pauses.contains(&bound.id)
        };
        if self.ambient.tree_claims.is_empty() && self.hints.proved_at_pauses.is_empty() {
            return;
        }
        let mut moved = self.changeable();
        // What the world alone changes has been seen to.
        moved.retain(|&slot| {
            let writers = self.survey.writers(self.view.info(slot).var);
            let is_other = |&agent: &AgentId| {
                Member::of(agent) != self.actor || self.design[agent].id.is_some()
            };
            self.survey.is_library() || writers.iter().any(is_other)
        });
        let at_stake = self.claims_where(|bound, known| {
            is_own_job(self, bound, known)
                && self.answers_for(bound, known)
                && self.at_risk(bound, &moved)
        });
        if at_stake.is_empty() {
            return;
        }
        let mut after = self.one_move(state, &moved, Party::OtherAgent);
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

    /// The actor's other threads know nothing of the claims of the trees that this one is in.
    pub(super) fn require_of_threads(&mut self, state: &State, scope: &Scope) {
        let threads = &self.ambient.threads;
        let mut party = threads.beside.clone();
        // An interruption may have begun before a continuing thread entered the tree.
        if threads.continuing.is_some() {
            party = party.or(&mut self.lowering.terms, &threads.interrupting);
        }
        if !party.slots().is_empty() {
            self.require_of_party(&party, state, scope);
        }
    }

    /// Any steps that keep a guarantee, from this state on, keep the claims of the trees that this
    /// thread is in.
    pub(super) fn require_of_steps(&mut self, party: &Guarantee, first: &State) {
        let (scope, changes) = (self.scope_of(self.actor), self.with_interference(party));
        let mut during = self.havoc(first, &changes, party.slots(), Event::Interrupted);
        // The steps are counted where they are walked.
        self.clear_counts(&mut during);
        let during = self.plain_pause(&during, &scope);
        self.require_of_party(party, &during, &scope);
    }

    /// One more step that keeps a guarantee keeps the claims of the trees that this thread is in.
    fn require_of_party(&mut self, party: &Guarantee, state: &State, scope: &Scope) {
        let at_stake = self.claims_where(|bound, known| {
            known.owner.is_temporary() && self.at_risk(bound, party.slots())
        });
        for (bound, known) in &at_stake {
            let mut after = self.one_move(state, party.slots(), Party::OwnThread);
            self.rely_on(party, &state.values, &mut after);
            self.record_move(bound, known, Cause::Others, scope, state, &after);
        }
    }

    fn one_move(&mut self, state: &State, moved: &[Slot], by: Party) -> State {
        let (mut after, _) = self.refresh(state, moved);
        // A lock is the agent's, and does not keep out its own threads.
        if by != Party::OwnThread {
            self.keep_held_cells(&state.values, &mut after.values);
        }
        let by_world = by == Party::World;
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
}
