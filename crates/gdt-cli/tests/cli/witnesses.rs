//! What `gdt prove` adds to a failed proof: a real run, or the weak condition.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Sandbox, files_under, repository};

/// The search is bounded by counts too. The generous time keeps a busy machine from ending it.
const PATIENTLY: [&str; 4] = [
    "--no-guess",
    "--search-time=120",
    "--timeout=60",
    "--format=json",
];

fn prove(sandbox: &Sandbox, file: &str, more: &[&str]) -> Value {
    let run = sandbox.gdt(&[&["prove", file], &PATIENTLY[..], more].concat());
    run.exits(1).json()
}

/// Says whether the design is expected to have a fault.
fn has_a_run_that_replays(file: &Path) -> bool {
    let (text, name) = (fs::read_to_string(file).unwrap(), file.to_str().unwrap());
    let Some(expected) = text.strip_prefix("// expect: fault ") else {
        return false;
    };
    let (sandbox, kind) = (Sandbox::new(), expected.lines().next().unwrap());
    let report = prove(&sandbox, name, &["--save-trace", "run.json"]);
    let mut obligations = report["obligations"].as_array().unwrap().iter();
    let is_shown = |it: &Value| {
        let is_expected = kind.split(' ').any(|kind| it["kind"] == kind);
        is_expected && it["status"] == "failed" && it["run"]["kind"] == it["kind"]
    };
    // No obligation is about an assumption.
    let first = &report["faults"][0];
    assert!(
        obligations.any(is_shown) || first["assumption"] == true && first["kind"] == kind,
        "{name}: no run to a `{kind}` fault in {}",
        report["faults"]
    );
    let replayed = sandbox.gdt(&["run", name, "--replay", "run.json", "--format=json"]);
    let replayed = replayed.exits(1).json();
    for field in ["kind", "line", "trace"] {
        assert_eq!(
            replayed["faults"][0][field], report["faults"][0][field],
            "{name}"
        );
    }
    true
}

#[test]
fn each_faulty_case_gets_a_run_that_replays() {
    let files = files_under(repository("tests/cases"), "gdt");
    assert!(files.iter().filter(|it| has_a_run_that_replays(it)).count() >= 34);
}

#[test]
fn the_solver_finds_runs_among_too_many_values_to_list() {
    let files = files_under(repository("tests/witnesses"), "gdt");
    assert!(!files.is_empty() && files.iter().all(|it| has_a_run_that_replays(it)));
}

#[test]
fn a_right_design_gets_no_run_and_its_weak_condition_is_named() {
    let weak_goal = "agent A { var x: 0..3 = 0; behaviour { goal two: x == 2 seq_and {
        goal some: x > 0 x := 1; x := min(x + 1, 3); } } }";
    let weak_loop = "agent A { var x, y: nat = 0; behaviour { goal far: x == 3 && y == 3
        iter decreases 3 - x { x, y := x + 1, y + 1; } } }";
    let weak_pause = "environment { shared n: 0..2 = 0; }
        agent A { behaviour { n := 1; } }
        agent B { behaviour { goal low: n < 2 skip; } }";
    let cases = [
        (weak_goal, "goal", "goal `some` (line 2)"),
        (weak_loop, "loop", "the loop on line 2"),
        (weak_pause, "pause", "`n` after a pause"),
    ];
    for (design, kind, words) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("d.gdt", design);
        let report = prove(&sandbox, "d.gdt", &["--save-trace", "run.json"]);
        assert_eq!(report["faults"], Value::Array(Vec::new()));
        assert!(!sandbox.path("run.json").exists());
        let mut obligations = report["obligations"].as_array().unwrap().iter();
        let failed = obligations.find(|it| it["status"] == "failed").unwrap();
        assert_eq!(failed["counterexample"]["weak_condition"]["kind"], kind);
        let run = sandbox.gdt(&["prove", "d.gdt", "--no-guess"]).exits(1);
        run.says("not proved, and no failing run found").says(words);
    }
}

#[test]
fn a_run_keeps_the_parameters_that_were_set() {
    let sandbox = Sandbox::new();
    let design = "param N: nat = 1; agent A { var x: 0..1 = 0; behaviour { x := N; } }";
    sandbox.write("d.gdt", design);
    let report = prove(&sandbox, "d.gdt", &["--set", "N=40"]);
    assert_eq!(report["faults"][0]["parameters"]["N"], 40);
    let built = sandbox.gdt(&["build", "d.gdt", "-o", "out", "--search-time=120"]);
    built.exits(1).says("the design is wrong with N = ");
    let unsought = sandbox.gdt(&["prove", "d.gdt", "--search-time=0"]).exits(1);
    assert!(
        unsought.stdout.starts_with("not proved: 1 of"),
        "{unsought}"
    );
    let over = sandbox.gdt(&[
        "prove",
        "d.gdt",
        "--search-time=120",
        "--save-trace",
        "d.gdt",
    ]);
    over.exits(2).says("part of the design");
}
