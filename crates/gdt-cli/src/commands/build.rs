//! `gdt build`.

use std::path::PathBuf;

use clap::ValueHint;
use gdt_engine::{BuildOptions, Built, Target, Verdict, internal};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs};
use crate::output::{GOOD, Output};
use crate::witnesses::{self, SearchArgs};
use crate::{Exit, proof};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// The package's folder
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// The controllers' language
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    target: Language,
    /// Skip the proof
    #[arg(long)]
    unproved: bool,
    /// The package's name [default: that of the design's file]
    #[arg(long)]
    name: Option<String>,
    /// Write a package for a Cargo workspace around it
    #[arg(long)]
    workspace_member: bool,
    /// Write no package but one file, NAME.rs, to `include!` in a module
    #[arg(long, conflicts_with = "workspace_member")]
    module: bool,
    /// Add tests that together take every transition that a run can
    #[arg(long, conflicts_with = "module")]
    tests: bool,
    /// With --tests: at most N actions fail in each scenario
    #[arg(long, value_name = "N", requires = "tests")]
    max_failures: Option<usize>,
    /// With --tests: search this many states for scenarios [default: 200000]
    #[arg(long, value_name = "N", requires = "tests")]
    max_states: Option<std::num::NonZeroUsize>,
    /// Turn the run-time monitors on; a package has them behind a switch anyway
    #[arg(long)]
    monitor: bool,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    search: SearchArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    C,
    Python,
}

impl Args {
    fn options(&self) -> BuildOptions {
        let mut options = BuildOptions::default().target(match self.target {
            Language::Rust => Target::Rust,
            Language::C => Target::C,
            Language::Python => Target::Python,
        });
        if let Some(name) = &self.name {
            options = options.name(name);
        }
        if self.workspace_member {
            options = options.workspace_member();
        }
        if self.module {
            options = options.module();
        }
        if self.monitor {
            options = options.monitor();
        }
        if self.unproved {
            options = options.unproved();
        }
        options
    }
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let design = args.design.load(out)?;
    let mut generated = internal::generate(&design, &args.options())?;
    if !args.unproved {
        let request = args.search.request(&args.solver);
        let report = proof::prove(&design, &request)?;
        proof::show_diagnostics(&design, &report, out);
        args.search.show(&design, &report, out)?;
        proof::show_verdict(&report, out);
        if report.verdict != Verdict::Proved {
            out.note("nothing was written; `--unproved` builds without a proof");
            witnesses::write_json(&report, out);
            return Ok(proof::exit(report.verdict));
        }
        generated.add_lemmas(&design, &request)?;
    }
    if args.monitor {
        out.diagnostics(&internal::checked(&design).sources, generated.unwatched());
    }
    let max_states = args.max_states.map(usize::from);
    let coverage =
        (args.tests).then(|| generated.add_tests(&design, args.max_failures, max_states));
    let coverage = coverage.transpose()?;
    let built = generated.write(&args.output)?;
    if let Some(coverage) = &coverage {
        crate::coverage::print(out, coverage);
    }
    show(args, &built, coverage, out);
    Ok(Exit::Done)
}

fn show(args: &Args, built: &Built, coverage: Option<internal::Coverage>, out: &mut Output) {
    for path in built.abandoned() {
        let path = path.display();
        out.note(format_args!(
            "`{path}` is no longer needed, but it was edited, so it stays"
        ));
    }
    let (wrote, folder) = (out.paint(GOOD, "wrote"), args.output.display());
    let form = if args.module { "module" } else { "package" };
    let proof = if args.unproved {
        ", without a proof"
    } else {
        ""
    };
    out.line(format_args!(
        "{wrote} the {form} `{}` to {folder}{proof}",
        built.name()
    ));
    let files: Vec<_> = built.files().map(|path| path.to_string_lossy()).collect();
    let removed: Vec<_> = built.removed().map(|path| path.to_string_lossy()).collect();
    let verdict = if args.unproved { "unproved" } else { "proved" };
    let mut object =
        json!({ "verdict": verdict, "name": built.name(), "files": files, "removed": removed });
    if let Some(coverage) = coverage {
        object["tests"] = json!(coverage);
    }
    out.json(&object);
}
