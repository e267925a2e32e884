//! Every design under `tests/cases/`, `tests/power/` and `examples/` gets the verdict of its
//! `// expect:` line.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, files_under, repository};

/// The kinds of fault of which a proof must report one; none if the design must be proved.
fn expected_faults(text: &str) -> Vec<&str> {
    let first_line = text.lines().next().unwrap_or_default();
    let verdict = first_line.strip_prefix("// expect:").unwrap_or("proved");
    let also = text
        .lines()
        .filter_map(|line| line.strip_prefix("// also:"));
    match Vec::from_iter(verdict.split_whitespace())[..] {
        ["proved"] => Vec::new(),
        ["fault", ref kinds @ ..] if !kinds.is_empty() => {
            let others = also.flat_map(str::split_whitespace);
            kinds.iter().copied().chain(others).collect()
        }
        _ => panic!("cannot read `{first_line}`"),
    }
}

fn mismatch(sandbox: &Sandbox, design: &Path) -> Option<String> {
    let text = fs::read_to_string(design).unwrap();
    let expected = expected_faults(&text);
    let name = design.to_str().unwrap();
    // The generous time keeps a busy machine from changing a verdict.
    let flags = ["--format=json", "--no-cache", "--timeout=60"];
    let run = sandbox.gdt(&[&["prove", name], &flags[..]].concat());
    let report = run.json();
    let obligations = report["obligations"].as_array().into_iter().flatten();
    let failed = obligations.filter(|obligation| obligation["status"] == "failed");
    let faults = report["faults"].as_array().into_iter().flatten();
    let found = Vec::from_iter(
        failed
            .chain(faults)
            .filter_map(|obligation| obligation["kind"].as_str()),
    );
    let right = match run.code {
        0 => expected.is_empty() && report["verdict"] == "proved",
        1 => report["verdict"] == "failed" && found.iter().any(|kind| expected.contains(kind)),
        _ => false,
    };
    let code = run.code;
    (!right).then(|| format!("{name}: expected faults {expected:?}, got exit {code}, {found:?}"))
}

fn prove_all(folder: &str) {
    let (sandbox, designs) = (Sandbox::new(), files_under(repository(folder), "gdt"));
    assert!(!designs.is_empty(), "{folder} holds no design");
    let wrong = Vec::from_iter(designs.iter().filter_map(|path| mismatch(&sandbox, path)));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_case_gets_its_verdict() {
    prove_all("tests/cases");
    prove_all("tests/regressions");
}

#[test]
fn designs_with_no_hints_get_their_verdicts() {
    prove_all("tests/power");
}

#[test]
fn each_example_gets_its_verdict() {
    prove_all("examples");
}

#[test]
fn each_example_runs_without_a_fault() {
    let sandbox = Sandbox::new();
    for design in files_under(repository("examples"), "gdt") {
        let run = sandbox.gdt(&["run", design.to_str().unwrap(), "--steps=200"]);
        run.exits(0).says("no fault");
    }
}
