//! One agent's controller, and the types around it.

mod actions;
mod driver;
mod flow;
mod long;
mod ops;
mod outcomes;
mod places;
mod sharing;
mod start;
mod states;
mod store;
mod threads;

use std::rc::Rc;

pub use actions::{Performed, open_values, performed};
pub use driver::Behaviour;
pub use flow::{Flow, called};
use gdt_automata::automaton::Automaton;
use gdt_automata::scenario::Scenario;
use gdt_core::design::{self as d, AgentId};
pub use outcomes::commit;
pub use places::{Places, is_unnamed};
use rustc_hash::FxHashSet;
use sharing::Sharing;
pub use store::{Key, Store, position, variant_parts};
pub use threads::marked_goals;

use super::model::{Func, Model, doc};
use super::samples::Sampler;
use super::{monitor, saved, scenario};
use crate::ir::{Agent, Decl, identity};
use crate::text::quote;

pub struct Lowered {
    pub agent: Agent,
    pub types: Vec<Rc<Decl>>,
    pub functions: Vec<Func>,
}

pub fn can_finish(agent: &d::Agent) -> bool {
    agent
        .behaviours
        .iter()
        .all(|behaviour| behaviour.trigger.is_none())
}

pub fn lower<'a>(
    model: &'a Model<'a>,
    id: AgentId,
    fingerprint: &str,
    sampler: &Sampler<'a>,
    scenarios: &[&Scenario],
) -> Lowered {
    let (design, agent, automaton) = (
        model.design,
        &model.design[id],
        Automaton::new(model.design, id),
    );
    let targets = store::targets(design, &automaton);
    let store = &Store::new(
        model,
        &automaton,
        &targets,
        Sharing::new(design, &automaton, &targets),
    );
    let mut flow = Flow::new(store);
    let (behaviour, goal, mut functions) = plain(&mut flow);
    // A saved state has the slots of each copy of a tree, as if none were shared.
    if !store.sharing.is_empty() {
        let apart = Store::new(model, &automaton, &targets, Sharing::default());
        plain(&mut Flow::new(&apart));
        store.keys.replace(apart.keys.take());
    }
    let layout = Vec::from_iter(store.keys.borrow().iter().copied());
    functions.extend(flow.driver(&behaviour));
    functions.extend(automaton.is_threaded().then(|| flow.is_idle()));
    let initial = store.initial();
    functions.extend(
        store
            .constructors(initial.as_ref())
            .into_iter()
            .chain(store.ids())
            .chain(store.claims()),
    );
    let (saved_bytes, saving) = saved::functions(&flow, &layout, fingerprint);
    functions.extend(saving);

    let (actions, name) = (&store.actions, &agent.name.text);
    let supplied = Vec::from_iter(
        store
            .supplied()
            .into_iter()
            .map(|var| design[var].ty.clone()),
    );
    let draw_initial = initial
        .as_ref()
        .map(|it| sampler.initial(name, &it.ty(), &supplied));
    let draw_outcome = sampler.outcome(name, &actions.outcome, &actions.reports);
    functions.extend(draw_initial.iter().chain([&draw_outcome]).cloned());
    let (run, scenarios) = scenario::functions(store, initial.as_ref(), goal.as_ref(), scenarios);

    let mut types = vec![store.variables.clone(), store.states.decl.clone()];
    types.extend(
        initial
            .iter()
            .chain(automaton.is_threaded().then_some(&store.phase))
            .chain(&goal)
            .cloned(),
    );
    let mut seen = FxHashSet::default();
    types.extend(
        store
            .selectors
            .values()
            .map(|it| it.decl.clone())
            .filter(|decl| seen.insert(identity(decl))),
    );
    types.extend(actions.records());
    types.extend(
        [
            &actions.action,
            &actions.outcome,
            &actions.pending,
            &store.memory,
            &store.watch,
            &store.controller,
            &run,
        ]
        .map(Rc::clone),
    );
    let about = format!("The controller of {}.", quote(&format!("agent {name}")));
    let agent = Agent {
        name: name.clone(),
        doc: format!(
            "{}\n\n{}",
            doc(&agent.name, &about),
            monitor::record_gaps(model, agent, &flow.gaps)
        ),
        action: actions.action.clone(),
        outcome: actions.outcome.clone(),
        state: store.states.decl.clone(),
        initial,
        id: agent.id.map(|id| model.ty(&design[id].ty)),
        goal,
        methods: actions.methods.clone(),
        saved_bytes,
        is_threaded: automaton.is_threaded(),
        can_finish: can_finish(agent),
        long_actions: store.hosted_sites().len(),
        is_timed: !store.timers().is_empty(),
        draw_initial,
        draw_outcome,
        scenarios,
    };
    Lowered {
        agent,
        types,
        functions,
    }
}

/// Writes all the code that decides what a saved state holds.
fn plain(flow: &mut Flow) -> (Behaviour, Option<Rc<Decl>>, Vec<Func>) {
    let (behaviour, (goal, methods)) = (flow.behaviour(), flow.goal_interface().unzip());
    let mut methods = methods.unwrap_or_default();
    methods.extend(flow.long_interface());
    if !flow.store.timers().is_empty() {
        flow.store.writer().memory(Key::Now);
    }
    (behaviour, goal, methods)
}
