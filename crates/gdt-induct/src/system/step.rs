//! One step of a process, by symbolic execution of its ops.
//!
//! The ops between two pauses have no cycle. They are run once each, in topological order, and the
//! ways that meet at an op are merged. So a step's formula is linear in the automaton.

use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_automata::automaton::{
    Control, Guard, Inlined, Mover, Note, Op, Output, PointId, Site, Slot, Switch, Test, Way,
};
use gdt_core::design::{ActionId, BinderId, Expr, NodeId, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{NoNames, Sort, Term, sort_of};
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use super::scope::{Instants, Path, Scope};
use super::{Event, HOST, Role, System, Transition, Unsupported};
use crate::formula::{but_not, is_among, unequal};

/// The ways to one op.
#[derive(Clone)]
struct Flow {
    path: Path,
    actor: Term,
    /// Some way leads here, for some choice of the scheduler's, on which nothing has happened yet.
    quiet: Term,
}

struct Execution<'s, 'd> {
    system: &'s mut System<'d>,
    code: Rc<Inlined>,
    scope: Scope,
    pending: FxHashMap<Site, Flow>,
    /// The ways that have ended.
    ended: Option<Flow>,
    step: Transition,
    is_offered_twice: bool,
}

impl<'d> System<'d> {
    pub(super) fn add_steps(&mut self) -> Result<(), Unsupported> {
        for process in 0..self.processes.len() {
            let steps = self.steps(&self.mover(process))?;
            self.transitions.extend(steps);
        }
        Ok(())
    }

    /// The member's transitions: one from each rest of its first thread.
    pub(super) fn steps(&mut self, scope: &Scope) -> Result<Vec<Transition>, Unsupported> {
        let process = self.processes[scope.process.expect("a mover is a process")].clone();
        let exists = match process.ids.zip(scope.id) {
            Some((ids, id)) => ids.contains(self.terms(), id),
            None => Term::TRUE,
        };
        let each = process.code.rests[0].iter().flatten().enumerate();
        let steps = each.map(|(position, &rest)| {
            let mut path = Path::new(exists);
            let control = self.read_own(scope, &path.values, Role::Control(0));
            let here = is_among(self.terms(), control, [position]);
            path.guard = self.terms().and([here, path.guard]);
            let name = format!("{} steps from {position}", process.name);
            let execution = Execution {
                step: self.stutter(&name, scope.process),
                system: self,
                code: Rc::clone(&process.code),
                scope: scope.clone(),
                pending: FxHashMap::default(),
                ended: None,
                is_offered_twice: false,
            };
            execution.run(rest, path)
        });
        steps.collect()
    }
}

impl Execution<'_, '_> {
    fn run(mut self, rest: Site, path: Path) -> Result<Transition, Unsupported> {
        let flow = Flow {
            actor: self.step.actor,
            quiet: path.guard,
            path,
        };
        if let Op::Pause(_, next) = self.code[rest].op {
            let entry = self.code.follow(rest.call, next);
            self.pending.insert(entry, flow);
            for site in self.topological_order(entry)? {
                if let Some(flow) = self.pending.remove(&site) {
                    self.scope.call = site.call;
                    self.scope.thread = self.code[site].thread.index();
                    self.op(site, flow);
                }
            }
        } else {
            self.note_idle(0, flow.quiet);
            self.end(flow);
        }
        let (mut step, system) = (self.step, self.system);
        step.taken = Term::FALSE;
        step.offered.retain(|_, _| !self.is_offered_twice);
        if let Some(Flow { path, actor, .. }) = self.ended {
            (step.taken, step.updates, step.actor) = (path.guard, path.values, actor);
        }
        (step.updates).retain(|&id, value| system.variables[id].value != *value);
        let refused = system.terms().or(step.refusals.iter().map(|it| it.1));
        for (_, when) in &mut step.events {
            *when = but_not(system.terms(), *when, refused);
        }
        Ok(step)
    }

    /// Each place that a thread goes on from, with the position of the rest.
    fn resumptions(&self, switch: &Switch) -> Vec<(usize, Site)> {
        let (Switch::Resume(thread) | Switch::Unwind(thread)) = switch else {
            return Vec::new();
        };
        let rests = self.code.rests[thread.index()].iter().enumerate();
        let each = rests.filter_map(|(position, &rest)| {
            let next = match switch {
                Switch::Resume(_) => self.code[rest?].op.targets().pop(),
                _ => self.code[rest?].unwind,
            };
            Some((position, self.code.follow(rest?.call, next?)))
        });
        each.collect()
    }

    fn successors(&self, site: Site) -> Vec<Site> {
        let follow = |next| self.code.follow(site.call, next);
        match &self.code[site].op {
            Op::Pause(..) => Vec::new(),
            Op::Use { .. } | Op::RunPlan { .. } => vec![self.code.enter(site)],
            Op::Emit(_, next) => vec![follow(*next)],
            Op::Switch(switch @ (Switch::Resume(_) | Switch::Unwind(_))) => {
                Vec::from_iter(self.resumptions(switch).into_iter().map(|it| it.1))
            }
            other => other.targets().into_iter().map(follow).collect(),
        }
    }

    fn topological_order(&self, entry: Site) -> Result<Vec<Site>, Unsupported> {
        let (mut order, mut is_done) = (Vec::new(), FxHashMap::from_iter([(entry, false)]));
        let mut stack = vec![(entry, self.successors(entry))];
        while let Some((site, left)) = stack.last_mut() {
            match left.pop().map(|next| (next, is_done.get(&next))) {
                Some((_, Some(true))) => {}
                Some((_, Some(false))) => return Err(Unsupported("a step's ops have a cycle")),
                Some((next, None)) => {
                    is_done.insert(next, false);
                    stack.push((next, self.successors(next)));
                }
                None => {
                    is_done.insert(*site, true);
                    order.push(*site);
                    stack.pop();
                }
            }
        }
        order.reverse();
        Ok(order)
    }

    fn join(&mut self, known: Option<Flow>, mut flow: Flow) -> Option<Flow> {
        self.step.faults.append(&mut flow.path.faults);
        let Some(mut known) = known else {
            return (flow.path.guard != Term::FALSE).then_some(flow);
        };
        let terms = self.system.terms();
        known.actor = terms.ite(flow.path.guard, flow.actor, known.actor);
        known.quiet = terms.or([known.quiet, flow.quiet]);
        self.system.merge(&mut known.path, flow.path);
        Some(known)
    }

    fn go_to(&mut self, site: Site, flow: Flow) {
        let known = self.pending.remove(&site);
        if let Some(joined) = self.join(known, flow) {
            self.pending.insert(site, joined);
        }
    }

    fn go(&mut self, next: PointId, flow: Flow) {
        self.go_to(self.code.follow(self.scope.call, next), flow);
    }

    fn end(&mut self, flow: Flow) {
        let known = self.ended.take();
        self.ended = self.join(known, flow);
    }

    fn note_idle(&mut self, thread: usize, when: Term) {
        let known = self.step.idle.entry(thread).or_insert(Term::FALSE);
        *known = self.system.terms().or([*known, when]);
    }

    /// The part of the flow on which `condition` holds.
    fn branch(&mut self, flow: &mut Flow, condition: Term) -> Flow {
        self.step.faults.append(&mut flow.path.faults);
        Flow {
            path: self.system.branch(&flow.path, condition),
            actor: flow.actor,
            quiet: self.system.terms().and([flow.quiet, condition]),
        }
    }

    /// A branch for each condition, of which an input picks one.
    fn choose(&mut self, flow: &mut Flow, conditions: &[Term]) -> Vec<Flow> {
        let choice = (conditions.len() > 1).then(|| self.system.choice(conditions.len()));
        let each = conditions.iter().enumerate().map(|(position, &condition)| {
            let mut way = self.branch(flow, condition);
            let terms = self.system.terms();
            let picked = choice.map_or(Term::TRUE, |choice| is_among(terms, choice, [position]));
            way.path.guard = terms.and([way.path.guard, picked]);
            way
        });
        each.collect()
    }

    fn happen(&mut self, flow: &mut Flow, event: Event) {
        self.step.events.push((event, flow.path.guard));
        flow.quiet = Term::FALSE;
    }

    fn get(&mut self, flow: &Flow, role: Role) -> Term {
        self.system.read_own(&self.scope, &flow.path.values, role)
    }

    fn set(&mut self, flow: &mut Flow, role: Role, value: Term) {
        (self.system).write_own(&self.scope, &mut flow.path.values, role, value);
    }

    fn set_number(&mut self, flow: &mut Flow, role: Role, number: usize) {
        let value = self.system.terms().int(number);
        self.set(flow, role, value);
    }

    fn evaluate(&mut self, flow: &mut Flow, expr: &Expr) -> Term {
        self.system.evaluate(&mut flow.path, &self.scope, expr)
    }

    fn op(&mut self, site: Site, mut flow: Flow) {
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

    fn guard(&mut self, flow: &mut Flow, guard: &Guard) -> Term {
        let (holds, defined) = (self.system).guard(&self.scope, &flow.path.values, guard);
        (self.system).require(&mut flow.path, FaultKind::Defined, Span::default(), defined);
        holds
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

    /// Ends the ways on which another member holds one of these variables.
    fn acquire(&mut self, flow: &mut Flow, variables: impl IntoIterator<Item = VarId>) {
        let (design, mut held) = (self.system.design(), Vec::new());
        for var in variables {
            let var = self.code.resolve(design, self.scope.call, var);
            let locked = self.system.is_locked(var, Some(&self.scope));
            if locked != Term::FALSE {
                let when = self.system.terms().and([flow.path.guard, locked]);
                self.step.refusals.push((var, when));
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
        self.acquire(&mut flow, action.writes());
        for (&binder, argument) in action.parameters.iter().zip(given) {
            let ty = &design[binder].ty;
            let value = (self.system).argument(&mut flow.path, &self.scope, argument, ty);
            scope.bound.push((binder, value));
        }
        let arguments = scope.bound.iter().map(|bound| bound.1).collect();
        self.happen(&mut flow, Event::Performed(id, arguments));
        let ends = self.system.perform(&mut flow.path, &scope, action);
        self.step.faults.append(&mut flow.path.faults);
        for (path, next) in ends.into_iter().zip(exits.into_iter().flatten()) {
            self.go(next, Flow { path, ..flow });
        }
    }

    fn bind(&mut self, flow: &mut Flow, values: &[(BinderId, Expr)]) {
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
            Output::Lock(ref vars) => self.acquire(flow, vars.iter().copied()),
            // Where a member rests says what it holds.
            Output::Unlock(_) => {}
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

    fn control(&mut self, flow: &mut Flow, control: &Control) {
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

    fn switch(&mut self, mut flow: Flow, switch: &Switch) {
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
            Mover::HostSuspends(_) | Mover::HostAborts(_) => None,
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
            flow.actor = terms.int(thread_of(way).map_or(HOST, |thread| thread as i64));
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
    pub(super) fn guard(
        &mut self,
        scope: &Scope,
        values: &BTreeMap<usize, Term>,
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
            Guard::HoldsLock(thread) => {
                self.holds_lock(scope, values, thread.index()..thread.index() + 1, &|_| true)
            }
        };
        (holds, Term::TRUE)
    }
}
