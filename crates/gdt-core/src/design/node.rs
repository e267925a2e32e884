//! Goals and plans.

use super::{
    ActionId, AgentId, BinaryOp, BinderId, Claim, Condition, Design, Expr, LongAction, Name,
    NodeId, Time, TreeId, VarId, build,
};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    /// The node's head, without its children: `lazy goal home`, `do step(1)`, `seq_and`.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Goal(Goal),
    /// Only ever the plan of a goal, whose `sc` ends it.
    Iter(Iter),
    Do(ActionId, Vec<Expr>),
    Use(TreeId, Vec<Argument>),
    /// Runs the plan that the running use of this tree passed at this position.
    RunParameter(TreeId, usize),
    Check(Expr),
    Await(Await),
    Group(Group),
    Case(Vec<Arm>),
    For(For),
    Pick(Pick),
    /// Each child is a thread that starts at a pause of its own, and their steps interleave. One
    /// pause after the last has ended, it succeeds if all did.
    Par(Vec<NodeId>),
    /// A plan with methods.
    Task(Methods, NodeId),
    /// A `do` of a long action, or a `sleep`.
    Long(Long),
    /// A `guard`, a `within`, or an arm of a `react`.
    Guard(Guarded),
    /// As `Par`, but the first child to end decides, and the others are aborted.
    Race(Vec<NodeId>),
}

#[derive(Clone, Debug)]
pub struct Long {
    pub action: LongAction,
    /// The arguments that read variables. They are bound first, and must fit their binders' types.
    pub kept: Vec<(BinderId, Expr)>,
    /// They read no variable, so they are the same for the start, the end and the cancellation.
    pub arguments: Vec<Expr>,
    /// An invariant while the action runs, over those arguments.
    pub during: Option<Claim>,
}

/// Runs `body` until it ends or the watch breaks it. Then, or if a condition is false at once,
/// it runs `otherwise` or fails.
#[derive(Clone, Debug)]
pub struct Guarded {
    pub watch: Watch,
    pub body: NodeId,
    pub otherwise: Option<NodeId>,
}

#[derive(Clone, Debug)]
pub enum Watch {
    /// It must hold before each step.
    Condition(Expr),
    /// In milliseconds. In a proof it may break at any step, and does if the plan goes on for ever.
    Timer(Expr),
}

/// What happens when a plan is interrupted. Each method must succeed, and is never interrupted.
#[derive(Clone, Debug, Default)]
pub struct Methods {
    pub suspend: Option<NodeId>,
    pub resume: Option<NodeId>,
    pub abort: Option<NodeId>,
    /// Tested after `resume`. If it is false, the plan is aborted.
    pub in_condition: Option<Expr>,
}

impl Methods {
    pub fn plans(&self) -> impl Iterator<Item = NodeId> + use<> {
        [self.suspend, self.resume, self.abort]
            .into_iter()
            .flatten()
    }
}

/// How a goal's plan may be interrupted. A goal that is `suspendable` or `abortable` is in no
/// `sync` and no method.
#[derive(Clone, Debug, Default)]
pub struct Interruption {
    /// By a more urgent behaviour, or by the host.
    pub suspendable: bool,
    /// By the host.
    pub abortable: bool,
    /// It stays suspended until this holds.
    pub resume_when: Option<Expr>,
    /// `resume when .. from world`: it is assumed not to stay suspended for ever.
    pub resumed_by_world: bool,
    /// `while interrupted`: it holds as each run starts and ends that has this goal just below it on
    /// the stack. It mentions no binder but the agent's id.
    pub invariant: Option<Expr>,
    /// For a child of a `par`: it goes on while the goal around it is suspended.
    pub continuing: bool,
    /// They are about the goal's plan.
    pub methods: Methods,
}

impl Interruption {
    pub fn is_marked(&self) -> bool {
        self.suspendable || self.abortable
    }
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub name: Name,
    pub lazy: bool,
    pub marked_ns: bool,
    pub sc: Condition,
    pub gpf: Option<Condition>,
    /// Set in order as the goal begins, in no step of their own. A value outside the variable's
    /// type is a `range` fault.
    pub locals: Vec<(VarId, Expr)>,
    pub plan: NodeId,
    pub interruption: Interruption,
}

#[derive(Clone, Debug)]
pub struct Iter {
    pub guard: Option<Expr>,
    pub variant: Variant,
    /// Evaluated in order, each only if those before it hold.
    pub invariants: Vec<Condition>,
    pub body: NodeId,
}

#[derive(Clone, Debug)]
pub enum Variant {
    Missing,
    /// `decreases *`.
    Assumed,
    Given(Vec<Expr>),
}

/// One for each of the tree's parameters, and of the same kind.
#[derive(Clone, Debug)]
pub enum Argument {
    Value(Expr),
    Variable(VarId),
    Plan(NodeId),
}

/// `while not condition: if unless: return false; pause`, then `return true`.
#[derive(Clone, Debug)]
pub struct Await {
    pub condition: Expr,
    pub unless: Option<Expr>,
    pub helper: Helper,
}

#[derive(Clone, Debug)]
pub enum Helper {
    Unnamed,
    World,
    /// `member` picks one of a family. It is a hint to the prover and is never evaluated in a run.
    Goal {
        agent: AgentId,
        member: Option<Expr>,
        goal: NodeId,
    },
}

/// `seq_and`, `seq_or`, `and` and `or`.
#[derive(Clone, Debug)]
pub struct Group {
    /// Every child must succeed, not just one.
    pub all: bool,
    pub ordered: bool,
    /// Between two children. Only `await c { p }` does not: its children are the wait and `p`.
    pub pauses: bool,
    /// The indices of the cells that it locks. They are bound first, and must fit their binders' types.
    pub indices: Vec<(BinderId, Expr)>,
    pub locks: Vec<Lock>,
    pub children: Vec<NodeId>,
}

impl Group {
    /// A `seq_and` that locks nothing.
    pub fn sequence(children: Vec<NodeId>) -> Self {
        Self {
            all: true,
            ordered: true,
            pauses: true,
            indices: Vec::new(),
            locks: Vec::new(),
            children,
        }
    }
}

/// What a `sync` holds. An `env` parameter that stands for an agent's own variable locks nothing.
#[derive(Clone, Debug)]
pub struct Lock {
    pub var: VarId,
    /// The indices of one cell of an array, or none for the whole variable. They read no variable,
    /// so they stay the same while the lock is held.
    pub cell: Vec<Expr>,
}

impl Lock {
    /// That a change leaves what it holds as it was.
    pub fn is_unchanged(&self, design: &Design) -> Expr {
        let span = design[self.var].name.span;
        let [new, old] = [Time::Primed, Time::Plain].map(|time| {
            let whole = build::variable(design, self.var, time, span);
            match self.cell.is_empty() {
                true => whole,
                false => build::index(whole, self.cell.clone(), span),
            }
        });
        build::binary(BinaryOp::Eq, new, old, span)
    }
}

impl Design {
    pub fn has_locks(&self) -> bool {
        let does = |it: &Node| matches!(&it.kind, NodeKind::Group(it) if !it.locks.is_empty());
        self.nodes.iter().any(does)
    }

    pub fn locks_cells(&self) -> bool {
        let does = |it: &Node| matches!(&it.kind, NodeKind::Group(it) if !it.indices.is_empty());
        self.nodes.iter().any(does)
    }
}

/// Every guard of a `case` is evaluated.
#[derive(Clone, Debug)]
pub struct Arm {
    /// `None` is `else`: no guard above holds.
    pub guard: Option<Expr>,
    pub body: NodeId,
}

/// ```text
/// index = low;  last = high
/// repeat:  require the invariants [invariant]
///          if index > last: return true
///          if not run(body): return false
///          index = index + 1;  pause
/// ```
#[derive(Clone, Debug)]
pub struct For {
    /// Of type `int`.
    pub index: BinderId,
    pub low: Expr,
    pub high: Expr,
    /// As a loop's. The earlier instant of a relational one is when the `for` began.
    pub invariants: Vec<Condition>,
    pub body: NodeId,
}

/// Runs `body` with any value of the binder's type that meets the condition, in the same step, and
/// fails if there is none. The condition is evaluated for every value of the type.
#[derive(Clone, Debug)]
pub struct Pick {
    /// Not an array. Its range may mention anything in scope.
    pub binder: BinderId,
    pub condition: Expr,
    pub body: NodeId,
}

impl NodeKind {
    pub fn is_suspendable(&self) -> bool {
        matches!(self, NodeKind::Goal(goal) if goal.interruption.suspendable)
    }

    /// The nodes written directly inside this one, methods and plans passed to a tree too.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            NodeKind::Goal(goal) => goal
                .interruption
                .methods
                .plans()
                .chain([goal.plan])
                .collect(),
            NodeKind::Task(methods, body) => methods.plans().chain([*body]).collect(),
            NodeKind::Par(children) | NodeKind::Race(children) => children.clone(),
            NodeKind::Guard(guard) => [guard.body].into_iter().chain(guard.otherwise).collect(),
            NodeKind::Iter(Iter { body, .. })
            | NodeKind::For(For { body, .. })
            | NodeKind::Pick(Pick { body, .. }) => vec![*body],
            NodeKind::Group(group) => group.children.clone(),
            NodeKind::Case(arms) => arms.iter().map(|arm| arm.body).collect(),
            NodeKind::Use(_, arguments) => arguments
                .iter()
                .filter_map(|argument| match argument {
                    Argument::Plan(plan) => Some(*plan),
                    Argument::Value(_) | Argument::Variable(_) => None,
                })
                .collect(),
            NodeKind::Do(..)
            | NodeKind::Long(_)
            | NodeKind::RunParameter(..)
            | NodeKind::Check(_)
            | NodeKind::Await(_) => Vec::new(),
        }
    }

    /// A goal whose plan is a `do` or a `check` is judged at once when it fails, with no pause.
    pub fn is_leaf(&self) -> bool {
        matches!(
            self,
            NodeKind::Do(..) | NodeKind::Long(_) | NodeKind::Check(_)
        )
    }

    /// What a `do` or a `sleep` performs.
    pub fn actions(&self) -> Vec<ActionId> {
        if let NodeKind::Do(action, _) = self {
            vec![*action]
        } else if let NodeKind::Long(long) = self {
            long.action.stages().into()
        } else {
            Vec::new()
        }
    }

    /// The methods of a goal or a `task`.
    pub fn methods(&self) -> Option<&Methods> {
        if let NodeKind::Goal(goal) = self {
            Some(&goal.interruption.methods)
        } else if let NodeKind::Task(methods, _) = self {
            Some(methods)
        } else {
            None
        }
    }

    /// Whether it has threads, can be interrupted, or has something to do when it is.
    pub fn is_reactive(&self) -> bool {
        match self {
            NodeKind::Goal(Goal { interruption, .. }) => {
                let methods = &interruption.methods;
                interruption.is_marked()
                    || methods.in_condition.is_some()
                    || methods.plans().next().is_some()
            }
            NodeKind::Par(_)
            | NodeKind::Task(..)
            | NodeKind::Long(_)
            | NodeKind::Guard(_)
            | NodeKind::Race(_) => true,
            NodeKind::Iter(_)
            | NodeKind::Do(..)
            | NodeKind::Use(..)
            | NodeKind::RunParameter(..)
            | NodeKind::Check(_)
            | NodeKind::Await(_)
            | NodeKind::Group(_)
            | NodeKind::Case(_)
            | NodeKind::For(_)
            | NodeKind::Pick(_) => false,
        }
    }
}
