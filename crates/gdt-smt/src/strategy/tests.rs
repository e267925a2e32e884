//! Random quantified formulas that brute force has satisfied, put to each way and each trusted
//! release. Every `unsat` is then a false proof.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::FxHashMap;

use super::*;
use crate::dag::Dag;
use crate::encode::Query;
use crate::locate;
use crate::session::{Deadline, Failure, Session, process::Process};

const DEBIAN_Z3: &str = "/usr/bin/z3";
const FORMULAS: u64 = 120;
const WORK_LIMIT: u32 = 30_000;
const BACKSTOP: Duration = Duration::from_secs(1);
/// A bounded integer lies within this distance of zero.
const INTEGER_REACH: i64 = 9;
/// Reals are counted in quarters: two nested quantifiers can halve a unit twice.
const QUARTERS: i64 = 4;

struct Generator {
    terms: Terms,
    random: fastrand::Rng,
    sort: Sort,
    /// Two free constants, and then the variables of the quantifiers that are open.
    variables: Vec<Term>,
    is_nonlinear: bool,
}

impl Generator {
    fn literal(&mut self, value: i64) -> Term {
        match self.sort {
            Sort::Real => self.terms.real(value.into()),
            _ => self.terms.int(value),
        }
    }

    fn variable(&mut self) -> Term {
        let count = self.variables.len();
        self.variables[self.random.usize(..count).max(self.random.usize(..count))]
    }

    fn integer(&mut self, depth: u32) -> Term {
        if depth == 0 || self.random.u8(..4) == 0 {
            let value = self.random.i64(-3..=3);
            return match self.random.u8(..5) {
                0 => self.literal(value),
                _ => self.variable(),
            };
        }
        let [a, b] = [(); 2].map(|()| self.integer(depth - 1));
        let factor = self.random.choice([-3, -2, -1, 2, 3, 4]).unwrap();
        let (mut factor, test) = (self.literal(factor), self.terms.lt(a, b));
        if self.is_nonlinear && self.random.bool() {
            let other = self.literal(-2);
            factor = self.terms.ite(test, factor, other);
        }
        match self.random.u8(..8) {
            0 => self.terms.add(a, b),
            1 => self.terms.sub(a, b),
            2 if self.is_nonlinear => self.terms.mul(a, b),
            2 => self.terms.mul(factor, a),
            3 | 4 => self.terms.rem(a, factor),
            5 | 6 => self.terms.div(a, factor),
            _ => self.terms.ite(test, b, factor),
        }
    }

    /// A variable plus a whole number, so that a grid holds a point of each case.
    fn real(&mut self) -> Term {
        let (variable, value) = (self.variable(), self.random.i64(-1..=1));
        let literal = self.literal(value);
        match self.random.u8(..6) {
            0 => literal,
            1 => self.terms.add(variable, literal),
            2 | 3 => (self.terms).add(variable, self.variables[self.random.usize(..2)]),
            _ => variable,
        }
    }

    fn formula(&mut self, depth: u32) -> Term {
        let open = self.variables.len() - 2;
        let formula = if open == 0 || open == 1 && self.random.u8(..3) == 0 {
            self.quantified(depth)
        } else if depth == 0 || self.random.u8(..3) == 0 {
            let sides = [(); 2].map(|()| match self.sort {
                Sort::Real => self.real(),
                _ => self.integer(2),
            });
            let op = self.random.choice([Op::Eq, Op::Eq, Op::Le]).unwrap();
            self.terms.make(op, &sides)
        } else {
            let sides = [(); 2].map(|()| self.formula(depth - 1));
            let op = self.random.choice([Op::And, Op::Or, Op::Eq]).unwrap();
            self.terms.make(op, &sides)
        };
        match self.random.bool() {
            true => self.terms.not(formula),
            false => formula,
        }
    }

    fn quantified(&mut self, depth: u32) -> Term {
        let (bound, variable) = self.terms.fresh(self.sort);
        self.variables.push(variable);
        let mut cases = vec![self.formula(depth)];
        self.variables.pop();
        if self.sort == Sort::Int {
            let ends = [self.random.i64(-6..=0), self.random.i64(1..=7)];
            let [low, mut high] = ends.map(|end| self.literal(end));
            if self.random.bool() {
                high = self.terms.add(self.variables[0], high);
            }
            cases.extend([self.terms.lt(variable, low), self.terms.lt(high, variable)]);
        }
        let body = self.terms.or(cases);
        self.terms.forall(bound, body)
    }
}

/// Truth is 1. `depth` counts the quantifiers around the term.
fn evaluate(terms: &Terms, term: Term, values: &mut FxHashMap<Symbol, i64>, depth: u32) -> i64 {
    let operands = terms.operands(term);
    let mut at = |position: usize| evaluate(terms, operands[position], values, depth);
    match terms.op(term) {
        Op::Bool(value) => i64::from(*value),
        Op::Int(value) => i64::try_from(value).unwrap(),
        Op::Real(value) => QUARTERS * i64::try_from(value.numerator()).unwrap(),
        Op::Apply(symbol) => values[symbol],
        Op::Not => 1 - at(0),
        Op::And => i64::from((0..operands.len()).all(|position| at(position) == 1)),
        Op::Or => i64::from((0..operands.len()).any(|position| at(position) == 1)),
        Op::Ite => [at(2), at(1)][at(0) as usize],
        Op::Eq => i64::from(at(0) == at(1)),
        Op::Le => i64::from(at(0) <= at(1)),
        Op::Lt => i64::from(at(0) < at(1)),
        Op::Add => at(0) + at(1),
        Op::Sub => at(0) - at(1),
        Op::Mul => at(0) * at(1),
        Op::Div => at(0).div_euclid(at(1)),
        Op::Mod => at(0).rem_euclid(at(1)),
        &Op::Forall(bound) => {
            let (reach, step) = match (terms.signature(bound).sort, depth) {
                (Sort::Real, 0) => (12 * QUARTERS, 2),
                (Sort::Real, _) => (18 * QUARTERS, 1),
                _ => (INTEGER_REACH, 1),
            };
            i64::from((-reach..=reach).step_by(step).all(|value| {
                values.insert(bound, value);
                evaluate(terms, operands[0], values, depth + 1) == 1
            }))
        }
        other => unreachable!("the generator makes no {other:?}"),
    }
}

/// A query that is true at some point, and its features.
fn satisfiable_query(seed: u64) -> (String, Features) {
    let sort = if seed.is_multiple_of(3) {
        Sort::Real
    } else {
        Sort::Int
    };
    let mut generator = Generator {
        terms: Terms::default(),
        random: fastrand::Rng::with_seed(seed),
        sort,
        variables: Vec::new(),
        is_nonlinear: seed % 6 == 1,
    };
    let (mut facts, mut point) = (Vec::new(), FxHashMap::default());
    let (cells, is_cell) = (generator.terms.declare(sort, 1), seed.is_multiple_of(4));
    for _ in 0..2 {
        let (symbol, mut variable) = generator.terms.fresh(sort);
        let (value, slack) = (generator.random.i64(-2..=2), generator.random.i64(0..=1));
        let value = value
            * if sort == Sort::Real {
                value.abs() % 2
            } else {
                1
            };
        let scaled = value * if sort == Sort::Real { QUARTERS } else { 1 };
        point.insert(symbol, scaled);
        if is_cell && generator.variables.is_empty() {
            let (_, index) = generator.terms.fresh(Sort::Int);
            variable = generator.terms.apply(cells, &[index]);
            point.insert(cells, scaled);
        }
        let [low, high] = [value - slack, value + slack].map(|end| generator.literal(end));
        let terms = &mut generator.terms;
        facts.extend([terms.le(low, variable), terms.le(variable, high)]);
        generator.variables.push(variable);
    }
    let formula = generator.formula(2);
    let terms = &mut generator.terms;
    facts.push(match evaluate(terms, formula, &mut point, 0) {
        1 => formula,
        _ => terms.not(formula),
    });
    let dag = Dag::new(terms, &facts);
    (Query::new(&dag).text, Features::of(&dag))
}

/// The pinned Z3 and Debian's.
fn trusted_releases() -> [(PathBuf, Release); 2] {
    let found = [
        locate::find(None).unwrap(),
        locate::identify(Path::new(DEBIAN_Z3), None).unwrap(),
    ];
    found.map(|found| (found.path, Release::of(&found.version)))
}

struct Asker<'a> {
    path: &'a Path,
    process: Option<Process>,
}

impl Asker<'_> {
    fn ask(&mut self, query: &str, way: Strategy) -> String {
        let start = || Process::start(self.path, &["-in", "-smt2"]).unwrap();
        let mut process = self.process.take().unwrap_or_else(start);
        let scope = if way.incremental { "(push 1)" } else { "" };
        let limit = format!("(set-option :rlimit {WORK_LIMIT})");
        let commands = ["(reset)", OPTIONS, &limit, scope, query, way.command];
        match process.exchange(
            &commands,
            Deadline::after(BACKSTOP, &AtomicBool::new(false)),
        ) {
            Ok(answer) => {
                self.process = Some(process);
                answer.trim().to_owned()
            }
            Err(Failure::Timeout | Failure::Stopped(_)) => "unknown".into(),
            Err(failure) => panic!("{failure}"),
        }
    }
}

fn seeds() -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("GDT_SEED", 0);
    first..first + FORMULAS * setting("GDT_SCALE", 1)
}

#[test]
fn no_way_refutes_a_satisfiable_formula() {
    for (path, release) in &trusted_releases() {
        let process = None;
        let (mut asker, mut satisfied) = (Asker { path, process }, FxHashMap::default());
        for seed in seeds() {
            let (query, features) = satisfiable_query(seed);
            let later = fallbacks(features, *release, BACKSTOP);
            for way in [FIRST].into_iter().chain(later) {
                let (answer, command) = (asker.ask(&query, way), way.command);
                assert_ne!(
                    answer, "unsat",
                    "{release:?}, seed {seed}:\n{query}\n{command}"
                );
                *satisfied.entry((command, way.incremental)).or_insert(0) +=
                    u64::from(answer == "sat");
            }
        }
        // A way that answers nothing would pass unearned.
        satisfied.remove(&(NLSAT, false));
        let answers = satisfied.values().all(|&count| count > FORMULAS / 2);
        assert!(answers, "{release:?}: {satisfied:?}");
    }
}

#[test]
fn the_formulas_catch_the_tactic_qe() {
    let way = Strategy {
        incremental: false,
        command: "(check-sat-using (then simplify qe smt))",
        ..FIRST
    };
    let [(path, _), _] = &trusted_releases();
    let process = None;
    let mut asker = Asker { path, process };
    assert!((0..FORMULAS).any(|seed| asker.ask(&satisfiable_query(seed).0, way) == "unsat"));
}

#[test]
fn an_untested_release_eliminates_no_quantifier() {
    let features = Features {
        quantifiers: true,
        ..Features::default()
    };
    for version in ["Z3 4.12.2", "Z3 5.5.1", "Z3 6.0.0"] {
        let ways = fallbacks(features, Release::of(version), BACKSTOP);
        let commands = Vec::from_iter(ways.iter().map(|way| way.command));
        assert_eq!(commands, [EXPAND, INSTANTIATE]);
    }
}
