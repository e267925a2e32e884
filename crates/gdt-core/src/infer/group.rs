//! `seq_and`, `seq_or`, `and` and `or`, with or without locks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Event, Exits, Scope, Slot, State, Walk};
use crate::design::{Group, NodeId};
use crate::logic::{Sort, Term, Terms};

/// Where more children write one variable, their orders are too many to follow: its value is
/// then known only by the claims.
const MOST_WRITERS_FOLLOWED: usize = 8;

/// The children of an unordered group, in an order that is left open.
struct Order {
    /// The lower runs first; of two equal, the one written first.
    ranks: Vec<Term>,
    /// For each slot that may change, who may change it and the value that each hands on.
    handed_on: BTreeMap<Slot, Vec<(usize, Term)>>,
}

impl Walk<'_> {
    pub(super) fn group(
        &mut self,
        node: NodeId,
        group: &Group,
        scope: &Arc<Scope>,
        mut state: State,
    ) -> Exits {
        let held = self.ambient.locks.len();
        let (surely, perhaps) = state.held_at_pause;
        state.held_at_pause = (surely.min(held), perhaps.min(held));
        if !group.locks.is_empty() || !group.indices.is_empty() {
            self.lock(node, group, scope, &mut state);
        }
        let span = self.design[node].span;
        self.take_locks(held, span, scope, &mut state);
        let (through, stopped) = if group.ordered || group.children.len() == 1 {
            self.in_order(group, scope, state)
        } else {
            self.in_any_order(node, group, scope, state)
        };
        let stopped = self.merge(stopped);
        for end in [&through, &stopped] {
            self.release_locks(held, span, scope, end);
        }
        self.ambient.locks.truncate(held);
        let (success, failure) = if group.all {
            (through, stopped)
        } else {
            (stopped, through)
        };
        Exits { success, failure }
    }

    /// Runs a child. Returns the state in which the group goes on, and the one in which it stops.
    fn child(
        &mut self,
        group: &Group,
        child: NodeId,
        scope: &Arc<Scope>,
        state: State,
    ) -> (State, State) {
        let Exits { success, failure } = self.node(child, scope, state);
        if group.all {
            (success, failure)
        } else {
            (failure, success)
        }
    }

    /// Returns the state after all the children, and those in which one stops the group.
    fn in_order(
        &mut self,
        group: &Group,
        scope: &Arc<Scope>,
        mut state: State,
    ) -> (State, Vec<State>) {
        let mut stopped = Vec::new();
        for (position, &child) in group.children.iter().enumerate() {
            if position > 0 && group.pauses {
                state = self.pause(&state, scope);
            }
            let (on, stop) = self.child(group, child, scope, state);
            stopped.push(stop);
            state = on;
        }
        (state, stopped)
    }

    /// Each child is walked once, from the values that the last writer before it handed on. Its
    /// context then gets the facts of each sibling, on the condition that the sibling ran first.
    fn in_any_order(
        &mut self,
        node: NodeId,
        group: &Group,
        scope: &Arc<Scope>,
        entry: State,
    ) -> (State, Vec<State>) {
        let count = group.children.len();
        let order = self.open_order(group, scope);
        let written = self.frame(node, scope);
        let mut walked = Vec::new();
        for (child, &plan) in group.children.iter().enumerate() {
            let mut start = entry.clone();
            let siblings = self.history.reserve(&mut start);
            self.take_over(node, child, &order, &written, &entry, &mut start);
            let (on, stop) = self.child(group, plan, scope, start);

            let earlier: Vec<Term> = (0..count)
                .filter(|&other| other != child)
                .map(|other| self.before(&order, other, child))
                .collect();
            let is_last = self.terms().and(earlier);
            let Exits {
                success: last,
                failure: followed,
            } = self.split(&on, is_last);
            let paused = self.pause(&followed, scope);
            let mut facts = self.history.facts_since(siblings, paused.facts);
            facts.push(Terms::bool(!paused.dead));
            for &slot in order.handed_on.keys() {
                if let Some(&(_, value)) = order.handed_on[&slot]
                    .iter()
                    .find(|(writer, _)| *writer == child)
                {
                    facts.push(self.lowering.equal(
                        value,
                        paused.values.get(slot),
                        self.type_of(slot),
                    ));
                }
            }
            walked.push((siblings, self.terms().and(facts), last, stop));
        }
        for (child, &(siblings, ..)) in walked.iter().enumerate() {
            let mut facts = Vec::new();
            for (other, &(_, ran, ..)) in walked
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != child)
            {
                let first = self.before(&order, other, child);
                facts.push(self.terms().implies(first, ran));
            }
            let known = self.terms().and(facts);
            self.history.fill(siblings, known);
        }
        let (through, stopped) = walked
            .into_iter()
            .map(|(.., last, stop)| (last, stop))
            .unzip();
        (self.merge(through), stopped)
    }

    fn open_order(&mut self, group: &Group, scope: &Scope) -> Order {
        let ranks = group
            .children
            .iter()
            .map(|_| self.terms().fresh(Sort::Int).1)
            .collect();
        let mut handed_on: BTreeMap<Slot, Vec<(usize, Term)>> = BTreeMap::new();
        for (child, &plan) in group.children.iter().enumerate() {
            for slot in self.changing_with(&self.frame(plan, scope)) {
                let value = self.lowering.fresh(self.type_of(slot)).value;
                handed_on.entry(slot).or_default().push((child, value));
            }
        }
        Order { ranks, handed_on }
    }

    fn before(&mut self, order: &Order, first: usize, second: usize) -> Term {
        let (a, b) = (order.ranks[first], order.ranks[second]);
        if first < second {
            self.terms().le(a, b)
        } else {
            self.terms().lt(a, b)
        }
    }

    /// Makes `start` the state in which a child starts.
    fn take_over(
        &mut self,
        node: NodeId,
        child: usize,
        order: &Order,
        written: &[Slot],
        entry: &State,
        start: &mut State,
    ) {
        let mut changed = Vec::new();
        for &slot in order.handed_on.keys() {
            let others: Vec<(usize, Term)> = order.handed_on[&slot]
                .iter()
                .copied()
                .filter(|(writer, _)| *writer != child)
                .collect();
            let ran: Vec<Term> = others
                .iter()
                .map(|&(writer, _)| self.before(order, writer, child))
                .collect();
            let mut value = entry.values.get(slot);
            if others.len() >= MOST_WRITERS_FOLLOWED {
                let (touched, any) = (
                    self.terms().or(ran),
                    self.lowering.fresh(self.type_of(slot)).value,
                );
                value = self.terms().ite(touched, any, value);
            } else {
                for (&(writer, handed), &has_run) in others.iter().zip(&ran) {
                    let mut is_latest = vec![has_run];
                    for (&(rival, _), &rival_ran) in others
                        .iter()
                        .zip(&ran)
                        .filter(|((rival, _), _)| *rival != writer)
                    {
                        let overwritten = self.before(order, rival, writer);
                        is_latest.push(self.terms().implies(rival_ran, overwritten));
                    }
                    let is_latest = self.terms().and(is_latest);
                    value = self.terms().ite(is_latest, handed, value);
                }
            }
            if !others.is_empty() {
                self.assign(start, slot, value);
                changed.push(slot);
            }
        }
        if !changed.is_empty() {
            self.history.advance(start, Event::Siblings(node));
            self.recall(entry, start, &changed, written);
        }
        start.held_at_pause.1 = self.ambient.locks.len();
        start.owed = None;
        self.assume_guards(start);
    }
}
