//! What a proof says of each goal: a hint beside its name, and more on hover.

use gdt_engine::Verdict;
use gdt_engine::internal::core::source::{FileId, Span};
use gdt_engine::internal::editor::{GoalStatus, Kind, Symbol, goal_statuses};
use gdt_engine::internal::{checked, show::InferredGoal};
use lsp_types::Range;
use serde_json::{Value, json};

use super::server::{Document, Proof, Reply, Server, read};
use crate::traces::counted;

const MOST_LINES_QUOTED: usize = 12;

fn statuses(document: &Document) -> impl Iterator<Item = (Span, String)> {
    let proved = document
        .analysis
        .design
        .as_deref()
        .zip(document.proof.as_ref());
    proved.into_iter().flat_map(|(design, proof)| {
        let all = goal_statuses(design, &proof.report).into_iter();
        all.map(move |status| (status.head, label(&status, proof)))
    })
}

/// A goal's proof assumes the other obligations, so it is "proved" only if they all are.
fn label(status: &GoalStatus, proof: &Proof) -> String {
    match (status.failed, status.unknown, proof.report.verdict) {
        (0, 0, Verdict::Proved) if status.ns => "✓ proved, NS".into(),
        (0, 0, Verdict::Proved) => "✓ proved, may fail".into(),
        (0, 0, _) => "nothing fails here".into(),
        (0, unknown, _) => format!("? {} undecided", counted(unknown, "obligation")),
        (failed, ..) if proof.is_final => format!("✗ {} failed", counted(failed, "obligation")),
        _ => "… not proved yet".into(),
    }
}

pub fn hints(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let (lines, range): (_, Range) = (server.lines(document), read(&parameters["range"])?);
    let visible = lines.offset(range.start)..=lines.offset(range.end);
    let shown = statuses(document)
        .filter(|(head, _)| head.file == FileId(0) && visible.contains(&head.end));
    let hint = |(head, label): (Span, String)| json!({ "position": lines.position(head.end), "label": label, "paddingLeft": true });
    Ok(shown.map(hint).collect())
}

pub fn hover(server: &Server, document: &Document, parameters: &Value) -> Reply {
    let (analysis, offset) = (&document.analysis, server.cursor(document, parameters)?);
    // A goal's keywords count as its name.
    let is_in_head = |it: &&Symbol| {
        it.kind == Kind::Goal
            && it.span.file == FileId(0)
            && (it.extent.start..it.span.end).contains(&offset)
    };
    let goal = || {
        analysis
            .symbols()
            .iter()
            .find(is_in_head)
            .map(|it| (it.span, it))
    };
    let Some((span, symbol)) = analysis.symbol_at(offset).or_else(goal) else {
        return Ok(Value::Null);
    };
    let mut parts = match symbol.kind {
        Kind::Goal => describe_goal(document, symbol),
        _ => vec![code(&declaration(document, symbol))],
    };
    parts.extend(symbol.doc.as_deref().map(plain));
    let contents = json!({ "kind": "markdown", "value": parts.join("\n\n") });
    Ok(json!({ "contents": contents, "range": server.lines(document).range(span) }))
}

fn describe_goal(document: &Document, symbol: &Symbol) -> Vec<String> {
    let is_its = |head: Span| head.file == symbol.span.file && head.start == symbol.extent.start;
    let name = format!("goal {}", symbol.name);
    let status = statuses(document).find(|(head, _)| is_its(*head));
    let status = status.map(|(_, label)| label);
    // A tree that several threads use is declared once for each.
    let mut copies: Vec<&InferredGoal> = Vec::new();
    if let Some((design, inferred)) = document
        .analysis
        .design
        .as_deref()
        .zip(document.inferred.as_ref())
    {
        let nodes = inferred
            .nodes()
            .filter(|it| it.id.is_some_and(|id| is_its(checked(design)[id].span)));
        copies.extend(nodes.filter_map(|it| it.goal.as_ref()));
        copies.dedup();
    }
    let mut parts = Vec::from_iter(copies.iter().map(|goal| {
        let InferredGoal { sc, context, gpf, .. } = goal;
        let label = if goal.ns { "NS" } else { "may fail" };
        let frame = goal.frame.join(", ");
        code(&format!("{name}  // {label}\nsc       {sc}\nframe    {frame}\ncontext  {context}\ngpf      {gpf}"))
    }));
    match copies.len() {
        0 if document.is_being_proved() => parts.extend([
            code(&name),
            "Its context and GPF are being inferred.".into(),
        ]),
        0 => parts.push(code(&name)),
        1 => {}
        _ => parts
            .push("Its tree is used in several threads, and one of these holds in each.".into()),
    }
    parts.extend(status);
    parts
}

fn declaration(document: &Document, symbol: &Symbol) -> String {
    let sources = &document.analysis.sources;
    let before = &sources.file(symbol.extent.file).text[..symbol.extent.start as usize];
    let margin = before.rsplit('\n').next().unwrap_or_default();
    let has_body = matches!(symbol.kind, Kind::Agent | Kind::Tree | Kind::Behaviour);
    let lines =
        sources
            .text(symbol.extent)
            .lines()
            .take(if has_body { 1 } else { MOST_LINES_QUOTED });
    Vec::from_iter(lines.map(|line| line.strip_prefix(margin).unwrap_or(line))).join("\n")
}

/// With a fence that no comment in the text can close.
fn code(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}gdt\n{text}\n{fence}")
}

/// A comment stays text, whatever Markdown it looks like.
fn plain(text: &str) -> String {
    let escaped = |letter: char| {
        letter
            .is_ascii_punctuation()
            .then_some('\\')
            .into_iter()
            .chain([letter])
    };
    text.chars().flat_map(escaped).collect()
}
