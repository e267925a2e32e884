//! The ways to ask, in the order in which they are tried.
//!
//! Each is bounded by Z3's `rlimit`, a count of work that does not depend on the machine or its
//! load. The clock only backs that up.
//!
//! Their `unsat` is trusted, so `tests` holds each to brute force. Z3's tactic `qe` fails that test.

#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::encode::Features;
use crate::release::Release;

/// Part of each cached answer's key. Raise it when a way loses trust, so that its answers go too.
pub(crate) const REVISION: u32 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    /// In a long-lived solver under `push`; otherwise in a new one, which preprocesses more.
    pub incremental: bool,
    pub command: &'static str,
    pub work_limit: u32,
    /// It may take one of so many parts of the time that is left, as some tactics hardly count work.
    pub time_parts: u32,
}

/// Guessing instances of a quantifier soon succeeds or never does, and `rlimit` hardly counts it.
pub(crate) const OPTIONS: &str = "(set-option :smt.mbqi.max_iterations 50)\n";
/// In a new solver Z3 picks the tactics, and for a quantifier they include `qe-light` and `qsat`.
const CHECK: &str = "(check-sat)";
const PROJECT: &str = "(check-sat-using (then simplify qsat))";
const NLSAT: &str = "(check-sat-using qfnra-nlsat)";
const EXPAND: &str = "(check-sat-using (then simplify propagate-values solve-eqs \
                      (using-params simplify :som true) smt))";
const INSTANTIATE: &str =
    "(check-sat-using (then simplify (using-params smt :mbqi.max_iterations 100000)))";

/// The last way's work limit, for each second of the timeout.
const WORK_PER_SECOND: f64 = 2_000_000.0;

pub(crate) const QUICK: Strategy = Strategy {
    incremental: true,
    command: CHECK,
    work_limit: 300_000,
    time_parts: 1,
};

pub(crate) const FIRST: Strategy = Strategy {
    work_limit: 1_000_000,
    time_parts: 2,
    ..QUICK
};

/// What to try when [`FIRST`] gives no answer.
pub(crate) fn fallbacks(features: Features, release: Release, timeout: Duration) -> Vec<Strategy> {
    let afresh = |command| Strategy {
        incremental: false,
        command,
        work_limit: 5_000_000,
        time_parts: 2,
    };
    let is_polynomial =
        features.nonlinear && !features.quantifiers && !features.functions && !features.partial;
    let may_eliminate = release.eliminates_soundly();
    let ways = [
        (PROJECT, may_eliminate && features.allow_elimination()),
        (CHECK, may_eliminate || !features.quantifiers),
        (NLSAT, is_polynomial),
        (EXPAND, features.nonlinear || features.quantifiers),
    ];
    let last = Strategy {
        // Zero would be no limit.
        work_limit: ((timeout.as_secs_f64() * WORK_PER_SECOND) as u32).max(1),
        time_parts: 1,
        ..afresh(if features.quantifiers {
            INSTANTIATE
        } else {
            CHECK
        })
    };
    let fitting = ways.into_iter().filter(|&(_, fits)| fits);
    Vec::from_iter(fitting.map(|(command, _)| afresh(command)).chain([last]))
}
