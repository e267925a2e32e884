//! What is inferred of each goal, in the designer's terms.
//!
//! The prover knows a context or a GPF exactly, but as a formula over every past instant. To show
//! one, this module takes conditions from the text near the goal, keeps those that the solver shows
//! to hold, and drops those that say nothing new. So what is shown is true, and may be weaker than
//! what the prover knows.

mod candidates;
mod frames;
mod heads;
mod inferred;
mod novelty;
mod outline;
mod question;
pub(crate) mod wording;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gdt_core::design::{NodeId, NodeKind};
use gdt_po::Obligations;
use rayon::prelude::*;

use self::candidates::Goal;
use self::frames::Frames;
pub use self::inferred::*;
use self::question::{Asker, Known};
use crate::prove::report::{self, Report};
use crate::prove::{Discharged, Discharger, Progress, Request, settle};
use crate::{Design, Error};

/// Each thread that works on a walk's goals copies its terms, so it should have several.
const GOALS_PER_TASK: usize = 16;
/// How many times the solver's timeout all the formulas may take. Later ones are `true`.
const TIMEOUTS_IN_ALL: u32 = 6;

/// Proves what it can, and describes the design whatever the verdict.
pub fn infer(design: &Design, request: &Request, progress: &Progress) -> Result<Inferred, Error> {
    Ok(infer_with_report(design, request, progress)?.1)
}

/// The trees, with what a proof has found but no context or GPF, so it needs no solver.
pub fn sketch(design: &Design, report: Option<&Report>) -> Inferred {
    let design = &design.checked;
    outline::of(design, report, &Frames::of(design), &BTreeMap::new())
}

/// As [`infer`], with the proof that it rests on.
pub fn infer_with_report(
    design: &Design,
    request: &Request,
    progress: &Progress,
) -> Result<(Report, Inferred), Error> {
    let frames = Frames::of(&design.checked);
    let time = request.solver.timeout.saturating_mul(TIMEOUTS_IN_ALL);
    let until = Instant::now() + time.min(Duration::from_secs(1 << 30));
    let conclude = |attempt: &[Discharged], discharger: Discharger| {
        let walks = attempt.iter().filter(|walk| !walk.is_joint);
        let known = walks.flat_map(|walk| describe(&walk.obligations, &frames, discharger, until));
        let section = report::section(attempt, discharger).with_statements(attempt);
        (section, Vec::from_iter(known))
    };
    let request = &Request {
        prefers_tree: true,
        ..request.clone()
    };
    let finish = |sections: Vec<_>, settled, discharger: Discharger| {
        let (sections, described): (_, Vec<_>) = sections.into_iter().unzip();
        let report = Report::new(&design.checked, sections, settled, request, discharger);
        (report, described)
    };
    let (report, described) = settle(design, request, progress, &conclude, finish)?;
    let design = &design.checked;
    let mut known: BTreeMap<NodeId, Vec<Known>> = BTreeMap::new();
    for (node, of_one_walk) in described.into_iter().flatten() {
        known.entry(node).or_default().push(of_one_walk);
    }
    let inferred = outline::of(design, Some(&report), &frames, &known);
    Ok((report, inferred))
}

/// The goals whose text this walk proves.
fn describe(
    all: &Obligations,
    frames: &Frames,
    discharger: Discharger,
    until: Instant,
) -> Vec<(NodeId, Known)> {
    let walk = &all.walk;
    let mut visits: BTreeMap<NodeId, Vec<usize>> = BTreeMap::new();
    for (position, visit) in walk.records.visits.iter().enumerate() {
        let is_goal = matches!(walk.design[visit.node].kind, NodeKind::Goal(_));
        if is_goal && walk.proves_text_of(visit.scope.tree) {
            visits.entry(visit.node).or_default().push(position);
        }
    }
    let asker = || Asker::new(all, discharger.solver, until);
    let goals = Vec::from_iter(visits).into_par_iter();
    let each = goals
        .with_min_len(GOALS_PER_TASK)
        .filter(|_| !discharger.progress.is_cancelled());
    each.map_init(asker, |asker, (node, visits)| {
        let goal = Goal::new(walk, &visits, frames.of_goal(node));
        (node, asker.describe(&goal))
    })
    .collect()
}
