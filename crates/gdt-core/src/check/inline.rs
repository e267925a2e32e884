//! Trees that are written out at each use.
//!
//! A scheduler tests guards, runs methods and cancels actions for threads that are resting, so each
//! such node must stand in one place of one thread. A tree that holds one, or is passed a plan that
//! does, is therefore checked anew for each use. Its variable parameters are then other names for
//! what was passed, and a passed plan is checked wherever the tree runs it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::scope::{NamespaceId, Usable};
use super::shape::Shape;
use super::tree::CheckedTree;
use super::{Body, Checker};
use crate::design::*;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, NodeKind as Written};

/// What a use gives for one parameter.
pub enum Actual {
    Value(Vec<Argument>),
    Variable(Shape<Expr>),
    /// A position in [`Inlining::plans`].
    Plan(usize),
}

#[derive(Default)]
pub struct Inlining<'a> {
    /// The bodies whose checking waits for that of a tree.
    pub users: Vec<Body<'a>>,
    plans: Vec<PassedPlan<'a>>,
}

/// A plan, with the place where it was written.
struct PassedPlan<'a> {
    written: &'a ast::Node,
    scope: NamespaceId,
    locals: Vec<(&'a Ident, Option<Shape<Expr>>)>,
    /// A position in [`Inlining::users`].
    user: usize,
    givers: usize,
    is_reactive: bool,
    /// `None` until it has been checked.
    mentions: Option<FxHashMap<VarId, Span>>,
}

impl<'a> Checker<'a> {
    /// The tree as it is declared, if this use must inline it.
    pub(super) fn must_inline(
        &mut self,
        position: usize,
        name: &Ident,
        arguments: &'a [ast::Argument],
    ) -> Option<Rc<CheckedTree<'a>>> {
        let generic = self.generic_tree(position, name)?;
        let is_reactive = self.extents[self.design[generic.id].root.index()].is_reactive;
        // After an error a tree may use itself, and nothing will run anyway.
        (self.errors == 0 && (is_reactive || self.passes_reactive(arguments))).then_some(generic)
    }

    fn generic_tree(&mut self, position: usize, name: &Ident) -> Option<Rc<CheckedTree<'a>>> {
        if let Some(first) = self.written_trees[position].copies.first() {
            return Some(first.clone());
        }
        let givers = std::mem::take(&mut self.givers);
        let tree = self.tree(position, name.span);
        self.givers = givers;
        tree
    }

    fn passes_reactive(&mut self, arguments: &'a [ast::Argument]) -> bool {
        arguments.iter().any(|argument| match argument {
            ast::Argument::Plan(plan) => self.is_reactive(plan),
            ast::Argument::Value(_) => false,
        })
    }

    /// Whether the plan would hold a node that [is reactive](NodeKind::is_reactive).
    fn is_reactive(&mut self, written: &'a ast::Node) -> bool {
        let children: Vec<&'a ast::Node> = match &*written.kind {
            Written::Par(_)
            | Written::Race(_)
            | Written::Task(..)
            | Written::Guard(..)
            | Written::Within(..)
            | Written::React(_)
            | Written::Sleep(_) => return true,
            Written::Do(name, _) => {
                let found = self.visible().find_map(|it| it.actions.get(&*name.text));
                let action = found.and_then(|found| found.0.as_ref());
                return action.is_some_and(|it| self.design[it.id].long.is_some());
            }
            Written::Use(name, arguments, _) => {
                let found = self.visible().find_map(|it| it.trees.get(&*name.text));
                return match found.map(|found| found.0) {
                    Some(Usable::Tree(tree)) => self.must_inline(tree, name, arguments).is_some(),
                    Some(Usable::Passed(plan)) => self.inlining.plans[plan].is_reactive,
                    Some(Usable::Plan(..)) | None => false,
                };
            }
            Written::Goal(goal) => {
                let (marks, methods) = (&goal.interruption, &goal.interruption.methods);
                let plans = [&methods.suspend, &methods.resume, &methods.abort];
                if marks.suspendable.or(marks.abortable).is_some()
                    || methods.in_condition.is_some()
                    || plans.iter().any(|plan| plan.is_some())
                {
                    return true;
                }
                vec![&goal.plan]
            }
            Written::Iter(_, body) | Written::AtOnce(_, body) | Written::Pick(_, _, body) => {
                vec![body]
            }
            Written::For(each) => vec![&each.body],
            Written::Group(group) => group.children.iter().collect(),
            Written::Block(nodes) => nodes.iter().collect(),
            Written::Case(arms) => arms.iter().map(|arm| &arm.1).collect(),
            Written::If(_, yes, no) => [yes].into_iter().chain(no).collect(),
            Written::Check(_)
            | Written::Skip
            | Written::Assign(..)
            | Written::Await(_)
            | Written::Send(_)
            | Written::Assert(_) => Vec::new(),
        };
        children.into_iter().any(|child| self.is_reactive(child))
    }

    /// Keeps a plan for the tree that is about to be inlined.
    pub(super) fn pass(&mut self, written: &'a ast::Node) -> Actual {
        let plan = PassedPlan {
            written,
            scope: self.here.scope,
            locals: self.here.locals.clone(),
            user: self.inlining.users.len(),
            givers: self.givers.len(),
            is_reactive: self.is_reactive(written),
            mentions: None,
        };
        self.inlining.plans.push(plan);
        Actual::Plan(self.inlining.plans.len() - 1)
    }

    /// A `use` of a passed plan: that plan, with its writer's names, in the present thread.
    pub(super) fn run_passed(&mut self, position: usize) -> NodeKind {
        let plan = &self.inlining.plans[position];
        let (written, user) = (plan.written, plan.user);
        let scope = std::mem::replace(&mut self.here.scope, plan.scope);
        let locals = std::mem::replace(&mut self.here.locals, plan.locals.clone());
        let givers = self.givers.split_off(plan.givers.min(self.givers.len()));
        std::mem::swap(&mut self.body, &mut self.inlining.users[user]);
        let (node, mentions) = self.gathering(|checker| checker.node(written));
        std::mem::swap(&mut self.body, &mut self.inlining.users[user]);
        self.givers.extend(givers);
        (self.here.scope, self.here.locals) = (scope, locals);
        self.inlining.plans[position].mentions = Some(mentions);
        NodeKind::Group(Group::sequence(vec![node]))
    }

    /// Gives the values among a use's actuals, and adds what its plans mention.
    pub(super) fn close_inlined(
        &mut self,
        actuals: Vec<Actual>,
        in_plans: &mut FxHashMap<VarId, Span>,
    ) -> Vec<Argument> {
        let mut values = Vec::new();
        for actual in actuals {
            match actual {
                Actual::Value(arguments) => values.extend(arguments),
                Actual::Variable(_) => {}
                Actual::Plan(plan) => {
                    let PassedPlan {
                        written, mentions, ..
                    } = &mut self.inlining.plans[plan];
                    let (written, mentions) = (*written, mentions.take());
                    // One that the tree never runs may still have errors.
                    let check = || self.gathering(|checker| checker.node(written)).1;
                    in_plans.extend(mentions.unwrap_or_else(check));
                }
            }
        }
        values
    }

    pub(super) fn is_own(&self, var: VarId) -> bool {
        let owner = self.design[var].owner;
        !owner.is_environment() && !matches!(owner, Owner::EnvParameter(_))
    }
}
