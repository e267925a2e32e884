//! The ways to prove a design, and what each can establish.

use std::collections::BTreeSet;

use gdt_core::design::NodeId;

use super::listing::Listed;
use super::report::FoundFact;

/// A way to prove a design. They are tried in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Each agent apart, by the obligations of its tree.
    Tree,
    /// A search of every run, at every value of the parameters.
    Exhaust,
    /// An inductive invariant of the whole system, and rankings.
    Induct,
}

impl Method {
    /// Every method.
    pub const ALL: [Method; 3] = [Method::Tree, Method::Exhaust, Method::Induct];

    /// As `--method` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Method::Tree => "tree",
            Method::Exhaust => "exhaust",
            Method::Induct => "induct",
        }
    }
}

/// One thing to establish of a part of a design, for every allowed value of its parameters.
///
/// Different methods may establish different aspects. So that they never lean on each other in a
/// circle, a proof of one may assume only aspects of the kinds above it in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Aspect {
    /// There is an initial state.
    Start,
    /// No state and no step meets a fault. That includes deadlock, and a written variant.
    Safety,
    /// No fair run starts endlessly many rounds of this loop, which has no `decreases`.
    Loop(NodeId),
    /// In a fair run each wait ends, and nothing starves.
    Waits,
    /// The property at this position in the design holds.
    Property(usize),
    /// From every state that is reached, some run is fair: the assumptions can be kept.
    Fairness,
}

/// What one method has shown of a part of a design.
#[derive(Default)]
pub(crate) struct Established {
    pub aspects: BTreeSet<Aspect>,
    /// Goals, and roots of behaviours, that fail in no run. It counts only if the part is proved.
    pub never_fail: BTreeSet<NodeId>,
    pub found: Vec<FoundFact>,
    /// What a checker asked the solver, as SMT-LIB scripts that are each `unsat`.
    pub queries: Vec<Listed>,
    /// How much it took, such as `475 states`.
    pub extent: Option<String>,
    /// If a limit cut the work short: a sentence that names it, with advice only if that may help.
    pub limit: Option<String>,
}
