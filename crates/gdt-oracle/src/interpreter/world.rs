//! Initial states and world moves.

use std::rc::Rc;

use gdt_core::design::{Claim, ClaimKind, Owner, VarId};
use gdt_core::fault::FaultKind;

use super::eval::Scope;
use super::instance::NOBODY;
use super::{Beyond, Instance, Mind, Run, Situation, State, Transition, for_each_filling, stop};

impl Instance<'_> {
    /// One for each initial state. A vacuous instance has one that is stuck.
    pub fn starts(&self) -> Result<Vec<Transition>, Beyond> {
        let blank = Rc::new(Mind::default());
        let minds = vec![blank; self.members.len()];
        let start = |state: State| {
            let mut faults = Vec::new();
            let invariants = self.standing_claims().filter(is_invariant);
            let checked = self.require_claims(invariants, (&state, &state), &mut faults);
            let minds = minds.clone();
            Transition::new(
                Vec::new(),
                faults,
                checked.map(|()| Situation { state, minds }),
            )
        };
        match self.initial_states() {
            Ok(states) => states.into_iter().map(start).collect(),
            Err(stop) => Ok(vec![Transition::new(Vec::new(), Vec::new(), Err(stop))?]),
        }
    }

    fn initial_states(&self) -> Run<Vec<State>> {
        let mut cells = Vec::new();
        for var in self.design.var_ids() {
            for scope in self.holders(var) {
                let initial = self.design[var].initial.as_ref();
                let initial = initial
                    .map(|e| self.eval(scope, &[], &[]).value(e))
                    .transpose()?;
                for (position, cell) in self.cells(scope, var).enumerate() {
                    let mut values = match &initial {
                        Some(value) => vec![value[position]],
                        None => self.values_of(self.domains[cell])?,
                    };
                    values.retain(|&value| self.domains[cell].contains(value));
                    cells.push((cell, values));
                }
            }
        }
        let binds = |claim: &Claim, scope: &Scope| {
            claim.kind == ClaimKind::Init
                || (claim.kind == ClaimKind::Invariant && scope.member.is_none())
        };
        let states = self.allowed(&vec![0; self.domains.len()], &cells, binds)?;
        if states.is_empty() && !self.sampled.get() {
            let binding = self
                .standing_claims()
                .filter(|(claim, scope)| binds(claim, scope));
            let blamed = binding.last().map(|(claim, _)| claim.span);
            return stop(FaultKind::Vacuity, blamed.unwrap_or_default());
        }
        Ok(states)
    }

    /// One scope for each copy of this variable that an initial state gives a value.
    fn holders(&self, var: VarId) -> Vec<&Scope> {
        match self.design[var].owner {
            Owner::World | Owner::Shared => vec![&NOBODY],
            Owner::Agent(agent) => {
                let members = self.members.iter().filter(|member| member.agent == agent);
                members.map(|member| &member.scope).collect()
            }
            Owner::Goal(_) | Owner::OwnParameter(_) | Owner::EnvParameter(_) => Vec::new(),
        }
    }

    /// The candidates that keep the claims that `bind`. Each claim is evaluated on each of them.
    fn allowed(
        &self,
        before: &State,
        cells: &[(usize, Vec<i64>)],
        binds: impl Fn(&Claim, &Scope) -> bool,
    ) -> Run<Vec<State>> {
        let claims: Vec<_> = self
            .standing_claims()
            .filter(|(claim, scope)| binds(claim, scope))
            .collect();
        let mut states = Vec::new();
        for_each_filling(&mut before.clone(), cells, &mut |after| {
            let mut kept = true;
            for (claim, scope) in &claims {
                kept &= self.keeps(claim, scope, before, after)?;
            }
            states.extend(kept.then(|| after.clone()));
            Ok(())
        })?;
        Ok(states)
    }

    /// Every world move that changes something.
    pub fn world_moves(&self, from: &Situation) -> Result<Vec<Transition>, Beyond> {
        let moved = |after: &State| {
            let mut faults = Vec::new();
            let of_trees = from
                .minds
                .iter()
                .flat_map(|mind| mind.threads())
                .flat_map(|thread| self.tree_claims(thread));
            let claims = self.standing_claims().filter(is_invariant).chain(of_trees);
            let checked = self.require_claims(claims, (&from.state, after), &mut faults);
            let (state, minds) = (after.clone(), from.minds.clone());
            let end = checked.map(|()| Situation { state, minds });
            let mut moved = Transition::new(Vec::new(), faults, end)?;
            self.count_responses(from, None, &mut moved)?;
            Ok(moved)
        };
        match self.states_after_a_move(from) {
            Ok(states) => states
                .iter()
                .filter(|state| **state != from.state)
                .map(moved)
                .collect(),
            Err(stop) => Ok(vec![Transition::new(Vec::new(), Vec::new(), Err(stop))?]),
        }
    }

    fn states_after_a_move(&self, from: &Situation) -> Run<Rc<Vec<State>>> {
        let worlds = self
            .design
            .var_ids()
            .filter(|&var| self.design[var].owner == Owner::World);
        let mut free = Vec::from_iter(worlds.flat_map(|var| self.place(None, var)));
        for part in from.minds.iter().flat_map(|mind| mind.locks(self.design)) {
            let held = self.cells_of(&part);
            free.retain(|cell| !held.contains(cell));
        }
        if free.is_empty() {
            return Ok(Rc::default());
        }
        let key = (from.state.clone(), free);
        if let Some(known) = self.known_moves.borrow().get(&key) {
            return Ok(known.clone());
        }
        let cells = key.1.iter().copied();
        let cells = cells.map(|cell| Ok((cell, self.values_of(self.domains[cell])?)));
        let cells = cells.collect::<Run<Vec<_>>>()?;
        let states =
            Rc::new(
                self.allowed(&from.state, &cells, |claim, scope| match claim.kind {
                    ClaimKind::Init => false,
                    ClaimKind::Invariant | ClaimKind::Stable => scope.member.is_none(),
                    ClaimKind::Rely => true,
                })?,
            );
        self.known_moves.borrow_mut().insert(key, states.clone());
        Ok(states)
    }
}

pub(super) fn is_invariant((claim, _): &(&Claim, &Scope)) -> bool {
    claim.kind == ClaimKind::Invariant
}
