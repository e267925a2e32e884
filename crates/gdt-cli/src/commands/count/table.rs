//! Counts for the terminal.

use gdt_engine::internal::core::source::{FileId, Sources};
use gdt_engine::internal::count::{Count, Counts, Deed, Row, RowKind, Ways};
use unicode_width::UnicodeWidthStr;

use super::{Answer, Args};
use crate::diagnostics::printable;
use crate::output::Output;

/// A number of more digits is shown in scientific form.
const PLAIN_DIGITS: f64 = 12.0;
const BAR: f64 = 20.0;
/// Deeper rows are indented no further.
const DEEPEST: usize = 16;

pub fn print(out: &mut Output, answer: &Answer, args: &Args, sources: Option<&Sources>) {
    let (counts, show) = (&answer.counts, |count: &Count| number(count, args.exact));
    goals(out, counts, sources, &show);
    if args.by_failures || args.max_failures.is_some() {
        out.line("");
        by_failures(out, &counts.by_failures, &show);
    }
    for row in counts.rows.iter().filter(|row| !row.listing.is_empty()) {
        out.line("");
        listing(out, row, &show);
    }
    out.line("");
    answer.notes.iter().for_each(|note| out.line(note));
    let bound = args.max_failures.map_or(String::new(), |most| {
        format!(
            " with at most {}",
            crate::traces::counted(most, "failed action")
        )
    });
    let (
        total,
        Ways {
            successes,
            failures,
        },
    ) = (counts.total.total(), &counts.total);
    out.line(format_args!(
        "behaviours{bound}: {}, of which {} succeed and {} fail",
        show(&total),
        show(successes),
        show(failures)
    ));
}

pub fn number(count: &Count, exact: bool) -> String {
    let log = count.log10();
    if exact || log < PLAIN_DIGITS {
        return count.to_string();
    }
    let (hundredths, exponent) = ((100.0 * 10f64.powf(log.fract())).round(), log.trunc());
    match hundredths < 1000.0 {
        true => format!("{:.2}e{exponent}", hundredths / 100.0),
        false => format!("1.00e{}", exponent + 1.0),
    }
}

/// To three digits, so a chance near 0 is not shown as 0.
fn percent(chance: f64) -> String {
    match 100.0 * chance {
        0.0 => "0%".into(),
        tiny if tiny < 0.001 => format!("{tiny:.2e}%"),
        part => format!("{part:.*}%", (2.0 - part.log10().floor()) as usize),
    }
}

/// As many digits as it takes to tell the chance from certainty.
fn success_percent(chance: &Ways<f64>) -> String {
    match 100.0 * chance.failures {
        large if large >= 10.0 => percent(chance.successes),
        0.0 => "100%".into(),
        tiny if tiny < 1e-6 => ">99.999999%".into(),
        part => format!(
            "{:.*}%",
            (1.0 - part.log10().floor()) as usize,
            100.0 - part
        ),
    }
}

fn goals(
    out: &mut Output,
    counts: &Counts,
    sources: Option<&Sources>,
    show: &dyn Fn(&Count) -> String,
) {
    let sizes = counts
        .rows
        .iter()
        .map(|row| row.count.total().log10().max(0.0));
    let sizes: Vec<f64> = sizes.collect();
    let largest = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let cells = counts.rows.iter().zip(&sizes).map(|(row, size)| {
        let chance = |text: fn(&Ways<f64>) -> String| row.chance.as_ref().map(text);
        vec![
            name(row, sources),
            place(row, sources),
            show(&row.count.successes),
            show(&row.count.failures),
            chance(success_percent).unwrap_or_default(),
            chance(|chance| percent(chance.failures)).unwrap_or_default(),
            "#".repeat((BAR * size / largest).round() as usize),
        ]
    });
    let head = [
        "goal",
        "line",
        "successes",
        "failures",
        "succeeds",
        "fails",
        "digits",
    ];
    columns(out, &head, "<>>>>><", cells.collect());
}

fn name(row: &Row, sources: Option<&Sources>) -> String {
    let indent = sources.map_or(0, |_| 2 * row.depth.min(DEEPEST));
    let keyword = match row.kind {
        RowKind::Root | RowKind::Goal => "",
        RowKind::Use => "use ",
        RowKind::Method => "on ",
    };
    format!("{:indent$}{keyword}{}", "", row.name)
}

fn place(row: &Row, sources: Option<&Sources>) -> String {
    let Some((sources, span)) = sources.zip(row.span) else {
        return String::new();
    };
    let (path, line) = (&sources.file(span.file).name, sources.line(span));
    match path.rsplit('/').next().filter(|_| span.file != FileId(0)) {
        Some(file) => format!("{}:{line}", printable(file)),
        None => line.to_string(),
    }
}

fn by_failures(out: &mut Output, split: &[Ways<Count>], show: &dyn Fn(&Count) -> String) {
    let cells = split.iter().enumerate().map(|(failed, count)| {
        vec![
            failed.to_string(),
            show(&count.successes),
            show(&count.failures),
        ]
    });
    let head = ["failed actions", "successes", "failures"];
    columns(out, &head, ">>>", cells.collect());
}

fn listing(out: &mut Output, row: &Row, show: &dyn Fn(&Count) -> String) {
    let (shown, all) = (row.listing.len(), show(&row.count.total()));
    out.line(format_args!("{}: {shown} of {all}", row.name));
    for listed in &row.listing {
        let step = |step: &Deed| {
            let outcome = if step.succeeded { "" } else { " fails" };
            format!("{}@{}{outcome}", printable(&step.text), step.line)
        };
        let steps = Vec::from_iter(listed.steps.iter().map(step)).join("; ");
        let steps = if steps.is_empty() { "nothing" } else { &steps };
        let ending = if listed.succeeded {
            "success"
        } else {
            "failure"
        };
        out.line(format_args!("  {ending}  {steps}"));
    }
}

/// `sides` has `<` or `>` for each column. One that has only its head is left out.
fn columns(out: &mut Output, head: &[&str], sides: &str, mut rows: Vec<Vec<String>>) {
    let widest = |at: usize| rows.iter().map(|row| row[at].width()).max().unwrap_or(0);
    let used = (sides.chars().enumerate()).filter(|&(at, _)| widest(at) > 0);
    let used = used.map(|(at, side)| (at, side, widest(at).max(head[at].len())));
    let used: Vec<_> = used.collect();
    rows.insert(0, head.iter().map(|&text| text.into()).collect());
    for row in rows.iter().filter(|_| !used.is_empty()) {
        let cells = used.iter().map(|&(at, side, width)| {
            let padding = " ".repeat(width - row[at].width());
            match side {
                '<' => format!("{}{padding}", row[at]),
                _ => format!("{padding}{}", row[at]),
            }
        });
        out.line(Vec::from_iter(cells).join("  ").trim_end());
    }
}
