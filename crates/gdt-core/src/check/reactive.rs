//! `guard`, `within`, `react`, durations and `respond`.

use super::node::transposed;
use super::scope::name_of;
use super::{Checker, build, constant};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ItemKind};
use crate::value::{Int, Real};

impl<'a> Checker<'a> {
    pub(super) fn guarded(
        &mut self,
        condition: &'a ast::Expr,
        body: &'a ast::Node,
        otherwise: &'a Option<ast::Node>,
        span: Span,
    ) -> Option<NodeKind> {
        let condition = self.guard(condition, "a `guard`");
        let body = self.under(self.here.around.abortable(), body);
        let otherwise = otherwise.as_ref().map(|plan| self.node(plan));
        Some(self.guard_node(condition?, body, otherwise, span))
    }

    /// Nothing interrupts a method, so there a guard is tested once.
    fn guard_node(
        &mut self,
        test: Expr,
        body: NodeId,
        otherwise: Option<NodeId>,
        span: Span,
    ) -> NodeKind {
        if self.here.around.method.is_none() {
            return NodeKind::Guard(Guarded {
                watch: Watch::Condition(test),
                body,
                otherwise,
            });
        }
        let fails = NodeKind::Check(build::truth(false, span));
        let otherwise = otherwise.unwrap_or_else(|| self.new_node(fails, span));
        let arms = [(Some(test), body), (None, otherwise)];
        NodeKind::Case(arms.map(|(guard, body)| Arm { guard, body }).into())
    }

    pub(super) fn time_out(
        &mut self,
        time: &'a ast::Duration,
        body: &'a ast::Node,
        otherwise: &'a Option<ast::Node>,
        span: Span,
    ) -> Option<NodeKind> {
        let (placed, time) = (
            self.reject_in_method("`within`", span),
            self.milliseconds(time),
        );
        let body = self.under(self.here.around.abortable(), body);
        let otherwise = otherwise.as_ref().map(|plan| self.node(plan));
        Some(NodeKind::Guard(Guarded {
            watch: Watch::Timer(placed.and(time)?),
            body,
            otherwise,
        }))
    }

    /// A `case` that takes the first arm that holds, and guards it against those above.
    pub(super) fn react(
        &mut self,
        written: &'a [(Option<ast::Expr>, ast::Node)],
        span: Span,
    ) -> Option<NodeKind> {
        let (mut above, mut catch_all) = (Vec::new(), None);
        let arms = self.each(written, |checker, (condition, plan)| {
            let head = condition.as_ref().map_or(span, |it| it.span);
            if let Some(first) = catch_all {
                checker.report(
                    Diagnostic::error(codes::PLACEMENT, "`else` is the last arm of a `react`")
                        .label(plan.head, "this arm could never be taken")
                        .label(first, "this one always is, before it"),
                );
            }
            catch_all = catch_all.or(condition.is_none().then_some(plan.head));
            let condition = condition
                .as_ref()
                .map(|it| checker.guard(it, "an arm of a `react`"));
            let calm = build::join(BinaryOp::Or, &above, Some(head)).map(|it| build::not(it, head));
            let around = checker.here.around;
            let mut body =
                checker.under(calm.as_ref().map_or(around, |_| around.abortable()), plan);
            let condition = transposed(condition)?;
            above.extend(condition.clone());
            let Some(calm) = calm else {
                return Some(Arm {
                    guard: condition,
                    body,
                });
            };
            let guard = condition.map(|it| build::binary(BinaryOp::And, calm.clone(), it, head));
            checker.measure(guard.as_ref().unwrap_or(&calm))?;
            if around.method.is_none() {
                let guarded = checker.guard_node(calm, body, None, head);
                body = checker.new_node(guarded, head);
            }
            Some(Arm { guard, body })
        });
        arms.map(NodeKind::Case)
    }

    pub(super) fn milliseconds(&mut self, time: &'a ast::Duration) -> Option<Expr> {
        let (value, span) = (self.value(&time.amount, None)?, time.amount.span);
        let scaled = match value.one().map(|it| (it, literal_real(&self.design, it))) {
            Some((_, Some(real))) => build::integer((real * Real::from(time.unit)).ceil(), span),
            Some((amount, _)) if matches!(amount.ty, Type::Int { .. }) => {
                self.require_executable(amount, "a duration")?;
                let unit = build::integer(time.unit, span);
                match &amount.kind {
                    ExprKind::Int(amount) => build::integer(amount * Int::from(time.unit), span),
                    _ if time.unit == 1 => amount.clone(),
                    _ => build::binary(BinaryOp::Mul, amount.clone(), unit, span),
                }
            }
            _ => return self.mismatch("an integer, or a number such as `0.5`", &value, span),
        };
        match constant::integer(&self.design, &scaled) {
            Some(known) if known < Int::ZERO => {
                let error = Diagnostic::error(codes::TYPE, "a duration is not negative");
                self.fail(error.label(span, "this is"))
            }
            _ => Some(scaled),
        }
    }

    /// The `respond` claim that `item` is, if it is one and sound.
    pub(super) fn response(&mut self, item: &'a ast::Item) -> Option<Response> {
        let ItemKind::Respond(written) = &item.kind else {
            return None;
        };
        let [stimulus, reaction] = [&written.stimulus, &written.reaction]
            .map(|it| self.assertion(it, "a `respond` claim"));
        let steps = self.typed(&written.steps, &Type::INT)?;
        self.require_fixed(&steps, "a number of steps", None)?;
        if constant::integer(&self.design, &steps).is_some_and(|steps| steps < Int::ONE) {
            return self.fail(
                Diagnostic::error(codes::CLAIM, "a response takes at least one step")
                    .label(steps.span, "this allows none")
                    .help("what must hold at once is an `invariant`"),
            );
        }
        let (stimulus, reaction) = (stimulus?, reaction?);
        let missing = build::not(reaction.clone(), reaction.span);
        let span = stimulus.span.to(reaction.span);
        Some(Response {
            label: (written.label.as_ref()).map(|label| name_of(label, item.doc.as_deref())),
            is_owed: build::binary(BinaryOp::And, stimulus.clone(), missing, span),
            stimulus,
            reaction,
            steps,
            span: item.span,
        })
    }
}

fn literal_real<'d>(design: &'d Design, expr: &'d Expr) -> Option<&'d Real> {
    match &expr.kind {
        ExprKind::Real(value) => Some(value),
        ExprKind::Const(id) => literal_real(design, &design[*id].value),
        _ => None,
    }
}
