//! Asking the solver which candidates hold of a goal, and which of those are worth saying.

use std::time::Instant as Clock;

use gdt_core::design::{Design, Expr, ExprKind, Time};
use gdt_core::infer::{Event, History, Instant, InstantId, View, Visit};
use gdt_core::logic::{Lowering, Names, Term};
use gdt_core::simplify::{Test, any_of};
use gdt_core::value::Value;
use gdt_po::Obligations;
use gdt_smt::{Answer, Effort, Found, Model, Solver};

use super::candidates::{Candidate, Goal};
use super::novelty::Anywhere;
use super::wording::{denied, instants, is_compound, size, truth, with_old};
use crate::guess::formulas::at;

const MOST_WAYS: usize = 6;
const SMALL_PARAMETER: i64 = 8;
const MOST_CONJUNCTS: usize = 16;
/// A longer disjunction is left out.
const MOST_TESTS_IN_CONTEXT: usize = 4;
const MOST_TESTS_IN_GPF: usize = 12;
/// After so many queries that the solver gives up on, the other candidates are dropped.
const MOST_UNKNOWNS: usize = 3;

/// What one walk shows of a goal, as conjuncts.
pub(super) struct Known {
    pub context: Vec<Expr>,
    /// The present is primed, and no `old` is written yet.
    pub gpf: Vec<Expr>,
}

/// The text of a GPF, under the rule for primes.
pub(super) fn as_clause(design: &Design, gpf: &Expr) -> Expr {
    let (has_past, _) = instants(design, gpf);
    let present = (!has_past).then(|| at(design, gpf, Time::Plain, &|var| var));
    present.flatten().unwrap_or_else(|| with_old(design, gpf))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    Start,
    Failure,
}

/// Some of the runs that reach the moment at one visit.
struct Runs<'a> {
    visit: &'a Visit,
    moment: Moment,
    facts: Vec<Term>,
}

impl Runs<'_> {
    fn names<'n>(&'n self, view: &'n View) -> impl Names + 'n {
        let Visit {
            scope,
            entry,
            failure,
            ..
        } = self.visit;
        let now = if self.moment == Moment::Start {
            entry
        } else {
            failure
        };
        scope.at(view, &entry.values, &now.values)
    }
}

pub(super) struct Asker<'a, 's> {
    all: &'a Obligations<'s>,
    pub lowering: Lowering<'s>,
    solver: &'a Solver,
    until: Clock,
    /// That the parameters are small.
    small: Term,
}

impl<'a, 's> Asker<'a, 's> {
    pub fn new(all: &'a Obligations<'s>, solver: &'a Solver, until: Clock) -> Self {
        let mut lowering = all.walk.lowering.clone();
        Self {
            small: all.has_small_parameters(&mut lowering, SMALL_PARAMETER),
            all,
            lowering,
            solver,
            until,
        }
    }

    pub fn describe(&mut self, goal: &Goal) -> Known {
        self.lowering.inexpressible = None;
        let mut anywhere = Anywhere::new(&mut self.lowering, goal);
        let context = self.formula(goal, Moment::Start, &anywhere);
        anywhere.assume(&mut self.lowering, &context);
        let gpf = self.formula(goal, Moment::Failure, &anywhere);
        if self.all.walk.doubt().is_some() || self.lowering.inexpressible.is_some() {
            let (context, gpf) = Default::default();
            return Known { context, gpf };
        }
        Known { context, gpf }
    }

    fn formula(&mut self, goal: &Goal, moment: Moment, anywhere: &Anywhere) -> Vec<Expr> {
        if Clock::now() > self.until {
            return Vec::new();
        }
        let (mut candidates, most_tests) = match moment {
            Moment::Start => (goal.at_start(), MOST_TESTS_IN_CONTEXT),
            Moment::Failure => (goal.on_failure(), MOST_TESTS_IN_GPF),
        };
        let whole: Vec<Runs> = (goal.visits.iter())
            .filter_map(|visit| self.runs(goal, visit, moment))
            .collect();
        let mut ways = Vec::new();
        let split = whole.iter().flat_map(|runs| self.ways(runs, whole.len()));
        for runs in Vec::from_iter(split) {
            match self.model(&runs.facts) {
                Found::Unsat => continue,
                Found::Unknown(_) => ways.push((runs, None)),
                Found::Model(model) => {
                    if ways.len() < MOST_WAYS {
                        self.add_example(goal, &runs, &model, &mut candidates);
                    }
                    ways.push((runs, Some(model)));
                }
            }
        }
        if ways.is_empty() {
            return vec![truth(false)];
        }
        let design = goal.walk.design;
        candidates.sort_by_cached_key(|it| (it.rank, size(design, &it.expr)));
        let candidates: Vec<Expr> = candidates.into_iter().map(|it| it.expr).collect();
        let mut holding: Vec<Vec<Expr>> = Vec::new();
        for (runs, example) in &ways {
            // Several visits are not told apart, so each need only confirm what the last left.
            let left = if whole.len() > 1 { holding.pop() } else { None };
            let open = left.as_ref().unwrap_or(&candidates);
            holding.push(self.holding(runs, open, example.as_ref()));
        }
        let is_common = |it: &Expr| holding.iter().all(|way| has(way, it));
        let common: Vec<Expr> = holding[0]
            .iter()
            .filter(|it| is_common(it))
            .cloned()
            .collect();
        holding
            .iter_mut()
            .for_each(|way| way.retain(|it| !has(&common, it)));

        let mut said = anywhere.essence(self, &[], common);
        if let Some(cases) = self.cases(&whole, anywhere, &said, holding, most_tests) {
            said.push(cases);
            said = anywhere.essence(self, &[], said);
        }
        said.truncate(MOST_CONJUNCTS);
        said.sort_by_cached_key(|it| (is_compound(it), it.variables(design)));
        said
    }

    /// The disjunction of what each way adds to `common`, if it is short and it says something.
    fn cases(
        &mut self,
        whole: &[Runs],
        anywhere: &Anywhere,
        common: &[Expr],
        ways: Vec<Vec<Expr>>,
        most_tests: usize,
    ) -> Option<Expr> {
        let [runs] = whole else { return None };
        let mut brief = Vec::new();
        for mut way in ways {
            // A test of one way is evaluated in the others too.
            way.retain(|test| {
                let (_, defined) = self.lower(runs, test);
                self.entails(&runs.facts, defined)
            });
            brief.push(anywhere.essence(self, common, way));
            brief.last().filter(|way| !way.is_empty())?;
        }
        let brief = anywhere.weakest(self, common, brief);
        if brief.iter().map(Vec::len).sum::<usize>() > 2 * most_tests {
            return None;
        }
        let design = self.lowering.design;
        let tests = brief.into_iter().map(|mut way| {
            way.sort_by_cached_key(|test| test.variables(design));
            let test = |holds: Expr| Test {
                fails: denied(&holds),
                holds,
            };
            way.into_iter().map(test).collect()
        });
        let cases = any_of(&Vec::from_iter(tests));
        let holds = self.lower_whole(runs, &cases);
        (count_tests(&cases) <= most_tests && self.entails(&runs.facts, holds)).then_some(cases)
    }

    /// `None` if there are plainly none.
    fn runs<'g>(&self, goal: &Goal, visit: &'g Visit, moment: Moment) -> Option<Runs<'g>> {
        let state = match moment {
            Moment::Start => &visit.entry,
            Moment::Failure => &visit.failure,
        };
        let slots = (goal.variables.iter()).map(|&var| visit.scope.slot(&goal.walk.view, var));
        let values = slots.flat_map(|slot| [state.values.get(slot), visit.entry.values.get(slot)]);
        let binders = visit.scope.binders.iter().map(|&(_, value)| value);
        let about: Vec<Term> = values.chain(binders).collect();
        (!state.dead).then(|| Runs {
            visit,
            moment,
            facts: self.all.facts_about(state, &about),
        })
    }

    /// Splits the runs by the branches that were merged last.
    fn ways<'g>(&mut self, runs: &Runs<'g>, visits: usize) -> Vec<Runs<'g>> {
        let (history, entry) = (&self.all.walk.history, runs.visit.entry.instant);
        let (last, first) = match runs.moment {
            Moment::Start => (entry, None),
            Moment::Failure => (runs.visit.failure.instant, Some(entry)),
        };
        let mut ways = vec![(last, Vec::new())];
        let mut next = if visits == 1 { 0 } else { ways.len() };
        while next < ways.len() && ways.len() < MOST_WAYS {
            let Some((test, yes, no)) = last_merge(history, ways[next].0, first) else {
                next += 1;
                continue;
            };
            let tests = ways[next].1.clone();
            let sides = [(yes, test), (no, self.lowering.terms.not(test))];
            let sides = sides.map(|(past, test)| (past, [&tests[..], &[test]].concat()));
            ways.splice(next..=next, sides);
        }
        let each = ways.into_iter().map(|(_, tests)| Runs {
            facts: [&runs.facts[..], &tests].concat(),
            ..*runs
        });
        each.collect()
    }

    fn add_example(&mut self, goal: &Goal, runs: &Runs, model: &Model, all: &mut Vec<Candidate>) {
        let design = goal.walk.design;
        for &var in &goal.variables {
            let [began, now] = [Time::Plain, Time::Primed].map(|time| {
                let term = runs.names(&self.all.walk.view).variable(var, time);
                let eval = |terms: &_, term| model.eval(terms, term);
                self.lowering.read(term, &design[var].ty, 0, &eval)
            });
            let (Some(began), Some(now)) = (began, now) else {
                continue;
            };
            let began = (runs.moment == Moment::Failure).then_some(began);
            for candidate in goal.as_in_example(var, began, now) {
                match all.iter_mut().find(|it| it.expr.same(&candidate.expr)) {
                    Some(known) => known.rank = known.rank.min(candidate.rank),
                    None => all.push(candidate),
                }
            }
        }
    }

    /// The candidates that are shown to be defined and true in all these runs.
    fn holding(&mut self, runs: &Runs, candidates: &[Expr], example: Option<&Model>) -> Vec<Expr> {
        let lowered = candidates.iter().map(|it| (it, self.lower_whole(runs, it)));
        let mut open: Vec<(&Expr, Term)> = lowered.collect();
        let mut example = example.cloned();
        loop {
            let terms = &self.lowering.terms;
            if let Some(model) = &example {
                open.retain(|&(_, holds)| model.eval(terms, holds) != Some(Value::Bool(false)));
            }
            let all = self
                .lowering
                .terms
                .and(open.iter().map(|&(_, holds)| holds));
            let some_fails = self.lowering.terms.not(all);
            match self.model(&[&runs.facts[..], &[some_fails]].concat()) {
                Found::Unsat => break,
                Found::Model(model) if self.refutes_one(&model, &open) => example = Some(model),
                _ => {
                    self.one_by_one(runs, &mut open);
                    break;
                }
            }
        }
        open.into_iter().map(|(it, _)| it.clone()).collect()
    }

    fn refutes_one(&self, model: &Model, open: &[(&Expr, Term)]) -> bool {
        let is_false = |term| model.eval(&self.lowering.terms, term) == Some(Value::Bool(false));
        open.iter().any(|&(_, holds)| is_false(holds))
    }

    fn one_by_one(&mut self, runs: &Runs, open: &mut Vec<(&Expr, Term)>) {
        let mut unknowns = 0;
        open.retain(|&(_, holds)| {
            if unknowns >= MOST_UNKNOWNS {
                return holds == Term::TRUE;
            }
            let answer = self.counterexample(&runs.facts, holds);
            unknowns += usize::from(matches!(answer, Answer::Unknown(_)));
            answer == Answer::Unsat
        });
    }

    /// Whether it is true, and whether it is defined.
    fn lower(&mut self, runs: &Runs, test: &Expr) -> (Term, Term) {
        self.lowering.checks.clear();
        let holds = self.lowering.lower(test, &runs.names(&self.all.walk.view));
        let checks = self.lowering.checks.drain(..).map(|check| check.holds);
        (holds, self.lowering.terms.and(checks))
    }

    fn lower_whole(&mut self, runs: &Runs, test: &Expr) -> Term {
        let (holds, defined) = self.lower(runs, test);
        self.lowering.terms.and([defined, holds])
    }

    fn model(&self, facts: &[Term]) -> Found {
        let ask = |facts: &[Term]| {
            self.solver
                .model(&self.lowering.terms, facts, Effort::Quick)
        };
        if facts.contains(&Term::FALSE) {
            return Found::Unsat;
        } else if Clock::now() > self.until {
            return Found::Unknown(String::new());
        }
        // A quantifier is evaluated instance by instance, so a small model is much the cheaper.
        match (self.small != Term::TRUE).then(|| ask(&[facts, &[self.small]].concat())) {
            Some(found @ Found::Model(_)) => found,
            _ => ask(facts),
        }
    }

    fn counterexample(&mut self, facts: &[Term], claim: Term) -> Answer {
        if claim == Term::TRUE || facts.contains(&claim) {
            return Answer::Unsat;
        } else if Clock::now() > self.until {
            return Answer::Unknown(String::new());
        }
        let query = [facts, &[self.lowering.terms.not(claim)]].concat();
        (self
            .solver
            .check(&self.lowering.terms, &query, Effort::Quick))
        .answer
    }

    pub fn entails(&mut self, facts: &[Term], claim: Term) -> bool {
        self.counterexample(facts, claim) == Answer::Unsat
    }
}

fn has(tests: &[Expr], test: &Expr) -> bool {
    tests.iter().any(|it| it.address() == test.address())
}

fn count_tests(formula: &Expr) -> usize {
    match &formula.kind {
        ExprKind::Binary(_, left, right) if is_compound(formula) => {
            count_tests(left) + count_tests(right)
        }
        _ => 1,
    }
}

/// The test and the two pasts of the merge that `last` is, but for pauses, if it is after `first`.
fn last_merge(
    history: &History,
    mut last: InstantId,
    first: Option<InstantId>,
) -> Option<(Term, InstantId, InstantId)> {
    while Some(last) != first {
        match *history.instant(last) {
            Instant::Either { test, yes, no } => return Some((test, yes, no)),
            Instant::After {
                previous,
                event: Event::Pause,
                ..
            } => last = previous?,
            Instant::After { .. } => break,
        }
    }
    None
}
