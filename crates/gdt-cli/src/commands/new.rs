//! `gdt new`.

use std::path::PathBuf;

use clap::ValueHint;
use gdt_engine::internal;
use serde_json::json;

use crate::Exit;
use crate::output::Output;

const DESIGN: &str = include_str!("../../assets/new.gdt");

#[derive(clap::Args)]
pub struct Args {
    /// The file to write; `.gdt` is added if it is missing
    #[arg(default_value = "rover.gdt", value_hint = ValueHint::FilePath)]
    name: PathBuf,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let mut path = args.name.clone();
    if path.extension().is_none_or(|ending| ending != "gdt") {
        path.as_mut_os_string().push(".gdt");
    }
    internal::write_new(&path, DESIGN)?;
    let file = path.display().to_string();
    out.line(format_args!(
        "wrote {file}; try `gdt prove {file}` and `gdt run {file}`"
    ));
    out.json(&json!({ "verdict": "ok", "file": file }));
    Ok(Exit::Done)
}
