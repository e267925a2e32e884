//! The order of work: lemmas, then trees, then teams.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gdt_core::design::{AgentId, Expr, TreeId};
use gdt_core::infer::{Hints, Survey, Unit};
use gdt_po::Obligations;
use gdt_smt::Solver;
use rayon::prelude::*;

use super::{Discharged, Discharger, Progress, Request};
use crate::guess::Guesser;
use crate::threads::thread_pool;
use crate::witness::Glance;
use crate::{Design, Error};

/// What is proved together, under one set of guesses.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Unit(Unit),
    Team(Vec<AgentId>),
}

impl Subject {
    pub fn units(&self) -> Vec<Unit> {
        match self {
            Subject::Unit(unit) => vec![*unit],
            Subject::Team(agents) => agents.iter().copied().map(Unit::Agent).collect(),
        }
    }

    /// The obligations of its units and, last, those of the whole team.
    pub fn obligations<'s>(
        &self,
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        discharger: Discharger,
    ) -> Vec<(Obligations<'s>, bool)> {
        let of_unit = |unit| (Obligations::of_unit(survey, hints, unit), false);
        let mut all: Vec<_> = self.units().into_par_iter().map(of_unit).collect();
        if let Subject::Team(team) = self {
            let joint = Obligations::of_team(survey, hints, team, &|terms, facts| {
                discharger.refutes(terms, facts)
            });
            all.extend(joint.map(|joint| (joint, true)));
        }
        all
    }

    pub fn attempt<'s>(
        &self,
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        discharger: Discharger,
    ) -> Vec<Discharged<'s>> {
        let all = self.obligations(survey, hints, discharger).into_par_iter();
        all.map(|(obligations, is_joint)| discharger.discharge(obligations, is_joint))
            .collect()
    }
}

/// Makes what the caller wants of a subject's last attempt.
pub(crate) type Conclude<'a, T> = &'a (dyn Fn(&[Discharged], Discharger) -> T + Sync);

pub(crate) struct Settled<T> {
    /// The parameters, the environment, the trees, the teams.
    pub sections: Vec<T>,
    /// Parts of `stable` and `rely` claims that are of no use across a pause.
    pub unusable: Vec<Expr>,
    pub solver: String,
    pub guessing_timed_out: bool,
}

/// Proves all that it can of a design, and hands each subject's last attempt to `conclude`.
pub(crate) fn settle<T: Send>(
    design: &Design,
    request: &Request,
    progress: &Progress,
    conclude: Conclude<T>,
) -> Result<Settled<T>, Error> {
    let solver = Arc::new(Solver::find(request.solver.clone())?);
    progress.watch(&solver);
    let discharger = Discharger {
        solver: &solver,
        progress,
    };
    let guessing_time = request
        .solver
        .timeout
        .saturating_mul(3)
        .min(Duration::from_secs(1 << 30))
        / 2;
    let guess_until = request.guess.then(|| Instant::now() + guessing_time);
    let guessing_timed_out = AtomicBool::new(false);
    let (sections, unusable) = thread_pool(request.jobs)?.install(|| {
        let mut survey = Survey::new(&design.checked);
        let unusable = learn_lemmas(&mut survey, discharger);
        let stage = Stage {
            survey: &survey,
            discharger,
            guess_until,
            guessing_timed_out: &guessing_timed_out,
            glance: request.glance.then(|| Glance::new(design, &solver)),
            conclude,
        };
        (stage.all_subjects(), unusable)
    });
    Ok(Settled {
        sections,
        unusable,
        solver: solver.version().into(),
        guessing_timed_out: guessing_timed_out.into_inner(),
    })
}

pub(crate) fn learn_lemmas(survey: &mut Survey, discharger: Discharger) -> Vec<Expr> {
    let claims: Vec<_> = survey
        .claim_ids()
        .filter(|&id| survey.claim(id).relates_steps())
        .collect();
    let lemmas = claims
        .into_par_iter()
        .map(|id| survey.lemma(id, &|terms, facts| discharger.refutes(terms, facts)));
    let lemmas: Vec<_> = lemmas.collect();
    lemmas.iter().for_each(|lemma| survey.learn(lemma));
    lemmas
        .into_iter()
        .flat_map(|lemma| lemma.unusable)
        .collect()
}

struct Stage<'a, T> {
    survey: &'a Survey<'a>,
    discharger: Discharger<'a>,
    guess_until: Option<Instant>,
    guessing_timed_out: &'a AtomicBool,
    glance: Option<Glance<'a>>,
    conclude: Conclude<'a, T>,
}

impl<T: Send> Stage<'_, T> {
    fn all_subjects(&self) -> Vec<T> {
        let (design, mut hints) = (self.survey.design, Hints::default());
        let plain = [Unit::Parameters, Unit::Environment].map(|unit| {
            (self.conclude)(
                &Subject::Unit(unit).attempt(self.survey, &hints, self.discharger),
                self.discharger,
            )
        });
        let mut sections = Vec::from(plain);

        // A file with no agents is a library, and all its trees are what there is to prove.
        let is_library = design.agents.is_empty();
        let mut trees: Vec<TreeId> = design
            .agent_ids()
            .flat_map(|agent| &self.survey.agent(agent).trees)
            .copied()
            .collect();
        trees.extend(design.tree_ids().filter(|_| is_library));
        trees.sort_unstable();
        trees.dedup();
        trees.retain(|&tree| !self.survey.is_threaded(tree));
        let proofs = trees
            .par_iter()
            .map(|&tree| self.prove(&Subject::Unit(Unit::Tree(tree)), &hints, is_library));
        for (tree, section) in trees.iter().zip(proofs.collect::<Vec<_>>()) {
            match section {
                Some(section) => sections.push(section),
                None => _ = hints.proved_at_uses.insert(*tree),
            }
        }

        let teams = self.survey.teams().into_par_iter();
        sections
            .par_extend(teams.filter_map(|team| self.prove(&Subject::Team(team), &hints, true)));
        sections
    }

    fn is_wrong(&self, attempt: &[Discharged]) -> bool {
        let mut refuted = attempt.iter().flat_map(Discharged::refuted);
        (self.glance.as_ref()).is_some_and(|glance| refuted.any(|it| glance.breaks(it)))
    }

    /// `None` if it is not proved and that is not the last word.
    fn prove(&self, subject: &Subject, hints: &Hints, is_final: bool) -> Option<T> {
        let conclude = |attempt: &[Discharged]| {
            let is_proved = attempt.iter().all(Discharged::is_proved);
            let is_late = self.guess_until.is_some_and(|until| Instant::now() > until);
            (self.guessing_timed_out).fetch_or(is_late && !is_proved, Relaxed);
            (is_final || is_proved).then(|| (self.conclude)(attempt, self.discharger))
        };
        let first = subject.attempt(self.survey, hints, self.discharger);
        let has_counterexample = first.iter().any(|walk| walk.refuted().next().is_some());
        if let Some(until) = self.guess_until.filter(|_| has_counterexample)
            && let guesser = (Guesser {
                survey: self.survey,
                subject,
                discharger: self.discharger,
                until,
                is_wrong: self.is_wrong(&first),
            })
            && let Some((survey, hints)) = guesser.strengthen(hints, &first)
        {
            let last = subject.attempt(&survey, &hints, self.discharger);
            if last.iter().all(crate::guess::guesses_hold) {
                return conclude(&last);
            }
        }
        conclude(&first)
    }
}
