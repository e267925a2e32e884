//! From a path through a space to a run, in which the world sets the sensors that each step reads.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use gdt_automata::machine::formula::{Sensed, Slot, Word};
use gdt_automata::machine::{Chooser, Decision, End, Fault, Stepper};
use gdt_automata::run::{Step, Trace};

use crate::space::Move;
use crate::{Space, StateId};

/// A run from an initial state.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub start: StateId,
    pub moves: Vec<Move>,
    /// What repeats after the moves, if anything does.
    pub cycle: Option<Vec<Move>>,
}

struct Player<'s, 'm> {
    space: &'s Space<'m>,
    stepper: Stepper<'m>,
    steps: Vec<Step>,
    /// The last step is a move of the world that may change sensors as well.
    is_world_moving: bool,
}

impl Space<'_> {
    /// A run in the designer's terms. Its last step meets the fault, if one is given.
    pub(crate) fn trace(&self, path: &Path, fault: Option<Fault>) -> Trace {
        let cycle = path.cycle.as_deref().unwrap_or_default();
        let moves = [&path.moves[..], cycle].concat();
        let mut player = Player {
            space: self,
            stepper: Stepper::new(self.machine, Chooser::All),
            steps: Vec::new(),
            is_world_moving: false,
        };
        player.start(path.start, &moves);
        for at in 0..path.moves.len() {
            player.sense(&moves[at..]);
            player.take(&moves[at], fault.filter(|_| at + 1 == moves.len()));
        }
        let loop_start = path.cycle.as_ref().map(|cycle| player.go_round(cycle));
        let mut trace = Trace::new(self.machine.parameters(), player.steps);
        trace.loop_start = loop_start;
        trace
    }
}

/// Values of sensors that suit the first of these moves, and as many more as can be.
fn suiting(moves: &[Move]) -> BTreeMap<Slot, (Word, Word)> {
    let mut ranges = BTreeMap::new();
    for Move { reading, .. } in moves {
        let common = reading.iter().map(|&Sensed { slot, low, high }| {
            let (least, most) = ranges.get(&slot).copied().unwrap_or((low, high));
            (slot, (least.max(low), most.min(high)))
        });
        let common = Vec::from_iter(common);
        if common.iter().any(|(_, (low, high))| low > high) {
            break;
        }
        ranges.extend(common);
    }
    ranges
}

impl Player<'_, '_> {
    fn start(&mut self, state: StateId, moves: &[Move]) {
        let Space {
            machine,
            sensors,
            layout,
            store,
            ..
        } = self.space;
        layout.unpack(store.get(state), self.stepper.words_mut());
        if !sensors.all.is_empty() {
            let kept = machine.lasting_slots();
            let kept = kept.filter(|&slot| {
                !machine
                    .variable_of(slot)
                    .is_some_and(|it| sensors.contains(it))
            });
            let mut given = Vec::from_iter(kept.map(|at| (at, self.stepper.words()[at as usize])));
            let wished = suiting(moves);
            let free = sensors.unconstrained_at_start(machine).into_iter();
            given.extend(free.filter_map(|slot| Some((slot, wished.get(&slot)?.0))));
            let is_found = self.stepper.start(&given, &mut |_, end| match end {
                End::Taken => Break(()),
                _ => Continue(()),
            });
            assert!(
                is_found.is_break(),
                "an initial state has values for its sensors"
            );
        }
        self.steps.push(self.stepper.record_start());
    }

    /// Lets the world move if the first of these needs it.
    fn sense(&mut self, moves: &[Move]) {
        let (stepper, machine) = (&self.stepper, self.space.machine);
        let value = |slot: Slot| stepper.words()[slot as usize];
        let fits = |it: &Sensed| (it.low..=it.high).contains(&value(it.slot));
        if moves[0].reading.iter().all(fits) {
            return;
        }
        let is_locked = |slot| (machine.variable_of(slot)).is_some_and(|at| stepper.is_locked(at));
        let wished = suiting(moves).into_iter().filter(|it| !is_locked(it.0));
        let mut decision = Decision::default();
        let values = wished.map(|(slot, (low, high))| (slot, value(slot).clamp(low, high)));
        decision.script.values.extend(values);
        let is_taken = self.stepper.take(&decision, false, |end| end == End::Taken);
        assert!(is_taken, "the world may give a sensor any value");
        let step = self.stepper.record();
        match self.steps.last_mut().filter(|_| self.is_world_moving) {
            Some(last) => last.changes.extend(step.changes),
            None => self.steps.push(step),
        }
        self.is_world_moving = false;
    }

    fn take(&mut self, next: &Move, fault: Option<Fault>) {
        self.is_world_moving = false;
        let Some(decision) = &next.decision else {
            return;
        };
        let place = |fault: Fault| (fault.kind, fault.span);
        let is_taken = self.stepper.take(decision, false, |end| match end {
            End::Fault(met) => Some(place(met)) == fault.map(place),
            end => end == End::Taken && fault.is_none(),
        });
        assert!(is_taken, "a state has the same steps each time");
        self.steps.push(self.stepper.record());
        self.is_world_moving = decision.mover.is_none();
    }

    /// Goes round once, and back to the sensors' values too. Gives the first step that repeats.
    fn go_round(&mut self, cycle: &[Move]) -> usize {
        if cycle.is_empty() {
            return self.steps.len();
        }
        self.sense(cycle);
        self.is_world_moving = false;
        let (first, words) = (self.steps.len(), self.stepper.words());
        let now = self.space.sensors.slots(self.space.machine).map(|it| {
            let value = words[it.slot as usize];
            Sensed {
                low: value,
                high: value,
                ..it
            }
        });
        let home = Move {
            reading: now.collect(),
            decision: None,
        };
        let moves = [cycle, &[home]].concat();
        for at in 0..moves.len() {
            self.sense(&moves[at..]);
            self.take(&moves[at], None);
        }
        first
    }
}
