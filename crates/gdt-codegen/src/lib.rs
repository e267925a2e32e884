//! Controllers in Rust, C and Python. Internal to gdt: use `gdt-engine`.
//!
//! `lower` turns a design's automata into one typed program, in the language of `ir`. Each of
//! `rust`, `c` and `python` prints that, and adds the runtime and the examples in `templates/`.

mod c;
mod ir;
mod lower;
mod print;
mod python;
mod rust;
mod text;

use gdt_automata::scenario::Scenario;
use gdt_core::design::{Design, Expr};
use gdt_core::diagnostic::Diagnostic;
use heck::ToSnakeCase;

/// What to generate.
#[derive(Clone, Debug)]
pub struct Options {
    /// The package's name. See [`Language::is_package_name`].
    pub name: String,
    /// Whether the design was proved, which the documentation says.
    pub proved: bool,
    pub language: Language,
    /// For Rust.
    pub form: Form,
    /// Tests to add, unless the form is a module.
    pub scenarios: Option<Vec<Scenario>>,
    /// Whether a module has the monitors, or a package has them by default.
    pub monitor: bool,
    /// The conjuncts of `stable` and `rely` claims that are proved reflexive and transitive.
    pub lasting: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    C,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A package that is its own workspace, so it builds wherever it lies.
    Package,
    /// A package for a workspace around it.
    WorkspaceMember,
    /// One file, for `include!`.
    Module,
}

pub struct Generated {
    pub files: Vec<File>,
    /// A warning for each claim that a monitor passes over.
    pub unwatched: Vec<Diagnostic>,
    /// A monitor would watch more if [`Options::lasting`] had more.
    pub lacks_lemmas: bool,
}

/// A generated file. Its path is relative, in ASCII, with `/` between its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub text: String,
}

/// The files, or all that keeps a controller from running the design.
pub fn generate(design: &Design, options: &Options) -> Result<Generated, Vec<Diagnostic>> {
    let lower::Lowered {
        program,
        unwatched,
        lacks_lemmas,
    } = lower::lower(design, options)?;
    let files = match options.language {
        Language::Rust => rust::files(&program, options),
        Language::C => c::files(&program, options),
        Language::Python => python::files(&program, options),
    };
    Ok(Generated {
        files,
        unwatched,
        lacks_lemmas,
    })
}

impl Language {
    /// Whether the language and its tools take it for the name of a package.
    pub fn is_package_name(self, name: &str) -> bool {
        let (style, taken) = match self {
            Language::Rust => (&print::names::RUST, rust::TAKEN),
            Language::C => (&print::names::C, c::TAKEN),
            Language::Python => (&print::names::PYTHON, python::TAKEN),
        };
        let library = name.replace('-', "_");
        name.len() <= 64
            && library.starts_with(|c: char| c.is_ascii_lowercase())
            && library
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
            && !library.contains("__")
            && (self == Language::Rust || !library.ends_with('_'))
            && !style.is_keyword(&library)
            && !taken.split_whitespace().any(|taken| taken == library)
    }

    /// A package's name from that of a design's file.
    pub fn package_name(self, path: &str) -> String {
        let stem = text::file_name(path)
            .rsplit_once('.')
            .map_or("", |parts| parts.0);
        let name = String::from_iter(stem.chars().filter(char::is_ascii).take(40)).to_snake_case();
        let names = [
            name.clone(),
            format!("{name}_controller"),
            format!("controller_{name}"),
        ];
        let mut allowed = names
            .into_iter()
            .filter(|name| !name.ends_with('_') && self.is_package_name(name));
        allowed.next().unwrap_or("controller".into())
    }
}
