//! The edges in the product of a space and the automaton of a property's negation.
//!
//! A vertex is a state, and the automaton's state once it has read the pause there. An edge reads
//! the two moments of a step, or lets the pause go on. Sensors may have changed since, so if the
//! property reads any, a step's edge first reads the pause again, which no formula without "next"
//! notices.

use std::ops::ControlFlow::Continue;

use gdt_automata::machine::property::{Letter, Watch};
use gdt_automata::machine::{End, Stepper};

use smallvec::SmallVec;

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
    pub reads_sensors: bool,
    /// The first move at whose end a formula had no value, and where it leads.
    pub trouble: Option<(Move, StateId, End<'static>)>,
}

impl<'a, 'm> Walker<'a, 'm> {
    pub fn new(problem: Problem<'a, 'm>) -> Self {
        Self {
            problem,
            cursor: problem.space.cursor(),
            primed: Vec::new(),
            letters: Default::default(),
            reads_sensors: (problem.space.sensors)
                .are_read_by(problem.space.machine, problem.watch.codes()),
            trouble: None,
        }
    }

    /// The edges that let time pass, or why a formula has no value, for each reading. From the
    /// automaton's start, they lead to the first vertices.
    pub fn pauses(
        &mut self,
        from: u64,
        mut visit: impl FnMut(&mut Stepper<'m>, Result<Link<u64>, End<'static>>),
    ) {
        let ((state, automaton), Problem { watch, buchi, .. }) = (split(from), self.problem);
        let _ = self.cursor.at(state).for_each_reading(|stepper| {
            if let Err(end) = watch.letters(stepper, None, &mut self.letters) {
                visit(stepper, Err(end));
                return Continue(());
            }
            for transition in buchi.on(automaton, &self.letters[1]) {
                let link = Link {
                    to: key(state, transition.to),
                    edge: None,
                    postponed: &[&transition.postponed],
                };
                visit(stepper, Ok(link));
            }
            Continue(())
        });
    }

    pub fn links(&mut self, from: u64, mut visit: impl FnMut(&mut Stepper<'m>, Link<u64>)) {
        let ((state, automaton), Problem { watch, buchi, .. }) = (split(from), self.problem);
        let mut trouble = None;
        self.pauses(from, |stepper, link| match link {
            Ok(link) => visit(stepper, link),
            Err(end) => _ = trouble.get_or_insert_with(|| (Move::look(stepper), state, end)),
        });
        if trouble.is_some() {
            self.trouble = self.trouble.take().or(trouble);
            if !self.reads_sensors {
                return;
            }
        }
        watch.before_step(&mut self.cursor.stepper, &mut self.primed);
        let mut earlier: [Letter; 2] = Default::default();
        self.cursor.successors(state, |stepper, edge| {
            let Some(to) = edge.to.filter(|_| !edge.is_idle) else {
                return;
            };
            let reads_again = self.reads_sensors && edge.mover.is_some();
            let read_again = |stepper: &mut Stepper| {
                watch.before_step(stepper, &mut self.primed);
                watch.letters(stepper, None, &mut earlier)
            };
            if reads_again && stepper.before_step(read_again).is_err() {
                return;
            }
            if let Err(end) = watch.letters(stepper, Some(&self.primed), &mut self.letters) {
                self.trouble
                    .get_or_insert_with(|| (Move::step(stepper), to, end));
                return;
            }
            stepper.add_work(1 + watch.atoms.len() as u64 / 2);
            let [instant, pause] = &self.letters;
            let mut word = SmallVec::<[&Letter; 3]>::new();
            word.extend(reads_again.then_some(&earlier[1]));
            word.extend([instant, pause]);
            word.dedup();
            read(
                buchi,
                automaton,
                &word,
                &mut SmallVec::new(),
                &mut |automaton, postponed| {
                    let (to, edge) = (key(to, automaton), Some(edge));
                    visit(
                        stepper,
                        Link {
                            to,
                            edge,
                            postponed,
                        },
                    );
                },
            );
        });
    }
}

/// Visits each state that a word leads to, with what is put off at each letter on the way.
fn read<'b>(
    buchi: &'b Buchi,
    from: u32,
    word: &[&'b Letter],
    postponed: &mut SmallVec<[&'b [u32]; 3]>,
    visit: &mut impl FnMut(u32, &[&[u32]]),
) {
    let Some((letter, rest)) = word.split_first() else {
        return visit(from, postponed);
    };
    for transition in buchi.on(from, letter) {
        postponed.push(&transition.postponed);
        read(buchi, transition.to, rest, postponed, visit);
        postponed.pop();
    }
}
