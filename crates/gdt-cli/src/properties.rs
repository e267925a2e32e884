//! What a search found of a design's properties, as text and as JSON.

use clap::builder::styling::Style;
use gdt_engine::internal::automata::run::Judged;
use gdt_engine::internal::core::design::Design;
use gdt_engine::internal::explore::{Dropped, PropertyReport, Verdict};
use serde_json::{Value, json};

use crate::output::{BAD, DOUBTFUL, GOOD, Output};
use crate::{Exit, traces};

/// A longer list of what was dropped is cut short in text.
const MOST_NAMES: usize = 12;

pub fn verdict(verdict: Verdict) -> (Exit, &'static str, Style) {
    match verdict {
        Verdict::Holds => (Exit::Done, "holds", GOOD),
        Verdict::Violated => (Exit::Fault, "violated", BAD),
        Verdict::Unknown => (Exit::Undecided, "unknown", DOUBTFUL),
    }
}

/// The counterexamples, then a line for each property.
pub fn show(out: &mut Output, design: &Design, reports: &[PropertyReport]) {
    for judged in reports.iter().flat_map(|report| &report.counterexample) {
        out.diagnostics(&design.sources, judged.breach.as_slice());
        traces::print(out, design, &judged.run.trace);
        out.line("");
    }
    for report in reports {
        let (_, word, style) = verdict(report.verdict());
        let (word, states) = (
            out.paint(style, word),
            traces::counted(report.states, "state"),
        );
        let name = &report.name;
        match &report.dropped {
            None => out.line(format_args!("property {name}: {word} ({states})")),
            Some(dropped) => {
                out.line(format_args!(
                    "property {name}: {word} (a slice of {states})"
                ));
                show_dropped(out, dropped);
            }
        }
    }
}

fn show_dropped(out: &mut Output, dropped: &Dropped) {
    let subtrees = dropped.subtrees.iter().map(|it| match &it.goal {
        Some(goal) => format!("{}.{goal}", it.agent),
        None => format!("{} at line {}", it.agent, it.line),
    });
    for (kind, names) in [
        ("agents", &dropped.agents),
        ("subtrees", &subtrees.collect()),
        ("variables", &dropped.variables),
    ] {
        let mut shown = names[..names.len().min(MOST_NAMES)].join(", ");
        if names.len() > MOST_NAMES {
            shown += &format!(" and {} more", names.len() - MOST_NAMES);
        }
        if !names.is_empty() {
            out.line(format_args!("  dropped {kind}: {shown}"));
        }
    }
}

/// `2 properties hold, 1 is violated`, or `None` if there are none.
pub fn tally(reports: &[PropertyReport]) -> Option<String> {
    let mut parts = Vec::new();
    for (verdict, one, many) in [
        (Verdict::Holds, "holds", "hold"),
        (Verdict::Violated, "is violated", "are violated"),
        (Verdict::Unknown, "is undecided", "are undecided"),
    ] {
        let count = reports.iter().filter(|it| it.verdict() == verdict).count();
        parts.push(match (count, parts.is_empty()) {
            (0, _) => continue,
            (1, true) => format!("1 property {one}"),
            (_, true) => format!("{count} properties {many}"),
            (1, false) => format!("1 {one}"),
            (_, false) => format!("{count} {many}"),
        });
    }
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// An element of `properties`.
pub fn json(report: &PropertyReport) -> Value {
    let mut object = json!({
        "name": report.name,
        "line": report.line,
        "verdict": verdict(report.verdict()).1,
        "states": report.states,
        "pairs": report.pairs,
        "bytes": report.bytes,
    });
    if let Some(dropped) = &report.dropped {
        let subtrees = dropped.subtrees.iter();
        let subtrees =
            subtrees.map(|it| json!({ "agent": it.agent, "goal": it.goal, "line": it.line }));
        object["dropped"] = json!({
            "agents": dropped.agents,
            "subtrees": Vec::from_iter(subtrees),
            "variables": dropped.variables,
        });
    }
    if let Some(judged) = &report.counterexample {
        add_breach(&mut object, judged);
    }
    object
}

/// Gives an element of `properties` the run that breaks it.
pub fn add_breach(object: &mut Value, judged: &Judged) {
    object["message"] = json!(judged.breach.as_ref().map(|breach| &breach.message));
    object["trace"] = json!(judged.run.trace.steps);
    if let Some(start) = judged.run.trace.loop_start {
        object["loop_start"] = start.into();
    }
}
