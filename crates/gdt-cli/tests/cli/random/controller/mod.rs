//! Compiled controllers take the interpreter's steps. Many designs share one run of `rustc`.

mod arithmetic;
mod script;

use std::fmt::Write;
use std::fs;

use gdt_oracle::generate::Sample;
use gdt_oracle::interpreter::Instance;

use super::{MIXES, seeds};
use crate::support::{Run, Sandbox};

/// The lines inside each item of generated code that starts with `head`, and the item's name.
fn items<'a>(code: &'a str, head: &str) -> Vec<(&'a str, Vec<&'a str>)> {
    let item = |text: &'a str| {
        let (name, body) = text.split_once(" {")?;
        let lines = body
            .lines()
            .map(str::trim)
            .take_while(|line| !line.starts_with('}'));
        Some((
            name,
            lines
                .filter(|line| line.ends_with(',') && !line.starts_with("//"))
                .collect(),
        ))
    };
    code.split(head).skip(1).filter_map(item).collect()
}

/// Lets the driver fill in the structs that a host supplies.
fn fillers(path: &str, code: &str) -> String {
    let mut glue = String::new();
    for (name, fields) in items(code, "pub struct ") {
        if ["Environment", "Initial"].contains(&name)
            || name.ends_with("Success")
            || name.ends_with("Failure")
        {
            let fields = fields
                .iter()
                .filter_map(|field| field.strip_prefix("pub ")?.split(':').next());
            let fields = Vec::from_iter(fields.map(|field| format!("{field}: Take::take(cells)")))
                .join(", ");
            writeln!(glue, "impl Take for {path}::{name} {{ fn take(cells: Cells) -> Self {{ Self {{ {fields} }} }} }}").unwrap();
        }
    }
    glue
}

/// What joins one design's module to the driver, and the arms that construct its controllers.
fn glue(module: &str, code: &str, sample: &Sample) -> (String, String) {
    let section = |head: &str| {
        code.split(head)
            .nth(1)
            .unwrap()
            .split("\nmod ")
            .next()
            .unwrap()
            .split("\npub mod ")
            .next()
            .unwrap()
    };
    let mut glue =
        format!("pub mod {module} {{ include!(\"{module}.rs\"); }}\ndesign!({module});\n");
    glue += &fillers(module, section("mod design {"));
    let mut arms = String::new();
    for agent in &sample.design.agents {
        let name = agent.name.text.to_lowercase();
        let (path, code) = (
            format!("{module}::{name}"),
            section(&format!("pub mod {name} {{")),
        );
        let (_, outcomes) = items(code, "pub enum ")
            .into_iter()
            .find(|(name, _)| *name == "Outcome")
            .unwrap();
        writeln!(
            glue,
            "{}agent!({path}, {});",
            fillers(&path, code),
            outcomes.concat().trim_end_matches(',')
        )
        .unwrap();
        glue += &match code.contains("pub enum Goal") {
            true => format!("requests!({path});\n"),
            false => format!("impl Requests for {path}::Controller {{}}\n"),
        };
        let id = if agent.id.is_some() { ", id" } else { "" };
        let initial = if code.contains("pub struct Initial") {
            ", Take::take(cells)"
        } else {
            ""
        };
        let new = format!("{path}::Controller::new({module}::Parameters::DEFAULT{id}{initial})");
        writeln!(
            arms,
            "(\"{module}\", \"{}\") => Box::new({new}.unwrap()),",
            agent.name.text
        )
        .unwrap();
    }
    (glue, arms)
}

/// How many steps were compared.
fn compare(samples: &[Sample]) -> usize {
    let sandbox = Sandbox::new();
    let (mut program, mut arms, mut runs) = (
        include_str!("driver.rs").to_owned(),
        String::new(),
        String::new(),
    );
    for (number, sample) in samples.iter().enumerate() {
        let module = format!("d{number}");
        let built = sandbox.gdt_with_input(
            &[
                "build",
                "-",
                "-o",
                &module,
                "--unproved",
                "--module",
                "--name",
                &module,
            ],
            &sample.text,
        );
        assert_eq!(built.code, 0, "{built}\n{sample}");
        let code = fs::read_to_string(sandbox.path(&format!("{module}/{module}.rs"))).unwrap();
        let (joint, constructors) = glue(&module, &code, sample);
        sandbox.write(&format!("{module}.rs"), code);
        program += &joint;
        arms += &constructors;
        let instance = Instance::at_defaults(&sample.design).expect("the defaults are allowed");
        runs.extend((0..12).map(|seed| script::random_run(&module, &instance, seed)));
    }
    program += "fn member(design: &str, agent: &str, id: i64, cells: Cells) -> Box<dyn Member> {\n";
    program += &format!("match (design, agent) {{\n{arms}_ => unreachable!(),\n}}\n}}\n");
    sandbox.write("main.rs", program);
    let mut rustc = sandbox.program("rustc");
    Run::of(rustc.args(["--edition=2024", "--cap-lints=allow", "main.rs"])).exits(0);
    let runs = fs::File::open(sandbox.write("runs", runs)).unwrap();
    let played = Run::of(sandbox.program("./main").stdin(runs));
    let blamed = played
        .stdout
        .split_once(':')
        .and_then(|(module, _)| module[1..].parse::<usize>().ok());
    assert_eq!(
        played.code,
        0,
        "{played}\n{}",
        blamed.map_or(String::new(), |number| samples[number].to_string())
    );
    played.stdout.trim().parse().unwrap()
}

#[test]
fn they_take_the_interpreters_steps() {
    let samples =
        Vec::from_iter(seeds(7).flat_map(|seed| MIXES.map(|mix| mix.original(seed).sample)));
    let steps: usize = samples.chunks(40).map(compare).sum();
    println!("{steps} steps of {} designs", samples.len());
    assert!(
        steps >= 50 * samples.len(),
        "only {steps} steps were compared"
    );
}
