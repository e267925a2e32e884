//! Breadth-first search.
//!
//! Threads expand runs of states side by side while the store is only read. Their finds are then
//! added in order, so numbers, and with them traces, do not depend on how many threads there are.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Chooser, End, Fault, Machine, Stepper};
use gdt_automata::run::{Step, Trace};
use gdt_core::fault::FaultKind;
use rayon::prelude::*;

use crate::expand::Batch;
use crate::layout::Layout;
use crate::store::Store;
use crate::{Limit, Options, Progress, Space, StateId};

/// The most states that one thread expands at a time. A trace's step is looked for among as many.
const RUN: usize = 128;
/// The most runs between two additions to the store.
const BATCH: usize = 256;
/// How many words of successors a batch should make.
const BATCH_WORDS: u64 = 1 << 22;
/// A search of more states than this reserves room for all that it may store.
const SMALL_SEARCH: usize = 1 << 14;
/// Steps that are still taken, in search of faults, once the store is full.
const LEAST_OVERTIME: u64 = 1 << 16;

/// Where a fault was first met.
pub(crate) struct Sighting {
    pub fault: Fault,
    pub place: Place,
}

pub(crate) enum Place {
    /// In the choice of an initial state, which is given if there is one.
    Start(Option<Step>),
    State(StateId),
    Step(StateId),
}

/// One fault is reported for each kind and place in the source.
pub(crate) fn is_new(sightings: &[Sighting], fault: &Fault) -> bool {
    let is_same = |seen: &Sighting| (seen.fault.kind, seen.fault.span) == (fault.kind, fault.span);
    !sightings.iter().any(is_same)
}

impl<'m> Space<'m> {
    /// Runs on the current rayon pool.
    pub fn search(machine: &'m Machine<'m>, options: &Options) -> Self {
        let layout = Layout::new(machine);
        let capacity = options.capacity(machine, layout.width);
        let mut space = Space {
            machine,
            store: Store::new(layout.width),
            layout,
            initial: 0,
            expanded: 0,
            lineage: Vec::new(),
            sightings: Vec::new(),
            transitions: 0,
            gaps: BTreeSet::new(),
            limit: (!options.initial.is_empty()).then_some(Limit::Request),
        };
        space.add_initial_states(options, capacity);
        space.expand_all(options, capacity);
        space
    }

    fn expand_all(&mut self, options: &Options, capacity: (usize, Limit)) {
        let (steppers, mut allowance) = (Mutex::default(), 1);
        let mut last_step = None;
        while self.expanded < self.store.len()
            && last_step.is_none_or(|last| self.transitions < last)
        {
            if options.is_late() {
                self.limit = Some(Limit::Time);
                break;
            }
            if options.wanted.is_some() && !self.sightings.is_empty() {
                self.limit = Some(Limit::Request);
                break;
            }
            if self.store.len() > SMALL_SEARCH {
                self.store.reserve(capacity.0);
            }
            let states = self.expanded..self.store.len().min(self.expanded + allowance);
            let (count, before) = (states.len() as u64, self.transitions);
            self.expanded = states.end;
            if self.expand_batch(
                states,
                (allowance / 64).clamp(1, RUN),
                &steppers,
                options,
                capacity,
            ) {
                last_step.get_or_insert(2 * self.transitions + LEAST_OVERTIME);
            }
            // The pace depends on the states alone, so limits cut at the same one on any machine.
            let words = (self.transitions - before) * self.layout.width as u64;
            let fitting = (BATCH_WORDS * count / words.max(1)) as usize;
            allowance = fitting.clamp(1, (4 * allowance).min(RUN * BATCH));
            if let Some(progress) = options.progress {
                progress(Progress {
                    found: self.store.len(),
                    expanded: self.expanded,
                    bytes: self.bytes(),
                });
            }
        }
    }

    fn add_initial_states(&mut self, options: &Options, (most, limit): (usize, Limit)) {
        let mut stepper = Stepper::new(self.machine, Chooser::All);
        let mut packed = vec![0; self.layout.width];
        let flow = stepper.start(&given_values(self.machine, options), &mut |stepper, end| {
            match end {
                End::Taken => {
                    self.layout.pack(stepper.words(), &mut packed);
                    if !self.store.extend(&packed, most)
                        || (self.store.len().is_multiple_of(RUN) && options.is_late())
                    {
                        return Break(());
                    }
                }
                End::Fault(fault) if options.wants(&fault) && is_new(&self.sightings, &fault) => {
                    let state = (fault.kind != FaultKind::Vacuity).then(|| stepper.record_start());
                    self.sightings.push(Sighting {
                        fault,
                        place: Place::Start(state),
                    });
                }
                End::Gap(gap) => _ = self.gaps.insert(gap),
                End::Fault(_) | End::Refused(_) => {}
            }
            Continue(())
        });
        if flow.is_break() {
            // They cannot all be searched, so leave room to follow some of them far.
            self.limit = Some(if options.is_late() {
                Limit::Time
            } else {
                limit
            });
            self.store.truncate(most.div_ceil(256));
        }
        self.initial = self.store.len();
    }

    /// Expands these states, `run` at a time. True if there was no room for all that they led to.
    fn expand_batch(
        &mut self,
        states: Range<usize>,
        run: usize,
        steppers: &Mutex<Vec<Stepper<'m>>>,
        options: &Options,
        (most, limit): (usize, Limit),
    ) -> bool {
        let batch = Batch::new(self, options, (most - self.store.len(), limit));
        let expand = |first: usize| {
            let spare = || steppers.lock().unwrap_or_else(PoisonError::into_inner);
            let stepper = spare().pop();
            let mut stepper = stepper.unwrap_or_else(|| Stepper::new(self.machine, Chooser::All));
            let finds = batch.expand(&mut stepper, first..states.end.min(first + run));
            spare().push(stepper);
            (first, finds)
        };
        let runs: Vec<_> = match states.len() <= run {
            true => vec![expand(states.start)],
            false => states
                .clone()
                .into_par_iter()
                .step_by(run)
                .map(expand)
                .collect(),
        };
        let mut is_full = false;
        for (first, finds) in runs {
            // A narrow search has a run for each state or two, so neighbours share an entry.
            if self
                .lineage
                .last()
                .is_none_or(|last| first >= last.0 as usize + RUN / 8)
            {
                self.lineage
                    .push((first as StateId, self.store.len() as StateId));
            }
            let overflow = (!self.store.extend(&finds.unseen, most)).then_some(limit);
            is_full |= overflow.or(finds.cut).is_some();
            self.limit = self.limit.or(overflow).or(finds.cut);
            self.transitions += finds.transitions;
            self.gaps.extend(finds.gaps);
            for sighting in finds.sightings {
                if is_new(&self.sightings, &sighting.fault) {
                    self.sightings.push(sighting);
                }
            }
        }
        is_full
    }

    /// A shortest run to a sighting.
    pub(crate) fn trace_of(&self, sighting: &Sighting) -> Trace {
        let state = match &sighting.place {
            Place::Start(state) => {
                return Trace::new(self.machine.parameters(), Vec::from_iter(state.clone()));
            }
            Place::State(state) | Place::Step(state) => *state,
        };
        let mut cursor = self.cursor();
        let (start, moves) = cursor.path_to(state);
        let mut trace = cursor.trace(start, &moves);
        if let Place::Step(_) = sighting.place {
            trace
                .steps
                .push(cursor.record(state, |end| end == End::Fault(sighting.fault)));
        }
        trace
    }
}

fn given_values(machine: &Machine, options: &Options) -> Vec<(Slot, Word)> {
    let lasting = machine
        .variables
        .iter()
        .filter(|variable| !variable.is_local);
    let given = lasting.filter_map(|variable| {
        let (_, value) = options.initial.iter().find(|(id, _)| *id == variable.id)?;
        Some(variable.slots.clone().zip(machine.words(value)?))
    });
    given.flatten().collect()
}
