//! Finding a variant for each loop that has none.

use gdt_core::design::{Expr, NodeKind, Variant};
use gdt_core::infer::{Place, Round, Walk};
use gdt_core::logic::Term;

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
    pub(super) fn find_variants(&self, guesses: &mut Guesses) {
        let lacks_variant = |place: &Place| {
            !place.of_interruptions && place.node.is_some_and(|node| matches!(&self.survey.design[node].kind, NodeKind::Iter(iter) if matches!(iter.variant, Variant::Missing)))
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
                if let Some(variant) = self
                    .variant(&mut walk, &copies, &candidates)
                    .filter(|variant| !variant.is_empty())
                {
                    guesses.hints.variants.insert(place, variant);
                }
            }
        }
    }

    /// Takes any measure that never rises and sometimes falls, sets aside the rounds in which it
    /// falls, and goes on with the rest until none is left.
    fn variant(&self, walk: &mut Walk, copies: &[Round], candidates: &[Expr]) -> Option<Vec<Expr>> {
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
        // Whether no round in which none of `chosen` falls has this property.
        let never = |walk: &mut Walk, chosen: &[usize], property: &dyn Fn(usize) -> Term| {
            copies.iter().enumerate().all(|(copy, round)| {
                let mut facts = walk.history.facts(&round.again);
                facts.extend(
                    chosen
                        .iter()
                        .map(|&measure| walk.terms().not(moves[measure][copy].falls)),
                );
                facts.push(property(copy));
                facts.retain(|&fact| fact != Term::TRUE);
                facts.contains(&Term::FALSE)
                    || self
                        .discharger
                        .refutes_quickly(&walk.lowering.terms, &facts)
            })
        };
        let is_variant = |walk: &mut Walk, chosen: &[usize]| {
            never(walk, chosen, &|_| Term::TRUE)
                && (0..chosen.len())
                    .all(|n| never(walk, &chosen[..n], &|copy| moves[chosen[n]][copy].rises))
        };

        let mut chosen = Vec::new();
        while !never(walk, &chosen, &|_| Term::TRUE) {
            let next = (0..candidates.len())
                .filter(|measure| !chosen.contains(measure))
                .take_while(|_| !self.is_late())
                .find(|&measure| {
                    never(walk, &chosen, &|copy| moves[measure][copy].rises)
                        && !never(walk, &chosen, &|copy| moves[measure][copy].falls)
                });
            chosen.push(next?);
        }
        for position in (0..chosen.len()).rev() {
            let shorter = [&chosen[..position], &chosen[position + 1..]].concat();
            if is_variant(walk, &shorter) {
                chosen = shorter;
            }
        }
        Some(
            chosen
                .into_iter()
                .map(|measure| candidates[measure].clone())
                .collect(),
        )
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
