//! Types and constants as Python, and the classes that a host derives from.

use std::rc::Rc;

use super::code::{Code, is_dispatched, suite};
use super::{docstring, string};
use crate::ir::*;
use crate::print::names::{Case, Namer, PYTHON};
use crate::print::*;

const DATACLASS: &str = "@dataclasses.dataclass(slots=True)";

/// With two empty lines between each two.
fn apart(items: Vec<Doc>) -> String {
    render(&Doc::intersperse(
        items,
        cat![Doc::hardline(), Doc::hardline(), Doc::hardline()],
    ))
}

fn class(decorator: Doc, name: &str, base: Option<&str>, parts: Vec<Doc>) -> Doc {
    let (base, body) = (
        base.map_or(String::new(), |it| format!("({it})")),
        (!parts.is_empty()).then(|| paragraphs(parts)),
    );
    suite(cat![decorator, "class ", name, base], Vec::from_iter(body))
}

impl Code<'_> {
    /// A module's types, constants and functions. `methods` go into its controller.
    pub fn items(&self, methods: Option<Doc>) -> String {
        let (printer, functions) = (self.printer, self.printer.all.functions(self.home));
        let mut types = Vec::from_iter(
            printer
                .all
                .types(self.home)
                .iter()
                .filter(|it| it.visibility != Visibility::Provided),
        );
        types.sort_by_key(|it| it.shape == Shape::Record);
        let (unions, mut items) = (
            types.iter().filter(|it| it.shape == Shape::Union),
            Vec::new(),
        );
        for decl in &types {
            let base = unions.clone().find_map(|union| {
                let variant = union
                    .members()
                    .iter()
                    .find(|it| it.ty.decl().is_some_and(|it| Rc::ptr_eq(it, decl)))
                    .cloned()?;
                Some((printer.names.of(union), variant.doc))
            });
            let mut own = Vec::from_iter(
                functions
                    .iter()
                    .rev()
                    .filter(|it| it.owner.as_ref().is_some_and(|it| Rc::ptr_eq(it, decl))),
            );
            own.sort_by_key(|it| it.access != Access::Public);
            let is_controller = decl.position("memory").is_some();
            let methods = methods
                .iter()
                .filter(|_| is_controller)
                .cloned()
                .chain(own.into_iter().map(|it| self.function(it)));
            match decl.shape {
                Shape::Enum => {
                    let name = printer.names.of(decl);
                    items.push(self.enumeration(decl));
                    items.extend(
                        is_dispatched(decl)
                            .then(|| cat![format!("_{name} = support.members({name})")]),
                    );
                }
                Shape::Union => items.extend(self.union(decl)),
                Shape::Record => {
                    items.push(self.record(decl, base, is_controller, methods.collect()))
                }
            }
        }
        for constant in printer.all.constants(self.home) {
            let head = cat![
                printer.names.of(constant),
                ": ",
                self.ty(&constant.value.ty),
                " = ",
                self.expr(&constant.value)
            ];
            items.push(lines([head].into_iter().chain(docstring(&constant.doc))));
        }
        if self.home == Home::Design {
            items.push(suite(
                cat!["def blank_environment() -> Environment"],
                vec![cat![
                    "return ",
                    self.zero_record(&printer.program.environment)
                ]],
            ));
        }
        items.extend(
            functions
                .iter()
                .filter(|it| it.owner.is_none())
                .map(|it| self.function(it)),
        );
        apart(items)
    }

    fn enumeration(&self, decl: &Rc<Decl>) -> Doc {
        let (names, members) = (&self.printer.names, decl.members());
        let value = |(position, it): (usize, &Member)| {
            lines(
                [cat![names.member(decl, position), format!(" = {position}")]]
                    .into_iter()
                    .chain(docstring(&it.doc)),
            )
        };
        let shown = decl.is_shown.then(|| {
            cat![
                call(
                    "@support.shown",
                    members.iter().map(|it| cat![string(&it.name.words)])
                ),
                Doc::hardline()
            ]
        });
        let parts = docstring(&decl.doc)
            .into_iter()
            .chain([lines(members.iter().enumerate().map(value))]);
        class(
            shown.unwrap_or_else(Doc::nil),
            names.of(decl),
            Some("enum.IntEnum"),
            parts.collect(),
        )
    }

    /// A class, and one derived from it for each variant that has no record to stand for it.
    fn union(&self, decl: &Rc<Decl>) -> Vec<Doc> {
        let (name, members) = (self.printer.names.of(decl), decl.members());
        let base = class(
            Doc::nil(),
            name,
            None,
            docstring(&decl.doc)
                .into_iter()
                .chain([cat!["__slots__ = ()"]])
                .collect(),
        );
        let plain = members
            .iter()
            .enumerate()
            .filter(|it| it.1.ty.decl().is_none());
        let plain = plain.map(|(position, it)| {
            class(
                above("@dataclasses.dataclass(slots=True, init=False)"),
                &self.variant(decl, position),
                Some(name),
                Vec::from_iter(docstring(&it.doc)),
            )
        });
        [base].into_iter().chain(plain).collect()
    }

    fn record(
        &self,
        decl: &Rc<Decl>,
        base: Option<(&str, String)>,
        is_controller: bool,
        methods: Vec<Doc>,
    ) -> Doc {
        let (printer, members, name) = (self.printer, decl.members(), self.printer.names.of(decl));
        let defaults = printer
            .program
            .defaults
            .as_ref()
            .filter(|it| it.ty.decl().is_some_and(|it| Rc::ptr_eq(it, decl)));
        let field = |(position, member): (usize, &Member)| {
            let value = match defaults.map(|it| &*it.kind) {
                Some(Kind::Record(values)) if member.ty.is_array() => cat![
                    " = dataclasses.field(default_factory=lambda: ",
                    self.expr(&values[position]),
                    ")"
                ],
                Some(Kind::Record(values)) => cat![" = ", self.expr(&values[position])],
                _ if is_controller && member.role != Role::Plain => {
                    cat![" = dataclasses.field(compare=False, repr=False)"]
                }
                _ => Doc::nil(),
            };
            lines(
                [cat![
                    printer.names.member(decl, position),
                    ": ",
                    self.ty(&member.ty),
                    value
                ]]
                .into_iter()
                .chain(docstring(&member.doc)),
            )
        };
        let copies = members.iter().enumerate().map(|(position, it)| {
            self.copied(cat!["self.", printer.names.member(decl, position)], &it.ty)
        });
        let copy = cat![
            "return ",
            call(
                name,
                copies.chain(is_controller.then(|| cat!["self.monitor"]))
            )
        ];
        let doc = base
            .as_ref()
            .filter(|_| decl.doc.is_empty())
            .map_or(&decl.doc, |it| &it.1);
        let fields = (!members.is_empty()).then(|| lines(members.iter().enumerate().map(field)));
        let parts = docstring(doc)
            .into_iter()
            .chain(fields)
            .chain(methods)
            .chain([suite(cat!["def copy(self) -> ", name], vec![copy])]);
        class(
            above(DATACLASS),
            name,
            base.as_ref().map(|it| it.0),
            parts.collect(),
        )
    }

    /// The methods of `Actions` and the cases that call them, and then those for `AsyncActions`.
    pub fn actions(&self, agent: &Agent) -> [String; 4] {
        let env = !self.printer.program.environment.members().is_empty();
        let reserved = "changed choose lock log measure_effects now publish sense should_stop supervise tolerates unlock wait bool float int list str";
        let (mut namer, members) = (Namer::new(&PYTHON, reserved), agent.action.members());
        let names = Vec::from_iter(
            members
                .iter()
                .map(|it| namer.fresh(Case::Snake, &it.name.words)),
        );
        let [mut methods, mut cases, mut coroutines, mut awaits] = [const { Vec::new() }; 4];
        for (position, ((member, method), name)) in
            members.iter().zip(&agent.methods).zip(&names).enumerate()
        {
            let fields = member.ty.decl().into_iter().flat_map(|it| {
                (0..it.members().len())
                    .map(|at| (self.printer.names.member(it, at), it.member(at).ty))
            });
            let (fields, case) = (
                Vec::from_iter(fields),
                cat!["case ", self.variant(&agent.action, position), "()"],
            );
            // A method's declaration, and a call of it. It answers `None` if it can only succeed.
            let both = |keyword: &str,
                        name: &str,
                        doc: &str,
                        fields: &[(&str, Type)],
                        endings: &[usize]| {
                let given = |list: [&str; 2]| {
                    Vec::from_iter(list.iter().take(1 + usize::from(env)).map(|it| cat![it]))
                };
                let parameters = [cat!["self"]]
                    .into_iter()
                    .chain(given(["agent: Controller", "env: design.Environment"]));
                let parameters =
                    parameters.chain(fields.iter().map(|it| cat![it.0, ": ", self.ty(&it.1)]));
                let returns =
                    Vec::from_iter(endings.iter().map(|&it| self.variant(&agent.outcome, it)))
                        .join(" | ");
                let head = cat![
                    above("@abc.abstractmethod"),
                    keyword,
                    list(cat!["def ", name, "("], parameters, ")"),
                    " -> ",
                    if endings == [0] { "None" } else { &returns }
                ];
                let arguments = given(["self", "env"])
                    .into_iter()
                    .chain(fields.iter().map(|it| cat!["action.", it.0]));
                (
                    suite(head, Vec::from_iter(docstring(doc))),
                    call(cat!["host.", name], arguments),
                )
            };
            let finish = |made: Doc| {
                if method.endings == [0] {
                    vec![made, cat!["return Succeeded()"]]
                } else {
                    vec![cat!["return ", made]]
                }
            };
            let (declared, made) = both("", name, &method.doc, &fields, &method.endings);
            methods.push(declared);
            cases.push(suite(case.clone(), finish(made)));

            let mut body = Vec::new();
            match &method.stage {
                Stage::Whole => {}
                Stage::Start { name, doc, endings } => {
                    let (declared, made) = both(
                        "async ",
                        &namer.fresh(Case::Snake, name),
                        doc,
                        &fields[1..],
                        endings,
                    );
                    coroutines.push(declared);
                    body.push(call("await tasks.start", [cat!["action.ticket"], made]));
                }
                Stage::Cancel => body.push(cat!["await tasks.cancel(action.ticket)"]),
            }
            if body.is_empty() || method.endings != [0] {
                let (declared, made) = both("async ", name, &method.doc, &fields, &method.endings);
                coroutines.push(declared);
                body.extend(finish(cat!["await ", made]));
            } else {
                body.push(cat!["return Succeeded()"]);
            }
            awaits.push(suite(case, body));
        }
        let within = |doc: Doc, levels: isize| {
            render(&cat![Doc::hardline(), doc].nest(4 * levels))
                .trim()
                .to_owned()
        };
        [
            within(paragraphs(methods), 1),
            within(lines(cases), 3),
            within(paragraphs(coroutines), 1),
            within(lines(awaits), 3),
        ]
    }
}
