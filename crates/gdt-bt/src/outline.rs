//! Trees as they are written, for pictures.

use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::Imports;
use gdt_core::source::{FileId, Sources};

use crate::Options;
use crate::design::identifier;
use crate::library::Library;
use crate::xml::{self, Element};

pub struct Outline {
    /// As a design names it.
    pub name: String,
    /// A parent comes before its children.
    pub nodes: Vec<OutlineNode>,
}

pub struct OutlineNode {
    pub parent: Option<usize>,
    pub id: String,
    /// Its name, ports and conditions.
    pub attributes: Vec<String>,
    pub is_leaf: bool,
    pub is_subtree: bool,
}

/// The file with those that it includes, and the errors that keep any of them from being read.
pub fn read(
    name: &str,
    bytes: &[u8],
    imports: &dyn Imports,
    options: &Options,
) -> (Sources, Vec<Diagnostic>) {
    let (mut library, sources) = Library::open(name, bytes, imports, options);
    library
        .diagnostics
        .retain(|it| it.severity == Severity::Error);
    (sources, library.diagnostics)
}

/// Every tree of those sources that are XML.
pub fn outlines(sources: &Sources) -> Vec<Outline> {
    let files = sources.files().iter().filter(|file| file.is_xml());
    let mut outlines = Vec::new();
    for document in files.filter_map(|file| xml::parse(FileId(0), &file.text).ok()) {
        for tree in document.root.named("BehaviorTree") {
            let mut nodes = Vec::new();
            tree.children
                .iter()
                .take(1)
                .for_each(|root| add(root, None, &mut nodes));
            outlines.push(Outline {
                name: identifier(tree.value("ID").unwrap_or("BehaviorTree_0")),
                nodes,
            });
        }
    }
    outlines
}

fn add(element: &Element, parent: Option<usize>, nodes: &mut Vec<OutlineNode>) {
    let is_shown = |name: &str| {
        name != "ID" && !name.starts_with('_') || crate::tree::CONDITIONS.contains(&name)
    };
    let shown = element.attributes.iter().filter(|it| is_shown(&it.name));
    let at = nodes.len();
    nodes.push(OutlineNode {
        parent,
        id: element.id().to_owned(),
        attributes: shown
            .map(|it| format!("{} = {}", it.name, it.value))
            .collect(),
        is_leaf: element.children.is_empty(),
        is_subtree: element.is_subtree(),
    });
    element
        .children
        .iter()
        .for_each(|child| add(child, Some(at), nodes));
}
