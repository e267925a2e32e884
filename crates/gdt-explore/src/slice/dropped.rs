//! What a slice leaves out, in the designer's terms.

use gdt_automata::machine::Machine;
use gdt_core::design::{Design, NodeId, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::relevance::Relevance;

#[derive(Clone, Debug, Default)]
pub struct Dropped {
    /// Agents, and members of families.
    pub agents: Vec<String>,
    /// The largest ones, of the agents that are left.
    pub subtrees: Vec<Subtree>,
    pub variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subtree {
    pub agent: String,
    /// Its root, if that is a goal.
    pub goal: Option<String>,
    pub line: usize,
}

impl Dropped {
    /// `None` if nothing is.
    pub(super) fn new(machine: &Machine, relevance: &Relevance) -> Option<Self> {
        let (design, mut dropped) = (machine.design, Dropped::default());
        let mut kept = vec![FxHashSet::default(); machine.members.len()];
        for ((op, owner), _) in (machine.ops.iter().zip(&relevance.flow.owners))
            .zip(&relevance.ops)
            .filter(|it| *it.1)
        {
            owner.iter().for_each(|&it| _ = kept[it].insert(op.node));
        }
        for (member, kept) in machine.members.iter().zip(&kept) {
            if kept.is_empty() {
                dropped.agents.push(member.name.clone());
                continue;
            }
            if member.is_threaded() {
                continue;
            }
            let mut survey = Survey {
                design,
                kept,
                needed: FxHashMap::default(),
                roots: Vec::new(),
            };
            for behaviour in &design[member.agent].behaviours {
                survey.visit(behaviour.root);
            }
            survey.roots.sort_unstable_by_key(|&node| design[node].span);
            dropped
                .subtrees
                .extend(survey.roots.iter().map(|&node| Subtree {
                    agent: member.name.clone(),
                    goal: match &design[node].kind {
                        NodeKind::Goal(goal) => Some(goal.name.text.clone()),
                        _ => None,
                    },
                    line: design.sources.line(design[node].span),
                }));
        }
        dropped.subtrees.dedup();
        let variables = machine.variables.iter().enumerate();
        let variables = variables.filter(|&(at, _)| !relevance.has_variable(machine, at));
        dropped.variables = variables.map(|(_, it)| it.name.clone()).collect();
        let count = dropped.agents.len() + dropped.subtrees.len() + dropped.variables.len();
        (count > 0).then_some(dropped)
    }
}

struct Survey<'a> {
    design: &'a Design,
    kept: &'a FxHashSet<Option<NodeId>>,
    needed: FxHashMap<NodeId, bool>,
    roots: Vec<NodeId>,
}

impl Survey<'_> {
    /// Whether the subtree has a kept op. If so, its children without one are noted.
    fn visit(&mut self, node: NodeId) -> bool {
        if let Some(&known) = self.needed.get(&node) {
            return known;
        }
        let kind = &self.design[node].kind;
        let mut children = kind.children();
        if let NodeKind::Use(tree, _) = kind {
            children.push(self.design[*tree].root);
        }
        let count = children.len();
        children.retain(|&child| !self.visit(child));
        let is_needed = children.len() < count || self.kept.contains(&Some(node));
        // What a plan parameter runs is judged where it is written.
        children.retain(|&it| !matches!(self.design[it].kind, NodeKind::RunParameter(..)));
        self.roots
            .extend(children.into_iter().filter(|_| is_needed));
        self.needed.insert(node, is_needed);
        is_needed
    }
}
