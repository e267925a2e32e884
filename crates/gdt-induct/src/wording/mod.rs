//! Terms as text: a found invariant in the designer's syntax, and the whole system for the curious.

mod names;
mod printer;

use std::fmt::Write;

use gdt_core::logic::{Sort, Term};
use rustc_hash::FxHashMap;

use self::printer::Printer;
use crate::system::{Role, System};

/// The formula of an `invariant` declaration that follows from the lemma, if the language can say it.
pub fn fact(system: &System, lemma: Term) -> Option<String> {
    Printer::new(system, true).text(lemma)
}

/// Any term, with the system's own names for what the language cannot name.
pub fn plain(system: &System, term: Term) -> String {
    Printer::new(system, false).text(term).unwrap_or_default()
}

/// The variables, transitions, faults and fairness. `?n` is an input, `@n` an array's index counted
/// from the last, and `$n` a term that comes more than once.
pub fn listing(system: &System) -> String {
    let mut lines: Vec<(String, Term)> = Vec::new();
    lines.extend(system.axioms.iter().map(|&it| ("assume".into(), it)));
    lines.extend(system.facts.iter().map(|&it| ("always".into(), it)));
    for step in &system.transitions {
        lines.push((format!("\ntransition {}\n  if", step.name), step.taken));
        let updates = step.updates.iter();
        lines.extend(updates.map(|(&id, &it)| (format!("  {} :=", system.variables[id].name), it)));
        lines.extend(
            step.faults
                .iter()
                .map(|it| (format!("  fault {} if", it.kind), it.when)),
        );
    }
    lines.push(("\nfault deadlock only if".into(), system.deadlock));
    for demand in &system.fairness.demands {
        lines.push((
            format!("\ndemand ({:?}): if endlessly", demand.basis),
            demand.if_ever,
        ));
        lines.push(("  then endlessly".into(), demand.then));
    }
    for (position, suspect) in system.fairness.suspects.iter().enumerate() {
        lines.push((format!("\nsuspect {position}: for ever"), suspect.stay));
    }

    let (mut printer, mut text) = (Printer::new(system, false), String::new());
    for variable in &system.variables {
        let mut bound = |term| printer.text(term).unwrap_or_default();
        let ranges = variable
            .indices
            .iter()
            .map(|it| format!("[{}..{}]", bound(it.low), bound(it.high)));
        let ranges = String::from_iter(ranges);
        let kind = match variable.role {
            Role::Parameter(_) | Role::Witness => "param",
            Role::Output => "output",
            _ => "var",
        };
        let sort = match variable.sort {
            Sort::Bool => "bool",
            Sort::Int => "int",
            Sort::Real => "real",
        };
        let _ = writeln!(text, "{kind} {}{ranges}: {sort}", variable.name);
    }
    for shared in shared_terms(system, &Vec::from_iter(lines.iter().map(|line| line.1))) {
        let (value, number) = (
            printer.text(shared).unwrap_or_default(),
            printer.shared.len() + 1,
        );
        let _ = writeln!(text, "let ${number} = {value}");
        printer.shared.insert(shared, number);
    }
    for (head, term) in lines {
        let _ = writeln!(text, "{head} {}", printer.text(term).unwrap_or_default());
    }
    text
}

/// The larger terms that are used more than once, parts first.
fn shared_terms(system: &System, roots: &[Term]) -> Vec<Term> {
    let (terms, mut uses) = (&system.lowering.terms, FxHashMap::<Term, usize>::default());
    let mut count = |term: &Term| *uses.entry(*term).or_default() += 1;
    roots.iter().for_each(&mut count);
    terms.for_each_subterm(roots, |part| {
        terms.operands(part).iter().for_each(&mut count)
    });
    let mut shared = Vec::from_iter(
        uses.into_iter()
            .filter(|it| it.1 > 1 && terms.height(it.0) > 2)
            .map(|it| it.0),
    );
    shared.sort_unstable();
    shared
}
