//! What a controller can compute, and what it must check, whatever language it is written in.
//!
//! Its integers have 64 bits and its reals are doubles. Within one expression it may use more.

mod flows;
mod integers;
mod made_up;
mod numbers;
mod reals;
mod start;
#[cfg(test)]
mod tests;

use gdt_core::design::*;
use gdt_core::value::{Int, Value};
pub use made_up::made_up_values;
pub use numbers::{Facts, Locals, Numbers};
pub use reals::{Precision, is_double};
pub use start::{AgentStart, Start, StartCheck};

use crate::effects::Effects;
use crate::instance::Instance;

/// Whether a controller can evaluate the expression.
pub fn can_run(design: &Design, instance: &Instance, expr: &Expr) -> bool {
    let mut can = true;
    expr.walk(design, &mut |part| {
        can &= match &part.kind {
            ExprKind::Var(var, _) => !design[*var].ghost,
            ExprKind::Quantified(_, binders, _) => {
                binders.iter().all(|&b| is_finite(&design[b].ty))
            }
            ExprKind::Int(value) => to_i64(value).is_some(),
            ExprKind::Const(id) => {
                instance.value(design, part).is_ok_and(|value| fits(&value))
                    || can_run(design, instance, &design[*id].value)
            }
            _ => true,
        };
    });
    can
}

/// How often the innermost body is evaluated, as far as the ranges are known now.
pub fn instances(design: &Design, instance: &Instance, expr: &Expr) -> usize {
    let mut most = 1;
    expr.for_each_part(design, |part| {
        most = instances(design, instance, part).max(most)
    });
    let ExprKind::Quantified(_, binders, _) = &expr.kind else {
        return most;
    };
    let shapes = (binders.iter()).filter_map(|&b| instance.shape(design, &design[b].ty).ok());
    shapes.fold(most, |count, shape| {
        count.saturating_mul(shape.count().unwrap_or(usize::MAX))
    })
}

/// The effects without ghosts, and with the host supplying what a controller cannot work out.
pub fn runnable_effects(
    design: &Design,
    instance: &Instance,
    action: &Action,
    outcome: &Outcome,
) -> Effects {
    let mut effects = Effects::of(design, outcome);
    let is_kept = |var: VarId| !design[var].ghost;
    let hosted = (outcome.changes.iter()).filter(|it| !action.is_assignment && is_kept(it.var));
    for change in hosted {
        let mut assignments = effects.assignments.iter();
        if assignments.any(|it| it.var == change.var && !can_run(design, instance, &it.value)) {
            effects.assignments.retain(|it| it.var != change.var);
            effects.open.push(change.clone());
        }
    }
    effects.assignments.retain(|it| is_kept(it.var));
    effects.open.retain(|change| {
        is_kept(change.var) && change.cells.as_ref().is_none_or(|cells| !cells.is_empty())
    });
    effects
}

pub fn is_seen(design: &Design, agent: &Agent, var: VarId) -> bool {
    !design[var].owner.is_environment()
        || agent.sees.as_ref().is_none_or(|seen| seen.contains(&var))
}

/// The type of the innermost cells, or the type itself.
pub fn scalar(ty: &Type) -> &Type {
    match ty {
        Type::Array(array) => scalar(&array.cell),
        _ => ty,
    }
}

pub fn is_finite(ty: &Type) -> bool {
    match ty {
        Type::Bool | Type::Enum(_) => true,
        Type::Int { low, high } => low.is_some() && high.is_some(),
        Type::Real | Type::Array(_) => false,
    }
}

pub fn to_i64(value: &Int) -> Option<i64> {
    i64::try_from(value).ok()
}

/// Whether a controller has a value for it.
pub fn fits(value: &Value) -> bool {
    match value {
        Value::Bool(_) | Value::Enum(..) => true,
        Value::Int(value) => to_i64(value).is_some(),
        Value::Real(value) => value.to_f64().value().is_finite(),
        Value::Array(cells) => cells.iter().all(fits),
    }
}
