//! The interpreter and the generator themselves.

use std::collections::BTreeSet;
use std::fs;

use gdt_oracle::generate::{Sample, TEAM};
use gdt_oracle::interpreter::Search;

use crate::support::{files_under, repository};

#[test]
fn it_gives_each_case_its_expected_verdict() {
    let folders = [
        "tests/cases/single",
        "tests/cases/team",
        "tests/cases/reactive",
        "tests/cases/nesting",
    ];
    let mut undecided = BTreeSet::new();
    for path in folders
        .iter()
        .flat_map(|folder| files_under(repository(folder), "gdt"))
    {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let search = Search {
            most_situations: 20_000,
            reach: if name == "mars" { 2 } else { 3 },
            past_faults: false,
        };
        let sample = Sample::new(name.clone(), fs::read_to_string(&path).unwrap(), search).unwrap();
        let first_line = sample.text.lines().next().unwrap();
        match first_line.strip_prefix("// expect: fault ") {
            Some(kind) => assert!(
                sample
                    .findings
                    .kinds()
                    .iter()
                    .any(|found| found.name() == kind),
                "{sample}"
            ),
            None => {
                assert!(!sample.is_faulty(), "{sample}");
                undecided.extend((!sample.is_right()).then_some(name));
            }
        }
    }
    // One counts for ever, and the other has reals.
    assert_eq!(Vec::from_iter(undecided), ["patrol", "push_load"]);
}

#[test]
fn a_seed_always_gives_the_same_designs() {
    let texts = || {
        let mut original = TEAM.original(7);
        (original.variant().text, original.sample.text)
    };
    assert_eq!(texts(), texts());
}
