//! Where a counterexample may have left the real runs: the places at which a proof forgets.

use gdt_core::design::NodeId;
use gdt_core::infer::{Event, Part, Slot, Values, Walk};
use gdt_core::logic::{Term, Terms};
use serde::Serialize;

use crate::counterexample::slot_name;
use crate::naming::goal_name;
use crate::{Evaluate, Sequent};

const MOST_NAMES: usize = 4;

/// The condition that may say too little, if the design is right.
#[derive(Clone, Debug, Serialize)]
pub struct Weakness {
    /// `goal`, `loop`, `start`, `pause` or `plan`.
    pub kind: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// The last place on the path that forgot what is at fault or, with none, that forgot anything.
/// `path` has the latest instant first.
pub(crate) fn find(
    walk: &Walk,
    sequent: &Sequent,
    path: &[(Event, &Values)],
    failing: &[Part],
    (terms, eval): (&Terms, Evaluate),
) -> Option<Weakness> {
    let at_fault: Vec<_> = failing
        .iter()
        .flat_map(|it| terms.symbols(it.holds))
        .collect();
    let is_at_fault = |term: Term| terms.symbols(term).iter().any(|it| at_fault.contains(it));
    let mut last = None;
    for (position, &(event, values)) in path.iter().enumerate() {
        let before = path.get(position + 1).map_or(values, |(_, before)| before);
        let mut changed = values.differences(before);
        // A pause in which the example changes nothing is not to blame.
        changed.retain(|&slot| {
            let [old, new] = [before, values].map(|it| it.get(slot));
            event != Event::Pause
                || terms.has_placeholder(new)
                || eval(terms, old) != eval(terms, new)
        });
        let Some(weakness) = describe(walk, sequent, event, &changed) else {
            continue;
        };
        if changed.iter().any(|&slot| is_at_fault(values.get(slot))) {
            return Some(weakness);
        }
        last.get_or_insert(weakness);
    }
    last
}

fn describe(walk: &Walk, sequent: &Sequent, event: Event, changed: &[Slot]) -> Option<Weakness> {
    let design = walk.design;
    let line = |node: NodeId| design.sources.line(design[node].span);
    let place = |node: NodeId| design.sources.place(design[node].span);
    let names = changed.iter().take(MOST_NAMES);
    let names = names.map(|&slot| format!("`{}`", slot_name(walk, slot, sequent.member)));
    let names = Vec::from_iter(names).join(", ");
    let (kind, node, message) = match event {
        Event::Achieved(goal) if !changed.is_empty() => {
            let name = goal_name(design, goal);
            ("goal", Some(goal), format!("the `sc` of goal `{name}` ({}), which is what is known of {names} after it", place(goal)))
        }
        Event::Rounds(node) => ("loop", Some(node), format!("the invariant of the loop on {}, which is what is known of {names} after some rounds", place(node))),
        Event::AnyStart => ("start", None, "the `pre` and the invariants, which are what is known as a later run or a use of a tree starts".into()),
        Event::Pause | Event::Interrupted if !changed.is_empty() => ("pause", None, format!("the `rely`, `stable` and `invariant` claims, which are what is known of {names} after a pause")),
        Event::Passed(node) => ("plan", Some(node), format!("the tree's claims, which are what is known after the plan that {} runs", place(node))),
        _ => return None,
    };
    Some(Weakness {
        kind,
        message,
        line: node.map(line),
    })
}
