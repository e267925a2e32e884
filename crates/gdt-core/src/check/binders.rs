//! New binders, and the tables that bind them.

use super::Checker;
use crate::design::build::index;
use crate::design::*;
use crate::source::Span;

impl Checker<'_> {
    pub(super) fn new_binder(&mut self, text: String, span: Span, ty: Type) -> BinderId {
        let doc = None;
        let name = Name { text, span, doc };
        self.design.binders.push(Binder { name, ty });
        BinderId(self.design.binders.len() as u32 - 1)
    }

    pub(super) fn copy_binder(&mut self, original: BinderId, ty: Type) -> BinderId {
        let Name { text, span, .. } = self.design[original].name.clone();
        self.new_binder(text, span, ty)
    }

    pub(super) fn binder_value(&self, id: BinderId, span: Span) -> Expr {
        build::binder(&self.design, id, span)
    }

    /// The array of type `array` whose cell at each position is what `cell` makes of the position.
    pub(super) fn table(
        &mut self,
        array: &std::sync::Arc<ArrayType>,
        span: Span,
        cell: impl FnOnce(&mut Self, Vec<Expr>) -> Expr,
    ) -> Expr {
        let indices = array.indices.iter().enumerate();
        let binders: Vec<_> = indices
            .map(|(position, ty)| self.new_binder(format!("i{position}"), span, ty.clone()))
            .collect();
        let position = binders.iter().map(|&id| self.binder_value(id, span));
        let cell = cell(self, position.collect());
        Expr::new(
            ExprKind::Table(binders, cell),
            Type::Array(array.clone()),
            span,
        )
    }

    /// The same value, as a `Table` if it is an array.
    pub(super) fn tabulated(&mut self, value: &Expr) -> Expr {
        match (&value.kind, &value.ty) {
            (kind, Type::Array(array)) if !matches!(kind, ExprKind::Table(..)) => {
                self.table(array, value.span, |_, at| {
                    index(value.clone(), at, value.span)
                })
            }
            _ => value.clone(),
        }
    }
}
