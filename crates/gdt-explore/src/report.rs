//! A search for every fault, and what it may conclude.

use gdt_automata::machine::{Fault, Machine};
use gdt_automata::run::{RecordedFault, Run, Trace, replay};
use gdt_core::codes::SEARCH_LIMIT;
use gdt_core::diagnostic::Diagnostic;

use crate::{Lasso, Limit, Options, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Violated,
    /// Nothing wrong was found, but not every run was searched.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub states: usize,
    /// The steps that lead to another state.
    pub transitions: u64,
    /// What the stored states take.
    pub bytes: usize,
    /// One for each kind and place, shortest first. Each has been replayed.
    pub faults: Vec<Run>,
    /// What was left out, and what to bound. Empty if every run was searched.
    pub omissions: Vec<Diagnostic>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (&self.faults[..], &self.omissions[..]) {
            ([], []) => Verdict::Holds,
            ([], _) => Verdict::Unknown,
            _ => Verdict::Violated,
        }
    }
}

/// Searches on the current rayon pool, whose threads need large stacks.
pub fn explore(machine: &Machine, options: &Options) -> Report {
    Space::search(machine, options).report(options)
}

impl Space<'_> {
    /// Looks for endless loops and waits too. Give it the options of the search.
    pub fn report(&self, options: &Options) -> Report {
        let sighted = self.sightings.iter();
        let mut faults: Vec<_> = sighted
            .map(|seen| self.confirmed(self.trace_of(seen), seen.fault))
            .collect();
        let mut limit = self.limit;
        if options.wanted.is_none() || faults.is_empty() {
            let endless = self.endless(options).into_iter();
            faults.extend(
                endless.map(|(fault, lasso)| self.confirmed(self.lasso_trace(&lasso), fault)),
            );
            limit = limit.or(options.is_late().then_some(Limit::Time));
        }
        faults.sort_by_key(|run| run.trace.steps.len());
        let gaps = self.gaps.iter().map(|&gap| self.machine.explain_gap(gap));
        let stopped = limit.map(|limit| self.explain(limit));
        // With `wanted`, finding nothing says nothing of the other faults.
        let narrowed =
            (options.wanted.is_some() && limit.is_none()).then(|| self.explain(Limit::Request));
        Report {
            states: self.states().len(),
            transitions: self.transitions,
            bytes: self.bytes(),
            faults,
            omissions: gaps.chain(stopped).chain(narrowed).collect(),
        }
    }

    /// A shortest run to the cycle, and the cycle once.
    pub fn lasso_trace(&self, lasso: &Lasso) -> Trace {
        let mut cursor = self.cursor();
        let (start, prefix) = cursor.path_to(lasso.entry);
        let mut trace = cursor.trace(start, &[&prefix[..], &lasso.moves].concat());
        trace.loop_start = Some(prefix.len() + 1);
        trace
    }

    fn confirmed(&self, mut trace: Trace, fault: Fault) -> Run {
        let line = self.machine.design.sources.line(fault.span);
        trace.fault = Some(RecordedFault {
            kind: fault.kind,
            line,
        });
        match replay(self.machine, &trace) {
            Ok(run) if run.trace.fault == trace.fault => run,
            Ok(run) => panic!(
                "a trace to a `{}` fault replays to {:?}",
                fault.kind, run.ending
            ),
            Err(mismatch) => panic!("a trace to a `{}` fault fails: {mismatch}", fault.kind),
        }
    }

    pub fn explain(&self, limit: Limit) -> Diagnostic {
        const MOST_LABELS: usize = 4;
        let (machine, design) = (self.machine, self.machine.design);
        let (message, raise) = match limit {
            Limit::States(most) => (format!("its limit of {most} states"), "--max-states"),
            Limit::Memory(bytes) => (format!("its limit of {} MB", bytes >> 20), "--max-memory"),
            Limit::Time => ("its time limit".into(), "--timeout"),
            Limit::Request => {
                return Diagnostic::warning(SEARCH_LIMIT, "only some runs were asked for");
            }
        };
        let mut diagnostic =
            Diagnostic::warning(SEARCH_LIMIT, format!("the search stopped at {message}"));
        let bits = |variable: &gdt_automata::machine::Variable| {
            let cell = variable
                .domain
                .count()
                .map_or(f64::INFINITY, |count| (count.max(1) as f64).log2());
            if variable.slots.is_empty() {
                0.0
            } else {
                cell * variable.slots.len() as f64
            }
        };
        let mut largest: Vec<_> = machine.variables.iter().collect();
        largest.sort_by(|a, b| bits(b).total_cmp(&bits(a)).then(a.id.cmp(&b.id)));
        largest.dedup_by_key(|variable| variable.id);
        let unbounded = largest
            .iter()
            .take_while(|variable| bits(variable).is_infinite())
            .count();
        for variable in largest.into_iter().take(unbounded.clamp(1, MOST_LABELS)) {
            let label = match unbounded {
                0 => format!(
                    "this has the most values: `{}`",
                    variable.shape.show(design)
                ),
                _ => "this has no bound".into(),
            };
            diagnostic = diagnostic.label(design[variable.id].name.span, label);
        }
        let shrink = match (unbounded, design.params.is_empty()) {
            (0, false) => "choose smaller parameter values with `--set`",
            (0, true) => "make the types smaller",
            _ => "give each variable that grows a range, such as `0..9`",
        };
        diagnostic.help(format!("{shrink}, or raise `{raise}`"))
    }
}
