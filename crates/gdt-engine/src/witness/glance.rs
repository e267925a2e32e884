//! A short search before guessing: no guess can prove an obligation that a real run breaks.

use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use gdt_automata::machine::Fault;
use gdt_explore::Options;
use gdt_po::Obligation;
use gdt_smt::Solver;

use super::{MOST_MEMORY, STATES_PER_SMALL_SEARCH, is_at, parameters};
use crate::Design;
use crate::explore::find_runs;
use crate::threads::with_large_stack;

const TIME: Duration = Duration::from_millis(500);

/// Searches once, when it is first asked.
pub(crate) struct Glance<'a> {
    design: &'a Design,
    solver: &'a Solver,
    faults: OnceLock<Vec<Fault>>,
}

impl<'a> Glance<'a> {
    pub fn new(design: &'a Design, solver: &'a Solver) -> Self {
        Self {
            design,
            solver,
            faults: OnceLock::new(),
        }
    }

    /// Whether some run meets the fault that this is about.
    pub fn breaks(&self, obligation: &Obligation) -> bool {
        // A pool's thread takes on other jobs while it waits for another pool, and one of them may ask too.
        let search = || {
            std::thread::scope(|scope| scope.spawn(|| with_large_stack(|| self.search())).join())
        };
        let faults =
            (self.faults).get_or_init(|| search().unwrap_or_else(|cause| resume_unwind(cause)));
        let mut alike = faults.iter().filter(|fault| fault.kind == obligation.kind);
        alike.any(|fault| is_at(&self.design.checked, fault, obligation.span))
    }

    fn search(&self) -> Vec<Fault> {
        let options = Options {
            max_states: Some(STATES_PER_SMALL_SEARCH),
            max_memory: MOST_MEMORY,
            deadline: Some(Instant::now() + TIME),
            ..Options::default()
        };
        let values = parameters::complete(&self.design.checked, &Vec::new(), self.solver);
        let runs = values
            .iter()
            .flat_map(|it| find_runs(self.design, it, &options));
        runs.filter_map(|run| run.fault()).collect()
    }
}
