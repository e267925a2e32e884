//! From a path through a space to a run, in which the world sets the sensors that each step reads.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Break, Continue};

use gdt_automata::machine::formula::{Sensed, Slot, Word};
use gdt_automata::machine::{Chooser, Decision, End, Fault, Stepper};
use gdt_automata::run::{Step, Trace};

use crate::space::Move;
use crate::{Space, StateId};

/// A run from an initial state.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub start: StateId,
    /// Of the initial state.
    pub reading: Vec<Sensed>,
    pub moves: Vec<Move>,
    /// What repeats after the moves, if anything does.
    pub cycle: Option<Vec<Move>>,
}

struct Player<'s, 'm> {
    space: &'s Space<'m>,
    stepper: Stepper<'m>,
    steps: Vec<Step>,
}

impl Path {
    pub fn new(start: StateId, moves: Vec<Move>) -> Self {
        Self {
            start,
            reading: Vec::new(),
            moves,
            cycle: None,
        }
    }
}

impl<'m> Space<'m> {
    /// A run in the designer's terms. Its last step meets the fault, if one is given.
    pub(crate) fn trace(&self, path: &Path, fault: Option<Fault>) -> Trace {
        let (mut once, mut cycle) = (path.moves.clone(), path.cycle.clone().unwrap_or_default());
        // A loop starts where some move says what the sensors read.
        if !self.sensors.all.is_empty() && cycle.first().is_some_and(Move::is_worlds) {
            once.push(cycle[0].clone());
            cycle.rotate_left(1);
        }
        let moves = [&once[..], &cycle].concat();
        let mut player = Player {
            space: self,
            stepper: Stepper::new(self.machine, Chooser::All),
            steps: Vec::new(),
        };
        player.start(path, &moves);
        for at in 0..once.len() {
            player.take(&moves[at..], fault.filter(|_| at + 1 == moves.len()));
        }
        let loop_start = path.cycle.is_some().then(|| player.go_round(&cycle));
        let mut trace = Trace::new(self.machine.parameters(), player.steps);
        trace.loop_start = loop_start;
        trace
    }

    /// Visits the initial states that this one stands for, with these values of sensors.
    pub(crate) fn starts(
        &self,
        state: StateId,
        stepper: &mut Stepper<'m>,
        sensed: impl Iterator<Item = (Slot, Word)>,
        mut visit: impl FnMut(&Stepper) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.layout
            .unpack(self.store.get(state), stepper.words_mut());
        let variables = self.machine.variables.iter().enumerate();
        let kept = variables.filter(|(at, variable)| self.is_kept(*at) && !variable.is_local);
        let kept = kept.flat_map(|(_, variable)| variable.slots.clone());
        let given = Vec::from_iter(
            kept.map(|at| (at, stepper.words()[at as usize]))
                .chain(sensed),
        );
        stepper.start(&given, &mut |stepper, end| match end {
            End::Taken => visit(stepper),
            _ => Continue(()),
        })
    }
}

/// Values of sensors that suit a reading, and as many of the next moves as can be.
fn suiting(first: &[Sensed], moves: &[Move]) -> BTreeMap<Slot, (Word, Word)> {
    let mut ranges = BTreeMap::from_iter(first.iter().map(|it| (it.slot, (it.low, it.high))));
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
    fn start(&mut self, path: &Path, moves: &[Move]) {
        let Space {
            machine,
            sensors,
            layout,
            store,
            ..
        } = self.space;
        layout.unpack(store.get(path.start), self.stepper.words_mut());
        if !sensors.all.is_empty() {
            let wished = suiting(&path.reading, moves);
            let free = sensors.unconstrained_at_start(machine).into_iter();
            let slots = free.chain(path.reading.iter().map(|it| it.slot));
            let sensed = slots.filter_map(|slot| Some((slot, wished.get(&slot)?.0)));
            let found = (self.space).starts(path.start, &mut self.stepper, sensed, |_| Break(()));
            assert!(
                found.is_break(),
                "an initial state has values for its sensors"
            );
        }
        self.steps.push(self.stepper.record_start());
    }

    /// Takes the first of these moves.
    fn take(&mut self, moves: &[Move], fault: Option<Fault>) {
        if !moves[0].is_worlds() {
            self.sense(moves);
        }
        if let Some(mut decision) = moves[0].decision.clone() {
            if decision.mover.is_none() {
                decision.script.values.extend(self.sensed_for(moves));
            }
            self.step(&decision, fault);
        }
    }

    /// Lets the world move if the first of these needs it.
    fn sense(&mut self, moves: &[Move]) {
        let words = self.stepper.words();
        if !moves[0]
            .reading
            .iter()
            .all(|it| it.contains(words[it.slot as usize]))
        {
            let mut decision = Decision::default();
            decision.script.values = self.sensed_for(moves);
            self.step(&decision, None);
        }
    }

    /// The values that suit these moves, and are nearest to the present ones.
    fn sensed_for(&self, moves: &[Move]) -> Vec<(Slot, Word)> {
        let wished = suiting(&moves[0].reading, &moves[1..]).into_iter();
        let words = self.stepper.words();
        Vec::from_iter(wished.map(|(at, (low, high))| (at, words[at as usize].clamp(low, high))))
    }

    fn step(&mut self, decision: &Decision, fault: Option<Fault>) {
        let place = |fault: Fault| (fault.kind, fault.span);
        let is_taken = self.stepper.take(decision, false, |end| match end {
            End::Fault(met) => Some(place(met)) == fault.map(place),
            end => end == End::Taken && fault.is_none(),
        });
        assert!(is_taken, "a state has the same steps each time");
        self.steps.push(self.stepper.record());
    }

    /// Goes round once, and back to the sensors' values too. Gives the first step that repeats.
    fn go_round(&mut self, cycle: &[Move]) -> usize {
        if cycle.first().is_some_and(|first| !first.is_worlds()) {
            self.sense(cycle);
        }
        let (first, words) = (self.steps.len(), self.stepper.words());
        let slots = self
            .space
            .sensors
            .slots(self.space.machine)
            .map(|it| it.slot);
        let now = slots.map(|slot| Sensed::exactly(slot, words[slot as usize]));
        let home = Move {
            reading: now.collect(),
            decision: None,
        };
        let moves = [cycle, &[home]].concat();
        (0..moves.len()).for_each(|at| self.take(&moves[at..], None));
        first
    }
}
