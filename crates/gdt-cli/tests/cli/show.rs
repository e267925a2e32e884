//! `gdt show`.

use std::ops::Range;

use gdt_engine::internal::show::Inferred;
use gdt_oracle::design::{Design, NodeKind};
use gdt_oracle::interpreter::{Fault, Search};

use crate::support::{Sandbox, files_under, repository};

pub fn inferred(text: &str, guess: bool) -> Inferred {
    let arguments = ["show", "-", "--format", "json", "--jobs=1", "--no-guess"];
    let arguments = &arguments[..arguments.len() - usize::from(guess)];
    let run = Sandbox::new().gdt_with_input(arguments, text).exits(0);
    serde_json::from_value(run.json()).unwrap()
}

/// A design that requires what was shown of it.
pub struct Pasted {
    pub text: String,
    added: Vec<Range<usize>>,
}

impl Pasted {
    /// Each GPF becomes a `gpf` clause, and each context the test of a variable's first value.
    pub fn new(text: &str, design: &Design, inferred: &Inferred) -> Self {
        let mut edits = Vec::new();
        for node in &design.nodes {
            let NodeKind::Goal(goal) = &node.kind else {
                continue;
            };
            let line = design.sources.line(node.span);
            let here = inferred.nodes().filter(|it| it.line == line);
            let mut copies =
                here.filter_map(|it| it.goal.as_ref().filter(|it| it.name == goal.name.text));
            let (shown, plan) = (
                copies.next().unwrap(),
                design[goal.plan].span.start as usize,
            );
            // What is shown of one copy of a tree need not hold of another, which has the same text.
            if copies.any(|it| (&it.context, &it.gpf) != (&shown.context, &shown.gpf)) {
                continue;
            }
            if goal.gpf.is_none() {
                let rest = &text[goal.sc.expr.span.end as usize..];
                let after_sc = text.len() - rest.trim_start_matches([')', '\'', ' ']).len();
                edits.push((after_sc, format!(" gpf {} ", shown.gpf)));
            }
            let (name, context) = (&shown.name, &shown.context);
            let test = format!("ghost var at_{name}: 0..0 = if {context} then 0 else 1; ");
            edits.push((plan, test));
        }
        // A tree that is declared again has its goals twice.
        edits.sort_by_key(|(at, text)| (*at, text.starts_with("ghost")));
        edits.dedup_by_key(|(at, text)| (*at, text.starts_with("ghost")));
        let (mut pasted, mut added, mut copied) = (String::new(), Vec::new(), 0);
        for (at, addition) in edits {
            pasted += &text[std::mem::replace(&mut copied, at)..at];
            added.push(pasted.len()..pasted.len() + addition.len());
            pasted += &addition;
        }
        let text = pasted + &text[copied..];
        Pasted { text, added }
    }

    /// The first faults of runs that are faults of what was pasted.
    pub fn refutations(&self) -> Vec<Fault> {
        let design = gdt_oracle::load(&self.text);
        let design = design.unwrap_or_else(|errors| panic!("{errors}\n{}", self.text));
        let is_added = |fault: &Fault| {
            let at = fault.span.start as usize;
            self.added.iter().any(|range| range.contains(&at))
        };
        let faults = Search::default().design(&design).faults;
        faults.into_iter().filter(is_added).collect()
    }
}

#[test]
fn handlers_and_behaviours_that_run_once_are_shown_as_written() {
    let design = "agent A {
          var x: bool = false;
          event ping(loud: bool);
          behaviour first { raise ping(true); }
          behaviour { on ping(loud) when loud; x := true; }
          behaviour { on ping(loud) when !loud; skip; }
        }";
    let shown = Sandbox::new().gdt_with_input(&["show", "-"], design);
    shown.exits(0).says(
        "├─ behaviour first\n│  └─ raise ping(true)\n└─ on ping(loud)\n   ├─ loud => x := true\n   └─ !loud => skip\n",
    );
}

#[test]
fn cases_read_as_before() {
    let names = [
        "single/meet",
        "single/door",
        "single/reach",
        "single/gpf_after_pause",
        "team/shared_tree",
    ];
    for name in names {
        let file = repository(&format!("tests/cases/{name}.gdt"));
        let run = Sandbox::new().gdt(&["show", &file]).exits(0);
        insta::assert_snapshot!(name.replace('/', "_"), run.stdout);
    }
    let run = Sandbox::new().gdt(&["show", &repository("tests/shown/porter.gdt")]);
    insta::assert_snapshot!("porter", run.exits(0).stdout);
}

#[test]
fn what_is_shown_of_each_case_can_be_pasted_and_is_true() {
    let designs = ["tests/cases", "tests/designs", "tests/shown"]
        .map(|it| files_under(repository(it), "gdt"));
    for file in designs.concat() {
        let text = std::fs::read_to_string(&file).unwrap();
        // The interpreter reads one file only.
        if text.contains("\nimport ") {
            continue;
        }
        let pasted = Pasted::new(
            &text,
            &gdt_oracle::load(&text).unwrap(),
            &inferred(&text, text.starts_with("// expect: proved")),
        );
        assert_eq!(pasted.refutations(), [], "{}", pasted.text);
    }
}

#[test]
fn a_false_context_or_gpf_would_be_noticed() {
    let text = std::fs::read_to_string(repository("tests/cases/single/meet.gdt")).unwrap();
    let (design, right) = (
        gdt_oracle::load(&text).unwrap(),
        inferred(&text, false).to_json(),
    );
    for (truth, lie) in [("!around'", "around'"), ("0 && around", "0 && !around")] {
        let wrong = serde_json::from_str(&right.replace(truth, lie)).unwrap();
        assert_ne!(Pasted::new(&text, &design, &wrong).refutations(), []);
    }
}

#[test]
fn a_guessed_variant_is_shown_at_its_loop() {
    let text = std::fs::read_to_string(repository("tests/cases/single/countdown.gdt")).unwrap();
    let inferred = inferred(&text.replace("decreases x", ""), true);
    let iter = inferred.nodes().find(|node| node.kind == "iter").unwrap();
    assert!(iter.found.contains(&"decreases x".to_owned()), "{iter:?}");
}
