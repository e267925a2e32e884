//! The ways in which a design can be wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

impl FaultKind {
    pub fn name(self) -> &'static str {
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
        }
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
