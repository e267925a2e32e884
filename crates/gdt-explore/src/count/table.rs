//! Exact counts, as the paper's generating functions.

use dashu_int::{UBig, Word};

use super::circuit::{Leaf, Tally};
use super::{Count, Request, Ways};

/// Below this many terms, a product term by term is the quicker.
const FEW_TERMS: usize = 8;

/// How many behaviours have each number of failed actions. It has one term unless they are split.
type Series = Vec<UBig>;

/// A series for each length. Outside a `par`, every behaviour is given the length 0.
#[derive(Clone, Debug)]
pub struct Table(Vec<Series>);

impl Table {
    fn flat(&self) -> Series {
        let mut sum = Series::new();
        self.0.iter().for_each(|series| add(&mut sum, series));
        sum
    }

    /// `weight` is given the two lengths.
    fn product(
        &self,
        other: &Self,
        request: &Request,
        mut weight: impl FnMut(usize, usize) -> Option<UBig>,
    ) -> Self {
        if self.0.is_empty() || other.0.is_empty() {
            return Self::none();
        }
        let mut rows = vec![Series::new(); self.0.len() + other.0.len() - 1];
        for (i, left) in self.0.iter().enumerate().filter(|row| !row.1.is_empty()) {
            for (j, right) in other.0.iter().enumerate() {
                let (mut part, weight) = (multiply(left, right, terms(request)), weight(i, j));
                if let Some(weight) = weight {
                    part.iter_mut().for_each(|term| *term *= &weight);
                }
                match rows[i + j].is_empty() {
                    true => rows[i + j] = part,
                    false => add(&mut rows[i + j], &part),
                }
            }
        }
        Table(rows)
    }
}

fn terms(request: &Request) -> usize {
    (request.max_failures).map_or(usize::MAX, |most| most.saturating_add(1))
}

impl Tally for Table {
    fn none() -> Self {
        Table(Vec::new())
    }

    fn empty() -> Self {
        Table(vec![vec![UBig::ONE]])
    }

    fn step(leaf: &Leaf, succeeded: bool, request: &Request) -> Self {
        let series = match leaf.is_action && !succeeded && request.splits() {
            true if terms(request) == 1 => return Self::none(),
            true => vec![UBig::ZERO, UBig::ONE],
            false => vec![UBig::ONE],
        };
        match leaf.is_timed {
            true => Table(vec![Series::new(), series]),
            false => Table(vec![series]),
        }
    }

    fn or(mut self, mut other: Self, _: &Request) -> Self {
        if self.0.len() < other.0.len() {
            std::mem::swap(&mut self, &mut other);
        }
        for (sum, part) in self.0.iter_mut().zip(&other.0) {
            add(sum, part);
        }
        self
    }

    fn then(&self, other: &Self, request: &Request) -> Self {
        self.product(other, request, |_, _| None)
    }

    fn times(&self, copies: u64) -> Self {
        let scale = |series: &Series| series.iter().map(|term| term * copies).collect();
        Table(self.0.iter().map(scale).collect())
    }

    fn shuffle(&self, other: &Self, request: &Request) -> Self {
        // `i + j` choose `i`, from the one for `j - 1`.
        let mut binomial = UBig::ONE;
        self.product(other, request, |i, j| {
            binomial = match j {
                0 => UBig::ONE,
                _ => &binomial * (i + j) / j,
            };
            Some(binomial.clone())
        })
    }

    fn untimed(self) -> Self {
        Table(vec![self.flat()])
    }
}

fn add(sum: &mut Series, part: &[UBig]) {
    sum.resize(sum.len().max(part.len()), UBig::ZERO);
    for (sum, term) in sum.iter_mut().zip(part) {
        *sum += term;
    }
}

/// The first `terms` of the product.
fn multiply(left: &[UBig], right: &[UBig], terms: usize) -> Series {
    if left.is_empty() || right.is_empty() {
        return Series::new();
    }
    let terms = terms.min(left.len() + right.len() - 1);
    if left.len().min(right.len()) > FEW_TERMS {
        return multiply_packed(left, right, terms);
    }
    let mut product = vec![UBig::ZERO; terms];
    for (i, a) in left.iter().enumerate().take(terms) {
        for (sum, b) in product[i..].iter_mut().zip(right) {
            *sum += a * b;
        }
    }
    product
}

/// Kronecker's substitution: one product of two long integers, in which no two terms overlap.
fn multiply_packed(left: &[UBig], right: &[UBig], terms: usize) -> Series {
    let widest = |series: &[UBig]| series.iter().map(|term| term.as_words().len()).max();
    let stride = widest(left).unwrap_or(0) + widest(right).unwrap_or(0) + 1;
    let pack = |series: &[UBig]| {
        let mut words: Vec<Word> = vec![0; series.len() * stride];
        for (cell, term) in words.chunks_mut(stride).zip(series) {
            cell[..term.as_words().len()].copy_from_slice(term.as_words());
        }
        UBig::from_words(&words)
    };
    let product = pack(left) * pack(right);
    let cells = product.as_words().chunks(stride).take(terms);
    cells.map(UBig::from_words).collect()
}

pub fn totals(ways: &Ways<Table>) -> Ways<Count> {
    Ways::from_fn(|side| Count(ways.side(side).0.iter().flatten().sum()))
}

/// Up to the last number of failures that some behaviour has.
pub fn by_failures(ways: &Ways<Table>) -> Vec<Ways<Count>> {
    let series = Ways::from_fn(|side| ways.side(side).flat());
    let last = |side| series.side(side).iter().rposition(|term| !term.is_zero());
    let term = |side, at: usize| Count(series.side(side).get(at).cloned().unwrap_or_default());
    let terms = 0..=last(true).max(last(false)).unwrap_or(0);
    (terms.map(|at| Ways::from_fn(|side| term(side, at)))).collect()
}
