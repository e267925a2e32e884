//! Which of an agent's behaviours and threads steps, and how a goal is suspended, resumed and aborted.

use gdt_core::design::{Behaviour, Interruption, Methods, NodeId, NodeKind};
use gdt_core::fault::FaultKind::{Gpf, Invariant, Ns, Precondition};

use super::step::Step;
use super::thread::{Begun, Duty, Line, Phase, Thread, methods};
use super::{Actor, Event, Run};

impl<'a> Step<'a> {
    pub fn take(&mut self) -> Run<()> {
        let mut continuing = Vec::new();
        for (level, begun) in self
            .mind
            .begun
            .iter()
            .enumerate()
            .filter(|(_, begun)| !begun.is_running())
        {
            continuing.extend(
                self.threads_with_a_step(begun)
                    .into_iter()
                    .map(|root| (level, root)),
            );
        }
        if let Some(&(level, root)) = continuing.get(self.choose(continuing.len() + 1)) {
            self.by = Actor::Thread(root);
            return self.step_thread(level, root);
        }
        match self.mind.begun.last() {
            None => self.start_next().map(drop),
            Some(top) if top.is_running() => self.running(),
            Some(top) if top.is_suspended() => self.suspended(),
            Some(_) => self.next_duty(),
        }
    }

    fn running(&mut self) -> Run<()> {
        let open = self
            .marked_goal()
            .filter(|_| self.mind.locks(self.design).is_empty());
        let is_fresh = self.top().phase == Phase::Fresh;
        let may_suspend = open.is_some_and(|(_, marks)| marks.suspendable && !is_fresh);
        if may_suspend && self.next()?.is_some() {
            self.suspend();
            return Ok(());
        }
        let abortable = open.filter(|(_, marks)| marks.abortable);
        let level = self.mind.begun.len() - 1;
        let threads = self.threads_with_a_step(&self.mind.begun[level]);
        let choice = self
            .choose(threads.len() + usize::from(may_suspend) + usize::from(abortable.is_some()));
        if let Some(&root) = threads.get(choice) {
            self.top().phase = Phase::Running;
            self.by = Actor::Thread(root);
            return self.step_thread(level, root);
        }
        self.by = Actor::Host;
        match abortable {
            Some((goal, _)) if choice == threads.len() => self.host_aborts(goal),
            _ => self.suspend(),
        }
        Ok(())
    }

    fn suspended(&mut self) -> Run<()> {
        if self.start_next()? {
            return Ok(());
        }
        let (goal, marks) = self.marked_goal().expect("only a marked goal is suspended");
        if marks.abortable && self.choose(2) == 1 {
            self.by = Actor::Host;
            self.host_aborts(goal);
            return Ok(());
        }
        self.thread = self.top().owner(goal).0.clone();
        if self.holds_if_given(&marks.resume_when)? {
            self.events.push(Event::Resumed { goal });
            self.resume();
        }
        Ok(())
    }

    fn behaviours(&self) -> &'a [Behaviour] {
        &self.design[self.instance.members[self.member].agent].behaviours
    }

    /// The most urgent behaviour that is ready, if it is more urgent than the top.
    fn next(&mut self) -> Run<Option<usize>> {
        let all = self.behaviours();
        let floor = self
            .mind
            .begun
            .last()
            .map(|top| all[top.behaviour].priority);
        let mut ready = Vec::new();
        for (position, behaviour) in all.iter().enumerate() {
            if Some(behaviour.priority) > floor && self.holds_if_given(&behaviour.trigger)? {
                ready.push(position);
            }
        }
        Ok(ready.into_iter().min_by_key(|&position| {
            let priority = all[position].priority;
            let has_had_its_turn = self
                .mind
                .turns
                .get(&priority)
                .is_some_and(|&first| position < first);
            (-priority, has_had_its_turn, position)
        }))
    }

    fn start_next(&mut self) -> Run<bool> {
        let Some(position) = self.next()? else {
            return Ok(false);
        };
        let (all, behaviour) = (self.behaviours(), &self.behaviours()[position]);
        match all[position + 1..]
            .iter()
            .any(|later| later.priority == behaviour.priority)
        {
            true => self.mind.turns.insert(behaviour.priority, position + 1),
            false => self.mind.turns.remove(&behaviour.priority),
        };
        self.events.push(Event::Started {
            behaviour: position,
        });
        self.require_of_interrupted()?;
        self.require_pre(Precondition, &behaviour.pre)?;
        for (name, value) in &behaviour.bindings {
            let value = self.now().value(value)?;
            self.thread.scope.values.push((*name, value));
        }
        let main = Thread::new(behaviour.root, self.thread.scope.clone());
        self.mind.begun.push(Begun {
            behaviour: position,
            main,
            phase: Phase::Running,
            duties: Vec::new(),
            method: None,
        });
        self.step_thread(self.mind.begun.len() - 1, behaviour.root)?;
        Ok(true)
    }

    /// The top of the stack, if there is one, is suspended.
    fn require_of_interrupted(&mut self) -> Run<()> {
        let Some((goal, marks)) = self.marked_goal().filter(|it| it.1.invariant.is_some()) else {
            return Ok(());
        };
        let suspended = self.top().owner(goal).0.clone();
        let running = std::mem::replace(&mut self.thread, suspended);
        self.require_pre(Invariant, &marks.invariant)?;
        self.thread = running;
        Ok(())
    }

    fn threads_with_a_step(&self, begun: &Begun) -> Vec<NodeId> {
        let threads = begun
            .moving(self.design)
            .into_iter()
            .filter(|thread| thread.has_a_step());
        threads.map(|thread| thread.root).collect()
    }

    /// The thread is out of the mind while it runs.
    fn step_thread(&mut self, level: usize, root: NodeId) -> Run<()> {
        self.swap_with(level, root);
        self.until_pause()?;
        self.swap_with(level, root);
        let Begun {
            behaviour, main, ..
        } = &self.mind.begun[level];
        if let Some(achieved) = main.result() {
            self.events.push(Event::RootEnded { achieved });
            self.mind.is_finished = self.behaviours()[*behaviour].trigger.is_none();
            self.mind.begun.pop();
            self.require_of_interrupted()?;
        }
        Ok(())
    }

    fn swap_with(&mut self, level: usize, root: NodeId) {
        self.thread.root = root;
        let place = self.mind.begun[level]
            .main
            .find_mut(root)
            .expect("a begun thread");
        std::mem::swap(place, &mut self.thread);
    }

    fn top(&mut self) -> &mut Begun {
        self.mind.begun.last_mut().expect("a begun behaviour")
    }

    fn marked_goal(&self) -> Option<(NodeId, &'a Interruption)> {
        let design = self.design;
        self.mind
            .begun
            .last()?
            .main
            .tasks(design)
            .into_iter()
            .find_map(|task| match &design[task].kind {
                NodeKind::Goal(goal) if goal.interruption.is_marked() => {
                    Some((task, &goal.interruption))
                }
                _ => None,
            })
    }

    /// The active tasks that a suspension stops, in written order.
    fn stopped_tasks(&mut self) -> Vec<(NodeId, &'a Methods)> {
        let (design, main) = (self.design, &self.top().main);
        let continuing = main.continuing(design);
        let threads = main
            .family()
            .into_iter()
            .filter(|thread| continuing.iter().all(|other| other.root != thread.root));
        let tasks = threads.flat_map(|thread| thread.tasks(design));
        tasks
            .filter_map(|task| Some((task, methods(design, task)?)))
            .collect()
    }

    fn suspend(&mut self) {
        let (goal, _) = self.marked_goal().expect("a suspendable goal");
        self.events.push(Event::Suspended { goal });
        let tasks = self.stopped_tasks().into_iter().rev();
        let duties = tasks.filter_map(|(task, methods)| Some(Duty::Method(task, methods.suspend?)));
        (self.top().phase, self.top().duties) = (Phase::Suspended, duties.collect());
    }

    fn resume(&mut self) {
        let duties = self
            .stopped_tasks()
            .into_iter()
            .flat_map(|(task, methods)| {
                let test = methods
                    .in_condition
                    .as_ref()
                    .map(|_| Duty::TestInCondition(task));
                [
                    methods.resume.map(|method| Duty::Method(task, method)),
                    test,
                ]
            });
        (self.top().phase, self.top().duties) = (Phase::Fresh, duties.flatten().rev().collect());
    }

    fn host_aborts(&mut self, goal: NodeId) {
        self.top().phase = Phase::Running;
        self.abort(goal);
    }

    fn abort(&mut self, task: NodeId) {
        self.events.push(Event::Aborted { task });
        let (design, top) = (self.design, self.top());
        let active = top
            .owner(task)
            .0
            .family()
            .into_iter()
            .flat_map(|thread| thread.tasks(design));
        let aborted: Vec<NodeId> = active.skip_while(|&outer| outer != task).collect();
        top.duties.retain(
            |(Duty::Method(of, _) | Duty::TestInCondition(of) | Duty::Fail(of))| {
                !aborted.contains(of)
            },
        );
        top.duties.push(Duty::Fail(task));
        let method = |&task: &NodeId| Some(Duty::Method(task, methods(design, task)?.abort?));
        top.duties.extend(aborted.iter().filter_map(method));
    }

    fn next_duty(&mut self) -> Run<()> {
        let duty = *self.top().duties.last().expect("a duty");
        let (Duty::Method(task, _) | Duty::TestInCondition(task) | Duty::Fail(task)) = duty;
        let scope = self.top().owner(task).0.scope.clone();
        match duty {
            Duty::Method(_, method) => {
                self.thread = self
                    .top()
                    .method
                    .take()
                    .unwrap_or_else(|| Thread::new(method, scope));
                self.until_pause()?;
                let Some(succeeded) = self.thread.result() else {
                    self.top().method = Some(self.thread.clone());
                    return Ok(());
                };
                self.blame(Ns, (!succeeded).then_some(self.design[method].span));
                self.top().duties.pop();
            }
            Duty::TestInCondition(_) => {
                self.thread.scope = scope;
                self.top().duties.pop();
                if !self
                    .holds_if_given(&methods(self.design, task).expect("a task").in_condition)?
                {
                    self.abort(task);
                }
            }
            Duty::Fail(_) => {
                self.fail(task)?;
                self.top().duties.pop();
            }
        }
        Ok(())
    }

    /// Fails the goals under an aborted task, and leaves its thread about to hear that it failed.
    fn fail(&mut self, task: NodeId) -> Run<()> {
        let (owner, depth) = self.top().owner(task);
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
        let owner = self
            .top()
            .main
            .find_mut(owner.root)
            .expect("a begun thread");
        owner.unwind(depth + 1);
        owner.resume = Line::Returned(false);
        Ok(())
    }
}
