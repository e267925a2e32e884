//! `gdt lsp`.

use crate::args::SolverArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    solver: SolverArgs,
}

pub fn run(args: &Args) -> super::Result {
    crate::lsp::serve(args.solver.request())
}
