//! The meaning of a design, written to be read beside the language reference and not to be fast.
//!
//! An [`Instance`] is a design at one value of its parameters. It gives the initial situations, and
//! every step and world move from a situation. [`search`] follows them all.

mod action;
mod assumptions;
mod claims;
mod eval;
mod fairness;
mod instance;
mod liveness;
mod long;
mod procedures;
mod responses;
mod run;
mod schedule;
mod search;
mod step;
mod thread;
mod world;

use gdt_core::design::{ActionId, NodeId};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

pub use instance::{Instance, Member};
pub use search::{Findings, Search};
pub use thread::{Mind, Situation};

/// A scalar, or an array's cells in row-major order. `false` is 0, and an enum counts from 0.
pub type Value = smallvec::SmallVec<[i64; 2]>;

/// The cells of every variable.
pub type State = Vec<i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fault {
    pub kind: FaultKind,
    /// The conjunct, claim or node to blame.
    pub span: Span,
}

/// Why the interpreter cannot tell what a design does: it has reals, say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Beyond(pub &'static str);

/// A step, a world move or a start. It goes on past every fault that leaves it a way to.
#[derive(Clone, Debug)]
pub struct Transition {
    /// Of a step; the world's moves and the starts have none.
    pub by: Option<Actor>,
    paused_in: Option<NodeId>,
    pub events: Vec<Event>,
    /// In the order met.
    pub faults: Vec<Fault>,
    pub end: End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    /// It starts, suspends and resumes behaviours, and runs methods.
    Scheduler,
    Host,
    /// A `within` runs out of time.
    Clock,
    /// A call that does nothing, to an agent that is blocked or has finished and owes a response.
    Stall,
    /// The thread that runs this behaviour's root, or this child of a `par` or a `race`.
    Thread(NodeId),
}

#[derive(Clone, Debug)]
pub enum End {
    Reached(Situation),
    /// Not taken, for these members hold what it needs.
    Blocked(Vec<usize>),
    /// The last fault left no way to go on.
    Stuck,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The position of an arm or a child, or the value picked, and all those that were open.
    Chose {
        node: NodeId,
        taken: i64,
        open: Vec<i64>,
    },
    Performed {
        action: ActionId,
        arguments: Vec<Value>,
        succeeded: bool,
    },
    GoalEnded {
        goal: NodeId,
        achieved: bool,
    },
    Started {
        behaviour: usize,
    },
    Suspended {
        goal: NodeId,
    },
    Resumed {
        goal: NodeId,
    },
    Aborted {
        task: NodeId,
    },
    RootEnded {
        achieved: bool,
    },
}

/// What cuts an evaluation or a step short.
#[derive(Clone, Debug)]
enum Stop {
    Fault(Fault),
    Blocked(Vec<usize>),
    Beyond(Beyond),
}

type Run<T> = Result<T, Stop>;

fn stop<T>(kind: FaultKind, span: Span) -> Run<T> {
    Err(Stop::Fault(Fault { kind, span }))
}

fn beyond<T>(reason: &'static str) -> Run<T> {
    Err(Stop::Beyond(Beyond(reason)))
}

impl Transition {
    fn new(
        events: Vec<Event>,
        mut faults: Vec<Fault>,
        end: Run<Situation>,
    ) -> Result<Self, Beyond> {
        let end = match end {
            Ok(situation) => End::Reached(situation),
            Err(Stop::Blocked(holders)) => End::Blocked(holders),
            Err(Stop::Beyond(reason)) => return Err(reason),
            Err(Stop::Fault(fault)) => {
                faults.push(fault);
                End::Stuck
            }
        };
        Ok(Self {
            by: None,
            paused_in: None,
            events,
            faults,
            end,
        })
    }

    pub fn reached(&self) -> Option<&Situation> {
        match &self.end {
            End::Reached(situation) => Some(situation),
            End::Blocked(_) | End::Stuck => None,
        }
    }
}

/// Calls `visit` with every way to put one of its candidates in each of these cells.
fn for_each_filling(
    state: &mut State,
    cells: &[(usize, Vec<i64>)],
    visit: &mut dyn FnMut(&State) -> Run<()>,
) -> Run<()> {
    if cells
        .iter()
        .map(|(_, all)| all.len() as f64)
        .product::<f64>()
        > 2e5
    {
        return beyond("too many candidate values");
    }
    let Some(((cell, candidates), rest)) = cells.split_first() else {
        return visit(state);
    };
    candidates.iter().try_for_each(|&candidate| {
        state[*cell] = candidate;
        for_each_filling(state, rest, visit)
    })
}
