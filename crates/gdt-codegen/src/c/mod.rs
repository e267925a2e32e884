//! Controllers as C99: one header, which serves C++ too, and one source file.
//!
//! All that the header declares starts with the package's name, which templates write as `pkg`.
//! What only the source file has starts with `gdt_`.

mod code;
mod types;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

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

/// Each file, and the flag that it needs. The last has the shapes that the others have asked for.
const FILES: [(&str, Option<&str>, &str); 11] = [
    ("CMakeLists.txt", None, template!("CMakeLists.txt")),
    ("include/pkg.h", None, template!("header.h")),
    ("src/pkg.c", None, template!("source.c")),
    ("src/support.h", None, template!("support.h")),
    ("src/wide.h", Some("wide"), template!("wide.h")),
    ("src/exact.h", Some("reals"), template!("exact.h")),
    (
        "examples/simulate.c",
        Some("agents"),
        template!("simulate.c"),
    ),
    ("tests/scenarios.h", Some("tests"), template!("scenarios.h")),
    ("tests/scenarios.c", Some("tests"), template!("scenarios.c")),
    ("tests/main.c", Some("tests"), template!("main.c")),
    ("src/derived.h", None, template!("derived.h")),
];

/// The values that are a template for each agent, whose prefix they write as `agt`.
const OF_AGENT: [(&str, &str); 7] = [
    ("agent.h", template!("agent.h")),
    ("agent.c", template!("agent.c")),
    ("member.c", template!("member.c")),
    ("rig.h", template!("rig.h")),
    ("rig.c", template!("rig.c")),
    ("joins", "    if (!agt_join(random)) { return false; }"),
    ("suites", "    agt_scenarios(NULL);"),
];

pub struct Printer<'a> {
    program: &'a Program,
    all: Reached,
    /// What is there with monitors, and without them.
    sides: [Reached; 2],
    /// Those of members are the constants of enums, and of the kinds of unions.
    names: Spelling,
    /// The members of structs and of unions.
    fields: Spelling,
    scope: Rc<Namer>,
    prefix: String,
    agents: Vec<String>,
    locks: Vec<String>,
    /// By depth and name, so that an array's comes after that of its cells.
    shapes: RefCell<BTreeMap<(usize, String), Doc>>,
}

/// A comment that cannot reach into the next line, whatever it ends in.
pub fn docs(markdown: &str) -> Doc {
    let text = plain(markdown).replace('\\', "\u{29f5}");
    above(&comment("///", &text.replace("??", "?\u{2009}?")).replace('\\', ""))
}

pub fn string(text: &str) -> Doc {
    // C99 promises no longer literal.
    if text.len() > 4000 {
        let each = |byte: u8| cat![format!("'\\{byte:03o}'")];
        return cat!["(const char[])", fields(text.bytes().chain([0]).map(each))];
    }
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b'\n' => "\\n".into(),
        b' '..=b'~' => (byte as char).into(),
        _ => format!("\\{byte:03o}"),
    });
    cat!["\"", String::from_iter(escaped), "\""]
}

/// The template with a prefix in place of a mark, in either case.
fn prefixed(template: &str, mark: &str, prefix: &str) -> String {
    let upper = |it: &str| it.to_uppercase();
    let pieces = template
        .split(mark)
        .map(|it| it.replace(&upper(mark), &upper(prefix)));
    Vec::from_iter(pieces).join(prefix)
}

/// The words of a template that start with this, in either case.
fn words<'t>(template: &'t str, start: &'t str) -> impl Iterator<Item = &'t str> {
    let all = template.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    all.filter(move |word| word.to_lowercase().starts_with(start))
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, prefix: String) -> Self {
        let mut namer = Namer::new(&C, "NULL");
        words(template!("header.h"), "pkg_")
            .for_each(|it| namer.reserve(prefixed(it, "pkg", &prefix)));
        let runtime = FILES.iter().flat_map(|it| words(it.2, "gdt_"));
        runtime.for_each(|word| namer.reserve(word));
        let mut printer = Printer {
            program,
            all: program.contents(Monitors::Either),
            sides: [Monitors::With, Monitors::Without].map(|it| program.contents(it)),
            names: Spelling::default(),
            fields: Spelling::default(),
            scope: Rc::new(Namer::new(&C, "")),
            prefix,
            agents: Vec::new(),
            locks: Vec::new(),
            shapes: RefCell::default(),
        };
        printer.spell(Home::Design, &mut namer, true);
        printer.spell(Home::Samples, &mut namer, true);
        for (position, agent) in program.agents.iter().enumerate() {
            printer.add_agent(agent, &mut namer);
            printer.spell(Home::Agent(position), &mut namer, true);
        }
        for lock in &program.locks {
            let words = format!("{} lock {lock}", printer.prefix);
            printer.locks.push(namer.fresh(Case::Shouty, &words));
        }
        let homes = [Home::Design].into_iter().chain(program.agent_homes());
        for home in homes.chain([Home::Samples]) {
            printer.spell(home, &mut namer, false);
        }
        printer.scope = Rc::new(namer);
        printer
    }

    /// Finds a prefix with which all the names that the agent's templates make are free.
    fn add_agent(&mut self, agent: &Agent, namer: &mut Namer) {
        let mut stems = Namer::new(&C, "");
        loop {
            let prefix = stems.fresh(Case::Snake, &format!("{} {}", self.prefix, agent.name));
            let words = OF_AGENT.iter().flat_map(|it| words(it.1, "agt_"));
            let words = words.chain(["agt_action_kind_t", "agt_outcome_kind_t"]);
            let names = Vec::from_iter(words.map(|it| prefixed(it, "agt", &prefix)));
            if names.iter().all(|name| !namer.is_taken(name)) {
                names.into_iter().for_each(|name| namer.reserve(name));
                return self.agents.push(prefix);
            }
        }
    }

    /// Names just the items that templates rely on, or else all that have no name yet.
    fn spell(&mut self, home: Home, namer: &mut Namer, only_fixed: bool) {
        let (prefix, names) = (self.prefix_of(home).to_owned(), &mut self.names);
        let is_due = |name: &Name| name.is_fixed || !only_fixed;
        let mut spell =
            |case, start: &str, name: &Name, end| namer.spell_between(case, start, name, end);
        for decl in self.all.types(home).iter().filter(|it| is_due(&it.name)) {
            names.add(decl, || spell(Case::Snake, &prefix, &decl.name, "_t"));
            let fields = Namer::new(&C, "gdt_unused").members(Case::Snake, decl);
            self.fields.add_members(decl, fields);
            if !only_fixed && decl.shape != Shape::Record {
                let stem = names.of(decl).strip_suffix("_t").unwrap_or_default();
                let value = |it: &Member| spell(Case::Shouty, stem, &it.name, "");
                let values = decl.members().iter().map(value).collect();
                names.add_members(decl, values);
            }
        }
        for it in self
            .all
            .constants(home)
            .iter()
            .filter(|it| is_due(&it.name))
        {
            names.add(it, || spell(Case::Shouty, &prefix, &it.name, ""));
        }
        for it in self
            .all
            .functions(home)
            .iter()
            .filter(|it| is_due(&it.name))
        {
            let owner = it.owner.as_ref().filter(|_| home == Home::Design);
            let stem = format!("{prefix} {}", owner.map_or("", |it| &it.name.words));
            names.add(it, || spell(Case::Snake, &stem, &it.name, ""));
        }
    }

    fn prefix_of(&self, home: Home) -> &str {
        match home {
            Home::Design | Home::Samples => &self.prefix,
            Home::Agent(agent) | Home::Scenarios(agent) => &self.agents[agent],
        }
    }

    /// What is there with monitors, or without them, or both.
    fn gated(&self, with: bool, without: bool, doc: Doc) -> Doc {
        let test = form!(
            "#if {}{}_MONITOR",
            without.then_some("!"),
            self.prefix.to_uppercase()
        );
        match with == without {
            true => doc,
            false => lines([test, doc, cat!["#endif"]]),
        }
    }

    fn where_used<T>(&self, item: &Rc<T>, doc: Doc) -> Doc {
        self.gated(self.sides[0].has(item), self.sides[1].has(item), doc)
    }

    /// Each after those that it holds.
    fn types(&self, home: Home) -> Vec<&Rc<Decl>> {
        let mut types = Vec::from_iter(self.all.types(home));
        types.sort_by_key(|it| it.shape != Shape::Enum);
        types
    }

    fn prototypes(&self, home: Home) -> Doc {
        let constant = |it: &Rc<Constant>| {
            let (name, value) = (self.names.of(it), || self.constant(&it.value));
            let declaration = match &it.value.ty {
                ty @ Type::Array(..) => form!("extern const {};", self.declarator(ty, name)),
                Type::Int => form!("#define {} ((int64_t){})", name, value()),
                _ => form!("#define {} ({})", name, value()),
            };
            it.is_public.then(|| cat![docs(&it.doc), declaration])
        };
        let function =
            |it: &Rc<Function>| (it.access == Access::Public).then(|| self.prototype(it));
        let constants = self.all.constants(home).iter().filter_map(constant);
        paragraphs(constants.chain(self.all.functions(home).iter().filter_map(function)))
    }

    fn definitions(&self, home: Home) -> Doc {
        let mut all = Vec::new();
        for it in self
            .all
            .constants(home)
            .iter()
            .filter(|it| it.value.ty.is_array())
        {
            let head = self.declarator(&it.value.ty, &format!("const {}", self.names.of(it)));
            let head = cat![(!it.is_public).then_some("static "), head];
            all.push(self.where_used(it, form!("{} = {};", head, self.constant(&it.value))));
        }
        for it in self.all.functions(home) {
            all.push(self.where_used(it, self.definition(it)));
            if self.all.callbacks.contains(&identity(it)) {
                all.push(self.where_used(it, form!("GDT_CALLBACK({})", self.names.of(it))));
            }
        }
        paragraphs(all)
    }

    /// What a template of the design's asks for.
    fn design_value(&self, name: &str) -> Doc {
        let program = self.program;
        let file = |(name, lines): &(String, usize)| form!("{{}, {}}", string(name), lines);
        let landmark = |(bits, ratio): &(u64, Option<String>)| {
            let ratio = ratio.as_deref().map_or(cat!["NULL"], string);
            form!("{{}u, {}}", format!("{bits:#018x}"), ratio)
        };
        let entries = |all: Vec<Doc>| {
            Doc::concat(all.iter().map(|it| cat![it, ",", Doc::softline()])).nest(4)
        };
        match name {
            "name" => cat![self.prefix],
            "doc" => docs(&program.doc),
            "lock words" => cat![program.locks.len() / 64 + 1],
            "locks" => entries(self.locks.iter().map(ToDoc::to_doc).collect()),
            "lock names" => entries(program.locks.iter().map(|it| string(it)).collect()),
            "files" => fields(program.files.iter().map(file)),
            "defaults" => cat![program.defaults.as_ref().map(|it| self.constant(it))],
            "limbs" => cat![(2 * program.exact.bits.div_ceil(32)).max(40)],
            "landmarks" => entries(program.exact.landmarks.iter().map(landmark).collect()),
            "samples" => self.definitions(Home::Samples),
            "derived" => {
                let homes = [Home::Design]
                    .into_iter()
                    .chain((0..self.agents.len()).map(Home::Agent));
                let types = homes.flat_map(|home| self.types(home));
                let functions = Vec::from_iter(types.flat_map(|it| self.derived(it)));
                paragraphs(self.shapes.take().into_values().chain(functions))
            }
            _ => match OF_AGENT.iter().find(|it| it.0 == name) {
                Some(it) => lines((0..self.agents.len()).map(|at| self.for_agent(at, it.1))),
                None => self.items(name, Home::Design),
            },
        }
    }

    fn for_agent(&self, position: usize, template: &str) -> Doc {
        let (agent, names) = (&self.program.agents[position], &self.names);
        let (id, goal) = (agent.id.as_ref(), agent.goal.as_ref());
        let call = |it| form!("    {}(rig);", names.of(it));
        let value = |name: &str| match name {
            "doc" => docs(&agent.doc),
            "name" => string(&agent.name),
            "Id" => cat![id.map(|ty| self.ty(ty))],
            "id parameter" => cat![id.map(|ty| form!(", {} id", self.ty(ty)))],
            "id shape" => cat![id.map(|ty| self.shape(ty))],
            "now parameter" => cat![agent.is_timed.then_some(", int64_t now")],
            "given" => cat![agent.initial.as_ref().map(|_| ", *initial")],
            "goals" => cat![goal.map(|it| it.members().len())],
            "goal shape" => cat![goal.map(|it| self.shape(&it.ty()))],
            "state shape" => cat![self.shape(&agent.state.ty())],
            "is idle" if agent.is_threaded => form!("{}_is_idle(agent)", self.agents[position]),
            "is idle" => cat!["agent->state == ", names.member(&agent.state, 0)],
            "halted" => self.constant(&agent.state.value("halted")),
            "calls" => lines(agent.scenarios.iter().map(call)),
            "scenario prototypes" => self.prototypes(Home::Scenarios(position)),
            "scenarios" => self.definitions(Home::Scenarios(position)),
            _ => self.items(name, Home::Agent(position)),
        };
        // No prefix is read as a template, since it may hold either mark.
        let pieces = template.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let template =
            String::from_iter(
                pieces.map(|word| match word.to_lowercase().contains("agt_") {
                    true => prefixed(word, "agt", &self.agents[position]),
                    false => prefixed(word, "pkg", &self.prefix),
                }),
            );
        verbatim(&Template::of_agent(agent, names).fill_with(&template, value))
    }

    fn items(&self, name: &str, home: Home) -> Doc {
        match name {
            "types" => paragraphs(self.types(home).iter().map(|it| self.declaration(it))),
            "prototypes" => self.prototypes(home),
            "definitions" => self.definitions(home),
            _ => panic!("no value `{name}`"),
        }
    }
}

pub fn files(program: &Program, options: &Options) -> Vec<File> {
    let printer = Printer::new(program, options.name.replace('-', "_"));
    let values =
        Template::of_design(program).with("monitor", u8::from(options.monitor).to_string());
    let wanted = FILES
        .iter()
        .filter(|it| it.1.is_none_or(|flag| values.holds(flag)));
    let filled = wanted.map(|&(path, _, template)| {
        let marker = if path.ends_with(".txt") { "#" } else { "//" };
        let [path, template] = [path, template].map(|it| prefixed(it, "pkg", &printer.prefix));
        let text = values.fill_with(&template, |name| printer.design_value(name));
        file(program, path, marker, &text)
    });
    filled.collect()
}
