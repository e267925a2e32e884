//! Tests through the `gdt` command. They are one binary, since each binary costs a link.

mod cache;
mod cases;
mod docs;
mod random;
mod setup;
mod solvers;
mod support;
mod usage;
