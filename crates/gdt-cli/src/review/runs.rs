//! Failing runs, with what each step changes and which items of the tree it lights.

use std::collections::{BTreeMap, BTreeSet};

use gdt_engine::internal::automata::run::{Happening, Step, show_json};
use gdt_engine::internal::core::design::{Design, NodeId, NodeKind};
use gdt_engine::internal::report::Report;
use gdt_engine::internal::witness::Witness;
use serde_json::{Map, Value};

use super::tree::Items;
use super::with_code;
use crate::pictures::text::markup;
use crate::traces;

pub fn section(design: &Design, report: &Report, items: &Items, found: &[Witness]) -> String {
    let run = |(position, witness)| run(design, report, items, witness, position == 0);
    match String::from_iter(found.iter().enumerate().map(run)) {
        none if none.is_empty() => none,
        runs => format!("<section id=\"runs\">\n<h2>Failing runs</h2>\n{runs}</section>\n"),
    }
}

fn run(
    design: &Design,
    report: &Report,
    items: &Items,
    witness: &Witness,
    is_open: bool,
) -> String {
    let trace = &witness.run.trace;
    let message = witness.run.diagnostic.as_ref().map_or("", |it| &it.message);
    let line = trace.fault.as_ref().map_or(0, |fault| fault.line);
    let fault = with_code(&format!(
        "{message} (line {line}){}",
        traces::with_parameters(&trace.parameters)
    ));
    let at_fault = witness
        .obligation
        .map(|at| items.of_obligation(&report.obligations[at]));
    let mut active = BTreeMap::<&str, Vec<NodeId>>::new();
    let mut steps = String::new();
    for (number, step) in trace.steps.iter().enumerate() {
        let lit = step
            .agent
            .as_deref()
            .map(|agent| follow(design, step, active.entry(agent).or_default()));
        let numbers = |nodes: &mut dyn Iterator<Item = &NodeId>| {
            Vec::from_iter(nodes.filter_map(|node| Some(items.of_node.get(node)?.to_string())))
                .join(" ")
        };
        let changes = step
            .changes
            .iter()
            .map(|(name, value)| (name.clone(), show_json(value).into()));
        let again = if trace.loop_start == Some(number) {
            "<em>from here on, again and again:</em> "
        } else {
            ""
        };
        steps += &format!(
            "<li data-lit=\"{}\" data-active=\"{}\" data-changes=\"{}\">{again}<b>{}</b> {}</li>\n",
            numbers(&mut lit.iter().flatten()),
            numbers(&mut active.values().flatten()),
            markup(&Value::Object(Map::from_iter(changes)).to_string()),
            markup(&traces::who(step)),
            markup(&traces::what(step)),
        );
    }
    let ending = if trace.loop_start == Some(trace.steps.len()) {
        "From here on, nothing need happen: "
    } else {
        ""
    };
    format!(
        r#"<details class="run" name="run" data-at-fault="{}"{}>
<summary>{fault}</summary>
<div class="controls" hidden><button type="button" data-by="-1">← Back</button><input type="range" aria-label="Step" min="0" max="{}" value="0"><button type="button" data-by="1">Next →</button><output aria-live="polite"></output></div>
<ol class="steps" start="0">
{steps}</ol>
<p class="ending failed">{ending}{fault}</p>
<table class="values" aria-label="Values"></table>
</details>
"#,
        at_fault.unwrap_or(0),
        if is_open { " open" } else { "" },
        trace.steps.len().saturating_sub(1),
    )
}

/// Brings an agent's active goals up to date. Answers with the goals that the step was in, and its action.
fn follow(design: &Design, step: &Step, active: &mut Vec<NodeId>) -> Vec<NodeId> {
    let name = step
        .agent
        .as_deref()
        .and_then(|name| name.split('[').next());
    let agent = design
        .agents
        .iter()
        .filter(|agent| Some(agent.name.text.as_str()) == name);
    let roots = Vec::from_iter(agent.flat_map(|agent| &agent.behaviours).map(|it| it.root));
    let is_named = |node: NodeId, name: &str| matches!(&design[node].kind, NodeKind::Goal(goal) if goal.name.text == name);
    let mut lit = active.clone();
    for event in &step.events {
        // A trace has only names, and trees may share them: the nearest under an active goal is meant.
        let nearest = |is_it: &dyn Fn(NodeId) -> bool| {
            let starts = active
                .iter()
                .rev()
                .map(|&goal| design[goal].kind.children());
            starts
                .chain([roots.clone()])
                .find_map(|start| first_under(design, start, is_it))
        };
        match event {
            Happening::Began { goal } => {
                let found = nearest(&|node| is_named(node, goal) && !active.contains(&node));
                active.extend(found);
                lit.extend(found);
            }
            Happening::Achieved { goal } | Happening::Failed { goal } => {
                if let Some(position) = active.iter().rposition(|&node| is_named(node, goal)) {
                    active.remove(position);
                }
            }
            Happening::Did { action, line, .. } => lit.extend(nearest(&|node| {
                matches!(design[node].kind, NodeKind::Do(id, _) if design[id].name.text == *action)
                    && design.sources.line(design[node].span) == *line
            })),
            Happening::Waits { line } => lit.extend(nearest(&|node| {
                matches!(design[node].kind, NodeKind::Await(_))
                    && design.sources.line(design[node].span) == *line
            })),
            _ => {}
        }
    }
    lit
}

/// Searches these plans and the trees that they use, but not the goals in them.
fn first_under(
    design: &Design,
    mut pending: Vec<NodeId>,
    is_it: &dyn Fn(NodeId) -> bool,
) -> Option<NodeId> {
    let (mut seen, passed) = (BTreeSet::new(), |tree| {
        let uses = design
            .nodes
            .iter()
            .filter(move |node| matches!(node.kind, NodeKind::Use(used, _) if used == tree));
        uses.flat_map(|node| node.kind.children())
    });
    pending.reverse();
    while let Some(node) = pending.pop() {
        match &design[node].kind {
            _ if is_it(node) => return Some(node),
            _ if !seen.insert(node) => {}
            NodeKind::Goal(_) => {}
            NodeKind::Use(tree, _) => pending.push(design[*tree].root),
            NodeKind::RunParameter(tree, _) => pending.extend(passed(*tree)),
            kind => pending.extend(kind.children().into_iter().rev()),
        }
    }
    None
}
