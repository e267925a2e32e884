//! Atoms, and their truth in the samples. A row is one sample at one choice of the indices.

use std::rc::Rc;

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use gdt_core::value::Real;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::evaluator::{Evaluator, difference};
use super::features::Feature;
use super::state::{State, fingerprint};
use crate::formula::Range;
use crate::system::System;

const MOST_ROWS: usize = 30_000;

/// A sum of features, each with its factor.
pub type Sum = SmallVec<[(usize, i64); 3]>;

/// The comparisons of one sum with some constants.
pub struct Group {
    pub sum: Sum,
    /// The position of its first atom. Those that say `<=` come first.
    pub first: usize,
    /// Ascending.
    pub at_most: Vec<i64>,
    pub equal_to: Vec<i64>,
    pub cost: u32,
}

/// The atoms that are true, then those that are false. An atom with no value is in neither.
pub type Row = Box<[u64]>;

pub struct Table {
    pub bound: Vec<(Symbol, Range)>,
    pub features: Vec<Feature>,
    pub groups: Vec<Group>,
    /// For each atom, the position of its group.
    pub atoms: Vec<usize>,
    pub rows: Vec<Row>,
    seen: FxHashSet<u64>,
}

/// Calls `visit` with the features' values, at each choice of the indices.
fn for_each_row(
    terms: &Terms,
    evaluator: &mut Evaluator,
    bound: &[(Symbol, Range)],
    features: &[Feature],
    visit: &mut dyn FnMut(Vec<f64>),
) {
    let Some((&(symbol, range), rest)) = bound.split_first() else {
        return visit(
            features
                .iter()
                .map(|it| evaluator.value(terms, it.term))
                .collect(),
        );
    };
    for value in evaluator.values(terms, range).into_iter().flatten() {
        evaluator.bind(symbol, value as f64);
        for_each_row(terms, evaluator, rest, features, visit);
    }
}

/// The features' distinct values in these states.
pub fn tabulate(
    terms: &Terms,
    evaluator: &mut Evaluator,
    bound: &[(Symbol, Range)],
    features: &[Feature],
    states: &[Rc<State>],
) -> Vec<Vec<f64>> {
    let (mut rows, mut seen) = (Vec::new(), FxHashSet::default());
    // In strides, so that each run has its share if not all samples fit.
    for state in (0..16).flat_map(|first| states.iter().skip(first).step_by(16)) {
        evaluator.visit(state);
        for_each_row(terms, evaluator, bound, features, &mut |values| {
            if seen.insert(fingerprint(values.iter().copied())) {
                rows.push(values);
            }
        });
        if rows.len() > MOST_ROWS {
            break;
        }
    }
    rows
}

fn total(sum: &Sum, values: &[f64]) -> f64 {
    sum.iter()
        .map(|&(feature, factor)| factor as f64 * values[feature])
        .sum()
}

impl Table {
    /// `samples` are the features' values.
    pub fn new(
        bound: Vec<(Symbol, Range)>,
        features: Vec<Feature>,
        mut groups: Vec<Group>,
        samples: &[Vec<f64>],
    ) -> Self {
        let mut atoms = Vec::new();
        for (position, group) in groups.iter_mut().enumerate() {
            group.first = atoms.len();
            atoms.resize(
                atoms.len() + group.at_most.len() + group.equal_to.len(),
                position,
            );
        }
        let mut table = Table {
            bound,
            features,
            groups,
            atoms,
            rows: Vec::new(),
            seen: FxHashSet::default(),
        };
        samples
            .iter()
            .for_each(|values| table.add(table.row(values)));
        table
    }

    pub fn words(&self) -> usize {
        self.atoms.len().div_ceil(64)
    }

    fn row(&self, values: &[f64]) -> Row {
        let (words, mut row) = (self.words(), vec![0; 2 * self.words()]);
        for group in &self.groups {
            let value = total(&group.sum, values);
            let margin = |&bound: &i64| difference(value, bound as f64);
            let truths = group.at_most.iter().map(|it| margin(it) <= 0.0);
            let truths = truths.chain(group.equal_to.iter().map(|it| margin(it) == 0.0));
            for (atom, holds) in (group.first..).zip(truths).filter(|_| !value.is_nan()) {
                row[atom / 64 + if holds { 0 } else { words }] |= 1 << (atom % 64);
            }
        }
        row.into()
    }

    pub fn add(&mut self, row: Row) {
        if self.seen.insert(std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            &row,
        )) {
            self.rows.push(row);
        }
    }

    pub fn rows_of(
        &self,
        system: &System,
        evaluator: &mut Evaluator,
        state: &Rc<State>,
    ) -> Vec<Row> {
        let (terms, mut rows) = (&system.lowering.terms, Vec::new());
        evaluator.visit(state);
        for_each_row(
            terms,
            evaluator,
            &self.bound,
            &self.features,
            &mut |values| rows.push(self.row(&values)),
        );
        evaluator.work += (rows.len() * self.atoms.len() / 4) as u64;
        rows
    }

    /// The formula that says that an atom has this truth value.
    pub fn literal(&self, terms: &mut Terms, atom: usize, truth: bool) -> Term {
        let group = &self.groups[self.atoms[atom]];
        let parts = Vec::from_iter(
            group
                .sum
                .iter()
                .map(|&(at, factor)| (factor, self.features[at].term)),
        );
        let position = atom - group.first;
        let holds = match (group.at_most.get(position), terms.sort(parts[0].1)) {
            (_, Sort::Bool) => parts[0].1,
            (Some(&bound), sort) => match sides(
                terms,
                &parts,
                bound + i64::from(bound == -1 && sort == Sort::Int),
            ) {
                [left, right] if bound == -1 && sort == Sort::Int => terms.lt(left, right),
                [left, right] => terms.le(left, right),
            },
            (None, _) => {
                let [left, right] = sides(
                    terms,
                    &parts,
                    group.equal_to[position - group.at_most.len()],
                );
                terms.eq(left, right)
            }
        };
        if truth { holds } else { terms.not(holds) }
    }
}

/// The sides of a comparison of this sum with a constant, so that no factor is negative.
pub fn sides(terms: &mut Terms, parts: &[(i64, Term)], constant: i64) -> [Term; 2] {
    let sort = terms.sort(parts[0].1);
    let number = |terms: &mut Terms, value: i64| match sort {
        Sort::Real => terms.real(Real::from(value)),
        Sort::Int | Sort::Bool => terms.int(value),
    };
    if let [(1, only)] = *parts {
        let constant = number(terms, constant);
        return match (terms.op(only).clone(), terms.operands(only).to_vec()) {
            (Op::Sub, sides) if constant == number(terms, 0) => [sides[0], sides[1]],
            (Op::Sub, sides) => [sides[0], terms.add(sides[1], constant)],
            (Op::Add, sides) if terms.is_literal(sides[1]) => {
                [sides[0], terms.sub(constant, sides[1])]
            }
            _ => [only, constant],
        };
    }
    let [left, right] = [1, -1].map(|sign| {
        let own = parts.iter().filter(|it| it.0 * sign > 0);
        let scaled = Vec::from_iter(own.map(|&(factor, term)| match factor.abs() {
            1 => term,
            factor => {
                let factor = number(terms, factor);
                terms.mul(factor, term)
            }
        }));
        let sum = scaled.into_iter().reduce(|sum, part| terms.add(sum, part));
        sum.unwrap_or_else(|| number(terms, 0))
    });
    let added = number(terms, constant);
    [
        left,
        if constant == 0 {
            right
        } else {
            terms.add(right, added)
        },
    ]
}
