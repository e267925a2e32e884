//! Proofs by induction over a whole team. Internal to gdt: use `gdt-engine`.
//!
//! [`system`] turns the automata into one symbolic transition system, in which the parameters and
//! the sizes of families stay open. `search` looks for an inductive invariant and for rankings, and
//! `memory` recalls those of an earlier run. Neither is trusted: only `check` decides.
//!
//! Walks over terms recurse, so deep terms need a large stack.

mod certificate;
mod check;
mod formula;
mod memory;
mod proof;
mod search;
pub mod system;
mod wording;

pub use proof::{Proof, Task, WORK, prove};
pub use wording::listing;
