//! What the controllers are made of. It is no part of the interface.
//!
//! A `place` is the line of the design that a fault would name.

use super::interface::*;

/// An integer or a real, whose operations answer `None` where the result does not fit.
pub trait Number: Copy + PartialOrd {
    const ZERO: Self;

    fn plus(self, other: Self) -> Option<Self>;
    fn minus(self, other: Self) -> Option<Self>;
    fn times(self, other: Self) -> Option<Self>;
    fn over(self, other: Self) -> Option<Self>;
}

impl Number for i64 {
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

impl Number for f64 {
    const ZERO: Self = 0.0;

    #[inline]
    fn plus(self, other: Self) -> Option<Self> {
        Some(self + other).filter(|sum| sum.is_finite())
    }

    #[inline]
    fn minus(self, other: Self) -> Option<Self> {
        Some(self - other).filter(|difference| difference.is_finite())
    }

    #[inline]
    fn times(self, other: Self) -> Option<Self> {
        Some(self * other).filter(|product| product.is_finite())
    }

    #[inline]
    fn over(self, other: Self) -> Option<Self> {
        Some(self / other).filter(|quotient| quotient.is_finite())
    }
}

/// Tells the optimiser to favour the paths that do not call this.
#[cold]
#[inline]
pub fn rarely() {}

#[cold]
#[inline]
pub fn finished<A>(ending: Ending) -> Result<Step<A>, Fault> {
    Ok(Step::Finished(ending))
}

#[cold]
#[inline]
pub fn fault<T>(kind: FaultKind, place: u32) -> Result<T, Fault> {
    Err(Fault::new(kind, place))
}

#[inline]
pub fn require(holds: bool, kind: FaultKind, place: u32) -> Result<(), Fault> {
    holds.then_some(()).ok_or(Fault::new(kind, place))
}

#[inline]
pub fn add<N: Number>(a: N, b: N, place: u32) -> Result<N, Fault> {
    a.plus(b).ok_or(Fault::new(FaultKind::Overflow, place))
}

#[inline]
pub fn sub<N: Number>(a: N, b: N, place: u32) -> Result<N, Fault> {
    a.minus(b).ok_or(Fault::new(FaultKind::Overflow, place))
}

#[inline]
pub fn mul<N: Number>(a: N, b: N, place: u32) -> Result<N, Fault> {
    a.times(b).ok_or(Fault::new(FaultKind::Overflow, place))
}

#[inline]
pub fn div<N: Number>(a: N, b: N, place: u32) -> Result<N, Fault> {
    require(b != N::ZERO, FaultKind::Defined, place)?;
    a.over(b).ok_or(Fault::new(FaultKind::Overflow, place))
}

#[inline]
pub fn rem(a: i64, b: i64, place: u32) -> Result<i64, Fault> {
    require(b != 0, FaultKind::Defined, place)?;
    // Only the least integer by -1 has no quotient, and it leaves nothing over.
    Ok(a.checked_rem_euclid(b).unwrap_or(0))
}

#[inline]
pub fn neg<N: Number>(a: N, place: u32) -> Result<N, Fault> {
    sub(N::ZERO, a, place)
}

#[inline]
pub fn abs<N: Number>(a: N, place: u32) -> Result<N, Fault> {
    match a < N::ZERO {
        true => neg(a, place),
        false => Ok(a),
    }
}

#[inline]
pub fn min<N: Number>(a: N, b: N) -> N {
    match b < a {
        true => b,
        false => a,
    }
}

#[inline]
pub fn max<N: Number>(a: N, b: N) -> N {
    match b > a {
        true => b,
        false => a,
    }
}

/// Where `index` lies among the `count` indices that start at `low`.
#[inline]
pub fn cell(index: i64, low: i64, count: usize, place: u32) -> Result<usize, Fault> {
    let offset = index.checked_sub(low);
    match offset.and_then(|offset| usize::try_from(offset).ok()) {
        Some(offset) if offset < count => Ok(offset),
        _ => fault(FaultKind::Defined, place),
    }
}

/// A number, or an array of them.
pub trait Numbers<N> {
    fn lie_within(&self, low: N, high: N) -> bool;
}

impl Numbers<i64> for i64 {
    #[inline]
    fn lie_within(&self, low: i64, high: i64) -> bool {
        (low..=high).contains(self)
    }
}

impl Numbers<f64> for f64 {
    #[inline]
    fn lie_within(&self, low: f64, high: f64) -> bool {
        (low..=high).contains(self)
    }
}

impl<N: Copy, T: Numbers<N>, const COUNT: usize> Numbers<N> for [T; COUNT] {
    fn lie_within(&self, low: N, high: N) -> bool {
        self.iter().all(|cell| cell.lie_within(low, high))
    }
}

#[inline]
pub fn fit<N, T>(value: &T, low: N, high: N, kind: FaultKind, place: u32) -> Result<(), Fault>
where
    T: Numbers<N>,
{
    require(value.lie_within(low, high), kind, place)
}

/// The position of the open option that the arbiter takes.
#[inline]
pub fn choose<const COUNT: usize>(
    arbiter: &mut impl Arbiter,
    kind: ChoiceKind,
    open: [bool; COUNT],
    place: u32,
) -> Result<usize, Fault> {
    decide(arbiter, kind, 0, open, place)
}

#[inline]
pub fn choose_thread<const COUNT: usize>(
    arbiter: &mut impl Arbiter,
    rota: usize,
    open: [bool; COUNT],
    place: u32,
) -> Result<usize, Fault> {
    decide(arbiter, ChoiceKind::Thread, rota, open, place)
}

#[inline]
fn decide<const COUNT: usize>(
    arbiter: &mut impl Arbiter,
    kind: ChoiceKind,
    rota: usize,
    open: [bool; COUNT],
    place: u32,
) -> Result<usize, Fault> {
    let choice = Choice {
        kind,
        rota,
        suggested: 0,
        place,
        count: open.iter().filter(|&&open| open).count(),
        first: 0,
        last: COUNT as i64 - 1,
        is_open: &|option| open[option as usize],
    };
    let mut rank = ask(arbiter, &choice);
    for (position, open) in open.into_iter().enumerate() {
        if open && rank == 0 {
            return Ok(position);
        }
        rank -= usize::from(open);
    }
    match choice.count {
        0 => fault(FaultKind::Case, place),
        _ => fault(FaultKind::Protocol, place),
    }
}

/// The value that the arbiter takes among those that pass the test, if any does.
pub fn pick(
    arbiter: &mut impl Arbiter,
    first: i64,
    last: i64,
    test: impl Fn(i64) -> Result<bool, Fault>,
    place: u32,
) -> Result<Option<i64>, Fault> {
    let mut count = 0;
    for value in first..=last {
        count += usize::from(test(value)?);
    }
    let choice = Choice {
        kind: ChoiceKind::Pick,
        rota: 0,
        suggested: 0,
        place,
        count,
        first,
        last,
        is_open: &|value| test(value) == Ok(true),
    };
    let picked = choice.options().nth(ask(arbiter, &choice));
    require(picked.is_some() || count == 0, FaultKind::Protocol, place)?;
    Ok(picked)
}

#[inline]
fn ask(arbiter: &mut impl Arbiter, choice: &Choice<'_>) -> usize {
    match choice.count {
        0 | 1 => 0,
        _ => arbiter.choose(choice),
    }
}

/// Tries a refused step with every other series of choices.
///
/// An agent is stuck only if all its possible steps are, and the proof counts on that.
pub struct Search<'a, A> {
    arbiter: &'a mut A,
    /// For each choice among threads, the one that the arbiter took last.
    turns: &'a mut [i64],
    /// A series of choices, as a number with one digit for each. At first the arbiter chooses.
    attempt: Option<usize>,
    digits_left: usize,
    /// The product of the counts of the choices in this attempt, and the greatest so far.
    product: usize,
    limit: usize,
}

impl<'a, A> Search<'a, A> {
    pub fn new(arbiter: &'a mut A, turns: &'a mut [i64]) -> Self {
        Self {
            arbiter,
            turns,
            attempt: None,
            digits_left: 0,
            product: 1,
            limit: 1,
        }
    }

    /// Moves on to another series, if there is one.
    pub fn advance(&mut self) -> bool {
        self.limit = self.limit.max(self.product);
        self.product = 1;
        self.digits_left = self.attempt.map_or(0, |attempt| attempt + 1);
        self.attempt = Some(self.digits_left);
        self.limit > 1 && self.digits_left < self.limit
    }
}

impl<A: Arbiter> Search<'_, A> {
    fn choose_in_turn(&mut self, choice: &Choice<'_>) -> usize {
        let last = &mut self.turns[choice.rota];
        let later = choice.options().position(|thread| thread > *last);
        let rank = self.arbiter.choose(&Choice {
            suggested: later.unwrap_or(0),
            ..*choice
        });
        *last = choice.options().nth(rank).unwrap_or(*last);
        rank
    }
}

impl<A: Arbiter> Arbiter for Search<'_, A> {
    fn choose(&mut self, choice: &Choice<'_>) -> usize {
        self.product = self.product.saturating_mul(choice.count);
        if self.attempt.is_none() {
            return match choice.kind {
                ChoiceKind::Thread => self.choose_in_turn(choice),
                _ => self.arbiter.choose(choice),
            };
        }
        let digit = self.digits_left % choice.count;
        self.digits_left /= choice.count;
        digit
    }

    fn lock(&mut self, request: Request) -> bool {
        self.arbiter.lock(request)
    }

    fn unlock(&mut self, variables: Locks) {
        self.arbiter.unlock(variables);
    }

    fn tolerates(&mut self, breach: &super::watching::Breach<'_>) -> bool {
        self.arbiter.tolerates(breach)
    }
}

/// A flag that makes no difference between two controllers, so a refused step still changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Unnoticed(pub bool);

impl PartialEq for Unnoticed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An agent's locks, and what its present step needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ledger {
    /// The variables of the `sync` plans that are running.
    pub held: Locks,
    pub(super) granted: Locks,
    to_lock: Locks,
    to_write: Locks,
}

impl Ledger {
    pub const EMPTY: Self = Self {
        held: Locks::NONE,
        granted: Locks::NONE,
        to_lock: Locks::NONE,
        to_write: Locks::NONE,
    };

    pub fn lock(&mut self, variables: Locks) {
        self.held = self.held | variables;
        self.to_lock = self.to_lock | variables;
    }

    pub fn write(&mut self, variables: Locks) {
        self.to_write = self.to_write | variables;
    }

    /// Asks for all that the step needs, and says whether the agent has it now.
    pub fn acquire(&mut self, arbiter: &mut impl Arbiter) -> bool {
        let request = Request {
            lock: self.to_lock - self.granted,
            write: self.to_write - self.granted,
        };
        (self.to_lock, self.to_write) = (Locks::NONE, Locks::NONE);
        let granted = request.all().is_empty() || arbiter.lock(request);
        if granted {
            self.granted = self.granted | request.all();
        }
        granted
    }

    /// Gives back all but what a running `sync` holds.
    pub fn release(&mut self, arbiter: &mut impl Arbiter) {
        let spare = self.granted - self.held;
        self.granted = self.held;
        if !spare.is_empty() {
            arbiter.unlock(spare);
        }
    }
}
