//! Parameterized trees and their uses.
//!
//! No agent may be in two uses of one tree at once. That could only happen while a plan that was
//! passed to a tree runs, so such a plan gets its own copy of any tree that is running around it. So
//! does each of an agent's threads.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::declare::variables_of;
use super::expr::arity;
use super::inline::Actual;
use super::interruption::Around;
use super::scope::{Meaning, NamespaceId, State, Usable, cycle, name_of, unknown};
use super::shape::Shape;
use super::types::{Bounds, same_type, types_of};
use super::{Body, Checker, Context};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};

pub struct WrittenTree<'a> {
    written: &'a ast::Tree,
    doc: Option<&'a str>,
    agent: Option<AgentId>,
    scope: NamespaceId,
    in_progress: bool,
    pub copies: Vec<Rc<CheckedTree<'a>>>,
}

impl WrittenTree<'_> {
    pub fn name(&self) -> &Ident {
        &self.written.name
    }
}

pub struct CheckedTree<'a> {
    pub id: TreeId,
    /// `None` is one whose type has an error.
    parameters: Vec<Option<Parameter>>,
    pub body: Body<'a>,
    /// The trees that take plans among this one and those that it uses, however indirectly.
    holders: Vec<TreeId>,
    /// Of each agent's threads, only the one with this number uses this copy.
    thread: usize,
}

enum Parameter {
    Value(Shape<Type>),
    Variable { ty: Shape<Type>, own: bool },
    Plan,
}

/// The variables that one use passes: where, and whether to a `var` parameter.
type Passed = FxHashMap<VarId, (Span, bool)>;

impl<'a> Checker<'a> {
    pub(super) fn declare_tree(
        &mut self,
        written: &'a ast::Tree,
        doc: Option<&'a str>,
        agent: Option<AgentId>,
    ) -> usize {
        self.written_trees.push(WrittenTree {
            written,
            doc,
            agent,
            scope: self.here.scope,
            in_progress: false,
            copies: Vec::new(),
        });
        self.written_trees.len() - 1
    }

    /// A copy of the tree that may be used here.
    pub(super) fn tree(&mut self, position: usize, needed_at: Span) -> Option<Rc<CheckedTree<'a>>> {
        let (entry, running) = (&self.written_trees[position], &self.here.running);
        if entry.in_progress {
            return self.fail(cycle(entry.name(), needed_at));
        }
        let thread = self.here.around.thread;
        let is_free = |copy: &&Rc<CheckedTree>| {
            copy.thread == thread
                && (copy.holders.iter()).all(|holder| running.binary_search(holder).is_err())
        };
        let is_annotated = !self.givers.is_empty();
        if let Some(copy) = entry.copies.iter().find(is_free).filter(|_| !is_annotated) {
            return Some(copy.clone());
        }
        self.written_trees[position].in_progress = true;
        let copy = self.copy_tree(position, Around::tree(thread), None);
        self.written_trees[position].in_progress = false;
        (self.written_trees[position].copies).extend((!is_annotated).then(|| copy.clone()));
        Some(copy)
    }

    /// With `actuals`, one for each parameter, the copy is inlined.
    pub(super) fn copy_tree(
        &mut self,
        position: usize,
        around: Around,
        actuals: Option<&[Actual]>,
    ) -> Rc<CheckedTree<'a>> {
        let inner = Context {
            running: self.here.running.clone(),
            locals: Vec::new(),
            goal: None,
            around,
            scope: self.open_scope(self.written_trees[position].scope, None),
        };
        let here = std::mem::replace(&mut self.here, inner);
        self.inlining.users.push(std::mem::take(&mut self.body));
        let copy = Rc::new(self.check_tree(position, actuals));
        (self.here, self.body) = (here, self.inlining.users.pop().unwrap_or_default());
        self.trees.insert(copy.id, copy.clone());
        copy
    }

    fn check_tree(&mut self, position: usize, actuals: Option<&[Actual]>) -> CheckedTree<'a> {
        let WrittenTree {
            written,
            doc,
            agent,
            ..
        } = self.written_trees[position];
        let id = TreeId(self.design.trees.len() as u32);
        self.design.trees.push(Tree {
            name: name_of(&written.name, doc),
            agent,
            parameters: Vec::new(),
            pre: None,
            claims: Vec::new(),
            actions: Vec::new(),
            root: NodeId(0),
            is_annotated: !self.givers.is_empty() || actuals.is_some(),
            is_inlined: actuals.is_some(),
        });
        let parameters = written
            .parameters
            .iter()
            .enumerate()
            .map(|(at, parameter)| {
                match actuals.map(|actuals| &actuals[at]) {
                    None | Some(Actual::Value(_)) => return self.tree_parameter(id, parameter),
                    Some(Actual::Variable(value)) => {
                        let meaning = Meaning::Value(value.clone());
                        self.add_value(parameter.name(), State::Done(Some(meaning)));
                    }
                    Some(&Actual::Plan(plan)) => {
                        self.add_usable(parameter.name(), Usable::Passed(plan))
                    }
                }
                None
            });
        let parameters: Vec<_> = parameters.collect();
        let entries = self.entries.len();
        for item in &written.items {
            self.declare(item, None);
        }
        self.resolve_all(entries..self.entries.len());
        self.design[id].pre = self.precondition(&written.items);
        let claims = written
            .items
            .iter()
            .filter_map(|item| self.claim(item, None));
        self.design[id].claims = claims.collect();
        self.actions(&written.items);
        self.design[id].root = self.node(&written.root);

        let mut body = std::mem::take(&mut self.body);
        self.design[id].actions = std::mem::take(&mut body.actions);
        // Its own variables mean nothing to a user, and would pile up along a chain of trees.
        body.mentions.retain(|&var, _| {
            let owner = self.design[var].owner;
            owner.is_environment() || matches!(owner, Owner::Agent(_))
        });
        body.sendings.sort_unstable();
        body.sendings.dedup();
        let takes_plan = parameters
            .iter()
            .any(|p| matches!(p, Some(Parameter::Plan)));
        let used = body.uses.iter().flat_map(|tree| &self.trees[tree].holders);
        let holders = union(used.copied().chain(takes_plan.then_some(id)));
        CheckedTree {
            id,
            parameters,
            body,
            holders,
            thread: self.here.around.thread,
        }
    }

    fn tree_parameter(
        &mut self,
        tree: TreeId,
        written: &'a ast::TreeParameter,
    ) -> Option<Parameter> {
        let (binder, owner) = match written {
            ast::TreeParameter::Value(binder) => (binder, None),
            ast::TreeParameter::Own(binder) => (binder, Some(Owner::OwnParameter(tree))),
            ast::TreeParameter::Env(binder) => (binder, Some(Owner::EnvParameter(tree))),
            ast::TreeParameter::Plan(name) => {
                self.add_usable(name, Usable::Plan(tree, self.design[tree].parameters.len()));
                self.design[tree]
                    .parameters
                    .push(TreeParameter::Plan(name_of(name, None)));
                return Some(Parameter::Plan);
            }
        };
        let ty = self.ty(&binder.ty, Bounds::Fixed);
        let value = ty.as_ref().map(|ty| match owner {
            Some(owner) => self.new_variables(&binder.name, None, ty, owner, false),
            None => {
                let binders = self.new_binders(&binder.name, ty);
                self.bound(&binders)
            }
        });
        let leaves = value.iter().flat_map(Shape::leaves);
        self.design[tree]
            .parameters
            .extend(leaves.map(|leaf| match leaf.kind {
                ExprKind::Var(var, _) => TreeParameter::Variable(var),
                ExprKind::Binder(binder) => TreeParameter::Value(binder),
                _ => unreachable!("it was just declared as one of these"),
            }));
        self.add_value(&binder.name, State::Done(value.map(Meaning::Value)));
        let (ty, own) = (ty?, matches!(owner, Some(Owner::OwnParameter(_))));
        Some(match owner {
            Some(_) => Parameter::Variable { ty, own },
            None => Parameter::Value(ty),
        })
    }

    pub(super) fn use_tree(
        &mut self,
        name: &Ident,
        arguments: &'a [ast::Argument],
        clauses: &'a [ast::GivenClause],
        span: Span,
    ) -> Option<NodeKind> {
        let (usable, declared) = self.usable(name)?;
        let position = match usable {
            Usable::Tree(position) => position,
            _ if !clauses.is_empty() => {
                let error = Diagnostic::error(codes::SYNTAX, "a passed plan takes no clauses");
                return self.fail(error.label(clauses[0].keyword, "write this at the loop"));
            }
            _ if !arguments.is_empty() => {
                return self.fail(arity("a plan", "argument", 0, arguments.len(), span));
            }
            Usable::Plan(tree, position) => return Some(NodeKind::RunParameter(tree, position)),
            Usable::Passed(plan) => return Some(self.run_passed(plan)),
        };
        let inlined = self.must_inline(position, name, arguments);
        let tree = match &inlined {
            Some(generic) => generic.clone(),
            None => self.enter_use(name, clauses, span, |it| it.tree(position, name.span))?,
        };
        if tree.parameters.len() != arguments.len() {
            let name = format!("`{}`", name.text);
            let error = arity(
                &name,
                "argument",
                tree.parameters.len(),
                arguments.len(),
                span,
            );
            return self.fail(error.label(declared, "declared here"));
        }
        let (mut passed, mut in_plans) = (Passed::default(), FxHashMap::default());
        let pairs = tree.parameters.iter().zip(arguments);
        if inlined.is_some() {
            let actuals = self.each(pairs, |checker, (parameter, argument)| {
                match (parameter.as_ref()?, argument) {
                    (Parameter::Value(ty), ast::Argument::Value(value)) => {
                        checker.value_argument(value, ty).map(Actual::Value)
                    }
                    (Parameter::Variable { ty, own }, ast::Argument::Value(value)) => {
                        let value = checker.variable_argument(value, ty, *own, &mut passed);
                        value.map(Actual::Variable)
                    }
                    (Parameter::Plan, ast::Argument::Plan(plan)) => Some(checker.pass(plan)),
                    (_, argument) => checker.fail(wrong_kind(argument)),
                }
            })?;
            let around = self.here.around.inlined_tree();
            let copy = |it: &mut Self| Some(it.copy_tree(position, around, Some(&actuals)));
            let copy = self.enter_use(name, clauses, span, copy)?;
            let values = self.close_inlined(actuals, &mut in_plans);
            self.reject_aliases(&passed, &tree, &in_plans);
            return Some(NodeKind::Use(copy.id, values));
        }
        let arguments = self.each(pairs, |checker, (parameter, argument)| {
            match (parameter.as_ref()?, argument) {
                (Parameter::Value(ty), ast::Argument::Value(value)) => {
                    checker.value_argument(value, ty)
                }
                (Parameter::Variable { ty, own }, ast::Argument::Value(value)) => {
                    let value = checker.variable_argument(value, ty, *own, &mut passed)?;
                    Some(
                        variables_of(&value)
                            .into_iter()
                            .map(Argument::Variable)
                            .collect(),
                    )
                }
                (Parameter::Plan, ast::Argument::Plan(plan)) => {
                    let (plan, mentions) =
                        checker.gathering(|checker| checker.plan_argument(plan, &tree));
                    in_plans.extend(mentions);
                    Some(vec![Argument::Plan(plan)])
                }
                (_, argument) => checker.fail(wrong_kind(argument)),
            }
        });
        self.reject_aliases(&passed, &tree, &in_plans);
        Some(NodeKind::Use(tree.id, arguments?.concat()))
    }

    /// Notes in the user's body what the tree that `copy` makes does.
    fn enter_use(
        &mut self,
        name: &Ident,
        clauses: &'a [ast::GivenClause],
        span: Span,
        copy: impl FnOnce(&mut Self) -> Option<Rc<CheckedTree<'a>>>,
    ) -> Option<Rc<CheckedTree<'a>>> {
        let (tree, in_clauses) = self.tree_for_use(name, clauses, copy)?;
        self.body.uses.push(tree.id);
        self.body.sendings.extend(&tree.body.sendings);
        for &var in tree.body.mentions.keys() {
            self.body.mentions.entry(var).or_insert(span);
        }
        for (var, place) in in_clauses {
            self.body.mentions.entry(var).or_insert(place);
        }
        Some(tree)
    }

    fn usable(&mut self, name: &Ident) -> Option<(Usable, Span)> {
        let text = &*name.text;
        let found = self.visible().find_map(|scope| scope.trees.get(text));
        if let Some(&found) = found {
            self.names.refer(name.span, found.1);
            return Some(found);
        }
        let names = self.visible().flat_map(|scope| scope.trees.keys().copied());
        let mut error = unknown("tree", name, names);
        if self.visible().any(|scope| scope.actions.contains_key(text)) {
            error = error.help(format!("it is an action: write `do {text}`"));
        }
        self.fail(error)
    }

    fn value_argument(
        &mut self,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
    ) -> Option<Vec<Argument>> {
        let value = self.shaped(written, ty)?;
        self.each(value.leaves(), |checker, leaf| {
            checker.require_executable(leaf, "an argument")?;
            Some(Argument::Value(leaf.clone()))
        })
    }

    fn plan_argument(&mut self, plan: &'a ast::Node, tree: &CheckedTree) -> NodeId {
        let running = union(self.here.running.iter().chain(&tree.holders).copied());
        let outer = std::mem::replace(&mut self.here.running, running);
        let plan = self.node(plan);
        self.here.running = outer;
        plan
    }

    fn variable_argument(
        &mut self,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
        own: bool,
        passed: &mut Passed,
    ) -> Option<Shape<Expr>> {
        let what = if own {
            "a `var` parameter"
        } else {
            "an `env` parameter"
        };
        let (value, place) = (self.variable_named(written, what)?, written.span);
        let is_same = |(leaf, ty): (&Expr, &Type)| same_type(&self.design, &leaf.ty, ty);
        if !value.is_like(ty) || !value.leaves().into_iter().zip(ty.leaves()).all(is_same) {
            let (due, found) = (self.spell(ty), self.spell(&types_of(&value)));
            return self.fail(
                Diagnostic::error(codes::TYPE, format!("expected a variable of type `{due}`"))
                    .label(place, format!("its type is `{found}`"))
                    .note("the tree both reads and changes it, so the types must be exactly equal"),
            );
        }
        let variables = variables_of(&value);
        self.each(variables, |checker, var| {
            checker.mention(var, place);
            let Variable { owner, ghost, .. } = checker.design[var];
            checker.reject_ghost(ghost.then_some((var, place)), "an argument")?;
            if own && (owner.is_environment() || matches!(owner, Owner::EnvParameter(_))) {
                return checker.fail(not_own(place));
            }
            if let Some((first, _)) = passed.insert(var, (place, own)) {
                let error = checker.alias(var, "is passed twice", place);
                return checker.fail(error.label(first, "first passed here"));
            }
            Some(())
        })?;
        Some(value)
    }

    fn reject_aliases(
        &mut self,
        passed: &Passed,
        tree: &CheckedTree,
        in_plans: &FxHashMap<VarId, Span>,
    ) {
        for (&var, &(place, own)) in passed {
            if let Some(&named) = tree.body.mentions.get(&var) {
                let error = self.alias(var, "is passed to a tree that also names it", place);
                self.report(error.label(named, "the tree names it here"));
            } else if let Some(&named) = in_plans.get(&var).filter(|_| !own) {
                let error = self.alias(var, "is passed as `env` with a plan that names it", place);
                self.report(error.label(named, "the plan names it here"));
            }
        }
    }

    fn alias(&self, var: VarId, how: &str, place: Span) -> Diagnostic {
        Diagnostic::error(
            codes::ALIAS,
            format!("`{}` {how}", self.design[var].name.text),
        )
        .label(place, "it would have two names in the tree")
        .note("a tree is proved on the footing that its variables are distinct")
        .help("pass another variable, or let the tree use one name for it")
    }
}

/// Sorted and without repeats.
fn union(trees: impl Iterator<Item = TreeId>) -> Vec<TreeId> {
    let mut trees: Vec<_> = trees.collect();
    trees.sort_unstable();
    trees.dedup();
    trees
}

fn not_own(place: Span) -> Diagnostic {
    let message = "a `var` parameter takes one of the agent's own variables";
    Diagnostic::error(codes::VARIABLE_KIND, message)
        .label(place, "others may change this one")
        .help("declare the parameter with `env`")
}

fn wrong_kind(argument: &ast::Argument) -> Diagnostic {
    match argument {
        ast::Argument::Value(value) => {
            Diagnostic::error(codes::TYPE, "expected a plan, found a value")
                .label(value.span, "this parameter takes a plan")
                .help("write it in braces, as in `{ do step; }` or `{ use attempt; }`")
        }
        ast::Argument::Plan(plan) => {
            Diagnostic::error(codes::TYPE, "expected a value, found a plan")
                .label(plan.span, "this parameter is not declared with `plan`")
        }
    }
}
