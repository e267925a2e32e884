//! One claim as code that tests it part by part, and tells of the first that is false.

use gdt_automata::controller::{fits, instances, is_finite, is_seen};
use gdt_core::design::{self as d, ExprKind, Time};
use gdt_core::print;
use gdt_core::source::Span;
use gdt_core::value::Value;

use super::tolerant::tolerant;
use crate::ir::*;
use crate::lower::model::Model;
use crate::lower::writer::Writer;

/// A test that takes more instances of its quantifiers would hold up the controller.
const MOST_INSTANCES: usize = 1 << 20;
const TOO_LARGE: &str = "it holds a number that is too large";
pub const UNSEEN: &str = "it mentions a variable that the agent does not see";

/// A part of a claim that a monitor passes over.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub span: Span,
    pub kind: &'static str,
    pub why: &'static str,
}

struct Part {
    span: Span,
    text: String,
    values: Vec<(String, Expr)>,
    needs: Block,
    holds: Expr,
    /// An earlier part is left out, and it may be what makes this one defined.
    follows_gap: bool,
}

pub struct Claim<'c, 'a> {
    pub w: &'c mut Writer<'a>,
    agent: &'c d::Agent,
    gaps: &'c mut Vec<Gap>,
    /// A kind of breach.
    kind: &'static str,
    parts: Vec<Part>,
    has_gap: bool,
}

/// Writes the test of the claim whose parts `add` gives.
pub fn check<'a>(
    w: &mut Writer<'a>,
    agent: &d::Agent,
    gaps: &mut Vec<Gap>,
    kind: &'static str,
    add: impl FnOnce(&mut Claim<'_, 'a>),
) {
    let mut claim = Claim {
        w,
        agent,
        gaps,
        kind,
        parts: Vec::new(),
        has_gap: false,
    };
    add(&mut claim);
    claim.finish();
}

impl<'a> Claim<'_, 'a> {
    pub fn part(
        &mut self,
        span: Span,
        text: &str,
        values: Vec<(String, Expr)>,
        test: impl FnOnce(&mut Writer<'a>) -> Expr,
    ) {
        let (mut needs, holds) = self.w.nested(test);
        prune(&mut needs);
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        self.parts.push(Part {
            span,
            text,
            values,
            needs,
            holds,
            follows_gap: self.has_gap,
        });
    }

    /// Tests each conjunct that it can.
    pub fn formula(&mut self, formula: &d::Expr) {
        formula
            .conjuncts()
            .into_iter()
            .for_each(|part| self.conjunct(part));
    }

    pub fn conjunct(&mut self, part: &d::Expr) {
        if self.admits(part) {
            let (values, loosened) = (self.values(part, &[None]), self.loosened(part));
            self.part(
                part.span,
                &print::expr(self.w.model.design, part),
                values,
                |w| w.condition(&loosened),
            );
        }
    }

    /// Tests that a formula about one instant is still true, if it was.
    pub fn stays_true(&mut self, formula: &d::Expr) {
        if self.admits(formula) {
            let (values, loosened) = (
                self.values(formula, &[None, Some(Time::Primed)]),
                self.loosened(formula),
            );
            self.part(
                formula.span,
                &print::expr(self.w.model.design, formula),
                values,
                |w| w.stays_true(formula, &loosened),
            );
        }
    }

    fn loosened(&mut self, formula: &d::Expr) -> d::Expr {
        let mut has_reals = false;
        formula.walk(self.w.model.design, &mut |part| {
            has_reals |= matches!(part.ty, d::Type::Real)
        });
        if has_reals {
            tolerant(formula, true, &mut self.w.near)
        } else {
            formula.clone()
        }
    }

    /// Whether there is something to test, and it can be. If it cannot, the documentation says so.
    pub fn admits(&mut self, part: &d::Expr) -> bool {
        self.w.model.known(part) != Some(Value::Bool(true))
            && obstacle(self.w.model, self.agent, part)
                .inspect(|why| self.leave_out(part.span, why))
                .is_none()
    }

    pub fn leave_out(&mut self, span: Span, why: &'static str) {
        self.gaps.push(Gap {
            span,
            kind: self.kind,
            why,
        });
        self.has_gap = true;
    }

    /// The formula's variables and free names: as it reads them, or all at one instant.
    pub fn values(&self, formula: &d::Expr, instants: &[Option<Time>]) -> Vec<(String, Expr)> {
        let (w, design) = (&*self.w, self.w.model.design);
        let (mut inner, mut shown) = (Vec::new(), Vec::<(String, Expr)>::new());
        for at in instants {
            formula.walk(design, &mut |part| {
                let (name, value) = match &part.kind {
                    ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) => {
                        return inner.extend(binders);
                    }
                    ExprKind::Call(call) => {
                        return inner.extend(call.arguments.iter().map(|it| &it.0));
                    }
                    &ExprKind::Var(var, time) => {
                        let time = at.unwrap_or(time);
                        let prime = if time == Time::Primed { "'" } else { "" };
                        (
                            format!("{}{prime}", design[var].name.text),
                            w.variable(var, time, part.span),
                        )
                    }
                    ExprKind::Binder(binder) if !inner.contains(&binder) => {
                        (design[*binder].name.text.clone(), w.binder(*binder))
                    }
                    &ExprKind::Param(id) if design[id].fixed.is_none() => {
                        (design[id].name.text.clone(), w.param(id))
                    }
                    _ => return,
                };
                if shown.iter().all(|known| known.0 != name) {
                    shown.push((name, value));
                }
            });
        }
        shown
    }

    fn finish(self) {
        let (model, kind, w) = (self.w.model, self.kind, self.w);
        let breach = |part: &Part, is_undefined: &Expr| {
            breach(
                model,
                kind,
                &model.place(part.span),
                &text(&part.text),
                is_undefined,
                part.values.clone(),
            )
        };
        if self.parts.len() <= 8 && !self.parts.iter().any(|part| can_fail(&part.needs)) {
            let chain = self.parts.iter().rfold(Vec::new(), |rest, part| {
                [
                    part.needs.clone(),
                    vec![Stmt::If(
                        !part.holds.clone(),
                        vec![breach(part, &truth(false))],
                        rest,
                    )],
                ]
                .concat()
            });
            return w.body.extend(chain);
        }
        let body = w.block(|w| {
            for (position, part) in self.parts.iter().enumerate() {
                let (mut holds, mut is_undefined) = (part.holds.clone(), truth(false));
                if can_fail(&part.needs) {
                    (holds, is_undefined) = (
                        w.bind("holds", truth(false)),
                        w.bind("is undefined", truth(false)),
                    );
                    let test = |w: &mut Writer| {
                        w.body = [
                            part.needs.clone(),
                            vec![Stmt::Assign(holds.clone(), part.holds.clone())],
                        ]
                        .concat()
                    };
                    w.attempt(test, |w, fault| {
                        // A claim may hold although its arithmetic does not fit.
                        w.when(
                            w.is_kind(fault, "overflow").or(&truth(part.follows_gap)),
                            Writer::leave,
                        );
                        w.set(&is_undefined, truth(true));
                    });
                } else {
                    w.body.extend(part.needs.clone());
                }
                w.when(!holds, |w| {
                    w.body.push(breach(part, &is_undefined));
                    if position + 1 < self.parts.len() {
                        w.leave();
                    }
                });
            }
        });
        let line = model.design.sources.line(self.parts[0].span);
        let function = Function::new(
            Name::free(format!("check {kind} on line {line}")),
            w.home(),
            body,
        )
        .doc("");
        w.run(&function, &[]);
    }
}

pub fn breach(
    model: &Model,
    kind: &str,
    place: &Expr,
    claim: &Expr,
    is_undefined: &Expr,
    values: Vec<(String, Expr)>,
) -> Stmt {
    let shown = |(name, value): (String, Expr)| {
        (
            name,
            if let Type::Shown = value.ty {
                value
            } else {
                value.shown()
            },
        )
    };
    let values = Expr::new(
        Kind::Values(values.into_iter().map(shown).collect()),
        Type::Values,
    );
    let arguments = [
        &model.common.arbiter,
        &model.words.breach.value(kind),
        place,
        claim,
        is_undefined,
        &values,
    ];
    Stmt::Do(Prim::Breach.call(&arguments, Type::Unit))
}

/// Why this agent's monitor cannot evaluate the expression.
pub fn obstacle(model: &Model, agent: &d::Agent, expr: &d::Expr) -> Option<&'static str> {
    let (design, mut why) = (model.design, None);
    expr.walk(design, &mut |part| {
        why = why.or(match &part.kind {
            ExprKind::Var(var, _) if design[*var].ghost => Some("it mentions a ghost"),
            ExprKind::Var(var, _) if !is_seen(design, agent, *var) => Some(UNSEEN),
            ExprKind::Quantified(_, binders, _)
                if !binders.iter().all(|&it| is_finite(&design[it].ty)) =>
            {
                Some("it quantifies over endlessly many values")
            }
            ExprKind::Real(value) if !fits(&Value::Real(value.clone())) => Some(TOO_LARGE),
            _ => None,
        });
    });
    let is_slow = || instances(design, &model.instance, expr) > MOST_INSTANCES;
    why.or_else(|| (!model.can_run(expr)).then_some(TOO_LARGE))
        .or_else(|| is_slow().then_some("it quantifies over more than a million values"))
}
