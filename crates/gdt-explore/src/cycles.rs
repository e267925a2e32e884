//! Fair cycles that are faults: an endless loop or wait, or starvation.
//!
//! Each suspect names the states that its cycle stays in; to leave a loop or a wait and enter it
//! again, a thread must rest outside it.

use gdt_automata::machine::{Fairness, Fault, Stay, Stepper, Suspect};
use rayon::prelude::*;

use crate::fair::{Graph, Hunt, Link, Region};
use crate::{Cursor, Move, Options, Space, StateId};

/// A cycle through a state. With no moves, the run stays in that state.
#[derive(Clone, Debug)]
pub struct Lasso {
    pub entry: StateId,
    pub moves: Vec<Move>,
}

impl Space<'_> {
    /// For each suspect, the fair cycle that is nearest to a start, if it has one.
    pub(crate) fn endless(&self, options: &Options) -> Vec<(Fault, Lasso)> {
        let fairness = Fairness::new(self.machine);
        let hunt = |suspect: &Suspect| {
            let region = Region {
                vertices: self.states_where(suspect.stay),
                banned: Vec::from_iter(suspect.never),
            };
            let hunt = Hunt::new(self.cursor(), &fairness, options, suspect.repeats, &[]);
            let (entry, moves) = hunt.nearest(&region)?;
            Some((suspect.fault, Lasso { entry, moves }))
        };
        let suspects = fairness
            .suspects
            .par_iter()
            .filter(|suspect| options.wants(&suspect.fault));
        let mut found: Vec<_> = suspects.filter_map(hunt).collect();
        found.sort_by_key(|(fault, lasso)| (fault.kind, fault.span, lasso.entry));
        found.dedup_by_key(|(fault, _)| (fault.kind, fault.span));
        found
    }

    fn states_where(&self, stay: Stay) -> Vec<StateId> {
        let (expanded, mut cursor) = (0..self.expanded as StateId, self.cursor());
        match stay {
            Stay::Inside(thread, node) => {
                let rests = self.machine.threads[thread].rests.iter();
                let is_inside: Vec<_> = rests.map(|rest| rest.within.contains(&node)).collect();
                let rest = |state| self.layout.rest_of(self.store.get(state), thread);
                expanded.filter(|&state| is_inside[rest(state)]).collect()
            }
            Stay::While(code) => expanded
                .filter(|&state| cursor.at(state).evaluate(code) == Ok(1))
                .collect(),
        }
    }
}

impl<'m> Graph<'m> for Cursor<'_, 'm> {
    const CAN_REST: bool = true;

    fn at(&mut self, state: StateId) -> &mut Stepper<'m> {
        Cursor::at(self, state)
    }

    fn links(&mut self, state: StateId, mut visit: impl FnMut(&mut Stepper<'m>, Link)) {
        self.successors(state, |stepper, edge| {
            let link = Link {
                to: edge.to,
                edge: Some(edge),
                postponed: [&[]; 2],
            };
            if !edge.is_idle {
                visit(stepper, link);
            }
        });
    }
}
