//! Symbolic states. They share their past: facts and instants each form a tree.

use std::sync::Arc;

use super::view::Slot;
use crate::design::{ActionId, NodeId};
use crate::logic::{Term, Terms};

const CHUNK: usize = 32;
/// A taller value gets a name, so that a fact's size does not grow along a sequence.
const TALLEST_VALUE: u32 = 12;

/// A term for each slot. Copies share the chunks that they have not changed.
#[derive(Clone, Debug, Default)]
pub struct Values(Arc<Vec<Arc<[Term; CHUNK]>>>);

impl Values {
    /// The value of a local variable outside its goal. Nothing reads it.
    pub const UNSET: Term = Term::FALSE;

    pub fn new(slots: usize) -> Self {
        let unset = Arc::new([Self::UNSET; CHUNK]);
        Self(Arc::new(vec![unset; slots.div_ceil(CHUNK)]))
    }

    pub fn get(&self, slot: Slot) -> Term {
        self.0[slot.index() / CHUNK][slot.index() % CHUNK]
    }

    pub fn set(&mut self, slot: Slot, value: Term) {
        if self.get(slot) != value {
            let chunk = &mut Arc::make_mut(&mut self.0)[slot.index() / CHUNK];
            Arc::make_mut(chunk)[slot.index() % CHUNK] = value;
        }
    }

    /// The slots whose terms differ, in order.
    pub fn differences(&self, other: &Values) -> Vec<Slot> {
        let chunks = self.0.iter().zip(other.0.iter()).enumerate();
        let changed = chunks.filter(|(_, (mine, theirs))| !Arc::ptr_eq(mine, theirs));
        let slots =
            changed.flat_map(|(chunk, _)| (chunk * CHUNK..(chunk + 1) * CHUNK).map(Slot::new));
        slots
            .filter(|&slot| self.get(slot) != other.get(slot))
            .collect()
    }
}

/// A fact, and with it all those before it. Later facts have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FactId(u32);

impl FactId {
    /// What is known of the parameters. Every context starts with it.
    pub const FIRST: FactId = FactId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug)]
struct Fact {
    term: Term,
    previous: FactId,
    depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstantId(u32);

/// What led to an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// There is no state yet.
    Parameters,
    Start,
    /// The start of a tree's use, or of a run that is not the first.
    AnyStart,
    Pause,
    /// One move by the world, or by anyone else.
    Move {
        by_world: bool,
    },
    Action {
        action: ActionId,
        succeeded: bool,
    },
    /// A goal was achieved, and only its `sc` is known of how.
    Achieved(NodeId),
    /// A goal set its variables.
    Began(NodeId),
    /// Some rounds of this loop.
    Rounds(NodeId),
    /// Some of the other children of this group.
    Siblings(NodeId),
    /// A plan that was passed to the tree.
    Passed(NodeId),
    Suspended(NodeId),
    Resumed(NodeId),
    Aborting,
    /// Some interruptions.
    Interrupted,
}

#[derive(Clone, Debug)]
pub enum Instant {
    After {
        previous: Option<InstantId>,
        event: Event,
        values: Values,
    },
    /// One of two pasts.
    Either {
        test: Term,
        yes: InstantId,
        no: InstantId,
    },
}

/// All that is known at one place.
#[derive(Clone, Debug)]
pub struct State {
    pub facts: FactId,
    pub values: Values,
    pub instant: InstantId,
    /// A fact is plainly false.
    pub dead: bool,
    /// At the last pause the agent held at least and at most this many of its present locks.
    pub(super) held_at_pause: (usize, usize),
    /// The [counts](super::responses) of the `respond` claims, unless steps have been skipped.
    pub(super) owed: Option<Arc<[Term]>>,
}

#[derive(Clone, Debug)]
pub struct History {
    facts: Vec<Fact>,
    instants: Vec<Instant>,
}

impl History {
    pub(super) fn new() -> Self {
        let first = Fact {
            term: Term::TRUE,
            previous: FactId::FIRST,
            depth: 0,
        };
        Self {
            facts: vec![first],
            instants: Vec::new(),
        }
    }

    pub(super) fn begin(&mut self, values: Values, event: Event) -> State {
        let instant = self.push(Instant::After {
            previous: None,
            event,
            values: values.clone(),
        });
        State {
            facts: FactId::FIRST,
            values,
            instant,
            dead: false,
            held_at_pause: (0, 0),
            owed: None,
        }
    }

    /// Records that the state's values are those of a new instant.
    pub(super) fn advance(&mut self, state: &mut State, event: Event) {
        let (previous, values) = (Some(state.instant), state.values.clone());
        state.instant = self.push(Instant::After {
            previous,
            event,
            values,
        });
    }

    fn push(&mut self, instant: Instant) -> InstantId {
        self.instants.push(instant);
        InstantId(self.instants.len() as u32 - 1)
    }

    pub fn instants(&self) -> &[Instant] {
        &self.instants
    }

    pub fn instant(&self, id: InstantId) -> &Instant {
        &self.instants[id.0 as usize]
    }

    /// The instants that lead to `last` when the merges' tests have these values, latest first.
    pub fn path(&self, last: InstantId, is_true: &dyn Fn(Term) -> bool) -> Vec<(Event, &Values)> {
        let (mut path, mut next) = (Vec::new(), Some(last));
        while let Some(id) = next {
            next = match self.instant(id) {
                Instant::After {
                    previous,
                    event,
                    values,
                } => {
                    path.push((*event, values));
                    *previous
                }
                Instant::Either { test, yes, no } => Some(if is_true(*test) { *yes } else { *no }),
            };
        }
        path
    }

    pub fn assume(&mut self, state: &mut State, fact: Term) {
        if fact != Term::TRUE && !state.dead && fact != self.term(state.facts) {
            self.reserve(state);
            self.fill(state.facts, fact);
            state.dead = fact == Term::FALSE;
        }
    }

    pub fn assuming(&mut self, state: &State, fact: Term) -> State {
        let mut narrowed = state.clone();
        self.assume(&mut narrowed, fact);
        narrowed
    }

    /// Adds a fact that is `true` until it is filled in.
    pub(super) fn reserve(&mut self, state: &mut State) -> FactId {
        let depth = self.depth(state.facts) as u32 + 1;
        self.facts.push(Fact {
            term: Term::TRUE,
            previous: state.facts,
            depth,
        });
        state.facts = FactId(self.facts.len() as u32 - 1);
        state.facts
    }

    pub(super) fn fill(&mut self, id: FactId, fact: Term) {
        self.facts[id.index()].term = fact;
    }

    pub fn term(&self, id: FactId) -> Term {
        self.facts[id.index()].term
    }

    pub fn previous(&self, id: FactId) -> FactId {
        self.facts[id.index()].previous
    }

    /// How many facts come before it.
    pub fn depth(&self, id: FactId) -> usize {
        self.facts[id.index()].depth as usize
    }

    pub fn fact_ids(&self) -> impl DoubleEndedIterator<Item = FactId> + ExactSizeIterator + use<> {
        (0..self.facts.len() as u32).map(FactId)
    }

    /// The whole context, oldest fact first.
    pub fn facts(&self, state: &State) -> Vec<Term> {
        let mut facts = self.facts_since(FactId::FIRST, state.facts);
        facts.insert(0, self.term(FactId::FIRST));
        facts
    }

    /// The facts after `earlier`, up to `last`.
    pub fn facts_since(&self, earlier: FactId, mut last: FactId) -> Vec<Term> {
        let mut found = Vec::new();
        while last > earlier {
            found.push(self.term(last));
            last = self.previous(last);
        }
        found.reverse();
        found
    }

    pub(super) fn shared_past(&self, mut a: FactId, mut b: FactId) -> FactId {
        while a != b {
            if a > b {
                a = self.previous(a)
            } else {
                b = self.previous(b)
            }
        }
        a
    }

    pub(super) fn assign(&mut self, terms: &mut Terms, state: &mut State, slot: Slot, value: Term) {
        let value = self.named(terms, state, value);
        state.values.set(slot, value);
    }

    /// The value, under a new name if it is large.
    pub(super) fn named(&mut self, terms: &mut Terms, state: &mut State, value: Term) -> Term {
        if terms.height(value) <= TALLEST_VALUE || terms.has_placeholder(value) {
            return value;
        }
        let (_, name) = terms.fresh(terms.sort(value));
        let definition = terms.eq(name, value);
        self.assume(state, definition);
        name
    }

    /// The state that is one of these. There is at least one.
    pub fn merge(&mut self, terms: &mut Terms, states: Vec<State>) -> State {
        // From the last, since each of a sequence's exits shares most with the next.
        let merged = states
            .into_iter()
            .rev()
            .reduce(|no, yes| self.either(terms, yes, no));
        merged.expect("there is a state to merge")
    }

    fn either(&mut self, terms: &mut Terms, yes: State, no: State) -> State {
        if yes.dead || no.dead {
            return if no.dead { yes } else { no };
        }
        let shared = self.shared_past(yes.facts, no.facts);
        let (_, test) = terms.fresh(crate::logic::Sort::Bool);
        let [if_yes, if_no] =
            [&yes, &no].map(|side| terms.and(self.facts_since(shared, side.facts)));
        let (low, high) = (yes.held_at_pause, no.held_at_pause);
        let mut state = State {
            facts: shared,
            values: yes.values.clone(),
            instant: self.push(Instant::Either {
                test,
                yes: yes.instant,
                no: no.instant,
            }),
            dead: false,
            held_at_pause: (low.0.min(high.0), low.1.max(high.1)),
            owed: None,
        };
        let fact = terms.ite(test, if_yes, if_no);
        self.assume(&mut state, fact);
        for slot in yes.values.differences(&no.values) {
            let value = terms.ite(test, yes.values.get(slot), no.values.get(slot));
            self.assign(terms, &mut state, slot, value);
        }
        if let (Some(yes), Some(no)) = (&yes.owed, &no.owed) {
            let counts = yes.iter().zip(no.iter()).map(|(&yes, &no)| {
                let count = terms.ite(test, yes, no);
                self.named(terms, &mut state, count)
            });
            state.owed = Some(counts.collect());
        }
        state
    }
}
