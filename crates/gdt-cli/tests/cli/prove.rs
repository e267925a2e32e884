//! What `gdt prove` says, beyond its verdict.

use serde_json::Value;

use crate::support::{Run, Sandbox, repository};

fn case(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/cases/{name}.gdt"))).unwrap()
}

fn prove(text: &str, flags: &[&str]) -> Run {
    Sandbox::new().gdt_with_input(&[&["prove", "-"], flags].concat(), text)
}

fn report(text: &str) -> Value {
    prove(text, &["--format", "json"]).json()
}

fn texts(list: &Value, field: &str) -> Vec<String> {
    let each = list.as_array().unwrap().iter();
    each.map(|item| item[field].as_str().unwrap().to_owned())
        .collect()
}

fn failed(text: &str) -> Vec<String> {
    let mut obligations = report(text)["obligations"].clone();
    obligations
        .as_array_mut()
        .unwrap()
        .retain(|each| each["status"] == "failed");
    texts(&obligations, "id")
}

/// A case without the lines that start with any of these words.
fn without(name: &str, starts: &[&str]) -> String {
    let text = case(name);
    let kept = text
        .lines()
        .filter(|line| !starts.iter().any(|start| line.trim().starts_with(start)));
    kept.collect::<Vec<_>>().join("\n")
}

#[test]
fn a_failure_has_its_sentence_its_conjunct_and_its_values() {
    let text = case("single/stale_reading").replace("pre stock > 0", "pre stock <= 3 && stock > 0");
    prove(&text, &[])
        .exits(1)
        .says("cannot show that the precondition of `buy` holds when it starts")
        .says("* changed by the world");
    let report = report(&text);
    let open = report["obligations"].as_array().unwrap().iter();
    let example = &open
        .clone()
        .find(|each| each["status"] == "failed")
        .unwrap()["counterexample"];
    assert_eq!(texts(&example["false_parts"], "text"), ["stock > 0"]);
    let last = example["rows"][0]["cells"]
        .as_array()
        .unwrap()
        .last()
        .unwrap();
    assert_eq!(
        (&last["value"], &last["by_others"]),
        (&"0".into(), &true.into())
    );
}

#[test]
fn ids_are_unique_and_survive_edits_elsewhere() {
    let text = case("team/mars");
    let ids = texts(&report(&text)["obligations"], "id");
    assert_eq!(ids.len(), std::collections::BTreeSet::from_iter(&ids).len());
    let edited = format!("\n\nagent Early {{ behaviour {{ check true; }} }}\n{text}");
    let later = texts(&report(&edited)["obligations"], "id");
    assert!(ids.iter().all(|id| later.contains(id)));
    let reach = texts(&report(&case("single/reach"))["obligations"], "id");
    assert!(reach.contains(&"Walker.closer/satisfaction".into()));
}

#[test]
fn success_lists_every_assumption() {
    let text = "param n: nat = 1;
        environment { var dry: bool; var level: real; stable dry; }
        agent A {
          rely level > 0.0;
          action wipe { post true; gpf true; }
          behaviour { seq_and sync level { await dry from world; goal g: dry iter decreases * { do wipe; } do wipe; } }
        }";
    prove(text, &["--set", "n=4"])
        .exits(0)
        .says("its root may fail")
        .says("steps are atomic")
        .says("the world makes `dry` true (line 6)")
        .says("`decreases *` ends")
        .says("the world leaves `level` alone")
        .says("the world keeps `stable dry`")
        .says("the world keeps `rely level > 0.0`")
        .says("run as floats")
        .says("`n` is 4");
}

#[test]
fn labels_say_which_goals_never_fail() {
    let goals = report(&case("single/meet"))["goals"].clone();
    let labels = goals
        .as_array()
        .unwrap()
        .iter()
        .map(|goal| goal["ns"].as_bool().unwrap());
    assert_eq!(texts(&goals, "name"), ["met", "located", "there"]);
    assert_eq!(Vec::from_iter(labels), [true, false, true]);
}

#[test]
fn warnings_name_what_cannot_be_meant() {
    let warnings = |text: &str| texts(&report(text)["diagnostics"], "code");
    let after_ns = "agent A { action a { post true; } behaviour { seq_or { do a; do a; do a; } } }";
    assert_eq!(warnings(after_ns), ["W0602"]);
    assert!(warnings(&case("single/stable_not_transitive")).contains(&"W0604".into()));
    assert!(warnings(&case("single/reach")).is_empty());
}

#[test]
fn a_wait_that_may_not_end_names_the_missing_part() {
    for (name, id) in [
        ("classroom_locked_again", "Teacher/termination:wait-lasts"),
        (
            "classroom_never_called",
            "Teacher/termination:wait-triggered",
        ),
        ("helper_starved_of_lock", "Waiter/termination:wait-starved"),
        ("nobody_will", "Customer.served/termination:wait-helper"),
        ("waiting_for_each_other", "Left/termination:wait-cycle"),
    ] {
        let failed = failed(&case(&format!("team/{name}")));
        assert!(failed.contains(&id.into()), "{name}: {failed:?}");
    }
}

#[test]
fn a_deadlock_shows_its_ring() {
    prove(&case("team/lane_and_lift_deadlock"), &[])
        .exits(1)
        .says("First holds `lane` and needs `lift` (line 12), while Second holds `lift` and needs `lane`");
}

#[test]
fn a_tree_is_proved_once() {
    let ids = texts(&report(&case("team/shared_tree"))["obligations"], "id");
    let of_loop = ids.iter().filter(|id| id.ends_with("there/termination"));
    assert_eq!(Vec::from_iter(of_loop), ["move_to.there/termination"]);
}

#[test]
fn what_a_design_leaves_out_is_found() {
    let no_variant = |name, variant| case(name).replace(variant, "");
    for text in [
        no_variant("single/reach", "decreases distance"),
        no_variant("single/countdown", "decreases x"),
        without("single/sweep", &["decreases", "invariant"]),
        without(
            "team/domestic_robot",
            &[
                "rely",
                "invariant ordered",
                "invariant wanted",
                "invariant refused",
            ],
        ),
    ] {
        prove(&text, &["--method=tree", "--timeout", "600"])
            .exits(0)
            .says("found for");
        prove(&text, &["--no-guess"]).exits(1);
    }
}

#[test]
fn a_true_goal_around_a_subtree_breaks_no_proof() {
    let text = case("single/door").replace("do unlock;", "goal wrapped: true do unlock;");
    prove(&text, &["--method=tree"]).exits(0);
    prove(&text, &["--no-guess"]).exits(1);
}

#[test]
fn what_has_no_first_order_form_is_unknown() {
    let text = "param n: nat = 1;
        agent A { behaviour { ns goal g: forall a: array[0..n] of bool :: a[0] || n < 99 check true; } }";
    prove(text, &[]).exits(3).says("ranges over arrays");
}

#[test]
fn a_root_that_fails_only_beside_a_continuing_thread_may_fail() {
    let text = "agent A {
          var x, go: bool = false;
          behaviour urgent { priority 1; trigger go from world; seq_and { go, x := false, true; check x; } }
          behaviour main {
            suspendable goal g: true par { continuing goal c: true seq_and { go := true; x := false; } }
          }
        }";
    prove(text, &[]).exits(0).says("may fail");
}

#[test]
fn that_is_so_for_an_agent_with_no_other_obligation_too() {
    let text = "environment { shared e: bool; }
        agent A { init e; behaviour { check forall a: array[0..200] of 0..1 :: 1 / a[0] > 0; } }";
    prove(text, &[]).exits(3);
}
