//! The machine that steps a team's automata, for the simulator and the model checker alike.
//!
//! [`Machine::new`] links each member's automaton at given parameter values into one [`Op`] list.
//! Every use of a tree gets its own copy, so all names become slots of one flat frame of words, and
//! a thread's whole control state is the number of the [`Rest`] where it is. A [`Stepper`] owns a
//! frame and takes steps from it. Its [`Chooser`] says whether to take every step, a random one or
//! a recorded one.

mod build;
mod choices;
mod claims;
mod decision;
mod fairness;
pub mod formula;
mod link;
mod locks;
mod outcomes;
mod program;
pub mod property;
mod responses;
mod sensors;
mod stepper;
mod waiting;
mod world;

use std::ops::Range;

use gdt_core::design::{AgentId, Design, NodeId, VarId};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;
use gdt_core::value::Value;

use crate::instance::{Instance, NoValue, Shape};
pub use choices::{Chooser, Script};
pub use decision::Decision;
pub use fairness::{Assumption, Demand, Fairness, Mark, MarkId, Marks, Stay, Suspect};
use formula::{Code, Domain, Found, LazySolver, Numbers, Slot, Unknown, Word};
pub use locks::Held;
pub use program::*;
pub use sensors::Sensors;
pub use stepper::{End, Stepper, Visit};
pub use waiting::Readiness;

/// A design at given parameter values, ready to run. Threads may share it.
pub struct Machine<'d> {
    pub design: &'d Design,
    pub instance: Instance,
    /// The environment's, then each member's.
    pub variables: Vec<Variable>,
    /// The agents in the order declared, a family's members in the order of their ids.
    pub members: Vec<Member>,
    /// Each member's first thread, then all the others.
    pub threads: Vec<Thread>,
    pub ops: Vec<Op>,
    pub claims: Vec<Claim>,
    pub responses: Vec<Response>,
    pub start: Start,
    pub world: World,
    /// What each slot may hold while it matters.
    pub domains: Vec<Domain>,
    /// Variables fill the slots below this. Their values before an action fill as many after it.
    pub variable_slots: Slot,
    /// The threads that can be in a tree with claims.
    watchers: Vec<usize>,
    /// The threads that can rest with a lock.
    lockers: Vec<usize>,
    blank: Vec<Word>,
    numbers: Numbers,
    solver: LazySolver,
}

/// A variable of the environment or of one member.
#[derive(Clone, Debug)]
pub struct Variable {
    pub id: VarId,
    pub member: Option<usize>,
    /// Unique: `door`, `Robot.x`, `Carrier[2].load`, or `Robot.goal.tries` for a goal's own.
    pub name: String,
    pub shape: Shape,
    pub domain: Domain,
    pub slots: Range<Slot>,
    /// A goal's own, so it has a value only while a [`Rest`] keeps it.
    pub is_local: bool,
}

/// An agent, or one member of a family.
#[derive(Clone, Debug)]
pub struct Member {
    pub agent: AgentId,
    pub id: Option<Value>,
    /// `Robot`, or `Carrier[2]`.
    pub name: String,
    /// Positions in [`Machine::threads`]. The first is this member's own position.
    pub threads: Vec<usize>,
    /// Its scheduler's slots, which matter in every state.
    pub registers: Vec<Slot>,
    /// Empty unless it has a scheduler.
    pub behaviours: Vec<Behaviour>,
    /// If it has `respond` claims: the ops that count a step in which it does nothing.
    pub stall: Option<OpId>,
}

impl Member {
    pub fn is_threaded(&self) -> bool {
        self.threads.len() > 1
    }
}

/// Why no machine was built.
#[derive(Clone, Debug)]
pub enum Refusal {
    /// The parameter values are missing or forbidden.
    Usage(Box<Diagnostic>),
    /// At these values the design is too large to run, which leaves it undecided.
    TooLarge(Box<Diagnostic>),
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Refusal::Usage(Box::new(diagnostic))
    }
}

impl Refusal {
    fn too_large(span: Span, limit: &str) -> Self {
        let message = format!("at these parameter values a run needs more than {limit}");
        let diagnostic = Diagnostic::error(gdt_core::codes::TOO_LARGE_TO_RUN, message)
            .label(span, "the limit is passed here")
            .help("choose smaller values with `--set NAME=VALUE`");
        Refusal::TooLarge(Box::new(diagnostic))
    }

    fn no_value(design: &Design, why: &NoValue) -> Self {
        match why {
            NoValue::TooLarge(_) => Refusal::TooLarge(Box::new(why.diagnostic(design))),
            _ => why.diagnostic(design).into(),
        }
    }
}

/// What a run has met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub kind: FaultKind,
    /// The condition that is false, or the expression that is undefined.
    pub span: Span,
    /// The goal or plan that was running, if any.
    pub node: Option<NodeId>,
    /// Who was stepping or, for a fault of a state or a cycle, who is stuck.
    pub member: Option<usize>,
    /// For `range`: the slot, and the value that it could get.
    pub outside: Option<(Slot, Word)>,
    /// The span is an assumption of fairness that no run from the last state can keep.
    pub is_assumption: bool,
}

impl Fault {
    pub fn new(kind: FaultKind, span: Span) -> Self {
        Self {
            kind,
            span,
            node: None,
            member: None,
            outside: None,
            is_assumption: false,
        }
    }
}

/// Why some steps could not be worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gap {
    /// Whatever is declared here can take too many values to list.
    TooManyValues(Span),
    /// This expression's value has too many digits.
    HugeNumber(Span),
    /// Neither search nor solver settled this formula.
    Unsettled(Span),
}

impl Machine<'_> {
    /// The value of the scalar or the array whose words start `words`.
    pub fn value(&self, shape: &Shape, words: &[Word]) -> Value {
        self.numbers.decode(shape, words)
    }

    /// A value's scalars, unless one has too many digits.
    pub fn words(&self, value: &Value) -> Option<Vec<Word>> {
        let mut words = Vec::new();
        self.numbers.encode(value, &mut words).map(|()| words)
    }

    /// The variable that a slot below [`Self::variable_slots`] is part of.
    pub fn variable_at(&self, slot: Slot) -> &Variable {
        &self.variables[self.variables.partition_point(|v| v.slots.end <= slot)]
    }

    /// The slots that matter in every state, but for threads' `control` and members' registers.
    pub fn lasting_slots(&self) -> impl Iterator<Item = Slot> {
        let lasting = self.variables.iter().filter(|variable| !variable.is_local);
        lasting.flat_map(|variable| variable.slots.clone())
    }

    /// Whether this is shown to be defined and true, whatever values of their types its slots have.
    pub fn is_valid(&self, code: &Code) -> bool {
        const MOST_SLOTS: usize = 1 << 10;
        const MOST_WORK: u64 = 1 << 17;
        fn binders(code: &Code, bound: &mut Vec<Slot>) {
            match code {
                Code::Let(slot, _) => bound.push(*slot),
                Code::ForAll(all) | Code::Sum(all) => bound.push(all.slot),
                _ => {}
            }
            code.for_each_part(|part| binders(part, bound));
        }
        let (mut bound, mut read) = (Vec::new(), std::collections::BTreeSet::new());
        binders(code, &mut bound);
        code.for_each_read(&mut |slots| read.extend(slots.take(MOST_SLOTS + 1)));
        if read.len() > MOST_SLOTS {
            return false;
        }
        let free = read.into_iter().filter(|slot| !bound.contains(slot));
        let free = Vec::from_iter(free.map(|slot| Unknown::new(slot, self.domains[slot as usize])));
        let mut frame = Stepper::new(self, Chooser::All).frame;
        frame.most_work = MOST_WORK;
        !(code.can_fail() && frame.find_trouble(code, &free, Span::default()).is_some())
            && frame.find(&code.clone().negated(), &free) == Found::No
    }

    /// Why a solver that was needed was not there.
    pub fn missing_solver(&self) -> Option<&str> {
        self.solver.absence()
    }
}

/// Compiles further formulas about a machine's states while it is built: see [`Machine::with`].
pub struct Extension<'a, 'd> {
    translator: &'a mut formula::Translator<'d>,
    scopes: &'a [formula::Bindings],
    whereabouts: &'a [link::Whereabouts],
}

impl Extension<'_, '_> {
    /// A formula about one instant, over the environment and, if given, one member's variables
    /// and id. `bound` gives values to binders that are not arrays.
    pub fn compile(
        &mut self,
        expr: &gdt_core::design::Expr,
        member: Option<usize>,
        bound: &[(gdt_core::design::BinderId, Value)],
    ) -> Result<Code, Refusal> {
        let translator = &mut *self.translator;
        translator.scope = member
            .map(|member| self.scopes[member].clone())
            .unwrap_or_default();
        for (binder, value) in bound {
            let code = Code::Const(translator.words_of(value, expr.span)?[0]);
            translator
                .scope
                .binders
                .insert(*binder, formula::Binding::Scalar(code));
        }
        translator.scalar(expr)
    }
}
