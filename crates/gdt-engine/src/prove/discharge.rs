//! Asking the solver about obligations.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use gdt_core::logic::{Term, Terms};
use gdt_po::{Obligation, Obligations, Sequent};
use gdt_smt::{Answer, Checked, Effort, Solver};
use rayon::prelude::*;

use super::Method;

/// How many sequents a walk has if they are first tried as one query.
const ASKED_TOGETHER: RangeInclusive<usize> = 3..=16;

/// How far a proof has come. Another thread may read it meanwhile.
#[derive(Debug, Default)]
pub struct Progress {
    found: AtomicUsize,
    done: AtomicUsize,
    cancelled: AtomicBool,
    solver: Mutex<Weak<Solver>>,
}

impl Progress {
    /// Makes every query unknown from now on, so that the proof soon ends. Its result is of no use.
    pub fn cancel(&self) {
        let solver = self.solver.lock().unwrap_or_else(PoisonError::into_inner);
        self.cancelled.store(true, Relaxed);
        solver.upgrade().iter().for_each(|solver| solver.cancel());
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub(crate) fn cancellation(&self) -> &AtomicBool {
        &self.cancelled
    }

    /// Lets `cancel` reach this solver.
    pub(super) fn watch(&self, solver: &Arc<Solver>) {
        *self.solver.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(solver);
        if self.is_cancelled() {
            solver.cancel();
        }
    }

    /// How many obligations are done, of how many that are known so far.
    pub fn read(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.found.load(Relaxed))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Proved,
    /// The sequent at this position has a model.
    Refuted(usize),
    Unknown(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub status: Status,
    /// No solver had to work on it, because an earlier run had.
    pub cached: bool,
    pub is_trivial: bool,
    /// What proved it, if anything has.
    pub method: Method,
    /// A limit stopped a method that might have proved it.
    pub is_cut_short: bool,
}

impl Outcome {
    fn unknown(reason: String) -> Self {
        Self {
            status: Status::Unknown(reason),
            cached: false,
            is_trivial: false,
            method: Method::Tree,
            is_cut_short: false,
        }
    }

    pub fn is_proved(&self) -> bool {
        self.status == Status::Proved
    }
}

/// The obligations of one walk, each with its outcome.
pub(crate) struct Discharged<'s> {
    pub obligations: Obligations<'s>,
    pub outcomes: Vec<Outcome>,
    /// They are about a whole team: its locks and its waits.
    pub is_joint: bool,
    /// Only some are listed, to explain a failing run.
    pub is_partial: bool,
}

impl Discharged<'_> {
    pub fn is_proved(&self) -> bool {
        self.open() == 0
    }

    /// How many are not proved.
    pub fn open(&self) -> usize {
        self.outcomes
            .iter()
            .filter(|outcome| !outcome.is_proved())
            .count()
    }

    pub fn each(&self) -> impl Iterator<Item = (&Obligation, &Outcome)> {
        self.obligations.list.iter().zip(&self.outcomes)
    }

    pub fn refuted(&self) -> impl Iterator<Item = &Obligation> {
        self.each()
            .filter(|(_, outcome)| matches!(outcome.status, Status::Refuted(_)))
            .map(|(obligation, _)| obligation)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Discharger<'a> {
    pub solver: &'a Solver,
    pub progress: &'a Progress,
}

impl Discharger<'_> {
    /// For the choices that a proof depends on.
    pub fn refutes(&self, terms: &Terms, facts: &[Term]) -> bool {
        self.solver.check(terms, facts, Effort::Full).answer == Answer::Unsat
    }

    /// For labels, warnings and guesses.
    pub fn refutes_quickly(&self, terms: &Terms, facts: &[Term]) -> bool {
        self.solver.check(terms, facts, Effort::Quick).answer == Answer::Unsat
    }

    pub fn discharge<'s>(&self, obligations: Obligations<'s>, is_joint: bool) -> Discharged<'s> {
        self.try_together(&obligations);
        self.discharge_some(obligations, is_joint, &|_| true)
    }

    pub fn discharge_some<'s>(
        &self,
        obligations: Obligations<'s>,
        is_joint: bool,
        is_tried: &(dyn Fn(&Obligation) -> bool + Sync),
    ) -> Discharged<'s> {
        self.progress
            .found
            .fetch_add(obligations.list.len(), Relaxed);
        let outcomes = obligations.list.par_iter().map(|obligation| {
            let outcome = match is_tried(obligation) {
                true => self.outcome(&obligations, obligation),
                false => Outcome::unknown("the tree proof did not try it".into()),
            };
            self.progress.done.fetch_add(1, Relaxed);
            outcome
        });
        Discharged {
            outcomes: outcomes.collect(),
            obligations,
            is_joint,
            is_partial: false,
        }
    }

    /// In a short walk, most of a query's cost is that of asking at all.
    fn try_together(&self, all: &Obligations) {
        let sequents = all.list.iter().flat_map(|obligation| &obligation.sequents);
        let open = Vec::from_iter(sequents.filter(|sequent| !sequent.is_trivial()));
        if ASKED_TOGETHER.contains(&open.len())
            && open.iter().all(|it| all.has_short_context(&it.state))
        {
            let queries = Vec::from_iter(open.iter().map(|sequent| all.whole_query(sequent)));
            self.solver.try_together(&all.walk.lowering.terms, &queries);
        }
    }

    fn outcome(&self, all: &Obligations, obligation: &Obligation) -> Outcome {
        let mut outcome = Outcome {
            status: Status::Proved,
            cached: true,
            is_trivial: true,
            method: Method::Tree,
            is_cut_short: false,
        };
        if let Some(reason) = all.walk.doubt() {
            return Outcome::unknown(reason);
        }
        for (position, sequent) in obligation
            .sequents
            .iter()
            .enumerate()
            .filter(|(_, sequent)| !sequent.is_trivial())
        {
            let checked = self.decide(all, sequent);
            outcome.is_trivial = false;
            outcome.cached &= checked.cached;
            match checked.answer {
                Answer::Unsat => {}
                Answer::Unknown(reason) => outcome.status = Status::Unknown(reason),
                Answer::Sat if !obligation.exact => {
                    outcome.status = Status::Unknown("not every possibility could be tried".into());
                }
                Answer::Sat => {
                    return Outcome {
                        status: Status::Refuted(position),
                        ..outcome
                    };
                }
            }
        }
        outcome
    }

    fn decide(&self, all: &Obligations, sequent: &Sequent) -> Checked {
        let ask =
            |facts: Vec<Term>, effort| self.solver.check(&all.walk.lowering.terms, &facts, effort);
        let is_short = all.has_short_context(&sequent.state);
        if !is_short {
            let cone = std::iter::once_with(|| all.cone_query(sequent)).flatten();
            let slices = [all.near_query(sequent)].into_iter().chain(cone);
            let mut answers = slices.map(|slice| ask(slice, Effort::Quick));
            if let Some(proved) = answers.find(|it| it.answer == Answer::Unsat) {
                return proved;
            }
        }
        let whole = ask(all.whole_query(sequent), Effort::Full);
        if matches!(whole.answer, Answer::Unknown(_)) {
            // A hard fact that is beside the point may have been in the way.
            let near = ask(all.near_query(sequent), Effort::Quick);
            if near.answer == Answer::Unsat {
                return near;
            }
        }
        whole
    }
}
