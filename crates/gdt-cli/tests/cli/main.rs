//! Tests through the `gdt` command. They are one binary, since each binary costs a link.

mod browser;
mod build;
mod cache;
mod cases;
mod count;
mod docs;
mod explore;
mod export;
mod field;
mod files;
mod habits;
mod monitors;
mod pictures;
mod promela;
mod properties;
mod prove;
mod random;
mod run;
mod setup;
mod show;
mod solvers;
mod suite;
mod support;
mod threads;
mod usage;
mod witnesses;
