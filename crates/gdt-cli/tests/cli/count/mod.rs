//! `gdt count`.

mod enumeration;

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, repository};

/// Each row of a table under `tests/counts/`, by the names of its columns.
fn rows(file: &str) -> Vec<BTreeMap<String, String>> {
    let text = fs::read_to_string(repository(&format!("tests/counts/{file}"))).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let head = lines.next().unwrap();
    lines
        .map(|cells| head.clone().zip(cells).collect())
        .collect()
}

fn gdt(line: &str) -> Run {
    Sandbox::new().gdt(&Vec::from_iter(line.split_whitespace()))
}

fn uniform(row: &BTreeMap<String, String>, flags: &str) -> Value {
    let tree = ["j", "k", "l", "d"].map(|name| &*row[name]).join(",");
    let handling = if row["handling"] == "on" {
        ""
    } else {
        "--no-handling"
    };
    let line = format!("count --format=json --uniform {tree} {handling} {flags}");
    gdt(&line).exits(0).json()
}

fn run(design: &str, flags: &str) -> Run {
    let words = ["count", "-"].into_iter().chain(flags.split_whitespace());
    Sandbox::new().gdt_with_input(&Vec::from_iter(words), design)
}

fn count(design: &str, flags: &str) -> Value {
    run(design, &format!("--format=json {flags}"))
        .exits(0)
        .json()
}

fn totals(object: &Value) -> [&str; 2] {
    ["successes", "failures"].map(|side| object[side].as_str().unwrap())
}

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let error = (found.as_f64().unwrap() - expected).abs();
    assert!(error <= 1e-9 * expected, "{found} is not {expected}");
}

/// An agent whose action `a` fails one time in ten, and whose `sure` never does.
fn agent(root: &str) -> String {
    format!(
        "agent A {{ var n: 0..9 = 0; var open: bool;
           action a {{ gpf true; fails with probability 0.1; }} action sure {{ post true; }}
           behaviour {{ {root} }} }}"
    )
}

#[test]
fn a_message_with_no_handler_is_no_behaviour() {
    let design = "message tell ping;
        agent A { sends ping; behaviour { send ping to B; } }
        agent B { receives ping; action a { fails with probability 0.5; gpf true; } behaviour { on ping; do a; } }";
    let handler = &count(design, "")["goals"][1];
    let found = ["successes", "failures", "p_fail"].map(|key| handler[key].clone());
    assert_eq!(found, [json!("1"), json!("1"), json!(0.5)]);
}

#[test]
fn uniform_trees_give_every_row_of_the_table() {
    let rows = rows("uniform-trees.tsv");
    assert_eq!(rows.len(), 77);
    for row in rows {
        let flags = match &*row["max_failures"] {
            "-" => String::new(),
            most => format!("--max-failures {most}"),
        };
        let expected = [&row["successes"], &row["failures"]];
        assert_eq!(totals(&uniform(&row, &flags)), expected, "{row:?}");
    }
}

#[test]
fn uniform_trees_give_every_chance_of_the_table() {
    let rows = rows("probabilities.tsv");
    assert_eq!(rows.len(), 36);
    for row in rows {
        let (action, goal) = (&row["eps_action"], &row["eps_goal"]);
        let found = uniform(&row, &format!("--action-failure {action} --no-plan {goal}"));
        assert_near(&found["p_fail"], row["p_fail"].parse().unwrap());
    }
}

#[test]
fn a_uniform_tree_in_a_file_gives_the_uniform_figures() {
    fn goal(dimensions: [usize; 4], handling: bool, names: &mut usize) -> String {
        let [j, k, l, d] = dimensions;
        let mut plan = || {
            let actions = "do a; ".repeat(l);
            let below = (0..if d > 1 { k } else { 0 })
                .map(|_| goal([j, k, l, d - 1], handling, names) + &actions);
            let body = format!("seq_and {{ {actions}{} }}", String::from_iter(below));
            if handling {
                body
            } else {
                format!("true => {body}")
            }
        };
        let plans = String::from_iter((0..j).map(|_| plan()));
        *names += 1;
        let operator = if handling { "or" } else { "case" };
        format!("goal g{names}: true {operator} {{ {plans} }}")
    }
    for dimensions in [[2, 2, 1, 3], [3, 3, 1, 3], [3, 2, 2, 2], [1, 4, 3, 2]] {
        for (handling, flag) in [(true, ""), (false, "--no-handling")] {
            let written = count(&agent(&goal(dimensions, handling, &mut 0)), "--by-failures");
            let tree = dimensions.map(|n| n.to_string()).join(",");
            let flags = "--format=json --by-failures --action-failure=0.1";
            let expected = gdt(&format!("count --uniform {tree} {flag} {flags}")).json();
            assert_eq!(totals(&written), totals(&expected), "{tree}");
            assert_eq!(written["by_failures"], expected["by_failures"], "{tree}");
            assert_near(&written["p_fail"], expected["p_fail"].as_f64().unwrap());
        }
    }
}

#[test]
fn each_goal_has_a_row_with_its_chance() {
    let root = "goal outer: true seq_and { goal safe: true seq_or { do a; do a; } do a; }";
    let found = count(&agent(root), "");
    let goals = found["goals"].as_array().unwrap();
    let brief = goals
        .iter()
        .map(|goal| json!([goal["name"], goal["depth"], totals(goal)]));
    let expected = json!([
        ["A", 0, ["2", "3"]],
        ["outer", 1, ["2", "3"]],
        ["safe", 2, ["2", "1"]]
    ]);
    assert_eq!(Value::from_iter(brief), expected);
    assert_near(&goals[1]["p_success"], 0.99 * 0.9);
    assert_near(&goals[2]["p_fail"], 0.01);
}

#[test]
fn a_probability_is_a_constant_from_0_to_1_on_an_action_that_can_fail() {
    let design = |clauses: &str| {
        format!(
            "param P: real = 0.25; param UNSET: nat;
             agent A {{ var r: real; action a {{ {clauses} }} behaviour {{ do a; }} }}"
        )
    };
    let open = design("gpf true; fails with probability P;");
    assert_near(&count(&open, "")["p_fail"], 0.25);
    assert_near(&count(&open, "--set P=1/3")["p_fail"], 1.0 / 3.0);
    run(&open, "--set P=2").exits(2).says("E0320");
    assert_eq!(count(&design("gpf true;"), "")["p_fail"], Value::Null);
    assert_near(
        &count(&design("gpf true;"), "--action-failure=0.5")["p_fail"],
        0.5,
    );
    for (clauses, complaint) in [
        ("gpf true; fails with probability 1.5;", "from 0 to 1"),
        ("gpf true; fails with probability -0.5;", "from 0 to 1"),
        ("fails with probability 0.5;", "cannot fail"),
        ("gpf true; fails with probability r;", "mentions `r`"),
        ("gpf true; fails with probability UNSET;", "E0301"),
        (
            "gpf true; fails with probability 0; fails with probability 1;",
            "E0107",
        ),
    ] {
        run(&design(clauses), "").exits(2).says(complaint);
    }
}

#[test]
fn only_feasible_sequences_of_actions_count_and_each_counts_once() {
    let feasible = |root: &str, flags: &str| {
        let found = count(&agent(root), &format!("--feasible {flags}"));
        totals(&found).join(" ")
    };
    let correlated = "seq_and { if open { do sure; } else { do sure; } if open { do sure; } }";
    assert_eq!(totals(&count(&agent(correlated), "")), ["4", "0"]);
    assert_eq!(feasible(correlated, ""), "2 0");
    assert_eq!(feasible("or { skip; skip; check open; }", ""), "1 0");
    let thrice = "goal g: n == 3 iter { seq_and { seq_or { do a; skip; } n := n + 1; } }";
    assert_eq!(feasible(thrice, ""), "8 0");
    let retry = "goal g: n == 1 iter decreases * { seq_and { do a; n := 1; } }";
    run(&agent(retry), "--feasible")
        .exits(3)
        .says("endlessly many");
    assert_eq!(feasible(retry, "--max-failures 4"), "5 0");
    run(&agent(thrice), "--feasible --max-states 3")
        .exits(3)
        .says("met a limit");
    run(&agent("seq_and { do a; n := 10 - n; }"), "--feasible")
        .exits(0)
        .says("meet a fault are left out")
        .says("0 succeed and 1 fail");
}

#[test]
fn the_world_and_later_runs_add_feasible_behaviours() {
    let design = "environment { var wet: bool; }
        agent A[id: 0..1] {
          var first: bool = true;
          action wipe(hard: bool) { post !first'; }
          behaviour { trigger true; if first { do wipe(wet); } else { do wipe(true); } }
        }";
    let found = count(design, "--feasible --list");
    assert_eq!(totals(&found), ["6", "0"]);
    let traces = found["goals"][1]["traces"].as_array().unwrap().iter();
    let mut actions = Vec::from_iter(traces.map(|trace| trace["steps"][0]["action"].as_str()));
    actions.sort();
    assert_eq!(
        actions,
        ["wipe(false)", "wipe(true)", "wipe(true)"].map(Some)
    );
}

#[test]
fn what_would_not_fit_is_refused() {
    let most = u64::MAX;
    for flags in [
        "3,3,1,40".into(),
        "3,3,1,7 --by-failures".into(),
        "2,2,1,100000".into(),
        format!("{most},{most},{most},{most}"),
        "3,3,1,8 --max-memory 1".into(),
    ] {
        gdt(&format!("count --uniform {flags}"))
            .exits(2)
            .says("would not fit");
    }
    run(
        &agent("for i in 1..1000000000000 { or { do a; do a; } }"),
        "",
    )
    .exits(2)
    .says("would not fit");
    // The few with no failure fit, although the whole does not.
    gdt("count --uniform 3,3,1,12 --max-failures 0").says("4.57e126780");
    let long = count(&agent("for i in 1..1000000000000 { do a; }"), "");
    assert_eq!(totals(&long), ["1", "1000000000000"]);
    for bad in [
        "0,1,1,1",
        "1,1,1",
        "1,1,1,-1",
        "2,2,1,2 --no-plan 2",
        "2,2,1,2 --list",
    ] {
        gdt(&format!("count --uniform {bad}")).exits(2);
    }
}

#[test]
fn the_plot_has_a_dot_for_each_count_and_keeps_a_name_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("<a>&.gdt", agent("or { do a; do a; do a; }"));
    sandbox.gdt(&["count", "<a>&.gdt", "--plot=p.svg"]).exits(0);
    let picture = fs::read_to_string(sandbox.path("p.svg")).unwrap();
    assert!(picture.contains("&lt;a&gt;&amp;.gdt") && !picture.contains("<a>"));
    assert_eq!(picture.matches("<circle").count(), 4);
    for dot in [
        "successes with 0: 3<",
        "successes with 2: 6<",
        "failures with 3: 6<",
    ] {
        assert!(picture.contains(dot), "{picture}");
    }
    sandbox
        .gdt(&["count", "<a>&.gdt", "--plot", "<a>&.gdt"])
        .exits(2);
}
