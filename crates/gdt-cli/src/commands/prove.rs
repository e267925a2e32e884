//! `gdt prove`.

use gdt_engine::internal::{self, Request};
use gdt_engine::{Design, ErrorKind};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs};
use crate::batch::BatchArgs;
use crate::output::Output;
use crate::witnesses::{self, SearchArgs};
use crate::{Exit, proof};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    designs: BatchArgs,
    /// Print the obligations whose ids start so, as entailments, in place of the verdict
    #[arg(long, value_name = "ID")]
    explain: Option<String>,
    /// List every obligation with its status
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    args.designs
        .run(out, &|design, out| prove(args, design, out))
}

fn prove(args: &Args, design: &DesignArgs, out: &mut Output) -> super::Result {
    let (design, request) = (design.load(out)?, args.search.request(&args.solver));
    if let Some(prefix) = &args.explain {
        return explain(&design, &request, prefix, out);
    }
    let report = proof::prove(&design, &request)?;
    proof::show_diagnostics(&design, &report, out);
    if args.list {
        proof::show_list(&report, out);
    }
    args.search.show(&design, &report, out)?;
    proof::show_verdict(&report, out);
    witnesses::write_json(&report, out);
    Ok(proof::exit(report.verdict))
}

fn explain(design: &Design, request: &Request, prefix: &str, out: &mut Output) -> super::Result {
    let listed = internal::entailments(design, request, prefix)?;
    if listed.is_empty() {
        let message = format!("no obligation's id starts with `{prefix}`; `--list` shows them");
        return Err(internal::error(ErrorKind::Usage, message));
    }
    for (position, obligation) in listed.iter().enumerate() {
        out.text(if position > 0 { "\n" } else { "" });
        out.line(format_args!("{}: {}", obligation.id, obligation.statement));
        out.line(obligation.texts.join("\nand\n"));
    }
    let each = listed
        .iter()
        .map(|one| json!({ "id": one.id, "statement": one.statement, "entailments": one.texts }));
    out.json(&json!({ "obligations": Vec::from_iter(each) }));
    Ok(Exit::Done)
}
