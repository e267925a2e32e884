//! Judging a property on one recorded run, straight from the meaning of its operators.

use gdt_core::codes::PROPERTY_BROKEN;
use gdt_core::diagnostic::Diagnostic;

use super::replay::replay_seen;
use super::{Mismatch, Run, Trace};
use crate::machine::property::{Letter, Watch};
use crate::machine::{End, Machine};

/// A replayed run, and what it shows of a property.
#[derive(Clone, Debug)]
pub struct Judged {
    pub run: Run,
    /// Present if the run breaks the property.
    pub breach: Option<Diagnostic>,
}

pub fn judge(machine: &Machine, watch: &Watch, trace: &Trace) -> Result<Judged, Mismatch> {
    // Step `n` has letters `2 * n` and `2 * n + 1`.
    let (mut word, mut primed, mut trouble) = (Vec::new(), Vec::new(), None);
    let mut run = replay_seen(machine, trace, &mut |stepper| {
        let mut letters = Default::default();
        let step = (!word.is_empty()).then_some(&primed[..]);
        if trouble.is_none() {
            trouble = watch.letters(stepper, step, &mut letters).err();
            word.extend(letters.into_iter().filter(|_| trouble.is_none()));
            watch.before_step(stepper, &mut primed);
        }
    })?;
    let (name, span) = (&watch.property.name.text, watch.property.span);
    let error = |what| Diagnostic::error(PROPERTY_BROKEN, format!("property `{name}` {what}"));
    let loop_start = run.trace.loop_start.filter(|_| trouble.is_none());
    let loop_start = loop_start.map(|start| (2 * start).min(word.len() - 1));
    let breach = match (trouble, settling_step(watch, &word)) {
        (Some(End::Fault(fault)), _) => {
            let label = format!("this has no value after step {}", word.len() / 2);
            Some(error("is undefined").label(fault.span, label))
        }
        (_, Some(0)) => Some(error("does not hold").label(span, "false from the start")),
        (_, Some(step)) => {
            Some(error("does not hold").label(span, format!("step {step} breaks it")))
        }
        _ => (watch.formula.holds_on(&word, loop_start) == Some(false)).then(|| {
            error("does not hold").label(span, "false on a fair run that goes on for ever")
        }),
    };
    run.trace.property = breach.as_ref().map(|_| name.clone());
    Ok(Judged { run, breach })
}

/// The first step after which the property is false however the run goes on.
fn settling_step(watch: &Watch, word: &[Letter]) -> Option<usize> {
    let steps = Vec::from_iter(0..word.len() / 2);
    let is_open =
        |&step: &usize| watch.formula.holds_on(&word[..2 * step + 2], None) != Some(false);
    steps.get(steps.partition_point(is_open)).copied()
}
