//! Whether what is sent, what is handled and what is declared agree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::Checker;
use super::message::text_of;
use super::scope::name_of;
use crate::codes;
use crate::design::AgentId;
use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{FileId, Span};
use crate::syntax::ast::Ident;
use crate::traffic::{Message, Participant, Receiver, Sender, Traffic};

/// A message at one agent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub message: usize,
    pub agent: AgentId,
}

impl Address {
    pub fn all_of(message: usize) -> RangeInclusive<Self> {
        let at = |agent| Self {
            message,
            agent: AgentId(agent),
        };
        at(0)..=at(u32::MAX)
    }
}

/// A `send` or a `raise`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sending {
    pub to: Address,
    pub span: Span,
}

/// Each sending, by the message and its sender.
type Sent = BTreeMap<Address, Vec<Sending>>;

pub fn not_received(agent: &Ident, message: &Ident, place: Span) -> Diagnostic {
    let (name, message) = (&agent.text, &message.text);
    let text = format!("`{name}` does not declare that it receives `{message}`");
    Diagnostic::error(codes::UNDECLARED_TRAFFIC, text)
        .label(place, "so it has no mailbox for this")
        .label(
            agent.span,
            format!("add `receives {message};` to this agent"),
        )
}

impl Checker<'_> {
    /// Reports orphans, unless another error may have hidden a `send` or a handler.
    pub(super) fn traffic(&mut self) -> Option<Traffic> {
        let hides =
            |d: &Diagnostic| d.severity == Severity::Error && d.code != codes::UNDECLARED_TRAFFIC;
        if self.exhausted || self.diagnostics.iter().any(hides) {
            return None;
        }
        let mut sent = Sent::new();
        for &(agent, _, sending) in &self.post.sendings {
            let message = sending.to.message;
            sent.entry(Address { message, agent })
                .or_default()
                .push(sending);
        }
        let reached = self.reached();
        self.check_senders(&sent);
        self.check_receivers(&sent, &reached);
        let agents = self.design.agents.iter().map(|agent| Participant {
            name: agent.name.clone(),
            is_family: agent.id.is_some(),
        });
        let messages =
            (0..self.post.messages.len()).map(|message| self.summary(message, &sent, &reached));
        Some(Traffic {
            agents: agents.collect(),
            messages: messages.collect(),
        })
    }

    /// The mailboxes that something can fill. A handler sends nothing until its own is among them.
    fn reached(&self) -> BTreeSet<Address> {
        let mut caused = BTreeMap::<_, Vec<_>>::new();
        for &(agent, handled, sending) in &self.post.sendings {
            let cause = handled.map(|message| Address { message, agent });
            caused.entry(cause).or_default().push(sending.to);
        }
        let posted = self.post.receives.keys();
        let posted = posted.filter(|at| self.post.messages[at.message].written.from_world);
        caused.entry(None).or_default().extend(posted);
        let (mut reached, mut causes) = (BTreeSet::new(), vec![None]);
        while let Some(cause) = causes.pop() {
            let filled = caused.remove(&cause).unwrap_or_default().into_iter();
            causes.extend(filled.filter(|&to| reached.insert(to)).map(Some));
        }
        reached
    }

    /// The agent's name and the message's.
    fn names(&self, address: Address) -> (&str, &str) {
        let agent = &self.agents[address.agent.index()].written.name;
        (
            &agent.text,
            &self.post.messages[address.message].written.name.text,
        )
    }

    fn check_senders(&mut self, sent: &Sent) {
        let mut errors = Vec::new();
        for (&from, sendings) in sent
            .iter()
            .filter(|(from, _)| !self.post.sends.contains_key(from))
        {
            let (agent, message) = self.names(from);
            let text = format!("`{agent}` does not declare that it sends `{message}`");
            errors.push(
                Diagnostic::error(codes::UNDECLARED_TRAFFIC, text)
                    .label(sendings[0].span, "it sends it here")
                    .help(format!("add `sends {message};` to `{agent}`")),
            );
        }
        for (&from, &declared) in &self.post.sends {
            if !sent.contains_key(&from) && !self.post.messages[from.message].is_event() {
                let (agent, message) = self.names(from);
                errors.push(
                    Diagnostic::error(
                        codes::UNDECLARED_TRAFFIC,
                        format!("`{agent}` never sends `{message}`"),
                    )
                    .label(declared, "it declares that it does")
                    .help("send it, or remove it from `sends`"),
                );
            }
        }
        errors.into_iter().for_each(|error| self.report(error));
    }

    fn check_receivers(&mut self, sent: &Sent, reached: &BTreeSet<Address>) {
        let mut errors = Vec::new();
        for (&at, &declared) in &self.post.receives {
            if !self.post.handlers.contains_key(&at) {
                let ((agent, message), noun) =
                    (self.names(at), self.post.messages[at.message].noun());
                errors.push(
                    Diagnostic::error(
                        codes::NOT_HANDLED,
                        format!("`{agent}` has no handler for {noun} `{message}`"),
                    )
                    .label(declared, "it would stay in the mailbox for ever")
                    .help(format!("add a behaviour with `on {message}`")),
                );
            }
        }
        for (&at, places) in self
            .post
            .handlers
            .iter()
            .filter(|(at, _)| !reached.contains(at))
        {
            errors.extend(
                places
                    .iter()
                    .map(|&place| self.never_triggered(at, place, sent)),
            );
        }
        for (position, message) in self.post.messages.iter().enumerate() {
            let (name, all) = (&message.written.name, Address::all_of(position));
            let known = self.post.receives.range(all.clone()).next().is_some()
                || self.post.handlers.range(all.clone()).next().is_some()
                || sent.range(all).next().is_some();
            // A library may declare more than one design needs.
            if !known && name.span.file == FileId(0) && !self.agents.is_empty() {
                errors.push(
                    Diagnostic::error(
                        codes::NOT_HANDLED,
                        format!("nobody handles message `{}`", name.text),
                    )
                    .label(name.span, "no agent receives it")
                    .help("give an agent `receives` and a handler for it, or remove it"),
                );
            }
        }
        errors.into_iter().for_each(|error| self.report(error));
    }

    fn never_triggered(&self, at: Address, place: Span, sent: &Sent) -> Diagnostic {
        let (agent, message) = self.names(at);
        let error = Diagnostic::error(
            codes::NEVER_TRIGGERED,
            format!("nothing can trigger this handler of `{message}`"),
        );
        let mut sendings = sent
            .range(Address::all_of(at.message))
            .flat_map(|(_, sendings)| sendings);
        match sendings.find(|sending| sending.to == at) {
            Some(sending) => error.label(place, "it would never run").label(
                sending.span,
                "this is in a handler that nothing can trigger",
            ),
            None if self.post.messages[at.message].is_event() => error
                .label(place, format!("`{agent}` never raises `{message}`"))
                .help(format!(
                    "add `raise {message}` to a plan, or remove the handler"
                )),
            None => error
                .label(place, format!("nobody sends `{message}` to `{agent}`"))
                .help(format!(
                    "add `send {message} to {agent}` to a plan, or declare the message `from world`"
                )),
        }
    }

    fn summary(&self, position: usize, sent: &Sent, reached: &BTreeSet<Address>) -> Message {
        let (post, all) = (&self.post, || Address::all_of(position));
        let message = &post.messages[position];
        let receivers_of = |from: &Address| -> BTreeSet<_> {
            sent.get(from)
                .into_iter()
                .flatten()
                .map(|sending| sending.to)
                .collect()
        };
        let mut senders: BTreeSet<_> = sent.range(all()).map(|(from, _)| *from).collect();
        senders.extend(post.sends.range(all()).map(|(from, _)| *from));
        let mut receivers: BTreeSet<_> = senders.iter().flat_map(receivers_of).collect();
        receivers.extend(post.receives.range(all()).map(|(at, _)| *at));
        receivers.extend(post.handlers.range(all()).map(|(at, _)| *at));
        let senders = senders.iter().map(|from| Sender {
            agent: from.agent.index(),
            declared: post.sends.contains_key(from),
            to: receivers_of(from)
                .iter()
                .map(|to| to.agent.index())
                .collect(),
        });
        let receivers = receivers.iter().map(|at| Receiver {
            agent: at.agent.index(),
            declared: post.receives.contains_key(at),
            handled: post.handlers.contains_key(at),
            sent: reached.contains(at),
        });
        let fields = message
            .written
            .fields
            .iter()
            .zip(message.fields.iter().flatten());
        let fields = fields.map(|(field, binders)| {
            let ty = binders.map(&mut |&id| self.design[id].ty.clone());
            format!("{}: {}", field.name.text, self.spell(&ty))
        });
        Message {
            name: name_of(&message.written.name, message.item.doc.as_deref()),
            performative: text_of(&message.written.performative),
            ontology: text_of(&message.written.ontology),
            language: text_of(&message.written.language),
            from_world: message.written.from_world,
            fields: fields.collect(),
            senders: senders.collect(),
            receivers: receivers.collect(),
        }
    }
}
