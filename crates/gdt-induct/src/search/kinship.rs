//! Which numbers the design ever compares, adds or copies to each other. An invariant seldom
//! relates two others.

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::system::System;

/// Classes of symbols, by union and find.
#[derive(Default)]
pub struct Kinship {
    parents: FxHashMap<Symbol, Symbol>,
}

/// The symbols whose values a number is made of. Conditions and indices are not.
fn sources(terms: &Terms, number: Term) -> Vec<Symbol> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![number], FxHashSet::default());
    while let Some(term) = pending.pop() {
        match *terms.op(term) {
            _ if terms.sort(term) == Sort::Bool || !seen.insert(term) => {}
            Op::Apply(symbol) => found.push(symbol),
            _ => pending.extend(terms.operands(term)),
        }
    }
    found
}

impl Kinship {
    /// `roots` are the system's formulas.
    pub fn new(system: &System, roots: &[Term]) -> Self {
        let (terms, mut kinship) = (&system.lowering.terms, Kinship::default());
        let mut indices = system.indices.to_vec();
        terms.for_each_subterm(roots, |part| {
            let operands = terms
                .operands(part)
                .iter()
                .flat_map(|&it| sources(terms, it));
            match terms.op(part) {
                Op::Eq | Op::Le | Op::Lt => kinship.join(operands),
                Op::Apply(_) => indices.extend(operands),
                _ => {}
            }
        });
        for (&id, &value) in system.transitions.iter().flat_map(|it| &it.updates) {
            if system.is_state(system.variables[id].symbol) {
                kinship.join(
                    sources(terms, value)
                        .into_iter()
                        .chain([system.variables[id].symbol]),
                );
            }
        }
        let ranges = system.variables.iter().flat_map(|it| &it.indices);
        kinship.join(ranges.flat_map(|it| sources(terms, it.high)).chain(indices));
        kinship
    }

    fn class(&self, symbol: Symbol) -> Symbol {
        let line = std::iter::successors(Some(symbol), |it| self.parents.get(it).copied());
        line.last().unwrap_or(symbol)
    }

    fn join(&mut self, symbols: impl Iterator<Item = Symbol>) {
        let classes = Vec::from_iter(symbols.map(|it| self.class(it)));
        if let Some(&least) = classes.iter().min() {
            (self.parents).extend(
                classes
                    .into_iter()
                    .filter(|&it| it != least)
                    .map(|it| (it, least)),
            );
        }
    }

    pub fn relates(&self, terms: &Terms, numbers: [Term; 2]) -> bool {
        let [left, right] = numbers
            .map(|it| Vec::from_iter(sources(terms, it).into_iter().map(|it| self.class(it))));
        left.iter().any(|class| right.contains(class))
    }
}
