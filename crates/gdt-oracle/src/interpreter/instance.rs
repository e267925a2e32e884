//! A design at one value of its parameters.

use super::thread::Part;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use gdt_core::design::{
    ActionId, AgentId, Condition, Design, ExprKind, NodeKind, Owner, ParamId, Time, Type, VarId,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::action::Outcomes;
use super::eval::{Domain, Eval, Scope};
use super::{Run, State, Stop, Value, beyond, for_each_filling};

/// An agent, or one member of a family.
#[derive(Clone, Debug)]
pub struct Member {
    pub agent: AgentId,
    pub id: Option<i64>,
    pub(super) scope: Scope,
}

type Memo<K, V> = RefCell<FxHashMap<K, Rc<V>>>;

pub struct Instance<'d> {
    pub design: &'d Design,
    pub parameters: Vec<Option<Value>>,
    pub members: Vec<Member>,
    /// For each variable, its cells: one range for the environment's, else one for each member.
    places: Vec<Vec<Range<usize>>>,
    pub(super) domains: Vec<Domain>,
    /// For each goal and `for`, the variables whose first values it needs later.
    pub(super) recalled: Vec<Vec<VarId>>,
    /// For each action, the variables that its outcomes mention, and those that it may change.
    pub(super) footprints: Vec<(Vec<VarId>, Vec<VarId>)>,
    /// How far from 0, or from its one bound, an unbounded type is sampled.
    reach: i64,
    pub(super) sampled: Cell<bool>,
    pub(super) known_outcomes: Memo<(ActionId, Scope, State), Outcomes>,
    pub(super) known_moves: Memo<(State, Vec<usize>), Vec<State>>,
}

impl<'d> Instance<'d> {
    fn unplaced(design: &'d Design, parameters: Vec<Option<Value>>, reach: i64) -> Self {
        Self {
            design,
            parameters,
            members: Vec::new(),
            places: Vec::new(),
            domains: Vec::new(),
            recalled: Vec::new(),
            footprints: Vec::new(),
            reach,
            sampled: Cell::new(false),
            known_outcomes: Memo::default(),
            known_moves: Memo::default(),
        }
    }

    /// The design at its parameters' defaults, which is what `gdt run` runs, if they are allowed.
    pub fn at_defaults(design: &'d Design) -> Option<Self> {
        let mut instance = Self::unplaced(design, vec![None; design.params.len()], 2);
        for _ in design.param_ids() {
            for (position, param) in design.params.iter().enumerate() {
                let default = param.default.as_ref();
                let value = default.and_then(|e| instance.constants().value(e).ok());
                instance.parameters[position] = value;
            }
        }
        for (param, value) in design.params.iter().zip(&instance.parameters) {
            instance
                .constants()
                .fits(value.as_ref()?, &param.ty)
                .ok()?
                .then_some(())?;
        }
        instance.is_allowed().ok()?.then_some(())?;
        instance.placed().ok()
    }

    /// The design at each allowed value of its parameters, and whether some type was only sampled.
    pub(super) fn all(design: &'d Design, reach: i64) -> Run<(Vec<Self>, bool)> {
        let (mut found, mut sampled) = (Vec::new(), false);
        let mut pending = vec![vec![None; design.params.len()]];
        while let Some(parameters) = pending.pop() {
            let instance = Self::unplaced(design, parameters, reach);
            if let Some((param, values)) = instance.next_parameter()? {
                sampled |= instance.sampled.get();
                for value in values.into_iter().rev() {
                    pending.push(instance.parameters.clone());
                    pending.last_mut().expect("just pushed")[param.index()] = Some(value);
                }
            } else if instance.is_allowed()? {
                found.push(instance.placed()?);
            }
        }
        Ok((found, sampled))
    }

    /// A parameter with no value yet whose type is known by now, and that type's values.
    fn next_parameter(&self) -> Run<Option<(ParamId, Vec<Value>)>> {
        let mut result = Ok(None);
        for param in self.design.param_ids() {
            if self.parameters[param.index()].is_some() {
                continue;
            }
            match self.constants().shape(&self.design[param].ty) {
                Err(waiting @ Stop::Beyond(_)) => result = Err(waiting),
                shape => {
                    let (length, domain) = shape?;
                    let candidates = self.values_of(domain)?;
                    let cells: Vec<_> =
                        (0..length).map(|cell| (cell, candidates.clone())).collect();
                    let mut values = Vec::new();
                    for_each_filling(&mut vec![0; length], &cells, &mut |value| {
                        values.push(Value::from_slice(value));
                        Ok(())
                    })?;
                    return Ok(Some((param, values)));
                }
            }
        }
        result
    }

    fn is_allowed(&self) -> Run<bool> {
        for assumption in &self.design.assumptions {
            if !self.constants().holds(assumption)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Lists the members and gives every variable its cells.
    fn placed(mut self) -> Run<Self> {
        let design = self.design;
        for agent in design.agent_ids() {
            let ids = match design[agent].id {
                Some(id) => self
                    .constants()
                    .domain(&design[id].ty)?
                    .all()?
                    .map(Some)
                    .collect(),
                None => vec![None],
            };
            for id in ids {
                let values = design[agent].id.zip(id.map(|id| smallvec![id]));
                let scope = Scope {
                    member: Some(self.members.len()),
                    values: values.into_iter().collect(),
                    aliases: Vec::new(),
                };
                self.members.push(Member { agent, id, scope });
            }
        }
        for variable in &design.variables {
            let members = self.members.iter();
            let has_one: Vec<bool> = match variable.owner {
                Owner::World | Owner::Shared => vec![true],
                Owner::Agent(agent) => members.map(|member| member.agent == agent).collect(),
                Owner::Goal(_) => members.map(|_| true).collect(),
                Owner::OwnParameter(_) | Owner::EnvParameter(_) => Vec::new(),
            };
            let mut places = Vec::new();
            for has_one in has_one {
                let start = self.domains.len();
                if has_one {
                    let (length, domain) = self.constants().shape(&variable.ty)?;
                    self.domains.extend(vec![domain; length]);
                }
                places.push(start..self.domains.len());
            }
            self.places.push(places);
        }
        self.recalled = design
            .nodes
            .iter()
            .map(|node| recalled(design, &node.kind))
            .collect();
        self.footprints = design
            .actions
            .iter()
            .map(|action| super::action::footprint(design, action))
            .collect();
        Ok(self)
    }

    /// Where a member's variable, or the environment's, lies in a state.
    pub fn place(&self, member: Option<usize>, var: VarId) -> Range<usize> {
        match self.places[var.index()].as_slice() {
            [only] => only.clone(),
            each => each[member.expect("an agent's variable has an agent")].clone(),
        }
    }

    /// Where a part of the environment is.
    pub fn cells_of(&self, (var, indices): &Part) -> Range<usize> {
        let (mut cells, scope) = (self.place(None, *var), Scope::default());
        if let Type::Array(array) = &self.design[*var].ty {
            for (index, ty) in indices.iter().zip(&array.indices) {
                let all = self.eval(&scope, &[], &[]).domain(ty).and_then(Domain::all);
                let all = all.expect("the array has a place");
                let width = cells.len() / all.clone().count();
                let first = cells.start + (index - all.start()) as usize * width;
                cells = first..first + width;
            }
        }
        cells
    }

    pub(super) fn cells(&self, scope: &Scope, var: VarId) -> Range<usize> {
        self.place(scope.member, scope.resolve(var))
    }

    /// The state with all but these variables zeroed, so that equal pasts are seen to be equal.
    pub(super) fn only(&self, scope: &Scope, vars: &[VarId], state: &State) -> State {
        let mut kept = vec![0; if vars.is_empty() { 0 } else { state.len() }];
        for &var in vars {
            let cells = self.cells(scope, var);
            kept[cells.clone()].copy_from_slice(&state[cells]);
        }
        kept
    }

    /// All of a finite type, or the small values of another.
    pub(super) fn values_of(&self, domain: Domain) -> Run<Vec<i64>> {
        let sample = match (domain.low, domain.high) {
            (Some(_), Some(_)) => return Ok(domain.all()?.collect()),
            (Some(low), None) => low..=low + self.reach,
            (None, None) => -self.reach..=self.reach,
            (None, Some(_)) => return beyond("a type with only an upper bound"),
        };
        self.sampled.set(true);
        Ok(sample.collect())
    }

    pub(super) fn eval<'a>(
        &'a self,
        scope: &'a Scope,
        plain: &'a [i64],
        primed: &'a [i64],
    ) -> Eval<'a>
    where
        'd: 'a,
    {
        Eval {
            instance: self,
            scope,
            plain,
            primed,
            bound: Vec::new(),
        }
    }

    fn constants(&self) -> Eval<'_> {
        self.eval(&NOBODY, &[], &[])
    }
}

/// The scope of the environment's claims.
pub(super) static NOBODY: Scope = Scope {
    member: None,
    values: Vec::new(),
    aliases: Vec::new(),
};

/// The unprimed variables of the relational conditions that look back to this node's start.
fn recalled(design: &Design, node: &NodeKind) -> Vec<VarId> {
    let mut conditions: Vec<&Condition> = Vec::new();
    match node {
        NodeKind::Goal(goal) => {
            conditions.extend([&goal.sc].into_iter().chain(&goal.gpf));
            if let NodeKind::Iter(iter) = &design[goal.plan].kind {
                conditions.extend(&iter.invariants);
            }
        }
        NodeKind::For(each) => conditions.extend(&each.invariants),
        _ => {}
    }
    let mut vars = Vec::new();
    for condition in conditions.iter().filter(|condition| condition.relational) {
        condition.expr.walk(design, &mut |part| {
            if let ExprKind::Var(var, Time::Plain) = part.kind {
                vars.push(var);
            }
        });
    }
    vars
}
