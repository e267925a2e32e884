//! Name spaces, and finding what a name means.

use std::collections::hash_map;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::action::CheckedAction;
use super::declare::{Declaration, Def};
use super::shape::Shape;
use super::{Checker, Context};
use crate::design::{AgentId, Expr, Name, TreeId, Type};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Ident, ItemKind};
use crate::{codes, limits, suggest};

pub type NamespaceId = usize;
pub const GLOBAL: NamespaceId = 0;

/// The names of the files with their environment, of an agent, or of a tree.
#[derive(Default)]
pub struct Namespace<'a> {
    pub parent: Option<NamespaceId>,
    /// The agent whose own scope this is.
    pub agent: Option<AgentId>,
    /// Positions in `Checker::entries`.
    pub values: FxHashMap<&'a str, usize>,
    /// `None` is an action with an error in its parameters.
    pub actions: FxHashMap<&'a str, (Option<Rc<CheckedAction>>, Span)>,
    /// Known before any action is checked, so that all formulas can ask `running`.
    pub long_actions: FxHashMap<&'a str, Span>,
    pub trees: FxHashMap<&'a str, (Usable, Span)>,
}

/// What `use` may name.
#[derive(Clone, Copy)]
pub enum Usable {
    /// A position in `Checker::written_trees`.
    Tree(usize),
    Plan(TreeId, usize),
    /// In a tree that is inlined: a position among the plans that were passed.
    Passed(usize),
}

pub struct Entry<'a> {
    pub name: &'a Ident,
    pub scope: NamespaceId,
    pub state: State<'a>,
}

#[derive(Clone)]
pub enum State<'a> {
    Waiting(Declaration<'a>, Option<&'a str>),
    InProgress,
    Done(Option<Meaning>),
}

#[derive(Clone)]
pub enum Meaning {
    Value(Shape<Expr>),
    Def(Rc<Def>),
    Type(Shape<Type>),
}

pub fn name_of(ident: &Ident, doc: Option<&str>) -> Name {
    Name {
        text: ident.text.to_string(),
        span: ident.span,
        doc: doc.map(str::to_owned),
    }
}

pub fn duplicate(name: &Ident, first: Span) -> Diagnostic {
    let (first, second) = match first.file == name.span.file {
        true => (first.min(name.span), first.max(name.span)),
        false => (first, name.span),
    };
    let message = format!("`{}` is declared twice", name.text);
    Diagnostic::error(codes::DUPLICATE, message)
        .label(second, "declared again here")
        .label(first, "first declared here")
        .help("rename one of them")
}

/// Adds a name to a name space, unless it is taken.
pub fn enter<'a, T>(
    space: &mut FxHashMap<&'a str, (T, Span)>,
    name: &'a Ident,
    meaning: T,
) -> Option<Diagnostic> {
    match space.entry(&name.text) {
        hash_map::Entry::Occupied(first) => Some(duplicate(name, first.get().1)),
        hash_map::Entry::Vacant(place) => {
            place.insert((meaning, name.span));
            None
        }
    }
}

pub fn unknown<'n>(
    kind: &str,
    name: &Ident,
    candidates: impl IntoIterator<Item = &'n str>,
) -> Diagnostic {
    let message = format!("there is no {kind} `{}`", name.text);
    let help = suggest::did_you_mean(&name.text, candidates);
    Diagnostic::error(codes::UNKNOWN_NAME, message)
        .label(name.span, "not declared here")
        .help(help.unwrap_or_else(|| "declare it, or correct its spelling".to_owned()))
}

impl<'a> Checker<'a> {
    /// The present scope and those around it, innermost first.
    pub(super) fn visible(&self) -> impl Iterator<Item = &Namespace<'a>> {
        std::iter::successors(Some(&self.scopes[self.here.scope]), |scope| {
            scope.parent.map(|parent| &self.scopes[parent])
        })
    }

    pub(super) fn open_scope(
        &mut self,
        parent: NamespaceId,
        agent: Option<AgentId>,
    ) -> NamespaceId {
        self.scopes.push(Namespace {
            parent: Some(parent),
            agent,
            ..Namespace::default()
        });
        self.scopes.len() - 1
    }

    fn add_entry(&mut self, name: &'a Ident, state: State<'a>) -> usize {
        let scope = self.here.scope;
        self.entries.push(Entry { name, scope, state });
        self.entries.len() - 1
    }

    /// A tree's names may hide those around it, which its author cannot know. An agent's may not.
    pub(super) fn add_value(&mut self, name: &'a Ident, state: State<'a>) {
        let scope = &self.scopes[self.here.scope];
        let global = || self.scopes[GLOBAL].values.get(&*name.text);
        let own = scope.values.get(&*name.text);
        if let Some(&first) = own.or_else(|| global().filter(|_| scope.agent.is_some())) {
            self.report(duplicate(name, self.entries[first].name.span));
        }
        let entry = self.add_entry(name, state);
        let values = &mut self.scopes[self.here.scope].values;
        values.entry(&name.text).or_insert(entry);
    }

    pub(super) fn add_type(&mut self, name: &'a Ident, state: State<'a>) {
        if super::types::BUILT_IN.contains(&&*name.text) {
            let message = format!("`{}` is a built-in type", name.text);
            let error = Diagnostic::error(codes::DUPLICATE, message);
            self.report(error.label(name.span, "choose another name"));
        }
        let entry = self.add_entry(name, state);
        let first = *self.type_names.entry(&name.text).or_insert(entry);
        if first != entry {
            self.report(duplicate(name, self.entries[first].name.span));
        }
    }

    pub(super) fn add_usable(&mut self, name: &'a Ident, usable: Usable) {
        if let Some(error) = enter(&mut self.scopes[self.here.scope].trees, name, usable) {
            self.report(error);
        }
    }

    pub(super) fn reject_repeated_names(&mut self, names: impl IntoIterator<Item = &'a Ident>) {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(error) = enter(&mut seen, name, ()) {
                self.report(error);
            }
        }
    }

    pub(super) fn resolve_variables(&mut self, entries: Range<usize>) {
        for entry in entries {
            if let State::Waiting(Declaration::Variable(..), _) = self.entries[entry].state {
                self.resolve(entry, self.entries[entry].name.span);
            }
        }
    }

    /// Checks these entries, variables first so that they are numbered as they are written.
    pub(super) fn resolve_all(&mut self, entries: Range<usize>) {
        self.resolve_variables(entries.clone());
        for entry in entries {
            if let Some(Meaning::Def(def)) = self.resolve(entry, self.entries[entry].name.span) {
                for body in def.body.leaves() {
                    self.survey(body);
                }
            }
        }
    }

    pub(super) fn resolve(&mut self, entry: usize, needed_at: Span) -> Option<Meaning> {
        let Entry { name, scope, .. } = self.entries[entry];
        self.names.refer(needed_at, name.span);
        let (declaration, doc) = match self.entries[entry].state.clone() {
            State::Done(meaning) => return meaning,
            State::InProgress => return self.fail(cycle(name, needed_at)),
            State::Waiting(declaration, doc) => (declaration, doc),
        };
        self.within(limits::FORMULA_DEPTH, self.depth, needed_at)?;
        self.entries[entry].state = State::InProgress;
        let inner = Context {
            scope,
            ..Context::default()
        };
        let outer = std::mem::replace(&mut self.here, inner);
        let wide_prime = self.wide_prime.take();
        self.depth += 1;
        let meaning = self.declaration(name, declaration, doc);
        self.depth -= 1;
        (self.here, self.wide_prime) = (outer, wide_prime);
        self.entries[entry].state = State::Done(meaning.clone());
        meaning
    }

    /// The outer `None` says that nothing has this name, and is not yet reported.
    pub(super) fn find_value(&mut self, name: &Ident) -> Option<Option<Meaning>> {
        if let Some((declared, value)) = self.find_local(&name.text).cloned() {
            self.names.refer(name.span, declared.span);
            return Some(value.map(Meaning::Value));
        }
        let entry = self.find_entry(&name.text)?;
        Some(self.resolve(entry, name.span))
    }

    pub(super) fn find_local(&self, name: &str) -> Option<&(&'a Ident, Option<Shape<Expr>>)> {
        let mut locals = self.here.locals.iter().rev();
        locals.find(|local| &*local.0.text == name)
    }

    pub(super) fn agent_called(&mut self, name: &Ident) -> Option<AgentId> {
        let Some(&agent) = self.agent_names.get(&*name.text) else {
            return self.fail(unknown("agent", name, self.agent_names.keys().copied()));
        };
        self.record_agent(name, agent);
        Some(agent)
    }

    pub(super) fn find_entry(&self, name: &str) -> Option<usize> {
        self.visible()
            .find_map(|scope| scope.values.get(name).copied())
    }

    pub(super) fn takes_arguments(&self, entry: usize) -> bool {
        match &self.entries[entry].state {
            State::Waiting(Declaration::Def(parameters, _), _) => !parameters.is_empty(),
            State::Done(Some(Meaning::Def(def))) => !def.parameters.is_empty(),
            _ => false,
        }
    }

    pub(super) fn unknown_value(&self, name: &Ident) -> Diagnostic {
        let text = &*name.text;
        if let Some((agent, declared)) = self.agent_with_variable(text) {
            let message = format!("`{text}` belongs to agent `{agent}`");
            let help = match self.property {
                Some(_) => format!("write `{agent}.{text}`"),
                None => {
                    "declare it `shared` in the environment, or pass it to a tree as an argument"
                        .into()
                }
            };
            return Diagnostic::error(codes::PRIVATE, message)
                .label(name.span, "it is not visible here")
                .label(declared, "declared here")
                .help(help);
        }
        let locals = self.here.locals.iter().map(|local| &*local.0.text);
        let declared = self.visible().flat_map(|s| s.values.keys().copied());
        let built_in = [
            "true", "false", "abs", "min", "max", "old", "size", "pending", "running",
        ];
        let error = unknown("name", name, locals.chain(declared).chain(built_in));
        if self.type_names.contains_key(text) {
            error.help(format!("`{text}` is a type, not a value"))
        } else if self.agents.iter().any(|it| &*it.written.name.text == text) {
            error.help(format!(
                "`{text}` is an agent, whose variables are its own: declare one `shared` in the environment"
            ))
        } else if self.visible().any(|scope| scope.actions.contains_key(text)) {
            error.help(format!("`{text}` is an action: perform it with `do`"))
        } else if text == "not" {
            error.help("negation is `!`")
        } else {
            error
        }
    }

    fn agent_with_variable(&self, name: &str) -> Option<(&str, Span)> {
        self.agents.iter().find_map(|agent| {
            let mut names = agent
                .written
                .items
                .iter()
                .flat_map(|item| match &item.kind {
                    ItemKind::Variables(variables) => &variables.names[..],
                    _ => &[],
                });
            let declared = names.find(|declared| &*declared.text == name)?;
            Some((&*agent.written.name.text, declared.span))
        })
    }
}

pub fn cycle(name: &Ident, needed_at: Span) -> Diagnostic {
    Diagnostic::error(codes::CYCLE, format!("`{}` depends on itself", name.text))
        .label(needed_at, "it is needed here, inside its own declaration")
        .label(name.span, "declared here")
        .help("nothing may be recursive; to repeat a plan, use `iter` or `for`")
}
