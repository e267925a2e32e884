//! What an automaton has beside its ops when its agent does several things at once.
//!
//! An agent with several behaviours, a mailbox, a `par`, a `race`, a guard or a marked goal has a fixed set of
//! [`Thread`]s. Each rests at a pause or is dead, as all but the first are at the start. The first,
//! the scheduler, rests at [`Automaton::START`](super::Automaton::START) until the agent stops, and
//! *every* step begins there. Its ops are the rules for priorities, suspension and abortion, over a
//! few [`Register`]s, and they hand the step to a thread with [`Switch::Resume`].
//!
//! An [`Op::Pause`](super::Op::Pause) ends the step and moves its own thread alone. A configuration
//! is every thread's pause, every register, and the live slots of all living threads. Threads share
//! their slots, and each tree belongs to one thread.

use gdt_core::design::{BinderId, Expr, NodeId};

use super::PointId;

/// A position in [`Automaton::threads`](super::Automaton::threads).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl ThreadId {
    /// The scheduler, or the only thread of an agent that needs none.
    pub const FIRST: ThreadId = ThreadId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Behaviours are named by their positions in the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
    First,
    Main(usize),
    Methods(usize),
    /// It runs `node`, a child of a `par` or a `race` that `parent` runs.
    Child {
        behaviour: usize,
        parent: ThreadId,
        node: NodeId,
        in_method: bool,
    },
}

impl Thread {
    /// Whether it runs a method, or a part of one.
    pub fn is_in_method(self) -> bool {
        matches!(
            self,
            Thread::Methods(_)
                | Thread::Child {
                    in_method: true,
                    ..
                }
        )
    }

    /// The behaviour whose own plans it runs, which its methods are not.
    pub fn working_for(self) -> Option<usize> {
        match self {
            Thread::Main(behaviour) | Thread::Child { behaviour, .. } => {
                (!self.is_in_method()).then_some(behaviour)
            }
            Thread::First | Thread::Methods(_) => None,
        }
    }
}

/// A small number. It is 0 at the start, and again whenever it has no meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// This behaviour's [`Phase`].
    Phase(usize),
    /// Which of this behaviour's tasks is being aborted. Those that can be active together differ.
    Aborted(usize),
    /// 1 while this task is active: see [`Note`].
    Active(NodeId),
    /// 1 if a child of this running `par` or `race` has failed.
    ChildFailed(NodeId),
    /// Which of the behaviours of this priority is first in line.
    Turn(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It is not on the stack.
    Off,
    Running,
    /// Running, and none of its threads has stepped since it was resumed.
    Fresh,
    Suspending,
    Suspended,
    Resuming,
    /// By the host. Any other abort, and one that leaves a goal suspended, keeps the phase.
    Aborting,
}

impl Phase {
    /// In the order of their numbers.
    pub const ALL: [Phase; 7] = [
        Phase::Off,
        Phase::Running,
        Phase::Fresh,
        Phase::Suspending,
        Phase::Suspended,
        Phase::Resuming,
        Phase::Aborting,
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Suspend,
    Resume,
    Abort,
    /// Of a long action.
    Cancel,
}

/// A test of the configuration. `All` and `Any` stop at the first part that decides them.
#[derive(Clone, Debug)]
pub enum Guard {
    /// The register holds one of these values.
    Is(Register, Vec<u32>),
    Alive(ThreadId),
    /// This thread rests where the agent holds a lock.
    HoldsLock(ThreadId),
    Holds(Expr),
    Not(Box<Guard>),
    All(Vec<Guard>),
    Any(Vec<Guard>),
}

/// The ops that pass control between threads.
#[derive(Clone, Debug)]
pub enum Switch {
    /// Takes any way whose guard holds. With none the agent waits, and the step changes nothing.
    Choose(Vec<Way>),
    /// Goes on where this living thread's pause leads.
    Resume(ThreadId),
    /// Goes on at the [`Point::unwind`](super::Point::unwind) of this living thread's pause.
    Unwind(ThreadId),
    /// Leaves this point's routine, for its caller's `unwind`. It is never reached if there is none.
    Unwound,
    /// The step ends, and no thread moves but those that were put.
    Yield,
}

#[derive(Clone, Debug)]
pub struct Way {
    pub guard: Guard,
    pub mover: Mover,
    pub next: PointId,
}

/// Whose step a [`Way`] is. Goals are the marked ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mover {
    /// The first thread stands for all that the top of the stack may do, beside continuing threads.
    Thread(ThreadId),
    /// The goal is resumed. A host that holds any goal of its behaviour delays this.
    Resume(NodeId),
    HostSuspends(NodeId),
    HostAborts(NodeId),
    /// This `within` runs out of time. A controller takes this way just when that is so.
    Timeout(NodeId),
}

/// The outputs that concern threads.
#[derive(Clone, Debug)]
pub enum Control {
    Set(Register, u32),
    /// Makes a thread rest at this pause, which is in no call, or makes it dead.
    Put(ThreadId, Option<PointId>),
    /// Binds values, which must fit their types: a message's fields, or arguments.
    Bind(Vec<(BinderId, Expr)>),
    /// Changes nothing. It is for traces and for fairness.
    Note(Note),
}

/// A goal is a marked one. A task is what an interruption must know of: a `task`, a goal that stands
/// for its plan, a guard that stands for its block, a `race`, or a long action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Note {
    Started(usize),
    Suspending(NodeId),
    Suspended(NodeId),
    Resuming(NodeId),
    Resumed(NodeId),
    /// This task's threads have stopped.
    Aborting(NodeId),
    /// The goals under this task have failed, and it is about to.
    Aborted(NodeId),
    /// This task's method begins.
    Method(Method, NodeId),
}
