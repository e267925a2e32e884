//! Trees in the notation of "Goal Decomposition Trees" by Mermet, Simon and Zanuttini.

use std::collections::BTreeMap;

use gdt_engine::Verdict;
use gdt_engine::internal::bt;
use gdt_engine::internal::core::design::{Design, NodeId, NodeKind};
use gdt_engine::internal::report::{ObligationReport, Report};
use gdt_engine::internal::show::{Inferred, Node, Outline};

use super::text::wrap;
use super::{Figure, Graph, Picture, Shape};

/// The positions of a proof's obligations, by the agent, tree or goal whose own text they are about.
pub struct Shares<'a> {
    all: &'a [ObligationReport],
    of_units: BTreeMap<&'a str, Vec<usize>>,
    of_goals: BTreeMap<NodeId, Vec<usize>>,
}

impl<'a> Shares<'a> {
    /// One that is met within a `use` belongs to the goals on both sides of that.
    pub fn new(report: &'a Report) -> Self {
        let mut shares = Self {
            all: &report.obligations,
            of_units: BTreeMap::new(),
            of_goals: BTreeMap::new(),
        };
        for (position, obligation) in report.obligations.iter().enumerate() {
            let owner = Self::owner(obligation);
            shares.of_units.entry(owner).or_default().push(position);
            for &goal in &obligation.goals {
                shares.of_goals.entry(goal).or_default().push(position);
            }
        }
        shares
    }

    /// `Agent`, `Agent.goal`, `tree.goal`, or something that has no tree, such as `environment`.
    pub fn owner(obligation: &ObligationReport) -> &str {
        obligation.id.split(['>', '/']).next().unwrap_or_default()
    }

    /// Those of an agent or a tree that are in none of its goals.
    pub fn of_unit(&self, name: &str) -> &[usize] {
        self.of_units.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn of_goal(&self, goal: NodeId) -> &[usize] {
        self.of_goals.get(&goal).map_or(&[], Vec::as_slice)
    }

    /// With no obligation nothing is proved, so there is none.
    pub fn status(&self, positions: &[usize]) -> Option<Verdict> {
        positions.iter().map(|&at| self.all[at].status).max()
    }
}

pub fn picture(design: &Design, inferred: &Inferred, report: Option<&Report>) -> Picture {
    let shares = report.map(Shares::new);
    let graph = |outline| {
        Drawer {
            design,
            outline,
            shares: shares.as_ref(),
            graph: Graph::default(),
        }
        .draw()
    };
    let mut legend = vec!["L: lazy".to_owned()];
    if let Some(report) = report {
        legend[0] += "; double outline: never fails";
        let only = if inferred.fixed.is_empty() {
            String::new()
        } else {
            format!(", only for {}", inferred.fixed.join(", "))
        };
        if report.verdict != Verdict::Proved {
            legend.push("a box's own obligations: ✓ proved, ✗ failed, ? unknown".into());
        }
        legend.push(report.summary() + &only);
    }
    // A behaviour tree is drawn as it is written, and not as the loop that it is lowered to.
    let imported = bt::outlines(&design.sources);
    let is_written = |outline: &&Outline| {
        let name = outline.name.rsplit('.').next();
        imported.iter().all(|it| Some(&*it.name) != name)
    };
    let written = inferred
        .agents
        .iter()
        .chain(&inferred.trees)
        .filter(is_written);
    Picture {
        title: "Goal decomposition trees".into(),
        graphs: written
            .map(graph)
            .chain(imported.iter().map(super::behaviour_trees::graph))
            .collect(),
        legend,
    }
}

struct Drawer<'a> {
    design: &'a Design,
    outline: &'a Outline,
    shares: Option<&'a Shares<'a>>,
    graph: Graph,
}

impl Drawer<'_> {
    fn draw(mut self) -> Graph {
        let Outline {
            name,
            head,
            clauses,
            children,
            ..
        } = self.outline;
        // An agent's one plain behaviour needs no box of its own.
        let (clauses, children) = match &children[..] {
            [only] if only.head == "behaviour" => (&only.clauses, &only.children),
            _ => (clauses, children),
        };
        let root = self.graph.add(Figure {
            body: clauses.iter().flat_map(|clause| wrap(clause)).collect(),
            status: self.shares.and_then(|it| it.status(it.of_unit(name))),
            ..Figure::new(Shape::Box, head)
        });
        children.iter().for_each(|child| self.node(child, root));
        Graph {
            name: name.clone(),
            is_tree: true,
            ..self.graph
        }
    }

    fn node(&mut self, node: &Node, parent: usize) {
        let clauses = node.clauses.iter().flat_map(|clause| wrap(clause));
        let figure = match &node.goal {
            Some(goal) => {
                let words = node.head.split(' ').take_while(|&word| word != "goal");
                let marks = words.filter(|&word| word != "lazy" && !(word == "ns" && goal.ns));
                let marks = marks.chain(goal.unchecked.then_some("not checked"));
                let marks = wrap(&Vec::from_iter(marks).join(", "));
                let tooltip = node.id.and_then(|id| match &self.design[id].kind {
                    NodeKind::Goal(goal) => goal.name.doc.clone(),
                    _ => None,
                });
                Figure {
                    body: wrap(&goal.sc)
                        .into_iter()
                        .chain(clauses)
                        .chain(marks)
                        .collect(),
                    status: self.shares.and_then(|it| it.status(it.of_goal(node.id?))),
                    is_lazy: goal.lazy,
                    is_double: goal.ns,
                    tooltip,
                    ..Figure::new(Shape::Rounded, &goal.name)
                }
            }
            None if node.children.is_empty() || node.kind == "use" => Figure {
                body: wrap(&node.head),
                ..Figure::default()
            },
            None if node.kind == "behaviour" => Figure {
                body: clauses.collect(),
                ..Figure::new(Shape::Box, &node.head)
            },
            None => Figure {
                body: clauses.collect(),
                ..Figure::new(Shape::Bare, &node.head)
            },
        };
        let here = self.graph.add(figure);
        self.graph.link(
            parent,
            here,
            wrap(node.guard.as_deref().unwrap_or_default()),
        );
        node.children
            .iter()
            .for_each(|child| self.node(child, here));
    }
}
