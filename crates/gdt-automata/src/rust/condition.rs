//! Conditions as Rust, with each negation pushed down to a test.

use gdt_core::design::*;
use gdt_core::value::Value;

use super::layout::{Stmt, line};
use super::wide::Width;
use super::writer::{Binding, Code, Writer};
use crate::controller::StartCheck;

impl Writer<'_> {
    /// Whether `expr` has the value `truth`.
    pub fn condition(&mut self, expr: &Expr, truth: bool) -> Code {
        use BinaryOp::{And, Implies, Or};
        if let Some(Value::Bool(value)) = self.model.known(expr) {
            return Code::truth(value == truth);
        }
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.condition(operand, !truth),
            ExprKind::Unary(UnaryOp::Old, operand) => self.condition(operand, truth),
            ExprKind::Binary(op @ (And | Or | Implies), left, right) => {
                let left = self.condition(left, truth != (*op == Implies));
                self.junction((*op == And) == truth, left, |w| w.condition(right, truth))
            }
            ExprKind::Binary(op, left, right) => self.comparison(*op, left, right, truth),
            ExprKind::If(test, yes, no) => self.branch(test, "bool", |w, taken| {
                w.condition(if taken { yes } else { no }, truth)
            }),
            ExprKind::Quantified(quantifier, binders, body) => {
                let all = (*quantifier == Quantifier::Forall) == truth;
                let (hint, operator) = if all { ("all", "&=") } else { ("any", "|=") };
                let result = self.declare(hint, true, "bool", line(all.to_string()));
                self.for_all(binders, &mut |w| {
                    let instance = w.condition(body, truth);
                    w.line(format!("{} {operator} {};", result.text, instance.text));
                });
                result
            }
            ExprKind::Call(call) => self.with_arguments(call, |w| w.condition(&call.body, truth)),
            ExprKind::Const(id) => self.condition(&self.model.design[*id].value, truth),
            _ => {
                let flag = self.operation(expr, Width::Stored);
                if truth { flag } else { self.negated(flag) }
            }
        }
    }

    /// The conjunction of those of the conditions that a controller can evaluate.
    pub fn all_that_run<'e>(
        &mut self,
        conditions: impl IntoIterator<Item = &'e Expr>,
        so_far: Code,
    ) -> Code {
        let model = self.model;
        let conjuncts = conditions.into_iter().flat_map(Expr::conjuncts);
        let runnable = conjuncts.filter(|conjunct| model.can_run(conjunct));
        runnable.fold(so_far, |left, next| {
            self.junction(true, left, |w| w.condition(next, true))
        })
    }

    /// Returns a `Start` fault unless the variables fit their types and the checks hold.
    pub fn check_start<'c>(
        &mut self,
        variables: &[VarId],
        checks: impl IntoIterator<Item = &'c StartCheck>,
    ) {
        for &var in variables {
            let Variable { name, ty, .. } = &self.model.design[var];
            let value = self.variable(var, Time::Plain, name.span);
            self.fit(&name.text, value, ty, "Start", name.span);
        }
        for check in checks {
            let holds = self.condition(&check.condition, true);
            if holds.known != Some(Value::Bool(true)) {
                let rest = ["FaultKind::Start".into(), self.place(check.span)];
                let call = self.call("require", vec![holds], &rest);
                self.line(call + "?;");
            }
        }
    }

    fn negated(&mut self, flag: Code) -> Code {
        match (&flag.known, flag.binding) {
            (Some(Value::Bool(value)), _) => Code::truth(!value),
            (_, Binding::Prefix) if flag.text.starts_with('!') => {
                Code::new(&flag.text[1..], "bool")
            }
            (_, Binding::Operand) => Code::new(format!("!{}", flag.text), "bool"),
            _ => Code::new(format!("!{}", self.named("test", flag).text), "bool"),
        }
    }

    /// `left && right` if `all`, or else `left || right`.
    pub fn junction(
        &mut self,
        all: bool,
        mut left: Code,
        right: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        if let Some(Value::Bool(value)) = left.known {
            return if value == all { right(self) } else { left };
        }
        let (mut needs, mut right) = self.nested(1, right);
        if let (Some(Value::Bool(value)), true) = (&right.known, needs.is_empty()) {
            if *value == all {
                return left;
            }
            self.discard(left);
            return right;
        }
        let (binding, operator) = if all {
            (Binding::And, "&&")
        } else {
            (Binding::Or, "||")
        };
        let hint = if all { "all" } else { "any" };
        let width = |left: &Code, right: &Code| left.text.len() + right.text.len() + 8;
        let can_shorten = !right.can_fault() || right.text.len() + 16 <= self.room();
        if right.known.is_none() && can_shorten && needs.iter().all(Stmt::is_cheap_and_safe) {
            self.body.append(&mut needs);
            let overlap = left
                .subjects
                .iter()
                .any(|subject| right.subjects.contains(subject));
            if overlap || width(&left, &right) > self.room() && !left.is_local() {
                left = self.copied("test", left);
            }
            if width(&left, &right) > self.room() && !right.can_fault() {
                right = self.named("test", right);
            }
            // Rust needs no brackets around `&&` within `||`, but a reader does.
            let operand = |code: &Code| {
                code.within(if code.binding == binding {
                    binding
                } else {
                    Binding::Comparison
                })
            };
            let text = format!("{} {operator} {}", operand(&left), operand(&right));
            let subjects = [left.subjects, right.subjects].concat();
            return Code {
                binding,
                subjects,
                ..Code::new(text, "bool")
            };
        }
        let result = match left.is_scratch {
            true => left,
            false => self.declare(hint, true, "bool", line(left.text)),
        };
        needs.push(Stmt::Assign(
            result.text.clone(),
            Box::new(line(right.text)),
        ));
        let undecided = format!("{}{}", if all { "" } else { "!" }, result.text);
        self.body.push(Stmt::If(undecided, needs));
        result
    }

    fn comparison(&mut self, op: BinaryOp, left: &Expr, right: &Expr, truth: bool) -> Code {
        let (operator, opposite) = match op {
            BinaryOp::Eq | BinaryOp::Iff => ("==", "!="),
            BinaryOp::Ne => ("!=", "=="),
            BinaryOp::Lt => ("<", ">="),
            BinaryOp::Le => ("<=", ">"),
            BinaryOp::Gt => (">", "<="),
            BinaryOp::Ge => (">=", "<"),
            _ => unreachable!("a number is no condition"),
        };
        if self.near.iter().any(|it| it.address() == left.address()) {
            let [left, right] = [left, right].map(|side| {
                let side = self.expr(side);
                self.copied("side", side).text
            });
            let near = Code::new(format!("watching::are_near({left}, {right})"), "bool");
            return if truth { near } else { self.negated(near) };
        }
        let (sides, numbers) = ([left, right], &self.model.numbers);
        let is_as_stored = op == BinaryOp::Eq && sides.iter().any(|it| numbers.holds_rounded(it));
        let width = match !is_as_stored && sides.iter().any(|side| self.facts(side).is_wide()) {
            true => Width::Wide,
            false => Width::Stored,
        };
        let operands = sides.map(|side| self.number(side, width));
        self.compare(operands, if truth { operator } else { opposite })
    }

    pub fn compare(&mut self, [mut left, mut right]: [Code; 2], operator: &str) -> Code {
        if let (None, Some(Value::Bool(_))) = (&left.known, &right.known) {
            (left, right) = (right, left);
        }
        if let Some(Value::Bool(value)) = left.known {
            return if value == (operator == "==") {
                right
            } else {
                self.negated(right)
            };
        }
        let is_extreme = |code: &Code| {
            code.known_integer()
                .is_some_and(|n| *n == i64::MIN.into() || *n == i64::MAX.into())
        };
        for side in [&mut left, &mut right] {
            let is_compound = side.ty == "bool" && side.binding != Binding::Operand;
            if is_compound || is_extreme(side) || side.text.starts_with('[') {
                *side = self.copied("side", side.clone());
            }
        }
        let too_long =
            |left: &Code, right: &Code, room| left.text.len() + right.text.len() + 4 > room;
        if left.text == right.text
            || left.known.is_some() && right.known.is_some()
            || too_long(&left, &right, self.room())
        {
            left = self.copied("left", left);
        }
        if too_long(&left, &right, self.room()) {
            right = self.named("right", right);
        }
        let mut sides: Vec<&str> = [&left, &right]
            .into_iter()
            .filter(|side| matches!(side.known, None | Some(Value::Enum(..))))
            .map(|side| side.text.as_str())
            .collect();
        sides.sort_unstable();
        Code {
            binding: Binding::Comparison,
            subjects: vec![sides.join(" ")],
            ..Code::new(format!("{} {operator} {}", left.text, right.text), "bool")
        }
    }

    /// Whether a step from the plain instant to the primed one keeps the claims of this kind.
    pub fn claims_kept(&mut self, claims: &[Claim], kind: ClaimKind, mut so_far: Code) -> Code {
        let model = self.model;
        self.may_overflow = true;
        for Claim { condition, .. } in claims.iter().filter(|claim| claim.kind == kind) {
            if condition.relational {
                so_far = self.all_that_run([&condition.expr], so_far);
            } else if model.can_run(&condition.expr) {
                so_far = self.junction(true, so_far, |w| {
                    let was_false = w.condition(&condition.expr, false);
                    w.junction(false, was_false, |w| {
                        let earlier = std::mem::replace(&mut w.plain, w.primed);
                        let is_true = w.condition(&condition.expr, true);
                        w.plain = earlier;
                        is_true
                    })
                });
            }
        }
        so_far
    }
}
