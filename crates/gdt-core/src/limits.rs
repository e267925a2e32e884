//! How large a design may be. Within these limits, every recursive walk of a design, through its
//! defs and trees, fits a stack of [`STACK_BYTES`].

use std::cell::Cell;

use crate::codes;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub const STACK_BYTES: usize = 256 << 20;

/// Errors beyond this many are not reported.
pub const REPORTED_ERRORS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub name: &'static str,
    pub most: usize,
}

const fn limit(name: &'static str, most: usize) -> Limit {
    Limit { name, most }
}

pub const SOURCE_BYTES: Limit = limit("size in bytes of a design's files", 64 << 20);
pub const NESTING: Limit = limit("nesting of brackets, plans, types and imports", 1_000);
pub const DIGITS: Limit = limit("digits in a number", 1_000);
pub const LIST: Limit = limit("number of parameters, binders, indices or fields", 1_000);
pub const ARRAYS: Limit = limit("nesting of arrays", 32);
pub const WIDTH: Limit = limit("width of `and` and `or`", 64);
pub const THREADS: Limit = limit("children of one `par` or `race`", 64);
pub const REACTIONS: Limit = limit("arms of one `react`", 256);
pub const CAPACITY: Limit = limit("capacity of a mailbox", 256);
pub const COUNTED_SET: Limit = limit("elements of a set type that `size` counts", 4_096);
pub const FORMULA_DEPTH: Limit = limit("nesting of operators, with defs expanded", 5_000);
pub const FORMULA_SIZE: Limit = limit("size of a formula, with defs expanded", 1_000_000);
pub const ALL_FORMULAS: Limit = limit("size of all formulas, with defs expanded", 50_000_000);
pub const PLAN_DEPTH: Limit = limit("nesting of plans, with trees expanded", 2_000);
pub const PLAN_SIZE: Limit = limit("number of goals and plans, with trees expanded", 4_000_000);

impl Limit {
    pub fn exceeded(self, span: Span) -> Diagnostic {
        let message = format!("over the limit of {} for the {}", self.most, self.name);
        Diagnostic::error(codes::LIMIT, message)
            .label(span, "the limit is passed here")
            .help("split this into smaller parts, or simplify it")
    }
}

thread_local! {
    static IS_TENTATIVE: Cell<bool> = const { Cell::new(false) };
}

/// Runs a `try_reserve`. Any other allocation that fails ends the command.
pub fn tentatively<T>(reserve: impl FnOnce() -> T) -> T {
    let outer = IS_TENTATIVE.replace(true);
    let answer = reserve();
    IS_TENTATIVE.set(outer);
    answer
}

pub fn is_tentative() -> bool {
    IS_TENTATIVE.get()
}
