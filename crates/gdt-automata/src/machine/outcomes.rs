//! Performing an action: its faults first, then the outcomes that the chooser takes.

use std::ops::ControlFlow::{self, Continue};

use gdt_core::design::NodeId;
use gdt_core::fault::FaultKind;

use super::formula::{Code, Found, Frame, Slot, Unknown, Word};
use super::{Chooser, Clause, End, Event, Fault, Gap, OpId, Outcome, Perform, Stepper, Visit};

/// An action's outcomes may change this many values in all.
const MOST_WRITES: usize = 1 << 24;

/// A step holds at most one action, so one of these serves every step.
#[derive(Default)]
pub(super) struct Outcomes {
    writes: Vec<(Slot, Word)>,
    /// Success (0) or failure (1), and where its part of `writes` ends.
    ends: Vec<(usize, usize)>,
}

impl Outcomes {
    fn add(&mut self, which: usize, frame: &Frame, unknowns: &[Unknown]) -> bool {
        let values = unknowns
            .iter()
            .map(|u| (u.slot, frame.words[u.slot as usize]));
        self.writes.extend(values);
        self.ends.push((which, self.writes.len()));
        self.writes.len() < MOST_WRITES
    }
}

/// What is known of the solutions of `post`, or of `gpf`.
enum Solved {
    None,
    Some,
    /// Some may be missing from the buffer.
    Partly,
    Stopped(End<'static>),
}

impl<'m> Stepper<'m> {
    pub(super) fn perform(
        &mut self,
        at: OpId,
        perform: &Perform,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        if let Some(refused) = self.refuse_action(perform, node, visit) {
            return refused;
        }
        if let Chooser::Probe = self.chooser {
            self.events.push(Event::Started(at));
            return visit(self, End::Taken);
        }
        self.assign(&perform.bind);
        if let Some(trouble) = self.frame.take_trouble() {
            return visit(self, self.end_of(trouble, node));
        }
        self.events.push(Event::Started(at));
        if let Some((pre, span)) = &perform.pre {
            match self.frame.checked(pre) {
                Ok(0) => {
                    return visit(self, End::Fault(self.fault(perform.pre_fault, *span, node)));
                }
                Ok(_) => {}
                Err(trouble) => return visit(self, self.end_of(trouble, node)),
            }
        }
        self.remember_variables();
        if self.gather(perform, node, visit)? {
            self.take_outcomes(perform, node, visit)?;
        }
        Continue(())
    }

    #[inline]
    pub(super) fn remember_variables(&mut self) {
        let count = self.machine.variable_slots as usize;
        self.frame.words.copy_within(..count, count);
    }

    /// Fills the buffer. False if the action meets a fault instead.
    #[inline]
    fn gather(
        &mut self,
        perform: &Perform,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<(), bool> {
        self.outcomes.writes.clear();
        self.outcomes.ends.clear();
        let (mut possible, mut sound) = (false, true);
        for (which, outcome) in perform.outcomes.iter().enumerate() {
            let solved = match &outcome.recipe {
                Some(recipe) => self.cook(which, outcome, recipe, node),
                None => self.solve(which, outcome, node),
            };
            match solved {
                Solved::None => {}
                Solved::Some => possible = true,
                Solved::Partly => {
                    possible = true;
                    visit(self, End::Gap(Gap::TooManyValues(outcome.span)))?;
                }
                Solved::Stopped(end) => {
                    sound = false;
                    visit(self, end)?;
                }
            }
        }
        if sound && !possible && perform.pending.is_none() {
            let span = perform.outcomes[0].span;
            visit(
                self,
                End::Fault(self.fault(FaultKind::Feasibility, span, node)),
            )?;
        }
        Continue(sound)
    }

    #[inline]
    fn take_outcomes(
        &mut self,
        perform: &Perform,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let mut taken = 0..self.outcomes.ends.len();
        if let (Chooser::Random(random), false) = (&mut self.chooser, taken.is_empty()) {
            // Of a success and a failure, the success is taken two times in three.
            let one = usize::from(taken.len() > 1 && random.u8(..3) == 0);
            taken = one..one + 1;
        }
        let mark = self.mark();
        for position in taken {
            let (which, end) = self.outcomes.ends[position];
            let start = position
                .checked_sub(1)
                .map_or(0, |before| self.outcomes.ends[before].1);
            if matches!(&self.chooser, Chooser::Script(script) if script.succeeded != Some(which == 0))
            {
                continue;
            }
            self.back_to(mark);
            for write in start..end {
                let (slot, value) = self.outcomes.writes[write];
                self.set(slot, value);
            }
            self.events.push(Event::Performed(which == 0));
            let outcome = &perform.outcomes[which];
            match self.broken(&outcome.claims, Some(perform.thread), node, visit) {
                Some(flow) => flow?,
                None => self.follow(outcome.next, visit)?,
            }
        }
        Continue(())
    }

    #[inline]
    fn cook(
        &mut self,
        which: usize,
        outcome: &Outcome,
        recipe: &[Clause],
        node: Option<NodeId>,
    ) -> Solved {
        let (machine, frame) = (self.machine, &mut self.frame);
        let writes = &mut self.outcomes.writes;
        let (start, mut outside) = (writes.len(), None);
        let holds = recipe.iter().all(|clause| match clause {
            Clause::Test(test) => frame.holds(test),
            Clause::Assign(place, value) => {
                let (Some(slot), value) = (frame.locate(place), frame.eval(value)) else {
                    return false;
                };
                frame.words[slot as usize] = value;
                writes.push((slot, value));
                let fits = machine
                    .numbers
                    .contains(machine.domains[slot as usize], value);
                if !fits {
                    outside.get_or_insert((slot, value));
                }
                fits || !outcome.keeps_types
            }
        });
        for &(slot, _) in &writes[start..] {
            frame.words[slot as usize] = frame.words[(slot + machine.variable_slots) as usize];
        }
        let solved = match frame.take_trouble() {
            Some(trouble) => Solved::Stopped(self.end_of(trouble, node)),
            None if !holds => Solved::None,
            None if outside.is_some() => self.out_of_range(outcome, outside, node),
            None => {
                self.outcomes.ends.push((which, writes.len()));
                return Solved::Some;
            }
        };
        self.outcomes.writes.truncate(start);
        solved
    }

    #[cold]
    fn out_of_range(
        &self,
        outcome: &Outcome,
        outside: Option<(Slot, Word)>,
        node: Option<NodeId>,
    ) -> Solved {
        let fault = self.fault(FaultKind::Range, outcome.span, node);
        Solved::Stopped(End::Fault(Fault { outside, ..fault }))
    }

    fn solve(&mut self, which: usize, outcome: &Outcome, node: Option<NodeId>) -> Solved {
        let mut unknowns = std::mem::take(&mut self.unknowns);
        unknowns.clear();
        for target in &outcome.targets {
            let slot = self.frame.locate(target);
            if let (Some(slot), None) = (slot, self.frame.take_trouble()) {
                unknowns.push(Unknown::new(slot, self.machine.domains[slot as usize]));
            }
        }
        unknowns.sort_unstable_by_key(|unknown| unknown.slot);
        unknowns.dedup_by_key(|unknown| unknown.slot);
        let solved = (self.flaw(outcome, &mut unknowns, node))
            .unwrap_or_else(|| self.solutions(which, &outcome.formula, &unknowns));
        let copies = self.machine.variable_slots as usize;
        for unknown in &unknowns {
            self.frame.words[unknown.slot as usize] =
                self.frame.words[unknown.slot as usize + copies];
        }
        self.unknowns = unknowns;
        solved
    }

    /// Looks among all candidates for one that is undefined, or allowed and outside the types.
    fn flaw(
        &mut self,
        outcome: &Outcome,
        unknowns: &mut [Unknown],
        node: Option<NodeId>,
    ) -> Option<Solved> {
        let Outcome {
            formula,
            span,
            keeps_types,
            ..
        } = outcome;
        if outcome.can_fail {
            if !keeps_types {
                unknowns
                    .iter_mut()
                    .for_each(|u| u.domain = u.domain.widened());
            }
            if let Some(trouble) = self.frame.find_trouble(formula, unknowns, *span) {
                return Some(Solved::Stopped(self.end_of(trouble, node)));
            }
            unknowns
                .iter_mut()
                .for_each(|u| u.domain = self.machine.domains[u.slot as usize]);
        }
        if *keeps_types || unknowns.iter().all(|u| u.domain == u.domain.widened()) {
            return None;
        }
        match self.frame.find_outside(formula, unknowns) {
            Found::No => None,
            Found::Unsettled => Some(Solved::Stopped(End::Gap(Gap::Unsettled(*span)))),
            Found::Yes => {
                let outside = self.outside_type(unknowns.iter().map(|unknown| unknown.slot));
                Some(self.out_of_range(outcome, outside, node))
            }
        }
    }

    fn solutions(&mut self, which: usize, formula: &Code, unknowns: &[Unknown]) -> Solved {
        let Self {
            frame,
            outcomes,
            chooser,
            ..
        } = self;
        let found = match chooser {
            Chooser::All | Chooser::Probe => {
                let before = outcomes.ends.len();
                let take = &mut |frame: &mut Frame| outcomes.add(which, frame, unknowns);
                return match (
                    frame.list(formula, unknowns, take),
                    outcomes.ends.len() - before,
                ) {
                    (false, _) => Solved::Partly,
                    (true, 0) => Solved::None,
                    (true, _) => Solved::Some,
                };
            }
            Chooser::Random(random) => frame.sample(formula, unknowns, random),
            Chooser::Script(script) => {
                let copies = self.machine.variable_slots;
                if !(script.succeeded == Some(which == 0)
                    && script.solves(frame, formula, unknowns, copies))
                {
                    return match frame.find(formula, unknowns) {
                        Found::No => Solved::None,
                        Found::Yes | Found::Unsettled => Solved::Some,
                    };
                }
                Found::Yes
            }
        };
        match found {
            Found::Yes => {
                outcomes.add(which, frame, unknowns);
                Solved::Some
            }
            Found::No => Solved::None,
            Found::Unsettled => Solved::Partly,
        }
    }
}

impl super::Script {
    /// Gives the unknowns their recorded values, or else their old ones, and judges the result.
    pub(super) fn solves(
        &self,
        frame: &mut Frame,
        formula: &Code,
        unknowns: &[Unknown],
        copies: Slot,
    ) -> bool {
        let recorded: rustc_hash::FxHashMap<_, _> = self.values.iter().copied().collect();
        let typed = unknowns.iter().all(|&Unknown { slot, domain }| {
            let old = frame.words[(slot + copies) as usize];
            let value = recorded.get(&slot).copied().unwrap_or(old);
            frame.words[slot as usize] = value;
            frame.numbers.contains(domain, value)
        });
        typed && frame.checked(formula) == Ok(1) || self.completes(frame, formula, unknowns)
    }

    /// Solves for what a log hides and, if that is not enough, for the reals, which it has rounded.
    fn completes(&self, frame: &mut Frame, formula: &Code, unknowns: &[Unknown]) -> bool {
        let Some(hidden) = &self.hidden else {
            return false;
        };
        [false, true].into_iter().any(|reals_too| {
            let is_free = |u: &Unknown| {
                hidden.binary_search(&u.slot).is_ok()
                    || reals_too && u.domain.sort == super::formula::Sort::Real
            };
            let (free, given): (Vec<_>, Vec<_>) = unknowns.iter().copied().partition(is_free);
            let fits = |u: &Unknown| {
                frame
                    .numbers
                    .contains(u.domain, frame.words[u.slot as usize])
            };
            !free.is_empty() && given.iter().all(fits) && frame.find(formula, &free) == Found::Yes
        })
    }
}
