//! What a `sync` locks.

use super::Checker;
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;

impl<'a> Checker<'a> {
    /// A group's [`Group::indices`] and [`Group::locks`].
    pub(super) fn locks(&mut self, paths: &'a [ast::Expr]) -> (Vec<(BinderId, Expr)>, Vec<Lock>) {
        let (mut indices, mut locks) = (Vec::new(), Vec::<Lock>::new());
        for path in paths {
            // The fields of a record are arrays of their own, and share the indices.
            let mut shared = None;
            for (var, at) in self.parts_named(path).unwrap_or_default() {
                // An `env` parameter that stands for an own variable locks nothing.
                let is_void = self.here.around.is_inlined && self.is_own(var);
                if !is_void {
                    self.require_lockable(var, path.span);
                }
                let cell = shared.get_or_insert_with(|| self.keep_cell(var, &at, &mut indices));
                if !is_void && !locks.iter().any(|it| it.var == var && it.cell.is_empty()) {
                    let cell = cell.clone();
                    locks.push(Lock { var, cell });
                }
            }
        }
        (indices, locks)
    }

    /// Each variable that a path names, with the indices of its cell, if it names one.
    fn parts_named(&mut self, path: &'a ast::Expr) -> Option<Vec<(VarId, Vec<Expr>)>> {
        let value = self.value(path, None)?;
        let parts = self.each(value.leaves(), |checker, leaf| {
            let (whole, at) = match &leaf.kind {
                ExprKind::Index(array, at) => (array, at.clone()),
                _ => (leaf, Vec::new()),
            };
            match whole.kind {
                ExprKind::Var(var, _) => Some((var, at)),
                ExprKind::Index(..) => checker.fail(
                    Diagnostic::error(codes::VARIABLE_KIND, "`sync` cannot lock part of a cell")
                        .label(path.span, "this is in a cell of another array")
                        .help("lock that cell, or declare one array with several indices"),
                ),
                _ => checker.fail(
                    Diagnostic::error(codes::VARIABLE_KIND, "`sync` needs a variable")
                        .label(path.span, "this is neither a variable nor a cell of one"),
                ),
            }
        })?;
        let (first, at) = parts.first()?;
        self.reject_generated(*first, path.span)?;
        self.each(at, |checker, index| {
            checker.require_executable(index, "the index of a lock")
        })?;
        Some(parts)
    }

    fn require_lockable(&mut self, var: VarId, place: Span) {
        self.mention(var, place);
        if self.is_own(var) {
            self.report(self.not_of_environment(var, place, "`sync`"));
        }
        self.reject_ghost(self.design[var].ghost.then_some((var, place)), "`sync`");
    }

    /// Gives each index a binder, which stands for it if it reads a variable.
    fn keep_cell(
        &mut self,
        var: VarId,
        at: &[Expr],
        kept: &mut Vec<(BinderId, Expr)>,
    ) -> Vec<Expr> {
        let Variable { name, ty, .. } = self.design[var].clone();
        let Type::Array(array) = ty else {
            return Vec::new();
        };
        let keep = |(index, ty): (&Expr, &Type)| {
            let binder = self.new_binder(format!("locked {}", name.text), index.span, ty.clone());
            kept.push((binder, index.clone()));
            match index.variables(&self.design).is_empty() {
                true => index.clone(),
                false => self.binder_value(binder, index.span),
            }
        };
        at.iter().zip(&array.indices).map(keep).collect()
    }
}
