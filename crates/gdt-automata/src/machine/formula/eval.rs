//! Evaluating code.

use gdt_core::source::Span;

use super::approximate::Openness;
use super::code::{ForAll, Operands};
use super::number::{Failure, Sort, is_small};
use super::search::{Found, Unknown};
use super::{Code, Domain, LazySolver, Numbers, Op, Place, Reading, Slot, Word};

/// A quantifier over more values than this is searched, not listed.
const MOST_INSTANCES: Word = 1 << 16;
/// The instances that nested quantifiers may list between them.
const MOST_NESTED_INSTANCES: Word = 1 << 24;
pub(super) const INSTANCES_PER_WORK: u64 = 4;

/// Why a value means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    Undefined(Span),
    /// A number outgrew what is kept exactly.
    TooLarge(Span),
    /// Neither search nor solver settled a formula.
    Unsettled(Span),
}

/// The slots' values.
///
/// Evaluation never unwinds: it notes the first trouble and goes on with some value, so the caller
/// calls [`Frame::take_trouble`] before it trusts one.
pub(crate) struct Frame<'m> {
    pub words: Vec<Word>,
    trouble: Option<Trouble>,
    /// How many instances the outermost quantifier has taken so far, or 0 outside any.
    listed: Word,
    pub numbers: &'m Numbers,
    pub(super) domains: &'m [Domain],
    pub(super) solver: &'m LazySolver,
    pub(super) open: Openness,
    pub reading: Reading,
    /// See [`crate::machine::Stepper::work`]. Past `most_work`, searches give up.
    pub work: u64,
    pub most_work: u64,
}

impl<'m> Frame<'m> {
    pub fn new(
        words: Vec<Word>,
        domains: &'m [Domain],
        numbers: &'m Numbers,
        solver: &'m LazySolver,
    ) -> Self {
        Self {
            open: Openness::new(words.len()),
            words,
            trouble: None,
            listed: 0,
            numbers,
            domains,
            solver,
            reading: Reading::default(),
            work: 0,
            most_work: u64::MAX,
        }
    }

    #[inline(always)]
    pub fn checked(&mut self, code: &Code) -> Result<Word, Trouble> {
        let value = self.eval(code);
        self.take_trouble().map_or(Ok(value), Err)
    }

    #[inline(always)]
    pub fn take_trouble(&mut self) -> Option<Trouble> {
        self.trouble.is_some().then(|| self.trouble.take())?
    }

    /// Leaves a frame with no slots.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(Vec::new(), self.domains, self.numbers, self.solver);
        std::mem::replace(self, empty)
    }

    #[inline(always)]
    pub fn eval(&mut self, code: &Code) -> Word {
        if let Code::Slot(slot) = code {
            self.read(*slot)
        } else if let Code::Const(value) = code {
            *value
        } else {
            self.compound(code)
        }
    }

    #[inline(always)]
    pub fn holds(&mut self, code: &Code) -> bool {
        if let Code::Between(slot, low, high) = *code {
            self.is_between(slot, low, high)
        } else if let Code::Slot(slot) = code {
            self.read(*slot) != 0
        } else {
            self.compound(code) != 0
        }
    }

    fn compound(&mut self, code: &Code) -> Word {
        match code {
            Code::Const(value) => *value,
            Code::Slot(_) => self.eval(code),
            Code::Between(..) => self.holds(code).into(),
            Code::Cell(place) => match self.locate(place) {
                Some(slot) => self.read(slot),
                None => 0,
            },
            Code::Not(operand) => (!self.holds(operand)).into(),
            Code::All(parts) => {
                for part in parts {
                    if !self.holds(part) {
                        return 0;
                    }
                }
                1
            }
            Code::Any(parts) => {
                for part in parts {
                    if self.holds(part) {
                        return 1;
                    }
                }
                0
            }
            Code::If(parts) => match self.holds(&parts[0]) {
                true => self.eval(&parts[1]),
                false => self.eval(&parts[2]),
            },
            Code::Binary(op, operands) => {
                let (left, right) = (self.eval(&operands.left), self.eval(&operands.right));
                match op.on_small(left, right) {
                    Some(value) => value,
                    None => self.exactly(*op, false, operands, left, right),
                }
            }
            _ => self.seldom(code),
        }
    }

    /// Kept apart, so that the common cases need few registers.
    #[inline(never)]
    fn seldom(&mut self, code: &Code) -> Word {
        match code {
            Code::Undefined(at) => self.fail(Trouble::Undefined(at.0)),
            Code::Every(parts) => {
                let parts = parts.iter();
                parts.fold(true, |all, part| self.holds(part) & all).into()
            }
            Code::Real(op, operands) => {
                let (left, right) = (self.eval(&operands.left), self.eval(&operands.right));
                self.exactly(*op, true, operands, left, right)
            }
            Code::Within(within) => {
                let value = self.eval(&within.0);
                match self.numbers.contains(within.1, value) {
                    true => value,
                    false => self.fail(Trouble::Undefined(within.2.0)),
                }
            }
            Code::Let(slot, value) => {
                self.words[*slot as usize] = self.eval(value);
                0
            }
            Code::Then(parts) => parts.iter().fold(0, |_, part| self.eval(part)),
            Code::ForAll(all) => self.for_all(all).into(),
            Code::Sum(all) => self.sum(all),
            common => self.compound(common),
        }
    }

    /// The slot that a place names. `None` comes with trouble.
    #[inline(always)]
    pub fn locate(&mut self, place: &Place) -> Option<Slot> {
        let mut slot = place.base;
        for index in &place.indices {
            let position = self.eval(&index.value).wrapping_sub(index.low) as u64;
            if position >= u64::from(index.count) {
                self.fail(Trouble::Undefined(index.at.0));
                return None;
            }
            slot += position as u32 * index.stride;
        }
        Some(slot)
    }

    #[cold]
    pub(super) fn fail(&mut self, trouble: Trouble) -> Word {
        self.trouble.get_or_insert(trouble);
        0
    }

    #[inline(never)]
    fn exactly(&mut self, op: Op, real: bool, of: &Operands, left: Word, right: Word) -> Word {
        match self.numbers.apply(op, real, left, right) {
            Ok(value) => value,
            Err(Failure::DivisionByZero) => self.fail(Trouble::Undefined(of.at.0)),
            Err(Failure::TooLarge) => self.fail(Trouble::TooLarge(of.at.0)),
        }
    }

    fn for_all(&mut self, all: &ForAll) -> bool {
        let (low, high) = (self.eval(&all.low), self.eval(&all.high));
        if self.trouble.is_some() {
            return false;
        }
        if !(is_small(low) && is_small(high) && high - low < MOST_INSTANCES) {
            return self.for_all_of_many(all, low, high);
        }
        let mut holds = true;
        let listed = self.each_instance(all, low..=high, |value| {
            holds &= value != 0;
            holds || all.strict
        });
        holds && listed
    }

    fn sum(&mut self, all: &ForAll) -> Word {
        let (low, high) = (self.eval(&all.low), self.eval(&all.high));
        if self.trouble.is_some() {
            return 0;
        } else if !(is_small(low) && is_small(high)) {
            return self.fail(Trouble::Unsettled(all.at.0));
        }
        let mut sum = 0;
        self.each_instance(all, low..=high, |value| {
            sum += value;
            true
        });
        sum
    }

    /// Gives `goes_on` the value of each instance, until it says no. False if they are too many.
    fn each_instance(
        &mut self,
        all: &ForAll,
        values: std::ops::RangeInclusive<Word>,
        mut goes_on: impl FnMut(Word) -> bool,
    ) -> bool {
        let is_outermost = self.listed == 0;
        for value in values {
            self.listed += 1;
            if self.listed > MOST_NESTED_INSTANCES {
                self.fail(Trouble::Unsettled(all.at.0));
                break;
            }
            self.words[all.slot as usize] = value;
            if !goes_on(self.eval(&all.body)) {
                break;
            }
        }
        let is_whole = self.listed <= MOST_NESTED_INSTANCES;
        if is_outermost {
            self.work += self.listed as u64 / INSTANCES_PER_WORK;
            self.listed = 0;
        }
        is_whole
    }

    fn for_all_of_many(&mut self, all: &ForAll, low: Word, high: Word) -> bool {
        let domain = match all.domain.sort {
            Sort::Real => Domain::REAL,
            Sort::Int | Sort::Listed => Domain::range(low, high),
        };
        let bound = [Unknown::new(all.slot, domain)];
        if all.strict
            && let Some(trouble) = self.find_trouble(&all.body, &bound, all.at.0)
        {
            return self.fail(trouble) != 0;
        }
        match self.find(&all.body.clone().negated(), &bound) {
            Found::Yes => false,
            Found::No => true,
            Found::Unsettled => self.fail(Trouble::Unsettled(all.at.0)) != 0,
        }
    }
}
