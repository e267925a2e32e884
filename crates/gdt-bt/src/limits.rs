//! How large a behaviour tree may be.

use gdt_core::limits::Limit;

const fn limit(name: &'static str, most: usize) -> Limit {
    Limit { name, most }
}

pub const BYTES: Limit = limit("size in bytes of a tree's files", 8 << 20);
pub const FILES: Limit = limit("number of a tree's files", 1_000);
pub const NESTING: Limit = limit("nesting of elements, subtrees and includes", 256);
pub const NODES: Limit = limit("number of nodes, with subtrees expanded", 10_000);
pub const SCRIPT: Limit = limit("number of tokens in a script", 1_000);
pub const PROGRAM: Limit = limit("number of operations in a tick", 2_000_000);
