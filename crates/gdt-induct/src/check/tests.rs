//! The checker refuses a certificate that is wrong in any one way, and takes its mended twin.

use gdt_core::design::Design;
use gdt_core::logic::{Sort, Term};
use gdt_smt::Solver;

use super::{Certificate, Checker, Goal, Inference};
use crate::formula::{for_all, indicator, is_among};
use crate::system::{Basis, Role, System};

const COUNTER: &str = "param N: nat = 3;
    agent A { var x: int = 0; behaviour { lazy goal g: x >= N iter { x := x + 1; } } }";
const RUNAWAY: &str =
    "agent A { var x: int = 0; behaviour { goal g: x == 1 iter { x := x - 1; } } }";
const TWO_WAITS: &str = "environment { shared a, b: bool = false; }
    agent A { behaviour { await a; } }  agent B { behaviour { await b; } }";
const FAMILY: &str = "param N: nat = 2; environment { shared marked: array[0..N] of bool = false; }
    agent P[id: 0..N] { behaviour { marked[id] := id >= 9; } }";

struct Bench<'d> {
    system: System<'d>,
    solver: Solver,
}

fn load(text: &str) -> Design {
    gdt_oracle::load(text).unwrap()
}

impl<'d> Bench<'d> {
    fn new(design: &'d Design) -> Self {
        Bench {
            system: System::new(design).unwrap(),
            solver: Solver::find(gdt_smt::Options::default()).unwrap(),
        }
    }

    fn value(&self, name: &str) -> Term {
        self.system
            .variables
            .iter()
            .find(|it| it.name == name)
            .unwrap()
            .value
    }

    fn at_least(&mut self, name: &str, least: i64) -> Term {
        let (value, terms) = (self.value(name), self.system.terms());
        let least = terms.int(least);
        terms.le(least, value)
    }

    fn proves(&mut self, goal: Goal, lemmas: &[Term], inferences: &[Inference]) -> bool {
        let certificate = Certificate {
            lemmas: lemmas.into(),
            arguments: vec![(0, inferences.into())],
        };
        Checker::new(&mut self.system, &self.solver).verify(&[goal], &certificate) == [0]
    }

    fn admits(&mut self, lemma: Term) -> bool {
        self.excludes(Term::FALSE, &[lemma])
    }

    fn excludes(&mut self, bad: Term, lemmas: &[Term]) -> bool {
        let statement = String::new();
        self.proves(Goal::Never { statement, bad }, lemmas, &[])
    }

    fn clears(&mut self, suspect: usize, assumed: &[usize], inferences: &[Inference]) -> bool {
        let assumed = assumed.into();
        self.proves(Goal::Cleared { suspect, assumed }, &[], inferences)
    }

    fn ranking(&mut self, rank: Term, floor: i64, gap: i64) -> Inference {
        let [floor, gap] = [floor, gap].map(|it| self.system.terms().int(it));
        Inference::Ranking {
            over: None,
            rank,
            floor,
            gap,
        }
    }

    fn fairness(&self, basis: Basis, region: Term) -> Inference {
        let mut demands = self.system.fairness.demands.iter();
        let demand = demands.position(|it| it.basis == basis).unwrap();
        Inference::Fairness { demand, region }
    }
}

#[test]
fn a_lemma_must_hold_at_the_start_and_after_each_step() {
    let design = load(COUNTER);
    let mut bench = Bench::new(&design);
    let [natural, positive] = [0, 1].map(|least| bench.at_least("A.x", least));
    let small = bench.at_least("A.x", 1000);
    let small = bench.system.terms().not(small);
    assert!(bench.admits(natural));
    assert!(!bench.admits(positive));
    assert!(!bench.admits(small));
    assert!(!bench.admits(Term::FALSE));
}

#[test]
fn a_goal_needs_the_lemmas_that_it_rests_on() {
    let design = load(COUNTER);
    let mut bench = Bench::new(&design);
    let (natural, starting) = (bench.at_least("A.x", 0), bench.system.relation().starting);
    let terms = bench.system.terms();
    let fine = terms.or([natural, starting]);
    let (bad, bad_at_the_start) = (terms.not(fine), terms.not(natural));
    assert!(bench.excludes(bad, &[natural]));
    assert!(!bench.excludes(bad, &[]));
    assert!(!bench.excludes(bad_at_the_start, &[natural]));
}

#[test]
fn a_lemma_may_mention_only_the_state() {
    let design = load(COUNTER);
    let mut bench = Bench::new(&design);
    let (selector, terms) = (bench.system.selector, bench.system.terms());
    // It would read as true of the start, and so rule out every other transition.
    let starts = is_among(terms, selector, [0]);
    let (_, unknown) = terms.fresh(Sort::Bool);
    let harmless = terms.or([starts, unknown]);
    assert!(!bench.admits(starts));
    assert!(!bench.admits(harmless));
}

#[test]
fn a_lemma_must_hold_at_every_size() {
    let design = load(FAMILY);
    let mut bench = Bench::new(&design);
    let (marked, index) = (bench.value("marked"), bench.system.indices[0]);
    let ids = bench.system.processes[0].ids.unwrap();
    let terms = bench.system.terms();
    let at = terms.apply(index, &[]);
    let cell = terms.select(marked, 1, &[at]);
    let [right, wrong] = [9, 10].map(|least| {
        let least = terms.int(least);
        let is_high = terms.le(least, at);
        let clause = terms.implies(cell, is_high);
        for_all(terms, &[(index, ids)], clause)
    });
    assert!(bench.admits(right));
    assert!(!bench.admits(wrong));
}

#[test]
fn a_rank_must_never_rise_and_must_fall_by_a_gap_above_a_floor() {
    let design = load(COUNTER);
    let mut bench = Bench::new(&design);
    let (x, n, terms) = (bench.value("A.x"), bench.value("N"), bench.system.terms());
    let left = terms.sub(n, x);
    let no_round = bench.fairness(Basis::Shows(0), Term::FALSE);
    let mut clears = |rank, floor, gap| {
        let ranking = bench.ranking(rank, floor, gap);
        bench.clears(0, &[], &[ranking, no_round.clone(), no_round.clone()])
    };
    assert!(clears(left, 1, 1));
    assert!(!clears(left, 2, 1));
    assert!(!clears(left, 1, 2));
    assert!(!clears(x, 0, 1));
    assert!(!clears(n, 0, 0));
    assert!(!bench.clears(0, &[], &[no_round]));
    assert!(!bench.clears(0, &[], &[]));
}

#[test]
fn a_rank_that_falls_for_ever_clears_nothing() {
    let design = load(RUNAWAY);
    let mut bench = Bench::new(&design);
    let (x, no_round) = (
        bench.value("A.x"),
        bench.fairness(Basis::Shows(0), Term::FALSE),
    );
    let rising = bench.system.terms().neg(x);
    for rank in [x, rising] {
        let inferences = [bench.ranking(rank, -1000, 1), no_round.clone()];
        assert!(!bench.clears(0, &[], &inferences));
    }
    let inferences = [Inference::Ranking {
        over: None,
        rank: x,
        floor: x,
        gap: bench.system.terms().int(1),
    }];
    assert!(!bench.clears(0, &[], &[&inferences[..], &[no_round]].concat()));
}

#[test]
fn a_wait_cannot_clear_itself() {
    let design = load(TWO_WAITS);
    let mut bench = Bench::new(&design);
    let itself = bench.fairness(Basis::Cleared(0), Term::FALSE);
    let inferences = [itself, bench.fairness(Basis::Shows(0), Term::FALSE)];
    assert!(!bench.clears(0, &[0], &inferences));
    assert!(!bench.clears(0, &[], &inferences));
    assert!(!bench.clears(0, &[1], &inferences));
}

#[test]
fn a_region_must_hold_each_step_that_meets_the_demand_and_never_change() {
    let design =
        load("agent A { var on: bool = false; behaviour { goal g: false iter { on := !on; } } }");
    let mut bench = Bench::new(&design);
    let control = bench.system.find(Some(0), Role::Control(0)).unwrap();
    let (on, control) = (bench.value("A.on"), bench.system.variables[control].value);
    let terms = bench.system.terms();
    let (off, at_first) = (terms.not(on), is_among(terms, control, [0]));
    for region in [Term::FALSE, on, off, at_first] {
        let inferences = [bench.fairness(Basis::Shows(0), region)];
        assert!(!bench.clears(0, &[], &inferences));
    }
    let both = [on, off].map(|region| bench.fairness(Basis::Shows(0), region));
    assert!(!bench.clears(0, &[], &both));
}

#[test]
fn a_rank_that_falls_and_rises_by_turns_clears_nothing() {
    let design =
        load("agent A { var x: 0..1 = 0; behaviour { goal g: false iter { x := 1 - x; } } }");
    let mut bench = Bench::new(&design);
    let x = bench.value("A.x");
    let negated = bench.system.terms().neg(x);
    let [down, up] = [x, negated].map(|rank| bench.ranking(rank, -1, 1));
    let no_round = bench.fairness(Basis::Shows(0), Term::FALSE);
    assert!(!bench.clears(0, &[], &[down, up, no_round]));
}

#[test]
fn a_region_that_each_round_leaves_clears_nothing() {
    let design = load("agent A { behaviour { goal g: false iter { seq_and { skip; skip; } } } }");
    let mut bench = Bench::new(&design);
    let control = bench.system.find(Some(0), Role::Control(0)).unwrap();
    let control = bench.system.variables[control].value;
    for rest in 0..4 {
        let terms = bench.system.terms();
        let here = is_among(terms, control, [rest]);
        let elsewhere = terms.not(here);
        let rank = indicator(terms, elsewhere);
        let inferences = [
            bench.fairness(Basis::Shows(0), elsewhere),
            bench.ranking(rank, 0, 1),
            bench.fairness(Basis::Shows(0), Term::FALSE),
        ];
        assert!(!bench.clears(0, &[], &inferences));
    }
}
