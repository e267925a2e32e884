//! What a walk leaves behind.

use std::sync::Arc;

use super::interference::Ambient;
use super::{ClaimId, Exits, Member, Place, Scope, Site, Slot, State};
use crate::design::{ActionId, AgentId, BinderId, NodeId, TreeId};
use crate::logic::{Hazard, Term};
use crate::source::Span;

/// What a step is made by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// No step: the state is an initial one, or the first of a tree's use.
    Start,
    Action(ActionId),
    World,
    /// The world or another agent.
    Others,
    /// The end of a `sync`.
    Release,
}

/// What is required, in the terms of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    ActionPre(ActionId),
    TreePre(TreeId),
    BehaviourPre {
        first_run: bool,
    },
    Satisfaction,
    NeverFails,
    MethodSucceeds,
    /// A suspended goal's condition to resume holds when nothing more urgent is ready.
    Resumes,
    Gpf,
    SomeGuard,
    LoopInvariant {
        on_entry: bool,
    },
    /// A goal's `while interrupted`, as the first run starts or after a run.
    WhileInterrupted {
        on_entry: bool,
    },
    VariantNotNegative,
    VariantFalls,
    /// A loop with no `decreases` does not go round again.
    NoFurtherRound,
    GuessedVariantFalls,
    GuessedInvariant {
        on_entry: bool,
    },
    Claim(ClaimId, Cause),
    /// The agent's `respond` claim at this position.
    Responds(AgentId, usize),
    /// `None` is the first value of a goal's own variable, or a constant's.
    Range(Option<ActionId>),
    SomeOutcome(ActionId),
    Defined,
    SomeParameters,
    SomeInitialState,
    /// The rest are for a library's trees. Some state allows a use of this one.
    SomeUse,
    /// A wait that nobody is assumed to end is over at once.
    NoWait,
    /// A wait or a loop that is assumed to end can.
    CanEnd,
    /// No lock is needed under another in an order that may deadlock two users.
    LockOrder,
}

/// What a part of a requirement is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum About {
    /// The text at its span.
    Text,
    Hazard(Hazard),
    /// That a variable is within its type.
    Slot(Slot),
    /// The guessed invariant at this position.
    Guess(usize),
    /// The requirement as a whole.
    Whole,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub holds: Term,
    pub span: Span,
    pub about: About,
}

impl Part {
    pub fn whole(holds: Term, span: Span) -> Self {
        Self {
            holds,
            span,
            about: About::Whole,
        }
    }
}

/// All the parts must follow from the state.
#[derive(Clone, Debug)]
pub struct Requirement {
    pub need: Need,
    pub site: Site,
    /// With the site and the need, it tells requirements apart. One that is met again, in another
    /// round or at another pause, has the same.
    pub span: Span,
    pub state: State,
    pub parts: Vec<Part>,
    /// The values of the binders in scope.
    pub binders: Vec<(BinderId, Term)>,
    /// If not, the parts say more than is needed, and a counterexample to them shows nothing.
    pub exact: bool,
    /// The loop whose guesses these are.
    pub place: Option<Place>,
}

/// One walk through one node.
#[derive(Clone, Debug)]
pub struct Visit {
    pub node: NodeId,
    pub scope: Arc<Scope>,
    /// The visit of the node around it.
    pub parent: Option<usize>,
    /// The node's context.
    pub entry: State,
    pub success: State,
    /// For a goal, before its `ns` mark or its `gpf` is taken on trust.
    pub failure: State,
}

/// One walk through a round of a loop that stands for any round.
#[derive(Clone, Debug)]
pub struct Round {
    pub place: Place,
    pub scope: Arc<Scope>,
    /// Where the rounds that it stands for begin.
    pub entry: State,
    pub head: State,
    /// At the head again.
    pub again: State,
    /// What the rounds and their pauses may change. For the runs that suspend a goal, also what the
    /// agent's other behaviours may.
    pub changing: Vec<Slot>,
}

/// A pause in an `await`.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub node: NodeId,
    pub scope: Arc<Scope>,
    /// The wait did not end at once.
    pub blocked: State,
    /// Any instant after that, up to the agent's next step.
    pub paused: State,
    /// Whether the wait would end at that instant.
    pub over: Term,
    pub(super) ambient: Ambient,
}

impl Waiting {
    /// The variables that its agent may hold any of.
    pub fn locks(&self) -> Vec<Slot> {
        let beside = self.ambient.threads.beside_locks.iter().copied();
        let own = self.ambient.locks.iter().map(|lock| lock.slot);
        own.chain(beside).collect()
    }

    /// A time-out or a race ends it, if nothing else does.
    pub fn is_timed(&self) -> bool {
        self.ambient.threads.is_timed
    }

    /// A guard, a time-out or a race may end it.
    pub fn is_guarded(&self) -> bool {
        self.ambient.threads.is_guarded
    }

    /// What the waiter's other threads, and what may interrupt it, can change meanwhile.
    pub fn busy(&self) -> Vec<Slot> {
        self.ambient.threads.interfering()
    }

    /// Whether the waiter's agent may do anything else meanwhile.
    pub fn is_threaded(&self) -> bool {
        let threads = &self.ambient.threads;
        threads.is_marked || threads.in_par || !threads.beside.slots().is_empty()
    }

    /// Whether this wait may be held up while the same member is at `other`.
    pub fn yields_to(&self, other: &Waiting) -> bool {
        let (mine, theirs) = (&self.ambient.threads, &other.ambient.threads);
        let is_in_its_method = theirs.priority == mine.priority && theirs.in_method;
        (mine.is_marked && theirs.priority > mine.priority)
            || ((mine.is_marked || mine.in_par) && is_in_its_method)
    }
}

/// A long action that is running.
#[derive(Clone, Debug)]
pub struct Running {
    pub node: NodeId,
    /// Any instant at which its thread looks whether it has ended.
    pub looking: State,
    /// If this holds, it can end then.
    pub can_end: Term,
    pub exits: Exits,
    /// A time-out or a race cancels it, if it does not end.
    pub is_timed: bool,
    pub can_be_aborted: bool,
}

/// Any instant after a run of one behaviour among several, up to the start of the next.
#[derive(Clone, Debug)]
pub struct Rest {
    pub member: Member,
    pub behaviour: usize,
    pub state: State,
}

/// The state in which two handlers of a message both apply.
#[derive(Clone, Debug)]
pub struct Overlap {
    pub guards: [Span; 2],
    pub binders: Vec<(BinderId, Term)>,
    pub state: State,
}

/// A step that cannot be taken while another agent holds a lock.
#[derive(Clone, Debug)]
pub struct LockNeed {
    pub node: NodeId,
    pub member: Member,
    pub site: Site,
    pub state: State,
    pub needed: Slot,
    /// It takes the lock, and does not just write the variable.
    pub takes: bool,
    /// What it surely holds whole while it is kept waiting, and what it may hold any of.
    pub surely_held: Vec<Slot>,
    pub perhaps_held: Vec<Slot>,
    /// It holds the cell that it needs, or that cell comes after all that it holds of the array.
    pub ascends: Term,
}

#[derive(Clone, Debug, Default)]
pub struct Records {
    pub requirements: Vec<Requirement>,
    pub visits: Vec<Visit>,
    pub rounds: Vec<Round>,
    pub waits: Vec<Waiting>,
    pub runs: Vec<Running>,
    pub lock_needs: Vec<LockNeed>,
    pub rests: Vec<Rest>,
    pub overlaps: Vec<Overlap>,
}
