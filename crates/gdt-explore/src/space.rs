//! The reachable states as a graph.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use gdt_automata::machine::{Chooser, End, Gap, Machine, Rest, Stepper, Visit};
use gdt_automata::run::{Step, Trace};

use crate::Limit;
use crate::layout::Layout;
use crate::search::Sighting;
use crate::store::Store;

/// States are numbered breadth first, so a lower one is never further from a start.
pub type StateId = u32;

/// The states that a search has found. Threads may share it, each with its own [`Cursor`].
pub struct Space<'m> {
    pub machine: &'m Machine<'m>,
    pub(crate) layout: Layout,
    pub(crate) store: Store,
    pub(crate) initial: usize,
    /// The search has taken the steps of the states below this.
    pub(crate) expanded: usize,
    /// The first of a run of states that were expanded together, and the first new state that they
    /// led to. It takes the place of a parent for each state.
    pub(crate) lineage: Vec<(StateId, StateId)>,
    pub(crate) sightings: Vec<Sighting>,
    pub transitions: u64,
    pub gaps: BTreeSet<Gap>,
    pub limit: Option<Limit>,
}

/// One of a state's steps, by its position among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: StateId,
    pub position: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub id: Move,
    /// `None` if a partial search did not store it.
    pub to: Option<StateId>,
    /// `None` is the world. The stepper's `actor` says which thread it is, or that it is the host.
    pub mover: Option<usize>,
    /// The mover only found its trigger, or what it awaits, still false. Traces leave these out.
    pub is_idle: bool,
}

impl<'m> Space<'m> {
    pub fn states(&self) -> Range<StateId> {
        0..self.store.len() as StateId
    }

    pub fn initial_states(&self) -> Range<StateId> {
        0..self.initial as StateId
    }

    /// Whether it holds every reachable state, with every step.
    pub fn is_complete(&self) -> bool {
        self.limit.is_none() && self.gaps.is_empty()
    }

    /// Whether a state or a step has met a fault. Cycles are not looked at.
    pub fn has_faults(&self) -> bool {
        !self.sightings.is_empty()
    }

    pub fn bytes(&self) -> usize {
        Store::bytes_for(self.layout.width, self.store.len())
    }

    /// Where a thread is: its active goals, loops and wait, and its locks.
    pub fn rest(&self, state: StateId, thread: usize) -> &'m Rest {
        &self.machine.threads[thread].rests[self.layout.rest_of(self.store.get(state), thread)]
    }

    pub fn cursor(&self) -> Cursor<'_, 'm> {
        Cursor {
            space: self,
            stepper: Stepper::new(self.machine, Chooser::All),
        }
    }
}

/// Takes the steps of stored states again.
pub struct Cursor<'s, 'm> {
    space: &'s Space<'m>,
    stepper: Stepper<'m>,
}

/// Visits each member's steps, then the world's moves.
pub(crate) fn all_steps<'m>(stepper: &mut Stepper<'m>, visit: Visit<'_, 'm>) -> ControlFlow<()> {
    for member in 0..stepper.machine.members.len() {
        stepper.step(member, visit)?;
    }
    stepper.move_world(visit)
}

impl<'m> Cursor<'_, 'm> {
    /// A stepper that holds this state: for `evaluate`, `readiness` and `rest`.
    pub fn at(&mut self, state: StateId) -> &mut Stepper<'m> {
        let Space { layout, store, .. } = self.space;
        layout.unpack(store.get(state), self.stepper.words_mut());
        &mut self.stepper
    }

    /// Visits each step that meets no fault, always in the same order. Meanwhile the stepper holds
    /// the new state, and the step's `events`.
    pub fn successors(&mut self, from: StateId, mut visit: impl FnMut(&mut Stepper<'m>, Edge)) {
        let Space { layout, store, .. } = self.space;
        let mut packed = smallvec::SmallVec::<[u64; 4]>::from_slice(store.get(from));
        let mut position = 0;
        let _ = all_steps(self.at(from), &mut |stepper, end| {
            if let End::Taken = end {
                let is_idle = stepper.is_idle();
                packed.copy_from_slice(store.get(from));
                layout.update(stepper, &mut packed);
                let edge = Edge {
                    id: Move { from, position },
                    to: if is_idle {
                        Some(from)
                    } else {
                        store.find(&packed)
                    },
                    mover: stepper.mover(),
                    is_idle,
                };
                position += 1;
                visit(stepper, edge);
            }
            Continue(())
        });
    }

    /// The initial state of a shortest run to this state, and the run's steps.
    pub fn path_to(&mut self, mut state: StateId) -> (StateId, Vec<Move>) {
        let (lineage, mut path) = (&self.space.lineage, Vec::new());
        while state as usize >= self.space.initial {
            let run = lineage.partition_point(|&(_, first_new)| first_new <= state) - 1;
            let step = (lineage[run].0..state).find_map(|parent| {
                let mut found = None;
                self.successors(parent, |_, edge| {
                    found = found.or((edge.to == Some(state)).then_some(edge.id));
                });
                found
            });
            let step = step.expect("some earlier state led to it");
            path.push(step);
            state = step.from;
        }
        path.reverse();
        (state, path)
    }

    /// A run in the designer's terms. Idle steps are recorded like any other.
    pub fn trace(&mut self, start: StateId, moves: &[Move]) -> Trace {
        let mut steps = vec![self.at(start).record_start()];
        for step in moves {
            let mut taken = 0..;
            let is_it = |end: End| end == End::Taken && taken.next() == Some(step.position);
            steps.push(self.record(step.from, is_it));
        }
        Trace::new(self.space.machine.parameters(), steps)
    }

    /// The first way from this state that ends as wanted. There must be one.
    pub(crate) fn record(&mut self, from: StateId, mut is_it: impl FnMut(End) -> bool) -> Step {
        let stop =
            &mut |_: &mut Stepper, end: End| if is_it(end) { Break(()) } else { Continue(()) };
        let found = all_steps(self.at(from), stop).is_break();
        assert!(found, "a state has the same steps each time");
        self.stepper.record()
    }
}
