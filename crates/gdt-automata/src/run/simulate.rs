//! A random run.

use std::ops::ControlFlow::{Break, Continue};

use fastrand::Rng;

use super::{Ending, Run, Step};
use crate::machine::formula::Word;
use crate::machine::{Chooser, End, Fairness, Machine, Marks, Stepper};

/// How far back a run looks for the state that it is in, and how many words it may keep for that.
const LONGEST_CYCLE: usize = 256;
const MOST_REMEMBERED: usize = 1 << 20;

/// Takes at most `steps` steps and moves of the world. The same seed gives the same run.
pub fn simulate(machine: &Machine, seed: u64, steps: usize) -> Run {
    let mut random = Rng::with_seed(seed);
    let mut simulation = Simulation {
        stepper: Stepper::new(machine, Chooser::Random(random.fork())),
        random,
        steps: Vec::new(),
        fairness: Fairness::new(machine),
        recent: Vec::new(),
        loop_start: None,
    };
    let mut ending = simulation.start();
    while ending.is_none() {
        ending = simulation
            .judge()
            .or_else(|| match simulation.steps.len() > steps {
                true => Some(Ending::Stopped),
                false => simulation.advance(),
            });
    }
    let ending = ending.unwrap_or(Ending::Stopped);
    Run::new(
        &mut simulation.stepper,
        simulation.steps,
        simulation.loop_start,
        ending,
    )
}

struct Simulation<'m> {
    stepper: Stepper<'m>,
    random: Rng,
    steps: Vec<Step>,
    fairness: Fairness<'m>,
    /// The last few states, the present one last, each with its marks and its step's.
    recent: Vec<(Vec<Word>, Marks)>,
    loop_start: Option<usize>,
}

impl Simulation<'_> {
    fn start(&mut self) -> Option<Ending> {
        let mut ending = Some(Ending::Quiet);
        let _ = self.stepper.start(&[], &mut |_, end| {
            ending = Ending::of(end);
            Break(())
        });
        if Ending::has_start(ending) {
            self.steps.push(self.stepper.record_start());
        }
        ending
    }

    /// The faults of the present state, and of a cycle that it closes.
    fn judge(&mut self) -> Option<Ending> {
        let machine = self.stepper.machine;
        if let Some(deadlock) = self.stepper.deadlock() {
            return Some(Ending::Fault(deadlock));
        }
        if (0..machine.members.len()).all(|member| self.stepper.rest(member).resume.is_none()) {
            return Some(Ending::Finished);
        }
        if self.fairness.suspects.is_empty() {
            return None;
        }
        let now = self.stepper.essence();
        if self.recent.len() >= LONGEST_CYCLE.min(MOST_REMEMBERED / now.len().max(1)) {
            self.recent.drain(..self.recent.len().div_ceil(2));
        }
        let earlier = self.recent.iter().position(|then| then.0 == now);
        let present = self.recent.len();
        self.recent
            .push((now, self.fairness.of_state(&mut self.stepper)));
        let cycles = [
            Some((0, present..present + 1)),
            earlier.map(|at| (present - at, at..present)),
        ];
        cycles.into_iter().flatten().find_map(|(length, moments)| {
            let mut cycle = Marks::default();
            self.recent[moments]
                .iter()
                .for_each(|moment| cycle.add(&moment.1));
            let shown = self
                .fairness
                .suspects
                .iter()
                .find(|suspect| suspect.is_shown_by(&cycle));
            let fault = shown.filter(|_| self.fairness.is_fair(&cycle))?.fault;
            self.loop_start = Some(self.steps.len() - length);
            Some(Ending::Fault(fault))
        })
    }

    /// Lets the first of the members and the world, in a random order, do something.
    fn advance(&mut self) -> Option<Ending> {
        let members = self.stepper.machine.members.len();
        let mut movers: Vec<_> = (0..members).map(Some).collect();
        self.random.shuffle(&mut movers);
        movers.insert(if self.random.u8(..3) == 0 { 0 } else { members }, None);
        for mover in movers {
            let mut ending = None;
            let visit = &mut |stepper: &mut Stepper, end: End| match end {
                End::Refused(_) => Continue(()),
                End::Taken if stepper.is_idle() => Continue(()),
                end => {
                    ending = Ending::of(end);
                    Break(())
                }
            };
            let flow = match mover {
                Some(member) => self.stepper.step(member, visit),
                None => self.stepper.move_world(visit),
            };
            if flow.is_break() {
                if !matches!(ending, Some(Ending::Gap(_))) {
                    self.steps.push(self.stepper.record());
                }
                if let Some((_, marks)) = self.recent.last_mut() {
                    marks.add(&self.fairness.of_step(&mut self.stepper));
                }
                return ending;
            }
        }
        Some(Ending::Quiet)
    }
}
