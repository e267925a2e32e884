//! The tree proof, alone, of long actions, guards, races and response claims.

use std::fs;

use crate::support::{Run, Sandbox, files_under, repository};

fn by_tree(design: &str, options: &[&str]) -> Run {
    let flags = ["--method=tree", "--search-time=0", "--timeout=60"];
    let arguments = [&["prove", "-", "--no-cache"], &flags[..], options].concat();
    Sandbox::new().gdt_with_input(&arguments, design)
}

/// The design is proved. With each change to its text, an obligation of that kind fails.
#[track_caller]
fn proves_only(design: &str, changes: &[(&str, &str, &str)]) -> Run {
    for (right, wrong, kind) in changes {
        assert!(design.contains(right), "{right}");
        let run = by_tree(&design.replacen(right, wrong, 1), &["--no-guess"]);
        run.exits(1).says(&format!("/{kind}"));
    }
    by_tree(design, &[]).exits(0)
}

#[test]
fn each_right_case_is_proved_and_no_wrong_one() {
    for path in files_under(repository("tests/cases/reactive"), "gdt") {
        let text = fs::read_to_string(&path).unwrap();
        let is_right = text.starts_with("// expect: proved");
        // Guessing in vain takes long.
        let run = by_tree(&text, &["--no-guess"][usize::from(is_right)..]);
        assert_eq!(run.code == 0, is_right, "{}\n{run}", path.display());
    }
}

#[test]
fn an_else_knows_what_the_abort_did() {
    proves_only(
        "environment { var clear: bool; }
         agent A { var moving: bool = false; var marks: 0..2 = 0;
           long action go { pre clear; start moving'; post !moving'; cancel !moving'; }
           behaviour { ns goal g: !moving && marks == 0
             guard clear { task on abort { marks := 0; } { marks := 1; do go; marks := 0; } }
             else { check !moving; } } }",
        &[
            ("cancel !moving';", "", "ns"),
            (
                "on abort { marks := 0; }",
                "on abort { skip; }",
                "satisfaction",
            ),
            ("guard clear", "if clear", "precondition"),
        ],
    )
    .says("`go` ends, unless it is cancelled");
}

#[test]
fn a_race_ends_with_its_winner_and_the_others_cleaned_up() {
    proves_only(
        "agent A { var left, right, won: bool = false;
           long action l { start left'; post !left' && won'; cancel !left'; }
           long action r { start right'; post !right' && won'; cancel !right'; }
           behaviour { ns goal g: won && !left && !right race { do l; do r; } } }",
        &[
            ("cancel !right';", "", "satisfaction"),
            ("!left' && won'", "!left'", "satisfaction"),
            ("cancel !left';", "gpf !left'; cancel !left';", "ns"),
        ],
    );
}

#[test]
fn a_method_above_a_par_counts_on_those_in_it() {
    proves_only(
        "agent A { var a, b: bool = false;
           action lock_up { pre !a && !b; post true; }
           behaviour { abortable goal g: true on abort { do lock_up; } par {
             task on abort { a := false; } { a := true; a := false; }
             task on abort { b := false; } { b := true; b := false; } } } }",
        &[("abort { b := false; }", "abort { skip; }", "precondition")],
    );
}

#[test]
fn a_sibling_must_keep_what_a_running_action_needs() {
    proves_only(
        "agent A { var power: bool = true; var lamp: bool = false;
           long action go { during power; }
           behaviour { par { do go; lamp := true; } } }",
        &[("lamp := true", "power := false", "invariant")],
    );
}

#[test]
fn a_time_out_ends_a_wait_and_is_all_that_is_assumed() {
    let run = proves_only(
        "environment { var full: bool; }
         agent A { long action fill { post true; }
           behaviour { within 5 s { do fill; await full; } else { skip; } } }",
        &[("within 5 s", "guard !full || full", "termination")],
    )
    .says("time passes");
    assert!(!run.to_string().contains("`fill` ends"), "{run}");
}

#[test]
fn a_response_is_counted_to_the_step() {
    proves_only(
        "environment { var stop: bool; }
         agent A { var blade, wheels: bool = false;
           respond stop => !blade && !wheels within 2 steps;
           long action go { start wheels'; post !wheels'; cancel !wheels'; }
           behaviour { trigger true; guard !stop {
             task on abort { blade := false; } { blade := true; do go; blade := false; } } } }",
        &[
            ("within 2", "within 1", "response"),
            ("abort { blade", "abort { skip; blade", "response"),
            ("guard !stop", "if !stop", "response"),
        ],
    );
}

#[test]
fn guards_are_followed_into_trees_and_the_plans_passed_to_them() {
    proves_only(
        "environment { var safe: bool; }
         tree carefully(plan work) { guard safe { use work; } }
         agent A { action move { pre safe; post true; }
           behaviour { use carefully({ do move; do move; }); } }",
        &[("guard safe", "if safe", "precondition")],
    );
}

#[test]
fn what_interrupts_a_tree_knows_its_variables_but_not_its_values() {
    let design = "environment { var bell: bool; }
         tree hold(k: 0..2, var n: 0..2) {
           suspendable goal g: true while interrupted n == 0 on suspend { n := 0; } seq_and { n := k; skip; } }
         agent A { var x: 0..2 = 0;
           behaviour answer { priority 1; trigger bell from world; skip; }
           behaviour work { seq_and { use hold(1, x); use hold(2, x); } } }";
    proves_only(design, &[("n := 0", "skip", "invariant")]);
    let run = by_tree(&design.replace("n == 0", "n <= k"), &[]);
    run.exits(2).says("mentions a plan's value");
}

fn mower() -> String {
    fs::read_to_string(repository("examples/garden_mower.gdt")).unwrap()
}

#[test]
fn the_garden_mower_is_short_and_needs_no_guess() {
    assert!(mower().lines().count() <= 178);
    let path = repository("examples/garden_mower.gdt");
    let flags = ["--no-guess", "--no-cache", "--timeout=60"];
    let run = Sandbox::new().gdt(&[&["prove", &path], &flags[..]].concat());
    run.exits(0);
}

#[test]
fn the_garden_mower_needs_each_guard_on_its_stop() {
    let (text, sandbox) = (mower(), Sandbox::new());
    let guards = [
        (
            "estop => seq_and { do show(stopped); await !estop from world; }",
            "",
        ),
        ("on abort { do blade_off; }", "on abort { skip; }"),
        ("cancel !rolling';", ""),
    ];
    for (guard, without) in guards {
        assert!(text.contains(guard), "{guard}");
        for (at, _) in text.match_indices(guard) {
            sandbox.write(
                "d.gdt",
                [&text[..at], without, &text[at + guard.len()..]].concat(),
            );
            let run = sandbox.gdt(&[
                "prove",
                "d.gdt",
                "--format=json",
                "--no-guess",
                "--search-time=120",
            ]);
            let report = run.exits(1).json();
            assert!(
                report["faults"][0]["trace"].is_array(),
                "{guard}\n{report:#}"
            );
        }
    }
}
