//! Formulas over numbered slots of machine words: evaluating them, and finding the values that
//! make them true.

mod approximate;
mod arrays;
mod bounds;
mod code;
mod eval;
mod interval;
mod number;
mod reading;
mod search;
mod solver;
#[cfg(test)]
mod tests;
mod translate;

pub(crate) use code::At;
pub use code::{Code, ForAll, Index, Op, Operands, Place};
pub(crate) use eval::{Frame, Trouble};
pub(crate) use number::Numbers;
pub use number::{Domain, Sort, Word};
pub(crate) use reading::Reading;
pub use reading::Sensed;
pub(crate) use search::{Found, MOST_VALUES, Unknown};
pub(crate) use solver::LazySolver;
pub(crate) use translate::{Binding, Bindings, Translated, Translator, View, operation};

/// A position in a [`Frame`].
pub type Slot = u32;
