//! From a formula to an automaton that accepts the words on which it holds.
//!
//! A state is the set of formulas that the rest of the word must meet. Each `a until b` unfolds to
//! "`b` now, or `a` now and the same again", and a word is accepted if no `until` is put off for
//! ever. This is the tableau of Couvreur, "On-the-fly verification of linear temporal logic".

use gdt_automata::machine::property::Ltl;
use rustc_hash::FxHashMap;

use crate::Components;

/// Comparisons and products of transitions that one translation may make.
const MOST_WORK: usize = 50_000_000;
const MOST_TRANSITIONS: usize = 1 << 17;

/// A position in [`Tableau::terms`].
type TermId = u32;

pub(crate) struct Buchi {
    pub states: Vec<State>,
    pub start: u32,
    /// Every `until` that a transition puts off.
    pub untils: Vec<u32>,
}

pub(crate) struct State {
    pub transitions: Vec<Transition>,
    /// An accepted word may pass it again and again.
    pub can_recur: bool,
}

pub(crate) struct Transition {
    /// Atoms, each with the truth that it must have.
    pub guard: Vec<(usize, bool)>,
    pub to: u32,
    /// The `until`s that it puts off.
    pub postponed: Vec<u32>,
}

impl Buchi {
    /// The state that owes nothing: a word that gets there is accepted however it goes on.
    pub const SETTLED: u32 = 0;

    /// `None` if it would be too large. With `total`, no word leaves it without a state.
    pub fn new(formula: &Ltl, total: bool) -> Option<Self> {
        let mut tableau = Tableau::default();
        let mut root = tableau.term(formula, true);
        if total {
            let [yes, no] = [Term::All(Vec::new()), Term::Any(Vec::new())];
            let never = Term::Until(tableau.intern(yes), tableau.intern(no));
            let either = Term::Any(vec![root, tableau.intern(never)]);
            root = tableau.intern(either);
        }
        let mut buchi = tableau.automaton(root)?;
        buchi.find_recurrent();
        Some(buchi)
    }

    pub fn on<'a>(
        &'a self,
        state: u32,
        letter: &'a [bool],
    ) -> impl Iterator<Item = &'a Transition> {
        let transitions = self.states[state as usize].transitions.iter();
        transitions.filter(|it| it.guard.iter().all(|&(atom, truth)| letter[atom] == truth))
    }

    fn find_recurrent(&mut self) {
        let mut components = Components::new(self.states.len());
        let expand = |buchi: &mut Self, state: u32, targets: &mut Vec<u32>| {
            let transitions = buchi.states[state as usize].transitions.iter();
            targets.extend(transitions.map(|transition| transition.to));
        };
        let judge = |buchi: &mut Self, component: &[u32]| {
            let mut component = component.to_vec();
            component.sort_unstable();
            let states = component.iter().map(|&state| &buchi.states[state as usize]);
            let inner = states.flat_map(|state| &state.transitions);
            let inner = inner.filter(|it| component.binary_search(&it.to).is_ok());
            let always_postponed = inner
                .map(|it| it.postponed.clone())
                .reduce(|mut all, these| {
                    all.retain(|until| these.contains(until));
                    all
                });
            let accepts = always_postponed.is_some_and(|untils| untils.is_empty());
            for state in component {
                buchi.states[state as usize].can_recur = accepts;
            }
        };
        for root in [Self::SETTLED, self.start] {
            components.visit(root, self, expand, judge);
        }
    }
}

/// A formula whose negations are on its atoms.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Literal(usize, bool),
    All(Vec<TermId>),
    Any(Vec<TermId>),
    Until(TermId, TermId),
    Release(TermId, TermId),
}

/// One way to meet some formulas. Each list is sorted.
#[derive(Clone, Default)]
struct Way {
    guard: Vec<(usize, bool)>,
    next: Vec<TermId>,
    postponed: Vec<TermId>,
}

fn union<T: Ord + Clone>(a: &[T], b: &[T]) -> Vec<T> {
    let mut both = [a, b].concat();
    both.sort();
    both.dedup();
    both
}

fn is_subset<T: Ord>(a: &[T], b: &[T]) -> bool {
    a.len() <= b.len() && a.iter().all(|item| b.binary_search(item).is_ok())
}

impl Way {
    fn and(&self, other: &Way) -> Option<Way> {
        let guard = union(&self.guard, &other.guard);
        let is_possible = guard.windows(2).all(|pair| pair[0].0 != pair[1].0);
        is_possible.then(|| Way {
            guard,
            next: union(&self.next, &other.next),
            postponed: union(&self.postponed, &other.postponed),
        })
    }

    fn asks_no_more_than(&self, other: &Way) -> bool {
        is_subset(&self.guard, &other.guard)
            && is_subset(&self.next, &other.next)
            && is_subset(&self.postponed, &other.postponed)
    }
}

#[derive(Default)]
struct Tableau {
    terms: Vec<Term>,
    ids: FxHashMap<Term, TermId>,
    /// By a formula's address and sign: `<==>` needs each side twice.
    translated: FxHashMap<(*const Ltl, bool), TermId>,
    unfolded: FxHashMap<TermId, Vec<Way>>,
    work: usize,
}

impl Tableau {
    fn intern(&mut self, term: Term) -> TermId {
        *self.ids.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            self.terms.len() as TermId - 1
        })
    }

    /// The term which says that the formula has this truth value.
    fn term(&mut self, formula: &Ltl, truth: bool) -> TermId {
        if let Some(&known) = self.translated.get(&(formula as _, truth)) {
            return known;
        }
        let junction = |all: bool, parts| match all {
            true => Term::All(parts),
            false => Term::Any(parts),
        };
        let term = match formula {
            Ltl::Not(operand) => return self.term(operand, !truth),
            Ltl::Const(value) => junction(*value == truth, Vec::new()),
            Ltl::Atom(atom) => Term::Literal(*atom, truth),
            Ltl::All(parts) | Ltl::Any(parts) => {
                let parts = parts.iter().map(|part| self.term(part, truth)).collect();
                junction(matches!(formula, Ltl::All(_)) == truth, parts)
            }
            Ltl::Iff(sides) => {
                let ways = [true, false].map(|left| {
                    let both = vec![
                        self.term(&sides[0], left),
                        self.term(&sides[1], left == truth),
                    ];
                    self.intern(Term::All(both))
                });
                Term::Any(ways.into())
            }
            Ltl::Until(sides) => {
                let operator = if truth { Term::Until } else { Term::Release };
                operator(self.term(&sides[0], truth), self.term(&sides[1], truth))
            }
        };
        let id = self.intern(term);
        self.translated.insert((formula as _, truth), id);
        id
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        self.work = self.work.saturating_add(work);
        (self.work <= MOST_WORK).then_some(())
    }

    /// Keeps only the ways that no other makes needless.
    fn pruned(&mut self, ways: Vec<Way>) -> Option<Vec<Way>> {
        let mut kept: Vec<Way> = Vec::new();
        for way in ways {
            self.spend(kept.len())?;
            if !kept.iter().any(|other| other.asks_no_more_than(&way)) {
                kept.retain(|other| !way.asks_no_more_than(other));
                kept.push(way);
            }
        }
        Some(kept)
    }

    fn both(&mut self, left: &[Way], right: &[Way]) -> Option<Vec<Way>> {
        self.spend(left.len().saturating_mul(right.len()).saturating_mul(64))?;
        let pairs = left
            .iter()
            .flat_map(|a| right.iter().filter_map(|b| a.and(b)));
        self.pruned(pairs.collect())
    }

    fn all(&mut self, terms: &[TermId]) -> Option<Vec<Way>> {
        terms
            .iter()
            .try_fold(vec![Way::default()], |so_far, &term| {
                let ways = self.ways(term)?;
                self.both(&so_far, &ways)
            })
    }

    fn ways(&mut self, id: TermId) -> Option<Vec<Way>> {
        if let Some(known) = self.unfolded.get(&id) {
            return Some(known.clone());
        }
        let again = |postponed| Way {
            guard: Vec::new(),
            next: vec![id],
            postponed,
        };
        let ways = match self.terms[id as usize].clone() {
            Term::Literal(atom, truth) => vec![Way {
                guard: vec![(atom, truth)],
                ..Way::default()
            }],
            Term::All(parts) => self.all(&parts)?,
            Term::Any(parts) => {
                let each = parts.into_iter().map(|part| self.ways(part));
                each.collect::<Option<Vec<_>>>()?.concat()
            }
            Term::Until(held, goal) => {
                let held = self.ways(held)?;
                [self.ways(goal)?, self.both(&held, &[again(vec![id])])?].concat()
            }
            Term::Release(end, held) => {
                let (mut ends, held) = (self.ways(end)?, self.ways(held)?);
                ends.push(again(Vec::new()));
                self.both(&held, &ends)?
            }
        };
        let ways = self.pruned(ways)?;
        self.unfolded.insert(id, ways.clone());
        Some(ways)
    }

    /// `always x` unfolds to `x` at each letter, so a state need not list `x` beside it. Without
    /// this, `n` formulas of the form `always eventually p` would make `2^n` states.
    fn essential(&self, mut terms: Vec<TermId>) -> Vec<TermId> {
        let implied = terms
            .iter()
            .filter_map(|&id| match self.terms[id as usize] {
                Term::Release(_, held) => Some(held),
                _ => None,
            });
        let implied: Vec<_> = implied.collect();
        terms.retain(|id| !implied.contains(id));
        terms
    }

    fn automaton(&mut self, root: TermId) -> Option<Buchi> {
        let mut sets = vec![Vec::new(), vec![root]];
        let mut numbers: FxHashMap<_, u32> = sets.iter().cloned().zip(0..).collect();
        let (mut states, mut count) = (Vec::new(), 0);
        while let Some(set) = sets.get(states.len()).cloned() {
            let mut transitions = Vec::new();
            for way in self.all(&set)? {
                let to = numbers.entry(self.essential(way.next));
                let to = *to.or_insert_with_key(|set| {
                    sets.push(set.clone());
                    sets.len() as u32 - 1
                });
                transitions.push(Transition {
                    guard: way.guard,
                    to,
                    postponed: way.postponed,
                });
            }
            count += transitions.len();
            (count <= MOST_TRANSITIONS).then_some(())?;
            states.push(State {
                transitions,
                can_recur: false,
            });
        }
        let transitions = states.iter().flat_map(|state| &state.transitions);
        let untils = Vec::from_iter(transitions.flat_map(|it| &it.postponed).copied());
        let untils = union(&untils, &[]);
        Some(Buchi {
            states,
            start: 1,
            untils,
        })
    }
}

#[cfg(test)]
mod tests;
