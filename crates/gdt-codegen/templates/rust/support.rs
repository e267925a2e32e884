//! What the controllers are made of. It is no part of the interface.
//!
//! A `place` is the line of the design that a fault would name.

use super::design::*;
use super::interface::*;
pub use super::watching::*;

/// Declares an enum, and `ALL`, which has its values in order.
macro_rules! listed {
    ($(#[$attribute:meta])* pub enum $name:ident { $($(#[$doc:meta])* $value:ident,)* }) => {
        $(#[$attribute])*
        pub enum $name { $($(#[$doc])* $value,)* }

        impl $name {
            pub(super) const ALL: [Self; [$(Self::$value),*].len()] = [$(Self::$value),*];
        }
    };
}
pub(super) use listed;

/// Takes whole steps until the behaviour is over, or the host asks to stop.
#[inline]
pub fn run<H: Host, A>(
    env: &mut Environment,
    host: &mut H,
    mut advance: impl FnMut(&mut Environment, &mut H) -> Result<Step<A>, Fault>,
) -> Result<Ending, Fault> {
    while !host.should_stop() {
        host.sense(env);
        let step = advance(env, host);
        host.publish(env);
        match step? {
            Step::Perform(_) | Step::Continue => {}
            Step::Wait | Step::Refused => host.wait(),
            Step::WaitUntil(time) => host.sleep_until(time),
            Step::Finished(ending) => return Ok(ending),
        }
    }
    Ok(Ending::Stopped)
}

#[cold]
#[inline]
pub fn fault(kind: FaultKind, place: i64) -> Fault {
    Fault::new(kind, place as u32)
}

/// It is no instruction. The compiler reads memory again after it, and holds none of it in registers.
#[inline]
pub fn barrier() {
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
}

#[inline]
pub fn usually(holds: bool) -> bool {
    #[cold]
    #[inline]
    fn rarely() {
        barrier();
    }

    if !holds {
        rarely();
    }
    holds
}

#[inline]
pub fn kind_of(fault: Fault) -> FaultKind {
    fault.kind()
}

pub fn line_of(fault: Fault) -> i64 {
    fault.line().into()
}

/// Keeps the block's faults from leaving the function around it.
#[inline(always)]
pub fn attempt(block: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    block()
}

#[inline]
fn or_overflow<T>(value: Option<T>, place: i64) -> Result<T, Fault> {
    value.ok_or_else(|| fault(FaultKind::Overflow, place))
}

#[inline]
pub fn add(a: i64, b: i64, place: i64) -> Result<i64, Fault> {
    or_overflow(a.checked_add(b), place)
}

#[inline]
pub fn sub(a: i64, b: i64, place: i64) -> Result<i64, Fault> {
    or_overflow(a.checked_sub(b), place)
}

/// Adds to a variable where it lies. After a fault it is as it was.
#[inline]
pub fn raise(variable: &mut i64, amount: i64, place: i64) -> Result<(), Fault> {
    change(variable, amount, i64::overflowing_add, i64::wrapping_sub, place)
}

#[inline]
pub fn lower(variable: &mut i64, amount: i64, place: i64) -> Result<(), Fault> {
    change(variable, amount, i64::overflowing_sub, i64::wrapping_add, place)
}

/// An overflow is undone afterwards, so that the usual way needs no copy of the old value.
#[inline]
fn change(
    variable: &mut i64,
    amount: i64,
    operation: impl Fn(i64, i64) -> (i64, bool),
    inverse: impl Fn(i64, i64) -> i64,
    place: i64,
) -> Result<(), Fault> {
    #[cold]
    #[inline(never)]
    fn undo(variable: &mut i64, amount: i64, inverse: impl Fn(i64, i64) -> i64) {
        *variable = inverse(*variable, amount);
    }

    let has_wrapped;
    (*variable, has_wrapped) = operation(*variable, amount);
    if has_wrapped {
        undo(variable, amount, inverse);
        return Err(fault(FaultKind::Overflow, place));
    }
    Ok(())
}

#[inline]
pub fn mul(a: i64, b: i64, place: i64) -> Result<i64, Fault> {
    or_overflow(a.checked_mul(b), place)
}

#[inline]
pub fn div(a: i64, b: i64, place: i64) -> Result<i64, Fault> {
    or_overflow(a.checked_div_euclid(b), place)
}

#[inline]
pub fn rem(a: i64, b: i64, place: i64) -> Result<i64, Fault> {
    // Only the least integer by -1 has no quotient, and it leaves nothing over.
    or_overflow(a.checked_rem_euclid(b).or(Some(0)), place)
}

#[inline]
pub fn real_add(a: f64, b: f64, place: i64) -> Result<f64, Fault> {
    or_overflow(Some(a + b).filter(|result| result.is_finite()), place)
}

#[inline]
pub fn real_sub(a: f64, b: f64, place: i64) -> Result<f64, Fault> {
    or_overflow(Some(a - b).filter(|result| result.is_finite()), place)
}

#[inline]
pub fn real_mul(a: f64, b: f64, place: i64) -> Result<f64, Fault> {
    or_overflow(Some(a * b).filter(|result| result.is_finite()), place)
}

#[inline]
pub fn real_div(a: f64, b: f64, place: i64) -> Result<f64, Fault> {
    or_overflow(Some(a / b).filter(|result| result.is_finite()), place)
}

#[inline]
pub fn is_finite(value: f64) -> bool {
    value.is_finite()
}

/// The positions that are true, or the integers from a first to a last that pass a test.
#[derive(Clone, Copy)]
pub enum Options<'a> {
    Flags(&'a [bool]),
    Tested(i64, i64, &'a dyn Fn(i64) -> bool),
}

#[inline]
pub fn first_option(options: Options<'_>) -> i64 {
    match options {
        Options::Flags(_) => 0,
        Options::Tested(first, ..) => first,
    }
}

#[inline]
pub fn last_option(options: Options<'_>) -> i64 {
    match options {
        Options::Flags(open) => open.len() as i64 - 1,
        Options::Tested(_, last, _) => last,
    }
}

#[inline]
pub fn is_open(options: Options<'_>, option: i64) -> bool {
    match options {
        Options::Flags(open) => open.get(option as usize) == Some(&true),
        Options::Tested(.., test) => test(option),
    }
}

#[inline]
pub fn ask(arbiter: &mut impl Arbiter, kind: ChoiceKind, options: Options<'_>, count: i64, suggested: i64, place: i64) -> i64 {
    let (place, count, suggested) = (place as u32, count as usize, suggested as usize);
    arbiter.choose(&Choice { kind, place, count, suggested, options }) as i64
}

#[inline]
pub fn lock(arbiter: &mut impl Arbiter, lock: Locks, write: Locks) -> bool {
    arbiter.lock(Request { lock, write })
}

pub fn lock_range(first: i64, count: i64) -> Locks {
    (first..first + count).fold(Locks::NONE, |all, at| all | Locks::only(at as usize))
}

#[inline]
pub fn unlock(arbiter: &mut impl Arbiter, variables: Locks) {
    arbiter.unlock(variables);
}

/// The bytes of a saved state, and how many of them have been carried.
pub enum Tape<'a> {
    Read(&'a [u8], usize),
    Write(&'a mut [u8], usize),
}

impl Tape<'_> {
    fn bytes(&self) -> &[u8] {
        match self {
            Tape::Read(bytes, _) => bytes,
            Tape::Write(bytes, _) => bytes,
        }
    }
}

/// Writes the value's low bytes and gives it back, or reads one.
pub fn carry(tape: &mut Tape<'_>, value: i64, count: i64) -> i64 {
    let count = count as usize;
    match tape {
        Tape::Read(bytes, at) => {
            *at += count;
            let read = bytes.iter().take(*at).skip(*at - count);
            read.rfold(0, |value, &byte| (value << 8) | i64::from(byte))
        }
        Tape::Write(bytes, at) => {
            *at += count;
            let room = bytes.iter_mut().take(*at).skip(*at - count);
            room.zip(value.to_le_bytes()).for_each(|(to, byte)| *to = byte);
            value
        }
    }
}

pub fn carry_real(tape: &mut Tape<'_>, value: f64) -> f64 {
    f64::from_bits(carry(tape, value.to_bits() as i64, 8) as u64)
}

pub fn carry_locks(tape: &mut Tape<'_>, locks: Locks) -> Locks {
    Locks(locks.0.map(|word| carry(tape, word as i64, 8) as u64))
}

pub fn length_of(tape: &mut Tape<'_>) -> i64 {
    tape.bytes().len() as i64
}

/// The CRC-32 of the first bytes.
pub fn checksum(tape: &mut Tape<'_>, count: i64) -> i64 {
    let mut sum = u32::MAX;
    for &byte in tape.bytes().iter().take(count as usize) {
        sum ^= u32::from(byte);
        for _ in 0..8 {
            sum = (sum >> 1) ^ (0xedb8_8320 * (sum & 1));
        }
    }
    (!sum).into()
}
