//! Array literals. Each becomes a table whose body tests the indices.

use std::sync::Arc;

use super::shape::Shape;
use super::types::types_of;
use super::{Checker, build, constant};
use crate::design::{ArrayType, BinaryOp, Expr, Type};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;
use crate::{codes, print};

impl<'a> Checker<'a> {
    /// Its indices are those of the array that is due. With none, they count from 0.
    pub(super) fn array_literal(
        &mut self,
        listed: &'a [ast::Expr],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Shape<Expr>> {
        let (indices, cell) = match hint {
            Some(Type::Array(array)) => (array.indices.clone(), Some(&array.cell)),
            _ => {
                let [low, high] = [0, listed.len() - 1].map(|it| Some(build::integer(it, span)));
                (vec![Type::Int { low, high }], None)
            }
        };
        let mut written = Vec::new();
        self.rows(listed, &indices, span, &mut written)?;
        let cells = self.each(&written, |checker, it| checker.value(it, cell))?;
        let due = match (&cells[0], cell) {
            (Shape::One(_), Some(cell)) => Shape::One(cell.clone()),
            (first, _) => types_of(first),
        };
        let cells = self.each(cells.iter().zip(written), |checker, (cell, written)| {
            checker.conform(cell, &due, written.span)
        })?;
        let leaves = due.leaves().into_iter().enumerate().map(|(field, ty)| {
            let values = Vec::from_iter(cells.iter().map(|cell| cell.leaves()[field].clone()));
            let (indices, cell) = (indices.clone(), build::unbounded(ty));
            let array = Arc::new(ArrayType { indices, cell });
            self.table(&array, span, |checker, at| {
                checker.select(&values, &at, span)
            })
        });
        let mut array = due.refill(leaves.collect());
        array.relayer(1);
        Some(array)
    }

    /// Adds the cells, row by row. Each index has one level of brackets.
    fn rows(
        &mut self,
        listed: &'a [ast::Expr],
        indices: &[Type],
        span: Span,
        cells: &mut Vec<&'a ast::Expr>,
    ) -> Option<()> {
        let ty = print::ty(&self.design, &indices[0]);
        let Some(due) = constant::count(&self.design, &indices[0]) else {
            return self.fail(
                Diagnostic::error(codes::NOT_CONSTANT, "this array has no fixed size")
                    .label(span, format!("the size of `{ty}` depends on a parameter"))
                    .help("use a `const` for the bound, or give all cells one value"),
            );
        };
        if due != listed.len() {
            let message = format!("this array has {due} cells, not {}", listed.len());
            let error = Diagnostic::error(codes::ARITY, message);
            return self.fail(error.label(span, format!("expected one for each value of `{ty}`")));
        }
        let each = self.each(listed, |checker, row| {
            match (&*row.bare().kind, &indices[1..]) {
                (_, []) => {
                    cells.push(row);
                    Some(())
                }
                (ast::ExprKind::Array(listed), inner) => {
                    checker.rows(listed, inner, row.span, cells)
                }
                _ => checker.fail(
                    Diagnostic::error(codes::TYPE, "expected a row of the array")
                        .label(row.span, "write its cells in `[..]`"),
                ),
            }
        });
        each.map(|_| ())
    }

    /// The one of the cells that is at these indices.
    fn select(&self, cells: &[Expr], at: &[Expr], span: Span) -> Expr {
        let Some((index, inner)) = at.split_first() else {
            return cells[0].clone();
        };
        let count = constant::count(&self.design, &index.ty).expect("the rows have been counted");
        let rows = cells.chunks(cells.len() / count);
        let rows = Vec::from_iter(rows.map(|row| self.select(row, inner, span)));
        self.among(&rows, 0, index, span)
    }

    /// The row for an index that is known to be at position `first` or above. A range is halved.
    fn among(&self, rows: &[Expr], first: usize, index: &Expr, span: Span) -> Expr {
        if let [only] = rows {
            return only.clone();
        }
        let (op, lower, value) = match (&index.ty, constant::range(&self.design, &index.ty)) {
            (_, Some((low, _))) => {
                let half = rows.len() / 2;
                (BinaryOp::Lt, half, build::integer(low + first + half, span))
            }
            (&Type::Enum(id), _) => {
                let value = build::enum_value(id, first as u32, span);
                (BinaryOp::Eq, 1, value)
            }
            _ => (BinaryOp::Eq, 1, build::truth(false, span)),
        };
        let end = span.start;
        let test = build::binary(op, index.clone(), value, Span { end, ..span });
        let yes = self.among(&rows[..lower], first, index, span);
        let no = self.among(&rows[lower..], first + lower, index, span);
        build::conditional(test, yes, no, span)
    }
}
