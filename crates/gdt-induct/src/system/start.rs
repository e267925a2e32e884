//! The initial states.

use gdt_core::design::{Claim, ClaimKind, Owner};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Sort, Symbol, Term};
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use super::scope::{Instants, Path, Viewpoint};
use super::{Role, System, Transition, Updates, VariableId};
use crate::formula::replace;

impl System<'_> {
    /// A variable with no initial value keeps the one that it has, which may be any.
    pub(super) fn start(&mut self) -> Transition {
        let (design, mut path, mut open) = (self.design(), Path::new(Term::TRUE), Vec::new());
        for id in 0..self.variables.len() {
            match self.variables[id].role {
                Role::Parameter(_) | Role::Witness => {}
                Role::Declared(var) if !matches!(design[var].owner, Owner::Goal(_)) => {
                    match &design[var].initial {
                        Some(initial) => self.initialize(&mut path, id, initial),
                        None => open.push(id),
                    }
                }
                _ => {
                    let sort = self.variables[id].sort;
                    path.values.insert(id, self.terms().zero(sort));
                }
            }
        }
        let typed = Vec::from_iter(open.iter().map(|&id| self.is_typed(id, &path.values)));
        let typed = self.terms().and(typed);
        let is_filter = |claim: &Claim, scope: &Viewpoint| match claim.kind {
            ClaimKind::Init => true,
            ClaimKind::Invariant => scope.process.is_none(),
            ClaimKind::Stable | ClaimKind::Rely => false,
        };
        let filters = self.claims_at(&path.values, &is_filter);
        let allowed = self.terms().and(filters.iter().map(|filter| filter.1));
        let initial = self.terms().and([typed, allowed]);
        let some = self.some_values(&open, initial);
        let mut vacuous = self.branch(&path, Term::TRUE);
        self.require(&mut vacuous, FaultKind::Vacuity, Span::default(), some);
        path.faults.append(&mut vacuous.faults);

        path.guard = self.terms().and([path.guard, typed]);
        for (span, _, defined) in filters {
            self.require(&mut path, FaultKind::Defined, span, defined);
        }
        path.guard = self.terms().and([path.guard, allowed]);
        let is_owed = |claim: &Claim, scope: &Viewpoint| {
            claim.kind == ClaimKind::Invariant && scope.process.is_some()
        };
        for (span, holds, defined) in self.claims_at(&path.values, &is_owed) {
            self.require(&mut path, FaultKind::Defined, span, defined);
            self.require(&mut path, FaultKind::Invariant, span, holds);
        }
        self.transition("start", path)
    }

    fn initialize(&mut self, path: &mut Path, id: VariableId, initial: &gdt_core::design::Expr) {
        let none = Updates::new();
        let (process, rank) = (self.variables[id].process, self.variables[id].indices.len());
        let mut scope = process.map(|it| self.mover(it)).unwrap_or_default();
        let (mut value, mut defined) = self.lower(initial, &scope, Instants::at(&none));
        if let Some(family) = process.filter(|&it| self.processes[it].ids.is_some()) {
            let (symbol, member) = self.terms().fresh(Sort::Int);
            scope.id = Some(member);
            let (own, _) = self.lower(initial, &scope, Instants::at(&none));
            let index = self.terms().placeholder(rank - 1);
            value = crate::formula::replace_one(self.terms(), own, symbol, index);
            defined = self.each_member(family, None, |system, scope| {
                system.lower(initial, scope, Instants::at(&none)).1
            });
        }
        self.require(path, FaultKind::Defined, initial.span, defined);
        path.values.insert(id, value);
        let fits = self.is_typed(id, &path.values);
        self.require(path, FaultKind::Vacuity, initial.span, fits);
    }

    /// For each wanted claim of the environment and of the agents: its place, whether it holds and
    /// whether it is defined.
    fn claims_at(
        &mut self,
        values: &Updates,
        wanted: &dyn Fn(&Claim, &Viewpoint) -> bool,
    ) -> Vec<(Span, Term, Term)> {
        let (design, at, mut found) = (self.design(), Instants::at(values), Vec::new());
        let world = Viewpoint::default();
        for claim in design.claims.iter().filter(|claim| wanted(claim, &world)) {
            let (holds, defined) = self.lower(&claim.condition.expr, &world, at);
            found.push((claim.span, holds, defined));
        }
        for process in 0..self.processes.len() {
            let (claims, own) = (
                &design[self.processes[process].agent].claims,
                self.mover(process),
            );
            for claim in claims.iter().filter(|claim| wanted(claim, &own)) {
                let [holds, defined] = [0, 1].map(|part| {
                    self.each_member(process, None, |system, scope| {
                        <[Term; 2]>::from(system.lower(&claim.condition.expr, scope, at))[part]
                    })
                });
                found.push((claim.span, holds, defined));
            }
        }
        found
    }

    /// A formula that holds only if some values of these variables satisfy `formula`.
    fn some_values(&mut self, variables: &[VariableId], formula: Term) -> Term {
        let (mut copies, mut unknowns) = (FxHashMap::default(), Vec::<Symbol>::new());
        for &id in variables {
            let symbol = self.variables[id].symbol;
            let signature = self.terms().signature(symbol);
            let copy = self.terms().declare(signature.sort, signature.arity);
            copies.insert(symbol, self.whole(copy));
            unknowns.push(copy);
        }
        let terms = self.terms();
        let formula = replace(terms, formula, &copies);
        let exists = terms.exist(&unknowns, formula, &[]).formula;
        // An unknown that is left free would be read as "for all".
        let is_closed = |symbol: &Symbol| !unknowns.contains(symbol);
        match crate::formula::free_symbols(terms, exists)
            .iter()
            .all(is_closed)
        {
            true => exists,
            false => Term::FALSE,
        }
    }
}
