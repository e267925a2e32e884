//! A controller's arrays have fixed sizes, so the parameters that decide them become constants.

use gdt_automata::instance::{Instance, NoValue};
use gdt_core::design::{Design, Expr, ExprKind, ParamId, Type};
use gdt_core::diagnostic::Diagnostic;

/// The design with each parameter that sizes an array fixed at its default.
pub fn with_sizes_fixed(design: &Design) -> Result<Design, Diagnostic> {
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
