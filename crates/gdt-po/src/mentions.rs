//! The variables that a false part of an obligation names.

use gdt_core::design::{Design, Expr, NodeKind, VarId};
use gdt_core::infer::{About, Part, Walk, expressions_of};
use gdt_core::source::Span;
use rustc_hash::FxHashSet;

/// Through defs too. For a tree's parameter, each variable that is passed for it.
pub(crate) fn named_by(walk: &Walk, parts: &[Part]) -> FxHashSet<VarId> {
    let (design, visits) = (walk.design, &walk.records.visits);
    let nodes = FxHashSet::from_iter(visits.iter().map(|visit| visit.node));
    let mut formulas = Vec::from_iter(
        walk.survey
            .claim_ids()
            .map(|id| &walk.survey.claim(id).claim.condition.expr),
    );
    formulas.extend(design.trees.iter().flat_map(|tree| &tree.pre));
    formulas.extend(
        design
            .agents
            .iter()
            .flat_map(|it| &it.behaviours)
            .flat_map(|it| it.pre.iter().chain(&it.trigger)),
    );
    let responses = design.agents.iter().flat_map(|it| &it.responses);
    let broken = responses.filter(|it| parts.iter().any(|part| part.span == it.span));
    let mut named = FxHashSet::from_iter(broken.flat_map(|it| it.is_owed.variables(design)));
    for &node in &nodes {
        let own = expressions_of(design, &design[node].kind);
        // A part about a whole node, such as that a goal never fails, is about its formulas.
        if parts.iter().any(|part| part.span == design[node].span) {
            named.extend(own.iter().flat_map(|it| it.variables(design)));
            if let NodeKind::Goal(goal) = &design[node].kind {
                let plan = expressions_of(design, &design[goal.plan].kind);
                named.extend(plan.iter().flat_map(|it| it.variables(design)));
            }
        }
        formulas.extend(own);
    }
    for part in parts {
        match part.about {
            About::Slot(slot) => _ = named.insert(walk.view.info(slot).var),
            About::Text | About::Hazard(_) | About::Guess(_) | About::Whole => {
                (formulas.iter()).for_each(|it| add_within(design, it, part.span, &mut named));
            }
        }
    }
    let aliases = visits.iter().flat_map(|visit| &visit.scope.aliases);
    let passed = aliases
        .filter(|it| named.contains(&it.0))
        .map(|it| walk.view.info(it.1).var);
    named.extend(Vec::from_iter(passed));
    named
}

fn add_within(design: &Design, expr: &Expr, span: Span, named: &mut FxHashSet<VarId>) {
    if expr.span.file != span.file || expr.span.end <= span.start || span.end <= expr.span.start {
        return;
    }
    match span.start <= expr.span.start && expr.span.end <= span.end {
        true => named.extend(expr.variables(design)),
        false => expr.for_each_part(design, |part| add_within(design, part, span, named)),
    }
}
