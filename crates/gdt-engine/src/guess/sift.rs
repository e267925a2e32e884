//! Dropping the guesses that fail, until the rest support each other.

use std::collections::BTreeMap;

use gdt_core::infer::{About, Guess, Hints, Need, Requirement, State, Walk};
use gdt_core::logic::{Op, Sort, Term, Terms};
use gdt_smt::Answer;
use rustc_hash::FxHashSet;

use super::{Guesser, Guesses};

/// The work of making a term and of sending it.
const COST_OF_TERM: u64 = 20;
/// With more guesses than this, it pays to walk again as soon as half have failed.
const FEW_GUESSES: usize = 64;

/// What a requirement asks of guesses.
pub(super) fn demands(walk: &Walk, requirement: &Requirement) -> Vec<(Guess, Term)> {
    let each = requirement.parts.iter().filter_map(|part| {
        let guess = match (requirement.need, part.about, &requirement.place) {
            (Need::Claim(claim, _), ..) if walk.survey.claim(claim).guessed => Guess::Claim(claim),
            (_, About::Guess(position), Some(place)) => Guess::Invariant(place.clone(), position),
            _ => return None,
        };
        Some((guess, part.holds))
    });
    each.filter(|&(_, holds)| holds != Term::TRUE && !requirement.state.dead)
        .collect()
}

impl Guesses {
    /// `first` is the position of the first guessed claim among all claims.
    pub(super) fn retain(&mut self, first: usize, keep: impl Fn(&Guess) -> bool) {
        let mut ids = (first..).map(gdt_core::infer::ClaimId::at);
        self.claims
            .retain(|_| ids.next().is_some_and(|id| keep(&Guess::Claim(id))));
        for (place, invariants) in &mut self.hints.invariants {
            let mut positions = 0..;
            invariants.retain(|_| {
                positions
                    .next()
                    .is_some_and(|n| keep(&Guess::Invariant(place.clone(), n)))
            });
        }
        self.hints
            .invariants
            .retain(|_, invariants| !invariants.is_empty());
    }

    pub(super) fn count(&self) -> usize {
        self.claims.len() + self.hints.invariants.values().map(Vec::len).sum::<usize>()
    }
}

/// What one context asks of one guess.
struct Demand {
    guess: Guess,
    /// A constant that is false only where the guess fails.
    is_met: Term,
    definition: Term,
}

impl Demand {
    fn new(terms: &mut Terms, guess: Guess, holds: Term) -> Self {
        let ((_, is_met), mut is_quantified) = (terms.fresh(Sort::Bool), false);
        terms.for_each_subterm(&[holds], |part| {
            is_quantified |= matches!(terms.op(part), Op::Forall(_));
        });
        // To show a quantifier true is the solver's hardest job, and a needless one.
        let definition = match is_quantified {
            true => terms.implies(holds, is_met),
            false => terms.eq(holds, is_met),
        };
        Demand {
            guess,
            is_met,
            definition,
        }
    }
}

/// One pass through all the walks, with the same guesses.
struct Pass {
    guesses: usize,
    refuted: FxHashSet<Guess>,
}

impl Pass {
    fn is_stale(&self) -> bool {
        self.guesses > FEW_GUESSES && 2 * self.refuted.len() > self.guesses
    }
}

impl Guesser<'_, '_> {
    /// `None` if the work ran out.
    pub(super) fn sift(&mut self, guesses: &mut Guesses) -> Option<()> {
        while guesses.count() > 0 {
            let survey = self.survey_with(guesses, false);
            let hints = Hints {
                switchable: true,
                ..guesses.hints.clone()
            };
            let mut pass = Pass {
                guesses: guesses.count(),
                refuted: FxHashSet::default(),
            };
            for unit in self.subject.units() {
                if !pass.is_stale() {
                    self.sift_walk(Walk::of(&survey, &hints, unit), &mut pass)?;
                }
            }
            if pass.refuted.is_empty() {
                break;
            }
            guesses.retain(self.survey.claim_ids().count(), |guess| {
                !pass.refuted.contains(guess)
            });
        }
        Some(())
    }

    /// A guess that fails while all are assumed fails with fewer too.
    fn sift_walk(&mut self, mut walk: Walk, pass: &mut Pass) -> Option<()> {
        self.session.clear();
        (self.session).spend(COST_OF_TERM * walk.lowering.terms.term_count() as u64)?;
        let mut by_context: BTreeMap<_, (State, Vec<(Guess, Term)>)> = BTreeMap::new();
        for requirement in &walk.records.requirements {
            let state = &requirement.state;
            by_context
                .entry(state.facts)
                .or_insert_with(|| (state.clone(), Vec::new()))
                .1
                .extend(demands(&walk, requirement));
        }
        for (state, mut asked) in by_context.into_values() {
            asked.retain(|(guess, _)| !pass.refuted.contains(guess));
            if asked.is_empty() || pass.is_stale() {
                continue;
            }
            let (facts, terms) = (walk.history.facts(&state), walk.terms());
            let each = asked.into_iter();
            let demands = Vec::from_iter(each.map(|(guess, it)| Demand::new(terms, guess, it)));
            let demands = Vec::from_iter(&demands);
            self.refute(&mut walk, &facts, &demands, &mut pass.refuted)?;
        }
        Some(())
    }

    /// Adds the guesses that are not shown to follow from the facts.
    fn refute(
        &mut self,
        walk: &mut Walk,
        facts: &[Term],
        demands: &[&Demand],
        refuted: &mut FxHashSet<Guess>,
    ) -> Option<()> {
        let definitions = Vec::from_iter(demands.iter().map(|it| it.definition));
        let mut open = demands.to_vec();
        loop {
            open.retain(|it| !refuted.contains(&it.guess));
            if open.is_empty() {
                return Some(());
            }
            let standing = walk.switches().filter(|(it, _)| !refuted.contains(it));
            let mut assumed = Vec::from_iter(standing.map(|(_, switch)| switch));
            assumed.sort_unstable();
            let (terms, are_met) = (
                walk.terms(),
                Vec::from_iter(open.iter().map(|it| it.is_met)),
            );
            let all_met = terms.and(are_met.iter().copied());
            let layers = [facts, &definitions, &[terms.not(all_met)]];
            let truths = match self.session.check(terms, &layers, &assumed)? {
                Answer::Unsat => return Some(()),
                Answer::Sat => self.session.truths(terms, &are_met).unwrap_or_default(),
                Answer::Unknown(_) => Vec::new(),
            };
            if !truths.contains(&false) {
                break;
            }
            let failing = open.iter().zip(truths).filter(|(_, is_met)| !is_met);
            refuted.extend(failing.map(|(it, _)| it.guess.clone()));
        }
        // Some guess makes the question too hard, and only that one is to go.
        match open[..] {
            [only] => _ = refuted.insert(only.guess.clone()),
            _ => {
                for half in open.chunks(open.len().div_ceil(2)) {
                    self.refute(walk, facts, half, refuted)?;
                }
            }
        }
        Some(())
    }
}
