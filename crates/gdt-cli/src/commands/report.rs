//! `gdt report`.

use std::path::PathBuf;

use clap::ValueHint;
use gdt_engine::internal::{self, show};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs};
use crate::output::{GOOD, Output};
use crate::witnesses::SearchArgs;
use crate::{proof, review};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// The HTML file, or `-` for standard output
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
    output: PathBuf,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let (design, request) = (args.design.load(out)?, args.search.request(&args.solver));
    let (report, inferred) =
        proof::with_progress(|progress| show::infer_with_report(&design, &request, progress))?;
    args.search.save(&design, &report, out)?;
    let page = review::page(&design, &report, &inferred);
    if args.output.as_os_str() == "-" {
        out.text(&page);
        out.json(&json!({ "verdict": report.verdict, "files": [], "text": page }));
    } else {
        internal::write_result(&design, &args.output, page)?;
        out.line(report.summary());
        out.line(format_args!(
            "{} {}",
            out.paint(GOOD, "wrote"),
            args.output.display()
        ));
        out.json(&json!({ "verdict": report.verdict, "files": [args.output.to_string_lossy()] }));
    }
    Ok(proof::exit(report.verdict))
}
