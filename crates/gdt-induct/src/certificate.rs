//! Getting some goals proved of one system: by a certificate that is recalled, or one that is found.

use gdt_core::logic::Term;
use gdt_smt::Solver;

use crate::check::{Certificate, Checker, Goal, Query};
use crate::search::{Failure, Learner};
use crate::system::System;
use crate::{memory, wording};

/// What an optional goal may cost, and all of them.
const OPTIONAL_WORK: [u64; 2] = [60_000, 400_000];
const MOST_WIDENINGS: usize = 2;

pub struct Prover<'a> {
    pub solver: &'a Solver,
    /// What is left for searches.
    pub work: u64,
    pub has_run_out: bool,
    pub queries: Option<Vec<Query>>,
}

pub struct Agenda {
    pub goals: Vec<Goal>,
    /// The goals before this one are worth nothing unless each is proved.
    pub essential: usize,
    /// The goals from this one on get only a brief try.
    pub optional: usize,
    /// Formulas that may be invariants.
    pub seeds: Vec<Term>,
}

#[derive(Default)]
pub struct Outcome {
    pub proved: Vec<usize>,
    pub certificate: Certificate,
}

impl Prover<'_> {
    pub fn prove(&mut self, system: &mut System, agenda: &Agenda) -> Outcome {
        let key = key(system, agenda);
        let is_whole = |it: &Outcome| (0..agenda.optional).all(|goal| it.proved.contains(&goal));
        let recalled = self
            .solver
            .recall(&key)
            .and_then(|text| memory::read(system, &text));
        if let Some(outcome) = recalled
            .map(|it| self.check(system, agenda, it))
            .filter(is_whole)
        {
            return outcome;
        }
        let mut outcome = Outcome::default();
        let Some(mut learner) = Learner::new(system, self.solver, agenda.seeds.clone(), self.work)
        else {
            return outcome;
        };
        // What holds at small sizes may fail at larger ones.
        for _ in 0..=MOST_WIDENINGS {
            let certificate = self.search(&mut learner, agenda);
            let claimed = certificate
                .arguments
                .iter()
                .filter(|it| it.0 < agenda.optional)
                .count();
            outcome = self.check(learner.system(), agenda, certificate);
            let proved = outcome
                .proved
                .iter()
                .filter(|&&it| it < agenda.optional)
                .count();
            if proved == claimed || self.has_run_out || !learner.widen() {
                break;
            }
        }
        self.work = self.work.saturating_sub(learner.work());
        if is_whole(&outcome) {
            (self.solver).remember(&key, &memory::write(learner.system(), &outcome.certificate));
        }
        outcome
    }

    fn check(&mut self, system: &mut System, agenda: &Agenda, certificate: Certificate) -> Outcome {
        let mut checker = Checker::new(system, self.solver);
        checker.queries = self.queries.as_ref().map(|_| Vec::new());
        let proved = checker.verify(&agenda.goals, &certificate);
        if let Some((all, own)) = self
            .queries
            .as_mut()
            .zip(checker.queries)
            .filter(|_| !proved.is_empty())
        {
            all.extend(own);
        }
        Outcome {
            proved,
            certificate,
        }
    }

    fn search(&mut self, learner: &mut Learner, agenda: &Agenda) -> Certificate {
        let (mut arguments, mut cleared) = (Vec::new(), Vec::new());
        let mut attempt = |learner: &mut Learner, position: usize| {
            let inferences = match &agenda.goals[position] {
                Goal::Never { bad, .. } => learner.exclude(*bad).map(|()| Vec::new()),
                Goal::Cleared { suspect, assumed } => {
                    let inferences = learner.clear(*suspect, &[&assumed[..], &cleared].concat());
                    inferences.inspect(|_| cleared.push(*suspect))
                }
            };
            inferences.map(|inferences| arguments.push((position, inferences)))
        };
        let mut open = Vec::from_iter(0..agenda.optional);
        while !open.is_empty() && !self.has_run_out {
            let (before, mut is_stuck) = (open.len(), false);
            open.retain(|&position| {
                let is_safety = matches!(agenda.goals[position], Goal::Never { .. });
                let result = (!is_stuck).then(|| attempt(learner, position));
                self.has_run_out |= matches!(result, Some(Err(Failure::OutOfWork)));
                let has_failed = !matches!(result, Some(Ok(())));
                is_stuck |=
                    self.has_run_out || has_failed && is_safety && position < agenda.essential;
                has_failed
            });
            // A wait may end only because a later one does.
            let is_wait = |&it: &usize| matches!(agenda.goals[it], Goal::Cleared { .. });
            let may_gain = open.len() < before && open.iter().any(is_wait);
            if !open.is_empty() && !may_gain && !learner.enrich() {
                break;
            }
        }
        let (limit, end) = (learner.work_limit, learner.work() + OPTIONAL_WORK[1]);
        for position in (agenda.optional..agenda.goals.len()).filter(|_| open.is_empty()) {
            learner.work_limit = end.min(learner.work() + OPTIONAL_WORK[0]);
            let _ = attempt(learner, position);
        }
        learner.work_limit = limit;
        Certificate {
            lemmas: if arguments.is_empty() {
                Vec::new()
            } else {
                learner.proved()
            },
            arguments,
        }
    }
}

fn key(system: &System, agenda: &Agenda) -> String {
    let mut key = format!("induction 1\n{}", wording::listing(system));
    for goal in &agenda.goals {
        key += &match goal {
            Goal::Never { statement, .. } => format!("{statement}\n"),
            Goal::Cleared { suspect, assumed } => format!("{suspect} {assumed:?}\n"),
        };
    }
    key
}
