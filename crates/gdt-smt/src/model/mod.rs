//! A solver's model, read back and evaluated without the solver.

mod arithmetic;
mod definitions;
mod evaluate;
pub(crate) mod sexp;

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use gdt_core::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::Dag;
use crate::encode::{Query, SHARED_PREFIX, sort_name};
use definitions::Definitions;
use evaluate::Evaluator;

/// A value for every symbol. Those that the solver left out are zero or false everywhere.
#[derive(Clone, Debug, Default)]
pub struct Model {
    definitions: Definitions,
    /// The names of the symbols that have a definition.
    names: FxHashMap<Symbol, String>,
    /// Truth values that a second query established.
    confirmed: FxHashMap<Term, bool>,
}

impl Model {
    pub(crate) fn parse(text: &str, query: &Query) -> Option<Self> {
        let definitions = Definitions::parse(text)?;
        let names = named_symbols(query).filter(|(_, name)| definitions.has(name));
        Some(Model {
            names: names.collect(),
            definitions,
            confirmed: FxHashMap::default(),
        })
    }

    /// The value of any term of the store that the query came from. `None` if it depends on an
    /// irrational number, or on a quantifier whose instances are too many to try.
    pub fn eval(&self, terms: &Terms, term: Term) -> Option<Value> {
        let dag = Dag::new(terms, &[term]);
        Evaluator::new(self, &dag).eval(dag.roots[0])
    }

    /// Forgets what it knows of a store that extends this one.
    pub(crate) fn restricted_to(mut self, terms: &Terms) -> Self {
        (self.names).retain(|symbol, _| symbol.index() < terms.symbol_count());
        (self.confirmed).retain(|term, _| term.index() < terms.term_count());
        self
    }

    pub(crate) fn satisfies(&self, dag: &Dag) -> Option<bool> {
        Evaluator::new(self, dag).junction(&dag.roots, false)
    }

    fn apply(
        &self,
        terms: &Terms,
        symbol: Symbol,
        arguments: &[Value],
        fuel: &mut usize,
    ) -> Option<Value> {
        let sort = terms.signature(symbol).sort;
        let Some(name) = self.names.get(&symbol) else {
            return Some(arithmetic::zero(sort));
        };
        let value = self.definitions.call(name, arguments, fuel)?;
        (arithmetic::sort_of(&value) == Some(sort)).then_some(value)
    }

    /// Commands that define each of the query's symbols as this model does.
    pub(crate) fn as_definitions(&self, terms: &Terms, query: &Query) -> String {
        let (mut text, mut written) = (String::new(), FxHashSet::default());
        for (symbol, name) in named_symbols(query) {
            if self.definitions.has(&name) {
                self.definitions.write(&name, &mut written, &mut text);
                continue;
            }
            let signature = terms.signature(symbol);
            let parameters = (0..signature.arity).map(|at| format!("(x{at} Int)"));
            let (parameters, sort) = (String::from_iter(parameters), sort_name(signature.sort));
            let zero = match signature.sort {
                Sort::Bool => "false",
                Sort::Int => "0",
                Sort::Real => "0.0",
            };
            text += &format!("(define-fun {name} ({parameters}) {sort} {zero})\n");
        }
        for name in self.definitions.names() {
            if name.starts_with(SHARED_PREFIX) {
                self.definitions.write(name, &mut written, &mut text);
            }
        }
        text
    }

    /// Records that the roots hold, and what plainly follows for their parts.
    pub(crate) fn remember_as_true(&mut self, dag: &Dag) {
        let mut pending: Vec<_> = dag.roots.iter().map(|&root| (root, true)).collect();
        while let Some((node, holds)) = pending.pop() {
            if self.confirmed.insert(dag.term(node), holds).is_some() {
                continue;
            }
            let operands = dag.operands(node).iter();
            match (dag.op(node), holds) {
                (Op::Not, _) => pending.extend(operands.map(|&inner| (inner, !holds))),
                (Op::And, true) | (Op::Or, false) => {
                    pending.extend(operands.map(|&inner| (inner, holds)));
                }
                _ => {}
            }
        }
    }
}

fn named_symbols(query: &Query) -> impl Iterator<Item = (Symbol, String)> {
    (query.symbols.iter().enumerate()).map(|(position, &symbol)| (symbol, format!("s{position}")))
}
