//! How the methods' results make one verdict.

use gdt_engine::{BuildOptions, Design, ErrorKind, Method, ProveOptions, Verdict};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

const SPEEDING: &str = "agent A { var speed: 0..10 = 0; behaviour { speed := 9; } }
    property safe: always A.speed <= 3;
    property moves: eventually A.speed > 0;";

/// No annotation of one agent proves it.
const PETERSON: &str = "environment {
      shared wants, inside: array[0..1] of bool = false;
      shared turn: 0..1 = 0;
      invariant !(inside[0] && inside[1]);
    }
    agent P[id: 0..1] {
      behaviour {
        trigger true;
        goal served: !wants[id] seq_and {
          wants[id] := true;
          turn := 1 - id;
          await !wants[1 - id] || turn == id;
          inside[id] := true;
          inside[id] := false;
          wants[id] := false;
        }
      }
    }";

fn prove(text: &str, flags: &[&str]) -> Run {
    Sandbox::new().gdt_with_input(&[&["prove", "-"], flags].concat(), text)
}

#[track_caller]
fn report(text: &str, flags: &[&str], code: i32) -> Value {
    let run = prove(text, &[flags, &["--format=json"]].concat());
    run.exits(code).json()
}

fn column(list: &Value, field: &str) -> Value {
    let each = list.as_array().unwrap().iter();
    each.map(|item| item[field].clone()).collect()
}

#[test]
fn a_false_property_fails_with_a_run_that_replays() {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", SPEEDING);
    let run = sandbox.gdt(&["prove", "d.gdt", "--save-trace=run.json", "--format=json"]);
    let report = run.exits(1).json();
    assert_eq!(report["verdict"], "failed");
    let properties = &report["properties"];
    assert_eq!(column(properties, "name"), json!(["safe", "moves"]));
    assert_eq!(column(properties, "verdict"), json!(["failed", "proved"]));
    assert_eq!(properties[0]["trace"][1]["changes"]["A.speed"], 9);
    let replayed = sandbox.gdt(&["run", "d.gdt", "--replay", "run.json"]);
    replayed.exits(1).says("property `safe` does not hold");
}

#[test]
fn a_false_property_stops_a_build_unless_properties_are_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", SPEEDING);
    let built = sandbox.gdt(&["build", "d.gdt", "-o", "out"]);
    built.exits(1).says("property `safe` does not hold");
    assert!(!sandbox.path("out").exists());
    let built = sandbox.gdt(&["build", "d.gdt", "-o", "out", "--no-properties"]);
    built.exits(0).says("2 properties left out");
    let report = report(SPEEDING, &["--no-properties"], 0);
    assert_eq!(report["properties_left_out"], json!(["safe", "moves"]));
}

#[test]
fn the_library_gives_the_same_verdicts() {
    let (sandbox, options) = (Sandbox::new(), ProveOptions::default().no_cache());
    let design = Design::from_text("d.gdt", SPEEDING).unwrap();
    let proof = design.prove(&options).unwrap();
    let verdicts = [("safe", Verdict::Failed), ("moves", Verdict::Proved)];
    assert_eq!(Vec::from_iter(proof.properties()), verdicts);
    let build = |options| {
        design.build(
            sandbox.path("out"),
            &BuildOptions::default().prove_with(options),
        )
    };
    let refusal = build(options.clone()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unproved);
    assert!(
        refusal.to_string().contains("`safe` does not hold"),
        "{refusal}"
    );
    build(options.clone().no_properties()).unwrap();

    let design = Design::from_text("d.gdt", PETERSON).unwrap();
    let verdict = |method| {
        design
            .prove(&options.clone().methods([method]))
            .unwrap()
            .verdict()
    };
    assert_eq!(verdict(Method::Exhaust), Verdict::Proved);
}

#[test]
fn a_property_that_holds_at_small_sizes_only_is_not_proved() {
    let design = "param N: nat = 2;
        agent A { var n: nat = 0; behaviour { n := N; } }
        property small: always A.n < 1000;";
    let undecided = report(design, &["--method=tree,exhaust"], 3);
    assert_eq!(undecided["properties"][0]["verdict"], "unknown");
    assert_ne!(prove(design, &[]).code, 0);
    prove(design, &["--set=N=999"]).exits(0);
    prove(design, &["--set=N=1000"]).exits(1);
    prove(design, &["--set=N=999", "--no-guess"]).exits(3);
}

#[test]
fn no_property_is_proved_by_a_fault_that_ends_every_run() {
    let design = "agent A {
          var done: bool = false;
          action go { pre done; post true; }
          behaviour { seq_and { do go; done := true; } }
        }
        property arrives: eventually A.done;";
    assert_ne!(report(design, &[], 1)["properties"][0]["verdict"], "proved");
}

#[test]
fn a_complete_search_closes_what_the_tree_proof_leaves_open() {
    prove(PETERSON, &["--no-guess"]).exits(1);
    let run = prove(PETERSON, &[]).exits(0);
    assert!(run.stderr.is_empty(), "{run}");
    run.says("by the tree proof: ")
        .says("by a search of every run (");
    let report = report(PETERSON, &[], 0);
    assert_eq!(
        column(&report["methods"], "method"),
        json!(["tree", "exhaust"])
    );
    for obligation in report["obligations"].as_array().unwrap() {
        assert_eq!(obligation["status"], "proved");
        assert!(obligation["method"].is_string() && obligation["counterexample"].is_null());
    }
    let wrong = PETERSON.replace("turn := 1 - id", "turn := id");
    assert_eq!(
        self::report(&wrong, &[], 1)["faults"][0]["kind"],
        "invariant"
    );
}

#[test]
fn a_complete_search_labels_just_the_goals_that_never_fail() {
    let design = "agent A {
          var x: 0..3 = 0;
          behaviour { goal two: x == 2 seq_and {
            goal some: x > 0 x := 1;
            goal one: x == 1 check x == 1;
            seq_or { goal never: x == 3 check x == 3; x := x + 1; }
          } }
        }";
    let report = report(design, &["--method=exhaust"], 0);
    assert_eq!(
        column(&report["goals"], "name"),
        json!(["two", "some", "one", "never"])
    );
    assert_eq!(
        column(&report["goals"], "ns"),
        json!([true, true, true, false])
    );
    assert_eq!(report["agents"][0]["ns"], true);
}

#[test]
fn few_settings_are_each_searched() {
    let design = |declarations: &str| {
        format!(
            "{declarations} param UP: bool = false;
            agent A {{ var x: 0..99 = 0; invariant x != 37; behaviour {{ if UP {{ x := N; }} }} }}"
        )
    };
    let only = &["--method=exhaust"];
    prove(&design("param N: 30..36 = 30;"), only)
        .exits(0)
        .says("all 14 settings");
    let assumed = "param N: int = 30; assume 30 <= N <= 40 && N != 37;";
    prove(&design(assumed), only)
        .exits(0)
        .says("all 20 settings");
    let wrong = report(&design("param N: 30..40 = 30;"), only, 1);
    assert_eq!(
        wrong["faults"][0]["parameters"],
        json!({ "N": 37, "UP": true })
    );
    prove(
        &design("param N: int = 0; assume N == 0 || N > 1000;"),
        only,
    )
    .exits(3);
}

#[test]
fn a_search_that_leaves_values_out_proves_nothing() {
    for start in ["int", "real"] {
        let design =
            format!("agent A {{ var x: {start}; behaviour {{ assert x * x != 1522756; }} }}");
        assert_ne!(prove(&design, &["--method=exhaust"]).code, 0);
    }
    let endless = "agent A { var n: nat = 0; invariant n < 1000000000; behaviour { trigger true; n := n + 1; } }";
    let cut = report(endless, &["--method=exhaust", "--search-states=1000"], 3);
    assert_eq!(
        cut["limits"],
        json!([]),
        "no number of states need be enough"
    );
}

#[test]
fn a_limit_is_undecided_and_its_advice_works() {
    let cut = report(PETERSON, &["--method=exhaust", "--search-states=5"], 3);
    assert!(
        cut["limits"][0]
            .as_str()
            .unwrap()
            .contains("--search-states")
    );
    prove(PETERSON, &["--method=exhaust", "--search-states=500"]).exits(0);
    let cut = report(PETERSON, &["--method=tree,exhaust", "--search-states=5"], 3);
    let statuses = column(&cut["obligations"], "status");
    assert!(!statuses.as_array().unwrap().contains(&json!("failed")));
}

fn locks(count: usize) -> String {
    let copy = |n: usize| {
        let names = ["wants", "inside", "turn", "P"].into_iter();
        names.fold(PETERSON.to_owned(), |text, name| {
            text.replace(name, &format!("{name}{n}"))
        })
    };
    (0..count).map(copy).collect()
}

#[test]
fn independent_parts_are_searched_apart() {
    let few = &["--method=exhaust", "--search-states=500"];
    prove(&locks(6), few).exits(0).says("6 independent parts");
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", locks(6).replace("turn4 := 1 - id", "turn4 := id"));
    let run = sandbox.gdt(&[&["prove", "d.gdt", "--save-trace=run.json"], &few[..]].concat());
    run.exits(1).says("a run of P4 alone");
    let replayed = sandbox.gdt(&["run", "d.gdt", "--replay", "run.json"]);
    replayed.exits(1).says("fault: `invariant`");
}

#[test]
fn agents_that_share_a_claim_or_a_property_are_one_part() {
    let relied = "environment { var up: bool = true; }
        agent A { rely up; behaviour { skip; } }
        agent B { behaviour { seq_and { skip; assert up; } } }";
    prove(relied, &[]).exits(0);
    prove(&relied.replace("rely up;", ""), &[]).exits(1);
    let pair = "agent A { var x: bool = false; behaviour { x := true; } }
        agent B { var y: bool = false; behaviour { y := true; } }
        property ordered: always (B.y ==> A.x);";
    assert_eq!(report(pair, &[], 1)["properties"][0]["verdict"], "failed");
}

#[test]
fn a_claim_that_standing_still_breaks_binds_every_agent() {
    let design = "environment { shared n: 0..3 = 0; stable n' > n; }
        agent A { behaviour { n := 1; } }
        agent B { var x: bool = false; behaviour { x := true; } }";
    for method in ["--method=tree", "--method=exhaust"] {
        assert_eq!(report(design, &[method], 1)["faults"][0]["kind"], "stable");
    }
}

fn is_only_assumed(report: &Value) -> bool {
    let mut all = report["assumptions"].as_array().unwrap().iter();
    all.any(|it| it.as_str().unwrap().contains("only assumed"))
}

#[test]
fn a_wait_that_the_world_can_always_end_is_shown_possible_at_any_size() {
    let design = "param FULL: nat = 3;
        environment { var charge: 0..FULL; stable charge' >= charge; }
        agent A { behaviour { await charge == FULL from world; } }";
    assert!(!is_only_assumed(&report(design, &[], 0)));
    let missed = report(&design.replace("== FULL", "== 0"), &[], 1);
    assert_eq!(missed["faults"][0]["kind"], "termination");
}

#[test]
fn an_assumption_that_is_impossible_at_large_sizes_only_gets_its_run() {
    let design = "param N: nat = 3;
        environment { var level: 0..50; }
        agent A { behaviour { await level >= N from world; } }";
    let parameters = &report(design, &[], 1)["faults"][0]["parameters"];
    assert!(parameters["N"].as_u64().unwrap() > 50);
}

#[test]
fn a_wait_that_nobody_can_end_is_never_only_assumed() {
    let design = "param N: nat = 3;
        environment { shared up: bool = false; }
        agent A { behaviour { if N > 100 { await up from world; } } }";
    let parameters = &report(design, &[], 1)["faults"][0]["parameters"];
    assert!(parameters["N"].as_u64().unwrap() > 100);
    prove(design, &["--search-time=0"]).exits(3).says("W0603");
    prove(design, &["--set=N=100"]).exits(0);
}

#[test]
fn a_property_needs_no_agent() {
    let design =
        "param N: nat = 3; environment { var level: 0..N; } property low: always level < 1000;";
    assert_eq!(
        report(design, &[], 3)["properties"][0]["verdict"],
        "unknown"
    );
    prove(design, &["--set=N=5"]).exits(0);
}

#[test]
fn what_is_not_shown_possible_is_said_to_be_assumed() {
    let design = "param N: nat = 3;
        agent A {
          var n: 0..N = 0;
          action step { pre n < N; post n' == n + 1; gpf true; }
          behaviour { lazy goal full: n == N iter decreases * { do step; } }
        }";
    assert!(is_only_assumed(&report(
        design,
        &["--method=tree,exhaust"],
        0
    )));
    assert!(!is_only_assumed(&report(design, &["--set=N=7"], 0)));
    prove(&design.replace("n + 1", "n"), &[])
        .exits(1)
        .says("the design is wrong");
}

#[test]
fn a_loop_and_a_wait_cannot_end_each_other() {
    let design = "environment { shared asked, answered: bool = false; }
        agent Spinner {
          behaviour { seq_and { lazy goal heard: answered iter { skip; } asked := true; } }
        }
        agent Waiter { behaviour { seq_and { await asked; answered := true; } } }";
    prove(design, &["--method=induct", "--search-time=0"]).exits(3);
    let mended = design.replace("await asked;", "");
    prove(&mended, &["--method=induct", "--search-time=0"]).exits(0);
}

#[test]
fn a_property_may_rest_on_what_another_agent_assumes() {
    let design = "environment { var dry: bool; }
        agent Lamp { behaviour { trigger dry; goal lit: true skip; } }
        agent Mower { behaviour { await dry from world; } }";
    for property in ["dry", "Lamp desires lit"] {
        let design = format!("{design} property comes: eventually {property};");
        prove(&design, &[]).exits(0);
        prove(&design.replace("await dry", "await !dry"), &[]).exits(1);
    }
}

#[test]
fn the_search_of_many_levels_ends_at_its_limit_of_work() {
    let level = |k| {
        format!(
            "behaviour b{k} {{ priority {k}; trigger asked[{k}] from world;
              suspendable goal g{k}: true seq_and {{ skip; skip; }} }}"
        )
    };
    let design = format!(
        "environment {{ var asked: array[0..39] of bool; }} agent A {{ {} }}",
        String::from_iter((0..40).map(level))
    );
    let flags = ["--search-states=2000", "--search-time=100000"];
    prove(&design, &flags).exits(0).says("only assumed");
}
