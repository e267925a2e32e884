//! What a generated suite covers.

use gdt_engine::internal::Coverage;

use crate::diagnostics::printable;
use crate::output::Output;
use crate::traces::{counted, with_parameters};

pub fn print(out: &mut Output, coverage: &Coverage) {
    out.line(format_args!(
        "tests: {}, {}, covering {} of {}{}",
        counted(coverage.scenarios, "scenario"),
        counted(coverage.steps, "step"),
        coverage.covered,
        counted(coverage.transitions, "transition"),
        with_parameters(&coverage.parameters),
    ));
    let partial = format!(
        "not found in a partial search of {}",
        counted(coverage.states, "state")
    );
    if coverage.has_reals && coverage.not_found > 0 {
        out.line(
            "the search passes over states with a real that an `f64` would round, such as 1/3",
        );
    }
    for (status, count, why) in [
        ("unreachable", coverage.unreachable, "cannot be reached"),
        (
            "over_budget",
            coverage.over_budget,
            "beyond the budget of failures",
        ),
        ("not_found", coverage.not_found, &partial),
    ] {
        if count == 0 {
            continue;
        }
        let gaps = coverage.gaps.iter().filter(|gap| gap.status == status);
        match gaps.clone().count() {
            0 => out.line(format_args!("{count} {why}")),
            listed if listed == count => out.line(format_args!("{count} {why}:")),
            _ => out.line(format_args!("{count} {why}; they start at:")),
        }
        for gap in gaps {
            let partly = if gap.covered_elsewhere {
                " (in some places only)"
            } else {
                ""
            };
            let line = format!(
                "{}:{}: {}: {}",
                gap.file, gap.line, gap.agent, gap.transition
            );
            out.line(format_args!("  {}{partly}", printable(&line)));
        }
    }
}
