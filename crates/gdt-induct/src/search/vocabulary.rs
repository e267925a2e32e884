//! The atoms of the clauses that may be learnt, and their truth in the samples.
//!
//! There is a [`Table`] for each way to quantify a clause: not at all, over one range or over two.
//! Each of its rows is one sample at one choice of the indices.

use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_core::logic::{Sort, Symbol, Term, Terms};
use gdt_core::value::Real;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::equations::{Equation, equations, gcd};
use super::evaluator::{Evaluator, difference};
use super::features::{Feature, Features, Harvest, Kind, domains};
use super::state::{State, fingerprint};
use crate::formula::{Range, indicator, is_among, replace_one};
use crate::system::{Role, System};

const MOST_ROWS: usize = 30_000;
const MOST_PAIRED: usize = 36;
const MOST_SUMMED: usize = 8;
const LONGEST_PAIRED_RANGE: usize = 12;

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

pub struct Vocabulary {
    pub tables: Vec<Table>,
    absorbed: usize,
}

impl Vocabulary {
    /// A rich one has polynomial equations, sums of three and more of the design's comparisons.
    pub fn new(
        system: &mut System,
        evaluator: &mut Evaluator,
        samples: &[Rc<State>],
        goals: &[Term],
        is_rich: bool,
    ) -> Self {
        let (harvest, domains) = (Harvest::new(system, goals, is_rich), domains(system));
        let [first, second] = system.indices;
        let mut prefixes = vec![Vec::new()];
        prefixes.extend(domains.iter().map(|&range| vec![(first, range)]));
        let is_short = |range: &&Range| {
            range
                .size(&system.lowering.terms)
                .is_none_or(|size| size <= LONGEST_PAIRED_RANGE)
        };
        let short = Vec::from_iter(domains.iter().filter(is_short));
        for (at, &&one) in short.iter().enumerate() {
            prefixes.extend(
                short[at..]
                    .iter()
                    .map(|&&other| vec![(first, one), (second, other)]),
            );
        }
        let mut tables: Vec<Table> = Vec::new();
        for bound in prefixes {
            let mut draft = Draft {
                features: Features::new(system, &harvest, &bound),
                bound: &bound,
                rows: Vec::new(),
            };
            if bound.len() < 2 {
                let degree = if is_rich || harvest.is_nonlinear {
                    2 + usize::from(is_rich)
                } else {
                    1
                };
                draft.add_found(system, evaluator, samples, degree);
            }
            for table in tables.iter().filter(|it| it.bound.len() < bound.len()) {
                draft.inherit(system, table);
            }
            draft.tabulate(system, evaluator, samples);
            tables.push(draft.finish(system, &harvest, is_rich));
        }
        Vocabulary {
            tables,
            absorbed: samples.len(),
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

fn total(sum: &Sum, values: &[f64]) -> f64 {
    sum.iter()
        .map(|&(feature, factor)| factor as f64 * values[feature])
        .sum()
}

impl Table {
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

    fn add(&mut self, row: Row) {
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
fn sides(terms: &mut Terms, parts: &[(i64, Term)], constant: i64) -> [Term; 2] {
    use gdt_core::logic::Op;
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

struct Draft<'a> {
    features: Features<'a>,
    bound: &'a [(Symbol, Range)],
    rows: Vec<Vec<f64>>,
}

impl Draft<'_> {
    fn tabulate(&mut self, system: &System, evaluator: &mut Evaluator, samples: &[Rc<State>]) {
        let (mut seen, terms) = (FxHashSet::default(), &system.lowering.terms);
        self.rows.clear();
        // In strides, so that each run has its share if not all samples fit.
        for state in (0..16).flat_map(|first| samples.iter().skip(first).step_by(16)) {
            evaluator.visit(state);
            for_each_row(
                terms,
                evaluator,
                self.bound,
                &self.features.list,
                &mut |values| {
                    if seen.insert(fingerprint(values.iter().copied())) {
                        self.rows.push(values);
                    }
                },
            );
            if self.rows.len() > MOST_ROWS {
                break;
            }
        }
    }

    /// Takes over what was found for a table with fewer indices.
    fn inherit(&mut self, system: &mut System, table: &Table) {
        for feature in table.features.iter().filter(|it| it.role.is_none()) {
            let mut copies = Vec::from_iter(table.bound.is_empty().then_some(feature.term));
            for &(symbol, range) in self.bound {
                if let Some(&(old, _)) = table.bound.first().filter(|it| it.1 == range) {
                    let index = system.terms().apply(symbol, &[]);
                    copies.push(replace_one(system.terms(), feature.term, old, index));
                }
            }
            (copies.into_iter()).for_each(|it| {
                self.features
                    .add(system, it, feature.kind, feature.cost, None)
            });
        }
    }

    /// Adds the equations and the remainders that the samples show, everywhere or at one rest.
    fn add_found(
        &mut self,
        system: &mut System,
        evaluator: &mut Evaluator,
        samples: &[Rc<State>],
        degree: usize,
    ) {
        let known = self.features.list.len();
        let tallies = self.add_tallies(system);
        self.tabulate(system, evaluator, samples);
        let features = self.features.list.clone();
        self.features.list.truncate(known);
        let is_whole = |at: usize| self.rows.iter().all(|row| row[at].fract() == 0.0);
        let is_int = |at: usize| system.lowering.terms.sort(features[at].term) == Sort::Int;
        let is_cell = |at: usize| {
            features[at].role.is_some() || features[at].symbols.len() == 1 && features[at].cost == 0
        };
        let is_number = |&at: &usize| {
            features[at].kind == Kind::Number && is_int(at) && is_cell(at) && is_whole(at)
        };
        let mut numbers = Vec::from_iter((0..known).filter(is_number));
        numbers.sort_by_key(|&at| !matches!(features[at].role, Some(Role::Parameter(_))));
        let (helpers, counts): (Vec<usize>, Vec<usize>) =
            (known..features.len()).partition(|&at| !tallies[at - known].is_count());

        let all = Vec::from_iter(self.rows.iter().map(|row| &row[..]));
        let mut found = equations(&all, &[], &numbers, degree);
        found.extend(equations(
            &all,
            &helpers,
            &[counts, numbers.clone()].concat(),
            1,
        ));
        let mut groups = vec![all.clone()];
        for control in (0..known).filter(|&at| matches!(features[at].role, Some(Role::Control(_))))
        {
            let mut by_rest: BTreeMap<i64, Vec<&[f64]>> = BTreeMap::new();
            all.iter()
                .for_each(|row| by_rest.entry(row[control] as i64).or_default().push(row));
            groups.extend(by_rest.into_values().filter(|rows| rows.len() < all.len()));
        }
        let mut remainders = Vec::new();
        for (at, rows) in groups.iter().enumerate().take(80) {
            let rows = Vec::from_iter(rows.iter().copied().step_by(rows.len() / 1500 + 1));
            found.extend(
                equations(&rows, &[], &numbers, degree)
                    .into_iter()
                    .filter(|_| at > 0),
            );
            evaluator.work += (rows.len() * numbers.len().pow(degree.min(2) as u32) / 2) as u64;
            for &number in numbers.iter().filter(|_| rows.len() > 8) {
                let modulus = rows.iter().fold(0, |all, row| {
                    gcd(all, (row[number] - rows[0][number]) as i64)
                });
                remainders.extend((modulus > 1).then(|| {
                    (
                        number,
                        modulus,
                        (rows[0][number] as i64).rem_euclid(modulus),
                    )
                }));
            }
        }
        for equation in found.iter().take(400) {
            let margin = margin(system, equation, &features, &tallies, known);
            let is_linear = equation.iter().all(|it| it.1.len() < 2);
            // A solver finds products hard, and counts harder.
            let has_count = equation
                .iter()
                .flat_map(|it| &it.1)
                .any(|&at| at >= known && tallies[at - known].is_count());
            self.features.add(
                system,
                margin,
                Kind::Margin,
                if has_count { 6 } else { u32::from(!is_linear) },
                None,
            );
        }
        for (number, modulus, remainder) in remainders {
            let modulus = system.terms().int(modulus);
            let term = system.terms().rem(features[number].term, modulus);
            self.features
                .add(system, term, Kind::Remainder(remainder), 0, None);
        }
    }

    /// Adds a column for each value of each flag and choice: whether it has that value or, for the
    /// cells of an array, how many do.
    fn add_tallies(&mut self, system: &mut System) -> Vec<Tally> {
        let mut subjects = Vec::from_iter(self.features.list.iter().map(|it| (it.clone(), None)));
        for range in domains(system)
            .into_iter()
            .filter(|_| self.bound.is_empty())
        {
            let bound = [(system.terms().fresh(Sort::Int).0, range)];
            let cells = Features::new(system, &Harvest::default(), &bound)
                .list
                .into_iter();
            subjects.extend(
                cells
                    .filter(|it| it.symbols.contains(&bound[0].0))
                    .map(|it| (it, Some(bound[0]))),
            );
        }
        subjects.retain(|it| it.0.role.is_some());
        subjects.sort_by_key(|it| !matches!(it.0.role, Some(Role::Control(_))));
        let mut tallies = Vec::new();
        for (subject, over) in subjects {
            let values = match subject.kind {
                Kind::Flag => 1..2,
                Kind::Choice(size, _) => 1..size,
                Kind::Number | Kind::Margin | Kind::Remainder(_) => 0..0,
            };
            tallies.extend(values.map(|value| Tally {
                subject: subject.term,
                values: vec![value],
                over,
            }));
        }
        tallies.truncate(150);
        for tally in &tallies {
            self.features.list.push(Feature {
                term: tally.term(system.terms()),
                kind: Kind::Number,
                cost: 1,
                symbols: Vec::new(),
                role: None,
            });
        }
        tallies
    }

    fn finish(self, system: &System, harvest: &Harvest, is_rich: bool) -> Table {
        let (terms, features) = (&system.lowering.terms, self.features.list);
        let sort = |at: usize| terms.sort(features[at].term);
        let mut groups = Vec::new();
        let mut add = |sum: Sum, at_most: Vec<i64>, equal_to: Vec<i64>, cost: u32| {
            groups.push(Group {
                cost: cost + sum.iter().map(|it| features[it.0].cost).sum::<u32>(),
                first: 0,
                sum,
                at_most,
                equal_to,
            });
        };
        for (at, feature) in features.iter().enumerate() {
            let alone = smallvec![(at, 1)];
            match feature.kind {
                Kind::Flag => add(alone, Vec::new(), vec![1], 2),
                Kind::Choice(size, _) => {
                    let cost = if matches!(feature.role, Some(Role::Control(_))) {
                        1
                    } else {
                        2
                    };
                    add(alone, Vec::new(), (0..size as i64).collect(), cost)
                }
                Kind::Margin => add(alone, vec![-1, 0], vec![0], 2),
                Kind::Remainder(value) => add(alone, Vec::new(), vec![value], 3),
                Kind::Number => {
                    let column = self.rows.iter().map(|row| row[at]);
                    let (least, most) = (
                        column.clone().fold(f64::NAN, f64::min),
                        column.fold(f64::NAN, f64::max),
                    );
                    let near = harvest
                        .constants
                        .iter()
                        .chain(&[0, 1, 2])
                        .flat_map(|&it| [it - 1, it]);
                    let is_met =
                        |&it: &i64| it.abs() <= 1 || (least - 1.0..=most).contains(&(it as f64));
                    let bounds = std::collections::BTreeSet::from_iter(near.filter(is_met));
                    add(alone, bounds.into_iter().take(16).collect(), vec![0], 3)
                }
            }
        }
        let numbers =
            Vec::from_iter((0..features.len()).filter(|&at| features[at].kind == Kind::Number));
        let mut numbers = numbers;
        numbers.sort_by_key(|&at| features[at].cost);
        numbers.truncate(MOST_PAIRED);
        let is_summed = is_rich && numbers.len() <= MOST_SUMMED;
        for (position, &left) in numbers.iter().enumerate() {
            for &right in numbers[..position]
                .iter()
                .filter(|&&it| sort(it) == sort(left))
            {
                let is_indices = [left, right].iter().all(|&at| {
                    self.bound
                        .iter()
                        .any(|it| *terms.op(features[at].term) == gdt_core::logic::Op::Apply(it.0))
                });
                let is_related = harvest
                    .kinship
                    .relates(terms, [features[left].term, features[right].term]);
                let gap = || smallvec![(left, 1), (right, -1)];
                if is_indices {
                    add(gap(), Vec::new(), vec![0], 1);
                    add(gap(), vec![-1, 0], Vec::new(), 3);
                } else if is_related {
                    add(gap(), vec![-1, 0], vec![0], 3);
                    add(gap(), vec![-2, 1], Vec::new(), 4);
                } else if is_rich || self.bound.is_empty() {
                    add(gap(), vec![-1, 0], vec![0], 6);
                }
                if is_summed {
                    add(smallvec![(left, 1), (right, 1)], vec![-1, 0], Vec::new(), 4);
                    for &third in numbers.iter().filter(|&&it| sort(it) == sort(left)) {
                        if third != left && third != right {
                            add(
                                smallvec![(left, 1), (right, 1), (third, -1)],
                                vec![-2, -1, 0, 1],
                                Vec::new(),
                                5,
                            );
                        }
                    }
                    for [big, small] in [[left, right], [right, left]] {
                        add(
                            smallvec![(small, 2), (big, -1)],
                            vec![-2, -1, 0, 1],
                            Vec::new(),
                            5,
                        );
                    }
                }
            }
        }
        for (left, feature) in features
            .iter()
            .enumerate()
            .filter(|it| matches!(it.1.kind, Kind::Choice(_, Some(_))))
        {
            for right in (0..left).filter(|&right| features[right].kind == feature.kind) {
                add(smallvec![(left, 1), (right, -1)], Vec::new(), vec![0], 3);
            }
        }
        let mut atoms = Vec::new();
        for (position, group) in groups.iter_mut().enumerate() {
            group.first = atoms.len();
            atoms.resize(
                atoms.len() + group.at_most.len() + group.equal_to.len(),
                position,
            );
        }
        let mut table = Table {
            bound: self.bound.to_vec(),
            features,
            groups,
            atoms,
            rows: Vec::new(),
            seen: FxHashSet::default(),
        };
        self.rows
            .iter()
            .for_each(|values| table.add(table.row(values)));
        table
    }
}

/// Whether a flag or a choice has one of some values, or for how many indices it has.
#[derive(Clone)]
struct Tally {
    subject: Term,
    values: Vec<usize>,
    over: Option<(Symbol, Range)>,
}

impl Tally {
    fn is_count(&self) -> bool {
        self.over.is_some()
    }

    fn term(&self, terms: &mut Terms) -> Term {
        let holds = match terms.sort(self.subject) {
            Sort::Bool => self.subject,
            Sort::Int | Sort::Real => is_among(terms, self.subject, self.values.iter().copied()),
        };
        match self.over {
            Some((symbol, range)) => terms.count(symbol, range.low, range.high, holds),
            None => indicator(terms, holds),
        }
    }
}

/// The difference of an equation's sides. Tallies of one subject that count alike become one.
fn margin(
    system: &mut System,
    equation: &Equation,
    features: &[Feature],
    tallies: &[Tally],
    first_tally: usize,
) -> Term {
    let (terms, mut parts, mut constant) = (system.terms(), Vec::new(), 0);
    let mut merged: BTreeMap<(Term, i64), Tally> = BTreeMap::new();
    for (factor, monomial) in equation {
        match monomial[..] {
            [] => constant = -factor,
            [at] if at >= first_tally => {
                let tally = &tallies[at - first_tally];
                let known = merged.entry((tally.subject, *factor));
                known
                    .and_modify(|it| it.values.insert(0, tally.values[0]))
                    .or_insert(tally.clone());
            }
            _ => {
                let factors = monomial.iter().map(|&at| features[at].term);
                parts.extend(
                    factors
                        .reduce(|a, b| terms.mul(a, b))
                        .map(|it| (*factor, it)),
                );
            }
        }
    }
    parts.extend(
        merged
            .iter()
            .map(|(&(_, factor), tally)| (factor, tally.term(terms))),
    );
    let [left, right] = sides(terms, &parts, constant);
    terms.sub(left, right)
}
