//! The `gdt` command: arguments, files and rendering. Every decision is `gdt-engine`'s.

// These panic on a closed pipe: write through `Output`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod args;
mod batch;
mod commands;
mod coverage;
mod diagnostics;
mod exhaustion;
mod github;
mod lsp;
mod output;
mod pictures;
mod proof;
mod properties;
mod review;
mod traces;
mod trees;
mod witnesses;

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Parser;
use gdt_engine::internal::with_large_stack;

use commands::Command;
use output::{Format, Output};

/// Prove Goal Decomposition Trees and generate their controllers
#[derive(Parser)]
#[command(name = "gdt", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to write the result to standard output
    #[arg(long, global = true, value_enum, default_value_t, display_order = 100)]
    format: Format,
}

const EXIT_CODES: &str = "Exit codes: 0 all holds, 1 a fault was found, 2 could not start, \
                          3 undecided.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Done, and all that was asked holds.
    Done = 0,
    /// A fault, a false property, or an obligation with a counterexample.
    Fault = 1,
    CouldNotStart = 2,
    /// A limit was met, and nothing wrong was found.
    Undecided = 3,
    /// A bug in gdt.
    Internal = 70,
}

/// The first panic on any thread.
static PANIC: OnceLock<String> = OnceLock::new();

fn main() -> ExitCode {
    panic::set_hook(Box::new(|panic| {
        if (panic.payload_as_str()).is_some_and(exhaustion::is_about_a_stack) {
            exhaustion::end_for_a_stack();
        }
        PANIC.get_or_init(|| panic.to_string().replace('\n', " "));
        let backtrace = std::backtrace::Backtrace::capture();
        if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
            let _ = write!(std::io::stderr(), "{backtrace}");
        }
    }));
    let arguments = Vec::from_iter(std::env::args_os());
    let wants_json = arguments.iter().any(|word| word == "--format=json")
        || (arguments.windows(2)).any(|pair| pair == ["--format", "json"]);
    exhaustion::watch(wants_json);
    let exit = match Cli::try_parse_from(&arguments) {
        Ok(cli) => guarded(cli.format, |out| cli.command.run(out)),
        Err(usage) => refuse(&usage, wants_json),
    };
    ExitCode::from(exit as u8)
}

/// Runs a command, and reports whatever keeps it from giving a result.
fn guarded(format: Format, command: impl FnOnce(&mut Output) -> commands::Result + Send) -> Exit {
    let mut out = Output::new(format);
    let run = AssertUnwindSafe(|| with_large_stack(|| command(&mut out)));
    let exit = match (panic::catch_unwind(run), PANIC.get()) {
        (Ok(Ok(exit)), None) => exit,
        (Ok(Err(error)), None) => {
            out.error(&error);
            Exit::CouldNotStart
        }
        (_, panic) => {
            out.fail(&format!(
                "internal error: gdt {} {}\nThis is a bug in gdt, and says nothing about the \
                 design. Please report it, with the command and its input.",
                env!("CARGO_PKG_VERSION"),
                panic.map_or("panicked", String::as_str),
            ));
            Exit::Internal
        }
    };
    out.finish(exit)
}

/// Prints help, the version, or what is wrong with the arguments.
fn refuse(usage: &clap::Error, wants_json: bool) -> Exit {
    let _ = usage.print();
    if !usage.use_stderr() {
        return Exit::Done;
    }
    let mut out = Output::new(if wants_json {
        Format::Json
    } else {
        Format::Text
    });
    let message = usage.to_string();
    let first_paragraph = message.split("\n\n").next().unwrap_or_default();
    out.json_error(first_paragraph.trim_start_matches("error: "));
    out.finish(Exit::CouldNotStart)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_panic_is_an_internal_error() {
        assert_eq!(guarded(Format::Text, |_| panic!("a bug")), Exit::Internal);
    }
}
