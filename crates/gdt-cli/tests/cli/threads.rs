//! `gdt run` and `gdt explore` on agents with several behaviours, `par`, suspension and messages.

use serde_json::Value;

use crate::support::Sandbox;

/// The search finds just these faults, and random runs find no other and replay.
#[track_caller]
fn finds(design: &str, expected: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", design);
    let gdt = |words: &[&str]| sandbox.gdt(&[words, &["d.gdt", "--format=json"]].concat());
    let kinds = |report: &Value| {
        let faults = report["faults"].as_array().unwrap().iter();
        Vec::from_iter(faults.map(|fault| fault["kind"].as_str().unwrap().to_owned()))
    };
    let report = gdt(&["explore"])
        .exits(i32::from(!expected.is_empty()))
        .json();
    assert_eq!(kinds(&report).join(" "), expected, "{design}\n{report:#}");
    for seed in ["--seed=1", "--seed=2", "--seed=3"] {
        let run = gdt(&["run", seed, "--steps=80", "--save-trace=t.json"]);
        assert!(
            kinds(&run.json())
                .iter()
                .all(|kind| expected.contains(kind)),
            "{design}\n{run}"
        );
        let again = gdt(&["run", "--replay=t.json"]).exits(run.code);
        assert_eq!(again.json()["trace"], run.json()["trace"]);
    }
    report
}

#[test]
fn the_children_of_a_par_interleave_and_each_gets_its_turn() {
    let with = |plan: &str| format!("agent A {{ var n, m: 0..2 = 0; behaviour {{ {plan} }} }}");
    let racing = "seq_and { m := n; n := m + 1; }";
    finds(&with("goal g: n == 2 par { n := n + 1; n := n + 1; }"), "");
    finds(
        &with(&format!("goal g: n == 2 par {{ {racing} n := 1; }}")),
        "satisfaction",
    );
    finds(
        &with("ns goal g: n == 2 par { check false; n := 1; }"),
        "ns",
    );
    finds(
        &with("par { await n == 1; goal g: m == 1 iter { skip; } seq_and { n := 1; m := 1; } }"),
        "",
    );
    finds(&with("par { await n == 1; m := 1; }"), "termination");
}

fn mower(marks: &str, clauses: &str) -> String {
    format!(
        "environment {{ var low: bool; }}
         agent Mower {{ var on_lawn: bool = true; var cut: 0..2 = 0;
           action mow {{ pre on_lawn; post cut' == cut + 1; }}
           behaviour charge {{ priority 1; trigger low from world; on_lawn := false; }}
           behaviour work {{ trigger cut == 0 && on_lawn;
             {marks} goal mown: cut == 2 {clauses} seq_and {{ do mow; do mow; }} }} }}"
    )
}

#[test]
fn a_resumed_plan_must_find_its_context_again() {
    let report = finds(&mower("suspendable", ""), "precondition");
    let steps = report["faults"][0]["trace"].as_array().unwrap().iter();
    let events = steps.flat_map(|step| step["events"].as_array().into_iter().flatten());
    let events = events.map(|event| event["event"].as_str().unwrap());
    let scheduling =
        Vec::from_iter(events.filter(|name| name.contains("su") || *name == "started"));
    assert_eq!(
        scheduling,
        [
            "started",
            "suspending",
            "suspended",
            "started",
            "resuming",
            "resumed"
        ]
    );
    finds(&mower("", ""), "");
    finds(&mower("suspendable", "on resume { on_lawn := true; }"), "");
    finds(&mower("suspendable", "\n in on_lawn"), "");
    finds(&mower("suspendable ns", "\n in on_lawn"), "ns");
    finds(&mower("suspendable", "on resume { check on_lawn; }"), "ns");
    finds(&mower("suspendable", "resume when on_lawn"), "starvation");
}

#[test]
fn the_host_aborts_and_suspends_but_not_for_ever() {
    let with = |marks: &str, methods: &str| {
        format!(
            "agent A {{ var n: 0..3 = 0; var held: bool = false; behaviour {{
               {marks} goal g: n == 3 {methods} iter {{ seq_and {{ held := true; n := n + 1; held := false; }} }} }} }}"
        )
    };
    finds(&with("suspendable ns", ""), "");
    let report = finds(&with("abortable ns", ""), "ns");
    let steps = report["faults"][0]["trace"].as_array().unwrap();
    assert!(steps.iter().any(|step| step["kind"] == "host"));
    finds(&with("abortable", "gpf !held"), "gpf");
    finds(
        &with("abortable", "gpf !held on abort { held := false; }"),
        "",
    );
}

#[test]
fn a_wait_that_is_suspended_is_not_endless_and_excuses_nothing() {
    let with = |resume: &str, wait: &str| {
        format!(
            "environment {{ var w: bool; }} agent A {{ var never: bool = false; behaviour {{
               suspendable goal g: w || !never {resume} seq_and {{ skip; {wait} }} }} }}"
        )
    };
    finds(&with("", "await w from world;"), "");
    finds(
        &with("resume when never", "await w from world;"),
        "starvation",
    );
    finds(&with("resume when w from world", "await w from world;"), "");
    finds(&with("", "await w;"), "termination");
}

#[test]
fn a_continuing_goal_goes_on_while_its_parent_is_suspended() {
    let with = |mark: &str| {
        format!(
            "agent A {{ var done: bool = false; behaviour {{
               suspendable goal g: done resume when done
                 par {{ {mark} goal c: done seq_and {{ skip; done := true; }} skip; }} }} }}"
        )
    };
    finds(&with("continuing"), "");
    finds(&with(""), "starvation");
}

#[test]
fn a_message_is_handled_or_it_is_a_fault() {
    let with = |sender: &str, receiver: &str| {
        format!(
            "message tell ping(n: 0..1); environment {{ var w: bool; }}
             agent S {{ sends ping; behaviour {{ {sender} }} }}
             agent R {{ receives ping; var got: 0..1 = 0; {receiver} }}"
        )
    };
    let (once, handler) = (
        "send ping(1) to R;",
        "behaviour h { on ping(n); seq_and { skip; got := n; } }",
    );
    finds(&with(once, handler), "");
    finds(
        &with("seq_and { send ping(0) to R; send ping(1) to R; }", handler),
        "overflow",
    );
    finds(
        &with(
            "seq_and { send ping(0) to R; try send ping(1) to R; }",
            handler,
        ),
        "",
    );
    finds(
        &with(once, "behaviour h { on ping(n) when n == 0; got := n; }"),
        "unhandled",
    );
    let rival = |head: &str| {
        with(
            once,
            &format!("{handler} behaviour busy {{ {head} skip; }}"),
        )
    };
    finds(&rival("priority 1; trigger w;"), "starvation");
    finds(&rival("priority 1; trigger w from world;"), "");
    finds(&rival("trigger true;"), "");
}

#[test]
fn an_agents_lock_keeps_out_other_agents_but_not_its_own_threads() {
    let with = |other: &str| {
        format!(
            "environment {{ shared a, b: 0..2 = 0; }}
             agent A {{ behaviour {{ seq_and sync a {{ par {{ a := 1; a := 2; }} b := 1; }} }} }}
             agent B {{ behaviour {{ {other} }} }}"
        )
    };
    finds(&with("a := 0;"), "");
    finds(&with("seq_and sync b { skip; a := 0; }"), "deadlock");
}
