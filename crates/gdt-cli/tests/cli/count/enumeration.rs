//! Random small trees, against a plain enumeration of their runs.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::Value;

use super::{assert_near, count, gdt};

const ROUNDS: usize = 2;
const MOST_RUNS: usize = 1500;

#[derive(Clone)]
enum Plan {
    /// Its name, and its chance of failure.
    Action(String, f64),
    Check(String),
    /// The keyword of a group, `case`, `par`, `iter`, `twice` or `for`.
    Operator(&'static str, Vec<Plan>),
}

type Steps = Vec<(String, bool)>;

#[derive(Clone)]
struct Way {
    steps: Steps,
    succeeded: bool,
    chance: f64,
}

fn nothing(succeeded: bool) -> Vec<Way> {
    let (steps, chance) = (Vec::new(), 1.0);
    vec![Way {
        steps,
        succeeded,
        chance,
    }]
}

/// `None` as soon as there are too many.
type Runs = Option<Vec<Way>>;

fn then(first: Runs, next: impl Fn(bool) -> Runs) -> Runs {
    let (mut all, later) = (Vec::new(), [next(false)?, next(true)?]);
    for way in first? {
        all.extend(later[usize::from(way.succeeded)].iter().map(|rest| Way {
            steps: [&way.steps[..], &rest.steps].concat(),
            succeeded: rest.succeeded,
            chance: way.chance * rest.chance,
        }));
        (all.len() <= MOST_RUNS).then_some(())?;
    }
    Some(all)
}

fn any_of(options: Vec<Runs>) -> Runs {
    let (share, mut all) = (options.len() as f64, Vec::new());
    for option in options {
        all.extend(option?);
    }
    all.iter_mut().for_each(|way| way.chance /= share);
    (all.len() <= MOST_RUNS).then_some(all)
}

fn group(all: bool, ordered: bool, children: &[Plan]) -> Runs {
    if children.is_empty() {
        return Some(nothing(all));
    }
    let first = |position| {
        let mut rest = children.to_vec();
        then(runs(&rest.remove(position)), |ended| match ended == all {
            true => group(all, ordered, &rest),
            false => Some(nothing(ended)),
        })
    };
    any_of(
        (0..if ordered { 1 } else { children.len() })
            .map(first)
            .collect(),
    )
}

fn interleave(left: &[(String, bool)], right: &[(String, bool)]) -> Vec<Steps> {
    if left.is_empty() || right.is_empty() {
        return vec![[left, right].concat()];
    }
    let starting = |one: &[(String, bool)], other| {
        let rests = interleave(&one[1..], other).into_iter();
        Vec::from_iter(rests.map(|rest| [&one[..1], &rest].concat()))
    };
    [starting(left, right), starting(right, left)].concat()
}

fn beside(left: Runs, right: &Plan) -> Runs {
    let (mut all, right) = (Vec::new(), runs(right)?);
    for (a, b) in left?.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
        (a.steps.len() + b.steps.len() <= 10 && all.len() <= MOST_RUNS).then_some(())?;
        let orders = interleave(&a.steps, &b.steps);
        let chance = a.chance * b.chance / orders.len() as f64;
        all.extend(orders.into_iter().map(|steps| Way {
            steps,
            succeeded: a.succeeded && b.succeeded,
            chance,
        }));
    }
    Some(all)
}

/// A round of a loop, or a run of a passed plan, is a place of its own.
fn copy(plan: &Plan, number: usize) -> Plan {
    match plan {
        Plan::Action(name, failure) => Plan::Action(format!("{name}#{number}"), *failure),
        Plan::Check(name) => Plan::Check(format!("{name}#{number}")),
        Plan::Operator(keyword, children) => Plan::Operator(
            keyword,
            children.iter().map(|child| copy(child, number)).collect(),
        ),
    }
}

fn iterate(body: &Plan, left: usize) -> Runs {
    then(runs(&copy(body, left)), |ended| match (ended, left) {
        (_, 1) => Some(nothing(ended)),
        (true, _) => any_of(vec![Some(nothing(true)), iterate(body, left - 1)]),
        (false, _) => iterate(body, left - 1),
    })
}

fn runs(plan: &Plan) -> Runs {
    let leaf = |name: &String, failure: f64| {
        let outcomes = [(true, 1.0 - failure), (false, failure)].into_iter();
        let ways = outcomes
            .filter(|way| way.1 > 0.0)
            .map(|(succeeded, chance)| Way {
                steps: vec![(name.clone(), succeeded)],
                succeeded,
                chance,
            });
        Some(ways.collect())
    };
    match plan {
        Plan::Action(name, failure) => leaf(name, *failure),
        Plan::Check(name) => leaf(name, 0.5),
        Plan::Operator(keyword, children) => match *keyword {
            "case" => any_of(children.iter().map(runs).collect()),
            "par" => children.iter().fold(Some(nothing(true)), beside),
            "iter" => iterate(&children[0], ROUNDS),
            "twice" => group(true, true, &[1, 2].map(|n| copy(&children[0], n))),
            "for" => group(true, true, &[1, 2, 3].map(|n| copy(&children[0], n))),
            _ => group(
                keyword.ends_with("and"),
                keyword.starts_with("seq"),
                children,
            ),
        },
    }
}

struct Writer {
    random: Rng,
    operators: &'static [&'static str],
    has_checks: bool,
    names: usize,
    declarations: String,
}

impl Writer {
    fn plan(&mut self, depth: usize, in_tree: bool) -> (Plan, String) {
        self.names += 1;
        let n = self.names;
        if depth == 0 || self.random.u8(..5) == 0 {
            return self.leaf(n);
        }
        let allowed = self
            .operators
            .iter()
            .filter(|&&word| !(in_tree && word == "par"));
        let keyword = *self.random.choice(Vec::from_iter(allowed)).unwrap();
        let width = match keyword {
            "iter" | "twice" | "for" => 1,
            _ => self.random.usize(2..=4 - usize::from(depth > 1)),
        };
        let children = (0..width).map(|_| self.plan(depth - 1, in_tree || keyword == "twice"));
        let (children, texts): (Vec<_>, Vec<_>) = children.unzip();
        let text = match (keyword, texts.join(" ")) {
            ("case", _) => format!("case {{ true => {} }}", texts.join(" true => ")),
            ("iter", body) => format!("goal g{n}: true iter {{ {body} }}"),
            ("twice", body) => format!("use twice({{ {body} }});"),
            ("for", body) => format!("for i{n} in 1..3 {{ {body} }}"),
            (_, body) => format!("{keyword} {{ {body} }}"),
        };
        (Plan::Operator(keyword, children), text)
    }

    fn leaf(&mut self, n: usize) -> (Plan, String) {
        if self.has_checks && self.random.u8(..6) == 0 {
            self.declarations += &format!("var v{n}: bool; ");
            return (Plan::Check(format!("check v{n}")), format!("check v{n};"));
        }
        let failure = f64::from(self.random.u8(..4)) / 8.0;
        let clauses = match failure > 0.0 {
            true => format!("gpf true; fails with probability {failure};"),
            false => "post true;".into(),
        };
        self.declarations += &format!("action a{n} {{ {clauses} }} ");
        (Plan::Action(format!("a{n}"), failure), format!("do a{n};"))
    }
}

/// Designs, each with its runs.
fn samples(
    operators: &'static [&'static str],
    has_checks: bool,
) -> impl Iterator<Item = (String, Vec<Way>)> {
    (0..).filter_map(move |seed| {
        let mut writer = Writer {
            random: Rng::with_seed(seed),
            operators,
            has_checks,
            names: 0,
            declarations: String::new(),
        };
        let (plan, root) = writer.plan(2 + seed as usize % 2, false);
        let design = format!(
            "tree twice(plan job) {{ seq_and {{ use job; use job; }} }}
             agent A {{ {} behaviour {{ {root} }} }}",
            writer.declarations
        );
        Some((design, runs(&plan).filter(|runs| runs.len() > 3)?))
    })
}

fn failed_actions(steps: &Steps) -> usize {
    let failed = |step: &&(String, bool)| !step.1 && step.0.starts_with('a');
    steps.iter().filter(failed).count()
}

fn traces(found: &Value) -> Vec<(Steps, bool)> {
    let step = |step: &Value| {
        (
            step["action"].as_str().unwrap().into(),
            step["succeeded"] == true,
        )
    };
    let traces = found["goals"][0]["traces"].as_array().unwrap().iter();
    let trace = |trace: &Value| {
        let steps = trace["steps"].as_array().unwrap().iter().map(step);
        (steps.collect(), trace["succeeded"] == true)
    };
    traces.map(trace).collect()
}

/// Compares the counts for each number of failures, and gives the distinct sequences as listed.
fn compare(found: &Value, runs: &[Way], most: usize, subject: &str) -> Vec<(Steps, bool)> {
    let kept = runs.iter().filter(|way| failed_actions(&way.steps) <= most);
    let distinct = BTreeSet::from_iter(kept.map(|way| (way.steps.clone(), way.succeeded)));
    let mut expected = BTreeMap::new();
    for (steps, succeeded) in &distinct {
        *expected
            .entry((failed_actions(steps), *succeeded))
            .or_insert(0) += 1;
    }
    let mut counted = BTreeMap::new();
    for (failed, row) in found["by_failures"].as_array().unwrap().iter().enumerate() {
        for (succeeded, count) in [true, false].into_iter().zip(super::totals(row)) {
            counted.insert((failed, succeeded), count.parse().unwrap());
        }
    }
    counted.retain(|_, count| *count > 0);
    assert_eq!(counted, expected, "{subject}");
    let mut listed = Vec::from_iter(distinct);
    for (name, _) in listed.iter_mut().flat_map(|way| &mut way.0) {
        name.truncate(name.find('#').unwrap_or(name.len()));
    }
    listed.sort();
    listed
}

fn compare_shapes(operators: &'static [&'static str], designs: usize) {
    for (position, (design, runs)) in samples(operators, true).take(designs).enumerate() {
        let flags = format!("--rounds {ROUNDS} --by-failures");
        let found = count(&design, &format!("{flags} --list=100000"));
        let distinct = compare(&found, &runs, usize::MAX, &design);
        let mut listed = traces(&found);
        listed.sort();
        assert_eq!(listed, distinct, "{design}");
        let failing = runs.iter().filter(|way| !way.succeeded);
        assert_near(&found["p_fail"], failing.map(|way| way.chance).sum());

        let most = position % 4;
        let found = count(&design, &format!("{flags} --max-failures {most} --list=7"));
        let distinct = compare(&found, &runs, most, &design);
        let mut fewest = Vec::from_iter(distinct.iter().map(|way| failed_actions(&way.0)));
        fewest.sort_unstable();
        fewest.truncate(7);
        let listed = traces(&found);
        assert!(listed.iter().all(|way| distinct.contains(way)), "{design}");
        assert!(
            listed.iter().map(|way| failed_actions(&way.0)).eq(fewest),
            "{design}"
        );
    }
}

#[test]
fn counts_listings_and_chances_are_those_of_an_enumeration() {
    compare_shapes(
        &[
            "seq_and", "seq_or", "and", "or", "case", "iter", "twice", "for",
        ],
        120,
    );
}

#[test]
fn so_are_those_of_the_interleavings_of_par() {
    compare_shapes(&["par", "par", "seq_and", "or", "case", "iter"], 40);
}

#[test]
fn with_no_state_every_behaviour_is_feasible() {
    let operators = &[
        "seq_and", "seq_or", "and", "or", "case", "twice", "for", "par",
    ];
    for (design, runs) in samples(operators, false).take(60) {
        let found = count(&design, "--feasible --by-failures --list=100000");
        let distinct = compare(&found, &runs, usize::MAX, &design);
        assert_eq!(
            BTreeSet::from_iter(traces(&found)),
            BTreeSet::from_iter(distinct),
            "{design}"
        );
        compare(
            &count(&design, "--feasible --max-failures 1"),
            &runs,
            1,
            &design,
        );
    }
}

#[test]
fn small_uniform_trees_are_counted_as_an_enumeration_does() {
    fn goal([j, k, l, d]: [usize; 4], operator: &'static str, path: &str) -> Plan {
        let plan = |choice| {
            let mut body = Vec::new();
            for part in 0..=if d > 1 { k } else { 0 } {
                let path = format!("{path}.{choice}.{part}");
                body.extend((part > 0).then(|| goal([j, k, l, d - 1], operator, &path)));
                body.extend((0..l).map(|n| Plan::Action(format!("a{path}/{n}"), 0.5)));
            }
            Plan::Operator("seq_and", body)
        };
        Plan::Operator(operator, (0..j).map(plan).collect())
    }
    let mut compared = 0;
    for code in 0..81 {
        let [j, k, l, d] = [code % 3 + 1, code / 3 % 3, code / 9 % 3 + 1, code / 27 + 1];
        for (operator, flag) in [("or", ""), ("case", "--no-handling")] {
            if let Some(runs) = runs(&goal([j, k, l, d], operator, "")) {
                let line = format!("count --uniform {j},{k},{l},{d} {flag} --by-failures");
                let found = gdt(&format!("{line} --format=json")).exits(0).json();
                compare(&found, &runs, usize::MAX, &line);
                compared += 1;
            }
        }
    }
    assert!(compared > 100, "{compared}");
}
