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
pub(super) type Who = (AgentId, Option<Expr>);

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

    pub(super) fn who(&mut self, written: &'a ast::Expr) -> Option<Who> {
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
        let id = self.typed(id, &ty)?;
        self.require_instant(&id, "a member's id")?;
        Some((agent, Some(id)))
    }

    /// The first part that mentions a name which is bound inside the formula about one moment.
    fn inner_name(&self, expr: &Expr) -> Option<Span> {
        let inner = self
            .here
            .locals
            .get(self.property.as_ref()?.outer_locals..)?;
        let values = inner
            .iter()
            .flat_map(|local| &local.1)
            .flat_map(Shape::leaves);
        let (values, mut found) = (Vec::from_iter(values), None);
        expr.walk(&self.design, &mut |part| {
            found = found.or(values.iter().any(|it| it.same(part)).then_some(part.span));
        });
        found
    }

    /// Whether an id is known before a run, once the quantifiers around the moment are written out.
    fn is_settled_id(&self, id: &Expr) -> bool {
        let readings = self.property.iter().flat_map(|it| &it.readings);
        let mut is_settled = self.inner_name(id).is_none();
        id.walk(&self.design, &mut |part| {
            is_settled &= match part.kind {
                ExprKind::Var(..) => false,
                ExprKind::Binder(binder) => readings.clone().all(|it| it.binder != binder),
                _ => true,
            };
        });
        is_settled
    }

    /// An expression that stands for the subject.
    pub(super) fn reading(
        &mut self,
        who: &Who,
        subject: Subject,
        ty: Type,
        span: Span,
    ) -> Option<Expr> {
        let misplaced = |span: Span, label: &str, help: &str| {
            Diagnostic::error(codes::PROPERTY, "a member or a modality cannot stand here")
                .label(span, label)
                .help(help)
        };
        if self.property.as_ref()?.outer_locals == usize::MAX {
            let help = "quantify over a fixed range, and test this inside";
            return self.fail(misplaced(span, "this is in a range", help));
        }
        let inner = match &subject {
            Subject::Value(value) => self.inner_name(value),
            Subject::Action(_, given) => given.iter().flatten().find_map(|it| self.inner_name(it)),
            Subject::Goal(..) | Subject::Position(..) => None,
        };
        if let Some(place) = inner {
            let label = "the quantifier of this argument is in a value";
            let help = "write the formula out, or move the quantifier out of the value";
            return self.fail(misplaced(place, label, help));
        }
        let entry = &self.agents[who.0.index()];
        let text = entry.written.name.text.to_string();
        let varying = who.1.as_ref().filter(|id| !self.is_settled_id(id));
        let ty = match varying {
            Some(_) => Type::Array(std::sync::Arc::new(ArrayType {
                indices: vec![self.design[entry.id?].ty.clone()],
                cell: ty,
            })),
            None => ty,
        };
        let binder = self.new_binder(text, span, ty);
        self.property.as_mut()?.readings.push(Reading {
            binder,
            agent: who.0,
            member: who.1.clone().filter(|_| varying.is_none()),
            subject,
        });
        let value = self.binder_value(binder, span);
        Some(match varying {
            Some(id) => build::index(value, vec![id.clone()], span),
            None => value,
        })
    }

    /// `Robot.x`, or `Robot.near(p)`.
    pub(super) fn belief(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Option<Shape<Expr>> {
        let who = self.who(agent)?;
        let scope = self.scopes.iter().position(|it| it.agent == Some(who.0))?;
        let own = &self.scopes[scope].values;
        if let ("running", [action]) = (&*name.text, arguments)
            && !own
                .get("running")
                .is_some_and(|&it| self.takes_arguments(it))
        {
            let value = Shape::One(self.running(scope, action, span)?);
            return self.of_member(&who, value, span);
        }
        let Some(&entry) = own.get(&*name.text) else {
            let error = unknown("variable or def", name, own.keys().copied());
            return match self.locals_named(who.0, &name.text) {
                locals if locals.is_empty() || !arguments.is_empty() => {
                    self.fail(self.in_agent(error, who.0))
                }
                locals => self
                    .local_reading(&who, name, &locals, span)
                    .map(Shape::One),
            };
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
        self.of_member(&who, value, span)
    }

    fn of_member(&mut self, who: &Who, value: Shape<Expr>, span: Span) -> Option<Shape<Expr>> {
        if who.1.is_none() {
            return Some(value);
        }
        let leaves = self.each(value.leaves(), |checker, leaf| {
            checker.require_instant(leaf, "a property")?;
            checker.reading(who, Subject::Value(leaf.clone()), leaf.ty.clone(), span)
        })?;
        Some(value.refill(leaves))
    }

    pub(super) fn attitude(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        attitude: Attitude,
        span: Span,
    ) -> Option<Expr> {
        self.reject_in_invariant("a step too", span)?;
        let who = self.who(agent)?;
        let copies = self.copies_of_goal(who.0, name)?;
        self.reading(&who, Subject::Goal(attitude, copies), Type::Bool, span)
    }

    pub(super) fn copies_of_goal(&mut self, agent: AgentId, name: &Ident) -> Option<Vec<NodeId>> {
        let goal = self.goal_of(agent, name)?;
        let is_copy = |&node: &NodeId| {
            let node = &self.design[node];
            node.span == self.design[goal].span && matches!(node.kind, NodeKind::Goal(_))
        };
        Some(self.design.node_ids().filter(is_copy).collect())
    }

    pub(super) fn deed(
        &mut self,
        (agent, name): (&'a ast::Expr, &Ident),
        written: Option<&'a [ast::Expr]>,
        span: Span,
    ) -> Option<Expr> {
        self.reject_in_invariant("a step", span)?;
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
        let copies = copies.filter(|&id| {
            let Action { name, long, .. } = &self.design[id];
            name.span == declared && long.is_none_or(|long| long.start == id)
        });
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

    pub(super) fn in_agent(&self, mut error: Diagnostic, agent: AgentId) -> Diagnostic {
        let agent = &self.agents[agent.index()].written.name.text;
        error.message += &format!(" in agent `{agent}`");
        error
    }
}
