//! Checking a design's temporal properties.

pub(crate) mod buchi;
mod product;
mod walker;

use gdt_automata::machine::Machine;
use gdt_automata::machine::property::Watch;
use gdt_automata::run::{Judged, judge};
use gdt_core::codes::SEARCH_LIMIT;
use gdt_core::diagnostic::Diagnostic;

use crate::concrete::Path;
use crate::slice::{Dropped, Slice, shows_no_fault};
use crate::{Limit, Options, Report, Space, Verdict};
use buchi::Buchi;
use product::Outcome;
use walker::Problem;

#[derive(Clone, Debug)]
pub struct PropertyReport {
    pub name: String,
    pub line: usize,
    /// Of the design, or of the slice if that gave the verdict.
    pub states: usize,
    /// Pairs of a state and a state of the property's automaton.
    pub pairs: usize,
    /// What the states and the pairs take.
    pub bytes: usize,
    /// A run of the whole design. It has been replayed, and judged without the automaton.
    pub counterexample: Option<Judged>,
    /// Why the search was partial.
    pub omissions: Vec<Diagnostic>,
    /// What stopped the search, if anything did.
    pub limit: Option<Limit>,
    /// What the slice that gave the verdict left out. `None` if the whole design gave it.
    pub dropped: Option<Dropped>,
}

impl PropertyReport {
    pub fn verdict(&self) -> Verdict {
        match (&self.counterexample, &self.omissions[..]) {
            (Some(_), _) => Verdict::Violated,
            (None, []) => Verdict::Holds,
            (None, _) => Verdict::Unknown,
        }
    }

    fn new(machine: &Machine, watch: &Watch) -> Self {
        Self {
            name: watch.property.name.text.clone(),
            line: machine.design.sources.line(watch.property.name.span),
            states: 0,
            pairs: 0,
            bytes: 0,
            counterexample: None,
            omissions: Vec::new(),
            limit: None,
            dropped: None,
        }
    }

    fn measured(self, space: &Space, outcome: &Outcome) -> Self {
        Self {
            states: space.states().len(),
            pairs: outcome.vertices,
            bytes: space.bytes() + outcome.bytes,
            ..self
        }
    }
}

/// Checks properties on the current rayon pool. It searches the whole design once at most.
pub struct PropertyChecker<'a, 'm> {
    machine: &'m Machine<'m>,
    options: &'a Options<'a>,
    whole: Option<Space<'m>>,
}

impl<'a, 'm> PropertyChecker<'a, 'm> {
    pub fn new(machine: &'m Machine<'m>, options: &'a Options<'a>) -> Self {
        Self {
            machine,
            options,
            whole: None,
        }
    }

    /// The states of the whole design.
    pub fn whole(&mut self) -> &Space<'m> {
        (self.whole).get_or_insert_with(|| Space::search(self.machine, self.options))
    }

    /// The design's faults. `None` if a slice shows that it has none.
    pub fn faults(&mut self, slicing: bool) -> Option<Report> {
        let options = self.options;
        let is_right = slicing && self.whole.is_none() && shows_no_fault(self.machine, options);
        (!is_right).then(|| self.whole().report(options))
    }

    /// A slice has every run of the design and perhaps more, so it can only show that a property
    /// holds. Any other answer comes from the whole design.
    pub fn check(&mut self, watch: &Watch<'m>, slicing: bool) -> PropertyReport {
        let (mut report, options) = (PropertyReport::new(self.machine, watch), self.options);
        let Some(buchi) = &refuter(watch) else {
            report.omissions.push(too_intricate(watch));
            return report;
        };
        if slicing && let Some(held) = self.holds_on_slice(watch, buchi) {
            return held;
        }
        let space = self.whole();
        let problem = Problem {
            space,
            watch,
            buchi,
            options,
        };
        let outcome = problem.solve(true);
        let gaps = space.gaps.iter().copied().chain(outcome.gap);
        report.limit = space.limit.or(outcome.limit);
        report.omissions = gaps.map(|gap| space.machine.explain_gap(gap)).collect();
        report
            .omissions
            .extend(report.limit.map(|it| space.explain(it)));
        let path = outcome.counterexample.as_ref();
        report.counterexample = path.map(|path| confirmed(space, watch, path));
        report.measured(space, &outcome)
    }

    fn holds_on_slice(&self, watch: &Watch<'m>, buchi: &Buchi) -> Option<PropertyReport> {
        let slice = Slice::new(self.machine, watch.property)?;
        let taken = self.whole.as_ref().map_or(0, Space::bytes);
        let options = &Options {
            max_memory: self.options.max_memory.saturating_sub(taken),
            ..*self.options
        };
        let space = &Space::search(&slice.machine, options);
        (space.is_complete() && space.sightings.is_empty()).then_some(())?;
        let problem = Problem {
            space,
            watch: &slice.watch,
            buchi,
            options,
        };
        let outcome = problem.solve(false);
        let is_complete = outcome.limit.is_none() && outcome.gap.is_none();
        (is_complete && outcome.counterexample.is_none()).then(|| PropertyReport {
            dropped: Some(slice.dropped.clone()),
            ..PropertyReport::new(self.machine, watch).measured(space, &outcome)
        })
    }
}

/// Accepts the runs that break the property. It follows every run if a formula may be undefined.
pub(crate) fn refuter(watch: &Watch) -> Option<Buchi> {
    Buchi::new(&watch.formula.clone().negated(), watch.can_fail())
}

pub(crate) fn too_intricate(watch: &Watch) -> Diagnostic {
    let name = &watch.property.name.text;
    Diagnostic::warning(SEARCH_LIMIT, format!("property `{name}` is too intricate"))
        .label(watch.property.span, "its automaton would be too large")
        .help("split it, or put fewer temporal operators under `exists`, `||` and `==>`")
}

fn confirmed(space: &Space, watch: &Watch, path: &Path) -> Judged {
    let trace = space.trace(path, None);
    let name = &watch.property.name.text;
    match judge(space.machine, watch, &trace) {
        Ok(judged) if judged.breach.is_some() => judged,
        Ok(_) => panic!("a counterexample to `{name}` does not break it"),
        Err(mismatch) => panic!("a counterexample to `{name}` fails: {mismatch}"),
    }
}
