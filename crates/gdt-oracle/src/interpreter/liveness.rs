//! Loops and waits that a fair run never leaves.
//!
//! Such a run ends up going round one strongly connected set of the situations in which the agent
//! is inside the node. A pause outside the node lies between any two visits to it, so staying among
//! those situations is staying in one visit.

use std::collections::BTreeSet;
use std::rc::Rc;

use gdt_core::design::{Await, Helper, Iter, NodeId, NodeKind, Variant};
use gdt_core::fault::FaultKind;

use super::{Fault, Instance, Situation};

pub(super) struct Vertex {
    pub situation: Rc<Situation>,
    /// Who steps, or `None` for the world, and to which vertex.
    pub edges: Vec<(Option<usize>, usize)>,
    /// For each member.
    pub cannot_step: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub vertices: Vec<Vertex>,
}

fn is_assumed_to_end(node: &NodeKind) -> bool {
    matches!(
        node,
        NodeKind::Await(Await {
            helper: Helper::World,
            ..
        }) | NodeKind::Iter(Iter {
            variant: Variant::Assumed,
            ..
        })
    )
}

impl Vertex {
    fn is_inside(&self, member: usize, node: NodeId) -> bool {
        self.situation.threads[member]
            .inside()
            .any(|other| other == node)
    }

    /// The node whose own pause the member is at: between a loop's rounds, or in a wait.
    fn paused_in(&self, member: usize) -> Option<NodeId> {
        self.situation.threads[member].inside().next_back()
    }
}

impl Graph {
    pub fn endless(&self, instance: &Instance) -> Vec<Fault> {
        let design = instance.design;
        let mut suspects = BTreeSet::new();
        for vertex in &self.vertices {
            let members = 0..instance.members.len();
            suspects.extend(members.filter_map(|member| Some((member, vertex.paused_in(member)?))));
        }
        suspects
            .into_iter()
            .filter(|&(_, node)| {
                matches!(design[node].kind, NodeKind::Await(_) | NodeKind::Iter(_))
            })
            .filter(|&(member, node)| self.can_stay(instance, member, node))
            .map(|(_, node)| Fault {
                kind: FaultKind::Termination,
                span: design[node].span,
            })
            .collect()
    }

    fn can_stay(&self, instance: &Instance, member: usize, node: NodeId) -> bool {
        let inside: Vec<bool> = self
            .vertices
            .iter()
            .map(|vertex| vertex.is_inside(member, node))
            .collect();
        self.components(&inside).iter().any(|component| {
            let vertices = || component.iter().map(|&vertex| &self.vertices[vertex]);
            let steps_within = |vertex: &Vertex, who: usize| {
                vertex
                    .edges
                    .iter()
                    .any(|(by, to)| *by == Some(who) && component.contains(to))
            };
            let is_fair_to = |who: usize| {
                let first = vertices().next().expect("a component has a vertex");
                let mut assumed = first.situation.threads[who]
                    .inside()
                    .filter(|&node| is_assumed_to_end(&instance.design[node].kind));
                vertices().any(|vertex| steps_within(vertex, who) || vertex.cannot_step[who])
                    && assumed.all(|node| vertices().any(|vertex| !vertex.is_inside(who, node)))
            };
            let goes_round = vertices().any(|vertex| {
                vertex.paused_in(member) == Some(node) && steps_within(vertex, member)
            });
            goes_round && (0..instance.members.len()).all(is_fair_to)
        })
    }

    /// The strongly connected components of the `kept` vertices, by Kosaraju's two passes.
    fn components(&self, kept: &[bool]) -> Vec<BTreeSet<usize>> {
        let mut sources = vec![Vec::new(); kept.len()];
        let (mut unseen, mut finished) = (kept.to_vec(), Vec::new());
        for root in 0..kept.len() {
            let mut path = Vec::from_iter(std::mem::take(&mut unseen[root]).then_some((root, 0)));
            while let Some((vertex, edge)) = path.pop() {
                let Some(&(_, to)) = self.vertices[vertex].edges.get(edge) else {
                    finished.push(vertex);
                    continue;
                };
                sources[to].push(vertex);
                path.push((vertex, edge + 1));
                path.extend(std::mem::take(&mut unseen[to]).then_some((to, 0)));
            }
        }
        let (mut unplaced, mut components) = (kept.to_vec(), Vec::new());
        for root in finished.into_iter().rev() {
            let (mut component, mut pending) = (BTreeSet::new(), vec![root]);
            while let Some(vertex) = pending.pop() {
                if std::mem::take(&mut unplaced[vertex]) {
                    component.insert(vertex);
                    pending.extend(&sources[vertex]);
                }
            }
            components.extend((!component.is_empty()).then_some(component));
        }
        components
    }
}
