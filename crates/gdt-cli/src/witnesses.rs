//! After a failed proof: a run that shows the design wrong, or the condition that may be too weak.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use gdt_engine::internal::report::Report;
use gdt_engine::internal::witness::{self, Witness};
use gdt_engine::internal::{Request, run};
use gdt_engine::{Design, Error, Verdict};
use serde_json::{Value, json};

use crate::args::SolverArgs;
use crate::output::{BAD, DOUBTFUL, Output};
use crate::traces;

/// JSON has them all.
const MOST_RUNS_SHOWN: usize = 3;
const MOST_WEAKNESSES_SHOWN: usize = 5;
const MOST_STEPS_SHOWN: usize = 100;

#[derive(clap::Args)]
#[command(next_help_heading = "If the proof fails")]
pub struct SearchArgs {
    /// The time to look for a run that meets the fault; 0 is not to look
    #[arg(long, value_name = "SECONDS", value_parser = seconds_or_zero, default_value = "2")]
    search_time: Duration,
    /// Write the first such run to a file, for `gdt run --replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    save_trace: Option<PathBuf>,
}

fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(0.0) => Ok(Duration::ZERO),
        _ => crate::args::seconds(text).map_err(|_| "give a number of seconds"),
    }
}

impl SearchArgs {
    pub fn request(&self, solver: &SolverArgs) -> Request {
        Request {
            glance: !self.search_time.is_zero(),
            ..solver.request()
        }
    }

    /// Looks for runs if the proof failed, and saves the first if asked to.
    pub fn find(
        &self,
        design: &Design,
        request: &Request,
        report: &Report,
        out: &mut Output,
    ) -> Result<Vec<Witness>, Error> {
        let found = witness::find(design, request, report, self.search_time)?;
        match (&self.save_trace, found.first()) {
            (Some(path), Some(first)) => run::save(design, &first.run.trace, path)?,
            (Some(path), None) => out.note(format_args!(
                "there is no run to write to `{}`",
                path.display()
            )),
            (None, _) => {}
        }
        Ok(found)
    }

    /// Looks for runs if the proof failed, and says what came of it.
    pub fn search(
        &self,
        design: &Design,
        request: &Request,
        report: &Report,
        out: &mut Output,
    ) -> Result<Vec<Witness>, Error> {
        let found = self.find(design, request, report, out)?;
        found
            .iter()
            .take(MOST_RUNS_SHOWN)
            .for_each(|it| print_run(it, out));
        if found.len() > MOST_RUNS_SHOWN {
            let more = traces::counted(found.len() - MOST_RUNS_SHOWN, "more run");
            out.line(format_args!("`--format json` has {more}\n"));
        }
        if found.is_empty() && report.verdict == Verdict::Failed && !self.search_time.is_zero() {
            print_weaknesses(report, out);
        }
        if found.is_empty() && report.guessing_timed_out {
            out.line("guessing ran out of time: a longer `--timeout` may yet prove this\n");
        }
        Ok(found)
    }
}

fn print_run(Witness { run, .. }: &Witness, out: &mut Output) {
    let (Some(diagnostic), Some(fault)) = (&run.diagnostic, &run.trace.fault) else {
        return;
    };
    let wrong = out.paint(BAD, "the design is wrong");
    let with = traces::with_parameters(&run.trace.parameters);
    out.line(format_args!(
        "{wrong}{with}: {} (line {})",
        diagnostic.message, fault.line
    ));
    match run.trace.steps.len() {
        ..=MOST_STEPS_SHOWN => traces::print(out, &run.trace),
        length => out.line(format_args!(
            "the run has {} steps; `--save-trace FILE` stores the first run",
            length - 1
        )),
    }
    out.line("");
}

fn print_weaknesses(report: &Report, out: &mut Output) {
    out.line(out.paint(DOUBTFUL, "not proved, and no failing run found"));
    let weaknesses = report.obligations.iter().filter_map(|obligation| {
        let example = obligation.open.as_ref()?.counterexample.as_ref()?;
        Some((&obligation.id, example.weak_condition.as_ref()?))
    });
    for (id, weakness) in weaknesses.take(MOST_WEAKNESSES_SHOWN) {
        out.line(format_args!(
            "  for {id}, the weak condition may be\n    {}",
            weakness.message
        ));
    }
    out.line("");
}

/// Writes the report with `faults`, and with each run on its obligation.
pub fn write_json(report: &Report, found: &[Witness], out: &mut Output) {
    if report.verdict != Verdict::Failed || !out.is_json() {
        return out.json(report);
    }
    let (mut object, mut faults) = (json!(report), Vec::new());
    for Witness { run, obligation } in found {
        let mut fault = traces::fault_json(run).unwrap_or_default();
        fault["parameters"] = Value::Object(run.trace.parameters.clone());
        if let Some(position) = *obligation {
            object["obligations"][position]["run"] = fault.clone();
        }
        faults.push(fault);
    }
    object["faults"] = faults.into();
    out.json(&object);
}
