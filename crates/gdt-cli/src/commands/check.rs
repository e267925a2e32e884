//! `gdt check`.

use gdt_engine::internal;
use serde_json::json;

use crate::Exit;
use crate::args::DesignArgs;
use crate::batch::BatchArgs;
use crate::output::{GOOD, Output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    designs: BatchArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    args.designs.run(out, &check)
}

fn check(design: &DesignArgs, out: &mut Output) -> super::Result {
    let design = design.load(out)?;
    let name = &internal::checked(&design).sources.files()[0].name;
    let warnings = match internal::warnings(&design).len() {
        0 => String::new(),
        1 => ", with 1 warning".into(),
        count => format!(", with {count} warnings"),
    };
    let verdict = out.paint(GOOD, "well formed");
    out.line(format_args!("{name} is {verdict}{warnings}"));
    out.json(&json!({ "verdict": "ok" }));
    Ok(Exit::Done)
}
