//! What the tree proof leaves out of a context never hides a fault.

use std::collections::BTreeSet;

use gdt_oracle::FaultKind;
use gdt_oracle::generate::{FIELD, HANDSHAKE, Sample, TEAM};

use super::{ask, list, pairs, text};

const TREE_PROOF: [&str; 5] = [
    "--method=tree",
    "--no-guess",
    "--no-properties",
    "--search-time=0",
    "--no-cache",
];

fn open_kinds(sample: &Sample) -> BTreeSet<String> {
    let report = ask("prove", &TREE_PROOF, sample);
    let open = (list(&report["obligations"]).iter()).filter(|it| it["status"] != "proved");
    open.map(|it| text(&it["kind"]).to_owned()).collect()
}

/// Designs with threads are seldom proved whole, so their verdicts alone would show little.
#[test]
fn each_kind_of_fault_that_a_run_meets_first_has_an_open_obligation() {
    let mut seen = 0;
    for sample in pairs(&FIELD, 24).filter(Sample::is_faulty) {
        let open = open_kinds(&sample);
        // An endless run may be put down to either.
        let is_endless =
            |it: &FaultKind| [FaultKind::Termination, FaultKind::Starvation].contains(it);
        for kind in sample
            .findings
            .kinds()
            .into_iter()
            .filter(|it| !is_endless(it))
        {
            assert!(open.contains(kind.name()), "{kind} is ruled out:\n{sample}");
            seen += 1;
        }
    }
    assert!(seen >= 12, "only {seen} faults were met");
}

/// With this many variables, the walk assumes less at each pause.
#[test]
fn sensors_that_make_no_difference_change_no_obligation() {
    let names = Vec::from_iter((0..60).map(|number| format!("sensor{number}")));
    let (listed, any) = (names.join(", "), names.join(" || "));
    for mut sample in [&TEAM, &HANDSHAKE, &FIELD]
        .into_iter()
        .flat_map(|mix| pairs(mix, 4))
    {
        let plain = open_kinds(&sample);
        let lines = sample
            .text
            .lines()
            .map(|line| match line.split(' ').next() {
                Some("environment") => line.replacen('{', &format!("{{ var {listed}: bool;"), 1),
                Some("agent") => format!("{line} invariant true || {any};"),
                _ => line.replace("sees ", &format!("sees {listed}, ")),
            });
        sample.text = Vec::from_iter(lines).join("\n");
        assert_eq!(open_kinds(&sample), plain, "{sample}");
    }
}
