//! `gdt build --tests`, and the suites that it generates.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, files_under, repository};

/// It says which of the changes below is in force.
const SWITCH: &str = "
extern crate std;
fn mutant(number: usize) -> bool {
    static CHOSEN: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::env::var(\"MUTANT\").unwrap().parse().unwrap());
    *CHOSEN == number
}
";

fn cargo(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut cargo = sandbox.program(env!("CARGO"));
    cargo
        .args(arguments.split(' '))
        .env("CARGO_TARGET_DIR", sandbox.path("target"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    Run::of(&mut cargo).exits(0)
}

/// A workspace with a package for each design that has an agent, and their names.
fn workspace(folder: &str) -> (Sandbox, Vec<String>) {
    let (sandbox, mut names) = (Sandbox::new(), Vec::new());
    let manifest = "[workspace]\nmembers = [\"packages/*\"]\nresolver = \"2\"\n";
    sandbox.write("Cargo.toml", manifest);
    for design in files_under(repository(folder), "gdt") {
        let name = design.file_stem().unwrap().to_str().unwrap();
        let flags = "--tests --max-states=20000 --unproved --workspace-member --format=json";
        let out = format!("packages/{name}");
        let words = ["build", design.to_str().unwrap(), "-o", &out].into_iter();
        let built = sandbox.gdt(&Vec::from_iter(words.chain(flags.split(' '))));
        if built.exits(0).json()["tests"]["scenarios"] != 0 {
            names.push(name.to_owned());
        }
    }
    (sandbox, names)
}

fn passes_and_is_clean(sandbox: &Sandbox, names: &[String]) {
    cargo(sandbox, "fmt --check");
    cargo(sandbox, "clippy --lib --test scenarios -- -D warnings");
    let run = cargo(sandbox, "test --test scenarios");
    assert_eq!(run.stdout.matches("test result: ok").count(), names.len());
    assert!(!run.stdout.contains(" 0 passed"), "{run}");
}

#[test]
fn awkward_designs_get_clean_suites_that_pass() {
    let (sandbox, names) = workspace("tests/designs");
    passes_and_is_clean(&sandbox, &names);
}

/// Gives each transition of a controller another target or guard, behind [`SWITCH`].
fn mutate(source: &str, sites: &mut Vec<String>) -> String {
    let mut is_behaviour = false;
    let changed = source.lines().enumerate().map(|(at, line)| {
        let (was_behaviour, code) = (is_behaviour, line.trim());
        is_behaviour = (is_behaviour || line.ends_with("-> Answer {")) && line != "    }";
        let on = format!("crate::mutant({})", sites.len() + 1);
        let test = code
            .strip_prefix("if ")
            .and_then(|it| it.split_once(" { return self."));
        let target = ["self.state = State::", ", State::", "(State::"]
            .into_iter()
            .find_map(|before| {
                let start = line.find(before)? + before.len() - "State::".len();
                Some((start, start + line[start..].find([';', ',', ')'])?))
            });
        let new = match (test, target) {
            _ if !was_behaviour => return line.to_owned(),
            (Some((test, rest)), _) if !test.starts_with("let ") => {
                format!("if {on} != ({test}) {{ return self.{rest}")
            }
            (_, Some((start, end))) => format!(
                "{}if {on} {{ State::Halted }} else {{ {} }}{}",
                &line[..start],
                &line[start..end],
                &line[end..]
            ),
            _ => return line.to_owned(),
        };
        sites.push(format!("line {}: {code}", at + 1));
        new
    });
    Vec::from_iter(changed).join("\n")
}

/// The program that Cargo built for a package's test or example of this name.
fn executable(messages: &str, package: &str, target: &str) -> PathBuf {
    let mut all = messages
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let manifest = format!("/{package}/Cargo.toml");
    let found = all.find(|message| {
        message["target"]["name"] == target
            && message["executable"].is_string()
            && message["manifest_path"]
                .as_str()
                .unwrap()
                .ends_with(&manifest)
    });
    found.unwrap()["executable"].as_str().unwrap().into()
}

#[test]
fn each_examples_suite_passes_and_fails_when_a_transition_is_changed() {
    let (sandbox, mut names) = workspace("examples");
    assert!(names.len() >= 7, "{names:?}");
    passes_and_is_clean(&sandbox, &names);
    // A search of this size leaves much of these two unseen, and the build says so.
    names.retain(|name| !["garden_mower", "patrol"].contains(&name.as_str()));
    let mutate_package = |name: &String| {
        let (folder, mut sites) = (sandbox.path(&format!("packages/{name}/src")), Vec::new());
        let files = files_under(&folder, "rs").into_iter();
        for path in files.filter(|path| path.parent() == Some(&folder)) {
            let added = if path.ends_with("lib.rs") { SWITCH } else { "" };
            let changed = mutate(&fs::read_to_string(&path).unwrap(), &mut sites);
            fs::write(&path, changed + added).unwrap();
        }
        sites
    };
    let sites: Vec<_> = names.iter().map(mutate_package).collect();
    let built = cargo(&sandbox, "build --test scenarios --message-format=json").stdout;
    for (name, sites) in names.iter().zip(sites) {
        let suite = executable(&built, name, "scenarios");
        let passes = |mutant: &usize| {
            let mut command = Command::new(&suite);
            command
                .env("MUTANT", mutant.to_string())
                .env("RUST_BACKTRACE", "0");
            Run::of(command.arg("--test-threads=1")).code == 0
        };
        assert!(passes(&0), "{name}");
        let survivors: Vec<usize> = (1..=sites.len()).filter(passes).collect();
        assert!(
            4 * survivors.len() < sites.len(),
            "{name}: {survivors:?} of {}",
            sites.len()
        );
        if !survivors.is_empty() {
            no_run_meets(
                &sandbox,
                name,
                survivors.iter().map(|&n| (n, &sites[n - 1])),
            );
        }
    }
}

/// A change that the suite lets pass must be in code that cannot be reached. The package's own
/// simulation, which knows nothing of the suite, gives a second opinion on that.
fn no_run_meets<'a>(
    sandbox: &Sandbox,
    name: &str,
    mutants: impl Iterator<Item = (usize, &'a String)>,
) {
    let built = cargo(
        sandbox,
        &format!("build -p {name} --example simulate --message-format=json"),
    );
    let program = executable(&built.stdout, name, "simulate");
    let runs = |mutant: usize| {
        ["1", "2", "3", "4", "5", "6"].map(|seed| {
            let mut command = Command::new(&program);
            Run::of(
                command
                    .args([seed, "500"])
                    .env("MUTANT", mutant.to_string()),
            )
            .to_string()
        })
    };
    let unchanged = runs(0);
    for (mutant, site) in mutants {
        assert!(runs(mutant) == unchanged, "{name}: the suite misses {site}");
    }
}

fn coverage(design: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", design);
    let line = format!("build d.gdt -o out --unproved --tests --format=json {flags}");
    let built = sandbox.gdt(&Vec::from_iter(line.split_whitespace()));
    built.exits(0).json()["tests"].take()
}

fn gaps(coverage: &Value) -> Value {
    let gaps = coverage["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| json!([gap["line"], gap["status"], gap["transition"]]))
        .collect()
}

#[test]
fn the_report_tells_what_cannot_be_reached_from_what_the_budget_forbids() {
    let design = "agent A { var n: 0..1 = 0; action a { gpf true; } behaviour { seq_or {
        do a;
        seq_and { check n == 1; do a; }
        do a;
    } } }";
    let whole = coverage(design, "");
    let dead = json!([3, "unreachable", "`check n == 1` succeeds"]);
    assert_eq!(gaps(&whole), json!([dead]));
    // The start, three pauses, a check and three actions. The check hides a pause and an action.
    let figures = |all: &Value| {
        ["transitions", "covered", "unreachable", "over_budget"]
            .map(|key| all[key].as_u64().unwrap())
    };
    assert_eq!(figures(&whole), [12, 8, 4, 0]);
    assert_eq!(whole["scenarios"], 3);
    let one = coverage(design, "--max-failures 1");
    assert_eq!(figures(&one), [12, 7, 4, 1]);
    assert_eq!(
        gaps(&one),
        json!([dead, [4, "over_budget", "`do a` fails"]])
    );
    assert_eq!(
        figures(&coverage(design, "--max-failures 0")),
        [12, 2, 4, 6]
    );
}

#[test]
fn a_partial_search_calls_nothing_unreachable() {
    let design = "agent A { var n: int = 0; behaviour { trigger true;
        if n == 500 { n := 0; } else { n := n + 1; } } }";
    let partial = coverage(design, "--max-states 100");
    assert_eq!(
        (&partial["complete"], &partial["unreachable"]),
        (&json!(false), &json!(0))
    );
    assert_eq!(partial["not_found"], 3);
    // Only the trigger is never false.
    let whole = coverage(design, "");
    assert_eq!(
        (&whole["not_found"], &whole["unreachable"]),
        (&json!(0), &json!(1))
    );
}

#[test]
fn a_suite_is_the_same_each_time_and_leaves_with_its_flag() {
    let (sandbox, design) = (Sandbox::new(), repository("examples/classroom.gdt"));
    let build = |out, flags: &[&str]| {
        sandbox.gdt(&[&["build", &design, "--unproved", "-o", out], flags].concat())
    };
    let texts = ["a", "b"].map(|out| {
        build(out, &["--tests", "--max-states=2000"]).exits(0);
        fs::read_to_string(sandbox.path(&format!("{out}/src/scenarios/teacher.rs"))).unwrap()
    });
    assert_eq!(texts[0], texts[1]);
    build("a", &[]).exits(0);
    assert!(!sandbox.path("a/tests/scenarios.rs").exists());
    build("c", &["--tests", "--module"]).exits(2);
    let open = "param N: nat; agent A { behaviour { check N > 1; } }";
    let words = ["build", "-", "-o", "d", "--unproved", "--tests"];
    sandbox.gdt_with_input(&words, open).exits(2).says("E0701");
    assert!(!sandbox.path("d").exists());
}
