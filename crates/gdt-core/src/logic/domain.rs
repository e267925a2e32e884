//! Types, as formulas: their values, their bounds, and quantifiers over them.

use super::{Lowering, Names, NoNames, Sort, Symbol, Term, Terms};
use crate::design::Type;
use crate::value::{Int, Value};

/// Quantifiers with at most this many instances in all are written out. Solvers decide the result.
pub(super) const WRITTEN_OUT: usize = 128;
/// The same, around or inside a quantifier that is left. Many copies of one only slow a solver.
const PARTLY_WRITTEN_OUT: usize = 16;

/// The sort of a value, or of an array's cells.
pub fn sort_of(ty: &Type) -> Sort {
    match ty {
        Type::Bool => Sort::Bool,
        Type::Int { .. } | Type::Enum(_) => Sort::Int,
        Type::Real => Sort::Real,
        Type::Array(array) => sort_of(&array.cell),
    }
}

/// How many indices lead to a cell that is no array.
pub fn rank(ty: &Type) -> usize {
    match ty {
        Type::Array(array) => array.indices.len() + rank(&array.cell),
        _ => 0,
    }
}

/// All the index types, outermost first, and the type of the innermost cells.
fn flatten(mut ty: &Type) -> (Vec<&Type>, &Type) {
    let mut indices = Vec::new();
    while let Type::Array(array) = ty {
        indices.extend(&array.indices);
        ty = &array.cell;
    }
    (indices, ty)
}

/// Any value of a type's sort, and the symbols that it is made of.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub value: Term,
    pub symbols: Vec<Symbol>,
}

impl Lowering<'_> {
    /// One symbol: a function, for an array.
    pub fn fresh(&mut self, ty: &Type) -> Unknown {
        let symbol = self.terms.declare(sort_of(ty), rank(ty));
        let at: Vec<Term> = (0..rank(ty))
            .rev()
            .map(|n| self.terms.placeholder(n))
            .collect();
        Unknown {
            value: self.terms.apply(symbol, &at),
            symbols: vec![symbol],
        }
    }

    /// Like `fresh`, but a small array gets a symbol for each cell, so it can be quantified over.
    pub fn fresh_by_cell(&mut self, ty: &Type) -> Unknown {
        let Some(cells) = self.cells(ty).filter(|_| rank(ty) > 0) else {
            return self.fresh(ty);
        };
        let (symbols, values): (_, Vec<Term>) =
            cells.iter().map(|_| self.terms.fresh(sort_of(ty))).unzip();
        Unknown {
            value: self.array_of(ty, &cells, &values),
            symbols,
        }
    }

    fn array_of(&mut self, ty: &Type, cells: &[Vec<Term>], values: &[Term]) -> Term {
        let mut array = self.terms.zero(sort_of(ty));
        for (cell, &value) in cells.iter().zip(values).rev() {
            let here = self.terms.is_at(rank(ty), cell);
            array = self.terms.ite(here, value, array);
        }
        array
    }

    /// The indices of every cell of a small array, in row-major order.
    pub fn cells(&mut self, ty: &Type) -> Option<Vec<Vec<Term>>> {
        self.cells_up_to(ty, WRITTEN_OUT)
    }

    fn cells_up_to(&mut self, ty: &Type, most: usize) -> Option<Vec<Vec<Term>>> {
        let mut cells = vec![Vec::new()];
        for index in flatten(ty).0 {
            let values = self.listed(index, &NoNames, most / cells.len().max(1))?;
            let values: Vec<Term> = values
                .into_iter()
                .map(|value| self.as_index(value))
                .collect();
            let longer = |cell: &Vec<Term>| -> Vec<Vec<Term>> {
                values
                    .iter()
                    .map(|&value| [&cell[..], &[value]].concat())
                    .collect()
            };
            cells = cells.iter().flat_map(longer).collect();
        }
        Some(cells)
    }

    /// An array's size must follow from constants and from parameters whose values are known.
    pub fn literal(&mut self, value: &Value, ty: &Type) -> Term {
        match value {
            Value::Bool(value) => Terms::bool(*value),
            Value::Int(value) => self.terms.int(value.clone()),
            Value::Real(value) => self.terms.real(value.clone()),
            Value::Enum(_, position) => self.terms.int(*position),
            Value::Array(_) => {
                let mut scalars = Vec::new();
                flatten_value(value, &mut scalars);
                let Some(cells) = self.cells_up_to(ty, scalars.len().max(WRITTEN_OUT)) else {
                    return self.fresh(ty).value;
                };
                let cell = flatten(ty).1;
                let values: Vec<Term> = scalars.iter().map(|v| self.literal(v, cell)).collect();
                self.array_of(ty, &cells, &values)
            }
        }
    }

    pub fn as_index(&mut self, value: Term) -> Term {
        if self.terms.sort(value) != Sort::Bool {
            return value;
        }
        let (one, zero) = (self.terms.int(1), self.terms.int(0));
        self.terms.ite(value, one, zero)
    }

    /// The inverse of `as_index`.
    pub fn index_value(&mut self, index: Term, ty: &Type) -> Term {
        let one = self.terms.int(1);
        if matches!(ty, Type::Bool) {
            self.terms.eq(index, one)
        } else {
            index
        }
    }

    /// The least and the greatest value of an integer type or an enum, where it has them.
    pub fn bounds(&mut self, ty: &Type, names: &dyn Names) -> [Option<Term>; 2] {
        match ty {
            Type::Int { low, high } => {
                [low, high].map(|bound| bound.as_ref().map(|bound| self.lower(bound, names)))
            }
            Type::Enum(id) => {
                let last = self.design[*id].values.len() as i64 - 1;
                [Some(self.terms.int(0)), Some(self.terms.int(last))]
            }
            Type::Bool | Type::Real | Type::Array(_) => [None, None],
        }
    }

    pub(super) fn listed(
        &mut self,
        ty: &Type,
        names: &dyn Names,
        most: usize,
    ) -> Option<Vec<Term>> {
        if matches!(ty, Type::Bool) {
            return (most >= 2).then(|| vec![Term::FALSE, Term::TRUE]);
        }
        let [low, high] = self.bounds(ty, names);
        let (low, high) = (self.terms.as_int(low?)?.clone(), self.terms.as_int(high?)?);
        let count = usize::try_from((high - &low + Int::ONE).max(Int::ZERO)).ok()?;
        (count <= most).then(|| (0..count).map(|step| self.terms.int(&low + step)).collect())
    }

    /// Whether a value of the type's sort is of the type.
    pub fn fits(&mut self, value: Term, ty: &Type, names: &dyn Names) -> Term {
        let (indices, cell) = flatten(ty);
        let [low, high] = self.bounds(cell, names);
        if low.is_none() && high.is_none() {
            return Term::TRUE;
        }
        self.for_all_cells(&indices, &mut Vec::new(), &mut |terms, at| {
            let value = terms.select(value, at.len(), at);
            let above = low.map(|low| terms.le(low, value));
            let below = high.map(|high| terms.le(value, high));
            terms.and(above.into_iter().chain(below))
        })
    }

    /// Whether a term is a value at all: any integer is, but only some are an enum's.
    pub fn fits_sort(&mut self, value: Term, ty: &Type) -> Term {
        match flatten(ty).1 {
            Type::Enum(_) => self.fits(value, ty, &NoNames),
            _ => Term::TRUE,
        }
    }

    pub fn equal(&mut self, left: Term, right: Term, ty: &Type) -> Term {
        if left == right {
            return Term::TRUE;
        }
        self.for_all_cells(&flatten(ty).0, &mut Vec::new(), &mut |terms, at| {
            let [left, right] = [left, right].map(|array| terms.select(array, at.len(), at));
            terms.eq(left, right)
        })
    }

    fn for_all_cells(
        &mut self,
        indices: &[&Type],
        at: &mut Vec<Term>,
        body: &mut dyn FnMut(&mut Terms, &[Term]) -> Term,
    ) -> Term {
        let Some((first, rest)) = indices.split_first() else {
            return body(&mut self.terms, at);
        };
        self.for_all(first, &NoNames, &mut |lowering, value| {
            at.push(lowering.as_index(value));
            let instance = lowering.for_all_cells(rest, at, body);
            at.pop();
            instance
        })
    }

    /// Whether `body` holds of every value of a type, which is no large array. The checks that
    /// `body` makes are for every value too.
    pub fn for_all(
        &mut self,
        ty: &Type,
        names: &dyn Names,
        body: &mut dyn FnMut(&mut Self, Term) -> Term,
    ) -> Term {
        if let Some(all) = self.written_out(ty, names, body) {
            return all;
        }
        let Unknown { value, symbols } = self.fresh_by_cell(ty);
        let fits = self.fits(value, ty, names);
        let limits = self.terms.conjuncts(fits);
        let outside: Vec<Term> = limits
            .into_iter()
            .map(|limit| self.terms.not(limit))
            .collect();
        let close = |terms: &mut Terms, instance: Term| {
            let guarded = terms.or(outside.iter().copied().chain([instance]));
            symbols
                .iter()
                .rfold(guarded, |inner, &symbol| terms.forall(symbol, inner))
        };
        let (mark, copies) = (self.checks.len(), self.copies);
        self.copies = copies.max(WRITTEN_OUT / PARTLY_WRITTEN_OUT);
        self.quantifiers += 1;
        let instance = body(self, value);
        self.copies = copies;
        for check in &mut self.checks[mark..] {
            check.holds = close(&mut self.terms, check.holds);
        }
        close(&mut self.terms, instance)
    }

    /// The conjunction of `body` over a type's values, unless they are too many.
    fn written_out(
        &mut self,
        ty: &Type,
        names: &dyn Names,
        body: &mut dyn FnMut(&mut Self, Term) -> Term,
    ) -> Option<Term> {
        let (copies, quantifiers, mark) = (self.copies, self.quantifiers, self.checks.len());
        let values = self.listed(ty, names, WRITTEN_OUT / copies)?;
        let is_few = values.len() <= PARTLY_WRITTEN_OUT;
        self.copies *= values.len().max(1);
        let instances = values.into_iter().map(|value| {
            let instance = body(self, value);
            (is_few || self.quantifiers == quantifiers).then_some(instance)
        });
        let instances: Option<Vec<Term>> = instances.collect();
        self.copies = copies;
        if instances.is_none() {
            self.checks.truncate(mark);
        }
        Some(self.terms.and(instances?))
    }

    /// The value that a model gives a term of this type. `None` if it has none, or if it is an
    /// array of more than `most` cells.
    pub fn read(
        &mut self,
        term: Term,
        ty: &Type,
        most: usize,
        eval: &dyn Fn(&Terms, Term) -> Option<Value>,
    ) -> Option<Value> {
        let Type::Array(array) = ty else {
            return match (eval(&self.terms, term)?, ty) {
                (Value::Int(position), Type::Enum(id)) => {
                    let position = u32::try_from(position).ok()?;
                    ((position as usize) < self.design[*id].values.len())
                        .then_some(Value::Enum(*id, position))
                }
                (value, _) => Some(value),
            };
        };
        let mut parts = vec![term];
        for (position, index) in array.indices.iter().enumerate() {
            let (low, count) = self.extent(index, eval)?;
            if count.checked_mul(parts.len())? > most {
                return None;
            }
            let mut finer = Vec::new();
            for (part, step) in parts
                .iter()
                .flat_map(|&part| (0..count).map(move |n| (part, n)))
            {
                let at = self.terms.int(&low + step);
                finer.push(self.terms.select(part, rank(ty) - position, &[at]));
            }
            parts = finer;
        }
        let each = most / parts.len().max(1);
        let cells = parts
            .into_iter()
            .map(|part| self.read(part, &array.cell, each, eval));
        Some(Value::Array(cells.collect::<Option<_>>()?))
    }

    /// The first index of an index type under a model, and how many there are.
    fn extent(
        &mut self,
        ty: &Type,
        eval: &dyn Fn(&Terms, Term) -> Option<Value>,
    ) -> Option<(Int, usize)> {
        let [Some(low), Some(high)] = self.bounds(ty, &NoNames) else {
            return Some((Int::ZERO, 2));
        };
        let (Value::Int(low), Value::Int(high)) =
            (eval(&self.terms, low)?, eval(&self.terms, high)?)
        else {
            return None;
        };
        let count = usize::try_from((high - &low + Int::ONE).max(Int::ZERO)).ok()?;
        Some((low, count))
    }
}

fn flatten_value<'v>(value: &'v Value, scalars: &mut Vec<&'v Value>) {
    match value {
        Value::Array(cells) => cells.iter().for_each(|cell| flatten_value(cell, scalars)),
        scalar => scalars.push(scalar),
    }
}
