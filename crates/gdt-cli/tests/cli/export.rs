//! `gdt export`, to SMT-LIB, RON and JSON.

use std::fs;

use gdt_engine::internal::show::Inferred;

use crate::support::{Run, Sandbox, Z3, files_under, repository};

const MEET: &str = "tests/cases/single/meet.gdt";

/// Each query's id and Z3's answer.
fn answers(sandbox: &Sandbox, file: &str) -> Vec<(String, String)> {
    let run = Run::of(sandbox.program(Z3.to_str().unwrap()).arg(file)).exits(0);
    let lines: Vec<&str> = run.stdout.lines().collect();
    let pairs = lines.chunks(2);
    pairs
        .map(|pair| (pair[0].trim_matches('"').into(), pair[1].into()))
        .collect()
}

#[test]
fn stored_files_are_read_back_and_still_written() {
    let sandbox = Sandbox::new();
    sandbox.write("meet.gdt", fs::read(repository(MEET)).unwrap());
    let stored =
        |to| fs::read_to_string(repository(&format!("tests/stored/meet.v1.{to}"))).unwrap();
    let from_ron: Inferred = ron::from_str(&stored("ron")).unwrap();
    assert_eq!(from_ron, serde_json::from_str(&stored("json")).unwrap());
    assert_eq!((&*from_ron.format, from_ron.version), ("gdt-inferred", 1));

    let written = sandbox.gdt(&["export", "meet.gdt", "--to", "ron"]).exits(0);
    assert_eq!(from_ron, ron::from_str(&written.stdout).unwrap());
    let to_file = ["export", "meet.gdt", "--to", "json", "-o", "out/meet.json"];
    sandbox.gdt(&to_file).exits(0).says("wrote out/meet.json");
    let written = fs::read(sandbox.path("out/meet.json")).unwrap();
    assert_eq!(from_ron, serde_json::from_slice(&written).unwrap());
}

#[test]
fn z3_agrees_with_each_status() {
    let sandbox = Sandbox::new();
    let mut statuses = Vec::new();
    for name in [
        "single/meet",
        "single/sweep_skips",
        "team/bridge_check_then_take",
    ] {
        let file = repository(&format!("tests/cases/{name}.gdt"));
        sandbox
            .gdt(&["export", &file, "--to", "smt2", "-o", "all.smt2"])
            .exits(0);
        let answers = answers(&sandbox, "all.smt2");
        let report = sandbox.gdt(&["prove", &file, "--format", "json"]).json();
        for obligation in report["obligations"].as_array().unwrap() {
            let own = answers.iter().filter(|(id, _)| obligation["id"] == **id);
            let own: Vec<&str> = own.map(|(_, answer)| &**answer).collect();
            let status = match own.iter().find(|&&answer| answer != "unsat") {
                None if !own.is_empty() => "proved",
                Some(&"sat") => "failed",
                _ => panic!("{own:?} for {obligation}"),
            };
            assert_eq!(obligation["status"], status, "{obligation}");
            statuses.push(status);
        }
    }
    assert!(statuses.contains(&"proved") && statuses.contains(&"failed"));
}

/// The ids of a design's exported queries, each of which cvc5 must refute.
fn checked_by_cvc5(sandbox: &Sandbox, design: &str) -> Vec<String> {
    let export = ["export", design, "--to=smt2", "-o", "all.smt2"];
    sandbox.gdt(&export).exits(0);
    let run = Run::of(
        sandbox
            .program("cvc5")
            .args(["--tlimit-per=60000", "all.smt2"]),
    )
    .exits(0);
    let lines = Vec::from_iter(run.stdout.lines());
    let text = fs::read_to_string(sandbox.path("all.smt2")).unwrap();
    assert_eq!(lines.len(), 2 * text.matches("(check-sat)").count());
    let each = lines.chunks(2).map(|pair| {
        assert_eq!(pair[1], "unsat", "{} in {design}", pair[0]);
        pair[0].trim_matches('"').to_owned()
    });
    each.collect()
}

#[test]
fn cvc5_agrees_with_each_proof_of_an_example() {
    let sandbox = Sandbox::new();
    let examples = files_under(repository("examples"), "gdt").into_iter();
    // A behaviour tree is proved by a search, which leaves no queries.
    for design in examples.filter(|design| !design.with_extension("xml").exists()) {
        assert!(!checked_by_cvc5(&sandbox, design.to_str().unwrap()).is_empty());
    }
}

#[test]
fn cvc5_agrees_with_the_checker_of_induction() {
    let sandbox = Sandbox::new();
    for name in [
        "tas_lock",
        "vote_majority",
        "loop_two_phase",
        "work_join_live",
    ] {
        let design = repository(&format!("tests/induction/right/{name}.gdt"));
        let ids = checked_by_cvc5(&sandbox, &design);
        assert!(ids.iter().any(|id| id.contains("/induction#")), "{ids:?}");
    }
}

#[test]
fn the_transition_system_can_be_printed() {
    let design = repository("examples/reach.gdt");
    let run = Sandbox::new().gdt(&["export", &design, "--to=system"]);
    (run.exits(0).says("param tx: int").says("Walker.x :=")).says("fault termination if");
}

#[test]
fn the_lemmas_about_claims_are_exported() {
    let sandbox = Sandbox::new();
    let design = "param N: nat; environment { var t: int; stable rises: t' >= t; }
        agent A { var seen: int = 0; behaviour { ns goal g: t >= seen seen := t - N; } }";
    sandbox.write("d.gdt", design);
    let ids = checked_by_cvc5(&sandbox, "d.gdt");
    assert!(ids.contains(&"environment/lemma:rises".into()), "{ids:?}");
}

#[test]
fn cvc5_reads_names_outside_ascii() {
    let sandbox = Sandbox::new();
    let design = "agent Röver { var größe, gru00f6u00dfe, 𠮷: 0..3;
        action füll { pre größe < 3; post größe' == größe + 1; }
        behaviour { if größe + gru00f6u00dfe + 𠮷 == 0 { ns goal 満: größe == 1 do füll; } } }";
    sandbox.write("d.gdt", design);
    let ids = checked_by_cvc5(&sandbox, "d.gdt");
    assert!(
        ids.contains(&r"R\u{f6}ver.\u{6e80}/satisfaction".into()),
        "{ids:?}"
    );
}

#[test]
fn a_folder_gets_a_file_for_each_obligation() {
    let sandbox = Sandbox::new();
    let design = "agent Süd { var n, N: 0..3 = 0; behaviour { seq_and {
        goal assert: n == 1 n := 4 / 4; goal Assert: N == 1 N := 1; } } }";
    sandbox.write("d.gdt", design);
    sandbox
        .gdt(&["export", "d.gdt", "--to", "smt2", "-o", "queries/"])
        .exits(0);
    let files = files_under(sandbox.path("queries"), "smt2");
    let report = sandbox.gdt(&["prove", "d.gdt", "--format", "json"]).json();
    assert_eq!(files.len(), report["obligations"].as_array().unwrap().len());
    assert!(
        sandbox
            .path("queries/Süd.Assert-satisfaction+2.smt2")
            .exists()
    );
    for file in files {
        let answers = answers(&sandbox, file.to_str().unwrap());
        assert!(!answers.is_empty() && answers.iter().all(|(_, answer)| answer == "unsat"));
    }
}

#[test]
fn the_design_is_never_written_over() {
    let (sandbox, text) = (Sandbox::new(), fs::read(repository(MEET)).unwrap());
    let file = sandbox.write("meet.gdt", &text);
    std::os::unix::fs::symlink(&file, sandbox.path("link")).unwrap();
    for (to, path) in [
        ("ron", "meet.gdt"),
        ("smt2", "./meet.gdt"),
        ("json", "link"),
    ] {
        let run = sandbox.gdt(&["export", "meet.gdt", "--to", to, "-o", path]);
        run.exits(2).says("part of the design");
    }
    let to_folder = sandbox.gdt(&["export", "meet.gdt", "--to", "ron", "-o", "out/"]);
    to_folder.exits(2).says("names a folder");
    assert_eq!(fs::read(file).unwrap(), text);
}
