//! Which goals and plans each step of a run is in.

use std::collections::BTreeSet;

use gdt_engine::internal::automata::run::{Happening, Step};
use gdt_engine::internal::core::design::{Design, Group, NodeId, NodeKind};

/// Brings an agent's active goals up to date. Answers with the goals that the step was in, and its plans.
pub fn follow(design: &Design, step: &Step, active: &mut Vec<NodeId>) -> Vec<NodeId> {
    let name = step
        .agent
        .as_deref()
        .and_then(|name| name.split('[').next());
    let agent = design
        .agents
        .iter()
        .filter(|agent| Some(agent.name.text.as_str()) == name);
    let roots = Vec::from_iter(agent.flat_map(|agent| &agent.behaviours).map(|it| it.root));
    let is_named = |node: NodeId, name: &str| matches!(&design[node].kind, NodeKind::Goal(goal) if goal.name.text == name);
    let mut lit = active.clone();
    for event in &step.events {
        // A trace has only names, and trees may share them: the nearest under an active goal is meant.
        let nearest = |is_it: &dyn Fn(NodeId) -> bool| {
            let starts = active
                .iter()
                .rev()
                .map(|&goal| design[goal].kind.children());
            starts
                .chain([roots.clone()])
                .find_map(|start| first_under(design, start, is_it))
        };
        match event {
            Happening::Began { goal } => {
                let found = nearest(&|node| is_named(node, goal) && !active.contains(&node));
                active.extend(found);
                lit.extend(found);
            }
            Happening::Achieved { goal } | Happening::Failed { goal } => {
                if let Some(position) = active.iter().rposition(|&node| is_named(node, goal)) {
                    active.remove(position);
                }
            }
            Happening::Did { action, line, .. } => lit.extend(nearest(&|node| {
                design[node]
                    .kind
                    .actions()
                    .iter()
                    .any(|&id| design[id].name.text == *action)
                    && design.sources.line(design[node].span) == *line
            })),
            Happening::Waits { line } => lit.extend(nearest(&|node| {
                matches!(design[node].kind, NodeKind::Await(_) | NodeKind::Long(_))
                    && design.sources.line(design[node].span) == *line
            })),
            Happening::Chose { line, .. } => {
                let is_there = |&it: &NodeId| design.sources.line(design[it].span) == *line;
                lit.extend(nearest(&|node| {
                    let kind = &design[node].kind;
                    matches!(
                        kind,
                        NodeKind::Case(_) | NodeKind::Group(Group { ordered: false, .. })
                    ) && kind.children().iter().any(is_there)
                }));
            }
            _ => {}
        }
    }
    lit
}

/// Searches these plans and the trees that they use, but not the goals in them.
fn first_under(
    design: &Design,
    mut pending: Vec<NodeId>,
    is_it: &dyn Fn(NodeId) -> bool,
) -> Option<NodeId> {
    let (mut seen, passed) = (BTreeSet::new(), |tree| {
        let uses = design
            .nodes
            .iter()
            .filter(move |node| matches!(node.kind, NodeKind::Use(used, _) if used == tree));
        uses.flat_map(|node| node.kind.children())
    });
    pending.reverse();
    while let Some(node) = pending.pop() {
        match &design[node].kind {
            _ if is_it(node) => return Some(node),
            _ if !seen.insert(node) => {}
            NodeKind::Goal(_) => {}
            NodeKind::Use(tree, _) => pending.push(design[*tree].root),
            NodeKind::RunParameter(tree, _) => pending.extend(passed(*tree)),
            kind => pending.extend(kind.children().into_iter().rev()),
        }
    }
    None
}
