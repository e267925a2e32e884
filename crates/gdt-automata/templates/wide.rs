//! Integers of 128 bits, for results along the way. It is no part of the interface.

use super::interface::*;
use super::support::*;

impl Number for i128 {
    const ZERO: Self = 0;

    #[inline]
    fn plus(self, other: Self) -> Option<Self> {
        self.checked_add(other)
    }

    #[inline]
    fn minus(self, other: Self) -> Option<Self> {
        self.checked_sub(other)
    }

    #[inline]
    fn times(self, other: Self) -> Option<Self> {
        self.checked_mul(other)
    }

    #[inline]
    fn over(self, other: Self) -> Option<Self> {
        self.checked_div_euclid(other)
    }
}

#[inline]
pub fn rem(a: i128, b: i128, place: u32) -> Result<i128, Fault> {
    require(b != 0, FaultKind::Defined, place)?;
    Ok(a.checked_rem_euclid(b).unwrap_or(0))
}

#[inline]
pub fn narrow(value: i128, place: u32) -> Result<i64, Fault> {
    i64::try_from(value).map_err(|_| Fault::new(FaultKind::Overflow, place))
}

/// The nearest `i64`, which as a bound on an `i64` is as good.
#[inline]
pub fn clamp(bound: i128) -> i64 {
    bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
