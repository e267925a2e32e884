//! The variables and actions that a mailbox is made of.
//!
//! A queue is a count and, for each field, a cell for each place, the oldest first. A free place
//! holds a fixed value, so that equal queues are equal states.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::assign::internal_action;
use super::rewrite::Rewrite;
use super::{Checker, build};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::fault::FaultKind;
use crate::source::Span;
use crate::value::Real;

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

    /// It starts with its type's blank value.
    pub(super) fn generated_variable(
        &mut self,
        text: String,
        ty: Type,
        owner: Owner,
        span: Span,
    ) -> VarId {
        let (initial, doc) = (Some(self.blank(&ty, span)), None);
        let var = VarId(self.design.variables.len() as u32);
        self.design.variables.push(Variable {
            name: Name { text, span, doc },
            ty,
            initial,
            owner,
            ghost: false,
        });
        self.generated.insert(var);
        var
    }

    fn blank(&mut self, ty: &Type, span: Span) -> Expr {
        match ty {
            Type::Bool => build::truth(false, span),
            Type::Int { low, .. } => low.clone().unwrap_or(build::integer(0, span)),
            Type::Real => Expr::new(ExprKind::Real(Real::ZERO), Type::Real, span),
            Type::Enum(id) => Expr::new(ExprKind::Enum(*id, 0), ty.clone(), span),
            Type::Array(array) => {
                self.table(array, span, |checker, _| checker.blank(&array.cell, span))
            }
        }
    }

    /// Adds `_` to a generated name until no other variable has it, in a formula or in a trace.
    pub(super) fn keep_generated_names_apart(&mut self) {
        if self.generated.is_empty() {
            return;
        }
        let mut taken = FxHashSet::default();
        for var in self
            .design
            .var_ids()
            .filter(|var| !self.generated.contains(var))
        {
            let Variable { name, owner, .. } = &self.design[var];
            taken.insert(name.text.clone());
            if let Owner::Goal(goal) = owner
                && let NodeKind::Goal(goal) = &self.design[*goal].kind
            {
                taken.insert(format!("{}.{}", goal.name.text, name.text));
            }
        }
        let mut given = FxHashSet::default();
        for var in self
            .design
            .var_ids()
            .filter(|var| self.generated.contains(var))
        {
            let Variable { name, owner, .. } = &mut self.design[var];
            let within_agent = |text: &str| {
                text.split_once('.')
                    .is_some_and(|(_, rest)| taken.contains(rest))
            };
            while taken.contains(&name.text)
                || (owner.is_environment() && within_agent(&name.text))
                || !given.insert((*owner, name.text.clone()))
            {
                name.text.push('_');
            }
        }
    }

    pub(super) fn reject_queue(&mut self, var: VarId, place: Span) -> Option<()> {
        if !self.generated.contains(&var) {
            return Some(());
        }
        self.fail(
            Diagnostic::error(codes::MESSAGE, "`pending` can only be read")
                .label(place, "this would change a mailbox")
                .help("add a message with `send` or `raise`; its handler takes it out"),
        )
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
