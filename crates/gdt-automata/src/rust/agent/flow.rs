//! The automaton as methods that call one another. Each runs to the end of the step.
//!
//! A point that several others lead to is a method, so nothing is written twice. What is only there
//! to be checked is left out: the proof has dealt with it.

use std::collections::{BTreeMap, VecDeque};

use gdt_core::design::*;
use gdt_core::fault::FaultKind;
use gdt_core::value::Value;

use super::actions::Actions;
use super::monitor;
use super::states::States;
use super::store::{Key, Store};
use crate::automaton::{
    Automaton, Checks, Control, Liveness, Op, Output, Pause, Point, PointId, Routine, Slot, Switch,
    Test, ThreadId,
};
use crate::rust::layout::{Function, Stmt, line};
use crate::rust::model::Model;
use crate::rust::writer::{Code, Writer};

pub const STEP_PARAMETERS: [&str; 3] = [
    "&mut self",
    "env: &Environment",
    "arbiter: &mut impl Arbiter",
];

pub struct Flow<'a> {
    pub model: &'a Model<'a>,
    pub store: &'a Store<'a>,
    pub automaton: &'a Automaton,
    pub states: &'a States<'a>,
    pub actions: &'a Actions<'a>,
    pub liveness: Liveness,
    pub functions: Vec<Function>,
    pub claims: monitor::Claims,
    /// For each point, the first from there on that does something.
    effective: Vec<PointId>,
    arrivals: Vec<usize>,
    callers: BTreeMap<Routine, Vec<PointId>>,
    methods: BTreeMap<PointId, String>,
    unwritten: VecDeque<PointId>,
}

impl<'a> Flow<'a> {
    pub fn new(
        model: &'a Model<'a>,
        store: &'a Store<'a>,
        automaton: &'a Automaton,
        states: &'a States<'a>,
        actions: &'a Actions<'a>,
    ) -> Self {
        let liveness = Liveness::new(model.design, automaton, Checks::None);
        let effective = |mut id: PointId| loop {
            id = match &automaton[id].op {
                Op::Emit(output, next)
                    if does_nothing(model.design, output, liveness.after(id))
                        && !(store.is_watched && monitor::is_watched(output)) =>
                {
                    *next
                }
                Op::Test {
                    test: Test::Holds(formula),
                    yes,
                    no,
                } => match model.known(&formula.expr) {
                    Some(Value::Bool(holds)) => *if holds { yes } else { no },
                    _ => return id,
                },
                _ => return id,
            };
        };
        let effective: Vec<PointId> = automaton.ids().map(effective).collect();
        let (mut arrivals, mut callers) = (vec![0; effective.len()], BTreeMap::<_, Vec<_>>::new());
        for id in automaton.ids().filter(|id| effective[id.index()] == *id) {
            for target in automaton[id].targets() {
                arrivals[effective[target.index()].index()] += 1;
            }
            match automaton[id].op {
                Op::Use { tree, .. } => callers.entry(Routine::Tree(tree)).or_default().push(id),
                Op::RunPlan { tree, position, .. } => callers
                    .entry(Routine::Plan(tree, position))
                    .or_default()
                    .push(id),
                _ => {}
            }
        }
        let (functions, methods, unwritten) = Default::default();
        Self {
            model,
            store,
            automaton,
            states,
            actions,
            liveness,
            functions,
            claims: monitor::Claims::default(),
            effective,
            arrivals,
            callers,
            methods,
            unwritten,
        }
    }

    pub fn writer(&self) -> Writer<'a> {
        Writer::new(self.model, Some(self.store))
    }

    /// Writes every method that the code so far calls.
    pub fn finish(&mut self) {
        while let Some(point) = self.unwritten.pop_front() {
            let mut w = self.writer();
            let mut next = self.op(&mut w, point);
            while let Some(point) = next.map(|point| self.effective[point.index()]) {
                if self.arrivals[point.index()] > 1 {
                    self.go_to(&mut w, point);
                    break;
                }
                next = self.op(&mut w, point);
            }
            let doc = self.automaton[point]
                .node
                .map(|node| format!("In {}.", self.states.source(node)));
            let function = Function::new(
                format!("fn {}", self.methods[&point]),
                &STEP_PARAMETERS,
                "Answer",
                w.body,
            );
            self.functions
                .push(function.doc(doc.unwrap_or_default()).inline());
        }
    }

    /// Ends a block with the rest of the step from `point`, in a few lines with no branch.
    pub fn go_to(&mut self, w: &mut Writer<'a>, point: PointId) {
        let mut point = self.effective[point.index()];
        while let Op::Emit(Output::Control(control @ (Control::Set(..) | Control::Put(..))), next) =
            &self.automaton[point].op
            && self.arrivals[point.index()] == 1
        {
            self.control(w, control);
            point = self.effective[next.index()];
        }
        let (op, node) = (&self.automaton[point].op, self.automaton[point].node);
        let is_short = match op {
            Op::Pause(..)
            | Op::Stop
            | Op::Fault(..)
            | Op::Emit(Output::Ended(_), _)
            | Op::Switch(Switch::Yield) => true,
            Op::Switch(Switch::Choose(ways)) => ways.is_empty(),
            Op::Perform {
                action, arguments, ..
            } => {
                self.arrivals[point.index()] == 1
                    && self.model.design[*action].pre_fault == FaultKind::Precondition
                    && self.model.design[*action].sends.is_none()
                    && arguments.iter().all(|a| self.model.known(a).is_some())
            }
            _ => false,
        };
        if is_short {
            self.op(w, point);
            return;
        }
        let name = self.methods.entry(point).or_insert_with(|| {
            self.unwritten.push_back(point);
            let (within, head) = (
                self.states.within(node),
                node.map_or("run", |node| self.states.head(node)),
            );
            self.store.methods.borrow_mut().snake(&match op {
                Op::Switch(Switch::Resume(thread)) => {
                    format!("step {}", self.store.thread_name(*thread))
                }
                Op::Switch(Switch::Unwind(thread)) => {
                    format!("unwind {}", self.store.thread_name(*thread))
                }
                _ if node.is_none() && self.automaton.is_threaded() => {
                    match self.automaton[point].thread {
                        ThreadId::FIRST => "schedule".into(),
                        thread => format!("run {}", self.store.thread_name(thread)),
                    }
                }
                Op::Test { .. } => format!("test {within}"),
                Op::Case(_) | Op::ChooseChild(..) | Op::Pick { .. } => {
                    format!("choose in {within}")
                }
                Op::Perform { .. } => format!("do {head}"),
                Op::Use { .. } => format!("use {head}"),
                Op::Return(_) => format!("leave {within}"),
                _ => format!("go on in {within}"),
            })
        });
        w.line(format!("self.{name}(env, arbiter)"));
    }

    /// The same, as the body of a `match` arm.
    pub fn arm(&mut self, w: &mut Writer<'a>, point: PointId) -> Vec<Stmt> {
        w.nested(2, |w| self.go_to(w, point)).0
    }

    /// Leaves for `point` if the test holds.
    pub fn go_to_if(&mut self, w: &mut Writer<'a>, test: String, point: PointId) {
        let (mut body, ()) = w.nested(1, |w| self.go_to(w, point));
        if let Some(Stmt::Line(value)) = body.last_mut() {
            *value = format!("return {value};");
        }
        w.body.push(Stmt::If(test, body));
    }

    /// Ends a block with a `match` on a position among the targets.
    pub fn switch(
        &mut self,
        w: &mut Writer<'a>,
        value: String,
        targets: &[(usize, PointId)],
    ) -> Option<PointId> {
        let Some((last, others)) = targets.split_last() else {
            w.line(self.impossible());
            return None;
        };
        if others.is_empty() {
            self.go_to(w, last.1);
            return None;
        }
        let mut arms: Vec<_> = others
            .iter()
            .map(|(position, target)| (line(position.to_string()), self.arm(w, *target)))
            .collect();
        arms.push((line("_"), self.arm(w, last.1)));
        w.body.push(Stmt::Match(value, arms));
        None
    }

    /// Notes that `call` is the running call of the routine.
    pub fn record_call(&self, w: &mut Writer, routine: Routine, call: PointId) {
        let callers = &self.callers[&routine];
        if let (Ok(position), 2..) = (callers.binary_search(&call), callers.len()) {
            w.line(format!(
                "self.{} = {position};",
                self.store.slot(Slot::Caller(routine))
            ));
        }
    }

    /// Goes to the point that `target` gives for the running call of the routine.
    pub fn by_caller(
        &mut self,
        w: &mut Writer<'a>,
        routine: Routine,
        target: impl Fn(&Point) -> Option<PointId>,
    ) -> Option<PointId> {
        let callers = self.callers[&routine].iter().enumerate();
        let targets: Vec<_> = callers
            .filter_map(|(position, &call)| Some((position, target(&self.automaton[call])?)))
            .collect();
        let slot =
            (targets.len() > 1).then(|| format!("self.{}", self.store.slot(Slot::Caller(routine))));
        self.switch(w, slot.unwrap_or_default(), &targets)
    }

    /// Writes one point. Answers with the next, unless the block is ended.
    fn op(&mut self, w: &mut Writer<'a>, id: PointId) -> Option<PointId> {
        let point = &self.automaton[id];
        if self.store.is_watched {
            self.watch(w, id);
        }
        match &point.op {
            Op::Poll { .. } => unreachable!("refused"),
            Op::Emit(output, next)
                if does_nothing(self.model.design, output, self.liveness.after(id)) =>
            {
                Some(*next)
            }
            Op::Pause(pause, _) => {
                let answer = if let Pause::Await | Pause::Trigger = pause {
                    "Step::Wait"
                } else {
                    "Step::Continue"
                };
                if point.thread == ThreadId::FIRST {
                    return self.rest(w, id, answer);
                }
                self.put(w, point.thread, Some(id));
                self.rest(w, Automaton::START, answer)
            }
            Op::Emit(Output::Ended(achieved), next) => self.end_run(w, *achieved, *next),
            Op::Switch(switch) => self.switch_threads(w, id, switch),
            Op::Stop => unreachable!("a run's end comes first"),
            Op::Fault(kind, span) => {
                debug_assert_eq!(*kind, FaultKind::Ns);
                w.line(format!("fault(FaultKind::Ns, {})", w.place(*span)));
                None
            }
            Op::Emit(output, next) => {
                self.output(w, id, output);
                Some(*next)
            }
            Op::Test { test, yes, no } => {
                let test = self.test(w, test);
                match yes == no {
                    true => w.discard(Code::new(test, "bool")),
                    false => self.go_to_if(w, test, *yes),
                }
                Some(*no)
            }
            Op::Case(arms) => self.case(w, id, arms),
            Op::ChooseChild(group, children) => self.choose_child(w, *group, children),
            Op::Pick {
                binder,
                condition,
                found,
                none,
            } => self.pick(w, *binder, condition, *found, *none),
            Op::Perform {
                action, arguments, ..
            } => {
                let answer = self.perform(w, *action, arguments, point.node);
                self.rest(w, id, &answer)
            }
            Op::Use {
                tree,
                values,
                entry,
                ..
            } => {
                self.pass_arguments(w, id, values);
                self.record_call(w, Routine::Tree(*tree), id);
                Some(*entry)
            }
            &Op::RunPlan { tree, position, .. } => {
                self.record_call(w, Routine::Plan(tree, position), id);
                self.by_caller(w, Routine::Tree(tree), |call| call.op.plan_at(position))
            }
            Op::Return(success) => {
                self.by_caller(w, point.routine, |call| call.op.after_return(*success))
            }
        }
    }

    /// Ends the step in the state of this pause or action.
    pub fn rest(&self, w: &mut Writer, at: PointId, answer: &str) -> Option<PointId> {
        set_state(w, &self.states.path(at));
        w.line(format!("Ok({answer})"));
        None
    }

    fn end_run(&mut self, w: &mut Writer<'a>, achieved: bool, mut at: PointId) -> Option<PointId> {
        while let Op::Emit(output, next) = &self.automaton[at].op {
            self.output(w, at, output);
            at = *next;
        }
        if let Op::Test { .. } = self.automaton[at].op {
            self.go_to(w, at);
            return None;
        }
        let Op::Stop = self.automaton[at].op else {
            return self.rest(w, Automaton::START, "Step::Continue");
        };
        let ending = if achieved { "Achieved" } else { "Failed" };
        set_state(w, &format!("State::{ending}"));
        w.line(format!("finished(Ending::{ending})"));
        None
    }

    /// The value of a `match` arm that no run comes to.
    pub fn impossible(&self) -> String {
        let place = self
            .model
            .place(self.model.design[self.automaton.agent].name.span);
        format!("fault(FaultKind::Protocol, {place})")
    }

    /// The path of a field of the memory.
    pub fn field(&self, key: Key) -> String {
        format!("self.{}", self.store.field(key))
    }
}

fn set_state(w: &mut Writer, state: &str) {
    w.body
        .push(Stmt::Assign("self.state".into(), Box::new(line(state))));
}

fn does_nothing(design: &Design, output: &Output, live: &[Slot]) -> bool {
    match output {
        Output::StartTimer(..)
        | Output::Require(..)
        | Output::Began(_)
        | Output::Achieved(_)
        | Output::Failed(_)
        | Output::BeginVariant(_)
        | Output::Descend(..)
        | Output::Round(_)
        | Output::Control(Control::Note(_)) => true,
        Output::Save(node, vars) => !vars
            .iter()
            .any(|&var| live.contains(&Slot::Saved(*node, var))),
        Output::SetLocal(var, _) => design[*var].ghost,
        Output::Control(_)
        | Output::Ended(_)
        | Output::Lock(_)
        | Output::Unlock(_)
        | Output::BeginGroup(_)
        | Output::BeginFor { .. }
        | Output::Advance(_) => false,
    }
}
