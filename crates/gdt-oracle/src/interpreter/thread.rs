//! Where each agent is paused.

use std::rc::Rc;

use gdt_core::design::{Design, NodeId, NodeKind, VarId};

use super::eval::Scope;
use super::{Member, State};

/// All that decides what may happen next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Situation {
    pub state: State,
    /// One for each member.
    pub threads: Vec<Rc<Thread>>,
}

/// The call stack of the pseudo-code's `run`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub(super) scope: Scope,
    pub(super) stack: Vec<Frame>,
    pub(super) resume: Line,
}

/// One call of `run`, with its local variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub node: NodeId,
    /// How many values and aliases were in scope outside it.
    pub outer: (usize, usize),
    /// A goal's or a `for`'s first instant.
    pub began: State,
    /// The children that a group has run; a loop's variant in the round before; a `for`'s last index.
    pub kept: Vec<i64>,
}

/// A place in the pseudo-code. All but the first three are in the innermost call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Line {
    Behaviour,
    Finished,
    Run(NodeId),
    /// What it called gave this.
    Returned(bool),
    LazyLook,
    JudgeFailure,
    NextChild,
    Round,
    AfterRound,
    NextIndex,
    Wait,
}

impl Thread {
    pub(super) fn new(member: &Member) -> Self {
        Self {
            scope: member.scope.clone(),
            stack: Vec::new(),
            resume: Line::Behaviour,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.resume == Line::Finished
    }

    /// The nodes that it has begun and not ended, outermost first.
    pub fn inside(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.stack.iter().map(|frame| frame.node)
    }

    /// Whether it has locked this environment variable.
    pub fn holds(&self, design: &Design, var: VarId) -> bool {
        self.inside().any(|node| match &design[node].kind {
            NodeKind::Group(group) => group
                .locks
                .iter()
                .any(|&lock| self.scope.resolve(lock) == var),
            _ => false,
        })
    }
}
