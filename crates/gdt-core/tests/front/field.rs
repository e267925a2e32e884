//! Behaviours, interruptions and messages: what they become, and what is refused.

use std::fmt::Write;

use gdt_core::design::Design;
use gdt_core::load::load_text;
use gdt_core::print;
use gdt_core::traffic::{Receiver, Sender};

use crate::messages::report;
use crate::support::{changes, design, error_codes, outline};

/// All that sugar adds to a design.
fn lowered(text: &str) -> String {
    let design = &design(text);
    let (mut shown, expr) = (String::new(), |expr| print::expr(design, expr));
    let mut line = |line: String| writeln!(shown, "{line}").unwrap();
    for var in &design.variables {
        let (ty, initial) = (print::ty(design, &var.ty), var.initial.as_ref().map(expr));
        line(format!(
            "{:?} {}: {ty} = {initial:?}",
            var.owner, var.name.text
        ));
    }
    for claim in &design.claims {
        let label = claim.label.as_ref().map(|label| &label.text);
        line(format!(
            "{:?} {label:?}: {}",
            claim.kind,
            expr(&claim.condition.expr)
        ));
    }
    for action in &design.actions {
        let (pre, fault) = (action.pre.as_ref().map(expr), action.pre_fault);
        line(format!(
            "{}: pre {pre:?} [{fault:?}], sends {:?}",
            action.name.text, action.sends
        ));
        for outcome in action.outcomes() {
            line(format!(
                "  {}; changes {}",
                expr(&outcome.formula),
                changes(design, outcome)
            ));
        }
    }
    for behaviour in design.agents.iter().flat_map(|agent| &agent.behaviours) {
        let name = behaviour.name.as_ref().map(|name| &name.text);
        let (priority, trigger) = (behaviour.priority, behaviour.trigger.as_ref().map(expr));
        line(format!(
            "behaviour {name:?} at {priority} on {trigger:?}, from world {}",
            behaviour.is_from_world
        ));
        for (binder, value) in &behaviour.bindings {
            line(format!("  {} = {}", design[*binder].name.text, expr(value)));
        }
        line(format!("  {}", outline(design, behaviour.root)));
    }
    shown
}

fn variable_names(design: &Design) -> Vec<&str> {
    design.variables.iter().map(|var| &*var.name.text).collect()
}

#[test]
fn a_message_is_a_queue_and_its_handlers_are_one_behaviour() {
    insta::assert_snapshot!(lowered(
        "enum Item { nothing, ore }
         message achieve fetch(item: Item, n: 1..3) ontology mining language sl where item != nothing;
         agent Boss {
           sends fetch;
           behaviour { seq_and { send fetch(ore, 1) to Carrier; try send fetch(ore, 2) to Carrier; } }
         }
         agent Carrier {
           receives fetch; mailbox 2;
           var load: 0..3 = 0;
           behaviour few { on fetch(what, k) when k < 3; pre load <= k; load := k; }
           behaviour many { on fetch(_, n) when n == 3; assert pending(fetch) < n; }
         }"
    ));
}

#[test]
fn each_member_of_a_family_has_its_own_queues() {
    insta::assert_snapshot!(lowered(
        "record Pose { x, y: 0..3 }
         message tell go(to: Pose) where to.x > 0;
         agent Boss {
           sends go;
           behaviour { for i in 1..2 { if pending(Rover[i].go) == 0 { send go(Pose { x: i, y: 0 }) to Rover[i]; } } }
         }
         agent Rover[id: 1..2] {
           receives go; event seen(all: set of bool);
           behaviour { on go(to); raise seen({true}); }
           behaviour note { priority -1; on seen; skip; }
         }"
    ));
}

#[test]
fn marks_methods_and_behaviours_that_run_once() {
    insta::assert_snapshot!(lowered(
        "environment { var rain: bool; }
         agent A {
           var x: int; var s: set of bool;
           behaviour shelter { priority 2; trigger rain from world; x := 0; }
           behaviour work {
             suspendable abortable lazy goal done: true in s
               in x > 0
               resume when !rain from world
               on suspend { x := 1; x := 2; } on abort { skip; }
               var n: int = 0;
               par {
                 continuing goal side: true n := 1;
                 task on resume { n := 2; } in n > 0 { check rain; }
               }
           }
         }"
    ));
}

#[test]
fn a_line_may_start_with_membership_where_nothing_is_interrupted() {
    let design = design("agent A { var s: set of bool; behaviour { goal g: true\n in s skip; } }");
    let root = design.agents[0].behaviours[0].root;
    assert_eq!(outline(&design, root), "goal g: s[true] { check true }");
}

#[test]
fn the_new_words_are_still_names() {
    let words = "par task send raise try assert on resume suspendable abortable continuing \
                 priority message event sends receives mailbox pending when to";
    for word in words.split_whitespace() {
        design(&format!(
            "agent A {{ var {word}: bool; behaviour {{ suspendable goal g: {word} {word} := true; }} }}
             agent B {{ var {word}: bool; behaviour {{ {word} := !{word}; }} }}"
        ));
    }
}

#[test]
fn each_thread_has_its_own_copy_of_a_tree() {
    let design = design(
        "tree inner() { skip; }
         tree outer() { use inner; }
         agent A {
           behaviour a { trigger true; seq_and { use outer; use outer; } }
           behaviour b {
             trigger true;
             suspendable goal g: true on suspend { use outer; } on resume { use outer; }
               seq_and { use outer; par { use outer; use outer; } }
           }
         }",
    );
    let roots = design.agents[0].behaviours.iter().map(|b| b.root);
    let roots = roots.chain(design.trees.iter().map(|tree| tree.root));
    let outlines: Vec<_> = roots.map(|root| outline(&design, root)).collect();
    insta::assert_snapshot!(outlines.join("\n"));
}

#[test]
fn generated_names_give_way() {
    let design = design(
        "record R { count: bool, ran: bool }
         agent A {
           event e(count: bool);
           var e, main: R;
           behaviour main { raise e(e.count && main.ran); }
           behaviour { on e; skip; }
         }",
    );
    let names = [
        "A.e.count_",
        "A.e.count__",
        "e.count",
        "e.ran",
        "main.count",
        "main.ran",
        "main.ran_",
    ];
    assert_eq!(variable_names(&design), names);
}

#[test]
fn what_a_report_prints_of_generated_variables_can_be_written() {
    let claims = ["A.e.count' <= A.e.count", "!main.ran ==> A.e.at.x[0] == 0"];
    let design = design(&format!(
        "record Pose {{ x: 0..1 }}
         agent A {{
           event e(at: Pose); mailbox 2;
           rely {}; invariant {};
           behaviour main {{ raise e(Pose {{ x: 1 }}); }}
           behaviour {{ on e; skip; }}
         }}",
        claims[0], claims[1]
    ));
    let read = design.agents[0].claims.iter();
    let read = read.map(|claim| print::expr(&design, &claim.condition.expr));
    assert_eq!(Vec::from_iter(read), claims);
}

#[test]
fn an_agent_sees_the_queues_that_it_uses() {
    let loaded = load_text(
        "environment { shared known: bool; }
         message tell m(x: bool) where known || x;
         tree tell_b() { send m(true) to B; }
         agent A { sees; sends m; behaviour { use tell_b; } }
         agent B { sees; receives m; behaviour { on m; skip; } }",
    );
    assert_eq!(loaded.diagnostics, []);
    let design = loaded.design.unwrap();
    for agent in &design.agents {
        let seen = agent
            .sees
            .iter()
            .flatten()
            .map(|&var| &*design[var].name.text);
        assert_eq!(Vec::from_iter(seen), ["B.m.count", "B.m.x"]);
    }
}

#[test]
fn traffic_is_known_of_a_design_with_orphans() {
    let loaded = load_text(
        "message tell lost(x: 0..1) ontology o language l;
         message untell awaited;
         agent A { sends lost; behaviour { send lost(0) to B; } }
         agent B { receives awaited; behaviour { on awaited; skip; } }",
    );
    assert_eq!(error_codes(&loaded), ["E1003", "E1002"]);
    let traffic = loaded.traffic.unwrap();
    let [lost, awaited] = &traffic.messages[..] else {
        panic!("{traffic:?}");
    };
    assert_eq!(
        (lost.ontology.as_deref(), &*lost.fields[0]),
        (Some("o"), "x: 0..1")
    );
    assert_eq!(
        lost.senders,
        [Sender {
            agent: 0,
            declared: true,
            to: vec![1]
        }]
    );
    assert_eq!(
        lost.receivers,
        [Receiver {
            agent: 1,
            declared: false,
            handled: false,
            sent: true
        }]
    );
    assert_eq!(awaited.senders, []);
    assert_eq!(
        awaited.receivers,
        [Receiver {
            agent: 1,
            declared: true,
            handled: true,
            sent: false
        }]
    );
    assert!(
        load_text("agent A { behaviour { send m to A; } }")
            .traffic
            .is_none()
    );
}

#[test]
fn orphans_and_declarations() {
    insta::assert_snapshot!(report(
        "
        E1001 | message tell m; B{ skip; }
        E1001 | message tell m; A{ sends m; receives m; B{ send m to A; } }
        E1001 | A{ event e; B{ raise e; } }
        E1002 | message tell m; A{ receives m; B{ on m; skip; } }
        E1002 | A{ event e; B{ on e; skip; } }
        E1002 E1002 | A{ event e; event f; B{ on e; raise f; } B{ on f; raise e; } }
        E1002 | A{ event e; tree t() { raise e; } B{ on e; skip; } }
        E1003 | message tell m; tree t() { send m to C; } agent C { receives m; behaviour { on m; skip; } } B{ use t; }
        E1003 E1003 | message tell m; A{ sends m; behaviour a { send m to A; } B{ on m; skip; } }
        E1001 E1003 | message tell m; A{ sends m; B{ skip; } }
        "
    ));
}

#[test]
fn misused_messages() {
    insta::assert_snapshot!(report(
        "
        E0103 | message m; B{ skip; }
        E0103 | B{ try do a; }
        E0201 | message tell hello; A{ sends helo; B{ skip; } }
        E0202 | message tell m; A{ event m; B{ skip; } }
        E0202 | message tell m; A{ receives m, m; B{ on m; skip; } }
        E1004 | message tell m; B{ raise m; }
        E1004 | A{ event e; B{ send e to A; } }
        E1004 | tree t() { raise e; }
        E1004 | message tell m; agent F[i: bool] { sends m; behaviour { send m to F; } }
        E1004 | message tell m; A{ sends m; B{ send m to A[1]; } }
        E1004 | environment { var w: int; } message tell m(v: int) where v > w;
        E0205 | A{ event e(v: int) where v > x; B{ skip; } }
        E0401 | environment { shared s: int; } message tell m where s' > 0;
        E1004 | message tell a from world; message tell b; A{ receives a, b in order; B{ skip; } }
        E1004 | A{ mailbox 0; B{ skip; } }
        E0002 | A{ mailbox 1000; B{ skip; } }
        E0502 | A{ event e; B{ x, pending(e) := 0, 0; } }
        E0502 | A{ event e; action a { post pending(e)' == 0; } B{ do a; } }
        E0502 | tree t(env n: 0..1) { n := 0; } A{ event e; B{ use t(pending(e)); } }
        E1004 | B{ check pending(1) == 0; }
        E0303 | environment { var v: int = pending(A.e); } A{ event e; B{ skip; } }
        E0302 | A{ event e(v: int); B{ raise e; } }
        E0302 | A{ event e(v: int); B{ on e(a, b); skip; } }
        E0504 | A{ ghost var g: int; event e(v: int); B{ raise e(g); } }
        E0504 | A{ ghost var g: bool; event e; B{ on e when g; skip; } }
        "
    ));
}

#[test]
fn misfitting_behaviours() {
    insta::assert_snapshot!(report(
        "
        E1005 | A{ behaviour a { skip; } B{ skip; } }
        E0202 | A{ behaviour a { skip; } behaviour a { skip; } }
        E1005 | B{ priority x; skip; }
        E0502 | A{ behaviour a { b.ran := false; } behaviour b { skip; } }
        E0107 | B{ priority 1; priority 2; skip; }
        E1005 | A{ event e; B{ on e; trigger p; skip; } }
        E1005 | A{ event e; B{ on e when p; priority 1; skip; } B{ on e when !p; skip; } }
        "
    ));
}

#[test]
fn misplaced_interruptions() {
    insta::assert_snapshot!(report(
        "
        E1006 | environment { var w: bool; } B{ seq_and sync w { suspendable goal a: p skip; } }
        E1006 | environment { var w: bool; } tree t() { abortable goal a: true skip; } B{ and sync w { use t; } }
        E1006 | B{ par { continuing goal a: p seq_and { suspendable goal b: p skip; } } }
        E1006 | B{ suspendable goal a: p on suspend { race { skip; } } skip; }
        W0010 | B{ suspendable goal a: p on suspend { goal b: p on resume { skip; } skip; } skip; }
        W0010 | B{ goal a: p on abort { skip; } skip; }
        W0010 | B{ task in p { skip; } }
        E1006 | B{ race { continuing goal a: p skip; } }
        E1006 | B{ suspendable goal a: p par { seq_and { continuing goal b: p skip; } } }
        E1006 | B{ abortable goal a: p resume when p skip; }
        E0107 | B{ abortable goal a: p on abort { skip; } on abort { skip; } skip; }
        E0103 | B{ abortable goal a: p on abrot { skip; } skip; }
        E0301 | B{ suspendable goal a: x > 0 in p skip; }
        W0010 W0010 | B{ abortable goal a: p on suspend { skip; } in p skip; }
        W0010 | B{ suspendable goal a: p on abort { skip; } skip; }
        W0010 | B{ suspendable goal a: p par { continuing goal b: p on resume { skip; } skip; } }
        E0504 | A{ ghost var g: bool; B{ abortable goal a: g g := true; } }
        E0504 | A{ ghost var g: bool; B{ suspendable goal a: g task in p { g := true; } } }
        E0504 | A{ ghost var g: bool; B{ suspendable goal a: p resume when g skip; } }
        E0504 | A{ ghost var g: bool; B{ suspendable goal a: p task in g { skip; } } }
        E0401 | B{ assert x' > x; }
        "
    ));
}
