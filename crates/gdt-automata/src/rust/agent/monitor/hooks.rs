//! What a monitor adds to the statements of a step.

use gdt_core::design::*;
use gdt_core::fault::FaultKind;
use gdt_core::print;

use super::super::flow::Flow;
use super::super::store::Key;
use super::claims::Draft;
use crate::automaton::{Formula, Op, Output, PointId, Routine, Slot, Switch};
use crate::rust::layout::{Function, Stmt, line};
use crate::rust::writer::{Code, Writer};

/// What only a monitor remembers. Each starts as "not known", which is how a restore leaves it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watched {
    /// The values at this node's beginning are all saved.
    Began(NodeId),
    InTree(TreeId),
    /// A loop's variant in the round before, and how many parts it has.
    Variant(NodeId, usize),
}

impl Watched {
    /// Its field's name, type and first value.
    pub fn field(self) -> (&'static str, String, &'static str) {
        match self {
            Watched::Began(_) => ("has begun", "bool".into(), "false"),
            Watched::InTree(_) => ("is in tree", "bool".into(), "false"),
            Watched::Variant(_, parts) => ("variant", format!("Option<[i64; {parts}]>"), "None"),
        }
    }
}

/// Whether a monitor may have code for an output that a controller passes over.
pub fn is_watched(output: &Output) -> bool {
    matches!(
        output,
        Output::Require(..) | Output::Save(..) | Output::BeginVariant(_) | Output::Descend(..)
    )
}

impl<'a> Flow<'a> {
    pub(super) fn draft(&mut self, kind: &'static str) -> Draft<'_, 'a> {
        let agent = &self.model.design[self.automaton.agent];
        Draft::new(self.model, self.store, &mut self.claims, agent, kind)
    }

    pub(super) fn watched(&self, what: Watched) -> String {
        self.field(Key::Watched(what))
    }

    /// Writes what comes before the point's own statements.
    pub fn watch(&mut self, w: &mut Writer<'a>, id: PointId) {
        let (design, point) = (self.model.design, &self.automaton[id]);
        match (&point.op, point.routine) {
            (Op::Emit(Output::Require(kind, _, formula), _), _) => {
                let kind = match kind {
                    FaultKind::Satisfaction => "Satisfaction",
                    FaultKind::Gpf => "Gpf",
                    FaultKind::Invariant => "Invariant",
                    _ => "Precondition",
                };
                self.require(w, kind, formula);
            }
            (Op::Emit(Output::Save(node, vars), _), _) => {
                for &var in vars.iter().filter(|&&var| !design[var].ghost) {
                    let slot = Slot::Saved(*node, var);
                    if !self.liveness.after(id).contains(&slot) {
                        let value = w.variable(var, Time::Plain, design[*node].span);
                        w.assign(self.field(Key::Slot(slot)), value);
                    }
                }
                w.assign(self.watched(Watched::Began(*node)), Code::truth(true));
            }
            (Op::Emit(Output::BeginVariant(node), _), _) => {
                if let NodeKind::Iter(Iter {
                    variant: Variant::Given(parts),
                    ..
                }) = &design[*node].kind
                {
                    w.assign(
                        self.watched(Watched::Variant(*node, parts.len())),
                        Code::new("None", ""),
                    );
                }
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
            w.assign(self.watched(Watched::InTree(tree)), Code::truth(is_in));
        }
    }

    fn require(&mut self, w: &mut Writer, kind: &'static str, formula: &Formula) {
        let mut draft = self.draft(kind);
        draft.w.since = formula.since;
        draft.formula(&formula.expr);
        if let Some(claim) = draft.finish() {
            self.once_begun(w, formula, format!("self.check({claim}, env, arbiter)?;"));
        }
    }

    /// Writes a statement that needs the earlier values of the formula's variables.
    fn once_begun(&self, w: &mut Writer, formula: &Formula, statement: String) {
        let mut looks_back = false;
        formula.expr.walk(self.model.design, &mut |part| {
            looks_back |= matches!(part.kind, ExprKind::Var(_, Time::Plain));
        });
        w.body.push(match formula.since.filter(|_| looks_back) {
            Some(node) => Stmt::If(self.watched(Watched::Began(node)), vec![line(statement)]),
            None => line(statement),
        });
    }

    /// A goal marked `ns` has failed. The host hears of it, but the fault follows either way.
    fn give_up(&mut self, w: &mut Writer, node: Option<NodeId>) {
        let design = self.model.design;
        let Some((node, NodeKind::Goal(goal))) = node.map(|node| (node, &design[node].kind)) else {
            return;
        };
        let (expr, since) = (goal.sc.expr.clone(), goal.sc.relational.then_some(node));
        let mut draft = self.draft("Ns");
        draft.w.since = since;
        draft.begin(design[node].span, &print::expr(design, &expr));
        if draft.admits(&expr) {
            draft.show_values(&expr, None);
        }
        draft.require(Code::truth(false));
        if let Some(claim) = draft.finish() {
            let statement = format!("let _ = self.check({claim}, env, arbiter);");
            self.once_begun(w, &Formula { expr, since }, statement);
        }
    }

    fn descend(&mut self, w: &mut Writer, node: NodeId, parts: &[Expr]) {
        let (design, before) = (
            self.model.design,
            self.watched(Watched::Variant(node, parts.len())),
        );
        let method = format!("variant_{}", self.claims.functions.len() + 1);
        let mut draft = self.draft("Variant");
        let is_constant = |part| {
            draft
                .w
                .model
                .known(part)
                .is_some_and(|value| crate::rust::model::fits(&value))
        };
        let unknown: Vec<&Expr> = parts.iter().filter(|part| !is_constant(part)).collect();
        if !unknown.into_iter().all(|part| draft.admits(part)) {
            return;
        }
        let texts: Vec<String> = parts.iter().map(|part| print::expr(design, part)).collect();
        draft.begin(parts[0].span, &texts.join(", "));
        draft.w.line(format!("let before = {before};"));
        draft
            .w
            .line("let before = before.as_ref().map(|parts| &parts[..]);");
        draft
            .w
            .line(format!("note.descends(before, &self.{method}(env)?)?;"));
        let claim = draft.finish().unwrap_or_default();
        w.line(format!("self.check({claim}, env, arbiter)?;"));
        w.assign(before, Code::new(format!("self.{method}(env).ok()"), ""));

        let mut w = self.writer();
        w.may_overflow = true;
        let value = |part| {
            let value = w.expr(part);
            w.settled("part", value).text
        };
        let values: Vec<String> = parts.iter().map(value).collect();
        self.functions.push(Function::new(
            format!("fn {method}"),
            &["&self", "env: &Environment"],
            &format!("Result<[i64; {}], Fault>", parts.len()),
            w.finish(format!("Ok([{}])", values.join(", "))),
        ));
    }
}
