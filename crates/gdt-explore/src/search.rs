//! Breadth-first search.
//!
//! Threads expand runs of states side by side while the store is only read. Their finds are then
//! added in order, so numbers, and with them traces, do not depend on how many threads there are.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{End, Fault, Machine, Sensors, Stepper};
use gdt_automata::run::{Step, Trace};
use gdt_core::fault::FaultKind;
use rayon::prelude::*;

use crate::concrete::Path;
use crate::expand::Batch;
use crate::layout::Layout;
use crate::space::at_some_reading;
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
        Self::search_without(machine, Sensors::new(machine), &[], options)
    }

    /// `dropped` are variables, in order, on which no step depends. With any, it has no traces.
    pub(crate) fn search_without(
        machine: &'m Machine<'m>,
        sensors: Sensors,
        dropped: &[usize],
        options: &Options,
    ) -> Self {
        let mut space = Self::empty(machine, sensors, dropped);
        let capacity = options.capacity(machine, space.layout.width);
        space.limit = (!options.initial.is_empty()).then_some(Limit::Request);
        space.add_initial_states(options, capacity);
        space.expand_all(options, capacity);
        space
    }

    /// The states that a stepper with these words can get to. It has no traces.
    pub(crate) fn search_from(machine: &'m Machine<'m>, words: &[Word], options: &Options) -> Self {
        let mut space = Self::empty(machine, Sensors::new(machine), &[]);
        let (mut stepper, mut packed) = (space.cursor().stepper, vec![0; space.layout.width]);
        stepper.words_mut().copy_from_slice(words);
        space.layout.pack(&mut stepper, &mut packed);
        space.store.extend(&packed, 1);
        space.initial = 1;
        let (most, limit) = options.capacity(machine, space.layout.width);
        space.expand_all(options, (most.max(1), limit));
        space
    }

    fn empty(machine: &'m Machine<'m>, sensors: Sensors, dropped: &[usize]) -> Self {
        let layout = Layout::new(machine, &sensors, dropped);
        Space {
            machine,
            sensors,
            store: Store::new(layout.width),
            layout,
            initial: 0,
            expanded: 0,
            lineage: Vec::new(),
            sightings: Vec::new(),
            crowded_start: None,
            transitions: 0,
            work: 0,
            failing_goals: BTreeSet::new(),
            failing_members: BTreeSet::new(),
            gaps: BTreeSet::new(),
            limit: None,
        }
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
            if options.work_left(self.work) == 0 {
                self.limit = self.limit.or(Some(Limit::Work));
                break;
            }
            if self.store.len() > SMALL_SEARCH {
                self.store.reserve(capacity.0);
            }
            let states = self.expanded..self.store.len().min(self.expanded + allowance);
            let (count, before, work_before) = (states.len() as u64, self.transitions, self.work);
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
            let affordable =
                options.work_left(self.work) / (self.work - work_before).div_ceil(count).max(1);
            let fitting = (BATCH_WORDS * count / words.max(1)).min(affordable) as usize;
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
        let (mut stepper, mut packed) = (self.cursor().stepper, vec![0; self.layout.width]);
        stepper.limit_work(options.work_left(0) / 2);
        let mut given = given_values(self.machine, options);
        let is_given = BTreeSet::from_iter(given.iter().map(|it| it.0));
        let free = self
            .sensors
            .unconstrained_at_start(self.machine)
            .into_iter();
        let free = free.filter(|slot| !is_given.contains(slot));
        given.extend(free.map(|slot| (slot, self.machine.domains[slot as usize].low)));
        let mut seen = 0_usize;
        let flow = stepper.start(&given, &mut |stepper, end| {
            match end {
                _ if stepper.is_spent() => return Break(()),
                End::Taken => {
                    seen += 1;
                    stepper.add_work(1 + u64::from(self.machine.variable_slots / 16));
                    self.layout.pack(stepper, &mut packed);
                    if !self.store.extend(&packed, most)
                        || (seen.is_multiple_of(RUN) && options.is_late())
                    {
                        return Break(());
                    }
                }
                End::Fault(fault) if is_new(&self.sightings, &fault) => {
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
        self.work = stepper.work();
        if flow.is_break() {
            // They cannot all be searched, so leave room to follow some of them far.
            self.limit = options.stops(&stepper, false).or(Some(limit));
            self.crowded_start = Some(self.spreads());
            self.store.truncate(self.store.len().div_ceil(256));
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
            let mut stepper = stepper.unwrap_or_else(|| self.cursor().stepper);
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
            self.work += finds.work;
            self.failing_goals.extend(finds.failing_goals);
            self.failing_members.extend(finds.failing_members);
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
        let (start, mut moves) = cursor.path_to(state);
        let in_step = matches!(sighting.place, Place::Step(_)).then_some(sighting.fault);
        let last = match in_step {
            Some(fault) => cursor.find(state, |end, _| end == End::Fault(fault)),
            None => at_some_reading(cursor.at(state), Stepper::deadlock).map(|it| it.1),
        };
        moves.push(last.expect("a state has the same faults each time"));
        self.trace(&Path::new(start, moves), in_step)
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
