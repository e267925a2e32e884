//! The equations and remainders that the samples show, as further features.
//!
//! One may hold of only some samples: those at one rest, those where a comparison is true, or those
//! of runs that always make the same choice. Of the others it is then often a bound.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::logic::{Sort, Symbol, Term, Terms};

use super::equations::{Equation, equations, gcd};
use super::evaluator::Evaluator;
use super::features::{Feature, Features, Harvest, Kind, Richness, domains};
use super::samples::Samples;
use super::table::{sides, tabulate};
use crate::formula::{Range, indicator, is_among};
use crate::system::{Role, System};

const MOST_TALLIES: usize = 150;
const MOST_BASES: usize = 6;
const MOST_CLASSES: usize = 80;
const MOST_EQUATIONS: usize = 300;
const LARGEST_CLASS: usize = 1_500;
/// A number with at most so many values divides the samples into classes.
const FEW_VALUES: usize = 5;

/// Whether a flag or a choice has one of some values, or for how many indices it has.
#[derive(Clone)]
struct Tally {
    subject: Term,
    values: Vec<usize>,
    /// What else must hold.
    filter: Term,
    over: Option<(Symbol, Range)>,
}

impl Tally {
    fn term(&self, terms: &mut Terms) -> Term {
        let holds = match terms.sort(self.subject) {
            Sort::Bool => self.subject,
            Sort::Int | Sort::Real => is_among(terms, self.subject, self.values.iter().copied()),
        };
        let holds = terms.and([holds, self.filter]);
        match self.over {
            Some((symbol, range)) => terms.count(symbol, range.low, range.high, holds),
            None => indicator(terms, holds),
        }
    }
}

/// Some of the rows.
type Class<'r> = Vec<&'r [f64]>;

/// The features, and after them the tallies.
struct Columns {
    features: Vec<Feature>,
    tallies: Vec<Tally>,
    first_tally: usize,
}

pub fn add(
    system: &mut System,
    evaluator: &mut Evaluator,
    samples: &Samples,
    harvest: &Harvest,
    to: &mut Features,
) {
    let columns = Columns::new(system, harvest, to);
    let degree = if harvest.is_nonlinear || harvest.richness == Richness::Polynomial {
        3
    } else {
        1
    };
    let (mut found, mut remainders) = (Vec::new(), BTreeSet::new());
    let biased = samples.biased.iter().filter(|it| !it.is_empty());
    for (position, states) in [&samples.states].into_iter().chain(biased).enumerate() {
        let terms = &system.lowering.terms;
        let rows = tabulate(terms, evaluator, to.bound, &columns.features, states);
        let all = Vec::from_iter(rows.iter().map(|row| &row[..]));
        let numbers = columns.numbers(terms, &all);
        let is_count = |&at: &usize| columns.tally(at).is_some_and(|it| it.over.is_some());
        let (counts, flags): (Vec<_>, Vec<_>) =
            (columns.first_tally..columns.features.len()).partition(is_count);
        let flags = Vec::from_iter(flags.into_iter().map(|it| vec![it]));
        let (at_rests, others) = columns.classes(&all, &numbers, position == 0);
        let (plain, is_rich) = (1 + at_rests.len(), harvest.richness > Richness::Plain);
        let classes = [all]
            .into_iter()
            .chain(at_rests)
            .chain(others.into_iter().filter(|_| is_rich));
        for (at, class) in classes.take(MOST_CLASSES).enumerate() {
            let rows = Vec::from_iter(
                class
                    .iter()
                    .copied()
                    .step_by(class.len() / LARGEST_CLASS + 1),
            );
            if at == 0 || at >= plain {
                found.extend(equations(
                    &class,
                    &flags,
                    &[&counts[..], &numbers].concat(),
                    1,
                ));
            }
            // A solver does best with a variable that is a polynomial in another.
            for &base in numbers
                .iter()
                .filter(|_| degree > 1 && at < plain)
                .take(MOST_BASES)
            {
                let powers = Vec::from_iter((1..=degree + 1).map(|power| vec![base; power]));
                let others = Vec::from_iter(numbers.iter().copied().filter(|&it| it != base));
                found.extend(equations(&rows, &powers, &others, 1));
            }
            found.extend(equations(
                &rows,
                &[],
                &numbers,
                if at < plain { degree } else { 1 },
            ));
            evaluator.work += (rows.len() * numbers.len().pow(degree.min(2) as u32) / 2) as u64;
            for &number in numbers.iter().filter(|_| rows.len() > 8 && position == 0) {
                let first = rows[0][number] as i64;
                let modulus = rows
                    .iter()
                    .fold(0, |all, row| gcd(all, row[number] as i64 - first));
                remainders
                    .extend((modulus > 1).then(|| (number, modulus, first.rem_euclid(modulus))));
            }
        }
    }
    let limit = to.list.len() + MOST_EQUATIONS;
    for equation in &found {
        // A solver finds counts hard. Clauses can say most of what they do, but not what a counter is.
        let parts = || equation.iter().flat_map(|it| &it.1);
        let has_count = parts().any(|&at| columns.tally(at).is_some_and(|it| it.over.is_some()));
        let has_counter =
            parts().any(|&at| matches!(columns.features[at].role, Some(Role::Declared(_))));
        let is_linear = equation.iter().all(|it| it.1.len() < 2);
        let cost = match (has_count, has_counter) {
            (true, true) => 2,
            (true, false) => 9,
            (false, _) if is_linear => equation.len() as u32 / 5,
            (false, _) => {
                u32::from(equation[0].1.len() > 1) * 2 + if harvest.is_nonlinear { 0 } else { 3 }
            }
        };
        let margin = columns.margin(system.terms(), equation);
        to.add(system, margin, Kind::Margin, cost, None);
        to.list.truncate(limit);
    }
    for (number, modulus, remainder) in remainders {
        let modulus = system.terms().int(modulus);
        let term = system.terms().rem(columns.features[number].term, modulus);
        to.add(system, term, Kind::Remainder(remainder), 0, None);
    }
}

impl Columns {
    /// There is a tally for each value of each flag and choice but the first.
    fn new(system: &mut System, harvest: &Harvest, features: &Features) -> Self {
        let mut subjects = Vec::from_iter(
            features
                .list
                .iter()
                .map(|it| (it.clone(), Term::TRUE, None)),
        );
        for range in domains(system)
            .into_iter()
            .filter(|_| features.bound.is_empty())
        {
            let bound = [(system.terms().fresh(Sort::Int).0, range)];
            let mut own = Features::new(system, harvest, &bound).list;
            own.retain(|it| it.symbols.contains(&bound[0].0));
            let mut filters = vec![Term::TRUE];
            for margin in own
                .iter()
                .filter(|it| it.kind == Kind::Margin && it.symbols.len() > 2)
            {
                let zero = system
                    .lowering
                    .terms
                    .zero(system.lowering.terms.sort(margin.term));
                filters.extend(
                    (harvest.richness > Richness::Plain)
                        .then(|| system.terms().eq(margin.term, zero)),
                );
            }
            for filter in filters {
                subjects.extend(own.iter().map(|it| (it.clone(), filter, Some(bound[0]))));
            }
        }
        let is_control = |it: &Feature| matches!(it.role, Some(Role::Control(_)));
        subjects.retain(|it| it.0.role.is_some() && (it.1 == Term::TRUE || is_control(&it.0)));
        subjects.sort_by_key(|it| (it.1 != Term::TRUE, !is_control(&it.0)));
        let each = subjects.into_iter().flat_map(|(subject, filter, over)| {
            let values = match subject.kind {
                Kind::Flag => 1..2,
                Kind::Choice(size, _) => 1..size,
                Kind::Number | Kind::Margin | Kind::Remainder(_) => 0..0,
            };
            values.map(move |value| Tally {
                subject: subject.term,
                values: vec![value],
                filter,
                over,
            })
        });
        let tallies = Vec::from_iter(each.take(MOST_TALLIES));
        let added = tallies.iter().map(|tally| Feature {
            term: tally.term(system.terms()),
            kind: Kind::Number,
            cost: 1,
            symbols: Vec::new(),
            has_count: tally.over.is_some(),
            role: None,
        });
        Columns {
            features: features.list.iter().cloned().chain(added).collect(),
            first_tally: features.list.len(),
            tallies,
        }
    }

    fn tally(&self, column: usize) -> Option<&Tally> {
        self.tallies.get(column.checked_sub(self.first_tally)?)
    }

    /// The cells and the indices that are integers, the parameters first.
    fn numbers(&self, terms: &Terms, rows: &[&[f64]]) -> Vec<usize> {
        let is_number = |&at: &usize| {
            let feature = &self.features[at];
            let is_cell = feature.role.is_some() || feature.symbols.len() == 1 && feature.cost == 0;
            let is_int = feature.kind == Kind::Number && terms.sort(feature.term) == Sort::Int;
            is_cell && is_int && rows.iter().all(|row| row[at].fract() == 0.0)
        };
        let mut numbers = Vec::from_iter((0..self.first_tally).filter(is_number));
        numbers.sort_by_key(|&at| !matches!(self.features[at].role, Some(Role::Parameter(_))));
        numbers
    }

    /// The rows at each rest. Then those with each value of a flag, a choice or a number that has
    /// few and, if `by_margin`, those with each sign of a margin.
    fn classes<'r>(
        &self,
        rows: &[&'r [f64]],
        numbers: &[usize],
        by_margin: bool,
    ) -> (Vec<Class<'r>>, Vec<Class<'r>>) {
        let (mut at_rests, mut others) = (Vec::new(), Vec::new());
        for at in 0..self.first_tally {
            let classes = match self.features[at].role {
                Some(Role::Control(_)) => &mut at_rests,
                _ => &mut others,
            };
            let mut by_value: BTreeMap<i64, Vec<&[f64]>> = BTreeMap::new();
            for row in rows {
                let value = match self.features[at].kind {
                    Kind::Margin => (row[at] as i64).signum() * i64::from(by_margin),
                    _ => row[at] as i64,
                };
                by_value.entry(value).or_default().push(row);
            }
            let is_few = by_value.len() <= FEW_VALUES
                || !numbers.contains(&at) && self.features[at].kind != Kind::Number;
            if by_value.len() > 1 && is_few {
                classes.extend(by_value.into_values());
            }
        }
        (at_rests, others)
    }

    /// The difference of an equation's sides. Tallies of one subject that count alike become one.
    fn margin(&self, terms: &mut Terms, equation: &Equation) -> Term {
        let (mut parts, mut constant) = (Vec::new(), 0);
        let mut merged: BTreeMap<(Term, Term, i64), Tally> = BTreeMap::new();
        for (factor, monomial) in equation {
            match monomial.first().map(|&at| self.tally(at)) {
                None => constant = -factor,
                Some(Some(tally)) => {
                    let known = merged.entry((tally.subject, tally.filter, *factor));
                    known
                        .and_modify(|it| it.values.insert(0, tally.values[0]))
                        .or_insert(tally.clone());
                }
                Some(None) => {
                    let factors = monomial.iter().map(|&at| self.features[at].term);
                    parts.extend(
                        factors
                            .reduce(|a, b| terms.mul(a, b))
                            .map(|it| (*factor, it)),
                    );
                }
            }
        }
        parts.extend(merged.iter().map(|(key, tally)| (key.2, tally.term(terms))));
        let [left, right] = sides(terms, &parts, constant);
        terms.sub(left, right)
    }
}
