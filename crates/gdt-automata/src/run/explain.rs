//! Faults and gaps, as messages.

use gdt_core::codes::RUNS_LEFT_OUT;
use gdt_core::design::NodeKind;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;

use super::show_json;
use crate::instance::Shape;
use crate::machine::{Fault, Gap, Machine, Readiness, Stepper};

/// The stepper holds the state in which the fault was met.
pub(super) fn fault(stepper: &mut Stepper, fault: &Fault) -> Diagnostic {
    let (machine, design) = (stepper.machine, stepper.machine.design);
    if fault.is_assumption {
        return impossible_assumption(machine, fault);
    }
    let (message, label) = words(machine, fault);
    let mut diagnostic = Diagnostic::error(fault.kind.name(), message).label(fault.span, label);
    if let Some(node) = fault.node.filter(|&node| design[node].span != fault.span) {
        diagnostic = diagnostic.label(design[node].span, "while running this");
    }
    if fault.kind == FaultKind::Response {
        // The only flags of a lowered behaviour tree say which of its leaves are running.
        for variable in machine
            .variables
            .iter()
            .filter(|it| it.member == fault.member)
        {
            let (span, is_flag) = (design[variable.id].name.span, variable.shape == Shape::Bool);
            if is_flag
                && design.sources.file(span.file).is_xml()
                && stepper.words()[variable.slots.start as usize] != 0
            {
                diagnostic = diagnostic.label(span, "this leaf is running");
            }
        }
    }
    if let Some((slot, value)) = fault.outside {
        let (name, value) = (
            machine.slot_name(slot),
            show_json(&machine.slot_value(slot, value)),
        );
        let ty = machine.variable_at(slot).shape.scalar().show(design);
        diagnostic = diagnostic.note(format!("`{name}` would be {value}, and its type is `{ty}`"));
    }
    if fault.kind == FaultKind::Deadlock {
        let stuck = stepper.deadlocked();
        diagnostic.notes.extend(
            stuck
                .into_iter()
                .map(|member| wait_for_lock(stepper, member)),
        );
    }
    diagnostic
}

fn impossible_assumption(machine: &Machine, fault: &Fault) -> Diagnostic {
    let design = machine.design;
    let node = &design[fault.node.expect("something is kept waiting")];
    let who = &machine.members[fault.member.expect("someone is kept waiting")].name;
    let (message, label, help) = match (fault.kind, &node.kind) {
        (FaultKind::Termination, NodeKind::Await(_)) => (
            format!("`{who}` waits for something that can never happen"),
            "this is assumed to end",
            "see whether a lock, a claim or a type keeps the condition false, or nothing sets it",
        ),
        (FaultKind::Termination, NodeKind::Long(_)) => (
            format!("`{who}` runs a long action that can never end"),
            "this is assumed to end, or to be cancelled",
            "see whether its `post` or `gpf` can have an outcome here, or put it under a `within`",
        ),
        (FaultKind::Termination, _) => (
            format!("`{who}` is in a loop that can never end"),
            "this is assumed to end",
            "see whether any round can satisfy the goal, or make the `while` false",
        ),
        _ if node.span == fault.span => (
            format!("a suspended goal of `{who}` can never be resumed"),
            "this is assumed to be resumed",
            "see whether anything can make its `resume when` true, and end all that is more urgent",
        ),
        _ => (
            format!("a behaviour of `{who}` starts for ever, and keeps less urgent work waiting"),
            "this is assumed to give way",
            "let the behaviour, or the world, make its trigger false",
        ),
    };
    let mut diagnostic = Diagnostic::error(fault.kind.name(), message).label(fault.span, label);
    if node.span != fault.span {
        diagnostic = diagnostic.label(node.span, "this never gets its turn");
    }
    diagnostic
        .note("no run that goes on from the last step can keep this assumption")
        .help(help)
}

/// A sentence, and a label for the fault's span.
fn words(machine: &Machine, fault: &Fault) -> (String, &'static str) {
    let design = machine.design;
    let who = fault
        .member
        .map(|member| format!("`{}`", machine.members[member].name));
    let (by_agent, who) = (who.is_some(), who.unwrap_or_else(|| "the world".into()));
    let kind = fault.node.map(|node| &design[node].kind);
    let goal = fault
        .node
        .map(|node| machine.goal_name(node))
        .unwrap_or_default();
    let action = match kind {
        Some(NodeKind::Do(action, _)) => format!("`{}`", design[*action].name.text),
        Some(NodeKind::Long(long)) => format!("`{}`", design[long.action.end].name.text),
        _ => "a plan".into(),
    };
    let deed = match kind {
        Some(NodeKind::Do(..) | NodeKind::Long(_)) => format!("{who}'s action {action}"),
        _ => "a move of the world".into(),
    };
    let is_own_place = fault
        .node
        .is_some_and(|node| design[node].span == fault.span);
    let during = design.nodes.iter().find_map(|node| match &node.kind {
        NodeKind::Long(long) if long.during.as_ref()?.span == fault.span => Some(long.action.end),
        _ => None,
    });
    if let (FaultKind::Invariant, Some(action)) = (fault.kind, during) {
        let name = &design[action].name.text;
        return (
            format!("`{name}` is running while its `during` is false"),
            "this is false",
        );
    }
    match (fault.kind, kind) {
        (FaultKind::Response, _) => (
            format!("{who} does not respond in time"),
            "the left side has held, and the right side has not, through so many steps",
        ),
        (FaultKind::Unhandled, _) => (
            format!("{who} gets a message that no handler takes"),
            "no guard holds",
        ),
        (FaultKind::Overflow, _) => (
            format!("{who} sends to a full mailbox"),
            "there is no room for this",
        ),
        (FaultKind::Starvation, Some(_)) => (
            format!("the goal `{goal}` can stay suspended for ever"),
            "this need never be resumed",
        ),
        (FaultKind::Starvation, None) => (
            format!("{who} can leave a message waiting for ever"),
            "this need never start",
        ),
        (FaultKind::Ns, kind) if !matches!(kind, Some(NodeKind::Goal(goal)) if goal.marked_ns) => {
            (format!("a method of {who} fails"), "a method must succeed")
        }
        (FaultKind::Precondition, _) => (
            format!("{who} starts {action} while its `pre` is false"),
            "this is false",
        ),
        (FaultKind::Satisfaction, _) => (
            format!("the plan of `{goal}` succeeds, but the goal is not satisfied"),
            "its condition is false",
        ),
        (FaultKind::Ns, _) => (
            format!("the goal `{goal}` fails, though it is marked `ns`"),
            "this fails",
        ),
        (FaultKind::Gpf, _) => (
            format!("the goal `{goal}` fails, and its `gpf` is false"),
            "this is false",
        ),
        (FaultKind::Case, _) => (
            format!("{who} meets a `case` with no arm to take"),
            "no guard holds",
        ),
        (FaultKind::Termination, Some(NodeKind::Await(_))) => {
            (format!("{who} can wait for ever"), "this wait need not end")
        }
        (FaultKind::Termination, _) if is_own_place => {
            (format!("{who} can loop for ever"), "this loop need not end")
        }
        (FaultKind::Termination, _) => (
            "a loop's variant is negative, or no lower than in the round before".into(),
            "this must fall at each round",
        ),
        (FaultKind::Invariant, Some(NodeKind::Do(..) | NodeKind::Long(_))) => (
            format!("{deed} breaks an invariant"),
            "this is false afterwards",
        ),
        (FaultKind::Invariant, _) if by_agent => (
            "an invariant is false where it is required".into(),
            "this is false",
        ),
        (FaultKind::Invariant, _) => (
            "an invariant is false at the start, or after a move of the world".into(),
            "this is false",
        ),
        (FaultKind::Stable, _) => (
            format!("{deed} breaks a `stable` claim"),
            "this is not kept",
        ),
        (FaultKind::Rely, _) => (
            format!("{deed} breaks what another agent relies on"),
            "this is not kept",
        ),
        (FaultKind::Range, _) => (
            "a variable can get a value outside its type".into(),
            "this allows it",
        ),
        (FaultKind::Feasibility, _) => (
            format!("{deed} has no possible outcome"),
            "nothing satisfies this, and the action cannot fail here",
        ),
        (FaultKind::Defined, _) => (
            "an expression is undefined".into(),
            "a division by zero, or an index or an argument outside its type",
        ),
        (FaultKind::Deadlock, _) => (
            "agents wait for each other's locks".into(),
            "this is refused",
        ),
        (FaultKind::Vacuity, _) => (
            "the design has no initial state".into(),
            "no state fits this, with the types and the other claims",
        ),
    }
}

fn wait_for_lock(stepper: &mut Stepper, member: usize) -> String {
    let machine = stepper.machine;
    let mut holders = match stepper.readiness(member) {
        Readiness::Refused(ways) => ways.concat(),
        _ => Vec::new(),
    };
    holders.sort_unstable();
    holders.dedup();
    let list = |names: Vec<&str>| format!("`{}`", names.join("`, `"));
    let threads = machine.members[member].threads.iter();
    let held = threads.flat_map(|&thread| stepper.held_by(thread));
    let held = Vec::from_iter(held.map(|it| machine.held_name(it)));
    let holders = holders.iter().map(|&at| &*machine.members[at].name);
    let name = &machine.members[member].name;
    format!(
        "`{name}` holds {} and waits for {}",
        list(held.iter().map(String::as_str).collect()),
        list(holders.collect())
    )
}

impl Machine<'_> {
    pub fn explain_gap(&self, gap: Gap) -> Diagnostic {
        let warning =
            |message, span, label| Diagnostic::warning(RUNS_LEFT_OUT, message).label(span, label);
        let diagnostic = match gap {
            Gap::TooManyValues(span) => warning(
                "some values were not tried",
                span,
                "this allows too many to list",
            )
            .help("bound it: give each variable and binder here a small range, such as `0..9`"),
            Gap::HugeNumber(span) => warning(
                "a number has outgrown what a run can hold",
                span,
                "its value has too many digits",
            ),
            Gap::Unsettled(span) => warning(
                "a formula could not be decided",
                span,
                "neither search nor solver settles this",
            )
            .help("give its variables small ranges, or write its outcomes as `x' == ..`"),
        };
        match self.missing_solver() {
            Some(why) => diagnostic.note(format!("a solver might help, but {why}")),
            None => diagnostic,
        }
    }
}
