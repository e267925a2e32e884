//! The store of interned terms.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::value::{Int, Real};

/// A term in one [`Terms`]. Equal terms have equal ids, and a term's operands have smaller ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Enum values are their positions, as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int,
    Real,
}

/// An unknown: a constant, or a function from integers that stands for an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub sort: Sort,
    /// How many integer arguments it takes.
    pub arity: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Bool(bool),
    Int(Int),
    Real(Real),
    /// The symbol applied to the operands.
    Apply(Symbol),
    Not,
    /// Two or more operands, as has `Or`.
    And,
    Or,
    Ite,
    Eq,
    Le,
    Lt,
    Neg,
    Add,
    Sub,
    Mul,
    /// Euclidean on integers, exact on reals. Division by zero has some unknown value, as has `Mod`.
    Div,
    Mod,
    /// For all values of a constant symbol, which occurs nowhere outside such a term. An integer
    /// with a range reads `Or(Lt(x, low), Lt(high, x), ..)`. "Exists" is its negation.
    Forall(Symbol),
    /// For how many values of an integer symbol, from the first operand to the second, the third
    /// holds. It binds the symbol as `Forall` does. No solver reads it: see [`Terms::without_counts`].
    Count(Symbol),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Entry {
    op: Op,
    operands: SmallVec<[Term; 4]>,
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    sort: Sort,
    height: u32,
    has_placeholder: bool,
}

/// Interned terms. Each constructor folds constants, so a plainly true formula is [`Term::TRUE`].
#[derive(Clone, Debug)]
pub struct Terms {
    entries: Vec<(Entry, Shape)>,
    ids: FxHashMap<Entry, Term>,
    symbols: Vec<Signature>,
    /// The term of each symbol that has been used with no arguments. They are too many to hash.
    constants: Vec<Option<Term>>,
    placeholders: Vec<Term>,
    pub(super) has_counts: bool,
}

impl Default for Terms {
    fn default() -> Self {
        let mut terms = Self {
            entries: Vec::new(),
            ids: FxHashMap::default(),
            symbols: Vec::new(),
            constants: Vec::new(),
            placeholders: Vec::new(),
            has_counts: false,
        };
        terms.intern(Op::Bool(false), &[], Sort::Bool);
        terms.intern(Op::Bool(true), &[], Sort::Bool);
        terms
    }
}

impl Terms {
    pub(super) fn intern(&mut self, op: Op, operands: &[Term], sort: Sort) -> Term {
        let entry = Entry {
            op,
            operands: SmallVec::from_slice(operands),
        };
        *self.ids.entry(entry).or_insert_with_key(|entry| {
            let shapes = operands
                .iter()
                .map(|operand| self.entries[operand.index()].1);
            let shape = Shape {
                sort,
                height: shapes
                    .clone()
                    .map(|shape| shape.height + 1)
                    .max()
                    .unwrap_or(0),
                has_placeholder: shapes.clone().any(|shape| shape.has_placeholder),
            };
            self.entries.push((entry.clone(), shape));
            Term(self.entries.len() as u32 - 1)
        })
    }

    pub(super) fn constant(&mut self, symbol: Symbol) -> Term {
        *self.constants[symbol.index()].get_or_insert_with(|| {
            let (op, operands) = (Op::Apply(symbol), SmallVec::new());
            let shape = Shape {
                sort: self.symbols[symbol.index()].sort,
                height: 0,
                has_placeholder: false,
            };
            self.entries.push((Entry { op, operands }, shape));
            Term(self.entries.len() as u32 - 1)
        })
    }

    pub fn declare(&mut self, sort: Sort, arity: usize) -> Symbol {
        self.constants.push(None);
        self.symbols.push(Signature { sort, arity });
        Symbol(self.symbols.len() as u32 - 1)
    }

    pub fn signature(&self, symbol: Symbol) -> Signature {
        self.symbols[symbol.index()]
    }

    pub fn op(&self, term: Term) -> &Op {
        &self.entries[term.index()].0.op
    }

    pub fn operands(&self, term: Term) -> &[Term] {
        &self.entries[term.index()].0.operands
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.entries[term.index()].1.sort
    }

    pub fn height(&self, term: Term) -> u32 {
        self.entries[term.index()].1.height
    }

    /// An array is the term for its cell at placeholder indices. Its last index is placeholder 0,
    /// the one before is 1, and so on, so a row of an array of arrays keeps its numbers.
    pub fn placeholder(&mut self, number: usize) -> Term {
        while self.placeholders.len() <= number {
            let (_, term) = self.fresh(Sort::Int);
            self.entries[term.index()].1.has_placeholder = true;
            self.placeholders.push(term);
        }
        self.placeholders[number]
    }

    pub fn has_placeholder(&self, term: Term) -> bool {
        self.entries[term.index()].1.has_placeholder
    }

    pub fn has_counts(&self) -> bool {
        self.has_counts
    }

    pub fn term_count(&self) -> usize {
        self.entries.len()
    }

    pub fn symbol_count(&self) -> usize {
        self.symbols.len()
    }
}
