//! Counts for scripts. Every count is a string of all its digits.

use gdt_engine::internal::core::source::Sources;
use gdt_engine::internal::count::{Count, Listed, Row, RowKind, Ways};
use serde_json::{Value, json};

use super::{Answer, Args};

pub fn object(answer: &Answer, args: &Args, sources: Option<&Sources>) -> Value {
    let counts = &answer.counts;
    let mut object = merged(json!({ "verdict": "counted" }), ways(&counts.total));
    let mut roots = counts.rows.iter().filter(|row| row.kind == RowKind::Root);
    if let (Some(only), None) = (roots.next(), roots.next()) {
        object = merged(object, chances(only));
    }
    object = merged(object, answer.about.clone());
    object["max_failures"] = json!(args.max_failures);
    if !counts.by_failures.is_empty() {
        let split = counts.by_failures.iter().enumerate();
        let split = split.map(|(n, count)| merged(json!({ "action_failures": n }), ways(count)));
        object["by_failures"] = split.collect();
    }
    let rows = counts.rows.iter();
    object["goals"] = rows.map(|each| row(each, args, sources)).collect();
    object["notes"] = json!(answer.notes);
    object
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

fn ways(count: &Ways<Count>) -> Value {
    json!({ "successes": count.successes.to_string(), "failures": count.failures.to_string() })
}

fn chances(row: &Row) -> Value {
    json!({
        "p_success": row.chance.map(|chance| chance.successes),
        "p_fail": row.chance.map(|chance| chance.failures),
    })
}

fn row(row: &Row, args: &Args, sources: Option<&Sources>) -> Value {
    let kind = match row.kind {
        RowKind::Root => "root",
        RowKind::Goal => "goal",
        RowKind::Use => "use",
        RowKind::Method => "method",
    };
    let mut object = json!({ "kind": kind, "name": row.name, "depth": row.depth });
    if let Some((sources, span)) = sources.zip(row.span) {
        object["file"] = json!(sources.file(span.file).name);
        object["line"] = json!(sources.line(span));
    }
    if args.list.is_some() && row.kind == RowKind::Root {
        object["traces"] = row.listing.iter().map(trace).collect();
    }
    merged(merged(object, ways(&row.count)), chances(row))
}

fn trace(listed: &Listed) -> Value {
    let steps = listed.steps.iter();
    let steps =
        steps.map(|s| json!({ "action": *s.text, "line": s.line, "succeeded": s.succeeded }));
    json!({ "succeeded": listed.succeeded, "steps": Vec::from_iter(steps) })
}
