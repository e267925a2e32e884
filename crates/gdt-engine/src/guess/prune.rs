//! Keeping only the guesses that the proof needs, so that a person can read them.

use gdt_core::infer::{Guess, Hints, State, Walk};
use gdt_core::logic::Term;
use gdt_po::Obligations;
use rustc_hash::FxHashSet;

use super::sift::demands;
use super::{Guesser, Guesses, is_guess};

/// Something to show in one walk: that this cannot be true in this state.
struct Task {
    walk: usize,
    state: State,
    denied: Term,
}

impl Guesser<'_, '_> {
    /// Starts from the design's own obligations, and adds each guess that one of them needs and
    /// then what that guess needs. `None` if time ran out.
    pub(super) fn prune(&self, all: &Guesses) -> Option<Guesses> {
        if all.claims.is_empty() && all.hints.invariants.is_empty() {
            return None;
        }
        let survey = self.survey_with(all, false);
        let hints = Hints {
            switchable: true,
            ..all.hints.clone()
        };
        let (mut walks, mut pending, mut supports) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (Obligations { walk, list, .. }, is_joint)) in self
            .subject
            .obligations(&survey, &hints, self.discharger)
            .into_iter()
            .enumerate()
        {
            let own = list.into_iter().filter(|obligation| {
                !obligation
                    .need()
                    .is_some_and(|need| is_guess(&survey, need))
            });
            let sequents = own
                .flat_map(|obligation| obligation.sequents)
                .filter(|sequent| !sequent.is_trivial());
            pending.extend(sequents.map(|sequent| Task {
                walk: position,
                state: sequent.state,
                denied: sequent.denied,
            }));
            for requirement in walk.records.requirements.iter().filter(|_| !is_joint) {
                let each = demands(&walk, requirement).into_iter();
                supports.extend(
                    each.map(|(guess, holds)| (guess, position, requirement.state.clone(), holds)),
                );
            }
            walks.push(walk);
        }

        let mut needed = FxHashSet::default();
        pending.reverse();
        while let Some(task) = pending.pop() {
            for guess in self.also_needed(&walks[task.walk], &task, &needed)? {
                for (_, walk, state, holds) in supports.extract_if(.., |support| support.0 == guess)
                {
                    pending.push(Task {
                        walk,
                        state,
                        denied: walks[walk].terms().not(holds),
                    });
                }
                needed.insert(guess);
            }
        }
        let mut pruned = all.clone();
        pruned.retain(self.survey.claim_ids().count(), |guess| {
            needed.contains(guess)
        });
        Some(pruned)
    }

    /// A least set of more guesses for the task, of the earliest proposed. None if all do not do.
    fn also_needed(
        &self,
        walk: &Walk,
        task: &Task,
        needed: &FxHashSet<Guess>,
    ) -> Option<Vec<Guess>> {
        let (on, mut spare): (Vec<_>, Vec<_>) = walk
            .switches()
            .partition(|(guess, _)| needed.contains(guess));
        spare.sort_by_key(|(guess, _)| match guess {
            Guess::Invariant(_, position) => (false, *position),
            Guess::Claim(claim) => (true, claim.index()),
        });
        let mut facts = walk.history.facts(&task.state);
        facts.push(task.denied);
        facts.extend(on.iter().map(|&(_, switch)| switch));
        facts.retain(|&fact| fact != Term::TRUE);
        let holds_with = |facts: &[Term], more: &[(&Guess, Term)]| {
            let query: Vec<Term> = facts
                .iter()
                .copied()
                .chain(more.iter().map(|&(_, switch)| switch))
                .collect();
            self.discharger
                .refutes_quickly(&walk.lowering.terms, &query)
        };

        let mut found = Vec::new();
        if holds_with(&facts, &[]) || !holds_with(&facts, &spare) {
            return Some(found);
        }
        while !spare.is_empty() && !holds_with(&facts, &[]) {
            if self.is_late() {
                return None;
            }
            let counts: Vec<usize> = (1..spare.len()).collect();
            let (guess, switch) =
                spare[counts.partition_point(|&count| !holds_with(&facts, &spare[..count]))];
            spare.truncate(spare.iter().position(|&(_, other)| other == switch)?);
            facts.push(switch);
            found.push(guess.clone());
        }
        Some(found)
    }
}
