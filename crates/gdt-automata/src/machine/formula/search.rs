//! Finding values for slots that make a formula true, or undefined: branch and prune over
//! intervals, then the solver for what that leaves.

use fastrand::Rng;
use gdt_core::source::Span;
use gdt_core::value::Real;
use smallvec::SmallVec;

use super::approximate::Status;
use super::interval::Interval;
use super::number::{ABOVE_ALL, BELOW_ALL, Sort};
use super::{Code, Domain, Frame, Op, Slot, Trouble, Word};

/// Dead ends before the solver is asked.
const PATIENCE: usize = 1 << 12;
/// Dead ends in a row before a search that no solver can help gives up.
const LONG_PATIENCE: usize = 1 << 22;
/// So many candidates are tried one by one.
const FEW: u64 = 16;
/// A slot with more values than this is too large to list.
pub(crate) const MOST_VALUES: u64 = 1 << 24;
/// Solutions that are listed while a slot is too large, in the hope that there are no more.
const MOST_SPARSE_SOLUTIONS: usize = 256;
/// How far from zero, or from its nearest bound, the values of a slot that is too large are tried.
const LISTED_REACH: Word = 3;
const SAMPLED_REACH: Word = 12;
/// The work that one question to the solver counts for.
const SOLVER_WORK: u64 = 30_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Unknown {
    pub slot: Slot,
    pub domain: Domain,
}

impl Unknown {
    pub fn new(slot: Slot, domain: Domain) -> Self {
        Self { slot, domain }
    }
}

/// After `Yes`, the frame holds the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Found {
    Yes,
    No,
    Unsettled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    True,
    Undefined,
}

struct Search<'a> {
    formula: &'a Code,
    unknowns: &'a [Unknown],
    aim: Aim,
    random: Option<&'a mut Rng>,
    patience: usize,
    /// Some candidates were passed over.
    partial: bool,
    pending: SmallVec<[Branch; 16]>,
}

#[derive(Clone, Copy)]
struct Branch {
    mark: usize,
    slot: Slot,
    values: Interval,
    stage: Stage,
}

/// What is known of a box of candidates. The unknowns before a position are settled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Narrowing,
    /// It is so small that evaluating each candidate is quicker than reasoning.
    Trying(usize),
    /// The formula holds throughout.
    Sure(usize),
}

impl<'a> Search<'a> {
    fn new(formula: &'a Code, unknowns: &'a [Unknown], aim: Aim, patience: usize) -> Self {
        Self {
            formula,
            unknowns,
            aim,
            random: None,
            patience: patience + 2 * unknowns.len(),
            partial: false,
            pending: SmallVec::new(),
        }
    }
}

impl Frame<'_> {
    /// Values of the unknowns' domains that make the formula true.
    pub fn find(&mut self, formula: &Code, unknowns: &[Unknown]) -> Found {
        self.settle(formula, unknowns, Aim::True)
    }

    /// As [`Self::find`], but at random.
    pub fn sample(&mut self, formula: &Code, unknowns: &[Unknown], random: &mut Rng) -> Found {
        let mut search = Search::new(formula, unknowns, Aim::True, PATIENCE);
        search.random = Some(random);
        match self.first(search) {
            Found::Unsettled => self.find(formula, unknowns),
            settled => settled,
        }
    }

    /// The trouble that some values of the unknowns' domains give the formula, if any do.
    pub fn find_trouble(&mut self, formula: &Code, of: &[Unknown], at: Span) -> Option<Trouble> {
        match self.settle(formula, of, Aim::Undefined) {
            Found::Yes => Some(
                self.checked(formula)
                    .err()
                    .unwrap_or(Trouble::Unsettled(at)),
            ),
            Found::No => None,
            Found::Unsettled => Some(Trouble::Unsettled(at)),
        }
    }

    /// Values that make the formula true, with some integer outside its unknown's domain.
    pub fn find_outside(&mut self, formula: &Code, unknowns: &[Unknown]) -> Found {
        self.read_ahead(formula, unknowns);
        let widened = unknowns
            .iter()
            .map(|u| Unknown::new(u.slot, u.domain.widened()));
        let widened: SmallVec<[Unknown; 8]> = widened.collect();
        let mark = self.open.mark();
        let possible = self.open_up(&widened) && self.tighten(formula, unknowns);
        let suspects = unknowns
            .iter()
            .filter(|unknown| possible && !self.values_of(unknown.slot).is_within(unknown.domain));
        let suspects: SmallVec<[Unknown; 8]> = suspects.copied().collect();
        self.open.back_to(mark);
        if suspects.is_empty() {
            return Found::No;
        }
        let beyond = suspects.iter().flat_map(|&Unknown { slot, domain }| {
            let less = |left, right| Code::binary(Op::Lt, left, right, Span::default());
            let (low, high) = (Code::Const(domain.low), Code::Const(domain.high));
            let below = (domain.low != BELOW_ALL).then(|| less(Code::Slot(slot), low));
            let above = (domain.high != ABOVE_ALL).then(|| less(high, Code::Slot(slot)));
            below.into_iter().chain(above)
        });
        let mut found = Found::No;
        for beyond in beyond {
            match self.find(&Code::all([beyond, formula.clone()]), &widened) {
                Found::Yes => return Found::Yes,
                Found::Unsettled => found = Found::Unsettled,
                Found::No => {}
            }
        }
        found
    }

    /// Calls `take` on each solution, while it returns true. False if some may have been left out.
    pub fn list(
        &mut self,
        formula: &Code,
        unknowns: &[Unknown],
        take: &mut dyn FnMut(&mut Self) -> bool,
    ) -> bool {
        let is_large = |u: &Unknown| Interval::of(u.domain).width() >= MOST_VALUES;
        let large = unknowns.iter().any(is_large);
        let patience = if large { PATIENCE } else { LONG_PATIENCE };
        let mut search = Search::new(formula, unknowns, Aim::True, patience);
        let mut count = 0;
        let stopped = self.search(&mut search, &mut |frame| {
            count += 1;
            take(frame)
        });
        if count > 0 || !search.partial {
            return !(stopped || search.partial);
        }
        let found = self.find(formula, unknowns);
        if found == Found::Yes {
            take(self);
        }
        found == Found::No
    }

    fn settle(&mut self, formula: &Code, unknowns: &[Unknown], aim: Aim) -> Found {
        let mut found = self.first(Search::new(formula, unknowns, aim, PATIENCE));
        if found == Found::Unsettled && self.work <= self.most_work {
            self.work += SOLVER_WORK;
            found = self.ask_solver(formula, unknowns, aim);
        }
        if found == Found::Unsettled && unknowns.iter().all(|u| u.domain.count().is_some()) {
            found = self.first(Search::new(formula, unknowns, aim, LONG_PATIENCE));
        }
        found
    }

    fn first(&mut self, mut search: Search) -> Found {
        match self.search(&mut search, &mut |_| false) {
            true => Found::Yes,
            false if search.partial => Found::Unsettled,
            false => Found::No,
        }
    }

    fn open_up(&mut self, unknowns: &[Unknown]) -> bool {
        unknowns.iter().all(|unknown| {
            let values = Interval::of(unknown.domain);
            self.confine(unknown.slot, values, Status::Sought);
            !values.is_empty()
        })
    }

    /// True if `take` stopped it.
    fn search(&mut self, search: &mut Search, take: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        self.read_ahead(search.formula, search.unknowns);
        let start = self.open.mark();
        let (mut dead_ends, mut sparse, mut stopped) = (0, None, false);
        let mut next = self.open_up(search.unknowns).then_some(Stage::Narrowing);
        while let Some(stage) = next {
            // Reasoning looks at the whole formula, which grows with its unknowns.
            self.work += match stage {
                Stage::Narrowing => 4 + search.unknowns.len() as u64,
                Stage::Trying(_) | Stage::Sure(_) => 1,
            };
            match self.examine(search, stage) {
                Examined::Split(slot, values, stage) => {
                    if values.width() >= MOST_VALUES && !matches!(stage, Stage::Sure(_)) {
                        sparse.get_or_insert(0);
                    }
                    self.branch(search, slot, values, stage);
                }
                Examined::DeadEnd => dead_ends += 1,
                Examined::Solution => {
                    (dead_ends, sparse) = (0, sparse.map(|count| count + 1));
                    stopped = !take(self);
                }
            }
            if stopped
                || dead_ends > search.patience
                || sparse > Some(MOST_SPARSE_SOLUTIONS)
                || self.work > self.most_work
            {
                search.partial |= !search.pending.is_empty();
                break;
            }
            next = search.pending.pop().map(|branch| {
                self.open.back_to(branch.mark);
                self.confine(branch.slot, branch.values, Status::Sought);
                branch.stage
            });
        }
        self.open.back_to(start);
        stopped
    }

    fn examine(&mut self, search: &mut Search, stage: Stage) -> Examined {
        let (from, next): (_, fn(usize) -> Stage) = match stage {
            Stage::Narrowing => return self.reason(search),
            Stage::Trying(from) => (from, Stage::Trying),
            Stage::Sure(from) => (from, Stage::Sure),
        };
        for (position, unknown) in search.unknowns.iter().enumerate().skip(from) {
            if let Some(values) = self.open.sought(unknown.slot) {
                return Examined::Split(unknown.slot, values, next(position));
            }
        }
        let typed = |u: &Unknown| self.numbers.contains(u.domain, self.words[u.slot as usize]);
        let solves = search.unknowns.iter().all(typed)
            && (matches!(stage, Stage::Sure(_))
                || match self.checked(search.formula) {
                    Ok(value) => search.aim == Aim::True && value != 0,
                    Err(Trouble::Undefined(_)) => search.aim == Aim::Undefined,
                    Err(_) => {
                        search.partial = true;
                        false
                    }
                });
        if solves {
            Examined::Solution
        } else {
            Examined::DeadEnd
        }
    }

    fn reason(&mut self, search: &mut Search) -> Examined {
        let possible = match search.aim {
            Aim::True => self.tighten(search.formula, search.unknowns),
            Aim::Undefined => self.pass_defined_conjuncts(search.formula),
        };
        if !possible {
            return Examined::DeadEnd;
        }
        if self.are_few(search.unknowns) {
            return self.examine(search, Stage::Trying(0));
        }
        (self.open.pivot, self.open.doubts) = (None, 0);
        match (
            search.aim,
            self.truth(search.formula),
            self.open.doubts,
            self.open.pivot,
        ) {
            (Aim::True, Some(false), ..) | (Aim::Undefined, _, 0, _) => Examined::DeadEnd,
            (Aim::True, Some(true), 0, _) => self.examine(search, Stage::Sure(0)),
            (.., Some((slot, values))) => Examined::Split(slot, values, Stage::Narrowing),
            (.., None) => self.examine(search, Stage::Trying(0)),
        }
    }

    fn are_few(&self, unknowns: &[Unknown]) -> bool {
        let mut open = unknowns
            .iter()
            .filter_map(|unknown| self.open.sought(unknown.slot));
        let times = |count: u64, values: Interval| {
            Some(count.saturating_mul(values.width().saturating_add(1))).filter(|&n| n <= FEW)
        };
        open.try_fold(1, times).is_some()
    }

    /// Narrows a few times, since one conjunct may give an earlier one something to use.
    fn tighten(&mut self, formula: &Code, unknowns: &[Unknown]) -> bool {
        for _ in 0..3 {
            let mark = self.open.mark();
            if !self.require(formula, true) {
                return false;
            }
            if self.open.mark() == mark || self.are_few(unknowns) {
                break;
            }
        }
        true
    }

    /// A conjunct is evaluated only where those before it hold.
    fn pass_defined_conjuncts(&mut self, formula: &Code) -> bool {
        for conjunct in formula.conjuncts() {
            self.open.doubts = 0;
            self.approximate(conjunct);
            if self.open.doubts > 0 {
                return true;
            }
            if !self.require(conjunct, true) {
                break;
            }
        }
        false
    }

    fn branch(&mut self, search: &mut Search, slot: Slot, all: Interval, stage: Stage) {
        let mut parts = SmallVec::<[Interval; 4]>::new();
        // A real has bounds only once it is known to be one of some whole numbers.
        if self.domains[slot as usize].sort == Sort::Real && all.width() == u64::MAX {
            search.partial = true;
            parts.extend(self.guesses(search).map(Interval::point));
        } else if matches!(stage, Stage::Sure(_)) && all.width() >= MOST_VALUES {
            search.partial = true;
            let sampled = search.random.is_some();
            parts.push(all.near(if sampled { SAMPLED_REACH } else { LISTED_REACH }));
        } else if let Some([near, far]) = all.split() {
            let far_first =
                search
                    .random
                    .as_mut()
                    .is_some_and(|random| match (near.width(), far.width()) {
                        (u64::MAX, _) => random.bool(),
                        (_, u64::MAX) => random.u8(..4) == 0,
                        (near, far) => random.u64(..near + far + 2) > near,
                    });
            parts.extend(if far_first { [far, near] } else { [near, far] });
        } else {
            search.partial = true;
        }
        let mark = self.open.mark();
        search
            .pending
            .extend(parts.iter().rev().map(|&values| Branch {
                mark,
                slot,
                values,
                stage,
            }));
    }

    /// A few values to try for a real.
    fn guesses(&self, search: &mut Search) -> impl Iterator<Item = Word> {
        let quarters = match &mut search.random {
            Some(random) => [400, 40, 40, 4].map(|reach| random.i64(-reach..=reach)),
            None => [0, 4, -4, 2],
        };
        let real = |quarters: i64| Real::from(quarters) / Real::from(4);
        let quarters = quarters.into_iter();
        quarters.filter_map(move |quarters| self.numbers.word(real(quarters)))
    }
}

enum Examined {
    DeadEnd,
    Solution,
    Split(Slot, Interval, Stage),
}
