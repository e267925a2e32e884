//! `gdt explore` and the interpreter find the same faults.

use std::collections::BTreeSet;

use gdt_oracle::interpreter::{Instance, Search};

use super::{MIXES, ask, list, pairs, text};

#[test]
fn it_agrees_with_the_interpreter() {
    let (mut right, mut faulty) = (0, 0);
    for sample in MIXES.into_iter().flat_map(|mix| pairs(mix, 24)) {
        let Some(instance) = Instance::at_defaults(&sample.design) else {
            continue;
        };
        let first = Search::default().instance(&instance);
        if first.cut_short.is_some() || first.sampled {
            continue;
        }
        let report = ask("explore", &["--jobs", "1"], &sample);
        let found: BTreeSet<&str> = list(&report["faults"])
            .iter()
            .map(|fault| text(&fault["kind"]))
            .collect();
        if first.faults.is_empty() {
            assert_eq!(
                report["verdict"], "holds",
                "explore found {found:?} in\n{sample}"
            );
            right += 1;
            continue;
        }
        assert_eq!(report["verdict"], "violated", "\n{sample}");
        // One step may break several things at once, and either may be named.
        let all = Search {
            past_faults: true,
            ..Search::default()
        }
        .instance(&instance)
        .kinds();
        let is_real = |kind: &&str| all.iter().any(|real| real.name() == *kind);
        assert!(
            !found.is_empty() && found.iter().all(is_real),
            "explore found {found:?} in\n{sample}"
        );
        faulty += 1;
    }
    assert!(
        right >= 100 && faulty >= 40,
        "only {right} right and {faulty} faulty designs were compared"
    );
}
