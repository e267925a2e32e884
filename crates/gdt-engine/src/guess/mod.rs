//! Guessing and checking what a design leaves out.
//!
//! Many candidates are tried at once, and those that fail are dropped until the rest support each
//! other, as in Flanagan and Leino's Houdini. Nothing here is trusted: what is left becomes hints,
//! and the proof that uses a hint also proves it.

mod candidates;
pub(crate) mod formulas;
mod prune;
mod sift;
mod variants;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use gdt_core::design::{AgentId, Claim, ClaimKind, NodeKind, VarId};
use gdt_core::infer::{Cause, ClaimOwner, Hints, Need, Survey, Unit, Walk};
use gdt_core::print;
use gdt_po::unit_name;

use self::candidates::Breadth;
use crate::prove::report::FoundFact;
use crate::prove::{Discharged, Discharger, Subject};

/// Following loops exactly may make a walk this many nodes long.
const MOST_VISITS: usize = 1500;
const MOST_EXACT_ROUNDS: usize = 8;
const PRUNING_TIME: Duration = Duration::from_secs(5);
/// For guessing, and again for pruning, where a design is known to be wrong.
const TIME_IF_WRONG: Duration = Duration::from_secs(1);
const STEPS_IF_WRONG: usize = 2;

/// Hints, and the claims that were guessed for agents.
#[derive(Clone)]
struct Guesses {
    hints: Hints,
    claims: Vec<GuessedClaim>,
}

#[derive(Clone)]
struct GuessedClaim {
    owner: AgentId,
    claim: Claim,
    /// It holds only while this is not locked.
    lock: Option<VarId>,
}

pub(crate) struct Guesser<'a, 'd> {
    pub survey: &'a Survey<'d>,
    pub subject: &'a Subject,
    pub discharger: Discharger<'a>,
    pub until: Instant,
    /// A run meets a fault, so guesses can only thin out the failures that are reported.
    pub is_wrong: bool,
}

impl<'a, 'd> Guesser<'a, 'd> {
    /// Hints that prove the subject or, failing that, leave the fewest obligations failed.
    pub fn strengthen(
        &self,
        given: &Hints,
        first: &[Discharged],
    ) -> Option<(Cow<'a, Survey<'d>>, Hints)> {
        let (until, pruning_time) = match self.is_wrong {
            true => (
                self.until.min(Instant::now() + TIME_IF_WRONG),
                TIME_IF_WRONG,
            ),
            false => (self.until, PRUNING_TIME),
        };
        let (open, all) = Guesser { until, ..*self }.climb(given, first)?;
        // A proof in hand is worth some more time to make readable.
        let until = until.max(Instant::now() + pruning_time);
        let needed = Guesser { until, ..*self }
            .prune(&all)
            .filter(|needed| self.open_obligations(needed).0 <= open);
        let guesses = needed.unwrap_or(all);
        Some((self.survey_with(&guesses, true), guesses.hints))
    }

    /// Tries ever bolder guesses. Returns the best, and how many obligations they leave open.
    fn climb(&self, given: &Hints, first: &[Discharged]) -> Option<(usize, Guesses)> {
        let plain = Guesses {
            hints: Hints {
                see_through_goals: true,
                ..given.clone()
            },
            claims: Vec::new(),
        };
        let rounds = exact_rounds(first);
        let ladder = [
            (Breadth::Nothing, 0),
            (Breadth::Facts, 0),
            (Breadth::Handshakes, 0),
            (Breadth::Facts, rounds.min(2)),
            (Breadth::Clauses, 0),
            (Breadth::Facts, rounds),
            (Breadth::Clauses, rounds.min(1)),
        ];
        let mut tried = Vec::new();
        let mut best: Option<(usize, Guesses)> = None;
        let steps = if self.is_wrong {
            STEPS_IF_WRONG
        } else {
            ladder.len()
        };
        for step in ladder.into_iter().take(steps) {
            let (breadth, exact_rounds) = step;
            if self.is_late()
                || tried.contains(&step)
                || best.as_ref().is_some_and(|(open, _)| *open == 0)
            {
                continue;
            }
            tried.push(step);
            let mut guesses = plain.clone();
            guesses.hints.exact_rounds = exact_rounds;
            let Some(mut guesses) = self.guess(guesses, breadth) else {
                continue;
            };
            let (mut open, at_others) = self.open_obligations(&guesses);
            if !at_others.is_empty() {
                let mut by_owners = guesses.clone();
                by_owners.hints.proved_at_pauses.extend(at_others);
                let (fewer, _) = self.open_obligations(&by_owners);
                if fewer == 0 {
                    (open, guesses) = (fewer, by_owners);
                }
            }
            // Exact rounds make failures harder to read, so they count only if they prove all.
            if best
                .as_ref()
                .is_none_or(|(least, _)| open < *least && (open == 0 || exact_rounds == 0))
            {
                best = Some((open, guesses));
            }
        }
        best
    }

    fn is_late(&self) -> bool {
        Instant::now() > self.until || self.discharger.progress.is_cancelled()
    }

    fn guess(&self, mut guesses: Guesses, breadth: Breadth) -> Option<Guesses> {
        if breadth != Breadth::Nothing && !self.propose(&mut guesses, breadth) {
            return None;
        }
        self.sift(&mut guesses)?;
        self.find_variants(&mut guesses);
        Some(guesses)
    }

    /// `for_proof` checks that the guessed relations last. Without it they are presumed to.
    fn survey_with(&self, guesses: &Guesses, for_proof: bool) -> Cow<'a, Survey<'d>> {
        let mut survey = Cow::Borrowed(self.survey);
        for GuessedClaim { owner, claim, lock } in &guesses.claims {
            let id = survey.to_mut().add_guess(*owner, claim.clone(), *lock);
            if claim.condition.relational && for_proof {
                let lemma = survey.lemma(id, &|terms, facts| self.discharger.refutes(terms, facts));
                survey.to_mut().learn(&lemma);
            } else if claim.condition.relational {
                survey.to_mut().presume_lasting(id);
            }
        }
        survey
    }

    /// How many of the design's own obligations are not proved, and the claims of this team that
    /// another agent's action was not shown to keep.
    fn open_obligations(&self, guesses: &Guesses) -> (usize, BTreeSet<gdt_core::infer::ClaimId>) {
        let survey = self.survey_with(guesses, false);
        let units = self.subject.units();
        let (mut open, mut at_others) = (0, BTreeSet::new());
        for (mut all, is_joint) in
            self.subject
                .obligations(&survey, &guesses.hints, self.discharger)
        {
            all.list.retain(|obligation| {
                !obligation
                    .need()
                    .is_some_and(|need| is_guess(&survey, need))
            });
            let walk = self.discharger.discharge(all, is_joint);
            open += walk.open();
            for need in walk.refuted().filter_map(|obligation| obligation.need()) {
                if let Need::Claim(claim, Cause::Action(_)) = need
                    && let ClaimOwner::Agent(owner) = survey.claim(claim).owner
                    && units.contains(&Unit::Agent(owner))
                {
                    at_others.insert(claim);
                }
            }
        }
        (open, at_others)
    }
}

/// As many as keep the longest walk short. Zero if there is no loop.
fn exact_rounds(first: &[Discharged]) -> usize {
    let walks = || {
        first
            .iter()
            .filter(|walk| !walk.is_joint)
            .map(|walk| &walk.obligations.walk)
    };
    let length = |walk: &Walk, rounds: usize| {
        let is_triggered = walk
            .records
            .rounds
            .iter()
            .any(|round| round.place.node.is_none());
        let mut copies: Vec<usize> = Vec::new();
        for visit in &walk.records.visits {
            let repeats = visit.parent.map_or(is_triggered, |parent| {
                matches!(
                    walk.design[walk.records.visits[parent].node].kind,
                    NodeKind::Iter(_) | NodeKind::For(_)
                )
            });
            let outer = visit.parent.map_or(1, |parent| copies[parent]);
            copies.push(if repeats {
                outer.saturating_mul(rounds + 1)
            } else {
                outer
            });
        }
        copies.into_iter().fold(0, usize::saturating_add)
    };
    let has_loop = walks().any(|walk| !walk.records.rounds.is_empty());
    let mut counts = (1..=MOST_EXACT_ROUNDS).rev().filter(|_| has_loop);
    counts
        .find(|&rounds| walks().all(|walk| length(walk, rounds) <= MOST_VISITS))
        .unwrap_or(0)
}

/// Whether it is a guess that later obligations assume.
fn is_guess(survey: &Survey, need: Need) -> bool {
    match need {
        Need::GuessedInvariant { .. } => true,
        Need::Claim(claim, _) => survey.claim(claim).guessed,
        _ => false,
    }
}

/// An attempt is of use only if so: otherwise it has assumed what may be false.
pub(crate) fn guesses_hold(walk: &Discharged) -> bool {
    let survey = walk.obligations.walk.survey;
    let mut guesses = walk
        .each()
        .filter(|(obligation, _)| obligation.need().is_some_and(|need| is_guess(survey, need)));
    guesses.all(|(_, outcome)| outcome.is_proved())
}

/// The guesses that belong to a walk's unit.
pub(crate) fn found(walk: &Walk) -> Vec<FoundFact> {
    let (design, mut found) = (walk.design, Vec::new());
    let mut add = |node, span, text| {
        found.push(FoundFact {
            owner: unit_name(design, walk.unit),
            text,
            line: design.sources.line(span),
            node,
        });
    };
    if let Unit::Agent(agent) = walk.unit {
        let claims = walk
            .survey
            .claims_of(ClaimOwner::Agent(agent))
            .iter()
            .map(|&id| walk.survey.claim(id));
        for known in claims.filter(|known| known.guessed) {
            let keyword = match (known.kind(), known.lock) {
                (_, Some(lock)) => format!("whenever {} is not locked:", design[lock].name.text),
                (ClaimKind::Rely, _) => "rely".into(),
                _ => "invariant".into(),
            };
            add(
                None,
                design[agent].name.span,
                format!(
                    "{keyword} {}",
                    print::expr(design, &known.claim.condition.expr)
                ),
            );
        }
    }
    let since = match walk.hints.exact_rounds {
        0 => String::new(),
        exact => format!("  // counting from round {}", exact + 1),
    };
    let mut seen = rustc_hash::FxHashSet::default();
    for place in walk
        .records
        .rounds
        .iter()
        .map(|round| &round.place)
        .filter(|&place| seen.insert(place))
    {
        let (span, keyword) = match (place.node, walk.unit) {
            (Some(node), _) => match design[node].kind {
                NodeKind::Iter(_) | NodeKind::For(_) if !place.of_interruptions => {
                    (design[node].span, "invariant")
                }
                _ => (design[node].span, "while it is interrupted:"),
            },
            (None, Unit::Agent(agent)) => (design[agent].name.span, "at the start of each run:"),
            (None, _) => continue,
        };
        for invariant in walk.hints.invariants.get(place).into_iter().flatten() {
            add(
                place.node,
                span,
                format!("{keyword} {}{since}", print::expr(design, &invariant.expr)),
            );
        }
        if let Some(measures) = walk.hints.variants.get(place) {
            let measures: Vec<String> = measures
                .iter()
                .map(|measure| print::expr(design, measure))
                .collect();
            add(
                place.node,
                span,
                format!("decreases {}{since}", measures.join(", ")),
            );
        }
    }
    found
}
