//! Interval analysis: how wide an integer expression must be computed.

use dashu_int::ops::{Abs, DivEuclid};
use gdt_core::design::BinaryOp;
use gdt_core::value::Int;

/// What keeps a value within its interval. The weaker is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bounded {
    /// Ranges with known ends. It must never overflow.
    ByTypes,
    /// Ranges whose ends are open. It is computed as wide as is needed and possible.
    Loosely,
    /// Only the width of what holds it: an overflow is a fault at run time.
    ByWidth,
}

#[derive(Clone, Debug)]
pub struct Interval {
    pub low: Int,
    pub high: Int,
    pub bounded: Bounded,
}

impl Interval {
    pub fn point(value: Int) -> Self {
        Self::between(value.clone(), value, Bounded::ByTypes)
    }

    pub fn between(low: Int, high: Int, bounded: Bounded) -> Self {
        Self { low, high, bounded }
    }

    /// Of a type, given those of its ends.
    pub fn of_range(low: Option<Self>, high: Option<Self>) -> Self {
        let bounded = match (&low, &high) {
            (Some(low), Some(high)) => low.bounded.max(high.bounded).min(Bounded::Loosely),
            _ => Bounded::ByWidth,
        };
        let low = low.map_or(i64::MIN.into(), |low| low.low);
        Self::between(low, high.map_or(i64::MAX.into(), |high| high.high), bounded)
    }

    /// Whether each value fits a signed integer of so many bits.
    pub fn fits(&self, bits: usize) -> bool {
        let limit = Int::ONE << (bits - 1);
        self.high < limit && self.low >= -limit
    }

    /// Without the values that do not.
    pub fn clamped(self, bits: usize) -> Self {
        let limit = Int::ONE << (bits - 1);
        let clamp = |end: Int| end.clamp(-&limit, &limit - Int::ONE);
        Self::between(clamp(self.low), clamp(self.high), self.bounded)
    }

    pub fn hull(self, other: Self) -> Self {
        let bounded = self.bounded.max(other.bounded);
        Self::between(self.low.min(other.low), self.high.max(other.high), bounded)
    }

    /// For a value that lies in both.
    pub fn meet(self, other: Self) -> Self {
        let bounded = self.bounded.min(other.bounded);
        Self::between(self.low.max(other.low), self.high.min(other.high), bounded)
    }

    pub fn negated(self) -> Self {
        Self::between(-self.high, -self.low, self.bounded)
    }

    pub fn absolute(self) -> Self {
        Self::between(Int::ZERO, self.magnitude(), self.bounded)
    }

    fn magnitude(&self) -> Int {
        (&self.low).abs().max((&self.high).abs())
    }

    /// `op` is arithmetic.
    pub fn apply(op: BinaryOp, a: &Self, b: &Self) -> Self {
        use BinaryOp::*;
        let (weaker, stronger) = (a.bounded.max(b.bounded), a.bounded.min(b.bounded));
        let corners = |rights: Vec<Int>, apply: fn(&Int, &Int) -> Int| {
            let values = (rights.iter()).flat_map(|y| [apply(&a.low, y), apply(&a.high, y)]);
            let hull = values.map(Self::point).reduce(Self::hull);
            Self {
                bounded: weaker,
                ..hull.unwrap_or(Self::point(Int::ZERO))
            }
        };
        let ends = vec![b.low.clone(), b.high.clone()];
        match op {
            Add => corners(ends, |x, y| x + y),
            Sub => corners(ends, |x, y| x - y),
            Mul => corners(ends, |x, y| x * y),
            Div => {
                let mut divisors = [ends, vec![Int::NEG_ONE, Int::ONE]].concat();
                divisors.retain(|y| !y.is_zero() && b.low <= *y && *y <= b.high);
                corners(divisors, |x, y| x.div_euclid(y))
            }
            Rem => Self::between(Int::ZERO, b.magnitude(), b.bounded),
            Min | Max => Self {
                bounded: weaker.min(stronger.max(Bounded::Loosely)),
                ..match op {
                    Min => corners(ends, |x, y| x.min(y).clone()),
                    _ => corners(ends, |x, y| x.max(y).clone()),
                }
            },
            Iff | Implies | Or | And | Eq | Ne | Lt | Le | Gt | Ge => {
                unreachable!("a condition is no number")
            }
        }
    }
}
