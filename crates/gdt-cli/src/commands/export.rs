//! `gdt export`.

use std::path::{Path, PathBuf};

use clap::{ValueEnum, ValueHint};
use gdt_engine::internal::export::{self, Script};
use gdt_engine::internal::{self, show};
use gdt_engine::{Design, Error};
use serde_json::json;

use crate::args::{DesignArgs, SolverArgs};
use crate::output::{GOOD, Output};
use crate::{Exit, proof};

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The proof obligations, in SMT-LIB
    Smt2,
    /// The design and its properties, as a model for SPIN
    Promela,
    /// The transition system that the method `induct` reasons about, as text
    System,
    /// What `gdt show` prints, in Rusty Object Notation
    Ron,
    /// What `gdt show` prints, in JSON
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    design: DesignArgs,
    /// What to write
    #[arg(long, value_enum)]
    to: Target,
    /// A file, or `-` for standard output; for smt2, a folder gets one file for each obligation
    #[arg(short, long, value_name = "PATH", default_value = "-", value_hint = ValueHint::AnyPath)]
    #[arg(value_parser = crate::args::output())]
    output: PathBuf,
    #[command(flatten)]
    solver: SolverArgs,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let (design, request) = (args.design.load(out)?, args.solver.request());
    let infer = || proof::with_progress(|progress| show::infer(&design, &request, progress));
    let text = match args.to {
        Target::Ron => infer()?.to_ron(),
        Target::Json => infer()?.to_json(),
        Target::System => export::system(&design)?,
        Target::Promela => match export::promela(&design)? {
            Ok(model) => model,
            Err(why) => {
                return Ok(super::run::too_large(
                    out,
                    &internal::checked(&design).sources,
                    *why,
                ));
            }
        },
        Target::Smt2 => {
            let scripts = export::smt2(&design, &request)?;
            if is_folder(&args.output) {
                write_each(&design, &scripts, &args.output, out)?;
                return Ok(Exit::Done);
            }
            scripts.into_iter().map(|script| script.text).collect()
        }
    };
    write(&design, &text, &args.output, out)?;
    Ok(Exit::Done)
}

fn is_folder(path: &Path) -> bool {
    let text = path.as_os_str().as_encoded_bytes();
    text != b"-" && (text.ends_with(b"/") || path.is_dir())
}

fn write(design: &Design, text: &str, path: &Path, out: &mut Output) -> Result<(), Error> {
    if path.as_os_str() == "-" {
        out.text(text);
        out.json(&json!({ "files": [], "text": text }));
    } else if is_folder(path) {
        let message = format!("`{}` names a folder; name a file", path.display());
        return Err(internal::error(gdt_engine::ErrorKind::Usage, message));
    } else {
        internal::write_result(design, path, text)?;
        out.line(format_args!(
            "{} {}",
            out.paint(GOOD, "wrote"),
            path.display()
        ));
        out.json(&json!({ "files": [path.to_string_lossy()] }));
    }
    Ok(())
}

fn write_each(
    design: &Design,
    scripts: &[Script],
    folder: &Path,
    out: &mut Output,
) -> Result<(), Error> {
    let mut files = Vec::new();
    for script in scripts {
        let path = folder.join(&script.file_name);
        internal::write_result(design, &path, &script.text)?;
        files.push(path.to_string_lossy().into_owned());
    }
    let (wrote, count) = (out.paint(GOOD, "wrote"), files.len());
    let noun = if count == 1 { "file" } else { "files" };
    out.line(format_args!(
        "{wrote} {count} {noun} to {}",
        folder.display()
    ));
    out.json(&json!({ "files": files }));
    Ok(())
}
