//! Dropping what a reader knows already: what the types, the invariants, the frame or the rest of
//! a formula imply.

use gdt_core::design::{BinderId, Claim, ClaimKind, Expr, Time, Type, VarId};
use gdt_core::infer::FactId;
use gdt_core::logic::{Lowering, Names, NoNames, Term};
use rustc_hash::FxHashMap;

use super::candidates::Goal;
use super::question::Asker;
use super::wording::all_of;
use crate::guess::formulas::free_binders;

/// Any two instants of any run, the first and the last of a goal.
pub(super) struct Anywhere {
    variables: FxHashMap<VarId, [Term; 2]>,
    binders: FxHashMap<BinderId, Term>,
    facts: Vec<Term>,
}

/// Reads even the plain variables at the later instant.
struct Later<'a>(&'a Anywhere);

impl Names for Anywhere {
    fn variable(&self, var: VarId, time: Time) -> Term {
        self.variables[&var][usize::from(time == Time::Primed)]
    }

    fn binder(&self, binder: BinderId) -> Term {
        self.binders[&binder]
    }
}

impl Names for Later<'_> {
    fn variable(&self, var: VarId, _: Time) -> Term {
        self.0.variable(var, Time::Primed)
    }

    fn binder(&self, binder: BinderId) -> Term {
        self.0.binder(binder)
    }
}

impl Anywhere {
    pub fn new(lowering: &mut Lowering, goal: &Goal) -> Self {
        let (walk, design) = (goal.walk, goal.walk.design);
        let mut facts = vec![walk.history.term(FactId::FIRST)];
        let mut any = |ty: &Type| {
            let value = lowering.fresh(ty).value;
            let is_fixed =
                |it: &Expr| it.variables(design).is_empty() && free_binders(design, it).is_empty();
            if ty.bounds().into_iter().all(is_fixed) {
                facts.push(lowering.fits(value, ty, &NoNames));
            }
            value
        };
        let variables = goal.variables.iter().map(|&var| {
            let is_kept = goal.visits.iter().all(|visit| {
                let slot = visit.scope.slot(&walk.view, var);
                visit.failure.dead || visit.entry.values.get(slot) == visit.failure.values.get(slot)
            });
            let began = any(&design[var].ty);
            let is_told = is_kept && !goal.changes(var);
            (
                var,
                [began, if is_told { began } else { any(&design[var].ty) }],
            )
        });
        let variables = variables.collect();
        let binders = (goal.scope().binders.iter()).map(|&(id, _)| (id, any(&design[id].ty)));
        let mut anywhere = Self {
            variables,
            binders: binders.collect(),
            facts,
        };
        let agent = goal.scope().member.agent.map(|agent| &design[agent].claims);
        let tree = goal.scope().tree.map(|tree| &design[tree].claims);
        for claim in [Some(&design.claims), agent, tree]
            .into_iter()
            .flatten()
            .flatten()
        {
            anywhere.assume_invariant(lowering, claim);
        }
        anywhere.facts.retain(|&fact| fact != Term::TRUE);
        anywhere
    }

    fn assume_invariant(&mut self, lowering: &mut Lowering, claim: &Claim) {
        let design = lowering.design;
        let conjuncts = claim.condition.expr.conjuncts().into_iter();
        for part in conjuncts.filter(|_| claim.kind == ClaimKind::Invariant) {
            if (part.variables(design).iter()).all(|var| self.variables.contains_key(var))
                && (free_binders(design, part).iter()).all(|id| self.binders.contains_key(id))
            {
                let both = [
                    lowering.value(part, self),
                    lowering.value(part, &Later(self)),
                ];
                self.facts.extend(both);
            }
        }
    }

    pub fn assume(&mut self, lowering: &mut Lowering, known: &[Expr]) {
        self.facts = self.given(lowering, known);
    }

    fn given(&self, lowering: &mut Lowering, known: &[Expr]) -> Vec<Term> {
        let known = known.iter().map(|it| lowering.value(it, self));
        self.facts.iter().copied().chain(known).collect()
    }

    /// Some of `tests` that imply the rest, given `known`. The earlier ones are preferred.
    pub fn essence(&self, asker: &mut Asker, known: &[Expr], tests: Vec<Expr>) -> Vec<Expr> {
        let mut facts = self.given(&mut asker.lowering, known);
        let (first, mut kept) = (facts.len(), Vec::new());
        let terms: Vec<Term> = (tests.iter().map(|it| asker.lowering.value(it, self))).collect();
        let mut has_grown = true;
        for (position, test) in tests.into_iter().enumerate() {
            // Most of the tests follow from the first few, and one query shows that.
            let rest = asker.lowering.terms.and(terms[position..].iter().copied());
            if has_grown && asker.entails(&facts, rest) {
                break;
            }
            has_grown = !asker.entails(&facts, terms[position]);
            if has_grown {
                facts.push(terms[position]);
                kept.push(test);
            }
        }
        for position in (0..kept.len().saturating_sub(1)).rev() {
            let test = facts.remove(first + position);
            if asker.entails(&facts, test) {
                kept.remove(position);
            } else {
                facts.insert(first + position, test);
            }
        }
        kept
    }

    /// Drops each conjunction that implies another, given `known`.
    pub fn weakest(
        &self,
        asker: &mut Asker,
        known: &[Expr],
        mut ways: Vec<Vec<Expr>>,
    ) -> Vec<Vec<Expr>> {
        let facts = self.given(&mut asker.lowering, known);
        let whole = |way: &Vec<Expr>| asker.lowering.value(&all_of(way.clone()), self);
        let mut terms: Vec<Term> = ways.iter().map(whole).collect();
        for position in (0..ways.len()).rev() {
            let way = terms.remove(position);
            let another = asker.lowering.terms.or(terms.iter().copied());
            if !terms.is_empty() && asker.entails(&[&facts[..], &[way]].concat(), another) {
                ways.remove(position);
            } else {
                terms.insert(position, way);
            }
        }
        ways
    }
}
