//! Which endless runs are fair, and which of those are faults.
//!
//! States and steps carry *marks*. Fairness is a list of Streett pairs: a cycle that has a pair's
//! first mark must have its second too. A step that changes nothing may be taken wherever it is
//! possible, so its marks are given to its state, and no cycle needs to hold it.

use gdt_core::design::{NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use smallvec::SmallVec;

use super::formula::Code;
use super::{Actor, Event, Fault, Machine, Stepper};
use crate::automaton::{Ending, Note, Thread as Role};

/// A position in a [`Fairness`]'s list of marks.
pub type MarkId = usize;

/// Members and threads are positions in the machine, behaviours in their agent.
#[derive(Clone, Copy, Debug)]
pub enum Mark<'m> {
    /// The member steps, or has no step that changes anything.
    Served(usize),
    /// Likewise for a thread.
    Turn(usize),
    /// The thread steps, or could not even if its behaviour were running.
    Heard(usize),
    /// The thread steps, if only to look at what it awaits.
    Takes(usize),
    /// A thread of this member's behaviour steps, while that is running.
    GoesOn(usize, usize),
    /// The scheduler offers a step to the thread, or to one under it.
    Awake(usize),
    Outside(usize, NodeId),
    Round(usize, NodeId),
    Starts(usize, usize),
    False(&'m Code),
    /// The host suspends or aborts a goal.
    Host,
}

/// A set of marks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks(SmallVec<[u64; 2]>);

impl Marks {
    pub fn contains(&self, mark: MarkId) -> bool {
        self.0
            .get(mark / 64)
            .is_some_and(|word| word >> (mark % 64) & 1 == 1)
    }

    pub fn insert(&mut self, mark: MarkId) {
        self.0.resize(self.0.len().max(mark / 64 + 1), 0);
        self.0[mark / 64] |= 1 << (mark % 64);
    }

    pub fn add(&mut self, other: &Marks) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(word, more)| *word |= more);
    }

    /// Drops those that the other has not.
    pub fn keep(&mut self, other: &Marks) {
        self.0.truncate(other.0.len());
        (self.0.iter_mut().zip(&other.0)).for_each(|(word, kept)| *word &= kept);
    }

    fn of(marks: &[Mark], mut has: impl FnMut(Mark) -> bool) -> Self {
        let word = |marks: &[Mark]| {
            marks
                .iter()
                .rfold(0, |word, &mark| word << 1 | u64::from(has(mark)))
        };
        Self(marks.chunks(64).map(word).collect())
    }
}

/// A cycle that has `if_ever`, or any cycle if that is `None`, must have `then`.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub if_ever: Option<MarkId>,
    /// `None` can never be met.
    pub then: Option<MarkId>,
}

/// What is true in every state of a cycle that shows a [`Suspect`]'s fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stay<'m> {
    /// This thread is in this loop or wait.
    Inside(usize, NodeId),
    While(&'m Code),
}

impl<'m> Stay<'m> {
    /// The mark of the states where it is false.
    fn left(self) -> Mark<'m> {
        match self {
            Stay::Inside(thread, node) => Mark::Outside(thread, node),
            Stay::While(code) => Mark::False(code),
        }
    }
}

impl Demand {
    pub fn is_met_by(&self, cycle: &Marks) -> bool {
        self.if_ever.is_some_and(|mark| !cycle.contains(mark))
            || self.then.is_some_and(|mark| cycle.contains(mark))
    }
}

/// A fault, and the fair cycles that show it.
#[derive(Clone, Debug)]
pub struct Suspect<'m> {
    pub fault: Fault,
    pub stay: Stay<'m>,
    /// The mark of the states where `stay` is false.
    leaves: MarkId,
    /// A mark of steps that the cycle has not.
    pub never: Option<MarkId>,
    /// A mark that it has.
    pub repeats: Option<MarkId>,
}

impl Suspect<'_> {
    /// Whether a fair cycle with these marks shows the fault.
    pub fn is_shown_by(&self, cycle: &Marks) -> bool {
        !cycle.contains(self.leaves)
            && !self.never.is_some_and(|mark| cycle.contains(mark))
            && self.repeats.is_none_or(|mark| cycle.contains(mark))
    }
}

/// A demand that the design only assumes to be met, and the fault if no run can meet it.
#[derive(Clone, Debug)]
pub struct Assumption<'m> {
    pub fault: Fault,
    /// True of the states that have not the mark which is demanded.
    pub stay: Stay<'m>,
    pub demand: Demand,
}

pub struct Fairness<'m> {
    machine: &'m Machine<'m>,
    marks: Vec<Mark<'m>>,
    pub demands: Vec<Demand>,
    pub suspects: Vec<Suspect<'m>>,
    pub assumptions: Vec<Assumption<'m>>,
    /// The mark of the host's steps, which lie on no fair cycle.
    pub host: MarkId,
}

impl<'m> Fairness<'m> {
    pub fn new(machine: &'m Machine<'m>) -> Self {
        let mut fairness = Fairness {
            machine,
            marks: vec![Mark::Host],
            demands: vec![Demand {
                if_ever: Some(0),
                then: None,
            }],
            suspects: Vec::new(),
            assumptions: Vec::new(),
            host: 0,
        };
        for member in 0..machine.members.len() {
            fairness.demand(None, Mark::Served(member));
            fairness.add_behaviours(member);
        }
        (0..machine.threads.len()).for_each(|thread| fairness.add_thread(thread));
        fairness
    }

    pub fn marks(&self) -> &[Mark<'m>] {
        &self.marks
    }

    fn mark(&mut self, mark: Mark<'m>) -> MarkId {
        self.marks.push(mark);
        self.marks.len() - 1
    }

    fn demand(&mut self, if_ever: Option<Mark<'m>>, then: Mark<'m>) {
        let (if_ever, then) = (if_ever.map(|mark| self.mark(mark)), Some(self.mark(then)));
        self.demands.push(Demand { if_ever, then });
    }

    fn assume(&mut self, fault: Fault, if_ever: Option<Mark<'m>>, stay: Stay<'m>) {
        self.demand(if_ever, stay.left());
        self.assumptions.push(Assumption {
            fault: Fault {
                is_assumption: true,
                ..fault
            },
            stay,
            demand: self.demands[self.demands.len() - 1],
        });
    }

    fn suspect(
        &mut self,
        fault: Fault,
        stay: Stay<'m>,
        never: Option<Mark<'m>>,
        repeats: Option<Mark<'m>>,
    ) {
        let leaves = self.mark(stay.left());
        let [never, repeats] = [never, repeats].map(|mark| mark.map(|mark| self.mark(mark)));
        self.suspects.push(Suspect {
            fault,
            stay,
            leaves,
            never,
            repeats,
        });
    }

    fn add_thread(&mut self, at: usize) {
        let (machine, thread) = (self.machine, &self.machine.threads[at]);
        let is_scheduled = machine.members[thread.member].is_threaded();
        if is_scheduled {
            self.demand(None, Mark::Turn(at));
        }
        if let Some(behaviour) = thread.working_for() {
            self.demand(
                Some(Mark::GoesOn(thread.member, behaviour)),
                Mark::Heard(at),
            );
        }
        let mut duties: Vec<_> = thread
            .rests
            .iter()
            .flat_map(|rest| machine.duties(rest))
            .collect();
        duties.sort_unstable_by_key(|duty| duty.0);
        duties.dedup();
        for (node, duty) in duties {
            let (fault, stay) = (machine.endless(thread.member, node), Stay::Inside(at, node));
            match duty {
                Ending::Assumed => {
                    self.assume(fault, is_scheduled.then_some(Mark::Awake(at)), stay)
                }
                Ending::Wait => self.suspect(fault, stay, None, Some(Mark::Takes(at))),
                Ending::Loop => self.suspect(fault, stay, None, Some(Mark::Round(at, node))),
                Ending::Bounded => {}
            }
        }
    }

    fn add_behaviours(&mut self, member: usize) {
        let (design, linked) = (self.machine.design, &self.machine.members[member]);
        let both = || {
            design[linked.agent]
                .behaviours
                .iter()
                .zip(&linked.behaviours)
        };
        let starved = |span, node| Fault {
            node,
            member: Some(member),
            ..Fault::new(FaultKind::Starvation, span)
        };
        for (position, (declared, behaviour)) in both().enumerate() {
            let starts = Mark::Starts(member, position);
            for (goal, suspended) in &behaviour.suspended {
                let (fault, stay) = (
                    starved(design[*goal].span, Some(*goal)),
                    Stay::While(suspended),
                );
                match &design[*goal].kind {
                    NodeKind::Goal(goal) if goal.interruption.resumed_by_world => {
                        self.assume(fault, None, stay)
                    }
                    _ => self.suspect(fault, stay, None, None),
                }
            }
            if declared.mailbox.is_some() {
                self.suspect(
                    starved(declared.span, None),
                    Stay::While(&behaviour.trigger),
                    Some(starts),
                    None,
                );
            }
            let Some(trigger) = declared.trigger.as_ref().filter(|_| declared.is_from_world) else {
                continue;
            };
            for (other, lower) in both().filter(|(other, _)| other.priority < declared.priority) {
                let suspended = lower.suspended.iter().map(|(goal, code)| (*goal, code));
                for (node, waits) in suspended.chain([(other.root, &lower.ready)]) {
                    let fault = starved(trigger.span, Some(node));
                    self.assume(fault, Some(starts), Stay::While(waits));
                }
            }
        }
    }

    /// The demands that a cycle with these marks does not meet.
    pub fn unmet<'a>(&'a self, cycle: &'a Marks) -> impl Iterator<Item = &'a Demand> {
        (self.demands.iter()).filter(|demand| !demand.is_met_by(cycle))
    }

    /// Whether a state can have this mark.
    pub fn is_of_states(&self, mark: MarkId) -> bool {
        !matches!(
            self.marks[mark],
            Mark::GoesOn(..) | Mark::Round(..) | Mark::Starts(..) | Mark::Host
        )
    }

    pub fn is_fair(&self, cycle: &Marks) -> bool {
        self.unmet(cycle).next().is_none()
    }

    /// The marks of the state that the stepper holds.
    pub fn of_state(&self, stepper: &mut Stepper) -> Marks {
        let (machine, offers) = (self.machine, stepper.offers());
        stepper.add_work(2 + self.marks.len() as u64 / 4);
        Marks::of(&self.marks, |mark| match mark {
            Mark::Served(member) => {
                let own = || {
                    machine.members[member]
                        .threads
                        .iter()
                        .map(|&thread| offers[thread])
                };
                own().any(|offer| offer.idle) || !own().any(|offer| offer.busy)
            }
            Mark::Turn(thread) => offers[thread].is_served(),
            Mark::Heard(thread) if offers[thread].made => offers[thread].is_served(),
            Mark::Heard(thread) => {
                let is_alive = |thread| stepper.rest(thread).resume.is_some();
                !is_alive(thread) || machine.children(thread).any(is_alive)
            }
            Mark::Takes(thread) => offers[thread].idle,
            Mark::Awake(thread) => {
                let mut threads = vec![thread];
                std::iter::from_fn(|| {
                    threads
                        .pop()
                        .inspect(|&at| threads.extend(machine.children(at)))
                })
                .any(|at| offers[at].made)
            }
            Mark::Outside(thread, node) => !stepper.rest(thread).within.contains(&node),
            Mark::False(code) => stepper.evaluate(code) != Ok(1),
            Mark::GoesOn(..) | Mark::Round(..) | Mark::Starts(..) | Mark::Host => false,
        })
    }

    /// The marks of the step that is being visited.
    pub fn of_step(&self, stepper: &mut Stepper) -> Marks {
        let actor = stepper.actor();
        Marks::of(&self.marks, |mark| self.step_is(mark, actor, stepper))
    }

    pub fn step_has(&self, mark: MarkId, stepper: &mut Stepper) -> bool {
        self.step_is(self.marks[mark], stepper.actor(), stepper)
    }

    fn step_is(&self, mark: Mark, actor: Option<Actor>, stepper: &mut Stepper) -> bool {
        let Some(Actor::Thread(at)) = actor else {
            return actor.is_some_and(Actor::is_host) && matches!(mark, Mark::Host);
        };
        let own = &self.machine.threads[at];
        match mark {
            Mark::Served(member) => own.member == member,
            Mark::Turn(thread) | Mark::Heard(thread) | Mark::Takes(thread) => thread == at,
            Mark::GoesOn(member, behaviour) => {
                let unsuspended = &self.machine.members[member].behaviours[behaviour].unsuspended;
                (own.member, own.working_for()) == (member, Some(behaviour))
                    && stepper.evaluate(unsuspended) == Ok(1)
            }
            Mark::Round(thread, node) => {
                thread == at && stepper.events().contains(&Event::Round(node))
            }
            Mark::Starts(member, behaviour) => {
                own.member == member
                    && stepper
                        .events()
                        .contains(&Event::Scheduled(Note::Started(behaviour)))
            }
            Mark::Awake(_) | Mark::Outside(..) | Mark::False(_) | Mark::Host => false,
        }
    }
}

impl Machine<'_> {
    /// The threads of the children of the `par`s that this thread runs.
    pub fn children(&self, thread: usize) -> impl Iterator<Item = usize> {
        let all = &self.members[self.threads[thread].member].threads;
        all.iter().copied().filter(move |&other| {
            matches!(self.threads[other].role, Role::Child { parent, .. } if all[parent.index()] == thread)
        })
    }
}
