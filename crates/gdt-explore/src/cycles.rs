//! Fair cycles that are faults: an endless loop or wait, or starvation.
//!
//! Each suspect names the states that its cycle stays in; to leave a loop or a wait and enter it
//! again, a thread must rest outside it. A strongly connected component of those states has a cycle
//! with all its marks. If that misses a demand of fairness, no fair cycle has the demand's first
//! mark, so the search drops whatever has it and splits the component again, as in Emerson and
//! Lei's test for Streett automata.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use gdt_automata::machine::{Fairness, Fault, MarkId, Marks, Stay, Suspect};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Components, Cursor, Edge, Move, Options, Space, StateId};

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
            let hunt = Hunt {
                space: self,
                options,
                fairness: &fairness,
                suspect,
                cursor: self.cursor(),
                best: None,
            };
            Some((suspect.fault, hunt.nearest()?))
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
}

/// Some states, in order, and the steps between them that are not the host's and have no banned mark.
struct Region {
    states: Vec<StateId>,
    banned: Vec<MarkId>,
}

struct Hunt<'s, 'm> {
    space: &'s Space<'m>,
    options: &'s Options<'s>,
    fairness: &'s Fairness<'m>,
    suspect: &'s Suspect<'s>,
    cursor: Cursor<'s, 'm>,
    /// The fair component with the lowest state so far.
    best: Option<Region>,
}

impl Hunt<'_, '_> {
    fn nearest(mut self) -> Option<Lasso> {
        let (space, expanded) = (self.space, 0..self.space.expanded as StateId);
        let states = match self.suspect.stay {
            Stay::Inside(thread, node) => {
                let rests = space.machine.threads[thread].rests.iter();
                let is_inside: Vec<_> = rests.map(|rest| rest.within.contains(&node)).collect();
                let rest = |state| space.layout.rest_of(space.store.get(state), thread);
                expanded.filter(|&state| is_inside[rest(state)]).collect()
            }
            Stay::While(code) => expanded
                .filter(|&state| self.cursor.at(state).evaluate(code) == Ok(1))
                .collect(),
        };
        let banned = Vec::from_iter(self.suspect.never);
        self.split(&Region { states, banned });
        let component = self.best.take()?;
        Some(self.lasso(&component))
    }

    fn is_beaten(&self, lowest: StateId) -> bool {
        self.best
            .as_ref()
            .is_some_and(|best| best.states[0] <= lowest)
    }

    /// Judges each of a region's components. A position in the region is a vertex.
    fn split(&mut self, region: &Region) {
        let mut components = Components::new(region.states.len());
        let mut context = (self, vec![false; region.states.len()]);
        for (root, &state) in (0..).zip(&region.states) {
            if context.0.is_beaten(state) {
                break;
            }
            components.visit(
                root,
                &mut context,
                |(hunt, can_stay), vertex, targets| {
                    can_stay[vertex as usize] = hunt.expand(region, vertex, targets)
                },
                |(hunt, can_stay), vertices| {
                    if vertices.len() > 1 || can_stay[vertices[0] as usize] {
                        let mut states: Vec<_> = vertices
                            .iter()
                            .map(|&at| region.states[at as usize])
                            .collect();
                        states.sort_unstable();
                        hunt.judge(Region {
                            states,
                            banned: region.banned.clone(),
                        });
                    }
                },
            );
        }
    }

    /// Appends a vertex's successors. False if no fair run can stay in that one state.
    fn expand(&mut self, region: &Region, vertex: u32, targets: &mut Vec<u32>) -> bool {
        if self.options.is_late() {
            return false;
        }
        let (fairness, from) = (self.fairness, region.states[vertex as usize]);
        let (mut busy, mut loops) = (false, false);
        self.cursor.successors(from, |stepper, edge| {
            if edge.is_idle || fairness.step_has(fairness.host, stepper) {
                return;
            }
            busy |= edge.mover.is_some();
            if !region
                .banned
                .iter()
                .any(|&mark| fairness.step_has(mark, stepper))
            {
                loops |= edge.to == Some(from);
                let target = edge.to.and_then(|to| region.states.binary_search(&to).ok());
                targets.extend(target.map(|at| at as u32));
            }
        });
        loops || !busy
    }

    fn judge(&mut self, mut component: Region) {
        if self.is_beaten(component.states[0]) || self.options.is_late() {
            return;
        }
        let mut marks = Marks::default();
        for &state in &component.states {
            marks.add(&self.marks(state));
            self.edges(state, &component)
                .iter()
                .for_each(|(_, more)| marks.add(more));
        }
        let avoidable = self.fairness.unmet(&marks).map(|demand| demand.if_ever);
        let avoidable = avoidable.collect::<Option<Vec<_>>>();
        match avoidable.filter(|_| self.suspect.is_shown_by(&marks)) {
            None => {}
            Some(unfair) if unfair.is_empty() => self.best = Some(component),
            Some(unfair) => {
                component.states.retain(|&state| {
                    let own = self.marks(state);
                    !unfair.iter().any(|&mark| own.contains(mark))
                });
                component.banned.extend(unfair);
                self.split(&component);
            }
        }
    }

    fn marks(&mut self, state: StateId) -> Marks {
        self.fairness.of_state(self.cursor.at(state))
    }

    /// The steps that stay in a region, with their marks.
    fn edges(&mut self, from: StateId, region: &Region) -> Vec<(Edge, Marks)> {
        let mut edges = Vec::new();
        self.cursor.successors(from, |stepper, edge| {
            if !edge.is_idle
                && edge
                    .to
                    .is_some_and(|to| region.states.binary_search(&to).is_ok())
            {
                edges.push((edge, self.fairness.of_step(stepper)));
            }
        });
        let banned = || region.banned.iter().chain([&self.fairness.host]);
        edges.retain(|(_, marks)| !banned().any(|&mark| marks.contains(mark)));
        edges
    }

    /// Goes to the nearest mark that the cycle still needs, again and again, and then home.
    fn lasso(&mut self, component: &Region) -> Lasso {
        let entry = component.states[0];
        let (mut have, mut moves, mut at) = (self.marks(entry), Vec::new(), entry);
        loop {
            let demanded = self.fairness.unmet(&have).filter_map(|demand| demand.then);
            let mut needs: Vec<_> = demanded.chain(self.suspect.repeats).collect();
            needs.retain(|&mark| !have.contains(mark));
            if needs.is_empty() && at == entry {
                return Lasso { entry, moves };
            }
            let arrives = |to: StateId, marks: &Marks| match needs.is_empty() {
                true => to == entry,
                false => needs.iter().any(|&mark| marks.contains(mark)),
            };
            for (edge, marks) in self.leg(at, component, arrives) {
                have.add(&marks);
                moves.push(edge.id);
                at = edge.to.expect("it is in the component");
            }
        }
    }

    /// A shortest walk whose last step arrives. Each step has its own marks and its target's.
    fn leg(
        &mut self,
        start: StateId,
        component: &Region,
        arrives: impl Fn(StateId, &Marks) -> bool,
    ) -> Vec<(Edge, Marks)> {
        let mut came_by: FxHashMap<_, Option<(Edge, Marks)>> =
            FxHashMap::from_iter([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            for (edge, mut marks) in self.edges(from, component) {
                let to = edge.to.expect("it is in the component");
                marks.add(&self.marks(to));
                if arrives(to, &marks) {
                    let back = std::iter::successors(Some((edge, marks)), |step| {
                        came_by[&step.0.id.from].clone()
                    });
                    return Vec::from_iter(back).into_iter().rev().collect();
                }
                if let Entry::Vacant(entry) = came_by.entry(to) {
                    entry.insert(Some((edge, marks)));
                    queue.push_back(to);
                }
            }
        }
        unreachable!("a component is strongly connected, and has each mark that is needed")
    }
}
