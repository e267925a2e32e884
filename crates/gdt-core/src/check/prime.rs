//! Primes and `old`: where they may stand, and what they make of a formula.

use super::declare::variables_of;
use super::formula::Facts;
use super::rewrite::Rewrite;
use super::shape::Shape;
use super::{Checker, build};
use crate::design::{BinaryOp, Design, Expr, ExprKind, Time, Type, UnaryOp};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::{codes, print};

/// A name, perhaps with fields.
fn is_path(written: &ast::Expr) -> bool {
    match &*written.bare().kind {
        Written::Name(_) => true,
        Written::Field(record, _) => is_path(record),
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn prime(&mut self, operand: &'a ast::Expr, span: Span) -> Option<Shape<Expr>> {
        let value = self.unprimed(operand, span, "this is primed twice")?;
        let fixed = match value.first().kind {
            _ if !is_path(operand) => None,
            ExprKind::Const(_) | ExprKind::Enum(..) => Some("a constant"),
            ExprKind::Param(_) => Some("a parameter"),
            ExprKind::Binder(_) => Some("a name for a value, not a variable"),
            _ => None,
        };
        if let Some(fixed) = fixed {
            let name = print::expr(&self.design, value.first());
            return self.fail(
                Diagnostic::error(codes::PRIME_OPERAND, format!("`{name}` cannot be primed"))
                    .label(span, format!("it is {fixed}, so it never changes"))
                    .help("remove the prime"),
            );
        }
        match variables_of(&value)[..] {
            [] => self.wide_prime = self.wide_prime.or(Some(span)),
            [var] => self.own_primes.push((var, span)),
            _ => {}
        }
        Some(value.map(&mut |leaf| build::at(&self.rewrite(leaf, &mut Rewrite::priming()), span)))
    }

    pub(super) fn old(&mut self, operand: &'a ast::Expr, span: Span) -> Option<Shape<Expr>> {
        let value = self.unprimed(operand, span, "a prime or `old` inside `old`")?;
        Some(value.map(&mut |leaf| {
            Expr::new(
                ExprKind::Unary(UnaryOp::Old, leaf.clone()),
                leaf.ty.clone(),
                span,
            )
        }))
    }

    fn unprimed(
        &mut self,
        operand: &'a ast::Expr,
        span: Span,
        message: &str,
    ) -> Option<Shape<Expr>> {
        let value = self.value(operand, None)?;
        for leaf in value.leaves() {
            self.measure(leaf)?;
            if let Some(inner) = Facts::of(&self.design, leaf).prime {
                return self.fail(
                    Diagnostic::error(codes::PRIME_OPERAND, message)
                        .label(span, "a formula speaks of two instants at most")
                        .label(inner, "this already has a prime or `old`")
                        .help("remove one of them"),
                );
            }
        }
        Some(value)
    }

    /// In a goal's formula about two instants, each test must say which it is about.
    pub(super) fn reject_silent_past(&mut self, formula: &Expr, prime: Span) {
        let (expanded, mut silent) = (self.expanded(formula), Vec::new());
        find_silent(&self.design, &expanded, true, &mut silent);
        for test in silent {
            let text = print::expr(&self.design, &test);
            let message = "this test has no prime, in a formula that has one";
            self.report(
                Diagnostic::error(codes::MIXED_INSTANTS, message)
                    .label(test.span, "it would be about the instant when the goal began")
                    .label(prime, "this makes the formula one about two instants")
                    .help(format!(
                        "prime its variables to mean the present, or write `old({text})` to mean the past"
                    )),
            );
        }
    }
}

/// Collects the largest tests of variables that have no prime, and says whether `expr` has a
/// variable and a prime. A Boolean that is only compared, as in `lit' == lit`, is no test.
fn find_silent(
    design: &Design,
    expr: &Expr,
    is_test: bool,
    silent: &mut Vec<Expr>,
) -> (bool, bool) {
    let before = silent.len();
    let (mut variable, mut prime) = match expr.kind {
        ExprKind::Var(_, time) => (true, time == Time::Primed),
        ExprKind::Unary(UnaryOp::Old, _) => return (true, true),
        _ => (false, false),
    };
    let compares = matches!(expr.kind, ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, ..));
    let tests_parts = !compares && !matches!(expr.kind, ExprKind::Index(..));
    expr.for_each_part(design, |part| {
        // A part with its parent's place was made from a set or a record, and was never written.
        let written = part.span != expr.span;
        let earlier = silent.len();
        let found = find_silent(design, part, tests_parts && written, silent);
        if compares && !found.1 && matches!(part.ty, Type::Bool) {
            silent.truncate(earlier);
        }
        (variable, prime) = (variable || found.0, prime || found.1);
    });
    if is_test && matches!(expr.ty, Type::Bool) && variable && !prime {
        silent.truncate(before);
        silent.push(expr.clone());
    }
    (variable, prime)
}
