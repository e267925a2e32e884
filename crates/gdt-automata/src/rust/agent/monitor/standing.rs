//! The claims that belong to no one place in a behaviour, by when they are checked.

use std::collections::BTreeSet;

use gdt_core::design::*;
use gdt_core::print;

use super::super::flow::Flow;
use super::claims::Draft;
use super::hooks::Watched;
use crate::automaton::Op;
use crate::controller::is_seen;
use crate::effects::spans_a_pause;
use crate::rust::layout::{Function, Stmt, line};
use crate::rust::model::scalar;

pub const NOT_LASTING: &str =
    "between two steps, since it may hold of each move and not of several";

const PARAMETERS: [&str; 5] = [
    "&self",
    "env: &Environment",
    "after: &Self",
    "later: &Environment",
    "arbiter: &mut impl Arbiter",
];

impl<'a> Flow<'a> {
    pub(super) fn standing_checks(&mut self) -> [Function; 4] {
        let design = self.model.design;
        let sensed = self.sensed();
        let first = &self.model.start.agents[self.automaton.agent.index()];
        let is_untouched = |var: VarId| !first.moving.contains(&var);
        let [mut start, mut state, mut action, mut pause] = [const { Vec::new() }; 4];
        for &var in &sensed {
            state.extend(self.fits_type(var));
            pause.extend(self.untouched(var, first.private.contains(&var)));
            start.extend(self.initial_value(var, is_untouched(var)));
        }
        for (claim, tree) in self.claims_in_force() {
            let guarded = |flow: &Self, check: Option<Stmt>| match tree {
                Some(tree) => {
                    check.map(|check| Stmt::If(flow.watched(Watched::InTree(tree)), vec![check]))
                }
                None => check,
            };
            let expr = &claim.condition.expr;
            let (checks, check) = match claim.kind {
                ClaimKind::Init => (&mut start, self.init(expr, &is_untouched)),
                ClaimKind::Invariant => (&mut state, self.check("Invariant", |d| d.formula(expr))),
                ClaimKind::Rely => (&mut pause, self.kept("Rely", claim, true)),
                ClaimKind::Stable => {
                    let is_own = |&var: &VarId| matches!(design[var].owner, Owner::Agent(_));
                    if !expr.variables(design).iter().all(is_own) {
                        let check = self.kept("Stable", claim, true);
                        pause.extend(guarded(self, check));
                    }
                    (&mut action, self.kept("Stable", claim, false))
                }
            };
            checks.extend(guarded(self, check));
        }
        [
            ("start", "At the first step.", start),
            (
                "state",
                "After each action, and whenever the environment has changed.",
                state,
            ),
            ("action", "Across each of the agent's actions.", action),
            (
                "pause",
                "From the end of a step to the start of the next.",
                pause,
            ),
        ]
        .map(|(name, doc, mut body)| {
            body.push(line("Ok(())"));
            Function::new(
                format!("fn check_{name}"),
                &PARAMETERS,
                "Result<(), Fault>",
                body,
            )
            .doc(doc)
        })
    }

    /// The environment's variables that the agent sees.
    pub fn sensed(&self) -> Vec<VarId> {
        let (design, all) = (self.model.design, self.model.environment.iter().copied());
        all.filter(|&var| is_seen(design, &design[self.automaton.agent], var))
            .collect()
    }

    /// Each with the tree during whose uses it binds, if it is a tree's.
    fn claims_in_force(&self) -> Vec<(&'a Claim, Option<TreeId>)> {
        let design = self.model.design;
        let trees = self
            .automaton
            .points
            .iter()
            .filter_map(|point| match point.op {
                Op::Use { tree, .. } => Some(tree),
                _ => None,
            });
        let of_trees = BTreeSet::from_iter(trees).into_iter();
        let of_trees = of_trees.flat_map(|tree| {
            design[tree]
                .claims
                .iter()
                .map(move |claim| (claim, Some(tree)))
        });
        let always = design
            .claims
            .iter()
            .chain(&design[self.automaton.agent].claims);
        always.map(|claim| (claim, None)).chain(of_trees).collect()
    }

    /// The call of the claim that `write` writes, if it has anything to test.
    pub(super) fn check(
        &mut self,
        kind: &'static str,
        write: impl FnOnce(&mut Draft),
    ) -> Option<Stmt> {
        let mut draft = self.draft(kind);
        write(&mut draft);
        let claim = draft.finish()?;
        Some(line(format!(
            "self.compare({claim}, env, after, later, arbiter)?;"
        )))
    }

    fn kept(&mut self, kind: &'static str, claim: &Claim, across_pause: bool) -> Option<Stmt> {
        let (design, Condition { expr, relational }) = (self.model.design, &claim.condition);
        let lasting = self.model.lasting;
        self.check(kind, |draft| {
            if !relational {
                return draft.stays_true(expr);
            }
            for part in expr.conjuncts() {
                let is_proved = || lasting.iter().any(|it| it.address() == part.address());
                if !across_pause || spans_a_pause(design, part) || is_proved() {
                    draft.conjunct(part);
                } else if draft.admits(part) {
                    draft.leave_out(part.span, NOT_LASTING);
                }
            }
        })
    }

    fn init(&mut self, formula: &Expr, is_untouched: &dyn Fn(VarId) -> bool) -> Option<Stmt> {
        let design = self.model.design;
        self.check("Init", |draft| {
            for part in formula.conjuncts() {
                if part.variables(design).into_iter().all(is_untouched) {
                    draft.conjunct(part);
                } else if draft.admits(part) {
                    draft.leave_out(part.span, "others may move before the agent's first step");
                }
            }
        })
    }

    fn initial_value(&mut self, var: VarId, is_untouched: bool) -> Option<Stmt> {
        let Variable {
            name, ty, initial, ..
        } = &self.model.design[var];
        let initial = initial.clone().filter(|_| is_untouched)?;
        let variable = Expr::new(ExprKind::Var(var, Time::Plain), ty.clone(), name.span);
        let equal = Expr::new(
            ExprKind::Binary(BinaryOp::Eq, variable, initial),
            Type::Bool,
            name.span,
        );
        self.check("Init", |draft| draft.conjunct(&equal))
    }

    fn fits_type(&mut self, var: VarId) -> Option<Stmt> {
        let design = self.model.design;
        let Variable { name, ty, .. } = &design[var];
        if scalar(ty).bounds().is_empty() && !matches!(scalar(ty), Type::Real) {
            return None;
        }
        self.check("Range", |draft| {
            draft.begin(
                name.span,
                &format!("{}: {}", name.text, print::ty(design, ty)),
            );
            let value = draft.w.variable(var, Time::Plain, name.span);
            super::claims::pass(
                &mut draft.w,
                "note.value(",
                &name.text,
                [value.text.clone()],
            );
            draft.w.fit(&name.text, value, ty, "Range", name.span);
        })
    }

    /// That a variable keeps its value through a pause: always, or while the agent has it locked.
    fn untouched(&mut self, var: VarId, always: bool) -> Option<Stmt> {
        let name = &self.model.design[var].name;
        if !always
            && self
                .automaton
                .points
                .iter()
                .all(|point| point.locks.is_empty())
        {
            return None;
        }
        let check = self.check("Untouched", |draft| {
            draft.begin(name.span, &name.text);
            let sides = [("before", Time::Plain), ("now", Time::Primed)].map(|(label, time)| {
                let value = draft.w.variable(var, time, name.span);
                super::claims::pass(&mut draft.w, "note.value(", label, [value.text.clone()]);
                draft
                    .w
                    .copied(
                        label,
                        crate::rust::writer::Code::new(format!("&{}", value.text), ""),
                    )
                    .text
            });
            let [before, now] = sides;
            draft.w.line(format!(
                "note.require(watching::Value::is_like({before}, {now}))?;"
            ));
        })?;
        let is_locked = format!("self.locks().intersects(Locks::{})", self.model.locks[&var]);
        Some(if always {
            check
        } else {
            Stmt::If(is_locked, vec![check])
        })
    }
}
