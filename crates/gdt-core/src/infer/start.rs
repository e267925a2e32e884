//! Where walks start: an agent, any use of a tree, a claim's lemma.

use std::sync::Arc;

use super::frame::union;
use super::{ClaimId, ClaimOwner, Event, Member, Scope, Slot, State, Values, Walk};
use crate::design::{AgentId, ClaimKind, TreeId, TreeParameter, VarId};

impl Walk<'_> {
    pub(super) fn agent(&mut self, agent: AgentId) {
        let member = Member::of(agent);
        self.become_actor(member);
        let mut state = self.initial_candidates();
        self.require_own_start(agent, &state);
        self.assume_initial(&mut state);
        let own = self
            .claims
            .iter()
            .chain(&self.lock_claims)
            .filter(|bound| bound.scope.member == member);
        let own: Vec<_> = own.cloned().collect();
        self.require_at_start(&own, None, &self.scope_of(member), &mut state);
        self.assume_invariants(&mut state, None);
        self.behave(state);
    }

    /// Each of `aliases` is a parameter, and the variable of the environment that it stands for.
    pub(super) fn any_use(&mut self, id: TreeId, aliases: &[(VarId, VarId)]) {
        let tree = &self.design[id];
        let (mut state, mut scope) = self.any_state_of_tree(id);
        for &(parameter, var) in aliases {
            let slot = scope.slot(&self.view, var);
            Arc::make_mut(&mut scope).aliases.push((parameter, slot));
        }
        let claims = self.survey.claims_of(ClaimOwner::Tree(id)).iter();
        self.ambient.tree_claims = claims
            .map(|&claim| self.bind_claim(claim, scope.clone()))
            .collect();
        self.assume_invariants(&mut state, None);
        if let Some(pre) = &tree.pre {
            let holds = self.value(pre, &scope, &state.values, &state.values);
            self.history.assume(&mut state, holds);
        }
        self.node(tree.root, &scope, state);
    }

    fn any_state_of_tree(&mut self, id: TreeId) -> (State, Arc<Scope>) {
        let tree = &self.design[id];
        let mut state = self.any_state_of(tree.agent.map_or(Member::ANYONE, Member::of));
        let mut scope = Scope {
            tree: Some(id),
            ..(*self.scope_of(self.actor)).clone()
        };
        for parameter in &tree.parameters {
            if let TreeParameter::Value(binder) = *parameter {
                let value = self.lowering.fresh(&self.design[binder].ty).value;
                let fits = self.fits(value, &self.design[binder].ty);
                self.history.assume(&mut state, fits);
                scope.binders.push((binder, value));
            }
        }
        (state, Arc::new(scope))
    }

    /// Any state that fits the types, with this member as the actor.
    fn any_state_of(&mut self, member: Member) -> State {
        self.become_actor(member);
        let slots = self.lasting_slots();
        let mut values = Values::new(self.view.slots().count());
        slots
            .iter()
            .for_each(|&slot| values.set(slot, self.lowering.fresh(self.type_of(slot)).value));
        let mut state = self.history.begin(values, Event::AnyStart);
        let present = self.present(member);
        self.history.assume(&mut state, present);
        self.assume_types(&mut state, &slots);
        state
    }

    pub(super) fn any_state_of_claim(&mut self, id: ClaimId) -> (State, Arc<Scope>) {
        let (mut state, scope) = match self.survey.claim(id).owner {
            ClaimOwner::Tree(tree) => self.any_state_of_tree(tree),
            ClaimOwner::Agent(agent) => (
                self.any_state_of(Member::of(agent)),
                self.scope_of(Member::of(agent)),
            ),
            ClaimOwner::Running(_) => unreachable!("a `during` relates no steps"),
            ClaimOwner::Environment => (
                self.any_state_of(Member::ANYONE),
                self.scope_of(Member::ANYONE),
            ),
        };
        // An inlined tree may be passed a goal's variable.
        state = self.any_state_after(&state, &self.locals_of_claim(id), Event::AnyStart);
        self.assume_invariants(&mut state, None);
        (state, scope)
    }

    fn locals_of_claim(&self, id: ClaimId) -> Vec<Slot> {
        let variables = &self.survey.claim(id).variables;
        let is_named = |var: VarId| self.is_local(var) && variables.contains(&var);
        Vec::from_iter(
            self.view
                .slots()
                .filter(|&it| is_named(self.view.info(it).var)),
        )
    }

    /// What may change in the steps across which a claim is used.
    pub(super) fn slots_moving_under(&self, id: ClaimId) -> Vec<Slot> {
        let known = self.survey.claim(id);
        let mut slots = union(&self.lasting_slots(), &self.locals_of_claim(id));
        slots.retain(|&slot| {
            let info = self.view.info(slot);
            let is_own = info.holder == Some(self.actor) && known.variables.contains(&info.var);
            !(known.kind() == ClaimKind::Rely && is_own)
        });
        slots
    }

    /// Like a pause, but it keeps the types and the invariants alone.
    pub(super) fn any_state_after(&mut self, state: &State, slots: &[Slot], event: Event) -> State {
        let (mut next, _) = self.refresh(state, slots);
        self.history.advance(&mut next, event);
        self.assume_types(&mut next, slots);
        self.assume_invariants(&mut next, Some(slots));
        next
    }
}
