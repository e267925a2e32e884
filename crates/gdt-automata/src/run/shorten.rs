//! Shortening a run by delta debugging: see Zeller and Hildebrandt, "Simplifying and isolating
//! failure-inducing input".
//!
//! A candidate is played leniently: a step that no longer fits is left out. It is kept if it still
//! meets the target.

use super::judge::Transcript;
use super::replay::replay_seen;
use super::{RecordedFault, Run, Trace, replay};
use crate::machine::property::Watch;
use crate::machine::{Chooser, Decision, End, Fairness, Fault, Machine, Marks, Stepper};

/// The [work](Stepper::work) after which no more candidates are tried.
const MOST_WORK: u64 = 1 << 20;
/// Each stretch of at most so many steps is tried. Of longer ones, only some are.
const SHORT_STRETCH: usize = 16;

/// A run to the same fault, which is no longer. It has been replayed.
pub fn shorten(machine: &Machine, run: Run) -> Run {
    let shorter = run.fault().and_then(|fault| {
        let mut draft = Draft::default();
        let see = &mut |stepper: &mut Stepper, _| draft.add(stepper);
        replay_seen(machine, &run.trace, see, |_| None).ok()?;
        draft.loop_from(run.trace.loop_start);
        let trace = draft.shortened(machine, Target::Fault(fault))?;
        replay(machine, &trace).ok()
    });
    let is_better = |shorter: &Run| {
        shorter.trace.fault == run.trace.fault && shorter.trace.steps.len() <= run.trace.steps.len()
    };
    shorter.filter(is_better).unwrap_or(run)
}

#[derive(Clone, Copy)]
pub(super) enum Target<'a, 'm> {
    /// One of this kind, at this place.
    Fault(Fault),
    Property(&'a Watch<'m>),
}

/// A run that may be edited.
#[derive(Clone, Default)]
pub(super) struct Draft {
    /// The start comes first. Each has whether it is repeated for ever.
    steps: Vec<(Decision, bool)>,
    is_endless: bool,
}

impl Draft {
    /// The stepper holds the initial state, or the end of the next step.
    pub fn add(&mut self, stepper: &Stepper) {
        let decision = match self.is_empty() {
            true => stepper.first_decision(),
            false => stepper.decision(),
        };
        self.steps.push((decision, false));
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn loop_from(&mut self, start: Option<usize>) {
        self.is_endless = start.is_some();
        let repeated = self.steps.iter_mut().skip(start.unwrap_or(usize::MAX));
        repeated.for_each(|step| step.1 = true);
    }

    /// `None` if it does not meet the target.
    pub fn shortened(self, machine: &Machine, target: Target) -> Option<Trace> {
        let mut player = Player {
            stepper: Stepper::new(machine, Chooser::All),
            fairness: Fairness::new(machine),
            target,
        };
        let best = player.play(&self, &mut |_| {})?;
        let mut shortener = Shortener { player, best };
        while shortener.improve() {}
        let Shortener { mut player, best } = shortener;
        let mut steps = Vec::new();
        player.play(&best, &mut |stepper| {
            steps.push(match steps.is_empty() {
                true => stepper.record_start(),
                false => stepper.record(),
            });
        })?;
        let mut trace = Trace::new(machine.parameters(), steps);
        let once = best.steps.iter().filter(|step| !step.1).count();
        trace.loop_start = best.is_endless.then_some(once);
        if let Target::Fault(fault) = target {
            trace.fault = Some(RecordedFault::new(machine, &fault));
        }
        Some(trace)
    }

    /// Its steps, and then the values that the world changes.
    fn size(&self) -> (usize, usize) {
        let moves = self.steps.iter().filter(|step| step.0.mover.is_none());
        let values = moves.map(|step| step.0.script.values.len());
        (self.steps.len(), values.sum())
    }
}

struct Player<'a, 'm> {
    stepper: Stepper<'m>,
    fairness: Fairness<'m>,
    target: Target<'a, 'a>,
}

impl Player<'_, '_> {
    /// The steps that fit, up to the target, if they meet it.
    fn play(&mut self, draft: &Draft, see: &mut dyn FnMut(&mut Stepper)) -> Option<Draft> {
        let (stepper, fairness) = (&mut self.stepper, &self.fairness);
        let (wanted, mut transcript) = match self.target {
            Target::Fault(fault) => (Some((fault.kind, fault.span)), None),
            Target::Property(watch) => (None, Some(Transcript::new(watch))),
        };
        let is_it = |fault: Fault| Some((fault.kind, fault.span)) == wanted;
        let (mut played, mut cycle) = (Draft::default(), None);
        let pass_state = |stepper: &mut Stepper, cycle: &mut Option<(Vec<_>, Marks)>| {
            let marks = fairness.of_state(stepper);
            let start = || (stepper.essence(), Marks::default());
            cycle.get_or_insert_with(start).1.add(&marks);
        };
        for (decision, is_repeated) in &draft.steps {
            if *is_repeated {
                pass_state(stepper, &mut cycle);
            }
            let mut is_met = false;
            let fits = stepper.take(decision, played.is_empty(), |end| {
                is_met = matches!(end, End::Fault(fault) if is_it(fault));
                is_met || end == End::Taken
            });
            match (fits, played.is_empty()) {
                (true, _) => played.add(stepper),
                (false, true) => return None,
                (false, false) => continue,
            }
            see(stepper);
            transcript.iter_mut().for_each(|it| it.add(stepper));
            if let Some((_, marks)) = &mut cycle {
                marks.add(&fairness.of_step(stepper));
                played.steps.last_mut()?.1 = true;
            }
            if is_met || stepper.deadlock().is_some_and(is_it) {
                played.steps.iter_mut().for_each(|step| step.1 = false);
                return Some(played);
            }
        }
        if let Some(transcript) = transcript {
            played.steps.truncate(transcript.breaking_step()? + 1);
            return Some(played);
        }
        played.is_endless = draft.is_endless.then_some(true)?;
        pass_state(stepper, &mut cycle);
        let (start, marks) = cycle?;
        let mut suspects = fairness.suspects.iter();
        let is_shown = suspects.any(|it| is_it(it.fault) && it.is_shown_by(&marks));
        (is_shown && fairness.is_fair(&marks) && start == stepper.essence()).then_some(played)
    }
}

struct Shortener<'a, 'm> {
    player: Player<'a, 'm>,
    best: Draft,
}

impl Shortener<'_, '_> {
    /// Keeps the edit if the run becomes smaller.
    fn attempt(&mut self, edit: impl FnOnce(&mut Vec<(Decision, bool)>)) -> bool {
        if self.player.stepper.work() > MOST_WORK {
            return false;
        }
        let mut candidate = self.best.clone();
        edit(&mut candidate.steps);
        let played = self.player.play(&candidate, &mut |_| {});
        let smaller = played.filter(|played| played.size() < self.best.size());
        smaller.map(|smaller| self.best = smaller).is_some()
    }

    fn improve(&mut self) -> bool {
        let (before, members) = (self.best.size(), self.player.stepper.machine.members.len());
        for mover in (0..members).map(Some).chain([None]) {
            if self.best.steps[1..].iter().any(|it| it.0.mover == mover) {
                let mut positions = 0..;
                let mut is_start = move || positions.next() == Some(0);
                self.attempt(|steps| steps.retain(|it| is_start() || it.0.mover != mover));
            }
        }
        let mut length = self.best.steps.len() / 2;
        while length > 0 {
            let is_short = length <= SHORT_STRETCH;
            self.drop_stretches(length, if is_short { 1 } else { length / 2 });
            length = if is_short {
                length - 1
            } else {
                (length / 2).max(SHORT_STRETCH)
            };
        }
        self.simplify_world();
        self.best.size() < before
    }

    fn drop_stretches(&mut self, length: usize, stride: usize) {
        let mut first = 1;
        while first + length <= self.best.steps.len() {
            if !self.attempt(|steps| drop(steps.drain(first..first + length))) {
                first += stride;
            }
        }
    }

    /// Merges each move of the world into the one before it, or the start, or else lets it change less.
    fn simplify_world(&mut self) {
        let (mut earlier, mut at) = (0, 1);
        while let Some((decision, _)) = self.best.steps.get(at) {
            let (is_world, values) = (decision.mover.is_none(), decision.script.values.clone());
            let merge = |steps: &mut Vec<(Decision, bool)>| {
                steps.remove(at);
                steps[earlier].0.script.values.extend(&values);
            };
            if is_world && self.attempt(merge) {
                continue;
            }
            for (slot, _) in values.iter().filter(|_| is_world && values.len() > 1) {
                self.attempt(|steps| {
                    let step = steps.get_mut(at).into_iter();
                    step.for_each(|it| it.0.script.values.retain(|value| value.0 != *slot));
                });
            }
            earlier = if is_world { at } else { earlier };
            at += 1;
        }
    }
}
