//! The files of a behaviour tree: its trees, its node models and what they include.

use std::rc::Rc;

use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::{Imports, decode};
use gdt_core::source::{FileId, Sources, Span};
use gdt_core::suggest::did_you_mean;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::catalog::{self, Builtin, Category, Format};
use crate::directives::Directives;
use crate::tree::{Key, Tree};
use crate::xml::{self, Attribute, Element, unloadable};
use crate::{Options, limits};

/// What is done this often is done on purpose.
const HABIT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

pub struct PortModel {
    pub name: String,
    pub direction: Direction,
    pub default: Option<String>,
}

pub struct Model {
    /// `None` for a subtree.
    pub category: Option<Category>,
    pub ports: Vec<PortModel>,
}

pub struct Definition {
    pub element: Rc<Element>,
    /// It stands in a file that was asked about, and not in one that is only included.
    pub is_own: bool,
}

pub struct Library {
    pub format: Format,
    pub is_nav2: bool,
    /// Leaves of no known kind stand before the last child of a reactive node so often that it is
    /// no slip: they are meant to end at once.
    pub relies_on_instant_leaves: bool,
    pub main: Option<Attribute>,
    pub trees: IndexMap<String, Definition>,
    pub models: FxHashMap<String, Model>,
    pub directives: Directives,
    pub diagnostics: Vec<Diagnostic>,
    /// What gdt had to assume.
    pub notes: Vec<String>,
}

impl Library {
    /// Reads these files, which are among the sources already, and all that they need.
    pub fn read(
        own: &[FileId],
        sources: &mut Sources,
        imports: &dyn Imports,
        options: &Options,
    ) -> Library {
        let library = Library {
            format: Format::Four,
            is_nav2: false,
            relies_on_instant_leaves: false,
            main: None,
            trees: IndexMap::new(),
            models: FxHashMap::default(),
            directives: Directives::default(),
            diagnostics: Vec::new(),
            notes: Vec::new(),
        };
        let mut reader = Reader {
            library,
            sources,
            imports,
            open: Vec::new(),
            seen: FxHashSet::default(),
            bytes: 0,
            format: None,
        };
        for &file in own {
            reader.add(file, Role::Own);
        }
        let start = Span {
            file: own[0],
            ..Span::default()
        };
        for name in &options.nodes {
            reader.include(name, start, Role::Included);
        }
        reader.borrow_from(&options.neighbours, start);
        let mut library = reader.library;
        if let Some(main) = &library.main
            && !library.has_errors()
            && !library.trees.contains_key(&main.value)
        {
            let help = did_you_mean(&main.value, library.trees.keys().map(String::as_str));
            let error = unloadable(
                format!("there is no tree `{}`", main.value),
                main.span,
                "it is to be the main one",
            );
            library.diagnostics.push(Diagnostic { help, ..error });
        }
        let ids = || library.elements().map(Element::id);
        let is_nav2 = ids().any(catalog::betrays_nav2);
        let is_four = library.elements().any(needs_format_four);
        let guessed = if is_four { Format::Four } else { Format::Three };
        (library.is_nav2, library.format) = (is_nav2, reader.format.unwrap_or(guessed));
        library.relies_on_instant_leaves = library
            .elements()
            .filter(|it| library.repeats_unknown_leaf(it))
            .count()
            >= HABIT;
        library.directives.keys.extend(options.keys.iter().cloned());
        library.directives.host = options.host.or(library.directives.host);
        library
    }

    fn elements(&self) -> impl Iterator<Item = &Element> {
        self.trees.values().flat_map(|it| it.element.descendants())
    }

    fn repeats_unknown_leaf(&self, element: &Element) -> bool {
        let is_unknown = |leaf: &Element| {
            let id = leaf.id();
            let is_known = leaf.is_explicit()
                || self.models.contains_key(id)
                || Builtin::find(id, self.format).is_some();
            leaf.children.is_empty() && !is_known && !catalog::sounds_instant(id)
        };
        element.id().starts_with("Reactive")
            && element.children.iter().rev().skip(1).any(is_unknown)
    }

    fn missing_subtrees(&self) -> FxHashSet<String> {
        let missing = self
            .elements()
            .filter(|it| it.is_subtree() && !self.trees.contains_key(it.id()));
        missing.map(|it| it.id().to_owned()).collect()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|it| it.severity == Severity::Error)
    }

    pub fn is_main(&self, id: &str) -> bool {
        self.main.as_ref().is_some_and(|main| main.value == id)
    }

    /// Reads a file that is not among the sources yet.
    pub fn open(
        name: &str,
        bytes: &[u8],
        imports: &dyn Imports,
        options: &Options,
    ) -> (Library, Sources) {
        let mut sources = Sources::default();
        let file = sources.add(name.to_owned(), decode(bytes).0, bytes);
        (
            Library::read(&[file], &mut sources, imports, options),
            sources,
        )
    }

    /// For each key, whether the host is known to supply it.
    pub fn supplied(&self, tree: &Tree) -> Vec<bool> {
        let ports = self
            .models
            .get(&tree.id)
            .into_iter()
            .flat_map(|model| &model.ports);
        let inputs = ports
            .filter(|port| port.direction != Direction::Out)
            .map(|port| &*port.name);
        let named = self
            .directives
            .keys
            .iter()
            .map(|name| name.trim_start_matches('@'));
        let navigators = catalog::NAV2_KEYS.iter().copied().filter(|_| self.is_nav2);
        let names = FxHashSet::from_iter(inputs.chain(named).chain(navigators));
        let is_supplied =
            |key: &Key| names.contains(&*key.name) && (key.is_global || key.looks_constant());
        tree.keys.iter().map(is_supplied).collect()
    }

    /// The one tree that a run or a design is of.
    pub fn chosen<'a>(&'a self, options: &'a Options) -> Result<&'a str, Box<Diagnostic>> {
        let known = Vec::from_iter(self.trees.keys().map(String::as_str));
        let (message, help) = match (&options.tree, &self.roots()[..]) {
            (Some(id), _) if self.trees.contains_key(id) => return Ok(id),
            (Some(id), _) => (
                format!("there is no tree `{id}`"),
                did_you_mean(id, known.iter().copied()),
            ),
            (None, [first, others @ ..]) if others.is_empty() || self.is_main(first) => {
                return Ok(first);
            }
            (None, []) => ("the file has no tree".into(), None),
            (None, _) => (
                "the file does not say which tree is the main one".into(),
                None,
            ),
        };
        let choice = || format!("choose one of `{}` with `--tree`", known.join("`, `"));
        let help = help.or_else(|| (!known.is_empty()).then(choice));
        Err(Diagnostic {
            help,
            ..unloadable(message, Span::default(), "in this file")
        }
        .into())
    }

    /// The main tree, then each other tree of its own that none of them uses.
    pub fn roots(&self) -> Vec<&str> {
        let own = || self.trees.iter().filter(|it| it.1.is_own);
        let mut used = FxHashSet::default();
        for (id, tree) in own() {
            used.extend(
                tree.element
                    .descendants()
                    .map(Element::id)
                    .filter(|it| it != id),
            );
        }
        let main = self.main.iter().map(|main| main.value.as_str());
        let others = own().map(|it| it.0.as_str());
        let others = others.filter(|id| !used.contains(id) && !self.is_main(id));
        let roots = Vec::from_iter(main.chain(others));
        // Trees that all use each other have no root, and are refused for that.
        match roots.is_empty() {
            true => own().map(|it| it.0.as_str()).take(1).collect(),
            false => roots,
        }
    }
}

fn needs_format_four(element: &Element) -> bool {
    let is_in = |format| Builtin::find(element.id(), format).is_some();
    let is_new = |attribute: &Attribute| {
        let name = attribute.name.as_str();
        crate::tree::CONDITIONS.contains(&name)
            || name == "_autoremap"
            || element.id() == "Parallel" && name.ends_with("_count")
            || element.name == "SubTree" && attribute.value.starts_with('{')
    };
    is_in(Format::Four) && !is_in(Format::Three) || element.attributes.iter().any(is_new)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Own,
    Included,
    /// Another file of the same command. It only fills gaps, and its faults are its own.
    Neighbour,
}

struct Reader<'a> {
    library: Library,
    sources: &'a mut Sources,
    imports: &'a dyn Imports,
    open: Vec<String>,
    seen: FxHashSet<String>,
    bytes: usize,
    format: Option<Format>,
}

impl Reader<'_> {
    fn report(&mut self, role: Role, diagnostic: Diagnostic) {
        if role != Role::Neighbour {
            self.library.diagnostics.push(diagnostic);
        }
    }

    fn include(&mut self, name: &str, span: Span, role: Role) {
        let identity = self.imports.identity(name);
        if self.open.contains(&identity) {
            let error = unloadable("these includes form a cycle", span, "this one closes it");
            self.report(role, error.help("move what both files need into a third"));
        } else if self.open.len() >= limits::NESTING.most {
            self.report(role, limits::NESTING.exceeded(span));
        } else if self.seen.len() >= limits::FILES.most {
            self.report(role, limits::FILES.exceeded(span));
        } else if !self.seen.contains(&identity) && self.bytes <= limits::BYTES.most {
            match self.imports.read(name) {
                Ok(bytes) => {
                    let file = self.sources.add(name.to_owned(), decode(&bytes).0, &bytes);
                    self.add(file, role);
                }
                Err(cause) => {
                    let message = format!("cannot read `{name}`: {cause}");
                    self.report(role, unloadable(message, span, "it is needed here"));
                }
            }
        }
    }

    /// Reads those of these files that define a subtree that is missing.
    fn borrow_from(&mut self, neighbours: &[String], span: Span) {
        let (mut missing, imports) = (self.library.missing_subtrees(), self.imports);
        let trees_of = |name: &str| {
            let bytes = imports
                .read(name)
                .ok()
                .filter(|it| it.len() <= limits::BYTES.most)?;
            let root = xml::parse(span.file, &decode(&bytes).0).ok()?.root;
            Some(Vec::from_iter(
                root.named("BehaviorTree")
                    .filter_map(|it| it.value("ID"))
                    .map(str::to_owned),
            ))
        };
        let offers = neighbours.iter().take_while(|_| !missing.is_empty());
        let mut offers = Vec::from_iter(offers.filter_map(|name| Some((name, trees_of(name)?))));
        while let Some(at) = offers
            .iter()
            .position(|it| it.1.iter().any(|id| missing.contains(id)))
        {
            self.include(offers.remove(at).0, span, Role::Neighbour);
            missing = self.library.missing_subtrees();
        }
    }

    fn add(&mut self, file: FileId, role: Role) {
        let source = self.sources.file(file);
        let (name, identity) = (source.name.clone(), self.imports.identity(&source.name));
        self.seen.insert(identity.clone());
        self.bytes += source.text.len();
        if self.bytes > limits::BYTES.most {
            return self.report(
                role,
                limits::BYTES.exceeded(Span {
                    file,
                    ..Span::default()
                }),
            );
        }
        let document = match xml::parse(file, &source.text) {
            Ok(document) => document,
            Err(error) => return self.report(role, *error),
        };
        for warning in self.library.directives.read(&document, self.sources) {
            self.report(role, warning);
        }
        let root = document.root;
        if root.name != "root" {
            let message = "the outermost element is not `<root>`";
            return self.report(
                role,
                unloadable(message, root.span, "the engine needs `root` here"),
            );
        }
        if role == Role::Own {
            let format = root
                .value("BTCPP_format")
                .map(|format| match format.trim() {
                    "3" => Format::Three,
                    _ => Format::Four,
                });
            self.format = self.format.or(format);
            let main = root.attribute("main_tree_to_execute").cloned();
            self.library.main = self.library.main.take().or(main);
            if root.children.is_empty() {
                self.report(
                    role,
                    unloadable("the file has no tree", root.span, "this is empty"),
                );
            }
        }
        self.open.push(identity);
        for include in root.named("include") {
            self.follow(&name, include, role);
        }
        self.open.pop();
        if let Some(second) = root.named("TreeNodesModel").nth(1) {
            let message = "a file has at most one `<TreeNodesModel>`";
            self.report(role, unloadable(message, second.span, "this is the second"));
        }
        for model in root.named("TreeNodesModel").flat_map(|it| &it.children) {
            let id = model.value("ID").unwrap_or_default().to_owned();
            self.library
                .models
                .entry(id)
                .or_insert_with(|| read_model(model));
        }
        let is_alone = root.children.len() == 1;
        for tree in root
            .children
            .into_iter()
            .filter(|it| it.name == "BehaviorTree")
        {
            self.define(tree, is_alone, role);
        }
    }

    fn follow(&mut self, includer: &str, include: &Element, role: Role) {
        let Some(path) = include.attribute("path") else {
            let error = unloadable("`<include>` needs a `path`", include.span, "it has none");
            return self.report(role, error);
        };
        match include.value("ros_pkg") {
            Some(package) if !path.value.starts_with('/') => self.library.notes.push(format!(
                "`{}` of the package `{package}` was not read; name it on the command line too",
                path.value
            )),
            _ => {
                let name = self.imports.resolve(includer, &path.value);
                let role = if role == Role::Own {
                    Role::Included
                } else {
                    role
                };
                self.include(&name, path.span, role);
            }
        }
    }

    fn define(&mut self, tree: Element, is_alone: bool, role: Role) {
        let unnamed = format!("BehaviorTree_{}", self.library.trees.len());
        let id = tree.value("ID").map_or(unnamed, str::to_owned);
        if tree.value("ID").is_none() && !is_alone && self.format == Some(Format::Four) {
            self.report(
                role,
                unloadable("this tree needs an `ID`", tree.span, "it has none"),
            );
        }
        if tree.children.len() != 1 {
            let message = format!("the tree `{id}` must have exactly one child");
            let error = unloadable(
                message,
                tree.span,
                format!("it has {}", tree.children.len()),
            );
            self.report(role, error.help("put several nodes in a `Sequence`"));
        } else if role != Role::Neighbour || !self.library.trees.contains_key(&id) {
            let (element, is_own) = (Rc::new(tree), role == Role::Own);
            self.library
                .trees
                .insert(id, Definition { element, is_own });
        }
    }
}

fn read_model(model: &Element) -> Model {
    let ports = model.children.iter().filter_map(|port| {
        let direction = match port.name.as_str() {
            "input_port" => Direction::In,
            "output_port" => Direction::Out,
            "inout_port" | "bidirectional_port" => Direction::InOut,
            _ => return None,
        };
        Some(PortModel {
            name: port.value("name")?.to_owned(),
            direction,
            default: port
                .value("default")
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
        })
    });
    Model {
        category: Category::of_tag(&model.name),
        ports: ports.collect(),
    }
}
