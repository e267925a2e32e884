//! `gdt prove` calls a design wrong if and only if the interpreter does.

use super::{MIXES, ask, list, pairs, text};

#[test]
fn small_faulty_designs_get_a_run_and_right_ones_none() {
    let mut runs = 0;
    for sample in MIXES.iter().flat_map(|mix| pairs(mix, 5)) {
        let report = ask("prove", &["--no-guess", "--search-time=120"], &sample);
        let faults = report.get("faults").map_or(&[][..], list);
        assert_eq!(!faults.is_empty(), sample.is_faulty(), "{sample}");
        for obligation in list(&report["obligations"]) {
            if let Some(run) = obligation.get("run") {
                assert_eq!(text(&run["kind"]), obligation["kind"], "{sample}");
                runs += 1;
            }
        }
    }
    assert!(runs >= 8, "only {runs} obligations have a run");
}
