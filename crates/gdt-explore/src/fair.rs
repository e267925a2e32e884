//! Finding a fair cycle in a graph whose vertices stand for states.
//!
//! A strongly connected component has a cycle with all its marks. If that misses a demand of
//! fairness, no fair cycle has the demand's first mark, so the search drops whatever has it and
//! splits the component again, as in Emerson and Lei's test for Streett automata.
//!
//! A vertex has the marks of all its readings, since the world can go from any to any other. To drop
//! a mark is to drop the readings that have it, and the steps that begin or end in one of those.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow::Continue;

use gdt_automata::machine::{Fairness, MarkId, Marks, Stepper};
use rustc_hash::FxHashMap;

use crate::space::Move;
use crate::{Components, Edge, Limit, Options};

/// What the search for components holds for each vertex of a region, for each that it has open, and
/// for each edge that it has still to follow.
const REGION_BYTES: usize = 9;
const OPEN_BYTES: usize = 24;
const EDGE_BYTES: usize = 4;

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

    fn stepper(&mut self) -> &mut Stepper<'m>;

    /// The stepper, holding the vertex's state.
    fn at(&mut self, vertex: u32) -> &mut Stepper<'m>;

    /// Leaves out idle steps. A link's target is `None` if it is not stored.
    fn links(&mut self, vertex: u32, visit: impl FnMut(&mut Stepper<'m>, Link));
}

/// Some vertices, in order, and the links between them that are not the host's and have no banned mark.
pub(crate) struct Region {
    pub vertices: Vec<u32>,
    pub banned: Vec<MarkId>,
}

struct Hop {
    to: u32,
    /// `None` if only time passes.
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
    /// The memory that it may use, and what it holds but for edges.
    room: usize,
    held: usize,
    /// What cut it short.
    pub limit: Option<Limit>,
}

impl Region {
    /// Whether it has the step that is being visited, if it has both its vertices.
    fn allows(&self, fairness: &Fairness, stepper: &mut Stepper) -> bool {
        let mut banned = self.banned.iter().chain([&fairness.host]);
        if banned.any(|&mark| fairness.step_has(mark, stepper)) {
            return false;
        }
        // A move of the world may change the sensors too.
        if stepper.mover().is_none() || !self.bans_readings(fairness, stepper) {
            return true;
        }
        stepper.at_both_ends(|stepper| self.has_no_banned(&fairness.of_state(stepper))) == [true; 2]
    }

    fn bans_readings(&self, fairness: &Fairness, stepper: &Stepper) -> bool {
        stepper.has_sensors() && self.banned.iter().any(|&mark| fairness.is_of_states(mark))
    }

    fn has_no_banned(&self, marks: &Marks) -> bool {
        !self.banned.iter().any(|&mark| marks.contains(mark))
    }
}

impl<'a, 'm, G: Graph<'m>> Hunt<'a, 'm, G> {
    pub fn new(
        mut graph: G,
        fairness: &'a Fairness<'m>,
        options: &'a Options<'a>,
        room: usize,
    ) -> Self {
        graph.stepper().limit_work(options.work_for_cycles());
        Self {
            graph,
            fairness,
            options,
            untils: &[],
            repeats: Vec::new(),
            best: None,
            room,
            held: 0,
            limit: None,
        }
    }

    /// Only cycles with this mark.
    pub fn repeating(mut self, mark: Option<MarkId>) -> Self {
        self.repeats.extend(mark);
        self
    }

    /// Only cycles that put off none of these for ever.
    pub fn fulfilling(mut self, untils: &'a [u32]) -> Self {
        (self.repeats).extend((self.fairness.marks().len()..).take(untils.len()));
        Self { untils, ..self }
    }

    pub fn work(&mut self) -> u64 {
        self.graph.stepper().work()
    }

    pub fn has_fair_cycle(&mut self, region: &Region) -> bool {
        self.split(region);
        self.best.is_some()
    }

    /// The lowest vertex of a fair component, and a fair cycle through it.
    pub fn nearest(&mut self, region: &Region) -> Option<(u32, Vec<Move>)> {
        self.split(region);
        self.graph.stepper().limit_work(u64::MAX);
        let component = self.best.take()?;
        Some((component.vertices[0], self.cycle(&component)))
    }

    fn is_beaten(&self, lowest: u32) -> bool {
        (self.best.as_ref()).is_some_and(|best| best.vertices[0] <= lowest)
    }

    fn is_stopped(&mut self, edges: usize) -> bool {
        let is_full = self.held + edges * EDGE_BYTES > self.room;
        self.limit = (self.limit).or_else(|| self.options.stops(self.graph.stepper(), is_full));
        self.limit.is_some()
    }

    /// Judges each of a region's components. These know a vertex by its position in the region.
    fn split(&mut self, region: &Region) {
        let own = region.vertices.len() * REGION_BYTES;
        self.held += own;
        let mut components = Components::new(region.vertices.len());
        let mut context = (self, vec![false; region.vertices.len()]);
        for (root, &vertex) in (0..).zip(&region.vertices) {
            if context.0.is_beaten(vertex) || context.0.limit.is_some() {
                break;
            }
            components.visit(
                root,
                &mut context,
                |(hunt, can_stay), position, targets| {
                    hunt.held += OPEN_BYTES;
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
                    hunt.held -= positions.len() * OPEN_BYTES;
                },
            );
        }
        context.0.held -= own;
    }

    /// Appends a vertex's successors. False if no fair run can stay at that one vertex.
    fn expand(&mut self, region: &Region, position: u32, targets: &mut Vec<u32>) -> bool {
        if self.is_stopped(targets.len()) {
            return false;
        }
        let (fairness, from) = (self.fairness, region.vertices[position as usize]);
        let (mut busy, mut loops, mut rests) = (false, false, G::CAN_REST);
        self.graph.links(from, |stepper, link| {
            if let Some(edge) = link.edge {
                busy |= edge.mover.is_some()
                    && !fairness.step_has(fairness.host, stepper)
                    && stepper.reading().next().is_none();
                if !region.allows(fairness, stepper) {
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
        // A spent stepper leaves steps out.
        !self.is_stopped(targets.len()) && (loops || (rests && !busy))
    }

    fn judge(&mut self, mut component: Region) {
        if self.is_beaten(component.vertices[0]) {
            return;
        }
        let marks = self.marks_of(&component);
        let avoidable = self.fairness.unmet(&marks).map(|demand| demand.if_ever);
        let avoidable = avoidable.collect::<Option<Vec<_>>>();
        match avoidable.filter(|_| self.repeats.iter().all(|&mark| marks.contains(mark))) {
            _ if self.limit.is_some() => {}
            None => {}
            Some(unfair) if unfair.is_empty() => self.best = Some(component),
            Some(unfair) => {
                component.banned.extend(unfair);
                let mut vertices = std::mem::take(&mut component.vertices);
                vertices.retain(|&vertex| {
                    let mut is_left = false;
                    self.readings(vertex, &component, |_, _| is_left = true);
                    is_left
                });
                if !self.is_stopped(0) {
                    self.split(&Region {
                        vertices,
                        ..component
                    });
                }
            }
        }
    }

    /// Those of a cycle through all of a strongly connected region, unless a limit is met.
    pub fn marks_of(&mut self, component: &Region) -> Marks {
        let mut all = Marks::default();
        for &vertex in &component.vertices {
            self.readings(vertex, component, |_, marks| all.add(&marks));
            self.links(vertex, component, |_, _, marks| all.add(&marks));
            if self.is_stopped(0) {
                break;
            }
        }
        all
    }

    /// The vertex's readings in a region, with their marks.
    fn readings(&mut self, vertex: u32, region: &Region, mut visit: impl FnMut(&Stepper, Marks)) {
        let _ = self.graph.at(vertex).for_each_reading(|stepper| {
            let marks = self.fairness.of_state(stepper);
            if region.has_no_banned(&marks) {
                visit(stepper, marks);
            }
            Continue(())
        });
    }

    /// The links that stay in a region, with their marks. Each comes with its stepper, unless only
    /// time passes.
    fn links(
        &mut self,
        from: u32,
        region: &Region,
        mut visit: impl FnMut(Option<&Stepper>, u32, Marks),
    ) {
        let fairness = self.fairness;
        self.graph.links(from, |stepper, link| {
            let is_inside = |to: &u32| region.vertices.binary_search(to).is_ok();
            let to = link.to.filter(is_inside);
            let Some(to) = to.filter(|_| link.edge.is_none() || region.allows(fairness, stepper))
            else {
                return;
            };
            let mut marks = link
                .edge
                .map(|_| fairness.of_step(stepper))
                .unwrap_or_default();
            for (mark, until) in (fairness.marks().len()..).zip(self.untils) {
                if (link.postponed.iter()).any(|put_off| !put_off.contains(until)) {
                    marks.insert(mark);
                }
            }
            visit(link.edge.map(|_| &*stepper), to, marks);
        });
    }

    /// The marks that a vertex has at some reading, and those that it has at every one.
    fn possible_and_sure(&mut self, vertex: u32, region: &Region) -> (Marks, Marks) {
        let (mut possible, mut sure) = (Marks::default(), None::<Marks>);
        self.readings(vertex, region, |_, marks| {
            possible.add(&marks);
            sure.get_or_insert_with(|| marks.clone()).keep(&marks);
        });
        (possible, sure.unwrap_or_default())
    }

    /// A hop that stays at the vertex for each reading, if there are sensors, and one for each link.
    fn hops(&mut self, from: u32, region: &Region) -> Vec<Hop> {
        let mut hops = Vec::new();
        if self.graph.stepper().has_sensors() {
            self.readings(from, region, |stepper, marks| {
                let (to, step) = (from, Some(Move::look(stepper)));
                hops.push(Hop { to, step, marks });
            });
        }
        let is_restricted = region.bans_readings(self.fairness, self.graph.stepper());
        let allowed = hops.first().and_then(|hop| hop.step.clone());
        let allowed = allowed.filter(|_| is_restricted);
        self.links(from, region, |stepper, to, marks| {
            let mut step = stepper.map(Move::step);
            let is_worlds = stepper.is_some_and(|stepper| stepper.mover().is_none());
            if let (Some(step), Some(allowed), true) = (&mut step, &allowed, is_worlds) {
                step.reading.clone_from(&allowed.reading);
            }
            hops.push(Hop { to, step, marks });
        });
        hops
    }

    /// Goes to the nearest mark that the cycle still needs, again and again, and then home.
    fn cycle(&mut self, component: &Region) -> Vec<Move> {
        let (entry, fairness) = (component.vertices[0], self.fairness);
        let (mut may_have, mut has) = self.possible_and_sure(entry, component);
        let (mut moves, mut at) = (Vec::new(), entry);
        loop {
            let binding = fairness.demands.iter();
            let binding =
                binding.filter(|it| it.if_ever.is_none_or(|mark| may_have.contains(mark)));
            let demanded = binding.filter_map(|demand| demand.then);
            let mut needs: Vec<_> = demanded.chain(self.repeats.iter().copied()).collect();
            needs.retain(|&mark| !has.contains(mark));
            if needs.is_empty() && at == entry {
                break;
            }
            let arrives = |hop: &Hop| match needs.is_empty() {
                true => hop.to == entry,
                false => needs.iter().any(|&mark| hop.marks.contains(mark)),
            };
            for hop in self.leg(at, component, arrives) {
                let (possible, sure) = self.possible_and_sure(hop.to, component);
                may_have.add(&hop.marks);
                may_have.add(&possible);
                has.add(&hop.marks);
                has.add(&sure);
                moves.extend(hop.step);
                at = hop.to;
            }
        }
        if moves.is_empty() && component.bans_readings(fairness, self.graph.stepper()) {
            moves.extend(self.hops(entry, component).swap_remove(0).step);
        }
        moves
    }

    /// A shortest walk whose last hop arrives, by its own marks or the sure ones of its target.
    fn leg(&mut self, start: u32, component: &Region, arrives: impl Fn(&Hop) -> bool) -> Vec<Hop> {
        let mut parents = FxHashMap::from_iter([(start, start)]);
        let mut queue = VecDeque::from([start]);
        while let Some(mut from) = queue.pop_front() {
            for mut hop in self.hops(from, component) {
                if let Entry::Vacant(entry) = parents.entry(hop.to) {
                    entry.insert(from);
                    queue.push_back(hop.to);
                    hop.marks.add(&self.possible_and_sure(hop.to, component).1);
                }
                if !arrives(&hop) {
                    continue;
                }
                let mut walk = vec![hop];
                while from != start {
                    let hops = self.hops(parents[&from], component);
                    walk.extend(hops.into_iter().find(|hop| hop.to == from));
                    from = parents[&from];
                }
                walk.reverse();
                return walk;
            }
        }
        unreachable!("a component is strongly connected, and has each mark that is needed")
    }
}
