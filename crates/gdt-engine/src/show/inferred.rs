//! The inferred design, as plain data. Formulas are text in the language's own syntax.

use gdt_core::design::NodeId;
use serde::{Deserialize, Serialize};

use crate::Verdict;

pub const FORMAT: &str = "gdt-inferred";
/// New fields keep the version. It changes when one goes or changes its meaning.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inferred {
    pub format: String,
    pub version: u32,
    /// Unless it is "proved", the rest is true of each run up to its first fault.
    pub verdict: Verdict,
    /// The parameters that `--set` fixed, as `NAME = VALUE`.
    pub fixed: Vec<String>,
    pub agents: Vec<Outline>,
    pub trees: Vec<Outline>,
}

/// An agent or a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub name: String,
    /// With its keyword and its parameters.
    pub head: String,
    pub file: String,
    pub line: usize,
    /// A tree's `pre`.
    pub clauses: Vec<String>,
    /// The clauses that the proof guessed and checked.
    pub found: Vec<String>,
    /// An agent's behaviours, or a tree's root.
    pub children: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// `behaviour`, `goal`, `seq_and`, `do` and so on.
    pub kind: String,
    /// Without its children: `lazy goal home`, `do step(1)`, `seq_and sync door`.
    pub head: String,
    pub line: usize,
    /// Of an arm of a `case`. For a method, `on suspend` and so on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<InferredGoal>,
    /// A goal's variables and its `gpf`; a loop's `while`, `decreases` and invariants.
    pub clauses: Vec<String>,
    pub found: Vec<String>,
    pub children: Vec<Node>,
    /// `None` for a behaviour, and once it has been stored.
    #[serde(skip)]
    pub id: Option<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InferredGoal {
    pub name: String,
    pub lazy: bool,
    pub sc: String,
    /// The variables that its own actions may change, and `plan NAME` for each plan that is passed
    /// to its tree and that it may run.
    pub frame: Vec<String>,
    /// True whenever it begins.
    pub context: String,
    /// True whenever it fails. It can be the goal's `gpf` clause.
    pub gpf: String,
    /// Shown never to fail.
    pub ns: bool,
    /// No agent runs it, so nothing is known of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
}

impl Inferred {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data can be written") + "\n"
    }

    pub fn to_ron(&self) -> String {
        let options = ron::Options::default().without_recursion_limit();
        let style = ron::ser::PrettyConfig::default().indentor("  ");
        let text = options.to_string_pretty(self, style);
        text.expect("plain data can be written") + "\n"
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        let outlines = self.agents.iter().chain(&self.trees);
        let mut pending: Vec<&Node> = outlines.flat_map(|it| &it.children).rev().collect();
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }
}
