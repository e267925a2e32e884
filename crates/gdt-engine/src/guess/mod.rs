//! Guessing and checking what a design leaves out.
//!
//! Many candidates are tried at once, and those that fail are dropped until the rest support each
//! other, as in Flanagan and Leino's Houdini. Nothing here is trusted: what is left becomes hints,
//! and the proof that uses a hint also proves it.

mod candidates;
pub(crate) mod formulas;
mod memory;
mod prune;
mod session;
mod sift;
mod variants;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

use gdt_core::design::{AgentId, Claim, NodeKind, VarId};
use gdt_core::infer::{Cause, ClaimId, ClaimOwner, Hints, Need, Survey, Unit, Walk};
use gdt_core::source::Span;
use gdt_po::{Obligation, Obligations};
use rustc_hash::FxHashMap;

use self::candidates::Breadth;
use self::memory::{Kept, Note};
use self::session::Session;
use crate::prove::{Discharged, Discharger, Subject};

/// Following loops exactly may make a walk this many nodes long.
const MOST_VISITS: usize = 1500;
const MOST_EXACT_ROUNDS: usize = 8;
/// Work is in the solver's units. There is this much for guessing and again for pruning.
const WORK_PER_SECOND_OF_TIMEOUT: f64 = 2_000_000.0;
const BRIEF_WORK: f64 = 3_000_000.0;
/// The part of brief work that may go to guesses beyond the design's own conditions.
const BRIEF_PARTS: u64 = 5;
/// A subject with this many obligations gets twice the work of one with none.
const OBLIGATIONS_PER_SHARE: f64 = 200.0;
/// An obligation that stays unknown has been through every way to ask.
const COST_OF_UNKNOWN: u64 = 3_000_000;

/// Hints, and the claims that were guessed for agents.
#[derive(Clone)]
struct Guesses {
    breadth: Breadth,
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

/// How far guessing may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allowance {
    /// Only the plain guesses: induction is yet to be tried, or a run is known to meet a fault.
    Brief,
    /// All guesses, with work in proportion to the solver's timeout.
    Full(Duration),
}

impl Allowance {
    fn work(self, first: &[Discharged]) -> u64 {
        let obligations: usize = first.iter().map(|walk| walk.outcomes.len()).sum();
        let shares = 1.0 + obligations as f64 / OBLIGATIONS_PER_SHARE;
        let work = match self {
            Allowance::Brief => BRIEF_WORK,
            Allowance::Full(timeout) => {
                (timeout.as_secs_f64() * WORK_PER_SECOND_OF_TIMEOUT).max(BRIEF_WORK)
            }
        };
        (work * shares) as u64
    }
}

#[derive(Default)]
pub(crate) struct Guessed<'a, 'd> {
    /// What proves the subject or, failing that, leaves the fewest obligations failed.
    pub best: Option<(Cow<'a, Survey<'d>>, Hints)>,
    /// A longer timeout would have let guessing go on.
    pub is_cut_short: bool,
}

struct Guesser<'a, 'd> {
    survey: &'a Survey<'d>,
    subject: &'a Subject,
    given: &'a Hints,
    discharger: Discharger<'a>,
    allowance: Allowance,
    session: Session<'a>,
    /// Whether the first attempt proved all that a unit needs at a place. Guesses only add to what is
    /// known, so that is not asked again.
    is_settled: FxHashMap<(Unit, Option<Need>, Span), bool>,
    is_team_settled: bool,
    has_met_unknown: bool,
}

/// Guesses what the `first` attempt at a subject, made with the `given` hints, has lacked.
pub(crate) fn guess<'a, 'd>(
    survey: &'a Survey<'d>,
    subject: &'a Subject,
    given: &'a Hints,
    first: &[Discharged],
    allowance: Allowance,
    discharger: Discharger<'a>,
) -> Guessed<'a, 'd> {
    let mut is_settled = FxHashMap::default();
    for walk in first.iter().filter(|walk| !walk.is_joint) {
        for (obligation, outcome) in walk.each() {
            let key = key_of(walk.obligations.walk.unit, obligation);
            *is_settled.entry(key).or_insert(true) &= outcome.is_proved();
        }
    }
    let mut guesser = Guesser {
        survey,
        subject,
        given,
        discharger,
        allowance,
        session: Session::new(discharger.solver, allowance.work(first)),
        is_settled,
        is_team_settled: first.iter().all(|walk| !walk.is_joint || walk.is_proved()),
        has_met_unknown: false,
    };
    let (guesses, is_cut_short) = (guesser.recalled()).unwrap_or_else(|| guesser.search(first));
    Guessed {
        best: guesses.map(|it| (guesser.survey_with(&it, true), it.hints)),
        is_cut_short: is_cut_short && matches!(allowance, Allowance::Full(_)),
    }
}

fn key_of(unit: Unit, obligation: &Obligation) -> (Unit, Option<Need>, Span) {
    (unit, obligation.need(), obligation.span)
}

impl<'a, 'd> Guesser<'a, 'd> {
    /// What [`Self::search`] gave for the same input, or for another if it proves this one too.
    fn recalled(&mut self) -> Option<(Option<Guesses>, bool)> {
        let note = self.recall()?;
        let guesses = note.kept.map(|kept| self.restore(&kept));
        if note.input == self.input() {
            return Some((guesses, note.is_cut_short));
        }
        let guesses = guesses?;
        let survey = self.survey_with(&guesses, true);
        let attempt = (self.subject).attempt(&survey, &guesses.hints, self.discharger);
        let is_proved = attempt.iter().all(Discharged::is_proved);
        is_proved.then(|| (Some(guesses.clone()), false))
    }

    /// The best guesses, and whether the search for them was cut short.
    fn search(&mut self, first: &[Discharged]) -> (Option<Guesses>, bool) {
        let best = self.climb(first);
        let is_proved = best.as_ref().is_some_and(|(open, _)| *open == 0);
        let is_cut_short = self.session.is_cut_short;
        // What is in hand is worth some more work to make readable.
        self.session.allow(self.allowance.work(first));
        let guesses = best.map(|(open, all)| {
            let needed = self.prune(&all);
            (needed.filter(|needed| self.open_obligations(needed).0 <= open)).unwrap_or(all)
        });
        // What the clock or a crash has decided may go otherwise next time.
        let is_chance = self.session.has_failed || self.discharger.solver.ran_out_of_time();
        if is_proved || !(is_chance || self.has_met_unknown) {
            self.remember(&Note {
                input: self.input(),
                is_cut_short,
                kept: guesses.as_ref().map(|it| Kept::of(self.survey.design, it)),
            });
        }
        (guesses, is_cut_short || is_chance)
    }

    fn plain(&self, breadth: Breadth, exact_rounds: usize) -> Guesses {
        Guesses {
            breadth,
            hints: Hints {
                see_through_goals: true,
                exact_rounds,
                ..self.given.clone()
            },
            claims: Vec::new(),
        }
    }

    /// Tries ever bolder guesses. Returns the best, and how many obligations they leave open.
    fn climb(&mut self, first: &[Discharged]) -> Option<(usize, Guesses)> {
        let rounds = exact_rounds(first);
        let ladder = [
            (Breadth::Nothing, 0),
            (Breadth::Conditions, 0),
            (Breadth::Facts, 0),
            (Breadth::Handshakes, 0),
            (Breadth::Facts, rounds.min(2)),
            (Breadth::Clauses, 0),
            (Breadth::Facts, rounds),
        ];
        let is_brief = matches!(self.allowance, Allowance::Brief);
        let steps = if is_brief { &ladder[..3] } else { &ladder };
        let mut best: Option<(usize, Guesses)> = None;
        for (position, &(breadth, exact_rounds)) in steps.iter().enumerate() {
            if best.as_ref().is_some_and(|(open, _)| *open == 0) || self.session.is_cut_short {
                break;
            } else if steps[..position].contains(&(breadth, exact_rounds)) {
                continue;
            } else if is_brief && breadth == Breadth::Facts {
                self.session.allow(self.allowance.work(first) / BRIEF_PARTS);
            }
            let Some(mut guesses) = self.sifted(self.plain(breadth, exact_rounds)) else {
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

    /// `None` if there is nothing to propose, or the work ran out.
    fn sifted(&mut self, mut guesses: Guesses) -> Option<Guesses> {
        let breadth = guesses.breadth;
        if breadth != Breadth::Nothing && !self.propose(&mut guesses, breadth) {
            return None;
        }
        self.sift(&mut guesses)?;
        self.choose_variants(&mut guesses, Self::find_variant);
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

    /// The walks, each with those of the design's own obligations that are not settled.
    fn in_question<'s>(
        &self,
        survey: &'s Survey<'s>,
        hints: &'s Hints,
    ) -> Vec<(Obligations<'s>, bool)> {
        // Moving a claim's proof to the pauses asks new things of them.
        let is_as_before = hints.proved_at_pauses.is_empty();
        let mut walks = match self.is_team_settled && is_as_before {
            true => self.subject.obligations_of_units(survey, hints),
            false => self.subject.obligations(survey, hints, self.discharger),
        };
        for (all, _) in &mut walks {
            let unit = all.walk.unit;
            all.list.retain(|obligation| {
                let is_settled = self.is_settled.get(&key_of(unit, obligation)) == Some(&true);
                let is_guess = (obligation.need()).is_some_and(|need| is_guess(survey, need));
                !(is_guess || is_settled && is_as_before)
            });
        }
        walks
    }

    /// Whether it is a claim of one of the subject's agents.
    fn is_own(&self, claim: ClaimId) -> bool {
        matches!(self.survey.claim(claim).owner, ClaimOwner::Agent(owner)
            if self.subject.units().contains(&Unit::Agent(owner)))
    }

    /// How many of the design's own obligations are not proved, and the claims of this team that
    /// another agent's action was not shown to keep.
    fn open_obligations(&mut self, guesses: &Guesses) -> (usize, BTreeSet<ClaimId>) {
        let survey = self.survey_with(guesses, false);
        let (mut open, mut refuted, mut at_others) = (0, 0, BTreeSet::new());
        for (all, is_joint) in self.in_question(&survey, &guesses.hints) {
            let walk = self.discharger.discharge(all, is_joint);
            (open, refuted) = (open + walk.open(), refuted + walk.refuted().count());
            for need in walk.refuted().filter_map(|obligation| obligation.need()) {
                if let Need::Claim(claim, Cause::Action(_)) = need
                    && self.is_own(claim)
                {
                    at_others.insert(claim);
                }
            }
        }
        if open > refuted {
            self.has_met_unknown = true;
            self.session.spend(COST_OF_UNKNOWN);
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
