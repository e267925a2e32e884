//! Behaviour automata: the one executable meaning of an agent.
//!
//! As in section 6 of "Goal Decomposition Trees" by Mermet, Simon and Zanuttini, the automaton is a
//! Mealy machine composed operator by operator. It is plain data: a list of control [`Point`]s,
//! each with an [`Op`] that says what it reads or writes and where control goes next.
//! `lazy goal g: c do a;` becomes
//!
//! ```text
//! began g -> pause -> c? -yes--------------------------------------------> achieved g
//!                        -no-> perform a -succeeded-> require c ---------> achieved g
//!                                        -failed----> c? -yes------------> achieved g
//!                                                        -no-------------> failed g
//! ```
//!
//! A *step* follows ops from one [`Op::Pause`] to the next, or to [`Op::Stop`]. It holds no cycle
//! and at most one [`Op::Perform`] or [`Op::Poll`].
//!
//! An agent's *configuration* is the pause where it rests and the values of some [`Slot`]s: return
//! slots, done-masks, saved values and binders. That keeps the automaton linear in the tree. A
//! parameterized tree, and a plan passed to one, is a [`Routine`] that exists once and is called.
//! The running calls ([`Automaton::frames`]) say what a tree's `var` and `env` parameters stand for
//! ([`Automaton::resolve`]), which locks are held ([`Point::locks`]), which trees' claims bind, and
//! which slots still matter ([`Liveness`]).
//!
//! An agent that does several things at once has several [`Thread`]s, each with a pause of its own.
//!
//! Any expression that is undefined where an op evaluates it is a `defined` fault.

mod compose;
mod ending;
mod inline;
mod interrupt;
mod live;
mod op;
mod position;
mod procedures;
mod schedule;
mod survey;
#[cfg(test)]
mod tests;
mod threads;

use std::ops::Index;

pub use ending::{Ending, Parents};
use gdt_core::design::{AgentId, Argument, Claim, Design, NodeId, NodeKind, Owner, TreeId};
use gdt_core::design::{TreeParameter, VarId};
pub use inline::{CallId, Inlined, Site};
pub use live::{Checks, Liveness};
pub use op::*;
pub use threads::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PointId(pub u32);

impl PointId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One agent's behaviour. The members of a family share it, and differ in the value of their id.
#[derive(Clone, Debug)]
pub struct Automaton {
    pub agent: AgentId,
    /// Only those that some path from [`Automaton::START`] leads to.
    pub points: Vec<Point>,
    /// Just [`Thread::First`] unless the agent needs a scheduler.
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug)]
pub struct Point {
    pub op: Op,
    /// The node that it is part of. `None` for a behaviour's own points, and the scheduler's.
    pub node: Option<NodeId>,
    pub routine: Routine,
    pub thread: ThreadId,
    /// For a pause or a call under a task: where the goals around it begin to fail, if a task around it is aborted.
    pub unwind: Option<PointId>,
    /// The locks of the `sync` plans around it in its routine. At a pause an agent holds
    /// those of all its frames, resolved, less its own variables.
    pub locks: std::sync::Arc<[gdt_core::design::Lock]>,
    /// The inlined trees around it. Their claims bind here, as do those of its frames' trees.
    pub inlined: std::sync::Arc<[TreeId]>,
}

impl Point {
    /// The op's targets, then `unwind`.
    pub fn targets(&self) -> Vec<PointId> {
        let mut targets = self.op.targets();
        targets.extend(self.unwind);
        targets
    }

    /// What binds here beside the claims of called trees: those of inlined ones, and a `during`.
    pub fn claims<'d>(&self, design: &'d Design) -> Vec<&'d Claim> {
        let during = match (&self.op, self.node.map(|node| &design[node].kind)) {
            (Op::Pause(Pause::Running, _), Some(NodeKind::Long(long))) => long.during.as_ref(),
            _ => None,
        };
        let trees = self.inlined.iter().flat_map(|&tree| &design[tree].claims);
        trees.chain(during).collect()
    }
}

/// A part of the automaton that is entered by a call and left by [`Op::Return`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Routine {
    /// Where the agent starts. Nothing calls it.
    Behaviour,
    Tree(TreeId),
    /// Any of the plans that are passed to this tree at this position.
    Plan(TreeId, usize),
}

/// What a configuration holds beside its control point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The [`Op::Use`] or [`Op::RunPlan`] point that called this routine.
    Caller(Routine),
    /// The children of this `and` or `or` that have been chosen.
    Done(NodeId),
    /// A variable's value when this goal or `for` began.
    Saved(NodeId, VarId),
    /// A tree's value parameter, a picked value or a `for` index.
    Binder(gdt_core::design::BinderId),
    /// The last index of this `for`.
    Last(NodeId),
    /// This `iter`'s variant in the round before, if there was one.
    Variant(NodeId),
    /// A goal's own variable.
    Local(VarId),
}

impl Automaton {
    /// The pause where every agent starts.
    pub const START: PointId = PointId(0);

    pub fn new(design: &Design, agent: AgentId) -> Self {
        compose::automaton(design, agent)
    }

    pub fn is_threaded(&self) -> bool {
        self.threads.len() > 1
    }

    /// Each register that is ever set, with the greatest value that it takes. Any other stays 0.
    pub fn registers(&self) -> std::collections::BTreeMap<Register, u32> {
        let mut registers = std::collections::BTreeMap::new();
        for point in &self.points {
            if let Op::Emit(Output::Control(Control::Set(register, value)), _) = point.op {
                let greatest = registers.entry(register).or_insert(0);
                *greatest = value.max(*greatest);
            }
        }
        registers
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PointId> + use<> {
        (0..self.points.len() as u32).map(PointId)
    }

    /// `at`, then the calls that led to it, innermost first. `caller` reads a [`Slot::Caller`].
    pub fn frames(
        &self,
        at: PointId,
        caller: impl Fn(Routine) -> PointId,
    ) -> impl Iterator<Item = PointId> {
        std::iter::successors(Some(at), move |&point| match self[point].routine {
            Routine::Behaviour => None,
            routine => Some(caller(routine)),
        })
    }

    /// The variable that `var` stands for: itself, unless it is a parameter of a running tree.
    pub fn resolve(
        &self,
        design: &Design,
        mut var: VarId,
        caller: impl Fn(Routine) -> PointId,
    ) -> VarId {
        while let Owner::OwnParameter(tree) | Owner::EnvParameter(tree) = design[var].owner {
            var = self.passed(design, caller(Routine::Tree(tree)), var);
        }
        var
    }

    /// The variable that the [`Op::Use`] at `call` passes for its tree's `parameter`.
    pub fn passed(&self, design: &Design, call: PointId, parameter: VarId) -> VarId {
        let node = self[call].node.map(|node| &design[node].kind);
        let Some(NodeKind::Use(tree, arguments)) = node else {
            unreachable!("only a `use` calls a tree");
        };
        let mut pairs = design[*tree].parameters.iter().zip(arguments);
        let passed = pairs.find_map(|pair| match pair {
            (TreeParameter::Variable(p), Argument::Variable(var)) if *p == parameter => Some(*var),
            _ => None,
        });
        passed.expect("a use passes a variable for each variable parameter")
    }
}

impl Index<PointId> for Automaton {
    type Output = Point;

    fn index(&self, id: PointId) -> &Point {
        &self.points[id.index()]
    }
}
