//! The scheduler: which behaviour is on top, and whose step it is.

use std::cmp::Reverse;

use gdt_core::design::*;
use gdt_core::fault::FaultKind;

use super::compose::{Composer, Exits, now, reachable};
use super::procedures::Procedures;
use super::survey::{Continuing, Region, Task};
use super::*;

pub(super) fn is(register: Register, value: u32) -> Guard {
    Guard::Is(register, vec![value])
}

pub(super) fn active(task: NodeId) -> Guard {
    is(Register::Active(task), 1)
}

pub(super) fn in_phase(behaviour: usize, phases: &[Phase]) -> Guard {
    let numbers = phases.iter().map(|&phase| phase as u32);
    Guard::Is(Register::Phase(behaviour), numbers.collect())
}

fn not(guard: Guard) -> Guard {
    Guard::Not(Box::new(guard))
}

const ALWAYS: Guard = Guard::All(Vec::new());

/// An agent's behaviours, and where each starts.
struct Stack<'a> {
    behaviours: &'a [Behaviour],
    /// Those of each priority in written order, the most urgent first.
    levels: Vec<Vec<usize>>,
    starts: Vec<PointId>,
}

impl Stack<'_> {
    fn above(&self, behaviour: usize) -> &[Vec<usize>] {
        let level = self
            .levels
            .iter()
            .position(|level| level.contains(&behaviour));
        &self.levels[..level.unwrap_or_default()]
    }
}

impl Composer<'_> {
    pub(super) fn control(&mut self, control: Control, next: PointId) -> PointId {
        self.emit(Output::Control(control), next)
    }

    pub(super) fn set(&mut self, register: Register, value: u32, next: PointId) -> PointId {
        self.control(Control::Set(register, value), next)
    }

    pub(super) fn guard(&mut self, guard: Guard, yes: PointId, no: PointId) -> PointId {
        let test = Test::Guard(guard);
        self.add(Op::Test { test, yes, no })
    }

    pub(super) fn switch(&mut self, switch: Switch) -> PointId {
        self.add(Op::Switch(switch))
    }

    /// Ends the step, with the thread dead.
    pub(super) fn die(&mut self, thread: ThreadId) -> PointId {
        let end = self.switch(Switch::Yield);
        self.control(Control::Put(thread, None), end)
    }

    pub(super) fn scheduler(&mut self, behaviours: &[Behaviour]) -> PointId {
        let mut order: Vec<usize> = (0..behaviours.len()).collect();
        order.sort_by_key(|&b| Reverse(behaviours[b].priority));
        let levels = order.chunk_by(|&a, &b| behaviours[a].priority == behaviours[b].priority);
        let levels: Vec<Vec<usize>> = levels.map(Vec::from).collect();
        let starts =
            Vec::from_iter((0..behaviours.len()).map(|b| self.start(behaviours, b, &levels)));
        let reached = starts.iter().flat_map(|&it| reachable(&self.points, it));
        let reached = reached.collect();
        let regions = self.survey.regions.iter();
        let procedures = Vec::from_iter(regions.map(|it| self.procedures(it, &reached)));
        let stack = Stack {
            behaviours,
            levels,
            starts,
        };
        self.thread = ThreadId::FIRST;

        let waits = self.switch(Switch::Choose(Vec::new()));
        let mut top = self.start_next(&stack, &stack.levels, waits);
        for &behaviour in order.iter().rev() {
            top = self.if_on_top(&stack, behaviour, &procedures, top);
        }
        let entry = self.beside_continuing(&procedures, top);
        self.add(Op::Pause(Pause::Scheduler, entry))
    }

    fn start(
        &mut self,
        behaviours: &[Behaviour],
        position: usize,
        levels: &[Vec<usize>],
    ) -> PointId {
        let (behaviour, phase) = (&behaviours[position], Register::Phase(position));
        self.thread = self.survey.mains[position];
        self.can_unwind = self.survey.tasks_of(position).next().is_some();
        self.unwinds_locks = self.survey.tasks_of(position).any(Task::aborts_itself);
        let mut end = self.add(match behaviour.trigger {
            Some(_) => Op::Switch(Switch::Yield),
            None => Op::Stop,
        });
        self.points[end.index()].thread = ThreadId::FIRST;
        end = self.control(Control::Put(self.thread, None), end);
        end = self.set(phase, Phase::Off as u32, end);
        end = self.require_of_interrupted(behaviours, position, end);
        let exits = Exits {
            succeeded: self.emit(Output::Ended(true), end),
            failed: self.emit(Output::Ended(false), end),
        };
        let mut entry = self.node(behaviour.root, exits);
        self.can_unwind = false;
        entry = self.bind(behaviour.bindings.clone(), entry);
        entry = self.require_pre(&behaviour.pre, entry);
        entry = self.require_of_interrupted(behaviours, position, entry);
        for equals in levels.iter().filter(|level| level.len() > 1) {
            if let Some(rank) = equals.iter().position(|&equal| equal == position) {
                let after = (rank + 1) % equals.len();
                entry = self.set(Register::Turn(behaviour.priority), after as u32, entry);
            }
        }
        entry = self.set(phase, Phase::Running as u32, entry);
        self.control(Control::Note(Note::Started(position)), entry)
    }

    /// Requires the `while interrupted` of the goal that is just below this behaviour on the stack.
    fn require_of_interrupted(&mut self, all: &[Behaviour], top: usize, next: PointId) -> PointId {
        let regions = self.survey.regions.iter();
        let goals = regions.flat_map(|it| it.suspendable().map(|goal| (it.behaviour, goal)));
        goals.fold(next, |next, (behaviour, goal)| {
            let urgency = all[behaviour].priority..all[top].priority;
            let invariant = goal.marks().and_then(|marks| marks.invariant.as_ref());
            let Some(invariant) = invariant.filter(|_| !urgency.is_empty()) else {
                return next;
            };
            let between =
                (0..all.len()).filter(|&it| it != behaviour && urgency.contains(&all[it].priority));
            let mut guards = vec![in_phase(behaviour, &[Phase::Suspended]), active(goal.node)];
            guards.extend(between.map(|it| in_phase(it, &[Phase::Off])));
            let required = Output::Require(FaultKind::Invariant, invariant.span, now(invariant));
            let required = self.emit(required, next);
            self.guard(Guard::All(guards), required, next)
        })
    }

    fn if_ready(&mut self, behaviour: &Behaviour, yes: PointId, no: PointId) -> PointId {
        behaviour
            .trigger
            .as_ref()
            .map_or(yes, |trigger| self.test(now(trigger), yes, no))
    }

    /// Each trigger must be defined, even if an earlier one decides.
    fn evaluate_triggers(
        &mut self,
        stack: &Stack,
        levels: &[Vec<usize>],
        next: PointId,
    ) -> PointId {
        let all: Vec<_> = levels
            .iter()
            .flatten()
            .map(|&b| &stack.behaviours[b])
            .collect();
        let design = self.design;
        let doubtful = all.iter().filter(|b| {
            all.len() > 1
                && b.trigger
                    .as_ref()
                    .is_some_and(|t| may_be_undefined(design, t))
        });
        doubtful.rfold(next, |next, behaviour| self.if_ready(behaviour, next, next))
    }

    /// Starts the most urgent ready behaviour of these levels.
    fn start_next(&mut self, stack: &Stack, levels: &[Vec<usize>], none: PointId) -> PointId {
        let mut next = none;
        for equals in levels.iter().rev() {
            for &b in equals.iter().rev() {
                next = self.if_ready(&stack.behaviours[b], stack.starts[b], next);
            }
            // Those whose turn has not passed come first. If it is the first's turn, that is all.
            for (rank, &b) in equals.iter().enumerate().skip(1).rev() {
                let turn = Register::Turn(stack.behaviours[b].priority);
                let test = self.if_ready(&stack.behaviours[b], stack.starts[b], next);
                next = self.guard(Guard::Is(turn, (1..=rank as u32).collect()), test, next);
            }
        }
        self.evaluate_triggers(stack, levels, next)
    }

    /// What the agent does if this is the most urgent behaviour on the stack.
    fn if_on_top(
        &mut self,
        stack: &Stack,
        behaviour: usize,
        all: &[Procedures],
        below: PointId,
    ) -> PointId {
        let own = Vec::from_iter(all.iter().filter(|it| it.region.behaviour == behaviour));
        let mut next = self.running(stack, behaviour, &own);
        let Some(methods) = own.first().map(|it| it.region.methods_thread) else {
            return self.guard(in_phase(behaviour, &[Phase::Off]), below, next);
        };
        next = self.breaking(own.iter().flat_map(|it| &it.breaks), next);
        let ways = self.ways_of_method(methods, &ALWAYS);
        let in_methods = self.switch(Switch::Choose(ways));
        next = self.guard(Guard::Alive(methods), in_methods, next);
        if own.iter().any(|procedures| procedures.suspend.is_some()) {
            let ways = own.iter().flat_map(|it| self.while_suspended(it)).collect();
            let left_alone = self.switch(Switch::Choose(ways));
            let mut suspended = self.start_next(stack, stack.above(behaviour), left_alone);
            if own.iter().any(|it| it.region.aborts_while_suspended()) {
                suspended = self.guard(Guard::Alive(methods), in_methods, suspended);
            }
            next = self.guard(in_phase(behaviour, &[Phase::Suspended]), suspended, next);
        }
        self.guard(in_phase(behaviour, &[Phase::Off]), below, next)
    }

    fn way(&mut self, guard: Guard, thread: ThreadId) -> Way {
        Way {
            guard,
            mover: Mover::Thread(thread),
            next: self.switch(Switch::Resume(thread)),
        }
    }

    /// For a living thread of the methods, and for all under it.
    fn ways_of_method(&mut self, thread: ThreadId, when: &Guard) -> Vec<Way> {
        let children = Vec::from_iter(self.survey.children_of(thread));
        let is_alone = children.is_empty()
            && matches!(self.survey.threads[thread.index()], Thread::Methods(_));
        let guard = match is_alone {
            true => when.clone(),
            false => Guard::All(vec![when.clone(), self.can_step(thread)]),
        };
        let mut ways = vec![self.way(guard, thread)];
        ways.extend(
            children
                .into_iter()
                .flat_map(|it| self.ways_of_method(it, when)),
        );
        ways
    }

    /// Breaks the first of these guards that is active, and false or out of time.
    fn breaking<'p>(
        &mut self,
        breaks: impl DoubleEndedIterator<Item = &'p (Task<'p>, PointId)>,
        unbroken: PointId,
    ) -> PointId {
        breaks.rfold(unbroken, |later, (task, next)| match task.watch() {
            Some(Watch::Timer(_)) => {
                let ways = [
                    (Mover::Timeout(task.node), *next),
                    (Mover::Thread(ThreadId::FIRST), later),
                ];
                let ways = ways.map(|(mover, next)| Way {
                    guard: ALWAYS,
                    mover,
                    next,
                });
                let choice = self.switch(Switch::Choose(ways.into()));
                self.guard(active(task.node), choice, later)
            }
            _ => self.guard(is_false(task), *next, later),
        })
    }

    fn running(&mut self, stack: &Stack, behaviour: usize, own: &[&Procedures]) -> PointId {
        let main = self.survey.mains[behaviour];
        let can_be_fresh = own.iter().any(|procedures| procedures.suspend.is_some());
        let mut ways = Vec::new();
        for thread in (0..self.survey.threads.len() as u32).map(ThreadId) {
            if self.works_for(thread, behaviour) {
                let mut way = self.way(self.can_step(thread), thread);
                if can_be_fresh {
                    way.next =
                        self.set(Register::Phase(behaviour), Phase::Running as u32, way.next);
                }
                ways.push(way);
            }
        }
        let unlocked = [
            vec![not(Guard::HoldsLock(main))],
            self.children_unlocked(behaviour),
        ]
        .concat();
        let mut suspensions = Vec::new();
        for procedures in own {
            ways.extend(procedures.aborts.iter().map(|abort| Way {
                guard: Guard::All([&[active(abort.goal)], &unlocked[..]].concat()),
                mover: Mover::HostAborts(abort.goal),
                next: abort.if_running,
            }));
            let region = &procedures.region;
            for (goal, next) in region
                .suspendable()
                .zip(procedures.suspend.into_iter().cycle())
            {
                let mut yields = [&[active(goal.node)], &unlocked[..]].concat();
                yields.push(in_phase(behaviour, &[Phase::Running]));
                yields.extend((goal.thread != main).then(|| self.may_stop(region, main)));
                suspensions.push((Guard::All(yields.clone()), next));
                ways.push(Way {
                    guard: Guard::All(yields),
                    mover: Mover::HostSuspends(goal.node),
                    next,
                });
            }
        }
        let (steps, above) = (self.switch(Switch::Choose(ways)), stack.above(behaviour));
        let suspensions = suspensions.into_iter().filter(|_| !above.is_empty());
        suspensions.rfold(steps, |others, (yields, suspend)| {
            let urgent = above.iter().flatten().map(|&b| &stack.behaviours[b]);
            let any = urgent.rfold(steps, |no, behaviour| self.if_ready(behaviour, suspend, no));
            let asks = self.evaluate_triggers(stack, above, any);
            self.guard(yields, asks, others)
        })
    }

    fn works_for(&self, thread: ThreadId, behaviour: usize) -> bool {
        self.survey.threads[thread.index()].working_for() == Some(behaviour)
    }

    /// No child of a `par` or a `race` that may be alive beside this behaviour holds a lock.
    fn children_unlocked(&self, behaviour: usize) -> Vec<Guard> {
        let lockers = self.survey.lockers.iter().copied();
        let beside = lockers.filter(|&it| self.works_for(it, behaviour) || self.continues(it));
        beside.map(|it| not(Guard::HoldsLock(it))).collect()
    }

    fn continues(&self, thread: ThreadId) -> bool {
        self.survey.continuing.iter().any(|it| it.thread == thread)
    }

    /// The living thread is in a suspendable goal, or waits for children that continue or may stop.
    fn may_stop(&self, region: &Region, thread: ThreadId) -> Guard {
        let goals = region.suspendable().filter(|goal| goal.thread == thread);
        let children = || self.survey.children_of(thread);
        let stopped = children().filter(|&child| !self.continues(child));
        let each =
            stopped.map(|it| Guard::Any(vec![not(Guard::Alive(it)), self.may_stop(region, it)]));
        let waits = Guard::Any(children().map(Guard::Alive).collect());
        let for_children = Guard::All([waits].into_iter().chain(each).collect());
        Guard::Any(
            goals
                .map(|goal| active(goal.node))
                .chain([for_children])
                .collect(),
        )
    }

    /// A thread that has begun a `par` does not step until the children have ended.
    fn can_step(&self, thread: ThreadId) -> Guard {
        let ended = (self.survey.children_of(thread)).map(|child| not(Guard::Alive(child)));
        Guard::All([Guard::Alive(thread)].into_iter().chain(ended).collect())
    }

    fn while_suspended(&self, procedures: &Procedures) -> Vec<Way> {
        let (region, Some(next)) = (&procedures.region, procedures.resume) else {
            return Vec::new();
        };
        let (goals, mut ways) = (Vec::from_iter(region.suspendable()), Vec::new());
        let condition = |goal: &Task| Some(Guard::Holds(goal.marks()?.resume_when.clone()?));
        // The first that is active speaks for all.
        for (position, goal) in goals.iter().enumerate() {
            let earlier = goals[..position].iter().map(|it| not(active(it.node)));
            let later = goals[position + 1..].iter();
            let later =
                later.filter_map(|it| Some(Guard::Any(vec![not(active(it.node)), condition(it)?])));
            let guards = earlier.chain([active(goal.node)]).chain(condition(goal));
            ways.push(Way {
                guard: Guard::All(guards.chain(later).collect()),
                mover: Mover::Resume(goal.node),
                next,
            });
        }
        let unlocked = self.children_unlocked(region.behaviour);
        ways.extend(procedures.aborts.iter().map(|abort| Way {
            guard: match unlocked.is_empty() {
                true => active(abort.goal),
                false => Guard::All([&[active(abort.goal)], &unlocked[..]].concat()),
            },
            mover: Mover::HostAborts(abort.goal),
            next: abort.if_suspended,
        }));
        ways
    }

    fn beside_continuing(&mut self, all: &[Procedures], top: PointId) -> PointId {
        let mut ways = vec![Way {
            guard: ALWAYS,
            mover: Mover::Thread(ThreadId::FIRST),
            next: top,
        }];
        for continuing in &self.survey.continuing {
            let guard = self.may_continue(all, continuing);
            ways.push(self.way(guard, continuing.thread));
        }
        for Procedures { region, breaks, .. } in all {
            let continues = region
                .tasks
                .iter()
                .any(|it| it.continues && it.aborts_itself());
            if !(continues && region.aborts_while_suspended()) {
                continue;
            }
            let (suspended, methods) = (
                in_phase(region.behaviour, &[Phase::Suspended]),
                region.methods_thread,
            );
            let is_here = Guard::Any(region.suspendable().map(|it| active(it.node)).collect());
            let when = |guard: Guard| Guard::All(vec![suspended.clone(), is_here.clone(), guard]);
            ways.extend(self.ways_of_method(methods, &when(Guard::Alive(methods))));
            let mut may_break = vec![not(Guard::Alive(methods))];
            for (task, next) in breaks.iter().filter(|it| it.0.continues) {
                let (is_broken, mover) = match task.watch() {
                    Some(Watch::Timer(_)) => (active(task.node), Mover::Timeout(task.node)),
                    _ => (is_false(task), Mover::Thread(methods)),
                };
                let guard = when(Guard::All([may_break.clone(), vec![is_broken]].concat()));
                ways.push(Way {
                    guard,
                    mover,
                    next: *next,
                });
                may_break.push(not(is_false(task)));
            }
        }
        match ways.len() {
            1 => top,
            _ => self.switch(Switch::Choose(ways)),
        }
    }

    fn may_continue(&self, all: &[Procedures], continuing: &Continuing) -> Guard {
        let (thread, behaviour) = (continuing.thread, continuing.behaviour);
        let phases = [Phase::Suspending, Phase::Suspended, Phase::Resuming];
        let mut guards = vec![in_phase(behaviour, &phases), self.can_step(thread)];
        if !continuing.stopped_by.is_empty() {
            let register = Register::Aborted(behaviour);
            guards.push(not(Guard::Is(register, continuing.stopped_by.clone())));
        }
        let own = || all.iter().filter(|it| it.region.behaviour == behaviour);
        if let Some(Procedures { region, .. }) = own().find(|it| it.region.aborts_while_suspended())
        {
            let mut is_busy = vec![Guard::Alive(region.methods_thread)];
            is_busy.extend((!continuing.races).then(|| in_phase(behaviour, &[Phase::Suspended])));
            guards.push(not(Guard::All(is_busy)));
        }
        let around = |it: &&Task| it.thread == thread || continuing.guards.contains(&it.node);
        let tasks = own().flat_map(|it| &it.breaks).map(|it| &it.0);
        guards.extend(tasks.filter(around).map(|task| not(is_false(task))));
        Guard::All(guards)
    }
}

/// The task is a guard that is active, and its condition is false.
fn is_false(task: &Task) -> Guard {
    match task.watch() {
        Some(Watch::Condition(it)) => {
            Guard::All(vec![active(task.node), not(Guard::Holds(it.clone()))])
        }
        Some(Watch::Timer(_)) | None => Guard::Any(Vec::new()),
    }
}

fn may_be_undefined(design: &Design, expr: &Expr) -> bool {
    let mut may = false;
    expr.walk(design, &mut |part| {
        may |= match &part.kind {
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | ExprKind::Index(..) => true,
            ExprKind::Call(call) => !call.arguments.is_empty(),
            _ => false,
        };
    });
    may
}
