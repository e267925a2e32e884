//! Generating controllers.

mod folder;
pub mod suite;

use std::path::{Path, PathBuf};

use gdt_codegen::{Form, Language};
use gdt_core::design::Expr;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::infer::Survey;
use gdt_smt::Solver;

use crate::prove::{Discharger, Progress, Request, learn_lemmas};
use crate::threads::{thread_pool, with_large_stack};
use crate::{Design, Error, ErrorKind, ProveOptions, Verdict};

/// What [`Design::build`] writes. By default, the Cargo package of a proved design.
#[derive(Clone, Debug)]
pub struct BuildOptions {
    name: Option<String>,
    language: Language,
    form: Form,
    monitor: bool,
    /// `None` skips the proof.
    proving: Option<ProveOptions>,
}

/// The language of the controllers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// A `no_std` Cargo package.
    #[default]
    Rust,
    /// C99, with one header for C and C++, and a `CMakeLists.txt`.
    C,
    /// A typed package for pip.
    Python,
}

impl Default for BuildOptions {
    fn default() -> Self {
        BuildOptions {
            name: None,
            language: Language::Rust,
            form: Form::Package,
            monitor: false,
            proving: Some(ProveOptions::default()),
        }
    }
}

impl BuildOptions {
    /// Names the package, or the module's file. By default it is named after the design's file.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Writes the controllers in this language.
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.language = match target {
            Target::Rust => Language::Rust,
            Target::C => Language::C,
            Target::Python => Language::Python,
        };
        self
    }

    /// Writes a package for a Cargo workspace around it, not one that is its own workspace.
    #[must_use]
    pub fn workspace_member(mut self) -> Self {
        self.form = Form::WorkspaceMember;
        self
    }

    /// Writes no package but one file, `NAME.rs`, to `include!` in a public module.
    #[must_use]
    pub fn module(mut self) -> Self {
        self.form = Form::Module;
        self
    }

    /// Turns the run-time monitors on: in a module for good, and in a package by default.
    #[must_use]
    pub fn monitor(mut self) -> Self {
        self.monitor = true;
        self
    }

    /// Proves with these options, not the default ones.
    #[must_use]
    pub fn prove_with(mut self, options: ProveOptions) -> Self {
        self.proving = Some(options);
        self
    }

    /// Skips the proof. The generated documentation then says that the design is not proved.
    #[must_use]
    pub fn unproved(mut self) -> Self {
        self.proving = None;
        self
    }
}

/// What a build has left in its folder.
#[derive(Clone, Debug)]
pub struct Built {
    name: String,
    files: Vec<PathBuf>,
    changes: folder::Changes,
}

impl Built {
    /// The name of the package, or of the module's file without its ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every generated file, whether or not this build changed it.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// The files of an earlier build that this one has removed.
    pub fn removed(&self) -> impl Iterator<Item = &Path> {
        self.changes.removed.iter().map(PathBuf::as_path)
    }

    /// The files of an earlier build that are no longer needed, but stay because they were edited.
    pub fn abandoned(&self) -> impl Iterator<Item = &Path> {
        self.changes.abandoned.iter().map(PathBuf::as_path)
    }
}

impl Design {
    /// Proves the design, then writes its controllers into `folder`.
    ///
    /// Nothing is written if the design is not proved, or if that would overwrite a file that gdt
    /// did not write or that was edited since. A file that is up to date is not touched.
    ///
    /// ```no_run
    /// // In build.rs. The crate then has:
    /// // pub mod reach { include!(concat!(env!("OUT_DIR"), "/reach.rs")); }
    /// use gdt_engine::{BuildOptions, Design};
    ///
    /// println!("cargo::rerun-if-changed=reach.gdt");
    /// let folder = std::env::var("OUT_DIR")?;
    /// Design::from_path("reach.gdt")?.build(folder, &BuildOptions::default().module())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn build(&self, folder: impl AsRef<Path>, options: &BuildOptions) -> Result<Built, Error> {
        let mut generated = generate(self, options)?;
        if let Some(proving) = &options.proving {
            let proof = self.prove(proving)?;
            if proof.verdict() != Verdict::Proved {
                return Err(Error::new(ErrorKind::Unproved, proof.to_string()));
            }
            generated.add_lemmas(self, &proving.0)?;
        }
        generated.write(folder.as_ref())
    }
}

/// Controllers that are yet to be written.
pub struct Generated {
    options: gdt_codegen::Options,
    code: gdt_codegen::Generated,
}

/// Comes before the proof, so that what no controller can run is reported at once.
pub fn generate(design: &Design, options: &BuildOptions) -> Result<Generated, Error> {
    let sources = &design.checked.sources;
    let (name, language) = (options.name.clone(), options.language);
    let name = name.unwrap_or_else(|| language.package_name(&sources.files()[0].name));
    if !language.is_package_name(&name) {
        let rule = "use small letters, digits, `_` and `-`, and no word that the language or its tools reserve";
        let message = format!("`{name}` cannot name a package: {rule}");
        return Err(Error::new(ErrorKind::Usage, message));
    }
    if language != Language::Rust && options.form != Form::Package {
        let message = "only Rust has modules and workspace members; leave that out for this target";
        return Err(Error::new(ErrorKind::Usage, message.to_owned()));
    }
    let options = gdt_codegen::Options {
        name,
        proved: options.proving.is_some(),
        language,
        form: options.form,
        scenarios: None,
        monitor: options.monitor,
        lasting: Vec::new(),
    };
    let code = code(design, &options)?;
    Ok(Generated { options, code })
}

fn code(design: &Design, options: &gdt_codegen::Options) -> Result<gdt_codegen::Generated, Error> {
    with_large_stack(|| gdt_codegen::generate(&design.checked, options))
        .map_err(|refusals| Error::diagnosed(ErrorKind::Design, &design.checked.sources, refusals))
}

/// The conjuncts of `stable` and `rely` claims that are proved to hold of any number of moves.
fn lasting_claims(design: &Design, request: &Request) -> Result<Vec<Expr>, Error> {
    let discharger = Discharger {
        solver: &Solver::find(request.solver.clone())?,
        progress: &Progress::default(),
    };
    Ok(thread_pool(request.jobs)?.install(|| {
        let mut survey = Survey::new(&design.checked);
        learn_lemmas(&mut survey, discharger);
        let lasting = survey.claim_ids().flat_map(|id| &survey.claim(id).lasting);
        lasting
            .flat_map(|it| it.expr.conjuncts())
            .cloned()
            .collect()
    }))
}

impl Generated {
    /// Lets the monitors watch the claims that the prover shows to hold across a pause.
    pub fn add_lemmas(&mut self, design: &Design, request: &Request) -> Result<(), Error> {
        if self.code.lacks_lemmas {
            self.options.lasting = lasting_claims(design, request)?;
            self.code = code(design, &self.options)?;
        }
        Ok(())
    }

    /// A warning for each claim that a monitor passes over.
    pub fn unwatched(&self) -> &[Diagnostic] {
        &self.code.unwatched
    }

    /// Adds scenarios that cover the controllers' transitions. The form must not be a module.
    pub fn add_tests(
        &mut self,
        design: &Design,
        max_failures: Option<usize>,
        max_states: Option<usize>,
    ) -> Result<suite::Coverage, Error> {
        let checked = &design.checked;
        let request = gdt_explore::cover::Request {
            max_failures,
            max_states: max_states.unwrap_or(suite::DEFAULT_STATES),
        };
        with_large_stack(|| {
            let (scenarios, coverage) = suite::find(checked, &request)?;
            self.options.scenarios = Some(scenarios);
            self.code = code(design, &self.options)?;
            Ok(coverage)
        })
    }

    pub fn write(self, folder: &Path) -> Result<Built, Error> {
        // Several modules may share a folder, but two packages cannot.
        let record = match self.options.form {
            Form::Module => format!(".{}.gdt-build", self.options.name),
            Form::Package | Form::WorkspaceMember => ".gdt-build".into(),
        };
        Ok(Built {
            changes: folder::update(folder, &record, &self.code.files)?,
            files: self
                .code
                .files
                .iter()
                .map(|file| folder.join(&file.path))
                .collect(),
            name: self.options.name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proved_design_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let options = BuildOptions::default()
            .module()
            .prove_with(ProveOptions::default().no_cache());
        let build = |name, value| {
            let text =
                format!("agent A {{ var x: int; behaviour {{ goal one: x == 1 x := {value}; }} }}");
            Design::from_text(name, &text)
                .unwrap()
                .build(&folder, &options)
        };
        let error = build("wrong.gdt", 2).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unproved);
        assert!(
            error.to_string().contains("wrong.gdt:1: cannot show"),
            "{error}"
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);

        let built = ["first.gdt", "second.gdt"].map(|name| build(name, 1).unwrap());
        let files: Vec<_> = built.iter().flat_map(Built::files).collect();
        assert_eq!(
            files,
            ["first.rs", "second.rs"].map(|name| folder.path().join(name))
        );
        assert!(files.iter().all(|file| file.exists()));
    }
}
