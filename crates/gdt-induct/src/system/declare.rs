//! The processes, and the variables of the state.

use std::rc::Rc;

use gdt_automata::automaton::{Automaton, Control, Inlined, Op, Output, Slot};
use gdt_core::design::{AgentId, BinderId, Design, Type, VarId};
use gdt_core::logic::{Lowering, NoNames, Sort, Term, sort_of};
use gdt_core::value::Value;

use super::{Fairness, Input, Process, Role, System, Unsupported, Variable, VariableId};
use crate::formula::Range;

const MOST_SITES: usize = 20_000;
const MOST_PROCESSES: usize = 64;
/// A family of integers up to this size is written out, member by member.
const LARGEST_LISTED_FAMILY: usize = 3;

/// The type of a variable's cells, and its indices.
#[derive(Clone)]
pub(super) struct Shape {
    pub sort: Sort,
    enumeration: Option<gdt_core::design::EnumId>,
    indices: Vec<Range>,
    pub bounds: [Option<Term>; 2],
}

impl Shape {
    pub fn scalar(sort: Sort) -> Self {
        Shape {
            sort,
            enumeration: None,
            indices: Vec::new(),
            bounds: [None, None],
        }
    }
}

impl<'d> System<'d> {
    pub(super) fn declare(design: &'d Design) -> Result<Self, Unsupported> {
        let mut lowering = Lowering::new(design);
        let mut fresh = || lowering.terms.fresh(Sort::Int);
        let (selector, indices) = (fresh().1, [fresh().0, fresh().0]);
        let mut system = System {
            lowering,
            variables: Vec::new(),
            processes: Vec::new(),
            transitions: Vec::new(),
            axioms: Vec::new(),
            facts: Vec::new(),
            deadlock: Term::FALSE,
            conditions: Vec::new(),
            inputs: Default::default(),
            selector,
            fairness: Fairness::default(),
            indices,
            placeholders: Vec::new(),
            lockable: Default::default(),
            by_role: Default::default(),
            by_symbol: Default::default(),
        };
        system.declare_parameters();
        for var in design.var_ids() {
            if design[var].owner.is_environment() {
                system.declare_variable(None, var);
            }
        }
        design.agent_ids().try_for_each(|it| system.add_agent(it))?;
        system.lowering.checks.clear();
        let rank = system.variables.iter().map(|it| it.indices.len()).max();
        for number in 0..rank.unwrap_or(0) {
            let placeholder = system.terms().placeholder(number);
            system
                .placeholders
                .extend(system.lowering.terms.symbols(placeholder));
        }
        Ok(system)
    }

    fn declare_parameters(&mut self) {
        let design = self.design();
        let open = Vec::from_iter(design.param_ids().filter(|&id| design[id].fixed.is_none()));
        // A type may mention any parameter, so each has its symbol before a type is read.
        for &id in &open {
            let ty = &design[id].ty;
            let unknown = Range {
                low: Term::FALSE,
                high: Term::FALSE,
            };
            let shape = Shape {
                indices: vec![unknown; gdt_core::logic::rank(ty)],
                ..Shape::scalar(sort_of(ty))
            };
            let variable = self.add(None, Role::Parameter(id), &design[id].name.text, shape);
            (self.lowering.params).insert(id, self.variables[variable].value);
        }
        for (variable, &id) in open.iter().enumerate() {
            let shape = self.shape(&design[id].ty);
            let variable = &mut self.variables[variable];
            (variable.indices, variable.bounds) = (shape.indices, shape.bounds);
            variable.enumeration = shape.enumeration;
        }
        for id in design.param_ids() {
            let value = self.lowering.param(id);
            let fits = self.lowering.fits(value, &design[id].ty, &NoNames);
            self.axioms.push(fits);
        }
        for assumption in &design.assumptions {
            let holds = self.lowering.value(assumption, &NoNames);
            self.axioms.push(holds);
        }
        self.axioms.retain(|&axiom| axiom != Term::TRUE);
    }

    fn add_agent(&mut self, agent: AgentId) -> Result<(), Unsupported> {
        let design = self.design();
        let code = Inlined::new(design, Automaton::new(design, agent), MOST_SITES);
        let code = Rc::new(code.ok_or(Unsupported("an agent is too large"))?);
        let rests = code.rests.iter().flatten().flatten();
        for lock in rests.flat_map(|&rest| code.locks(design, rest)) {
            *self.lockable.entry(lock.var).or_default() |= !lock.cell.is_empty();
        }
        let name = &design[agent].name.text;
        let members = match design[agent].id {
            Some(id) => self.members(name, &design[id].ty)?,
            None => vec![(name.clone(), None, None)],
        };
        for (name, id, ids) in members {
            let code = Rc::clone(&code);
            self.processes.push(Process {
                agent,
                name,
                id,
                ids,
                code,
            });
            if self.processes.len() > MOST_PROCESSES {
                return Err(Unsupported("there are too many agents"));
            }
            self.declare_own(self.processes.len() - 1);
        }
        Ok(())
    }

    /// Each process of a family, with its name, its id and, if it is the whole family, the ids.
    #[allow(clippy::type_complexity)]
    fn members(
        &mut self,
        name: &str,
        ty: &Type,
    ) -> Result<Vec<(String, Option<Term>, Option<Range>)>, Unsupported> {
        let ids = self.range(ty);
        let size = ids.size(self.terms());
        let is_listed = |&size: &usize| size <= LARGEST_LISTED_FAMILY;
        if matches!(ty, Type::Int { .. }) && size.filter(is_listed).is_none() {
            let id = self.input(Sort::Int, [Some(ids.low), Some(ids.high)], None);
            return Ok(vec![(name.into(), Some(id), Some(ids))]);
        }
        let size = size.filter(|&size| size <= MOST_PROCESSES);
        let size = size.ok_or(Unsupported("there are too many agents"))?;
        let each = ids.first(self.terms(), size).into_iter().enumerate();
        let member = |(position, index): (usize, Term)| {
            let value = match ty {
                Type::Bool => Value::Bool(position == 1),
                Type::Enum(id) => Value::Enum(*id, position as u32),
                _ => Value::Int(self.terms().as_int(index).cloned().unwrap_or_default()),
            };
            let shown = gdt_core::print::value(self.design(), &value);
            let id = self.lowering.index_value(index, ty);
            (format!("{name}[{shown}]"), Some(id), None)
        };
        Ok(each.map(member).collect())
    }

    fn declare_own(&mut self, process: usize) {
        let (design, own) = (self.design(), Some(process));
        let Process { agent, code, .. } = self.processes[process].clone();
        for &var in &design[agent].variables {
            self.declare_variable(own, var);
        }
        for (thread, rests) in code.rests.iter().enumerate() {
            let name = match thread {
                0 => "#control".into(),
                _ => format!("#control{thread}"),
            };
            let shape = self.up_to(rests.len().saturating_sub(1));
            self.add(own, Role::Control(thread), &name, shape);
        }
        for (number, (register, most)) in code.automaton.registers().into_iter().enumerate() {
            let shape = self.up_to(most as usize);
            let name = format!("#register{number}");
            self.add(own, Role::Register(register), &name, shape);
        }
        for (position, claim) in design[agent].responses.iter().enumerate() {
            let bounds = [
                self.terms().int(0),
                self.lowering.value(&claim.steps, &NoNames),
            ];
            let shape = Shape {
                bounds: bounds.map(Some),
                ..Shape::scalar(Sort::Int)
            };
            self.add(
                own,
                Role::Owed(position),
                &format!("#owed{position}"),
                shape,
            );
        }
        for point in &code.automaton.points {
            self.declare_slots(process, &point.op);
        }
    }

    /// Declares the slots that an op writes.
    fn declare_slots(&mut self, process: usize, op: &Op) {
        let (design, own) = (self.design(), Some(process));
        let mut parts = |slot, what: &str, sort, count| {
            for part in 0..count {
                let name = format!("#{what}{}", self.variables.len());
                self.add(own, Role::Slot(slot, part), &name, Shape::scalar(sort));
            }
        };
        match op {
            Op::ChooseChild(group, children) => {
                parts(Slot::Done(*group), "done", Sort::Bool, children.len())
            }
            Op::Emit(Output::Descend(node, variant), _) => {
                parts(Slot::Variant(*node), "variant", Sort::Int, variant.len())
            }
            Op::Emit(Output::BeginFor { node, index, .. }, _) => {
                parts(Slot::Last(*node), "last", Sort::Int, 1);
                self.declare_binder(process, *index);
            }
            Op::Pick { binder, .. } => self.declare_binder(process, *binder),
            Op::Use { values, .. } | Op::Emit(Output::Control(Control::Bind(values)), _) => {
                (values.iter()).for_each(|(binder, _)| self.declare_binder(process, *binder))
            }
            Op::Emit(Output::SetLocal(var, _), _) => self.declare_variable(own, *var),
            Op::Emit(Output::Save(node, vars), _) => {
                for &var in vars {
                    let name = format!("#saved{}_{}", node.index(), design[var].name.text);
                    let shape = self.shape(&design[var].ty);
                    self.add(own, Role::Slot(Slot::Saved(*node, var), 0), &name, shape);
                }
            }
            Op::Pause(..)
            | Op::Stop
            | Op::Fault(..)
            | Op::Emit(..)
            | Op::Test { .. }
            | Op::Case(_)
            | Op::Perform { .. }
            | Op::Poll { .. }
            | Op::RunPlan { .. }
            | Op::Return(_)
            | Op::Switch(_) => {}
        }
    }

    fn declare_variable(&mut self, process: Option<usize>, var: VarId) {
        let declared = &self.design()[var];
        let shape = self.shape(&declared.ty);
        self.add(process, Role::Declared(var), &declared.name.text, shape);
    }

    fn declare_binder(&mut self, process: usize, binder: BinderId) {
        let declared = &self.design()[binder];
        // The range of a picked value may depend on the state.
        let shape = match &declared.ty {
            Type::Int { .. } => Shape::scalar(Sort::Int),
            ty => self.shape(ty),
        };
        let role = Role::Slot(Slot::Binder(binder), 0);
        self.add(Some(process), role, &declared.name.text, shape);
    }

    /// Adds a variable, unless the process has one in this role already.
    pub(super) fn add(
        &mut self,
        process: Option<usize>,
        role: Role,
        name: &str,
        mut shape: Shape,
    ) -> VariableId {
        let is_unique = !matches!(role, Role::Output | Role::Pending | Role::Witness);
        if let Some(known) = self.find(process, role).filter(|_| is_unique) {
            return known;
        }
        let owner = process.map(|at| &self.processes[at]);
        shape.indices.splice(..0, owner.and_then(|it| it.ids));
        let name = owner.map_or(name.into(), |owner| format!("{}.{name}", owner.name));
        let [symbol, next] =
            [(); 2].map(|()| self.terms().declare(shape.sort, shape.indices.len()));
        let (id, value) = (self.variables.len(), self.whole(symbol));
        self.variables.push(Variable {
            name,
            role,
            process,
            symbol,
            next,
            value,
            sort: shape.sort,
            enumeration: shape.enumeration,
            indices: shape.indices,
            bounds: shape.bounds,
        });
        self.by_role.insert((process, role), id);
        self.by_symbol.insert(symbol, id);
        id
    }

    pub(super) fn input(
        &mut self,
        sort: Sort,
        bounds: [Option<Term>; 2],
        near: Option<Term>,
    ) -> Term {
        let (symbol, value) = self.terms().fresh(sort);
        self.inputs.insert(symbol, Input { bounds, near });
        value
    }

    /// An input that picks one of so many ways.
    pub(super) fn choice(&mut self, ways: usize) -> Term {
        let shape = self.up_to(ways.saturating_sub(1));
        self.input(Sort::Int, shape.bounds, None)
    }

    fn up_to(&mut self, most: usize) -> Shape {
        Shape {
            bounds: [0, most].map(|bound| Some(self.terms().int(bound))),
            ..Shape::scalar(Sort::Int)
        }
    }

    pub(super) fn shape(&mut self, mut ty: &Type) -> Shape {
        let mut indices = Vec::new();
        while let Type::Array(array) = ty {
            indices.extend(array.indices.iter().map(|index| self.range(index)));
            ty = &array.cell;
        }
        Shape {
            sort: sort_of(ty),
            enumeration: match ty {
                Type::Enum(id) => Some(*id),
                _ => None,
            },
            indices,
            bounds: self.lowering.bounds(ty, &NoNames),
        }
    }

    /// The values of an index type, as integers.
    pub(super) fn range(&mut self, ty: &Type) -> Range {
        let [low, high] = self.lowering.bounds(ty, &NoNames);
        Range {
            low: low.unwrap_or_else(|| self.terms().int(0)),
            high: high.unwrap_or_else(|| self.terms().int(1)),
        }
    }
}
