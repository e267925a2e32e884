//! How a controller is made, and what it asks of the environment.

use gdt_core::design::*;

use super::store::Store;
use crate::controller::AgentStart;
use crate::rust::layout::{Function, Stmt, bind, line};
use crate::rust::model::Model;
use crate::rust::writer::{Code, Instant, Writer};

const CHECKED: &str = "Result<(), Fault>";

/// The agent's variables, but for ghosts.
pub fn own_variables(design: &Design, agent: &Agent) -> Vec<VarId> {
    agent
        .variables
        .iter()
        .copied()
        .filter(|&var| !design[var].ghost)
        .collect()
}

/// Those that the host gives a first value.
pub fn supplied_variables(design: &Design, agent: &Agent) -> Vec<VarId> {
    own_variables(design, agent)
        .into_iter()
        .filter(|&var| design[var].initial.is_none())
        .collect()
}

pub fn constructor(
    model: &Model,
    store: &Store,
    agent: &Agent,
    checks: &AgentStart,
    start: &str,
) -> Function {
    let (design, mut w) = (model.design, Writer::new(model, Some(store)));
    let (mut parameters, mut fields) = (
        vec!["params: Parameters".to_string()],
        vec![("params".to_string(), "params".to_string())],
    );
    w.params = "params";
    w.line("params.check()?;");
    if let Some(id) = agent.id {
        let (Binder { name, ty }, local) = (&design[id], w.names.snake("id"));
        parameters.push(format!("{local}: {}", model.rust_type(ty)));
        let value = w.fit(
            "id",
            Code::new(&local, model.rust_type(ty)),
            ty,
            "Parameter",
            name.span,
        );
        w.bound.push((id, value));
        fields.push(("id".into(), local));
    }
    if !supplied_variables(design, agent).is_empty() {
        parameters.push("initial: Initial".into());
    }
    let value = |var: VarId| {
        let (
            Variable {
                name, ty, initial, ..
            },
            field,
        ) = (&design[var], &model.fields[&var]);
        let value = match initial {
            Some(initial) => w.expr(initial),
            None => Code::new(format!("initial.{field}"), model.rust_type(ty)),
        };
        (
            field.clone(),
            w.fit(&name.text, value, ty, "Start", name.span).text,
        )
    };
    let values = own_variables(design, agent)
        .into_iter()
        .map(value)
        .collect();
    let own = w
        .declare("own", false, "", Stmt::Struct("Variables".into(), values))
        .text;
    fields.extend(
        [
            ("own", own.as_str()),
            ("state", start),
            ("memory", "Memory::EMPTY"),
        ]
        .map(|(a, b)| (a.into(), b.into())),
    );
    fields.extend(
        store
            .is_watched
            .then(|| ("watch".into(), "watching::Watch::new(false)".into())),
    );
    w.body
        .push(bind("agent", Stmt::Struct("Self".into(), fields)));
    w.plain.agent = "agent";
    w.check_start(&[], &checks.own);
    let parameters: Vec<&str> = parameters.iter().map(String::as_str).collect();
    Function::new(
        "pub fn new",
        &parameters,
        "Result<Self, Fault>",
        w.finish("Ok(agent)"),
    )
    .doc("The agent before its first step, if the design allows these values.")
}

/// For a family: the methods that give a member's id, and all of them.
pub fn ids(model: &Model, agent: &Agent) -> Vec<Function> {
    let Some(Binder { name, ty }) = agent.id.map(|id| &model.design[id]) else {
        return Vec::new();
    };
    let (rust_type, mut w) = (model.rust_type(ty), Writer::new(model, None));
    let values = w.values(name, ty);
    let suffix = if let Type::Int { .. } = ty {
        ""
    } else {
        ".into_iter()"
    };
    let returns = format!("Result<impl Iterator<Item = {rust_type}>, Fault>");
    vec![
        Function::new(
            "pub fn ids",
            &["params: Parameters"],
            &returns,
            w.finish(format!("Ok({values}{suffix})")),
        )
        .doc("The id of each member of the family."),
        Function::new("pub fn id", &["&self"], &rust_type, vec![line("self.id")])
            .doc("Which member of the family this is."),
    ]
}

/// What the agent checks of the environment that it first senses, if anything.
pub fn first_step(
    model: &Model,
    store: &Store,
    checks: &AgentStart,
    sensed: &[VarId],
) -> Option<Function> {
    let mut w = Writer::new(model, Some(store));
    match store.is_watched {
        // A monitor checks the rest, and its host may tolerate a breach.
        true => w.check_start(&[], checks.first_step.iter().filter(|it| it.had_ghosts)),
        false => w.check_start(sensed, &checks.first_step),
    }
    let is_needed = !w.body.is_empty();
    let (parameters, body) = (["&self", "env: &Environment"], w.finish("Ok(())"));
    let mut function = Function::new("fn check_first_step", &parameters, CHECKED, body);
    function.attributes.push("#[cold]");
    is_needed.then_some(function)
}

pub fn claims(model: &Model, store: &Store, agent: &Agent, checks: &AgentStart) -> [Function; 2] {
    let mut w = Writer::new(model, Some(store));
    w.check_start(&[], checks.own.iter().chain(&checks.joint));
    let parameters = ["&self", "env: &Environment"];
    let start = Function::new("fn check_init", &parameters, CHECKED, w.finish("Ok(())"));
    let mut w = Writer::new(model, Some(store));
    w.primed = Instant {
        agent: "self",
        env: "later",
    };
    let holds = w.claims_kept(&agent.claims, ClaimKind::Rely, Code::truth(true));
    let parameters = ["&self", "env: &Environment", "later: &Environment"];
    [
        start,
        Function::new(
            "fn rely_holds",
            &parameters,
            "Result<bool, Fault>",
            w.finish_with(holds),
        ),
    ]
}
