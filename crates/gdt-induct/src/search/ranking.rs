//! Finding an argument that no fair run stays where a suspect would have it.
//!
//! The sampled steps that could still recur for ever are *left*. An inference is proposed if it is
//! valid for them and removes some. The learner then finds the invariants that make it valid for
//! all steps, or gives a step that shows it wrong, which is left too from then on.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::logic::{Sort, Term};
use gdt_core::value::Real;
use rustc_hash::FxHashSet;

use super::evaluator::difference;
use super::learner::{Failure, Learner};
use super::measures::{Measure, Measures, shared_range};
use super::state::Step;
use crate::check::{Inference, staying};
use crate::formula::{Range, indicator, is_among, unequal};
use crate::system::Demand;

const MOST_ROUNDS: usize = 80;
const MOST_LEFT: usize = 1_500;
/// A rank may fall to about this before it stops.
const FLOOR: i64 = -2;

struct Argument<'l, 'a, 'd> {
    learner: &'l mut Learner<'a, 'd>,
    suspect: usize,
    cleared: &'l [usize],
    /// What holds of each step from some time on.
    known: Vec<Term>,
    /// Each with the member that is stuck.
    left: Vec<(Step, f64)>,
    measures: Measures,
    tried: FxHashSet<Inference>,
}

impl Learner<'_, '_> {
    /// The inferences that clear a suspect, given that those in `cleared` are.
    pub fn clear(&mut self, suspect: usize, cleared: &[usize]) -> Result<Vec<Inference>, Failure> {
        self.prepare();
        let stay = self.system.fairness.suspects[suspect].stay;
        let settled = self.system.fairness.settled;
        let mut argument = Argument {
            measures: self.measures(suspect),
            known: [stay].into_iter().chain(settled).collect(),
            learner: self,
            suspect,
            cleared,
            left: Vec::new(),
            tried: FxHashSet::default(),
        };
        let steps = argument.learner.samples.steps.clone();
        steps.iter().for_each(|step| argument.add(step));
        argument
            .learner
            .evaluator
            .dice
            .random
            .shuffle(&mut argument.left);
        argument.run()
    }
}

impl Argument<'_, '_, '_> {
    fn run(mut self) -> Result<Vec<Inference>, Failure> {
        let (learner, mut inferences) = (&mut *self.learner, Vec::new());
        let mut left = staying(learner.system, &learner.relation, self.suspect);
        for _ in 0..MOST_ROUNDS {
            let proposed = match self.left.first().cloned() {
                Some((step, _)) => Some(self.propose().ok_or(Failure::Possible(step))?),
                None => None,
            };
            let rule = proposed.as_ref().map(|it| it.rule(self.learner.system));
            let violation = rule.as_ref().map_or(Term::TRUE, |rule| rule.violation);
            let bad = self.learner.system.terms().and([left, violation]);
            match (self.learner.exclude(bad), rule) {
                (Ok(()), None) => return Ok(inferences),
                (Ok(()), Some(rule)) => {
                    left = self.learner.system.terms().and([left, rule.conclusion]);
                    self.known.push(rule.conclusion);
                    self.keep(rule.conclusion);
                    inferences.extend(proposed);
                }
                (Err(Failure::Possible(step)), rule) => {
                    self.add(&step);
                    let newest = usize::from(!self.left.is_empty());
                    self.left.rotate_right(newest);
                    if rule.is_none() && self.left.is_empty() {
                        return Err(Failure::Possible(step));
                    }
                }
                (Err(Failure::Unknown), Some(_)) => {}
                (Err(failure), _) => return Err(failure),
            }
        }
        Err(Failure::Unknown)
    }

    /// Adds a step, for each member that could be stuck while it recurs.
    fn add(&mut self, step: &Step) {
        let (system, evaluator) = (&*self.learner.system, &mut self.learner.evaluator);
        let (terms, over) = (
            &system.lowering.terms,
            system.fairness.suspects[self.suspect].over,
        );
        evaluator.visit_step(step);
        let members = over.map_or(Some(0..=0), |range| evaluator.values(terms, range));
        for member in members.into_iter().flatten().map(|it| it as f64) {
            evaluator.bind(system.indices[1], member);
            if self
                .known
                .iter()
                .all(|&it| evaluator.value(terms, it) != 0.0)
            {
                self.left.push((step.clone(), member));
            }
        }
    }

    fn keep(&mut self, formula: Term) {
        let (system, evaluator) = (&*self.learner.system, &mut self.learner.evaluator);
        self.left.retain(|(step, member)| {
            evaluator.visit_step(step);
            evaluator.bind(system.indices[1], *member);
            evaluator.value(&system.lowering.terms, formula) != 0.0
        });
    }

    /// Gives `visit` the values of some terms before and after each step that is left, for each
    /// member. False if it returns false, which ends the scan.
    fn scan<const N: usize>(
        &mut self,
        over: Option<Range>,
        probes: [Term; N],
        mut visit: impl FnMut([f64; N], [f64; N]) -> bool,
    ) -> bool {
        let (system, evaluator) = (&*self.learner.system, &mut self.learner.evaluator);
        let terms = &system.lowering.terms;
        self.left.iter().take(MOST_LEFT).all(|(step, stuck)| {
            evaluator.visit_step(step);
            evaluator.bind(system.indices[1], *stuck);
            let members = over.map_or(Some(0..=0), |range| evaluator.values(terms, range));
            members.into_iter().flatten().all(|member| {
                evaluator.bind(system.indices[0], member as f64);
                let [before, after] = step.each_ref().map(|state| {
                    evaluator.visit(state);
                    probes.map(|probe| evaluator.value(terms, probe))
                });
                visit(before, after)
            })
        })
    }

    fn propose(&mut self) -> Option<Inference> {
        let Measures {
            controls,
            numbers,
            plain,
            conditions,
        } = &self.measures;
        let (controls, numbers, plain, conditions) = (
            controls.clone(),
            numbers.clone(),
            *plain,
            conditions.clone(),
        );
        let found = (self.by_fairness())
            .or_else(|| controls.iter().find_map(|&it| self.by_control(it)))
            .or_else(|| numbers.iter().find_map(|&it| self.by_rank(it, true)))
            .or_else(|| conditions.iter().find_map(|&it| self.by_condition(it)));
        found
            .or_else(|| {
                let mut pairs = numbers[..plain]
                    .iter()
                    .flat_map(|it| controls.iter().map(move |control| (*it, *control)));
                pairs.find_map(|(number, control)| self.by_offsets(number, control))
            })
            .or_else(|| {
                controls
                    .iter()
                    .find_map(|&it| self.by_condition_at_rest(it, &conditions))
            })
            .or_else(|| numbers.iter().find_map(|&it| self.by_rank(it, false)))
    }

    fn untried(&mut self, inference: Inference) -> Option<Inference> {
        self.tried.insert(inference.clone()).then_some(inference)
    }

    /// The measure as a rank, if it never rises and sometimes falls. If `is_bounded`, it must never
    /// fall from below the floor.
    fn by_rank(&mut self, Measure { term, over }: Measure, is_bounded: bool) -> Option<Inference> {
        let mut least_fall = f64::INFINITY;
        let never_rises = self.scan(over, [term], |[before], [after]| {
            let fall = difference(before, after);
            if fall > 0.0 && before >= FLOOR as f64 {
                least_fall = least_fall.min(fall);
            }
            fall == 0.0 || fall > 0.0 && !(is_bounded && before < FLOOR as f64)
        });
        (never_rises && least_fall.is_finite()).then_some(())?;
        let terms = self.learner.system.terms();
        let (floor, gap) = match terms.sort(term) {
            Sort::Real => {
                let halvings = (-least_fall.log2()).ceil().clamp(0.0, 60.0) as usize + 1;
                let gap = Real::ONE / Real::from(1u64 << halvings);
                (terms.real(FLOOR.into()), terms.real(gap))
            }
            Sort::Int | Sort::Bool => (terms.int(FLOOR), terms.int(1)),
        };
        self.untried(Inference::Ranking {
            over,
            rank: term,
            floor,
            gap,
        })
    }

    /// A condition that only ever comes true, or only ever false.
    fn by_condition(&mut self, Measure { term, over }: Measure) -> Option<Inference> {
        let denied = self.learner.system.terms().not(term);
        [term, denied].into_iter().find_map(|condition| {
            let term = indicator(self.learner.system.terms(), condition);
            self.by_rank(Measure { term, over }, true)
        })
    }

    /// A thread never again rests somewhere with a condition true, or with it false.
    fn by_condition_at_rest(
        &mut self,
        control: Measure,
        conditions: &[Measure],
    ) -> Option<Inference> {
        let rests = BTreeSet::from_iter(self.moves(control, None)?.into_keys().map(|it| it.0));
        for (&rest, condition) in rests
            .iter()
            .flat_map(|rest| conditions.iter().map(move |it| (rest, it)))
        {
            let Some(over) = shared_range(control, *condition) else {
                continue;
            };
            for truth in [Term::TRUE, Term::FALSE] {
                let terms = self.learner.system.terms();
                let parts = [
                    is_among(terms, control.term, [rest]),
                    terms.eq(condition.term, truth),
                ];
                let both = terms.and(parts);
                let term = indicator(terms, both);
                if let found @ Some(_) = self.by_rank(Measure { term, over }, true) {
                    return found;
                }
            }
        }
        None
    }

    /// For each move from one rest to another, the most that the number rises in it. `None` if the
    /// number rises while the thread stays where it is.
    fn moves(
        &mut self,
        control: Measure,
        number: Option<Measure>,
    ) -> Option<BTreeMap<(usize, usize), i64>> {
        let (mut moves, over) = (
            BTreeMap::new(),
            shared_range(control, number.unwrap_or(control))?,
        );
        let number = number.map_or(Term::FALSE, |it| it.term);
        let never_rises = self.scan(over, [control.term, number], |[from, old], [to, new]| {
            if from != to {
                let most = moves
                    .entry((from as usize, to as usize))
                    .or_insert(i64::MIN);
                *most = (*most).max((new - old) as i64);
            }
            from != to || new <= old
        });
        never_rises.then_some(moves)
    }

    /// The rests in the order in which the thread can still pass them.
    fn by_control(&mut self, control: Measure) -> Option<Inference> {
        let moves = Vec::from_iter(self.moves(control, None)?.into_keys());
        let reachable = |first: usize| {
            let (mut found, mut pending) = (BTreeSet::from([first]), vec![first]);
            while let Some(rest) = pending.pop() {
                pending.extend(
                    moves
                        .iter()
                        .filter(|it| it.0 == rest && found.insert(it.1))
                        .map(|it| it.1),
                );
            }
            found.len() as i64
        };
        let ranks = moves.iter().map(|&(rest, _)| (rest, reachable(rest)));
        let term = self.by_rest(control, ranks.collect());
        self.by_rank(Measure { term, ..control }, true)
    }

    /// A number that falls in each round though some steps raise it, with an offset for each rest
    /// that makes up for those.
    fn by_offsets(&mut self, number: Measure, control: Measure) -> Option<Inference> {
        (self.learner.system.terms().sort(number.term) == Sort::Int).then_some(())?;
        let moves = self.moves(control, Some(number))?;
        let mut offsets: BTreeMap<usize, i64> = BTreeMap::new();
        for _ in 0..=moves.len() {
            let mut has_changed = false;
            for (&(from, to), rise) in &moves {
                let needed = offsets.get(&to).unwrap_or(&0).saturating_add(*rise);
                if needed > *offsets.get(&from).unwrap_or(&0) {
                    offsets.insert(from, needed);
                    has_changed = true;
                }
            }
            if !has_changed {
                let offset = self.by_rest(control, offsets);
                let term = self.learner.system.terms().add(number.term, offset);
                let over = shared_range(number, control)?;
                return self.by_rank(Measure { term, over }, true);
            }
        }
        None
    }

    /// The number for the rest where the thread is, or 0.
    fn by_rest(&mut self, control: Measure, numbers: BTreeMap<usize, i64>) -> Term {
        let terms = self.learner.system.terms();
        numbers
            .into_iter()
            .rfold(terms.int(0), |others, (rest, number)| {
                let (here, number) = (is_among(terms, control.term, [rest]), terms.int(number));
                terms.ite(here, number, others)
            })
    }

    fn by_fairness(&mut self) -> Option<Inference> {
        let demands = self.learner.system.fairness.demands.clone();
        let made = demands
            .iter()
            .enumerate()
            .filter(|it| it.1.basis.applies(self.suspect, self.cleared));
        for (position, demand) in Vec::from_iter(made) {
            let regions = match &demand.turn {
                Some((process, threads)) => self.regions_of_turn(demand, *process, threads),
                None => vec![Term::FALSE, demand.region],
            };
            for region in self.with_culprit(demand, regions) {
                let system = &*self.learner.system;
                let is_about_state = |it| system.is_state(it) || system.indices.contains(&it);
                if !crate::formula::free_symbols(&system.lowering.terms, region)
                    .into_iter()
                    .all(is_about_state)
                {
                    continue;
                }
                let (mut changes, mut removes, mut is_outside) = (false, false, false);
                let covers = self.scan(
                    demand.over,
                    [region, demand.then, demand.if_ever],
                    |before, after| {
                        changes |= before[0] != after[0];
                        is_outside |= before[0] == 0.0;
                        removes |= before[0] == 0.0 && before[2] == 1.0;
                        before[0] == 1.0
                            || before[1] == 0.0
                            || after[0] == 1.0 && demand.turn.is_none()
                    },
                );
                let found = match (covers && is_outside, changes) {
                    (true, true) => self.by_condition(Measure {
                        term: region,
                        over: demand.over,
                    }),
                    (true, false) if removes => self.untried(Inference::Fairness {
                        demand: position,
                        region,
                    }),
                    _ => None,
                };
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    /// The regions, and each of them for the member that is stuck alone.
    fn with_culprit(&mut self, demand: &Demand, mut regions: Vec<Term>) -> Vec<Term> {
        let system = &mut *self.learner.system;
        if demand.over.is_some() && demand.over == system.fairness.suspects[self.suspect].over {
            let [member, culprit] = system
                .indices
                .map(|it| system.lowering.terms.apply(it, &[]));
            let is_other = unequal(system.terms(), member, culprit);
            regions.extend(
                regions
                    .clone()
                    .into_iter()
                    .map(|it| system.terms().or([is_other, it])),
            );
        }
        regions
    }

    /// Where some threads can still take their turn: nowhere, where they idle, or also at the rests
    /// from which they have been seen to move.
    fn regions_of_turn(&mut self, demand: &Demand, process: usize, threads: &[usize]) -> Vec<Term> {
        let system = &mut *self.learner.system;
        let (served, idle, over) = (demand.then, demand.region, demand.over);
        let controls = Vec::from_iter(
            threads
                .iter()
                .map(|&it| system.control_of_indexed(process, it)),
        );
        let (mut busy, mut any) = (Vec::new(), Vec::new());
        for &control in &controls {
            let (mut moving, mut all) = (BTreeSet::new(), BTreeSet::new());
            self.scan(over, [control, served, idle], |[rest, served, idle], _| {
                if served == 1.0 {
                    all.insert(rest as usize);
                    moving.extend((idle == 0.0).then_some(rest as usize));
                }
                true
            });
            let terms = self.learner.system.terms();
            busy.push(is_among(terms, control, moving));
            any.push(is_among(terms, control, all));
        }
        let terms = self.learner.system.terms();
        let (busy, any) = (terms.and(busy), terms.and(any));
        vec![Term::FALSE, idle, terms.or([idle, busy]), any]
    }
}
