//! First-order formulas over named instants: what provers and solvers see of a design.

mod build;
mod count;
mod domain;
mod exists;
mod local_search;
mod lower;
mod rewrite;
mod term;

pub use domain::{Unknown, rank, sort_of};
pub use exists::Existence;
pub use lower::{Check, Hazard, Lowering, Names, NoNames};
pub use term::*;
