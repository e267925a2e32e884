//! The part of a long context that is near a goal. Leaving facts out can only make a proof fail,
//! and it keeps the cost of a sequence linear in its length.

use std::collections::{BTreeSet, VecDeque};

use gdt_core::infer::{FactId, History, State};
use gdt_core::logic::{Op, Symbol, Term, Terms};
use rustc_hash::FxHashSet;

use crate::{Obligations, Sequent};

/// A context of up to this many facts is asked about whole.
const SHORT_CONTEXT: usize = 40;
/// The last facts are always near: they are the tests that led here.
const LATEST_FACTS: usize = 4;
/// How much of a large fact is read for its symbols.
const MOST_SUBTERMS: usize = 512;

/// How far a slice follows the symbols that facts share.
#[derive(Clone, Copy)]
struct Reach {
    facts: usize,
    /// Of the facts about one symbol, how many of the first and of the last are looked at.
    per_end: usize,
}

const NEAR: Reach = Reach {
    facts: 24,
    per_end: 6,
};

pub(crate) struct Slicer {
    /// Each fact's descendants are those whose first number is in its range.
    ranges: Vec<(usize, usize)>,
    symbols: Vec<Vec<Symbol>>,
    /// For each symbol, oldest first.
    facts_about: Vec<Vec<FactId>>,
}

impl Slicer {
    fn new(history: &History, terms: &Terms) -> Self {
        let later = || history.fact_ids().skip(1);
        let mut sizes = vec![1; history.fact_ids().len()];
        later()
            .rev()
            .for_each(|id| sizes[history.previous(id).index()] += sizes[id.index()]);
        let mut ranges = vec![(0, 1); sizes.len()];
        for id in later() {
            let start = ranges[history.previous(id).index()].1;
            ranges[history.previous(id).index()].1 += sizes[id.index()];
            ranges[id.index()] = (start, start + 1);
        }
        let symbols: Vec<_> = history
            .fact_ids()
            .map(|id| some_symbols(terms, history.term(id)))
            .collect();
        let mut facts_about = vec![Vec::new(); terms.symbol_count()];
        for id in later() {
            symbols[id.index()]
                .iter()
                .for_each(|symbol| facts_about[symbol.index()].push(id));
        }
        Self {
            ranges,
            symbols,
            facts_about,
        }
    }

    fn leads_to(&self, earlier: FactId, last: FactId) -> bool {
        let (start, end) = self.ranges[earlier.index()];
        (start..end).contains(&self.ranges[last.index()].0)
    }

    fn near(
        &self,
        history: &History,
        last: FactId,
        goal: Vec<Symbol>,
        reach: Reach,
    ) -> BTreeSet<FactId> {
        let latest = std::iter::successors(Some(last), |&id| Some(history.previous(id)));
        let mut kept: BTreeSet<FactId> = latest.take(LATEST_FACTS).collect();
        let mut pending = VecDeque::from(goal);
        pending.extend(kept.iter().rev().flat_map(|id| &self.symbols[id.index()]));
        let mut seen = FxHashSet::default();
        while let Some(symbol) = pending.pop_front().filter(|_| kept.len() < reach.facts) {
            let Some(about) = self
                .facts_about
                .get(symbol.index())
                .filter(|_| seen.insert(symbol))
            else {
                continue;
            };
            let past = &about[..about.partition_point(|&id| id <= last)];
            let ends = past
                .iter()
                .take(reach.per_end)
                .chain(past.iter().rev().take(reach.per_end));
            for &id in ends {
                if self.leads_to(id, last) && kept.insert(id) {
                    pending.extend(&self.symbols[id.index()]);
                }
            }
        }
        kept.insert(FactId::FIRST);
        kept
    }
}

fn some_symbols(terms: &Terms, term: Term) -> Vec<Symbol> {
    let (mut seen, mut pending, mut found) =
        (FxHashSet::default(), VecDeque::from([term]), Vec::new());
    while let Some(term) = pending.pop_front().filter(|_| seen.len() < MOST_SUBTERMS) {
        if seen.insert(term) {
            if let Op::Apply(symbol) = terms.op(term) {
                found.push(*symbol);
            }
            pending.extend(terms.operands(term));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

impl Obligations<'_> {
    pub fn has_short_context(&self, state: &State) -> bool {
        self.walk.history.depth(state.facts) <= SHORT_CONTEXT
    }

    /// Some of the facts of [`Obligations::whole_query`]. If they cannot all hold, the sequent does.
    pub fn near_query(&self, sequent: &Sequent) -> Vec<Term> {
        self.near_facts(&sequent.state, sequent.denied)
    }

    /// The facts of [`Obligations::whole_query`] in the goal's cone of influence, if they are a
    /// small part of it.
    pub fn cone_query(&self, sequent: &Sequent) -> Option<Vec<Term>> {
        let reach = Reach {
            facts: self.walk.history.depth(sequent.state.facts) / 2,
            per_end: usize::MAX,
        };
        let cone = self.facts_within(reach, &sequent.state, sequent.denied);
        (cone.len() < reach.facts).then_some(cone)
    }

    /// A state's facts or, of a long context, those near these terms.
    pub fn facts_about(&self, state: &State, about: &[Term]) -> Vec<Term> {
        let (history, terms) = (&self.walk.history, &self.walk.lowering.terms);
        let mut facts = if self.has_short_context(state) {
            history.facts(state)
        } else {
            let slicer = self.slicer.get_or_init(|| Slicer::new(history, terms));
            let symbols = about.iter().flat_map(|&term| some_symbols(terms, term));
            let near = slicer.near(history, state.facts, symbols.collect(), NEAR);
            near.into_iter().map(|id| history.term(id)).collect()
        };
        facts.retain(|&fact| fact != Term::TRUE);
        facts
    }

    pub(crate) fn near_facts(&self, state: &State, denied: Term) -> Vec<Term> {
        self.facts_within(NEAR, state, denied)
    }

    fn facts_within(&self, reach: Reach, state: &State, denied: Term) -> Vec<Term> {
        let (history, terms) = (&self.walk.history, &self.walk.lowering.terms);
        let slicer = self.slicer.get_or_init(|| Slicer::new(history, terms));
        let near = slicer.near(history, state.facts, some_symbols(terms, denied), reach);
        let facts = near.into_iter().map(|id| history.term(id)).chain([denied]);
        facts.filter(|&fact| fact != Term::TRUE).collect()
    }
}
