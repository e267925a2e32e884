//! Expressions that can meet no `defined` fault.

use super::constant;
use crate::design::{BinaryOp, Design, Expr, ExprKind, Time, Type};

/// Whether its form alone shows that a value is within a type.
pub(super) fn surely_fits(design: &Design, value: &Expr, ty: &Type) -> bool {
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

/// Whether its form alone shows that it is defined in every state.
pub fn is_total(design: &Design, expr: &Expr) -> bool {
    let mut is_total = true;
    expr.walk(design, &mut |part| {
            is_total &= match &part.kind {
                ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
                ExprKind::Index(array, at) => matches!(&array.ty, Type::Array(ty)
                    if at.iter().zip(&ty.indices).all(|(index, ty)| surely_fits(design, index, ty))),
                ExprKind::Call(call) => (call.arguments.iter())
                    .all(|(binder, value)| surely_fits(design, value, &design[*binder].ty)),
                _ => true,
            };
        });
    is_total
}
