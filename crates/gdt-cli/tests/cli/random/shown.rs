//! What `gdt show` prints is true of every run, up to its first fault.

use super::{MIXES, pairs};
use crate::show::{Pasted, inferred};

#[test]
fn no_run_refutes_a_context_or_a_gpf() {
    let (mut contexts, mut gpfs) = (0, 0);
    for sample in MIXES.iter().flat_map(|mix| pairs(mix, 4)) {
        // Guessing in vain takes long.
        let inferred = inferred(&sample.text, !sample.is_faulty());
        let pasted = Pasted::new(&sample.text, &sample.design, &inferred);
        assert_eq!(pasted.refutations(), [], "{}", pasted.text);
        for goal in inferred.nodes().filter_map(|node| node.goal.as_ref()) {
            contexts += usize::from(goal.context != "true");
            gpfs += usize::from(goal.gpf != "true" && !goal.ns);
        }
    }
    assert!(
        contexts >= 40 && gpfs >= 8,
        "only {contexts} contexts and {gpfs} GPFs say anything"
    );
}
