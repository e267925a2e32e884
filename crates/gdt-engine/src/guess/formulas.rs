//! Putting guesses together from the pieces of a design.

use std::sync::Arc;

use gdt_core::design::{
    BinaryOp, BinderId, Call, Design, Expr, ExprKind, Quantifier, Time, Type, UnaryOp, VarId, build,
};
use gdt_core::source::Span;
use gdt_core::value::Int;

pub fn int(value: impl Into<Int>) -> Expr {
    build::integer(value, Span::default())
}

/// As much of it as a design can read: of a long action's counter, only `running`.
pub fn variable(design: &Design, var: VarId) -> Expr {
    let name = build::variable(design, var, Time::Plain, Span::default());
    let Some(action) = design.counted_by(var) else {
        return name;
    };
    let call = Call {
        name: format!("running({action})").into(),
        declared: design[var].name.span,
        primed: false,
        arguments: Vec::new(),
        body: relate(&name, BinaryOp::Gt, &int(0)),
    };
    Expr::new(ExprKind::Call(Arc::new(call)), Type::Bool, Span::default())
}

/// Whether it reads a long action's counter other than by `running`, which no text can.
pub fn reads_counter(design: &Design, expr: &Expr) -> bool {
    let mut found = false;
    match &expr.kind {
        ExprKind::Var(var, _) => found = design.counted_by(*var).is_some(),
        ExprKind::Call(_) => {}
        _ => expr.for_each_part(design, |part| found |= reads_counter(design, part)),
    }
    found
}

pub fn binder(design: &Design, binder: BinderId) -> Expr {
    build::binder(design, binder, Span::default())
}

pub fn relate(left: &Expr, op: BinaryOp, right: &Expr) -> Expr {
    build::binary(op, left.clone(), right.clone(), Span::default())
}

pub fn compute(left: &Expr, op: BinaryOp, right: &Expr) -> Expr {
    match (op, &right.kind) {
        (BinaryOp::Add | BinaryOp::Sub, ExprKind::Int(value)) if value.is_zero() => left.clone(),
        _ => relate(left, op, right),
    }
}

pub fn abs(value: &Expr) -> Expr {
    build::unary(UnaryOp::Abs, value.clone(), Span::default())
}

pub fn one_if(test: &Expr) -> Expr {
    build::conditional(test.clone(), int(1), int(0), Span::default())
}

pub fn old(formula: &Expr) -> Expr {
    build::unary(UnaryOp::Old, formula.clone(), Span::default())
}

pub fn not(formula: &Expr) -> Expr {
    let opposite = |op| match op {
        BinaryOp::Eq => Some(BinaryOp::Ne),
        BinaryOp::Ne => Some(BinaryOp::Eq),
        BinaryOp::Lt => Some(BinaryOp::Ge),
        BinaryOp::Le => Some(BinaryOp::Gt),
        BinaryOp::Gt => Some(BinaryOp::Le),
        BinaryOp::Ge => Some(BinaryOp::Lt),
        _ => None,
    };
    match &formula.kind {
        ExprKind::Unary(UnaryOp::Not, inner) => inner.clone(),
        ExprKind::Binary(op, left, right) if let Some(op) = opposite(*op) => {
            relate(left, op, right)
        }
        _ => build::not(formula.clone(), Span::default()),
    }
}

pub fn for_all(binders: &[BinderId], body: Expr) -> Expr {
    if binders.is_empty() {
        return body;
    }
    build::quantified(Quantifier::Forall, binders.to_vec(), body, Span::default())
}

/// The same expression with every variable read at one instant, and perhaps renamed. `None` if a
/// quantifier's range mentions a variable, since ranges cannot be rewritten.
pub fn at(
    design: &Design,
    expr: &Expr,
    time: Time,
    rename: &dyn Fn(VarId) -> VarId,
) -> Option<Expr> {
    let each = |part: &Expr| at(design, part, time, rename);
    let is_fixed = |binders: &[BinderId]| {
        binders
            .iter()
            .flat_map(|&id| design[id].ty.bounds())
            .all(|bound| bound.variables(design).is_empty())
    };
    let copy = match &expr.kind {
        ExprKind::Var(var, _) => expr.with_kind(ExprKind::Var(rename(*var), time)),
        ExprKind::Unary(UnaryOp::Old, operand) => return each(operand),
        ExprKind::Quantified(_, binders, _) if !is_fixed(binders) => return None,
        _ => expr.try_map(each)?,
    };
    let kind = match &copy.kind {
        ExprKind::Call(call) => ExprKind::Call(Arc::new(Call {
            primed: time == Time::Primed,
            ..Call::clone(call)
        })),
        kind => kind.clone(),
    };
    Some(Expr::new(kind, copy.ty.clone(), Span::default()))
}

/// For an expression that `at` has accepted once.
pub fn primed(design: &Design, expr: &Expr) -> Expr {
    at(design, expr, Time::Primed, &|var| var).unwrap_or_else(|| expr.clone())
}

/// The binders that an expression mentions and does not bind, sorted.
pub fn free_binders(design: &Design, expr: &Expr) -> Vec<BinderId> {
    let mut free = Vec::new();
    expr.for_each_part(design, |part| free.extend(free_binders(design, part)));
    match &expr.kind {
        ExprKind::Binder(binder) => free.push(*binder),
        ExprKind::Quantified(_, bound, _) | ExprKind::Table(bound, _) => {
            free.retain(|id| !bound.contains(id))
        }
        ExprKind::Call(call) => {
            free.retain(|id| call.arguments.iter().all(|(bound, _)| bound != id));
            free.extend(
                call.arguments
                    .iter()
                    .flat_map(|(_, argument)| free_binders(design, argument)),
            );
        }
        _ => {}
    }
    free.sort_unstable();
    free.dedup();
    free
}
