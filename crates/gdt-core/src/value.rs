//! Exact values.

pub use dashu_int::IBig as Int;
pub use dashu_ratio::RBig as Real;

use crate::design::EnumId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Bool(bool),
    Int(Int),
    Real(Real),
    /// An enum, and the position of one of its values.
    Enum(EnumId, u32),
    /// The cells in row-major order. The array's type gives their indices.
    Array(std::sync::Arc<[Value]>),
}
