//! Random trees as BehaviorTree.CPP 4.8.2 ran them. `recorded.jsonl` has Nav2's control nodes too;
//! `record.py` made `recorded_scripts.jsonl`, which has more of the engine's nodes and scripts.

use serde_json::{Value, json};

use crate::support::{check, run, summary};

fn recordings(lines: &str) -> Vec<Value> {
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn takes_the_ticks_of(recordings: &[Value]) {
    for recording in recordings {
        let leaves = recording["leaves"].as_object().unwrap().iter();
        let flags = leaves.flat_map(|(name, letters)| {
            [
                "--leaf".into(),
                format!("{name}={}", letters.as_str().unwrap()),
            ]
        });
        let ticks = run(recording["xml"].as_str().unwrap(), &Vec::from_iter(flags));
        let ticks = ticks.iter().map(|tick| {
            json!({ "events": Vec::from_iter(tick.events.iter().map(ToString::to_string)), "status": tick.status() })
        });
        assert_eq!(
            Value::from_iter(ticks),
            recording["ticks"],
            "{}",
            recording["xml"]
        );
    }
}

#[test]
fn runs_take_the_engines_ticks() {
    let all = recordings(include_str!("recorded.jsonl"));
    assert_eq!(all.len(), 300);
    takes_the_ticks_of(&all);
}

#[test]
fn scripts_and_the_rarer_nodes_take_the_engines_ticks() {
    let all = recordings(include_str!("recorded_scripts.jsonl"));
    assert!(all.len() > 200);
    takes_the_ticks_of(&all);
}

/// `check` replays each finding's run too.
#[test]
fn findings_agree_with_what_the_engine_did() {
    let all = recordings(include_str!("recorded.jsonl"));
    let throws = |recording: &Value| recording["ticks"].to_string().contains("THROWS");
    let is_small = |recording: &Value| recording["leaves"].as_object().unwrap().len() <= 4;
    let mut found = 0;
    for recording in all.iter().filter(|it| is_small(it) || throws(it)) {
        let findings = summary(&check(recording["xml"].as_str().unwrap()));
        assert!(
            !throws(recording) || findings.iter().any(|it| it.starts_with("throws")),
            "{recording}"
        );
        for unreachable in findings
            .iter()
            .filter_map(|it| it.strip_prefix("unreachable: "))
        {
            assert!(
                !recording["ticks"]
                    .to_string()
                    .contains(&format!("\"{unreachable}:")),
                "{recording}"
            );
        }
        found += findings.len();
    }
    assert!(found > 30, "{found}");
}
