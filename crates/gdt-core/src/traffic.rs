//! Who talks to whom. This is plain data, so that a design with orphans can still be drawn.

use crate::design::Name;

#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// In the order written. Everything below names an agent by its position here.
    pub agents: Vec<Participant>,
    /// The messages in the order written, then each agent's events.
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug)]
pub struct Participant {
    pub name: Name,
    pub is_family: bool,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub name: Name,
    /// `None` for an event, whose agent is its one sender and its one receiver.
    pub performative: Option<String>,
    pub ontology: Option<String>,
    pub language: Option<String>,
    pub from_world: bool,
    /// Each as `name: type`.
    pub fields: Vec<String>,
    pub senders: Vec<Sender>,
    pub receivers: Vec<Receiver>,
}

/// An agent that sends a message, or declares that it does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sender {
    pub agent: usize,
    pub declared: bool,
    /// The agents that its `send`s name. It is an orphan if there are none.
    pub to: Vec<usize>,
}

/// An agent that handles a message, declares that it receives it, or is sent it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receiver {
    pub agent: usize,
    pub declared: bool,
    /// It has a handler.
    pub handled: bool,
    /// The world, or a behaviour that can start, sends the message to it.
    pub sent: bool,
}

impl Receiver {
    pub fn is_orphan(&self) -> bool {
        !(self.declared && self.handled && self.sent)
    }
}

impl Sender {
    pub fn is_orphan(&self) -> bool {
        !self.declared || self.to.is_empty()
    }
}

impl Message {
    pub fn is_sent(&self) -> bool {
        self.receivers.iter().any(|receiver| receiver.sent)
    }

    pub fn is_handled(&self) -> bool {
        self.receivers.iter().any(|receiver| receiver.handled)
    }
}
