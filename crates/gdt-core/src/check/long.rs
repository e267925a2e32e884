//! Long actions, `sleep` and `running`.

use std::sync::Arc;

use super::assign::internal_action;
use super::formula::clauses;
use super::rewrite::Rewrite;
use super::scope::{Meaning, NamespaceId, unknown};
use super::{Checker, build};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Clause, ItemKind};

impl<'a> Checker<'a> {
    /// Adds the action. If it is long, that is its end, and this also gives its `during`.
    pub(super) fn short_or_long(
        &mut self,
        written: &'a ast::Action,
        action: Action,
    ) -> (ActionId, Option<Expr>) {
        let (items, span) = (&written.items, written.name.span);
        if !written.is_long {
            items.iter().for_each(|item| self.reject_long_clause(item));
            return (self.add_action(action), None);
        }
        let stages = [(Clause::Start, "start"), (Clause::Cancel, "be cancelled")];
        let [start, cancel] = stages.map(|(clause, verb)| {
            let formula = self.effect(items, clause, false);
            (formula.iter()).for_each(|formula| self.warn_of_forgotten_primes(formula, verb));
            self.outcome(formula.unwrap_or(build::truth(true, span)), None)
        });
        let during = clauses(items, Clause::During);
        let during = self.each(during, |checker, it| checker.assertion(it, "a `during`"));
        let long = self.add_long(action, start, cancel, false);
        (long.end, during.and_then(|parts| build::all(&parts)))
    }

    fn reject_long_clause(&mut self, item: &ast::Item) {
        let word = match item.kind {
            ItemKind::Clause(Clause::Start, _) => "start",
            ItemKind::Clause(Clause::During, _) => "during",
            ItemKind::Clause(Clause::Cancel, _) => "cancel",
            _ => return,
        };
        self.report(
            Diagnostic::error(codes::PLACEMENT, format!("`{word}` needs a long action"))
                .label(item.span, "this action takes no time")
                .help("declare it as `long action`"),
        );
    }

    fn add_long(
        &mut self,
        mut end: Action,
        start: Outcome,
        cancel: Outcome,
        is_sleep: bool,
    ) -> LongAction {
        let first = self.design.actions.len() as u32;
        let long = LongAction {
            start: ActionId(first),
            end: ActionId(first + 1),
            cancel: ActionId(first + 2),
            is_sleep,
        };
        end.long = Some(long);
        let pre = end.pre.take();
        let stage = |word: &str, success, pre| Action {
            name: Name {
                text: format!("{word} {}", end.name.text),
                ..end.name.clone()
            },
            pre,
            success,
            failure: None,
            failure_chance: None,
            ..end.clone()
        };
        let (start, cancel) = (stage("start", start, pre), stage("cancel", cancel, None));
        [start, end, cancel]
            .into_iter()
            .for_each(|action| _ = self.add_action(action));
        long
    }

    /// A `do` of a long action.
    pub(super) fn long(
        &mut self,
        action: LongAction,
        mut arguments: Vec<Expr>,
        during: Option<&Expr>,
        span: Span,
    ) -> Option<NodeKind> {
        let what = if action.is_sleep {
            "`sleep`"
        } else {
            "a long action"
        };
        self.reject_in_method(what, span)?;
        let (parameters, mut kept) = (self.design[action.end].parameters.clone(), Vec::new());
        for (&parameter, argument) in parameters.iter().zip(&mut arguments) {
            if !argument.variables(&self.design).is_empty() {
                let binder = self.copy_binder(parameter, self.design[parameter].ty.clone());
                let value = self.binder_value(binder, argument.span);
                kept.push((binder, std::mem::replace(argument, value)));
            }
        }
        let mut how = Rewrite::replacing(parameters.into_iter().zip(arguments.clone()));
        let during = during.map(|during| Claim {
            kind: ClaimKind::Invariant,
            label: None,
            condition: Condition {
                expr: self.rewrite(during, &mut how),
                relational: false,
            },
            span: during.span,
        });
        if let Some(during) = &during {
            self.measure(&during.condition.expr)?;
        }
        Some(NodeKind::Long(Long {
            action,
            kept,
            arguments,
            during,
        }))
    }

    pub(super) fn sleep(&mut self, time: &'a ast::Duration, span: Span) -> Option<NodeKind> {
        let milliseconds = self.milliseconds(time)?;
        let end = Action {
            parameters: vec![self.new_binder("ms".into(), span, Type::INT)],
            is_assignment: false,
            ..internal_action("sleep".into(), &[], span)
        };
        let nothing = end.success.clone();
        let action = self.add_long(end, nothing.clone(), nothing, true);
        self.long(action, vec![milliseconds], None, span)
    }

    /// `running(a)`, as it reads in this scope. Its counter is declared when it is first asked for.
    pub(super) fn running(
        &mut self,
        scope: NamespaceId,
        action: &ast::Expr,
        span: Span,
    ) -> Option<Expr> {
        let ast::ExprKind::Name(name) = &*action.bare().kind else {
            let error = Diagnostic::error(codes::TYPE, "`running` takes a long action's name");
            return self.fail(error.label(action.span, "write the name alone, with no arguments"));
        };
        let scopes = std::iter::successors(Some(scope), |&it| self.scopes[it].parent);
        let scopes = Vec::from_iter(scopes.map(|it| &self.scopes[it]));
        // An action that is a leaf of a behaviour tree comes with a def for this.
        let given = format!("running({})", name.text);
        if let Some(&entry) = scopes.iter().find_map(|it| it.values.get(&*given)) {
            let Meaning::Def(def) = self.resolve(entry, span)? else {
                return None;
            };
            return self
                .call_def(&def, &[], span)?
                .leaves()
                .into_iter()
                .next()
                .cloned();
        }
        let Some(&declared) = scopes
            .iter()
            .find_map(|it| it.long_actions.get(&*name.text))
        else {
            let names = scopes.iter().flat_map(|it| it.long_actions.keys().copied());
            return self.fail(unknown("long action", name, names));
        };
        let Some(agent) = scopes.iter().find_map(|it| it.agent) else {
            return self.fail(
                Diagnostic::error(codes::PLACEMENT, "`running` needs an agent's action")
                    .label(span, "this tree belongs to no agent")
                    .help("declare the tree in its agent, or set a variable in `start`"),
            );
        };
        self.names.refer(name.span, declared);
        if !self.counters.contains_key(&declared) {
            let text = format!("running.{}", name.text);
            let var = self.generated_variable(text, up_to(1, span), Owner::Agent(agent), declared);
            self.counters.insert(declared, (agent, var));
        }
        let count = ExprKind::Var(self.counters[&declared].1, Time::Plain);
        let count = Expr::new(count, Type::INT, span);
        let call = Call {
            name: format!("running({})", name.text).into(),
            declared,
            primed: false,
            arguments: Vec::new(),
            body: build::binary(BinaryOp::Gt, count, build::integer(0, span), span),
        };
        Some(Expr::new(ExprKind::Call(Arc::new(call)), Type::Bool, span))
    }

    /// Has the stages of each action that `running` asks about keep its counter.
    pub(super) fn count_running(&mut self) {
        let counters = std::mem::take(&mut self.counters);
        for (declared, (agent, var)) in counters.into_iter().filter(|_| self.errors == 0) {
            let most = most_at_once(&self.design, agent, declared);
            self.design[var].ty = up_to(most, declared);
            if !self.design[agent].variables.contains(&var) {
                self.design[agent].variables.push(var);
            }
            for id in self.design.action_ids() {
                let action = &mut self.design[id];
                let Some(long) = action.long.filter(|_| action.name.span == declared) else {
                    continue;
                };
                for outcome in [&mut action.success].into_iter().chain(&mut action.failure) {
                    let span = outcome.formula.span;
                    let update = counted(var, id == long.start, most, span);
                    outcome.formula =
                        build::binary(BinaryOp::And, outcome.formula.clone(), update, span);
                    outcome.changes.push(Change { var, cells: None });
                }
            }
        }
    }
}

fn up_to(most: usize, span: Span) -> Type {
    let [low, high] = [0, most].map(|bound| Some(build::integer(bound, span)));
    Type::Int { low, high }
}

/// The counter goes one up or down. The clamps change no run, and spare the proof of its range.
fn counted(var: VarId, starts: bool, most: usize, span: Span) -> Expr {
    let [old, new] =
        [Time::Plain, Time::Primed].map(|it| Expr::new(ExprKind::Var(var, it), Type::INT, span));
    let (step, clamp, bound) = match starts {
        true => (BinaryOp::Add, BinaryOp::Min, most),
        false => (BinaryOp::Sub, BinaryOp::Max, 0),
    };
    let mut value = build::integer(bound, span);
    if most > 1 {
        let moved = build::binary(step, old, build::integer(1, span), span);
        value = build::binary(clamp, moved, value, span);
    }
    build::binary(BinaryOp::Eq, new, value, span)
}

/// A bound, of at least one, on how many of an agent's threads run the action at once.
fn most_at_once(design: &Design, agent: AgentId, action: Span) -> usize {
    fn under(design: &Design, node: NodeId, action: Span) -> usize {
        let parts = design
            .parts(node)
            .into_iter()
            .map(|it| under(design, it, action));
        match &design[node].kind {
            NodeKind::Long(long) => usize::from(design[long.action.end].name.span == action),
            NodeKind::Par(_) | NodeKind::Race(_) => parts.sum(),
            _ => parts.max().unwrap_or(0),
        }
    }
    let continues = |&node: &NodeId| matches!(&design[node].kind, NodeKind::Goal(it) if it.interruption.continuing);
    let each = design[agent]
        .behaviours
        .iter()
        .map(|it| under(design, it.root, action));
    // A suspension cancels all but what a continuing goal runs.
    match design.statements(agent).iter().any(continues) {
        true => each.sum::<usize>().max(1),
        false => each.fold(1, usize::max),
    }
}
