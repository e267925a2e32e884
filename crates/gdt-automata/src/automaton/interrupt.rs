//! The nodes that have threads, or can be interrupted.
//!
//! An abortion unwinds like an exception. Each pause under a task names the start of a chain of
//! points that fails the goals around it, from the inside out, until it meets the aborted task.

use gdt_core::design::*;
use rustc_hash::FxHashMap;

use super::compose::{Composer, Exits, now};
use super::schedule::is;
use super::*;

/// The points at which plans and [procedures](super::procedures) meet, by task.
#[derive(Default)]
pub(super) struct Links {
    /// Where it becomes active.
    pub entries: FxHashMap<NodeId, PointId>,
    /// Filled in with what follows once it has been unwound.
    pub after_abortion: FxHashMap<NodeId, PointId>,
    /// For a `race`: filled in with the start of its abortion.
    pub decided: FxHashMap<NodeId, PointId>,
    /// For a long action: its [`Pause::Cancelled`].
    pub cancelled: FxHashMap<NodeId, PointId>,
}

impl Composer<'_> {
    pub(super) fn par(&mut self, id: NodeId, children: &[NodeId], exits: Exits) -> PointId {
        self.deciding(id, exits, |composer, joined| {
            composer.spawn(id, children, joined, |composer| {
                composer.switch(Switch::Yield)
            })
        })
    }

    pub(super) fn race(&mut self, id: NodeId, children: &[NodeId], exits: Exits) -> PointId {
        self.deciding(id, exits, |composer, next| {
            let either_way = Exits {
                succeeded: next,
                failed: next,
            };
            composer.task(id, either_way, |composer, exits| {
                let decided = composer.add(Op::Stop);
                composer.links.decided.insert(id, decided);
                composer.spawn(id, children, exits.failed, |_| decided)
            })
        })
    }

    /// Builds a plan, which goes on at a point that fails just if one of the node's children has.
    fn deciding(
        &mut self,
        id: NodeId,
        exits: Exits,
        plan: impl FnOnce(&mut Self, PointId) -> PointId,
    ) -> PointId {
        let (failed, outer) = (Register::ChildFailed(id), self.unwind);
        let some_failed = self.set(failed, 0, exits.failed);
        let next = self.guard(is(failed, 1), some_failed, exits.succeeded);
        self.unwind = outer.map(|outer| self.set(failed, 0, outer));
        let entry = plan(self, next);
        self.unwind = outer;
        entry
    }

    /// Gives each child a thread. `after_end` builds what follows the death of one.
    fn spawn(
        &mut self,
        id: NodeId,
        children: &[NodeId],
        joined: PointId,
        after_end: impl Fn(&mut Self) -> PointId,
    ) -> PointId {
        let (parent, outer) = (self.thread, self.unwind);
        let (mut unwind, mut spawned) = (outer, Vec::new());
        for &child in children {
            let thread = self.survey.children[&child];
            self.thread = thread;
            self.unwind = unwind.map(|siblings| self.control(Control::Put(thread, None), siblings));
            let end = after_end(self);
            let succeeded = self.control(Control::Put(thread, None), end);
            let exits = Exits {
                succeeded,
                failed: self.set(Register::ChildFailed(id), 1, succeeded),
            };
            let entry = self.node(child, exits);
            spawned.push((thread, self.add(Op::Pause(Pause::Spawned, entry))));
            unwind = unwind.map(|siblings| {
                let own = self.switch(Switch::Unwind(thread));
                self.guard(Guard::Alive(thread), own, siblings)
            });
        }
        (self.thread, self.unwind) = (parent, unwind);
        let join = self.add(Op::Pause(Pause::Join, joined));
        self.unwind = outer;
        spawned.into_iter().rfold(join, |next, (thread, pause)| {
            self.control(Control::Put(thread, Some(pause)), next)
        })
    }

    pub(super) fn guarded(&mut self, id: NodeId, guard: &Guarded, exits: Exits) -> PointId {
        let broken = (guard.otherwise).map_or(exits.failed, |plan| self.node(plan, exits));
        let entry = self.task_or(id, exits, broken, |it, exits| it.node(guard.body, exits));
        match &guard.watch {
            Watch::Condition(condition) => self.test(now(condition), entry, broken),
            Watch::Timer(time) => self.emit(Output::StartTimer(id, time.clone()), entry),
        }
    }

    pub(super) fn long(&mut self, id: NodeId, long: &Long, exits: Exits) -> PointId {
        let runs = self.task(id, exits, |composer, exits| {
            let pending = composer.open_pause(Pause::Running);
            let can_fail = composer.design[long.action.end].failure.is_some();
            let poll = composer.add(Op::Poll {
                action: long.action.end,
                arguments: long.arguments.clone(),
                succeeded: exits.succeeded,
                failed: can_fail.then_some(exits.failed),
                pending,
            });
            composer.resume(pending, poll);
            pending
        });
        let runs = (long.during.iter()).fold(runs, |next, claim| self.require_claim(claim, next));
        let start = self.stage(long, long.action.start, runs);
        let cancelled = self.add(Op::Pause(Pause::Cancelled, start));
        self.links.cancelled.insert(id, cancelled);
        self.bind(long.kept.clone(), start)
    }

    /// The start or the cancellation of a long action.
    pub(super) fn stage(&mut self, long: &Long, action: ActionId, succeeded: PointId) -> PointId {
        self.add(Op::Perform {
            action,
            arguments: long.arguments.clone(),
            succeeded,
            failed: None,
        })
    }

    /// Builds `plan`, as a task if the node is one.
    pub(super) fn task(
        &mut self,
        id: NodeId,
        exits: Exits,
        plan: impl FnOnce(&mut Self, Exits) -> PointId,
    ) -> PointId {
        self.task_or(id, exits, exits.failed, plan)
    }

    /// If the task is aborted, its thread goes on at `after_abort`.
    fn task_or(
        &mut self,
        id: NodeId,
        exits: Exits,
        after_abort: PointId,
        plan: impl FnOnce(&mut Self, Exits) -> PointId,
    ) -> PointId {
        let Some(&(region, position)) = self.survey.tasks.get(&id) else {
            return plan(self, exits);
        };
        let (region, register) = (&self.survey.regions[region], Register::Active(id));
        let outer = self.unwind;
        let aborted = region.tasks[position].number.map(|number| {
            let rest = self.add(Op::Pause(Pause::Aborted, after_abort));
            let afterwards = self.add(Op::Stop);
            self.links.after_abortion.insert(id, afterwards);
            let landing = self.control(Control::Put(self.thread, Some(rest)), afterwards);
            let is_this = is(Register::Aborted(region.behaviour), number);
            outer.map_or(landing, |outer| self.guard(is_this, landing, outer))
        });
        // Where nothing can abort it, the chain only keeps alive what the methods read.
        let unwound = aborted
            .or(outer)
            .unwrap_or_else(|| self.switch(Switch::Yield));
        self.unwind = Some(self.set(register, 0, unwound));
        let exits = Exits {
            succeeded: self.set(register, 0, exits.succeeded),
            failed: self.set(register, 0, exits.failed),
        };
        let entry = plan(self, exits);
        self.unwind = outer;
        let entry = self.set(register, 1, entry);
        self.links.entries.insert(id, entry);
        entry
    }
}
