//! Reading a [`Guarantee`] off the actions under a node.
//!
//! The actions are lowered in a state where all that may vary between them is an arbitrary symbol.
//! An index that mentions no such symbol names the same cell whenever its action runs.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::guarantee::{Effect, Guarantee, Motion};
use super::{Hints, Member, Scope, Slot, Survey, Unit, Values, Walk};
use crate::design::{ActionId, AgentId, BinderId, Change, Expr, Long, NodeId, NodeKind, VarId};
use crate::logic::{Op, Symbol, Term, Terms, rank};

/// The least and the greatest value of a binder, where they are known.
pub(super) type Bounds = [Option<Term>; 2];

struct Reader<'w, 's> {
    walk: &'w mut Walk<'s>,
    values: Values,
    arbitrary: FxHashSet<Symbol>,
    /// For the arbitrary values of binders.
    bounds: Vec<(Term, Bounds)>,
    /// Of the running behaviour, if what may suspend it counts too.
    priority: Option<i64>,
    /// Only cancellations and abort methods count.
    is_cleanup: bool,
    found: Guarantee,
}

impl<'s> Walk<'s> {
    fn reader(&mut self, values: Values, varying: &[Slot]) -> Reader<'_, 's> {
        let mut reader = Reader {
            priority: Some(self.ambient.threads.priority),
            walk: self,
            values,
            arbitrary: FxHashSet::default(),
            bounds: Vec::new(),
            is_cleanup: false,
            found: Guarantee::default(),
        };
        varying.iter().for_each(|&slot| reader.vary(slot));
        reader
    }

    fn reader_of_any_state(&mut self) -> Reader<'_, 's> {
        let slots = Vec::from_iter(self.view.slots());
        self.reader(Values::new(slots.len()), &slots)
    }

    /// Of any runs of a node, from any state.
    pub(super) fn guarantee(&mut self, node: NodeId, scope: &Arc<Scope>) -> Guarantee {
        let mut reader = self.reader_of_any_state();
        reader.node(node, scope);
        reader.found
    }

    /// Of aborting a node, at any pause in it.
    pub(super) fn cleanup_of(&mut self, node: NodeId, scope: &Arc<Scope>) -> Guarantee {
        let mut reader = self.reader_of_any_state();
        (reader.is_cleanup, reader.priority) = (true, None);
        reader.node(node, scope);
        reader.found
    }

    /// Of cancelling a long action and starting it again.
    pub(super) fn guarantee_of_restarts(&mut self, long: &Long, scope: &Scope) -> Guarantee {
        let mut reader = self.reader_of_any_state();
        for action in [long.action.cancel, long.action.start] {
            reader.action(action, &long.arguments, scope);
        }
        reader.found
    }

    /// Of any runs of a node from these values on, while only `varying` changes. It has the node's
    /// frame. `index` is a binder that differs between the runs.
    pub(super) fn guarantee_from(
        &mut self,
        node: NodeId,
        scope: &Arc<Scope>,
        (values, varying): (&Values, &[Slot]),
        index: Option<(BinderId, Bounds)>,
    ) -> Guarantee {
        let mut reader = self.reader(values.clone(), varying);
        let scope = index.map_or(scope.clone(), |(id, bounds)| reader.bind(scope, id, bounds));
        reader.node(node, &scope);
        reader.found
    }

    /// Of the actor's behaviours above this priority.
    pub(super) fn guarantee_above(&mut self, priority: Option<i64>) -> Guarantee {
        let mut all = Guarantee::default();
        for (position, behaviour) in self.behaviours_above(priority) {
            let key = (self.actor, position);
            if !self.guarantees.contains_key(&key) {
                let mut scope = self.scope_of(self.actor);
                let mut reader = self.reader_of_any_state();
                reader.priority = None;
                for &(field, _) in &behaviour.bindings {
                    scope = reader.bind(&scope, field, [None; 2]);
                }
                reader.node(behaviour.root, &scope);
                let found = reader.found;
                self.guarantees.insert(key, found);
            }
            all = all.or(&mut self.lowering.terms, &self.guarantees[&key]);
        }
        all
    }
}

impl Survey<'_> {
    /// How an agent's actions may change a variable.
    pub(super) fn motion(&self, agent: AgentId, var: VarId) -> &Motion {
        let motions = self.motions[agent.index()].get_or_init(|| {
            let hints = Hints::default();
            let mut walk = Walk::new(self, &hints, Unit::Agent(agent));
            walk.actor = Member::of(agent);
            let all = walk.guarantee_above(None);
            let each =
                (all.effects()).map(|(slot, it)| (walk.view.info(slot).var, it.motion.clone()));
            each.collect()
        });
        motions.get(&var).unwrap_or(&Motion::Any)
    }
}

impl Reader<'_, '_> {
    fn vary(&mut self, slot: Slot) {
        let any = self.walk.lowering.fresh(self.walk.type_of(slot));
        self.arbitrary.extend(any.symbols);
        self.values.set(slot, any.value);
    }

    fn bind(&mut self, scope: &Scope, binder: BinderId, bounds: Bounds) -> Arc<Scope> {
        let any = self.walk.lowering.fresh(&self.walk.design[binder].ty);
        self.arbitrary.extend(any.symbols);
        let bounds = bounds.map(|bound| bound.filter(|&bound| self.is_fixed(bound)));
        self.bounds.push((any.value, bounds));
        Arc::new(scope.binding([(binder, any.value)]))
    }

    fn is_fixed(&self, term: Term) -> bool {
        let symbols = self.walk.lowering.terms.symbols(term);
        !symbols.iter().any(|it| self.arbitrary.contains(it))
    }

    /// For a binder's value plus a constant: that value, and its bounds.
    fn bounds_of(&self, term: Term) -> Option<(Term, Bounds)> {
        let (base, _) = self.walk.lowering.terms.split_offset(term);
        self.bounds.iter().copied().find(|(it, _)| *it == base)
    }

    fn value(&mut self, expr: &Expr, scope: &Scope) -> Term {
        self.walk.value(expr, scope, &self.values, &self.values)
    }

    fn children(&mut self, kind: &NodeKind, scope: &Arc<Scope>) {
        let (abort, is_cleanup) = (kind.methods().and_then(|it| it.abort), self.is_cleanup);
        for child in kind.children() {
            self.is_cleanup = is_cleanup && Some(child) != abort;
            self.node(child, scope);
        }
        self.is_cleanup = is_cleanup;
    }

    fn include(&mut self, other: &Guarantee) {
        self.found = std::mem::take(&mut self.found).or(self.walk.terms(), other);
    }

    fn node(&mut self, node: NodeId, scope: &Arc<Scope>) {
        let design = self.walk.design;
        let kind = &design[node].kind;
        match kind {
            NodeKind::Do(..) if self.is_cleanup => {}
            NodeKind::Do(action, arguments) => self.action(*action, arguments, scope),
            NodeKind::Goal(goal) => {
                let locals = goal.locals.iter();
                let locals = Vec::from_iter(locals.map(|it| scope.slot(&self.walk.view, it.0)));
                locals.iter().for_each(|&slot| self.vary(slot));
                self.children(kind, scope);
                if !locals.is_empty() {
                    self.found.retain(|slot| !locals.contains(&slot));
                }
                if goal.interruption.suspendable && self.priority.is_some() {
                    let above = self.walk.guarantee_above(self.priority);
                    self.include(&above);
                }
            }
            NodeKind::Use(tree, arguments) => {
                let mark = self.walk.lowering.checks.len();
                let passed = (self.walk).scope_of_use(node, *tree, arguments, scope, &self.values);
                self.walk.lowering.checks.truncate(mark);
                let mut inner = Arc::new(passed.clone());
                // A variable that an argument read may have moved on when an action runs.
                for &(binder, value) in &passed.binders {
                    if !self.is_fixed(value) && self.bounds_of(value).is_none() {
                        inner = self.bind(&inner, binder, [None; 2]);
                    }
                }
                self.node(design[*tree].root, &inner);
            }
            NodeKind::RunParameter(_, position) => match scope.plan(*position) {
                Some((plan, written_in)) => self.node(plan, written_in),
                None => self.include(&Guarantee::havoc(self.walk.lasting_slots())),
            },
            NodeKind::For(each) => {
                let bounds = [&each.low, &each.high].map(|it| Some(self.value(it, scope)));
                let inner = self.bind(scope, each.index, bounds);
                self.node(each.body, &inner);
            }
            NodeKind::Pick(pick) => {
                let mark = self.walk.lowering.checks.len();
                let names = scope.at(&self.walk.view, &self.values, &self.values);
                let bounds = self.walk.lowering.bounds(&design[pick.binder].ty, &names);
                self.walk.lowering.checks.truncate(mark);
                let inner = self.bind(scope, pick.binder, bounds);
                self.node(pick.body, &inner);
            }
            NodeKind::Long(long) => {
                let mut inner = scope.clone();
                for (binder, value) in &long.kept {
                    inner = match self.value(value, scope) {
                        value if self.is_fixed(value) => {
                            Arc::new(inner.binding([(*binder, value)]))
                        }
                        _ => self.bind(&inner, *binder, [None; 2]),
                    };
                }
                for action in long.action.stages() {
                    if !self.is_cleanup || action == long.action.cancel {
                        self.action(action, &long.arguments, &inner);
                    }
                }
            }
            NodeKind::Iter(_)
            | NodeKind::Guard(_)
            | NodeKind::Race(_)
            | NodeKind::Group(_)
            | NodeKind::Case(_)
            | NodeKind::Par(_)
            | NodeKind::Task(..) => self.children(kind, scope),
            NodeKind::Check(_) | NodeKind::Await(_) => {}
        }
    }

    fn action(&mut self, id: ActionId, arguments: &[Expr], outer: &Scope) {
        let action = &self.walk.design[id];
        let values = Vec::from_iter(arguments.iter().map(|it| self.value(it, outer)));
        let scope = outer.binding(action.parameters.iter().copied().zip(values));
        for outcome in action.outcomes() {
            let (rest, after) = self.walk.spelled_out(outcome, &scope, &self.values);
            let rest = self.walk.terms().conjuncts(rest);
            for (change, new) in outcome.changes.iter().zip(after) {
                self.change(change, new, &rest, &scope);
            }
        }
    }

    /// `new` is the variable's value afterwards, of which the `facts` hold.
    fn change(&mut self, change: &Change, new: Term, facts: &[Term], scope: &Scope) {
        let slot = scope.slot(&self.walk.view, change.var);
        let (old, rank) = (self.values.get(slot), rank(self.walk.type_of(slot)));
        for indices in change.cells.as_deref().unwrap_or(&[Vec::new()]) {
            let (mut at, mut here) = (Vec::new(), Vec::new());
            for (number, index) in (0..rank).rev().zip(indices) {
                let index = self.value(index, scope);
                let index = self.walk.lowering.as_index(index);
                let placeholder = self.walk.terms().placeholder(number);
                here.push(self.may_be(index, placeholder));
                at.push(index);
            }
            let terms = self.walk.terms();
            let motion = if at.len() == rank {
                let [old, new] = [old, new].map(|array| terms.select(array, rank, &at));
                motion(terms, old, new, facts)
            } else {
                Motion::Any
            };
            let cells = terms.and(here);
            self.found.add(terms, slot, &Effect { cells, motion });
        }
    }

    /// Whether an index may have this value in some run.
    fn may_be(&mut self, index: Term, value: Term) -> Term {
        if self.is_fixed(index) {
            return self.walk.terms().eq(value, index);
        }
        let Some((base, bounds)) = self.bounds_of(index) else {
            return Term::TRUE;
        };
        let terms = self.walk.terms();
        let [low, high] = bounds.map(|bound| {
            Some(terms.substitute(index, &mut FxHashMap::from_iter([(base, bound?)])))
        });
        let above = low.map(|low| terms.le(low, value));
        let below = high.map(|high| terms.le(value, high));
        terms.and(above.into_iter().chain(below))
    }
}

/// How a value changes from `old` to `new`, by their form or by one of the `facts`.
fn motion(terms: &mut Terms, old: Term, new: Term, facts: &[Term]) -> Motion {
    let (mut found, mut pending, mut seen) = (Motion::STILL, vec![new], FxHashSet::default());
    while let Some(new) = pending.pop() {
        if new == old || !seen.insert(new) {
            continue;
        } else if let (Op::Ite, &[_, yes, no]) = (terms.op(new), terms.operands(new)) {
            pending.extend([yes, no]);
            continue;
        }
        let is_ordered = |low: Term, high: Term| {
            let ((base, less), (same, more)) = (terms.split_offset(low), terms.split_offset(high));
            let says_so = |&fact: &Term| {
                matches!(terms.op(fact), Op::Le | Op::Lt) && terms.operands(fact) == [low, high]
            };
            (base == same && less <= more) || facts.iter().any(says_so)
        };
        found = found.or(&if terms.is_literal(new) {
            Motion::To(vec![terms.op(new).clone()])
        } else if is_ordered(old, new) {
            Motion::Up
        } else if is_ordered(new, old) {
            Motion::Down
        } else {
            Motion::Any
        });
    }
    found
}
