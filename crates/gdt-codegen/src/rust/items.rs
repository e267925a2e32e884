//! Types and constants as Rust, and the traits by which a host meets a controller.

use std::rc::Rc;

use super::code::{Code, string};
use super::docs;
use crate::ir::*;
use crate::print::names::{Case, Namer, RUST};
use crate::print::*;

impl Code<'_> {
    /// Each of a module's types, constants and functions. `extras` come before the functions.
    pub fn items(&self, extras: Vec<Doc>) -> Vec<Doc> {
        let printer = self.printer;
        let (types, functions) = (
            printer.all.types(self.home),
            printer.all.functions(self.home),
        );
        let mut items = Vec::from_iter(types.iter().filter_map(|decl| self.declaration(decl)));
        for constant in printer.all.constants(self.home) {
            let keyword = if constant.value.ty.is_array() {
                "static "
            } else {
                "const "
            };
            let (visibility, name) = (
                if constant.is_public {
                    "pub "
                } else {
                    "pub(super) "
                },
                printer.names.of(constant),
            );
            let head = cat![
                visibility,
                keyword,
                name,
                ": ",
                self.ty(&constant.value.ty).replace("'static ", "")
            ];
            let gate = printer.gate(!printer.plain.has(constant), " ");
            items.extend(gate.map(|gate| {
                cat![
                    docs(&constant.doc),
                    gate,
                    head,
                    " = ",
                    self.expr(&constant.value),
                    ";"
                ]
            }));
        }
        items.extend(extras);
        let (plain, watching): (Vec<_>, Vec<_>) =
            functions.iter().partition(|it| printer.plain.has(it));
        let (public, private): (Vec<_>, Vec<_>) = plain
            .into_iter()
            .partition(|it| it.access == Access::Public);
        for (group, is_watching) in [
            (public, false),
            (private.into_iter().rev().collect(), false),
            (watching, true),
        ] {
            let Some(gate) = printer.gate(is_watching, "\n") else {
                continue;
            };
            for owner in types {
                let own = group
                    .iter()
                    .filter(|it| it.owner.as_ref().is_some_and(|it| Rc::ptr_eq(it, owner)));
                let methods = Vec::from_iter(own.map(|it| self.function(it)));
                items.extend(
                    (!methods.is_empty())
                        .then(|| cat![gate, implementation(&self.decl(owner), methods)]),
                );
            }
            items.extend(
                group
                    .iter()
                    .filter(|it| it.owner.is_none())
                    .map(|it| cat![gate, self.function(it)]),
            );
        }
        items
    }

    fn fields(&self, decl: &Rc<Decl>, visibility: &str) -> Vec<Doc> {
        let field = |(position, member): (usize, &Member)| {
            let (gate, name) = (
                self.printer.gate(member.role == Role::Monitor, " ")?,
                self.printer.names.member(decl, position),
            );
            Some(described(
                cat![gate, visibility, name, ": ", self.ty(&member.ty), ","],
                &member.doc,
                decl.is_public(),
            ))
        };
        decl.members()
            .iter()
            .enumerate()
            .filter_map(field)
            .collect()
    }

    fn declaration(&self, decl: &Rc<Decl>) -> Option<Doc> {
        let (names, name, members) = (&self.printer.names, self.decl(decl), decl.members());
        let visibility = match (decl.visibility, decl.home) {
            (Visibility::Inline | Visibility::Provided, _) => return None,
            (Visibility::Public | Visibility::Growing, _) => "pub ",
            (_, Home::Design) => "pub(super) ",
            _ => "",
        };
        let has_scratch = members.iter().any(|it| it.role == Role::Scratch);
        let traits = [
            (!decl.is_bulky, " Copy,"),
            (true, " Debug"),
            (!has_scratch, ", PartialEq"),
            (decl.shape == Shape::Enum, ", Eq, Hash"),
        ];
        let traits = String::from_iter(traits.into_iter().filter(|it| it.0).map(|it| it.1));
        let growing = if decl.visibility == Visibility::Growing {
            "#[non_exhaustive]\n"
        } else {
            ""
        };
        let head = cat![
            docs(&decl.doc),
            self.printer
                .gate(decl.visibility == Visibility::Monitor, "\n")?,
            above(&format!("#[derive(Clone,{traits})]\n{growing}")),
            visibility
        ];
        let mut items = Vec::new();
        if decl.shape == Shape::Record {
            let is_opaque = members
                .iter()
                .any(|it| it.name.words == "memory" && it.name.is_fixed);
            items.push(cat![
                head,
                "struct ",
                name,
                " ",
                braces(self.fields(decl, if is_opaque { "" } else { visibility }))
            ]);
        } else {
            let variant = |(position, member): (usize, &Member)| {
                let holds = match member.ty.decl() {
                    Some(record) if record.visibility == Visibility::Inline => {
                        cat![" ", braces(self.fields(record, ""))]
                    }
                    Some(record) => cat!["(", self.decl(record), ")"],
                    None => Doc::nil(),
                };
                // A list of states is read as a table.
                described(
                    cat![names.member(decl, position), holds, ","],
                    &member.doc,
                    decl.position("halted").is_none() || decl.home == Home::Design,
                )
            };
            let variants = members.iter().enumerate().map(variant);
            let body = if decl.is_public() {
                braces(variants.collect())
            } else {
                fields((0..members.len()).map(|it| cat![names.member(decl, it)]))
            };
            items.push(cat![head, "enum ", name, " ", body]);
        }
        if decl.shape == Shape::Enum && decl.visibility == Visibility::Growing {
            items = vec![cat!["support::listed! ", braces(items)]];
        } else if decl.shape == Shape::Enum && decl.is_public() {
            let all = (0..members.len()).map(|it| cat!["Self::", names.member(decl, it)]);
            let head = format!("pub const ALL: [Self; {}] = ", members.len());
            let constant = cat![docs("Every value, in order."), head, list("[", all, "];")];
            items.push(implementation(&name, vec![constant]));
        }
        if decl.is_shown {
            let texts = list(
                "[",
                members.iter().map(|it| cat![string(&it.name.words)]),
                "][self as usize]",
            );
            items.push(implementation(
                &format!("support::Named for {name}"),
                vec![cat![
                    "fn name(self) -> &'static str ",
                    short_braces(vec![texts])
                ]],
            ));
        }
        if has_scratch {
            let compared = members
                .iter()
                .enumerate()
                .filter(|it| it.1.role == Role::Plain)
                .map(|it| names.member(decl, it.0));
            let body = chain(
                "&&",
                compared.map(|it| cat![format!("self.{it} == other.{it}")]),
            );
            items.push(implementation(
                &format!("PartialEq for {name}"),
                vec![cat![
                    "fn eq(&self, other: &Self) -> bool ",
                    braces(vec![body])
                ]],
            ));
        }
        Some(paragraphs(items))
    }

    /// What the design's module has beside its items.
    pub fn design_extras(&self) -> Vec<Doc> {
        let (printer, program) = (self.printer, self.printer.program);
        let zero = cat![
            above("#[doc(hidden)]"),
            "pub const ZERO: Self = ",
            self.zero_record(&program.environment),
            ";"
        ];
        let mut items = vec![implementation("Environment", vec![zero])];
        if let Some(defaults) = &program.defaults {
            let constant = cat![
                docs("The defaults that the design gives."),
                "pub const DEFAULT: Self = ",
                self.expr(defaults),
                ";"
            ];
            items.push(implementation("Parameters", vec![constant]));
            items.push(implementation(
                "Default for Parameters",
                vec![cat!["fn default() -> Self { Self::DEFAULT }"]],
            ));
        }
        let lock = |(position, name): (usize, &String)| {
            let about = format!(
                "The set of {} alone.",
                crate::text::quote(&program.locks[position])
            );
            cat![
                docs(&about),
                format!("pub const {name}: Self = Self::only({position});")
            ]
        };
        items.push(cat![
            "impl Locks ",
            braces(printer.locks.iter().enumerate().map(lock).collect())
        ]);
        let names = list("[", program.locks.iter().map(|it| cat![string(it)]), "];");
        items.push(cat![
            format!("pub(super) const LOCKS: [&str; {}] = ", program.locks.len()),
            names
        ]);
        let files = list(
            "[",
            program
                .files
                .iter()
                .map(|(name, lines)| cat![format!("({}, {lines})", string(name))]),
            "];",
        );
        let head = format!(
            "pub(super) const FILES: [(&str, u32); {}] = ",
            program.files.len()
        );
        items.push(cat![
            docs("Each file of the design, and how many lines come before it."),
            head,
            files
        ]);
        items
    }

    /// The signatures of the methods of `Actions`, and the arms that call them.
    pub fn actions(&self, agent: &Agent) -> [String; 2] {
        let (names, env) = (
            &self.printer.names,
            !self.printer.program.environment.members().is_empty(),
        );
        let reserved = [
            (true, "new measure_effects "),
            (agent.is_supervised(), "supervise "),
            (agent.is_timed, "now"),
        ];
        let mut namer = Namer::new(
            &RUST,
            &String::from_iter(reserved.iter().filter(|it| it.0).map(|it| it.1)),
        );
        let (mut signatures, mut arms) = (Vec::new(), Vec::new());
        for (position, (member, method)) in agent
            .action
            .members()
            .iter()
            .zip(&agent.methods)
            .enumerate()
        {
            let name = namer.fresh(Case::Snake, &member.name.words);
            let own = member.ty.decl().into_iter().flat_map(|record| {
                (0..record.members().len())
                    .map(|it| (names.member(record, it), record.member(it).ty))
            });
            let own = Vec::from_iter(own);
            let given = |list: &[&str]| {
                Vec::from_iter(list.iter().take(2 + usize::from(env)).map(|it| cat![it]))
            };
            let parameters =
                given(&["&mut self", "agent: &Controller", "env: &Environment"]).into_iter();
            let parameters =
                parameters.chain(own.iter().map(|(name, ty)| cat![name, ": ", self.ty(ty)]));
            let arguments = given(&["host", "self", "env"])
                .into_iter()
                .chain(own.iter().map(|it| cat![it.0]));
            let performed = call(format!("Actions::{name}"), arguments);
            // Each ending's type, its pattern and its outcome.
            let endings = Vec::from_iter(method.endings.iter().zip(["()", "Failed"]).map(
                |(&variant, plain)| {
                    let path = format!("Outcome::{}", names.member(&agent.outcome, variant));
                    match agent.outcome.member(variant).ty.decl() {
                        Some(report) => (self.decl(report), "report", format!("{path}(report)")),
                        None => (plain.into(), plain, path),
                    }
                },
            ));
            let (returns, body) = match &endings[..] {
                [yes, no] => {
                    let cases = [("Ok", yes), ("Err", no)]
                        .map(|(word, it)| cat![format!("{word}({}) => {},", it.1, it.2)]);
                    (
                        format!(" -> Result<{}, {}>", yes.0, no.0),
                        cat!["match ", performed, " ", short_braces(cases.into())],
                    )
                }
                [(_, "()", outcome)] => (
                    String::new(),
                    short_braces(vec![cat![performed, ";"], cat![outcome]]),
                ),
                all => (
                    format!(" -> {}", all[0].0),
                    short_braces(vec![cat!["let report = ", performed, ";"], cat![all[0].2]]),
                ),
            };
            signatures.push(cat![
                docs(&method.doc),
                call(format!("fn {name}"), parameters),
                returns,
                ";"
            ]);
            let pattern = if own.is_empty() {
                Doc::nil()
            } else {
                cat![" ", fields(own.iter().map(|it| cat![it.0]))]
            };
            arms.push(cat![
                "Action::",
                names.member(&agent.action, position),
                pattern,
                " => ",
                body
            ]);
        }
        [
            render(&indented(paragraphs(signatures))),
            render(&indented(indented(indented(lines(arms))))),
        ]
        .map(|it| it.trim().to_owned())
    }
}

/// With its documentation above it, or else as a comment on its line.
fn described(member: Doc, doc: &str, is_above: bool) -> Doc {
    match is_above || doc.is_empty() || doc.contains('\n') {
        true => cat![docs(doc), member],
        false => cat![member, " // ", doc],
    }
}

fn implementation(head: &str, items: Vec<Doc>) -> Doc {
    cat!["impl ", head, " ", braces(vec![paragraphs(items)])]
}
