//! From `.gdt` text to a typed design, and what can be inferred of it. Internal to gdt: use
//! `gdt-engine`.

mod check;
pub mod codes;
pub mod design;
pub mod diagnostic;
pub mod fault;
pub mod infer;
pub mod limits;
pub mod load;
pub mod logic;
pub mod names;
pub mod print;
pub mod simplify;
pub mod source;
pub mod suggest;
pub mod syntax;
pub mod traffic;
pub mod value;

pub use check::forgotten_primes;
pub use check::is_total;
