//! Proof obligations, as data: named entailments, with their source and their meaning. Internal to
//! gdt: use `gdt-engine`.
//!
//! A design is right if the obligations of all its units and all its teams hold. No solver is
//! started here. Where a choice depends on one, the caller passes a [`Refute`].

mod counterexample;
mod cycles;
mod deadlock;
mod entailment;
mod mentions;
mod naming;
mod obligation;
mod probe;
mod slice;
mod starvation;
mod waits;
mod weakness;
mod wording;

use gdt_core::design::AgentId;
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Fact, Hints, Ledger, Survey, Walk};
use gdt_core::logic::{Term, Terms};
use rustc_hash::FxHashSet;

pub use counterexample::{Cell, Counterexample, Evaluate, FalsePart, Row};
pub use entailment::Vocabulary;
pub use naming::unit_name;
pub use obligation::{Obligation, Obligations, Sequent};
pub use probe::Findings;
pub use weakness::Weakness;

/// Says `true` only if the facts cannot all hold.
pub type Refute<'a> = &'a (dyn Fn(&Terms, &[Term]) -> bool + Sync);

impl<'s> Obligations<'s> {
    /// A team's walk only repeats its members', so it has no debts of its own.
    pub fn ledger(&self, is_joint: bool) -> Ledger {
        let walk = &self.walk;
        let mut ledger = if is_joint {
            Ledger::default()
        } else {
            walk.ledger()
        };
        let ends = self
            .list
            .iter()
            .filter(|it| it.kind == FaultKind::Termination);
        let argued = FxHashSet::from_iter(ends.flat_map(|it| {
            it.sequents
                .iter()
                .map(|sequent| (sequent.member.agent, it.span))
        }));
        for waiting in &walk.records.waits {
            let (agent, node) = (waiting.scope.member.agent, waiting.node);
            let is_argued = argued.contains(&(agent, walk.design[node].span));
            ledger.pay(is_argued.then_some(Fact::Ends(agent, node)));
        }
        ledger
    }

    /// That no deadlock occurs in a team, that its waits end and that nothing starves. `None` if there is no question.
    pub fn of_team(
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        team: &[AgentId],
        refute: Refute,
    ) -> Option<Self> {
        let has_several =
            team.len() > 1 || team.iter().any(|&agent| survey.design[agent].id.is_some());
        let may_deadlock = has_several
            && team
                .iter()
                .any(|&agent| !survey.agent(agent).locks.is_empty());
        let may_stall = |&agent: &AgentId| {
            survey.agent(agent).waits || starvation::least_at_stake(survey.design, agent).is_some()
        };
        if !may_deadlock && !team.iter().any(may_stall) {
            return None;
        }
        let (mut walk, resting) = Walk::of_team(survey, hints, team);
        let mut drafts = waits::obligations(&mut walk, &resting, refute);
        drafts.extend(starvation::obligations(&mut walk, team, refute));
        if may_deadlock {
            drafts.extend(deadlock::obligations(&mut walk));
        }
        walk.seal();
        Some(Self::gather(walk, drafts))
    }
}
