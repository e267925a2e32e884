//! `gdt run`, and stored traces.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, files_under, repository};

/// The steps of a run that meets no fault.
fn steps_of(design: &str, flags: &[&str]) -> Vec<Value> {
    let arguments = [&["run", "-", "--format=json"], flags].concat();
    let report = Sandbox::new()
        .gdt_with_input(&arguments, design)
        .exits(0)
        .json();
    report["trace"].as_array().unwrap().clone()
}

#[test]
fn each_case_runs_and_replays_and_a_right_one_meets_no_fault() {
    let sandbox = Sandbox::new();
    for path in files_under(repository("tests/cases"), "gdt") {
        let is_right = fs::read_to_string(&path)
            .unwrap()
            .starts_with("// expect: proved");
        let run = |flags: &[&str]| {
            sandbox.gdt(&[&["run", path.to_str().unwrap(), "--format=json"], flags].concat())
        };
        for seed in ["1", "2"] {
            let first = run(&["--seed", seed, "--steps=60", "--save-trace=saved.json"]);
            assert!(
                first.code == 0 || (first.code == 1 && !is_right),
                "{path:?}: {first}"
            );
            let again = run(&["--replay=saved.json"]).exits(first.code).json();
            assert_eq!(again["trace"], first.json()["trace"], "{path:?}");
            assert_eq!(again["faults"], first.json()["faults"], "{path:?}");
        }
    }
}

#[test]
fn the_seed_decides_the_run() {
    let mars = fs::read_to_string(repository("tests/cases/team/mars.gdt")).unwrap();
    let run = |seed| steps_of(&mars, &["--set=W=4", "--seed", seed]);
    assert_eq!(run("7"), run("7"));
    assert_ne!(run("7"), run("8"));
}

#[test]
fn numbers_neither_wrap_nor_round() {
    let steps = steps_of(
        "agent A { var n: int = 4611686018427387904; var r: real = 1;
           behaviour { seq_and { n := n * n; n := (-n - 1) / 3 % 1000; r := r / 3; r := r * 3 - 0.9; } } }",
        &[],
    );
    let changes = Vec::from_iter(steps[1..].iter().map(|step| step["changes"].clone()));
    let square = json!({ "A.n": "21267647932558653966460912964485513216" });
    assert_eq!(
        changes,
        [
            square,
            json!({ "A.n": 594 }),
            json!({ "A.r": "1/3" }),
            json!({ "A.r": "0.1" })
        ]
    );
}

#[test]
fn an_absurd_size_is_undecided() {
    let run = |design: &str| {
        Sandbox::new()
            .gdt_with_input(&["run", "-"], design)
            .exits(3)
    };
    run("agent A { var n: int = 2; behaviour { trigger true; n := n * n; } }")
        .says("too many digits");
    run("agent A { var a: array[0..999999, 0..999999] of bool; behaviour { check a[0, 0]; } }")
        .says("E0704");
}

const HARD: &str = "agent A { var x, y: int = 0; var r: real = 0;
    action solve { post 7 * x' + 3 * y' == 1000003 && x' - y' == 99999 + 10 && 3 * r' == 1000; }
    behaviour { do solve; } }";

#[test]
fn the_solver_finds_what_search_cannot() {
    let expected = json!({ "A.x": 130003, "A.y": 29994, "A.r": "1000/3" });
    assert_eq!(steps_of(HARD, &[])[1]["changes"], expected);
}

#[test]
fn only_a_design_that_needs_a_solver_misses_one() {
    let sandbox = Sandbox::new();
    sandbox.write("hard.gdt", HARD);
    let run = |file: &str| {
        crate::support::Run::of(sandbox.command(&["run", file]).env("GDT_Z3", "missing"))
    };
    run("hard.gdt").exits(3).says("a solver might help");
    run(&repository("tests/cases/single/ore.gdt")).exits(0);
}

#[test]
fn a_parameter_needs_an_allowed_value() {
    let design = "param n: nat; assume n < 5; agent A { behaviour { check n > 0; } }";
    let run =
        |flags: &[&str]| Sandbox::new().gdt_with_input(&[&["run", "-"], flags].concat(), design);
    run(&[]).exits(2).says("add `--set n=VALUE`");
    run(&["--set=n=5"]).exits(2).says("does not allow `n = 5`");
    run(&["--set=n=4"]).exits(0).says("with n = 4");
}

#[test]
fn a_trace_that_is_no_run_of_the_design_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "up.gdt",
        "param top: nat = 3; environment { var level: 0..9 = 0; stable level' >= level; }
         agent A { var n: 0..9 = 0; action up { post n < n' <= top; } behaviour { do up; } }",
    );
    let start = json!({ "kind": "start", "changes": { "level": 0, "A.n": 0 } });
    let did =
        json!([{ "event": "did", "action": "up", "arguments": [], "succeeded": true, "line": 2 }]);
    let up =
        |n: i32| json!({ "kind": "agent", "agent": "A", "events": did, "changes": { "A.n": n } });
    let world = |level: i32| json!({ "kind": "world", "changes": { "level": level } });
    let replay = |steps: Value, more: Value| {
        let mut trace = json!({ "format": "gdt-trace", "version": 1, "parameters": { "top": 5 }, "steps": steps });
        trace
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        sandbox.write("trace.json", trace.to_string());
        sandbox.gdt(&["run", "up.gdt", "--replay=trace.json"])
    };
    let none = || json!({});
    replay(json!([start, world(4), up(5)]), none())
        .exits(0)
        .says("with top = 5");
    replay(json!([start, up(6)]), none())
        .exits(2)
        .says("at step 1, `A` cannot");
    replay(json!([start, up(1), up(2)]), none())
        .exits(2)
        .says("at step 2");
    replay(json!([start, world(4), world(3)]), none())
        .exits(2)
        .says("the world cannot");
    replay(
        json!([{ "kind": "start", "changes": { "level": 1, "A.n": 0 } }]),
        none(),
    )
    .exits(2)
    .says("not an initial state");
    replay(json!([start, world(4)]), json!({ "loop_start": 1 }))
        .exits(2)
        .says("not back");
    replay(json!([start]), json!({ "loop_start": 1 }))
        .exits(2)
        .says("not fair");
    replay(json!([start]), json!({ "loop_start": 7 })).exits(2);
    replay(json!([start]), json!({ "version": 2 }))
        .exits(2)
        .says("version 2");
    replay(
        json!([start, up(1)]),
        json!({ "fault": { "kind": "range", "line": 2 } }),
    )
    .exits(0);
    sandbox
        .gdt(&["run", "up.gdt", "--replay=trace.json", "--set=top=4"])
        .exits(2)
        .says("recorded with `top = 5`");
    sandbox
        .gdt(&["run", "up.gdt", "--replay=up.gdt"])
        .exits(2)
        .says("not JSON");
    sandbox
        .gdt(&["run", "up.gdt", "--save-trace=up.gdt"])
        .exits(2)
        .says("part of the design");
}

#[test]
fn stored_traces_of_version_1_replay() {
    let replay = |case: &str, trace: &str| {
        let design = repository(&format!("tests/cases/team/{case}.gdt"));
        let trace = repository(&format!("tests/stored/{trace}.v1.json"));
        Sandbox::new().gdt(&["run", &design, "--replay", &trace])
    };
    replay("mars", "mars-run").exits(0).says("12 steps");
    replay("helper_starved_of_lock", "starved")
        .exits(1)
        .says("termination");
}
