//! The part of a term store that some roots reach, numbered by first occurrence.

use gdt_core::logic::{Op, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A position in a [`Dag`]. A node's operands come before it.
pub(crate) type Node = usize;

const TYPICAL_NODES: usize = 56;

struct Entry {
    term: Term,
    first_operand: u32,
    uses: u32,
}

pub(crate) struct Dag<'a> {
    pub terms: &'a Terms,
    pub roots: SmallVec<[Node; 16]>,
    entries: Vec<Entry>,
    operands: Vec<Node>,
    /// For each node, the quantified symbols that are free in it. Empty if nothing is quantified.
    open: Vec<SmallVec<[Symbol; 4]>>,
}

impl<'a> Dag<'a> {
    pub fn new(terms: &'a Terms, roots: &[Term]) -> Self {
        let mut dag = Dag {
            terms,
            roots: SmallVec::new(),
            entries: Vec::with_capacity(TYPICAL_NODES),
            operands: Vec::with_capacity(2 * TYPICAL_NODES),
            open: Vec::new(),
        };
        let mut nodes = FxHashMap::with_capacity_and_hasher(TYPICAL_NODES, Default::default());
        let mut bound = FxHashSet::default();
        for &root in roots {
            let node = dag.add(root, &mut nodes, &mut bound);
            dag.roots.push(node);
        }
        if !bound.is_empty() {
            dag.find_open_symbols(&bound);
        }
        dag
    }

    fn add(
        &mut self,
        term: Term,
        nodes: &mut FxHashMap<Term, u32>,
        bound: &mut FxHashSet<Symbol>,
    ) -> Node {
        if let Some(&node) = nodes.get(&term) {
            self.entries[node as Node].uses += 1;
            return node as Node;
        }
        let mut operands = SmallVec::<[Node; 4]>::new();
        for &operand in self.terms.operands(term) {
            operands.push(self.add(operand, nodes, bound));
        }
        if let Op::Forall(symbol) | Op::Count(symbol) = self.terms.op(term) {
            bound.insert(*symbol);
        }
        let node = self.entries.len();
        self.entries.push(Entry {
            term,
            first_operand: self.operands.len() as u32,
            uses: 1,
        });
        self.operands.extend_from_slice(&operands);
        nodes.insert(term, node as u32);
        node
    }

    fn find_open_symbols(&mut self, bound: &FxHashSet<Symbol>) {
        for node in self.nodes() {
            let mut open: SmallVec<[Symbol; 4]> = (self.operands(node).iter())
                .flat_map(|&operand| self.open[operand].iter().copied())
                .collect();
            match *self.op(node) {
                Op::Apply(symbol) if bound.contains(&symbol) => open.push(symbol),
                Op::Forall(symbol) | Op::Count(symbol) => open.retain(|other| *other != symbol),
                _ => {}
            }
            open.sort_unstable();
            open.dedup();
            self.open.push(open);
        }
    }

    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.entries.len()
    }

    pub fn term(&self, node: Node) -> Term {
        self.entries[node].term
    }

    pub fn op(&self, node: Node) -> &'a Op {
        self.terms.op(self.term(node))
    }

    pub fn operands(&self, node: Node) -> &[Node] {
        let end = (self.entries.get(node + 1))
            .map_or(self.operands.len(), |next| next.first_operand as usize);
        &self.operands[self.entries[node].first_operand as usize..end]
    }

    pub fn is_shared(&self, node: Node) -> bool {
        self.entries[node].uses > 1
    }

    pub fn is_quantified(&self) -> bool {
        !self.open.is_empty()
    }

    /// The quantified symbols that are free in this node.
    pub fn open(&self, node: Node) -> &[Symbol] {
        self.open.get(node).map_or(&[], |open| open)
    }
}
