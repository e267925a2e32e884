
// Exact arithmetic on reals. An `f64` stands for the shortest decimal that reads back as it, or for
// its entry in `FRACTIONS`.

use core::cmp::Ordering;
use core::fmt::{self, Write};

/// Room for the largest of the design's formulas, whatever the values.
const LIMBS: usize = $limbs$;

/// The bits of the `f64` of each of the design's constants.
static LANDMARKS: &[u64] = &[$landmarks$];

/// Those of them that are no short decimals.
static FRACTIONS: &[(u64, &str)] = &[$fractions$];

/// In base 2^32, with the least limb first.
#[derive(Clone, Copy)]
struct Natural<const COUNT: usize = LIMBS> {
    limbs: [u32; COUNT],
    /// The limbs from here on are zero, and the one before is not.
    length: usize,
}

impl<const COUNT: usize> Natural<COUNT> {
    const ZERO: Self = Self {
        limbs: [0; COUNT],
        length: 0,
    };
    const ONE: Self = {
        let mut one = Self::ZERO;
        (one.limbs[0], one.length) = (1, 1);
        one
    };

    fn used(&self) -> &[u32] {
        &self.limbs[..self.length]
    }

    /// Adds `other * factor`, shifted by `shift` limbs.
    fn add_product(&mut self, other: &[u32], factor: u32, shift: usize) -> Option<()> {
        let (mut at, mut carry) = (shift, 0);
        while factor != 0 && (at < shift + other.len() || carry != 0) {
            let part = other.get(at - shift).map_or(0, |&limb| u64::from(limb));
            let limb = self.limbs.get_mut(at)?;
            carry += u64::from(*limb) + part * u64::from(factor);
            (*limb, carry, at) = (carry as u32, carry >> 32, at + 1);
            self.length = self.length.max(at);
        }
        Some(())
    }

    fn product(a: &Natural, b: &Natural) -> Option<Self> {
        let mut product = Self::ZERO;
        for (shift, &factor) in b.used().iter().enumerate() {
            product.add_product(a.used(), factor, shift)?;
        }
        Some(product)
    }

    /// `other` is no greater.
    fn subtract(&mut self, other: &Self) {
        let mut borrow = 0;
        for (limb, &part) in self.limbs[..self.length].iter_mut().zip(&other.limbs) {
            let difference = i64::from(*limb) - i64::from(part) - borrow;
            (*limb, borrow) = (difference as u32, i64::from(difference < 0));
        }
        while self.used().last() == Some(&0) {
            self.length -= 1;
        }
    }

    /// Appends a decimal digit.
    fn push(&mut self, digit: u8) -> Option<()> {
        let mut carry = u64::from(digit);
        for limb in &mut self.limbs[..self.length] {
            carry += u64::from(*limb) * 10;
            (*limb, carry) = (carry as u32, carry >> 32);
        }
        self.add_product(&[1], carry as u32, self.length)
    }

    fn compare(&self, other: &Self) -> Ordering {
        let (a, b) = (self.used().iter().rev(), other.used().iter().rev());
        self.length.cmp(&other.length).then_with(|| a.cmp(b))
    }

    /// Its first 128 bits, and the power of two of the last. It is not zero.
    fn leading(&self) -> (u128, i32) {
        let limbs = self.used().iter().rev().chain(&[0; 4]).take(4);
        let bits = limbs.fold(0, |bits, &limb| (bits << 32) | u128::from(limb));
        let spare = bits.leading_zeros();
        (bits << spare, 32 * (self.length as i32 - 4) - spare as i32)
    }
}

/// It is never reduced.
#[derive(Clone, Copy)]
pub struct Fraction {
    is_negative: bool,
    top: Natural,
    bottom: Natural,
}

impl Fraction {
    /// From `-1.5e-3` or `1/3`.
    fn parse(text: &str) -> Option<Self> {
        let (text, power) = text.split_once('e').unwrap_or((text, "0"));
        let (top, bottom) = text.split_once('/').unwrap_or((text, "1"));
        let decimals = top.split_once('.').map_or(0, |parts| parts.1.len());
        let power = power.parse::<isize>().ok()? - decimals as isize;
        let natural = |text: &str, zeros: isize| {
            let mut number = Natural::ZERO;
            let digits = text.bytes().filter(u8::is_ascii_digit);
            for digit in digits.chain((0..zeros).map(|_| b'0')) {
                number.push(digit - b'0')?;
            }
            Some(number)
        };
        Some(Self {
            is_negative: text.starts_with('-'),
            top: natural(top, power)?,
            bottom: natural(bottom, -power)?,
        })
    }

    fn of(value: f64) -> Option<Self> {
        let bits = value.is_finite().then_some(value.to_bits() << 1 >> 1)?;
        let mut digits = Text([0; 32], 0);
        let text = match FRACTIONS.iter().find(|entry| entry.0 == bits) {
            Some(entry) => entry.1,
            None => {
                write!(digits, "{value:e}").ok()?;
                core::str::from_utf8(&digits.0[..digits.1]).ok()?
            }
        };
        let mut fraction = Self::parse(text)?;
        fraction.is_negative = value < 0.0;
        Some(fraction)
    }

    fn sign(&self) -> i8 {
        match (self.top.length, self.is_negative) {
            (0, _) => 0,
            (_, true) => -1,
            (_, false) => 1,
        }
    }

    fn compare_magnitudes(&self, other: &Self) -> Option<Ordering> {
        let left = Natural::<{ 2 * LIMBS }>::product(&self.top, &other.bottom)?;
        Some(left.compare(&Natural::product(&other.top, &self.bottom)?))
    }

    /// The `f64` nearest to its magnitude, or one beside that.
    fn estimate(&self) -> f64 {
        if self.sign() == 0 {
            return 0.0;
        }
        let (top, bottom) = (self.top.leading(), self.bottom.leading());
        let power = top.1 - bottom.1 - 64;
        let two_to = |power: i32| f64::from_bits(((power.clamp(-1000, 1000) + 1023) as u64) << 52);
        let quotient = (top.0 / (bottom.0 >> 64)) as f64;
        f64::MAX.min(quotient * two_to(power / 2) * two_to(power - power / 2))
    }

    /// The `f64` that stands for it, and `true`. Or else the one just nearer to zero, unless that is
    /// one of the design's constants: so it compares with each of them as the fraction does.
    fn store(&self) -> Option<(f64, bool)> {
        let side = |bits| self.compare_magnitudes(&Self::of(f64::from_bits(bits))?);
        let mut bits = self.estimate().to_bits();
        let mut way = side(bits)?;
        while way.is_ne() {
            let next = bits.checked_add_signed(way as i64)?;
            let beyond = side(next)?;
            if beyond == way.reverse() {
                bits = bits.min(next);
                bits += u64::from(LANDMARKS.contains(&bits));
                break;
            }
            (bits, way) = (next, beyond);
        }
        let magnitude = f64::from_bits(bits);
        let is_negative = self.sign() < 0;
        let value = if is_negative { -magnitude } else { magnitude };
        Some((value, way.is_eq()))
    }
}

impl PartialEq for Fraction {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Fraction {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self.sign(), other.sign()) {
            (1, 1) => self.compare_magnitudes(other),
            (-1, -1) => other.compare_magnitudes(self),
            (a, b) => Some(a.cmp(&b)),
        }
    }
}

impl Fraction {
    pub const ZERO: Self = Self {
        is_negative: false,
        top: Natural::ZERO,
        bottom: Natural::ONE,
    };

    fn plus(mut self, mut other: Self) -> Option<Self> {
        self.top = Natural::product(&self.top, &other.bottom)?;
        other.top = Natural::product(&other.top, &self.bottom)?;
        let bottom = Natural::product(&self.bottom, &other.bottom)?;
        if self.top.compare(&other.top).is_lt() {
            core::mem::swap(&mut self, &mut other);
        }
        match self.is_negative == other.is_negative {
            true => self.top.add_product(other.top.used(), 1, 0)?,
            false => self.top.subtract(&other.top),
        }
        Some(Self { bottom, ..self })
    }

    fn minus(self, mut other: Self) -> Option<Self> {
        other.is_negative = !other.is_negative;
        self.plus(other)
    }

    fn times(self, other: Self) -> Option<Self> {
        Some(Self {
            is_negative: self.is_negative != other.is_negative,
            top: Natural::product(&self.top, &other.top)?,
            bottom: Natural::product(&self.bottom, &other.bottom)?,
        })
    }

    fn over(self, mut other: Self) -> Option<Self> {
        core::mem::swap(&mut other.top, &mut other.bottom);
        self.times(other)
    }
}

/// Bytes, and how many are written.
struct Text([u8; 32], usize);

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = self.0.get_mut(self.1..self.1 + text.len());
        room.ok_or(fmt::Error)?.copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

pub fn exact_of(value: f64, place: i64) -> Result<Fraction, Fault> {
    or_overflow(Fraction::of(value), place)
}

/// A constant that no `f64` stands for.
pub fn exact_ratio(text: &str, place: i64) -> Result<Fraction, Fault> {
    or_overflow(Fraction::parse(text), place)
}

/// For a value that must not be rounded.
pub fn exact_store(value: Fraction, place: i64) -> Result<f64, Fault> {
    let exact = value.store().filter(|stored| stored.1);
    Ok(or_overflow(exact, place)?.0)
}

pub fn exact_round(value: Fraction, place: i64) -> Result<f64, Fault> {
    Ok(or_overflow(value.store(), place)?.0)
}

pub fn exact_add(a: Fraction, b: Fraction, place: i64) -> Result<Fraction, Fault> {
    or_overflow(a.plus(b), place)
}

pub fn exact_sub(a: Fraction, b: Fraction, place: i64) -> Result<Fraction, Fault> {
    or_overflow(a.minus(b), place)
}

pub fn exact_mul(a: Fraction, b: Fraction, place: i64) -> Result<Fraction, Fault> {
    or_overflow(a.times(b), place)
}

pub fn exact_div(a: Fraction, b: Fraction, place: i64) -> Result<Fraction, Fault> {
    or_overflow(a.over(b), place)
}
