//! The ids of obligations.

use gdt_core::design::{Design, NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Site, Unit};

/// An agent's name, or a tree's, after that of the agent that declares it.
pub fn unit_name(design: &Design, unit: Unit) -> String {
    match unit {
        Unit::Agent(agent) => design[agent].name.text.clone(),
        Unit::Tree(id) => {
            let tree = &design[id];
            // A tree that is used inside a plan passed to itself is declared again.
            let earlier = design.trees[..id.index()].iter();
            let copies = earlier
                .filter(|other| other.name.span == tree.name.span)
                .count();
            let name = format!("{}{}", tree.name.text, "'".repeat(copies));
            match tree.agent {
                Some(agent) => format!("{}.{name}", design[agent].name.text),
                None => name,
            }
        }
        Unit::Parameters => "parameters".into(),
        Unit::Environment | Unit::Claim(_) => "environment".into(),
    }
}

pub(crate) fn goal_name(design: &Design, node: NodeId) -> &str {
    match &design[node].kind {
        NodeKind::Goal(goal) => &goal.name.text,
        _ => unreachable!("sites and helpers name goals"),
    }
}

/// `Agent.goal>tree.goal/kind:subject`, with the parts that there are.
pub(crate) fn id(
    design: &Design,
    unit: Unit,
    site: &Site,
    kind: FaultKind,
    subject: &str,
) -> String {
    let mut id = unit_name(design, unit);
    let add_goal = |id: &mut String, goal: Option<NodeId>| {
        id.extend(
            goal.into_iter()
                .flat_map(|goal| [".", goal_name(design, goal)]),
        );
    };
    for &(around, node) in site.uses.iter() {
        add_goal(&mut id, around);
        if let NodeKind::Use(tree, _) = design[node].kind {
            id.extend([">", &design[tree].name.text]);
        }
    }
    add_goal(&mut id, site.goal);
    id.extend(["/", kind.name()]);
    if !subject.is_empty() {
        id.extend([":", subject]);
    }
    id
}
