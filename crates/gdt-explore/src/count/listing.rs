//! The behaviours themselves: of each set, the few with the fewest failed actions.

use gdt_core::design::NodeId;

use super::Request;
use super::circuit::{Leaf, Tally};

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub failures: usize,
    pub steps: Vec<(NodeId, bool)>,
    /// Where each part that `among` put in ends.
    part_ends: Vec<usize>,
}

/// In rising order of failures.
#[derive(Clone, Debug)]
pub struct Listing(pub Vec<Entry>);

impl Listing {
    fn best(mut entries: Vec<Entry>, request: &Request) -> Self {
        let most = request.max_failures.unwrap_or(usize::MAX);
        entries.retain(|entry| entry.failures <= most);
        entries.sort_by_key(|entry| entry.failures);
        entries.truncate(request.list);
        Listing(entries)
    }

    /// Joins pairs, each in all its ways, until there are enough.
    fn join<'a, Joined: Iterator<Item = Entry>>(
        &'a self,
        other: &'a Self,
        request: &Request,
        join: impl Fn(&'a Entry, &'a Entry) -> Joined,
    ) -> Self {
        // The pair at (i, j) has i × j pairs, counted from 1, that fail no more than it does.
        let pairs = (1..).zip(&self.0).flat_map(|(rank, left)| {
            let rights = other.0.iter().take(request.list / rank);
            rights.map(move |right| (left, right))
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_by_key(|(left, right)| left.failures + right.failures);
        let joined = pairs.into_iter().flat_map(|(left, right)| {
            let failures = left.failures + right.failures;
            join(left, right).map(move |entry| Entry { failures, ..entry })
        });
        Self::best(joined.take(request.list).collect(), request)
    }
}

impl Tally for Listing {
    fn none() -> Self {
        Listing(Vec::new())
    }

    fn empty() -> Self {
        Listing(vec![Entry::default()])
    }

    fn step(leaf: &Leaf, succeeded: bool, request: &Request) -> Self {
        let entry = Entry {
            failures: usize::from(leaf.is_action && !succeeded),
            steps: Vec::from_iter(leaf.node.map(|node| (node, succeeded))),
            part_ends: Vec::new(),
        };
        Self::best(vec![entry], request)
    }

    fn or(mut self, other: Self, request: &Request) -> Self {
        self.0.extend(other.0);
        Self::best(self.0, request)
    }

    fn then(&self, other: &Self, request: &Request) -> Self {
        self.join(other, request, |left, right| {
            let mut entry = left.clone();
            entry.steps.extend(&right.steps);
            std::iter::once(entry)
        })
    }

    fn times(&self, _: u64) -> Self {
        unreachable!("only a uniform tree has copies, and it has no names to list")
    }

    fn among(&self, parts: usize, other: &Self, request: &Request) -> Self {
        self.join(other, request, |left, right| {
            (0..=parts).rev().map(move |place| {
                let mut entry = left.clone();
                let at = place.checked_sub(1).map_or(0, |part| left.part_ends[part]);
                entry.steps.splice(at..at, right.steps.iter().copied());
                entry.part_ends.insert(place, at);
                for end in &mut entry.part_ends[place..] {
                    *end += right.steps.len();
                }
                entry
            })
        })
    }

    fn shuffle(&self, other: &Self, request: &Request) -> Self {
        self.join(other, request, |left, right| {
            let mut first = vec![false; left.steps.len()];
            first.resize(left.steps.len() + right.steps.len(), true);
            std::iter::successors(Some(first), |order| next_order(order)).map(move |order| {
                let mut sides = [left.steps.iter(), right.steps.iter()];
                let steps = order
                    .iter()
                    .filter_map(|&side| sides[usize::from(side)].next());
                Entry {
                    steps: steps.copied().collect(),
                    ..Entry::default()
                }
            })
        })
    }
}

/// The next arrangement in the order of a dictionary.
fn next_order(order: &[bool]) -> Option<Vec<bool>> {
    let rise = order.windows(2).rposition(|pair| pair == [false, true])?;
    let mut next = order.to_vec();
    next.swap(rise, rise + 1);
    next[rise + 1..].sort_unstable();
    Some(next)
}
