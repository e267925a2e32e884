//! Frames: what a node's own actions may change.

use std::collections::BTreeSet;

use super::{Scope, Slot, Walk};
use crate::design::{Argument, NodeId, NodeKind, Owner, TreeParameter, VarId};

impl Walk<'_> {
    /// Sorted. It has what the behaviours that may interrupt the node change, and not the variables of
    /// goals inside the node.
    pub fn frame(&self, node: NodeId, scope: &Scope) -> Vec<Slot> {
        let mut slots = BTreeSet::new();
        self.add_frame(node, scope, Some(self.ambient.threads.priority), &mut slots);
        slots.into_iter().collect()
    }

    fn add_frame(
        &self,
        node: NodeId,
        scope: &Scope,
        priority: Option<i64>,
        slots: &mut BTreeSet<Slot>,
    ) {
        let kind = &self.design[node].kind;
        (self.design.parts(node).into_iter())
            .for_each(|child| self.add_frame(child, scope, priority, slots));
        let slot = |var: VarId| scope.slot(&self.view, var);
        if kind.is_suspendable() && priority.is_some() {
            slots.extend(self.frame_above(priority));
        }
        match kind {
            NodeKind::Do(action, _) => slots.extend(self.design[*action].writes().map(slot)),
            NodeKind::Long(long) => {
                let stages = long.action.stages().into_iter();
                slots.extend(stages.flat_map(|it| self.design[it].writes()).map(slot));
            }
            NodeKind::Goal(goal) => goal
                .locals
                .iter()
                .for_each(|(var, _)| _ = slots.remove(&slot(*var))),
            NodeKind::Use(tree, _) if self.design[*tree].is_inlined => {}
            NodeKind::Use(tree, arguments) => {
                let actual = |written: VarId| {
                    let mut pairs = self.design[*tree].parameters.iter().zip(arguments);
                    let passed = pairs.find_map(|pair| match pair {
                        (TreeParameter::Variable(formal), Argument::Variable(var))
                            if *formal == written =>
                        {
                            Some(*var)
                        }
                        _ => None,
                    });
                    passed.unwrap_or(written)
                };
                let lasting = self
                    .survey
                    .tree(*tree)
                    .writes
                    .keys()
                    .filter(|&&var| !self.is_local(var));
                slots.extend(lasting.map(|&var| slot(actual(var))));
            }
            NodeKind::RunParameter(_, position) => match scope.plan(*position) {
                Some((plan, written_in)) => self.add_frame(plan, written_in, priority, slots),
                None => slots.extend(self.lasting_slots()),
            },
            NodeKind::Iter(_)
            | NodeKind::Check(_)
            | NodeKind::Await(_)
            | NodeKind::Group(_)
            | NodeKind::Case(_)
            | NodeKind::For(_)
            | NodeKind::Pick(_)
            | NodeKind::Par(_)
            | NodeKind::Race(_)
            | NodeKind::Guard(_)
            | NodeKind::Task(..) => {}
        }
    }

    pub(super) fn is_local(&self, var: VarId) -> bool {
        matches!(self.design[var].owner, Owner::Goal(_))
    }

    /// All but the variables of goals.
    pub fn lasting_slots(&self) -> Vec<Slot> {
        self.view
            .slots()
            .filter(|&slot| !self.is_local(self.view.info(slot).var))
            .collect()
    }

    /// What may change while the actor writes these slots and pauses.
    pub(super) fn changing_with(&self, written: &[Slot]) -> Vec<Slot> {
        let others = union(&self.changeable(), &self.ambient.threads.interfering());
        union(&others, written)
    }

    /// What the actor's behaviours above this priority may change.
    pub(super) fn frame_above(&self, priority: Option<i64>) -> Vec<Slot> {
        let (scope, mut slots) = (self.scope_of(self.actor), BTreeSet::new());
        for (_, behaviour) in self.behaviours_above(priority) {
            self.add_frame(behaviour.root, &scope, None, &mut slots);
        }
        slots.into_iter().collect()
    }
}

/// Sorted, without repeats.
pub(super) fn union(first: &[Slot], second: &[Slot]) -> Vec<Slot> {
    let mut slots = [first, second].concat();
    // This sort merges runs that are in order.
    slots.sort();
    slots.dedup();
    slots
}
