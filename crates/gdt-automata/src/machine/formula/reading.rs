//! Trying only those values of sensors that an evaluation can tell apart.
//!
//! Each sensor's slot stands for a range of values, and holds the lowest. A read cuts the range
//! down to the values that give the same result. What was cut off is tried afterwards, depth first.

use super::{Code, Frame, Slot, Unknown, Word};

/// The values from `low` to `high` of one sensor's slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sensed {
    pub slot: Slot,
    pub low: Word,
    pub high: Word,
}

impl Sensed {
    pub fn exactly(slot: Slot, value: Word) -> Self {
        let (low, high) = (value, value);
        Self { slot, low, high }
    }

    pub fn contains(&self, value: Word) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

#[derive(Clone, Copy)]
struct Cut {
    before: Sensed,
    /// What the slot held then.
    word: Word,
    /// Nothing of `before` is left to try.
    is_last: bool,
}

#[derive(Default)]
pub(crate) struct Reading {
    pub is_on: bool,
    /// By slot, up to the last sensor's. Any other slot has one value here.
    ranges: Vec<(Word, Word)>,
    /// How far a slot is from its copy.
    copies: Slot,
    cuts: Vec<Cut>,
}

impl Reading {
    pub fn new(sensors: impl Iterator<Item = Sensed>, copies: Slot) -> Self {
        let mut ranges = Vec::new();
        for Sensed { slot, low, high } in sensors {
            ranges.resize(ranges.len().max(slot as usize + 1), (0, 0));
            ranges[slot as usize] = (low, high);
        }
        Self {
            ranges,
            copies,
            ..Self::default()
        }
    }

    /// The slot has this value, and all that matters is whether it lies from `low` to `high`.
    #[inline(never)]
    pub fn note(&mut self, slot: Slot, value: Word, (low, high): (Word, Word)) {
        let slot = slot.checked_sub(self.copies).unwrap_or(slot);
        let Some(range) = self.ranges.get_mut(slot as usize) else {
            return;
        };
        let last = if value < low { low - 1 } else { high };
        // Any value but the lowest was written by the step itself.
        if value == range.0 && value <= last && last < range.1 {
            self.cut(slot, (value, last), value, false);
        }
    }

    fn may_be_sensor(&self, slot: Slot) -> bool {
        (slot.checked_sub(self.copies).unwrap_or(slot) as usize) < self.ranges.len()
    }

    /// A locked sensor has just the value that it holds.
    pub fn pin(&mut self, slot: Slot, value: Word) {
        self.cut(slot, (value, value), value, true);
    }

    fn cut(&mut self, slot: Slot, to: (Word, Word), word: Word, is_last: bool) {
        let (low, high) = std::mem::replace(&mut self.ranges[slot as usize], to);
        self.cuts.push(Cut {
            before: Sensed { slot, low, high },
            word,
            is_last,
        });
    }

    /// Goes on to the values that were last cut off. With none left, or `stop`, every range is whole.
    pub fn advance(&mut self, words: &mut [Word], stop: bool) -> bool {
        while let Some(cut) = self.cuts.last_mut() {
            let slot = cut.before.slot as usize;
            if !(cut.is_last || stop) {
                cut.is_last = true;
                words[slot] = self.ranges[slot].1 + 1;
                self.ranges[slot] = (words[slot], cut.before.high);
                return true;
            }
            (self.ranges[slot], words[slot]) = ((cut.before.low, cut.before.high), cut.word);
            self.cuts.pop();
        }
        false
    }

    /// The sensors that have been read, some perhaps twice.
    pub fn sensed(&self) -> impl Iterator<Item = Sensed> {
        self.cuts.iter().map(|cut| {
            let (slot, (low, high)) = (cut.before.slot, self.ranges[cut.before.slot as usize]);
            Sensed { slot, low, high }
        })
    }
}

impl Frame<'_> {
    #[inline(always)]
    pub fn read(&mut self, slot: Slot) -> Word {
        let value = self.words[slot as usize];
        if self.reading.is_on {
            self.reading.note(slot, value, (value, value));
        }
        value
    }

    #[inline(always)]
    pub(super) fn is_between(&mut self, slot: Slot, low: Word, high: Word) -> bool {
        let value = self.words[slot as usize];
        if self.reading.is_on {
            self.reading.note(slot, value, (low, high));
        }
        (low <= value) & (value <= high)
    }

    /// Reads all that a search for these unknowns could, since intervals and the solver do not.
    pub(super) fn read_ahead(&mut self, code: &Code, unknowns: &[Unknown]) {
        if !self.reading.is_on {
            return;
        }
        let is_known = |slot: &Slot| unknowns.iter().all(|unknown| unknown.slot != *slot);
        match *code {
            Code::Between(slot, low, high) if is_known(&slot) => {
                self.is_between(slot, low, high);
            }
            Code::Slot(slot) if is_known(&slot) => _ = self.read(slot),
            Code::Cell(ref place) if self.reading.may_be_sensor(place.base) => {
                (place.extent().filter(is_known)).for_each(|slot| _ = self.read(slot));
            }
            _ => {}
        }
        code.for_each_part(|part| self.read_ahead(part, unknowns));
    }
}
