//! What makes a state an initial one, and when a controller can check each part.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::codes::UNCHECKED_START;
use gdt_core::design::*;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::print;
use gdt_core::source::Span;

use super::{can_run, instances, is_seen, scalar};
use crate::instance::Instance;

/// A check with more instances of its quantifiers would seem to hang.
const MOST_INSTANCES: usize = 1 << 28;

/// A condition on the initial state that a controller can evaluate.
#[derive(Clone, Debug)]
pub struct StartCheck {
    pub condition: Expr,
    pub span: Span,
    /// It holds of every later state too.
    pub is_invariant: bool,
    /// It was about ghosts, which their first values have replaced.
    pub had_ghosts: bool,
}

pub struct Start {
    /// About the environment alone: its initial values, claims, and what agents claim of it.
    pub environment: Vec<StartCheck>,
    pub agents: Vec<AgentStart>,
    /// The conditions that the host's values could break, and no controller can check.
    pub refusals: Vec<Diagnostic>,
}

pub struct AgentStart {
    /// Its `init` claims about its own variables alone.
    pub own: Vec<StartCheck>,
    /// Its other `init` claims.
    pub joint: Vec<StartCheck>,
    /// What it can see, and must still be true at its first step, whoever has moved before.
    pub first_step: Vec<StartCheck>,
    /// The environment's variables that only this agent changes.
    pub private: BTreeSet<VarId>,
    /// Those that others or the world may change before its first step.
    pub moving: BTreeSet<VarId>,
}

impl Start {
    pub fn new(design: &Design, instance: &Instance) -> Self {
        let mut reader = Reader {
            design,
            instance,
            ghosts: BTreeMap::new(),
            refusals: Vec::new(),
        };
        let in_environment = |var: VarId| design[var].owner.is_environment();
        let all = Vec::from_iter(design.var_ids().filter(|&var| in_environment(var)));
        let mut environment =
            Vec::from_iter(all.iter().filter_map(|&var| initial_value(design, var)));
        environment.extend(reader.checks(&all, &design.claims, true));
        let (common, shared_ghosts) = (environment.clone(), reader.ghosts.clone());
        let writers = Vec::from_iter(design.agents.iter().map(|agent| written_by(design, agent)));
        let mut agents = Vec::new();
        for (position, agent) in design.agents.iter().enumerate() {
            reader.ghosts.clone_from(&shared_ghosts);
            let checks = reader.checks(&agent.variables, &agent.claims, false);
            let reads = |check: &StartCheck| check.condition.variables(design).into_iter();
            let (joint, own): (Vec<_>, _) =
                (checks.into_iter()).partition(|check| reads(check).any(in_environment));
            let is_common = |check: &&StartCheck| {
                reads(check).all(in_environment) && !mentions(design, &check.condition, agent.id)
            };
            environment.extend(joint.iter().filter(is_common).cloned());

            let others =
                (writers.iter().enumerate()).filter(|it| it.0 != position || agent.id.is_some());
            let written = BTreeSet::from_iter(others.flat_map(|it| it.1));
            let (private, mut moving): (BTreeSet<VarId>, _) = (all.iter())
                .partition(|&&var| design[var].owner == Owner::Shared && !written.contains(&var));
            for var in (design.claims.iter().chain(&agent.claims)).flat_map(frozen_by) {
                moving.remove(&var);
            }
            let lasts = |check: &&StartCheck| {
                reads(check).all(|var| {
                    is_seen(design, agent, var) && (check.is_invariant || !moving.contains(&var))
                })
            };
            agents.push(AgentStart {
                first_step: common.iter().chain(&joint).filter(lasts).cloned().collect(),
                own,
                joint,
                private,
                moving,
            });
        }
        Self {
            environment,
            agents,
            refusals: reader.refusals,
        }
    }
}

struct Reader<'a> {
    design: &'a Design,
    instance: &'a Instance,
    /// The first values of ghosts, as far as they follow from the design.
    ghosts: BTreeMap<VarId, Expr>,
    refusals: Vec<Diagnostic>,
}

impl Reader<'_> {
    /// The checks that come of these claims about these variables.
    fn checks(
        &mut self,
        variables: &[VarId],
        claims: &[Claim],
        is_environment: bool,
    ) -> Vec<StartCheck> {
        let design = self.design;
        for &var in variables.iter().filter(|&&var| design[var].ghost) {
            self.ghosts
                .extend(design[var].initial.clone().map(|value| (var, value)));
        }
        // An agent's invariants are proved of its start. The environment's define it.
        let is_about_start = |claim: &&Claim| {
            claim.kind == ClaimKind::Init || (is_environment && claim.kind == ClaimKind::Invariant)
        };
        let mut checks = Vec::new();
        for claim in claims.iter().filter(is_about_start) {
            for part in claim.condition.expr.conjuncts() {
                let had_ghosts = part.variables(design).iter().any(|&var| design[var].ghost);
                checks.push(StartCheck {
                    condition: self.without_ghosts(part),
                    span: part.span,
                    is_invariant: claim.kind == ClaimKind::Invariant && !had_ghosts,
                    had_ghosts,
                });
            }
        }
        while let Some((at, (ghost, value))) = (checks.iter().enumerate())
            .find_map(|(at, check)| Some((at, definition(design, variables, &check.condition)?)))
        {
            checks[at].condition = within_type(&value, &design[ghost].ty);
            self.ghosts.insert(ghost, value);
            let closed = self
                .ghosts
                .iter()
                .map(|(var, it)| (*var, self.without_ghosts(it)));
            self.ghosts = closed.collect();
            for check in checks.iter_mut().filter(|check| check.had_ghosts) {
                check.condition = self.without_ghosts(&check.condition);
            }
        }
        checks.retain(|check| self.can_check(check));
        checks
    }

    fn without_ghosts(&self, expr: &Expr) -> Expr {
        substitute(expr, &|var| self.ghosts.get(&var).cloned())
    }

    fn can_check(&mut self, check: &StartCheck) -> bool {
        let (design, condition) = (self.design, &check.condition);
        let runs = can_run(design, self.instance, condition);
        if runs && instances(design, self.instance, condition) <= MOST_INSTANCES {
            return true;
        }
        // With no value of the host's in it, it holds since the proof found an initial state.
        let variables = condition.variables(design);
        let mut read = variables.iter().map(|&var| &design[var]);
        if let Some(supplied) = read.find(|var| !var.ghost && var.initial.is_none()) {
            let name = &supplied.name.text;
            let help = match variables.iter().any(|&var| design[var].ghost) {
                true => "give the ghost an initial value, or an `init` of the form `ghost == ...`",
                false => {
                    "quantify over a small range, or not at all: `x % 2 == 0` says that `x` is even"
                }
            };
            let refusal = Diagnostic::error(UNCHECKED_START, "a controller cannot check its start")
                .label(check.span, "it cannot evaluate this")
                .label(
                    supplied.name.span,
                    format!("the host gives `{name}` its first value"),
                );
            self.refusals.push(refusal.help(help));
        }
        false
    }
}

fn compare(op: BinaryOp, left: &Expr, right: &Expr) -> Expr {
    let kind = ExprKind::Binary(op, left.clone(), right.clone());
    Expr::new(kind, Type::Bool, right.span)
}

fn initial_value(design: &Design, var: VarId) -> Option<StartCheck> {
    let Variable { name, ty, .. } = &design[var];
    let initial = design[var]
        .initial
        .as_ref()
        .filter(|_| !design[var].ghost)?;
    let read = Expr::new(ExprKind::Var(var, Time::Plain), ty.clone(), name.span);
    Some(StartCheck {
        condition: compare(BinaryOp::Eq, &read, initial),
        span: name.span,
        is_invariant: false,
        had_ghosts: false,
    })
}

/// The ghost among `variables` to which the condition gives a value, and that value.
fn definition(design: &Design, variables: &[VarId], condition: &Expr) -> Option<(VarId, Expr)> {
    let ExprKind::Binary(BinaryOp::Eq | BinaryOp::Iff, left, right) = &condition.kind else {
        return None;
    };
    let defines = |(side, value): (&Expr, &Expr)| {
        let ExprKind::Var(ghost, _) = side.kind else {
            return None;
        };
        let ty = &design[ghost].ty;
        // Only a copy is known to keep the range of an array's cells.
        let keeps_type = matches!(ty, Type::Int { .. })
            || scalar(ty).bounds().is_empty()
            || matches!(value.kind, ExprKind::Var(var, _) if print::ty(design, &design[var].ty) == print::ty(design, ty));
        let is_open =
            design[ghost].ghost && design[ghost].initial.is_none() && variables.contains(&ghost);
        (is_open && keeps_type && !value.variables(design).contains(&ghost))
            .then(|| (ghost, value.clone()))
    };
    [(left, right), (right, left)].into_iter().find_map(defines)
}

fn within_type(value: &Expr, ty: &Type) -> Expr {
    let mut holds = Expr::new(ExprKind::Bool(true), Type::Bool, value.span);
    if let Type::Int { low, high } = ty {
        for (op, end) in [(BinaryOp::Ge, low), (BinaryOp::Le, high)] {
            if let Some(end) = end {
                holds = compare(BinaryOp::And, &holds, &compare(op, value, end));
            }
        }
    }
    holds
}

/// The expression with these variables replaced, except in the types of its binders.
pub(super) fn substitute(expr: &Expr, value: &dyn Fn(VarId) -> Option<Expr>) -> Expr {
    match expr.kind {
        ExprKind::Var(var, _) => value(var).unwrap_or_else(|| expr.clone()),
        _ => expr.map(|part| substitute(part, value)),
    }
}

fn mentions(design: &Design, expr: &Expr, binder: Option<BinderId>) -> bool {
    let mut found = false;
    expr.walk(design, &mut |part| {
        found |= matches!(part.kind, ExprKind::Binder(other) if Some(other) == binder);
    });
    found
}

/// The variables of which the claim says `v' == v`.
fn frozen_by(claim: &Claim) -> Vec<VarId> {
    let frozen = |part: &Expr| match &part.kind {
        ExprKind::Binary(BinaryOp::Eq | BinaryOp::Iff, left, right) => {
            match (&left.kind, &right.kind) {
                (ExprKind::Var(a, earlier), ExprKind::Var(b, later))
                    if a == b && earlier != later =>
                {
                    Some(*a)
                }
                _ => None,
            }
        }
        _ => None,
    };
    claim
        .condition
        .expr
        .conjuncts()
        .into_iter()
        .filter_map(frozen)
        .collect()
}

/// The variables that the agent may change, or passes to a tree.
fn written_by(design: &Design, agent: &Agent) -> BTreeSet<VarId> {
    let mut pending = Vec::from_iter(agent.behaviours.iter().map(|it| it.root));
    let (mut written, mut trees) = (BTreeSet::new(), BTreeSet::new());
    while let Some(node) = pending.pop() {
        let kind = &design[node].kind;
        written.extend(kind.actions().iter().flat_map(|&it| design[it].writes()));
        if let NodeKind::Use(tree, arguments) = kind {
            pending.extend(trees.insert(*tree).then_some(design[*tree].root));
            written.extend(arguments.iter().filter_map(|argument| match argument {
                Argument::Variable(var) => Some(*var),
                Argument::Value(_) | Argument::Plan(_) => None,
            }));
        }
        pending.extend(kind.children());
    }
    written
}
