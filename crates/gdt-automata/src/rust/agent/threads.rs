//! The code of an agent's scheduler, and the methods by which a host interrupts its goals.

use gdt_core::design::*;

use super::flow::Flow;
use super::store::Key;
use crate::automaton::{
    Automaton, Control, Guard, Mover, Op, Output, Phase, Point, PointId, Register, Switch, Thread,
    ThreadId, Way,
};
use crate::rust::layout::{Function, Stmt, container, declaration, line, list, member};
use crate::rust::names::Namer;
use crate::rust::shared::PLAIN_ENUM;
use crate::rust::writer::{Code, Writer};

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

/// The goals that are suspendable or abortable.
pub fn marked_goals<'a>(design: &'a Design, automaton: &Automaton) -> Vec<(NodeId, &'a Goal)> {
    let marked = |register| match register {
        Register::Active(node) => match &design[node].kind {
            NodeKind::Goal(goal) if goal.interruption.is_marked() => Some((node, goal)),
            _ => None,
        },
        _ => None,
    };
    let mut goals: Vec<_> = automaton
        .registers()
        .into_keys()
        .filter_map(marked)
        .collect();
    goals.sort_by_key(|goal| design[goal.0].span);
    goals
}

pub fn phase_variant(phase: Phase) -> (&'static str, &'static str) {
    match phase {
        Phase::Off => ("Off", "It has not begun, or it has ended."),
        Phase::Running => ("Running", "Its threads take steps."),
        Phase::Fresh => (
            "Resumed",
            "It runs again, and takes a step before it can be suspended.",
        ),
        Phase::Suspending => ("Suspending", "Its suspend methods are running."),
        Phase::Suspended => ("Suspended", "Only its continuing goals take steps."),
        Phase::Resuming => (
            "Resuming",
            "Its resume methods and in-conditions are running.",
        ),
        Phase::Aborting => (
            "Aborting",
            "The host has aborted it, and its abort methods are running.",
        ),
    }
}

impl<'a> Flow<'a> {
    fn register_value(&self, register: Register, value: u32) -> Code {
        match register {
            Register::Active(_) | Register::ChildFailed(_) => Code::truth(value == 1),
            Register::Aborted(_) | Register::Turn(_) => Code::integer(value.into()),
            Register::Phase(_) => {
                let variant = phase_variant(Phase::ALL[value as usize]).0;
                Code::new(format!("{}::{variant}", self.store.phase), "")
            }
        }
    }

    /// Whether the guard has the value `truth`.
    pub fn guard(&self, w: &mut Writer, guard: &Guard, truth: bool) -> Code {
        let flag = |text: String| Code::new(text, "bool");
        match guard {
            Guard::Is(register, values) => {
                values.iter().fold(Code::truth(!truth), |so_far, &value| {
                    let sides = [
                        Code::new(self.field(Key::Register(*register)), ""),
                        self.register_value(*register, value),
                    ];
                    w.junction(!truth, so_far, |w| {
                        w.compare(sides, if truth { "==" } else { "!=" })
                    })
                })
            }
            Guard::Alive(thread) => flag(format!(
                "{}.is_{}()",
                self.field(Key::Thread(*thread)),
                if truth { "some" } else { "none" }
            )),
            Guard::HoldsLock(_) => flag(format!(
                "{}self.locks().is_empty()",
                if truth { "!" } else { "" }
            )),
            Guard::Holds(condition) => w.condition(condition, truth),
            Guard::Not(inner) => self.guard(w, inner, !truth),
            Guard::All(parts) | Guard::Any(parts) => {
                let all = matches!(guard, Guard::All(_)) == truth;
                parts.iter().fold(Code::truth(all), |so_far, part| {
                    w.junction(all, so_far, |w| self.guard(w, part, truth))
                })
            }
        }
    }

    pub fn control(&self, w: &mut Writer, control: &Control) {
        match control {
            &Control::Set(register, value) => {
                w.assign(
                    self.field(Key::Register(register)),
                    self.register_value(register, value),
                );
                // What the host has asked for lapses with the goal.
                if let (Register::Active(node), 0) = (register, value)
                    && let NodeKind::Goal(Goal {
                        interruption: marks,
                        ..
                    }) = &self.model.design[node].kind
                {
                    let requests = [
                        (marks.suspendable, Key::Held(node)),
                        (marks.abortable, Key::ToAbort(node)),
                    ];
                    for (_, request) in requests.into_iter().filter(|request| request.0) {
                        w.assign(self.field(request), Code::truth(false));
                    }
                }
            }
            Control::Put(thread, pause) => self.put(w, *thread, *pause),
            Control::Bind(fields) => {
                for (binder, value) in fields {
                    let value = w.expr(value);
                    w.assign(format!("self.{}", self.store.binder(*binder)), value);
                }
            }
            Control::Note(_) => {}
        }
    }

    pub fn put(&self, w: &mut Writer, thread: ThreadId, pause: Option<PointId>) {
        let value = pause.map_or("None".into(), |pause| {
            format!("Some({})", self.states.path(pause))
        });
        w.assign(self.field(Key::Thread(thread)), Code::new(value, ""));
    }

    pub fn switch_threads(
        &mut self,
        w: &mut Writer<'a>,
        id: PointId,
        switch: &Switch,
    ) -> Option<PointId> {
        match switch {
            Switch::Choose(ways) => self.choose_way(w, id, ways),
            Switch::Resume(thread) => self.by_pause(w, *thread, |pause| pause.op.targets().pop()),
            Switch::Unwind(thread) => self.by_pause(w, *thread, |pause| pause.unwind),
            Switch::Unwound => self.by_caller(w, self.automaton[id].routine, |call| call.unwind),
            Switch::Yield => self.rest(w, Automaton::START, "Step::Continue"),
        }
    }

    /// Goes to the point that `target` gives for the pause where the thread rests.
    fn by_pause(
        &mut self,
        w: &mut Writer<'a>,
        thread: ThreadId,
        target: impl Fn(&Point) -> Option<PointId>,
    ) -> Option<PointId> {
        let (automaton, mut arms) = (self.automaton, Vec::new());
        for id in automaton.ids().filter(|&id| automaton[id].thread == thread) {
            if let (Op::Pause(..), Some(target)) = (&automaton[id].op, target(&automaton[id])) {
                arms.push((
                    line(format!("Some({})", self.states.path(id))),
                    self.arm(w, target),
                ));
            }
        }
        if arms.is_empty() {
            w.line(self.impossible());
        } else {
            arms.push((line("_"), vec![line(self.impossible())]));
            w.body
                .push(Stmt::Match(self.field(Key::Thread(thread)), arms));
        }
        None
    }

    /// What the host has asked for comes first. Threads take turns.
    fn choose_way(&mut self, w: &mut Writer<'a>, id: PointId, ways: &[Way]) -> Option<PointId> {
        let request = |way: &Way| match way.mover {
            Mover::HostAborts(goal) => Some((0, self.field(Key::ToAbort(goal)))),
            Mover::HostSuspends(goal) => Some((1, self.field(Key::Held(goal)))),
            Mover::Resume(goal) => Some((2, format!("!{}", self.field(Key::Held(goal))))),
            Mover::Thread(_) | Mover::Timeout(_) => None,
        };
        let mut requests: Vec<_> = ways
            .iter()
            .filter_map(|way| Some((request(way)?, way)))
            .collect();
        requests.sort_by_key(|request| request.0.0);
        for ((_, wanted), way) in requests {
            let test = w.junction(true, Code::new(wanted, "bool"), |w| {
                self.guard(w, &way.guard, true)
            });
            self.go_to_if(w, test.text, way.next);
        }
        let threads = thread_ways(ways);
        match threads[..] {
            [] => return self.rest(w, Automaton::START, "Step::Wait"),
            [only] => return Some(only.next),
            _ => {}
        }
        let open = w
            .declare(
                "open",
                true,
                "",
                line(format!("[false; {}]", threads.len())),
            )
            .text;
        for (position, way) in threads.iter().enumerate() {
            let can_step = self.guard(w, &way.guard, true);
            w.assign(format!("{open}[{position}]"), can_step);
        }
        let rota = rotas(self.automaton).binary_search(&id).unwrap_or_default();
        let place = w.place(self.model.design[self.automaton.agent].name.span);
        let targets: Vec<_> = threads.iter().map(|way| way.next).enumerate().collect();
        self.switch(
            w,
            format!("choose_thread(arbiter, {rota}, {open}, {place})?"),
            &targets,
        )
    }

    /// The public types and methods that only an agent with threads has.
    pub fn thread_interface(&self) -> (Vec<String>, Vec<Function>) {
        if !self.automaton.is_threaded() {
            return Default::default();
        }
        let phases = Phase::ALL
            .map(phase_variant)
            .map(|(name, doc)| member(doc, name));
        let head = format!("pub enum {}", self.store.phase);
        let mut types = vec![declaration(
            "What a behaviour, and its marked goal, is doing.",
            &[PLAIN_ENUM, "#[non_exhaustive]"],
            &head,
            &phases,
        )];
        let mut methods = self.thread_methods();
        let goals = marked_goals(self.model.design, self.automaton);
        if !goals.is_empty() {
            let mut names = Namer::without("ALL");
            let goals: Vec<_> = goals
                .into_iter()
                .map(|(node, goal)| (node, goal, names.camel(&goal.name.text)))
                .collect();
            types.extend(self.goal_type(&goals));
            methods.extend(self.goal_methods(&goals));
        }
        (types, methods)
    }

    fn thread_methods(&self) -> Vec<Function> {
        let threads = (1..self.automaton.threads.len() as u32).map(ThreadId);
        let mut body = vec![line(format!("let mut all = [None; {}];", threads.len()))];
        body.extend(threads.enumerate().map(|(position, thread)| {
            Stmt::Assign(
                format!("all[{position}]"),
                Box::new(line(self.field(Key::Thread(thread)))),
            )
        }));
        body.push(line("all.into_iter().flatten()"));
        let idle = vec![line(
            "self.state == State::Ready && self.threads().next().is_none()",
        )];
        vec![
            Function::new(
                "pub fn threads",
                &["&self"],
                "impl Iterator<Item = State>",
                body,
            )
            .doc("The last pause of each thread that has begun and not ended."),
            Function::new("pub fn is_idle", &["&self"], "bool", idle)
                .doc("Whether it is between behaviours, with none running or suspended."),
        ]
    }

    fn goal_type(&self, goals: &[(NodeId, &Goal, String)]) -> [String; 2] {
        let name = &self.store.goal;
        let variant = |(node, goal, name): &(_, &Goal, String)| {
            member(
                self.model
                    .doc(&goal.name, &format!("{}.", self.states.source(*node))),
                name,
            )
        };
        let variants: Vec<_> = goals.iter().map(variant).collect();
        let paths: Vec<_> = goals
            .iter()
            .map(|goal| format!("Self::{}", goal.2))
            .collect();
        let all = list(
            1,
            "Each of them.",
            &format!("pub const ALL: [Self; {}]", goals.len()),
            &paths,
        );
        let doc = "The goals that the design marks `suspendable` or `abortable`.";
        [
            declaration(doc, &[PLAIN_ENUM], &format!("pub enum {name}"), &variants),
            container("", &format!("impl {name}"), &[all]),
        ]
    }

    fn goal_methods(&self, goals: &[(NodeId, &Goal, String)]) -> Vec<Function> {
        let (ty, active) = (&self.store.goal, |node| {
            self.field(Key::Register(Register::Active(node)))
        });
        let method = |name: &str,
                      receiver,
                      returns: &str,
                      arm: &dyn Fn(NodeId, &Interruption) -> Vec<Stmt>| {
            let arms = goals.iter().map(|(node, goal, variant)| {
                (
                    line(format!("{ty}::{variant}")),
                    arm(*node, &goal.interruption),
                )
            });
            let body = vec![Stmt::Match("goal".into(), arms.collect())];
            Function::new(
                format!("pub fn {name}"),
                &[receiver, &format!("goal: {ty}")],
                returns,
                body,
            )
        };
        let request = |allowed: bool, key: Key, node| match allowed {
            true => vec![
                Stmt::Assign(self.field(key), Box::new(line(active(node)))),
                line(self.field(key)),
            ],
            false => vec![line("false")],
        };
        let phase = |node, _: &Interruption| {
            let phase = self.field(Key::Register(Register::Phase(self.behaviour_of(node))));
            let arms = [
                ("true", phase),
                ("false", format!("{}::Off", self.store.phase)),
            ];
            vec![Stmt::Match(
                active(node),
                arms.map(|(test, value)| (line(test), vec![line(value)]))
                    .into(),
            )]
        };
        let let_go = |node, marks: &Interruption| match marks.suspendable {
            true => vec![line(format!(
                "core::mem::take(&mut {})",
                self.field(Key::Held(node))
            ))],
            false => vec![line("false")],
        };
        vec![
            method("phase", "&self", &self.store.phase, &phase).doc("What the goal's plan is doing."),
            method("suspend", "&mut self", "bool", &|node, marks| request(marks.suspendable, Key::Held(node), node)).doc(
                "Asks to suspend the goal until [`Self::resume`]. False if it is not `suspendable`, or its plan is not active.\n\n\
                It takes effect at the first step where the design allows it, and lapses if the plan ends before that."),
            method("resume", "&mut self", "bool", &let_go).doc(
                "Withdraws [`Self::suspend`], and says whether there was anything to withdraw.\n\n\
                The goal resumes once nothing more urgent runs and its `resume when` holds."),
            method("abort", "&mut self", "bool", &|node, marks| request(marks.abortable, Key::ToAbort(node), node)).doc(
                "Asks to abort the goal's plan. False if it is not `abortable`, or its plan is not active.\n\n\
                It takes effect at the first step where the design allows it, and lapses if the plan ends before that."),
        ]
    }

    /// A marked goal is run by its behaviour's main thread.
    fn behaviour_of(&self, goal: NodeId) -> usize {
        let begins =
            |point: &&Point| matches!(point.op, Op::Emit(Output::Began(node), _) if node == goal);
        match self
            .automaton
            .points
            .iter()
            .find(begins)
            .map(|point| self.automaton.threads[point.thread.index()])
        {
            Some(Thread::Main(behaviour)) => behaviour,
            _ => unreachable!("a marked goal is in no `par` and no method"),
        }
    }
}
