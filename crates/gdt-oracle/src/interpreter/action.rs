//! The outcomes of an action, found by trying every candidate.

use std::rc::Rc;

use gdt_core::design::{
    Action, ActionId, BinderId, Design, Expr, ExprKind, Outcome, Time, Type, VarId,
};
use gdt_core::fault::FaultKind;

use super::eval::{Eval, Scope};
use super::{Fault, Instance, Run, State, Stop, for_each_filling};

/// How far outside its type an integer is tried.
const MARGIN: i64 = 2;

#[derive(Debug, Default)]
pub(super) struct Outcomes {
    /// Whether it succeeded, and the cells that it wrote.
    pub allowed: Vec<(bool, Vec<(usize, i64)>)>,
    /// A formula allows a value outside a type.
    pub overflow: Option<Fault>,
}

/// The variables that an action's outcomes mention, and those that they may change.
pub(super) fn footprint(design: &Design, action: &Action) -> (Vec<VarId>, Vec<VarId>) {
    let (mut mentioned, mut written) = (Vec::new(), Vec::new());
    for outcome in action.outcomes() {
        if outcome.keeps_types {
            written.extend(outcome.changes.iter().map(|change| change.var));
        }
        outcome.formula.walk(design, &mut |part| {
            if let ExprKind::Var(var, time) = part.kind {
                mentioned.push(var);
                if time == Time::Primed && !outcome.keeps_types {
                    written.push(var);
                }
            }
        });
    }
    mentioned.extend(&written);
    (mentioned, written)
}

impl Instance<'_> {
    /// The scope holds the action's arguments.
    pub(super) fn outcomes(&self, id: ActionId, scope: &Scope, state: &State) -> Run<Rc<Outcomes>> {
        let relevant = self.only(scope, &self.footprints[id.index()].0, state);
        let key = (id, scope.clone(), relevant);
        if let Some(known) = self.known_outcomes.borrow().get(&key) {
            return Ok(known.clone());
        }
        let action = &self.design[id];
        let mut found = Outcomes::default();
        self.try_candidates(&action.success, true, scope, state, &mut found)?;
        if let Some(failure) = &action.failure {
            self.try_candidates(failure, false, scope, state, &mut found)?;
        }
        let found = Rc::new(found);
        self.known_outcomes.borrow_mut().insert(key, found.clone());
        Ok(found)
    }

    fn try_candidates(
        &self,
        outcome: &Outcome,
        succeeded: bool,
        scope: &Scope,
        before: &State,
        found: &mut Outcomes,
    ) -> Run<()> {
        let cells = self.candidates(outcome, scope, before)?;
        for_each_filling(&mut before.clone(), &cells, &mut |after| {
            if self.eval(scope, before, after).holds(&outcome.formula)? {
                let written = cells.iter().map(|&(cell, _)| (cell, after[cell]));
                if written
                    .clone()
                    .all(|(cell, value)| self.domains[cell].contains(value))
                {
                    found.allowed.push((succeeded, written.collect()));
                } else {
                    let (kind, span) = (FaultKind::Range, outcome.formula.span);
                    found.overflow = Some(Fault { kind, span });
                }
            }
            Ok(())
        })
    }

    /// Each cell that may change, with the values to try in it. Any integer is a candidate: those
    /// near the type, and near a number that the formula works out, stand for the rest.
    fn candidates(
        &self,
        outcome: &Outcome,
        scope: &Scope,
        before: &State,
    ) -> Run<Vec<(usize, Vec<i64>)>> {
        let mut reading = Reading {
            eval: self.eval(scope, before, before),
            varying: Vec::new(),
            primed: Vec::new(),
            numbers: Vec::new(),
        };
        reading.read(&outcome.formula)?;
        let mut frame = reading.primed;
        if outcome.keeps_types {
            let listed = outcome.changes.iter();
            frame = listed
                .flat_map(|change| self.cells(scope, change.var))
                .collect();
        }
        frame.sort_unstable();
        frame.dedup();
        let near = |n: i64| n.saturating_sub(MARGIN)..=n.saturating_add(MARGIN);
        let with_values = |cell: usize| {
            let domain = self.domains[cell];
            let mut values = self.values_of(domain)?;
            if domain.is_integer {
                values.extend(domain.low.into_iter().chain(domain.high).flat_map(near));
                values.extend(reading.numbers.iter().flat_map(|&n| [n - 1, n, n + 1]));
                values.retain(|&value| !outcome.keeps_types || domain.contains(value));
                values.sort_unstable();
                values.dedup();
            }
            Ok((cell, values))
        };
        frame.into_iter().map(with_values).collect()
    }
}

/// What can be told of a formula before the action.
struct Reading<'a> {
    eval: Eval<'a>,
    /// Quantified variables, and `def` arguments that have no one value beforehand.
    varying: Vec<BinderId>,
    primed: Vec<usize>,
    numbers: Vec<i64>,
}

impl Reading<'_> {
    fn read(&mut self, expr: &Expr) -> Run<()> {
        let (instance, scope) = (self.eval.instance, self.eval.scope);
        if matches!(expr.ty, Type::Int { .. }) && self.is_fixed(expr) {
            self.numbers.extend(self.eval.scalar(expr).ok());
        }
        match &expr.kind {
            ExprKind::Var(var, Time::Primed) => self.primed.extend(instance.cells(scope, *var)),
            ExprKind::Index(array, indices) if indices.iter().all(|index| self.is_fixed(index)) => {
                let ExprKind::Var(var, Time::Primed) = array.kind else {
                    return self.read(array);
                };
                let cells = instance.cells(scope, var);
                match self.eval.part(array, indices, cells.len()) {
                    Ok(part) => self.primed.extend(part.map(|cell| cells.start + cell)),
                    Err(Stop::Fault(_)) => {}
                    Err(other) => return Err(other),
                }
            }
            ExprKind::Call(call) => return self.read_call(&call.arguments, &call.body),
            other => {
                if let ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) = other {
                    self.varying.extend(binders);
                }
                let mut parts = Vec::new();
                expr.for_each_part(instance.design, |part| parts.push(part));
                parts.into_iter().try_for_each(|part| self.read(part))?;
            }
        }
        Ok(())
    }

    fn read_call(&mut self, arguments: &[(BinderId, Expr)], body: &Expr) -> Run<()> {
        let outer = (self.varying.len(), self.eval.bound.len());
        for (binder, argument) in arguments {
            self.read(argument)?;
            match self.is_fixed(argument).then(|| self.eval.value(argument)) {
                Some(Ok(value)) => self.eval.bound.push((*binder, value)),
                _ => self.varying.push(*binder),
            }
        }
        self.read(body)?;
        self.varying.truncate(outer.0);
        self.eval.bound.truncate(outer.1);
        Ok(())
    }

    /// It holds no prime and no quantified variable.
    fn is_fixed(&self, expr: &Expr) -> bool {
        let mut fixed = true;
        expr.walk(self.eval.instance.design, &mut |part| match part.kind {
            ExprKind::Var(_, Time::Primed) => fixed = false,
            ExprKind::Binder(binder) if self.varying.contains(&binder) => fixed = false,
            _ => {}
        });
        fixed
    }
}
