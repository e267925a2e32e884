//! Types as C, with the functions that compare and show their values.

use std::rc::Rc;

use super::{Printer, docs, string};
use crate::ir::*;
use crate::print::names::Case;
use crate::print::*;

impl Printer<'_> {
    /// Declares `name`, which may be empty, to be of the type. C has no empty array.
    pub fn declarator(&self, ty: &Type, name: &str) -> String {
        let (prefix, (cell, lengths)) = (&self.prefix, ty.cells());
        let base = match cell {
            Type::Unit => "void ".into(),
            Type::Bool => "bool ".into(),
            Type::Int => "int64_t ".into(),
            Type::Real => "double ".into(),
            Type::Wide => "gdt_wide_t ".into(),
            Type::Fraction => "gdt_fraction_t ".into(),
            Type::Text => "const char *".into(),
            Type::Named(decl) => format!("{} ", self.names.of(decl)),
            Type::Step(action) => format!("{}_step_t ", self.prefix_of(action.home)),
            Type::Locks => format!("{prefix}_locks_t "),
            Type::Fault => format!("{prefix}_fault_t "),
            Type::Options => format!("{prefix}_options_t "),
            Type::Shown => format!("{prefix}_value_t "),
            Type::Handle(Handle::Arbiter | Handle::Log) => format!("const {prefix}_arbiter_t *"),
            Type::Handle(Handle::Tape) => "gdt_tape_t *".into(),
            Type::Handle(Handle::Random) => "gdt_random_t *".into(),
            Type::Array(..) | Type::Values | Type::Handle(Handle::Stage) => {
                unreachable!("nothing is declared so")
            }
        };
        let lengths = String::from_iter(lengths.iter().map(|it| format!("[{}]", it.max(&1))));
        format!("{}{lengths}", (base + name).trim_end())
    }

    pub fn ty(&self, ty: &Type) -> String {
        self.declarator(ty, "")
    }

    pub fn size(&self, ty: &Type) -> Doc {
        form!("sizeof({})", self.ty(ty))
    }

    /// An initializer with as many braces as the type's first scalar lies deep, which warnings ask for.
    pub fn zero(&self, ty: &Type) -> Doc {
        let is_deep =
            |it: &Type| it.is(Shape::Record) || matches!(it, Type::Array(..) | Type::Locks);
        match ty {
            Type::Array(cell, _) if is_deep(cell) => form!("{{}}", self.zero(cell)),
            _ => cat!["{0}"],
        }
    }

    pub fn answer(&self, answer: Answer) -> String {
        Case::Shouty.apply(&format!("{} step {answer:?}", self.prefix))
    }

    fn enumeration(&self, decl: &Rc<Decl>, name: &str) -> Doc {
        let value = |(name, it): (&str, Member)| cat![docs(&it.doc), name, ","];
        let mut values = Vec::from_iter(self.names.members(decl).map(value));
        values.extend(
            values
                .is_empty()
                .then(|| cat![name.to_uppercase(), "_NONE"]),
        );
        form!("typedef enum {} {};", braces(values), name)
    }

    pub fn declaration(&self, decl: &Rc<Decl>) -> Doc {
        let (name, about) = (self.names.of(decl), docs(&decl.doc));
        let structure = |fields| form!("{}typedef struct {} {};", about, braces(fields), name);
        let field = |(name, it): (&str, Member)| {
            let about = Some(docs(&it.doc)).filter(|_| decl.shape == Shape::Record);
            let field = cat![about, self.declarator(&it.ty, name), ";"];
            self.gated(true, it.role != Role::Monitor, field)
        };
        let held = self
            .fields
            .members(decl)
            .filter(|it| !matches!(it.1.ty, Type::Unit));
        let mut fields = Vec::from_iter(held.map(field));
        let doc = match decl.shape {
            Shape::Enum => cat![about, self.enumeration(decl, name)],
            Shape::Record => {
                if decl.members().iter().all(|it| it.role == Role::Monitor) {
                    fields.insert(0, cat![docs("C has no empty struct."), "char gdt_unused;"]);
                }
                structure(fields)
            }
            Shape::Union => {
                let kind = format!("{}_kind_t", &name[..name.len() - 2]);
                let about = docs("The member that `kind` names, if there is one.");
                let mut parts = vec![cat![kind, " kind;"]];
                parts.extend(
                    (!fields.is_empty()).then(|| form!("{}union {} as;", about, braces(fields))),
                );
                paragraphs([self.enumeration(decl, &kind), structure(parts)])
            }
        };
        self.gated(true, decl.visibility != Visibility::Monitor, doc)
    }

    /// Whether the values that the two point to are equal.
    pub fn same(&self, ty: &Type, [a, b]: [Doc; 2]) -> Doc {
        match ty.cells() {
            (_, lengths) if lengths.contains(&0) => call("gdt_same_bytes", [a, b, cat!["0"]]),
            _ if ty.is(Shape::Record) || ty.is(Shape::Union) => {
                call(cat!["gdt_same_", self.ty(ty)], [a, b])
            }
            (Type::Real, _) => call("gdt_same_reals", [a, b, self.size(ty)]),
            _ => call("gdt_same_bytes", [a, b, self.size(ty)]),
        }
    }

    /// The value at this address, as the runtime shows it.
    pub fn shown(&self, address: Doc, ty: &Type) -> Doc {
        call("gdt_value", [address, cat!["&", self.shape(ty)]])
    }

    /// The name of the constant that tells the runtime how to show a value of the type.
    pub fn shape(&self, ty: &Type) -> String {
        let (cell, lengths) = ty.cells();
        let ending = String::from_iter(lengths.iter().map(|it| format!("_{it}")));
        let name = format!("gdt_shape_{}{ending}", self.ty(cell));
        let key = (lengths.len(), name.clone());
        if self.shapes.borrow().contains_key(&key) {
            return name;
        }
        let details = match ty {
            Type::Array(cell, length) => {
                form!("ARRAY, .count = {}, .cell = &{}", length, self.shape(cell))
            }
            Type::Named(decl) => {
                let word = |it: &Member| match decl.is_shown {
                    true => string(&it.name.words),
                    false => string(&Case::Camel.apply(&it.name.words)),
                };
                let (count, words) = (
                    decl.members().len(),
                    fields(decl.members().iter().map(word)),
                );
                form!(
                    "ENUM, .count = {}, .names = (const char *const[]){}",
                    count,
                    words
                )
            }
            Type::Bool => cat!["BOOL"],
            Type::Real => cat!["REAL"],
            _ => cat!["INT"],
        };
        let sort = form!(".sort = {}_SORT_{}", self.prefix.to_uppercase(), details);
        let value = fields([cat![".size = ", self.size(ty)], sort]);
        let definition = form!("static const {}_shape_t {} = {};", self.prefix, name, value);
        self.shapes.borrow_mut().insert(key, definition);
        name
    }

    /// For a record or a union: the function that compares two, and for a public one that which shows one.
    pub fn derived(&self, decl: &Rc<Decl>) -> Vec<Doc> {
        let (name, is_union) = (self.names.of(decl), decl.shape == Shape::Union);
        let is_opaque = decl.visibility == Visibility::Monitor || decl.position("memory").is_some();
        if decl.shape == Shape::Enum || is_opaque {
            return Vec::new();
        }
        let write = |text: &str| form!("gdt_write(out, {});", string(text));
        let mut same = vec![cat!["(void)a; (void)b;"]];
        let mut show = vec![cat!["(void)a; (void)out;"]];
        same.extend(is_union.then(|| cat!["if (a->kind != b->kind) { return false; }"]));
        show.extend((!is_union).then(|| write("{")));
        for (position, (field, member)) in self.fields.members(decl).enumerate() {
            let Member { name, ty, role, .. } = &member;
            let [a, b] = ["&a->", "&b->"].map(|it| cat![it, is_union.then_some("as."), field]);
            let is_this = is_union.then(|| cat!["a->kind == ", self.names.member(decl, position)]);
            if !matches!(ty, Type::Unit) {
                let differs = cat!["!", self.same(ty, [a.clone(), b])];
                let test = chain("&&", is_this.iter().cloned().chain([differs]));
                let test = form!("if ({}) { return false; }", test);
                same.push(self.gated(true, *role != Role::Monitor, test));
            }
            if is_union {
                let mut body = vec![write(&Case::Camel.apply(&name.words))];
                if ty.decl().is_some() {
                    body.extend([write(" "), form!("gdt_show_{}(out, {});", self.ty(ty), a)]);
                }
                show.push(form!("if ({}) {}", is_this, short_braces(body)));
            } else if decl.is_public() {
                let joint = if position == 0 { " " } else { ", " };
                show.push(write(&format!("{joint}{}: ", name.words)));
                show.push(form!("gdt_write_value(out, {}, false);", self.shown(a, ty)));
            }
        }
        same.push(cat!["return true;"]);
        show.extend((!is_union).then(|| write(" }")));
        let (out, a) = (
            format!("const {}_arbiter_t *out", self.prefix),
            format!("const {name} *a"),
        );
        let head = format!("static inline bool gdt_same_{name}({a}, const {name} *b) ");
        let mut functions = vec![cat![head, braces(same)]];
        let head = format!("static inline void gdt_show_{name}({out}, {a}) ");
        functions.extend(decl.is_public().then(|| cat![head, braces(show)]));
        functions
    }
}
