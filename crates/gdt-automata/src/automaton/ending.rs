//! What a resting thread is in, and why it must leave.

use gdt_core::design::{Design, Helper, NodeId, NodeKind, Variant, Watch};

use super::{Op, Pause, Point};

/// Why a thread that rests in a node must leave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A wait that is a fault if it never ends.
    Wait,
    /// Likewise a loop.
    Loop,
    /// A `for`, or a loop with a variant: in a run with no fault, it has finitely many rounds.
    Bounded,
    /// To stay for ever is not fair.
    Assumed,
}

impl Ending {
    pub fn of(design: &Design, node: NodeId) -> Option<Ending> {
        match &design[node].kind {
            NodeKind::Await(wait) if matches!(wait.helper, Helper::World) => Some(Ending::Assumed),
            NodeKind::Await(_) => Some(Ending::Wait),
            NodeKind::For(_) => Some(Ending::Bounded),
            NodeKind::Iter(iter) => Some(match iter.variant {
                Variant::Missing => Ending::Loop,
                Variant::Assumed => Ending::Assumed,
                Variant::Given(_) => Ending::Bounded,
            }),
            NodeKind::Long(_) => Some(Ending::Assumed),
            NodeKind::Guard(guard) => match guard.watch {
                Watch::Timer(_) => Some(Ending::Assumed),
                Watch::Condition(_) => None,
            },
            NodeKind::Goal(_)
            | NodeKind::Do(..)
            | NodeKind::Use(..)
            | NodeKind::RunParameter(..)
            | NodeKind::Check(_)
            | NodeKind::Group(_)
            | NodeKind::Case(_)
            | NodeKind::Pick(_)
            | NodeKind::Par(_)
            | NodeKind::Race(_)
            | NodeKind::Task(..) => None,
        }
    }
}

/// For each node, the one that its thread is also in, within its routine.
#[derive(Clone, Debug)]
pub struct Parents(Vec<Option<NodeId>>);

impl Parents {
    pub fn new(design: &Design) -> Self {
        let mut parents = vec![None; design.nodes.len()];
        let behaviours = design.agents.iter().flat_map(|agent| &agent.behaviours);
        let called = design.trees.iter().filter(|tree| !tree.is_inlined);
        let roots = behaviours.map(|it| it.root).chain(called.map(|it| it.root));
        let mut pending = Vec::from_iter(roots);
        while let Some(id) = pending.pop() {
            for part in design.parts(id) {
                parents[part.index()] = match &design[id].kind {
                    NodeKind::Par(_) | NodeKind::Race(_) => None,
                    NodeKind::Use(tree, _) if !design[*tree].is_inlined => None,
                    NodeKind::Guard(guard) if guard.body != part => parents[id.index()],
                    kind if kind
                        .methods()
                        .is_some_and(|it| it.plans().any(|it| it == part)) =>
                    {
                        None
                    }
                    _ => Some(id),
                };
                pending.push(part);
            }
        }
        Self(parents)
    }

    /// The goals, and the nodes with an [`Ending`], that a thread is in at one of its frames,
    /// innermost first.
    pub fn within(&self, design: &Design, frame: &Point) -> Vec<NodeId> {
        let parent = |node: &NodeId| self.0[node.index()];
        let innermost = match frame.op {
            // The node of a child's first pause is the `par`, which is its parent's.
            Op::Pause(Pause::Spawned, _) => None,
            Op::Pause(Pause::Cancelled, _) => frame.node.as_ref().and_then(parent),
            _ => frame.node,
        };
        let counts = |&node: &NodeId| {
            matches!(design[node].kind, NodeKind::Goal(_)) || Ending::of(design, node).is_some()
        };
        std::iter::successors(innermost, parent)
            .filter(counts)
            .collect()
    }
}
