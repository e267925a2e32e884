//! Compiled controllers work out random formulas as big numbers do, on values at the edges.

use std::fmt::Write;

use fastrand::Rng;
use gdt_engine::internal::core::value::{Int, Real};

use crate::support::{Run, Sandbox};
use crate::targets::{C_FLAGS, SANITIZERS};

const FORMULAS: usize = 24;
const CONSTANTS: [&str; 5] = ["0.1", "0.3", "1.0", "7.0", "1e-9"];
/// Two shortest decimals are equally near to this double.
const TIE: f64 = 1.0 / (1 << 25) as f64;
const EDGES: [f64; 10] = [0.0, 0.1, 0.2, 0.3, 1.0, 0.7, 1e23, 5e-324, 1.7e308, TIE];
/// The bits of the magnitudes of `i`, `j` and `k`.
const BITS: [u32; 3] = [62, 40, 15];

const IN_RUST: &str = "
fn main() {
    let params = Parameters::DEFAULT;
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let words = Vec::from_iter(line.split(' '));
        let [a, b, c] = [0, 1, 2].map(|at| words[at].parse().unwrap());
        let [i, j, k] = [3, 4, 5].map(|at| words[at].parse().unwrap());
        let (mut agent, mut env) = (a::Controller::new(params).unwrap(), Environment { a, b, c, i, j, k });
        while agent.step(&mut env).unwrap() == Step::Continue {}
        let own = agent.variables();
        for at in 0..own.less.len() {
            println!(\"{} {} {:e} {}\", own.less[at] as u8, own.same[at] as u8, own.stored[at], own.rest[at]);
        }
    }
}";

const IN_C: &str = r#"
#include <inttypes.h>
#include <stdio.h>
#include "d.h"
int main(void) {
    d_environment_t e;
    while (scanf("%lf %lf %lf %" SCNd64 " %" SCNd64 " %" SCNd64, &e.a, &e.b, &e.c, &e.i, &e.j, &e.k) == 6) {
        const d_parameters_t params = D_PARAMETERS_DEFAULT;
        d_a_controller_t agent;
        d_a_step_t step = {.kind = D_STEP_CONTINUE};
        if (d_a_new(params, &agent)) return 1;
        while (step.kind == D_STEP_CONTINUE) if (d_a_step(&agent, &e, &step)) return 1;
        for (size_t at = 0; at < sizeof agent.own.rest / sizeof(int64_t); at++) {
            printf("%d %d %.17e %" PRId64 "\n", agent.own.less[at], agent.own.same[at], agent.own.stored[at], agent.own.rest[at]);
        }
    }
}
"#;

const IN_PYTHON: &str = "
import sys
from d import Continue, Environment, Parameters, a
for words in map(str.split, sys.stdin):
    env = Environment(*map(float, words[:3]), *map(int, words[3:]))
    agent = a.Controller.new(Parameters())
    while isinstance(agent.step(env), Continue): pass
    own = agent.variables
    for less, same, stored, rest in zip(own.less, own.same, own.stored, own.rest):
        print(int(less), int(same), stored, rest)
";

/// From `-1.5e-3`.
fn decimal(text: &str) -> Real {
    let (digits, power) = text.split_once('e').unwrap_or((text, "0"));
    let decimals = digits.split_once('.').map_or(0, |parts| parts.1.len());
    let power = power.parse::<isize>().unwrap() - decimals as isize;
    let digits = Real::from(digits.replace('.', "").parse::<Int>().unwrap());
    let scale = Real::from(Int::from(10).pow(power.unsigned_abs()));
    if power < 0 {
        digits / scale
    } else {
        digits * scale
    }
}

fn meaning(double: f64) -> Real {
    decimal(&format!("{double:e}"))
}

/// A formula's text, and its value for each input.
type Formula<N> = (String, Vec<N>);

fn zip<N>(a: &[N], b: &[N], apply: impl Fn(&N, &N) -> N) -> Vec<N> {
    a.iter().zip(b).map(|(a, b)| apply(a, b)).collect()
}

fn real(rng: &mut Rng, depth: usize, inputs: &[[f64; 3]]) -> Formula<Real> {
    if depth == 0 {
        let (at, constant) = (rng.usize(..4), CONSTANTS[rng.usize(..CONSTANTS.len())]);
        let value = |input: &[f64; 3]| input.get(at).map_or(decimal(constant), |it| meaning(*it));
        return (
            ["a", "b", "c", constant][at].into(),
            inputs.iter().map(value).collect(),
        );
    }
    let [(p, x), (q, y)] = [depth - 1, rng.usize(..depth)].map(|depth| real(rng, depth, inputs));
    match rng.usize(..5) {
        0 => (format!("({p} + {q})"), zip(&x, &y, |x, y| x + y)),
        1 => (format!("({p} - {q})"), zip(&x, &y, |x, y| x - y)),
        2 => (format!("({p} * -{q})"), zip(&x, &y, |x, y| x * -y)),
        3 => (
            format!("min({p}, {q})"),
            zip(&x, &y, |x, y| x.min(y).clone()),
        ),
        _ => {
            let quotient = |x: &Real, y: &Real| x / (y.clone().max(-y) + Real::from(3));
            (format!("({p} / (abs({q}) + 3.0))"), zip(&x, &y, quotient))
        }
    }
}

/// With a bound on the bits of its magnitude, which stays below 127.
fn integer(rng: &mut Rng, depth: usize, inputs: &[[i64; 3]]) -> (Formula<Int>, u32) {
    if depth == 0 {
        let at = rng.usize(..3);
        let values = inputs.iter().map(|input| input[at].into()).collect();
        return ((["i", "j", "k"][at].into(), values), BITS[at] + 1);
    }
    let [((p, x), m), ((q, y), n)] = [0; 2].map(|_| integer(rng, depth - 1, inputs));
    let quotient = |x: &Int, y: &Int| {
        let size = y.clone().max(-y) + Int::ONE;
        -((x - (x % &size + &size) % &size) / size)
    };
    match rng.usize(..5) {
        0 | 1 if m + n < 120 => ((format!("({p} * {q})"), zip(&x, &y, |x, y| x * y)), m + n),
        2 => (
            (format!("({p} / (-1 - abs({q})))"), zip(&x, &y, quotient)),
            m + 1,
        ),
        3 => (
            (
                format!("max({p}, {q})"),
                zip(&x, &y, |x, y| x.max(y).clone()),
            ),
            m.max(n),
        ),
        _ => (
            (format!("({p} - {q})"), zip(&x, &y, |x, y| x - y)),
            m.max(n) + 1,
        ),
    }
}

/// What a host in Rust, one in C and one in Python each print, given the input.
fn outputs(design: &str, [rust, c, python]: [&str; 3], input: &str) -> [String; 3] {
    let sandbox = Sandbox::new();
    sandbox.write("d.gdt", design);
    sandbox
        .gdt(&["build", "d.gdt", "-o", ".", "--module", "--unproved"])
        .exits(0);
    sandbox.write(
        "main.rs",
        format!("mod d {{ include!(\"d.rs\"); }} use d::*; {rust}"),
    );
    let flags = ["--edition=2024", "--cap-lints=allow", "main.rs"];
    Run::of(sandbox.program("rustc").args(flags)).exits(0);
    let input = sandbox.write("input", input);
    for target in ["c", "python"] {
        let flags = ["--unproved", "--target", target, "-o", target];
        (sandbox.gdt(&[&["build", "d.gdt"], &flags[..]].concat())).exits(0);
    }
    sandbox.write("main.c", c);
    sandbox.write("python/main.py", python);
    let sources = ["-Ic/include", "main.c", "c/src/d.c"];
    Run::of((sandbox.program("gcc").args(C_FLAGS).args(SANITIZERS)).args(sources)).exits(0);
    let hosts: [&[&str]; 3] = [&["./main"], &["./a.out"], &["python3", "python/main.py"]];
    hosts.map(|host| {
        let input = std::fs::File::open(&input).unwrap();
        Run::of(sandbox.program(host[0]).args(&host[1..]).stdin(input))
            .exits(0)
            .stdout
    })
}

/// Each prints whether the run has met an overflow, and `x` after it.
const COUNTER_HOSTS: [&str; 3] = [
    "fn main() {
        for line in std::io::stdin().lines().map(Result::unwrap) {
            let (way, x) = line.split_once(' ').unwrap();
            let initial = a::Initial { way: way.parse().unwrap(), x: x.parse().unwrap() };
            let (mut agent, mut step) = (a::Controller::new(Parameters {}, initial).unwrap(), Ok(Step::Continue));
            while step == Ok(Step::Continue) { step = agent.step(&mut Environment {}); }
            println!(\"{} {}\", step.is_err_and(|it| it.kind() == FaultKind::Overflow) as u8, agent.variables().x);
        }
    }",
    r#"#include <inttypes.h>
    #include <stdio.h>
    #include "d.h"
    int main(void) {
        d_a_initial_t initial;
        while (scanf("%" SCNd64 " %" SCNd64, &initial.way, &initial.x) == 2) {
            d_environment_t env = {0};
            d_a_controller_t agent;
            d_a_step_t step = {.kind = D_STEP_CONTINUE};
            d_fault_t fault = d_a_new((d_parameters_t){0}, initial, &agent);
            while (fault == 0 && step.kind == D_STEP_CONTINUE) { fault = d_a_step(&agent, &env, &step); }
            printf("%d %" PRId64 "\n", fault != 0 && d_fault_kind(fault) == D_FAULT_KIND_OVERFLOW, agent.own.x);
        }
    }
    "#,
    "
import sys
from d import Continue, Environment, Fault, FaultKind, Parameters, a
for words in map(str.split, sys.stdin):
    agent = a.Controller.new(Parameters(), a.Initial(*map(int, words)))
    try:
        while isinstance(agent.step(Environment()), Continue): pass
        print(0, agent.variables.x)
    except Fault as fault:
        print(int(fault.kind == FaultKind.OVERFLOW), agent.variables.x)
",
];

#[test]
fn a_counter_that_would_overflow_stays_as_it_was() {
    let amounts = [0, 1, 5, -1, -5, i64::MAX, -i64::MAX];
    let ways = Vec::from_iter(amounts.into_iter().flat_map(|it| [('+', it), ('-', it)]));
    let arm = |(way, (sign, amount)): (usize, &(char, i64))| {
        format!("way == {way} => x := x {sign} ({amount});")
    };
    let arms = String::from_iter(ways.iter().enumerate().map(arm));
    let design = format!("agent A {{ var way, x: int; behaviour {{ case {{ {arms} }} }} }}");
    let (mut input, mut expected) = (String::new(), String::new());
    for (way, &(sign, amount)) in ways.iter().enumerate() {
        for x in [i64::MIN, 0, i64::MAX]
            .into_iter()
            .flat_map(|edge| (-6..=6).filter_map(move |it| edge.checked_add(it)))
        {
            let next = x.checked_add(if sign == '+' { amount } else { -amount });
            writeln!(input, "{way} {x}").unwrap();
            writeln!(
                expected,
                "{} {}",
                u8::from(next.is_none()),
                next.unwrap_or(x)
            )
            .unwrap();
        }
    }
    for found in outputs(&design, COUNTER_HOSTS, &input) {
        assert_eq!(found, expected);
    }
}

#[test]
fn it_is_exact() {
    let mut rng = Rng::with_seed(1);
    let mut double = || {
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        sign * match rng.usize(..4) {
            0 => f64::from_bits(rng.u64(..f64::MAX.to_bits())),
            1 => rng.f64(),
            _ => EDGES[rng.usize(..EDGES.len())],
        }
    };
    let reals = Vec::from_iter((0..60).map(|_| [double(), double(), double()]));
    let mut edge = |bits: u32| match rng.usize(..3) {
        0 => 1 << bits,
        1 => -(1 << bits),
        _ => rng.i64(-(1 << bits)..1 << bits),
    };
    let integers = Vec::from_iter(reals.iter().map(|_| BITS.map(&mut edge)));

    let (mut plans, mut formulas) = (String::new(), Vec::new());
    for at in 0..FORMULAS {
        let [(f, x), (g, y)] = [2, 1].map(|depth| real(&mut rng, depth, &reals));
        let (h, z) = integer(&mut rng, 3, &integers).0;
        writeln!(
            plans,
            "less[{at}] := {f} < {g}; same[{at}] := {f} + {g} - {g} == {f};"
        )
        .unwrap();
        writeln!(plans, "stored[{at}] := max(min({f}, 1e300), -1e300);").unwrap();
        writeln!(plans, "rest[{at}] := {h} % 1000003;").unwrap();
        formulas.push((format!("{f}, {g}, {h}"), x, y, z));
    }
    let [i, j, k] = BITS.map(|bits| format!("-{0}..{0}", 1_i64 << bits));
    let cells = format!("array[0..{}] of", FORMULAS - 1);
    let design = format!(
        "environment {{ var a, b, c: real; var i: {i}; var j: {j}; var k: {k}; }}
        agent A {{
          var less, same: {cells} bool = false; var stored: {cells} real = 0; var rest: {cells} int = 0;
          behaviour {{ seq_and {{ {plans} check stored[0] != 0.3; }} }}
        }}"
    );
    let line =
        |([a, b, c], [i, j, k]): (&[f64; 3], &[i64; 3])| format!("{a:e} {b:e} {c:e} {i} {j} {k}\n");
    let input = String::from_iter(reals.iter().zip(&integers).map(line));
    let [in_rust, in_c, in_python] = outputs(&design, [IN_RUST, IN_C, IN_PYTHON], &input);
    let numbers =
        |text: &str| Vec::from_iter(text.split_whitespace().map(|it| it.parse::<f64>().unwrap()));
    assert!(numbers(&in_c) == numbers(&in_rust), "C and Rust differ");
    assert!(
        numbers(&in_python) == numbers(&in_rust),
        "Python and Rust differ"
    );

    assert_eq!(in_rust.lines().count(), reals.len() * FORMULAS);
    for (position, answers) in in_rust.lines().enumerate() {
        let (input, (text, x, y, z)) = (position / FORMULAS, &formulas[position % FORMULAS]);
        let case = format!(
            "{text} at {:?}, {:?}: {answers}",
            reals[input], integers[input]
        );
        let (x, modulus) = (&x[input], Int::from(1_000_003));
        let answers = Vec::from_iter(answers.split(' '));
        assert_eq!(
            answers[..2],
            [if *x < y[input] { "1" } else { "0" }, "1"],
            "{case}"
        );
        assert_eq!(
            answers[3],
            ((&z[input] % &modulus + &modulus) % modulus).to_string(),
            "{case}"
        );
        let (stored, x) = (answers[2].parse::<f64>().unwrap(), x.clone());
        let x = x.clamp(decimal("-1e300"), decimal("1e300"));
        // The double beside it may stand for a constant, such as `0.1 / 3.0`.
        let (below, above) = (stored.next_down().next_down(), stored.next_up().next_up());
        assert!(meaning(below) < x && x < meaning(above), "{case}");
        assert_eq!(
            meaning(stored).cmp(&decimal("0.3")),
            x.cmp(&decimal("0.3")),
            "{case}"
        );
    }
}
