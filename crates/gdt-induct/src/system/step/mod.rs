//! One step of a process, by symbolic execution of its ops.
//!
//! The ops between two pauses have no cycle. They are run once each, in topological order, and the
//! ways that meet at an op are merged. So a step's formula is linear in the automaton.

mod ops;
mod threads;

use std::rc::Rc;

use gdt_automata::automaton::{Inlined, Op, PointId, Site, Switch};
use gdt_core::design::Expr;
use gdt_core::logic::Term;
use rustc_hash::FxHashMap;

use super::scope::{Path, Viewpoint};
use super::{Event, Role, System, Transition, Unsupported};
use crate::formula::{but_not, is_among};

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
    scope: Viewpoint,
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
    pub(super) fn steps(&mut self, scope: &Viewpoint) -> Result<Vec<Transition>, Unsupported> {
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
                    self.scope.site = Some(site);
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
        let refused = system.terms().or(step.refusals.iter().map(|it| it.when));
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
}
