//! What a machine runs.

use gdt_core::design::{ActionId, BinderId, ClaimKind, NodeId, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

use super::formula::{Code, Place, Slot, Word};
use crate::automaton::{self, Note, Pause};
use crate::instance::Shape;

/// A position in [`Machine::ops`](super::Machine::ops).
pub type OpId = u32;
/// A position in [`Machine::claims`](super::Machine::claims).
pub type ClaimId = u32;

/// An agent's one thread or its scheduler, or a thread that a scheduler runs.
#[derive(Clone, Debug)]
pub struct Thread {
    pub member: usize,
    pub role: automaton::Thread,
    /// Holds its position in `rests`.
    pub control: Slot,
    /// It starts at the first, where a thread that a scheduler runs is dead.
    pub rests: Vec<Rest>,
}

impl Thread {
    /// The behaviour whose own plans it runs, which its methods are not.
    pub fn working_for(&self) -> Option<usize> {
        self.role.working_for()
    }
}

/// Whose step it is, within a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Actor {
    /// A scheduler's own steps start, suspend and resume behaviours.
    Thread(usize),
    HostSuspends,
    HostAborts(NodeId),
    /// This `within` runs out of time.
    Timeout(NodeId),
}

/// Tests of a state, about one of the behaviours that a scheduler runs.
#[derive(Clone, Debug)]
pub struct Behaviour {
    pub trigger: Code,
    /// It is not on the stack, and its trigger holds.
    pub ready: Code,
    /// It is off the stack, or running and not just resumed.
    pub unsuspended: Code,
    /// For each suspendable goal, whether it is suspended.
    pub suspended: Vec<(NodeId, Code)>,
}

/// A pause in one chain of tree uses, or the end of a thread.
#[derive(Clone, Debug, Default)]
pub struct Rest {
    /// Its pause, or its stop, in the automaton. `None` is being dead.
    pub point: Option<automaton::PointId>,
    /// Why it rests, and where its next step begins. `None` once it has finished.
    pub resume: Option<(Pause, OpId)>,
    /// The goals, loops and wait of its own that it is in, innermost first.
    pub within: Vec<NodeId>,
    /// Its saved values and locals that may still be read. It may forget the others.
    pub keeps: Vec<Slot>,
    pub locks: Vec<Lock>,
    /// That a move leaves the world's cells among them alone, if there are any.
    pub spared: Option<Code>,
    /// Of the trees that it is in, and of the long action that it runs.
    pub claims: Vec<ClaimId>,
}

impl Rest {
    pub fn holds_whole(&self, variable: usize) -> bool {
        (self.locks.iter()).any(|lock| lock.variable == variable && lock.cell.is_none())
    }
}

/// A variable of the environment, or one cell of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Lock {
    /// A position in [`Machine::variables`](super::Machine::variables).
    pub variable: usize,
    /// Its position among the cells of the outermost array. One that is undefined names nothing.
    pub cell: Option<Code>,
}

#[derive(Clone, Debug)]
pub struct Op {
    pub kind: OpKind,
    pub node: Option<NodeId>,
}

/// The ops of [`crate::automaton`], with every name resolved.
#[derive(Clone, Debug)]
#[repr(u8)]
pub enum OpKind {
    /// The step ends. This thread's `control` gets this position in its `rests`.
    Rest(Slot, u32),
    Note(Event, OpId),
    Test(Code, OpId, OpId),
    Require(Code, FaultKind, Span, OpId),
    /// Assigns in order.
    Set(Vec<(Slot, Code)>, OpId),
    /// As `Set`, but a value outside the slot's domain is a `range` fault.
    SetLocal(Vec<(Slot, Code)>, Span, OpId),
    /// The variant's parts must be `>= 0`, and below those in the slots from this one on, which
    /// they replace. A negative first slot stands for no earlier round.
    Descend(Vec<Code>, Slot, Span, OpId),
    /// Any arm whose guard holds. `None` is `else`.
    Case(Vec<(Option<Code>, OpId)>),
    /// Any child whose slot, counted from this one, is 0. It becomes 1.
    ChooseChild(Slot, Vec<OpId>),
    Pick(Box<Pick>),
    /// The step is refused if another member holds any part of these.
    Lock(Vec<Lock>, OpId),
    Perform(Box<Perform>),
    /// A scheduler's choice: any way whose guard holds. With none, the step changes nothing.
    Offer(Vec<(Code, Actor, OpId)>),
    /// Goes to the entry at the position that this thread's `control` holds.
    Jump(Slot, Vec<OpId>),
}

#[derive(Clone, Debug)]
pub struct Pick {
    pub binder: BinderId,
    pub slot: Slot,
    pub low: Code,
    pub high: Code,
    pub condition: Code,
    pub found: OpId,
    pub none: OpId,
}

#[derive(Clone, Debug)]
pub struct Perform {
    pub point: automaton::PointId,
    pub action: ActionId,
    /// The environment's variables that it may change.
    pub needs: Vec<usize>,
    /// Their cells that it may change, once `bind` has run. Left out if the design locks no cell.
    pub needed_cells: Vec<Lock>,
    /// Evaluates the arguments that are not constants.
    pub bind: Vec<(Slot, Code)>,
    /// Each argument's type and scalars, which are constants or slots of `bind`.
    pub arguments: Vec<(Shape, Vec<Code>)>,
    /// The variable that each parameter of a running tree stands for.
    pub passed: Vec<(VarId, usize)>,
    pub pre: Option<(Code, Span)>,
    pub pre_fault: FaultKind,
    /// For the end of a long action, which need have no outcome: where a look at it goes otherwise.
    pub pending: Option<OpId>,
    /// Who performs it.
    pub thread: usize,
    /// Success, then failure if it can fail.
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// Reads new values in the variables' slots, and old ones in their copies.
    pub formula: Code,
    pub can_fail: bool,
    pub span: Span,
    pub keeps_types: bool,
    /// What may change. A place that is undefined names nothing.
    pub targets: Vec<Place>,
    /// The places of each cell that the design's outcome names, in its order.
    pub cells: Vec<Vec<Place>>,
    /// The formula as tests and assignments, if it has at most one solution in so plain a way.
    pub recipe: Option<Vec<Clause>>,
    /// What it could break, but for the claims of trees that other threads are in.
    pub claims: Vec<ClaimId>,
    pub next: OpId,
}

#[derive(Clone, Debug)]
pub enum Clause {
    Test(Code),
    Assign(Place, Code),
}

/// A claim that is checked after a change. A `stable` or `rely` reads the old values' copies too.
#[derive(Clone, Debug)]
pub struct Claim {
    pub kind: ClaimKind,
    pub code: Code,
    pub span: Span,
    /// Whose it is. `None` for the environment.
    pub member: Option<usize>,
    /// The variables that it reads.
    pub reads: Vec<usize>,
    /// A change to other variables cannot break it.
    pub is_framed: bool,
    /// What it says of a change to nothing, over one state.
    pub unchanged: Code,
}

/// One member's `respond` claim. The ops of every step keep its count.
#[derive(Clone, Debug)]
pub struct Response {
    pub member: usize,
    pub is_owed: Code,
    /// Through how many of the member's steps it has been owed. It is one of the member's registers.
    pub count: Slot,
    pub span: Span,
    /// The variables that it reads.
    pub reads: Vec<usize>,
}

/// What makes a state initial.
#[derive(Clone, Debug)]
pub struct Start {
    /// Assumptions that fail whatever the parameters are.
    pub assumptions: Vec<(Code, Span)>,
    /// A variable, and its initial value's scalars.
    pub values: Vec<(usize, Vec<Code>)>,
    /// The variables that have none.
    pub open: Vec<usize>,
    /// Every `init`, and the environment's invariants.
    pub filter: Code,
    pub span: Span,
    /// The agents' invariants.
    pub claims: Vec<ClaimId>,
}

/// What the world may do.
#[derive(Clone, Debug)]
pub struct World {
    pub variables: Vec<usize>,
    /// The environment's invariants and `stable` claims, and every `rely`.
    pub filter: Code,
    pub can_fail: bool,
    pub span: Span,
    /// The agents' invariants that it could break.
    pub claims: Vec<ClaimId>,
}

/// Something that happened in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Began(NodeId),
    Achieved(NodeId),
    Failed(NodeId),
    /// A run of the behaviour has ended, with success or not.
    Ended(bool),
    /// This `iter` starts a round.
    Round(NodeId),
    /// This `case` took the arm, or this `and` or `or` the child, at a position.
    Chose(NodeId, u32),
    Picked(NodeId, Word),
    /// The [`OpKind::Perform`] here has evaluated its arguments.
    Started(OpId),
    /// The action succeeded or failed.
    Performed(bool),
    /// Only in a machine that was marked to find tests: the transition of this number was taken.
    Passed(u32),
    /// A scheduler gave the step to this actor. The last such event counts.
    Turn(Actor),
    Scheduled(Note),
}

impl OpKind {
    /// The variables whose locks may refuse it.
    pub fn needs(&self) -> Vec<usize> {
        match self {
            OpKind::Lock(locks, _) => locks.iter().map(|lock| lock.variable).collect(),
            OpKind::Perform(perform) => perform.needs.clone(),
            _ => Vec::new(),
        }
    }
}

impl Thread {
    /// The variables that it may hold any of. One may come twice.
    pub fn lockable(&self) -> impl Iterator<Item = usize> {
        let locks = self.rests.iter().flat_map(|rest| &rest.locks);
        locks.map(|lock| lock.variable)
    }
}
