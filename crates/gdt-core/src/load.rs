//! From a file's bytes to a checked [`Design`].
//!
//! ```
//! let loaded = gdt_core::load::load_text("agent Idle { behaviour { check true; } }");
//! assert_eq!(loaded.design.unwrap().agents[0].name.text, "Idle");
//! ```

use std::io::{self, Read};
use std::path::Path;
use std::{fs, panic, thread};

use rustc_hash::FxHashSet;

use crate::design::Design;
use crate::diagnostic::{Diagnostic, Severity};
use crate::names::{Names, Recorder};
use crate::source::{FileId, Sources, Span};
use crate::syntax::{self, ast};
use crate::traffic::Traffic;
use crate::{check, codes, limits};

/// What came of reading a design.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    pub sources: Sources,
    /// Present exactly when no diagnostic is an error.
    pub design: Option<Design>,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Who talks to whom. Present if the design is, and also if its only errors are orphans and
    /// declarations that do not match.
    pub traffic: Option<Traffic>,
}

/// Where imported files come from.
pub trait Imports: Sync {
    /// The name of the file that `import "path";` means in the file named `importer`.
    fn resolve(&self, importer: &str, path: &str) -> String {
        let folder = Path::new(importer).parent().unwrap_or(Path::new(""));
        folder.join(path).to_string_lossy().into_owned()
    }

    /// Equal for all names of one file.
    fn identity(&self, name: &str) -> String {
        name.to_owned()
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>>;

    /// Adds to `files` what they use of these [XML](is_xml) files. With no `files`, the user named the XML.
    fn translate(
        &self,
        xml: &[FileId],
        _sources: &mut Sources,
        _files: &mut Vec<ast::File>,
    ) -> Vec<Diagnostic> {
        let refuse = |&file| {
            let span = Span {
                file,
                ..Span::default()
            };
            Diagnostic::error(codes::IMPORT, "XML cannot be read here").label(span, "this is XML")
        };
        xml.iter().map(refuse).collect()
    }
}

/// Whether a file holds behaviour trees, and no design.
pub fn is_xml(name: &str, text: &str) -> bool {
    let ending = Path::new(name).extension();
    ending.is_some_and(|ending| ending.eq_ignore_ascii_case("xml"))
        || text.trim_start().starts_with('<') && ending.is_none_or(|ending| ending != "gdt")
}

/// Checks a design that was made, and not written. It needs a stack of [`limits::STACK_BYTES`].
pub fn check_syntax(file: ast::File, sources: &Sources) -> Result<Design, Vec<Diagnostic>> {
    let (mut diagnostics, mut names) = (Vec::new(), Recorder::default());
    let (design, _) = check::check(&[file], sources, &mut diagnostics, &mut names);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    match diagnostics.is_empty() {
        true => Ok(design),
        false => Err(diagnostics),
    }
}

/// Refuses every import.
pub struct NoImports;

impl Imports for NoImports {
    fn read(&self, _: &str) -> io::Result<Vec<u8>> {
        Err(io::Error::other("this design was not read from a file"))
    }
}

/// Reads imports from the file system, relative to the importing file.
pub struct FileImports;

impl Imports for FileImports {
    fn identity(&self, name: &str) -> String {
        fs::canonicalize(name).map_or_else(|_| name.into(), |path| path.to_string_lossy().into())
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        // Opening a pipe could block for ever.
        if !fs::metadata(name)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        let enough = limits::SOURCE_BYTES.most as u64 + 1;
        fs::File::open(name)?.take(enough).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Loads a design that imports nothing, under the name `design.gdt`.
pub fn load_text(text: &str) -> Loaded {
    load("design.gdt", text.as_bytes(), &NoImports)
}

/// Decodes, parses and checks a design. It works on a thread of its own, so any stack will do.
pub fn load(name: &str, bytes: &[u8], imports: &dyn Imports) -> Loaded {
    load_recording(name, bytes, imports, &mut Recorder::default())
}

/// As [`load`], with what each name stands for, as far as that can be told in spite of errors.
pub fn load_with_names(name: &str, bytes: &[u8], imports: &dyn Imports) -> (Loaded, Names) {
    let mut names = Recorder::on();
    let loaded = load_recording(name, bytes, imports, &mut names);
    let names = names.finish(&loaded.sources);
    (loaded, names)
}

fn load_recording(name: &str, bytes: &[u8], imports: &dyn Imports, names: &mut Recorder) -> Loaded {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(limits::STACK_BYTES);
        match worker.spawn_scoped(scope, || load_here(name, bytes, imports, names)) {
            Ok(worker) => worker.join().unwrap_or_else(|p| panic::resume_unwind(p)),
            Err(error) => {
                let message = format!("cannot start a thread to read the design: {error}");
                Loaded {
                    diagnostics: vec![Diagnostic::error(codes::LIMIT, message)],
                    ..Loaded::default()
                }
            }
        }
    })
}

/// The text with `\n` for every line break, and whether some bytes were no text.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    (unify_breaks(&text), is_damaged)
}

fn load_here(name: &str, bytes: &[u8], imports: &dyn Imports, names: &mut Recorder) -> Loaded {
    let mut reader = Reader {
        imports,
        sources: Sources::default(),
        files: Vec::new(),
        xml: Vec::new(),
        diagnostics: Vec::new(),
        open: Vec::new(),
        seen: FxHashSet::default(),
        bytes: 0,
        whole: true,
    };
    reader.add(name, imports.identity(name), bytes);
    if reader.whole && !reader.xml.is_empty() {
        let said = imports.translate(&reader.xml, &mut reader.sources, &mut reader.files);
        reader.whole = said.iter().all(|it| it.severity != Severity::Error);
        reader.diagnostics.extend(said);
    }
    // Nothing is wrong with nothing, but a pipe that broke must not look like a proved design.
    if reader.whole && reader.files.iter().all(|file| file.items.is_empty()) {
        reader.fail(
            Diagnostic::error(codes::EMPTY, format!("`{name}` declares nothing"))
                .label(Span::default(), "the file is empty, or all comments")
                .help("start with `agent Name { behaviour { skip; } }`"),
        );
    }
    let (sources, mut diagnostics) = (reader.sources, reader.diagnostics);
    // Names declared in text that could not be read would all be reported as unknown.
    let checked =
        (reader.whole).then(|| check::check(&reader.files, &sources, &mut diagnostics, names));
    if !reader.whole && names.is_on {
        check::check(&reader.files, &sources, &mut Vec::new(), names);
    }
    let (design, traffic) = checked.unzip();
    let failed = diagnostics.iter().any(|d| d.severity == Severity::Error);
    tidy(&mut diagnostics);
    Loaded {
        design: design.filter(|_| !failed),
        sources,
        diagnostics,
        traffic: traffic.flatten(),
    }
}

fn tidy(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span));
    let mut errors = 0;
    diagnostics.retain(|diagnostic| {
        errors += usize::from(diagnostic.severity == Severity::Error);
        errors <= limits::REPORTED_ERRORS
    });
    if let Some(last) = diagnostics.last_mut()
        && errors > limits::REPORTED_ERRORS
    {
        let shown = limits::REPORTED_ERRORS;
        last.notes
            .push(format!("there are more errors; only {shown} are shown"));
    }
}

struct Reader<'a> {
    imports: &'a dyn Imports,
    sources: Sources,
    /// Each comes after those that it imports.
    files: Vec<ast::File>,
    xml: Vec<FileId>,
    diagnostics: Vec<Diagnostic>,
    /// The identity and name of each file whose imports are being read.
    open: Vec<(String, String)>,
    seen: FxHashSet<String>,
    bytes: usize,
    /// No text was lost to an error.
    whole: bool,
}

impl Reader<'_> {
    fn fail(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
        self.whole = false;
    }

    fn add(&mut self, name: &str, identity: String, bytes: &[u8]) {
        self.seen.insert(identity.clone());
        let Some(id) = self.decode(name, bytes) else {
            return;
        };
        if is_xml(name, &self.sources.file(id).text) {
            return self.xml.push(id);
        }
        let parsed = syntax::parse(id, &self.sources.file(id).text);
        self.diagnostics.extend(parsed.diagnostics);
        self.whole &= parsed.whole;
        self.open.push((identity, name.to_owned()));
        for item in &parsed.file.items {
            if let ast::ItemKind::Import(path) = &item.kind {
                self.import(name, path, item.span);
            }
        }
        self.open.pop();
        self.files.push(parsed.file);
    }

    fn decode(&mut self, name: &str, bytes: &[u8]) -> Option<FileId> {
        self.bytes += bytes.len();
        let refusal = if self.bytes > limits::SOURCE_BYTES.most {
            limits::SOURCE_BYTES.exceeded(Span::default())
        } else {
            let (text, _) = decode(bytes);
            if !text.contains('\0') {
                return Some(self.sources.add(name.to_owned(), text, bytes));
            }
            Diagnostic::error(codes::ENCODING, format!("`{name}` holds NUL bytes"))
                .label(Span::default(), "this file is not read")
                .note("it is a binary file, or UTF-16 without a byte order mark")
                .help("save it as UTF-8 text")
        };
        let file = self.sources.add(name.to_owned(), String::new(), &[]);
        let mut refusal = refusal;
        refusal.labels[0].span.file = file;
        self.fail(refusal);
        None
    }

    fn import(&mut self, importer: &str, path: &str, span: Span) {
        let name = self.imports.resolve(importer, path);
        let identity = self.imports.identity(&name);
        if let Some(first) = self.open.iter().position(|(open, _)| *open == identity) {
            let cycle = self.open[first..].iter().chain([&self.open[first]]);
            let cycle: Vec<_> = cycle.map(|(_, name)| format!("`{name}`")).collect();
            let error = Diagnostic::error(codes::IMPORT_CYCLE, "these imports form a cycle")
                .label(span, "this import closes it")
                .note(cycle.join(" imports "))
                .help("move what both files need into a third");
            self.diagnostics.push(error);
        } else if self.open.len() >= limits::NESTING.most {
            self.fail(limits::NESTING.exceeded(span));
        } else if !self.seen.contains(&identity) && self.bytes <= limits::SOURCE_BYTES.most {
            match self.imports.read(&name) {
                Ok(bytes) => self.add(&name, identity, &bytes),
                Err(error) => self.fail(
                    Diagnostic::error(codes::IMPORT, format!("cannot read `{name}`: {error}"))
                        .label(span, "imported here")
                        .help("the path is relative to the importing file"),
                ),
            }
        }
    }
}

/// Turns each carriage return that ends a line on its own into a line feed. No offset moves.
fn unify_breaks(text: &str) -> String {
    let mut pieces = text.split('\r');
    let mut unified = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        unified.push(if piece.starts_with('\n') { '\r' } else { '\n' });
        unified.push_str(piece);
    }
    unified
}
