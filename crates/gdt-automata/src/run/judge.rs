//! Judging a property on one recorded run, straight from the meaning of its operators.

use gdt_core::codes::PROPERTY_BROKEN;
use gdt_core::diagnostic::Diagnostic;

use super::replay::replay_seen;
use super::{Ending, Mismatch, Run, Trace};
use crate::machine::property::{Letter, Watch};
use crate::machine::{End, Machine, Stepper};

/// A replayed run, and what it shows of a property.
#[derive(Clone, Debug)]
pub struct Judged {
    pub run: Run,
    /// Present if the run breaks the property.
    pub breach: Option<Diagnostic>,
}

/// What a property sees of a run so far.
pub(super) struct Transcript<'a, 'm> {
    watch: &'a Watch<'m>,
    /// Step `n` has letters `2 * n` and `2 * n + 1`.
    word: Vec<Letter>,
    primed: Vec<(usize, usize)>,
    trouble: Option<End<'static>>,
}

impl<'a, 'm> Transcript<'a, 'm> {
    pub fn new(watch: &'a Watch<'m>) -> Self {
        Self {
            watch,
            word: Vec::new(),
            primed: Vec::new(),
            trouble: None,
        }
    }

    /// The stepper holds the initial state, or the end of the next step.
    pub fn add(&mut self, stepper: &mut Stepper) {
        if self.trouble.is_some() {
            return;
        }
        let mut letters = Default::default();
        let step = (!self.word.is_empty()).then_some(&self.primed[..]);
        self.trouble = self.watch.letters(stepper, step, &mut letters).err();
        (self.word).extend(letters.into_iter().filter(|_| self.trouble.is_none()));
        self.watch.before_step(stepper, &mut self.primed);
        stepper.add_work(4 + 2 * self.watch.atoms.len() as u64);
    }

    /// The first step after which the property is undefined, or false however the run goes on.
    pub fn breaking_step(&self) -> Option<usize> {
        let (formula, steps) = (&self.watch.formula, self.word.len() / 2);
        let is_open =
            |&step: &usize| formula.holds_on(&self.word[..2 * step + 2], None) != Some(false);
        if steps == 0 || is_open(&(steps - 1)) {
            return matches!(self.trouble, Some(End::Fault(_))).then_some(steps);
        }
        Some(Vec::from_iter(0..steps).partition_point(is_open))
    }
}

pub fn judge(machine: &Machine, watch: &Watch, trace: &Trace) -> Result<Judged, Mismatch> {
    let mut transcript = Transcript::new(watch);
    let see = &mut |stepper: &mut Stepper, ending: Option<Ending>| {
        if ending.is_none() {
            transcript.add(stepper);
        }
    };
    let mut run = replay_seen(machine, trace, see, |_| None)?;
    let (word, trouble) = (&transcript.word, transcript.trouble);
    let (name, span) = (&watch.property.name.text, watch.property.span);
    let keyword = watch.property.keyword();
    let error = |what| Diagnostic::error(PROPERTY_BROKEN, format!("{keyword} `{name}` {what}"));
    let loop_start = run.trace.loop_start.filter(|_| trouble.is_none());
    let loop_start = loop_start.map(|start| (2 * start).min(word.len() - 1));
    let breach = match (trouble, transcript.breaking_step()) {
        (Some(End::Fault(fault)), _) => {
            let label = format!("this has no value after step {}", word.len() / 2);
            Some(error("is undefined").label(fault.span, label))
        }
        (_, Some(0)) => Some(error("does not hold").label(span, "false from the start")),
        (_, Some(step)) => {
            Some(error("does not hold").label(span, format!("step {step} breaks it")))
        }
        _ => (watch.formula.holds_on(word, loop_start) == Some(false)).then(|| {
            error("does not hold").label(span, "false on a fair run that goes on for ever")
        }),
    };
    run.trace.property = breach.as_ref().map(|_| name.clone());
    Ok(Judged { run, breach })
}
