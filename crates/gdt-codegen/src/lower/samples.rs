//! Random values of the design's types, for the simulation among the examples.

use gdt_automata::controller::{fits, scalar, to_i64};
use gdt_automata::instance::Shape as Domain;
use gdt_core::design::{self as d, Owner};

use super::model::{Func, Model};
use super::writer::Writer;
use crate::ir::*;

pub struct Sampler<'a> {
    model: &'a Model<'a>,
    random: Expr,
}

impl<'a> Sampler<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Sampler {
            model,
            random: local("random", Type::Handle(Handle::Random)),
        }
    }

    fn function(
        &self,
        name: Name,
        others: &[(&Expr, Pass)],
        write: impl FnOnce(&mut Writer<'a>),
    ) -> Function {
        let mut w = self.model.writer();
        write(&mut w);
        let function = w.finish(name).exposed(
            Access::Facade,
            &[others, &[(&self.random, Pass::Mutable)]].concat(),
        );
        Function {
            home: Home::Samples,
            ..function
        }
    }

    fn below(&self, limit: usize) -> Expr {
        Prim::DrawBelow.call(&[&self.random, &count(limit)], Type::Int)
    }

    /// Within the type's bounds, where they are known.
    fn draw(&self, w: &mut Writer, place: &Expr, ty: &d::Type) {
        let instance = self.model.defaults.as_ref().unwrap_or(&self.model.instance);
        let (low, high) = match instance.shape(self.model.design, scalar(ty)) {
            Ok(Domain::Int { low, high }) => (low, high),
            _ => (None, None),
        };
        let bound =
            |bound: Option<_>, extreme| int(bound.as_ref().and_then(to_i64).unwrap_or(extreme));
        let within = [&self.random, &bound(low, i64::MIN), &bound(high, i64::MAX)];
        w.each_cell(place, &mut |w, cell| {
            let value = match &cell.ty {
                Type::Int => Prim::DrawInt.call(&within, Type::Int),
                Type::Real => Prim::DrawReal.call(&within, Type::Real),
                Type::Named(decl) => self.below(decl.members().len()).decoded(&cell.ty),
                _ => Prim::DrawBool.call(&[&self.random], Type::Bool),
            };
            w.set(cell, value);
        });
    }

    fn record(&self, w: &mut Writer, ty: &Type, fields: &[d::Type]) -> Expr {
        let record = w.bind("drawn", zero(ty));
        for (position, ty) in fields.iter().enumerate() {
            self.draw(w, &record.field(position), ty);
        }
        record
    }

    pub fn of_design(&self) -> [Func; 3] {
        let (model, design, common) = (self.model, self.model.design, &self.model.common);
        let parameters = self.function("draw_parameters".into(), &[], |w| {
            if let Some(defaults) = model.default_parameters() {
                return w.give(defaults);
            }
            let params = w.bind("params", zero(&model.parameters.ty()));
            for (position, param) in design
                .params
                .iter()
                .filter(|it| it.fixed.is_none())
                .enumerate()
            {
                match param
                    .default
                    .as_ref()
                    .and_then(|it| model.known(it))
                    .filter(fits)
                {
                    Some(value) => w.set(&params.field(position), model.literal(&value, &param.ty)),
                    None => self.draw(w, &params.field(position), &param.ty),
                }
            }
            w.give(params);
        });
        let variables = || {
            model
                .sensed
                .iter()
                .enumerate()
                .map(|(position, &var)| (position, var, &design[var]))
        };
        let environment = self.function(
            "draw_environment".into(),
            &[(&common.params, Pass::Shared)],
            |w| {
                let env = w.bind("env", w.call(&model.unchecked_environment(), &[]));
                for (position, _, variable) in variables().filter(|it| it.2.initial.is_none()) {
                    self.draw(w, &env.field(position), &variable.ty);
                }
                w.give(env);
            },
        );
        let locked = local("locked", Type::Locks);
        let disturb = self.function(
            "disturb".into(),
            &[
                (&common.env, Pass::Mutable),
                (&common.params, Pass::Shared),
                (&locked, Pass::Value),
            ],
            |w| {
                for (action, post) in model.posts() {
                    w.when(self.below(4).eq(&int(0)), |w| {
                        let mut arguments = vec![common.env.clone(), common.params.clone()];
                        for d::Binder { name, ty } in
                            action.parameters.iter().map(|&it| &design[it])
                        {
                            arguments.push(w.bind(&name.text, zero(&model.ty(ty))));
                            self.draw(w, &arguments[arguments.len() - 1], ty);
                        }
                        w.attempt(
                            |w| w.perform(Expr::new(Kind::Call(post, arguments), Type::Unit)),
                            |_, _| {},
                        );
                    });
                }
                let is_mail = |var| {
                    design
                        .mailboxes
                        .iter()
                        .any(|it| it.variables.contains(&var))
                };
                for (position, var, variable) in
                    variables().filter(|it| it.2.owner == Owner::World && !is_mail(it.1))
                {
                    let ty = match &variable.ty {
                        d::Type::Array(array) if model.locks.is_by_cell(var) => &array.cell,
                        ty => ty,
                    };
                    w.each_lockable(var, &[common.env.field(position)], &mut |w, part, lock| {
                        let is_free = locked.without(&lock).eq(&locked);
                        w.when(is_free.and(&self.below(4).eq(&int(0))), |w| {
                            self.draw(w, &part[0], ty)
                        });
                    });
                }
            },
        );
        [
            parameters.doc("Those with no default are random."),
            environment.doc("The variables with no initial value are random."),
            disturb.doc("Changes some of the world's variables that are not locked, and posts some messages."),
        ]
    }

    pub fn initial(&self, agent: &str, initial: &Type, fields: &[d::Type]) -> Func {
        let write = |w: &mut Writer| {
            let record = self.record(w, initial, fields);
            w.give(record);
        };
        self.function(Name::free(format!("draw {agent} initial")), &[], write)
            .doc("")
    }

    /// `reports` has the types of the fields of each variant.
    pub fn outcome(
        &self,
        agent: &str,
        outcome: &std::rc::Rc<Decl>,
        reports: &[Vec<d::Type>],
    ) -> Func {
        let write = |w: &mut Writer<'a>| {
            let arm = |(position, fields): (usize, &Vec<d::Type>)| {
                let body = w.block(|w| {
                    let report = (!fields.is_empty())
                        .then(|| self.record(w, &outcome.member(position).ty, fields));
                    w.give(outcome.variant(position, report));
                });
                (vec![count(position)], body)
            };
            let arms = reports.iter().enumerate().map(arm).collect();
            w.choose(&self.below(reports.len()), arms, None);
        };
        self.function(Name::free(format!("draw {agent} outcome")), &[], write)
            .doc("Any outcome of any of the agent's actions.")
    }
}
