//! After a failed proof: a run that shows the design wrong, or the condition that may be too weak.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueHint;
use gdt_engine::internal::automata::run::{Run, Trace};
use gdt_engine::internal::report::Report;
use gdt_engine::internal::witness::Witness;
use gdt_engine::internal::{Request, run};
use gdt_engine::{Design, Error};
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
    /// The most time for a search of the design's runs; 0 is not to search [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds_or_zero)]
    search_time: Option<Duration>,
    /// Write the first failing run to a file, for `gdt run --replay`
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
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
        let request = solver.request();
        Request {
            search_time: self.search_time.unwrap_or(request.search_time),
            ..request
        }
    }

    /// Saves the first failing run, if asked to.
    pub fn save(&self, design: &Design, report: &Report, out: &mut Output) -> Result<(), Error> {
        match (&self.save_trace, failing_runs(report).next()) {
            (Some(path), Some((run, _))) => run::save(design, &run.trace, path)?,
            (Some(path), None) => out.note(format_args!(
                "there is no run to write to `{}`",
                path.display()
            )),
            (None, _) => {}
        }
        Ok(())
    }

    /// Shows the failing runs or, with none, what may be in the way of a proof.
    pub fn show(&self, design: &Design, report: &Report, out: &mut Output) -> Result<(), Error> {
        self.save(design, report, out)?;
        let runs = Vec::from_iter(failing_runs(report));
        for (run, what) in runs.iter().take(MOST_RUNS_SHOWN) {
            print_run(design, &run.trace, what, out);
        }
        if runs.len() > MOST_RUNS_SHOWN {
            let more = traces::counted(runs.len() - MOST_RUNS_SHOWN, "more run");
            out.line(format_args!("`--format json` has {more}\n"));
        }
        let mut open = report.obligations.iter().flat_map(|it| &it.open);
        if runs.is_empty() && report.searched && open.any(|it| it.counterexample.is_some()) {
            print_weaknesses(report, out);
        }
        report.limits.iter().for_each(|limit| out.line(limit));
        Ok(())
    }
}

/// Each with what is wrong in it: first the faults, then the false properties.
fn failing_runs(report: &Report) -> impl Iterator<Item = (&Run, String)> {
    let faults = report.runs.iter().filter_map(|Witness { run, .. }| {
        let (diagnostic, fault) = (run.diagnostic.as_ref()?, run.trace.fault.as_ref()?);
        Some((run, format!("{} (line {})", diagnostic.message, fault.line)))
    });
    let breaches = report.properties.iter().filter_map(|property| {
        let judged = property.breach.as_ref()?;
        let message = &judged.breach.as_ref()?.message;
        Some((&judged.run, format!("{message} (line {})", property.line)))
    });
    faults.chain(breaches)
}

fn print_run(design: &Design, trace: &Trace, what: &str, out: &mut Output) {
    let design = gdt_engine::internal::checked(design);
    let wrong = out.paint(BAD, "the design is wrong");
    let with = traces::with_parameters(&trace.parameters);
    out.line(format_args!("{wrong}{with}: {what}"));
    match traces::lines(design, trace).len() {
        ..=MOST_STEPS_SHOWN => traces::print(out, design, trace),
        _ => out.line(format_args!(
            "the run has {} steps; `--save-trace FILE` stores the first run",
            trace.steps.len() - 1
        )),
    }
    if let Some(agents) = &trace.agents {
        let agents = agents.join(", ");
        out.line(format_args!(
            "this is a run of {agents} alone: no other agent can affect it"
        ));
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

/// Writes the report with `faults`, and with each run on its obligation or its property.
pub fn write_json(report: &Report, out: &mut Output) {
    if !out.is_json() {
        return;
    }
    let (mut object, mut faults) = (json!(report), Vec::new());
    for Witness { run, obligation } in &report.runs {
        let mut fault = traces::fault_json(run).unwrap_or_default();
        add_setting(&mut fault, &run.trace);
        if let Some(position) = *obligation {
            object["obligations"][position]["run"] = fault.clone();
        }
        faults.push(fault);
    }
    object["faults"] = faults.into();
    for (position, property) in report.properties.iter().enumerate() {
        if let Some(judged) = &property.breach {
            let property = &mut object["properties"][position];
            crate::properties::add_breach(property, judged);
            add_setting(property, &judged.run.trace);
        }
    }
    out.json(&object);
}

fn add_setting(object: &mut Value, trace: &Trace) {
    object["parameters"] = Value::Object(trace.parameters.clone());
    if let Some(agents) = &trace.agents {
        object["agents"] = json!(agents);
    }
}
