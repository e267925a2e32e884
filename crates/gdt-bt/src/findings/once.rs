//! Findings that one finite run shows.

use gdt_core::suggest::did_you_mean;
use rustc_hash::FxHashSet;

use super::graph::{Judged, MoveId};
use super::{Finding, FindingKind, Search};
use crate::program::Note;
use crate::tree::{KeyId, Kind, NodeId};

/// Each doubles the states of a search at most.
const MOST_PROBED: usize = 6;

impl Search<'_> {
    pub(super) fn throws(&self) -> Vec<Finding> {
        let mut seen = FxHashSet::default();
        let found = self.first_notes().filter_map(|(note, id)| {
            let Note::Threw(throw) = note else {
                return None;
            };
            let diagnostic = self
                .traced
                .thrown(throw)
                .note("the tick ends in an exception, and no action is halted");
            let is_new = seen.insert(diagnostic.labels[0].span);
            is_new.then(|| self.finding(diagnostic, self.paths.through(self.graph, id), true))
        });
        found.collect()
    }

    pub(super) fn discarded(&self) -> Vec<Finding> {
        let nodes = &self.traced.tree.nodes;
        let found = self.first_notes().filter_map(|(note, id)| {
            let Note::Discarded(child) = note else { return None };
            let (child, parent) = (&nodes[child], &nodes[nodes[child].parent?]);
            let (why, help) = match parent.kind {
                Kind::RoundRobin { .. } => (
                    "it does not wrap around, so it fails after its last child, whatever that answers",
                    "write `wrap_around=\"true\"`, or end with an `AlwaysFailure` child",
                ),
                _ => ("it fails once 0 children have failed", "write `max_failures=\"1\"` to fail at the first"),
            };
            let message = format!("{} fails whenever {} succeeds", parent.title(), child.title());
            let diagnostic = FindingKind::DiscardedResult.warning(message)
                .label(child.span, "its success is thrown away")
                .label(parent.span, why)
                .help(help);
            Some(self.finding(diagnostic, self.paths.through(self.graph, id), true))
        });
        found.collect()
    }

    pub(super) fn unset_keys(&self) -> Vec<Finding> {
        let (mut read, mut erased, mut probed) = (Vec::new(), FxHashSet::default(), Vec::new());
        for (note, _) in self.first_notes() {
            match note {
                Note::Read(key, ..) => read.push(key),
                Note::Found(key)
                    if !self.supplied[key] && self.traced.tree.keys[key].initial.is_none() =>
                {
                    probed.push(key)
                }
                Note::Erased(key) => _ = erased.insert(key),
                _ => {}
            }
        }
        probed.truncate(MOST_PROBED);
        read.sort_unstable();
        read.dedup();
        read.into_iter()
            .filter_map(|key| self.unset_key(key, erased.contains(&key), &probed))
            .collect()
    }

    /// It keeps track of the `probed` keys too, so as to take no run in which one is found unset.
    fn unset_key(&self, key: KeyId, is_erased: bool, probed: &[KeyId]) -> Option<Finding> {
        let (tree, mut reader) = (self.traced.tree, None);
        let is_set = self.supplied[key] || tree.keys[key].initial.is_some();
        let run = self.graph.search(
            (0, (is_set, 0)),
            usize::MAX,
            |&(mut is_set, mut written), id| {
                let bit = |key| {
                    probed
                        .iter()
                        .position(|it| *it == key)
                        .map_or(0, |at| 1u8 << at)
                };
                for note in self.notes(id) {
                    match *note {
                        Note::Doubtful => return Judged::Barred,
                        Note::Wrote(other) => {
                            (is_set, written) = (is_set || other == key, written | bit(other))
                        }
                        Note::Found(other) if bit(other) & !written != 0 => return Judged::Barred,
                        Note::Erased(erased) if erased == key => is_set = false,
                        Note::Read(read, node, span) if read == key && !is_set => {
                            reader = Some((node, span));
                            return Judged::Found;
                        }
                        _ => {}
                    }
                }
                if is_set && !is_erased {
                    Judged::Barred
                } else {
                    Judged::GoOn((is_set, written))
                }
            },
        )?;
        let ((node, span), key) = (reader?, &tree.keys[key]);
        let (name, title) = (&key.name, tree.nodes[node].title());
        let message = format!("{title} can read `{name}` before anything has written it");
        let diagnostic = FindingKind::UnsetKey
            .warning(message)
            .label(span, "it has no value here");
        let for_host = format!("if the host supplies it, write `<!-- gdt: keys {name} -->`");
        let others = (0..tree.keys.len())
            .filter(|&it| tree.is_made(it))
            .map(|it| tree.keys[it].name.as_str());
        let mut diagnostic = match (key.made_at, did_you_mean(name, others)) {
            (Some(writer), _) => diagnostic
                .label(writer, "this writes it, but not in time")
                .help(format!("write it first; {for_host}")),
            (None, _) if !key.is_global => diagnostic
                .note("a subtree has a blackboard of its own, on which nothing writes it")
                .help(format!(
                    "give the `SubTree` the port `{name}=\"{{{name}}}\"`"
                )),
            (None, Some(hint)) => diagnostic
                .note("nothing in the tree writes it")
                .help(format!("{hint} Or, {for_host}")),
            (None, None) => diagnostic
                .note("nothing in the tree writes it")
                .help(for_host),
        };
        diagnostic.notes.push(self.consequence(node, &run).into());
        Some(self.finding(diagnostic, run, true))
    }

    fn consequence(&self, reader: NodeId, run: &[MoveId]) -> &'static str {
        let throws = run
            .last()
            .is_some_and(|&last| matches!(self.notes(last).last(), Some(Note::Threw(_))));
        match self.traced.tree.nodes[reader].kind {
            Kind::Leaf(_) if !throws => {
                "the leaf's `getInput` fails; gdt guesses that it needs the value, and that a leaf that fails writes none"
            }
            _ if throws => "the engine throws",
            _ => "the node goes on as if the key matched nothing",
        }
    }
}
