//! An assignment is an action of its own, whose `post` gives each target its value.

use rustc_hash::{FxHashMap, FxHashSet};

use super::action::Frame;
use super::formula::Facts;
use super::rewrite::Rewrite;
use super::types::types_of;
use super::{Checker, build, expr};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;
use crate::{codes, print};

/// The variable that a target is, or is a cell of.
fn root(target: &Expr) -> Option<VarId> {
    match &target.kind {
        ExprKind::Var(var, Time::Plain) => Some(*var),
        ExprKind::Index(array, _) => root(array),
        _ => None,
    }
}

fn is_cell(target: &Expr) -> bool {
    matches!(&target.kind, ExprKind::Index(array, _) if matches!(array.kind, ExprKind::Var(..)))
}

/// A target with its variable primed, and its indices as they were.
fn afterwards(target: &Expr) -> Expr {
    let kind = match &target.kind {
        ExprKind::Index(array, at) => ExprKind::Index(afterwards(array), at.clone()),
        ExprKind::Var(var, _) => ExprKind::Var(*var, Time::Primed),
        _ => unreachable!("a target has a root"),
    };
    target.with_kind(kind)
}

/// An action of sugar, with no parameters and no `pre`. It gives each variable or cell its value.
pub fn internal_action(text: String, pairs: &[(Expr, Expr)], span: Span) -> Action {
    let (mut conjuncts, mut frame) = (Vec::new(), Frame::default());
    for (target, value) in pairs {
        frame.add_target(target);
        conjuncts.push(build::binary(
            BinaryOp::Eq,
            afterwards(target),
            value.clone(),
            span,
        ));
    }
    let formula = build::join(BinaryOp::And, &conjuncts, Some(span));
    let doc = None;
    Action {
        name: Name { text, span, doc },
        parameters: Vec::new(),
        pre: None,
        success: Outcome {
            formula: formula.unwrap_or(build::truth(true, span)),
            changes: frame.changes,
            keeps_types: false,
        },
        failure: None,
        failure_chance: None,
        is_assignment: true,
        pre_fault: crate::fault::FaultKind::Precondition,
        sends: None,
        long: None,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn assignment(
        &mut self,
        targets: &'a [ast::Expr],
        values: &'a [ast::Expr],
        span: Span,
    ) -> Option<NodeKind> {
        if targets.len() != values.len() {
            let (due, given) = (targets.len(), values.len());
            return self.fail(expr::arity("this assignment", "value", due, given, span));
        }
        let pairs = self
            .each(targets.iter().zip(values), Self::assigned)?
            .concat();
        self.reject_overlap(&pairs)?;
        let list = |side: fn(&(Expr, Expr)) -> &Expr| {
            let texts = pairs
                .iter()
                .map(|pair| print::expr(&self.design, side(pair)));
            texts.collect::<Vec<_>>().join(", ")
        };
        let text = format!("{} := {}", list(|pair| &pair.0), list(|pair| &pair.1));

        let (mut how, parameters, arguments) = self.parameters_of(
            pairs.iter().flat_map(|(target, value)| [target, value]),
            span,
        );
        let (mut conjuncts, mut frame) = (Vec::new(), Frame::default());
        for (target, value) in &pairs {
            let [target, value] = [target, value].map(|side| self.rewrite(side, &mut how));
            frame.add_target(&self.expanded(&target));
            conjuncts.push(build::binary(
                BinaryOp::Eq,
                afterwards(&target),
                value.clone(),
                span,
            ));
            conjuncts.extend(self.rest_unchanged(&target, value, span));
        }
        let formula = build::join(BinaryOp::And, &conjuncts, Some(span))?;
        self.measure(&formula)?;
        let action = Action {
            parameters,
            success: Outcome {
                formula,
                changes: frame.changes,
                keeps_types: false,
            },
            ..internal_action(text, &[], span)
        };
        Some(NodeKind::Do(self.add_action(action), arguments))
    }

    /// An assignment of nothing, whose `pre` is the claim.
    pub(super) fn assert(&mut self, written: &'a ast::Expr, span: Span) -> Option<NodeKind> {
        let claim = self.assertion(written, "an `assert`")?;
        let text = format!("assert {}", print::expr(&self.design, &claim));
        let (mut how, parameters, arguments) = self.parameters_of([&claim], span);
        let action = Action {
            parameters,
            pre: Some(self.rewrite(&claim, &mut how)),
            ..internal_action(text, &[], span)
        };
        Some(NodeKind::Do(self.add_action(action), arguments))
    }

    /// A target and its value, for each field.
    fn assigned(
        &mut self,
        (target, value): (&'a ast::Expr, &'a ast::Expr),
    ) -> Option<Vec<(Expr, Expr)>> {
        let places = self.value(target, None)?;
        if places.leaves().into_iter().any(|leaf| root(leaf).is_none()) {
            return self.fail(
                Diagnostic::error(codes::VARIABLE_KIND, "this cannot be assigned to").label(
                    target.span,
                    "expected a variable, or a cell or a field of one",
                ),
            );
        }
        let values = self.filling(value, &types_of(&places))?;
        let pairs = places.leaves().into_iter().zip(values.leaves());
        self.each(pairs, |checker, (place, value)| {
            checker.reject_generated(root(place)?, target.span)?;
            for part in [place, value] {
                checker.require_instant(part, "an assignment")?;
                if !checker.design[root(place)?].ghost {
                    let ghost = Facts::of(&checker.design, part).ghost;
                    checker.reject_ghost(ghost, "an assignment to an ordinary variable")?;
                }
            }
            Some((place.clone(), value.clone()))
        })
    }

    /// Two targets may be cells of one array, but nothing else may overlap.
    fn reject_overlap(&mut self, pairs: &[(Expr, Expr)]) -> Option<()> {
        let mut firsts = FxHashMap::default();
        for (target, _) in pairs {
            if let Some(first) = firsts.insert(root(target), target)
                && (!is_cell(first) || !is_cell(target) || first.same(target))
            {
                return self.fail(
                    Diagnostic::error(codes::ALIAS, "one variable is assigned twice at once")
                        .label(target.span, "assigned again here")
                        .label(first.span, "first assigned here")
                        .help("use two assignments"),
                );
            }
        }
        Some(())
    }

    /// `a'[i][j]` lets all of `a[i]` change, so this says that only that part of it does.
    fn rest_unchanged(&mut self, target: &Expr, value: Expr, span: Span) -> Option<Expr> {
        let ExprKind::Index(row, at) = &target.kind else {
            return None;
        };
        let (ExprKind::Index(..), Type::Array(ty)) = (&row.kind, &row.ty) else {
            return None;
        };
        let updated = self.table(ty, span, |_, position| {
            let equal =
                |(a, b): (&Expr, &Expr)| build::binary(BinaryOp::Eq, a.clone(), b.clone(), span);
            let tests: Vec<_> = position.iter().zip(at).map(equal).collect();
            let here = build::all(&tests).expect("an array has an index");
            build::conditional(here, value, build::index(row.clone(), position, span), span)
        });
        let own = build::binary(BinaryOp::Eq, afterwards(row), updated.clone(), span);
        Some(self.rest_unchanged(row, updated, span).unwrap_or(own))
    }

    /// The `for` indices and picked values that an assignment mentions become its parameters. Gives
    /// the renaming, the parameters and their arguments.
    fn parameters_of<'e>(
        &mut self,
        sides: impl IntoIterator<Item = &'e Expr>,
        span: Span,
    ) -> (Rewrite, Vec<BinderId>, Vec<Expr>) {
        let mut mentioned = FxHashSet::default();
        for side in sides {
            side.walk(&self.design, &mut |part| {
                if let ExprKind::Binder(id) = part.kind {
                    mentioned.insert(id);
                }
            });
        }
        let locals = self.here.locals.iter().filter_map(|local| local.1.as_ref());
        let free = locals
            .flat_map(|value| value.leaves())
            .filter_map(|leaf| match leaf.kind {
                ExprKind::Binder(id) if mentioned.contains(&id) => Some(id),
                _ => None,
            });
        let free: Vec<_> = free.collect();
        // A picked value's range may mention the state, which a parameter's may not.
        let copy = |&id: &BinderId| self.copy_binder(id, build::unbounded(&self.design[id].ty));
        let parameters: Vec<_> = free.iter().map(copy).collect();
        let values = parameters.iter().map(|&id| self.binder_value(id, span));
        let how = Rewrite::replacing(free.iter().copied().zip(values));
        let arguments = free.iter().map(|&id| self.binder_value(id, span)).collect();
        (how, parameters, arguments)
    }
}
