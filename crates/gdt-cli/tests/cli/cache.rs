//! The cache saves work, and never changes a verdict.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::solvers::{answering, mock};
use crate::support::{Run, Sandbox, Z3, repository};

const RIGHT: &str = "tests/cases/single/reach.gdt";
const WRONG: &str = "tests/cases/single/reach_not_lazy.gdt";

fn command(sandbox: &Sandbox, design: &str) -> std::process::Command {
    let flags = ["--format=json", "--backend=process", "--timeout=60"];
    sandbox.command(&[&["prove", &repository(design)], &flags[..]].concat())
}

fn prove(sandbox: &Sandbox, design: &str) -> Run {
    Run::of(&mut command(sandbox, design))
}

fn cached(run: Run) -> usize {
    let report = run.json();
    let is_cached = |obligation: &&Value| obligation["cached"] == true;
    let obligations = report["obligations"].as_array().unwrap();
    obligations.iter().filter(is_cached).count()
}

fn cache_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.cache_dir()).unwrap();
    let files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    assert!(!files.is_empty());
    files
}

#[test]
fn a_second_proof_asks_the_solver_nothing() {
    let sandbox = Sandbox::new();
    let body = format!("touch asked; exec '{}' \"$@\"", Z3.display());
    let mut command = command(&sandbox, RIGHT);
    command.env("GDT_Z3", mock(&sandbox, &body));
    assert_eq!(cached(Run::of(&mut command).exits(0)), 0);
    fs::remove_file(sandbox.path("asked")).unwrap();
    assert!(cached(Run::of(&mut command).exits(0)) > 0);
    assert!(!sandbox.path("asked").exists());
    assert_eq!(cached(Run::of(command.arg("--no-cache")).exits(0)), 0);
}

#[test]
fn the_cache_survives_an_archive_of_it_and_the_solver() {
    let sandbox = Sandbox::new();
    let solver = mock(&sandbox, &format!("exec '{}' \"$@\"", Z3.display()));
    Run::of(command(&sandbox, RIGHT).env("GDT_Z3", solver)).exits(0);
    let round_trip = "mkdir restored && tar -c -C .. cache data work/mock-z3 | tar -x -C restored";
    Run::of(sandbox.program("sh").args(["-c", round_trip])).exits(0);
    let mut again = command(&sandbox, RIGHT);
    again.env("GDT_Z3", sandbox.path("restored/work/mock-z3"));
    again.env("GDT_CACHE_DIR", sandbox.path("restored/cache"));
    again.env("GDT_DATA_DIR", sandbox.path("restored/data"));
    assert!(cached(Run::of(&mut again).exits(0)) > 0);
}

#[test]
fn no_cache_writes_nothing() {
    let sandbox = Sandbox::new();
    Run::of(command(&sandbox, RIGHT).arg("--no-cache")).exits(0);
    assert!(!sandbox.cache_dir().exists() && !sandbox.data_dir().exists());
}

#[test]
fn damage_changes_no_verdict() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.truncate(bytes.len() / 2 + 1),
        |bytes| bytes.iter_mut().step_by(7).for_each(|byte| *byte ^= 1),
        |bytes| bytes.reverse(),
        |bytes| bytes.insert(0, b'\n'),
    ];
    let sandbox = Sandbox::new();
    prove(&sandbox, WRONG).exits(1);
    for damage in damages {
        for file in cache_files(&sandbox) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        prove(&sandbox, WRONG).exits(1);
        prove(&sandbox, RIGHT).exits(0);
    }
    assert!(cached(prove(&sandbox, RIGHT)) > 0);
}

#[test]
fn another_solvers_answers_are_not_used() {
    let sandbox = Sandbox::new();
    let liar = mock(&sandbox, &answering("echo unsat", ":"));
    Run::of(command(&sandbox, WRONG).env("GDT_Z3", liar));
    assert!(sandbox.cache_dir().exists());
    assert_eq!(cached(prove(&sandbox, WRONG).exits(1)), 0);
}

#[test]
fn another_users_answers_are_not_used() {
    let (theirs, ours) = (Sandbox::new(), Sandbox::new());
    prove(&theirs, RIGHT).exits(0);
    let shared = Run::of(command(&ours, RIGHT).env("GDT_CACHE_DIR", theirs.cache_dir()));
    assert_eq!(cached(shared.exits(0)), 0);
    assert!(cached(prove(&theirs, RIGHT).exits(0)) > 0);
}

#[test]
fn proofs_may_share_a_cache_at_once() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for (design, code) in [(RIGHT, 0), (WRONG, 1), (RIGHT, 0), (WRONG, 1)] {
            scope.spawn(move || prove(sandbox, design).exits(code));
        }
    });
    assert!(cached(prove(sandbox, RIGHT).exits(0)) > 0);
    assert!(cached(prove(sandbox, WRONG).exits(1)) > 0);
}

#[test]
fn links_and_pipes_in_the_cache_are_left_alone() {
    let sandbox = Sandbox::new();
    prove(&sandbox, RIGHT).exits(0);
    let (files, precious) = (cache_files(&sandbox), sandbox.write("precious", "mine"));
    for file in &files {
        fs::remove_file(file).unwrap();
        std::os::unix::fs::symlink(&precious, file).unwrap();
    }
    prove(&sandbox, RIGHT).exits(0);
    assert_eq!(fs::read_to_string(precious).unwrap(), "mine");
    for file in &files {
        fs::remove_file(file).unwrap();
        Run::of(sandbox.program("mkfifo").arg(file)).exits(0);
    }
    prove(&sandbox, RIGHT).exits(0);
}

#[test]
fn an_unwritable_cache_is_no_error() {
    let sandbox = Sandbox::new();
    let below_a_file = sandbox.write("file", "").join("folder");
    for variable in ["GDT_CACHE_DIR", "GDT_DATA_DIR"] {
        Run::of(command(&sandbox, RIGHT).env(variable, &below_a_file)).exits(0);
    }
}
