//! The procedures that suspend, resume and abort tasks, which a behaviour's methods thread runs.
//!
//! One abortion serves the host, in-conditions, guards, time-outs and races.

use gdt_core::design::*;
use gdt_core::fault::FaultKind;
use rustc_hash::FxHashSet;

use super::compose::{Composer, now};
use super::schedule::{active, in_phase, is};
use super::survey::{Region, Task};
use super::*;

/// Where a region's interruptions begin, for those that it allows.
pub(super) struct Procedures<'a> {
    /// Without the guards, races and long actions that no run reaches.
    pub region: Region<'a>,
    pub suspend: Option<PointId>,
    pub resume: Option<PointId>,
    pub aborts: Vec<HostAbort>,
    /// For each guard and `within`, in written order.
    pub breaks: Vec<(Task<'a>, PointId)>,
}

pub(super) struct HostAbort {
    pub goal: NodeId,
    pub if_running: PointId,
    pub if_suspended: PointId,
}

/// The two ways into a chain of methods.
#[derive(Clone, Copy)]
struct Entries {
    after_pause: PointId,
    at_once: PointId,
}

impl<'a> Region<'a> {
    pub fn suspendable(&self) -> impl DoubleEndedIterator<Item = &Task<'a>> {
        self.tasks.iter().filter(|task| task.is_suspendable())
    }

    /// Whether an abortion can be under way while its behaviour stays suspended.
    pub fn aborts_while_suspended(&self) -> bool {
        let does =
            |it: &Task| it.is_part && it.is_abortable() || it.continues && it.aborts_itself();
        self.suspendable().next().is_some() && self.tasks.iter().any(does)
    }
}

impl<'a> Composer<'a> {
    pub(super) fn procedures(
        &mut self,
        all: &Region<'a>,
        reached: &FxHashSet<PointId>,
    ) -> Procedures<'a> {
        // These name values that only an op on the way to them gives a slot.
        let is_kept = |task: &&Task| {
            task.kind.methods().is_some() || reached.contains(&self.links.entries[&task.node])
        };
        let tasks = all.tasks.iter().filter(is_kept).cloned().collect();
        let region = Region { tasks, ..*all };
        self.thread = region.methods_thread;
        let abortion = self.abortion(&region);
        let (mut suspend, mut resume) = (None, None);
        if region.suspendable().next().is_some() {
            let suspension = self.suspension(&region);
            let resumption = self.resumption(&region, abortion.after_pause);
            suspend = Some(self.enter(&region, Phase::Suspending, Note::Suspending, suspension));
            resume = Some(self.enter(&region, Phase::Resuming, Note::Resuming, resumption));
        }
        let (mut aborts, mut breaks) = (Vec::new(), Vec::new());
        for task in &region.tasks {
            if task.is_abortable() {
                aborts.push(self.host_abort(&region, task, abortion.after_pause));
            } else if task.aborts_itself() {
                let end = self.die(self.thread);
                let concluded = self.conclude_abortion(&region, task.node, end);
                self.fill(self.links.after_abortion[&task.node], concluded);
                match self.links.decided.get(&task.node) {
                    Some(&decided) => {
                        let stopped = self.stop(&region, task, abortion.after_pause);
                        self.fill(decided, stopped);
                    }
                    None => breaks.push((task.clone(), self.stop(&region, task, abortion.at_once))),
                }
            }
        }
        Procedures {
            region,
            suspend,
            resume,
            aborts,
            breaks,
        }
    }

    fn host_abort(&mut self, region: &Region, task: &Task, abortion: PointId) -> HostAbort {
        let (goal, behaviour) = (task.node, region.behaviour);
        let (phase, end) = (Register::Phase(behaviour), self.die(self.thread));
        let (mut next, mut phases) = (
            self.set(phase, Phase::Running as u32, end),
            vec![Phase::Aborting],
        );
        if task.is_part {
            let others = Guard::Any(region.suspendable().map(|it| active(it.node)).collect());
            let stays = Guard::All(vec![in_phase(behaviour, &[Phase::Suspended]), others]);
            next = self.guard(stays, end, next);
            phases.push(Phase::Suspended);
        }
        next = self.conclude_abortion(region, goal, next);
        let afterwards = self.links.after_abortion[&goal];
        // An in-condition of the goal's own aborts the same plan.
        if task.in_condition().is_some() {
            let resuming = self.add(self.points[afterwards.index()].op.clone());
            next = self.guard(in_phase(behaviour, &phases), next, resuming);
        }
        self.fill(afterwards, next);
        let stopped = self.stop(region, task, abortion);
        let if_running = self.set(phase, Phase::Aborting as u32, stopped);
        HostAbort {
            goal,
            if_running,
            if_suspended: if task.is_part { stopped } else { if_running },
        }
    }

    /// Notes the new phase of each suspendable goal that is active.
    fn enter(
        &mut self,
        region: &Region,
        phase: Phase,
        note: fn(NodeId) -> Note,
        next: PointId,
    ) -> PointId {
        let next = self.set(Register::Phase(region.behaviour), phase as u32, next);
        let is_alone = region.suspendable().count() == 1;
        region.suspendable().rfold(next, |next, goal| {
            let noted = self.control(Control::Note(note(goal.node)), next);
            match is_alone {
                true => noted,
                false => self.guard(active(goal.node), noted, next),
            }
        })
    }

    /// The task's method of this kind, which must succeed, or its cancellation, if it has one.
    fn method(&mut self, kind: Method, task: &Task, succeeded: PointId) -> Option<Entries> {
        let (kind, at_once) = match (task.kind, kind) {
            (NodeKind::Long(long), Method::Cancel | Method::Abort) => {
                let cancelled = self.links.cancelled[&task.node];
                self.node = Some(task.node);
                let cancel = self.stage(long, long.action.cancel, succeeded);
                let cancel = self.control(Control::Put(task.thread, Some(cancelled)), cancel);
                (
                    Method::Cancel,
                    self.set(Register::Active(task.node), 0, cancel),
                )
            }
            _ => {
                let plan = kind.of(task.kind)?;
                self.node = Some(plan);
                let failed = self.add(Op::Fault(FaultKind::Ns, self.design[plan].span));
                let entry = self.node(plan, super::compose::Exits { succeeded, failed });
                (
                    kind,
                    self.control(Control::Note(Note::Method(kind, task.node)), entry),
                )
            }
        };
        self.node = None;
        Some(Entries {
            after_pause: self.add(Op::Pause(Pause::Method(kind, task.node), at_once)),
            at_once,
        })
    }

    /// Each procedure looks ahead for its next pause, so that its last step also ends its phase.
    fn suspension(&mut self, region: &Region) -> PointId {
        let end = self.die(self.thread);
        let suspended = self.enter(region, Phase::Suspended, Note::Suspended, end);
        let stopped = || region.tasks.iter().filter(|task| task.suspends);
        let cancellations = stopped().rev().map(|task| (Method::Cancel, task));
        let duties = cancellations.chain(stopped().map(|task| (Method::Suspend, task)));
        duties.rfold(suspended, |next, (kind, task)| {
            match self.method(kind, task, next) {
                Some(method) => self.guard(active(task.node), method.after_pause, next),
                None => next,
            }
        })
    }

    fn resumption(&mut self, region: &Region, abortion: PointId) -> PointId {
        let end = self.die(self.thread);
        let mut next = self.enter(region, Phase::Fresh, Note::Resumed, end);
        for task in region.tasks.iter().rev().filter(|task| task.suspends) {
            let mut own = next;
            if let Some(condition) = task.in_condition() {
                let concluded = self.conclude_abortion(region, task.node, next);
                self.fill(self.links.after_abortion[&task.node], concluded);
                let stopped = self.stop(region, task, abortion);
                let test = self.test(now(condition), next, stopped);
                own = self.add(Op::Pause(Pause::InCondition(task.node), test));
            }
            own = (self.method(Method::Resume, task, own)).map_or(own, |it| it.after_pause);
            if own != next {
                next = self.guard(active(task.node), own, next);
            }
        }
        next
    }

    fn stop(&mut self, region: &Region, task: &Task, abortion: PointId) -> PointId {
        let number = task.number.expect("a task that is aborted has a number");
        let next = self.set(Register::Aborted(region.behaviour), number, abortion);
        self.control(Control::Note(Note::Aborting(task.node)), next)
    }

    /// Runs the abort methods and cancellations at and under the task in the `Aborted` register, then
    /// unwinds to it.
    fn abortion(&mut self, region: &Region) -> Entries {
        let register = Register::Aborted(region.behaviour);
        let mut unwind = None;
        for task in &region.tasks {
            if let Some(number) = task.number {
                let own = self.switch(Switch::Unwind(task.thread));
                unwind = Some(
                    unwind.map_or(own, |others| self.guard(is(register, number), own, others)),
                );
            }
        }
        let at_once = unwind.unwrap_or_else(|| self.switch(Switch::Yield));
        let after_pause = self.add(Op::Pause(Pause::Unwinding(region.root), at_once));
        let stopped = region.tasks.iter().filter(|it| !it.stopped_by.is_empty());
        stopped.fold(
            Entries {
                after_pause,
                at_once,
            },
            |next, task| {
                let Some(method) = self.method(Method::Abort, task, next.after_pause) else {
                    return next;
                };
                let is_stopped = Guard::Is(register, task.stopped_by.clone());
                let is_due = Guard::All(vec![active(task.node), is_stopped]);
                Entries {
                    after_pause: self.guard(is_due.clone(), method.after_pause, next.after_pause),
                    at_once: self.guard(is_due, method.at_once, next.at_once),
                }
            },
        )
    }

    fn conclude_abortion(&mut self, region: &Region, task: NodeId, next: PointId) -> PointId {
        let next = self.set(Register::Aborted(region.behaviour), 0, next);
        self.control(Control::Note(Note::Aborted(task)), next)
    }

    /// Makes a point that was left open do what another does.
    fn fill(&mut self, open: PointId, with: PointId) {
        self.points[open.index()] = self.points[with.index()].clone();
    }
}

impl Method {
    /// The plan of this method of a goal or a `task`.
    pub fn of(self, task: &NodeKind) -> Option<NodeId> {
        match self {
            Method::Suspend => task.methods()?.suspend,
            Method::Resume => task.methods()?.resume,
            Method::Abort => task.methods()?.abort,
            Method::Cancel => None,
        }
    }
}
