//! One claim as a method that tests it part by part, and names the part and its values as it goes.

use std::collections::BTreeSet;

use gdt_core::design::*;
use gdt_core::print;
use gdt_core::source::Span;
use gdt_core::value::Value;

use super::super::store::Store;
use super::tolerant::tolerant;
use crate::controller::{instances, is_seen};
use crate::rust::layout::{CALL, Function};
use crate::rust::model::{Model, fits, is_finite};
use crate::rust::writer::{Code, Instant, Writer};

/// A test that takes more instances of its quantifiers would hold up the controller.
const MOST_INSTANCES: usize = 1 << 20;
const LATER: Instant = Instant {
    agent: "after",
    env: "later",
};

/// All of one agent's claims so far.
#[derive(Default)]
pub struct Claims {
    pub functions: Vec<Function>,
    /// What a breach quotes.
    pub texts: Vec<String>,
    /// What is not checked: its place, and a sentence.
    pub unchecked: BTreeSet<(Span, String)>,
}

/// One claim's method, while it is written.
pub struct Draft<'d, 'a> {
    pub w: Writer<'a>,
    claims: &'d mut Claims,
    agent: &'a Agent,
    /// A variant of `BreachKind`.
    kind: &'static str,
    has_parts: bool,
}

impl<'d, 'a> Draft<'d, 'a> {
    pub fn new(
        model: &'a Model<'a>,
        store: &'a Store<'a>,
        claims: &'d mut Claims,
        agent: &'a Agent,
        kind: &'static str,
    ) -> Self {
        let mut w = Writer::new(model, Some(store));
        w.primed = LATER;
        w.may_overflow = true;
        w.names.reserve("note");
        Self {
            w,
            claims,
            agent,
            kind,
            has_parts: false,
        }
    }

    /// The method's path, unless there is nothing to test.
    pub fn finish(self) -> Option<String> {
        let name = format!("claim_{}", self.claims.functions.len() + 1);
        let parameters = [
            "&self",
            "env: &Environment",
            "after: &Self",
            "later: &Environment",
            "note: &mut watching::Note<'_>",
        ];
        self.has_parts.then(|| {
            let (head, body) = (format!("fn {name}"), self.w.finish("Ok(())"));
            self.claims
                .functions
                .push(Function::new(head, &parameters, "Result<(), Fault>", body));
            format!("Self::{name}")
        })
    }

    /// Tests each conjunct that it can.
    pub fn formula(&mut self, formula: &Expr) {
        formula
            .conjuncts()
            .into_iter()
            .for_each(|part| self.conjunct(part));
    }

    pub fn conjunct(&mut self, part: &Expr) {
        if self.admits(part) {
            self.begin(part.span, &print::expr(self.w.model.design, part));
            self.show_values(part, None);
            let loosened = self.loosened(part);
            let holds = self.w.condition(&loosened, true);
            self.require(holds);
        }
    }

    /// Tests that a formula about one instant is still true, if it was.
    pub fn stays_true(&mut self, formula: &Expr) {
        if !self.admits(formula) {
            return;
        }
        self.begin(formula.span, &print::expr(self.w.model.design, formula));
        self.show_values(formula, None);
        self.show_values(formula, Some(Time::Primed));
        let (was_false, loosened) = (self.w.condition(formula, false), self.loosened(formula));
        let holds = self.w.junction(false, was_false, |w| {
            let earlier = std::mem::replace(&mut w.plain, LATER);
            let is_true = w.condition(&loosened, true);
            w.plain = earlier;
            is_true
        });
        self.require(holds);
    }

    fn loosened(&mut self, formula: &Expr) -> Expr {
        let mut has_reals = false;
        formula.walk(self.w.model.design, &mut |part| {
            has_reals |= matches!(part.ty, Type::Real)
        });
        if has_reals {
            tolerant(formula, true, &mut self.w.near)
        } else {
            formula.clone()
        }
    }

    pub fn begin(&mut self, span: Span, text: &str) {
        let (kind, place, position) = (self.kind, self.w.place(span), self.claims.texts.len());
        self.w.line(format!(
            "note.claim(BreachKind::{kind}, {place}, {position});"
        ));
        self.claims.texts.push(text.into());
        self.has_parts = true;
    }

    pub fn require(&mut self, holds: Code) {
        let holds = if holds.text.len() > 40 {
            self.w.named("holds", holds)
        } else {
            holds
        };
        self.w.line(format!("note.require({})?;", holds.text));
    }

    /// Whether there is something to test, and it can be. If it cannot, the documentation says so.
    pub fn admits(&mut self, part: &Expr) -> bool {
        if self.w.model.known(part) == Some(Value::Bool(true)) {
            return false;
        }
        let obstacle = obstacle(self.w.model, self.agent, part);
        obstacle
            .inspect(|why| self.leave_out(part.span, why))
            .is_none()
    }

    pub fn leave_out(&mut self, span: Span, why: &'static str) {
        let mut unwatched = self.w.model.unwatched.borrow_mut();
        let agents = unwatched.entry((span, why)).or_default();
        agents.push(self.agent.name.text.clone());
        agents.dedup();
        let line = self.w.model.line(span);
        let sentence = format!("`{}` on {line}: {why}.", self.kind);
        self.claims.unchecked.insert((span, sentence));
        self.w.line("note.skip();");
    }

    /// Shows the formula's variables and free names: as it reads them, or all at one instant.
    pub fn show_values(&mut self, formula: &Expr, at: Option<Time>) {
        let design = self.w.model.design;
        let (mut inner, mut shown) = (Vec::new(), Vec::new());
        formula.walk(design, &mut |part| {
            let (name, value) = match &part.kind {
                ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) => {
                    return inner.extend(binders);
                }
                ExprKind::Call(call) => return inner.extend(call.arguments.iter().map(|a| &a.0)),
                &ExprKind::Var(var, time) => {
                    let time = at.unwrap_or(time);
                    let prime = if time == Time::Primed { "'" } else { "" };
                    (
                        format!("{}{prime}", design[var].name.text),
                        self.w.variable(var, time, part.span),
                    )
                }
                _ if at.is_some() => return,
                ExprKind::Binder(binder) if !inner.contains(&binder) => {
                    (design[*binder].name.text.clone(), self.w.binder(*binder))
                }
                &ExprKind::Param(id) if design[id].fixed.is_none() => {
                    (design[id].name.text.clone(), self.w.expr(part))
                }
                _ => return,
            };
            if !shown.contains(&name) {
                pass(&mut self.w, "note.value(", &name, [value.text]);
                shown.push(name);
            }
        });
    }
}

/// Writes a call that begins with `head`, and takes a name and a reference to each place.
pub fn pass<const COUNT: usize>(w: &mut Writer, head: &str, name: &str, places: [String; COUNT]) {
    let mut references = places.map(|place| match place.strip_prefix('*') {
        Some(reference) => reference.into(),
        None => format!("&{place}"),
    });
    let call = |references: &[String]| {
        format!(
            "{head}\"{}\", {});",
            name.escape_default(),
            references.join(", ")
        )
    };
    if call(&references).len() > CALL {
        references = references.map(|text| w.copied("value", Code::new(text, "")).text);
    }
    w.line(call(&references));
}

/// Why this agent's monitor cannot evaluate the expression.
fn obstacle(model: &Model, agent: &Agent, expr: &Expr) -> Option<&'static str> {
    let (design, mut why) = (model.design, None);
    expr.walk(design, &mut |part| {
        why = why.or(match &part.kind {
            ExprKind::Var(var, _) if design[*var].ghost => Some("it mentions a ghost"),
            ExprKind::Var(var, _) if !is_seen(design, agent, *var) => {
                Some("it mentions a variable that the agent does not see")
            }
            ExprKind::Quantified(_, binders, _)
                if !binders.iter().all(|&b| is_finite(&design[b].ty)) =>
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

const TOO_LARGE: &str = "it holds a number that is too large";
