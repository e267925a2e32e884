//! `gdt show`.

use std::collections::HashSet;

use clap::builder::styling::Style;
use gdt_engine::Verdict;
use gdt_engine::internal::show::{self, Node, Outline};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs};
use crate::output::{DOUBTFUL, GOOD, Output};
use crate::{Exit, proof};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    #[command(flatten)]
    solver: SolverArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let (design, request) = (args.design.load(out)?, args.solver.request());
    let inferred = proof::with_progress(|progress| show::infer(&design, &request, progress))?;
    // Each thread has its own copy of a tree. One of those that read alike is enough.
    let mut seen = HashSet::new();
    let trees = inferred.trees.iter().filter(|tree| {
        seen.insert(
            json!([
                tree.file,
                tree.line,
                tree.clauses,
                tree.found,
                tree.children
            ])
            .to_string(),
        )
    });
    for (position, outline) in inferred.agents.iter().chain(trees).enumerate() {
        out.text(if position > 0 { "\n" } else { "" });
        print_outline(outline, out);
    }
    if !inferred.fixed.is_empty() {
        out.line(format_args!("\nonly for {}", inferred.fixed.join(", ")));
    }
    if inferred.verdict != Verdict::Proved {
        out.line("\nThe design is not proved, so this holds of each run up to its first fault.");
    }
    out.json(&inferred);
    Ok(Exit::Done)
}

fn print_outline(outline: &Outline, out: &mut Output) {
    out.line(out.paint(Style::new().bold(), &outline.head));
    // An agent's one plain behaviour needs no line of its own.
    let (clauses, children) = match &outline.children[..] {
        [only] if only.head == "behaviour" => (&only.clauses, &only.children),
        _ => (&outline.clauses, &outline.children),
    };
    for clause in clauses {
        out.line(format_args!("│  {clause}"));
    }
    for clause in &outline.found {
        out.line(format_args!("│  {} {clause}", out.paint(GOOD, "found:")));
    }
    for (position, child) in children.iter().enumerate() {
        print_node(child, "", position + 1 == children.len(), out);
    }
}

/// `margin` has the lines that lead to the later siblings of the nodes around it.
fn print_node(node: &Node, margin: &str, is_last: bool, out: &mut Output) {
    let (branch, below) = if is_last {
        ("└─", "  ")
    } else {
        ("├─", "│ ")
    };
    let guard = node.guard.as_ref().map(|guard| format!("{guard} => "));
    let head = match &node.goal {
        Some(goal) => {
            let (style, label) = if goal.ns {
                (GOOD, "NS")
            } else if goal.unchecked {
                (DOUBTFUL, "not checked")
            } else {
                (DOUBTFUL, "may fail")
            };
            let head = out.paint(Style::new().bold(), &node.head);
            format!("{head}  [{}]", out.paint(style, label))
        }
        None => node.head.clone(),
    };
    out.line(format_args!(
        "{margin}{branch} {}{head}",
        guard.unwrap_or_default()
    ));
    let margin = format!("{margin}{below} ");
    for line in details(node, out) {
        out.line(format_args!("{margin}│  {line}"));
    }
    for (position, child) in node.children.iter().enumerate() {
        print_node(child, &margin, position + 1 == node.children.len(), out);
    }
}

fn details(node: &Node, out: &Output) -> Vec<String> {
    let Some(goal) = &node.goal else {
        let found = (node.found.iter()).map(|it| format!("{} {it}", out.paint(GOOD, "found:")));
        return node.clauses.iter().cloned().chain(found).collect();
    };
    let frame = match goal.frame.join(", ") {
        none if none.is_empty() => "(nothing)".into(),
        some => some,
    };
    let mut rows = vec![("sc", &goal.sc)];
    rows.extend(node.clauses.iter().map(|clause| ("has", clause)));
    rows.extend([("frame", &frame), ("context", &goal.context)]);
    rows.extend((!goal.ns).then_some(("gpf", &goal.gpf)));
    let line = |(label, text)| {
        let label = out.paint(Style::new().dimmed(), format_args!("{label:8}"));
        format!("{label} {text}")
    };
    rows.into_iter().map(line).collect()
}
