//! Types: reading them, comparing them, and making a value fit one.

use std::sync::Arc;

use super::scope::{Meaning, unknown};
use super::shape::Shape;
use super::{Checker, build, constant};
use crate::design::{ArrayType, Design, Expr, ExprKind, Type};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, TypeKind};
use crate::{codes, limits, print};

pub const BUILT_IN: [&str; 4] = ["bool", "int", "nat", "real"];

/// What the bounds of a range may mention.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Fixed,
    Any,
}

fn rank(ty: &Type) -> usize {
    match ty {
        Type::Array(array) => 1 + rank(&array.cell),
        _ => 0,
    }
}

/// An integer literal as a real, also under `if`.
fn as_real(expr: &Expr) -> Option<Expr> {
    let kind = match &expr.kind {
        ExprKind::Int(number) => ExprKind::Real(number.clone().into()),
        ExprKind::If(test, yes, no) => ExprKind::If(test.clone(), as_real(yes)?, as_real(no)?),
        _ => return None,
    };
    Some(Expr::new(kind, Type::Real, expr.span))
}

pub fn types_of(value: &Shape<Expr>) -> Shape<Type> {
    value.map(&mut |leaf| leaf.ty.clone())
}

impl<'a> Checker<'a> {
    pub(super) fn ty(&mut self, written: &'a ast::Type, bounds: Bounds) -> Option<Shape<Type>> {
        let (indices, cell) = match &*written.kind {
            TypeKind::Named(name) => return self.named_type(name),
            TypeKind::Range(low, high) => {
                let (low, high) = (self.bound_of(low, bounds), self.bound_of(high, bounds));
                let (low, high) = (Some(low?), Some(high?));
                return Some(Shape::One(Type::Int { low, high }));
            }
            TypeKind::Array(indices, cell) => (&indices[..], self.ty(cell, Bounds::Fixed)),
            TypeKind::Set(element) => (std::slice::from_ref(element), Some(Shape::One(Type::Bool))),
        };
        let (indices, cell) = (self.each(indices, Self::index_type)?, cell?);
        let deepest = cell.leaves().into_iter().map(rank).max();
        self.within(limits::ARRAYS, deepest.unwrap_or(0) + 1, written.span)?;
        let mut array = cell.map(&mut |cell| {
            let (indices, cell) = (indices.clone(), cell.clone());
            Type::Array(Arc::new(ArrayType { indices, cell }))
        });
        array.relayer(1);
        Some(array)
    }

    fn bound_of(&mut self, written: &'a ast::Expr, bounds: Bounds) -> Option<Expr> {
        let bound = self.typed(written, &Type::INT)?;
        if bounds == Bounds::Fixed {
            self.require_fixed(&bound, "a declared type", None)?;
        }
        Some(bound)
    }

    pub(super) fn named_type(&mut self, name: &Ident) -> Option<Shape<Type>> {
        let low = || Some(build::integer(0, name.span));
        let built_in = match &*name.text {
            "bool" => Type::Bool,
            "int" => Type::INT,
            "real" => Type::Real,
            "nat" => Type::Int {
                low: low(),
                high: None,
            },
            text => {
                let Some(&entry) = self.type_names.get(text) else {
                    return self.fail(self.unknown_type(name));
                };
                return match self.resolve(entry, name.span)? {
                    Meaning::Type(ty) => Some(ty),
                    _ => unreachable!("only types are in `type_names`"),
                };
            }
        };
        Some(Shape::One(built_in))
    }

    fn unknown_type(&self, name: &Ident) -> Diagnostic {
        let error = unknown(
            "type",
            name,
            self.type_names.keys().copied().chain(BUILT_IN),
        );
        match &*name.text.to_lowercase() {
            "boolean" => error.help("did you mean `bool`?"),
            "integer" | "i32" | "i64" | "long" => error.help("did you mean `int`?"),
            "natural" | "uint" | "u32" | "u64" | "usize" => error.help("did you mean `nat`?"),
            "float" | "double" | "f32" | "f64" => error.help("did you mean `real`?"),
            _ if self.find_entry(&name.text).is_some() => {
                error.help(format!("it is a value; a range is `0..{}`", name.text))
            }
            _ => error,
        }
    }

    pub(super) fn index_type(&mut self, written: &'a ast::Type) -> Option<Type> {
        match self.ty(written, Bounds::Fixed)? {
            Shape::One(ty @ (Type::Bool | Type::Enum(_) | Type::Int { high: Some(_), .. })) => {
                Some(ty)
            }
            other => {
                let message = format!("`{}` is not an index type", self.spell(&other));
                self.fail(
                    Diagnostic::error(codes::INDEX_TYPE, message)
                        .label(written.span, "expected a range, an enum or `bool`")
                        .help("for any size, declare `param N: nat;` and write `0..N - 1`"),
                )
            }
        }
    }

    /// A sort in words, for a message.
    pub(super) fn describe(&self, ty: &Shape<Type>) -> String {
        match ty {
            Shape::One(Type::Bool) => "a Boolean".to_owned(),
            Shape::One(Type::Int { .. }) => "an integer".to_owned(),
            Shape::One(Type::Real) => "a real".to_owned(),
            _ => format!("`{}`", self.spell(ty)),
        }
    }

    pub(super) fn spell(&self, ty: &Shape<Type>) -> String {
        match ty {
            Shape::One(ty) => print::ty(&self.design, ty),
            Shape::Record(record) => {
                let (mut text, mut leaf) = (String::new(), ty.first());
                for _ in 0..record.layers {
                    let Type::Array(array) = leaf else { break };
                    let indices = array.indices.iter().map(|ty| print::ty(&self.design, ty));
                    text += &format!("array[{}] of ", indices.collect::<Vec<_>>().join(", "));
                    leaf = &array.cell;
                }
                text + &record.names.record
            }
        }
    }

    pub(super) fn mismatch<T>(&mut self, due: &str, found: &Shape<Expr>, span: Span) -> Option<T> {
        let found = self.describe(&types_of(found));
        let error = Diagnostic::error(codes::TYPE, format!("expected {due}, found {found}"))
            .label(span, format!("this is {found}"));
        self.fail(match (due, &*found) {
            ("a real", "an integer") | ("an integer", "a real") => error
                .note("integers and reals do not mix, except that an integer literal may stand for a real")
                .help("declare both with the same type"),
            ("an integer variant", "a real") => error
                .note("a real can fall for ever and stay above zero")
                .help("count the rounds with an integer, or assume that the loop ends with `decreases *`"),
            ("a Boolean", "an integer" | "a real") => error.help("compare it, as in `x != 0`"),
            ("an integer", "a Boolean") => error.help("to count a truth, write `if c then 1 else 0`"),
            (due, found) if due.starts_with("`array") && found.starts_with("`array") => {
                error.note("arrays match only if their index types are equal")
            }
            _ => error,
        })
    }

    fn converted(&self, value: &Expr, ty: &Type) -> Option<Expr> {
        match ty {
            _ if same_sort(&self.design, &value.ty, ty) => Some(value.clone()),
            Type::Real => as_real(value),
            _ => None,
        }
    }

    pub(super) fn conform(
        &mut self,
        value: &Shape<Expr>,
        ty: &Shape<Type>,
        span: Span,
    ) -> Option<Shape<Expr>> {
        if let (Shape::One(leaf), Shape::One(ty)) = (value, ty)
            && same_sort(&self.design, &leaf.ty, ty)
        {
            return Some(value.clone());
        }
        let pairs = value.leaves().into_iter().zip(ty.leaves());
        let leaves: Option<Vec<_>> = pairs.map(|(leaf, ty)| self.converted(leaf, ty)).collect();
        match leaves.filter(|_| value.is_like(ty)) {
            Some(leaves) => Some(value.refill(leaves)),
            None => self.mismatch(&self.describe(ty), value, span),
        }
    }

    /// An expression of the sort of `ty`.
    pub(super) fn typed(&mut self, written: &'a ast::Expr, ty: &Type) -> Option<Expr> {
        let value = self.value(written, Some(ty))?;
        match value.one().and_then(|leaf| self.converted(leaf, ty)) {
            Some(leaf) => Some(leaf),
            None => self.mismatch(
                &self.describe(&Shape::One(ty.clone())),
                &value,
                written.span,
            ),
        }
    }

    pub(super) fn shaped(
        &mut self,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
    ) -> Option<Shape<Expr>> {
        let value = self.value(written, Some(ty.first()))?;
        self.conform(&value, ty, written.span)
    }

    /// As `shaped`, but where an array is due, a cell's value fills it.
    pub(super) fn filling(
        &mut self,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
    ) -> Option<Shape<Expr>> {
        let mut value = self.value(written, Some(ty.first()))?;
        let missing = rank(ty.first()).saturating_sub(rank(&value.first().ty));
        let mut cell = ty.map(&mut |ty| inner(ty, missing).clone());
        cell.relayer(-(missing as isize));
        if matches!(ty, Shape::Record(record) if record.layers < missing) {
            cell = ty.clone();
        }
        value = self.conform(&value, &cell, written.span)?;
        let pairs = value.leaves().into_iter().zip(ty.leaves());
        let leaves = pairs.map(|(leaf, ty)| self.spread(leaf, ty, missing));
        Some(ty.refill(leaves.collect()))
    }

    fn spread(&mut self, cell: &Expr, ty: &Type, layers: usize) -> Expr {
        match ty {
            Type::Array(array) if layers > 0 => self.table(array, cell.span, |checker, _| {
                checker.spread(cell, &array.cell, layers - 1)
            }),
            _ => cell.clone(),
        }
    }

    /// Gives two values one sort.
    pub(super) fn unify(
        &mut self,
        (left, right): (Shape<Expr>, Shape<Expr>),
        right_span: Span,
    ) -> Option<(Shape<Expr>, Shape<Expr>)> {
        if let (Shape::One(a), Shape::One(b)) = (&left, &right) {
            if same_sort(&self.design, &a.ty, &b.ty) {
                return Some((left, right));
            }
            if let Some(a) = self.converted(a, &b.ty) {
                return Some((Shape::One(a), right));
            }
        }
        let right = self.conform(&right, &types_of(&left), right_span)?;
        Some((left, right))
    }
}

/// The type inside so many arrays.
fn inner(ty: &Type, layers: usize) -> &Type {
    match ty {
        Type::Array(array) if layers > 0 => inner(&array.cell, layers - 1),
        _ => ty,
    }
}

/// Whether both have the same values.
pub fn same_type(design: &Design, a: &Type, b: &Type) -> bool {
    let equal = |a: &Option<Expr>, b: &Option<Expr>| match (a, b) {
        (Some(a), Some(b)) => constant::equal(design, a, b),
        _ => a.is_none() && b.is_none(),
    };
    match (a, b) {
        (Type::Int { low, high }, Type::Int { low: l, high: h }) => equal(low, l) && equal(high, h),
        (Type::Array(a), Type::Array(b)) => {
            same_indices(design, a, b) && same_type(design, &a.cell, &b.cell)
        }
        _ => same_sort(design, a, b),
    }
}

fn same_indices(design: &Design, a: &ArrayType, b: &ArrayType) -> bool {
    let mut pairs = a.indices.iter().zip(&b.indices);
    a.indices.len() == b.indices.len() && pairs.all(|(a, b)| same_type(design, a, b))
}

/// Whether they differ at most in the bounds of integers that are not indices.
pub fn same_sort(design: &Design, a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Bool, Type::Bool) | (Type::Real, Type::Real) => true,
        (Type::Int { .. }, Type::Int { .. }) => true,
        (Type::Enum(a), Type::Enum(b)) => a == b,
        (Type::Array(a), Type::Array(b)) => {
            Arc::ptr_eq(a, b) || (same_indices(design, a, b) && same_sort(design, &a.cell, &b.cell))
        }
        _ => false,
    }
}
