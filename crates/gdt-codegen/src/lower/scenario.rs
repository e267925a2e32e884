//! The scenarios of `--tests`, as functions that drive each language's rig.

use std::rc::Rc;

use gdt_automata::automaton::{Op, Pause, PointId};
use gdt_automata::controller::{fits, scalar};
use gdt_automata::scenario::{Deed, Interruption, Scenario, Turn};
use gdt_core::design::{self as d, NodeId, VarId};
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::agent::{Store, marked_goals, open_values};
use super::model::{Func, own_variables, scalars};
use super::writer::Writer;
use crate::ir::*;

struct Script<'a> {
    store: &'a Store<'a>,
    goal: Option<&'a Rc<Decl>>,
    w: Writer<'a>,
    run: Expr,
    /// What the script has last said of each variable, of the locks and of the threads.
    values: FxHashMap<VarId, Value>,
    locks: Vec<(VarId, Option<usize>)>,
    threads: Vec<PointId>,
    /// The ticket of the long action at each node, and the last of all.
    tickets: FxHashMap<NodeId, i64>,
    last_ticket: i64,
}

/// The type of a rig's run, and a function for each scenario.
pub fn functions<'a>(
    store: &'a Store<'a>,
    initial: Option<&Rc<Decl>>,
    goal: Option<&'a Rc<Decl>>,
    scenarios: &[&Scenario],
) -> (Rc<Decl>, Vec<Func>) {
    let (model, home) = (store.model, Home::Scenarios(store.automaton.agent.index()));
    let fields = [
        ("world", model.environment.ty()),
        ("own", store.variables.ty()),
        ("locks", Type::Locks),
    ];
    let run = Decl::new(Shape::Record, "run", home, Visibility::Provided)
        .with("", fields.map(|it| Member::new(it.0, "", it.1)));
    let function = |(scenario, number): (&&Scenario, usize)| {
        let (locks, threads, tickets) = Default::default();
        let values = scenario.start.iter().cloned().collect();
        let mut script = Script {
            store,
            goal,
            w: model.writer(),
            run: local("run", run.ty()),
            values,
            locks,
            threads,
            tickets,
            last_ticket: 0,
        };
        let stage = local("stage", Type::Handle(Handle::Stage));
        script.start(scenario, &stage, initial);
        scenario.turns.iter().for_each(|turn| script.turn(turn));
        let function = script
            .w
            .finish(Name::free(format!("scenario {number}")))
            .exposed(Access::Public, &[(&stage, Pass::Mutable)]);
        Function { home, ..function }.doc(summary(scenario))
    };
    let functions = scenarios.iter().zip(1..).map(function).collect();
    (run, functions)
}

fn summary(scenario: &Scenario) -> String {
    let deeds = scenario.turns.iter().flat_map(|turn| &turn.deed);
    let ending = match scenario.turns.last().and_then(|turn| turn.ending) {
        Some(true) => " The root succeeds.",
        Some(false) => " The root fails.",
        None => "",
    };
    format!(
        "Steps: {}. Failed actions: {}.{ending}",
        scenario.turns.len(),
        deeds.filter(|it| !it.succeeded).count()
    )
}

impl Script<'_> {
    fn cue(&mut self, method: &'static str, arguments: &[&Expr]) {
        self.w
            .prim(Prim::Rig(method), &[&[&self.run], arguments].concat());
    }

    fn literal(&self, value: &Value, name: &d::Name, ty: &d::Type) -> Expr {
        if !fits(value) {
            self.store
                .model
                .refuse_size(name.span, "a scenario gives this too large a value");
        }
        self.store.model.literal(value, ty)
    }

    fn record(&mut self, name: &str, decl: &Rc<Decl>, variables: &[VarId]) -> Expr {
        let record = self.w.bind(name, zero(&decl.ty()));
        for (position, var) in variables.iter().enumerate() {
            let d::Variable { name, ty, .. } = &self.store.model.design[*var];
            self.w.set_new(
                &record.field(position),
                self.literal(&self.values[var], name, ty),
            );
        }
        record
    }

    fn start(&mut self, scenario: &Scenario, stage: &Expr, initial: Option<&Rc<Decl>>) {
        let (store, model, design) = (self.store, self.store.model, self.store.model.design);
        let params = model.default_parameters().unwrap_or_else(|| {
            model.refuse_size(store.agent.name.span, "a default that its scenarios need");
            zero(&model.parameters.ty())
        });
        let mut arguments = vec![stage.clone(), self.w.bind("params", params)];
        arguments.extend(
            store
                .agent
                .id
                .zip(scenario.id.as_ref())
                .map(|(id, value)| self.literal(value, &design[id].name, &design[id].ty)),
        );
        arguments.extend(initial.map(|decl| self.record("initial", decl, &store.supplied())));
        arguments.push(self.record("own", &store.variables, &own_variables(design, store.agent)));
        arguments.push(self.record("world", &model.environment, &model.sensed));
        self.w.body.push(Stmt::Let(
            self.run.clone(),
            Expr::new(
                Kind::Prim(Prim::Rig("start"), arguments),
                self.run.ty.clone(),
            ),
        ));
    }

    /// Sets each cell that differs, of each variable that the controller knows.
    fn update(&mut self, changes: &[(VarId, Value)]) {
        let model = self.store.model;
        for (var, value) in changes {
            let d::Variable {
                name, ty, owner, ..
            } = &model.design[*var];
            let holder = match model.fields.get(var) {
                Some(&field) if !owner.is_environment() => self.run.get("own").field(field),
                Some(&field)
                    if gdt_automata::controller::is_seen(model.design, self.store.agent, *var) =>
                {
                    self.run.get("world").field(field)
                }
                _ => continue,
            };
            let (old, lengths) = (self.values.insert(*var, value.clone()), holder.ty.cells().1);
            for (at, (_, new)) in old
                .iter()
                .flat_map(scalars)
                .zip(scalars(value))
                .enumerate()
                .filter(|it| it.1.0 != it.1.1)
            {
                let index = |depth: usize| {
                    count(at / lengths[depth + 1..].iter().product::<usize>() % lengths[depth])
                };
                let cell =
                    (0..lengths.len()).fold(holder.clone(), |row, depth| row.cell(&index(depth)));
                self.w.set(&cell, self.literal(new, name, scalar(ty)));
            }
        }
    }

    fn step(&self, answer: Answer, value: Option<Expr>) -> Expr {
        Expr::new(
            Kind::Step(answer, value),
            Type::Step(self.store.actions.action.clone()),
        )
    }

    fn turn(&mut self, turn: &Turn) {
        let (store, rest) = (self.store, &self.store.automaton[turn.rests[0]].op);
        self.update(&turn.sensed);
        let mut due = None;
        match turn.interruption {
            Some(Interruption::Suspend(goal)) => self.request("suspend", goal),
            Some(Interruption::Abort(goal)) => self.request("abort", goal),
            Some(Interruption::Timeout(node)) => due = Some(node),
            None => {}
        }
        if !turn.choices.is_empty() {
            self.cue(
                "choose",
                &[&list(
                    turn.choices.iter().map(|&it| int(it)).collect(),
                    Type::Int,
                )],
            );
        }
        let ended = turn
            .deed
            .as_ref()
            .filter(|deed| matches!(store.automaton[deed.point].op, Op::Poll { .. }));
        let (site, timers) = (
            ended.and_then(|deed| store.automaton[deed.point].node),
            store.timers(),
        );
        if let Some(timer) = due
            .or(site)
            .and_then(|node| timers.binary_search(&node).ok())
        {
            self.cue("expire", &[&count(timer)]);
        } else if let Some((deed, site)) = ended.zip(site) {
            let outcome = self.outcome(deed);
            self.cue("finish", &[&int(self.tickets[&site]), &outcome]);
        }
        let ending = if turn.ending == Some(true) {
            "achieved"
        } else {
            "failed"
        };
        let finished = self.step(
            Answer::Finished,
            Some(store.model.words.ending.value(ending)),
        );
        let waits = matches!(
            rest,
            Op::Pause(Pause::Await | Pause::Trigger | Pause::Running, _)
        );
        match (&turn.deed, rest) {
            (Some(deed), _)
                if store
                    .actions
                    .all
                    .get(&deed.action)
                    .is_some_and(|it| it.variant.is_some()) =>
            {
                self.deed(deed)
            }
            (None, Op::Stop) => self.cue("steps", &[&finished]),
            (None, _) if turn.is_idle || (waits && turn.ending.is_none()) => {
                self.cue("steps", &[&self.step(Answer::Wait, None)])
            }
            _ => self.cue("steps", &[&self.step(Answer::Continue, None)]),
        }
        self.expect(turn);
        if let Op::Stop = rest {
            self.cue("is_at", &[&store.states.decl.value(ending)]);
            self.cue("steps", &[&finished]);
        } else {
            self.cue("is_at", &[&store.states.at(turn.rests[0])]);
        }
        // The goal then stays suspended only until the scenario gives its thread a step.
        if let Some(Interruption::Suspend(goal)) = turn.interruption {
            self.request("resume", goal);
        }
    }

    fn request(&mut self, method: &'static str, goal: NodeId) {
        let position = marked_goals(self.store.model.design, self.store.automaton)
            .iter()
            .position(|it| it.node == goal);
        let (decl, position) = self
            .goal
            .zip(position)
            .expect("a host interrupts only a marked goal");
        self.cue(method, &[&decl.at(position)]);
    }

    fn expect(&mut self, turn: &Turn) {
        let store = self.store;
        self.update(&turn.changes);
        if turn.locks != self.locks {
            self.locks.clone_from(&turn.locks);
            self.w
                .set(&self.run.get("locks"), store.model.held(&turn.locks));
        }
        if turn.rests[1..] != self.threads {
            self.threads = turn.rests[1..].to_vec();
            self.cue(
                "has_threads",
                &[&list(
                    self.threads.iter().map(|&at| store.states.at(at)).collect(),
                    store.states.decl.ty(),
                )],
            );
        }
    }

    fn deed(&mut self, deed: &Deed) {
        let (store, design) = (self.store, self.store.model.design);
        let performed = &store.actions.all[&deed.action];
        let ticket = performed
            .declared
            .long
            .zip(store.automaton[deed.point].node)
            .map(|(long, site)| {
                if long.start == deed.action {
                    self.last_ticket += 1;
                    self.tickets.insert(site, self.last_ticket);
                }
                int(self.tickets[&site])
            });
        let arguments = performed.declared.parameters.iter().zip(&deed.arguments);
        let arguments =
            arguments.map(|(&it, value)| self.literal(value, &design[it].name, &design[it].ty));
        let selected = performed.selected.iter().map(|&parameter| {
            let selector = store.selector(parameter);
            let position = selector
                .targets
                .iter()
                .position(|&var| deed.passed.contains(&(parameter, var)));
            selector
                .decl
                .at(position.expect("a selector has each variable that is passed"))
        });
        let (variant, fields) = (
            performed.variant.unwrap_or_default(),
            ticket
                .into_iter()
                .chain(arguments)
                .chain(selected)
                .collect(),
        );
        let record = store
            .actions
            .action
            .member(variant)
            .ty
            .decl()
            .map(|decl| decl.record(fields));
        self.cue(
            "asks",
            &[
                &store.actions.action.variant(variant, record),
                &store.states.at(deed.point),
            ],
        );
        let outcome = self.outcome(deed);
        self.cue("reports", &[&outcome]);
    }

    /// With the values that it leaves to the host.
    fn outcome(&self, deed: &Deed) -> Expr {
        let (model, outcomes) = (self.store.model, &self.store.actions.outcome);
        let ending = &self.store.actions.all[&deed.action].endings[usize::from(!deed.succeeded)];
        let field = |(var, cell, ty): (VarId, Option<&Vec<d::Expr>>, &d::Type)| {
            let is_cell = |other: &Option<Vec<d::Expr>>| match (cell, other) {
                (Some(a), Some(b)) => a.iter().zip(b).all(|(a, b)| a.same(b)),
                (a, b) => a.is_none() && b.is_none(),
            };
            // A cell whose index is out of range has none, and the controller passes over it.
            let result = deed.results.iter().find(|it| it.0 == var && is_cell(&it.1));
            result.map_or_else(
                || zero(&model.ty(ty)),
                |result| self.literal(&result.2, &model.design[var].name, ty),
            )
        };
        let fields = open_values(model.design, &ending.effects)
            .into_iter()
            .map(field)
            .collect();
        outcomes.variant(
            ending.variant,
            outcomes
                .member(ending.variant)
                .ty
                .decl()
                .map(|decl| decl.record(fields)),
        )
    }
}

fn list(items: Vec<Expr>, ty: Type) -> Expr {
    let ty = ty.array(items.len());
    Expr::new(Kind::List(items), ty)
}
