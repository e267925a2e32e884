//! The proof report: one HTML page that needs nothing else.
//!
//! All its content is markup written here, with the design's words escaped. The script only shows,
//! hides and marks that, and without it the page reads from top to bottom.

mod details;
mod runs;
mod tree;

use gdt_engine::Verdict;
use gdt_engine::internal::core::design::Design;
use gdt_engine::internal::report::Report;
use gdt_engine::internal::show::Inferred;
use gdt_engine::internal::witness::Witness;

use crate::pictures::text::markup;
use crate::pictures::{self, status_words};
use tree::Items;

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");

pub fn page(design: &Design, report: &Report, inferred: &Inferred, found: &[Witness]) -> String {
    let path = &design.sources.files()[0].name;
    let name = markup(path.rsplit('/').next().unwrap_or(path));
    let items = Items::new(design, report, inferred);
    let picture = pictures::svg(&pictures::trees::picture(design, inferred, Some(report)));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="generator" content="gdt {version}">
<title>{name}: {summary}</title>
<style>
{STYLE}</style>
</head>
<body>
<header>
<h1>{name}</h1>
{verdict}</header>
<main>
<section id="goals" aria-labelledby="goals-title">
<h2 id="goals-title">Goals</h2>
<p class="hint">↑ ↓ move, ← → fold, Enter goes to the details.</p>
<ul role="tree" aria-labelledby="goals-title">
{tree}</ul>
</section>
<div id="side">
{runs}<section id="details" aria-label="Details" tabindex="-1">
{details}</section>
</div>
</main>
<section id="assumptions">
<h2>Assumptions</h2>
{assumptions}</section>
<section>
<h2>Picture</h2>
<div class="wide" tabindex="0" role="group" aria-label="Picture">{picture}</div>
</section>
<footer>gdt {version}, {solver}</footer>
<script>
{SCRIPT}</script>
</body>
</html>
"#,
        version = env!("CARGO_PKG_VERSION"),
        summary = markup(&report.summary()),
        verdict = verdict(design, report, inferred, &items, found),
        runs = runs::section(design, report, &items, found),
        tree = items.tree,
        details = items.details,
        assumptions = assumptions(report),
        picture = picture.unwrap_or_default(),
        solver = markup(&report.solver),
    )
}

fn badge(status: Verdict, text: &str) -> String {
    let (word, mark) = status_words(status);
    format!(
        "<span class=\"status {word}\"><span role=\"img\" aria-label=\"{word}\">{mark}</span>{}</span>",
        markup(text)
    )
}

fn list<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    let items = String::from_iter(
        texts
            .into_iter()
            .map(|text| format!("<li>{}</li>\n", with_code(text))),
    );
    if items.is_empty() {
        items
    } else {
        format!("<ul>\n{items}</ul>\n")
    }
}

/// A message, with what it quotes set as code.
fn with_code(message: &str) -> String {
    let part = |(position, part): (usize, &str)| match position % 2 {
        0 => markup(part),
        _ => format!("<code>{}</code>", markup(part)),
    };
    message.split('`').enumerate().map(part).collect()
}

fn comment(doc: &Option<String>) -> String {
    doc.iter()
        .map(|doc| format!("<p class=\"comment\">{}</p>\n", markup(doc.trim())))
        .collect()
}

fn verdict(
    design: &Design,
    report: &Report,
    inferred: &Inferred,
    items: &Items,
    found: &[Witness],
) -> String {
    let mut text = format!(
        "<p id=\"verdict\">{}</p>\n",
        badge(report.verdict, &format!(" {}", report.summary()))
    );
    text += &comment(&design.doc);
    let mut notes = Vec::new();
    if !inferred.fixed.is_empty() {
        notes.push(format!("This covers only `{}`.", inferred.fixed.join(", ")));
    }
    if report.verdict == Verdict::Proved {
        let root = |ns| if ns { "always succeeds" } else { "may fail" };
        notes.extend(report.agents.iter().map(|it| {
            format!(
                "`{}`: no run meets a fault, and its root {}.",
                it.name,
                root(it.ns)
            )
        }));
    } else {
        notes.push("A goal's mark is for its own obligations. What is inferred holds of each run up to its first fault.".into());
    }
    if report.verdict == Verdict::Failed && found.is_empty() {
        notes.push(
            "No failing run was found: the design may be right, and a condition too weak.".into(),
        );
    }
    if !design.properties.is_empty() {
        notes.push("The design's properties are not proved: `gdt explore` checks them.".into());
    }
    let line = |warning: &gdt_engine::internal::core::diagnostic::Diagnostic| {
        design.sources.line(warning.labels[0].span)
    };
    notes.extend(
        report
            .warnings
            .iter()
            .map(|it| format!("Warning, line {}: {}.", line(it), it.message)),
    );
    text += &list(&notes);
    let open = report
        .obligations
        .iter()
        .filter_map(|it| Some((it, it.open.as_ref()?)));
    let links = String::from_iter(open.map(|(it, open)| {
        let (mark, target) = (badge(it.status, ""), items.of_obligation(it));
        format!(
            "<li>{mark} <a href=\"#details-{target}\">{}</a>: not shown that {}</li>\n",
            markup(&it.id),
            with_code(&open.statement)
        )
    }));
    if !links.is_empty() {
        text += &format!("<h2>Not proved</h2>\n<ul id=\"open\">\n{links}</ul>\n");
    }
    text
}

fn assumptions(report: &Report) -> String {
    let mut text = list(&report.assumptions[..report.common_assumptions]);
    for agent in report
        .agents
        .iter()
        .filter(|agent| !agent.assumptions.is_empty())
    {
        text += &format!(
            "<h3>For {}</h3>\n{}",
            markup(&agent.name),
            list(&agent.assumptions)
        );
    }
    text
}
