//! How each number of a design must be computed, and where no way would be right.

use std::cell::Cell;

use dashu_int::ops::Abs;
use gdt_core::codes::{ROUNDING, TOO_LARGE_TO_BUILD};
use gdt_core::design::*;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::{Int, Real, Value};
use rustc_hash::FxHashMap;

use super::flows::{Flows, Holder, Store};
use super::integers::{Bounded, Interval};
use super::reals::{Accuracy, Landmarks, Precision};
use super::scalar;
use crate::instance::Instance;

const STORED_BITS: usize = 64;
const WIDE_BITS: usize = 128;

/// What is known of an expression's value. For an array of reals, of each cell.
#[derive(Clone, Debug)]
pub enum Facts {
    Integer(Interval),
    Real(Accuracy),
    Other,
}

impl Facts {
    /// Whether it needs more than what is stored: an integer of 128 bits, or a fraction.
    pub fn is_wide(&self) -> bool {
        match self {
            Facts::Integer(interval) => !interval.fits(STORED_BITS),
            Facts::Real(accuracy) => accuracy.bits.is_some(),
            Facts::Other => false,
        }
    }
}

/// The arguments of the `def`s around an expression.
pub type Locals = Vec<(BinderId, Facts)>;

pub struct Numbers<'a> {
    design: &'a Design,
    instance: Instance,
    flows: Flows,
    pub landmarks: Landmarks,
    /// Of what each holder of reals may hold. One that is missing is given exact values.
    held: FxHashMap<Holder, Precision>,
    /// Unprimed variables are being read after the step's action.
    is_afterwards: Cell<bool>,
}

impl<'a> Numbers<'a> {
    pub fn new(design: &'a Design, instance: Instance) -> Self {
        let mut numbers = Self {
            design,
            flows: Flows::of(design, &instance),
            instance,
            landmarks: Landmarks::default(),
            held: FxHashMap::default(),
            is_afterwards: Cell::new(false),
        };
        numbers.landmarks = Landmarks::new(numbers.real_constants());
        numbers.follow_reals();
        numbers
    }

    fn known(&self, expr: &Expr) -> Option<Value> {
        self.instance.value(self.design, expr).ok()
    }

    /// All that a controller evaluates or that is claimed of it, before an action.
    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let stored = self.flows.stores.iter().map(|store| &store.value);
        stored.chain(&self.flows.formulas)
    }

    fn real_constants(&self) -> Vec<Real> {
        let (design, flows) = (self.design, &self.flows);
        let mut pending = Vec::from_iter(self.expressions());
        pending.extend(flows.constraints.iter().chain(&flows.starts));
        pending.extend(&flows.afterwards);
        pending.extend(&design.assumptions);
        pending.extend(design.consts.iter().map(|declared| &declared.value));
        pending.extend(design.params.iter().flat_map(|param| &param.default));
        let mut found = Vec::new();
        while let Some(expr) = pending.pop() {
            match matches!(expr.ty, Type::Real).then(|| self.known(expr)) {
                Some(Some(Value::Real(value))) => found.push(value),
                _ => expr.for_each_part(design, |part| pending.push(part)),
            }
        }
        found
    }

    /// Finds the least precision that each holder may have, as a fixed point over all stores.
    fn follow_reals(&mut self) {
        let is_real = |store: &&Store| matches!(scalar(&store.value.ty), Type::Real);
        let all = std::mem::take(&mut self.flows.stores);
        let stores = Vec::from_iter(all.iter().filter(is_real));
        let first = |holder| match holder {
            Holder::Var(var) if self.flows.supplied.contains(&var) => Precision::Double,
            Holder::Var(_) | Holder::Binder(_) => Precision::Zero,
        };
        let at_first = FxHashMap::from_iter(stores.iter().map(|it| (it.holder, first(it.holder))));
        let (mut given, mut has_changed) = (vec![Precision::Zero; stores.len()], true);
        self.held = at_first.clone();
        while std::mem::take(&mut has_changed) {
            for (position, store) in stores.iter().enumerate() {
                let precision = |it: &Self| it.accuracy(&store.value, &mut Vec::new()).precision;
                let (mut new, held) = (precision(self).stored(), self.held[&store.holder]);
                // What is made only once does not read its own result.
                if let (Precision::Drifted(at), false) = (new, store.repeats) {
                    let others = (0..stores.len())
                        .filter(|&other| other != position && stores[other].holder == store.holder);
                    let before = others.fold(at_first[&store.holder], |a, b| a.join(given[b]));
                    self.held.insert(store.holder, before);
                    if precision(self).rounding().is_none() {
                        new = Precision::Rounded(at);
                    }
                }
                new = given[position].join(new);
                has_changed |= std::mem::replace(&mut given[position], new) != new;
                self.held.insert(store.holder, held.join(new));
            }
        }
        self.flows.stores = all;
    }

    pub fn facts(&self, expr: &Expr, locals: &mut Locals) -> Facts {
        match (&expr.ty, scalar(&expr.ty)) {
            (Type::Int { .. }, _) => Facts::Integer(self.interval(expr, locals)),
            (_, Type::Real) => Facts::Real(self.accuracy(expr, locals)),
            _ => Facts::Other,
        }
    }

    /// What the body of a `def` may take for granted of its arguments.
    pub fn arguments(&self, call: &Call, locals: &mut Locals) -> Locals {
        let argument = |(binder, argument): &(BinderId, Expr)| {
            let facts = match (self.facts(argument, locals), &self.design[*binder].ty) {
                (Facts::Integer(interval), ty @ Type::Int { high: Some(_), .. }) => {
                    Facts::Integer(interval.meet(self.range(ty, locals)))
                }
                (facts, _) => facts,
            };
            (*binder, facts)
        };
        call.arguments.iter().map(argument).collect()
    }

    fn in_body<T>(
        &self,
        call: &Call,
        locals: &mut Locals,
        ask: impl FnOnce(&mut Locals) -> T,
    ) -> T {
        let (outer, arguments) = (locals.len(), self.arguments(call, locals));
        locals.extend(arguments);
        let answer = ask(locals);
        locals.truncate(outer);
        answer
    }

    /// Of an integer type, or of the cells of an array type.
    fn range(&self, ty: &Type, locals: &mut Locals) -> Interval {
        let Type::Int { low, high } = scalar(ty) else {
            unreachable!("only an integer has a range");
        };
        let mut end = |end: &Option<Expr>| end.as_ref().map(|end| self.interval(end, locals));
        Interval::of_range(end(low), end(high))
    }

    /// Of an integer, or of each cell of an array.
    fn interval(&self, expr: &Expr, locals: &mut Locals) -> Interval {
        let design = self.design;
        let stored = |ty, locals: &mut Locals| self.range(ty, locals).clamped(STORED_BITS);
        match &expr.kind {
            ExprKind::Int(value) => Interval::point(value.clone()),
            ExprKind::Const(id) => match (self.known(expr), &expr.ty) {
                (Some(Value::Int(value)), _) => Interval::point(value),
                _ => self.interval(&design[*id].value, locals),
            },
            ExprKind::Param(id) => match &design[*id].fixed {
                Some(Value::Int(value)) => Interval::point(value.clone()),
                _ => stored(&design[*id].ty, locals),
            },
            ExprKind::Var(var, _) => stored(&design[*var].ty, locals),
            ExprKind::Binder(binder) => {
                match (local(locals, *binder), self.flows.indices.get(binder)) {
                    (Some(Facts::Integer(interval)), _) => interval.clone(),
                    (_, Some([low, high])) => {
                        let (low, high) = (self.interval(low, locals), self.interval(high, locals));
                        // Its invariants see it one past the last.
                        let past =
                            Interval::apply(BinaryOp::Add, &high, &Interval::point(Int::ONE));
                        low.hull(past).clamped(STORED_BITS)
                    }
                    _ => stored(&design[*binder].ty, locals),
                }
            }
            ExprKind::Unary(UnaryOp::Old, operand) => self.interval(operand, locals),
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                let (result, has_wide_operand) = self.operation(expr, locals);
                match result.bounded == Bounded::ByWidth && !has_wide_operand {
                    true => result.clamped(STORED_BITS),
                    false => result.clamped(WIDE_BITS),
                }
            }
            ExprKind::If(_, yes, no) => self.interval(yes, locals).hull(self.interval(no, locals)),
            ExprKind::Index(whole, _) | ExprKind::Table(_, whole) => {
                self.interval(whole, locals).clamped(STORED_BITS)
            }
            ExprKind::Call(call) => self.in_body(call, locals, |it| self.interval(&call.body, it)),
            // No controller counts for longer.
            ExprKind::Quantified(..) => {
                Interval::between(Int::ZERO, Int::ONE << 48, Bounded::Loosely)
            }
            ExprKind::Bool(_) | ExprKind::Real(_) | ExprKind::Enum(..) => {
                unreachable!("this is no integer")
            }
        }
    }

    /// All that arithmetic on integers may give, and whether one of its operands is wide.
    fn operation(&self, expr: &Expr, locals: &mut Locals) -> (Interval, bool) {
        match &expr.kind {
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.interval(left, locals), self.interval(right, locals));
                let is_wide = !a.fits(STORED_BITS) || !b.fits(STORED_BITS);
                (Interval::apply(*op, &a, &b), is_wide)
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.interval(operand, locals);
                let is_wide = !operand.fits(STORED_BITS);
                match op {
                    UnaryOp::Neg => (operand.negated(), is_wide),
                    UnaryOp::Abs => (operand.absolute(), is_wide),
                    UnaryOp::Old | UnaryOp::Not => (operand, is_wide),
                }
            }
            _ => (self.interval(expr, locals), false),
        }
    }

    /// Whether an integer is worked out from one that is wide.
    pub fn has_wide_operand(&self, expr: &Expr, locals: &mut Locals) -> bool {
        self.operation(expr, locals).1
    }

    /// Whether the types allow this integer a value that not even a wide one holds.
    pub fn is_too_wide(&self, expr: &Expr, locals: &mut Locals) -> bool {
        let result = self.operation(expr, locals).0;
        result.bounded == Bounded::ByTypes && !result.fits(WIDE_BITS)
    }

    fn accuracy(&self, expr: &Expr, locals: &mut Locals) -> Accuracy {
        let constant = |value| Accuracy::constant(value, &self.landmarks, expr.span);
        let held = |holder| Accuracy::held(*self.held.get(&holder).unwrap_or(&Precision::Double));
        let is_arithmetic = matches!(expr.kind, ExprKind::Unary(..) | ExprKind::Binary(..));
        match (!is_arithmetic).then(|| self.known(expr)).flatten() {
            Some(Value::Real(value)) => return constant(value),
            Some(array) if !matches!(expr.kind, ExprKind::Table(..)) => {
                return Accuracy::held(self.precision_of_cells(&array, expr.span));
            }
            _ => {}
        }
        match &expr.kind {
            ExprKind::Const(id) => self.accuracy(&self.design[*id].value, locals),
            ExprKind::Param(_) => Accuracy::held(Precision::Double),
            ExprKind::Var(var, Time::Plain)
                if self.flows.sensed_anew.contains(var) && !self.is_afterwards.get() =>
            {
                Accuracy::held(Precision::Double)
            }
            ExprKind::Var(var, _) => held(Holder::Var(*var)),
            ExprKind::Binder(binder) => match local(locals, *binder) {
                Some(Facts::Real(accuracy)) => accuracy.clone(),
                _ => held(Holder::Binder(*binder)),
            },
            ExprKind::Unary(op, operand) => {
                let operand = self.accuracy(operand, locals);
                match (op, operand.constant.clone()) {
                    (UnaryOp::Neg, Some(value)) => constant(-value),
                    (UnaryOp::Abs, Some(value)) => constant(value.abs()),
                    _ => operand,
                }
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.accuracy(left, locals), self.accuracy(right, locals));
                Accuracy::apply(*op, a, b, &self.landmarks, expr.span)
            }
            ExprKind::If(_, yes, no) => self.accuracy(yes, locals).join(self.accuracy(no, locals)),
            ExprKind::Index(whole, _) | ExprKind::Table(_, whole) => {
                Accuracy::held(self.accuracy(whole, locals).precision.stored())
            }
            ExprKind::Call(call) => self.in_body(call, locals, |it| self.accuracy(&call.body, it)),
            ExprKind::Real(value) => constant(value.clone()),
            ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Enum(..)
            | ExprKind::Quantified(..) => {
                unreachable!("this is no real")
            }
        }
    }

    /// The cells of a constant array are the nearest doubles.
    fn precision_of_cells(&self, value: &Value, span: Span) -> Precision {
        match value {
            Value::Array(cells) => (cells.chunk_by(PartialEq::eq))
                .map(|alike| self.precision_of_cells(&alike[0], span))
                .fold(Precision::Zero, Precision::join),
            Value::Real(cell) => match Accuracy::constant(cell.clone(), &self.landmarks, span) {
                cell if cell.bits.is_some() => Precision::Drifted(span),
                cell => cell.precision,
            },
            Value::Bool(_) | Value::Int(_) | Value::Enum(..) => unreachable!("this is no real"),
        }
    }

    /// Whether the expression is a variable, or a cell of one, that may hold a rounded value. An
    /// equation that gives it its value holds only of both sides as they are stored.
    pub fn holds_rounded(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(var, Time::Plain) if self.flows.sensed_anew.contains(var) => false,
            ExprKind::Var(var, _) => (self.held.get(&Holder::Var(*var)))
                .is_some_and(|precision| precision.rounding().is_some()),
            ExprKind::Index(array, _) => self.holds_rounded(array),
            _ => false,
        }
    }

    /// The places where a controller would depart from the design.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        let mut found =
            Vec::from_iter((self.flows.stores.iter()).filter_map(|it| self.overflow(it)));
        let plain = self.expressions().map(|expr| (expr, false));
        let outcomes = self.flows.constraints.iter().map(|expr| (expr, true));
        for (expr, is_outcome) in plain.chain(outcomes) {
            self.find_doubts(expr, is_outcome, &mut Vec::new(), &mut found);
        }
        self.is_afterwards.set(true);
        for expr in &self.flows.afterwards {
            self.find_doubts(expr, false, &mut Vec::new(), &mut found);
        }
        self.is_afterwards.set(false);
        found
    }

    /// A value that its holder's type allows, and that the holder has no room for.
    fn overflow(&self, store: &Store) -> Option<Diagnostic> {
        let (name, ty) = store.holder.declared(self.design);
        let Type::Int { .. } = scalar(ty) else {
            return None;
        };
        let (allowed, mut value) = (self.range(ty, &mut Vec::new()), &store.value);
        while let ExprKind::Table(_, cell) = &value.kind {
            value = cell;
        }
        let possible = self.interval(value, &mut Vec::new()).meet(allowed.clone());
        (allowed.bounded == Bounded::ByTypes && !possible.fits(STORED_BITS)).then(|| {
            Diagnostic::error(TOO_LARGE_TO_BUILD, "this is too large for a controller")
                .label(value.span, "this may need more than 64 bits")
                .label(name.span, "and this type allows that")
                .help("narrow the type to fit a signed integer of 64 bits")
        })
    }

    fn find_doubts(
        &self,
        expr: &Expr,
        is_outcome: bool,
        locals: &mut Locals,
        found: &mut Vec<Diagnostic>,
    ) {
        if let ExprKind::Call(call) = &expr.kind {
            for (_, argument) in &call.arguments {
                self.find_doubts(argument, is_outcome, locals, found);
            }
            let body = |it: &mut Locals| self.find_doubts(&call.body, is_outcome, it, found);
            return self.in_body(call, locals, body);
        }
        if let (ExprKind::Binary(op, left, right), Type::Bool) = (&expr.kind, &expr.ty)
            && let Type::Real = scalar(&left.ty)
            && !(is_outcome
                && *op == BinaryOp::Eq
                && [left, right].iter().any(|it| self.is_assigned(it)))
            && let Some(rounded) = self.doubt([left, right].map(|it| self.accuracy(it, locals)))
        {
            found.push(rounding(expr.span, rounded));
        }
        expr.for_each_part(self.design, |part| {
            self.find_doubts(part, is_outcome, locals, found)
        });
    }

    fn is_assigned(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Var(_, time) => *time == Time::Primed && self.holds_rounded(expr),
            ExprKind::Index(array, _) => self.is_assigned(array),
            _ => false,
        }
    }

    /// The rounding that could change a comparison of the two.
    fn doubt(&self, [a, b]: [Accuracy; 2]) -> Option<Span> {
        let is_safe = |value: &Accuracy, other: &Accuracy| {
            matches!(value.precision, Precision::Rounded(_))
                && (other.constant.as_ref()).is_some_and(|it| self.landmarks.keeps_order_with(it))
        };
        let rounded = a.precision.join(b.precision).rounding();
        rounded.filter(|_| !is_safe(&a, &b) && !is_safe(&b, &a))
    }
}

fn local(locals: &Locals, binder: BinderId) -> Option<&Facts> {
    let found = locals.iter().rfind(|local| local.0 == binder);
    found.map(|local| &local.1)
}

fn rounding(comparison: Span, rounded: Span) -> Diagnostic {
    Diagnostic::error(ROUNDING, "rounding could change this comparison")
        .label(
            comparison,
            "a controller may get another answer than the design",
        )
        .label(
            rounded,
            "it depends on this value, which is rounded to be stored",
        )
        .help(
            "count in whole units with an integer, such as millilitres; or compare the formula \
             itself, which is exact, and not a stored result",
        )
}
