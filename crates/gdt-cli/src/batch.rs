//! One command over several files, once or whenever one changes.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::ValueHint;
use gdt_engine::{ErrorKind, internal};

use crate::args::DesignArgs;
use crate::output::Output;
use crate::{Exit, commands};

const LOOK_EVERY: Duration = Duration::from_millis(150);

#[derive(clap::Args)]
pub struct BatchArgs {
    #[command(flatten)]
    first: DesignArgs,
    /// More designs, each taken on its own
    #[arg(value_name = "MORE", value_hint = ValueHint::FilePath)]
    more: Vec<PathBuf>,
    /// Start again whenever a design, or a file that it imports, changes
    #[arg(long)]
    watch: bool,
}

type Job<'a> = &'a dyn Fn(&DesignArgs, &mut Output) -> commands::Result;

impl BatchArgs {
    fn is_single(&self) -> bool {
        self.more.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.first.file].into_iter().chain(&self.more)
    }

    pub fn run(&self, out: &mut Output, job: Job) -> commands::Result {
        if self.watch {
            self.watch(out, job)
        } else if self.is_single() {
            out.set_subject(&self.first.file);
            job(&self.first, out)
        } else {
            Ok(self.each(out, job))
        }
    }

    /// A file that cannot be used does not stop the others.
    fn each(&self, out: &mut Output, job: Job) -> Exit {
        let mut worst = Exit::Done;
        for file in self.files() {
            let design = DesignArgs {
                file: file.clone(),
                set: self.first.set.clone(),
                trees: self.first.trees.clone(),
            };
            out.begin_part(file, !self.is_single());
            let exit = job(&design, out).unwrap_or_else(|error| {
                out.error(&error);
                Exit::CouldNotStart
            });
            worst = std::cmp::max_by_key(worst, exit, |exit| gravity(*exit));
        }
        out.end_parts(worst);
        worst
    }

    /// Ends only when nobody reads the results any more.
    fn watch(&self, out: &mut Output, job: Job) -> commands::Result {
        if out.is_json() || self.files().any(|file| file.as_os_str() == "-") {
            let message = "`--watch` needs files, and writes no JSON";
            return Err(internal::error(ErrorKind::Usage, message));
        }
        loop {
            let watched: Vec<PathBuf> = self
                .files()
                .flat_map(|file| internal::files_of(file))
                .collect();
            let before = stamps(&watched);
            let exit = self.each(out, job);
            out.note("watching for changes; Ctrl-C ends");
            if out.is_closed() {
                return Ok(exit);
            }
            while stamps(&watched) == before {
                std::thread::sleep(LOOK_EVERY);
            }
            // An editor may save in several steps.
            std::thread::sleep(LOOK_EVERY);
            out.line("");
        }
    }
}

fn gravity(exit: Exit) -> u8 {
    match exit {
        Exit::Done => 0,
        Exit::Undecided => 1,
        Exit::Fault => 2,
        Exit::CouldNotStart => 3,
        Exit::Internal => 4,
    }
}

fn stamps(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let stamp = |file: &PathBuf| {
        let metadata = std::fs::metadata(file).ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    files.iter().map(stamp).collect()
}
