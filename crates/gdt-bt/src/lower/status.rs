//! What a node's status must show, and how a node is reset and halted.

use super::{Exits, IDLE, Lowerer, RUNNING};
use crate::program::{Label, Note, Term};
use crate::tree::Status::Skipped;
use crate::tree::{Kind, Memory, Node, NodeId};

impl Lowerer<'_> {
    pub fn can_skip(&self, id: NodeId) -> bool {
        self.can_linger[id]
            || self.tree.nodes[id].conditions[2..4]
                .iter()
                .any(Option::is_some)
    }

    pub fn body_can_skip(&self, id: NodeId) -> bool {
        let node = &self.tree.nodes[id];
        let mut children = node.children.iter().map(|&child| self.can_skip(child));
        match &node.kind {
            Kind::RunOnce { then_skips: true }
            | Kind::Precondition {
                otherwise: Skipped, ..
            }
            | Kind::IfUpdated {
                otherwise: Skipped, ..
            } => true,
            Kind::Loop { if_empty, .. } => *if_empty == Skipped,
            Kind::Unknown => !self.settings.is_traced,
            Kind::Leaf(leaf) => leaf.is_stand_in && !self.settings.is_traced,
            Kind::KeepRunning | Kind::Nonblocking | Kind::Persistent { .. } | Kind::PauseResume => {
                false
            }
            Kind::Reactive { .. }
            | Kind::Parallel { .. }
            | Kind::ParallelAll { .. }
            | Kind::Pipeline
            | Kind::RoundRobin { .. } => children.all(|can| can),
            Kind::Ordered { .. } if !self.keeps_skip_count(id) => children.all(|can| can),
            _ => children.any(|can| can),
        }
    }

    /// Whether its parent can tick it again after it has ended, with no reset between.
    pub fn is_ticked_again(&self, id: NodeId) -> bool {
        self.tree.nodes[id].parent.is_some_and(|parent| {
            let parent = &self.tree.nodes[parent];
            let is_first = parent.children[0] == id;
            match parent.kind {
                Kind::Pipeline
                | Kind::Nonblocking
                | Kind::PauseResume
                | Kind::RoundRobin { wraps: true } => true,
                Kind::WhileDoElse => is_first,
                Kind::IfThenElse => is_first && parent.children.len() == 2,
                Kind::Unknown => !self.settings.is_traced,
                _ => false,
            }
        })
    }

    /// A sequence that is not reset adds up the children that it skips, from one run to the next.
    pub fn keeps_skip_count(&self, id: NodeId) -> bool {
        self.is_ticked_again(id)
            && self.tree.nodes[id]
                .children
                .iter()
                .any(|&child| self.can_skip(child))
    }

    /// Whether its status must show that it has ended.
    pub fn remembers_end(&self, id: NodeId) -> bool {
        let node = &self.tree.nodes[id];
        let cares = match node.kind {
            Kind::Limiter
            | Kind::SingleTrigger
            | Kind::Sleep(_)
            | Kind::Elapsed
            | Kind::PauseResume
            | Kind::Loop { .. } => true,
            Kind::Ordered { .. } => self.keeps_skip_count(id),
            Kind::SubTree => self.can_linger[id],
            _ => false,
        };
        let parent = node.parent.map(|parent| &self.tree.nodes[parent].kind);
        matches!(
            parent,
            Some(Kind::Parallel { .. } | Kind::ParallelAll { .. })
        ) || self.is_ticked_again(id) && (cares || node.preconditions().iter().any(Option::is_some))
    }

    /// Answers "skipped" with its own status left at running, as most nodes do.
    pub fn linger(&mut self, exits: Exits) -> Label {
        let (node, status) = (&self.tree.nodes[self.here], self.status(self.here));
        // Nothing can tell, if it has reset its children and is itself reset before its next tick.
        let is_plain = |node: &Node| {
            matches!(
                node.kind,
                Kind::Ordered {
                    memory: Memory::None,
                    yields: false,
                    ..
                } | Kind::Reactive { .. }
            )
        };
        let is_unseen = is_plain(node)
            && node.conditions[7].is_none()
            && node.parent.is_some_and(|it| is_plain(&self.tree.nodes[it]));
        self.set(
            status,
            if is_unseen { IDLE } else { RUNNING },
            exits[Skipped],
        )
    }

    /// Halts the node if it is running, and makes it idle. `by` is the node that cuts it short.
    pub fn reset(&mut self, id: NodeId, by: NodeId, next: Label) -> Label {
        let (status, halt) = (self.status(id), self.halt(id, by, next));
        let idle = if self.remembers_end(id) {
            self.set(status, IDLE, next)
        } else {
            next
        };
        self.test(Term::is(status, RUNNING), halt, idle)
    }

    pub fn reset_all(&mut self, nodes: &[NodeId], next: Label) -> Label {
        nodes
            .iter()
            .rev()
            .fold(next, |next, &id| self.reset(id, self.here, next))
    }

    /// As [`Self::reset_all`], for nodes whose last answer was not "running".
    pub fn reset_ended(&mut self, nodes: &[NodeId], mut next: Label) -> Label {
        for &id in nodes.iter().rev() {
            if self.can_linger[id] {
                next = self.reset(id, self.here, next);
            } else if self.remembers_end(id) {
                let status = self.status(id);
                next = self.set(status, IDLE, next);
            }
        }
        next
    }

    pub fn halt(&mut self, id: NodeId, by: NodeId, next: Label) -> Label {
        if self.is_full() {
            return next;
        }
        self.at(id, |this| {
            let node = &this.tree.nodes[id];
            let mut next = node.conditions[7]
                .iter()
                .fold(next, |next, script| this.execute(script, next));
            let cleared: &[&'static str] = match node.kind {
                Kind::Ordered {
                    memory: Memory::Lasting,
                    ..
                } => &["skipped"],
                Kind::Ordered { .. } => &["child", "skipped"],
                Kind::TryCatch { .. } => &["child", "skipped", "phase"],
                Kind::IfThenElse | Kind::Switch(_) | Kind::Pipeline | Kind::Unknown => &["child"],
                Kind::Recovery { .. } => &["child", "count"],
                Kind::RoundRobin { .. } => &["child", "failures"],
                Kind::Parallel { .. } | Kind::ParallelAll { .. } => &["successes", "failures"],
                Kind::Repeat { .. } | Kind::Loop { .. } => &["count", "phase"],
                Kind::Delay(_) | Kind::PauseResume | Kind::IfUpdated { .. } => &["phase"],
                _ => &[],
            };
            for var in Vec::from_iter(cleared.iter().map(|role| this.variable(role, 0))) {
                next = this.set(var, 0, next);
            }
            let status = this.status(id);
            let next = this.set(status, IDLE, next);
            match node.kind {
                Kind::Leaf(_) => this.halt_leaf(by, next),
                Kind::Sleep(_) => this.note(Note::Halted { node: id, by }, next),
                // The engine leaves this one's child running.
                Kind::IfUpdated { .. } => next,
                // Only the child at the index can be running, so the others need no test.
                Kind::Ordered { .. }
                    if node.children.iter().all(|&child| !this.can_linger[child]) =>
                {
                    let halts = Vec::from_iter(
                        node.children
                            .iter()
                            .map(|&child| this.reset(child, by, next)),
                    );
                    let index = this.variable("child", halts.len() - 1);
                    this.select(index, &halts)
                }
                _ => {
                    let rest = node
                        .children
                        .iter()
                        .rev()
                        .fold(next, |next, &child| this.reset(child, by, next));
                    match node.kind {
                        Kind::TryCatch { catches_halt: true } => this.catch_halt(rest),
                        Kind::Delay(_) => this.note(Note::Halted { node: id, by }, rest),
                        _ => rest,
                    }
                }
            }
        })
    }
}
