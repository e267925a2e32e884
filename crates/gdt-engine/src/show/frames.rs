//! Frames in the names of the text where a goal is written, whoever runs it.

use std::collections::BTreeSet;

use gdt_core::design::{Argument, Design, NodeId, NodeKind, TreeParameter, VarId};
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub(super) struct Frame {
    pub variables: BTreeSet<VarId>,
    /// The positions of the tree's plan parameters that it may run.
    pub plans: BTreeSet<usize>,
}

impl Frame {
    fn add(&mut self, other: Frame) {
        self.variables.extend(other.variables);
        self.plans.extend(other.plans);
    }
}

/// Those of the goals, and of the roots.
#[derive(Default)]
pub(super) struct Frames(FxHashMap<NodeId, Frame>);

impl Frames {
    pub fn of(design: &Design) -> Self {
        let mut frames = Self::default();
        let behaviours = design.agents.iter().flat_map(|agent| &agent.behaviours);
        let behaviours = behaviours.map(|behaviour| behaviour.root);
        for root in behaviours.chain(design.trees.iter().map(|tree| tree.root)) {
            frames.root(design, root);
        }
        frames
    }

    pub fn of_goal(&self, goal: NodeId) -> &Frame {
        &self.0[&goal]
    }

    fn root(&mut self, design: &Design, root: NodeId) -> Frame {
        if !self.0.contains_key(&root) {
            let frame = self.node(design, root);
            self.0.insert(root, frame);
        }
        self.0[&root].clone()
    }

    fn node(&mut self, design: &Design, node: NodeId) -> Frame {
        let (kind, mut frame) = (&design[node].kind, Frame::default());
        for child in kind.children() {
            frame.add(self.node(design, child));
        }
        match kind {
            kind @ (NodeKind::Do(..) | NodeKind::Long(_)) => {
                let actions = kind.actions().into_iter();
                frame
                    .variables
                    .extend(actions.flat_map(|it| design[it].writes()));
            }
            NodeKind::RunParameter(_, position) => _ = frame.plans.insert(*position),
            NodeKind::Goal(goal) => {
                for (local, _) in &goal.locals {
                    frame.variables.remove(local);
                }
                self.0.insert(node, frame.clone());
            }
            NodeKind::Use(tree, arguments) => {
                let tree = &design[*tree];
                let written = self.root(design, tree.root).variables.into_iter();
                let actual = |var| passed(&tree.parameters, arguments, var).unwrap_or(var);
                frame.variables.extend(written.map(actual));
            }
            _ => {}
        }
        frame
    }
}

fn passed(parameters: &[TreeParameter], arguments: &[Argument], formal: VarId) -> Option<VarId> {
    parameters
        .iter()
        .zip(arguments)
        .find_map(|pair| match pair {
            (TreeParameter::Variable(it), Argument::Variable(var)) if *it == formal => Some(*var),
            _ => None,
        })
}
