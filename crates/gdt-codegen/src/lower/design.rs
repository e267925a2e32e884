//! What a host can ask of the parameters and of the environment.

use gdt_automata::controller::{fits, made_up_values, runnable_effects, scalar};
use gdt_core::design::{self as d, ClaimKind};

use gdt_core::source::Span;

use super::agent::commit;
use super::model::{Func, Model, doc};
use super::writer::Writer;
use crate::ir::*;
use crate::text::quote;

impl<'a> Model<'a> {
    /// The open parameters at their defaults, if each has one.
    pub fn default_parameters(&self) -> Option<Expr> {
        let open = self
            .design
            .param_ids()
            .filter(|&id| self.design[id].fixed.is_none());
        let default = |id| {
            let value = self
                .defaults
                .as_ref()?
                .param(self.design, id)
                .ok()
                .filter(fits)?;
            Some(self.literal(&value, &self.design[id].ty))
        };
        Some(
            self.parameters
                .record(open.map(default).collect::<Option<_>>()?),
        )
    }

    pub fn check_parameters(&'a self) -> Func {
        self.shared_as("check parameters", || {
            let mut w = self.writer();
            w.params = receiver(self.parameters.ty());
            for assumption in self
                .instance
                .unchecked_assumptions()
                .iter()
                .flat_map(d::Expr::conjuncts)
            {
                let holds = w.condition(assumption);
                w.require(holds, "parameter", &self.place(assumption.span));
            }
            for (id, d::Param { name, ty, .. }) in self.design.param_ids().zip(&self.design.params)
            {
                w.fit(&name.text, w.param(id), ty, "parameter", name.span);
            }
            let this = w.params.clone();
            let check = w
                .finish("check")
                .exposed(Access::Public, &[(&this, Pass::Shared)]);
            check
                .fallible(&Type::Unit)
                .doc("Checks them against their types and the design's `assume` clauses.")
        })
    }

    /// A public function of the environment that is given only the parameters.
    fn constructor(&self, w: Writer, name: &'static str, doc: &str) -> Func {
        let function = w
            .finish(name)
            .exposed(Access::Public, &[(&self.common.params, Pass::Shared)]);
        let owner = Some(self.environment.clone());
        Function {
            owner,
            ..function.fallible(&self.environment.ty())
        }
        .doc(doc)
    }

    pub fn unchecked_environment(&'a self) -> Func {
        self.shared_as("unchecked environment", || {
            let (design, mut w) = (self.design, self.writer());
            let instance = self.defaults.as_ref().unwrap_or(&self.instance);
            let made_up = made_up_values(design, instance, &self.start.environment);
            let env = w.bind("env", zero(&self.environment.ty()));
            for (position, var) in self.sensed.iter().enumerate() {
                let least = match scalar(&design[*var].ty) {
                    d::Type::Int { low, .. } => low.as_ref().filter(|low| self.can_run(low)),
                    _ => None,
                };
                match (&design[*var].initial, made_up.get(var).or(least)) {
                    (Some(initial), _) => {
                        let value = w.value(initial);
                        w.set_new(&env.field(position), value);
                    }
                    (None, Some(cell)) => {
                        let value = w.value(cell);
                        w.each_cell(&env.field(position), &mut |w, cell| w.set_new(cell, value.clone()));
                    }
                    (None, None) => {}
                }
            }
            w.give(env);
            let doc = "The initial values, for a host that sets the other variables before the first step.\n\n\
                Those have made-up values, which the design may forbid.";
            self.constructor(w, "unchecked", doc)
        })
    }

    /// For each message `from world` and its receiver, the action that posts it and the method.
    pub fn posts(&'a self) -> Vec<(&'a d::Action, Func)> {
        let post = |mailbox: &d::Mailbox| {
            let (action, design) = (&self.design[mailbox.post?], self.design);
            let (receiver, message) = (&design[mailbox.receiver].name.text, &mailbox.message);
            let name = format!("post {receiver} {}", message.text);
            let about = format!(
                "Posts {} to {}, between two steps. If its mailbox is full that is a `MailboxFull` fault, and nothing has changed.\n\n\
                It is a `Defined` fault if an argument is outside its type, and a `Protocol` fault if they break the message's `where`. \
                None of these halts a controller.",
                quote(&message.text),
                quote(receiver)
            );
            let write = || {
                self.post(action, message.span, Name::free(&name))
                    .doc(doc(message, &about))
            };
            Some((
                action,
                self.shared_as(&format!("{:?}", mailbox.post), write),
            ))
        };
        self.design.mailboxes.iter().filter_map(post).collect()
    }

    fn post(&'a self, action: &d::Action, span: Span, name: Name) -> Function {
        let (mut w, this, place) = (
            self.writer(),
            receiver(self.environment.ty()),
            self.place(span),
        );
        (w.plain.env, w.primed.env) = (this.clone(), this.clone());
        let mut arguments = Vec::new();
        for &binder in &action.parameters {
            let d::Binder { name, ty } = &self.design[binder];
            arguments.push(local(&name.text, self.ty(ty)));
            let value = w.fit(
                &name.text,
                arguments[arguments.len() - 1].clone(),
                ty,
                "defined",
                span,
            );
            w.bound.push((binder, value));
        }
        let is_allowed = w.all_that_run(&action.pre, truth(true));
        w.require(is_allowed, "protocol", &place);
        let effects = runnable_effects(self.design, &self.instance, action, &action.success);
        let has_room = w.all_that_run(&effects.conditions, truth(true));
        w.require(has_room, "mailbox_full", &place);
        commit(&mut w, &effects, Vec::new());
        let signature = [(&this, Pass::Mutable), (&self.common.params, Pass::Shared)];
        let signature = Vec::from_iter(
            signature
                .into_iter()
                .chain(arguments.iter().map(|it| (it, Pass::Value))),
        );
        w.finish(name)
            .exposed(Access::Public, &signature)
            .fallible(&Type::Unit)
    }

    pub fn design_functions(&'a self) -> Vec<Func> {
        let (common, this) = (&self.common, receiver(self.environment.ty()));
        let check_start = self.shared("check start", "", |w| {
            w.check_types(&self.sensed, "start");
            w.check_start(&self.start.environment);
        });
        let mut w = self.writer();
        let env = w.bind("env", w.call(&self.unchecked_environment(), &[]));
        w.run(&check_start, &[(&common.env, &env)]);
        w.give(env);
        let doc = "An initial state, or a `Start` fault if the made-up values are none.\n\n\
            A variable with no initial value is the least of its type, or zero, if the design allows that.";
        let new = self.constructor(w, "new", doc);

        let mut w = self.writer();
        w.give_unless_fault(|w| {
            w.run(&check_start, &[(&common.env, &this)]);
            truth(true)
        });
        let start = [(&this, Pass::Shared), (&common.params, Pass::Shared)];
        let allows_start = w.finish("allows_start").exposed(Access::Public, &start);

        let mut w = self.writer().across();
        w.give_unless_fault(|w| {
            w.plain.env = common.later.clone();
            w.check_types(&self.sensed, "range");
            let invariants = self
                .design
                .claims
                .iter()
                .filter(|it| it.kind == ClaimKind::Invariant);
            let holds = w.all_that_run(invariants.map(|it| &it.condition.expr), truth(true));
            w.plain.env = this.clone();
            w.claims_kept(&self.design.claims, ClaimKind::Stable, holds)
        });
        let allows_move = w.finish("allows_move").exposed(
            Access::Public,
            &[&start[..], &[(&common.later, Pass::Shared)]].concat(),
        );
        vec![
            self.check_parameters(),
            new,
            self.unchecked_environment(),
            allows_start.doc("Whether it fits the types, the initial values, the `init` claims and the invariants."),
            allows_move.doc("Whether a change to `later` keeps the types, the invariants and the `stable` claims.\n\nThis passes over what a controller cannot evaluate."),
        ]
    }
}

impl Writer<'_> {
    /// Gives a place that is still zero its value.
    pub fn set_new(&mut self, place: &Expr, value: Expr) {
        if !matches!(
            *value.kind,
            Kind::Zero | Kind::Int(0) | Kind::Bool(false) | Kind::Member(0)
        ) {
            self.set(place, value);
        }
    }

    /// Returns a condition, or false if it meets a fault.
    pub fn give_unless_fault(&mut self, condition: impl FnOnce(&mut Self) -> Expr) {
        let (mut needs, value) = self.nested(condition);
        if !can_fail(&needs) {
            self.body.append(&mut needs);
            return self.give(value);
        }
        let holds = self.bind("holds", truth(false));
        needs.push(Stmt::Assign(holds.clone(), value));
        self.attempt(|w| w.body = needs, |_, _| {});
        self.give(holds);
    }
}
