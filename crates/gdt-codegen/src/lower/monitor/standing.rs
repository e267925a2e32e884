//! The claims that belong to no one place in a behaviour, by when they are checked.

use std::collections::BTreeSet;

use gdt_automata::automaton::{Op, Output, Pause, PointId, ThreadId};
use gdt_automata::controller::scalar;
use gdt_automata::effects::spans_a_pause;
use gdt_core::design::{self as d, BinaryOp, ClaimKind, ExprKind, NodeKind, Owner, Time, VarId};
use gdt_core::print;

use super::claims::{Claim, Gap, check};
use crate::ir::*;
use crate::lower::agent::{Flow, Key};
use crate::lower::condition::alike;
use crate::lower::model::Func;
use crate::lower::writer::Writer;

pub const NOT_LASTING: &str =
    "between two steps, since it may hold of each move and not of several";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// After each action, and whenever the environment has changed.
    State,
    /// Across each of the agent's actions.
    Action,
    /// From the end of a step to the start of the next.
    Pause,
}

impl Moment {
    fn name(self) -> &'static str {
        match self {
            Moment::State => "check state",
            Moment::Action => "check action",
            Moment::Pause => "check pause",
        }
    }
}

impl<'a> Flow<'a> {
    pub(super) fn standing(&mut self, moment: Moment) -> Func {
        let (store, mut w) = (self.store, self.store.writer().across().watching());
        if moment == Moment::Pause {
            self.untouched(&mut w);
        }
        let common = self.of_environment(moment);
        w.run(&common, &[]);
        store
            .agent
            .claims
            .iter()
            .for_each(|claim| test(&mut w, store.agent, &mut self.gaps, claim, moment));
        for (claim, binds) in self.local_claims(&mut w) {
            w.when(binds, |w| {
                test(w, store.agent, &mut self.gaps, claim, moment)
            });
        }
        w.named(moment.name(), "")
    }

    /// The environment's own claims are written once, for all the agents that see the same.
    fn of_environment(&mut self, moment: Moment) -> Func {
        let (model, agent) = (self.model, self.store.agent);
        let function = model.shared_as(&self.store.view(moment.name()), || {
            let (mut w, mut gaps) = (model.writer().across().watching(), Vec::new());
            for var in model
                .seen_by(agent)
                .into_iter()
                .filter(|_| moment == Moment::State)
            {
                let d::Variable { name, ty, .. } = &model.design[var];
                if !scalar(ty).bounds().is_empty() || matches!(scalar(ty), d::Type::Real) {
                    let (value, declared) = (
                        w.variable(var, Time::Plain, name.span),
                        format!("{}: {}", name.text, print::ty(model.design, ty)),
                    );
                    check(&mut w, agent, &mut gaps, "range", |claim| {
                        claim.part(
                            name.span,
                            &declared,
                            vec![(name.text.clone(), value.clone())],
                            |w| w.is_of(value, ty),
                        )
                    });
                }
            }
            model
                .design
                .claims
                .iter()
                .for_each(|claim| test(&mut w, agent, &mut gaps, claim, moment));
            let function = w.named(moment.name(), "");
            model.gaps.borrow_mut().insert(identity(&function), gaps);
            function
        });
        self.gaps
            .extend(model.gaps.borrow()[&identity(&function)].iter().cloned());
        function
    }

    /// The claims of trees and of long actions, each with whether it binds now.
    fn local_claims(&self, w: &mut Writer) -> Vec<(&'a d::Claim, Expr)> {
        let (design, automaton, store) = (self.model.design, self.automaton, self.store);
        let is_at = |w: &Writer, id: PointId| match (&automaton[id].op, automaton[id].thread) {
            (Op::Pause(..), thread) if thread != ThreadId::FIRST => {
                w.memory(Key::Thread(thread)).eq(&store.states.at(id))
            }
            _ => store.this.get("state").eq(&store.states.at(id)),
        };
        let (mut called, mut inlined, mut all) =
            (BTreeSet::new(), BTreeSet::<d::TreeId>::new(), Vec::new());
        for (id, point) in automaton.ids().zip(&automaton.points) {
            inlined.extend(point.inlined.iter().copied());
            match (&point.op, point.node.map(|node| (node, &design[node].kind))) {
                (&Op::Use { tree, .. }, _) => _ = called.insert(tree),
                // The thread is still there while the action's end or cancellation is applied.
                (Op::Pause(Pause::Running, _), Some((node, NodeKind::Long(long)))) => {
                    all.extend(long.during.iter().map(|claim| {
                        (
                            claim,
                            is_at(w, id).and(&w.memory(Key::Ticket(node)).ne(&int(0))),
                        )
                    }));
                }
                _ => {}
            }
        }
        for tree in called {
            all.extend(
                design[tree]
                    .claims
                    .iter()
                    .map(|claim| (claim, w.memory(Key::InTree(tree)))),
            );
        }
        for tree in inlined
            .into_iter()
            .filter(|&tree| !design[tree].claims.is_empty())
        {
            let inside = store
                .states
                .points
                .iter()
                .filter(|&&id| automaton[id].inlined.contains(&tree));
            let binds = inside.fold(truth(false), |any, &id| {
                w.junction(false, any, |w| is_at(w, id))
            });
            let binds = w.bind("is in tree", binds);
            all.extend(
                design[tree]
                    .claims
                    .iter()
                    .map(|claim| (claim, binds.clone())),
            );
        }
        all
    }

    /// That a variable keeps its value through a pause: always, or while the agent has it locked.
    fn untouched(&mut self, w: &mut Writer<'a>) {
        let (model, store, mut lockable) = (self.model, self.store, BTreeSet::<VarId>::new());
        for point in &self.automaton.points {
            if let Op::Emit(Output::Lock(locks), _) = &point.op {
                lockable.extend(locks.iter().map(|lock| &lock.var).flat_map(|var| {
                    store
                        .selectors
                        .get(var)
                        .map_or(std::slice::from_ref(var), |it| &it.targets)
                }));
            }
        }
        let private = &store.checks().private;
        for var in model
            .seen_by(store.agent)
            .into_iter()
            .filter(|var| private.contains(var) || lockable.contains(var))
        {
            let name = &model.design[var].name;
            let [before, now] =
                [Time::Plain, Time::Primed].map(|time| w.variable(var, time, name.span));
            let values = vec![
                ("before".into(), before.clone()),
                ("now".into(), now.clone()),
            ];
            self.check(w, "untouched", |claim| {
                claim.part(name.span, &name.text, values, |w| {
                    if private.contains(&var) {
                        return alike(&before, &now);
                    }
                    let held = w.memory(Key::Ledger).get("held");
                    let is_kept = |both: &[Expr], lock: Expr| {
                        held.without(&lock).eq(&held).or(&alike(&both[0], &both[1]))
                    };
                    let both = [before.clone(), now.clone()];
                    if !model.locks.is_by_cell(var) {
                        return is_kept(&both, model.lock(var));
                    }
                    let all = w.bind("kept", truth(true));
                    w.each_lockable(var, &both, &mut |w, both, lock| {
                        w.set(&all, all.and(&is_kept(both, lock)))
                    });
                    all
                })
            });
        }
    }

    /// What must hold at the first step, whoever has moved before.
    pub(super) fn at_start(&mut self) -> Func {
        let (model, store, mut w) = (self.model, self.store, self.store.writer().watching());
        let is_untouched = |var: &VarId| !store.checks().moving.contains(var);
        for var in model.seen_by(store.agent).into_iter().filter(is_untouched) {
            let d::Variable {
                name,
                ty,
                initial: Some(initial),
                ..
            } = &model.design[var]
            else {
                continue;
            };
            let variable = d::Expr::new(ExprKind::Var(var, Time::Plain), ty.clone(), name.span);
            let equal = d::Expr::new(
                ExprKind::Binary(BinaryOp::Eq, variable, initial.clone()),
                d::Type::Bool,
                name.span,
            );
            self.check(&mut w, "init", |claim| claim.conjunct(&equal));
        }
        for init in model
            .design
            .claims
            .iter()
            .chain(&store.agent.claims)
            .filter(|it| it.kind == ClaimKind::Init)
        {
            self.check(&mut w, "init", |claim| {
                for part in init.condition.expr.conjuncts() {
                    if part.variables(model.design).iter().all(is_untouched) {
                        claim.conjunct(part);
                    } else if claim.admits(part) {
                        claim.leave_out(part.span, "others may move before the agent's first step");
                    }
                }
            });
        }
        w.named("check start", "")
    }
}

/// Writes what there is to test of a claim at this moment.
fn test(w: &mut Writer, agent: &d::Agent, gaps: &mut Vec<Gap>, claim: &d::Claim, moment: Moment) {
    let (design, expr) = (w.model.design, &claim.condition.expr);
    let is_own = || {
        expr.variables(design)
            .iter()
            .all(|&var| matches!(design[var].owner, Owner::Agent(_)))
    };
    match (claim.kind, moment) {
        (ClaimKind::Invariant, Moment::State) => {
            check(w, agent, gaps, "invariant", |it| it.formula(expr))
        }
        (ClaimKind::Rely, Moment::Pause) => {
            check(w, agent, gaps, "rely", |it| kept(it, claim, true))
        }
        (ClaimKind::Stable, Moment::Pause) if !is_own() => {
            check(w, agent, gaps, "stable", |it| kept(it, claim, true))
        }
        (ClaimKind::Stable, Moment::Action) => {
            check(w, agent, gaps, "stable", |it| kept(it, claim, false))
        }
        (ClaimKind::Init | ClaimKind::Invariant | ClaimKind::Rely | ClaimKind::Stable, _) => {}
    }
}

fn kept(test: &mut Claim, claim: &d::Claim, across_pause: bool) {
    let (model, d::Condition { expr, relational }) = (test.w.model, &claim.condition);
    if !relational {
        return test.stays_true(expr);
    }
    // What a message `from world` claims of its mailbox is kept by the function that posts it.
    let is_of_posts = |it: &d::Mailbox| it.post.is_some() && it.message.span == claim.span;
    for part in expr.conjuncts() {
        let is_proved = || {
            model
                .lasting
                .iter()
                .any(|it| it.address() == part.address())
        };
        if !across_pause || spans_a_pause(model.design, part) || is_proved() {
            test.conjunct(part);
        } else if test.admits(part) && !model.design.mailboxes.iter().any(is_of_posts) {
            test.leave_out(part.span, NOT_LASTING);
        }
    }
}
