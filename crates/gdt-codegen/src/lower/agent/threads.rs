//! The code of an agent's scheduler, and the methods by which a host interrupts its goals.

use std::rc::Rc;

use gdt_automata::automaton::{
    Automaton, Control, Guard, Mover, Op, Output, Point, PointId, Register, Slot, Switch, Thread,
    ThreadId, Way,
};
use gdt_core::design::{self as d, Design, NodeId, NodeKind};

use super::flow::Flow;
use super::store::{Key, position};
use crate::ir::*;
use crate::lower::model::{Func, doc};
use crate::lower::writer::Writer;

/// The points where the agent may have a choice of threads. Each takes them in turn.
pub fn rotas(automaton: &Automaton) -> Vec<PointId> {
    let is_rota = |id: &PointId| matches!(&automaton[*id].op, Op::Switch(Switch::Choose(ways)) if thread_ways(ways).len() > 1);
    automaton.ids().filter(is_rota).collect()
}

fn thread_ways(ways: &[Way]) -> Vec<&Way> {
    ways.iter()
        .filter(|way| matches!(way.mover, Mover::Thread(_)))
        .collect()
}

pub struct Marked<'a> {
    pub node: NodeId,
    goal: &'a d::Goal,
    thread: ThreadId,
}

/// The goals that are suspendable or abortable, in written order.
pub fn marked_goals<'a>(design: &'a Design, automaton: &Automaton) -> Vec<Marked<'a>> {
    let marked = |point: &Point| {
        let Op::Emit(Output::Began(node), _) = point.op else {
            return None;
        };
        let NodeKind::Goal(goal) = &design[node].kind else {
            return None;
        };
        goal.interruption.is_marked().then_some(Marked {
            node,
            goal,
            thread: point.thread,
        })
    };
    let mut goals = Vec::from_iter(automaton.points.iter().filter_map(marked));
    goals.sort_by_key(|it| (design[it.node].span, it.node));
    goals.dedup_by_key(|it| it.node);
    goals
}

impl<'a> Flow<'a> {
    fn register_value(&self, register: Register, value: u32) -> Expr {
        match register {
            Register::Active(_) | Register::ChildFailed(_) => truth(value == 1),
            Register::Aborted(_) | Register::Turn(_) => int(value.into()),
            Register::Phase(_) => self.store.phase.at(value as usize),
        }
    }

    pub fn guard(&self, w: &mut Writer, guard: &Guard) -> Expr {
        match guard {
            Guard::Is(register, values) => {
                let held = w.memory(Key::Register(*register));
                match &values[..] {
                    [first, .., last]
                        if values.len() > 2
                            && matches!(held.ty, Type::Int)
                            && values.iter().copied().eq(*first..=*last) =>
                    {
                        held.ge(&int((*first).into()))
                            .and(&held.le(&int((*last).into())))
                    }
                    _ => values.iter().fold(truth(false), |any, &value| {
                        w.junction(false, any, |_| {
                            held.eq(&self.register_value(*register, value))
                        })
                    }),
                }
            }
            Guard::Alive(thread) => w
                .memory(Key::Thread(*thread))
                .ne(&self.store.states.halted()),
            Guard::HoldsLock(thread) => {
                let parent = |it: &ThreadId| match self.automaton.threads[it.index()] {
                    Thread::Child { parent, .. } => Some(parent),
                    Thread::First | Thread::Main(_) | Thread::Methods(_) => None,
                };
                let (lockers, none) = (self.lockers(), zero(&Type::Locks));
                let around =
                    std::iter::successors(Some(*thread), parent).filter(|it| lockers.contains(it));
                match lockers.is_empty() {
                    true => w.memory(Key::Ledger).get("held").ne(&none),
                    false => around.fold(truth(false), |any, it| {
                        any.or(&w.memory(Key::ThreadLocks(it)).ne(&none))
                    }),
                }
            }
            Guard::Holds(condition) => w.condition(condition),
            Guard::Not(inner) => !self.guard(w, inner),
            Guard::All(parts) | Guard::Any(parts) => {
                let all = matches!(guard, Guard::All(_));
                parts.iter().fold(truth(all), |so_far, part| {
                    w.junction(all, so_far, |w| self.guard(w, part))
                })
            }
        }
    }

    pub fn control(&self, w: &mut Writer, control: &Control) {
        match control {
            &Control::Set(register, value) => {
                w.set(
                    &w.memory(Key::Register(register)),
                    self.register_value(register, value),
                );
                // What the host has asked for lapses with the goal.
                if let (Register::Active(node), 0) = (register, value)
                    && let NodeKind::Goal(d::Goal {
                        interruption: marks,
                        ..
                    }) = &self.model.design[node].kind
                {
                    let requests = [
                        (marks.suspendable, Key::Held(node)),
                        (marks.abortable, Key::ToAbort(node)),
                    ];
                    for (_, request) in requests.into_iter().filter(|request| request.0) {
                        w.set(&w.memory(request), truth(false));
                    }
                }
            }
            Control::Put(thread, pause) => {
                let states = &self.store.states;
                w.set(
                    &w.memory(Key::Thread(*thread)),
                    pause.map_or(states.halted(), |pause| states.at(pause)),
                );
            }
            Control::Bind(fields) => {
                for (binder, value) in fields {
                    let value = self.argument(w, *binder, value);
                    w.set(&w.memory(Key::Slot(Slot::Binder(*binder))), value);
                }
            }
            Control::Note(_) => {}
        }
    }

    pub fn switch_threads(&mut self, w: &mut Writer<'a>, id: PointId, switch: &Switch) {
        match switch {
            Switch::Choose(ways) => self.choose_way(w, id, ways),
            Switch::Resume(thread) => self.by_pause(w, *thread, true),
            Switch::Unwind(thread) => self.by_pause(w, *thread, false),
            Switch::Unwound => self.by_caller(w, self.automaton[id].routine, |call| call.unwind),
            Switch::Yield => w.give(self.step(Answer::Continue, None)),
        }
    }

    /// Goes on from the pause where the thread rests, or else unwinds from there.
    fn by_pause(&mut self, w: &mut Writer<'a>, thread: ThreadId, resumes: bool) {
        let (store, automaton) = (self.store, self.automaton);
        let targets = |is_wanted: &dyn Fn(PointId) -> bool| {
            let pauses = store.states.points.iter().filter(|&&id| is_wanted(id));
            Vec::from_iter(pauses.filter_map(|&id| match automaton[id].op {
                Op::Pause(_, next) => Some((
                    store.states.at(id),
                    if resumes { next } else { automaton[id].unwind? },
                )),
                _ => None,
            }))
        };
        let (is_shared, impossible) = (
            |id| store.sharing.is_shared(id),
            vec![w.fault("protocol", &store.agent_place())],
        );
        let mut others = impossible.clone();
        if resumes {
            let is_alive = self.guard(w, &Guard::Alive(thread));
            w.give_if(!is_alive, self.step(Answer::Wait, None));
        }
        if !targets(&|id| automaton[id].thread == thread && is_shared(id)).is_empty() {
            w.set(&store.stepping(), position(thread));
            if resumes {
                let in_tree = self.once("step in tree".into(), |flow| {
                    let (mut w, rests) = (
                        store.writer(),
                        store.threads(&store.this).cell(&store.stepping()),
                    );
                    flow.switch(
                        &mut w,
                        &rests,
                        targets(&|id| is_shared(id) && store.sharing.original(id) == id),
                        Some(impossible),
                    );
                    w.finish(Name::free("step in tree"))
                        .fallible(&flow.step_type())
                        .doc("For a thread that rests in a tree that threads share.")
                });
                others = vec![Stmt::Return(Some(in_tree.call(&[])))];
            }
        }
        let own = targets(&|id| automaton[id].thread == thread && !(resumes && is_shared(id)));
        self.switch(w, &w.memory(Key::Thread(thread)), own, Some(others));
    }

    /// Whether the host holds any goal of this one's behaviour.
    fn is_held(&self, w: &Writer, goal: NodeId) -> Expr {
        let (goals, places) = (
            marked_goals(self.model.design, self.automaton),
            &self.store.places,
        );
        let behaviour = goals
            .iter()
            .find(|it| it.node == goal)
            .and_then(|it| places.behaviour_of(it.thread));
        let holdable = goals.iter().filter(|it| {
            it.goal.interruption.suspendable && places.behaviour_of(it.thread) == behaviour
        });
        holdable.fold(truth(false), |any, it| {
            any.or(&w.memory(Key::Held(it.node)))
        })
    }

    /// What is due, and what the host has asked for, comes first. Threads take turns.
    fn choose_way(&mut self, w: &mut Writer<'a>, id: PointId, ways: &[Way]) {
        let request = |way: &Way| match way.mover {
            Mover::Timeout(node) => Some((0, self.is_due(w, node))),
            Mover::HostAborts(goal) => Some((1, w.memory(Key::ToAbort(goal)))),
            Mover::HostSuspends(goal) => Some((2, w.memory(Key::Held(goal)))),
            Mover::Resume(goal) => Some((3, !self.is_held(w, goal))),
            Mover::Thread(_) => None,
        };
        let mut requests = Vec::from_iter(ways.iter().filter_map(|way| Some((request(way)?, way))));
        requests.sort_by_key(|request| request.0.0);
        for ((_, wanted), way) in requests {
            let test = w.junction(true, wanted, |w| self.guard(w, &way.guard));
            if !(self.is_searched && self.model.design.has_locks()) {
                self.go_to_if(w, test, way.next);
                continue;
            }
            let (to_defer, is_heeding) = self.deferral();
            w.when(test, |w| {
                w.when(to_defer.eq(&int(0)), |w| {
                    w.set(&is_heeding, truth(true));
                    self.go_to(w, way.next);
                });
                w.set(&to_defer, to_defer.minus(&int(1)));
            });
        }
        let (threads, waits) = (thread_ways(ways), self.step(Answer::Wait, None));
        match threads[..] {
            [] => return w.give(waits),
            [only] => {
                let can_step = self.guard(w, &only.guard);
                // The thread's own method sees to it that it is alive.
                let is_seen_to = matches!(self.automaton[only.next].op, Op::Switch(Switch::Resume(thread))
                    if can_step.same(&self.guard(w, &Guard::Alive(thread))));
                if !is_seen_to {
                    w.give_if(!can_step, waits);
                }
                return self.go_to(w, only.next);
            }
            _ => {}
        }
        let open = w.bind("open", zero(&Type::Bool.array(threads.len())));
        for (position, way) in threads.iter().enumerate() {
            let can_step = self.guard(w, &way.guard);
            w.set(&open.cell(&count(position)), can_step);
        }
        let (rota, options) = (
            count(rotas(self.automaton).partition_point(|&it| it < id)),
            Expr::new(Kind::Flags(open), Type::Options),
        );
        let doc = "The thread that steps, or -1 if none can. It is suggested that they take turns.";
        let chosen = self.helper(
            "choose thread",
            doc,
            [("rota", &rota), ("options", &options)],
            |flow, w, [rota, options]| {
                let (search, last) = (
                    flow.search().expect("threads are searched"),
                    flow.next_turns(w).cell(rota),
                );
                let (count, passed) = (
                    w.bind("count", w.options_up_to(options, &int(i64::MAX))),
                    w.bind("passed", w.options_up_to(options, &last)),
                );
                w.give_if(count.eq(&int(0)), int(-1));
                let thread = w.bind(
                    "thread",
                    w.decide(
                        Some(&search),
                        "thread",
                        options,
                        &passed.modulo(&count),
                        &flow.store.agent_place(),
                    ),
                );
                w.when(
                    search.get("attempts").eq(&int(0)).and(&count.gt(&int(1))),
                    |w| w.set(&last, thread.clone()),
                );
                w.give(thread);
            },
        );
        let (chosen, none) = (w.bind("thread", chosen), vec![Stmt::Return(Some(waits))]);
        self.switch(
            w,
            &chosen,
            (0..)
                .map(int)
                .zip(threads.iter().map(|way| way.next))
                .collect(),
            Some(none),
        );
    }

    /// How many time-outs and requests this attempt must still pass over, and whether an attempt has
    /// heeded one. The proof lets the agent go on where a lock refuses these, so a controller must too.
    pub fn deferral(&self) -> (Expr, Expr) {
        (
            self.store.scratch("to_defer", "", Type::Int),
            self.store.scratch("is_heeding", "", Type::Bool),
        )
    }

    /// The turns as they will be, if this step changes anything.
    pub fn next_turns(&self, w: &Writer) -> Expr {
        self.store.scratch("turns", "", w.memory(Key::Turns).ty)
    }

    /// The enum of the marked goals, if there are any, and the methods that take one.
    pub fn goal_interface(&self) -> Option<(Rc<Decl>, Vec<Func>)> {
        let (store, goals) = (self.store, marked_goals(self.model.design, self.automaton));
        goals.first()?;
        let member = |it: &Marked| {
            Member::new(
                Name::free(&it.goal.name.text),
                doc(&it.goal.name, &format!("{}.", store.places.source(it.node))),
                Type::Unit,
            )
        };
        let decl = Decl::new(
            Shape::Enum,
            Name::free("goal"),
            store.home,
            Visibility::Public,
        );
        let decl = decl.with(
            "The goals that the design marks `suspendable` or `abortable`.",
            goals.iter().map(member),
        );
        let goal = local("goal", decl.ty());
        let method = |name: &'static str, pass, doc: &str, arm: &dyn Fn(&mut Writer, &Marked)| {
            let mut w = store.writer();
            let arms = goals
                .iter()
                .enumerate()
                .map(|(position, it)| (vec![decl.at(position)], w.block(|w| arm(w, it))))
                .collect();
            w.choose(&goal, arms, None);
            w.finish(name)
                .exposed(Access::Public, &[(&store.this, pass), (&goal, Pass::Value)])
                .doc(doc)
        };
        let is_active =
            |w: &Writer, it: &Marked| w.memory(Key::Register(Register::Active(it.node)));
        let request = |w: &mut Writer, it: &Marked, is_allowed: bool, key| {
            if is_allowed {
                w.set(&w.memory(key), is_active(w, it));
            }
            w.give(if is_allowed {
                w.memory(key)
            } else {
                truth(false)
            });
        };
        let lapses = "\n\nIt takes effect at the first step where the design allows it, and lapses if the plan ends before that.";
        let methods = vec![
            method(
                "phase",
                Pass::Shared,
                "What the goal's plan is doing.",
                &|w, it| {
                    let phase = w.memory(Key::Register(Register::Phase(
                        store.places.behaviour_of(it.thread).unwrap_or_default(),
                    )));
                    w.give(is_active(w, it).select(&phase, &store.phase.value("off")));
                },
            ),
            method(
                "suspend",
                Pass::Mutable,
                &format!(
                    "Asks to suspend the goal until `resume`. False if it is not `suspendable`, or its plan is not active.{lapses}"
                ),
                &|w, it| request(w, it, it.goal.interruption.suspendable, Key::Held(it.node)),
            ),
            method(
                "resume",
                Pass::Mutable,
                "Withdraws `suspend`, and says whether there was anything to withdraw.\n\nThe goal resumes once nothing more urgent runs and its `resume when` holds.",
                &|w, it| {
                    if !it.goal.interruption.suspendable {
                        return w.give(truth(false));
                    }
                    let was_held = w.bind("was held", w.memory(Key::Held(it.node)));
                    w.set(&w.memory(Key::Held(it.node)), truth(false));
                    w.give(was_held);
                },
            ),
            method(
                "abort",
                Pass::Mutable,
                &format!(
                    "Asks to abort the goal's plan. False if it is not `abortable`, or its plan is not active.{lapses}"
                ),
                &|w, it| request(w, it, it.goal.interruption.abortable, Key::ToAbort(it.node)),
            ),
        ];
        Some((decl, methods))
    }
}
