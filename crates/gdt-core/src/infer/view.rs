//! The variables and claims that matter to one walk.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{ClaimId, ClaimOwner, Survey, Unit};
use crate::design::{AgentId, ClaimKind, Owner, TreeId, TreeParameter, VarId};

/// An agent, or any one member of a family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    /// `None` is whoever uses a tree that is declared outside the agents.
    pub agent: Option<AgentId>,
    /// Any member but the one that is no twin. There may be none.
    pub twin: bool,
}

impl Member {
    pub const ANYONE: Member = Member {
        agent: None,
        twin: false,
    };

    pub fn of(agent: AgentId) -> Self {
        Self {
            agent: Some(agent),
            twin: false,
        }
    }

    pub fn twin_of(agent: AgentId) -> Self {
        Self {
            agent: Some(agent),
            twin: true,
        }
    }
}

/// A variable of the environment, or of one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);

impl Slot {
    pub(super) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotInfo {
    pub var: VarId,
    /// `None` in the environment.
    pub holder: Option<Member>,
}

/// What a unit mentions, the claims about that, what they mention, and so on.
#[derive(Clone, Debug, Default)]
pub struct View {
    slots: Vec<SlotInfo>,
    by_info: FxHashMap<SlotInfo, Slot>,
    /// Each with the member that makes it.
    pub claims: Vec<(ClaimId, Member)>,
    pub members: Vec<Member>,
}

impl View {
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.slots.len()).map(Slot::new)
    }

    pub fn info(&self, slot: Slot) -> SlotInfo {
        self.slots[slot.index()]
    }

    /// The slot that a member means by a variable.
    pub fn find(&self, var: VarId, member: Member) -> Option<Slot> {
        let of = |holder| self.by_info.get(&SlotInfo { var, holder }).copied();
        of(Some(member)).or_else(|| of(None))
    }

    pub(super) fn new(survey: &Survey, unit: Unit) -> Self {
        let mut builder = Builder::new(survey);
        match unit {
            Unit::Agent(agent) => builder.add_agents(&[agent], false),
            Unit::Tree(tree) => {
                builder.add_tree(tree);
                for &claim in survey.fragile.iter().filter(|_| survey.is_library()) {
                    builder.add_claim(claim);
                }
            }
            Unit::Parameters => {}
            Unit::Environment => builder.add_environment(),
            Unit::Claim(claim) => builder.add_lemma(claim),
        }
        builder.finish()
    }

    pub(super) fn of_team(survey: &Survey, team: &[AgentId]) -> Self {
        let mut builder = Builder::new(survey);
        builder.add_agents(team, true);
        builder.finish()
    }
}

struct Builder<'s> {
    survey: &'s Survey<'s>,
    view: View,
    /// The agents that will be walked. Their families have twins.
    runners: Vec<AgentId>,
    pending: Vec<VarId>,
    met: BTreeSet<ClaimId>,
    is_tree: bool,
    /// A tree's parameter may stand for a variable that a claim names.
    may_alias: bool,
}

impl<'s> Builder<'s> {
    fn new(survey: &'s Survey<'s>) -> Self {
        let (runners, pending, met) = Default::default();
        Self {
            survey,
            view: View::default(),
            runners,
            pending,
            met,
            is_tree: false,
            may_alias: false,
        }
    }

    fn add_agents(&mut self, agents: &[AgentId], twins_run: bool) {
        let survey = self.survey;
        self.runners = agents.to_vec();
        for &agent in agents {
            let members = self.members_of(agent);
            for &member in &members[..if twins_run { members.len() } else { 1 }] {
                self.add_member(member);
                survey
                    .agent(agent)
                    .mentions
                    .iter()
                    .for_each(|&var| self.add_slot(var, member));
            }
            survey
                .claims_of(ClaimOwner::Agent(agent))
                .iter()
                .for_each(|&id| self.add_claim(id));
        }
        survey
            .fragile
            .iter()
            .for_each(|&claim| self.add_claim(claim));
        for &claim in survey.claims_of(ClaimOwner::Environment) {
            if survey.claim(claim).variables.is_empty() {
                self.add_claim(claim);
            }
        }
    }

    fn add_tree(&mut self, id: TreeId) {
        let tree = &self.survey.design[id];
        let member = tree.agent.map_or(Member::ANYONE, Member::of);
        self.is_tree = true;
        self.add_member(member);
        for parameter in &tree.parameters {
            if let TreeParameter::Variable(var) = parameter {
                // A library's tree is walked with each variable of a claim that it may be given.
                self.may_alias = !self.survey.is_library();
                self.add_slot(*var, member);
                for alias in self.survey.aliases_of(id, *var) {
                    self.add_slot(alias, member);
                }
            }
        }
        self.survey
            .tree(id)
            .mentions
            .iter()
            .for_each(|&var| self.add_slot(var, member));
    }

    fn add_environment(&mut self) {
        let survey = self.survey;
        survey
            .claims_of(ClaimOwner::Environment)
            .iter()
            .for_each(|&claim| self.add_claim(claim));
        for var in survey
            .design
            .var_ids()
            .filter(|&var| survey.design[var].owner.is_environment())
        {
            self.add_slot(var, Member::ANYONE);
        }
        // Those whose start depends on the environment's have theirs sought together with it.
        for agent in survey
            .design
            .agent_ids()
            .filter(|&agent| survey.starts_with_environment(agent))
        {
            self.add_member(Member::of(agent));
            survey.design[agent]
                .variables
                .iter()
                .for_each(|&var| self.add_slot(var, Member::of(agent)));
        }
    }

    fn add_lemma(&mut self, claim: ClaimId) {
        match self.survey.claim(claim).owner {
            ClaimOwner::Tree(tree) => self.add_tree(tree),
            ClaimOwner::Environment | ClaimOwner::Agent(_) | ClaimOwner::Running(_) => {
                self.add_claim(claim)
            }
        }
    }

    fn members_of(&self, agent: AgentId) -> Vec<Member> {
        let has_twin = self.survey.design[agent].id.is_some() && self.runners.contains(&agent);
        [Member::of(agent)]
            .into_iter()
            .chain(has_twin.then_some(Member::twin_of(agent)))
            .collect()
    }

    fn add_member(&mut self, member: Member) {
        if !self.view.members.contains(&member) {
            self.view.members.push(member);
        }
    }

    fn add_slot(&mut self, var: VarId, member: Member) {
        let holder = (!self.survey.design[var].owner.is_environment()).then_some(member);
        let (info, next) = (SlotInfo { var, holder }, Slot::new(self.view.slots.len()));
        if *self.view.by_info.entry(info).or_insert(next) == next {
            self.view.slots.push(info);
            self.pending.push(var);
        }
    }

    fn add_claim(&mut self, id: ClaimId) {
        let known = self.survey.claim(id);
        let is_passed = |var: &VarId| self.survey.passed.contains(var);
        let aliased = self.may_alias && known.variables.iter().any(is_passed);
        if aliased || !self.met.insert(id) {
            return;
        }
        let members = match known.owner {
            ClaimOwner::Tree(_) | ClaimOwner::Running(_) => return,
            _ if self.is_tree && known.kind() == ClaimKind::Init => return,
            ClaimOwner::Environment => vec![Member::ANYONE],
            // A tree's user may be any agent, so it can count on none but the one that declares it.
            ClaimOwner::Agent(agent)
                if self.is_tree && self.view.members[0] != Member::of(agent) =>
            {
                return;
            }
            ClaimOwner::Agent(agent) => self.members_of(agent),
        };
        for member in members {
            self.add_member(member);
            self.view.claims.push((id, member));
            known
                .variables
                .iter()
                .for_each(|&var| self.add_slot(var, member));
        }
    }

    fn finish(mut self) -> View {
        let survey = self.survey;
        while let Some(var) = self.pending.pop() {
            if !matches!(survey.design[var].owner, Owner::Goal(_)) {
                survey
                    .claims_about
                    .get(&var)
                    .into_iter()
                    .flatten()
                    .for_each(|&id| self.add_claim(id));
            }
        }
        self.view.claims.sort_unstable();
        self.view
    }
}
