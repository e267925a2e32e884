//! Which ops, slots and locks can affect a property.

use gdt_automata::automaton::{Ending, Pause};
use gdt_automata::machine::formula::{Code, Slot};
use gdt_automata::machine::property::Watch;
use gdt_automata::machine::{Clause, Event, Machine, OpId, OpKind, Outcome, Rest, Thread};
use gdt_core::design::Owner;
use rustc_hash::FxHashSet;

use super::flow::{Flow, Next};

/// Ops that all rounds together may look at.
const MOST_WORK: usize = 50_000_000;

pub(super) struct Relevance {
    pub flow: Flow,
    pub ops: Vec<bool>,
    pub slots: Vec<bool>,
    /// For each variable, whether it matters who holds its lock.
    pub locks: Vec<bool>,
    pub next: Vec<Next>,
}

struct Analysis<'a> {
    machine: &'a Machine<'a>,
    watch: &'a Watch<'a>,
    found: Relevance,
    /// For each variable, the members that can rest with its lock.
    holders: Vec<Vec<usize>>,
    /// With whose they are.
    events: FxHashSet<(usize, Event)>,
    changed: bool,
}

impl Relevance {
    pub fn new(machine: &Machine, watch: &Watch) -> Option<Self> {
        let mut analysis = Analysis::new(machine, watch);
        for _ in 0..MOST_WORK / machine.ops.len().max(1) {
            analysis.round();
            if !std::mem::take(&mut analysis.changed) {
                return Some(analysis.found);
            }
        }
        None
    }

    pub fn has_variable(&self, machine: &Machine, variable: usize) -> bool {
        let mut slots = machine.variables[variable].slots.clone();
        slots.any(|slot| self.slots[slot as usize])
    }

    /// The parts of a filter that bear on kept variables among `chosen`. A part that may be
    /// undefined needs the parts before it, so such a filter is kept or dropped whole.
    pub fn binding<'c>(
        &self,
        machine: &Machine,
        filter: &'c Code,
        chosen: &[usize],
    ) -> Vec<&'c Code> {
        let parts = match filter.can_fail() {
            true => std::slice::from_ref(filter),
            false => filter.conjuncts(),
        };
        let kept = chosen.iter().filter(|&&at| self.has_variable(machine, at));
        let binds = |part: &&Code| {
            kept.clone()
                .any(|&at| part.reads(&machine.variables[at].slots))
        };
        parts.iter().filter(binds).collect()
    }
}

impl<'a> Analysis<'a> {
    fn new(machine: &'a Machine<'a>, watch: &'a Watch<'a>) -> Self {
        let mut holders = vec![Vec::new(); machine.variables.len()];
        for thread in &machine.threads {
            for lock in thread.lockable() {
                if holders[lock].last() != Some(&thread.member) {
                    holders[lock].push(thread.member);
                }
            }
        }
        let mut analysis = Self {
            machine,
            watch,
            found: Relevance {
                flow: Flow::new(machine),
                ops: vec![false; machine.ops.len()],
                slots: vec![false; machine.domains.len()],
                locks: vec![false; machine.variables.len()],
                next: Vec::new(),
            },
            holders,
            events: FxHashSet::default(),
            changed: false,
        };
        watch.codes().for_each(|code| analysis.read(code));
        for probe in &watch.probes {
            let events = probe.on_events.iter().map(|it| (probe.member, it.0));
            analysis.events.extend(events);
        }
        analysis
    }

    fn round(&mut self) {
        let machine = self.machine;
        let live = self.found.flow.live(&self.found.ops);
        let is_active = |thread: &Thread| {
            (thread.rests[0].resume).is_some_and(|(_, first)| live[first as usize])
        };
        let active = Vec::from_iter(machine.threads.iter().map(is_active));
        let whole =
            Vec::from_iter((0..machine.members.len()).map(|at| self.keeps_whole(at, active[at])));
        for op in 0..machine.ops.len() as OpId {
            let Some(member) = self.found.flow.owners[op as usize] else {
                continue;
            };
            if active[member] {
                self.keep_if_refusable(member, op);
            }
            if whole[member]
                || self.is_seen(member, op)
                || (live[op as usize] && self.may_hold_up(member, op))
            {
                self.keep(op);
            }
            if self.found.ops[op as usize] {
                self.read_op(op);
            }
        }
        let plain = (0..machine.members.len()).filter(|&at| !machine.members[at].is_threaded());
        plain.for_each(|member| self.keep_visible_rests(member));
        self.read_filters();
        self.found.next = self.found.flow.next(&self.found.ops);
        for op in self.found.flow.deciding(&self.found.next) {
            self.keep(op);
        }
    }

    /// A member with a scheduler is kept with all its ops, or dropped.
    fn keeps_whole(&mut self, position: usize, is_active: bool) -> bool {
        let (machine, member) = (self.machine, &self.machine.members[position]);
        let mut locks = self.holders.iter().zip(&self.found.locks);
        let matters = is_active
            || self
                .watch
                .probes
                .iter()
                .any(|probe| probe.member == position)
            || locks.any(|(holders, &matters)| matters && holders.contains(&position));
        if !(member.is_threaded() && matters) {
            return false;
        }
        let controls = member
            .threads
            .iter()
            .map(|&at| &machine.threads[at].control);
        controls
            .chain(&member.registers)
            .for_each(|&slot| self.need(slot));
        (member.behaviours.iter()).for_each(|behaviour| self.read(&behaviour.trigger));
        true
    }

    fn keep(&mut self, op: OpId) {
        self.changed |= !std::mem::replace(&mut self.found.ops[op as usize], true);
    }

    /// A variable is kept whole, and its copy stands for it.
    fn need(&mut self, slot: Slot) {
        let copies = self.machine.variable_slots;
        if self.found.slots[slot as usize] {
            return;
        }
        self.changed = true;
        self.found.slots[slot as usize] = true;
        if slot < 2 * copies {
            for slot in self.machine.variable_at(slot % copies).slots.clone() {
                self.found.slots[slot as usize] = true;
                self.found.slots[(slot + copies) as usize] = true;
            }
        }
    }

    fn read(&mut self, code: &Code) {
        code.for_each_read(&mut |slots| slots.for_each(|slot| self.need(slot)));
    }

    fn has(&self, slot: Slot) -> bool {
        self.found.slots[slot as usize]
    }

    /// Whether it writes a slot that is kept, or the property sees it happen.
    fn is_seen(&self, member: usize, op: OpId) -> bool {
        match &self.machine.ops[op as usize].kind {
            OpKind::Note(event, _) => self.events.contains(&(member, *event)),
            OpKind::Set(stores, _) | OpKind::SetLocal(stores, ..) => {
                stores.iter().any(|store| self.has(store.0))
            }
            OpKind::ChooseChild(first, _) => self.has(*first),
            OpKind::Pick(pick) => self.has(pick.slot),
            OpKind::Perform(perform) => {
                let mut targets = perform.outcomes.iter().flat_map(|it| &it.targets);
                self.events.contains(&(member, Event::Started(op)))
                    || targets.any(|place| self.has(place.base))
            }
            OpKind::Rest(..)
            | OpKind::Test(..)
            | OpKind::Require(..)
            | OpKind::Descend(..)
            | OpKind::Case(_)
            | OpKind::Offer(_)
            | OpKind::Jump(..)
            | OpKind::Lock(..) => false,
        }
    }

    /// Whether it is the pause of a wait or a loop that may go on for ever. A `from world` wait
    /// cannot, but it is worth keeping if it lets the member know something.
    fn may_hold_up(&self, member: usize, op: OpId) -> bool {
        let (machine, design) = (self.machine, self.machine.design);
        let OpKind::Rest(_, rest) = machine.ops[op as usize].kind else {
            return false;
        };
        if machine.members[member].is_threaded() {
            return false;
        }
        let rest = &machine.threads[member].rests[rest as usize];
        let own = machine.duties(rest).next();
        let own = own.filter(|(node, _)| Some(node) == rest.within.first());
        match (rest.resume, own.map(|(_, duty)| duty)) {
            (Some((Pause::Trigger, _)), _) => true,
            (Some((Pause::Await, next)), Some(Ending::Assumed)) => {
                let OpKind::Test(test, ..) = &machine.ops[next as usize].kind else {
                    return true;
                };
                let mut variables = machine.variables.iter().enumerate();
                variables.any(|(at, variable)| {
                    let is_free = design[variable.id].owner == Owner::World;
                    test.reads(&variable.slots)
                        && (!is_free || self.found.has_variable(machine, at))
                })
            }
            (Some((Pause::Await | Pause::Round, _)), Some(duty)) => duty != Ending::Assumed,
            _ => false,
        }
    }

    /// A refused step is not taken at all, so every way to the refusal stays as it is.
    fn keep_if_refusable(&mut self, member: usize, op: OpId) {
        let ops = &self.machine.ops;
        let mut pending = Vec::new();
        for variable in ops[op as usize].kind.needs() {
            if self.holders[variable].iter().any(|&other| other != member) {
                self.changed |= !std::mem::replace(&mut self.found.locks[variable], true);
                self.keep(op);
                pending.push(op);
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(op) = pending.pop() {
            for before in self.found.flow.predecessors[op as usize].clone() {
                let is_rest = matches!(ops[before as usize].kind, OpKind::Rest(..));
                if is_rest || self.found.flow.successors[before as usize].len() > 1 {
                    self.keep(before);
                }
                pending.extend((!is_rest && seen.insert(before)).then_some(before));
            }
        }
    }

    /// Keeps each rest that the property or another member can tell from a rest just before it.
    fn keep_visible_rests(&mut self, member: usize) {
        let (machine, rests) = (self.machine, &self.machine.threads[member].rests);
        let probes = self.watch.probes.iter();
        let probes = probes.filter(|probe| probe.member == member);
        let probes = Vec::from_iter(probes.flat_map(|probe| &probe.stations));
        let locks = &self.found.locks;
        let held = |rest: &'a Rest| rest.locks.iter().filter(|lock| locks[lock.variable]);
        let look_alike = |a: usize, b: usize| {
            let same = |codes: &[Code]| matches!(codes[a], Code::Const(_)) && codes[a] == codes[b];
            held(&rests[a]).eq(held(&rests[b]))
                && (probes.iter()).all(|probe| same(&probe.at_rest) && same(&probe.on_leaving))
        };
        if probes.is_empty() && rests.iter().all(|rest| held(rest).next().is_none()) {
            return;
        }
        let mut visible = Vec::new();
        for (from, rest) in rests.iter().enumerate() {
            let mut pending = Vec::from_iter(rest.resume.map(|(_, next)| next));
            let mut seen = FxHashSet::default();
            while let Some(op) = pending.pop() {
                match machine.ops[op as usize].kind {
                    OpKind::Rest(_, to) if look_alike(from, to as usize) => {}
                    OpKind::Rest(..) => visible.push(op),
                    _ if seen.insert(op) => {
                        pending.extend(&self.found.flow.successors[op as usize])
                    }
                    _ => {}
                }
            }
        }
        visible.into_iter().for_each(|op| self.keep(op));
    }

    fn read_op(&mut self, op: OpId) {
        match &self.machine.ops[op as usize].kind {
            OpKind::Test(test, ..) => self.read(test),
            OpKind::Offer(ways) => ways.iter().for_each(|way| self.read(&way.0)),
            OpKind::Set(stores, _) | OpKind::SetLocal(stores, ..) => self.read_stores(stores),
            OpKind::Case(arms) => (arms.iter().flat_map(|arm| &arm.0)).for_each(|it| self.read(it)),
            OpKind::ChooseChild(first, children) => {
                (*first..).take(children.len()).for_each(|it| self.need(it));
            }
            OpKind::Pick(pick) => {
                ([&pick.low, &pick.high, &pick.condition].into_iter()).for_each(|it| self.read(it));
            }
            OpKind::Perform(perform) => {
                (perform.outcomes.iter()).for_each(|outcome| self.read_outcome(outcome));
                self.read_stores(&perform.bind);
            }
            OpKind::Rest(..)
            | OpKind::Note(..)
            | OpKind::Jump(..)
            | OpKind::Require(..)
            | OpKind::Descend(..)
            | OpKind::Lock(..) => {}
        }
    }

    fn read_stores(&mut self, stores: &[(Slot, Code)]) {
        for (slot, value) in stores {
            if self.has(*slot) {
                self.read(value);
            }
        }
    }

    /// Only a plain assignment can be taken out of an outcome without changing the rest.
    fn read_outcome(&mut self, outcome: &Outcome) {
        let Some(recipe) = outcome.recipe.as_ref().filter(|_| !outcome.keeps_types) else {
            self.read(&outcome.formula);
            let targets = outcome.targets.iter();
            return targets.for_each(|place| self.read(&place.clone().read()));
        };
        for clause in recipe {
            match clause {
                Clause::Test(test) => self.read(test),
                Clause::Assign(place, value) if self.has(place.base) => {
                    self.read(&place.clone().read());
                    self.read(value);
                }
                Clause::Assign(..) => {}
            }
        }
    }

    fn read_filters(&mut self) {
        let Machine { start, world, .. } = self.machine;
        for (filter, chosen) in [
            (&start.filter, &start.open),
            (&world.filter, &world.variables),
        ] {
            let parts = self.found.binding(self.machine, filter, chosen);
            parts.into_iter().for_each(|part| self.read(part));
        }
        // A lock keeps the world from a variable.
        for &variable in &world.variables {
            if self.found.has_variable(self.machine, variable) {
                self.changed |= !std::mem::replace(&mut self.found.locks[variable], true);
            }
        }
    }
}
