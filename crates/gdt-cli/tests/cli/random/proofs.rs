//! `gdt prove` never proves what the interpreter refutes.

use std::collections::BTreeSet;

use gdt_oracle::FaultKind::{self, *};
use gdt_oracle::design::{Agent, Design, Helper, NodeKind};
use gdt_oracle::generate::{CONTINUING, FIELD, Mix, REACTIVE, Sample, mutate};
use gdt_oracle::interpreter::Search;

use super::{MIXES, ask, list, pairs, seeds, text};
use crate::support::repository;

const KINDS: [FaultKind; 17] = [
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
];

pub struct Proof {
    pub is_proved: bool,
    /// The kinds of the obligations that are not.
    unproved: BTreeSet<String>,
}

/// Proves a design, and holds the result against the interpreter's.
pub fn prove(sample: &Sample, options: &[&str]) -> Proof {
    // A run would hide an unsound proof, so a faulty design is searched only by `exhaust`.
    let exhausts = options.iter().any(|option| option.contains("exhaust"));
    let search: &[&str] = if exhausts || sample.is_right() && options.is_empty() {
        &[]
    } else {
        &["--search-time", "0"]
    };
    // What cannot succeed may go on until its time is up.
    let timeout = match sample.is_faulty() {
        true => "--timeout=2",
        false => "--timeout=10",
    };
    let report = ask(
        "prove",
        &[&["--no-cache", "--jobs=1", timeout], search, options].concat(),
        sample,
    );
    let is_proved = report["verdict"] == "proved";
    // Only a search finds that an assumption cannot be kept, and the list says if none was made.
    let mut assumed = report["assumptions"].as_array().into_iter().flatten();
    let is_excused = sample.findings.faults == sample.findings.impossible_assumptions
        && assumed.any(|it| text(it).ends_with("no search was made"));
    assert!(
        !(is_proved && sample.is_faulty()) || is_excused,
        "a faulty design is proved:\n{sample}"
    );
    let shows_a_run = report["faults"]
        .as_array()
        .is_some_and(|runs| !runs.is_empty());
    assert!(
        !(shows_a_run && sample.is_right() && !sample.findings.sampled),
        "a right design is called wrong:\n{sample}"
    );
    for &failed in &sample.findings.failed_goals {
        let NodeKind::Goal(failed) = &sample.design[failed].kind else {
            unreachable!("only goals are listed")
        };
        let name = failed.name.text.as_str();
        let mut labels = list(&report["goals"])
            .iter()
            .filter(|goal| goal["name"] == name)
            .peekable();
        assert!(
            labels.peek().is_none() || labels.any(|goal| goal["ns"] == false),
            "{name} is labelled NS, and may fail:\n{sample}"
        );
    }
    let unproved = list(&report["obligations"])
        .iter()
        .filter(|obligation| obligation["status"] != "proved");
    Proof {
        is_proved,
        unproved: unproved
            .map(|obligation| text(&obligation["kind"]).to_owned())
            .collect(),
    }
}

const UNAIDED: &[&str] = &["--no-guess"];

/// Guessing costs most where it cannot succeed, so only some faulty designs are given the chance.
fn prove_cheaply(number: usize, sample: &Sample) -> Proof {
    let proof = prove(sample, UNAIDED);
    let guesses = !proof.is_proved && (!sample.is_faulty() || number % 16 == 15);
    if guesses { prove(sample, &[]) } else { proof }
}

#[test]
fn no_faulty_design_is_proved_and_many_right_ones_are() {
    let samples = MIXES.into_iter().flat_map(|mix| pairs(mix, 16)).enumerate();
    let batch = samples.map(|(number, sample)| (prove_cheaply(number, &sample), sample));
    let batch = Vec::from_iter(batch);
    a_third_are_proved(&batch);
    every_construct_occurs_in_a_proved_design(&batch);
}

#[test]
fn a_trees_claims_bind_while_its_thread_continues() {
    let (mut proved, mut broken) = (0, 0);
    for original in seeds(20).map(|seed| CONTINUING.original(seed)) {
        let has_claims = original
            .sample
            .design
            .trees
            .iter()
            .any(|it| !it.claims.is_empty());
        proved += usize::from(prove(&original.sample, UNAIDED).is_proved && has_claims);
        for sample in [Invariant, Stable]
            .iter()
            .filter_map(|&it| original.with_fault(it))
        {
            let claims = || sample.design.trees.iter().flat_map(|it| &it.claims);
            let line = |span| sample.design.sources.line(span);
            let mut faults = sample.findings.faults.iter();
            broken += usize::from(
                faults.any(|it| claims().any(|claim| line(claim.span) == line(it.span))),
            );
            prove(&sample, UNAIDED);
        }
    }
    println!("{proved} with claims are proved, and {broken} break one");
    assert!(proved >= 2 && broken >= 4);
}

/// Most faulty designs have some other obligation that fails, which would hide a fault that is missed.
#[test]
fn each_fault_of_a_reactive_design_fails_an_obligation_of_its_kind() {
    let mut faults = 0;
    for mut original in seeds(8).map(|seed| REACTIVE.original(seed)) {
        let aimed = [Response, Termination].map(|kind| original.with_fault(kind));
        let variants = (0..3).map(|_| original.variant());
        for sample in variants.chain(aimed.into_iter().flatten()) {
            let unproved = prove(&sample, UNAIDED).unproved;
            for fault in sample
                .findings
                .faults
                .difference(&sample.findings.impossible_assumptions)
            {
                assert!(
                    unproved.contains(fault.kind.name()),
                    "{unproved:?}\n{sample}"
                );
                faults += 1;
            }
        }
    }
    assert!(faults >= 12, "only {faults} faults");
}

fn a_third_are_proved(batch: &[(Proof, Sample)]) {
    let proved = batch.iter().filter(|(proof, _)| proof.is_proved).count();
    let faulty = batch
        .iter()
        .filter(|(_, sample)| sample.is_faulty())
        .count();
    println!(
        "of {} designs, {proved} are proved and {faulty} faulty",
        batch.len()
    );
    assert!(
        3 * proved >= batch.len(),
        "only {proved} of {} are proved",
        batch.len()
    );
    assert!(
        4 * faulty >= batch.len(),
        "only {faulty} of {} are faulty",
        batch.len()
    );
}

/// The names of the constructs in a design.
fn constructs(design: &Design) -> BTreeSet<&'static str> {
    let of_nodes = design.nodes.iter().flat_map(|node| match &node.kind {
        NodeKind::Goal(goal) => vec![
            if goal.interruption.suspendable {
                "suspendable"
            } else {
                "goal"
            },
            if goal.interruption.methods.plans().count() > 0 {
                "method"
            } else {
                "goal"
            },
            if goal.lazy { "lazy goal" } else { "goal" },
            if goal.locals.is_empty() {
                "goal"
            } else {
                "local"
            },
        ],
        NodeKind::Group(group) if !group.indices.is_empty() => vec!["sync on a cell"],
        NodeKind::Group(group) => vec![match (group.ordered, group.all, group.locks.is_empty()) {
            (true, true, true) => "seq_and",
            (true, false, true) => "seq_or",
            (false, true, true) => "and",
            (false, false, true) => "or",
            (true, true, false) => "seq_and sync",
            (true, false, false) => "seq_or sync",
            (false, _, false) => "unordered sync",
        }],
        NodeKind::Await(wait) => vec![match wait.helper {
            _ if wait.unless.is_some() => "unless",
            Helper::Goal { .. } => "external goal",
            _ => "await",
        }],
        NodeKind::Iter(_) => vec!["iter"],
        NodeKind::Do(..) => vec!["do"],
        NodeKind::Use(..) => vec!["use"],
        NodeKind::RunParameter(..) => vec!["plan parameter"],
        NodeKind::Check(_) => vec!["check"],
        NodeKind::Case(_) => vec!["case"],
        NodeKind::For(_) => vec!["for"],
        NodeKind::Pick(_) => vec!["pick"],
        NodeKind::Par(_) => vec!["par"],
        NodeKind::Task(..) => vec!["task"],
        NodeKind::Long(_) => vec!["long action"],
        NodeKind::Guard(_) => vec!["guard"],
        NodeKind::Race(_) => vec!["race"],
    });
    let team = ["no agent", "one agent", "two agents", "three agents"][design.agents.len()];
    let has = |test: fn(&Agent) -> bool| design.agents.iter().any(test);
    let others = [
        has(|agent| agent.id.is_some()).then_some("family"),
        has(|agent| agent.behaviours.len() > 1).then_some("several behaviours"),
        (!design.mailboxes.is_empty()).then_some("message"),
    ];
    of_nodes
        .chain([team])
        .chain(others.into_iter().flatten())
        .collect()
}

fn every_construct_occurs_in_a_proved_design(batch: &[(Proof, Sample)]) {
    let proved = batch.iter().filter(|(proof, _)| proof.is_proved);
    let seen: BTreeSet<_> = proved
        .flat_map(|(_, sample)| constructs(&sample.design))
        .collect();
    let wanted = "goal, lazy goal, local, seq_and, seq_or, and, or, seq_and sync, seq_or sync, await, unless, \
        external goal, iter, do, use, plan parameter, check, case, for, pick, one agent, two agents, three agents, family, \
        par, suspendable, method, several behaviours, message";
    let missing: Vec<_> = wanted
        .split(", ")
        .filter(|name| !seen.contains(name))
        .collect();
    assert!(missing.is_empty(), "no proved design has {missing:?}");
}

/// For each kind there is a faulty design in which all other kinds of obligation are proved. A
/// prover without that kind would prove it, and so fail this suite.
#[test]
fn every_kind_of_obligation_is_needed() {
    let mut wanted = BTreeSet::from(KINDS);
    let mixes = seeds(300).flat_map(|seed| MIXES.map(|mix: &Mix| (mix, seed)));
    for (mix, seed) in mixes {
        let is_fields = |kind: &FaultKind| [Unhandled, Overflow, Starvation].contains(kind);
        if mix.name != FIELD.name && wanted.iter().all(is_fields) {
            continue;
        }
        let original = mix.original(seed);
        wanted.retain(|&kind| {
            let is_refused_for_it = |sample: Sample| {
                sample.findings.kinds() == [kind].into()
                    && prove(&sample, UNAIDED).unproved.iter().eq([kind.name()])
            };
            !original.with_fault(kind).is_some_and(is_refused_for_it)
        });
        if wanted.is_empty() {
            println!("the last was found at {}", original.sample.origin);
            return;
        }
    }
    panic!("no design is refused for only {wanted:?}");
}

#[test]
fn mars_changed_in_one_place_is_never_wrongly_proved() {
    let mars = std::fs::read_to_string(repository("tests/cases/team/mars.gdt")).unwrap();
    let search = Search {
        most_situations: 1_000,
        reach: 2,
        past_faults: false,
    };
    let changed = |seed| {
        let text = mutate(&mars, &mut fastrand::Rng::with_seed(seed));
        Sample::new(format!("mars.gdt, seed {seed}"), text, search).ok()
    };
    let faulty: Vec<Sample> = seeds(24)
        .filter_map(changed)
        .filter(Sample::is_faulty)
        .collect();
    assert!(
        faulty.len() >= 8,
        "only {} changes gave a fault",
        faulty.len()
    );
    for (number, sample) in faulty.iter().enumerate() {
        prove_cheaply(number, sample);
    }
}
