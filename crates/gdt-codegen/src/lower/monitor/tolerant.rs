//! Claims about reals, loosened so that rounding does not breach them.

use std::sync::Arc;

use gdt_core::design::*;

/// The formula, where it is wanted to be `truth`, with each comparison of reals that would then
/// allow equality allowing nearness too. The tests of `if` and `<==>` stay as they are.
///
/// Nearness is an equation whose left side is added to `near`.
pub fn tolerant(expr: &Expr, truth: bool, near: &mut Vec<Expr>) -> Expr {
    use BinaryOp::*;
    let mut inner = |part, truth| tolerant(part, truth, near);
    let kind = match &expr.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => {
            ExprKind::Unary(UnaryOp::Not, inner(operand, !truth))
        }
        ExprKind::Unary(UnaryOp::Old, operand) => {
            ExprKind::Unary(UnaryOp::Old, inner(operand, truth))
        }
        ExprKind::Binary(op @ (And | Or | Implies), left, right) => ExprKind::Binary(
            *op,
            inner(left, truth != (*op == Implies)),
            inner(right, truth),
        ),
        ExprKind::Binary(op, left, right) if matches!(left.ty, Type::Real) => {
            let mut are_near = || {
                let marked = ExprKind::Unary(UnaryOp::Old, left.clone());
                let marked = Expr::new(marked, Type::Real, left.span);
                near.push(marked.clone());
                let equation = ExprKind::Binary(Eq, marked, right.clone());
                Expr::new(equation, Type::Bool, expr.span)
            };
            match (matches!(op, Eq | Le | Ge), truth) {
                (true, true) => ExprKind::Binary(Or, expr.clone(), are_near()),
                (false, false) => {
                    let far = Expr::new(
                        ExprKind::Unary(UnaryOp::Not, are_near()),
                        Type::Bool,
                        expr.span,
                    );
                    ExprKind::Binary(And, expr.clone(), far)
                }
                _ => return expr.clone(),
            }
        }
        ExprKind::If(test, yes, no) => {
            ExprKind::If(test.clone(), inner(yes, truth), inner(no, truth))
        }
        ExprKind::Quantified(quantifier, binders, body) => {
            ExprKind::Quantified(*quantifier, binders.clone(), inner(body, truth))
        }
        ExprKind::Call(call) => ExprKind::Call(Arc::new(Call {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            body: inner(&call.body, truth),
            ..**call
        })),
        _ => return expr.clone(),
    };
    Expr::new(kind, Type::Bool, expr.span)
}
