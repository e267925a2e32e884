//! `gdt setup`, short of the real wheel, which `scripts/check-packages` installs.

use std::fs;
use std::process::Command;

use crate::support::{Run, Sandbox};

/// `gdt setup` with only these on PATH: a Z3 of this version, and a `python3` that runs `pip`.
fn setup(sandbox: &Sandbox, version: &str, pip: &str) -> Command {
    sandbox.script("bin/z3", &format!("echo 'Z3 version {version} - 64 bit'"));
    sandbox.script("bin/python3", pip);
    let mut command = sandbox.command(&["setup"]);
    command
        .env_remove("GDT_Z3")
        .env("PATH", sandbox.path("bin"));
    command
}

fn assert_nothing_installed(sandbox: &Sandbox) {
    assert_eq!(fs::read_dir(sandbox.data_dir()).unwrap().count(), 0);
}

#[test]
fn a_suitable_solver_is_kept() {
    for version in ["5.5.0", "5.10.1", "6.0.0"] {
        let sandbox = Sandbox::new();
        let run = Run::of(setup(&sandbox, version, "exit 1").arg("--format=json"));
        let report = run.exits(0).json();
        assert_eq!(report["installed"], false);
        assert_eq!(report["version"], format!("Z3 {version}"));
        assert!(!sandbox.data_dir().exists());
    }
}

#[test]
fn an_old_solver_leads_to_a_download_whose_failure_is_explained() {
    let sandbox = Sandbox::new();
    let pip = "echo 'No module named pip' >&2; exit 1";
    let run = Run::of(&mut setup(&sandbox, "4.8.12", pip)).exits(2);
    run.says("No module named pip").says("--wheel FILE");
    assert_nothing_installed(&sandbox);
}

#[test]
fn pips_error_is_shown_though_more_lines_follow_it() {
    let sandbox = Sandbox::new();
    let pip = "exec >&2; echo 'WARNING: Retrying after ProxyError'
        echo 'ERROR: Could not find a version (from versions: none)'
        echo '[notice] To update, run: pip install --upgrade pip'; exit 1";
    let run = Run::of(&mut setup(&sandbox, "4.8.12", pip)).exits(2);
    run.says("ProxyError").says("--wheel FILE");
}

#[test]
fn a_platform_with_no_wheel_is_not_sent_to_fetch_one() {
    let sandbox = Sandbox::new();
    let pip = "echo 'ERROR: Could not find a version (from versions: 4.13.0.0)' >&2; exit 1";
    let run = Run::of(&mut setup(&sandbox, "4.8.12", pip)).exits(2);
    assert!(!run.stderr.contains("--wheel"), "{run}");
    run.says("no wheel").says("package manager");
}

#[test]
fn a_wheel_with_another_hash_is_refused() {
    let sandbox = Sandbox::new();
    let mut command = setup(&sandbox, "4.8.12", "echo forged > z3.whl");
    Run::of(&mut command).exits(2).says("SHA-256");
    command.args(["--wheel", "given.whl"]);
    Run::of(&mut command)
        .exits(2)
        .says("cannot read `given.whl`");
    sandbox.write("given.whl", "forged");
    Run::of(&mut command).exits(2).says("SHA-256");
    assert_nothing_installed(&sandbox);
}
