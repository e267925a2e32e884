//! The shortest clause that every sample satisfies and one state does not.
//!
//! Its negation is a *cube*: some of the literals that are true in one row of that state, such that
//! each row of the samples has one of them false. That is a hitting set, found by branching on the
//! row that is nearest to the state's.

use gdt_core::logic::{Symbol, Term, Terms};

use super::features::Kind;
use super::table::{Row, Table};
use crate::formula::for_all;

/// What a literal costs more if the step at hand never reads or writes its variables.
const IRRELEVANCE: u32 = 3;
const AVOIDANCE: u32 = 8;
/// A cheaper clause may be so much longer than the shortest.
const SLACK: usize = 2;

fn has(bits: &[u64], atom: usize) -> bool {
    bits[atom / 64] >> (atom % 64) & 1 == 1
}

fn ones(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(at, &word)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        rest.take_while(|&word| word != 0)
            .map(move |word| at * 64 + word.trailing_zeros() as usize)
    })
}

/// One row of the state to exclude, against a table.
struct Problem<'a> {
    table: &'a Table,
    row: Row,
    costs: &'a [u32],
    /// For each sample, the literals that it has false, side by side.
    hits: Vec<u64>,
    /// The samples, those with the fewest hits first.
    order: Vec<u32>,
}

pub struct Separator<'a> {
    pub longest: usize,
    /// The symbols that the step at hand is about.
    pub relevant: &'a [Symbol],
    pub avoids_counts: bool,
    pub work: u64,
    pub work_limit: u64,
}

impl Separator<'_> {
    /// `rows` are the state's rows in each table.
    pub fn clause(
        &mut self,
        terms: &mut Terms,
        tables: &[Table],
        rows: Vec<Vec<Row>>,
    ) -> Option<Term> {
        let costs = Vec::from_iter(tables.iter().map(|table| self.costs(table)));
        let mut pending = Vec::new();
        for ((table, costs), mut rows) in tables.iter().zip(&costs).zip(rows) {
            rows.sort_unstable();
            rows.dedup();
            pending.extend(rows.into_iter().map(|row| (table, costs, row)));
        }
        let mut problems = Vec::new();
        let mut best: Option<(u32, usize, Vec<usize>)> = None;
        // A table with more indices is larger, and of use only where it can beat what is known.
        for group in pending.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
            let (first, prefix) = (problems.len(), group[0].0.bound.len() as u32);
            if best.as_ref().is_none_or(|it| it.0 > 2 * prefix) {
                problems.extend(
                    group
                        .iter()
                        .filter_map(|(table, costs, row)| self.problem(table, costs, row)),
                );
            }
            let (mut shortest, limit) = (self.longest, self.work + self.work_limit);
            for length in (1..=self.longest).take_while(|_| first < problems.len()) {
                if length > shortest + SLACK {
                    break;
                }
                for (at, problem) in problems.iter().enumerate().skip(first) {
                    let mut search = Search {
                        problem,
                        chosen: Vec::new(),
                        banned: vec![0; problem.table.words()],
                        best: (
                            best.as_ref()
                                .map_or(u32::MAX, |it| it.0.saturating_sub(prefix)),
                            None,
                        ),
                        work: &mut self.work,
                        work_limit: limit,
                    };
                    search.extend(&problem.order, length, 0);
                    if let (cost, Some(cube)) = search.best {
                        (best, shortest) = (Some((cost + prefix, at, cube)), shortest.min(length));
                    }
                }
            }
        }
        best.map(|(_, at, cube)| problems[at].generalized(terms, &cube))
    }

    fn costs(&self, table: &Table) -> Vec<u32> {
        let is_relevant = |symbol: &Symbol| {
            self.relevant.contains(symbol) || table.bound.iter().any(|it| it.0 == *symbol)
        };
        let features = table.features.iter();
        let relevant = Vec::from_iter(
            features.map(|it| it.symbols.iter().filter(|it| !is_relevant(it)).count() as u32),
        );
        let of_group = |at: &usize| {
            let group = &table.groups[*at];
            let is_avoided = self.avoids_counts && table.features[group.sum[0].0].has_count;
            group.cost
                + AVOIDANCE * u32::from(is_avoided)
                + IRRELEVANCE
                    * group
                        .sum
                        .iter()
                        .map(|it| relevant[it.0])
                        .sum::<u32>()
                        .min(2)
        };
        table.atoms.iter().map(of_group).collect()
    }

    /// `None` if some sample has the same row.
    fn problem<'a>(
        &mut self,
        table: &'a Table,
        costs: &'a [u32],
        row: &Row,
    ) -> Option<Problem<'a>> {
        let words = table.words();
        let strongest = strongest(table, row);
        let [true_ones, false_ones] = [&row[..words], &row[words..]]
            .map(|half| Vec::from_iter(half.iter().zip(&strongest).map(|(a, b)| a & b)));
        let (mut hits, mut sizes) = (Vec::with_capacity(words * table.rows.len()), Vec::new());
        for sample in table.rows.iter().rev() {
            let (is_true, is_false) = sample.split_at(words);
            let pairs = (true_ones.iter().zip(is_false)).zip(false_ones.iter().zip(is_true));
            hits.extend(pairs.map(|((a, b), (c, d))| a & b | c & d));
            let size: u32 = hits[hits.len() - words..]
                .iter()
                .map(|it| it.count_ones())
                .sum();
            self.work += words as u64 / 8 + 1;
            if size == 0 {
                return None;
            }
            sizes.push(u64::from(size) << 32 | sizes.len() as u64);
        }
        sizes.sort_unstable();
        Some(Problem {
            order: sizes.into_iter().map(|it| it as u32).collect(),
            table,
            row: row.clone(),
            costs,
            hits,
        })
    }
}

/// The atoms whose literals in this row no other literal of their group implies, or nearly.
fn strongest(table: &Table, row: &Row) -> Vec<u64> {
    let (is_true, is_false) = row.split_at(table.words());
    let mut atoms = vec![0; table.words()];
    for group in &table.groups {
        let bounds = group.first..group.first + group.at_most.len();
        let values = bounds.end..bounds.end + group.equal_to.len();
        let is_choice = values.len() > 1;
        let above = bounds.clone().rfind(|&it| has(is_false, it));
        let kept = bounds
            .clone()
            .find(|&it| has(is_true, it))
            .into_iter()
            .chain(above);
        for atom in kept.chain(values.filter(|&it| !is_choice || has(is_true, it))) {
            atoms[atom / 64] |= 1 << (atom % 64);
        }
    }
    atoms
}

struct Search<'a, 'p> {
    problem: &'a Problem<'p>,
    chosen: Vec<usize>,
    /// Each cube with one of these has been tried.
    banned: Vec<u64>,
    /// The cost to beat, and the cube that has it.
    best: (u32, Option<Vec<usize>>),
    work: &'a mut u64,
    work_limit: u64,
}

impl Search<'_, '_> {
    /// Adds at most `more` literals that hit the samples that are left.
    fn extend(&mut self, left: &[u32], more: usize, cost: u32) {
        let problem = self.problem;
        let Some(&nearest) = left.first() else {
            self.best = (cost, Some(self.chosen.clone()));
            return;
        };
        if more == 1 {
            return self.finish(left.iter().copied(), cost);
        }
        let mut atoms =
            Vec::from_iter(ones(problem.hits(nearest)).filter(|&it| !has(&self.banned, it)));
        atoms.sort_by_key(|&it| problem.costs[it]);
        let banned = self.banned.clone();
        for atom in atoms {
            // Shorter cubes have been tried, so each literal is still to pay for.
            let cost = cost + problem.costs[atom];
            if cost + more as u32 > self.best.0 || *self.work > self.work_limit {
                break;
            }
            self.chosen.push(atom);
            let unhit = left
                .iter()
                .copied()
                .filter(|&it| !has(problem.hits(it), atom));
            if more == 2 {
                self.finish(unhit, cost);
            } else {
                *self.work += left.len() as u64 / 4;
                self.extend(&Vec::from_iter(unhit), more - 1, cost);
            }
            self.chosen.pop();
            self.banned[atom / 64] |= 1 << (atom % 64);
        }
        self.banned = banned;
    }

    /// Adds the one literal that hits them all.
    fn finish(&mut self, left: impl Iterator<Item = u32>, cost: u32) {
        let problem = self.problem;
        let mut common =
            smallvec::SmallVec::<[u64; 32]>::from_iter(self.banned.iter().map(|it| !it));
        for sample in left {
            *self.work += common.len() as u64 / 8 + 2;
            let pairs = common.iter_mut().zip(problem.hits(sample));
            let any = pairs.fold(0, |any, (common, hit)| {
                *common &= hit;
                any | *common
            });
            if any == 0 {
                return;
            }
        }
        let atoms = ones(&common).filter(|&it| it < problem.costs.len() && problem.is_known(it));
        if let Some(atom) = atoms.min_by_key(|&it| problem.costs[it])
            && cost + problem.costs[atom] < self.best.0
        {
            self.best = (
                cost + problem.costs[atom],
                Some([&self.chosen[..], &[atom]].concat()),
            );
        }
    }
}

impl Problem<'_> {
    fn hits(&self, sample: u32) -> &[u64] {
        let words = self.table.words();
        &self.hits[sample as usize * words..][..words]
    }

    fn is_known(&self, atom: usize) -> bool {
        has(&self.row, atom) || has(&self.row[self.table.words()..], atom)
    }

    /// The clause of the widest cube around this one that still holds of no sample.
    fn generalized(&self, terms: &mut Terms, cube: &[usize]) -> Term {
        let (table, words) = (self.table, self.table.words());
        // Each part of the cube holds if one of its literals does.
        let mut parts = Vec::from_iter(cube.iter().map(|&atom| vec![(atom, has(&self.row, atom))]));
        let is_false = |row: &Row, &(atom, truth): &(usize, bool)| {
            has(&row[if truth { words } else { 0 }..], atom)
        };
        parts.sort_by_key(|part| table.groups[table.atoms[part[0].0]].cost);
        for at in 0..parts.len() {
            let others = || {
                parts
                    .iter()
                    .enumerate()
                    .filter(|it| it.0 != at)
                    .map(|it| it.1)
            };
            let is_left =
                |row: &&Row| !others().any(|part| part.iter().all(|it| is_false(row, it)));
            let left = Vec::from_iter(table.rows.iter().filter(is_left));
            let fits = |literal: &(usize, bool)| left.iter().all(|row| is_false(row, literal));
            let (atom, truth) = parts[at][0];
            let group = &table.groups[table.atoms[atom]];
            let bounds = group.first..group.first + group.at_most.len();
            parts[at] = if matches!(table.features[group.sum[0].0].kind, Kind::Choice(..))
                && group.sum.len() == 1
            {
                let values = (group.first..).take(group.equal_to.len());
                values.map(|it| (it, true)).filter(fits).collect()
            } else {
                let mut looser =
                    Vec::from_iter((!group.equal_to.is_empty()).then_some((bounds.end, false)));
                looser.extend(bounds.clone().rev().map(|it| (it, true)));
                looser.extend(bounds.clone().map(|it| (it, false)));
                let is_alike = |it: &(usize, bool)| {
                    !bounds.contains(&atom) || it.1 == truth || it.0 == bounds.end
                };
                let is_own =
                    |it: &(usize, bool)| has(&self.row[if it.1 { 0 } else { words }..], it.0);
                let is_wide = bounds.contains(&atom) || truth;
                let is_loosest = |it: &(usize, bool)| {
                    it.0 != bounds.end || table.features[group.sum[0].0].kind == Kind::Margin
                };
                let looser = looser
                    .into_iter()
                    .find(|it| is_wide && is_alike(it) && is_loosest(it) && is_own(it) && fits(it));
                vec![looser.unwrap_or((atom, truth))]
            };
        }
        let denied = parts.iter().map(|part| {
            let each = Vec::from_iter(
                part.iter()
                    .map(|&(atom, truth)| table.literal(terms, atom, truth)),
            );
            let any = terms.or(each);
            terms.not(any)
        });
        let denied = Vec::from_iter(denied);
        let clause = terms.or(denied);
        for_all(terms, &table.bound, clause)
    }
}
