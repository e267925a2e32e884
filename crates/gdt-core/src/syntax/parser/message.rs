//! Messages and events: declaring, sending and handling them.

use super::{PAREN, Parser};
use crate::syntax::ast::{Handler, Ident, Message, Send};
use crate::syntax::lexer::Kind;

impl Parser<'_> {
    pub(super) fn message(&mut self, is_event: bool) -> Option<Message> {
        let mut performative = None;
        if !is_event {
            if self.kind(1) != Kind::Name {
                let help = "a performative comes before the name, as in `message tell done;`";
                return self.fail(self.unexpected("a performative and a name").help(help));
            }
            performative = Some(self.name("a performative")?);
        }
        let (name, fields) = (self.name("a name")?, self.parameters()?);
        let (mut ontology, mut language) = (None, None);
        if !is_event {
            ontology = self.after("ontology", |parser| parser.name("the ontology's name"))?;
            language = self.after("language", |parser| parser.name("the language's name"))?;
        }
        let early = !is_event && self.world_mark()?;
        let condition = self.after("where", Self::expr)?;
        Some(Message {
            performative,
            name,
            fields,
            ontology,
            language,
            from_world: early || (!is_event && self.world_mark()?),
            condition,
        })
    }

    pub(super) fn message_names(&mut self) -> Option<Vec<Ident>> {
        let mut names = vec![self.name("a message's name")?];
        while self.eat(Kind::Comma) && self.at(Kind::Name) {
            names.push(self.name("a message's name")?);
        }
        Some(names)
    }

    pub(super) fn handler(&mut self) -> Option<Handler> {
        Some(Handler {
            message: self.name("the name of a message or an event")?,
            names: match self.eat(Kind::OpenParen) {
                true => self.list(PAREN, Self::value_name)?,
                false => Vec::new(),
            },
            guard: self.after("when", Self::expr)?,
        })
    }

    pub(super) fn send(&mut self) -> Option<Send> {
        let may_fail = self.eat_word("try");
        let is_event = self.eat_word("raise");
        if !is_event && !self.eat_word("send") {
            return self.expected_among("`send` or `raise`", &["send", "raise"]);
        }
        let message = self.name("the name of a message or an event")?;
        let (arguments, mut receiver) = (self.arguments(Self::expr)?, None);
        if !is_event {
            self.expect_word("to")?;
            receiver = Some(self.member("an agent's name")?);
        }
        Some(Send {
            may_fail,
            message,
            arguments,
            receiver,
        })
    }
}
