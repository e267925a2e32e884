//! Copying an expression with changes: priming it, expanding its defs, replacing binders.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Checker;
use crate::design::{BinderId, Call, Expr, ExprKind, Time, Type};
use crate::print;

#[derive(Default)]
pub struct Rewrite {
    prime: bool,
    expand: bool,
    values: FxHashMap<BinderId, Expr>,
}

impl Rewrite {
    pub fn priming() -> Self {
        Self {
            prime: true,
            ..Self::default()
        }
    }

    /// No def's body may mention these binders.
    pub fn replacing(values: impl IntoIterator<Item = (BinderId, Expr)>) -> Self {
        Self {
            values: values.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl Checker<'_> {
    /// The formula with no `Call` in it. It must have been measured.
    pub(super) fn expanded(&mut self, expr: &Expr) -> Expr {
        let mut calls = false;
        expr.walk(&self.design, &mut |part| {
            calls |= matches!(part.kind, ExprKind::Call(_));
        });
        let mut how = Rewrite {
            expand: true,
            ..Rewrite::default()
        };
        match calls {
            true => self.rewrite(expr, &mut how),
            false => expr.clone(),
        }
    }

    pub(super) fn rewrite(&mut self, expr: &Expr, how: &mut Rewrite) -> Expr {
        let kind = match &expr.kind {
            ExprKind::Table(binders, body) => {
                let binders = binders.iter().map(|&id| self.rebind(id, how)).collect();
                ExprKind::Table(binders, self.rewrite(body, how))
            }
            ExprKind::Quantified(quantifier, binders, body) => {
                let binders = binders.iter().map(|&id| self.rebind(id, how)).collect();
                ExprKind::Quantified(*quantifier, binders, self.rewrite(body, how))
            }
            ExprKind::Call(call) => {
                let arguments = call
                    .arguments
                    .iter()
                    .map(|(id, value)| (*id, self.rewrite(value, how)));
                let arguments: Vec<_> = arguments.collect();
                if how.expand {
                    how.values.extend(arguments);
                    return self.rewrite(&call.body, how);
                }
                ExprKind::Call(Arc::new(self.recall(call, arguments, how.prime)))
            }
            ExprKind::Var(var, _) if how.prime => ExprKind::Var(*var, Time::Primed),
            ExprKind::Binder(id) => return how.values.get(id).unwrap_or(expr).clone(),
            _ => return expr.map(|part| self.rewrite(part, how)),
        };
        expr.with_kind(kind)
    }

    /// A quantified binder whose range changes becomes a new one. So does each in an expansion, where
    /// a def that is its own argument would bind it twice.
    pub(super) fn rebind(&mut self, id: BinderId, how: &mut Rewrite) -> BinderId {
        how.values.remove(&id);
        let (mut ty, mut is_new) = (self.design[id].ty.clone(), how.expand);
        if let Type::Int {
            low: Some(low),
            high: Some(high),
        } = &mut ty
        {
            for bound in [low, high] {
                let new = self.rewrite(bound, how);
                is_new |= !new.same(bound);
                *bound = new;
            }
        }
        if !is_new {
            return id;
        }
        let copy = self.copy_binder(id, ty);
        let value = self.binder_value(copy, self.design[id].name.span);
        how.values.insert(id, value);
        copy
    }

    fn recall(&mut self, call: &Call, arguments: Vec<(BinderId, Expr)>, prime: bool) -> Call {
        let prime = prime && &*call.name != print::SET_ELEMENT;
        Call {
            name: call.name.clone(),
            declared: call.declared,
            primed: call.primed || prime,
            arguments,
            body: match prime {
                true => self.primed_body(&call.body),
                false => call.body.clone(),
            },
        }
    }

    fn primed_body(&mut self, body: &Expr) -> Expr {
        if let Some((_, primed)) = self.primed_bodies.get(&body.address()) {
            return primed.clone();
        }
        let primed = self.rewrite(body, &mut Rewrite::priming());
        let kept = (body.clone(), primed.clone());
        self.primed_bodies.insert(body.address(), kept);
        primed
    }
}
