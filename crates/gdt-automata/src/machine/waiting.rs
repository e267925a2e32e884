//! Who can step, who is deadlocked, and what must come to an end.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use gdt_core::design::NodeId;
use gdt_core::fault::FaultKind;

use super::{Actor, Chooser, End, Event, Fault, Machine, Rest, Stepper};
use crate::automaton::Ending;

/// What a member can do in a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Finished,
    /// It can step, but only to stay as it is: it waits for its trigger, or in an `await`.
    Idle,
    Ready,
    /// For each way that it has, the members that hold a lock that the way needs.
    Refused(Vec<Vec<usize>>),
}

impl Readiness {
    pub fn can_step(&self) -> bool {
        matches!(self, Readiness::Idle | Readiness::Ready)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Offer {
    /// The thread is let to try a step, which a lock may refuse.
    pub made: bool,
    /// It has a step that changes nothing.
    pub idle: bool,
    /// It has some other step.
    pub busy: bool,
}

impl Offer {
    /// A thread that runs a long action has both kinds of step, and need not end it.
    pub fn is_served(self) -> bool {
        self.idle || !self.busy
    }
}

impl Machine<'_> {
    /// What a thread that rests here must leave, unless it has only so many rounds anyway.
    pub fn duties<'a>(&'a self, rest: &'a Rest) -> impl Iterator<Item = (NodeId, Ending)> + 'a {
        let each = rest.within.iter();
        let each = each.filter_map(|&node| Some((node, Ending::of(self.design, node)?)));
        each.filter(|it| it.1 != Ending::Bounded)
    }

    /// The fault of a member that stays for ever in a loop or a wait.
    pub fn endless(&self, member: usize, node: NodeId) -> Fault {
        Fault {
            node: Some(node),
            member: Some(member),
            ..Fault::new(FaultKind::Termination, self.design[node].span)
        }
    }
}

impl Stepper<'_> {
    /// A way that meets a fault counts as a step.
    pub fn readiness(&mut self, member: usize) -> Readiness {
        let chooser = std::mem::replace(&mut self.chooser, Chooser::Probe);
        let mut ways = Vec::new();
        let mut readiness = None;
        let _ = self.step(member, &mut |stepper, end| {
            if let End::Refused(holders) = end {
                ways.push(holders.to_vec());
                return Continue(());
            }
            if end == End::Taken && stepper.is_idle() {
                readiness = Some(Readiness::Idle);
                return Continue(());
            }
            readiness = Some(Readiness::Ready);
            Break(())
        });
        self.undo();
        self.chooser = chooser;
        match readiness {
            None if ways.is_empty() => Readiness::Finished,
            None => Readiness::Refused(ways),
            Some(readiness) => readiness,
        }
    }

    /// What each thread can do in this state.
    pub(super) fn offers(&mut self) -> Vec<Offer> {
        let chooser = std::mem::replace(&mut self.chooser, Chooser::Probe);
        let mut offers = vec![Offer::default(); self.machine.threads.len()];
        for member in 0..self.machine.members.len() {
            let _ = self.step(member, &mut |stepper, end| {
                if let Some(Actor::Thread(thread)) = stepper.actor() {
                    let offer = &mut offers[thread];
                    offer.made = true;
                    match end {
                        End::Refused(_) => {}
                        End::Taken if stepper.is_idle() => offer.idle = true,
                        _ => offer.busy = true,
                    }
                }
                Continue(())
            });
        }
        self.chooser = chooser;
        offers
    }

    /// Whether the step just taken only found a trigger or an awaited condition false.
    #[inline]
    pub fn is_idle(&self) -> bool {
        let unchanged = |&(slot, old): &(u32, i64)| self.words()[slot as usize] == old;
        self.events()
            .iter()
            .all(|event| matches!(event, Event::Turn(_)))
            && self.written().iter().all(unchanged)
    }

    /// The members that wait for each other's locks in this state, if any do.
    pub fn deadlocked(&mut self) -> Vec<usize> {
        let mut stuck = Vec::new();
        // Whoever is in a cycle holds a lock.
        let machine = self.machine;
        let holding = machine
            .lockers
            .iter()
            .filter(|&&at| !self.rest(at).locks.is_empty());
        let holders: BTreeSet<_> = holding.map(|&at| machine.threads[at].member).collect();
        for member in holders {
            if let Readiness::Refused(ways) = self.readiness(member) {
                stuck.push((member, ways));
            }
        }
        loop {
            let members: Vec<usize> = stuck.iter().map(|(member, _)| *member).collect();
            let is_held = |holders: &Vec<usize>| holders.iter().any(|at| members.contains(at));
            stuck.retain(|(_, ways)| ways.iter().all(is_held));
            if stuck.len() == members.len() {
                return members;
            }
        }
    }

    /// The fault of a state with a deadlock. It points at what the first member cannot do.
    pub fn deadlock(&mut self) -> Option<Fault> {
        let member = *self.deadlocked().first()?;
        let chooser = std::mem::replace(&mut self.chooser, Chooser::Probe);
        let _ = self.step(member, &mut |_, _| Break(()));
        let node = self.refused_at;
        self.undo();
        self.chooser = chooser;
        let design = self.machine.design;
        let agent = &design[self.machine.members[member].agent];
        let span = node.map_or(agent.name.span, |node| design[node].span);
        Some(Fault {
            node,
            member: Some(member),
            ..Fault::new(FaultKind::Deadlock, span)
        })
    }
}
