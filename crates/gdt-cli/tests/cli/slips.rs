//! A newcomer's slips get a message that points at the cause.

use crate::support::{Run, Sandbox};

fn with_action(command: &str, clauses: &str) -> Run {
    let design = format!(
        "agent K {{
           var bat: 0..100 = 100;
           var x: int = 0;
           var on: bool = false;
           var a: array[0..1] of int = 0;
           action move {{ {clauses} }}
           behaviour {{ goal g: bat >= 0 && x >= 0 && (on || a[0] == a[0]) do move; }}
         }}"
    );
    Sandbox::new().gdt_with_input(&[command, "-"], design)
}

#[test]
fn an_update_with_no_prime_is_named() {
    for (clauses, mended) in [
        (
            "post x' == x + 1 && bat == bat - 1; gpf true;",
            "`bat' == bat - 1`",
        ),
        ("post x' == 1; post on == !on; gpf true;", "`on' == !on`"),
        ("post x' == 1; gpf a[1] + 1 == a[1];", "`a[1] + 1 == a'[1]`"),
    ] {
        with_action("check", clauses)
            .exits(0)
            .says("W0005")
            .says(mended);
    }
}

#[test]
fn an_action_that_can_never_succeed_is_named() {
    for post in [
        "x' == x + 1 && bat == 99",
        "x' == 1 && on",
        "x' == 1 && x' == 2",
    ] {
        let run = with_action("prove", &format!("post {post}; gpf true;"));
        run.exits(0).says("`move` can never succeed");
    }
    for post in ["false", "x' == 1 && !on"] {
        let run = with_action("prove", &format!("post {post}; gpf true;")).exits(0);
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn the_help_for_a_post_with_no_prime_can_be_followed() {
    for (post, mended) in [
        ("x == x + 10", "x' == x + 10"),
        ("bat > 0 && bat == bat - 1", "bat > 0 && bat' == bat - 1"),
        ("!on && a[x] == x", "!on' && a'[x] == x"),
        ("0 < x", "0 < x'"),
    ] {
        let run = with_action("check", &format!("post {post};"));
        run.exits(2)
            .says("E0404")
            .says(&format!("as in `{mended}`"));
        with_action("prove", &format!("post {mended};")).exits(0);
    }
}

#[test]
fn a_table_has_the_variable_at_fault_among_many() {
    let each = |line: fn(usize) -> String| String::from_iter((0..30).map(line));
    let (variables, steps) = (
        each(|n| format!("var v{n}: bool = false; ")),
        each(|n| format!("v{n} := true; ")),
    );
    for last in [
        "assert culprit;",
        "assert is_set;",
        "use needs(culprit);",
        "case { culprit => skip; }",
        "ns goal g: false check culprit;",
    ] {
        let design = format!(
            "tree needs(var p: bool) {{ pre p; skip; }}
             agent A {{ {variables} var culprit: bool = false; def is_set = culprit;
               behaviour {{ seq_and {{ {steps} {last} }} }} }}"
        );
        let report = Sandbox::new().gdt_with_input(&["prove", "-", "--format=json"], design);
        let report = report.exits(1).json();
        let mut obligations = report["obligations"].as_array().unwrap().iter();
        let failed = obligations.find(|it| it["status"] == "failed").unwrap();
        let rows = failed["counterexample"]["rows"].as_array().unwrap();
        assert!(rows.iter().any(|row| row["name"] == "culprit"), "{last}");
    }
}
