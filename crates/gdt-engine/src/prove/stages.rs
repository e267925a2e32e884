//! The order of work: lemmas, then trees, then each independent part of the design.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gdt_automata::machine::Fault;
use gdt_core::design::{AgentId, Expr, TreeId};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Hints, Survey, Unit};
use gdt_po::{Obligation, Obligations};
use gdt_smt::Solver;
use rayon::prelude::*;

use super::parts::Part;
use super::system::{Standing, System};
use super::{Discharged, Discharger, Method, Progress, Request};
use crate::guess::{self, Allowance, Guessed};
use crate::threads::thread_pool;
use crate::witness::is_at;
use crate::{Design, Error};

/// A larger part that is known to be wrong gets no whole tree proof, which would delay its run.
const MOST_NODES_IF_WRONG: usize = 150;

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

    pub fn obligations_of_units<'s>(
        &self,
        survey: &'s Survey<'s>,
        hints: &'s Hints,
    ) -> Vec<(Obligations<'s>, bool)> {
        let of_unit = |unit| (Obligations::of_unit(survey, hints, unit), false);
        self.units().into_par_iter().map(of_unit).collect()
    }

    /// The obligations of its units and, last, those of the whole team.
    pub fn obligations<'s>(
        &self,
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        discharger: Discharger,
    ) -> Vec<(Obligations<'s>, bool)> {
        let mut all = self.obligations_of_units(survey, hints);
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

pub(crate) struct Settled {
    /// Parts of `stable` and `rely` claims that are of no use across a pause.
    pub unusable: Vec<Expr>,
    pub guessing_timed_out: bool,
    pub parts: Vec<Standing>,
}

/// Proves all that it can of a design, and hands each subject's last attempt to `conclude`: the
/// parameters, the environment, the trees, the teams. `finish` gets what that made of them.
pub(crate) fn settle<T: Send, R: Send>(
    design: &Design,
    request: &Request,
    progress: &Progress,
    conclude: Conclude<T>,
    finish: impl FnOnce(Vec<T>, Settled, Discharger) -> R + Send,
) -> Result<R, Error> {
    let solver = Arc::new(Solver::find(request.solver.clone())?);
    progress.watch(&solver);
    let discharger = Discharger {
        solver: &solver,
        progress,
    };
    Ok(thread_pool(request.jobs)?.install(|| {
        let mut survey = Survey::new(&design.checked);
        let unusable = learn_lemmas(&mut survey, discharger);
        let stage = Stage {
            survey: &survey,
            discharger,
            request,
            guessing_timed_out: AtomicBool::new(false),
            conclude,
        };
        let (sections, parts) = stage.all_subjects();
        let settled = Settled {
            unusable,
            guessing_timed_out: stage.guessing_timed_out.into_inner(),
            parts,
        };
        finish(sections, settled, discharger)
    }))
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
    request: &'a Request,
    guessing_timed_out: AtomicBool,
    conclude: Conclude<'a, T>,
}

impl<T: Send> Stage<'_, T> {
    fn all_subjects(&self) -> (Vec<T>, Vec<Standing>) {
        let (survey, plain) = (self.survey, Hints::default());
        let [parameters, mut environment] = [Unit::Parameters, Unit::Environment]
            .map(|unit| Subject::Unit(unit).attempt(survey, &plain, self.discharger));
        // Every agent's proof assumes what the environment's shows, and must keep a fragile claim.
        let is_divisible = is_proved(&environment) && !survey.has_fragile_claim();
        let parts = match is_divisible {
            true => Part::all(survey),
            false => vec![Part::whole(survey.design)],
        };
        let system = |part| System::new(part, survey, self.discharger, self.request);
        let mut systems = Vec::from_iter(parts.into_iter().map(system));
        // With interruptions, even the first attempt may be long.
        let is_threaded = |&agent: &AgentId| survey.agent(agent).threaded;
        (systems.par_iter_mut())
            .filter(|system| system.agents().iter().any(is_threaded))
            .for_each(System::walk_briefly);

        let (trees, hints) = self.prove_trees(&mut systems);
        let teams = survey.teams();
        let proofs: Vec<_> = match is_divisible {
            true => (systems.into_par_iter())
                .map(|system| self.prove_part(system, &teams, &hints, &mut []))
                .collect(),
            false => vec![self.prove_part(systems.remove(0), &teams, &hints, &mut environment)],
        };
        let (of_teams, parts): (Vec<_>, _) = proofs.into_iter().unzip();
        let mut of_teams = Vec::from_iter(of_teams.into_iter().flatten());
        of_teams.sort_by_key(|&(position, _)| position);

        let common = [parameters, environment].map(|it| (self.conclude)(&it, self.discharger));
        let of_teams = of_teams.into_iter().map(|(_, section)| section);
        let sections = common.into_iter().chain(trees).chain(of_teams);
        (sections.collect(), parts)
    }

    /// Proves each tree once for all its uses. The hints name those that must be proved at each.
    fn prove_trees(&self, systems: &mut [System]) -> (Vec<T>, Hints) {
        let (design, plain) = (self.survey.design, Hints::default());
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
        trees.retain(|&tree| !self.survey.is_proved_at_uses(tree));

        let subject = |tree: TreeId| Subject::Unit(Unit::Tree(tree));
        let first = |&tree: &TreeId| match self.request.uses(Method::Tree) {
            true => subject(tree).attempt(self.survey, &plain, self.discharger),
            false => self.list(&subject(tree), &plain),
        };
        let firsts: Vec<_> = trees.par_iter().map(first).collect();
        let uses = |system: &System, tree: TreeId| {
            let mut agents = system.agents().iter();
            agents.any(|&agent| self.survey.agent(agent).trees.contains(&tree))
        };
        let failed = trees.iter().zip(&firsts).filter(|(_, it)| !is_proved(it));
        let failed = Vec::from_iter(failed.map(|(&tree, _)| tree));
        (systems.par_iter_mut())
            .filter(|system| failed.iter().any(|&tree| uses(system, tree)))
            .for_each(System::search_briefly);

        let outlooks = Vec::from_iter(trees.iter().map(|&tree| {
            let users = systems.iter().filter(|system| uses(system, tree));
            users.map(|it| self.outlook(it)).max()
        }));
        let each = trees.par_iter().zip(firsts).zip(outlooks);
        let proofs = each.map(|((&tree, first), outlook)| {
            let subject = subject(tree);
            let allowance = self.allowance(outlook.unwrap_or(Outlook::Open), outlook.is_some());
            let guessed = self.guess(&subject, &plain, &first, allowance);
            let last = self.last_attempt(&subject, first, &guessed);
            // Nobody can prove at its uses a tree that has none.
            (outlook.is_none() || is_proved(&last)).then(|| (self.conclude)(&last, self.discharger))
        });
        let (mut sections, mut hints) = (Vec::new(), Hints::default());
        for (tree, section) in trees.iter().zip(proofs.collect::<Vec<_>>()) {
            match section {
                Some(section) => sections.push(section),
                None => _ = hints.proved_at_uses.insert(*tree),
            }
        }
        (sections, hints)
    }

    /// The sections of the part's teams, each with the team's position. `common` are more walks
    /// that the part answers for.
    fn prove_part(
        &self,
        mut system: System,
        teams: &[Vec<AgentId>],
        hints: &Hints,
        common: &mut [Discharged],
    ) -> (Vec<(usize, T)>, Standing) {
        let own = (teams.iter().enumerate()).filter(|(_, team)| system.agents().contains(&team[0]));
        let (positions, subjects): (Vec<_>, Vec<_>) = own
            .map(|(position, team)| (position, Subject::Team(team.clone())))
            .unzip();
        let faults = Vec::from_iter(system.faults());
        let is_large = system.size() > MOST_NODES_IF_WRONG && !self.request.prefers_tree;
        let only_explains = is_large && !faults.is_empty();
        let first = |subject: &Subject| match self.request.uses(Method::Tree) {
            true if only_explains => self.explain(subject, hints, &faults),
            true => subject.attempt(self.survey, hints, self.discharger),
            false => self.list(subject, hints),
        };
        let firsts: Vec<_> = subjects.par_iter().map(first).collect();
        if !only_explains && !firsts.iter().all(|first| is_proved(first)) {
            system.search_briefly();
        }
        let outlook = match only_explains {
            true => Outlook::Needless,
            false => self.outlook(&system),
        };
        let allowance = self.allowance(outlook, true);
        let guessed = self.guess_each(&subjects, hints, &firsts, allowance);
        let bolder;
        let mut lasts = self.last_attempts(&subjects, firsts, &guessed);
        system.take_over(&lasts, common);
        // Bold guesses cost more than induction, and seldom do what it cannot.
        let is_open = !system.is_wrong() && !system.is_right() && open(&lasts) > 0;
        if is_open && allowance != self.allowance(outlook, false) {
            let firsts: Vec<_> = subjects.par_iter().map(first).collect();
            bolder = self.guess_each(&subjects, hints, &firsts, self.allowance(outlook, false));
            let before = open(&lasts);
            lasts = self.last_attempts(&subjects, firsts, &bolder);
            if open(&lasts) < before {
                system.take_over(&lasts, common);
            }
        }
        let standing = system.finish(&mut lasts, common);
        let sections = lasts
            .par_iter()
            .map(|last| (self.conclude)(last, self.discharger));
        let sections = positions.into_par_iter().zip(sections).collect();
        (sections, standing)
    }

    /// Only the obligations that these faults may be about.
    fn explain<'s>(
        &'s self,
        subject: &Subject,
        hints: &'s Hints,
        faults: &[Fault],
    ) -> Vec<Discharged<'s>> {
        let each = subject.units().into_par_iter().map(|unit| {
            let mut all = Obligations::of_unit(self.survey, hints, unit);
            let is_about = |it: &Obligation, fault| {
                is_at(self.survey.design, fault, it.span) && it.kind == fault.kind
            };
            all.list
                .retain(|it| faults.iter().any(|fault| is_about(it, fault)));
            Discharged {
                is_partial: true,
                ..self.discharger.discharge(all, false)
            }
        });
        each.collect()
    }

    /// The obligations for other methods to close. Only the solver can show that there is a start.
    fn list<'s>(&'s self, subject: &Subject, hints: &'s Hints) -> Vec<Discharged<'s>> {
        let all = subject.obligations(self.survey, hints, self.discharger);
        let each = all.into_iter().map(|(obligations, is_joint)| {
            let is_tried = |it: &Obligation| it.kind == FaultKind::Vacuity;
            self.discharger
                .discharge_some(obligations, is_joint, &is_tried)
        });
        each.collect()
    }

    fn outlook(&self, system: &System) -> Outlook {
        if system.is_wrong() {
            Outlook::Wrong
        } else if system.is_right() && !self.request.prefers_tree {
            Outlook::Needless
        } else {
            Outlook::Open
        }
    }

    /// How far to guess, if at all. `may_go_on` says that what stays open is tried again.
    fn allowance(&self, outlook: Outlook, may_go_on: bool) -> Option<Allowance> {
        let request = self.request;
        let induction_follows = may_go_on && request.uses(Method::Induct) && !request.prefers_tree;
        let allowance = match outlook {
            Outlook::Needless => None,
            Outlook::Wrong => Some(Allowance::Brief),
            Outlook::Open if induction_follows => Some(Allowance::Brief),
            Outlook::Open => Some(Allowance::Full(request.solver.timeout)),
        };
        allowance.filter(|_| request.guess && request.uses(Method::Tree))
    }

    fn guess<'s>(
        &'s self,
        subject: &'s Subject,
        hints: &'s Hints,
        first: &[Discharged],
        allowance: Option<Allowance>,
    ) -> Guessed<'s, 's> {
        let has_counterexample = first.iter().any(|walk| walk.refuted().next().is_some());
        let guess = |it| guess::guess(self.survey, subject, hints, first, it, self.discharger);
        (allowance.filter(|_| has_counterexample)).map_or_else(Guessed::default, guess)
    }

    fn guess_each<'s>(
        &'s self,
        subjects: &'s [Subject],
        hints: &'s Hints,
        firsts: &[Vec<Discharged>],
        allowance: Option<Allowance>,
    ) -> Vec<Guessed<'s, 's>> {
        (subjects.par_iter().zip(firsts))
            .map(|(subject, first)| self.guess(subject, hints, first, allowance))
            .collect()
    }

    fn last_attempts<'s>(
        &self,
        subjects: &[Subject],
        firsts: Vec<Vec<Discharged<'s>>>,
        guessed: &'s [Guessed<'s, 's>],
    ) -> Vec<Vec<Discharged<'s>>> {
        (subjects.par_iter().zip(firsts).zip(guessed))
            .map(|((subject, first), guessed)| self.last_attempt(subject, first, guessed))
            .collect()
    }

    fn last_attempt<'s>(
        &self,
        subject: &Subject,
        first: Vec<Discharged<'s>>,
        guessed: &'s Guessed<'s, 's>,
    ) -> Vec<Discharged<'s>> {
        let again = (guessed.best.as_ref())
            .map(|(survey, hints)| subject.attempt(survey, hints, self.discharger));
        let again = again.filter(|it| it.iter().all(guess::guesses_hold));
        let mut last = again.unwrap_or(first);
        if guessed.is_cut_short && !is_proved(&last) {
            self.guessing_timed_out.store(true, Relaxed);
            let outcomes = last.iter_mut().flat_map(|walk| &mut walk.outcomes);
            outcomes.for_each(|outcome| outcome.is_cut_short = true);
        }
        last
    }
}

/// What a short search says of the use of guessing. The greater has more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlook {
    Needless,
    /// Guesses can only thin out the failures that are reported.
    Wrong,
    Open,
}

fn open(attempts: &[Vec<Discharged>]) -> usize {
    attempts.iter().flatten().map(Discharged::open).sum()
}

fn is_proved(attempt: &[Discharged]) -> bool {
    attempt.iter().all(Discharged::is_proved)
}
