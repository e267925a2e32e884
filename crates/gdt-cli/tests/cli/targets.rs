//! `gdt build --target c` and `--target python`, and the code that they generate.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{GDT, Run, Sandbox, files_under, repository};

pub const C_FLAGS: [&str; 6] = [
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-pedantic",
    "-Werror",
];
pub const SANITIZERS: [&str; 2] = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

/// Those that are right have simulations that must end well.
const AWKWARD: [&str; 5] = [
    "awkward_names",
    "every_construct",
    "post_office",
    "numbers",
    "monitored",
];
const RIGHT: usize = 3;

/// One of the Python tools that `make test` installs.
fn python_tool(sandbox: &Sandbox, name: &str) -> Command {
    let path = Path::new(GDT)
        .ancestors()
        .nth(2)
        .unwrap()
        .join("venv/bin")
        .join(name);
    assert!(path.exists(), "`make test` installs {}", path.display());
    sandbox.program(path.to_str().unwrap())
}

struct Package {
    name: String,
    design: PathBuf,
    is_right: bool,
}

/// Builds each example and each awkward design, with tests, into a folder of its name.
fn packages(sandbox: &Sandbox, target: &str) -> Vec<Package> {
    let awkward = AWKWARD.iter().zip(0..).map(|(name, at)| {
        (
            repository(&format!("tests/designs/{name}.gdt")).into(),
            at < RIGHT,
        )
    });
    let designs = files_under(repository("examples"), "gdt")
        .into_iter()
        .map(|path| (path, true))
        .chain(awkward);
    let build = |(design, is_right): (PathBuf, bool)| {
        let name = format!("{}_d", design.file_stem().unwrap().display());
        let flags = [
            "--unproved",
            "--tests",
            "--max-states=600",
            "--format=json",
            "--target",
            target,
            "--name",
            &name,
            "-o",
            &name,
        ];
        let built = sandbox.gdt(&[&["build", design.to_str().unwrap()], &flags[..]].concat());
        (built.exits(0).json()["tests"]["scenarios"] != 0).then_some(Package {
            name,
            design,
            is_right,
        })
    };
    designs.filter_map(build).collect()
}

impl Package {
    /// The simulation, with monitors, meets no fault, and its log is a run of the design.
    fn simulates(&self, sandbox: &Sandbox, mut simulation: Command) {
        if self.is_right {
            Run::of(simulation.args(["1", "200", "10", "run.log"]))
                .exits(0)
                .says("At the start");
            sandbox
                .gdt(&["run", self.design.to_str().unwrap(), "--replay", "run.log"])
                .exits(0);
        }
    }
}

#[test]
fn the_c_is_clean_and_runs_under_the_sanitizers() {
    let sandbox = Sandbox::new();
    for package in packages(&sandbox, "c") {
        let name = &package.name;
        let [source, simulate, scenarios, main] = [
            &*format!("src/{name}.c"),
            "examples/simulate.c",
            "tests/scenarios.c",
            "tests/main.c",
        ]
        .map(|it| format!("{name}/{it}"));
        let compile = |compiler: &str, monitor: u8, arguments: &[&str]| {
            let settings = [
                format!("-D{}_MONITOR={monitor}", name.to_uppercase()),
                format!("-I{name}/include"),
            ];
            Run::of(
                sandbox
                    .program(compiler)
                    .args(C_FLAGS)
                    .args(settings)
                    .args(arguments),
            )
            .exits(0);
        };
        (0..2).for_each(|monitor| {
            compile(
                "clang",
                monitor,
                &["-fsyntax-only", &source, &simulate, &scenarios],
            )
        });
        compile(
            "gcc",
            0,
            &[
                "-ffreestanding",
                "-nostdinc",
                "-isystem",
                &freestanding_headers(&sandbox),
                "-D_LIBC_LIMITS_H_",
                "-c",
                &source,
                "-o",
                "plain.o",
            ],
        );
        compile("gcc", 0, &["plain.o", &scenarios, &main, "-o", "scenarios"]);
        Run::of(&mut sandbox.program("./scenarios"))
            .exits(0)
            .says("all scenarios passed");
        compile(
            "gcc",
            1,
            &[&SANITIZERS[..], &[&source, &simulate, "-o", "simulate"]].concat(),
        );
        package.simulates(&sandbox, sandbox.program("./simulate"));

        // Nothing is writable, and it calls no library but for copies.
        let symbols = Run::of(sandbox.program("objdump").args(["-t", "plain.o"]))
            .exits(0)
            .stdout;
        let is_copy = |line: &str| {
            ["memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"]
                .iter()
                .any(|it| line.ends_with(it))
        };
        let is_foreign = |line: &&str| {
            (line.contains("*UND*") && !is_copy(line))
                || line.contains(" O .bss")
                || line.contains(" O .data\t")
        };
        assert_eq!(symbols.lines().find(is_foreign), None, "{name}");
    }
}

#[test]
fn arrays_reach_trees_and_actions_in_c() {
    let sandbox = Sandbox::new();
    let (row, grid) = ("array[0..2] of int", "array[0..1] of array[0..1] of bool");
    let design = format!(
        "agent A {{
          var a: {row} = 1; var m: {grid} = true;
          action send(k: int, v: {row}, w: {grid}) {{ post true; }}
          tree twice(v: {row}, w: {grid}) {{ seq_and {{ a[1] := a[1] + 4; do send(2, v, w); }} }}
          behaviour {{ seq_and {{ use twice(a, m); m[0][1] := false; use twice(a, m); }} }}
        }}"
    );
    sandbox.write("d.gdt", design);
    let build = ["build", "d.gdt", "--unproved", "--target=c", "-o", "d"];
    sandbox.gdt(&build).exits(0);
    let sources = ["d/src/d.c", "d/examples/simulate.c"];
    Run::of((sandbox.program("gcc").args(C_FLAGS).args(SANITIZERS)).args(sources)).exits(0);
    Run::of(&mut sandbox.program("./a.out"))
        .exits(0)
        .says("Send { k: 2, v: [1, 1, 1], w: [[true, true], [true, true]] }")
        .says("Send { k: 2, v: [1, 5, 1], w: [[true, false], [true, true]] }");
}

fn freestanding_headers(sandbox: &Sandbox) -> String {
    Run::of(sandbox.program("gcc").arg("-print-file-name=include"))
        .stdout
        .trim()
        .into()
}

#[test]
fn cmake_links_two_designs_into_a_host_in_cpp() {
    let sandbox = Sandbox::new();
    for (name, design) in [
        ("reach", "examples/reach.gdt"),
        ("awkward", "tests/designs/awkward_names.gdt"),
    ] {
        sandbox
            .gdt(&[
                "build",
                &repository(design),
                "--target=c",
                "--unproved",
                "--monitor",
                "--name",
                name,
                "-o",
                name,
            ])
            .exits(0);
    }
    sandbox.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(host C CXX)\nadd_subdirectory(reach)\nadd_subdirectory(awkward)\n\
        add_executable(host host.cpp)\ntarget_compile_options(host PRIVATE -Wall -Wextra -pedantic -Werror)\ntarget_link_libraries(host reach awkward)\n");
    sandbox.write("host.cpp", r#"#include <cstdio>
        #include "awkward.h"
        #include "reach.h"
        int main() {
            reach_walker_controller_t walker;
            reach_environment_t env{};
            reach_walker_host_t host{};
            reach_ending_t ending;
            host.perform = [](void *, const reach_walker_controller_t *, const reach_environment_t *, const reach_walker_action_t *) { return reach_walker_outcome_t{}; };
            if (reach_walker_new({2, 1}, {0, 0}, &walker) || reach_walker_run(&walker, &env, &host, &ending)) return 1;
            std::printf("%s at %d, %d; %s\n", reach_walker_state_name(walker.state), int(walker.own.x), int(walker.own.y), awkward_restore_cause(AWKWARD_RESTORE_ERROR_DAMAGED));
        }"#);
    for arguments in [&["-B", "out"][..], &["--build", "out"]] {
        Run::of(sandbox.program("cmake").args(arguments)).exits(0);
    }
    Run::of(&mut sandbox.program("out/host"))
        .exits(0)
        .says("Achieved at 2, 1; the saved state is damaged");
    // A host that disagrees about the monitors would have a controller of another size.
    let flags = [
        "-DREACH_MONITOR=0",
        "-Ireach/include",
        "-Iawkward/include",
        "host.cpp",
        "out/reach/libreach.a",
        "out/awkward/libawkward.a",
    ];
    Run::of(sandbox.program("c++").args(flags))
        .exits(1)
        .says("undefined reference to `reach_walker_new'");
}

#[test]
fn the_python_is_clean_and_runs() {
    let sandbox = Sandbox::new();
    for package in packages(&sandbox, "python") {
        let name = &package.name;
        let python = |arguments: &[&str]| {
            let mut python = sandbox.program("python3");
            python.env("PYTHONPATH", sandbox.path(name)).args(arguments);
            python
        };
        Run::of(&mut python(&[
            "-m",
            "unittest",
            "discover",
            &format!("{name}/tests"),
        ]))
        .exits(0)
        .says("OK");
        package.simulates(&sandbox, python(&["-m", "examples.simulate"]));
        Run::of(python_tool(&sandbox, "ruff").args(["check", "--no-cache", name])).exits(0);
        Run::of(python_tool(&sandbox, "ruff").args(["format", "--no-cache", "--check", name]))
            .exits(0);
        // One run of mypy serves all, in a folder where no two files have one name.
        fs::create_dir_all(sandbox.path("all")).unwrap();
        for (from, to) in [
            (&**name, name.clone()),
            ("examples/simulate.py", format!("simulate_{name}.py")),
            ("tests/test_scenarios.py", format!("test_{name}.py")),
        ] {
            fs::rename(
                sandbox.path(&format!("{name}/{from}")),
                sandbox.path(&format!("all/{to}")),
            )
            .unwrap();
        }
    }
    Run::of(python_tool(&sandbox, "mypy").args(["--strict", "--cache-dir=/dev/null", "all"]))
        .exits(0);
}

#[test]
fn pip_installs_the_python_with_its_types() {
    let sandbox = Sandbox::new();
    sandbox
        .gdt(&[
            "build",
            &repository("examples/reach.gdt"),
            "--target=python",
            "--unproved",
            "-o",
            "package",
        ])
        .exits(0);
    let install = [
        "install",
        "--no-index",
        "--no-build-isolation",
        "--target",
        "site",
        "./package",
    ];
    Run::of(python_tool(&sandbox, "pip").args(install)).exits(0);
    assert!(sandbox.path("site/reach/py.typed").exists());
    Run::of(
        sandbox
            .program("python3")
            .env("PYTHONPATH", "site")
            .arg("package/examples/simulate.py"),
    )
    .exits(0)
    .says("Walker: achieved its goal");
}

/// Proves a design, builds it as the Python package `name`, and runs a host of `tests/players/` on it.
fn python_host(name: &str, design: &str, host: &str) -> Run {
    let (sandbox, file) = (Sandbox::new(), format!("{name}.gdt"));
    sandbox.write(&file, design);
    let build = ["build", &file, "--target=python", "-o", "package"];
    sandbox.gdt(&build).exits(0);
    let mut python = sandbox.program("python3");
    python.env("PYTHONPATH", "package");
    Run::of(python.arg(repository(&format!("tests/players/{host}"))))
}

/// The proof finds no deadlock, since the action can end.
#[test]
fn an_agent_goes_on_while_a_lock_refuses_its_time_out() {
    let design = "environment { shared near: bool = false; shared far: bool = false; }
        agent A {
          long action reach { post true; cancel near'; }
          behaviour { within 1 s { seq_and sync far { do reach; } } }
        }
        agent B { behaviour { seq_and sync near { skip; far := true; } } }";
    python_host("late", design, "refused_timeout.py")
        .exits(0)
        .says("stuck: Refused Refused")
        .says("at last: Finished Finished");
}

#[test]
fn a_result_that_is_no_longer_allowed_waits_and_can_be_replaced() {
    let design = "environment { var safe: bool; }
        agent A {
          var speed: 0..2 = 2;
          long action plan { post speed' == 0 || safe && speed' == 1; }
          behaviour { do plan; }
        }";
    python_host("stale", design, "stale_result.py")
        .exits(0)
        .says("stale: Wait 2\nreplaced: True\nthen: Continue 0\nat last: Finished");
}

#[test]
fn only_rust_has_modules() {
    let build = [
        "build",
        &repository("examples/reach.gdt"),
        "-o",
        "out",
        "--unproved",
        "--target=c",
        "--module",
    ];
    Sandbox::new()
        .gdt(&build)
        .exits(2)
        .says("only Rust has modules");
}
