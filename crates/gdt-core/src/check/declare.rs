//! Constants, parameters, variables, defs and named types.

use std::rc::Rc;
use std::sync::Arc;

use super::scope::{Meaning, State, Usable};
use super::shape::{Record, RecordNames, Shape};
use super::types::Bounds;
use super::{Checker, constant};
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::names::Kind;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, ItemKind};
use crate::{codes, limits, print};

#[derive(Clone, Copy)]
pub enum Declaration<'a> {
    Const(&'a ast::Type, &'a ast::Expr),
    Param(&'a ast::Type, Option<&'a ast::Expr>),
    Variable(&'a ast::Variables, Owner),
    Def(&'a [ast::Binder], &'a ast::Expr),
    Alias(&'a ast::Type),
    Record(&'a [ast::Binder]),
}

pub struct Def {
    pub name: Arc<str>,
    pub declared: Span,
    pub parameters: Vec<Shape<BinderId>>,
    pub body: Shape<Expr>,
    pub has_wide_prime: bool,
}

impl<'a> Checker<'a> {
    /// Enters an item's names in the present scope. `agent` is the one that it stands in.
    pub(super) fn declare(&mut self, item: &'a ast::Item, agent: Option<AgentId>) {
        self.record_item(item);
        let waiting = |declaration| State::Waiting(declaration, item.doc.as_deref());
        match &item.kind {
            ItemKind::Const(binder, value) => {
                self.add_value(&binder.name, waiting(Declaration::Const(&binder.ty, value)));
            }
            ItemKind::Param(binder, default) => {
                let declaration = Declaration::Param(&binder.ty, default.as_ref());
                self.add_value(&binder.name, waiting(declaration));
            }
            ItemKind::Def(name, parameters, body) => {
                self.add_value(name, waiting(Declaration::Def(parameters, body)));
            }
            ItemKind::Variables(variables) => {
                let owner = match agent {
                    Some(agent) => Owner::Agent(agent),
                    None if variables.shared => Owner::Shared,
                    None => Owner::World,
                };
                for name in &variables.names {
                    self.add_value(name, waiting(Declaration::Variable(variables, owner)));
                }
            }
            ItemKind::Type(name, ty) => self.add_type(name, waiting(Declaration::Alias(ty))),
            ItemKind::Record(name, fields) => {
                self.add_type(name, waiting(Declaration::Record(fields)));
            }
            ItemKind::Enum(name, values) => self.declare_enum(name, values, item.doc.as_deref()),
            ItemKind::Agent(written) => self.declare_agent(written, item.doc.as_deref()),
            ItemKind::Tree(written) => {
                let position = self.declare_tree(written, item.doc.as_deref(), agent);
                self.add_usable(&written.name, Usable::Tree(position));
            }
            ItemKind::Action(action) if action.is_long => {
                let long_actions = &mut self.scopes[self.here.scope].long_actions;
                long_actions.insert(&action.name.text, action.name.span);
            }
            _ => {}
        }
    }

    pub(super) fn declaration(
        &mut self,
        name: &'a Ident,
        declaration: Declaration<'a>,
        doc: Option<&str>,
    ) -> Option<Meaning> {
        match declaration {
            Declaration::Const(ty, value) => self.constant(name, doc, ty, value),
            Declaration::Param(ty, default) => self.parameter(name, doc, ty, default),
            Declaration::Variable(written, owner) => self.variable(name, doc, written, owner),
            Declaration::Def(parameters, body) => self.def(name, parameters, body),
            Declaration::Alias(ty) => self.ty(ty, Bounds::Fixed).map(Meaning::Type),
            Declaration::Record(fields) => self.record(name, fields),
        }
    }

    /// A value that is known before any run, with one expression for each leaf of `ty`.
    fn fixed_value(
        &mut self,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
        what: &str,
        id: Option<BinderId>,
    ) -> Option<Vec<Expr>> {
        let value = self.filling(written, ty)?;
        self.each(value.leaves(), |checker, leaf| {
            checker.require_fixed(leaf, what, id)?;
            Some(checker.tabulated(leaf))
        })
    }

    fn value_in_type(
        &mut self,
        name: &Ident,
        written: &'a ast::Expr,
        ty: &Shape<Type>,
        what: &str,
    ) -> Option<Vec<Expr>> {
        let values = self.fixed_value(written, ty, what, None)?;
        for (value, ty) in values.iter().zip(ty.leaves()) {
            if let Some(number) = constant::outside(&self.design, value, ty) {
                let (name, ty) = (&name.text, print::ty(&self.design, ty));
                let message = format!("the value of `{name}` is outside its type `{ty}`");
                self.report(
                    Diagnostic::error(codes::OUT_OF_TYPE, message)
                        .label(written.span, format!("this is {number}"))
                        .help("change the value, or widen the type"),
                );
            }
        }
        Some(values)
    }

    fn constant(
        &mut self,
        name: &Ident,
        doc: Option<&str>,
        ty: &'a ast::Type,
        value: &'a ast::Expr,
    ) -> Option<Meaning> {
        let ty = self.ty(ty, Bounds::Fixed)?;
        let values = self.value_in_type(name, value, &ty, "a constant")?;
        let mut values = values.into_iter();
        Some(Meaning::Value(named(name, doc, &ty, |name, ty| {
            let value = values.next().expect("one for each leaf");
            self.design.consts.push(Const { name, ty, value });
            ExprKind::Const(ConstId(self.design.consts.len() as u32 - 1))
        })))
    }

    fn parameter(
        &mut self,
        name: &Ident,
        doc: Option<&str>,
        ty: &'a ast::Type,
        default: Option<&'a ast::Expr>,
    ) -> Option<Meaning> {
        let ty = self.ty(ty, Bounds::Fixed)?;
        let defaults = default.and_then(|value| self.value_in_type(name, value, &ty, "a default"));
        let mut defaults = defaults.into_iter().flatten();
        Some(Meaning::Value(named(name, doc, &ty, |name, ty| {
            self.design.params.push(Param {
                name,
                ty,
                default: defaults.next(),
                fixed: None,
            });
            ExprKind::Param(ParamId(self.design.params.len() as u32 - 1))
        })))
    }

    fn variable(
        &mut self,
        name: &'a Ident,
        doc: Option<&str>,
        written: &'a ast::Variables,
        owner: Owner,
    ) -> Option<Meaning> {
        let ty = self.ty(&written.ty, Bounds::Fixed)?;
        let id = match owner {
            Owner::Agent(agent) => self.agents[agent.index()].id,
            _ => None,
        };
        let initial = written.initial.as_ref();
        let initial = initial.and_then(|v| self.fixed_value(v, &ty, "an initial value", id));
        let value = self.new_variables(name, doc, &ty, owner, written.ghost);
        let variables = variables_of(&value);
        for (&var, initial) in variables.iter().zip(initial.into_iter().flatten()) {
            self.design[var].initial = Some(initial);
        }
        self.usage.variables.push((name, variables));
        Some(Meaning::Value(value))
    }

    pub(super) fn new_variables(
        &mut self,
        name: &Ident,
        doc: Option<&str>,
        ty: &Shape<Type>,
        owner: Owner,
        ghost: bool,
    ) -> Shape<Expr> {
        named(name, doc, ty, |name, ty| {
            self.design.variables.push(Variable {
                name,
                ty,
                initial: None,
                owner,
                ghost,
            });
            ExprKind::Var(VarId(self.design.variables.len() as u32 - 1), Time::Plain)
        })
    }

    pub(super) fn new_binders(&mut self, name: &Ident, ty: &Shape<Type>) -> Shape<BinderId> {
        ty.map_named(&name.text, &mut |text, ty| {
            self.new_binder(text, name.span, ty.clone())
        })
    }

    /// Declares a binder as a local, to the end of the nearest `scoped`.
    pub(super) fn bind(
        &mut self,
        written: &'a ast::Binder,
        bounds: Bounds,
    ) -> Option<Shape<BinderId>> {
        let ty = self.ty(&written.ty, bounds);
        let binders = ty.map(|ty| self.new_binders(&written.name, &ty));
        let value = binders.as_ref().map(|binders| self.bound(binders));
        self.record_binder(written, Kind::Binder);
        self.here.locals.push((&written.name, value));
        binders
    }

    pub(super) fn bind_all(
        &mut self,
        written: &'a [ast::Binder],
        bounds: Bounds,
    ) -> Option<Vec<Shape<BinderId>>> {
        if written.len() > 1 {
            self.reject_repeated_names(written.iter().map(|binder| &binder.name));
        }
        self.each(written, |checker, binder| checker.bind(binder, bounds))
    }

    pub(super) fn bound(&self, binders: &Shape<BinderId>) -> Shape<Expr> {
        binders.map(&mut |&id| self.binder_value(id, self.design[id].name.span))
    }

    fn def(
        &mut self,
        name: &Ident,
        parameters: &'a [ast::Binder],
        body: &'a ast::Expr,
    ) -> Option<Meaning> {
        let parameters = self.bind_all(parameters, Bounds::Fixed);
        let body = self.value(body, None)?;
        self.each(body.leaves(), Self::measure_def)?;
        Some(Meaning::Def(Rc::new(Def {
            name: name.text.clone(),
            declared: name.span,
            parameters: parameters?,
            body,
            has_wide_prime: self.wide_prime.is_some(),
        })))
    }

    fn record(&mut self, name: &Ident, fields: &'a [ast::Binder]) -> Option<Meaning> {
        self.reject_repeated_names(fields.iter().map(|field| &field.name));
        let names = RecordNames {
            record: name.text.clone(),
            fields: fields.iter().map(|field| field.name.text.clone()).collect(),
            declared: fields.iter().map(|field| field.name.span).collect(),
        };
        let record = Shape::Record(Record {
            names: Rc::new(names),
            layers: 0,
            fields: self.each(fields, |checker, field| {
                checker.ty(&field.ty, Bounds::Fixed)
            })?,
        });
        self.within(limits::LIST, record.fields(), name.span)?;
        Some(Meaning::Type(record))
    }

    pub(super) fn assumption(&mut self, written: &'a ast::Expr) {
        if let Some(assumption) = self.typed(written, &Type::Bool)
            && self
                .require_fixed(&assumption, "an assumption", None)
                .is_some()
        {
            self.design.assumptions.push(assumption);
        }
    }
}

/// Stores one declaration for each leaf of `ty`, and gives the value that names them.
fn named(
    name: &Ident,
    doc: Option<&str>,
    ty: &Shape<Type>,
    mut store: impl FnMut(Name, Type) -> ExprKind,
) -> Shape<Expr> {
    let span = name.span;
    ty.map_named(&name.text, &mut |text, ty| {
        let doc = doc.map(str::to_owned);
        Expr::new(
            store(Name { text, span, doc }, ty.clone()),
            ty.clone(),
            span,
        )
    })
}

/// The leaves that are plain variables.
pub fn variables_of(value: &Shape<Expr>) -> Vec<VarId> {
    let variable = |leaf: &Expr| match leaf.kind {
        ExprKind::Var(var, Time::Plain) => Some(var),
        _ => None,
    };
    value.leaves().into_iter().filter_map(variable).collect()
}

pub fn flatten(binders: &[Shape<BinderId>]) -> Vec<BinderId> {
    binders.iter().flat_map(Shape::leaves).copied().collect()
}
