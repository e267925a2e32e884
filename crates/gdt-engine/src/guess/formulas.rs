//! Putting guesses together from the pieces of a design.

use std::sync::Arc;

use gdt_core::design::{
    BinaryOp, BinderId, Call, Design, Expr, ExprKind, Quantifier, Time, Type, UnaryOp, VarId,
};
use gdt_core::source::Span;
use gdt_core::value::Int;

fn make(kind: ExprKind, ty: Type) -> Expr {
    Expr::new(kind, ty, Span::default())
}

pub fn int(value: impl Into<Int>) -> Expr {
    make(ExprKind::Int(value.into()), Type::INT)
}

pub fn variable(design: &Design, var: VarId) -> Expr {
    make(ExprKind::Var(var, Time::Plain), design[var].ty.clone())
}

pub fn binder(design: &Design, binder: BinderId) -> Expr {
    make(ExprKind::Binder(binder), design[binder].ty.clone())
}

/// A comparison or a connective.
pub fn relate(left: &Expr, op: BinaryOp, right: &Expr) -> Expr {
    make(
        ExprKind::Binary(op, left.clone(), right.clone()),
        Type::Bool,
    )
}

pub fn compute(left: &Expr, op: BinaryOp, right: &Expr) -> Expr {
    match (op, &right.kind) {
        (BinaryOp::Add | BinaryOp::Sub, ExprKind::Int(value)) if value.is_zero() => left.clone(),
        _ => make(ExprKind::Binary(op, left.clone(), right.clone()), Type::INT),
    }
}

pub fn abs(value: &Expr) -> Expr {
    make(ExprKind::Unary(UnaryOp::Abs, value.clone()), Type::INT)
}

pub fn one_if(test: &Expr) -> Expr {
    make(ExprKind::If(test.clone(), int(1), int(0)), Type::INT)
}

pub fn old(formula: &Expr) -> Expr {
    make(ExprKind::Unary(UnaryOp::Old, formula.clone()), Type::Bool)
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
        _ => make(ExprKind::Unary(UnaryOp::Not, formula.clone()), Type::Bool),
    }
}

pub fn for_all(binders: &[BinderId], body: Expr) -> Expr {
    if binders.is_empty() {
        return body;
    }
    make(
        ExprKind::Quantified(Quantifier::Forall, binders.to_vec(), body),
        Type::Bool,
    )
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
    let kind = match &expr.kind {
        ExprKind::Var(var, _) => ExprKind::Var(rename(*var), time),
        ExprKind::Unary(UnaryOp::Old, operand) => return each(operand),
        ExprKind::Unary(op, operand) => ExprKind::Unary(*op, each(operand)?),
        ExprKind::Binary(op, left, right) => ExprKind::Binary(*op, each(left)?, each(right)?),
        ExprKind::If(test, yes, no) => ExprKind::If(each(test)?, each(yes)?, each(no)?),
        ExprKind::Index(array, indices) => ExprKind::Index(
            each(array)?,
            indices.iter().map(each).collect::<Option<_>>()?,
        ),
        ExprKind::Quantified(which, binders, body) if is_fixed(binders) => {
            ExprKind::Quantified(*which, binders.clone(), each(body)?)
        }
        ExprKind::Table(binders, body) => ExprKind::Table(binders.clone(), each(body)?),
        ExprKind::Quantified(..) => return None,
        ExprKind::Call(call) => {
            let arguments = call
                .arguments
                .iter()
                .map(|(binder, argument)| Some((*binder, each(argument)?)));
            ExprKind::Call(Arc::new(Call {
                name: call.name.clone(),
                declared: call.declared,
                primed: time == Time::Primed,
                arguments: arguments.collect::<Option<_>>()?,
                body: each(&call.body)?,
            }))
        }
        _ => return Some(expr.clone()),
    };
    Some(make(kind, expr.ty.clone()))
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
