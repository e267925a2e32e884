//! The conditions and the numbers that a unit's text and types suggest.

use std::collections::BTreeSet;

use gdt_core::design::{
    BinaryOp, BinderId, Design, Expr, ExprKind, NodeKind, Time, Type, UnaryOp, VarId, Variant,
    build,
};
use gdt_core::infer::{Scope, Walk, expressions_of};
use gdt_core::print;
use gdt_core::value::Int;
use rustc_hash::FxHashSet;

use crate::guess::formulas::{at, free_binders, int, not, reads_counter, relate, variable};

/// A type of up to this many values gets a condition for each.
const MOST_VALUES_LISTED: usize = 6;
const MOST_PIECES: usize = 400;
const LARGEST_PIECE: usize = 60;

/// An expression about one instant, with no tree's parameter for a variable.
#[derive(Clone)]
pub(crate) struct Piece {
    pub expr: Expr,
    pub variables: Vec<VarId>,
    pub binders: Vec<BinderId>,
}

#[derive(Default)]
pub(crate) struct Pieces {
    /// Conditions with no connective at the top.
    pub atoms: Vec<Piece>,
    /// What waits wait for.
    pub awaited: Vec<Piece>,
    /// The `decreases` clauses.
    pub measures: Vec<Piece>,
    pub variables: BTreeSet<VarId>,
    /// Those on which more depends than their own next value.
    pub read: BTreeSet<VarId>,
    seen: FxHashSet<String>,
}

impl Pieces {
    pub fn of(walk: &Walk) -> Self {
        let (design, mut pieces) = (walk.design, Self::default());
        let outermost = walk.scope_of(walk.actor());
        let mut visited = FxHashSet::default();
        for visit in walk
            .records
            .visits
            .iter()
            .filter(|visit| visited.insert((visit.node, &visit.scope.site)))
        {
            let kind = &design[visit.node].kind;
            let piece = |expr: &Expr| piece(walk, &visit.scope, expr);
            match kind {
                NodeKind::Await(wait) => {
                    let unless = wait.unless.as_ref();
                    let ends = |part: &Expr| {
                        unless.map_or(part.clone(), |unless| relate(part, BinaryOp::Or, unless))
                    };
                    let mut parts = vec![&wait.condition];
                    parts.extend(
                        instances(&wait.condition)
                            .into_iter()
                            .filter(|part| part.address() != wait.condition.address()),
                    );
                    pieces
                        .awaited
                        .extend(parts.into_iter().filter_map(|part| piece(&ends(part))));
                }
                NodeKind::Iter(iter) if let Variant::Given(measures) = &iter.variant => {
                    pieces.measures.extend(measures.iter().filter_map(piece));
                }
                _ => {}
            }
            for expr in expressions_of(design, kind) {
                let mut outcomes = kind
                    .actions()
                    .into_iter()
                    .flat_map(|it| design[it].outcomes());
                let is_outcome = outcomes.any(|it| it.formula.address() == expr.address());
                pieces.harvest(walk, &visit.scope, expr, is_outcome);
            }
            if let Some(parent) = visit.parent
                && let NodeKind::Use(tree, _) = design[walk.records.visits[parent].node].kind
                && design[tree].root == visit.node
            {
                for claim in &design[tree].claims {
                    pieces.harvest(walk, &visit.scope, &claim.condition.expr, false);
                }
            }
        }
        if let Some(agent) = walk.actor().agent.map(|agent| &design[agent]) {
            let claims = agent
                .claims
                .iter()
                .chain(&design.claims)
                .map(|claim| &claim.condition.expr);
            let heads = agent
                .behaviours
                .iter()
                .flat_map(|behaviour| behaviour.trigger.iter().chain(&behaviour.pre));
            let responses = agent.responses.iter().map(|it| &it.is_owed);
            for expr in heads.chain(claims).chain(responses) {
                if expr
                    .variables(design)
                    .iter()
                    .all(|&var| walk.view.find(var, walk.actor()).is_some())
                {
                    pieces.harvest(walk, &outermost, expr, false);
                }
            }
        }
        pieces
    }

    fn harvest(&mut self, walk: &Walk, scope: &Scope, expr: &Expr, is_outcome: bool) {
        let design = walk.design;
        for conjunct in expr.conjuncts() {
            let mut written = BTreeSet::new();
            conjunct.walk(design, &mut |part| {
                if let ExprKind::Var(var, Time::Primed) = part.kind {
                    written.insert(var);
                }
            });
            for var in conjunct.variables(design) {
                let is_read = !is_outcome || written != BTreeSet::from([var]);
                self.variables.insert(actual(walk, scope, var));
                self.read.extend(is_read.then(|| actual(walk, scope, var)));
            }
        }
        expr.walk(design, &mut |part| {
            let is_connective = matches!(
                part.kind,
                ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Implies, ..)
                    | ExprKind::Unary(UnaryOp::Not | UnaryOp::Old, _)
            );
            if matches!(part.ty, Type::Bool)
                && !is_connective
                && self.atoms.len() < MOST_PIECES
                && let Some(atom) = piece(walk, scope, part)
                && self.seen.insert(format!(
                    "{:?}{}",
                    atom.binders,
                    print::expr(design, &atom.expr)
                ))
            {
                self.seen.insert(format!(
                    "{:?}{}",
                    atom.binders,
                    print::expr(design, &not(&atom.expr))
                ));
                self.atoms.push(atom);
            }
        });
    }

    /// Conditions on these variables and binders alone, the simplest first.
    pub fn conditions(
        &self,
        design: &Design,
        variables: &[VarId],
        allows: &dyn Fn(BinderId) -> bool,
    ) -> Vec<Piece> {
        let by_value = variables.iter().map(|&var| by_value(design, var));
        let (listed, mut all): (Vec<bool>, Vec<Vec<Piece>>) = by_value.unzip();
        let is_told = |atom: &Piece| {
            let is_listed = |var: &VarId| {
                variables
                    .iter()
                    .zip(&listed)
                    .any(|(each, &listed)| each == var && listed)
            };
            matches!(&atom.variables[..], [only] if is_listed(only))
                && atom.binders.is_empty()
                && !mentions_param(design, &atom.expr)
        };
        let usable = |atom: &&Piece| {
            atom.variables.iter().all(|var| variables.contains(var))
                && atom.binders.iter().all(|&id| allows(id))
                && !is_told(atom)
        };
        all.push(self.atoms.iter().filter(usable).cloned().collect());
        all.push(
            variables
                .iter()
                .flat_map(|&var| within_other_types(design, var, variables))
                .collect(),
        );
        // In turns, so that a cut-off list still has some of each.
        let longest = all.iter().map(Vec::len).max().unwrap_or(0);
        (0..longest)
            .flat_map(|turn| all.iter().filter_map(move |each| each.get(turn).cloned()))
            .collect()
    }
}

/// The conjuncts of a condition, also those under "for all".
fn instances(condition: &Expr) -> Vec<&Expr> {
    let parts = condition
        .conjuncts()
        .into_iter()
        .flat_map(|part| match &part.kind {
            ExprKind::Quantified(gdt_core::design::Quantifier::Forall, _, body) => instances(body),
            ExprKind::Call(call) if call.arguments.is_empty() => instances(&call.body),
            _ => vec![part],
        });
    parts.collect()
}

fn actual(walk: &Walk, scope: &Scope, var: VarId) -> VarId {
    walk.view.info(scope.slot(&walk.view, var)).var
}

/// `None` if it is large, has no variable, speaks of two instants, or cannot be written.
fn piece(walk: &Walk, scope: &Scope, expr: &Expr) -> Option<Piece> {
    let design = walk.design;
    let (mut size, mut instants) = (0, BTreeSet::new());
    expr.walk(design, &mut |part| {
        size += 1;
        if let ExprKind::Var(var, time) = part.kind {
            instants.insert((var, time));
        }
    });
    let variables: BTreeSet<VarId> = instants
        .iter()
        .map(|&(var, _)| actual(walk, scope, var))
        .collect();
    if size > LARGEST_PIECE
        || variables.is_empty()
        || variables.len() < instants.len()
        || reads_counter(design, expr)
    {
        return None;
    }
    let expr = at(design, expr, Time::Plain, &|var| actual(walk, scope, var))?;
    Some(Piece {
        binders: free_binders(design, &expr),
        variables: variables.into_iter().collect(),
        expr,
    })
}

fn mentions_param(design: &Design, expr: &Expr) -> bool {
    let mut mentions = false;
    expr.walk(design, &mut |part| {
        mentions |= matches!(part.kind, ExprKind::Param(_))
    });
    mentions
}

/// That an integer is within the bounds that parameters set for the other variables.
fn within_other_types(design: &Design, var: VarId, others: &[VarId]) -> Vec<Piece> {
    let (name, mut seen) = (variable(design, var), FxHashSet::default());
    let mut limits = Vec::new();
    for ty in [&var]
        .into_iter()
        .chain(others)
        .map(|&each| &design[each].ty)
    {
        if let (Type::Int { .. }, Type::Int { low, high }) = (&name.ty, ty) {
            let sides = [(BinaryOp::Ge, low), (BinaryOp::Le, high)].into_iter();
            let sides = sides.filter_map(|(op, bound)| Some((op, bound.as_ref()?)));
            for (op, bound) in sides.filter(|(_, bound)| mentions_param(design, bound)) {
                if seen.insert((op, print::expr(design, bound)))
                    && !std::ptr::eq(ty, &design[var].ty)
                {
                    limits.push(Piece {
                        expr: relate(&name, op, bound),
                        variables: vec![var],
                        binders: Vec::new(),
                    });
                }
            }
        }
    }
    limits
}

/// The first cells of an array of `bool` with one integer index, if they are few.
fn first_cells(design: &Design, array: &Expr) -> Vec<Expr> {
    let Type::Array(ty) = &array.ty else {
        return Vec::new();
    };
    let (
        [
            Type::Int {
                low: Some(low),
                high: Some(high),
            },
        ],
        Type::Bool,
    ) = (&ty.indices[..], &ty.cell)
    else {
        return Vec::new();
    };
    let (Some(low), Some(high)) = (literal(design, low), literal(design, high)) else {
        return Vec::new();
    };
    let last = usize::try_from(high - &low)
        .ok()
        .filter(|&last| last < MOST_VALUES_LISTED);
    let cell = |step| build::index(array.clone(), vec![int(&low + step)], array.span);
    last.into_iter()
        .flat_map(|last| 0..=last)
        .map(cell)
        .collect()
}

pub(super) fn literal(design: &Design, expr: &Expr) -> Option<Int> {
    match &expr.kind {
        ExprKind::Int(value) => Some(value.clone()),
        ExprKind::Unary(UnaryOp::Neg, operand) => literal(design, operand).map(|value| -value),
        ExprKind::Const(id) => literal(design, &design[*id].value),
        _ => None,
    }
}

/// Conditions that a variable's type suggests, and whether they tell all its values apart.
fn by_value(design: &Design, var: VarId) -> (bool, Vec<Piece>) {
    let (name, mut is_whole) = (variable(design, var), true);
    let conditions: Vec<Expr> = match &name.ty.clone() {
        Type::Bool => vec![name],
        Type::Enum(id) => {
            let count = design[*id].values.len();
            is_whole = count <= MOST_VALUES_LISTED;
            let positions = 0..if count == 2 {
                1
            } else {
                count.min(MOST_VALUES_LISTED) as u32
            };
            let values = positions.map(|n| build::enum_value(*id, n, name.span));
            values
                .map(|value| relate(&name, BinaryOp::Eq, &value))
                .collect()
        }
        Type::Int { low, high } => {
            match [low, high].map(|bound| literal(design, bound.as_ref()?)) {
                [Some(low), Some(high)]
                    if let Ok(steps @ 0..MOST_VALUES_LISTED) = usize::try_from(&high - &low) =>
                {
                    let above =
                        (0..steps).map(|step| relate(&name, BinaryOp::Gt, &int(&low + step)));
                    above
                        .chain(
                            (1..steps).map(|step| relate(&name, BinaryOp::Eq, &int(&low + step))),
                        )
                        .collect()
                }
                _ => {
                    is_whole = false;
                    let above = low.iter().map(|low| relate(&name, BinaryOp::Gt, low));
                    let below = high.iter().map(|high| relate(&name, BinaryOp::Lt, high));
                    let initial = design[var]
                        .initial
                        .iter()
                        .filter(|value| free_binders(design, value).is_empty());
                    let sides = initial.flat_map(|value| {
                        [BinaryOp::Le, BinaryOp::Ge].map(|op| relate(&name, op, value))
                    });
                    above.chain(below).chain(sides).collect()
                }
            }
        }
        Type::Real | Type::Array(_) => {
            is_whole = false;
            first_cells(design, &name)
        }
    };
    let pieces = conditions.into_iter().map(|expr| Piece {
        expr,
        variables: vec![var],
        binders: Vec::new(),
    });
    (is_whole, pieces.collect())
}
