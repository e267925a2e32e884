//! The ops of a scheduler.

use gdt_automata::automaton::{Control, Guard, Mover, Note, Switch, Way};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Sort, Term};
use gdt_core::source::Span;

use super::{Execution, Flow};
use crate::formula::{is_among, unequal};
use crate::system::scope::{Instants, Viewpoint};
use crate::system::{CLOCK, Event, HOST, Role, System, Updates};

impl Execution<'_, '_> {
    pub(super) fn guard(&mut self, flow: &mut Flow, guard: &Guard) -> Term {
        let (holds, defined) = (self.system).guard(&self.scope, &flow.path.values, guard);
        (self.system).require(&mut flow.path, FaultKind::Defined, Span::default(), defined);
        holds
    }

    pub(super) fn control(&mut self, flow: &mut Flow, control: &Control) {
        match *control {
            Control::Set(register, value) => {
                self.set_number(flow, Role::Register(register), value as usize)
            }
            Control::Put(thread, pause) => {
                let position = pause.map_or(0, |it| self.code.position(self.code.follow(0, it)));
                self.set_number(flow, Role::Control(thread.index()), position);
                flow.quiet = Term::FALSE;
            }
            Control::Bind(ref fields) => self.bind(flow, fields),
            Control::Note(Note::Started(behaviour)) => self.happen(flow, Event::Started(behaviour)),
            Control::Note(_) => flow.quiet = Term::FALSE,
        }
    }

    pub(super) fn switch(&mut self, mut flow: Flow, switch: &Switch) {
        match switch {
            Switch::Choose(ways) => self.offer(flow, ways),
            Switch::Resume(thread) | Switch::Unwind(thread) => {
                let control = self.get(&flow, Role::Control(thread.index()));
                for (position, next) in self.resumptions(switch) {
                    let here = is_among(self.system.terms(), control, [position]);
                    let way = self.branch(&mut flow, here);
                    self.go_to(next, way);
                }
            }
            Switch::Yield | Switch::Unwound => {
                self.note_idle(0, flow.quiet);
                self.set_number(&mut flow, Role::Control(0), 0);
                self.end(flow);
            }
        }
    }

    fn offer(&mut self, mut flow: Flow, ways: &[Way]) {
        let thread_of = |way: &Way| match way.mover {
            Mover::Thread(thread) => Some(thread.index()),
            Mover::Resume(_) => Some(0),
            Mover::HostSuspends(_) | Mover::HostAborts(_) | Mover::Timeout(_) => None,
        };
        // The last offer says whose step it is, so an earlier one to a thread would prove nothing.
        self.is_offered_twice |= self
            .system
            .terms()
            .as_int(flow.actor)
            .is_none_or(|it| !it.is_zero());
        let mut open = Vec::from_iter(ways.iter().map(|way| self.guard(&mut flow, &way.guard)));
        let of_threads = ways
            .iter()
            .zip(&open)
            .filter(|it| thread_of(it.0).is_some());
        let some = self.system.terms().or(of_threads.map(|it| *it.1));
        open.push(self.system.terms().not(some));
        let mut flows = self.choose(&mut flow, &open);
        let waits = flows.pop().expect("the last way is to wait");
        self.note_idle(0, waits.quiet);
        self.end(waits);
        for (way, mut flow) in ways.iter().zip(flows) {
            let terms = self.system.terms();
            let other = if matches!(way.mover, Mover::Timeout(_)) {
                CLOCK
            } else {
                HOST
            };
            flow.actor = terms.int(thread_of(way).map_or(other, |thread| thread as i64));
            if let Some(thread) = thread_of(way).filter(|&thread| thread > 0) {
                let offered = self.step.offered.entry(thread).or_insert(Term::FALSE);
                *offered = terms.or([*offered, flow.quiet]);
            }
            self.go(way.next, flow);
        }
    }
}

impl System<'_> {
    /// Whether a scheduler's guard holds, and whether it is defined.
    pub(in crate::system) fn guard(
        &mut self,
        scope: &Viewpoint,
        values: &Updates,
        guard: &Guard,
    ) -> (Term, Term) {
        let holds = match guard {
            Guard::Holds(expr) => return self.lower(expr, scope, Instants::at(values)),
            Guard::Not(part) => {
                let (holds, defined) = self.guard(scope, values, part);
                return (self.terms().not(holds), defined);
            }
            Guard::All(parts) | Guard::Any(parts) => {
                let is_all = matches!(guard, Guard::All(_));
                // No part so far has decided.
                let (mut open, mut defined) = (Term::TRUE, Term::TRUE);
                for part in parts {
                    if open != Term::FALSE {
                        let (holds, own) = self.guard(scope, values, part);
                        let terms = self.terms();
                        let own = terms.implies(open, own);
                        let goes_on = if is_all { holds } else { terms.not(holds) };
                        (open, defined) = (terms.and([open, goes_on]), terms.and([defined, own]));
                    }
                }
                return (if is_all { open } else { self.terms().not(open) }, defined);
            }
            Guard::Is(register, numbers) => {
                let value = match self.find(scope.process, Role::Register(*register)) {
                    Some(variable) => self.read(scope, values, variable),
                    None => self.terms().zero(Sort::Int),
                };
                is_among(self.terms(), value, numbers.iter().map(|&it| it as usize))
            }
            Guard::Alive(thread) => {
                let control = self.read_own(scope, values, Role::Control(thread.index()));
                let dead = self.terms().int(0);
                unequal(self.terms(), control, dead)
            }
            Guard::HoldsLock(thread) => self.holds_lock(
                (scope, values),
                thread.index()..thread.index() + 1,
                None,
                &mut |_, _| Term::TRUE,
            ),
        };
        (holds, Term::TRUE)
    }
}
