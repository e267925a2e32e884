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
            Type::Unit => "void".into(),
            Type::Bool => "bool".into(),
            Type::Int => "int64_t".into(),
            Type::Real => "double".into(),
            Type::Wide => "gdt_wide_t".into(),
            Type::Fraction => "gdt_fraction_t".into(),
            Type::Text => "const char *".into(),
            Type::Named(decl) => self.names.of(decl).into(),
            Type::Step(action) => format!("{}_step_t", self.prefix_of(action.home)),
            Type::Locks => format!("{prefix}_locks_t"),
            Type::Fault => format!("{prefix}_fault_t"),
            Type::Options => format!("{prefix}_options_t"),
            Type::Shown => format!("{prefix}_value_t"),
            Type::Handle(Handle::Arbiter | Handle::Log) => format!("const {prefix}_arbiter_t *"),
            Type::Handle(Handle::Tape) => "gdt_tape_t *".into(),
            Type::Handle(Handle::Random) => "gdt_random_t *".into(),
            Type::Array(..) | Type::Values | Type::Handle(Handle::Stage) => {
                unreachable!("nothing is declared so")
            }
        };
        let space = if name.is_empty() || base.ends_with('*') {
            ""
        } else {
            " "
        };
        format!(
            "{base}{space}{name}{}",
            String::from_iter(lengths.iter().map(|length| format!("[{}]", length.max(&1))))
        )
    }

    pub fn ty(&self, ty: &Type) -> String {
        self.declarator(ty, "")
    }

    /// An initializer with as many braces as the type's first scalar lies deep, which warnings ask for.
    pub fn zero(&self, ty: &Type) -> String {
        match ty {
            Type::Array(cell, _)
                if cell.is_array() || cell.is(Shape::Record) || matches!(**cell, Type::Locks) =>
            {
                format!("{{{}}}", self.zero(cell))
            }
            _ => "{0}".into(),
        }
    }

    pub fn answer(&self, answer: Answer) -> String {
        Case::Shouty.apply(&format!("{} step {answer:?}", self.prefix))
    }

    /// The member of a union's `as` that holds this variant's record.
    pub fn payload(&self, union: &Rc<Decl>, position: usize) -> &str {
        &self.payloads[&identity(union)][position]
    }

    pub fn declaration(&self, decl: &Rc<Decl>) -> Doc {
        let (name, members) = (self.names.of(decl), decl.members());
        let enumeration = |name: &str| {
            let values = members
                .iter()
                .enumerate()
                .map(|(position, it)| cat![docs(&it.doc), self.names.member(decl, position), ","]);
            let none = members
                .is_empty()
                .then(|| cat![name.to_uppercase(), "_NONE"]);
            cat![
                "typedef enum ",
                braces(values.chain(none).collect()),
                " ",
                name,
                ";"
            ]
        };
        let structure = |fields: Vec<Doc>| {
            cat![
                docs(&decl.doc),
                "typedef struct ",
                braces(fields),
                " ",
                name,
                ";"
            ]
        };
        let doc = match decl.shape {
            Shape::Enum => cat![docs(&decl.doc), enumeration(name)],
            Shape::Record => {
                let field = |(position, it): (usize, &Member)| {
                    self.gated(
                        it.role == Role::Monitor,
                        cat![
                            docs(&it.doc),
                            self.declarator(&it.ty, self.names.member(decl, position)),
                            ";"
                        ],
                    )
                };
                let none = members
                    .iter()
                    .all(|it| it.role == Role::Monitor)
                    .then(|| cat![docs("C has no empty struct."), "char gdt_unused;"]);
                structure(
                    none.into_iter()
                        .chain(members.iter().enumerate().map(field))
                        .collect(),
                )
            }
            Shape::Union => {
                let holding = members
                    .iter()
                    .enumerate()
                    .filter(|it| it.1.ty.decl().is_some());
                let records = Vec::from_iter(holding.map(|(position, it)| {
                    cat![self.declarator(&it.ty, self.payload(decl, position)), ";"]
                }));
                let union = (!records.is_empty()).then(|| {
                    cat![
                        docs("The member that `kind` names, if there is one."),
                        "union ",
                        braces(records),
                        " as;"
                    ]
                });
                let kind = format!("{}_kind_t", &name[..name.len() - 2]);
                paragraphs([
                    enumeration(&kind),
                    structure([cat![kind, " kind;"]].into_iter().chain(union).collect()),
                ])
            }
        };
        self.gated(decl.visibility == Visibility::Monitor, doc)
    }

    /// Whether the values that the two point to are equal.
    pub fn same(&self, ty: &Type, a: Doc, b: Doc) -> Doc {
        let size = || cat!["sizeof(", self.ty(ty), ")"];
        match (ty, ty.cells()) {
            (_, (_, lengths)) if lengths.contains(&0) => call("gdt_same_bytes", [a, b, cat!["0"]]),
            (Type::Named(decl), _) if decl.shape != Shape::Enum => {
                call(format!("gdt_same_{}", self.names.of(decl)), [a, b])
            }
            (_, (Type::Real, _)) => call("gdt_same_reals", [a, b, size()]),
            _ => call("gdt_same_bytes", [a, b, size()]),
        }
    }

    /// The name of the constant that tells the runtime how to show a value of the type.
    pub fn shape(&self, ty: &Type) -> String {
        let key = format!("{} {:?}", self.ty(ty), ty.cells().1);
        if let Some(known) = self.shapes.borrow().0.get(&key) {
            return known.clone();
        }
        let details = match ty {
            Type::Array(cell, length) => cat![format!(
                "ARRAY, .count = {length}, .cell = &{}",
                self.shape(cell)
            )],
            Type::Named(decl) => {
                let name = |it: &Member| {
                    string(&if decl.is_shown {
                        it.name.words.clone()
                    } else {
                        Case::Camel.apply(&it.name.words)
                    })
                };
                let names = fields(decl.members().iter().map(name));
                cat![
                    format!(
                        "ENUM, .count = {}, .names = (const char *const[])",
                        decl.members().len()
                    ),
                    names
                ]
            }
            Type::Bool => cat!["BOOL"],
            Type::Real => cat!["REAL"],
            _ => cat!["INT"],
        };
        let (names, definitions) = &mut *self.shapes.borrow_mut();
        let (name, prefix) = (format!("gdt_shape_{}", definitions.len() + 1), &self.prefix);
        let sort = cat![".sort = ", prefix.to_uppercase(), "_SORT_", details];
        definitions.push(cat![
            format!("static const {prefix}_shape_t {name} = "),
            fields([cat![".size = sizeof(", self.ty(ty), ")"], sort]),
            ";"
        ]);
        names.entry(key).or_insert(name).clone()
    }

    /// For a record or a union: the function that compares two, and for a public one that which shows one.
    pub fn derived(&self, decl: &Rc<Decl>) -> Vec<Doc> {
        let (name, members, is_union) = (
            self.names.of(decl),
            decl.members(),
            decl.shape == Shape::Union,
        );
        if decl.shape == Shape::Enum
            || decl.visibility == Visibility::Monitor
            || members
                .iter()
                .any(|it| it.name.is_fixed && it.name.words == "memory")
        {
            return Vec::new();
        }
        let (mut compare, mut show) = (
            vec![cat!["(void)a; (void)b;"]],
            vec![cat!["(void)a; (void)out;"]],
        );
        let write = |text: &str| cat!["gdt_write(out, ", string(text), ");"];
        compare.extend(is_union.then(|| cat!["if (a->kind != b->kind) { return false; }"]));
        show.extend((!is_union).then(|| write("{")));
        for (position, member) in members.iter().enumerate() {
            let path = if is_union {
                format!("as.{}", self.payload(decl, position))
            } else {
                self.names.member(decl, position).into()
            };
            let [a, b] = ["a", "b"].map(|side| cat![format!("&{side}->{path}")]);
            let (is_this, holds_more) = (
                cat!["a->kind == ", self.names.member(decl, position)],
                !matches!(member.ty, Type::Unit),
            );
            if holds_more {
                let differs = cat![
                    if is_union {
                        cat![is_this, " && "]
                    } else {
                        Doc::nil()
                    },
                    "!",
                    self.same(&member.ty, a.clone(), b)
                ];
                compare.push(self.gated(
                    member.role == Role::Monitor,
                    cat!["if (", differs, ") { return false; }"],
                ));
            }
            if is_union {
                let record = member
                    .ty
                    .decl()
                    .map(|it| cat!["gdt_show_", self.names.of(it), "(out, ", a, ");"]);
                let title =
                    Case::Camel.apply(&member.name.words) + if holds_more { " " } else { "" };
                show.push(cat![
                    "if (",
                    is_this,
                    ") ",
                    short_braces([write(&title)].into_iter().chain(record).collect())
                ]);
            } else if decl.is_public() {
                show.push(write(&format!(
                    "{}{}: ",
                    if position == 0 { " " } else { ", " },
                    member.name.words
                )));
                show.push(cat![
                    "gdt_write_value(out, gdt_value(",
                    a,
                    ", &",
                    self.shape(&member.ty),
                    "), false);"
                ]);
            }
        }
        compare.push(cat!["return true;"]);
        show.extend((!is_union).then(|| write(" }")));
        let compare = cat![
            format!("static inline bool gdt_same_{name}(const {name} *a, const {name} *b) "),
            braces(compare)
        ];
        let show = cat![
            format!(
                "static inline void gdt_show_{name}(const {}_arbiter_t *out, const {name} *a) ",
                self.prefix
            ),
            braces(show)
        ];
        [compare]
            .into_iter()
            .chain(decl.is_public().then_some(show))
            .collect()
    }
}
