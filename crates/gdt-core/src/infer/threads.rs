//! `par`. Each child is walked once, relying at its pauses on what its siblings guarantee.

use std::sync::Arc;

use super::guarantee::Guarantee;
use super::{Event, Exits, Scope, State, Walk};
use crate::design::{NodeId, NodeKind};
use crate::logic::{Sort, Term, Terms};

impl Walk<'_> {
    pub(super) fn par(
        &mut self,
        node: NodeId,
        children: &[NodeId],
        scope: &Arc<Scope>,
        entry: State,
    ) -> Exits {
        let written = self.frame(node, scope);
        let changing = self.changing_with(&written);
        let from = (&entry.values, &changing[..]);
        let each = children
            .iter()
            .map(|&child| self.guarantee_from(child, scope, from, None));
        let guarantees = Vec::from_iter(each);
        let (mut joined, _) = self.refresh(&entry, &changing);
        let all = self.all_but(&guarantees, None);
        let changes = self.with_interference(&all);
        self.rely_on(&changes, &entry.values, &mut joined);

        let (mut ends, mut successes) = (Vec::new(), Vec::new());
        let first_visit = self.records.visits.len();
        for (position, (&child, own)) in children.iter().zip(&guarantees).enumerate() {
            let siblings = self.all_but(&guarantees, Some(position));
            let (end, succeeded) = self.thread(child, own, &siblings, scope, &entry);
            let mut facts = self.history.facts_since(entry.facts, end.facts);
            facts.push(Terms::bool(!end.dead));
            facts
                .into_iter()
                .for_each(|fact| self.history.assume(&mut joined, fact));
            let since = self.with_interference(&siblings);
            for &slot in own.slots().iter().filter(|&&slot| !since.changes(slot)) {
                joined.values.set(slot, end.values.get(slot));
            }
            if !end.dead {
                self.rely_on(&since, &end.values, &mut joined);
                ends.push((end, siblings));
            }
            successes.push(succeeded);
        }
        self.history.advance(&mut joined, Event::Siblings(node));
        // What lasts is kept from the start, and from the end of each child.
        for (earlier, since) in ends.iter().chain([&(entry, all)]) {
            let changed = earlier.values.differences(&joined.values);
            self.recall(earlier, &mut joined, &changed, since.slots());
        }
        // A continuing child may end while the goal is being resumed.
        let mut visits = self.records.visits[first_visit..].iter();
        let may_be_fresh = visits.any(|visit| self.is_continuing(visit.node));
        let returned = self.pause_unless_fresh(&joined, scope, may_be_fresh);
        let all = self.terms().and(successes);
        self.split(&returned, all)
    }

    fn all_but(&mut self, guarantees: &[Guarantee], left_out: Option<usize>) -> Guarantee {
        let others = (guarantees.iter().enumerate()).filter(|&(other, _)| Some(other) != left_out);
        others.fold(Guarantee::default(), |all, (_, it)| {
            all.or(self.terms(), it)
        })
    }

    fn is_continuing(&self, node: NodeId) -> bool {
        matches!(&self.design[node].kind, NodeKind::Goal(goal) if goal.interruption.continuing)
    }

    /// Returns the state at a child's end, and whether it succeeded.
    fn thread(
        &mut self,
        child: NodeId,
        own: &Guarantee,
        siblings: &Guarantee,
        scope: &Arc<Scope>,
        entry: &State,
    ) -> (State, Term) {
        let (outer, is_continuing) = (self.ambient.threads.clone(), self.is_continuing(child));
        let beside = outer.beside.clone().or(self.terms(), siblings);
        let threads = &mut self.ambient.threads;
        (threads.in_par, threads.beside) = (true, beside);
        if is_continuing && threads.continuing.is_none() {
            threads.continuing = Some((threads.open.len(), own.clone()));
            // Which cells it writes, and what, depends on this visit.
            let always = Guarantee::havoc(own.slots().to_vec());
            (self.suspensions.continuing).insert((outer.priority, child), always);
        }
        let start = self.pause(entry, scope);
        let Exits { success, failure } = self.node(child, scope, start);
        self.ambient.threads = outer;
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
}
