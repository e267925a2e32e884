//! "And" and "or" that evaluate both operands, as the operators on sets must.

use super::{Checker, build, constant};
use crate::design::{BinaryOp, Expr, ExprKind, Time, Type};
use crate::source::Span;

impl Checker<'_> {
    /// Whether its form alone shows that a value is within a type.
    pub(super) fn surely_fits(&self, value: &Expr, ty: &Type) -> bool {
        let design = &self.design;
        let declared = match value.kind {
            ExprKind::Var(var, Time::Plain) => Some(&design[var].ty),
            ExprKind::Binder(binder) => Some(&design[binder].ty),
            _ => None,
        };
        let is_bound_kept = |due: &Option<Expr>, own: &Option<Expr>| {
            (due.as_ref()).is_none_or(|due| own.as_ref().is_some_and(|own| own.same(due)))
        };
        let number = constant::integer(design, value).zip(constant::range(design, ty));
        match (ty, declared) {
            (
                Type::Int { low, high },
                Some(Type::Int {
                    low: from,
                    high: to,
                }),
            ) => is_bound_kept(low, from) && is_bound_kept(high, to),
            (Type::Int { .. }, _) => {
                number.is_some_and(|(number, (low, high))| low <= number && number <= high)
            }
            (Type::Array(array), _) => matches!(array.cell, Type::Bool),
            (Type::Bool | Type::Real | Type::Enum(_), _) => true,
        }
    }

    /// Whether its form alone shows that it is defined.
    pub(super) fn is_total(&mut self, expr: &Expr) -> bool {
        if self.measure(expr).is_none() {
            return false;
        }
        let (design, mut is_total) = (&self.design, true);
        expr.walk(design, &mut |part| {
            is_total &= match &part.kind {
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
                ExprKind::Index(array, at) => matches!(&array.ty, Type::Array(ty)
                    if at.iter().zip(&ty.indices).all(|(index, ty)| self.surely_fits(index, ty))),
                ExprKind::Call(call) => (call.arguments.iter())
                    .all(|(binder, value)| self.surely_fits(value, &design[*binder].ty)),
                _ => true,
            };
        });
        is_total
    }

    /// `a && b` is `a == b && b`, and `a || b` is `a != b || b`.
    pub(super) fn strictly(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
        if self.is_total(&right) {
            return build::binary(op, left, right, span);
        }
        let comparison = match op {
            BinaryOp::And => BinaryOp::Eq,
            _ => BinaryOp::Ne,
        };
        let both = build::binary(comparison, left, right.clone(), span);
        build::binary(op, both, right, span)
    }

    pub(super) fn strictly_any(&mut self, tests: &[Expr], span: Span) -> Expr {
        match tests {
            [] => build::truth(false, span),
            [only] => only.clone(),
            _ => {
                let (left, right) = tests.split_at(tests.len().div_ceil(2));
                let [left, right] = [left, right].map(|half| self.strictly_any(half, span));
                self.strictly(BinaryOp::Or, left, right, span)
            }
        }
    }
}
