//! What a double stands for, and how true a computed real is to the design's.
//!
//! A double stands for the shortest decimal that reads back as it, so `0.1` is one tenth; or for a
//! constant of the design, such as `1.0 / 3.0`, that it is nearest to. That keeps their order, so
//! doubles are compared as they are. Arithmetic is on fractions, and only storing can round.

use std::collections::BTreeMap;

use dashu_int::ops::{Abs, BitTest};
use gdt_core::design::BinaryOp;
use gdt_core::source::Span;
use gdt_core::value::{Int, Real};

/// A double tells apart all decimals of so many digits.
const DIGITS: usize = 15;
/// The most that a double's numerator or denominator takes.
pub const DOUBLE_BITS: usize = 1140;
/// Past this, fractions would take too much of a controller's stack.
const MOST_BITS: usize = 32 * DOUBLE_BITS;

/// How true a value is to the design's. Each is worse than those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Zero,
    /// Exact, and a multiple of `10^last`. The constants that it comes from are below `10^first`.
    Decimal {
        first: i32,
        last: i32,
    },
    /// Exact, and what some double stands for.
    Double,
    /// Exact until it is stored. It is worked out here.
    Fraction(Span),
    /// Rounded once, here, and so that it compares with each landmark as the true value does.
    Rounded(Span),
    /// Worked out from what was rounded here.
    Drifted(Span),
}

impl Precision {
    fn rank(self) -> u8 {
        match self {
            Self::Zero => 0,
            Self::Decimal { .. } => 1,
            Self::Double => 2,
            Self::Fraction(_) => 3,
            Self::Rounded(_) => 4,
            Self::Drifted(_) => 5,
        }
    }

    pub fn is_exact_when_stored(self) -> bool {
        self.rank() <= Self::Double.rank()
    }

    /// Where it was rounded, if it was.
    pub fn rounding(self) -> Option<Span> {
        match self {
            Self::Rounded(span) | Self::Drifted(span) => Some(span),
            Self::Zero | Self::Decimal { .. } | Self::Double | Self::Fraction(_) => None,
        }
    }

    pub fn stored(self) -> Self {
        match self {
            Self::Fraction(span) => Self::Rounded(span),
            other => other,
        }
    }

    /// Of a value that is one of the two.
    pub fn join(self, other: Self) -> Self {
        match (self.places(), other.places()) {
            (Some(a), Some(b)) => Self::decimal(a.0.max(b.0), a.1.min(b.1)).unwrap_or(Self::Double),
            _ if other.rank() > self.rank() => other,
            _ => self,
        }
    }

    fn places(self) -> Option<(i32, i32)> {
        match self {
            Self::Decimal { first, last } => Some((first, last)),
            _ => None,
        }
    }

    /// It leaves a digit for sums to grow by.
    fn decimal(first: i32, last: i32) -> Option<Self> {
        (first - last < DIGITS as i32 && last > -300).then_some(Self::Decimal { first, last })
    }

    fn of_decimal(value: &Real) -> Option<Self> {
        if value.is_zero() {
            return Some(Self::Zero);
        }
        let (digits, last) = shortest(value.to_f64().value()).filter(|_| is_double(value))?;
        Self::decimal(last + digits.len() as i32, last)
    }
}

/// The digits of a double's magnitude, and the power of ten of the last.
fn shortest(double: f64) -> Option<(String, i32)> {
    let text = format!("{:e}", double.abs());
    let (digits, first) = text.split_once('e')?;
    let digits = digits.replace('.', "");
    let last = first.parse::<i32>().ok()? + 1 - digits.len() as i32;
    Some((digits, last))
}

/// Whether it is the shortest decimal of some double.
pub fn is_double(value: &Real) -> bool {
    shortest(value.to_f64().value()).is_some_and(|(digits, last)| {
        let digits = Real::from(digits.parse::<Int>().expect("these are digits"));
        let scale = Real::from(Int::from(10).pow(last.unsigned_abs() as usize));
        value.clone().abs()
            == if last < 0 {
                digits / scale
            } else {
                digits * scale
            }
    })
}

/// The design's constants that have a double to themselves, by the bits of its magnitude.
#[derive(Default)]
pub struct Landmarks(BTreeMap<u64, Real>);

impl Landmarks {
    pub fn new(constants: Vec<Real>) -> Self {
        let mut claimants = BTreeMap::<u64, Vec<Real>>::new();
        for constant in constants.into_iter().map(Abs::abs) {
            let rivals = claimants.entry(Self::key(&constant)).or_default();
            if !rivals.contains(&constant) {
                rivals.push(constant);
            }
        }
        let owner = |(key, rivals): (u64, Vec<Real>)| {
            // A short decimal may come of any sum, and must keep its double.
            let is_spare = shortest(f64::from_bits(key))?.0.len() > DIGITS && rivals.len() == 1;
            let owner = rivals.into_iter().find(|it| is_spare || is_double(it))?;
            Some((key, owner))
        };
        Self(claimants.into_iter().filter_map(owner).collect())
    }

    fn key(value: &Real) -> u64 {
        value.to_f64().value().abs().to_bits()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &Real)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    fn stands_for(&self, value: &Real) -> bool {
        match self.0.get(&Self::key(value)) {
            Some(owner) => *owner == value.clone().abs(),
            None => is_double(value),
        }
    }

    /// Whether rounding keeps every value on its side of this one. It steps off a landmark to the
    /// next double, so that must be none.
    pub fn keeps_order_with(&self, value: &Real) -> bool {
        let key = Self::key(value);
        let is_taken = |key| self.0.contains_key(&key);
        self.stands_for(value)
            && is_taken(key)
            && !is_taken(key + 1)
            && !is_taken(key.wrapping_sub(1))
    }
}

/// What is known of a real expression, or of each cell of an array.
#[derive(Clone, Debug)]
pub struct Accuracy {
    pub precision: Precision,
    pub constant: Option<Real>,
    /// If it must be worked out as a fraction, the most bits that either part takes.
    pub bits: Option<usize>,
}

impl Accuracy {
    pub fn held(precision: Precision) -> Self {
        Self {
            precision,
            constant: None,
            bits: None,
        }
    }

    pub fn constant(value: Real, landmarks: &Landmarks, span: Span) -> Self {
        let bits = (value.numerator().bit_len()).max(value.denominator().bit_len());
        let (precision, bits) = match landmarks.stands_for(&value) {
            true => (Precision::of_decimal(&value), None),
            false => (Some(Precision::Fraction(span)), Some(bits + 4)),
        };
        Self {
            precision: precision.unwrap_or(Precision::Double),
            constant: Some(value),
            bits,
        }
    }

    pub fn join(self, other: Self) -> Self {
        let is_worked_out = self.bits.or(other.bits).is_some();
        Self {
            precision: self.precision.join(other.precision),
            constant: None,
            bits: is_worked_out.then(|| self.width().max(other.width())),
        }
    }

    pub fn width(&self) -> usize {
        self.bits.unwrap_or(DOUBLE_BITS)
    }

    /// `op` is arithmetic.
    pub fn apply(op: BinaryOp, a: Self, b: Self, landmarks: &Landmarks, span: Span) -> Self {
        use BinaryOp::{Add, Div, Max, Min, Mul, Sub};
        let folded = match (op, &a.constant, &b.constant) {
            (Add, Some(x), Some(y)) => Some(x + y),
            (Sub, Some(x), Some(y)) => Some(x - y),
            (Mul, Some(x), Some(y)) => Some(x * y),
            (Div, Some(x), Some(y)) if !y.is_zero() => Some(x / y),
            (Min, Some(x), Some(y)) => Some(x.min(y).clone()),
            (Max, Some(x), Some(y)) => Some(x.max(y).clone()),
            _ => None,
        };
        let folded = folded.map(|value| Self::constant(value, landmarks, span));
        if let Some(folded) = folded.filter(|it| it.width() <= MOST_BITS) {
            return folded;
        } else if matches!(op, Min | Max) {
            return a.join(b);
        }
        let (either, bits) = (a.precision.join(b.precision), a.width() + b.width() + 1);
        if bits > MOST_BITS {
            return Self::held(Precision::Drifted(span));
        }
        let product = |factor: Precision| match (a.precision.places(), factor.places()) {
            // Products may outgrow a double, as they may an integer. That is a fault at run time.
            (Some(x), Some(y)) => Precision::decimal(x.0.max(y.0), x.1 + y.1),
            _ => [a.precision, factor]
                .into_iter()
                .find(|it| *it == Precision::Zero),
        };
        let decimal = match op {
            Mul => product(b.precision),
            Div => (b.constant.as_ref().filter(|divisor| !divisor.is_zero()))
                .and_then(|divisor| Precision::of_decimal(&(Real::ONE / divisor)))
                .and_then(product),
            _ => Some(either).filter(|it| it.rank() < Precision::Double.rank()),
        };
        let precision = match either.rounding() {
            Some(rounded) => Precision::Drifted(rounded),
            None => decimal.unwrap_or(Precision::Fraction(span)),
        };
        Self {
            precision,
            constant: None,
            bits: Some(bits),
        }
    }
}
