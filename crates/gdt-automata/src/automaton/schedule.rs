//! The scheduler: which behaviour is on top, and whose step it is.

use std::cmp::Reverse;

use gdt_core::design::*;
use gdt_core::fault::FaultKind;

use super::compose::{Composer, Exits, now};
use super::interrupt::Procedures;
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
        let starts = (0..behaviours.len())
            .map(|b| self.start(behaviours, b, &levels))
            .collect();
        let procedures: Vec<Procedures> = (0..self.survey.marked.len())
            .map(|m| self.procedures(m))
            .collect();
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
        let entry = self.beside_continuing(top);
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
        self.can_unwind = self
            .survey
            .marked
            .iter()
            .any(|marked| marked.behaviour == position);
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
        if !behaviour.bindings.is_empty() {
            entry = self.control(Control::Bind(behaviour.bindings.clone()), entry);
        }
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
        self.survey.marked.iter().fold(next, |next, marked| {
            let urgency = all[marked.behaviour].priority..all[top].priority;
            let Some(invariant) = marked
                .marks
                .invariant
                .as_ref()
                .filter(|_| !urgency.is_empty())
            else {
                return next;
            };
            let between = (0..all.len())
                .filter(|&it| it != marked.behaviour && urgency.contains(&all[it].priority));
            let mut guards = vec![
                in_phase(marked.behaviour, &[Phase::Suspended]),
                active(marked.goal),
            ];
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
        let own: Vec<&Procedures> = all.iter().filter(|p| p.behaviour == behaviour).collect();
        let mut next = self.running(stack, behaviour, &own);
        if let Some(first) = own.first() {
            let steps = self.switch(Switch::Resume(first.thread));
            let way = Way {
                guard: ALWAYS,
                mover: Mover::Thread(first.thread),
                next: steps,
            };
            let in_methods = self.switch(Switch::Choose(vec![way]));
            next = self.guard(Guard::Alive(first.thread), in_methods, next);
        }
        if own.iter().any(|procedures| procedures.suspend.is_some()) {
            let ways = own
                .iter()
                .flat_map(|procedures| while_suspended(procedures))
                .collect();
            let left_alone = self.switch(Switch::Choose(ways));
            let suspended = self.start_next(stack, stack.above(behaviour), left_alone);
            next = self.guard(in_phase(behaviour, &[Phase::Suspended]), suspended, next);
        }
        self.guard(in_phase(behaviour, &[Phase::Off]), below, next)
    }

    fn running(&mut self, stack: &Stack, behaviour: usize, own: &[&Procedures]) -> PointId {
        let main = self.survey.mains[behaviour];
        let can_be_fresh = own.iter().any(|procedures| procedures.suspend.is_some());
        let mut ways = Vec::new();
        for thread in (0..self.survey.threads.len() as u32).map(ThreadId) {
            let is_child = matches!(self.survey.threads[thread.index()], Thread::Child { behaviour: b, .. } if b == behaviour);
            if thread == main || is_child {
                let mut next = self.switch(Switch::Resume(thread));
                if can_be_fresh {
                    next = self.set(Register::Phase(behaviour), Phase::Running as u32, next);
                }
                ways.push(Way {
                    guard: self.can_step(thread),
                    mover: Mover::Thread(thread),
                    next,
                });
            }
        }
        let open = |goal| vec![active(goal), not(Guard::HoldsLock(main))];
        let yields =
            |goal| Guard::All([open(goal), vec![in_phase(behaviour, &[Phase::Running])]].concat());
        for &&Procedures {
            goal,
            suspend,
            abort,
            ..
        } in own
        {
            ways.extend(abort.map(|next| Way {
                guard: Guard::All(open(goal)),
                mover: Mover::HostAborts(goal),
                next,
            }));
            ways.extend(suspend.map(|next| Way {
                guard: yields(goal),
                mover: Mover::HostSuspends(goal),
                next,
            }));
        }
        let (steps, above) = (self.switch(Switch::Choose(ways)), stack.above(behaviour));
        let suspendable = own
            .iter()
            .filter_map(|p| Some((p.goal, p.suspend?)))
            .filter(|_| !above.is_empty());
        suspendable.rfold(steps, |others, (goal, suspend)| {
            let urgent = above.iter().flatten().map(|&b| &stack.behaviours[b]);
            let any = urgent.rfold(steps, |no, behaviour| self.if_ready(behaviour, suspend, no));
            let asks = self.evaluate_triggers(stack, above, any);
            self.guard(yields(goal), asks, others)
        })
    }

    /// A thread that has begun a `par` does not step until the children have ended.
    fn can_step(&self, thread: ThreadId) -> Guard {
        let children = (0..).zip(&self.survey.threads).filter(
            |(_, other)| matches!(other, Thread::Child { parent, .. } if *parent == thread),
        );
        let ended = children.map(|(child, _)| not(Guard::Alive(ThreadId(child))));
        Guard::All([Guard::Alive(thread)].into_iter().chain(ended).collect())
    }

    fn beside_continuing(&mut self, top: PointId) -> PointId {
        let mut ways = vec![Way {
            guard: ALWAYS,
            mover: Mover::Thread(ThreadId::FIRST),
            next: top,
        }];
        for continuing in &self.survey.continuing {
            let (thread, behaviour) = (continuing.thread, continuing.behaviour);
            let mut guards = vec![
                in_phase(
                    behaviour,
                    &[Phase::Suspending, Phase::Suspended, Phase::Resuming],
                ),
                self.can_step(thread),
            ];
            if !continuing.stopped_by.is_empty() {
                guards.push(not(Guard::Is(
                    Register::Aborted(behaviour),
                    continuing.stopped_by.clone(),
                )));
            }
            let next = self.switch(Switch::Resume(thread));
            ways.push(Way {
                guard: Guard::All(guards),
                mover: Mover::Thread(thread),
                next,
            });
        }
        if ways.len() == 1 {
            top
        } else {
            self.switch(Switch::Choose(ways))
        }
    }
}

fn while_suspended(procedures: &Procedures) -> impl Iterator<Item = Way> + use<> {
    let goal = procedures.goal;
    let condition = procedures.resume_when.clone().map(Guard::Holds);
    let guard = Guard::All([active(goal)].into_iter().chain(condition).collect());
    let resume = procedures.resume.map(|next| Way {
        guard,
        mover: Mover::Resume(goal),
        next,
    });
    let abort = procedures.abort.filter(|_| resume.is_some());
    resume.into_iter().chain(abort.map(|next| Way {
        guard: active(goal),
        mover: Mover::HostAborts(goal),
        next,
    }))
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
