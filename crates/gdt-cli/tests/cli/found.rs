//! What gdt prints as found can be written into the design.

use std::collections::BTreeSet;

use gdt_engine::internal::core::design::NodeKind;
use gdt_engine::internal::report::FoundFact;
use gdt_engine::internal::{self, Progress};
use gdt_engine::{Design, Method, ProveOptions, Verdict};
use gdt_oracle::generate::SPARSE;

use crate::support::{Sandbox, repository};

fn found(design: &Design, method: Method) -> Option<Vec<FoundFact>> {
    let request = internal::Request::from(ProveOptions::default().no_cache().methods([method]));
    let report = internal::prove(design, &request, &Progress::default()).unwrap();
    (report.verdict == Verdict::Proved).then_some(report.found)
}

/// The text with each fact where it belongs.
fn pasted(text: &str, design: &Design, facts: &[FoundFact]) -> String {
    let design = internal::checked(design);
    let insertions = facts
        .iter()
        .map(|fact| match fact.node.map(|it| &design[it]) {
            Some(node) => match &node.kind {
                NodeKind::Goal(goal) => {
                    (design[goal.plan].span.start, format!("\n{}\n", fact.text))
                }
                _ => (node.span.end, format!("\n{}\n", fact.text)),
            },
            None => {
                let agent = design.agents.iter().find(|it| it.name.text == fact.owner);
                let place = agent.map_or(text.len() as u32, |it| it.behaviours[0].span.start);
                (place, format!("\n{};\n", fact.text))
            }
        });
    let mut text = text.to_owned();
    for (place, clause) in BTreeSet::from_iter(insertions).into_iter().rev() {
        text.insert_str(place as usize, &clause);
    }
    text
}

/// Pastes what a method finds, and holds the result to the prover and to every run. Gives the facts.
fn paste(text: &str, method: Method) -> Vec<String> {
    let design = Design::from_text("d.gdt", text).unwrap();
    let facts = found(&design, method).unwrap_or_default();
    if !facts.is_empty() {
        let (sandbox, longer) = (Sandbox::new(), pasted(text, &design, &facts));
        let proved = sandbox.gdt_with_input(&["prove", "-"], &longer);
        assert_eq!(proved.code, 0, "{proved}\n{longer}");
        let explored = sandbox.gdt_with_input(&["explore", "-", "--max-states=20000"], &longer);
        assert!(matches!(explored.code, 0 | 3), "{explored}\n{longer}");
    }
    facts.into_iter().map(|it| it.text).collect()
}

#[test]
fn each_kind_of_fact_can_be_pasted() {
    for (name, method, start) in [
        ("found_at_use", Method::Tree, "invariant at "),
        ("found_at_use", Method::Tree, "decreases"),
        ("found_interrupted", Method::Tree, "while interrupted "),
        ("found_between_runs", Method::Tree, "pre "),
        ("found_lock", Method::Tree, "invariant locked("),
        ("found_team", Method::Induct, "invariant "),
    ] {
        let text = std::fs::read_to_string(repository(&format!("tests/designs/{name}.gdt")));
        let facts = paste(&text.unwrap(), method);
        assert!(
            facts.iter().any(|it| it.starts_with(start)),
            "{name}: {facts:?}"
        );
    }
}

#[test]
fn what_is_found_for_random_designs_can_be_pasted() {
    let facts = (0..30).flat_map(|seed| paste(&SPARSE.original(seed).sample.text, Method::Tree));
    let (comments, clauses): (Vec<_>, Vec<_>) = facts.partition(|it| it.starts_with("//"));
    println!("{clauses:#?}\n{comments:#?}");
    assert!(clauses.len() >= 5);
}
