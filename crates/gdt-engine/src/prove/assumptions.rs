//! What a proof takes for granted.

use gdt_core::design::{AgentId, Claim, ClaimKind, Design, Helper, NodeKind, Owner, Type, Variant};
use gdt_core::logic::{Sort, sort_of};
use gdt_core::print;
use gdt_core::source::{FileId, Span};
use rustc_hash::FxHashSet;

pub(super) fn place(design: &Design, span: Span) -> String {
    match (span.file, design.sources.line(span)) {
        (FileId(0), line) => format!("line {line}"),
        (file, line) => format!("line {line} of {}", design.sources.file(file).name),
    }
}

/// Those that concern every agent.
pub(super) fn common(design: &Design) -> Vec<String> {
    let mut all = vec![
        "steps are atomic: from sensing to an action's outcome, nothing else changes what the step reads or writes".to_owned(),
        "each action ends as its `post` or its `gpf` says, and changes nothing else".to_owned(),
    ];
    for param in &design.params {
        let fixed = param.fixed.iter().map(|value| print::value(design, value));
        all.extend(fixed.map(|value| {
            format!(
                "`{}` is {value}: the proof covers that value only",
                param.name.text
            )
        }));
    }
    all.extend(
        design
            .claims
            .iter()
            .filter_map(|claim| kept_by_world(design, claim)),
    );
    let types = design.variables.iter().map(|variable| &variable.ty);
    let types = types.chain(design.params.iter().map(|param| &param.ty));
    let types = types.chain(design.consts.iter().map(|constant| &constant.ty));
    let is_real = |ty: &Type| sort_of(ty) == Sort::Real;
    if types
        .chain(design.binders.iter().map(|binder| &binder.ty))
        .any(is_real)
    {
        all.push("reals are exact in the proof, and run as floats in a controller".into());
    }
    all
}

fn kept_by_world(design: &Design, claim: &Claim) -> Option<String> {
    let kind = match claim.kind {
        ClaimKind::Init => return None,
        ClaimKind::Invariant => "invariant",
        ClaimKind::Stable => "stable",
        ClaimKind::Rely => "rely",
    };
    let expr = &claim.condition.expr;
    let binds_world = expr
        .variables(design)
        .iter()
        .any(|&var| design[var].owner == Owner::World);
    binds_world.then(|| {
        format!(
            "the world keeps `{kind} {}` ({})",
            print::expr(design, expr),
            place(design, claim.span)
        )
    })
}

/// Those of one agent, and of the trees that it uses.
pub(super) fn of_agent(design: &Design, agent: AgentId) -> Vec<String> {
    let relies = design[agent]
        .claims
        .iter()
        .filter(|claim| claim.kind == ClaimKind::Rely);
    let mut all: Vec<String> = relies
        .filter_map(|claim| kept_by_world(design, claim))
        .collect();
    let (mut pending, mut trees) = (
        Vec::from_iter(
            design[agent]
                .behaviours
                .iter()
                .rev()
                .map(|behaviour| behaviour.root),
        ),
        FxHashSet::default(),
    );
    for behaviour in design[agent]
        .behaviours
        .iter()
        .filter(|behaviour| behaviour.relents)
    {
        let triggers = behaviour
            .trigger
            .iter()
            .map(|trigger| (print::expr(design, trigger), place(design, trigger.span)));
        all.extend(triggers.map(|(trigger, at)| {
            format!("`{trigger}` does not keep less urgent work waiting for ever ({at})")
        }));
    }
    while let Some(node) = pending.pop() {
        let (kind, at) = (&design[node].kind, || place(design, design[node].span));
        pending.extend(kind.children().into_iter().rev());
        match kind {
            NodeKind::Use(tree, _) if trees.insert(*tree) => pending.push(design[*tree].root),
            NodeKind::Iter(iter) if matches!(iter.variant, Variant::Assumed) => {
                all.push(format!("the loop with `decreases *` ends ({})", at()));
            }
            NodeKind::Await(wait) if matches!(wait.helper, Helper::World) => {
                let ends = [&wait.condition].into_iter().chain(&wait.unless);
                let ends: Vec<String> = ends
                    .map(|end| format!("`{}`", print::expr(design, end)))
                    .collect();
                all.push(format!(
                    "the world makes {} true ({})",
                    ends.join(" or "),
                    at()
                ));
            }
            NodeKind::Goal(goal) if goal.interruption.is_marked() => {
                let (name, marks) = (&goal.name.text, &goal.interruption);
                all.push(format!(
                    "the host interrupts goal `{name}` only finitely often, and lets it go on ({})",
                    at()
                ));
                let from_world = marks.resume_when.iter().filter(|_| marks.resumed_by_world);
                all.extend(from_world.map(|condition| {
                    format!(
                        "goal `{name}` does not stay suspended: the world makes `{}` true, and more urgent work lets up ({})",
                        print::expr(design, condition),
                        place(design, condition.span)
                    )
                }));
            }
            NodeKind::Await(_) => {
                all.push(format!(
                    "an agent that can step does step, so the wait can end ({})",
                    at()
                ));
            }
            NodeKind::Group(group) => {
                let of_world = group
                    .locks
                    .iter()
                    .map(|&var| &design[var])
                    .filter(|locked| matches!(locked.owner, Owner::World | Owner::EnvParameter(_)));
                all.extend(of_world.map(|locked| {
                    format!(
                        "the world leaves `{}` alone while `sync` locks it ({})",
                        locked.name.text,
                        at()
                    )
                }));
            }
            _ => {}
        }
    }
    all
}
