//! Bounded unrolling: asking the solver for a counterexample whose path skips nothing.
//!
//! Such a path is a run but for its pauses, where it knows only the claims. So it is a route for
//! the machine to follow, and not yet a run.

use gdt_automata::instance::Instance;
use gdt_automata::machine::Machine;
use gdt_automata::run::shorten;
use gdt_core::design::{AgentId, NodeKind, Owner, Type};
use gdt_core::infer::{
    Event, Hints, History, Instant, InstantId, Need, Survey, Unit, Values, Walk,
};
use gdt_core::logic::{Lowering, Term, Terms};
use gdt_core::value::Value;
use gdt_po::{Obligations, Sequent};
use gdt_smt::{Effort, Found, Model};
use rustc_hash::FxHashMap;

use super::blame::owner;
use super::follow::{Route, follow};
use super::parameters::{MOST_CELLS, complete};
use super::{AT_SMALL_VALUES, Budget, Refuter};
use crate::prove::learn_lemmas;
use crate::prove::report::ObligationReport;

const ROUNDS: [usize; 4] = [1, 3, 8, 24];
const MOST_VISITS: usize = 4000;
/// How many sequents are put to the solver for each number of rounds and each agent.
const MOST_SEQUENTS: usize = 32;
const SMALL_PARAMETER: i64 = 8;

impl Refuter<'_> {
    pub(super) fn unroll(&mut self, failed: &[&ObligationReport]) {
        let design = self.design;
        let is_suspect = |agent: &AgentId| {
            let mut owners = failed.iter().map(|it| owner(&it.id));
            owners.any(|it| it == design[*agent].name.text)
        };
        let mut suspects = Vec::from_iter(self.problem.agents.iter().copied().filter(is_suspect));
        if suspects.is_empty() || self.is_done() {
            return;
        }
        let mut survey = Survey::new(design);
        learn_lemmas(&mut survey, self.problem.discharger);
        for (step, exact_rounds) in ROUNDS.into_iter().enumerate() {
            let hints = Hints {
                see_through_goals: true,
                exact_rounds,
                proved_at_uses: design.tree_ids().collect(),
                ..Hints::default()
            };
            suspects.retain(|&agent| {
                if self.is_done() {
                    return false;
                }
                let all = Obligations::of_unit(&survey, &hints, Unit::Agent(agent));
                self.try_walk(&all, agent, failed);
                let next = ROUNDS.get(step + 1);
                next.is_some_and(|&next| is_worth_growing(&all.walk, exact_rounds, next))
            });
        }
    }

    fn try_walk(&mut self, all: &Obligations, agent: AgentId, failed: &[&ObligationReport]) {
        let (mut lowering, mut exact) = (all.walk.lowering.clone(), FxHashMap::default());
        let suspects = all.list.iter().filter(|obligation| {
            (failed.iter()).any(|it| (it.kind, it.span) == (obligation.kind, obligation.span))
        });
        let sequents = suspects.flat_map(|it| it.sequents.iter().map(move |sequent| (it, sequent)));
        let sequents = sequents.filter(|(_, sequent)| !sequent.is_trivial());
        let mut asked = 0;
        for (obligation, sequent) in sequents {
            if self.is_done() || asked == MOST_SEQUENTS {
                break;
            }
            let (history, last) = (&all.walk.history, sequent.state.instant);
            let skips_nothing = match obligation.need() {
                // Its path has all the exact rounds first, so it starts a long run.
                Some(Need::NoFurtherRound) => Term::TRUE,
                _ => is_exact(history, last, &mut lowering.terms, &mut exact),
            };
            asked += usize::from(skips_nothing != Term::FALSE);
            if let Some(model) = self.model(all, sequent, skips_nothing, &mut lowering)
                && let Some(route) = read_route(&all.walk, agent, last, &mut lowering, &model)
            {
                self.try_route(&route);
            }
        }
    }

    fn model<'s>(
        &self,
        all: &Obligations<'s>,
        sequent: &Sequent,
        also: Term,
        lowering: &mut Lowering<'s>,
    ) -> Option<Model> {
        let ask = |terms: &Terms, more: &[Term]| {
            let query = [&all.whole_query(sequent), more].concat();
            match self.solver.model(terms, &query, Effort::Quick) {
                Found::Model(model) => Some(model),
                Found::Unsat | Found::Unknown(_) => None,
            }
        };
        let any = (also != Term::FALSE).then(|| ask(&lowering.terms, &[also]))??;
        let small = all.has_small_parameters(lowering, SMALL_PARAMETER);
        let nicer = (small != Term::TRUE).then(|| ask(&lowering.terms, &[also, small]));
        Some(nicer.flatten().unwrap_or(any))
    }

    fn try_route(&mut self, route: &Route) {
        let design = self.design;
        let Some(values) = complete(design, &route.parameters, self.solver) else {
            return;
        };
        let instance = Instance::with_values(design, &values).ok();
        let machine = instance.and_then(|it| Machine::new(design, it).ok());
        let run = machine.and_then(|it| Some(shorten(&it, follow(&it, route, self.deadline)?)));
        match run {
            Some(run) => self.found.faults.push(run),
            // An endless loop is no place that a route can lead to, but it may start one.
            None => self.search(
                &values,
                &route.states[0],
                Budget {
                    walks: 0,
                    ..AT_SMALL_VALUES
                },
            ),
        }
    }
}

/// Whether it has loops, and would still be short with more exact rounds.
fn is_worth_growing(walk: &Walk, rounds: usize, next: usize) -> bool {
    let is_triggered = walk.records.rounds.iter().any(|it| it.place.node.is_none());
    let (visits, growth) = (
        &walk.records.visits,
        (next + 1) as f64 / (rounds + 1) as f64,
    );
    let mut copies: Vec<f64> = Vec::new();
    for visit in visits {
        let (outer, repeats) = visit.parent.map_or((1.0, is_triggered), |parent| {
            let around = &walk.design[visits[parent].node].kind;
            (
                copies[parent],
                matches!(around, NodeKind::Iter(_) | NodeKind::For(_)),
            )
        });
        copies.push(if repeats { outer * growth } else { outer });
    }
    !walk.records.rounds.is_empty() && copies.iter().sum::<f64>() <= MOST_VISITS as f64
}

/// That the path to an instant has no stand-in for an unknown number of the agent's own steps.
fn is_exact(
    history: &History,
    id: InstantId,
    terms: &mut Terms,
    known: &mut FxHashMap<InstantId, Term>,
) -> Term {
    if let Some(&term) = known.get(&id) {
        return term;
    }
    let term = match *history.instant(id) {
        Instant::After {
            event: Event::Rounds(_) | Event::AnyStart | Event::Interrupted,
            ..
        } => Term::FALSE,
        Instant::After { previous, .. } => {
            previous.map_or(Term::TRUE, |it| is_exact(history, it, terms, known))
        }
        Instant::Either { test, yes, no } => {
            let [yes, no] = [yes, no].map(|past| is_exact(history, past, terms, known));
            terms.ite(test, yes, no)
        }
    };
    known.insert(id, term);
    term
}

fn read_route(
    walk: &Walk,
    agent: AgentId,
    last: InstantId,
    lowering: &mut Lowering,
    model: &Model,
) -> Option<Route> {
    let (design, actor) = (walk.design, walk.actor());
    let eval = |terms: &Terms, term| model.eval(terms, term);
    let mut path: Vec<&Values> = Vec::new();
    let is_true = |test| eval(&lowering.terms, test) == Some(Value::Bool(true));
    path.extend(
        walk.history
            .path(last, &is_true)
            .iter()
            .rev()
            .map(|(_, values)| values),
    );
    let mut read = |term, ty: &Type| lowering.read(term, ty, MOST_CELLS, &eval);

    let slots = walk.view.slots().map(|slot| (slot, walk.view.info(slot)));
    let own: Vec<_> = slots
        .filter(|(_, info)| {
            info.holder.is_none_or(|holder| holder == actor)
                && !matches!(design[info.var].owner, Owner::Goal(_))
        })
        .collect();
    let states = path.into_iter().map(|values| {
        let each = own.iter().filter_map(|&(slot, info)| {
            Some((info.var, read(values.get(slot), walk.type_of(slot))?))
        });
        each.collect()
    });
    let mut states: Vec<Vec<_>> = states.collect();
    states.dedup();

    let mut picks: FxHashMap<_, Vec<Value>> = FxHashMap::default();
    for visit in &walk.records.visits {
        if let Some(parent) = visit.parent.map(|it| walk.records.visits[it].node)
            && let NodeKind::Pick(pick) = &design[parent].kind
            && let Some(&(_, term)) = visit.scope.binders.iter().rfind(|it| it.0 == pick.binder)
        {
            picks
                .entry(parent)
                .or_default()
                .extend(read(term, &design[pick.binder].ty));
        }
    }
    let id = walk.scope_of(actor).binders.first().copied();
    let id = id.and_then(|(binder, term)| read(term, &design[binder].ty));
    let parameters = walk
        .lowering
        .params
        .iter()
        .map(|(&id, &term)| Some((id, read(term, &design[id].ty)?)));
    Some(Route {
        parameters: parameters.collect::<Option<_>>()?,
        agent,
        id,
        states,
        picks,
    })
}
