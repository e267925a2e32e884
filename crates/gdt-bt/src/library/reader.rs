//! Reads files into a library, and follows their includes.

use std::rc::Rc;

use gdt_core::diagnostic::Diagnostic;
use gdt_core::load::{Imports, decode};
use gdt_core::source::{FileId, Sources, Span};
use rustc_hash::FxHashSet;

use super::{Definition, Direction, Library, Model, PortModel};
use crate::catalog::{Category, Format};
use crate::xml::{self, Element, unloadable};
use crate::{Options, limits};

/// Gives the format too, if the files declare one.
pub fn read(
    library: Library,
    own: &[FileId],
    sources: &mut Sources,
    imports: &dyn Imports,
    options: &Options,
) -> (Library, Option<Format>) {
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
    (reader.library, reader.format)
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
