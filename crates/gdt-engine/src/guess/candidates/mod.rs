//! What to guess: formulas made from the design's own conditions, and from its types.

mod claims;
mod loops;
mod pieces;

use gdt_core::design::{BinaryOp, Design, Expr, Type};
use gdt_core::infer::Walk;

pub(super) use self::loops::measures;
pub(super) use self::pieces::Pieces;
use super::formulas::{not, relate};
use super::{Guesser, Guesses};
use crate::prove::Subject;

/// Clauses are made of at most this many conditions, each true or false.
const MOST_CLAUSE_ATOMS: usize = 26;
/// With more loops than this, sifting would take too long.
const MOST_PLACES: usize = 64;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub(super) enum Breadth {
    Nothing,
    /// For loops only: the design's own conditions, and that a variable stays as it is.
    Conditions,
    /// Also bounds, how variables move, and what the others keep.
    Facts,
    /// Also how the shared variables go together, and who leaves which alone when.
    Handshakes,
    /// Also "this or that" of any variables.
    Clauses,
}

impl Guesser<'_, '_> {
    /// Adds candidates, and says whether there are any.
    pub(super) fn propose(&self, guesses: &mut Guesses, breadth: Breadth) -> bool {
        let (hints, units) = (guesses.hints.clone(), self.subject.units());
        let walks: Vec<Walk> = units
            .iter()
            .map(|&unit| Walk::of(self.survey, &hints, unit))
            .collect();
        let pieces: Vec<Pieces> = walks.iter().map(Pieces::of).collect();
        for (walk, pieces) in walks.iter().zip(&pieces) {
            for round in walk.records.rounds.iter().filter(|round| !round.head.dead) {
                if guesses.hints.invariants.len() < MOST_PLACES {
                    let propose = || loops::invariants(walk, round, pieces, breadth);
                    guesses
                        .hints
                        .invariants
                        .entry(round.place.clone())
                        .or_insert_with(propose);
                }
            }
        }
        if matches!(self.subject, Subject::Team(_)) {
            guesses.claims = claims::claims(&walks, &pieces, breadth);
        }
        if breadth == Breadth::Handshakes {
            return !guesses.claims.is_empty();
        }
        !guesses.claims.is_empty() || !guesses.hints.invariants.is_empty() || hints.exact_rounds > 0
    }
}

fn both_ways(atoms: &[Expr]) -> Vec<Expr> {
    atoms
        .iter()
        .flat_map(|atom| [atom.clone(), not(atom)])
        .collect()
}

/// Each "this or that" with one of `first`, true or false, and a later one or one of `second`.
fn clauses(design: &Design, first: &[Expr], second: &[Expr]) -> Vec<Expr> {
    let atoms: Vec<Expr> = first
        .iter()
        .chain(second)
        .take(MOST_CLAUSE_ATOMS)
        .cloned()
        .collect();
    let mut all = Vec::new();
    for position in 0..first.len().min(atoms.len()) {
        // Two conditions on one variable mostly say what one of them does, or nothing.
        let variables = atoms[position].variables(design);
        let is_other = |atom: &&Expr| {
            variables.len() != 1
                || atom.variables(design) != variables
                || matches!(design[variables[0]].ty, Type::Array(_))
        };
        let later: Vec<Expr> = atoms[position + 1..]
            .iter()
            .filter(is_other)
            .cloned()
            .collect();
        for left in both_ways(&atoms[position..=position]) {
            all.extend(
                both_ways(&later)
                    .iter()
                    .map(|right| relate(&left, BinaryOp::Or, right)),
            );
        }
    }
    all
}
