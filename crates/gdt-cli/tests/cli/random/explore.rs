//! The searches and the interpreter find the same faults.

use std::collections::BTreeSet;

use gdt_engine::internal::automata::instance::Instance as Values;
use gdt_engine::internal::automata::machine::Machine;
use gdt_engine::internal::automata::run::{Run, refute, replay, shorten, simulate};
use gdt_engine::internal::search::{Limit, Options, Verdict, explore};
use gdt_oracle::generate::{Mix, Sample};
use gdt_oracle::interpreter::{Findings, Instance, Search};

use super::{MIXES, overconfident, pairs};

/// Each design that the interpreter can search in full, with what it finds there, and what it finds
/// if it goes on past faults: one step may break several things at once, and either may be named.
fn for_each_design<I: Iterator<Item = Sample>>(
    samples: impl Fn(&'static Mix) -> I,
    mut check: impl FnMut(&Sample, &Machine, &Findings, &Findings),
) {
    for sample in MIXES.into_iter().flat_map(samples) {
        let Some(instance) = Instance::at_defaults(&sample.design) else {
            continue;
        };
        let first = Search::default().instance(&instance);
        if first.cut_short.is_some() || first.sampled {
            continue;
        }
        let past_faults = Search {
            past_faults: true,
            ..Search::default()
        };
        let all = (!first.faults.is_empty()).then(|| past_faults.instance(&instance));
        let values = Values::with_values(&sample.design, &[]).unwrap();
        let machine = Machine::new(&sample.design, values).unwrap();
        check(&sample, &machine, &first, all.as_ref().unwrap_or(&first));
    }
}

#[track_caller]
fn assert_real(runs: &[Run], all: &Findings, sample: &Sample) {
    let found = BTreeSet::from_iter(runs.iter().map(|run| run.fault().unwrap().kind));
    assert!(
        found.is_subset(&all.kinds()),
        "found {found:?} in\n{sample}"
    );
}

#[test]
fn it_agrees_with_the_interpreter() {
    let (mut right, mut faulty, mut impossible, mut cut) = (0, 0, 0, 0);
    let samples = |mix| pairs(mix, 24).chain(overconfident(mix, 8));
    for_each_design(samples, |sample, machine, first, all| {
        let report = explore(machine, &Options::default());
        assert_real(&report.faults, all, sample);
        let mut faults = report.faults.iter().filter_map(Run::fault);
        let is_impossible = faults.any(|fault| fault.is_assumption);
        assert_eq!(
            is_impossible,
            !first.impossible_assumptions.is_empty(),
            "\n{sample}"
        );
        impossible += usize::from(is_impossible);
        if first.faults.is_empty() {
            assert_eq!(report.verdict(), Verdict::Holds, "\n{sample}");
            assert_eq!(report.failing_goals, first.failed_goals, "\n{sample}");
            right += 1;
        } else {
            assert_eq!(report.verdict(), Verdict::Violated, "\n{sample}");
            faulty += 1;
        }
        let options = Options {
            max_work: Some(20 << (sample.text.len() % 8)),
            ..Options::default()
        };
        let short = explore(machine, &options);
        assert_real(&short.faults, all, sample);
        assert!(
            !short.is_complete() || short.verdict() == report.verdict(),
            "\n{sample}"
        );
        cut += usize::from(short.limit == Some(Limit::Work));
    });
    assert!(
        right >= 100 && faulty >= 40 && impossible >= 3 && cut >= 40,
        "only {right} right and {faulty} faulty designs were compared, {impossible} with an \
         impossible assumption, and {cut} searches were cut short"
    );
}

#[test]
fn walks_find_most_faults_by_short_runs() {
    let (mut faulty, mut found, mut steps, mut fewest) = (0, 0, 0, 0);
    let samples = |mix| pairs(mix, 12);
    for_each_design(samples, |sample, machine, first, all| {
        let walk = || refute(machine, &[], 0, 20_000).fault;
        faulty += usize::from(!first.faults.is_empty());
        let Some(run) = walk() else { return };
        assert_eq!(Some(&run.trace), walk().map(|it| it.trace).as_ref());
        assert_real(std::slice::from_ref(&run), all, sample);
        let searched = explore(machine, &Options::default()).faults;
        let same = searched.iter().find(|it| it.trace.fault == run.trace.fault);
        fewest += same.unwrap_or_else(|| panic!("{sample}")).trace.steps.len();
        steps += run.trace.steps.len();
        found += 1;

        let long = simulate(machine, 1, 300);
        let short = shorten(machine, long.clone());
        assert_eq!(
            replay(machine, &short.trace).unwrap().trace.fault,
            long.trace.fault
        );
    });
    assert!(
        found >= 20 && 10 * found >= 8 * faulty && 4 * steps <= 5 * fewest,
        "{found} of {faulty} were found, in {steps} steps where {fewest} would do"
    );
}
