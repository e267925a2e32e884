//! Conditions, and the tests that a value is of its type.

use gdt_automata::controller::{StartCheck, scalar};
use gdt_core::design::{
    self as d, BinaryOp, ClaimKind, ExprKind, Quantifier, Time, UnaryOp, VarId,
};
use gdt_core::source::Span;
use gdt_core::value::{Int, Value};

use super::value::Width;
use super::writer::Writer;
use crate::ir::*;

impl Writer<'_> {
    pub fn condition(&mut self, expr: &d::Expr) -> Expr {
        if let Some(Value::Bool(value)) = self.model.known(expr) {
            return truth(value);
        }
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => !self.condition(operand),
            ExprKind::Binary(
                op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies),
                left,
                right,
            ) => {
                let left = self.condition(left);
                let left = if *op == BinaryOp::Implies {
                    !left
                } else {
                    left
                };
                self.junction(*op == BinaryOp::And, left, |w| w.condition(right))
            }
            ExprKind::Binary(op, left, right) => self.comparison(*op, left, right),
            ExprKind::Quantified(quantifier, binders, body) => {
                let all = *quantifier == Quantifier::Forall;
                let result = self.bind(if all { "all" } else { "any" }, truth(all));
                self.for_all(binders, &mut |w| {
                    let instance = w.condition(body);
                    w.when(instance.ne(&truth(all)), |w| w.set(&result, truth(!all)));
                });
                result
            }
            _ => self.operation(expr, Width::Stored),
        }
    }

    /// The conjunction of those of the conditions that a controller can evaluate.
    pub fn all_that_run<'e>(
        &mut self,
        conditions: impl IntoIterator<Item = &'e d::Expr>,
        so_far: Expr,
    ) -> Expr {
        let model = self.model;
        let conjuncts = conditions.into_iter().flat_map(d::Expr::conjuncts);
        let runnable = conjuncts.filter(|conjunct| model.can_run(conjunct));
        runnable.fold(so_far, |left, next| {
            self.junction(true, left, |w| w.condition(next))
        })
    }

    /// `left && right` if `all`, or else `left || right`.
    pub fn junction(
        &mut self,
        all: bool,
        left: Expr,
        right: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        if let Some(value) = left.as_bool() {
            return if value == all { right(self) } else { left };
        }
        let (mut needs, right) = self.nested(right);
        let hint = if all { "all" } else { "any" };
        if are_harmless(&needs) {
            // No compiler takes a chain of any length.
            let left = if height(&left) > 24 {
                self.bind(hint, left)
            } else {
                left
            };
            self.body.append(&mut needs);
            return if all {
                left.and(&right)
            } else {
                left.or(&right)
            };
        }
        let result = self.bind(hint, left);
        needs.push(Stmt::Assign(result.clone(), right));
        self.body
            .push(Stmt::If(result.eq(&truth(all)), needs, Vec::new()));
        result
    }

    fn comparison(&mut self, op: BinaryOp, left: &d::Expr, right: &d::Expr) -> Expr {
        let sides = [left, right];
        if self.near.iter().any(|it| it.address() == left.address()) {
            let [a, b] = sides.map(|side| self.value(side));
            return alike(&a, &b);
        }
        let numbers = &self.model.numbers;
        let is_as_stored = op == BinaryOp::Eq && sides.iter().any(|it| numbers.holds_rounded(it));
        let width = match !is_as_stored && sides.iter().any(|side| self.facts(side).is_wide()) {
            true => Width::Wide,
            false => Width::Stored,
        };
        let [a, b] = sides.map(|side| self.number(side, width));
        match op {
            BinaryOp::Eq | BinaryOp::Iff => a.eq(&b),
            BinaryOp::Ne => a.ne(&b),
            BinaryOp::Lt => a.lt(&b),
            BinaryOp::Le => a.le(&b),
            BinaryOp::Gt => a.gt(&b),
            BinaryOp::Ge => a.ge(&b),
            _ => unreachable!("a number is no condition"),
        }
    }

    /// Whether a step from the plain instant to the primed one keeps the claims of this kind.
    pub fn claims_kept(&mut self, claims: &[d::Claim], kind: ClaimKind, mut so_far: Expr) -> Expr {
        for d::Claim { condition, .. } in claims.iter().filter(|claim| claim.kind == kind) {
            if condition.relational {
                so_far = self.all_that_run([&condition.expr], so_far);
            } else if self.model.can_run(&condition.expr) {
                so_far = self.junction(true, so_far, |w| {
                    w.stays_true(&condition.expr, &condition.expr)
                });
            }
        }
        so_far
    }

    /// Whether `afterwards` holds at the primed instant, if `before` does at the plain one.
    pub fn stays_true(&mut self, before: &d::Expr, afterwards: &d::Expr) -> Expr {
        let was_true = self.condition(before);
        self.junction(false, !was_true, |w| {
            let earlier = std::mem::replace(&mut w.plain, w.primed.clone());
            let is_true = w.condition(afterwards);
            w.plain = earlier;
            is_true
        })
    }

    /// A fault of this kind unless the variables are of their types.
    pub fn check_types(&mut self, variables: &[VarId], kind: &str) {
        for &var in variables {
            let d::Variable { name, ty, .. } = &self.model.design[var];
            let value = self.variable(var, Time::Plain, name.span);
            self.fit(&name.text, value, ty, kind, name.span);
        }
    }

    pub fn check_start<'c>(&mut self, checks: impl IntoIterator<Item = &'c StartCheck>) {
        for check in checks {
            let holds = self.condition(&check.condition);
            self.require(holds, "start", &self.model.place(check.span));
        }
    }

    /// The value, once it is known to be of the type: otherwise there is a fault of this kind.
    pub fn fit(&mut self, hint: &str, value: Expr, ty: &d::Type, kind: &str, span: Span) -> Expr {
        let place = self.model.place(span);
        self.each_test(hint, value, ty, &mut |w, holds| {
            w.require(holds, kind, &place)
        })
    }

    /// Whether the value is of the type.
    pub fn is_of(&mut self, value: Expr, ty: &d::Type) -> Expr {
        let mut result = truth(true);
        if value.ty.is_array() {
            result = self.bind("fits", result);
        }
        self.each_test(
            "value",
            value,
            ty,
            &mut |w, holds| match result.as_local() {
                Some(_) => w.when(!holds, |w| w.set(&result, truth(false))),
                None => result = holds,
            },
        );
        result
    }

    fn each_test(
        &mut self,
        hint: &str,
        value: Expr,
        ty: &d::Type,
        write: &mut dyn FnMut(&mut Self, Expr),
    ) -> Expr {
        let bounds = match scalar(ty) {
            d::Type::Real if !value.is_literal() => None,
            d::Type::Int { low, high } if low.is_some() || high.is_some() => {
                Some([self.limit(low, i64::MIN), self.limit(high, i64::MAX)])
            }
            _ => return value,
        };
        let value = self.shorten(hint, value);
        self.each_cell(&value, &mut |w, cell| {
            let side = |bound: &Option<Expr>, op| {
                bound.as_ref().map_or(truth(true), |it| cell.binary(op, it))
            };
            let holds = match &bounds {
                Some([low, high]) => side(low, Op::Ge).and(&side(high, Op::Le)),
                None => Prim::IsFinite.call(&[cell], Type::Bool),
            };
            write(w, holds)
        });
        value
    }

    /// A type's bound. One that no stored integer passes is no bound.
    fn limit(&mut self, bound: &Option<d::Expr>, extreme: i64) -> Option<Expr> {
        let bound = bound.as_ref()?;
        match self.model.known(bound) {
            Some(Value::Int(value)) if extreme < 0 && value <= Int::from(extreme) => None,
            Some(Value::Int(value)) if extreme > 0 && value >= Int::from(extreme) => None,
            _ if self.facts(bound).is_wide() => {
                self.model.has_wide_integers.set(true);
                Some(Prim::Clamp.call(&[&self.number(bound, Width::Wide)], Type::Int))
            }
            _ => Some(self.value(bound)),
        }
    }
}

/// Equal, but for the rounding of reals.
pub fn alike(a: &Expr, b: &Expr) -> Expr {
    match a.ty.cells().0 {
        Type::Real => Prim::AreAlike.call(&[&a.shown(), &b.shown()], Type::Bool),
        _ => a.eq(b),
    }
}

/// Whether to run them needlessly does no harm: they have no loop and no fault.
pub fn are_harmless(block: &[Stmt]) -> bool {
    block
        .iter()
        .all(|stmt| matches!(stmt, Stmt::Let(_, value) if !value.can_fail()))
}

fn height(expr: &Expr) -> usize {
    let mut most = 0;
    expr.for_each_part(&mut |part| most = height(part).max(most));
    most + 1
}
