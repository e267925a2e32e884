//! The behaviours that run while a goal is suspended.
//!
//! Where a goal is suspended, their runs are one havoc: it keeps their [`Guarantee`], and the
//! goal's *suspension invariant*, if it has one. That must hold as the first of the runs starts.
//!
//! Each such behaviour is then walked once for all those places. It starts from any state in which
//! some less urgent goal's suspension invariant holds, and must end with that true again.

use std::collections::{BTreeMap, BTreeSet};

use super::frame::union;
use super::guarantee::Guarantee;
use super::{Event, Place, Slot, State, Values, Walk};
use crate::design::{Design, NodeId, NodeKind, VarId};
use crate::logic::{Sort, Term};
use crate::source::Span;

/// An agent's interruptions are followed step by step only if that visits at most so many nodes.
const MOST_FOLLOWED: usize = 4000;

/// What the walk has met so far of the actor's behaviours, each with its behaviour's priority.
#[derive(Clone, Debug, Default)]
pub(super) struct Suspensions {
    goals: BTreeSet<(i64, NodeId)>,
    /// Of each thread that goes on, or may be aborted, while its behaviour is suspended.
    pub continuing: BTreeMap<(i64, NodeId), Guarantee>,
    /// The locks that such threads may hold.
    pub locks: Vec<Slot>,
}

/// A goal as the behaviours that suspend it know it.
struct Suspended {
    goal: NodeId,
    place: Place,
    span: Span,
    /// That it is this goal that the run interrupts. `true` if that tells nothing.
    is_meant: Term,
    /// Its suspension invariant as a run starts, and the types of the values below.
    known: Term,
    /// As the first of the runs started.
    began: Values,
    /// The goals' variables as the run ends.
    locals: Vec<(Slot, Term)>,
}

impl Walk<'_> {
    /// Any instant between the runs of what is more urgent than some goals, which are suspended at
    /// `first`. The outermost comes first, and has the guesses for all.
    pub(super) fn while_suspended(&mut self, goals: &[NodeId], first: State) -> State {
        let (priority, scope) = (self.ambient.threads.priority, &self.scope_of(self.actor));
        let above = Some(priority);
        let Some(span) = self.span_above(above) else {
            return first;
        };
        let mut ready = self.start_run(above, false, first.clone());
        (goals.iter()).for_each(|&goal| self.require_while_interrupted(goal, true, &mut ready));
        let mut idle = vec![first];
        if self.hints.exact_rounds > 0 && !ready.dead && self.can_follow() {
            let mut rest = self.run_to_rest(above, None, &ready);
            (goals.iter()).for_each(|&goal| self.require_while_interrupted(goal, false, &mut rest));
            ready = self.start_run(above, false, rest.clone());
            idle.push(rest);
        }
        if !ready.dead {
            (self.suspensions.goals).extend(goals.iter().map(|&goal| (priority, goal)));
            let (place, runs) = (
                self.place(Some(goals[0]), scope),
                self.guarantee_above(above),
            );
            let (mut any, mut head) = self.enter_rounds(place, &runs, span, scope, scope, ready);
            for &goal in goals {
                let written = self.holds_while_interrupted(goal, &head.values);
                self.history.assume(&mut head, written);
            }
            self.keep_tree_claims(&runs, &any.entry, &head);
            // The runs learn only from the invariant what the goal has left in any variable.
            any.changing = union(&any.changing, &self.frame_above(None));
            self.note_round(&any, scope, &head, &head);
            idle.push(head);
        }
        self.merge(idle)
    }

    fn span_above(&self, priority: Option<i64>) -> Option<Span> {
        Some(self.behaviours_above(priority).first()?.1.span)
    }

    /// The runs must keep the claims of the trees that the suspended goal is in.
    fn keep_tree_claims(&mut self, runs: &Guarantee, first: &State, between: &State) {
        if self.ambient.tree_claims.is_empty() || self.trusting {
            return;
        }
        if self.can_follow() {
            self.run_to_rest(Some(self.ambient.threads.priority), None, between);
        } else {
            self.require_of_steps(runs, first);
        }
    }

    /// Whether the walk stays short if each suspension has a run of all that is more urgent. It
    /// depends on the agent alone, since all its walks must agree on where an invariant starts.
    fn can_follow(&self) -> bool {
        let mut behaviours = self.behaviours_above(None);
        behaviours.sort_by_key(|(_, behaviour)| std::cmp::Reverse(behaviour.priority));
        let levels = behaviours.chunk_by(|(_, a), (_, b)| a.priority == b.priority);
        let total = levels.fold(0usize, |above, level| {
            let each = level
                .iter()
                .map(|(_, it)| length(self.design, it.root, 1, above));
            each.fold(above, usize::saturating_add)
        });
        total <= MOST_FOLLOWED
    }

    /// Walks each behaviour that may run during a suspension. `first` comes before all runs.
    pub(super) fn run_interrupters(&mut self, first: &State) {
        if self.suspensions.goals.is_empty() {
            return;
        }
        let all = self.guarantee_above(None);
        let changes = self.with_interference(&all);
        let any = self.havoc(first, &changes, all.slots(), Event::AnyStart);
        let mut behaviours = self.behaviours_above(None);
        // The least urgent first, since each walk may find more goals that are suspended.
        behaviours.sort_by_key(|(_, behaviour)| behaviour.priority);
        let mut known = BTreeMap::new();
        for (position, behaviour) in behaviours {
            let limit = (behaviour.priority, NodeId(0));
            for (priority, goal) in Vec::from_iter(self.suspensions.goals.range(..limit).copied()) {
                (known.entry((priority, goal)))
                    .or_insert_with(|| self.suspended(priority, goal, &any.values));
            }
            let below = Vec::from_iter(known.iter().map(|(key, goal)| (key.0, goal)));
            if !below.is_empty() {
                let mut beside = self.continuing_where(|priority| priority < behaviour.priority);
                beside.retain(|slot| !self.is_local(self.view.info(slot).var));
                self.ambient.threads.beside = beside;
                self.ambient.threads.beside_locks = self.suspensions.locks.clone();
                self.run_interrupter(position, &below, any.clone());
                self.ambient.threads = Default::default();
            }
        }
    }

    /// `below` has the goals that it may suspend, with their priorities, the lowest first.
    fn run_interrupter(&mut self, position: usize, below: &[(i64, &Suspended)], mut start: State) {
        for (_, goal) in below {
            let fact = self.terms().implies(goal.is_meant, goal.known);
            self.history.assume(&mut start, fact);
        }
        let some = self.terms().or(below.iter().map(|(_, goal)| goal.is_meant));
        self.history.assume(&mut start, some);
        let rest = self.run_to_rest(None, Some(position), &start);

        let (scope, mut is_covered) = (self.scope_of(self.actor), false);
        for &(priority, goal) in below {
            let mut rest = self.history.assuming(&rest, goal.is_meant);
            if !is_covered {
                self.start_run(Some(priority), false, rest.clone());
                is_covered = goal.is_meant == Term::TRUE;
            }
            (goal.locals.iter()).for_each(|&(slot, value)| rest.values.set(slot, value));
            self.require_while_interrupted(goal.goal, false, &mut rest);
            self.require_guesses(
                &goal.place,
                false,
                goal.span,
                &scope,
                &goal.began,
                &mut rest,
            );
        }
    }

    fn continuing_where(&mut self, wanted: impl Fn(i64) -> bool) -> Guarantee {
        let threads = self.suspensions.continuing.iter();
        (threads.filter(|((priority, _), _)| wanted(*priority)))
            .fold(Guarantee::default(), |all, (_, thread)| {
                all.or(&mut self.lowering.terms, thread)
            })
    }

    /// `now` is the start of a run, which has no values for the variables of goals.
    fn suspended(&mut self, priority: i64, goal: NodeId, now: &Values) -> Suspended {
        let (scope, above) = (self.scope_of(self.actor), Some(priority));
        let continuing = self.continuing_where(|other| other <= priority);
        let changing = union(&self.frame_above(above), continuing.slots());
        let changing = union(&changing, &self.changeable());
        let mut roots = self.behaviours_above(None).into_iter();
        let around = roots.find_map(|(_, it)| locals_around(self.design, it.root, goal));
        let around = around.expect("a tree that holds a marked goal is inlined");

        let (mut began, mut now) = (now.clone(), now.clone());
        let (mut facts, mut locals) = (Vec::new(), Vec::new());
        for slot in self.view.slots() {
            let (info, changes) = (self.view.info(slot), changing.binary_search(&slot).is_ok());
            let (is_local, ty) = (self.is_local(info.var), self.type_of(slot));
            if info.holder.is_some_and(|it| it != self.actor) || !(is_local || changes) {
                continue;
            }
            let mut any = || {
                let value = self.lowering.fresh(ty).value;
                if !is_local || around.contains(&info.var) {
                    facts.push(self.fits(value, ty));
                }
                value
            };
            began.set(slot, any());
            if is_local {
                let [start, end] = [(); 2].map(|()| if changes { any() } else { began.get(slot) });
                now.set(slot, start);
                locals.push((slot, end));
            }
        }
        let (place, span) = (self.place(Some(goal), &scope), self.span_above(above));
        let span = span.expect("something suspends the goal");
        let guessed = self.invariant_at(&place, span, &scope, &began, &now);
        let written = self.holds_while_interrupted(goal, &now);
        let (is_meant, known) = match self.terms().and([guessed, written]) {
            Term::TRUE => (Term::TRUE, Term::TRUE),
            invariant => {
                facts.push(invariant);
                (self.terms().fresh(Sort::Bool).1, self.terms().and(facts))
            }
        };
        Suspended {
            goal,
            place,
            span,
            is_meant,
            known,
            began,
            locals,
        }
    }
}

/// The variables of a goal and of those around it, if it is under this node.
fn locals_around(design: &Design, node: NodeId, goal: NodeId) -> Option<Vec<VarId>> {
    let kind = &design[node].kind;
    let mut children = design.parts(node).into_iter();
    let mut locals = match node == goal {
        true => Vec::new(),
        false => children.find_map(|child| locals_around(design, child, goal))?,
    };
    if let NodeKind::Goal(goal) = kind {
        locals.extend(goal.locals.iter().map(|(var, _)| var));
    }
    Some(locals)
}

/// How many visits a node takes, if it counts for `each` and a suspension takes `suspension`.
fn length(design: &Design, node: NodeId, mut each: usize, suspension: usize) -> usize {
    let kind = &design[node].kind;
    let mut parts = kind.children();
    if let NodeKind::Use(tree, _) = kind {
        parts.push(design[*tree].root);
    } else if kind.is_suspendable() {
        each = suspension.saturating_add(1);
    }
    let parts = (parts.into_iter()).map(|part| length(design, part, each, suspension));
    parts.fold(each, usize::saturating_add)
}
