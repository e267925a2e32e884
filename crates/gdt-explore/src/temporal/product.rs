//! Searching the product for a run that breaks a property.

use std::ops::ControlFlow::{Break, Continue};

use gdt_automata::machine::formula::Sensed;
use gdt_automata::machine::{Chooser, End, Fairness, Gap, Stepper};
use rayon::prelude::*;

use super::buchi::Buchi;
use super::walker::{Problem, Walker, key, split};
use crate::concrete::Path;
use crate::fair::{FairCycleSearch, Graph, Link, Region};
use crate::space::Move;
use crate::store::{MOST_STATES, Store};
use crate::{Limit, Progress, StateId};

/// Vertices that one thread expands at a time, and that all do between two additions.
const RUN: usize = 256;
const BATCH: usize = 64 * RUN;
/// A vertex's parent.
const PARENT_BYTES: usize = 4;
/// What is left for each vertex to the search for cycles.
const CYCLE_BYTES: usize = 12;

pub(super) struct Outcome {
    pub counterexample: Option<Path>,
    pub vertices: usize,
    pub bytes: usize,
    pub limit: Option<Limit>,
    pub gap: Option<Gap>,
}

struct Product<'a, 'm> {
    walker: Walker<'a, 'm>,
    vertices: Store,
    /// A first vertex is its own parent.
    parents: Vec<u32>,
    /// The vertices below this have all their successors stored.
    expanded: usize,
    work: u64,
    limit: Option<Limit>,
    gap: Option<Gap>,
}

impl Problem<'_, '_> {
    /// With `whole_run`, a run that breaks the property in finitely many steps is led on to a loop.
    pub fn solve(self, whole_run: bool) -> Outcome {
        let mut product = Product::new(self);
        let (finite, last) = product.start().or_else(|| product.grow(true)).unzip();
        let found = finite.or_else(|| product.fair_cycle());
        let mut outcome = Outcome {
            vertices: product.vertices.len(),
            bytes: Product::bytes_for(product.vertices.len()),
            limit: product.limit,
            gap: product.gap,
            counterexample: found,
        };
        drop(product);
        if let Some(path) = &mut outcome.counterexample
            && let Some(last) = last
            && whole_run
        {
            self.lead_on(path, last);
        }
        outcome
    }

    /// Adds a fair way to go on for ever, if there is one.
    fn lead_on(self, path: &mut Path, last: StateId) {
        let mut product = Product::new(self);
        product.add(key(last, Buchi::SETTLED), None);
        product.grow(false);
        if let Some(rest) = product.fair_cycle() {
            path.moves.extend(rest.moves);
            path.cycle = rest.cycle;
        }
    }
}

impl<'a, 'm> Product<'a, 'm> {
    fn new(problem: Problem<'a, 'm>) -> Self {
        Self {
            walker: Walker::new(problem),
            vertices: Store::new(1),
            parents: Vec::new(),
            expanded: 0,
            work: 0,
            limit: None,
            gap: None,
        }
    }

    fn bytes_for(count: usize) -> usize {
        Store::bytes_for(1, count) + count * (PARENT_BYTES + CYCLE_BYTES)
    }

    fn key(&self, vertex: u32) -> u64 {
        self.vertices.get(vertex)[0]
    }

    /// Gives the vertex if it is new.
    fn add(&mut self, key: u64, parent: Option<u32>) -> Option<u32> {
        let (count, Problem { space, options, .. }) = (self.vertices.len(), self.walker.problem);
        if space.bytes() + Self::bytes_for(count + 1) > options.max_memory
            || !self.vertices.extend(&[key], MOST_STATES)
        {
            self.limit = Some(Limit::Memory(options.max_memory));
        }
        (self.vertices.len() > count).then(|| {
            self.parents.push(parent.unwrap_or(count as u32));
            count as u32
        })
    }

    /// Adds the first vertices, and gives an initial state that breaks the property by itself.
    fn start(&mut self) -> Option<(Path, StateId)> {
        let space = self.walker.problem.space;
        space.initial_states().find_map(|start| {
            self.first_keys(start)
                .into_iter()
                .find_map(|(key, reading)| {
                    key.iter().for_each(|&key| _ = self.add(key, None));
                    let is_broken = match key {
                        Ok(key) => split(key).1 == Buchi::SETTLED,
                        Err(end) => self.is_undefined(end),
                    };
                    let path = Path::new(start, Vec::new());
                    is_broken.then_some((Path { reading, ..path }, start))
                })
        })
    }

    /// Where the automaton is once it has read an initial state, for each reading that this can have.
    fn first_keys(&mut self, start: StateId) -> Vec<(Result<u64, End<'static>>, Vec<Sensed>)> {
        let (Problem { space, buchi, .. }, mut keys) = (self.walker.problem, Vec::new());
        self.walker
            .pauses(key(start, buchi.start), |stepper, link| {
                keys.push((link.map(|link| link.to), Vec::from_iter(stepper.reading())));
            });
        if !self.walker.reads_sensors {
            return keys;
        }
        let (machine, mut possible) = (space.machine, Vec::new());
        let free = space.sensors.unconstrained_at_start(machine);
        let lowest = free
            .iter()
            .map(|&at| (at, machine.domains[at as usize].low));
        let _ = space.starts(
            start,
            &mut Stepper::new(machine, Chooser::All),
            lowest,
            |stepper| {
                let narrowed = |&sensed: &Sensed| {
                    let value = stepper.words()[sensed.slot as usize];
                    match free.binary_search(&sensed.slot) {
                        Ok(_) => Some(sensed),
                        Err(_) => sensed
                            .contains(value)
                            .then_some(Sensed::exactly(sensed.slot, value)),
                    }
                };
                keys.retain(|(key, reading)| {
                    let reading = reading.iter().map(narrowed).collect::<Option<Vec<_>>>();
                    reading
                        .map(|reading| possible.push((*key, reading)))
                        .is_none()
                });
                if keys.is_empty() {
                    Break(())
                } else {
                    Continue(())
                }
            },
        );
        possible
    }

    fn is_undefined(&mut self, end: End) -> bool {
        if let End::Gap(gap) = end {
            self.gap = Some(gap);
        }
        matches!(end, End::Fault(_))
    }

    /// Breadth first. With `hasty`, it stops at the first run that has broken the property for good,
    /// and gives its last state too.
    fn grow(&mut self, hasty: bool) -> Option<(Path, StateId)> {
        let problem = self.walker.problem;
        while self.expanded < self.vertices.len() && self.limit.is_none() {
            let left = problem.options.work_left(self.work);
            let each = self.work.max(problem.space.work)
                / self.expanded.max(problem.space.expanded).max(1) as u64;
            let affordable = (left / each.max(1)).clamp(1, BATCH as u64) as usize;
            let batch = self.expanded..self.vertices.len().min(self.expanded + affordable);
            let runs = batch.clone().into_par_iter().step_by(RUN);
            let runs = runs.map(|first| {
                let vertices = first as u32..batch.end.min(first + RUN) as u32;
                successors(problem, &self.vertices, vertices, left)
            });
            for run in runs.collect::<Vec<_>>() {
                self.work += run.work;
                for (from, to) in run.unseen {
                    if let Some(new) = self.add(to, Some(from))
                        && hasty
                        && split(to).1 == Buchi::SETTLED
                    {
                        return Some((self.path_to(new), split(to).0));
                    }
                }
                if let Some((from, (step, last, end))) = run.trouble
                    && self.is_undefined(end)
                    && hasty
                {
                    let mut path = self.path_to(from);
                    path.moves.push(step);
                    return Some((path, last));
                }
            }
            self.expanded = batch.end;
            self.after_batch();
        }
        None
    }

    fn after_batch(&mut self) {
        let Problem { space, options, .. } = self.walker.problem;
        if let Some(progress) = options.progress {
            progress(Progress {
                found: self.vertices.len(),
                expanded: self.expanded,
                bytes: space.bytes() + Self::bytes_for(self.vertices.len()),
            });
        }
        let is_spent = options.max_work.is_some_and(|most| self.work > most);
        self.limit = self.limit.or(is_spent.then_some(Limit::Work));
        self.limit = self.limit.or(options.is_late().then_some(Limit::Time));
    }

    fn path_to(&mut self, mut vertex: u32) -> Path {
        let mut moves = Vec::new();
        while self.parents[vertex as usize] != vertex {
            let (parent, mut found) = (self.parents[vertex as usize], None);
            let (from, to) = (self.key(parent), self.key(vertex));
            self.walker.links(from, |stepper, link| {
                if link.to == to && found.is_none() {
                    found = Some(link.to_move(stepper));
                }
            });
            moves.push(found.expect("a vertex has the same edges each time"));
            vertex = parent;
        }
        moves.reverse();
        let (first, start) = (self.key(vertex), split(self.key(vertex)).0);
        let found = self
            .first_keys(start)
            .into_iter()
            .find(|it| it.0 == Ok(first));
        Path {
            reading: found.map(|it| it.1).unwrap_or_default(),
            ..Path::new(start, moves)
        }
    }

    /// The accepting fair cycle that is nearest to a first vertex.
    fn fair_cycle(&mut self) -> Option<Path> {
        let Problem {
            space,
            buchi,
            options,
            ..
        } = self.walker.problem;
        let can_recur = |&vertex: &u32| buchi.states[split(self.key(vertex)).1 as usize].can_recur;
        let region = Region {
            vertices: (0..self.expanded as u32).filter(can_recur).collect(),
            banned: Vec::new(),
        };
        // One that is never put off makes sure that the cycle has a link.
        let untils = [&buchi.untils[..], &[u32::MAX]].concat();
        let fairness = Fairness::new(space.machine);
        let count = self.vertices.len();
        let taken = space.bytes() + Self::bytes_for(count) - count * CYCLE_BYTES;
        let room = options.max_memory.saturating_sub(taken);
        let mut search =
            FairCycleSearch::new(&mut *self, &fairness, options, room).fulfilling(&untils);
        let (found, limit) = (search.nearest(&region), search.limit);
        self.limit = self.limit.or(limit);
        found.map(|(entry, cycle)| Path {
            cycle: Some(cycle),
            ..self.path_to(entry)
        })
    }
}

/// What a run of vertices leads to.
#[derive(Default)]
struct Finds {
    /// A vertex, and a successor that is not stored.
    unseen: Vec<(u32, u64)>,
    trouble: Option<(u32, (Move, StateId, End<'static>))>,
    work: u64,
}

fn successors(
    problem: Problem,
    vertices: &Store,
    run: std::ops::Range<u32>,
    most_work: u64,
) -> Finds {
    let (mut walker, mut finds) = (Walker::new(problem), Finds::default());
    let mut seen = rustc_hash::FxHashSet::default();
    walker.cursor.stepper.limit_work(most_work);
    for from in run {
        if walker.cursor.stepper.is_spent() {
            break;
        }
        walker.links(vertices.get(from)[0], |_, link| {
            if vertices.find(&[link.to]).is_none() && seen.insert(link.to) {
                finds.unseen.push((from, link.to));
            }
        });
        let trouble = walker.trouble.take().map(|it| (from, it));
        finds.trouble = finds.trouble.or(trouble);
    }
    finds.work = walker.cursor.stepper.work();
    finds
}

impl<'m> Graph<'m> for &mut Product<'_, 'm> {
    const CAN_REST: bool = false;

    fn stepper(&mut self) -> &mut Stepper<'m> {
        &mut self.walker.cursor.stepper
    }

    fn at(&mut self, vertex: u32) -> &mut Stepper<'m> {
        let state = split(self.key(vertex)).0;
        self.walker.cursor.at(state)
    }

    fn links(&mut self, vertex: u32, mut visit: impl FnMut(&mut Stepper<'m>, Link)) {
        let (from, vertices) = (self.key(vertex), &self.vertices);
        self.walker.links(from, |stepper, link| {
            let link = Link {
                to: vertices.find(&[link.to]),
                edge: link.edge,
                postponed: link.postponed,
            };
            visit(stepper, link);
        });
    }
}
