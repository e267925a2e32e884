//! Long actions, guards and `respond`: what they become, and what is refused.

use gdt_core::design::{NodeKind, Watch};
use gdt_core::print;

use crate::messages::report;
use crate::support::{design, outline};

#[test]
fn the_new_words_are_still_names() {
    let words =
        "long start during cancel guard within react race sleep respond steps running ms s h";
    for word in words.split_whitespace() {
        design(&format!(
            "agent A {{ var {word}: bool; behaviour {{ guard {word} {{ {word} := !{word}; }} }} }}
             agent B {{ action {word} {{}} behaviour {{ do {word}; }} }}
             agent C {{ var {word}: bool; behaviour {{ react {{ {word} => check {word} in {{{word}}}; }} }} }}
             agent D {{ var {word}: nat; behaviour {{ sleep {word} s; }} }}"
        ));
    }
}

#[test]
fn a_duration_is_in_milliseconds() {
    let written = [
        "250ms", "0.5 s", "0.0001 s", "2 min", "1 h", "T s", "n + 1 s", "n ms",
    ];
    let found = written.map(|time| {
        let design = design(&format!(
            "const T: real = 1.5; agent A {{ var n: nat; behaviour {{ within {time} {{ skip; }} }} }}"
        ));
        match &design[design.agents[0].behaviours[0].root].kind {
            NodeKind::Guard(it) => match &it.watch {
                Watch::Timer(time) => print::expr(&design, time),
                Watch::Condition(_) => panic!("{time}"),
            },
            _ => panic!("{time}"),
        }
    });
    assert_eq!(
        found,
        [
            "250",
            "500",
            "1",
            "120000",
            "3600000",
            "1500",
            "(n + 1) * 1000",
            "n"
        ]
    );
}

#[test]
fn a_tree_is_inlined_only_where_it_is_reactive() {
    let design = design(
        "tree twice(var n: int, plan p) { seq_and { use p; n := n + 1; use p; } }
         agent A {
           var x, y: int;
           behaviour { seq_and { use twice(x, { skip; }); use twice(y, { goal g: true sleep 1 s; }); } }
         }",
    );
    let each = design
        .trees
        .iter()
        .map(|it| (it.is_inlined, outline(&design, it.root)));
    insta::assert_debug_snapshot!(Vec::from_iter(each));
}

#[test]
fn a_counter_has_room_for_each_thread_that_can_run_its_action() {
    for (plan, ty) in [
        ("seq_and { do a; do a; }", "0..1"),
        ("par { do a; race { do a; use t; } }", "0..3"),
        ("skip;", "0..1"),
    ] {
        let design = design(&format!(
            "agent A {{ long action a {{}} tree t() {{ do a; }} invariant running(a) || true; behaviour {{ {plan} }} }}"
        ));
        assert_eq!(print::ty(&design, &design.variables[0].ty), ty, "{plan}");
    }
}

#[test]
fn misuses() {
    insta::assert_snapshot!(report(
        "
        E0103 | A{ long a { } B{ skip; } }
        E0103 | B{ sleep 5; }
        E0103 | B{ within 5 seconds { skip; } }
        E0301 | B{ sleep p s; }
        E0301 | B{ sleep -1 s; }
        E0103 | A{ respond p ==> x > 0 within 2 steps; B{ skip; } }
        E0103 | A{ respond p => x > 0 within 200 ms; B{ skip; } }
        E0501 | A{ respond p => x > 0 within 0 steps; B{ skip; } }
        E0303 | A{ respond p => x > 0 within y steps; B{ skip; } }
        E0401 | A{ respond p => x' > 0 within 2 steps; B{ skip; } }
        E1006 | A{ action a { cancel p'; } B{ do a; } }
        E0401 | A{ long action a { during p'; } B{ do a; } }
        E0201 | A{ action a { } B{ seq_and { do a; check running(a); } } }
        E0301 | A{ long action a(k: int) { } B{ seq_and { do a(1); check running(a(1)); } } }
        E0405 | A{ long action a { post running(a)'; } B{ do a; } }
        E1006 | tree t() { long action a { } par { do a; check running(a); } }
        E1006 | A{ long action a { } B{ guard p { task on abort { do a; } { skip; } } } }
        E1006 | tree t() { sleep 1 s; } B{ guard p { task on abort { use t; } { skip; } } }
        E1006 | tree t(plan q) { task on abort { use q; } { skip; } } B{ use t({ within 1 s { skip; } }); }
        E1006 | B{ react { else => skip; p => skip; } }
        E0504 | A{ ghost var g: bool; B{ guard g { skip; } } }
        E0504 | A{ ghost var g: bool; B{ goal a: g guard p { g := true; } } }
        E0203 | tree t() { guard true { use t; } } B{ use t; }
        E0201 | tree t(plan q) { sleep 1 s; } B{ use t({ do missing; }); }
        "
    ));
}
