//! Guessing is bounded in work, and what it finds is remembered and checked again.

use std::fs;

use serde_json::Value;

use crate::solvers::mock;
use crate::support::{Run, Sandbox, Z3, repository};

fn mower() -> String {
    fs::read_to_string(repository("examples/mower.gdt")).unwrap()
}

/// The tree proof's report, and whether it sifted any guess.
fn prove(sandbox: &Sandbox, design: &str, code: i32) -> (Value, bool) {
    sandbox.write("d.gdt", design);
    let log = sandbox.write("sent", "");
    let solver = mock(sandbox, &format!("tee -a sent | '{}' \"$@\"", Z3.display()));
    let mut command = sandbox.command(&["prove", "d.gdt", "--method=tree", "--format=json"]);
    command.args(["--backend=process", "--timeout=60"]);
    let report = Run::of(command.env("GDT_Z3", solver)).exits(code).json();
    let sent = fs::read_to_string(log).unwrap();
    (report, sent.contains("check-sat-assuming"))
}

#[test]
fn what_was_found_is_only_checked_again() {
    let (sandbox, design) = (Sandbox::new(), mower());
    let (cold, has_sifted) = prove(&sandbox, &design, 0);
    assert!(has_sifted && cold["found"][0].is_object(), "{cold}");
    for same in [design.clone(), design.clone() + "// An edit.\n"] {
        let (warm, has_sifted) = prove(&sandbox, &same, 0);
        assert!(!has_sifted);
        assert_eq!(warm["found"], cold["found"]);
    }
    let wrong = design.replace("trigger battery <= 1;", "trigger battery <= 0;");
    assert_ne!(wrong, design);
    assert_eq!(prove(&sandbox, &wrong, 1).0["verdict"], "failed");
}

#[test]
fn a_found_variant_is_remembered() {
    let sandbox = Sandbox::new();
    let design = "param N: nat; agent A { var n, m: int = 0;
        behaviour { ns lazy goal g: n == N && m == N iter { n, m := n + 1, m + 1; } } }";
    let (cold, _) = prove(&sandbox, design, 0);
    assert!(cold["found"].to_string().contains("decreases"), "{cold}");
    let (warm, has_sifted) = prove(&sandbox, design, 0);
    assert_eq!((&warm["found"], has_sifted), (&cold["found"], false));
    prove(&sandbox, &design.replace("m + 1", "m + 2"), 1);
}

#[test]
fn counters_that_nothing_reads_do_not_crowd_out_the_rest() {
    let each = |part: fn(u32) -> String| String::from_iter((0..30).map(part));
    let counters = each(|n| format!("var odo{n}: nat = 0; "));
    let steps = each(|n| format!("odo{n}' == odo{n} + 1 && "));
    let design = (mower().replace("var at:", &format!("{counters} var at:")))
        .replace("post cut'", &format!("post {steps} cut'"));
    prove(&Sandbox::new(), &design, 0);
}

#[test]
fn a_slow_solver_is_asked_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", mower());
    let conversation = |delay: &str| {
        let body = format!("{delay}; tee sent-$$ | '{}' \"$@\"", Z3.display());
        let mut command = sandbox.command(&["prove", "d.gdt", "--method=tree", "--no-cache"]);
        command.args(["--backend=process", "--timeout=60"]);
        Run::of(command.env("GDT_Z3", mock(&sandbox, &body))).exits(0);
        let take = "cat $(grep -l check-sat-assuming sent-*); rm sent-*";
        Run::of(sandbox.program("sh").args(["-c", take])).stdout
    };
    let first = conversation(":");
    assert!(!first.is_empty() && first == conversation("sleep 1"));
}
