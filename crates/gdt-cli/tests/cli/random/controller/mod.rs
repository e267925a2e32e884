//! Controllers in each language take the interpreter's steps.
//!
//! `play.py` plays its runs to the Python controllers, and notes each call with all that came of
//! it: answers, questions to the arbiter, the log and the saved state. The C and the Rust controllers
//! are then given the same calls, which now and then restore what Python saved, and must say the same.

mod arithmetic;
mod script;

use std::fs::{self, File};

use gdt_oracle::generate::Sample;
use gdt_oracle::interpreter::Instance;
use serde_json::json;

use super::{MIXES, seeds};
use crate::support::{Run, Sandbox, repository};
use crate::targets::{C_FLAGS, SANITIZERS};

/// How many steps were compared.
fn compare(samples: &[Sample]) -> usize {
    let (sandbox, mut designs) = (Sandbox::new(), Vec::new());
    for (number, sample) in samples.iter().enumerate() {
        let (name, monitor) = (format!("d{number}"), ["--monitor"; 1]);
        for (folder, flag) in [
            ("python", "--target=python"),
            ("c", "--target=c"),
            ("rust", "--module"),
        ] {
            let build = [
                "build",
                "-",
                "-o",
                &format!("{folder}/{name}"),
                "--unproved",
                "--name",
                &name,
                flag,
            ];
            let built = sandbox
                .gdt_with_input(&[&build[..], &monitor[..number % 2]].concat(), &sample.text);
            assert_eq!(built.code, 0, "{built}\n{sample}");
        }
        let instance = Instance::at_defaults(&sample.design).expect("the defaults are allowed");
        designs.push(json!({ "text": sample.text, "runs": Vec::from_iter((0..10).filter_map(|seed| script::random_run(&instance, seed))) }));
    }
    sandbox.write("runs.json", json!(designs).to_string());
    let folder = repository("tests/players");
    let played = Run::of(
        sandbox
            .program("python3")
            .args(["-B", &format!("{folder}/play.py")]),
    )
    .exits(0);
    Run::of(sandbox.program("rustc").args([
        "--edition=2024",
        "--cap-lints=allow",
        "rust/main.rs",
        "-o",
        "in_rust",
    ]))
    .exits(0);
    let sources = (0..samples.len()).map(|number| format!("c/d{number}.c"));
    Run::of(
        sandbox
            .program("gcc")
            .args(C_FLAGS)
            .args(SANITIZERS)
            .args(["c/main.c", "-o", "in_c"])
            .args(sources),
    )
    .exits(0);
    let expected = fs::read_to_string(sandbox.path("expected")).unwrap();
    for program in ["./in_rust", "./in_c"] {
        let found = Run::of(
            sandbox
                .program(program)
                .stdin(File::open(sandbox.path("calls")).unwrap()),
        );
        let (mut design, mut lines) = (0, found.stdout.lines());
        for line in expected.lines() {
            design = line
                .strip_prefix("design ")
                .map_or(design, |number| number.parse().unwrap());
            assert_eq!(
                lines.next(),
                Some(line),
                "{program} and Python differ\n{}\n{}",
                found.stderr,
                samples[design]
            );
        }
        assert_eq!((found.code, lines.next()), (0, None), "{}", found.stderr);
    }
    played.stdout.trim().parse().unwrap()
}

#[test]
fn they_take_the_interpreters_steps() {
    let is_wanted = |name: &str| std::env::var("GDT_MIX").map_or(true, |only| only == name);
    let mixes = Vec::from_iter(MIXES.into_iter().filter(|mix| is_wanted(mix.name)));
    let samples = Vec::from_iter(
        seeds(6).flat_map(|seed| mixes.iter().map(move |mix| mix.original(seed).sample)),
    );
    let steps: usize = samples.chunks(40).map(compare).sum();
    println!("{steps} steps of {} designs", samples.len());
    assert!(
        steps >= 50 * samples.len(),
        "only {steps} steps were compared"
    );
}
