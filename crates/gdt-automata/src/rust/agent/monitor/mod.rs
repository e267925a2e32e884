//! The monitor: what an agent's module has besides, when it is written a second time for the
//! `monitor` feature. The first has none of this, so without the feature it costs nothing.
//!
//! `templates/monitor.rs` says when things are checked and logged, and calls the methods made here.

mod claims;
mod hooks;
mod log;
mod standing;
mod tolerant;

use std::collections::BTreeMap;

pub use claims::Claims;
use gdt_core::codes::UNWATCHED;
use gdt_core::design::*;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;
pub use hooks::{Watched, is_watched};
pub use standing::NOT_LASTING;

use super::flow::Flow;
use super::outcomes::Outcomes;
use super::{endings, out_of_turn};
use crate::rust::layout::{Function, Stmt, container, line};
use crate::rust::model::Model;
use crate::rust::text::comment;

const METHODS: &str = include_str!("../../../../templates/monitor.rs");
const CHECKED: &str = "Result<(), Fault>";

/// The monitor's items. It comes after the rest of the behaviour, whose claims it gathers.
pub fn items(flow: &mut Flow, outcomes: &mut Outcomes, agent: &Agent) -> Vec<String> {
    let mut functions = vec![take_effects(flow, outcomes, agent)];
    functions.append(&mut outcomes.functions);
    functions.extend(flow.action_checks());
    functions.extend(flow.standing_checks());
    functions.extend(flow.log_methods(agent));
    functions.append(&mut flow.claims.functions);
    let methods = [METHODS.into()]
        .into_iter()
        .chain(functions.iter().map(|f| f.render(1)));
    let one_line = |text: &String| Vec::from_iter(text.split_whitespace()).join(" ");
    let texts = flow
        .claims
        .texts
        .iter()
        .map(|text| format!("{}\n", one_line(text).escape_default()));
    vec![
        "type ClaimTest = fn(\n    &Controller,\n    &Environment,\n    &Controller,\n    &Environment,\n    &mut watching::Note<'_>,\n) -> Result<(), Fault>;\n".into(),
        format!("/// What a breach quotes, one to a line.\nconst CLAIMS: &str = \"\\\n{}\";\n", String::from_iter(texts).replace("\\'", "'")),
        // A name in a string hides from the writer that a variable of that name is not used.
        "/// The monitor. It has the same methods in every design, whether or not all are called for.\n#[allow(dead_code, unused_variables)]\n".to_string()
            + &container("", "impl Controller", &Vec::from_iter(methods)),
    ]
}

/// The part of the module's documentation that lists what its monitor passes over.
pub fn unchecked(claims: &Claims) -> String {
    let mut text = String::from("//!\n//! # Monitor\n//!\n");
    if claims.unchecked.is_empty() {
        return text
            + "//! With the `monitor` feature it checks every claim that binds this agent.\n";
    }
    text += "//! With the `monitor` feature it checks every claim that binds this agent, but for these:\n//!\n";
    for (_, sentence) in &claims.unchecked {
        text += &comment("//!  ", sentence).replacen("//!  ", "//! -", 1);
    }
    text
}

/// A warning for each claim that some monitor passes over.
pub fn unwatched(model: &Model) -> Vec<Diagnostic> {
    let claim = |((span, why), agents): ((_, &str), Vec<String>)| {
        let agents = agents.join("`, `");
        let title = format!("the monitor of `{agents}` does not watch this claim");
        Diagnostic::warning(UNWATCHED, title).label(span, why)
    };
    let property = |property: &Property| {
        let title = format!("no monitor watches `{}`", property.name.text);
        let why = "it is about the whole system, and a monitor sees one agent";
        Diagnostic::warning(UNWATCHED, title).label(property.span, why)
    };
    let claims = model.unwatched.take().into_iter().map(claim);
    claims
        .chain(model.design.properties.iter().map(property))
        .collect()
}

/// Lets a log and a breach show an enum's values by their names in the design.
pub fn shown(model: &Model, id: EnumId) -> String {
    let (name, variants) = &model.enums[id.index()];
    let values = variants.iter().zip(&model.design[id].values);
    let arms = values.map(|(variant, value)| {
        (
            line(format!("Self::{variant}")),
            vec![line(format!("\"{}\"", value.text.escape_default()))],
        )
    });
    let body = vec![
        crate::rust::layout::bind("name", Stmt::Match("self".into(), arms.collect())),
        line("watching::Value::write(&name, f, quote)"),
    ];
    let parameters = ["&self", "f: &mut dyn core::fmt::Write", "quote: &str"];
    let method = Function::new("fn write", &parameters, "core::fmt::Result", body).render(1);
    container("", &format!("impl watching::Value for {name}"), &[method])
}

fn take_effects(flow: &Flow, outcomes: &mut Outcomes, agent: &Agent) -> Function {
    let (mut arms, mut calls) = (Vec::new(), BTreeMap::new());
    for (id, action, ending, _) in endings(flow) {
        let declared = &flow.model.design[action];
        let apply = calls
            .entry((action, ending.success))
            .or_insert_with(|| outcomes.apply(declared, ending));
        let answer = format!(
            "Ok(({}, {}))",
            ending.success,
            flow.model.place(declared.name.span)
        );
        let pattern = format!("({}, {})", flow.states.path(id), ending.pattern("report"));
        arms.push((
            line(pattern),
            apply.iter().chain([&answer]).map(line).collect(),
        ));
    }
    arms.extend(out_of_turn(flow.model, agent, "(State::Halted, _)", true));
    Function::new(
        "fn take_effects",
        &["&mut self", "env: &mut Environment", "outcome: Outcome"],
        "Result<(bool, u32), Fault>",
        vec![Stmt::Match("(self.state, outcome)".into(), arms)],
    )
    .doc("Applies an outcome. Answers with whether it is a success, and the action's place.")
}

/// A `match` whose other cases give `otherwise`. Clippy would have one of a single arm be an `if`.
fn cases(value: &str, mut arms: Vec<(Stmt, Vec<Stmt>)>, otherwise: &str) -> Vec<Stmt> {
    if arms.is_empty() {
        return vec![line(otherwise)];
    }
    arms.push((line("_"), vec![line(otherwise)]));
    vec![Stmt::Match(value.into(), arms)]
}

/// A check as the value of an arm.
fn as_value(check: &Stmt) -> Vec<Stmt> {
    let mut body = Vec::new();
    check.each_text(&mut |text| body.push(line(text.trim_end_matches("?;"))));
    body
}

impl Flow<'_> {
    fn action_checks(&mut self) -> [Function; 3] {
        let design = self.model.design;
        let (mut pres, mut posts) = (BTreeMap::new(), BTreeMap::new());
        let (mut before, mut after, mut performing) = (Vec::new(), Vec::new(), Vec::new());
        for (id, action, ending, _) in endings(self) {
            let (declared, state) = (&design[action], self.states.path(id));
            if ending.success {
                let pre = pres
                    .entry(action)
                    .or_insert_with(|| self.precondition(declared));
                before.extend(pre.iter().map(|call| (line(&state), vec![line(call)])));
                performing.push(line(format!("any |= self.state == {state};")));
            }
            let outcome = declared.outcomes().nth(usize::from(!ending.success));
            let Some(outcome) = outcome.filter(|_| !declared.is_assignment) else {
                continue;
            };
            let kind = if ending.success { "Post" } else { "Gpf" };
            let post = posts.entry((action, ending.success));
            let post =
                post.or_insert_with(|| self.check(kind, |draft| draft.formula(&outcome.formula)));
            let pattern = format!("({state}, {})", ending.pattern("_"));
            after.extend(post.iter().map(|check| (line(&pattern), as_value(check))));
        }
        let performing = match performing.is_empty() {
            true => vec![line("false")],
            false => [
                vec![line("let mut any = false;")],
                performing,
                vec![line("any")],
            ]
            .concat(),
        };
        let (env, arbiter) = ("env: &Environment", "arbiter: &mut impl Arbiter");
        let parameters = [
            "&self",
            env,
            "outcome: Outcome",
            "after: &Self",
            "later: &Environment",
            arbiter,
        ];
        [
            Function::new("fn is_performing", &["&self"], "bool", performing),
            Function::new(
                "fn check_pre",
                &["&self", env, arbiter],
                CHECKED,
                cases("self.state", before, "Ok(())"),
            ),
            Function::new(
                "fn check_outcome",
                &parameters,
                CHECKED,
                cases("(self.state, outcome)", after, "Ok(())"),
            ),
        ]
    }

    /// The controller itself tests the `pre` of what is made from a message.
    fn precondition(&mut self, action: &Action) -> Option<String> {
        let pre = action
            .pre
            .as_ref()
            .filter(|_| action.pre_fault == FaultKind::Precondition)?;
        let is_assertion = action.is_assignment && action.writes().next().is_none();
        let mut draft = self.draft(if is_assertion {
            "Assertion"
        } else {
            "Precondition"
        });
        draft.formula(pre);
        Some(format!("self.check({}, env, arbiter)", draft.finish()?))
    }
}
