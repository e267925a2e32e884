//! Pictures. Each view makes [`Graph`]s, and each format writes them; only SVG needs a layout.

pub mod automata;
pub mod behaviour_trees;
mod layered;
pub mod messages;
mod notations;
mod svg;
pub mod text;
mod tidy;
pub mod trees;

use gdt_engine::Verdict;
pub use notations::{dot, mermaid};
pub use svg::svg;

pub struct Picture {
    pub title: String,
    pub graphs: Vec<Graph>,
    pub legend: Vec<String>,
}

#[derive(Default)]
pub struct Graph {
    /// The agent or the tree that it shows.
    pub name: String,
    pub title: String,
    /// In a tree the first figure is the root, and a parent comes before its children.
    pub is_tree: bool,
    pub figures: Vec<Figure>,
    pub edges: Vec<Edge>,
}

#[derive(Default)]
pub struct Figure {
    pub shape: Shape,
    /// The lines in bold, then the others.
    pub head: Vec<String>,
    pub body: Vec<String>,
    pub status: Option<Verdict>,
    pub is_lazy: bool,
    pub is_double: bool,
    pub tooltip: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Box,
    Rounded,
    /// Text on a link.
    Bare,
    Dot,
    /// Where edges meet and part.
    Bar,
    Dashed,
}

#[derive(Default)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: Vec<String>,
    pub is_wrong: bool,
}

impl Graph {
    fn add(&mut self, figure: Figure) -> usize {
        self.figures.push(figure);
        self.figures.len() - 1
    }

    fn link(&mut self, from: usize, to: usize, label: Vec<String>) {
        self.edges.push(Edge {
            from,
            to,
            label,
            is_wrong: false,
        });
    }
}

impl Figure {
    fn new(shape: Shape, head: &str) -> Self {
        Self {
            shape,
            head: text::wrap(head),
            ..Self::default()
        }
    }
}

/// A status as a word and as a mark, so that colour is never the only sign.
pub fn status_words(status: Verdict) -> (&'static str, &'static str) {
    match status {
        Verdict::Proved => ("proved", "✓"),
        Verdict::Failed => ("failed", "✗"),
        Verdict::Unknown => ("unknown", "?"),
    }
}

#[derive(Clone, Copy, Default)]
struct Size {
    width: f64,
    height: f64,
}

/// The centre of something, or a point on a line.
type Point = (f64, f64);

/// Where a graph's parts go, from (0, 0) to its size.
#[derive(Default)]
struct Layout {
    size: Size,
    figures: Vec<Point>,
    labels: Vec<Point>,
    /// For each edge, from its source to its target. Both ends are vertical.
    paths: Vec<Vec<Point>>,
}
