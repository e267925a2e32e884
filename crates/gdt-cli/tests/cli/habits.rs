//! `gdt fmt`, `gdt new`, several files, `--watch` and annotations.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{Sandbox, files_under, repository};

const RIGHT: &str = "agent A { behaviour { ns goal g: true check true; } }\n";
const WRONG: &str = "agent A { behaviour { ns goal g: false check false; } }\n";

fn formatted(text: &str) -> String {
    let run = Sandbox::new().gdt_with_input(&["fmt", "-", "--format=json"], text);
    run.exits(0).json()["text"].as_str().unwrap().to_owned()
}

#[test]
fn the_cases_and_examples_are_in_the_one_style() {
    let folders = ["tests/cases/single", "tests/cases/team", "examples"];
    let files = folders
        .iter()
        .flat_map(|folder| files_under(repository(folder), "gdt"));
    let files: Vec<String> = files.map(|file| file.display().to_string()).collect();
    let arguments = ["fmt", "--check"]
        .into_iter()
        .chain(files.iter().map(String::as_str));
    Sandbox::new().gdt(&Vec::from_iter(arguments)).exits(0);
}

#[test]
fn spacing_is_restored_whatever_was_done_to_it() {
    for name in ["team/mars", "single/nav_recovery", "single/meet"] {
        let text = fs::read_to_string(repository(&format!("tests/cases/{name}.gdt"))).unwrap();
        let untidy = |line: &str| match line.trim() {
            comment if comment.starts_with("//") => format!("\t{comment}  \r\n"),
            code => {
                let squeezed = code
                    .replace(" + ", "+")
                    .replace(", ", ",")
                    .replace(" && ", "∧");
                format!(" {}\r\n", squeezed.replace(';', " ;").replace('(', "( "))
            }
        };
        assert_eq!(
            formatted(&String::from_iter(text.lines().map(untidy))),
            text
        );
    }
}

#[test]
fn a_pasted_arrow_keeps_its_meaning() {
    let with =
        |arms: &str| format!("agent A {{ var b: bool; behaviour {{ case {{ {arms} }} }} }}\n");
    assert_eq!(
        formatted(&with("b ⇒ b ⇒ skip; else ⇒ skip;")),
        with("b ==> b => skip; else => skip;")
    );
}

#[test]
fn an_empty_block_is_not_taken_for_a_set() {
    let text = "environment {}
agent A {
  var s: set of bool = {};
  action a {}
  action b(k: int) {}
  action c { pre s == {} || true in {}; }
  behaviour { do a; }
}
";
    assert_eq!(formatted(text), text);
}

#[test]
fn random_line_breaks_keep_the_tokens_and_settle_at_once() {
    let text = fs::read_to_string(repository("tests/cases/team/mars.gdt")).unwrap();
    let words = text
        .lines()
        .filter(|line| !line.starts_with("//"))
        .flat_map(str::split_whitespace);
    let bare = |text: &str| String::from_iter(text.split_whitespace());
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let gaps = ["\n", "\n\n\n", " /* b */ ", " // c\n"];
        let gap = |random: &mut fastrand::Rng| {
            *gaps
                .get(random.usize(..4 + 8 * seed as usize))
                .unwrap_or(&" ")
        };
        let scattered: String = words
            .clone()
            .flat_map(|word| [word, gap(&mut random)])
            .collect();
        let once = formatted(&scattered);
        assert_eq!(bare(&once), bare(&scattered), "seed {seed}");
        assert_eq!(formatted(&once), once, "seed {seed}");
    }
}

#[test]
fn a_file_that_would_lose_something_is_left_alone() {
    let sandbox = Sandbox::new();
    let broken = sandbox.write("broken.gdt", "agent A {   behaviour { check ; } }");
    let latin = sandbox.write("latin.gdt", [b"//  caf\xe9\n ", RIGHT.as_bytes()].concat());
    let untidy = sandbox.write("untidy.gdt", RIGHT.replace(' ', "  "));
    let before = [&broken, &latin].map(|file| fs::read(file).unwrap());
    sandbox.gdt(&["fmt", "--check", "untidy.gdt"]).exits(1);
    sandbox
        .gdt(&["fmt", "broken.gdt", "latin.gdt", "untidy.gdt"])
        .exits(2);
    assert_eq!(
        [&broken, &latin].map(|file| fs::read(file).unwrap()),
        before
    );
    assert_eq!(fs::read_to_string(untidy).unwrap(), RIGHT);
}

#[test]
fn a_new_design_is_proved_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.gdt(&["new", "mine"]).exits(0);
    sandbox.gdt(&["prove", "mine.gdt", "--no-guess"]).exits(0);
    sandbox.gdt(&["fmt", "--check", "mine.gdt"]).exits(0);
    sandbox.write("mine.gdt", RIGHT);
    sandbox.gdt(&["new", "mine.gdt"]).exits(2).says("exists");
    assert_eq!(fs::read_to_string(sandbox.path("mine.gdt")).unwrap(), RIGHT);
}

#[test]
fn several_files_give_one_object_and_the_worst_exit() {
    let sandbox = Sandbox::new();
    sandbox.write("right.gdt", RIGHT);
    sandbox.write("wrong.gdt", WRONG);
    sandbox.gdt(&["check", "wrong.gdt", "right.gdt"]).exits(0);
    sandbox.gdt(&["prove", "wrong.gdt", "right.gdt"]).exits(1);
    let run = sandbox.gdt(&[
        "prove",
        "wrong.gdt",
        "missing.gdt",
        "right.gdt",
        "--format=json",
    ]);
    let report = run.exits(2).json();
    let verdicts = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["verdict"].as_str().unwrap());
    assert_eq!(Vec::from_iter(verdicts), ["failed", "error", "proved"]);
    assert_eq!(report["files"][2]["file"], "right.gdt");
}

#[test]
fn annotations_have_the_place_and_escape_the_text() {
    let sandbox = Sandbox::new();
    sandbox.write("a,b.gdt", WRONG);
    let run = sandbox
        .gdt(&["prove", "a,b.gdt", "--format=github"])
        .exits(1);
    run.says("::error file=a%2Cb.gdt,line=1,col=23,endLine=1,endColumn=32,title=E0601::cannot show that goal `g` never fails%0A");
}

#[test]
fn annotations_have_the_labels_and_the_unreadable_files() {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", "const N: int = 1;\nconst N: int = 2;");
    let report = sandbox.gdt(&["check", "d.gdt", "--format=json"]).json();
    let [first, second] = [0, 1].map(|at| &report["diagnostics"][0]["labels"][at]["message"]);
    let [first, second] = [first, second].map(|label| label.as_str().unwrap());
    for command in ["check", "prove"] {
        let run = sandbox.gdt(&[command, "d.gdt", "gone.gdt", "--format=github"]);
        run.exits(2)
            .says(&format!("{first}%0Ad.gdt:1: {second}"))
            .says("\n::error file=gone.gdt,title=gdt::cannot read `gone.gdt`");
    }
    for command in ["check", "fmt", "explore"] {
        let run = sandbox.gdt(&[command, "gone.gdt", "--format=github"]);
        run.exits(2).says("title=gdt::cannot read `gone.gdt`");
    }
}

#[test]
fn no_file_name_or_source_line_starts_a_workflow_command() {
    let sandbox = Sandbox::new();
    for name in ["::notice::a.gdt", "b\n ::notice::.gdt", "c##[notice].gdt"] {
        sandbox.write(name, format!("{WRONG}   // ##[notice]"));
        for command in [&["prove", name][..], &["fmt", "--check"]] {
            let run = sandbox.gdt(&[command, &[name, "--format=github"]].concat());
            let lines = run.stdout.lines().chain(run.stderr.lines());
            for line in lines.filter(|line| !line.starts_with("::error file=")) {
                let is_command = line.trim_start().starts_with("::") || line.contains("##[");
                assert!(!is_command, "{run}");
            }
            run.exits(1);
        }
    }
}

#[test]
fn watching_proves_again_when_an_import_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("limit.gdt", "const LIMIT: int = 1;");
    sandbox.write(
        "main.gdt",
        "import \"limit.gdt\"; agent A { behaviour { ns goal g: LIMIT > 0 check true; } }",
    );
    let mut command = sandbox.command(&["prove", "main.gdt", "--watch"]);
    let mut watcher = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let lines = BufReader::new(watcher.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut verdicts =
        lines.filter(|line| line.ends_with("obligations") || line.ends_with("failed"));
    let first = verdicts.next();
    sandbox.write("limit.gdt", "const LIMIT: int = -1;");
    let second = verdicts.next();
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert!(first.unwrap().starts_with("proved"));
    assert!(second.unwrap().starts_with("not proved"));
}
