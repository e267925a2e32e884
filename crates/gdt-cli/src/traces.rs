//! Runs, as text and as JSON.

use std::collections::BTreeSet;

use gdt_engine::internal::automata::run::{Happening, Run, Step, StepKind, Trace, show_json};
use gdt_engine::internal::core::design::{Design, Type, Variable};
use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use crate::output::Output;

/// The start of a larger state is cut short in text.
const MOST_VALUES_SHOWN: usize = 200;

/// The number of each step that is worth a line, and what happens in it.
pub fn lines(design: &Design, trace: &Trace) -> Vec<(usize, String)> {
    let mut ticks = Ticks::new(design);
    let steps = trace.steps.iter().enumerate();
    steps
        .filter_map(|(number, step)| Some((number, ticks.what(step)?)))
        .collect()
}

pub fn print(out: &mut Output, design: &Design, trace: &Trace) {
    if out.is_json() {
        return;
    }
    let digits = trace.steps.len().saturating_sub(1).to_string().len();
    let column = trace.steps.iter().map(|step| who(step).width()).max();
    let mut loop_start = trace.loop_start;
    for (number, what) in lines(design, trace) {
        if loop_start.take_if(|start| *start <= number).is_some() {
            out.line("from here on, again and again:");
        }
        let who = who(&trace.steps[number]);
        let padding = " ".repeat(column.unwrap_or(0) - who.width());
        out.line(format_args!("{number:>digits$}  {who}{padding}  {what}"));
    }
    match loop_start {
        Some(start) if start == trace.steps.len() => out.line("from here on, nothing need happen"),
        Some(_) => out.line("from here on, the tick goes round for ever"),
        None => {}
    }
}

/// Leaves the bookkeeping of behaviour trees out of steps.
struct Ticks<'d> {
    /// The variables that are generated from XML, and that no contract reads.
    hidden: BTreeSet<&'d str>,
    /// The agents and threads that are in a tick.
    ticking: BTreeSet<String>,
}

impl<'d> Ticks<'d> {
    fn new(design: &'d Design) -> Self {
        let is_hidden = |variable: &&Variable| {
            design.sources.file(variable.name.span.file).is_xml()
                && !matches!(variable.ty, Type::Enum(_))
        };
        let hidden = design
            .variables
            .iter()
            .filter(is_hidden)
            .map(|it| &*it.name.text)
            .collect();
        Self {
            hidden,
            ticking: BTreeSet::new(),
        }
    }

    fn what(&mut self, step: &Step) -> Option<String> {
        if self.hidden.is_empty() {
            return Some(what(step));
        }
        let mut step = step.clone();
        step.changes.retain(|name, value| {
            !self
                .hidden
                .contains(name.rsplit('.').next().unwrap_or_default())
                && value != "IDLE"
        });
        let (who, mut line, mut is_in_tick) = (who(&step), None, false);
        step.events.retain(|event| {
            let is_shown = match event {
                Happening::Began { goal } if goal == "tick" => self.ticking.insert(who.clone()),
                Happening::Achieved { goal } if goal == "tick" => !self.ticking.remove(&who),
                Happening::Chose { .. } | Happening::Round { .. } => !self.ticking.contains(&who),
                Happening::Did {
                    action, line: at, ..
                } if self.ticking.contains(&who) => {
                    line = Some(*at).filter(|_| !action.contains(":="));
                    line.is_some()
                }
                _ => true,
            };
            is_in_tick |= !is_shown;
            is_shown
        });
        let place = line.map_or(String::new(), |line| format!("  (line {line} of the XML)"));
        (!is_in_tick || !step.events.is_empty() || !step.changes.is_empty())
            .then(|| what(&step) + &place)
    }
}

/// ` with N = 3`, or nothing.
pub fn with_parameters(parameters: &Map<String, Value>) -> String {
    match parameters.is_empty() {
        true => String::new(),
        false => format!(" with {}", values(parameters)),
    }
}

/// An element of `faults`, if the run ends in one.
pub fn fault_json(run: &Run) -> Option<Value> {
    let fault = run.trace.fault.as_ref()?;
    let mut object = json!({
        "kind": fault.kind,
        "line": fault.line,
        "message": run.diagnostic.as_ref().map(|diagnostic| &diagnostic.message),
        "trace": run.trace.steps,
    });
    if let Some(start) = run.trace.loop_start {
        object["loop_start"] = start.into();
    }
    if run.fault().is_some_and(|fault| fault.is_assumption) {
        object["assumption"] = true.into();
    }
    Some(object)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn who(step: &Step) -> String {
    let agent = step.agent.as_deref().unwrap_or_default();
    match (step.kind, &step.thread) {
        (StepKind::Start, _) => "start".into(),
        (StepKind::World, _) => "world".into(),
        (StepKind::Host, _) => format!("{agent}'s host"),
        (StepKind::Agent, Some(thread)) => format!("{agent} ({thread})"),
        (StepKind::Agent, None) => agent.into(),
    }
}

pub fn what(step: &Step) -> String {
    what_at(step, &|line| format!("line {line}"))
}

/// `place` words a line that the step names.
pub fn what_at(step: &Step, place: &dyn Fn(usize) -> String) -> String {
    let events = step.events.iter().filter_map(|it| happening(it, place));
    let events = Vec::from_iter(events).join("; ");
    match (&*events, &*values(&step.changes), step.kind) {
        ("", "", StepKind::Start) => "no variables".into(),
        ("", "", _) => "pauses".into(),
        ("", only, _) | (only, "", _) => only.into(),
        (events, changes, _) => format!("{events}  ->  {changes}"),
    }
}

fn values(values: &Map<String, Value>) -> String {
    let shown = values.iter().take(MOST_VALUES_SHOWN);
    let shown = shown.map(|(name, value)| format!("{name} = {}", show_json(value)));
    let more = values.len().saturating_sub(MOST_VALUES_SHOWN);
    let more = (more > 0).then(|| format!("and {more} more"));
    Vec::from_iter(shown.chain(more)).join(", ")
}

/// Whether this names the start or the cancellation of a long action, as `start cut` does.
fn is_stage(action: &str) -> bool {
    matches!(
        Vec::from_iter(action.split(' '))[..],
        ["start" | "cancel", _]
    )
}

fn happening(event: &Happening, place: &dyn Fn(usize) -> String) -> Option<String> {
    let task = |goal: &Option<String>, line: &usize| match goal {
        Some(goal) => format!("the plan of {goal}"),
        None => format!("the plan at {}", place(*line)),
    };
    Some(match event {
        Happening::Began { goal } => format!("begins {goal}"),
        Happening::Achieved { goal } => format!("achieves {goal}"),
        Happening::Failed { goal } => format!("gives up {goal}"),
        Happening::Round { .. } => return None,
        Happening::Chose { line, .. } => format!("takes {}", place(*line)),
        Happening::Picked { name, value, .. } => format!("picks {name} = {}", show_json(value)),
        Happening::Did {
            action,
            arguments,
            succeeded,
            ..
        } => {
            let call = match Vec::from_iter(arguments.iter().map(show_json)).join(", ") {
                none if none.is_empty() => action.clone(),
                arguments => format!("{action}({arguments})"),
            };
            match succeeded {
                Some(true) if is_stage(action) => call.replacen(' ', "s ", 1),
                Some(true) => format!("does {call}"),
                Some(false) => format!("fails at {call}"),
                None => format!("tries {call}"),
            }
        }
        Happening::Ended { succeeded: true } => "ends in success".into(),
        Happening::Ended { succeeded: false } => "ends in failure".into(),
        Happening::Locked { variable } => format!("locks {variable}"),
        Happening::Unlocked { variable } => format!("unlocks {variable}"),
        Happening::Started { behaviour } => format!("starts {behaviour}"),
        Happening::Suspending { goal } => format!("suspends {goal}"),
        Happening::Suspended { goal } => format!("{goal} is suspended"),
        Happening::Resuming { goal } => format!("resumes {goal}"),
        Happening::Resumed { goal } => format!("{goal} runs again"),
        Happening::Aborting {
            line,
            timeout: true,
            ..
        } => format!("runs out of time at {}", place(*line)),
        Happening::Aborting { goal, line, .. } => format!("aborts {}", task(goal, line)),
        Happening::Aborted { goal, line } => format!("{} has failed", task(goal, line)),
        Happening::Method {
            method,
            goal: Some(goal),
            ..
        } => format!("on {method} of {goal}"),
        Happening::Method { method, goal, line } => format!("on {method} of {}", task(goal, line)),
        Happening::Waits { line } => format!("waits at {}", place(*line)),
    })
}
