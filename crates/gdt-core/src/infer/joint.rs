//! A whole team in one walk, for the questions that are about several agents at one instant.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::{LockNeed, Visit, Waiting};
use super::{Event, Hints, Member, Scope, Slot, State, Survey, Unit, View, Walk};
use crate::design::{AgentId, Expr};
use crate::logic::Term;

/// One member waits for ever: it changes nothing but `busy`, and this is false at every instant.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    pub scope: Arc<Scope>,
    pub awaited: Expr,
    /// Sorted.
    pub busy: Vec<Slot>,
}

/// What a member does from its trigger on, under a hypothesis.
pub struct FreshRun {
    /// It has come to the end of its root.
    pub ended: State,
    pub visits: Vec<Visit>,
    pub lock_needs: Vec<LockNeed>,
}

impl<'s> Walk<'s> {
    /// Walks each member of a team from one initial state. It requires nothing, so what it says
    /// holds if the members' own walks are proved. Also returns where each member rests.
    pub fn of_team(
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        team: &[AgentId],
    ) -> (Self, FxHashMap<Member, State>) {
        let mut walk = Self::with_view(
            survey,
            hints,
            Unit::Environment,
            View::of_team(survey, team),
        );
        walk.trusting = true;
        let mut initial = walk.initial_candidates();
        walk.assume_initial(&mut initial);
        walk.assume_invariants(&mut initial, None);
        walk.narrow_views(team, &initial);
        let mut resting = FxHashMap::default();
        for member in walk.view.members.clone() {
            if member.agent.is_some_and(|agent| team.contains(&agent)) {
                walk.act_as(member);
                let present = walk.present(member);
                let mut start = walk.history.assuming(&initial, present);
                start.values = walk.in_view(&start.values);
                resting.insert(member, walk.behave(start));
            }
        }
        walk.seal();
        (walk, resting)
    }

    fn act_as(&mut self, member: Member) {
        self.unit = member.agent.map_or(Unit::Environment, Unit::Agent);
        self.become_actor(member);
    }

    /// One instant as two members know it. `other` is the state of `member`.
    pub fn together(&mut self, first: &State, member: Member, other: &State) -> State {
        let shared = self.history.shared_past(first.facts, other.facts);
        let mut facts = self.history.facts_since(shared, other.facts);
        facts.push(if other.dead { Term::FALSE } else { Term::TRUE });
        let mut joint = first.clone();
        for slot in first.values.differences(&other.values) {
            let (info, theirs) = (self.view.info(slot), other.values.get(slot));
            let is_lasting = !self.is_local(info.var);
            if is_lasting && self.is_unseen(&first.values, slot) {
                joint.values.set(slot, theirs);
            } else if is_lasting && !self.is_unseen(&other.values, slot) {
                let same = self
                    .lowering
                    .equal(first.values.get(slot), theirs, self.type_of(slot));
                let present = self.present(info.holder.unwrap_or(Member::ANYONE));
                facts.push(self.terms().implies(present, same));
            } else if !is_lasting && info.holder == Some(member) {
                joint.values.set(slot, theirs);
            }
        }
        facts
            .into_iter()
            .for_each(|fact| self.history.assume(&mut joint, fact));
        joint
    }

    /// Any later instant of the same wait.
    pub fn keep_waiting(&mut self, waiting: &Waiting, state: &State) -> State {
        self.act_as(waiting.scope.member);
        let outer = std::mem::replace(&mut self.ambient, waiting.ambient.clone());
        let later = self.any_time_later(state, Event::Pause);
        self.ambient = outer;
        later
    }

    /// Any instant after this one, whatever the member and the others do.
    pub fn ever_after(&mut self, member: Member, state: &State) -> State {
        self.act_as(member);
        let own = self.guarantee_above(None);
        let changes = self.with_interference(&own);
        self.havoc(state, &changes, own.slots(), Event::AnyStart)
    }

    /// Runs one behaviour of a member, or any, once, from a state in which it rests and the hypothesis holds.
    pub fn fresh_run(
        &mut self,
        member: Member,
        behaviour: Option<usize>,
        hypothesis: Hypothesis,
        resting: &State,
    ) -> FreshRun {
        let regular = std::mem::take(&mut self.records);
        self.hypothesis = Some(hypothesis);
        self.act_as(member);
        let ready = self.start_run(None, false, resting.clone());
        let ended = self.run_to_rest(None, behaviour, &ready);
        self.hypothesis = None;
        let records = std::mem::replace(&mut self.records, regular);
        FreshRun {
            ended,
            visits: records.visits,
            lock_needs: records.lock_needs,
        }
    }

    pub(super) fn assume_hypothesis(&mut self, state: &mut State) {
        if let Some(Hypothesis { scope, awaited, .. }) = self.hypothesis.clone() {
            let over = self.value(&awaited, &scope, &state.values, &state.values);
            let waiting = self.terms().not(over);
            self.history.assume(state, waiting);
        }
    }
}
