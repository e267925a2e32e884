//! The proof report: one HTML page that needs nothing else.
//!
//! All its content is markup written here, with the design's words escaped. The script only shows,
//! hides and marks that, and without it the page reads from top to bottom.

mod claims;
mod details;
mod follow;
mod html;
mod runs;
mod source;
mod summary;
mod tree;

use std::collections::BTreeSet;

use gdt_engine::internal;
use gdt_engine::internal::core::design::Design;
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::core::infer::Unit;
use gdt_engine::internal::po::unit_name;
use gdt_engine::internal::report::Report;
use gdt_engine::internal::show::Inferred;

use self::html::section;
use self::source::Source;
use self::tree::Items;
use crate::pictures::text::markup;
use crate::pictures::{self, Picture};

const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");

struct Page<'a> {
    design: &'a Design,
    report: &'a Report,
    inferred: &'a Inferred,
    /// The checker's.
    warnings: &'a [Diagnostic],
    /// The outlines' names for the trees that no agent runs.
    unchecked: BTreeSet<String>,
    source: Source<'a>,
}

pub fn page(design: &gdt_engine::Design, report: &Report, inferred: &Inferred) -> String {
    let (design, warnings) = (internal::checked(design), internal::warnings(design));
    let source = Source::new(design);
    let name = markup(source.name(&design.sources.files()[0].name));
    let page = Page {
        design,
        report,
        inferred,
        warnings,
        unchecked: unchecked(design, report),
        source,
    };
    let (items, runs) = (Items::new(&page), runs::all(report));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="generator" content="gdt {version}">
<title>{name}: {title}</title>
<style>
{STYLE}</style>
</head>
<body>
<header>
<h1>{name}</h1>
{stamp}{summary}</header>
<main>
<section id="goals" aria-labelledby="goals-title">
<h2 id="goals-title">Goals</h2>
<p class="hint">{marks}<span class="keys"> ↑ ↓ move, ← → fold, Enter goes to the details.</span></p>
<ul role="tree" class="{standing}" aria-labelledby="goals-title">
{tree}</ul>
</section>
<div id="side">
{runs}<section id="details" aria-label="Details" tabindex="-1">
{details}</section>
</div>
</main>
{actions}{pictures}{source}<footer>gdt {version}, {solver}</footer>
<script>
{SCRIPT}</script>
</body>
</html>
"#,
        version = env!("CARGO_PKG_VERSION"),
        title = markup(&report.summary()),
        stamp = page.source.stamp(),
        summary = page.summary(&runs),
        marks = match report.is_free_of_faults {
            true => "✓: its obligations are proved.",
            false => {
                "A mark is the worst of the obligations at and under its line: ✓ proved, ✗ failed, ? undecided. \
                A ✓, an NS and all that is inferred hold of each run only up to its first fault."
            }
        },
        standing = if report.is_free_of_faults {
            "settled"
        } else {
            "provisional"
        },
        runs = section("runs", "Failing runs", &page.runs(&runs, &items)),
        tree = items.tree,
        details = items.details,
        actions = section("actions", "Actions", &page.actions()),
        pictures = section("pictures", "Pictures", &page.pictures()),
        source = section("source", "Source", &page.source.whole_files()),
        solver = markup(&report.solver),
    )
}

fn unchecked(design: &Design, report: &Report) -> BTreeSet<String> {
    let places = BTreeSet::from_iter(report.unchecked_trees.iter().map(|it| it.span));
    let trees = design
        .tree_ids()
        .filter(|&it| places.contains(&design[it].name.span));
    trees.map(|it| unit_name(design, Unit::Tree(it))).collect()
}

impl Page<'_> {
    /// One for each agent and tree, so that on paper a wide one does not shrink the others.
    fn pictures(&self) -> String {
        let whole = pictures::trees::picture(self.design, self.inferred, Some(self.report));
        let drawn = whole.graphs.into_iter().filter_map(|graph| {
            let one = Picture {
                title: format!("The tree of {}", graph.name),
                graphs: vec![graph],
                legend: Vec::new(),
            };
            let (title, svg) = (markup(&one.title), pictures::svg(&one).ok()?);
            Some(format!(
                "<div class=\"wide\" tabindex=\"0\" role=\"group\" aria-label=\"{title}\">{svg}</div>\n"
            ))
        });
        let legend = whole.legend.iter();
        let legend = legend.map(|line| format!("<p class=\"hint\">{}</p>\n", markup(line)));
        drawn.chain(legend).collect()
    }
}
