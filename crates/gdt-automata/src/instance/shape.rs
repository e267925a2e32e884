//! Types whose bounds are numbers.

use std::sync::Arc;

use gdt_core::design::{Design, EnumId};
use gdt_core::value::{Int, Value};

/// A type at given parameter values.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Bool,
    /// Bounds are included. It is empty if `low > high`.
    Int {
        low: Option<Int>,
        high: Option<Int>,
    },
    Real,
    /// An enum, and how many values it has.
    Enum(EnumId, u32),
    Array(Arc<ArrayShape>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayShape {
    pub indices: Vec<Shape>,
    pub cell: Shape,
}

impl Shape {
    /// How many values a type other than an array has, if that fits a `usize`.
    pub fn count(&self) -> Option<usize> {
        match self {
            Shape::Bool => Some(2),
            Shape::Enum(_, count) => Some(*count as usize),
            Shape::Int {
                low: Some(low),
                high: Some(high),
            } => usize::try_from((high - low + Int::ONE).max(Int::ZERO)).ok(),
            Shape::Int { .. } | Shape::Real | Shape::Array(_) => None,
        }
    }

    /// The value at a position below [`Self::count`].
    pub fn nth(&self, position: usize) -> Value {
        match self {
            Shape::Bool => Value::Bool(position != 0),
            Shape::Enum(id, _) => Value::Enum(*id, position as u32),
            Shape::Int { low: Some(low), .. } => Value::Int(low + Int::from(position)),
            _ => unreachable!("only a type that has a count has positions"),
        }
    }

    /// The inverse of [`Self::nth`].
    pub fn position(&self, value: &Value) -> Option<usize> {
        match (self, value) {
            (Shape::Bool, Value::Bool(value)) => Some(usize::from(*value)),
            (Shape::Enum(..), Value::Enum(_, position)) => Some(*position as usize),
            (Shape::Int { low: Some(low), .. }, Value::Int(number)) if self.contains(value) => {
                usize::try_from(number - low).ok()
            }
            _ => None,
        }
    }

    pub fn contains(&self, value: &Value) -> bool {
        match (self, value) {
            (Shape::Bool, Value::Bool(_)) | (Shape::Real, Value::Real(_)) => true,
            (Shape::Enum(id, count), Value::Enum(of, position)) => id == of && position < count,
            (Shape::Int { low, high }, Value::Int(value)) => {
                low.as_ref().is_none_or(|low| low <= value)
                    && high.as_ref().is_none_or(|high| value <= high)
            }
            (Shape::Array(array), Value::Array(cells)) => {
                array.cell_count() == Some(cells.len())
                    && cells.iter().all(|cell| array.cell.contains(cell))
            }
            _ => false,
        }
    }

    /// The type of the innermost cells, or this type if it is not an array.
    pub fn scalar(&self) -> &Shape {
        match self {
            Shape::Array(array) => array.cell.scalar(),
            scalar => scalar,
        }
    }

    /// How many scalars one value holds, if that fits a `usize`.
    pub fn width(&self) -> Option<usize> {
        match self {
            Shape::Array(array) => array.cell_count()?.checked_mul(array.cell.width()?),
            _ => Some(1),
        }
    }

    /// The type as a designer would write it.
    pub fn show(&self, design: &Design) -> String {
        match self {
            Shape::Bool => "bool".into(),
            Shape::Real => "real".into(),
            Shape::Enum(id, _) => design[*id].name.text.clone(),
            Shape::Int { low, high } => match (low, high) {
                (Some(low), Some(high)) => format!("{low}..{high}"),
                (Some(_), None) => "nat".into(),
                (None, _) => "int".into(),
            },
            Shape::Array(array) => {
                let indices: Vec<_> = array.indices.iter().map(|i| i.show(design)).collect();
                let cell = array.cell.show(design);
                format!("array[{}] of {cell}", indices.join(", "))
            }
        }
    }
}

impl ArrayShape {
    pub fn cell_count(&self) -> Option<usize> {
        let mut indices = self.indices.iter();
        indices.try_fold(1usize, |cells, index| cells.checked_mul(index.count()?))
    }

    /// Where a cell lies in row-major order, if every index is of its type.
    pub fn position(&self, indices: &[Value]) -> Option<usize> {
        let mut pairs = self.indices.iter().zip(indices);
        pairs.try_fold(0usize, |position, (shape, index)| {
            let row = position.checked_mul(shape.count()?)?;
            row.checked_add(shape.position(index)?)
        })
    }

    /// The inverse of [`Self::position`].
    pub fn indices_at(&self, mut position: usize) -> Vec<Value> {
        let mut indices = Vec::with_capacity(self.indices.len());
        for shape in self.indices.iter().rev() {
            let count = shape.count().unwrap_or(usize::MAX).max(1);
            indices.push(shape.nth(position % count));
            position /= count;
        }
        indices.reverse();
        indices
    }
}

/// A value as a designer would write it. A real is exact: `2.5`, or else `1/3`.
pub fn show_value(design: &Design, value: &Value) -> String {
    match value {
        Value::Bool(value) => value.to_string(),
        Value::Int(value) => value.to_string(),
        Value::Real(value) => show_real(value),
        Value::Enum(id, position) => design[*id].values[*position as usize].text.clone(),
        Value::Array(cells) => {
            let cells: Vec<_> = cells.iter().map(|cell| show_value(design, cell)).collect();
            format!("[{}]", cells.join(", "))
        }
    }
}

fn show_real(value: &gdt_core::value::Real) -> String {
    const MOST_DECIMALS: usize = 12;
    let (top, bottom) = (value.numerator(), Int::from(value.denominator().clone()));
    let scale = |decimals| Int::from(10).pow(decimals);
    match (1..=MOST_DECIMALS).find(|&decimals| (scale(decimals) % &bottom).is_zero()) {
        Some(decimals) => {
            let scaled = (top * scale(decimals) / bottom).to_string();
            let (sign, digits) = scaled.split_at(usize::from(scaled.starts_with('-')));
            let digits = format!("{digits:0>width$}", width = decimals + 1);
            let (whole, fraction) = digits.split_at(digits.len() - decimals);
            format!("{sign}{whole}.{fraction}")
        }
        None => format!("{top}/{bottom}"),
    }
}
