//! Whether a run that goes round all of a strongly connected part for ever is fair.

use gdt_core::design::{Design, NodeId};

use super::liveness::{Edge, Part, Vertex};
use super::thread::{Begun, Thread, goal};
use super::{Actor, Instance};

pub(super) enum Verdict<'g> {
    Fair,
    /// So is every run that stays in the part.
    Unfair,
    /// A fair run that stays in the part stays in this smaller one.
    OnlyWithin(Part<'g>),
}

fn judges<'a, 'g>(
    instance: &'a Instance,
    part: &'a Part<'g>,
) -> impl Iterator<Item = Judge<'a, 'g>> + Clone {
    (0..instance.members.len()).map(move |member| Judge {
        instance,
        design: instance.design,
        part,
        first: &part.all[part.vertices[0]],
        member,
    })
}

/// What is assumed to end, but that a thread stays in, and is not kept still in.
pub(super) fn never_left(instance: &Instance, part: &Part) -> Vec<NodeId> {
    Vec::from_iter(judges(instance, part).flat_map(|judge| judge.never_left()))
}

pub(super) fn judge<'g>(instance: &Instance, part: &Part<'g>) -> Verdict<'g> {
    let members = judges(instance, part);
    if members
        .clone()
        .any(|judge| judge.is_passed_over() || judge.is_never_resumed())
    {
        return Verdict::Unfair;
    }
    let mut smaller = members.filter_map(|judge| {
        judge
            .without_broken_assumption()
            .or_else(|| judge.without_greedy_threads())
            .or_else(|| judge.without_starving_start())
    });
    smaller.next().map_or(Verdict::Fair, Verdict::OnlyWithin)
}

/// What is true throughout the part is true of its `first` vertex, so that supplies the suspects.
struct Judge<'a, 'g> {
    instance: &'a Instance<'a>,
    design: &'a Design,
    part: &'a Part<'g>,
    first: &'a Vertex,
    member: usize,
}

impl<'g> Judge<'_, 'g> {
    fn steps(&self, actor: Actor) -> bool {
        self.part
            .edges
            .iter()
            .any(|edge| edge.by == Some((self.member, actor)))
    }

    /// The agent, or one of its threads, can step at every moment and does not.
    fn is_passed_over(&self) -> bool {
        let is_able = |at: &Vertex| at.able.iter().any(|(who, _)| *who == self.member);
        let mut actors = self
            .first
            .able
            .iter()
            .filter(|(who, _)| *who == self.member);
        (self.part.always(is_able) && !self.part.edges.iter().any(|edge| edge.is_by(self.member)))
            || actors
                .any(|able| self.part.always(|at| at.able.contains(able)) && !self.steps(able.1))
    }

    /// A goal with `resume when .. from world` stays suspended.
    fn is_never_resumed(&self) -> bool {
        self.first.mind(self.member).begun.iter().any(|begun| {
            let is_assumed =
                |node| goal(self.design, node).is_some_and(|it| it.interruption.resumed_by_world);
            let stays = |node| {
                self.part.always(|at| {
                    let own = self.begun(at, begun).filter(|it| it.is_suspended());
                    own.is_some_and(|it| it.suspendable_goals(self.design).contains(&node))
                })
            };
            (begun.suspendable_goals(self.design).into_iter())
                .any(|node| is_assumed(node) && stays(node))
        })
    }

    /// A thread that stays in something that is assumed to end must be kept still.
    fn without_broken_assumption(&self) -> Option<Part<'g>> {
        let node = *self.never_left().first()?;
        Some(self.part.only(|at| self.is_still(at, node), |_| true))
    }

    fn never_left(&self) -> Vec<NodeId> {
        let assumed = |at: &Vertex| {
            let threads = at.mind(self.member).threads();
            Vec::from_iter(threads.flat_map(|thread| thread.assumed(self.design)))
        };
        let mut nodes = assumed(self.first);
        nodes.retain(|&node| {
            self.part.always(|at| assumed(at).contains(&node))
                && !self.part.always(|at| self.is_still(at, node))
        });
        nodes
    }

    fn is_still(&self, at: &Vertex, node: NodeId) -> bool {
        let begun = at.mind(self.member).begun.iter();
        let mut moving = begun.flat_map(|begun| {
            begun
                .moving(self.design)
                .into_iter()
                .chain(begun.method.iter().flat_map(Thread::family))
        });
        moving.all(|thread| thread.inside().all(|other| other != node))
    }

    /// If a behaviour goes on stepping, so does each thread of it that is only ever suspended.
    fn without_greedy_threads(&self) -> Option<Part<'g>> {
        self.first.mind(self.member).begun.iter().find_map(|begun| {
            let is_its_step = |edge: &Edge| {
                let running = self.begun(&self.part.all[edge.from], begun).filter(|begun| begun.is_running());
                let is_stopped_with_it = |begun: &Begun, root: NodeId| {
                    let has = |threads: Vec<&Thread>| threads.iter().any(|thread| thread.root == root);
                    has(begun.main.family()) && !has(begun.main.continuing(self.design))
                };
                matches!((edge.by, running), (Some((who, Actor::Thread(root))), Some(begun)) if who == self.member && is_stopped_with_it(begun, root))
            };
            let mut threads = begun.main.family().into_iter().map(|thread| thread.root);
            let neglects_one = threads.any(|root| !self.steps(Actor::Thread(root)) && self.part.always(|at| self.could_step(at, begun, root)));
            (neglects_one && self.part.edges.iter().any(is_its_step)).then(|| self.part.only(|_| true, |edge| !is_its_step(edge)))
        })
    }

    fn begun<'v>(&self, at: &'v Vertex, like: &Begun) -> Option<&'v Begun> {
        at.mind(self.member)
            .begun
            .iter()
            .find(|begun| begun.behaviour == like.behaviour)
    }

    /// The thread can step, or only a suspension keeps it from being asked to.
    fn could_step(&self, at: &Vertex, like: &Begun, root: NodeId) -> bool {
        self.begun(at, like).is_some_and(|begun| {
            let has_it = |threads: Vec<&Thread>| {
                threads
                    .iter()
                    .any(|thread| thread.root == root && thread.has_a_step())
            };
            let is_being_suspended =
                begun.is_running() && at.able.contains(&(self.member, Actor::Scheduler));
            let is_not_asked = is_being_suspended || !has_it(begun.moving(self.design));
            has_it(begun.main.family())
                && (is_not_asked || at.able.contains(&(self.member, Actor::Thread(root))))
        })
    }

    /// A `trigger .. from world` does not start endlessly while one less urgent thing waits.
    fn without_starving_start(&self) -> Option<Part<'g>> {
        let all = &self.design[self.instance.members[self.member].agent].behaviours;
        let waits_throughout = |other: usize| {
            let is_off_the_stack = |at: &Vertex| {
                at.mind(self.member)
                    .begun
                    .iter()
                    .all(|begun| begun.behaviour != other)
            };
            self.part.always(|at| at.has_suspended(self.member, other))
                || self.part.always(|at| {
                    at.triggered.contains(&(self.member, other)) && is_off_the_stack(at)
                })
        };
        (0..all.len())
            .filter(|&position| all[position].is_from_world)
            .find_map(|position| {
                let is_its_start =
                    |edge: &Edge| edge.is_by(self.member) && edge.started == Some(position);
                let mut less_urgent =
                    (0..all.len()).filter(|&other| all[other].priority < all[position].priority);
                (self.part.edges.iter().any(is_its_start) && less_urgent.any(waits_throughout))
                    .then(|| self.part.only(|_| true, |edge| !is_its_start(edge)))
            })
    }
}
