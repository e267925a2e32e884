//! The ways in which a design can be wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::codes::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FaultKind {
    Precondition,
    Satisfaction,
    Ns,
    Gpf,
    Case,
    Termination,
    Invariant,
    Stable,
    Rely,
    Range,
    Feasibility,
    Defined,
    Deadlock,
    Vacuity,
    Unhandled,
    Overflow,
    Starvation,
    Response,
}

impl FaultKind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Precondition => "precondition",
            Self::Satisfaction => "satisfaction",
            Self::Ns => "ns",
            Self::Gpf => "gpf",
            Self::Case => "case",
            Self::Termination => "termination",
            Self::Invariant => "invariant",
            Self::Stable => "stable",
            Self::Rely => "rely",
            Self::Range => "range",
            Self::Feasibility => "feasibility",
            Self::Defined => "defined",
            Self::Deadlock => "deadlock",
            Self::Vacuity => "vacuity",
            Self::Unhandled => "unhandled",
            Self::Overflow => "overflow",
            Self::Starvation => "starvation",
            Self::Response => "response",
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

const fn explained(kind: FaultKind, title: &'static str, explanation: &'static str) -> Code {
    Code {
        code: kind.name(),
        title,
        explanation,
    }
}

/// In the diagnostics of a run, a fault's kind stands where a code would.
#[rustfmt::skip]
pub const EXPLAINED: &[Code] = &[
    explained(FaultKind::Precondition, "a precondition is false",
        "An action, a tree or a behaviour starts while its `pre` is false, or an `assert` is false."),
    explained(FaultKind::Satisfaction, "a goal is not satisfied",
        "A plan succeeds, and its goal's condition is false."),
    explained(FaultKind::Ns, "what must not fail fails",
        "A goal marked `ns` fails or is aborted, or a suspend, resume or abort method fails."),
    explained(FaultKind::Gpf, "a failure breaks its guarantee",
        "A goal fails, and its `gpf` is false."),
    explained(FaultKind::Case, "no arm applies",
        "No guard of a `case` holds."),
    explained(FaultKind::Termination, "something may not end",
        "A variant is negative or does not fall, a loop or a wait can go on for ever in a fair run, or a long action can neither end nor be cancelled."),
    explained(FaultKind::Invariant, "an invariant is false",
        "A loop's invariant is false at the start of a round, a `during` while its action runs, or an `invariant` claim in a state that is reached."),
    explained(FaultKind::Stable, "a `stable` claim is broken",
        "An action breaks a `stable` claim, or the world breaks a tree's."),
    explained(FaultKind::Rely, "a `rely` claim is broken",
        "An action breaks what another agent relies on."),
    explained(FaultKind::Range, "a value is outside its type",
        "An action's `post` or `gpf` allows such a value, or a goal's variable starts with one. A type is a claim, not a filter."),
    explained(FaultKind::Feasibility, "an action has no outcome",
        "It starts where neither its `post` nor its `gpf` can be met."),
    explained(FaultKind::Defined, "an expression is undefined",
        "It divides by zero, or has an index or an argument outside its type."),
    explained(FaultKind::Deadlock, "agents block each other",
        "Every possible step of each is blocked by a lock that another of them holds."),
    explained(FaultKind::Vacuity, "there is no run at all",
        "The assumptions allow no parameter values, or some that they allow have no initial state."),
    explained(FaultKind::Unhandled, "a message has no handler",
        "A message or an event is next, and the guard of none of its handlers holds."),
    explained(FaultKind::Overflow, "a mailbox is full",
        "A `send` or a `raise` without `try` finds no room."),
    explained(FaultKind::Starvation, "something never gets its turn",
        "In a fair run, a goal stays suspended for ever, or a message is never taken."),
    explained(FaultKind::Response, "a response comes too late",
        "The left side of a `respond` claim stays true, and its right side false, through as many of the agent's steps as it allows."),
];
