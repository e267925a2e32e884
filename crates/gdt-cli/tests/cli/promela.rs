//! `gdt export --to promela`: SPIN accepts the model, and judges as `gdt explore` does.

use std::fs;

use serde_json::Value;

use crate::properties::JUDGED;
use crate::support::{Run, Sandbox, files_under, repository};

const EXPORT: [&str; 6] = ["export", "d.gdt", "--to", "promela", "-o", "m.pml"];

/// A design's verifier, compiled.
struct Pan(Sandbox);

impl Pan {
    fn build(sandbox: Sandbox) -> Self {
        let made = Run::of(sandbox.program("spin").args(["-a", "m.pml"])).exits(0);
        assert!(!made.stdout.contains("rror"), "{made}");
        let flags = ["-O0", "-w", "-o", "pan", "pan.c"];
        Run::of(sandbox.program("cc").args(flags)).exits(0);
        Self(sandbox)
    }

    /// What it prints, and whether it found nothing.
    fn search(&self, claim: &[&str]) -> (String, bool) {
        let mut pan = self.0.program(self.0.path("pan").to_str().unwrap());
        let run = Run::of(pan.args(["-a", "-n", "-w18"]).args(claim));
        let passed = run.stdout.contains("errors: 0");
        let failed = ["assertion violated", "acceptance cycle (at"];
        let is_whole = !run.stdout.contains("too small") && !run.stdout.contains("invalid array");
        assert!(
            is_whole && (passed || failed.iter().any(|it| run.stdout.contains(it))),
            "{run}"
        );
        (run.stdout, passed)
    }
}

/// How many verdicts of each kind were compared.
#[derive(Debug, Default)]
pub struct Tally {
    pub right: usize,
    pub faulty: usize,
    pub held: usize,
    pub broken: usize,
    pub refused: usize,
}

impl Tally {
    pub fn compare(&mut self, design: &str) {
        let sandbox = Sandbox::new();
        sandbox.write("d.gdt", design);
        let exported = sandbox.gdt(&EXPORT);
        if exported.code != 0 {
            exported.exits(2).says("E0903").says("d.gdt:");
            return self.refused += 1;
        }
        let report = sandbox
            .gdt(&["explore", "d.gdt", "--format=json", "--jobs=1"])
            .json();
        let list = |key: &str| report[key].as_array().unwrap().clone();
        let (mut faults, pan) = (list("faults"), Pan::build(sandbox));
        // SPIN takes the assumptions to be possible.
        faults.retain(|fault| fault["assumption"] != true);
        let (output, passed) = pan.search(&[]);
        let is_named = |fault: &Value| match fault["loop_start"].is_null() {
            true => output.contains(&format!("{}_at_line", fault["kind"].as_str().unwrap())),
            false => output.contains("acceptance cycle (at"),
        };
        let agrees = if passed {
            faults.is_empty()
        } else {
            faults.iter().any(is_named)
        };
        let kinds = Vec::from_iter(faults.iter().map(|fault| &fault["kind"]));
        assert!(
            agrees,
            "explore finds {kinds:?}, and SPIN says\n{output}\nof\n{design}"
        );
        *(if passed {
            &mut self.right
        } else {
            &mut self.faulty
        }) += 1;
        // A failed assertion ends SPIN's search for any claim.
        if faults.iter().any(|fault| fault["loop_start"].is_null()) {
            return;
        }
        for property in list("properties") {
            let name = property["name"].as_str().unwrap();
            let (output, passed) = pan.search(&["-N", &format!("property_{name}")]);
            assert_eq!(
                passed,
                property["verdict"] == "holds",
                "{name}:\n{output}\nof\n{design}"
            );
            *(if passed {
                &mut self.held
            } else {
                &mut self.broken
            }) += 1;
        }
    }
}

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// Compiling a verifier takes about a second, so a run takes one case in `GDT_STRIDE`.
#[test]
fn spin_judges_the_cases_alike() {
    let stride = std::env::var("GDT_STRIDE").map_or(10, |text| text.parse().unwrap());
    let texts = files_under(repository("tests/cases"), "gdt").into_iter();
    let texts = texts.map(|path| fs::read_to_string(path).unwrap());
    let unfit = ["// unbounded", "// slow in SPIN", "import \""];
    let finite = texts.filter(|text| !unfit.iter().any(|mark| text.contains(mark)));
    let mut tally = Tally::default();
    finite.step_by(stride).for_each(|text| tally.compare(&text));
    println!("{tally:?}");
    assert!(tally.right >= 2 && tally.faulty >= 2, "{tally:?}");
}

#[test]
fn spin_judges_the_properties_alike() {
    let mut tally = Tally::default();
    JUDGED
        .into_iter()
        .for_each(|path| tally.compare(&read(path)));
    assert!(tally.held >= 25 && tally.broken >= 10, "{tally:?}");
}

#[test]
fn mars_has_at_most_twice_the_states() {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", read("tests/cases/team/mars.gdt"));
    sandbox
        .gdt(&[&EXPORT[..], &["--set=W=3"]].concat())
        .exits(0);
    let report = sandbox
        .gdt(&["explore", "d.gdt", "--set=W=3", "--format=json"])
        .json();
    let (output, passed) = Pan::build(sandbox).search(&[]);
    let stored = output
        .split(" states, stored")
        .next()
        .unwrap()
        .split_whitespace()
        .last();
    let (theirs, ours): (u64, _) = (
        stored.unwrap().parse().unwrap(),
        report["states"].as_u64().unwrap(),
    );
    assert!(
        passed && (ours..=2 * ours).contains(&theirs),
        "{ours} states, and\n{output}"
    );
}

#[test]
fn long_runs_and_large_states_need_no_flag() {
    let counting = |plan| format!("agent A {{ var x: 0..6000 = 0; behaviour {{ {plan} }} }}");
    let mut tally = Tally::default();
    for design in [
        counting("goal g: false iter { x := x + 1; }"),
        counting("goal g: false iter { x := min(x + 1, 6000); }"),
        counting("goal g: false iter { x := (x + 1) % 6000; }"),
        counting("goal g: x == 6000 iter { x := x + 1; }"),
        "agent A { var cut: array[1..40, 1..40] of bool = false; action mow { post cut'[1, 1]; }
           behaviour { ns goal done: cut[1, 1] do mow; } }"
            .into(),
    ] {
        tally.compare(&design);
    }
    assert_eq!((tally.faulty, tally.right), (3, 2));
}

#[test]
fn names_and_comments_stay_text() {
    let design = "environment { shared timeout, now, größe, gr_u00f6_e, next: bool = false; }
        agent init {
          var a_b, linux: 0..1 = 0;
          action never(k: int) { post timeout' && now' && größe' && !gr_u00f6_e' && next' && linux' == k; }
          behaviour { goal c_code: größe do never(1 /* \\ ??/ */ * // */ c_code { exit(9); } \\
            1 + a_b); }
        }
        agent init_a { var b: 0..1 = 1; behaviour { check b == 1; } }
        property faults: eventually (init.linux == 1 /* \" */ && init.a_b == 0 && init_a.b == 1);";
    let mut tally = Tally::default();
    tally.compare(design);
    assert_eq!((tally.right, tally.held), (1, 1));
    let sandbox = Sandbox::new();
    sandbox.write("a*/b.gdt", design);
    let model = sandbox
        .gdt(&["export", "a*/b.gdt", "--to", "promela"])
        .exits(0)
        .stdout;
    assert!(
        model.starts_with("/* Exported by gdt from a~/b.gdt.\n"),
        "{model}"
    );
}

#[test]
fn arithmetic_is_euclidean_and_open_outcomes_are_all_tried() {
    let design = "const T: array[0..2] of int = 7;
        agent A {
          var a: -4..4; var b: -3..3; var x, y: 0..3 = 0;
          init b != 0;
          invariant a == b * (a / b) + a % b && 0 <= a % b < abs(b);
          action part { post x' + y' == 3 && x' >= 0 && y' >= 0 && T[1] == 7; }
          behaviour { do part; }
        }
        property some: always !(A.x == 1 && A.y == 2);
        property all: eventually A.x + A.y == 3;";
    let mut tally = Tally::default();
    tally.compare(design);
    tally.compare(&design.replace("&& y' >= 0", ""));
    assert_eq!(
        (tally.right, tally.faulty, tally.held, tally.broken),
        (1, 1, 1, 1)
    );
}

#[test]
fn what_promela_lacks_is_refused_with_its_place() {
    for (declarations, plan, why) in [
        ("var n: int = 0;", "n := 1;", "its type is `int`"),
        ("var r: real = 0;", "r := 1;", "its type is `real`"),
        (
            "var n: 0..99999 = 0;",
            "check n * n > 1;",
            "may not fit in 32 bits",
        ),
        (
            "var n: 0..3 = 0;",
            "check exists k: int :: k * k == n;",
            "too many values",
        ),
        (
            "var n: 0..3 = 0; action a { post n' * n' == 1; }",
            "do a;",
            "only a solver",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "d.gdt",
            format!("agent A {{\n{declarations} behaviour {{ {plan} }} }}"),
        );
        sandbox.gdt(&EXPORT).exits(2).says(why).says("d.gdt:2:");
        assert!(!sandbox.path("m.pml").exists());
    }
}
