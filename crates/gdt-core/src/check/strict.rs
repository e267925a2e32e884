//! "And" and "or" that evaluate both operands, as the operators on sets must.

use super::{Checker, build, is_total};
use crate::design::{BinaryOp, Expr};
use crate::source::Span;

impl Checker<'_> {
    /// Whether it is within the limits, and total.
    pub(super) fn can_be_skipped(&mut self, expr: &Expr) -> bool {
        self.measure(expr).is_some() && is_total(&self.design, expr)
    }

    /// `a && b` is `a == b && b`, and `a || b` is `a != b || b`.
    pub(super) fn strictly(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
        if self.can_be_skipped(&right) {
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
