//! What follows from an action's outcome without a search.
//!
//! From `!blocked && moving' == (left' > 0) && left' == left - 1 && error' != none` follow the
//! condition `!blocked`, and the assignments `left = left - 1`, then `moving = left' > 0`. It leaves
//! `error` open, with the constraint `error' != none`.
//!
//! To find every outcome: check the conditions, give what is open any values, make the assignments
//! in order, and keep the results that meet the constraints.

mod alike;
mod preorder;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use gdt_core::design::*;
pub use preorder::spans_a_pause;

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// The conjuncts with no prime. The outcome is possible only where they all hold.
    pub conditions: Vec<Expr>,
    /// What may change and is not assigned.
    pub open: Vec<Change>,
    pub assignments: Vec<Assignment>,
    /// The conjuncts with a prime that the assignments may not make true.
    pub constraints: Vec<Expr>,
}

/// Every outcome that meets the formula gives the variable, or the cell, this value.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub var: VarId,
    /// The indices, read before the action, or `None` for the whole variable.
    pub cell: Option<Vec<Expr>>,
    /// Its primed variables are open, assigned earlier or unchanged. A call in it may have another
    /// body than its `def`, so know a body by its address.
    pub value: Expr,
}

impl Effects {
    pub fn of(design: &Design, outcome: &Outcome) -> Self {
        let (primed, conditions): (Vec<_>, Vec<_>) = (outcome.formula.conjuncts().into_iter())
            .partition(|conjunct| mentions_primed(design, conjunct, &|_| true));
        let mut effects = Effects {
            conditions: conditions.into_iter().cloned().collect(),
            ..Effects::default()
        };
        let mut settled = Vec::new();
        let mut pending: Vec<&Change> = outcome.changes.iter().collect();
        while !pending.is_empty() {
            let unknown: Vec<VarId> = pending.iter().map(|change| change.var).collect();
            let solve = |change, unknown: &[VarId]| solve_change(design, &primed, change, unknown);
            let mut solutions = pending
                .iter()
                .map(|&change| solve(change, &unknown))
                .enumerate();
            if let Some((at, solved)) = solutions.find_map(|(at, solved)| Some((at, solved?))) {
                pending.remove(at);
                // Two cells may be one, and then the later assignment undoes the earlier.
                let alone = solved.len() == 1;
                for (assignment, source) in solved {
                    effects.assignments.push(assignment);
                    settled.extend(source.filter(|_| alone));
                }
            } else {
                // Opening what nothing defines may let the others follow from it.
                let undefined = |&change: &&Change| {
                    solve_change(design, &primed, change, &[change.var]).is_none()
                };
                let at = pending.iter().position(undefined).unwrap_or(0);
                effects.open.push(pending.remove(at).clone());
            }
        }
        let rest = primed
            .into_iter()
            .filter(|c| !settled.contains(&c.address()));
        effects.constraints = rest.cloned().collect();
        effects
    }
}

/// The assignments for all of `change`, each with the address of the conjunct that says no more.
fn solve_change(
    design: &Design,
    conjuncts: &[&Expr],
    change: &Change,
    unknown: &[VarId],
) -> Option<Vec<(Assignment, Option<usize>)>> {
    let cells = match &change.cells {
        Some(cells) => cells.iter().map(Some).collect(),
        None => vec![None],
    };
    let solve_cell = |cell: Option<&Vec<Expr>>| {
        let mut solver = Solver {
            design,
            var: change.var,
            cell: cell.map(Vec::as_slice),
            unknown,
            arguments: Vec::new(),
        };
        let assignment = |value| Assignment {
            var: change.var,
            cell: cell.cloned(),
            value,
        };
        for conjunct in conjuncts {
            if let Some(value) = solver.atom(conjunct, true).and_then(Solution::whole) {
                return Some((assignment(value), Some(conjunct.address())));
            }
        }
        Some((assignment(solver.all(conjuncts)?.whole()?), None))
    };
    cells.into_iter().map(solve_cell).collect()
}

fn mentions_primed(design: &Design, expr: &Expr, among: &dyn Fn(VarId) -> bool) -> bool {
    let mut found = false;
    expr.walk(design, &mut |part| {
        found |= matches!(part.kind, ExprKind::Var(var, Time::Primed) if among(var));
    });
    found
}

/// The target's value or, with `indices`, that of its cell at binders that are yet to be closed.
struct Solution {
    value: Expr,
    indices: Vec<BinderId>,
    /// The indices that no `forall` inside the solved formula covers.
    free: Vec<BinderId>,
}

impl Solution {
    fn whole(self) -> Option<Expr> {
        self.indices.is_empty().then_some(self.value)
    }

    fn map(mut self, change: impl FnOnce(Expr) -> ExprKind) -> Self {
        let (ty, span) = (self.value.ty.clone(), self.value.span);
        self.value = Expr::new(change(self.value), ty, span);
        self
    }

    fn either(test: &Expr, yes: Self, no: Self) -> Option<Self> {
        let alike = yes.indices == no.indices && yes.free == no.free;
        alike.then(|| yes.map(|yes| ExprKind::If(test.clone(), yes, no.value)))
    }
}

/// Solves a formula for one variable or cell, the target.
struct Solver<'a> {
    design: &'a Design,
    var: VarId,
    cell: Option<&'a [Expr]>,
    /// The variables whose new values may not be read.
    unknown: &'a [VarId],
    /// The arguments of the calls being looked into.
    arguments: Vec<(BinderId, Expr)>,
}

impl Solver<'_> {
    fn is_known(&self, expr: &Expr) -> bool {
        !mentions_primed(self.design, expr, &|var| self.unknown.contains(&var))
    }

    /// What follows if `expr` has the value `truth`.
    fn solve(&mut self, expr: &Expr, truth: bool) -> Option<Solution> {
        match (&expr.kind, truth) {
            (ExprKind::Binary(BinaryOp::And, ..), true) => self.all(&expr.conjuncts()),
            (ExprKind::Binary(BinaryOp::Or, left, right), false) => {
                self.solve(left, false).or_else(|| self.solve(right, false))
            }
            (ExprKind::Unary(UnaryOp::Not, operand), _) => self.solve(operand, !truth),
            (ExprKind::If(test, yes, no), _) if self.is_known(test) => {
                Solution::either(test, self.solve(yes, truth)?, self.solve(no, truth)?)
            }
            (ExprKind::Quantified(Quantifier::Forall, binders, body), true)
            | (ExprKind::Quantified(Quantifier::Exists, binders, body), false) => {
                let solution = self.solve(body, truth)?;
                self.close(solution, binders)
            }
            (ExprKind::Call(call), _) => self.call(call, truth),
            _ => self.atom(expr, truth),
        }
    }

    fn all(&mut self, conjuncts: &[&Expr]) -> Option<Solution> {
        if let Some(solution) = conjuncts.iter().find_map(|part| self.solve(part, true)) {
            return Some(solution);
        }
        // `(c ==> p) && (!c ==> q)` is `if c then p else q`.
        let mut guarded: Vec<(&Expr, Solution)> = Vec::new();
        for conjunct in conjuncts {
            if let ExprKind::Binary(BinaryOp::Implies, guard, then) = &conjunct.kind
                && self.is_known(guard)
                && let Some(solution) = self.solve(then, true)
            {
                if let Some(at) = guarded.iter().position(|g| self.opposite(g.0, guard)) {
                    let (test, yes) = guarded.swap_remove(at);
                    return Solution::either(test, yes, solution);
                }
                guarded.push((guard, solution));
            }
        }
        None
    }

    fn call(&mut self, call: &Call, truth: bool) -> Option<Solution> {
        if !call.arguments.iter().all(|(_, value)| self.is_known(value)) {
            return None;
        }
        let outer = self.arguments.len();
        self.arguments.extend(call.arguments.iter().cloned());
        let solution = self.solve(&call.body, truth);
        self.arguments.truncate(outer);
        if call.arguments.is_empty() {
            return solution;
        }
        Some(solution?.map(|body| {
            ExprKind::Call(Arc::new(Call {
                name: call.name.clone(),
                declared: call.declared,
                primed: call.primed,
                arguments: call.arguments.clone(),
                body,
            }))
        }))
    }

    fn close(&self, mut solution: Solution, binders: &[BinderId]) -> Option<Solution> {
        if !binders.iter().all(|binder| solution.free.contains(binder)) {
            return None;
        }
        solution.free.retain(|binder| !binders.contains(binder));
        if solution.free.is_empty() {
            let span = solution.value.span;
            let table = ExprKind::Table(std::mem::take(&mut solution.indices), solution.value);
            solution.value = Expr::new(table, self.target_type().clone(), span);
        }
        Some(solution)
    }

    /// Solves a formula that says no more than its solution does.
    fn atom(&self, expr: &Expr, truth: bool) -> Option<Solution> {
        use BinaryOp::{Eq, Iff, Ne};
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.atom(operand, !truth),
            ExprKind::Binary(op @ (Eq | Iff | Ne), left, right) => {
                let solution = (self.isolate(left, right)).or_else(|| self.isolate(right, left))?;
                match ((*op != Ne) == truth, &left.ty) {
                    (true, _) => Some(solution),
                    (false, Type::Bool) => Some(solution.map(|v| ExprKind::Unary(UnaryOp::Not, v))),
                    (false, _) => None,
                }
            }
            _ => self.isolate(
                expr,
                &Expr::new(ExprKind::Bool(truth), Type::Bool, expr.span),
            ),
        }
    }

    /// Solves `side == value`.
    fn isolate(&self, side: &Expr, value: &Expr) -> Option<Solution> {
        use BinaryOp::{Add, Sub};
        if !self.is_known(value) {
            return None;
        }
        let solution = |indices: Vec<BinderId>| Solution {
            value: value.clone(),
            free: indices.clone(),
            indices,
        };
        let moved = |op, left: &Expr, right: &Expr| {
            let kind = ExprKind::Binary(op, left.clone(), right.clone());
            Expr::new(kind, side.ty.clone(), side.span)
        };
        match &side.kind {
            _ if self.is_target(side) => Some(solution(Vec::new())),
            ExprKind::Index(array, indices) if self.is_target(array) => {
                self.covering(indices).map(solution)
            }
            ExprKind::Binary(Add, a, b) => (self.isolate(a, &moved(Sub, value, b)))
                .or_else(|| self.isolate(b, &moved(Sub, value, a))),
            ExprKind::Binary(Sub, a, b) => (self.isolate(a, &moved(Add, value, b)))
                .or_else(|| self.isolate(b, &moved(Sub, a, value))),
            _ => None,
        }
    }

    fn is_target(&self, expr: &Expr) -> bool {
        let is_var = |e: &Expr| matches!(e.kind, ExprKind::Var(v, Time::Primed) if v == self.var);
        match (&self.unfold(expr).kind, self.cell) {
            (_, None) => is_var(self.unfold(expr)),
            (ExprKind::Index(array, at), Some(cell)) => is_var(array) && self.all_same(at, cell),
            _ => false,
        }
    }

    fn target_type(&self) -> &Type {
        match (&self.design[self.var].ty, self.cell) {
            (Type::Array(array), Some(_)) => &array.cell,
            (ty, _) => ty,
        }
    }

    /// The indices as distinct binders, if they range over exactly the target's index types.
    fn covering(&self, indices: &[Expr]) -> Option<Vec<BinderId>> {
        let Type::Array(array) = self.target_type() else {
            return None;
        };
        let mut binders = Vec::new();
        for (index, ty) in indices.iter().zip(&array.indices) {
            let ExprKind::Binder(binder) = self.unfold(index).kind else {
                return None;
            };
            let (have, want) = (self.design[binder].ty.bounds(), ty.bounds());
            let same =
                have.len() == want.len() && have.iter().zip(want).all(|(a, b)| self.same(a, b));
            if !same || binders.contains(&binder) {
                return None;
            }
            binders.push(binder);
        }
        Some(binders)
    }

    /// Looks through a call with no arguments, and from a `def`'s binder to its argument.
    fn unfold<'e>(&'e self, expr: &'e Expr) -> &'e Expr {
        match &expr.kind {
            ExprKind::Call(call) if call.arguments.is_empty() => self.unfold(&call.body),
            ExprKind::Binder(binder) => match self.arguments.iter().find(|a| a.0 == *binder) {
                Some((_, argument)) => self.unfold(argument),
                None => expr,
            },
            _ => expr,
        }
    }

    fn opposite(&self, a: &Expr, b: &Expr) -> bool {
        use BinaryOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let (a, b) = (self.unfold(a), self.unfold(b));
        match (&a.kind, &b.kind) {
            (ExprKind::Unary(UnaryOp::Not, a), _) if self.same(a, b) => true,
            (_, ExprKind::Unary(UnaryOp::Not, b)) => self.same(a, b),
            (ExprKind::Binary(p, a1, a2), ExprKind::Binary(q, b1, b2)) => {
                let pairs = [(Eq, Ne), (Lt, Ge), (Gt, Le)];
                (pairs.contains(&(*p, *q)) || pairs.contains(&(*q, *p)))
                    && self.same(a1, b1)
                    && self.same(a2, b2)
            }
            _ => false,
        }
    }

    fn all_same(&self, a: &[Expr], b: &[Expr]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same(a, b))
    }

    fn same(&self, a: &Expr, b: &Expr) -> bool {
        alike::alike(self.design, &self.arguments, a, b)
    }
}
