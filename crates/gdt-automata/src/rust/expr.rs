//! Expressions as Rust that never wraps or panics. Conditions are in `condition`.

use gdt_core::design::*;
use gdt_core::source::Span;
use gdt_core::value::Value;

use super::layout::{CALL, Stmt, line};
use super::model::{fits, integer, is_finite};
use super::wide::Width;
use super::writer::{Binding, Code, Writer};
use crate::automaton::Slot;

impl Writer<'_> {
    /// Writes the statements that the expression needs, and answers with the rest of it.
    pub fn expr(&mut self, expr: &Expr) -> Code {
        match expr.ty {
            Type::Bool => self.condition(expr, true),
            Type::Real => self.real(expr),
            _ => (self.constant(expr)).unwrap_or_else(|| self.operation(expr, Width::Stored)),
        }
    }

    /// A scalar whose value is known now, by its name if it has one.
    pub(super) fn constant(&self, expr: &Expr) -> Option<Code> {
        let model = self.model;
        if let Type::Array(_) = expr.ty {
            return None;
        }
        let value = model.known(expr).filter(fits)?;
        let name = match expr.kind {
            ExprKind::Const(id) => model.consts[id.index()].clone(),
            ExprKind::Param(id) => Some(model.params[id.index()].clone()),
            _ => None,
        };
        let text = name.unwrap_or_else(|| model.literal(&value, &expr.ty));
        let code = Code::new(text, model.rust_type(&expr.ty));
        Some(Code {
            known: Some(value),
            ..code
        })
    }

    pub(super) fn operation(&mut self, expr: &Expr, width: Width) -> Code {
        let (model, design) = (self.model, self.model.design);
        let ty = self.type_at(&expr.ty, width);
        match &expr.kind {
            ExprKind::Const(id) => match &model.consts[id.index()] {
                Some(name) => Code::new(name, ty),
                None => self.number(&design[*id].value, width),
            },
            ExprKind::Param(id) => {
                let name = &model.params[id.index()];
                match design[*id].fixed {
                    Some(_) => Code::new(name, ty),
                    None => Code::new(format!("{}.{name}", self.params), ty),
                }
            }
            ExprKind::Binder(binder) => match self.binder(*binder) {
                value if value.ty == "i128" && width == Width::Stored => {
                    self.narrowed(value, expr.span)
                }
                value => value,
            },
            ExprKind::Var(var, time) => self.variable(*var, *time, expr.span),
            ExprKind::Unary(UnaryOp::Old, operand) => self.number(operand, width),
            ExprKind::Unary(..) | ExprKind::Binary(..) => self.arithmetic(expr, width),
            ExprKind::If(test, yes, no) => self.branch(test, &ty, |w, taken| {
                w.number(if taken { yes } else { no }, width)
            }),
            ExprKind::Index(array, indices) => {
                let whole = self.expr(array);
                let is_short = whole.text.len() < 32 && !whole.text.starts_with('[');
                let whole = if is_short || !whole.text.contains(['[', '(']) {
                    whole
                } else {
                    self.named("row", whole)
                };
                let cell = self.subscripts(&array.ty, indices, whole.text.len());
                Code::new(format!("{}{cell}", whole.text.trim_start_matches('*')), ty)
            }
            ExprKind::Quantified(Quantifier::Count, binders, body) => {
                let count = self.declare("count", true, "i64", line("0_i64".to_owned()));
                self.for_all(binders, &mut |w| {
                    let instance = w.condition(body, true);
                    let instance = w.named("counts", instance);
                    w.line(format!("{} += i64::from({});", count.text, instance.text));
                });
                count
            }
            ExprKind::Table(binders, body) => self.table(binders, body, &expr.ty),
            ExprKind::Call(call) => self.with_arguments(call, |w| w.number(&call.body, width)),
            _ => {
                model.refuse_size(expr.span, "this number");
                Code::integer(0)
            }
        }
    }

    pub fn binder(&mut self, binder: BinderId) -> Code {
        if let Some((_, code)) = self.bound.iter().rfind(|bound| bound.0 == binder) {
            return code.clone();
        }
        let store = self.store.expect("only an agent has binders in its memory");
        let ty = self.model.rust_type(&self.model.design[binder].ty);
        Code::new(format!("self.{}", store.binder(binder)), ty)
    }

    pub fn variable(&mut self, var: VarId, time: Time, span: Span) -> Code {
        let (model, instant) = (self.model, self.instant(time));
        let ty = model.rust_type(&model.design[var].ty);
        if model.design[var].ghost {
            let help = "test a real variable, or drop `ghost` from this one";
            model.refuse(span, "a controller has no ghost variables", help);
            return Code::new("ghost", ty);
        }
        if let (Time::Primed, Some(next)) = (time, self.next.iter().find(|next| next.0 == var)) {
            return next.1.clone();
        }
        let text = match (self.store, time, self.since) {
            (Some(store), Time::Plain, Some(node)) => {
                format!("self.{}", store.slot(Slot::Saved(node, var)))
            }
            (Some(store), ..) => store.read(var, instant),
            (None, ..) => format!("{}.{}", instant.env, model.fields[&var]),
        };
        Code::new(text, ty)
    }

    fn arithmetic(&mut self, expr: &Expr, wanted: Width) -> Code {
        let (function, operands) = match &expr.kind {
            ExprKind::Unary(UnaryOp::Neg, operand) => ("neg", vec![operand]),
            ExprKind::Unary(UnaryOp::Abs, operand) => ("abs", vec![operand]),
            ExprKind::Binary(BinaryOp::Add, a, b) => ("add", vec![a, b]),
            ExprKind::Binary(BinaryOp::Sub, a, b) => ("sub", vec![a, b]),
            ExprKind::Binary(BinaryOp::Mul, a, b) => ("mul", vec![a, b]),
            ExprKind::Binary(BinaryOp::Div, a, b) => ("div", vec![a, b]),
            ExprKind::Binary(BinaryOp::Rem, a, b) => ("rem", vec![a, b]),
            ExprKind::Binary(BinaryOp::Min, a, b) => ("min", vec![a, b]),
            ExprKind::Binary(BinaryOp::Max, a, b) => ("max", vec![a, b]),
            _ => unreachable!("a condition is no number"),
        };
        let (numbers, mut width) = (&self.model.numbers, wanted);
        if let Type::Int { .. } = expr.ty
            && (wanted == Width::Wide || numbers.has_wide_operand(expr, &mut self.locals))
        {
            self.admit_wide(expr);
            width = Width::Wide;
        }
        let operands = Vec::from_iter(operands.into_iter().map(|it| self.number(it, width)));
        let place = [self.place(expr.span)];
        let call = match (function, width) {
            ("min" | "max", _) => self.call(function, operands, &[]),
            ("rem", Width::Wide) => self.call(&self.wide_function("rem"), operands, &place) + "?",
            _ => self.call(function, operands, &place) + "?",
        };
        let result = Code::new(call, self.type_at(&expr.ty, width));
        match width == wanted {
            true => result,
            false => self.narrowed(result, expr.span),
        }
    }

    /// An `if`, whose branches `side` writes.
    pub(super) fn branch(
        &mut self,
        test: &Expr,
        ty: &str,
        mut side: impl FnMut(&mut Self, bool) -> Code,
    ) -> Code {
        let test = self.condition(test, true);
        if let Some(Value::Bool(taken)) = test.known {
            return side(self, taken);
        }
        let [yes, no] = [true, false].map(|taken| self.nested(2, |w| side(w, taken)));
        // Clippy knows a shorter way to write a `match` whose arms are `true` and `false`.
        if let (Some(Value::Bool(a)), Some(Value::Bool(b))) = (&yes.1.known, &no.1.known) {
            let test = self.named("test", test);
            let negated = Code::new(format!("!{}", test.text), "bool");
            for (head, body) in [(&test, yes.0), (&negated, no.0)] {
                if !body.is_empty() {
                    self.body.push(Stmt::If(head.text.clone(), body));
                }
            }
            return match (a, b) {
                (true, false) => test,
                (false, true) => negated,
                _ => {
                    self.discard(test);
                    Code::truth(*a)
                }
            };
        }
        let arms = vec![(line("true"), valued(yes)), (line("false"), valued(no))];
        self.declare("either", false, ty, Stmt::Match(test.text, arms))
    }

    /// Binds a `def`'s arguments while `write` writes its body.
    pub(super) fn with_arguments(
        &mut self,
        call: &Call,
        write: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let mut arguments = Vec::new();
        let locals = self.model.numbers.arguments(call, &mut self.locals);
        for ((binder, argument), (_, facts)) in call.arguments.iter().zip(&locals) {
            let Binder { name, ty } = &self.model.design[*binder];
            if facts.is_wide() {
                let value = self.number(argument, Width::Wide);
                arguments.push((*binder, self.copied(&name.text, value)));
                continue;
            }
            let value = self.expr(argument);
            let value = self.fit(&name.text, value, ty, "Defined", argument.span);
            // A copy, so that it counts as used even if the body does not mention it.
            let is_binder = self.bound.iter().any(|bound| bound.1.text == value.text);
            let is_checked = value.is_local() && !ty.bounds().is_empty();
            arguments.push((
                *binder,
                if is_binder || is_checked {
                    value
                } else {
                    self.copied(&name.text, value)
                },
            ));
        }
        let outer = (self.bound.len(), self.locals.len());
        self.bound.extend(arguments);
        self.locals.extend(locals);
        let result = write(self);
        self.bound.truncate(outer.0);
        self.locals.truncate(outer.1);
        result
    }

    /// `[i][j]`, to follow an array of this type whose text is `taken` wide.
    pub fn subscripts(&mut self, ty: &Type, indices: &[Expr], taken: usize) -> String {
        let mut offsets = self.offsets(ty, indices);
        if taken
            + offsets
                .iter()
                .map(|offset| offset.text.len() + 2)
                .sum::<usize>()
            > CALL - 10
        {
            offsets = offsets
                .into_iter()
                .map(|offset| self.settled("at", offset))
                .collect();
        }
        offsets
            .iter()
            .map(|offset| format!("[{}]", offset.text))
            .collect()
    }

    pub fn offsets(&mut self, ty: &Type, indices: &[Expr]) -> Vec<Code> {
        let Type::Array(array) = ty else {
            unreachable!("only an array has cells");
        };
        let offset = |(index, ty): (&Expr, _)| {
            let value = self.expr(index);
            self.offset(value, ty, index.span)
        };
        indices.iter().zip(&array.indices).map(offset).collect()
    }

    fn offset(&mut self, index: Code, ty: &Type, span: Span) -> Code {
        let (model, (low, count)) = (self.model, self.model.extent(ty));
        let shape = model.instance.shape(model.design, ty).ok();
        if let Some(position) = shape
            .zip(index.known.as_ref())
            .and_then(|(s, value)| s.position(value))
        {
            return Code::integer(position as i64);
        }
        let text = match ty {
            Type::Bool => self.call("usize::from", vec![index], &[]),
            Type::Enum(_) => format!("{} as usize", index.within(Binding::Operand)),
            _ => {
                self.call(
                    "cell",
                    vec![index],
                    &[integer(low), count.to_string(), self.place(span)],
                ) + "?"
            }
        };
        Code::new(text, "usize")
    }

    fn table(&mut self, binders: &[BinderId], body: &Expr, ty: &Type) -> Code {
        let (model, mut varies) = (self.model, false);
        let Type::Array(array) = ty else {
            unreachable!("a table is an array");
        };
        body.walk(model.design, &mut |part| {
            varies |= matches!(part.kind, ExprKind::Binder(binder) if binders.contains(&binder));
        });
        let (rust_type, lengths) = (model.rust_type(ty), model.lengths(ty));
        if lengths.contains(&0) {
            return self.declare("empty", false, &rust_type, line(model.zero(ty)));
        } else if !varies {
            let cell = self.expr(body);
            let cell = self.settled("fill", cell).text;
            let outer = lengths[..array.indices.len()].iter();
            let text = outer.rfold(cell, |inner, length| format!("[{inner}; {length}]"));
            return Code::new(text, rust_type);
        }
        let table = self.declare("table", true, &rust_type, line(model.zero(ty)));
        self.for_all(binders, &mut |w| {
            let mut place = table.text.clone();
            for (&binder, ty) in binders.iter().zip(&array.indices) {
                let index = w.binder(binder);
                let offset = w.offset(index, ty, body.span);
                place += &format!("[{}]", w.copied("at", offset).text);
            }
            let value = w.expr(body);
            w.assign(place, value);
        });
        table
    }

    /// Loops over every value of the binders.
    pub(super) fn for_all(&mut self, binders: &[BinderId], write: &mut dyn FnMut(&mut Self)) {
        let Some((&binder, inner)) = binders.split_first() else {
            return write(self);
        };
        let Binder { name, ty } = &self.model.design[binder];
        let values = self.values(name, ty);
        let local = self.names.snake(&name.text);
        self.bound
            .push((binder, Code::new(&local, self.model.rust_type(ty))));
        let (body, ()) = self.nested(1, |w| w.for_all(inner, write));
        self.bound.pop();
        self.body.push(Stmt::For(local, values, body));
    }

    /// Something to iterate over, with each value of a binder's type.
    pub fn values(&mut self, name: &Name, ty: &Type) -> String {
        match ty {
            Type::Bool => "[false, true]".into(),
            Type::Enum(id) => format!("{}::ALL", self.model.enums[id.index()].0),
            _ => {
                let [low, mut high] = self.limits(name, ty);
                // Clippy takes a range that it can see to be empty for a slip.
                if low.known.is_some()
                    && high.known.is_some()
                    && low.known_integer() > high.known_integer()
                {
                    high = self.copied("last", high);
                }
                let untyped = |code: &Code| code.text.parse::<i64>().is_ok();
                let suffix = if untyped(&low) && untyped(&high) {
                    "_i64"
                } else {
                    ""
                };
                format!("{}..={}{suffix}", low.text, high.text)
            }
        }
    }

    /// The least and the greatest value of a finite type, or their positions.
    pub fn limits(&mut self, name: &Name, ty: &Type) -> [Code; 2] {
        if !is_finite(ty) {
            let why = "this has too many values to try each";
            self.model
                .refuse(name.span, why, "give it a range, such as `0..N`");
        }
        match ty {
            Type::Int {
                low: Some(low),
                high: Some(high),
            } => [("first", low), ("last", high)].map(|(hint, bound)| {
                let bound = self.expr(bound);
                self.settled(hint, bound)
            }),
            Type::Enum(id) => {
                [0, self.model.design[*id].values.len() as i64 - 1].map(Code::integer)
            }
            _ => [0, 1].map(Code::integer),
        }
    }
}

/// A block that ends in a value.
fn valued((mut body, value): (Vec<Stmt>, Code)) -> Vec<Stmt> {
    match body.pop() {
        Some(Stmt::Let(local, defined)) if local.name == value.text => body.push(*defined),
        last => body.extend(last.into_iter().chain([line(value.text)])),
    }
    body
}
