//! What a whole formula may hold, by where it stands.

use rustc_hash::FxHashSet;

use super::{Checker, build};
use crate::codes;
use crate::design::{BinderId, Condition, Design, Expr, ExprKind, Time, Type, UnaryOp, VarId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;

/// Visits every part, with its place in the formula as written: inside a def, that of the call.
pub fn visit(design: &Design, expr: &Expr, call: Option<Span>, see: &mut impl FnMut(&Expr, Span)) {
    let place = call.unwrap_or(expr.span);
    see(expr, place);
    match &expr.kind {
        ExprKind::Call(inner) => {
            for (_, argument) in &inner.arguments {
                visit(design, argument, call, see);
            }
            visit(design, &inner.body, Some(place), see);
        }
        _ => expr.for_each_part(design, |part| visit(design, part, call, see)),
    }
}

/// The first of each thing that some formulas may not hold.
#[derive(Default)]
pub struct Facts {
    /// A primed variable or `old`.
    pub prime: Option<Span>,
    pub ghost: Option<(VarId, Span)>,
    pub primes_variable: bool,
    pub primes_stored_variable: bool,
}

impl Facts {
    pub fn of(design: &Design, expr: &Expr) -> Self {
        let mut facts = Self::default();
        visit(design, expr, None, &mut |part, at| {
            facts.add(design, part, at)
        });
        facts
    }

    fn add(&mut self, design: &Design, part: &Expr, place: Span) {
        match part.kind {
            ExprKind::Unary(UnaryOp::Old, _) => self.prime = self.prime.or(Some(place)),
            ExprKind::Var(var, time) => {
                if design[var].ghost {
                    self.ghost.get_or_insert((var, place));
                }
                if time == Time::Primed {
                    self.prime.get_or_insert(place);
                    self.primes_variable = true;
                    self.primes_stored_variable |= !design[var].ghost;
                }
            }
            _ => {}
        }
    }
}

impl<'a> Checker<'a> {
    pub(super) fn mention(&mut self, var: VarId, place: Span) {
        self.body.mentions.entry(var).or_insert(place);
        self.usage.mentioned.insert(var);
    }

    /// Measures a whole formula and notes the variables that it mentions.
    pub(super) fn survey(&mut self, expr: &Expr) -> Option<Facts> {
        self.measure(expr)?;
        let mut facts = Facts::default();
        visit(&self.design, expr, None, &mut |part, place| {
            facts.add(&self.design, part, place);
            if let ExprKind::Var(var, _) = part.kind {
                self.body.mentions.entry(var).or_insert(place);
                self.usage.mentioned.insert(var);
            }
        });
        Some(facts)
    }

    /// `expr` is about one instant. `what` names it for a message.
    pub(super) fn require_instant(&mut self, expr: &Expr, what: &str) -> Option<Facts> {
        let facts = self.survey(expr)?;
        let Some(prime) = facts.prime else {
            return Some(facts);
        };
        self.fail(
            Diagnostic::error(codes::PRIME_FORBIDDEN, format!("a prime in {what}"))
                .label(prime, "this speaks of a second instant")
                .note(format!(
                    "{what} is evaluated in one state, so it holds no prime and no `old`"
                ))
                .help("without a prime, a variable here means its present value"),
        )
    }

    /// `expr` is about one instant, and a controller evaluates it.
    pub(super) fn require_executable(&mut self, expr: &Expr, what: &str) -> Option<()> {
        let facts = self.require_instant(expr, what)?;
        self.reject_ghost(facts.ghost, what)
    }

    pub(super) fn reject_ghost(&mut self, ghost: Option<(VarId, Span)>, what: &str) -> Option<()> {
        let Some((var, place)) = ghost else {
            return Some(());
        };
        let name = &self.design[var].name;
        let message = format!("ghost variable `{}` in {what}", name.text);
        self.fail(
            Diagnostic::error(codes::GHOST, message)
                .label(place, "a controller would need its value here")
                .label(name.span, "a controller does not store this")
                .help("make it an ordinary variable, or keep it to claims and other ghosts"),
        )
    }

    /// A test that only the prover and the simulator evaluate.
    pub(super) fn assertion(&mut self, written: &'a ast::Expr, what: &str) -> Option<Expr> {
        let test = self.typed(written, &Type::Bool)?;
        self.require_instant(&test, what).map(|_| test)
    }

    pub(super) fn executable(
        &mut self,
        written: &'a ast::Expr,
        ty: &Type,
        what: &str,
    ) -> Option<Expr> {
        let expr = self.typed(written, ty)?;
        self.require_executable(&expr, what).map(|()| expr)
    }

    pub(super) fn guard(&mut self, written: &'a ast::Expr, what: &str) -> Option<Expr> {
        self.executable(written, &Type::Bool, what)
    }

    /// The conjunction of the `pre` clauses among `items`.
    pub(super) fn precondition(&mut self, items: &'a [ast::Item]) -> Option<Expr> {
        let written = clauses(items, ast::Clause::Pre);
        let all = self.each(written, |checker, pre| checker.assertion(pre, "a `pre`"))?;
        build::all(&all)
    }

    /// A goal's condition or `gpf`, or a loop invariant.
    pub(super) fn condition(&mut self, written: &'a ast::Expr) -> Option<Condition> {
        let expr = self.typed(written, &Type::Bool)?;
        let prime = self.survey(&expr)?.prime;
        if let Some(prime) = prime {
            self.reject_silent_past(&expr, prime);
        }
        let relational = prime.is_some();
        Some(Condition { expr, relational })
    }

    /// `expr` mentions only constants, parameters and perhaps a family's `id`.
    pub(super) fn require_fixed(
        &mut self,
        expr: &Expr,
        what: &str,
        id: Option<BinderId>,
    ) -> Option<()> {
        self.measure(expr)?;
        let (design, mut bound, mut found) = (&self.design, FxHashSet::default(), None);
        visit(design, expr, None, &mut |part, place| match &part.kind {
            ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) => {
                bound.extend(binders.iter().copied());
            }
            ExprKind::Call(call) => bound.extend(call.arguments.iter().map(|pair| pair.0)),
            ExprKind::Var(var, _) => found = found.or(Some((&design[*var].name, place))),
            ExprKind::Binder(binder) if !bound.contains(binder) && Some(*binder) != id => {
                found = found.or(Some((&design[*binder].name, place)));
            }
            _ => {}
        });
        let Some((name, place)) = found else {
            return self.require_instant(expr, what).map(|_| ());
        };
        let error = Diagnostic::error(
            codes::NOT_CONSTANT,
            format!("{what} mentions `{}`", name.text),
        )
        .label(place, "this is not known before a run")
        .note(format!("{what} mentions only constants and parameters"))
        .help("relate variables with `init`, `invariant` or `pre`");
        self.fail(error)
    }
}

pub fn clauses(items: &[ast::Item], wanted: ast::Clause) -> impl Iterator<Item = &ast::Expr> {
    items.iter().filter_map(move |item| match &item.kind {
        ast::ItemKind::Clause(clause, formula) if *clause == wanted => Some(formula),
        _ => None,
    })
}
