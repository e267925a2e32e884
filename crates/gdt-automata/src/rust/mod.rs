//! Controllers as Rust: a `no_std` package with one module for each agent.
//!
//! The parts that are the same for every design are in `templates/`. The rest is written as
//! statements (`writer`, `expr`, `condition`) and laid out as rustfmt would (`layout`).

mod agent;
mod condition;
mod examples;
mod expr;
mod layout;
mod model;
mod names;
mod package;
mod shared;
mod suite;
mod text;
mod wide;
mod writer;

use gdt_core::design::{Design, Expr, ExprKind, ParamId, Type};
use gdt_core::diagnostic::Diagnostic;
use model::Model;
pub use package::{is_package_name, package_name};

use crate::instance::{Instance, NoValue};

/// What to generate.
#[derive(Clone, Debug)]
pub struct Options {
    /// The package's name. See [`is_package_name`].
    pub name: String,
    /// Whether the design was proved, which the documentation says.
    pub proved: bool,
    pub form: Form,
    /// Tests to add, unless the form is a module.
    pub scenarios: Option<Vec<crate::scenario::Scenario>>,
    /// Whether a module has the monitors, or a package has them by default.
    pub monitor: bool,
    /// The conjuncts of `stable` and `rely` claims that are proved reflexive and transitive.
    pub lasting: Vec<Expr>,
}

pub struct Generated {
    pub files: Vec<File>,
    /// A warning for each claim that a monitor passes over.
    pub unwatched: Vec<Diagnostic>,
    /// A monitor would watch more if [`Options::lasting`] had more.
    pub lacks_lemmas: bool,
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

/// A generated file. Its path is relative, in ASCII, with `/` between its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub text: String,
}

/// The files, or all that keeps a controller from running the design.
pub fn generate(design: &Design, options: &Options) -> Result<Generated, Vec<Diagnostic>> {
    if let Some(span) = gdt_core::infer::Survey::new(design).beyond {
        let error = Diagnostic::error(
            gdt_core::codes::PLACEMENT,
            "no controller is generated for this",
        );
        return Err(vec![error.label(span, "it is reactive")]);
    }
    let design = with_sizes_fixed(design).map_err(|why| vec![why])?;
    let instance = Instance::fixed_only(&design).map_err(|why| vec![why])?;
    let model = Model::new(&design, instance, &options.lasting);
    let mut files = package::files(&model, options);
    if let Some(scenarios) = &options.scenarios {
        suite::add(&model, options, scenarios, &mut files);
    }
    let refusals = model.refusals();
    if !refusals.is_empty() {
        return Err(refusals);
    }
    let lacks_lemmas = (model.unwatched.borrow().keys()).any(|key| key.1 == agent::NOT_LASTING);
    Ok(Generated {
        files,
        unwatched: agent::unwatched(&model),
        lacks_lemmas,
    })
}

/// The design with each parameter that sizes an array fixed at its default.
fn with_sizes_fixed(design: &Design) -> Result<Design, Diagnostic> {
    let variables = design
        .variables
        .iter()
        .filter(|var| !var.ghost)
        .map(|var| &var.ty);
    let types = variables
        .chain(design.consts.iter().map(|declared| &declared.ty))
        .chain(design.params.iter().map(|param| &param.ty))
        .chain(design.binders.iter().map(|binder| &binder.ty));
    let mut pending: Vec<&Expr> = Vec::new();
    for mut ty in types {
        while let Type::Array(array) = ty {
            pending.extend(array.indices.iter().flat_map(Type::bounds));
            ty = &array.cell;
        }
    }
    let mut sizing = Vec::new();
    let mut seen = vec![false; design.consts.len()];
    while let Some(expr) = pending.pop() {
        expr.walk(design, &mut |part| match part.kind {
            ExprKind::Const(id) if !std::mem::replace(&mut seen[id.index()], true) => {
                pending.push(&design[id].value)
            }
            ExprKind::Param(id) if design[id].fixed.is_none() && !sizing.contains(&id) => {
                sizing.push(id)
            }
            _ => {}
        });
    }
    let mut fixed = design.clone();
    sizing.into_iter().try_for_each(|id| fix(&mut fixed, id))?;
    Ok(fixed)
}

/// Fixes a parameter at its default, after those that the default needs.
fn fix(design: &mut Design, id: ParamId) -> Result<(), Diagnostic> {
    while design[id].fixed.is_none() {
        let Some(default) = &design[id].default else {
            let note = "a controller's arrays have a fixed size, and this parameter decides one";
            return Err(NoValue::Open(id).diagnostic(design).note(note));
        };
        match Instance::fixed_only(design)?.value(design, default) {
            Ok(value) => design[id].fixed = Some(value),
            Err(NoValue::Open(needed)) => fix(design, needed)?,
            Err(why) => return Err(why.diagnostic(design)),
        }
    }
    Ok(())
}
