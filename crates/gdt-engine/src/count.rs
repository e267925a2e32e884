//! Counting behaviours.

use gdt_automata::instance::Instance;
use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_explore::count::{self, Counts, Obstacle, Request, Uniform};
use gdt_explore::{Options, Space};
use serde_json::{Map, Value as Json};

use crate::design::checked;
use crate::run::{Attempt, with_machine};
use crate::threads::{thread_pool, with_large_stack};
use crate::{Design, Error, ErrorKind};

/// More would take many minutes to work out and to print.
const MOST_MEMORY: usize = 1 << 30;

/// The bytes that a count may take unless the user says otherwise.
pub fn default_memory() -> usize {
    gdt_smt::memory::default_memory().min(MOST_MEMORY)
}

pub fn uniform(tree: &Uniform, request: &Request) -> Result<Counts, Error> {
    count::uniform(tree, request).map_err(|obstacle| too_large(&obstacle, request))
}

/// A parameter that has neither a `--set` value nor a default stays open, if it can.
pub fn by_shape(design: &Design, request: &Request) -> Result<Counts, Error> {
    let design = checked(design);
    let refuse = |why: Diagnostic| Error::diagnosed(ErrorKind::Usage, &design.sources, vec![why]);
    with_large_stack(|| {
        let instance = match Instance::new(design) {
            Err(why) if why.code == codes::NEEDS_VALUE => with_known_defaults(design),
            instance => instance,
        };
        let counts = count::by_shape(design, &instance.map_err(refuse)?, request);
        counts.map_err(|obstacle| match obstacle {
            Obstacle::Design(why) => refuse(*why),
            other => too_large(&other, request),
        })
    })
}

fn with_known_defaults(design: &gdt_core::design::Design) -> Result<Instance, Diagnostic> {
    let mut design = design.clone();
    loop {
        let instance = Instance::fixed_only(&design)?;
        let open = design.param_ids().filter(|&id| design[id].fixed.is_none());
        let known = open.filter_map(|id| {
            Some((
                id,
                instance.value(&design, design[id].default.as_ref()?).ok()?,
            ))
        });
        let known: Vec<_> = known.collect();
        if known.is_empty() {
            return Ok(instance);
        }
        for (id, value) in known {
            design[id].fixed = Some(value);
        }
    }
}

pub struct Feasible {
    pub parameters: Map<String, Json>,
    pub states: usize,
    /// The counts, or why the search leaves them undecided.
    pub counts: Result<Counts, String>,
    /// Some runs meet a fault, and are not counted.
    pub has_faults: bool,
}

/// At the parameters' `--set` values, or else their defaults.
pub fn feasible(
    design: &Design,
    request: &Request,
    max_states: Option<usize>,
) -> Result<Attempt<Feasible>, Error> {
    let model = checked(design);
    if let Some(second) = model
        .agents
        .iter()
        .find_map(|agent| agent.behaviours.get(1))
    {
        let message = "feasible behaviours are counted only for agents with one `behaviour`";
        let why = Diagnostic::error(codes::NOT_COUNTABLE, message)
            .label(second.span, "this is a second one")
            .help("without `--feasible`, each is counted by its shape");
        return Err(Error::diagnosed(
            ErrorKind::Design,
            &model.sources,
            vec![why],
        ));
    }
    let pool = thread_pool(None)?;
    let options = Options {
        max_states,
        // Its links take several times the room of a state.
        max_memory: request.max_memory / 8,
        ..Options::default()
    };
    with_machine(design, &[], |machine| {
        let space = pool.install(|| Space::search(machine, &options));
        let counts = match space.is_complete() {
            true => count::feasible(&space, request).map_err(|why| describe(&why, request)),
            false if space.gaps.is_empty() => {
                Err("the search met a limit; see `--max-states` and `--max-memory`".into())
            }
            false => Err("not every run could be listed; `gdt explore` says why".into()),
        };
        Ok(Feasible {
            parameters: machine.parameters(),
            states: space.states().len(),
            has_faults: space.has_faults(),
            counts,
        })
    })
}

fn too_large(obstacle: &Obstacle, request: &Request) -> Error {
    let advice = match request.max_failures {
        Some(_) => "ask for fewer failures or a smaller tree",
        None => "bound the failures with `--max-failures`, or ask for a smaller tree",
    };
    let why = describe(obstacle, request);
    let message = format!("{why}: {advice}, or raise `--max-memory`");
    Error::new(ErrorKind::Usage, message)
}

fn describe(obstacle: &Obstacle, request: &Request) -> String {
    let allowed = request.max_memory >> 20;
    match obstacle {
        Obstacle::Memory(bytes) => {
            let needed = match (bytes / f64::from(1 << 20)).ceil() {
                megabytes if megabytes < 1e9 => format!("{megabytes} MB or more"),
                megabytes if megabytes.is_finite() => format!("{megabytes:.0e} MB"),
                _ => "more than any machine has".into(),
            };
            format!("this count would not fit in {allowed} MB of memory; it needs {needed}")
        }
        Obstacle::Work => format!("this count is too much work for a limit of {allowed} MB"),
        Obstacle::Design(why) => why.message.clone(),
        Obstacle::Endless(agent) if request.max_failures.is_some() => {
            format!("`{agent}` has endlessly many behaviours")
        }
        Obstacle::Endless(agent) => {
            format!("`{agent}` has endlessly many behaviours; `--max-failures` may bound them")
        }
    }
}
