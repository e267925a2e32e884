//! Finding a fair cycle in a graph whose vertices stand for states.
//!
//! A strongly connected component has a cycle with all its marks. If that misses a demand of
//! fairness, no fair cycle has the demand's first mark, so the search drops whatever has it and
//! splits the component again, as in Emerson and Lei's test for Streett automata.
//!
//! Where a vertex's marks depend on sensors, a link that lets time pass has those of its reading. To
//! drop a mark is to drop the readings that have it, and the steps that begin or end in one of those.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow::{Break, Continue};

use gdt_automata::machine::{Fairness, MarkId, Marks, Stepper};
use rustc_hash::FxHashMap;

use crate::space::Move;
use crate::{Components, Edge, Limit, Options};

/// Of one state. More count as too much work.
const MOST_READINGS: u32 = 1 << 20;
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
    /// The `until`s that an automaton puts off, at each of the edge's moments.
    pub postponed: &'a [&'a [u32]],
}

impl<V> Link<'_, V> {
    /// While it is being visited.
    pub fn to_move(&self, stepper: &Stepper) -> Move {
        match self.edge {
            Some(_) => Move::step(stepper),
            None => Move::look(stepper),
        }
    }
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
    step: Move,
    marks: Marks,
}

pub(crate) struct FairCycleSearch<'a, 'm, G> {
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
    /// Whether it has the link that is being visited, if it has both its vertices.
    fn allows(&self, link: &Link, fairness: &Fairness, stepper: &mut Stepper) -> bool {
        let mut banned = self.banned.iter().chain([&fairness.host]);
        if link.edge.is_some() && banned.any(|&mark| fairness.step_has(mark, stepper)) {
            return false;
        }
        let is_allowed = |stepper: &mut Stepper| self.has_no_banned(&fairness.of_state(stepper));
        let is_members = link.edge.is_some_and(|edge| edge.mover.is_some());
        !self.bans_readings(fairness, stepper)
            || (stepper.after_step(is_allowed) && (!is_members || stepper.before_step(is_allowed)))
    }

    fn bans_readings(&self, fairness: &Fairness, stepper: &Stepper) -> bool {
        stepper.has_sensors() && self.banned.iter().any(|&mark| fairness.is_of_states(mark))
    }

    fn has_no_banned(&self, marks: &Marks) -> bool {
        !self.banned.iter().any(|&mark| marks.contains(mark))
    }
}

impl<'a, 'm, G: Graph<'m>> FairCycleSearch<'a, 'm, G> {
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
                |(search, can_stay), position, targets| {
                    search.held += OPEN_BYTES;
                    can_stay[position as usize] = search.expand(region, position, targets)
                },
                |(search, can_stay), positions| {
                    if positions.len() > 1 || can_stay[positions[0] as usize] {
                        let vertices = positions.iter().map(|&at| region.vertices[at as usize]);
                        let mut vertices = Vec::from_iter(vertices);
                        vertices.sort_unstable();
                        let banned = region.banned.clone();
                        search.judge(Region { vertices, banned });
                    }
                    search.held -= positions.len() * OPEN_BYTES;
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
            }
            if !region.allows(&link, fairness, stepper) {
                return;
            }
            loops |= link.edge.is_some() && link.to == Some(from);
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
                vertices.retain(|&vertex| self.marks(vertex, &component).is_some());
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
            all.add(&self.marks(vertex, component).unwrap_or_default());
            self.links(vertex, component, |_, _, marks| all.add(&marks));
            if self.is_stopped(0) {
                break;
            }
        }
        all
    }

    /// The marks that a vertex has at every reading, and the first marks of demands that it has at
    /// any. `None` if the region bans each reading.
    fn marks(&mut self, vertex: u32, region: &Region) -> Option<Marks> {
        let (mut possible, mut sure) = (Marks::default(), None::<Marks>);
        let fairness = self.fairness;
        self.for_each_reading(vertex, |stepper| {
            let marks = fairness.of_state(stepper);
            if region.has_no_banned(&marks) {
                possible.add(&marks);
                sure.get_or_insert_with(|| marks.clone()).keep(&marks);
            }
        });
        let mut marks = sure?;
        let first_marks = self.fairness.demands.iter().filter_map(|it| it.if_ever);
        (first_marks.filter(|&mark| possible.contains(mark))).for_each(|mark| marks.insert(mark));
        Some(marks)
    }

    /// A state's marks read every trigger at once, so its readings may be far more than its steps.
    fn for_each_reading(&mut self, vertex: u32, mut job: impl FnMut(&mut Stepper<'m>)) {
        let mut readings = 0;
        let flow = self.graph.at(vertex).for_each_reading(|stepper| {
            readings += 1;
            if readings > MOST_READINGS || stepper.is_spent() {
                return Break(());
            }
            job(stepper);
            Continue(())
        });
        self.limit = self.limit.or(flow.is_break().then_some(Limit::Work));
    }

    /// The links that stay in a region, with their marks.
    fn links(&mut self, from: u32, region: &Region, mut visit: impl FnMut(&Stepper, Link, Marks)) {
        let (fairness, untils) = (self.fairness, self.untils);
        let mut mark = |stepper: &mut Stepper<'m>, link: Link| {
            let is_inside = |to| region.vertices.binary_search(&to).is_ok();
            if !(link.to.is_some_and(is_inside) && region.allows(&link, fairness, stepper)) {
                return;
            }
            let mut marks = match link.edge {
                Some(_) => fairness.of_step(stepper),
                None if stepper.has_sensors() => fairness.of_state(stepper),
                None => Marks::default(),
            };
            for (mark, until) in (fairness.marks().len()..).zip(untils) {
                if link.postponed.iter().any(|it| !it.contains(until)) {
                    marks.insert(mark);
                }
            }
            visit(stepper, link, marks);
        };
        if G::CAN_REST && self.graph.stepper().has_sensors() {
            self.for_each_reading(from, |stepper| {
                let (to, edge, postponed) = (Some(from), None, &[]);
                mark(
                    stepper,
                    Link {
                        to,
                        edge,
                        postponed,
                    },
                );
            });
        }
        self.graph.links(from, mark);
    }

    fn hops(&mut self, from: u32, region: &Region) -> Vec<Hop> {
        let mut hops = Vec::new();
        self.links(from, region, |stepper, link, marks| {
            let step = link.to_move(stepper);
            hops.extend(link.to.map(|to| Hop { to, step, marks }));
        });
        hops
    }

    /// Goes to the nearest mark that the cycle still needs, again and again, and then home.
    fn cycle(&mut self, component: &Region) -> Vec<Move> {
        let entry = component.vertices[0];
        let mut have = self.marks(entry, component).unwrap_or_default();
        let (mut moves, mut at) = (Vec::new(), entry);
        loop {
            let demanded = self.fairness.unmet(&have).filter_map(|demand| demand.then);
            let mut needs: Vec<_> = demanded.chain(self.repeats.iter().copied()).collect();
            needs.retain(|&mark| !have.contains(mark));
            if needs.is_empty() && at == entry {
                break;
            }
            let arrives = |hop: &Hop| match needs.is_empty() {
                true => hop.to == entry,
                false => needs.iter().any(|&mark| hop.marks.contains(mark)),
            };
            for hop in self.leg(at, component, arrives) {
                have.add(&hop.marks);
                have.add(&self.marks(hop.to, component).unwrap_or_default());
                moves.push(hop.step);
                at = hop.to;
            }
        }
        // The run stays, at a reading that is allowed.
        if moves.is_empty() && component.bans_readings(self.fairness, self.graph.stepper()) {
            moves.push(self.hops(entry, component).swap_remove(0).step);
        }
        moves
    }

    /// A shortest walk whose last hop arrives, by its own marks or its target's.
    fn leg(&mut self, start: u32, component: &Region, arrives: impl Fn(&Hop) -> bool) -> Vec<Hop> {
        let mut parents = FxHashMap::from_iter([(start, start)]);
        let mut queue = VecDeque::from([start]);
        while let Some(mut from) = queue.pop_front() {
            for mut hop in self.hops(from, component) {
                if let Entry::Vacant(entry) = parents.entry(hop.to) {
                    entry.insert(from);
                    queue.push_back(hop.to);
                    hop.marks
                        .add(&self.marks(hop.to, component).unwrap_or_default());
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
