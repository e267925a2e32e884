//! A few scenarios that together take every transition that some run can.
//!
//! A transition is one way out of a pause, a test, a choice or an action of the machine's program,
//! which has a copy of a tree for each use. Each is marked with an event, the steps of many states
//! are stored with the marks that they pass, and each scenario then keeps heading for the nearest
//! step with a new one.

mod graph;
mod marks;
mod record;

use std::collections::VecDeque;

use gdt_automata::machine::Machine;
use gdt_automata::scenario::Scenario;
use graph::{Graph, Link};
pub use marks::{Branch, Transition};
use rustc_hash::FxHashMap;

use crate::StateId;

/// A scenario with this many steps of its agent seeks nothing more, so that it stays readable.
const LONG: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// How many of the agent's actions may fail in one scenario.
    pub max_failures: Option<usize>,
    pub max_states: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Covered,
    /// No run that is free of faults takes it, at these parameter values.
    Unreachable,
    /// Each run that was found to take it has too many failures.
    OverBudget,
    /// The search was partial, and did not meet it.
    NotFound,
}

pub struct Suite {
    pub scenarios: Vec<Scenario>,
    pub transitions: Vec<(Transition, Status)>,
    pub states: usize,
    pub is_complete: bool,
}

/// A state, and one of the links from it.
type Path = Vec<(StateId, Link)>;

pub fn suite(mut machine: Machine, request: &Request) -> Suite {
    let transitions = marks::insert(&mut machine);
    let graph = Graph::search(&machine, transitions.len(), request.max_states);
    let missing = match graph.is_complete {
        true => Status::Unreachable,
        false => Status::NotFound,
    };
    let mut planner = Planner {
        graph: &graph,
        budget: request.max_failures,
        statuses: vec![missing; graph.marks],
    };
    let mut is_linked = vec![false; graph.ways.len()];
    for link in graph.links.iter().flatten() {
        is_linked[link.way as usize] = true;
    }
    let linked = graph.ways.iter().zip(is_linked).filter(|way| way.1);
    for &mark in linked.flat_map(|way| &way.0.marks) {
        planner.statuses[mark as usize] = Status::OverBudget;
    }
    let mut scenarios = Vec::new();
    for member in 0..machine.members.len() {
        while let Some(path) = planner.scenario(member) {
            scenarios.push(record::scenario(&graph, member, &path));
        }
    }
    Suite {
        scenarios,
        transitions: transitions.into_iter().zip(planner.statuses).collect(),
        states: graph.links.len(),
        is_complete: graph.is_complete,
    }
}

struct Planner<'a> {
    graph: &'a Graph<'a>,
    budget: Option<usize>,
    statuses: Vec<Status>,
}

impl Planner<'_> {
    fn scenario(&mut self, member: usize) -> Option<Path> {
        let (graph, mut path) = (self.graph, Path::new());
        let own = |link: &Link| graph.way(link).mover == Some(member);
        while path.iter().filter(|step| own(&step.1)).count() < LONG {
            let is_new = |mark: &u32| self.statuses[*mark as usize] != Status::Covered;
            let Some(more) = self.nearest(member, &path, |way| way.marks.iter().any(is_new)) else {
                break;
            };
            self.extend(member, &mut path, more);
        }
        if !graph.way(&path.last()?.1).ends_run {
            let rest = self.nearest(member, &path, |way| way.ends_run);
            self.extend(member, &mut path, rest.unwrap_or_default());
        }
        Some(path)
    }

    fn extend(&mut self, member: usize, path: &mut Path, more: Path) {
        let ways = more.iter().map(|(_, link)| self.graph.way(link));
        for way in ways.filter(|way| way.mover == Some(member)) {
            for &mark in &way.marks {
                self.statuses[mark as usize] = Status::Covered;
            }
        }
        path.extend(more);
    }

    /// A shortest way on from the path, within the budget, whose last step is the member's and is wanted.
    fn nearest(
        &self,
        member: usize,
        path: &Path,
        wanted: impl Fn(&graph::Way) -> bool,
    ) -> Option<Path> {
        let graph = self.graph;
        let is_own = |way: &graph::Way| way.mover == Some(member);
        let targets: Vec<bool> = (graph.ways.iter())
            .map(|way| is_own(way) && wanted(way))
            .collect();
        targets.contains(&true).then_some(())?;
        let cost = |link: &Link| {
            let way = graph.way(link);
            usize::from(self.budget.is_some() && is_own(way) && way.fails)
        };
        let spent: usize = path.iter().map(|step| cost(&step.1)).sum();
        let starts = (path.last()).map_or(0..graph.initial, |last| last.1.to..last.1.to + 1);
        // A state is visited again only with fewer failures.
        let mut fewest: FxHashMap<StateId, usize> = starts.clone().map(|s| (s, spent)).collect();
        let mut queue: VecDeque<_> = starts.map(|state| (state, spent, None)).collect();
        let mut trail: Vec<(StateId, Link, Option<usize>)> = Vec::new();
        while let Some((state, spent, before)) = queue.pop_front() {
            for link in &graph.links[state as usize] {
                let spent = spent + cost(link);
                if self.budget.is_some_and(|budget| spent > budget) {
                    continue;
                }
                if targets[link.way as usize] {
                    let earlier = std::iter::successors(before, |&at: &usize| trail[at].2);
                    let earlier = earlier.map(|at| (trail[at].0, trail[at].1));
                    let mut found: Path = [(state, *link)].into_iter().chain(earlier).collect();
                    found.reverse();
                    return Some(found);
                }
                if fewest.get(&link.to).is_none_or(|&fewest| spent < fewest) {
                    fewest.insert(link.to, spent);
                    queue.push_back((link.to, spent, Some(trail.len())));
                    trail.push((state, *link, before));
                }
            }
        }
        None
    }
}
