//! Updating a folder of generated files without losing anyone's work.
//!
//! A record in the folder lists what gdt wrote there, each file with the hash of its content. Only
//! a file that still has that content is ever replaced or removed.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use gdt_automata::rust::File;

use crate::files::write_atomically;
use crate::{Error, ErrorKind};

const HEADER: &str = "gdt-build 1";

/// Paths, each with a hash of a content that gdt gave it.
type Record = BTreeSet<(String, String)>;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub removed: Vec<PathBuf>,
    pub abandoned: Vec<PathBuf>,
}

#[derive(PartialEq)]
enum Found {
    Nothing,
    File {
        hash: String,
    },
    /// A folder, a link or a device.
    Other,
}

pub fn update(folder: &Path, record_name: &str, files: &[File]) -> Result<Changes, Error> {
    let record_path = folder.join(record_name);
    let old = read_record(&record_path)?;
    let entry = |file: &File| (file.path.clone(), hash(file.text.as_bytes()));
    let new: Record = files.iter().map(entry).collect();
    let outdated = outdated(folder, files, &old)?;
    if !outdated.is_empty() {
        // Were gdt stopped halfway, both the old files and the new would still be known as its own.
        write_record(&record_path, &(&old | &new))?;
    }
    for file in &outdated {
        write_atomically(&folder.join(&file.path), &file.text)?;
    }
    let changes = remove_stale(folder, &old, files)?;
    if old != new || !outdated.is_empty() {
        write_record(&record_path, &new)?;
    }
    Ok(changes)
}

/// The files to write, provided that each of them may be.
fn outdated<'a>(folder: &Path, files: &'a [File], old: &Record) -> Result<Vec<&'a File>, Error> {
    let (mut outdated, mut obstacles) = (Vec::new(), Vec::new());
    for file in files {
        let path = folder.join(&file.path);
        match find(&path)? {
            Found::File { hash: found } if found == hash(file.text.as_bytes()) => {}
            Found::File { hash } if old.contains(&(file.path.clone(), hash.clone())) => {
                outdated.push(file)
            }
            Found::Nothing => outdated.push(file),
            _ if old.iter().any(|entry| entry.0 == file.path) => {
                obstacles.push(format!(
                    "`{}` was edited after gdt wrote it",
                    path.display()
                ));
            }
            _ => obstacles.push(format!("`{}` was not written by gdt", path.display())),
        }
    }
    if obstacles.is_empty() {
        Ok(outdated)
    } else {
        Err(refusal(&obstacles.join("; ")))
    }
}

fn refusal(cause: &str) -> Error {
    let message =
        format!("{cause}. Nothing was written: move what is in the way, or choose another folder");
    Error::new(ErrorKind::Io, message)
}

fn remove_stale(folder: &Path, old: &Record, files: &[File]) -> Result<Changes, Error> {
    let mut stale: BTreeSet<&String> = old.iter().map(|entry| &entry.0).collect();
    for file in files {
        stale.remove(&file.path);
    }
    let mut changes = Changes::default();
    for name in stale {
        let path = folder.join(name);
        match find(&path)? {
            Found::Nothing => {}
            Found::File { hash } if old.contains(&(name.clone(), hash.clone())) => {
                fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
                changes.removed.push(path);
            }
            _ => changes.abandoned.push(path),
        }
    }
    Ok(changes)
}

fn find(path: &Path) -> Result<Found, Error> {
    let found = fs::symlink_metadata(path).and_then(|entry| match entry.is_file() {
        true => fs::read(path).map(|content| Found::File {
            hash: hash(&content),
        }),
        false => Ok(Found::Other),
    });
    match found {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Found::Nothing),
        found => found.map_err(|cause| Error::io("read", path, &cause)),
    }
}

/// Git may have changed the line endings, which is no edit.
fn hash(content: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    for line in content.split(|&byte| byte == b'\n') {
        hasher
            .update(line.strip_suffix(b"\r").unwrap_or(line))
            .update(b"\n");
    }
    hasher.finalize().to_string()
}

fn read_record(path: &Path) -> Result<Record, Error> {
    let unknown = || {
        refusal(&format!(
            "`{}` is not a record that this gdt can read",
            path.display()
        ))
    };
    let text = match find(path)? {
        Found::Nothing => return Ok(Record::new()),
        Found::File { .. } => fs::read_to_string(path).map_err(|_| unknown())?,
        Found::Other => return Err(unknown()),
    };
    let mut lines = text.lines();
    let entry = |line: &str| {
        let (hash, name) = line.split_once(' ')?;
        let mut parts = Path::new(name).components();
        let is_inside = parts.all(|part| matches!(part, Component::Normal(_)));
        is_inside.then(|| (name.into(), hash.into()))
    };
    let record = (lines.next() == Some(HEADER)).then(|| lines.map(entry).collect());
    record.flatten().ok_or_else(unknown)
}

fn write_record(path: &Path, record: &Record) -> Result<(), Error> {
    let lines: String = record
        .iter()
        .map(|(name, hash)| format!("{hash} {name}\n"))
        .collect();
    write_atomically(path, format!("{HEADER}\n{lines}"))
}
