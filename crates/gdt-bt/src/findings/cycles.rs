//! Findings that are endless runs. In them a leaf that takes time is running after its first tick
//! and ends at its second, and every timer that is left alone runs out.

use gdt_core::diagnostic::Diagnostic;
use gdt_explore::Components;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Judged, MoveId};
use super::{Finding, FindingKind, Search};
use crate::Host;
use crate::program::{Form, Note};
use crate::tree::{Kind, NodeId, Pace, Status};

/// How many halts of one node are tried for a livelock, and how far each is followed.
const MOST_TRIES: usize = 16;
const MOST_VISITS: usize = 4_000;
const ROUNDS_SHOWN: usize = 2;

impl Search<'_> {
    fn pace(&self, node: NodeId) -> Option<Pace> {
        self.traced.tree.nodes[node].leaf().map(|leaf| leaf.pace)
    }

    /// For each edge, whether it can be taken for ever, and has no note that is barred besides.
    fn lasting_edges(&self, is_barred: impl Fn(&Note) -> bool) -> Vec<bool> {
        let questions = &self.traced.program.questions;
        let ends = |note: &Note| match *note {
            Note::Doubtful | Note::Bounded | Note::Threw(_) | Note::StillRunning(_) => true,
            Note::Ended(status) => status != Status::Running,
            Note::EndedAtOnce(leaf) => self.pace(leaf) == Some(Pace::Slow),
            Note::Answered(question, option) => {
                let is_running = questions[question].form == Form::Tick
                    && Status::ALL[option] == Status::Running;
                is_running && self.pace(questions[question].node) == Some(Pace::Brief)
            }
            _ => false,
        };
        self.traced
            .steps
            .edges
            .iter()
            .map(|edge| !edge.notes.iter().any(|it| ends(it) || is_barred(it)))
            .collect()
    }

    /// The component of each state with each value of a flag. `next` gives the flag after a move, if that is allowed.
    fn components(&self, next: &dyn Fn(bool, MoveId) -> Option<bool>) -> Vec<u32> {
        let count = 2 * self.graph.states;
        let (mut components, mut numbers, mut found) =
            (Components::new(count), vec![u32::MAX; count], 0);
        for root in 0..count as u32 {
            let expand = |_: &mut (), vertex: u32, targets: &mut Vec<u32>| {
                let target = |id: MoveId| {
                    Some(2 * self.graph.moves[id].to? + u32::from(next(vertex % 2 == 1, id)?))
                };
                targets.extend(self.graph.leaving(vertex / 2).filter_map(target));
            };
            components.visit(root, &mut (), expand, |_, members| {
                members
                    .iter()
                    .for_each(|&member| numbers[member as usize] = found);
                found += 1;
            });
        }
        numbers
    }

    fn notes_of<'s>(&'s self, run: &'s [MoveId]) -> impl Iterator<Item = &'s Note> {
        run.iter().flat_map(|&id| self.notes(id))
    }

    fn outlasts_a_timeout(&self, cycle: &[MoveId]) -> bool {
        let is_armed = |timer| self.notes_of(cycle).any(|note| *note == Note::Armed(timer));
        self.notes_of(cycle)
            .any(|note| matches!(*note, Note::Waited(timer) if !is_armed(timer)))
    }

    fn lasso(&self, cycle: &[MoveId]) -> Vec<MoveId> {
        let mut run = self.paths.through(self.graph, cycle[0]);
        run.pop();
        run.extend(cycle.repeat(ROUNDS_SHOWN));
        run
    }

    /// Names the leaves whose pace the finding rests on.
    fn with_guesses(
        &self,
        diagnostic: Diagnostic,
        leaves: &[NodeId],
        are_slow: bool,
    ) -> Diagnostic {
        let guessed = leaves.iter().map(|&leaf| &self.traced.tree.nodes[leaf]);
        let mut guessed = Vec::from_iter(
            guessed
                .filter(|it| it.leaf().is_some_and(|it| it.is_guess))
                .map(|it| &*it.id),
        );
        guessed.sort_unstable();
        guessed.dedup();
        let (one, several, other) = match are_slow {
            true => ("takes time", "take time", "instant"),
            false => ("can end at once", "can end at once", "slow"),
        };
        let does = match guessed.len() {
            0 => return diagnostic,
            1 => one,
            _ => several,
        };
        let names = guessed.join("`, `");
        diagnostic.note(format!(
            "gdt guesses that `{names}` {does}; if not, write `<!-- gdt: {other} {} -->`",
            guessed[0]
        ))
    }

    pub(super) fn busy_loops(&self) -> Vec<Finding> {
        let is_lasting = self.lasting_edges(|_| false);
        let is_looping = |note: &Note| matches!(note, Note::Repeated(_) | Note::Yielded(_));
        if !self
            .traced
            .steps
            .edges
            .iter()
            .zip(&is_lasting)
            .any(|it| *it.1 && it.0.notes.iter().any(is_looping))
        {
            return Vec::new();
        }
        // The flag says that this tick has asked for another.
        let next = |has_yielded: bool, id: MoveId| {
            let has_yielded = has_yielded
                || self
                    .notes(id)
                    .iter()
                    .any(|it| matches!(it, Note::Yielded(_)));
            match self.ends_tick(id) {
                _ if !is_lasting[self.graph.moves[id].edge as usize] => None,
                true => (has_yielded && self.host != Host::TickExactlyOnce).then_some(false),
                false => Some(has_yielded),
            }
        };
        let numbers = self.components(&next);
        let number = |state: u32, flag: bool| numbers[2 * state as usize + usize::from(flag)];
        let (mut findings, mut tried, mut blamed) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for (&id, flag) in self
            .paths
            .moves
            .iter()
            .flat_map(|id| [(id, false), (id, true)])
        {
            let (from, to) = (self.graph.moves[id].from, self.graph.moves[id].to);
            let Some(after) = to
                .zip(next(flag, id))
                .filter(|it| number(it.0, it.1) == number(from, flag))
            else {
                continue;
            };
            let Some(&note) = self.notes(id).iter().find(|it| is_looping(it)) else {
                continue;
            };
            let (Note::Repeated(node) | Note::Yielded(node)) = note else {
                continue;
            };
            if blamed.contains(&node) || !tried.insert((node, number(from, flag))) {
                continue;
            }
            let back = |&now: &bool, step: MoveId| match self.graph.moves[step]
                .to
                .zip(next(now, step))
            {
                Some(reached) if reached == (from, flag) => Judged::Found,
                Some((state, now)) if number(state, now) == number(from, flag) => Judged::GoOn(now),
                _ => Judged::Barred,
            };
            let rest = if after == (from, flag) {
                Some(Vec::new())
            } else {
                self.graph.search(after, usize::MAX, back)
            };
            let cycle = Vec::from_iter([id].into_iter().chain(rest.into_iter().flatten()));
            // A node that only yields is not to blame for the endless loop around it.
            let is_endless = |note: &Note| matches!(note, Note::Repeated(_));
            if !self.outlasts_a_timeout(&cycle)
                && (is_endless(&note) || !self.notes_of(&cycle).any(is_endless))
            {
                blamed.insert(node);
                findings.push(self.busy_loop(node, &cycle));
            }
        }
        findings
    }

    fn busy_loop(&self, id: NodeId, cycle: &[MoveId]) -> Finding {
        let nodes = &self.traced.tree.nodes;
        let quick = self.notes_of(cycle).filter_map(|note| {
            if let Note::EndedAtOnce(leaf) = note {
                Some(*leaf)
            } else {
                None
            }
        });
        let (quick, returns) = (
            Vec::from_iter(quick),
            cycle.iter().any(|&it| self.ends_tick(it)),
        );
        let call = if returns {
            "one `tickOnce`"
        } else {
            "one tick"
        };
        let answer = match nodes[id].kind {
            Kind::Repeat {
                goes_on: Status::Failure,
                ..
            } => "fails",
            _ => "ends",
        };
        let diagnostic = FindingKind::BusyLoop.warning(format!("{} can loop for ever within {call}", nodes[id].title()))
            .label(nodes[id].span, "it goes round again at once")
            .label(nodes[nodes[id].children[0]].span, format!("for as long as this {answer} in the tick that starts it"))
            .note("the call does not return meanwhile, so the host's loop stands still and a core spins")
            .help("put a `Delay` around the child, or a `Sleep` in it");
        let diagnostic = match returns {
            true => diagnostic.note("a host that calls `tickExactlyOnce` is safe: say so with `<!-- gdt: host tick-exactly-once -->`"),
            false => diagnostic,
        };
        self.finding(
            self.with_guesses(diagnostic, &quick, false),
            self.lasso(cycle),
            returns,
        )
    }

    pub(super) fn livelocks(&self) -> Vec<Finding> {
        let nodes = &self.traced.tree.nodes;
        // To halt its children when it ends is what a `Parallel` or a `Timeout` is for.
        let preemption = |note: &Note| match *note {
            Note::Halted { node, by } => {
                let is_reactive = matches!(
                    nodes[by].kind,
                    Kind::Reactive { .. }
                        | Kind::WhileDoElse
                        | Kind::Switch(_)
                        | Kind::Check { .. }
                );
                (is_reactive || nodes[by].conditions[3].is_some()).then_some((node, by))
            }
            _ => None,
        };
        if !self.first_notes().any(|it| preemption(&it.0).is_some()) {
            return Vec::new();
        }
        let expires = |note: &Note| matches!(*note, Note::TookEffect(it) if matches!(nodes[it].kind, Kind::Timeout(_)));
        let is_lasting = self.lasting_edges(expires);
        let numbers = self
            .components(&|_, id| is_lasting[self.graph.moves[id].edge as usize].then_some(false));
        let stays = |id: MoveId| {
            let step = self.graph.moves[id];
            is_lasting[step.edge as usize]
                && step
                    .to
                    .is_some_and(|to| numbers[2 * to as usize] == numbers[2 * step.from as usize])
        };
        let (mut findings, mut tries, mut blamed) = (
            Vec::new(),
            FxHashMap::<_, usize>::default(),
            FxHashSet::default(),
        );
        let mut tries_left = 0..MOST_TRIES * MOST_TRIES;
        for &id in self.paths.moves.iter().filter(|&&id| stays(id)) {
            for (victim, by) in self.notes(id).iter().filter_map(preemption) {
                let tried = tries.entry((victim, by)).or_default();
                *tried += 1;
                if *tried <= MOST_TRIES
                    && !blamed.contains(&by)
                    && tries_left.next().is_some()
                    && let Some(cycle) = self.steady_cycle(id, victim, by, &stays)
                {
                    blamed.insert(by);
                    findings.push(self.livelock(victim, by, &cycle));
                }
            }
        }
        findings
    }

    /// Whether it stands in a fallback after a condition, below `by`. When it has succeeded, the
    /// condition is meant to hold, and it is not started again.
    fn is_remedy(&self, leaf: NodeId, by: NodeId) -> bool {
        let nodes = &self.traced.tree.nodes;
        let path =
            std::iter::successors(Some(leaf), |&it| nodes[it].parent).take_while(|it| *it != by);
        path.filter_map(|it| Some((it, nodes[it].parent.filter(|parent| *parent != by)?)))
            .any(|(child, parent)| {
                let is_fallback = matches!(
                    nodes[parent].kind,
                    Kind::Ordered {
                        goes_on: Status::Failure,
                        ..
                    } | Kind::Reactive {
                        goes_on: Status::Failure
                    }
                );
                is_fallback
                    && child > parent + 1
                    && (parent + 1..child).all(|it| self.pace(it) != Some(Pace::Slow))
            })
    }

    /// A cycle from this move in which the victim never ends, and all else always answers the same.
    fn steady_cycle(
        &self,
        first: MoveId,
        victim: NodeId,
        by: NodeId,
        stays: &dyn Fn(MoveId) -> bool,
    ) -> Option<Vec<MoveId>> {
        let questions = &self.traced.program.questions;
        // A habit is about a node and its answer, or its pace.
        let learn = |habits: &Vec<_>, id: MoveId| {
            let mut habits = habits.clone();
            for note in self.notes(id) {
                let (subject, habit) = match *note {
                    Note::TookEffect(node) if node == victim => return None,
                    Note::EndedAtOnce(node) => ((node, ""), 0),
                    Note::Answered(question, option) => match &questions[question] {
                        it if it.form == Form::Tick && Status::ALL[option] == Status::Running => {
                            ((it.node, ""), 1)
                        }
                        it if it.form == Form::Tick && it.node == victim => return None,
                        it if it.form == Form::Tick
                            && Status::ALL[option] == Status::Success
                            && !self.notes(id).contains(&Note::EndedAtOnce(it.node))
                            && self.is_remedy(it.node, by) =>
                        {
                            return None;
                        }
                        it => ((it.node, it.action.as_str()), option),
                    },
                    _ => continue,
                };
                match habits.binary_search_by_key(&subject, |it: &(_, usize)| it.0) {
                    Ok(at) if habits[at].1 != habit => return None,
                    Ok(_) => {}
                    Err(at) => habits.insert(at, (subject, habit)),
                }
            }
            Some(habits)
        };
        let (from, to) = (self.graph.moves[first].from, self.graph.moves[first].to?);
        let rest = self.graph.search(
            (to, learn(&Vec::new(), first)?),
            MOST_VISITS,
            |habits, id| match stays(id).then(|| learn(habits, id)).flatten() {
                Some(_) if self.graph.moves[id].to == Some(from) => Judged::Found,
                Some(habits) => Judged::GoOn(habits),
                None => Judged::Barred,
            },
        )?;
        Some(Vec::from_iter([first].into_iter().chain(rest)))
            .filter(|cycle| !self.outlasts_a_timeout(cycle))
    }

    fn livelock(&self, victim: NodeId, by: NodeId, cycle: &[MoveId]) -> Finding {
        let (nodes, questions) = (&self.traced.tree.nodes, &self.traced.program.questions);
        let started = self.notes_of(cycle).filter_map(|note| match *note {
            Note::Answered(question, option) if questions[question].form == Form::Tick => {
                (Status::ALL[option] == Status::Running).then_some(questions[question].node)
            }
            Note::TookEffect(node) | Note::Yielded(node) => Some(node),
            _ => None,
        });
        let is_below = |&node: &NodeId| {
            std::iter::successors(Some(node), |&it| nodes[it].parent).any(|it| it == by)
        };
        let rival = started.filter(|it| *it != victim && is_below(it)).min();
        let message = format!(
            "{} can be restarted and halted for ever",
            nodes[victim].title()
        );
        let mut diagnostic = FindingKind::Livelock
            .warning(message)
            .label(nodes[victim].span, "it is halted before it can end");
        if by != victim {
            diagnostic = diagnostic.label(nodes[by].span, "this decides anew at every tick");
        }
        let help = match rival {
            Some(rival) => {
                diagnostic = diagnostic.label(
                    nodes[rival].span,
                    "this starts again each time that it has ended",
                );
                "under a reactive node, only the last child may take time: put the actions in a `Sequence` of their own"
            }
            None => {
                "what runs here undoes the condition that lets it run: change the key after the action has ended"
            }
        };
        let diagnostic = diagnostic
            .note("no condition need change for this, and the tree stays running")
            .help(help);
        let slow = Vec::from_iter(rival.into_iter().chain([victim]));
        self.finding(
            self.with_guesses(diagnostic, &slow, true),
            self.lasso(cycle),
            true,
        )
    }
}
