//! From expressions to terms.
//!
//! A term is total: `1 / 0` and a cell out of range have some value. What makes an expression
//! defined is collected beside it, as [`Check`]s, each under the conditions that lead to it.

use rustc_hash::FxHashMap;

use super::domain::{WRITTEN_OUT, rank, sort_of};
use super::{Sort, Term, Terms};
use crate::design::{
    BinaryOp, BinderId, Call, ConstId, Design, Expr, ExprKind, ParamId, Quantifier, Time, Type,
    UnaryOp, VarId,
};
use crate::source::Span;

/// A solver goes through the cases of a sum of up to this many parts at once.
const FEW_SUMMANDS: usize = 8;

/// What the variables and the free binders of an expression stand for.
pub trait Names {
    fn variable(&self, var: VarId, time: Time) -> Term;
    fn binder(&self, binder: BinderId) -> Term;
}

/// For expressions over constants and parameters alone.
pub struct NoNames;

impl Names for NoNames {
    fn variable(&self, _: VarId, _: Time) -> Term {
        unreachable!("the checker allows no variable here")
    }

    fn binder(&self, _: BinderId) -> Term {
        unreachable!("the checker allows no binder here")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    Divisor,
    Index,
    Argument,
}

/// An expression is defined if and only if all its checks hold.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub hazard: Hazard,
    pub span: Span,
    pub holds: Term,
}

#[derive(Clone)]
pub struct Lowering<'d> {
    pub design: &'d Design,
    pub terms: Terms,
    /// What the expressions lowered so far need. Take or clear it.
    pub checks: Vec<Check>,
    /// The parameters met so far. One that is put here first, or is fixed, is no unknown.
    pub params: FxHashMap<ParamId, Term>,
    /// A quantifier over large arrays was met, or a count of pairs from large ranges. It has no
    /// term, so trust nothing.
    pub inexpressible: Option<Span>,
    consts: FxHashMap<ConstId, Term>,
    bound: Vec<(BinderId, Term)>,
    /// How many instances of the present expression written-out quantifiers are making.
    pub(super) copies: usize,
    /// How many quantifiers have not been written out.
    pub(super) quantifiers: usize,
}

impl<'d> Lowering<'d> {
    pub fn new(design: &'d Design) -> Self {
        Self {
            design,
            terms: Terms::default(),
            checks: Vec::new(),
            params: FxHashMap::default(),
            inexpressible: None,
            consts: FxHashMap::default(),
            bound: Vec::new(),
            copies: 1,
            quantifiers: 0,
        }
    }

    /// An array's term has placeholders: see [`Terms::placeholder`].
    pub fn lower(&mut self, expr: &Expr, names: &dyn Names) -> Term {
        match &expr.kind {
            ExprKind::Bool(value) => Terms::bool(*value),
            ExprKind::Int(value) => self.terms.int(value.clone()),
            ExprKind::Real(value) => self.terms.real(value.clone()),
            ExprKind::Enum(_, position) => self.terms.int(*position),
            ExprKind::Const(id) => self.constant(*id),
            ExprKind::Param(id) => self.param(*id),
            ExprKind::Binder(id) => match self.bound.iter().rfind(|(bound, _)| bound == id) {
                Some(&(_, value)) => value,
                None => names.binder(*id),
            },
            ExprKind::Var(var, time) => names.variable(*var, *time),
            ExprKind::Unary(op, operand) => {
                let operand = self.lower(operand, names);
                self.unary(*op, operand)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, names),
            ExprKind::If(test, yes, no) => {
                let test = self.lower(test, names);
                let otherwise = self.terms.not(test);
                let yes = self.lower_if(test, yes, names);
                let no = self.lower_if(otherwise, no, names);
                self.terms.ite(test, yes, no)
            }
            ExprKind::Index(array, indices) => {
                let whole = self.lower(array, names);
                let indices = self.indices(&array.ty, indices, names);
                self.terms.select(whole, rank(&array.ty), &indices)
            }
            ExprKind::Quantified(Quantifier::Forall, binders, body) => {
                self.all_instances(binders, body, false, names)
            }
            ExprKind::Quantified(Quantifier::Exists, binders, body) => {
                let none = self.all_instances(binders, body, true, names);
                self.terms.not(none)
            }
            ExprKind::Quantified(Quantifier::Count, binders, body) => {
                // It is defined just where the same `forall` is.
                self.all_instances(binders, body, false, names);
                let mark = self.checks.len();
                let count = self.count(binders, body, names);
                self.checks.truncate(mark);
                count
            }
            ExprKind::Table(binders, body) => self.table(binders, body, names),
            ExprKind::Call(call) => self.call(call, names),
        }
    }

    /// The value alone, where definedness is somebody else's question.
    pub fn value(&mut self, expr: &Expr, names: &dyn Names) -> Term {
        let mark = self.checks.len();
        let value = self.lower(expr, names);
        self.checks.truncate(mark);
        value
    }

    /// Lowers an expression that is evaluated only if `guard` holds.
    pub fn lower_if(&mut self, guard: Term, expr: &Expr, names: &dyn Names) -> Term {
        let mark = self.checks.len();
        let value = self.lower(expr, names);
        for check in &mut self.checks[mark..] {
            check.holds = self.terms.implies(guard, check.holds);
        }
        value
    }

    pub fn check(&mut self, hazard: Hazard, span: Span, holds: Term) {
        if holds != Term::TRUE {
            self.checks.push(Check {
                hazard,
                span,
                holds,
            });
        }
    }

    pub fn param(&mut self, id: ParamId) -> Term {
        if let Some(&known) = self.params.get(&id) {
            return known;
        }
        let param = &self.design[id];
        let term = match &param.fixed {
            Some(value) => self.literal(value, &param.ty),
            None => self.fresh(&param.ty).value,
        };
        self.params.insert(id, term);
        term
    }

    fn constant(&mut self, id: ConstId) -> Term {
        if let Some(&known) = self.consts.get(&id) {
            return known;
        }
        let term = self.value(&self.design[id].value, &NoNames);
        self.consts.insert(id, term);
        term
    }

    fn unary(&mut self, op: UnaryOp, operand: Term) -> Term {
        match op {
            UnaryOp::Not => self.terms.not(operand),
            UnaryOp::Neg => self.terms.neg(operand),
            UnaryOp::Old => operand,
            UnaryOp::Abs => {
                let zero = self.terms.zero(self.terms.sort(operand));
                let (negative, negated) = (self.terms.lt(operand, zero), self.terms.neg(operand));
                self.terms.ite(negative, negated, operand)
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, names: &dyn Names) -> Term {
        let a = self.lower(left, names);
        let guard = match op {
            BinaryOp::And | BinaryOp::Implies => a,
            BinaryOp::Or => self.terms.not(a),
            _ => Term::TRUE,
        };
        let b = self.lower_if(guard, right, names);
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            let zero = self.terms.zero(self.terms.sort(b));
            let is_zero = self.terms.eq(b, zero);
            let holds = self.terms.not(is_zero);
            self.check(Hazard::Divisor, right.span, holds);
        }
        match op {
            BinaryOp::And => self.terms.and([a, b]),
            BinaryOp::Or => self.terms.or([a, b]),
            BinaryOp::Implies => self.terms.implies(a, b),
            BinaryOp::Iff | BinaryOp::Eq => self.equal(a, b, &left.ty),
            BinaryOp::Ne => {
                let equal = self.equal(a, b, &left.ty);
                self.terms.not(equal)
            }
            BinaryOp::Lt => self.terms.lt(a, b),
            BinaryOp::Le => self.terms.le(a, b),
            BinaryOp::Gt => self.terms.lt(b, a),
            BinaryOp::Ge => self.terms.le(b, a),
            BinaryOp::Add => self.terms.add(a, b),
            BinaryOp::Sub => self.terms.sub(a, b),
            BinaryOp::Mul => self.terms.mul(a, b),
            BinaryOp::Div => self.terms.div(a, b),
            BinaryOp::Rem => self.terms.rem(a, b),
            BinaryOp::Min | BinaryOp::Max => {
                let ascending = self.terms.le(a, b);
                let (yes, no) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
                self.terms.ite(ascending, yes, no)
            }
        }
    }

    /// The indices into an array of this type, as integers, each checked.
    pub fn indices(&mut self, array: &Type, indices: &[Expr], names: &dyn Names) -> Vec<Term> {
        let Type::Array(array) = array else {
            unreachable!("the checker lets only arrays be indexed")
        };
        let each = indices.iter().zip(&array.indices).map(|(index, ty)| {
            let value = self.argument(Hazard::Index, index, ty, names);
            self.as_index(value)
        });
        each.collect()
    }

    /// Lowers an expression whose value must be of this declared type.
    pub fn argument(&mut self, hazard: Hazard, expr: &Expr, ty: &Type, names: &dyn Names) -> Term {
        let value = self.lower(expr, names);
        if !matches!(ty, Type::Enum(_)) {
            let fits = self.fits(value, ty, names);
            self.check(hazard, expr.span, fits);
        }
        value
    }

    fn call(&mut self, call: &Call, names: &dyn Names) -> Term {
        let design = self.design;
        let each = call.arguments.iter().map(|(binder, argument)| {
            (
                *binder,
                self.argument(Hazard::Argument, argument, &design[*binder].ty, names),
            )
        });
        let arguments: Vec<(BinderId, Term)> = each.collect();
        let outer = self.bound.len();
        self.bound.extend(arguments);
        let value = self.lower(&call.body, names);
        self.bound.truncate(outer);
        value
    }

    /// Whether the body is true, or if `denied` false, for all values of the binders.
    pub fn all_instances(
        &mut self,
        binders: &[BinderId],
        body: &Expr,
        denied: bool,
        names: &dyn Names,
    ) -> Term {
        let Some((&first, rest)) = binders.split_first() else {
            let value = self.lower(body, names);
            return if denied { self.terms.not(value) } else { value };
        };
        let binder = &self.design[first];
        if matches!(binder.ty, Type::Array(_)) && self.cells(&binder.ty).is_none() {
            self.inexpressible = Some(binder.name.span);
            return Term::TRUE;
        }
        self.for_all(&binder.ty, names, &mut |lowering, value| {
            lowering.bound.push((first, value));
            let instance = lowering.all_instances(rest, body, denied, names);
            lowering.bound.pop();
            instance
        })
    }

    fn count(&mut self, binders: &[BinderId], body: &Expr, names: &dyn Names) -> Term {
        let Some((&first, rest)) = binders.split_first() else {
            let holds = self.lower(body, names);
            return self.as_index(holds);
        };
        let (binder, copies) = (&self.design[first], self.copies);
        let most = match (&binder.ty, rest) {
            (Type::Int { .. } | Type::Enum(_), []) => WRITTEN_OUT / copies,
            _ => WRITTEN_OUT,
        };
        let mut total = self.terms.int(0);
        if let Some(values) = self.listed(&binder.ty, names, most) {
            self.copies = copies.saturating_mul(values.len().max(1));
            let part = |lowering: &mut Self, value: Term| {
                lowering.bound.push((first, value));
                let part = lowering.count(rest, body, names);
                lowering.bound.pop();
                part
            };
            let by_updates = (values.len() > FEW_SUMMANDS && rest.is_empty()).then(|| {
                let (symbol, any) = self.terms.fresh(Sort::Int);
                let part = part(self, any);
                self.terms.sum_by_updates(symbol, &values, part)
            });
            total = by_updates.flatten().unwrap_or_else(|| {
                values.iter().fold(total, |total, &value| {
                    let part = part(self, value);
                    self.terms.add(total, part)
                })
            });
            self.copies = copies;
        } else if let ([Some(low), Some(high)], []) = (self.bounds(&binder.ty, names), rest) {
            let (symbol, value) = self.terms.fresh(Sort::Int);
            self.bound.push((first, value));
            let holds = self.lower(body, names);
            self.bound.pop();
            total = self.terms.count(symbol, low, high, holds);
        } else {
            self.inexpressible = Some(binder.name.span);
        }
        total
    }

    fn table(&mut self, binders: &[BinderId], body: &Expr, names: &dyn Names) -> Term {
        let (mark, outer) = (self.checks.len(), self.bound.len());
        let mut replaced = FxHashMap::default();
        for (position, &binder) in binders.iter().enumerate() {
            let number = rank(&body.ty) + binders.len() - 1 - position;
            let ty = &self.design[binder].ty;
            let (_, index) = self.terms.fresh(sort_of(ty));
            let placeholder = self.terms.placeholder(number);
            replaced.insert(index, self.index_value(placeholder, ty));
            self.bound.push((binder, index));
        }
        let cell = self.lower(body, names);
        self.bound.truncate(outer);
        if self.checks.len() > mark {
            // Once more, for checks that range over every cell.
            self.checks.truncate(mark);
            let any =
                crate::design::build::binary(BinaryOp::Eq, body.clone(), body.clone(), body.span);
            self.all_instances(binders, &any, false, names);
        }
        self.terms.substitute(cell, &mut replaced)
    }
}
