//! Exact operations on values. Each gives `None` for operands of the wrong sorts.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivEuclid, RemEuclid};
use gdt_core::logic::{Op, Sort};
use gdt_core::value::{Int, Real, Value};

/// Repeated squaring would otherwise fill the memory with one number.
const MAX_BITS: usize = 1 << 16;

pub(super) fn zero(sort: Sort) -> Value {
    match sort {
        Sort::Bool => Value::Bool(false),
        Sort::Int => Value::Int(Int::ZERO),
        Sort::Real => Value::Real(Real::ZERO),
    }
}

pub(super) fn sort_of(value: &Value) -> Option<Sort> {
    match value {
        Value::Bool(_) => Some(Sort::Bool),
        Value::Int(_) => Some(Sort::Int),
        Value::Real(_) => Some(Sort::Real),
        _ => None,
    }
}

pub(super) fn truth(value: Value) -> Option<bool> {
    match value {
        Value::Bool(value) => Some(value),
        _ => None,
    }
}

pub(super) fn negate(value: Value) -> Option<Value> {
    match value {
        Value::Int(value) => Some(Value::Int(-value)),
        Value::Real(value) => Some(Value::Real(-value)),
        _ => None,
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Real(a), Value::Real(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

/// If this divides by zero, the name of the function with which a model gives the result.
pub(super) fn by_zero(op: &Op, divisor: &Value) -> Option<&'static str> {
    match (op, divisor) {
        (Op::Div, Value::Int(divisor)) if divisor.is_zero() => Some("div0"),
        (Op::Mod, Value::Int(divisor)) if divisor.is_zero() => Some("mod0"),
        (Op::Div, Value::Real(divisor)) if divisor.is_zero() => Some("/0"),
        _ => None,
    }
}

pub(super) fn binary(op: &Op, left: &Value, right: &Value) -> Option<Value> {
    let result = match (op, left, right) {
        (Op::Eq, ..) => Value::Bool(compare(left, right)?.is_eq()),
        (Op::Le, ..) => Value::Bool(compare(left, right)?.is_le()),
        (Op::Lt, ..) => Value::Bool(compare(left, right)?.is_lt()),
        (_, Value::Int(a), Value::Int(b)) => Value::Int(match op {
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div if !b.is_zero() => a.div_euclid(b),
            Op::Mod if !b.is_zero() => a.rem_euclid(b).into(),
            _ => return None,
        }),
        (_, Value::Real(a), Value::Real(b)) => Value::Real(match op {
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div if !b.is_zero() => a / b,
            _ => return None,
        }),
        _ => return None,
    };
    let bits = match &result {
        Value::Int(value) => value.bit_len(),
        Value::Real(value) => value.numerator().bit_len() + value.denominator().bit_len(),
        _ => 0,
    };
    (bits <= MAX_BITS).then_some(result)
}

/// `12` or `1.5`.
pub(super) fn numeral(text: &str) -> Option<Value> {
    let digits = |text: &str| Int::from_str_radix(text, 10).ok();
    let Some((whole, fraction)) = text.split_once('.') else {
        return digits(text).map(Value::Int);
    };
    let scale = dashu_int::UBig::from(10u8).pow(fraction.len());
    let scaled = digits(&[whole, fraction].concat())?;
    Some(Value::Real(Real::from_parts(scaled, scale)))
}
