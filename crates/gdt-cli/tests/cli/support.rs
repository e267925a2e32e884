//! Running `gdt` in a scratch folder with a cache of its own.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use gdt_engine::internal::smt;
use serde_json::Value;
use tempfile::TempDir;

pub const GDT: &str = env!("CARGO_BIN_EXE_gdt");

/// The Z3 that gdt finds outside the sandboxes.
pub static Z3: LazyLock<PathBuf> = LazyLock::new(|| match smt::setup::current() {
    Ok(found) => found.path,
    Err(error) => panic!("{error}"),
});

/// An absolute path, given one from the root of the repository.
pub fn repository(path: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.unwrap().join(path).to_str().unwrap().to_owned()
}

/// The files with this ending in and below a folder, in order.
pub fn files_under(folder: impl AsRef<Path>, ending: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        // Designs that `gdt check` refuses are no input for any other command.
        if path.is_dir() && !path.ends_with("target") && !path.ends_with("refused") {
            found.extend(files_under(&path, ending));
        } else if path.extension().is_some_and(|other| other == ending) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// A working folder, a cache folder and a data folder, all removed at the end.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        Sandbox(folder)
    }

    /// A path in the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.0.path().join("data")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let text = self.write(&format!("{name}.txt"), format!("#!/bin/sh\n{body}\n"));
        let path = self.path(name);
        // Had this process written it, a child forked by another test could keep it "busy".
        Run::of(Command::new("cp").args([&text, &path])).exits(0);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Any program, set to run in the working folder with the sandbox's environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env("GDT_Z3", &*Z3)
            .env("GDT_CACHE_DIR", self.cache_dir())
            .env("GDT_DATA_DIR", self.data_dir())
            .env_remove("CLICOLOR_FORCE")
            .stdin(Stdio::null());
        command
    }

    /// `gdt` with these arguments, for a test that changes its environment. See [`Run::of`].
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(GDT);
        command.args(arguments);
        command
    }

    pub fn gdt(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs `gdt` with this on its standard input, for a `-` among the arguments.
    pub fn gdt_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut file = tempfile::NamedTempFile::new_in(self.0.path()).unwrap();
        file.write_all(input.as_ref()).unwrap();
        Run::of(self.command(arguments).stdin(file.reopen().unwrap()))
    }
}

/// How a command ended.
pub struct Run {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    /// Asserts that one of the two streams holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in {self}");
        self
    }

    /// Standard output, which must be one JSON object.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(object @ Value::Object(_)) => object,
            _ => panic!("no JSON object in {self}"),
        }
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        writeln!(f, "exit {}\n--- stdout\n{}", self.code, self.stdout)?;
        write!(f, "--- stderr\n{}", self.stderr)
    }
}
