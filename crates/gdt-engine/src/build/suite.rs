//! The scenarios of a generated suite, and what they cover.

use gdt_automata::instance::Instance;
use gdt_automata::machine::{Machine, Refusal};
use gdt_automata::scenario::Scenario;
use gdt_core::design::Design;
use gdt_explore::cover::{self, Request, Status, Transition};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::{Error, ErrorKind};

pub const DEFAULT_STATES: usize = 200_000;

#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    pub scenarios: usize,
    pub steps: usize,
    pub transitions: usize,
    pub covered: usize,
    pub unreachable: usize,
    pub over_budget: usize,
    pub not_found: usize,
    pub states: usize,
    pub complete: bool,
    /// Then the search may have passed over states with a real that an `f64` would round.
    #[serde(skip)]
    pub has_reals: bool,
    pub parameters: Map<String, Json>,
    /// The uncovered transitions that do not merely lie behind another, in the design's order.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub agent: String,
    pub file: String,
    pub line: usize,
    pub transition: String,
    /// `unreachable`, `over_budget` or `not_found`.
    pub status: &'static str,
    /// The same is covered elsewhere, as in another use of its tree.
    pub covered_elsewhere: bool,
}

pub fn find(design: &Design, request: &Request) -> Result<(Vec<Scenario>, Coverage), Error> {
    let instance = Instance::new(design).map_err(Refusal::from);
    let machine = instance.and_then(|instance| Machine::new(design, instance));
    let machine = machine.map_err(|(Refusal::Usage(why) | Refusal::TooLarge(why))| {
        let why = why.note("`--tests` runs the design at one value of each parameter");
        Error::diagnosed(ErrorKind::Usage, &design.sources, vec![why])
    })?;
    let parameters = machine.parameters();
    let mut domains = machine.domains[..machine.variable_slots as usize].iter();
    let has_reals = domains.any(|domain| domain.sort == gdt_automata::machine::formula::Sort::Real);
    let suite = cover::suite(machine, request);
    let count = |status| {
        suite
            .transitions
            .iter()
            .filter(|each| each.1 == status)
            .count()
    };
    let coverage = Coverage {
        scenarios: suite.scenarios.len(),
        steps: suite.scenarios.iter().map(|each| each.turns.len()).sum(),
        transitions: suite.transitions.len(),
        covered: count(Status::Covered),
        unreachable: count(Status::Unreachable),
        over_budget: count(Status::OverBudget),
        not_found: count(Status::NotFound),
        states: suite.states,
        complete: suite.is_complete,
        has_reals,
        parameters,
        gaps: gaps(design, &suite.transitions),
    };
    Ok((suite.scenarios, coverage))
}

fn gaps(design: &Design, transitions: &[(Transition, Status)]) -> Vec<Gap> {
    let covered = transitions.iter().filter(|each| each.1 == Status::Covered);
    let reached = FxHashSet::from_iter(covered.clone().map(|(t, _)| (t.agent, t.source)));
    let taken = FxHashSet::from_iter(covered.map(|(t, _)| (t.agent, t.node, t.branch)));
    let mut gaps = FxHashMap::default();
    for (transition, status) in transitions {
        let Transition {
            agent,
            node,
            branch,
            source,
        } = *transition;
        let status = match status {
            Status::Covered => continue,
            _ if source != 0 && !reached.contains(&(agent, source)) => continue,
            Status::Unreachable => "unreachable",
            Status::OverBudget => "over_budget",
            Status::NotFound => "not_found",
        };
        let (span, what) = transition.describe(design);
        let gap = Gap {
            agent: design[agent].name.text.clone(),
            file: design.sources.file(span.file).name.clone(),
            line: design.sources.line(span),
            transition: what.clone(),
            status,
            covered_elsewhere: taken.contains(&(agent, node, branch)),
        };
        gaps.insert((agent, span, what, status), gap);
    }
    let mut gaps = Vec::from_iter(gaps);
    gaps.sort_by(|a, b| a.0.cmp(&b.0));
    gaps.into_iter().map(|gap| gap.1).collect()
}
