//! Why a job could not be done.

use std::fmt;
use std::path::Path;

use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::source::Sources;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written, or the system refused a resource.
    Io,
    /// The design is ill-formed, or cannot be used for this job.
    Design,
    /// An option or a parameter's value is not allowed.
    Usage,
    /// There is no solver that works.
    Solver,
    /// The system has no room for the threads that the job needs.
    Memory,
    /// The job needs a proof, and the design has none.
    Unproved,
}

/// Why a job could not be done. It displays as plain text, with a place for each error in a design.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    sources: Sources,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error {
            kind,
            message: message.into(),
            sources: Sources::default(),
            diagnostics: Vec::new(),
        }
    }

    /// `action` is a verb, such as "read".
    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let message = format!("cannot {action} `{}`: {cause}", path.display());
        Self::new(ErrorKind::Io, message)
    }

    pub(crate) fn diagnosed(
        kind: ErrorKind,
        sources: &Sources,
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let errors = diagnostics.iter().filter(|d| d.severity == Severity::Error);
        let lines = errors.map(|error| {
            let place = error.labels.first().map(|label| {
                let (file, line) = (sources.file(label.span.file), sources.line(label.span));
                format!("{}:{line}: ", file.name)
            });
            let place = place.unwrap_or_default();
            format!("{place}{} [{}]", error.message, error.code)
        });
        Error {
            kind,
            message: lines.collect::<Vec<_>>().join("\n"),
            sources: sources.clone(),
            diagnostics,
        }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Reads well when `main` returns it or `unwrap` meets it, as in a build script.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<gdt_smt::Error> for Error {
    fn from(cause: gdt_smt::Error) -> Self {
        Self::new(ErrorKind::Solver, cause.to_string())
    }
}

pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error::new(kind, message)
}

pub fn diagnosed(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Error {
    Error::diagnosed(ErrorKind::Design, sources, diagnostics)
}

/// The diagnostics that explain the error, if any do, and the files that they point into.
pub fn error_diagnostics(error: &Error) -> (&Sources, &[Diagnostic]) {
    (&error.sources, &error.diagnostics)
}
