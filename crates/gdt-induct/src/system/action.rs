//! An action: its faults, and its outcomes as functions of inputs.

use gdt_core::design::{Action, BinaryOp, Expr, ExprKind, Outcome, Time, Type, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{NoNames, Op, Sort, Symbol, Term, rank};
use rustc_hash::FxHashMap;

use super::scope::{Instants, Path, Viewpoint};
use super::{Fault, Input, System, Updates};
use crate::formula::but_not;

/// Any values that an outcome's formula could be asked about.
pub(super) struct Candidate {
    pub values: Updates,
    pub unknowns: Vec<Symbol>,
    /// What makes them a candidate.
    pub limits: Vec<Term>,
}

impl Candidate {
    pub fn new(values: &Updates) -> Self {
        Candidate {
            values: values.clone(),
            unknowns: Vec::new(),
            limits: Vec::new(),
        }
    }
}

impl System<'_> {
    /// The path after each outcome, success first. `scope` binds the arguments. The end of a long action
    /// need have no outcome.
    pub(super) fn perform(
        &mut self,
        path: &mut Path,
        scope: &Viewpoint,
        action: &Action,
        is_end: bool,
    ) -> Vec<Path> {
        if let Some(pre) = &action.pre {
            let holds = self.evaluate(path, scope, pre);
            self.require(path, action.pre_fault, pre.span, holds);
        }
        let succeeds = match action.failure {
            Some(_) => self.input(Sort::Bool, [None, None], None),
            None => Term::TRUE,
        };
        let picks = [succeeds, self.terms().not(succeeds)];
        let (mut ends, mut possible) = (Vec::new(), Vec::new());
        for (outcome, pick) in action.outcomes().zip(picks) {
            let (mut end, exists) = self.outcome(path, scope, outcome, pick);
            path.faults.append(&mut end.faults);
            ends.push(end);
            possible.push(exists);
        }
        let (possible, span) = (self.terms().or(possible), action.success.formula.span);
        if !is_end {
            self.require(path, FaultKind::Feasibility, span, possible);
        }
        ends
    }

    /// The path after an outcome, and a formula that holds only if there is one.
    fn outcome(
        &mut self,
        before: &Path,
        scope: &Viewpoint,
        outcome: &Outcome,
        picked: Term,
    ) -> (Path, Term) {
        let (design, span) = (self.design(), outcome.formula.span);
        let mut any = self.candidate(&before.values, scope, outcome);
        let instants = Instants::between(&before.values, &any.values);
        let (formula, defined) = self.lower(&outcome.formula, scope, instants);
        let admissible = self.terms().and(any.limits.iter().copied());
        let tried = self.terms().and([before.guard, admissible]);
        let undefined = but_not(self.terms(), tried, defined);

        let mut allowed = self.terms().and([admissible, defined, formula]);
        for conjunct in outcome.formula.conjuncts() {
            allowed = self.copy_array(conjunct, allowed, &mut any, scope, &before.values);
        }
        any.unknowns.sort_unstable();
        let (allowed, mut solved) = self.terms().solve(allowed, &any.unknowns);
        let mut after = self.branch(before, picked);
        after.guard = self.terms().and([after.guard, allowed]);
        after
            .faults
            .extend((undefined != Term::FALSE).then_some(Fault {
                kind: FaultKind::Defined,
                span,
                when: undefined,
            }));
        let mut unchanged = Vec::new();
        for change in &outcome.changes {
            let variable = self.resolve(scope, change.var);
            let value = self.terms().substitute(any.values[&variable], &mut solved);
            after.values.insert(variable, value);
            if rank(&design[change.var].ty) > 0 {
                unchanged.push(self.read(scope, &before.values, variable));
            }
        }
        let exists = self.terms().exist(&any.unknowns, allowed, &unchanged);
        for change in outcome.changes.iter().filter(|_| !outcome.keeps_types) {
            let value = self.read(scope, &after.values, self.resolve(scope, change.var));
            let ty = &design[change.var].ty;
            // Any candidate is a value of its enum.
            if self.variables[self.resolve(scope, change.var)]
                .enumeration
                .is_none()
            {
                let fits = self.lowering.fits(value, ty, &NoNames);
                self.require(&mut after, FaultKind::Range, span, fits);
            }
        }
        let written = Vec::from_iter(outcome.changes.iter().map(|it| self.resolve(scope, it.var)));
        self.require_claims(&mut after, &before.values, Some(scope), &written);
        (after, exists.formula)
    }

    fn candidate(&mut self, before: &Updates, scope: &Viewpoint, outcome: &Outcome) -> Candidate {
        let (design, mut any) = (self.design(), Candidate::new(before));
        for change in &outcome.changes {
            let (variable, ty) = (self.resolve(scope, change.var), &design[change.var].ty);
            let old = self.read(scope, before, variable);
            let new = match (&change.cells, ty) {
                (Some(cells), Type::Array(array)) => {
                    let mut named = FxHashMap::default();
                    cells.iter().fold(old, |whole, indices| {
                        let (at, here) = self.cell(ty, indices, scope, before);
                        let near = self.terms().select(old, rank(ty), &at);
                        let cell = *named.entry(here).or_insert_with(|| {
                            self.havoc(&mut any, &array.cell, near, outcome.keeps_types)
                        });
                        self.terms().ite(here, cell, whole)
                    })
                }
                _ => self.havoc(&mut any, ty, old, outcome.keeps_types),
            };
            self.write(scope, &mut any.values, variable, new);
        }
        any
    }

    /// Any value of a type or, unless `typed`, any integer where the type has a range.
    pub(super) fn havoc(&mut self, any: &mut Candidate, ty: &Type, old: Term, typed: bool) -> Term {
        let unknown = self.lowering.fresh_by_cell(ty);
        let (bounds, cells) = (self.shape(ty).bounds, self.lowering.cells(ty));
        for (position, &symbol) in unknown.symbols.iter().enumerate() {
            let at = cells.as_ref().map_or(&[][..], |cells| &cells[position]);
            let near = Some(self.terms().select(old, rank(ty), at));
            self.inputs.insert(symbol, Input { bounds, near });
        }
        any.unknowns.extend(unknown.symbols);
        any.limits.push(match typed {
            true => self.lowering.fits(unknown.value, ty, &NoNames),
            false => self.lowering.fits_sort(unknown.value, ty),
        });
        unknown.value
    }

    /// A cell's indices, and whether an array's placeholders are those. Indices that are undefined
    /// or out of range name no cell.
    fn cell(
        &mut self,
        array: &Type,
        indices: &[Expr],
        scope: &Viewpoint,
        before: &Updates,
    ) -> (Vec<Term>, Term) {
        let names = self.names(indices, scope, Instants::at(before));
        self.lowering.checks.clear();
        let at = self.lowering.indices(array, indices, &names);
        // A cell out of range is never read, so to write it does no harm.
        self.lowering.checks.clear();
        (indices.iter()).for_each(|index| _ = self.lowering.lower(index, &names));
        let parts = [self.defined(), self.terms().is_at(rank(array), &at)];
        (at, self.terms().and(parts))
    }

    /// If the conjunct is `a' == e`, for a large array `a` and an `e` with no prime, puts `e` in
    /// place of the unknown.
    fn copy_array(
        &mut self,
        conjunct: &Expr,
        formula: Term,
        any: &mut Candidate,
        scope: &Viewpoint,
        before: &Updates,
    ) -> Term {
        let Some((var, source)) = copied_array(conjunct) else {
            return formula;
        };
        let variable = self.resolve(scope, var);
        let unknown = self.read(scope, &any.values, variable);
        let (value, _) = self.lower(source, scope, Instants::between(before, &any.values));
        let symbols = self.terms().symbols(value);
        let is_known = !symbols.iter().any(|it| any.unknowns.contains(it));
        match *self.terms().op(unknown) {
            Op::Apply(function) if is_known && any.unknowns.contains(&function) => {
                any.values.remove(&variable);
                (any.values).extend(before.get(&variable).map(|&old| (variable, old)));
                self.write(scope, &mut any.values, variable, value);
                self.terms().define(formula, function, value)
            }
            _ => formula,
        }
    }
}

fn copied_array(conjunct: &Expr) -> Option<(VarId, &Expr)> {
    let ExprKind::Binary(BinaryOp::Eq, target, source) = &conjunct.kind else {
        return None;
    };
    match (&target.kind, &target.ty) {
        (ExprKind::Var(var, Time::Primed), Type::Array(_)) => Some((*var, source)),
        _ => None,
    }
}
