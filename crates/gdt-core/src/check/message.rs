//! Messages and events: their declarations, `send`, `raise` and `pending`.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::queue::{Capacity, Queue};
use super::scope::{duplicate, enter, unknown};
use super::shape::Shape;
use super::traffic::{Address, Sending, not_received};
use super::types::Bounds;
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written, Ident, ItemKind};

/// All that is known of the design's messages. A message is named by its position in `messages`.
#[derive(Default)]
pub struct Post<'a> {
    pub messages: Vec<Message<'a>>,
    /// The messages of the files, and each agent's events.
    names: FxHashMap<&'a str, (usize, Span)>,
    events: FxHashMap<(AgentId, &'a str), usize>,
    /// Where an agent declares that it sends a message, and that it receives one.
    pub sends: BTreeMap<Address, Span>,
    pub receives: BTreeMap<Address, Span>,
    /// One for each of `receives` whose declarations are sound.
    pub queues: BTreeMap<Address, Rc<Queue>>,
    /// For each message that is received `in order`: all that share its queue.
    sharers: BTreeMap<Address, Rc<[Address]>>,
    /// What each agent may rely on of the queues that the world posts to.
    pub relies: Vec<(AgentId, Claim)>,
    /// The `on` of each handler.
    pub handlers: BTreeMap<Address, Vec<Span>>,
    /// Each `send` and `raise` of an agent, and the message whose handler it is in.
    pub sendings: Vec<(AgentId, Option<usize>, Sending)>,
    /// Until the queues are made, only what is fixed is being checked.
    open: bool,
}

pub struct Message<'a> {
    pub written: &'a ast::Message,
    pub item: &'a ast::Item,
    /// `None` if one has an error.
    pub fields: Option<Vec<Shape<BinderId>>>,
}

impl Message<'_> {
    pub fn is_event(&self) -> bool {
        self.written.performative.is_none()
    }

    pub fn noun(&self) -> &'static str {
        if self.is_event() { "event" } else { "message" }
    }
}

pub fn text_of(word: &Option<Ident>) -> Option<String> {
    word.as_ref().map(|word| word.text.to_string())
}

impl<'a> Checker<'a> {
    /// Declares the messages among `items` and the agents' events, and makes every queue.
    pub(super) fn declare_messages(&mut self, items: &[&'a ast::Item]) {
        for item in items {
            if let ItemKind::Message(written) = &item.kind {
                let message = self.declare_message(written, item);
                if let Some(error) = enter(&mut self.post.names, &written.name, message) {
                    self.report(error);
                }
            }
        }
        let agents = (0..self.agents.len() as u32).map(AgentId);
        let capacities = agents.map(|agent| self.declare_post_of(agent));
        let capacities: Vec<_> = capacities.collect();
        for address in Vec::from_iter(self.post.receives.keys().copied()) {
            let sharers = self.post.sharers.get(&address).cloned();
            let sharers = sharers.unwrap_or(Rc::new([address]));
            if sharers[0] == address {
                self.open_mailbox(&sharers, &capacities[address.agent.index()]);
            }
        }
        self.post.open = true;
    }

    fn declare_message(&mut self, written: &'a ast::Message, item: &'a ast::Item) -> usize {
        let fields = self.scoped(|checker| checker.bind_all(&written.fields, Bounds::Fixed));
        self.post.messages.push(Message {
            written,
            item,
            fields,
        });
        self.post.messages.len() - 1
    }

    /// Notes an agent's events, `sends` and `receives`, and gives the capacity of its queues.
    fn declare_post_of(&mut self, agent: AgentId) -> Capacity {
        let mut capacity = None;
        for item in &self.agents[agent.index()].written.items {
            let mut declare = |names: &[Ident], sends| {
                self.each(names, |checker, name| {
                    checker.declare_traffic(agent, name, sends)
                })
            };
            match &item.kind {
                ItemKind::Message(written) => self.declare_event(agent, written, item),
                ItemKind::Mailbox(written) => capacity = self.capacity(written),
                ItemKind::Sends(names) => _ = declare(names, true),
                ItemKind::Receives { names, in_order } => {
                    if let Some(all) = declare(names, false).filter(|_| *in_order) {
                        let all = Rc::<[_]>::from(all);
                        (self.post.sharers).extend(all.iter().map(|&one| (one, all.clone())));
                    }
                }
                _ => {}
            }
        }
        capacity.unwrap_or(Capacity::Fixed(1))
    }

    fn declare_traffic(&mut self, agent: AgentId, name: &Ident, sends: bool) -> Option<Address> {
        let message = self.message_named(name, Some(agent), Some(false))?;
        let declared = if sends {
            &mut self.post.sends
        } else {
            &mut self.post.receives
        };
        let address = Address { message, agent };
        match declared.insert(address, name.span) {
            Some(first) => self.fail(duplicate(name, first).help("remove one of them")),
            None => Some(address),
        }
    }

    fn declare_event(&mut self, agent: AgentId, written: &'a ast::Message, item: &'a ast::Item) {
        let name = &written.name;
        if let Some(first) = self.find_message(&name.text, Some(agent)) {
            return self.report(duplicate(name, self.post.messages[first].written.name.span));
        }
        let message = self.declare_message(written, item);
        self.post.events.insert((agent, &name.text), message);
        self.post
            .sends
            .insert(Address { message, agent }, name.span);
        self.post
            .receives
            .insert(Address { message, agent }, name.span);
    }

    pub(super) fn find_message(&self, name: &str, agent: Option<AgentId>) -> Option<usize> {
        let event = agent.and_then(|agent| self.post.events.get(&(agent, name)));
        event
            .or(self.post.names.get(name).map(|found| &found.0))
            .copied()
    }

    /// A message, or an event of `agent`. `event` says which is due, if one is.
    pub(super) fn message_named(
        &mut self,
        name: &Ident,
        agent: Option<AgentId>,
        event: Option<bool>,
    ) -> Option<usize> {
        let Some(message) = self.find_message(&name.text, agent) else {
            let events = self.post.events.keys().filter(|key| Some(key.0) == agent);
            let names = events
                .map(|key| key.1)
                .chain(self.post.names.keys().copied());
            let kind = match event {
                Some(true) => "event",
                Some(false) => "message",
                None => "message or event",
            };
            return self.fail(unknown(kind, name, names));
        };
        let found = &self.post.messages[message];
        self.names.refer(name.span, found.written.name.span);
        let (what, help) = match (event, found.is_event()) {
            (Some(true), false) => ("a message, not an event", "write `send .. to` an agent"),
            (Some(false), true) => (
                "an event, not a message",
                "only its own agent has it, by `raise` and `on`",
            ),
            _ => return Some(message),
        };
        let error = Diagnostic::error(codes::MESSAGE, format!("`{}` is {what}", name.text));
        let error = error
            .label(name.span, "used here")
            .label(found.written.name.span, "declared here");
        self.fail(error.help(help))
    }

    fn own_agent(&mut self, what: &str, place: Span) -> Option<AgentId> {
        let agent = self.visible().find_map(|scope| scope.agent);
        agent.or_else(|| {
            let error = Diagnostic::error(codes::MESSAGE, format!("{what} outside an agent"));
            self.fail(error.label(place, "nothing says whose mailbox this means"))
        })
    }

    /// An agent and, exactly if it is a family, one member.
    fn addressee(
        &mut self,
        name: &Ident,
        member: Option<&'a ast::Expr>,
    ) -> Option<(AgentId, Option<Expr>)> {
        let agent = self.agent_called(name)?;
        match (member, &self.agents[agent.index()].written.id) {
            (None, None) => Some((agent, None)),
            (Some(member), Some(_)) => Some((agent, Some(self.member(agent, member)?))),
            (None, Some(_)) => self.fail(
                Diagnostic::error(codes::MESSAGE, format!("`{}` is a family", name.text))
                    .label(name.span, "each member has its own mailbox")
                    .help(format!(
                        "name one, as in `{}[i]`; to reach all, use `for`",
                        name.text
                    )),
            ),
            (Some(member), None) => self.fail(
                Diagnostic::error(codes::MESSAGE, format!("`{}` is not a family", name.text))
                    .label(member.span, "remove this index"),
            ),
        }
    }

    pub(super) fn queue(&mut self, address: Address, place: Span) -> Option<Rc<Queue>> {
        if !self.post.receives.contains_key(&address) {
            let agent = &self.agents[address.agent.index()].written.name;
            let message = &self.post.messages[address.message].written.name;
            return self.fail(not_received(agent, message, place));
        }
        self.post.queues.get(&address).cloned()
    }

    pub(super) fn send(&mut self, written: &'a ast::Send, span: Span) -> Option<NodeKind> {
        let (name, is_event) = (&written.message, written.receiver.is_none());
        let (agent, member) = match &written.receiver {
            Some((agent, member)) => self.addressee(agent, member.as_ref())?,
            None => (self.own_agent("`raise`", span)?, None),
        };
        let own = self.visible().find_map(|scope| scope.agent);
        let message = self.message_named(name, own, Some(is_event))?;
        let to = Address { message, agent };
        self.body.sendings.push(Sending { to, span });
        let Message {
            written: declared,
            fields,
            ..
        } = &self.post.messages[message];
        let declared = (&*name.text, declared.name.span);
        let fields = self.arguments(declared, &fields.clone()?, &written.arguments, span)?;
        let arguments: Vec<_> = member.into_iter().chain(fields).collect();
        self.each(&arguments, |checker, argument| {
            checker.require_executable(argument, "an argument")
        })?;
        let queue = self.queue(to, span)?;
        let text = self.sending_name(to, written.may_fail);
        self.mention_queue(&queue, span);
        let action = self.enqueue(&queue, text, written.may_fail, span);
        Some(NodeKind::Do(self.add_action(action), arguments))
    }

    /// It names the receiver only if there are several.
    fn sending_name(&self, to: Address, may_fail: bool) -> String {
        let message = &self.post.messages[to.message];
        let attempt = if may_fail { "try " } else { "" };
        let verb = if message.is_event() { "raise" } else { "send" };
        let receiver = match self.post.receives.range(Address::all_of(to.message)).nth(1) {
            Some(_) => format!("{}.", self.agents[to.agent.index()].written.name.text),
            None => String::new(),
        };
        format!("{attempt}{verb} {receiver}{}", message.written.name.text)
    }

    /// `pending(m)`, `pending(A.m)` or `pending(A[i].m)`.
    pub(super) fn pending(&mut self, written: &'a ast::Expr, span: Span) -> Option<Expr> {
        if !self.post.open {
            let error = Diagnostic::error(codes::NOT_CONSTANT, "a declaration mentions `pending`");
            return self.fail(error.label(span, "this is not known before a run"));
        }
        let (name, (agent, member)) = match mailbox_path(written) {
            Some((Some((agent, member)), name)) => (name, self.addressee(agent, member)?),
            Some((None, name)) => {
                let agent = self.own_agent("`pending` with no receiver", span)?;
                let id = self.agents[agent.index()].id;
                (name, (agent, id.map(|id| self.binder_value(id, span))))
            }
            None => {
                let error = Diagnostic::error(codes::MESSAGE, "`pending` takes a mailbox");
                let label = "expected `message`, `Agent.message` or `Family[i].message`";
                return self.fail(error.label(written.span, label));
            }
        };
        let message = self.message_named(name, Some(agent), None)?;
        let queue = self.queue(Address { message, agent }, span)?;
        self.waiting(queue.of(member.as_ref(), span))
    }
}

type Addressee<'a> = (&'a Ident, Option<&'a ast::Expr>);

fn mailbox_path(written: &ast::Expr) -> Option<(Option<Addressee<'_>>, &Ident)> {
    let (receiver, message) = match &*written.kind {
        Written::Name(message) => return Some((None, message)),
        Written::Field(receiver, message) => (receiver, message),
        _ => return None,
    };
    let (agent, member) = match &*receiver.kind {
        Written::Index(family, at) if at.len() == 1 => (family, at.first()),
        _ => (receiver, None),
    };
    match &*agent.kind {
        Written::Name(agent) => Some((Some((agent, member)), message)),
        _ => None,
    }
}
