//! Trees in the notation of "Goal Decomposition Trees" by Mermet, Simon and Zanuttini.

use std::collections::BTreeMap;

use gdt_engine::Verdict;
use gdt_engine::internal::core::design::{Design, NodeKind};
use gdt_engine::internal::report::{ObligationReport, Report};
use gdt_engine::internal::show::{Inferred, Node, Outline};

use super::text::wrap;
use super::{Figure, Graph, Picture, Shape};

/// A proof's obligations, by the agent, tree or goal whose own text they are about.
pub struct Shares<'a>(BTreeMap<&'a str, Vec<&'a ObligationReport>>);

impl<'a> Shares<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut shares = BTreeMap::<_, Vec<_>>::new();
        for obligation in &report.obligations {
            shares
                .entry(Self::owner(obligation))
                .or_default()
                .push(obligation);
        }
        Self(shares)
    }

    /// `Agent`, `Agent.goal`, `tree.goal`, or something that has no tree, such as `environment`.
    pub fn owner(obligation: &ObligationReport) -> &str {
        obligation.id.split(['>', '/']).next().unwrap_or_default()
    }

    pub fn of(&self, owner: &str) -> &[&'a ObligationReport] {
        self.0.get(owner).map_or(&[], Vec::as_slice)
    }

    pub fn status(&self, owner: &str) -> Verdict {
        self.of(owner)
            .iter()
            .map(|obligation| obligation.status)
            .max()
            .unwrap_or(Verdict::Proved)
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
    Picture {
        title: "Goal decomposition trees".into(),
        graphs: inferred
            .agents
            .iter()
            .chain(&inferred.trees)
            .map(graph)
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
            status: self.shares.map(|shares| shares.status(name)),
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
                    status: self.shares.map(|shares| {
                        shares.status(&format!("{}.{}", self.outline.name, goal.name))
                    }),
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
