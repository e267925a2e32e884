//! Proving a design.

mod assumptions;
mod discharge;
mod exhaust;
mod fairness;
mod found;
mod induct;
mod ledger;
mod lemmas;
mod listing;
mod methods;
mod parts;
pub mod report;
mod stages;
mod system;
mod verdict;
mod warnings;

use std::fmt;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use gdt_core::design::Property;

pub use self::discharge::Progress;
pub(crate) use self::discharge::{Discharged, Discharger};
pub use self::listing::{entailments, scripts};
pub(crate) use self::methods::Aspect;
pub use self::methods::Method;
pub(crate) use self::parts::Part;
use self::report::{PropertyReport, Report};
pub(crate) use self::stages::{Subject, learn_lemmas, settle};
pub(crate) use self::system::Problem;
use crate::witness::Witness;
use crate::{Design, Error};

/// How [`Design::prove`] works. The default is what `gdt prove` does.
#[derive(Clone, Debug)]
pub struct ProveOptions(pub(crate) Request);

/// All that the command can ask of a proof.
#[derive(Clone, Debug)]
pub struct Request {
    pub solver: gdt_smt::Options,
    pub jobs: Option<NonZeroUsize>,
    /// Look for the invariants, variants and claims that the design leaves out.
    pub guess: bool,
    pub methods: Vec<Method>,
    /// Guess even where a search has proved the design, for the contexts that the tree proof gives.
    pub prefers_tree: bool,
    pub properties: bool,
    /// The most states that [`Method::Exhaust`] searches in one part of the design.
    pub search_states: usize,
    /// A back-stop for each search of states. With zero there is none.
    pub search_time: Duration,
    /// Keep the queries of [`Method::Induct`], as scripts.
    pub wants_queries: bool,
}

impl Request {
    pub const SEARCH_STATES: usize = 2_000_000;
    pub const SEARCH_SECONDS: u64 = 60;

    pub fn uses(&self, method: Method) -> bool {
        self.methods.contains(&method)
    }

    pub(crate) fn asks_for(&self, property: &Property) -> bool {
        self.properties || property.is_invariant
    }

    pub(crate) fn may_search(&self) -> bool {
        !self.search_time.is_zero()
    }

    pub(crate) fn search_deadline(&self) -> Instant {
        Instant::now() + self.search_time.min(Duration::from_secs(1 << 30))
    }
}

impl From<ProveOptions> for Request {
    fn from(options: ProveOptions) -> Self {
        options.0
    }
}

impl Default for ProveOptions {
    fn default() -> Self {
        let solver = gdt_smt::Options {
            cache: gdt_smt::default_cache_dir(),
            ..Default::default()
        };
        Self(Request {
            solver,
            jobs: None,
            guess: true,
            methods: Method::ALL.into(),
            prefers_tree: false,
            properties: true,
            wants_queries: false,
            search_states: Request::SEARCH_STATES,
            search_time: Duration::from_secs(Request::SEARCH_SECONDS),
        })
    }
}

impl ProveOptions {
    /// The time that the solver has for each query.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.solver.timeout = timeout;
        self
    }

    /// How many solvers run at once.
    #[must_use]
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.0.jobs = Some(jobs);
        self
    }

    /// Uses only these methods.
    #[must_use]
    pub fn methods(mut self, methods: impl IntoIterator<Item = Method>) -> Self {
        self.0.methods = methods.into_iter().collect();
        self
    }

    /// The most states that [`Method::Exhaust`] searches in one independent part of the design.
    #[must_use]
    pub fn search_states(mut self, states: NonZeroUsize) -> Self {
        self.0.search_states = states.get();
        self
    }

    /// Leaves the design's properties out of the verdict.
    #[must_use]
    pub fn no_properties(mut self) -> Self {
        self.0.properties = false;
        self
    }

    /// Neither reads nor writes the cache of the solver's answers.
    #[must_use]
    pub fn no_cache(mut self) -> Self {
        self.0.solver.cache = None;
        self
    }
}

/// The answer to "is this design right?", or to one obligation. The worse is the greater.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No run meets a fault or breaks a property, under the proof's assumptions.
    Proved,
    /// A limit was met or no method could decide, and no failing run was found.
    Unknown,
    /// A run meets a fault or breaks a property, or an obligation has a counterexample.
    Failed,
}

/// What [`Design::prove`] found. It displays as plain text, with a line for each thing that is
/// wrong or open.
#[derive(Clone, Debug)]
pub struct Proof(pub(crate) Report);

impl Proof {
    /// Whether the design is proved.
    pub fn verdict(&self) -> Verdict {
        self.0.verdict
    }

    /// Each property's name and verdict.
    pub fn properties(&self) -> impl Iterator<Item = (&str, Verdict)> {
        self.0.properties.iter().map(|it| (&*it.name, it.verdict))
    }

    /// What the proof takes for granted, a sentence each.
    pub fn assumptions(&self) -> impl Iterator<Item = &str> {
        self.0.assumptions.iter().map(String::as_str)
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.summary())?;
        for obligation in &self.0.obligations {
            if let Some(open) = &obligation.open {
                let (file, line) = (&open.file, obligation.line);
                write!(
                    f,
                    "\n{file}:{line}: cannot show that {} [{}]",
                    open.statement, obligation.id
                )?;
            }
        }
        for Witness { run, .. } in &self.0.runs {
            if let (Some(diagnostic), Some(fault)) = (&run.diagnostic, &run.trace.fault) {
                let (message, line) = (&diagnostic.message, fault.line);
                write!(f, "\nthe design is wrong: {message} (line {line})")?;
            }
        }
        for PropertyReport {
            name,
            line,
            verdict,
            ..
        } in &self.0.properties
        {
            match verdict {
                Verdict::Proved => {}
                Verdict::Unknown => write!(f, "\nproperty `{name}` is not proved (line {line})")?,
                Verdict::Failed => write!(f, "\nproperty `{name}` does not hold (line {line})")?,
            }
        }
        (self.0.limits.iter()).try_for_each(|limit| write!(f, "\n{limit}"))
    }
}

impl Design {
    /// Tries to prove that no run meets a fault or breaks a property, for any value of the
    /// parameters that are not set. It is an error only if there is no solver.
    pub fn prove(&self, options: &ProveOptions) -> Result<Proof, Error> {
        prove(self, &options.0, &Progress::default()).map(Proof)
    }
}

pub fn prove(design: &Design, request: &Request, progress: &Progress) -> Result<Report, Error> {
    // A lowered behaviour tree is one large loop over small integers, which suits a search best.
    if design.checked.sources.has_xml()
        && request.uses(Method::Exhaust)
        && request.methods.len() > 1
    {
        let searching = Request {
            methods: vec![Method::Exhaust],
            ..request.clone()
        };
        let searched = prove(design, &searching, progress)?;
        if searched.verdict != Verdict::Unknown {
            return Ok(searched);
        }
    }
    let finish = |sections, settled, discharger: Discharger| {
        Report::new(&design.checked, sections, settled, request, discharger)
    };
    settle(design, request, progress, &report::section, finish)
}
