//! What a property says of one agent: its variables, its goals and its actions.

use rustc_hash::FxHashSet;

use super::action::CheckedAction;
use super::expr::arity;
use super::scope::{Meaning, unknown};
use super::shape::Shape;
use super::{Checker, build};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written, Ident};

/// An agent, with an id if it is a family.
type Who = (AgentId, Option<Expr>);

/// The name in `Robot` or `Carrier[..]`.
fn head(written: &ast::Expr) -> Option<&Ident> {
    let head = match &*written.bare().kind {
        Written::Index(family, _) => family,
        _ => written.bare(),
    };
    match &*head.kind {
        Written::Name(name) => Some(name),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// Whether this is `Robot`, `Carrier[..]`, or a name that ranges over a family, in a property.
    pub(super) fn names_agent(&self, written: &ast::Expr) -> bool {
        self.agent_named(written).is_some()
    }

    fn agent_named(&self, written: &ast::Expr) -> Option<AgentId> {
        let members = &self.property.as_ref()?.members;
        let name = head(written)?;
        match self.find_local(&name.text) {
            Some((_, value)) => match &value.as_ref()?.first().kind {
                ExprKind::Binder(id) => members.get(id).copied(),
                _ => None,
            },
            None => self.agent_names.get(&*name.text).copied(),
        }
    }

    fn who(&mut self, written: &'a ast::Expr) -> Option<Who> {
        let (written, span) = (written.bare(), written.span);
        let Some(agent) = self.agent_named(written) else {
            return self.fail(match &*written.kind {
                Written::Name(name) => unknown("agent", name, self.agent_names.keys().copied()),
                _ => Diagnostic::error(codes::PROPERTY, "expected an agent")
                    .label(span, "this is no agent, and no member of a family"),
            });
        };
        if let Some(name) = head(written).filter(|name| self.find_local(&name.text).is_none()) {
            self.record_agent(name, agent);
        }
        let entry = &self.agents[agent.index()];
        let family = &entry.written.name.text;
        let wrong = |message: String, label: String| {
            Diagnostic::error(codes::PROPERTY, message).label(span, label)
        };
        let id = match (&*written.kind, entry.written.id.is_some()) {
            (Written::Name(_), false) => return Some((agent, None)),
            (_, false) => {
                let message = format!("`{family}` is not a family");
                return self.fail(wrong(message, "remove the index".into()));
            }
            (Written::Name(name), true) if self.find_local(&name.text).is_some() => written,
            (Written::Index(_, ids), true) if ids.len() == 1 => &ids[0],
            _ => {
                let label = format!("name one member, as in `{family}[i]`");
                return self.fail(wrong(format!("`{family}` is a family"), label));
            }
        };
        let ty = self.design[entry.id?].ty.clone();
        let before = self.property.as_ref()?.readings.len();
        let id = self.typed(id, &ty)?;
        self.require_instant(&id, "a member's id")?;
        if self.property.as_ref()?.readings.len() > before || !id.variables(&self.design).is_empty()
        {
            return self.fail(
                Diagnostic::error(codes::PROPERTY, "a member's id depends on the state")
                    .label(id.span, "this is not known before a run")
                    .help("quantify, as in `forall i: Id :: owner == i ==> Carrier[i].busy`"),
            );
        }
        Some((agent, Some(id)))
    }

    /// A binder that stands for the subject.
    fn reading(&mut self, who: &Who, subject: Subject, ty: Type, span: Span) -> Option<Expr> {
        if self.property.as_ref()?.outer_locals != self.here.locals.len() {
            return self.fail(
                Diagnostic::error(codes::PROPERTY, "a member or a modality cannot stand here")
                    .label(span, "this is in a range, or its quantifier is in a value")
                    .help("move the quantifier out of the comparison or the `if`"),
            );
        }
        let text = self.agents[who.0.index()].written.name.text.to_string();
        let binder = self.new_binder(text, span, ty);
        self.property.as_mut()?.readings.push(Reading {
            binder,
            agent: who.0,
            member: who.1.clone(),
            subject,
        });
        Some(self.binder_value(binder, span))
    }

    /// `Robot.x`, or `Robot.near(p)`.
    pub(super) fn belief(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Option<Shape<Expr>> {
        let who = self.who(agent)?;
        let mut scopes = self.scopes.iter().filter(|scope| scope.agent.is_some());
        let own = &scopes.nth(who.0.index())?.values;
        let Some(&entry) = own.get(&*name.text) else {
            let error = unknown("variable or def", name, own.keys().copied());
            return self.fail(self.in_agent(error, who.0));
        };
        let value = match self.resolve(entry, name.span)? {
            Meaning::Def(def) => self.call_def(&def, arguments, span)?,
            Meaning::Value(value) if arguments.is_empty() => {
                value.map(&mut |leaf| build::at(leaf, span))
            }
            _ => {
                let error = Diagnostic::error(codes::TYPE, format!("`{}` is not a def", name.text));
                return self.fail(error.label(span, "it takes no arguments"));
            }
        };
        if who.1.is_none() {
            return Some(value);
        }
        let leaves = self.each(value.leaves(), |checker, leaf| {
            checker.require_instant(leaf, "a property")?;
            checker.reading(&who, Subject::Value(leaf.clone()), leaf.ty.clone(), span)
        })?;
        Some(value.refill(leaves))
    }

    pub(super) fn attitude(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        attitude: Attitude,
        span: Span,
    ) -> Option<Expr> {
        let who = self.who(agent)?;
        let goal = self.goal_of(who.0, name)?;
        let is_copy = |&node: &NodeId| {
            let node = &self.design[node];
            node.span == self.design[goal].span && matches!(node.kind, NodeKind::Goal(_))
        };
        let copies = self.design.node_ids().filter(is_copy).collect();
        self.reading(&who, Subject::Goal(attitude, copies), Type::Bool, span)
    }

    pub(super) fn deed(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        written: Option<&'a [ast::Expr]>,
        span: Span,
    ) -> Option<Expr> {
        let who = self.who(agent)?;
        let action = self.action_of(who.0, name)?;
        let (parameters, declared) = (&action.parameters, self.design[action.id].name.span);
        self.names.refer(name.span, declared);
        if let Some(given) = written.filter(|given| given.len() != parameters.len()) {
            let name = format!("`{}`", name.text);
            let error = arity(&name, "argument", parameters.len(), given.len(), span);
            return self.fail(error.help("write `_` for an argument that may be anything"));
        }
        let pairs = parameters.iter().zip(written.unwrap_or_default());
        let arguments = self.each(pairs, |checker, (binders, written)| {
            if matches!(&*written.kind, Written::Name(name) if &*name.text == "_") {
                return Some(vec![None; binders.leaves().len()]);
            }
            let ty = binders.map(&mut |&binder| checker.design[binder].ty.clone());
            let value = checker.shaped(written, &ty)?;
            checker.each(value.leaves(), |checker, leaf| {
                checker.require_instant(leaf, "a property")?;
                Some(Some(leaf.clone()))
            })
        })?;
        let copies = self.design.action_ids();
        let copies = copies.filter(|&id| self.design[id].name.span == declared);
        let subject = Subject::Action(copies.collect(), arguments.concat());
        self.reading(&who, subject, Type::Bool, span)
    }

    /// The agent's own action, or else the only one of that name in its trees.
    fn action_of(&mut self, agent: AgentId, name: &Ident) -> Option<std::rc::Rc<CheckedAction>> {
        let own = &self.design.agents.get(agent.index())?.actions;
        let mut reached: FxHashSet<_> = own.iter().copied().collect();
        let (mut pending, mut seen) = (
            self.agents[agent.index()].body.uses.clone(),
            FxHashSet::default(),
        );
        while let Some(tree) = pending.pop() {
            if seen.insert(tree) {
                reached.extend(&self.design[tree].actions);
                pending.extend(&self.trees[&tree].body.uses);
            }
        }
        let declared = self.scopes.iter().flat_map(|scope| &scope.actions);
        let usable = declared.filter_map(|(&text, (action, span))| {
            let action = action.as_ref().filter(|it| reached.contains(&it.id))?;
            Some((text, action, *span))
        });
        let mut found: Vec<_> = usable.clone().filter(|it| it.0 == &*name.text).collect();
        found.sort_by_key(|&(_, action, span)| (!own.contains(&action.id), span));
        found.dedup_by_key(|it| it.2);
        let error = match found[..] {
            [] => self.in_agent(unknown("action", name, usable.map(|it| it.0)), agent),
            [(_, first, one), (_, _, other), ..] if !own.contains(&first.id) => {
                let message = format!("two of the agent's trees have an action `{}`", name.text);
                Diagnostic::error(codes::PROPERTY, message)
                    .label(name.span, "this could be either")
                    .label(one, "one is here")
                    .label(other, "the other is here")
                    .help("rename one of them")
            }
            [(_, action, _), ..] => return Some(action.clone()),
        };
        self.fail(error)
    }

    fn in_agent(&self, mut error: Diagnostic, agent: AgentId) -> Diagnostic {
        let agent = &self.agents[agent.index()].written.name.text;
        error.message += &format!(" in agent `{agent}`");
        error
    }
}
