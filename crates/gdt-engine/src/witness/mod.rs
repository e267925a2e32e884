//! Looking for a run that shows a design wrong.
//!
//! A counterexample to an obligation may start from a state that no run reaches. A run settles the
//! question, so states are searched at a few settings of the parameters. Last, the solver unrolls
//! each agent's loops. Every run is replayed before it is given out. Finding none says nothing.

mod blame;
mod follow;
mod parameters;
mod search;
mod unroll;

use std::collections::BTreeSet;
use std::time::Instant;

use gdt_automata::run::Run;
use gdt_core::design::{Design, ParamId, VarId};
use gdt_core::value::Value;
use gdt_smt::Solver;

pub(crate) use self::blame::blame;
pub(crate) use self::parameters::allowed;
pub(crate) use self::search::{Refutations, Search};
use crate::prove::report::ObligationReport;
use crate::prove::{Aspect, Problem};

const STATES_AT_DEFAULTS: usize = 20_000;
const STATES_PER_SEARCH: usize = 50_000;
const STATES_PER_SMALL_SEARCH: usize = 5_000;
/// How many small settings are tried before any long attempt at a proof.
const FIRST_SMALL_SETTINGS: usize = 2;
const MOST_COUNTEREXAMPLES: usize = 8;

pub(crate) type Parameters = Vec<(ParamId, Value)>;

/// A replayed run that ends in a fault.
#[derive(Clone, Debug)]
pub struct Witness {
    pub run: Run,
    /// The position in the report of the obligation that is about this fault.
    pub obligation: Option<usize>,
}

/// Short searches at the parameters' defaults and at small values, but not at those `known` has.
pub(crate) fn search_briefly(problem: &Problem, known: &Refutations) -> Refutations {
    let mut refuter = Refuter::new(problem, known);
    refuter.search_near(&Vec::new(), STATES_AT_DEFAULTS);
    let enough = refuter.tried.len() + FIRST_SMALL_SETTINGS;
    for wanted in parameters::small(problem.design).iter().take(4) {
        if refuter.tried.len() < enough {
            refuter.search_near(wanted, STATES_PER_SMALL_SEARCH);
        }
    }
    refuter.found
}

/// The last resort: the values that the counterexamples to these obligations suggest, the paths
/// that the solver finds to them, and more small values.
pub(crate) fn search_further(
    problem: &Problem,
    known: &Refutations,
    failed: &[&ObligationReport],
) -> Refutations {
    let mut refuter = Refuter::new(problem, known);
    let examples = failed
        .iter()
        .filter_map(|it| it.open.as_ref()?.counterexample.as_ref());
    for example in examples.take(MOST_COUNTEREXAMPLES) {
        refuter.search_near(&example.parameters, STATES_PER_SEARCH);
    }
    refuter.unroll(failed);
    for wanted in parameters::small(problem.design) {
        refuter.search_near(&wanted, STATES_PER_SMALL_SEARCH);
    }
    refuter.found
}

struct Refuter<'a> {
    problem: &'a Problem<'a>,
    design: &'a Design,
    solver: &'a Solver,
    /// A back-stop: the work is bounded by counts.
    deadline: Instant,
    open: BTreeSet<Aspect>,
    tried: Vec<Parameters>,
    found: Refutations,
}

impl<'a> Refuter<'a> {
    fn new(problem: &'a Problem<'a>, known: &Refutations) -> Self {
        Self {
            problem,
            design: problem.design,
            solver: problem.discharger.solver,
            deadline: problem.request.search_deadline(),
            open: problem.open.clone(),
            tried: known.settings.clone(),
            found: Refutations::default(),
        }
    }

    /// One real fault is the answer. Others may only follow from it, and cost time to seek.
    fn is_done(&self) -> bool {
        !self.found.faults.is_empty()
            || self.open.is_empty()
            || Instant::now() > self.deadline
            || self.problem.discharger.progress.is_cancelled()
    }

    /// Searches at allowed values that include these.
    fn search_near(&mut self, wanted: &Parameters, states: usize) {
        if !self.is_done()
            && let Some(values) = parameters::complete(self.design, wanted, self.solver)
            && !self.tried.contains(&values)
        {
            self.search(&values, &[], states);
            self.tried.push(values);
        }
    }

    fn search(&mut self, values: &Parameters, initial: &[(VarId, Value)], states: usize) {
        let search = Search {
            wanted: &self.open,
            states,
            initial,
            deadline: self.deadline,
            ..Search::new(self.problem, values)
        };
        let found = search.run().refutations;
        for &position in found.breaches.keys() {
            self.open.remove(&Aspect::Property(position));
        }
        self.found.absorb(found, None);
    }
}
