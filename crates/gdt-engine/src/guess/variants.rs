//! Finding a variant for each loop that has none.

use gdt_core::design::{Expr, Node, NodeKind, Variant};
use gdt_core::infer::{Place, Round, Walk};
use gdt_core::logic::Term;
use gdt_smt::Answer;

use super::candidates::{Pieces, measures};
use super::{Guesser, Guesses};

/// A measure across one round.
#[derive(Clone, Copy)]
struct Move {
    rises: Term,
    /// From a value that is not negative.
    falls: Term,
}

impl Guesser<'_, '_> {
    /// For each loop that lacks a variant, `choose` gets its rounds and some measures, and gives
    /// the positions of those that make one.
    pub(super) fn choose_variants(
        &mut self,
        guesses: &mut Guesses,
        choose: impl Fn(&mut Self, &mut Walk, &[Round], &[Expr]) -> Option<Vec<usize>>,
    ) {
        let design = self.survey.design;
        let is_unranked = |node: &Node| matches!(&node.kind, NodeKind::Iter(iter) if matches!(iter.variant, Variant::Missing));
        if !design.nodes.iter().any(is_unranked) {
            return;
        }
        let lacks_variant = |place: &Place| {
            !place.of_interruptions && place.node.is_some_and(|node| is_unranked(&design[node]))
        };
        let (survey, hints) = (self.survey_with(guesses, false), guesses.hints.clone());
        for unit in self.subject.units() {
            let mut walk = Walk::of(&survey, &hints, unit);
            let mut rounds = walk.records.rounds.clone();
            rounds.retain(|round| {
                lacks_variant(&round.place)
                    && !round.again.dead
                    && walk.proves_text_of(round.scope.tree)
            });
            let pieces = if rounds.is_empty() {
                Pieces::default()
            } else {
                Pieces::of(&walk)
            };
            while let Some(place) = rounds.first().map(|round| round.place.clone()) {
                let copies: Vec<Round> = rounds
                    .extract_if(.., |round| round.place == place)
                    .collect();
                let candidates = measures(&walk, &copies[0], &pieces);
                let chosen = choose(self, &mut walk, &copies, &candidates).unwrap_or_default();
                if !chosen.is_empty() {
                    let variant = chosen.into_iter().map(|at| candidates[at].clone());
                    guesses.hints.variants.insert(place, variant.collect());
                }
            }
        }
    }

    /// Takes any measure that never rises and sometimes falls, sets aside the rounds in which it
    /// falls, and goes on with the rest until none is left.
    pub(super) fn find_variant(
        &mut self,
        walk: &mut Walk,
        copies: &[Round],
        candidates: &[Expr],
    ) -> Option<Vec<usize>> {
        let moves: Vec<Vec<Move>> = candidates
            .iter()
            .map(|measure| {
                copies
                    .iter()
                    .map(|round| across(walk, round, measure))
                    .collect()
            })
            .collect();
        walk.seal();
        self.session.clear();
        // Whether no round in which none of `chosen` falls has this property.
        let mut never = |chosen: &[usize], property: &dyn Fn(usize) -> Term| {
            copies.iter().enumerate().all(|(copy, round)| {
                let (facts, terms) = (walk.history.facts(&round.again), walk.terms());
                let none_falls = chosen.iter().map(|&it| terms.not(moves[it][copy].falls));
                let more = Vec::from_iter(none_falls.chain([property(copy)]));
                more.contains(&Term::FALSE)
                    || self.session.check(terms, &[&facts, &more], &[]) == Some(Answer::Unsat)
            })
        };

        let mut chosen = Vec::new();
        while !never(&chosen, &|_| Term::TRUE) {
            let next = (0..candidates.len())
                .filter(|measure| !chosen.contains(measure))
                .find(|&measure| {
                    never(&chosen, &|copy| moves[measure][copy].rises)
                        && !never(&chosen, &|copy| moves[measure][copy].falls)
                });
            chosen.push(next?);
        }
        for position in (0..chosen.len()).rev() {
            let shorter = [&chosen[..position], &chosen[position + 1..]].concat();
            let is_variant = never(&shorter, &|_| Term::TRUE)
                && (0..shorter.len())
                    .all(|n| never(&shorter[..n], &|copy| moves[shorter[n]][copy].rises));
            if is_variant {
                chosen = shorter;
            }
        }
        Some(chosen)
    }
}

fn across(walk: &mut Walk, round: &Round, measure: &Expr) -> Move {
    let [old, new] = [&round.head, &round.again]
        .map(|state| walk.value(measure, &round.scope, &state.values, &state.values));
    let bounded = walk.not_negative(old);
    let terms = walk.terms();
    let lower = terms.lt(new, old);
    Move {
        rises: terms.lt(old, new),
        falls: terms.and([lower, bounded]),
    }
}
