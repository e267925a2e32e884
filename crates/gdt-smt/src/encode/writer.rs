//! Writes each shared subterm once, just inside the innermost quantifier that it depends on.

use std::fmt::Write;

use gdt_core::logic::{Op, Sort, Symbol};
use gdt_core::value::{Int, Real};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Names, SHARED_PREFIX};
use crate::dag::{Dag, Node};

type Suggest<'a> = &'a dyn Fn(Symbol) -> Option<String>;

/// A quantifier that is being written, and the subterms that have a name inside it.
struct OpenQuantifier {
    bound: Symbol,
    shared: FxHashMap<Node, u32>,
}

pub(super) struct Writer<'a> {
    pub text: String,
    pub symbols: Vec<Symbol>,
    dag: &'a Dag<'a>,
    /// For a node that applies or binds a symbol, the symbol's position in `symbols`.
    positions: Vec<u32>,
    /// One for each symbol, if the text is for people.
    names: Option<Vec<String>>,
    /// The quantified symbols that also occur outside any quantifier over them.
    unbound: Vec<Symbol>,
    /// For each node, its name outside all quantifiers. Names count from 1.
    outermost: Vec<u32>,
    scopes: Vec<OpenQuantifier>,
    shared_count: u32,
}

impl<'a> Writer<'a> {
    pub fn new(dag: &'a Dag<'a>, suggest: Option<Suggest>) -> Self {
        let (symbols, positions) = number_symbols(dag);
        let names = suggest.map(|suggest| {
            let mut names = Names::default();
            let name = |&symbol| names.distinct(suggest(symbol).as_deref().unwrap_or("v"));
            symbols.iter().map(name).collect()
        });
        let unbound = dag.roots.iter().flat_map(|&root| dag.open(root));
        Writer {
            text: String::with_capacity(64 + 16 * positions.len()),
            outermost: vec![0; positions.len()],
            unbound: unbound.copied().collect(),
            symbols,
            dag,
            positions,
            names,
            scopes: Vec::new(),
            shared_count: 0,
        }
    }

    /// Declares even the symbols that are only quantified, unless the text is for people.
    pub fn declarations(&mut self) {
        let mut hidden = FxHashSet::default();
        if self.names.is_some() {
            hidden.extend(self.dag.nodes().filter_map(|node| match self.dag.op(node) {
                Op::Forall(bound) if !self.unbound.contains(bound) => Some(*bound),
                _ => None,
            }));
        }
        for position in 0..self.symbols.len() {
            if hidden.contains(&self.symbols[position]) {
                continue;
            }
            let signature = self.dag.terms.signature(self.symbols[position]);
            self.text.push_str("(declare-fun ");
            self.symbol(position as u32);
            self.text.push_str(" (");
            for argument in 0..signature.arity {
                self.text
                    .push_str(if argument == 0 { "Int" } else { " Int" });
            }
            self.text.push_str(") ");
            self.text.push_str(sort_name(signature.sort));
            self.text.push_str(")\n");
        }
    }

    /// Declares a constant for each use of a function, since quantifier elimination knows only
    /// constants. No argument may be quantified. Returns the uses.
    pub fn name_applications(&mut self) -> Vec<Node> {
        let dag = self.dag;
        let applies = |&node: &Node| matches!(dag.op(node), Op::Apply(_));
        let uses = dag.nodes().filter(applies);
        let uses = Vec::from_iter(uses.filter(|&node| !dag.operands(node).is_empty()));
        for &node in &uses {
            self.text.push_str("(declare-fun ");
            self.outermost[node] = self.new_shared_name();
            let sort = sort_name(dag.terms.sort(dag.term(node)));
            self.text.extend([" () ", sort, ")\n"]);
        }
        uses
    }

    /// As one formula: all the roots, and that the `named` nodes equal their names.
    pub fn conjunction(&mut self, named: &[Node]) {
        let mut open_lets = 0;
        for node in self.dag.nodes() {
            if self.outermost[node] == 0 && self.deserves_name(node) {
                self.outermost[node] = self.open_let(node);
                open_lets += 1;
            }
        }
        self.text.push_str("(and true");
        for &node in named {
            self.text.push_str(" (= ");
            self.term(node);
            self.text.push(' ');
            self.spell_out(node);
            self.text.push(')');
        }
        for &root in &self.dag.roots {
            self.text.push(' ');
            self.term(root);
        }
        self.close(open_lets + 1);
    }

    /// One line for each shared subterm, then one for each root.
    pub fn definitions_and_assertions(&mut self) {
        for node in self.dag.nodes() {
            if self.deserves_name(node) {
                self.text.push_str("(define-fun ");
                let name = self.new_shared_name();
                let sort = sort_name(self.dag.terms.sort(self.dag.term(node)));
                self.text.extend([" () ", sort, " "]);
                self.spell_out(node);
                self.text.push_str(")\n");
                self.outermost[node] = name;
            }
        }
        for &root in &self.dag.roots {
            self.text.push_str("(assert ");
            self.term(root);
            self.text.push_str(")\n");
        }
    }

    /// Whether the node is worth a name, and can be written at this point.
    fn deserves_name(&self, node: Node) -> bool {
        let visible = |symbol: &Symbol| {
            self.unbound.contains(symbol) || self.scopes.iter().any(|scope| scope.bound == *symbol)
        };
        self.dag.is_shared(node)
            && !self.dag.operands(node).is_empty()
            && self.dag.open(node).iter().all(visible)
    }

    fn new_shared_name(&mut self) -> u32 {
        self.shared_count += 1;
        self.numbered(SHARED_PREFIX, self.shared_count);
        self.shared_count
    }

    fn open_let(&mut self, node: Node) -> u32 {
        self.text.push_str("(let ((");
        let name = self.new_shared_name();
        self.text.push(' ');
        self.spell_out(node);
        self.text.push_str(")) ");
        name
    }

    fn close(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n(')', count));
    }

    fn term(&mut self, node: Node) {
        let open = self.dag.open(node);
        let home = self
            .scopes
            .iter()
            .rfind(|scope| open.contains(&scope.bound));
        let name = match home {
            Some(scope) => scope.shared.get(&node).copied().unwrap_or(0),
            None => self.outermost[node],
        };
        match name {
            0 => self.spell_out(node),
            name => self.numbered(SHARED_PREFIX, name),
        }
    }

    fn spell_out(&mut self, node: Node) {
        let dag = self.dag;
        let head = match dag.op(node) {
            Op::Bool(value) => return self.text.push_str(if *value { "true" } else { "false" }),
            Op::Int(value) => return self.integer(value, ""),
            Op::Real(value) => return self.real(value),
            Op::Forall(bound) => return self.forall(node, *bound),
            Op::Count(_) => unreachable!("a query is made from `Terms::without_counts`"),
            Op::Apply(_) if dag.operands(node).is_empty() => {
                return self.symbol(self.positions[node]);
            }
            Op::Apply(_) => {
                self.text.push('(');
                self.symbol(self.positions[node]);
                ""
            }
            Op::Not => "(not",
            Op::And => "(and",
            Op::Or => "(or",
            Op::Ite => "(ite",
            Op::Eq => "(=",
            Op::Le => "(<=",
            Op::Lt => "(<",
            Op::Neg | Op::Sub => "(-",
            Op::Add => "(+",
            Op::Mul => "(*",
            Op::Div if dag.terms.sort(dag.term(node)) == Sort::Real => "(/",
            Op::Div => "(div",
            Op::Mod => "(mod",
        };
        self.text.push_str(head);
        for &operand in dag.operands(node) {
            self.text.push(' ');
            self.term(operand);
        }
        self.text.push(')');
    }

    fn forall(&mut self, node: Node, bound: Symbol) {
        let body = self.dag.operands(node)[0];
        self.text.push_str("(forall ((");
        self.symbol(self.positions[node]);
        let sort = sort_name(self.dag.terms.signature(bound).sort);
        self.text.extend([" ", sort, ")) "]);
        let depth = self.scopes.len();
        let shared = FxHashMap::default();
        self.scopes.push(OpenQuantifier { bound, shared });
        for inner in self.dependants(body, bound) {
            if self.deserves_name(inner) {
                let name = self.open_let(inner);
                self.scopes[depth].shared.insert(inner, name);
            }
        }
        self.term(body);
        self.close(self.scopes[depth].shared.len() + 1);
        self.scopes.pop();
    }

    /// The subterms of `body` in which `bound` is free, operands first.
    fn dependants(&self, body: Node, bound: Symbol) -> Vec<Node> {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![body]);
        while let Some(node) = pending.pop() {
            if self.dag.open(node).contains(&bound) && seen.insert(node) {
                pending.extend_from_slice(self.dag.operands(node));
            }
        }
        let mut found = Vec::from_iter(seen);
        found.sort_unstable();
        found
    }

    fn symbol(&mut self, position: u32) {
        match &self.names {
            Some(names) => self.text.push_str(&names[position as usize]),
            None => self.numbered('s', position),
        }
    }

    fn numbered(&mut self, prefix: char, number: u32) {
        self.text.push(prefix);
        self.digits(number);
    }

    /// Several times faster than `write!`, and most of a query is small numbers.
    fn digits(&mut self, number: u32) {
        if number >= 10 {
            self.digits(number / 10);
        }
        self.text.push(char::from(b'0' + (number % 10) as u8));
    }

    fn integer(&mut self, value: &Int, suffix: &str) {
        if let Ok(small) = u32::try_from(value) {
            self.digits(small);
            self.text.push_str(suffix);
        } else if *value < Int::ZERO {
            self.text.push_str("(- ");
            self.integer(&-value, suffix);
            self.text.push(')');
        } else {
            write!(self.text, "{value}{suffix}").expect("a string takes any text");
        }
    }

    fn real(&mut self, value: &Real) {
        if value.denominator().is_one() {
            return self.integer(value.numerator(), ".0");
        }
        self.text.push_str("(/ ");
        self.integer(value.numerator(), ".0");
        self.text.push(' ');
        self.integer(value.denominator().as_ibig(), ".0");
        self.text.push(')');
    }
}

/// The symbols by first occurrence, and each node's symbol as a position among them.
fn number_symbols(dag: &Dag) -> (Vec<Symbol>, Vec<u32>) {
    let mut symbols = Vec::with_capacity(14);
    let mut known = FxHashMap::with_capacity_and_hasher(14, Default::default());
    let positions = dag.nodes().map(|node| match *dag.op(node) {
        Op::Apply(symbol) | Op::Forall(symbol) => *known.entry(symbol).or_insert_with(|| {
            symbols.push(symbol);
            symbols.len() as u32 - 1
        }),
        _ => 0,
    });
    let positions = positions.collect();
    (symbols, positions)
}

pub(crate) fn sort_name(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "Bool",
        Sort::Int => "Int",
        Sort::Real => "Real",
    }
}
