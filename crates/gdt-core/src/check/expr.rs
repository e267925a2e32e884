//! Typing expressions.

use std::sync::Arc;

use super::declare::{Def, flatten};
use super::scope::{Meaning, unknown};
use super::set::element_type;
use super::shape::{RecordNames, Shape};
use super::types::Bounds;
use super::{Checker, build};
use crate::design::{BinaryOp, Binder, BinderId, Call, Expr, ExprKind, Quantifier, Type, UnaryOp};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written, Ident};
use crate::{codes, limits, print};

type Value = Shape<Expr>;

pub fn arity(what: &str, noun: &str, due: usize, given: usize, span: Span) -> Diagnostic {
    let counted = match (due, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "index") => format!("{due} indices"),
        _ => format!("{due} {noun}s"),
    };
    Diagnostic::error(codes::ARITY, format!("{what} takes {counted}, not {given}"))
        .label(span, format!("expected {counted}"))
}

impl<'a> Checker<'a> {
    /// `hint` is the type that is due, if known: a literal needs it, and so does a value of two enums.
    pub(super) fn value(&mut self, written: &'a ast::Expr, hint: Option<&Type>) -> Option<Value> {
        self.within(limits::FORMULA_DEPTH, self.depth, written.span)?;
        self.depth += 1;
        let value = self.value_of_kind(written, hint);
        self.depth -= 1;
        value
    }

    fn value_of_kind(&mut self, written: &'a ast::Expr, hint: Option<&Type>) -> Option<Value> {
        if let Written::Field(..) = *written.kind
            && let Some(value) = self.generated_value(written)
        {
            return Some(Shape::One(value));
        }
        let span = written.span;
        let one = match &*written.kind {
            Written::Paren(inner) => return self.value(inner, hint),
            Written::Name(name) if self.has_namesakes(name) => self.namesake(name, hint)?,
            Written::Name(name) => return self.name(name),
            Written::Array(cells) => return self.array_literal(cells, hint, span),
            Written::Call(name, arguments) => return self.call(name, arguments, span),
            Written::Prime(operand) => return self.prime(operand, span),
            Written::Field(agent, name) if self.names_agent(agent) => {
                return self.belief((agent, name), &[], span);
            }
            Written::AgentCall(agent, name, given) => {
                return self.belief((agent, name), given, span);
            }
            Written::Attitude(agent, how, goal) => self.attitude((agent, goal), *how, span)?,
            Written::Does(agent, name, given) => {
                self.deed((agent, name), given.as_deref(), span)?
            }
            Written::Position(agent, position, statement) => {
                self.position(agent, *position, statement.as_ref(), span)?
            }
            Written::Temporal(..) => return self.misplaced_temporal(span),
            Written::Field(ty, name) if let Some(ty) = self.type_name(ty) => {
                self.value_of_enum(ty, name, span)?
            }
            Written::Field(record, field) => return self.field(record, field, span),
            Written::Index(array, indices) => return self.index(array, indices, span),
            Written::Record(name, fields) => return self.record_literal(name, fields, span),
            Written::If(test, yes, no) => return self.conditional(test, [yes, no], hint, span),
            Written::Bool(truth) => build::truth(*truth, span),
            Written::Int(number) => build::integer(number.clone(), span),
            Written::Real(number) => Expr::new(ExprKind::Real(number.clone()), Type::Real, span),
            Written::Not(operand) => build::not(self.typed(operand, &Type::Bool)?, span),
            Written::Neg(operand) => self.numeric(UnaryOp::Neg, operand, span)?,
            Written::Binary(op, left, right) => self.binary(*op, [left, right], hint, span)?,
            Written::Compare(first, links) => self.chain(first, links)?,
            Written::In(element, set) => self.membership(element, set, span)?,
            Written::Set(elements) => self.set_literal(elements, hint, span)?,
            Written::Quantified(quantifier, binders, body) => self.scoped(|checker| {
                checker.names.confine(span);
                let binders = match checker.property {
                    Some(_) => checker.bind_values_or_members(binders),
                    None => checker.bind_all(binders, Bounds::Any),
                };
                let body = checker.typed(body, &Type::Bool)?;
                checker.quantified(*quantifier, flatten(&binders?), body, span)
            })?,
        };
        Some(Shape::One(one))
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        binders: Vec<BinderId>,
        body: Expr,
        span: Span,
    ) -> Option<Expr> {
        let ty = match quantifier {
            Quantifier::Forall | Quantifier::Exists => Type::Bool,
            Quantifier::Count => {
                self.each(&binders, |checker, &id| checker.require_countable(id))?;
                Type::INT
            }
        };
        let kind = ExprKind::Quantified(quantifier, binders, body);
        Some(Expr::new(kind, ty, span))
    }

    fn require_countable(&mut self, id: BinderId) -> Option<()> {
        let Binder { name, ty } = &self.design[id];
        if matches!(
            ty,
            Type::Bool | Type::Enum(_) | Type::Int { high: Some(_), .. }
        ) {
            return Some(());
        }
        let message = format!(
            "`count` cannot range over `{}`",
            print::ty(&self.design, ty)
        );
        self.fail(
            Diagnostic::error(codes::INDEX_TYPE, message)
                .label(name.span, "expected a range, an enum or `bool`")
                .help("give it both bounds, as in `0..N - 1`"),
        )
    }

    fn name(&mut self, name: &Ident) -> Option<Value> {
        match self.find_value(name) {
            None => self.fail(self.unknown_value(name)),
            Some(meaning) => match meaning? {
                Meaning::Value(value) => Some(value.map(&mut |leaf| build::at(leaf, name.span))),
                Meaning::Def(def) => self.call_def(&def, &[], name.span),
                Meaning::Type(_) => unreachable!("types have their own name space"),
            },
        }
    }

    /// A def with parameters hides a built-in function. Nothing else does.
    fn call(&mut self, name: &Ident, arguments: &'a [ast::Expr], span: Span) -> Option<Value> {
        let built_in = match &*name.text {
            "locked" => self.property.is_some(),
            other => matches!(
                other,
                "abs" | "min" | "max" | "old" | "size" | "pending" | "running"
            ),
        };
        let hidden = self
            .find_entry(&name.text)
            .is_some_and(|e| self.takes_arguments(e));
        if built_in && !hidden {
            return self.built_in(&name.text, arguments, span);
        }
        match self.find_value(name) {
            None => self.fail(self.unknown_value(name)),
            Some(meaning) => match meaning? {
                Meaning::Def(def) => self.call_def(&def, arguments, span),
                _ => self.fail(
                    Diagnostic::error(codes::TYPE, format!("`{}` is not a def", name.text))
                        .label(span, "it takes no arguments")
                        .help("an array is indexed with `[..]`"),
                ),
            },
        }
    }

    fn built_in(&mut self, name: &str, arguments: &'a [ast::Expr], span: Span) -> Option<Value> {
        let one = match (name, arguments) {
            ("old", [operand]) => return self.old(operand, span),
            ("abs", [operand]) => self.numeric(UnaryOp::Abs, operand, span)?,
            ("pending", [queue]) => self.pending(queue, span)?,
            ("running", [action]) => self.running(self.here.scope, action, span)?,
            ("locked", [variable]) => self.locked(variable, span)?,
            ("size", [set]) => self.size(set, span)?,
            ("min", [a, b]) => self.binary(BinaryOp::Min, [a, b], None, span)?,
            ("max", [a, b]) => self.binary(BinaryOp::Max, [a, b], None, span)?,
            _ => {
                let due = 1 + usize::from(matches!(name, "min" | "max"));
                let name = format!("`{name}`");
                return self.fail(arity(&name, "argument", due, arguments.len(), span));
            }
        };
        Some(Shape::One(one))
    }

    /// One expression for each leaf of each parameter.
    pub(super) fn arguments(
        &mut self,
        (name, declared): (&str, Span),
        parameters: &[Shape<BinderId>],
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Option<Vec<Expr>> {
        if parameters.len() != arguments.len() {
            let name = format!("`{name}`");
            let error = arity(&name, "argument", parameters.len(), arguments.len(), span);
            return self.fail(error.label(declared, "declared here"));
        }
        let mut leaves = Vec::new();
        self.each(
            parameters.iter().zip(arguments),
            |checker, (binders, written)| {
                let ty = binders.map(&mut |&binder| checker.design[binder].ty.clone());
                leaves.extend(checker.shaped(written, &ty)?.leaves().into_iter().cloned());
                Some(())
            },
        )?;
        Some(leaves)
    }

    pub(super) fn call_def(
        &mut self,
        def: &Def,
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Option<Value> {
        let values = self.arguments((&def.name, def.declared), &def.parameters, arguments, span)?;
        let arguments: Vec<_> = flatten(&def.parameters).into_iter().zip(values).collect();
        if def.has_wide_prime {
            self.wide_prime.get_or_insert(span);
        }
        Some(def.body.map_named(&def.name, &mut |name, body| {
            let call = Call {
                name: name.into(),
                declared: def.declared,
                primed: false,
                arguments: arguments.clone(),
                body: body.clone(),
            };
            Expr::new(ExprKind::Call(Arc::new(call)), body.ty.clone(), span)
        }))
    }

    fn field(&mut self, written: &'a ast::Expr, field: &Ident, span: Span) -> Option<Value> {
        let value = self.value(written, None)?;
        let Shape::Record(record) = &value else {
            return self.mismatch("a record", &value, written.span);
        };
        let position = self.field_position(&record.names, field)?;
        Some(record.fields[position].map(&mut |leaf| build::at(leaf, span)))
    }

    fn field_position(&mut self, record: &RecordNames, field: &Ident) -> Option<usize> {
        let names = || record.fields.iter().map(|name| &**name);
        let Some(position) = names().position(|name| name == &*field.text) else {
            return self.fail(unknown("field", field, names()));
        };
        self.names.refer(field.span, record.declared[position]);
        Some(position)
    }

    fn record_literal(
        &mut self,
        name: &Ident,
        given: &'a [(Ident, ast::Expr)],
        span: Span,
    ) -> Option<Value> {
        let record = match self.named_type(name)? {
            Shape::Record(record) if record.layers == 0 => record,
            _ => {
                let message = format!("`{}` is not a record", name.text);
                let error = Diagnostic::error(codes::TYPE, message);
                return self.fail(error.label(name.span, "only a record has fields"));
            }
        };
        let names = &record.names.fields;
        self.reject_repeated_names(given.iter().map(|(field, _)| field));
        self.each(given, |checker, (field, _)| {
            checker.field_position(&record.names, field)
        })?;
        let fields = self.each(
            names.iter().zip(&record.fields),
            |checker, (name, ty)| match given.iter().find(|(field, _)| field.text == *name) {
                Some((_, written)) => checker.filling(written, ty),
                None => checker.fail(
                    Diagnostic::error(codes::ARITY, format!("field `{name}` has no value"))
                        .label(span, format!("add `{name}: ..`")),
                ),
            },
        )?;
        Some(record.with(fields))
    }

    fn index(&mut self, written: &'a ast::Expr, at: &'a [ast::Expr], span: Span) -> Option<Value> {
        let value = self.value(written, None)?;
        let plain_record = matches!(&value, Shape::Record(record) if record.layers == 0);
        let (Type::Array(array), false) = (&value.first().ty, plain_record) else {
            return self.mismatch("an array", &value, written.span);
        };
        if array.indices.len() != at.len() {
            return self.fail(arity(
                "this array",
                "index",
                array.indices.len(),
                at.len(),
                span,
            ));
        }
        let pairs = at.iter().zip(&array.indices);
        let indices = self.each(pairs, |checker, (index, ty)| checker.typed(index, ty))?;
        let mut cell = value.map(&mut |leaf| build::index(leaf.clone(), indices.clone(), span));
        cell.relayer(-1);
        Some(cell)
    }

    /// Two values that are to have one sort. A set literal takes its type from the other.
    fn pair(&mut self, both: [&'a ast::Expr; 2], hint: Option<&Type>) -> Option<(Value, Value)> {
        let swap = !self.needs_type(both[1]) && self.needs_type(both[0]);
        let first = self.value(both[usize::from(swap)], hint);
        let second = self.value_beside(both[usize::from(!swap)], first.as_ref());
        let (first, second) = (first?, second?);
        Some(if swap {
            (second, first)
        } else {
            (first, second)
        })
    }

    /// Gives an operator's operands one sort, and one that it takes.
    fn operands(
        &mut self,
        op: BinaryOp,
        (left, right): (Value, Value),
        [left_span, right_span]: [Span; 2],
    ) -> Option<(Value, Value)> {
        use BinaryOp::*;
        let is_set = left
            .one()
            .is_some_and(|set| element_type(&set.ty).is_some());
        let fits = matches!(op, Eq | Ne) || (is_set && matches!(op, Add | Sub | Mul | Le | Ge));
        if !fits {
            self.number(&left, left_span)?;
            self.number(&right, right_span)?;
        }
        self.unify((left, right), right_span)
    }

    fn value_beside(&mut self, written: &'a ast::Expr, other: Option<&Value>) -> Option<Value> {
        match other {
            None if self.needs_type(written) => None,
            _ => self.value(written, other.map(|other| &other.first().ty)),
        }
    }

    fn conditional(
        &mut self,
        test: &'a ast::Expr,
        branches: [&'a ast::Expr; 2],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Value> {
        let test = self.typed(test, &Type::Bool);
        let both = self.pair(branches, hint)?;
        let ((yes, no), test) = (self.unify(both, branches[1].span)?, test?);
        let pairs = yes.leaves().into_iter().zip(no.leaves());
        let leaves =
            pairs.map(|(a, b)| build::conditional(test.clone(), a.clone(), b.clone(), span));
        Some(yes.refill(leaves.collect()))
    }

    fn number<'v>(&mut self, value: &'v Value, span: Span) -> Option<&'v Expr> {
        let number = value
            .one()
            .filter(|one| matches!(one.ty, Type::Int { .. } | Type::Real));
        number.or_else(|| self.mismatch("a number", value, span))
    }

    fn numeric(&mut self, op: UnaryOp, written: &'a ast::Expr, span: Span) -> Option<Expr> {
        let operand = self.value(written, None)?;
        let operand = self.number(&operand, written.span)?;
        let ty = build::unbounded(&operand.ty);
        let kind = match (op, &operand.kind) {
            (UnaryOp::Neg, ExprKind::Int(number)) => ExprKind::Int(-number),
            (UnaryOp::Neg, ExprKind::Real(number)) => ExprKind::Real(-number),
            _ => ExprKind::Unary(op, operand.clone()),
        };
        Some(Expr::new(kind, ty, span))
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        operands: [&'a ast::Expr; 2],
        hint: Option<&Type>,
        span: Span,
    ) -> Option<Expr> {
        use BinaryOp::*;
        if matches!(op, Iff | Implies | Or | And | Rem) {
            let ty = if op == Rem { Type::INT } else { Type::Bool };
            let [left, right] = operands.map(|operand| self.typed(operand, &ty));
            return Some(build::binary(op, left?, right?, span));
        }
        let both = self.pair(operands, hint)?;
        let (left, right) = self.operands(op, both, operands.map(|operand| operand.span))?;
        match (left.first(), right.first()) {
            (a, b) if element_type(&a.ty).is_some() => self.set_operation(op, a, b, span),
            (a, b) => Some(build::binary(op, a.clone(), b.clone(), span)),
        }
    }

    fn chain(&mut self, first: &'a ast::Expr, links: &'a [(BinaryOp, ast::Expr)]) -> Option<Expr> {
        let (op, second) = &links[0];
        let both = self.pair([first, second], None)?;
        let (mut chain, mut middle) = self.compare(*op, both, [first.span, second.span])?;
        for ((_, before), (op, next)) in links.iter().zip(&links[1..]) {
            let right = self.value_beside(next, Some(&middle))?;
            let (link, right) = self.compare(*op, (middle, right), [before.span, next.span])?;
            chain = build::binary(BinaryOp::And, chain, link, first.span.to(next.span));
            middle = right;
        }
        Some(chain)
    }

    /// The comparison, and its right operand for the next in a chain.
    fn compare(
        &mut self,
        op: BinaryOp,
        both: (Value, Value),
        spans: [Span; 2],
    ) -> Option<(Expr, Value)> {
        let ((left, right), span) = (self.operands(op, both, spans)?, spans[0].to(spans[1]));
        let compared = |(a, b): (&Expr, &Expr)| build::binary(op, a.clone(), b.clone(), span);
        let sets = element_type(&left.first().ty).is_some();
        let test = match (op, &left, &right) {
            (BinaryOp::Le, Shape::One(a), Shape::One(b)) if sets => self.subset(a, b, span)?,
            (BinaryOp::Ge, Shape::One(a), Shape::One(b)) if sets => self.subset(b, a, span)?,
            (_, Shape::One(a), Shape::One(b)) => compared((a, b)),
            _ => {
                let fields = left.leaves().into_iter().zip(right.leaves()).map(compared);
                let joint = if op == BinaryOp::Eq {
                    BinaryOp::And
                } else {
                    BinaryOp::Or
                };
                build::join(joint, &Vec::from_iter(fields), Some(span))?
            }
        };
        Some((test, right))
    }
}
