//! Fair cycles that are faults: an endless loop or wait, or starvation.
//!
//! Each suspect names the states that its cycle stays in; to leave a loop or a wait and enter it
//! again, a thread must rest outside it.

use gdt_automata::machine::{Fairness, Fault, Stay, Stepper, Suspect};
use rayon::prelude::*;

use crate::fair::{FairCycleSearch, Graph, Link, Region};
use crate::space::{Move, at_some_reading};
use crate::{Cursor, Limit, Options, Space, StateId};

const SUSPECTS_PER_SHARE: usize = 3;

/// A fault of the endless runs from a state.
pub(crate) struct Endless {
    pub fault: Fault,
    pub state: StateId,
    /// A fair cycle through the state. With no moves, the run stays there. `None` if no run is fair.
    pub cycle: Option<Vec<Move>>,
}

impl Space<'_> {
    /// For each kind and place, the fault that is nearest to a start. With a limit, there may be more.
    pub(crate) fn endless(&self, options: &Options) -> (Vec<Endless>, Option<Limit>) {
        let fairness = Fairness::new(self.machine);
        // A partial search proves nothing, so its cost must not grow with the number of suspects.
        let shares = match self.limit {
            Some(_) => fairness.suspects.len().div_ceil(SUSPECTS_PER_SHARE).max(1),
            None => 1,
        };
        let options = &Options {
            max_work: options.max_work.map(|work| work / shares as u64),
            ..*options
        };
        let search = |suspect: &Suspect, room: usize| {
            let mut cursor = self.cursor();
            let stays = |&state: &StateId| cursor.always(state, suspect.stay);
            let region = Region {
                vertices: (0..self.expanded as StateId).filter(stays).collect(),
                banned: Vec::from_iter(suspect.never),
            };
            let mut search =
                FairCycleSearch::new(cursor, &fairness, options, room).repeating(suspect.repeats);
            let found = search.nearest(&region).map(|(state, cycle)| Endless {
                fault: suspect.fault,
                state,
                cycle: Some(cycle),
            });
            (found, search.limit)
        };
        // One that has too little room beside the others gets it all, so threads change no verdict.
        let room = options.max_memory.saturating_sub(self.bytes());
        let share = room / rayon::current_num_threads().min(fairness.suspects.len().max(1));
        let suspects = fairness.suspects.par_iter().filter(|_| !options.is_live);
        let searched = suspects.map(|it| (it, search(it, share)));
        let (mut found, mut limit) = (Vec::new(), None);
        for (suspect, mut result) in searched.collect::<Vec<_>>() {
            if share < room && matches!(result.1, Some(Limit::Memory(_))) {
                result = search(suspect, room);
            }
            found.extend(result.0);
            limit = limit.or(result.1);
        }
        let (impossible, stopped) = self.impossible_assumptions(options);
        found.extend(impossible);
        found.sort_by_key(|it| (it.fault.kind, it.fault.span, it.state));
        found.dedup_by_key(|it| (it.fault.kind, it.fault.span));
        (found, limit.or(stopped))
    }
}

impl Cursor<'_, '_> {
    /// Whether it is true of the state, whatever the sensors read.
    #[inline]
    pub(crate) fn always(&mut self, state: StateId, stay: Stay) -> bool {
        match stay {
            Stay::Inside(thread, node) => self.space.rest(state, thread).within.contains(&node),
            Stay::While(code) => {
                let fails = |stepper: &mut Stepper| (stepper.evaluate(code) != Ok(1)).then_some(());
                at_some_reading(self.at(state), fails).is_none()
            }
        }
    }
}

impl<'m> Graph<'m> for Cursor<'_, 'm> {
    const CAN_REST: bool = true;

    fn stepper(&mut self) -> &mut Stepper<'m> {
        &mut self.stepper
    }

    fn at(&mut self, state: StateId) -> &mut Stepper<'m> {
        Cursor::at(self, state)
    }

    fn links(&mut self, state: StateId, mut visit: impl FnMut(&mut Stepper<'m>, Link)) {
        self.successors(state, |stepper, edge| {
            let link = Link {
                to: edge.to,
                edge: Some(edge),
                postponed: &[],
            };
            if !edge.is_idle {
                visit(stepper, link);
            }
        });
    }
}
