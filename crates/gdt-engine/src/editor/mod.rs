//! What an editor asks of a design, in bytes and spans. It knows no protocol.
//!
//! An [`Analysis`] is made anew after each edit. It resolves no name itself: the checker records
//! what each stands for, also in a text that has errors.

mod complete;
mod rename;
mod status;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::load::{FileImports, Imports, decode, is_xml, load_with_names};
use gdt_core::names::Names;
pub use gdt_core::names::{Kind, Symbol};
use gdt_core::source::{FileId, SourceFile, Sources, Span};

pub use self::complete::Completion;
pub use self::rename::{Edits, rename};
pub use self::status::{GoalStatus, goal_statuses};
use crate::Design;
use crate::threads::with_large_stack;

/// The texts that the editor holds, which hide the files of the same names.
#[derive(Clone, Default)]
pub struct Buffers(BTreeMap<String, Arc<str>>);

/// Equal for all names of one file.
pub fn identity(name: &str) -> String {
    FileImports.identity(name)
}

impl Buffers {
    pub fn insert(&mut self, name: &str, text: &str) {
        // The loader would drop a byte order mark. This blank is as long, so no position moves.
        let text = match text.strip_prefix('\u{feff}') {
            Some(rest) => format!("\u{2060}{rest}").into(),
            None => text.into(),
        };
        self.0.insert(identity(name), text);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&identity(name));
    }
}

impl Imports for Buffers {
    fn identity(&self, name: &str) -> String {
        identity(name)
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        match self.0.get(&identity(name)) {
            Some(text) => Ok(text.as_bytes().to_vec()),
            None => FileImports.read(name),
        }
    }
}

#[derive(Default)]
pub struct Analysis {
    /// The file that was asked about is the first.
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// Present if no diagnostic is an error.
    pub design: Option<Arc<Design>>,
    names: Names,
}

impl Analysis {
    pub fn new(name: &str, buffers: &Buffers) -> Self {
        let bytes = buffers.read(name).unwrap_or_default();
        let (text, options) = (decode(&bytes).0, &gdt_bt::Options::default());
        if is_xml(name, &text) {
            let mut report = with_large_stack(|| gdt_bt::check(name, &bytes, buffers, options));
            // An editor sends every XML file, and most hold no tree.
            report.findings.retain(|_| text.contains("<BehaviorTree"));
            return Self {
                diagnostics: report
                    .findings
                    .iter()
                    .map(|it| it.explained(name))
                    .collect(),
                sources: report.sources,
                ..Self::default()
            };
        }
        let (loaded, names) = load_with_names(
            name,
            &bytes,
            &gdt_bt::WithTrees {
                files: buffers,
                options,
            },
        );
        let design = loaded.design.map(|checked| Design {
            checked,
            warnings: Vec::new(),
        });
        Self {
            names,
            sources: loaded.sources,
            diagnostics: loaded.diagnostics,
            design: design.map(Arc::new),
        }
    }

    /// Whether an imported file has changed, or one that could not be read may be there now.
    pub fn may_be_outdated(&self, buffers: &Buffers) -> bool {
        let has_changed = |file: &SourceFile| {
            !buffers
                .read(&file.name)
                .is_ok_and(|bytes| decode(&bytes).0 == file.text)
        };
        self.diagnostics
            .iter()
            .any(|it| [codes::IMPORT, codes::UNLOADABLE].contains(&it.code))
            || self.sources.files().iter().any(has_changed)
    }

    /// Where a file of this name is among the sources.
    pub fn file(&self, name: &str) -> Option<FileId> {
        let (wanted, mut files) = (identity(name), self.sources.files().iter());
        let position = files.position(|file| identity(&file.name) == wanted)?;
        Some(FileId(position as u32))
    }

    /// The first file's `import` of another or, if that is imported in turn, its first `import`.
    pub fn import_of(&self, file: FileId) -> Span {
        let importer = &self.sources.file(FileId(0)).name;
        let imports = || {
            self.names
                .imports
                .iter()
                .filter(|(_, span)| span.file == FileId(0))
        };
        let direct = imports()
            .find(|(path, _)| self.file(&FileImports.resolve(importer, path)) == Some(file));
        direct
            .or(imports().next())
            .map(|(_, span)| *span)
            .unwrap_or_default()
    }

    /// All that is declared, each after what it is declared in.
    pub fn symbols(&self) -> &[Symbol] {
        &self.names.symbols
    }

    /// The name at this byte of the first file, and what it stands for.
    pub fn symbol_at(&self, offset: u32) -> Option<(Span, &Symbol)> {
        let (span, symbol) = self.names.mention_at(FileId(0), offset)?;
        Some((span, &self.names.symbols[symbol]))
    }

    /// Each place that names what is declared at this one, the declaration too.
    pub fn mentions(&self, declared: Span) -> Vec<Span> {
        let Some((_, symbol)) = self.names.mention_at(declared.file, declared.start) else {
            return Vec::new();
        };
        let same = self.names.mentions.iter().filter(|(_, of)| *of == symbol);
        same.map(|(span, _)| *span).collect()
    }
}
