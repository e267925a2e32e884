//! That a design's assumptions can be kept: from every state that is reached, some run is fair.
//!
//! The argument here is for waits and long actions alone. Let the threads step in turn, let the world
//! end each `from world` wait just before its thread looks, and let each long action end at the first
//! look. That run is fair if they can do so from any state, and if no lock and no marked goal comes
//! between: a guard that breaks ends the wait as well. All else is left to a search.

use std::collections::BTreeSet;

use gdt_core::design::{
    AgentId, Await, BinderId, Condition, Design, Expr, ExprKind, Helper, LongAction, NodeId,
    NodeKind, Outcome, Owner, Time, VarId, Variant,
};
use gdt_core::infer::{ClaimOwner, KnownClaim, Survey};
use gdt_core::logic::{Lowering, Names, NoNames, Term};
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use super::{Discharged, Discharger};
use crate::witness::{self, Parameters, allowed};

/// Something that only fair runs are taken to do.
pub(super) enum Assumed<'d> {
    Wait(&'d Await),
    LongAction,
    Other,
}

/// Each with its place.
pub(super) fn assumptions<'d>(
    design: &'d Design,
    agents: &'d [AgentId],
    nodes: &'d BTreeSet<NodeId>,
) -> impl Iterator<Item = (Span, Assumed<'d>)> {
    let behaviours = agents.iter().flat_map(|&agent| &design[agent].behaviours);
    let triggers = behaviours
        .filter(|it| it.is_from_world)
        .flat_map(|it| &it.trigger);
    let of_nodes = nodes.iter().filter_map(|&node| {
        let span = design[node].span;
        match &design[node].kind {
            NodeKind::Await(wait) if matches!(wait.helper, Helper::World) => {
                Some((span, Assumed::Wait(wait)))
            }
            NodeKind::Iter(iter) if matches!(iter.variant, Variant::Assumed) => {
                Some((span, Assumed::Other))
            }
            NodeKind::Long(long) if !always_ends(design, long.action) => {
                Some((span, Assumed::LongAction))
            }
            NodeKind::Goal(goal) if goal.interruption.resumed_by_world => {
                Some((span, Assumed::Other))
            }
            _ => None,
        }
    });
    triggers.map(|it| (it.span, Assumed::Other)).chain(of_nodes)
}

/// A `sleep` can, and so can an action that may succeed or fail by changing nothing.
fn always_ends(design: &Design, action: LongAction) -> bool {
    let is_trivial =
        |it: &Outcome| it.changes.is_empty() && matches!(it.formula.kind, ExprKind::Bool(true));
    design[action.end].outcomes().any(is_trivial)
}

/// If that is not shown, the error has parameter values at which the world may be unable to end a wait.
pub(super) fn world_can_end_each_wait(
    survey: &Survey,
    agents: &[AgentId],
    nodes: &BTreeSet<NodeId>,
    walks: &[&Discharged],
    discharger: Discharger,
) -> Result<(), Vec<Parameters>> {
    let design = survey.design;
    let waits = Vec::from_iter(assumptions(design, agents, nodes).map(|(_, wait)| wait));
    let mut is_shown = agents.iter().all(|&it| survey.agent(it).locks.is_empty())
        && !has_interruptions(design, nodes)
        && !waits.iter().any(|it| matches!(it, Assumed::Other))
        && (!waits.iter().any(|it| matches!(it, Assumed::LongAction))
            || runs_can_end(walks, discharger));
    let (has_open, mut suspects) = (
        design.params.iter().any(|it| it.fixed.is_none()),
        Vec::new(),
    );
    for assumed in waits {
        let Assumed::Wait(wait) = assumed else {
            continue;
        };
        if !is_shown && !has_open {
            break;
        }
        let Some((mut lowering, facts)) = cannot_end(survey, wait) else {
            is_shown = false;
            continue;
        };
        if !facts.contains(&Term::FALSE) && !discharger.refutes_quickly(&lowering.terms, &facts) {
            is_shown = false;
            if has_open {
                suspects.extend(example(&mut lowering, &facts, discharger));
            }
        }
    }
    is_shown.then_some(()).ok_or(suspects)
}

fn runs_can_end(walks: &[&Discharged], discharger: Discharger) -> bool {
    let refute = &|terms: &_, facts: &_| discharger.refutes_quickly(terms, facts);
    let mut own = walks
        .iter()
        .filter(|it| !it.is_joint)
        .map(|it| &it.obligations);
    own.all(|all| all.walk.doubt().is_none() && all.runs_can_end(refute))
}

fn has_interruptions(design: &Design, nodes: &BTreeSet<NodeId>) -> bool {
    let is_marked =
        |kind: &_| matches!(kind, NodeKind::Goal(goal) if goal.interruption.is_marked());
    nodes.iter().any(|&node| is_marked(&design[node].kind))
}

/// For each `from world` wait and long action that the tree proof shows never to end, parameter values
/// at which it may be entered. It is a fault unless no run gets there, or an interruption can end it.
pub(super) fn hopeless_waits(
    walks: &[&Discharged],
    nodes: &BTreeSet<NodeId>,
    discharger: Discharger,
) -> Vec<Parameters> {
    let refute = &|terms: &_, facts: &_| discharger.refutes_quickly(terms, facts);
    let mut entered = Vec::new();
    for all in walks
        .iter()
        .filter(|it| !it.is_joint)
        .map(|it| &it.obligations)
    {
        let walk = &all.walk;
        if walk.doubt().is_some() || has_interruptions(walk.design, nodes) {
            continue;
        }
        let waits = all.endless_waits(refute).into_iter().map(|it| &it.blocked);
        for state in waits.chain(all.endless_runs(refute).into_iter().map(|it| &it.looking)) {
            let (mut lowering, mut facts) = (walk.lowering.clone(), walk.history.facts(state));
            facts.extend(allowed(&mut lowering));
            entered.push(example(&mut lowering, &facts, discharger).unwrap_or_default());
        }
    }
    entered
}

/// Parameter values with which the facts can hold, and small ones if that can be.
fn example(lowering: &mut Lowering, facts: &[Term], discharger: Discharger) -> Option<Parameters> {
    let model = witness::small_model(lowering, facts, discharger.solver)?;
    witness::read(lowering, &model)
}

/// That in some state no one move of the variables that the wait names can end it. `None` if that
/// cannot be said.
fn cannot_end<'d>(survey: &'d Survey, wait: &'d Await) -> Option<(Lowering<'d>, Vec<Term>)> {
    let design = survey.design;
    let ends = Vec::from_iter([&wait.condition].into_iter().chain(&wait.unless));
    let mut moved = BTreeSet::from_iter(ends.iter().flat_map(|end| end.variables(design)));
    moved.retain(|&var| design[var].owner == Owner::World);
    let binds = |claim: &&KnownClaim| {
        claim.limits_world() && claim.variables.iter().any(|var| moved.contains(var))
    };
    let claims = Vec::from_iter(survey.claim_ids().map(|id| survey.claim(id)).filter(binds));
    let is_of_family = |claim: &&KnownClaim| matches!(claim.owner, ClaimOwner::Agent(agent) if design[agent].id.is_some());
    if survey.has_fragile_claim() || claims.iter().any(is_of_family) {
        return None;
    }

    let mut lowering = Lowering::new(design);
    let mut facts = allowed(&mut lowering);
    let conditions = claims.iter().map(|claim| &claim.claim.condition.expr);
    let now = State::any(
        ends.iter().copied().chain(conditions),
        &mut lowering,
        &mut facts,
    );
    let (mut next, mut unknowns, mut wanted) = (now.variables.clone(), Vec::new(), Vec::new());
    for &var in &moved {
        let unknown = lowering.fresh_by_cell(&design[var].ty);
        wanted.push(lowering.fits(unknown.value, &design[var].ty, &NoNames));
        unknowns.extend(unknown.symbols);
        next.insert(var, unknown.value);
    }
    let before = now.step(&now.variables, &now.variables);
    let after = now.step(&next, &next);
    for claim in claims {
        let Condition { expr, relational } = &claim.claim.condition;
        let kept = match relational {
            true => lowering.value(expr, &now.step(&now.variables, &next)),
            false => {
                let [held, holds] = [&before, &after].map(|at| lowering.value(expr, at));
                facts.extend((!claim.relates_steps()).then_some(held));
                lowering.terms.implies(held, holds)
            }
        };
        wanted.push(kept);
    }
    let [is_over, gets_over] = [&before, &after].map(|at| {
        let each = Vec::from_iter(ends.iter().map(|end| lowering.value(end, at)));
        lowering.terms.or(each)
    });
    let terms = &mut lowering.terms;
    wanted.push(gets_over);
    unknowns.sort_unstable();
    let wanted = terms.and(wanted);
    let can_end = terms.exist(&unknowns, wanted, &[]).formula;
    facts.extend([terms.not(is_over), terms.not(can_end)]);
    lowering
        .inexpressible
        .is_none()
        .then_some((lowering, facts))
}

type Values = FxHashMap<VarId, Term>;

/// Any values for the variables and the binders of some expressions.
#[derive(Default)]
struct State {
    variables: Values,
    binders: FxHashMap<BinderId, Term>,
}

impl State {
    /// Adds to `facts` that the variables of the environment are of their types. Another's type may
    /// be empty where no run meets it, and then everything would follow.
    fn any<'e>(
        exprs: impl Iterator<Item = &'e Expr>,
        lowering: &mut Lowering<'e>,
        facts: &mut Vec<Term>,
    ) -> Self {
        let (design, mut state) = (lowering.design, Self::default());
        for expr in exprs {
            expr.walk(design, &mut |part| match part.kind {
                ExprKind::Var(var, _) if !state.variables.contains_key(&var) => {
                    let (ty, is_there) = (&design[var].ty, design[var].owner.is_environment());
                    let value = lowering.fresh(ty).value;
                    facts.extend(is_there.then(|| lowering.fits(value, ty, &NoNames)));
                    state.variables.insert(var, value);
                }
                ExprKind::Binder(binder) if !state.binders.contains_key(&binder) => {
                    let value = lowering.fresh(&design[binder].ty).value;
                    state.binders.insert(binder, value);
                }
                _ => {}
            });
        }
        state
    }

    fn step<'a>(&'a self, plain: &'a Values, primed: &'a Values) -> Step<'a> {
        Step {
            plain,
            primed,
            binders: &self.binders,
        }
    }
}

struct Step<'a> {
    plain: &'a Values,
    primed: &'a Values,
    binders: &'a FxHashMap<BinderId, Term>,
}

impl Names for Step<'_> {
    fn variable(&self, var: VarId, time: Time) -> Term {
        match time {
            Time::Plain => self.plain[&var],
            Time::Primed => self.primed[&var],
        }
    }

    fn binder(&self, binder: BinderId) -> Term {
        self.binders[&binder]
    }
}
