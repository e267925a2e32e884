//! A query with instances in place of its quantifiers.
//!
//! Each quantified formula becomes a new Boolean. If that is false, the body is false of a new
//! witness. If it is true, the body is true of each index that the query uses. Any model of the
//! query gives one of the result, so if the result has none, nor has the query.

use gdt_core::logic::{Op, Sort, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::formula::{Range, instance};

const MOST_INDICES: usize = 24;
const MOST_INSTANCES: usize = 20_000;

/// Whether a formula may have to be true, and whether false.
type Polarity = [bool; 2];
const BOTH: Polarity = [true, true];

#[derive(Default)]
struct Grounding {
    names: FxHashMap<Term, Term>,
    done: FxHashMap<(Term, Polarity), Term>,
    /// The quantifiers that may have to be true, and those that may have to be false.
    pending: [Vec<Term>; 2],
    seen: [FxHashSet<Term>; 2],
    facts: Vec<Term>,
    witnesses: Vec<Term>,
}

/// Each round after the first also takes the indices that the instances so far use.
pub(super) fn of(terms: &mut Terms, facts: &[Term], rounds: usize) -> Vec<Term> {
    let mut grounding = Grounding::default();
    facts.iter().for_each(|&fact| grounding.assert(terms, fact));
    grounding.add_witnesses(terms);
    (0..rounds).for_each(|_| grounding.add_instances(terms, rounds > 1));
    grounding.facts
}

/// The terms with no quantified part that a quantifier compares its variable with. The ends of its
/// range count only if `with_ends`.
fn compared(terms: &Terms, quantified: Term, with_ends: bool) -> Vec<Term> {
    let (mut bound, mut pairs) = (Vec::new(), Vec::new());
    terms.for_each_subterm(&[quantified], |part| {
        match (terms.op(part), terms.operands(part)) {
            (&Op::Forall(symbol), _) => bound.push(symbol),
            (Op::Eq | Op::Le | Op::Lt, &[left, right]) => {
                pairs.extend([(left, right), (right, left)])
            }
            _ => {}
        }
    });
    let ends =
        Range::of_quantifier(terms, quantified).map_or(Vec::new(), |it| vec![it.low, it.high]);
    pairs.retain(|&(variable, other)| {
        *terms.op(variable) == Op::Apply(bound[0])
            && terms.symbols(other).iter().all(|it| !bound.contains(it))
            && (with_ends || !ends.contains(&other))
            && !has_quantifier(terms, other)
    });
    pairs.into_iter().map(|pair| pair.1).collect()
}

fn has_quantifier(terms: &Terms, term: Term) -> bool {
    let mut found = false;
    terms.for_each_subterm(&[term], |part| {
        found |= matches!(terms.op(part), Op::Forall(_))
    });
    found
}

fn bound_sort(terms: &Terms, quantified: Term) -> Sort {
    let Op::Forall(bound) = *terms.op(quantified) else {
        unreachable!("only quantifiers are pending")
    };
    terms.signature(bound).sort
}

impl Grounding {
    fn assert(&mut self, terms: &mut Terms, fact: Term) {
        let ground = self.name_quantifiers(terms, fact, [true, false]);
        self.facts.push(ground);
    }

    fn add_instances(&mut self, terms: &mut Terms, is_thorough: bool) {
        let (indices, mut next) = (self.indices(terms, is_thorough), 0);
        while let Some(&quantified) = self.pending[0].get(next)
            && self.facts.len() < MOST_INSTANCES
        {
            let values = match bound_sort(terms, quantified) {
                Sort::Int => &indices[..],
                Sort::Bool => &[Term::FALSE, Term::TRUE],
                Sort::Real => &[],
            };
            for &value in values {
                let instance = instance(terms, quantified, value);
                let fact = terms.implies(self.names[&quantified], instance);
                self.assert(terms, fact);
            }
            self.add_witnesses(terms);
            next += 1;
        }
    }

    fn add_witnesses(&mut self, terms: &mut Terms) {
        while let Some(quantified) = self.pending[1].pop() {
            let (_, witness) = terms.fresh(bound_sort(terms, quantified));
            let instance = instance(terms, quantified, witness);
            let fact = terms.implies(instance, self.names[&quantified]);
            self.assert(terms, fact);
            self.witnesses.push(witness);
        }
    }

    /// The arguments of arrays, the witnesses and what quantified variables are compared with.
    fn indices(&self, terms: &Terms, is_thorough: bool) -> Vec<Term> {
        let mut found = self.witnesses.clone();
        terms.for_each_subterm(&self.facts, |part| {
            if let Op::Apply(_) = terms.op(part) {
                found.extend(terms.operands(part));
            }
        });
        for &quantified in &self.pending[0] {
            found.extend(compared(terms, quantified, is_thorough));
        }
        found.retain(|&index| terms.sort(index) == Sort::Int);
        found.sort_unstable_by_key(|&index| (terms.is_literal(index), terms.height(index), index));
        found.dedup();
        found.truncate(MOST_INDICES);
        found
    }

    fn name_quantifiers(&mut self, terms: &mut Terms, term: Term, polarity: Polarity) -> Term {
        if let Some(&known) = self.done.get(&(term, polarity)) {
            return known;
        }
        let op = terms.op(term).clone();
        let result = if let Op::Forall(_) = op {
            for (side, is_needed) in polarity.into_iter().enumerate() {
                if is_needed && self.seen[side].insert(term) {
                    self.pending[side].push(term);
                }
            }
            *(self.names.entry(term)).or_insert_with(|| terms.fresh(Sort::Bool).1)
        } else {
            let inner = match op {
                Op::And | Op::Or => polarity,
                Op::Not => [polarity[1], polarity[0]],
                _ => BOTH,
            };
            let old = terms.operands(term).to_vec();
            let new = Vec::from_iter(
                old.iter()
                    .map(|&it| self.name_quantifiers(terms, it, inner)),
            );
            if new == old {
                term
            } else {
                terms.make(op, &new)
            }
        };
        self.done.insert((term, polarity), result);
        result
    }
}
