//! Takes the steps of a traced design on the machine, and tells which edge each one was.

use std::ops::ControlFlow::{Break, Continue};

use gdt_automata::instance::Instance;
use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Chooser, End, Machine, Refusal, Stepper};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::load::check_syntax;
use gdt_core::source::Sources;

use crate::contract::Contract;
use crate::design;
use crate::lower::{Settings, lower};
use crate::program::{Program, Steps};
use crate::tree::Tree;

/// The slots that differ from the initial state's, in order.
pub type State = Vec<(Slot, Word)>;

pub struct Traced<'a> {
    pub tree: &'a Tree,
    pub program: Program,
    pub steps: Steps,
}

impl<'a> Traced<'a> {
    pub fn new(
        tree: &'a Tree,
        supplied: Vec<bool>,
        counts_to: Option<i64>,
        sources: &Sources,
    ) -> Result<Self, Vec<Diagnostic>> {
        let settings = Settings {
            supplied,
            counts_to,
            is_traced: true,
            contract: &Contract::default(),
        };
        let program = lower(tree, &settings, sources)?;
        Ok(Traced {
            tree,
            steps: Steps::of(&program),
            program,
        })
    }

    pub fn drive<T>(
        &self,
        sources: &Sources,
        job: impl FnOnce(&mut Driver) -> T,
    ) -> Result<T, Vec<Diagnostic>> {
        let design = check_syntax(
            design::standalone(self.tree, &self.program, &self.steps, true),
            sources,
        )?;
        let instance = Instance::new(&design).map_err(|error| vec![error])?;
        let machine = Machine::new(&design, instance);
        let machine =
            machine.map_err(|(Refusal::Usage(why) | Refusal::TooLarge(why))| vec![*why])?;
        let mut stepper = Stepper::new(&machine, Chooser::All);
        let _ = stepper.start(&[], &mut |_, _| Break(()));
        stepper.forget_step();
        let edge = machine
            .variables
            .iter()
            .find(|it| design[it.id].name.text == design::EDGE);
        let edge = edge.expect("a traced design has it").slots.start;
        Ok(job(&mut Driver {
            initial: stepper.words().to_vec(),
            stepper,
            edge,
            waiting: Vec::new(),
        }))
    }
}

pub struct Driver<'m> {
    stepper: Stepper<'m>,
    initial: Vec<Word>,
    edge: Slot,
    waiting: Vec<State>,
}

impl Driver<'_> {
    /// Gives `visit` each edge that can be taken from the state, and where it leads. There is none
    /// if a number has grown too large.
    pub fn successors(&mut self, state: State, visit: &mut dyn FnMut(usize, State)) {
        let Self {
            stepper,
            initial,
            edge,
            waiting,
        } = self;
        waiting.push(state);
        while let Some(state) = waiting.pop() {
            state
                .iter()
                .for_each(|&(slot, value)| stepper.words_mut()[slot as usize] = value);
            let _ = stepper.step(0, &mut |stepper, end| {
                if end != End::Taken {
                    return Continue(());
                }
                let words = stepper.words();
                let mut next = Vec::from_iter(
                    state
                        .iter()
                        .chain(stepper.written())
                        .map(|it| (it.0, words[it.0 as usize])),
                );
                next.retain(|&(slot, value)| slot != *edge && value != initial[slot as usize]);
                next.sort_unstable();
                next.dedup();
                match words[*edge as usize] {
                    0 => waiting.push(next),
                    taken => visit(taken as usize - 1, next),
                }
                Continue(())
            });
            state
                .iter()
                .for_each(|&(slot, _)| stepper.words_mut()[slot as usize] = initial[slot as usize]);
        }
    }
}
