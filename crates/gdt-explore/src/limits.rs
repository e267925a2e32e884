//! What a search is asked for, and how far it may go.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gdt_automata::machine::{Fairness, Machine, Stepper};
use gdt_core::design::VarId;
use gdt_core::value::Value;

use crate::store::{MOST_STATES, Store};

/// A design with a variable of an unbounded type may well have endlessly many states.
const MOST_STATES_IF_UNBOUNDED: usize = 1_000_000;
const MOST_WORDS_IF_UNBOUNDED: usize = 1 << 25;
/// Memory that is left, for each stored state, to the searches for cycles.
const CYCLE_BYTES: usize = 16;
/// A search for cycles takes each step a few times, and works out marks.
const CYCLE_WORK: u64 = 8;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// By default there is none, unless a variable's type is unbounded.
    pub max_states: Option<usize>,
    /// Bytes for the stored states and the searches for cycles.
    pub max_memory: usize,
    pub deadline: Option<Instant>,
    /// In units of [`Stepper::work`]. Unlike a deadline, it stops a search at the same place each
    /// time. A property may take as much again, and each search for cycles a few times as much.
    pub max_work: Option<u64>,
    /// Once this is set, the search ends as if it were late.
    pub cancelled: Option<&'a AtomicBool>,
    /// Only initial states with these values. An agent's variable has it in every member.
    pub initial: &'a [(VarId, Value)],
    /// Every fair run is known to end its loops and waits, and to starve nothing, so no cycle is sought.
    pub is_live: bool,
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            max_states: None,
            max_memory: 1 << 31,
            deadline: None,
            max_work: None,
            cancelled: None,
            initial: &[],
            is_live: false,
            progress: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub found: usize,
    pub expanded: usize,
    pub bytes: usize,
}

/// Why a search ended before it had seen every state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    States(usize),
    Memory(usize),
    Time,
    Work,
    /// It was asked for some initial states only.
    Request,
}

impl Options<'_> {
    /// How many states of this width may be stored, and which limit says so.
    pub(crate) fn capacity(&self, machine: &Machine, width: usize) -> (usize, Limit) {
        let unbounded = machine
            .variables
            .iter()
            .any(|variable| variable.domain.count().is_none());
        let modest = MOST_STATES_IF_UNBOUNDED.min(MOST_WORDS_IF_UNBOUNDED / width);
        let asked = self.max_states.or(unbounded.then_some(modest));
        let asked = asked.unwrap_or(MOST_STATES).min(MOST_STATES);
        let fairness = Fairness::new(machine);
        let has_cycles = !(fairness.suspects.is_empty() && fairness.assumptions.is_empty());
        let spare = if has_cycles { CYCLE_BYTES } else { 0 };
        let fits = |count| Store::bytes_for(width, count) + count * spare <= self.max_memory;
        if fits(asked) {
            return (asked, Limit::States(asked));
        }
        let powers = (0..=asked.max(1).ilog2()).rev().map(|power| 1 << power);
        let most = powers.fold(
            0,
            |most, more| if fits(most + more) { most + more } else { most },
        );
        (most, Limit::Memory(self.max_memory))
    }

    pub(crate) fn work_left(&self, done: u64) -> u64 {
        self.max_work.unwrap_or(u64::MAX).saturating_sub(done)
    }

    pub(crate) fn work_for_cycles(&self) -> u64 {
        self.work_left(0).saturating_mul(CYCLE_WORK)
    }

    /// The limit that a search with this stepper has met, if any.
    pub(crate) fn stops(&self, stepper: &Stepper, is_out_of_memory: bool) -> Option<Limit> {
        if stepper.is_spent() {
            Some(Limit::Work)
        } else if is_out_of_memory {
            Some(Limit::Memory(self.max_memory))
        } else {
            self.is_late().then_some(Limit::Time)
        }
    }

    pub fn is_late(&self) -> bool {
        (self.cancelled).is_some_and(|cancelled| cancelled.load(Ordering::Relaxed))
            || (self.deadline).is_some_and(|deadline| Instant::now() >= deadline)
    }
}
