//! Looking for invariants and rankings. Nothing here is trusted.
//!
//! Random runs give `samples`. A `window` is the system at small sizes, in a solver. The `learner`
//! takes counterexamples to induction from it, and excludes each by a short clause over a
//! `vocabulary` that all samples satisfy. `ranking` asks the learner for what its steps need.

mod equations;
mod evaluator;
mod features;
mod kinship;
mod learner;
mod measures;
mod ranking;
mod regularities;
mod samples;
mod separation;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;
mod window;

pub use learner::{Failure, Learner};
