//! `gdt completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::output::Output;
use crate::{Cli, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "gdt", &mut script);
    let script = String::from_utf8_lossy(&script);
    out.text(&script);
    out.json(&json!({ "script": script }));
    Ok(Exit::Done)
}
