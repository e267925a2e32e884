//! One pass over the syntax trees, which declares names and notes their mentions.

use gdt_core::source::Span;
use gdt_core::syntax::ast::*;

use super::index::{GLOBAL, Index, Kind, Mention, Scope, Space, Symbol};

#[derive(Default)]
pub(super) struct Walker {
    pub index: Index,
    pub pending: Vec<Mention>,
    scope: usize,
    /// The scope of the agent or the tree, which holds its goals.
    body: usize,
    parent: Option<usize>,
}

impl Walker {
    fn declare(&mut self, name: &Ident, kind: Kind, extent: Span, doc: &Option<String>) -> usize {
        let scope = match kind {
            // Without types, `p.x` cannot be told from another record's `x`. So they are one name.
            Kind::Field => GLOBAL,
            Kind::Goal => self.body,
            _ => self.scope,
        };
        let (names, position) = (
            &mut self.index.scopes[scope].names,
            self.index.symbols.len(),
        );
        let first = *names
            .entry((kind.space(), name.text.clone()))
            .or_insert(position);
        self.index.mentions.push((
            name.span,
            if kind == Kind::Field { first } else { position },
        ));
        self.index.symbols.push(Symbol {
            name: name.text.clone(),
            kind,
            span: name.span,
            extent,
            doc: doc.clone(),
            parent: self.parent,
        });
        position
    }

    fn mention(&mut self, name: &Ident, kind: Kind) {
        self.pending
            .push(Mention::Plain(name.clone(), kind.space(), self.scope));
    }

    fn mention_after(&mut self, owner: &Ident, name: &Ident, space: Space) {
        self.pending.push(Mention::After(
            owner.clone(),
            name.clone(),
            space,
            self.scope,
        ));
    }

    fn open(&mut self, span: Span) {
        let (parent, names) = (Some(self.scope), Default::default());
        self.scope = self.index.scopes.len();
        self.index.scopes.push(Scope {
            span,
            parent,
            names,
        });
    }

    /// Whatever `work` opens ends with it.
    fn inside(&mut self, parent: Option<usize>, work: impl FnOnce(&mut Self)) {
        let outer = (self.scope, self.body, self.parent);
        self.parent = parent.or(self.parent);
        work(self);
        (self.scope, self.body, self.parent) = outer;
    }

    /// Its type does not see it, and all the rest of `span` does.
    fn bind(&mut self, binder: &Binder, span: Span) {
        self.ty(&binder.ty);
        self.open(span);
        let extent = binder.name.span.to(binder.ty.span);
        let symbol = self.declare(&binder.name, Kind::Binder, extent, &None);
        if let TypeKind::Named(ty) = &*binder.ty.kind {
            self.index.type_names.insert(symbol, ty.text.clone());
        }
    }

    pub fn items(&mut self, items: &[Item]) {
        items.iter().for_each(|item| self.item(item));
    }

    fn item(&mut self, item: &Item) {
        let declare = |walker: &mut Self, name: &Ident, kind| {
            Some(walker.declare(name, kind, item.span, &item.doc))
        };
        match &item.kind {
            ItemKind::Import(path) => self.index.imports.push((path.clone(), item.span)),
            ItemKind::Const(binder, value) => self.constant(item, binder, Some(value)),
            ItemKind::Param(binder, default) => self.constant(item, binder, default.as_ref()),
            ItemKind::Assume(it)
            | ItemKind::Clause(_, it)
            | ItemKind::Mailbox(it)
            | ItemKind::Priority(it) => self.expr(it),
            ItemKind::Trigger(trigger) => self.expr(&trigger.condition),
            ItemKind::Sees(all) | ItemKind::Changes(all) => self.exprs(all),
            ItemKind::Sends(all) | ItemKind::Receives(all) => {
                all.iter().for_each(|it| self.mention(it, Kind::Message))
            }
            ItemKind::Environment(items) => self.items(items),
            ItemKind::Type(name, ty) => {
                declare(self, name, Kind::Type);
                self.ty(ty);
            }
            ItemKind::Enum(name, values) => {
                let symbol = declare(self, name, Kind::Type);
                self.inside(symbol, |walker| {
                    for (value, doc) in values {
                        walker.declare(value, Kind::EnumValue, value.span, doc);
                    }
                });
            }
            ItemKind::Record(name, fields) => {
                let symbol = declare(self, name, Kind::Type);
                self.inside(symbol, |walker| {
                    for Binder { name, ty } in fields {
                        walker.declare(name, Kind::Field, name.span.to(ty.span), &None);
                        walker.ty(ty);
                    }
                });
            }
            ItemKind::Variables(variables) => {
                self.ty(&variables.ty);
                self.exprs(&variables.initial);
                variables
                    .names
                    .iter()
                    .for_each(|name| _ = declare(self, name, Kind::Variable));
            }
            ItemKind::Claim(_, label, condition) => {
                label
                    .iter()
                    .for_each(|name| _ = declare(self, name, Kind::Claim));
                self.expr(condition);
            }
            ItemKind::Property(name, formula) => {
                declare(self, name, Kind::Property);
                self.expr(formula);
            }
            ItemKind::Def(name, parameters, body) => {
                let symbol = declare(self, name, Kind::Def);
                self.with(symbol, parameters, item.span, |walker| walker.expr(body));
            }
            ItemKind::Action(action) => {
                let symbol = declare(self, &action.name, Kind::Action);
                self.with(symbol, &action.parameters, item.span, |it| {
                    it.items(&action.items)
                });
            }
            ItemKind::Message(message) => {
                let symbol = declare(self, &message.name, Kind::Message);
                self.with(symbol, &message.fields, item.span, |it| {
                    it.exprs(&message.condition)
                });
            }
            ItemKind::Agent(agent) => self.agent(item, agent),
            ItemKind::Tree(tree) => self.tree(item, tree),
            ItemKind::Behaviour(behaviour) => {
                let symbol = behaviour
                    .name
                    .as_ref()
                    .and_then(|it| declare(self, it, Kind::Behaviour));
                self.inside(symbol, |walker| {
                    walker.open(item.span);
                    walker.items(&behaviour.items);
                    walker.node(&behaviour.root);
                });
            }
            ItemKind::On(handler) => {
                self.mention(&handler.message, Kind::Message);
                handler
                    .names
                    .iter()
                    .for_each(|name| _ = declare(self, name, Kind::Binder));
                self.exprs(&handler.guard);
            }
        }
    }

    fn constant(&mut self, item: &Item, binder: &Binder, value: Option<&Expr>) {
        self.declare(&binder.name, Kind::Constant, item.span, &item.doc);
        self.ty(&binder.ty);
        self.exprs(value);
    }

    fn with(
        &mut self,
        parent: Option<usize>,
        binders: &[Binder],
        span: Span,
        work: impl FnOnce(&mut Self),
    ) {
        self.inside(parent, |walker| {
            binders.iter().for_each(|binder| walker.bind(binder, span));
            work(walker);
        });
    }

    fn agent(&mut self, item: &Item, agent: &Agent) {
        let symbol = self.declare(&agent.name, Kind::Agent, item.span, &item.doc);
        self.inside(Some(symbol), |walker| {
            match &agent.id {
                Some(id) => walker.bind(id, item.span),
                None => walker.open(item.span),
            }
            walker.body = walker.scope;
            walker.index.agents.insert(symbol, walker.scope);
            walker.items(&agent.items);
        });
    }

    fn tree(&mut self, item: &Item, tree: &Tree) {
        let symbol = self.declare(&tree.name, Kind::Tree, item.span, &item.doc);
        self.inside(Some(symbol), |walker| {
            let typed = tree
                .parameters
                .iter()
                .filter_map(|parameter| match parameter {
                    TreeParameter::Value(it) => Some((it, Kind::Binder)),
                    TreeParameter::Own(it) | TreeParameter::Env(it) => Some((it, Kind::Variable)),
                    TreeParameter::Plan(_) => None,
                });
            typed.clone().for_each(|(binder, _)| walker.ty(&binder.ty));
            walker.open(item.span);
            walker.body = walker.scope;
            for (Binder { name, ty }, kind) in typed {
                walker.declare(name, kind, name.span.to(ty.span), &None);
            }
            for parameter in &tree.parameters {
                if let TreeParameter::Plan(name) = parameter {
                    walker.declare(name, Kind::Tree, name.span, &None);
                }
            }
            walker.items(&tree.items);
            walker.node(&tree.root);
        });
    }

    fn ty(&mut self, ty: &Type) {
        match &*ty.kind {
            TypeKind::Named(name) => self.mention(name, Kind::Type),
            TypeKind::Range(low, high) => self.exprs([low, high]),
            TypeKind::Array(indices, cell) => {
                indices.iter().chain([cell]).for_each(|it| self.ty(it))
            }
            TypeKind::Set(element) => self.ty(element),
        }
    }

    fn nodes<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) {
        nodes.into_iter().for_each(|node| self.node(node));
    }

    fn node(&mut self, node: &Node) {
        match &*node.kind {
            NodeKind::Goal(goal) => self.goal(goal, node.span),
            NodeKind::Iter(clauses, body) => {
                for clause in clauses {
                    match clause {
                        LoopClause::While(it) | LoopClause::Invariant(it) => self.expr(it),
                        LoopClause::Decreases(measures) => self.exprs(measures.iter().flatten()),
                    }
                }
                self.node(body);
            }
            NodeKind::Do(action, arguments) => {
                self.mention(action, Kind::Action);
                self.exprs(arguments);
            }
            NodeKind::Use(tree, arguments) => {
                self.mention(tree, Kind::Tree);
                for argument in arguments {
                    match argument {
                        Argument::Value(value) => self.expr(value),
                        Argument::Plan(plan) => self.node(plan),
                    }
                }
            }
            NodeKind::Check(condition) | NodeKind::Assert(condition) => self.expr(condition),
            NodeKind::Skip => {}
            NodeKind::Assign(targets, values) => self.exprs(targets.iter().chain(values)),
            NodeKind::Await(wait) => {
                self.exprs([&wait.condition].into_iter().chain(&wait.unless));
                if let Some(Helper::Goal {
                    agent,
                    member,
                    goal,
                }) = &wait.helper
                {
                    self.mention(agent, Kind::Agent);
                    self.exprs(member);
                    self.mention_after(agent, goal, Kind::Goal.space());
                }
            }
            NodeKind::Group(group) => {
                self.exprs(&group.locks);
                self.nodes(&group.children);
            }
            NodeKind::Block(nodes) | NodeKind::Par(nodes) => self.nodes(nodes),
            NodeKind::Case(arms) => {
                self.exprs(arms.iter().flat_map(|(guard, _)| guard));
                self.nodes(arms.iter().map(|(_, body)| body));
            }
            NodeKind::If(test, yes, no) => {
                self.expr(test);
                self.nodes([yes].into_iter().chain(no));
            }
            NodeKind::For(each) => self.inside(None, |walker| {
                walker.exprs([&each.low, &each.high]);
                walker.open(node.span);
                walker.declare(&each.index, Kind::Binder, node.head, &None);
                walker.exprs(&each.invariants);
                walker.node(&each.body);
            }),
            NodeKind::Pick(binder, condition, body) => self.inside(None, |walker| {
                walker.bind(binder, node.span);
                walker.exprs(condition);
                walker.node(body);
            }),
            NodeKind::Task(methods, body) => {
                self.methods(methods);
                self.node(body);
            }
            NodeKind::Send(send) => {
                self.mention(&send.message, Kind::Message);
                self.exprs(&send.arguments);
                if let Some((agent, member)) = &send.receiver {
                    self.mention(agent, Kind::Agent);
                    self.exprs(member);
                }
            }
        }
    }

    fn goal(&mut self, goal: &Goal, span: Span) {
        let symbol = self.declare(&goal.name, Kind::Goal, span, &goal.doc);
        self.inside(Some(symbol), |walker| {
            for local in &goal.locals {
                if let ItemKind::Variables(variables) = &local.kind {
                    walker.ty(&variables.ty);
                    walker.exprs(&variables.initial);
                    walker.open(span);
                    for name in &variables.names {
                        walker.declare(name, Kind::Variable, local.span, &local.doc);
                    }
                }
            }
            walker.exprs([&goal.sc].into_iter().chain(&goal.gpf));
            walker.exprs(
                goal.interruption
                    .resume_when
                    .iter()
                    .map(|(_, it)| &it.condition),
            );
            walker.methods(&goal.interruption.methods);
            walker.node(&goal.plan);
        });
    }

    fn methods(&mut self, methods: &Methods) {
        let plans = [&methods.suspend, &methods.resume, &methods.abort];
        self.nodes(plans.into_iter().flatten().map(|(_, plan)| plan));
        self.exprs(methods.in_condition.iter().map(|(_, condition)| condition));
    }

    fn exprs<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) {
        all.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr) {
        match &*expr.kind {
            ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Real(_) => {}
            ExprKind::Name(name) => self.mention(name, Kind::Variable),
            ExprKind::Call(name, arguments) => {
                self.mention(name, Kind::Def);
                self.exprs(arguments);
                if let ("pending", [only]) = (&*name.text, &arguments[..])
                    && let ExprKind::Name(message) = &*only.kind
                {
                    self.mention(message, Kind::Message);
                }
            }
            ExprKind::Paren(it) | ExprKind::Not(it) | ExprKind::Neg(it) | ExprKind::Prime(it) => {
                self.expr(it)
            }
            ExprKind::Field(owner, name) => self.part(owner, name, Space::Value),
            ExprKind::Index(array, indices) => self.exprs([array].into_iter().chain(indices)),
            ExprKind::Binary(_, left, right) | ExprKind::In(left, right) => {
                self.exprs([left, right])
            }
            ExprKind::Compare(first, links) => {
                self.exprs([first].into_iter().chain(links.iter().map(|(_, it)| it)))
            }
            ExprKind::If(test, yes, no) => self.exprs([test, yes, no]),
            ExprKind::Quantified(_, binders, body) => {
                self.with(None, binders, expr.span, |it| it.expr(body))
            }
            ExprKind::Record(name, fields) => {
                self.mention(name, Kind::Type);
                for (field, value) in fields {
                    self.mention(field, Kind::Field);
                    self.expr(value);
                }
            }
            ExprKind::Set(parts) | ExprKind::Temporal(_, parts) => self.exprs(parts),
            ExprKind::Attitude(agent, _, goal) => self.part(agent, goal, Kind::Goal.space()),
            ExprKind::Does(agent, action, arguments) => {
                self.part(agent, action, Kind::Action.space());
                self.exprs(arguments.iter().flatten());
            }
            ExprKind::AgentCall(agent, def, arguments) => {
                self.part(agent, def, Space::Value);
                self.exprs(arguments);
            }
        }
    }

    /// A field of a record, or something of an agent's.
    fn part(&mut self, owner: &Expr, name: &Ident, space: Space) {
        self.expr(owner);
        let whole = match &*owner.bare().kind {
            ExprKind::Index(family, _) => family,
            _ => owner,
        };
        match &*whole.bare().kind {
            ExprKind::Name(owner) => self.mention_after(owner, name, space),
            _ => self.mention(name, Kind::Field),
        }
    }
}
