//! Failing runs, with what each step changes and which items of the tree it lights.

use std::collections::BTreeMap;

use gdt_engine::internal::automata::run::{Happening, Step, Trace, show_json};
use gdt_engine::internal::core::design::{NodeId, NodeKind};
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::core::source::FileId;
use gdt_engine::internal::report::Report;
use serde_json::{Map, Value};

use super::Page;
use super::follow::follow;
use super::html::{sentences, with_code};
use super::tree::Items;
use crate::pictures::text::markup;
use crate::traces;

/// A run that meets a fault or breaks a property.
pub struct Shown<'r> {
    trace: &'r Trace,
    pub why: &'r Diagnostic,
    /// The position of the obligation that is about its fault.
    pub obligation: Option<usize>,
}

pub fn all(report: &Report) -> Vec<Shown<'_>> {
    let faults = report.runs.iter().filter_map(|witness| {
        Some(Shown {
            trace: &witness.run.trace,
            why: witness.run.diagnostic.as_ref()?,
            obligation: witness.obligation,
        })
    });
    let breaches = report.properties.iter().filter_map(|property| {
        let judged = property.breach.as_ref()?;
        Some(Shown {
            trace: &judged.run.trace,
            why: judged.breach.as_ref()?,
            obligation: None,
        })
    });
    faults.chain(breaches).collect()
}

impl Page<'_> {
    pub fn runs(&self, runs: &[Shown], items: &Items) -> String {
        let each = (1..).zip(runs);
        each.map(|(number, run)| self.run(number, run, items))
            .collect()
    }

    fn run(&self, number: usize, run: &Shown, items: &Items) -> String {
        let Shown { trace, why, .. } = run;
        let fault = with_code(&format!(
            "{} ({}){}",
            why.message,
            self.source.place(why.labels[0].span),
            traces::with_parameters(&trace.parameters)
        ));
        let alone = trace.agents.iter().map(|agents| {
            let agents = with_code(&format!("`{}`", agents.join("`, `")));
            format!("<p class=\"hint\">This is a run of {agents} alone: no other agent can affect it.</p>\n")
        });
        let (steps, values) = self.steps(trace, items);
        let values = values.iter().map(|(name, value)| {
            let value = markup(value.as_str().unwrap_or_default());
            format!("<tr><th>{}</th><td>{value}</td></tr>\n", markup(name))
        });
        let ending = match trace.loop_start == Some(trace.steps.len()) {
            true => "From here on, nothing need happen: ",
            false => "",
        };
        format!(
            r#"<details class="run" name="run" id="run-{number}" data-at-fault="obligation-{at_fault}"{open}>
<summary>{fault}</summary>
{alone}<div class="controls" hidden><button type="button" data-by="-1">← Back</button><input type="range" aria-label="Step" min="0" max="{last}" value="0"><button type="button" data-by="1">Next →</button><output aria-live="polite"></output></div>
<ol class="steps" start="0">
{steps}</ol>
<p class="ending failed">{ending}{fault}</p>
<table class="values present"></table>
<table class="values final"><caption>Values after step {last}, the last</caption>
{values}</table>
<h3>What goes wrong at the end</h3>
{notes}{excerpts}</details>
"#,
            at_fault = String::from_iter(run.obligation.map(|it| it.to_string())),
            open = if number == 1 { " open" } else { "" },
            last = trace.steps.len().saturating_sub(1),
            values = String::from_iter(values),
            alone = String::from_iter(alone),
            notes = sentences(&why.notes),
            excerpts = String::from_iter(why.labels.iter().map(|it| self.source.excerpt(it))),
        )
    }

    /// The items of the list, and the values after the last.
    fn steps(&self, trace: &Trace, items: &Items) -> (String, Map<String, Value>) {
        let mut active = BTreeMap::<&str, Vec<NodeId>>::new();
        let (mut text, mut values, mut locks) = (String::new(), Map::new(), Locks::new(trace));
        for (number, step) in trace.steps.iter().enumerate() {
            let agent = step.agent.as_deref();
            let lit = agent.map(|it| follow(self.design, step, active.entry(it).or_default()));
            let lit = lit.unwrap_or_default();
            let numbers = |nodes: &mut dyn Iterator<Item = &NodeId>| {
                let known = nodes.filter_map(|node| Some(items.of_node.get(node)?.to_string()));
                Vec::from_iter(known).join(" ")
            };
            let changes =
                (step.changes.iter()).map(|(name, value)| (name.clone(), show_json(value)));
            let changes = changes
                .chain(locks.after(step))
                .map(|(name, it)| (name, it.into()));
            let changes = Map::from_iter(changes);
            values.extend(changes.clone());
            let again = match trace.loop_start == Some(number) {
                true => "<em>from here on, again and again:</em> ",
                false => "",
            };
            text += &format!(
                "<li data-lit=\"{}\" data-active=\"{}\" data-changes=\"{}\">{again}<b>{}</b> {}</li>\n",
                numbers(&mut lit.iter()),
                numbers(&mut active.values().flatten()),
                markup(&Value::Object(changes).to_string()),
                markup(&traces::who(step)),
                markup(&traces::what_at(step, &|line| self.line_among(&lit, line))),
            );
        }
        (text, values)
    }

    /// A trace has a line but no file, which the step's own plans then tell.
    fn line_among(&self, lit: &[NodeId], line: usize) -> String {
        let design = self.design;
        let near = lit.iter().rev().flat_map(|&node| match &design[node].kind {
            NodeKind::Await(_) => vec![node],
            kind => kind.children(),
        });
        let mut spans = near.map(|node| design[node].span);
        match spans.find(|&span| design.sources.line(span) == line) {
            Some(span) if span.file != FileId(0) => self.source.place(span),
            _ => format!("line {line}"),
        }
    }
}

/// For each variable that the run ever locks, how many of its holder's threads hold it.
struct Locks<'t>(BTreeMap<&'t str, Option<usize>>);

impl<'t> Locks<'t> {
    fn new(trace: &'t Trace) -> Self {
        let events = trace.steps.iter().flat_map(|step| &step.events);
        let locked = events.filter_map(|event| match event {
            Happening::Locked { variable } => Some((&**variable, None)),
            _ => None,
        });
        Self(locked.collect())
    }

    /// The holders that are news after this step, as rows of the table of values.
    fn after(&mut self, step: &Step) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        for (&name, holds) in &mut self.0 {
            let count = step
                .events
                .iter()
                .fold(holds.unwrap_or(0), |count, event| match event {
                    Happening::Locked { variable } if variable == name => count + 1,
                    Happening::Unlocked { variable } if variable == name => count.saturating_sub(1),
                    _ => count,
                });
            if holds.replace(count) != Some(count) {
                let holder = step.agent.as_ref().filter(|_| count > 0);
                let state = holder.map_or("free".into(), |it| format!("held by {it}"));
                rows.push((format!("lock on {name}"), state));
            }
        }
        rows
    }
}
