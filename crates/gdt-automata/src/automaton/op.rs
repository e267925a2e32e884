//! What happens at a control point.

use gdt_core::design::{ActionId, BinderId, Expr, Lock, NodeId, TreeId, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

use super::{Control, Guard, Method, PointId, Switch};

#[derive(Clone, Debug)]
pub enum Op {
    /// The step ends here, and the next begins at the given point.
    Pause(Pause, PointId),
    /// The agent has finished for good.
    Stop,
    /// To get here is a fault.
    Fault(FaultKind, Span),
    Emit(Output, PointId),
    Test {
        test: Test,
        yes: PointId,
        no: PointId,
    },
    /// Evaluates every guard and takes any arm whose guard holds. `None` holds if no guard above
    /// it does. With no arm to take, it is a `case` fault.
    Case(Vec<(Option<Expr>, PointId)>),
    /// Takes any child that is not in [`Slot::Done`](super::Slot::Done), and adds it.
    ChooseChild(NodeId, Vec<PointId>),
    /// Binds any value of the binder's type that meets the condition, having evaluated it for all.
    Pick {
        binder: BinderId,
        condition: Expr,
        found: PointId,
        none: PointId,
    },
    /// The step is refused here if another agent has locked a variable that the action may change.
    /// If not, the arguments must fit their types, and it is refused if another has locked such a
    /// cell. Then `pre` is required, and the action takes place.
    Perform {
        action: ActionId,
        arguments: Vec<Expr>,
        succeeded: PointId,
        /// `None` if the action has no `gpf`.
        failed: Option<PointId>,
    },
    /// A look at a long action that is running, whose end this is. It may go to `pending`. If it has
    /// an outcome, and no lock refuses it, it may take place instead. A controller's host says which.
    Poll {
        action: ActionId,
        arguments: Vec<Expr>,
        succeeded: PointId,
        failed: Option<PointId>,
        pending: PointId,
    },
    /// Evaluates and binds the values, which must fit their types, then calls the tree.
    Use {
        tree: TreeId,
        values: Vec<(BinderId, Expr)>,
        /// The position and the entry of each plan passed, if the tree ever runs it.
        plans: Vec<(usize, PointId)>,
        entry: PointId,
        succeeded: PointId,
        /// `None` if the tree has no way to fail.
        failed: Option<PointId>,
    },
    /// Calls the plan that the running use of `tree` passed at `position`.
    RunPlan {
        tree: TreeId,
        position: usize,
        succeeded: PointId,
        failed: PointId,
    },
    /// Leaves this point's routine, for its caller's `succeeded` or `failed`.
    Return(bool),
    Switch(Switch),
}

/// Why an agent rests. The point's node says where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pause {
    /// Before the one run of a behaviour with no trigger.
    Start,
    /// Until the trigger holds.
    Trigger,
    /// A lazy goal has begun, and is about to be tested.
    Lazy,
    /// A goal's plan has failed, and the goal is about to be judged.
    Judge,
    /// Before the child at this position, or before the choice of another child.
    Before(Option<usize>),
    /// After a round of an `iter` or a `for`.
    Round,
    /// In an `await`, whose condition was false.
    Await,
    /// This long action is running, and its `during` is a claim.
    Running,
    /// This long action has been cancelled. If its thread goes on, it starts again.
    Cancelled,
    /// The scheduler's one pause.
    Scheduler,
    /// A child of this `par` is about to begin.
    Spawned,
    /// This `par` or `race` has begun. It ends in the first step after its children have.
    Join,
    /// This task has been aborted, and is about to fail.
    Aborted,
    /// Before this task's method.
    Method(Method, NodeId),
    /// Before the test of this task's in-condition.
    InCondition(NodeId),
    /// Under this node the abort methods have run, and the stopped goals are about to fail.
    Unwinding(NodeId),
}

/// A formula about the present or, with `since`, about two instants.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expr: Expr,
    /// If given, a plain variable is read from this node's [`Slot::Saved`](super::Slot::Saved),
    /// and a primed one from the present.
    pub since: Option<NodeId>,
}

#[derive(Clone, Debug)]
pub enum Test {
    Holds(Formula),
    /// Every child of this `and` or `or` has been chosen.
    AllDone(NodeId),
    /// The index of this `for` is above its [`Slot::Last`](super::Slot::Last).
    PastLast(NodeId, BinderId),
    Guard(Guard),
}

#[derive(Clone, Debug)]
pub enum Output {
    /// A fault of this kind, at this place, unless the formula holds.
    Require(FaultKind, Span, Formula),
    Began(NodeId),
    Achieved(NodeId),
    Failed(NodeId),
    /// A run of the behaviour's root has ended, with success or not.
    Ended(bool),
    /// Copies each variable to its [`Slot::Saved`](super::Slot::Saved) of this node.
    Save(NodeId, Vec<VarId>),
    /// Sets a goal's own variable. A value outside its type is a `range` fault.
    SetLocal(VarId, Expr),
    /// The step is refused here if another agent holds any part of these.
    Lock(Vec<Lock>),
    /// Ends a `sync`. Locks are re-entrant, so the agent may hold them still.
    Unlock,
    /// Empties this group's [`Slot::Done`](super::Slot::Done).
    BeginGroup(NodeId),
    /// Empties this `iter`'s [`Slot::Variant`](super::Slot::Variant).
    BeginVariant(NodeId),
    /// A `termination` fault unless each part is `>= 0` and the whole is lexicographically below
    /// this `iter`'s [`Slot::Variant`](super::Slot::Variant), which it then replaces.
    Descend(NodeId, Vec<Expr>),
    /// This `iter` starts a round.
    Round(NodeId),
    /// Binds `index` to `low`, and sets the node's [`Slot::Last`](super::Slot::Last) to `high`.
    BeginFor {
        node: NodeId,
        index: BinderId,
        low: Expr,
        high: Expr,
    },
    /// Adds one to a `for` index.
    Advance(BinderId),
    /// This `within` begins, and has so many milliseconds.
    StartTimer(NodeId, Expr),
    Control(Control),
}

macro_rules! targets {
    ($op:expr, $iter:ident, $($borrow:tt)+) => {
        match $op {
            Op::Stop | Op::Fault(..) | Op::Return(_) => Vec::new(),
            Op::Switch(Switch::Choose(ways)) => ways.$iter().map(|way| $($borrow)+ way.next).collect(),
            Op::Switch(_) => Vec::new(),
            Op::Emit(Output::Control(Control::Put(_, Some(pause))), next) => vec![next, pause],
            Op::Pause(_, next) | Op::Emit(_, next) => vec![next],
            Op::Test { yes, no, .. } => vec![yes, no],
            Op::Case(arms) => arms.$iter().map(|arm| $($borrow)+ arm.1).collect(),
            Op::ChooseChild(_, children) => children.$iter().collect(),
            Op::Pick { found, none, .. } => vec![found, none],
            Op::RunPlan { succeeded, failed, .. } => vec![succeeded, failed],
            Op::Perform { succeeded, failed, .. } => [succeeded].into_iter().chain(failed).collect(),
            Op::Poll { succeeded, failed, pending, .. } => [succeeded].into_iter().chain(failed).chain([pending]).collect(),
            Op::Use { entry, plans, succeeded, failed, .. } => {
                let plans = plans.$iter().map(|plan| $($borrow)+ plan.1);
                [entry].into_iter().chain(plans).chain([succeeded]).chain(failed).collect()
            }
        }
    };
}

impl Op {
    /// Every point that it names. For a `Use`, the entry comes first.
    pub fn targets(&self) -> Vec<PointId> {
        let targets: Vec<&PointId> = targets!(self, iter, &);
        targets.into_iter().copied().collect()
    }

    pub(super) fn targets_mut(&mut self) -> Vec<&mut PointId> {
        targets!(self, iter_mut, &mut)
    }

    /// Where this `Use` or `RunPlan` goes on when its routine returns.
    pub fn after_return(&self, success: bool) -> Option<PointId> {
        match *self {
            Op::Use { succeeded, .. } | Op::RunPlan { succeeded, .. } if success => Some(succeeded),
            Op::Use { failed, .. } => failed,
            Op::RunPlan { failed, .. } => Some(failed),
            _ => None,
        }
    }

    /// The entry of the plan that this `Use` passes at `position`.
    pub fn plan_at(&self, position: usize) -> Option<PointId> {
        let Op::Use { plans, .. } = self else {
            return None;
        };
        let plan = plans.iter().find(|plan| plan.0 == position)?;
        Some(plan.1)
    }
}
