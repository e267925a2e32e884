//! Loading a design.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gdt_bt::{Options, WithTrees};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::load::{FileImports, Loaded};
use gdt_core::source::Sources;
use gdt_core::traffic::Traffic;

use crate::threads::with_large_stack;
use crate::{Error, ErrorKind, setting};

/// A design that has passed the static checks: syntax, names and types.
pub struct Design {
    pub(crate) checked: gdt_core::design::Design,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Design {
    /// Reads and checks a file, and the files that it imports. It may be a behaviour tree's XML.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = File::open(path).and_then(read_source);
        let bytes = bytes.map_err(|cause| Error::io("read", path, &cause))?;
        from_bytes(&path.to_string_lossy(), &bytes, &Options::default())
    }

    /// Checks a text as if it were the file `name`. Imports are read from beside that file.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        from_bytes(name, text.as_bytes(), &Options::default())
    }

    /// Fixes parameters, each given as its name and its value in the design's own syntax. A proof
    /// then covers these values only. If the design forbids them, nothing changes.
    pub fn set<'a>(
        &mut self,
        values: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(), Error> {
        let (values, before) = (Vec::from_iter(values), self.checked.params.clone());
        with_large_stack(|| setting::fix(&mut self.checked, &values))
            .inspect_err(|_| self.checked.params = before)
    }
}

impl fmt::Debug for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.checked.sources.files().first().map(|file| &file.name);
        f.debug_tuple("Design").field(&name).finish()
    }
}

/// Stops just past the limit on size, which the checker then names.
pub fn read_source(source: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, enough) = (Vec::new(), gdt_core::limits::SOURCE_BYTES.most as u64 + 1);
    source.take(enough).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn load(name: &str, bytes: &[u8], options: &Options) -> Loaded {
    gdt_core::load::load(
        name,
        bytes,
        &WithTrees {
            files: &FileImports,
            options,
        },
    )
}

pub fn from_bytes(name: &str, bytes: &[u8], options: &Options) -> Result<Design, Error> {
    let loaded = load(name, bytes, options);
    match loaded.design {
        Some(checked) => Ok(Design {
            checked,
            warnings: loaded.diagnostics,
        }),
        None => Err(refusal(&loaded.sources, loaded.diagnostics)),
    }
}

/// Who talks to whom, with the diagnostics. Errors about orphans do not stand in its way.
pub fn traffic(
    name: &str,
    bytes: &[u8],
    options: &Options,
) -> Result<(Traffic, Sources, Vec<Diagnostic>), Error> {
    let loaded = load(name, bytes, options);
    match loaded.traffic {
        Some(traffic) => Ok((traffic, loaded.sources, loaded.diagnostics)),
        None => Err(refusal(&loaded.sources, loaded.diagnostics)),
    }
}

fn refusal(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Error {
    // Nothing at all was read only if the thread that reads could not start.
    let kind = match sources.files() {
        [] => ErrorKind::Memory,
        _ => ErrorKind::Design,
    };
    Error::diagnosed(kind, sources, diagnostics)
}

/// A design's file, and the files that it imports as far as they can be read.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let sources = match Design::from_path(path) {
        Ok(design) => design.checked.sources,
        Err(error) => crate::error::error_diagnostics(&error).0.clone(),
    };
    let imported = sources
        .files()
        .iter()
        .skip(1)
        .map(|file| PathBuf::from(&file.name));
    [path.to_owned()].into_iter().chain(imported).collect()
}

pub fn checked(design: &Design) -> &gdt_core::design::Design {
    &design.checked
}

pub fn warnings(design: &Design) -> &[Diagnostic] {
    &design.warnings
}
