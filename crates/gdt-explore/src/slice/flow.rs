//! A machine's ops as a graph, and which branches decide what comes next.

use gdt_automata::machine::formula::Code;
use gdt_automata::machine::{Machine, OpId, OpKind};

/// The first kept op on the ways on from an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Every way meets a fault first.
    Nothing,
    Op(OpId),
    /// The member never gets to a kept op again.
    End,
    Several,
}

impl Next {
    fn join(self, other: Next) -> Next {
        match (self, other) {
            (Next::Nothing, next) | (next, Next::Nothing) => next,
            (a, b) if a == b => a,
            _ => Next::Several,
        }
    }
}

pub(crate) struct Flow {
    /// For each op, whose it is. One that no rest leads to is nobody's.
    pub owners: Vec<Option<usize>>,
    /// From a rest, these lead into the next step.
    pub successors: Vec<Vec<OpId>>,
    pub predecessors: Vec<Vec<OpId>>,
    /// Every way from it ends in a fault.
    doomed: Vec<bool>,
}

/// The ops that may follow in the same step.
pub(super) fn targets(kind: &mut OpKind) -> Vec<&mut OpId> {
    match kind {
        OpKind::Rest(..) | OpKind::Require(Code::Const(0), ..) => Vec::new(),
        OpKind::Note(_, next)
        | OpKind::Require(.., next)
        | OpKind::Set(_, next)
        | OpKind::SetLocal(.., next)
        | OpKind::Descend(.., next)
        | OpKind::Lock(_, next) => vec![next],
        OpKind::Test(_, yes, no) => vec![yes, no],
        OpKind::Case(arms) => arms.iter_mut().map(|arm| &mut arm.1).collect(),
        OpKind::Offer(ways) => ways.iter_mut().map(|way| &mut way.2).collect(),
        OpKind::ChooseChild(_, ways) | OpKind::Jump(_, ways) => ways.iter_mut().collect(),
        OpKind::Pick(pick) => vec![&mut pick.found, &mut pick.none],
        OpKind::Perform(perform) => perform.outcomes.iter_mut().map(|it| &mut it.next).collect(),
    }
}

impl Flow {
    pub fn new(machine: &Machine) -> Self {
        let count = machine.ops.len();
        let mut flow = Flow {
            owners: vec![None; count],
            successors: vec![Vec::new(); count],
            predecessors: vec![Vec::new(); count],
            doomed: vec![false; count],
        };
        let mut sinks = Vec::new();
        for (position, member) in machine.members.iter().enumerate() {
            let resumed = |rest: usize| {
                machine.threads[position].rests[rest]
                    .resume
                    .map(|(_, next)| next)
            };
            let mut pending = Vec::from_iter(resumed(0));
            while let Some(op) = pending.pop() {
                if flow.owners[op as usize].replace(position).is_some() {
                    continue;
                }
                let kind = &machine.ops[op as usize].kind;
                let next: Vec<OpId> = match kind {
                    OpKind::Rest(..) if member.is_threaded() => resumed(0).into_iter().collect(),
                    OpKind::Rest(_, rest) => resumed(*rest as usize).into_iter().collect(),
                    _ => targets(&mut kind.clone())
                        .into_iter()
                        .map(|it| *it)
                        .collect(),
                };
                if next.is_empty() && !matches!(kind, OpKind::Rest(..)) {
                    sinks.push(op);
                }
                (next.iter()).for_each(|&next| flow.predecessors[next as usize].push(op));
                pending.extend(&next);
                flow.successors[op as usize] = next;
            }
        }
        flow.doom(sinks);
        flow
    }

    fn doom(&mut self, mut pending: Vec<OpId>) {
        while let Some(op) = pending.pop() {
            let mut next = self.successors[op as usize].iter();
            if !self.doomed[op as usize] && next.all(|&next| self.doomed[next as usize]) {
                self.doomed[op as usize] = true;
                pending.extend(&self.predecessors[op as usize]);
            }
        }
    }

    /// For each op, whether it is kept or leads to one that is.
    pub fn live(&self, kept: &[bool]) -> Vec<bool> {
        let mut live = kept.to_vec();
        let mut pending = Vec::from_iter((0..kept.len()).filter(|&op| kept[op]));
        while let Some(op) = pending.pop() {
            for &before in &self.predecessors[op] {
                if !std::mem::replace(&mut live[before as usize], true) {
                    pending.push(before as usize);
                }
            }
        }
        live
    }

    pub fn next(&self, kept: &[bool]) -> Vec<Next> {
        let live = self.live(kept);
        let own = |op: usize| match (kept[op], live[op] || self.doomed[op]) {
            (true, _) => Next::Op(op as OpId),
            (false, false) => Next::End,
            (false, true) => Next::Nothing,
        };
        let mut next = Vec::from_iter((0..kept.len()).map(own));
        let mut pending = Vec::from_iter(0..kept.len());
        while let Some(op) = pending.pop() {
            for before in self.predecessors[op].iter().map(|&op| op as usize) {
                let joined = next[before].join(next[op]);
                if !kept[before] && joined != next[before] {
                    next[before] = joined;
                    pending.push(before);
                }
            }
        }
        next
    }

    /// The dropped branches that must be kept, since one of their ways is certain of the next kept
    /// op and they are not: see Léchenet, Kosmatov and Le Gall, "Fast computation of arbitrary
    /// control dependencies".
    pub fn deciding(&self, next: &[Next]) -> Vec<OpId> {
        let is_certain = |&op: &OpId| matches!(next[op as usize], Next::Op(_) | Next::End);
        let ops = (0..).zip(next).zip(&self.successors);
        ops.filter(|((_, next), ways)| **next == Next::Several && ways.iter().any(is_certain))
            .map(|((op, _), _)| op)
            .collect()
    }
}
