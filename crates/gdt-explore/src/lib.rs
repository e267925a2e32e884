//! Searches over every run of a design. Internal to gdt: use `gdt-engine`.
//!
//! This crate has no semantics of its own: every step is taken by `gdt_automata`'s machine, and
//! every trace is replayed there before it is given out.
//!
//! [`Space::search`] finds the reachable states breadth first, and the faults of single steps and
//! states. It stores no edges: a [`Cursor`] takes a state's steps again when they are wanted.
//! [`explore`] adds the searches for fair cycles and impossible assumptions, and gives a [`Report`].
//! [`refute`] takes random walks instead.

mod assumptions;
mod blame;
mod components;
mod concrete;
pub mod count;
pub mod cover;
mod cycles;
mod expand;
mod fair;
mod layout;
mod limits;
mod promela;
mod report;
mod search;
mod slice;
mod space;
mod store;
mod temporal;

pub use components::Components;
pub use gdt_automata::run::{Refutation, refute, shorten};
pub use limits::{Limit, Options, Progress};
pub use promela::promela;
pub use report::{Report, Verdict, explore, replay};
pub use slice::{Dropped, Subtree};
pub use space::{Cursor, Edge, Space, StateId};
pub use temporal::{PropertyChecker, PropertyReport};
