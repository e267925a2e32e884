//! Compiling one `do`.

use std::collections::BTreeSet;

use gdt_core::design::{self, ActionId, ClaimKind, Expr, Owner};

use super::{Linker, Site};
use crate::automaton::PointId;
use crate::machine::formula::{Binding, Code, Domain, Op, Place, Slot, Translated, View};
use crate::machine::{ClaimId, Clause, OpId, Outcome, Perform};

impl Linker<'_, '_> {
    /// `exits` says where each outcome leads.
    pub(super) fn perform(
        &mut self,
        site: Site,
        id: ActionId,
        given: &[Expr],
        exits: [Option<PointId>; 2],
    ) -> Translated<Perform> {
        let (design, point, binding) = (self.translator.design, site.point, self.claims_at(site));
        let thread = self.threads[self.blueprint.automaton[point].thread.index()].id;
        let exits = Vec::from_iter(exits.into_iter().flatten().map(|it| self.target(it)));
        let action = &design[id];
        let (mut bind, mut arguments) = (Vec::new(), Vec::new());
        for (&binder, argument) in action.parameters.iter().zip(given) {
            let mut codes = self.translator.argument(binder, argument)?;
            let binding = Binding::constant(argument, &codes)
                .map(Ok)
                .unwrap_or_else(|| {
                    let (first, values) = (bind.len(), std::mem::take(&mut codes));
                    let binding = self
                        .translator
                        .store(binder, values, &mut bind, |at, code| (at, code));
                    codes.extend(bind[first..].iter().map(|&(slot, _)| Code::Slot(slot)));
                    binding
                })?;
            self.translator.scope.binders.insert(binder, binding);
            arguments.push((self.translator.shape(&design[binder].ty)?, codes));
        }
        let pre = action
            .pre
            .as_ref()
            .map(|pre| self.translator.scalar(pre).map(|code| (code, pre.span)));
        let outcomes = action.outcomes().zip(exits);
        let outcomes = outcomes.map(|(outcome, next)| self.outcome(outcome, &binding, next));
        let outcomes = outcomes.collect::<Translated<_>>()?;
        let needed_cells = match self.blueprint.locks_cells {
            true => self.locks_on(action.written_cells(design), action.name.span)?,
            false => Vec::new(),
        };
        let passed = self.translator.scope.variables.iter();
        let passed = passed.filter(|(var, _)| {
            matches!(
                design[**var].owner,
                Owner::OwnParameter(_) | Owner::EnvParameter(_)
            )
        });
        Ok(Perform {
            point,
            passed: passed.map(|(&var, &at)| (var, at)).collect(),
            action: id,
            needs: self.in_environment(action.writes(), action.name.span)?,
            needed_cells,
            bind,
            arguments,
            pre: pre.transpose()?,
            pre_fault: action.pre_fault,
            pending: None,
            thread,
            outcomes,
        })
    }

    fn outcome(
        &mut self,
        outcome: &design::Outcome,
        binding: &[ClaimId],
        next: OpId,
    ) -> Translated<Outcome> {
        let (translator, span) = (&mut *self.translator, outcome.formula.span);
        (translator.view, translator.untyped_candidates) = (View::Change, !outcome.keeps_types);
        let formula = translator.scalar(&outcome.formula)?;
        let (mut targets, mut written, mut named) = (Vec::new(), Vec::new(), Vec::new());
        for change in &outcome.changes {
            let variable = translator.variable(change.var, span)?;
            written.push(variable);
            let Some(cells) = &change.cells else {
                let slots = translator.variables[variable].slots.clone();
                translator.spend(slots.len(), span)?;
                targets.extend(slots.map(Place::fixed));
                continue;
            };
            for cell in cells {
                let mut places = translator.cell_places(change.var, cell, span)?;
                named.push(places.clone());
                places.retain(|place| !targets.contains(place));
                targets.extend(places);
            }
        }
        (translator.view, translator.untyped_candidates) = (View::Present, false);
        let recipe = recipe(&formula, &targets, &translator.domains);
        let mut claims = self.claims.touched(&written, binding);
        claims.retain(|&id| {
            let claim = &self.claims.all[id as usize];
            claim.kind != ClaimKind::Rely || claim.member != Some(self.member)
        });
        self.translator.spend(claims.len() / 8, span)?;
        Ok(Outcome {
            can_fail: formula.can_fail(),
            formula,
            span,
            keeps_types: outcome.keeps_types,
            targets,
            cells: named,
            recipe,
            claims,
            next,
        })
    }
}

/// Succeeds if each target is assigned before any conjunct reads it. The order of the conjuncts
/// is kept, so the recipe evaluates just what the formula would for some candidate.
fn recipe(formula: &Code, targets: &[Place], domains: &[Domain]) -> Option<Vec<Clause>> {
    let mut unassigned = BTreeSet::new();
    // Two targets that may be the same cell need the search.
    if !targets
        .iter()
        .flat_map(Place::extent)
        .all(|slot| unassigned.insert(slot))
    {
        return None;
    }
    let moving: Vec<_> = targets
        .iter()
        .filter(|place| !place.indices.is_empty())
        .collect();
    let mut clauses = Vec::new();
    for conjunct in formula.conjuncts() {
        let is_settled = |code: &Code| {
            let mut settled = true;
            code.for_each_read(&mut |read| settled &= unassigned.range(read).next().is_none());
            settled
        };
        if is_settled(conjunct) {
            clauses.push(Clause::Test(conjunct.clone()));
            continue;
        }
        let is_target = |place: &Place| match place.indices.is_empty() {
            true => !moving
                .iter()
                .any(|other| other.extent().contains(&place.base)),
            false => moving.contains(&place),
        };
        let (place, value) = readings(conjunct, domains)
            .into_iter()
            .find(|(place, value)| {
                unassigned.contains(&place.base) && is_target(place) && is_settled(value)
            })?;
        place.extent().for_each(|slot| _ = unassigned.remove(&slot));
        clauses.push(Clause::Assign(place, value));
    }
    (unassigned.is_empty() || *formula == Code::FALSE).then_some(clauses)
}

/// The ways to read a conjunct as "this place has this value".
fn readings(conjunct: &Code, domains: &[Domain]) -> Vec<(Place, Code)> {
    let place = |code: &Code| match code {
        Code::Slot(slot) => Some(Place::fixed(*slot)),
        Code::Cell(place) => Some((**place).clone()),
        _ => None,
    };
    let only = |slot: Slot, low: i64, high: i64| {
        let candidates = domains[slot as usize].widened();
        let value = low.max(candidates.low);
        (value == high.min(candidates.high)).then_some((Place::fixed(slot), Code::Const(value)))
    };
    match conjunct {
        Code::Binary(Op::Eq, sides) | Code::Real(Op::Eq, sides) => {
            let ways = [(&sides.left, &sides.right), (&sides.right, &sides.left)].into_iter();
            ways.filter_map(|(side, value)| Some((place(side)?, value.clone())))
                .collect()
        }
        &Code::Between(slot, low, high) => Vec::from_iter(only(slot, low, high)),
        Code::Not(operand) => Vec::from_iter(place(operand).map(|place| (place, Code::FALSE))),
        other => Vec::from_iter(place(other).map(|place| (place, Code::TRUE))),
    }
}
