//! Locks: what an agent holds, and what its steps need of those that others hold.

use super::record::{LockNeed, Need};
use super::{Scope, Slot, State, Values, Walk};
use crate::design::{Action, Expr, Group, NodeId, Owner, VarId};
use crate::logic::{Hazard, Term, Terms, rank};

/// A variable, or one cell of an array.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Lock {
    pub slot: Slot,
    /// With no indices, it is the whole variable.
    pub cell: Vec<Term>,
}

impl Lock {
    pub fn wholes(locks: &[Lock]) -> Vec<Slot> {
        let wholes = locks.iter().filter(|lock| lock.cell.is_empty());
        wholes.map(|lock| lock.slot).collect()
    }

    fn covers(&self, other: &Lock) -> bool {
        self.slot == other.slot && other.cell.starts_with(&self.cell)
    }
}

impl Walk<'_> {
    /// Adds a group's locks to those that are held.
    pub(super) fn lock(&mut self, node: NodeId, group: &Group, outer: &Scope, state: &mut State) {
        let (design, names) = (
            self.design,
            outer.at(&self.view, &state.values, &state.values),
        );
        let indices = group.indices.iter().map(|&(binder, ref index)| {
            let ty = &design[binder].ty;
            (
                binder,
                self.lowering.argument(Hazard::Index, index, ty, &names),
            )
        });
        let scope = &outer.binding(indices);
        self.require_defined(design[node].span, outer, state);
        for lock in &group.locks {
            let lock = self.part_of(lock.var, &lock.cell, scope, &state.values);
            self.need_lock(node, &lock, true, outer, state);
            let owner = design[self.view.info(lock.slot).var].owner;
            if !matches!(owner, Owner::Agent(_) | Owner::Goal(_)) && !self.holds_lock(&lock) {
                self.ambient.locks.push(lock);
            }
        }
    }

    /// The scope has the action's arguments.
    pub(super) fn need_unlocked(
        &mut self,
        node: NodeId,
        action: &Action,
        scope: &Scope,
        state: &State,
    ) {
        let unchecked = std::mem::take(&mut self.lowering.checks);
        for var in action.writes() {
            let slot = scope.slot(&self.view, var);
            // Which cells it writes matters only to an agent that holds some.
            let mut parts = match self.ambient.locks.iter().any(|it| it.slot == slot) {
                true => action.written_cells(self.design),
                false => Vec::new(),
            };
            parts.retain(|part| part.0 == var);
            parts.extend(parts.is_empty().then_some((var, &[][..])));
            for (_, cell) in parts {
                let needed = self.part_of(var, cell, scope, &state.values);
                self.need_lock(node, &needed, false, scope, state);
            }
        }
        self.lowering.checks = unchecked;
    }

    fn part_of(&mut self, var: VarId, cell: &[Expr], scope: &Scope, values: &Values) -> Lock {
        let slot = scope.slot(&self.view, var);
        let cell = if cell.is_empty() {
            Vec::new()
        } else {
            let (mark, names) = (
                self.lowering.checks.len(),
                scope.at(&self.view, values, values),
            );
            let cell = self.lowering.indices(&self.design[var].ty, cell, &names);
            self.lowering.checks.truncate(mark);
            cell
        };
        Lock { slot, cell }
    }

    fn holds_lock(&self, lock: &Lock) -> bool {
        self.ambient.locks.iter().any(|held| held.covers(lock))
    }

    /// For each cell that is held: its array, and whether the array's placeholders are its indices.
    pub(super) fn held_cells(&mut self) -> Vec<(Slot, Term)> {
        let cells = self.ambient.locks.clone().into_iter();
        let cells = cells.filter(|lock| !lock.cell.is_empty()).map(|lock| {
            let rank = rank(self.type_of(lock.slot));
            (lock.slot, self.terms().is_at(rank, &lock.cell))
        });
        cells.collect()
    }

    /// Takes back what someone else's move has done to the cells that are held.
    pub(super) fn keep_held_cells(&mut self, before: &Values, after: &mut Values) {
        for (slot, is_held) in self.held_cells() {
            let array = self.terms().ite(is_held, before.get(slot), after.get(slot));
            after.set(slot, array);
        }
    }

    /// Notes that the present step is not taken while another agent has any of this locked.
    fn need_lock(&mut self, node: NodeId, lock: &Lock, takes: bool, scope: &Scope, state: &State) {
        if self.holds_lock(lock) {
            return;
        }
        let (needed, span) = (lock.slot, self.design[node].span);
        self.require_unrefused(needed, state);
        if self.view.info(needed).holder.is_some() {
            return;
        }
        let ascends = self.ascends(lock, state);
        if self.actor.agent.is_none() && self.is_user() && ascends != Term::TRUE {
            self.require_that(Need::LockOrder, span, ascends, scope, state, true);
        }
        // Only a team's walk, which trusts the others, has a use for these.
        if self.trusting {
            let (locks, (surely, perhaps)) = (&self.ambient.locks, state.held_at_pause);
            let [surely, perhaps] = [surely, perhaps].map(|n| &locks[..n.min(locks.len())]);
            let beside = self.ambient.threads.beside_locks.iter().copied();
            self.records.lock_needs.push(LockNeed {
                node,
                member: self.actor,
                site: scope.site.clone(),
                state: state.clone(),
                needed,
                takes,
                surely_held: Lock::wholes(surely),
                perhaps_held: perhaps.iter().map(|it| it.slot).chain(beside).collect(),
                ascends,
            });
        }
    }

    /// See [`LockNeed::ascends`].
    fn ascends(&mut self, needed: &Lock, state: &State) -> Term {
        let var = self.view.info(needed.slot).var;
        let locks_cells = |agent| self.survey.agent(agent).cell_locks.contains(&var);
        let is_unknown = self.ambient.threads.beside_locks.contains(&needed.slot)
            && self.actor.agent.is_some_and(locks_cells);
        let (mut is_above, mut is_held) = (vec![Terms::bool(!is_unknown)], Vec::new());
        let terms = &mut self.lowering.terms;
        for (position, held) in self.ambient.locks.iter().enumerate() {
            if held.slot != needed.slot {
                continue;
            }
            let (mut below, mut same) = (Term::FALSE, Terms::bool(!needed.cell.is_empty()));
            for (&held, &needed) in held.cell.iter().zip(&needed.cell) {
                let (less, equal) = (terms.lt(held, needed), terms.eq(held, needed));
                let decides = terms.and([same, less]);
                (below, same) = (terms.or([below, decides]), terms.and([same, equal]));
            }
            is_above.extend((position < state.held_at_pause.1).then_some(below));
            is_held.push(same);
        }
        is_held.push(terms.and(is_above));
        terms.or(is_held)
    }
}
