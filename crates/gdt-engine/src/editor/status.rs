//! How each goal fared in a proof.

use std::collections::BTreeMap;

use gdt_core::source::Span;

use crate::prove::report::Report;
use crate::{Design, Verdict};

#[derive(Clone, Debug, Default)]
pub struct GoalStatus {
    /// The goal's keywords and its name.
    pub head: Span,
    /// Its own obligations and those of its plan, down to the next goals.
    pub proved: usize,
    pub failed: usize,
    pub unknown: usize,
    pub ns: bool,
}

/// In source order. A goal that the proof does not reach, as in an unused tree, has none.
pub fn goal_statuses(design: &Design, report: &Report) -> Vec<GoalStatus> {
    let mut statuses: BTreeMap<Span, GoalStatus> = BTreeMap::new();
    for obligation in &report.obligations {
        for head in obligation
            .goals
            .iter()
            .map(|&goal| design.checked[goal].span)
        {
            let status = statuses.entry(head).or_insert(GoalStatus {
                head,
                ns: true,
                ..GoalStatus::default()
            });
            *match obligation.status {
                Verdict::Proved => &mut status.proved,
                Verdict::Failed => &mut status.failed,
                Verdict::Unknown => &mut status.unknown,
            } += 1;
        }
    }
    let reached: rustc_hash::FxHashSet<_> =
        report.obligations.iter().flat_map(|it| &it.goals).collect();
    for goal in report
        .goals
        .iter()
        .filter(|goal| reached.contains(&goal.node))
    {
        let status = statuses.get_mut(&design.checked[goal.node].span);
        status.into_iter().for_each(|status| status.ns &= goal.ns);
    }
    statuses.into_values().collect()
}
