//! A proof on the terminal: its progress, its failures and its verdict.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gdt_engine::internal::core::codes;
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::po::Counterexample;
use gdt_engine::internal::report::{ObligationReport, Open, Report};
use gdt_engine::internal::{self, Progress, Request};
use gdt_engine::{Design, Error, Method, Verdict};
use indicatif::{ProgressBar, ProgressStyle};
use unicode_width::UnicodeWidthStr;

use crate::Exit;
use crate::output::{BAD, DOUBTFUL, GOOD, Output};

const REDRAW: Duration = Duration::from_millis(100);
/// More would scroll the first out of sight. JSON has them all.
const MOST_FAILURES_SHOWN: usize = 20;

pub fn exit(verdict: Verdict) -> Exit {
    match verdict {
        Verdict::Proved => Exit::Done,
        Verdict::Failed => Exit::Fault,
        Verdict::Unknown => Exit::Undecided,
    }
}

pub fn prove(design: &Design, request: &Request) -> Result<Report, Error> {
    with_progress(|progress| internal::prove(design, request, progress))
}

/// Shows a progress bar meanwhile, if standard error is a terminal.
pub fn with_progress<T>(proof: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !std::io::stderr().is_terminal() {
        return proof(progress);
    }
    std::thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            let style = ProgressStyle::with_template("proving {wide_bar} {pos}/{len} obligations");
            let bar = ProgressBar::new(0).with_style(style.expect("the template is well formed"));
            while done.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                let (position, length) = progress.read();
                bar.set_length(length as u64);
                bar.set_position(position as u64);
            }
            bar.finish_and_clear();
        });
        proof(progress)
    })
}

pub fn show_diagnostics(design: &Design, report: &Report, out: &mut Output) {
    let mut open: Vec<_> = report
        .obligations
        .iter()
        .filter_map(|each| Some((each, each.open.as_deref()?)))
        .collect();
    // Beside a failing run, what is undecided is of little interest.
    open.retain(|(obligation, _)| obligation.status == Verdict::Failed || report.runs.is_empty());
    open.sort_by_key(|(obligation, _)| obligation.status != Verdict::Failed);
    let shown = open
        .iter()
        .take(MOST_FAILURES_SHOWN)
        .map(|(obligation, open)| diagnostic(obligation, open));
    let others = report.warnings.iter().chain(&report.refutations);
    let all: Vec<Diagnostic> = others.cloned().chain(shown).collect();
    out.diagnostics(&internal::checked(design).sources, &all);
    if open.len() > MOST_FAILURES_SHOWN {
        out.note(format_args!(
            "and {} more; `--list` names them",
            open.len() - MOST_FAILURES_SHOWN
        ));
    }
}

pub fn diagnostic(obligation: &ObligationReport, open: &Open) -> Diagnostic {
    if open.counterexample.is_none() && obligation.status != Verdict::Failed {
        return Diagnostic::warning(
            codes::OBLIGATION_UNKNOWN,
            format!("cannot decide whether {}", open.statement),
        )
        .label(obligation.span, &obligation.id)
        .note(open.reason.clone().unwrap_or_default());
    }
    let mut diagnostic = Diagnostic::error(
        codes::OBLIGATION_FAILED,
        format!("cannot show that {}", open.statement),
    )
    .label(obligation.span, &obligation.id);
    if let Some(counterexample) = &open.counterexample {
        for part in &counterexample.false_parts {
            diagnostic = diagnostic.label(part.span, &part.message);
        }
        diagnostic.notes.extend(values(counterexample));
    }
    diagnostic.help(&open.help)
}

/// The counterexample as a table, with a column for each instant.
fn values(counterexample: &Counterexample) -> Option<String> {
    let Counterexample {
        givens,
        instants,
        rows,
        is_cut,
        ..
    } = counterexample;
    let givens: Vec<String> = givens
        .iter()
        .map(|(name, value)| format!("{name} = {value}"))
        .collect();
    let mut text = match (givens.is_empty(), rows.is_empty()) {
        (true, true) => return None,
        (true, false) => "for example:".to_owned(),
        (false, true) => return Some(format!("for example, with {}", givens.join(", "))),
        (false, false) => format!("for example, with {}:", givens.join(", ")),
    };
    let corner = if *is_cut { "..." } else { "" };
    let mut lines = vec![
        [corner.to_owned()]
            .into_iter()
            .chain(instants.iter().cloned())
            .collect::<Vec<_>>(),
    ];
    for row in rows {
        let cells = row
            .cells
            .iter()
            .map(|cell| format!("{}{}", cell.value, if cell.by_others { "*" } else { "" }));
        lines.push([row.name.clone()].into_iter().chain(cells).collect());
    }
    let width = |column: usize| {
        lines
            .iter()
            .map(|line| line[column].width())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..=instants.len()).map(width).collect();
    for line in &lines {
        let padded = line
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.width())));
        text.extend(["\n", String::from_iter(padded).trim_end()]);
    }
    if rows
        .iter()
        .flat_map(|row| &row.cells)
        .any(|cell| cell.by_others)
    {
        text.push_str("\n  * changed by the world or by another agent");
    }
    Some(text)
}

fn painted(out: &Output, verdict: Verdict, text: &str) -> String {
    let style = match verdict {
        Verdict::Proved => GOOD,
        Verdict::Failed => BAD,
        Verdict::Unknown => DOUBTFUL,
    };
    out.paint(style, text)
}

pub fn show_list(report: &Report, out: &mut Output) {
    for obligation in &report.obligations {
        let word = match obligation.status {
            Verdict::Proved => "proved ",
            Verdict::Failed => "failed ",
            Verdict::Unknown => "unknown",
        };
        let status = painted(out, obligation.status, word);
        let by = match obligation.method {
            None | Some(Method::Tree) => String::new(),
            Some(method) => format!(", by {}", method.name()),
        };
        out.line(format_args!(
            "{status} {} (line {}){by}",
            obligation.id, obligation.line
        ));
    }
}

pub fn show_verdict(report: &Report, out: &mut Output) {
    if report.verdict == Verdict::Proved && !out.is_json() {
        for agent in &report.agents {
            let root = if agent.ns {
                "always succeeds"
            } else {
                "may fail"
            };
            out.line(format_args!(
                "{}: no run meets a fault, and its root {root}",
                agent.name
            ));
            agent
                .assumptions
                .iter()
                .for_each(|text| out.line(format_args!("  if {text}")));
        }
        for found in &report.found {
            out.line(format_args!(
                "found for {}, line {}: {}",
                found.owner, found.line, found.text
            ));
        }
        out.line("assuming that");
        report.assumptions[..report.common_assumptions]
            .iter()
            .for_each(|text| out.line(format_args!("  {text}")));
    }
    for tree in report.unchecked_trees.iter().filter(|it| !it.is_imported) {
        let (name, line) = (&tree.name, tree.line);
        out.line(format_args!(
            "not checked: tree `{name}` (line {line}), which no agent runs"
        ));
    }
    if report.methods.iter().any(|it| it.method != Method::Tree) {
        (report.methods.iter()).for_each(|it| out.line(it.sentence()));
    }
    let summary = painted(out, report.verdict, &report.summary());
    out.line(summary);
}
