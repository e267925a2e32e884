//! Queries against the real Z3, on every back end that is built in.

use std::time::Duration;

use gdt_core::logic::{Sort, Symbol, Term, Terms};
use gdt_core::value::{Real, Value};
use gdt_smt::{Answer, Backend, Effort, Found, Model, Options, Solver, script};

const BACKENDS: &[Backend] = &[
    Backend::Process,
    #[cfg(feature = "z3-crate")]
    Backend::InProcess,
];

fn solvers_with_timeout(timeout: Duration) -> impl Iterator<Item = Solver> {
    BACKENDS.iter().map(move |&backend| {
        let options = Options {
            backend,
            timeout,
            ..Options::default()
        };
        Solver::find(options).unwrap()
    })
}

fn solvers() -> impl Iterator<Item = Solver> {
    solvers_with_timeout(Duration::from_secs(60))
}

fn model(solver: &Solver, terms: &Terms, facts: &[Term]) -> Model {
    match solver.model(terms, facts, Effort::Full) {
        Found::Model(model) => model,
        other => panic!("{other:?} for\n{}", script(terms, facts, &|_| None)),
    }
}

fn int(value: i64) -> Option<Value> {
    Some(Value::Int(value.into()))
}

fn equals(terms: &mut Terms, term: Term, value: i64) -> Term {
    let value = terms.int(value);
    terms.eq(term, value)
}

fn for_range(terms: &mut Terms, bound: Symbol, [low, high]: [Term; 2], body: Term) -> Term {
    let x = terms.apply(bound, &[]);
    let cases = [terms.lt(x, low), terms.lt(high, x), body];
    let guarded = terms.or(cases);
    terms.forall(bound, guarded)
}

/// No positive cubes add up to a cube, which no solver can show.
fn fermat(terms: &mut Terms) -> Vec<Term> {
    let zero = terms.int(0);
    let sides = [(); 3].map(|()| terms.fresh(Sort::Int).1);
    let [a, b, c] = sides.map(|side| {
        let square = terms.mul(side, side);
        terms.mul(square, side)
    });
    let sum = terms.add(a, b);
    let mut facts = sides.map(|side| terms.lt(zero, side)).to_vec();
    facts.push(terms.eq(sum, c));
    facts
}

#[test]
fn a_model_gives_negative_rational_and_missing_values() {
    let mut terms = Terms::default();
    let (x, r) = (terms.fresh(Sort::Int).1, terms.fresh(Sort::Real).1);
    let third = Real::from_parts((-1).into(), 3u8.into());
    let literal = terms.real(third.clone());
    let facts = [equals(&mut terms, x, -7), terms.eq(r, literal)];
    for solver in solvers() {
        let model = model(&solver, &terms, &facts);
        let (later, two) = (terms.fresh(Sort::Int).1, terms.int(2));
        let (sum, quotient, rest) = (terms.add(x, later), terms.div(x, two), terms.rem(x, two));
        let values = [sum, quotient, rest, r].map(|term| model.eval(&terms, term));
        let real = Some(Value::Real(third.clone()));
        assert_eq!(values, [int(-7), int(-4), int(1), real]);
    }
}

#[test]
fn division_by_zero_has_the_models_value() {
    let mut terms = Terms::default();
    let [x, y] = [(); 2].map(|()| terms.fresh(Sort::Int).1);
    let (quotient, rest) = (terms.div(x, y), terms.rem(x, y));
    let facts = [(y, 0), (quotient, 7), (rest, -3)].map(|(t, n)| equals(&mut terms, t, n));
    for solver in solvers() {
        let model = model(&solver, &terms, &facts);
        let values = [quotient, rest].map(|term| model.eval(&terms, term));
        assert_eq!(values, [int(7), int(-3)]);
    }
}

#[test]
fn a_range_too_long_to_enumerate_is_confirmed_by_a_second_query() {
    let mut terms = Terms::default();
    let (cells, (bound, i)) = (terms.declare(Sort::Int, 1), terms.fresh(Sort::Int));
    let range = [terms.int(0), terms.int(1_000_000_000)];
    let [cell, before, inside] =
        [i, terms.int(-1), terms.int(99)].map(|at| terms.apply(cells, &[at]));
    let five = equals(&mut terms, cell, 5);
    let all = for_range(&mut terms, bound, range, five);
    let facts = [all, equals(&mut terms, before, 2)];
    for solver in solvers() {
        let model = model(&solver, &terms, &facts);
        let values = [before, inside, all].map(|term| model.eval(&terms, term));
        assert_eq!(values, [int(2), int(5), Some(Value::Bool(true))]);
    }
}

#[test]
fn an_irrational_model_is_confirmed_but_not_evaluated() {
    let mut terms = Terms::default();
    let r = terms.fresh(Sort::Real).1;
    let (square, two) = (terms.mul(r, r), terms.real(2.into()));
    let fact = terms.eq(square, two);
    for solver in solvers() {
        let model = model(&solver, &terms, &[fact]);
        assert_eq!(model.eval(&terms, r), None);
        assert_eq!(model.eval(&terms, fact), Some(Value::Bool(true)));
    }
}

#[test]
fn alternating_quantifiers_are_decided() {
    let mut terms = Terms::default();
    let [(x_symbol, x), (y_symbol, y)] = [(); 2].map(|()| terms.fresh(Sort::Int));
    let (three, five) = (terms.int(3), terms.int(5));
    let (threes, fives) = (terms.mul(three, x), terms.mul(five, y));
    let (sum, n) = (terms.add(threes, fives), terms.fresh(Sort::Int).1);
    let reached = terms.eq(sum, n);
    let inner = terms.exists(y_symbol, reached);
    let reachable = terms.exists(x_symbol, inner);
    let fact = terms.not(reachable);
    for solver in solvers() {
        let checked = solver.check(&terms, &[fact], Effort::Full);
        assert_eq!(checked.answer, Answer::Unsat);
    }
}

#[test]
fn a_quantifier_beside_an_array_is_eliminated() {
    let mut terms = Terms::default();
    let (cells, (bound, x)) = (terms.declare(Sort::Int, 1), terms.fresh(Sort::Int));
    let (at, one, two) = (terms.fresh(Sort::Int).1, terms.int(1), terms.int(2));
    let (cell, even) = (terms.apply(cells, &[at]), terms.mul(two, x));
    let [not_even, not_odd] = [even, terms.add(even, one)].map(|number| {
        let equal = terms.eq(cell, number);
        let differs = terms.not(equal);
        terms.forall(bound, differs)
    });
    let parity = terms.rem(cell, two);
    for solver in solvers() {
        let checked = solver.check(&terms, &[not_even, not_odd], Effort::Full);
        assert_eq!(checked.answer, Answer::Unsat);
        let model = model(&solver, &terms, &[not_even]);
        assert_eq!(model.eval(&terms, parity), int(1));
    }
}

#[test]
fn a_hard_query_is_unknown_and_the_next_is_answered() {
    let mut terms = Terms::default();
    let facts = fermat(&mut terms);
    for solver in solvers_with_timeout(Duration::from_secs(2)) {
        for effort in [Effort::Quick, Effort::Full] {
            let answer = solver.check(&terms, &facts, effort).answer;
            assert!(matches!(answer, Answer::Unknown(_)), "{answer:?}");
        }
        let checked = solver.check(&terms, &facts[..3], Effort::Full);
        assert_eq!(checked.answer, Answer::Sat);
    }
}

#[test]
fn cancelling_ends_a_running_query() {
    let mut terms = Terms::default();
    let facts = fermat(&mut terms);
    for solver in solvers_with_timeout(Duration::MAX) {
        let answer = std::thread::scope(|scope| {
            let running = scope.spawn(|| solver.check(&terms, &facts, Effort::Full));
            std::thread::sleep(Duration::from_millis(200));
            solver.cancel();
            running.join().unwrap().answer
        });
        assert_eq!(answer, Answer::Unknown("the query was cancelled".into()));
    }
}

#[test]
fn sharing_under_a_quantifier_keeps_the_text_linear() {
    let mut terms = Terms::default();
    let (outer, x) = terms.fresh(Sort::Int);
    let flags = terms.declare(Sort::Bool, 2);
    let mut body = terms.apply(flags, &[x, x]);
    for _ in 0..60 {
        let both = [(); 2].map(|()| {
            let (inner, y) = terms.fresh(Sort::Int);
            let flag = terms.apply(flags, &[x, y]);
            let same = terms.eq(flag, body);
            terms.forall(inner, same)
        });
        body = terms.and(both);
    }
    let fact = terms.forall(outer, body);
    assert!(script(&terms, &[fact], &|_| None).len() < 10_000);
}

#[test]
fn a_script_keeps_any_name_apart_and_harmless() {
    let names = [
        "x@0",
        "x@0",
        "and",
        "größe'",
        "a|) (assert false) \\",
        "$1",
        "",
    ];
    let mut terms = Terms::default();
    let facts = names.map(|_| terms.fresh(Sort::Bool).1);
    let text = script(&terms, &facts, &|symbol| Some(names[symbol.index()].into()));
    let asserted = Vec::from_iter(
        text.lines()
            .filter_map(|line| line.strip_prefix("(assert ")),
    );
    let expected = [
        "x@0)",
        "x@0!2)",
        "and!)",
        "|gru00f6u00dfe'|)",
        "|a_) (assert false) _!|)",
        "__1!)",
        "_!)",
    ];
    assert_eq!(asserted, expected);
    assert!(text.ends_with("(check-sat)\n"));
}

/// Random formulas that reuse subterms and quantified symbols, so that names get shadowed.
struct Generator {
    terms: Terms,
    random: fastrand::Rng,
    bound: [Symbol; 2],
    cells: Symbol,
    numbers: Vec<Term>,
    formulas: Vec<Term>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut terms = Terms::default();
        let unknowns = [(); 4].map(|()| terms.fresh(Sort::Int));
        let mut numbers = unknowns.map(|(_, term)| term).to_vec();
        numbers.extend([terms.int(-2), terms.int(3)]);
        Generator {
            cells: terms.declare(Sort::Int, 1),
            formulas: vec![terms.fresh(Sort::Bool).1],
            terms,
            random: fastrand::Rng::with_seed(seed),
            bound: [unknowns[0].0, unknowns[1].0],
            numbers,
        }
    }

    fn grow(&mut self) {
        let [a, b] = [(); 2].map(|()| *self.random.choice(&self.numbers).unwrap());
        let recent = &self.formulas[self.formulas.len().saturating_sub(3)..];
        let [p, q] = [(); 2].map(|()| *self.random.choice(recent).unwrap());
        let (terms, [low, high]) = (&mut self.terms, [self.numbers[4], self.numbers[5]]);
        let term = match self.random.u8(..14) {
            0 => terms.sub(a, b),
            1 => terms.div(a, low),
            2 => terms.rem(a, low),
            3 => terms.ite(p, a, b),
            4 => terms.apply(self.cells, &[a]),
            5 => terms.le(a, b),
            6 => terms.lt(a, b),
            7 => terms.eq(a, b),
            8 => terms.not(p),
            9 => terms.or([p, q]),
            10 => terms.and([p, q]),
            11 => terms.eq(p, q),
            _ => for_range(terms, self.bound[self.random.usize(..2)], [low, high], p),
        };
        match terms.sort(term) {
            Sort::Bool if !terms.is_literal(term) => self.formulas.push(term),
            Sort::Int => self.numbers.push(term),
            _ => {}
        }
    }
}

#[test]
fn solver_and_evaluator_agree_on_random_formulas() {
    for solver in solvers() {
        let mut models = 0;
        for seed in 0..150 {
            let mut generator = Generator::new(seed);
            (0..30).for_each(|_| generator.grow());
            let formula = *generator.formulas.last().unwrap();
            let terms = &mut generator.terms;
            for fact in [formula, terms.not(formula)] {
                match solver.model(terms, &[fact], Effort::Full) {
                    Found::Model(model) => {
                        assert_eq!(model.eval(terms, fact), Some(Value::Bool(true)));
                        models += 1;
                    }
                    Found::Unsat => {
                        let default = Model::default().eval(terms, fact);
                        assert_eq!(default, Some(Value::Bool(false)), "seed {seed}");
                    }
                    Found::Unknown(reason) => panic!("seed {seed}: {reason}"),
                }
            }
        }
        assert!(models > 200, "{models}");
    }
}
