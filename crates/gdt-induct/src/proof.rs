//! What is asked of a design, as goals of its transition system.

use std::collections::BTreeSet;

use gdt_core::design::{Design, NodeId};
use gdt_core::logic::Term;
use gdt_smt::Solver;

use crate::certificate::{Agenda, Outcome, Prover};
use crate::check::{Goal, Inference};
use crate::formula::but_not;
use crate::system::{Event, Suspect, System, Unsupported};
use crate::wording;

/// The work that the searches may take, in about the units of Z3's `rlimit`.
pub const WORK: u64 = 20_000_000;

/// What to prove, for every allowed value of the parameters. Each item may rest on those above it,
/// whether they are asked for or not.
pub struct Task {
    /// No state and no step meets a fault.
    pub safety: bool,
    /// These loops end.
    pub loops: BTreeSet<NodeId>,
    /// Each wait ends, and nothing starves.
    pub waits: bool,
    /// The properties at these positions hold.
    pub properties: Vec<usize>,
    pub wants_queries: bool,
    pub work: u64,
}

/// The part of a task that is proved.
#[derive(Default)]
pub struct Proof {
    pub safety: bool,
    pub loops: BTreeSet<NodeId>,
    pub waits: bool,
    pub properties: Vec<usize>,
    /// Goals, and roots of behaviours, that fail in no run.
    pub never_fail: BTreeSet<NodeId>,
    /// The invariants that were found and that the language can say, as formulas.
    pub facts: Vec<String>,
    pub invariants: usize,
    pub rankings: usize,
    /// What each query shows, and its SMT-LIB script, which is `unsat`.
    pub queries: Vec<(String, String)>,
    /// More work might have proved more.
    pub has_run_out: bool,
}

/// What a goal is for.
enum Purpose {
    Safety,
    Loop(NodeId),
    Wait,
    /// A property of states, which needs no monitor.
    Invariant(usize),
    /// A property is defined at each moment.
    Defined(usize),
    NeverFail(Vec<NodeId>),
}

pub fn prove(design: &Design, solver: &Solver, task: &Task) -> Result<Proof, Unsupported> {
    let mut system = System::new(design)?;
    let mut prover = Prover {
        solver,
        work: task.work,
        has_run_out: false,
        queries: task.wants_queries.then(Vec::new),
    };
    let (agenda, purposes) = agenda(&mut system, task);
    let outcome = prover.prove(&mut system, &agenda);
    let mut proof = Proof {
        safety: task.safety,
        loops: task.loops.clone(),
        waits: task.waits,
        ..Proof::default()
    };
    let mut defined = Vec::new();
    for (position, purpose) in purposes.into_iter().enumerate() {
        match (purpose, outcome.proved.contains(&position)) {
            (Purpose::Safety, false) => proof.safety = false,
            (Purpose::Loop(node), false) => _ = proof.loops.remove(&node),
            (Purpose::Wait, false) => proof.waits = false,
            (Purpose::Invariant(property), true) => proof.properties.push(property),
            (Purpose::Defined(property), true) => defined.push(property),
            (Purpose::NeverFail(nodes), true) => proof.never_fail.extend(nodes),
            _ => {}
        }
    }
    let mut known = agenda.seeds.clone();
    proof.note(&system, &outcome, &mut known);
    let lemmas = if outcome.proved.is_empty() {
        Vec::new()
    } else {
        outcome.certificate.lemmas
    };
    for position in defined {
        let Ok(monitored) = system.monitored(&design.properties[position]) else {
            continue;
        };
        let (mut system, name) = (monitored.system, &design.properties[position].name.text);
        let breach = Goal::Never {
            statement: format!("no finite run breaks property {name}"),
            bad: system.relation().faulty,
        };
        let endless = monitored.suspect.map(|suspect| Goal::Cleared {
            suspect,
            assumed: (0..suspect).collect(),
        });
        let goals = Vec::from_iter([breach].into_iter().chain(endless));
        let agenda = Agenda {
            essential: goals.len(),
            optional: goals.len(),
            seeds: lemmas.clone(),
            goals,
        };
        let outcome = prover.prove(&mut system, &agenda);
        if (0..agenda.goals.len()).all(|goal| outcome.proved.contains(&goal)) {
            proof.properties.push(position);
            proof.note(&system, &outcome, &mut known.clone());
        }
    }
    proof.has_run_out = prover.has_run_out;
    let queries = prover.queries.into_iter().flatten();
    proof.queries = queries.map(|it| (it.statement, it.script)).collect();
    Ok(proof)
}

impl Proof {
    /// Adds what a certificate holds beyond the `known` formulas.
    fn note(&mut self, system: &System, outcome: &Outcome, known: &mut Vec<Term>) {
        for &lemma in outcome
            .certificate
            .lemmas
            .iter()
            .filter(|_| !outcome.proved.is_empty())
        {
            let text = wording::fact(system, lemma);
            let plain = wording::plain(system, lemma);
            if !known
                .iter()
                .any(|&it| it == lemma || wording::plain(system, it) == plain)
            {
                known.push(lemma);
                self.invariants += 1;
                self.facts
                    .extend(text.filter(|it| !self.facts.contains(it)));
            }
        }
        let arguments = outcome.certificate.arguments.iter();
        let inferences = arguments
            .filter(|it| outcome.proved.contains(&it.0))
            .flat_map(|it| &it.1);
        self.rankings += inferences
            .filter(|it| matches!(it, Inference::Ranking { .. }))
            .count();
    }
}

fn agenda(system: &mut System, task: &Task) -> (Agenda, Vec<Purpose>) {
    let (design, relation, mut all) = (system.design(), system.relation(), Vec::new());
    let never = |statement: String, bad| Goal::Never { statement, bad };
    if task.safety {
        all.push((
            never("no step meets a fault".into(), relation.faulty),
            Purpose::Safety,
        ));
    }
    let suspects = system.fairness.suspects.iter().enumerate();
    let (loops, waits): (Vec<_>, Vec<_>) = suspects.partition(|it| it.1.node.is_some());
    for &(suspect, it) in &loops {
        let assumed = Vec::new();
        let node = it.node.filter(|node| task.loops.contains(node));
        all.extend(node.map(|node| (Goal::Cleared { suspect, assumed }, Purpose::Loop(node))));
    }
    // A loop that is to be proved here may rest on a wait, so no wait may assume it.
    let elsewhere = |it: &&(usize, &Suspect)| it.1.node.is_none_or(|it| !task.loops.contains(&it));
    for (suspect, _) in waits.into_iter().filter(|_| task.waits) {
        let assumed = loops.iter().filter(elsewhere).map(|it| it.0).collect();
        all.push((Goal::Cleared { suspect, assumed }, Purpose::Wait));
    }
    let essential = all.len();

    let mut seeds = Vec::new();
    for (position, property) in design.properties.iter().enumerate() {
        let invariant = system.invariant_of(property);
        let (name, is_asked) = (&property.name.text, task.properties.contains(&position));
        seeds.extend(invariant.filter(|_| is_asked || property.is_invariant));
        if let Some(invariant) = invariant.filter(|_| is_asked) {
            let after = system.primed(invariant);
            let bad = but_not(system.terms(), relation.taken, after);
            all.push((
                never(format!("{name} always holds"), bad),
                Purpose::Invariant(position),
            ));
        } else if is_asked && let Ok(bad) = system.undefined(property) {
            all.push((
                never(format!("{name} is defined"), bad),
                Purpose::Defined(position),
            ));
        }
    }
    let optional = all.len();

    for (nodes, bad) in failures(system).into_iter().filter(|_| task.safety) {
        let line = design.sources.line(design[nodes[0]].span);
        all.push((
            never(format!("line {line} never fails"), bad),
            Purpose::NeverFail(nodes),
        ));
    }
    let (goals, purposes) = all.into_iter().unzip();
    let agenda = Agenda {
        goals,
        essential,
        optional,
        seeds,
    };
    (agenda, purposes)
}

/// Each goal, and each agent's roots, with the transitions in which it fails.
fn failures(system: &mut System) -> Vec<(Vec<NodeId>, Term)> {
    let (design, mut found) = (system.design(), Vec::new());
    let agents = Vec::from_iter(system.processes.iter().map(|it| it.agent));
    let mut failure =
        |system: &mut System, nodes, wanted: &dyn Fn(Option<usize>, &Event) -> bool| {
            let bad = system.picked(|terms, step| {
                let fails = step.shows(terms, |event| wanted(step.process, event));
                terms.and([fails, step.taken])
            });
            found.push((nodes, bad));
        };
    for agent in BTreeSet::from_iter(agents.iter().copied()) {
        let roots = design[agent].behaviours.iter().map(|it| it.root).collect();
        failure(system, roots, &|process, event| {
            *event == Event::GaveUp && process.is_some_and(|it| agents[it] == agent)
        });
    }
    let events = system.transitions.iter().flat_map(|it| &it.events);
    let goals = BTreeSet::from_iter(events.filter_map(|(event, _)| match event {
        Event::Began(goal) => Some(*goal),
        _ => None,
    }));
    for goal in goals {
        failure(system, vec![goal], &|_, event| {
            *event == Event::Failed(goal)
        });
    }
    found
}
