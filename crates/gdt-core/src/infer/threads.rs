//! `par`. Each child is walked once, with what its siblings may change added to its pauses.

use std::sync::Arc;

use super::frame::union;
use super::{Event, Exits, Scope, Slot, State, Walk};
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
        let frames: Vec<Vec<Slot>> = children
            .iter()
            .map(|&child| self.frame(child, scope))
            .collect();
        let written = frames
            .iter()
            .fold(Vec::new(), |all, frame| union(&all, frame));
        let (changing, exposed) = (
            self.with_interference(&written),
            self.with_interference(&[]),
        );
        let (mut joined, _) = self.refresh(&entry, &changing);
        let (mut ends, mut successes) = (Vec::new(), Vec::new());
        let first_visit = self.records.visits.len();
        for (position, (&child, frame)) in children.iter().zip(&frames).enumerate() {
            let others = frames
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != position);
            let siblings = others.fold(Vec::new(), |all, (_, frame)| union(&all, frame));
            let (end, succeeded) = self.thread(child, frame, &siblings, scope, &entry);
            let mut facts = self.history.facts_since(entry.facts, end.facts);
            facts.push(Terms::bool(!end.dead));
            facts
                .into_iter()
                .for_each(|fact| self.history.assume(&mut joined, fact));
            for &slot in frame
                .iter()
                .filter(|slot| !siblings.contains(slot) && !exposed.contains(slot))
            {
                joined.values.set(slot, end.values.get(slot));
            }
            ends.push(end);
            successes.push(succeeded);
        }
        self.history.advance(&mut joined, Event::Siblings(node));
        // What lasts is kept from the start, and from the end of each child.
        for earlier in ends.iter().filter(|end| !end.dead).chain([&entry]) {
            let changed = earlier.values.differences(&joined.values);
            self.recall(earlier, &mut joined, &changed, &written);
        }
        // A continuing child may end while the goal is being resumed.
        let mut visits = self.records.visits[first_visit..].iter();
        let may_be_fresh = visits.any(|visit| self.is_continuing(visit.node));
        let returned = self.pause_unless_fresh(&joined, scope, may_be_fresh);
        let all = self.terms().and(successes);
        self.split(&returned, all)
    }

    fn is_continuing(&self, node: NodeId) -> bool {
        matches!(&self.design[node].kind, NodeKind::Goal(goal) if goal.interruption.continuing)
    }

    /// Returns the state at a child's end, and whether it succeeded.
    fn thread(
        &mut self,
        child: NodeId,
        frame: &[Slot],
        siblings: &[Slot],
        scope: &Arc<Scope>,
        entry: &State,
    ) -> (State, Term) {
        let (outer, is_continuing) = (self.ambient.threads.clone(), self.is_continuing(child));
        let threads = &mut self.ambient.threads;
        (threads.in_par, threads.beside) = (true, union(&outer.beside, siblings));
        if is_continuing && threads.continuing.is_none() {
            threads.continuing = Some((threads.open.len(), frame.to_vec()));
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
