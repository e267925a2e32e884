//! A file as it is written: nothing is resolved, and every part knows its place.

use std::sync::Arc;

use crate::design::{Attitude, BinaryOp, ClaimKind, Position, Quantifier, TemporalOp};
use crate::source::Span;
use crate::value::{Int, Real};

#[derive(Clone, Debug)]
pub struct File {
    /// The comment that opens the file.
    pub doc: Option<String>,
    pub items: Vec<Item>,
    /// Every comment, in order.
    pub comments: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Ident {
    /// In Unicode's form NFC.
    pub text: Arc<str>,
    pub span: Span,
}

/// A declaration or a clause. The parser allows in each block only the kinds that belong there.
#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub doc: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    Import(String),
    Const(Binder, Expr),
    Param(Binder, Option<Expr>),
    Assume(Expr),
    Type(Ident, Type),
    Enum(Ident, Vec<(Ident, Option<String>)>),
    Record(Ident, Vec<Binder>),
    Def(Ident, Vec<Binder>, Expr),
    Environment(Vec<Item>),
    Agent(Agent),
    Tree(Tree),
    Action(Action),
    Behaviour(Behaviour),
    Variables(Variables),
    Claim(ClaimKind, Option<Ident>, Expr),
    Sees(Vec<Expr>),
    Changes(Vec<Expr>),
    Clause(Clause, Expr),
    /// A `message` or an `event`.
    Message(Message),
    Sends(Vec<Ident>),
    Receives {
        names: Vec<Ident>,
        in_order: bool,
    },
    Mailbox(Expr),
    Priority(Expr),
    Trigger(WorldCondition),
    On(Handler),
    Property(Ident, Expr),
    Respond(Respond),
    /// An `invariant` outside the environment and the agents.
    TeamInvariant(Option<Ident>, Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Pre,
    Post,
    Gpf,
    FailsWhen,
    /// `fails with probability`.
    FailureChance,
    Start,
    During,
    Cancel,
}

#[derive(Clone, Debug)]
pub struct Respond {
    pub label: Option<Ident>,
    pub stimulus: Expr,
    pub reaction: Expr,
    pub steps: Expr,
}

#[derive(Clone, Debug)]
pub struct Duration {
    pub amount: Expr,
    /// Milliseconds in one of its unit.
    pub unit: u32,
}

/// A condition that `from world` may follow.
#[derive(Clone, Debug)]
pub struct WorldCondition {
    pub condition: Expr,
    pub from_world: bool,
}

#[derive(Clone, Debug)]
pub struct Message {
    /// `None` for an event.
    pub performative: Option<Ident>,
    pub name: Ident,
    pub fields: Vec<Binder>,
    pub ontology: Option<Ident>,
    pub language: Option<Ident>,
    pub from_world: bool,
    pub condition: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Handler {
    pub message: Ident,
    /// One for each of the message's fields, or none at all.
    pub names: Vec<Ident>,
    pub guard: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Ident,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Variables {
    pub ghost: bool,
    pub shared: bool,
    pub names: Vec<Ident>,
    pub ty: Type,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Ident,
    pub id: Option<Binder>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub is_long: bool,
    pub name: Ident,
    pub parameters: Vec<Binder>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug)]
pub struct Behaviour {
    pub keyword: Span,
    pub name: Option<Ident>,
    pub items: Vec<Item>,
    pub root: Node,
}

#[derive(Clone, Debug)]
pub struct Tree {
    pub name: Ident,
    pub parameters: Vec<TreeParameter>,
    pub items: Vec<Item>,
    pub root: Node,
}

#[derive(Clone, Debug)]
pub enum TreeParameter {
    Value(Binder),
    Own(Binder),
    Env(Binder),
    Plan(Ident),
}

impl TreeParameter {
    pub fn name(&self) -> &Ident {
        match self {
            Self::Value(binder) | Self::Own(binder) | Self::Env(binder) => &binder.name,
            Self::Plan(name) => name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Box<TypeKind>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// `bool`, `int`, `nat` and `real` too.
    Named(Ident),
    Range(Expr, Expr),
    Array(Vec<Type>, Type),
    Set(Type),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Box<NodeKind>,
    /// Without the children.
    pub head: Span,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Goal(Goal),
    Iter(Vec<LoopClause>, Node),
    Do(Ident, Vec<Expr>),
    Use(Ident, Vec<Argument>, Vec<GivenClause>),
    Check(Expr),
    Skip,
    Assign(Vec<Expr>, Vec<Expr>),
    Await(Await),
    /// `await c { .. }`: the wait, and what starts in the step that ends it.
    AtOnce(Node, Node),
    Group(Group),
    /// `{ .. }` where a plan is due: its nodes run as in `seq_and`.
    Block(Vec<Node>),
    /// `None` is `else`.
    Case(Vec<(Option<Expr>, Node)>),
    If(Expr, Node, Option<Node>),
    For(For),
    Pick(Binder, Option<Expr>, Node),
    Par(Vec<Node>),
    Task(Methods, Node),
    Send(Send),
    Assert(Expr),
    /// A condition, a block, and perhaps an `else`.
    Guard(Expr, Node, Option<Node>),
    Within(Duration, Node, Option<Node>),
    /// `None` is `else`.
    React(Vec<(Option<Expr>, Node)>),
    Race(Vec<Node>),
    Sleep(Duration),
}

/// A `send` or a `raise`.
#[derive(Clone, Debug)]
pub struct Send {
    /// Written with `try`.
    pub may_fail: bool,
    pub message: Ident,
    pub arguments: Vec<Expr>,
    /// An agent, and which member if it is a family. `None` for a `raise`.
    pub receiver: Option<(Ident, Option<Expr>)>,
}

/// Each comes with the place of its keywords.
#[derive(Clone, Debug, Default)]
pub struct Methods {
    pub suspend: Option<(Span, Node)>,
    pub resume: Option<(Span, Node)>,
    pub abort: Option<(Span, Node)>,
    pub in_condition: Option<(Span, Expr)>,
}

/// Each comes with the place of its keywords.
#[derive(Clone, Debug, Default)]
pub struct Interruption {
    pub suspendable: Option<Span>,
    pub abortable: Option<Span>,
    pub continuing: Option<Span>,
    pub resume_when: Option<(Span, WorldCondition)>,
    pub while_interrupted: Vec<(Span, Expr)>,
    pub methods: Methods,
}

#[derive(Clone, Debug)]
pub struct Goal {
    pub name: Ident,
    pub doc: Option<String>,
    pub lazy: bool,
    pub ns: bool,
    pub sc: Expr,
    pub gpf: Option<Expr>,
    /// Each is `Variables`, with a value.
    pub locals: Vec<Item>,
    pub interruption: Box<Interruption>,
    pub plan: Node,
}

#[derive(Clone, Debug)]
pub enum LoopClause {
    While(Expr),
    /// `None` is `decreases *`.
    Decreases(Option<Vec<Expr>>),
    Invariant(Expr),
}

/// An `invariant` or a `decreases` that a `use` gives to the loops of its tree.
#[derive(Clone, Debug)]
pub struct GivenClause {
    /// A loop's goal or index, and perhaps its number among those of that name. `None` is any loop.
    pub target: Option<(Ident, Option<usize>)>,
    pub clause: LoopClause,
    pub keyword: Span,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Value(Expr),
    Plan(Node),
}

#[derive(Clone, Debug)]
pub struct Await {
    pub condition: Expr,
    pub unless: Option<Expr>,
    pub helper: Option<Helper>,
}

#[derive(Clone, Debug)]
pub enum Helper {
    World,
    Goal {
        agent: Ident,
        member: Option<Expr>,
        goal: Ident,
    },
}

#[derive(Clone, Debug)]
pub struct Group {
    pub all: bool,
    pub ordered: bool,
    pub locks: Vec<Expr>,
    pub children: Vec<Node>,
}

#[derive(Clone, Debug)]
pub struct For {
    pub index: Ident,
    pub low: Expr,
    pub high: Expr,
    pub invariants: Vec<Expr>,
    pub body: Node,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
    /// The number of expressions on the longest way down from this one.
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Bool(bool),
    Int(Int),
    Real(Real),
    Name(Ident),
    Call(Ident, Vec<Expr>),
    Paren(Expr),
    Not(Expr),
    Neg(Expr),
    Prime(Expr),
    Field(Expr, Ident),
    Index(Expr, Vec<Expr>),
    /// Never a comparison.
    Binary(BinaryOp, Expr, Expr),
    /// One comparison, or a chain of them.
    Compare(Expr, Vec<(BinaryOp, Expr)>),
    In(Expr, Expr),
    If(Expr, Expr, Expr),
    Quantified(Quantifier, Vec<Binder>, Expr),
    Record(Ident, Vec<(Ident, Expr)>),
    Set(Vec<Expr>),
    Array(Vec<Expr>),
    /// This and those below stand only in a property.
    Temporal(TemporalOp, Vec<Expr>),
    /// `Robot intends home`.
    Attitude(Expr, Attitude, Ident),
    /// `Robot does step(1, _)`.
    Does(Expr, Ident, Option<Vec<Expr>>),
    /// `Robot.near(p)`.
    AgentCall(Expr, Ident, Vec<Expr>),
    /// `Robot inside home`, `Robot finished`.
    Position(Expr, Position, Option<Statement>),
}

/// How a formula names a node.
#[derive(Clone, Debug)]
pub enum Statement {
    Goal(Ident),
    /// A head in quotes, perhaps with its number among those that read alike.
    Quoted(Ident, Option<usize>),
}

impl Expr {
    /// Without the parentheses around it.
    pub fn bare(&self) -> &Expr {
        match &*self.kind {
            ExprKind::Paren(inner) => inner.bare(),
            _ => self,
        }
    }
}

impl ExprKind {
    /// The depth of its deepest operand.
    pub(super) fn inner_depth(&self) -> u32 {
        fn deepest<'a>(parts: impl IntoIterator<Item = &'a Expr>) -> u32 {
            parts.into_iter().map(|part| part.depth).max().unwrap_or(0)
        }
        match self {
            Self::Bool(_) | Self::Int(_) | Self::Real(_) | Self::Name(_) => 0,
            Self::Paren(a) | Self::Not(a) | Self::Neg(a) | Self::Prime(a) => a.depth,
            Self::Field(a, _) | Self::Attitude(a, ..) | Self::Position(a, ..) => a.depth,
            Self::Temporal(_, parts) => deepest(parts),
            Self::Does(a, _, parts) => a.depth.max(deepest(parts.iter().flatten())),
            Self::AgentCall(a, _, parts) => a.depth.max(deepest(parts)),
            Self::Call(_, parts) | Self::Set(parts) | Self::Array(parts) => deepest(parts),
            Self::Index(a, parts) => a.depth.max(deepest(parts)),
            Self::Binary(_, a, b) | Self::In(a, b) => deepest([a, b]),
            Self::Compare(a, links) => {
                a.depth.max(deepest(links.iter().map(|link| &link.1))) + links.len() as u32 - 1
            }
            Self::If(a, b, c) => deepest([a, b, c]),
            Self::Quantified(_, binders, body) => {
                let ranges = binders.iter().map(|binder| binder.ty.depth());
                ranges.fold(body.depth, u32::max)
            }
            Self::Record(_, fields) => deepest(fields.iter().map(|field| &field.1)),
        }
    }
}

impl Type {
    fn depth(&self) -> u32 {
        match &*self.kind {
            TypeKind::Named(_) => 0,
            TypeKind::Range(low, high) => low.depth.max(high.depth),
            TypeKind::Array(indices, cell) => {
                indices.iter().map(Type::depth).fold(cell.depth(), u32::max)
            }
            TypeKind::Set(element) => element.depth(),
        }
    }
}
