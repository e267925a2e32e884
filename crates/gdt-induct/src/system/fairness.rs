//! Which endless runs are fair, and which of those are faults.
//!
//! Each formula here is about one step: the state before it, and the outputs after it. A demand
//! that is left out only lets more runs count as fair.

use gdt_automata::automaton::{Ending, Guard, Phase, Register, Thread};
use gdt_core::design::{NodeId, NodeKind};
use gdt_core::logic::{Sort, Term, Terms};

use super::declare::Shape;
use super::scope::{Instants, Viewpoint};
use super::{Event, HOST, Role, System, Transition, Updates};
use crate::formula::{Range, but_not, free_symbols, is_among, replace_one, unequal};

/// A run in which `if_ever` holds of endlessly many steps has endlessly many of `then`.
#[derive(Clone, Debug)]
pub struct Demand {
    pub basis: Basis,
    /// It is made of each of these members, for which the formulas have the first index.
    pub over: Option<Range>,
    pub if_ever: Term,
    pub then: Term,
    /// Roughly the states in which it can be met with no step that changes anything. For searches.
    pub region: Term,
    /// For the demand that some threads of a process step: those.
    pub turn: Option<(usize, Vec<usize>)>,
}

/// Why a demand may be made of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The run is fair, and meets no fault of a step.
    Fair,
    /// This suspect has been cleared.
    Cleared(usize),
    /// The run is to show this suspect's fault.
    Shows(usize),
}

/// A fault of an endless run.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub name: String,
    /// For a loop. `None` for a wait, for starvation and for a property.
    pub node: Option<NodeId>,
    /// The member that is stuck is one of these, for which the formulas have the second index.
    pub over: Option<Range>,
    /// Holds of each step from some time on.
    pub stay: Term,
}

#[derive(Clone, Debug, Default)]
pub struct Fairness {
    pub demands: Vec<Demand>,
    pub suspects: Vec<Suspect>,
    /// Holds of each step of a fair run from some time on: the host interrupts no more.
    pub settled: Option<Term>,
}

/// The marks of one process's steps, for the member that the first index names.
struct Marks<'s, 'd> {
    system: &'s mut System<'d>,
    fairness: &'s mut Fairness,
    process: usize,
    scope: Viewpoint,
    steps: Term,
    actor: Term,
    refused: Term,
}

impl Fairness {
    pub(super) fn new(system: &mut System) -> Self {
        let mut fairness = Fairness::default();
        let ids = Vec::from_iter(system.processes.iter().map(|it| it.ids.and(it.id)));
        let mover = system.observe("mover", Sort::Int, |terms, it| {
            terms.int(it.process.map_or(-1, |process| process as i64))
        });
        let member = system.observe("member", Sort::Int, |terms, it| {
            (it.process.and_then(|process| ids[process])).unwrap_or_else(|| terms.int(0))
        });
        let actor = system.observe("actor", Sort::Int, |_, it| it.actor);
        let refused = system.observe("refused", Sort::Bool, |terms, it| {
            terms.or(it.refusals.iter().map(|refusal| refusal.when))
        });
        let host = system.terms().int(HOST);
        fairness.settled = Some(unequal(system.terms(), actor, host));
        for (process, id) in ids.iter().enumerate() {
            let (mut scope, index) = (system.mover(process), system.indices[0]);
            let terms = system.terms();
            let mut steps = is_among(terms, mover, [process]);
            if id.is_some() {
                let index = terms.apply(index, &[]);
                let is_it = terms.eq(member, index);
                (steps, scope.id) = (terms.and([steps, is_it]), Some(index));
            }
            let mut marks = Marks {
                system,
                fairness: &mut fairness,
                process,
                scope,
                steps,
                actor,
                refused,
            };
            marks.add_all();
        }
        fairness
    }
}

impl System<'_> {
    /// A new output, which each transition sets. Returns its value after the step.
    pub(super) fn observe(
        &mut self,
        name: &str,
        sort: Sort,
        mut value: impl FnMut(&mut Terms, &Transition) -> Term,
    ) -> Term {
        let name = format!("#{name}{}", self.variables.len());
        let output = self.add(None, Role::Output, &name, Shape::scalar(sort));
        for transition in &mut self.transitions {
            let value = value(&mut self.lowering.terms, transition);
            transition.updates.insert(output, value);
        }
        let next = self.variables[output].next;
        self.terms().apply(next, &[])
    }
}

impl Marks<'_, '_> {
    fn add_all(&mut self) {
        let code = self.system.processes[self.process].code.clone();
        let threads = Vec::from_iter(0..code.rests.len());
        self.demand_turn(self.steps, threads.clone(), Term::FALSE);
        for &thread in &threads[1..] {
            let offered = self.of_steps(|it| it.offered.get(&thread).copied());
            let (steps, terms) = (self.by(&[thread]), self.system.terms());
            let passed_over = terms.not(offered);
            let served = terms.or([steps, passed_over]);
            self.demand_turn(served, vec![thread], passed_over);
        }
        let design = self.system.design();
        for thread in threads {
            let rests = code.rests[thread].iter();
            let within = rests.map(|rest| rest.map_or(Vec::new(), |it| code.within(design, it)));
            let within = Vec::from_iter(within);
            for node in std::collections::BTreeSet::from_iter(within.concat()) {
                if let Some(ending) = Ending::of(design, node) {
                    let inside = (0..within.len()).filter(|&at| within[at].contains(&node));
                    let control = self.read(Role::Control(thread));
                    let inside = is_among(self.system.terms(), control, inside);
                    self.add_ending(thread, node, ending, inside);
                }
            }
        }
        if code.automaton.is_threaded() {
            self.add_behaviours();
        }
    }

    fn read(&mut self, role: Role) -> Term {
        self.system.read_own(&self.scope, &Updates::new(), role)
    }

    /// Whether a formula that the process's transitions give holds of the indexed member. One that
    /// depends on a choice counts as false.
    fn of_steps(&mut self, formula: impl Fn(&Transition) -> Option<Term>) -> Term {
        let (system, process) = (&mut *self.system, self.process);
        let own = system
            .transitions
            .iter()
            .filter(|it| it.process == Some(process));
        let mut each = Vec::from_iter(own.filter_map(formula));
        let mover = system.processes[process]
            .ids
            .and(system.processes[process].id);
        for formula in &mut each {
            if let Some((mover, index)) = mover.zip(self.scope.id) {
                let mover = system.terms().symbols(mover)[0];
                *formula = replace_one(system.terms(), *formula, mover, index);
            }
        }
        let is_known = |it| system.is_state(it) || it == system.indices[0];
        each.retain(|&it| {
            free_symbols(&system.lowering.terms, it)
                .into_iter()
                .all(is_known)
        });
        system.terms().or(each)
    }

    /// A step of one of these threads, if only a look or one that a lock refuses.
    fn by(&mut self, threads: &[usize]) -> Term {
        let terms = self.system.terms();
        let is_one = is_among(terms, self.actor, threads.iter().copied());
        terms.and([self.steps, is_one])
    }

    fn happens(&mut self, event: Event) -> Term {
        let process = Some(self.process);
        let output = self.system.observe("event", Sort::Bool, |terms, it| {
            it.shows(terms, |shown| it.process == process && *shown == event)
        });
        self.system.terms().and([self.steps, output])
    }

    fn demand(&mut self, basis: Basis, if_ever: Term, then: Term) {
        self.fairness.demands.push(Demand {
            basis,
            over: self.system.processes[self.process].ids,
            if_ever,
            then,
            region: then,
            turn: None,
        });
    }

    fn demand_turn(&mut self, served: Term, threads: Vec<usize>, passed_over: Term) {
        let mut idle = vec![passed_over];
        for thread in &threads {
            idle.push(self.of_steps(|it| it.idle.get(thread).copied()));
        }
        for way in 0.. {
            let refusal = |it: &Transition| it.refusals.get(way).map(|refusal| refusal.when);
            if !self
                .system
                .transitions
                .iter()
                .any(|it| refusal(it).is_some())
            {
                break;
            }
            idle.push(self.of_steps(refusal));
        }
        let idle = self.system.terms().or(idle);
        self.demand(Basis::Fair, Term::TRUE, served);
        let demand = self.fairness.demands.last_mut().expect("it was just added");
        (demand.region, demand.turn) = (idle, Some((self.process, threads)));
    }

    /// A run that stays where `stay` holds, and has endlessly many steps of `repeats`.
    fn suspect(&mut self, name: String, node: Option<NodeId>, stay: Term, repeats: Term) {
        let (position, [first, second]) = (self.fairness.suspects.len(), self.system.indices);
        let terms = self.system.terms();
        let (leaves, culprit) = (terms.not(stay), terms.apply(second, &[]));
        let [own_stay, own_repeats] =
            [stay, repeats].map(|it| replace_one(terms, it, first, culprit));
        self.fairness.suspects.push(Suspect {
            name,
            node,
            over: self.system.processes[self.process].ids,
            stay: own_stay,
        });
        self.demand(Basis::Cleared(position), repeats, leaves);
        self.fairness.demands.push(Demand {
            basis: Basis::Shows(position),
            over: None,
            if_ever: Term::TRUE,
            then: own_repeats,
            region: Term::FALSE,
            turn: None,
        });
    }

    fn name(&self, what: &str, span: gdt_core::source::Span) -> String {
        let line = self.system.design().sources.line(span);
        let process = &self.system.processes[self.process].name;
        format!("{what} of {process} at line {line}")
    }

    fn add_ending(&mut self, thread: usize, node: NodeId, ending: Ending, inside: Term) {
        let (outside, span) = (
            self.system.terms().not(inside),
            self.system.design()[node].span,
        );
        match ending {
            Ending::Assumed if thread == 0 => self.demand(Basis::Fair, Term::TRUE, outside),
            Ending::Assumed => {
                let awake = self.by(&self.under(thread));
                self.demand(Basis::Fair, awake, outside);
            }
            Ending::Bounded => {
                let round = self.happens(Event::Round(thread, node));
                self.demand(Basis::Fair, round, outside);
            }
            Ending::Loop => {
                let round = self.happens(Event::Round(thread, node));
                self.suspect(self.name("the loop", span), Some(node), inside, round);
            }
            Ending::Wait => {
                let steps = self.by(&[thread]);
                let looks = but_not(self.system.terms(), steps, self.refused);
                self.suspect(self.name("the wait", span), None, inside, looks);
            }
        }
    }

    /// The thread, and those that its `par`s run.
    fn under(&self, thread: usize) -> Vec<usize> {
        let roles = &self.system.processes[self.process].code.automaton.threads;
        let parent = |&at: &usize| match roles[at] {
            Thread::Child { parent, .. } => Some(parent.index()),
            Thread::First | Thread::Main(_) | Thread::Methods(_) => None,
        };
        let is_under = |&at: &usize| std::iter::successors(Some(at), parent).any(|it| it == thread);
        (0..roles.len()).filter(is_under).collect()
    }

    fn add_behaviours(&mut self) {
        let (design, code) = (
            self.system.design(),
            self.system.processes[self.process].code.clone(),
        );
        let behaviours = &design[code.automaton.agent].behaviours;
        let (now, mut waiting) = (Updates::new(), Vec::new());
        for (position, behaviour) in behaviours.iter().enumerate() {
            let mut own = vec![self.system.is_ready(&self.scope, &now, position)];
            let mut nodes = Vec::from_iter(design.subtrees(&[behaviour.root]));
            nodes.sort_unstable();
            for node in nodes {
                let NodeKind::Goal(goal) = &design[node].kind else {
                    continue;
                };
                if goal.interruption.suspendable {
                    let guard = code.automaton.suspension(design, node);
                    let (suspended, _) = self.system.guard(&self.scope, &now, &guard);
                    own.push(suspended);
                    if goal.interruption.resumed_by_world {
                        let resumed = self.system.terms().not(suspended);
                        self.demand(Basis::Fair, Term::TRUE, resumed);
                    } else {
                        let name = self.name("the suspension", design[node].span);
                        self.suspect(name, None, suspended, Term::TRUE);
                    }
                }
            }
            waiting.push(own);
        }
        for (position, behaviour) in behaviours.iter().enumerate() {
            if behaviour.mailbox.is_none() && !behaviour.is_from_world {
                continue;
            }
            let starts = self.happens(Event::Started(position));
            if let (Some(_), Some(trigger)) = (behaviour.mailbox, &behaviour.trigger) {
                let (holds, _) = self.system.lower(trigger, &self.scope, Instants::at(&now));
                let ignored = but_not(self.system.terms(), holds, starts);
                self.suspect(
                    self.name("the handler", behaviour.span),
                    None,
                    ignored,
                    Term::TRUE,
                );
            }
            let others = behaviours.iter().zip(&waiting);
            let lower =
                others.filter(|it| behaviour.is_from_world && it.0.priority < behaviour.priority);
            for &waits in lower.flat_map(|it| it.1) {
                let served = self.system.terms().not(waits);
                self.demand(Basis::Fair, starts, served);
            }
        }
    }
}

impl System<'_> {
    /// Where a thread of the member that the first index names rests.
    pub fn control_of_indexed(&mut self, process: usize, thread: usize) -> Term {
        let (mut scope, index) = (self.mover(process), self.indices[0]);
        scope.id = Some(self.terms().apply(index, &[]));
        self.read_own(&scope, &Updates::new(), Role::Control(thread))
    }

    /// A scheduler's behaviour is not on the stack, and its trigger holds.
    pub(super) fn is_ready(
        &mut self,
        scope: &Viewpoint,
        values: &Updates,
        behaviour: usize,
    ) -> Term {
        let agent = self.processes[scope.process.expect("a scheduler is a process's")].agent;
        let trigger = self.design()[agent].behaviours[behaviour].trigger.clone();
        let off = Guard::Is(Register::Phase(behaviour), vec![Phase::Off as u32]);
        let guard = Guard::All([off].into_iter().chain(trigger.map(Guard::Holds)).collect());
        let (holds, defined) = self.guard(scope, values, &guard);
        self.terms().and([defined, holds])
    }
}
