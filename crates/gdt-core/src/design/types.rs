//! Types.

use std::sync::Arc;

use super::{EnumId, Expr};

/// A set of values. Sets are arrays of `bool` here, and a record is one variable for each field.
#[derive(Clone, Debug)]
pub enum Type {
    Bool,
    /// `int` has no bound, `nat` a lower one and a range both. Bounds are included.
    Int {
        low: Option<Expr>,
        high: Option<Expr>,
    },
    Real,
    Enum(EnumId),
    Array(Arc<ArrayType>),
}

#[derive(Clone, Debug)]
pub struct ArrayType {
    /// Each is `bool`, an enum, or a range over constants and parameters.
    pub indices: Vec<Type>,
    /// May be an array.
    pub cell: Type,
}

impl Type {
    pub const INT: Type = Type::Int {
        low: None,
        high: None,
    };

    /// The expressions in this type's bounds.
    pub fn bounds(&self) -> Vec<&Expr> {
        match self {
            Type::Bool | Type::Real | Type::Enum(_) => Vec::new(),
            Type::Int { low, high } => low.iter().chain(high).collect(),
            Type::Array(array) => array
                .indices
                .iter()
                .chain([&array.cell])
                .flat_map(Type::bounds)
                .collect(),
        }
    }
}
