//! Candidates for one loop: invariants, and the measures of a variant.

use gdt_core::design::{
    BinaryOp, BinderId, Condition, Design, Expr, ExprKind, NodeKind, Owner, Quantifier, Time, Type,
    VarId,
};
use gdt_core::infer::{Round, Walk};
use gdt_core::print;
use rustc_hash::FxHashSet;

use super::pieces::{Piece, Pieces};
use super::{Breadth, both_ways, clauses};
use crate::guess::formulas::{
    abs, at, binder, compute, for_all, int, old, one_if, primed, relate, variable,
};

const MOST_VARIABLES: usize = 24;
/// Of the variables that nothing reads.
const MOST_UNREAD: usize = 6;
const MOST_CONDITIONS: usize = 120;
/// Sums and differences are tried for this many integers.
const MOST_PAIRED: usize = 6;

/// What a formula at a loop's head may mention.
struct Head<'a> {
    design: &'a Design,
    /// Those that the rounds may change, and then the others.
    variables: Vec<VarId>,
    changing: usize,
    binders: Vec<BinderId>,
    conditions: Vec<Piece>,
}

impl<'a> Head<'a> {
    fn new(walk: &Walk<'a>, round: &Round, pieces: &Pieces) -> Self {
        let (design, member) = (walk.design, round.scope.member);
        let is_under_way = |goal| {
            let visit = walk
                .records
                .visits
                .iter()
                .position(|visit| Some(visit.node) == round.place.node);
            let mut around =
                std::iter::successors(visit, |&inner| walk.records.visits[inner].parent);
            around.any(|visit| walk.records.visits[visit].node == goal)
        };
        let (mut variables, mut unread) = (Vec::new(), Vec::new());
        for &var in &pieces.variables {
            let is_set = !matches!(design[var].owner, Owner::Goal(goal) if !is_under_way(goal));
            let slot = walk.view.find(var, member).filter(|_| is_set);
            let entry = slot.map(|slot| (!round.changing.contains(&slot), var));
            match pieces.read.contains(&var) {
                true => variables.extend(entry),
                false => unread.extend(entry),
            }
        }
        variables.sort_unstable();
        unread.sort_unstable();
        variables.extend(unread.into_iter().take(MOST_UNREAD));
        if variables.len() > MOST_VARIABLES {
            // Least can be said of what only the world changes.
            let is_sensor = |var: VarId| {
                design[var].owner == Owner::World && walk.survey.writers(var).is_empty()
            };
            variables.sort_by_key(|&(_, var): &(bool, VarId)| is_sensor(var));
            variables.truncate(MOST_VARIABLES);
        }
        variables.sort_by_key(|&(is_fixed, _)| is_fixed);
        let changing = variables.iter().filter(|(is_fixed, _)| !is_fixed).count();
        let variables: Vec<VarId> = variables.into_iter().map(|(_, var)| var).collect();
        let binders: Vec<BinderId> = round.scope.binders.iter().map(|&(id, _)| id).collect();
        let mut conditions = pieces.conditions(design, &variables, &|id| binders.contains(&id));
        conditions.truncate(MOST_CONDITIONS);
        Self {
            design,
            variables,
            changing,
            binders,
            conditions,
        }
    }

    fn moves(&self, piece: &Piece) -> bool {
        piece
            .variables
            .iter()
            .any(|var| self.variables[..self.changing].contains(var))
    }

    fn allows(&self, piece: &Piece) -> bool {
        piece
            .variables
            .iter()
            .all(|var| self.variables.contains(var))
            && piece.binders.iter().all(|id| self.binders.contains(id))
    }

    fn conditions(&self, moving: bool) -> Vec<Expr> {
        self.conditions
            .iter()
            .filter(|piece| self.moves(piece) == moving)
            .map(|piece| piece.expr.clone())
            .collect()
    }

    fn integers(&self, variables: &[VarId]) -> Vec<Expr> {
        let names = variables.iter().map(|&var| variable(self.design, var));
        names.filter(is_integer).take(MOST_PAIRED).collect()
    }

    /// The sides of the comparisons of numbers that the rounds may change.
    fn comparisons(&self) -> impl Iterator<Item = (&Expr, &Expr)> {
        self.conditions
            .iter()
            .filter(|piece| self.moves(piece))
            .filter_map(|piece| match &piece.expr.kind {
                ExprKind::Binary(_, left, right)
                    if matches!(left.ty, Type::Int { .. } | Type::Real) =>
                {
                    Some((left, right))
                }
                _ => None,
            })
    }
}

fn is_integer(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Int { .. })
}

pub(super) fn invariants(
    walk: &Walk,
    round: &Round,
    pieces: &Pieces,
    breadth: Breadth,
) -> Vec<Condition> {
    let head = Head::new(walk, round, pieces);
    let (design, moving) = (walk.design, head.conditions(true));
    let counters = head.integers(&head.variables[..head.changing]);
    let index = round
        .place
        .node
        .filter(|_| !round.place.of_interruptions)
        .and_then(|node| match &design[node].kind {
            NodeKind::For(each) => Some((binder(design, each.index), &each.low)),
            _ => None,
        });

    let now = |expr: &Expr| primed(design, expr);
    let changing = head.variables[..head.changing]
        .iter()
        .map(|&var| variable(design, var));
    let unchanged: Vec<Expr> = changing
        .map(|name| relate(&now(&name), BinaryOp::Eq, &name))
        .collect();
    let (mut plain, mut relations) = (both_ways(&moving), unchanged.clone());
    if breadth == Breadth::Conditions {
        return distinct(design, plain, relations);
    }
    for (left, right) in head.comparisons() {
        plain.extend([BinaryOp::Le, BinaryOp::Ge, BinaryOp::Eq].map(|op| relate(left, op, right)));
    }
    let mut numbers = head.integers(&head.variables);
    numbers.extend(
        head.binders
            .iter()
            .map(|&id| binder(design, id))
            .filter(is_integer),
    );
    for (position, left) in counters.iter().enumerate() {
        for right in numbers.iter().skip(position + 1).chain([&int(0)]) {
            plain.extend([BinaryOp::Le, BinaryOp::Ge].map(|op| relate(left, op, right)));
        }
    }
    let cursors: Vec<&Expr> = counters
        .iter()
        .chain(index.iter().map(|(index, _)| index))
        .collect();
    plain.extend(
        moving
            .iter()
            .flat_map(|condition| done_so_far(design, condition, &cursors)),
    );
    if breadth == Breadth::Clauses && !round.place.of_interruptions {
        let mut first = moving.clone();
        first.extend(
            index
                .iter()
                .filter(|(_, low)| low.variables(design).is_empty())
                .map(|(index, low)| relate(index, BinaryOp::Eq, low)),
        );
        plain.extend(clauses(design, &first, &head.conditions(false)));
    }

    let behaviours = walk
        .actor()
        .agent
        .iter()
        .flat_map(|&agent| &design[agent].behaviours)
        .collect::<Vec<_>>();
    for trigger in behaviours
        .iter()
        .flat_map(|behaviour| &behaviour.trigger)
        .filter(|_| behaviours.len() > 1)
    {
        // What one behaviour alone changes is untouched until it first runs.
        if let Some(ready) =
            at(design, trigger, Time::Primed, &|var| var).filter(|_| !round.place.of_interruptions)
        {
            relations.extend(
                unchanged
                    .iter()
                    .map(|same| relate(&ready, BinaryOp::Implies, same)),
            );
        }
    }
    let mut quantities = counters.clone();
    quantities.extend(
        pieces
            .measures
            .iter()
            .filter(|piece| head.allows(piece) && head.moves(piece))
            .map(|piece| piece.expr.clone()),
    );
    for (position, left) in counters.iter().enumerate() {
        for right in &counters[position + 1..] {
            quantities.extend([BinaryOp::Add, BinaryOp::Sub].map(|op| compute(left, op, right)));
        }
        let parity = compute(left, BinaryOp::Rem, &int(2));
        relations.push(relate(&now(&parity), BinaryOp::Eq, &parity));
        for (index, low) in index
            .iter()
            .filter(|(_, low)| low.variables(design).is_empty())
        {
            let rounds = compute(index, BinaryOp::Sub, low);
            for moved in [BinaryOp::Add, BinaryOp::Sub].map(|op| compute(left, op, &rounds)) {
                relations
                    .extend([BinaryOp::Le, BinaryOp::Ge].map(|op| relate(&now(left), op, &moved)));
            }
        }
    }
    for quantity in &quantities {
        relations
            .extend([BinaryOp::Le, BinaryOp::Ge].map(|op| relate(&now(quantity), op, quantity)));
    }
    relations.extend(
        both_ways(&moving)
            .iter()
            .map(|fact| relate(&old(fact), BinaryOp::Implies, &now(fact))),
    );
    distinct(design, plain, relations)
}

/// In the order in which pruning prefers them.
fn distinct(design: &Design, plain: Vec<Expr>, relations: Vec<Expr>) -> Vec<Condition> {
    let plain = plain.into_iter().map(|expr| Condition {
        expr,
        relational: false,
    });
    let mut all: Vec<Condition> = plain
        .chain(relations.into_iter().map(|expr| Condition {
            expr,
            relational: true,
        }))
        .collect();
    let mut seen = FxHashSet::default();
    all.retain(|guess| seen.insert(print::expr(design, &guess.expr)));
    all.sort_by_key(|guess| matches!(guess.expr.kind, ExprKind::Binary(BinaryOp::Or, ..)));
    all
}

/// From "for all i, p": that p holds on one side of a cursor.
fn done_so_far(design: &Design, condition: &Expr, cursors: &[&Expr]) -> Vec<Expr> {
    let ExprKind::Quantified(quantifier, binders, body) = &condition.kind else {
        return Vec::new();
    };
    let body = if *quantifier == Quantifier::Forall {
        body.clone()
    } else {
        crate::guess::formulas::not(body)
    };
    let mut all = Vec::new();
    for bound in binders
        .iter()
        .map(|&id| binder(design, id))
        .filter(is_integer)
    {
        for op in [BinaryOp::Lt, BinaryOp::Le, BinaryOp::Gt, BinaryOp::Ge] {
            let sides = cursors.iter().map(|cursor| relate(&bound, op, cursor));
            all.extend(sides.map(|side| for_all(binders, relate(&side, BinaryOp::Implies, &body))));
        }
    }
    all
}

/// Integers that might fall as the loop goes round, the likeliest first.
pub(crate) fn measures(walk: &Walk, round: &Round, pieces: &Pieces) -> Vec<Expr> {
    let (design, head) = (walk.design, Head::new(walk, round, pieces));
    let mut all = Vec::new();
    let counters = head.integers(&head.variables[..head.changing]);
    for name in &counters {
        let Type::Int { low, high } = &name.ty else {
            continue;
        };
        all.push(
            low.as_ref()
                .map_or(name.clone(), |low| compute(name, BinaryOp::Sub, low)),
        );
        all.extend(high.iter().map(|high| compute(high, BinaryOp::Sub, name)));
    }
    for (left, right) in head.comparisons().filter(|(left, _)| is_integer(left)) {
        let gap = compute(left, BinaryOp::Sub, right);
        all.extend([abs(&gap), gap, compute(right, BinaryOp::Sub, left)]);
    }
    let mut numbers = Vec::new();
    for piece in head
        .conditions
        .iter()
        .filter(|piece| piece.binders.is_empty())
    {
        piece.expr.walk(design, &mut |part| {
            let is_closed = crate::guess::formulas::free_binders(design, part).is_empty();
            if is_integer(part)
                && is_closed
                && matches!(
                    part.kind,
                    ExprKind::Call(_) | ExprKind::Index(..) | ExprKind::Var(..)
                )
            {
                numbers.push(part.clone());
            }
        });
    }
    all.extend(numbers.iter().cloned());
    for (position, left) in counters.iter().enumerate() {
        all.extend(
            counters[position + 1..]
                .iter()
                .map(|right| compute(left, BinaryOp::Add, right)),
        );
        all.extend(
            numbers
                .iter()
                .take(MOST_PAIRED * 2)
                .map(|limit| compute(limit, BinaryOp::Sub, left)),
        );
    }
    all.extend(both_ways(&head.conditions(true)).iter().map(one_if));
    let mut seen = FxHashSet::default();
    all.retain(|measure| seen.insert(print::expr(design, measure)));
    all
}
