//! One module for each subcommand, each with its `Args` and a `run`.

mod build;
mod check;
mod completions;
mod count;
mod draw;
mod explain;
mod explore;
mod export;
mod fmt;
mod lsp;
mod new;
mod prove;
mod report;
mod run;
mod setup;
mod show;

use crate::Exit;
use crate::output::Output;

/// An error means that the command could not start.
pub type Result = std::result::Result<Exit, gdt_engine::Error>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a design's syntax, names and types; needs no solver
    Check(check::Args),
    /// Prove a design, then write a Cargo package that holds its controllers
    Build(build::Args),
    /// Simulate one random run, or replay a saved one, and check every step
    Run(run::Args),
    /// Search every run at given parameter values, and show a shortest one to each fault
    Explore(explore::Args),
    /// Prove that no run of a design meets a fault
    Prove(prove::Args),
    /// Print each tree, with the frame, context, GPF and NS label inferred for each goal
    Show(show::Args),
    /// Write a design's obligations, or what is inferred of it, for other tools
    Export(export::Args),
    /// Draw the trees, the automata or the messages as SVG, DOT or Mermaid
    Draw(draw::Args),
    /// Prove a design, and write one HTML file for a reviewer
    Report(report::Args),
    /// Put designs in the one style
    Fmt(fmt::Args),
    /// Start a small design that is proved
    New(new::Args),
    /// Count the behaviours of a design or of a uniform tree, and their chance of failure
    Count(count::Args),
    /// Serve an editor over the Language Server Protocol
    Lsp(lsp::Args),
    /// Install the pinned Z3 for this user, if no suitable one is found
    Setup(setup::Args),
    /// Say what a diagnostic's code means
    Explain(explain::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(&self, out: &mut Output) -> Result {
        match self {
            Command::Check(args) => check::run(args, out),
            Command::Build(args) => build::run(args, out),
            Command::Explore(args) => explore::run(args, out),
            Command::Run(args) => run::run(args, out),
            Command::Prove(args) => prove::run(args, out),
            Command::Show(args) => show::run(args, out),
            Command::Export(args) => export::run(args, out),
            Command::Draw(args) => draw::run(args, out),
            Command::Report(args) => report::run(args, out),
            Command::Fmt(args) => fmt::run(args, out),
            Command::New(args) => new::run(args, out),
            Command::Count(args) => count::run(args, out),
            Command::Lsp(args) => lsp::run(args),
            Command::Setup(args) => setup::run(args, out),
            Command::Explain(args) => explain::run(args, out),
            Command::Completions(args) => completions::run(args, out),
        }
    }
}
