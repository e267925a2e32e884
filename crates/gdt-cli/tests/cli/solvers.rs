//! No solver, however broken, gets a design proved, and none outlives gdt.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::support::{Run, Sandbox, Z3, repository};

const RIGHT: &str = "tests/cases/single/reach.gdt";

/// A script that passes for Z3 5.5 until it is asked a query.
pub fn mock(sandbox: &Sandbox, body: &str) -> std::path::PathBuf {
    let version = "[ \"$1\" = --version ] && { echo 'Z3 version 5.5.0 - 64 bit'; exit; }";
    sandbox.script("mock-z3", &format!("{version}\n{body}"))
}

/// The body of a mock that keeps to the protocol, and runs these commands for its answers.
pub fn answering(check_sat: &str, get_model: &str) -> String {
    format!(
        r#"while read -r line; do
          case $line in
            *check-sat*) {check_sat};;
            *get-model*) {get_model};;
            '(echo "'*) line=${{line#*\"}}; echo "${{line%\"*}}";;
          esac
        done"#
    )
}

fn prove_with(sandbox: &Sandbox, body: &str, timeout: &str) -> Command {
    let flags = ["--format=json", "--backend=process", "--timeout", timeout];
    let mut command = sandbox.command(&["prove", &repository(RIGHT)]);
    command.arg("--search-time=0");
    command.args(flags).env("GDT_Z3", mock(sandbox, body));
    command
}

#[track_caller]
fn assert_undecided(body: &str, timeout: &str) {
    let sandbox = Sandbox::new();
    let run = Run::of(&mut prove_with(&sandbox, body, timeout));
    assert_eq!(run.exits(3).json()["verdict"], "unknown");
}

#[test]
fn a_crash_is_undecided() {
    assert_undecided("exit 0", "10");
    assert_undecided("read -r line; kill -s KILL $$", "10");
    assert_undecided(&answering("echo unsat; exit 1", ":"), "10");
}

#[test]
fn a_hang_is_undecided() {
    assert_undecided("exec sleep 600", "0.1");
    assert_undecided("cat >/dev/null", "0.1");
}

#[test]
fn garbage_is_undecided() {
    assert_undecided("exec yes unsat", "0.1");
    assert_undecided(&answering("printf '\\377\\000unsat\\n'", ":"), "10");
    assert_undecided(&answering("echo unsat; echo sat", ":"), "10");
    assert_undecided(&answering(":", ":"), "10");
}

#[test]
fn an_error_spoils_the_answer_that_follows_it() {
    assert_undecided(&answering("echo '(error \"no\")'; echo unsat", ":"), "10");
}

#[test]
fn unknown_is_undecided() {
    assert_undecided(&answering("echo unknown", ":"), "10");
}

#[test]
fn a_false_counterexample_is_undecided() {
    let models = [
        "()",
        "((",
        "((define-fun s0 () Int (s0)))",
        "((define-fun s0 () Bool true))",
    ];
    for model in models {
        assert_undecided(&answering("echo sat", &format!("echo '{model}'")), "10");
    }
}

#[test]
fn after_a_crash_the_next_query_gets_a_new_solver() {
    let sandbox = Sandbox::new();
    let body = format!("mkdir crashed && exit 1\nexec '{}' \"$@\"", Z3.display());
    let report = Run::of(&mut prove_with(&sandbox, &body, "60")).json();
    let obligations = report["obligations"].as_array().unwrap();
    let proved = obligations.iter().filter(|o| o["status"] == "proved");
    assert!(sandbox.path("crashed").exists());
    assert!(proved.count() > obligations.len() / 2, "{report}");
}

#[test]
fn without_a_solver_the_message_says_how_to_get_one() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["prove", &repository(RIGHT), "--backend=process"]);
    command.env_remove("GDT_Z3").env("PATH", sandbox.path(""));
    Run::of(&mut command).exits(2).says("run `gdt setup`");
    let impostor = sandbox.script("impostor", "echo hello");
    for solver in [impostor, sandbox.path("missing"), sandbox.path("")] {
        let run = Run::of(command.env("GDT_Z3", solver));
        run.exits(2).says("named by GDT_Z3").says("gdt setup");
    }
}

#[test]
fn a_solver_that_stops_has_its_last_words_shown() {
    let sandbox = Sandbox::new();
    let words = "head -c 200000 /dev/zero | tr '\\0' x >&2; echo GLIBC not found >&2; exit 1";
    let mut command = prove_with(&sandbox, words, "60");
    Run::of(&mut command).says("GLIBC not found");
    command.env("GDT_Z3", sandbox.script("broken", words));
    Run::of(&mut command).exits(2).says("GLIBC not found");
}

#[test]
fn a_solver_that_runs_out_of_memory_says_so() {
    let sandbox = Sandbox::new();
    for body in [
        // Only a solver that was given a limit can meet it.
        "case $3 in -memory:[1-9]*) exit 101;; esac",
        &answering("echo '(error \"out of memory\")'", ":"),
    ] {
        let run = Run::of(&mut prove_with(&sandbox, body, "60"));
        run.exits(3)
            .says("the solver ran out of memory: reached the ");
    }
}

#[test]
fn a_release_older_than_any_tested_is_refused() {
    let sandbox = Sandbox::new();
    let old = sandbox.script("old", "echo 'Z3 version 4.8.7 - 64 bit'");
    let run = Run::of(prove_with(&sandbox, "", "10").env("GDT_Z3", old));
    run.exits(2).says("Z3 4.8.7 is older").says("gdt setup");
}

#[test]
fn debians_z3_proves_no_wrong_design() {
    let sandbox = Sandbox::new();
    for name in ["negative_divisor", "quantified_real"] {
        let design = repository(&format!("tests/regressions/{name}.gdt"));
        let mut command = sandbox.command(&["prove", &design, "--backend=process"]);
        Run::of(command.env("GDT_Z3", "/usr/bin/z3")).exits(1);
    }
}

/// Starts a proof whose solver is a wrapper around a process that ignores its input and polite
/// signals. Once that runs, calls `end`, and then waits until no process holds the pipe `alive`.
fn assert_nothing_survives(timeout: &str, end: impl FnOnce(&mut std::process::Child)) {
    const PATIENCE: Duration = Duration::from_secs(60);
    let sandbox = Sandbox::new();
    Run::of(sandbox.program("mkfifo").arg("alive")).exits(0);
    let (path, (sender, events)) = (sandbox.path("alive"), mpsc::channel());
    // Held open meanwhile, so that the pipe does not end between two solvers.
    let keeper = File::options().read(true).write(true).open(&path).unwrap();
    let alive = BufReader::new(File::open(path).unwrap());
    std::thread::spawn(move || alive.lines().for_each(|_| sender.send(()).unwrap_or(())));

    let body = "trap '' HUP INT TERM; exec 9>alive; sleep 600 & echo started >&9; wait";
    let mut command = prove_with(&sandbox, body, timeout);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut gdt = command.spawn().unwrap();
    events.recv_timeout(PATIENCE).expect("no solver started");
    end(&mut gdt);
    gdt.wait().unwrap();
    drop(keeper);
    let last = std::iter::repeat_with(|| events.recv_timeout(PATIENCE)).find_map(Result::err);
    assert_eq!(last, Some(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn no_solver_survives_a_killed_gdt() {
    assert_nothing_survives("600", |gdt| gdt.kill().unwrap());
}

#[test]
fn no_solver_survives_its_timeout() {
    assert_nothing_survives("0.3", |_| {});
}
