//! Proving a design.

mod assumptions;
mod discharge;
mod listing;
pub mod report;
mod stages;
mod warnings;

use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

pub use self::discharge::Progress;
pub(crate) use self::discharge::{Discharged, Discharger};
pub use self::listing::{entailments, scripts};
use self::report::Report;
pub(crate) use self::stages::{Settled, Subject, learn_lemmas, settle};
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
    /// Before that, look briefly for a run to the fault, and guess only briefly if there is one.
    pub glance: bool,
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
            glance: true,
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
    /// No run meets a fault, under the proof's assumptions.
    Proved,
    /// The solver could not decide, and nothing wrong was found.
    Unknown,
    /// An obligation has a counterexample.
    Failed,
}

/// What [`Design::prove`] found. It displays as plain text, with a line for each open obligation.
#[derive(Clone, Debug)]
pub struct Proof(pub(crate) Report);

impl Proof {
    /// Whether the design is proved.
    pub fn verdict(&self) -> Verdict {
        self.0.verdict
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
        Ok(())
    }
}

impl Design {
    /// Tries to prove that no run meets a fault, for any value of the parameters that are not set.
    /// It is an error only if there is no solver.
    pub fn prove(&self, options: &ProveOptions) -> Result<Proof, Error> {
        prove(self, &options.0, &Progress::default()).map(Proof)
    }
}

pub fn prove(design: &Design, request: &Request, progress: &Progress) -> Result<Report, Error> {
    let settled = settle(design, request, progress, &report::section)?;
    Ok(Report::new(&design.checked, settled))
}
