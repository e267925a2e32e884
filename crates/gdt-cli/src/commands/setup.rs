//! `gdt setup`.

use std::path::PathBuf;

use gdt_engine::internal::smt::setup::{self, Installation};
use serde_json::json;

use crate::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Install from this `z3-solver` wheel, without the network
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    wheel: Option<PathBuf>,
    /// Install even if a suitable Z3 is found
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let found = setup::suitable().filter(|_| !args.force);
    let installs = found.is_none();
    if installs && args.wheel.is_none() {
        out.note(format_args!("Downloading {} with pip", setup::REQUIREMENT));
    }
    let Installation { path, version } = match found {
        Some(found) => found,
        None => setup::install(args.wheel.as_deref())?,
    };
    let verb = if installs { "Installed" } else { "Found" };
    out.line(format_args!("{verb} {version} at {}", path.display()));
    if !setup::current().is_ok_and(|used| used.path == path) {
        out.note("warning: GDT_Z3 names another solver; unset it to use this one");
    }
    out.json(&json!({ "installed": installs, "version": version, "path": path.to_string_lossy() }));
    Ok(Exit::Done)
}
