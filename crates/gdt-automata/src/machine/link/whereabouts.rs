//! What a property may ask of a member's rests.

use gdt_core::design::{BinderId, Design, ExprKind, NodeId, Position};
use gdt_core::source::Span;

use super::{Linker, Site};
use crate::machine::formula::{Binding, Code, Op, Slot, Word};

/// For each of a member's threads: its control slot, and what each of its rests means.
#[derive(Default)]
pub(crate) struct Whereabouts(Vec<(Slot, Vec<Stack>)>);

#[derive(Default)]
struct Stack {
    position: Option<(Position, NodeId)>,
    /// Of the pause, and of the calls that led to it.
    nodes: Vec<NodeId>,
    /// The binders that properties read, and that live here.
    values: Vec<(BinderId, Code)>,
}

impl Whereabouts {
    /// For each thread and each of its rests, whether it stands so to one of the nodes.
    pub fn standing(
        &self,
        design: &Design,
        position: Position,
        nodes: &[NodeId],
    ) -> Vec<Vec<bool>> {
        let inside = design.subtrees(nodes);
        let holds = |stack: &Stack| match (position, stack.position) {
            (Position::Inside, _) => stack.nodes.iter().any(|node| inside.contains(node)),
            (Position::Finished, Some((own, _))) => own == position,
            (_, Some((own, node))) => own == position && nodes.contains(&node),
            (_, None) => false,
        };
        let each = self
            .0
            .iter()
            .map(|(_, rests)| rests.iter().map(holds).collect());
        each.collect()
    }

    /// The value of a plan's binder, wherever it lives.
    pub fn value(&self, binder: BinderId, span: Span) -> Code {
        let mut value = None;
        for (control, rests) in &self.0 {
            for (rest, stack) in (0..).zip(rests) {
                let Some((_, here)) = stack.values.iter().find(|it| it.0 == binder) else {
                    continue;
                };
                let is_here = Code::binary(
                    Op::Eq,
                    Code::Slot(*control),
                    Code::Const(rest as Word),
                    span,
                );
                value = Some(match value {
                    Some(other) if other != *here => Code::choice(is_here, here.clone(), other),
                    _ => here.clone(),
                });
            }
        }
        value.unwrap_or(Code::Const(0))
    }
}

impl Linker<'_, '_> {
    pub(super) fn whereabouts(&self) -> Whereabouts {
        let design = self.translator.design;
        if design.properties.is_empty() {
            return Whereabouts::default();
        }
        let locals = design.properties.iter().flat_map(|it| &it.locals);
        let binders = Vec::from_iter(locals.filter_map(|(node, local)| match local.kind {
            ExprKind::Binder(binder) => Some((binder, design.subtrees(&[*node]))),
            _ => None,
        }));
        let automaton = &self.blueprint.automaton;
        let stack = |site: Site| {
            let nodes = Vec::from_iter(self.frames(site).filter_map(|it| automaton[it.point].node));
            let alive = binders
                .iter()
                .filter(|it| nodes.iter().any(|node| it.1.contains(node)));
            let values = alive.filter_map(|(binder, _)| {
                match self.calls[site.call].scope.binders.get(binder)? {
                    Binding::Scalar(code) => Some((*binder, code.clone())),
                    Binding::Array(_) => None,
                }
            });
            Stack {
                position: automaton.position(design, site.point),
                values: values.collect(),
                nodes,
            }
        };
        let each = self.threads.iter().map(|strand| {
            let rests = strand
                .sites
                .iter()
                .map(|site| site.map(stack).unwrap_or_default());
            (strand.control, rests.collect())
        });
        Whereabouts(each.collect())
    }
}
