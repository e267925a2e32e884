//! Numbers that need more than `i64` or `f64` along the way: `i128`, and exact fractions.

use gdt_core::design::*;
use gdt_core::source::Span;
use gdt_core::value::{Real, Value};

use super::layout::{constant, line, list};
use super::model::{Model, fits};
use super::writer::{Code, Writer};
use crate::controller::{Facts, is_double};

const WIDE: &str = include_str!("../../templates/wide.rs");
const EXACT: &str = include_str!("../../templates/exact.rs");

/// Which of a number's two forms is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Stored,
    Wide,
}

impl Writer<'_> {
    pub fn facts(&mut self, expr: &Expr) -> Facts {
        self.model.numbers.facts(expr, &mut self.locals)
    }

    pub fn number(&mut self, expr: &Expr, width: Width) -> Code {
        match width {
            Width::Stored => self.expr(expr),
            Width::Wide => self.wide(expr),
        }
    }

    pub(super) fn type_at(&self, ty: &Type, width: Width) -> String {
        match (width, ty) {
            (Width::Stored, _) => self.model.rust_type(ty),
            (Width::Wide, Type::Real) => "Fraction".into(),
            (Width::Wide, _) => "i128".into(),
        }
    }

    /// A real as an `f64`.
    pub(super) fn real(&mut self, expr: &Expr) -> Code {
        let Facts::Real(accuracy) = self.facts(expr) else {
            unreachable!("this is a real");
        };
        let constant = accuracy.constant.map(Value::Real);
        if constant.as_ref().is_some_and(|value| !fits(value)) {
            self.model.refuse_size(expr.span, "this number");
        }
        if accuracy.bits.is_some() {
            let (value, is_exact) = (self.wide(expr), accuracy.precision.is_exact_when_stored());
            let function = if is_exact { "store" } else { "round" };
            return Code::new(self.exact_call(function, value, expr.span), "f64");
        }
        match (self.constant(expr), constant) {
            (Some(code), _) => code,
            // It follows from a `def`'s arguments.
            (None, Some(value)) => Code {
                known: Some(value.clone()),
                ..Code::new(self.model.literal(&value, &expr.ty), "f64")
            },
            (None, None) => self.operation(expr, Width::Stored),
        }
    }

    fn wide(&mut self, expr: &Expr) -> Code {
        let (facts, ty) = (self.facts(expr), self.type_at(&expr.ty, Width::Wide));
        let Facts::Real(accuracy) = &facts else {
            let is_written_out = matches!(expr.kind, ExprKind::Int(_)) && facts.is_wide();
            return match self.model.known(expr).filter(|_| !is_written_out) {
                Some(Value::Int(value)) if i128::try_from(&value).is_ok() => {
                    Code::new(format!("{value}_i128"), ty)
                }
                _ if facts.is_wide() => self.operation(expr, Width::Wide),
                _ => {
                    let value = vec![self.expr(expr)];
                    Code::new(self.call("i128::from", value, &[]), ty)
                }
            };
        };
        let most = &self.model.fraction_bits;
        most.set(most.get().max(accuracy.width()));
        let (function, argument) = match (&accuracy.constant, accuracy.bits) {
            (_, None) => ("of", self.expr(expr)),
            (Some(value), Some(_)) => ("ratio", Code::new(ratio(value), "")),
            (None, Some(_)) => return self.operation(expr, Width::Wide),
        };
        Code::new(self.exact_call(function, argument, expr.span), ty)
    }

    fn exact_call(&mut self, function: &str, argument: Code, span: Span) -> String {
        let path = format!("super::{}::{function}", self.model.exact_module);
        self.call(&path, vec![argument], &[self.place(span)]) + "?"
    }

    /// The path of a function on `i128`.
    pub(super) fn wide_function(&self, name: &str) -> String {
        self.model.has_wide_integers.set(true);
        format!("super::{}::{name}", self.model.wide_module)
    }

    pub(super) fn narrowed(&mut self, value: Code, span: Span) -> Code {
        let call = self.call(
            &self.wide_function("narrow"),
            vec![value],
            &[self.place(span)],
        );
        Code::new(call + "?", "i64")
    }

    /// Notes that an operation is on `i128`, and refuses it if that may not do.
    pub(super) fn admit_wide(&mut self, expr: &Expr) {
        let model = self.model;
        model.has_wide_integers.set(true);
        if !self.may_overflow && model.numbers.is_too_wide(expr, &mut self.locals) {
            let why = "the types allow this a value of more than 128 bits";
            model.refuse_size(expr.span, why);
        }
    }
}

fn ratio(value: &Real) -> String {
    format!("\"{}/{}\"", value.numerator(), value.denominator())
}

/// The name and the text of each module that the code so far calls on.
pub fn modules<'m>(model: &'m Model) -> Vec<(&'m str, String)> {
    let wide = (model.has_wide_integers.get()).then(|| (&*model.wide_module, WIDE.into()));
    let exact = (model.fraction_bits.get() > 0).then(|| (&*model.exact_module, exact(model)));
    wide.into_iter().chain(exact).collect()
}

fn exact(model: &Model) -> String {
    let landmarks = || model.numbers.landmarks.iter();
    let all = Vec::from_iter(landmarks().map(|(bits, _)| format!("{bits:#018x}")));
    let fractions = landmarks().filter(|(_, value)| !is_double(value));
    let fractions =
        Vec::from_iter(fractions.map(|it| format!("({:#018x}, {})", it.0, ratio(it.1))));
    let limbs = model.fraction_bits.get().div_ceil(32);
    let items = [
        EXACT.into(),
        constant(0, "", "const LIMBS: usize", line(limbs.to_string())),
        list(
            0,
            "The bits of the `f64` of each of the design's constants.",
            &format!("static LANDMARKS: [u64; {}]", all.len()),
            &all,
        ),
        list(
            0,
            "Those of them that are no short decimals.",
            &format!("static FRACTIONS: [(u64, &str); {}]", fractions.len()),
            &fractions,
        ),
    ];
    items.join("\n")
}
