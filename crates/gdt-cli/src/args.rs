//! Arguments that several commands take.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, ValueHint};
use gdt_engine::internal::{self, smt};
use gdt_engine::{Design, Error, ErrorKind, Method};

use crate::output::Output;

const MOST_JOBS: usize = 1024;

#[derive(clap::Args)]
pub struct DesignArgs {
    /// The design, or `-` for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Fix a parameter's value; the result is then about that value only
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub trees: TreeArgs,
}

#[derive(Clone, Default, clap::Args)]
pub struct TreeArgs {
    /// XML with a `<TreeNodesModel>` or with subtrees, for a behaviour tree
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = TREES)]
    nodes: Vec<String>,
    /// The behaviour tree to take [default: the main one]
    #[arg(long, value_name = "ID", help_heading = TREES)]
    tree: Option<String>,
    /// Keys of the blackboard that the host supplies
    #[arg(long, value_name = "KEY,..", value_delimiter = ',', help_heading = TREES)]
    key: Vec<String>,
}

pub const TREES: &str = "Behaviour trees";

impl TreeArgs {
    pub fn options(&self) -> internal::bt::Options {
        internal::bt::Options {
            nodes: self.nodes.clone(),
            tree: self.tree.clone(),
            keys: self.key.clone(),
            ..Default::default()
        }
    }
}

/// A file that has been read.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    pub fn is_xml(&self) -> bool {
        let start = &self.bytes[..self.bytes.len().min(1 << 10)];
        internal::core::load::is_xml(&self.name, &internal::core::load::decode(start).0)
    }
}

impl DesignArgs {
    /// Reads and checks the design, shows its warnings and fixes its parameters.
    pub fn load(&self, out: &mut Output) -> Result<Design, Error> {
        self.load_from(&self.read()?, out)
    }

    pub fn read(&self) -> Result<Input, Error> {
        read_input(&self.file).map(|(name, bytes)| Input { name, bytes })
    }

    pub fn load_from(&self, input: &Input, out: &mut Output) -> Result<Design, Error> {
        let mut design = internal::from_bytes(&input.name, &input.bytes, &self.trees.options())?;
        let sources = &internal::checked(&design).sources;
        out.diagnostics(sources, internal::warnings(&design));
        design.set(self.set.iter().map(|(name, value)| (&**name, &**value)))?;
        Ok(design)
    }
}

/// A file's name for messages, and its bytes.
pub fn read_input(file: &Path) -> Result<(String, Vec<u8>), Error> {
    let (name, read) = if file.as_os_str() == "-" {
        ("<stdin>".into(), internal::read_source(std::io::stdin()))
    } else {
        (
            file.to_string_lossy().into_owned(),
            std::fs::File::open(file).and_then(internal::read_source),
        )
    };
    match read {
        Ok(bytes) => Ok((name, bytes)),
        Err(cause) => Err(internal::error(
            ErrorKind::Io,
            format!("cannot read `{name}`: {cause}"),
        )),
    }
}

/// A path to write to. It is refused before any work, and whether or not there will be a result.
pub fn output() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path.as_os_str() == "-" {
        true => Ok(path),
        false => internal::check_output(&path).map(|()| path),
    })
}

pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Backend {
    /// Z3 as supervised child processes
    #[default]
    Process,
    /// Z3 as a library, in a gdt built with the feature `z3-crate`
    #[value(alias = "z3-crate")]
    InProcess,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Solver options")]
pub struct SolverArgs {
    /// Neither read nor write the cache of the solver's answers
    #[arg(long)]
    no_cache: bool,
    /// The time that the solver has for each query
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    timeout: Duration,
    /// How many solvers run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = jobs)]
    pub jobs: Option<NonZeroUsize>,
    /// Use only the invariants, variants and claims that the design states, and only the tree proof
    #[arg(long)]
    no_guess: bool,
    /// Use only these methods [default: tree,exhaust,induct]
    #[arg(long, value_name = "METHOD,..", value_delimiter = ',', value_parser = method())]
    method: Vec<Method>,
    /// The most states that the method `exhaust` searches
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(internal::Request::SEARCH_STATES).unwrap())]
    search_states: NonZeroUsize,
    /// Leave the design's properties out of the verdict
    #[arg(long)]
    no_properties: bool,
    /// Seeds the solver's random choices
    #[arg(long, value_name = "N", default_value_t)]
    solver_seed: u32,
    /// How to run Z3
    #[arg(long, env = "GDT_BACKEND", value_enum, default_value_t)]
    backend: Backend,
}

impl SolverArgs {
    pub fn request(&self) -> internal::Request {
        internal::Request {
            solver: self.options(),
            jobs: self.jobs,
            guess: !self.no_guess,
            methods: match &self.method[..] {
                [] if self.no_guess => vec![Method::Tree],
                [] => Method::ALL.into(),
                chosen => chosen.into(),
            },
            prefers_tree: false,
            wants_queries: false,
            properties: !self.no_properties,
            search_states: self.search_states.get(),
            search_time: Duration::from_secs(internal::Request::SEARCH_SECONDS),
        }
    }

    pub fn options(&self) -> smt::Options {
        smt::Options {
            backend: match self.backend {
                Backend::Process => smt::Backend::Process,
                Backend::InProcess => smt::Backend::InProcess,
            },
            timeout: self.timeout,
            seed: self.solver_seed,
            cache: smt::default_cache_dir().filter(|_| !self.no_cache),
        }
    }
}

fn method() -> impl TypedValueParser<Value = Method> {
    let named = |name: String| Method::ALL.into_iter().find(|it| it.name() == name);
    PossibleValuesParser::new(Method::ALL.map(Method::name))
        .map(move |name| named(name).expect("it is one of the possible values"))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0);
    let seconds = seconds.ok_or("give a number of seconds above 0")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

pub fn jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text.parse().ok();
    (jobs.filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS))
        .ok_or_else(|| format!("give a number from 1 to {MOST_JOBS}"))
}
