//! What a property says of where an agent rests, and of the names that live only there.

use std::sync::Arc;

use super::declare::variables_of;
use super::reading::Who;
use super::shape::Shape;
use super::types::same_sort;
use super::{Checker, build};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, Statement};
use crate::{codes, print};

impl<'a> Checker<'a> {
    pub(super) fn position(
        &mut self,
        agent: &'a ast::Expr,
        position: Position,
        statement: Option<&Statement>,
        span: Span,
    ) -> Option<Expr> {
        let who = self.who(agent).filter(|_| !self.exhausted)?;
        let mut nodes = match statement {
            None => Vec::new(),
            Some(Statement::Goal(name)) => self.copies_of_goal(who.0, name)?,
            Some(Statement::Quoted(head, number)) => {
                let nodes = self.quoted(who.0, head, *number)?;
                self.names.quote(head.span, self.design[nodes[0]].span);
                nodes
            }
        };
        if let Some(&first) = nodes.first() {
            let possible = self.places(who.0, position);
            nodes.retain(|node| possible.contains(node));
            if nodes.is_empty() {
                return self.fail(no_pause(position, span, self.design[first].span));
            }
        }
        self.reading(&who, Subject::Position(position, nodes), Type::Bool, span)
    }

    fn quoted(
        &mut self,
        agent: AgentId,
        head: &Ident,
        number: Option<usize>,
    ) -> Option<Vec<NodeId>> {
        let alike = self.design.statements_like(agent, &head.text);
        let error = match (number, alike.len()) {
            (None, 1..) => return Some(alike),
            (Some(number), count) if (1..=count).contains(&number) => {
                return Some(vec![alike[number - 1]]);
            }
            (_, 0) => Diagnostic::error(
                codes::PROPERTY,
                format!("no statement reads `{}`", head.text),
            )
            .label(head.span, "not found")
            .help("quote it up to its `;`, its clauses or its `{`"),
            (_, count) => Diagnostic::error(codes::PROPERTY, "no statement has this number").label(
                head.span,
                format!("those that read so are numbered from 1 to {count}"),
            ),
        };
        self.fail(self.in_agent(error, agent))
    }

    /// The nodes to which the agent can stand so, by their form.
    fn places(&self, agent: AgentId, position: Position) -> Vec<NodeId> {
        let (design, mut places) = (&self.design, Vec::new());
        let mut is_threaded = false;
        for node in design.statements(agent) {
            let kind = &design[node].kind;
            let (marks, methods) = match kind {
                NodeKind::Goal(goal) => {
                    (Some(&goal.interruption), Some(&goal.interruption.methods))
                }
                NodeKind::Task(methods, _) => (None, Some(methods)),
                _ => (None, None),
            };
            let is_marked = marks.is_some_and(Interruption::is_marked);
            is_threaded |= is_marked
                || matches!(
                    kind,
                    NodeKind::Par(_) | NodeKind::Race(_) | NodeKind::Guard(_)
                );
            let is_tested = methods.is_some_and(|it| it.in_condition.is_some());
            let is_place = match (position, kind) {
                (Position::Before, _) => {
                    places.extend(methods.into_iter().flat_map(Methods::plans));
                    places.extend(match kind {
                        NodeKind::Group(group) if group.ordered && group.pauses => {
                            group.children.get(1..).unwrap_or_default()
                        }
                        NodeKind::Par(children) | NodeKind::Race(children) => &children[..],
                        _ => &[],
                    });
                    false
                }
                (Position::At, NodeKind::Goal(goal)) => goal.lazy,
                (Position::At, NodeKind::Group(group)) => {
                    !group.ordered && group.children.len() > 1
                }
                (Position::At, _) => matches!(
                    kind,
                    NodeKind::Await(_)
                        | NodeKind::Iter(_)
                        | NodeKind::For(_)
                        | NodeKind::Par(_)
                        | NodeKind::Race(_)
                        | NodeKind::Long(_)
                ),
                (Position::After, NodeKind::Goal(goal)) => {
                    is_marked || is_tested || !design[goal.plan].kind.is_leaf()
                }
                (Position::After, NodeKind::Guard(_) | NodeKind::Race(_)) => true,
                (Position::After, _) => is_tested,
                (Position::Inside, _) => !kind.is_leaf() || kind.is_reactive(),
                (Position::Suspended, _) => marks.is_some_and(|it| it.suspendable),
                (Position::Finished, _) => false,
            };
            places.extend(is_place.then_some(node));
        }
        if let ([only], Position::Before) = (&design[agent].behaviours[..], position)
            && !is_threaded
            && only.mailbox.is_none()
        {
            places.push(only.root);
        }
        places
    }

    /// Some agent rests inside a `sync` on the variable, or on one of its cells.
    pub(super) fn locked(&mut self, written: &'a ast::Expr, span: Span) -> Option<Expr> {
        let var = variables_of(&self.variable_named(written, "`locked`")?)[0];
        if !self.design[var].owner.is_environment() {
            return self.fail(self.not_of_environment(var, written.span, "`locked`"));
        }
        let holders = self.each(self.design.agent_ids(), |checker, agent| {
            let (id, roots) = (checker.design[agent].id, &checker.design[agent].behaviours);
            let roots = Vec::from_iter(roots.iter().map(|it| it.root));
            checker.scoped(|checker| {
                let member = id.map(|id| checker.copy_binder(id, checker.design[id].ty.clone()));
                let value = member.map(|it| checker.binder_value(it, span));
                if let Some(binder) = &checker.agents[agent.index()].written.id {
                    checker
                        .here
                        .locals
                        .push((&binder.name, value.clone().map(Shape::One)));
                }
                let holds = checker.holds_lock(&(agent, value), &roots, var, span)?;
                let some =
                    |it| build::quantified(Quantifier::Exists, vec![it], holds.clone(), span);
                Some(member.map_or(holds.clone(), some))
            })
        })?;
        build::join(BinaryOp::Or, &holders, Some(span)).or(Some(build::truth(false, span)))
    }

    /// Whether the agent is inside a `sync` under these nodes on what they call `var`.
    fn holds_lock(&mut self, who: &Who, roots: &[NodeId], var: VarId, span: Span) -> Option<Expr> {
        let mut nodes = Vec::from_iter(self.design.subtrees(roots));
        nodes.sort_unstable();
        let mut ways = Vec::new();
        for node in nodes {
            let under = match &self.design[node].kind {
                NodeKind::Group(group) if group.locks.iter().any(|it| it.var == var) => {
                    build::truth(true, span)
                }
                NodeKind::Use(tree, arguments) if !self.design[*tree].is_inlined => {
                    let mut pairs = self.design[*tree].parameters.iter().zip(arguments);
                    let formal = pairs.find_map(|pair| match pair {
                        (&TreeParameter::Variable(formal), &Argument::Variable(it)) => {
                            (it == var).then_some(formal)
                        }
                        _ => None,
                    });
                    self.holds_lock(who, &[self.design[*tree].root], formal.unwrap_or(var), span)?
                }
                _ => continue,
            };
            if !matches!(under.kind, ExprKind::Bool(false)) {
                let inside = Subject::Position(Position::Inside, vec![node]);
                let inside = self.reading(who, inside, Type::Bool, span)?;
                ways.push(build::binary(BinaryOp::And, inside, under, span));
            }
        }
        let all = build::join(BinaryOp::Or, &ways, Some(span)).unwrap_or(build::truth(false, span));
        self.measure(&all).map(|_| all)
    }

    /// The goals' variables and the binders of the agent's plans that have this name, each with the
    /// node that it lives in. An inner one comes after an outer one.
    pub(super) fn locals_named(&self, agent: AgentId, name: &str) -> Vec<(NodeId, Expr)> {
        let (design, mut found) = (&self.design, Vec::new());
        let fields = design[agent].behaviours.iter();
        let fields = fields.flat_map(|it| it.bindings.iter().map(|field| (it.root, field.0)));
        let mut binders = Vec::from_iter(fields);
        for node in design.statements(agent) {
            match &design[node].kind {
                NodeKind::Goal(goal) => found.extend(goal.locals.iter().filter_map(|&(var, _)| {
                    let Variable { name: own, ty, .. } = &design[var];
                    let value = Expr::new(ExprKind::Var(var, Time::Plain), ty.clone(), own.span);
                    (own.text == name).then_some((node, value))
                })),
                NodeKind::For(each) => binders.push((node, each.index)),
                NodeKind::Pick(pick) => binders.push((node, pick.binder)),
                &NodeKind::Use(tree, _) => {
                    binders.extend(design[tree].parameters.iter().filter_map(|it| match *it {
                        TreeParameter::Value(binder) => Some((design[tree].root, binder)),
                        TreeParameter::Variable(_) | TreeParameter::Plan(_) => None,
                    }));
                }
                _ => {}
            }
        }
        for (node, binder) in binders {
            let Binder { name: own, ty } = &design[binder];
            if own.text == name && !matches!(ty, Type::Array(_)) {
                // A `pick` may have a range that only its own place can evaluate.
                let value = Expr::new(ExprKind::Binder(binder), build::unbounded(ty), own.span);
                found.push((node, value));
            }
        }
        found.sort_by_key(|(node, value)| (value.span, *node));
        found.dedup_by_key(|(node, value)| (value.span, *node));
        found
    }

    /// The innermost of them that the agent is inside. It is undefined if there is none.
    pub(super) fn local_reading(
        &mut self,
        who: &Who,
        name: &Ident,
        locals: &[(NodeId, Expr)],
        span: Span,
    ) -> Option<Expr> {
        let first = &locals[0].1;
        if let Some((_, other)) = locals
            .iter()
            .find(|it| !same_sort(&self.design, &it.1.ty, &first.ty))
        {
            let message = format!("two names `{}` differ in type", name.text);
            return self.fail(
                Diagnostic::error(codes::PROPERTY, message)
                    .label(name.span, "this could be either")
                    .label(first.span, "one is here")
                    .label(other.span, "the other is here")
                    .help("rename one of them"),
            );
        }
        self.names.refer(name.span, first.span);
        self.property.as_mut()?.locals.extend_from_slice(locals);
        let (mut value, mut places) = (None, Vec::new());
        for (node, local) in locals {
            let inside = Subject::Position(Position::Inside, vec![*node]);
            let inside = self.reading(who, inside, Type::Bool, span)?;
            let own = self.reading(who, Subject::Value(local.clone()), local.ty.clone(), span)?;
            value = Some(match value {
                Some(outer) => build::conditional(inside.clone(), own, outer, span),
                None => own,
            });
            places.push(inside);
        }
        let [one, zero] = [1, 0].map(|number| build::integer(number, span));
        let (low, high) = (Some(one.clone()), Some(one.clone()));
        let is_alive = self.new_binder("alive".into(), span, Type::Int { low, high });
        let somewhere = build::join(BinaryOp::Or, &places, Some(span))?;
        let body = value?;
        let (agent, ty) = (&self.design[who.0].name.text, body.ty.clone());
        let member = who
            .1
            .iter()
            .map(|id| format!("[{}]", print::expr(&self.design, id)));
        let call = Call {
            name: format!("{agent}{}.{}", String::from_iter(member), name.text).into(),
            declared: first.span,
            primed: false,
            arguments: vec![(is_alive, build::conditional(somewhere, one, zero, span))],
            body,
        };
        Some(Expr::new(ExprKind::Call(Arc::new(call)), ty, span))
    }
}

fn no_pause(position: Position, span: Span, statement: Span) -> Diagnostic {
    let message = format!("an agent is never `{}` this statement", position.word());
    Diagnostic::error(codes::PROPERTY, message)
        .label(span, "this would always be false")
        .label(statement, "it has no such pause")
        .help(match position {
            Position::Before => "it starts in the same step as the plan around it: name that plan",
            Position::At => "only a wait, a long action, a loop, a lazy goal, `and`, `or`, `par` and `race` have pauses of their own: try `before` or `inside`",
            Position::After => "only a goal, a task, a guard or a race pauses after its plan: try `before` with the next statement",
            Position::Inside => "it takes no more than one step: try `before`",
            Position::Suspended | Position::Finished => "only a `suspendable` goal is suspended",
        })
}
