//! Where a design's values are stored, and where they are looked at.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::design::*;

use super::runnable_effects;
use crate::instance::Instance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Var(VarId),
    Binder(BinderId),
}

impl Holder {
    pub fn declared(self, design: &Design) -> (&Name, &Type) {
        match self {
            Holder::Var(var) => (&design[var].name, &design[var].ty),
            Holder::Binder(binder) => (&design[binder].name, &design[binder].ty),
        }
    }
}

/// An assignment, an initial value or an argument.
pub struct Store {
    pub holder: Holder,
    pub value: Expr,
    /// One run may make it more than once.
    pub repeats: bool,
}

#[derive(Default)]
pub struct Flows {
    pub stores: Vec<Store>,
    /// The variables to which the host may give any value.
    pub supplied: BTreeSet<VarId>,
    /// The world's variables that it may set to anything in each pause: none is locked, passed to
    /// a tree, or bound by a `stable` or `rely`. So each step begins with a new and true value.
    pub sensed_anew: BTreeSet<VarId>,
    /// The tests and claims that are judged before a step's action.
    pub formulas: Vec<Expr>,
    /// Those that may be judged after it.
    pub afterwards: Vec<Expr>,
    /// What an outcome says of its new values, beyond the assignments that follow from it.
    pub constraints: Vec<Expr>,
    /// The `init` claims.
    pub starts: Vec<Expr>,
    /// The index of each `for`, with its first and last value.
    pub indices: BTreeMap<BinderId, [Expr; 2]>,
}

impl Flows {
    pub fn of(design: &Design, instance: &Instance) -> Self {
        let mut survey = Survey {
            design,
            flows: Flows::default(),
            performed: BTreeMap::new(),
            used: BTreeSet::new(),
        };
        survey.variables();
        survey.claims(&design.claims);
        for agent in &design.agents {
            survey.claims(&agent.claims);
            survey.look_at(agent.responses.iter().map(|it| &it.is_owed));
            for behaviour in &agent.behaviours {
                survey.behaviour(behaviour, agent.id.is_some());
            }
        }
        for property in &design.properties {
            survey.property(&property.formula);
        }
        for (action, repeats) in std::mem::take(&mut survey.performed) {
            survey.action(instance, &design[action], repeats);
        }
        survey.flows
    }
}

struct Survey<'a> {
    design: &'a Design,
    flows: Flows,
    /// With whether one run may perform it more than once.
    performed: BTreeMap<ActionId, bool>,
    used: BTreeSet<TreeId>,
}

impl Survey<'_> {
    fn store(&mut self, holder: Holder, value: &Expr, repeats: bool) {
        if !matches!(holder, Holder::Var(var) if self.design[var].ghost) {
            self.flows.stores.push(Store {
                holder,
                value: value.clone(),
                repeats,
            });
        }
    }

    fn look_at<'e>(&mut self, formulas: impl IntoIterator<Item = &'e Expr>) {
        self.flows.formulas.extend(formulas.into_iter().cloned());
    }

    fn variables(&mut self) {
        for id in self.design.var_ids() {
            let var = &self.design[id];
            let is_supplied = match var.owner {
                Owner::World => true,
                Owner::Shared | Owner::Agent(_) => var.initial.is_none(),
                Owner::Goal(_) | Owner::OwnParameter(_) | Owner::EnvParameter(_) => false,
            };
            self.flows.supplied.extend(is_supplied.then_some(id));
            (self.flows.sensed_anew).extend((var.owner == Owner::World).then_some(id));
            if let Some(initial) = &var.initial {
                self.store(Holder::Var(id), initial, false);
            }
        }
    }

    fn claims(&mut self, claims: &[Claim]) {
        for claim in claims {
            let expr = claim.condition.expr.clone();
            match claim.kind {
                ClaimKind::Init => self.flows.starts.push(expr),
                ClaimKind::Invariant => self.flows.afterwards.push(expr),
                ClaimKind::Stable | ClaimKind::Rely => {
                    self.hold_fast(&expr.variables(self.design));
                    self.flows.afterwards.push(expr);
                }
            }
        }
    }

    fn hold_fast(&mut self, variables: &[VarId]) {
        for var in variables {
            self.flows.sensed_anew.remove(var);
        }
    }

    fn behaviour(&mut self, behaviour: &Behaviour, is_family: bool) {
        self.look_at(behaviour.pre.iter().chain(&behaviour.trigger));
        for (binder, value) in &behaviour.bindings {
            self.store(Holder::Binder(*binder), value, true);
        }
        self.node(behaviour.root, is_family || behaviour.trigger.is_some());
    }

    fn node(&mut self, id: NodeId, mut repeats: bool) {
        let design = self.design;
        match &design[id].kind {
            NodeKind::Goal(goal) => {
                let interruption = &goal.interruption;
                let judged = match design[goal.plan].kind {
                    NodeKind::Iter(_) | NodeKind::Check(_) | NodeKind::Await(_) => {
                        &mut self.flows.formulas
                    }
                    _ => &mut self.flows.afterwards,
                };
                judged.extend(
                    [&goal.sc]
                        .into_iter()
                        .chain(&goal.gpf)
                        .map(|it| it.expr.clone()),
                );
                self.look_at(&interruption.resume_when);
                self.look_at(&interruption.invariant);
                self.look_at(&interruption.methods.in_condition);
                for (var, value) in &goal.locals {
                    self.store(Holder::Var(*var), value, repeats);
                }
                repeats |= interruption.methods.plans().next().is_some();
            }
            NodeKind::Task(methods, _) => {
                self.look_at(&methods.in_condition);
                repeats = true;
            }
            NodeKind::Iter(iter) => {
                self.look_at(&iter.guard);
                self.look_at(iter.invariants.iter().map(|it| &it.expr));
                if let Variant::Given(parts) = &iter.variant {
                    self.look_at(parts);
                }
                repeats = true;
            }
            NodeKind::For(each) => {
                let ends = [each.low.clone(), each.high.clone()];
                self.look_at(&ends);
                self.look_at(each.invariants.iter().map(|it| &it.expr));
                self.flows.indices.insert(each.index, ends);
                repeats = true;
            }
            NodeKind::Do(action, arguments) => {
                for (&binder, argument) in design[*action].parameters.iter().zip(arguments) {
                    self.store(Holder::Binder(binder), argument, repeats);
                }
                let entry = self.performed.entry(*action);
                entry.and_modify(|again| *again = true).or_insert(repeats);
            }
            NodeKind::Long(long) => {
                for (binder, value) in &long.kept {
                    self.store(Holder::Binder(*binder), value, repeats);
                }
                let parameters = &design[long.action.end].parameters;
                for (&binder, argument) in parameters.iter().zip(&long.arguments) {
                    self.store(Holder::Binder(binder), argument, repeats);
                }
                self.look_at(long.during.iter().map(|it| &it.condition.expr));
                // A suspension starts it again.
                self.performed
                    .extend(long.action.stages().map(|it| (it, true)));
            }
            NodeKind::Guard(guard) => match &guard.watch {
                Watch::Condition(it) | Watch::Timer(it) => self.look_at([it]),
            },
            NodeKind::Race(_) => {}
            NodeKind::Use(tree, arguments) => {
                self.tree(*tree, arguments);
                repeats = true;
            }
            NodeKind::Check(condition) => self.look_at([condition]),
            NodeKind::Await(wait) => {
                self.look_at([&wait.condition].into_iter().chain(&wait.unless))
            }
            NodeKind::Case(arms) => self.look_at(arms.iter().flat_map(|arm| &arm.guard)),
            NodeKind::Pick(pick) => {
                self.look_at(design[pick.binder].ty.bounds());
                self.look_at([&pick.condition]);
            }
            NodeKind::Group(group) => {
                self.look_at(group.indices.iter().map(|index| &index.1));
                self.hold_fast(&Vec::from_iter(group.locks.iter().map(|lock| lock.var)));
            }
            NodeKind::Par(_) | NodeKind::RunParameter(..) => {}
        }
        for child in design[id].kind.children() {
            self.node(child, repeats);
        }
    }

    fn tree(&mut self, id: TreeId, arguments: &[Argument]) {
        let (design, tree) = (self.design, &self.design[id]);
        for pair in tree.parameters.iter().zip(arguments) {
            match pair {
                (TreeParameter::Value(binder), Argument::Value(value)) => {
                    self.store(Holder::Binder(*binder), value, true)
                }
                // The two are one variable, so each may hold what the other does.
                (&TreeParameter::Variable(inner), &Argument::Variable(outer)) => {
                    self.hold_fast(&[outer]);
                    for (to, from) in [(inner, outer), (outer, inner)] {
                        let Variable { name, ty, .. } = &design[from];
                        let read = ExprKind::Var(from, Time::Plain);
                        let read = Expr::new(read, ty.clone(), name.span);
                        self.store(Holder::Var(to), &read, true);
                    }
                }
                _ => {}
            }
        }
        if self.used.insert(id) {
            self.look_at(&tree.pre);
            self.claims(&tree.claims);
            self.node(tree.root, true);
        }
    }

    fn action(&mut self, instance: &Instance, action: &Action, repeats: bool) {
        self.look_at(&action.pre);
        for outcome in action.outcomes() {
            let effects = runnable_effects(self.design, instance, action, outcome);
            self.look_at(&effects.conditions);
            self.flows.constraints.extend(effects.constraints);
            for change in &effects.open {
                self.flows.supplied.insert(change.var);
                self.look_at(change.cells.iter().flatten().flatten());
            }
            for assignment in &effects.assignments {
                self.look_at(assignment.cell.iter().flatten());
                self.store(Holder::Var(assignment.var), &assignment.value, repeats);
            }
        }
    }

    fn property(&mut self, formula: &PropertyFormula) {
        match formula {
            PropertyFormula::Now(expr, readings) => {
                self.flows.afterwards.push(expr.clone());
                for reading in readings {
                    if let Subject::Value(value) = &reading.subject {
                        self.store(Holder::Binder(reading.binder), value, true);
                    }
                }
            }
            PropertyFormula::Not(inner) | PropertyFormula::Quantified(_, _, inner) => {
                self.property(inner)
            }
            PropertyFormula::Binary(_, sides) => sides.iter().for_each(|it| self.property(it)),
            PropertyFormula::Temporal(_, parts) => parts.iter().for_each(|it| self.property(it)),
        }
    }
}
