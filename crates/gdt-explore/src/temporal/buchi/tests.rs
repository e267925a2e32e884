//! The automaton against the direct evaluation of a formula.

use fastrand::Rng;
use gdt_automata::machine::property::{Letter, Ltl};

use super::Buchi;
use crate::Components;

const ATOMS: usize = 3;

fn formula(rng: &mut Rng, depth: usize) -> Ltl {
    let choice = if depth == 0 { 0 } else { rng.u8(..11) };
    let mut part = || formula(rng, depth - 1);
    match choice {
        1 => part().negated(),
        2 => Ltl::All(vec![part(), part()]),
        3 => Ltl::Any(vec![part(), part()]),
        4 => Ltl::Iff(Box::new([part(), part()])),
        5 | 6 => part().until(part()),
        7 | 8 => part().release(part()),
        9 => part().always(),
        10 => part().eventually(),
        _ if rng.u8(..12) == 0 => Ltl::Const(rng.bool()),
        _ => Ltl::Atom(rng.usize(..ATOMS)),
    }
}

fn accepts(buchi: &Buchi, word: &[Letter], loop_start: usize) -> bool {
    let length = word.len() as u32;
    let edges = |vertex: u32| {
        let (state, at) = (vertex / length, vertex % length);
        let next = if at + 1 < length {
            at + 1
        } else {
            loop_start as u32
        };
        let taken = buchi.on(state, &word[at as usize]);
        taken.map(move |transition| (transition.to * length + next, &transition.postponed))
    };
    let mut accepted = false;
    Components::new(buchi.states.len() * word.len()).visit(
        buchi.start * length,
        &mut accepted,
        |_, vertex, targets| targets.extend(edges(vertex).map(|edge| edge.0)),
        |accepted, component| {
            let state = &buchi.states[(component[0] / length) as usize];
            let all = component.iter().flat_map(|&vertex| edges(vertex));
            let inner = Vec::from_iter(all.filter(|edge| component.contains(&edge.0)));
            let is_met = |until| inner.iter().any(|edge| !edge.1.contains(until));
            *accepted |= state.can_recur && !inner.is_empty() && buchi.untils.iter().all(is_met);
        },
    );
    accepted
}

fn settles(buchi: &Buchi, word: &[Letter]) -> bool {
    let reached = word.iter().fold(vec![buchi.start], |states, letter| {
        let taken = states.iter().flat_map(|&state| buchi.on(state, letter));
        super::union(&Vec::from_iter(taken.map(|it| it.to)), &[])
    });
    reached.contains(&Buchi::SETTLED)
}

#[test]
fn random_formulas_mean_the_same_on_random_lassos() {
    let (mut rng, mut truths) = (Rng::with_seed(1), [0; 2]);
    for round in 0..1_500 {
        let formula = formula(&mut rng, 1 + round % 4);
        let buchi = Buchi::new(&formula, round % 7 == 0).unwrap();
        for _ in 0..12 {
            let letters = (0..rng.usize(1..7)).map(|_| (0..ATOMS).map(|_| rng.bool()).collect());
            let word: Vec<Letter> = letters.collect();
            let start = rng.usize(..word.len());
            let truth = formula.holds_on(&word, Some(start)).unwrap();
            let context = || format!("{formula:?} on {word:?} from {start}");
            assert_eq!(accepts(&buchi, &word, start), truth, "{}", context());
            let is_settled = formula.holds_on(&word, None) == Some(true);
            assert_eq!(settles(&buchi, &word), is_settled, "{}", context());
            truths[usize::from(truth)] += 1;
        }
    }
    assert!(truths.iter().all(|&count| count > 5_000), "{truths:?}");
}

#[test]
fn fairness_conditions_share_one_state() {
    let often = |count| {
        Ltl::All(
            (0..count)
                .map(|at| Ltl::Atom(at).eventually().always())
                .collect(),
        )
    };
    assert_eq!(Buchi::new(&often(8), false).unwrap().states.len(), 3);
    assert!(Buchi::new(&often(40), false).is_none());
}
