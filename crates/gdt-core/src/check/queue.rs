//! The variables and actions that a mailbox is made of.
//!
//! A queue is a count and, for each field, a cell for each place, the oldest first. A free place
//! holds a fixed value, so that equal queues are equal states.

use std::sync::Arc;

use super::assign::internal_action;
use super::rewrite::Rewrite;
use super::{Checker, build};
use crate::design::*;
use crate::fault::FaultKind;
use crate::source::Span;

pub struct Queue {
    pub mailbox: MailboxId,
    /// The id of the family that has one queue for each member.
    pub id: Option<BinderId>,
    pub capacity: usize,
    pub count: VarId,
    /// Each of the message's fields, and the variable that holds it.
    pub fields: Vec<(BinderId, VarId)>,
}

fn array_of(indices: Vec<Type>, cell: Type) -> Type {
    match indices.is_empty() {
        true => cell,
        false => Type::Array(Arc::new(ArrayType { indices, cell })),
    }
}

fn up_to(high: usize, span: Span) -> Type {
    Type::Int {
        low: Some(build::integer(0, span)),
        high: Some(build::integer(high, span)),
    }
}

fn compare(op: BinaryOp, count: &Expr, number: usize) -> Expr {
    build::binary(
        op,
        count.clone(),
        build::integer(number, count.span),
        count.span,
    )
}

impl Queue {
    pub fn count(&self, design: &Design, member: Option<&Expr>, span: Span) -> Expr {
        cell(
            design,
            self.count,
            member.into_iter().cloned().collect(),
            span,
        )
    }

    /// A queue with one place has no index for it.
    fn place(&self, design: &Design, var: VarId, member: Option<&Expr>, at: &Expr) -> Expr {
        let indices = member.into_iter().chain((self.capacity > 1).then_some(at));
        cell(design, var, indices.cloned().collect(), at.span)
    }

    /// The fields of the message at this place.
    pub fn content(
        &self,
        design: &Design,
        member: Option<&Expr>,
        at: usize,
        span: Span,
    ) -> Vec<Expr> {
        let (at, fields) = (build::integer(at, span), self.fields.iter());
        (fields.map(|&(_, var)| self.place(design, var, member, &at))).collect()
    }

    pub fn holds_more_than(
        &self,
        design: &Design,
        member: Option<&Expr>,
        number: usize,
        span: Span,
    ) -> Expr {
        compare(BinaryOp::Gt, &self.count(design, member, span), number)
    }
}

fn cell(design: &Design, var: VarId, indices: Vec<Expr>, span: Span) -> Expr {
    let whole = Expr::new(
        ExprKind::Var(var, Time::Plain),
        design[var].ty.clone(),
        span,
    );
    match indices.is_empty() {
        true => whole,
        false => build::index(whole, indices, span),
    }
}

impl Checker<'_> {
    pub(super) fn new_queue(
        &mut self,
        mailbox: Mailbox,
        fields: &[BinderId],
        capacity: usize,
    ) -> Queue {
        let receiver = &self.agents[mailbox.receiver.index()];
        let (id, span) = (receiver.id, mailbox.message.span);
        let prefix = format!("{}.{}", receiver.written.name.text, mailbox.message.text);
        let mut indices = Vec::from_iter(id.map(|id| self.design[id].ty.clone()));
        let ty = array_of(indices.clone(), up_to(capacity, span));
        let count = self.generated_variable(format!("{prefix}.count"), ty, Owner::Shared, span);
        indices.extend((capacity > 1).then(|| up_to(capacity - 1, span)));
        let fields = fields.iter().map(|&field| {
            let Binder { name, ty } = self.design[field].clone();
            let (text, ty) = (
                format!("{prefix}.{}", name.text),
                array_of(indices.clone(), ty),
            );
            (
                field,
                self.generated_variable(text, ty, Owner::Shared, span),
            )
        });
        let fields = fields.collect();
        self.design.mailboxes.push(mailbox);
        Queue {
            mailbox: MailboxId(self.design.mailboxes.len() as u32 - 1),
            id,
            capacity,
            count,
            fields,
        }
    }

    fn mention_queue(&mut self, queue: &Queue, span: Span) {
        self.mention(queue.count, span);
        for &(_, var) in &queue.fields {
            self.mention(var, span);
        }
    }

    /// Copies of these binders, for an action of sugar to have as its parameters, and their values.
    pub(super) fn parameters_like(
        &mut self,
        binders: &[BinderId],
        span: Span,
    ) -> (Vec<BinderId>, Vec<Expr>) {
        let copy = |&id: &BinderId| {
            let copy = self.copy_binder(id, self.design[id].ty.clone());
            (copy, self.binder_value(copy, span))
        };
        binders.iter().map(copy).unzip()
    }

    /// The action that adds a message. Its parameters are the fields, after the receiver's id if
    /// that is a family and this is no event.
    pub(super) fn enqueue(
        &mut self,
        queue: &Queue,
        text: String,
        may_fail: bool,
        span: Span,
    ) -> ActionId {
        self.mention_queue(queue, span);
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
        let count = queue.count(&self.design, member.as_ref(), span);
        let mut pairs = vec![(count.clone(), compare(BinaryOp::Add, &count, 1))];
        for (&(_, var), value) in queue.fields.iter().zip(values) {
            pairs.push((
                queue.place(&self.design, var, member.as_ref(), &count),
                value,
            ));
        }
        let has_room = compare(BinaryOp::Lt, &count, queue.capacity);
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
                formula: compare(BinaryOp::Ge, &count, queue.capacity),
                changes: Vec::new(),
                keeps_types: false,
            });
        } else {
            action.pre = Some(has_room);
        }
        self.add_action(action)
    }

    /// The action with which a receiver takes the oldest message out. It has no parameters yet.
    pub(super) fn dequeue(&mut self, queue: &Queue, span: Span) -> Action {
        self.mention_queue(queue, span);
        let member = queue.id.map(|id| self.binder_value(id, span));
        let count = queue.count(&self.design, member.as_ref(), span);
        let mut pairs = vec![(count.clone(), compare(BinaryOp::Sub, &count, 1))];
        let content = |at| queue.content(&self.design, member.as_ref(), at, span);
        let mut places: Vec<_> = (0..queue.capacity).map(content).collect();
        let blank =
            |&(field, _): &(BinderId, VarId)| self.blank(&self.design[field].ty.clone(), span);
        places.push(queue.fields.iter().map(blank).collect());
        for pair in places.windows(2) {
            pairs.extend(pair[0].iter().cloned().zip(pair[1].iter().cloned()));
        }
        let text = format!("take {}", self.design[queue.mailbox].message.text);
        internal_action(text, &pairs, span)
    }

    /// That every message in the queue meets `condition`, which is about the fields.
    pub(super) fn all_meet(&mut self, queue: &Queue, condition: &Expr) -> Option<Expr> {
        let span = condition.span;
        let (ids, members) = self.parameters_like(queue.id.as_slice(), span);
        let mut places = Vec::new();
        for at in 0..queue.capacity {
            let content = queue.content(&self.design, members.first(), at, span);
            let fields = queue.fields.iter().map(|field| field.0);
            let met = self.rewrite(condition, &mut Rewrite::replacing(fields.zip(content)));
            let filled = queue.holds_more_than(&self.design, members.first(), at, span);
            places.push(build::binary(BinaryOp::Implies, filled, met, span));
            self.measure(&places[at])?;
        }
        let mut all = build::join(BinaryOp::And, &places, Some(span))?;
        if !ids.is_empty() {
            all = Expr::new(
                ExprKind::Quantified(Quantifier::Forall, ids, all),
                Type::Bool,
                span,
            );
        }
        self.measure(&all).map(|_| all)
    }
}
