//! What is no fault, but is unlikely to be meant.

use std::collections::BTreeMap;

use gdt_core::codes;
use gdt_core::design::{ActionId, Design};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::infer::Unit;
use gdt_core::source::{FileId, Span};
use gdt_po::{Findings, Obligations};
use gdt_smt::{Effort, Found};

use super::Discharger;

pub(super) fn not_lasting(span: Span) -> Diagnostic {
    Diagnostic::warning(codes::NOT_LASTING, "this claim is not used across a pause")
        .label(span, "not shown to be reflexive and transitive")
        .note("a pause holds any number of steps, so what holds of one step may not hold of it")
}

pub(super) fn endless_wait(span: Span) -> Diagnostic {
    Diagnostic::warning(codes::ENDLESS_WAIT, "nobody can end this wait")
        .label(
            span,
            "its condition cannot become true while the agent waits",
        )
        .note("`from world` assumes that it ends, so a run that must wait here for ever is a fault")
        .help("the world changes only `var`s of the environment that nobody has locked")
}

/// For each action that no walk shows to succeed.
pub(super) fn never_succeeding(design: &Design, findings: &[(Unit, Findings)]) -> Vec<Diagnostic> {
    // A tree's actions are declared again with it.
    let mut never: BTreeMap<Span, (ActionId, bool)> = BTreeMap::new();
    let of_users = findings
        .iter()
        .filter(|it| matches!(it.0, Unit::Agent(_)) || design.agents.is_empty());
    for (&id, &is_shown) in of_users.flat_map(|it| &it.1.never_succeeds) {
        never.entry(design[id].name.span).or_insert((id, true)).1 &= is_shown;
    }
    let own = never
        .into_iter()
        .filter(|(span, it)| it.1 && span.file == FileId(0));
    let each = own.map(|(_, (id, _))| {
        let message = format!("`{}` can never succeed", design[id].name.text);
        Diagnostic::warning(codes::NEVER_SUCCEEDS, message)
            .label(design[id].success.formula.span, "this is false wherever the action starts")
            .note("an unprimed variable is its value before the action, and a primed one its value after")
            .help("prime what the action changes, or write `post false` if it is meant to fail")
    });
    each.collect()
}

pub(super) fn unreachable(span: Span) -> Diagnostic {
    Diagnostic::warning(codes::UNREACHABLE, "this is never reached")
        .label(span, "no run gets here")
        .help("remove it, or check the guards, triggers and siblings that lead to it")
}

/// One for each two handlers of a message that may both apply.
pub(super) fn overlaps(all: &Obligations, discharger: Discharger) -> Vec<Diagnostic> {
    let mut warnings: Vec<Diagnostic> = Vec::new();
    for ([first, second], sequent) in all.overlaps().filter(|(_, sequent)| !sequent.is_trivial()) {
        let (terms, query) = (&all.walk.lowering.terms, all.whole_query(&sequent));
        let is_told = warnings
            .iter()
            .any(|told| [told.labels[1].span, told.labels[0].span] == [first, second]);
        if !is_told
            && !discharger.refutes_quickly(terms, &query)
            && let Found::Model(model) = discharger.solver.model(terms, &query, Effort::Quick)
        {
            let example =
                all.counterexample(&sequent, &mut all.walk.lowering.clone(), &|terms, term| {
                    model.eval(terms, term)
                });
            let now = example
                .rows
                .iter()
                .filter_map(|row| Some((&row.name, &row.cells.last()?.value)));
            let values = example
                .givens
                .iter()
                .map(|(name, value)| (name, value))
                .chain(now);
            let values: Vec<String> = values
                .map(|(name, value)| format!("{name} = {value}"))
                .collect();
            let warning = Diagnostic::warning(
                codes::OVERLAP,
                "two handlers may both apply to a message",
            )
            .label(second, "this holds")
            .label(first, "and so does this")
            .note(format!("for example, with {}", values.join(", ")))
            .help("either may then run; make the guards exclude each other if it matters which");
            warnings.push(warning);
        }
    }
    warnings
}
