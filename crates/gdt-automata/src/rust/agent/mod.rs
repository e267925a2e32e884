//! One agent's module: its `Controller` and the types around it.

mod actions;
mod flow;
mod monitor;
mod ops;
mod outcomes;
mod saved;
mod script;
mod start;
mod states;
mod store;
mod threads;

use std::collections::BTreeMap;

use actions::Actions;
pub use actions::Report;
use flow::{Flow, STEP_PARAMETERS};
use gdt_core::design::{Agent, AgentId};
pub use monitor::{NOT_LASTING, unwatched};
use outcomes::Outcomes;
pub use saved::design_fingerprint;
pub use script::scenarios;
pub use start::supplied_variables;
use states::States;
use store::Key;
pub use store::Store;

use super::layout::{Function, Stmt, container, declaration, line, member};
use super::model::Model;
use super::shared::{PLAIN_DATA, support_import, variable_fields};
use super::text::{comment, quote, select};
use crate::automaton::{Automaton, Op, Output, Pause, PointId, ThreadId};

const DRIVER: &str = include_str!("../../../templates/driver.rs");

pub struct Module {
    pub text: String,
    /// The text for the `monitor` feature.
    pub monitored: String,
    pub reports: Vec<Report>,
    pub is_threaded: bool,
    /// The name of its enum of marked goals, if it has any.
    pub goals: Option<String>,
}

pub fn module(model: &Model, id: AgentId) -> Module {
    let (agent, automaton) = (&model.design[id], Automaton::new(model.design, id));
    let (plain, layout, _) = written(model, &automaton, None);
    let (watched, _, unchecked) = written(model, &automaton, Some(layout));
    let about = format!(
        "The controller of {}.",
        quote(&format!("agent {}", agent.name.text))
    );
    let head = comment("//!", &model.doc(&agent.name, &about)) + &unchecked;
    Module {
        text: format!("{head}\n{}", plain.text),
        monitored: format!("{head}\n{}", watched.text),
        ..plain
    }
}

/// What `save`, `restore` and the monitors need of one of the design's enums.
pub fn enum_support(model: &Model, id: gdt_core::design::EnumId) -> [String; 2] {
    [
        saved::stored(&model.enums[id.index()].0, "ALL"),
        monitor::shown(model, id),
    ]
}

/// The module without its documentation, what it saves, and the documentation of its monitor. It has
/// a monitor if it is given the layout of the module that has none.
fn written(
    model: &Model,
    automaton: &Automaton,
    plain: Option<saved::Layout>,
) -> (Module, saved::Layout, String) {
    let agent = &model.design[automaton.agent];
    let store = Store::new(model, automaton, plain.is_some());
    let (states, actions) = (
        States::new(model, automaton),
        Actions::new(model, &store, automaton),
    );
    let mut flow = Flow::new(model, &store, automaton, &states, &actions);
    let mut outcomes = Outcomes {
        model,
        store: &store,
        functions: Vec::new(),
    };
    let mut behaviour = vec![
        resume(&mut flow, agent),
        conclude(&mut flow, &mut outcomes, agent),
    ];
    flow.finish();
    behaviour.append(&mut flow.functions);
    behaviour.append(&mut outcomes.functions);
    behaviour.push(actions.dispatch());
    let mut checks = vec![outcome_holds(&flow, &mut outcomes)];
    checks.append(&mut outcomes.functions);
    let at_start = &model.start.agents[automaton.agent.index()];
    checks.extend(start::claims(model, &store, agent, at_start));
    if let Some(check) = start::first_step(model, &store, at_start, &flow.sensed()) {
        store.field(Key::Started);
        behaviour.push(check);
    }
    let mut public = vec![start::constructor(
        model,
        &store,
        agent,
        at_start,
        &states.path(Automaton::START),
    )];
    public.extend(start::ids(model, agent));
    let (thread_types, thread_methods) = flow.thread_interface();
    public.extend(thread_methods);
    if automaton.is_threaded() {
        store.field(Key::Ledger);
        store.field(Key::Turns);
    }
    let watching = match store.is_watched {
        true => monitor::items(&mut flow, &mut outcomes, agent),
        false => Vec::new(),
    };
    let layout = plain.unwrap_or_else(|| saved::layout(&store));
    let saving = saved::items(
        model,
        &store,
        agent,
        &states.paths(can_finish(agent)),
        &layout,
        // Any other first state is also where the agent rests later.
        matches!(automaton[Automaton::START].op, Op::Pause(Pause::Start, _))
            .then(|| states.path(Automaton::START)),
    );
    behaviour.extend(store.accessors());

    let render = |functions: &[Function]| functions.iter().map(|f| f.render(1)).collect::<Vec<_>>();
    let flags = [
        ("locks", store.has(Key::Ledger)),
        ("assignments", store.has(Key::Assigning)),
        ("first step", store.has(Key::Started)),
        ("threads", automaton.is_threaded()),
        (
            "one thread with locks",
            store.has(Key::Ledger) && !automaton.is_threaded(),
        ),
        ("monitor", store.is_watched),
        (
            "monitored assignments",
            store.is_watched && store.has(Key::Assigning),
        ),
        ("goals", actions.is_supervised),
    ];
    let mut items = data(model, agent, store.is_watched);
    items.push(states.declaration(can_finish(agent)));
    items.extend(thread_types);
    items.extend(store.selector_types().chain(actions.declarations()));
    items.push(container(
        "",
        "impl Controller",
        &[render(&public), vec![select(DRIVER, &flags)]].concat(),
    ));
    items.extend([
        "type Answer = Result<Step<Action>, Fault>;\n".into(),
        store.memory(),
    ]);
    items.push(container(
        "The behaviour.",
        "impl Controller",
        &render(&behaviour),
    ));
    items.push(container(
        "What the `allows` methods test.",
        "impl Controller",
        &render(&checks),
    ));
    items.extend(saving.into_iter().chain(watching));
    let body = items.join("\n");
    let support = support_import(&body);
    let imports = match store.is_watched {
        true => format!("{support}use super::{{saving, watching}};\n"),
        false => format!("use super::saving;\n{support}"),
    };
    let text = format!("use super::design::*;\nuse super::interface::*;\n{imports}\n{body}");
    let unchecked = monitor::unchecked(&flow.claims);
    let goals = actions.is_supervised.then(|| store.goal.clone());
    let endings = actions.all.into_values().flat_map(|action| action.endings);
    let module = Module {
        text,
        monitored: String::new(),
        goals,
        is_threaded: automaton.is_threaded(),
        reports: endings.filter_map(|ending| ending.report).collect(),
    };
    (module, layout, unchecked)
}

/// The controller's own struct, and those of the agent's variables.
fn data(model: &Model, agent: &Agent, is_watched: bool) -> Vec<String> {
    let design = model.design;
    let id = agent
        .id
        .map(|id| format!("id: {}", model.rust_type(&design[id].ty)));
    let fields = ["params: Parameters"]
        .into_iter()
        .chain(id.as_deref())
        .chain(["own: Variables", "state: State", "memory: Memory"])
        .chain(is_watched.then_some("watch: watching::Watch<Variables, Environment>"));
    let fields: Vec<_> = fields.map(|text| member("", text)).collect();
    let doc = "Decides what the agent does next. It does no I/O, and never blocks or allocates.\n\n\
        Either implement [`Host`] and [`Actions`] and call [`Controller::run`], or call \
        [`Controller::step`] and [`Controller::report`] from a loop of your own.";
    let own = variable_fields(model, &start::own_variables(design, agent));
    let mut items = vec![
        declaration(
            doc,
            &["#[derive(Clone, Debug, PartialEq)]"],
            "pub struct Controller",
            &fields,
        ),
        declaration(
            "The agent's own variables.",
            &[PLAIN_DATA],
            "pub struct Variables",
            &own,
        ),
    ];
    let supplied = variable_fields(model, &supplied_variables(design, agent));
    if !supplied.is_empty() {
        let doc = "The first values of the variables that the design gives none.";
        items.push(declaration(
            doc,
            &[PLAIN_DATA],
            "pub struct Initial",
            &supplied,
        ));
    }
    items
}

pub fn can_finish(agent: &Agent) -> bool {
    agent
        .behaviours
        .iter()
        .all(|behaviour| behaviour.trigger.is_none())
}

/// The arms that refuse a call out of turn.
fn out_of_turn(model: &Model, agent: &Agent, halted: &str, others: bool) -> Vec<(Stmt, Vec<Stmt>)> {
    let place = model.place(agent.name.span);
    let arm = |pattern, kind| {
        (
            line(pattern),
            vec![line(format!("fault(FaultKind::{kind}, {place})"))],
        )
    };
    [arm(halted, "Halted")]
        .into_iter()
        .chain(others.then(|| arm("_", "Protocol")))
        .collect()
}

fn resume(flow: &mut Flow, agent: &Agent) -> Function {
    let (mut arms, passed_once) = (Vec::new(), opening_pauses(flow.automaton));
    let rarely = |body: Vec<Stmt>| [vec![line("rarely();")], body].concat();
    for id in flow.automaton.ids() {
        if let (Op::Pause(_, next), ThreadId::FIRST) =
            (&flow.automaton[id].op, flow.automaton[id].thread)
        {
            let next = *next;
            let body = flow.arm(&mut flow.writer(), next);
            arms.push((
                line(flow.states.path(id)),
                if passed_once.contains(&id) {
                    rarely(body)
                } else {
                    body
                },
            ));
        }
    }
    let arms_of_pauses = arms.len();
    if can_finish(agent) {
        let finished = |ending| {
            (
                line(format!("State::{ending}")),
                vec![line(format!("finished(Ending::{ending})"))],
            )
        };
        arms.extend(["Achieved", "Failed"].map(finished));
    }
    arms.extend(out_of_turn(
        flow.model,
        agent,
        "State::Halted",
        flow.states.variants.len() > arms_of_pauses,
    ));
    let body = vec![Stmt::Match("self.state".into(), arms)];
    Function::new("fn go_on", &STEP_PARAMETERS, "Answer", body)
        .doc("Runs from a pause to the next one, or to an action.")
        .inline()
}

/// The pauses that come once, at the start, and so need not be quick to resume.
fn opening_pauses(automaton: &Automaton) -> Vec<PointId> {
    let mut pauses = Vec::new();
    let mut at = Automaton::START;
    loop {
        at = match automaton[at].op {
            Op::Pause(Pause::Start | Pause::Lazy, next) => {
                pauses.push(at);
                next
            }
            Op::Emit(Output::Round(_), _) => return pauses,
            Op::Emit(_, next) => next,
            _ => return pauses,
        };
    }
}

/// Each place where an action is performed, with each way for it to end and where that leads.
fn endings<'a>(
    flow: &Flow<'a>,
) -> Vec<(
    PointId,
    gdt_core::design::ActionId,
    &'a actions::Ending,
    PointId,
)> {
    let mut all = Vec::new();
    for id in flow.automaton.ids() {
        if let Op::Perform {
            action,
            succeeded,
            failed,
            ..
        } = flow.automaton[id].op
        {
            let ways = flow.actions.all[&action]
                .endings
                .iter()
                .zip([succeeded].into_iter().chain(failed));
            all.extend(ways.map(|(ending, next)| (id, action, ending, next)));
        }
    }
    all
}

fn conclude(flow: &mut Flow, outcomes: &mut Outcomes, agent: &Agent) -> Function {
    let (mut arms, mut calls) = (Vec::new(), BTreeMap::new());
    for (id, action, ending, next) in endings(flow) {
        let apply = calls
            .entry((action, ending.success))
            // A monitor applies the effects itself, to check them before the step goes on.
            .or_insert_with(|| {
                (!flow.store.is_watched)
                    .then(|| outcomes.apply(&flow.model.design[action], ending))?
            });
        let body = apply
            .iter()
            .map(line)
            .chain(flow.arm(&mut flow.writer(), next));
        arms.push((
            line(format!(
                "({}, {})",
                flow.states.path(id),
                ending.pattern(if flow.store.is_watched { "_" } else { "report" })
            )),
            body.collect(),
        ));
    }
    arms.extend(out_of_turn(flow.model, agent, "(State::Halted, _)", true));
    let parameters = [
        "&mut self",
        "env: &mut Environment",
        "outcome: Outcome",
        "arbiter: &mut impl Arbiter",
    ];
    let body = vec![Stmt::Match("(self.state, outcome)".into(), arms)];
    Function::new("fn conclude", &parameters, "Answer", body)
        .doc("Runs from the end of an action to the next pause.")
        .inline()
}

fn outcome_holds(flow: &Flow, outcomes: &mut Outcomes) -> Function {
    let (mut arms, mut calls) = (Vec::new(), BTreeMap::new());
    for (id, action, ending, _) in endings(flow) {
        let judge = calls
            .entry((action, ending.success))
            .or_insert_with(|| outcomes.judge(&flow.model.design[action], ending));
        let pattern = format!("({}, {})", flow.states.path(id), ending.pattern("_"));
        arms.extend(judge.iter().map(|call| (line(&pattern), vec![line(call)])));
    }
    let body = match arms.is_empty() {
        true => line("Ok(true)"),
        false => Stmt::Match(
            "(self.state, outcome)".into(),
            [arms, vec![(line("_"), vec![line("Ok(true)")])]].concat(),
        ),
    };
    let parameters = [
        "&self",
        "env: &Environment",
        "outcome: Outcome",
        "after: &Self",
        "later: &Environment",
    ];
    Function::new(
        "fn outcome_holds",
        &parameters,
        "Result<bool, Fault>",
        vec![body],
    )
}
