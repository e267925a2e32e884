//! Behaviour trees as they are written.

use gdt_engine::internal::bt::Outline;

use super::text::wrap;
use super::{Figure, Graph, Shape};

/// Further attributes are only in the tooltip.
const ATTRIBUTES_SHOWN: usize = 3;

pub fn graph(outline: &Outline) -> Graph {
    let mut graph = Graph {
        name: outline.name.clone(),
        title: format!("behaviour tree {}", outline.name),
        is_tree: true,
        ..Graph::default()
    };
    for node in &outline.nodes {
        let shape = match (node.is_subtree, node.is_leaf) {
            (true, _) => Shape::Dashed,
            (false, true) => Shape::Rounded,
            (false, false) => Shape::Box,
        };
        let shown = node
            .attributes
            .iter()
            .take(ATTRIBUTES_SHOWN)
            .flat_map(|it| wrap(it));
        let is_cut = node.attributes.len() > ATTRIBUTES_SHOWN;
        let at = graph.add(Figure {
            body: shown.chain(is_cut.then(|| "…".into())).collect(),
            tooltip: is_cut.then(|| node.attributes.join("\n")),
            ..Figure::new(shape, &node.id)
        });
        if let Some(parent) = node.parent {
            graph.link(parent, at, Vec::new());
        }
    }
    graph
}
