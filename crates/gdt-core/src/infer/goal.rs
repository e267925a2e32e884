//! Goals, and all that a parent knows of one.

use std::sync::Arc;

use super::action::has_range;
use super::record::{About, Need, Part};
use super::{Event, Exits, Scope, State, Values, Walk};
use crate::design::{ClaimKind, Condition, Goal, NodeId, NodeKind};
use crate::logic::Term;

/// A goal that is under way.
pub(super) struct Pursuit<'a> {
    pub goal: &'a Goal,
    pub scope: &'a Arc<Scope>,
    pub began: &'a Values,
}

impl Walk<'_> {
    /// Also returns the state in which it fails, before its marks are trusted.
    pub(super) fn goal(
        &mut self,
        node: NodeId,
        goal: &Goal,
        outer: &Scope,
        mut entry: State,
    ) -> (Exits, State) {
        let span = self.design[node].span;
        let mut scope = outer.clone();
        scope.site.goal = Some(node);
        let scope = &Arc::new(scope);
        self.set_locals(node, goal, scope, &mut entry);
        let pursuit = Pursuit {
            goal,
            scope,
            began: &entry.values,
        };

        self.open_goal(scope, &entry.values);
        let (mut state, mut achieved) = (entry.clone(), Vec::new());
        if goal.lazy {
            state = self.pause(&state, scope);
            let judged = self.judge(&pursuit, state);
            achieved.push(judged.success);
            state = judged.failure;
        }
        let plan = &self.design[goal.plan].kind;
        let Exits {
            mut success,
            mut failure,
        } = self.task(node, scope, |walk| match plan {
            NodeKind::Iter(iter) => walk.visit(goal.plan, scope, state, |walk, state| {
                (walk.iterate(goal.plan, iter, &pursuit, state), None)
            }),
            _ => walk.node(goal.plan, scope, state),
        });
        if matches!(plan, NodeKind::Iter(_)) {
            // A loop succeeds only on seeing the condition true.
            self.require(Need::Satisfaction, span, Vec::new(), scope, &mut success);
        } else {
            self.require_condition(Need::Satisfaction, node, &goal.sc, &pursuit, &mut success);
        }
        achieved.push(success);

        if !failure.dead {
            if !plan.is_leaf() {
                failure = self.pause(&failure, scope);
            }
            let judged = self.judge(&pursuit, failure);
            achieved.push(judged.success);
            failure = judged.failure;
        }
        let mut ways_to_fail = self.close_goal();
        ways_to_fail.insert(0, failure.clone());
        let unmarked = self.merge(ways_to_fail);
        self.require_marks(node, &pursuit, &mut failure);

        let mut success = self.merge(achieved);
        // A summary would lose count of the steps.
        let is_summarized = !self.hints.see_through_goals && self.responses().is_empty();
        if is_summarized && self.hypothesis.is_none() && !success.dead {
            success = self.summary(node, &pursuit, &entry, &success);
        }
        for (var, _) in &goal.locals {
            let slot = scope.slot(&self.view, *var);
            success.values.set(slot, Values::UNSET);
            failure.values.set(slot, Values::UNSET);
        }
        (Exits { success, failure }, unmarked)
    }

    /// What a goal owes as it fails.
    pub(super) fn require_marks(&mut self, node: NodeId, pursuit: &Pursuit, failure: &mut State) {
        let span = self.design[node].span;
        if pursuit.goal.marked_ns {
            self.require(
                Need::NeverFails,
                span,
                vec![Part::whole(Term::FALSE, span)],
                pursuit.scope,
                failure,
            );
        }
        if let Some(gpf) = &pursuit.goal.gpf {
            self.require_condition(Need::Gpf, node, gpf, pursuit, failure);
        }
    }

    fn set_locals(&mut self, node: NodeId, goal: &Goal, scope: &Scope, state: &mut State) {
        for (var, initial) in &goal.locals {
            let (slot, variable) = (scope.slot(&self.view, *var), &self.design[*var]);
            let value = self.evaluate(initial, scope, state);
            self.assign(state, slot, value);
            self.history.advance(state, Event::Began(node));
            if has_range(&variable.ty) {
                let holds = self.fits(value, &variable.ty);
                let part = Part {
                    holds,
                    span: variable.name.span,
                    about: About::Slot(slot),
                };
                self.require(Need::Range(None), initial.span, vec![part], scope, state);
            }
        }
    }

    /// Tests the goal's `sc`.
    pub(super) fn judge(&mut self, pursuit: &Pursuit, mut state: State) -> Exits {
        let Condition { expr, relational } = &pursuit.goal.sc;
        self.assume_deferred([expr], pursuit.scope, &mut state);
        let parts = self.conjuncts(
            [(expr, *relational)],
            pursuit.scope,
            pursuit.began,
            &state.values,
        );
        self.require_defined(expr.span, pursuit.scope, &mut state);
        let satisfied = self.all(&parts);
        self.split(&state, satisfied)
    }

    fn require_condition(
        &mut self,
        need: Need,
        node: NodeId,
        condition: &Condition,
        pursuit: &Pursuit,
        state: &mut State,
    ) {
        let Condition { expr, relational } = condition;
        self.assume_deferred([expr], pursuit.scope, state);
        let parts = self.conjuncts(
            [(expr, *relational)],
            pursuit.scope,
            pursuit.began,
            &state.values,
        );
        self.require_defined(expr.span, pursuit.scope, state);
        self.require(need, self.design[node].span, parts, pursuit.scope, state);
    }

    /// An achieved goal as its parent knows it: by its `sc`, its frame and the claims.
    fn summary(&mut self, node: NodeId, pursuit: &Pursuit, entry: &State, exact: &State) -> State {
        let changed = entry.values.differences(&exact.values);
        let (mut state, unknowns) = self.refresh(entry, &changed);
        let sc = self.holds(
            &pursuit.goal.sc,
            pursuit.scope,
            pursuit.began,
            &state.values,
        );
        let (sc, mut solved) = self.terms().solve(sc, &unknowns);
        for &slot in &changed {
            let value = self
                .lowering
                .terms
                .substitute(state.values.get(slot), &mut solved);
            self.assign(&mut state, slot, value);
        }
        self.history.advance(&mut state, Event::Achieved(node));
        let has_relies = self
            .claims
            .iter()
            .any(|bound| self.survey.claim(bound.id).kind() == ClaimKind::Rely);
        let written = if has_relies {
            self.frame(node, pursuit.scope)
        } else {
            Vec::new()
        };
        self.recall(entry, &mut state, &changed, &written);
        self.history.assume(&mut state, sc);
        state.held_at_pause = exact.held_at_pause;
        state
    }
}
