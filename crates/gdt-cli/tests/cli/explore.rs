//! `gdt explore`.

use std::fs;

use crate::support::{Run, Sandbox, files_under, repository};

fn explore(design: &str, flags: &[&str]) -> Run {
    Sandbox::new().gdt_with_input(
        &[&["explore", "-", "--format=json"], flags].concat(),
        design,
    )
}

fn kinds(run: &Run) -> Vec<String> {
    let report = run.json();
    let faults = report["faults"]
        .as_array()
        .unwrap_or_else(|| panic!("{run}"))
        .iter();
    let mut kinds = Vec::from_iter(faults.map(|fault| fault["kind"].as_str().unwrap().to_owned()));
    kinds.sort();
    kinds
}

/// Each design's search is complete, and finds just these faults.
#[track_caller]
fn finds(cases: &[(&str, &str)]) {
    for (design, expected) in cases {
        let run = explore(design, &[]);
        assert_eq!(kinds(&run).join(" "), *expected, "{design}\n{run}");
        assert_eq!(run.json()["complete"], true, "{design}\n{run}");
    }
}

#[test]
fn each_case_gets_its_verdict_and_its_trace_replays() {
    let sandbox = Sandbox::new();
    for path in files_under(repository("tests/cases"), "gdt") {
        let (text, name) = (fs::read_to_string(&path).unwrap(), path.to_str().unwrap());
        let run = sandbox.gdt(&[
            "explore",
            name,
            "--format=json",
            "--max-states=20000",
            "--save-trace=t.json",
        ]);
        match text
            .lines()
            .next()
            .unwrap()
            .strip_prefix("// expect: fault")
        {
            Some(expected) => {
                assert!(
                    run.code == 1 && kinds(&run).iter().any(|kind| expected.contains(kind)),
                    "{name}: {run}"
                );
                let again = sandbox
                    .gdt(&["run", name, "--format=json", "--replay=t.json"])
                    .exits(1);
                assert_eq!(again.json()["faults"][0], run.json()["faults"][0], "{name}");
            }
            None => assert!(
                run.code == 0 || (run.code == 3 && text.contains("// unbounded")),
                "{name}: {run}"
            ),
        }
    }
}

#[test]
fn candidate_outcomes_include_integers_outside_the_types() {
    let acting = |clauses: &str| {
        format!(
            "agent A {{ var x, y: 0..3 = 1; var r: real = 0; var a: array[0..3] of bool = false; action go {{ {clauses} }} behaviour {{ do go; }} }}"
        )
    };
    let cases = [
        ("post x' > x;", "range"),
        ("changes x; post x' > x;", ""),
        ("post x' == 0 || x' == 1000000;", "range"),
        ("post x' == y' + 1 && (y' == 0 || y' == 2);", ""),
        ("post x' + y' == 3 && x' - y' == 1;", ""),
        ("post x == 0 ==> x' == 2;", "range"),
        ("post x' == 4 && y == 0; gpf true;", ""),
        ("post !a[x'] && 0 <= x' <= 3;", "defined"),
        ("post 0 <= x' <= 3 && !a[x'];", ""),
        ("changes x; post !a[x'];", ""),
        ("post 8 / (x' + 1) == 4 && x' == 1;", "defined"),
        ("post a'[x] && !a'[y];", "feasibility"),
        ("post a'[x] && !a'[y + 1];", ""),
        ("post y == 1 || a'[9];", ""),
        ("post r' == 1 || r' == 3;", ""),
        ("post x' == 4; gpf y' == 1 / (y - 1);", "defined range"),
    ];
    cases
        .iter()
        .for_each(|(clauses, expected)| finds(&[(&acting(clauses), expected)]));
}

#[test]
fn each_claim_and_each_instance_is_evaluated_on_its_own() {
    let with = |claims: &str| {
        format!(
            "environment {{ var i: 0..2; shared a: array[0..1] of bool = true; {claims} }} agent A {{ behaviour {{ skip; }} }}"
        )
    };
    finds(&[
        (&with("invariant i < 2 && a[i];"), ""),
        (&with("invariant i < 2; invariant a[i];"), "defined"),
        (&with("init i == 0; stable a[i];"), "defined"),
        (&with("init exists j: 0..2 :: a[j];"), "defined"),
        (&with("init forall j: int :: 0 <= j < 2 ==> a[j];"), ""),
        (&with("init forall j: nat :: j < 100000;"), "vacuity"),
        ("assume 1 > 2; agent A { behaviour { skip; } }", "vacuity"),
    ]);
}

#[test]
fn claims_bind_whom_they_should() {
    let tree = |claim: &str, other: &str| {
        format!(
            "environment {{ shared s: 0..3 = 0; var w: bool = false; }}
             tree t(env v: 0..3) {{ {claim} seq_and {{ skip; skip; }} }}
             agent A {{ behaviour {{ use t(s); }} }} agent B {{ behaviour {{ {other} }} }}"
        )
    };
    let family = |size: u8| {
        format!(
            "environment {{ shared n: 0..3 = 0; }} agent M[id: 1..{size}] {{ rely n' == n; behaviour {{ n := id; }} }}"
        )
    };
    finds(&[
        (&tree("stable v' == v;", "s := 1;"), "stable"),
        (&tree("stable v' >= v;", "s := 1;"), ""),
        (&tree("stable !w;", "skip;"), "stable"),
        (&tree("invariant v == 1;", "skip;"), "invariant"),
        (&family(1), ""),
        (&family(2), "rely"),
        (
            "environment { var w: bool; } agent A { var n: 0..1 = 0; stable n' > n; behaviour { n := 1; } }",
            "",
        ),
        (
            "agent A { var n: 0..1 = 0; stable n' > n; action idle { post true; } behaviour { do idle; } }",
            "stable",
        ),
    ]);
}

#[test]
fn only_fair_runs_count_against_termination() {
    let team = |first: &str, second: &str| {
        format!(
            "environment {{ shared done: bool = false; var w: bool; }}
             agent A {{ behaviour {{ {first} }} }} agent B {{ behaviour {{ {second} }} }}"
        )
    };
    finds(&[
        (&team("goal g: done iter { skip; }", "done := true;"), ""),
        (&team("goal g: done iter { skip; }", "skip;"), "termination"),
        (&team("goal g: w iter decreases * { skip; }", "skip;"), ""),
        (&team("await w;", "skip;"), "termination"),
        (
            &team(
                "await done;",
                "seq_and { await w from world; done := true; }",
            ),
            "",
        ),
        (
            &team("await done;", "trigger w; done := true;"),
            "termination",
        ),
        // The wait is endless; the loop around it starts one round only.
        (
            &team("goal g: done iter { await done; }", "skip;"),
            "termination",
        ),
        (
            &team("goal g: done iter { await w from world; }", "skip;"),
            "termination",
        ),
        (
            &team("seq_and sync done { skip; await done; }", "done := true;"),
            "termination",
        ),
    ]);
}

#[test]
fn an_assumption_must_be_possible_from_every_state() {
    let robot = |behaviours: &str| {
        format!(
            "environment {{ var w, v: bool; shared s: bool = false; }}
             agent A {{ var n: 0..2 = 0; {behaviours} }}"
        )
    };
    let urgent = "behaviour up { priority 1; trigger w from world; skip; }";
    let job = |clause: &str| {
        format!("behaviour job {{ suspendable goal g: true {clause} seq_and {{ skip; skip; }} }}")
    };
    let cases = [
        ("behaviour { await w && v from world; }", ""),
        ("behaviour { await w && !w from world; }", "termination"),
        ("behaviour { await s from world; }", "termination"),
        ("behaviour { par { await s from world; s := true; } }", ""),
        (
            "behaviour { seq_and sync w { await w from world; } }",
            "termination",
        ),
        ("behaviour { seq_and sync v { await w from world; } }", ""),
        // It can end at first, and then no longer.
        (
            "rely w ==> w'; behaviour { await !w from world; }",
            "termination",
        ),
        (
            "behaviour { goal g: n == 1 iter decreases * { or { n := min(n + 1, 2); skip; } } }",
            "",
        ),
        (
            "behaviour { goal g: n == 1 iter decreases * { or { n := min(n + 1, 2); n := 2; } } }",
            "termination",
        ),
        // The host may end a wait, but not again and again.
        ("behaviour { abortable goal g: s await s from world; }", ""),
        (
            "behaviour { trigger true; abortable goal g: s await s from world; }",
            "termination",
        ),
        (&format!("{urgent} {}", job("")), ""),
        (
            &format!("{} {}", urgent.replace("w from", "w || !s from"), job("")),
            "starvation",
        ),
        (&job("resume when v from world"), ""),
        (&job("resume when s from world"), "starvation"),
    ];
    for (behaviours, expected) in cases {
        let (design, sandbox) = (robot(behaviours), Sandbox::new());
        finds(&[(&design, expected)]);
        sandbox.write("d.gdt", design);
        if sandbox
            .gdt(&["explore", "d.gdt", "--save-trace=t.json"])
            .code
            == 1
        {
            let replayed = sandbox.gdt(&["run", "d.gdt", "--replay=t.json"]);
            replayed.exits(1).says("can keep this assumption");
        }
    }
}

#[test]
fn a_replay_judges_an_assumption_anew() {
    let sandbox = Sandbox::new();
    let write = |kind| {
        let agent = "agent A { behaviour { await open from world; } }";
        sandbox.write(
            "d.gdt",
            format!("environment {{ {kind} open: bool = false; }} {agent}"),
        )
    };
    write("shared");
    sandbox
        .gdt(&["explore", "d.gdt", "--save-trace=t.json"])
        .exits(1);
    write("var");
    sandbox.gdt(&["run", "d.gdt", "--replay=t.json"]).exits(0);
}

#[test]
fn a_partial_search_calls_no_assumption_impossible_that_may_be_kept() {
    let design = "agent A { var n: nat = 0; behaviour { goal g: n == 99 iter decreases * { n := n + 1; } } }";
    explore(design, &["--max-states=50"]).exits(3);
    let unlisted =
        "environment { var n: int = 0; } agent A { behaviour { await n * n > 99999 from world; } }";
    explore(unlisted, &[]).exits(3);
}

#[test]
fn a_state_holds_no_sensor_unless_it_is_locked() {
    let states = |plan: &str| {
        let design = format!(
            "environment {{ var wall: array[0..99] of bool; var charge: 0..1000000; var mode: 0..2; }}
             agent A {{ var at: 0..99 = 7; behaviour {{ {plan} }} }}"
        );
        explore(&design, &[]).exits(0).json()["states"].clone()
    };
    assert_eq!(
        states("seq_and { skip; check charge > 5 && !wall[at]; }"),
        3
    );
    assert_eq!(states("seq_and sync mode { skip; skip; }"), 1 + 3 + 1);
}

#[test]
fn the_world_sets_the_sensors_that_a_failing_run_reads() {
    let design = "environment { var a, b: 0..9; var c: bool = false; }
        agent A { behaviour { seq_and { check a == 3; check b > 6 && a < 5; assert !c || a != 8; } } }";
    let report = explore(design, &[]).exits(1).json();
    let steps = report["faults"][0]["trace"].as_array().unwrap().iter();
    let changes = Vec::from_iter(steps.map(|step| step["changes"].to_string()));
    let (start, moved) = (r#"{"a":3,"b":7,"c":false}"#, r#"{"a":8,"c":true}"#);
    assert_eq!(changes, [start, "{}", "{}", moved, "{}"]);
}

#[test]
fn a_claim_against_every_move_keeps_the_world_still() {
    let design = |rely| {
        format!(
            "environment {{ var n: 0..3 = 3; var w: bool = false; }}
             agent A {{ rely {rely}; behaviour {{ assert !w; }} }}"
        )
    };
    finds(&[
        (&design("n' > n"), ""),
        (&design("n' <= n + 1"), "precondition"),
    ]);
}

#[test]
fn a_limit_blames_the_variables_that_took_many_values() {
    let design = "agent A { var few: nat = 0; var huge: 0..9999 = 0; var many: 0..99; behaviour { few := 2; } }";
    for limit in ["--max-states=50", "--max-states=150"] {
        let run = explore(design, &[limit])
            .exits(3)
            .says("the most values: `0..99`");
        assert!(!run.stderr.contains("no bound"), "{run}");
    }
}

#[test]
fn the_search_for_cycles_stays_within_the_memory_limit() {
    let design = "agent A { var n: 0..29999 = 0; behaviour { goal g: false iter { n := (n + 1) % 30000; } } }";
    let run = explore(design, &["--max-memory=1"])
        .exits(3)
        .says("--max-memory");
    assert_eq!(run.json()["states"], 30001);
}

#[test]
fn a_trace_is_shortest_whatever_the_threads() {
    let design = "agent A { var x, y: 0..299 = 0; invariant !(x == 150 && y == 141);
        behaviour { trigger true; case { x < 299 => x := x + 1; y < 299 => y := y + 1; y < 290 => y := y + 10; else => skip; } } }";
    let [one, three] = ["-j1", "-j3"].map(|jobs| explore(design, &[jobs]).exits(1).json());
    assert_eq!(one, three);
    assert_eq!(one["states"], 300 * 300 - 1);
    assert_eq!(
        one["faults"][0]["trace"].as_array().unwrap().len(),
        1 + 150 + 14 + 1
    );
}

#[test]
fn dead_saved_values_are_forgotten() {
    let design = "agent A { var x: 0..9; behaviour { seq_and { goal g: x' <= x seq_and { x := 0; skip; } skip; } } }";
    // Ten starts, ten saved values of `x`, then one state after the goal, and the end.
    assert_eq!(explore(design, &[]).exits(0).json()["states"], 22);
}

#[test]
fn a_partial_search_never_holds_but_reports_what_it_finds() {
    let counter = |claim| {
        format!("agent A {{ var n: nat = 0; {claim} behaviour {{ trigger true; n := n + 1; }} }}")
    };
    explore(&counter(""), &["--max-states=50"])
        .exits(3)
        .says("this has no bound");
    explore(&counter(""), &["--max-memory=1"])
        .exits(3)
        .says("--max-memory");
    explore(&counter(""), &["--max-states=999999999", "--timeout=0.05"])
        .exits(3)
        .says("time limit");
    explore(&counter("invariant n < 40;"), &["--max-states=50"]).exits(1);
    explore("agent A { var n: int; behaviour { check n > 0; } }", &[])
        .exits(3)
        .says("too many to list");
    let wide = "agent A { var a: array[0..99] of bool; behaviour { seq_and { skip; ns goal g: a[0] skip; } } }";
    assert_eq!(
        explore(wide, &["--max-states=2000"]).exits(1).json()["complete"],
        false
    );
    explore("agent A { var r: real = 0; action go { post r' == 1 || 1 < r' < 2 || r' == 2; } behaviour { do go; } }", &[]).exits(3);
    let crowd = "agent M[id: 1..300] { var n: int; behaviour { trigger true; n := n + 1; } }";
    explore(crowd, &["--max-memory=1"]).exits(3);
    let exact = "agent A { var n: 0..9; behaviour { check n > 0; } }";
    explore(exact, &["--max-states=20"]).exits(0);
    explore(exact, &["--max-states=19"]).exits(3);
}
