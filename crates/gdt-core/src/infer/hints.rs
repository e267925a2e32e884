//! What a walk may be given beyond the design. None of it is trusted: a walk requires each guess
//! before it assumes it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClaimId, Unit};
use crate::design::{Condition, Expr, NodeId, TreeId};

/// A loop, as one agent or tree reaches it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub unit: Unit,
    /// The `use` nodes that lead to it.
    pub uses: Vec<NodeId>,
    /// An `iter` or a `for`; a goal, for the runs of what suspends it; or `None`, for the runs of
    /// an agent's behaviours.
    pub node: Option<NodeId>,
    /// The rounds are instead the interruptions during one pause of that node.
    pub of_interruptions: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// Keep all that a goal's plan gives, not just its `sc`.
    pub see_through_goals: bool,
    /// Follow this many rounds of each loop exactly, before any round at all.
    pub exact_rounds: usize,
    /// Trees that are proved at each use, since they could not be proved once for all.
    pub proved_at_uses: FxHashSet<TreeId>,
    /// Claims that are proved where their owner pauses, with its locks and its context, not at the
    /// actions of others.
    pub proved_at_pauses: FxHashSet<ClaimId>,
    /// More invariants. The earlier instant of a relational one is when its loop was entered.
    pub invariants: FxHashMap<Place, Vec<Condition>>,
    /// For loops with no `decreases`. In each round one measure is not negative and falls, while
    /// none before it rises.
    pub variants: FxHashMap<Place, Vec<Expr>>,
    /// Assume each guess only if its switch is on, to find out which of them a proof needs.
    pub switchable: bool,
}

/// Something that a walk assumes although the design does not say it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guess {
    Claim(ClaimId),
    /// The one at this position among a loop's.
    Invariant(Place, usize),
}
