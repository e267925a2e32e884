//! How a behaviour is suspended and resumed, and how a task is aborted.

use gdt_core::design::{NodeId, NodeKind};
use gdt_core::fault::FaultKind::{Gpf, Ns};

use super::step::Step;
use super::thread::{Duty, Line, Phase, Thread};
use super::{Actor, Event, Run};

impl Step<'_> {
    fn change_phase(&mut self, phase: Phase, mut duties: Vec<Duty>, event: fn(NodeId) -> Event) {
        let design = self.design;
        let goals = self.begun().suspendable_goals(design);
        self.events.extend(goals.into_iter().map(event));
        duties.reverse();
        let begun = self.begun();
        (begun.phase, begun.is_changing_phase, begun.duties) = (phase, !duties.is_empty(), duties);
    }

    pub fn suspend(&mut self) {
        let design = self.design;
        let tasks = self.begun().main.stopped_tasks(design, false);
        let is_long = |it: &&NodeId| matches!(design[**it].kind, NodeKind::Long(_));
        let cancellations = tasks
            .iter()
            .rev()
            .filter(is_long)
            .map(|&it| Duty::Cancel(it));
        let method =
            |&task: &NodeId| Some(Duty::Method(task, design[task].kind.methods()?.suspend?));
        let duties = cancellations
            .chain(tasks.iter().filter_map(method))
            .collect();
        self.change_phase(Phase::Suspended, duties, |goal| Event::Suspended { goal });
    }

    pub fn resume(&mut self) {
        let (design, mut duties) = (self.design, Vec::new());
        for task in self.begun().main.stopped_tasks(design, false) {
            if let Some(methods) = design[task].kind.methods() {
                duties.extend(methods.resume.map(|method| Duty::Method(task, method)));
                duties.extend(
                    methods
                        .in_condition
                        .iter()
                        .map(|_| Duty::TestInCondition(task)),
                );
            }
        }
        self.change_phase(Phase::Fresh, duties, |goal| Event::Resumed { goal });
    }

    pub fn host_aborts(&mut self, goal: NodeId) {
        let (design, aborted) = (self.design, self.at_or_under(goal));
        let begun = self.begun();
        let mut goals = begun.suspendable_goals(design).into_iter();
        if begun.phase != Phase::Suspended || goals.all(|it| aborted.contains(&it)) {
            begun.phase = Phase::Running;
        }
        self.abort(goal);
    }

    fn at_or_under(&mut self, task: NodeId) -> Vec<NodeId> {
        let design = self.design;
        let active = self.begun().owner(task).0.all_tasks(design).into_iter();
        active.skip_while(|&outer| outer != task).collect()
    }

    pub fn abort(&mut self, task: NodeId) {
        self.events.push(Event::Aborted { task });
        let (design, aborted) = (self.design, self.at_or_under(task));
        let duties = &mut self.begun().duties;
        duties.retain(|duty| !aborted.contains(&duty.task()));
        duties.push(Duty::Fail(task));
        duties.extend(aborted.iter().filter_map(|&task| match &design[task].kind {
            NodeKind::Long(_) => Some(Duty::Cancel(task)),
            kind => Some(Duty::Method(task, kind.methods()?.abort?)),
        }));
    }

    pub fn next_duty(&mut self) -> Run<()> {
        let duty = *self.begun().duties.last().expect("a duty");
        let task = duty.task();
        self.thread.scope = self.begun().owner(task).0.scope.clone();
        match duty {
            Duty::Method(_, method) => {
                let new = Thread::new(method, self.thread.scope.clone());
                let whole = self.begun().method.get_or_insert(new).clone();
                let threads =
                    Vec::from_iter(whole.family().into_iter().filter(|it| it.has_a_step()));
                let root = threads[self.choose(threads.len())].root;
                if root != method {
                    self.by = Actor::Thread(root);
                }
                self.swap_with_method(root);
                self.until_pause()?;
                self.swap_with_method(root);
                let Some(succeeded) = self.begun().method.as_ref().and_then(Thread::result) else {
                    return Ok(());
                };
                self.begun().method = None;
                self.blame(Ns, (!succeeded).then_some(self.design[method].span));
                self.begun().duties.pop();
            }
            Duty::Cancel(_) => {
                self.begun().duties.pop();
                self.owner_mut(task).resume = Line::StartLong;
                self.cancel(task)?;
            }
            Duty::TestInCondition(_) => {
                self.begun().duties.pop();
                let methods = self.design[task].kind.methods().expect("a task");
                if !self.holds_if_given(&methods.in_condition)? {
                    self.abort(task);
                }
            }
            Duty::Fail(_) => {
                self.fail(task)?;
                self.begun().duties.pop();
            }
        }
        let begun = self.begun();
        begun.is_changing_phase &= !begun.duties.is_empty();
        Ok(())
    }

    fn swap_with_method(&mut self, root: NodeId) {
        self.thread.root = root;
        let method = self.mind.begun[self.level].method.as_mut();
        let place = method.and_then(|it| it.find_mut(root));
        std::mem::swap(place.expect("a begun thread"), &mut self.thread);
    }

    /// Fails the goals under an aborted task, and leaves its thread about to hear of it.
    fn fail(&mut self, task: NodeId) -> Run<()> {
        let (owner, depth) = self.begun().owner(task);
        let (owner, design) = (owner.clone(), self.design);
        for thread in owner.family().into_iter().rev() {
            self.thread = thread.clone();
            let kept = if thread.root == owner.root {
                depth + 1
            } else {
                0
            };
            for depth in (kept..thread.stack.len()).rev() {
                let node = thread.stack[depth].node;
                if let NodeKind::Goal(goal) = &design[node].kind {
                    self.blame(Ns, goal.marked_ns.then_some(design[node].span));
                    if let Some(gpf) = &goal.gpf {
                        self.require(Gpf, gpf, thread.stack.len() - 1 - depth)?;
                    }
                    self.end_goal(node, goal, false);
                }
            }
        }
        let owner = self.owner_mut(task);
        owner.unwind(depth + 1);
        owner.resume = match design[task].kind {
            NodeKind::Guard(_) => Line::Otherwise,
            NodeKind::Race(_) => Line::Returned(owner.stack[depth].kept == [1]),
            _ => Line::Returned(false),
        };
        Ok(())
    }
}
