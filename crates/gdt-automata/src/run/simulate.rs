//! A random run.

use std::ops::ControlFlow::{Break, Continue};

use fastrand::Rng;

use super::{Ending, Run};
use crate::machine::formula::Word;
use crate::machine::{Chooser, End, Fairness, Machine, Marks, Stepper};

/// How far back a run looks for the state that it is in, and how many words it may keep for that.
const LONGEST_CYCLE: usize = 256;
const MOST_REMEMBERED: usize = 1 << 20;

/// Takes at most `steps` steps and moves of the world. The same seed gives the same run.
pub fn simulate(machine: &Machine, seed: u64, steps: usize) -> Run {
    let (mut simulation, mut taken) = (Simulation::new(machine, seed), Vec::new());
    let ending = simulation.run(steps, &mut |stepper, _| {
        taken.push(match taken.is_empty() {
            true => stepper.record_start(),
            false => stepper.record(),
        });
    });
    let loop_start = simulation.loop_start;
    Run::new(&mut simulation.stepper, taken, loop_start, ending)
}

/// Is shown the initial state, and the end of each step, with what ends the run there.
type See<'a> = &'a mut dyn FnMut(&mut Stepper, Option<Ending>);

pub(super) struct Simulation<'m> {
    pub stepper: Stepper<'m>,
    /// The world gets about one in so many turns.
    pub calm: u8,
    pub loop_start: Option<usize>,
    random: Rng,
    /// The start counts.
    steps: usize,
    fairness: Fairness<'m>,
    /// The last few states, the present one last, each with its marks and its step's.
    recent: Vec<(Vec<Word>, Marks)>,
}

impl<'m> Simulation<'m> {
    pub fn new(machine: &'m Machine<'m>, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            stepper: Stepper::new(machine, Chooser::Random(random.fork())),
            calm: 3,
            loop_start: None,
            random,
            steps: 0,
            fairness: Fairness::new(machine),
            recent: Vec::new(),
        }
    }

    /// Each call makes a new run.
    pub fn run(&mut self, steps: usize, see: See) -> Ending {
        (self.steps, self.loop_start) = (0, None);
        self.recent.clear();
        let mut ending = self.start(see);
        loop {
            if let Some(ending) = ending.or_else(|| self.judge()) {
                return ending;
            }
            if self.steps > steps || self.stepper.is_spent() {
                return Ending::Stopped;
            }
            ending = self.advance(see);
        }
    }

    fn start(&mut self, see: See) -> Option<Ending> {
        let mut ending = Some(Ending::Quiet);
        let _ = self.stepper.start(&[], &mut |_, end| {
            ending = Ending::of(end);
            Break(())
        });
        if Ending::has_start(ending) {
            self.steps += 1;
            see(&mut self.stepper, ending);
        }
        ending
    }

    /// The faults of the present state, and of a cycle that it closes.
    fn judge(&mut self) -> Option<Ending> {
        let machine = self.stepper.machine;
        if let Some(deadlock) = self.stepper.deadlock() {
            return Some(Ending::Fault(deadlock));
        }
        if (0..machine.members.len()).all(|member| self.stepper.rest(member).resume.is_none())
            && (machine.responses.iter()).all(|it| self.stepper.evaluate(&it.is_owed) == Ok(0))
        {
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
        self.stepper.add_work(((present + now.len()) / 16) as u64);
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
            self.loop_start = Some(self.steps - length);
            Some(Ending::Fault(fault))
        })
    }

    /// Lets the first of the members and the world, in a random order, do something.
    fn advance(&mut self, see: See) -> Option<Ending> {
        let members = self.stepper.machine.members.len();
        let mut movers: Vec<_> = (0..members).map(Some).collect();
        self.random.shuffle(&mut movers);
        movers.insert(
            if self.random.u8(..self.calm) == 0 {
                0
            } else {
                members
            },
            None,
        );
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
                    self.steps += 1;
                    see(&mut self.stepper, ending);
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
