//! From `.gdt` text to a typed design, and what can be inferred of it. Internal to gdt: use
//! `gdt-engine`.

pub mod design;
pub mod diagnostic;
pub mod fault;
pub mod infer;
pub mod logic;
pub mod source;
pub mod value;
