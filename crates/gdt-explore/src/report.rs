//! A search for every fault, and what it may conclude.

use std::collections::BTreeSet;

use gdt_automata::machine::{Fault, Machine, Stepper};
use gdt_automata::run::{Mismatch, RecordedFault, Run, Trace, replay_and_judge};
use gdt_core::design::NodeId;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;

use crate::concrete::Path;
use crate::{Limit, Options, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated,
    /// Nothing wrong was found, but not every run was searched.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub states: usize,
    /// The steps that lead to another state.
    pub transitions: u64,
    /// What the stored states take.
    pub bytes: usize,
    /// One for each kind and place, shortest first. Each has been replayed.
    pub faults: Vec<Run>,
    /// What was left out, and what to bound. Empty if every run was searched.
    pub omissions: Vec<Diagnostic>,
    /// What stopped the search, if anything did.
    pub limit: Option<Limit>,
    /// If the verdict is that it holds, no other goal ever fails.
    pub failing_goals: BTreeSet<NodeId>,
    /// Likewise the members of which some run of a behaviour ends in failure.
    pub failing_members: BTreeSet<usize>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (&self.faults[..], self.is_complete()) {
            ([], true) => Verdict::Holds,
            ([], false) => Verdict::Unknown,
            _ => Verdict::Violated,
        }
    }

    /// Whether every run was searched, the endless ones too.
    pub fn is_complete(&self) -> bool {
        self.omissions.is_empty()
    }
}

/// Searches on the current rayon pool, whose threads need large stacks.
pub fn explore(machine: &Machine, options: &Options) -> Report {
    Space::search(machine, options).report(options)
}

/// As [`gdt_automata::run::replay`]. If the trace says that it ends where an assumption cannot be
/// kept, all runs from there are searched again.
pub fn replay(machine: &Machine, trace: &Trace, options: &Options) -> Result<Run, Mismatch> {
    replay_and_judge(machine, trace, |stepper: &mut Stepper| {
        let recorded = trace.fault.as_ref()?;
        matches!(
            recorded.kind,
            FaultKind::Termination | FaultKind::Starvation
        )
        .then_some(())?;
        let space = Space::search_from(machine, stepper.words(), options);
        let here = space.impossible_assumptions(options).0.into_iter();
        let here = here.filter(|it| it.state == 0).map(|it| it.fault);
        here.min_by_key(|fault| RecordedFault::new(machine, fault) != *recorded)
    })
}

impl Space<'_> {
    /// Looks for endless loops and waits, and impossible assumptions, too. Give it the options of
    /// the search.
    pub fn report(&self, options: &Options) -> Report {
        let sighted = self.sightings.iter();
        let sighted = sighted.map(|seen| (self.trace_of(seen), seen.fault));
        let (endless, limit) = self.endless(options);
        let endless = endless.into_iter().map(|found| {
            let (start, moves) = self.cursor().path_to(found.state);
            let mut path = Path::new(start, moves);
            path.cycle = found.cycle;
            (self.trace(&path, None), found.fault)
        });
        let found = sighted.chain(endless);
        let mut faults = Vec::from_iter(found.map(|(trace, fault)| self.confirmed(trace, fault)));
        faults.sort_by_key(|run| run.trace.steps.len());
        let limit = self.limit.or(limit);
        let gaps = self.gaps.iter().map(|&gap| self.machine.explain_gap(gap));
        Report {
            states: self.states().len(),
            transitions: self.transitions,
            bytes: self.bytes(),
            faults,
            omissions: gaps.chain(limit.map(|it| self.explain(it))).collect(),
            limit,
            failing_goals: self.failing_goals.clone(),
            failing_members: self.failing_members.clone(),
        }
    }

    fn confirmed(&self, mut trace: Trace, fault: Fault) -> Run {
        trace.fault = Some(RecordedFault::new(self.machine, &fault));
        let judge = |_: &mut Stepper| fault.is_assumption.then_some(fault);
        match replay_and_judge(self.machine, &trace, judge) {
            Ok(run) if run.trace.fault == trace.fault => run,
            Ok(run) => panic!(
                "a trace to a `{}` fault replays to {:?}",
                fault.kind, run.ending
            ),
            Err(mismatch) => panic!("a trace to a `{}` fault fails: {mismatch}", fault.kind),
        }
    }
}
