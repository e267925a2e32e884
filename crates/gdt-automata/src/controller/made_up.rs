//! First values for the environment's variables that the design gives none.
//!
//! A short backtracking search tries the values that the start's conditions mention. It uses no
//! solver, so it finds the same everywhere. Its result is only a proposal: the start is checked.

use std::collections::BTreeMap;

use gdt_core::design::*;
use gdt_core::value::{Int, Real, Value};

use super::start::substitute;
use super::{StartCheck, fits, instances, scalar};
use crate::instance::{Instance, NoValue, Shape};

/// In instances of conditions, for all variables together. Each value tried costs `TRY` besides.
const MOST_WORK: usize = 2_000_000;
const TRY: usize = 100;
const MOST_CELLS: usize = 1 << 12;

/// For each variable that the checks mention and that has no initial value, one that they allow at
/// these parameters. That of an array fills every cell. It is empty if the search finds none.
pub fn made_up_values(
    design: &Design,
    instance: &Instance,
    checks: &[StartCheck],
) -> BTreeMap<VarId, Expr> {
    // The evaluator knows no variables, so each becomes a binder of its own.
    let stand_in = |var: VarId| {
        let Variable {
            name, ty, initial, ..
        } = &design[var];
        let binder = Expr::new(
            ExprKind::Binder(binder_for(design, var)),
            ty.clone(),
            name.span,
        );
        initial.clone().or(Some(binder))
    };
    let mut open = BTreeMap::<VarId, Unknown>::new();
    for check in checks {
        let mut variables = check.condition.variables(design);
        variables.retain(|&var| design[var].initial.is_none());
        let condition = substitute(&check.condition, &stand_in);
        for &var in &variables {
            let unknown = open.entry(var).or_default();
            unknown.mentions.push(condition.clone());
            (unknown.decides).extend((variables.last() == Some(&var)).then(|| condition.clone()));
        }
    }
    let mut search = Search {
        design,
        instance,
        work: 0,
        bound: Vec::new(),
        found: BTreeMap::new(),
    };
    search.extend(&Vec::from_iter(open));
    search.found
}

fn binder_for(design: &Design, var: VarId) -> BinderId {
    BinderId(design.binders.len() as u32 + var.0)
}

#[derive(Default)]
struct Unknown {
    mentions: Vec<Expr>,
    /// The conditions of which it is the last variable.
    decides: Vec<Expr>,
}

struct Search<'a> {
    design: &'a Design,
    instance: &'a Instance,
    work: usize,
    bound: Vec<(BinderId, Value)>,
    found: BTreeMap<VarId, Expr>,
}

impl Search<'_> {
    fn extend(&mut self, open: &[(VarId, Unknown)]) -> bool {
        let (design, instance) = (self.design, self.instance);
        let Some(((var, unknown), rest)) = open.split_first() else {
            return true;
        };
        let shape = instance.shape(design, &design[*var].ty).ok();
        let Some(shape) = shape.filter(|it| it.width().is_some_and(|cells| cells <= MOST_CELLS))
        else {
            return self.extend(rest);
        };
        let costs = unknown
            .decides
            .iter()
            .map(|it| instances(design, instance, it));
        let cost = costs.fold(TRY, usize::saturating_add);
        for candidate in self.candidates(&design[*var], &unknown.mentions) {
            self.work = self.work.saturating_add(cost);
            let cell = instance.value(design, &candidate).ok();
            let cell = cell.filter(|cell| fits(cell) && shape.scalar().contains(cell));
            let Some(cell) = cell.filter(|_| self.work <= MOST_WORK) else {
                continue;
            };
            self.bound
                .push((binder_for(design, *var), filled(&shape, cell)));
            let may_hold = |condition| {
                let value = instance.value_with(design, condition, &self.bound);
                !matches!(value, Ok(Value::Bool(false)) | Err(NoValue::Undefined(_)))
            };
            let is_allowed = unknown.decides.iter().all(may_hold);
            self.found.insert(*var, candidate);
            if is_allowed && self.extend(rest) {
                return true;
            }
            self.found.remove(var);
            self.bound.pop();
        }
        false
    }

    /// The least of the type, or zero, comes first.
    fn candidates(&self, var: &Variable, mentions: &[Expr]) -> Vec<Expr> {
        let ty = scalar(&var.ty);
        let make = |kind| Expr::new(kind, ty.clone(), var.name.span);
        let number = |n: i32| match ty {
            Type::Real => make(ExprKind::Real(Real::from(n))),
            _ => make(ExprKind::Int(Int::from(n))),
        };
        let apply = |op, a: &Expr, b: &Expr| make(ExprKind::Binary(op, a.clone(), b.clone()));
        let mut marks = match ty {
            Type::Bool => return [false, true].map(|it| make(ExprKind::Bool(it))).into(),
            Type::Enum(id) => {
                let positions = 0..self.design[*id].values.len() as u32;
                return positions.map(|at| make(ExprKind::Enum(*id, at))).collect();
            }
            Type::Int { low, .. } => Vec::from_iter(low.clone()),
            Type::Real | Type::Array(_) => Vec::new(),
        };
        marks.push(number(0));
        let mut pending = Vec::from_iter(mentions.iter().rev());
        while let Some(mut part) = pending.pop() {
            if let ExprKind::Binder(binder) = part.kind {
                let mut chosen = self.found.iter();
                let chosen = chosen.find(|it| binder_for(self.design, *it.0) == binder);
                part = chosen.map_or(part, |it| it.1);
            }
            let is_alike = std::mem::discriminant(&part.ty) == std::mem::discriminant(ty);
            match is_alike && self.instance.value(self.design, part).is_ok() {
                true if marks.iter().any(|mark| mark.same(part)) => {}
                true => marks.push(part.clone()),
                false => part.for_each_part(self.design, |inner| pending.push(inner)),
            }
        }
        let mut all = marks.clone();
        for step in [1, -1, 2] {
            all.extend(
                marks
                    .iter()
                    .map(|mark| apply(BinaryOp::Add, mark, &number(step))),
            );
        }
        let sums = marks
            .windows(2)
            .map(|pair| apply(BinaryOp::Add, &pair[0], &pair[1]));
        all.extend(sums.map(|sum| apply(BinaryOp::Div, &sum, &number(2))));
        all.extend(ty.bounds().into_iter().skip(1).cloned());
        all
    }
}

fn filled(shape: &Shape, cell: Value) -> Value {
    match shape {
        Shape::Array(array) => {
            let count = array.cell_count().unwrap_or_default();
            Value::Array(vec![filled(&array.cell, cell); count].into())
        }
        _ => cell,
    }
}
