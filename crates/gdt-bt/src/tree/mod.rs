//! One tree as the engine builds it: subtrees are expanded, and each name of a key is resolved.

mod blackboards;
mod builtin;
mod instantiate;
mod leaves;

use gdt_core::source::Span;

use crate::catalog::Format;
use crate::library::Direction;
use crate::script::{Expr, Script, Value};
pub use instantiate::instantiate;

/// A position in [`Tree::nodes`]. The root is 0, and a node comes before all that is below it.
pub type NodeId = usize;
/// A position in [`Tree::keys`].
pub type KeyId = usize;

/// The attributes that any node of format 4 may have.
#[rustfmt::skip]
pub const CONDITIONS: [&str; 8] =
    ["_failureIf", "_successIf", "_skipIf", "_while", "_onSuccess", "_onFailure", "_post", "_onHalted"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Success,
    Failure,
    Running,
    Skipped,
}

impl Status {
    pub const ALL: [Status; 4] = [Self::Success, Self::Failure, Self::Running, Self::Skipped];

    pub fn name(self) -> &'static str {
        ["SUCCESS", "FAILURE", "RUNNING", "SKIPPED"][self as usize]
    }

    pub fn letter(self) -> &'static str {
        ["S", "F", "R", "K"][self as usize]
    }

    /// Of success and failure, the other.
    pub fn opposite(self) -> Status {
        if self == Status::Success {
            Status::Failure
        } else {
            Status::Success
        }
    }
}

pub struct Tree {
    pub id: String,
    pub span: Span,
    pub format: Format,
    pub nodes: Vec<Node>,
    pub keys: Vec<Key>,
}

pub struct Node {
    pub kind: Kind,
    /// Its type: `Sequence`, `FollowPath`, or the ID of a subtree.
    pub id: String,
    pub name: Option<String>,
    pub span: Span,
    pub parent: Option<NodeId>,
    pub children: Vec<NodeId>,
    /// In the order of [`CONDITIONS`].
    pub conditions: [Option<Script>; 8],
    /// Of a node that is not the engine's own.
    pub ports: Vec<Port>,
}

pub struct Port {
    pub name: String,
    pub span: Span,
    pub value: Expr,
    /// `None` if no model says.
    pub direction: Option<Direction>,
    /// The node expects to find it unset at times.
    pub is_optional: bool,
}

#[derive(Default)]
pub struct Key {
    pub name: String,
    /// It is on the main tree's blackboard, which is the host's too.
    pub is_global: bool,
    /// A subtree's literal.
    pub initial: Option<Value>,
    /// A port names it, so the engine makes an empty entry as it loads.
    pub has_entry: bool,
    /// The type of the first built-in port that names it, and that port.
    pub port_type: Option<(&'static str, Span)>,
    /// The first place that can give it a value when it has none.
    pub made_at: Option<Span>,
}

/// How long a leaf takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It is never running.
    Instant,
    /// It may be running, but is taken to end at once as a rule.
    Brief,
    /// It is taken to be running after its first tick.
    Slow,
    /// Nothing says even whether it is an action.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    None,
    /// The index survives a failure.
    UntilHalted,
    /// It survives a halt too.
    Lasting,
}

pub struct Leaf {
    pub pace: Pace,
    /// The pace is not certain.
    pub is_guess: bool,
    /// It stands for a subtree that was not found, or for a script from the blackboard.
    pub is_stand_in: bool,
    /// It may write keys that it does not name.
    pub writes_anything: bool,
}

/// A port that takes a number has a script of one literal or one key.
pub enum Kind {
    /// A `Sequence` goes on after a success, and a `Fallback` after a failure.
    Ordered {
        goes_on: Status,
        yields: bool,
        memory: Memory,
    },
    Reactive {
        goes_on: Status,
    },
    Parallel {
        successes: Script,
        failures: Script,
    },
    ParallelAll {
        failures: Script,
    },
    IfThenElse,
    WhileDoElse,
    /// A test for each child but the last.
    Switch(Vec<Script>),
    TryCatch {
        catches_halt: bool,
    },
    Pipeline,
    Recovery {
        retries: Script,
    },
    RoundRobin {
        wraps: bool,
    },
    Nonblocking,
    /// `moves` sets the index to each child in turn, and past the last.
    Persistent {
        index: Script,
        moves: Vec<Script>,
    },
    PauseResume,
    /// A control node or a decorator that may do anything with its children.
    Unknown,

    /// `Inverter`, `ForceSuccess` and `ForceFailure`.
    Map {
        success: Status,
        failure: Status,
    },
    KeepRunning,
    /// `Repeat` goes on after a success, and `RetryUntilSuccessful` after a failure.
    Repeat {
        goes_on: Status,
        times: Script,
    },
    Timeout(Script),
    Delay(Script),
    RunOnce {
        then_skips: bool,
    },
    Precondition {
        test: Script,
        otherwise: Status,
    },
    /// `BlackboardCheckInt` and its like.
    Check {
        test: Script,
        otherwise: Status,
    },
    SubTree,
    /// `items` is `None` for a queue on the blackboard.
    Loop {
        items: Option<Vec<Script>>,
        if_empty: Status,
    },
    IfUpdated {
        key: KeyId,
        otherwise: Status,
    },
    /// `RateController` and its like.
    Limiter,
    SingleTrigger,
    GoalUpdater,
    PathLonger,

    Constant(Status),
    Script(Script),
    ScriptCondition(Script),
    SetBlackboard(Script),
    UnsetBlackboard(KeyId),
    Sleep(Script),
    WasUpdated(KeyId),
    /// Nav2's `TimeExpired` and `DistanceTraveled`.
    Elapsed,
    Leaf(Leaf),
    /// The engine loads it, and throws as soon as it ticks it.
    Throws {
        why: String,
        help: String,
    },
}

/// What a script's value is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Effect,
    Truth,
    Number,
}

impl Node {
    /// How a message names it.
    pub fn title(&self) -> String {
        format!("`{}`", self.id)
    }

    pub fn leaf(&self) -> Option<&Leaf> {
        if let Kind::Leaf(leaf) = &self.kind {
            Some(leaf)
        } else {
            None
        }
    }

    pub fn preconditions(&self) -> &[Option<Script>] {
        &self.conditions[..4]
    }

    /// The keys to which its scripts can give a first value, and where.
    pub fn creations(&self, keys: &[Key]) -> Vec<(KeyId, Span)> {
        let mut made = Vec::new();
        for (script, _) in self.scripts() {
            for part in script.statements.iter().flat_map(Expr::parts) {
                if let Expr::Assign { key, creates, .. } = *part
                    && (creates || keys[key].has_entry)
                {
                    made.push((key, script.span));
                }
            }
        }
        made
    }

    pub fn scripts(&self) -> Vec<(&Script, Purpose)> {
        use Purpose::{Effect, Number, Truth};
        let mut scripts = match &self.kind {
            Kind::Parallel {
                successes,
                failures,
            } => vec![(successes, Number), (failures, Number)],
            Kind::ParallelAll { failures: number }
            | Kind::Recovery { retries: number }
            | Kind::Repeat { times: number, .. }
            | Kind::Timeout(number)
            | Kind::Delay(number)
            | Kind::Sleep(number) => vec![(number, Number)],
            Kind::Persistent { index, moves } => moves
                .iter()
                .map(|it| (it, Effect))
                .chain([(index, Number)])
                .collect(),
            Kind::Switch(tests) => tests.iter().map(|test| (test, Truth)).collect(),
            Kind::Precondition { test, .. }
            | Kind::Check { test, .. }
            | Kind::ScriptCondition(test) => vec![(test, Truth)],
            Kind::Script(script) | Kind::SetBlackboard(script) => vec![(script, Effect)],
            Kind::Loop { items, .. } => items.iter().flatten().map(|it| (it, Effect)).collect(),
            Kind::Ordered { .. }
            | Kind::Reactive { .. }
            | Kind::IfThenElse
            | Kind::WhileDoElse
            | Kind::TryCatch { .. }
            | Kind::Pipeline
            | Kind::RoundRobin { .. }
            | Kind::Nonblocking
            | Kind::PauseResume
            | Kind::Unknown
            | Kind::Map { .. }
            | Kind::KeepRunning
            | Kind::RunOnce { .. }
            | Kind::SubTree
            | Kind::IfUpdated { .. }
            | Kind::Limiter
            | Kind::SingleTrigger
            | Kind::GoalUpdater
            | Kind::PathLonger
            | Kind::Constant(_)
            | Kind::UnsetBlackboard(_)
            | Kind::WasUpdated(_)
            | Kind::Elapsed
            | Kind::Leaf(_)
            | Kind::Throws { .. } => Vec::new(),
        };
        for (at, script) in self.conditions.iter().enumerate() {
            scripts.extend(
                script
                    .as_ref()
                    .map(|it| (it, if at < 4 { Truth } else { Effect })),
            );
        }
        scripts
    }
}

impl Key {
    /// Whether it is named as the values of an enum are, which a host registers for all scripts.
    pub fn looks_constant(&self) -> bool {
        self.name.len() > 1 && !self.has_entry && !self.name.contains(char::is_lowercase)
    }
}

impl Port {
    pub fn key(&self) -> Option<KeyId> {
        if let Expr::Key(key) = self.value {
            Some(key)
        } else {
            None
        }
    }

    pub fn written(&self) -> Option<KeyId> {
        self.key().filter(|_| self.direction != Some(Direction::In))
    }

    /// An in-out port is left out, since many a node makes the value that it finds missing.
    pub fn needed(&self) -> Option<KeyId> {
        self.key()
            .filter(|_| self.direction == Some(Direction::In) && !self.is_optional)
    }

    /// Whether it tells of a failure too.
    pub fn reports(&self) -> bool {
        let words = [
            "err", "result", "status", "code", "msg", "message", "success", "feedback",
        ];
        self.direction.is_none() || words.iter().any(|word| self.name.contains(word))
    }
}

impl Tree {
    /// Whether the tree itself can give the key its first value.
    pub fn is_made(&self, key: KeyId) -> bool {
        self.keys[key].initial.is_some() || self.keys[key].made_at.is_some()
    }

    fn find_makers(&mut self) {
        for node in self.nodes.iter().rev() {
            for port in &node.ports {
                port.written()
                    .into_iter()
                    .for_each(|key| self.keys[key].made_at = Some(port.span));
            }
            for (key, span) in node.creations(&self.keys).into_iter().rev() {
                self.keys[key].made_at = Some(span);
            }
        }
    }

    /// Whether a script mentions the key.
    pub fn is_scripted(&self, key: KeyId) -> bool {
        let scripts = self.nodes.iter().flat_map(Node::scripts);
        scripts
            .flat_map(|it| &it.0.statements)
            .flat_map(Expr::parts)
            .any(|part| *part == Expr::Key(key))
    }
}
