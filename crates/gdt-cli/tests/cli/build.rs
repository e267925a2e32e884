//! `gdt build`, and the code that it generates.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{Run, Sandbox, files_under, repository};

const ONE_AGENT: &str = "agent A { var x: int = 0; behaviour { x := 1; } }";
const TWO_AGENTS: &str = "agent A { behaviour { skip; } } agent B { behaviour { skip; } }";

fn build(sandbox: &Sandbox, design: &str, flags: &[&str]) -> Run {
    sandbox.write("design.gdt", design);
    sandbox.gdt(&[&["build", "design.gdt", "-o", "out"], flags].concat())
}

pub fn cargo(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut cargo = sandbox.program(env!("CARGO"));
    cargo
        .args(arguments.split(' '))
        .env("CARGO_TARGET_DIR", sandbox.path("target"));
    Run::of(
        cargo
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0"),
    )
    .exits(0)
}

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let files = ["rs", "toml"]
        .into_iter()
        .flat_map(|ending| files_under(folder, ending));
    let entry = |path: std::path::PathBuf| {
        let name = path.strip_prefix(folder).unwrap().display().to_string();
        (name, fs::read_to_string(path).unwrap())
    };
    files.map(entry).collect()
}

/// Each design is a module of one crate, since each crate costs a start of the compiler.
#[test]
fn every_design_gives_clean_code() {
    let (sandbox, mut library) = (
        Sandbox::new(),
        String::from(
            "#![no_std]\n#![allow(uncommon_codepoints, mixed_script_confusables, confusable_idents)]\n",
        ),
    );
    let designs = ["tests/cases", "tests/designs"]
        .into_iter()
        .flat_map(|folder| files_under(repository(folder), "gdt"));
    for (design, number) in designs.zip(0..) {
        let (name, monitor) = (format!("d{number}"), ["--monitor"; 1]);
        let build = [
            "build",
            design.to_str().unwrap(),
            "-o",
            "src",
            "--unproved",
            "--module",
            "--name",
            &name,
        ];
        sandbox
            .gdt(&[&build[..], &monitor[..number % 2]].concat())
            .exits(0);
        library += &format!("pub mod {name} {{ include!(\"{name}.rs\"); }}\n");
    }
    for (name, text) in contents(&sandbox.path("src")) {
        assert!(!text.contains("phantom_count"), "a ghost in {name}");
    }
    sandbox.write("src/lib.rs", library);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"all\"\nedition = \"2021\"\nrust-version = \"1.83\"\n[workspace]\n",
    );
    cargo(&sandbox, "clippy -- -D warnings");
}

#[test]
fn packages_are_clean_and_their_examples_run() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"packages/*\"]\nresolver = \"2\"\n",
    );
    let designs = ["tests/cases", "tests/designs"]
        .into_iter()
        .flat_map(|folder| files_under(repository(folder), "gdt"));
    let wanted = [
        "awkward_names",
        "every_construct",
        "post_office",
        "mars",
        "reach",
        "push_load",
        "estop",
        "timed_wait",
    ];
    for design in designs.filter(|it| {
        wanted
            .iter()
            .any(|name| it.ends_with(format!("{name}.gdt")))
    }) {
        let out = format!("packages/{}", design.file_stem().unwrap().display());
        sandbox
            .gdt(&[
                "build",
                design.to_str().unwrap(),
                "-o",
                &out,
                "--unproved",
                "--workspace-member",
            ])
            .exits(0);
    }
    cargo(&sandbox, "fmt --check");
    cargo(&sandbox, "clippy --lib --examples -- -D warnings");
    cargo(&sandbox, "clippy --lib --all-features -- -D warnings");
    cargo(&sandbox, "test --doc -p awkward_names").says("running 0 tests");

    let simulate = |package| cargo(&sandbox, &format!("run -p {package} --example simulate"));
    simulate("reach")
        .says("Walker: achieved its goal")
        .says("Variables { x: 3, y: -2 }");
    simulate("push_load").says("achieved its goal");
    simulate("awkward_names")
        .says("lib: achieved its goal")
        .says("机器人[true]: achieved its goal");
    simulate("every_construct")
        .says("Worker: Put { at: 3, shelf: Spare }")
        .says("own: 2, spare: [4, 4, 4], x: -4, y: 3, flag: true, room: Lab, level: 0.25")
        .says("seen: [false, true, false]")
        .says("grid: [[0, 0, 0], [0, -1, 0]]");
    simulate("post_office")
        .says("Clerk[2]: Stamp { weight: 3, urgent: true }")
        .says("Sender: Variables { receipts: 4");
    cargo(
        &sandbox,
        "run -p post_office --example simulate -- 1 10000 30",
    )
    .says("host of Sender: suspend Posted")
    .says("Sender: Rest");
    let mut burnt = 0;
    for seed in 1..=5 {
        let run = cargo(&sandbox, &format!("run -p mars --example team -- {seed}"));
        let (before, end) = run.stdout.split_once("At the end").unwrap();
        assert!(
            end.contains("dirty: [[false, false], [false, false]], hopper_full: false"),
            "{run}"
        );
        let garbage = before.lines().next().unwrap().matches("true").count();
        assert_eq!(before.matches("Burner: Burn").count(), garbage, "{run}");
        burnt += garbage;
    }
    assert!(burnt > 0);
}

#[test]
fn the_hand_written_host_gets_through_failures_to_its_goal() {
    let sandbox = Sandbox::new();
    for file in [
        "Cargo.toml",
        "src/lib.rs",
        "src/main.rs",
        "tests/corridors.rs",
    ] {
        sandbox.write(
            file,
            fs::read(repository(&format!("examples/nav_host/{file}"))).unwrap(),
        );
    }
    sandbox
        .gdt(&[
            "build",
            &repository("examples/nav_recovery.gdt"),
            "-o",
            "controller",
        ])
        .exits(0);
    cargo(&sandbox, "test --test corridors").says("4 passed");
    cargo(&sandbox, "clippy -- -D warnings");
    cargo(&sandbox, "fmt --check");
}

/// Runs the tests of `NAME_host.rs` on the controllers of `NAME.gdt`.
fn host_tests(name: &str) -> Run {
    let sandbox = Sandbox::new();
    let design = repository(&format!("tests/designs/{name}.gdt"));
    sandbox
        .gdt(&["build", &design, "-o", "src", "--module", "--unproved"])
        .exits(0);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"host\"\nedition = \"2024\"\n[workspace]\n",
    );
    sandbox.write(
        "src/lib.rs",
        fs::read(repository(&format!("tests/designs/{name}_host.rs"))).unwrap(),
    );
    cargo(&sandbox, "test --lib")
}

#[test]
fn a_controller_keeps_its_promises_to_a_host() {
    host_tests("protocol").says("9 passed");
}

#[test]
fn a_controller_is_interrupted_as_its_design_allows() {
    host_tests("interruptions").says("7 passed");
}

#[test]
fn a_controller_computes_as_its_design_does() {
    host_tests("numbers").says("6 passed");
}

#[test]
fn a_controller_starts_only_where_its_design_does() {
    host_tests("starts").says("5 passed");
}

#[test]
fn the_bytes_depend_on_the_design_alone() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    let original = repository("tests/designs/every_construct.gdt");
    let text = fs::read_to_string(&original).unwrap();
    there.write("deep/every_construct.gdt", text.replace('\n', "\r\n"));
    here.gdt(&["build", &original, "-o", "a", "--unproved"])
        .exits(0);
    there
        .gdt(&[
            "build",
            "deep/every_construct.gdt",
            "-o",
            "b/c",
            "--unproved",
        ])
        .exits(0);
    assert_eq!(contents(&here.path("a")), contents(&there.path("b/c")));
}

#[test]
fn a_tree_is_written_once_however_often_it_is_used() {
    let sandbox = Sandbox::new();
    let tree =
        "tree climb(var n: int) { lazy goal top: n == 4321 iter decreases * { n := n + 1; } }";
    let count = |uses: usize| {
        let uses = "use climb(x); use climb(y); ".repeat(uses);
        let agent =
            format!("agent A {{ var x, y: int = 0; behaviour {{ seq_and {{ {uses} }} }} }}");
        build(&sandbox, &format!("{tree} {agent}"), &["--unproved"]).exits(0);
        fs::read_to_string(sandbox.path("out/src/a.rs"))
            .unwrap()
            .matches("== 4321")
            .count()
    };
    assert!(count(1) > 0);
    assert_eq!(count(1), count(20));
}

#[test]
fn a_tree_is_written_once_however_many_behaviours_use_it() {
    let sandbox = Sandbox::new();
    let count = |behaviours: usize| {
        let each = (0..behaviours)
            .map(|it| format!("behaviour b{it} {{ trigger x == {it}; use climb({it}); }}"));
        let tree =
            "tree climb(by: int) { lazy goal top: x == 4321 iter decreases * { x := x + by; } }";
        build(
            &sandbox,
            &format!(
                "agent A {{ var x: int = 0; {tree} {} }}",
                String::from_iter(each)
            ),
            &["--unproved"],
        )
        .exits(0);
        fs::read_to_string(sandbox.path("out/src/a.rs"))
            .unwrap()
            .matches("= 4321")
            .count()
    };
    assert!(count(2) > 0);
    assert_eq!(count(2), count(12));
}

#[test]
fn a_package_grows_in_step_with_its_team() {
    let size = |count: usize, target: &str| {
        let variables = String::from_iter(
            (0..=count).map(|it| format!("shared d{it}: bool = {}; stable d{it};", it == 0)),
        );
        let agents = (1..=count).map(|it| {
            format!(
                "agent S{it} {{ behaviour {{ seq_and {{ await d{}; d{it} := true; }} }} }}",
                it - 1
            )
        });
        let sandbox = Sandbox::new();
        let built = build(
            &sandbox,
            &format!(
                "environment {{ {variables} }} {}",
                String::from_iter(agents)
            ),
            &["--unproved", "--format=json", "--target", target],
        );
        let files = built.exits(0).json()["files"].take();
        files
            .as_array()
            .unwrap()
            .iter()
            .map(|it| {
                fs::metadata(sandbox.path(it.as_str().unwrap()))
                    .unwrap()
                    .len()
            })
            .sum::<u64>()
    };
    for target in ["rust", "c", "python"] {
        let [ten, twenty, thirty] = [10, 20, 30].map(|count| size(count, target));
        assert!(
            100 * (thirty - twenty) < 102 * (twenty - ten),
            "{target}: {ten}, {twenty}, {thirty}"
        );
    }
}

#[test]
fn an_agent_may_have_its_packages_name() {
    let sandbox = Sandbox::new();
    build(
        &sandbox,
        "agent Mower { behaviour { skip; } }",
        &["--unproved", "--name", "mower"],
    )
    .exits(0);
    let host = "use mower::*;\nfn main() { println!(\"{:?}\", mower::Controller::new(Parameters::DEFAULT).and(::mower::mower::Controller::new(Parameters::DEFAULT)).unwrap().state()); }";
    sandbox.write("out/examples/host.rs", host);
    cargo(
        &sandbox,
        "run --manifest-path out/Cargo.toml --example host",
    )
    .says("Start");
}

#[test]
fn a_design_that_is_not_proved_is_built_only_on_request() {
    let sandbox = Sandbox::new();
    let wrong = "agent A { var x: int = 0; behaviour { goal two: x == 2 x := 1; } }";
    build(&sandbox, wrong, &[]).exits(1).says("--unproved");
    assert!(!sandbox.path("out").exists());
    build(&sandbox, wrong, &["--unproved"]).exits(0);
    assert!(contents(&sandbox.path("out"))["src/lib.rs"].contains("is not proved"));
    let json = build(&sandbox, ONE_AGENT, &["--format", "json"])
        .exits(0)
        .json();
    assert_eq!(json["verdict"], "proved");
    assert!(contents(&sandbox.path("out"))["src/lib.rs"].contains("The design is proved"));
}

#[test]
fn an_undecided_design_is_not_built() {
    let sandbox = Sandbox::new();
    let hard = "agent A { var x, y, z: 1..9000000; action go { pre x*x*x + y*y*y != z*z*z; post true; } behaviour { do go; } }";
    build(&sandbox, hard, &["--timeout=0.2", "--search-time=0"]).exits(3);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn what_no_controller_can_run_is_refused_with_its_place() {
    let sandbox = Sandbox::new();
    for (plan, code) in [
        ("check forall i: int :: i * i >= x;", "E0801"),
        ("check exists r: real :: r > 0.0 && x > 0;", "E0801"),
        ("x := if exists i: int :: i > x then 1 else 0;", "E0801"),
        ("pick i: nat where i > x { skip; }", "E0801"),
        ("check x < 9223372036854775808;", "E0802"),
        ("check big * big * big > 0;", "E0802"),
        ("seq_and { r := r * 1.1; check r * r < 2; }", "E0803"),
    ] {
        let own = "var x: int; var big: 0..9000000000000000000; var r: real;";
        let design = format!("agent A {{ {own}\nbehaviour {{\n{plan} }} }}");
        build(&sandbox, &design, &["--unproved"])
            .exits(2)
            .says(code)
            .says("design.gdt:3:");
    }
    let even = "agent A { var x: int;\ninit exists k: int :: x == 2 * k; behaviour { skip; } }";
    build(&sandbox, even, &[])
        .exits(2)
        .says("E0804")
        .says("design.gdt:2:");
    let sized = "param N: nat; environment { var a: array[0..N] of bool; } agent A { behaviour { check a[0]; } }";
    build(&sandbox, sized, &["--unproved"])
        .exits(2)
        .says("--set N=");
    build(&sandbox, sized, &["--unproved", "--set", "N=9000000"])
        .exits(2)
        .says("E0802");
    build(&sandbox, ONE_AGENT, &["--unproved", "--name", "fn"])
        .exits(2)
        .says("cannot name");
    assert!(!sandbox.path("out").exists());

    let only_proved =
        "agent A { var x: int = 0; behaviour { ns goal g: forall i: int :: i * 0 < x x := 1; } }";
    build(&sandbox, only_proved, &["--unproved"]).exits(0);
}

#[test]
fn parameters_that_size_an_array_or_were_set_become_constants() {
    let sandbox = Sandbox::new();
    let design = "param SIZE: nat = 2; param SET: int = 1; param OPEN: int = 1;
        agent A { var a: array[0..SIZE] of int = SET; behaviour { a[0] := OPEN; } }";
    build(&sandbox, design, &["--unproved", "--set", "SET=7"]).exits(0);
    let shared = &contents(&sandbox.path("out"))["src/design.rs"];
    for line in [
        "pub const SIZE: i64 = 2;",
        "pub const SET: i64 = 7;",
        "pub open: i64,",
    ] {
        assert!(shared.contains(line), "{shared}");
    }
}

#[test]
fn a_file_that_gdt_did_not_write_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("out/src/lib.rs", "mine");
    build(&sandbox, ONE_AGENT, &["--unproved"])
        .exits(2)
        .says("lib.rs` was not written by gdt");
    assert_eq!(
        contents(&sandbox.path("out")),
        [("src/lib.rs".into(), "mine".into())].into()
    );

    fs::remove_file(sandbox.path("out/src/lib.rs")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("elsewhere"), sandbox.path("out/src/lib.rs")).unwrap();
    build(&sandbox, ONE_AGENT, &["--unproved"])
        .exits(2)
        .says("not written by gdt");

    sandbox.write("out/.gdt-build", "gdt-build 2\n");
    build(&sandbox, ONE_AGENT, &["--unproved"])
        .exits(2)
        .says("not a record");
}

#[test]
fn an_edited_file_is_neither_overwritten_nor_removed() {
    let sandbox = Sandbox::new();
    build(&sandbox, TWO_AGENTS, &["--unproved"]).exits(0);
    sandbox.write("out/src/b.rs", "edited");
    let before = contents(&sandbox.path("out"));
    build(&sandbox, TWO_AGENTS, &["--unproved"])
        .exits(2)
        .says("b.rs` was edited");
    assert_eq!(contents(&sandbox.path("out")), before);
    build(&sandbox, ONE_AGENT, &["--unproved"])
        .exits(0)
        .says("b.rs` is no longer needed");
    assert_eq!(contents(&sandbox.path("out"))["src/b.rs"], "edited");
}

#[test]
fn a_second_build_removes_stale_files_and_touches_no_others() {
    let sandbox = Sandbox::new();
    build(&sandbox, TWO_AGENTS, &["--unproved"]).exits(0);
    sandbox.write("out/tests/mine.rs", "mine");
    let modified = || {
        fs::metadata(sandbox.path("out/src/support.rs"))
            .unwrap()
            .modified()
            .unwrap()
    };
    let first = modified();
    let json = build(&sandbox, ONE_AGENT, &["--unproved", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(
        json["removed"],
        serde_json::json!(["out/examples/team.rs", "out/src/b.rs"])
    );
    let files = contents(&sandbox.path("out"));
    assert!(!files.contains_key("src/b.rs") && files.contains_key("tests/mine.rs"));
    assert_eq!(modified(), first);
}
