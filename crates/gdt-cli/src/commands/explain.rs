//! `gdt explain`.

use gdt_engine::ErrorKind;
use gdt_engine::internal::core::codes;
use gdt_engine::internal::error;
use serde_json::json;

use crate::Exit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Such as E0104 or range; without it, all codes are listed
    code: Option<String>,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    let entries = match &args.code {
        None => codes::ALL,
        Some(code) => std::slice::from_ref(codes::find(code).ok_or_else(|| {
            let message = format!("there is no code `{code}`; `gdt explain` lists them all");
            error(ErrorKind::Usage, message)
        })?),
    };
    for entry in entries {
        out.line(format_args!("{}: {}", entry.code, entry.title));
        if args.code.is_some() {
            out.line(format_args!("\n{}", entry.explanation));
        }
    }
    let objects = entries.iter().map(
        |entry| json!({ "code": entry.code, "title": entry.title, "explanation": entry.explanation }),
    );
    out.json(&json!({ "codes": Vec::from_iter(objects) }));
    Ok(Exit::Done)
}
