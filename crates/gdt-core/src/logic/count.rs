//! Counts, and what a solver is told of them.
//!
//! The size of a set has no first-order definition. So each count becomes an unknown integer, with
//! lemmas that are true of every finite set. They say exactly when a set or its complement has up to
//! [`EXACT`] elements, and likewise for the differences of two sets. That is what an induction needs:
//! a step changes a few cells, or a round adds one index to a range.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Op, Sort, Symbol, Term, Terms};

const EXACT: usize = 2;
/// A count is compared with at most this many of those made just before it.
const COMPARED: usize = 8;

/// The values of the element symbol for which `holds` does. Both terms may depend on `around`.
#[derive(Clone)]
struct Set {
    holds: Term,
    size: Term,
    /// The symbols that quantifiers around the count bind.
    around: Vec<Symbol>,
}

impl Terms {
    pub fn count(&mut self, bound: Symbol, low: Term, high: Term, body: Term) -> Term {
        match body {
            _ if self.lt(high, low) == Term::TRUE => self.int(0),
            Term::FALSE => self.int(0),
            Term::TRUE => self.range_size(low, high),
            _ => {
                self.has_counts = true;
                self.intern(Op::Count(bound), &[low, high, body], Sort::Int)
            }
        }
    }

    /// The sum of `part` over a range of `values` of a symbol. If `part` reads an array of which
    /// some cells were written, it is the sum from before, and a correction for each write. A solver
    /// would otherwise try every cell that a write may have hit. `None` if `part` binds a symbol.
    pub(super) fn sum_by_updates(
        &mut self,
        symbol: Symbol,
        values: &[Term],
        mut part: Term,
    ) -> Option<Term> {
        let (index, zero) = (self.apply(symbol, &[]), self.int(0));
        let (mut writes, mut binds) = (Vec::new(), false);
        self.for_each_subterm(&[part], |term| match (self.op(term), self.operands(term)) {
            (Op::Forall(_) | Op::Count(_), _) => binds = true,
            (Op::Eq, &[left, at]) if left == index && !self.is_literal(at) => {
                writes.extend((!self.mentions(at, symbol)).then_some((term, at)));
            }
            _ => {}
        });
        if binds {
            return None;
        }
        // The latest write is outermost, and so its test was made first.
        writes.sort_unstable();
        let (&low, &high) = values.first().zip(values.last())?;
        let mut corrections = Vec::new();
        for (is_hit, at) in writes {
            let before = self.instance(part, is_hit, Term::FALSE);
            let [new, old] = [part, before].map(|it| self.instance(it, index, at));
            let within = [self.le(low, at), self.le(at, high)];
            let (within, change) = (self.and(within), self.sub(new, old));
            corrections.push(self.ite(within, change, zero));
            part = before;
        }
        let parts = Vec::from_iter(values.iter().map(|&it| self.instance(part, index, it)));
        let all = parts.into_iter().chain(corrections.into_iter().rev());
        Some(all.fold(zero, |total, part| self.add(total, part)))
    }

    fn range_size(&mut self, low: Term, high: Term) -> Term {
        let (zero, one, gap) = (self.int(0), self.int(1), self.sub(high, low));
        let (is_empty, size) = (self.lt(high, low), self.add(gap, one));
        self.ite(is_empty, zero, size)
    }

    /// Facts with no count, in a store that extends this one. They can all be true if these can,
    /// and perhaps also if not. `None` if these have no count.
    pub fn without_counts(&self, facts: &[Term]) -> Option<(Terms, Vec<Term>)> {
        if !self.has_counts {
            return None;
        }
        let (mut counts, mut bound) = (Vec::new(), FxHashSet::default());
        self.for_each_subterm(facts, |term| match *self.op(term) {
            Op::Count(symbol) => {
                counts.push(term);
                bound.insert(symbol);
            }
            Op::Forall(symbol) => _ = bound.insert(symbol),
            _ => {}
        });
        if counts.is_empty() {
            return None;
        }
        // Inner ones first.
        counts.sort_unstable();
        let mut terms = self.clone();
        let mut lemmas = Lemmas {
            element: terms.fresh(Sort::Int),
            terms: &mut terms,
            bound,
            sizes: FxHashMap::default(),
            closed: Vec::new(),
            facts: Vec::new(),
        };
        counts.iter().for_each(|&count| lemmas.replace(count));
        let Lemmas {
            mut sizes,
            facts: lemmas,
            ..
        } = lemmas;
        let facts = facts.iter().map(|&fact| terms.substitute(fact, &mut sizes));
        let mut facts: Vec<Term> = facts.chain(lemmas).collect();
        facts.retain(|&fact| !terms.holds_count(fact));
        Some((terms, facts))
    }

    fn holds_count(&self, term: Term) -> bool {
        let mut found = false;
        self.for_each_subterm(&[term], |it| found |= matches!(self.op(it), Op::Count(_)));
        found
    }

    /// Those of the `bound` symbols that occur in a term outside any binder of theirs.
    fn free_symbols(
        &self,
        term: Term,
        bound: &FxHashSet<Symbol>,
        known: &mut FxHashMap<Term, Vec<Symbol>>,
    ) -> Vec<Symbol> {
        if let Some(free) = known.get(&term) {
            return free.clone();
        }
        let operands = self.operands(term).iter();
        let mut free = Vec::from_iter(operands.flat_map(|&it| self.free_symbols(it, bound, known)));
        match *self.op(term) {
            Op::Apply(symbol) if bound.contains(&symbol) => free.push(symbol),
            Op::Forall(symbol) | Op::Count(symbol) => free.retain(|&other| other != symbol),
            _ => {}
        }
        free.sort_unstable();
        free.dedup();
        known.insert(term, free.clone());
        free
    }
}

struct Lemmas<'t> {
    terms: &'t mut Terms,
    /// Every set is written over this one symbol.
    element: (Symbol, Term),
    bound: FxHashSet<Symbol>,
    /// What stands for each count.
    sizes: FxHashMap<Term, Term>,
    /// The sets that are under no quantifier.
    closed: Vec<Set>,
    facts: Vec<Term>,
}

impl Lemmas<'_> {
    /// A count is left as it is if no function can stand for it, and its fact is then dropped.
    fn replace(&mut self, count: Term) {
        let terms = &mut *self.terms;
        let (&Op::Count(symbol), &[low, high, body]) = (terms.op(count), terms.operands(count))
        else {
            unreachable!("only counts are replaced")
        };
        let around = terms.free_symbols(count, &self.bound, &mut FxHashMap::default());
        let counted = terms.apply(symbol, &[]);
        let is_real = |&it: &Symbol| terms.signature(it).sort == Sort::Real;
        if around.iter().any(is_real) || terms.binds_any(body, &[counted]) {
            return;
        }
        let mut sizes = self.sizes.clone();
        let [low, high, body] = [low, high, body].map(|it| terms.substitute(it, &mut sizes));
        let element = self.element.1;
        let body = terms.instance(body, counted, element);
        let within = [terms.le(low, element), terms.le(element, high)];
        let (within, denied) = (terms.and(within), terms.not(body));
        let [holds, others] = [body, denied].map(|it| terms.and([within, it]));

        let size = self.unknown(&around);
        self.sizes.insert(count, size);
        let all = self.terms.range_size(low, high);
        let set = Set {
            holds,
            size,
            around,
        };
        let complement = Set {
            holds: others,
            size: self.terms.sub(all, size),
            ..set.clone()
        };
        self.measure(&set);
        self.measure(&complement);
        if set.around.is_empty() {
            for other in self.closed.len().saturating_sub(COMPARED)..self.closed.len() {
                self.compare(&set, &self.closed[other].clone());
            }
            self.closed.push(set);
        }
    }

    /// An integer that depends on these symbols.
    fn unknown(&mut self, around: &[Symbol]) -> Term {
        let terms = &mut *self.terms;
        let (function, one, zero) = (
            terms.declare(Sort::Int, around.len()),
            terms.int(1),
            terms.int(0),
        );
        let arguments = around.iter().map(|&symbol| match terms.apply(symbol, &[]) {
            value if terms.sort(value) == Sort::Bool => terms.ite(value, one, zero),
            value => value,
        });
        let arguments = Vec::from_iter(arguments);
        terms.apply(function, &arguments)
    }

    /// A set has as many distinct elements as its size and, if that is small, no others.
    fn measure(&mut self, set: &Set) {
        let witnesses = [(); EXACT + 1].map(|()| self.unknown(&set.around));
        let (terms, (symbol, element)) = (&mut *self.terms, self.element);
        let (zero, exact) = (terms.int(0), terms.int(EXACT));
        let mut facts = vec![terms.le(zero, set.size)];
        let mut cases = vec![terms.not(set.holds), terms.lt(exact, set.size)];
        for (position, &witness) in witnesses.iter().enumerate() {
            let before = terms.int(position);
            let exists = terms.lt(before, set.size);
            let mut is_next = vec![terms.instance(set.holds, element, witness)];
            is_next.extend(
                witnesses[..position]
                    .last()
                    .map(|&last| terms.lt(last, witness)),
            );
            let is_next = terms.and(is_next);
            facts.push(terms.implies(exists, is_next));
            let is_it = terms.eq(element, witness);
            cases.push(terms.and([exists, is_it]));
        }
        let covered = terms.or(cases);
        facts.push(terms.forall(symbol, covered));
        let all = terms.and(facts);
        let around = set.around.iter();
        (self.facts).push(around.fold(all, |inner, &symbol| terms.forall(symbol, inner)));
    }

    /// Two sets differ in size as what is only in one does from what is only in the other.
    fn compare(&mut self, first: &Set, second: &Set) {
        let [left, right] = [(first, second), (second, first)].map(|(one, other)| {
            let outside = self.terms.not(other.holds);
            let only = Set {
                holds: self.terms.and([one.holds, outside]),
                size: self.unknown(&[]),
                around: Vec::new(),
            };
            self.measure(&only);
            self.terms.sub(one.size, only.size)
        });
        let zero = self.terms.int(0);
        self.facts.push(self.terms.eq(left, right));
        self.facts.push(self.terms.le(zero, left));
    }
}
