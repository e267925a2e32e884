//! Saying why no run of the design goes on as a log does.

use std::ops::ControlFlow::Continue;

use gdt_core::codes::LOG_DEPARTS;
use gdt_core::design::{Action, ClaimKind, Owner};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;

use super::follow::{differs, hosted_action, owner, stray_change};
use super::values::{Words, are_alike, is_logged};
use super::{Entry, Values};
use crate::effects::spans_a_pause;
use crate::machine::formula::{Slot, Word};
use crate::machine::{Chooser, Claim, End, Machine, Stepper};
use crate::run::{Happening, show_json};

/// So many of the design's options are named.
const MOST_SHOWN: usize = 4;

pub fn plain(why: String) -> Diagnostic {
    Diagnostic::error(LOG_DEPARTS, why)
}

pub fn halt(entry: &Entry) -> Diagnostic {
    let (agent, kind) = (&entry.agent, entry.halted.as_deref().unwrap_or_default());
    plain(format!(
        "the controller of `{agent}` halted with `{kind}` at line {} of the design, which would go on",
        entry.line
    ))
}

pub fn start(machine: &Machine, entry: &Entry, own: &Words, words: &[Word]) -> Diagnostic {
    let verb = if entry.restored {
        "is restored to"
    } else {
        "starts in"
    };
    let why = plain(format!(
        "`{}` {verb} another state than the design is in",
        entry.agent
    ));
    match differs(machine, own, words) {
        Some(logged) => why.label(
            declared(machine, logged.0),
            contrast(machine, logged, words),
        ),
        None => why,
    }
}

/// No state among `from` has the entry's step. `outcome` takes the entry's outcome.
pub fn step(
    stepper: &mut Stepper,
    from: Vec<&[Word]>,
    member: usize,
    entry: &Entry,
    changed: &Words,
    outcome: Chooser,
) -> Diagnostic {
    let (machine, agent) = (stepper.machine, &entry.agent);
    let (mut options, mut started, mut stray) = (Vec::new(), None, None);
    for (is_probe, chooser) in [(true, Chooser::Probe), (false, outcome)] {
        stepper.chooser = chooser;
        for &words in &from {
            stepper.words_mut().copy_from_slice(words);
            let _ = stepper.step(member, &mut |stepper, end| {
                if let End::Refused(_) | End::Gap(_) = end {
                    return Continue(());
                }
                let (action, events) = (hosted_action(stepper), stepper.record().events);
                let is_same = action.map_or(entry.action.is_none(), |action| {
                    is_logged(machine, entry, action, &events)
                });
                if is_probe {
                    options.push(describe(action, &events));
                    started = started.or(action.filter(|_| is_same));
                } else if let (true, Some(logged)) =
                    (is_same, stray_change(stepper, words, changed))
                {
                    stray.get_or_insert((logged.0, contrast(machine, logged, stepper.words())));
                }
                Continue(())
            });
        }
    }
    match (started, entry.succeeded, stray) {
        (Some(_), None, _) => halt(entry),
        (Some(action), Some(succeeded), stray) => {
            let why = bad_outcome(action, succeeded, entry);
            stray
                .into_iter()
                .fold(why, |why, (_, contrast)| why.note(contrast))
        }
        (None, _, Some((slot, contrast))) => plain(format!(
            "this step of `{agent}` changes other values than the design's"
        ))
        .label(declared(machine, slot), contrast),
        (None, ..) => other_deed(
            machine.design[machine.members[member].agent].name.span,
            entry,
            options,
        ),
    }
}

fn bad_outcome(action: &Action, succeeded: bool, entry: &Entry) -> Diagnostic {
    let (name, verb) = (
        &action.name.text,
        if succeeded { "succeed" } else { "fail" },
    );
    let with = match entry.changed.is_empty() {
        true => "change nothing".into(),
        false => format!("leave {}", listed(&entry.changed)),
    };
    let formula = action
        .outcomes()
        .nth(usize::from(!succeeded))
        .map(|outcome| outcome.formula.span);
    plain(format!("here `{name}` cannot {verb} and {with}")).label(
        formula.unwrap_or(action.name.span),
        "the logged outcome does not meet this",
    )
}

fn other_deed(agent: Span, entry: &Entry, mut options: Vec<String>) -> Diagnostic {
    options.sort();
    options.dedup();
    if options.len() > MOST_SHOWN {
        options.splice(MOST_SHOWN.., ["others".into()]);
    }
    let deed = match (&entry.action, entry.arguments.is_empty()) {
        (None, _) => "takes a step with no action".into(),
        (Some(action), true) => format!("does `{action}`"),
        (Some(action), false) => format!("does `{action}` with {}", listed(&entry.arguments)),
    };
    let instead = match options.is_empty() {
        true => "here it has finished, or needs what another agent has locked".into(),
        false => format!("here its step has {}", options.join(" or ")),
    };
    plain(format!(
        "`{}` {deed}, which the design does not",
        entry.agent
    ))
    .label(agent, instead)
}

fn describe(action: Option<&Action>, events: &[Happening]) -> String {
    let call = events.iter().find_map(|event| match event {
        Happening::Did {
            action, arguments, ..
        } if arguments.is_empty() => Some(format!("`{action}`")),
        Happening::Did {
            action, arguments, ..
        } => Some(format!(
            "`{action}({})`",
            Vec::from_iter(arguments.iter().map(show_json)).join(", ")
        )),
        _ => None,
    });
    action.and(call).unwrap_or("no action".into())
}

/// One move of the world cannot go from these words to the view. The flag says that no series can.
pub fn world(stepper: &mut Stepper, words: &[Word], view: &Words) -> (Diagnostic, bool) {
    let (machine, count) = (stepper.machine, stepper.machine.variable_slots as usize);
    let moved = view
        .iter()
        .copied()
        .filter(|&(slot, word)| !are_alike(machine, slot, word, words[slot as usize]));
    stepper.words_mut().copy_from_slice(words);
    stepper.words_mut().copy_within(..count, count);
    let mut changes = Vec::new();
    for (slot, word) in moved {
        let (variable, name) = (machine.variable_at(slot), machine.slot_name(slot));
        let [old, new] =
            [words[slot as usize], word].map(|word| show_json(&machine.slot_value(slot, word)));
        let change = format!("`{name}` from {old} to {new}");
        let is_locked = |thread| {
            let mut locks = stepper.held_by(thread).into_iter();
            locks.any(|it| machine.held_slots(it).contains(&slot))
        };
        let (label, help) = if owner(machine, slot) == Owner::Shared {
            (
                "only agents change this",
                Some("if another agent did, let all the controllers log to one writer"),
            )
        } else if (0..machine.threads.len()).any(is_locked) {
            ("this is locked", None)
        } else if !variable
            .shape
            .scalar()
            .contains(&machine.value(variable.shape.scalar(), &[word]))
        {
            ("that is outside this type", None)
        } else {
            stepper.words_mut()[slot as usize] = word;
            changes.push(change);
            continue;
        };
        let why = plain(format!("the world cannot change {change}"))
            .label(declared(machine, slot), label);
        return (help.into_iter().fold(why, Diagnostic::help), true);
    }
    changes.truncate(MOST_SHOWN);
    let why = plain(format!("the world cannot change {}", changes.join(" and ")));
    let binding = machine.claims.iter().filter(|claim| match claim.kind {
        ClaimKind::Init => false,
        ClaimKind::Rely => true,
        ClaimKind::Invariant | ClaimKind::Stable => claim.member.is_none(),
    });
    let broken = binding.filter(|claim| stepper.evaluate(&claim.code) == Ok(0));
    let broken = broken.map(|claim| (claim.span, is_beyond_repair(machine, claim, view)));
    match broken.min_by_key(|claim| !claim.1) {
        Some((span, is_certain)) => (why.label(span, "that breaks this"), is_certain),
        None => (why, false),
    }
}

/// Whether a claim that one move to the view breaks is broken by any series of moves to it.
fn is_beyond_repair(machine: &Machine, claim: &Claim, view: &Words) -> bool {
    let design = machine.design;
    let mut written = design
        .claims
        .iter()
        .chain(design.agents.iter().flat_map(|agent| &agent.claims));
    let condition = written
        .find(|it| it.span == claim.span)
        .map(|it| &it.condition);
    let is_known = |&read: &usize| {
        let variable = &machine.variables[read];
        design[variable.id].owner != Owner::World
            || view.iter().any(|seen| variable.slots.contains(&seen.0))
    };
    condition.is_some_and(|it| !it.relational || spans_a_pause(design, &it.expr))
        && claim.reads.iter().all(is_known)
}

fn declared(machine: &Machine, slot: Slot) -> Span {
    machine.design[machine.variable_at(slot).id].name.span
}

fn contrast(machine: &Machine, (slot, logged): (Slot, Word), words: &[Word]) -> String {
    let [logged, taken] =
        [logged, words[slot as usize]].map(|word| show_json(&machine.slot_value(slot, word)));
    format!(
        "`{}` is {logged} in the log, and {taken} in the design",
        machine.slot_name(slot)
    )
}

fn listed(values: &Values) -> String {
    let pairs = values
        .iter()
        .map(|(name, value)| format!("`{name} = {}`", show_json(value)));
    Vec::from_iter(pairs).join(", ")
}
