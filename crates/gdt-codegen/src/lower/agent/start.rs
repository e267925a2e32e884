//! How a controller is made, and what it asks of the environment.

use std::rc::Rc;

use gdt_core::design::{self as d, ClaimKind, VarId};

use super::store::{Key, Store};
use crate::ir::*;
use crate::lower::model::{Func, own_variables};
use crate::lower::writer::Writer;

impl<'a> Store<'a> {
    pub fn checks(&self) -> &'a gdt_automata::controller::AgentStart {
        &self.model.start.agents[self.automaton.agent.index()]
    }

    /// The agent's variables that the host gives a first value.
    pub fn supplied(&self) -> Vec<VarId> {
        let design = self.model.design;
        own_variables(design, self.agent)
            .into_iter()
            .filter(|&var| design[var].initial.is_none())
            .collect()
    }

    pub fn initial(&self) -> Option<Rc<Decl>> {
        let (supplied, decl) = (
            self.supplied(),
            Decl::new(Shape::Record, "initial", self.home, Visibility::Public),
        );
        let fields = supplied.iter().map(|&var| self.model.variable(var));
        (!supplied.is_empty()).then(|| {
            decl.with(
                "The first values of the variables that the design gives none.",
                fields,
            )
        })
    }

    fn associated(
        &self,
        w: Writer,
        name: &'static str,
        access: Access,
        parameters: &[&Expr],
    ) -> Function {
        let function = w.finish(name).exposed(
            access,
            &Vec::from_iter(parameters.iter().map(|&it| (it, Pass::Value))),
        );
        Function {
            owner: Some(self.controller.clone()),
            ..function
        }
    }

    /// The functions that make a controller: one with nothing in it yet, and one at its start.
    pub fn constructors(&'a self, initial: Option<&Rc<Decl>>) -> [Func; 2] {
        let (model, design, params) = (self.model, self.model.design, &self.model.common.params);
        let id = self
            .agent
            .id
            .map(|id| local("id", model.ty(&design[id].ty)));
        let mut w = self.writer();
        let agent = w.bind("agent", zero(&self.controller.ty()));
        w.plain.agent = Some(agent.clone());
        w.set(&agent.get("params"), params.clone());
        id.iter().for_each(|id| w.set(&agent.get("id"), id.clone()));
        w.set(
            &agent.get("state"),
            self.states.at(gdt_automata::automaton::Automaton::START),
        );
        if self.automaton.is_threaded() {
            w.each_cell(&self.threads(&agent), &mut |w, thread| {
                w.set(thread, self.states.halted())
            });
            w.each_cell(&w.memory(Key::Turns), &mut |w, turn| w.set(turn, int(-1)));
        }
        w.give(agent);
        let identity = Vec::from_iter([params].into_iter().chain(&id));
        let blank = self
            .associated(w, "blank", Access::Facade, &identity)
            .doc("");

        let (mut w, initial) = (
            self.writer(),
            initial.map(|decl| local("initial", decl.ty())),
        );
        w.params = params.clone();
        let check = model.check_parameters();
        w.run(&check, &[(&check.parameters[0].local, params)]);
        let agent = w.bind("agent", w.call(&blank, &[]));
        w.plain.agent = Some(agent.clone());
        if let Some((binder, id)) = self.agent.id.zip(id.clone()) {
            w.fit(
                "id",
                id,
                &design[binder].ty,
                "parameter",
                design[binder].name.span,
            );
        }
        let mut supplied = 0..;
        for (position, var) in own_variables(design, self.agent).into_iter().enumerate() {
            let d::Variable {
                name,
                ty,
                initial: first,
                ..
            } = &design[var];
            let value = match (first, &initial) {
                (Some(first), _) => w.value(first),
                (None, given) => given
                    .as_ref()
                    .zip(supplied.next())
                    .map(|(given, at)| given.field(at))
                    .expect("the host gives it"),
            };
            let value = w.fit(&name.text, value, ty, "start", name.span);
            w.set_new(&agent.get("own").field(position), value);
        }
        w.check_start(&self.checks().own);
        w.give(agent);
        let new = self.associated(
            w,
            "new",
            Access::Public,
            &Vec::from_iter(identity.into_iter().chain(&initial)),
        );
        [
            blank,
            new.fallible(&self.controller.ty())
                .doc("The agent before its first step, if the design allows these values."),
        ]
    }

    /// For a family: the positions of its first and last ids, and the id at one.
    pub fn ids(&'a self) -> Vec<Func> {
        let Some(d::Binder { name, ty }) = self.agent.id.map(|id| &self.model.design[id]) else {
            return Vec::new();
        };
        let end = |(position, function)| {
            let mut w = self.writer();
            w.params = self.model.common.params.clone();
            let limits = w.limits(name, ty);
            w.give(Vec::from(limits).swap_remove(position));
            self.associated(w, function, Access::Facade, &[&self.model.common.params])
                .fallible(&Type::Int)
                .doc("")
        };
        let (mut w, position) = (self.writer(), local("position", Type::Int));
        w.give(position.decoded(&self.model.ty(ty)));
        let id_at = self
            .associated(w, "id_at", Access::Facade, &[&position])
            .doc("");
        [(0, "first_id"), (1, "last_id")]
            .map(end)
            .into_iter()
            .chain([id_at])
            .collect()
    }

    /// A name for what the agent sees, which those that see the same share.
    pub fn view(&self, name: &str) -> String {
        match self.agent.sees {
            None => name.into(),
            Some(_) => format!("{name} {:?}", self.model.seen_by(self.agent)),
        }
    }

    /// What the agent checks of the environment that it first senses, if anything.
    pub fn first_step(&'a self) -> Option<Func> {
        let (model, checks, mut w) = (self.model, &self.checks().first_step, self.writer());
        let sensed = model.shared_as(&self.view("check sensed"), || {
            let mut w = model.writer();
            w.check_types(&model.seen_by(self.agent), "start");
            w.check_start(checks.iter().filter(|it| it.is_invariant));
            w.named(
                "check sensed",
                "The types and the invariants of what an agent sees.",
            )
        });
        // A monitor checks the rest, and its host may tolerate a breach.
        let with = |w: &mut Writer| w.check_start(checks.iter().filter(|it| it.had_ghosts));
        w.monitor_or(with, |w| {
            w.run(&sensed, &[]);
            w.check_start(checks.iter().filter(|it| !it.is_invariant));
        });
        Some(w.finish(Name::free("check first step")).cold().doc(""))
            .filter(|it| !it.body.is_empty())
    }

    pub fn claims(&'a self) -> [Func; 2] {
        let (common, checks, mut w) = (&self.model.common, self.checks(), self.writer());
        w.give_unless_fault(|w| {
            w.check_start(checks.own.iter().chain(&checks.joint));
            truth(true)
        });
        let now = [(&self.this, Pass::Shared), (&common.env, Pass::Shared)];
        let start = w.finish("allows_start").exposed(Access::Public, &now);
        let mut w = self.writer().across();
        w.primed.agent = Some(self.this.clone());
        w.give_unless_fault(|w| w.claims_kept(&self.agent.claims, ClaimKind::Rely, truth(true)));
        let moved = w.finish("allows_move").exposed(
            Access::Public,
            &[&now[..], &[(&common.later, Pass::Shared)]].concat(),
        );
        [
            start.doc("Whether the agent's `init` claims let it start in this environment."),
            moved.doc(
                "Whether this change by the world or another agent keeps what the agent relies on.",
            ),
        ]
    }
}
