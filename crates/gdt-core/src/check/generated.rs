//! The variables that sugar declares. A formula may read them by the names that traces show.

use rustc_hash::FxHashSet;

use super::{Checker, build};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind as Written};
use crate::value::Real;

/// The names in `a.b.c`.
fn path(written: &ast::Expr) -> Option<Vec<&ast::Ident>> {
    match &*written.kind {
        Written::Name(name) => Some(vec![name]),
        Written::Field(record, field) => {
            let mut names = path(record)?;
            names.push(field);
            Some(names)
        }
        _ => None,
    }
}

impl Checker<'_> {
    /// It starts with its type's blank value.
    pub(super) fn generated_variable(
        &mut self,
        mut text: String,
        ty: Type,
        owner: Owner,
        span: Span,
    ) -> VarId {
        let (initial, doc) = (Some(self.blank(&ty, span)), None);
        while self.generated_names.contains_key(&(owner, text.clone())) {
            text.push('_');
        }
        let var = VarId(self.design.variables.len() as u32);
        self.generated_names.insert((owner, text.clone()), var);
        self.design.variables.push(Variable {
            name: Name { text, span, doc },
            ty,
            initial,
            owner,
            ghost: false,
        });
        self.generated.insert(var);
        var
    }

    pub(super) fn blank(&mut self, ty: &Type, span: Span) -> Expr {
        match ty {
            Type::Bool => build::truth(false, span),
            Type::Int { low, .. } => low.clone().unwrap_or(build::integer(0, span)),
            Type::Real => Expr::new(ExprKind::Real(Real::ZERO), Type::Real, span),
            Type::Enum(id) => build::enum_value(*id, 0, span),
            Type::Array(array) => {
                self.table(array, span, |checker, _| checker.blank(&array.cell, span))
            }
        }
    }

    /// Adds `_` to a generated name until no other variable has it, in a formula or in a trace.
    pub(super) fn keep_generated_names_apart(&mut self) {
        if self.generated.is_empty() {
            return;
        }
        let mut taken = FxHashSet::default();
        for var in self
            .design
            .var_ids()
            .filter(|var| !self.generated.contains(var))
        {
            let Variable { name, owner, .. } = &self.design[var];
            taken.insert(name.text.clone());
            if let Owner::Goal(goal) = owner
                && let NodeKind::Goal(goal) = &self.design[*goal].kind
            {
                taken.insert(format!("{}.{}", goal.name.text, name.text));
            }
        }
        self.generated_names.clear();
        for var in self
            .design
            .var_ids()
            .filter(|var| self.generated.contains(var))
        {
            let Variable { name, owner, .. } = &mut self.design.variables[var.index()];
            let within_agent = |text: &str| {
                text.split_once('.')
                    .is_some_and(|(_, rest)| taken.contains(rest))
            };
            while taken.contains(&name.text)
                || (owner.is_environment() && within_agent(&name.text))
                || self
                    .generated_names
                    .contains_key(&(*owner, name.text.clone()))
            {
                name.text.push('_');
            }
            let key = (*owner, name.text.clone());
            self.generated_names.insert(key, var);
        }
    }

    /// The generated variable that this names, unless it starts with a name of the designer's.
    pub(super) fn generated_value(&mut self, written: &ast::Expr) -> Option<Expr> {
        if self.generated.is_empty() {
            return None;
        }
        let path = path(written)?;
        let names = Vec::from_iter(path.iter().map(|name| &*name.text));
        if self.find_local(names[0]).is_some() || self.find_entry(names[0]).is_some() {
            return None;
        }
        let own = self
            .visible()
            .find_map(|scope| scope.agent)
            .map(Owner::Agent);
        let mut owners = own.into_iter().chain([Owner::Shared, Owner::World]);
        let &var = owners.find_map(|owner| self.generated_names.get(&(owner, names.join("."))))?;
        if self.names.is_on {
            self.record_generated(self.design[var].owner, &path);
        }
        Some(build::variable(
            &self.design,
            var,
            Time::Plain,
            written.span,
        ))
    }

    pub(super) fn reject_generated(&mut self, var: VarId, place: Span) -> Option<()> {
        if !self.generated.contains(&var) {
            return Some(());
        }
        let Variable { name, owner, .. } = &self.design[var];
        let help = match owner {
            Owner::Shared | Owner::World => {
                "add a message with `send` or `raise`; its handler takes it out"
            }
            _ => "to run a behaviour again, give it a `trigger`",
        };
        self.fail(
            Diagnostic::error(
                codes::VARIABLE_KIND,
                format!("`{}` can only be read", name.text),
            )
            .label(place, "gdt keeps this variable itself")
            .help(help),
        )
    }
}
