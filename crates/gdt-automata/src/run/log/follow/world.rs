//! The start of a logged run, and the world's moves, which a log shows only by what agents sensed.

use gdt_core::design::ClaimKind;

use super::*;
use crate::effects::spans_a_pause;

impl Follower<'_> {
    pub(super) fn start(&mut self, log: &Log) -> Result<(), Stop> {
        let (machine, mut first) = (self.stepper.machine, BTreeMap::new());
        for (_, entry) in log.entries.iter().rev() {
            // What is wrong with a line is reported when its turn comes.
            if let Ok(member) = self.names.member(&entry.agent) {
                let values = entry.sensed.as_ref().unwrap_or(&entry.own);
                first.extend(self.names.words(member, values).unwrap_or_default());
            }
        }
        let blank = State {
            words: self.stepper.words().to_vec(),
            step: None,
        };
        let hidden = machine
            .lasting_slots()
            .filter(|slot| !first.contains_key(slot))
            .collect();
        self.stepper.chooser = script(first.clone().into_iter().collect(), hidden, None);
        self.states = self.successors(std::slice::from_ref(&blank), Move::Start, &|_, _, _| true);
        if self.states.is_empty() {
            self.meet_fault(&[blank], Move::Start, &|_, _, _| true)?;
            // The world may have moved before anyone looked.
            first.retain(|&slot, _| owner(machine, slot) != Owner::World);
            self.start_anywhere(&Vec::from_iter(first));
        }
        match self.states.is_empty() {
            true => Err(String::from("the controllers did not begin in an initial state").into()),
            false => Ok(()),
        }
    }

    fn start_anywhere(&mut self, given: &[(Slot, Word)]) {
        let Self {
            stepper,
            states,
            steps,
            gap,
            ..
        } = self;
        stepper.chooser = Chooser::All;
        let _ = stepper.start(given, &mut |stepper, end| {
            match end {
                End::Gap(met) => *gap = Some(met),
                End::Taken if states.len() == MOST_STATES => {
                    *gap = Some(Gap::TooManyValues(stepper.machine.start.span));
                    return Break(());
                }
                End::Taken => {
                    states.push(State {
                        words: stepper.words().to_vec(),
                        step: Some(steps.len()),
                    });
                    steps.push((None, stepper.record_start()));
                }
                End::Refused(_) | End::Fault(_) => {}
            }
            Continue(())
        });
    }

    /// Lets the world bring the environment to where the member has seen it.
    pub(super) fn move_world(&mut self, member: usize) -> Result<(), Stop> {
        let (machine, view) = (
            self.stepper.machine,
            Words::from_iter(self.views[member].clone()),
        );
        let fits: Fits = &|stepper, _, _| differs(machine, &view, stepper.words()).is_none();
        let states = self.states.iter().cloned();
        let (mut reached, from): (Vec<_>, Vec<_>) =
            states.partition(|state| differs(machine, &view, &state.words).is_none());
        let Some(first) = from.first() else {
            return Ok(());
        };
        let hidden = machine
            .lasting_slots()
            .filter(|slot| !self.views[member].contains_key(slot));
        let moved = view.iter().filter(|&&(slot, word)| {
            from.iter()
                .any(|state| !are_alike(machine, slot, word, state.words[slot as usize]))
        });
        let direct = script(moved.copied().collect(), hidden.collect(), None);
        self.stepper.chooser = direct;
        reached.extend(self.successors(&from, Move::World, fits));
        if reached.is_empty() {
            self.meet_fault(&from, Move::World, fits)?;
            let (why, is_certain) = departure::world(&mut self.stepper, &first.words, &view);
            if !is_certain {
                reached = self.wander(from.clone(), &view);
            }
            if reached.is_empty() {
                return Err(Stop::Departs(why.into()));
            }
        }
        self.keep(reached);
        Ok(())
    }

    /// Looks for a series of moves, if the design's claims let that do what one move cannot.
    fn wander(&mut self, mut from: Vec<State>, view: &Words) -> Vec<State> {
        let (machine, design) = (self.stepper.machine, self.stepper.machine.design);
        let claims = design
            .claims
            .iter()
            .chain(design.agents.iter().flat_map(|agent| &agent.claims));
        let mut relations =
            claims.filter(|claim| claim.condition.relational && claim.kind != ClaimKind::Init);
        let Some(claim) = relations.find(|claim| !spans_a_pause(design, &claim.condition.expr))
        else {
            return Vec::new();
        };
        let mut seen = FxHashSet::default();
        self.stepper.chooser = Chooser::All;
        while !from.is_empty() && seen.len() < MOST_STATES {
            from = self.successors(&from, Move::World, &|_, _, _| true);
            from.retain(|state| seen.insert(self.essence(state)));
            let found = from
                .iter()
                .filter(|state| differs(machine, view, &state.words).is_none());
            if let found @ [_, ..] = &Vec::from_iter(found.cloned())[..] {
                return found.to_vec();
            }
        }
        self.gap = self
            .gap
            .or((!from.is_empty()).then_some(Gap::TooManyValues(claim.span)));
        Vec::new()
    }
}
