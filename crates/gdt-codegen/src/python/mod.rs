//! Controllers as Python: a typed package with one module for each agent.

mod code;
mod items;

use std::rc::Rc;

use code::Code;
use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::print::names::{Case, Namer, PYTHON, Spelling};
use crate::print::*;
use crate::text::{comment, plain};
use crate::{File, Options};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../templates/python/", $name, ".in"))
    };
}

/// What the package's tools have another use for, and the modules of the standard library that a
/// design might be named after: one of those would hide the package, or be hidden by it.
pub const TAKEN: &str = "abc array ast asyncio aux build builtins calendar cmd code codecs collections con concurrent contextlib copy \
    dataclasses datetime decimal dis dist email enum errno examples fractions functools gc glob heapq html http importlib inspect io \
    itertools json keyword locale logging mailbox math nul numbers operator os parser pickle pip pipes platform prn profile queue random \
    re resource sched secrets select selectors setuptools signal site socket ssl stat statistics string struct subprocess symbol sys \
    test tests this threading time token trace traceback turtle types typing unittest uuid warnings wave weakref xml zlib";

/// What a module's own code needs.
const GLOBALS: &str = "abc agent annotations asyncio blank_environment bool controllers dataclasses design enum float int interface \
    isinstance list object range staticmethod str support typing all_scenarios Action Actions ALONE AssertionError AsyncActions AsyncHost \
    Arbiter Breach Choice Continue Controller Environment Failed Fault Finished Host Initial Locks Log Memory Outcome Parameters Perform \
    Random Refused Request RestoreFailure Rig Run State Step Succeeded Variables Wait WaitUntil FaultKind BreachKind ChoiceKind Ending \
    RestoreError Ledger Search FAULT_CAUSES FAULT_NAMES BREACH_NOUNS BREACH_VERDICTS RESTORE_CAUSES";
const MODULES: &str = "aux con design interface nul prn rig scenarios support";
/// What a field would hide from the annotations and the methods after it.
const FIELDS: &str = "agent allows_move allows_start bool check copy dataclasses design env float int interface list new self staticmethod str unchecked";

pub struct Printer<'a> {
    program: &'a Program,
    all: Reached,
    names: Spelling,
    scopes: FxHashMap<Home, Rc<Namer>>,
    modules: Vec<String>,
}

pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\n' => c.escape_default().to_string(),
        ' '..='~' => c.into(),
        _ => format!("\\U{:08x}", c as u32),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// Unlike a comment, it means nothing to any tool, whatever it says.
pub fn docstring(markdown: &str) -> Option<Doc> {
    let text = comment("", &plain(markdown).replace('\\', "\0"))
        .replace('\\', "")
        .replace('\0', "\\\\")
        .replace('"', "\\\"");
    let all = Vec::from_iter(text.lines().map(str::trim));
    let end = if all.len() > 1 { "\n" } else { "" };
    (!all.is_empty()).then(|| verbatim(&format!("\"\"\"{}{end}\"\"\"", all.join("\n"))))
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program) -> Self {
        let mut printer = Printer {
            program,
            all: program.contents(Monitors::Either),
            names: Spelling::default(),
            scopes: FxHashMap::default(),
            modules: Vec::new(),
        };
        let mut namer = Namer::new(&PYTHON, MODULES);
        // A module's name is also its file's.
        let module = |it: &Agent| {
            namer.fresh(
                Case::Snake,
                if it.name.is_ascii() && it.name.len() < 100 {
                    &it.name
                } else {
                    "agent"
                },
            )
        };
        printer.modules = program.agents.iter().map(module).collect();
        let homes = program.agent_homes();
        homes
            .chain([Home::Design, Home::Samples])
            .for_each(|home| printer.spell(home));
        printer
    }

    fn spell(&mut self, home: Home) {
        let (mut namer, mut fields) = (Namer::new(&PYTHON, GLOBALS), Namer::new(&PYTHON, FIELDS));
        let mut functions = self.all.functions(home).to_vec();
        functions.sort_by_key(|it| (!it.name.is_fixed, it.access != Access::Public));
        for function in &functions {
            let is_hidden = function.access != Access::Public && function.owner.is_some();
            self.names.add(function, || {
                format!(
                    "{}{}",
                    if is_hidden { "_" } else { "" },
                    namer.spell(Case::Snake, &function.name)
                )
            });
            if function.owner.is_some() && home == Home::Design {
                fields.reserve(self.names.of(function));
            }
        }
        let types = self.all.types(home);
        types.iter().for_each(|decl| {
            self.names
                .add(decl, || namer.spell(Case::Camel, &decl.name))
        });
        for decl in types {
            let mut class = |it: &Member| {
                it.ty.decl().map_or_else(
                    || namer.spell(Case::Camel, &it.name),
                    |record| self.names.of(record).into(),
                )
            };
            let members = match decl.shape {
                Shape::Enum => Namer::new(&PYTHON, "").members(Case::Shouty, decl),
                Shape::Record => fields.clone().members(Case::Snake, decl),
                Shape::Union => decl.members().iter().map(&mut class).collect(),
            };
            self.names.add_members(decl, members);
        }
        self.all
            .constants(home)
            .iter()
            .for_each(|it| self.names.add(it, || namer.spell(Case::Shouty, &it.name)));
        self.scopes.insert(home, Rc::new(namer));
    }

    fn scope(&self, home: Home) -> &Rc<Namer> {
        &self.scopes[&home]
    }

    fn template(&self, position: usize, options: &Options) -> Template {
        let (agent, code) = (
            &self.program.agents[position],
            Code::new(self, Home::Agent(position)),
        );
        let ([methods, cases, coroutines, awaits], id) =
            (code.actions(agent), agent.id.as_ref().map(|ty| code.ty(ty)));
        let timed = |text| if agent.is_timed { text } else { "" };
        Template::of_agent(agent, &self.names)
            .flag("actions", !agent.methods.is_empty())
            .with("head", template!("head").trim_end())
            .with(
                "doc",
                render(&docstring(&agent.doc).unwrap_or_else(Doc::nil)).trim_end(),
            )
            .with("methods", methods)
            .with("cases", cases)
            .with("coroutines", coroutines)
            .with("awaits", awaits)
            .with("monitor", if options.monitor { "True" } else { "False" })
            .with(
                "id parameter",
                id.as_ref()
                    .map_or(String::new(), |ty| format!("id: {ty}, ")),
            )
            .with("Id", id.unwrap_or_default())
            .with("now parameter", timed("now: int, "))
            .with("now", timed("now, "))
            .with(
                "goals",
                agent.goal.as_ref().map_or("[]".into(), |it| {
                    format!("list({})", Code::new(self, Home::Samples).decl(it))
                }),
            )
            .with("name", string(&agent.name))
            .with("module", &self.modules[position])
    }

    /// What the package offers at its top.
    fn exports(&self) -> Vec<&str> {
        let types = self
            .all
            .types(Home::Design)
            .iter()
            .filter(|it| it.is_public())
            .map(|it| self.names.of(it));
        let mut all = Vec::from_iter(
            types.chain(
                self.program
                    .constants
                    .iter()
                    .filter(|it| it.is_public)
                    .map(|it| self.names.of(it)),
            ),
        );
        all.sort_unstable();
        all
    }

    fn values(&self, options: &Options, package: &str) -> Template {
        let (program, text) = (self.program, |doc: Doc| render(&doc).trim_end().to_owned());
        let quoted =
            |names: Vec<&str>| text(list("[", names.into_iter().map(|it| cat![string(it)]), "]"));
        let imported = |from: &str, names: Vec<&str>| {
            String::from_iter(
                names
                    .iter()
                    .map(|it| format!("from {from} import {it} as {it}\n")),
            )
        };
        let modules = Vec::from_iter(self.modules.iter().map(String::as_str));
        let landmarks = program.exact.landmarks.iter().map(|(bits, ratio)| {
            let double = format!("{:?}", f64::from_bits(*bits)).replace("inf", "math.inf");
            cat![double, ": ", ratio.as_deref().map_or("None".into(), string)]
        });
        Template::default()
            .with("head", template!("head").trim_end())
            .with("name", &options.name)
            .with("package", package)
            .with(
                "doc",
                text(docstring(&program.doc).unwrap_or_else(Doc::nil)),
            )
            .with(
                "exports",
                (imported(".", modules) + &imported(".design", self.exports())).trim_end(),
            )
            .with(
                "locks",
                quoted(program.locks.iter().map(String::as_str).collect()),
            )
            .with(
                "files",
                text(list(
                    "[",
                    program
                        .files
                        .iter()
                        .map(|(name, lines)| cat![format!("({}, {lines})", string(name))]),
                    "]",
                )),
            )
            .with("landmarks", text(list("{", landmarks, "}")))
            .with(
                "world moves",
                if program.world_moves { "True" } else { "False" },
            )
    }
}

pub fn files(program: &Program, options: &Options) -> Vec<File> {
    let (printer, package) = (&Printer::new(program), options.name.replace('-', "_"));
    let values = printer.values(options, &package);
    let with_items = |values: &Template, home, methods| {
        values
            .clone()
            .with("items", Code::new(printer, home).items(methods).trim_end())
    };
    let mut files = vec![
        (
            "pyproject.toml".into(),
            values.fill(template!("pyproject.toml")),
        ),
        (format!("{package}/py.typed"), String::new()),
        (
            format!("{package}/__init__.py"),
            values.fill(template!("init.py")),
        ),
        (
            format!("{package}/interface.py"),
            values.fill(template!("interface.py")),
        ),
        (
            format!("{package}/support.py"),
            values.fill(template!("support.py")),
        ),
        (
            format!("{package}/design.py"),
            with_items(&values, Home::Design, None).fill(template!("design.py")),
        ),
    ];
    let (mut joins, mut tests) = (String::new(), String::new());
    for (position, (agent, module)) in program.agents.iter().zip(&printer.modules).enumerate() {
        let own = printer.template(position, options);
        let methods = Vec::from_iter(
            own.fill(template!("controller.py"))
                .lines()
                .map(|line| line.strip_prefix("    ").unwrap_or(line).to_owned()),
        );
        files.push((
            format!("{package}/{module}.py"),
            with_items(
                &own,
                Home::Agent(position),
                Some(verbatim(&methods.join("\n"))),
            )
            .fill(template!("agent.py")),
        ));
        joins += &own.fill(template!("join.py"));
        if program.has_scenarios {
            let each = Vec::from_iter(agent.scenarios.iter().map(|it| printer.names.of(it)));
            let own = own.with(
                "calls",
                String::from_iter(each.iter().map(|it| format!("\n    {it}(stage)"))),
            );
            files.push((
                format!("{package}/scenarios/{module}.py"),
                with_items(&own, Home::Scenarios(position), None).fill(template!("scenarios.py")),
            ));
            tests.extend(each.iter().map(|it| format!("\n    def test_{module}_{it}(self) -> None:\n        scenarios.{module}.{it}(None)\n")));
        }
    }
    if program.has_scenarios {
        let imports = String::from_iter(
            printer
                .modules
                .iter()
                .map(|it| format!("from . import {it} as {it}\n")),
        );
        let values = values.clone().with("imports", imports).with("tests", tests);
        files.push((
            format!("{package}/scenarios/__init__.py"),
            values.fill(template!("suite.py")),
        ));
        files.push((
            format!("{package}/scenarios/rig.py"),
            values.fill(template!("rig.py")),
        ));
        files.push((
            "tests/test_scenarios.py".into(),
            values.fill(template!("test.py")).trim_end().to_string() + "\n",
        ));
    }
    if !program.agents.is_empty() {
        files.push((
            "examples/simulate.py".into(),
            with_items(&values.with("joins", joins.trim()), Home::Samples, None)
                .fill(template!("simulate.py")),
        ));
    }
    files
        .into_iter()
        .map(|(path, text)| file(program, path, "#", &text))
        .collect()
}
