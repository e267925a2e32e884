//! Which of an agent's behaviours and threads steps.

use gdt_core::design::{Behaviour, NodeId, NodeKind, Watch};
use gdt_core::fault::FaultKind::{Invariant, Precondition};

use super::step::Step;
use super::thread::{Begun, Phase, Thread, goal};
use super::{Actor, Event, Run};

/// What may happen in a behaviour that is not running.
#[derive(Clone, Copy)]
enum Aside {
    Thread(NodeId),
    Duty,
    Break(NodeId),
}

impl<'a> Step<'a> {
    pub fn take(&mut self) -> Run<()> {
        let mut asides = Vec::new();
        for level in 0..self.mind.begun.len() {
            self.level = level;
            asides.extend(self.asides()?.into_iter().map(|aside| (level, aside)));
        }
        if let Some(&(level, aside)) = asides.get(self.choose(asides.len() + 1)) {
            self.level = level;
            return match aside {
                Aside::Thread(root) => {
                    self.by = Actor::Thread(root);
                    self.step_thread(root)
                }
                Aside::Duty => self.next_duty(),
                Aside::Break(guard) => self.break_guard(guard),
            };
        }
        match self.mind.begun.last() {
            None => self.start_next().map(drop),
            Some(top) if !top.duties.is_empty() => self.next_duty(),
            Some(top) if top.is_running() => self.running(),
            Some(_) => self.suspended(),
        }
    }

    /// The steps of its continuing threads, and of the aborts inside them.
    fn asides(&mut self) -> Run<Vec<Aside>> {
        let (design, begun, mut asides) = (self.design, self.begun().clone(), Vec::new());
        if begun.is_running() {
            return Ok(asides);
        }
        for root in self.threads_with_a_step(&begun) {
            let path = begun.main.path_to(root).expect("a begun thread");
            let parent = path
                .iter()
                .nth_back(1)
                .and_then(|it| it.inside().next_back());
            let races = parent.is_some_and(|it| matches!(design[it].kind, NodeKind::Race(_)));
            let mut is_held = races && !begun.duties.is_empty();
            for task in path.iter().flat_map(|thread| thread.tasks(design)) {
                is_held = is_held || self.is_false(task)?;
            }
            asides.extend((!is_held).then_some(Aside::Thread(root)));
        }
        let continuing = begun.main.continuing(design).into_iter();
        let tasks = Vec::from_iter(continuing.flat_map(|thread| thread.tasks(design)));
        if begun.is_suspended() && !begun.duties.is_empty() {
            asides.push(Aside::Duty);
        } else if begun.is_suspended() {
            for task in tasks {
                let is_false = self.is_false(task)?;
                asides.extend((is_false || self.is_timer(task)).then_some(Aside::Break(task)));
                if is_false {
                    break;
                }
            }
        }
        Ok(asides)
    }

    fn is_false(&mut self, task: NodeId) -> Run<bool> {
        match &self.design[task].kind {
            NodeKind::Guard(guard) => match &guard.watch {
                Watch::Condition(it) => Ok(!self.in_scope_of(task, |step| step.now().holds(it))?),
                Watch::Timer(_) => Ok(false),
            },
            _ => Ok(false),
        }
    }

    fn is_timer(&self, task: NodeId) -> bool {
        matches!(&self.design[task].kind, NodeKind::Guard(it) if matches!(it.watch, Watch::Timer(_)))
    }

    fn break_guard(&mut self, guard: NodeId) -> Run<()> {
        if self.is_timer(guard) {
            self.by = Actor::Clock;
        }
        self.abort(guard);
        self.next_duty()
    }

    /// Runs `work` with the names that this active task sees.
    pub fn in_scope_of<T>(&mut self, task: NodeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let owner = self.begun().owner(task).0.clone();
        let outer = std::mem::replace(&mut self.thread, owner);
        let result = work(self);
        self.thread = outer;
        result
    }

    /// The goals that the host may abort now.
    fn abortable(&mut self) -> Vec<NodeId> {
        let (design, is_open) = (self.design, self.mind.locks(self.design).is_empty());
        let mut tasks = self.begun().main.all_tasks(design);
        tasks.retain(|&it| is_open && goal(design, it).is_some_and(|it| it.interruption.abortable));
        tasks
    }

    fn running(&mut self) -> Run<()> {
        let (design, top) = (self.design, self.begun().clone());
        for task in top.main.all_tasks(design) {
            if self.is_false(task)? || self.is_timer(task) && self.choose(2) == 1 {
                return self.break_guard(task);
            }
        }
        let may_suspend = top.phase != Phase::Fresh
            && self.mind.locks(design).is_empty()
            && !top.suspendable_goals(design).is_empty()
            && top.main.may_stop(design);
        if may_suspend && self.next()?.is_some() {
            self.suspend();
            return Ok(());
        }
        let (threads, abortable) = (self.threads_with_a_step(&top), self.abortable());
        let choice = self.choose(threads.len() + abortable.len() + usize::from(may_suspend));
        if let Some(&root) = threads.get(choice) {
            self.begun().phase = Phase::Running;
            self.by = Actor::Thread(root);
            return self.step_thread(root);
        }
        self.by = Actor::Host;
        match abortable.get(choice - threads.len()) {
            Some(&goal) => self.host_aborts(goal),
            None => self.suspend(),
        }
        Ok(())
    }

    fn suspended(&mut self) -> Run<()> {
        if self.start_next()? {
            return Ok(());
        }
        let (design, abortable) = (self.design, self.abortable());
        if let Some(&goal) = abortable.get(self.choose(abortable.len() + 1)) {
            self.by = Actor::Host;
            self.host_aborts(goal);
            return Ok(());
        }
        for node in self.begun().suspendable_goals(design) {
            let marks = &goal(design, node).expect("a goal").interruption;
            if !self.in_scope_of(node, |step| step.holds_if_given(&marks.resume_when))? {
                return Ok(());
            }
        }
        self.resume();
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
            is_changing_phase: false,
            method: None,
        });
        self.level = self.mind.begun.len() - 1;
        self.step_thread(behaviour.root)?;
        Ok(true)
    }

    /// The top of the stack, if there is one, is suspended.
    fn require_of_interrupted(&mut self) -> Run<()> {
        let (design, Some(top)) = (self.design, self.mind.begun.len().checked_sub(1)) else {
            return Ok(());
        };
        self.level = top;
        for node in self.begun().suspendable_goals(design) {
            let marks = &goal(design, node).expect("a goal").interruption;
            self.in_scope_of(node, |step| step.require_pre(Invariant, &marks.invariant))?;
        }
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
    fn step_thread(&mut self, root: NodeId) -> Run<()> {
        self.swap_with(root);
        self.until_pause()?;
        self.swap_with(root);
        let Begun {
            behaviour, main, ..
        } = &self.mind.begun[self.level];
        if let Some(achieved) = main.result() {
            self.events.push(Event::RootEnded { achieved });
            self.mind.is_finished = self.behaviours()[*behaviour].trigger.is_none();
            self.mind.begun.pop();
            return self.require_of_interrupted();
        }
        let main = main.clone();
        if let Some([.., parent, child]) = main.path_to(root).as_deref()
            && let (Some(race), Some(result)) = (parent.inside().next_back(), child.result())
            && matches!(self.design[race].kind, NodeKind::Race(_))
        {
            let frame = self.owner_mut(race).stack.last_mut().expect("the race");
            frame.kept = vec![result.into()];
            self.abort(race);
        }
        Ok(())
    }

    fn swap_with(&mut self, root: NodeId) {
        self.thread.root = root;
        let place = self.mind.begun[self.level].main.find_mut(root);
        std::mem::swap(place.expect("a begun thread"), &mut self.thread);
    }

    /// The behaviour whose step it is.
    pub fn begun(&mut self) -> &mut Begun {
        &mut self.mind.begun[self.level]
    }

    pub fn owner_mut(&mut self, task: NodeId) -> &mut Thread {
        let root = self.begun().owner(task).0.root;
        self.begun().main.find_mut(root).expect("a begun thread")
    }
}
