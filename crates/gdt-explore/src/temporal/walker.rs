//! The edges in the product of a space and the automaton of a property's negation.
//!
//! A vertex is a state, and the automaton's state once it has read the pause there. An edge reads
//! the two moments of a step, or lets the pause go on.

use gdt_automata::machine::property::{Letter, Watch};
use gdt_automata::machine::{End, Stepper};

use super::buchi::Buchi;
use crate::fair::Link;
use crate::space::Move;
use crate::{Cursor, Options, Space, StateId};

#[derive(Clone, Copy)]
pub(super) struct Problem<'a, 'm> {
    pub space: &'a Space<'m>,
    pub watch: &'a Watch<'m>,
    pub buchi: &'a Buchi,
    pub options: &'a Options<'a>,
}

pub(super) fn key(state: StateId, automaton: u32) -> u64 {
    u64::from(state) << 32 | u64::from(automaton)
}

pub(super) fn split(key: u64) -> (StateId, u32) {
    ((key >> 32) as StateId, key as u32)
}

/// Works out the product's edges.
pub(super) struct Walker<'a, 'm> {
    pub problem: Problem<'a, 'm>,
    pub cursor: Cursor<'a, 'm>,
    primed: Vec<(usize, usize)>,
    letters: [Letter; 2],
    /// The first step at whose end a formula had no value, and where it leads.
    pub trouble: Option<(Move, StateId, End<'static>)>,
}

impl<'a, 'm> Walker<'a, 'm> {
    pub fn new(problem: Problem<'a, 'm>) -> Self {
        Self {
            problem,
            cursor: problem.space.cursor(),
            primed: Vec::new(),
            letters: Default::default(),
            trouble: None,
        }
    }

    /// The edges that let time pass. From the automaton's start, they lead to the first vertices.
    pub fn pauses(
        &mut self,
        from: u64,
        visit: &mut impl FnMut(&mut Stepper<'m>, Link<u64>),
    ) -> Result<(), End<'static>> {
        let ((state, automaton), Problem { watch, buchi, .. }) = (split(from), self.problem);
        let stepper = self.cursor.at(state);
        watch.letters(stepper, None, &mut self.letters)?;
        watch.before_step(stepper, &mut self.primed);
        for transition in buchi.on(automaton, &self.letters[1]) {
            let link = Link {
                to: key(state, transition.to),
                edge: None,
                postponed: [&transition.postponed; 2],
            };
            visit(stepper, link);
        }
        Ok(())
    }

    pub fn links(&mut self, from: u64, mut visit: impl FnMut(&mut Stepper<'m>, Link<u64>)) {
        let ((state, automaton), Problem { watch, buchi, .. }) = (split(from), self.problem);
        if self.pauses(from, &mut visit).is_err() {
            return;
        }
        self.cursor.successors(state, |stepper, edge| {
            let Some(to) = edge.to.filter(|_| !edge.is_idle) else {
                return;
            };
            if let Err(end) = watch.letters(stepper, Some(&self.primed), &mut self.letters) {
                self.trouble
                    .get_or_insert_with(|| (Move::step(stepper), to, end));
                return;
            }
            stepper.add_work(1 + watch.atoms.len() as u64 / 2);
            let [instant, pause] = &self.letters;
            let link = |automaton, postponed| Link {
                to: key(to, automaton),
                edge: Some(edge),
                postponed,
            };
            for first in buchi.on(automaton, instant) {
                if instant == pause {
                    visit(stepper, link(first.to, [&first.postponed; 2]));
                    continue;
                }
                for second in buchi.on(first.to, pause) {
                    visit(
                        stepper,
                        link(second.to, [&first.postponed, &second.postponed]),
                    );
                }
            }
        });
    }
}
