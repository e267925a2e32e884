//! From text to a design.

mod cases;
mod field;
mod imports;
mod input;
mod limits;
mod lowering;
mod messages;
mod names;
mod reactive;
mod support;
