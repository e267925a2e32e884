//! What a proof assumes is proved or listed: libraries, trees that nobody runs, and the list.

use gdt_engine::internal::core::design::{AgentId, TreeId};
use gdt_engine::internal::core::infer::{Fact, Hints, Ledger, Mover, Survey, Unit, Walk};
use serde_json::Value;

use crate::support::{Run, Sandbox};

fn gdt(command: &[&str], design: &str) -> Run {
    Sandbox::new().gdt_with_input(&[command, &["-"]].concat(), design)
}

fn prove(design: &str) -> Run {
    gdt(&["prove", "--format=json"], design)
}

fn all<'v>(report: &'v Value, key: &str) -> &'v [Value] {
    report[key].as_array().unwrap()
}

const TWO: &str = "environment { shared a, b, gate: bool = false; }";

#[test]
fn a_library_with_a_wrong_use_is_not_proved() {
    let x = |claim: &str| format!("environment {{ shared x: 0..1 = 0; {claim} }}");
    for (kind, environment, trees) in [
        (
            "invariant",
            &*x("invariant x == 0;"),
            "tree t() { seq_and { x := 1; assert false; } }",
        ),
        (
            "invariant",
            &x("invariant x == 0;"),
            "tree t(env p: 0..1) { p := 1; }",
        ),
        (
            "invariant",
            &x("invariant x == 0;"),
            "tree s(env p: 0..1) { pre p == 0; p := 1 - p; } tree t() { use s(x); }",
        ),
        ("stable", &x("stable x == 1;"), "tree t() { x := 0; }"),
        (
            "stable",
            &x("stable x' > x;"),
            "tree t(var n: bool) { n := true; }",
        ),
        (
            "range",
            &x(""),
            "tree t() { if x > 0 { skip; x := x - 1; } }",
        ),
        (
            "invariant",
            &x(""),
            "tree t() { invariant x == 0; seq_and { skip; skip; } }",
        ),
        (
            "invariant",
            "environment { var w: bool; }",
            "tree t() { invariant w; seq_and { skip; assert w; } }",
        ),
        (
            "stable",
            "",
            "tree t(env p: bool) { stable p; seq_and { skip; skip; } }",
        ),
        ("termination", "", "tree t() { await false; }"),
        ("termination", &x(""), "tree t() { await x == 1; }"),
        (
            "termination",
            "",
            "tree t(var n: bool) { await n from world; }",
        ),
        (
            "termination",
            &x("stable x == 0;"),
            "tree t() { await x == 1 from world; }",
        ),
        (
            "termination",
            &x(""),
            "tree t() { seq_and sync x { await x == 1 from world; } }",
        ),
        (
            "termination",
            "",
            "tree t(var n: bool) { goal g: n iter decreases * { skip; } }",
        ),
        ("vacuity", "", "tree t(n: nat) { pre n < 0; assert false; }"),
        (
            "deadlock",
            TWO,
            "tree s() { seq_and sync a { skip; b := true; } } tree t() { seq_and sync b { skip; a := true; } }",
        ),
        (
            "deadlock",
            "",
            "tree t(env p, q: bool) { seq_and sync p { skip; q := true; } }",
        ),
    ] {
        let report = prove(&format!("{environment} {trees}")).exits(1).json();
        let mut open = all(&report, "obligations")
            .iter()
            .filter(|it| it["status"] != "proved");
        assert!(open.any(|it| it["kind"] == kind), "{trees}: {report}");
    }
}

#[test]
fn a_library_that_guards_against_others_is_proved() {
    let stock = "environment { shared x: 0..9 = 5; shared full: 0..3 = 0; invariant full < 3; }";
    for (environment, trees) in [
        (
            stock,
            "tree t() { seq_and sync x { if x > 0 { skip; x := x - 1; } } }",
        ),
        (stock, "tree t(env p: 0..3) { p := 2; }"),
        (stock, "tree t(env p: 0..4) { p := 4; }"),
        (
            stock,
            "tree t() { seq_and { skip; assert full < 3; await x > 0 from world; } }",
        ),
        (
            "",
            "tree t(var n: bool) { invariant n; seq_and { skip; await n; } }",
        ),
        (
            TWO,
            "tree t(env p: bool) { seq_and sync p { skip; a := true; } }",
        ),
        (
            TWO,
            "tree s() { seq_and sync gate, a { skip; b := true; } } tree t() { seq_and sync gate, b { skip; a := true; } }",
        ),
    ] {
        prove(&format!("{environment} {trees}")).exits(0);
    }
}

#[test]
fn a_tree_that_no_agent_runs_is_never_shown_as_proved() {
    let unused = "tree unused(var y: int) { ns goal impossible: y == 1 y := 2; }
        agent A { behaviour { skip; } }";
    // Its own proof takes the invariant on trust, and the plan that uses it is never run.
    let never_run = "environment { shared x: 0..1 = 0; invariant x == 0; }
        tree unused() { ns goal impossible: false x := 1; }
        tree ignore(plan _p) { skip; }
        agent A { behaviour { use ignore({ use unused; }); } }";
    for design in [unused, never_run] {
        let report = prove(design).exits(0).json();
        let goal = &all(&report, "goals")[0];
        assert_eq!(
            (&goal["checked"], &goal["ns"]),
            (&false.into(), &false.into())
        );
        assert_eq!(all(&report, "unchecked_trees")[0]["name"], "unused");
        assert!(!report["obligations"].to_string().contains("unused"));
        gdt(&["prove"], design).says("not checked: tree `unused`");
        gdt(&["show"], design).says("ns goal impossible  [not checked]");
    }
}

#[test]
fn the_list_has_parameters_starts_and_integers_and_says_who_keeps_what() {
    let design = "param N: int = 3; assume N > 2;
        environment { var w: bool; shared s: bool = false; shared k: 0..5; init k > 1; invariant k < 5; }
        tree until(env p: bool) { await p from world; }
        agent A { var n: int; init n > N; behaviour { seq_and { await s from world; await w from world; await w || s from world; } } }
        agent B { behaviour { seq_and { s := true; use until(s); } } }";
    let report = prove(design).exits(0).json();
    let listed = report["assumptions"].to_string();
    for text in [
        "`assume N > 2` (line 1)",
        "`init k > 1` (line 2)",
        "meets `invariant k < 5`",
        "`init n > N` (line 4)",
        "64 bits",
        "the agents make `s` true",
        "the agents make `p` true",
        "the world makes `w` true",
        "the world or the agents make `w || s` true",
    ] {
        assert!(listed.contains(text), "no {text:?} in {listed}");
    }
}

#[test]
fn a_ledger_names_what_a_missing_walk_would_have_shown() {
    let design = gdt_oracle::load(
        "environment { shared x: 0..2 = 0; invariant x < 2; }
        tree set() { x := 1; }
        agent A { behaviour { seq_and { await x == 1; assert x < 2; } } }
        agent B { behaviour { use set; } }",
    );
    let (design, hints) = (design.unwrap(), Hints::default());
    let survey = Survey::new(&design);
    let unpaid = |units: &[Unit]| {
        let mut ledger = Ledger::default();
        (units.iter()).for_each(|&it| ledger.absorb(Walk::of(&survey, &hints, it).ledger()));
        Vec::from_iter(ledger.unpaid().into_iter().map(|it| it.1))
    };
    let (a, b, set) = (Unit::Agent(AgentId(0)), Unit::Agent(AgentId(1)), TreeId(0));
    let by_b = |it: &Fact| matches!(it, Fact::Kept(_, Mover::Agent(AgentId(1))));
    assert!(unpaid(&[a]).iter().any(|it| matches!(it, Fact::Claim(_))));
    assert!(unpaid(&[Unit::Environment, a]).iter().any(by_b));
    assert!(unpaid(&[Unit::Tree(set)]).contains(&Fact::Use(set)));
    assert!(unpaid(&[b]).contains(&Fact::Text(set)));
    let left = unpaid(&[Unit::Environment, a, b, Unit::Tree(set)]);
    assert!(
        matches!(left[..], [Fact::Private(_), Fact::Ends(..)]),
        "{left:?}"
    );
}

#[test]
fn a_tree_that_is_proved_once_may_use_one_that_is_proved_at_its_uses() {
    let design = "tree inner(n: int) { assert n > 0; }
        tree outer(n: int) { use inner(n); }
        agent A { behaviour { use outer(1); } }";
    prove(design).exits(0);
    prove(&design.replace("outer(1)", "outer(0)")).exits(1);
}
