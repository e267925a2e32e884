//! What can be read off a design without running it: who mentions, writes and locks what.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::{ClaimId, ClaimOwner, KnownClaim};
use super::guarantee::Motion;
use crate::design::{
    ActionId, AgentId, Argument, Design, Expr, ExprKind, Helper, NodeId, NodeKind, Owner, ParamId,
    TreeId, TreeParameter, VarId, Variant, Watch,
};

/// What running a node may touch, the trees that it uses included.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub mentions: BTreeSet<VarId>,
    /// Each with the locks that keep every one of its writes from happening, if another holds all of one.
    pub writes: BTreeMap<VarId, BTreeSet<VarId>>,
    /// The variables that it locks in whole or in part, and those of which it locks single cells.
    pub locks: BTreeSet<VarId>,
    pub cell_locks: BTreeSet<VarId>,
    pub trees: BTreeSet<TreeId>,
    /// It has a wait that is not left to the world.
    pub waits: bool,
    /// It has a `par`, or a plan that can be interrupted.
    pub threaded: bool,
    /// It has a suspendable goal; a continuing one; a long action.
    pub suspends: bool,
    pub continues: bool,
    pub takes_time: bool,
    /// The locks around the node that is being surveyed.
    held: Vec<VarId>,
}

impl Usage {
    fn add_write(&mut self, var: VarId, barred_by: impl Iterator<Item = VarId>) {
        let barred_by: BTreeSet<VarId> = barred_by.chain(self.held.iter().copied()).collect();
        let common = self.writes.entry(var).or_insert_with(|| barred_by.clone());
        common.retain(|lock| barred_by.contains(lock));
    }
}

#[derive(Clone)]
pub struct Survey<'d> {
    pub design: &'d Design,
    pub(super) claims: Vec<KnownClaim>,
    pub(super) claims_about: FxHashMap<VarId, Vec<ClaimId>>,
    pub(super) claims_of: FxHashMap<ClaimOwner, Vec<ClaimId>>,
    /// Those that even an action that leaves their variables alone might break.
    pub(super) fragile: Vec<ClaimId>,
    agents: Vec<Usage>,
    trees: Vec<Option<Usage>>,
    writers: FxHashMap<VarId, Vec<AgentId>>,
    /// For each agent, how it may change each variable that it writes. Read off when first needed.
    pub(super) motions: Vec<OnceLock<FxHashMap<VarId, Motion>>>,
    threaded_trees: FxHashSet<TreeId>,
    /// The variables that some use passes to a tree.
    pub(super) passed: FxHashSet<VarId>,
    /// The positions of the `assume` clauses that mention each parameter.
    pub(super) assumptions_about: FxHashMap<ParamId, Vec<usize>>,
    /// There is something that the world can change.
    pub has_world: bool,
}

impl<'d> Survey<'d> {
    pub fn new(design: &'d Design) -> Self {
        let mut survey = Self {
            design,
            claims: Vec::new(),
            claims_about: FxHashMap::default(),
            claims_of: FxHashMap::default(),
            fragile: Vec::new(),
            agents: Vec::new(),
            trees: vec![None; design.trees.len()],
            writers: FxHashMap::default(),
            motions: vec![OnceLock::new(); design.agents.len()],
            threaded_trees: FxHashSet::default(),
            passed: FxHashSet::default(),
            assumptions_about: FxHashMap::default(),
            has_world: design
                .variables
                .iter()
                .any(|variable| variable.owner == Owner::World),
        };
        design.tree_ids().for_each(|tree| survey.survey_tree(tree));
        design
            .agent_ids()
            .for_each(|agent| survey.survey_agent(agent));
        for (position, assumption) in design.assumptions.iter().enumerate() {
            for param in params_in(design, assumption) {
                survey
                    .assumptions_about
                    .entry(param)
                    .or_default()
                    .push(position);
            }
        }
        survey.add_declared_claims();
        survey
    }

    pub fn agent(&self, agent: AgentId) -> &Usage {
        &self.agents[agent.index()]
    }

    pub fn tree(&self, tree: TreeId) -> &Usage {
        self.trees[tree.index()]
            .as_ref()
            .expect("every tree is surveyed before its users")
    }

    /// Whether an agent uses the tree that may do other things during a use. What a proof for every
    /// use assumes of pauses is then not so.
    /// Or else a use gives clauses to its loops.
    pub fn is_proved_at_uses(&self, tree: TreeId) -> bool {
        self.threaded_trees.contains(&tree) || self.design[tree].is_annotated
    }

    /// The agents with an action that may change it.
    pub fn writers(&self, var: VarId) -> &[AgentId] {
        self.writers.get(&var).map_or(&[], Vec::as_slice)
    }

    /// The agents in groups, such that none can be affected by an agent of another group.
    pub fn teams(&self) -> Vec<Vec<AgentId>> {
        let design = self.design;
        let mut users: FxHashMap<VarId, Vec<AgentId>> = FxHashMap::default();
        for agent in design.agent_ids() {
            for &var in &self.agent(agent).mentions {
                users.entry(var).or_default().push(agent);
            }
        }
        let locked: FxHashSet<&VarId> = self.agents.iter().flat_map(|usage| &usage.locks).collect();
        let (mut placed, mut teams) = (vec![false; design.agents.len()], Vec::new());
        let mut followed = FxHashSet::default();
        for first in design.agent_ids() {
            let (mut team, mut pending) = (Vec::new(), vec![first]);
            while let Some(agent) = pending.pop() {
                if std::mem::replace(&mut placed[agent.index()], true) {
                    continue;
                }
                team.push(agent);
                for &var in &self.agent(agent).mentions {
                    let tied = self.tied_to(var, &mut followed);
                    if tied
                        .iter()
                        .any(|var| !self.writers(*var).is_empty() || locked.contains(var))
                    {
                        pending.extend(tied.iter().flat_map(|var| users.get(var)).flatten());
                    }
                }
            }
            team.sort_unstable();
            teams.extend((!team.is_empty()).then_some(team));
        }
        teams
    }

    /// The variables that claims tie to this one, unless they have been `followed` before.
    fn tied_to(&self, var: VarId, followed: &mut FxHashSet<VarId>) -> Vec<VarId> {
        let (mut tied, mut pending) = (Vec::new(), vec![var]);
        while let Some(var) = pending.pop() {
            if followed.insert(var) {
                tied.push(var);
                let claims = self.claims_about.get(&var).into_iter().flatten();
                pending.extend(claims.flat_map(|&claim| &self.claim(claim).variables));
            }
        }
        tied
    }

    fn survey_agent(&mut self, id: AgentId) {
        let agent = &self.design[id];
        let mut usage = Usage::default();
        usage.mentions.extend(&agent.variables);
        let claims = agent.claims.iter().map(|claim| &claim.condition.expr);
        self.mention(claims, &mut usage);
        let responses = agent.responses.iter();
        self.mention(responses.map(|it| &it.is_owed), &mut usage);
        for behaviour in &agent.behaviours {
            let fields = behaviour.bindings.iter().map(|(_, field)| field);
            self.mention(
                fields.chain(&behaviour.pre).chain(&behaviour.trigger),
                &mut usage,
            );
            self.survey_node(behaviour.root, &mut usage);
        }
        if usage.threaded {
            self.threaded_trees.extend(&usage.trees);
        }
        for &var in usage.writes.keys() {
            self.writers.entry(var).or_default().push(id);
        }
        self.agents.push(usage);
    }

    fn survey_tree(&mut self, id: TreeId) {
        if self.trees[id.index()].is_none() {
            let tree = &self.design[id];
            let mut usage = Usage::default();
            let claims = tree.claims.iter().map(|claim| &claim.condition.expr);
            self.mention(claims.chain(&tree.pre), &mut usage);
            self.survey_node(tree.root, &mut usage);
            self.trees[id.index()] = Some(usage);
        }
    }

    fn mention<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, usage: &mut Usage) {
        for expr in exprs {
            expr.walk(self.design, &mut |part| {
                if let ExprKind::Var(var, _) = part.kind {
                    usage.mentions.insert(var);
                }
            });
        }
    }

    fn survey_node(&mut self, node: NodeId, usage: &mut Usage) {
        let design = self.design;
        let (kind, held) = (&design[node].kind, usage.held.len());
        self.mention(expressions_of(design, kind), usage);
        let mut perform = |action| {
            let writes = || design.actions[ActionId::index(action)].writes();
            usage.mentions.extend(writes());
            writes().for_each(|var| usage.add_write(var, writes()));
        };
        match kind {
            NodeKind::Goal(goal) => {
                usage.threaded |= goal.interruption.is_marked();
                usage.suspends |= goal.interruption.suspendable;
                usage.continues |= goal.interruption.continuing;
                (usage.mentions).extend(goal.locals.iter().map(|(var, _)| var));
            }
            NodeKind::Par(_) | NodeKind::Race(_) | NodeKind::Guard(_) => usage.threaded = true,
            NodeKind::Do(action, _) => perform(*action),
            NodeKind::Long(long) => {
                long.action.stages().into_iter().for_each(perform);
                usage.takes_time = true;
            }
            NodeKind::Use(tree, arguments) => self.survey_use(*tree, arguments, usage),
            NodeKind::Group(group) => {
                for lock in &group.locks {
                    usage.mentions.insert(lock.var);
                    usage.locks.insert(lock.var);
                    usage.held.push(lock.var);
                    (usage.cell_locks).extend((!lock.cell.is_empty()).then_some(lock.var));
                }
            }
            NodeKind::Await(wait) => usage.waits |= !matches!(wait.helper, Helper::World),
            NodeKind::Iter(_)
            | NodeKind::RunParameter(..)
            | NodeKind::Check(_)
            | NodeKind::Case(_)
            | NodeKind::For(_)
            | NodeKind::Pick(_)
            | NodeKind::Task(..) => {}
        }
        kind.children()
            .into_iter()
            .for_each(|child| self.survey_node(child, usage));
        usage.held.truncate(held);
    }

    fn survey_use(&mut self, tree: TreeId, arguments: &[Argument], usage: &mut Usage) {
        self.survey_tree(tree);
        let mut actual = FxHashMap::default();
        for pair in self.design[tree].parameters.iter().zip(arguments) {
            if let (TreeParameter::Variable(formal), Argument::Variable(var)) = pair {
                actual.insert(*formal, *var);
                usage.mentions.insert(*var);
                self.passed.insert(*var);
            }
        }
        let inner = self.tree(tree);
        let resolve = |var: &VarId| *actual.get(var).unwrap_or(var);
        usage.mentions.extend(inner.mentions.iter().map(resolve));
        for (var, barred_by) in &inner.writes {
            usage.add_write(resolve(var), barred_by.iter().map(resolve));
        }
        usage.locks.extend(inner.locks.iter().map(resolve));
        (usage.cell_locks).extend(inner.cell_locks.iter().map(resolve));
        usage.trees.extend(inner.trees.iter().chain([&tree]));
        usage.waits |= inner.waits;
        usage.threaded |= inner.threaded;
        usage.suspends |= inner.suspends;
        usage.continues |= inner.continues;
        usage.takes_time |= inner.takes_time;
    }
}

/// The expressions that a node itself has, its action's too.
pub fn expressions_of<'d>(design: &'d Design, kind: &'d NodeKind) -> Vec<&'d Expr> {
    let mut found = Vec::new();
    match kind {
        NodeKind::Goal(goal) => {
            found.extend(
                [&goal.sc]
                    .into_iter()
                    .chain(&goal.gpf)
                    .map(|condition| &condition.expr),
            );
            found.extend(goal.locals.iter().map(|(_, value)| value));
            found.extend(
                goal.interruption
                    .resume_when
                    .iter()
                    .chain(&goal.interruption.invariant)
                    .chain(&goal.interruption.methods.in_condition),
            );
        }
        NodeKind::Iter(iter) => {
            found.extend(iter.invariants.iter().map(|condition| &condition.expr));
            found.extend(&iter.guard);
            if let Variant::Given(measures) = &iter.variant {
                found.extend(measures);
            }
        }
        NodeKind::Do(action, arguments) => {
            let action = &design[*action];
            found.extend(arguments.iter().chain(&action.pre));
            found.extend(action.outcomes().map(|outcome| &outcome.formula));
        }
        NodeKind::Use(_, arguments) => {
            found.extend(arguments.iter().filter_map(|argument| match argument {
                Argument::Value(value) => Some(value),
                Argument::Variable(_) | Argument::Plan(_) => None,
            }));
        }
        NodeKind::Check(condition) => found.push(condition),
        NodeKind::Await(wait) => {
            found.extend([&wait.condition].into_iter().chain(&wait.unless));
            if let Helper::Goal { member, .. } = &wait.helper {
                found.extend(member);
            }
        }
        NodeKind::Case(arms) => found.extend(arms.iter().flat_map(|arm| &arm.guard)),
        NodeKind::For(each) => {
            found.extend([&each.low, &each.high]);
            found.extend(each.invariants.iter().map(|condition| &condition.expr));
        }
        NodeKind::Pick(pick) => {
            found.extend(design[pick.binder].ty.bounds());
            found.push(&pick.condition);
        }
        NodeKind::Task(methods, _) => found.extend(&methods.in_condition),
        NodeKind::Long(long) => {
            found.extend(long.kept.iter().map(|kept| &kept.1).chain(&long.arguments));
            found.extend(long.during.iter().map(|claim| &claim.condition.expr));
            for action in long.action.stages().map(|it| &design[it]) {
                found.extend(action.outcomes().map(|it| &it.formula).chain(&action.pre));
            }
        }
        NodeKind::Guard(guard) => match &guard.watch {
            Watch::Condition(expr) | Watch::Timer(expr) => found.push(expr),
        },
        NodeKind::Group(group) => found.extend(group.indices.iter().map(|index| &index.1)),
        NodeKind::Par(_) | NodeKind::Race(_) | NodeKind::RunParameter(..) => {}
    }
    found
}

fn params_in(design: &Design, expr: &Expr) -> BTreeSet<ParamId> {
    let (mut params, mut consts, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![expr]);
    while let Some(expr) = pending.pop() {
        expr.walk(design, &mut |part| match part.kind {
            ExprKind::Param(param) => drop(params.insert(param)),
            ExprKind::Const(id) if consts.insert(id) => pending.push(&design[id].value),
            _ => {}
        });
    }
    params
}
