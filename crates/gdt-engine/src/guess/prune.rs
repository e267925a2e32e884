//! Keeping only the guesses that the proof needs, so that a person can read them.

use gdt_core::infer::{Guess, Hints, State, Walk};
use gdt_core::logic::Term;
use gdt_po::Obligations;
use gdt_smt::Answer;
use rustc_hash::FxHashSet;

use super::sift::demands;
use super::{Guesser, Guesses};

/// Something to show in one walk: that this cannot be true in this state.
struct Task {
    walk: usize,
    state: State,
    denied: Term,
}

impl Guesser<'_, '_> {
    /// Starts from the obligations that were open, and adds each guess that one of them needs and
    /// then what that guess needs. `None` if the work ran out.
    pub(super) fn prune(&mut self, all: &Guesses) -> Option<Guesses> {
        if all.count() == 0 {
            return None;
        }
        let survey = self.survey_with(all, false);
        let hints = Hints {
            switchable: true,
            ..all.hints.clone()
        };
        let (mut walks, mut pending, mut supports) = (Vec::new(), Vec::new(), Vec::new());
        for (Obligations { walk, list, .. }, is_joint) in self.in_question(&survey, &hints) {
            let position = walks.len();
            let sequents = (list.into_iter())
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

        let (mut needed, mut last_walk) = (FxHashSet::default(), None);
        pending.reverse();
        while let Some(task) = pending.pop() {
            if last_walk.replace(task.walk) != Some(task.walk) {
                self.session.clear();
            }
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

    /// A least set of more guesses for the task, of the earliest proposed. Empty if all do not do.
    fn also_needed(
        &mut self,
        walk: &Walk,
        task: &Task,
        needed: &FxHashSet<Guess>,
    ) -> Option<Vec<Guess>> {
        let (on, mut spare): (Vec<_>, Vec<_>) = walk
            .switches()
            .partition(|(guess, _)| needed.contains(guess));
        spare.sort_by_key(|&(guess, switch)| match guess {
            Guess::Invariant(_, position) => (false, *position, switch),
            Guess::Claim(claim) => (true, claim.index(), switch),
        });
        let mut on = Vec::from_iter(on.into_iter().map(|(_, switch)| switch));
        on.sort_unstable();
        let facts = walk.history.facts(&task.state);
        // The switches that the task needed, if these were enough.
        let mut core_of = |on: &[Term], more: &[(&Guess, Term)]| {
            let assumed = Vec::from_iter(on.iter().copied().chain(more.iter().map(|it| it.1)));
            let layers = [&facts[..], &[task.denied]];
            let answer = (self.session).check(&walk.lowering.terms, &layers, &assumed)?;
            Some((answer == Answer::Unsat).then(|| self.session.core().unwrap_or(assumed)))
        };

        let (mut found, mut core) = (Vec::new(), core_of(&on, &spare)?.unwrap_or_default());
        while let Some(last) = spare.iter().rposition(|(_, switch)| core.contains(switch)) {
            let (guess, switch) = spare[last];
            spare.truncate(last);
            match core_of(&on, &spare)? {
                Some(without) => core = without,
                None => {
                    on.push(switch);
                    found.push(guess.clone());
                }
            }
        }
        Some(found)
    }
}
