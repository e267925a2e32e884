//! What is plain from literals and constants alone.

use dashu_int::ops::{Abs, BitTest, DivEuclid, RemEuclid};

use crate::design::{BinaryOp, BinderId, Design, Expr, ExprKind, Type, UnaryOp};
use crate::value::Int;

/// Larger numbers are left to the prover, so that folding stays quick.
const LARGEST_BITS: usize = 4096;

/// The integer that an expression is, if no parameter or variable has a say.
pub fn integer(design: &Design, expr: &Expr) -> Option<Int> {
    fold(design, expr, &[]).filter(|_| matches!(expr.ty, Type::Int { .. }))
}

/// Booleans fold to 0 and 1, and enum values to their positions.
fn fold(design: &Design, expr: &Expr, bound: &[(BinderId, Int)]) -> Option<Int> {
    let part = |part| fold(design, part, bound);
    let value = match &expr.kind {
        ExprKind::Bool(truth) => Int::from(*truth),
        ExprKind::Int(number) => number.clone(),
        ExprKind::Enum(_, position) => Int::from(*position),
        ExprKind::Const(id) => part(&design[*id].value)?,
        ExprKind::Binder(id) => bound.iter().find(|pair| pair.0 == *id)?.1.clone(),
        ExprKind::Unary(UnaryOp::Not, operand) => Int::from(part(operand)?.is_zero()),
        ExprKind::Unary(UnaryOp::Neg, operand) => -part(operand)?,
        ExprKind::Unary(UnaryOp::Abs, operand) => part(operand)?.abs(),
        ExprKind::Binary(op, left, right) => apply(*op, part(left)?, part(right)?)?,
        ExprKind::If(test, yes, no) => part(if part(test)?.is_zero() { no } else { yes })?,
        ExprKind::Call(call) => {
            let arguments = call.arguments.iter();
            let bound = arguments.map(|(binder, value)| Some((*binder, part(value)?)));
            fold(design, &call.body, &bound.collect::<Option<Vec<_>>>()?)?
        }
        _ => return None,
    };
    (value.bit_len() <= LARGEST_BITS).then_some(value)
}

fn apply(op: BinaryOp, a: Int, b: Int) -> Option<Int> {
    Some(match op {
        BinaryOp::Iff | BinaryOp::Eq => Int::from(a == b),
        BinaryOp::Implies | BinaryOp::Le => Int::from(a <= b),
        BinaryOp::Ne => Int::from(a != b),
        BinaryOp::Lt => Int::from(a < b),
        BinaryOp::Gt => Int::from(a > b),
        BinaryOp::Ge => Int::from(a >= b),
        BinaryOp::And | BinaryOp::Min => a.min(b),
        BinaryOp::Or | BinaryOp::Max => a.max(b),
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div | BinaryOp::Rem if b.is_zero() => return None,
        BinaryOp::Div => a.div_euclid(b),
        BinaryOp::Rem => a.rem_euclid(b).into(),
    })
}

/// The integer in `value` that is plainly outside `ty`.
pub fn outside(design: &Design, value: &Expr, ty: &Type) -> Option<Int> {
    match (&value.kind, ty) {
        (ExprKind::Table(binders, cells), Type::Array(array)) => {
            let mut listed = vec![cells];
            for &index in binders {
                listed = Vec::from_iter(listed.iter().flat_map(|it| it.listed_along(index)));
            }
            (listed.into_iter()).find_map(|cell| outside(design, cell, &array.cell))
        }
        (_, Type::Int { low, high }) => {
            let number = integer(design, value)?;
            let bound = |bound: &Option<Expr>| integer(design, bound.as_ref()?);
            let below = bound(low).is_some_and(|low| number < low);
            (below || bound(high).is_some_and(|high| number > high)).then_some(number)
        }
        _ => None,
    }
}

pub fn range(design: &Design, ty: &Type) -> Option<(Int, Int)> {
    let Type::Int { low, high } = ty else {
        return None;
    };
    let bound = |bound: &Option<Expr>| integer(design, bound.as_ref()?);
    bound(low).zip(bound(high))
}

/// How many values an index type has, if that is plain. It saturates.
pub fn count(design: &Design, ty: &Type) -> Option<usize> {
    match ty {
        Type::Bool => Some(2),
        Type::Enum(id) => Some(design[*id].values.len()),
        _ => {
            let (low, high) = range(design, ty)?;
            let count = (high - low + Int::ONE).max(Int::ZERO);
            Some(usize::try_from(count).unwrap_or(usize::MAX))
        }
    }
}

/// Whether two bounds are plainly equal, whatever the parameters are.
pub fn equal(design: &Design, a: &Expr, b: &Expr) -> bool {
    if a.same(b) {
        return true;
    }
    let (mut terms, mut offset) = (Vec::new(), Int::ZERO);
    summands(design, a, 1, &mut terms, &mut offset);
    summands(design, b, -1, &mut terms, &mut offset);
    offset.is_zero() && terms.iter().all(|(_, times)| *times == 0)
}

/// Adds `sign * expr` to the sum of `offset` and so many times each of `terms`.
fn summands<'d>(
    design: &'d Design,
    expr: &'d Expr,
    sign: isize,
    terms: &mut Vec<(&'d Expr, isize)>,
    offset: &mut Int,
) {
    match &expr.kind {
        ExprKind::Const(id) => summands(design, &design[*id].value, sign, terms, offset),
        ExprKind::Call(call) if call.arguments.is_empty() => {
            summands(design, &call.body, sign, terms, offset);
        }
        ExprKind::Unary(UnaryOp::Neg, operand) => summands(design, operand, -sign, terms, offset),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) => {
            summands(design, left, sign, terms, offset);
            let sign = if *op == BinaryOp::Add { sign } else { -sign };
            summands(design, right, sign, terms, offset);
        }
        _ => match (
            integer(design, expr),
            terms.iter_mut().find(|t| t.0.same(expr)),
        ) {
            (Some(number), _) => *offset += number * sign,
            (None, Some(term)) => term.1 += sign,
            (None, None) => terms.push((expr, sign)),
        },
    }
}
