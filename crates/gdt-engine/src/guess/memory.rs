//! What guessing came to, kept in the cache folder so that proving again only checks it.
//!
//! A note holds no formula, only the text of the candidates that were kept. They are proposed again
//! and picked out, so a note can add nothing that guessing could not.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::design::{Design, Expr};
use gdt_core::infer::{ClaimId, Place};
use gdt_core::print;
use gdt_po::unit_name;
use serde::{Deserialize, Serialize};

use super::candidates::Breadth;
use super::{Allowance, GuessedClaim, Guesser, Guesses, MOST_EXACT_ROUNDS};

#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    /// A hash of all that guessing depends on. With the same, it would come to the same.
    pub input: String,
    pub is_cut_short: bool,
    pub kept: Option<Kept>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Kept {
    breadth: Breadth,
    exact_rounds: usize,
    proved_at_pauses: BTreeSet<usize>,
    facts: BTreeSet<String>,
    variants: BTreeMap<String, Vec<String>>,
}

fn claim_text(design: &Design, guess: &GuessedClaim) -> String {
    let GuessedClaim { owner, claim, lock } = guess;
    let formula = print::expr(design, &claim.condition.expr);
    format!("{owner:?} {lock:?} {:?} {formula}", claim.kind)
}

fn invariant_text(design: &Design, place: &Place, formula: &Expr) -> String {
    format!("{place:?} {}", print::expr(design, formula))
}

impl Kept {
    pub fn of(design: &Design, guesses: &Guesses) -> Self {
        let hints = &guesses.hints;
        let claims = guesses.claims.iter().map(|it| claim_text(design, it));
        let invariants = hints.invariants.iter().flat_map(|(place, invariants)| {
            (invariants.iter()).map(move |it| invariant_text(design, place, &it.expr))
        });
        let variants = hints.variants.iter().map(|(place, measures)| {
            let texts = measures.iter().map(|it| print::expr(design, it));
            (format!("{place:?}"), texts.collect())
        });
        Kept {
            breadth: guesses.breadth,
            exact_rounds: hints.exact_rounds,
            proved_at_pauses: hints.proved_at_pauses.iter().map(|it| it.index()).collect(),
            facts: claims.chain(invariants).collect(),
            variants: variants.collect(),
        }
    }
}

impl Guesser<'_, '_> {
    /// It outlasts an edit, after which the same guesses mostly still do.
    fn key(&self) -> String {
        let design = self.survey.design;
        let file = design.sources.files().first().map(|file| &file.name);
        let units = self.subject.units().into_iter();
        let names = Vec::from_iter(units.map(|unit| unit_name(design, unit)));
        let settings = Vec::from_iter(design.params.iter().map(|param| &param.fixed));
        let is_brief = matches!(self.allowance, Allowance::Brief);
        format!("guesses 1 {file:?} {names:?} {settings:?} {is_brief}")
    }

    pub(super) fn input(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for file in self.survey.design.sources.files() {
            hasher.update(blake3::hash(file.text.as_bytes()).as_bytes());
        }
        let at_uses = BTreeSet::from_iter(&self.given.proved_at_uses);
        let solver = self.discharger.solver.identity();
        hasher.update(format!("{at_uses:?} {:?} {solver}", self.allowance).as_bytes());
        hasher.finalize().to_string()
    }

    pub(super) fn remember(&self, note: &Note) {
        if let Ok(text) = serde_json::to_string(note) {
            self.discharger.solver.remember(&self.key(), &text);
        }
    }

    pub(super) fn recall(&self) -> Option<Note> {
        serde_json::from_str(&self.discharger.solver.recall(&self.key())?).ok()
    }

    pub(super) fn restore(&mut self, kept: &Kept) -> Guesses {
        let design = self.survey.design;
        let mut guesses = self.plain(kept.breadth, kept.exact_rounds.min(MOST_EXACT_ROUNDS));
        if !kept.facts.is_empty() {
            self.propose(&mut guesses, kept.breadth);
        }
        (guesses.claims).retain(|it| kept.facts.contains(&claim_text(design, it)));
        guesses.hints.invariants.retain(|place, invariants| {
            invariants.retain(|it| {
                kept.facts
                    .contains(&invariant_text(design, place, &it.expr))
            });
            !invariants.is_empty()
        });
        if !kept.variants.is_empty() {
            self.choose_variants(&mut guesses, |_, _, copies, candidates| {
                let texts = kept.variants.get(&format!("{:?}", copies[0].place))?;
                let printed = Vec::from_iter(candidates.iter().map(|it| print::expr(design, it)));
                let position = |text| printed.iter().position(|it| it == text);
                texts.iter().map(position).collect()
            });
        }
        let claims = self.survey.claim_ids();
        let at_pauses = |id: &ClaimId| kept.proved_at_pauses.contains(&id.index());
        let own = claims.filter(|id| at_pauses(id) && self.is_own(*id));
        guesses.hints.proved_at_pauses.extend(own);
        guesses
    }
}
