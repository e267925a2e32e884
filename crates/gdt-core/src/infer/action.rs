//! `do`: one action, and all that it owes.

use rustc_hash::FxHashMap;

use super::record::{About, Need, Part};
use super::{Event, Exits, Scope, Slot, State, Values, Walk};
use crate::design::{ActionId, BinaryOp, Change, Expr, ExprKind, NodeId, Outcome, Time, Type};
use crate::logic::{Existence, Hazard, Op, Symbol, Term, rank};

/// Any state that an outcome's formula could be asked about.
struct Candidate {
    values: Values,
    /// Sorted.
    unknowns: Vec<Symbol>,
    /// That it is a candidate.
    admissible: Term,
    changed: Vec<Slot>,
}

impl Walk<'_> {
    pub(super) fn perform(
        &mut self,
        node: NodeId,
        id: ActionId,
        arguments: &[Expr],
        scope: &Scope,
        state: State,
    ) -> Exits {
        self.attempt(node, id, arguments, scope, state).0
    }

    /// Also says whether it has an outcome. Only the end of a long action need have none.
    pub(super) fn attempt(
        &mut self,
        node: NodeId,
        id: ActionId,
        arguments: &[Expr],
        outer: &Scope,
        mut state: State,
    ) -> (Exits, Existence) {
        let (design, span) = (self.design, self.design[node].span);
        let action = &design[id];
        self.settle_counts(&mut state);
        let names = outer.at(&self.view, &state.values, &state.values);
        let values = action
            .parameters
            .iter()
            .zip(arguments)
            .map(|(&binder, argument)| {
                (
                    binder,
                    self.lowering
                        .argument(Hazard::Argument, argument, &design[binder].ty, &names),
                )
            });
        let scope = &outer.binding(values);
        self.need_unlocked(node, action, scope, &state);
        self.require_defined(span, scope, &mut state);
        if let Some(pre) = &action.pre {
            self.require_formula(Need::ActionPre(id), span, pre, scope, &mut state);
        }

        let mut ways = Vec::new();
        let mut ends = [
            (Some(&action.success), true),
            (action.failure.as_ref(), false),
        ]
        .map(|(outcome, succeeded)| {
            let Some(outcome) = outcome else {
                return self.never(&state);
            };
            let (end, way) = self.outcome(node, id, outcome, succeeded, scope, &state);
            ways.extend(way);
            end
        });
        let some = Existence {
            formula: self.terms().or(ways.iter().map(|way| way.formula)),
            exact: ways.iter().all(|way| way.exact),
        };
        if self.proves_text_of(scope.tree) && action.long.is_none_or(|long| long.end != id) {
            let part = Part::whole(some.formula, action.success.formula.span);
            if let Some(requirement) =
                self.record(Need::SomeOutcome(id), span, vec![part], scope, &state)
            {
                requirement.exact = some.exact;
            }
        }
        ends.iter_mut().for_each(|end| self.assume_hypothesis(end));
        let [success, failure] = ends;
        (Exits { success, failure }, some)
    }

    /// The state after an outcome and, if this walk must show it, that there is one.
    fn outcome(
        &mut self,
        node: NodeId,
        action: ActionId,
        outcome: &Outcome,
        succeeded: bool,
        scope: &Scope,
        before: &State,
    ) -> (State, Option<Existence>) {
        let (span, event) = (self.design[node].span, Event::Action { action, succeeded });
        let proving = self.proves_text_of(scope.tree) && !self.trusting;
        let candidate = self.candidate(outcome, scope, &before.values);
        let names = scope.at(&self.view, &before.values, &candidate.values);
        let formula = self.lowering.lower(&outcome.formula, &names);
        if !self.lowering.checks.is_empty() {
            let mut any = self.history.assuming(before, candidate.admissible);
            any.values = candidate.values.clone();
            self.history.advance(&mut any, event);
            self.require_defined(outcome.formula.span, scope, &mut any);
        }

        let formula = self.terms().and([formula, candidate.admissible]);
        let (formula, values) =
            self.settle(&candidate, formula, &outcome.formula, scope, &before.values);
        let existence = proving.then(|| {
            let arrays = candidate
                .changed
                .iter()
                .filter(|&&slot| rank(self.type_of(slot)) > 0);
            let unchanged: Vec<Term> = arrays.map(|&slot| before.values.get(slot)).collect();
            self.terms().exist(&candidate.unknowns, formula, &unchanged)
        });
        let mut after = self.history.assuming(before, formula);
        for (&slot, value) in candidate.changed.iter().zip(values) {
            self.assign(&mut after, slot, value);
        }
        self.history.advance(&mut after, event);
        if !outcome.keeps_types {
            let changes = outcome.changes.iter().zip(&candidate.changed);
            let parts: Vec<Part> = changes
                .filter_map(|(change, &slot)| self.in_range(change, slot, &after))
                .collect();
            if !parts.is_empty() {
                self.require(Need::Range(Some(action)), span, parts, scope, &mut after);
            }
        }
        self.require_of_action(action, span, scope, before, &mut after);
        (after, existence)
    }

    /// What is left of an outcome's formula, and the values that it gives what it changes.
    pub(super) fn spelled_out(
        &mut self,
        outcome: &Outcome,
        scope: &Scope,
        before: &Values,
    ) -> (Term, Vec<Term>) {
        let candidate = self.candidate(outcome, scope, before);
        let formula = self.value(&outcome.formula, scope, before, &candidate.values);
        self.settle(&candidate, formula, &outcome.formula, scope, before)
    }

    fn in_range(&mut self, change: &Change, slot: Slot, after: &State) -> Option<Part> {
        let variable = &self.design[change.var];
        has_range(&variable.ty).then(|| {
            let holds = self.fits(after.values.get(slot), &variable.ty);
            Part {
                holds,
                span: variable.name.span,
                about: About::Slot(slot),
            }
        })
    }

    fn candidate(&mut self, outcome: &Outcome, scope: &Scope, before: &Values) -> Candidate {
        let (mut values, mut unknowns) = (before.clone(), Vec::new());
        let (mut limits, mut changed) = (Vec::new(), Vec::new());
        for change in &outcome.changes {
            let slot = scope.slot(&self.view, change.var);
            let ty = self.type_of(slot);
            let mut any = |walk: &mut Self, ty: &Type| {
                let unknown = walk.lowering.fresh_by_cell(ty);
                unknowns.extend(unknown.symbols);
                limits.push(match outcome.keeps_types {
                    true => walk.fits(unknown.value, ty),
                    false => walk.lowering.fits_sort(unknown.value, ty),
                });
                unknown.value
            };
            let value = match (&change.cells, ty) {
                (Some(cells), Type::Array(array)) => {
                    let mut named = FxHashMap::default();
                    cells.iter().fold(before.get(slot), |whole, indices| {
                        let here = self.is_cell(ty, indices, scope, before);
                        let cell = *named.entry(here).or_insert_with(|| any(self, &array.cell));
                        self.terms().ite(here, cell, whole)
                    })
                }
                _ => any(self, ty),
            };
            values.set(slot, value);
            changed.push(slot);
        }
        Candidate {
            values,
            unknowns,
            admissible: self.terms().and(limits),
            changed,
        }
    }

    /// Whether an array's placeholders are these indices. Undefined indices name no cell.
    fn is_cell(&mut self, array: &Type, indices: &[Expr], scope: &Scope, before: &Values) -> Term {
        let at = self
            .lowering
            .indices(array, indices, &scope.at(&self.view, before, before));
        let mut checks = std::mem::take(&mut self.lowering.checks);
        // A cell that is out of range is never read, so writing it does no harm.
        checks.retain(|check| {
            check.hazard != Hazard::Index || indices.iter().all(|index| index.span != check.span)
        });
        let here = self.terms().is_at(rank(array), &at);
        self.terms()
            .and(checks.iter().map(|check| check.holds).chain([here]))
    }

    /// Puts in the values that the formula spells out. Returns what is left of it, and the values
    /// of the changed slots.
    fn settle(
        &mut self,
        candidate: &Candidate,
        mut formula: Term,
        source: &Expr,
        scope: &Scope,
        before: &Values,
    ) -> (Term, Vec<Term>) {
        let mut values: Vec<Term> = candidate
            .changed
            .iter()
            .map(|&slot| candidate.values.get(slot))
            .collect();
        for conjunct in source.conjuncts() {
            if let ExprKind::Binary(BinaryOp::Eq, target, copied) = &conjunct.kind
                && let (ExprKind::Var(var, Time::Primed), Type::Array(_)) =
                    (&target.kind, &target.ty)
                && let slot = scope.slot(&self.view, *var)
                && let Some(position) = candidate
                    .changed
                    .iter()
                    .position(|&changed| changed == slot)
                && let Op::Apply(function) = *self.lowering.terms.op(values[position])
                && candidate.unknowns.contains(&function)
                && let array = self.value(copied, scope, before, &candidate.values)
                && !self
                    .terms()
                    .symbols(array)
                    .iter()
                    .any(|symbol| candidate.unknowns.contains(symbol))
            {
                formula = self.terms().define(formula, function, array);
                values[position] = array;
            }
        }
        let (formula, mut solved) = self.terms().solve(formula, &candidate.unknowns);
        (
            formula,
            values
                .into_iter()
                .map(|value| self.terms().substitute(value, &mut solved))
                .collect(),
        )
    }
}

/// Whether some integer is not of the type, or of its cells' type.
pub(super) fn has_range(ty: &Type) -> bool {
    match ty {
        Type::Int { low, high } => low.is_some() || high.is_some(),
        Type::Array(array) => has_range(&array.cell),
        Type::Bool | Type::Real | Type::Enum(_) => false,
    }
}
