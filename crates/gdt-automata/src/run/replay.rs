//! Taking a recorded run again. Nothing in the record is trusted: each step must be one that the
//! design allows, and each fault is met anew.

use std::ops::ControlFlow::{Break, Continue};

use gdt_core::design::{NodeId, NodeKind, Type};
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::{Ending, Happening, Run, Step, StepKind, Trace, from_json};
use crate::machine::formula::{Slot, Word};
use crate::machine::{Actor, Chooser, End, Fairness, Fault, Machine, Marks, Script, Stepper};

/// Where and why a trace is no run of the design.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at step {step}, {why}")]
pub struct Mismatch {
    pub step: usize,
    pub why: String,
}

/// The machine must have the trace's parameter values. The run ends at its first fault.
pub fn replay(machine: &Machine, trace: &Trace) -> Result<Run, Mismatch> {
    replay_and_judge(machine, trace, |_| None)
}

/// As [`replay`]. If the run just stops, `judge` may find a fault of its last state.
pub fn replay_and_judge(
    machine: &Machine,
    trace: &Trace,
    judge: impl FnOnce(&mut Stepper) -> Option<Fault>,
) -> Result<Run, Mismatch> {
    replay_seen(machine, trace, &mut |_, _| {}, judge)
}

/// Shows `see` the initial state, and the end of each step, with what ends the run there.
pub(super) fn replay_seen(
    machine: &Machine,
    trace: &Trace,
    see: &mut dyn FnMut(&mut Stepper, Option<Ending>),
    judge: impl FnOnce(&mut Stepper) -> Option<Fault>,
) -> Result<Run, Mismatch> {
    let mut player = Player {
        stepper: Stepper::new(machine, Chooser::All),
        slots: (0..machine.variable_slots)
            .map(|slot| (machine.slot_name(slot), slot))
            .collect(),
        trace,
        steps: Vec::new(),
        fairness: Fairness::new(machine),
        cycle: None,
    };
    let played = player.play(see);
    let step = player.steps.len();
    let (mut ending, loop_start) = played.map_err(|why| Mismatch { step, why })?;
    if (ending, loop_start) == (Ending::Stopped, None) {
        ending = judge(&mut player.stepper).map_or(ending, Ending::Fault);
    }
    Ok(Run::new(
        &mut player.stepper,
        player.steps,
        loop_start,
        ending,
    ))
}

struct Player<'a, 'm> {
    stepper: Stepper<'m>,
    slots: FxHashMap<String, Slot>,
    trace: &'a Trace,
    steps: Vec<Step>,
    fairness: Fairness<'m>,
    /// The state where the loop starts, and the marks since.
    cycle: Option<(Vec<Word>, Marks)>,
}

impl Player<'_, '_> {
    fn play(
        &mut self,
        see: &mut dyn FnMut(&mut Stepper, Option<Ending>),
    ) -> Result<(Ending, Option<usize>), String> {
        let no_start = Step {
            kind: StepKind::Start,
            agent: None,
            thread: None,
            events: Vec::new(),
            changes: Default::default(),
        };
        let (first, later) = self.trace.steps.split_first().unwrap_or((&no_start, &[]));
        for (position, step) in [first].into_iter().chain(later).enumerate() {
            if (position == 0) != (step.kind == StepKind::Start) {
                return Err("a trace has one start, and has it first".into());
            }
            if self
                .trace
                .loop_start
                .is_some_and(|start| 0 < start && start <= position)
            {
                self.pass_state();
            }
            if let Some(ending) = self.take(step)? {
                see(&mut self.stepper, Some(ending));
                return Ok((ending, None));
            }
            if let Some((_, marks)) = &mut self.cycle {
                marks.add(&self.fairness.of_step(&mut self.stepper));
            }
            see(&mut self.stepper, None);
            // A run may go on past a deadlock of some of its agents.
            if position == later.len()
                && self.trace.loop_start.is_none()
                && let Some(deadlock) = self.stepper.deadlock()
            {
                return Ok((Ending::Fault(deadlock), None));
            }
        }
        match self.trace.loop_start {
            Some(start) => Ok((self.close_loop(start)?, Some(start))),
            None => Ok((self.open_ending(), None)),
        }
    }

    fn pass_state(&mut self) {
        let marks = self.fairness.of_state(&mut self.stepper);
        let start = || (self.stepper.essence(), Marks::default());
        self.cycle.get_or_insert_with(start).1.add(&marks);
    }

    fn open_ending(&self) -> Ending {
        let mut members = 0..self.stepper.machine.members.len();
        match members.all(|member| self.stepper.rest(member).resume.is_none()) {
            true => Ending::Finished,
            false => Ending::Stopped,
        }
    }

    fn close_loop(&mut self, start: usize) -> Result<Ending, String> {
        let machine = self.stepper.machine;
        if start == self.steps.len() {
            self.pass_state();
        }
        let closed = self
            .cycle
            .as_ref()
            .filter(|cycle| cycle.0 == self.stepper.essence());
        let (_, marks) = closed.ok_or("the run is not back in the state where its loop starts")?;
        if !self.fairness.is_fair(marks) {
            return Err("the run's loop is not fair".into());
        }
        let wanted = self
            .trace
            .fault
            .as_ref()
            .map(|fault| (fault.kind, fault.line));
        let shown = self
            .fairness
            .suspects
            .iter()
            .filter(|suspect| suspect.is_shown_by(marks));
        let mut faults: Vec<_> = shown.map(|suspect| suspect.fault).collect();
        faults.sort_by_key(|fault| {
            Some((fault.kind, machine.design.sources.line(fault.span))) != wanted
        });
        Ok(faults
            .first()
            .map_or(self.open_ending(), |&fault| Ending::Fault(fault)))
    }

    /// `None` if the run goes on.
    fn take(&mut self, step: &Step) -> Result<Option<Ending>, String> {
        let script = self.script(step)?;
        // Of several faults that the step meets at once, the recorded one is preferred.
        let mut ends = Vec::new();
        self.attempt(step, script.clone(), &mut |end| {
            ends.push(Ending::of(end));
            false
        })?;
        let sources = &self.stepper.machine.design.sources;
        let is_recorded = |ending: &Option<Ending>| match (ending, &self.trace.fault) {
            (Some(Ending::Fault(met)), Some(recorded)) => {
                (met.kind, sources.line(met.span)) == (recorded.kind, recorded.line)
            }
            _ => false,
        };
        let is_gap = |ending: &Option<Ending>| matches!(ending, Some(Ending::Gap(_)));
        let best = ends
            .iter()
            .min_by_key(|ending| (!is_recorded(ending), is_gap(ending)));
        let ending = *best.ok_or_else(|| impossible(step))?;
        self.attempt(step, script, &mut |end| Ending::of(end) == ending)?;
        let taken = match step.kind {
            StepKind::Start if !Ending::has_start(ending) => return Ok(ending),
            StepKind::Start => self.stepper.record_start(),
            StepKind::Agent | StepKind::Host | StepKind::World => self.stepper.record(),
        };
        if ending.is_none() {
            compare(step, &taken)?;
        }
        self.steps.push(taken);
        Ok(ending)
    }

    /// Follows the script, and stays where `stop` says so.
    fn attempt(
        &mut self,
        step: &Step,
        script: Script,
        stop: &mut dyn FnMut(End) -> bool,
    ) -> Result<(), String> {
        let stepper = &mut self.stepper;
        stepper.chooser = Chooser::Script(script.clone());
        let visit = &mut |stepper: &mut Stepper, end: End| match end {
            End::Refused(_) => Continue(()),
            end if stepper.follows(&script, end) && stop(end) => Break(()),
            _ => Continue(()),
        };
        let _ = match step.kind {
            StepKind::Start => stepper.start(&[], visit),
            StepKind::World => stepper.move_world(visit),
            StepKind::Agent | StepKind::Host => stepper.step(member(stepper.machine, step)?, visit),
        };
        Ok(())
    }

    fn script(&self, step: &Step) -> Result<Script, String> {
        let machine = self.stepper.machine;
        let mut script = Script {
            actor: self.actor(step)?,
            ..Script::default()
        };
        for (name, json) in &step.changes {
            let slot = *self
                .slots
                .get(name)
                .ok_or_else(|| format!("the design has no variable `{name}`"))?;
            let mut ty = &machine.design[machine.variable_at(slot).id].ty;
            while let Type::Array(array) = ty {
                ty = &array.cell;
            }
            script.values.push((
                slot,
                self.word(ty, json)
                    .ok_or_else(|| format!("`{name}` cannot be {json}"))?,
            ));
        }
        for event in &step.events {
            match event {
                Happening::Chose { position, .. } => script.choices.push(Word::from(*position)),
                Happening::Picked { name, value, line } => {
                    let word = self.picked(name, value, *line);
                    script
                        .choices
                        .push(word.ok_or_else(|| format!("nothing picks `{name}` to be {value}"))?);
                }
                Happening::Did { succeeded, .. } => script.succeeded = *succeeded,
                _ => {}
            }
        }
        Ok(script)
    }

    fn actor(&self, step: &Step) -> Result<Option<Actor>, String> {
        let machine = self.stepper.machine;
        let suspends = |event: &Happening| matches!(event, Happening::Suspending { .. });
        let times_out = |it: &Happening| matches!(it, Happening::Aborting { timeout: true, .. });
        Ok(Some(match (step.kind, &step.thread) {
            (StepKind::Start | StepKind::World, _) => return Ok(None),
            (StepKind::Host, _) if step.events.iter().any(suspends) => Actor::HostSuspends,
            (StepKind::Host, _) => Actor::HostAborts(self.aborted(step)?),
            (StepKind::Agent, _) if step.events.iter().any(times_out) => {
                Actor::Timeout(self.aborted(step)?)
            }
            (StepKind::Agent, name) => {
                let mut threads = machine.members[member(machine, step)?].threads.iter();
                let thread = threads.find(|&&thread| machine.thread_name(thread) == *name);
                Actor::Thread(*thread.ok_or_else(|| impossible(step))?)
            }
        }))
    }

    /// Lines may have moved, so of the tasks that fit the record, it is the nearest.
    fn aborted(&self, step: &Step) -> Result<NodeId, String> {
        let (machine, member) = (self.stepper.machine, member(self.stepper.machine, step)?);
        let found = step.events.iter().find_map(|event| {
            let Happening::Aborting {
                goal,
                line,
                copy,
                timeout,
            } = event
            else {
                return None;
            };
            let mut all = machine.design.statements(machine.members[member].agent);
            all.retain(|&it| {
                machine.design[it].kind.is_reactive()
                    && machine.is_timer(it) == *timeout
                    && machine.goal_name(it) == goal.as_deref().unwrap_or_default()
                    && machine.copy_number(member, it) == *copy
            });
            all.into_iter()
                .min_by_key(|&it| machine.line(it).abs_diff(*line))
        });
        found.ok_or_else(|| impossible(step))
    }

    fn word(&self, ty: &Type, json: &Json) -> Option<Word> {
        let machine = self.stepper.machine;
        machine
            .words(&from_json(machine.design, ty, json)?)?
            .first()
            .copied()
    }

    /// Lines may have moved since the trace was recorded, so the nearest `pick` that fits serves.
    fn picked(&self, name: &str, value: &Json, line: usize) -> Option<Word> {
        let (machine, design) = (self.stepper.machine, self.stepper.machine.design);
        let candidates = design
            .node_ids()
            .filter_map(|node| match &design[node].kind {
                NodeKind::Pick(pick) if design[pick.binder].name.text == name => Some((
                    machine.line(node).abs_diff(line),
                    self.word(&design[pick.binder].ty, value)?,
                )),
                _ => None,
            });
        Some(candidates.min()?.1)
    }
}

fn member(machine: &Machine, step: &Step) -> Result<usize, String> {
    let name = step.agent.as_deref().unwrap_or_default();
    let found = machine
        .members
        .iter()
        .position(|member| member.name == name);
    found.ok_or_else(|| format!("the design has no agent `{name}`"))
}

fn impossible(step: &Step) -> String {
    match (step.kind, &step.agent) {
        (StepKind::Start, _) => "the recorded state is not an initial state".into(),
        (StepKind::Host, _) => "the host cannot interrupt as recorded".into(),
        (_, Some(agent)) => format!("`{agent}` cannot take the recorded step"),
        (_, None) => "the world cannot make the recorded move".into(),
    }
}

fn compare(recorded: &Step, taken: &Step) -> Result<(), String> {
    let deed = |step: &Step| {
        step.events.iter().find_map(|event| match event {
            Happening::Did {
                action, arguments, ..
            } => Some((action.clone(), arguments.clone())),
            _ => None,
        })
    };
    if deed(recorded) != deed(taken) {
        return Err(format!("{}: its action differs", impossible(recorded)));
    }
    let mut names = recorded.changes.keys().chain(taken.changes.keys());
    match names.find(|&name| recorded.changes.get(name) != taken.changes.get(name)) {
        Some(name) => Err(format!("{}: `{name}` differs", impossible(recorded))),
        None => Ok(()),
    }
}
