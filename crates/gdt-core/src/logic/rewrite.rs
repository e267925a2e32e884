//! Substitution in terms, and walks over them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Op, Symbol, Term, Terms};

type Operands = SmallVec<[Term; 4]>;

impl Terms {
    /// Replaces the keys of `replaced` by their values, and remembers each result there.
    pub fn substitute(&mut self, term: Term, replaced: &mut FxHashMap<Term, Term>) -> Term {
        // A term is younger than its parts, so one older than every key holds none.
        let Some(&oldest) = replaced.keys().min() else {
            return term;
        };
        self.rewrite(term, replaced, &|_, term| term >= oldest)
    }

    fn rewrite(
        &mut self,
        term: Term,
        replaced: &mut FxHashMap<Term, Term>,
        may_change: &dyn Fn(&Terms, Term) -> bool,
    ) -> Term {
        if !may_change(self, term) {
            return term;
        } else if let Some(&result) = replaced.get(&term) {
            return result;
        }
        let old = Operands::from_slice(self.operands(term));
        let test = (*self.op(term) == Op::Ite).then(|| self.rewrite(old[0], replaced, may_change));
        let result = match test {
            Some(Term::TRUE) => self.rewrite(old[1], replaced, may_change),
            Some(Term::FALSE) => self.rewrite(old[2], replaced, may_change),
            _ => {
                let each = old
                    .iter()
                    .map(|&part| self.rewrite(part, replaced, may_change));
                let new: Operands = each.collect();
                if new == old {
                    term
                } else {
                    self.make(self.op(term).clone(), &new)
                }
            }
        };
        replaced.insert(term, result);
        result
    }

    /// The part of an array of this rank that its first indices pick.
    pub fn select(&mut self, array: Term, rank: usize, indices: &[Term]) -> Term {
        let numbered = (0..rank).rev().zip(indices);
        let mut replaced = numbered
            .map(|(n, &index)| (self.placeholder(n), index))
            .collect();
        self.rewrite(array, &mut replaced, &|terms, term| {
            terms.has_placeholder(term)
        })
    }

    /// Whether the placeholders of an array of this rank start with these indices.
    pub fn is_at(&mut self, rank: usize, indices: &[Term]) -> Term {
        let mut matches = Operands::new();
        for (number, &index) in (0..rank).rev().zip(indices) {
            let placeholder = self.placeholder(number);
            matches.push(self.eq(placeholder, index));
        }
        self.and(matches)
    }

    /// Puts `array` in place of a function symbol.
    pub fn define(&mut self, term: Term, function: Symbol, array: Term) -> Term {
        let mut replaced = FxHashMap::default();
        // Oldest first, so an application inside another's index is ready.
        for application in self.applications(term, function) {
            let indices = self.operands(application).to_vec();
            let indices: Vec<Term> = indices
                .iter()
                .map(|&index| self.substitute(index, &mut replaced.clone()))
                .collect();
            let cell = self.select(array, indices.len(), &indices);
            replaced.insert(application, cell);
        }
        self.substitute(term, &mut replaced)
    }

    /// The subterms that apply this symbol, oldest first.
    pub fn applications(&self, term: Term, symbol: Symbol) -> Vec<Term> {
        let mut found = Vec::new();
        self.for_each_subterm(&[term], |part| {
            if *self.op(part) == Op::Apply(symbol) {
                found.push(part);
            }
        });
        found.sort_unstable();
        found
    }

    /// The symbols in a term, sorted, bound ones too.
    pub fn symbols(&self, term: Term) -> Vec<Symbol> {
        let mut found = Vec::new();
        self.for_each_subterm(&[term], |part| {
            if let Op::Apply(symbol) = self.op(part) {
                found.push(*symbol);
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn mentions(&self, term: Term, symbol: Symbol) -> bool {
        !self.applications(term, symbol).is_empty()
    }

    /// Terms whose conjunction is this one.
    pub fn conjuncts(&mut self, term: Term) -> Vec<Term> {
        let (mut found, mut pending) = (Vec::new(), vec![term]);
        let mut seen = FxHashSet::default();
        while let Some(term) = pending.pop() {
            match (self.op(term), self.operands(term)) {
                _ if term == Term::TRUE || !seen.insert(term) => {}
                (Op::And, parts) => pending.extend(parts.iter().rev()),
                (Op::Not, &[inner]) if *self.op(inner) == Op::Or => {
                    let parts = self.operands(inner).to_vec();
                    pending.extend(parts.into_iter().rev().map(|part| self.not(part)));
                }
                _ => found.push(term),
            }
        }
        found
    }

    /// Calls `visit` once on each subterm of these terms.
    pub fn for_each_subterm(&self, roots: &[Term], mut visit: impl FnMut(Term)) {
        let (mut seen, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                visit(term);
                pending.extend_from_slice(self.operands(term));
            }
        }
    }
}
