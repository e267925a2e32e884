//! The ways to ask, in the order in which they are tried.
//!
//! Each but the last is bounded by Z3's `rlimit`, a count of work that does not depend on the
//! machine or its load. The clock only backs that up.

use crate::encode::Features;

#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    /// In a long-lived solver under `push`; otherwise in a new one, which preprocesses more.
    pub incremental: bool,
    pub command: &'static str,
    /// Zero is no limit.
    pub work_limit: u32,
    /// It may take one of so many parts of the time that is left.
    pub time_parts: u32,
}

/// Guessing instances of a quantifier soon succeeds or never does, and `rlimit` hardly counts it.
pub(crate) const OPTIONS: &str = "(set-option :smt.mbqi.max_iterations 50)\n";
const CHECK: &str = "(check-sat)";
const CHECK_PATIENTLY: &str =
    "(check-sat-using (using-params default :mbqi.max_iterations 100000))";

pub(crate) const QUICK: Strategy = Strategy {
    incremental: true,
    command: CHECK,
    work_limit: 300_000,
    time_parts: 1,
};

pub(crate) const FIRST: Strategy = Strategy {
    work_limit: 1_000_000,
    time_parts: 4,
    ..QUICK
};

/// What to try when [`FIRST`] gives no answer.
pub(crate) fn fallbacks(features: Features) -> Vec<Strategy> {
    let afresh = |command| Strategy {
        incremental: false,
        command,
        work_limit: 5_000_000,
        time_parts: 3,
    };
    let mut strategies = Vec::new();
    if features.allow_elimination() {
        strategies.push(afresh("(check-sat-using (then simplify qe smt))"));
    }
    strategies.push(afresh(CHECK));
    if features.nonlinear && !features.quantifiers && !features.functions && !features.partial {
        strategies.push(afresh("(check-sat-using qfnra-nlsat)"));
    }
    if features.nonlinear || features.quantifiers {
        let command = "(check-sat-using (then simplify propagate-values solve-eqs \
                       (using-params simplify :som true) smt))";
        strategies.push(afresh(command));
    }
    strategies.push(Strategy {
        work_limit: 0,
        time_parts: 1,
        ..afresh(if features.quantifiers {
            CHECK_PATIENTLY
        } else {
            CHECK
        })
    });
    strategies
}
