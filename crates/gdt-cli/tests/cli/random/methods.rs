//! No method of `gdt prove` proves what is false, alone or with the others.

use gdt_oracle::generate::Sample;
use serde_json::Value;

use super::proofs::prove;
use super::{MIXES, ask, list, overconfident, pairs, properties};

/// The share of the right designs that these methods prove. `prove` fails on a faulty one.
fn share_proved(methods: &str, count: u64) -> f64 {
    let (mut right, mut proved, mut faulty) = (0, 0, 0);
    for sample in MIXES.into_iter().flat_map(|mix| pairs(mix, count)) {
        let proof = prove(&sample, &["--method", methods, "--search-states=50000"]);
        right += u32::from(sample.is_right());
        proved += u32::from(sample.is_right() && proof.is_proved);
        faulty += u64::from(sample.is_faulty());
    }
    println!(
        "{methods}: {proved} of {right} right designs are proved, and none of {faulty} faulty"
    );
    assert!(faulty >= 2 * count, "only {faulty} designs are faulty");
    f64::from(proved) / f64::from(right)
}

#[test]
fn exhaust_alone_proves_no_faulty_design() {
    assert!(share_proved("exhaust", 12) >= 0.5);
}

#[test]
fn induct_alone_proves_no_faulty_design() {
    assert!(share_proved("induct", 3) >= 0.7);
}

#[test]
fn all_methods_together_prove_no_faulty_design() {
    assert!(share_proved("tree,exhaust,induct", 6) >= 0.9);
}

#[test]
fn no_design_with_an_impossible_assumption_is_proved() {
    let samples = Vec::from_iter(MIXES.into_iter().flat_map(|mix| overconfident(mix, 6)));
    assert!(samples.len() >= 3, "only {} designs", samples.len());
    for sample in &samples {
        assert!(!prove(sample, &["--method=tree,exhaust"]).is_proved);
    }
}

fn with_each_property(sample: &Sample, options: &[&str], mut visit: impl FnMut(&Value, &Value)) {
    let explored = ask("explore", &["--jobs=1", "--max-states=20000"], sample);
    let proved = ask(
        "prove",
        &[&["--no-cache", "--jobs=1"], options].concat(),
        sample,
    );
    let pairs = list(&explored["properties"])
        .iter()
        .zip(list(&proved["properties"]));
    pairs.for_each(|(explored, proved)| visit(&explored["verdict"], &proved["verdict"]));
}

#[test]
fn no_property_that_a_run_breaks_is_proved() {
    let (mut proved, mut refuted) = (0, 0);
    for sample in properties::samples(2, 6).filter(Sample::is_right) {
        with_each_property(&sample, &[], |explored, verdict| {
            assert!(
                explored != "violated" || verdict == "failed",
                "{verdict} in\n{sample}"
            );
            let has_parameters = !sample.design.params.is_empty();
            assert!(
                explored != "holds" || verdict == "proved" || has_parameters,
                "\n{sample}"
            );
            proved += usize::from(verdict == "proved");
            refuted += usize::from(verdict == "failed");
        });
    }
    assert!(
        proved >= 10 && refuted >= 10,
        "{proved} are proved and {refuted} refuted"
    );
}
