//! Installing the pinned Z3 for one user.

use std::fs::{self, File};
use std::io::{self, Cursor};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use crate::folders::data_dir;
use crate::release::Release;
use crate::{Error, locate};

/// The Python package in which Z3's makers publish it.
pub const REQUIREMENT: &str = "z3-solver==5.5.0.0";
const FOLDER: &str = "z3-5.5.0.0";
const EXECUTABLE_IN_WHEEL: &str = "z3_solver-5.5.0.0.data/data/bin/z3";
/// pip's error is near the end, after its retries and before its closing advice.
const MOST_COMPLAINT_LINES: usize = 20;

/// The SHA-256 of each platform's wheel.
const WHEELS: &[&str] = &[
    // manylinux_2_27_x86_64
    "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060",
    // macosx_13_0_arm64
    "e891d3a0e31f5899d3beed8345b4565787cb59d9e2bb205ec86a776674096e89",
    // macosx_13_0_x86_64
    "a48f023c77cbd15a9b1a91289e72a4cf186670478a06434e1bc77c98c76b2374",
    // manylinux_2_38_aarch64
    "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4",
];

#[derive(Clone, Debug)]
pub struct Installation {
    pub path: PathBuf,
    /// Such as `Z3 5.5.0`.
    pub version: String,
}

impl Installation {
    /// Older releases prove too, but do not always heed a work limit.
    fn is_suitable(&self) -> bool {
        Release::of(&self.version) >= Release::PINNED
    }
}

impl From<locate::Executable> for Installation {
    fn from(found: locate::Executable) -> Self {
        let locate::Executable { path, version, .. } = found;
        Installation { path, version }
    }
}

pub(crate) fn installed_path() -> Option<PathBuf> {
    Some(data_dir()?.join(FOLDER).join("z3"))
}

/// The Z3 that a proof would use now.
pub fn current() -> Result<Installation, Error> {
    locate::find(None).map(Installation::from)
}

/// A Z3 that makes [`install`] needless: the current one, or else the one that it left before.
pub fn suitable() -> Option<Installation> {
    let installed = || Some(locate::identify(&installed_path()?, None).ok()?.into());
    (current().ok().filter(Installation::is_suitable)).or_else(installed)
}

/// Installs Z3 from this wheel, or from one that pip downloads. On an error nothing has changed.
pub fn install(wheel: Option<&Path>) -> Result<Installation, Error> {
    let data = data_dir().and_then(|folder| std::path::absolute(folder).ok());
    let data = data.ok_or(Error::NoDataFolder)?;
    fs::create_dir_all(&data).map_err(cannot("create", &data))?;
    let scratch = tempfile::tempdir_in(&data).map_err(cannot("write in", &data))?;
    let wheel = match wheel {
        Some(wheel) => wheel.to_owned(),
        None => download(scratch.path())?,
    };
    let staged = scratch.path().join("z3");
    extract(verified(&wheel)?, &staged).map_err(cannot("write in", &data))?;
    let version = (locate::identify(&staged, None).map_err(Error::DoesNotRun)?).version;
    let path = data.join(FOLDER).join("z3");
    (fs::create_dir_all(data.join(FOLDER)).and_then(|()| fs::rename(staged, &path)))
        .map_err(cannot("write", &path))?;
    Ok(Installation { path, version })
}

fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |reason| Error::File {
        action,
        path: path.to_owned(),
        reason,
    }
}

/// Leaves the choice of index, proxy and platform to pip and the user's settings for it.
fn download(folder: &Path) -> Result<PathBuf, Error> {
    let failed = |reason: String| Error::Download {
        requirement: REQUIREMENT,
        reason,
    };
    let output = Command::new("python3")
        .args(["-m", "pip", "download", "--quiet", "--no-deps"])
        .arg("--disable-pip-version-check")
        .args(["--only-binary", ":all:", "--dest", ".", REQUIREMENT])
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines = Vec::from_iter(complaint.trim().lines());
        let reason = match lines.len() {
            0 => output.status.to_string(),
            count => lines[count.saturating_sub(MOST_COMPLAINT_LINES)..].join("\n"),
        };
        // With no index in reach, pip lists no versions.
        if complaint.contains("(from versions: ") && !complaint.contains("(from versions: none)") {
            return Err(Error::NoWheel {
                requirement: REQUIREMENT,
                reason,
            });
        }
        return Err(failed(reason));
    }
    let entries = fs::read_dir(folder).map_err(cannot("read", folder))?;
    (entries.flatten().map(|entry| entry.path()))
        .find(|path| path.extension().is_some_and(|ending| ending == "whl"))
        .ok_or_else(|| failed("it left no wheel".into()))
}

fn verified(wheel: &Path) -> Result<Vec<u8>, Error> {
    let bytes = fs::read(wheel).map_err(cannot("read", wheel))?;
    let digest = format!("{:x}", Sha256::digest(&bytes));
    if WHEELS.contains(&digest.as_str()) {
        return Ok(bytes);
    }
    Err(Error::WrongWheel {
        path: wheel.to_owned(),
        requirement: REQUIREMENT,
        digest,
    })
}

fn extract(wheel: Vec<u8>, target: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(wheel))?;
    let mut file = File::create(target)?;
    io::copy(&mut archive.by_name(EXECUTABLE_IN_WHEEL)?, &mut file)?;
    file.set_permissions(fs::Permissions::from_mode(0o755))?;
    file.sync_all()
}
