//! Single runs: random ones, recorded ones, and their traces.

mod explain;
mod judge;
mod log;
mod record;
mod refute;
mod replay;
mod shorten;
mod simulate;
mod trace;

use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;

pub use judge::{Judged, judge};
pub use log::{Followed, Log, follow, logged_name};
pub use refute::{Refutation, refute};
pub use replay::{Mismatch, replay, replay_and_judge};
pub use shorten::shorten;
pub use simulate::simulate;
pub use trace::*;

use crate::machine::{End, Fault, Gap, Stepper};

/// A run that the machine has taken.
#[derive(Clone, Debug)]
pub struct Run {
    pub trace: Trace,
    pub ending: Ending,
    /// Explains a fault or a gap.
    pub diagnostic: Option<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every agent has finished.
    Finished,
    /// No agent can do anything, and the world cannot move.
    Quiet,
    /// It has taken as many steps as were asked for, or recorded.
    Stopped,
    Fault(Fault),
    Gap(Gap),
}

impl Ending {
    /// `None` if the run goes on.
    fn of(end: End) -> Option<Self> {
        match end {
            End::Fault(fault) => Some(Ending::Fault(fault)),
            End::Gap(gap) => Some(Ending::Gap(gap)),
            End::Taken | End::Refused(_) => None,
        }
    }

    /// Whether there is a state to show, when the choice of an initial one ends so.
    fn has_start(ending: Option<Self>) -> bool {
        match ending {
            Some(Ending::Fault(fault)) => fault.kind != FaultKind::Vacuity,
            Some(_) => false,
            None => true,
        }
    }
}

impl Run {
    /// The stepper holds the last state.
    fn new(
        stepper: &mut Stepper,
        steps: Vec<Step>,
        loop_start: Option<usize>,
        ending: Ending,
    ) -> Self {
        let machine = stepper.machine;
        let mut trace = Trace::new(machine.parameters(), steps);
        trace.loop_start = loop_start;
        let diagnostic = match ending {
            Ending::Fault(fault) => {
                trace.fault = Some(RecordedFault::new(machine, &fault));
                Some(explain::fault(stepper, &fault))
            }
            Ending::Gap(gap) => Some(machine.explain_gap(gap)),
            Ending::Finished | Ending::Quiet | Ending::Stopped => None,
        };
        Self {
            trace,
            ending,
            diagnostic,
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        match self.ending {
            Ending::Fault(fault) => Some(fault),
            _ => None,
        }
    }
}
