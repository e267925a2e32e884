//! Monitors, logs and saved states of generated controllers.

use std::fs;

use crate::build::cargo;
use crate::support::{Run, Sandbox, files_under, repository};

const DESIGN: &str = "tests/designs/monitored.gdt";
const LOG: &str = "tests/stored/team-1.log";
const MANIFEST: &str = "[package]\nname = \"host\"\nedition = \"2021\"\n[features]\ndefault = [\"monitor\"]\nmonitor = []\n[workspace]\n";

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

fn replay(sandbox: &Sandbox, design: &str, log: &str) -> Run {
    sandbox.gdt(&["run", design, "--replay", log])
}

/// The state as a later release might save it: in version 3, with a right CRC-32.
fn from_the_future(state: &[u8]) -> Vec<u8> {
    let mut bytes = state[..state.len() - 4].to_vec();
    bytes[4] = 3;
    let shift = |sum: u32, _| (sum >> 1) ^ (0xedb8_8320 * (sum & 1));
    let sum = bytes.iter().fold(u32::MAX, |sum, &byte| {
        (0..8).fold(sum ^ u32::from(byte), shift)
    });
    [bytes, (!sum).to_le_bytes().into()].concat()
}

#[test]
fn a_host_hears_of_each_breach_and_can_save_and_log() {
    let (sandbox, text) = (Sandbox::new(), read(DESIGN));
    let relaid = text
        .replace(";\n", "; /* moved */\n\n")
        .replace("open }", "open, }")
        .replace("&&", "∧");
    for (name, text, flags) in [
        ("monitored", &text, &["--monitor"][..]),
        ("plain", &text, &[]),
        ("relaid", &relaid, &[]),
        ("edited", &text.replace("strips + 2", "strips + 1"), &[]),
        ("fixed", &text, &["--set", "LIMIT=3"]),
    ] {
        let file = format!("{name}.gdt");
        sandbox.write(&file, text);
        sandbox
            .gdt(
                &[
                    &["build", &file, "-o", name, "--module", "--unproved"],
                    flags,
                ]
                .concat(),
            )
            .exits(0);
        let module = fs::read(sandbox.path(&format!("{name}/{name}.rs"))).unwrap();
        sandbox.write(&format!("src/{name}.rs"), module);
    }
    let documented = fs::read_to_string(sandbox.path("src/plain.rs")).unwrap();
    for unchecked in [
        "`Stable` on line 13: between two steps",
        "`Invariant` on line 22: it mentions a ghost.",
        "`Invariant` on line 23: it quantifies over endlessly many values.",
    ] {
        assert!(documented.contains(unchecked), "{unchecked}");
    }
    let state = fs::read(repository("tests/stored/mower-1.state")).unwrap();
    sandbox.write("src/future.state", from_the_future(&state));
    sandbox.write("src/mower-1.state", state);
    sandbox.write(
        "src/mower-2.state",
        fs::read(repository("tests/stored/mower-2.state")).unwrap(),
    );
    sandbox.write("Cargo.toml", MANIFEST);
    sandbox.write("src/lib.rs", read("tests/designs/monitored_host.rs"));
    cargo(&sandbox, "test --lib").says("11 passed");

    replay(&sandbox, "monitored.gdt", "team.log")
        .exits(0)
        .says("achieves mowed");
    replay(&sandbox, "monitored.gdt", "jammed.log")
        .exits(1)
        .says("here `push` cannot succeed and change nothing");
    replay(&sandbox, "monitored.gdt", "careless.log")
        .exits(1)
        .says("fault: `satisfaction`");
}

#[test]
fn a_monitor_watches_what_is_proved_to_last_and_build_names_the_rest() {
    let sandbox = Sandbox::new();
    let design = "enum Nav { off, busy, arrived }
        environment { var nav: Nav = off; var n: 0..9; stable n' <= n + 1; }
        agent Robot {
          rely nav' == nav || (nav == busy && nav' != off);
          action start { pre nav == off; post nav' == busy; }
          behaviour { seq_and { skip; do start; } }
        }
        property calm: always n < 10;";
    sandbox.write("robot.gdt", design);
    let unwatched = |flags: &[&str]| {
        let build = ["build", "robot.gdt", "-o", ".", "--module", "--format=json"];
        let json = sandbox.gdt(&[&build, flags].concat()).exits(0).json();
        let all = json["diagnostics"].as_array().unwrap().iter();
        Vec::from_iter(
            all.filter(|it| it["code"] == "W0801")
                .map(|it| it["labels"][0]["line"].clone()),
        )
    };
    assert!(unwatched(&[]).is_empty());
    assert_eq!(unwatched(&["--monitor", "--unproved"]), [2, 4, 8]);
    assert_eq!(unwatched(&["--monitor"]), [2, 8]);
    let host = "mod d { include!(\"robot.rs\"); } use d::*;
        fn main() {
            let mut env = Environment::new(&Parameters::DEFAULT).unwrap();
            let mut agent = robot::Controller::new(Parameters::DEFAULT).unwrap();
            agent.step(&mut env).unwrap();
            env.nav = Nav::Arrived;
            println!(\"{:?}\", agent.step(&mut env));
        }";
    sandbox.write("main.rs", host);
    let flags = ["--edition=2024", "--cap-lints=allow", "main.rs"];
    Run::of(sandbox.program("rustc").args(flags)).exits(0);
    Run::of(&mut sandbox.program("./main")).says("Err(Breach at robot.gdt:4)");
}

#[test]
fn the_stored_log_replays_and_each_edit_departs_where_it_is() {
    let (sandbox, design, log) = (Sandbox::new(), repository(DESIGN), read(LOG));
    replay(&sandbox, &design, &repository(LOG))
        .exits(0)
        .says("achieves inside")
        .says("achieves filled")
        .says("achieves mowed");
    for (old, new, why) in [
        (
            "\"action\": \"push\"",
            "\"action\": \"walk\"",
            "here its step has `push`",
        ),
        (
            "\"height\": 2",
            "\"height\": 1",
            "does `cut` with `height = 1`",
        ),
        (
            "\"strips\": 1",
            "\"strips\": 2",
            "`Mower[2].strips` is 2 in the log, and 1 in the design",
        ),
        ("\"steps\": 1", "\"steps\": 0", "here `walk` cannot succeed"),
        (
            "\"volume\": \"0.2\"",
            "\"volume\": \"0.21\"",
            "here `pour` cannot succeed",
        ),
        ("{\"clock\": 8}", "{\"lit\": false}", "that breaks this"),
        (
            "{\"clock\": 8}",
            "{\"door\": \"locked\"}",
            "only agents change this",
        ),
        ("{\"clock\": 8}", "{\"level\": 10}", "outside this type"),
        (
            "{\"clock\": 8}",
            "{\"level\": \"high\"}",
            "`level` cannot be high",
        ),
        (
            "{\"clock\": 8}",
            "{\"weather\": 1}",
            "no variable `weather`",
        ),
        (
            "\"own\": {\"strips\": 1}",
            "\"own\": {\"strips\": 0}",
            "is restored to another state",
        ),
    ] {
        let line = log[..log.find(old).expect(old)].lines().count();
        sandbox.write("edited.log", log.replacen(old, new, 1));
        replay(&sandbox, &design, "edited.log")
            .exits(1)
            .says(why)
            .says(&format!("on line {line} of the log"));
    }
    let json = sandbox
        .gdt(&["run", &design, "--replay", "edited.log", "--format", "json"])
        .json();
    assert_eq!(
        (&json["verdict"], &json["ending"]),
        (&"violated".into(), &"departed".into())
    );
    assert!(json["log_line"].is_u64());

    let utf16 = format!("\u{feff}{}", log.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes));
    for resaved in [utf16, log.replace('\n', "\r").into()] {
        sandbox.write("resaved.log", resaved);
        replay(&sandbox, &design, "resaved.log").exits(0);
    }
    sandbox.write("cut.log", &log[..log.len() - 5]);
    replay(&sandbox, &design, "cut.log")
        .exits(0)
        .says("cut short");
    for (text, why) in [
        (
            log.replace("\"version\": 1", "\"version\": 2"),
            "in version 2",
        ),
        (
            log.split_once('\n').unwrap().1.into(),
            "lacks the start of `Visitor`",
        ),
        (log.repeat(2), "a log holds one run"),
        (
            log.replacen("\"changed\"", "changed", 1),
            "line 3 is damaged",
        ),
    ] {
        sandbox.write("bad.log", text);
        replay(&sandbox, &design, "bad.log").exits(2).says(why);
    }
}

#[test]
fn a_log_may_hide_several_moves_of_the_world() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gdt", "environment { var n: 0..9 = 0; stable n <= n' <= n + 1; } agent A { behaviour { await n > 5 from world; } }");
    let start = "{\"agent\": \"A\", \"format\": \"gdt-log\", \"version\": 1}\n";
    let sensed = |n| format!("{{\"agent\": \"A\", \"sensed\": {{\"n\": {n}}}}}\n");
    sandbox.write(
        "up.log",
        [start, &sensed(2), &sensed(6), "{\"agent\": \"A\"}\n"].concat(),
    );
    replay(&sandbox, "a.gdt", "up.log")
        .exits(0)
        .says("every agent has finished");
    sandbox.write("down.log", [start, &sensed(2), &sensed(1)].concat());
    replay(&sandbox, "a.gdt", "down.log")
        .exits(1)
        .says("the world cannot change `n` from 2 to 1");
}

/// Goes into the generated simulation, just before it reports an honest outcome. Copies of the
/// controller are told two lies, and one is saved and restored in mid-step.
const LIES: &str = "
    use crate::NAME::FaultKind;
    let caught = |mut copy: Self, lie| match copy.report(&mut env.clone(), lie) {
        Err(fault) if fault.kind() == FaultKind::Breach => println!(\"caught a lie\"),
        Err(fault) => assert!(matches!(fault.kind(), FaultKind::Range | FaultKind::Protocol), \"{fault}\"),
        Ok(()) => panic!(\"{lie:?} passed for an outcome of {action:?}\"),
    };
    let lie = DRAW(&mut host.random);
    if !self.allows(env, lie) {
        caught(self.clone(), lie);
    }
    let (mut idle, mut is_lie) = (self.clone(), false);
    idle.measure(env, outcome, |own, later| {
        is_lie = (&*own, &*later) != (self.variables(), &*env);
        (*own, *later) = (*self.variables(), env.clone());
    });
    if is_lie {
        caught(idle, outcome);
    }
    let restored = Self::restore(*self.parameters(), ID &self.save()).unwrap();
    assert_eq!((restored.save(), restored.state()), (self.save(), self.state()));
    if host.random.below(8) == 0 {
        *self = restored;
    }
";

/// Builds the design's simulation as a module of one program, since each program costs a link.
fn add_simulation(sandbox: &Sandbox, design: &str, name: &str) -> String {
    sandbox
        .gdt(&["build", design, "-o", name, "--name", name, "--unproved"])
        .exits(0);
    let edit = |file: &str, change: &dyn Fn(String) -> String| {
        let path = sandbox.path(&format!("{name}/{file}"));
        fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
    };
    edit("src/lib.rs", &|text| text.replace("#![no_std]", ""));
    edit("examples/simulate.rs", &|text| {
        text.replace("fn main", "pub fn main")
    });
    edit("examples/world/design.rs", &|text| {
        let report = "self.report_with(env, outcome, host)?;";
        let members = text.split("impl Agent for").map(|member| {
            let id = if member.contains("self.id()") {
                "self.id(),"
            } else {
                ""
            };
            let draw = member
                .split("host.find(|random| Some(")
                .nth(1)
                .and_then(|rest| rest.split('(').next());
            member.replace(
                report,
                &(LIES
                    .replace("ID", id)
                    .replace("NAME", name)
                    .replace("DRAW", draw.unwrap_or_default())
                    + report),
            )
        });
        let text = Vec::from_iter(members).join("impl Agent for");
        text.replace(
            &format!("use ::{name} as"),
            &format!("use crate::{name} as"),
        )
    });
    format!(
        "#[path = \"../{name}/src/lib.rs\"] pub mod {name};\n\
        #[path = \"../{name}/examples\"] mod run_{name} {{ pub mod simulate; }}\n"
    )
}

#[test]
fn on_every_right_case_lies_are_caught_honesty_is_not_and_the_log_replays() {
    let sandbox = Sandbox::new();
    let designs = files_under(repository("tests/cases"), "gdt").into_iter();
    let designs = designs.filter(|path| {
        fs::read_to_string(path)
            .unwrap()
            .contains("// expect: proved")
    });
    let mut designs: Vec<String> = designs.map(|path| path.display().to_string()).collect();
    designs.push(repository("tests/designs/post_office.gdt"));
    let (mut modules, mut arms) = (String::from("#![allow(warnings)]\n"), String::new());
    for (position, design) in designs.iter().enumerate() {
        modules += &add_simulation(&sandbox, design, &format!("d{position}"));
        // The simulation's own module is declared beside it, not below it.
        fs::create_dir(sandbox.path(&format!("d{position}/examples/simulate"))).unwrap();
        let world = |folder| sandbox.path(&format!("d{position}/examples/{folder}"));
        fs::rename(world("world"), world("simulate/world")).unwrap();
        arms += &format!("\"{position}\" => run_d{position}::simulate::main(),\n");
    }
    let main = format!(
        "fn main() -> std::process::ExitCode {{ match &*std::env::var(\"DESIGN\").unwrap() {{ {arms} _ => panic!() }} }}"
    );
    sandbox.write("src/main.rs", modules + &main);
    sandbox.write("Cargo.toml", MANIFEST);
    cargo(&sandbox, "build");

    let (mut lies, mut failures) = (0, Vec::new());
    for (position, design) in designs.iter().enumerate() {
        for seed in ["1", "2"] {
            let mut host = sandbox.program(sandbox.path("target/debug/host").to_str().unwrap());
            let run = Run::of(
                host.env("DESIGN", position.to_string())
                    .args([seed, "150", "10", "run.log"]),
            );
            lies += run.stdout.matches("caught a lie").count();
            let replayed = replay(&sandbox, design, "run.log");
            let wrong = [run, replayed].into_iter().find(|run| run.code != 0);
            failures.extend(wrong.map(|run| format!("{design}, seed {seed}: {run}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(lies > 5 * designs.len(), "{lies}");
}
