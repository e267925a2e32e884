//! What `check`, `run` and `draw` do with a behaviour tree's XML.

use gdt_engine::internal::bt::{self, Answers, Ending, Options, Refusal, Tick};
use gdt_engine::internal::core::diagnostic::{Diagnostic, Severity};
use gdt_engine::internal::core::load::FileImports;
use gdt_engine::internal::{self, with_large_stack};
use gdt_engine::{Error, ErrorKind};
use serde_json::{Value, json};

use crate::args::{Input, TREES};
use crate::diagnostics::printable;
use crate::output::Output;
use crate::pictures::{Picture, behaviour_trees};
use crate::{Exit, commands};

const MOST_TICKS: i64 = 100_000;
/// Of a tick that has no end.
const EVENTS_SHOWN: usize = 20;

type List = (String, Vec<String>);

#[derive(clap::Args)]
#[group(id = "ticking", multiple = true, conflicts_with_all = ["seed", "steps", "save_trace", "replay"])]
pub struct TickArgs {
    /// What a leaf answers each time, over and over: Running, Success or Failure [default: S]
    #[arg(long, value_name = "NAME=LETTERS", value_parser = letters, num_args = 1, help_heading = TREES)]
    leaf: Vec<List>,
    /// The same for a timer, an unknown node or a key's value, as a finding's run names them
    #[arg(long, value_name = "NAME=ANSWER,..", value_parser = words, help_heading = TREES)]
    choose: Vec<List>,
    /// How often to tick the tree [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=MOST_TICKS), help_heading = TREES)]
    ticks: Option<u32>,
    /// Leave it to `--choose` when a count above this is reached
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..=100), help_heading = TREES)]
    count_to: Option<i64>,
}

impl TickArgs {
    pub fn are_given(&self) -> bool {
        !self.leaf.is_empty()
            || !self.choose.is_empty()
            || self.ticks.is_some()
            || self.count_to.is_some()
    }
}

fn letters(text: &str) -> Result<List, &'static str> {
    let is_letters =
        |it: &(&str, &str)| !it.1.is_empty() && it.1.chars().all(|it| "RSFrsf".contains(it));
    let (name, letters) = text
        .rsplit_once('=')
        .filter(is_letters)
        .ok_or("write it as NAME=RSF, with any of those letters")?;
    Ok((
        name.into(),
        letters.to_uppercase().chars().map(String::from).collect(),
    ))
}

fn words(text: &str) -> Result<List, &'static str> {
    let (name, words) = text.split_once('=').ok_or("write it as NAME=ANSWER,..")?;
    Ok((name.into(), words.split(',').map(String::from).collect()))
}

fn ticks_json(ticks: &[Tick]) -> Value {
    let each = ticks.iter().map(|tick| {
        let events = |is_leaf| {
            let events = tick.events.iter().filter(|event| event.is_leaf == is_leaf);
            Vec::from_iter(events.map(ToString::to_string))
        };
        let mut object = json!({ "events": events(true), "status": tick.status() });
        if tick.events.iter().any(|event| !event.is_leaf) {
            object["choices"] = events(false).into();
        }
        object
    });
    each.collect()
}

/// Shows the findings. Gives the number of warnings, and further fields of the result.
pub fn check(input: &Input, options: &Options, out: &mut Output) -> Result<(usize, Value), Error> {
    let report = with_large_stack(|| bt::check(&input.name, &input.bytes, &FileImports, options));
    let explained = Vec::from_iter(report.findings.iter().map(|it| it.explained(&input.name)));
    if report.has_errors() {
        return Err(internal::diagnosed(&report.sources, explained));
    }
    out.diagnostics(&report.sources, &explained);
    let runs = report.findings.iter().map(|it| it.witness.as_ref());
    let runs = runs.map(|run| {
        run.map(|it| json!({ "arguments": it.arguments, "ticks": ticks_json(&it.ticks) }))
    });
    out.add_to_diagnostics("run", runs.collect());
    let partial = report.partial.iter().map(|id| {
        format!("`{id}` has too many states to see them all, so there may be more findings")
    });
    let notes = Vec::from_iter(report.notes.iter().cloned().chain(partial));
    notes
        .iter()
        .for_each(|note| out.note(format_args!("note: {}", printable(note))));
    let about = json!({ "partial": !report.partial.is_empty(), "nodes": report.nodes, "states": report.states, "notes": notes });
    Ok((explained.len(), about))
}

pub fn run(
    input: &Input,
    options: &Options,
    args: &TickArgs,
    out: &mut Output,
) -> commands::Result {
    if !input.is_xml() {
        return Err(internal::error(
            ErrorKind::Usage,
            "only a behaviour tree's XML is run by ticks; pass `--steps`",
        ));
    }
    let answers = Answers {
        leaves: args.leaf.clone(),
        choices: args.choose.clone(),
        counts_to: args.count_to,
    };
    let count = args.ticks.unwrap_or(10) as usize;
    let (sources, ticks) = with_large_stack(|| {
        bt::run(
            &input.name,
            &input.bytes,
            &FileImports,
            options,
            &answers,
            count,
        )
    });
    let ticks = ticks.map_err(|refusal| match refusal {
        Refusal::Tree(diagnostics) => internal::diagnosed(&sources, diagnostics),
        Refusal::Usage(why) => internal::error(ErrorKind::Usage, why),
    })?;
    for (tick, number) in ticks.iter().zip(1..) {
        let most = if tick.ending == Ending::Endless {
            EVENTS_SHOWN
        } else {
            usize::MAX
        };
        out.line(printable(&tick.line(number, most)));
    }
    let (exit, verdict) = match ticks.last().map(|tick| &tick.ending) {
        Some(Ending::Throws(why)) => {
            out.diagnostics(
                &sources,
                &[Diagnostic {
                    severity: Severity::Error,
                    ..(**why).clone()
                }],
            );
            (Exit::Fault, "violated")
        }
        Some(Ending::Endless) => {
            out.note("the last tick was given up, since it seems to have no end");
            (Exit::Undecided, "unknown")
        }
        Some(Ending::Returns(_)) | None => (Exit::Done, "holds"),
    };
    out.json(&json!({ "verdict": verdict, "ticks": ticks_json(&ticks) }));
    Ok(exit)
}

pub fn picture(input: &Input, options: &Options) -> Result<Picture, Error> {
    let (sources, errors) =
        with_large_stack(|| bt::read(&input.name, &input.bytes, &FileImports, options));
    if !errors.is_empty() {
        return Err(internal::diagnosed(&sources, errors));
    }
    let graphs = bt::outlines(&sources)
        .iter()
        .map(behaviour_trees::graph)
        .collect();
    Ok(Picture {
        title: "Behaviour trees".into(),
        graphs,
        legend: vec!["rounded: a leaf; dashed: a subtree".into()],
    })
}
