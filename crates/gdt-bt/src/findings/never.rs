//! Findings about what no run does.

use gdt_core::diagnostic::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Finding, FindingKind, Happening, Search};
use crate::program::Note;
use crate::script::{Expr, Value};
use crate::tree::{Kind, Node, NodeId, Status};

impl Search<'_> {
    /// Where the search is partial, this goes by what the design has no code for.
    pub(super) fn what_never_happens(
        &self,
        happened: &mut FxHashSet<Happening>,
        unless: &mut Vec<(Happening, Finding)>,
    ) {
        let (nodes, edges) = (&self.traced.tree.nodes, &self.traced.steps.edges);
        let mut is_taken = vec![!self.graph.is_complete; edges.len()];
        self.graph
            .moves
            .iter()
            .for_each(|it| is_taken[it.edge as usize] = true);
        let notes = FxHashSet::from_iter(
            edges
                .iter()
                .zip(is_taken)
                .filter(|it| it.1)
                .flat_map(|it| &it.0.notes),
        );
        // What a throw cuts off is no finding of its own.
        let thrower = |note: &&Note| {
            if let Note::Threw(at) = note {
                Some(self.traced.program.throws[*at].node)
            } else {
                None
            }
        };
        let mut holds_throw =
            vec![!notes.iter().any(|note| matches!(note, Note::Ended(_))); nodes.len()];
        for thrower in notes.iter().filter_map(thrower) {
            std::iter::successors(Some(thrower), |&it| nodes[it].parent)
                .for_each(|it| holds_throw[it] = true);
        }
        let is_thrower = FxHashSet::from_iter(notes.iter().filter_map(thrower));
        let first = FxHashMap::from_iter(self.first_notes());
        let run_to = |note| {
            first
                .get(&note)
                .map(|&id| self.paths.through(self.graph, id))
                .unwrap_or_default()
        };
        let has_run = |id: NodeId| notes.contains(&Note::Entered(id));
        for (id, node) in nodes.iter().enumerate() {
            let is_ticked = notes.contains(&Note::Ticked(id));
            let siblings = node
                .parent
                .map_or(&[][..], |parent| &nodes[parent].children);
            let (before, after) = siblings.split_at(siblings.partition_point(|it| *it < id));
            let follows_another = before
                .last()
                .is_some_and(|&it| !is_ticked && !notes.contains(&Note::Ticked(it)));
            let is_cut_off = holds_throw[id]
                || !has_run(id)
                    && (node.parent.is_some_and(|it| is_thrower.contains(&it))
                        || before.iter().any(|&it| holds_throw[it]));
            happened.extend((is_cut_off || has_run(id)).then_some((node.span, false)));
            happened.extend(
                (is_cut_off || notes.contains(&Note::TookEffect(id))).then_some((node.span, true)),
            );
            if is_cut_off {
                continue;
            } else if !has_run(id) && node.parent.is_none_or(has_run) && !follows_another {
                let later = after
                    .iter()
                    .skip(1)
                    .take_while(|&&it| !is_ticked && !notes.contains(&Note::Ticked(it)));
                let diagnostic =
                    self.unreachable(id, is_ticked, before.last().copied(), later.count());
                let nearest = if is_ticked {
                    id
                } else {
                    before.last().copied().or(node.parent).unwrap_or(id)
                };
                let mut run = run_to(Note::Ticked(nearest));
                let is_over = |it| {
                    self.ends_tick(it) && !self.notes(it).contains(&Note::Ended(Status::Running))
                };
                if run.last().is_some_and(|&last| !is_over(last)) {
                    self.extend(&mut run, is_over);
                }
                unless.push(((node.span, false), self.finding(diagnostic, run, true)));
            } else if let Some(diagnostic) = self
                .idle(node)
                .filter(|_| has_run(id) && !notes.contains(&Note::TookEffect(id)))
            {
                let mut run = run_to(Note::Entered(id));
                if run.last().is_some_and(|&last| !self.ends_tick(last)) {
                    self.extend(&mut run, |it| {
                        self.notes(it).contains(&Note::Ended(Status::Running))
                    });
                }
                self.extend(&mut run, |it| self.notes(it).contains(&Note::Entered(id)));
                unless.push(((node.span, true), self.finding(diagnostic, run, true)));
            }
        }
    }

    fn unreachable(
        &self,
        id: NodeId,
        is_ticked: bool,
        before: Option<NodeId>,
        later: usize,
    ) -> Diagnostic {
        let nodes = &self.traced.tree.nodes;
        let (node, title) = (&nodes[id], nodes[id].title());
        let message = match later {
            _ if is_ticked => format!("{title} never runs"),
            0 => format!("no run ticks {title}"),
            1 => format!("no run ticks {title}, nor the node after it"),
            _ => format!("no run ticks {title}, nor the {later} nodes after it"),
        };
        let diagnostic = FindingKind::Unreachable
            .warning(message)
            .label(node.span, "whatever the leaves answer");
        let parent = &nodes[node.parent.unwrap_or(id)];
        let diagnostic = match (&parent.kind, before) {
            _ if is_ticked => (node.preconditions().iter().flatten())
                .fold(diagnostic, |diagnostic, it| {
                    diagnostic.label(it.span, "this always stops it")
                }),
            (Kind::Ordered { goes_on, .. } | Kind::Reactive { goes_on }, Some(before)) => {
                let verb = if *goes_on == Status::Success {
                    "succeeds"
                } else {
                    "fails"
                };
                diagnostic.label(
                    nodes[before].span,
                    format!("this never {verb}, or is cut short when it does"),
                )
            }
            _ => diagnostic.label(parent.span, "this never gets to it"),
        };
        diagnostic.help("change what comes before it, or remove it")
    }

    /// What to say of a limiter or a timer if it never takes effect.
    fn idle(&self, node: &Node) -> Option<Diagnostic> {
        let in_pipeline =
            "put it directly under a `PipelineSequence`, which keeps it from tick to tick";
        let (effect, why, help) = match &node.kind {
            Kind::Limiter => (
                "holds its child back",
                "this resets it whenever it ends, and it then starts at once",
                in_pipeline,
            ),
            Kind::SingleTrigger => (
                "holds its child back",
                "this resets it whenever it ends, which arms it again",
                "write `RunOnce`, which no reset arms again",
            ),
            Kind::Elapsed => (
                "succeeds",
                "this resets it after each tick, and it then measures from the start",
                "write a `Timeout` or a `RateController`",
            ),
            Kind::Timeout(time) if time.statements[0] != Expr::Literal(Value::Int(0)) => (
                "runs out",
                "this never ticks it again while its child is running",
                "a timer cannot stop a child that blocks; if the child takes time, keep the parent from halting it",
            ),
            Kind::Delay(_) | Kind::Sleep(_) => (
                "runs out",
                "this halts it each time, and it then starts again",
                "move it out of the node that halts it",
            ),
            _ => return None,
        };
        let nodes = &self.traced.tree.nodes;
        let diagnostic =
            FindingKind::IdleLimiter.warning(format!("{} never {effect}", node.title()));
        let diagnostic = diagnostic.label(node.span, "it has no effect").help(help);
        let is_running = |child: &NodeId| {
            self.traced.steps.edges.iter().flat_map(|it| &it.notes).any(
                |note| matches!(note, Note::Waited(timer) if nodes[*child].parent == Some(*timer)),
            )
        };
        Some(match (&node.kind, node.parent) {
            (Kind::Timeout(_), _) if !node.children.iter().any(is_running) => diagnostic.label(
                nodes[node.children[0]].span,
                "this always ends in the tick that starts it",
            ),
            (_, Some(parent)) => diagnostic.label(nodes[parent].span, why),
            (_, None) => diagnostic.note("the engine resets the root whenever it ends"),
        })
    }
}
