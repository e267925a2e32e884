//! Finding a fair cycle in a graph whose vertices stand for states.
//!
//! A strongly connected component has a cycle with all its marks. If that misses a demand of
//! fairness, no fair cycle has the demand's first mark, so the search drops whatever has it and
//! splits the component again, as in Emerson and Lei's test for Streett automata.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use gdt_automata::machine::{Fairness, MarkId, Marks, Stepper};
use rustc_hash::FxHashMap;

use crate::{Components, Edge, Move, Options};

/// An edge of a [`Graph`].
pub(crate) struct Link<'a, V = Option<u32>> {
    pub to: V,
    /// `None` if only time passes.
    pub edge: Option<Edge>,
    /// The `until`s that an automaton puts off, at each of the edge's two moments.
    pub postponed: [&'a [u32]; 2],
}

pub(crate) trait Graph<'m> {
    /// Whether a run may stay at a vertex without taking a link.
    const CAN_REST: bool;

    /// A stepper that holds the vertex's state.
    fn at(&mut self, vertex: u32) -> &mut Stepper<'m>;

    /// Leaves out idle steps. A link's target is `None` if it is not stored.
    fn links(&mut self, vertex: u32, visit: impl FnMut(&mut Stepper<'m>, Link));
}

/// Some vertices, in order, and the links between them that are not the host's and have no banned mark.
pub(crate) struct Region {
    pub vertices: Vec<u32>,
    pub banned: Vec<MarkId>,
}

#[derive(Clone)]
struct Hop {
    from: u32,
    to: u32,
    step: Option<Move>,
    marks: Marks,
}

pub(crate) struct Hunt<'a, 'm, G> {
    graph: G,
    fairness: &'a Fairness<'m>,
    options: &'a Options<'a>,
    /// None of these may be put off for ever. Their marks follow those of fairness.
    untils: &'a [u32],
    /// The marks that the cycle must have.
    repeats: Vec<MarkId>,
    /// The fair component with the lowest vertex so far.
    best: Option<Region>,
}

impl<'a, 'm, G: Graph<'m>> Hunt<'a, 'm, G> {
    pub fn new(
        graph: G,
        fairness: &'a Fairness<'m>,
        options: &'a Options<'a>,
        repeats: Option<MarkId>,
        untils: &'a [u32],
    ) -> Self {
        let fulfilled = (fairness.marks().len()..).take(untils.len());
        Self {
            graph,
            fairness,
            options,
            untils,
            repeats: fulfilled.chain(repeats).collect(),
            best: None,
        }
    }

    /// The lowest vertex of a fair component, and a fair cycle through it.
    pub fn nearest(mut self, region: &Region) -> Option<(u32, Vec<Move>)> {
        self.split(region);
        let component = self.best.take()?;
        Some((component.vertices[0], self.cycle(&component)))
    }

    fn is_beaten(&self, lowest: u32) -> bool {
        (self.best.as_ref()).is_some_and(|best| best.vertices[0] <= lowest)
    }

    /// Judges each of a region's components. These know a vertex by its position in the region.
    fn split(&mut self, region: &Region) {
        let mut components = Components::new(region.vertices.len());
        let mut context = (self, vec![false; region.vertices.len()]);
        for (root, &vertex) in (0..).zip(&region.vertices) {
            if context.0.is_beaten(vertex) {
                break;
            }
            components.visit(
                root,
                &mut context,
                |(hunt, can_stay), position, targets| {
                    can_stay[position as usize] = hunt.expand(region, position, targets)
                },
                |(hunt, can_stay), positions| {
                    if positions.len() > 1 || can_stay[positions[0] as usize] {
                        let vertices = positions.iter().map(|&at| region.vertices[at as usize]);
                        let mut vertices = Vec::from_iter(vertices);
                        vertices.sort_unstable();
                        let banned = region.banned.clone();
                        hunt.judge(Region { vertices, banned });
                    }
                },
            );
        }
    }

    /// Appends a vertex's successors. False if no fair run can stay at that one vertex.
    fn expand(&mut self, region: &Region, position: u32, targets: &mut Vec<u32>) -> bool {
        if self.options.is_late() {
            return false;
        }
        let (fairness, from) = (self.fairness, region.vertices[position as usize]);
        let (mut busy, mut loops, mut rests) = (false, false, G::CAN_REST);
        self.graph.links(from, |stepper, link| {
            if let Some(edge) = link.edge {
                if fairness.step_has(fairness.host, stepper) {
                    return;
                }
                busy |= edge.mover.is_some();
                if (region.banned.iter()).any(|&mark| fairness.step_has(mark, stepper)) {
                    return;
                }
                loops |= link.to == Some(from);
            }
            rests |= link.to == Some(from);
            let target = link
                .to
                .and_then(|to| region.vertices.binary_search(&to).ok());
            targets.extend(target.map(|at| at as u32));
        });
        loops || (rests && !busy)
    }

    fn judge(&mut self, mut component: Region) {
        if self.is_beaten(component.vertices[0]) || self.options.is_late() {
            return;
        }
        let mut marks = Marks::default();
        for &vertex in &component.vertices {
            marks.add(&self.marks(vertex));
            (self.hops(vertex, &component).iter()).for_each(|hop| marks.add(&hop.marks));
        }
        let avoidable = self.fairness.unmet(&marks).map(|demand| demand.if_ever);
        let avoidable = avoidable.collect::<Option<Vec<_>>>();
        match avoidable.filter(|_| self.repeats.iter().all(|&mark| marks.contains(mark))) {
            None => {}
            Some(unfair) if unfair.is_empty() => self.best = Some(component),
            Some(unfair) => {
                component.vertices.retain(|&vertex| {
                    let own = self.marks(vertex);
                    !unfair.iter().any(|&mark| own.contains(mark))
                });
                component.banned.extend(unfair);
                self.split(&component);
            }
        }
    }

    fn marks(&mut self, vertex: u32) -> Marks {
        self.fairness.of_state(self.graph.at(vertex))
    }

    /// The links that stay in a region, with their marks.
    fn hops(&mut self, from: u32, region: &Region) -> Vec<Hop> {
        let (mut hops, fairness) = (Vec::new(), self.fairness);
        self.graph.links(from, |stepper, link| {
            let Some(to) = link
                .to
                .filter(|to| region.vertices.binary_search(to).is_ok())
            else {
                return;
            };
            let step = link.edge.map(|edge| edge.id);
            let mut marks = step.map(|_| fairness.of_step(stepper)).unwrap_or_default();
            for (mark, until) in (fairness.marks().len()..).zip(self.untils) {
                if link
                    .postponed
                    .iter()
                    .any(|put_off| !put_off.contains(until))
                {
                    marks.insert(mark);
                }
            }
            hops.push(Hop {
                from,
                to,
                step,
                marks,
            });
        });
        let banned = || region.banned.iter().chain([&fairness.host]);
        hops.retain(|hop| !banned().any(|&mark| hop.marks.contains(mark)));
        hops
    }

    /// Goes to the nearest mark that the cycle still needs, again and again, and then home.
    fn cycle(&mut self, component: &Region) -> Vec<Move> {
        let entry = component.vertices[0];
        let (mut have, mut moves, mut at) = (self.marks(entry), Vec::new(), entry);
        loop {
            let demanded = self.fairness.unmet(&have).filter_map(|demand| demand.then);
            let mut needs: Vec<_> = demanded.chain(self.repeats.iter().copied()).collect();
            needs.retain(|&mark| !have.contains(mark));
            if needs.is_empty() && at == entry {
                return moves;
            }
            let arrives = |hop: &Hop| match needs.is_empty() {
                true => hop.to == entry,
                false => needs.iter().any(|&mark| hop.marks.contains(mark)),
            };
            for hop in self.leg(at, component, arrives) {
                have.add(&hop.marks);
                moves.extend(hop.step);
                at = hop.to;
            }
        }
    }

    /// A shortest walk whose last hop arrives. Each hop has its own marks and its target's.
    fn leg(&mut self, start: u32, component: &Region, arrives: impl Fn(&Hop) -> bool) -> Vec<Hop> {
        let mut came_by: FxHashMap<_, Option<Hop>> = FxHashMap::from_iter([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            for mut hop in self.hops(from, component) {
                hop.marks.add(&self.marks(hop.to));
                if arrives(&hop) {
                    let back = std::iter::successors(Some(hop), |hop| came_by[&hop.from].clone());
                    return Vec::from_iter(back).into_iter().rev().collect();
                }
                if let Entry::Vacant(entry) = came_by.entry(hop.to) {
                    queue.push_back(hop.to);
                    entry.insert(Some(hop));
                }
            }
        }
        unreachable!("a component is strongly connected, and has each mark that is needed")
    }
}
