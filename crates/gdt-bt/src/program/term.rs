//! Expressions over a program's variables, folded as they are built.

use std::rc::Rc;

use gdt_core::design::BinaryOp;

use super::VarId;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Bool(bool),
    Int(i64),
    Real(f64),
    Var(VarId),
    /// A name that the design declares.
    Name(Rc<str>),
    Call(Rc<str>, Rc<[Term]>),
    Not(Rc<Term>),
    Binary(BinaryOp, Rc<[Term; 2]>),
    If(Rc<[Term; 3]>),
}

impl Term {
    pub fn is(var: VarId, value: i64) -> Term {
        Term::binary(BinaryOp::Eq, Term::Var(var), Term::Int(value))
    }

    pub fn negated(self) -> Term {
        match self {
            Term::Bool(truth) => Term::Bool(!truth),
            other => Term::Not(other.into()),
        }
    }

    pub fn choice(condition: Term, then: Term, otherwise: Term) -> Term {
        match condition {
            Term::Bool(true) => then,
            Term::Bool(false) => otherwise,
            condition => Term::If([condition, then, otherwise].into()),
        }
    }

    pub fn binary(op: BinaryOp, left: Term, right: Term) -> Term {
        let folded = match (op, &left, &right) {
            (BinaryOp::Add, Term::Int(a), Term::Int(b)) => a.checked_add(*b).map(Term::Int),
            (BinaryOp::Sub, Term::Int(a), Term::Int(b)) => a.checked_sub(*b).map(Term::Int),
            (BinaryOp::Eq, Term::Int(a), Term::Int(b)) => Some(Term::Bool(a == b)),
            (BinaryOp::Lt, Term::Int(a), Term::Int(b)) => Some(Term::Bool(a < b)),
            (BinaryOp::Add, other, Term::Int(0))
            | (BinaryOp::And, Term::Bool(true), other)
            | (BinaryOp::And, other, Term::Bool(true))
            | (BinaryOp::Or, Term::Bool(false), other)
            | (BinaryOp::Or, other, Term::Bool(false))
            | (BinaryOp::And, other @ Term::Bool(false), _)
            | (BinaryOp::And, _, other @ Term::Bool(false))
            | (BinaryOp::Or, other @ Term::Bool(true), _)
            | (BinaryOp::Or, _, other @ Term::Bool(true)) => Some(other.clone()),
            _ => None,
        };
        folded.unwrap_or_else(|| Term::Binary(op, [left, right].into()))
    }

    pub fn plus(self, other: Term) -> Term {
        Term::binary(BinaryOp::Add, self, other)
    }

    pub fn equals(self, other: Term) -> Term {
        Term::binary(BinaryOp::Eq, self, other)
    }

    pub fn below(self, other: Term) -> Term {
        Term::binary(BinaryOp::Lt, self, other)
    }

    pub fn or(self, other: Term) -> Term {
        Term::binary(BinaryOp::Or, self, other)
    }

    pub fn substituted(&self, value: &dyn Fn(VarId) -> Option<Term>) -> Term {
        let inner = |term: &Term| term.substituted(value);
        match self {
            Term::Bool(_) | Term::Int(_) | Term::Real(_) | Term::Name(_) => self.clone(),
            Term::Var(var) => value(*var).unwrap_or(Term::Var(*var)),
            Term::Call(name, arguments) => {
                Term::Call(name.clone(), arguments.iter().map(inner).collect())
            }
            Term::Not(operand) => inner(operand).negated(),
            Term::Binary(op, parts) => Term::binary(*op, inner(&parts[0]), inner(&parts[1])),
            Term::If(parts) => Term::choice(inner(&parts[0]), inner(&parts[1]), inner(&parts[2])),
        }
    }

    pub fn for_each_var(&self, visit: &mut dyn FnMut(VarId)) {
        let parts: &[Term] = match self {
            Term::Bool(_) | Term::Int(_) | Term::Real(_) | Term::Name(_) => &[],
            Term::Var(var) => return visit(*var),
            Term::Call(_, arguments) => arguments,
            Term::Not(operand) => std::slice::from_ref(operand),
            Term::Binary(_, parts) => &**parts,
            Term::If(parts) => &**parts,
        };
        parts.iter().for_each(|part| part.for_each_var(visit));
    }
}
