//! Arrays, as runs of scalars in row-major order.

use gdt_core::design::*;
use gdt_core::source::Span;

use super::code::{At, Index};
use super::number::{Sort, is_small};
use super::translate::operation;
use super::{Binding, Code, Domain, Op, Place, Slot, Translated, Translator};
use crate::instance::NoValue;
use crate::machine::Refusal;

enum Array {
    /// It lies in the frame, from this place on, once the code has been evaluated.
    Stored(Vec<Code>, Place),
    /// To use one cell is to evaluate them all.
    Cells(Vec<Code>),
}

impl Translator<'_> {
    /// How many scalars a value of this type holds.
    pub fn width(&self, ty: &Type, span: Span) -> Translated<usize> {
        let Type::Array(array) = ty else {
            return Ok(1);
        };
        let mut indices = array.indices.iter();
        indices.try_fold(self.width(&array.cell, span)?, |width, index| {
            let count = self.shape(index)?.count();
            let width = count.and_then(|count| count.checked_mul(width));
            let width = width.filter(|&width| u32::try_from(width).is_ok());
            width.ok_or_else(|| Refusal::too_large(span, "2^32 cells in one array"))
        })
    }

    /// The code of each of an expression's scalars.
    pub fn scalars(&mut self, expr: &Expr) -> Translated<Vec<Code>> {
        if !matches!(expr.ty, Type::Array(_)) && !matches!(expr.kind, ExprKind::Index(..)) {
            return Ok(vec![self.scalar(expr)?]);
        }
        let width = self.width(&expr.ty, expr.span)?;
        match self.array(expr)? {
            Array::Cells(cells) => Ok(cells),
            Array::Stored(first, place) => {
                self.spend(width.saturating_mul(first.len() + 1), expr.span)?;
                let cell = |cell| Code::then(first.clone(), place.shifted(cell).read());
                Ok((0..width).map(cell).collect())
            }
        }
    }

    pub(super) fn arrays_equal(&mut self, left: &Expr, right: &Expr, span: Span) -> Translated {
        let real = self.sort_of(&left.ty) == Sort::Real;
        let pairs = self.scalars(left)?.into_iter().zip(self.scalars(right)?);
        let equal = pairs.map(|(left, right)| operation(Op::Eq, real, left, right, span));
        Ok(Code::every(equal.collect()))
    }

    /// Which cell of a variable these indices name, if there are any.
    pub fn cell_position(
        &mut self,
        var: VarId,
        indices: &[Expr],
        span: Span,
    ) -> Translated<Option<Code>> {
        let (Type::Array(array), [_, ..]) = (&self.design[var].ty, indices) else {
            return Ok(None);
        };
        let mut position = Code::Const(0);
        for (ty, index) in array.indices.iter().zip(indices) {
            let (domain, value) = (self.index_domain(ty, span)?, self.scalar(index)?);
            let count = Code::Const(domain.high - domain.low + 1);
            let offset = Code::binary(
                Op::Sub,
                self.within(value, domain, span),
                Code::Const(domain.low),
                span,
            );
            position = Code::binary(
                Op::Add,
                Code::binary(Op::Mul, position, count, span),
                offset,
                span,
            );
        }
        Ok(Some(position))
    }

    /// The scalars of one cell of a variable, as places in the present state.
    pub fn cell_places(
        &mut self,
        var: VarId,
        indices: &[Expr],
        span: Span,
    ) -> Translated<Vec<Place>> {
        let mut place = Place::fixed(self.first_slot(var, Time::Primed, span)?);
        let (mut ty, mut rest) = (&self.design[var].ty, indices);
        while let (Type::Array(array), false) = (ty, rest.is_empty()) {
            let (these, later) = rest.split_at(array.indices.len().min(rest.len()));
            self.descend(&mut place, array, these, span)?;
            (ty, rest) = (&array.cell, later);
        }
        Ok((0..self.width(ty, span)?)
            .map(|scalar| place.shifted(scalar))
            .collect())
    }

    fn array(&mut self, expr: &Expr) -> Translated<Array> {
        let span = expr.span;
        let stored = |first| Array::Stored(Vec::new(), Place::fixed(first));
        Ok(match &expr.kind {
            &ExprKind::Var(var, time) => stored(self.first_slot(var, time, span)?),
            ExprKind::Binder(binder) => match self.scope.binders.get(binder) {
                Some(Binding::Array(first)) => stored(*first),
                _ => return Err(self.out_of_scope(span)),
            },
            &ExprKind::Const(id) => {
                self.constant(expr, &self.design[id].name, &self.design[id].ty)?
            }
            &ExprKind::Param(id) => {
                self.constant(expr, &self.design[id].name, &self.design[id].ty)?
            }
            ExprKind::Unary(_, operand) => self.array(operand)?,
            ExprKind::If(test, yes, no) => {
                let test = self.scalar(test)?;
                let pairs = self.scalars(yes)?.into_iter().zip(self.scalars(no)?);
                Array::Cells(
                    pairs
                        .map(|(yes, no)| Code::choice(test.clone(), yes, no))
                        .collect(),
                )
            }
            ExprKind::Index(array, indices) => self.index(array, indices, span)?,
            ExprKind::Table(binders, body) => {
                let mut cells = Vec::new();
                self.tabulate(binders, body, &mut cells)?;
                Array::Cells(cells)
            }
            ExprKind::Call(call) => match self.call(call, |this| this.array(&call.body))? {
                (first, Array::Stored(then, place)) => Array::Stored([first, then].concat(), place),
                (first, Array::Cells(cells)) => {
                    self.spend(cells.len().saturating_mul(first.len()), span)?;
                    let cells = cells.into_iter();
                    Array::Cells(cells.map(|cell| Code::then(first.clone(), cell)).collect())
                }
            },
            _ => unreachable!("no other expression is an array"),
        })
    }

    fn constant(&mut self, expr: &Expr, name: &Name, ty: &Type) -> Translated<Array> {
        if !self.constant_arrays.contains_key(&name.span) {
            let words = match self.instance.value(self.design, expr) {
                Ok(value) => self.words_of(&value, expr.span)?,
                Err(NoValue::Undefined(span)) => {
                    let width = self.width(ty, expr.span)?;
                    self.spend(width, expr.span)?;
                    return Ok(Array::Cells(vec![Code::Undefined(At(span)); width]));
                }
                Err(why) => return Err(Refusal::no_value(self.design, &why)),
            };
            let domain = self.domain(&self.shape(ty)?, expr.span)?;
            let first = self.allocate(domain, words.len(), expr.span)?;
            self.words[first as usize..].copy_from_slice(&words);
            self.constant_arrays.insert(name.span, first);
        }
        Ok(Array::Stored(
            Vec::new(),
            Place::fixed(self.constant_arrays[&name.span]),
        ))
    }

    fn tabulate(
        &mut self,
        binders: &[BinderId],
        body: &Expr,
        cells: &mut Vec<Code>,
    ) -> Translated<()> {
        let Some((&binder, others)) = binders.split_first() else {
            cells.extend(self.scalars(body)?);
            return Ok(());
        };
        let domain = self.index_domain(&self.design[binder].ty, body.span)?;
        for value in domain.low..=domain.high {
            self.spend(1, body.span)?;
            self.scope
                .binders
                .insert(binder, Binding::Scalar(Code::Const(value)));
            self.tabulate(others, body, cells)?;
        }
        Ok(())
    }

    fn index_domain(&self, ty: &Type, span: Span) -> Translated<Domain> {
        let domain = self.domain(&self.shape(ty)?, span)?;
        match is_small(domain.low) && is_small(domain.high) {
            true => Ok(domain),
            false => Err(self.huge(span)),
        }
    }

    fn index(&mut self, array: &Expr, indices: &[Expr], span: Span) -> Translated<Array> {
        let Type::Array(ty) = &array.ty else {
            unreachable!("only an array is indexed")
        };
        let (first, mut place) = match self.array(array)? {
            Array::Stored(first, place) => (first, place),
            Array::Cells(cells) => {
                let real = self.sort_of(&array.ty) == Sort::Real;
                let domain = if real { Domain::REAL } else { Domain::INT };
                let base = self.allocate(domain, cells.len().max(1), span)?;
                let stores = (base..)
                    .zip(cells)
                    .map(|(slot, cell)| Code::assign(slot, cell));
                (stores.collect(), Place::fixed(base))
            }
        };
        self.descend(&mut place, ty, indices, span)?;
        Ok(Array::Stored(first, place))
    }

    /// Moves a place from an array to one of its cells.
    fn descend(
        &mut self,
        place: &mut Place,
        ty: &ArrayType,
        indices: &[Expr],
        span: Span,
    ) -> Translated<()> {
        let mut stride = self.width(&Type::Array(ty.clone().into()), span)? as Slot;
        for (index_type, index) in ty.indices.iter().zip(indices) {
            let domain = self.index_domain(index_type, span)?;
            let count = u32::try_from(domain.count().unwrap_or(0)).map_err(|_| self.huge(span))?;
            stride /= count.max(1);
            match self.scalar(index)? {
                Code::Const(value) if self.numbers.contains(domain, value) => {
                    place.base += (value - domain.low) as Slot * stride;
                }
                value => place.indices.push(Index {
                    may_miss: !self.surely_within(&value, domain),
                    value,
                    low: domain.low,
                    count,
                    stride,
                    at: At(span),
                }),
            }
        }
        Ok(())
    }
}
