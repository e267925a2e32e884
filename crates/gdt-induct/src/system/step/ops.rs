//! What each op of one thread does.

use std::rc::Rc;

use gdt_automata::automaton::{Op, Output, PointId, Site, Slot, Test};
use gdt_core::design::{ActionId, BinderId, Expr, NodeId, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{NoNames, Term, sort_of};
use gdt_core::source::Span;

use super::{Execution, Flow};
use crate::formula::is_among;
use crate::system::locks::{Refusal, is_whole, overlap};
use crate::system::scope::Instants;
use crate::system::scope::Viewpoint;
use crate::system::{Event, Role};

impl Execution<'_, '_> {
    pub(super) fn op(&mut self, site: Site, mut flow: Flow) {
        let (code, design) = (Rc::clone(&self.code), self.system.design());
        let (point, thread) = (&code[site], self.scope.thread);
        let agent = &design[code.automaton.agent];
        let span = point.node.map_or(agent.name.span, |node| design[node].span);
        match &point.op {
            Op::Pause(..) | Op::Stop => {
                let (old, new) = (self.get(&flow, Role::Control(thread)), code.position(site));
                let stays = is_among(self.system.terms(), old, [new]);
                let idle = self.system.terms().and([flow.quiet, stays]);
                self.note_idle(thread, idle);
                self.set_number(&mut flow, Role::Control(thread), new);
                self.end(flow);
            }
            &Op::Fault(kind, span) => {
                self.system.require(&mut flow.path, kind, span, Term::FALSE);
                self.end(flow);
            }
            Op::Emit(output, next) => {
                self.output(&mut flow, output, point.node, span);
                self.go(*next, flow);
            }
            Op::Test { test, yes, no } => {
                let holds = self.test(&mut flow, test);
                let fails = self.system.terms().not(holds);
                for (condition, next) in [(holds, yes), (fails, no)] {
                    let way = self.branch(&mut flow, condition);
                    self.go(*next, way);
                }
            }
            Op::Case(arms) => self.case(flow, arms, span),
            Op::ChooseChild(group, children) => {
                let done = |child| Role::Slot(Slot::Done(*group), child);
                let left = (0..children.len()).map(|child| {
                    let is_done = self.get(&flow, done(child));
                    self.system.terms().not(is_done)
                });
                let left = Vec::from_iter(left);
                flow.quiet = Term::FALSE;
                for (child, mut way) in self.choose(&mut flow, &left).into_iter().enumerate() {
                    self.set(&mut way, done(child), Term::TRUE);
                    self.go(children[child], way);
                }
            }
            Op::Pick {
                binder,
                condition,
                found,
                none,
            } => self.pick(flow, *binder, condition, [*found, *none]),
            Op::Perform {
                action,
                arguments,
                succeeded,
                failed,
            } => self.perform(flow, *action, arguments, [Some(*succeeded), *failed]),
            Op::Poll {
                action,
                arguments,
                succeeded,
                failed,
                pending,
            } => {
                let mut ways = self.choose(&mut flow, &[Term::TRUE; 2]);
                self.go(*pending, ways.remove(0));
                self.perform(
                    ways.remove(0),
                    *action,
                    arguments,
                    [Some(*succeeded), *failed],
                );
            }
            Op::Use { values, .. } => {
                self.bind(&mut flow, values);
                self.go_to(code.enter(site), flow);
            }
            Op::RunPlan { .. } => self.go_to(code.enter(site), flow),
            Op::Return(_) => unreachable!("a call goes on if it can return"),
            Op::Switch(switch) => self.switch(flow, switch),
        }
    }

    fn test(&mut self, flow: &mut Flow, test: &Test) -> Term {
        match test {
            Test::Holds(it) => (self.system).evaluate_formula(&mut flow.path, &self.scope, it),
            Test::Guard(guard) => self.guard(flow, guard),
            Test::AllDone(group) => {
                let parts = self.parts(Slot::Done(*group)).into_iter();
                let done = Vec::from_iter(parts.map(|part| self.get(flow, part)));
                self.system.terms().and(done)
            }
            Test::PastLast(node, index) => {
                let last = self.get(flow, Role::Slot(Slot::Last(*node), 0));
                let index = self.get(flow, Role::Slot(Slot::Binder(*index), 0));
                self.system.terms().lt(last, index)
            }
        }
    }

    fn parts(&self, slot: Slot) -> Vec<Role> {
        let parts = (0..).map(|part| Role::Slot(slot, part));
        let is_declared = |part: &Role| self.system.find(self.scope.process, *part).is_some();
        parts.take_while(is_declared).collect()
    }

    fn case(&mut self, mut flow: Flow, arms: &[(Option<Expr>, PointId)], span: Span) {
        let mut guards = Vec::new();
        for (guard, _) in arms {
            let above = self.system.terms().or(guards.iter().copied());
            guards.push(match guard {
                Some(guard) => self.evaluate(&mut flow, guard),
                None => self.system.terms().not(above),
            });
        }
        let some = self.system.terms().or(guards.iter().copied());
        (self.system).require(&mut flow.path, FaultKind::Case, span, some);
        flow.quiet = Term::FALSE;
        // `if` and `else` exclude each other, and need no input.
        let ways = match arms {
            [_, (None, _)] => Vec::from_iter(guards.iter().map(|&it| self.branch(&mut flow, it))),
            _ => self.choose(&mut flow, &guards),
        };
        for (way, (_, next)) in ways.into_iter().zip(arms) {
            self.go(*next, way);
        }
    }

    fn pick(&mut self, mut flow: Flow, binder: BinderId, condition: &Expr, next: [PointId; 2]) {
        let (system, scope) = (&mut *self.system, &self.scope);
        let ty = &system.design()[binder].ty;
        let exprs = || ty.bounds().into_iter().chain([condition]);
        let names = system.names(exprs(), scope, Instants::at(&flow.path.values));
        system.lowering.checks.clear();
        let none = (system.lowering).all_instances(&[binder], condition, true, &names);
        let defined = system.defined();
        system.require(&mut flow.path, FaultKind::Defined, condition.span, defined);
        let bounds = system.lowering.bounds(ty, &names);
        let value = system.input(sort_of(ty), bounds, None);
        let fits = system.lowering.fits(value, ty, &names);

        let mut found = self.branch(&mut flow, fits);
        self.set(&mut found, Role::Slot(Slot::Binder(binder), 0), value);
        let (meets, _) =
            (self.system).lower(condition, &self.scope, Instants::at(&found.path.values));
        let mut found = self.branch(&mut found, meets);
        found.quiet = Term::FALSE;
        self.go(next[0], found);
        let none = self.branch(&mut flow, none);
        self.go(next[1], none);
    }

    /// Ends the ways on which another member holds any part of these, or with `only_whole` all of
    /// their variable. A cell that is undefined is nobody's.
    fn acquire<'e>(
        &mut self,
        flow: &mut Flow,
        scope: &Viewpoint,
        parts: impl IntoIterator<Item = (VarId, &'e [Expr])>,
        only_whole: bool,
    ) {
        let (design, mut held) = (self.system.design(), Vec::new());
        for (var, cell) in parts {
            let (cell, is_defined) = self.system.cell_of(var, cell, scope, &flow.path.values);
            let var = self.code.resolve(design, scope.call, var);
            let locked = self
                .system
                .is_locked(var, Some(scope), &mut |system, held| match only_whole {
                    true => is_whole(system, held),
                    false => overlap(system.terms(), held, &cell),
                });
            let locked = self.system.terms().and([is_defined, locked]);
            if locked != Term::FALSE {
                let when = self.system.terms().and([flow.path.guard, locked]);
                self.step.refusals.push(Refusal { var, cell, when });
                held.push(locked);
            }
        }
        let held = self.system.terms().or(held);
        let mut refused = self.branch(flow, held);
        refused.path.values.clear();
        self.end(refused);
        let free = self.system.terms().not(held);
        *flow = self.branch(flow, free);
    }

    fn perform(
        &mut self,
        mut flow: Flow,
        id: ActionId,
        given: &[Expr],
        exits: [Option<PointId>; 2],
    ) {
        let design = self.system.design();
        let (action, mut scope) = (&design[id], self.scope.clone());
        self.step.faults.append(&mut flow.path.faults);
        let (refusals, ended) = (self.step.refusals.len(), self.ended.clone());
        self.acquire(
            &mut flow,
            &scope,
            action.writes().map(|var| (var, &[][..])),
            true,
        );
        for (&binder, argument) in action.parameters.iter().zip(given) {
            let ty = &design[binder].ty;
            let value = (self.system).argument(&mut flow.path, &self.scope, argument, ty);
            scope.bound.push((binder, value));
        }
        let mut cells = action.written_cells(design);
        cells.retain(|cell| {
            self.system
                .lockable
                .get(&self.code.resolve(design, scope.call, cell.0))
                == Some(&true)
        });
        if !cells.is_empty() {
            self.acquire(&mut flow, &scope, cells, false);
        }
        let is_end = action.long.is_some_and(|long| long.end == id);
        if is_end {
            // The thread can look instead, so it is not kept from stepping.
            self.step.refusals.truncate(refusals);
            self.ended = ended;
        }
        let arguments = scope.bound.iter().map(|bound| bound.1).collect();
        self.happen(&mut flow, Event::Performed(id, arguments));
        let ends = self.system.perform(&mut flow.path, &scope, action, is_end);
        self.step.faults.append(&mut flow.path.faults);
        for (path, next) in ends.into_iter().zip(exits.into_iter().flatten()) {
            self.go(next, Flow { path, ..flow });
        }
    }

    pub(super) fn bind(&mut self, flow: &mut Flow, values: &[(BinderId, Expr)]) {
        for (binder, value) in values {
            let ty = &self.system.design()[*binder].ty;
            let value = (self.system).argument(&mut flow.path, &self.scope, value, ty);
            self.set(flow, Role::Slot(Slot::Binder(*binder), 0), value);
        }
    }

    fn output(&mut self, flow: &mut Flow, output: &Output, node: Option<NodeId>, span: Span) {
        let (design, thread) = (self.system.design(), self.scope.thread);
        match *output {
            Output::Require(kind, span, ref what) => {
                let holds = (self.system).evaluate_formula(&mut flow.path, &self.scope, what);
                self.system.require(&mut flow.path, kind, span, holds);
            }
            Output::Began(goal) => self.happen(flow, Event::Began(goal)),
            Output::Achieved(goal) => self.happen(flow, Event::Achieved(goal)),
            Output::Failed(goal) => self.happen(flow, Event::Failed(goal)),
            Output::Ended(false) => self.happen(flow, Event::GaveUp),
            Output::Ended(true) => flow.quiet = Term::FALSE,
            Output::Round(node) => self.happen(flow, Event::Round(thread, node)),
            Output::Save(node, ref vars) => {
                for &var in vars {
                    let variable = self.system.resolve(&self.scope, var);
                    let value = (self.system).read(&self.scope, &flow.path.values, variable);
                    self.set(flow, Role::Slot(Slot::Saved(node, var), 0), value);
                }
            }
            Output::SetLocal(var, ref expr) => {
                let value = self.evaluate(flow, expr);
                let fits = self.system.lowering.fits(value, &design[var].ty, &NoNames);
                (self.system).require(&mut flow.path, FaultKind::Range, expr.span, fits);
                self.set(flow, Role::Declared(var), value);
            }
            Output::Lock(ref locks) => {
                let parts = locks.iter().map(|lock| (lock.var, &lock.cell[..]));
                self.acquire(flow, &self.scope.clone(), parts, false);
            }
            // Where a member rests says what it holds.
            Output::Unlock => {}
            Output::BeginGroup(group) => {
                let parts = self.parts(Slot::Done(group)).into_iter();
                parts.for_each(|part| self.set(flow, part, Term::FALSE));
            }
            Output::BeginVariant(node) => {
                let no_round_yet = self.system.terms().int(-1);
                if let Some(&first) = self.parts(Slot::Variant(node)).first() {
                    self.set(flow, first, no_round_yet);
                }
            }
            Output::Descend(node, ref parts) => self.descend(flow, node, parts, span),
            Output::BeginFor {
                node,
                index,
                ref low,
                ref high,
            } => {
                let [low, high] = [low, high].map(|bound| self.evaluate(flow, bound));
                self.set(flow, Role::Slot(Slot::Binder(index), 0), low);
                self.set(flow, Role::Slot(Slot::Last(node), 0), high);
            }
            Output::Advance(index) => {
                let slot = Role::Slot(Slot::Binder(index), 0);
                let (old, one) = (self.get(flow, slot), self.system.terms().int(1));
                let new = self.system.terms().add(old, one);
                self.set(flow, slot, new);
                node.inspect(|&node| self.happen(flow, Event::Round(thread, node)));
            }
            Output::StartTimer(_, ref time) => _ = self.evaluate(flow, time),
            Output::Control(ref control) => self.control(flow, control),
        }
    }

    fn descend(&mut self, flow: &mut Flow, node: NodeId, parts: &[Expr], span: Span) {
        let slots = self.parts(Slot::Variant(node));
        let new = Vec::from_iter(parts.iter().map(|part| self.evaluate(flow, part)));
        let old = Vec::from_iter(slots.iter().map(|&slot| self.get(flow, slot)));
        let terms = self.system.terms();
        let zero = terms.int(0);
        let falls = (new.iter().zip(&old)).rfold(Term::FALSE, |later, (&new, &old)| {
            let (below, equal) = (terms.lt(new, old), terms.eq(new, old));
            let tied = terms.and([equal, later]);
            terms.or([below, tied])
        });
        let is_first = terms.lt(old[0], zero);
        let mut owed = Vec::from_iter(new.iter().map(|&part| terms.le(zero, part)));
        owed.push(terms.or([is_first, falls]));
        let holds = terms.and(owed);
        (self.system).require(&mut flow.path, FaultKind::Termination, span, holds);
        (slots.into_iter().zip(new)).for_each(|(slot, value)| self.set(flow, slot, value));
    }
}
