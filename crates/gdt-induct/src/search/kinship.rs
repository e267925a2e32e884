//! Which numbers the design ever compares, adds or copies to each other. An invariant seldom
//! relates two others.

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::system::{Role, System};

/// Classes of symbols, by union and find. A parameter joins none, since so much is compared with it.
#[derive(Default)]
pub struct Kinship {
    parents: FxHashMap<Symbol, Symbol>,
    /// For each parameter, the symbols that it has met.
    met: FxHashMap<Symbol, Vec<Symbol>>,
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
        let parameters = system
            .variables
            .iter()
            .filter(|it| matches!(it.role, Role::Parameter(_)));
        kinship
            .met
            .extend(parameters.map(|it| (it.symbol, Vec::new())));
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
        kinship.join(indices.into_iter());
        kinship
    }

    fn class(&self, symbol: Symbol) -> Symbol {
        let line = std::iter::successors(Some(symbol), |it| self.parents.get(it).copied());
        line.last().unwrap_or(symbol)
    }

    fn join(&mut self, symbols: impl Iterator<Item = Symbol>) {
        let (parameters, others): (Vec<_>, Vec<_>) =
            symbols.partition(|it| self.met.contains_key(it));
        let classes = Vec::from_iter(others.into_iter().map(|it| self.class(it)));
        for parameter in parameters {
            self.met
                .entry(parameter)
                .or_default()
                .extend(classes.first());
        }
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
        let has_met = |one: &[Symbol], other: &[Symbol]| {
            let mut met = one.iter().filter_map(|it| self.met.get(it)).flatten();
            met.any(|&it| other.contains(&self.class(it)))
        };
        left.iter().any(|class| right.contains(class))
            || has_met(&left, &right)
            || has_met(&right, &left)
    }
}
