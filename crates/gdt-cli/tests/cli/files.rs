//! No command loses a file, whatever its arguments and however it ends.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::Path;

use crate::support::{GDT, Run, Sandbox};

const WRONG: &str = "agent A { var x: 0..3 = 0; behaviour { goal two: x == 2 x := 1; } }";

/// Runs a line in which `gdt` is the command under test.
fn shell(sandbox: &Sandbox, line: &str) -> Run {
    let script = format!("gdt() {{ \"$0\" \"$@\"; }}; {line}");
    Run::of(sandbox.program("sh").args(["-c", &script, GDT]))
}

/// Every file in and below the folder, the hidden ones too.
fn snapshot(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = snapshot(&entry.path()).into_iter();
            files.extend(inner.map(|(path, content)| (format!("{name}/{path}"), content)));
        } else {
            // A stopped build may leave blank lines at the end of its record.
            let content = fs::read(entry.path()).unwrap();
            files.insert(name, content.trim_ascii_end().into());
        }
    }
    files
}

#[test]
fn no_output_flag_overwrites_a_design() {
    let sandbox = Sandbox::new();
    sandbox.write("in.gdt", format!("import \"library\";\n{WRONG}"));
    sandbox.write("library", "const ONE: int = 1;");
    sandbox.write("broken.GDT", "agent A {");
    sandbox.write("plain", WRONG);
    symlink("broken.GDT", sandbox.path("link.svg")).unwrap();
    fs::hard_link(sandbox.path("in.gdt"), sandbox.path("twin.svg")).unwrap();
    let before = snapshot(&sandbox.path(""));
    for command in [
        "export in.gdt --to json -o",
        "report in.gdt -o",
        "draw in.gdt --to svg -o",
        "draw in.gdt --view messages --to dot -o",
        "count in.gdt --plot",
        "count --uniform 2,2,2,2 --plot",
        "prove in.gdt --save-trace",
        "build in.gdt -o package --save-trace",
        "explore in.gdt --save-trace",
        "run in.gdt --save-trace",
    ] {
        for path in [
            "out/../in.gdt",
            "library",
            "broken.GDT",
            "link.svg",
            "twin.svg",
        ] {
            shell(&sandbox, &format!("gdt {command} {path}"))
                .exits(2)
                .says("another design");
        }
    }
    for line in [
        "gdt export - --to json -o plain < plain",
        "cat plain | gdt export - --to json -o plain",
        "gdt prove --save-trace *.gdt plain",
        "gdt export in.gdt --to json -o /dev/stdout >> plain",
    ] {
        shell(&sandbox, line).exits(2).says("another design");
    }
    assert_eq!(snapshot(&sandbox.path("")), before);
    assert!(!sandbox.path("out").exists());
    let twice = "gdt export in.gdt --to promela -o out/model";
    shell(&sandbox, &format!("{twice} && {twice}")).exits(0);
}

#[test]
fn fmt_keeps_a_files_owner() {
    let sandbox = Sandbox::new();
    let file = sandbox.write("a.gdt", WRONG.replace(' ', "  "));
    // Only root can give it away. For anyone else, the owner to keep is the user.
    let _ = chown(&file, Some(4321), Some(4322));
    let owner = || fs::metadata(&file).map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    sandbox.gdt(&["fmt", "a.gdt"]).exits(0);
    assert_eq!(fs::read_to_string(&file).unwrap().trim_end(), WRONG);
    assert_eq!(owner(), before);
}

/// The designs `old.gdt` and `new.gdt`, and the package of each.
fn two_versions(sandbox: &Sandbox) -> [BTreeMap<String, Vec<u8>>; 2] {
    [("old", ["A", "B"]), ("new", ["A", "C"])].map(|(name, agents)| {
        let agent = |agent| format!("agent {agent} {{ behaviour {{ {name} := true; }} }}\n");
        let environment = format!("environment {{ shared {name}: bool; }}\n");
        sandbox.write(
            &format!("{name}.gdt"),
            environment + &agents.map(agent).concat(),
        );
        shell(sandbox, &build(name, name)).exits(0);
        snapshot(&sandbox.path(name))
    })
}

fn build(version: &str, folder: &str) -> String {
    format!("gdt build {version}.gdt --unproved --name p -o {folder}")
}

#[test]
fn a_build_that_is_stopped_leaves_no_mixture_and_the_next_one_mends_it() {
    let sandbox = Sandbox::new();
    let [old, new] = two_versions(&sandbox);
    let mut broken = 0;
    // A write past the limit kills gdt or, with the signal ignored, fails as on a full disk.
    for signal in ["", "trap '' XFSZ;"] {
        for blocks in [0, 3, 8, 16, 24, 32] {
            shell(&sandbox, &format!("rm -rf out; {}", build("old", "out"))).exits(0);
            let limited = format!("{signal} ulimit -c 0; ulimit -f {blocks};");
            shell(&sandbox, &format!("{limited} {}", build("new", "out")));
            let left = snapshot(&sandbox.path("out"));
            let is_known = |name: &String| old.contains_key(name) || new.contains_key(name);
            assert!(left.keys().all(is_known), "{:?}", left.keys());
            let is = |package: &BTreeMap<String, Vec<u8>>| {
                let mut files = package.iter().filter(|file| file.0 != ".gdt-build");
                files.all(|(name, content)| left.get(name) == Some(content))
            };
            if !is(&old) && !is(&new) {
                assert!(!left.contains_key("Cargo.toml") && !left.contains_key("src/lib.rs"));
                broken += 1;
            }
            let (version, package) = [("old", &old), ("new", &new)][usize::from(blocks > 8)];
            shell(&sandbox, &build(version, "out")).exits(0);
            assert!(snapshot(&sandbox.path("out")) == *package);
        }
    }
    assert!(broken >= 4, "{broken}");
}

#[test]
fn builds_into_one_folder_take_turns() {
    let sandbox = Sandbox::new();
    let packages = two_versions(&sandbox);
    for _ in 0..4 {
        std::thread::scope(|scope| {
            for version in ["old", "new", "old", "new"] {
                scope.spawn(|| shell(&sandbox, &build(version, "out")).exits(0));
            }
        });
        assert!(packages.contains(&snapshot(&sandbox.path("out"))));
    }
}

#[test]
fn running_out_of_memory_is_undecided_and_names_the_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gdt", WRONG);
    let limited = |megabytes: usize, command: &str| {
        let line = format!("ulimit -v {}; {command} --format json", megabytes << 10);
        let run = shell(&sandbox, &line).exits(3);
        let json = run.json();
        let limit = format!("(`ulimit -v`), {megabytes} MB");
        assert_eq!(json["verdict"], "unknown");
        assert!(json["error"].as_str().unwrap().ends_with(&limit), "{run}");
        run
    };
    // There is no room for the first stack, the second, and a pool's.
    for megabytes in [200, 500, 900] {
        limited(megabytes, "gdt prove a.gdt --jobs 8").says("a thread's stack");
    }
    limited(1000, "gdt run a.gdt --replay /dev/zero").says("error: out of memory: reached");
}
