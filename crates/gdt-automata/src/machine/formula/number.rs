//! Every scalar in one machine word.
//!
//! A Boolean is 0 or 1, an enum value its position, and a whole number below 2^61 in size is itself.
//! Any other number is a handle into a table. Equal numbers have equal words. A handle has its
//! number's sign and exceeds every small word in size, so an integer compares with a small one as
//! its word does.

use std::cmp::Ordering;
use std::sync::{PoisonError, RwLock};

use dashu_int::ops::{Abs, BitTest, DivEuclid, RemEuclid};
use gdt_core::value::{Int, Real, Value};
use rustc_hash::FxHashMap;

use super::Op;
use crate::instance::{MOST_BITS, Shape};

pub type Word = i64;

pub(super) const SMALL: Word = 1 << 61;
const FIRST_HANDLE: Word = 1 << 62;
pub(super) const BELOW_ALL: Word = Word::MIN;
pub(super) const ABOVE_ALL: Word = Word::MAX;
const MOST_TABLE_BYTES: usize = 1 << 29;

#[inline(always)]
pub(super) fn is_small(word: Word) -> bool {
    -SMALL < word && word < SMALL
}

fn is_handle(word: Word) -> bool {
    !is_small(word) && word != BELOW_ALL && word != ABOVE_ALL
}

/// The values that a slot may hold. A missing bound is `i64::MIN` or `i64::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    pub low: Word,
    pub high: Word,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    /// A Boolean or an enum value: no formula can give it a value outside its type.
    Listed,
    Int,
    Real,
}

impl Domain {
    pub const BOOL: Domain = Domain::listed(2);
    pub const INT: Domain = Domain::range(BELOW_ALL, ABOVE_ALL);
    pub const REAL: Domain = Domain {
        sort: Sort::Real,
        ..Domain::INT
    };

    pub const fn listed(count: usize) -> Self {
        Self {
            low: 0,
            high: count as Word - 1,
            sort: Sort::Listed,
        }
    }

    pub const fn range(low: Word, high: Word) -> Self {
        let sort = Sort::Int;
        Self { low, high, sort }
    }

    /// How many values it has, if both bounds are small.
    pub fn count(self) -> Option<u64> {
        let count = || (self.high - self.low + 1).max(0) as u64;
        (is_small(self.low) && is_small(self.high)).then(count)
    }

    /// What a slot holds while nothing needs its value.
    pub fn resting(self) -> Word {
        if self.count().is_some() { self.low } else { 0 }
    }

    /// The candidate outcomes for a variable of this type, in a formula without `changes`.
    pub fn widened(self) -> Self {
        if self.sort == Sort::Int {
            Self::INT
        } else {
            self
        }
    }
}

/// Why arithmetic gave no word.
pub(crate) enum Failure {
    DivisionByZero,
    TooLarge,
}

#[derive(Debug, Default)]
pub(crate) struct Numbers(RwLock<Table>);

#[derive(Debug, Default)]
struct Table {
    numbers: Vec<Real>,
    words: FxHashMap<Real, Word>,
    bytes: usize,
}

impl Numbers {
    /// `None` if the number, or the table, is too large.
    pub fn word(&self, number: Real) -> Option<Word> {
        if number.denominator().is_one()
            && let Ok(word) = Word::try_from(number.numerator())
            && is_small(word)
        {
            return Some(word);
        }
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&word) = table.words.get(&number) {
            return Some(word);
        }
        let bits = number.numerator().bit_len() + number.denominator().bit_len();
        if bits > MOST_BITS || table.bytes > MOST_TABLE_BYTES {
            return None;
        }
        table.bytes += bits / 4 + 4 * size_of::<Real>();
        let size = FIRST_HANDLE + table.numbers.len() as Word;
        let word = if number < Real::ZERO { -size } else { size };
        table.numbers.push(number.clone());
        table.words.insert(number, word);
        Some(word)
    }

    pub fn real(&self, word: Word) -> Real {
        if is_small(word) {
            return Real::from(word);
        }
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        table.numbers[(word.abs() - FIRST_HANDLE) as usize].clone()
    }

    pub fn int(&self, word: Word) -> Int {
        self.real(word).into_parts().0
    }

    /// Orders two integers, or missing bounds.
    pub fn order(&self, left: Word, right: Word) -> Ordering {
        if is_handle(left) && is_handle(right) {
            self.real(left).cmp(&self.real(right))
        } else {
            left.cmp(&right)
        }
    }

    #[inline]
    pub fn contains(&self, domain: Domain, word: Word) -> bool {
        if is_small(word) {
            return domain.low <= word && word <= domain.high;
        }
        self.order(domain.low, word).is_le() && self.order(word, domain.high).is_le()
    }

    /// The slow, exact path of arithmetic.
    #[cold]
    pub fn apply(&self, op: Op, real: bool, left: Word, right: Word) -> Result<Word, Failure> {
        let (a, b) = (self.real(left), self.real(right));
        let exact = match op {
            Op::Eq => return Ok(Word::from(left == right)),
            Op::Ne => return Ok(Word::from(left != right)),
            Op::Lt => return Ok(Word::from(a < b)),
            Op::Le => return Ok(Word::from(a <= b)),
            Op::Min => return Ok(if a <= b { left } else { right }),
            Op::Max => return Ok(if a <= b { right } else { left }),
            Op::Div | Op::Rem if right == 0 => return Err(Failure::DivisionByZero),
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Distance => (a - b).abs(),
            Op::Div if real => a / b,
            Op::Div => Real::from(a.numerator().div_euclid(b.numerator())),
            Op::Rem => Real::from(a.numerator().rem_euclid(b.numerator())),
        };
        self.word(exact).ok_or(Failure::TooLarge)
    }

    /// The domain of a type's scalars.
    pub fn domain(&self, shape: &Shape) -> Option<Domain> {
        let bound = |bound: &Option<Int>, missing| match bound {
            Some(bound) => self.word(bound.clone().into()),
            None => Some(missing),
        };
        Some(match shape {
            Shape::Bool => Domain::BOOL,
            Shape::Enum(_, count) => Domain::listed(*count as usize),
            Shape::Int { low, high } => {
                Domain::range(bound(low, BELOW_ALL)?, bound(high, ABOVE_ALL)?)
            }
            Shape::Real => Domain::REAL,
            Shape::Array(array) => return self.domain(&array.cell),
        })
    }

    /// Appends a value's scalars.
    pub fn encode(&self, value: &Value, words: &mut Vec<Word>) -> Option<()> {
        match value {
            Value::Bool(value) => words.push(Word::from(*value)),
            Value::Enum(_, position) => words.push(Word::from(*position)),
            Value::Int(value) => words.push(self.word(value.clone().into())?),
            Value::Real(value) => words.push(self.word(value.clone())?),
            Value::Array(cells) => cells.iter().try_for_each(|cell| self.encode(cell, words))?,
        }
        Some(())
    }

    /// The value whose scalars start `words`.
    pub fn decode(&self, shape: &Shape, words: &[Word]) -> Value {
        match shape {
            Shape::Bool => Value::Bool(words[0] != 0),
            Shape::Enum(id, _) => Value::Enum(*id, words[0] as u32),
            Shape::Int { .. } => Value::Int(self.int(words[0])),
            Shape::Real => Value::Real(self.real(words[0])),
            Shape::Array(array) => {
                let width = array.cell.width().unwrap_or(0);
                let cells = 0..array.cell_count().unwrap_or(0);
                let cells = cells.map(|cell| self.decode(&array.cell, &words[cell * width..]));
                Value::Array(cells.collect())
            }
        }
    }
}
