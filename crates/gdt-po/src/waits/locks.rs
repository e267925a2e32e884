//! That no lock is kept from a helper.
//!
//! Locks are not fair, so an agent that takes one again and again can starve the helper. Each agent
//! that takes a lock which the helper needs must therefore stop taking it, and must not be kept
//! from releasing it. Then the locks come to rest, and with no deadlock they come free.

use std::collections::BTreeSet;

use gdt_core::infer::{LockNeed, Member, Slot};
use gdt_core::logic::Term;

use super::Prover;
use super::argument::{Case, Wording};
use crate::counterexample::slot_name;

impl Prover<'_, '_> {
    pub(super) fn locks_come_free(&mut self, case: &mut Case) {
        let mut needs = self.walk.records.lock_needs.clone();
        needs.retain(|need| !need.state.dead);
        let (rivals, wanted) = self.rivals(case, &needs);
        let holds_wanted = |held: &[Slot]| held.iter().any(|lock| wanted.contains(lock));

        let (helper, meant) = (case.helper, case.is_meant);
        for need in needs.iter().filter(|need| need.member == helper) {
            self.not_held_by_waiter(case, need, meant);
        }
        if case.waiting.is_threaded() {
            let waiter = case.waiting.scope.member;
            for lock in needs
                .iter()
                .filter(|need| need.member == waiter && need.takes && wanted.contains(&need.needed))
            {
                let statement = format!(
                    "what the waiter does meanwhile keeps no lock from {}",
                    self.name(helper)
                );
                let wording = Wording(
                    "wait-lock",
                    statement,
                    "do without the lock, or wait where nothing interrupts".into(),
                );
                self.add(
                    &mut case.argument,
                    case.waiting,
                    lock.state.clone(),
                    Term::FALSE,
                    wording,
                );
            }
        }
        for rival in rivals {
            let which = if rival == helper {
                self.walk.terms().not(meant)
            } else {
                Term::TRUE
            };
            for need in needs
                .iter()
                .filter(|need| need.member == rival && holds_wanted(&need.perhaps_held))
            {
                self.not_held_by_waiter(case, need, which);
            }
            self.lean_on_waits(case, rival, which, &|waiting| {
                holds_wanted(&waiting.locks())
            });
            self.stops_locking(case, rival, which, &wanted);
        }
    }

    /// Who may hold a lock that the helper needs, or one that such a holder needs, and those locks.
    fn rivals(&self, case: &Case, needs: &[LockNeed]) -> (BTreeSet<Member>, BTreeSet<Slot>) {
        let waiter = case.waiting.scope.member;
        let is_third = |member: Member| {
            let is_family = member
                .agent
                .is_some_and(|agent| self.walk.design[agent].id.is_some());
            member.twin == (member.agent == waiter.agent) && (member != case.helper || is_family)
        };
        let helpers = needs.iter().filter(|need| need.member == case.helper);
        let mut wanted: BTreeSet<Slot> = helpers.map(|need| need.needed).collect();
        let mut rivals = BTreeSet::new();
        loop {
            let before = (rivals.len(), wanted.len());
            for need in needs.iter().filter(|need| is_third(need.member)) {
                if need.takes && wanted.contains(&need.needed) {
                    rivals.insert(need.member);
                }
                if need.perhaps_held.iter().any(|lock| wanted.contains(lock)) {
                    wanted.insert(need.needed);
                }
            }
            if (rivals.len(), wanted.len()) == before {
                return (rivals, wanted);
            }
        }
    }

    fn not_held_by_waiter(&mut self, case: &mut Case, need: &LockNeed, which: Term) {
        if case.waiting.locks().contains(&need.needed) {
            let blocked = self.meanwhile(case, need.member, which, &need.state);
            let lock = slot_name(self.walk, need.needed, need.member);
            let statement = format!(
                "the waiter does not keep from {} the lock on `{lock}`",
                self.name(need.member)
            );
            let help = "wait outside the `sync`".into();
            self.add(
                &mut case.argument,
                case.waiting,
                blocked,
                Term::FALSE,
                Wording("wait-lock", statement, help),
            );
        }
    }

    /// One with no trigger stops anyway.
    fn stops_locking(
        &mut self,
        case: &mut Case,
        rival: Member,
        which: Term,
        wanted: &BTreeSet<Slot>,
    ) {
        if rival.agent.is_none_or(|agent| {
            self.walk.design[agent]
                .behaviours
                .iter()
                .all(|behaviour| behaviour.trigger.is_none())
        }) {
            return;
        }
        let resting = self.meanwhile(case, rival, which, &self.resting[&rival]);
        let mut needs = self.run_again(case, rival, None, &resting).lock_needs;
        // One with threads need not come to rest to go on locking.
        if rival
            .agent
            .is_some_and(|agent| self.walk.survey.agent(agent).threaded)
        {
            needs = self.walk.records.lock_needs.clone();
            needs.retain(|need| need.member == rival && need.takes);
            for need in &mut needs {
                need.state = self.meanwhile(case, rival, which, &need.state);
            }
        }
        for need in needs
            .into_iter()
            .filter(|need| need.takes && wanted.contains(&need.needed))
        {
            let (lock, name) = (slot_name(self.walk, need.needed, rival), self.name(rival));
            let statement = format!(
                "{name} does not keep the lock on `{lock}` from {}",
                self.name(case.helper)
            );
            let help = format!(
                "locks are not fair, and {name} may take this one again and again during the wait"
            );
            self.add(
                &mut case.argument,
                case.waiting,
                need.state,
                Term::FALSE,
                Wording("wait-starved", statement, help),
            );
        }
    }
}
