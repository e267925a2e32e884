//! Uses of trees, and what a chain of them means for a member that rests inside.

use gdt_core::design::*;
use rustc_hash::FxHashMap;

use super::{Activation, Linker, Site};
use crate::automaton::{self as auto, Parents, PointId, Routine};
use crate::machine::formula::{Binding, Code, Slot, Translated};
use crate::machine::{OpKind, Rest};

impl Linker<'_, '_> {
    pub(super) fn use_tree(
        &mut self,
        site: Site,
        tree: TreeId,
        values: &[(BinderId, Expr)],
        entry: PointId,
    ) -> Translated<OpKind> {
        let (design, translator) = (self.translator.design, &mut *self.translator);
        let mut called = Activation {
            caller: Some(site),
            scope: translator.scope.clone(),
            kept: FxHashMap::default(),
            claims: self.calls[site.call].claims.clone(),
        };
        let mut stores = Vec::new();
        for (binder, value) in values {
            let codes = translator.argument(*binder, value)?;
            let binding = Binding::constant(value, &codes)
                .map(Ok)
                .unwrap_or_else(|| {
                    let kept = (translator.words.len() as Slot, codes.len());
                    called.kept.insert(auto::Slot::Binder(*binder), kept);
                    translator.store(*binder, codes, &mut stores, |slot, code| (slot, code))
                })?;
            called.scope.binders.insert(*binder, binding);
        }
        for parameter in &design[tree].parameters {
            if let &TreeParameter::Variable(parameter) = parameter {
                let passed = self
                    .blueprint
                    .automaton
                    .passed(design, site.point, parameter);
                let passed = translator.variable(passed, design[parameter].name.span)?;
                called.scope.variables.insert(parameter, passed);
            }
        }
        std::mem::swap(&mut translator.scope, &mut called.scope);
        for claim in &design[tree].claims {
            called
                .claims
                .push(self.claims.add(translator, claim, Some(self.member))?);
        }
        std::mem::swap(&mut translator.scope, &mut called.scope);
        self.calls.push(called);
        Ok(OpKind::Set(
            stores,
            self.target_in(self.calls.len() - 1, entry),
        ))
    }

    pub(super) fn run_plan(&mut self, site: Site, tree: TreeId, position: usize) -> OpKind {
        let automaton = &self.blueprint.automaton;
        let in_tree = |frame: &Site| automaton[frame.point].routine == Routine::Tree(tree);
        let user = self
            .frames(site)
            .find(in_tree)
            .and_then(|frame| self.calls[frame.call].caller);
        let entry = user.and_then(|user| automaton[user.point].op.plan_at(position));
        self.calls.push(Activation {
            caller: Some(site),
            // It holds the names of every running call, those of the plan's writer among them.
            scope: self.translator.scope.clone(),
            kept: FxHashMap::default(),
            claims: self.calls[site.call].claims.clone(),
        });
        let entry = entry.expect("a running tree was passed the plans that it runs");
        OpKind::Set(Vec::new(), self.target_in(self.calls.len() - 1, entry))
    }

    /// What the variable stands for in this call.
    pub(super) fn resolve(&self, call: usize, var: &VarId) -> Option<usize> {
        let own = self.calls[call].scope.variables.get(var);
        own.or(self.translator.environment.get(var)).copied()
    }

    pub(super) fn rest(&mut self, site: Site, parents: &Parents) -> Translated<Rest> {
        let resume = match self.blueprint.automaton[site.point].op {
            auto::Op::Pause(pause, next) => Some((pause, self.target_in(site.call, next))),
            _ => None,
        };
        let (design, variables) = (self.translator.design, &self.translator.variables);
        let (mut within, mut keeps) = (Vec::new(), Vec::new());
        for frame in self.frames(site) {
            let point = &self.blueprint.automaton[frame.point];
            within.extend(parents.within(design, point));
            for live in self.blueprint.liveness.after(frame.point) {
                if let auto::Slot::Local(var) = live {
                    keeps.extend(
                        self.resolve(frame.call, var)
                            .into_iter()
                            .flat_map(|at| variables[at].slots.clone()),
                    );
                }
                let kept = self
                    .frames(frame)
                    .find_map(|outer| self.calls[outer.call].kept.get(live));
                keeps.extend(
                    kept.into_iter()
                        .flat_map(|&(first, count)| (first..).take(count)),
                );
            }
        }
        keeps.sort_unstable();
        keeps.dedup();
        let claims = self.claims_at(site);
        let (locks, spared) = self.held_at(site)?;
        Ok(Rest {
            point: Some(site.point),
            resume,
            within,
            keeps,
            locks,
            spared: Some(spared).filter(|it| *it != Code::TRUE),
            claims,
        })
    }
}
