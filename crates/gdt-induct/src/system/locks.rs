//! Who holds what, and whether some members may be waiting for each other.

use gdt_core::design::{Expr, Lock, VarId};
use gdt_core::logic::{Sort, Term, Terms};

use super::scope::{Instants, Viewpoint};
use super::{System, Unsupported, Updates};
use crate::formula::is_among;

/// A way through a step that another member's lock ends.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub var: VarId,
    /// The indices of the cell that it needs, or none for any part of the variable.
    pub cell: Vec<Term>,
    pub when: Term,
}

/// Says whether a lock counts, from the indices of its cell. A lock on all of a variable has none.
pub(super) type Counts<'a, 'd> = &'a mut dyn FnMut(&mut System<'d>, &[Term]) -> Term;

pub(super) fn is_whole(_: &mut System, cell: &[Term]) -> Term {
    Terms::bool(cell.is_empty())
}

/// Of two cells of one array. No indices stand for all its cells.
pub(super) fn overlap(terms: &mut Terms, a: &[Term], b: &[Term]) -> Term {
    let same = Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| terms.eq(a, b)));
    terms.and(same)
}

/// In lexicographic order. It is true if either stands for all cells.
fn may_precede(terms: &mut Terms, a: &[Term], b: &[Term]) -> Term {
    let is_unordered = Terms::bool(a.is_empty() || b.is_empty());
    a.iter().zip(b).rfold(is_unordered, |later, (&a, &b)| {
        let (below, equal) = (terms.lt(a, b), terms.eq(a, b));
        let tied = terms.and([equal, later]);
        terms.or([below, tied])
    })
}

impl<'d> System<'d> {
    /// The indices of a cell of this variable, and whether they are defined and in range.
    pub(super) fn cell_of(
        &mut self,
        var: VarId,
        cell: &[Expr],
        scope: &Viewpoint,
        values: &Updates,
    ) -> (Vec<Term>, Term) {
        if cell.is_empty() {
            return (Vec::new(), Term::TRUE);
        }
        let (ty, names) = (
            &self.design()[var].ty,
            self.names(cell, scope, Instants::at(values)),
        );
        self.lowering.checks.clear();
        (self.lowering.indices(ty, cell, &names), self.defined())
    }

    /// Whether the scope's member holds a lock that counts, by one of these threads: on this
    /// variable, or on any.
    pub(super) fn holds_lock(
        &mut self,
        (scope, values): (&Viewpoint, &Updates),
        threads: std::ops::Range<usize>,
        var: Option<VarId>,
        counts: Counts<'_, 'd>,
    ) -> Term {
        let code = self.processes[scope.process.expect("a holder is a process")]
            .code
            .clone();
        let (design, mut each) = (self.design(), Vec::new());
        for thread in threads {
            // The rests at which the thread holds such a lock, by the condition for that.
            let mut holding = std::collections::BTreeMap::<Term, Vec<usize>>::new();
            for (at, rest) in code.rests[thread].iter().enumerate() {
                let mut locks = rest.map_or(Vec::new(), |rest| code.locks(design, rest));
                locks.retain(|lock| var.is_none_or(|var| lock.var == var));
                let cases = Vec::from_iter(locks.iter().map(|Lock { var, cell }| {
                    let (cell, _) = self.cell_of(*var, cell, scope, values);
                    counts(self, &cell)
                }));
                holding.entry(self.terms().or(cases)).or_default().push(at);
            }
            let control = self.read_own(scope, values, super::Role::Control(thread));
            for (condition, rests) in holding.into_iter().filter(|it| it.0 != Term::FALSE) {
                let is_there = is_among(self.terms(), control, rests);
                each.push(self.terms().and([is_there, condition]));
            }
        }
        self.terms().or(each)
    }

    /// Whether a member other than `except` holds a lock on this variable that counts.
    pub(super) fn is_locked(
        &mut self,
        var: VarId,
        except: Option<&Viewpoint>,
        counts: Counts<'_, 'd>,
    ) -> Term {
        if !self.lockable.contains_key(&var) {
            return Term::FALSE;
        }
        let each = (0..self.processes.len()).map(|process| {
            let threads = 0..self.processes[process].code.rests.len();
            self.each_member(process, except, |system, scope| {
                let holds = system.holds_lock((scope, &Updates::new()), threads, Some(var), counts);
                system.terms().not(holds)
            })
        });
        let each = Vec::from_iter(each);
        let free = self.terms().and(each);
        self.terms().not(free)
    }

    /// There are some variables, each held by a member that has a way which needs one of them.
    ///
    /// Of the cells of one array that such a ring waits for, one is the last. Whoever holds it needs
    /// no later cell of that array, nor that one; likewise for the first.
    pub(super) fn any_deadlock(&mut self) -> Result<Term, Unsupported> {
        let locks = Vec::from_iter(self.lockable.clone());
        let in_ring = Vec::from_iter(locks.iter().map(|_| self.terms().fresh(Sort::Bool).1));
        let mut parts = vec![self.terms().or(in_ring.iter().copied())];
        for (&(var, by_cell), &counts) in locks.iter().zip(&in_ring) {
            for is_last in [true, false].into_iter().take(1 + usize::from(by_cell)) {
                let mut holders = Vec::new();
                for process in 0..self.processes.len() {
                    // Each lock's holder has its own id and its own choices.
                    let (mut scope, now) = (self.mover(process), Updates::new());
                    if self.processes[process].ids.is_some() {
                        scope.id = Some(self.terms().fresh(Sort::Int).1);
                    }
                    let threads = 0..self.processes[process].code.rests.len();
                    let holds =
                        self.holds_lock((&scope, &now), threads.clone(), Some(var), &mut |_, _| {
                            Term::TRUE
                        });
                    if holds == Term::FALSE {
                        continue;
                    }
                    for refusal in self.steps(&scope)?.into_iter().flat_map(|it| it.refusals) {
                        let mut is_beyond = |system: &mut Self, held: &[Term]| match is_last {
                            true => may_precede(system.terms(), &refusal.cell, held),
                            false => may_precede(system.terms(), held, &refusal.cell),
                        };
                        let holds = match refusal.var == var && by_cell {
                            true => self.holds_lock(
                                (&scope, &now),
                                threads.clone(),
                                Some(var),
                                &mut is_beyond,
                            ),
                            false => holds,
                        };
                        let needed = locks.iter().position(|it| it.0 == refusal.var);
                        let needed = needed.map_or(Term::FALSE, |at| in_ring[at]);
                        holders.push(self.terms().and([holds, refusal.when, needed]));
                    }
                }
                let is_stuck = self.terms().or(holders);
                parts.push(self.terms().implies(counts, is_stuck));
            }
        }
        Ok(self.terms().and(parts))
    }
}
