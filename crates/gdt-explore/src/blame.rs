//! What made a search too large: the variables that took the most values in the states it found.

use std::hash::BuildHasher;

use gdt_core::codes::SEARCH_LIMIT;
use gdt_core::diagnostic::Diagnostic;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::{Limit, Space, StateId};

const MOST_LABELS: usize = 4;
/// How many states are looked at, and how many of their values in all.
const MOST_SAMPLES: usize = 1 << 12;
const MOST_VALUES: usize = 1 << 20;

/// The values that a variable took, in all the members that have it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    /// Its first position in the machine.
    variable: usize,
    bits: f64,
    /// Its type has no bound, and the later half of the states still gave it new values.
    is_growing: bool,
}

impl Space<'_> {
    /// The widest first.
    pub(crate) fn spreads(&self) -> Vec<Spread> {
        let (machine, count, mut cursor) = (self.machine, self.store.len(), self.cursor());
        let affordable = MOST_VALUES / (machine.variable_slots as usize).max(1);
        let samples = count.min(affordable.clamp(16, MOST_SAMPLES));
        let mut values = vec![(FxHashSet::default(), 0); machine.variables.len()];
        for sample in 0..samples {
            let words = cursor.at((sample * count / samples) as StateId).words();
            for (variable, (seen, newest)) in machine.variables.iter().zip(&mut values) {
                let slots = variable.slots.start as usize..variable.slots.end as usize;
                if seen.insert(FxBuildHasher.hash_one(&words[slots])) {
                    *newest = sample;
                }
            }
        }
        let mut spreads = std::collections::BTreeMap::new();
        for (at, (variable, (seen, newest))) in machine.variables.iter().zip(values).enumerate() {
            let spread = spreads.entry(variable.id).or_insert(Spread {
                variable: at,
                bits: 0.0,
                is_growing: false,
            });
            spread.bits += (seen.len().max(1) as f64).log2();
            spread.is_growing |=
                variable.domain.count().is_none() && 2 * newest > samples && seen.len() > 3;
        }
        let mut spreads = Vec::from_iter(spreads.into_values().filter(|it| it.bits > 0.0));
        spreads.sort_by(|a, b| (b.is_growing.cmp(&a.is_growing)).then(b.bits.total_cmp(&a.bits)));
        spreads
    }

    pub fn explain(&self, limit: Limit) -> Diagnostic {
        let (machine, design) = (self.machine, self.machine.design);
        let (message, raise) = match limit {
            Limit::States(most) => (format!("its limit of {most} states"), "--max-states"),
            Limit::Memory(bytes) => (format!("its limit of {} MB", bytes >> 20), "--max-memory"),
            Limit::Time => ("its time limit".into(), "--timeout"),
            Limit::Work => {
                return Diagnostic::warning(SEARCH_LIMIT, "the search met its limit of work");
            }
            Limit::Request => {
                return Diagnostic::warning(SEARCH_LIMIT, "only some runs were asked for");
            }
        };
        let mut diagnostic =
            Diagnostic::warning(SEARCH_LIMIT, format!("the search stopped at {message}"));
        let spreads = self.crowded_start.clone().unwrap_or_else(|| self.spreads());
        let is_like_first = |it: &&Spread| match spreads[0].is_growing {
            true => it.is_growing,
            false => 3.0 * it.bits >= 2.0 * spreads[0].bits,
        };
        let mut has_unbounded = false;
        for spread in spreads.iter().take_while(is_like_first).take(MOST_LABELS) {
            let variable = &machine.variables[spread.variable];
            let (is_first, ty) = (diagnostic.labels.is_empty(), variable.shape.show(design));
            has_unbounded |= variable.domain.count().is_none();
            let label = match variable.domain.count() {
                None => "this has no bound".into(),
                Some(_) if is_first => format!("this has the most values: `{ty}`"),
                Some(_) => format!("this has many too: `{ty}`"),
            };
            diagnostic = diagnostic.label(design[variable.id].name.span, label);
        }
        let shrink = match (has_unbounded, design.params.is_empty()) {
            (true, _) => "give each variable that grows a range, such as `0..9`",
            (false, false) => "choose smaller parameter values with `--set`",
            (false, true) if spreads.is_empty() => "make the design smaller",
            (false, true) => "make the types smaller",
        };
        diagnostic.help(format!("{shrink}, or raise `{raise}`"))
    }
}
