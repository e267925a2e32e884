//! Terms to SMT-LIB.

mod names;
mod writer;

use gdt_core::logic::{Op, Symbol, Term, Terms};

use crate::dag::Dag;
use writer::Writer;

pub(crate) use names::SHARED_PREFIX;
pub(crate) use writer::sort_name;

/// Facts as canonical text: queries that differ only in their symbols' identities read the same.
pub(crate) struct Query {
    /// Declarations, then one assertion.
    pub text: String,
    assertion_start: usize,
    /// The symbol at position `n` is called `sn`.
    pub symbols: Vec<Symbol>,
}

const ASSERT: &str = "(assert ";

impl Query {
    pub fn new(dag: &Dag) -> Self {
        let mut writer = Writer::new(dag, None);
        writer.declarations();
        let named = if dag.is_quantified() && Features::of(dag).allow_elimination() {
            writer.name_applications()
        } else {
            Vec::new()
        };
        let assertion_start = writer.text.len();
        writer.text.push_str(ASSERT);
        writer.conjunction(&named);
        writer.text.push(')');
        Query {
            text: writer.text,
            assertion_start,
            symbols: writer.symbols,
        }
    }

    /// The conjunction of the facts.
    pub fn formula(&self) -> &str {
        &self.text[self.assertion_start + ASSERT.len()..self.text.len() - 1]
    }
}

/// What makes a query hard, and so which tactics may help.
#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub quantifiers: bool,
    pub functions: bool,
    pub quantified_arguments: bool,
    pub nonlinear: bool,
    /// A divisor may be zero.
    pub partial: bool,
}

impl Features {
    pub fn of(dag: &Dag) -> Self {
        let mut features = Features {
            quantifiers: dag.is_quantified(),
            ..Features::default()
        };
        let varies = |node| !dag.terms.is_literal(dag.term(node));
        let may_be_zero = |node| match dag.op(node) {
            Op::Int(value) => value.is_zero(),
            Op::Real(value) => value.is_zero(),
            _ => true,
        };
        for node in dag.nodes() {
            match (dag.op(node), dag.operands(node)) {
                (Op::Apply(_), [_, ..]) => {
                    features.functions = true;
                    features.quantified_arguments |= !dag.open(node).is_empty();
                }
                (Op::Mul, &[left, right]) => features.nonlinear |= varies(left) && varies(right),
                (Op::Div | Op::Mod, &[_, divisor]) => features.partial |= may_be_zero(divisor),
                _ => {}
            }
        }
        features.nonlinear |= features.partial;
        features
    }

    pub fn allow_elimination(self) -> bool {
        self.quantifiers && !self.quantified_arguments && !self.nonlinear
    }
}

/// The conjunction of the roots, over symbols that are declared already.
pub(crate) fn named_formula(dag: &Dag, names: &dyn Fn(Symbol) -> Option<String>) -> String {
    let mut writer = Writer::new(dag, Some(names));
    writer.conjunction(&[]);
    writer.text
}

/// A standalone script in standard SMT-LIB that is satisfiable if and only if the facts can all be
/// true. `names` suggests names, which are made safe and distinct.
pub fn script(terms: &Terms, facts: &[Term], names: &dyn Fn(Symbol) -> Option<String>) -> String {
    if let Some((terms, facts)) = terms.without_counts(facts) {
        return script(&terms, &facts, names);
    }
    let dag = Dag::new(terms, facts);
    let mut writer = Writer::new(&dag, Some(names));
    writer.text.push_str("(set-logic ALL)\n");
    writer.declarations();
    writer.definitions_and_assertions();
    writer.text + "(check-sat)\n"
}
