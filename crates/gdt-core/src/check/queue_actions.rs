//! The actions that put a message into a queue, and take one out.

use super::assign::internal_action;
use super::queue::{Capacity, Queue, Reading, with};
use super::{Checker, build};
use crate::design::*;
use crate::fault::FaultKind;
use crate::source::Span;

impl Checker<'_> {
    pub(super) fn mention_queue(&mut self, queue: &Queue, span: Span) {
        for var in self.design[queue.mailbox].variables.clone() {
            self.mention(var, span);
        }
    }

    /// The action that adds a message. Its parameters are the fields, after the receiver's id if
    /// that is a family and this is no event.
    pub(super) fn enqueue(
        &mut self,
        queue: &Queue,
        text: String,
        may_fail: bool,
        span: Span,
    ) -> Action {
        let is_event = self.design[queue.mailbox].performative.is_none();
        let addressee = queue.id.filter(|_| !is_event);
        let binders = addressee
            .into_iter()
            .chain(queue.fields.iter().map(|field| field.0));
        let (parameters, mut values) = self.parameters_like(&Vec::from_iter(binders), span);
        let member = match addressee {
            Some(_) => Some(values.remove(0)),
            None => queue.id.map(|id| self.binder_value(id, span)),
        };
        let (design, now) = (&self.design, queue.of(member.as_ref(), span));
        let count = now.count(design);
        let mut pairs = vec![(count.clone(), with(BinaryOp::Add, &count, 1))];
        if let Some((kinds, own)) = queue.kind {
            pairs.push((now.place(design, kinds, &count), build::integer(own, span)));
        }
        pairs.extend(now.content(design, &count).into_iter().zip(values));
        let against_size = |op| build::binary(op, count.clone(), queue.capacity.size(span), span);
        let has_room = against_size(BinaryOp::Lt);
        let mut action = Action {
            parameters,
            pre_fault: FaultKind::Overflow,
            sends: Some(queue.mailbox),
            ..internal_action(text, &pairs, span)
        };
        if may_fail {
            let effect = action.success.formula.clone();
            action.success.formula = build::binary(BinaryOp::And, has_room, effect, span);
            action.failure = Some(Outcome {
                formula: against_size(BinaryOp::Ge),
                changes: Vec::new(),
                keeps_types: false,
            });
        } else {
            action.pre = Some(has_room);
        }
        action
    }

    /// The action with which a receiver takes the oldest message out. It has no parameters yet.
    pub(super) fn dequeue(&mut self, queue: &Queue, span: Span) -> Action {
        self.mention_queue(queue, span);
        let member = queue.id.map(|id| self.binder_value(id, span));
        let now = queue.of(member.as_ref(), span);
        let count = now.count(&self.design);
        let mut pairs = vec![(count.clone(), with(BinaryOp::Sub, &count, 1))];
        let columns = queue.columns.iter();
        let columns = Vec::from_iter(columns.map(|(var, cell)| (*var, self.blank(cell, span))));
        if let Capacity::Fixed(places) = queue.capacity {
            let cell = |var, at| now.place(&self.design, var, &build::integer(at, span));
            for next in 1..=places {
                pairs.extend(columns.iter().map(|(var, blank)| {
                    let value = (next < places).then(|| cell(*var, next));
                    (cell(*var, next - 1), value.unwrap_or(blank.clone()))
                }));
            }
        } else {
            for (var, blank) in columns {
                pairs.push((now.whole(&self.design, var), self.shifted(now, var, blank)));
            }
        }
        let text = format!("take {}", self.design[queue.mailbox].message.text);
        internal_action(text, &pairs, span)
    }

    /// A whole column, with the member's cells moved up by one place.
    fn shifted(&mut self, now: Reading, var: VarId, blank: Expr) -> Expr {
        let (whole, span) = (now.whole(&self.design, var), now.span);
        let Type::Array(array) = &whole.ty else {
            unreachable!("a queue of open size has an index for the place")
        };
        self.table(array, span, |checker, at| {
            let (design, next) = (&checker.design, with(BinaryOp::Add, &at[at.len() - 1], 1));
            let (is_filled, value) = (now.is_filled(design, &next), now.place(design, var, &next));
            let moved = build::conditional(is_filled, value, blank, span);
            let Some(member) = now.member else {
                return moved;
            };
            let is_own = build::binary(BinaryOp::Eq, at[0].clone(), member.clone(), span);
            build::conditional(is_own, moved, build::index(whole.clone(), at, span), span)
        })
    }
}
