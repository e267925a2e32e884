//! `gdt check`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gdt_engine::internal;
use gdt_engine::internal::bt::{Host, Options};
use serde_json::json;

use crate::args::{DesignArgs, TREES};
use crate::batch::BatchArgs;
use crate::output::{GOOD, Output};
use crate::traces::counted;
use crate::{Exit, trees};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    designs: BatchArgs,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    deny_warnings: bool,
    /// What the host of a behaviour tree calls [default: tick-once]
    #[arg(long, value_name = "WAY", help_heading = TREES)]
    #[arg(value_parser = PossibleValuesParser::new(Host::NAMES).try_map(|name| name.parse::<Host>()))]
    host: Option<Host>,
}

pub fn run(args: &Args, out: &mut Output) -> super::Result {
    args.designs
        .run(out, &|design, out| check(args, design, out))
}

fn check(args: &Args, design: &DesignArgs, out: &mut Output) -> super::Result {
    let input = design.read()?;
    let (warnings, mut object) = if input.is_xml() {
        let others = args
            .designs
            .files()
            .filter(|file| **file != design.file && file.as_os_str() != "-");
        let options = Options {
            neighbours: others
                .map(|file| file.to_string_lossy().into_owned())
                .collect(),
            host: args.host,
            ..design.trees.options()
        };
        trees::check(&input, &options, out)?
    } else {
        (
            internal::warnings(&design.load_from(&input, out)?).len(),
            json!({}),
        )
    };
    let is_denied = args.deny_warnings && warnings > 0;
    let warnings = match warnings {
        0 => String::new(),
        count => format!(", with {}", counted(count, "warning")),
    };
    let verdict = out.paint(GOOD, "well formed");
    let partial = if object["partial"] == true {
        "; the check is partial"
    } else {
        ""
    };
    out.line(format_args!(
        "{} is {verdict}{warnings}{partial}",
        input.name
    ));
    object["verdict"] = if is_denied { "failed" } else { "ok" }.into();
    out.json(&object);
    Ok(if is_denied { Exit::Fault } else { Exit::Done })
}
