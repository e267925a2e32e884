//! The search and the solver, against trying every value, on random formulas.

use std::collections::BTreeSet;

use fastrand::Rng;
use gdt_core::source::Span;

use super::code::At;
use super::search::Aim;
use super::*;

const TYPED: Domain = Domain::range(-2, 3);
/// Slots 0 to 2 are the unknowns, and an array too. Each level of nesting has one for scratch.
const DOMAINS: [Domain; 8] = [Domain::INT; 8];

fn number(random: &mut Rng, depth: u32, bound: &[Slot]) -> Code {
    let (left, right) = match depth {
        0 if random.bool() => return Code::Const(random.i64(-3..=4)),
        0 => return Code::Slot(bound[random.usize(..bound.len())]),
        _ => (
            number(random, depth - 1, bound),
            number(random, depth - 1, bound),
        ),
    };
    let at = At(Span::default());
    match random.usize(..20) {
        0 => Code::choice(formula(random, depth - 1, bound), left, right),
        1 => Code::Within(Box::new((left, TYPED, at))),
        2 => {
            let (low, count, stride, may_miss) = (-1, 3, 1, true);
            let indices = vec![Index {
                value: left,
                low,
                count,
                stride,
                may_miss,
                at,
            }];
            Place { base: 0, indices }.read()
        }
        op @ 3..11 => {
            use Op::*;
            Code::binary(
                [Add, Sub, Mul, Div, Rem, Min, Max, Distance][op - 3],
                left,
                right,
                at.0,
            )
        }
        _ => left,
    }
}

fn formula(random: &mut Rng, depth: u32, bound: &[Slot]) -> Code {
    let (left, right) = (
        number(random, depth / 2, bound),
        number(random, depth / 2, bound),
    );
    let kind = if depth == 0 { 9 } else { random.u8(..10) };
    let (slot, at) = (3 + depth, At(Span::default()));
    let inner = [bound, &[slot]].concat();
    let mut part = |bound| formula(random, depth - 1, bound);
    match kind {
        0 | 1 => Code::all([part(bound), part(bound), part(bound)]),
        2 | 3 => Code::any([part(bound), part(bound)]),
        4 => Code::every(vec![part(bound), part(bound)]),
        5 => part(bound).negated(),
        6 => Code::then([Code::assign(slot, left)], part(&inner)),
        7 => {
            let (body, high) = (
                part(&inner),
                Code::binary(Op::Min, right, Code::Const(2), at.0),
            );
            let (domain, low, strict) = (Domain::INT, Code::Const(0), body.can_fail());
            Code::ForAll(Box::new(ForAll {
                slot,
                domain,
                low,
                high,
                body,
                strict,
                at,
            }))
        }
        _ => Code::binary(
            [Op::Eq, Op::Ne, Op::Lt, Op::Le][random.usize(..4)],
            left,
            right,
            at.0,
        ),
    }
}

/// The solutions within a domain, and whether any candidate is undefined.
fn by_trial(frame: &mut Frame, formula: &Code, domain: Domain) -> (BTreeSet<Vec<Word>>, bool) {
    let values = || domain.low..=domain.high;
    let (mut solutions, mut undefined) = (BTreeSet::new(), false);
    for candidate in
        values().flat_map(|a| values().flat_map(move |b| values().map(move |c| [a, b, c])))
    {
        frame.words[..3].copy_from_slice(&candidate);
        match frame.checked(formula) {
            Ok(0) => {}
            Ok(_) => _ = solutions.insert(candidate.to_vec()),
            Err(_) => undefined = true,
        }
    }
    (solutions, undefined)
}

fn for_formulas(count: u64, solver: &LazySolver, check: impl Fn(&mut Frame, &Code, &[Unknown])) {
    let numbers = Numbers::default();
    let mut frame = Frame::new(vec![0; DOMAINS.len()], &DOMAINS, &numbers, solver);
    let unknowns = [0, 1, 2].map(|slot| Unknown::new(slot, TYPED));
    for seed in 0..count {
        check(
            &mut frame,
            &formula(&mut Rng::with_seed(seed), 3, &[0, 1, 2]),
            &unknowns,
        );
    }
}

#[test]
fn a_search_of_finite_types_is_exact() {
    for_formulas(2000, &LazySolver::absent(), |frame, formula, unknowns| {
        let (solutions, undefined) = by_trial(frame, formula, TYPED);
        let mut listed = Vec::new();
        let complete = frame.list(formula, unknowns, &mut |frame| {
            listed.push(frame.words[..3].to_vec());
            true
        });
        listed.sort();
        assert!(complete && listed.iter().eq(&solutions), "{formula:?}");
        let trouble = frame.find_trouble(formula, unknowns, Span::default());
        assert_eq!(
            trouble,
            undefined.then(|| Trouble::Undefined(Span::default())),
            "{formula:?}"
        );
        assert!(formula.can_fail() || !undefined, "{formula:?}");
        let sampled = frame.sample(formula, unknowns, &mut Rng::with_seed(1)) == Found::Yes;
        assert_eq!(
            sampled,
            solutions.contains(&frame.words[..3]),
            "{formula:?}"
        );
        assert_eq!(sampled, !solutions.is_empty(), "{formula:?}");
    });
}

#[test]
fn a_search_of_all_integers_denies_nothing_that_exists() {
    for_formulas(300, &LazySolver::absent(), |frame, formula, unknowns| {
        let (solutions, undefined) = by_trial(frame, formula, Domain::range(-4, 5));
        let is_outside = |values: &[Word]| values.iter().any(|value| !(-2..=3).contains(value));
        match frame.find_outside(formula, unknowns) {
            Found::Yes => assert!(is_outside(&frame.words[..3]) && frame.checked(formula) == Ok(1)),
            Found::No => assert!(
                !solutions.iter().any(|values| is_outside(values)),
                "{formula:?}"
            ),
            Found::Unsettled => {}
        }
        let widened = [0, 1, 2].map(|slot| Unknown::new(slot, Domain::INT));
        let trouble = frame.find_trouble(formula, &widened, Span::default());
        assert!(trouble.is_some() || !undefined, "{formula:?}");
    });
}

#[test]
fn the_solver_reads_code_as_the_machine_does() {
    for_formulas(100, &LazySolver::default(), |frame, formula, unknowns| {
        let (solutions, undefined) = by_trial(frame, formula, TYPED);
        for (aim, exists) in [
            (Aim::True, !solutions.is_empty()),
            (Aim::Undefined, undefined),
        ] {
            let expected = if exists { Found::Yes } else { Found::No };
            assert_eq!(
                frame.ask_solver(formula, unknowns, aim),
                expected,
                "{formula:?}"
            );
        }
    });
}
