//! How many behaviours a tree has, and how likely it is to fail.
//!
//! After Winikoff and Cranefield, "On the testability of BDI agent systems". A behaviour is a
//! sequence of leaves with their outcomes. A [`uniform`] tree and a design's [`by_shape`] both
//! become a circuit of shared gates, which is evaluated in several algebras: first for the size of
//! the answer, then for the answer itself. [`feasible`] counts what a search has found instead.

mod circuit;
mod feasible;
mod listing;
mod shape;
mod size;
mod table;
mod uniform;

use std::fmt;

use dashu_int::UBig;
use dashu_int::ops::BitTest;
pub use feasible::feasible;
use gdt_core::diagnostic::Diagnostic;
pub use shape::by_shape;
pub use uniform::{Uniform, uniform};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// Leaves out the behaviours in which more actions fail.
    pub max_failures: Option<usize>,
    /// Fills [`Counts::by_failures`], as `max_failures` also does.
    pub by_failures: bool,
    /// The most rounds of a loop whose length is not a constant. At least 1.
    pub rounds: u32,
    /// The chance that an action fails, if it can and states none.
    pub action_failure: Option<f64>,
    /// How many behaviours of each root to list.
    pub list: usize,
    /// Bytes for the numbers, the listing or the sets of states.
    pub max_memory: usize,
}

impl Request {
    fn splits(&self) -> bool {
        self.by_failures || self.max_failures.is_some()
    }
}

/// Why there is no count.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// It needs about this many bytes, which may be more than an `f64` holds.
    Memory(f64),
    /// It fits, but would take hours.
    Work,
    Design(Box<Diagnostic>),
    /// This agent has endlessly many feasible behaviours.
    Endless(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count(UBig);

impl Count {
    /// Minus infinity for zero. It costs the same for a number of any length.
    pub fn log10(&self) -> f64 {
        let dropped = self.0.bit_len().saturating_sub(64);
        (&self.0 >> dropped).to_f64().value().log10() + dropped as f64 * std::f64::consts::LOG10_2
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Something about the behaviours that succeed, and the same about those that fail.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ways<T> {
    pub successes: T,
    pub failures: T,
}

impl<T> Ways<T> {
    fn from_fn(mut side: impl FnMut(bool) -> T) -> Self {
        Ways {
            successes: side(true),
            failures: side(false),
        }
    }

    fn side(&self, succeeded: bool) -> &T {
        if succeeded {
            &self.successes
        } else {
            &self.failures
        }
    }
}

impl Ways<Count> {
    pub fn total(&self) -> Count {
        Count(&self.successes.0 + &self.failures.0)
    }

    fn absorb(&mut self, other: &Self) {
        self.successes.0 += &other.successes.0;
        self.failures.0 += &other.failures.0;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// Summed over the roots.
    pub total: Ways<Count>,
    /// The same, split by how many actions fail.
    pub by_failures: Vec<Ways<Count>>,
    /// Each root, and after it what it holds, parents first.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub kind: RowKind,
    pub name: String,
    /// 0 for a root.
    pub depth: usize,
    pub span: Option<gdt_core::source::Span>,
    pub count: Ways<Count>,
    /// `None` if an action that can fail has no probability.
    pub chance: Option<Ways<f64>>,
    /// Some of a root's behaviours, if they were asked for.
    pub listing: Vec<Listed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Root,
    Goal,
    Use,
    /// A method, which no row above it includes.
    Method,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub succeeded: bool,
    pub steps: Vec<Deed>,
}

/// A leaf, and how it ended.
#[derive(Clone, Debug)]
pub struct Deed {
    pub text: std::sync::Arc<str>,
    pub line: usize,
    pub succeeded: bool,
}

impl Counts {
    fn add_root(&mut self, ways: &Ways<table::Table>, request: &Request) {
        self.total.absorb(&table::totals(ways));
        if request.splits() {
            let split = table::by_failures(ways);
            let length = split.len().max(self.by_failures.len());
            self.by_failures.resize_with(length, Ways::default);
            for (sum, part) in self.by_failures.iter_mut().zip(&split) {
                sum.absorb(part);
            }
        }
    }
}
