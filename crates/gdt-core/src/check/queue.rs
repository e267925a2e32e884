//! The variables that a mailbox is made of, and formulas about them.
//!
//! A queue is a count and, for each field, a cell for each place, the oldest first. A free place
//! holds a fixed value, so that equal queues are equal states. Messages that are received `in order`
//! share one queue, which also has a cell for each place that says which of them is there.

use std::rc::Rc;
use std::sync::Arc;

use super::rewrite::Rewrite;
use super::{Checker, build};
use crate::design::*;
use crate::source::Span;

#[derive(Clone)]
pub enum Capacity {
    Fixed(usize),
    /// A parameter has a say in it.
    Open(Expr),
}

impl Capacity {
    pub fn size(&self, span: Span) -> Expr {
        match self {
            Capacity::Fixed(places) => build::integer(*places, span),
            Capacity::Open(size) => size.clone(),
        }
    }

    /// The type of a place's index. A queue with one place has none.
    fn places(&self, span: Span) -> Option<Type> {
        match self {
            Capacity::Fixed(1) => None,
            Capacity::Fixed(places) => Some(up_to(build::integer(places - 1, span))),
            Capacity::Open(size) => Some(up_to(with(BinaryOp::Sub, size, 1))),
        }
    }
}

/// A queue, as one of its messages uses it.
pub struct Queue {
    pub mailbox: MailboxId,
    /// The id of the family that has one queue for each member.
    pub id: Option<BinderId>,
    pub capacity: Capacity,
    pub count: VarId,
    /// If the queue is shared: the variable that says which message is at a place, and this one's number.
    pub kind: Option<(VarId, usize)>,
    /// Each of the message's fields, and the variable that holds it.
    pub fields: Vec<(BinderId, VarId)>,
    /// Every variable with a cell for each place, those of the other messages too, and its cells' type.
    pub columns: Rc<[(VarId, Type)]>,
}

/// One member's queue at one instant.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub queue: &'a Queue,
    pub member: Option<&'a Expr>,
    pub time: Time,
    pub span: Span,
}

fn array_of(indices: Vec<Type>, cell: Type) -> Type {
    match indices.is_empty() {
        true => cell,
        false => Type::Array(Arc::new(ArrayType { indices, cell })),
    }
}

fn up_to(high: Expr) -> Type {
    Type::Int {
        low: Some(build::integer(0, high.span)),
        high: Some(high),
    }
}

pub fn with(op: BinaryOp, left: &Expr, number: usize) -> Expr {
    let right = build::integer(number, left.span);
    build::binary(op, left.clone(), right, left.span)
}

impl Queue {
    pub fn of<'a>(&'a self, member: Option<&'a Expr>, span: Span) -> Reading<'a> {
        Reading {
            queue: self,
            member,
            time: Time::Plain,
            span,
        }
    }
}

impl Reading<'_> {
    pub fn whole(self, design: &Design, var: VarId) -> Expr {
        let kind = ExprKind::Var(var, self.time);
        Expr::new(kind, design[var].ty.clone(), self.span)
    }

    fn cell(self, design: &Design, var: VarId, place: Option<&Expr>) -> Expr {
        let indices = Vec::from_iter(self.member.into_iter().chain(place).cloned());
        match indices.is_empty() {
            true => self.whole(design, var),
            false => build::index(self.whole(design, var), indices, self.span),
        }
    }

    pub fn count(self, design: &Design) -> Expr {
        self.cell(design, self.queue.count, None)
    }

    pub fn place(self, design: &Design, var: VarId, at: &Expr) -> Expr {
        let is_indexed = !matches!(self.queue.capacity, Capacity::Fixed(1));
        self.cell(design, var, is_indexed.then_some(at))
    }

    /// The fields of the message at this place.
    pub fn content(self, design: &Design, at: &Expr) -> Vec<Expr> {
        let fields = self.queue.fields.iter();
        Vec::from_iter(fields.map(|&(_, var)| self.place(design, var, at)))
    }

    /// Whether any message is at this place.
    pub fn is_filled(self, design: &Design, at: &Expr) -> Expr {
        build::binary(BinaryOp::Gt, self.count(design), at.clone(), self.span)
    }

    /// Whether this message is.
    pub fn holds_at(self, design: &Design, at: &Expr) -> Expr {
        let filled = self.is_filled(design, at);
        let Some((kinds, own)) = self.queue.kind else {
            return filled;
        };
        let is_own = with(BinaryOp::Eq, &self.place(design, kinds, at), own);
        build::binary(BinaryOp::And, filled, is_own, self.span)
    }
}

impl Checker<'_> {
    /// One queue for these messages of one receiver, each with its fields.
    pub(super) fn new_queue(
        &mut self,
        messages: Vec<(Mailbox, Vec<BinderId>)>,
        capacity: &Capacity,
        owner: Owner,
    ) -> Vec<Queue> {
        let first = &messages[0].0;
        let receiver = &self.agents[first.receiver.index()];
        let (id, agent, span) = (receiver.id, &receiver.written.name.text, first.message.span);
        let prefix = match messages.len() {
            1 => format!("{agent}.{}", first.message.text),
            _ => format!("{agent}.queue"),
        };
        let mut indices = Vec::from_iter(id.map(|id| self.design[id].ty.clone()));
        let ty = array_of(indices.clone(), up_to(capacity.size(span)));
        let count = self.generated_variable(format!("{prefix}.count"), ty, owner, span);
        indices.extend(capacity.places(span));

        let mut columns = Vec::new();
        let mut column = |checker: &mut Self, text: String, cell: Type, span: Span| {
            let ty = array_of(indices.clone(), cell.clone());
            let var = checker.generated_variable(text, ty, owner, span);
            columns.push((var, cell));
            var
        };
        let kinds = (messages.len() > 1).then(|| {
            let ty = up_to(build::integer(messages.len() - 1, span));
            column(self, format!("{prefix}.kind"), ty, span)
        });
        let mut stored = Vec::new();
        for (Mailbox { message, .. }, fields) in &messages {
            stored.push(Vec::from_iter(fields.iter().map(|&field| {
                let Binder { name, ty } = self.design[field].clone();
                let text = format!("{agent}.{}.{}", message.text, name.text);
                (field, column(self, text, ty, message.span))
            })));
        }
        let columns = Rc::<[_]>::from(columns);
        let each = messages.into_iter().zip(stored).enumerate();
        let each = each.map(|(number, ((mailbox, _), fields))| {
            let variables = [count].into_iter().chain(columns.iter().map(|it| it.0));
            self.design.mailboxes.push(Mailbox {
                variables: variables.collect(),
                ..mailbox
            });
            Queue {
                mailbox: MailboxId(self.design.mailboxes.len() as u32 - 1),
                id,
                capacity: capacity.clone(),
                count,
                kind: kinds.map(|var| (var, number)),
                fields,
                columns: columns.clone(),
            }
        });
        each.collect()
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

    /// `Forall` or `Count` over the places. It is written out if their number is known.
    fn over_places(
        &mut self,
        quantifier: Quantifier,
        capacity: &Capacity,
        span: Span,
        mut test: impl FnMut(&mut Self, &Expr) -> Expr,
    ) -> Option<Expr> {
        let counts = quantifier == Quantifier::Count;
        let all = if let Capacity::Fixed(places) = *capacity {
            let [one, zero] = [1, 0].map(|number| build::integer(number, span));
            let each = self.each(0..places, |checker, at| {
                let holds = test(checker, &build::integer(at, span));
                checker.measure(&holds)?;
                Some(match counts {
                    true => build::conditional(holds, one.clone(), zero.clone(), span),
                    false => holds,
                })
            })?;
            let op = if counts { BinaryOp::Add } else { BinaryOp::And };
            build::join(op, &each, Some(span))?
        } else {
            let place = self.new_binder("place".into(), span, capacity.places(span)?);
            let holds = test(self, &self.binder_value(place, span));
            let ty = if counts { Type::INT } else { Type::Bool };
            Expr::new(
                ExprKind::Quantified(quantifier, vec![place], holds),
                ty,
                span,
            )
        };
        self.measure(&all).map(|_| all)
    }

    /// How many of this message wait.
    pub(super) fn waiting(&mut self, now: Reading) -> Option<Expr> {
        if now.queue.kind.is_none() {
            return Some(now.count(&self.design));
        }
        let is_there = |checker: &mut Self, at: &Expr| now.holds_at(&checker.design, at);
        self.over_places(Quantifier::Count, &now.queue.capacity, now.span, is_there)
    }

    /// That each of this message in the queue meets `condition`, which is about the fields.
    pub(super) fn all_meet(&mut self, queue: &Queue, condition: &Expr) -> Option<Expr> {
        let span = condition.span;
        let (ids, members) = self.parameters_like(queue.id.as_slice(), span);
        let now = queue.of(members.first(), span);
        let mut all =
            self.over_places(Quantifier::Forall, &queue.capacity, span, |checker, at| {
                let fields = queue.fields.iter().map(|field| field.0);
                let mut how = Rewrite::replacing(fields.zip(now.content(&checker.design, at)));
                let met = checker.rewrite(condition, &mut how);
                build::binary(
                    BinaryOp::Implies,
                    now.holds_at(&checker.design, at),
                    met,
                    span,
                )
            })?;
        if !ids.is_empty() {
            let kind = ExprKind::Quantified(Quantifier::Forall, ids, all);
            all = Expr::new(kind, Type::Bool, span);
        }
        self.measure(&all).map(|_| all)
    }

    /// The `rely` that a step at most adds messages to the queue that these share.
    pub(super) fn only_grows(&mut self, sharers: &[Rc<Queue>]) -> Option<Claim> {
        let first = &sharers[0];
        let label = self.design[first.mailbox].message.clone();
        let span = label.span;
        let member = first.id.map(|id| self.binder_value(id, span));
        let [before, after] = [Time::Plain, Time::Primed].map(|time| Reading {
            time,
            ..first.of(member.as_ref(), span)
        });
        let [old, new] = [before, after].map(|it| it.count(&self.design));
        let mut parts = vec![build::binary(BinaryOp::Ge, new, old, span)];
        let kinds = first.kind.map(|(var, _)| (var, None));
        let fields =
            (sharers.iter()).flat_map(|it| it.fields.iter().map(move |at| (at.1, Some(it))));
        for (var, owner) in kinds.into_iter().chain(fields) {
            let is_kept = |checker: &mut Self, at: &Expr| {
                let design = &checker.design;
                let is_taken = match owner {
                    Some(queue) => Reading { queue, ..after }.holds_at(design, at),
                    None => after.is_filled(design, at),
                };
                let was_free = build::not(before.is_filled(design, at), span);
                let is_new = build::binary(BinaryOp::And, was_free, is_taken, span);
                let [old, new] = [before, after].map(|it| it.place(design, var, at));
                let same = build::binary(BinaryOp::Eq, new, old, span);
                build::binary(BinaryOp::Or, is_new, same, span)
            };
            parts.push(self.over_places(Quantifier::Forall, &first.capacity, span, is_kept)?);
        }
        Some(Claim {
            kind: ClaimKind::Rely,
            label: Some(label),
            condition: Condition {
                expr: build::join(BinaryOp::And, &parts, Some(span))?,
                relational: true,
            },
            span,
        })
    }
}
