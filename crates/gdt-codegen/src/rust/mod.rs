//! Controllers as Rust: a `no_std` package with one module for each agent.

mod code;
mod items;

use std::rc::Rc;

use code::{Code, WITH_MONITORS, string};
use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::print::names::{Case, Namer, RUST, Spelling};
use crate::print::*;
use crate::text::comment;
use crate::{File, Form, Options};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../templates/rust/", $name, ".rs"))
    };
}

/// What Cargo, Windows or the generated examples have another use for, as a package's name.
pub const TAKEN: &str = "alloc aux build con controllers core deps examples incremental nul prn proc_macro simulate std team test";

/// Hosts are written against the names that these leave free, so they are part of the interface.
const ITEMS: &str = "Action Actions Agent Alone Answer Arbiter Box Breach BreachKind ClaimTest CLAIMS FINGERPRINTS RestoreError Choice \
    ChoiceKind Clone Controller Copy Debug Default Draw Ending Environment Eq Err Failed Fault FaultKind FILES Fn Hash Host Initial \
    Iterator Ledger Locks LOCKS Memory None Number Numbers Ok Option Outcome Parameters PartialEq Random Referee Request Result Search \
    Send Sized Some State Step String Team Trouble Variables Vec FAULT_CAUSES FAULT_NAMES BREACH_NOUNS BREACH_VERDICTS RESTORE_CAUSES \
    alloc bin bool core design f64 i64 interface lib main monitored saving watching std str support u32 usize aux con nul prn com1 com2 \
    com3 com4 com5 com6 com7 com8 com9 lpt1 lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9 clippy rustfmt";
const ARGUMENTS: &str = "abs action add after agent arbiter baz cell choose choose_thread div env fault finished fit foo host later \
    max min mul neg outcome params pick quux rarely rem report require sub initial random";
const METHODS: &str = "advance clone eq fmt id ids measure parameters perform report restore run save state step threads tickets variables";

/// A design may hold a test that always gives one answer, or any number. Its code follows it to the letter.
const ALLOWED: &str = "#![allow(dead_code, unreachable_code, unused_assignments, unused_imports, unused_mut, unused_variables)]
#![allow(clippy::absurd_extreme_comparisons, clippy::approx_constant, clippy::assign_op_pattern)]
#![allow(clippy::blocks_in_conditions, clippy::collapsible_else_if, clippy::collapsible_if, clippy::eq_op)]
#![allow(clippy::if_same_then_else, clippy::large_enum_variant, clippy::let_and_return)]
#![allow(clippy::manual_range_contains, clippy::needless_return, clippy::nonminimal_bool)]
#![allow(clippy::collapsible_match, clippy::overly_complex_bool_expr, clippy::self_assignment)]
#![allow(clippy::needless_bool, clippy::too_many_arguments, clippy::vec_init_then_push, clippy::wrong_self_convention)]
";

pub struct Printer<'a> {
    program: &'a Program,
    monitors: Monitors,
    all: Reached,
    /// What is there without monitors.
    plain: Reached,
    names: Spelling,
    scopes: FxHashMap<Home, Rc<Namer>>,
    modules: Vec<String>,
    locks: Vec<String>,
}

pub fn docs(markdown: &str) -> Doc {
    above(&comment("///", markdown))
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, monitors: Monitors) -> Self {
        let (mut namer, mut locks) = (Namer::new(&RUST, ITEMS), Namer::new(&RUST, "NONE"));
        let mut printer = Printer {
            program,
            monitors,
            all: program.contents(monitors),
            plain: program.contents(Monitors::Without),
            names: Spelling::default(),
            scopes: FxHashMap::default(),
            modules: program
                .agents
                .iter()
                .map(|agent| namer.fresh(Case::Snake, &agent.name))
                .collect(),
            locks: program
                .locks
                .iter()
                .map(|it| locks.fresh(Case::Shouty, it))
                .collect(),
        };
        printer.spell(Home::Design, namer);
        let design = printer.scopes[&Home::Design].clone();
        for home in program.agent_homes().chain([Home::Samples]) {
            printer.spell(home, Namer::inside(&design, ""));
        }
        printer
    }

    fn spell(&mut self, home: Home, mut namer: Namer) {
        for decl in self.all.types(home) {
            self.names.add(decl, || {
                if decl.visibility == Visibility::Inline {
                    String::new()
                } else {
                    namer.spell(Case::Camel, &decl.name)
                }
            });
            let (case, reserved) = match (decl.shape, decl.visibility) {
                (Shape::Record, Visibility::Inline) => (Case::Snake, ARGUMENTS),
                (Shape::Record, _) => (Case::Snake, ""),
                (Shape::Enum, _) => (Case::Camel, "ALL"),
                (Shape::Union, _) => (Case::Camel, ""),
            };
            self.names
                .add_members(decl, Namer::new(&RUST, reserved).members(case, decl));
        }
        for constant in self.all.constants(home) {
            self.names
                .add(constant, || namer.spell(Case::Shouty, &constant.name));
        }
        let mut functions = self.all.functions(home).to_vec();
        functions.sort_by_key(|it| (!it.name.is_fixed, it.access != Access::Public));
        let mut methods = Namer::new(&RUST, METHODS);
        for function in &functions {
            let namer = if function.owner.is_some() {
                &mut methods
            } else {
                &mut namer
            };
            self.names
                .add(function, || namer.spell(Case::Snake, &function.name));
        }
        self.scopes.insert(home, Rc::new(namer));
    }

    fn scope(&self, home: Home) -> &Rc<Namer> {
        &self.scopes[&home]
    }

    fn module_path(&self, agent: usize) -> String {
        format!("controllers::{}", self.modules[agent])
    }

    /// The attribute for an item that may be only for the monitors, or `None` if it is left out.
    fn gate(&self, is_watching: bool, space: &str) -> Option<Doc> {
        match (is_watching, self.monitors) {
            (false, _) | (true, Monitors::With) => Some(Doc::nil()),
            (true, Monitors::Without) => None,
            (true, Monitors::Either) => Some(cat![
                WITH_MONITORS,
                if space == " " {
                    cat![" "]
                } else {
                    Doc::hardline()
                }
            ]),
        }
    }

    fn template(&self, position: usize) -> Template {
        let (agent, code) = (
            &self.program.agents[position],
            Code::new(self, Home::Agent(position)),
        );
        let ([signatures, arms], id) = (code.actions(agent), agent.id.as_ref());
        Template::of_agent(agent, &self.names)
            .with("signatures", signatures)
            .with("arms", arms)
            .with(
                "has monitors",
                ["true", "false", "cfg!(feature = \"monitor\")"][self.monitors as usize],
            )
            .with("Id", id.map(|ty| code.ty(ty)).unwrap_or_default())
            .with(
                "RootId",
                id.map(|ty| Code::new(self, Home::Scenarios(position)).ty(ty))
                    .unwrap_or_default(),
            )
            .with("name", string(&agent.name))
            .with("module", self.module_path(position))
    }

    /// The name of each of the library's modules, whether it is public, and its text.
    fn library(&self) -> Vec<(String, &'static str, String)> {
        let (program, design) = (self.program, Code::new(self, Home::Design));
        let module = |about: &str, imports: &str, items| {
            format!(
                "{}\n{ALLOWED}\n{imports}\n\n{}",
                comment("//!", about),
                render(&paragraphs(items))
            )
        };
        let items = design.items(design.design_extras());
        let mut support = String::from(template!("support"));
        support.extend(program.has_wide_integers.then_some(template!("wide")));
        support.extend((program.exact.bits > 0).then(|| self.exact().fill(template!("exact"))));
        let interface = Template::of_design(program);
        let mut modules = vec![
            (
                "design".into(),
                "",
                module(
                    "What the design declares outside its agents, and what they share.",
                    "use super::interface::*;\nuse super::support;",
                    items,
                ),
            ),
            (
                "interface".into(),
                "",
                interface.fill(template!("interface")),
            ),
            ("support".into(), "#[doc(hidden)]\npub ", support),
            (
                "watching".into(),
                "#[doc(hidden)]\npub ",
                template!("watching").into(),
            ),
        ];
        for (position, agent) in program.agents.iter().enumerate() {
            let imports =
                "use super::design::{self, *};\nuse super::interface::*;\nuse super::support;";
            let items = Code::new(self, Home::Agent(position)).items(vec![verbatim(
                &self.template(position).fill(template!("driver")),
            )]);
            modules.push((
                self.modules[position].clone(),
                "pub ",
                module(&agent.doc, imports, items),
            ));
        }
        modules
    }

    fn exact(&self) -> Template {
        let landmarks = &self.program.exact.landmarks;
        let fractions = landmarks
            .iter()
            .filter_map(|(bits, ratio)| Some(format!("({bits:#018x}, \"{}\")", ratio.as_ref()?)));
        Template::default()
            .with("limbs", self.program.exact.bits.div_ceil(32).to_string())
            .with(
                "landmarks",
                Vec::from_iter(landmarks.iter().map(|it| format!("{:#018x}", it.0))).join(", "),
            )
            .with("fractions", Vec::from_iter(fractions).join(", "))
    }

    fn samples(&self, library: &str) -> String {
        let each = |template| {
            String::from_iter(
                (0..self.program.agents.len()).map(|it| self.template(it).fill(template)),
            )
        };
        let values = Template::of_design(self.program)
            .with("allowed", ALLOWED)
            .with("library", library)
            .with(
                "items",
                render(&paragraphs(
                    Code::new(self, Home::Samples).items(Vec::new()),
                )),
            )
            .with("joins", each(template!("join")).trim())
            .with("members", each(template!("member")).trim());
        values.fill(template!("samples"))
    }

    /// The files that `--tests` adds.
    fn scenarios(&self, library: &str, name: &str) -> Vec<(String, String)> {
        let (mut files, mut names, mut modules) =
            (Vec::new(), Namer::new(&RUST, ""), String::new());
        let mut tests =
            format!("//! Each scenario, with no host.\n\nuse ::{library}::{name} as suite;\n");
        for (position, (agent, module)) in self.program.agents.iter().zip(&self.modules).enumerate()
        {
            let file = names.fresh(
                Case::Snake,
                if module.is_ascii() && module.len() < 40 {
                    module
                } else {
                    "agent"
                },
            );
            let (each, stem) = (
                agent.scenarios.iter().map(|it| self.names.of(it)),
                file.trim_end_matches('_'),
            );
            tests.extend(each.clone().map(|it| format!("\n#[test]\n#[rustfmt::skip]\nfn {stem}_{it}() {{\n    suite::{file}::{it}(&mut suite::Scripted);\n}}\n")));
            let values = (self.template(position))
                .with("allowed", ALLOWED)
                .with("agent", module)
                .with(
                    "calls",
                    String::from_iter(each.map(|it| format!("    {it}(stage);\n"))),
                )
                .with(
                    "items",
                    render(&paragraphs(
                        Code::new(self, Home::Scenarios(position)).items(Vec::new()),
                    )),
                );
            files.push((
                format!("src/{name}/{file}.rs"),
                values.fill(template!("rig")),
            ));
            modules += &format!("pub mod {file};\n");
        }
        files.push((
            format!("src/{name}/mod.rs"),
            Template::default()
                .with("modules", modules)
                .fill(template!("scenarios")),
        ));
        files.extend(
            self.program
                .agents
                .iter()
                .any(|it| !it.scenarios.is_empty())
                .then(|| ("tests/scenarios.rs".into(), tests)),
        );
        files
    }
}

pub fn files(program: &Program, options: &Options) -> Vec<File> {
    let monitors = match (options.form, options.monitor) {
        (Form::Module, true) => Monitors::With,
        (Form::Module, false) => Monitors::Without,
        (Form::Package | Form::WorkspaceMember, _) => Monitors::Either,
    };
    let (printer, library) = (
        Printer::new(program, monitors),
        options.name.replace('-', "_"),
    );
    let (modules, mut exports) = (
        printer.library(),
        String::from("pub use self::design::*;\npub use self::interface::*;\n"),
    );
    if options.form == Form::Module {
        let inline = modules
            .iter()
            .map(|(name, visibility, text)| format!("{visibility}mod {name} {{\n{text}}}\n\n"));
        return vec![file(
            program,
            format!("{}.rs", options.name),
            "//",
            &(String::from_iter(inline) + &exports),
        )];
    }
    let (mut sources, mut declarations, mut names) = (
        Vec::new(),
        String::new(),
        Namer::inside(printer.scope(Home::Design), ""),
    );
    let is_ascii = modules.iter().all(|it| {
        it.0.is_ascii()
            && it
                .2
                .lines()
                .all(|line| line.is_ascii() || line.trim_start().starts_with("//"))
    });
    for (position, (name, visibility, text)) in modules.into_iter().enumerate() {
        let stem = if name.is_ascii() && name.len() < 100 {
            name.clone()
        } else {
            format!("agent-{}", position - 3)
        };
        let mut head = format!("{visibility}mod {name}");
        if name == library && printer.modules.contains(&name) {
            // `use mower::*` cannot bring in another `mower`, so the agent's module is the crate itself.
            let hidden = names.fresh(Case::Snake, &format!("{name} controller"));
            exports += &format!(
                "\n#[rustfmt::skip]\npub use self::{hidden}::*;\n\npub extern crate self as {name};\n"
            );
            head = format!("mod {hidden}");
        }
        let path = if head.ends_with(&format!(" {stem}")) {
            String::new()
        } else {
            format!("#[path = \"{stem}.rs\"]\n")
        };
        declarations += &format!("#[rustfmt::skip]\n{path}{head};\n\n");
        sources.push((format!("src/{stem}.rs"), text));
    }
    if program.has_scenarios {
        let name = names.fresh(Case::Snake, "scenarios");
        declarations += &format!("#[rustfmt::skip]\npub mod {name};\n\n");
        sources.extend(printer.scenarios(&library, &name));
    }
    if !program.agents.is_empty() {
        let examples = [
            ("simulate", template!("simulate")),
            ("world/mod", template!("world")),
            ("world/random", template!("random")),
            ("world/design", &printer.samples(&library)),
        ];
        let examples = examples
            .into_iter()
            .chain(program.is_team().then_some(("team", template!("team"))));
        sources.extend(examples.map(|(name, text)| (format!("examples/{name}.rs"), text.into())));
    }
    let links = Vec::from_iter(
        printer
            .modules
            .iter()
            .map(|module| format!("[`{module}::Controller`]")),
    );
    let start = if links.is_empty() {
        "The design has no agent.".into()
    } else {
        format!("Start at {}.", links.join(" or "))
    };
    let values = Template::default()
        .flag("ascii", is_ascii)
        .flag("monitor", options.monitor)
        .flag("workspace", options.form == Form::Package)
        .with("name", &options.name)
        .with(
            "doc",
            comment("//!", &format!("{}\n\n{start}", program.doc)),
        )
        .with("items", (declarations + &exports).trim_end());
    sources.push(("src/lib.rs".into(), values.fill(template!("lib"))));
    let manifest = file(
        program,
        "Cargo.toml",
        "#",
        &values.fill(include_str!("../../templates/rust/manifest.toml")),
    );
    [manifest]
        .into_iter()
        .chain(
            sources
                .into_iter()
                .map(|(path, text)| file(program, path, "//", &text)),
        )
        .collect()
}
