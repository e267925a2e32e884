//! Updating a folder of generated files without losing anyone's work.
//!
//! A record in the folder lists what gdt wrote there, each file with the hash of its content. Only
//! a file that still has that content is ever replaced or removed.
//!
//! gdt may be killed at any moment. So it makes no temporary file, removes all that is old before it
//! writes anything new, and meanwhile keeps away the files without which nothing compiles.

use std::collections::BTreeSet;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use gdt_codegen::File;

use crate::files::overwrite;
use crate::{Error, ErrorKind};

const HEADER: &str = "gdt-build 1";
/// Removed first and written last.
const KEYSTONES: [&str; 4] = [
    "src/lib.rs",
    "Cargo.toml",
    "CMakeLists.txt",
    "pyproject.toml",
];

/// Paths, each with a hash of a content that gdt gave it.
type Record = BTreeSet<(String, String)>;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub removed: Vec<PathBuf>,
    pub abandoned: Vec<PathBuf>,
}

enum Found {
    Nothing,
    File(Vec<u8>),
    /// A folder, a link or a device.
    Other,
}

pub fn update(folder: &Path, record_name: &str, files: &[File]) -> Result<Changes, Error> {
    let _lock = lock(folder).map_err(|cause| Error::io("write to", folder, &cause))?;
    let record_path = folder.join(record_name);
    let old = read_record(&record_path)?;
    let entry = |file: &File| (file.path.clone(), hash(file.text.as_bytes()));
    let new: Record = files.iter().map(entry).collect();
    let mut outdated = outdated(folder, files, &old)?;
    if outdated.is_empty() && old == new {
        return Ok(Changes::default());
    }
    outdated.retain(|file| !KEYSTONES.contains(&&*file.path));
    let keystone = |name| files.iter().find(|file| file.path == name);
    outdated.extend(KEYSTONES.into_iter().filter_map(keystone));

    // Were gdt stopped halfway, both the old files and the new would still be known as its own.
    write_record(&record_path, &(&old | &new))?;
    for file in outdated.iter().rev() {
        remove(&folder.join(&file.path))?;
    }
    let changes = remove_stale(folder, &old, files)?;
    for file in outdated {
        let path = folder.join(&file.path);
        create(&path, &file.text).map_err(|cause| Error::io("write", &path, &cause))?;
    }
    write_record(&record_path, &new)?;
    Ok(changes)
}

/// Waits until no other build is writing to the folder.
fn lock(folder: &Path) -> io::Result<fs::File> {
    let folder = Path::new(".").join(folder);
    fs::create_dir_all(&folder)?;
    let handle = fs::File::open(folder)?;
    handle.lock()?;
    Ok(handle)
}

fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(|cause| Error::io("remove", path, &cause)),
    }
}

/// Writes the first byte last. Until then it is zero, which no compiler takes and [`is_own`] knows.
fn create(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    let (file, (first, rest)) = (fs::File::create_new(path)?, text.as_bytes().split_at(1));
    let written = (file.write_all_at(rest, 1)).and_then(|()| file.write_all_at(first, 0));
    written.inspect_err(|_| _ = fs::remove_file(path))
}

/// The files to write, provided that each of them may be.
fn outdated<'a>(folder: &Path, files: &'a [File], old: &Record) -> Result<Vec<&'a File>, Error> {
    let (mut outdated, mut obstacles) = (Vec::new(), Vec::new());
    for file in files {
        let (path, text) = (folder.join(&file.path), file.text.as_bytes());
        match find(&path)? {
            Found::File(content) if hash(&content) == hash(text) => {}
            Found::File(content) if is_own(old, &file.path, &content) => outdated.push(file),
            Found::Nothing => outdated.push(file),
            _ if is_listed(old, &file.path) => {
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

fn is_listed(record: &Record, name: &str) -> bool {
    record.iter().any(|entry| entry.0 == name)
}

/// Whether gdt wrote this, or had begun to.
fn is_own(record: &Record, name: &str, content: &[u8]) -> bool {
    let is_unfinished = matches!(content, [] | [0, ..]) && is_listed(record, name);
    is_unfinished || record.contains(&(name.into(), hash(content)))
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
            Found::File(content) if is_own(old, name, &content) => {
                remove(&path)?;
                changes.removed.push(path);
            }
            _ => changes.abandoned.push(path),
        }
    }
    Ok(changes)
}

fn find(path: &Path) -> Result<Found, Error> {
    let found = fs::symlink_metadata(path).and_then(|entry| match entry.is_file() {
        true => fs::read(path).map(Found::File),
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
        Found::File(content) if content.trim_ascii().is_empty() => return Ok(Record::new()),
        Found::File(content) => String::from_utf8(content).map_err(|_| unknown())?,
        Found::Other => return Err(unknown()),
    };
    let mut lines = text.trim_end().lines();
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
    let file = (fs::File::options().write(true).create(true).truncate(false)).open(path);
    file.and_then(|file| overwrite(&file, format!("{HEADER}\n{lines}").as_bytes()))
        .map_err(|cause| Error::io("write", path, &cause))
}
