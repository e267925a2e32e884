//! Where each agent is paused.

use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_core::design::{Design, Goal, NodeId, NodeKind, VarId};

use super::State;
use super::eval::Scope;

/// All that decides what may happen next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Situation {
    pub state: State,
    /// One for each member.
    pub minds: Vec<Rc<Mind>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mind {
    /// The most urgent is last.
    pub(super) begun: Vec<Begun>,
    /// For each priority, the first behaviour to consider.
    pub(super) turns: BTreeMap<i64, usize>,
    pub(super) is_finished: bool,
    /// For each `respond` claim by position, through how many steps it has been owed, if any.
    pub(super) owed: BTreeMap<usize, i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Begun {
    pub behaviour: usize,
    pub main: Thread,
    /// While there are duties, the phase that they lead to.
    pub phase: Phase,
    /// What is left of a suspension, a resumption or an abort, the next one last.
    pub duties: Vec<Duty>,
    /// The duties are those of a suspension or a resumption, which continuing threads go on beside.
    pub is_changing_phase: bool,
    /// The method that the next duty has begun.
    pub method: Option<Thread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Running,
    /// Resumed, and none of its threads has stepped since.
    Fresh,
    Suspended,
}

/// Each names a task first: a `task`, a goal for its plan, a guard, a `race` or a long action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Duty {
    Method(NodeId, NodeId),
    Cancel(NodeId),
    TestInCondition(NodeId),
    Fail(NodeId),
}

/// The call stack of the pseudo-code's `run`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    pub root: NodeId,
    pub scope: Scope,
    pub stack: Vec<Frame>,
    pub resume: Line,
    /// Those of the `par` or the `race` that it is in.
    pub children: Vec<Thread>,
}

/// One call of `run`, with its local variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub node: NodeId,
    /// How many values and aliases were in scope outside it.
    pub outer: (usize, usize),
    /// A goal's or a `for`'s first instant.
    pub began: State,
    /// The children that a group has run; a loop's variant in the round before; a `for`'s last index;
    /// that a guard has been broken; how a `race` has ended.
    pub kept: Vec<i64>,
    pub locked: Vec<Part>,
}

/// A declared variable, with the indices of one of its cells, or with none for all of it.
pub type Part = (VarId, Vec<i64>);

/// A place in the pseudo-code. All but the first are in the innermost call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Line {
    Run(NodeId),
    /// What it called gave this. With no call left, the thread has ended.
    Returned(bool),
    LazyLook,
    JudgeFailure,
    NextChild,
    Round,
    AfterRound,
    NextIndex,
    Wait,
    Join,
    StartLong,
    Running,
    /// The guard is false, or has been broken.
    Otherwise,
}

impl Duty {
    pub fn task(self) -> NodeId {
        let (Duty::Method(task, _)
        | Duty::Cancel(task)
        | Duty::TestInCondition(task)
        | Duty::Fail(task)) = self;
        task
    }
}

pub(super) fn goal(design: &Design, node: NodeId) -> Option<&Goal> {
    match &design[node].kind {
        NodeKind::Goal(goal) => Some(goal),
        _ => None,
    }
}

pub(super) fn is_suspendable(design: &Design, node: NodeId) -> bool {
    goal(design, node).is_some_and(|it| it.interruption.suspendable)
}

impl Thread {
    pub fn new(root: NodeId, scope: Scope) -> Self {
        Self {
            root,
            scope,
            stack: Vec::new(),
            resume: Line::Run(root),
            children: Vec::new(),
        }
    }

    /// The nodes that it has begun and not ended, outermost first.
    pub fn inside(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.stack.iter().map(|frame| frame.node)
    }

    pub fn result(&self) -> Option<bool> {
        match self.resume {
            Line::Returned(result) if self.stack.is_empty() => Some(result),
            _ => None,
        }
    }

    /// It has not ended, and waits for no child.
    pub fn has_a_step(&self) -> bool {
        self.result().is_none() && self.children.iter().all(|child| child.result().is_some())
    }

    /// This thread and all under it, in written order.
    pub fn family(&self) -> Vec<&Thread> {
        let mut found = vec![self];
        found.extend(self.children.iter().flat_map(Thread::family));
        found
    }

    /// Those of its family that go on while it is suspended.
    pub fn continuing(&self, design: &Design) -> Vec<&Thread> {
        match &design[self.root].kind {
            NodeKind::Goal(goal) if goal.interruption.continuing => self.family(),
            _ => self
                .children
                .iter()
                .flat_map(|child| child.continuing(design))
                .collect(),
        }
    }

    /// Its own active tasks, outermost first.
    pub fn tasks(&self, design: &Design) -> Vec<NodeId> {
        let is_active = |&(depth, frame): &(usize, &Frame)| {
            let has_begun = depth + 1 < self.stack.len();
            match &design[frame.node].kind {
                NodeKind::Goal(_) | NodeKind::Task(..) => has_begun,
                NodeKind::Guard(_) => has_begun && frame.kept.is_empty(),
                NodeKind::Race(_) => !self.children.is_empty(),
                NodeKind::Long(_) => self.resume == Line::Running,
                _ => false,
            }
        };
        let active = self.stack.iter().enumerate().filter(is_active);
        active.map(|(_, frame)| frame.node).collect()
    }

    /// Those of its whole family, in written order.
    pub fn all_tasks(&self, design: &Design) -> Vec<NodeId> {
        let family = self.family().into_iter();
        family.flat_map(|thread| thread.tasks(design)).collect()
    }

    fn continues(&self, design: &Design) -> bool {
        goal(design, self.root).is_some_and(|it| it.interruption.continuing)
    }

    /// The active tasks that a suspension stops, in written order.
    pub fn stopped_tasks(&self, design: &Design, mut is_under_mark: bool) -> Vec<NodeId> {
        if self.continues(design) {
            return Vec::new();
        }
        let mut tasks = self.tasks(design);
        tasks.retain(|&task| {
            is_under_mark |= is_suspendable(design, task);
            is_under_mark
        });
        let children = self.children.iter();
        tasks.extend(children.flat_map(|it| it.stopped_tasks(design, is_under_mark)));
        tasks
    }

    /// It is in a suspendable goal, or waits for children that each continue or may stop.
    pub fn may_stop(&self, design: &Design) -> bool {
        let mut living = self
            .children
            .iter()
            .filter(|it| it.result().is_none())
            .peekable();
        self.tasks(design)
            .into_iter()
            .any(|it| is_suspendable(design, it))
            || living.peek().is_some()
                && living.all(|it| it.continues(design) || it.may_stop(design))
    }

    /// The threads from this one down to the one with this root.
    pub fn path_to(&self, root: NodeId) -> Option<Vec<&Thread>> {
        let below = match self.root == root {
            true => Vec::new(),
            false => self.children.iter().find_map(|it| it.path_to(root))?,
        };
        Some([vec![self], below].concat())
    }

    /// The nodes that it is in and is assumed to leave.
    pub fn assumed(&self, design: &Design) -> Vec<NodeId> {
        use gdt_core::design::{Helper, Variant, Watch};
        let tasks = self.tasks(design);
        let is_assumed = |node: &NodeId| match &design[*node].kind {
            NodeKind::Await(wait) => matches!(wait.helper, Helper::World),
            NodeKind::Iter(iter) => matches!(iter.variant, Variant::Assumed),
            NodeKind::Guard(guard) => {
                matches!(guard.watch, Watch::Timer(_)) && tasks.contains(node)
            }
            NodeKind::Long(_) => tasks.contains(node),
            _ => false,
        };
        self.inside().filter(is_assumed).collect()
    }

    pub fn find_mut(&mut self, root: NodeId) -> Option<&mut Thread> {
        if self.root == root {
            return Some(self);
        }
        self.children
            .iter_mut()
            .find_map(|child| child.find_mut(root))
    }

    /// Ends all calls but the first `depth`, and forgets the names that they bound.
    pub fn unwind(&mut self, depth: usize) {
        if let Some(frame) = self.stack.get(depth) {
            self.scope.values.truncate(frame.outer.0);
            self.scope.aliases.truncate(frame.outer.1);
        }
        self.stack.truncate(depth);
        self.children.clear();
    }
}

impl Begun {
    pub fn is_running(&self) -> bool {
        self.phase != Phase::Suspended && self.duties.is_empty()
    }

    pub fn is_suspended(&self) -> bool {
        self.phase == Phase::Suspended && !self.is_changing_phase
    }

    pub fn suspendable_goals(&self, design: &Design) -> Vec<NodeId> {
        let mut tasks = self.main.all_tasks(design);
        tasks.retain(|&task| is_suspendable(design, task));
        tasks
    }

    /// The thread that has begun this task, and the task's depth in it.
    pub fn owner(&self, task: NodeId) -> (&Thread, usize) {
        let depth = |thread: &Thread| thread.inside().position(|node| node == task);
        let found = self
            .main
            .family()
            .into_iter()
            .find_map(|thread| Some((thread, depth(thread)?)));
        found.expect("the task is active")
    }

    /// The threads that neither a suspension nor an abort keeps still.
    pub fn moving(&self, design: &Design) -> Vec<&Thread> {
        if self.is_running() {
            return self.main.family();
        }
        if !self.duties.is_empty() && !self.is_changing_phase {
            return Vec::new();
        }
        let mut moving = self.main.continuing(design);
        for duty in &self.duties {
            if let Duty::Fail(task) = duty {
                let stopped = self.owner(*task).0.family();
                moving.retain(|thread| stopped.iter().all(|other| other.root != thread.root));
            }
        }
        moving
    }
}

impl Mind {
    /// The same, but that it counts no step of a response.
    pub fn without_responses(&self) -> Mind {
        Mind {
            owed: BTreeMap::new(),
            ..self.clone()
        }
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub(super) fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.begun
            .iter()
            .flat_map(|begun| [&begun.main].into_iter().chain(&begun.method))
            .flat_map(Thread::family)
    }

    pub(super) fn is_inside(&self, node: NodeId) -> bool {
        self.threads()
            .any(|thread| thread.inside().any(|other| other == node))
    }

    /// What it has locked of the environment.
    pub fn locks(&self, design: &Design) -> Vec<Part> {
        let frames = self.threads().flat_map(|thread| &thread.stack);
        let held = frames.flat_map(|frame| &frame.locked);
        Vec::from_iter(
            held.filter(|it| design[it.0].owner.is_environment())
                .cloned(),
        )
    }
}
