//! The automaton as methods that call one another. Each runs to the end of the step.
//!
//! A point that several others lead to is a method, so nothing is written twice. What is only there
//! to be checked is left to the monitors.

use std::collections::BTreeMap;

use gdt_automata::automaton::{
    Automaton, Checks, Control, Liveness, Op, Output, Pause, Phase, Point, PointId, Register,
    Routine, Slot, Switch, Test, Thread, ThreadId,
};
use gdt_core::design::{self as d, BinderId, TreeId};
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::actions::performed;
use super::store::{Key, Store, position};
use crate::ir::{self, *};
use crate::lower::model::{Func, Model};
use crate::lower::monitor::Gap;
use crate::lower::writer::Writer;

/// Deeper blocks become methods.
const MOST_NESTED: usize = 3;
/// A longer chain of calls is cut by a jump, so that the stack stays small.
const MOST_CALLS: usize = 40;

pub struct Flow<'a> {
    pub model: &'a Model<'a>,
    pub store: &'a Store<'a>,
    pub automaton: &'a Automaton,
    pub liveness: Liveness,
    /// What the monitor passes over.
    pub gaps: Vec<Gap>,
    /// A refused step is tried again with other choices.
    pub is_searched: bool,
    /// For each point, the first from there on that does something, and is in no later copy of a tree.
    effective: Vec<PointId>,
    arrivals: Vec<usize>,
    pub callers: BTreeMap<Routine, Vec<PointId>>,
    /// Each with its longest chain of calls, or `None` while it is being written.
    methods: FxHashMap<PointId, Option<(Func, usize)>>,
    /// That of the method that is being written.
    height: usize,
    /// Where a step goes on after it has returned to the top.
    jumps: Vec<PointId>,
    /// How the root's run has ended, earlier in this block.
    ended: Option<bool>,
    helpers: FxHashMap<String, Func>,
    /// The method that begins each use of a tree, and the parameters that a use gives values.
    beginnings: FxHashMap<Routine, (Func, Vec<Expr>)>,
}

impl<'a> Flow<'a> {
    pub fn new(store: &'a Store<'a>) -> Self {
        let (model, automaton, sharing) = (store.model, store.automaton, &store.sharing);
        let mut switches = FxHashMap::default();
        let effective = |mut id: PointId| loop {
            id = match &automaton[id].op {
                Op::Emit(
                    Output::Began(_)
                    | Output::Achieved(_)
                    | Output::Failed(_)
                    | Output::Round(_)
                    | Output::Control(Control::Note(_)),
                    next,
                ) => *next,
                Op::Switch(Switch::Resume(thread)) => {
                    return *switches.entry((*thread, true)).or_insert(id);
                }
                Op::Switch(Switch::Unwind(thread)) => {
                    return *switches.entry((*thread, false)).or_insert(id);
                }
                Op::Emit(Output::SetLocal(var, _), next) if model.design[*var].ghost => *next,
                Op::Test {
                    test: Test::Holds(formula),
                    yes,
                    no,
                } => match model.known(&formula.expr) {
                    Some(Value::Bool(holds)) => *if holds { yes } else { no },
                    _ => return sharing.original(id),
                },
                _ => return sharing.original(id),
            };
        };
        let effective: Vec<PointId> = automaton.ids().map(effective).collect();
        let (mut arrivals, mut callers) =
            (vec![0; effective.len()], BTreeMap::<_, Vec<PointId>>::new());
        let mut is_searched = automaton.is_threaded();
        for id in automaton.ids().filter(|id| effective[id.index()] == *id) {
            let op = &automaton[id].op;
            automaton[id]
                .targets()
                .iter()
                .for_each(|target| arrivals[effective[target.index()].index()] += 1);
            // Each thread that unwinds in a shared tree comes there.
            if let Some(unwind) = automaton[id].unwind.filter(|_| sharing.is_shared(id)) {
                arrivals[effective[unwind.index()].index()] += 1;
            }
            if let Some(routine) = called(op) {
                callers
                    .entry(sharing.routine(routine))
                    .or_default()
                    .push(id);
            }
            let is_outer = |var: d::VarId| {
                model.design[var].owner.is_environment() || store.selectors.contains_key(&var)
            };
            is_searched |= matches!(op, Op::Emit(Output::Lock(_), _))
                || performed(op).is_some_and(|it| model.design[it.0].writes().any(is_outer));
        }
        let (gaps, methods, jumps, helpers) = (
            Vec::new(),
            FxHashMap::default(),
            Vec::new(),
            FxHashMap::default(),
        );
        let liveness = Liveness::new(model.design, automaton, Checks::None);
        Self {
            model,
            store,
            automaton,
            liveness,
            gaps,
            is_searched,
            effective,
            arrivals,
            callers,
            methods,
            height: 0,
            jumps,
            ended: None,
            helpers,
            beginnings: FxHashMap::default(),
        }
    }

    pub fn step(&self, answer: Answer, value: Option<Expr>) -> Expr {
        Expr::new(Kind::Step(answer, value), self.step_type())
    }

    pub fn step_type(&self) -> Type {
        Type::Step(self.store.actions.action.clone())
    }

    /// A method that is written when it is first needed.
    pub fn once(&mut self, key: String, write: impl FnOnce(&mut Self) -> Func) -> Func {
        if !self.helpers.contains_key(&key) {
            let method = write(self);
            self.helpers.insert(key.clone(), method);
        }
        self.helpers[&key].clone()
    }

    /// Calls a small method of the controller, which is written when it is first needed.
    pub fn helper<const N: usize>(
        &mut self,
        name: &str,
        doc: &str,
        arguments: [(&str, &Expr); N],
        write: impl FnOnce(&Self, &mut Writer<'a>, &[Expr; N]),
    ) -> Expr {
        if !self.helpers.contains_key(name) {
            let (mut w, locals) = (
                self.store.writer(),
                arguments.map(|it| local(it.0, it.1.ty.clone())),
            );
            write(self, &mut w, &locals);
            let function = w.finish(Name::free(name));
            // One that ends a step answers as the others do, so a call of it can end theirs.
            let function = if let Type::Step(_) = function.returns {
                function.fallible(&self.step_type())
            } else {
                function
            };
            self.helpers.insert(name.into(), function.doc(doc));
        }
        self.helpers[name].call_by_name(&arguments)
    }

    /// Ends a block with the rest of the step from `point`.
    pub fn go_to(&mut self, w: &mut Writer<'a>, point: PointId) {
        self.go_on(w, point, false);
    }

    fn go_on(&mut self, w: &mut Writer<'a>, point: PointId, mut is_entry: bool) {
        let (outer, mut next) = ((w.is_shared, self.ended), Some(point));
        while let Some(point) = next.map(|point| self.effective[point.index()]) {
            if !std::mem::take(&mut is_entry)
                && !self.is_short(point)
                && (self.is_apart(point) || w.depth > MOST_NESTED)
            {
                self.call(w, point);
                break;
            }
            w.is_shared = self.store.sharing.is_shared(point);
            next = self.op(w, point);
        }
        (w.is_shared, self.ended) = outer;
    }

    /// Whether the rest of the step from the point is written out wherever it is reached.
    fn is_short(&self, point: PointId) -> bool {
        match &self.automaton[point].op {
            Op::Pause(..) | Op::Stop | Op::Fault(..) | Op::Switch(Switch::Yield) => true,
            Op::Switch(Switch::Choose(ways)) => ways.is_empty(),
            Op::Emit(Output::Ended(_), _) => !self.automaton.is_threaded(),
            _ => self.ended.is_some() && !self.automaton.is_threaded(),
        }
    }

    /// Whether the point starts a method wherever it is reached.
    fn is_apart(&self, point: PointId) -> bool {
        self.arrivals[point.index()] > 1
            || matches!(
                self.automaton[point].op,
                Op::Switch(Switch::Resume(_) | Switch::Unwind(_))
            )
    }

    /// Roughly how much code follows from the point, up to a limit, before it calls other methods.
    fn weight(&self, point: PointId) -> usize {
        let (mut pending, mut weight) = (vec![point], 0);
        while let Some(point) = pending
            .pop()
            .filter(|_| weight < 40)
            .map(|it| self.effective[it.index()])
        {
            weight += 1;
            if !self.is_apart(point)
                && !matches!(self.automaton[point].op, Op::Pause(..) | Op::Perform { .. })
            {
                pending.extend(self.automaton[point].op.targets());
            }
        }
        weight
    }

    fn call(&mut self, w: &mut Writer<'a>, point: PointId) {
        if let Some((method, height)) = self.method(point).filter(|it| it.1 < MOST_CALLS) {
            self.height = self.height.max(height + 1);
            return w.give(forwarded(w, &method));
        }
        if !self.jumps.contains(&point) {
            self.jumps.push(point);
        }
        w.set(
            &self.jump(),
            count(1 + self.jumps.iter().take_while(|&&it| it != point).count()),
        );
        w.give(self.step(Answer::Continue, None));
    }

    fn jump(&self) -> Expr {
        self.store.scratch(
            "jump",
            "Where this step goes on, counted from 1, if it is not over.",
            Type::Int,
        )
    }

    /// `None` if a call of it would be recursive, as the code of a tree with several uses can seem.
    fn method(&mut self, point: PointId) -> Option<(Func, usize)> {
        if let Some(known) = self.methods.get(&point) {
            return known.clone();
        }
        self.methods.insert(point, None);
        let (outer, mut w) = (
            (std::mem::take(&mut self.height), self.ended.take()),
            self.store.writer(),
        );
        self.go_on(&mut w, point, true);
        let doc = self.automaton[point]
            .node
            .map(|node| format!("In {}.", self.store.places.source(node)));
        let method = w
            .finish(Name::free(self.name(point)))
            .fallible(&self.step_type())
            .doc(doc.unwrap_or_default());
        let written = Some((method, self.height));
        (self.height, self.ended) = outer;
        self.methods.insert(point, written.clone());
        written
    }

    fn name(&self, id: PointId) -> String {
        let (places, point) = (&self.store.places, &self.automaton[id]);
        let context = places.context(id, point.node, self.store.sharing.is_shared(id));
        match (&point.op, point.node) {
            (Op::Switch(Switch::Resume(thread)), _) => format!("step {}", places.thread(*thread)),
            (Op::Switch(Switch::Unwind(thread)), _) => format!("unwind {}", places.thread(*thread)),
            (Op::Perform { action, .. }, Some(node)) => format!(
                "{context} do {} {}",
                places.action(*action),
                places.detail(node)
            ),
            (Op::Return(true), _) => format!("{context} succeeds"),
            (Op::Return(false), _) => format!("{context} fails"),
            (Op::Emit(Output::Ended(true), _), _) => format!("{context} achieved"),
            (Op::Emit(Output::Ended(false), _), _) => format!("{context} failed"),
            (Op::Use { .. }, Some(node)) => format!(
                "{context} use {} {}",
                places.head(node),
                places.detail(node)
            ),
            (Op::Test { .. }, Some(node)) => format!(
                "{context} test {} {}",
                places.head(node),
                places.detail(node)
            ),
            (_, Some(node)) => {
                format!("{context} at {} {}", places.head(node), places.detail(node))
            }
            (Op::Emit(Output::Control(Control::Set(Register::Phase(_), value)), _), _)
                if matches!(
                    self.automaton.threads[point.thread.index()],
                    Thread::Main(_)
                ) =>
            {
                format!(
                    "{} {context}",
                    if *value == Phase::Off as u32 {
                        "end"
                    } else {
                        "start"
                    }
                )
            }
            _ if point.thread != ThreadId::FIRST => format!("run {}", places.thread(point.thread)),
            _ => format!(
                "schedule {}",
                self.first_thread_from(id)
                    .map_or(String::new(), |it| places.thread(it))
            ),
        }
    }

    /// The thread that the scheduler is looking at, as far as a short way along its tests shows.
    fn first_thread_from(&self, id: PointId) -> Option<ThreadId> {
        let ahead = std::iter::successors(Some(id), |&it| {
            self.automaton[it].op.targets().first().copied()
        });
        ahead.take(8).find_map(|it| match self.automaton[it].op {
            Op::Switch(Switch::Resume(thread)) => Some(thread),
            _ => Some(self.automaton[it].thread).filter(|&thread| thread != ThreadId::FIRST),
        })
    }

    pub fn arm(&mut self, w: &mut Writer<'a>, point: PointId) -> Block {
        w.block(|w| self.go_to(w, point))
    }

    pub fn go_to_if(&mut self, w: &mut Writer<'a>, test: Expr, point: PointId) {
        w.when(test, |w| self.go_to(w, point));
    }

    /// Ends a block with a choice among the targets, each of which has its value.
    pub fn switch(
        &mut self,
        w: &mut Writer<'a>,
        value: &Expr,
        targets: Vec<(Expr, PointId)>,
        others: Option<Block>,
    ) {
        let (mut groups, mut ranks) = (Vec::<(Vec<Expr>, PointId)>::new(), FxHashMap::default());
        for (label, target) in targets {
            let target = self.effective[target.index()];
            let rank = *ranks.entry(target).or_insert(groups.len());
            groups.resize(groups.len().max(rank + 1), (Vec::new(), target));
            groups[rank].0.push(label);
        }
        match (&groups[..], &others) {
            ([], None) => w.fail("protocol", &self.store.agent_place()),
            ([only], None) => self.go_to(w, only.1),
            _ => {
                let arms = groups
                    .into_iter()
                    .map(|(labels, target)| (labels, self.arm(w, target)))
                    .collect();
                w.choose(value, arms, others);
            }
        }
    }

    /// What notes that `call` is the running call of the routine, unless it has no other.
    fn caller(&self, routine: Routine, call: PointId) -> Option<(Key, Expr)> {
        let callers = &self.callers[&self.store.sharing.routine(routine)];
        let position = callers.binary_search(&call).ok();
        let position = position.filter(|_| callers.len() > 1)?;
        Some((Key::Slot(Slot::Caller(routine)), count(position)))
    }

    /// Begins a use of a tree. If its uses have several things to note, one method does that for all.
    fn enter(
        &mut self,
        w: &mut Writer<'a>,
        id: PointId,
        tree: TreeId,
        values: &[(BinderId, d::Expr)],
        entry: PointId,
    ) -> Option<PointId> {
        let (store, routine) = (self.store, Routine::Tree(tree));
        let (is_shared, start) = (
            store.sharing.is_shared(entry),
            self.effective[entry.index()],
        );
        let (mut notes, caller) = (
            self.arguments_of_use(w, id, values),
            self.caller(routine, id),
        );
        let has_others = caller.is_some() && !self.is_short(start);
        notes.extend(caller.map(|(key, position)| (key, "use number", position)));
        let thread = is_shared.then(|| match w.is_shared {
            true => store.stepping(),
            false => position(self.automaton[id].thread),
        });
        let is_worthwhile = has_others && notes.len() + usize::from(is_shared) > 1;
        let method = is_worthwhile.then(|| self.method(start)).flatten();
        let Some((method, height)) = method.filter(|it| it.1 + 1 < MOST_CALLS) else {
            notes
                .into_iter()
                .for_each(|(key, _, value)| w.set(&w.memory(key), value));
            if let Some(thread) = thread.filter(|_| !w.is_shared) {
                w.set(&store.stepping(), thread);
            }
            return Some(entry);
        };
        self.height = self.height.max(height + 2);
        let routine = store.sharing.routine(routine);
        let (begin, parameters) = self.beginnings.entry(routine).or_insert_with(|| {
            let (mut w, mut parameters) = (store.writer(), Vec::new());
            w.is_shared = is_shared;
            let places = is_shared.then(|| (store.stepping(), "thread")).into_iter();
            let places =
                Vec::from_iter(places.chain(notes.iter().map(|it| (w.memory(it.0), it.1))));
            for (place, name) in places {
                parameters.push(local(name, place.ty.clone()));
                w.set(&place, parameters[parameters.len() - 1].clone());
            }
            w.give(forwarded(&w, &method));
            let name = format!("use {}", store.model.design[tree].name.text);
            (w.named(&name, ""), parameters)
        });
        let values = thread.iter().chain(notes.iter().map(|it| &it.2));
        w.give(w.call(begin, &Vec::from_iter(parameters.iter().zip(values))));
        None
    }

    /// Goes to the point that `target` gives for the running call of the routine.
    pub fn by_caller(
        &mut self,
        w: &mut Writer<'a>,
        routine: Routine,
        target: impl Fn(&Point) -> Option<PointId>,
    ) {
        let callers = self.callers[&routine].iter().enumerate();
        let targets = Vec::from_iter(callers.filter_map(|(position, &call)| {
            Some((count(position), target(&self.automaton[call])?))
        }));
        let slot = if targets.len() > 1 {
            w.memory(Key::Slot(Slot::Caller(routine)))
        } else {
            int(0)
        };
        self.switch(w, &slot, targets, None);
    }

    /// Writes one point. Answers with the next, unless the block is ended.
    fn op(&mut self, w: &mut Writer<'a>, id: PointId) -> Option<PointId> {
        let point = &self.automaton[id];
        w.monitor(|w| self.watch(w, id));
        match &point.op {
            Op::Emit(output, next) => {
                if let Output::Ended(achieved) = output {
                    self.end_run(w, *achieved);
                }
                self.output(w, id, output);
                return Some(*next);
            }
            Op::Test { test, yes, no } => {
                let test = self.test(w, test);
                let (test, nested, rest) = if self.weight(*yes) > self.weight(*no) {
                    (!test, no, yes)
                } else {
                    (test, yes, no)
                };
                if self.effective[yes.index()] != self.effective[no.index()] {
                    self.go_to_if(w, test, *nested);
                }
                return Some(*rest);
            }
            Op::Use {
                tree,
                values,
                entry,
                ..
            } => {
                return self.enter(w, id, *tree, values, *entry);
            }
            Op::Poll {
                action,
                arguments,
                pending,
                ..
            } => {
                self.poll(w, id, *action, arguments);
                return Some(*pending);
            }
            Op::Case(arms) => return self.case(w, id, arms),
            Op::Pick {
                binder,
                condition,
                found,
                none,
            } => {
                self.pick(w, *binder, condition, *found);
                return Some(*none);
            }
            Op::Pause(pause, _) => self.pause(w, id, *pause),
            Op::Stop => self.stop(w),
            Op::Fault(_, span) => w.fail("ns", &self.model.place(*span)),
            Op::Switch(switch) => self.switch_threads(w, id, switch),
            Op::ChooseChild(group, children) => self.choose_child(w, *group, children),
            Op::Perform {
                action, arguments, ..
            } => self.perform(w, id, *action, arguments),
            &Op::RunPlan { tree, position, .. } => {
                if let Some((key, caller)) = self.caller(Routine::Plan(tree, position), id) {
                    w.set(&w.memory(key), caller);
                }
                self.by_caller(w, Routine::Tree(tree), |call| call.op.plan_at(position));
            }
            Op::Return(success) => {
                self.by_caller(w, point.routine, |call| call.op.after_return(*success))
            }
        }
        None
    }

    fn pause(&mut self, w: &mut Writer<'a>, id: PointId, pause: Pause) {
        let (store, thread, state) = (
            self.store,
            self.automaton[id].thread,
            self.store.states.at(id),
        );
        let waits =
            matches!(pause, Pause::Await | Pause::Trigger | Pause::Running) && self.ended.is_none();
        let answer = self.step(
            if waits {
                Answer::Wait
            } else {
                Answer::Continue
            },
            None,
        );
        if thread == ThreadId::FIRST {
            w.set(&store.this.get("state"), state);
            return w.give(answer);
        }
        let thread = if w.is_shared {
            store.stepping()
        } else {
            position(thread)
        };
        let name = if waits { "wait at" } else { "pause at" };
        w.give(self.helper(
            name,
            "",
            [("thread", &thread), ("state", &state)],
            |_, w, [thread, state]| {
                w.set(&store.threads(&store.this).cell(thread), state.clone());
                w.give(answer);
            },
        ));
    }

    fn end_run(&mut self, w: &mut Writer, achieved: bool) {
        self.ended = Some(achieved);
        if super::can_finish(self.store.agent) {
            w.set(
                &w.this().get("state"),
                self.store.states.decl.value(ending(achieved)),
            );
        }
    }

    fn stop(&mut self, w: &mut Writer) {
        let has_achieved = w
            .this()
            .get("state")
            .eq(&self.store.states.decl.value("achieved"));
        let [achieved, failed] = [true, false].map(|it| self.model.words.ending.value(ending(it)));
        w.give(
            self.step(
                Answer::Finished,
                Some(
                    self.ended
                        .map_or(has_achieved, truth)
                        .select(&achieved, &failed),
                ),
            ),
        );
    }

    /// The arms that refuse a call out of turn.
    pub fn out_of_turn(&self, w: &mut Writer) {
        let (store, place) = (self.store, self.store.agent_place());
        w.require(
            store.this.get("state").ne(&store.states.halted()),
            "halted",
            &place,
        );
        w.fail("protocol", &place);
    }

    /// The methods that run from a pause, and from the end of an action, to the end of the step.
    pub fn entries(&mut self, succeeded: &Expr) -> [Func; 2] {
        let (store, automaton, state) = (self.store, self.automaton, self.store.this.get("state"));
        let own = Vec::from_iter(
            store
                .states
                .points
                .iter()
                .copied()
                .filter(|&id| store.sharing.original(id) == id),
        );
        let mut resume = store.writer();
        let pauses = own
            .iter()
            .filter_map(|&id| match (&automaton[id].op, automaton[id].thread) {
                (Op::Pause(_, next), ThreadId::FIRST) => Some((store.states.at(id), *next)),
                _ => None,
            });
        let others = resume.block(|w| {
            for name in ["achieved", "failed"]
                .into_iter()
                .filter(|_| super::can_finish(store.agent))
            {
                let finished =
                    self.step(Answer::Finished, Some(self.model.words.ending.value(name)));
                w.give_if(state.eq(&store.states.decl.value(name)), finished);
            }
            self.out_of_turn(w);
        });
        let opening = Vec::from_iter(
            self.opening_pauses()
                .into_iter()
                .map(|it| store.states.at(it).as_int()),
        );
        let (once, again): (Vec<_>, Vec<_>) =
            pauses.partition(|it| opening.contains(&it.0.as_int()));
        match &again[..] {
            // With one pause to which it keeps coming back, one test finds that.
            [(only, next)] => {
                let seldom = resume.block(|w| self.switch(w, &state, once, Some(others)));
                resume.body.push(Stmt::If(
                    !Prim::Usually.call(&[&state.eq(only)], Type::Bool),
                    seldom,
                    Vec::new(),
                ));
                self.go_to(&mut resume, *next);
            }
            _ => self.switch(&mut resume, &state, [once, again].concat(), Some(others)),
        }

        let mut conclude = store.writer();
        let performing = conclude.bind("state", state.clone());
        if automaton.is_threaded() {
            conclude.set(&state, store.states.at(Automaton::START));
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, (_, ways)) in own
            .iter()
            .filter_map(|&id| Some((id, performed(&automaton[id].op)?)))
        {
            groups
                .entry(Vec::from_iter(
                    ways.iter().map(|it| self.effective[it.index()]),
                ))
                .or_default()
                .push(store.states.at(id));
        }
        let mut arms = Vec::new();
        for (ways, states) in groups {
            let body = conclude.block(|w| {
                ways.get(1)
                    .iter()
                    .for_each(|&&failed| self.go_to_if(w, !succeeded.clone(), failed));
                self.go_to(w, ways[0]);
            });
            arms.push((states, body));
        }
        // The outcome has been applied, so the state is one of these.
        conclude.choose(&performing, arms, None);
        if !leaves(&conclude.body) {
            conclude.give(self.step(Answer::Continue, None));
        }
        let entries = [
            (
                resume,
                "go on",
                "Runs from a pause to the next one, or to an action.",
            ),
            (
                conclude,
                "conclude",
                "Runs from the end of an action to the next pause.",
            ),
        ];
        entries.map(|(w, name, doc)| {
            self.with_jumps(
                w.finish(Name::free(name))
                    .fallible(&self.step_type())
                    .doc(doc),
            )
        })
    }

    /// The pauses that come once, at the start.
    fn opening_pauses(&self) -> Vec<PointId> {
        let (mut pauses, mut at) = (Vec::new(), Automaton::START);
        loop {
            at = match self.automaton[at].op {
                Op::Pause(Pause::Start | Pause::Lazy, next) => {
                    pauses.push(at);
                    next
                }
                Op::Emit(Output::Round(_), _) => return pauses,
                Op::Emit(_, next) => next,
                _ => return pauses,
            };
        }
    }

    fn with_jumps(&mut self, entry: Func) -> Func {
        if self.jumps.is_empty() {
            return entry;
        }
        let (mut w, jump) = (self.store.writer(), self.jump());
        let step = w.bind("step", w.call(&entry, &[]));
        w.repeat(jump.ne(&int(0)), |w| {
            let target = w.bind("jump", jump.clone());
            w.set(&jump, int(0));
            let methods = self
                .jumps
                .iter()
                .filter_map(|point| self.methods[point].as_ref());
            let arms = methods.zip(1..).map(|((method, _), number)| {
                (
                    vec![int(number)],
                    vec![ir::Stmt::Assign(step.clone(), w.call(method, &[]))],
                )
            });
            w.choose(&target, arms.collect(), None);
        });
        w.give(step);
        w.named(&format!("{} with jumps", entry.name.words), "")
    }
}

/// A call of the method or, if all that it does is one short call, that one.
fn forwarded(w: &Writer, method: &Func) -> Expr {
    let is_short = |argument: &Expr| argument.is_literal() || argument.root().is_some();
    match &method.body[..] {
        [Stmt::Return(Some(only))] if matches!(&*only.kind, Kind::Call(_, all) if all.iter().all(is_short)) => {
            only.clone()
        }
        _ => w.call(method, &[]),
    }
}

pub fn called(op: &Op) -> Option<Routine> {
    match *op {
        Op::Use { tree, .. } => Some(Routine::Tree(tree)),
        Op::RunPlan { tree, position, .. } => Some(Routine::Plan(tree, position)),
        _ => None,
    }
}

fn ending(achieved: bool) -> &'static str {
    if achieved { "achieved" } else { "failed" }
}
