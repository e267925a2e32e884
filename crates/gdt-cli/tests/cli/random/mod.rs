//! Property tests: gdt against the reference interpreter, on seeded random designs.
//!
//! `GDT_SCALE` multiplies the number of designs, and `GDT_SEED` is the first seed.
//! `GDT_MIX` leaves out all mixes but one.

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

use gdt_oracle::generate::{
    CELLS, EVERYDAY, FIELD, HANDSHAKE, Mix, REACTIVE, SINGLE, Sample, TEAM,
};
use gdt_oracle::interpreter::Search;
use serde_json::Value;

use crate::support::Sandbox;

const MIXES: [&Mix; 7] = [
    &SINGLE, &EVERYDAY, &TEAM, &HANDSHAKE, &FIELD, &REACTIVE, &CELLS,
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

fn seeds(count: u64) -> Range<u64> {
    let first = setting("GDT_SEED", 0);
    first..first + count * setting("GDT_SCALE", 1)
}

/// Right designs, each followed by one variant.
fn pairs(mix: &Mix, count: u64) -> impl Iterator<Item = Sample> {
    let is_wanted = std::env::var("GDT_MIX").map_or(true, |only| only == mix.name);
    seeds(count * u64::from(is_wanted)).flat_map(|seed| {
        let mut original = mix.original(seed);
        let variant = original.variant();
        [original.sample, variant]
    })
}

/// Designs whose first wait is assumed to end, with a condition that keeps it from doing so.
fn overconfident(mix: &Mix, count: u64) -> impl Iterator<Item = Sample> {
    seeds(count).filter_map(|seed| {
        let sample = mix.original(seed).sample;
        let (before, rest) = sample.text.split_once("await ")?;
        let (wait, after) = rest.split_once(';')?;
        let condition = wait.split(" from ").next()?.split(" unless ").next()?;
        let mut conditions = [format!("!({condition})"), "false".into()].into_iter();
        conditions.find_map(|condition| {
            let text = format!("{before}await {condition} from world;{after}");
            let origin = format!("{}, with more assumed", sample.origin);
            let sample = Sample::new(origin, text, Search::default()).ok()?;
            (!sample.findings.impossible_assumptions.is_empty()).then_some(sample)
        })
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
