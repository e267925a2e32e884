//! A design's automata as one symbolic transition system.
//!
//! The state is a list of [`Variable`]s: the parameters, the design's variables, and each thread's
//! control, registers and slots. A family whose size is open is one [`Process`], whose variables
//! are arrays over the ids. A [`Transition`] is a function of the state and of free *inputs*, which
//! stand for every choice: the member that moves, an arm, a picked value, an action's outcome.
//!
//! A step that a lock refuses, and a call to an agent that has finished, are transitions that
//! change nothing. So every run is endless, and fairness speaks of steps alone.

mod action;
mod claims;
mod declare;
mod fairness;
mod locks;
mod modalities;
mod monitor;
mod responses;
mod scope;
mod start;
mod step;

use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_automata::automaton::{Inlined, Register, Slot};
use gdt_core::design::{ActionId, AgentId, Design, EnumId, NodeId, ParamId, VarId};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Lowering, Sort, Symbol, Term, Terms};
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

pub use self::fairness::{Basis, Demand, Fairness, Suspect};
use crate::formula::{Range, is_among, replace};

/// A position in [`System::variables`].
pub type VariableId = usize;
/// New values. A variable that is left out keeps its value.
pub type Updates = BTreeMap<VariableId, Term>;

/// Why a design has no transition system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported(pub &'static str);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Parameter(ParamId),
    Declared(VarId),
    /// This thread's position among its rests.
    Control(usize),
    Register(Register),
    /// Through how many steps the agent's `respond` claim at this position has been owed.
    Owed(usize),
    /// One part of a slot.
    Slot(Slot, usize),
    /// Something about the step that led to the state. No step and no invariant reads it.
    Output,
    /// Whether a part of a property's negation is still to come true.
    Pending,
    /// The value for which a quantified property is to be false.
    Witness,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    pub process: Option<usize>,
    pub symbol: Symbol,
    /// Stands for its value after a step.
    pub next: Symbol,
    /// The symbol applied to placeholders.
    pub value: Term,
    pub sort: Sort,
    pub enumeration: Option<EnumId>,
    /// The ranges of its indices. For a variable of a family, the ids come first.
    pub indices: Vec<Range>,
    pub bounds: [Option<Term>; 2],
}

/// An agent, a member of a small family, or all the members of another family.
#[derive(Clone, Debug)]
pub struct Process {
    pub agent: AgentId,
    pub name: String,
    /// For a whole family, the input that says which member moves.
    pub id: Option<Term>,
    /// For a whole family.
    pub ids: Option<Range>,
    pub code: Rc<Inlined>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Began(NodeId),
    Achieved(NodeId),
    Failed(NodeId),
    /// A run of a behaviour ends in failure.
    GaveUp,
    /// This thread starts a round of this loop.
    Round(usize, NodeId),
    Started(usize),
    Performed(ActionId, Vec<Term>),
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub span: Span,
    pub when: Term,
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub name: String,
    pub process: Option<usize>,
    /// It can be taken with these inputs, and meets no fault.
    pub taken: Term,
    pub updates: Updates,
    pub faults: Vec<Fault>,
    /// What happens if it is taken, each with its condition.
    pub events: Vec<(Event, Term)>,
    /// The variables that another member's lock may keep from it, each with when.
    pub refusals: Vec<locks::Refusal>,
    /// The thread whose step it is, or [`HOST`] or [`CLOCK`].
    pub actor: Term,
    /// For each thread, roughly when it has a step that changes nothing. Only searches read it.
    pub idle: BTreeMap<usize, Term>,
    /// For each thread, a condition under which the scheduler is sure to offer it a step.
    pub offered: BTreeMap<usize, Term>,
}

/// The actor of a step in which the host suspends or aborts a goal.
pub const HOST: i64 = -1;
/// The actor of a step in which a `within` runs out of time.
pub const CLOCK: i64 = -2;

/// Which values of an input are worth trying.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    pub bounds: [Option<Term>; 2],
    /// The value that it replaces. For an array, it has placeholders.
    pub near: Option<Term>,
}

#[derive(Clone)]
pub struct System<'d> {
    pub lowering: Lowering<'d>,
    pub variables: Vec<Variable>,
    pub processes: Vec<Process>,
    /// The first leads from any values at all to an initial state.
    pub transitions: Vec<Transition>,
    /// What the parameters' types and the assumptions say.
    pub axioms: Vec<Term>,
    /// The types and the declared invariants. A step that breaks one is a fault, so they hold
    /// in each state that is reached.
    pub facts: Vec<Term>,
    /// True in each state with a deadlock, for some inputs.
    pub deadlock: Term,
    /// What steps test after they have changed something, as it reads between steps. For searches.
    pub conditions: Vec<Term>,
    pub inputs: FxHashMap<Symbol, Input>,
    /// The input that says which transition is taken.
    pub selector: Term,
    pub fairness: Fairness,
    /// The free variables of formulas that hold for each index or member.
    pub indices: [Symbol; 2],
    /// What stands for an array's last index, for the one before, and so on.
    pub placeholders: Vec<Symbol>,
    /// The variables that some thread holds at some rest.
    /// Each with whether single cells of it are locked.
    lockable: std::collections::BTreeMap<VarId, bool>,
    by_role: FxHashMap<(Option<usize>, Role), VariableId>,
    by_symbol: FxHashMap<Symbol, VariableId>,
}

/// All the transitions as one, which [`System::selector`] picks from.
pub struct Relation {
    /// What each variable's `next` symbol stands for.
    pub successors: FxHashMap<Symbol, Term>,
    /// The selector picks the start, so the present values mean nothing.
    pub starting: Term,
    pub taken: Term,
    /// The transition meets a fault, or the state has a deadlock.
    pub faulty: Term,
}

impl<'d> System<'d> {
    pub fn new(design: &'d Design) -> Result<Self, Unsupported> {
        let mut system = Self::declare(design)?;
        system.facts = system.standing_facts();
        let start = system.start();
        system.transitions.push(start);
        system.add_steps()?;
        let (world, pause) = (system.world(), system.stutter("nothing moves", None));
        system.transitions.extend(world.into_iter().chain([pause]));
        system.count_responses();
        system.deadlock = system.any_deadlock()?;
        system.fairness = Fairness::new(&mut system);
        system.expressible()?;
        Ok(system)
    }

    fn expressible(&self) -> Result<(), Unsupported> {
        match self.lowering.inexpressible {
            Some(_) => Err(Unsupported("a quantifier ranges over large arrays")),
            None => Ok(()),
        }
    }

    pub fn design(&self) -> &'d Design {
        self.lowering.design
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.lowering.terms
    }

    pub fn find(&self, process: Option<usize>, role: Role) -> Option<VariableId> {
        self.by_role.get(&(process, role)).copied()
    }

    /// The variable whose present value this symbol is.
    pub fn variable_of(&self, symbol: Symbol) -> Option<&Variable> {
        self.by_symbol.get(&symbol).map(|&id| &self.variables[id])
    }

    /// Whether the symbol is part of the state that invariants are about.
    pub fn is_state(&self, symbol: Symbol) -> bool {
        (self.variable_of(symbol)).is_some_and(|variable| variable.role != Role::Output)
    }

    /// The same formula about the state after the step.
    pub fn primed(&mut self, formula: Term) -> Term {
        let next = |symbol| Some(self.variables[*self.by_symbol.get(&symbol)?].next);
        let moved = |symbol| {
            let role = self.variables[*self.by_symbol.get(&symbol)?].role;
            next(symbol).filter(|_| !matches!(role, Role::Parameter(_)))
        };
        let symbols = self.lowering.terms.symbols(formula).into_iter();
        let pairs = Vec::from_iter(symbols.filter_map(|symbol| Some((symbol, moved(symbol)?))));
        let each = pairs.into_iter().map(|(old, new)| (old, self.whole(new)));
        let values = each.collect();
        replace(self.terms(), formula, &values)
    }

    /// A symbol as a value: applied to placeholders, if it is an array.
    pub fn whole(&mut self, symbol: Symbol) -> Term {
        let terms = self.terms();
        let numbers = (0..terms.signature(symbol).arity).rev();
        let at = Vec::from_iter(numbers.map(|number| terms.placeholder(number)));
        terms.apply(symbol, &at)
    }

    /// True if the selector picks a transition for which `condition` holds.
    pub fn picked(&mut self, mut condition: impl FnMut(&mut Terms, &Transition) -> Term) -> Term {
        let terms = &mut self.lowering.terms;
        let each = self.transitions.iter().enumerate().map(|(at, transition)| {
            let parts = [
                is_among(terms, self.selector, [at]),
                condition(terms, transition),
            ];
            terms.and(parts)
        });
        let each = Vec::from_iter(each);
        terms.or(each)
    }

    pub fn relation(&mut self) -> Relation {
        let mut values = Vec::from_iter(self.variables.iter().map(|variable| variable.value));
        let terms = &mut self.lowering.terms;
        for (at, transition) in self.transitions.iter().enumerate().rev() {
            let picked = is_among(terms, self.selector, [at]);
            for (&variable, &value) in &transition.updates {
                values[variable] = terms.ite(picked, value, values[variable]);
            }
        }
        let starting = is_among(terms, self.selector, [0]);
        let stuck = crate::formula::but_not(terms, self.deadlock, starting);
        let faulty = self.picked(|terms, it| terms.or(it.faults.iter().map(|fault| fault.when)));
        let symbols = self.variables.iter().map(|variable| variable.next);
        Relation {
            successors: symbols.zip(values).collect(),
            starting,
            taken: self.picked(|_, transition| transition.taken),
            faulty: self.terms().or([faulty, stuck]),
        }
    }

    /// A transition that is always possible and changes nothing.
    fn stutter(&mut self, name: &str, process: Option<usize>) -> Transition {
        Transition {
            name: name.into(),
            process,
            taken: Term::TRUE,
            updates: Updates::new(),
            faults: Vec::new(),
            events: Vec::new(),
            refusals: Vec::new(),
            actor: self.terms().int(0),
            idle: BTreeMap::new(),
            offered: BTreeMap::new(),
        }
    }
}

impl Transition {
    /// When one of the events that `wanted` accepts happens.
    pub fn shows(&self, terms: &mut Terms, wanted: impl Fn(&Event) -> bool) -> Term {
        let events = self.events.iter().filter(|(event, _)| wanted(event));
        terms.or(events.map(|(_, when)| *when))
    }
}
