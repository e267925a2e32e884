//! Every run of a design, at every small value of its parameters.

use std::collections::BTreeSet;
use std::rc::Rc;

use gdt_core::design::{Design, NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use rustc_hash::FxHashMap;

use super::liveness::{Edge, Graph, Vertex};
use super::thread::Thread;
use super::{Actor, Beyond, End, Event, Fault, Instance, Situation, Stop, Transition};

#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// For one value of the parameters.
    pub most_situations: usize,
    /// An unbounded integer is tried this far from 0, or from its one bound.
    pub reach: i64,
    /// Whether a run goes on after a fault, where it can, to meet more.
    pub past_faults: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            most_situations: 5_000,
            reach: 3,
            past_faults: false,
        }
    }
}

/// Every fault here is real, even if the search was cut short.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub faults: BTreeSet<Fault>,
    /// Those of the faults that are assumptions which no run from some situation can keep.
    pub impossible_assumptions: BTreeSet<Fault>,
    pub failed_goals: BTreeSet<NodeId>,
    pub situations: usize,
    pub cut_short: Option<Beyond>,
    /// An unbounded type was tried at its small values only.
    pub sampled: bool,
}

impl Findings {
    pub fn kinds(&self) -> BTreeSet<FaultKind> {
        self.faults.iter().map(|fault| fault.kind).collect()
    }
}

impl Search {
    pub fn design(self, design: &Design) -> Findings {
        let mut findings = Findings::default();
        match Instance::all(design, self.reach) {
            Ok((instances, sampled)) => {
                findings.sampled = sampled;
                if instances.is_empty() && !sampled {
                    let span = design
                        .assumptions
                        .first()
                        .map(|first| first.span)
                        .unwrap_or_default();
                    findings.faults.insert(Fault {
                        kind: FaultKind::Vacuity,
                        span,
                    });
                }
                instances
                    .iter()
                    .for_each(|instance| self.add(instance, &mut findings));
            }
            Err(Stop::Fault(fault)) => drop(findings.faults.insert(fault)),
            Err(Stop::Beyond(reason)) => findings.cut_short = Some(reason),
            Err(Stop::Blocked(_)) => unreachable!("parameters take no locks"),
        }
        findings
    }

    pub fn instance(self, instance: &Instance) -> Findings {
        let mut findings = Findings::default();
        self.add(instance, &mut findings);
        findings
    }

    fn add(self, instance: &Instance, findings: &mut Findings) {
        let mut walk = Walk {
            search: self,
            instance,
            findings,
            numbers: FxHashMap::default(),
            situations: Vec::new(),
            graph: Graph::default(),
            has_met_fault: false,
        };
        let cut_short = walk.visit_all().err();
        let graph = walk.graph;
        findings.faults.extend(graph.faults(instance));
        let impossible = graph.impossible_assumptions(instance);
        findings.faults.extend(&impossible);
        findings.impossible_assumptions.extend(impossible);
        findings.situations += graph.vertices.len();
        findings.cut_short = findings.cut_short.or(cut_short);
        findings.sampled |= instance.sampled.get();
    }
}

struct Walk<'a> {
    search: Search,
    instance: &'a Instance<'a>,
    findings: &'a mut Findings,
    numbers: FxHashMap<Rc<Situation>, usize>,
    situations: Vec<Rc<Situation>>,
    /// Of the situations visited so far.
    graph: Graph,
    /// In the situation that is being visited.
    has_met_fault: bool,
}

impl Walk<'_> {
    fn visit_all(&mut self) -> Result<(), Beyond> {
        for start in self.instance.starts()? {
            self.follow(start);
        }
        let mut next = 0;
        while next < self.situations.len() {
            if next == self.search.most_situations {
                return Err(Beyond("too many situations"));
            }
            self.has_met_fault = false;
            self.findings.sampled |= self.instance.sampled.replace(false);
            self.visit(next)?;
            if self.has_met_fault || self.instance.sampled.get() {
                self.graph.open_ended.push(next);
            }
            next += 1;
        }
        Ok(())
    }

    fn visit(&mut self, number: usize) -> Result<(), Beyond> {
        let from = self.situations[number].clone();
        let (mut able, mut held_up) = (Vec::new(), Vec::new());
        for member in 0..from.minds.len() {
            let (mut blockers, could_before, mut times_out) = (Vec::new(), able.len(), false);
            for step in self.instance.steps(&from, member)? {
                match (step.by, &step.end) {
                    (Some(Actor::Host | Actor::Stall) | None, _) => {
                        let to = self.follow(step);
                        self.graph.interruptions.extend(to.map(|to| (number, to)));
                    }
                    (_, End::Blocked(holders)) => {
                        blockers.push(holders.clone());
                        self.follow(step);
                    }
                    (Some(Actor::Clock), _) => {
                        times_out = true;
                        self.add_edge(number, None, step);
                    }
                    (Some(actor), _) => {
                        able.push((member, actor));
                        self.add_edge(number, Some((member, actor)), step);
                    }
                }
            }
            held_up.push(if able.len() == could_before && !times_out {
                blockers
            } else {
                Vec::new()
            });
        }
        for moved in self.instance.world_moves(&from)? {
            self.add_edge(number, None, moved);
        }
        self.find_deadlock(&from, &held_up);
        let triggered = self.triggered(&from);
        self.graph.vertices.push(Vertex {
            situation: from,
            able,
            triggered,
        });
        Ok(())
    }

    fn add_edge(&mut self, from: usize, by: Option<(usize, Actor)>, transition: Transition) {
        let started = match transition.events.first() {
            Some(Event::Started { behaviour }) => Some(*behaviour),
            _ => None,
        };
        let paused_in = transition.paused_in;
        if let Some(to) = self.follow(transition) {
            self.graph.edges.push(Edge {
                from,
                to,
                by,
                paused_in,
                started,
            });
        }
    }

    fn triggered(&self, at: &Situation) -> Vec<(usize, usize)> {
        let mut found = Vec::new();
        for (number, member) in self.instance.members.iter().enumerate() {
            let mut eval = self.instance.eval(&member.scope, &at.state, &at.state);
            for (position, behaviour) in self.instance.design[member.agent]
                .behaviours
                .iter()
                .enumerate()
            {
                let holds = behaviour
                    .trigger
                    .as_ref()
                    .is_some_and(|trigger| matches!(eval.holds(trigger), Ok(true)));
                found.extend(holds.then_some((number, position)));
            }
        }
        found
    }

    /// Notes what happened, and numbers the situation that the run goes on from, if it does.
    fn follow(&mut self, transition: Transition) -> Option<usize> {
        self.has_met_fault |= !transition.faults.is_empty();
        if !self.search.past_faults
            && let Some(first) = transition.faults.first()
        {
            self.findings.faults.insert(*first);
            return None;
        }
        self.findings.faults.extend(transition.faults);
        let End::Reached(situation) = transition.end else {
            return None;
        };
        for event in transition.events {
            if let Event::GoalEnded {
                goal,
                achieved: false,
            } = event
            {
                self.findings.failed_goals.insert(goal);
            }
        }
        let number = self.numbers.entry(Rc::new(situation));
        Some(*number.or_insert_with_key(|situation| {
            self.situations.push(situation.clone());
            self.situations.len() - 1
        }))
    }

    /// `held_up` has, for each member that cannot step, who blocks each of its steps.
    fn find_deadlock(&mut self, at: &Situation, held_up: &[Vec<Vec<usize>>]) {
        let steps = |member: usize| &held_up[member];
        let mut stuck: Vec<usize> = (0..held_up.len())
            .filter(|&member| !steps(member).is_empty())
            .collect();
        for _ in 0..stuck.len() {
            let others = stuck.clone();
            stuck.retain(|&member| {
                steps(member)
                    .iter()
                    .all(|holders| holders.iter().any(|holder| others.contains(holder)))
            });
        }
        self.has_met_fault |= !stuck.is_empty();
        for node in stuck
            .into_iter()
            .flat_map(|member| at.minds[member].threads())
            .flat_map(Thread::inside)
        {
            let node = &self.instance.design[node];
            if matches!(&node.kind, NodeKind::Group(group) if !group.locks.is_empty()) {
                self.findings.faults.insert(Fault {
                    kind: FaultKind::Deadlock,
                    span: node.span,
                });
            }
        }
    }
}
