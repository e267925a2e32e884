//! The atoms of the clauses that may be learnt, each with a cost that says how unlikely it is.
//!
//! There is a [`Table`] for each way to quantify a clause: not at all, over one range or over two.

use std::collections::BTreeSet;
use std::rc::Rc;

use gdt_core::logic::{Op, Symbol, Term, Terms};
use smallvec::SmallVec;

use super::evaluator::Evaluator;
use super::features::{Feature, Features, Harvest, Kind, Richness, domains};
use super::regularities;
use super::samples::Samples;
use super::state::State;
use super::table::{Group, Table, tabulate};
use crate::formula::{Range, replace_one};
use crate::system::{Role, System};

const MOST_PAIRED: usize = 36;
const MOST_SUMMED: usize = 8;
const LONGEST_PAIRED_RANGE: usize = 12;
/// A margin that stays within so much of zero is compared with each value that it takes.
const NARROW: f64 = 6.0;

pub struct Vocabulary {
    pub tables: Vec<Table>,
    absorbed: usize,
}

impl Vocabulary {
    pub fn new(
        system: &mut System,
        evaluator: &mut Evaluator,
        samples: &Samples,
        harvest: &Harvest,
    ) -> Self {
        let mut tables: Vec<Table> = Vec::new();
        for bound in prefixes(system) {
            let mut features = Features::new(system, harvest, &bound);
            if bound.len() < 2 {
                regularities::add(system, evaluator, samples, harvest, &mut features);
            }
            for table in tables.iter().filter(|it| it.bound.len() < bound.len()) {
                inherit(system, &mut features, table);
            }
            let (terms, features) = (&system.lowering.terms, features.list);
            let rows = tabulate(terms, evaluator, &bound, &features, &samples.states);
            let mut atoms = Atoms {
                terms,
                harvest,
                bound: &bound,
                features: &features,
                groups: Vec::new(),
            };
            (0..features.len()).for_each(|at| atoms.add_single(at, &rows));
            atoms.add_relations();
            let groups = atoms.groups;
            tables.push(Table::new(bound, features, groups, &rows));
        }
        Vocabulary {
            tables,
            absorbed: samples.states.len(),
        }
    }

    /// Adds the samples that it has not seen yet.
    pub fn absorb(&mut self, system: &System, evaluator: &mut Evaluator, samples: &[Rc<State>]) {
        for state in &samples[std::mem::replace(&mut self.absorbed, samples.len())..] {
            for table in &mut self.tables {
                (table.rows_of(system, evaluator, state).into_iter())
                    .for_each(|row| table.add(row));
            }
        }
    }
}

fn prefixes(system: &System) -> Vec<Vec<(Symbol, Range)>> {
    let (mut domains, [first, second]) = (domains(system), system.indices);
    let mut prefixes = vec![Vec::new()];
    prefixes.extend(domains.iter().map(|&range| vec![(first, range)]));
    domains.retain(|it| {
        it.size(&system.lowering.terms)
            .is_none_or(|size| size <= LONGEST_PAIRED_RANGE)
    });
    for (at, &one) in domains.iter().enumerate() {
        prefixes.extend(
            domains[at..]
                .iter()
                .map(|&other| vec![(first, one), (second, other)]),
        );
    }
    prefixes
}

/// Takes over what was found for a table with fewer indices.
fn inherit(system: &mut System, features: &mut Features, table: &Table) {
    for feature in table.features.iter().filter(|it| it.role.is_none()) {
        let mut copies = Vec::from_iter(table.bound.is_empty().then_some(feature.term));
        for &(symbol, range) in features.bound {
            if let Some(&(old, _)) = table.bound.first().filter(|it| it.1 == range) {
                let index = system.terms().apply(symbol, &[]);
                copies.push(replace_one(system.terms(), feature.term, old, index));
            }
        }
        (copies.into_iter())
            .for_each(|it| features.add(system, it, feature.kind, feature.cost, None));
    }
}

struct Atoms<'a> {
    terms: &'a Terms,
    harvest: &'a Harvest,
    bound: &'a [(Symbol, Range)],
    features: &'a [Feature],
    groups: Vec<Group>,
}

impl Atoms<'_> {
    fn add(&mut self, sum: &[(usize, i64)], at_most: &[i64], equal_to: &[i64], cost: u32) {
        self.groups.push(Group {
            cost: cost + sum.iter().map(|it| self.features[it.0].cost).sum::<u32>(),
            first: 0,
            sum: SmallVec::from_slice(sum),
            at_most: at_most.into(),
            equal_to: equal_to.into(),
        });
    }

    fn add_single(&mut self, at: usize, rows: &[Vec<f64>]) {
        let (feature, alone) = (&self.features[at], &[(at, 1)]);
        let column = rows.iter().map(|row| row[at]);
        let (least, most) = (
            column.clone().fold(f64::NAN, f64::min),
            column.fold(f64::NAN, f64::max),
        );
        match feature.kind {
            Kind::Flag => self.add(alone, &[], &[1], 2),
            Kind::Choice(size, _) => {
                let is_control = matches!(feature.role, Some(Role::Control(_)));
                self.add(
                    alone,
                    &[],
                    &Vec::from_iter(0..size as i64),
                    2 - u32::from(is_control),
                );
            }
            // A solver can rewrite with an equation of products, but has no way with their order.
            Kind::Margin if is_nonlinear(self.terms, feature.term) => {
                self.add(alone, &[], &[0], 2);
                self.add(alone, &[-1, 0], &[], 6);
            }
            Kind::Margin => {
                let low = if least >= -NARROW {
                    (least as i64 - 1).min(-1)
                } else {
                    -1
                };
                let high = if most <= NARROW {
                    (most as i64).max(0)
                } else {
                    0
                };
                self.add(alone, &Vec::from_iter(low..=high), &[0], 2);
            }
            Kind::Remainder(value) => self.add(alone, &[], &[value], 3),
            Kind::Number => {
                let near = self
                    .harvest
                    .constants
                    .iter()
                    .chain(&[0, 1, 2])
                    .flat_map(|&it| [it - 1, it]);
                let is_met =
                    |&it: &i64| it.abs() <= 1 || (least - 1.0..=most).contains(&(it as f64));
                let bounds = BTreeSet::from_iter(near.filter(is_met)).into_iter();
                // What is true of small parameters alone seldom leads anywhere.
                let is_parameter = matches!(feature.role, Some(Role::Parameter(_)));
                self.add(
                    alone,
                    &Vec::from_iter(bounds.take(16)),
                    &[0],
                    if is_parameter { 7 } else { 3 },
                );
            }
        }
    }

    fn add_relations(&mut self) {
        let (features, all) = (self.features, 0..self.features.len());
        let mut numbers =
            Vec::from_iter(all.clone().filter(|&at| features[at].kind == Kind::Number));
        numbers.sort_by_key(|&at| features[at].cost);
        numbers.truncate(MOST_PAIRED);
        let sort = |at: usize| self.terms.sort(features[at].term);
        let sorts = Vec::from_iter(all.clone().map(sort));
        for (position, &left) in numbers.iter().enumerate() {
            for &right in numbers[..position]
                .iter()
                .filter(|&&it| sorts[it] == sorts[left])
            {
                self.add_difference(left, right);
                let thirds = numbers.iter().take(MOST_SUMMED).copied();
                let thirds =
                    thirds.filter(|&it| sorts[it] == sorts[left] && it != left && it != right);
                if self.harvest.richness > Richness::Plain && position < MOST_SUMMED {
                    self.add_sums(left, right, thirds);
                }
            }
        }
        for left in all.filter(|&at| matches!(features[at].kind, Kind::Choice(_, Some(_)))) {
            for right in (0..left).filter(|&right| features[right].kind == features[left].kind) {
                self.add(&[(left, 1), (right, -1)], &[], &[0], 3);
            }
        }
    }

    fn add_difference(&mut self, left: usize, right: usize) {
        let (gap, both) = (
            &[(left, 1), (right, -1)],
            [left, right].map(|at| self.features[at].term),
        );
        let is_index = |term: &Term| {
            self.bound
                .iter()
                .any(|it| *self.terms.op(*term) == Op::Apply(it.0))
        };
        let is_parameter = |at: usize| matches!(self.features[at].role, Some(Role::Parameter(_)));
        if both.iter().any(is_index) && (is_parameter(left) || is_parameter(right)) {
            self.add(gap, &[-1, 0], &[], 7);
        } else if both.iter().all(is_index) {
            self.add(gap, &[], &[0], 1);
            self.add(gap, &[-1, 0], &[], 4);
        } else if self.harvest.kinship.relates(self.terms, both) {
            self.add(gap, &[-1, 0], &[0], 3);
            self.add(gap, &[-2, 1], &[], 4);
        } else if self.harvest.richness > Richness::Plain || self.bound.is_empty() {
            self.add(gap, &[-1, 0], &[0], 6);
        }
    }

    fn add_sums(&mut self, left: usize, right: usize, thirds: impl Iterator<Item = usize>) {
        const NEAR_ZERO: [i64; 4] = [-2, -1, 0, 1];
        self.add(&[(left, 1), (right, 1)], &[-1, 0], &[], 6);
        thirds
            .for_each(|third| self.add(&[(left, 1), (right, 1), (third, -1)], &NEAR_ZERO, &[], 7));
        for [big, small] in [[left, right], [right, left]] {
            self.add(&[(small, 2), (big, -1)], &NEAR_ZERO, &[], 7);
        }
    }
}

pub fn is_nonlinear(terms: &Terms, term: Term) -> bool {
    let mut found = false;
    terms.for_each_subterm(&[term], |part| {
        found |= *terms.op(part) == Op::Mul
            && !terms.operands(part).iter().any(|&it| terms.is_literal(it));
    });
    found
}
