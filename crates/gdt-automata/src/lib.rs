//! Behaviour automata. Internal to gdt: use `gdt-engine`.

pub mod instance;
pub mod scenario;

pub mod automaton;
pub mod controller;
pub mod effects;
pub mod machine;
pub mod run;
