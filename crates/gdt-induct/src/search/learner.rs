//! Learning an inductive invariant from samples and from counterexamples to induction.
//!
//! This is Houdini over all short clauses, made lazy and directed at a goal, much as in Sorcar. A
//! state from which a step breaks the goal or a clause is excluded by a new clause that all samples
//! satisfy. If there is none, every invariant in this vocabulary includes that state, and so its
//! successor. That becomes a sample, and the clauses that it breaks are dropped.

use std::rc::Rc;

use gdt_core::logic::{Symbol, Term};
use gdt_smt::Solver;

use super::evaluator::Evaluator;
use super::features::{Harvest, Richness};
use super::samples::Samples;
use super::separation::Separator;
use super::state::{State, Step};
use super::vocabulary::Vocabulary;
use super::window::{Reply, Window};
use crate::formula::{but_not, has_count};
use crate::system::{Relation, Role, System};

const SAMPLING_WORK: u64 = 2_500_000;
const MOST_SAMPLES: usize = 3_000;
const SEPARATION_WORK: u64 = 1_000_000;
const WIDEST_WINDOW: usize = 8;
/// What a query costs beside the solver's own count of its work.
const QUERY_WORK: u64 = 1_500;
/// So many evaluations take about as long as one unit of the solver's work.
const EVALUATIONS_PER_UNIT: u64 = 16;

/// The longest clause and the vocabulary, at each try.
const LEVELS: [(usize, Richness); 3] = [
    (4, Richness::Plain),
    (5, Richness::Linear),
    (5, Richness::Polynomial),
];

/// Why a formula was not excluded.
pub enum Failure {
    /// No clause of the vocabulary rules this step out.
    Possible(Step),
    /// The solver could not decide a query.
    Unknown,
    OutOfWork,
}

#[derive(Clone, PartialEq)]
enum Standing {
    Unchecked,
    /// Each step keeps it, if these lemmas hold before.
    Kept(Vec<usize>),
    Proved,
    Dropped,
}

struct Lemma {
    formula: Term,
    /// The switch that assumes it before a step.
    assumed: Term,
    /// The switch that asks for a step which breaks it, once there is one.
    broken: Option<Term>,
    standing: Standing,
}

pub struct Learner<'a, 'd> {
    pub(super) system: &'a mut System<'d>,
    pub(super) relation: Relation,
    pub(super) evaluator: Evaluator,
    solver: &'a Solver,
    window: Window<'a>,
    width: usize,
    /// Those of real runs. `None` until they are needed.
    reached: Option<Samples>,
    /// Those too that the vocabulary cannot tell from them.
    pub(super) samples: Samples,
    pub(super) vocabulary: Option<Vocabulary>,
    level: usize,
    /// At small sizes a count can stand in for the pigeonhole principle, which no solver knows.
    avoids_counts: bool,
    seeds: Vec<Term>,
    lemmas: Vec<Lemma>,
    /// The work so far, but for that of the evaluator and of the present window.
    spent: u64,
    pub work_limit: u64,
}

impl<'a, 'd> Learner<'a, 'd> {
    /// `seeds` are tried as lemmas. `None` if the system has no small instance.
    pub fn new(
        system: &'a mut System<'d>,
        solver: &'a Solver,
        seeds: Vec<Term>,
        work_limit: u64,
    ) -> Option<Self> {
        let (relation, evaluator) = (system.relation(), Evaluator::new(system));
        let (window, width) = open_window(system, &relation, solver, 3)?;
        let mut learner = Learner {
            system,
            relation,
            evaluator,
            solver,
            window,
            width,
            reached: None,
            samples: Samples::default(),
            vocabulary: None,
            level: 0,
            avoids_counts: false,
            seeds,
            lemmas: Vec::new(),
            spent: 0,
            work_limit,
        };
        learner.plant_seeds();
        Some(learner)
    }

    fn plant_seeds(&mut self) {
        self.seeds
            .clone()
            .into_iter()
            .for_each(|it| self.propose(it));
    }

    pub fn system(&mut self) -> &mut System<'d> {
        self.system
    }

    pub fn work(&self) -> u64 {
        self.spent + self.window.work() + self.evaluator.work / EVALUATIONS_PER_UNIT
    }

    /// The lemmas that the goals which have been excluded rest on.
    pub fn proved(&self) -> Vec<Term> {
        let proved = self
            .lemmas
            .iter()
            .filter(|it| it.standing == Standing::Proved);
        proved.map(|it| it.formula).collect()
    }

    /// Starts again with larger sizes, and with what was proved of the smaller ones as seeds.
    pub fn widen(&mut self) -> bool {
        let terms = &self.system.lowering.terms;
        let mut ranges = self.system.variables.iter().flat_map(|it| &it.indices);
        if ranges.all(|range| range.size(terms).is_some()) {
            return false;
        }
        let Some((window, width)) =
            open_window(self.system, &self.relation, self.solver, self.width + 1)
        else {
            return false;
        };
        self.spent += self.window.work();
        let (terms, proved) = (&self.system.lowering.terms, self.proved());
        self.avoids_counts = !self.avoids_counts;
        (self.seeds).extend(proved.into_iter().filter(|&it| !has_count(terms, it)));
        (self.window, self.width, self.lemmas) = (window, width, Vec::new());
        self.plant_seeds();
        true
    }

    /// Goes on with a richer vocabulary, if there is one.
    pub fn enrich(&mut self) -> bool {
        if self.level + 1 == LEVELS.len() {
            return false;
        }
        self.level += 1;
        self.vocabulary = None;
        for at in 0..self.lemmas.len() {
            if self.lemmas[at].standing != Standing::Proved {
                self.drop_lemma(at);
            }
        }
        self.plant_seeds();
        true
    }

    /// Gathers samples and atoms, unless it has them.
    pub(super) fn prepare(&mut self) {
        if self.vocabulary.is_some() {
            return;
        }
        let harvest = Harvest::new(self.system, &self.seeds, LEVELS[self.level].1);
        let (reached, evaluator) = (self.reached.get_or_insert_default(), &mut self.evaluator);
        let most = MOST_SAMPLES * (self.level + 2) / 2;
        reached.gather(
            self.system,
            evaluator,
            &harvest.constants,
            SAMPLING_WORK,
            most,
        );
        self.samples = reached.clone();
        self.vocabulary = Some(Vocabulary::new(self.system, evaluator, reached, &harvest));
        self.drop_broken(0);
    }

    fn propose(&mut self, formula: Term) {
        let terms = self.system.terms();
        let before = terms.or([self.relation.starting, formula]);
        self.lemmas.push(Lemma {
            assumed: self.window.switch(terms, before),
            formula,
            broken: None,
            standing: Standing::Unchecked,
        });
    }

    fn drop_lemma(&mut self, at: usize) {
        let lemma = &mut self.lemmas[at];
        if std::mem::replace(&mut lemma.standing, Standing::Dropped) == Standing::Dropped {
            return;
        }
        for switch in [lemma.assumed].into_iter().chain(lemma.broken) {
            self.window.retire(&mut self.system.lowering.terms, switch);
        }
        for other in &mut self.lemmas {
            if matches!(&other.standing, Standing::Kept(needs) if needs.contains(&at)) {
                other.standing = Standing::Unchecked;
            }
        }
    }

    /// Drops the lemmas that a sample from this one on breaks.
    fn drop_broken(&mut self, first: usize) {
        for sample in first..self.samples.states.len() {
            self.evaluator.visit(&self.samples.states[sample]);
            for at in 0..self.lemmas.len() {
                let Lemma {
                    formula, standing, ..
                } = &self.lemmas[at];
                let is_open = matches!(standing, Standing::Unchecked | Standing::Kept(_));
                if is_open && self.evaluator.value(&self.system.lowering.terms, *formula) == 0.0 {
                    self.drop_lemma(at);
                }
            }
        }
    }

    /// Takes a state as reached, and those of a short run from it.
    fn concede(&mut self, state: Rc<State>, is_initial: bool) {
        let known = self.samples.states.len();
        if let Some(reached) = self.reached.as_mut().filter(|_| is_initial) {
            reached.walk(
                self.system,
                &mut self.evaluator,
                Rc::clone(&state),
                100,
                None,
            );
        }
        self.samples
            .walk(self.system, &mut self.evaluator, state, 30, None);
        if let Some(vocabulary) = &mut self.vocabulary {
            vocabulary.absorb(self.system, &mut self.evaluator, &self.samples.states);
        }
        self.drop_broken(known);
    }

    /// Finds lemmas under which no transition meets `bad`.
    pub fn exclude(&mut self, bad: Term) -> Result<(), Failure> {
        let goal = self.window.switch(self.system.terms(), bad);
        let result = self.pursue(bad, goal);
        self.window.retire(self.system.terms(), goal);
        result
    }

    fn pursue(&mut self, bad: Term, goal: Term) -> Result<(), Failure> {
        let (mut needs, started) = (None::<Vec<usize>>, self.work());
        loop {
            needs = needs.filter(|it| {
                it.iter()
                    .all(|&at| self.lemmas[at].standing != Standing::Dropped)
            });
            let target = match needs.as_ref().map(|needs| self.next_to_check(needs)) {
                None => None,
                Some(Ok(unchecked)) => Some(unchecked),
                Some(Err(closure)) => {
                    let needs = self.trim(goal, needs.unwrap_or_default(), closure);
                    needs.into_iter().for_each(|at| self.commit(at));
                    return Ok(());
                }
            };
            if self.work() > self.work_limit {
                return Err(Failure::OutOfWork);
            } else if self.level + 1 < LEVELS.len() && self.work() > started + self.work_limit / 3 {
                // A vocabulary that lacks the right atom can take long to run out of wrong ones.
                return Err(Failure::Unknown);
            }
            let is_open = |&at: &usize| {
                matches!(
                    self.lemmas[at].standing,
                    Standing::Unchecked | Standing::Kept(_)
                )
            };
            let open = Vec::from_iter((0..self.lemmas.len()).filter(is_open));
            match self.ask(goal, target, &open) {
                Reply::Impossible(core) => {
                    let used = self.among(&core);
                    match target {
                        Some(at) => self.lemmas[at].standing = Standing::Kept(used),
                        None => needs = Some(used),
                    }
                }
                Reply::Possible(transition, step) => self.answer(bad, target, transition, step)?,
                Reply::Unknown => self.drop_lemma(target.ok_or(Failure::Unknown)?),
            }
        }
    }

    /// Asks for a step that breaks the target or, with none, meets the goal.
    fn ask(&mut self, goal: Term, target: Option<usize>, assumed: &[usize]) -> Reply {
        self.spent += QUERY_WORK;
        let mut assumptions = vec![target.map_or(goal, |at| self.breaking(at))];
        assumptions.extend(assumed.iter().map(|&at| self.lemmas[at].assumed));
        self.window
            .ask(self.system, &mut self.evaluator, &assumptions)
    }

    fn among(&self, switches: &[Term]) -> Vec<usize> {
        (0..self.lemmas.len())
            .filter(|&at| switches.contains(&self.lemmas[at].assumed))
            .collect()
    }

    /// Leaves out each lemma that the goal and the others can do without. Fewer are easier to read,
    /// and likelier to hold at every size.
    fn trim(&mut self, goal: Term, mut needs: Vec<usize>, mut closure: Vec<usize>) -> Vec<usize> {
        let mut spares = closure.clone();
        let size = |&at: &usize| self.system.lowering.terms.height(self.lemmas[at].formula);
        spares.sort_by_key(|at| std::cmp::Reverse((size(at), *at)));
        for spare in spares {
            let others = Vec::from_iter(closure.iter().copied().filter(|&it| it != spare));
            let uses = |at: &usize| matches!(&self.lemmas[*at].standing, Standing::Kept(it) if it.contains(&spare));
            let mut users = Vec::from_iter(needs.contains(&spare).then_some(None));
            users.extend(others.iter().copied().filter(uses).map(Some));
            for user in users {
                let reply = (self.work() < self.work_limit).then(|| self.ask(goal, user, &others));
                let Some(Reply::Impossible(core)) = reply else {
                    break;
                };
                match user {
                    Some(at) => self.lemmas[at].standing = Standing::Kept(self.among(&core)),
                    None => needs = self.among(&core),
                }
            }
            closure = self.next_to_check(&needs).err().unwrap_or(closure);
        }
        closure
    }

    /// Deals with a step that meets the goal, or breaks the target.
    fn answer(
        &mut self,
        bad: Term,
        target: Option<usize>,
        transition: usize,
        step: Step,
    ) -> Result<(), Failure> {
        if transition == 0 && target.is_none() {
            return Err(Failure::Possible(step));
        }
        self.prepare();
        if target.is_some_and(|at| self.lemmas[at].standing == Standing::Dropped) {
            return Ok(());
        }
        let about = target.map(|at| self.lemmas[at].formula);
        let clause = (transition > 0).then(|| self.separate(&step[0], about, bad, transition));
        match (clause.flatten(), target) {
            (Some(clause), _) => self.propose(clause),
            (None, Some(at)) => {
                self.concede(Rc::clone(&step[1]), transition == 0);
                self.drop_lemma(at);
            }
            (None, None) => {
                return Err(Failure::Possible(step));
            }
        }
        Ok(())
    }

    /// The newest lemma that these rest on and that is not checked, or else all that they rest on.
    fn next_to_check(&self, needs: &[usize]) -> Result<usize, Vec<usize>> {
        let (mut closure, mut next) = (needs.to_vec(), 0);
        while let Some(&at) = closure.get(next) {
            if let Standing::Kept(needs) = &self.lemmas[at].standing {
                let new = Vec::from_iter(needs.iter().filter(|it| !closure.contains(it)));
                closure.extend(new);
            }
            next += 1;
        }
        let unchecked = closure
            .iter()
            .filter(|&&at| self.lemmas[at].standing == Standing::Unchecked);
        unchecked.min().copied().ok_or(closure)
    }

    fn commit(&mut self, at: usize) {
        let (lemma, terms) = (&mut self.lemmas[at], &mut self.system.lowering.terms);
        lemma.standing = Standing::Proved;
        self.window.assert(terms, lemma.assumed);
        lemma
            .broken
            .inspect(|&switch| self.window.retire(terms, switch));
    }

    fn breaking(&mut self, at: usize) -> Term {
        let lemma = &mut self.lemmas[at];
        *lemma.broken.get_or_insert_with(|| {
            let after = self.system.primed(lemma.formula);
            let breaks = but_not(self.system.terms(), self.relation.taken, after);
            self.window.switch(self.system.terms(), breaks)
        })
    }

    fn separate(
        &mut self,
        state: &Rc<State>,
        lemma: Option<Term>,
        bad: Term,
        transition: usize,
    ) -> Option<Term> {
        let relevant = self.relevant(lemma, bad, transition);
        let tables = &self.vocabulary.as_ref()?.tables;
        let rows = tables
            .iter()
            .map(|table| table.rows_of(self.system, &mut self.evaluator, state));
        let rows = rows.collect();
        let mut separator = Separator {
            longest: LEVELS[self.level].0,
            relevant: &relevant,
            avoids_counts: self.avoids_counts,
            work: 0,
            work_limit: SEPARATION_WORK,
        };
        let clause = separator.clause(&mut self.system.lowering.terms, tables, rows);
        self.evaluator.work += separator.work;
        // A solver that let a known clause be false has read it otherwise, as with a rounded real.
        let terms = &self.system.lowering.terms;
        self.evaluator.visit(state);
        let mut assumed = self
            .lemmas
            .iter()
            .filter(|it| it.standing != Standing::Dropped);
        clause.filter(|_| assumed.all(|it| self.evaluator.value(terms, it.formula) != 0.0))
    }

    /// The symbols that decide whether the transition breaks the lemma or, with none, meets `bad`.
    fn relevant(&mut self, lemma: Option<Term>, bad: Term, transition: usize) -> Vec<Symbol> {
        let (selector, terms) = (self.system.selector, &mut self.system.lowering.terms);
        let (step, position) = (&self.system.transitions[transition], terms.int(transition));
        let mut picked = rustc_hash::FxHashMap::from_iter([(selector, position)]);
        let mut roots = match lemma {
            Some(lemma) => vec![lemma, step.taken],
            None => vec![terms.substitute(bad, &mut picked)],
        };
        let mut symbols = terms.symbols(roots[0]);
        for (id, variable) in self.system.variables.iter().enumerate() {
            let is_read = symbols.contains(&variable.next)
                || lemma.is_some() && symbols.contains(&variable.symbol);
            if is_read || matches!(variable.role, Role::Control(_) | Role::Pending) {
                roots.push(
                    *step
                        .updates
                        .get(&id)
                        .filter(|_| is_read)
                        .unwrap_or(&variable.value),
                );
            }
        }
        symbols.extend(roots[1..].iter().flat_map(|&root| terms.symbols(root)));
        symbols
    }
}

/// The narrowest window, from this width up, that some parameter values fit into.
fn open_window<'s>(
    system: &mut System,
    relation: &Relation,
    solver: &'s Solver,
    least: usize,
) -> Option<(Window<'s>, usize)> {
    for width in least..=WIDEST_WINDOW {
        let mut window = Window::new(system, relation, solver, width)?;
        if window.is_inhabited(system.terms()) {
            return Some((window, width));
        }
    }
    None
}
