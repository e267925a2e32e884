//! Guarantees: what any number of some party's steps may do to the state.
//!
//! The party is a loop's body, the siblings in a `par`, the behaviours that interrupt a goal, or
//! the other agents. Each guarantee is reflexive and transitive, and is read off the party's actions
//! with no solver. What one party guarantees, another relies on across a pause.

use std::collections::BTreeMap;

use super::frame::union;
use super::{Slot, State, Values, Walk};
use crate::logic::{Op, Term, Terms, rank};

const MOST_VALUES: usize = 8;

/// How a value, or each cell of an array, may change.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Motion {
    /// Only to one of these literals. With none, it does not change.
    To(Vec<Op>),
    Up,
    Down,
    Any,
}

impl Motion {
    pub const STILL: Motion = Motion::To(Vec::new());

    pub fn or(self, other: &Motion) -> Motion {
        match (self, other) {
            (Motion::To(mut values), Motion::To(more)) => {
                values.retain(|value| !more.contains(value));
                values.extend_from_slice(more);
                match values.len() <= MOST_VALUES {
                    true => Motion::To(values),
                    false => Motion::Any,
                }
            }
            (this, _) if this == Motion::STILL => other.clone(),
            (this, _) if this == *other || *other == Motion::STILL => this,
            _ => Motion::Any,
        }
    }

    fn allows(&self, terms: &mut Terms, old: Term, new: Term) -> Term {
        match self {
            Motion::To(values) => {
                let mut cases = vec![terms.eq(new, old)];
                for value in values {
                    let value = terms.make(value.clone(), &[]);
                    cases.push(terms.eq(new, value));
                }
                terms.or(cases)
            }
            Motion::Up => terms.le(old, new),
            Motion::Down => terms.le(new, old),
            Motion::Any => Term::TRUE,
        }
    }
}

/// What may happen to one slot.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Effect {
    /// Whether the cell at an array's placeholders may change.
    pub cells: Term,
    pub motion: Motion,
}

impl Effect {
    pub const ANY: Effect = Effect::everywhere(Motion::Any);

    pub const fn everywhere(motion: Motion) -> Self {
        Self {
            cells: Term::TRUE,
            motion,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Guarantee {
    /// Nothing else changes. Sorted.
    slots: Vec<Slot>,
    /// For those of which more is known.
    effects: BTreeMap<Slot, Effect>,
}

impl Guarantee {
    /// These slots, which are sorted, may change in any way.
    pub fn havoc(slots: Vec<Slot>) -> Self {
        Self {
            slots,
            effects: BTreeMap::new(),
        }
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn changes(&self, slot: Slot) -> bool {
        self.slots.binary_search(&slot).is_ok()
    }

    /// For the slots of which more is known than that they may change.
    pub fn effects(&self) -> impl Iterator<Item = (Slot, &Effect)> {
        self.effects.iter().map(|(&slot, effect)| (slot, effect))
    }

    /// Allows this too.
    pub fn add(&mut self, terms: &mut Terms, slot: Slot, effect: &Effect) {
        let joined = match self.slots.binary_search(&slot) {
            Ok(_) => self.effects.remove(&slot).map(|known| Effect {
                cells: terms.or([known.cells, effect.cells]),
                motion: known.motion.or(&effect.motion),
            }),
            Err(position) => {
                self.slots.insert(position, slot);
                Some(effect.clone())
            }
        };
        let joined = joined.filter(|joined| *joined != Effect::ANY);
        self.effects.extend(joined.map(|joined| (slot, joined)));
    }

    /// For the steps of both parties, in any order.
    pub fn or(mut self, terms: &mut Terms, other: &Guarantee) -> Self {
        if other.slots.is_empty() {
            return self;
        }
        (self.effects).retain(|slot, _| other.effects.contains_key(slot) || !other.changes(*slot));
        for (&slot, effect) in &other.effects {
            self.add(terms, slot, effect);
        }
        self.slots = union(&self.slots, &other.slots);
        self
    }

    /// Allows no change to these cells of an array.
    pub fn spare(&mut self, terms: &mut Terms, slot: Slot, cells: Term) {
        if self.changes(slot) {
            let (effect, others) = (self.effects.entry(slot), terms.not(cells));
            let effect = effect.or_insert(Effect::ANY);
            effect.cells = terms.and([effect.cells, others]);
        }
    }

    pub fn retain(&mut self, keep: impl Fn(Slot) -> bool) {
        self.slots.retain(|&slot| keep(slot));
        self.effects.retain(|&slot, _| keep(slot));
    }

    /// The same, with less said of each slot.
    pub fn weakened(mut self, weaken: impl Fn(&mut Effect)) -> Self {
        self.effects.retain(|_, effect| {
            weaken(effect);
            *effect != Effect::ANY
        });
        self
    }
}

impl Walk<'_> {
    /// Leaves of `after`, whose changed slots are unknown, only what the guarantee allows.
    pub(super) fn rely_on(&mut self, guarantee: &Guarantee, before: &Values, after: &mut State) {
        for (slot, Effect { cells, motion }) in guarantee.effects() {
            let (old, new) = (before.get(slot), after.values.get(slot));
            let allowed = motion.allows(self.terms(), old, new);
            if rank(self.type_of(slot)) == 0 {
                self.history.assume(after, allowed);
            } else {
                // Said of the array itself, it needs no quantifier.
                let changes = self.terms().and([*cells, allowed]);
                let array = self.terms().ite(changes, new, old);
                after.values.set(slot, array);
            }
        }
    }
}
