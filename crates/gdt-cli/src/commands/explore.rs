//! `gdt explore`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::ValueHint;
use gdt_engine::internal::explore::{self, Exploration, Options, Progress, Verdict};
use gdt_engine::internal::{self, run};
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use serde_json::json;

use crate::args::{self, DesignArgs};
use crate::output::{BAD, DOUBTFUL, GOOD, Output};
use crate::{Exit, traces};

/// A quicker search shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// How many threads search [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = args::jobs)]
    jobs: Option<NonZeroUsize>,
    /// Store at most this many states [default: at most 1000000 if a variable's type is unbounded]
    #[arg(long, value_name = "N")]
    max_states: Option<NonZeroUsize>,
    /// Megabytes for the stored states [default: half of the free memory]
    #[arg(long, value_name = "MB")]
    max_memory: Option<NonZeroUsize>,
    /// Stop searching after this time
    #[arg(long, value_name = "SECONDS", value_parser = args::seconds)]
    timeout: Option<Duration>,
    /// Write the run to the first fault to a file, for `gdt run --replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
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
    let attempt = explore::explore(&design, args.jobs, &options);
    spinner.finish_and_clear();
    let exploration = match attempt? {
        Ok(exploration) => exploration,
        Err(why) => return Ok(super::run::too_large(out, sources, *why)),
    };
    let report = &exploration.report;
    if let (Some(path), Some(first)) = (&args.save_trace, report.faults.first()) {
        run::save(&design, &first.trace, path)?;
    }
    for fault in &report.faults {
        out.diagnostics(sources, fault.diagnostic.as_slice());
        if !fault.trace.steps.is_empty() {
            traces::print(out, &fault.trace);
            out.line("");
        }
    }
    out.diagnostics(sources, &report.omissions);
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

fn conclude(out: &mut Output, Exploration { parameters, report }: &Exploration) -> Exit {
    let (states, complete) = (
        traces::counted(report.states, "state"),
        report.omissions.is_empty(),
    );
    let with = traces::with_parameters(parameters);
    let extent = match complete {
        true => format!("in {states}{with}"),
        false => format!("in a partial search of {states}{with}"),
    };
    let (exit, verdict, style) = match report.verdict() {
        Verdict::Holds => (Exit::Done, "holds", GOOD),
        Verdict::Violated => (Exit::Fault, "violated", BAD),
        Verdict::Unknown => (Exit::Undecided, "unknown", DOUBTFUL),
    };
    let faults = match report.faults.len() {
        0 => "no fault".into(),
        count => traces::counted(count, "fault"),
    };
    let word = out.paint(style, verdict);
    out.line(format_args!("{word}: {faults} {extent}"));
    out.json(&json!({
        "verdict": verdict,
        "states": report.states,
        "transitions": report.transitions,
        "bytes": report.bytes,
        "complete": complete,
        "parameters": parameters,
        "faults": Vec::from_iter(report.faults.iter().filter_map(traces::fault_json)),
    }));
    exit
}
