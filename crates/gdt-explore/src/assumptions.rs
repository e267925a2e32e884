//! Impossible assumptions: states from which no run is fair.
//!
//! Every run can get to a bottom component, one that no step leaves, so it is enough that each of
//! those has a fair cycle. Going round all of a bottom component meets every demand but the assumed
//! ones, unless it takes the host, whose steps must end. So the search first looks for bottom
//! components, without the host, inside what each assumption says is left. In most designs there are
//! none, and each state's first few steps show it. From any that it finds, it lets the host step too.
//!
//! A run that meets a fault, or leaves the states that were searched, counts as fair.

use std::ops::ControlFlow::{self, Break, Continue};

use gdt_automata::machine::{End, Fairness, Stay, Stepper};

use crate::components::Bottoms;
use crate::cycles::Endless;
use crate::fair::{FairCycleSearch, Region};
use crate::space::at_some_reading;
use crate::{Cursor, Limit, Options, Space, StateId};

struct Search<'a, 'm> {
    cursor: Cursor<'a, 'm>,
    /// Looks at a successor while `cursor` is in a step.
    scout: Cursor<'a, 'm>,
    fairness: &'a Fairness<'m>,
    options: &'a Options<'a>,
    /// The memory that it may use.
    room: usize,
    found: Vec<Endless>,
}

impl Space<'_> {
    /// Each fault is certain, even in a partial search. With a limit, there may be more.
    pub(crate) fn impossible_assumptions(
        &self,
        options: &Options,
    ) -> (Vec<Endless>, Option<Limit>) {
        let fairness = Fairness::new(self.machine);
        let mut search = Search {
            cursor: self.cursor(),
            scout: self.cursor(),
            fairness: &fairness,
            options,
            room: options.max_memory.saturating_sub(self.bytes()),
            found: Vec::new(),
        };
        search.cursor.stepper.limit_work(options.work_for_cycles());
        let limit = search.run().err();
        (search.found, limit)
    }
}

impl<'m> Search<'_, 'm> {
    fn run(&mut self) -> Result<(), Limit> {
        let (space, mut stays) = (self.cursor.space, Vec::new());
        for assumption in &self.fairness.assumptions {
            if !stays.contains(&assumption.stay) {
                stays.push(assumption.stay);
            }
        }
        let mut stuck = Vec::new();
        for stay in stays {
            let mut bottoms = Bottoms::new(space.expanded);
            for root in 0..space.expanded as StateId {
                if !bottoms.is_done(root) && self.scout.always(root, stay) {
                    stuck.extend(self.bottom(&mut bottoms, root, Some(stay))?);
                }
            }
        }
        stuck.sort_unstable();
        stuck.dedup();
        let mut bottoms = Bottoms::new(if stuck.is_empty() { 0 } else { space.expanded });
        for root in stuck.iter().map(|states| states[0]) {
            if let Some(bottom) = self.bottom(&mut bottoms, root, None)? {
                self.judge(bottom, &stuck)?;
            }
        }
        Ok(())
    }

    /// A bottom component that this state leads to, if it is a new one. With `stay`, runs that leave
    /// that are of no interest, and the host does nothing.
    fn bottom(
        &mut self,
        bottoms: &mut Bottoms,
        root: StateId,
        stay: Option<Stay>,
    ) -> Result<Option<Vec<StateId>>, Limit> {
        let mut limit = None;
        let found = bottoms.visit(root, |state, bottoms| {
            let flow = self.expand(state, stay, bottoms);
            limit = self
                .options
                .stops(&self.cursor.stepper, bottoms.bytes() > self.room);
            if limit.is_some() { Break(()) } else { flow }
        });
        limit.map_or(Ok(found), Err)
    }

    /// Breaks off if the state is in no new bottom component.
    fn expand(
        &mut self,
        state: StateId,
        stay: Option<Stay>,
        bottoms: &mut Bottoms,
    ) -> ControlFlow<()> {
        let (fairness, scout) = (self.fairness, &mut self.scout);
        self.cursor.ways(state, |stepper, end, edge| {
            if matches!(end, End::Refused(_))
                || (stay.is_some() && fairness.step_has(fairness.host, stepper))
            {
                return Continue(());
            }
            let is_searched = |&to: &StateId| (to as usize) < scout.space.expanded;
            match edge.and_then(|edge| edge.to).filter(is_searched) {
                Some(to) if to == state => Continue(()),
                Some(to) if stay.is_none_or(|stay| scout.always(to, stay)) => {
                    bottoms.add_target(to)
                }
                _ => Break(()),
            }
        })
    }

    /// If it has no fair cycle, blames what the runs in it that need no host cannot keep.
    fn judge(&mut self, bottom: Vec<StateId>, stuck: &[Vec<StateId>]) -> Result<(), Limit> {
        // A deadlock is a fault of its own.
        if bottom
            .iter()
            .any(|&state| at_some_reading(self.cursor.at(state), Stepper::deadlock).is_some())
        {
            return Ok(());
        }
        let region = |vertices| Region {
            vertices,
            banned: Vec::new(),
        };
        let (fairness, bottom) = (self.fairness, region(bottom));
        let mut search = FairCycleSearch::new(
            self.cursor.space.cursor(),
            fairness,
            self.options,
            self.room,
        );
        if search.has_fair_cycle(&bottom) || search.limit.is_some() {
            self.cursor.stepper.add_work(search.work());
            return search.limit.map_or(Ok(()), Err);
        }
        for &state in &bottom.vertices {
            let Ok(at) = stuck.binary_search_by_key(&state, |states| states[0]) else {
                continue;
            };
            let marks = search.marks_of(&region(stuck[at].clone()));
            search.limit.map_or(Ok(()), Err)?;
            let unmet = fairness.assumptions.iter();
            let unmet = unmet.filter(|it| !it.demand.is_met_by(&marks));
            // What is stuck in a wait or a loop starves the rest.
            let cause = unmet.min_by_key(|it| matches!(it.stay, Stay::While(_)));
            self.found.extend(cause.map(|it| Endless {
                fault: it.fault,
                state,
                cycle: None,
            }));
        }
        self.cursor.stepper.add_work(search.work());
        Ok(())
    }
}
