//! That each wait ends.
//!
//! Suppose that an agent waits for `c` for ever. If `c` lasts once it is true, the waiter would see
//! it, so `c` is false at every instant. A helper then comes to the end of its present run, since
//! its loops end, its own waits end and no lock is kept from it. It rests, finds its trigger true,
//! and runs once more. That run is walked with `c` false throughout, and must have no way to end.
//! For a helper with no trigger, having ended must already be impossible.
//!
//! The argument leans on the waits at which the helper could be stuck meanwhile. Those must not
//! lean on this one.

mod argument;
mod locks;

use gdt_core::design::{
    AgentId, Await, BinaryOp, Expr, ExprKind, Helper, NodeId, NodeKind, Quantifier, Type,
};
use gdt_core::infer::{Member, Site, State, Waiting, Walk};
use gdt_core::logic::Term;
use rustc_hash::{FxHashMap, FxHashSet};

use self::argument::{Argument, Target};
use crate::Refute;
use crate::obligation::Draft;

/// A wait in an agent's tree, whichever member and whichever round.
type WaitKey = (Option<AgentId>, NodeId, Site);

fn key(waiting: &Waiting) -> WaitKey {
    (
        waiting.scope.member.agent,
        waiting.node,
        waiting.scope.site.clone(),
    )
}

/// One wait ends only if another does. The draft says that they are never stuck together.
struct Dependence {
    from: WaitKey,
    on: WaitKey,
    /// For one wait of a family: whether the other member's id is always lower, or always higher.
    id_order: [bool; 2],
    draft: Draft,
}

struct Prover<'a, 's> {
    walk: &'a mut Walk<'s>,
    resting: &'a FxHashMap<Member, State>,
    refute: Refute<'a>,
    /// Those that are not left to the world or to a time-out.
    waits: Vec<Waiting>,
}

pub(crate) fn obligations(
    walk: &mut Walk,
    resting: &FxHashMap<Member, State>,
    refute: Refute,
) -> Vec<Draft> {
    let design = walk.design;
    let must_end = |waiting: &&Waiting| {
        !matches!(wait_at(design, waiting).helper, Helper::World) && !waiting.is_timed()
    };
    let waits = walk
        .records
        .waits
        .iter()
        .filter(must_end)
        .cloned()
        .collect();
    let mut prover = Prover {
        walk,
        resting,
        refute,
        waits,
    };
    let (mut drafts, mut dependences) = (Vec::new(), Vec::new());
    for waiting in prover
        .waits
        .clone()
        .iter()
        .filter(|waiting| !waiting.scope.member.twin)
    {
        let argument = prover.best_argument(waiting);
        drafts.extend(argument.drafts);
        dependences.extend(argument.dependences);
        dependences.extend(prover.interrupting_waits(waiting));
    }
    drafts.extend(in_cycles(dependences).map(|dependence| dependence.draft));
    drafts
}

fn wait_at<'d>(design: &'d gdt_core::design::Design, waiting: &Waiting) -> &'d Await {
    match &design[waiting.node].kind {
        NodeKind::Await(wait) => wait,
        _ => unreachable!("only an `await` waits"),
    }
}

/// The dependences that no order of the waits, and of a family's members, can satisfy.
fn in_cycles(mut dependences: Vec<Dependence>) -> impl Iterator<Item = Dependence> {
    let mut ordered: FxHashMap<WaitKey, [bool; 2]> = FxHashMap::default();
    for own in dependences
        .iter()
        .filter(|dependence| dependence.from == dependence.on)
    {
        let always = ordered.entry(own.from.clone()).or_insert([true; 2]);
        *always = [0, 1].map(|way| always[way] && own.id_order[way]);
    }
    dependences.retain(|each| each.from != each.on || ordered[&each.from] == [false; 2]);
    crate::cycles::keep_cyclic(&mut dependences, |each| {
        (each.from.clone(), each.on.clone())
    });
    dependences.into_iter()
}

impl Prover<'_, '_> {
    fn is_impossible(&mut self, state: &State, also: Term) -> bool {
        crate::probe::is_refuted(self.walk, state, also, self.refute)
    }

    /// A suspended wait goes on only when the waits of what interrupted it have ended.
    fn interrupting_waits(&mut self, waiting: &Waiting) -> Vec<Dependence> {
        let is_interrupting = |other: &&Waiting| {
            other.scope.member == waiting.scope.member && waiting.yields_to(other)
        };
        let others: Vec<Waiting> = self.waits.iter().filter(is_interrupting).cloned().collect();
        let each = others.into_iter().map(|other| {
            let wording = self.cycle_with(&other);
            let draft = self.draft(waiting, other.blocked.clone(), Term::FALSE, wording);
            Dependence {
                from: key(waiting),
                on: key(&other),
                id_order: [false; 2],
                draft,
            }
        });
        each.collect()
    }

    /// A wait that can give up ends if either condition comes and lasts, or the two between them do.
    fn best_argument(&mut self, waiting: &Waiting) -> Argument {
        let wait = wait_at(self.walk.design, waiting);
        if self.is_impossible(&waiting.blocked, Term::TRUE) {
            return self.never_blocked(waiting);
        }
        let ends = [
            wait.unless
                .as_ref()
                .map(|unless| (&wait.condition, Some(unless))),
            Some((&wait.condition, None)),
            wait.unless.as_ref().map(|unless| (unless, None)),
        ];
        let mut best: Option<Argument> = None;
        for (awaited, otherwise) in ends.into_iter().flatten() {
            if !best.as_ref().is_some_and(Argument::is_self_contained) {
                let argument = self.whole_or_parts(waiting, awaited, otherwise);
                let is_better = |best: &Argument| {
                    argument.missing == 0 && argument.weakness() < best.weakness()
                };
                if best.as_ref().is_none_or(is_better) {
                    best = Some(argument);
                }
            }
        }
        best.expect("a wait has a condition")
    }

    /// For a condition as a whole or, failing that, for each of its conjuncts and instances.
    fn whole_or_parts(
        &mut self,
        waiting: &Waiting,
        awaited: &Expr,
        otherwise: Option<&Expr>,
    ) -> Argument {
        let whole = Target {
            scope: waiting.scope.clone(),
            awaited: awaited.clone(),
            relevant: Term::TRUE,
            instance: None,
        };
        let mut parts = Vec::new();
        self.split(whole.clone(), &mut parts);
        let is_split = parts.len() > 1 || parts.iter().any(|part| part.instance.is_some());
        let at_once = self.best_helper(waiting, whole, otherwise);
        if at_once.is_self_contained() || !is_split {
            return at_once;
        }
        let mut by_parts = Argument::default();
        parts
            .into_iter()
            .for_each(|part| by_parts.absorb(self.best_helper(waiting, part, otherwise)));
        if by_parts.weakness() <= at_once.weakness() {
            by_parts
        } else {
            at_once
        }
    }

    /// Finitely many conditions that each come true and last are one day all true.
    fn split(&mut self, target: Target, parts: &mut Vec<Target>) {
        let design = self.walk.design;
        let is_finite = |ty: &Type| {
            matches!(
                ty,
                Type::Bool
                    | Type::Enum(_)
                    | Type::Int {
                        low: Some(_),
                        high: Some(_)
                    }
            ) && ty
                .bounds()
                .iter()
                .all(|bound| bound.variables(design).is_empty())
        };
        match &target.awaited.kind {
            ExprKind::Binary(BinaryOp::And, left, right) => {
                for part in [left, right] {
                    self.split(
                        Target {
                            awaited: part.clone(),
                            ..target.clone()
                        },
                        parts,
                    );
                }
            }
            ExprKind::Call(call) if call.arguments.is_empty() => {
                self.split(
                    Target {
                        awaited: call.body.clone(),
                        ..target.clone()
                    },
                    parts,
                );
            }
            ExprKind::Quantified(Quantifier::Forall, binders, body)
                if binders.iter().all(|&binder| is_finite(&design[binder].ty)) =>
            {
                let mut any = Target {
                    awaited: body.clone(),
                    ..target.clone()
                };
                for &binder in binders {
                    let (ty, lowering, unset) = (
                        &design[binder].ty,
                        &mut self.walk.lowering,
                        Default::default(),
                    );
                    let value = lowering.fresh(ty).value;
                    let fits =
                        lowering.fits(value, ty, &any.scope.at(&self.walk.view, &unset, &unset));
                    lowering.checks.clear();
                    any.relevant = lowering.terms.and([any.relevant, fits]);
                    any.scope = any.scope.binding([(binder, value)]).into();
                    any.instance = any.instance.or(Some(value));
                }
                self.split(any, parts);
            }
            _ => parts.push(target),
        }
    }

    /// The named helper's argument, unless it has a gap and another agent's has none.
    fn best_helper(
        &mut self,
        waiting: &Waiting,
        mut target: Target,
        otherwise: Option<&Expr>,
    ) -> Argument {
        let (design, waiter) = (self.walk.design, waiting.scope.member);
        let wait = wait_at(design, waiting);
        if let Some(unless) = otherwise {
            let either = ExprKind::Binary(BinaryOp::Or, target.awaited.clone(), unless.clone());
            target.awaited = Expr::new(either, Type::Bool, target.awaited.span);
        }
        let mut helpers = Vec::new();
        if let Helper::Goal { agent, .. } = wait.helper {
            helpers.push(agent);
        }
        for var in target.awaited.variables(design) {
            let info = self.walk.view.info(target.scope.slot(&self.walk.view, var));
            helpers.extend(
                self.walk
                    .survey
                    .writers(info.var)
                    .iter()
                    .filter(|_| info.holder.is_none()),
            );
        }
        let (mut best, mut tried): (Option<Argument>, _) = (None, FxHashSet::default());
        for agent in helpers.into_iter().filter(|&agent| tried.insert(agent)) {
            let helper = Member {
                agent: Some(agent),
                twin: waiter.agent == Some(agent),
            };
            if self.resting.contains_key(&helper) {
                let argument = self.argue(waiting, &target, helper);
                if argument.is_self_contained() {
                    return argument;
                }
                let is_named = matches!(wait.helper, Helper::Goal { .. });
                let may_replace = !is_named || argument.missing == 0;
                if best
                    .as_ref()
                    .is_none_or(|best| may_replace && argument.weakness() < best.weakness())
                {
                    best = Some(argument);
                }
            }
        }
        best.unwrap_or_else(|| self.without_helper(waiting, &target))
    }
}
