//! Sensors: variables that the world may set to any value at any pause, unless they are locked.
//!
//! States that differ only in unlocked sensors lead to each other, so a search may take them for
//! one. A step is then tried for each *reading*: values of the sensors that it can tell apart.

use std::mem::take;
use std::ops::ControlFlow::{self, Continue};

use gdt_core::design::ClaimKind;

use super::formula::{Code, MOST_VALUES, Reading, Sensed, Slot, Word};
use super::{Chooser, Fairness, Machine, Stay, Stepper};

/// Variables are positions in [`Machine::variables`], in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sensors {
    pub all: Vec<usize>,
    /// Those that some thread can lock.
    pub lockable: Vec<usize>,
}

impl Sensors {
    /// The world's variables of finite types that no claim reads.
    pub fn new(machine: &Machine) -> Self {
        let rests = || machine.threads.iter().flat_map(|thread| &thread.rests);
        let is_finite = |&at: &usize| {
            let count = machine.variables[at].domain.count();
            count.is_some_and(|count| (1..MOST_VALUES).contains(&count))
        };
        let mut all = Vec::from_iter(machine.world.variables.iter().copied().filter(is_finite));
        if all.is_empty() {
            return Self::default();
        }
        let mut in_trees = Vec::from_iter(rests().flat_map(|rest| &rest.claims));
        in_trees.sort_unstable();
        in_trees.dedup();
        let claim = |id: &u32| &machine.claims[*id as usize];
        let checked = (in_trees.iter().copied().chain(&machine.world.claims)).map(claim);
        let suspects = Fairness::new(machine).suspects;
        let stays = suspects.iter().filter_map(|suspect| match suspect.stay {
            Stay::While(code) => Some(code),
            Stay::Inside(..) => None,
        });
        let codes = checked.map(|claim| &claim.code).chain(stays);
        let is_read = machine.variables_read(codes.chain([&machine.world.filter]));
        all.retain(|&at| !is_read[at]);
        // Another variable may end what a `respond` claim owes in passing, for some values of these.
        let is_mixed = |all: &[usize], reads: &[usize]| {
            let moves = |at: &usize| machine.world.variables.contains(at) && !all.contains(at);
            reads.iter().any(moves) && reads.iter().any(|at| all.contains(at))
        };
        while let Some(mixed) = machine
            .responses
            .iter()
            .find(|it| is_mixed(&all, &it.reads))
        {
            all.retain(|at| !mixed.reads.contains(at));
        }

        // A claim such as `stable n' > n` is against every move that changes only sensors.
        let filters = machine.claims.iter();
        let filters = filters.filter(|it| it.member.is_none() || it.kind == ClaimKind::Rely);
        let mut binding = filters.chain(in_trees.into_iter().map(claim));
        if all.is_empty() || !binding.all(|it| it.is_framed || machine.is_valid(&it.unchanged)) {
            return Self::default();
        }
        let mut is_locked = vec![false; machine.variables.len()];
        (rests().flat_map(|rest| &rest.locks)).for_each(|it| is_locked[it.variable] = true);
        let lockable = all.iter().copied().filter(|&at| is_locked[at]).collect();
        Self { all, lockable }
    }

    pub fn are_read_by<'a>(
        &self,
        machine: &Machine,
        codes: impl Iterator<Item = &'a Code>,
    ) -> bool {
        let is_read = machine.variables_read(codes);
        self.all.iter().any(|&at| is_read[at])
    }

    #[inline]
    pub fn contains(&self, variable: usize) -> bool {
        self.all.binary_search(&variable).is_ok()
    }

    /// Each slot of theirs, with all its values.
    pub fn slots(&self, machine: &Machine) -> impl Iterator<Item = Sensed> {
        self.all.iter().flat_map(|&at| {
            let variable = &machine.variables[at];
            let (low, high) = (variable.domain.low, variable.domain.high);
            (variable.slots.clone()).map(move |slot| Sensed { slot, low, high })
        })
    }

    /// The slots of those that may start with any value.
    pub fn unconstrained_at_start(&self, machine: &Machine) -> Vec<Slot> {
        let is_read = machine.variables_read([&machine.start.filter].into_iter());
        let open = machine.start.open.iter();
        let open = open.filter(|&&at| self.contains(at) && !is_read[at]);
        open.flat_map(|&at| machine.variables[at].slots.clone())
            .collect()
    }
}

impl Machine<'_> {
    /// For each variable, whether any of these can read it, as it is or as it was.
    pub fn variables_read<'a>(&self, codes: impl Iterator<Item = &'a Code>) -> Vec<bool> {
        let mut is_read = vec![false; self.variables.len()];
        for code in codes {
            code.for_each_read(&mut |slots| {
                if let Some(at) = self.variable_of(slots.start) {
                    is_read[at] = true;
                }
            });
        }
        is_read
    }

    /// The position of the variable that a slot, or the copy of one, is part of.
    pub fn variable_of(&self, slot: Slot) -> Option<usize> {
        let copies = self.variable_slots;
        (slot < 2 * copies)
            .then(|| (self.variables).partition_point(|it| it.slots.end <= slot % copies))
    }
}

impl<'m> Stepper<'m> {
    /// One that takes every way, for [`Self::for_each_reading`]. A state is loaded with each unlocked
    /// sensor at its lowest value, which it has at first.
    pub fn sensing(machine: &'m Machine<'m>, sensors: &Sensors) -> Self {
        let mut stepper = Self::new(machine, Chooser::All);
        for Sensed { slot, low, .. } in sensors.slots(machine) {
            stepper.frame.words[slot as usize] = low;
        }
        stepper.frame.reading = Reading::new(sensors.slots(machine), machine.variable_slots);
        stepper.sensors = sensors.clone();
        stepper
    }

    #[inline]
    pub fn has_sensors(&self) -> bool {
        !self.sensors.all.is_empty()
    }

    /// Does a job once for each reading, so that it has done what it would for any values of the
    /// sensors. The job must leave the state as it found it. If it breaks off, its step is undone.
    #[inline]
    pub fn for_each_reading(
        &mut self,
        mut job: impl FnMut(&mut Self) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if !self.has_sensors() {
            return job(self);
        }
        self.start_reading();
        let mut flow = Continue(());
        while self.frame.reading.is_on {
            flow = job(self);
            if flow.is_break() {
                self.undo();
            }
            self.frame.work += 1;
            let frame = &mut self.frame;
            frame.reading.is_on = frame.reading.advance(&mut frame.words, flow.is_break());
        }
        flow
    }

    fn start_reading(&mut self) {
        self.frame.reading.is_on = true;
        for &at in &self.sensors.lockable {
            if self.is_locked(at) {
                for slot in self.machine.variables[at].slots.clone() {
                    (self.frame.reading).pin(slot, self.frame.words[slot as usize]);
                }
            }
        }
    }

    /// What the job has done since it began, it would do for any values within these.
    pub fn reading(&self) -> impl Iterator<Item = Sensed> {
        self.frame.reading.sensed()
    }

    /// A slot's value, which becomes part of the reading.
    #[inline]
    pub fn read(&mut self, slot: Slot) -> Word {
        self.frame.read(slot)
    }

    /// Looks at the state after the step that is being visited. `look` may probe steps of its own.
    pub fn after_step<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let (written, events) = (take(&mut self.written), take(&mut self.events));
        let (mover, seen) = (self.mover, look(self));
        (self.written, self.events, self.mover) = (written, events, mover);
        seen
    }

    /// Likewise at the state before it.
    pub fn before_step<T>(&mut self, look: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |words: &mut [Word], (slot, other): &mut (Slot, Word)| {
            std::mem::swap(&mut words[*slot as usize], other);
        };
        (self.written.iter_mut().rev()).for_each(|write| swap(&mut self.frame.words, write));
        let seen = self.after_step(look);
        (self.written.iter_mut()).for_each(|write| swap(&mut self.frame.words, write));
        seen
    }
}
