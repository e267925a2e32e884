//! Taking steps.

use std::cmp::Ordering;
use std::ops::ControlFlow::{self, Break, Continue};

use gdt_core::design::{ClaimKind, NodeId};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;

use super::formula::{Code, Frame, Slot, Trouble, Unknown, Word};
use super::outcomes::Outcomes;
use super::{Actor, Chooser, ClaimId, Event, Fault, Gap, Machine, OpId, OpKind, Rest, Sensors};

/// How one way through a step ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End<'a> {
    /// The stepper holds the new state.
    Taken,
    /// These members hold locks that it needs.
    Refused(&'a [usize]),
    /// A way that meets several faults at once ends once for each.
    Fault(Fault),
    /// Some ways are left out.
    Gap(Gap),
}

/// Is told of each way. After `Break` the stepper stays as it is; otherwise it goes back.
pub type Visit<'v, 'm> = &'v mut dyn FnMut(&mut Stepper<'m>, End) -> ControlFlow<()>;

/// A state of a machine, and the means to step from it. It allocates only while its buffers grow.
pub struct Stepper<'m> {
    pub machine: &'m Machine<'m>,
    pub chooser: Chooser,
    pub(super) frame: Frame<'m>,
    /// The slots that this step has written, with their old values.
    pub(super) written: Vec<(Slot, Word)>,
    pub(super) events: Vec<Event>,
    /// Who is stepping. `None` for the world, and for the choice of an initial state.
    pub(super) mover: Option<usize>,
    /// The plan at which a step was last refused.
    pub(super) refused_at: Option<NodeId>,
    pub(super) outcomes: Outcomes,
    pub(super) unknowns: Vec<Unknown>,
    pub(super) sensors: Sensors,
}

#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize);

impl<'m> Stepper<'m> {
    /// It holds no state until [`Self::start`] or [`Self::words_mut`] gives it one.
    pub fn new(machine: &'m Machine<'m>, chooser: Chooser) -> Self {
        let words = machine.blank.clone();
        Self {
            machine,
            chooser,
            frame: Frame::new(words, &machine.domains, &machine.numbers, &machine.solver),
            written: Vec::new(),
            events: Vec::new(),
            mover: None,
            refused_at: None,
            outcomes: Outcomes::default(),
            unknowns: Vec::new(),
            sensors: Sensors::default(),
        }
    }

    /// A measure of all that it has done, the same on every computer. A plain step takes about one unit.
    #[inline]
    pub fn work(&self) -> u64 {
        self.frame.work
    }

    /// Once it has done so much more, a search for values ends as a [`Gap`].
    pub fn limit_work(&mut self, more: u64) {
        self.frame.most_work = self.frame.work.saturating_add(more);
    }

    /// Whether it has done more than it was allowed.
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.frame.work > self.frame.most_work
    }

    /// Counts work that the caller does with it.
    #[inline]
    pub fn add_work(&mut self, units: u64) {
        self.frame.work += units;
    }

    #[inline]
    pub fn words(&self) -> &[Word] {
        &self.frame.words
    }

    /// To load a state, write the lasting slots, the registers, each thread's `control` and what its rest keeps.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [Word] {
        &mut self.frame.words
    }

    /// The slots that the step has written so far, in order, each with the value it replaced.
    #[inline]
    pub fn written(&self) -> &[(Slot, Word)] {
        &self.written
    }

    /// What has happened in the step so far.
    #[inline]
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    #[inline]
    pub fn mover(&self) -> Option<usize> {
        self.mover
    }

    #[inline]
    pub fn rest(&self, thread: usize) -> &'m Rest {
        let thread = &self.machine.threads[thread];
        &thread.rests[self.frame.words[thread.control as usize] as usize]
    }

    /// Whose step is being visited. `None` for the world.
    #[inline]
    pub fn actor(&self) -> Option<Actor> {
        let turn = self.events.iter().rev().find_map(|event| match event {
            Event::Turn(actor) => Some(*actor),
            _ => None,
        });
        turn.or(self.mover.map(Actor::Thread))
    }

    /// All that matters of the state: two are the same if and only if these are equal.
    pub fn essence(&self) -> Vec<Word> {
        let Machine {
            members, threads, ..
        } = self.machine;
        let threads = threads.iter().enumerate();
        let control = threads
            .flat_map(|(at, thread)| [&thread.control].into_iter().chain(&self.rest(at).keeps));
        let registers = members.iter().flat_map(|member| &member.registers);
        let slots = self
            .machine
            .lasting_slots()
            .chain(control.chain(registers).copied());
        slots.map(|slot| self.frame.words[slot as usize]).collect()
    }

    /// The value in this state of code from [`super::Extension::compile`] or from the program.
    pub fn evaluate(&mut self, code: &Code) -> Result<Word, End<'static>> {
        let value = self.frame.checked(code);
        value.map_err(|trouble| self.end_of(trouble, None))
    }

    /// Visits the ways in which a member can step. One that has finished has none, unless it owes a response.
    #[inline]
    pub fn step(&mut self, member: usize, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        self.begin(Some(member));
        if let Some((_, entry)) = self.rest(member).resume {
            self.follow(entry, visit)?;
            self.undo();
        }
        match self.machine.members[member].stall {
            Some(entry) => self.stall(member, entry, visit),
            None => Continue(()),
        }
    }

    /// Goes back to the state before the step at which a visit broke off.
    #[inline]
    pub fn undo(&mut self) {
        self.back_to(Mark(0, 0));
    }

    /// Keeps the state, but no longer as the end of a step.
    #[inline]
    pub fn forget_step(&mut self) {
        self.written.clear();
        self.events.clear();
    }

    #[inline]
    pub(super) fn begin(&mut self, mover: Option<usize>) {
        // A step copies the variables, and its state was loaded.
        self.frame.work += 1 + u64::from(self.machine.variable_slots / 32);
        self.mover = mover;
        self.written.clear();
        self.events.clear();
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark(self.written.len(), self.events.len())
    }

    #[inline]
    pub(super) fn back_to(&mut self, mark: Mark) {
        for &(slot, old) in self.written[mark.0..].iter().rev() {
            self.frame.words[slot as usize] = old;
        }
        self.written.truncate(mark.0);
        self.events.truncate(mark.1);
    }

    #[inline]
    pub(super) fn set(&mut self, slot: Slot, value: Word) {
        let old = std::mem::replace(&mut self.frame.words[slot as usize], value);
        self.written.push((slot, old));
    }

    pub(super) fn fault(&self, kind: FaultKind, span: Span, node: Option<NodeId>) -> Fault {
        let member = self.mover;
        Fault {
            node,
            member,
            ..Fault::new(kind, span)
        }
    }

    #[cold]
    pub(super) fn end_of(&self, trouble: Trouble, node: Option<NodeId>) -> End<'static> {
        match trouble {
            Trouble::Undefined(span) => End::Fault(self.fault(FaultKind::Defined, span, node)),
            Trouble::TooLarge(span) => End::Gap(Gap::HugeNumber(span)),
            Trouble::Unsettled(span) => End::Gap(Gap::Unsettled(span)),
        }
    }

    /// Runs ops to the end of the step, down every way that the chooser takes.
    pub(super) fn follow(&mut self, mut at: OpId, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let machine = self.machine;
        loop {
            let op = &machine.ops[at as usize];
            let stop = match &op.kind {
                OpKind::Jump(control, entries) => {
                    at = entries[self.frame.words[*control as usize] as usize];
                    continue;
                }
                OpKind::Offer(ways) => return self.offer(ways, visit),
                OpKind::Rest(control, rest) => {
                    self.set(*control, Word::from(*rest));
                    return visit(self, End::Taken);
                }
                OpKind::Note(event, next) => {
                    self.events.push(*event);
                    at = *next;
                    continue;
                }
                OpKind::Test(test, yes, no) => {
                    at = if self.frame.holds(test) { *yes } else { *no };
                    None
                }
                OpKind::Require(test, kind, span, next) => {
                    at = *next;
                    (!self.frame.holds(test)).then_some((*kind, *span, None))
                }
                OpKind::Set(stores, next) => {
                    self.assign(stores);
                    at = *next;
                    None
                }
                OpKind::SetLocal(stores, span, next) => {
                    self.assign(stores);
                    at = *next;
                    let outside = self.outside_type(stores.iter().map(|store| store.0));
                    outside.map(|outside| (FaultKind::Range, *span, Some(outside)))
                }
                OpKind::Descend(parts, first, span, next) => {
                    at = *next;
                    (!self.descend(parts, *first)).then_some((FaultKind::Termination, *span, None))
                }
                OpKind::Lock(locks, next) => {
                    if let Some(refused) = self.refuse_locks(locks, op.node, visit) {
                        return refused;
                    }
                    at = *next;
                    None
                }
                OpKind::Case(arms) => return self.case(arms, op.node, visit),
                OpKind::ChooseChild(first, children) => {
                    return self.choose_child(*first, children, op.node, visit);
                }
                OpKind::Pick(pick) => return self.pick(pick, op.node, visit),
                OpKind::Perform(perform) => return self.perform(at, perform, op.node, visit),
            };
            if let Some(trouble) = self.frame.take_trouble() {
                return visit(self, self.end_of(trouble, op.node));
            }
            if let Some((kind, span, outside)) = stop {
                return visit(
                    self,
                    End::Fault(Fault {
                        outside,
                        ..self.fault(kind, span, op.node)
                    }),
                );
            }
        }
    }

    #[inline]
    pub(super) fn assign(&mut self, stores: &[(Slot, Code)]) {
        for (slot, code) in stores {
            let value = self.frame.eval(code);
            self.set(*slot, value);
        }
    }

    pub(super) fn outside_type(&self, slots: impl Iterator<Item = Slot>) -> Option<(Slot, Word)> {
        let Machine {
            numbers, domains, ..
        } = self.machine;
        let mut values = slots.map(|slot| (slot, self.frame.words[slot as usize]));
        values.find(|&(slot, value)| !numbers.contains(domains[slot as usize], value))
    }

    fn descend(&mut self, parts: &[Code], first: Slot) -> bool {
        let is_first_round = self.frame.words[first as usize] < 0;
        let mut order = if is_first_round {
            Ordering::Less
        } else {
            Ordering::Equal
        };
        let mut natural = true;
        for (slot, part) in (first..).zip(parts) {
            let (value, old) = (self.frame.eval(part), self.frame.words[slot as usize]);
            order = order.then_with(|| self.machine.numbers.order(value, old));
            natural &= value >= 0;
            self.set(slot, value);
        }
        natural && order == Ordering::Less
    }

    /// Checks these claims, and those of the trees that threads other than this one are in.
    /// `None` if all hold.
    #[inline]
    pub(super) fn broken(
        &mut self,
        claims: &[ClaimId],
        thread: Option<usize>,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> Option<ControlFlow<()>> {
        let mut flow = None;
        for &id in claims {
            self.check(id, node, visit, &mut flow);
        }
        for &watcher in &self.machine.watchers {
            if Some(watcher) != thread {
                for &id in &self.rest(watcher).claims {
                    self.check(id, node, visit, &mut flow);
                }
            }
        }
        flow
    }

    #[inline]
    fn check(
        &mut self,
        id: ClaimId,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
        flow: &mut Option<ControlFlow<()>>,
    ) {
        let claim = &self.machine.claims[id as usize];
        let end = match self.frame.checked(&claim.code) {
            Ok(0) => {
                let kind = match claim.kind {
                    ClaimKind::Init | ClaimKind::Invariant => FaultKind::Invariant,
                    ClaimKind::Stable => FaultKind::Stable,
                    ClaimKind::Rely => FaultKind::Rely,
                };
                End::Fault(self.fault(kind, claim.span, node))
            }
            Ok(_) => return,
            Err(trouble) => self.end_of(trouble, node),
        };
        if *flow != Some(Break(())) {
            *flow = Some(visit(self, end));
        }
    }
}
