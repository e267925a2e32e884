//! States as a few words of bit fields.
//!
//! Each lasting variable has a field as wide as its type needs, but a sensor only if it can be
//! locked, and that is blank while it is not. Each thread has a section: where it
//! rests, then only the saved values that this rest keeps. So dead values are forgotten, and values
//! that are never alive together share their bits.

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Machine, Sensors, Stepper};

#[derive(Clone, Copy, Default)]
struct Field {
    slot: Slot,
    word: u32,
    shift: u32,
    mask: u64,
    low: Word,
}

impl Field {
    #[inline(always)]
    fn get(&self, packed: &[u64]) -> Word {
        self.get_from(packed[self.word as usize])
    }

    #[inline(always)]
    fn get_from(&self, word: u64) -> Word {
        ((word >> self.shift & self.mask) as Word).wrapping_add(self.low)
    }

    #[inline(always)]
    fn put(&self, packed: &mut [u64], value: Word) {
        let bits = value.wrapping_sub(self.low) as u64;
        debug_assert!(
            bits <= self.mask,
            "slot {} is outside its domain",
            self.slot
        );
        let word = &mut packed[self.word as usize];
        *word = *word & !(self.mask << self.shift) | bits << self.shift;
    }
}

struct Section {
    control: Field,
    /// For each rest.
    kept: Vec<Vec<Field>>,
    /// For each word that it reaches into, the bits that any rest uses.
    spread: Vec<(usize, u64)>,
}

pub(crate) struct Layout {
    /// Words in a state.
    pub width: usize,
    /// For each word, the fields that are always there.
    lasting: Vec<Vec<Field>>,
    /// For each slot that anyone may write: a variable's, or a response's count. A local has none
    /// here: a thread's section has it.
    by_slot: Vec<Option<Field>>,
    /// The sensors that can be locked.
    lockable: Vec<(usize, Vec<Field>)>,
    sections: Vec<Section>,
    /// For each member, its registers and its threads but the first.
    schedulers: Vec<(Vec<Field>, Vec<usize>)>,
}

/// Hands out bits in order. No field lies across two words.
#[derive(Clone, Copy)]
struct Allocator<'a> {
    machine: &'a Machine<'a>,
    next: u64,
}

impl Allocator<'_> {
    fn field(&mut self, slot: Slot) -> Field {
        let domain = self.machine.domains[slot as usize];
        let largest = domain
            .count()
            .map_or(u64::MAX, |count| count.saturating_sub(1));
        let bits = u64::from(u64::BITS - largest.leading_zeros());
        let low = domain.resting();
        if bits == 0 {
            return Field {
                slot,
                low,
                ..Field::default()
            };
        }
        if self.next % 64 + bits > 64 {
            self.next = self.next.next_multiple_of(64);
        }
        let (word, shift) = ((self.next / 64) as u32, (self.next % 64) as u32);
        self.next += bits;
        Field {
            slot,
            word,
            shift,
            mask: u64::MAX >> (64 - bits),
            low,
        }
    }

    fn section(&mut self, thread: usize) -> Section {
        let thread = &self.machine.threads[thread];
        let control = self.field(thread.control);
        let start = *self;
        let kept = thread.rests.iter().map(|rest| {
            let mut own = start;
            let fields = rest.keeps.iter().map(|&slot| own.field(slot)).collect();
            self.next = self.next.max(own.next);
            fields
        });
        let kept: Vec<Vec<Field>> = kept.collect();
        let mut spread = std::collections::BTreeMap::new();
        for field in kept.iter().flatten() {
            *spread.entry(field.word as usize).or_insert(0) |= field.mask << field.shift;
        }
        Section {
            control,
            kept,
            spread: spread.into_iter().collect(),
        }
    }
}

impl Layout {
    /// `dropped` are further variables, in order, that get no field.
    pub fn new(machine: &Machine, sensors: &Sensors, dropped: &[usize]) -> Self {
        let mut bits = Allocator { machine, next: 0 };
        let is_kept = |at: usize| !sensors.contains(at) && dropped.binary_search(&at).is_err();
        let kept = (0..).zip(&machine.variables);
        let kept = kept.filter(|(at, variable)| !variable.is_local && is_kept(*at));
        let mut slots = Vec::from_iter(kept.flat_map(|(_, variable)| variable.slots.clone()));
        // Whole words first, so that they leave no gaps.
        slots.sort_by_key(|&slot| machine.domains[slot as usize].count().is_some());
        let mut lasting: Vec<_> = slots.into_iter().map(|slot| bits.field(slot)).collect();
        let mut by_slot = vec![None; machine.variable_slots as usize];
        for field in &lasting {
            by_slot[field.slot as usize] = Some(*field);
        }
        let lockable = sensors.lockable.iter().map(|&at| {
            let slots = machine.variables[at].slots.clone();
            (at, Vec::from_iter(slots.map(|slot| bits.field(slot))))
        });
        let lockable = Vec::from_iter(lockable);
        lasting.extend(lockable.iter().flat_map(|sensor| &sensor.1));
        let schedulers = machine.members.iter().map(|member| {
            let registers: Vec<_> = member
                .registers
                .iter()
                .map(|&slot| bits.field(slot))
                .collect();
            lasting.extend(&registers);
            (registers, member.threads[1..].to_vec())
        });
        let schedulers: Vec<(Vec<Field>, _)> = schedulers.collect();
        for response in &machine.responses {
            let (count, registers) = (response.count as usize, &schedulers[response.member].0);
            by_slot.resize(by_slot.len().max(count + 1), None);
            by_slot[count] = registers
                .iter()
                .find(|it| it.slot == response.count)
                .copied();
        }
        let sections = (0..machine.threads.len())
            .map(|thread| bits.section(thread))
            .collect();
        let mut by_word = vec![Vec::new(); bits.next.div_ceil(64).max(1) as usize];
        (lasting.into_iter()).for_each(|field| by_word[field.word as usize].push(field));
        Self {
            width: by_word.len(),
            lasting: by_word,
            by_slot,
            lockable,
            sections,
            schedulers,
        }
    }

    /// The position of the rest where a thread is.
    pub fn rest_of(&self, packed: &[u64], thread: usize) -> usize {
        self.sections[thread].control.get(packed) as usize
    }

    #[inline]
    pub fn unpack(&self, packed: &[u64], words: &mut [Word]) {
        for (&word, fields) in packed.iter().zip(&self.lasting) {
            for field in fields {
                words[field.slot as usize] = field.get_from(word);
            }
        }
        for section in &self.sections {
            let rest = section.control.get(packed);
            words[section.control.slot as usize] = rest;
            for field in &section.kept[rest as usize] {
                words[field.slot as usize] = field.get(packed);
            }
        }
    }

    pub fn pack(&self, stepper: &mut Stepper, packed: &mut [u64]) {
        let words = stepper.words();
        packed.fill(0);
        for field in self.lasting.iter().flatten() {
            field.put(packed, words[field.slot as usize]);
        }
        (0..self.sections.len()).for_each(|thread| self.pack_section(thread, words, packed));
        self.pack_locked(stepper, packed);
    }

    #[inline(never)]
    fn pack_locked(&self, stepper: &mut Stepper, packed: &mut [u64]) {
        for (sensor, fields) in &self.lockable {
            let is_locked = stepper.is_locked(*sensor);
            for field in fields {
                let value = if is_locked {
                    stepper.read(field.slot)
                } else {
                    field.low
                };
                field.put(packed, value);
            }
        }
    }

    /// Turns the packed state before a step into the one after.
    #[inline]
    pub fn update(&self, stepper: &mut Stepper, packed: &mut [u64]) {
        stepper.add_work(1 + self.width as u64 / 16);
        if !self.lockable.is_empty() {
            self.pack_locked(stepper, packed);
        }
        let words = stepper.words();
        for &(slot, _) in stepper.written() {
            if let Some(Some(field)) = self.by_slot.get(slot as usize) {
                field.put(packed, words[slot as usize]);
            }
        }
        if let Some(member) = stepper.mover() {
            self.pack_section(member, words, packed);
            let (registers, threads) = &self.schedulers[member];
            for field in registers {
                field.put(packed, words[field.slot as usize]);
            }
            for &thread in threads {
                self.pack_section(thread, words, packed);
            }
        }
    }

    #[inline(always)]
    fn pack_section(&self, thread: usize, words: &[Word], packed: &mut [u64]) {
        let section = &self.sections[thread];
        for &(word, bits) in &section.spread {
            packed[word] &= !bits;
        }
        let rest = words[section.control.slot as usize];
        section.control.put(packed, rest);
        for field in &section.kept[rest as usize] {
            field.put(packed, words[field.slot as usize]);
        }
    }
}
