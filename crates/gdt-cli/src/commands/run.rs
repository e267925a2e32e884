//! `gdt run`.

use std::path::PathBuf;

use clap::ValueHint;
use gdt_engine::internal::automata::run::{Ending, Followed, Run};
use gdt_engine::internal::core::diagnostic::Diagnostic;
use gdt_engine::internal::core::source::Sources;
use gdt_engine::internal::{self, run};
use serde_json::json;

use crate::args::DesignArgs;
use crate::output::{BAD, DOUBTFUL, GOOD, Output};
use crate::{Exit, traces, trees};

/// The whole trace is held in memory.
const MOST_STEPS: i64 = 1_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// Seeds every choice; the same seed gives the same run [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this many steps and moves of the world [default: 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MOST_STEPS))]
    steps: Option<u32>,
    /// Write the run to a file, for `--replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
    save_trace: Option<PathBuf>,
    /// Take a saved run or a controller's log again, and check each of its steps
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["seed", "steps"])]
    replay: Option<PathBuf>,
    #[command(flatten)]
    ticks: trees::TickArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let input = args.design.read()?;
    let is_simulation = args.seed.is_some()
        || args.steps.is_some()
        || args.save_trace.is_some()
        || args.replay.is_some();
    if args.ticks.are_given() || input.is_xml() && !is_simulation {
        return trees::run(&input, &args.design.trees.options(), &args.ticks, out);
    }
    let design = args.design.load_from(&input, out)?;
    let sources = &internal::checked(&design).sources;
    let attempt = match &args.replay {
        Some(path) => run::replay(&design, path)?,
        None => run::simulate(
            &design,
            args.seed.unwrap_or(0),
            args.steps.unwrap_or(200) as usize,
        )?,
    };
    let Followed {
        run,
        line,
        departure,
        breach,
        is_cut_short,
    } = match attempt {
        Ok(followed) => followed,
        Err(why) => return Ok(too_large(out, sources, *why)),
    };
    if let Some(path) = &args.save_trace {
        run::save(&design, &run.trace, path)?;
    }
    traces::print(out, internal::checked(&design), &run.trace);
    out.diagnostics(sources, run.diagnostic.as_slice());
    out.diagnostics(sources, breach.as_slice());
    out.diagnostics(sources, departure.as_slice());
    if is_cut_short {
        out.note("the log's last line is cut short, and was left out");
    }
    Ok(conclude(out, &run, line, departure.is_some()))
}

pub fn too_large(out: &mut Output, sources: &Sources, why: Diagnostic) -> Exit {
    out.diagnostics(sources, &[why]);
    let verdict = out.paint(DOUBTFUL, "unknown");
    out.line(format_args!(
        "{verdict}: the design is too large at these parameter values"
    ));
    out.json(&json!({ "verdict": "unknown", "states": 0, "faults": [] }));
    Exit::Undecided
}

/// `log_line` is where a controller's log was given up, and `departs` says that the design cannot follow it there.
fn conclude(out: &mut Output, run: &Run, log_line: Option<usize>, departs: bool) -> Exit {
    let steps = traces::counted(run.trace.steps.len().saturating_sub(1), "step");
    let after = format!(
        "after {steps}{}",
        traces::with_parameters(&run.trace.parameters)
    );
    let broken = run.trace.property.as_deref();
    let (exit, ending, sentence) = match run.ending {
        _ if broken.is_some() => {
            let sentence = format!("property `{}` is broken", broken.unwrap_or_default());
            (Exit::Fault, "property", sentence)
        }
        _ if departs => (
            Exit::Fault,
            "departed",
            "the log departs from the design".into(),
        ),
        Ending::Finished => (Exit::Done, "finished", "every agent has finished".into()),
        Ending::Quiet => (Exit::Done, "quiet", "nothing more can happen".into()),
        Ending::Stopped => (Exit::Done, "stopped", "stopped".into()),
        Ending::Fault(fault) => (Exit::Fault, "fault", format!("`{}`", fault.kind)),
        Ending::Gap(_) => (Exit::Undecided, "undecided", "cannot go on".into()),
    };
    let (verdict, style, word) = match exit {
        Exit::Done => ("holds", GOOD, "no fault in this run"),
        Exit::Fault => ("violated", BAD, "fault"),
        _ => ("unknown", DOUBTFUL, "unknown"),
    };
    let word = out.paint(style, word);
    let place = log_line.map_or(String::new(), |line| format!(", on line {line} of the log"));
    out.line(format_args!("{word}: {sentence} {after}{place}"));
    if out.is_json() {
        let mut object = json!({
            "verdict": verdict,
            "ending": ending,
            "property": broken,
            "states": run.trace.steps.len(),
            "parameters": run.trace.parameters,
            "faults": Vec::from_iter(traces::fault_json(run)),
            "trace": run.trace.steps,
        });
        if let Some(line) = log_line {
            object["log_line"] = line.into();
        }
        out.json(&object);
    }
    exit
}
