//! The independent parts of a design. Searching them apart costs the sum of their states, not the
//! product.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use gdt_core::design::{
    AgentId, Attitude, Behaviour, Binder, BinderId, Design, Node, NodeId, NodeKind, Owner,
    PropertyFormula, Subject, Type, VarId, build,
};
use gdt_core::infer::Survey;
use gdt_core::source::Span;

/// Agents that no other agent can affect, even by what it claims or assumes of the world, and the
/// properties about them. Each team is within one part.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub agents: Vec<AgentId>,
    /// Positions in the design.
    pub properties: Vec<usize>,
    /// Those that it can see. `None` if it is the whole design.
    variables: Option<BTreeSet<VarId>>,
}

impl Part {
    pub fn whole(design: &Design) -> Self {
        Self {
            agents: design.agent_ids().collect(),
            properties: (0..design.properties.len()).collect(),
            variables: None,
        }
    }

    /// In the order of their first agents.
    pub fn all(survey: &Survey) -> Vec<Self> {
        let design = survey.design;
        if design.agents.len() < 2 {
            return vec![Self::whole(design)];
        }
        let mut links = Links::new(survey);
        let mut seen: Vec<(usize, BTreeSet<VarId>)> = Vec::new();
        for agent in design.agent_ids() {
            let mentions = &survey.agent(agent).mentions;
            links.attach(agent.index(), mentions);
            seen.push((agent.index(), mentions.clone()));
        }
        for property in &design.properties {
            let (mut agents, mut mentions) = Default::default();
            read_by(design, &property.formula, &mut agents, &mut mentions);
            let first = agents.first().map_or(0, |it: &AgentId| it.index());
            agents.iter().for_each(|it| links.join(first, it.index()));
            links.attach(first, &mentions);
            seen.push((first, mentions));
        }

        let mut parts: BTreeMap<usize, (Self, BTreeSet<VarId>)> = BTreeMap::new();
        for (position, (agent, mentions)) in seen.into_iter().enumerate() {
            let (part, variables) = parts.entry(links.class(agent)).or_default();
            variables.extend(mentions);
            match position.checked_sub(design.agents.len()) {
                None => part.agents.push(AgentId(agent as u32)),
                Some(property) => part.properties.push(property),
            }
        }
        if parts.len() == 1 {
            return vec![Self::whole(design)];
        }
        for var in design.var_ids() {
            let part = parts.get_mut(&links.class(links.of(var)));
            part.map(|(_, variables)| variables.insert(var));
        }
        let each = parts.into_values().map(|(part, variables)| Self {
            variables: Some(variables),
            ..part
        });
        each.collect()
    }

    /// Its agents' names, unless it is the whole design.
    pub fn names(&self, design: &Design) -> Option<Vec<String>> {
        let names = self.agents.iter().map(|&it| design[it].name.text.clone());
        self.variables.is_some().then(|| names.collect())
    }

    /// The goals and plans of its agents, and of the trees that they use.
    pub fn nodes(&self, survey: &Survey) -> BTreeSet<NodeId> {
        let (design, mut nodes, mut pending) = (survey.design, BTreeSet::new(), Vec::new());
        for &agent in &self.agents {
            pending.extend(design[agent].behaviours.iter().map(|it| it.root));
            pending.extend(survey.agent(agent).trees.iter().map(|&it| design[it].root));
        }
        while let Some(node) = pending.pop() {
            if nodes.insert(node) {
                pending.extend(design[node].kind.children());
            }
        }
        nodes
    }

    /// The design with only this part in it. Every id keeps its meaning: each other agent becomes a
    /// family with no members and nothing to do, and the variables that this part cannot see become theirs.
    pub fn design<'d>(&self, whole: &'d Design) -> Cow<'d, Design> {
        let absent = Vec::from_iter(whole.agent_ids().filter(|it| !self.agents.contains(it)));
        let Some(variables) = &self.variables else {
            return Cow::Borrowed(whole);
        };
        let mut design = whole.clone();
        let bound = |n: i32| Some(build::integer(n, Span::default()));
        let no_id = BinderId(design.binders.len() as u32);
        design.binders.push(Binder {
            name: Default::default(),
            ty: Type::Int {
                low: bound(1),
                high: bound(0),
            },
        });
        let (span, idle) = (Span::default(), NodeId(design.nodes.len() as u32));
        let kind = NodeKind::Check(build::truth(true, span));
        design.nodes.push(Node { kind, span });
        let behaviour = Behaviour {
            name: None,
            priority: 0,
            pre: None,
            trigger: None,
            is_from_world: false,
            runs_once: false,
            mailbox: None,
            bindings: Vec::new(),
            root: idle,
            span,
        };
        for &agent in &absent {
            design[agent].id = Some(no_id);
            design[agent].claims.clear();
            design[agent].behaviours = vec![behaviour.clone()];
        }
        for var in whole.var_ids() {
            if whole[var].owner.is_environment() && !variables.contains(&var) {
                design[var].owner = Owner::Agent(absent[0]);
            }
        }
        design.claims.retain(|claim| {
            let mentions = claim.condition.expr.variables(whole);
            mentions.iter().all(|var| variables.contains(var))
        });
        Cow::Owned(design)
    }
}

/// A union-find over the agents and, after them, the variables. A class is named by its least item.
struct Links {
    parents: Vec<usize>,
    agents: usize,
    /// What nobody writes, locks or states a claim or a property about links none of its readers.
    is_free: Vec<bool>,
}

impl Links {
    fn new(survey: &Survey) -> Self {
        let design = survey.design;
        let is_free =
            |var: VarId| design[var].owner.is_environment() && survey.writers(var).is_empty();
        let mut links = Self {
            parents: (0..design.agents.len() + design.variables.len()).collect(),
            agents: design.agents.len(),
            is_free: design.var_ids().map(is_free).collect(),
        };
        for var in design.agent_ids().flat_map(|it| &survey.agent(it).locks) {
            links.is_free[var.index()] = false;
        }
        for claim in survey.claim_ids() {
            let variables = &survey.claim(claim).variables;
            for &var in variables {
                links.is_free[var.index()] = false;
                links.join(links.of(variables[0]), links.of(var));
            }
        }
        // What one reader assumes of a variable decides which of its courses are fair.
        for property in design.properties.iter().filter(|it| !it.is_invariant) {
            let (mut agents, mut mentions) = Default::default();
            read_by(design, &property.formula, &mut agents, &mut mentions);
            (mentions.iter()).for_each(|var: &VarId| links.is_free[var.index()] = false);
        }
        // The goals of a tree have variables too, but each user of the tree has its own copy.
        for var in design.var_ids() {
            links.is_free[var.index()] |= matches!(design[var].owner, Owner::Goal(_));
        }
        links
    }

    fn of(&self, var: VarId) -> usize {
        self.agents + var.index()
    }

    fn attach(&mut self, agent: usize, variables: &BTreeSet<VarId>) {
        for &var in variables {
            if !self.is_free[var.index()] {
                self.join(agent, self.of(var));
            }
        }
    }

    fn class(&mut self, mut item: usize) -> usize {
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.class(a), self.class(b));
        self.parents[a.max(b)] = a.min(b);
    }
}

fn read_by(
    design: &Design,
    formula: &PropertyFormula,
    agents: &mut BTreeSet<AgentId>,
    variables: &mut BTreeSet<VarId>,
) {
    let operands = match formula {
        PropertyFormula::Now(expr, readings) => {
            let mut exprs = vec![expr];
            for reading in readings {
                agents.insert(reading.agent);
                match &reading.subject {
                    Subject::Value(value) => exprs.push(value),
                    Subject::Action(_, arguments) => exprs.extend(arguments.iter().flatten()),
                    Subject::Goal(Attitude::Desires, _) => {
                        let behaviours = design[reading.agent].behaviours.iter();
                        exprs.extend(behaviours.flat_map(|it| &it.trigger));
                    }
                    Subject::Goal(..) | Subject::Position(..) => {}
                }
            }
            for var in exprs.iter().flat_map(|expr| expr.variables(design)) {
                variables.insert(var);
                if let Owner::Agent(owner) = design[var].owner {
                    agents.insert(owner);
                }
            }
            return;
        }
        PropertyFormula::Not(operand) | PropertyFormula::Quantified(_, _, operand) => {
            std::slice::from_ref(&**operand)
        }
        PropertyFormula::Binary(_, operands) => &operands[..],
        PropertyFormula::Temporal(_, operands) => operands,
    };
    for operand in operands {
        read_by(design, operand, agents, variables);
    }
}
