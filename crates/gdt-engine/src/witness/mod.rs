//! Looking for a run that shows a design wrong.
//!
//! A counterexample to an obligation may start from a state that no run reaches. A run settles the
//! question, so states are searched and walked at a few settings of the parameters. Last, the solver unrolls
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

pub(crate) use self::blame::{blame, is_at};
pub(crate) use self::parameters::{allowed, read, small_model};
pub(crate) use self::search::{Refutations, Search, Stop};
use crate::prove::report::ObligationReport;
use crate::prove::{Aspect, Problem};

/// How much to spend at one setting of the parameters.
#[derive(Clone, Copy)]
struct Budget {
    states: usize,
    walks: u64,
}

const AT_SMALL_VALUES: Budget = Budget {
    states: 2_500,
    walks: 50_000,
};
const AT_DEFAULTS: Budget = Budget {
    states: 10_000,
    walks: 200_000,
};
const AT_COUNTEREXAMPLE: Budget = Budget {
    states: 50_000,
    walks: 500_000,
};
const LAST_AT_DEFAULTS: Budget = Budget {
    states: 200_000,
    walks: 4_000_000,
};
/// The first walks cost less than the tree proof that they may spare.
const FIRST_WALKS_PER_NODE: u64 = 1_000;
const MOST_FIRST_WALKS: u64 = 1_000_000;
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

/// Random walks at the parameters' defaults.
pub(crate) fn walk_briefly(problem: &Problem) -> Refutations {
    let walks = MOST_FIRST_WALKS.min(FIRST_WALKS_PER_NODE * problem.nodes.len() as u64);
    let mut refuter = Refuter::new(problem, &Refutations::default());
    refuter.search_near(&Vec::new(), Budget { states: 0, walks });
    refuter.found
}

/// Short searches at the parameters' defaults and at small values.
pub(crate) fn search_briefly(problem: &Problem, known: &Refutations) -> Refutations {
    let mut refuter = Refuter::new(problem, known);
    refuter.search_near(&Vec::new(), AT_DEFAULTS);
    let enough = refuter.tried.len() + FIRST_SMALL_SETTINGS;
    for wanted in parameters::small(problem.design).iter().take(4) {
        if refuter.tried.len() < enough {
            refuter.search_near(wanted, AT_SMALL_VALUES);
        }
    }
    refuter.found
}

/// Short searches at values that include each of these.
pub(crate) fn search_at(
    problem: &Problem,
    known: &Refutations,
    each: &[Parameters],
) -> Refutations {
    let mut refuter = Refuter::new(problem, known);
    for wanted in each.iter().take(MOST_COUNTEREXAMPLES) {
        refuter.search_near(wanted, AT_SMALL_VALUES);
    }
    refuter.found
}

/// The last resort: the values that the counterexamples to these obligations suggest, the paths
/// that the solver finds to them, more small values, and a longer search at the defaults.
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
        refuter.search_near(&example.parameters, AT_COUNTEREXAMPLE);
    }
    refuter.unroll(failed);
    for wanted in parameters::small(problem.design) {
        refuter.search_near(&wanted, AT_SMALL_VALUES);
    }
    refuter.tried.clear();
    refuter.search_near(&Vec::new(), LAST_AT_DEFAULTS);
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
    fn search_near(&mut self, wanted: &Parameters, budget: Budget) {
        if !self.is_done()
            && let Some(values) = parameters::complete(self.design, wanted, self.solver)
            && !self.tried.contains(&values)
        {
            self.search(&values, &[], budget);
            self.tried.push(values);
        }
    }

    fn search(&mut self, values: &Parameters, initial: &[(VarId, Value)], budget: Budget) {
        let search = Search {
            wanted: &self.open,
            states: budget.states,
            walks: budget.walks,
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
