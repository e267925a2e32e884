//! The kinds of node, and those of them that are simple.

use std::sync::Arc;

use super::guarantee::Guarantee;
use super::record::{Need, Part, Visit, Waiting};
use super::{ClaimOwner, Event, Exits, Scope, Site, State, Values, Walk, expressions_of};
use crate::design::{Argument, Arm, Await, NodeId, NodeKind, Pick, TreeId, TreeParameter};
use crate::logic::{Hazard, Sort, Term};

impl Walk<'_> {
    pub(super) fn node(&mut self, node: NodeId, scope: &Arc<Scope>, state: State) -> Exits {
        self.visit(node, scope, state, |walk, mut state| {
            let exits = match &walk.design[node].kind {
                NodeKind::Goal(goal) => {
                    let (exits, unmarked) = walk.goal(node, goal, scope, state);
                    return (exits, Some(unmarked));
                }
                NodeKind::Iter(_) => unreachable!("a loop is run by its goal"),
                NodeKind::Do(action, arguments) => {
                    walk.perform(node, *action, arguments, scope, state)
                }
                NodeKind::Use(tree, arguments) => {
                    walk.use_tree(node, *tree, arguments, scope, state)
                }
                NodeKind::RunParameter(_, position) => {
                    walk.passed_plan(node, *position, scope, state)
                }
                NodeKind::Check(condition) => {
                    let holds = walk.evaluate(condition, scope, &mut state);
                    walk.split(&state, holds)
                }
                NodeKind::Await(wait) => walk.wait(node, wait, scope, state),
                NodeKind::Group(group) => walk.group(node, group, scope, state),
                NodeKind::Case(arms) => walk.case(node, arms, scope, state),
                NodeKind::For(each) => walk.count(node, each, scope, state),
                NodeKind::Par(children) => walk.par(node, children, scope, state),
                NodeKind::Race(children) => walk.race(node, children, scope, state),
                NodeKind::Task(_, body) => {
                    walk.task(node, scope, |it| it.node(*body, scope, state))
                }
                NodeKind::Guard(guard) => walk.guarded(guard, scope, state),
                NodeKind::Long(long) => walk.long(node, long, scope, state),
                NodeKind::Pick(pick) => walk.pick(pick, scope, state),
            };
            (exits, None)
        })
    }

    /// Keeps a record of `run`, which may give the failure to record in place of its exit.
    pub(super) fn visit(
        &mut self,
        node: NodeId,
        scope: &Arc<Scope>,
        mut entry: State,
        run: impl FnOnce(&mut Self, State) -> (Exits, Option<State>),
    ) -> Exits {
        if !self.deferred.is_empty() {
            let read = expressions_of(self.design, &self.design[node].kind);
            self.assume_deferred(read, scope, &mut entry);
        }
        let position = self.records.visits.len();
        let parent = self.open_visit.replace(position);
        let (scope, success, failure) = (scope.clone(), entry.clone(), entry.clone());
        self.records.visits.push(Visit {
            node,
            scope,
            parent,
            entry: entry.clone(),
            success,
            failure,
        });
        let (exits, failure) = run(self, entry);
        let visit = &mut self.records.visits[position];
        visit.success = exits.success.clone();
        visit.failure = failure.unwrap_or_else(|| exits.failure.clone());
        self.open_visit = parent;
        exits
    }

    pub(super) fn merge_exits(&mut self, exits: Vec<Exits>) -> Exits {
        let (successes, failures) = exits
            .into_iter()
            .map(|end| (end.success, end.failure))
            .unzip();
        Exits {
            success: self.merge(successes),
            failure: self.merge(failures),
        }
    }

    fn case(&mut self, node: NodeId, arms: &[Arm], scope: &Arc<Scope>, mut state: State) -> Exits {
        let mut guards = Vec::new();
        for arm in arms {
            guards.push(match &arm.guard {
                Some(guard) => self.evaluate(guard, scope, &mut state),
                None => {
                    let above = self.terms().or(guards.iter().copied());
                    self.terms().not(above)
                }
            });
        }
        let has_else = arms.iter().any(|arm| arm.guard.is_none());
        let some = if has_else {
            Term::TRUE
        } else {
            self.terms().or(guards.iter().copied())
        };
        let span = self.design[node].span;
        // Each arm's guard says more, so the arms do without this long fact.
        let parts = vec![Part::whole(some, span)];
        self.require(Need::SomeGuard, span, parts, scope, &mut state.clone());
        self.note_overlaps(node, arms, &guards, scope, &state);
        let never = self.never(&state);
        let mut exits = vec![Exits {
            success: never.clone(),
            failure: never,
        }];
        for (arm, guard) in arms.iter().zip(guards) {
            let chosen = self.history.assuming(&state, guard);
            exits.push(self.node(arm.body, scope, chosen));
        }
        self.merge_exits(exits)
    }

    fn pick(&mut self, pick: &Pick, scope: &Scope, mut state: State) -> Exits {
        let values = state.values.clone();
        let names = scope.at(&self.view, &values, &values);
        let none = self
            .lowering
            .all_instances(&[pick.binder], &pick.condition, true, &names);
        self.require_defined(pick.condition.span, scope, &mut state);

        let ty = &self.design[pick.binder].ty;
        let picked = self.lowering.fresh(ty).value;
        let fits = self
            .lowering
            .fits(picked, ty, &scope.at(&self.view, &values, &values));
        self.lowering.checks.clear();
        let inner = Arc::new(scope.binding([(pick.binder, picked)]));
        let suits = self.value(&pick.condition, &inner, &values, &values);
        let chosen = self.terms().and([fits, suits]);
        let chosen = self.history.assuming(&state, chosen);
        let Exits { success, failure } = self.node(pick.body, &inner, chosen);
        let empty = self.history.assuming(&state, none);
        Exits {
            success,
            failure: self.merge(vec![empty, failure]),
        }
    }

    fn wait(&mut self, node: NodeId, wait: &Await, scope: &Arc<Scope>, state: State) -> Exits {
        let (at_once, blocked, _) = self.look(wait, scope, state);
        let (mut paused, looking) = self.long_pause(&blocked, scope);
        self.assume_deferred(
            [&wait.condition].into_iter().chain(&wait.unless),
            scope,
            &mut paused,
        );
        let (later, still_blocked, mut over) = self.look(wait, scope, looking);
        self.require_nothing_owed(&still_blocked);
        if self.ambient.threads.is_marked || self.ambient.threads.continuing.is_some() {
            let ends = [&wait.condition].into_iter().chain(&wait.unless);
            let ends: Vec<Term> = ends
                .map(|end| self.value(end, scope, &paused.values, &paused.values))
                .collect();
            over = self.terms().or(ends);
        }
        let (scope, ambient) = (scope.clone(), self.ambient.clone());
        self.records.waits.push(Waiting {
            node,
            scope,
            blocked,
            paused,
            over,
            ambient,
        });
        self.merge_exits(vec![at_once, later])
    }

    /// One test of a wait: how it ends, the state if it does not, and whether it does.
    fn look(&mut self, wait: &Await, scope: &Scope, mut state: State) -> (Exits, State, Term) {
        let met = self.evaluate(&wait.condition, scope, &mut state);
        let Exits {
            success,
            failure: mut unmet,
        } = self.split(&state, met);
        let gives_up = wait.unless.as_ref().map_or(Term::FALSE, |unless| {
            self.evaluate(unless, scope, &mut unmet)
        });
        let Exits {
            success: failure,
            failure: blocked,
        } = self.split(&unmet, gives_up);
        (
            Exits { success, failure },
            blocked,
            self.terms().or([met, gives_up]),
        )
    }

    /// The scope of a tree's text in one use. The checks of the arguments are left pending.
    pub(super) fn scope_of_use(
        &mut self,
        node: NodeId,
        id: TreeId,
        arguments: &[Argument],
        outer: &Arc<Scope>,
        now: &Values,
    ) -> Scope {
        let (design, tree) = (self.design, &self.design[id]);
        let uses = outer
            .site
            .uses
            .iter()
            .copied()
            .chain([(outer.site.goal, node)])
            .collect();
        let mut scope = Scope {
            tree: Some(id),
            site: Site { uses, goal: None },
            ..(*self.scope_of(outer.member)).clone()
        };
        if tree.is_annotated {
            (scope.binders, scope.aliases) = (outer.binders.clone(), outer.aliases.clone());
        }
        for (position, pair) in tree.parameters.iter().zip(arguments).enumerate() {
            match pair {
                (TreeParameter::Value(binder), Argument::Value(value)) => {
                    let names = outer.at(&self.view, now, now);
                    let value = self.lowering.argument(
                        Hazard::Argument,
                        value,
                        &design[*binder].ty,
                        &names,
                    );
                    scope.binders.push((*binder, value));
                }
                (TreeParameter::Variable(formal), Argument::Variable(var)) => {
                    scope.aliases.push((*formal, outer.slot(&self.view, *var)));
                }
                (TreeParameter::Plan(_), Argument::Plan(plan)) => {
                    scope.plans.push((position, *plan, outer.clone()))
                }
                _ => unreachable!("the checker matches arguments to parameters"),
            }
        }
        scope
    }

    /// A use walks the tree again, which costs no proof, to learn what it gives here and to hold
    /// its actions to the user's claims.
    fn use_tree(
        &mut self,
        node: NodeId,
        id: TreeId,
        arguments: &[Argument],
        outer: &Arc<Scope>,
        mut state: State,
    ) -> Exits {
        let (tree, span) = (&self.design[id], self.design[node].span);
        let scope = self.scope_of_use(node, id, arguments, outer, &state.values);
        // The user owes these, though they are said in the tree's names.
        let owing = Scope {
            tree: outer.tree,
            site: outer.site.clone(),
            ..scope.clone()
        };
        self.require_defined(span, &owing, &mut state);
        if let Some(pre) = &tree.pre {
            self.require_formula(Need::TreePre(id), span, pre, &owing, &mut state);
        }
        let scope = Arc::new(scope);
        let claims = self.survey.claims_of(ClaimOwner::Tree(id)).iter();
        let claims: Vec<_> = claims
            .map(|&claim| self.bind_claim(claim, scope.clone()))
            .collect();
        self.require_at_start(&claims, Some(span), &owing, &mut state);

        let outer_claims = self.ambient.tree_claims.len();
        self.ambient.tree_claims.extend(claims);
        let exits = self.node(tree.root, &scope, state);
        self.ambient.tree_claims.truncate(outer_claims);
        exits
    }

    fn passed_plan(&mut self, node: NodeId, position: usize, scope: &Scope, state: State) -> Exits {
        if let Some((plan, written_in)) = scope.plan(position) {
            return self.node(plan, written_in, state);
        }
        // The tree is being proved for every use, so the plan may do anything that keeps the claims.
        let anything = Guarantee::havoc(self.lasting_slots());
        let changes = self.with_interference(&anything);
        let after = self.havoc(&state, &changes, anything.slots(), Event::Passed(node));
        if !self.ambient.threads.open.is_empty() {
            // It may pause, and have its own cleaning up to do first.
            self.pause(&after, scope);
            let targets = self.any_abortion(|_, _, _| Term::TRUE);
            self.abort(targets, &after, false);
        }
        let (_, succeeded) = self.terms().fresh(Sort::Bool);
        self.split(&after, succeeded)
    }
}
