//! The statements of each kind of control point.

use gdt_automata::automaton::{Op, Output, PointId, Slot, Test, Thread, ThreadId};
use gdt_core::design::{self as d, ActionId, BinderId, ExprKind, NodeId, VarId};
use gdt_core::fault::FaultKind;

use super::flow::Flow;
use super::store::{Key, passed};
use crate::ir::*;
use crate::lower::writer::Writer;

impl<'a> Flow<'a> {
    pub fn node_of(&self, point: PointId) -> NodeId {
        self.automaton[point]
            .node
            .expect("only the behaviour's own points have no node")
    }

    pub fn test(&self, w: &mut Writer, test: &Test) -> Expr {
        match test {
            Test::Holds(formula) => {
                w.since = formula.since;
                let holds = w.condition(&formula.expr);
                w.since = None;
                holds
            }
            Test::Guard(guard) => self.guard(w, guard),
            Test::AllDone(group) => {
                let to_run = w.memory(Key::Slot(Slot::Done(*group)));
                to_run.eq(&zero(&to_run.ty))
            }
            Test::PastLast(node, index) => {
                w.binder(*index).gt(&w.memory(Key::Slot(Slot::Last(*node))))
            }
        }
    }

    pub fn output(&mut self, w: &mut Writer<'a>, id: PointId, output: &Output) {
        let design = self.model.design;
        match output {
            Output::Save(node, vars) => {
                for &var in vars
                    .iter()
                    .filter(|&&var| self.liveness.after(id).contains(&Slot::Saved(*node, var)))
                {
                    w.set(
                        &w.memory(Key::Slot(Slot::Saved(*node, var))),
                        w.variable(var, d::Time::Plain, design[*node].span),
                    );
                }
            }
            Output::SetLocal(var, value) => {
                let (d::Variable { name, ty, .. }, new) = (&design[*var], w.value(value));
                let new = w.fit(&name.text, new, ty, "range", value.span);
                w.set(&w.memory(Key::Slot(Slot::Local(*var))), new);
            }
            Output::Lock(locks) => self.lock(w, id, locks),
            Output::Unlock => {
                let node = self.node_of(id);
                self.hold(w, node, w.memory(Key::OuterLocks(node)));
            }
            Output::BeginGroup(group) => w
                .each_cell(&w.memory(Key::Slot(Slot::Done(*group))), &mut |w, cell| {
                    w.set(cell, truth(true))
                }),
            Output::BeginFor {
                node,
                index,
                low,
                high,
            } => {
                for (slot, bound) in [(Slot::Binder(*index), low), (Slot::Last(*node), high)] {
                    let value = w.value(bound);
                    w.set(&w.memory(Key::Slot(slot)), value);
                }
            }
            Output::Advance(index) => {
                let (value, place) = (w.binder(*index), self.model.place(design[*index].name.span));
                w.set(
                    &value,
                    Prim::Add.call(&[&value, &int(1), &place], Type::Int),
                );
            }
            Output::StartTimer(node, milliseconds) => {
                let milliseconds = w.value(milliseconds);
                self.start_timer(w, *node, &milliseconds);
            }
            Output::Control(control) => self.control(w, control),
            Output::Require(..)
            | Output::Began(_)
            | Output::Achieved(_)
            | Output::Failed(_)
            | Output::Ended(_)
            | Output::BeginVariant(_)
            | Output::Descend(..)
            | Output::Round(_) => {}
        }
    }

    /// The threads that take locks, if two of them can hold some at once.
    pub fn lockers(&self) -> Vec<ThreadId> {
        let locks = self
            .automaton
            .points
            .iter()
            .filter(|point| matches!(point.op, Op::Emit(Output::Lock(_), _)));
        let mut threads = Vec::from_iter(locks.map(|point| point.thread));
        threads.sort_unstable();
        threads.dedup();
        let is_child =
            |it: &ThreadId| matches!(self.automaton.threads[it.index()], Thread::Child { .. });
        if threads.iter().any(is_child) {
            threads
        } else {
            Vec::new()
        }
    }

    /// What the `sync` plans of this node's thread hold.
    fn holder(&self, w: &Writer, node: NodeId) -> Expr {
        let takes = |point: &&gdt_automata::automaton::Point| {
            point.node == Some(node) && matches!(point.op, Op::Emit(Output::Lock(_), _))
        };
        match self
            .automaton
            .points
            .iter()
            .find(takes)
            .filter(|_| !self.lockers().is_empty())
        {
            Some(point) => w.memory(Key::ThreadLocks(point.thread)),
            None => w.memory(Key::Ledger).get("held"),
        }
    }

    fn hold(&self, w: &mut Writer, node: NodeId, locks: Expr) {
        w.set(&self.holder(w, node), locks);
        let each = self
            .lockers()
            .into_iter()
            .map(|thread| w.memory(Key::ThreadLocks(thread)));
        if let Some(all) = each.reduce(|all, own| all.union(&own)) {
            w.set(&w.memory(Key::Ledger).get("held"), all);
        }
    }

    fn lock(&self, w: &mut Writer, id: PointId, locks: &[d::Lock]) {
        let (design, node) = (self.model.design, self.node_of(id));
        if locks.iter().any(|lock| design[lock.var].ghost) {
            self.model.refuse(
                design[node].span,
                "this locks a ghost variable",
                "lock a real one",
            );
        }
        let held = self.holder(w, node);
        w.set(&w.memory(Key::OuterLocks(node)), held.clone());
        let whole = locks.iter().filter(|lock| lock.cell.is_empty());
        let mut all = Vec::from_iter(self.locks_of(w, whole.map(|lock| lock.var).collect()));
        for lock in locks.iter().filter(|lock| self.is_by_cell(lock.var)) {
            all.push(w.locks_of_cell(lock.var, &lock.cell));
        }
        if let Some(locks) = all.into_iter().reduce(|all, more| all.union(&more)) {
            // A step may begin several `sync` plans.
            let needed = w.memory(Key::Ledger).get("to_lock");
            w.set(&needed, needed.union(&locks));
            self.hold(w, node, held.union(&locks));
        }
    }

    fn is_by_cell(&self, var: VarId) -> bool {
        let selector = self.store.selectors.get(&var);
        let targets = selector.map_or(std::slice::from_ref(&var), |it| &it.targets);
        targets.iter().any(|&it| self.model.locks.is_by_cell(it))
    }

    /// Notes in the ledger what the step's one action may change. Its parameters are bound.
    fn request_writes(&self, w: &mut Writer, action: &d::Action) {
        let Some(locks) = self.locks_of(w, action.writes().collect()) else {
            return;
        };
        let needed = w.memory(Key::Ledger).get("to_write");
        w.set(&needed, locks);
        let cells = action.written_cells(self.model.design).into_iter();
        for (var, cell) in cells.filter(|cell| self.is_by_cell(cell.0)) {
            let request = |w: &mut Writer| {
                let locks = w.locks_of_cell(var, cell);
                w.set(&needed, needed.union(&locks));
            };
            // Indices that are undefined name no cell.
            match w.block(request) {
                block if can_fail(&block) => w.attempt(|w| w.body = block, |_, _| {}),
                block => w.body.extend(block),
            }
        }
    }

    /// The locks of those among them that are the environment's.
    fn locks_of(&self, w: &Writer, mut vars: Vec<VarId>) -> Option<Expr> {
        let model = self.model;
        let is_sensed = |var: &VarId| model.sensed.binary_search(var).is_ok();
        vars.sort_unstable();
        vars.dedup();
        let fixed = Vec::from_iter(
            vars.iter()
                .filter_map(|var| model.sensed.binary_search(var).ok()),
        );
        let fixed = (!fixed.is_empty()).then(|| Expr::new(Kind::Locks(fixed), Type::Locks));
        vars.retain(|var| {
            self.store
                .selectors
                .get(var)
                .is_some_and(|it| it.targets.iter().any(is_sensed))
        });
        let selected = vars
            .iter()
            .map(|&var| w.selected(var, &w.plain, |target| model.lock(target)));
        let all = fixed.into_iter().chain(selected);
        all.reduce(|all, more| all.union(&more))
    }

    pub fn search(&self) -> Option<Expr> {
        self.is_searched.then(|| {
            self.store
                .scratch("search", "", self.model.words.search.ty())
        })
    }

    fn choose_among(&self, w: &mut Writer, kind: &str, open: &Expr, node: NodeId) -> Expr {
        let (options, place) = (
            Expr::new(Kind::Flags(open.clone()), Type::Options),
            self.model.place(self.model.design[node].span),
        );
        w.bind(
            kind,
            w.decide(self.search().as_ref(), kind, &options, &int(0), &place),
        )
    }

    pub fn case(
        &mut self,
        w: &mut Writer<'a>,
        id: PointId,
        arms: &[(Option<d::Expr>, PointId)],
    ) -> Option<PointId> {
        if let [(Some(guard), yes), (None, no)] = arms {
            let test = w.condition(guard);
            self.go_to_if(w, test, *yes);
            return Some(*no);
        }
        let (open, mut above) = (
            w.bind("open", zero(&Type::Bool.array(arms.len()))),
            zero(&Type::Bool.array(arms.len())),
        );
        for (position, (guard, _)) in arms.iter().enumerate() {
            let holds = guard
                .as_ref()
                .map_or_else(|| above.eq(&zero(&open.ty)), |guard| w.condition(guard));
            w.set(&open.cell(&count(position)), holds);
            above = open.clone();
        }
        let chosen = self.choose_among(w, "case", &open, self.node_of(id));
        self.switch(
            w,
            &chosen,
            (0..).map(int).zip(arms.iter().map(|arm| arm.1)).collect(),
            None,
        );
        None
    }

    pub fn choose_child(&mut self, w: &mut Writer<'a>, group: NodeId, children: &[PointId]) {
        let to_run = w.memory(Key::Slot(Slot::Done(group)));
        let child = self.choose_among(w, "child", &to_run, group);
        w.set(&to_run.cell(&child), truth(false));
        self.switch(
            w,
            &child,
            (0..).map(int).zip(children.iter().copied()).collect(),
            None,
        );
    }

    /// Goes to `found` if there is a value to pick.
    pub fn pick(
        &mut self,
        w: &mut Writer<'a>,
        binder: BinderId,
        condition: &d::Expr,
        found: PointId,
    ) {
        let (d::Binder { name, ty }, model, this) =
            (&self.model.design[binder], self.model, w.this());
        let (option, env, mut test) = (
            local("option", Type::Int),
            &model.common.env,
            self.store.writer(),
        );
        test.is_shared = w.is_shared;
        test.bound.push((binder, option.decoded(&model.ty(ty))));
        let holds = test.condition(condition);
        test.give(holds);
        let test = test.named(&format!("may pick {}", name.text), "");
        let mut offer = self.store.writer();
        offer.give_unless_fault(|w| w.hoist("holds", w.call(&test, &[])));
        let signature = [
            (this, Pass::Shared),
            (env, Pass::Shared),
            (&option, Pass::Value),
        ];
        let offer = offer
            .finish(Name::free(format!("offers {}", name.text)))
            .exposed(Access::Private, &signature)
            .doc("");

        let ([first, last], any) = (w.limits(name, ty), w.bind("any", truth(false)));
        w.each(&name.text, first.clone(), last.clone(), |w, value| {
            let holds = w.hoist("holds", w.call(&test, &[(&option, value)]));
            w.when(holds, |w| w.set(&any, truth(true)));
        });
        w.when(any, |w| {
            // The options borrow the controller, so the search cannot stay in it meanwhile.
            let search = self
                .search()
                .map(|kept| (w.bind("search", kept.clone()), kept));
            let options = Expr::new(
                Kind::Tested(offer, [first, last, this.clone(), env.clone()]),
                Type::Options,
            );
            let picked = w.bind(
                "picked",
                w.decide(
                    search.as_ref().map(|it| &it.0),
                    "pick",
                    &options,
                    &int(0),
                    &model.place(name.span),
                ),
            );
            search
                .into_iter()
                .for_each(|(copy, kept)| w.set(&kept, copy));
            w.set(
                &w.memory(Key::Slot(Slot::Binder(binder))),
                picked.decoded(&model.ty(ty)),
            );
            self.go_to(w, found);
        });
    }

    /// An argument's value, once it is known to fit.
    pub fn argument(&self, w: &mut Writer, binder: BinderId, argument: &d::Expr) -> Expr {
        let (d::Binder { name, ty }, value) = (&self.model.design[binder], w.value(argument));
        w.fit(&name.text, value, ty, "defined", argument.span)
    }

    /// What a use gives each of its tree's parameters.
    pub fn arguments_of_use(
        &self,
        w: &mut Writer,
        call: PointId,
        values: &[(BinderId, d::Expr)],
    ) -> Vec<(Key, &'a str, Expr)> {
        let (design, mut all) = (self.model.design, Vec::new());
        for (binder, value) in values {
            let (key, name) = (Key::Slot(Slot::Binder(*binder)), &design[*binder].name);
            all.push((key, &*name.text, self.argument(w, *binder, value)));
        }
        for (parameter, var) in passed(design, self.automaton[call].node) {
            let selector = self.store.selector(parameter);
            let value = w.selected(var, &w.plain, |target| {
                selector
                    .decl
                    .at(selector.targets.partition_point(|&it| it < target))
            });
            all.push((
                Key::Selected(parameter),
                &design[parameter].name.text,
                value,
            ));
        }
        all
    }

    /// Evaluates an action's arguments, and binds its parameters to them.
    pub fn bind_arguments(
        &self,
        w: &mut Writer,
        action: &d::Action,
        arguments: &[d::Expr],
    ) -> Vec<Expr> {
        let bind = |(&binder, argument): (&BinderId, &d::Expr)| {
            let value = self.argument(w, binder, argument);
            let value = w.shorten(&self.model.design[binder].name.text, value);
            w.bound.push((binder, value.clone()));
            value
        };
        action.parameters.iter().zip(arguments).map(bind).collect()
    }

    /// Asks for what the action may change, and keeps the arguments that its outcome needs.
    pub fn prepare(&self, w: &mut Writer, action: &d::Action, values: &[Expr]) {
        let outer = w.bound.len();
        (w.bound).extend(
            action
                .parameters
                .iter()
                .copied()
                .zip(values.iter().cloned()),
        );
        self.request_writes(w, action);
        w.bound.truncate(outer);
        for (&binder, value) in action.parameters.iter().zip(values) {
            let mut is_needed = action.is_assignment;
            for outcome in action.outcomes() {
                outcome.formula.walk(self.model.design, &mut |part| {
                    is_needed |= matches!(part.kind, ExprKind::Binder(it) if it == binder)
                });
            }
            let keep =
                |w: &mut Writer| w.set(&w.memory(Key::Slot(Slot::Binder(binder))), value.clone());
            if is_needed { keep(w) } else { w.monitor(keep) }
        }
    }

    /// Ends the step's first part with an action.
    pub fn perform(
        &mut self,
        w: &mut Writer<'a>,
        id: PointId,
        action: ActionId,
        arguments: &[d::Expr],
    ) {
        let (store, performed) = (self.store, &self.store.actions.all[&action]);
        let (declared, outer) = (performed.declared, w.bound.len());
        let mut values = self.bind_arguments(w, declared, arguments);
        if performed.variant.is_none() {
            self.prepare(w, declared, &values);
        }
        // No message is lost in silence, whether or not the design is proved.
        let losses = [
            (FaultKind::Overflow, "mailbox_full"),
            (FaultKind::Unhandled, "unhandled"),
        ];
        if let Some((_, kind)) = losses.iter().find(|it| it.0 == declared.pre_fault) {
            let holds = w.all_that_run(&declared.pre, truth(true));
            w.require(
                holds,
                kind,
                &self.model.place(self.model.design[self.node_of(id)].span),
            );
        }
        let decides = performed.variant.is_none() && declared.failure.is_some();
        let conditions = performed.endings[0]
            .effects
            .conditions
            .iter()
            .filter(|_| decides);
        let succeeds = conditions.fold(truth(true), |so_far, next| {
            w.junction(true, so_far, |w| w.condition(next))
        });
        w.bound.truncate(outer);
        if let Some(long) = declared.long {
            let ticket =
                self.start_or_cancel(w, self.node_of(id), long, action == long.start, &values);
            values.insert(0, ticket);
        }
        let Some(variant) = performed.variant else {
            let [succeeded, failed] = [0, 1].map(|it| store.actions.outcome.variant(it, None));
            return self.settle(w, id, succeeds.select(&succeeded, &failed));
        };
        values.extend(
            performed
                .selected
                .iter()
                .map(|&var| w.memory(Key::Selected(var))),
        );
        let ask = self.once(format!("{action:?}"), |flow| {
            let (mut w, state, record) = (
                store.writer(),
                local("state", store.states.decl.ty()),
                store.actions.action.member(variant).ty,
            );
            let fields = Vec::from_iter(
                record
                    .decl()
                    .iter()
                    .flat_map(|it| it.members().to_vec())
                    .map(|it| local(it.name.words, it.ty)),
            );
            flow.prepare(
                &mut w,
                declared,
                &fields[usize::from(declared.long.is_some())..],
            );
            // What the tests have read is cheaper to read again than to keep across the host's call.
            if !flow.automaton.is_threaded() {
                w.prim(Prim::Barrier, &[]);
            }
            w.set(&store.this.get("state"), state);
            let action = store
                .actions
                .action
                .variant(variant, record.decl().map(|decl| decl.record(fields)));
            w.give(flow.step(Answer::Perform, Some(action)));
            w.finish(Name::free(format!("ask {}", declared.name.text)))
                .fallible(&flow.step_type())
                .doc("")
        });
        let arguments = [store.this.clone(), store.states.at(id)]
            .into_iter()
            .chain(values)
            .collect();
        w.give(Expr::new(Kind::Call(ask, arguments), self.step_type()));
    }

    /// Ends the step's first part with an action whose outcome the controller knows already.
    pub fn settle(&mut self, w: &mut Writer<'a>, id: PointId, outcome: Expr) {
        let (store, doc) = (
            self.store,
            "Notes an outcome, which is applied once the arbiter has granted the step.",
        );
        w.give(self.helper(
            "settle",
            doc,
            [("state", &store.states.at(id)), ("outcome", &outcome)],
            |flow, w, [state, outcome]| {
                w.set(&store.this.get("state"), state.clone());
                w.set(
                    &store.scratch(
                        "is_settled",
                        "This step's action has `outcome`, and the host has no part in it.",
                        Type::Bool,
                    ),
                    truth(true),
                );
                w.set(
                    &store.scratch("outcome", "", outcome.ty.clone()),
                    outcome.clone(),
                );
                w.give(flow.step(Answer::Continue, None));
            },
        ));
    }
}
