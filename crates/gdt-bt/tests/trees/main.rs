//! Behaviour trees, from XML to ticks and findings.

mod findings;
mod input;
mod nodes;
mod recorded;
mod support;
