//! Loops and waits that a fair run never leaves, and goals and messages that it starves.
//!
//! Such a run ends up going round one strongly connected set of the situations in which, say, the
//! agent is inside the loop. A pause outside a node lies between any two visits to it, so staying
//! among those situations is staying in one visit. A run may also rest in one situation for ever.

use std::rc::Rc;

use gdt_core::design::{NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fairness::{self, Verdict};
use super::{Actor, Fault, Instance, Mind, Situation};

pub(super) struct Vertex {
    pub situation: Rc<Situation>,
    /// Who has a step that no lock blocks, with the member.
    pub able: Vec<(usize, Actor)>,
    /// The members and behaviours whose trigger holds.
    pub triggered: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    /// The member, unless it is the world's move.
    pub by: Option<(usize, Actor)>,
    /// The node at whose own pause the thread was: between a loop's rounds, or in a wait.
    pub paused_in: Option<NodeId>,
    pub started: Option<usize>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub vertices: Vec<Vertex>,
    /// None is the host's, since its steps come to an end.
    pub edges: Vec<Edge>,
    /// From where to where the host can step.
    pub interruptions: Vec<(usize, usize)>,
    /// Where a run may meet a fault, or take a step that was not tried.
    pub open_ended: Vec<usize>,
}

/// Some of a graph. Each edge joins two of the vertices.
pub(super) struct Part<'g> {
    pub all: &'g [Vertex],
    pub vertices: Vec<usize>,
    pub edges: Vec<Edge>,
}

impl Edge {
    pub fn is_by(&self, member: usize) -> bool {
        self.by.is_some_and(|(who, _)| who == member)
    }
}

impl Vertex {
    pub fn mind(&self, member: usize) -> &Mind {
        &self.situation.minds[member]
    }

    pub fn has_suspended(&self, member: usize, behaviour: usize) -> bool {
        let mut begun = self.mind(member).begun.iter();
        begun.any(|begun| begun.behaviour == behaviour && begun.is_suspended())
    }
}

impl Graph {
    pub fn whole(&self) -> Part<'_> {
        let count = self.vertices.len();
        let edges = self
            .edges
            .iter()
            .filter(|edge| edge.from < count && edge.to < count)
            .copied()
            .collect();
        Part {
            all: &self.vertices,
            vertices: (0..count).collect(),
            edges,
        }
    }

    pub fn faults(&self, instance: &Instance) -> Vec<Fault> {
        let (design, whole) = (instance.design, self.whole());
        let mut faults = Vec::new();
        let suspects: FxHashSet<_> = whole
            .edges
            .iter()
            .filter_map(|edge| Some((edge.by?.0, edge.paused_in?)))
            .collect();
        for (member, node) in suspects {
            let goes_round = |part: &Part| {
                part.edges
                    .iter()
                    .any(|edge| edge.is_by(member) && edge.paused_in == Some(node))
            };
            if matches!(design[node].kind, NodeKind::Await(_) | NodeKind::Iter(_))
                && whole
                    .only(|at| at.mind(member).is_inside(node), |_| true)
                    .has_fair_run(instance, &goes_round)
            {
                faults.push(Fault {
                    kind: FaultKind::Termination,
                    span: design[node].span,
                });
            }
        }
        for (member, agent) in instance
            .members
            .iter()
            .map(|member| &design[member.agent])
            .enumerate()
        {
            for (position, behaviour) in agent.behaviours.iter().enumerate() {
                let suspended = whole.only(|at| at.has_suspended(member, position), |_| true);
                let unserved = whole.only(
                    |at| behaviour.mailbox.is_some() && at.triggered.contains(&(member, position)),
                    |edge| !(edge.is_by(member) && edge.started == Some(position)),
                );
                if [suspended, unserved]
                    .iter()
                    .any(|part| part.has_fair_run(instance, &|_| true))
                {
                    faults.push(Fault {
                        kind: FaultKind::Starvation,
                        span: behaviour.span,
                    });
                }
            }
        }
        faults
    }
}

impl<'g> Part<'g> {
    pub fn always(&self, holds: impl Fn(&Vertex) -> bool) -> bool {
        self.vertices.iter().all(|&vertex| holds(&self.all[vertex]))
    }

    pub fn only(&self, vertex: impl Fn(&Vertex) -> bool, edge: impl Fn(&Edge) -> bool) -> Self {
        let vertices: Vec<usize> = self
            .vertices
            .iter()
            .copied()
            .filter(|&number| vertex(&self.all[number]))
            .collect();
        let kept: FxHashSet<usize> = vertices.iter().copied().collect();
        let edges = self
            .edges
            .iter()
            .filter(|e| kept.contains(&e.from) && kept.contains(&e.to) && edge(e));
        Self {
            all: self.all,
            vertices,
            edges: edges.copied().collect(),
        }
    }

    /// Whether a fair run stays here and goes round all of some part that is `wanted`.
    fn has_fair_run(&self, instance: &Instance, wanted: &dyn Fn(&Part) -> bool) -> bool {
        self.components()
            .iter()
            .filter(|part| wanted(part))
            .any(|part| match fairness::judge(instance, part) {
                Verdict::Fair => true,
                Verdict::Unfair => false,
                Verdict::OnlyWithin(less) => less.has_fair_run(instance, wanted),
            })
    }

    /// The strongly connected components, by Kosaraju's two passes.
    pub fn components(&self) -> Vec<Self> {
        let (mut targets, mut sources) = (
            FxHashMap::<_, Vec<_>>::default(),
            FxHashMap::<_, Vec<_>>::default(),
        );
        for edge in &self.edges {
            targets.entry(edge.from).or_default().push(edge.to);
            sources.entry(edge.to).or_default().push(edge.from);
        }
        let (mut seen, mut finished) = (FxHashSet::default(), Vec::new());
        for &root in &self.vertices {
            let mut path = Vec::from_iter(seen.insert(root).then_some(root));
            while let Some(&vertex) = path.last() {
                match targets.get_mut(&vertex).and_then(Vec::pop) {
                    Some(to) => path.extend(seen.insert(to).then_some(to)),
                    None => finished.extend(path.pop()),
                }
            }
        }
        let (mut homes, mut components) = (FxHashMap::default(), Vec::new());
        for root in finished.into_iter().rev() {
            let (mut vertices, mut pending) = (Vec::new(), vec![root]);
            while let Some(vertex) = pending.pop() {
                if seen.remove(&vertex) {
                    homes.insert(vertex, components.len());
                    vertices.push(vertex);
                    pending.extend(sources.get(&vertex).into_iter().flatten());
                }
            }
            if !vertices.is_empty() {
                components.push(Self {
                    all: self.all,
                    vertices,
                    edges: Vec::new(),
                });
            }
        }
        for edge in self
            .edges
            .iter()
            .filter(|edge| homes[&edge.from] == homes[&edge.to])
        {
            components[homes[&edge.from]].edges.push(*edge);
        }
        components
    }
}
