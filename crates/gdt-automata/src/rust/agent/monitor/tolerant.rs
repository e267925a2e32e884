//! Claims about reals, loosened so that rounding does not breach them.

use std::sync::Arc;

use gdt_core::design::*;
use gdt_core::value::{Int, Real};

/// The tolerance is one part in this many. `templates/watching.rs` has it too.
const PARTS: u64 = 1_000_000_000;

/// The formula, where it is wanted to be `truth`, with each comparison of reals that would then
/// allow equality allowing nearness too. The tests of `if` and `<==>` stay as they are.
pub fn tolerant(expr: &Expr, truth: bool) -> Expr {
    use BinaryOp::*;
    let kind = match &expr.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => {
            ExprKind::Unary(UnaryOp::Not, tolerant(operand, !truth))
        }
        ExprKind::Unary(UnaryOp::Old, operand) => {
            ExprKind::Unary(UnaryOp::Old, tolerant(operand, truth))
        }
        ExprKind::Binary(op @ (And | Or | Implies), left, right) => ExprKind::Binary(
            *op,
            tolerant(left, truth != (*op == Implies)),
            tolerant(right, truth),
        ),
        ExprKind::Binary(op, left, right) if matches!(left.ty, Type::Real) => {
            let near = || are_near(left, right, expr);
            match (matches!(op, Eq | Le | Ge), truth) {
                (true, true) => ExprKind::Binary(Or, expr.clone(), near()),
                (false, false) => {
                    let far =
                        Expr::new(ExprKind::Unary(UnaryOp::Not, near()), Type::Bool, expr.span);
                    ExprKind::Binary(And, expr.clone(), far)
                }
                _ => return expr.clone(),
            }
        }
        ExprKind::If(test, yes, no) => {
            ExprKind::If(test.clone(), tolerant(yes, truth), tolerant(no, truth))
        }
        ExprKind::Quantified(quantifier, binders, body) => {
            ExprKind::Quantified(*quantifier, binders.clone(), tolerant(body, truth))
        }
        ExprKind::Call(call) => ExprKind::Call(Arc::new(Call {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            body: tolerant(&call.body, truth),
            ..**call
        })),
        _ => return expr.clone(),
    };
    Expr::new(kind, Type::Bool, expr.span)
}

/// `abs(a - b) <= max(max(abs(a), abs(b)), 1) / PARTS`.
fn are_near(a: &Expr, b: &Expr, whole: &Expr) -> Expr {
    let real = |kind| Expr::new(kind, Type::Real, whole.span);
    let number = |value: u64| real(ExprKind::Real(Real::from(Int::from(value))));
    let abs = |operand: &Expr| real(ExprKind::Unary(UnaryOp::Abs, operand.clone()));
    let binary = |op, left, right| real(ExprKind::Binary(op, left, right));
    let scale = binary(
        BinaryOp::Max,
        binary(BinaryOp::Max, abs(a), abs(b)),
        number(1),
    );
    let gap = abs(&binary(BinaryOp::Sub, a.clone(), b.clone()));
    let kind = ExprKind::Binary(
        BinaryOp::Le,
        gap,
        binary(BinaryOp::Div, scale, number(PARTS)),
    );
    Expr::new(kind, Type::Bool, whole.span)
}
