//! Formulas to verdicts and models. Internal to gdt: use `gdt-engine`.
//!
//! A query asks whether some facts can all be true. `encode` turns it into canonical SMT-LIB,
//! `cache` may know the answer, `strategy` lists the ways to ask, a `session` carries the text to
//! Z3, and `model` checks what comes back. Whatever goes wrong on the way, the answer is unknown.
//!
//! Walks over terms recurse, so deep terms need a large stack.

#[cfg(not(unix))]
compile_error!("gdt supervises its solver through Unix process groups; on Windows, use WSL");

mod cache;
mod dag;
mod encode;
mod error;
mod folders;
mod incremental;
mod locate;
pub mod memory;
mod model;
mod release;
mod session;
pub mod setup;
mod solver;
mod strategy;

pub use encode::script;
pub use error::Error;
pub use folders::default_cache_dir;
pub use incremental::Incremental;
pub use model::Model;
pub use solver::{Answer, Backend, Checked, Effort, Found, Options, Solver};
