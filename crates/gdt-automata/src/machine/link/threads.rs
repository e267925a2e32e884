//! The ops of a scheduler, and what fairness needs to know of its behaviours.

use gdt_core::source::Span;

use super::{Linker, Site};
use crate::automaton::{self as auto, Control, Guard, Mover, Phase, Register, Switch, ThreadId};
use crate::machine::formula::{Code, Op, Slot, Translated};
use crate::machine::{Actor, Behaviour, Event, OpId, OpKind};

impl Linker<'_, '_> {
    pub(super) fn control_of(&self, thread: ThreadId) -> Slot {
        self.threads[thread.index()].control
    }

    /// Where this pause stands among its thread's rests.
    pub(super) fn position(&mut self, site: Site) -> u32 {
        let thread = self.blueprint.automaton[site.point].thread;
        let rests = &mut self.threads[thread.index()].sites;
        *self.positions.entry(site).or_insert_with(|| {
            rests.push(Some(site));
            rests.len() as u32 - 1
        })
    }

    /// Ends a step and moves no thread: the scheduler stays at its pause.
    pub(super) fn yielding(&self) -> OpKind {
        OpKind::Rest(self.control_of(ThreadId::FIRST), 0)
    }

    pub(super) fn switch(&mut self, site: Site, switch: &Switch, span: Span) -> Translated<OpKind> {
        Ok(match *switch {
            Switch::Choose(ref ways) => {
                let mut offered = Vec::new();
                for way in ways
                    .iter()
                    .filter(|way| !self.never_holds(&way.guard))
                    .collect::<Vec<_>>()
                {
                    let actor = match way.mover {
                        Mover::Thread(thread) => Actor::Thread(self.threads[thread.index()].id),
                        Mover::Resume(_) => Actor::Thread(self.member),
                        Mover::HostSuspends(_) => Actor::HostSuspends,
                        Mover::HostAborts(goal) => Actor::HostAborts(goal),
                        Mover::Timeout(node) => Actor::Timeout(node),
                    };
                    offered.push((self.guard(&way.guard, span)?, actor, self.target(way.next)));
                }
                OpKind::Offer(offered)
            }
            Switch::Resume(thread) => self.jump(site, thread, |point| point.op.targets().pop()),
            Switch::Unwind(thread) => self.jump(site, thread, |point| point.unwind),
            Switch::Yield | Switch::Unwound => self.yielding(),
        })
    }

    /// The entries of rests that lead nowhere are never taken.
    fn jump(
        &mut self,
        site: Site,
        thread: ThreadId,
        leads: fn(&auto::Point) -> Option<auto::PointId>,
    ) -> OpKind {
        let nowhere = self.ids[&site];
        let rests = self.threads[thread.index()].sites.clone().into_iter();
        let entry = |rest: Option<Site>| -> Option<OpId> {
            let next = leads(&self.blueprint.automaton[rest?.point])?;
            Some(self.target_in(rest?.call, next))
        };
        let entries = rests.map(entry).map(|entry| entry.unwrap_or(nowhere));
        let entries = entries.collect();
        OpKind::Jump(self.control_of(thread), entries)
    }

    pub(super) fn control(
        &mut self,
        control: &Control,
        next: OpId,
        span: Span,
    ) -> Translated<OpKind> {
        let set = |slot, value: u32| OpKind::Set(vec![(slot, Code::Const(value.into()))], next);
        Ok(match *control {
            Control::Set(register, value) => set(self.registers[&register], value),
            Control::Put(thread, None) => set(self.control_of(thread), 0),
            Control::Put(thread, Some(point)) => {
                self.target_in(0, point);
                set(
                    self.control_of(thread),
                    self.position(Site { call: 0, point }),
                )
            }
            Control::Bind(ref fields) => {
                let (translator, mut stores) = (&mut *self.translator, Vec::new());
                for (binder, value) in fields {
                    let codes = translator.argument(*binder, value)?;
                    let kept = (translator.words.len() as Slot, codes.len());
                    let binding =
                        translator.store(*binder, codes, &mut stores, |at, code| (at, code))?;
                    self.calls[self.call]
                        .kept
                        .insert(auto::Slot::Binder(*binder), kept);
                    translator.scope.binders.insert(*binder, binding);
                }
                translator.spend(stores.len(), span)?;
                OpKind::Set(stores, next)
            }
            Control::Note(note) => OpKind::Note(Event::Scheduled(note), next),
        })
    }

    /// True of a guard on a task that no run can reach, whose methods may name values that no op
    /// gives a slot.
    pub(super) fn never_holds(&self, guard: &Guard) -> bool {
        match guard {
            Guard::Is(register, values) => {
                !self.registers.contains_key(register) && !values.contains(&0)
            }
            Guard::All(parts) => parts.iter().any(|part| self.never_holds(part)),
            _ => false,
        }
    }

    /// Right only once all else is linked: it may need every rest, and any binder.
    pub(super) fn guard(&mut self, guard: &Guard, span: Span) -> Translated {
        if !self.is_last_pass {
            return Ok(Code::TRUE);
        }
        let mut each = |parts: &[Guard]| {
            parts
                .iter()
                .map(|part| self.guard(part, span))
                .collect::<Translated<Vec<_>>>()
        };
        Ok(match guard {
            Guard::All(parts) => Code::all(each(parts)?),
            Guard::Any(parts) => Code::any(each(parts)?),
            Guard::Not(part) => self.guard(part, span)?.negated(),
            Guard::Holds(expr) => self.translator.scalar(expr)?,
            Guard::Is(register, values) => self.register_is(*register, values),
            Guard::Alive(thread) => Code::binary(
                Op::Lt,
                Code::Const(0),
                Code::Slot(self.control_of(*thread)),
                span,
            ),
            Guard::HoldsLock(thread) => {
                let sites = (0..).zip(&self.threads[thread.index()].sites);
                let locking =
                    sites.filter(|(_, site)| site.is_some_and(|site| self.holds_a_lock(site)));
                let control = self.control_of(*thread);
                Code::any(locking.map(|(rest, _)| Code::Between(control, rest, rest)))
            }
        })
    }

    fn register_is(&self, register: Register, values: &[u32]) -> Code {
        Code::any(
            values
                .iter()
                .map(|&value| match self.registers.get(&register) {
                    Some(&slot) => Code::Between(slot, value.into(), value.into()),
                    None => Code::Const((value == 0).into()),
                }),
        )
    }

    /// None for an agent without a scheduler.
    pub(super) fn behaviours(&mut self) -> Translated<Vec<Behaviour>> {
        let (design, automaton) = (self.translator.design, &self.blueprint.automaton);
        let declared = design[automaton.agent].behaviours.iter().enumerate();
        let described =
            declared
                .filter(|_| automaton.is_threaded())
                .map(|(position, behaviour)| {
                    let trigger = behaviour
                        .trigger
                        .as_ref()
                        .map(|trigger| self.translator.scalar(trigger));
                    let trigger = trigger.transpose()?.unwrap_or(Code::TRUE);
                    let phase =
                        |phase: Phase| self.register_is(Register::Phase(position), &[phase as u32]);
                    let (mut suspended, mut nodes) = (Vec::new(), vec![behaviour.root]);
                    while let Some(node) = nodes.pop() {
                        if design[node].kind.is_suspendable() {
                            let active = self.register_is(Register::Active(node), &[1]);
                            suspended.push((node, Code::all([phase(Phase::Suspended), active])));
                        }
                        nodes.extend(design.parts(node));
                    }
                    Ok(Behaviour {
                        ready: Code::all([phase(Phase::Off), trigger.clone()]),
                        unsuspended: Code::any([phase(Phase::Off), phase(Phase::Running)]),
                        trigger,
                        suspended,
                    })
                });
        described.collect()
    }
}
