//! Controllers as C99: one header, which serves C++ too, and one source file.
//!
//! All that the header declares starts with the package's name, which templates write as `pkg`.
//! What only the source file has starts with `gdt_`.

mod code;
mod types;

use std::cell::RefCell;
use std::rc::Rc;

use code::Code;
use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::print::names::{C, Case, Namer, Spelling};
use crate::print::*;
use crate::text::{comment, plain};
use crate::{File, Options};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../templates/c/", $name))
    };
}

/// What the runtime, the standard headers, CMake or the examples have another use for.
pub const TAKEN: &str = "all aux clean con derived exact float gdt help install int8 int16 int32 limits main math nul package prn \
    scenarios simulate size stdbool stddef stdint stdio stdlib string support test time uint wide";

/// The templates that declare names with an agent's prefix, which they write as `agt`.
const OF_AGENT: [&str; 5] = [
    template!("agent.h"),
    template!("agent.c"),
    template!("member.c"),
    template!("rig.h"),
    template!("rig.c"),
];

pub struct Printer<'a> {
    program: &'a Program,
    all: Reached,
    /// What is there without monitors.
    plain: Reached,
    watching: Reached,
    types: FxHashMap<Home, Vec<Rc<Decl>>>,
    names: Spelling,
    payloads: FxHashMap<usize, Vec<String>>,
    scope: Rc<Namer>,
    prefix: String,
    agents: Vec<String>,
    locks: Vec<String>,
    /// The name of each shape so far, and their definitions.
    shapes: RefCell<(FxHashMap<String, String>, Vec<Doc>)>,
}

/// A comment that cannot reach into the next line, whatever it ends in.
pub fn docs(markdown: &str) -> Doc {
    above(
        &comment(
            "///",
            &plain(markdown)
                .replace('\\', "\u{29f5}")
                .replace("??", "?\u{2009}?"),
        )
        .replace('\\', ""),
    )
}

pub fn string(text: &str) -> Doc {
    // C99 promises no longer literal.
    if text.len() > 4000 {
        return cat![
            "(const char[])",
            fields(
                text.bytes()
                    .chain([0])
                    .map(|byte| cat![format!("'\\{byte:03o}'")])
            )
        ];
    }
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b'\n' => "\\n".into(),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    });
    cat!["\"", String::from_iter(escaped), "\""]
}

/// The words of a template that start with this, without it.
fn endings<'t>(template: &'t str, start: &'t str) -> impl Iterator<Item = &'t str> {
    template
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter_map(move |word| word.strip_prefix(start))
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, prefix: String) -> Self {
        let (mut namer, types, all) = (
            Namer::new(&C, "NULL"),
            program.types_by_home(),
            program.contents(Monitors::Either),
        );
        let header = template!("header.h");
        endings(header, "pkg_").for_each(|word| namer.reserve(format!("{prefix}_{word}")));
        endings(header, "PKG_")
            .for_each(|word| namer.reserve(format!("{}_{word}", prefix.to_uppercase())));
        let runtime = [
            template!("support.h"),
            template!("wide.h"),
            template!("exact.h"),
            template!("simulate.c"),
        ];
        runtime
            .iter()
            .flat_map(|it| endings(it, "gdt_"))
            .for_each(|word| namer.reserve(format!("gdt_{word}")));
        let (names, payloads, agents, locks, shapes) = Default::default();
        let (plain, scope) = (program.contents(Monitors::Without), Rc::new(namer.clone()));
        let mut printer = Printer {
            program,
            all,
            plain,
            watching: program.contents(Monitors::With),
            types,
            names,
            payloads,
            scope,
            prefix,
            agents,
            locks,
            shapes,
        };
        [Home::Design, Home::Samples]
            .into_iter()
            .for_each(|home| printer.spell(home, &mut namer, true));
        for (position, agent) in program.agents.iter().enumerate() {
            printer.add_agent(agent, &mut namer);
            printer.spell(Home::Agent(position), &mut namer, true);
        }
        let lock = |it| namer.fresh(Case::Shouty, &format!("{} lock {it}", printer.prefix));
        printer.locks = program.locks.iter().map(lock).collect();
        let agents =
            (0..program.agents.len()).flat_map(|it| [Home::Agent(it), Home::Scenarios(it)]);
        [Home::Design]
            .into_iter()
            .chain(agents)
            .chain([Home::Samples])
            .for_each(|home| printer.spell(home, &mut namer, false));
        Printer {
            scope: Rc::new(namer),
            ..printer
        }
    }

    /// Finds a prefix with which all the names that the agent's templates make are free.
    fn add_agent(&mut self, agent: &Agent, namer: &mut Namer) {
        let words = Vec::from_iter(
            OF_AGENT
                .iter()
                .flat_map(|it| endings(it, "agt_"))
                .chain(["action_kind_t", "outcome_kind_t"]),
        );
        let (mut stems, stem) = (
            Namer::new(&C, ""),
            format!("{} {}", self.prefix, agent.name),
        );
        let mut candidates = std::iter::repeat_with(|| stems.fresh(Case::Snake, &stem));
        let prefix = candidates
            .find(|prefix| {
                words
                    .iter()
                    .all(|word| !namer.is_taken(&format!("{prefix}_{word}")))
            })
            .unwrap_or_default();
        words
            .iter()
            .for_each(|word| namer.reserve(format!("{prefix}_{word}")));
        self.agents.push(prefix);
    }

    /// Names the items that templates rely on, or else the others.
    fn spell(&mut self, home: Home, namer: &mut Namer, are_fixed: bool) {
        let prefix = self.prefix_of(home).to_owned();
        let mut spell = |case: Case, stem: &str, name: &Name, ending: &str| {
            let words = format!("{stem} {}", name.words);
            if !name.is_fixed {
                return namer.fresh_ending(case, &words, ending);
            }
            namer.reserve(case.apply(&words) + ending);
            case.apply(&words) + ending
        };
        for decl in self.types.get(&home).into_iter().flatten() {
            if decl.name.is_fixed == are_fixed || !are_fixed {
                self.names
                    .add(decl, || spell(Case::Snake, &prefix, &decl.name, "_t"));
            }
            if !are_fixed {
                let (own, name) = (
                    Namer::new(&C, "gdt_unused").members(Case::Snake, decl),
                    self.names.of(decl),
                );
                let mut values = || {
                    decl.members()
                        .iter()
                        .map(|it| spell(Case::Shouty, &name[..name.len() - 2], &it.name, ""))
                        .collect()
                };
                let members = if decl.shape == Shape::Record {
                    own.clone()
                } else {
                    values()
                };
                self.names.add_members(decl, members);
                self.payloads.insert(identity(decl), own);
            }
        }
        for constant in self
            .all
            .constants(home)
            .iter()
            .filter(|it| it.name.is_fixed == are_fixed)
        {
            self.names.add(constant, || {
                spell(Case::Shouty, &prefix, &constant.name, "")
            });
        }
        for function in self
            .all
            .functions(home)
            .iter()
            .filter(|it| it.name.is_fixed == are_fixed)
        {
            let owner = function
                .owner
                .as_ref()
                .filter(|_| home == Home::Design)
                .map_or("", |it| &it.name.words);
            self.names.add(function, || {
                spell(
                    Case::Snake,
                    &format!("{prefix} {owner}"),
                    &function.name,
                    "",
                )
            });
        }
    }

    fn prefix_of(&self, home: Home) -> &str {
        match home {
            Home::Design | Home::Samples => &self.prefix,
            Home::Agent(agent) | Home::Scenarios(agent) => &self.agents[agent],
        }
    }

    fn with_monitors(&self) -> String {
        format!("#if {}_MONITOR", self.prefix.to_uppercase())
    }

    fn gated(&self, is_watching: bool, doc: Doc) -> Doc {
        if is_watching {
            lines([cat![self.with_monitors()], doc, cat!["#endif"]])
        } else {
            doc
        }
    }

    fn where_used<T>(&self, item: &Rc<T>, doc: Doc) -> Doc {
        match self.watching.has(item) {
            true => self.gated(!self.plain.has(item), doc),
            false => lines([
                cat![self.with_monitors().replace("#if ", "#if !")],
                doc,
                cat!["#endif"],
            ]),
        }
    }

    /// Fills a template, in which `pkg` and `agt` are the prefixes of the package and of this home.
    fn fill(&self, values: &Template, home: Home, template: &str) -> String {
        let prefixes = [("pkg_", &*self.prefix), ("agt_", self.prefix_of(home))];
        let word = |word: &str| {
            let cases = prefixes.iter().flat_map(|(mark, prefix)| {
                [
                    (mark.to_string(), prefix.to_string()),
                    (mark.to_uppercase(), prefix.to_uppercase()),
                ]
            });
            let mut found = cases.filter_map(|(mark, prefix)| {
                word.split_once(&mark)
                    .map(|(start, rest)| format!("{start}{prefix}_{rest}"))
            });
            found.next().unwrap_or(word.into())
        };
        values.fill(&String::from_iter(
            template
                .split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .map(word),
        ))
    }

    /// The template, once for each agent.
    fn each_agent(&self, template: &str, items: impl Fn(usize) -> Vec<Doc>) -> String {
        let filled = self
            .program
            .agents
            .iter()
            .enumerate()
            .map(|(position, agent)| {
                let optional = |is_there: bool, text: &str| {
                    if is_there {
                        text.to_owned()
                    } else {
                        String::new()
                    }
                };
                let id = agent
                    .id
                    .as_ref()
                    .map(|ty| (self.ty(ty), self.shape(ty)))
                    .unwrap_or_default();
                let goal = agent
                    .goal
                    .as_ref()
                    .map(|it| (self.names.of(it), it.members().len(), self.shape(&it.ty())))
                    .unwrap_or_default();
                let calls = agent
                    .scenarios
                    .iter()
                    .map(|it| format!("    {}(rig);\n", self.names.of(it)));
                let values = Template {
                    flags: agent.flags(),
                    values: Vec::new(),
                }
                .with("doc", render(&docs(&agent.doc)).trim_end())
                .with("name", render(&string(&agent.name)).trim_end())
                .with(
                    "id parameter",
                    optional(agent.id.is_some(), &format!("{} id, ", id.0)),
                )
                .with("id", optional(agent.id.is_some(), ", id"))
                .with("Id", id.0)
                .with("id shape", id.1)
                .with("now parameter", optional(agent.is_timed, "int64_t now, "))
                .with("now", optional(agent.is_timed, ", now"))
                .with("Goal", goal.0)
                .with("goals", goal.1.to_string())
                .with("goal shape", goal.2)
                .with("state shape", self.shape(&agent.state.ty()))
                .with("idle", self.names.member(&agent.state, 0))
                .with(
                    "halted",
                    self.names
                        .member(&agent.state, agent.state.members().len() - 1),
                )
                .with("saved bytes", agent.saved_bytes.to_string())
                .with("long actions", agent.long_actions.to_string())
                .with("draw outcome", self.names.of(&agent.draw_outcome))
                .with(
                    "initial",
                    agent.draw_initial.as_ref().map_or(String::new(), |it| {
                        format!(", {}(random)", self.names.of(it))
                    }),
                )
                .with("calls", String::from_iter(calls))
                .with("types", self.declarations(Home::Agent(position)))
                .with("items", render(&paragraphs(items(position))));
                self.fill(&values, Home::Agent(position), template)
            });
        String::from_iter(filled)
    }

    /// Each after those that it holds.
    fn types_in_order(&self, home: Home) -> Vec<&Rc<Decl>> {
        let mut types = Vec::from_iter(self.types.get(&home).into_iter().flatten());
        types.sort_by_key(|it| it.shape != Shape::Enum);
        types
    }

    fn declarations(&self, home: Home) -> String {
        render(&paragraphs(
            self.types_in_order(home)
                .into_iter()
                .map(|it| self.declaration(it)),
        ))
    }

    fn prototypes(&self, home: Home) -> Vec<Doc> {
        let constants = self
            .all
            .constants(home)
            .iter()
            .filter(|it| it.is_public)
            .map(|it| {
                let (name, value) = (self.names.of(it), Code::new(self, home).expr(&it.value));
                cat![
                    docs(&it.doc),
                    match it.value.ty {
                        Type::Array(..) =>
                            cat!["extern const ", self.declarator(&it.value.ty, name), ";"],
                        Type::Int => cat!["#define ", name, " ((int64_t)", value, ")"],
                        _ => cat!["#define ", name, " (", value, ")"],
                    }
                ]
            });
        let functions = self
            .all
            .functions(home)
            .iter()
            .filter(|it| it.access == Access::Public);
        constants
            .chain(functions.map(|it| cat![docs(&it.doc), Code::of(self, it).signature(it), ";"]))
            .collect()
    }

    fn definitions(&self, home: Home) -> Vec<Doc> {
        let constants = self
            .all
            .constants(home)
            .iter()
            .filter(|it| it.value.ty.is_array())
            .map(|it| {
                let declarator =
                    self.declarator(&it.value.ty, &format!("const {}", self.names.of(it)));
                let definition = cat![
                    if it.is_public { "" } else { "static " },
                    declarator,
                    " = ",
                    Code::new(self, home).initializer(&it.value),
                    ";"
                ];
                self.where_used(it, definition)
            });
        let functions = self.all.functions(home).iter().map(|it| {
            let (name, mut docs) = (self.names.of(it), vec![Code::of(self, it).definition(it)]);
            if self.all.callbacks.contains(&identity(it)) {
                let head = format!("static bool gdt_call_{name}(const void *agent, const void *env, int64_t option) ");
                docs.push(cat![head, braces(vec![cat!["return ", name, "(agent, env, option);"]])]);
            }
            self.where_used(it, paragraphs(docs))
        });
        constants.chain(functions).collect()
    }

    fn values(&self, options: &Options) -> Template {
        let (program, text) = (self.program, |doc: Doc| render(&doc).trim_end().to_owned());
        let landmarks = program.exact.landmarks.iter().map(|(bits, ratio)| {
            cat![
                format!("{{{bits:#018x}u, "),
                ratio.as_deref().map_or(cat!["NULL"], string),
                "}"
            ]
        });
        let or_none = |mut docs: Vec<Doc>, none: &str| {
            docs.extend(docs.is_empty().then(|| cat![none]));
            text(fields(docs))
        };
        Template::default()
            .flag("wide", program.has_wide_integers)
            .flag("reals", program.has_reals)
            .flag("defaults", program.defaults.is_some())
            .flag("tests", program.has_scenarios)
            .flag("agents", !program.agents.is_empty())
            .with("name", &self.prefix)
            .with("NAME", self.prefix.to_uppercase())
            .with("doc", text(docs(&program.doc)))
            .with("monitor", u8::from(options.monitor).to_string())
            .with("monitor option", if options.monitor { "ON" } else { "OFF" })
            .with("lock words", (program.locks.len() / 64 + 1).to_string())
            .with(
                "locks",
                text(fields(
                    self.locks
                        .iter()
                        .map(|it| cat![it])
                        .chain([cat![self.prefix.to_uppercase(), "_LOCKS"]]),
                )),
            )
            .with(
                "lock names",
                or_none(program.locks.iter().map(|it| string(it)).collect(), "NULL"),
            )
            .with(
                "files",
                text(fields(program.files.iter().map(|(name, lines)| {
                    cat!["{", string(name), format!(", {lines}}}")]
                }))),
            )
            .with(
                "defaults",
                program.defaults.as_ref().map_or(String::new(), |it| {
                    text(Code::new(self, Home::Design).initializer(it))
                }),
            )
            .with(
                "limbs",
                (2 * program.exact.bits.div_ceil(32)).max(40).to_string(),
            )
            .with(
                "landmarks",
                or_none(landmarks.collect(), "{UINT64_MAX, NULL}"),
            )
            .with("world moves", program.world_moves.to_string())
    }
}

pub fn files(program: &Program, options: &Options) -> Vec<File> {
    let printer = &Printer::new(program, options.name.replace('-', "_"));
    let (name, values, text) = (&printer.prefix, printer.values(options), |docs| {
        render(&paragraphs(docs))
    });
    let fill = |template, more: &[(&'static str, String)]| {
        let values = more.iter().fold(values.clone(), |values, (name, value)| {
            values.with(name, value)
        });
        printer.fill(&values, Home::Design, template)
    };
    let agents = |template| printer.each_agent(template, |_| Vec::new());
    let header = [
        ("types", printer.declarations(Home::Design)),
        ("items", text(printer.prototypes(Home::Design))),
        (
            "agents",
            printer.each_agent(template!("agent.h"), |it| {
                printer.prototypes(Home::Agent(it))
            }),
        ),
    ];
    let source = [
        ("items", text(printer.definitions(Home::Design))),
        (
            "agents",
            printer.each_agent(template!("agent.c"), |it| {
                printer.definitions(Home::Agent(it))
            }),
        ),
    ];
    let mut sources = vec![
        (
            format!("include/{name}.h"),
            fill(template!("header.h"), &header),
        ),
        (
            format!("src/{name}.c"),
            fill(template!("source.c"), &source),
        ),
        ("src/support.h".into(), fill(template!("support.h"), &[])),
    ];
    sources.extend(
        program
            .has_wide_integers
            .then(|| ("src/wide.h".into(), fill(template!("wide.h"), &[]))),
    );
    sources.extend(
        program
            .has_reals
            .then(|| ("src/exact.h".into(), fill(template!("exact.h"), &[]))),
    );
    if !program.agents.is_empty() {
        let parts = [
            ("items", text(printer.definitions(Home::Samples))),
            ("members", agents(template!("member.c"))),
            (
                "joins",
                agents("    if (!agt_join(random)) { return false; }\n"),
            ),
        ];
        sources.push((
            "examples/simulate.c".into(),
            fill(template!("simulate.c"), &parts),
        ));
    }
    if program.has_scenarios {
        let rigs = printer.each_agent(template!("rig.c"), |it| {
            printer.definitions(Home::Scenarios(it))
        });
        let prototypes = printer.each_agent(template!("rig.h"), |it| {
            printer.prototypes(Home::Scenarios(it))
        });
        sources.push((
            "tests/scenarios.h".into(),
            fill(template!("scenarios.h"), &[("agents", prototypes)]),
        ));
        sources.push((
            "tests/scenarios.c".into(),
            fill(template!("scenarios.c"), &[("agents", rigs)]),
        ));
        sources.push((
            "tests/main.c".into(),
            fill(
                template!("main.c"),
                &[("calls", agents("    agt_scenarios(NULL);\n"))],
            ),
        ));
    }
    let homes = [Home::Design]
        .into_iter()
        .chain((0..program.agents.len()).map(Home::Agent));
    let derived = Vec::from_iter(
        homes
            .flat_map(|home| printer.types_in_order(home))
            .flat_map(|it| printer.derived(it)),
    );
    let items = text([printer.shapes.take().1, derived].concat());
    sources.push((
        "src/derived.h".into(),
        fill(template!("derived.h"), &[("items", items)]),
    ));
    let cmake = file(
        program,
        "CMakeLists.txt",
        "#",
        &fill(template!("CMakeLists.txt"), &[]),
    );
    [cmake]
        .into_iter()
        .chain(
            sources
                .into_iter()
                .map(|(path, text)| file(program, path, "//", &text)),
        )
        .collect()
}
