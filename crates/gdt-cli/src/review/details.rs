//! What the report says of one agent, tree, goal or plan.

use gdt_engine::internal::core::design::{Design, NodeId, NodeKind};
use gdt_engine::internal::report::ObligationReport;
use gdt_engine::internal::show::{Node, Outline};

use super::{badge, comment, with_code};
use crate::pictures::text::markup;
use crate::proof;

const MOST_SOURCE_LINES: usize = 40;
/// Where a whole design is on one line, each node would repeat it.
const MOST_COLUMNS: usize = 200;

pub fn outline(outline: &Outline, own: &[&ObligationReport]) -> String {
    let place = format!(
        "{}, line {}",
        outline.file.rsplit('/').next().unwrap_or_default(),
        outline.line
    );
    let rows = [("Declared", &place)]
        .into_iter()
        .chain(clauses(&outline.clauses, &outline.found));
    format!(
        "<h2>{}</h2>\n{}{}",
        markup(&outline.head),
        facts(rows),
        obligations(own)
    )
}

/// `own` is given for a goal.
pub fn node(design: &Design, node: &Node, own: Option<&[&ObligationReport]>) -> String {
    let mut text = format!("<h2>{}</h2>\n", markup(&node.head));
    text += &match node.id.map(|id| &design[id].kind) {
        Some(NodeKind::Goal(goal)) => comment(&goal.name.doc),
        Some(NodeKind::Do(action, _)) => comment(&design[*action].name.doc),
        _ => String::new(),
    };
    let (never, frame) = (
        "never fails".into(),
        node.goal.as_ref().map(|goal| goal.frame.join(", ")),
    );
    let frame = frame
        .filter(|frame| !frame.is_empty())
        .unwrap_or("nothing".into());
    let inferred = node.goal.iter().flat_map(|goal| {
        [
            ("Condition", &goal.sc),
            ("Context", &goal.context),
            ("GPF", if goal.ns { &never } else { &goal.gpf }),
            ("Changes", &frame),
        ]
    });
    text += &facts(inferred.chain(clauses(&node.clauses, &node.found)));
    text.extend(own.map(obligations));
    text.extend(node.id.map(|id| source(design, id)));
    text
}

fn clauses<'t>(
    written: &'t [String],
    found: &'t [String],
) -> impl Iterator<Item = (&'static str, &'t String)> {
    written
        .iter()
        .map(|it| ("Has", it))
        .chain(found.iter().map(|it| ("Found", it)))
}

fn facts<'t>(rows: impl Iterator<Item = (&'static str, &'t String)>) -> String {
    let rows = rows
        .map(|(name, value)| format!("<dt>{name}</dt><dd><code>{}</code></dd>\n", markup(value)));
    format!("<dl>\n{}</dl>\n", String::from_iter(rows))
}

pub fn obligations(all: &[&ObligationReport]) -> String {
    if all.is_empty() {
        return "<h3>Obligations</h3>\n<p>It has none of its own.</p>\n".into();
    }
    let mut all = all.to_vec();
    all.sort_by_key(|it| std::cmp::Reverse(it.status));
    let item = |it: &&ObligationReport| {
        let mut text = format!(
            "<li>{} <code>{}</code>, line {}\n",
            badge(it.status, ""),
            markup(&it.id),
            it.line
        );
        if let Some(open) = &it.open {
            let why = proof::diagnostic(it, open);
            let parts = why.labels.iter().skip(1).map(|label| &label.message);
            let sentences = [&why.message]
                .into_iter()
                .chain(parts)
                .map(|it| format!("<p>{}</p>\n", with_code(it)));
            text.extend(
                sentences.chain(
                    why.notes
                        .iter()
                        .map(|note| format!("<pre>{}</pre>\n", markup(note))),
                ),
            );
            text.extend(
                why.help
                    .map(|help| format!("<p class=\"hint\">{}</p>\n", with_code(&help))),
            );
        }
        text + "</li>\n"
    };
    format!(
        "<h3>Obligations</h3>\n<ul class=\"obligations\">\n{}</ul>\n",
        String::from_iter(all.iter().map(item))
    )
}

/// The lines from the node's head to its last plan, and on to the braces that close them.
fn source(design: &Design, node: NodeId) -> String {
    let (sources, span) = (&design.sources, design[node].span);
    let (first, mut last, mut pending) = (sources.line(span), 0, vec![node]);
    while let Some(next) = pending.pop() {
        last = last.max(sources.line(design[next].span));
        pending.extend(design[next].kind.children());
    }
    let file = sources.file(span.file);
    let start = file.line_starts()[first - 1] as usize;
    let (mut lines, mut depth) = (Vec::new(), 0);
    for (number, line) in (first..).zip(file.text[start..].lines()) {
        if number > last && (depth <= 0 || !line.trim_start().starts_with('}')) {
            break;
        } else if lines.len() == MOST_SOURCE_LINES {
            lines.push((number, "…"));
            break;
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        lines.push((number, line));
    }
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.first().map_or(0, |line| indent(line.1));
    let line = |&(number, line): &(usize, &str)| {
        let mut letters = line[margin.min(indent(line))..].chars();
        let shown = String::from_iter(letters.by_ref().take(MOST_COLUMNS))
            + letters.next().map_or("", |_| "…");
        format!(
            "<span class=\"number\">{number:>4}</span>  {}\n",
            markup(&shown)
        )
    };
    format!(
        "<h3>Source</h3>\n<pre class=\"source\">{}</pre>\n",
        String::from_iter(lines.iter().map(line))
    )
}
