//! Plans.

use super::declare::flatten;
use super::rewrite::Rewrite;
use super::scope::unknown;
use super::shape::Shape;
use super::types::Bounds;
use super::{Checker, build};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::names::Kind;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, NodeKind as Written};
use crate::{codes, limits};

/// What is known of a node by its form, with the trees that it uses expanded.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub can_fail: bool,
    /// Some node in it [is reactive](NodeKind::is_reactive).
    pub is_reactive: bool,
    size: usize,
    depth: usize,
    /// How many of its nodes run a plan that was passed to its tree.
    runs: usize,
}

impl<'a> Checker<'a> {
    /// A node that holds its place until `complete`, or for ever if it has an error.
    pub(super) fn reserve_node(&mut self, span: Span) -> NodeId {
        let kind = NodeKind::Case(Vec::new());
        self.design.nodes.push(Node { kind, span });
        self.extents.push(Extent::default());
        NodeId(self.design.nodes.len() as u32 - 1)
    }

    fn complete(&mut self, id: NodeId, kind: NodeKind) {
        let (extent, span) = (self.extent(&kind), self.design[id].span);
        self.within(limits::PLAN_DEPTH, extent.depth, span);
        self.within(limits::PLAN_SIZE, extent.size.max(id.index()), span);
        (self.design[id].kind, self.extents[id.index()]) = (kind, extent);
    }

    pub(super) fn new_node(&mut self, kind: NodeKind, span: Span) -> NodeId {
        let id = self.reserve_node(span);
        self.complete(id, kind);
        id
    }

    fn extent(&self, kind: &NodeKind) -> Extent {
        let children = kind.children();
        let children = || children.iter().map(|child| self.extents[child.index()]);
        let mut own = Extent {
            can_fail: children().any(|child| child.can_fail),
            is_reactive: kind.is_reactive() || children().any(|child| child.is_reactive),
            size: children().map(|child| child.size).sum(),
            depth: children().map(|child| child.depth).max().unwrap_or(0),
            runs: children().map(|child| child.runs).sum(),
        };
        match kind {
            NodeKind::Goal(goal) => {
                own.can_fail = self.plan_can_fail(goal.plan, &goal.interruption);
            }
            NodeKind::Task(methods, body) => {
                own.can_fail =
                    methods.in_condition.is_some() || self.extents[body.index()].can_fail;
            }
            NodeKind::Do(action, _) => own.can_fail = self.design[*action].failure.is_some(),
            NodeKind::Long(long) => own.can_fail = self.design[long.action.end].failure.is_some(),
            NodeKind::Guard(guard) => own.can_fail |= guard.otherwise.is_none(),
            NodeKind::Check(test) => own.can_fail = !matches!(test.kind, ExprKind::Bool(true)),
            NodeKind::Await(wait) => own.can_fail = wait.unless.is_some(),
            NodeKind::Iter(iter) => own.can_fail = iter.guard.is_some(),
            NodeKind::Pick(_) => own.can_fail = true,
            NodeKind::RunParameter(..) => (own.can_fail, own.runs) = (true, 1),
            NodeKind::Group(group) if !group.all => own.can_fail = children().all(|c| c.can_fail),
            NodeKind::Use(tree, _) => {
                let tree = self.extents[self.design[*tree].root.index()];
                own = Extent {
                    can_fail: tree.can_fail,
                    is_reactive: own.is_reactive || tree.is_reactive,
                    size: own
                        .size
                        .saturating_mul(tree.runs.max(1))
                        .saturating_add(tree.size),
                    depth: own.depth + tree.depth,
                    runs: own.runs.saturating_mul(tree.runs),
                };
            }
            NodeKind::Group(_)
            | NodeKind::Par(_)
            | NodeKind::Race(_)
            | NodeKind::Case(_)
            | NodeKind::For(_) => {}
        }
        Extent {
            size: own.size.saturating_add(1),
            depth: own.depth + 1,
            ..own
        }
    }

    /// Whether a goal's plan can fail or be aborted, so that its condition is tested.
    pub(super) fn plan_can_fail(&self, plan: NodeId, interruption: &Interruption) -> bool {
        let can_be_aborted = interruption.abortable || interruption.methods.in_condition.is_some();
        can_be_aborted || self.extents[plan.index()].can_fail
    }

    pub(super) fn node(&mut self, written: &'a ast::Node) -> NodeId {
        if let Written::Block(nodes) = &*written.kind
            && let [only] = &nodes[..]
        {
            return self.node(only);
        }
        let id = self.reserve_node(written.head);
        if self
            .within(limits::PLAN_DEPTH, self.plan_depth, written.head)
            .is_some()
        {
            self.plan_depth += 1;
            let around = self.here.around;
            let kind = self.scoped(|checker| checker.node_kind(written, id));
            self.here.around = around;
            self.plan_depth -= 1;
            if let Some(kind) = kind.filter(|_| !self.exhausted) {
                self.complete(id, kind);
            }
        }
        id
    }

    fn node_kind(&mut self, written: &'a ast::Node, id: NodeId) -> Option<NodeKind> {
        let span = written.head;
        self.names.confine(written.span);
        match &*written.kind {
            Written::Goal(goal) => {
                (self.names).declare(&goal.name, Kind::Goal, written.span, goal.doc.as_deref());
                self.goal(goal, id).map(NodeKind::Goal)
            }
            Written::Iter(clauses, body) => self.iteration(clauses, body).map(NodeKind::Iter),
            Written::Do(name, arguments) => self.perform(name, arguments, span),
            Written::Use(name, arguments, given) => self.use_tree(name, arguments, given, span),
            Written::Check(test) => self.guard(test, "a `check`").map(NodeKind::Check),
            Written::Skip => Some(NodeKind::Check(build::truth(true, span))),
            Written::Assign(targets, values) => self.assignment(targets, values, span),
            Written::Await(wait) => self.wait(wait, id).map(NodeKind::Await),
            Written::AtOnce(wait, body) => Some(NodeKind::Group(Group {
                pauses: false,
                ..Group::sequence(vec![self.node(wait), self.node(body)])
            })),
            Written::Par(children) => self.par(children),
            Written::Race(children) => self.race(children, span),
            Written::Guard(test, body, otherwise) => self.guarded(test, body, otherwise, span),
            Written::Within(time, body, otherwise) => self.time_out(time, body, otherwise, span),
            Written::React(arms) => self.react(arms, span),
            Written::Sleep(time) => self.sleep(time, span),
            Written::Task(methods, body) => self.task(methods, body),
            Written::Send(send) => self.send(send, span),
            Written::Assert(claim) => self.assert(claim, span),
            Written::Group(group) => {
                if !group.locks.is_empty() {
                    self.here.around.sync = Some(span);
                }
                Some(self.group(group.all, group.ordered, &group.locks, &group.children))
            }
            Written::Block(nodes) => Some(self.group(true, true, &[], nodes)),
            Written::Case(arms) => self.each(arms, Self::arm).map(NodeKind::Case),
            Written::If(test, yes, no) => self.branch(test, yes, no.as_ref(), span),
            Written::For(counted) => self.counted_loop(counted).map(NodeKind::For),
            Written::Pick(binder, test, body) => self.pick(binder, test.as_ref(), body, span),
        }
    }

    fn perform(
        &mut self,
        name: &Ident,
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Option<NodeKind> {
        let found = self
            .visible()
            .find_map(|scope| scope.actions.get(&*name.text));
        let Some((action, declared)) = found.cloned() else {
            let names = self
                .visible()
                .flat_map(|scope| scope.actions.keys().copied());
            let mut error = unknown("action", name, names);
            if self
                .visible()
                .any(|scope| scope.trees.contains_key(&*name.text))
            {
                error = error.help(format!("it is a tree or a plan: write `use {}`", name.text));
            }
            return self.fail(error);
        };
        self.names.refer(name.span, declared);
        let action = action?;
        self.usage.performed.insert(action.id);
        for &var in &action.mentions {
            self.body.mentions.entry(var).or_insert(span);
        }
        let arguments =
            self.arguments((&name.text, declared), &action.parameters, arguments, span)?;
        self.each(&arguments, |checker, argument| {
            checker.require_executable(argument, "an argument")
        })?;
        match self.design[action.id].long {
            Some(long) => self.long(long, arguments, action.during.as_ref(), span),
            None => Some(NodeKind::Do(action.id, arguments)),
        }
    }

    fn group(
        &mut self,
        all: bool,
        ordered: bool,
        locks: &'a [ast::Expr],
        children: &'a [ast::Node],
    ) -> NodeKind {
        let (indices, locks) = self.locks(locks);
        NodeKind::Group(Group {
            all,
            ordered,
            pauses: true,
            indices,
            locks,
            children: children.iter().map(|child| self.node(child)).collect(),
        })
    }

    fn arm(&mut self, (guard, body): &'a (Option<ast::Expr>, ast::Node)) -> Option<Arm> {
        let guard = guard.as_ref().map(|guard| self.guard(guard, "a guard"));
        let body = self.node(body);
        let guard = transposed(guard)?;
        Some(Arm { guard, body })
    }

    fn branch(
        &mut self,
        test: &'a ast::Expr,
        yes: &'a ast::Node,
        no: Option<&'a ast::Node>,
        span: Span,
    ) -> Option<NodeKind> {
        let (test, yes) = (self.guard(test, "a guard"), self.node(yes));
        let no = match no {
            Some(no) => self.node(no),
            None => self.new_node(NodeKind::Check(build::truth(true, span)), span),
        };
        let arms = [(Some(test?), yes), (None, no)];
        Some(NodeKind::Case(
            arms.map(|(guard, body)| Arm { guard, body }).into(),
        ))
    }

    fn counted_loop(&mut self, written: &'a ast::For) -> Option<For> {
        let [low, high] = [&written.low, &written.high]
            .map(|bound| self.executable(bound, &Type::INT, "a bound of `for`"));
        let index = self.new_binders(&written.index, &Shape::One(Type::INT));
        let declared = written.index.span.to(written.high.span);
        (self.names).declare(&written.index, Kind::Binder, declared, None);
        self.here
            .locals
            .push((&written.index, Some(self.bound(&index))));
        let mut invariants = self.each(&written.invariants, Self::condition);
        self.take_given(
            &written.index,
            invariants.as_mut().unwrap_or(&mut Vec::new()),
            None,
        );
        let body = self.node(&written.body);
        Some(For {
            index: *index.first(),
            low: low?,
            high: high?,
            invariants: invariants?,
            body,
        })
    }

    /// A record is picked field by field, each so that the later ones can still be.
    fn pick(
        &mut self,
        binder: &'a ast::Binder,
        test: Option<&'a ast::Expr>,
        body: &'a ast::Node,
        span: Span,
    ) -> Option<NodeKind> {
        let binders = self.bind(binder, Bounds::Any);
        let condition = transposed(test.map(|test| self.guard(test, "a `pick`")));
        let mut body = self.node(body);
        let mut binders = flatten(&[binders?]);
        self.each(&binders, |checker, &id| {
            checker.pickable(id, binder.ty.span)
        })?;
        let mut condition = condition?.unwrap_or(build::truth(true, span));
        loop {
            let binder = binders.pop()?;
            let pick = NodeKind::Pick(Pick {
                binder,
                condition: condition.clone(),
                body,
            });
            if binders.is_empty() {
                return Some(pick);
            }
            body = self.new_node(pick, span);
            let later = self.copy_binder(binder, self.design[binder].ty.clone());
            let mut how = Rewrite::replacing([(binder, self.binder_value(later, span))]);
            let inner = self.rewrite(&condition, &mut how);
            condition = build::quantified(Quantifier::Exists, vec![later], inner, condition.span);
            self.measure(&condition)?;
        }
    }

    fn pickable(&mut self, binder: BinderId, span: Span) -> Option<()> {
        let ty = self.design[binder].ty.clone();
        if matches!(ty, Type::Array(_)) {
            let error = Diagnostic::error(codes::TYPE, "an array or a set cannot be picked");
            return self.fail(error.label(span, "pick its cells one at a time"));
        }
        self.each(ty.bounds(), |checker, bound| {
            checker.require_executable(bound, "a `pick`")
        })
        .map(|_| ())
    }
}

/// `None` if a part that is there has an error.
pub fn transposed<T>(part: Option<Option<T>>) -> Option<Option<T>> {
    part.map_or(Some(None), |checked| checked.map(Some))
}
