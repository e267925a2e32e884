//! A design at given parameter values: its constants, and its types with their sizes.

mod eval;
mod shape;

use std::sync::OnceLock;

use gdt_core::codes::{FORBIDDEN_VALUE, NEEDS_VALUE, NO_VALUE};
use gdt_core::design::{BinderId, ConstId, Design, Expr, ExprKind, Name, ParamId, Type};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::Value;

pub(crate) use eval::MOST_BITS;
pub use eval::NoValue;
use eval::{Evaluator, Names};
pub use shape::{ArrayShape, Shape, show_value};

type Memo = OnceLock<Result<Value, NoValue>>;

/// The values of a design's constants and parameters. Its methods take that same design.
#[derive(Clone, Debug)]
pub struct Instance {
    chosen: Vec<Option<Value>>,
    uses_defaults: bool,
    consts: Vec<Memo>,
    params: Vec<Memo>,
    unchecked: Vec<Expr>,
}

impl Instance {
    /// Each parameter has its `--set` value, or else its default.
    pub fn new(design: &Design) -> Result<Self, Diagnostic> {
        Self::with_values(design, &[])
    }

    /// As [`Self::new`], but the given values come first.
    pub fn with_values(design: &Design, given: &[(ParamId, Value)]) -> Result<Self, Diagnostic> {
        let mut instance = Self::unevaluated(design, true);
        for (id, value) in given {
            instance.chosen[id.index()] = Some(value.clone());
        }
        instance.checked(design)
    }

    /// Only the parameters that `--set` fixed have values. Whatever needs another is
    /// [`NoValue::Open`], and a type or an assumption that needs one is not checked.
    pub fn fixed_only(design: &Design) -> Result<Self, Diagnostic> {
        Self::unevaluated(design, false).checked(design)
    }

    pub fn param(&self, design: &Design, id: ParamId) -> Result<Value, NoValue> {
        self.parameter(design, id)
    }

    pub fn value(&self, design: &Design, expr: &Expr) -> Result<Value, NoValue> {
        self.value_with(design, expr, &[])
    }

    /// The value of an expression that mentions these binders.
    pub fn value_with(
        &self,
        design: &Design,
        expr: &Expr,
        bound: &[(BinderId, Value)],
    ) -> Result<Value, NoValue> {
        Evaluator::new(design, self, bound).value(expr)
    }

    pub fn shape(&self, design: &Design, ty: &Type) -> Result<Shape, NoValue> {
        self.shape_with(design, ty, &[])
    }

    pub fn shape_with(
        &self,
        design: &Design,
        ty: &Type,
        bound: &[(BinderId, Value)],
    ) -> Result<Shape, NoValue> {
        Evaluator::new(design, self, bound).shape(ty)
    }

    /// The assumptions not known to hold. Each needs an open parameter or a solver, or is false
    /// whatever the parameters are, which is a fault of the design and no slip of its user.
    pub fn unchecked_assumptions(&self) -> &[Expr] {
        &self.unchecked
    }

    fn unevaluated(design: &Design, uses_defaults: bool) -> Self {
        Self {
            chosen: design.params.iter().map(|p| p.fixed.clone()).collect(),
            uses_defaults,
            consts: vec![Memo::new(); design.consts.len()],
            params: vec![Memo::new(); design.params.len()],
            unchecked: Vec::new(),
        }
    }

    fn checked(mut self, design: &Design) -> Result<Self, Diagnostic> {
        // Assumptions come first: one may be what keeps a later default or constant defined.
        for assumption in &design.assumptions {
            match self.value(design, assumption) {
                Ok(Value::Bool(true)) => {}
                Ok(_) if !parameters_in(design, assumption).is_empty() => {
                    return Err(self.forbidden(design, assumption));
                }
                _ => self.unchecked.push(assumption.clone()),
            }
        }
        for id in design.param_ids() {
            match self.parameter(design, id) {
                Ok(_) => {}
                Err(why @ NoValue::OutsideType(..)) => return Err(why.diagnostic(design)),
                Err(why) if self.uses_defaults => return Err(why.diagnostic(design)),
                Err(_) => {}
            }
        }
        Ok(self)
    }

    fn forbidden(&self, design: &Design, assumption: &Expr) -> Diagnostic {
        let is_false = |part: &&Expr| self.value(design, part) == Ok(Value::Bool(false));
        let conjunct = assumption.conjuncts().into_iter().find(is_false);
        let conjunct = conjunct.unwrap_or(assumption);
        let settings = parameters_in(design, assumption)
            .into_iter()
            .filter_map(|id| {
                let value = show_value(design, &self.parameter(design, id).ok()?);
                Some(format!("`{} = {value}`", design[id].name.text))
            });
        let settings = settings.collect::<Vec<_>>().join(", ");
        Diagnostic::error(
            FORBIDDEN_VALUE,
            format!("the design does not allow {settings}"),
        )
        .label(conjunct.span, "this assumption is false")
        .help("give values that it allows, with `--set NAME=VALUE`")
    }

    fn typed(
        &self,
        design: &Design,
        name: &Name,
        ty: &Type,
        value: Value,
    ) -> Result<Value, NoValue> {
        match self.shape(design, ty) {
            Ok(shape) if !shape.contains(&value) => {
                Err(NoValue::OutsideType(name.span, value, shape))
            }
            Ok(_) | Err(NoValue::Open(_)) => Ok(value),
            Err(why) => Err(why),
        }
    }
}

impl Names for Instance {
    fn constant(&self, design: &Design, id: ConstId) -> Result<Value, NoValue> {
        let declared = &design[id];
        let evaluate = || {
            let value = self.value(design, &declared.value)?;
            self.typed(design, &declared.name, &declared.ty, value)
        };
        self.consts[id.index()].get_or_init(evaluate).clone()
    }

    fn parameter(&self, design: &Design, id: ParamId) -> Result<Value, NoValue> {
        let declared = &design[id];
        let evaluate = || {
            let value = match (&self.chosen[id.index()], &declared.default) {
                (Some(value), _) => value.clone(),
                (None, Some(default)) if self.uses_defaults => self.value(design, default)?,
                (None, _) => return Err(NoValue::Open(id)),
            };
            self.typed(design, &declared.name, &declared.ty, value)
        };
        self.params[id.index()].get_or_init(evaluate).clone()
    }
}

impl NoValue {
    pub fn diagnostic(&self, design: &Design) -> Diagnostic {
        let no_value = |span: &Span, why: &str| {
            Diagnostic::error(NO_VALUE, "this has no value at these parameter values")
                .label(*span, why)
        };
        match self {
            NoValue::Open(id) => {
                let Name { text, span, .. } = &design[*id].name;
                Diagnostic::error(NEEDS_VALUE, format!("the parameter `{text}` needs a value"))
                    .label(*span, "it has no default")
                    .help(format!("add `--set {text}=VALUE`, or give it a default"))
            }
            NoValue::OutsideType(span, value, shape) => {
                let (name, value) = (design.sources.text(*span), show_value(design, value));
                Diagnostic::error(FORBIDDEN_VALUE, format!("`{name}` cannot be {value}"))
                    .label(*span, format!("its type is `{}`", shape.show(design)))
                    .help("give values that fit, with `--set NAME=VALUE`")
            }
            NoValue::Varies(span) => no_value(span, "not a constant"),
            NoValue::Undefined(span) => no_value(
                span,
                "a division by zero, or an index or an argument outside its type",
            ),
            NoValue::TooLarge(span) => no_value(span, "too large to evaluate"),
        }
    }
}

/// The parameters that an expression mentions, through constants too.
fn parameters_in(design: &Design, expr: &Expr) -> Vec<ParamId> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    let mut seen = vec![false; design.consts.len()];
    while let Some(expr) = pending.pop() {
        expr.walk(design, &mut |part| match part.kind {
            ExprKind::Param(id) => found.push(id),
            ExprKind::Const(id) if !std::mem::replace(&mut seen[id.index()], true) => {
                pending.push(&design[id].value);
            }
            _ => {}
        });
    }
    found.sort_unstable();
    found.dedup();
    found
}
