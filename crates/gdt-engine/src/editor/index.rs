//! Every declared name, its scope, and each place that mentions it.

use std::sync::Arc;

use gdt_core::source::{FileId, Sources, Span};
use gdt_core::syntax::ast::Ident;
use rustc_hash::FxHashMap;

use super::walk::Walker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Constant,
    Variable,
    /// An argument, a quantified or picked value, an index or an id.
    Binder,
    Def,
    EnumValue,
    Type,
    Field,
    Agent,
    Behaviour,
    Action,
    Tree,
    Goal,
    Message,
    Property,
    Claim,
}

/// Names in different spaces never clash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Value,
    Of(u8),
}

impl Kind {
    pub(super) fn space(self) -> Space {
        match self {
            Kind::Constant | Kind::Variable | Kind::Binder | Kind::Def | Kind::EnumValue => {
                Space::Value
            }
            other => Space::Of(other as u8),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Arc<str>,
    pub kind: Kind,
    /// Of its name, and of its whole declaration.
    pub span: Span,
    pub extent: Span,
    pub doc: Option<String>,
    /// The position of the symbol that it is declared in.
    pub parent: Option<usize>,
}

pub(super) const GLOBAL: usize = 0;

#[derive(Default)]
pub(super) struct Scope {
    pub span: Span,
    pub parent: Option<usize>,
    pub names: FxHashMap<(Space, Arc<str>), usize>,
}

/// A name that is looked up once all are declared.
pub(super) enum Mention {
    /// In this scope, or one around it.
    Plain(Ident, Space, usize),
    /// `Robot.x`, `p.x`, `from Robot.home`: after a name that may be an agent's, in this scope.
    After(Ident, Ident, Space, usize),
}

#[derive(Default)]
pub(super) struct Index {
    pub symbols: Vec<Symbol>,
    pub scopes: Vec<Scope>,
    /// Each agent's scope, by the position of its symbol.
    pub agents: FxHashMap<usize, usize>,
    /// Of the binders whose type is a name. In a property, that may be a family's.
    pub type_names: FxHashMap<usize, Arc<str>>,
    /// In source order, each with the position of its symbol.
    pub mentions: Vec<(Span, usize)>,
    pub imports: Vec<(String, Span)>,
}

impl Index {
    pub fn new(sources: &Sources) -> Self {
        let mut walker = Walker::default();
        walker.index.scopes.push(Scope::default());
        for (id, file) in (0..).zip(sources.files()) {
            walker.items(&gdt_core::syntax::parse(FileId(id), &file.text).file.items);
        }
        let Walker {
            mut index, pending, ..
        } = walker;
        for mention in pending {
            let found = index.resolve(&mention);
            index.mentions.extend(found);
        }
        index.mentions.sort_unstable();
        index.mentions.dedup_by_key(|(span, _)| *span);
        index
    }

    /// This scope and those around it, innermost first.
    pub fn visible(&self, scope: usize) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[scope]), |it| {
            Some(&self.scopes[it.parent?])
        })
    }

    pub fn find(&self, name: &Arc<str>, space: Space, scope: usize) -> Option<usize> {
        let key = (space, name.clone());
        self.visible(scope)
            .find_map(|it| it.names.get(&key).copied())
    }

    fn resolve(&self, mention: &Mention) -> Option<(Span, usize)> {
        match mention {
            Mention::Plain(name, space, scope) => {
                let agent = || {
                    self.find(&name.text, Kind::Agent.space(), GLOBAL)
                        .filter(|_| [Space::Value, Kind::Type.space()].contains(space))
                };
                Some((
                    name.span,
                    self.find(&name.text, *space, *scope).or_else(agent)?,
                ))
            }
            Mention::After(owner, name, space, scope) => {
                let value = self.find(&owner.text, Space::Value, *scope);
                let family = value.and_then(|it| self.type_names.get(&it));
                let family =
                    family.filter(|it| self.find(it, Kind::Type.space(), GLOBAL).is_none());
                let is_record = *space == Space::Value && value.is_some();
                let named = self.agent_scope(&owner.text).filter(|_| !is_record);
                let found = match family.and_then(|it| self.agent_scope(it)).or(named) {
                    Some(agent) => self.of_agent(&name.text, *space, agent),
                    None => self.find(&name.text, Kind::Field.space(), GLOBAL),
                };
                Some((name.span, found?))
            }
        }
    }

    pub fn agent_scope(&self, name: &Arc<str>) -> Option<usize> {
        let agent = self.find(name, Kind::Agent.space(), GLOBAL)?;
        self.agents.get(&agent).copied()
    }

    /// An agent's goals and actions include those of its own trees and of the global ones.
    fn of_agent(&self, name: &Arc<str>, space: Space, agent: usize) -> Option<usize> {
        let key = (space, name.clone());
        let in_tree_of = |parent: usize| {
            let mut inner =
                (0..self.scopes.len()).filter(|it| !self.agents.values().any(|agent| agent == it));
            inner
                .find_map(|it| {
                    self.scopes[it]
                        .names
                        .get(&key)
                        .filter(|_| self.scopes[it].parent == Some(parent))
                })
                .copied()
        };
        match space {
            Space::Value => (self.find(name, space, agent))
                .or_else(|| self.find(name, Kind::Message.space(), agent)),
            Space::Of(_) => (self.find(name, space, agent))
                .or_else(|| in_tree_of(agent))
                .or_else(|| in_tree_of(GLOBAL)),
        }
    }

    /// A cursor just after a name is at it.
    pub fn mention_at(&self, file: FileId, offset: u32) -> Option<(Span, usize)> {
        let after = self
            .mentions
            .partition_point(|(span, _)| (span.file, span.start) <= (file, offset));
        let (span, symbol) = *self.mentions[..after].last()?;
        (span.file == file && offset <= span.end).then_some((span, symbol))
    }
}
