//! Finding a run of the design that does all that a log says.
//!
//! A log has no choices, no ghosts and nothing of how threads are kept, so it outlives any change to
//! the automata. Every state that the design could be in is followed at once, until none is left.

mod world;

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use gdt_core::design::{Action, Owner};
use gdt_core::diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

use super::values::{Names, Words, are_alike, is_logged};
use super::{Entry, Log, departure};
use crate::machine::formula::{Slot, Word};
use crate::machine::{Chooser, End, Event, Gap, Machine, OpKind, Script, Stepper, Visit};
use crate::run::{Ending, Judged, Run, Step};

/// With more states than this, some are dropped, and a departure is no longer certain.
const MOST_STATES: usize = 4096;

pub struct Followed {
    /// As far as it agrees with the log.
    pub run: Run,
    /// The line of the log where the run ends in a fault, a gap or a departure.
    pub line: Option<usize>,
    /// Why no run of the design goes on as the log does.
    pub departure: Option<Diagnostic>,
    /// Explains the property that a trace breaks.
    pub breach: Option<Diagnostic>,
    /// The log's last line was cut short, as by a crash, and is left out.
    pub is_cut_short: bool,
}

impl From<Run> for Followed {
    fn from(run: Run) -> Self {
        Self {
            run,
            line: None,
            departure: None,
            breach: None,
            is_cut_short: false,
        }
    }
}

impl From<Judged> for Followed {
    fn from(Judged { run, breach }: Judged) -> Self {
        Self {
            breach,
            ..run.into()
        }
    }
}

/// The machine must have the log's parameter values.
pub fn follow(machine: &Machine, log: &Log) -> Followed {
    let mut follower = Follower {
        stepper: Stepper::new(machine, Chooser::All),
        names: Names::new(machine),
        views: vec![BTreeMap::new(); machine.members.len()],
        states: Vec::new(),
        steps: Vec::new(),
        gap: None,
    };
    let first = log.entries.first().map_or(1, |first| first.0);
    let mut stop = follower.start(log).err().map(|stop| (first, stop));
    for (number, entry) in &log.entries {
        stop = stop.or_else(|| Some((*number, follower.take(entry).err()?)));
    }
    Followed {
        is_cut_short: log.is_cut_short,
        ..follower.conclude(stop)
    }
}

#[derive(Clone)]
struct State {
    words: Vec<Word>,
    /// The position of the step that led here.
    step: Option<usize>,
}

enum Stop {
    /// The stepper is where this is met, after this step.
    Met(Ending, Option<usize>),
    Departs(Box<Diagnostic>),
}

impl From<String> for Stop {
    fn from(why: String) -> Self {
        Stop::Departs(Box::new(departure::plain(why)))
    }
}

#[derive(Clone, Copy)]
enum Move {
    Start,
    World,
    Agent(usize),
}

/// Says whether the way that the stepper has taken from these words agrees with the log.
type Fits<'f, 'm> = &'f dyn Fn(&Stepper<'m>, &[Word], &Step) -> bool;

struct Follower<'m> {
    stepper: Stepper<'m>,
    names: Names<'m>,
    /// The environment as each member last knew it.
    views: Vec<BTreeMap<Slot, Word>>,
    states: Vec<State>,
    /// Each with the position of the step before it.
    steps: Vec<(Option<usize>, Step)>,
    /// Why some states may be missing.
    gap: Option<Gap>,
}

impl<'m> Follower<'m> {
    fn take(&mut self, entry: &Entry) -> Result<(), Stop> {
        let (machine, member) = (self.stepper.machine, self.names.member(&entry.agent)?);
        if entry.format.is_some() {
            let own = self.names.words(member, &entry.own)?;
            return match self
                .states
                .iter()
                .any(|state| differs(machine, &own, &state.words).is_none())
            {
                true => Ok(()),
                false => Err(Stop::Departs(
                    departure::start(machine, entry, &own, &self.states[0].words).into(),
                )),
            };
        }
        if let Some(sensed) = &entry.sensed {
            self.views[member].extend(self.names.words(member, sensed)?);
            return self.move_world(member);
        }
        self.move_world(member)?;
        let changed = self.names.words(member, &entry.changed)?;
        self.step(member, entry, &changed)?;
        let of_environment = changed
            .into_iter()
            .filter(|&(slot, _)| owner(machine, slot).is_environment());
        self.views[member].extend(of_environment);
        Ok(())
    }

    fn step(&mut self, member: usize, entry: &Entry, changed: &Words) -> Result<(), Stop> {
        let (machine, from) = (self.stepper.machine, self.states.clone());
        let is_same_deed = |stepper: &Stepper, step: &Step| match hosted_action(stepper) {
            Some(action) => is_logged(machine, entry, action, &step.events),
            None => entry.action.is_none(),
        };
        let fits: Fits = &|stepper, before, step| {
            is_same_deed(stepper, step) && stray_change(stepper, before, changed).is_none()
        };
        // A fault may come before the action, or keep it from having an outcome.
        let leads_to_fault: Fits = &|stepper, before, step| {
            let has = |wanted: fn(&Event) -> bool| stepper.events().iter().any(wanted);
            match has(|event| matches!(event, Event::Performed(_))) {
                true => fits(stepper, before, step),
                false => {
                    !has(|event| matches!(event, Event::Started(_))) || is_same_deed(stepper, step)
                }
            }
        };
        let ghosts = machine
            .variables
            .iter()
            .filter(|variable| machine.design[variable.id].ghost);
        let ghosts: Vec<Slot> = ghosts.flat_map(|variable| variable.slots.clone()).collect();
        // The log does not say whether an assignment succeeded.
        let outcomes = entry
            .succeeded
            .map_or(vec![true, false], |succeeded| vec![succeeded]);
        let scripts = || {
            outcomes
                .iter()
                .map(|&succeeded| script(changed.clone(), ghosts.clone(), Some(succeeded)))
        };
        let mut reached = Vec::new();
        for chooser in scripts() {
            self.stepper.chooser = chooser;
            reached.extend(self.successors(&from, Move::Agent(member), fits));
        }
        if !reached.is_empty() && entry.halted.is_none() {
            self.keep(reached);
            return Ok(());
        }
        for chooser in scripts() {
            self.stepper.chooser = chooser;
            self.meet_fault(&from, Move::Agent(member), leads_to_fault)?;
        }
        let words = from.iter().map(|state| &state.words[..]);
        let chooser = scripts().next().expect("there is an outcome");
        let why = match reached.is_empty() {
            true => departure::step(
                &mut self.stepper,
                words.collect(),
                member,
                entry,
                changed,
                chooser,
            ),
            false => departure::halt(entry),
        };
        Err(Stop::Departs(why.into()))
    }

    fn essence(&mut self, state: &State) -> Vec<Word> {
        self.stepper.words_mut().copy_from_slice(&state.words);
        self.stepper.essence()
    }

    fn keep(&mut self, mut states: Vec<State>) {
        let mut seen = FxHashSet::default();
        states.retain(|state| seen.insert(self.essence(state)));
        self.states = states;
    }

    fn successors(&mut self, from: &[State], kind: Move, fits: Fits<'_, 'm>) -> Vec<State> {
        let Self {
            stepper,
            steps,
            gap,
            ..
        } = self;
        let (mut reached, mut seen) = (Vec::new(), FxHashSet::default());
        for state in from {
            attempt(stepper, state, kind, &mut |stepper, end| {
                match end {
                    End::Gap(met) => *gap = Some(met),
                    End::Taken if reached.len() == MOST_STATES => {
                        *gap = gap.or(Some(Gap::TooManyValues(stepper.machine.start.span)));
                        return Break(());
                    }
                    End::Taken => {
                        let step = record(stepper, kind);
                        if fits(stepper, &state.words, &step) && seen.insert(stepper.essence()) {
                            reached.push(State {
                                words: stepper.words().to_vec(),
                                step: Some(steps.len()),
                            });
                            steps.push((state.step, step));
                        }
                    }
                    End::Refused(_) | End::Fault(_) => {}
                }
                Continue(())
            });
        }
        reached
    }

    /// Stops at the first fault of the design that agrees with the log.
    fn meet_fault(&mut self, from: &[State], kind: Move, fits: Fits<'_, 'm>) -> Result<(), Stop> {
        let Self { stepper, steps, .. } = self;
        for state in from {
            let mut met = None;
            attempt(stepper, state, kind, &mut |stepper, end| {
                let End::Fault(fault) = end else {
                    return Continue(());
                };
                let step = record(stepper, kind);
                if !fits(stepper, &state.words, &step) {
                    return Continue(());
                }
                met = Some(Stop::Met(Ending::Fault(fault), Some(steps.len())));
                steps.push((state.step, step));
                Break(())
            });
            met.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn conclude(mut self, stop: Option<(usize, Stop)>) -> Followed {
        let (line, stop) = stop.unzip();
        let mut last = self.states.first().and_then(|state| state.step);
        let (ending, departure) = match (stop, self.gap) {
            (None, _) => (self.open_ending(), None),
            (Some(_), Some(gap)) => (Ending::Gap(gap), None),
            (Some(Stop::Departs(why)), None) => (Ending::Stopped, Some(*why)),
            (Some(Stop::Met(ending, step)), None) => {
                last = step;
                (ending, None)
            }
        };
        let path = std::iter::successors(last, |&step| self.steps[step].0);
        let mut steps: Vec<Step> = path.map(|step| self.steps[step].1.clone()).collect();
        steps.reverse();
        Followed {
            line,
            departure,
            ..Run::new(&mut self.stepper, steps, None, ending).into()
        }
    }

    fn open_ending(&mut self) -> Ending {
        let Self {
            stepper, states, ..
        } = self;
        stepper.words_mut().copy_from_slice(&states[0].words);
        match (0..stepper.machine.members.len()).all(|member| stepper.rest(member).resume.is_none())
        {
            true => Ending::Finished,
            false => Ending::Stopped,
        }
    }
}

fn script(values: Words, mut hidden: Vec<Slot>, succeeded: Option<bool>) -> Chooser {
    hidden.sort_unstable();
    Chooser::Script(Script {
        values,
        succeeded,
        hidden: Some(hidden),
        ..Script::default()
    })
}

fn attempt<'m>(stepper: &mut Stepper<'m>, state: &State, kind: Move, visit: Visit<'_, 'm>) {
    stepper.words_mut().copy_from_slice(&state.words);
    let _ = match kind {
        Move::Start => stepper.start(&[], visit),
        Move::World => stepper.move_world(visit),
        Move::Agent(member) => stepper.step(member, visit),
    };
}

fn record(stepper: &mut Stepper, kind: Move) -> Step {
    match kind {
        Move::Start => stepper.record_start(),
        Move::World | Move::Agent(_) => stepper.record(),
    }
}

pub fn owner(machine: &Machine, slot: Slot) -> Owner {
    machine.design[machine.variable_at(slot).id].owner
}

/// The first of the logged values that these words do not have.
pub fn differs(machine: &Machine, logged: &Words, words: &[Word]) -> Option<(Slot, Word)> {
    let mut logged = logged.iter().copied();
    logged.find(|&(slot, word)| !are_alike(machine, slot, word, words[slot as usize]))
}

/// The action of the step so far, unless it is an assignment.
pub fn hosted_action<'m>(stepper: &Stepper<'m>) -> Option<&'m Action> {
    let machine = stepper.machine;
    let action = stepper.events().iter().find_map(|event| match event {
        Event::Started(op) => match &machine.ops[*op as usize].kind {
            OpKind::Perform(perform) => Some(&machine.design[perform.action]),
            _ => None,
        },
        _ => None,
    });
    action.filter(|action| !action.is_assignment)
}

/// A slot that the step has left otherwise than the log does, with its value in the log.
pub fn stray_change(stepper: &Stepper, before: &[Word], changed: &Words) -> Option<(Slot, Word)> {
    let machine = stepper.machine;
    let written = stepper
        .written()
        .iter()
        .map(|write| write.0)
        .filter(|&slot| slot < machine.variable_slots);
    // A goal's own variable is also written as the goal begins, which a log does not show.
    let is_shown = |&slot: &Slot| {
        let variable = machine.variable_at(slot);
        !variable.is_local && !machine.design[variable.id].ghost
    };
    let mut logged: BTreeMap<Slot, Word> = written
        .clone()
        .filter(is_shown)
        .map(|slot| (slot, before[slot as usize]))
        .collect();
    logged.extend(
        changed
            .iter()
            .copied()
            .filter(|(slot, _)| is_shown(slot) || written.clone().any(|other| other == *slot)),
    );
    differs(machine, &logged.into_iter().collect(), stepper.words())
}
