//! What the tree proof keeps across interruptions, `par`, loops and other agents, and no more.
//!
//! Each design under `tests/designs/guarantees/` is right. Each of its lines
//! `// wrong with: OLD -> NEW` is an edit that gives it a fault.

use std::fs;

use crate::support::{Sandbox, files_under, repository};

const TREE_PROOF: [&str; 6] = [
    "prove",
    "-",
    "--method=tree",
    "--search-time=0",
    "--no-cache",
    "--format=json",
];

/// Each design's comment lines, and the rest.
fn designs() -> impl Iterator<Item = (String, String)> {
    let files = files_under(repository("tests/designs/guarantees"), "gdt");
    assert!(!files.is_empty());
    files.into_iter().map(|path| {
        let text = fs::read_to_string(path).unwrap();
        (text.split_inclusive('\n')).partition(|line| line.starts_with("//"))
    })
}

#[test]
fn the_tree_proof_alone_proves_the_right_designs() {
    for (comments, design) in designs() {
        let mut flags = [&TREE_PROOF[..], &["--timeout=60"]].concat();
        flags.extend((!comments.contains("// needs guesses")).then_some("--no-guess"));
        let run = Sandbox::new().gdt_with_input(&flags, &design);
        assert_eq!(run.code, 0, "{comments}{run}");
    }
}

#[test]
fn it_proves_none_of_their_wrong_twins() {
    let sandbox = Sandbox::new();
    for (comments, design) in designs() {
        let edits = comments.lines();
        for edit in edits.filter_map(|line| line.strip_prefix("// wrong with: ")) {
            let (old, new) = edit.split_once(" -> ").unwrap();
            let wrong = design.replacen(old, new, 1);
            let explored = sandbox.gdt_with_input(&["explore", "-"], &wrong);
            assert_eq!(explored.code, 1, "{edit}\n{explored}");
            // Guessing uses up all the work that the timeout allows.
            let flags = [&TREE_PROOF[..], &["--timeout=3"]].concat();
            let proved = sandbox.gdt_with_input(&flags, &wrong);
            assert!(matches!(proved.code, 1 | 3), "{edit}\n{proved}");
        }
    }
}
