//! Whether a stretch of a run may repeat for ever, and whose fault that would be.

use gdt_core::design::NodeId;

use crate::machine::formula::Word;
use crate::machine::{Duty, Event, Fault, Machine, Readiness, Rest, Stepper};

/// A state, and the step that left it.
pub(super) struct Moment<'m> {
    pub essence: Vec<Word>,
    rests: Vec<&'m Rest>,
    ready: Vec<bool>,
    mover: Option<usize>,
    rounds: Vec<NodeId>,
}

impl<'m> Moment<'m> {
    pub fn of(stepper: &mut Stepper<'m>) -> Self {
        let members = 0..stepper.machine.members.len();
        Self {
            essence: stepper.essence(),
            rests: members.clone().map(|member| stepper.rest(member)).collect(),
            ready: members
                .map(|at| stepper.readiness(at) == Readiness::Ready)
                .collect(),
            mover: None,
            rounds: Vec::new(),
        }
    }

    /// Notes the step that the stepper has just taken.
    pub fn left_by(&mut self, stepper: &Stepper) {
        self.mover = stepper.mover();
        let rounds = stepper.events().iter().filter_map(|event| match event {
            Event::Round(iter) => Some(*iter),
            _ => None,
        });
        self.rounds = rounds.collect();
    }
}

/// A member that is idle at some moment may take its step there, which changes nothing.
pub(super) fn is_fair(machine: &Machine, cycle: &[Moment]) -> bool {
    (0..machine.members.len()).all(|member| {
        let served = |moment: &Moment| moment.mover == Some(member) || !moment.ready[member];
        let mut duties = lasting_duties(machine, cycle, member);
        cycle.iter().any(served) && duties.all(|(_, duty)| duty != Duty::Assumed)
    })
}

/// The loops and waits that never end, if the cycle repeats.
pub(super) fn endless<'a>(
    machine: &'a Machine,
    cycle: &'a [Moment],
) -> impl Iterator<Item = Fault> + 'a {
    (0..machine.members.len()).flat_map(move |member| {
        let starts_round = move |node| {
            let mut own = cycle.iter().filter(|moment| moment.mover == Some(member));
            own.any(|moment| moment.rounds.contains(&node))
        };
        let broken = lasting_duties(machine, cycle, member).filter(move |&(node, duty)| {
            duty == Duty::Wait || (duty == Duty::Loop && starts_round(node))
        });
        broken.map(move |(node, _)| machine.endless(member, node))
    })
}

fn lasting_duties<'a>(
    machine: &'a Machine,
    cycle: &'a [Moment],
    member: usize,
) -> impl Iterator<Item = (NodeId, Duty)> + 'a {
    let duties = machine.duties(cycle[0].rests[member]);
    duties.filter(move |(node, _)| {
        cycle
            .iter()
            .all(|moment| moment.rests[member].within.contains(node))
    })
}
