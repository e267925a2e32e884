//! Searching every run of a design.

use std::num::NonZeroUsize;

use gdt_automata::run::Run;
use gdt_core::design::ParamId;
use gdt_core::value::Value;
use gdt_explore::{Options, Report};
use serde_json::{Map, Value as Json};

use crate::run::{Attempt, with_machine};
use crate::threads::thread_pool;
use crate::{Design, Error};

/// For a system that does not say how much memory it has.
const FALLBACK_MEMORY: usize = 2 << 30;

pub struct Exploration {
    pub parameters: Map<String, Json>,
    pub report: Report,
}

/// At the parameters' `--set` values, or else their defaults.
pub fn explore(
    design: &Design,
    jobs: Option<NonZeroUsize>,
    options: &Options,
) -> Result<Attempt<Exploration>, Error> {
    let pool = thread_pool(jobs)?;
    with_machine(design, &[], |machine| {
        Ok(Exploration {
            parameters: machine.parameters(),
            report: pool.install(|| gdt_explore::explore(machine, options)),
        })
    })
}

/// A replayed run to a fault that `options.wanted` accepts, if a search at these values finds one.
/// Values that the design forbids give none.
pub fn find_run(design: &Design, values: &[(ParamId, Value)], options: &Options) -> Option<Run> {
    let pool = thread_pool(Some(NonZeroUsize::MIN)).ok()?;
    let search = with_machine(design, values, |machine| {
        Ok(pool.install(|| gdt_explore::explore(machine, options)))
    });
    search.ok()?.ok()?.faults.into_iter().next()
}

/// Half of what the system, or this process's control group, has to spare.
pub fn default_memory() -> usize {
    let read = |path| std::fs::read_to_string(path).ok();
    let available = read("/proc/meminfo").and_then(|text| {
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix("MemAvailable:"))?;
        line.trim_end_matches("kB")
            .trim()
            .parse::<usize>()
            .ok()?
            .checked_mul(1024)
    });
    let allowed = read("/sys/fs/cgroup/memory.max").and_then(|text| text.trim().parse().ok());
    let least = available.into_iter().chain(allowed).min();
    least.map_or(FALLBACK_MEMORY, |bytes| bytes / 2)
}
