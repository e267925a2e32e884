//! From text to a design.

mod cases;
