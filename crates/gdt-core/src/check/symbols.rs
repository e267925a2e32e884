//! Declarations, noted for the editor. Each mention is noted where it is resolved.

use super::Checker;
use super::shape::Shape;
use crate::design::{AgentId, Owner};
use crate::names::Kind;
use crate::syntax::ast::{self, Binder, Ident, ItemKind, TreeParameter};

impl Checker<'_> {
    /// The names that an item declares, but for those that `bind` does.
    pub(super) fn record_item(&mut self, item: &ast::Item) {
        if !self.names.is_on {
            return;
        }
        let mut declare =
            |name: &Ident, kind| (self.names).declare(name, kind, item.span, item.doc.as_deref());
        match &item.kind {
            ItemKind::Const(binder, _) | ItemKind::Param(binder, _) => {
                declare(&binder.name, Kind::Constant);
            }
            ItemKind::Variables(variables) => {
                (variables.names.iter()).for_each(|name| declare(name, Kind::Variable));
            }
            ItemKind::Type(name, _) => declare(name, Kind::Type),
            ItemKind::Def(name, ..) => declare(name, Kind::Def),
            ItemKind::Action(action) => declare(&action.name, Kind::Action),
            ItemKind::Message(message) => declare(&message.name, Kind::Message),
            ItemKind::Property(name, _) => declare(name, Kind::Property),
            ItemKind::TeamInvariant(name, _) => name.iter().for_each(|it| declare(it, Kind::Claim)),
            ItemKind::Claim(_, label, _) => label.iter().for_each(|it| declare(it, Kind::Claim)),
            ItemKind::Respond(claim) => claim.label.iter().for_each(|it| declare(it, Kind::Claim)),
            ItemKind::Enum(name, values) => {
                declare(name, Kind::Type);
                for (value, doc) in values {
                    (self.names).declare(value, Kind::EnumValue, value.span, doc.as_deref());
                }
            }
            ItemKind::Record(name, fields) => {
                declare(name, Kind::Type);
                (fields.iter()).for_each(|field| self.record_binder(field, Kind::Field));
            }
            ItemKind::Agent(agent) => {
                declare(&agent.name, Kind::Agent);
                (agent.id.iter()).for_each(|id| self.record_binder(id, Kind::Binder));
            }
            ItemKind::Tree(tree) => {
                declare(&tree.name, Kind::Tree);
                (tree.parameters.iter()).for_each(|it| self.record_tree_parameter(it));
            }
            ItemKind::Behaviour(behaviour) => {
                (behaviour.name.iter()).for_each(|name| declare(name, Kind::Behaviour));
                self.names.confine(item.span);
                (behaviour.items.iter()).for_each(|clause| self.record_item(clause));
            }
            ItemKind::On(handler) => {
                let named = handler.names.iter().filter(|name| &*name.text != "_");
                named.for_each(|name| declare(name, Kind::Binder));
            }
            ItemKind::Import(path) => self.names.import(path, item.span),
            ItemKind::Assume(_)
            | ItemKind::Environment(_)
            | ItemKind::Sees(_)
            | ItemKind::Changes(_)
            | ItemKind::Clause(..)
            | ItemKind::Sends(_)
            | ItemKind::Receives { .. }
            | ItemKind::Mailbox(_)
            | ItemKind::Priority(_)
            | ItemKind::Trigger(_) => {}
        }
    }

    pub(super) fn record_binder(&mut self, Binder { name, ty }: &Binder, kind: Kind) {
        self.names.declare(name, kind, name.span.to(ty.span), None);
    }

    fn record_tree_parameter(&mut self, parameter: &TreeParameter) {
        match parameter {
            TreeParameter::Value(binder) => self.record_binder(binder, Kind::Binder),
            TreeParameter::Own(binder) | TreeParameter::Env(binder) => {
                self.record_binder(binder, Kind::Variable);
            }
            TreeParameter::Plan(name) => self.names.declare(name, Kind::Tree, name.span, None),
        }
    }

    pub(super) fn record_agent(&mut self, mention: &Ident, agent: AgentId) {
        let declared = self.agents[agent.index()].written.name.span;
        self.names.refer(mention.span, declared);
    }

    /// A generated variable's name is made of the designer's: `job.ran`, `Agent.message.field`.
    pub(super) fn record_generated(&mut self, owner: Owner, path: &[&Ident]) -> Option<()> {
        if let Owner::Agent(agent) = owner {
            let items = self.agents[agent.index()].written.items.iter();
            let mut behaviours = items.filter_map(|item| match &item.kind {
                ItemKind::Behaviour(behaviour) => behaviour.name.as_ref(),
                _ => None,
            });
            let declared = behaviours.find(|name| name.text == path[0].text)?;
            self.names.refer(path[0].span, declared.span);
            return Some(());
        }
        let [receiver, message, field, parts @ ..] = path else {
            return None;
        };
        let agent = *self.agent_names.get(&*receiver.text)?;
        self.record_agent(receiver, agent);
        let found = &self.post.messages[self.find_message(&message.text, Some(agent))?];
        self.names.refer(message.span, found.written.name.span);
        let mut fields = found.written.fields.iter().zip(found.fields.as_ref()?);
        // `count` is the queue's own, and a field of that name gives way to it.
        let (declared, mut shape) = fields
            .find(|(it, _)| it.name.text == field.text)
            .filter(|_| &*field.text != "count" || !parts.is_empty())?;
        self.names.refer(field.span, declared.name.span);
        for part in parts {
            let Shape::Record(record) = shape else { break };
            let position = record.names.fields.iter().position(|it| *it == part.text)?;
            self.names.refer(part.span, record.names.declared[position]);
            shape = &record.fields[position];
        }
        Some(())
    }
}
