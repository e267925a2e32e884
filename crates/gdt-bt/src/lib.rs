//! BehaviorTree.CPP and Nav2 XML, lowered to ordinary designs. Internal to gdt: use `gdt-engine`.
//!
//! [`check`] and [`run`] need a stack of [`gdt_core::limits::STACK_BYTES`].

mod catalog;
mod contract;
mod design;
mod directives;
mod drive;
mod findings;
mod import;
mod keys;
mod library;
pub mod limits;
mod lower;
mod outline;
mod program;
mod run;
mod script;
mod tree;
mod xml;

use std::str::FromStr;

pub use findings::{Finding, FindingKind, Report, Witness, check};
pub use import::WithTrees;
pub use outline::{Outline, OutlineNode, outlines, read};
pub use run::{Answers, Ending, Event, Refusal, Tick, run};

/// What the user says of a tree besides its files.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Files with a `<TreeNodesModel>`, or with subtrees.
    pub nodes: Vec<String>,
    /// Other files of the same command, in which missing subtrees are looked for.
    pub neighbours: Vec<String>,
    /// The tree to take in place of the main one.
    pub tree: Option<String>,
    /// The keys that the host supplies.
    pub keys: Vec<String>,
    pub host: Option<Host>,
}

/// Which of the engine's methods the host calls, again and again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Host {
    #[default]
    TickOnce,
    TickExactlyOnce,
    /// It calls this once, and so stops when the root has ended.
    TickWhileRunning,
}

impl Host {
    pub const NAMES: [&str; 3] = ["tick-once", "tick-exactly-once", "tick-while-running"];
}

impl FromStr for Host {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = [
            Host::TickOnce,
            Host::TickExactlyOnce,
            Host::TickWhileRunning,
        ];
        let found = Self::NAMES
            .iter()
            .position(|it| *it == name)
            .map(|at| all[at]);
        found.ok_or_else(|| format!("the ways to tick are `{}`", Self::NAMES.join("`, `")))
    }
}
