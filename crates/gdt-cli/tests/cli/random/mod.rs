//! Property tests: gdt against the reference interpreter, on seeded random designs.
//!
//! `GDT_SCALE` multiplies the number of designs, and `GDT_SEED` is the first seed.

mod controller;
mod explore;
mod guessing;
mod interpreter;
mod libraries;
mod methods;
mod proofs;
mod properties;
mod shown;
mod summaries;
mod traces;
mod witnesses;

use std::ops::Range;

use gdt_oracle::generate::{EVERYDAY, FIELD, HANDSHAKE, Mix, SINGLE, Sample, TEAM};
use serde_json::Value;

use crate::support::Sandbox;

const MIXES: [&Mix; 5] = [&SINGLE, &EVERYDAY, &TEAM, &HANDSHAKE, &FIELD];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

fn seeds(count: u64) -> Range<u64> {
    let first = setting("GDT_SEED", 0);
    first..first + count * setting("GDT_SCALE", 1)
}

/// Right designs, each followed by one variant.
fn pairs(mix: &Mix, count: u64) -> impl Iterator<Item = Sample> {
    seeds(count).flat_map(|seed| {
        let mut original = mix.original(seed);
        let variant = original.variant();
        [original.sample, variant]
    })
}

/// What a command prints for this design with `--format json`.
fn ask(command: &str, options: &[&str], sample: &Sample) -> Value {
    let arguments = [&[command, "-", "--format", "json"], options].concat();
    let run = Sandbox::new().gdt_with_input(&arguments, &sample.text);
    assert!(
        matches!(run.code, 0 | 1 | 3),
        "gdt {command}: {run}\n{sample}"
    );
    run.json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a JSON array")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a JSON string")
}
