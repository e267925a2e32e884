//! Noting how a step went, to take it again.

use std::ops::ControlFlow::{Break, Continue};

use super::formula::Slot;
use super::{Chooser, End, Event, Script, Stepper};

/// Who steps, and how each choice goes. It may fit other states than the one that it was made in.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// `None` is the world.
    pub mover: Option<usize>,
    pub script: Script,
}

impl Stepper<'_> {
    /// Of the step, or the move of the world, that is being visited.
    pub fn decision(&self) -> Decision {
        let written = self.written().iter().map(|write| write.0);
        let mut decision = self.giving(written.filter(|&slot| slot < self.machine.variable_slots));
        (decision.mover, decision.script.actor) = (self.mover(), self.actor());
        for event in self.events() {
            match *event {
                Event::Chose(_, position) => decision.script.choices.push(position.into()),
                Event::Picked(_, value) => decision.script.choices.push(value),
                Event::Performed(succeeded) => decision.script.succeeded = Some(succeeded),
                _ => {}
            }
        }
        decision
    }

    /// To start in the present state.
    pub fn first_decision(&self) -> Decision {
        self.giving(self.machine.lasting_slots())
    }

    fn giving(&self, slots: impl Iterator<Item = Slot>) -> Decision {
        let mut decision = Decision::default();
        (decision.script.values).extend(slots.map(|slot| (slot, self.words()[slot as usize])));
        decision
    }

    /// Takes the step, or with `is_first` the start, and stays at an end that is wanted. False, with
    /// the state as it was, if it has none. An idle step is never wanted.
    pub fn take(
        &mut self,
        decision: &Decision,
        is_first: bool,
        mut is_wanted: impl FnMut(End) -> bool,
    ) -> bool {
        let chooser = Chooser::Script(decision.script.clone());
        let chooser = std::mem::replace(&mut self.chooser, chooser);
        let visit = &mut |stepper: &mut Stepper, end: End| {
            let is_idle = end == End::Taken && decision.mover.is_some() && stepper.is_idle();
            match stepper.follows(&decision.script, end) && !is_idle && is_wanted(end) {
                true => Break(()),
                false => Continue(()),
            }
        };
        let flow = match decision.mover {
            Some(member) => self.step(member, visit),
            None if is_first => self.start(&[], visit),
            None => self.move_world(visit),
        };
        self.chooser = chooser;
        self.add_work(4);
        flow.is_break()
    }
}
