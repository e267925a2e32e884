//! Finding a Z3 executable and learning its version.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::cache::Folder;
use crate::folders::path_from;
use crate::session::{Deadline, process::Process};
use crate::{Error, setup};

const VERSION_TIMEOUT: Duration = Duration::from_secs(5);
/// Enough for a whole script, and for an executable's headers with its build id.
const FINGERPRINTED_BYTES: u64 = 64 << 10;

pub(crate) struct Executable {
    pub path: PathBuf,
    /// Such as `Z3 5.5.0`.
    pub version: String,
    /// Tells builds and scripts apart, and stays the same when the file is copied or archived.
    pub fingerprint: String,
}

/// `GDT_Z3`, else the one that `gdt setup` installed, else `z3` on PATH.
pub(crate) fn find(notes: Option<&Folder>) -> Result<Executable, Error> {
    let (path, origin) = if let Some(named) = path_from("GDT_Z3") {
        let bare = named.parent() == Some(Path::new(""));
        let found = if bare { on_path(&named) } else { None };
        (found.unwrap_or(named), "named by GDT_Z3")
    } else if let Some(installed) = setup::installed_path().filter(|path| path.exists()) {
        (installed, "installed by `gdt setup`")
    } else {
        let found = on_path(Path::new("z3")).ok_or(Error::NotFound)?;
        (found, "found on PATH")
    };
    identify(&path, notes).map_err(|reason| Error::Unusable {
        path,
        origin,
        reason,
    })
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let runs = |file: fs::Metadata| file.is_file() && file.mode() & 0o111 != 0;
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| fs::metadata(path).is_ok_and(runs))
}

pub(crate) fn identify(path: &Path, notes: Option<&Folder>) -> Result<Executable, String> {
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let file = fs::metadata(&path).map_err(|error| error.to_string())?;
    if !file.is_file() {
        return Err("it is not a file".into());
    }
    let mut start = Vec::new();
    (File::open(&path).and_then(|it| it.take(FINGERPRINTED_BYTES).read_to_end(&mut start)))
        .map_err(|error| error.to_string())?;
    let fingerprint = format!("{} {}", file.len(), blake3::hash(&start));
    let stamp = format!("{path:?} {} {} {fingerprint}", file.mtime(), file.mode());
    // A script stays the same when the solver behind it changes, so it is asked every time.
    let notes = notes.filter(|_| !start.starts_with(b"#!"));
    let version = match notes.and_then(|notes| notes.read_note(&stamp)) {
        Some(version) => version,
        None => {
            let version = ask_version(&path)?;
            notes.iter().for_each(|it| it.write_note(&stamp, &version));
            version
        }
    };
    Ok(Executable {
        path,
        version,
        fingerprint,
    })
}

fn ask_version(path: &Path) -> Result<String, String> {
    let never_cancelled = AtomicBool::new(false);
    let deadline = Deadline::after(VERSION_TIMEOUT, &never_cancelled);
    let mut process = Process::start(path, &["--version"]).map_err(|error| error.to_string())?;
    let line = (process.first_line(deadline))
        .map_err(|failure| format!("asked for its version, {failure}"))?;
    let mut words = line.split_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some("Z3"), Some("version"), Some(number)) => Ok(format!("Z3 {number}")),
        _ => Err(format!(
            "asked for its version, it said {}",
            crate::session::excerpt(&line)
        )),
    }
}
