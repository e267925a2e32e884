//! Looking for a real run to the fault that a failed obligation suggests.
//!
//! A counterexample may start from a state that no run reaches. A run settles the question, so the
//! states are searched at a few parameter values, and then the solver unrolls each agent's loops.
//! Every run is replayed before it is given out. Finding none says nothing.

mod follow;
mod glance;
mod parameters;
mod unroll;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use gdt_automata::machine::Fault;
use gdt_automata::run::Run;
use gdt_core::design::{ParamId, VarId};
use gdt_core::source::Span;
use gdt_core::value::Value;
use gdt_explore::Options;
use gdt_smt::Solver;

pub(crate) use self::glance::Glance;
use crate::explore::find_runs;
use crate::prove::Request;
use crate::prove::report::{ObligationReport, Report};
use crate::threads::thread_pool;
use crate::{Design, Error, Verdict};

const STATES_PER_SEARCH: usize = 50_000;
const STATES_PER_SMALL_SEARCH: usize = 5_000;
const MOST_MEMORY: usize = 64 << 20;
/// The parts of the time by which each kind of search must have ended.
const FIRST_SEARCHES_END: f32 = 0.4;
const UNROLLING_ENDS: f32 = 0.8;

type Parameters = Vec<(ParamId, Value)>;

/// A replayed run that ends in a fault.
pub struct Witness {
    pub run: Run,
    /// The position in the report of the failed obligation that is about this fault.
    pub obligation: Option<usize>,
}

/// At most one for each failed obligation, in their order, found in about this time.
pub fn find(
    design: &Design,
    request: &Request,
    report: &Report,
    time: Duration,
) -> Result<Vec<Witness>, Error> {
    if report.verdict != Verdict::Failed || time.is_zero() {
        return Ok(Vec::new());
    }
    let solver = Solver::find(gdt_smt::Options {
        timeout: request.solver.timeout.min(time / 4),
        cache: None,
        ..request.solver.clone()
    })?;
    let mut hunt = Hunt {
        design,
        report,
        solver: &solver,
        began: Instant::now(),
        time: time.min(Duration::from_secs(1 << 30)),
        tried: Vec::new(),
        found: Vec::new(),
    };
    thread_pool(Some(NonZeroUsize::MIN))?.install(|| hunt.run());
    hunt.found
        .sort_by_key(|it| it.obligation.unwrap_or(usize::MAX));
    Ok(hunt.found)
}

struct Hunt<'a> {
    design: &'a Design,
    report: &'a Report,
    solver: &'a Solver,
    began: Instant,
    time: Duration,
    tried: Vec<Parameters>,
    found: Vec<Witness>,
}

impl<'a> Hunt<'a> {
    fn run(&mut self) {
        let examples = self
            .open()
            .filter_map(|(_, it)| it.open.as_ref()?.counterexample.as_ref());
        let examples: Vec<Parameters> = examples.map(|it| it.parameters.clone()).collect();
        let until = self.at(FIRST_SEARCHES_END);
        for wanted in [Vec::new()].iter().chain(&examples) {
            self.search_near(wanted, STATES_PER_SEARCH, until);
        }
        // One real fault is the answer. The others may only follow from it, and cost time to seek.
        if self.found.is_empty() {
            self.unroll(self.at(UNROLLING_ENDS));
        }
        for wanted in parameters::small(&self.design.checked) {
            if self.found.is_empty() {
                self.search_near(&wanted, STATES_PER_SMALL_SEARCH, self.at(1.0));
            }
        }
    }

    fn at(&self, part: f32) -> Instant {
        self.began + self.time.mul_f32(part)
    }

    /// The failed obligations that have no run yet.
    fn open(&self) -> impl Iterator<Item = (usize, &'a ObligationReport)> {
        let all = self.report.obligations.iter().enumerate();
        all.filter(|(position, obligation)| {
            obligation.status == Verdict::Failed
                && self.found.iter().all(|it| it.obligation != Some(*position))
        })
    }

    /// Searches at allowed values that include these.
    fn search_near(&mut self, wanted: &Parameters, states: usize, until: Instant) {
        if Instant::now() < until
            && self.open().next().is_some()
            && let Some(values) = parameters::complete(&self.design.checked, wanted, self.solver)
            && !self.tried.contains(&values)
        {
            self.search(&values, &[], states, until);
            self.tried.push(values);
        }
    }

    fn search(
        &mut self,
        values: &Parameters,
        initial: &[(VarId, Value)],
        states: usize,
        until: Instant,
    ) {
        // Half of what is left, so that one large search does not starve the next.
        let now = Instant::now();
        let options = Options {
            max_states: Some(states),
            max_memory: MOST_MEMORY,
            deadline: Some(now + until.saturating_duration_since(now) / 2),
            initial,
            ..Options::default()
        };
        for run in find_runs(self.design, values, &options) {
            self.keep(run);
        }
    }

    fn keep(&mut self, run: Run) {
        let Some(fault) = run.fault() else { return };
        let failed = self.report.obligations.iter().enumerate();
        let alike = failed.filter(|(_, it)| it.status == Verdict::Failed && it.kind == fault.kind);
        let best = alike
            .rev()
            .max_by_key(|(_, it)| self.likeness(it, &run, &fault));
        let obligation = best.map(|(position, _)| position);
        if self.found.iter().all(|it| it.obligation != obligation) {
            self.found.push(Witness { run, obligation });
        }
    }

    /// An obligation and a fault of one kind may each point at the node or at the condition.
    fn likeness(&self, obligation: &ObligationReport, run: &Run, fault: &Fault) -> [bool; 3] {
        let examples = obligation.open.iter().flat_map(|open| &open.counterexample);
        let mut parts = examples.flat_map(|example| &example.false_parts);
        let mover = run
            .trace
            .steps
            .last()
            .and_then(|step| step.agent.as_deref());
        let agent = mover.and_then(|member| member.split('[').next());
        [
            is_at(&self.design.checked, fault, obligation.span),
            parts.any(|part| meets(part.span, fault.span)),
            agent == Some(owner(&obligation.id)),
        ]
    }
}

fn meets(a: Span, b: Span) -> bool {
    a.file == b.file && a.start < b.end && b.start < a.end
}

fn is_at(design: &gdt_core::design::Design, fault: &Fault, span: Span) -> bool {
    let node = fault.node.map(|node| design[node].span);
    node.into_iter()
        .chain([fault.span])
        .any(|it| meets(it, span))
}

/// The agent or the tree that an obligation's id starts with.
fn owner(id: &str) -> &str {
    id.split(['.', '/', '>']).next().unwrap_or(id)
}
