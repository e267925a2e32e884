//! One agent's scenarios, as functions that drive `templates/rig.rs`.

use gdt_core::design::*;
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::actions::{Actions, Ending};
use super::start::{own_variables, supplied_variables};
use super::states::States;
use super::store::Store;
use super::threads::marked_goals;
use crate::automaton::{Automaton, Op, Pause, PointId};
use crate::rust::layout::{Function, Local, Stmt, bind, line};
use crate::rust::model::{Model, fits, scalar};
use crate::rust::names::Namer;
use crate::rust::shared::defaults;
use crate::rust::text::{comment, quote, select};
use crate::scenario::{Deed, Interruption, Scenario, Turn};

const RIG: &str = include_str!("../../../templates/rig.rs");
const STAGE: [&str; 1] = ["stage: &mut dyn Stage"];

/// The items of the agent's module under `scenarios`.
pub fn scenarios(model: &Model, id: AgentId, scenarios: &[&Scenario]) -> Vec<String> {
    let (agent, automaton) = (&model.design[id], Automaton::new(model.design, id));
    let (store, states) = (
        Store::new(model, &automaton, false),
        States::new(model, &automaton),
    );
    let mut script = Script {
        model,
        agent,
        store: &store,
        actions: &Actions::new(model, &store, &automaton),
        automaton: &automaton,
        states: &states,
        threads: Vec::new(),
        values: FxHashMap::default(),
        locks: Vec::new(),
        body: Vec::new(),
    };
    let about = format!(
        "The scenarios of {}.",
        quote(&format!("agent {}", agent.name.text))
    );
    let mut items = vec![
        comment("//!", &about),
        format!("use crate::{} as agent;\n", model.modules[id.index()]),
        "use self::agent::{Action, Actions, Controller, Outcome, State, Variables};\n\
         use super::Scripted;\n\
         use crate::{Arbiter, Choice, Environment, Fault, Host, Locks, Request, Step};\n"
            .into(),
    ];
    if model.modules[id.index()] == "agent" {
        items[1] = "use crate::agent;\n".into();
    }
    let calls = (1..=scenarios.len()).map(|number| line(format!("scenario_{number}(stage);")));
    let all = Function::new("pub fn all", &STAGE, "", calls.collect());
    items.push(all.doc("Runs each scenario in turn.").render(0));
    for (number, scenario) in (1..).zip(scenarios) {
        let head = format!("pub fn scenario_{number}");
        let function = Function::new(head, &STAGE, "", script.scenario(scenario));
        items.push(function.doc(summary(scenario)).render(0));
    }
    items.push(select(RIG, &[("threads", automaton.is_threaded())]));
    items
}

fn summary(scenario: &Scenario) -> String {
    let deeds = scenario.turns.iter().flat_map(|turn| &turn.deed);
    let ending = match scenario.turns.last().and_then(|turn| turn.ending) {
        Some(true) => " The root succeeds.",
        Some(false) => " The root fails.",
        None => "",
    };
    let (steps, failed) = (scenario.turns.len(), deeds.filter(|d| !d.succeeded).count());
    format!("Steps: {steps}. Failed actions: {failed}.{ending}")
}

struct Script<'a> {
    model: &'a Model<'a>,
    agent: &'a Agent,
    store: &'a Store<'a>,
    actions: &'a Actions<'a>,
    automaton: &'a Automaton,
    states: &'a States<'a>,
    /// What the script has last said of each variable, of the locks and of the threads.
    values: FxHashMap<VarId, Value>,
    locks: Vec<VarId>,
    threads: Vec<PointId>,
    body: Vec<Stmt>,
}

impl Script<'_> {
    fn scenario(&mut self, scenario: &Scenario) -> Vec<Stmt> {
        self.values = scenario.start.iter().cloned().collect();
        self.locks.clear();
        self.threads.clear();
        self.start(scenario);
        for turn in &scenario.turns {
            self.turn(turn);
        }
        std::mem::take(&mut self.body)
    }

    fn literal(&self, value: &Value, name: &Name, ty: &Type) -> String {
        if !fits(value) {
            (self.model).refuse_size(name.span, "a scenario gives this too large a value");
        }
        self.rooted(self.model.literal(value, ty), ty)
    }

    /// An enum is named from the crate's root, since the rig's own types could hide it.
    fn rooted(&self, text: String, ty: &Type) -> String {
        match scalar(ty) {
            Type::Enum(id) => {
                let path = format!("{}::", self.model.enums[id.index()].0);
                text.replace(&path, &format!("crate::{path}"))
            }
            _ => text,
        }
    }

    fn structure(&mut self, local: &str, path: &str, variables: &[VarId]) {
        let field = |var: &VarId| {
            let Variable { name, ty, .. } = &self.model.design[*var];
            let value = self.literal(&self.values[var], name, ty);
            (self.model.fields[var].clone(), value)
        };
        let value = Stmt::Struct(path.into(), variables.iter().map(field).collect());
        self.body.push(bind(local, value));
    }

    fn start(&mut self, scenario: &Scenario) {
        let (model, design, agent) = (self.model, self.model.design, self.agent);
        if defaults(model).is_none() {
            model.refuse_size(agent.name.span, "a default that its scenarios need");
        }
        self.body
            .push(bind("params", line("crate::Parameters::DEFAULT")));
        let mut arguments = vec!["params".to_owned()];
        let id = agent.id.zip(scenario.id.as_ref());
        arguments
            .extend(id.map(|(id, value)| self.literal(value, &design[id].name, &design[id].ty)));
        let supplied = supplied_variables(design, agent);
        if !supplied.is_empty() {
            self.structure("initial", "agent::Initial", &supplied);
            arguments.push("initial".into());
        }
        let controller = line(format!("Controller::new({})", arguments.join(", ")));
        self.body.push(bind("controller", controller));
        self.structure("own", "Variables", &own_variables(design, agent));
        self.structure("world", "Environment", &model.environment);
        let run = Local {
            name: "run".into(),
            mutable: true,
            ty: None,
        };
        let value = line("Run::new(controller, own, world, stage)");
        self.body.push(Stmt::Let(run, Box::new(value)));
    }

    fn assign(&mut self, place: String, value: String) {
        self.body.push(Stmt::Assign(place, Box::new(line(value))));
    }

    /// Sets each cell that differs, of each variable that the controller knows.
    fn update(&mut self, changes: &[(VarId, Value)]) {
        let model = self.model;
        for (var, value) in changes {
            let Variable {
                name, ty, owner, ..
            } = &model.design[*var];
            let is_seen = (self.agent.sees.as_ref()).is_none_or(|seen| seen.contains(var));
            let holder = match model.fields.get(var) {
                Some(field) if !owner.is_environment() => format!("run.own.{field}"),
                Some(field) if is_seen => format!("run.world.{field}"),
                _ => continue,
            };
            let (old, lengths) = (self.values.insert(*var, value.clone()), model.lengths(ty));
            let before = old.iter().flat_map(scalars);
            for (at, (old, new)) in before.zip(scalars(value)).enumerate() {
                if old != new {
                    let value = self.literal(new, name, scalar(ty));
                    self.assign(format!("{holder}{}", indices(at, &lengths)), value);
                }
            }
        }
    }

    fn turn(&mut self, turn: &Turn) {
        self.update(&turn.sensed);
        match turn.interruption {
            Some(Interruption::Suspend(goal)) => self.request("suspend", goal),
            Some(Interruption::Abort(goal)) => self.request("abort", goal),
            None => {}
        }
        if !turn.choices.is_empty() {
            let options = Vec::from_iter(turn.choices.iter().map(i64::to_string)).join(", ");
            self.body.push(line(format!("run.choose(&[{options}]);")));
        }
        let ending = if turn.ending == Some(true) {
            "Achieved"
        } else {
            "Failed"
        };
        let finished = line(format!(
            "run.steps(Step::Finished(crate::Ending::{ending}));"
        ));
        let rest = &self.automaton[turn.rests[0]].op;
        let waits = matches!(rest, Op::Pause(Pause::Await | Pause::Trigger, _));
        match (&turn.deed, rest) {
            (Some(deed), _) if self.actions.all[&deed.action].hosted.is_some() => self.deed(deed),
            (None, Op::Stop) => self.body.push(finished.clone()),
            (None, _) if turn.is_idle || (waits && turn.ending.is_none()) => {
                self.body.push(line("run.steps(Step::Wait);"));
            }
            _ => self.body.push(line("run.steps(Step::Continue);")),
        }
        self.expect(turn);
        match rest {
            Op::Stop => {
                (self.body).extend([line(format!("run.is_at(State::{ending});")), finished])
            }
            _ => (self.body).push(line(format!(
                "run.is_at({});",
                self.states.path(turn.rests[0])
            ))),
        }
        // The goal then stays suspended only until the scenario gives its thread a step.
        if let Some(Interruption::Suspend(goal)) = turn.interruption {
            self.request("resume", goal);
        }
    }

    fn request(&mut self, method: &str, goal: NodeId) {
        let mut names = Namer::without("ALL");
        let goals = marked_goals(self.model.design, self.automaton).into_iter();
        let mut variants = goals.map(|(node, goal)| (node, names.camel(&goal.name.text)));
        let variant = variants.find(|variant| variant.0 == goal);
        let variant = variant.expect("a host interrupts only a marked goal").1;
        let path = format!("agent::{}::{variant}", self.store.goal);
        self.body
            .push(line(format!("assert!(run.agent.{method}({path}));")));
    }

    fn expect(&mut self, turn: &Turn) {
        self.update(&turn.changes);
        if turn.locks != self.locks {
            self.locks.clone_from(&turn.locks);
            let locks = turn
                .locks
                .iter()
                .map(|var| format!("Locks::{}", self.model.locks[var]));
            let locks = locks.reduce(|all, lock| format!("{all} | {lock}"));
            self.assign("run.locks".into(), locks.unwrap_or("Locks::NONE".into()));
        }
        if turn.rests[1..] != self.threads {
            self.threads = turn.rests[1..].to_vec();
            let states = Vec::from_iter(self.threads.iter().map(|&at| self.states.path(at)));
            self.assign("run.threads".into(), format!("&[{}]", states.join(", ")));
        }
    }

    fn deed(&mut self, deed: &Deed) {
        let (design, performed) = (self.model.design, &self.actions.all[&deed.action]);
        let arguments = performed.declared.parameters.iter().zip(&deed.arguments);
        let arguments =
            arguments.map(|(&b, value)| self.literal(value, &design[b].name, &design[b].ty));
        let selected = performed.selected.iter().map(|parameter| {
            let selector = &self.store.selectors[parameter];
            let is_passed = |var| deed.passed.contains(&(*parameter, var));
            let variant = selector
                .variants
                .iter()
                .find(|variant| is_passed(variant.0));
            let variant = variant.expect("a selector has each variable that is passed");
            format!("agent::{}::{}", selector.name, variant.1)
        });
        let names = performed.fields.iter().map(|field| field.0.clone());
        let fields: Vec<_> = names.zip(arguments.chain(selected)).collect();
        let variant = performed.hosted.iter().map(|names| &*names.0);
        let mut action = format!("Action::{}", String::from_iter(variant));
        if !fields.is_empty() {
            let path = std::mem::replace(&mut action, "action".into());
            self.body.push(bind("action", Stmt::Struct(path, fields)));
        }
        let state = self.states.path(deed.point);
        self.body
            .push(line(format!("run.asks({action}, {state});")));
        let ending = &performed.endings[usize::from(!deed.succeeded)];
        self.report(deed, ending);
        self.body
            .push(line(format!("run.reports({});", ending.pattern("report"))));
    }

    /// The values that the outcome leaves to the host.
    fn report(&mut self, deed: &Deed, ending: &Ending) {
        let Some(report) = &ending.report else {
            return;
        };
        let cells = ending
            .effects
            .open
            .iter()
            .flat_map(|change| match &change.cells {
                Some(cells) => cells.iter().map(Some).collect(),
                None => vec![None],
            });
        let field = |((name, var, ty), cell): (&(String, VarId, Type), Option<&Vec<Expr>>)| {
            let is_cell = |other: &Option<Vec<Expr>>| match (cell, other) {
                (Some(a), Some(b)) => a.iter().zip(b).all(|(a, b)| a.same(b)),
                (a, b) => a.is_none() && b.is_none(),
            };
            let result = deed
                .results
                .iter()
                .find(|each| each.0 == *var && is_cell(&each.1));
            // A cell whose index is out of range has none, and the controller passes over it.
            let value = result.map_or_else(
                || self.rooted(self.model.zero(ty), ty),
                |result| self.literal(&result.2, &self.model.design[*var].name, ty),
            );
            (name.clone(), value)
        };
        let fields = report.fields.iter().zip(cells).map(field).collect();
        let value = Stmt::Struct(format!("agent::{}", report.name), fields);
        self.body.push(bind("report", value));
    }
}

fn scalars(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(cells) => cells.iter().flat_map(scalars).collect(),
        _ => vec![value],
    }
}

/// `[1][2]`, for a position among the cells of nested arrays.
fn indices(mut at: usize, lengths: &[usize]) -> String {
    lengths.iter().rev().fold(String::new(), |inner, length| {
        let index = at % length;
        at /= length;
        format!("[{index}]{inner}")
    })
}
