//! The design's expressions as code that never wraps or rounds. Conditions are in `condition`.

use gdt_automata::automaton::Slot;
use gdt_automata::controller::{Facts, fits, is_finite};
use gdt_core::design::{
    self as d, BinaryOp, BinderId, ExprKind, Owner, Quantifier, Time, UnaryOp, VarId,
};
use gdt_core::source::Span;
use gdt_core::value::{Real, Value};

use super::agent::Key;
use super::condition::are_harmless;
use super::model::ParamPlace;
use super::writer::{Instant, Writer};
use crate::ir::*;

/// Which of a number's two forms is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Stored,
    /// An integer of 128 bits, or a fraction.
    Wide,
}

impl Writer<'_> {
    /// Writes the statements that the expression needs, and answers with the rest of it.
    pub fn value(&mut self, expr: &d::Expr) -> Expr {
        match expr.ty {
            d::Type::Bool => self.condition(expr),
            d::Type::Real => self.real(expr),
            _ => self
                .constant(expr)
                .unwrap_or_else(|| self.operation(expr, Width::Stored)),
        }
    }

    pub fn number(&mut self, expr: &d::Expr, width: Width) -> Expr {
        match width {
            Width::Stored => self.value(expr),
            Width::Wide => self.wide(expr),
        }
    }

    pub fn facts(&mut self, expr: &d::Expr) -> Facts {
        self.model.numbers.facts(expr, &mut self.locals)
    }

    /// A scalar whose value is known now, by its name if it has one.
    fn constant(&mut self, expr: &d::Expr) -> Option<Expr> {
        if let d::Type::Array(_) = expr.ty {
            return None;
        }
        let value = self.model.known(expr).filter(fits)?;
        Some(match expr.kind {
            ExprKind::Const(_) | ExprKind::Param(_) => self.operation(expr, Width::Stored),
            _ => self.model.literal(&value, &expr.ty),
        })
    }

    pub(super) fn operation(&mut self, expr: &d::Expr, width: Width) -> Expr {
        let (model, design) = (self.model, self.model.design);
        match &expr.kind {
            ExprKind::Const(id) => match &model.consts[id.index()] {
                Some(constant) => constant.read(),
                None => self.number(&design[*id].value, width),
            },
            ExprKind::Param(id) => self.param(*id),
            ExprKind::Binder(binder) => {
                let value = self.binder(*binder);
                self.at_width(value, width, expr.span)
            }
            ExprKind::Var(var, time) => self.variable(*var, *time, expr.span),
            ExprKind::Unary(UnaryOp::Old, operand) => self.number(operand, width),
            ExprKind::Unary(..) | ExprKind::Binary(..) => self.arithmetic(expr, width),
            ExprKind::If(test, yes, no) => self.branch(test, [yes, no], width),
            ExprKind::Index(array, indices) => {
                let whole = self.value(array);
                self.offsets(&array.ty, indices)
                    .iter()
                    .fold(whole, |row, at| row.cell(at))
            }
            ExprKind::Quantified(Quantifier::Count, binders, body) => {
                let count = self.bind("count", int(0));
                self.for_all(binders, &mut |w| {
                    let instance = w.condition(body);
                    w.when(instance, |w| w.set(&count, count.plus(&int(1))));
                });
                count
            }
            ExprKind::Table(binders, body) => self.table(binders, body, &expr.ty),
            ExprKind::Call(call) => self.in_def(call, width),
            ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Real(_)
            | ExprKind::Enum(..)
            | ExprKind::Quantified(..) => {
                model.refuse_size(expr.span, "this number");
                zero(&model.ty(&expr.ty))
            }
        }
    }

    pub fn param(&self, id: d::ParamId) -> Expr {
        match &self.model.params[id.index()] {
            ParamPlace::Fixed(constant) => constant.read(),
            ParamPlace::Field(position) => self.params.field(*position),
        }
    }

    pub fn binder(&self, binder: BinderId) -> Expr {
        match (
            self.bound.iter().rfind(|bound| bound.0 == binder),
            &self.plain.agent,
        ) {
            (Some((_, value)), _) => value.clone(),
            (None, Some(agent)) if self.store().agent.id == Some(binder) => agent.get("id"),
            (None, _) => self.memory(Key::Slot(Slot::Binder(binder))),
        }
    }

    pub fn variable(&self, var: VarId, time: Time, span: Span) -> Expr {
        let model = self.model;
        if model.design[var].ghost {
            let help = "test a real variable, or drop `ghost` from this one";
            model.refuse(span, "a controller has no ghost variables", help);
            return zero(&model.ty(&model.design[var].ty));
        }
        match (
            time,
            self.since,
            self.next.iter().find(|next| next.0 == var),
        ) {
            (Time::Primed, _, Some(next)) => next.1.clone(),
            (Time::Plain, Some(node), _) => self.memory(Key::Slot(Slot::Saved(node, var))),
            _ => self.selected(var, self.instant(time), |var| {
                self.place(var, self.instant(time))
            }),
        }
    }

    /// The value that `of` gives for the variable or, for a tree's parameter, for what it stands for.
    pub fn selected(&self, var: VarId, at: &Instant, of: impl Fn(VarId) -> Expr) -> Expr {
        let (Owner::OwnParameter(_) | Owner::EnvParameter(_)) = self.model.design[var].owner else {
            return of(var);
        };
        let (selector, chosen) = (
            self.store().selector(var),
            self.memory_at(Key::Selected(var), at),
        );
        let mut targets = selector.targets.iter().enumerate().rev();
        let last = of(*targets.next().expect("a use passes a variable").1);
        targets.fold(last, |others, (position, &target)| {
            chosen
                .eq(&selector.decl.at(position))
                .select(&of(target), &others)
        })
    }

    /// Where a variable is, which is not a tree's parameter.
    pub fn place(&self, var: VarId, at: &Instant) -> Expr {
        let variable = &self.model.design[var];
        match (variable.owner, self.model.fields.get(&var), &at.agent) {
            (Owner::Goal(_), ..) => self.memory_at(Key::Slot(Slot::Local(var)), at),
            (Owner::Agent(_), Some(&field), Some(agent)) => agent.get("own").field(field),
            (Owner::World | Owner::Shared, Some(&field), _) => at.env.field(field),
            // It is a ghost, and the design has been refused.
            _ => zero(&self.model.ty(&variable.ty)),
        }
    }

    fn real(&mut self, expr: &d::Expr) -> Expr {
        let Facts::Real(accuracy) = self.facts(expr) else {
            unreachable!("this is a real");
        };
        let constant = accuracy.constant.map(Value::Real);
        if constant.as_ref().is_some_and(|value| !fits(value)) {
            self.model.refuse_size(expr.span, "this number");
        }
        if accuracy.bits.is_some() {
            let value = self.wide(expr);
            let prim = if accuracy.precision.is_exact_when_stored() {
                Prim::ExactStore
            } else {
                Prim::ExactRound
            };
            return self.checked("stored", prim, &[&value], Type::Real, expr.span);
        }
        match (self.constant(expr), constant) {
            (Some(value), _) => value,
            // It follows from a `def`'s arguments.
            (None, Some(value)) => self.model.literal(&value, &expr.ty),
            (None, None) => self.operation(expr, Width::Stored),
        }
    }

    fn wide(&mut self, expr: &d::Expr) -> Expr {
        let facts = self.facts(expr);
        let Facts::Real(accuracy) = &facts else {
            self.model.has_wide_integers.set(true);
            let is_written_out = matches!(expr.kind, ExprKind::Int(_)) && facts.is_wide();
            let known = match self.model.known(expr).filter(|_| !is_written_out) {
                Some(Value::Int(value)) => i128::try_from(&value).ok(),
                _ => None,
            };
            let value = match known {
                Some(value) => Expr::new(Kind::Int(value), Type::Wide),
                None if facts.is_wide() => self.operation(expr, Width::Wide),
                None => self.value(expr),
            };
            return self.at_width(value, Width::Wide, expr.span);
        };
        let most = &self.model.fraction_bits;
        most.set(most.get().max(accuracy.width()));
        let (prim, argument) = match (&accuracy.constant, accuracy.bits) {
            (_, None) => (Prim::ExactOf, self.value(expr)),
            (Some(value), Some(_)) => (Prim::ExactRatio, text(ratio(value))),
            (None, Some(_)) => return self.operation(expr, Width::Wide),
        };
        self.checked("exact", prim, &[&argument], Type::Fraction, expr.span)
    }

    fn at_width(&mut self, value: Expr, width: Width, span: Span) -> Expr {
        match (&value.ty, width) {
            (Type::Wide, Width::Stored) => {
                self.checked("narrow", Prim::Narrow, &[&value], Type::Int, span)
            }
            (Type::Int, Width::Wide) => Prim::Widen.call(&[&value], Type::Wide),
            _ => value,
        }
    }

    pub fn checked(
        &mut self,
        hint: &str,
        prim: Prim,
        operands: &[&Expr],
        ty: Type,
        span: Span,
    ) -> Expr {
        let place = self.model.place(span);
        self.bind(hint, prim.call(&[operands, &[&place]].concat(), ty))
    }

    fn arithmetic(&mut self, expr: &d::Expr, wanted: Width) -> Expr {
        let (model, span, mut width) = (self.model, expr.span, wanted);
        if let d::Type::Int { .. } = expr.ty
            && (wanted == Width::Wide || model.numbers.has_wide_operand(expr, &mut self.locals))
        {
            if !self.may_overflow && model.numbers.is_too_wide(expr, &mut self.locals) {
                model.refuse_size(span, "the types allow this a value of more than 128 bits");
            }
            width = Width::Wide;
        }
        let result = match &expr.kind {
            ExprKind::Unary(op, operand) => {
                let value = self.number(operand, width);
                let (value, nothing) = (self.shorten("value", value.clone()), zero(&value.ty));
                let negated = self.checked(
                    "negated",
                    Prim::Sub,
                    &[&nothing, &value],
                    value.ty.clone(),
                    span,
                );
                if *op == UnaryOp::Abs {
                    value.lt(&nothing).select(&negated, &value)
                } else {
                    negated
                }
            }
            ExprKind::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|side| self.number(side, width));
                self.binary(*op, a, b, span)
            }
            _ => unreachable!("this is arithmetic"),
        };
        self.at_width(result, wanted, span)
    }

    fn binary(&mut self, op: BinaryOp, a: Expr, mut b: Expr, span: Span) -> Expr {
        let (hint, prim) = match op {
            BinaryOp::Add => ("sum", Prim::Add),
            BinaryOp::Sub => ("difference", Prim::Sub),
            BinaryOp::Mul => ("product", Prim::Mul),
            BinaryOp::Div => ("quotient", Prim::Div),
            BinaryOp::Rem => ("remainder", Prim::Rem),
            BinaryOp::Min | BinaryOp::Max => {
                let (a, b) = (self.shorten("left", a), self.shorten("right", b));
                return if op == BinaryOp::Min {
                    b.lt(&a)
                } else {
                    b.gt(&a)
                }
                .select(&b, &a);
            }
            _ => unreachable!("a condition is no number"),
        };
        if let Prim::Div | Prim::Rem = prim {
            b = self.shorten("divisor", b);
            self.require(b.ne(&zero(&b.ty)), "defined", &self.model.place(span));
        }
        self.checked(hint, prim, &[&a, &b], a.ty.clone(), span)
    }

    fn branch(&mut self, test: &d::Expr, sides: [&d::Expr; 2], width: Width) -> Expr {
        let test = self.condition(test);
        if let Some(taken) = test.as_bool() {
            return self.number(sides[usize::from(!taken)], width);
        }
        let [mut yes, mut no] = sides.map(|side| self.nested(|w| w.number(side, width)));
        if are_harmless(&yes.0) && are_harmless(&no.0) {
            self.body.extend(yes.0.into_iter().chain(no.0));
            return test.select(&yes.1, &no.1);
        }
        let result = self.bind("either", zero(&yes.1.ty));
        yes.0.push(Stmt::Assign(result.clone(), yes.1));
        no.0.push(Stmt::Assign(result.clone(), no.1));
        self.body.push(Stmt::If(test, yes.0, no.0));
        result
    }

    fn in_def(&mut self, call: &d::Call, width: Width) -> Expr {
        let mut arguments = Vec::new();
        let locals = self.model.numbers.arguments(call, &mut self.locals);
        for ((binder, argument), (_, facts)) in call.arguments.iter().zip(&locals) {
            let d::Binder { name, ty } = &self.model.design[*binder];
            let value = match facts.is_wide() {
                true => self.number(argument, Width::Wide),
                false => {
                    let value = self.value(argument);
                    self.fit(&name.text, value, ty, "defined", argument.span)
                }
            };
            arguments.push((*binder, self.shorten(&name.text, value)));
        }
        let outer = (self.bound.len(), self.locals.len());
        self.bound.extend(arguments);
        self.locals.extend(locals);
        let result = self.number(&call.body, width);
        self.bound.truncate(outer.0);
        self.locals.truncate(outer.1);
        result
    }

    /// Where the cell with these indices is in an array of this type.
    pub fn offsets(&mut self, ty: &d::Type, indices: &[d::Expr]) -> Vec<Expr> {
        let d::Type::Array(array) = ty else {
            unreachable!("only an array has cells");
        };
        let offset = |(index, ty): (&d::Expr, &d::Type)| {
            let (value, (low, length)) = (self.value(index), self.model.extent(ty));
            let d::Type::Int { .. } = ty else {
                return value.ordinal();
            };
            let value = self.shorten("index", value);
            let high = int(low.saturating_add(length as i64 - 1));
            let is_within = value
                .ge(&int(low))
                .and(&value.le(&high))
                .and(&truth(length > 0));
            self.require(is_within.clone(), "defined", &self.model.place(index.span));
            if is_within.as_bool() == Some(false) {
                int(0)
            } else {
                value.minus(&int(low))
            }
        };
        indices.iter().zip(&array.indices).map(offset).collect()
    }

    fn table(&mut self, binders: &[BinderId], body: &d::Expr, ty: &d::Type) -> Expr {
        let (model, mut varies) = (self.model, false);
        let (d::Type::Array(array), empty) = (ty, zero(&model.ty(ty))) else {
            unreachable!("a table is an array");
        };
        body.walk(model.design, &mut |part| {
            varies |= matches!(part.kind, ExprKind::Binder(binder) if binders.contains(&binder));
        });
        if empty.ty.cells().1.contains(&0) {
            return empty;
        }
        let same = (!varies).then(|| self.value(body));
        if same
            .as_ref()
            .is_some_and(|cell| cell.as_int() == Some(0) || matches!(*cell.kind, Kind::Zero))
        {
            return empty;
        }
        let (same, table) = (
            same.map(|cell| self.shorten("fill", cell)),
            self.bind("table", empty),
        );
        self.for_all(binders, &mut |w| {
            let offsets = binders
                .iter()
                .zip(&array.indices)
                .map(|(&binder, ty)| w.binder(binder).ordinal().minus(&int(model.extent(ty).0)));
            let place = offsets.fold(table.clone(), |row, at| row.cell(&at));
            let value = same.clone().unwrap_or_else(|| w.value(body));
            w.set(&place, value);
        });
        table
    }

    /// Loops over every value of the binders.
    pub(super) fn for_all(&mut self, binders: &[BinderId], write: &mut dyn FnMut(&mut Self)) {
        let Some((&binder, inner)) = binders.split_first() else {
            return write(self);
        };
        let d::Binder { name, ty } = &self.model.design[binder];
        let [first, last] = self.limits(name, ty);
        self.each(&name.text, first, last, |w, position| {
            w.bound.push((binder, position.decoded(&w.model.ty(ty))));
            w.for_all(inner, write);
            w.bound.pop();
        });
    }

    /// The least and the greatest value of a finite type, or their positions.
    pub fn limits(&mut self, name: &d::Name, ty: &d::Type) -> [Expr; 2] {
        if !is_finite(ty) {
            let why = "this has too many values to try each";
            self.model
                .refuse(name.span, why, "give it a range, such as `0..N`");
        }
        match ty {
            d::Type::Int {
                low: Some(low),
                high: Some(high),
            } => [("first", low), ("last", high)].map(|(hint, bound)| {
                let bound = self.value(bound);
                self.shorten(hint, bound)
            }),
            d::Type::Enum(id) => [0, self.model.design[*id].values.len() as i64 - 1].map(int),
            _ => [0, 1].map(int),
        }
    }
}

pub fn ratio(value: &Real) -> String {
    format!("{}/{}", value.numerator(), value.denominator())
}
