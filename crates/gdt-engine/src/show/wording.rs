//! Rewording a formula so that it can be written at another place of the design.

use std::sync::Arc;

use gdt_core::design::{
    BinaryOp, BinderId, Call, Design, Expr, ExprKind, Time, Type, UnaryOp, VarId,
};
use gdt_core::print;
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use crate::guess::formulas::{not, old, reads_counter, relate};

/// A formula that the text has elsewhere.
pub(super) struct Borrowed<'a> {
    pub design: &'a Design,
    /// `None` if the new place has no name for it.
    pub rename: &'a dyn Fn(VarId) -> Option<VarId>,
    /// It comes from another tree, whose `def`s are not known here.
    pub is_foreign: bool,
}

impl Borrowed<'_> {
    /// With these binders replaced by their values, and with no `old`.
    pub fn reword(&self, expr: &Expr, values: &[(BinderId, Expr)]) -> Option<Expr> {
        let each = |part: &Expr| self.reword(part, values);
        let kind = match &expr.kind {
            ExprKind::Var(var, time) => ExprKind::Var((self.rename)(*var)?, *time),
            ExprKind::Binder(id) => {
                let value = values.iter().rfind(|(bound, _)| bound == id);
                return Some(value.map_or(expr, |(_, value)| value).clone());
            }
            ExprKind::Unary(UnaryOp::Old, operand) => return each(operand),
            ExprKind::Quantified(which, binders, body) => {
                let mut bounds = binders.iter().flat_map(|&id| self.design[id].ty.bounds());
                // A binder's type is stored once, so it cannot be reworded.
                let is_kept = |bound| each(bound).is_some_and(|new| new.same(bound));
                bounds.all(is_kept).then_some(())?;
                ExprKind::Quantified(*which, binders.clone(), each(body)?)
            }
            ExprKind::Call(call) => return self.call(expr, call, values),
            _ => expr.try_map(each)?.kind.clone(),
        };
        Some(Expr::new(kind, expr.ty.clone(), Span::default()))
    }

    fn call(&self, expr: &Expr, call: &Call, values: &[(BinderId, Expr)]) -> Option<Expr> {
        let design = self.design;
        let arguments = (call.arguments.iter())
            .map(|(binder, argument)| Some((*binder, self.reword(argument, values)?)));
        let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        let reworded = Call {
            name: call.name.clone(),
            arguments: arguments.clone(),
            body: call.body.clone(),
            ..*call
        };
        let kind = ExprKind::Call(Arc::new(reworded));
        let by_name = Expr::new(kind, expr.ty.clone(), Span::default());
        // One prime after a call stands for all in it, and a record's fields are no arguments.
        let (plain, primed) = instants(design, &by_name);
        let is_mixed = if call.primed { plain } else { primed };
        let has_record = call.name.contains('.')
            || (arguments.iter()).any(|(binder, _)| design[*binder].name.text.contains('.'));
        if self.is_foreign || is_mixed || has_record {
            self.reword(&call.body, &[values, &arguments].concat())
        } else {
            Some(by_name)
        }
    }
}

/// Whether it has a plain variable, and whether it has a primed one.
pub(super) fn instants(design: &Design, expr: &Expr) -> (bool, bool) {
    let (mut plain, mut primed) = (false, false);
    expr.walk(design, &mut |part| {
        plain |= matches!(part.kind, ExprKind::Var(_, Time::Plain));
        primed |= matches!(part.kind, ExprKind::Var(_, Time::Primed));
    });
    (plain, primed)
}

/// The number of its parts as it is printed, with a `def` as one.
pub(super) fn size(design: &Design, expr: &Expr) -> usize {
    let mut sum = 1;
    match &expr.kind {
        ExprKind::Call(call) => (call.arguments.iter()).for_each(|(_, it)| sum += size(design, it)),
        _ => expr.for_each_part(design, |part| sum += size(design, part)),
    }
    sum
}

pub(super) fn is_compound(expr: &Expr) -> bool {
    use BinaryOp::{And, Iff, Implies, Or};
    matches!(expr.kind, ExprKind::Binary(And | Or | Implies | Iff, ..))
}

/// The negation, pushed through the connectives. It is evaluated in the same order.
pub(super) fn denied(formula: &Expr) -> Expr {
    use BinaryOp::{And, Implies, Or};
    match &formula.kind {
        ExprKind::Binary(And, left, right) => relate(&denied(left), Or, &denied(right)),
        ExprKind::Binary(Or, left, right) => relate(&denied(left), And, &denied(right)),
        ExprKind::Binary(Implies, left, right) => relate(left, And, &denied(right)),
        _ => not(formula),
    }
}

pub(super) fn all_of(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let joined = (parts.into_iter()).reduce(|all, next| relate(&all, BinaryOp::And, &next));
    joined.unwrap_or_else(|| truth(true))
}

pub(super) fn truth(value: bool) -> Expr {
    gdt_core::design::build::truth(value, Span::default())
}

/// Puts `old` around each test that has variables and no prime, as a formula about two instants
/// must.
pub(crate) fn with_old(design: &Design, expr: &Expr) -> Expr {
    let (plain, primed) = instants(design, expr);
    if !plain {
        return expr.clone();
    } else if !primed && matches!(expr.ty, Type::Bool) {
        return old(expr);
    }
    let each = |part: &Expr| with_old(design, part);
    let compared = |part: &Expr| match part.ty {
        Type::Bool if !instants(design, part).1 => part.clone(),
        _ => each(part),
    };
    let kind = match &expr.kind {
        ExprKind::Unary(..) | ExprKind::If(..) | ExprKind::Quantified(..) => {
            expr.map(each).kind.clone()
        }
        ExprKind::Binary(op @ (BinaryOp::Eq | BinaryOp::Ne), left, right) => {
            ExprKind::Binary(*op, compared(left), compared(right))
        }
        ExprKind::Binary(op, left, right) => ExprKind::Binary(*op, each(left), each(right)),
        ExprKind::Index(array, at) => ExprKind::Index(array.clone(), at.iter().map(each).collect()),
        ExprKind::Call(_) if tests_inside(design, expr) => {
            ExprKind::Unary(UnaryOp::Old, expr.clone())
        }
        _ => return expr.clone(),
    };
    Expr::new(kind, expr.ty.clone(), Span::default())
}

fn tests_inside(design: &Design, expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(design, &mut |part| found |= matches!(part.ty, Type::Bool));
    found
}

/// What a name stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Variable(VarId),
    Binder(BinderId),
    /// A constant, a parameter, an enum's value or a `def`.
    Other,
}

/// Whether its printed text means the same at a place where `inner` hides other names.
pub(super) fn is_writable<'a>(
    design: &'a Design,
    expr: &'a Expr,
    inner: &FxHashMap<&str, Meaning>,
) -> bool {
    let mut used: FxHashMap<&str, Meaning> = FxHashMap::default();
    let mut is_clear = |name: &'a str, meaning| {
        *used.entry(name).or_insert(meaning) == meaning
            && inner.get(name).is_none_or(|&hider| hider == meaning)
    };
    let mut pending = vec![expr];
    while let Some(part) = pending.pop() {
        let is_fine = match &part.kind {
            ExprKind::Var(id, _) => is_clear(&design[*id].name.text, Meaning::Variable(*id)),
            ExprKind::Binder(id) => is_clear(&design[*id].name.text, Meaning::Binder(*id)),
            ExprKind::Const(id) => is_clear(&design[*id].name.text, Meaning::Other),
            ExprKind::Param(id) => is_clear(&design[*id].name.text, Meaning::Other),
            ExprKind::Enum(id, n) => {
                is_clear(&design[*id].values[*n as usize].text, Meaning::Other)
            }
            ExprKind::Quantified(_, binders, _) => binders.iter().all(|&id| {
                let name = &design[id].name.text;
                !name.contains('.') && is_clear(name, Meaning::Binder(id))
            }),
            ExprKind::Table(..) => print::expr(design, part).starts_with('{'),
            ExprKind::Index(array, _) => !matches!(array.kind, ExprKind::Table(..)),
            ExprKind::Call(call) => {
                &*call.name != print::SET_ELEMENT && is_clear(&call.name, Meaning::Other)
            }
            _ => true,
        };
        match &part.kind {
            _ if !is_fine => return false,
            ExprKind::Call(call) => pending.extend(call.arguments.iter().map(|(_, it)| it)),
            _ => part.for_each_part(design, |inside| pending.push(inside)),
        }
    }
    !reads_counter(design, expr)
}
