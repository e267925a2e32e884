//! Finite sets. A `set of T` is an `array[T] of bool`, and its operators become tables.

use std::sync::Arc;

use super::rewrite::Rewrite;
use super::shape::Shape;
use super::{Checker, build, constant, total};
use crate::design::{BinaryOp, Call, Expr, ExprKind, Quantifier, Type};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::{codes, limits, print};

pub fn element_type(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Array(array) => match (&array.indices[..], &array.cell) {
            ([element], Type::Bool) => Some(element),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// Whether its type should come from outside.
    pub(super) fn needs_type(&self, written: &ast::Expr) -> bool {
        match &*written.bare().kind {
            Written::Set(_) | Written::Array(_) => true,
            Written::Name(name) => self.has_namesakes(name),
            Written::Binary(_, left, right) | Written::If(_, left, right) => {
                self.needs_type(right) && self.needs_type(left)
            }
            _ => false,
        }
    }

    pub(super) fn set_literal(
        &mut self,
        elements: &'a [ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expr> {
        // One literal may fill an array of sets.
        let mut layers = std::iter::successors(hint, |ty| match ty {
            Type::Array(array) => Some(&array.cell),
            _ => None,
        });
        let Some(Type::Array(set)) = layers.find(|ty| element_type(ty).is_some()) else {
            return self.fail(
                Diagnostic::error(codes::TYPE, "this set has no type")
                    .label(span, "nothing here says what it is a set of")
                    .help("compare or combine it with a declared set, or make it a `const`"),
            );
        };
        let ty = &set.indices[0];
        let elements = self.each(elements, |checker, element| {
            let element = checker.typed(element, ty)?;
            checker.checked_element(element, ty)
        })?;
        Some(self.table(set, span, |checker, at| {
            let equal = |one| build::binary(BinaryOp::Eq, at[0].clone(), one, span);
            let tests = Vec::from_iter(elements.into_iter().map(equal));
            checker.strictly_any(&tests, span)
        }))
    }

    /// Makes an element outside the set's type a `defined` fault, as an argument would be.
    fn checked_element(&mut self, element: Expr, ty: &Type) -> Option<Expr> {
        self.measure(&element)?;
        if total::surely_fits(&self.design, &element, ty) {
            return Some(element);
        }
        let span = element.span;
        let binder = self.new_binder("element".to_owned(), span, ty.clone());
        let call = Call {
            name: print::SET_ELEMENT.into(),
            declared: span,
            primed: false,
            arguments: vec![(binder, element)],
            body: self.binder_value(binder, span),
        };
        Some(Expr::new(ExprKind::Call(Arc::new(call)), Type::INT, span))
    }

    fn set(&mut self, written: &'a ast::Expr) -> Option<(Expr, Type)> {
        let value = self.value(written, None)?;
        match value.one().and_then(|set| element_type(&set.ty)) {
            Some(element) => Some((value.first().clone(), element.clone())),
            None => self.mismatch("a set", &value, written.span),
        }
    }

    pub(super) fn membership(
        &mut self,
        element: &'a ast::Expr,
        set: &'a ast::Expr,
        span: Span,
    ) -> Option<Expr> {
        if let Written::Set(listed) = &*set.bare().kind {
            let value = self.value(element, None)?;
            let Shape::One(element) = value else {
                return self.mismatch("an element of a set", &value, element.span);
            };
            let listed = self.each(listed, |checker, one| checker.typed(one, &element.ty))?;
            return Some(one_of(&element, listed, span));
        }
        let reported = self.diagnostics.len();
        let Some((set, ty)) = self.set(set) else {
            if let [error] = &mut self.diagnostics[reported..]
                && error.code == codes::TYPE
                && self.here.around.can_be_suspended
            {
                error.help = Some("if this is an in-condition, start a new line with `in`".into());
            }
            return None;
        };
        Some(build::index(set, vec![self.typed(element, &ty)?], span))
    }

    /// Whether `element`, which is surely of the set's type, is in it.
    fn holds(&mut self, set: &Expr, element: &Expr, span: Span) -> Option<Expr> {
        let ExprKind::Table(binders, test) = &set.kind else {
            return Some(build::index(set.clone(), vec![element.clone()], span));
        };
        self.measure(test)?;
        let test = self.rewrite(
            test,
            &mut Rewrite::replacing([(binders[0], element.clone())]),
        );
        Some(build::at(&test, span))
    }

    pub(super) fn set_operation(
        &mut self,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
        span: Span,
    ) -> Option<Expr> {
        let ExprKind::Table(binders, left_test) = &self.tabulated(left).kind.clone() else {
            unreachable!("a set is an array");
        };
        let left_test = build::at(left_test, span);
        let right_test = self.holds(right, &self.binder_value(binders[0], span), span)?;
        let test = match op {
            BinaryOp::Add => self.strictly(BinaryOp::Or, left_test, right_test, span),
            BinaryOp::Mul => self.strictly(BinaryOp::And, left_test, right_test, span),
            _ => self.strictly(BinaryOp::And, left_test, build::not(right_test, span), span),
        };
        Some(Expr::new(
            ExprKind::Table(binders.clone(), test),
            left.ty.clone(),
            span,
        ))
    }

    pub(super) fn subset(&mut self, inner: &Expr, outer: &Expr, span: Span) -> Option<Expr> {
        let binder = self.new_binder("i0".to_owned(), span, element_type(&inner.ty)?.clone());
        let element = self.binder_value(binder, span);
        let [inner, outer] = [inner, outer].map(|set| self.holds(set, &element, span));
        let (inner, outer) = (inner?, outer?);
        let body = match self.can_be_skipped(&outer) {
            true => build::binary(BinaryOp::Implies, inner, outer, span),
            false => self.strictly(BinaryOp::Or, build::not(inner, span), outer, span),
        };
        let kind = ExprKind::Quantified(Quantifier::Forall, vec![binder], body);
        Some(Expr::new(kind, Type::Bool, span))
    }

    pub(super) fn size(&mut self, written: &'a ast::Expr, span: Span) -> Option<Expr> {
        let (set, ty) = self.set(written)?;
        let Some(count) = constant::count(&self.design, &ty) else {
            let ty = print::ty(&self.design, &ty);
            return self.fail(
                Diagnostic::error(codes::NOT_CONSTANT, "`size` needs a set type of fixed size")
                    .label(
                        written.span,
                        format!("the size of `{ty}` depends on a parameter"),
                    )
                    .help("use a `const` for the bound, or count in a variable"),
            );
        };
        self.within(limits::COUNTED_SET, count, span)?;
        let binder = self.new_binder("i0".to_owned(), span, ty);
        let body = self.holds(&set, &self.binder_value(binder, span), span)?;
        let kind = ExprKind::Quantified(Quantifier::Count, vec![binder], body);
        Some(Expr::new(kind, Type::INT, span))
    }
}

fn one_of(element: &Expr, listed: Vec<Expr>, span: Span) -> Expr {
    let equal = |one| build::binary(BinaryOp::Eq, element.clone(), one, span);
    let tests: Vec<_> = listed.into_iter().map(equal).collect();
    build::join(BinaryOp::Or, &tests, Some(span)).unwrap_or(build::truth(false, span))
}
