//! A design's properties, as formulas over a machine's states and steps.
//!
//! A run is a sequence of *moments*. The initial state is one, and each step gives two: the instant
//! at which it ends, when what it did is seen, and the pause after it, when only the state is. So
//! a step that a property cannot see just repeats a moment, which no formula without "next" notices.

mod compile;
mod ltl;
mod probe;

use gdt_core::design::{Design, Property};

use super::formula::Code;
use super::{Actor, End, Machine, Refusal, Stepper};
use crate::instance::Instance;
pub use ltl::Ltl;
pub use probe::{Probe, Station};

/// The truth of each of a property's atoms at one moment.
pub type Letter = Vec<bool>;

/// A property at a machine's parameter values, with its quantifiers written out.
#[derive(Clone, Debug)]
pub struct Watch<'d> {
    pub property: &'d Property,
    pub formula: Ltl,
    /// The largest parts that are about one moment. They read the probes' slots.
    pub atoms: Vec<Code>,
    pub probes: Vec<Probe>,
}

impl<'d> Machine<'d> {
    /// As [`Self::new`], with a watch for each of these properties.
    pub fn watching(
        design: &'d Design,
        instance: Instance,
        properties: &[&'d Property],
    ) -> Result<(Self, Vec<Watch<'d>>), Refusal> {
        let (machine, drafts) = Self::with(design, instance, |extension, members| {
            let drafts = properties.iter();
            drafts
                .map(|property| compile::property(extension, members, property))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let watches = properties.iter().zip(drafts);
        let watches = watches.map(|(property, draft)| Watch {
            property,
            formula: draft.formula,
            atoms: draft.atoms,
            probes: Vec::from_iter(draft.questions.iter().map(|asked| asked.probe(&machine))),
        });
        let watches = watches.collect();
        Ok((machine, watches))
    }
}

impl Watch<'_> {
    /// Fills `primed` with each probe, and thread, such that the thread's next step shows it.
    pub fn before_step(&self, stepper: &mut Stepper, primed: &mut Vec<(usize, usize)>) {
        primed.clear();
        for (position, probe) in self.probes.iter().enumerate() {
            for station in &probe.stations {
                // If it is undefined, the step meets that fault.
                if stepper.evaluate(&station.on_leaving[station.rest(stepper)]) == Ok(1) {
                    primed.push((position, station.thread));
                }
            }
        }
    }

    /// The letters of the instant and the pause that the stepper's step has led to. With no
    /// `primed`, there was no step, and both are the same.
    pub fn letters(
        &self,
        stepper: &mut Stepper,
        primed: Option<&[(usize, usize)]>,
        [instant, pause]: &mut [Letter; 2],
    ) -> Result<(), End<'static>> {
        for probe in &self.probes {
            let holds = probe
                .stations
                .iter()
                .any(|station| stepper.evaluate(&station.at_rest[station.rest(stepper)]) == Ok(1));
            stepper.words_mut()[probe.slot as usize] = holds.into();
        }
        self.read(stepper, pause)?;
        let mut differs = false;
        for (position, probe) in self.probes.iter().enumerate() {
            let Some(primed) = primed else { break };
            let is_primed = matches!(stepper.actor(), Some(Actor::Thread(by)) if primed.contains(&(position, by)));
            if stepper.mover() == Some(probe.member)
                && stepper.words()[probe.slot as usize] == 0
                && (is_primed || probe.saw_event(stepper)?)
            {
                stepper.words_mut()[probe.slot as usize] = 1;
                differs = true;
            }
        }
        if differs {
            return self.read(stepper, instant);
        }
        instant.clone_from(pause);
        Ok(())
    }

    fn read(&self, stepper: &mut Stepper, letter: &mut Letter) -> Result<(), End<'static>> {
        letter.clear();
        for atom in &self.atoms {
            letter.push(stepper.evaluate(atom)? != 0);
        }
        Ok(())
    }

    /// All that it evaluates.
    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        let of_probes = self.probes.iter().flat_map(|probe| {
            let stations = probe.stations.iter();
            let codes = stations.flat_map(|it| it.at_rest.iter().chain(&it.on_leaving));
            codes.chain(probe.on_events.iter().map(|(_, test)| test))
        });
        self.atoms.iter().chain(of_probes)
    }

    /// Whether one of its formulas could be undefined.
    pub fn can_fail(&self) -> bool {
        let tests = self.probes.iter().flat_map(|probe| &probe.on_events);
        let mut codes = self.atoms.iter().chain(tests.map(|(_, test)| test));
        codes.any(Code::can_fail)
    }
}
