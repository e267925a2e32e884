//! Seeded random designs, as text.
//!
//! A design written blindly is nearly always wrong in some plain way. So it is written as a draft
//! that offers several wordings for each annotation and each risky detail, and the interpreter
//! strikes out those that it can refute. What is left is right, often narrowly. Putting one refuted
//! wording back, or changing one token, gives a near miss.

mod action;
mod agent;
mod draft;
mod everyday;
mod field;
mod formula;
mod handshake;
mod library;
mod loops;
mod mix;
mod mutate;
mod plan;
mod property;
mod reactive;
mod tree;
mod writer;

use std::fmt;

use fastrand::Rng;
use gdt_core::design::{Design, NodeKind};
use gdt_core::fault::FaultKind::{self, Deadlock, Starvation};

use crate::interpreter::{Findings, Search};
use draft::Draft;
pub use library::{Company, Library};
pub use mix::*;
pub use mutate::mutate;
pub use property::properties;

const FULL: Search = Search {
    most_situations: 2_500,
    reach: 3,
    past_faults: false,
};

/// Meets many faults at little cost.
const SHALLOW: Search = Search {
    most_situations: 150,
    past_faults: true,
    ..FULL
};

/// A design, and what the interpreter found in it.
pub struct Sample {
    /// How to make it again.
    pub origin: String,
    pub text: String,
    pub design: Design,
    pub findings: Findings,
}

impl Sample {
    /// Fails with gdt's diagnostics if the text is ill-formed.
    pub fn new(origin: String, text: String, search: Search) -> Result<Self, String> {
        let design = crate::load(&text)?;
        let findings = search.design(&design);
        Ok(Self {
            origin,
            text,
            design,
            findings,
        })
    }

    pub fn is_faulty(&self) -> bool {
        !self.findings.faults.is_empty()
    }

    /// The search was complete, and found no fault.
    pub fn is_right(&self) -> bool {
        !self.is_faulty() && self.findings.cut_short.is_none()
    }

    /// The findings, as comments.
    pub fn verdict(&self) -> String {
        let Findings {
            faults,
            failed_goals,
            situations,
            cut_short,
            ..
        } = &self.findings;
        let line = |span| self.design.sources.line(span);
        let mut lines = vec![format!("// {}: {situations} situations\n", self.origin)];
        lines.extend(cut_short.map(|reason| format!("// cut short: {}\n", reason.0)));
        lines.extend(
            faults
                .iter()
                .map(|fault| format!("// fault {} at line {}\n", fault.kind, line(fault.span))),
        );
        lines.extend(
            failed_goals
                .iter()
                .filter_map(|&goal| match &self.design[goal].kind {
                    NodeKind::Goal(goal) => Some(format!("// goal {} may fail\n", goal.name.text)),
                    _ => None,
                }),
        );
        lines.concat()
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.text, self.verdict())
    }
}

/// A right design, and a supply of others that differ from it in one place.
pub struct Original {
    pub sample: Sample,
    other_wordings: Vec<(Option<FaultKind>, String)>,
    variants_made: usize,
    rng: Rng,
}

impl Mix {
    pub fn original(&self, seed: u64) -> Original {
        let mut rng = Rng::with_seed(
            self.name
                .bytes()
                .fold(seed, |seed, byte| seed.wrapping_mul(31) ^ u64::from(byte)),
        );
        let origin = format!("mix {}, seed {seed}", self.name);
        loop {
            let mut draft = Draft::parse(&writer::Writer::new(self, rng.fork()).design());
            if let Some(sample) = mend(&mut draft, &origin) {
                let mut other_wordings = draft.other_wordings();
                rng.shuffle(&mut other_wordings);
                return Original {
                    sample,
                    other_wordings,
                    variants_made: 0,
                    rng,
                };
            }
        }
    }
}

/// Gives up on a draft that is too large to search, or has a fault that no wording removes.
fn mend(draft: &mut Draft, origin: &str) -> Option<Sample> {
    loop {
        let text = draft.text();
        let mut sample = match Sample::new(origin.to_owned(), text.clone(), SHALLOW) {
            Ok(sample) => sample,
            // A tree is written for one use, and another may put its marks in a `sync`.
            Err(errors) if errors.contains("cannot stand in") => return None,
            Err(errors) => panic!("{origin} is ill-formed: {errors}\n{text}"),
        };
        if !sample.is_faulty() && sample.findings.cut_short.is_some() {
            sample.findings = Search {
                past_faults: true,
                ..FULL
            }
            .design(&sample.design);
            sample.findings.cut_short.is_none().then_some(())?;
        }
        if !sample.is_faulty() {
            return Some(sample);
        }
        // One lock fewer ends a deadlock.
        let mut deadlocks = 0..;
        let faults = sample
            .findings
            .faults
            .iter()
            .filter(|fault| fault.kind != Deadlock || deadlocks.next() == Some(0));
        let lines = faults
            .map(|fault| (sample.design.sources.line(fault.span), fault.kind))
            .collect();
        // What starves a goal is written elsewhere: a trigger, or a `resume when`.
        let causes = (1..)
            .zip(text.lines())
            .filter(|(_, line)| line.contains("trigger ") || line.contains("resume when "));
        let mut causes = causes.filter(|_| sample.findings.kinds().contains(&Starvation));
        (draft.strike_out(&lines)
            || causes.any(|(line, _)| draft.strike_out(&[(line, Starvation)].into())))
        .then_some(())?;
    }
}

impl Original {
    /// The design with a wording put back that was struck out for this kind of fault.
    pub fn with_fault(&self, kind: FaultKind) -> Option<Sample> {
        let (_, text) = self
            .other_wordings
            .iter()
            .find(|(refuted_by, _)| *refuted_by == Some(kind))?;
        let origin = format!("{}, with its {kind} fault", self.sample.origin);
        Sample::new(origin, text.clone(), FULL).ok()
    }

    /// Most are faulty.
    pub fn variant(&mut self) -> Sample {
        self.variants_made += 1;
        let origin = format!("{}, variant {}", self.sample.origin, self.variants_made);
        let mut tries_left = 3;
        loop {
            let reworded = self.rng.bool().then(|| self.other_wordings.pop()).flatten();
            let text = reworded.map_or_else(
                || mutate(&self.sample.text, &mut self.rng),
                |(_, text)| text,
            );
            if let Ok(sample) = Sample::new(origin.clone(), text, FULL) {
                tries_left -= 1;
                if sample.is_faulty() || tries_left == 0 {
                    return sample;
                }
            }
        }
    }
}
