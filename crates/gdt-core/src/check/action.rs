//! Actions, and what each of their outcomes may change.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declare::{flatten, variables_of};
use super::formula::{Facts, clauses};
use super::scope::{enter, name_of};
use super::shape::Shape;
use super::types::Bounds;
use super::{Checker, build};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Clause, ItemKind};
use crate::{codes, print};

pub struct CheckedAction {
    pub id: ActionId,
    pub parameters: Vec<Shape<BinderId>>,
    pub mentions: Vec<VarId>,
    pub during: Option<Expr>,
}

impl<'a> Checker<'a> {
    /// Checks the actions among `items`, and enters them in the present scope.
    pub(super) fn actions(&mut self, items: &'a [ast::Item]) {
        for item in items {
            let ItemKind::Action(written) = &item.kind else {
                continue;
            };
            let (found, mentions) = self.gathering(|checker| {
                checker.scoped(|checker| checker.action(written, item.doc.as_deref()))
            });
            let checked = found.map(|(id, parameters, during)| {
                self.usage.actions.push((&written.name, id));
                Rc::new(CheckedAction {
                    id,
                    parameters,
                    during,
                    mentions: mentions.into_keys().collect(),
                })
            });
            let actions = &mut self.scopes[self.here.scope].actions;
            if let Some(error) = enter(actions, &written.name, checked) {
                self.report(error);
            }
        }
    }

    /// Runs `work`, and also gives what it alone mentions.
    pub(super) fn gathering<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, FxHashMap<VarId, Span>) {
        let outer = std::mem::take(&mut self.body.mentions);
        let result = work(self);
        let inner = std::mem::replace(&mut self.body.mentions, outer);
        for (&var, &place) in &inner {
            self.body.mentions.entry(var).or_insert(place);
        }
        (result, inner)
    }

    pub(super) fn add_action(&mut self, action: Action) -> ActionId {
        let id = ActionId(self.design.actions.len() as u32);
        self.design.actions.push(action);
        self.body.actions.push(id);
        id
    }

    fn action(
        &mut self,
        written: &'a ast::Action,
        doc: Option<&str>,
    ) -> Option<(ActionId, Vec<Shape<BinderId>>, Option<Expr>)> {
        let (items, span) = (&written.items, written.name.span);
        let parameters = self.bind_all(&written.parameters, Bounds::Fixed);
        let pre = self.precondition(items);
        let listed = self.listed_changes(items);
        self.own_primes.clear();
        let post = self.effect(items, Clause::Post, listed.is_some());
        if let Some(post) = &post {
            self.check_post(post, listed.as_deref());
        }
        let gpf = self.effect(items, Clause::Gpf, false);
        if let Some(gpf) = &gpf {
            self.warn_of_forgotten_primes(gpf, "fail");
        }
        let fails = clauses(items, Clause::FailsWhen).next();
        let fails = fails.and_then(|test| self.guard(test, "`fails when`"));

        let succeeds = fails.iter().map(|test| build::not(test.clone(), test.span));
        let success: Vec<_> = succeeds.chain(post).collect();
        let success = build::all(&success).unwrap_or(build::truth(true, span));
        let failure = build::all(&fails.into_iter().chain(gpf).collect::<Vec<_>>());
        let action = Action {
            name: name_of(&written.name, doc),
            parameters: flatten(parameters.as_deref().unwrap_or_default()),
            pre,
            success: self.outcome(success, listed),
            failure_chance: self.failure_chance(items, failure.is_some()),
            failure: failure.map(|formula| self.outcome(formula, None)),
            is_assignment: false,
            pre_fault: crate::fault::FaultKind::Precondition,
            sends: None,
            long: None,
        };
        let (id, during) = self.short_or_long(written, action);
        Some((id, parameters?, during))
    }

    fn failure_chance(&mut self, items: &'a [ast::Item], can_fail: bool) -> Option<Expr> {
        let written = clauses(items, Clause::FailureChance).next()?;
        let chance = self.typed(written, &Type::Real)?;
        self.require_fixed(&chance, "a probability", None)?;
        let error = |message| Diagnostic::error(codes::PROBABILITY, message);
        match &chance.kind {
            ExprKind::Real(value) if !(0.0..=1.0).contains(&value.to_f64().value()) => {
                self.fail(error("a probability is from 0 to 1").label(written.span, "this is not"))
            }
            _ if !can_fail && clauses(items, Clause::Gpf).next().is_none() => self.fail(
                error("this action has a probability of failure, but cannot fail")
                    .label(written.span, "it has no `gpf` and no `fails when`")
                    .help("add `gpf true;` if it changes nothing when it fails"),
            ),
            _ => Some(chance),
        }
    }

    fn listed_changes(&mut self, items: &'a [ast::Item]) -> Option<Vec<VarId>> {
        let paths = items.iter().find_map(|item| match &item.kind {
            ItemKind::Changes(paths) => Some(paths),
            _ => None,
        })?;
        let listed = self.variable_list(paths, "`changes`");
        for &(var, place) in &listed {
            self.mention(var, place);
        }
        Some(listed.into_iter().map(|(var, _)| var).collect())
    }

    /// The variables that a list names, each once.
    pub(super) fn variable_list(
        &mut self,
        paths: &'a [ast::Expr],
        what: &str,
    ) -> Vec<(VarId, Span)> {
        let (mut listed, mut seen) = (Vec::new(), FxHashSet::default());
        for path in paths {
            let variables = self
                .variable_named(path, what)
                .map(|value| variables_of(&value));
            let fresh = variables
                .into_iter()
                .flatten()
                .filter(|&var| seen.insert(var));
            listed.extend(fresh.map(|var| (var, path.span)));
        }
        listed
    }

    /// A value whose every leaf is a plain variable.
    pub(super) fn variable_named(
        &mut self,
        written: &'a ast::Expr,
        what: &str,
    ) -> Option<Shape<Expr>> {
        let value = self.value(written, None)?;
        if variables_of(&value).len() == value.leaves().len() {
            self.reject_generated(variables_of(&value)[0], written.span)?;
            return Some(value);
        }
        self.fail(
            Diagnostic::error(codes::VARIABLE_KIND, format!("{what} needs a variable"))
                .label(written.span, "this is not the name of a variable"),
        )
    }

    /// The conjunction of an action's `post` or `gpf` clauses, if it has some and they are sound.
    pub(super) fn effect(
        &mut self,
        items: &'a [ast::Item],
        clause: Clause,
        has_changes: bool,
    ) -> Option<Expr> {
        let parts = self.each(clauses(items, clause), |checker, written| {
            checker.wide_prime = None;
            let formula = checker.typed(written, &Type::Bool)?;
            if checker.survey(&formula)?.ghost.is_some() {
                checker.keep_ghosts_apart(&formula);
            }
            match checker.wide_prime {
                Some(prime) if !has_changes => checker.fail(wide_prime(prime, clause)),
                _ => Some(formula),
            }
        })?;
        build::all(&parts)
    }

    fn keep_ghosts_apart(&mut self, formula: &Expr) {
        for conjunct in formula.conjuncts() {
            let facts = Facts::of(&self.design, conjunct);
            if facts.primes_stored_variable {
                self.reject_ghost(facts.ghost, "a conjunct that primes an ordinary variable");
            }
        }
    }

    fn check_post(&mut self, post: &Expr, listed: Option<&[VarId]>) {
        let literal = |part: &&Expr| matches!(part.kind, ExprKind::Bool(_));
        if !Facts::of(&self.design, post).primes_variable && !post.conjuncts().iter().all(literal) {
            let has_update = !forgotten_primes(&self.design, post).is_empty();
            let example = Vec::from_iter(post.conjuncts().into_iter().map(|it| match it.kind {
                // Beside an update, an inequality is more likely a condition on it.
                ExprKind::Binary(op, ..)
                    if has_update && !matches!(op, BinaryOp::Eq | BinaryOp::Iff) =>
                {
                    it.clone()
                }
                _ => with_prime(it).unwrap_or(it.clone()),
            }));
            let example =
                build::all(&example).filter(|it| Facts::of(&self.design, it).primes_variable);
            let example = example.map(|it| format!(", as in `{}`", print::expr(&self.design, &it)));
            let example = example.unwrap_or_default();
            self.report(
                Diagnostic::error(codes::POST_PRIMES_NOTHING, "this `post` primes nothing")
                    .label(post.span, "this is only about the state before the action")
                    .note("an unprimed variable is its value before the action, and a primed one its value after")
                    .help(format!(
                        "prime what the action changes{example}; a requirement is a `pre`, and no effect is `post true`"
                    )),
            );
        } else {
            self.warn_of_forgotten_primes(post, "succeed");
        }
        let Some(listed) = listed else { return };
        let listed: FxHashSet<_> = listed.iter().collect();
        let idle = std::mem::take(&mut self.own_primes);
        for (var, place) in idle.into_iter().filter(|(var, _)| !listed.contains(var)) {
            let message = format!(
                "`{}` is primed but not in `changes`",
                self.design[var].name.text
            );
            self.report(
                Diagnostic::warning(codes::NOT_CHANGED, message)
                    .label(place, "it keeps its value")
                    .help("add it to `changes`, or remove the prime"),
            );
        }
    }

    pub(super) fn warn_of_forgotten_primes(&mut self, formula: &Expr, verb: &str) {
        for (conjunct, mended) in forgotten_primes(&self.design, formula) {
            let mended = print::expr(&self.design, &mended);
            self.report(
                Diagnostic::warning(
                    codes::FORGOTTEN_PRIME,
                    "this looks like a change, but has no prime",
                )
                .label(conjunct.span, "both sides are the state before the action")
                .note(format!(
                    "the action can {verb} only where this is already true"
                ))
                .help(format!("to change the variable, write `{mended}`")),
            );
        }
    }

    pub(super) fn outcome(&mut self, formula: Expr, listed: Option<Vec<VarId>>) -> Outcome {
        let keeps_types = listed.is_some();
        let changes = match listed {
            Some(listed) => listed
                .into_iter()
                .map(|var| Change { var, cells: None })
                .collect(),
            None if self.exhausted => Vec::new(),
            None => {
                let (expanded, mut frame) = (self.expanded(&formula), Frame::default());
                frame.add(&self.design, &expanded);
                for change in &frame.changes {
                    self.reject_generated(change.var, formula.span);
                }
                frame.changes
            }
        };
        Outcome {
            formula,
            changes,
            keeps_types,
        }
    }
}

/// A variable or a cell, with a prime on the variable's name.
fn primed_target(target: &Expr) -> Option<Expr> {
    let kind = match &target.kind {
        ExprKind::Var(var, _) => ExprKind::Var(*var, Time::Primed),
        ExprKind::Index(array, at) => ExprKind::Index(primed_target(array)?, at.clone()),
        _ => return None,
    };
    Some(target.with_kind(kind))
}

/// A test with no prime, as the change that it most likely means: one variable gets a prime.
fn with_prime(test: &Expr) -> Option<Expr> {
    let kind = match &test.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => {
            ExprKind::Unary(UnaryOp::Not, with_prime(operand)?)
        }
        ExprKind::Binary(op, left, right) => match (primed_target(left), primed_target(right)) {
            _ if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Implies) => return None,
            (Some(left), _) => ExprKind::Binary(*op, left, right.clone()),
            (None, right) => ExprKind::Binary(*op, left.clone(), right?),
        },
        _ => return primed_target(test),
    };
    Some(test.with_kind(kind))
}

/// The conjuncts of an outcome that read like `x == x + 1`, each with what was likely meant.
pub fn forgotten_primes<'e>(design: &Design, formula: &'e Expr) -> Vec<(&'e Expr, Expr)> {
    let is_update = |target: &Expr, value: &Expr| {
        let mut recurs = false;
        value.walk(design, &mut |part| recurs |= part.same(target));
        recurs && !value.same(target) && primed_target(target).is_some()
    };
    let slips = formula
        .conjuncts()
        .into_iter()
        .filter(|conjunct| match &conjunct.kind {
            ExprKind::Binary(BinaryOp::Eq | BinaryOp::Iff, left, right) => {
                (is_update(left, right) || is_update(right, left))
                    && Facts::of(design, conjunct).prime.is_none()
            }
            _ => false,
        });
    slips.filter_map(|it| Some((it, with_prime(it)?))).collect()
}

fn wide_prime(prime: Span, clause: Clause) -> Diagnostic {
    let help = match clause {
        Clause::Post => {
            "prime single variables, as in `a'[i]`, or list what changes with `changes x, y;`"
        }
        _ => "outside a `post`, prime single variables, as in `a'[i]`",
    };
    Diagnostic::error(codes::WIDE_PRIME, "a prime on more than a variable's name")
        .label(prime, "every variable in this would be free to change")
        .help(help)
}

/// What a formula with no defs primes, in the order written.
#[derive(Default)]
pub struct Frame {
    pub changes: Vec<Change>,
    positions: FxHashMap<VarId, usize>,
    /// The binders around the part being added.
    quantified: FxHashSet<BinderId>,
}

impl Frame {
    /// Adds what is assigned to. A cell is one cell here, whatever its indices hold.
    pub fn add_target(&mut self, target: &Expr) {
        match &target.kind {
            ExprKind::Var(var, _) => self.change(*var).cells = None,
            ExprKind::Index(array, at) => match array.kind {
                ExprKind::Var(var, _) => self.add_cell(var, at),
                _ => self.add_target(array),
            },
            _ => unreachable!("a target is a variable or a cell"),
        }
    }

    fn add(&mut self, design: &Design, expr: &Expr) {
        match &expr.kind {
            ExprKind::Var(var, Time::Primed) => self.change(*var).cells = None,
            ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) => {
                self.quantified.extend(binders);
                expr.for_each_part(design, |part| self.add(design, part));
                return self.quantified.retain(|binder| !binders.contains(binder));
            }
            ExprKind::Index(array, at) => {
                if let ExprKind::Var(var, Time::Primed) = array.kind
                    && at.iter().all(|index| self.is_settled(design, index))
                {
                    return self.add_cell(var, at);
                }
            }
            _ => {}
        }
        expr.for_each_part(design, |part| self.add(design, part));
    }

    /// Whether an index has one value, known before the action.
    fn is_settled(&self, design: &Design, index: &Expr) -> bool {
        let mut settled = match &index.kind {
            ExprKind::Var(_, Time::Primed) | ExprKind::Unary(UnaryOp::Old, _) => false,
            ExprKind::Binder(id) => !self.quantified.contains(id),
            ExprKind::Quantified(..) => false,
            _ => true,
        };
        index.for_each_part(design, |part| {
            settled = settled && self.is_settled(design, part)
        });
        settled
    }

    fn add_cell(&mut self, var: VarId, at: &[Expr]) {
        // A repeat is harmless, so it is not worth quadratic time to find every one.
        const COMPARED: usize = 32;
        let same = |cell: &Vec<Expr>| cell.iter().zip(at).all(|(a, b)| a.same(b));
        if let Some(cells) = &mut self.change(var).cells
            && !cells.iter().rev().take(COMPARED).any(same)
        {
            cells.push(at.to_vec());
        }
    }

    fn change(&mut self, var: VarId) -> &mut Change {
        let position = *self.positions.entry(var).or_insert_with(|| {
            let cells = Some(Vec::new());
            self.changes.push(Change { var, cells });
            self.changes.len() - 1
        });
        &mut self.changes[position]
    }
}
