//! The files of a behaviour tree: its trees, its node models and what they include.

mod reader;

use std::rc::Rc;

use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::{Imports, decode};
use gdt_core::source::{FileId, Sources, Span};
use gdt_core::suggest::did_you_mean;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::catalog::{self, Builtin, Category, Format};
use crate::directives::Directives;
use crate::tree::{Key, Tree};
use crate::xml::{Attribute, Element, unloadable};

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
        let (mut library, format) = reader::read(library, own, sources, imports, options);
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
        (library.is_nav2, library.format) = (is_nav2, format.unwrap_or(guessed));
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
