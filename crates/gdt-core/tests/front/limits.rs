//! Past a limit there is one error that names it. Real sizes are far inside.

use gdt_core::limits::{self, Limit};
use gdt_core::load::load_text;

use crate::support::design;

fn behaviour(root: &str) -> String {
    format!("agent A {{ var x: int; var p: bool; behaviour {{ {root} }} }}")
}

fn nest(times: usize, open: &str, inside: &str, close: &str) -> String {
    format!("{}{inside}{}", open.repeat(times), close.repeat(times))
}

/// `line` for each `#` from 1 on, with `@` one less.
fn ladder(rungs: usize, line: &str) -> String {
    let rung = |n: usize| {
        line.replace('#', &n.to_string())
            .replace('@', &(n - 1).to_string())
    };
    (1..=rungs).map(rung).collect()
}

#[track_caller]
fn exceeds(limit: Limit, text: &str) {
    let loaded = load_text(text);
    let messages: Vec<_> = loaded.diagnostics.iter().map(|d| &d.message).collect();
    assert!(
        matches!(messages[..], [only] if only.ends_with(limit.name)),
        "{messages:?}"
    );
    assert!(loaded.design.is_none());
}

#[test]
fn the_text_has_limits() {
    let check = |test: String| behaviour(&format!("check {test};"));
    exceeds(
        limits::SOURCE_BYTES,
        &" ".repeat(limits::SOURCE_BYTES.most + 1),
    );
    exceeds(limits::NESTING, &check(nest(20_000, "(", "p", ")")));
    exceeds(limits::NESTING, &check(nest(20_000, "!", "p", "")));
    exceeds(limits::NESTING, &check(nest(20_000, "p ==> ", "p", "")));
    exceeds(
        limits::NESTING,
        &behaviour(&nest(20_000, "seq_and {", "skip;", "}")),
    );
    exceeds(
        limits::NESTING,
        &format!("type T = {};", nest(20_000, "array[bool] of ", "int", "")),
    );
    exceeds(
        limits::FORMULA_DEPTH,
        &check(nest(20_000, "p && ", "p", "")),
    );
    exceeds(limits::FORMULA_DEPTH, &check(nest(20_000, "x < ", "x", "")));
    exceeds(limits::FORMULA_DEPTH, &check(nest(20_000, "", "p", "'")));
    exceeds(limits::DIGITS, &check(nest(2_000, "9", " > x", "")));
    exceeds(limits::DIGITS, "const R: real = 1e999999999999;");
    exceeds(
        limits::WIDTH,
        &behaviour(&format!("or {{ {} }}", "skip;".repeat(65))),
    );
    exceeds(
        limits::COUNTED_SET,
        "const S: set of 0..9999 = {}; const N: int = size(S);",
    );
}

#[test]
fn expansion_has_limits() {
    let size = limits::FORMULA_SIZE;
    exceeds(size, &(ladder(60, "def d# = d@ + d@;") + "def d0 = 1;"));
    exceeds(
        size,
        &(ladder(60, "const c#: int = c@ * c@;") + "const c0: int = 9;"),
    );
    exceeds(
        size,
        &format!(
            "def sq(i: int) = i * i; def big = {};",
            nest(60, "sq(", "2", ")")
        ),
    );
    exceeds(
        size,
        &behaviour(&format!("check {};", nest(60, "p == (", "p", ") == p"))),
    );
    exceeds(
        limits::FORMULA_DEPTH,
        &(ladder(9_000, "def d# = d@;") + "def d0 = 1;"),
    );
    exceeds(
        limits::FORMULA_DEPTH,
        &(ladder(9_000, "def d@ = d#;") + "def d9000 = 1;"),
    );
    exceeds(
        limits::LIST,
        &(ladder(60, "record R# { a, b: R@ }") + "type R0 = int;"),
    );
    exceeds(
        limits::ARRAYS,
        &(ladder(200, "type T# = array[bool] of T@;") + "type T0 = int;"),
    );

    let trees = |rungs, line| ladder(rungs, line) + "tree t0() { skip; }";
    exceeds(
        limits::PLAN_SIZE,
        &trees(60, "tree t#() { seq_and { use t@(); use t@(); } }"),
    );
    exceeds(limits::PLAN_DEPTH, &trees(3_000, "tree t#() { use t@(); }"));
    exceeds(
        limits::PLAN_DEPTH,
        &(ladder(3_000, "tree t@() { use t#(); }") + "tree t3000() { skip; }"),
    );
    let twice = "tree twice(plan p) { seq_and { use p; use p; } }".to_owned();
    exceeds(
        limits::PLAN_SIZE,
        &(twice + &behaviour(&nest(60, "use twice({", "skip;", "});"))),
    );
}

#[test]
fn large_designs_are_inside_the_limits() {
    let long = design(&behaviour(&format!(
        "seq_and {{ {} }}",
        "check p;".repeat(100_000)
    )));
    assert_eq!(long.nodes.len(), 100_001);
    let many = design(&ladder(
        10_000,
        "agent A# { var x: int; behaviour { check x > 0; } }",
    ));
    assert_eq!(many.agents.len(), 10_000);
    let wide = design(&behaviour(&format!("and {{ {} }}", "skip;".repeat(64))));
    assert_eq!(wide.nodes.len(), 65);
    let deep = design(&behaviour(&nest(
        990,
        "seq_or {",
        &format!("check {};", nest(4_900, "p && ", "p", "")),
        "}",
    )));
    assert_eq!(deep.nodes.len(), 991);
}

#[test]
fn the_deepest_design_loads_and_is_dropped_on_a_small_stack() {
    let defs = ladder(limits::FORMULA_DEPTH.most - 10, "def d# = d@;") + "def d0 = true;";
    let text = defs + &behaviour(&format!("check d{};", limits::FORMULA_DEPTH.most - 10));
    let small = std::thread::Builder::new().stack_size(2 << 20);
    let nodes = small.spawn(move || design(&text).nodes.len()).unwrap();
    assert_eq!(nodes.join().unwrap(), 1);
}

#[test]
fn only_so_many_errors_are_reported() {
    for text in [
        ladder(500, "const c#: int = missing#;"),
        "const 1;".repeat(500),
        "$ ".repeat(500),
    ] {
        let diagnostics = load_text(&text).diagnostics;
        assert_eq!(diagnostics.len(), limits::REPORTED_ERRORS);
        assert!(
            diagnostics
                .last()
                .unwrap()
                .notes
                .concat()
                .contains("more errors")
        );
    }
}
