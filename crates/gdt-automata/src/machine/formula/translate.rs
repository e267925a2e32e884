//! From a design's expressions to code.

use gdt_core::design::*;
use gdt_core::source::Span;
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::code::{At, ForAll, Operands};
use super::number::{ABOVE_ALL, BELOW_ALL, Sort};
use super::{Code, Domain, Numbers, Op, Slot, Word};
use crate::instance::{Instance, NoValue, Shape};
use crate::machine::{Refusal, Variable};

const MOST_SLOTS: usize = 1 << 22;
const MOST_CODE: usize = 1 << 23;
/// Quantifiers are written out while that makes at most this many instances.
const MOST_UNROLLED: u64 = 64;

pub(crate) type Translated<T = Code> = Result<T, Refusal>;

/// What a binder stands for.
#[derive(Clone, Debug)]
pub(crate) enum Binding {
    /// A constant or a slot.
    Scalar(Code),
    /// The first slot.
    Array(Slot),
}

impl Binding {
    /// For an argument that needs no slot, given its scalars.
    pub fn constant(argument: &Expr, scalars: &[Code]) -> Option<Self> {
        match (&argument.ty, scalars) {
            (Type::Array(_), _) => None,
            (_, [code @ Code::Const(_)]) => Some(Binding::Scalar(code.clone())),
            _ => None,
        }
    }
}

/// The names that differ from one member, or one use of a tree, to another.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    /// Positions in [`Translator::variables`].
    pub variables: FxHashMap<VarId, usize>,
    pub binders: FxHashMap<BinderId, Binding>,
}

/// Where variables are read.
#[derive(Clone, Debug)]
pub(crate) enum View {
    Present,
    /// The copies made before an action or a move of the world.
    Before,
    /// Plain variables before an action or a move, primed ones after.
    Change,
    /// Plain variables at these slots, primed ones at present.
    Since(FxHashMap<VarId, Slot>),
}

pub(crate) struct Translator<'a> {
    pub design: &'a Design,
    pub instance: &'a Instance,
    pub numbers: &'a Numbers,
    pub variables: Vec<Variable>,
    pub environment: FxHashMap<VarId, usize>,
    /// Variables fill the slots below this, and their earlier values as many after it.
    pub variable_slots: Slot,
    /// Each slot's value before a run, and its domain.
    pub words: Vec<Word>,
    pub domains: Vec<Domain>,
    pub scope: Bindings,
    pub view: View,
    /// Present integers may be outside their types.
    pub untyped_candidates: bool,
    pub(super) constant_arrays: FxHashMap<Span, Slot>,
    size: usize,
    unrolled: u64,
}

impl<'a> Translator<'a> {
    pub fn new(design: &'a Design, instance: &'a Instance, numbers: &'a Numbers) -> Self {
        Self {
            design,
            instance,
            numbers,
            variables: Vec::new(),
            environment: FxHashMap::default(),
            variable_slots: 0,
            words: Vec::new(),
            domains: Vec::new(),
            scope: Bindings::default(),
            view: View::Present,
            untyped_candidates: false,
            constant_arrays: FxHashMap::default(),
            size: 0,
            unrolled: 1,
        }
    }

    pub fn allocate(&mut self, domain: Domain, count: usize, span: Span) -> Translated<Slot> {
        let first = self.words.len();
        if count > MOST_SLOTS.saturating_sub(first) {
            return Err(Refusal::too_large(span, &format!("{MOST_SLOTS} values")));
        }
        self.words.resize(first + count, domain.resting());
        self.domains.resize(first + count, domain);
        Ok(first as Slot)
    }

    pub fn spend(&mut self, operations: usize, span: Span) -> Translated<()> {
        self.size = self.size.saturating_add(operations);
        if self.size > MOST_CODE {
            return Err(Refusal::too_large(span, &format!("{MOST_CODE} operations")));
        }
        Ok(())
    }

    pub fn shape(&self, ty: &Type) -> Translated<Shape> {
        let shape = self.instance.shape(self.design, ty);
        shape.map_err(|why| Refusal::no_value(self.design, &why))
    }

    pub fn domain(&self, shape: &Shape, span: Span) -> Translated<Domain> {
        self.numbers.domain(shape).ok_or_else(|| self.huge(span))
    }

    pub(super) fn huge(&self, span: Span) -> Refusal {
        Refusal::no_value(self.design, &NoValue::TooLarge(span))
    }

    /// The position in [`Self::variables`] of what a variable stands for.
    pub fn variable(&self, var: VarId, span: Span) -> Translated<usize> {
        let found = self
            .scope
            .variables
            .get(&var)
            .or(self.environment.get(&var));
        found.copied().ok_or_else(|| self.out_of_scope(span))
    }

    pub(super) fn out_of_scope(&self, span: Span) -> Refusal {
        Refusal::no_value(self.design, &NoValue::Varies(span))
    }

    pub fn first_slot(&self, var: VarId, time: Time, span: Span) -> Translated<Slot> {
        let present = self.variables[self.variable(var, span)?].slots.start;
        match (&self.view, time) {
            (View::Before, _) | (View::Change, Time::Plain) => Ok(present + self.variable_slots),
            (View::Since(saved), Time::Plain) => saved
                .get(&var)
                .copied()
                .ok_or_else(|| self.out_of_scope(span)),
            _ => Ok(present),
        }
    }

    pub fn viewed(&mut self, view: View, expr: &Expr) -> Translated {
        let outer = std::mem::replace(&mut self.view, view);
        let code = self.scalar(expr);
        self.view = outer;
        code
    }

    /// The code of an expression that is not an array.
    pub fn scalar(&mut self, expr: &Expr) -> Translated {
        let span = expr.span;
        self.spend(1, span)?;
        Ok(match &expr.kind {
            ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Real(_)
            | ExprKind::Enum(..)
            | ExprKind::Const(_)
            | ExprKind::Param(_) => match self.instance.value(self.design, expr) {
                Ok(value) => Code::Const(self.words_of(&value, span)?[0]),
                Err(NoValue::Undefined(span)) => Code::Undefined(At(span)),
                Err(why) => return Err(Refusal::no_value(self.design, &why)),
            },
            ExprKind::Binder(binder) => match self.scope.binders.get(binder) {
                Some(Binding::Scalar(code)) => code.clone(),
                _ => return Err(self.out_of_scope(span)),
            },
            &ExprKind::Var(var, time) => Code::Slot(self.first_slot(var, time, span)?),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span)?,
            ExprKind::Binary(BinaryOp::And, ..) => {
                let parts = expr.conjuncts().into_iter().map(|part| self.scalar(part));
                Code::all(parts.collect::<Translated<Vec<_>>>()?)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, span)?,
            ExprKind::If(test, yes, no) => {
                Code::choice(self.scalar(test)?, self.scalar(yes)?, self.scalar(no)?)
            }
            ExprKind::Index(..) | ExprKind::Table(..) => self.scalars(expr)?.remove(0),
            ExprKind::Quantified(Quantifier::Forall, binders, body) => {
                self.for_all(binders, body, true)?
            }
            ExprKind::Quantified(Quantifier::Exists, binders, body) => {
                self.for_all(binders, body, false)?.negated()
            }
            ExprKind::Quantified(Quantifier::Count, binders, body) => self.count(binders, body)?,
            ExprKind::Call(call) => {
                let (first, body) = self.call(call, |this| this.scalar(&call.body))?;
                Code::then(first, body)
            }
        })
    }

    pub fn words_of(&self, value: &Value, span: Span) -> Translated<Vec<Word>> {
        let mut words = Vec::new();
        let encoded = self.numbers.encode(value, &mut words);
        encoded.map(|()| words).ok_or_else(|| self.huge(span))
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, span: Span) -> Translated {
        let (code, real) = (self.scalar(operand)?, matches!(operand.ty, Type::Real));
        Ok(match (op, code) {
            (UnaryOp::Old, code) => code,
            (UnaryOp::Not, code) => code.negated(),
            (UnaryOp::Neg, code) => operation(Op::Sub, real, Code::Const(0), code, span),
            (UnaryOp::Abs, Code::Binary(Op::Sub, operands)) => Code::Binary(Op::Distance, operands),
            (UnaryOp::Abs, code) => operation(Op::Distance, real, code, Code::Const(0), span),
        })
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, span: Span) -> Translated {
        if let Type::Array(_) = left.ty {
            let equal = self.arrays_equal(left, right, span)?;
            return Ok(if op == BinaryOp::Ne {
                equal.negated()
            } else {
                equal
            });
        }
        let (a, b) = (self.scalar(left)?, self.scalar(right)?);
        let (op, a, b) = match op {
            BinaryOp::And => return Ok(Code::all([a, b])),
            BinaryOp::Or => return Ok(Code::any([a, b])),
            BinaryOp::Implies => return Ok(Code::any([a.negated(), b])),
            BinaryOp::Eq | BinaryOp::Iff => (Op::Eq, a, b),
            BinaryOp::Ne => (Op::Ne, a, b),
            BinaryOp::Lt => (Op::Lt, a, b),
            BinaryOp::Le => (Op::Le, a, b),
            BinaryOp::Gt => (Op::Lt, b, a),
            BinaryOp::Ge => (Op::Le, b, a),
            BinaryOp::Add => (Op::Add, a, b),
            BinaryOp::Sub => (Op::Sub, a, b),
            BinaryOp::Mul => (Op::Mul, a, b),
            BinaryOp::Div => (Op::Div, a, b),
            BinaryOp::Rem => (Op::Rem, a, b),
            BinaryOp::Min => (Op::Min, a, b),
            BinaryOp::Max => (Op::Max, a, b),
        };
        Ok(operation(op, matches!(left.ty, Type::Real), a, b, span))
    }

    /// Binds a `def`'s arguments while `body` runs. Gives what must be evaluated before it too.
    pub(super) fn call<T>(
        &mut self,
        call: &Call,
        body: impl FnOnce(&mut Self) -> Translated<T>,
    ) -> Translated<(Vec<Code>, T)> {
        let (mut first, mut bindings) = (Vec::new(), Vec::new());
        for (binder, argument) in &call.arguments {
            let values = self.argument(*binder, argument)?;
            let binding = match (&self.design[*binder].ty, &values[..]) {
                (Type::Array(_), _) => self.store(*binder, values, &mut first, Code::assign)?,
                (_, [plain @ (Code::Const(_) | Code::Slot(_))]) => Binding::Scalar(plain.clone()),
                _ => self.store(*binder, values, &mut first, Code::assign)?,
            };
            bindings.push((*binder, binding));
        }
        let bind = |(binder, binding)| (binder, self.scope.binders.insert(binder, binding));
        let outer: Vec<_> = bindings.into_iter().map(bind).collect();
        let result = body(self)?;
        for (binder, binding) in outer {
            self.scope
                .binders
                .extend(binding.map(|binding| (binder, binding)));
        }
        Ok((first, result))
    }

    /// An argument's scalars, each undefined outside the binder's type.
    pub fn argument(&mut self, binder: BinderId, argument: &Expr) -> Translated<Vec<Code>> {
        let domain = self.domain(&self.shape(&self.design[binder].ty)?, argument.span)?;
        let values = self.scalars(argument)?.into_iter();
        Ok(values
            .map(|value| self.within(value, domain, argument.span))
            .collect())
    }

    /// Gives a binder slots of its own, and adds to `stores` what fills them.
    pub fn store<T>(
        &mut self,
        binder: BinderId,
        values: Vec<Code>,
        stores: &mut Vec<T>,
        store: fn(Slot, Code) -> T,
    ) -> Translated<Binding> {
        let Binder { name, ty } = &self.design[binder];
        let mut domain = self.domain(&self.shape(ty)?, name.span)?;
        if let [only] = &values[..] {
            domain = self.reach(only, domain);
        }
        let first = self.allocate(domain, values.len(), name.span)?;
        stores.extend(
            (first..)
                .zip(values)
                .map(|(slot, value)| store(slot, value)),
        );
        Ok(match ty {
            Type::Array(_) => Binding::Array(first),
            _ => Binding::Scalar(Code::Slot(first)),
        })
    }

    /// The bounds of a type whose range may mention anything, and a domain that holds its values.
    pub fn extent(&mut self, ty: &Type, span: Span) -> Translated<(Code, Code, Domain)> {
        let Type::Int { low, high } = ty else {
            let domain = self.domain(&self.shape(ty)?, span)?;
            return Ok((Code::Const(domain.low), Code::Const(domain.high), domain));
        };
        let mut bound = |bound: &Option<Expr>, missing| match bound {
            Some(bound) => self.scalar(bound),
            None => Ok(Code::Const(missing)),
        };
        let (low, high) = (bound(low, BELOW_ALL)?, bound(high, ABOVE_ALL)?);
        let domain = Domain::range(self.bounds(&low).low, self.bounds(&high).high);
        Ok((low, high, domain))
    }

    /// Whether the body has this truth value for all values of the binders.
    fn for_all(&mut self, binders: &[BinderId], body: &Expr, truth: bool) -> Translated {
        let Some((&binder, others)) = binders.split_first() else {
            let body = self.scalar(body)?;
            return Ok(if truth { body } else { body.negated() });
        };
        let Binder { name, ty } = &self.design[binder];
        let (low, high, domain) = self.extent(ty, name.span)?;
        let is_array = matches!(ty, Type::Array(_));
        let each = |this: &mut Self| this.for_all(others, body, truth);
        if !is_array && let Some(instances) = self.unroll(binder, [&low, &high], domain, each)? {
            return Ok(Code::every(instances));
        }
        let width = if is_array {
            self.width(ty, name.span)?
        } else {
            1
        };
        if width > MOST_UNROLLED as usize {
            return Err(self.huge(name.span));
        }
        let first = self.allocate(domain, width, name.span)?;
        let binding = match is_array {
            true => Binding::Array(first),
            false => Binding::Scalar(Code::Slot(first)),
        };
        self.scope.binders.insert(binder, binding);
        let body = self.for_all(others, body, truth)?;
        Ok((first..first + width as Slot).rfold(body, |body, slot| {
            if body == Code::TRUE && !(low.can_fail() || high.can_fail()) {
                return body;
            }
            Code::ForAll(Box::new(ForAll {
                slot,
                domain,
                low: low.clone(),
                high: high.clone(),
                strict: body.can_fail(),
                body,
                at: At(name.span),
            }))
        }))
    }

    /// The code of `each` for every value of a binder, if its bounds are known and close.
    fn unroll(
        &mut self,
        binder: BinderId,
        bounds: [&Code; 2],
        domain: Domain,
        mut each: impl FnMut(&mut Self) -> Translated,
    ) -> Translated<Option<Vec<Code>>> {
        let outer = self.unrolled;
        let copies = domain.count().map(|count| count.saturating_mul(outer));
        let ([Code::Const(_), Code::Const(_)], Some(copies @ ..=MOST_UNROLLED)) = (bounds, copies)
        else {
            return Ok(None);
        };
        self.unrolled = copies;
        let instances = (domain.low..=domain.high).map(|value| {
            let value = Binding::Scalar(Code::Const(value));
            self.scope.binders.insert(binder, value);
            each(self)
        });
        let instances = instances.collect::<Translated<_>>()?;
        self.unrolled = outer;
        Ok(Some(instances))
    }

    fn count(&mut self, binders: &[BinderId], body: &Expr) -> Translated {
        let Some((&binder, others)) = binders.split_first() else {
            return Ok(Code::choice(
                self.scalar(body)?,
                Code::Const(1),
                Code::Const(0),
            ));
        };
        let Binder { name, ty } = &self.design[binder];
        let (low, high, domain) = self.extent(ty, name.span)?;
        let each = |this: &mut Self| this.count(others, body);
        if let Some(parts) = self.unroll(binder, [&low, &high], domain, each)? {
            let add = |sum, part| Code::binary(Op::Add, sum, part, name.span);
            return Ok(parts.into_iter().fold(Code::Const(0), add));
        }
        let slot = self.allocate(domain, 1, name.span)?;
        (self.scope.binders).insert(binder, Binding::Scalar(Code::Slot(slot)));
        Ok(Code::Sum(Box::new(ForAll {
            slot,
            domain,
            low,
            high,
            strict: true,
            body: self.count(others, body)?,
            at: At(name.span),
        })))
    }

    pub fn sort_of(&self, ty: &Type) -> Sort {
        match ty {
            Type::Array(array) => self.sort_of(&array.cell),
            Type::Real => Sort::Real,
            Type::Int { .. } => Sort::Int,
            Type::Bool | Type::Enum(_) => Sort::Listed,
        }
    }
}

pub(crate) fn operation(op: Op, real: bool, left: Code, right: Code, span: Span) -> Code {
    if !real {
        return Code::binary(op, left, right, span);
    }
    let at = At(span);
    Code::Real(op, Box::new(Operands { left, right, at }))
}

impl Code {
    pub(crate) fn assign(slot: Slot, value: Code) -> Code {
        Code::Let(slot, Box::new(value))
    }
}
