//! Parameters and initial states: what they are, and that there are some.

use std::collections::BTreeSet;

use super::action::has_range;
use super::record::{About, Need, Part};
use super::{ClaimOwner, Event, KnownClaim, Member, Scope, Slot, State, Survey, Values, Walk};
use crate::design::{AgentId, ClaimKind, TreeParameter, Type, VarId};
use crate::logic::{Existence, NoNames, Symbol, Term};
use crate::source::Span;

impl KnownClaim {
    /// A state is initial only if it holds.
    pub(super) fn limits_start(&self) -> bool {
        self.kind() == ClaimKind::Init
            || (self.kind() == ClaimKind::Invariant && self.owner == ClaimOwner::Environment)
    }
}

impl Survey<'_> {
    pub(super) fn starts_with_environment(&self, agent: AgentId) -> bool {
        let claims = self
            .claims_of(ClaimOwner::Agent(agent))
            .iter()
            .map(|&id| self.claim(id));
        let mut mentioned = claims
            .filter(|known| known.limits_start())
            .flat_map(|known| &known.variables);
        mentioned.any(|&var| self.design[var].owner.is_environment())
    }
}

/// Some variables at the start, and what makes that a start.
#[derive(Default)]
struct Start {
    unknowns: Vec<Symbol>,
    limits: Vec<Term>,
}

impl Walk<'_> {
    /// Any state that fits the types and the initial values.
    pub(super) fn initial_candidates(&mut self) -> State {
        let slots = self.lasting_slots();
        let mut values = Values::new(self.view.slots().count());
        for &slot in &slots {
            let value = self.initial_value(slot, &values);
            values.set(
                slot,
                value.unwrap_or_else(|| self.lowering.fresh(self.type_of(slot)).value),
            );
        }
        let mut state = self.history.begin(values, Event::Start);
        let present = self.present(self.actor);
        self.history.assume(&mut state, present);
        self.assume_types(&mut state, &slots);
        state
    }

    fn initial_value(&mut self, slot: Slot, values: &Values) -> Option<Term> {
        let info = self.view.info(slot);
        let scope = self.scope_of(info.holder.unwrap_or(Member::ANYONE));
        Some(self.value(
            self.design[info.var].initial.as_ref()?,
            &scope,
            values,
            values,
        ))
    }

    pub(super) fn assume_initial(&mut self, state: &mut State) {
        for bound in self.claims.clone() {
            let known = self.survey.claim(bound.id);
            if known.limits_start() {
                let holds = self.value(
                    &known.claim.condition.expr,
                    &bound.scope,
                    &state.values,
                    &state.values,
                );
                self.assume_of(bound.scope.member, holds, state);
            }
        }
    }

    /// What an agent's own declarations owe before it starts.
    pub(super) fn require_own_start(&mut self, id: AgentId, candidates: &State) {
        let (agent, scope) = (&self.design[id], self.scope_of(self.actor));
        let mut anything = self
            .history
            .begin(Values::new(self.view.slots().count()), Event::Parameters);
        let parameters_only = anything.clone();
        let present = self.present(self.actor);
        self.history.assume(&mut anything, present);
        self.require_defined_start(
            &agent.variables,
            ClaimOwner::Agent(id),
            &scope,
            &anything,
            candidates,
        );
        if !self.survey.starts_with_environment(id) {
            let some = self.some_start_of(id, &mut Values::new(self.view.slots().count()));
            self.require_existence(
                Need::SomeInitialState,
                agent.name.span,
                some,
                &parameters_only,
            );
        }
    }

    fn require_defined_start(
        &mut self,
        variables: &[VarId],
        owner: ClaimOwner,
        scope: &Scope,
        anything: &State,
        candidates: &State,
    ) {
        for initial in variables
            .iter()
            .filter_map(|&var| self.design[var].initial.as_ref())
        {
            self.evaluate(initial, scope, &mut anything.clone());
        }
        for known in self
            .survey
            .claims_of(owner)
            .iter()
            .map(|&claim| self.survey.claim(claim))
        {
            if known.limits_start() {
                self.evaluate(&known.claim.condition.expr, scope, &mut candidates.clone());
            }
        }
    }

    /// Whether an agent, or each member of a family, has a start beside these values.
    fn some_start_of(&mut self, id: AgentId, values: &mut Values) -> Existence {
        let (agent, member) = (&self.design[id], Member::of(id));
        let scope = self.scope_of(member);
        let start = self.start(&agent.variables, ClaimOwner::Agent(id), &scope, values);
        let limits = self.terms().and(start.limits);
        let mut some = self.terms().exist(&start.unknowns, limits, &[]);
        if let Some(&(binder, any_id)) = scope.binders.first() {
            some.formula =
                self.lowering
                    .for_all(&self.design[binder].ty, &NoNames, &mut |lowering, id| {
                        lowering
                            .terms
                            .substitute(some.formula, &mut [(any_id, id)].into_iter().collect())
                    });
            self.lowering.checks.clear();
        }
        some
    }

    fn start(
        &mut self,
        variables: &[VarId],
        owner: ClaimOwner,
        scope: &Scope,
        values: &mut Values,
    ) -> Start {
        let mut start = Start::default();
        for &var in variables {
            let (slot, ty) = (scope.slot(&self.view, var), &self.design[var].ty);
            let value = self.initial_value(slot, values).unwrap_or_else(|| {
                let unknown = self.lowering.fresh_by_cell(ty);
                start.unknowns.extend(unknown.symbols);
                unknown.value
            });
            values.set(slot, value);
            start.limits.push(self.fits(value, ty));
        }
        for known in self
            .survey
            .claims_of(owner)
            .iter()
            .map(|&claim| self.survey.claim(claim))
        {
            if known.limits_start() {
                start
                    .limits
                    .push(self.value(&known.claim.condition.expr, scope, values, values));
            }
        }
        start
    }

    fn require_existence(&mut self, need: Need, span: Span, some: Existence, state: &State) {
        let scope = self.scope_of(Member::ANYONE);
        if let Some(requirement) = self.record(
            need,
            span,
            vec![Part::whole(some.formula, span)],
            &scope,
            state,
        ) {
            requirement.exact = some.exact;
        }
    }

    /// What is owed by no agent.
    pub(super) fn environment(&mut self) {
        let design = self.design;
        self.become_actor(Member::ANYONE);
        let scope = self.scope_of(Member::ANYONE);
        let anything = self
            .history
            .begin(Values::new(self.view.slots().count()), Event::Parameters);
        self.require_declarations(&scope, &anything);

        let variables: Vec<VarId> = design
            .var_ids()
            .filter(|&var| design[var].owner.is_environment())
            .collect();
        let mut state = self.initial_candidates();
        self.require_defined_start(
            &variables,
            ClaimOwner::Environment,
            &scope,
            &anything,
            &state,
        );
        let places = variables.iter().map(|&var| design[var].name.span);
        if let Some(span) = design
            .claims
            .iter()
            .map(|claim| claim.span)
            .chain(places)
            .next()
        {
            let mut values = anything.values.clone();
            let mut start = self.start(&variables, ClaimOwner::Environment, &scope, &mut values);
            let mut exact = true;
            for agent in design.agent_ids() {
                if self.survey.starts_with_environment(agent) {
                    let some = self.some_start_of(agent, &mut values);
                    exact &= some.exact;
                    start.limits.push(some.formula);
                }
            }
            let limits = self.terms().and(start.limits);
            let some = self.terms().exist(&start.unknowns, limits, &[]);
            let some = Existence {
                exact: exact && some.exact,
                ..some
            };
            self.require_existence(Need::SomeInitialState, span, some, &anything);
        }

        self.assume_initial(&mut state);
        let any_time = self.pause(&state, &scope);
        self.require_of_world(&any_time, &scope);
    }

    /// Constants are of their types, and what is declared over parameters is defined.
    fn require_declarations(&mut self, scope: &Scope, anything: &State) {
        let design = self.design;
        for constant in &design.consts {
            let mut state = anything.clone();
            let value = self.evaluate(&constant.value, scope, &mut state);
            if has_range(&constant.ty) {
                let part = Part {
                    holds: self.fits(value, &constant.ty),
                    span: constant.name.span,
                    about: About::Whole,
                };
                self.require(
                    Need::Range(None),
                    constant.value.span,
                    vec![part],
                    scope,
                    &mut state,
                );
            }
        }
        let of_trees = design
            .trees
            .iter()
            .flat_map(|tree| &tree.parameters)
            .filter_map(|parameter| match parameter {
                TreeParameter::Value(binder) => Some(binder),
                TreeParameter::Variable(_) | TreeParameter::Plan(_) => None,
            });
        let ids = design.agents.iter().flat_map(|agent| &agent.id);
        let binders = design
            .actions
            .iter()
            .filter(|action| !action.is_assignment)
            .flat_map(|action| &action.parameters)
            .chain(of_trees)
            .chain(ids);
        let types = design.variables.iter().map(|variable| &variable.ty);
        let types = types.chain(design.params.iter().map(|param| &param.ty));
        let types = types.chain(design.consts.iter().map(|constant| &constant.ty));
        let types = types.chain(binders.map(|&binder| &design[binder].ty));
        let mut seen = BTreeSet::new();
        for bound in types
            .flat_map(Type::bounds)
            .filter(|bound| seen.insert(bound.span))
        {
            self.evaluate(bound, scope, &mut anything.clone());
        }
    }

    /// Some values of the parameters are allowed, and the `assume` clauses are defined in order.
    /// Nothing is known of the parameters here, so the walk is never sealed.
    pub(super) fn parameters(&mut self) {
        let design = self.design;
        let scope = self.scope_of(Member::ANYONE);
        let anything = self.history.begin(Values::default(), Event::Parameters);
        let mut state = anything.clone();
        let mut start = Start::default();
        for id in design.param_ids().filter(|&id| design[id].fixed.is_none()) {
            let unknown = self.lowering.fresh_by_cell(&design[id].ty);
            self.lowering.params.insert(id, unknown.value);
            start.unknowns.extend(unknown.symbols);
        }
        for id in design.param_ids() {
            let value = self.lowering.param(id);
            let fits = self.fits(value, &design[id].ty);
            self.history.assume(&mut state, fits);
        }
        for assumption in &design.assumptions {
            let holds = self.evaluate(assumption, &scope, &mut state);
            self.history.assume(&mut state, holds);
        }
        let places = design.params.iter().map(|param| param.name.span);
        if let Some(span) = design
            .assumptions
            .iter()
            .map(|assumption| assumption.span)
            .chain(places)
            .next()
        {
            let allowed = self.lowering.terms.and(self.history.facts(&state));
            let some = self.terms().exist(&start.unknowns, allowed, &[]);
            self.require_existence(Need::SomeParameters, span, some, &anything);
        }
    }
}
