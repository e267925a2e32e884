//! Making each agent's queues, and what is claimed of them.

use std::rc::Rc;

use super::declare::flatten;
use super::formula::visit;
use super::message::{Message, text_of};
use super::queue::{Capacity, Queue};
use super::rewrite::Rewrite;
use super::scope::name_of;
use super::traffic::Address;
use super::{Checker, constant};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::fault::FaultKind;
use crate::syntax::ast;
use crate::{codes, limits};

impl<'a> Checker<'a> {
    pub(super) fn capacity(&mut self, written: &'a ast::Expr) -> Option<Capacity> {
        let value = self.typed(written, &Type::INT)?;
        self.require_fixed(&value, "a mailbox's capacity", None)?;
        let Some(number) = constant::integer(&self.design, &value) else {
            return Some(Capacity::Open(value));
        };
        if number <= 0.into() {
            let error = Diagnostic::error(codes::MESSAGE, "a mailbox's capacity is at least 1");
            return self.fail(error.label(written.span, format!("this is {number}")));
        }
        let places = usize::try_from(number).unwrap_or(usize::MAX);
        self.within(limits::CAPACITY, places, written.span)?;
        Some(Capacity::Fixed(places))
    }

    /// Makes one queue for these messages of one agent.
    pub(super) fn open_mailbox(&mut self, sharers: &[Address], capacity: &Capacity) -> Option<()> {
        let agent = sharers[0].agent;
        let receiver = &self.agents[agent.index()];
        if self.exhausted || receiver.id.is_some() != receiver.written.id.is_some() {
            return None;
        }
        let is_posted = self.same_origin(sharers)?;
        let owner = if is_posted {
            Owner::World
        } else {
            Owner::Shared
        };
        let messages = self.each(sharers, |checker, &address| checker.mailbox(address))?;
        let queues = self.new_queue(messages, capacity, owner).into_iter();
        let queues = Vec::from_iter(queues.map(Rc::new));
        (self.post.queues).extend(sharers.iter().copied().zip(queues.iter().cloned()));
        if is_posted {
            let claim = self.only_grows(&queues)?;
            self.post.relies.push((agent, claim));
        }
        Some(())
    }

    /// Whether they are from the world. What limits the world's posts would limit the agents' too.
    fn same_origin(&mut self, sharers: &[Address]) -> Option<bool> {
        let is_posted = |at: &&Address| self.post.messages[at.message].written.from_world;
        let (posted, sent): (Vec<_>, Vec<_>) = sharers.iter().partition(is_posted);
        let (Some(posted), Some(sent)) = (posted.first(), sent.first()) else {
            return Some(sent.is_empty());
        };
        let text = "messages that share a queue are all `from world`, or none is";
        self.fail(
            Diagnostic::error(codes::MESSAGE, text)
                .label(self.post.receives[sent], "this is not")
                .label(self.post.receives[posted], "this is")
                .help("list them in two `receives`"),
        )
    }

    fn mailbox(&self, address: Address) -> Option<(Mailbox, Vec<BinderId>)> {
        let Message {
            written,
            item,
            fields,
        } = &self.post.messages[address.message];
        let senders = self.post.sends.range(Address::all_of(address.message));
        let mailbox = Mailbox {
            message: name_of(&written.name, item.doc.as_deref()),
            performative: text_of(&written.performative),
            ontology: text_of(&written.ontology),
            language: text_of(&written.language),
            receiver: address.agent,
            senders: senders.map(|(sender, _)| sender.agent).collect(),
            variables: Vec::new(),
            post: None,
        };
        Some((mailbox, flatten(fields.as_ref()?)))
    }

    /// A `where` is an invariant of each queue, which senders keep and receivers so may assume.
    pub(super) fn payload_invariants(&mut self) {
        for message in 0..self.post.messages.len() {
            let condition = self.scoped(|checker| checker.payload_condition(message));
            let queues = self.post.queues.range(Address::all_of(message));
            for queue in Vec::from_iter(queues.map(|(_, queue)| queue.clone())) {
                if self.post.messages[message].written.from_world {
                    self.add_post(&queue, condition.as_ref());
                }
                let all_meet = condition.as_ref().and_then(|it| self.all_meet(&queue, it));
                let claim = all_meet.map(|expr| Claim {
                    kind: ClaimKind::Invariant,
                    label: Some(self.design[queue.mailbox].message.clone()),
                    condition: Condition {
                        expr,
                        relational: false,
                    },
                    span: self.post.messages[message].item.span,
                });
                self.design.claims.extend(claim);
            }
        }
    }

    fn add_post(&mut self, queue: &Queue, condition: Option<&Expr>) {
        let Name { text, span, .. } = self.design[queue.mailbox].message.clone();
        let mut action = self.enqueue(queue, format!("post {text}"), true, span);
        let given = action.parameters[usize::from(queue.id.is_some())..].iter();
        let given = given.map(|&id| self.binder_value(id, span));
        let mut how = Rewrite::replacing(queue.fields.iter().map(|field| field.0).zip(given));
        action.pre = condition.map(|condition| self.rewrite(condition, &mut how));
        action.pre_fault = FaultKind::Invariant;
        self.design[queue.mailbox].post = Some(ActionId(self.design.actions.len() as u32));
        self.design.actions.push(action);
    }

    fn payload_condition(&mut self, message: usize) -> Option<Expr> {
        let Message {
            written, fields, ..
        } = &self.post.messages[message];
        let written = *written;
        for (field, binders) in written.fields.iter().zip(fields.as_ref()?) {
            let value = self.bound(binders);
            self.here.locals.push((&field.name, Some(value)));
        }
        let condition = self.assertion(written.condition.as_ref()?, "a `where`")?;
        // An invariant is assumed of the world, which a message must not be able to bind.
        let mut unsettled = None;
        visit(&self.design, &condition, None, &mut |part, place| {
            if matches!(part.kind, ExprKind::Var(var, _) if self.design[var].owner == Owner::World)
            {
                unsettled.get_or_insert(place);
            }
        });
        let Some(place) = unsettled else {
            return Some(condition);
        };
        self.fail(
            Diagnostic::error(codes::MESSAGE, "a `where` mentions a variable of the world")
                .label(place, "this may change while the message waits")
                .help("test it in the handler's `when`, or declare it `shared`"),
        )
    }
}
