//! Enums. Two may have a value of one name: the type that is due then says which is meant.

use super::Checker;
use super::scope::{GLOBAL, Meaning, State, name_of, unknown};
use super::shape::Shape;
use crate::codes;
use crate::design::{Enum, EnumId, Expr, ExprKind, Type};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};

fn literal((id, position): (EnumId, u32), span: Span) -> Expr {
    Expr::new(ExprKind::Enum(id, position), Type::Enum(id), span)
}

/// The enum of this type, or of its cells.
fn enum_of(ty: &Type) -> Option<EnumId> {
    match ty {
        Type::Enum(id) => Some(*id),
        Type::Array(array) => enum_of(&array.cell),
        Type::Bool | Type::Int { .. } | Type::Real => None,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn declare_enum(
        &mut self,
        name: &'a Ident,
        values: &'a [(Ident, Option<String>)],
        doc: Option<&str>,
    ) {
        let id = EnumId(self.design.enums.len() as u32);
        let names = values
            .iter()
            .map(|(name, doc)| name_of(name, doc.as_deref()));
        self.design.enums.push(Enum {
            name: name_of(name, doc),
            values: names.collect(),
        });
        let ty = Meaning::Type(Shape::One(Type::Enum(id)));
        self.add_type(name, State::Done(Some(ty)));
        self.reject_repeated_names(values.iter().map(|(name, _)| name));
        for (position, (name, _)) in (0..).zip(values) {
            let namesakes = self.enum_values.entry(&name.text).or_default();
            namesakes.push((id, position));
            if namesakes.len() == 1 {
                let value = Shape::One(literal((id, position), name.span));
                self.add_value(name, State::Done(Some(Meaning::Value(value))));
            }
        }
    }

    /// Whether this name stands, here, for a value of more than one enum.
    pub(super) fn has_namesakes(&self, name: &Ident) -> bool {
        let text = &*name.text;
        self.enum_values.get(text).is_some_and(|all| all.len() > 1)
            && self.find_local(text).is_none()
            && (self.find_entry(text)).is_some_and(|entry| self.entries[entry].scope == GLOBAL)
    }

    pub(super) fn namesake(&mut self, name: &Ident, hint: Option<&Type>) -> Option<Expr> {
        let (all, due) = (&self.enum_values[&*name.text], hint.and_then(enum_of));
        if let Some(&meant) = all.iter().find(|(id, _)| Some(*id) == due) {
            return Some(self.mention_value(meant, name, name.span));
        }
        let each = all.iter().map(|&(id, _)| &self.design[id].name.text);
        let each = Vec::from_iter(each.map(|ty| format!("`{ty}.{}`", name.text)));
        let message = format!("more than one enum has a value `{}`", name.text);
        self.fail(
            Diagnostic::error(codes::TYPE, message)
                .label(name.span, "none of them is due here")
                .help(format!("write {}", each.join(" or "))),
        )
    }

    /// The type that this names, unless a value has the name.
    pub(super) fn type_name(&self, written: &'a ast::Expr) -> Option<&'a Ident> {
        let ast::ExprKind::Name(name) = &*written.kind else {
            return None;
        };
        let is_value =
            self.find_local(&name.text).is_some() || self.find_entry(&name.text).is_some();
        (self.type_names.contains_key(&*name.text) && !is_value).then_some(name)
    }

    /// `Door.open`.
    pub(super) fn value_of_enum(&mut self, ty: &Ident, name: &Ident, span: Span) -> Option<Expr> {
        let Shape::One(Type::Enum(id)) = self.named_type(ty)? else {
            let error = Diagnostic::error(codes::TYPE, format!("`{}` is not an enum", ty.text));
            return self.fail(error.label(ty.span, "only an enum names its values"));
        };
        let names = || self.design[id].values.iter().map(|value| &*value.text);
        match names().position(|text| text == &*name.text) {
            Some(position) => Some(self.mention_value((id, position as u32), name, span)),
            None => self.fail(unknown("value", name, names())),
        }
    }

    fn mention_value(&mut self, value: (EnumId, u32), name: &Ident, span: Span) -> Expr {
        let declared = self.design[value.0].values[value.1 as usize].span;
        self.names.refer(name.span, declared);
        literal(value, span)
    }
}
