//! The reachable states as a graph.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use gdt_automata::machine::formula::Sensed;
use gdt_automata::machine::{Decision, End, Gap, Machine, Rest, Sensors, Stepper, Visit};
use gdt_core::design::NodeId;

use crate::Limit;
use crate::blame::Spread;
use crate::layout::Layout;
use crate::search::Sighting;
use crate::store::Store;

/// States are numbered breadth first, so a lower one is never further from a start.
pub type StateId = u32;

/// The states that a search has found. Threads may share it, each with its own [`Cursor`].
///
/// A state holds no value of an unlocked [sensor](Sensors): it stands for all of them.
pub struct Space<'m> {
    pub machine: &'m Machine<'m>,
    pub(crate) sensors: Sensors,
    pub(crate) layout: Layout,
    pub(crate) store: Store,
    pub(crate) initial: usize,
    /// The search has taken the steps of the states below this.
    pub(crate) expanded: usize,
    /// The first of a run of states that were expanded together, and the first new state that they
    /// led to. It takes the place of a parent for each state.
    pub(crate) lineage: Vec<(StateId, StateId)>,
    pub(crate) sightings: Vec<Sighting>,
    /// Of the initial states, if they were too many to keep.
    pub(crate) crowded_start: Option<Vec<Spread>>,
    pub transitions: u64,
    /// See [`Stepper::work`].
    pub work: u64,
    /// The goals that some step has given up.
    pub failing_goals: BTreeSet<NodeId>,
    /// The members that have ended some run of a behaviour in failure.
    pub failing_members: BTreeSet<usize>,
    pub gaps: BTreeSet<Gap>,
    pub limit: Option<Limit>,
}

/// Part of a run: the sensors come to lie within a reading, and then perhaps a member steps. A move
/// of the world sets them as it goes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Move {
    pub reading: Vec<Sensed>,
    pub decision: Option<Decision>,
}

impl Move {
    /// The step that is being visited.
    pub fn step(stepper: &Stepper) -> Self {
        Self {
            decision: Some(stepper.decision()),
            ..Self::look(stepper)
        }
    }

    pub fn is_worlds(&self) -> bool {
        (self.decision.as_ref()).is_some_and(|decision| decision.mover.is_none())
    }

    pub fn look(stepper: &Stepper) -> Self {
        Self {
            reading: stepper.reading().collect(),
            decision: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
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

    /// Whether states hold the value of the variable at this position in [`Machine::variables`].
    /// If not, it can have any value of its type in any state where it is not locked, and a
    /// [`Cursor`] shows the lowest.
    pub fn is_kept(&self, variable: usize) -> bool {
        !self.sensors.contains(variable)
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
            stepper: Stepper::sensing(self.machine, &self.sensors),
        }
    }
}

/// Takes the steps of stored states again.
pub struct Cursor<'s, 'm> {
    pub(crate) space: &'s Space<'m>,
    pub(crate) stepper: Stepper<'m>,
}

/// Visits each member's steps, then the world's moves. A reading is of the sensors before a step, but
/// after a move.
#[inline]
pub(crate) fn all_steps<'m>(stepper: &mut Stepper<'m>, visit: Visit<'_, 'm>) -> ControlFlow<()> {
    for member in 0..stepper.machine.members.len() {
        stepper.for_each_reading(|stepper| stepper.step(member, visit))?;
    }
    if !stepper.has_sensors() {
        return stepper.move_world(visit);
    }
    stepper.move_world(&mut |stepper, end| stepper.for_each_reading(|stepper| visit(stepper, end)))
}

/// The first that `find` gives for any reading, with that reading.
pub(crate) fn at_some_reading<'m, T>(
    stepper: &mut Stepper<'m>,
    mut find: impl FnMut(&mut Stepper<'m>) -> Option<T>,
) -> Option<(T, Move)> {
    let mut found = None;
    // Breaking off would undo the last step that the stepper took.
    stepper.forget_step();
    let _ = stepper.for_each_reading(|stepper| {
        found = find(stepper).map(|it| (it, Move::look(stepper)));
        if found.is_some() {
            Break(())
        } else {
            Continue(())
        }
    });
    found
}

impl<'m> Cursor<'_, 'm> {
    /// A stepper that holds this state: for `evaluate`, `readiness` and `rest`.
    pub fn at(&mut self, state: StateId) -> &mut Stepper<'m> {
        let Space { layout, store, .. } = self.space;
        layout.unpack(store.get(state), self.stepper.words_mut());
        &mut self.stepper
    }

    /// Visits each step that meets no fault, always in the same order. Meanwhile the stepper holds
    /// the new state, and the step's `events`. A step may be visited for several readings.
    pub fn successors(&mut self, from: StateId, mut visit: impl FnMut(&mut Stepper<'m>, Edge)) {
        let _ = self.ways(from, |stepper, _, edge| {
            edge.into_iter().for_each(|edge| visit(stepper, edge));
            Continue(())
        });
    }

    /// Visits each way through a step, with an edge if it is taken.
    pub(crate) fn ways(
        &mut self,
        from: StateId,
        mut visit: impl FnMut(&mut Stepper<'m>, End, Option<Edge>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Space { layout, store, .. } = self.space;
        let mut packed = smallvec::SmallVec::<[u64; 4]>::from_slice(store.get(from));
        all_steps(self.at(from), &mut |stepper, end| {
            let edge = (end == End::Taken).then(|| {
                let is_idle = stepper.is_idle();
                packed.copy_from_slice(store.get(from));
                layout.update(stepper, &mut packed);
                Edge {
                    to: if is_idle {
                        Some(from)
                    } else {
                        store.find(&packed)
                    },
                    mover: stepper.mover(),
                    is_idle,
                }
            });
            visit(stepper, end, edge)
        })
    }

    /// The first way from this state that is wanted.
    pub(crate) fn find(
        &mut self,
        from: StateId,
        mut is_it: impl FnMut(End, Option<Edge>) -> bool,
    ) -> Option<Move> {
        let mut found = None;
        let _ = self.ways(from, |stepper, end, edge| {
            found = is_it(end, edge).then(|| Move::step(stepper));
            if found.is_some() {
                Break(())
            } else {
                Continue(())
            }
        });
        found
    }

    /// The initial state of a shortest run to this state, and the run's steps.
    pub(crate) fn path_to(&mut self, mut state: StateId) -> (StateId, Vec<Move>) {
        let (lineage, mut path) = (&self.space.lineage, Vec::new());
        while state as usize >= self.space.initial {
            let run = lineage.partition_point(|&(_, first_new)| first_new <= state) - 1;
            let arrives = |_: End, edge: Option<Edge>| edge.is_some_and(|it| it.to == Some(state));
            let mut parents = lineage[run].0..state;
            let step = parents.find_map(|parent| Some((parent, self.find(parent, arrives)?)));
            let (parent, step) = step.expect("some earlier state led to it");
            path.push(step);
            state = parent;
        }
        path.reverse();
        (state, path)
    }
}
