//! Temporal properties. They take no part in a run or a proof: only a search judges them.

use super::{ActionId, AgentId, BinaryOp, BinderId, Expr, Name, NodeId, Quantifier};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Name,
    pub formula: PropertyFormula,
    /// Of the formula.
    pub span: Span,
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
    /// The id, which mentions no variable and no reading.
    pub member: Option<Expr>,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    /// Over the member's own variables and id.
    Value(Expr),
    /// A goal comes once for each time that its tree is declared.
    Goal(Attitude, Vec<NodeId>),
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
