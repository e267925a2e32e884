//! Breadth-first search.
//!
//! Threads expand runs of states side by side while the store is only read. Their finds are then
//! added in order, so numbers, and with them traces, do not depend on how many threads there are.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Chooser, End, Fault, Gap, Machine, Stepper};
use gdt_automata::run::{Step, Trace};
use gdt_core::fault::FaultKind;
use rayon::prelude::*;

use crate::layout::Layout;
use crate::space::all_steps;
use crate::store::{Store, same};
use crate::{Limit, Options, Progress, Space, StateId};

/// States that one thread expands at a time. A trace's step is looked for among as many.
const RUN: usize = 128;
/// Runs between two additions to the store. It is fixed, so that limits cut at the same state.
const BATCH: usize = 256;
/// Words of successors that are looked up together.
const SIFTED: usize = 2048;
/// A run that has found more words than this drops its repeats.
const CROWDED: usize = 1 << 14;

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

/// What a run of states led to.
#[derive(Default)]
struct Finds {
    unseen: Vec<u64>,
    sightings: Vec<Sighting>,
    gaps: BTreeSet<Gap>,
    transitions: u64,
    /// Some successors were dropped.
    cut: Option<Limit>,
}

/// One fault is reported for each kind and place in the source.
fn is_new(sightings: &[Sighting], fault: &Fault) -> bool {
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
            lineage: Vec::new(),
            sightings: Vec::new(),
            transitions: 0,
            gaps: BTreeSet::new(),
            limit: (!options.initial.is_empty()).then_some(Limit::Request),
        };
        space.add_initial_states(options, capacity);
        let (steppers, mut expanded) = (Mutex::default(), 0);
        while expanded < space.store.len() {
            if options.is_late() {
                space.limit = Some(Limit::Time);
                break;
            }
            if options.wanted.is_some() && !space.sightings.is_empty() {
                space.limit = Some(Limit::Request);
                break;
            }
            let batch = expanded..space.store.len().min(expanded + RUN * BATCH);
            expanded = batch.end;
            space.expand_batch(batch, &steppers, options, capacity);
            if let Some(progress) = options.progress {
                progress(Progress {
                    found: space.store.len(),
                    expanded,
                    bytes: space.bytes(),
                });
            }
        }
        space
    }

    fn add_initial_states(&mut self, options: &Options, (most, limit): (usize, Limit)) {
        let mut stepper = Stepper::new(self.machine, Chooser::All);
        let mut packed = vec![0; self.layout.width];
        let flow = stepper.start(&given_values(self.machine, options), &mut |stepper, end| {
            match end {
                End::Taken => {
                    self.layout.pack(stepper.words(), &mut packed);
                    if !self.store.extend(&packed, most)
                        || (self.store.len() % RUN == 0 && options.is_late())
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

    fn expand_batch(
        &mut self,
        batch: Range<usize>,
        steppers: &Mutex<Vec<Stepper<'m>>>,
        options: &Options,
        (most, limit): (usize, Limit),
    ) {
        let expand = |first: usize| {
            let spare = || steppers.lock().unwrap_or_else(PoisonError::into_inner);
            let stepper = spare().pop();
            let mut stepper = stepper.unwrap_or_else(|| Stepper::new(self.machine, Chooser::All));
            let mut expansion = Expansion {
                space: self,
                options,
                room: (most - self.store.len(), limit),
                pending: Vec::with_capacity(SIFTED.min(4 * batch.len()) + self.layout.width),
                crowded: CROWDED,
                finds: Finds::default(),
            };
            for state in first..batch.end.min(first + RUN) {
                expansion.expand(&mut stepper, state as StateId);
            }
            expansion.sift();
            spare().push(stepper);
            (first, expansion.finds)
        };
        let runs: Vec<_> = match batch.len() <= RUN {
            true => vec![expand(batch.start)],
            false => batch
                .clone()
                .into_par_iter()
                .step_by(RUN)
                .map(expand)
                .collect(),
        };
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
            self.limit = self.limit.or(overflow).or(finds.cut);
            self.transitions += finds.transitions;
            self.gaps.extend(finds.gaps);
            for sighting in finds.sightings {
                if is_new(&self.sightings, &sighting.fault) {
                    self.sightings.push(sighting);
                }
            }
        }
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

struct Expansion<'a, 'm> {
    space: &'a Space<'m>,
    options: &'a Options<'a>,
    /// How many more states the store may take, and why.
    room: (usize, Limit),
    /// Successors that have not been looked up.
    pending: Vec<u64>,
    crowded: usize,
    finds: Finds,
}

impl<'m> Expansion<'_, 'm> {
    fn expand(&mut self, stepper: &mut Stepper<'m>, state: StateId) {
        let Space { layout, store, .. } = self.space;
        let (source, mut refusals) = (store.get(state), 0);
        if self.finds.cut == Some(Limit::Time) {
            return;
        }
        layout.unpack(source, stepper.words_mut());
        let flow = all_steps(stepper, &mut |stepper, end| {
            match end {
                End::Taken => {
                    let start = self.pending.len();
                    source.iter().for_each(|&word| self.pending.push(word));
                    layout.update(stepper, &mut self.pending[start..]);
                    if same(&self.pending[start..], source) {
                        self.pending.truncate(start);
                    } else if start >= SIFTED {
                        self.sift();
                        if self.finds.cut.is_some() {
                            return Break(());
                        }
                    }
                }
                End::Refused(_) => refusals += 1,
                End::Fault(fault) => self.sight(fault, Place::Step(state)),
                End::Gap(gap) => _ = self.finds.gaps.insert(gap),
            }
            Continue(())
        });
        if flow.is_continue()
            && refusals > 1
            && let Some(fault) = stepper.deadlock()
        {
            self.sight(fault, Place::State(state));
        }
    }

    #[cold]
    fn sight(&mut self, fault: Fault, place: Place) {
        let known = [&self.space.sightings, &self.finds.sightings];
        if known.iter().all(|seen| is_new(seen, &fault)) && self.options.wants(&fault) {
            self.finds.sightings.push(Sighting { fault, place });
        }
    }

    fn sift(&mut self) {
        let (width, finds) = (self.space.layout.width, &mut self.finds);
        finds.transitions += (self.pending.len() / width) as u64;
        if finds.cut.is_none() {
            self.space.store.sift(&self.pending, &mut finds.unseen);
        }
        self.pending.clear();
        if finds.unseen.len() > self.crowded {
            let mut distinct = Store::new(width);
            finds.cut = (!distinct.extend(&finds.unseen, self.room.0)).then_some(self.room.1);
            finds.unseen = distinct.into_states();
            self.crowded = self.crowded.max(2 * finds.unseen.len());
        }
        if self.options.is_late() {
            finds.cut = Some(Limit::Time);
        }
    }
}
