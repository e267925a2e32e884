//! Initial states, and moves of the world.

use std::ops::ControlFlow::{self, Break, Continue};

use fastrand::Rng;
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

use super::formula::{Code, Found, Frame, Op, Slot, Sort, Unknown, Word, operation};
use super::{Chooser, ClaimId, End, Gap, Stepper, Variable, Visit};

/// Values to be chosen for some variables.
struct Choice<'a> {
    filter: &'a Code,
    unknowns: &'a [Unknown],
    /// What each must then be checked against.
    claims: &'a [ClaimId],
    is_move: bool,
}

impl<'m> Stepper<'m> {
    /// Visits the initial states. Slots that `given` names have its values.
    pub fn start(&mut self, given: &[(Slot, Word)], visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let (machine, start) = (self.machine, &self.machine.start);
        self.begin(None);
        self.frame.words.copy_from_slice(&machine.blank);
        if let Some(end) = self.give_initial_values() {
            return visit(self, end);
        }
        self.remember_variables();
        let open = start.open.iter().map(|&at| &machine.variables[at]);
        let unknowns: Vec<_> = open.clone().flat_map(unknowns_of).collect();
        let empty = open
            .clone()
            .find(|v| v.domain.count() == Some(0) && !v.slots.is_empty());
        let span = empty.map_or(start.span, |variable| machine.design[variable.id].name.span);
        if start.filter.can_fail()
            && let Some(trouble) = self.frame.find_trouble(&start.filter, &unknowns, span)
        {
            return visit(self, self.end_of(trouble, None));
        }
        if self.frame.find(&start.filter, &unknowns) == Found::No {
            return visit(self, self.vacuous(span));
        }
        let pinned = given.iter().map(|&(slot, value)| self.equals(slot, value));
        let choice = Choice {
            filter: &Code::all(pinned.chain([start.filter.clone()])),
            unknowns: &unknowns,
            claims: &start.claims,
            is_move: false,
        };
        self.choose(&choice, visit)
    }

    fn equals(&self, slot: Slot, value: Word) -> Code {
        let real = self.machine.domains[slot as usize].sort == Sort::Real;
        operation(
            Op::Eq,
            real,
            Code::Slot(slot),
            Code::Const(value),
            Span::default(),
        )
    }

    fn vacuous(&self, span: Span) -> End<'static> {
        End::Fault(self.fault(FaultKind::Vacuity, span, None))
    }

    fn give_initial_values(&mut self) -> Option<End<'static>> {
        let machine = self.machine;
        for (assumption, span) in &machine.start.assumptions {
            match self.frame.checked(assumption) {
                Ok(0) => return Some(self.vacuous(*span)),
                Ok(_) => {}
                Err(trouble) => return Some(self.end_of(trouble, None)),
            }
        }
        for (variable, values) in &machine.start.values {
            for (slot, value) in machine.variables[*variable].slots.clone().zip(values) {
                self.frame.words[slot as usize] = self.frame.eval(value);
            }
        }
        if let Some(trouble) = self.frame.take_trouble() {
            return Some(self.end_of(trouble, None));
        }
        let slots = machine.start.values.iter();
        let outside =
            self.outside_type(slots.flat_map(|(at, _)| machine.variables[*at].slots.clone()))?;
        let span = machine.design[machine.variable_at(outside.0).id].name.span;
        let fault = self.fault(FaultKind::Vacuity, span, None);
        Some(End::Fault(super::Fault {
            outside: Some(outside),
            ..fault
        }))
    }

    /// Whether some thread holds all of this variable.
    pub fn is_locked(&self, variable: usize) -> bool {
        let mut lockers = self.machine.lockers.iter();
        lockers.any(|&thread| self.rest(thread).holds_whole(variable))
    }

    /// Visits the moves of the world that change something. Its [`super::Sensors`] stay as they are.
    #[inline]
    pub fn move_world(&mut self, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        if self.machine.world.variables.is_empty() {
            return Continue(());
        }
        let mut unknowns = std::mem::take(&mut self.unknowns);
        unknowns.clear();
        let machine = self.machine;
        let is_free = |&&at: &&usize| !(self.sensors.contains(at) || self.is_locked(at));
        let free = machine.world.variables.iter().filter(is_free);
        unknowns.extend(free.flat_map(|&at| unknowns_of(&machine.variables[at])));
        self.begin(None);
        self.remember_variables();
        let flow = self.move_some(&mut unknowns, visit);
        self.unknowns = unknowns;
        flow
    }

    fn move_some(&mut self, unknowns: &mut [Unknown], visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let world = &self.machine.world;
        if world.can_fail {
            let trouble = self.frame.find_trouble(&world.filter, unknowns, world.span);
            self.restore(unknowns);
            if let Some(trouble) = trouble {
                return visit(self, self.end_of(trouble, None));
            }
        }
        if unknowns.is_empty() {
            return Continue(());
        }
        let choice = |filter, unknowns| Choice {
            filter,
            unknowns,
            claims: &world.claims,
            is_move: true,
        };
        let Chooser::Random(random) = &mut self.chooser else {
            return self.choose(&choice(&world.filter, unknowns), visit);
        };
        // A world that changes everything at every move makes for runs that nobody can read.
        let few = a_few(unknowns, random);
        let mut moved = false;
        for some in [&unknowns[..few], unknowns] {
            let same = some
                .iter()
                .map(|u| self.equals(u.slot, self.frame.words[u.slot as usize]));
            let filter = Code::all([Code::all(same).negated(), world.filter.clone()]);
            let choice = Choice {
                filter: &filter,
                ..choice(&world.filter, some)
            };
            self.choose(&choice, &mut |stepper, end| {
                moved = true;
                visit(stepper, end)
            })?;
            if moved {
                break;
            }
        }
        Continue(())
    }

    fn restore(&mut self, unknowns: &[Unknown]) {
        let copies = self.machine.variable_slots as usize;
        for unknown in unknowns {
            self.frame.words[unknown.slot as usize] =
                self.frame.words[unknown.slot as usize + copies];
        }
    }

    fn choose(&mut self, choice: &Choice, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let Choice {
            filter, unknowns, ..
        } = *choice;
        let found = match &mut self.chooser {
            Chooser::Random(random) => self.frame.sample(filter, unknowns, random),
            Chooser::Script(script) => match script.solves(
                &mut self.frame,
                filter,
                unknowns,
                self.machine.variable_slots,
            ) {
                true => Found::Yes,
                false => Found::No,
            },
            Chooser::All | Chooser::Probe => return self.choose_each(choice, visit),
        };
        if found == Found::Yes {
            self.arrive(choice, visit)?;
        }
        self.restore(unknowns);
        if found == Found::Unsettled {
            visit(self, End::Gap(Gap::Unsettled(self.widest(unknowns))))?;
        }
        Continue(())
    }

    fn choose_each(&mut self, choice: &Choice, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let mut flow = Continue(());
        // The search owns the frame, and lends it back for each solution.
        let mut frame = self.frame.take();
        let complete = frame.list(choice.filter, choice.unknowns, &mut |frame: &mut Frame<
            'm,
        >| {
            std::mem::swap(&mut self.frame, frame);
            flow = self.arrive(choice, visit);
            std::mem::swap(&mut self.frame, frame);
            flow != Break(())
        });
        self.frame = frame;
        flow?;
        self.restore(choice.unknowns);
        if !complete {
            visit(
                self,
                End::Gap(Gap::TooManyValues(self.widest(choice.unknowns))),
            )?;
        }
        Continue(())
    }

    /// Visits the solution that the frame holds.
    fn arrive(&mut self, choice: &Choice, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let (words, copies) = (&self.frame.words, self.machine.variable_slots);
        let olds = choice
            .unknowns
            .iter()
            .map(|u| (u.slot, words[(u.slot + copies) as usize]));
        self.written
            .extend(olds.filter(|&(slot, old)| words[slot as usize] != old));
        if !(choice.is_move && self.written.is_empty()) {
            let moved = self.mark();
            self.reset_responses();
            self.broken(choice.claims, None, None, visit)
                .unwrap_or_else(|| visit(self, End::Taken))?;
            self.back_to(moved);
        }
        self.written.clear();
        Continue(())
    }

    /// Where the variable with the most values is declared.
    fn widest(&self, unknowns: &[Unknown]) -> Span {
        let widest = unknowns
            .iter()
            .rev()
            .max_by_key(|u| u.domain.count().unwrap_or(u64::MAX));
        let declared = |u: &Unknown| {
            self.machine.design[self.machine.variable_at(u.slot).id]
                .name
                .span
        };
        widest.map_or(self.machine.start.span, declared)
    }
}

fn unknowns_of(variable: &Variable) -> impl Iterator<Item = Unknown> {
    variable
        .slots
        .clone()
        .map(|slot| Unknown::new(slot, variable.domain))
}

/// Shuffles the unknowns, and says how many to change: mostly one, at times any number.
fn a_few(unknowns: &mut [Unknown], random: &mut Rng) -> usize {
    random.shuffle(unknowns);
    let any = random.usize(1..=unknowns.len().max(1));
    unknowns
        .len()
        .min(if random.u8(..4) == 0 { any } else { 1 })
}

impl super::World {
    pub(super) fn spare_locked_cells(&mut self, threads: &[super::Thread]) {
        let demands = threads.iter().flat_map(|thread| {
            (0..).zip(&thread.rests).filter_map(|(at, rest)| {
                let is_elsewhere = Code::Between(thread.control, at, at).negated();
                Some(Code::any([is_elsewhere, rest.spared.clone()?]))
            })
        });
        let demands = Vec::from_iter(demands);
        if !demands.is_empty() {
            self.filter = Code::all(demands.into_iter().chain([self.filter.clone()]));
            self.can_fail = self.filter.can_fail();
        }
    }
}
