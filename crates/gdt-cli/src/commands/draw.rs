//! `gdt draw`.

use std::path::PathBuf;

use clap::{ValueEnum, ValueHint};
use gdt_engine::internal::{self, show};
use gdt_engine::{Design, Error, ErrorKind};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs, read_input};
use crate::output::{GOOD, Output};
use crate::pictures::{self, Picture};
use crate::{Exit, proof};

#[derive(Clone, Copy, Default, ValueEnum)]
enum View {
    /// Each agent's goals and plans, with their proof status
    #[default]
    Tree,
    /// Each agent's behaviour automaton
    Automaton,
    /// Who sends what to whom
    Messages,
}

#[derive(Clone, Copy, ValueEnum)]
enum Notation {
    Svg,
    Dot,
    Mermaid,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// What to draw
    #[arg(long, value_enum, default_value_t)]
    view: View,
    /// A file that ends in .svg, .dot or .mmd, or `-` for standard output
    #[arg(short, long, value_name = "PATH", default_value = "-", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = crate::args::output())]
    output: PathBuf,
    /// The notation [default: by the file's ending, or svg on standard output]
    #[arg(long, value_enum)]
    to: Option<Notation>,
    /// Draw only this agent or tree
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Draw the trees without a proof, and so without a solver
    #[arg(long)]
    unproved: bool,
    #[command(flatten)]
    solver: SolverArgs,
}

fn usage(message: String) -> Error {
    internal::error(ErrorKind::Usage, message)
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let notation = args.notation()?;
    let (design, mut picture) = args.picture(out)?;
    args.select(&mut picture)?;
    let text = match notation {
        Notation::Dot => pictures::dot(&picture),
        Notation::Mermaid => pictures::mermaid(&picture),
        Notation::Svg => pictures::svg(&picture).map_err(|title| {
            usage(format!(
                "the picture of {title} is too large to lay out; write a `.dot` file"
            ))
        })?,
    };
    if args.output.as_os_str() == "-" {
        out.text(&text);
        out.json(&json!({ "files": [], "text": text }));
        return Ok(Exit::Done);
    }
    match &design {
        Some(design) => internal::write_result(design, &args.output, text)?,
        None => internal::write_output(&args.output, text)?,
    }
    out.line(format_args!(
        "{} {}",
        out.paint(GOOD, "wrote"),
        args.output.display()
    ));
    out.json(&json!({ "files": [args.output.to_string_lossy()] }));
    Ok(Exit::Done)
}

impl Args {
    fn notation(&self) -> Result<Notation, Error> {
        let ending = self
            .output
            .extension()
            .map(|ending| ending.to_string_lossy().to_lowercase());
        match (self.to, ending.as_deref()) {
            (Some(notation), _) => Ok(notation),
            (_, Some("svg")) => Ok(Notation::Svg),
            (_, Some("dot" | "gv")) => Ok(Notation::Dot),
            (_, Some("mmd")) => Ok(Notation::Mermaid),
            _ if self.output.as_os_str() == "-" => Ok(Notation::Svg),
            _ => Err(usage(format!(
                "`{}` does not end in .svg, .dot or .mmd; rename it, or pass `--to`",
                self.output.display()
            ))),
        }
    }

    /// There is no design where it has orphans, which the messages view shows all the same.
    fn picture(&self, out: &mut Output) -> Result<(Option<Design>, Picture), Error> {
        if let View::Messages = self.view {
            let (name, bytes) = read_input(&self.design.file)?;
            let (traffic, sources, diagnostics) =
                internal::traffic(&name, &bytes, &self.design.trees.options())?;
            out.diagnostics(&sources, &diagnostics);
            return Ok((None, pictures::messages::picture(&traffic)));
        }
        let input = self.design.read()?;
        if input.is_xml() && matches!(self.view, View::Tree) {
            return Ok((
                None,
                crate::trees::picture(&input, &self.design.trees.options())?,
            ));
        }
        let design = self.design.load_from(&input, out)?;
        let picture = if let View::Automaton = self.view {
            pictures::automata::picture(internal::checked(&design))
        } else {
            let report = (!self.unproved)
                .then(|| proof::prove(&design, &self.solver.request()))
                .transpose()?;
            pictures::trees::picture(
                internal::checked(&design),
                &show::sketch(&design, report.as_ref()),
                report.as_ref(),
            )
        };
        Ok((Some(design), picture))
    }

    fn select(&self, picture: &mut Picture) -> Result<(), Error> {
        let mut names = Vec::from_iter(picture.graphs.iter().map(|graph| graph.name.as_str()));
        names.dedup();
        if let Some(unknown) = self
            .only
            .iter()
            .find(|name| !names.contains(&name.as_str()))
        {
            return Err(usage(match self.view {
                View::Messages => "`--only` is for trees and automata".into(),
                _ => format!(
                    "this view has no `{unknown}`; it has `{}`",
                    names.join("`, `")
                ),
            }));
        }
        picture
            .graphs
            .retain(|graph| self.only.is_empty() || self.only.contains(&graph.name));
        Ok(())
    }
}
