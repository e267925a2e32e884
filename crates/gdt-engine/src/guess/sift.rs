//! Dropping the guesses that fail, until the rest support each other.

use std::collections::BTreeMap;

use gdt_core::infer::{About, Guess, Need, Requirement, State, Walk};
use gdt_core::logic::Term;
use gdt_core::value::Value;
use gdt_smt::{Answer, Effort, Found};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Guesser, Guesses};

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
}

impl Guesser<'_, '_> {
    /// `None` if time ran out.
    pub(super) fn sift(&self, guesses: &mut Guesses) -> Option<()> {
        while !guesses.claims.is_empty() || !guesses.hints.invariants.is_empty() {
            let survey = self.survey_with(guesses, false);
            let units = self.subject.units().into_par_iter();
            let refuted: FxHashSet<Guess> = units
                .flat_map_iter(|unit| self.refuted(Walk::of(&survey, &guesses.hints, unit)))
                .collect();
            if self.is_late() {
                return None;
            } else if refuted.is_empty() {
                break;
            }
            guesses.retain(self.survey.claim_ids().count(), |guess| {
                !refuted.contains(guess)
            });
        }
        Some(())
    }

    /// A guess that fails while all are assumed fails with fewer too.
    fn refuted(&self, mut walk: Walk) -> FxHashSet<Guess> {
        let mut by_context: BTreeMap<_, (State, Vec<(Guess, Term)>)> = BTreeMap::new();
        for requirement in &walk.records.requirements {
            let state = &requirement.state;
            by_context
                .entry(state.facts)
                .or_insert_with(|| (state.clone(), Vec::new()))
                .1
                .extend(demands(&walk, requirement));
        }
        let mut refuted = FxHashSet::default();
        for (state, mut open) in by_context.into_values() {
            let mut facts = walk.history.facts(&state);
            facts.retain(|&fact| fact != Term::TRUE);
            let mut has_failed = false;
            loop {
                open.retain(|(guess, _)| !refuted.contains(guess));
                let failing = if open.is_empty() || self.is_late() {
                    Vec::new()
                } else {
                    self.failing(&mut walk, &facts, &open, has_failed)
                };
                if failing.is_empty() {
                    break;
                }
                has_failed = true;
                refuted.extend(failing);
            }
        }
        refuted
    }

    /// Some that are not shown to follow from the facts, or none if all are. Unless that `is_likely`,
    /// the question that can be cached comes first.
    fn failing(
        &self,
        walk: &mut Walk,
        facts: &[Term],
        open: &[(Guess, Term)],
        is_likely: bool,
    ) -> Vec<Guess> {
        let all = walk.terms().and(open.iter().map(|&(_, holds)| holds));
        let query = [facts, &[walk.terms().not(all)]].concat();
        let (solver, terms) = (self.discharger.solver, &walk.lowering.terms);
        let found = match (!is_likely).then(|| solver.check(terms, &query, Effort::Quick).answer) {
            Some(Answer::Unsat) => Found::Unsat,
            Some(Answer::Unknown(reason)) => Found::Unknown(reason),
            Some(Answer::Sat) | None => solver.model(terms, &query, Effort::Quick),
        };
        if matches!(found, Found::Unsat) {
            return Vec::new();
        } else if let Found::Model(model) = found {
            let is_false =
                |(_, holds): &&(Guess, Term)| model.eval(terms, *holds) == Some(Value::Bool(false));
            let failing: Vec<Guess> = open
                .iter()
                .filter(is_false)
                .map(|(guess, _)| guess.clone())
                .collect();
            if !failing.is_empty() {
                return failing;
            }
        }
        if open.len() == 1 || self.is_late() {
            return open.iter().map(|(guess, _)| guess.clone()).collect();
        }
        let halves = open.chunks(open.len().div_ceil(2));
        halves
            .flat_map(|half| self.failing(walk, facts, half, false))
            .collect()
    }
}
