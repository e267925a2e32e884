//! Which obligation a run's fault is about.

use gdt_automata::machine::Fault;
use gdt_automata::run::Run;
use gdt_core::design::Design;
use gdt_core::source::Span;

use super::Witness;
use crate::Verdict;
use crate::prove::report::ObligationReport;

/// At most one run for each open obligation, in their order, and then the runs that none is about.
pub(crate) fn blame(
    design: &Design,
    obligations: &[ObligationReport],
    runs: impl IntoIterator<Item = Run>,
) -> Vec<Witness> {
    let mut found: Vec<Witness> = Vec::new();
    for run in runs {
        let Some(fault) = run.fault() else { continue };
        let alike = (obligations.iter().enumerate())
            .filter(|(_, it)| it.status != Verdict::Proved && it.kind == fault.kind)
            .filter(|_| !fault.is_assumption);
        let best = alike
            .rev()
            .max_by_key(|(_, it)| likeness(design, it, &run, &fault));
        let obligation = best.map(|(position, _)| position);
        if obligation.is_none() || found.iter().all(|it| it.obligation != obligation) {
            found.push(Witness { run, obligation });
        }
    }
    found.sort_by_key(|it| it.obligation.unwrap_or(usize::MAX));
    found
}

/// An obligation and a fault of one kind may each point at the node or at the condition.
fn likeness(design: &Design, obligation: &ObligationReport, run: &Run, fault: &Fault) -> [bool; 5] {
    let examples = obligation.open.iter().flat_map(|open| &open.counterexample);
    let mut parts = examples.flat_map(|example| &example.false_parts);
    let mover = run.trace.steps.last();
    let mover = mover.and_then(|step| step.agent.as_deref());
    let agent = mover.and_then(|member| member.split('[').next());
    [
        is_at(design, fault, obligation.span),
        parts.any(|part| meets(part.span, fault.span)),
        agent == Some(owner(&obligation.id)),
        obligation.status == Verdict::Failed,
        obligation.id.contains("@start") == (run.trace.steps.len() <= 1),
    ]
}

pub(crate) fn is_at(design: &Design, fault: &Fault, span: Span) -> bool {
    let node = fault.node.map(|node| design[node].span);
    (node.into_iter().chain([fault.span])).any(|it| meets(it, span))
}

fn meets(a: Span, b: Span) -> bool {
    a.file == b.file && a.start < b.end && b.start < a.end
}

/// The agent or the tree that an obligation's id starts with.
pub(super) fn owner(id: &str) -> &str {
    id.split(['.', '/', '>']).next().unwrap_or(id)
}
