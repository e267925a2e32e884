//! Cutting a machine down to what is relevant.

use gdt_automata::automaton::Pause;
use gdt_automata::machine::formula::{Code, Domain, Slot};
use gdt_automata::machine::property::Watch;
use gdt_automata::machine::{Clause, Machine, Op, OpId, OpKind, Rest};
use gdt_core::design::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Next, targets};
use super::relevance::Relevance;

pub(super) fn apply(machine: &mut Machine, watch: &mut Watch, relevance: &Relevance) {
    for member in 0..machine.members.len() {
        if machine.members[member].is_threaded() {
            keep_or_stop(machine, member, relevance);
            continue;
        }
        let thread = &mut machine.threads[member];
        let rewriter = Rewriter {
            control: thread.control,
            old: std::mem::take(&mut thread.rests),
            ops: &mut machine.ops,
            relevance,
            rests: Vec::new(),
            origins: Vec::new(),
            bridges: FxHashMap::default(),
            pending: Vec::new(),
        };
        let (rests, origins) = rewriter.run();
        let stations = watch.probes.iter_mut().flat_map(|it| &mut it.stations);
        let stations = stations.filter(|it| it.thread == member);
        for codes in stations.flat_map(|it| [&mut it.at_rest, &mut it.on_leaving]) {
            *codes = origins.iter().map(|&old| codes[old].clone()).collect();
        }
        machine.domains[thread.control as usize] = Domain::listed(rests.len());
        thread.rests = rests;
    }
    drop_variables(machine, relevance);
}

/// A member with a scheduler keeps its control flow, or never steps.
fn keep_or_stop(machine: &mut Machine, member: usize, relevance: &Relevance) {
    let first = &mut machine.threads[member].rests[0];
    first.resume = first.resume.filter(|&(_, op)| relevance.ops[op as usize]);
    let ops = machine.ops.iter_mut().zip(&relevance.flow.owners);
    for (op, _) in ops.filter(|it| *it.1 == Some(member)) {
        trim(relevance, &mut op.kind);
    }
    for &thread in &machine.members[member].threads {
        (machine.threads[thread].rests.iter_mut()).for_each(|rest| trim_rest(relevance, rest));
    }
}

fn trim_rest(relevance: &Relevance, rest: &mut Rest) {
    rest.claims.clear();
    rest.keeps.retain(|&slot| relevance.slots[slot as usize]);
    rest.locks.retain(|lock| relevance.locks[lock.variable]);
}

fn trim(relevance: &Relevance, kind: &mut OpKind) {
    let has = |slot: u32| relevance.slots[slot as usize];
    match kind {
        OpKind::Set(stores, _) | OpKind::SetLocal(stores, ..) => stores.retain(|it| has(it.0)),
        OpKind::Perform(perform) => {
            perform.pre = None;
            perform.bind.retain(|store| has(store.0));
            for outcome in &mut perform.outcomes {
                outcome.claims.clear();
                outcome.recipe.iter_mut().for_each(|recipe| {
                    recipe.retain(|it| !matches!(it, Clause::Assign(to, _) if !has(to.base)));
                });
            }
        }
        OpKind::Require(Code::Const(0), ..) => {}
        OpKind::Require(.., next) | OpKind::Descend(.., next) => {
            *kind = OpKind::Set(Vec::new(), *next);
        }
        _ => {}
    }
}

/// A dropped variable keeps one value, which takes no room in a state.
fn drop_variables(machine: &mut Machine, relevance: &Relevance) {
    let filter = |filter, chosen| {
        let parts = relevance.binding(machine, filter, chosen);
        Code::all(parts.into_iter().cloned())
    };
    (machine.start.filter, machine.world.filter) = (
        filter(&machine.start.filter, &machine.start.open),
        filter(&machine.world.filter, &machine.world.variables),
    );
    let all = 0..machine.variables.len();
    let kept = Vec::from_iter(all.map(|at| relevance.has_variable(machine, at)));
    machine.start.open.retain(|&at| kept[at]);
    machine.start.values.retain(|(at, _)| kept[*at]);
    machine.start.claims.clear();
    machine.world.variables.retain(|&at| kept[at]);
    machine.world.claims.clear();
    for (variable, _) in machine.variables.iter_mut().zip(kept).filter(|it| !it.1) {
        let only = variable.domain.resting();
        variable.domain = Domain::range(only, only);
        let slots = variable.slots.start as usize..variable.slots.end as usize;
        machine.domains[slots].fill(variable.domain);
    }
}

/// Rewrites one member. Kept ops keep their numbers, by which probes know them.
struct Rewriter<'a> {
    ops: &'a mut Vec<Op>,
    relevance: &'a Relevance,
    control: Slot,
    old: Vec<Rest>,
    rests: Vec<Rest>,
    /// For each new rest, an old one that looks the same.
    origins: Vec<usize>,
    /// What stands for the ways on from an old op.
    bridges: FxHashMap<OpId, OpId>,
    /// Kept ops that still lead to old ones.
    pending: Vec<OpId>,
}

impl Rewriter<'_> {
    fn run(mut self) -> (Vec<Rest>, Vec<usize>) {
        self.kept_rest(0);
        while let Some(op) = self.pending.pop() {
            let mut kind = self.ops[op as usize].kind.clone();
            match &mut kind {
                OpKind::Rest(_, rest) if *rest == 0 => {}
                OpKind::Rest(_, rest) => *rest = self.kept_rest(*rest as usize),
                other => trim(self.relevance, other),
            }
            for target in targets(&mut kind) {
                *target = self.bridge(*target);
            }
            self.ops[op as usize].kind = kind;
        }
        (self.rests, self.origins)
    }

    /// A new rest that looks like an old one, and leads nowhere.
    fn add_rest(&mut self, origin: usize) -> usize {
        let mut rest = self.old[origin].clone();
        rest.resume = None;
        trim_rest(self.relevance, &mut rest);
        self.rests.push(rest);
        self.origins.push(origin);
        self.rests.len() - 1
    }

    fn finish(&mut self, rest: usize) {
        self.rests[rest].within.clear();
        self.rests[rest].keeps.clear();
    }

    fn kept_rest(&mut self, origin: usize) -> u32 {
        let rest = self.add_rest(origin);
        match self.old[origin].resume {
            Some((pause, next)) if self.has_future(next) => {
                self.rests[rest].resume = Some((pause, self.bridge(next)));
            }
            _ => self.finish(rest),
        }
        rest as u32
    }

    fn has_future(&self, op: OpId) -> bool {
        matches!(self.relevance.next[op as usize], Next::Op(_))
    }

    fn add_op(&mut self, kind: OpKind, like: OpId) -> OpId {
        // A choice must have a node, though no trace will show it.
        let node = self.ops[like as usize].node.or(Some(NodeId(0)));
        self.ops.push(Op { kind, node });
        self.ops.len() as OpId - 1
    }

    /// The op that stands for going on from this one.
    fn bridge(&mut self, from: OpId) -> OpId {
        if let Some(&known) = self.bridges.get(&from) {
            return known;
        }
        let bridge = match self.relevance.next[from as usize] {
            Next::Op(kept) if kept == from => {
                self.pending.push(kept);
                kept
            }
            Next::Op(kept) => {
                let kept = self.bridge(kept);
                self.shortcut(from, Some(kept))
            }
            Next::End | Next::Nothing => self.shortcut(from, None),
            Next::Several => unreachable!("a branch that decides what comes next is kept"),
        };
        self.bridges.insert(from, bridge);
        bridge
    }

    /// All the pauses on the dropped ways from an op become one.
    fn shortcut(&mut self, from: OpId, to: Option<OpId>) -> OpId {
        let mut pauses = self.dropped_from(from, true).0;
        let Some(&(first, origin)) = pauses.first() else {
            // With nowhere to go either, every way meets a fault within this step.
            return to.unwrap_or_else(|| self.add_op(OpKind::Case(Vec::new()), from));
        };
        pauses.retain(|&(op, _)| self.has_future(op));
        let rest = self.add_rest(pauses.first().map_or(origin, |pause| pause.1));
        let pause = self.add_op(OpKind::Rest(self.control, rest as u32), first);
        if pauses.is_empty() {
            self.finish(rest);
        }
        let Some(to) = to else { return pause };
        let new = &mut self.rests[rest];
        for old in pauses.iter().map(|pause| &self.old[pause.1]) {
            new.resume = Some((Pause::Before(None), to));
            // To be outside a loop at any of the pauses is to have left it.
            new.within.retain(|node| old.within.contains(node));
            new.keeps.retain(|slot| old.keeps.contains(slot));
        }
        if !self.dropped_from(from, false).1 {
            return pause;
        }
        let either = [pause, to].map(|way| (Some(Code::TRUE), way));
        self.add_op(OpKind::Case(either.into()), first)
    }

    /// The rests on the dropped ways from an op, each with its op, and whether a way gets to a kept
    /// op. Ways end at their first rest, unless `past_rests`.
    fn dropped_from(&self, from: OpId, past_rests: bool) -> (Vec<(OpId, usize)>, bool) {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        let (mut rests, mut arrives) = (Vec::new(), false);
        while let Some(op) = pending.pop() {
            let is_kept = self.relevance.ops[op as usize];
            arrives |= is_kept;
            if is_kept || !seen.insert(op) {
                continue;
            }
            if let OpKind::Rest(_, rest) = self.ops[op as usize].kind {
                rests.push((op, rest as usize));
                if !past_rests {
                    continue;
                }
            }
            pending.extend(&self.relevance.flow.successors[op as usize]);
        }
        (rests, arrives)
    }
}
