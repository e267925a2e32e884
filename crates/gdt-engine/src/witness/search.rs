//! One search of a part's states, at one setting of the parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use gdt_automata::instance::Instance;
use gdt_automata::machine::{Event, Machine};
use gdt_automata::run::{Judged, Run};
use gdt_core::design::{Design, NodeId, ParamId, VarId};
use gdt_core::value::Value;
use gdt_explore::{Limit, Options, PropertyChecker, Space, Verdict};

use super::Parameters;
use crate::prove::{Aspect, Problem};

const MOST_MEMORY: usize = 400 << 20;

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
            if self.faults.iter().all(|known| place(known) != place(&run)) {
                run.trace.agents.clone_from(&agents);
                self.faults.push(run);
            }
        }
        for (position, mut judged) in more.breaches {
            judged.run.trace.agents.clone_from(&agents);
            self.breaches.entry(position).or_insert(judged);
        }
        self.settings.extend(more.settings);
    }
}

pub(crate) struct Search<'a> {
    pub design: &'a Design,
    pub values: &'a [(ParamId, Value)],
    pub wanted: &'a BTreeSet<Aspect>,
    pub states: usize,
    /// Only initial states with these values.
    pub initial: &'a [(VarId, Value)],
    /// A back-stop.
    pub deadline: Instant,
    pub notes_failures: bool,
}

#[derive(Default)]
pub(crate) struct Searched {
    /// Those of the wanted aspects that hold of every run at this setting.
    pub holding: BTreeSet<Aspect>,
    pub refutations: Refutations,
    /// If asked for, and every run was searched.
    pub never_fail: Option<BTreeSet<NodeId>>,
    pub states: usize,
    pub stop: Option<Stop>,
}

/// The limit that a search met, with nothing else in its way.
pub(crate) struct Stop {
    limit: Limit,
    /// Every variable's type is finite.
    is_finite: bool,
}

impl Stop {
    pub fn is_for_states(&self) -> bool {
        matches!(self.limit, Limit::States(_))
    }

    /// `None` where the states may be endless, since no limit is then to blame.
    pub fn advice(&self, states: usize) -> Option<String> {
        let (limit, advice) = match self.limit {
            Limit::States(_) => (
                format!("{states} states"),
                "the states are finite, so a large enough `--search-states` decides it",
            ),
            Limit::Memory(bytes) => (
                format!("{} MB", bytes >> 20),
                "`gdt explore` can use more memory",
            ),
            Limit::Time => ("time".into(), "a longer `--search-time` lets it go on"),
            Limit::Work | Limit::Request => return None,
        };
        (self.is_finite || self.limit == Limit::Time)
            .then(|| format!("the search of every run stopped at its limit of {limit}: {advice}"))
    }
}

impl<'a> Search<'a> {
    /// For all that is open. It has yet to be given a number of states.
    pub fn new(problem: &Problem<'a>, values: &'a [(ParamId, Value)]) -> Self {
        Self {
            design: problem.design,
            values,
            wanted: problem.open,
            states: 0,
            initial: &[],
            deadline: problem.request.search_deadline(),
            notes_failures: false,
        }
    }

    /// Finds nothing at values that are forbidden, or too large to run.
    pub fn run(&self) -> Searched {
        let design = self.design;
        let positions = Vec::from_iter(self.wanted.iter().filter_map(|aspect| match aspect {
            Aspect::Property(position) => Some(*position),
            _ => None,
        }));
        let properties = Vec::from_iter(positions.iter().map(|&it| &design.properties[it]));
        let Ok(instance) = Instance::with_values(design, self.values) else {
            return Searched::default();
        };
        let mut searched = Searched::default();
        let values = design
            .param_ids()
            .map(|id| Some((id, instance.param(design, id).ok()?)));
        let values = values.collect::<Option<Parameters>>();
        let Ok((machine, watches)) = Machine::watching(design, instance, &properties) else {
            return searched;
        };
        searched.refutations.settings.extend(values);
        let options = Options {
            max_states: Some(self.states),
            max_memory: MOST_MEMORY,
            deadline: Some(self.deadline),
            initial: self.initial,
            ..Options::default()
        };
        let mut checker = PropertyChecker::new(&machine, &options);
        let space = checker.whole();
        let report = space.report(&options);
        searched.states = report.states;
        if report.verdict() == Verdict::Holds {
            let others = self
                .wanted
                .iter()
                .filter(|it| !matches!(it, Aspect::Property(_)));
            searched.holding.extend(others);
            searched.never_fail = self.notes_failures.then(|| never_fail(space));
        }
        let is_finite = (machine.variables.iter()).all(|it| it.domain.count().is_some());
        let limit = space.limit.or(options.is_late().then_some(Limit::Time));
        let limit = limit.filter(|_| space.gaps.is_empty());
        searched.stop = limit.map(|limit| Stop { limit, is_finite });
        searched.refutations.faults = report.faults;
        for (position, watch) in positions.into_iter().zip(&watches) {
            // A slice is worth making only where it may be complete and the whole is not.
            let checked = checker.check(watch, !report.omissions.is_empty());
            if checked.verdict() == Verdict::Holds {
                searched.holding.insert(Aspect::Property(position));
            }
            let breach = checked.counterexample.map(|judged| (position, judged));
            searched.refutations.breaches.extend(breach);
        }
        searched
    }
}

fn never_fail(space: &Space) -> BTreeSet<NodeId> {
    let (machine, mut cursor) = (space.machine, space.cursor());
    let mut nodes = BTreeSet::from_iter(machine.design.node_ids());
    for state in space.states() {
        cursor.successors(state, |stepper, edge| {
            for event in stepper.events() {
                match (event, edge.mover) {
                    (Event::Failed(goal), _) => _ = nodes.remove(goal),
                    (Event::Ended(false), Some(member)) => {
                        for behaviour in &machine.design[machine.members[member].agent].behaviours {
                            nodes.remove(&behaviour.root);
                        }
                    }
                    _ => {}
                }
            }
        });
    }
    nodes
}
