//! Exact evaluation of expressions that mention no variable.

use std::cmp::Ordering;
use std::sync::Arc;

use dashu_int::ops::{Abs, BitTest, DivEuclid, RemEuclid};
use gdt_core::design::{
    BinaryOp, BinderId, ConstId, Design, Expr, ExprKind, ParamId, Quantifier, Type, UnaryOp,
};
use gdt_core::source::Span;
use gdt_core::value::{Int, Value};

use super::{ArrayShape, Shape};

/// No number is given more bits than this.
pub(crate) const MOST_BITS: usize = 1 << 16;
/// How many operations one evaluation may take.
const FUEL: usize = 1 << 24;

/// Why an expression has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoValue {
    /// It needs this parameter, which is open.
    Open(ParamId),
    /// It mentions a variable, or a binder that was given no value.
    Varies(Span),
    /// A division by zero, or an index or an argument outside its type.
    Undefined(Span),
    /// A quantifier over endlessly many values, or too much work.
    TooLarge(Span),
    /// This constant or parameter has a value outside its type.
    OutsideType(Span, Value, Shape),
}

type Evaluated<T = Value> = Result<T, NoValue>;

/// Where the values of constants and parameters come from.
pub(super) trait Names {
    fn constant(&self, design: &Design, id: ConstId) -> Evaluated;
    fn parameter(&self, design: &Design, id: ParamId) -> Evaluated;
}

pub(super) struct Evaluator<'a> {
    design: &'a Design,
    names: &'a dyn Names,
    bound: Vec<(BinderId, Value)>,
    fuel: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(design: &'a Design, names: &'a dyn Names, bound: &[(BinderId, Value)]) -> Self {
        Self {
            design,
            names,
            bound: bound.to_vec(),
            fuel: FUEL,
        }
    }

    pub fn shape(&mut self, ty: &Type) -> Evaluated<Shape> {
        Ok(match ty {
            Type::Bool => Shape::Bool,
            Type::Real => Shape::Real,
            Type::Enum(id) => Shape::Enum(*id, self.design[*id].values.len() as u32),
            Type::Int { low, high } => Shape::Int {
                low: low.as_ref().map(|low| self.int(low)).transpose()?,
                high: high.as_ref().map(|high| self.int(high)).transpose()?,
            },
            Type::Array(array) => {
                let indices = array.indices.iter().map(|index| self.shape(index));
                let indices = indices.collect::<Evaluated<_>>()?;
                let cell = self.shape(&array.cell)?;
                Shape::Array(Arc::new(ArrayShape { indices, cell }))
            }
        })
    }

    pub fn value(&mut self, expr: &Expr) -> Evaluated {
        let span = expr.span;
        self.fuel = self.fuel.checked_sub(1).ok_or(NoValue::TooLarge(span))?;
        Ok(match &expr.kind {
            ExprKind::Bool(value) => Value::Bool(*value),
            ExprKind::Int(value) => Value::Int(value.clone()),
            ExprKind::Real(value) => Value::Real(value.clone()),
            ExprKind::Enum(id, position) => Value::Enum(*id, *position),
            ExprKind::Const(id) => self.names.constant(self.design, *id)?,
            ExprKind::Param(id) => self.names.parameter(self.design, *id)?,
            ExprKind::Binder(id) => {
                let found = self.bound.iter().rfind(|(binder, _)| binder == id);
                found.ok_or(NoValue::Varies(span))?.1.clone()
            }
            ExprKind::Var(..) => return Err(NoValue::Varies(span)),
            ExprKind::Unary(op, operand) => unary(*op, self.value(operand)?),
            ExprKind::Binary(op, left, right) => match (op, self.value(left)?) {
                (BinaryOp::And, Value::Bool(false)) => Value::Bool(false),
                (BinaryOp::Or, Value::Bool(true)) | (BinaryOp::Implies, Value::Bool(false)) => {
                    Value::Bool(true)
                }
                (_, left) => binary(*op, left, self.value(right)?, span)?,
            },
            ExprKind::If(test, yes, no) => match self.value(test)? {
                Value::Bool(true) => self.value(yes)?,
                _ => self.value(no)?,
            },
            ExprKind::Index(array, indices) => self.cell(array, indices, span)?,
            ExprKind::Quantified(Quantifier::Count, binders, body) => {
                let mut count = 0;
                self.instances(binders, body, &mut |value| {
                    count += u64::from(value == Value::Bool(true))
                })?;
                Value::Int(count.into())
            }
            ExprKind::Quantified(quantifier, binders, body) => {
                let decisive = Value::Bool(*quantifier == Quantifier::Exists);
                let mut decided = false;
                self.instances(binders, body, &mut |value| decided |= value == decisive)?;
                Value::Bool(decided == (*quantifier == Quantifier::Exists))
            }
            ExprKind::Table(binders, body) => {
                let mut cells = Vec::new();
                self.instances(binders, body, &mut |cell| cells.push(cell))?;
                Value::Array(cells.into())
            }
            ExprKind::Call(call) => {
                let outer = self.bound.len();
                let values = call.arguments.iter().map(|(_, value)| self.value(value));
                let values = values.collect::<Evaluated<Vec<_>>>()?;
                for ((binder, argument), value) in call.arguments.iter().zip(values) {
                    if !self.shape(&self.design[*binder].ty)?.contains(&value) {
                        return Err(NoValue::Undefined(argument.span));
                    }
                    self.bound.push((*binder, value));
                }
                let value = self.value(&call.body)?;
                self.bound.truncate(outer);
                value
            }
        })
    }

    fn int(&mut self, expr: &Expr) -> Evaluated<Int> {
        match self.value(expr)? {
            Value::Int(value) => Ok(value),
            _ => unreachable!("a bound is an integer"),
        }
    }

    fn cell(&mut self, array: &Expr, indices: &[Expr], span: Span) -> Evaluated {
        let Type::Array(ty) = &array.ty else {
            unreachable!("only an array is indexed")
        };
        let shapes = ty.indices.iter().map(|index| self.shape(index));
        let shape = ArrayShape {
            indices: shapes.collect::<Evaluated<_>>()?,
            cell: Shape::Bool,
        };
        let Value::Array(cells) = self.value(array)? else {
            unreachable!("only an array is indexed")
        };
        let indices = indices.iter().map(|index| self.value(index));
        let position = shape.position(&indices.collect::<Evaluated<Vec<_>>>()?);
        let cell = position.and_then(|position| cells.get(position));
        cell.cloned().ok_or(NoValue::Undefined(span))
    }

    fn instances(
        &mut self,
        binders: &[BinderId],
        body: &Expr,
        take: &mut dyn FnMut(Value),
    ) -> Evaluated<()> {
        let Some((&binder, others)) = binders.split_first() else {
            take(self.value(body)?);
            return Ok(());
        };
        let declared = &self.design[binder];
        let shape = self.shape(&declared.ty)?;
        let count = shape.count().filter(|&count| count <= self.fuel);
        let count = count.ok_or(NoValue::TooLarge(declared.name.span))?;
        for position in 0..count {
            self.bound.push((binder, shape.nth(position)));
            self.instances(others, body, take)?;
            self.bound.pop();
        }
        Ok(())
    }
}

fn unary(op: UnaryOp, operand: Value) -> Value {
    match (op, operand) {
        (UnaryOp::Not, Value::Bool(value)) => Value::Bool(!value),
        (UnaryOp::Neg, Value::Int(value)) => Value::Int(-value),
        (UnaryOp::Neg, Value::Real(value)) => Value::Real(-value),
        (UnaryOp::Abs, Value::Int(value)) => Value::Int(value.abs()),
        (UnaryOp::Abs, Value::Real(value)) => Value::Real(value.abs()),
        (_, value) => value,
    }
}

fn order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => left.cmp(right),
        (Value::Real(left), Value::Real(right)) => left.cmp(right),
        (Value::Enum(_, left), Value::Enum(_, right)) => left.cmp(right),
        _ => unreachable!("only numbers are ordered"),
    }
}

/// The left operand did not decide a `&&`, `||` or `==>`.
fn binary(op: BinaryOp, left: Value, right: Value, span: Span) -> Evaluated {
    use BinaryOp::*;
    Ok(match op {
        And | Or | Implies => right,
        Eq | Iff => Value::Bool(left == right),
        Ne => Value::Bool(left != right),
        Lt => Value::Bool(order(&left, &right).is_lt()),
        Le => Value::Bool(order(&left, &right).is_le()),
        Gt => Value::Bool(order(&left, &right).is_gt()),
        Ge => Value::Bool(order(&left, &right).is_ge()),
        Min => std::cmp::min_by(left, right, order),
        Max => std::cmp::max_by(left, right, order),
        Add | Sub | Mul | Div | Rem => arithmetic(op, left, right, span)?,
    })
}

fn arithmetic(op: BinaryOp, left: Value, right: Value, span: Span) -> Evaluated {
    use BinaryOp::*;
    let value = match (op, left, right) {
        (Div | Rem, _, Value::Int(zero)) if zero.is_zero() => return Err(NoValue::Undefined(span)),
        (Div, _, Value::Real(zero)) if zero.is_zero() => return Err(NoValue::Undefined(span)),
        (Add, Value::Int(left), Value::Int(right)) => Value::Int(left + right),
        (Sub, Value::Int(left), Value::Int(right)) => Value::Int(left - right),
        (Mul, Value::Int(left), Value::Int(right)) => Value::Int(left * right),
        (Div, Value::Int(left), Value::Int(right)) => Value::Int(left.div_euclid(right)),
        (Rem, Value::Int(left), Value::Int(right)) => Value::Int(left.rem_euclid(right).into()),
        (Add, Value::Real(left), Value::Real(right)) => Value::Real(left + right),
        (Sub, Value::Real(left), Value::Real(right)) => Value::Real(left - right),
        (Mul, Value::Real(left), Value::Real(right)) => Value::Real(left * right),
        (Div, Value::Real(left), Value::Real(right)) => Value::Real(left / right),
        _ => unreachable!("arithmetic is on numbers of one sort"),
    };
    let bits = match &value {
        Value::Int(value) => value.bit_len(),
        Value::Real(value) => value.numerator().bit_len() + value.denominator().bit_len(),
        _ => 0,
    };
    if bits > MOST_BITS {
        return Err(NoValue::TooLarge(span));
    }
    Ok(value)
}
