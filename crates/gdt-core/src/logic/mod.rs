//! First-order formulas over named instants: what provers and solvers see of a design.

mod build;
mod term;

pub use term::*;
