//! Keeping a walk short where a pause changes very many variables.
//!
//! Two things are left out, and neither can make a proof wrong. The types and the environment's
//! invariants, which hold at every instant, are assumed only where a variable is read. And in a
//! team's walk, a member keeps no value for what is out of its own view.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClaimOwner, Member, Scope, Slot, State, Unit, Values, View, Walk};
use crate::design::{AgentId, Expr, VarId};

/// With up to this many variables, nothing is left out.
const FEW_SLOTS: usize = 48;

/// The slots whose types and invariants wait until they are read.
#[derive(Clone, Debug, Default)]
pub(super) struct Deferred {
    /// For each slot that waits, all that claims tie it to, sorted. Empty if none waits.
    groups: Vec<Option<Arc<[Slot]>>>,
}

impl Deferred {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn group(&self, slot: Slot) -> Option<&Arc<[Slot]>> {
        self.groups.get(slot.index())?.as_ref()
    }
}

/// What each agent of a large team has in view.
#[derive(Clone, Debug)]
pub(super) struct Views {
    variables: FxHashMap<AgentId, FxHashSet<VarId>>,
    /// What stands for a value that is not kept. Nothing reads it.
    unseen: Values,
}

impl Walk<'_> {
    /// `exposed` is what others can change.
    pub(super) fn defer(&self, exposed: &[Slot]) -> Deferred {
        if exposed.len() <= FEW_SLOTS || self.unit == Unit::Environment {
            return Deferred::default();
        }
        let mut claims_about: FxHashMap<Slot, Vec<usize>> = FxHashMap::default();
        for (position, bound) in self.claims.iter().enumerate() {
            (bound.slots.iter()).for_each(|&it| claims_about.entry(it).or_default().push(position));
        }
        let (mut groups, mut seen) = (vec![None; self.view.slots().count()], FxHashSet::default());
        for &first in exposed {
            let (mut group, mut pending, mut can_wait) = (Vec::new(), vec![first], true);
            while let Some(slot) = pending.pop() {
                group.extend(seen.insert(slot).then_some(slot));
                for position in claims_about.remove(&slot).unwrap_or_default() {
                    // An agent's claims are required at its pauses, where nothing is read.
                    let bound = &self.claims[position];
                    can_wait &= self.survey.claim(bound.id).owner == ClaimOwner::Environment;
                    pending.extend(bound.slots.iter().filter(|slot| !seen.contains(*slot)));
                }
            }
            group.sort_unstable();
            let group = Arc::<[Slot]>::from(group);
            for slot in group.iter().filter(|_| can_wait) {
                groups[slot.index()] = Some(group.clone());
            }
        }
        Deferred { groups }
    }

    /// Assumes what has waited for these expressions to be read.
    pub(super) fn assume_deferred<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &Scope,
        state: &mut State,
    ) {
        if self.deferred.is_empty() {
            return;
        }
        let variables = exprs.into_iter().flat_map(|it| it.variables(self.design));
        let read = variables.map(|var| scope.slot(&self.view, var));
        let mut groups = Vec::from_iter(read.filter_map(|slot| self.deferred.group(slot)));
        groups.sort_unstable_by_key(|group| group[0]);
        groups.dedup_by_key(|group| group[0]);
        let mut slots = Vec::from_iter(groups.into_iter().flat_map(|group| group.iter().copied()));
        slots.sort_unstable();
        if !slots.is_empty() {
            self.assume_types(state, &slots);
            self.assume_invariants(state, Some(&slots));
        }
    }

    /// Those of these slots whose types and invariants do not wait.
    pub(super) fn not_deferred(&self, slots: &[Slot]) -> Vec<Slot> {
        let of_trees = self.ambient.tree_claims.iter().flat_map(|it| &*it.slots);
        let watched = Vec::from_iter(of_trees.filter_map(|&slot| self.deferred.group(slot)));
        let is_due = |&slot: &Slot| {
            (self.deferred.group(slot))
                .is_none_or(|group| watched.iter().any(|it| it[0] == group[0]))
        };
        slots.iter().copied().filter(is_due).collect()
    }

    /// For the walk of a team, before any member acts.
    pub(super) fn narrow_views(&mut self, team: &[AgentId], initial: &State) {
        let slots = self.lasting_slots();
        if slots.len() > FEW_SLOTS && team.len() > 1 {
            let variables = team.iter().map(|&agent| {
                let view = View::new(self.survey, Unit::Agent(agent));
                (agent, view.slots().map(|it| view.info(it).var).collect())
            });
            let variables = variables.collect();
            let unseen = self.refresh(initial, &slots).0.values;
            self.views = Some(Arc::new(Views { variables, unseen }));
        }
    }

    /// Whether the actor, or the waiter of the hypothesis, has this slot in view.
    pub(super) fn is_in_view(&self, slot: Slot) -> bool {
        let Some(views) = &self.views else {
            return true;
        };
        let waiter = self.hypothesis.as_ref().map(|it| it.scope.member);
        let agents = [self.actor].into_iter().chain(waiter);
        let mut agents = agents.filter_map(|Member { agent, .. }| agent);
        agents.any(|agent| views.variables[&agent].contains(&self.view.info(slot).var))
    }

    /// The same values, but for those that the actor does not keep.
    pub(super) fn in_view(&self, values: &Values) -> Values {
        let Some(views) = &self.views else {
            return values.clone();
        };
        let mut kept = views.unseen.clone();
        for slot in self.view.slots().filter(|&slot| self.is_in_view(slot)) {
            kept.set(slot, values.get(slot));
        }
        kept
    }

    /// Whether these values have none for a slot that is not a goal's.
    pub(super) fn is_unseen(&self, values: &Values, slot: Slot) -> bool {
        (self.views.as_ref()).is_some_and(|views| views.unseen.get(slot) == values.get(slot))
    }
}
