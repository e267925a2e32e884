//! Random walks in search of a fault, or of a run that breaks a property. They get deep into a
//! design that is too wide for a search breadth first.

use super::judge::Transcript;
use super::shorten::{Draft, Target};
use super::simulate::Simulation;
use super::{Ending, Judged, Run, Trace, judge, replay};
use crate::machine::Machine;
use crate::machine::property::Watch;

/// The steps of the shortest walks.
const SHORTEST: usize = 32;
/// In successive walks, the world gets one in so many turns. Some faults need it to keep still.
const CALM: [u8; 5] = [3, 2, 8, 3, 40];

/// Each run has been shortened and replayed.
#[derive(Debug, Default)]
pub struct Refutation {
    pub fault: Option<Run>,
    /// With the position of the watch. Only what a finite run can break is found.
    pub breaches: Vec<(usize, Judged)>,
}

/// Walks until it meets a fault, or has done so much [work](crate::machine::Stepper::work). The
/// result depends on the arguments alone.
pub fn refute(machine: &Machine, watches: &[Watch], seed: u64, work: u64) -> Refutation {
    let (mut simulation, mut found) = (Simulation::new(machine, seed), Refutation::default());
    simulation.stepper.limit_work(work);
    let mut open = Vec::from_iter(watches.iter().enumerate());
    for (length, calm) in luby().zip(CALM.into_iter().cycle()) {
        if simulation.stepper.is_spent() {
            break;
        }
        let mut transcripts = Vec::from_iter(open.iter().map(|it| Transcript::new(it.1)));
        let mut draft = Draft::default();
        simulation.calm = calm;
        let ending = simulation.run(SHORTEST * length, &mut |stepper, ending| {
            draft.add(stepper);
            stepper.add_work(8);
            let transcripts = transcripts.iter_mut().filter(|_| ending.is_none());
            transcripts.for_each(|transcript| transcript.add(stepper));
        });
        let mut are_broken = transcripts.iter().map(|it| it.breaking_step().is_some());
        for (position, watch) in open.extract_if(.., |_| are_broken.next() == Some(true)) {
            let trace = draft.clone().shortened(machine, Target::Property(watch));
            let judged = trace.and_then(|trace| judge(machine, watch, &trace).ok());
            let judged = judged.filter(|judged| judged.breach.is_some());
            found.breaches.extend(judged.map(|it| (position, it)));
        }
        if let Ending::Fault(fault) = ending {
            draft.loop_from(simulation.loop_start);
            let trace = match draft.is_empty() {
                true => Some(Trace::new(machine.parameters(), Vec::new())),
                false => draft.shortened(machine, Target::Fault(fault)),
            };
            let run = trace.and_then(|trace| replay(machine, &trace).ok());
            found.fault = run.filter(|run| run.fault().is_some());
        }
        if found.fault.is_some() {
            break;
        }
    }
    found
}

/// 1, 1, 2, 1, 1, 2, 4, ..: each length gets the same share of all steps. See Luby, Sinclair and
/// Zuckerman, "Optimal speedup of Las Vegas algorithms".
fn luby() -> impl Iterator<Item = usize> {
    (1_usize..).flat_map(|round| (0..=round.trailing_zeros()).map(|power| 1 << power))
}
