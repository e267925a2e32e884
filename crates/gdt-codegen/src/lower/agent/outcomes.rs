//! The methods that apply an action's outcome, and those that judge one.

use gdt_automata::controller::scalar;
use gdt_automata::effects::Effects;
use gdt_core::design::{self as d, ExprKind, Time, VarId};

use super::actions::{Ending, Performed, open_values};
use super::store::{Key, Store};
use crate::ir::*;
use crate::lower::model::Func;
use crate::lower::writer::Writer;

/// What is written to a variable, or to one of its cells, once nothing can go wrong any more.
pub struct Update {
    var: VarId,
    offsets: Vec<Expr>,
    value: Expr,
}

impl<'a> Store<'a> {
    /// The method that says which action is being performed.
    pub fn pending(&'a self) -> Func {
        let (mut w, actions) = (self.writer(), &self.actions);
        let arm = |it: &Performed| {
            (
                it.points
                    .iter()
                    .map(|&point| self.states.at(point))
                    .collect(),
                vec![Stmt::Return(Some(it.pending.clone()))],
            )
        };
        let none = vec![Stmt::Return(Some(actions.pending.value("nothing")))];
        w.choose(
            &self.this.get("state"),
            actions.all.values().map(arm).collect(),
            Some(none),
        );
        w.named("pending", "")
    }

    /// Does something for the action that is being performed, if there is anything to do.
    pub fn by_action(
        &self,
        w: &mut Writer<'a>,
        pending: &Func,
        mut write: impl FnMut(&mut Writer<'a>, &Performed<'a>),
    ) {
        let (mut arms, is_direct) = (
            Vec::new(),
            self.actions.all.values().all(|it| it.points.len() <= 2),
        );
        for performed in self.actions.all.values() {
            let labels = if is_direct {
                performed
                    .points
                    .iter()
                    .map(|&it| self.states.at(it))
                    .collect()
            } else {
                vec![performed.pending.clone()]
            };
            w.is_shared = performed.is_shared;
            let mut body = w.block(|w| write(w, performed));
            tidy(&mut body);
            arms.extend((!body.is_empty()).then_some((labels, body)));
        }
        w.is_shared = false;
        w.choose(
            &if is_direct {
                self.this.get("state")
            } else {
                w.call(pending, &[])
            },
            arms,
            Some(Vec::new()),
        );
    }

    /// The method that applies an outcome, and answers whether it is a success.
    pub fn take_effects(
        &'a self,
        pending: &Func,
        out_of_turn: impl FnOnce(&mut Writer<'a>),
    ) -> Func {
        let mut w = self.writer();
        self.by_action(&mut w, pending, |w, performed| {
            for (position, ending) in performed.endings.iter().enumerate() {
                let report = self
                    .actions
                    .outcome
                    .member(ending.variant)
                    .ty
                    .decl()
                    .map(|decl| local("report", decl.ty()));
                let body = w.block(|w| {
                    let effects =
                        w.block(|w| apply(w, performed.declared, ending, report.as_ref()));
                    // Fractions are large, and a compiler that does not optimise gives each in a function its own room.
                    if has_fractions(&effects) {
                        let apart = Function::new(Name::free("work out"), w.home(), effects);
                        w.run(&apart.doc(""), &[]);
                    } else {
                        w.body.extend(effects);
                    }
                    w.give(truth(position == 0));
                });
                match performed.declared.is_assignment && performed.endings.len() == 1 {
                    true => w.body.extend(body),
                    false => w.body.push(Stmt::IfVariant(
                        self.outcome.clone(),
                        ending.variant,
                        report,
                        body,
                    )),
                }
            }
        });
        out_of_turn(&mut w);
        w.finish(Name::free("take effects"))
            .fallible(&Type::Bool)
            .doc("Applies an outcome, all or not at all. Answers whether it is a success.")
    }

    /// The method that tests what an outcome's effects do not settle.
    pub fn outcome_holds(&'a self, pending: &Func, succeeded: &Expr) -> Func {
        let mut w = self.writer().across();
        self.by_action(&mut w, pending, |w, performed| {
            for (position, ending) in performed.endings.iter().enumerate() {
                let is_this = if performed.endings.len() == 1 {
                    truth(true)
                } else {
                    succeeded.eq(&truth(position == 0))
                };
                w.when(is_this, |w| {
                    let holds = w.all_that_run(
                        ending
                            .effects
                            .conditions
                            .iter()
                            .chain(&ending.effects.constraints),
                        truth(true),
                    );
                    if holds.as_bool() != Some(true) {
                        w.give(holds);
                    }
                });
            }
        });
        w.give(truth(true));
        w.named("outcome holds", "")
    }
}

fn has_fractions(block: &[Stmt]) -> bool {
    let mut found = false;
    walk(block, Monitors::With, &mut |stmt| {
        for operand in stmt.operands() {
            operand.walk(&mut |part| found |= matches!(part.ty, Type::Fraction));
        }
    });
    found
}

fn apply(w: &mut Writer, action: &d::Action, ending: &Ending, report: Option<&Expr>) {
    let mut updates = Vec::new();
    report
        .iter()
        .for_each(|report| supplied(w, ending, action, report, &mut updates));
    commit(w, &ending.effects, updates);
}

/// Works out the values that follow from an outcome, and then writes them and the updates so far.
pub fn commit(w: &mut Writer, effects: &Effects, mut updates: Vec<Update>) {
    derived(w, effects, &[], &mut updates);
    w.next.clear();
    // A lone result needs no variable of its own.
    if let ([only], Some(Stmt::Let(result, value))) = (&mut updates[..], w.body.last())
        && only.value.id() == result.id()
        && !w
            .plain
            .agent
            .iter()
            .any(|_| w.store().selectors.contains_key(&only.var))
    {
        only.value = value.clone();
        w.body.pop();
    }
    for Update {
        var,
        offsets,
        value,
    } in updates
    {
        let write = |w: &Writer, target| {
            vec![Stmt::Assign(
                offsets
                    .iter()
                    .fold(w.place(target, &w.plain), |row, at| row.cell(at)),
                value.clone(),
            )]
        };
        match w
            .plain
            .agent
            .as_ref()
            .and_then(|_| w.store().selectors.get(&var))
        {
            None => w.body.extend(write(w, var)),
            Some(selector) => {
                let arms = selector
                    .targets
                    .iter()
                    .enumerate()
                    .map(|(position, &target)| {
                        (vec![selector.decl.at(position)], write(w, target))
                    });
                w.choose(&w.memory(Key::Selected(var)), arms.collect(), None);
            }
        }
    }
}

/// The constraints that may be false when a result is taken, although they held when it was reported.
pub fn perishable<'e>(design: &d::Design, effects: &'e Effects) -> Vec<&'e d::Expr> {
    let is_reported = |var| (effects.open.iter()).any(|it| it.var == var && it.cells.is_none());
    let may_change = |constraint: &&d::Expr| {
        let (mut reads_state, mut is_exact) = (false, true);
        constraint.walk(design, &mut |part| match &part.kind {
            &ExprKind::Var(var, time) => reads_state |= time == Time::Plain || !is_reported(var),
            // A host's floats meet an equation only to within their rounding.
            ExprKind::Binary(d::BinaryOp::Eq, side, _) => {
                is_exact &= !matches!(scalar(&side.ty), d::Type::Real)
            }
            _ => {}
        });
        reads_state && is_exact
    };
    effects.constraints.iter().filter(may_change).collect()
}

/// Whether a result that was reported earlier is an outcome now. It changes nothing.
pub fn is_still_allowed(
    w: &mut Writer,
    action: &d::Action,
    ending: &Ending,
    report: Option<&Expr>,
) -> Expr {
    let is_possible = w.all_that_run(&ending.effects.conditions, truth(true));
    let mut tests = perishable(w.model.design, &ending.effects);
    tests.retain(|test| w.model.can_run(test));
    if tests.is_empty() {
        return is_possible;
    }
    let is_allowed = w.bind("is allowed", is_possible);
    w.when(is_allowed.clone(), |w| {
        let (mut updates, was_lax) = (Vec::new(), std::mem::replace(&mut w.may_overflow, true));
        (report.iter()).for_each(|report| supplied(w, ending, action, report, &mut updates));
        let test = |w: &mut Writer| {
            derived(w, &ending.effects, &tests, &mut updates);
            let holds = w.all_that_run(tests.iter().copied(), truth(true));
            w.set(&is_allowed, holds);
        };
        // Every outcome is proved to fit the types. Any other fault is left to the effects.
        match w.block(test) {
            block if can_fail(&block) => w.attempt(
                |w| w.body = block,
                |w, fault| w.set(&is_allowed, !w.is_kind(fault, "range")),
            ),
            block => w.body.extend(block),
        }
        w.next.clear();
        w.may_overflow = was_lax;
    });
    is_allowed
}

/// Takes the values that the host reported.
fn supplied(
    w: &mut Writer,
    ending: &Ending,
    action: &d::Action,
    report: &Expr,
    updates: &mut Vec<Update>,
) {
    let design = w.model.design;
    for (position, (var, cell, ty)) in open_values(design, &ending.effects).into_iter().enumerate()
    {
        let value = w.fit(
            "reported",
            report.field(position),
            ty,
            "range",
            action.name.span,
        );
        let Some(indices) = cell else {
            w.next.push((var, value.clone()));
            updates.push(Update {
                var,
                offsets: Vec::new(),
                value,
            });
            continue;
        };
        let array = working_copy(w, var, updates);
        // An index that is undefined or out of range names no cell.
        let write = |w: &mut Writer| {
            let cell = w
                .offsets(&design[var].ty, indices)
                .iter()
                .fold(array, |row, at| row.cell(at));
            w.set(&cell, value);
        };
        w.attempt(write, |_, _| {});
    }
}

/// Works out the values that follow from the formula. The `tests` can then read them.
fn derived(w: &mut Writer, effects: &Effects, tests: &[&d::Expr], updates: &mut Vec<Update>) {
    let (design, assignments, mut read_later) = (w.model.design, &effects.assignments, Vec::new());
    for reader in assignments
        .iter()
        .map(|it| &it.value)
        .chain(tests.iter().copied())
    {
        reader.walk(design, &mut |part| {
            if let ExprKind::Var(var, Time::Primed) = part.kind {
                read_later.push(var);
            }
        });
    }
    let is_alone = assignments.len() == 1 && updates.is_empty();
    let keep = |w: &mut Writer, hint: &str, value| {
        if is_alone {
            value
        } else {
            w.settle(hint, value)
        }
    };
    for assignment in assignments {
        let (var, d::Variable { name, ty, .. }) = (assignment.var, &design[assignment.var]);
        let target = match (&assignment.cell, ty) {
            (Some(_), d::Type::Array(array)) => &array.cell,
            _ => ty,
        };
        let (hint, value) = (format!("next {}", name.text), w.value(&assignment.value));
        let value = keep(w, &hint, value);
        let value = w.fit(&hint, value, target, "range", assignment.value.span);
        let Some(indices) = &assignment.cell else {
            w.next.push((var, value.clone()));
            updates.push(Update {
                var,
                offsets: Vec::new(),
                value,
            });
            continue;
        };
        let offsets = Vec::from_iter(
            w.offsets(ty, indices)
                .into_iter()
                .map(|at| keep(w, "at", at)),
        );
        if read_later.contains(&var) {
            let cell = offsets
                .iter()
                .fold(working_copy(w, var, updates), |row, at| row.cell(at));
            w.set(&cell, value);
        } else {
            updates.push(Update {
                var,
                offsets,
                value,
            });
        }
    }
}

/// The local array in which the changes to a variable's cells are gathered.
fn working_copy(w: &mut Writer, var: VarId, updates: &mut Vec<Update>) -> Expr {
    if let Some((_, copy)) = w.next.iter().find(|next| next.0 == var) {
        return copy.clone();
    }
    let name = &w.model.design[var].name;
    let copy = w.bind(
        &format!("next {}", name.text),
        w.variable(var, Time::Plain, name.span),
    );
    w.next.push((var, copy.clone()));
    updates.push(Update {
        var,
        offsets: Vec::new(),
        value: copy.clone(),
    });
    copy
}
