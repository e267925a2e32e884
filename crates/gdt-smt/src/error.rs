//! Why no solver could be had.

use std::io;
use std::path::PathBuf;

const PLATFORMS: &str = "macOS 13 and Linux (x86-64 with glibc 2.27, AArch64 with glibc 2.38)";
const YOUR_OWN: &str = "install Z3 with the system's package manager or from its source, and put \
                        `z3` on PATH or set GDT_Z3 to its path";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "found no Z3 solver: run `gdt setup` to install one, put `z3` on PATH, or set GDT_Z3 to \
         its path"
    )]
    NotFound,
    #[error(
        "cannot use `{path}` ({origin}) as the Z3 solver: {reason}; set GDT_Z3 to a working Z3, \
         or unset it and run `gdt setup`"
    )]
    Unusable {
        path: PathBuf,
        origin: &'static str,
        reason: String,
    },
    #[error("{0} is older than any Z3 that gdt is tested with: run `gdt setup`, and unset GDT_Z3")]
    TooOld(String),
    #[error(
        "this gdt was built without the in-process back end: use `--backend process`, or build \
         it with `--features z3-crate`"
    )]
    NoInProcessBackend,
    #[error("found no home folder to install Z3 in: set GDT_DATA_DIR")]
    NoDataFolder,
    #[error(
        "cannot download {requirement} with `python3 -m pip`:\n{reason}\nOn {PLATFORMS}, fetch \
         its wheel some other way and run `gdt setup --wheel FILE`. Elsewhere there is none: \
         {YOUR_OWN}"
    )]
    Download {
        requirement: &'static str,
        reason: String,
    },
    #[error(
        "pip knows no wheel of {requirement} for this machine:\n{reason}\nThere are wheels only \
         for {PLATFORMS}. Instead, {YOUR_OWN}"
    )]
    NoWheel {
        requirement: &'static str,
        reason: String,
    },
    #[error(
        "`{path}` is not a wheel of {requirement} that gdt knows (its SHA-256 is {digest}), so \
         nothing was installed"
    )]
    WrongWheel {
        path: PathBuf,
        requirement: &'static str,
        digest: String,
    },
    #[error(
        "the wheel's Z3 does not run on this machine, so nothing was installed: {0}\nThere are \
         wheels for {PLATFORMS}. Elsewhere, {YOUR_OWN}"
    )]
    DoesNotRun(String),
    #[error("cannot {action} `{path}`: {reason}")]
    File {
        action: &'static str,
        path: PathBuf,
        reason: io::Error,
    },
}
