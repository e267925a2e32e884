//! How many right designs the tree proof proves, with its guesses and without. The other methods
//! must prove the rest.

use gdt_oracle::generate::{ANNOTATED, Mix, SPARSE};

use super::proofs::prove;
use super::seeds;

/// The percentages proved without guessing and with it, and the designs left over.
fn shares(mix: &Mix) -> (f64, f64, String) {
    let (mut all, mut unaided, mut guessed, mut left) = (0.0, 0.0, 0.0, String::new());
    for sample in seeds(60).map(|seed| mix.original(seed).sample) {
        all += 1.0;
        let needs_no_guess = prove(&sample, &["--no-guess"]).is_proved;
        unaided += f64::from(u8::from(needs_no_guess));
        match prove(&sample, &["--method=tree"]).is_proved {
            true => guessed += 1.0,
            false => {
                // Some are right for a reason that no annotation of one agent can give.
                assert!(prove(&sample, &[]).is_proved, "not proved:\n{sample}");
                left += &format!("\n{sample}");
            }
        }
    }
    let (unaided, guessed) = (100.0 * unaided / all, 100.0 * guessed / all);
    println!(
        "{}: {unaided:.1}% of {all} without guessing, {guessed:.1}% with",
        mix.name
    );
    (unaided, guessed, left)
}

#[test]
fn nearly_all_sparsely_annotated_designs_are_proved() {
    let (unaided, guessed, left) = shares(&SPARSE);
    assert!(
        unaided <= 80.0,
        "the mix is too easy: {unaided}% need no guess"
    );
    assert!(
        guessed >= 90.0,
        "only {guessed}% are proved, and not these:{left}"
    );
}

#[test]
fn nearly_all_well_annotated_designs_are_proved() {
    let (unaided, guessed, left) = shares(&ANNOTATED);
    assert!(
        unaided <= 95.0,
        "the mix is too easy: {unaided}% need no guess"
    );
    assert!(
        guessed >= 90.0,
        "only {guessed}% are proved, and not these:{left}"
    );
}
