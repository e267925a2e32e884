//! Induction alone, with no search before it, never proves what the test interpreter or the
//! explorer refutes.

use std::collections::BTreeSet;

use gdt_automata::automaton::Ending;
use gdt_automata::instance::Instance;
use gdt_automata::machine::Machine;
use gdt_core::design::{Design, NodeId};
use gdt_core::fault::FaultKind;
use gdt_explore::{Options, PropertyChecker, Verdict};
use gdt_induct::{Proof, Task};
use gdt_oracle::generate::{
    CELLS, EVERYDAY, FIELD, HANDSHAKE, Mix, REACTIVE, SINGLE, TEAM, properties,
};
use gdt_smt::Solver;

const MIXES: [&Mix; 7] = [
    &SINGLE, &EVERYDAY, &TEAM, &HANDSHAKE, &FIELD, &REACTIVE, &CELLS,
];
/// A wrong design uses up all that it is given.
const WORK: u64 = 600_000;

fn seeds(count: u64) -> std::ops::Range<u64> {
    let setting =
        |name, default| std::env::var(name).map_or(default, |it: String| it.parse().unwrap());
    let first = setting("GDT_SEED", 0);
    first..first + count * setting("GDT_SCALE", 1)
}

fn with_solver(test: impl FnOnce(&Solver) + Send) {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .stack_size(gdt_core::limits::STACK_BYTES);
    (pool.build().unwrap()).install(|| test(&Solver::find(gdt_smt::Options::default()).unwrap()));
}

fn loops(design: &Design) -> BTreeSet<NodeId> {
    design
        .node_ids()
        .filter(|&it| Ending::of(design, it) == Some(Ending::Loop))
        .collect()
}

fn prove(design: &Design, solver: &Solver, faults: bool, work: u64) -> Proof {
    let task = Task {
        safety: faults,
        loops: if faults {
            loops(design)
        } else {
            BTreeSet::new()
        },
        waits: faults,
        properties: (0..design.properties.len()).collect(),
        wants_queries: false,
        work,
    };
    gdt_induct::prove(design, solver, &task).unwrap()
}

fn is_whole(design: &Design, proof: &Proof) -> bool {
    proof.safety && proof.waits && proof.loops == loops(design)
}

#[test]
fn no_faulty_design_is_proved_and_most_right_ones_are() {
    with_solver(|solver| {
        let (mut right, mut proved, mut faulty) = (0, 0, 0);
        for (mix, seed) in seeds(6).flat_map(|seed| MIXES.map(|mix| (mix, seed))) {
            let mut original = mix.original(seed);
            for sample in [original.variant(), original.variant(), original.sample] {
                let (design, findings) = (&sample.design, &sample.findings);
                let proof = prove(design, solver, true, WORK);
                // Whether an assumption can be kept is no question for induction.
                let faults = findings
                    .faults
                    .iter()
                    .filter(|it| !findings.impossible_assumptions.contains(it));
                let kinds = Vec::from_iter(faults.map(|it| it.kind));
                let is_endless =
                    |it: &FaultKind| matches!(it, FaultKind::Termination | FaultKind::Starvation);
                assert!(
                    !proof.safety || kinds.iter().all(is_endless),
                    "safe:\n{sample}"
                );
                assert!(
                    !is_whole(design, &proof) || kinds.is_empty(),
                    "proved:\n{sample}"
                );
                assert!(
                    findings
                        .failed_goals
                        .iter()
                        .all(|it| !proof.never_fail.contains(it)),
                    "NS:\n{sample}"
                );
                right += u32::from(sample.is_right());
                proved += u32::from(sample.is_right() && is_whole(design, &proof));
                faulty += u32::from(!kinds.is_empty());
            }
        }
        println!("{proved} of {right} right designs are proved, and none of {faulty} faulty");
        assert!(faulty >= 20 && 3 * proved >= 2 * right);
    });
}

#[test]
fn no_property_that_a_run_breaks_is_proved() {
    with_solver(|solver| {
        let (mut proved, mut broken) = (0, 0);
        for (mix, seed) in seeds(2).flat_map(|seed| MIXES.map(|mix| (mix, seed))) {
            let sample = mix.original(seed).sample;
            let text = sample.text.clone() + &properties(&sample.design, seed, 5);
            let design = gdt_oracle::load(&text).unwrap();
            let (instance, all) = (
                Instance::new(&design).unwrap(),
                Vec::from_iter(&design.properties),
            );
            let (machine, watches) = Machine::watching(&design, instance, &all).unwrap();
            let options = Options {
                max_states: Some(20_000),
                ..Options::default()
            };
            let mut checker = PropertyChecker::new(&machine, &options);
            let proof = prove(&design, solver, false, 3 * WORK);
            for (position, watch) in watches.iter().enumerate().filter(|_| sample.is_right()) {
                let is_broken = checker.check(watch, false).verdict() == Verdict::Violated;
                let is_proved = proof.properties.contains(&position);
                assert!(!(is_broken && is_proved), "property {position} of\n{text}");
                (proved, broken) = (proved + u32::from(is_proved), broken + u32::from(is_broken));
            }
        }
        println!("{proved} properties are proved, and none of {broken} that are broken");
        assert!(proved >= 8 && broken >= 8);
    });
}

fn designs(folder: &str) -> Vec<(String, Design)> {
    let folder = format!(
        "{}/../../tests/induction/{folder}",
        env!("CARGO_MANIFEST_DIR")
    );
    let paths = BTreeSet::from_iter(
        std::fs::read_dir(folder)
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    let load = |path| gdt_oracle::load(&std::fs::read_to_string(path).unwrap()).unwrap();
    paths
        .iter()
        .map(|path| (path.display().to_string(), load(path)))
        .collect()
}

#[test]
fn a_design_that_is_wrong_only_at_large_sizes_is_not_proved() {
    with_solver(|solver| {
        for (name, design) in designs("wrong") {
            assert!(
                !is_whole(&design, &prove(&design, solver, true, 4 * WORK)),
                "{name}"
            );
        }
    });
}

#[test]
fn protocols_and_loops_are_proved_at_every_size() {
    with_solver(|solver| {
        for (name, design) in designs("right").into_iter().skip(1).step_by(5) {
            let proof = prove(&design, solver, true, gdt_induct::WORK);
            let is_proved =
                is_whole(&design, &proof) && proof.properties.len() == design.properties.len();
            assert!(is_proved, "{name}");
        }
    });
}
