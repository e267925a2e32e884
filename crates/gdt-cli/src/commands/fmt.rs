//! `gdt fmt`.

use std::path::{Path, PathBuf};

use clap::ValueHint;
use gdt_engine::{Error, internal};
use serde_json::json;

use crate::Exit;
use crate::args::read_input;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The designs; `-` formats standard input to standard output
    #[arg(required = true, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// Change nothing; name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let (mut changed, mut refused, mut text) = (Vec::new(), Vec::new(), None);
    for file in &args.files {
        match format(file, args.check) {
            Ok((formatted, is_changed)) => {
                changed.extend(is_changed.then(|| file.display().to_string()));
                text = text.or((file.as_os_str() == "-" && !args.check).then_some(formatted));
            }
            Err(error) => {
                out.set_subject(file);
                out.explain(&error);
                refused.push(file.display().to_string());
            }
        }
    }
    text.iter().for_each(|text| out.text(text));
    for file in changed.iter().filter(|_| args.check) {
        out.line(format_args!("{file} is not formatted"));
    }
    let (verdict, exit) = match (refused.is_empty(), args.check && !changed.is_empty()) {
        (false, _) => ("error", Exit::CouldNotStart),
        (true, true) => ("unformatted", Exit::Fault),
        (true, false) => ("ok", Exit::Done),
    };
    out.json(&json!({ "verdict": verdict, "changed": changed, "refused": refused, "text": text }));
    Ok(exit)
}

/// The formatted text, and whether it differs from the file's.
fn format(file: &Path, only_check: bool) -> Result<(String, bool), Error> {
    let (name, bytes) = read_input(file)?;
    let formatted = internal::format(&name, &bytes)?;
    let is_changed = formatted.as_bytes() != bytes;
    if is_changed && !only_check && file.as_os_str() != "-" {
        internal::write_atomically(file, &formatted)?;
    }
    Ok((formatted, is_changed))
}
