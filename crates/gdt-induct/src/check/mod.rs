//! The checker. Whatever finds an invariant or a ranking is untrusted: only this decides.
//!
//! Each rule comes down to queries of one form: no transition, from a state in which the admitted
//! invariants hold, meets some formula.

mod instances;
#[cfg(test)]
mod tests;
mod verify;

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use gdt_smt::{Answer, Effort, Solver};
use rustc_hash::FxHashMap;

pub use self::verify::{Certificate, Goal};
use crate::formula::{
    Range, binder, but_not, for_all, free_symbols, instance, replace, replace_one,
};
use crate::system::{Basis, Relation, System};

/// One step of an argument that no fair run shows a suspect's fault. Each finds a further formula
/// that holds of every step of such a run from some time on, until no step is left.
///
/// Its terms may mention the state, the second index for the suspect's member, and the first for
/// each member of `over`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inference {
    /// The rank never rises. So only finitely often does it fall by `gap` from `floor` or above.
    Ranking {
        over: Option<Range>,
        rank: Term,
        floor: Term,
        gap: Term,
    },
    /// The region is never entered or left, and the demand is met only inside it. So outside it,
    /// the demand is made only finitely often.
    Fairness { demand: usize, region: Term },
}

/// What an inference rests on, and what it gives. Both are about one step.
pub struct Rule {
    /// No step that is left may meet it. The first index is free in it.
    pub violation: Term,
    pub conclusion: Term,
}

impl Inference {
    pub fn rule(&self, system: &mut System) -> Rule {
        let (over, premise, conclusion) = match *self {
            Inference::Ranking {
                over,
                rank,
                floor,
                gap,
            } => {
                let (next, terms) = (system.primed(rank), system.terms());
                let lower = terms.sub(rank, gap);
                let falls = [terms.le(next, lower), terms.le(floor, rank)];
                let falls = terms.and(falls);
                (over, terms.le(next, rank), terms.not(falls))
            }
            Inference::Fairness { demand, region } => {
                let (demand, next) = (
                    system.fairness.demands[demand].clone(),
                    system.primed(region),
                );
                let terms = system.terms();
                let premise = [terms.eq(region, next), terms.implies(demand.then, region)];
                (
                    demand.over,
                    terms.and(premise),
                    terms.implies(demand.if_ever, region),
                )
            }
        };
        let (index, terms) = (system.indices[0], system.terms());
        let value = terms.apply(index, &[]);
        let counts = over.map_or(Term::TRUE, |range| range.contains(terms, value));
        let bound = Vec::from_iter(over.map(|range| (index, range)));
        Rule {
            violation: but_not(terms, counts, premise),
            conclusion: for_all(terms, &bound, conclusion),
        }
    }
}

/// What holds from some time on in each run that shows a suspect's fault, before any inference.
pub fn staying(system: &mut System, relation: &Relation, suspect: usize) -> Term {
    let (suspect, settled) = (
        system.fairness.suspects[suspect].clone(),
        system.fairness.settled,
    );
    let (index, terms) = (system.indices[1], system.terms());
    let culprit = terms.apply(index, &[]);
    let exists = suspect.over.map(|range| range.contains(terms, culprit));
    let steps = but_not(terms, relation.taken, relation.starting);
    terms.and(
        [steps, suspect.stay]
            .into_iter()
            .chain(exists)
            .chain(settled),
    )
}

/// Facts that the solver found contradictory.
pub struct Query {
    pub statement: String,
    pub script: String,
}

pub struct Checker<'a, 'd> {
    system: &'a mut System<'d>,
    relation: Relation,
    solver: &'a Solver,
    invariants: Vec<Term>,
    /// If given, it gets each query that a rule rests on.
    pub queries: Option<Vec<Query>>,
}

impl<'a, 'd> Checker<'a, 'd> {
    pub fn new(system: &'a mut System<'d>, solver: &'a Solver) -> Self {
        Checker {
            relation: system.relation(),
            invariants: system.facts.clone(),
            system,
            solver,
            queries: None,
        }
    }

    /// Whether these formulas hold at the start and each step keeps them. If so, the later rules
    /// may use them.
    fn admit(&mut self, lemmas: &[Term]) -> bool {
        let lemmas = lemmas
            .iter()
            .map(|&lemma| self.vetted(lemma, Sort::Bool, &[]));
        let Some(lemmas) = lemmas.collect::<Option<Vec<_>>>() else {
            return false;
        };
        let (mut witnesses, mut broken) = (Vec::new(), Vec::new());
        for &lemma in &lemmas {
            let instance = any_instance(self.system.terms(), lemma, &mut witnesses);
            let after = self.system.primed(instance);
            broken.push(self.system.terms().not(after));
        }
        let terms = self.system.terms();
        let broken = terms.or(broken);
        let (bad, known) = (
            terms.and([self.relation.taken, broken]),
            self.invariants.len(),
        );
        self.invariants.extend(lemmas);
        let holds = self.excludes("the invariant holds at the start and after each step", bad);
        if !holds {
            self.invariants.truncate(known);
        }
        holds
    }

    /// Whether the inferences show that no fair run has the suspect's fault, given that none has
    /// that of one which is `cleared`.
    fn clears(&mut self, suspect: usize, inferences: &[Inference], cleared: &[usize]) -> bool {
        let mut left = staying(self.system, &self.relation, suspect);
        let name = self.system.fairness.suspects[suspect].name.clone();
        for inference in inferences {
            let Some(inference) = self.vetted_inference(inference, suspect, cleared) else {
                return false;
            };
            let rule = inference.rule(self.system);
            let bad = self.system.terms().and([left, rule.violation]);
            let statement = match inference {
                Inference::Ranking { .. } => format!("a rank never rises during {name}"),
                Inference::Fairness { .. } => {
                    format!("fairness rules out some states during {name}")
                }
            };
            if !self.excludes(&statement, bad) {
                return false;
            }
            left = self.system.terms().and([left, rule.conclusion]);
        }
        self.excludes(&format!("no step is left to prolong {name}"), left)
    }

    fn vetted_inference(
        &mut self,
        inference: &Inference,
        suspect: usize,
        cleared: &[usize],
    ) -> Option<Inference> {
        let [member, culprit] = self.system.indices;
        let free =
            |over: Option<Range>| Vec::from_iter(over.map(|_| member).into_iter().chain([culprit]));
        match *inference {
            Inference::Ranking {
                over,
                rank,
                floor,
                gap,
            } => {
                let terms = &self.system.lowering.terms;
                let sort = terms.sort(rank);
                let is_number = |it: Term| terms.is_literal(it) && terms.sort(it) == sort;
                // A family is finite, and never changes its size.
                let is_family = |ids| self.system.processes.iter().any(|it| it.ids == Some(ids));
                let fits = sort != Sort::Bool
                    && is_number(floor)
                    && is_number(gap)
                    && over.is_none_or(is_family);
                let zero = self.system.terms().zero(sort);
                (fits && self.system.terms().lt(zero, gap) == Term::TRUE).then_some(())?;
                let rank = self.vetted(rank, sort, &free(over))?;
                Some(Inference::Ranking {
                    over,
                    rank,
                    floor,
                    gap,
                })
            }
            Inference::Fairness { demand, region } => {
                let made = self.system.fairness.demands.get(demand)?;
                made.basis.applies(suspect, cleared).then_some(())?;
                let region = self.vetted(region, Sort::Bool, &free(made.over))?;
                Some(Inference::Fairness { demand, region })
            }
        }
    }

    /// The term with bound variables of its own, if it has this sort and mentions nothing but the
    /// state and these symbols.
    fn vetted(&mut self, term: Term, sort: Sort, free: &[Symbol]) -> Option<Term> {
        let terms = &self.system.lowering.terms;
        let is_allowed = |symbol| self.system.is_state(symbol) || free.contains(&symbol);
        let fits =
            terms.sort(term) == sort && free_symbols(terms, term).into_iter().all(is_allowed);
        fits.then(|| rename_bound(self.system.terms(), term, &mut FxHashMap::default()))
    }

    /// Whether no transition meets `bad`, a formula over the state, its successor and the inputs.
    fn excludes(&mut self, statement: &str, bad: Term) -> bool {
        let (selector, count) = (self.system.selector, self.system.transitions.len());
        let (mut facts, terms) = (self.system.axioms.clone(), self.system.terms());
        let bad = replace(terms, bad, &self.relation.successors);
        for &invariant in &self.invariants {
            facts.push(terms.or([self.relation.starting, invariant]));
        }
        let [first, last] = [0, count - 1].map(|it| terms.int(it));
        facts.extend([terms.le(first, selector), terms.le(selector, last), bad]);
        if bad == Term::FALSE || self.refutes(statement, &facts, Effort::Quick) {
            return true;
        }
        (0..count).all(|position| {
            let terms = self.system.terms();
            let mut picked = FxHashMap::from_iter([(selector, terms.int(position))]);
            let facts = Vec::from_iter(facts.iter().map(|&it| terms.substitute(it, &mut picked)));
            let statement = format!(
                "{statement}, where {}",
                self.system.transitions[position].name
            );
            facts.contains(&Term::FALSE) || self.refutes(&statement, &facts, Effort::Full)
        })
    }

    /// Tries first with some instances of each quantifier, which a solver can always decide.
    fn refutes(&mut self, statement: &str, facts: &[Term], effort: Effort) -> bool {
        let whole = &self.system.lowering.terms;
        let (mut terms, facts) =
            (whole.without_counts(facts)).unwrap_or_else(|| (whole.clone(), facts.into()));
        let mut tries = vec![(instances::of(&mut terms, &facts, 1), effort)];
        if effort == Effort::Full && tries[0].0 != facts {
            tries.extend([
                (instances::of(&mut terms, &facts, 2), effort),
                (facts, Effort::Quick),
            ]);
        }
        let is_refuted = |it: &(Vec<Term>, Effort)| {
            self.solver.check(&terms, &it.0, it.1).answer == Answer::Unsat
        };
        let Some((facts, _)) = tries.into_iter().find(is_refuted) else {
            return false;
        };
        if let Some(queries) = &mut self.queries {
            let name = |symbol| Some(self.system.variable_of(symbol)?.name.clone());
            queries.push(Query {
                statement: statement.into(),
                script: gdt_smt::script(&terms, &facts, &name),
            });
        }
        true
    }
}

impl Basis {
    pub fn applies(self, suspect: usize, cleared: &[usize]) -> bool {
        match self {
            Basis::Fair => true,
            Basis::Cleared(other) => cleared.contains(&other),
            Basis::Shows(other) => other == suspect,
        }
    }
}

/// The formula without its outermost quantifiers over integers. Their variables become the
/// witnesses, which may be any values. Formulas can share them where only one need be false.
fn any_instance(terms: &mut Terms, mut formula: Term, witnesses: &mut Vec<Term>) -> Term {
    for depth in 0.. {
        match *terms.op(formula) {
            Op::Forall(bound) if terms.signature(bound).sort == Sort::Int => {
                if depth == witnesses.len() {
                    witnesses.push(terms.fresh(Sort::Int).1);
                }
                formula = instance(terms, formula, witnesses[depth]);
            }
            _ => break,
        }
    }
    formula
}

/// Gives each quantifier a new variable, so that no substitution can capture one.
fn rename_bound(terms: &mut Terms, term: Term, done: &mut FxHashMap<Term, Term>) -> Term {
    crate::formula::rewrite(terms, term, done, &mut |terms, part| {
        let Some(old) = binder(terms.op(part)) else {
            return part;
        };
        let (new, value) = terms.fresh(terms.signature(old).sort);
        let mut operands = terms.operands(part).to_vec();
        let body = operands.pop().expect("a quantifier has a body");
        operands.push(replace_one(terms, body, old, value));
        let op = match terms.op(part) {
            Op::Forall(_) => Op::Forall(new),
            _ => Op::Count(new),
        };
        terms.make(op, &operands)
    })
}
