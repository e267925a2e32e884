//! One construction for each operator. Each is given where to go on success and on failure, and
//! answers with its entry, so a plan is built from its end to its start.

use std::sync::Arc;

use gdt_core::design::*;
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::interrupt::Links;
use super::survey::Survey;
use super::*;

pub(super) fn automaton(design: &Design, agent: AgentId) -> Automaton {
    let survey = Survey::of(design, &design[agent]);
    let mut composer = Composer {
        design,
        survey: &survey,
        points: Vec::new(),
        node: None,
        routine: Routine::Behaviour,
        thread: ThreadId::FIRST,
        unwind: None,
        can_unwind: false,
        unwinds_locks: false,
        links: Links::default(),
        locks: Arc::new([]),
        inlined: Arc::new([]),
        trees: FxHashMap::default(),
    };
    let (start, threads) = match &design[agent].behaviours[..] {
        [only] if !survey.is_threaded(&design[agent]) => {
            (composer.behaviour(only), vec![Thread::First])
        }
        several => (composer.scheduler(several), survey.threads.clone()),
    };
    let points = in_reading_order(composer.points, start);
    Automaton {
        agent,
        points,
        threads,
    }
}

#[derive(Clone, Copy)]
pub(super) struct Exits {
    pub succeeded: PointId,
    pub failed: PointId,
}

struct BuiltTree {
    entry: PointId,
    can_fail: bool,
    /// The positions of the plan parameters that it runs.
    runs: FxHashSet<usize>,
}

pub(super) struct Composer<'a> {
    pub design: &'a Design,
    pub survey: &'a Survey<'a>,
    pub points: Vec<Point>,
    pub node: Option<NodeId>,
    pub thread: ThreadId,
    /// Where an abortion leads from the place that is being composed.
    pub unwind: Option<PointId>,
    /// Whether this behaviour's trees may be running when something is aborted.
    pub can_unwind: bool,
    /// Whether they may hold locks then.
    pub unwinds_locks: bool,
    pub links: Links,
    routine: Routine,
    locks: Arc<[Lock]>,
    inlined: Arc<[TreeId]>,
    trees: FxHashMap<TreeId, BuiltTree>,
}

impl Composer<'_> {
    pub(super) fn add(&mut self, op: Op) -> PointId {
        let can_rest = matches!(op, Op::Pause(..) | Op::Use { .. } | Op::RunPlan { .. });
        self.points.push(Point {
            op,
            thread: self.thread,
            unwind: self.unwind.filter(|_| can_rest),
            node: self.node,
            routine: self.routine,
            locks: self.locks.clone(),
            inlined: self.inlined.clone(),
        });
        PointId(self.points.len() as u32 - 1)
    }

    /// A pause that closes a cycle: `resume` says later where it leads.
    pub(super) fn open_pause(&mut self, pause: Pause) -> PointId {
        self.add(Op::Pause(pause, PointId(u32::MAX)))
    }

    pub(super) fn resume(&mut self, pause: PointId, next: PointId) {
        *self.points[pause.index()].op.targets_mut()[0] = next;
    }

    pub(super) fn emit(&mut self, output: Output, next: PointId) -> PointId {
        self.add(Op::Emit(output, next))
    }

    pub(super) fn test(&mut self, formula: Formula, yes: PointId, no: PointId) -> PointId {
        let test = Test::Holds(formula);
        self.add(Op::Test { test, yes, no })
    }

    pub(super) fn require(
        &mut self,
        kind: FaultKind,
        span: Span,
        what: Formula,
        next: PointId,
    ) -> PointId {
        self.emit(Output::Require(kind, span, what), next)
    }

    pub(super) fn require_pre(&mut self, pre: &Option<Expr>, next: PointId) -> PointId {
        pre.as_ref().map_or(next, |pre| {
            self.require(FaultKind::Precondition, pre.span, now(pre), next)
        })
    }

    fn require_invariants(&mut self, all: &[Condition], began: NodeId, next: PointId) -> PointId {
        all.iter().rfold(next, |next, invariant| {
            let formula = since(invariant, began);
            self.require(FaultKind::Invariant, invariant.expr.span, formula, next)
        })
    }

    /// Saves what the conditions will read of this instant.
    fn save<'c>(
        &mut self,
        node: NodeId,
        conditions: impl Iterator<Item = &'c Condition>,
        next: PointId,
    ) -> PointId {
        let mut saved = Vec::new();
        for condition in conditions.filter(|condition| condition.relational) {
            condition.expr.walk(self.design, &mut |part| {
                if let ExprKind::Var(var, Time::Plain) = part.kind {
                    saved.push(var);
                }
            });
        }
        saved.sort_unstable();
        saved.dedup();
        match saved.is_empty() {
            true => next,
            false => self.emit(Output::Save(node, saved), next),
        }
    }

    fn behaviour(&mut self, behaviour: &Behaviour) -> PointId {
        let triggered = behaviour.trigger.is_some();
        let start = self.open_pause(if triggered {
            Pause::Trigger
        } else {
            Pause::Start
        });
        let end = if triggered { start } else { self.add(Op::Stop) };
        let exits = Exits {
            succeeded: self.emit(Output::Ended(true), end),
            failed: self.emit(Output::Ended(false), end),
        };
        let root = self.node(behaviour.root, exits);
        let mut entry = self.require_pre(&behaviour.pre, root);
        if let Some(trigger) = &behaviour.trigger {
            entry = self.test(now(trigger), entry, start);
        }
        self.resume(start, entry);
        start
    }

    pub(super) fn node(&mut self, id: NodeId, exits: Exits) -> PointId {
        let outer = self.node.replace(id);
        let Exits { succeeded, failed } = exits;
        let entry = match &self.design[id].kind {
            NodeKind::Goal(goal) => self.goal(id, goal, exits),
            NodeKind::Iter(_) => unreachable!("an `iter` is built with its goal"),
            NodeKind::Do(action, arguments) => self.add(Op::Perform {
                action: *action,
                arguments: arguments.clone(),
                succeeded,
                failed: self.design[*action].failure.as_ref().map(|_| failed),
            }),
            NodeKind::Long(long) => self.long(id, long, exits),
            NodeKind::Guard(guard) => self.guarded(id, guard, exits),
            NodeKind::Race(children) => self.race(id, children, exits),
            NodeKind::Use(tree, arguments) if self.design[*tree].is_inlined => {
                self.inline_tree(*tree, arguments, exits)
            }
            NodeKind::Use(tree, arguments) => self.use_tree(*tree, arguments, exits),
            &NodeKind::RunParameter(tree, position) => self.add(Op::RunPlan {
                tree,
                position,
                succeeded,
                failed,
            }),
            NodeKind::Check(condition) => self.test(now(condition), succeeded, failed),
            NodeKind::Await(wait) => self.wait(wait, exits),
            NodeKind::Group(group) => self.synchronised(id, group, exits),
            NodeKind::Case(arms) => {
                let arm = |arm: &Arm| (arm.guard.clone(), self.node(arm.body, exits));
                let arms = arms.iter().map(arm).collect();
                self.add(Op::Case(arms))
            }
            NodeKind::For(each) => self.for_each(id, each, exits),
            NodeKind::Par(children) => self.par(id, children, exits),
            NodeKind::Task(_, body) => self.task(id, exits, |c, exits| c.node(*body, exits)),
            NodeKind::Pick(pick) => {
                let found = self.node(pick.body, exits);
                self.add(Op::Pick {
                    binder: pick.binder,
                    condition: pick.condition.clone(),
                    found,
                    none: failed,
                })
            }
        };
        self.node = outer;
        entry
    }

    fn goal(&mut self, id: NodeId, goal: &Goal, exits: Exits) -> PointId {
        let (span, sc) = (self.design[id].span, since(&goal.sc, id));
        let plan = &self.design[goal.plan].kind;
        let outer = self.unwind;
        self.unwind = outer.map(|outer| self.give_up(id, goal, outer));
        let achieved = self.emit(Output::Achieved(id), exits.succeeded);
        let given_up = self.give_up(id, goal, exits.failed);
        let mut failed = self.test(sc.clone(), achieved, given_up);
        if !plan.is_leaf() {
            failed = self.add(Op::Pause(Pause::Judge, failed));
        }
        let (mut entry, invariants) = if let NodeKind::Iter(iter) = plan {
            let exits = Exits {
                succeeded: achieved,
                failed,
            };
            (
                self.task(id, exits, |c, exits| c.iter(id, goal, iter, exits)),
                &iter.invariants[..],
            )
        } else {
            let succeeded = self.require(FaultKind::Satisfaction, span, sc.clone(), achieved);
            let exits = Exits { succeeded, failed };
            (
                self.task(id, exits, |c, exits| c.node(goal.plan, exits)),
                &[][..],
            )
        };
        if goal.lazy {
            let test = self.test(sc, achieved, entry);
            entry = self.add(Op::Pause(Pause::Lazy, test));
        }
        self.unwind = outer;
        let conditions = [&goal.sc].into_iter().chain(&goal.gpf).chain(invariants);
        entry = self.save(id, conditions, entry);
        for (local, value) in goal.locals.iter().rev() {
            entry = self.emit(Output::SetLocal(*local, value.clone()), entry);
        }
        self.emit(Output::Began(id), entry)
    }

    fn give_up(&mut self, id: NodeId, goal: &Goal, next: PointId) -> PointId {
        if goal.marked_ns {
            return self.add(Op::Fault(FaultKind::Ns, self.design[id].span));
        }
        let failed = self.emit(Output::Failed(id), next);
        goal.gpf.as_ref().map_or(failed, |gpf| {
            self.require(FaultKind::Gpf, gpf.expr.span, since(gpf, id), failed)
        })
    }

    fn iter(&mut self, goal_id: NodeId, goal: &Goal, iter: &Iter, exits: Exits) -> PointId {
        let id = goal.plan;
        self.node = Some(id);
        let pause = self.open_pause(Pause::Round);
        let either_way = Exits {
            succeeded: pause,
            failed: pause,
        };
        let body = self.node(iter.body, either_way);
        let mut head = self.emit(Output::Round(id), body);
        if let Variant::Given(parts) = &iter.variant {
            head = self.emit(Output::Descend(id, parts.clone()), head);
        }
        head = self.require_invariants(&iter.invariants, goal_id, head);
        if let Some(guard) = &iter.guard {
            head = self.test(now(guard), head, exits.failed);
        }
        let test = self.test(since(&goal.sc, goal_id), exits.succeeded, head);
        self.resume(pause, test);
        if let Variant::Given(_) = iter.variant {
            head = self.emit(Output::BeginVariant(id), head);
        }
        self.node = Some(goal_id);
        head
    }

    fn for_each(&mut self, node: NodeId, each: &For, exits: Exits) -> PointId {
        let pause = self.open_pause(Pause::Round);
        let succeeded = self.emit(Output::Advance(each.index), pause);
        let body = self.node(each.body, Exits { succeeded, ..exits });
        let test = self.add(Op::Test {
            test: Test::PastLast(node, each.index),
            yes: exits.succeeded,
            no: body,
        });
        let head = self.require_invariants(&each.invariants, node, test);
        self.resume(pause, head);
        let entry = self.save(node, each.invariants.iter(), head);
        let begin = Output::BeginFor {
            node,
            index: each.index,
            low: each.low.clone(),
            high: each.high.clone(),
        };
        self.emit(begin, entry)
    }

    fn wait(&mut self, wait: &Await, exits: Exits) -> PointId {
        let pause = self.open_pause(Pause::Await);
        let not_yet = match &wait.unless {
            Some(unless) => self.test(now(unless), exits.failed, pause),
            None => pause,
        };
        let entry = self.test(now(&wait.condition), exits.succeeded, not_yet);
        self.resume(pause, entry);
        entry
    }

    fn synchronised(&mut self, id: NodeId, group: &Group, exits: Exits) -> PointId {
        if group.locks.is_empty() {
            let entry = self.group(id, group, exits);
            return self.bind(group.indices.clone(), entry);
        }
        let exits = Exits {
            succeeded: self.emit(Output::Unlock, exits.succeeded),
            failed: self.emit(Output::Unlock, exits.failed),
        };
        let outer = self.locks.clone();
        let is_held = |var| outer.iter().any(|it| it.var == var && it.cell.is_empty());
        let new = group.locks.iter().filter(|lock| !is_held(lock.var));
        self.locks = outer.iter().chain(new).cloned().collect();
        let unwind = self.unwind;
        if self.unwinds_locks {
            self.unwind = unwind.map(|next| self.emit(Output::Unlock, next));
        }
        let entry = self.group(id, group, exits);
        (self.locks, self.unwind) = (outer, unwind);
        let lock = self.emit(Output::Lock(group.locks.clone()), entry);
        self.bind(group.indices.clone(), lock)
    }

    fn group(&mut self, id: NodeId, group: &Group, exits: Exits) -> PointId {
        // `and` goes on after a success and `or` after a failure; the other ending ends the group.
        let going_on = |next| match group.all {
            true => Exits {
                succeeded: next,
                ..exits
            },
            false => Exits {
                failed: next,
                ..exits
            },
        };
        let exhausted = if group.all {
            exits.succeeded
        } else {
            exits.failed
        };
        if group.ordered || group.children.len() == 1 {
            let children = group.children.iter().enumerate();
            return children.rfold(exhausted, |next, (position, &child)| {
                let entry = self.node(child, going_on(next));
                match position > 0 && group.pauses {
                    false => entry,
                    true => self.add(Op::Pause(Pause::Before(Some(position)), entry)),
                }
            });
        }
        let pause = self.open_pause(Pause::Before(None));
        let next = self.add(Op::Test {
            test: Test::AllDone(id),
            yes: exhausted,
            no: pause,
        });
        let child = |&child| self.node(child, going_on(next));
        let children = group.children.iter().map(child).collect();
        let choice = self.add(Op::ChooseChild(id, children));
        self.resume(pause, choice);
        self.emit(Output::BeginGroup(id), choice)
    }

    fn use_tree(&mut self, tree: TreeId, arguments: &[Argument], exits: Exits) -> PointId {
        if !self.trees.contains_key(&tree) {
            let built = self.tree(tree);
            self.trees.insert(tree, built);
        }
        let (mut values, mut plans) = (Vec::new(), Vec::new());
        let parameters = self.design[tree].parameters.iter();
        for (position, pair) in parameters.zip(arguments).enumerate() {
            match pair {
                (TreeParameter::Value(binder), Argument::Value(value)) => {
                    values.push((*binder, value.clone()));
                }
                (_, &Argument::Plan(plan)) if self.trees[&tree].runs.contains(&position) => {
                    let entry = self.routine(Routine::Plan(tree, position), plan, |_, entry| entry);
                    plans.push((position, entry));
                }
                _ => {}
            }
        }
        let BuiltTree {
            entry, can_fail, ..
        } = self.trees[&tree];
        self.add(Op::Use {
            tree,
            values,
            plans,
            entry,
            succeeded: exits.succeeded,
            failed: can_fail.then_some(exits.failed),
        })
    }

    fn inline_tree(&mut self, tree: TreeId, arguments: &[Argument], exits: Exits) -> PointId {
        let outer = self.inlined.clone();
        self.inlined = outer.iter().copied().chain([tree]).collect();
        let root = self.node(self.design[tree].root, exits);
        self.inlined = outer;
        let pairs = self.design[tree].parameters.iter().zip(arguments);
        let values = pairs.map(|pair| match pair {
            (TreeParameter::Value(binder), Argument::Value(value)) => (*binder, value.clone()),
            _ => unreachable!("an inlined tree takes only values"),
        });
        let entry = self.prelude(tree, root);
        self.bind(values.collect(), entry)
    }

    pub(super) fn bind(&mut self, values: Vec<(BinderId, Expr)>, next: PointId) -> PointId {
        match values.is_empty() {
            true => next,
            false => self.control(Control::Bind(values), next),
        }
    }

    /// What a tree requires as a use starts.
    fn prelude(&mut self, tree: TreeId, root: PointId) -> PointId {
        let tree = &self.design[tree];
        let invariants = (tree.claims.iter()).filter(|claim| claim.kind == ClaimKind::Invariant);
        let entry = invariants.rfold(root, |next, claim| self.require_claim(claim, next));
        self.require_pre(&tree.pre, entry)
    }

    pub(super) fn require_claim(&mut self, claim: &Claim, next: PointId) -> PointId {
        self.require(
            FaultKind::Invariant,
            claim.span,
            now(&claim.condition.expr),
            next,
        )
    }

    fn tree(&mut self, id: TreeId) -> BuiltTree {
        let routine = Routine::Tree(id);
        let entry = self.routine(routine, self.design[id].root, |it, root| {
            it.prelude(id, root)
        });
        let (mut can_fail, mut runs) = (false, FxHashSet::default());
        for point in reachable(&self.points, entry) {
            let point = &self.points[point.index()];
            match point.op {
                Op::Return(false) => can_fail |= point.routine == routine,
                Op::RunPlan { tree, position, .. } if tree == id => drop(runs.insert(position)),
                _ => {}
            }
        }
        BuiltTree {
            entry,
            can_fail,
            runs,
        }
    }

    /// Builds `root` as a routine, with whatever `prelude` puts before it.
    fn routine(
        &mut self,
        routine: Routine,
        root: NodeId,
        prelude: impl FnOnce(&mut Self, PointId) -> PointId,
    ) -> PointId {
        let outer_routine = std::mem::replace(&mut self.routine, routine);
        let outer_locks = std::mem::take(&mut self.locks);
        let outer_inlined = std::mem::take(&mut self.inlined);
        let outer_node = self.node.replace(root);
        let unwound = self
            .can_unwind
            .then(|| self.add(Op::Switch(Switch::Unwound)));
        let outer_unwind = std::mem::replace(&mut self.unwind, unwound);
        let exits = Exits {
            succeeded: self.add(Op::Return(true)),
            failed: self.add(Op::Return(false)),
        };
        let body = self.node(root, exits);
        let entry = prelude(self, body);
        (self.unwind, self.inlined) = (outer_unwind, outer_inlined);
        (self.routine, self.locks, self.node) = (outer_routine, outer_locks, outer_node);
        entry
    }
}

pub(super) fn now(expr: &Expr) -> Formula {
    let expr = expr.clone();
    Formula { expr, since: None }
}

fn since(condition: &Condition, began: NodeId) -> Formula {
    Formula {
        expr: condition.expr.clone(),
        since: condition.relational.then_some(began),
    }
}

/// The points that `start` leads to, each before those that only it leads to.
pub(super) fn reachable(points: &[Point], start: PointId) -> Vec<PointId> {
    let (mut finished, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
    let mut path = vec![(start, points[start.index()].targets())];
    while let Some((point, targets)) = path.last_mut() {
        match targets.pop() {
            Some(next) if seen.insert(next) => path.push((next, points[next.index()].targets())),
            Some(_) => {}
            None => {
                finished.push(*point);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}

fn in_reading_order(points: Vec<Point>, start: PointId) -> Vec<Point> {
    let order = reachable(&points, start);
    let mut renamed = vec![start; points.len()];
    for (new, old) in order.iter().enumerate() {
        renamed[old.index()] = PointId(new as u32);
    }
    let rename = |old: &PointId| {
        let mut point = points[old.index()].clone();
        for target in point.op.targets_mut().into_iter().chain(&mut point.unwind) {
            *target = renamed[target.index()];
        }
        point
    };
    order.iter().map(rename).collect()
}
