//! What a design declares.

use super::{
    ActionId, AgentId, BinderId, Condition, Design, Expr, ExprKind, MailboxId, NodeId, NodeKind,
    TreeId, Type, VarId,
};
use crate::fault::FaultKind;
use crate::source::Span;
use crate::value::Value;

/// A declared name, its place, and the comment written just above it.
#[derive(Clone, Debug, Default)]
pub struct Name {
    pub text: String,
    pub span: Span,
    pub doc: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Const {
    pub name: Name,
    pub ty: Type,
    /// Has the type's sort; for an array it is a `Table`.
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    pub default: Option<Expr>,
    /// What `--set` gave it. A proof then covers this value only.
    pub fixed: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub values: Vec<Name>,
}

/// A name for a value: an argument, a quantified or picked value, a `for` index, a member's id.
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Name,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    /// Has the type's sort; for an array it is a `Table`. In a family it may mention the id.
    pub initial: Option<Expr>,
    pub owner: Owner,
    /// Only claims and other ghosts depend on it, so a controller does without it.
    pub ghost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// A `var` of the environment.
    World,
    /// A `shared` variable of the environment.
    Shared,
    /// Each member of a family has its own.
    Agent(AgentId),
    /// Belongs to the agent that runs the goal, and has a value only meanwhile.
    Goal(NodeId),
    /// A tree's `var` parameter. It stands for the variable that the running use passed.
    OwnParameter(TreeId),
    /// A tree's `env` parameter, likewise.
    EnvParameter(TreeId),
}

impl Owner {
    pub fn is_environment(self) -> bool {
        matches!(self, Owner::World | Owner::Shared)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClaimKind {
    Init,
    Invariant,
    Stable,
    Rely,
}

/// A `stable` or `rely` claim `p` that is not relational means `p ==> p'`.
#[derive(Clone, Debug)]
pub struct Claim {
    pub kind: ClaimKind,
    pub label: Option<Name>,
    pub condition: Condition,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: Name,
    pub parameters: Vec<BinderId>,
    /// Repeated clauses are joined with `&&`, here and everywhere.
    pub pre: Option<Expr>,
    /// `fails when c` is already in both outcomes, as `!c && ..` and `c && ..`.
    pub success: Outcome,
    pub failure: Option<Outcome>,
    /// `fails with probability`: a real over constants and parameters. It changes no run.
    pub failure_chance: Option<Expr>,
    /// Made from an assignment: a controller performs it without its host.
    pub is_assignment: bool,
    /// What it is if `pre` is false: `precondition`, but for the actions made from messages.
    pub pre_fault: FaultKind,
    /// Made from a `send` or a `raise`.
    pub sends: Option<MailboxId>,
    /// The long action that it is the start, the end or the cancellation of.
    pub long: Option<LongAction>,
}

/// An action that takes time, as three that take none. They share their parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LongAction {
    /// It has the `pre`.
    pub start: ActionId,
    /// It has the written name. Where it has no outcome, the action goes on running.
    pub end: ActionId,
    pub cancel: ActionId,
    /// Made from a `sleep`: a controller times it by its one argument, in milliseconds.
    pub is_sleep: bool,
}

impl LongAction {
    pub fn stages(self) -> [ActionId; 3] {
        [self.start, self.end, self.cancel]
    }
}

/// `respond stimulus => reaction within steps steps`.
#[derive(Clone, Debug)]
pub struct Response {
    pub label: Option<Name>,
    pub stimulus: Expr,
    pub reaction: Expr,
    /// `stimulus && !reaction`, which must not last through so many of the agent's steps.
    pub is_owed: Expr,
    /// An integer over constants and parameters.
    pub steps: Expr,
    pub span: Span,
}

/// One way for an action to end.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub formula: Expr,
    /// What may change, each variable once. All else keeps its value.
    pub changes: Vec<Change>,
    /// Written with `changes`: only values of the variables' types are candidates. Otherwise any
    /// integer is one, and it is a `range` fault if the formula allows one outside the type.
    pub keeps_types: bool,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub var: VarId,
    /// The indices of the only cells that may change, or `None` for the whole variable. They are
    /// read before the action; one that is undefined or out of range names no cell.
    pub cells: Option<Vec<Vec<Expr>>>,
}

impl Action {
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        [&self.success].into_iter().chain(&self.failure)
    }

    /// The parts of [`Self::writes`] that a lock on a cell may hold: each variable with the indices
    /// of one cell of the outermost array, or with none for all its cells.
    pub fn written_cells<'a>(&'a self, design: &super::Design) -> Vec<(VarId, &'a [Expr])> {
        let mut all = Vec::new();
        for change in self.outcomes().flat_map(|outcome| &outcome.changes) {
            match (&design[change.var].ty, &change.cells) {
                (Type::Array(array), Some(cells)) => {
                    all.extend((cells.iter()).map(|at| (change.var, &at[..array.indices.len()])))
                }
                (Type::Array(_), None) => all.push((change.var, &[][..])),
                _ => {}
            }
        }
        all
    }

    /// What it may change, on success or failure. A variable may come twice.
    pub fn writes(&self) -> impl Iterator<Item = VarId> {
        self.outcomes()
            .flat_map(|outcome| &outcome.changes)
            .map(|change| change.var)
    }
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Name,
    /// A family has one member for each value of this binder's type, which is finite.
    pub id: Option<BinderId>,
    /// `None` is the whole environment.
    pub sees: Option<Vec<VarId>>,
    pub variables: Vec<VarId>,
    pub claims: Vec<Claim>,
    pub responses: Vec<Response>,
    pub actions: Vec<ActionId>,
    /// At least one. If there are several, each has a trigger.
    pub behaviours: Vec<Behaviour>,
}

/// The queue of one message or event at one agent, or at each member of a family. Its content is in
/// `shared` variables, which ordinary actions change. For a message `from world` they are `var`s of
/// the environment, and a `rely` of the receiver says that others only add to them.
#[derive(Clone, Debug)]
pub struct Mailbox {
    pub message: Name,
    /// `None` for an agent's own event.
    pub performative: Option<String>,
    pub ontology: Option<String>,
    pub language: Option<String>,
    pub receiver: AgentId,
    /// The agents that declare that they send the message.
    pub senders: Vec<AgentId>,
    /// The count comes first. Messages that are received `in order` have the same.
    pub variables: Vec<VarId>,
    /// For a message `from world`: how a host adds one. No plan performs it. It is a `try send` whose
    /// `pre` is the message's `where`; its parameters are the member's id, if any, and the fields.
    pub post: Option<ActionId>,
}

#[derive(Clone, Debug)]
pub struct Behaviour {
    pub name: Option<Name>,
    /// The greater is the more urgent. Equals take turns.
    pub priority: i64,
    pub pre: Option<Expr>,
    pub trigger: Option<Expr>,
    /// `trigger .. from world`, or a handler of a message `from world`: it is assumed not to keep
    /// anything less urgent waiting for ever.
    pub is_from_world: bool,
    /// It was written with no trigger, among several. Its trigger and its first step keep a flag.
    pub runs_once: bool,
    /// All the handlers of one message are one behaviour. Its trigger says that the queue is not
    /// empty, and its root is a `case` with an arm for each handler and an `else` that is
    /// `unhandled`. It is `starvation` if from some time on its trigger holds and it never starts.
    pub mailbox: Option<MailboxId>,
    /// The message's fields. They are bound as it starts, after `pre`.
    pub bindings: Vec<(BinderId, Expr)>,
    pub root: NodeId,
    /// The keyword.
    pub span: Span,
}

impl Behaviour {
    /// The roots as the designer wrote them, each handler's with its `when`.
    pub fn written_roots<'d>(&self, design: &'d Design) -> Vec<(Option<&'d Expr>, NodeId)> {
        let after_first_step = |node: NodeId| design[node].kind.children()[1];
        match &design[self.root].kind {
            NodeKind::Case(arms) if self.mailbox.is_some() => {
                let handlers = arms
                    .iter()
                    .filter_map(|arm| Some((arm.guard.as_ref()?, arm.body)));
                let is_written = |guard: &&Expr| !matches!(guard.kind, ExprKind::Bool(true));
                handlers
                    .map(|(guard, body)| (Some(guard).filter(is_written), after_first_step(body)))
                    .collect()
            }
            _ if self.runs_once => vec![(None, after_first_step(self.root))],
            _ => vec![(None, self.root)],
        }
    }
}

/// A parameterized tree. No agent is ever in two uses of one tree at once: a tree is declared again
/// for a use inside a plan passed to itself, and for each thread: a behaviour, a child of a `par`, or
/// a behaviour's methods.
#[derive(Clone, Debug)]
pub struct Tree {
    pub name: Name,
    /// The agent that declares it, if any.
    pub agent: Option<AgentId>,
    pub parameters: Vec<TreeParameter>,
    pub pre: Option<Expr>,
    /// `invariant` and `stable` claims. They bind every action and world move during a use.
    pub claims: Vec<Claim>,
    pub actions: Vec<ActionId>,
    pub root: NodeId,
    /// It is declared for one use, which gives clauses to its loops or to those of a tree that it
    /// uses. They may mention whatever that use can, so it has no proof apart from it.
    pub is_annotated: bool,
    /// It holds or is passed a plan that a scheduler must know of, so it is declared for one use, and
    /// is annotated. Only its value parameters are left: the others are replaced by what was passed.
    pub is_inlined: bool,
}

#[derive(Clone, Debug)]
pub enum TreeParameter {
    Value(BinderId),
    Variable(VarId),
    Plan(Name),
}
