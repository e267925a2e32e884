//! Candidates for what the agents of a team, and the world, keep for each other.

use std::collections::BTreeSet;

use gdt_core::design::{
    AgentId, BinaryOp, BinderId, Claim, ClaimKind, Condition, Design, Expr, ExprKind, Owner, Type,
    VarId,
};
use gdt_core::infer::Walk;
use gdt_core::print;
use rustc_hash::FxHashSet;

use super::pieces::{Piece, Pieces};
use super::{Breadth, MOST_CLAUSE_ATOMS, both_ways, clauses};
use crate::guess::GuessedClaim;
use crate::guess::formulas::{for_all, free_binders, primed, relate, variable};

const MOST_VARIABLES: usize = 16;
const MOST_CONDITIONS: usize = 48;
const MOST_LOCKS: usize = 4;
/// Every agent must keep every other's claims, so a larger team gets only those that are common.
const MOST_CLAIMANTS: usize = 64;

struct Proposals<'a> {
    design: &'a Design,
    claims: Vec<GuessedClaim>,
    seen: FxHashSet<(AgentId, ClaimKind, Option<VarId>, String)>,
    /// Whose invariants are being proposed.
    lock: Option<VarId>,
}

impl Proposals<'_> {
    /// Any binder but the owner's id stands for every value.
    fn add(&mut self, owner: AgentId, kind: ClaimKind, expr: Expr, relational: bool) {
        let (design, lock) = (self.design, self.lock);
        let mut binders = free_binders(design, &expr);
        binders.retain(|&id| Some(id) != design[owner].id);
        let (expr, relational) = if kind == ClaimKind::Rely && !relational && !binders.is_empty() {
            (
                relate(&expr, BinaryOp::Implies, &primed(design, &expr)),
                true,
            )
        } else {
            (expr, relational)
        };
        let expr = for_all(&binders, expr);
        if binders.len() <= 2
            && self
                .seen
                .insert((owner, kind, lock, print::expr(design, &expr)))
        {
            let (condition, span) = (Condition { expr, relational }, design[owner].name.span);
            let claim = Claim {
                kind,
                label: None,
                condition,
                span,
            };
            self.claims.push(GuessedClaim { owner, claim, lock });
        }
    }
}

/// One that a claim can quantify over.
fn is_closed(design: &Design, binder: BinderId) -> bool {
    let ty = &design[binder].ty;
    let is_fixed = |bound: &&Expr| {
        bound.variables(design).is_empty() && free_binders(design, bound).is_empty()
    };
    !matches!(ty, Type::Array(_)) && ty.bounds().iter().all(is_fixed)
}

pub(super) fn claims(walks: &[Walk], pieces: &[Pieces], breadth: Breadth) -> Vec<GuessedClaim> {
    if breadth == Breadth::Conditions {
        return Vec::new();
    }
    let design = walks[0].design;
    let mut proposals = Proposals {
        design,
        claims: Vec::new(),
        seen: FxHashSet::default(),
        lock: None,
    };
    let is_exposed = |walk: &Walk, var: VarId| {
        walk.view
            .find(var, walk.actor())
            .is_some_and(|slot| walk.changeable().contains(&slot))
    };
    let mentioned: BTreeSet<VarId> = pieces
        .iter()
        .flat_map(|pieces| &pieces.variables)
        .copied()
        .collect();
    let shared = mentioned
        .into_iter()
        .filter(|&var| design[var].owner.is_environment());
    // Only this team's walks will be held to the guesses.
    let agents: Vec<AgentId> = walks.iter().filter_map(|walk| walk.actor().agent).collect();
    let shared = shared.filter(|&var| {
        walks[0]
            .survey
            .writers(var)
            .iter()
            .all(|writer| agents.contains(writer))
    });
    let shared: Vec<VarId> = shared.take(MOST_VARIABLES).collect();
    if !walks
        .iter()
        .any(|walk| shared.iter().any(|&var| is_exposed(walk, var)))
    {
        return Vec::new();
    }
    let mut conditions = Vec::new();
    let mut seen = FxHashSet::default();
    for piece in pieces
        .iter()
        .flat_map(|pieces| pieces.conditions(design, &shared, &|id| is_closed(design, id)))
    {
        if conditions.len() < MOST_CONDITIONS
            && seen.insert((piece.binders.clone(), print::expr(design, &piece.expr)))
        {
            conditions.push(piece.expr);
        }
    }

    // What is claimed of a family is claimed only if it has members.
    let keeper = agents
        .iter()
        .copied()
        .find(|&agent| design[agent].id.is_none())
        .unwrap_or(agents[0]);
    both_ways(&conditions)
        .into_iter()
        .for_each(|fact| proposals.add(keeper, ClaimKind::Invariant, fact, false));
    let claimants = match agents.len() <= MOST_CLAIMANTS {
        true => &agents[..],
        false => &[],
    };
    for ((&agent, pieces), walk) in claimants.iter().zip(pieces).zip(walks) {
        let exposed: Vec<VarId> = shared
            .iter()
            .copied()
            .filter(|&var| is_exposed(walk, var) && pieces.variables.contains(&var))
            .collect();
        let concerns = |condition: &&Expr| {
            condition
                .variables(design)
                .iter()
                .any(|var| pieces.variables.contains(var))
        };
        let conditions: Vec<Expr> = conditions.iter().filter(concerns).cloned().collect();
        relies(
            &mut proposals,
            agent,
            pieces,
            &exposed,
            &conditions,
            breadth,
        );
    }
    if breadth >= Breadth::Handshakes {
        for clause in clauses(design, &conditions, &[])
            .into_iter()
            .filter(|clause| speaks_of_one_instance(design, clause))
        {
            proposals.add(keeper, ClaimKind::Invariant, clause, false);
        }
    }
    if breadth == Breadth::Clauses {
        for (&agent, pieces) in claimants.iter().zip(pieces) {
            let own = pieces
                .variables
                .iter()
                .copied()
                .filter(|&var| design[var].owner == Owner::Agent(agent));
            let both: Vec<VarId> = own
                .take(MOST_VARIABLES)
                .chain(shared.iter().copied())
                .collect();
            let all = pieces
                .conditions(design, &both, &|id| Some(id) == design[agent].id)
                .into_iter();
            let own = all.filter(|piece| piece.variables.iter().any(|var| !shared.contains(var)));
            let own: Vec<Expr> = own
                .map(|piece| piece.expr)
                .take(MOST_CLAUSE_ATOMS / 3)
                .collect();
            for left in both_ways(&own) {
                proposals.add(agent, ClaimKind::Invariant, left.clone(), false);
                for fact in both_ways(&conditions[..conditions.len().min(MOST_CLAUSE_ATOMS / 3)]) {
                    // What the others keep only while this agent is in one phase.
                    proposals.add(
                        agent,
                        ClaimKind::Rely,
                        relate(&left, BinaryOp::And, &fact),
                        false,
                    );
                }
                for right in both_ways(&conditions[..conditions.len().min(MOST_CLAUSE_ATOMS)]) {
                    proposals.add(
                        agent,
                        ClaimKind::Invariant,
                        relate(&left, BinaryOp::Or, &right),
                        false,
                    );
                }
            }
        }
    }
    let survey = walks[0].survey;
    if !agents.iter().any(|&agent| survey.agent(agent).threaded) {
        let locks = agents.iter().flat_map(|&agent| &survey.agent(agent).locks);
        let locks = BTreeSet::from_iter(locks.filter(|&&var| design[var].owner.is_environment()));
        for &lock in locks.into_iter().take(MOST_LOCKS) {
            lock_invariants(&mut proposals, keeper, lock, &conditions, breadth);
        }
    }
    proposals.claims
}

fn lock_invariants(
    proposals: &mut Proposals,
    keeper: AgentId,
    lock: VarId,
    conditions: &[Expr],
    breadth: Breadth,
) {
    let design = proposals.design;
    let is_shared = |condition: &&Expr| {
        let variables = condition.variables(design);
        variables
            .iter()
            .all(|&var| design[var].owner == Owner::Shared)
    };
    let conditions = Vec::from_iter(conditions.iter().filter(is_shared).cloned());
    let mut facts = both_ways(&conditions);
    if breadth == Breadth::Clauses {
        let few = &conditions[..conditions.len().min(MOST_CLAUSE_ATOMS / 3)];
        facts.extend(clauses(design, few, &[]));
    }
    proposals.lock = Some(lock);
    for fact in facts {
        proposals.add(keeper, ClaimKind::Invariant, fact, false);
    }
    proposals.lock = None;
}

/// Two conditions that each hold for their own "every value" are no more together than apart.
fn speaks_of_one_instance(design: &Design, clause: &Expr) -> bool {
    let ExprKind::Binary(_, left, right) = &clause.kind else {
        return true;
    };
    let [left, right] = [left, right].map(|side| free_binders(design, side));
    left.is_empty() || right.is_empty() || left == right
}

fn relies(
    proposals: &mut Proposals,
    agent: AgentId,
    pieces: &Pieces,
    shared: &[VarId],
    conditions: &[Expr],
    breadth: Breadth,
) {
    let design = proposals.design;
    let (literals, now) = (both_ways(conditions), |expr: &Expr| primed(design, expr));
    let names = shared
        .iter()
        .filter(|var| pieces.variables.contains(var))
        .map(|&var| variable(design, var));
    let mut unchanged = Vec::new();
    for name in names {
        if matches!(name.ty, Type::Int { .. } | Type::Real) {
            for op in [BinaryOp::Le, BinaryOp::Ge] {
                proposals.add(agent, ClaimKind::Rely, relate(&now(&name), op, &name), true);
            }
        }
        unchanged.push(relate(&now(&name), BinaryOp::Eq, &name));
    }
    for cell in cells(design, pieces, shared, design[agent].id) {
        unchanged.push(relate(&now(&cell), BinaryOp::Eq, &cell));
    }
    unchanged
        .iter()
        .for_each(|same| proposals.add(agent, ClaimKind::Rely, same.clone(), true));
    literals
        .iter()
        .for_each(|fact| proposals.add(agent, ClaimKind::Rely, fact.clone(), false));

    let can_be_claimed = |piece: &&Piece| {
        piece
            .variables
            .iter()
            .all(|&var| !matches!(design[var].owner, Owner::Goal(_)))
            && piece.binders.iter().all(|&id| is_closed(design, id))
    };
    for awaited in pieces.awaited.iter().filter(can_be_claimed) {
        proposals.add(agent, ClaimKind::Rely, awaited.expr.clone(), false);
        for request in &literals {
            proposals.add(
                agent,
                ClaimKind::Rely,
                relate(&awaited.expr, BinaryOp::Or, request),
                false,
            );
        }
    }
    if breadth == Breadth::Clauses {
        let few = &conditions[..conditions.len().min(MOST_CLAUSE_ATOMS / 2)];
        for clause in clauses(design, few, &[])
            .into_iter()
            .filter(|clause| speaks_of_one_instance(design, clause))
        {
            proposals.add(agent, ClaimKind::Rely, clause, false);
        }
    }
    if breadth >= Breadth::Handshakes {
        let is_own = |phase: &&Expr| {
            free_binders(design, phase)
                .iter()
                .all(|&id| Some(id) == design[agent].id)
        };
        for phase in literals.iter().filter(is_own).take(MOST_CLAUSE_ATOMS) {
            for same in &unchanged {
                let kept = relate(same, BinaryOp::And, &now(phase));
                proposals.add(
                    agent,
                    ClaimKind::Rely,
                    relate(phase, BinaryOp::Implies, &kept),
                    true,
                );
            }
        }
    }
}

/// The cells of shared arrays that the agent names by constants and its id.
fn cells(design: &Design, pieces: &Pieces, shared: &[VarId], id: Option<BinderId>) -> Vec<Expr> {
    let mut found = Vec::new();
    for atom in &pieces.atoms {
        atom.expr.walk(design, &mut |part| {
            if let ExprKind::Index(..) = part.kind
                && matches!(part.variables(design)[..], [array] if shared.contains(&array))
                && free_binders(design, part)
                    .iter()
                    .all(|&binder| Some(binder) == id)
            {
                found.push(part.clone());
            }
        });
    }
    found.truncate(MOST_VARIABLES);
    found
}
