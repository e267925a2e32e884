//! Making expressions whose types are already checked.

use super::*;
use crate::source::Span;
use crate::value::Int;

pub fn truth(value: bool, span: Span) -> Expr {
    Expr::new(ExprKind::Bool(value), Type::Bool, span)
}

pub fn integer(value: impl Into<Int>, span: Span) -> Expr {
    Expr::new(ExprKind::Int(value.into()), Type::INT, span)
}

pub fn enum_value(id: EnumId, position: u32, span: Span) -> Expr {
    Expr::new(ExprKind::Enum(id, position), Type::Enum(id), span)
}

pub fn variable(design: &Design, var: VarId, time: Time, span: Span) -> Expr {
    Expr::new(ExprKind::Var(var, time), design[var].ty.clone(), span)
}

pub fn binder(design: &Design, id: BinderId, span: Span) -> Expr {
    Expr::new(ExprKind::Binder(id), design[id].ty.clone(), span)
}

pub fn unary(op: UnaryOp, operand: Expr, span: Span) -> Expr {
    let ty = unbounded(&operand.ty);
    Expr::new(ExprKind::Unary(op, operand), ty, span)
}

pub fn not(operand: Expr, span: Span) -> Expr {
    unary(UnaryOp::Not, operand, span)
}

pub fn quantified(quantifier: Quantifier, binders: Vec<BinderId>, body: Expr, span: Span) -> Expr {
    let ty = match quantifier {
        Quantifier::Forall | Quantifier::Exists => Type::Bool,
        Quantifier::Count => Type::INT,
    };
    Expr::new(ExprKind::Quantified(quantifier, binders, body), ty, span)
}

/// The type of a value computed from one of type `ty`.
pub fn unbounded(ty: &Type) -> Type {
    match ty {
        Type::Int { .. } => Type::INT,
        other => other.clone(),
    }
}

pub fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
    use BinaryOp::*;
    let ty = match op {
        Add | Sub | Mul | Div | Rem | Min | Max => unbounded(&left.ty),
        _ => Type::Bool,
    };
    Expr::new(ExprKind::Binary(op, left, right), ty, span)
}

pub fn conditional(test: Expr, yes: Expr, no: Expr, span: Span) -> Expr {
    let ty = unbounded(&yes.ty);
    Expr::new(ExprKind::If(test, yes, no), ty, span)
}

pub fn index(array: Expr, indices: Vec<Expr>, span: Span) -> Expr {
    let cell = match &array.ty {
        Type::Array(ty) => ty.cell.clone(),
        _ => unreachable!("only arrays are indexed"),
    };
    Expr::new(ExprKind::Index(array, indices), cell, span)
}

pub fn at(expr: &Expr, span: Span) -> Expr {
    Expr::new(expr.kind.clone(), expr.ty.clone(), span)
}

/// Joins parts with an associative operator, in a tree as shallow as can be.
pub fn join(op: BinaryOp, parts: &[Expr], span: Option<Span>) -> Option<Expr> {
    if parts.len() <= 1 {
        return parts.first().cloned();
    }
    let (left, right) = parts.split_at(parts.len().div_ceil(2));
    let (left, right) = (join(op, left, span)?, join(op, right, span)?);
    let span = span.unwrap_or(left.span.to(right.span));
    Some(binary(op, left, right, span))
}

/// The conjunction of repeated clauses.
pub fn all(clauses: &[Expr]) -> Option<Expr> {
    join(BinaryOp::And, clauses, None)
}
