//! Temporal properties, and the invariants of a whole team. They change no run.

use super::{ActionId, AgentId, BinaryOp, BinderId, Expr, Name, NodeId, Position, Quantifier};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Name,
    pub formula: PropertyFormula,
    /// Of the formula.
    pub span: Span,
    /// It was written `invariant p`, and its formula is `always p`. It is a claim of the design, so
    /// no verdict leaves it out.
    pub is_invariant: bool,
    /// The goals' variables and the binders of plans that it reads, each with the node that it
    /// lives in. A run must not forget them there.
    pub locals: Vec<(NodeId, Expr)>,
}

impl Property {
    /// The word that declares it.
    pub fn keyword(&self) -> &'static str {
        if self.is_invariant {
            "invariant"
        } else {
            "property"
        }
    }
}

#[derive(Clone, Debug)]
pub enum PropertyFormula {
    /// About one moment. It may mention the variables of any agent that is not a family, and the
    /// binders of its readings. A reading may mention those before it.
    Now(Expr, Vec<Reading>),
    Not(Box<PropertyFormula>),
    /// `&&`, `||`, `==>` or `<==>`.
    Binary(BinaryOp, Box<[PropertyFormula; 2]>),
    /// With one operand or two, as the operator takes.
    Temporal(TemporalOp, Vec<PropertyFormula>),
    /// The binders' types are finite, are no arrays, and mention no variable.
    Quantified(Quantifier, Vec<BinderId>, Box<PropertyFormula>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemporalOp {
    Always,
    Eventually,
    Until,
    Release,
    LeadsTo,
}

/// Something about one agent, or one member of a family, that a binder stands for.
#[derive(Clone, Debug)]
pub struct Reading {
    pub binder: BinderId,
    pub agent: AgentId,
    /// The id, which mentions no variable and no reading. For a family, `None` is all its members:
    /// the binder is then an array that their ids index.
    pub member: Option<Expr>,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// Over the member's own variables and id, or one of [`Property::locals`].
    Value(Expr),
    /// A goal comes once for each time that its tree is declared.
    Goal(Attitude, Vec<NodeId>),
    /// It stands so to one of these nodes. For `Finished` there is none.
    Position(Position, Vec<NodeId>),
    /// The action was just performed, with these arguments. `None` is any.
    Action(Vec<ActionId>, Vec<Option<Expr>>),
}

/// How an agent stands to a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attitude {
    Desires,
    Intends,
    Achieved,
    Failed,
}
