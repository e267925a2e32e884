//! `par` and `race`. Each child is walked once, relying at its pauses on what its siblings guarantee.

use std::sync::Arc;

use super::abortion::Remains;
use super::guarantee::Guarantee;
use super::record::Need;
use super::tasks::{Continuing, marks_of};
use super::{Event, Exits, Scope, State, Walk};
use crate::design::{Design, Helper, NodeId, NodeKind, Variant};
use crate::logic::{Sort, Term, Terms};

/// A child that has been walked.
struct Child {
    own: Guarantee,
    siblings: Guarantee,
    end: State,
    succeeded: Term,
    /// Whether it had ended when the others were aborted.
    has_ended: Term,
}

impl Walk<'_> {
    pub(super) fn par(
        &mut self,
        node: NodeId,
        children: &[NodeId],
        scope: &Arc<Scope>,
        entry: State,
    ) -> Exits {
        let first_visit = self.records.visits.len();
        let children = self.fork(node, children, scope, &entry);
        let changing = self.changing_with(&self.frame(node, scope));
        let (mut joined, _) = self.refresh(&entry, &changing);
        let all = self.any_of(children.iter().map(|child| &child.own));
        let changes = self.with_interference(&all);
        self.rely_on(&changes, &entry.values, &mut joined);
        for Child {
            own, siblings, end, ..
        } in &children
        {
            let mut facts = self.history.facts_since(entry.facts, end.facts);
            facts.push(Terms::bool(!end.dead));
            (facts.into_iter()).for_each(|fact| self.history.assume(&mut joined, fact));
            let since = self.with_interference(siblings);
            for &slot in own.slots().iter().filter(|&&slot| !since.changes(slot)) {
                joined.values.set(slot, end.values.get(slot));
            }
            if !end.dead {
                self.rely_on(&since, &end.values, &mut joined);
            }
        }
        self.history.advance(&mut joined, Event::Siblings(node));
        // What lasts is kept from the start, and from the end of each child.
        let ends = children.iter().filter(|child| !child.end.dead);
        let ends = ends.map(|child| (&child.end, &child.siblings));
        for (earlier, since) in ends.chain([(&entry, &all)]) {
            let changed = earlier.values.differences(&joined.values);
            self.recall(earlier, &mut joined, &changed, since.slots());
        }
        self.clear_counts(&mut joined);
        // A continuing child may end while the goal is being resumed.
        let mut visits = self.records.visits[first_visit..].iter();
        let may_be_fresh = visits.any(|visit| self.is_continuing(visit.node));
        let returned = self.pause_unless_fresh(&joined, scope, may_be_fresh);
        let all = self.terms().and(children.iter().map(|it| it.succeeded));
        self.split(&returned, all)
    }

    pub(super) fn race(
        &mut self,
        node: NodeId,
        children: &[NodeId],
        scope: &Arc<Scope>,
        entry: State,
    ) -> Exits {
        let children = self.fork(node, children, scope, &entry);
        let wins = children
            .iter()
            .map(|it| self.terms().and([it.has_ended, it.succeeded]));
        let wins = Vec::from_iter(wins);
        let succeeded = self.terms().or(wins);
        let returned = self.after_abortion(scope).expect("a race is decided");
        self.split(&returned, succeeded)
    }

    fn any_of<'g>(&mut self, guarantees: impl Iterator<Item = &'g Guarantee>) -> Guarantee {
        guarantees.fold(Guarantee::default(), |all, it| all.or(self.terms(), it))
    }

    fn is_continuing(&self, node: NodeId) -> bool {
        marks_of(&self.design[node].kind).is_some_and(|marks| marks.continuing)
    }

    /// Walks the children, and then the abortions that stop them all.
    fn fork(
        &mut self,
        node: NodeId,
        nodes: &[NodeId],
        scope: &Arc<Scope>,
        entry: &State,
    ) -> Vec<Child> {
        let (outer, is_race) = (
            self.ambient.clone(),
            matches!(self.design[node].kind, NodeKind::Race(_)),
        );
        let changing = self.changing_with(&self.frame(node, scope));
        let from = (&entry.values, &changing[..]);
        let guarantees = Vec::from_iter(
            nodes
                .iter()
                .map(|&it| self.guarantee_from(it, scope, from, None)),
        );
        let can_be_aborted = is_race || !outer.threads.open.is_empty();
        let cleanups = nodes.iter().filter(|_| can_be_aborted);
        let cleanups = Vec::from_iter(cleanups.map(|&it| self.cleanup_of(it, scope)));
        let closer = self.closer(nodes).filter(|_| is_race);
        let most_owed = outer.threads.most_owed.clone();
        let most_owed = most_owed.or_else(|| self.most_owed_in(node, entry));
        if can_be_aborted {
            self.open(scope, None);
        }
        self.share_locks(node, scope, entry);
        let parent = self.ambient.clone();

        let (mut children, mut remains) = (Vec::new(), Vec::new());
        for (position, (&child, own)) in nodes.iter().zip(&guarantees).enumerate() {
            let [siblings, cleanup] = [&guarantees, &cleanups].map(|all| {
                let others = all.iter().enumerate().filter(|it| it.0 != position);
                self.any_of(others.map(|it| it.1))
            });
            let (threads, terms) = (&mut self.ambient.threads, &mut self.lowering.terms);
            threads.beside = threads.beside.clone().or(terms, &siblings);
            threads.cleanup = threads.cleanup.clone().or(terms, &cleanup);
            (threads.in_par, threads.most_owed) = (true, most_owed.clone());
            threads.is_guarded |= is_race;
            threads.is_timed |= closer.is_some_and(|closer| closer != child);
            let (end, succeeded) = self.thread(child, own, scope, entry);
            remains.extend(can_be_aborted.then(|| self.remains(is_race, &end)));
            self.ambient = parent.clone();
            children.push(Child {
                own: own.clone(),
                siblings,
                end,
                succeeded,
                has_ended: Term::TRUE,
            });
        }
        if remains.iter().any(|it: &Remains| !it.stops.is_empty()) {
            let have_ended = self.join_stopped(entry, remains, most_owed.as_deref());
            (children.iter_mut().zip(have_ended)).for_each(|(child, it)| child.has_ended = it);
        }
        self.ambient = outer;
        children
    }

    /// Returns the state at a child's end, and whether it succeeded.
    fn thread(
        &mut self,
        child: NodeId,
        own: &Guarantee,
        scope: &Arc<Scope>,
        entry: &State,
    ) -> (State, Term) {
        let is_continuing = self.is_continuing(child);
        let threads = &mut self.ambient.threads;
        if is_continuing && threads.continuing.is_none() {
            threads.continuing = Some(Continuing {
                outside: threads.open.len(),
                claims: self.ambient.tree_claims.len(),
                locks: self.ambient.locks.len(),
                own: own.clone(),
            });
            // Which cells it writes, and what, depends on this visit.
            let always = Guarantee::havoc(own.slots().to_vec());
            (self.suspensions.continuing).insert((threads.priority, child), always);
        }
        let start = self.pause(entry, scope);
        let Exits { success, failure } = self.node(child, scope, start);
        if success.dead || failure.dead {
            let succeeded = Terms::bool(failure.dead);
            return (self.merge(vec![success, failure]), succeeded);
        }
        let (_, succeeded) = self.terms().fresh(Sort::Bool);
        let failed = self.terms().not(succeeded);
        let ends = vec![
            self.history.assuming(&success, succeeded),
            self.history.assuming(&failure, failed),
        ];
        (self.merge(ends), succeeded)
    }

    /// For the child that has just been walked. The end of one in a race stops the others.
    fn remains(&mut self, is_race: bool, end: &State) -> Remains {
        let fork = self.ambient.threads.open.last().expect("it has a parent");
        let stops = self.stops.remove(&fork.visit).unwrap_or_default();
        let ended = if is_race {
            self.stop_threads();
            self.pause_aside(end)
        } else {
            self.any_time_later(end, Event::Pause)
        };
        Remains { stops, ended }
    }

    /// A lock is the agent's, so each thread may hold what another has taken.
    fn share_locks(&mut self, node: NodeId, scope: &Scope, entry: &State) {
        let locks = |kind: &NodeKind| matches!(kind, NodeKind::Group(it) if !it.locks.is_empty());
        let Some(first) = find(self.design, node, &locks) else {
            return;
        };
        if let Some(agent) = self.actor.agent {
            let usage = self.survey.agent(agent);
            let slots = usage.locks.iter();
            let slots = Vec::from_iter(slots.flat_map(|&var| self.view.find(var, self.actor)));
            if usage.continues {
                self.suspensions.locks = slots.clone();
            }
            self.ambient.threads.beside_locks = slots;
        } else if self.is_user() {
            // A library knows the order of its locks only within one thread.
            let span = self.design[first].span;
            self.require_that(Need::LockOrder, span, Term::FALSE, scope, entry, false);
        }
    }

    /// A child of a race that ends whatever the others do, so that they need not.
    fn closer(&self, children: &[NodeId]) -> Option<NodeId> {
        let (design, survey) = (self.design, self.survey);
        let may_last = |kind: &NodeKind| match kind {
            NodeKind::Await(wait) => !matches!(wait.helper, Helper::World),
            NodeKind::Iter(iter) => matches!(iter.variant, Variant::Missing),
            _ => false,
        };
        let has_locks = design
            .agent_ids()
            .any(|it| !survey.agent(it).locks.is_empty());
        let is_undisturbed = !has_locks && !survey.agent(self.actor.agent?).suspends;
        let mut children = children.iter().copied().filter(|_| is_undisturbed);
        children.find(|&child| find(design, child, &may_last).is_none())
    }
}

/// A node at or under this one, also in the trees that it uses.
fn find(design: &Design, node: NodeId, test: &dyn Fn(&NodeKind) -> bool) -> Option<NodeId> {
    let kind = &design[node].kind;
    let mut parts = kind.children();
    if let NodeKind::Use(tree, _) = kind {
        parts.push(design[*tree].root);
    }
    let found = test(kind).then_some(node);
    found.or_else(|| parts.into_iter().find_map(|part| find(design, part, test)))
}
