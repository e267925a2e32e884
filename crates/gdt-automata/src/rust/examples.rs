//! `examples/world/design.rs`: what the generated examples need to know of one design.

use gdt_core::design::*;

use super::agent::{Module, Report, can_finish, supplied_variables};
use super::layout::{Function, Stmt, bind, container, line};
use super::model::{Model, integer, scalar, to_i64};
use super::shared::{defaults, open_parameters};
use crate::instance::Shape;

const MEMBER: &str = include_str!("../../templates/member.rs");
const DRAW: [&str; 3] = ["random: &mut Random", "_: i64", "_: i64"];

pub fn module(model: &Model, package: &str, agents: &[Module]) -> String {
    let design = model.design;
    let moves = model
        .environment
        .iter()
        .any(|&var| design[var].owner == Owner::World);
    let imports = match design.agents.is_empty() {
        true => "use super::Team;\n\nuse super::random::Random;",
        false => "use super::random::{Draw, Random};\nuse super::{Agent, Referee, Team, Trouble};",
    };
    let mut items = vec![
        format!(
            "//! Random values of the design's types.\n\npub use ::{package} as controllers;\n\nuse controllers::*;\n\n{imports}\n"
        ),
        format!(
            "/// Whether the environment has any `var`.\npub const WORLD_MOVES: bool = {moves};\n"
        ),
    ];
    let functions = [
        parameters(model),
        environment(model),
        disturb(model),
        team(model),
    ];
    items.extend(functions.map(|function| function.render(0)));
    for (name, _) in &model.enums {
        let body = vec![line("Self::ALL[random.below(Self::ALL.len())]")];
        items.push(implement_draw(name, body));
    }
    for ((agent, module), written) in design.agents.iter().zip(&model.modules).zip(agents) {
        items.push(implement_draw(
            &format!("{module}::Outcome"),
            outcome(model, module, &written.reports),
        ));
        items.push(member(agent, module, written));
    }
    items.join("\n")
}

fn implement_draw(ty: &str, body: Vec<Stmt>) -> String {
    let function = Function::new("fn draw", &DRAW, "Self", body)
        .render(1)
        .replace("__: i64", "_: i64");
    container("", &format!("impl Draw for {ty}"), &[function])
}

/// A random value, within the type's bounds where they are known.
fn draw(model: &Model, ty: &Type) -> String {
    let instance = model.defaults.as_ref().unwrap_or(&model.instance);
    let (low, high) = match instance.shape(model.design, scalar(ty)) {
        Ok(Shape::Int { low, high }) => (low, high),
        _ => (None, None),
    };
    let bound =
        |bound: Option<_>, extreme| integer(bound.as_ref().and_then(to_i64).unwrap_or(extreme));
    match scalar(ty) {
        Type::Int { .. } | Type::Real => format!(
            "Draw::draw(random, {}, {})",
            bound(low, i64::MIN),
            bound(high, i64::MAX)
        ),
        _ => "Draw::draw(random, 0, 0)".into(),
    }
}

fn parameters(model: &Model) -> Function {
    let drawn = open_parameters(model).map(|(_, param, name)| {
        let default = param
            .default
            .as_ref()
            .and_then(|default| model.known(default))
            .filter(super::model::fits);
        (
            name.clone(),
            default.map_or_else(
                || draw(model, &param.ty),
                |value| model.literal(&value, &param.ty),
            ),
        )
    });
    let value = match defaults(model) {
        Some(_) => line("Parameters::DEFAULT"),
        None => Stmt::Struct("Parameters".into(), drawn.collect()),
    };
    Function::new(
        "pub fn parameters",
        &["random: &mut Random"],
        "Parameters",
        vec![value],
    )
}

fn redraw(model: &Model, var: VarId) -> Stmt {
    let value = line(draw(model, &model.design[var].ty));
    Stmt::Assign(format!("env.{}", model.fields[&var]), Box::new(value))
}

fn environment(model: &Model) -> Function {
    let unset = model
        .environment
        .iter()
        .filter(|&&var| model.design[var].initial.is_none());
    let mut body: Vec<Stmt> = unset.map(|&var| redraw(model, var)).collect();
    if body.is_empty() {
        body.push(line("Environment::new(params)"));
    } else {
        body.insert(0, line("let mut env = Environment::unchecked(params)?;"));
        body.push(line("Ok(env)"));
    }
    let parameters = ["params: &Parameters", "random: &mut Random"];
    Function::new(
        "pub fn environment",
        &parameters,
        "Result<Environment, Fault>",
        body,
    )
}

fn disturb(model: &Model) -> Function {
    let movable = model
        .environment
        .iter()
        .filter(|&&var| model.design[var].owner == Owner::World);
    let change = |&var: &VarId| {
        let test = format!(
            "!locked.intersects(Locks::{}) && random.below(4) == 0",
            model.locks[&var]
        );
        Stmt::If(test, vec![redraw(model, var)])
    };
    let parameters = [
        "env: &mut Environment",
        "locked: Locks",
        "random: &mut Random",
    ];
    Function::new(
        "pub fn disturb",
        &parameters,
        "",
        movable.map(change).collect(),
    )
}

fn team(model: &Model) -> Function {
    let (design, mut body) = (model.design, Vec::new());
    for (agent, module) in design.agents.iter().zip(&model.modules) {
        let (mut join, mut arguments) = (Vec::new(), vec!["*params"]);
        arguments.extend(agent.id.map(|_| "id"));
        let supplied = supplied_variables(design, agent).into_iter();
        let fields: Vec<_> = supplied
            .map(|var| (model.fields[&var].clone(), draw(model, &design[var].ty)))
            .collect();
        if !fields.is_empty() {
            join.push(bind(
                "initial",
                Stmt::Struct(format!("{module}::Initial"), fields),
            ));
            arguments.push("initial");
        }
        join.push(bind(
            "agent",
            line(format!(
                "{module}::Controller::new({})?",
                arguments.join(", ")
            )),
        ));
        join.push(line("team.push(Box::new(agent));"));
        match agent.id {
            Some(_) => body.push(Stmt::For(
                "id".into(),
                format!("{module}::Controller::ids(*params)?"),
                join,
            )),
            None => body.append(&mut join),
        }
    }
    let mutable = if body.is_empty() { "" } else { "mut " };
    body.insert(0, line(format!("let {mutable}team = Team::new();")));
    body.push(line("Ok(team)"));
    Function::new(
        "pub fn team",
        &["params: &Parameters", "random: &mut Random"],
        "Result<Team, Fault>",
        body,
    )
}

/// Any outcome of any of the agent's actions.
fn outcome(model: &Model, module: &str, reports: &[Report]) -> Vec<Stmt> {
    let arm = |(position, report): (usize, &Report)| {
        let fields = report
            .fields
            .iter()
            .map(|(name, _, ty)| (name.clone(), draw(model, ty)));
        let value = Stmt::Struct(format!("{module}::{}", report.name), fields.collect());
        (
            line((position + 1).to_string()),
            vec![
                bind("report", value),
                line(format!("Self::{}(report)", report.variant)),
            ],
        )
    };
    let mut arms = vec![(line("0"), vec![line("Self::Succeeded")])];
    arms.extend(reports.iter().enumerate().map(arm));
    arms.push((line("_"), vec![line("Self::Failed")]));
    vec![Stmt::Match(format!("random.below({})", arms.len()), arms)]
}

fn member(agent: &Agent, module: &str, written: &Module) -> String {
    let name = agent.name.text.escape_default();
    let name = match agent.id {
        Some(_) => format!("format!(\"{name}[{{:?}}]\", self.id())"),
        None => format!("String::from(\"{name}\")"),
    };
    let idle = match (can_finish(agent), written.is_threaded) {
        (true, _) => "false".into(),
        (false, true) => "self.is_idle()".into(),
        (false, false) => format!("self.state() == {module}::State::Idle"),
    };
    let mut methods = vec![
        MEMBER.into(),
        Function::new("fn name", &["&self"], "String", vec![line(name)]).render(1),
        Function::new("fn awaits_trigger", &["&self"], "bool", vec![line(idle)]).render(1),
    ];
    if let Some(goals) = &written.goals {
        methods.extend(meddling(module, goals).map(|method| method.render(1)));
    }
    container(
        "",
        &format!("impl Agent for {module}::Controller"),
        &methods,
    )
}

/// The methods by which an example plays a host that interrupts goals.
fn meddling(module: &str, goals: &str) -> [Function; 2] {
    let goals = bind("goals", line(format!("{module}::{goals}::ALL")));
    let arm = |(draw, call)| {
        (
            line(draw),
            vec![line(format!("(self.{call}(goal), \"{call}\")"))],
        )
    };
    let arms = [("0", "abort"), ("1..=3", "suspend"), ("_", "resume")].map(arm);
    let interrupt = vec![
        goals.clone(),
        line("let goal = goals[random.below(goals.len())];"),
        Stmt::Assign(
            "let (heard, verb)".into(),
            Box::new(Stmt::Match("random.below(8)".into(), arms.into())),
        ),
        line("heard.then(|| format!(\"{verb} {goal:?}\"))"),
    ];
    let let_go = vec![
        goals,
        line("goals.into_iter().any(|goal| self.resume(goal))"),
    ];
    [
        Function::new(
            "fn interrupt",
            &["&mut self", "random: &mut Random"],
            "Option<String>",
            interrupt,
        ),
        Function::new("fn let_go", &["&mut self"], "bool", let_go),
    ]
}
