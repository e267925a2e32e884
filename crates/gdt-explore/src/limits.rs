//! What a search is asked for, and how far it may go.

use std::time::Instant;

use gdt_automata::machine::{Fault, Machine};
use gdt_core::design::VarId;
use gdt_core::value::Value;

use crate::store::{MOST_STATES, Store};

/// A design with a variable of an unbounded type may well have endlessly many states.
const MOST_STATES_IF_UNBOUNDED: usize = 1_000_000;
const MOST_WORDS_IF_UNBOUNDED: usize = 1 << 25;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// By default there is none, unless a variable's type is unbounded.
    pub max_states: Option<usize>,
    /// Bytes for the stored states.
    pub max_memory: usize,
    pub deadline: Option<Instant>,
    /// If given, other faults are passed over, and the search stops soon after it meets one.
    pub wanted: Option<&'a (dyn Fn(&Fault) -> bool + Sync)>,
    /// Only initial states with these values. An agent's variable has it in every member.
    pub initial: &'a [(VarId, Value)],
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            max_states: None,
            max_memory: 1 << 31,
            deadline: None,
            wanted: None,
            initial: &[],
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
    /// It was asked for one fault, or for some initial states.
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
        let fits = |count| Store::bytes_for(width, count) <= self.max_memory;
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

    pub(crate) fn wants(&self, fault: &Fault) -> bool {
        self.wanted.is_none_or(|wanted| wanted(fault))
    }

    pub fn is_late(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }
}
