//! `gdt count`.

mod json;
mod plot;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ValueHint, value_parser};
use gdt_engine::Design;
use gdt_engine::internal::count::{self, Counts, Request, Uniform};
use gdt_engine::internal::{self, core};
use serde_json::{Value, json};

use crate::args::{self, DesignArgs};
use crate::output::{DOUBTFUL, Output};
use crate::{Exit, traces};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The design, or `-` for standard input
    #[arg(value_hint = ValueHint::FilePath, required_unless_present = "uniform")]
    file: Option<PathBuf>,
    /// Fix a parameter
    #[arg(long, value_name = "NAME=VALUE", value_parser = args::setting)]
    set: Vec<(String, String)>,
    /// Count a uniform tree: J plans for a goal, K subgoals in a plan, L actions around each, depth D
    #[arg(long, value_name = "J,K,L,D", value_parser = dimensions)]
    #[arg(conflicts_with_all = ["file", "set", "feasible", "list", "rounds", "max_states"])]
    uniform: Option<[u64; 4]>,
    /// With --uniform: a goal fails as soon as one plan does
    #[arg(long, conflicts_with = "file")]
    no_handling: bool,
    /// With --uniform: the chance that none of a goal's remaining plans applies
    #[arg(long, alias = "eps-goal", value_name = "P", value_parser = probability)]
    #[arg(conflicts_with = "file")]
    no_plan: Option<f64>,
    /// The chance that an action fails, if it can and states none
    #[arg(long, alias = "eps-action", value_name = "P", value_parser = probability)]
    action_failure: Option<f64>,
    /// Count only the behaviours in which at most N actions fail, and split them by that number
    #[arg(long, value_name = "N")]
    max_failures: Option<usize>,
    /// Split the behaviours by how many actions fail
    #[arg(long)]
    by_failures: bool,
    /// The most rounds of a loop whose length is not a constant
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(1..=100_000))]
    rounds: u32,
    /// Count the sequences of actions that really occur, by searching every run
    #[arg(long, conflicts_with_all = ["rounds", "action_failure"])]
    feasible: bool,
    /// With --feasible: store at most this many states
    #[arg(long, value_name = "N", requires = "feasible")]
    max_states: Option<NonZeroUsize>,
    /// List the behaviours of each agent, up to N of them [default: 100]
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "100", value_parser = value_parser!(u32).range(1..=1_000_000))]
    list: Option<u32>,
    /// Write an SVG plot of the behaviours by how many actions fail
    #[arg(long, value_name = "OUT.svg", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
    plot: Option<PathBuf>,
    /// Show every digit
    #[arg(long)]
    exact: bool,
    /// Refuse a count that needs more megabytes [default: 1024, or half of the free memory]
    #[arg(long, value_name = "MB")]
    max_memory: Option<NonZeroUsize>,
}

fn dimensions(text: &str) -> Result<[u64; 4], &'static str> {
    let numbers: Result<Vec<u64>, _> = text.split(',').map(|part| part.trim().parse()).collect();
    match numbers
        .ok()
        .and_then(|numbers| <[u64; 4]>::try_from(numbers).ok())
    {
        Some([0, ..] | [.., 0]) => Err("J and D are at least 1"),
        Some(numbers) => Ok(numbers),
        None => Err("give four whole numbers below 2^64, as in 3,3,1,4"),
    }
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let chance = text.parse().ok();
    (chance.filter(|chance| (0.0..=1.0).contains(chance))).ok_or("give a number from 0 to 1")
}

impl Args {
    fn request(&self) -> Request {
        let megabytes = |count: NonZeroUsize| count.get().saturating_mul(1 << 20);
        Request {
            max_failures: self.max_failures,
            by_failures: self.by_failures || self.plot.is_some(),
            rounds: self.rounds,
            // With only the other chance given, actions are taken not to fail.
            action_failure: self.action_failure.or(self.no_plan.map(|_| 0.0)),
            list: self.list.unwrap_or(0) as usize,
            max_memory: (self.max_memory).map_or_else(count::default_memory, megabytes),
        }
    }
}

/// Counts, with what is said around them.
struct Answer {
    counts: Counts,
    subject: String,
    /// How to read them, a sentence each.
    notes: Vec<String>,
    /// Further fields of the JSON object.
    about: Value,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let (file, set) = (args.file.clone(), args.set.clone());
    let design = file.map(|file| {
        DesignArgs {
            file,
            set,
            trees: Default::default(),
        }
        .load(out)
    });
    let design = design.transpose()?;
    let answer = match (&design, args.uniform) {
        (Some(design), _) if args.feasible => match feasible(args, design, out)? {
            Some(answer) => answer,
            None => return Ok(Exit::Undecided),
        },
        (Some(design), _) => by_shape(args, design)?,
        (None, dimensions) => uniform(args, dimensions.expect("clap asks for one of the two"))?,
    };
    if let Some(path) = &args.plot {
        let picture = plot::svg(&answer.subject, &answer.counts.by_failures);
        match &design {
            Some(design) => internal::write_result(design, path, picture)?,
            None => internal::write_output(path, picture)?,
        }
    }
    let sources = design.as_ref().map(|d| &internal::checked(d).sources);
    match out.is_json() {
        true => out.json(&json::object(&answer, args, sources)),
        false => table::print(out, &answer, args, sources),
    }
    Ok(Exit::Done)
}

fn uniform(args: &Args, [j, k, l, d]: [u64; 4]) -> Result<Answer, gdt_engine::Error> {
    let tree = Uniform {
        plans: j,
        subgoals: k,
        actions: l,
        depth: d,
        handling: !args.no_handling,
        no_plan: args.no_plan.unwrap_or(0.0),
    };
    let with = if tree.handling { "with" } else { "without" };
    let subject = format!("j = {j}, k = {k}, l = {l}, d = {d}, {with} failure handling");
    Ok(Answer {
        counts: count::uniform(&tree, &args.request())?,
        notes: vec![format!("a uniform tree: {subject}")],
        subject,
        about: json!({ "method": "uniform", "j": j, "k": k, "l": l, "d": d, "handling": tree.handling }),
    })
}

fn by_shape(args: &Args, design: &Design) -> Result<Answer, gdt_engine::Error> {
    use core::design::NodeKind;
    let (counts, model) = (
        count::by_shape(design, &args.request())?,
        internal::checked(design),
    );
    let has = |wanted: fn(&NodeKind) -> bool| model.nodes.iter().any(|node| wanted(&node.kind));
    let rounds = traces::counted(args.rounds as usize, "round");
    let notes = [
        (true, "counted by shape: guards are ignored, a failed plan is a failed goal, and choices are equally likely".into()),
        (
            has(|kind| matches!(kind, NodeKind::Iter(_))),
            format!("an `iter` runs at most {rounds} (--rounds), and ends as its last round did"),
        ),
        (
            has(|kind| matches!(kind, NodeKind::For(_))),
            format!("a `for` runs its whole range if that is constant, or else at most {rounds}"),
        ),
        (
            has(|kind| matches!(kind, NodeKind::Goal(goal) if goal.interruption.is_marked())),
            "no goal is suspended or aborted; a method is counted by itself".into(),
        ),
        (
            counts.rows.iter().any(|row| row.chance.is_none()),
            "a chance needs `fails with probability` on each action that can fail, or --action-failure".into(),
        ),
    ];
    let notes = notes.into_iter().filter(|note| note.0);
    Ok(Answer {
        counts,
        subject: model.sources.files()[0].name.clone(),
        notes: notes.map(|note| note.1).collect(),
        about: json!({ "method": "shape", "rounds": args.rounds }),
    })
}

fn feasible(
    args: &Args,
    design: &Design,
    out: &mut Output,
) -> Result<Option<Answer>, gdt_engine::Error> {
    let sources = &internal::checked(design).sources;
    let found = match count::feasible(design, &args.request(), args.max_states.map(usize::from))? {
        Ok(found) => found,
        Err(why) => {
            super::run::too_large(out, sources, *why);
            return Ok(None);
        }
    };
    let states = traces::counted(found.states, "state");
    let extent = format!("{states}{}", traces::with_parameters(&found.parameters));
    let counts = match found.counts {
        Ok(counts) => counts,
        Err(why) => {
            let verdict = out.paint(DOUBTFUL, "unknown");
            out.line(format_args!("{verdict} after {extent}: {why}"));
            out.json(&json!({ "verdict": "unknown", "reason": why, "states": found.states }));
            return Ok(None);
        }
    };
    let mut notes = vec![format!("the sequences of actions that occur in {extent}")];
    if found.has_faults {
        notes.push("runs that meet a fault are left out; `gdt explore` shows them".into());
    }
    Ok(Some(Answer {
        counts,
        subject: format!("{}, feasible only", sources.files()[0].name),
        notes,
        about: json!({ "method": "feasible", "states": found.states, "parameters": found.parameters }),
    }))
}
