
// Integers of 128 bits, for results along the way.

#[inline]
pub fn wide_add(a: i128, b: i128, place: i64) -> Result<i128, Fault> {
    or_overflow(a.checked_add(b), place)
}

#[inline]
pub fn wide_sub(a: i128, b: i128, place: i64) -> Result<i128, Fault> {
    or_overflow(a.checked_sub(b), place)
}

#[inline]
pub fn wide_mul(a: i128, b: i128, place: i64) -> Result<i128, Fault> {
    or_overflow(a.checked_mul(b), place)
}

#[inline]
pub fn wide_div(a: i128, b: i128, place: i64) -> Result<i128, Fault> {
    or_overflow(a.checked_div_euclid(b), place)
}

#[inline]
pub fn wide_rem(a: i128, b: i128, place: i64) -> Result<i128, Fault> {
    // Only the least integer by -1 has no quotient, and it leaves nothing over.
    or_overflow(a.checked_rem_euclid(b).or(Some(0)), place)
}

#[inline]
pub fn widen(value: i64) -> i128 {
    value.into()
}

#[inline]
pub fn narrow(value: i128, place: i64) -> Result<i64, Fault> {
    or_overflow(i64::try_from(value).ok(), place)
}

/// The nearest `i64`, which as a bound on an `i64` is as good.
#[inline]
pub fn clamp(bound: i128) -> i64 {
    bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
