//! Claims and locks, and the moves of the world that they allow.

use gdt_core::design::{Claim, ClaimKind, Owner, Type};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Sort, Term, rank};

use super::action::Candidate;
use super::locks::is_whole;
use super::scope::{Instants, Path, Viewpoint};
use super::{Role, System, Transition, Updates, VariableId};
use crate::formula::{but_not, for_all, is_among};

/// A change that claims are held against.
#[derive(Clone, Copy)]
struct Change<'a> {
    before: &'a Updates,
    after: &'a Updates,
    written: &'a [VariableId],
}

impl<'d> System<'d> {
    /// Whether a change keeps a claim, and whether the claim is defined.
    fn keeps(&mut self, claim: &Claim, scope: &Viewpoint, change: Change) -> (Term, Term) {
        let (expr, design) = (&claim.condition.expr, self.design());
        let is_read = |var| change.written.contains(&self.resolve(scope, var));
        let is_touched = expr.variables(design).into_iter().any(is_read);
        match claim.kind {
            ClaimKind::Init => (Term::TRUE, Term::TRUE),
            ClaimKind::Invariant if !is_touched => (Term::TRUE, Term::TRUE),
            ClaimKind::Invariant => self.lower(expr, scope, Instants::at(change.after)),
            ClaimKind::Stable | ClaimKind::Rely if claim.condition.relational => {
                self.lower(expr, scope, Instants::between(change.before, change.after))
            }
            ClaimKind::Stable | ClaimKind::Rely => {
                let (held, was_defined) = self.lower(expr, scope, Instants::at(change.before));
                if !is_touched {
                    return (Term::TRUE, was_defined);
                }
                let (holds, is_defined) = self.lower(expr, scope, Instants::at(change.after));
                let terms = self.terms();
                let is_defined = terms.implies(held, is_defined);
                (
                    terms.implies(held, holds),
                    terms.and([was_defined, is_defined]),
                )
            }
        }
    }

    fn keeps_and_is_defined(&mut self, claim: &Claim, scope: &Viewpoint, change: Change) -> Term {
        let (holds, defined) = self.keeps(claim, scope, change);
        self.terms().and([defined, holds])
    }

    /// Requires the claims that bind an action of `mover` or, with none, a move of the world.
    pub(super) fn require_claims(
        &mut self,
        path: &mut Path,
        before: &Updates,
        mover: Option<&Viewpoint>,
        written: &[VariableId],
    ) {
        let (design, after) = (self.design(), path.values.clone());
        let change = Change {
            before,
            after: &after,
            written,
        };
        let mut owed: Vec<(&Claim, Term)> = Vec::new();
        for claim in design.claims.iter().filter(|_| mover.is_some()) {
            owed.push((
                claim,
                self.keeps_and_is_defined(claim, &Viewpoint::default(), change),
            ));
        }
        for process in 0..self.processes.len() {
            for claim in &design[self.processes[process].agent].claims {
                if mover.is_some() || claim.kind == ClaimKind::Invariant {
                    let except = mover.filter(|_| claim.kind == ClaimKind::Rely);
                    let holds = self.each_member(process, except, |system, scope| {
                        system.keeps_and_is_defined(claim, scope, change)
                    });
                    owed.push((claim, holds));
                }
            }
            owed.extend(self.claims_of_resting(process, mover, change));
        }
        if let Some(scope) = mover {
            let code = &self.processes[scope.process.expect("a mover is a process")].code;
            for claim in code.claims(design, scope.site.expect("a mover is at an op")) {
                owed.push((claim, self.keeps_and_is_defined(claim, scope, change)));
            }
        }
        for (claim, holds) in owed {
            self.require(path, fault_of(claim), claim.span, holds);
        }
    }

    /// The claims of the trees and long actions that a process's threads rest in, but for the thread that acts.
    fn claims_of_resting(
        &mut self,
        process: usize,
        mover: Option<&Viewpoint>,
        change: Change,
    ) -> Vec<(&'d Claim, Term)> {
        let (design, code) = (self.design(), self.processes[process].code.clone());
        let mut owed = Vec::new();
        for (thread, rests) in code.rests.iter().enumerate() {
            let except = mover.filter(|mover| mover.thread == thread);
            let mut places: Vec<(&Claim, usize, Vec<usize>)> = Vec::new();
            for (at, rest) in rests
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, (*it)?)))
            {
                for claim in code.claims(design, rest) {
                    let is_it =
                        |it: &&mut (&Claim, _, _)| std::ptr::eq(it.0, claim) && it.1 == rest.call;
                    match places.iter_mut().find(is_it) {
                        Some(place) => place.2.push(at),
                        None => places.push((claim, rest.call, vec![at])),
                    }
                }
            }
            for (claim, call, here) in places {
                let holds = self.each_member(process, except, |system, scope| {
                    let scope = Viewpoint {
                        call,
                        ..scope.clone()
                    };
                    let control = system.read_own(&scope, change.after, Role::Control(thread));
                    let inside = is_among(system.terms(), control, here);
                    let holds = system.keeps_and_is_defined(claim, &scope, change);
                    system.terms().implies(inside, holds)
                });
                owed.push((claim, holds));
            }
        }
        owed
    }

    /// The types of the variables that always have a value, and the declared invariants.
    pub(super) fn standing_facts(&mut self) -> Vec<Term> {
        let (design, now, mut facts) = (self.design(), Updates::new(), Vec::new());
        for variable in 0..self.variables.len() {
            let has_type = match self.variables[variable].role {
                Role::Declared(var) => !matches!(design[var].owner, Owner::Goal(_)),
                Role::Control(_) | Role::Register(_) => true,
                _ => false,
            };
            // A slot starts at zero, and gets only values of its enum.
            let has_type = has_type || self.variables[variable].enumeration.is_some();
            facts.extend(has_type.then(|| self.is_typed(variable, &now)));
        }
        let is_invariant = |claim: &&Claim| claim.kind == ClaimKind::Invariant;
        let holds = |system: &mut Self, claim: &Claim, scope: &Viewpoint| {
            let (holds, defined) = system.lower(&claim.condition.expr, scope, Instants::at(&now));
            system.terms().and([defined, holds])
        };
        for claim in design.claims.iter().filter(is_invariant) {
            facts.push(holds(self, claim, &Viewpoint::default()));
        }
        for process in 0..self.processes.len() {
            let claims = design[self.processes[process].agent].claims.iter();
            for claim in claims.filter(is_invariant) {
                let each = |system: &mut Self, scope: &Viewpoint| holds(system, claim, scope);
                facts.push(self.each_member(process, None, each));
            }
        }
        facts.retain(|&fact| fact != Term::TRUE);
        facts
    }

    /// Whether each cell of a variable is within its bounds.
    pub(super) fn is_typed(&mut self, id: VariableId, values: &Updates) -> Term {
        let variable = self.variables[id].clone();
        let terms = self.terms();
        let at = Vec::from_iter(variable.indices.iter().map(|_| terms.fresh(Sort::Int)));
        let indices = Vec::from_iter(at.iter().map(|index| index.1));
        let whole = values.get(&id).copied().unwrap_or(variable.value);
        let (cell, [low, high]) = (terms.select(whole, at.len(), &indices), variable.bounds);
        let above = low.map(|low| terms.le(low, cell));
        let below = high.map(|high| terms.le(cell, high));
        let fits = terms.and(above.into_iter().chain(below));
        let bound = Vec::from_iter(at.iter().map(|index| index.0).zip(variable.indices));
        for_all(terms, &bound, fits)
    }

    /// `None` if the world has nothing to change.
    pub(super) fn world(&mut self) -> Option<Transition> {
        let (design, now, world) = (self.design(), Updates::new(), Viewpoint::default());
        let (mut any, mut written, mut same) = (Candidate::new(&now), Vec::new(), Vec::new());
        for var in design
            .var_ids()
            .filter(|&it| design[it].owner == Owner::World)
        {
            let variable = self.resolve(&world, var);
            let (old, ty) = (self.variables[variable].value, &design[var].ty);
            let new = self.havoc(&mut any, ty, old, true);
            let locked = self.is_locked(var, None, &mut is_whole);
            let new = self.terms().ite(locked, old, new);
            let disturbed = self.is_locked(var, None, &mut |system, cell| {
                let [old, new] = [old, new].map(|it| system.terms().select(it, rank(ty), cell));
                match (ty, cell) {
                    (Type::Array(array), [_, ..]) => {
                        let same = system.lowering.equal(old, new, &array.cell);
                        system.terms().not(same)
                    }
                    _ => Term::FALSE,
                }
            });
            any.limits.push(self.terms().not(disturbed));
            same.push(self.lowering.equal(old, new, ty));
            any.values.insert(variable, new);
            written.push(variable);
        }
        written.first()?;
        let change = Change {
            before: &now,
            after: &any.values,
            written: &written,
        };
        let mut path = Path::new(self.terms().and(any.limits.iter().copied()));
        let mut filter = Vec::new();
        for claim in &design.claims {
            let (holds, defined) = self.keeps(claim, &world, change);
            self.require(&mut path, FaultKind::Defined, claim.span, defined);
            filter.push(holds);
        }
        for process in 0..self.processes.len() {
            let claims = design[self.processes[process].agent].claims.iter();
            for claim in claims.filter(|claim| claim.kind == ClaimKind::Rely) {
                let [holds, defined] = [0, 1].map(|part| {
                    self.each_member(process, None, |system, scope| {
                        <[Term; 2]>::from(system.keeps(claim, scope, change))[part]
                    })
                });
                self.require(&mut path, FaultKind::Defined, claim.span, defined);
                filter.push(holds);
            }
        }
        let terms = self.terms();
        let (allowed, same) = (terms.and(filter), terms.and(same));
        let moves = but_not(terms, allowed, same);
        (path.guard, path.values) = (terms.and([path.guard, moves]), any.values);
        self.require_claims(&mut path, &now, None, &written);
        Some(self.transition("the world moves", path))
    }

    /// A transition that belongs to no process.
    pub(super) fn transition(&mut self, name: &str, path: Path) -> Transition {
        Transition {
            taken: path.guard,
            updates: path.values,
            faults: path.faults,
            ..self.stutter(name, None)
        }
    }
}

fn fault_of(claim: &Claim) -> FaultKind {
    match claim.kind {
        ClaimKind::Init | ClaimKind::Invariant => FaultKind::Invariant,
        ClaimKind::Stable => FaultKind::Stable,
        ClaimKind::Rely => FaultKind::Rely,
    }
}
