//! What the names in an expression stand for, and the state of a way through a step.

use gdt_automata::automaton::{CallId, Formula, Site, Slot};
use gdt_core::design::{BinderId, Expr, ExprKind, NodeId, Time, Type, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Hazard, Names, Sort, Term};
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use super::{Fault, Role, System, Updates, VariableId};
use crate::formula::{but_not, for_all, unequal};

/// Whose expression it is.
#[derive(Clone, Default)]
pub(super) struct Viewpoint {
    pub process: Option<usize>,
    pub id: Option<Term>,
    pub call: CallId,
    pub thread: usize,
    /// The op that is being run.
    pub site: Option<Site>,
    /// The binders that have no slot, such as an action's parameters.
    pub bound: Vec<(BinderId, Term)>,
}

/// The two states that a formula reads, as changes to the state before the step.
#[derive(Clone, Copy)]
pub(super) struct Instants<'a> {
    pub plain: &'a Updates,
    pub primed: &'a Updates,
    /// If given, a plain variable is this node's saved copy.
    pub since: Option<NodeId>,
}

impl<'a> Instants<'a> {
    pub fn at(values: &'a Updates) -> Self {
        Self::between(values, values)
    }

    pub fn between(plain: &'a Updates, primed: &'a Updates) -> Self {
        Instants {
            plain,
            primed,
            since: None,
        }
    }
}

#[derive(Default)]
pub(super) struct Bindings {
    variables: FxHashMap<(VarId, Time), Term>,
    binders: FxHashMap<BinderId, Term>,
}

impl Names for Bindings {
    fn variable(&self, var: VarId, time: Time) -> Term {
        self.variables[&(var, time)]
    }

    fn binder(&self, binder: BinderId) -> Term {
        self.binders[&binder]
    }
}

/// Some of the ways from the beginning of a step to one place in it.
#[derive(Clone)]
pub(super) struct Path {
    /// The inputs pick one of these ways, and it has met no fault.
    pub guard: Term,
    pub values: Updates,
    /// The faults that it has met since it was last asked.
    pub faults: Vec<Fault>,
}

impl Path {
    pub fn new(guard: Term) -> Self {
        Path {
            guard,
            values: Updates::new(),
            faults: Vec::new(),
        }
    }
}

impl System<'_> {
    /// The scope of the member that moves.
    pub(super) fn mover(&self, process: usize) -> Viewpoint {
        Viewpoint {
            process: Some(process),
            id: self.processes[process].id,
            ..Viewpoint::default()
        }
    }

    /// Whether `body` holds of each member of a process, but for the one that `except` is.
    pub(super) fn each_member(
        &mut self,
        process: usize,
        except: Option<&Viewpoint>,
        body: impl FnOnce(&mut Self, &Viewpoint) -> Term,
    ) -> Term {
        let (mut scope, ids) = (self.mover(process), self.processes[process].ids);
        let except = except.filter(|it| it.process == Some(process));
        let Some(ids) = ids else {
            return except.map_or_else(|| body(self, &scope), |_| Term::TRUE);
        };
        let (symbol, id) = self.terms().fresh(Sort::Int);
        scope.id = Some(id);
        let holds = body(self, &scope);
        let terms = self.terms();
        let other = (except.and_then(|it| it.id)).map_or(Term::TRUE, |it| unequal(terms, id, it));
        let holds = terms.implies(other, holds);
        for_all(terms, &[(symbol, ids)], holds)
    }

    pub(super) fn resolve(&self, scope: &Viewpoint, var: VarId) -> VariableId {
        let design = self.design();
        let code = scope.process.map(|process| &self.processes[process].code);
        let var = code.map_or(var, |code| code.resolve(design, scope.call, var));
        let role = Role::Declared(var);
        let owners = [None, scope.process].into_iter();
        // A property may name the variable of any agent that is not a family.
        let mut owners = owners.chain((0..self.processes.len()).map(Some));
        (owners.find_map(|owner| self.find(owner, role))).expect("each variable is declared")
    }

    pub(super) fn own(&self, scope: &Viewpoint, role: Role) -> VariableId {
        (self.find(scope.process, role)).expect("what an op writes is declared")
    }

    /// The index of the scope's member in a variable that a whole family has.
    fn member_index(&self, scope: &Viewpoint, variable: VariableId) -> Option<Term> {
        let process = &self.processes[self.variables[variable].process?];
        process.ids.and(scope.id)
    }

    pub(super) fn read(
        &mut self,
        scope: &Viewpoint,
        values: &Updates,
        variable: VariableId,
    ) -> Term {
        let declared = &self.variables[variable];
        let whole = values.get(&variable).copied().unwrap_or(declared.value);
        let rank = declared.indices.len();
        match self.member_index(scope, variable) {
            Some(id) => self.terms().select(whole, rank, &[id]),
            None => whole,
        }
    }

    pub(super) fn write(
        &mut self,
        scope: &Viewpoint,
        values: &mut Updates,
        to: VariableId,
        new: Term,
    ) {
        let declared = &self.variables[to];
        let old = values.get(&to).copied().unwrap_or(declared.value);
        let rank = declared.indices.len();
        let own = self.member_index(scope, to);
        let here = self.terms().is_at(rank, own.as_slice());
        values.insert(to, self.terms().ite(here, new, old));
    }

    pub(super) fn read_own(&mut self, scope: &Viewpoint, values: &Updates, role: Role) -> Term {
        self.read(scope, values, self.own(scope, role))
    }

    pub(super) fn write_own(
        &mut self,
        scope: &Viewpoint,
        values: &mut Updates,
        role: Role,
        new: Term,
    ) {
        self.write(scope, values, self.own(scope, role), new);
    }

    pub(super) fn names<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &Viewpoint,
        instants: Instants,
    ) -> Bindings {
        let (design, mut names) = (self.design(), Bindings::default());
        let agent = (scope.process).map(|process| &design[self.processes[process].agent]);
        let id = agent.and_then(|agent| agent.id).zip(scope.id);
        names.binders.extend(scope.bound.iter().copied().chain(id));
        for expr in exprs {
            expr.walk(design, &mut |part| match part.kind {
                ExprKind::Var(var, time) if !names.variables.contains_key(&(var, time)) => {
                    let (values, saved) = match time {
                        Time::Plain => (instants.plain, instants.since),
                        Time::Primed => (instants.primed, None),
                    };
                    let variable = match saved {
                        Some(node) => self.own(scope, Role::Slot(Slot::Saved(node, var), 0)),
                        None => self.resolve(scope, var),
                    };
                    let value = self.read(scope, values, variable);
                    names.variables.insert((var, time), value);
                }
                ExprKind::Binder(binder) if !names.binders.contains_key(&binder) => {
                    let slot = self.find(scope.process, Role::Slot(Slot::Binder(binder), 0));
                    let value = slot.map(|slot| self.read(scope, instants.primed, slot));
                    names.binders.extend(value.map(|value| (binder, value)));
                }
                _ => {}
            });
        }
        names
    }

    /// An expression's value, and whether it is defined.
    pub(super) fn lower(
        &mut self,
        expr: &Expr,
        scope: &Viewpoint,
        instants: Instants,
    ) -> (Term, Term) {
        let names = self.names([expr], scope, instants);
        self.lowering.checks.clear();
        let value = self.lowering.lower(expr, &names);
        (value, self.defined())
    }

    /// Whether all that was lowered since the checks were last cleared is defined.
    pub(super) fn defined(&mut self) -> Term {
        let checks = std::mem::take(&mut self.lowering.checks);
        self.terms().and(checks.iter().map(|check| check.holds))
    }

    /// It is a fault if the path gets here and `holds` is false.
    pub(super) fn require(&mut self, path: &mut Path, kind: FaultKind, span: Span, holds: Term) {
        let when = but_not(self.terms(), path.guard, holds);
        if when != Term::FALSE {
            path.faults.push(Fault { kind, span, when });
        }
        path.guard = self.terms().and([path.guard, holds]);
    }

    pub(super) fn evaluate(&mut self, path: &mut Path, scope: &Viewpoint, expr: &Expr) -> Term {
        let (value, defined) = self.lower(expr, scope, Instants::at(&path.values));
        self.require(path, FaultKind::Defined, expr.span, defined);
        value
    }

    pub(super) fn evaluate_formula(
        &mut self,
        path: &mut Path,
        scope: &Viewpoint,
        it: &Formula,
    ) -> Term {
        let instants = Instants {
            since: it.since,
            ..Instants::at(&path.values)
        };
        let (value, defined) = self.lower(&it.expr, scope, instants);
        if !path.values.is_empty() {
            let at_rest = Instants {
                since: it.since,
                ..Instants::at(const { &Updates::new() })
            };
            let (condition, _) = self.lower(&it.expr, scope, at_rest);
            self.conditions.push(condition);
        }
        self.require(path, FaultKind::Defined, it.expr.span, defined);
        value
    }

    /// Evaluates an expression whose value must be of this type.
    pub(super) fn argument(
        &mut self,
        path: &mut Path,
        scope: &Viewpoint,
        it: &Expr,
        ty: &Type,
    ) -> Term {
        let exprs = ty.bounds().into_iter().chain([it]);
        let names = self.names(exprs, scope, Instants::at(&path.values));
        self.lowering.checks.clear();
        let value = self.lowering.argument(Hazard::Argument, it, ty, &names);
        let defined = self.defined();
        self.require(path, FaultKind::Defined, it.span, defined);
        value
    }

    /// The part of a path on which `condition` holds.
    pub(super) fn branch(&mut self, path: &Path, condition: Term) -> Path {
        Path {
            guard: self.terms().and([path.guard, condition]),
            values: path.values.clone(),
            faults: Vec::new(),
        }
    }

    /// Adds to `path` another, which no inputs pick together with it.
    pub(super) fn merge(&mut self, path: &mut Path, other: Path) {
        let changed = path.values.keys().chain(other.values.keys());
        for variable in std::collections::BTreeSet::from_iter(changed.copied()) {
            let old = self.variables[variable].value;
            let [this, that] = [&*path, &other].map(|it| *it.values.get(&variable).unwrap_or(&old));
            let merged = match path.guard {
                Term::FALSE => that,
                _ => self.terms().ite(other.guard, that, this),
            };
            path.values.insert(variable, merged);
        }
        path.guard = self.terms().or([path.guard, other.guard]);
        path.faults.extend(other.faults);
    }
}
