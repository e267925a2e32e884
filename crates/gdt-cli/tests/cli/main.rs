//! Tests through the `gdt` command. They are one binary, since each binary costs a link.

mod support;
mod usage;
