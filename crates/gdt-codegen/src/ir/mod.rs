//! Controllers in a small typed language that Rust, C and Python can each say directly.
//!
//! Values are copied, and nothing is allocated. An expression cannot fail: whatever can is a
//! statement, or a call that is the whole value of one. A fault leaves each function until a
//! [`Stmt::Try`] catches it. No function calls itself, directly or not.
//!
//! Names are words. Each printer spells them in its own case, and keeps them apart.

mod expr;
mod function;
mod program;
mod prune;
mod stmt;
mod types;

pub use expr::*;
pub use function::*;
pub use program::*;
pub use prune::prune;
pub use stmt::*;
pub use types::*;

/// What tells two shared items apart, as a key.
pub fn identity<T>(item: &std::rc::Rc<T>) -> usize {
    std::rc::Rc::as_ptr(item) as usize
}
