//! Hosts of controllers with long actions, time and posts.

use std::fs;

use crate::build::cargo;
use crate::support::{Run, Sandbox, repository};
use crate::targets::{C_FLAGS, SANITIZERS};

const STORY: &str = "blade on for row 1\nrow 1 is cut\nblade on for row 2\nrow 2 is cut short\n\
    blade on for row 3\nrow 3 is cut short\nstopped\n";

#[test]
fn the_example_hosts_tell_one_story() {
    let (sandbox, design) = (Sandbox::new(), repository("examples/trimmer.gdt"));
    for file in ["Cargo.toml", "tick.rs", "futures.rs", "tick.c"] {
        let text = fs::read_to_string(repository(&format!("examples/hosts/{file}")));
        sandbox.write(file, text.unwrap());
    }
    for (target, folder) in [("rust", "trimmer"), ("c", "c")] {
        let flags = ["--monitor", "--target", target, "-o", folder];
        (sandbox.gdt(&[&["build", &design], &flags[..]].concat())).exits(0);
    }
    cargo(&sandbox, "clippy -- -D warnings");
    for host in ["tick", "futures"] {
        assert_eq!(cargo(&sandbox, &format!("run --bin {host}")).stdout, STORY);
    }
    let sources = ["-Ic/include", "tick.c", "c/src/trimmer.c"];
    Run::of((sandbox.program("gcc").args(C_FLAGS).args(SANITIZERS)).args(sources)).exits(0);
    assert_eq!(
        Run::of(&mut sandbox.program("./a.out")).exits(0).stdout,
        STORY
    );
}

#[test]
fn the_garden_mower_stops_whenever_it_is_told() {
    let (sandbox, design) = (Sandbox::new(), repository("examples/garden_mower.gdt"));
    let flags = ["--unproved", "--module", "--monitor", "-o", "."];
    (sandbox.gdt(&[&["build", &design], &flags[..]].concat())).exits(0);
    let host = fs::read_to_string(repository("tests/players/stop.rs")).unwrap();
    sandbox.write("stop.rs", host);
    let flags = ["--edition=2024", "--cap-lints=allow", "stop.rs"];
    Run::of(sandbox.program("rustc").args(flags)).exits(0);
    let run = Run::of(&mut sandbox.program("./stop")).exits(0);
    let figures = Vec::from_iter(
        run.stdout
            .split_whitespace()
            .map(|it| it.parse::<u32>().unwrap()),
    );
    let [instants, slowest, late_results] = figures[..] else {
        panic!("{run}")
    };
    assert!(
        instants > 200 && slowest >= 2 && late_results > 100,
        "{run}"
    );
}
