//! `gdt explore`.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueHint;
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::explore::{self, Exploration, Options, Progress, Report, Selection};
use gdt_engine::internal::{self, run};
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use serde_json::json;

use crate::args::{self, DesignArgs};
use crate::output::Output;
use crate::{Exit, properties, traces};

/// A quicker search shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// Of the properties, check only this one
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Check each property on the whole design
    #[arg(long)]
    no_slice: bool,
    /// How many threads search [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = args::jobs)]
    jobs: Option<NonZeroUsize>,
    /// Store at most this many states [default: at most 1000000 if a variable's type is unbounded]
    #[arg(long, value_name = "N")]
    max_states: Option<NonZeroUsize>,
    /// Megabytes for the stored states and the search for cycles [default: half of the free memory]
    #[arg(long, value_name = "MB")]
    max_memory: Option<NonZeroUsize>,
    /// Stop searching after this time
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    timeout: Option<Duration>,
    /// Write the run to the first fault or broken property to a file, for `gdt run --replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
    save_trace: Option<PathBuf>,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let design = args.design.load(out)?;
    let sources = &internal::checked(&design).sources;
    let (began, spinner) = (Instant::now(), ProgressBar::new_spinner());
    let show = |progress| {
        if !spinner.is_hidden() && began.elapsed() > QUIET_TIME {
            spinner.set_message(describe(progress));
        }
    };
    let megabytes = |count: NonZeroUsize| count.get().saturating_mul(1 << 20);
    let options = Options {
        max_states: args.max_states.map(NonZeroUsize::get),
        max_memory: args
            .max_memory
            .map_or_else(explore::default_memory, megabytes),
        deadline: args.timeout.and_then(|time| began.checked_add(time)),
        progress: Some(&show),
        ..Options::default()
    };
    let scope = Selection {
        property: args.property.as_deref(),
        slicing: !args.no_slice,
    };
    let attempt = explore::explore(&design, scope, args.jobs, &options);
    spinner.finish_and_clear();
    let exploration = match attempt? {
        Ok(exploration) => exploration,
        Err(why) => return Ok(super::run::too_large(out, sources, *why)),
    };
    let faults = exploration.report.iter().flat_map(|report| &report.faults);
    let breaches = exploration
        .properties
        .iter()
        .flat_map(|it| &it.counterexample);
    let first = faults.clone().chain(breaches.map(|it| &it.run)).next();
    if let (Some(path), Some(first)) = (&args.save_trace, first) {
        run::save(&design, &first.trace, path)?;
    }
    for fault in faults {
        out.diagnostics(sources, fault.diagnostic.as_slice());
        if !fault.trace.steps.is_empty() {
            traces::print(out, internal::checked(&design), &fault.trace);
            out.line("");
        }
    }
    properties::show(out, internal::checked(&design), &exploration.properties);
    out.diagnostics(sources, &omissions(&exploration));
    Ok(conclude(out, &exploration))
}

fn describe(progress: Progress) -> String {
    let Progress {
        found,
        expanded,
        bytes,
    } = progress;
    let [found, waiting] = [found, found - expanded].map(|count| HumanCount(count as u64));
    format!(
        "{found} states, {waiting} waiting, {}",
        HumanBytes(bytes as u64)
    )
}

fn conclude(out: &mut Output, exploration: &Exploration) -> Exit {
    let Exploration {
        parameters,
        report,
        properties,
    } = exploration;
    let (exit, verdict, style) = properties::verdict(exploration.verdict());
    let mut findings = vec![report.as_ref().map_or("no fault".into(), faults_found)];
    let is_faulty = report.as_ref().is_some_and(|it| !it.faults.is_empty());
    let caveat = if is_faulty {
        " (no run is followed past a fault)"
    } else {
        ""
    };
    findings.extend(properties::tally(properties).map(|tally| tally + caveat));
    let (word, with) = (
        out.paint(style, verdict),
        traces::with_parameters(parameters),
    );
    findings[0] += &with;
    out.line(format_args!("{word}: {}", findings.join("; ")));
    let faults = report.iter().flat_map(|report| &report.faults);
    let (states, bytes) = match report {
        Some(report) => (report.states, report.bytes),
        None => (properties[0].states, properties[0].bytes),
    };
    out.json(&json!({
        "verdict": verdict,
        "states": states,
        "transitions": report.as_ref().map(|report| report.transitions),
        "bytes": bytes,
        "complete": omissions(exploration).is_empty(),
        "parameters": parameters,
        "faults": Vec::from_iter(faults.filter_map(traces::fault_json)),
        "properties": Vec::from_iter(properties.iter().map(properties::json)),
    }));
    exit
}

fn faults_found(report: &Report) -> String {
    let states = traces::counted(report.states, "state");
    let faults = match report.faults.len() {
        0 => "no fault".into(),
        count => traces::counted(count, "fault"),
    };
    match report.omissions.is_empty() {
        true => format!("{faults} in {states}"),
        false => format!("{faults} in a partial search of {states}"),
    }
}

/// The searches share the whole design's states, and so may meet the same limit.
fn omissions(exploration: &Exploration) -> Vec<Diagnostic> {
    let of_faults = exploration.report.iter().flat_map(|it| &it.omissions);
    let of_properties = exploration.properties.iter().flat_map(|it| &it.omissions);
    let mut seen = HashSet::new();
    let place = |it: &Diagnostic| it.labels.first().map(|label| label.span);
    let all = of_faults.chain(of_properties);
    all.filter(|it| seen.insert((&it.message, place(it))))
        .cloned()
        .collect()
}
