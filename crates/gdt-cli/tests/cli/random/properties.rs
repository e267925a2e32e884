//! Random properties of random designs: slicing changes no verdict, and SPIN agrees.

use gdt_oracle::generate::{Sample, properties};
use serde_json::Value;

use super::{MIXES, ask, list, pairs};
use crate::promela::Tally;

/// Right designs and near misses, each with some properties.
pub fn samples(designs: u64, each: usize) -> impl Iterator<Item = Sample> {
    let all = MIXES.into_iter().flat_map(move |mix| pairs(mix, designs));
    all.map(move |mut sample| {
        sample.text += &properties(&sample.design, sample.text.len() as u64, each);
        sample
    })
}

#[test]
fn sliced_and_unsliced_agree() {
    let (mut sliced, mut held, mut broken) = (0, 0, 0);
    for sample in samples(6, 12) {
        let options = ["--jobs", "1", "--max-states", "20000", "--no-slice"];
        let whole = ask("explore", &options, &sample);
        if whole["complete"] != true {
            continue;
        }
        let parts = ask("explore", &options[..4], &sample);
        assert_eq!(whole["faults"], parts["faults"], "\n{sample}");
        for (whole, part) in list(&whole["properties"])
            .iter()
            .zip(list(&parts["properties"]))
        {
            let answer = |of: &Value| (of["verdict"].clone(), of["trace"].clone());
            assert_eq!(
                answer(whole),
                answer(part),
                "{} of\n{sample}",
                whole["name"]
            );
            sliced += usize::from(part["dropped"].is_object());
            held += usize::from(part["verdict"] == "holds");
            broken += usize::from(part["verdict"] == "violated");
        }
    }
    assert!(
        broken >= 100 && held >= 100 && sliced >= held / 3,
        "{broken} were broken and {held} held, {sliced} of them on a slice"
    );
}

#[test]
fn spin_agrees() {
    let mut tally = Tally::default();
    samples(1, 6).for_each(|sample| tally.compare(&sample.text));
    println!("{tally:?}");
    assert!(
        tally.right >= 4 && tally.held >= 5 && tally.broken >= 5,
        "{tally:?}"
    );
    assert!(tally.refused * 5 <= tally.right + tally.faulty, "{tally:?}");
}
