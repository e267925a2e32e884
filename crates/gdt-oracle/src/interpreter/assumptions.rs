//! From every situation, some run must be fair.

use gdt_core::fault::FaultKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fairness::{self, Verdict};
use super::liveness::{Graph, Part};
use super::{Fault, Instance};

impl Graph {
    /// The assumptions that no run from some situation can keep.
    pub fn impossible_assumptions(&self, instance: &Instance) -> Vec<Fault> {
        let whole = self.whole();
        let mut pending = self.open_ended.clone();
        add_fair(instance, &whole, &mut pending);
        let mut sources = FxHashMap::<_, Vec<_>>::default();
        let steps = self.edges.iter().map(|edge| (edge.from, edge.to));
        for (from, to) in steps.chain(self.interruptions.iter().copied()) {
            sources.entry(to).or_default().push(from);
            pending.extend((to >= self.vertices.len()).then_some(from));
        }
        let mut has_fair_run = FxHashSet::default();
        while let Some(vertex) = pending.pop() {
            if has_fair_run.insert(vertex) {
                pending.extend(sources.get(&vertex).into_iter().flatten());
            }
        }
        let is_final = |part: &Part| {
            let inside = FxHashSet::from_iter(&part.vertices);
            let mut edges = self.edges.iter();
            edges.all(|edge| !inside.contains(&edge.from) || inside.contains(&edge.to))
        };
        let parts = whole.components().into_iter();
        let doomed = parts.filter(|part| !has_fair_run.contains(&part.vertices[0]));
        (doomed.filter(is_final))
            .flat_map(|part| blame(instance, &part))
            .collect()
    }
}

/// Adds the vertices that a fair run can go round.
fn add_fair(instance: &Instance, within: &Part, vertices: &mut Vec<usize>) {
    for part in within.components() {
        match fairness::judge(instance, &part) {
            Verdict::Fair => vertices.extend(part.vertices),
            Verdict::Unfair => {}
            Verdict::OnlyWithin(less) => add_fair(instance, &less, vertices),
        }
    }
}

/// The waits and loops that are never left or, with none, the behaviours that are assumed to give
/// way or to go on.
fn blame(instance: &Instance, part: &Part) -> Vec<Fault> {
    let design = instance.design;
    let fault = |kind, span| Fault { kind, span };
    let endless = fairness::never_left(instance, part).into_iter();
    let endless =
        Vec::from_iter(endless.map(|node| fault(FaultKind::Termination, design[node].span)));
    if !endless.is_empty() {
        return endless;
    }
    let members = instance.members.iter().enumerate();
    let behaviours = members.flat_map(|(number, member)| {
        let all = design[member.agent].behaviours.iter().enumerate();
        all.filter(move |(position, behaviour)| {
            let mut edges = part.edges.iter();
            part.always(|at| at.has_suspended(number, *position))
                || (behaviour.is_from_world
                    && edges.any(|it| it.is_by(number) && it.started == Some(*position)))
        })
    });
    Vec::from_iter(behaviours.map(|(_, behaviour)| fault(FaultKind::Starvation, behaviour.span)))
}
