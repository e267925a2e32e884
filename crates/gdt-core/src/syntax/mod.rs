//! Text to a syntax tree. The parser never fails: it reports, recovers and goes on.
//!
//! Words are only ever names to the lexer. The parser takes one for a keyword by its position, so a
//! new keyword cannot break a design that has a name spelled the same.

pub mod ast;
mod format;
pub mod lexer;
mod parser;

pub use format::{format, plain_tokens};
pub use parser::{Parsed, parse};
