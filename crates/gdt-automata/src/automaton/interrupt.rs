//! Tasks and `par`, and the procedures that suspend, resume and abort them.
//!
//! An abortion unwinds like an exception. Each pause under a marked goal names the start of a chain
//! of points that fails the goals around it, from the inside out, until it meets the aborted task.

use gdt_core::design::*;
use gdt_core::fault::FaultKind;

use super::compose::{Composer, Exits, now};
use super::schedule::{active, in_phase, is};
use super::survey::{Marked, Task};
use super::*;

/// Where a marked goal's interruptions begin, for those that it allows.
pub(super) struct Procedures {
    pub goal: NodeId,
    pub behaviour: usize,
    /// The thread of the methods.
    pub thread: ThreadId,
    pub suspend: Option<PointId>,
    pub resume: Option<PointId>,
    pub resume_when: Option<Expr>,
    /// By the host.
    pub abort: Option<PointId>,
}

impl Composer<'_> {
    pub(super) fn par(&mut self, id: NodeId, children: &[NodeId], exits: Exits) -> PointId {
        let (failed, parent, outer) = (Register::ChildFailed(id), self.thread, self.unwind);
        let some_failed = self.set(failed, 0, exits.failed);
        let joined = self.guard(is(failed, 1), some_failed, exits.succeeded);
        let mut unwind = outer.map(|outer| self.set(failed, 0, outer));
        let mut spawned = Vec::new();
        for &child in children {
            let thread = self.survey.children[&child];
            self.thread = thread;
            self.unwind = unwind.map(|siblings| self.control(Control::Put(thread, None), siblings));
            let succeeded = self.die(thread);
            let exits = Exits {
                succeeded,
                failed: self.set(failed, 1, succeeded),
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

    /// Builds `plan`, as a task if the node is one.
    pub(super) fn task(
        &mut self,
        id: NodeId,
        exits: Exits,
        plan: impl FnOnce(&mut Self, Exits) -> PointId,
    ) -> PointId {
        let Some(&(marked, position)) = self.survey.tasks.get(&id) else {
            return plan(self, exits);
        };
        let (marked, register, outer) = (
            &self.survey.marked[marked],
            Register::Active(id),
            self.unwind,
        );
        let aborted = marked.tasks[position].number.map(|number| {
            let rest = self.add(Op::Pause(Pause::Aborted, exits.failed));
            let afterwards = self.add(Op::Stop);
            self.after_abortion.insert(id, afterwards);
            let landing = self.control(Control::Put(self.thread, Some(rest)), afterwards);
            match outer {
                Some(outer) => self.guard(
                    is(Register::Aborted(marked.behaviour), number),
                    landing,
                    outer,
                ),
                None => landing,
            }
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
        self.set(register, 1, entry)
    }

    pub(super) fn procedures(&mut self, position: usize) -> Procedures {
        let marked = &self.survey.marked[position];
        let Marked {
            goal,
            behaviour,
            marks,
            ..
        } = *marked;
        self.thread = marked.methods_thread;
        let abortion = self.abortion(marked);
        let (mut suspend, mut resume, mut abort) = (None, None, None);
        if marks.suspendable {
            let (suspension, resumption) =
                (self.suspension(marked), self.resumption(marked, abortion));
            suspend = Some(self.enter(
                marked,
                Phase::Suspending,
                Note::Suspending(goal),
                suspension,
            ));
            resume = Some(self.enter(marked, Phase::Resuming, Note::Resuming(goal), resumption));
        }
        if marks.abortable {
            let end = self.die(self.thread);
            let mut running = self.set(Register::Phase(behaviour), Phase::Running as u32, end);
            // An in-condition of the goal's own aborts the same plan.
            if marks.suspendable && marks.methods.in_condition.is_some() {
                let resuming = self.moved(self.after_abortion[&goal]);
                let by_host = self.conclude_abortion(marked, goal, running);
                running = self.guard(in_phase(behaviour, &[Phase::Aborting]), by_host, resuming);
            } else {
                running = self.conclude_abortion(marked, goal, running);
            }
            self.continue_abortion(goal, running);
            let stopped = self.stop(marked, &marked.tasks[0], abortion);
            abort = Some(self.set(Register::Phase(behaviour), Phase::Aborting as u32, stopped));
        }
        Procedures {
            goal,
            behaviour,
            thread: self.thread,
            suspend,
            resume,
            resume_when: marks.resume_when.clone(),
            abort,
        }
    }

    fn enter(&mut self, marked: &Marked, phase: Phase, note: Note, next: PointId) -> PointId {
        let next = self.set(Register::Phase(marked.behaviour), phase as u32, next);
        self.control(Control::Note(note), next)
    }

    /// A pause, then the method, which must succeed.
    fn method(&mut self, kind: Method, task: NodeId, plan: NodeId, succeeded: PointId) -> PointId {
        self.node = Some(plan);
        let failed = self.add(Op::Fault(FaultKind::Ns, self.design[plan].span));
        let entry = self.node(plan, Exits { succeeded, failed });
        let entry = self.control(Control::Note(Note::Method(kind, task)), entry);
        self.node = None;
        self.add(Op::Pause(Pause::Method(kind, task), entry))
    }

    /// Each procedure looks ahead for its next pause, so that its last step also ends its phase.
    fn suspension(&mut self, marked: &Marked) -> PointId {
        let end = self.die(self.thread);
        let mut next = self.enter(marked, Phase::Suspended, Note::Suspended(marked.goal), end);
        for task in marked.tasks.iter().rev().filter(|task| !task.continues) {
            if let Some(plan) = task.methods.suspend {
                let method = self.method(Method::Suspend, task.node, plan, next);
                next = self.guard(active(task.node), method, next);
            }
        }
        next
    }

    fn resumption(&mut self, marked: &Marked, abortion: PointId) -> PointId {
        let end = self.die(self.thread);
        let mut next = self.enter(marked, Phase::Fresh, Note::Resumed(marked.goal), end);
        for task in marked.tasks.iter().rev().filter(|task| !task.continues) {
            let mut own = next;
            if let Some(condition) = &task.methods.in_condition {
                let concluded = self.conclude_abortion(marked, task.node, next);
                self.continue_abortion(task.node, concluded);
                let stopped = self.stop(marked, task, abortion);
                let test = self.test(now(condition), next, stopped);
                own = self.add(Op::Pause(Pause::InCondition(task.node), test));
            }
            if let Some(plan) = task.methods.resume {
                own = self.method(Method::Resume, task.node, plan, own);
            }
            if own != next {
                next = self.guard(active(task.node), own, next);
            }
        }
        next
    }

    fn stop(&mut self, marked: &Marked, task: &Task, abortion: PointId) -> PointId {
        let number = task.number.expect("a task that is aborted has a number");
        let next = self.set(Register::Aborted(marked.behaviour), number, abortion);
        self.control(Control::Note(Note::Aborting(task.node)), next)
    }

    /// Runs the abort methods at and under the task in the `Aborted` register, then unwinds to it.
    fn abortion(&mut self, marked: &Marked) -> PointId {
        let register = Register::Aborted(marked.behaviour);
        let mut unwind = None;
        for task in &marked.tasks {
            if let Some(number) = task.number {
                let own = self.switch(Switch::Unwind(task.thread));
                unwind = Some(
                    unwind.map_or(own, |others| self.guard(is(register, number), own, others)),
                );
            }
        }
        let unwind = unwind.unwrap_or_else(|| self.switch(Switch::Yield));
        let mut next = self.add(Op::Pause(Pause::Unwinding(marked.goal), unwind));
        for task in marked
            .tasks
            .iter()
            .filter(|task| !task.stopped_by.is_empty())
        {
            if let Some(plan) = task.methods.abort {
                let method = self.method(Method::Abort, task.node, plan, next);
                let is_stopped = Guard::Is(register, task.stopped_by.clone());
                next = self.guard(
                    Guard::All(vec![active(task.node), is_stopped]),
                    method,
                    next,
                );
            }
        }
        next
    }

    fn conclude_abortion(&mut self, marked: &Marked, task: NodeId, next: PointId) -> PointId {
        let next = self.set(Register::Aborted(marked.behaviour), 0, next);
        self.control(Control::Note(Note::Aborted(task)), next)
    }

    /// Fills in what follows once the task's thread has been unwound.
    fn continue_abortion(&mut self, task: NodeId, next: PointId) {
        self.points[self.after_abortion[&task].index()] = self.points[next.index()].clone();
    }

    /// A copy of a point that is about to be replaced.
    fn moved(&mut self, point: PointId) -> PointId {
        self.add(self.points[point.index()].op.clone())
    }
}
