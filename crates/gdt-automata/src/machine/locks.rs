//! Steps that another member's lock refuses. Each check gives `None` if the step may go on.

use std::ops::{ControlFlow, Range};

use gdt_core::design::NodeId;
use smallvec::SmallVec;

use super::formula::{Slot, Word};
use super::{End, Lock, Machine, Perform, Stepper, Visit};
use crate::instance::{Shape, show_value};

/// What a [`Lock`] names in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    pub variable: usize,
    pub cell: Option<usize>,
}

impl Held {
    fn overlaps(self, other: Held) -> bool {
        self.variable == other.variable && self.cell.zip(other.cell).is_none_or(|(a, b)| a == b)
    }
}

impl Machine<'_> {
    pub fn held_slots(&self, held: Held) -> Range<Slot> {
        let variable = &self.variables[held.variable];
        let (Shape::Array(array), Some(cell)) = (&variable.shape, held.cell) else {
            return variable.slots.clone();
        };
        let width = array.cell.width().unwrap_or(1) as Slot;
        let first = variable.slots.start + cell as Slot * width;
        first..first + width
    }

    pub fn held_name(&self, held: Held) -> String {
        let variable = &self.variables[held.variable];
        let (Shape::Array(array), Some(cell)) = (&variable.shape, held.cell) else {
            return variable.name.clone();
        };
        let indices = array.indices_at(cell);
        let indices = indices.iter().map(|index| show_value(self.design, index));
        format!("{}[{}]", variable.name, Vec::from_iter(indices).join(", "))
    }
}

impl<'m> Stepper<'m> {
    pub fn named_by(&mut self, locks: &[Lock]) -> SmallVec<[Held; 4]> {
        let each = locks.iter().filter_map(|lock| {
            let cell = lock.cell.as_ref().map(|cell| self.frame.checked(cell));
            let (variable, cell) = (lock.variable, cell.transpose().ok()?);
            let cell = cell.map(|cell: Word| cell as usize);
            Some(Held { variable, cell })
        });
        each.collect()
    }

    /// What this thread holds where it rests.
    pub fn held_by(&mut self, thread: usize) -> SmallVec<[Held; 4]> {
        self.named_by(&self.rest(thread).locks)
    }

    pub(super) fn refuse_locks(
        &mut self,
        locks: &[Lock],
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> Option<ControlFlow<()>> {
        let wanted = self.named_by(locks);
        self.refuse(node, visit, |stepper, thread| {
            let mut held = stepper.held_by(thread).into_iter();
            held.any(|held| wanted.iter().any(|it| it.overlaps(held)))
        })
    }

    #[inline]
    pub(super) fn refuse_action(
        &mut self,
        perform: &Perform,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> Option<ControlFlow<()>> {
        if self.machine.lockers.is_empty() || perform.needs.is_empty() {
            return None;
        }
        let refused = self.refuse(node, visit, |stepper, thread| {
            (perform.needs.iter()).any(|&variable| stepper.rest(thread).holds_whole(variable))
        });
        if refused.is_some() || perform.needed_cells.is_empty() {
            return refused;
        }
        self.assign(&perform.bind);
        // A bad argument is a fault, which the action then meets.
        let is_bound = self.frame.take_trouble().is_none();
        is_bound.then(|| self.refuse_locks(&perform.needed_cells, node, visit))?
    }

    fn refuse(
        &mut self,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
        mut is_in_the_way: impl FnMut(&mut Self, usize) -> bool,
    ) -> Option<ControlFlow<()>> {
        let machine = self.machine;
        let holders = machine.lockers.iter().filter_map(|&thread| {
            let member = machine.threads[thread].member;
            (Some(member) != self.mover && is_in_the_way(self, thread)).then_some(member)
        });
        let holders: SmallVec<[usize; 4]> = holders.collect();
        self.refused_at = node;
        (!holders.is_empty()).then(|| visit(self, End::Refused(&holders)))
    }
}
