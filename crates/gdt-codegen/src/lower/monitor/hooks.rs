//! What a monitor adds to the statements of a step.

use gdt_automata::automaton::{Formula, Op, Output, PointId, Routine, Slot, Switch};
use gdt_core::design::{self as d, ExprKind, NodeId, NodeKind, Time, TreeId};
use gdt_core::fault::FaultKind;
use gdt_core::print;

use super::claims::{Claim, breach, check};
use crate::ir::*;
use crate::lower::agent::{Flow, Key, variant_parts};
use crate::lower::writer::Writer;

impl<'a> Flow<'a> {
    pub(super) fn check(
        &mut self,
        w: &mut Writer<'a>,
        kind: &'static str,
        add: impl FnOnce(&mut Claim<'_, 'a>),
    ) {
        check(w, self.store.agent, &mut self.gaps, kind, add);
    }

    /// Writes what comes before the point's own statements.
    pub fn watch(&mut self, w: &mut Writer<'a>, id: PointId) {
        let (design, point) = (self.model.design, &self.automaton[id]);
        match (&point.op, point.routine) {
            (Op::Emit(Output::Require(kind, _, formula), _), _) => {
                let kind = match kind {
                    FaultKind::Satisfaction => "satisfaction",
                    FaultKind::Gpf => "gpf",
                    FaultKind::Invariant => "invariant",
                    _ => "precondition",
                };
                self.once_begun(w, formula, |flow, w| {
                    flow.check(w, kind, |claim| claim.formula(&formula.expr))
                });
            }
            (Op::Emit(Output::Save(node, vars), _), _) => {
                let is_unkept = |&&var: &&d::VarId| {
                    !design[var].ghost
                        && !self.liveness.after(id).contains(&Slot::Saved(*node, var))
                };
                for &var in vars.iter().filter(is_unkept) {
                    w.set(
                        &w.memory(Key::Slot(Slot::Saved(*node, var))),
                        w.variable(var, Time::Plain, design[*node].span),
                    );
                }
                w.set(&w.memory(Key::Began(*node)), truth(true));
            }
            (&Op::Emit(Output::BeginVariant(node), _), _) if variant_parts(design, node) > 0 => {
                w.set(&w.memory(Key::HasVariant(node)), truth(false))
            }
            (Op::Emit(Output::Descend(node, parts), _), _) => self.descend(w, *node, parts),
            (Op::Fault(FaultKind::Ns, _), _) => self.give_up(w, point.node),
            (&Op::Use { tree, .. }, _) => self.note_tree(w, tree, true),
            (Op::Return(_) | Op::Switch(Switch::Unwound), Routine::Tree(tree)) => {
                self.note_tree(w, tree, false)
            }
            _ => {}
        }
    }

    fn note_tree(&self, w: &mut Writer, tree: TreeId, is_in: bool) {
        if !self.model.design[tree].claims.is_empty() {
            w.set(&w.memory(Key::InTree(tree)), truth(is_in));
        }
    }

    /// Writes what may need the earlier values of the formula's variables, which a restore loses.
    fn once_begun(
        &mut self,
        w: &mut Writer<'a>,
        formula: &Formula,
        write: impl FnOnce(&mut Self, &mut Writer<'a>),
    ) {
        let mut looks_back = false;
        formula.expr.walk(self.model.design, &mut |part| {
            looks_back |= matches!(part.kind, ExprKind::Var(_, Time::Plain))
        });
        let has_begun = formula
            .since
            .filter(|_| looks_back)
            .map_or(truth(true), |node| w.memory(Key::Began(node)));
        w.since = formula.since;
        w.when(has_begun, |w| write(self, w));
        w.since = None;
    }

    /// A goal marked `ns` has failed. The host hears of it, but the fault follows either way.
    fn give_up(&mut self, w: &mut Writer<'a>, node: Option<NodeId>) {
        let (model, design) = (self.model, self.model.design);
        let Some((node, NodeKind::Goal(goal))) = node.map(|node| (node, &design[node].kind)) else {
            return;
        };
        let formula = Formula {
            expr: goal.sc.expr.clone(),
            since: goal.sc.relational.then_some(node),
        };
        self.once_begun(w, &formula, |flow, w| {
            let tell = |w: &mut Writer<'a>| {
                flow.check(w, "ns", |claim| {
                    let values = if claim.admits(&formula.expr) {
                        claim.values(&formula.expr, &[None])
                    } else {
                        Vec::new()
                    };
                    claim.part(
                        design[node].span,
                        &print::expr(model.design, &formula.expr),
                        values,
                        |_| truth(false),
                    );
                })
            };
            w.attempt(tell, |_, _| {});
        });
    }

    fn descend(&mut self, w: &mut Writer<'a>, node: NodeId, parts: &[d::Expr]) {
        let (model, mut is_admitted) = (self.model, true);
        self.check(w, "variant", |claim| {
            is_admitted = parts.iter().all(|part| claim.admits(part))
        });
        if !is_admitted || parts.len() != variant_parts(model.design, node) {
            return;
        }
        let (before, has_before) = (
            w.memory(Key::Variant(node)),
            w.memory(Key::HasVariant(node)),
        );
        let claim = text(
            Vec::from_iter(parts.iter().map(|part| print::expr(model.design, part))).join(", "),
        );
        let tell = |is_undefined, values| {
            breach(
                model,
                "variant",
                &model.place(parts[0].span),
                &claim,
                &truth(is_undefined),
                values,
            )
        };
        let body = w.block(|w| {
            let now = w.bind("now", zero(&before.ty));
            let evaluate = |w: &mut Writer<'a>| {
                for (position, part) in parts.iter().enumerate() {
                    let value = w.value(part);
                    w.set(&now.cell(&count(position)), value);
                }
            };
            w.attempt(evaluate, |w, fault| {
                w.set(&has_before, truth(false));
                w.when(!w.is_kind(fault, "overflow"), |w| {
                    w.body.push(tell(true, Vec::new()))
                });
                w.leave();
            });
            let pairs = Vec::from_iter(
                (0..parts.len()).map(|it| (now.cell(&count(it)), before.cell(&count(it)))),
            );
            let is_negative = pairs
                .iter()
                .fold(truth(false), |any, pair| any.or(&pair.0.lt(&int(0))));
            let has_fallen = pairs
                .iter()
                .rfold(truth(false), |rest, (a, b)| a.lt(b).or(&a.eq(b).and(&rest)));
            let both = pairs
                .iter()
                .flat_map(|(a, b)| [("now".into(), a.clone()), ("before".into(), b.clone())]);
            w.either(
                has_before.clone(),
                |w| {
                    w.when(is_negative.or(&!has_fallen), |w| {
                        w.body.push(tell(false, both.clone().collect()))
                    })
                },
                |w| {
                    w.when(is_negative.clone(), |w| {
                        w.body.push(tell(false, both.clone().step_by(2).collect()))
                    })
                },
            );
            w.set(&before, now);
            w.set(&has_before, truth(true));
        });
        let name = format!("check variant of {}", self.store.places.within(Some(node)));
        w.run(
            &Function::new(Name::free(name), w.home(), body).doc(""),
            &[],
        );
    }
}
