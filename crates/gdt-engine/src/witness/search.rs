//! One search of a part's states, at one setting of the parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gdt_automata::instance::Instance;
use gdt_automata::machine::Machine;
use gdt_automata::machine::property::Watch;
use gdt_automata::run::{Judged, Run};
use gdt_core::design::{NodeId, ParamId, VarId};
use gdt_core::value::Value;
use gdt_explore::{Limit, Options, PropertyChecker, Report, Verdict};

use super::Parameters;
use crate::prove::{Aspect, Problem};
use gdt_smt::memory::default_memory;

/// A few times what a state of a small design takes.
const WORK_PER_STATE: u64 = 20;
const BYTES_PER_STATE: usize = 200;
const LEAST_MEMORY: usize = 64 << 20;
const SEED: u64 = 0;

/// Replayed runs that show a part wrong.
#[derive(Default)]
pub(crate) struct Refutations {
    /// One for each kind and place.
    pub faults: Vec<Run>,
    /// For each false property, by its position in the design.
    pub breaches: BTreeMap<usize, Judged>,
    /// The settings at which runs were sought.
    pub settings: Vec<Parameters>,
}

impl Refutations {
    /// `agents` names the part, unless it is the whole design.
    pub fn absorb(&mut self, more: Self, agents: Option<Vec<String>>) {
        let place = |run: &Run| run.fault().map(|fault| (fault.kind, fault.span));
        for mut run in more.faults {
            run.trace.agents.clone_from(&agents);
            match self.faults.iter_mut().find(|it| place(it) == place(&run)) {
                Some(known) if run.trace.steps.len() < known.trace.steps.len() => *known = run,
                Some(_) => {}
                None => self.faults.push(run),
            }
        }
        for (position, mut judged) in more.breaches {
            judged.run.trace.agents.clone_from(&agents);
            self.breaches.entry(position).or_insert(judged);
        }
        for values in more.settings {
            if !self.settings.contains(&values) {
                self.settings.push(values);
            }
        }
    }
}

pub(crate) struct Search<'a> {
    pub problem: &'a Problem<'a>,
    pub values: &'a [(ParamId, Value)],
    pub wanted: &'a BTreeSet<Aspect>,
    /// How far to search breadth first. A state that takes much work counts as several.
    pub states: usize,
    /// The work for random walks, if that search is partial and finds no fault.
    pub walks: u64,
    /// Only initial states with these values.
    pub initial: &'a [(VarId, Value)],
    /// Try first to show on a slice that there is no fault. A slice tells of no goal that it never fails.
    pub slices: bool,
    /// A back-stop.
    pub deadline: Instant,
}

#[derive(Default)]
pub(crate) struct Searched {
    /// Those of the wanted aspects that hold of every run at this setting.
    pub holding: BTreeSet<Aspect>,
    pub refutations: Refutations,
    /// Goals, and roots of behaviours, that fail in no run.
    pub never_fail: BTreeSet<NodeId>,
    pub states: usize,
    pub stop: Option<Stop>,
}

/// The limit that a search met, with nothing else in its way.
#[derive(Clone, Copy)]
pub(crate) struct Stop {
    limit: Limit,
    /// Every variable's type is finite.
    pub is_finite: bool,
}

impl Stop {
    pub fn is_for_states(self) -> bool {
        matches!(self.limit, Limit::States(_) | Limit::Work)
    }

    /// `None` where the states may be endless, since no limit is then to blame.
    pub fn advice(self, states: usize) -> Option<String> {
        let (limit, advice) = match self.limit {
            Limit::States(_) | Limit::Work => (
                format!("{states} states"),
                "the states are finite, and a greater `--search-states` lets it go on",
            ),
            Limit::Memory(bytes) => (
                format!("{} MB", bytes >> 20),
                "`gdt explore --max-memory` can use more",
            ),
            Limit::Time => ("time".into(), "a longer `--search-time` lets it go on"),
            Limit::Request => return None,
        };
        (self.is_finite || self.limit == Limit::Time)
            .then(|| format!("the search of every run stopped at its limit of {limit}: {advice}"))
    }
}

impl<'a> Search<'a> {
    /// For all that is open. It has yet to be given states, or work for walks.
    pub fn new(problem: &'a Problem<'a>, values: &'a [(ParamId, Value)]) -> Self {
        Self {
            problem,
            values,
            wanted: problem.open,
            states: 0,
            walks: 0,
            initial: &[],
            slices: false,
            deadline: problem.request.search_deadline(),
        }
    }

    /// Finds nothing at values that are forbidden, or too large to run.
    pub fn run(&self) -> Searched {
        let (design, mut searched) = (self.problem.design, Searched::default());
        let positions = Vec::from_iter(self.wanted.iter().filter_map(|aspect| match aspect {
            Aspect::Property(position) => Some(*position),
            _ => None,
        }));
        let properties = Vec::from_iter(positions.iter().map(|&it| &design.properties[it]));
        let instance = Instance::with_values(design, self.values).ok();
        let built = instance.and_then(|it| Machine::watching(design, it, &properties).ok());
        let Some((machine, watches)) = built else {
            return searched;
        };
        if self.states > 0 {
            self.breadth_first(
                &machine,
                positions.iter().copied().zip(&watches),
                &mut searched,
            );
        }
        let Refutations {
            faults, breaches, ..
        } = &mut searched.refutations;
        let is_open = |aspect: &Aspect| match aspect {
            Aspect::Property(position) => !breaches.contains_key(position),
            _ => aspect.is_about_faults(),
        };
        if self.walks > 0
            && faults.is_empty()
            && (self.wanted - &searched.holding).iter().any(is_open)
        {
            let found = gdt_explore::refute(&machine, &watches, SEED, self.walks);
            faults.extend(found.fault);
            for (watch, judged) in found.breaches {
                breaches.entry(positions[watch]).or_insert(judged);
            }
        }
        searched
    }

    fn breadth_first<'m>(
        &self,
        machine: &'m Machine<'m>,
        watches: impl Iterator<Item = (usize, &'m Watch<'m>)>,
        searched: &mut Searched,
    ) {
        let (design, instance) = (machine.design, &machine.instance);
        let values = (design.param_ids()).map(|id| Some((id, instance.param(design, id).ok()?)));
        (searched.refutations.settings).extend(values.collect::<Option<Parameters>>());
        let options = Options {
            max_states: Some(self.states),
            max_work: Some((self.states as u64).saturating_mul(WORK_PER_STATE)),
            max_memory: LEAST_MEMORY
                .max(self.states.saturating_mul(BYTES_PER_STATE))
                .min(default_memory()),
            deadline: Some(self.deadline),
            cancelled: Some(self.problem.discharger.progress.cancellation()),
            initial: self.initial,
            is_live: !(self.problem.open.iter())
                .any(|it| matches!(it, Aspect::Safety | Aspect::Loop(_) | Aspect::Waits)),
            ..Options::default()
        };
        let mut checker = PropertyChecker::new(machine, &options);
        let report = checker.faults(self.slices);
        let is_partial = report.as_ref().is_none_or(|it| !it.is_complete());
        if report
            .as_ref()
            .is_none_or(|it| it.verdict() == Verdict::Holds)
        {
            let others = self
                .wanted
                .iter()
                .filter(|it| !matches!(it, Aspect::Property(_)));
            searched.holding.extend(others);
        }
        // A limit is to blame only if it is all that was left out.
        let is_finite = (machine.variables.iter()).all(|it| it.domain.count().is_some());
        let stop = |limit: Option<Limit>, omissions: &[_]| {
            let limit = limit.filter(|_| omissions.len() == 1)?;
            Some(Stop { limit, is_finite })
        };
        if let Some(report) = report {
            searched.states = report.states;
            searched.stop = stop(report.limit, &report.omissions);
            if report.verdict() == Verdict::Holds {
                searched.never_fail = self.problem.nodes - &failing(machine, &report);
            }
            searched.refutations.faults = report.faults;
        }
        for (position, watch) in watches {
            // A slice is worth making only where it may be complete and the whole is not.
            let checked = checker.check(watch, is_partial);
            searched.states = searched.states.max(checked.states);
            match checked.verdict() {
                Verdict::Holds => _ = searched.holding.insert(Aspect::Property(position)),
                Verdict::Unknown => {
                    searched.stop = searched.stop.or(stop(checked.limit, &checked.omissions));
                }
                Verdict::Violated => {
                    let breach = checked.counterexample.map(|judged| (position, judged));
                    searched.refutations.breaches.extend(breach);
                }
            }
        }
    }
}

/// The goals that fail in some run, and the roots of each agent whose run can.
fn failing(machine: &Machine, report: &Report) -> BTreeSet<NodeId> {
    let agents = (report.failing_members.iter()).map(|&member| machine.members[member].agent);
    let behaviours = agents.flat_map(|agent| &machine.design[agent].behaviours);
    let roots = behaviours.map(|behaviour| behaviour.root);
    report.failing_goals.iter().copied().chain(roots).collect()
}
