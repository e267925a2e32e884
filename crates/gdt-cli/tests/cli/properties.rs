//! Properties: what each operator and modality means, counterexamples, slices and bad input.

use serde_json::Value;

use crate::support::{Run, Sandbox, repository};

/// Designs whose properties say in their names how they come out.
pub const JUDGED: [&str; 4] = [
    "tests/designs/properties_modalities.gdt",
    "tests/designs/properties_fairness.gdt",
    "tests/designs/properties_family.gdt",
    "tests/designs/properties_positions.gdt",
];

const COUNTER: &str = "
    agent A {
      var n: 0..2 = 0;
      var seen: array[0..1] of bool = false;
      action add(k: 0..2) { post n' == n + k; }
      behaviour { goal two: n == 2 seq_and { do add(1); seen[0] := true; do add(1); } }
    }
    agent F[id: 0..1] { var x: bool = false; behaviour { x := true; } }";

fn explore(property: &str, options: &[&str]) -> Run {
    let arguments = [&["explore", "-"], options].concat();
    Sandbox::new().gdt_with_input(&arguments, format!("{COUNTER}\nproperty p: {property};"))
}

fn properties(report: &Value) -> &[Value] {
    report["properties"].as_array().unwrap()
}

#[test]
fn each_property_comes_out_as_its_name_says() {
    for (file, slicing) in JUDGED.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let path = repository(file);
        let arguments = ["explore", &path, "--format", "json", "--no-slice"];
        let report = Sandbox::new().gdt(&arguments[..5 - usize::from(slicing)]);
        let report = report.exits(1).json();
        assert_eq!(report["faults"], Value::Array(Vec::new()), "{file}");
        for property in properties(&report) {
            let name = property["name"].as_str().unwrap();
            let due = if name.starts_with("no_") {
                "violated"
            } else {
                "holds"
            };
            assert_eq!(property["verdict"], due, "{name} in {file}");
        }
    }
}

#[test]
fn a_counterexample_is_a_prefix_and_a_loop_that_replays() {
    let (sandbox, path) = (Sandbox::new(), repository(JUDGED[1]));
    for name in ["no_fair_locks", "no_still_world", "no_stop"] {
        let asked = [
            "--property",
            name,
            "--save-trace",
            "t.json",
            "--format",
            "json",
        ];
        let report = sandbox.gdt(&[&["explore", &path], &asked[..]].concat());
        let report = report.exits(1).json();
        assert!(properties(&report)[0]["loop_start"].is_u64(), "{report}");
        let replayed = sandbox.gdt(&["run", &path, "--replay", "t.json"]);
        replayed
            .exits(1)
            .says(&format!("property `{name}` does not hold"));
    }
}

#[test]
fn a_replay_judges_the_property_anew() {
    let sandbox = Sandbox::new();
    let write = |bound| {
        sandbox.write(
            "d.gdt",
            format!("{COUNTER} property p: always A.n < {bound};"),
        )
    };
    write(2);
    let found = sandbox.gdt(&["explore", "d.gdt", "--save-trace", "t.json"]);
    found.exits(1).says("step 3 breaks it");
    write(3);
    sandbox
        .gdt(&["run", "d.gdt", "--replay", "t.json"])
        .exits(0);
}

#[test]
fn a_run_that_no_fair_run_continues_still_breaks_an_invariant() {
    let design =
        "agent A { var n: 0..1 = 0; behaviour { seq_and { n := 1; await false from world; } } }
        property p: always A.n == 0;";
    let run = Sandbox::new().gdt_with_input(&["explore", "-"], design);
    run.exits(1).says("step 1 breaks it");
}

#[test]
fn an_undefined_formula_is_reported_unless_it_is_guarded() {
    explore("true || A.seen[A.n]", &[]).exits(0);
    explore("always (A does add && A.n < 2 ==> !A.seen[A.n])", &[]).exits(0);
    explore("forall i: 0..2 :: i < 2 ==> eventually F[i].x", &[]).exits(0);
    for property in ["eventually !A.seen[A.n]", "always (F[2].x || true)"] {
        explore(property, &[])
            .exits(1)
            .says("property `p` is undefined");
    }
}

#[test]
fn a_partial_search_never_says_that_a_property_holds() {
    let run = explore("always A.n < 3", &["--property", "p", "--max-states", "2"]);
    run.exits(3).says("property p: unknown");
}

#[test]
fn a_fault_that_keeps_a_property_from_being_broken_is_reported() {
    let design = "agent A { var x: 0..3 = 0; behaviour { assert x == 1; } }
        property p: eventually A.x == 3;";
    let run = Sandbox::new().gdt_with_input(&["explore", "-", "--property", "p"], design);
    run.exits(1)
        .says("error[precondition]")
        .says("past a fault");
}

#[test]
fn a_slice_can_settle_a_design_with_endlessly_many_states() {
    let design = "agent Clock { var t: int = 0; behaviour { trigger true; t := t + 1; } }
        agent A { var on: bool = false; behaviour { on := true; } }
        property p: eventually always A.on;";
    let run = Sandbox::new().gdt_with_input(&["explore", "-", "--property", "p"], design);
    run.exits(0)
        .says("dropped agents: Clock")
        .says("holds: no fault");
}

#[test]
fn a_property_sees_each_value_of_a_sensor_that_no_state_keeps() {
    let design = "environment { var a: array[0..19] of bool; var b: bool = false; var n: 0..999;
          var k: 0..2 = 0; init n > 5; }
        agent A { var seen: bool = false; rely k' >= k; behaviour { seq_and { await a[7] from world; seen := b; } } }
        property holds_1: !b && n > 5;
        property holds_2: eventually a[7];
        property holds_3: (!A.seen until b) || (always !A.seen);
        property broken_1: n > 6;
        property broken_2: a[3];
        property broken_3: always (A.seen ==> b);
        property broken_4: eventually always (a[0] <==> a[19]);
        property broken_5: (always !b) || (eventually (b && k == 0)) || (eventually (!b && k > 0));
        property broken_6: (always eventually n > 500) ==> eventually A.seen;";
    let run =
        Sandbox::new().gdt_with_input(&["explore", "-", "--format=json", "--no-slice"], design);
    let report = run.exits(1).json();
    for property in properties(&report) {
        let holds = property["name"].as_str().unwrap().starts_with("holds");
        assert_eq!(
            property["verdict"],
            if holds { "holds" } else { "violated" },
            "{property}"
        );
        assert_eq!(property["states"], report["states"]);
    }
}

#[test]
fn slicing_hides_no_fault() {
    for (clauses, plan, kind) in [
        ("pre fuel > 0; post true;", "do go;", "precondition"),
        ("post fuel' == fuel - 1;", "do go;", "range"),
        ("post odometer' == 1 / fuel;", "do go;", "defined"),
        (
            "post fuel' == odometer;",
            "seq_and { odometer := 2; do go; }",
            "range",
        ),
        ("post true;", "await fuel > 0 from world;", "termination"),
    ] {
        let design = format!(
            "agent A {{ var done, idle: bool = false; var fuel: 0..1 = 0; var odometer: int = 0;
               action go {{ {clauses} }} behaviour {{ seq_and {{ {plan} idle, done := true, true; }} }} }}
             property p: eventually A.done;"
        );
        for flags in [&[][..], &["--no-slice"]] {
            let arguments = [&["explore", "-", "--property", "p"], flags].concat();
            let run = Sandbox::new().gdt_with_input(&arguments, &design);
            run.exits(1).says(&format!("error[{kind}]"));
        }
    }
}

#[test]
fn the_rover_loses_other_subtrees_for_each_property() {
    let path = repository("examples/rover.gdt");
    let report = Sandbox::new().gdt(&["explore", &path, "--format", "json"]);
    let report = report.exits(0).json();
    let lost = [&["survey", "transmit"][..], &["in_position", "survey"]];
    for (property, lost) in properties(&report).iter().zip(lost) {
        let subtrees = property["dropped"]["subtrees"].as_array().unwrap();
        let goals = Vec::from_iter(subtrees.iter().filter_map(|it| it["goal"].as_str()));
        assert!(lost.iter().any(|goal| goals.contains(goal)), "{property}");
        assert!(property["states"].as_u64().unwrap() * 2 < report["states"].as_u64().unwrap());
    }
}

#[test]
fn the_keywords_are_contextual() {
    let design = "environment { shared always, until, does, property: bool = true; }
        agent A { behaviour { check always && until && does && property; } }
        property property: (always always) && (always until until) && (until until does);";
    Sandbox::new()
        .gdt_with_input(&["explore", "-"], design)
        .exits(0);
}

#[test]
fn mistakes_are_named() {
    for (property, message) in [
        ("always A.n == 0 ==> A.n == 1", "how far `always` reaches"),
        (
            "(always A.n == 0) == true",
            "a temporal operator where a value is due",
        ),
        ("always A.n' == 0", "a prime in a property"),
        ("always n == 0", "`n` belongs to agent `A`"),
        ("always A.m == 0", "no variable or def `m` in agent `A`"),
        ("always B intends two", "no agent `B`"),
        ("always A intends three", "no goal `three`"),
        ("always A does sub", "no action `sub`"),
        ("always A does add(1, _)", "takes 1 argument, not 2"),
        ("always F.x", "`F` is a family"),
        ("always A[0].n == 0", "`A` is not a family"),
        ("always A before \"do sub\"", "no statement reads `do sub`"),
        ("always A before \"do add(1)\"[3]", "numbered from 1 to 2"),
        ("always A before \"do add(1)\"[1]", "never `before` this"),
        ("always A suspended two", "only a `suspendable` goal"),
        ("true; invariant always A.n < 3", "about one state"),
        ("true; invariant A does add", "about one state"),
        ("forall i: int :: eventually A.n == i", "cannot be listed"),
        (
            "forall i: 0..A.n :: eventually A.n == i",
            "cannot be listed",
        ),
        ("(count i: 0..1 :: A does add(i)) == 1", "cannot stand here"),
        ("true; property p: true", "declared twice"),
    ] {
        explore(property, &[]).exits(2).says(message);
    }
    explore("true", &["--property", "q"])
        .exits(2)
        .says("no property `q`; it has `p`");
    let huge = "exists i: 0..39 :: eventually always A.n + i == 2 * A.n";
    explore(huge, &[]).exits(3).says("too intricate");
}

#[test]
fn a_team_invariant_is_part_of_every_verdict() {
    let design = |bound| format!("{COUNTER} invariant A.n + (count f: F :: f.x) < {bound};");
    for command in [&["run"][..], &["explore"], &["prove", "--no-properties"]] {
        let gdt = |bound| Sandbox::new().gdt_with_input(&[command, &["-"]].concat(), design(bound));
        gdt(5).exits(0);
        gdt(4)
            .exits(1)
            .says("invariant `invariant_1` does not hold");
    }
    let run = Sandbox::new().gdt_with_input(&["run", "-"], design(1));
    run.exits(1).says("after 1 step");
}
