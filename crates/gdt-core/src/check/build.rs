//! Making expressions whose types are already checked.

use super::Checker;
use crate::design::*;
use crate::source::Span;

pub fn truth(value: bool, span: Span) -> Expr {
    Expr::new(ExprKind::Bool(value), Type::Bool, span)
}

pub fn integer(value: impl Into<crate::value::Int>, span: Span) -> Expr {
    Expr::new(ExprKind::Int(value.into()), Type::INT, span)
}

pub fn not(operand: Expr, span: Span) -> Expr {
    Expr::new(ExprKind::Unary(UnaryOp::Not, operand), Type::Bool, span)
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

impl Checker<'_> {
    pub(super) fn new_binder(&mut self, text: String, span: Span, ty: Type) -> BinderId {
        let doc = None;
        let name = Name { text, span, doc };
        self.design.binders.push(Binder { name, ty });
        BinderId(self.design.binders.len() as u32 - 1)
    }

    pub(super) fn copy_binder(&mut self, original: BinderId, ty: Type) -> BinderId {
        let Name { text, span, .. } = self.design[original].name.clone();
        self.new_binder(text, span, ty)
    }

    pub(super) fn binder_value(&self, id: BinderId, span: Span) -> Expr {
        Expr::new(ExprKind::Binder(id), self.design[id].ty.clone(), span)
    }

    /// The array of type `array` whose cell at each position is what `cell` makes of the position.
    pub(super) fn table(
        &mut self,
        array: &std::sync::Arc<ArrayType>,
        span: Span,
        cell: impl FnOnce(&mut Self, Vec<Expr>) -> Expr,
    ) -> Expr {
        let indices = array.indices.iter().enumerate();
        let binders: Vec<_> = indices
            .map(|(position, ty)| self.new_binder(format!("i{position}"), span, ty.clone()))
            .collect();
        let position = binders.iter().map(|&id| self.binder_value(id, span));
        let cell = cell(self, position.collect());
        Expr::new(
            ExprKind::Table(binders, cell),
            Type::Array(array.clone()),
            span,
        )
    }

    /// The same value, as a `Table` if it is an array.
    pub(super) fn tabulated(&mut self, value: &Expr) -> Expr {
        match (&value.kind, &value.ty) {
            (kind, Type::Array(array)) if !matches!(kind, ExprKind::Table(..)) => {
                self.table(array, value.span, |_, at| {
                    index(value.clone(), at, value.span)
                })
            }
            _ => value.clone(),
        }
    }
}
