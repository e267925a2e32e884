//! The examples and cases with interruptions and messages, beyond the verdict of a proof.

use std::fs;

use crate::build::cargo;
use crate::support::{Sandbox, repository};

const EXAMPLES: [&str; 3] = ["travel", "mower", "marsworld"];

fn example(name: &str) -> String {
    repository(&format!("examples/{name}.gdt"))
}

fn case(name: &str) -> String {
    repository(&format!("tests/cases/field/{name}.gdt"))
}

#[test]
fn the_examples_do_what_they_say_as_generated_code() {
    let sandbox = Sandbox::new();
    let continuing = (fs::read_to_string(example("travel")).unwrap())
        .replace(
            "goal enter_user_details",
            "par { continuing goal enter_user_details",
        )
        .replace("do submit_fee_invoice", "} do submit_fee_invoice");
    sandbox.write("travel_continuing.gdt", continuing);
    // Their proofs are tested with those of the other examples.
    for design in EXAMPLES
        .map(example)
        .iter()
        .map(String::as_str)
        .chain(["travel_continuing.gdt"])
    {
        sandbox
            .gdt(&["build", design, "-o", "src", "--module", "--unproved"])
            .exits(0);
    }
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"host\"\nedition = \"2024\"\n[workspace]\n",
    );
    sandbox.write(
        "src/lib.rs",
        fs::read(repository("tests/designs/field_host.rs")).unwrap(),
    );
    cargo(&sandbox, "test --lib").says("8 passed");
}

#[test]
fn a_complete_search_of_each_example_finds_no_fault() {
    for name in EXAMPLES {
        let run = Sandbox::new().gdt(&["explore", &example(name), "--format=json"]);
        assert_eq!(run.exits(0).json()["complete"], true, "{name}");
    }
}

#[test]
fn a_handler_of_a_message_that_nobody_sends_is_refused() {
    let run = Sandbox::new().gdt(&["check", &case("refused/unsent_message")]);
    run.exits(2)
        .says("E1002")
        .says("nobody sends `mine` to `Producer`");
}

#[test]
fn a_gap_and_an_overlap_between_guards_are_shown_with_values() {
    let prove = |name| Sandbox::new().gdt(&["prove", &case(name)]);
    prove("guards_leave_gap").exits(1).says("with value = 2");
    prove("guards_overlap")
        .exits(0)
        .says("W0605")
        .says("with value = 1");
    let covered = prove("guards_cover").exits(0);
    assert!(!covered.to_string().contains("warning"), "{covered}");
}
