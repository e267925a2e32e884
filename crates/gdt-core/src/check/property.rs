//! Properties: their connectives, temporal operators and quantifiers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declare::flatten;
use super::scope::{GLOBAL, name_of};
use super::shape::Shape;
use super::types::Bounds;
use super::{Checker, build};
use crate::design::PropertyFormula::{self as Formula, Now};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::names::Kind;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written, ItemKind};
use crate::{codes, limits};

/// What is known inside the property being checked.
#[derive(Default)]
pub struct InProperty {
    /// Of the formula about one moment that is being checked.
    pub readings: Vec<Reading>,
    /// How many locals were bound where that formula begins.
    pub outer_locals: usize,
    /// The binders that range over a family's members.
    pub members: FxHashMap<BinderId, AgentId>,
    pub locals: Vec<(NodeId, Expr)>,
    pub is_invariant: bool,
}

/// The formula as an expression, if any other place could hold it too.
fn plain(formula: &Formula) -> Option<Expr> {
    match formula {
        Now(expr, readings) if readings.is_empty() => Some(expr.clone()),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// Call it once every agent is checked.
    pub(super) fn properties(&mut self, items: &[&'a ast::Item]) {
        let written = items.iter().filter_map(|&item| match &item.kind {
            ItemKind::Property(name, formula) => Some((Some(name), formula, item)),
            ItemKind::TeamInvariant(name, formula) => Some((name.as_ref(), formula, item)),
            _ => None,
        });
        let names = written.clone().filter_map(|(name, ..)| name);
        self.reject_repeated_names(names.clone());
        let taken = FxHashSet::from_iter(names.map(|name| &*name.text));
        let numbered = (1..).map(|number| format!("invariant_{number}"));
        let mut spare_names = numbered.filter(|text| !taken.contains(&**text));
        self.here.scope = GLOBAL;
        for (name, written, item) in written {
            let is_invariant = matches!(item.kind, ItemKind::TeamInvariant(..));
            self.property = Some(InProperty {
                is_invariant,
                ..InProperty::default()
            });
            let Some(formula) = self.property_formula(written) else {
                continue;
            };
            let name = match name {
                Some(name) => name_of(name, item.doc.as_deref()),
                None => Name {
                    text: spare_names.next().unwrap_or_default(),
                    span: item.span,
                    doc: item.doc.clone(),
                },
            };
            self.design.properties.push(Property {
                name,
                formula: match is_invariant {
                    true => Formula::Temporal(TemporalOp::Always, vec![formula]),
                    false => formula,
                },
                span: written.span,
                is_invariant,
                locals: self.property.take().unwrap_or_default().locals,
            });
        }
        self.property = None;
    }

    fn property_formula(&mut self, written: &'a ast::Expr) -> Option<Formula> {
        use BinaryOp::{And, Iff, Implies, Or};
        let span = written.span;
        self.within(limits::FORMULA_DEPTH, written.depth as usize, span)?;
        let formula = match &*written.kind {
            Written::Paren(inner) => return self.property_formula(inner),
            Written::Not(operand) => {
                let operand = self.property_formula(operand)?;
                match plain(&operand) {
                    Some(operand) => Now(build::not(operand, span), Vec::new()),
                    None => Formula::Not(Box::new(operand)),
                }
            }
            Written::Binary(op @ (And | Or | Implies | Iff), left, right) => {
                let [left, right] = [left, right].map(|side| self.property_formula(side));
                let (left, right) = (left?, right?);
                match plain(&left).zip(plain(&right)) {
                    Some((left, right)) => Now(build::binary(*op, left, right, span), Vec::new()),
                    None => Formula::Binary(*op, Box::new([left, right])),
                }
            }
            Written::Temporal(op, operands) => {
                self.reject_in_invariant("a whole run", span)?;
                Formula::Temporal(*op, self.each(operands, Self::property_formula)?)
            }
            Written::Quantified(quantifier, binders, body) if *quantifier != Quantifier::Count => {
                self.scoped(|checker| checker.instances(*quantifier, binders, body, span))?
            }
            _ => self.moment(written)?,
        };
        Some(formula)
    }

    fn moment(&mut self, written: &'a ast::Expr) -> Option<Formula> {
        self.property.as_mut()?.outer_locals = self.here.locals.len();
        let expr = self.assertion(written, "a property");
        let readings = std::mem::take(&mut self.property.as_mut()?.readings);
        Some(Now(expr?, readings))
    }

    fn instances(
        &mut self,
        quantifier: Quantifier,
        written: &'a [ast::Binder],
        body: &'a ast::Expr,
        span: Span,
    ) -> Option<Formula> {
        self.names.confine(span);
        // No reading may stand in a range.
        self.property.as_mut()?.outer_locals = usize::MAX;
        let binders = self.bind_values_or_members(written);
        let (body, binders) = (self.property_formula(body)?, flatten(&binders?));
        let bounds = binders.iter().flat_map(|&id| self.design[id].ty.bounds());
        let bounds: Vec<_> = bounds.cloned().collect();
        self.each(&bounds, |checker, bound| {
            checker.require_instant(bound, "a property")
        })?;
        if let Some(body) = plain(&body) {
            let kind = ExprKind::Quantified(quantifier, binders, body);
            return Some(Now(Expr::new(kind, Type::Bool, span), Vec::new()));
        }
        self.each(&binders, |checker, &id| checker.require_listable(id))?;
        Some(Formula::Quantified(quantifier, binders, Box::new(body)))
    }

    pub(super) fn bind_values_or_members(
        &mut self,
        written: &'a [ast::Binder],
    ) -> Option<Vec<Shape<BinderId>>> {
        self.reject_repeated_names(written.iter().map(|binder| &binder.name));
        self.each(written, Self::bind_value_or_member)
    }

    /// In `forall c: Carrier`, `c` has the type of the family's id.
    fn bind_value_or_member(&mut self, written: &'a ast::Binder) -> Option<Shape<BinderId>> {
        let family = match &*written.ty.kind {
            ast::TypeKind::Named(name) if !self.type_names.contains_key(&*name.text) => {
                let family = self.agent_names.get(&*name.text).copied();
                family.inspect(|&family| self.record_agent(name, family))
            }
            _ => None,
        };
        let Some((family, id)) = family.and_then(|at| Some((at, self.agents[at.index()].id?)))
        else {
            return self.bind(written, Bounds::Any);
        };
        let binders = self.new_binders(&written.name, &Shape::One(self.design[id].ty.clone()));
        let members = &mut self.property.as_mut()?.members;
        members.insert(*binders.first(), family);
        let value = self.bound(&binders);
        self.record_binder(written, Kind::Binder);
        self.here.locals.push((&written.name, Some(value)));
        Some(binders)
    }

    fn require_listable(&mut self, id: BinderId) -> Option<()> {
        let Binder { name, ty } = &self.design[id];
        let is_fixed = |bound: &Option<Expr>| {
            (bound.as_ref()).is_some_and(|bound| bound.variables(&self.design).is_empty())
        };
        match ty {
            Type::Bool | Type::Enum(_) => return Some(()),
            Type::Int { low, high } if is_fixed(low) && is_fixed(high) => return Some(()),
            _ => {}
        }
        let message = format!("the values of `{}` cannot be listed", name.text);
        self.fail(
            Diagnostic::error(codes::PROPERTY, message)
                .label(name.span, "the property needs one copy for each")
                .note("this quantifier is around a temporal operator, a modality or a member")
                .help("use `bool`, an enum, a family, or a range over constants and parameters"),
        )
    }

    /// `subject` is what the text at `span` is about.
    pub(super) fn reject_in_invariant(&mut self, subject: &str, span: Span) -> Option<()> {
        if !self.property.as_ref()?.is_invariant {
            return Some(());
        }
        self.fail(
            Diagnostic::error(codes::PROPERTY, "an invariant is about one state")
                .label(span, format!("this is about {subject}"))
                .help(
                    "say where an agent is with `inside`, `before` or `at`, or write a `property`",
                ),
        )
    }

    pub(super) fn misplaced_temporal<T>(&mut self, span: Span) -> Option<T> {
        self.fail(
            Diagnostic::error(codes::PROPERTY, "a temporal operator where a value is due")
                .label(span, "this is about a whole run")
                .help("join it with `!`, `&&`, `||`, `==>`, `<==>` or a quantifier"),
        )
    }
}
