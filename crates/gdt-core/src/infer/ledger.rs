//! What each walk takes on trust, and what it vouches for in return.
//!
//! A walk assumes what it requires, and proves that itself. All else that it assumes is a debt,
//! which another walk's obligations or a listed assumption must pay. A proof is whole only if the
//! ledgers of all its parts together leave no debt.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClaimId, ClaimOwner, Member, Unit, Walk};
use crate::design::{AgentId, ClaimKind, NodeId, NodeKind, Owner, TreeId, VarId, Variant, Watch};
use crate::source::Span;

/// A claim's owner and its position among that owner's. The guessed come after the written.
pub type ClaimKey = (ClaimOwner, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mover {
    World,
    Agent(AgentId),
    /// Of a library.
    Tree(TreeId),
    /// The agents that a library does not know.
    Users,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// All that a tree's own text requires.
    Text(TreeId),
    /// All that a use of a tree owes: its `pre`, its claims, and what its actions and waits need.
    Use(TreeId),
    /// A claim holds wherever it binds. That rests on the next two.
    Claim(ClaimKey),
    AtStart(ClaimKey),
    Kept(ClaimKey, Mover),
    /// A wait, a long action or a `within` of this agent ends, or a loop with `decreases *`. `None` is
    /// a library's user.
    Ends(Option<AgentId>, NodeId),
    /// The `assume` clause at this position.
    Assume(usize),
    /// Nothing outside the design changes a `shared` variable.
    Private(VarId),
    /// The world respects this `sync`.
    Locked(NodeId),
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// Each with a place that needs it.
    debts: FxHashMap<Fact, Span>,
    credits: FxHashSet<Fact>,
}

impl Ledger {
    pub fn owe(&mut self, fact: Fact, span: Span) {
        self.debts.entry(fact).or_insert(span);
    }

    pub fn pay(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.credits.extend(facts);
    }

    pub fn absorb(&mut self, other: Ledger) {
        self.debts.extend(other.debts);
        self.credits.extend(other.credits);
    }

    pub fn pays(&self, fact: Fact) -> bool {
        self.credits.contains(&fact)
    }

    /// In the order of the text.
    pub fn unpaid(&self) -> Vec<(Span, Fact)> {
        let open = self.debts.iter().filter(|(fact, _)| !self.pays(**fact));
        let mut open = Vec::from_iter(open.map(|(&fact, &span)| (span, fact)));
        open.sort_by_key(|&(span, _)| span);
        open
    }
}

impl Walk<'_> {
    /// Of a whole unit. Its credits count once its obligations are proved.
    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::default();
        self.enter_declarations(&mut ledger);
        self.enter_claims(&mut ledger);
        self.enter_nodes(&mut ledger);
        ledger
    }

    fn enter_declarations(&self, ledger: &mut Ledger) {
        let (design, survey) = (self.design, self.survey);
        let clauses = self
            .lowering
            .params
            .keys()
            .flat_map(|it| survey.assumptions_about.get(it));
        for &clause in clauses.flatten() {
            ledger.owe(Fact::Assume(clause), design.assumptions[clause].span);
        }
        for var in self.view.slots().map(|slot| self.view.info(slot).var) {
            if design[var].owner == Owner::Shared && !survey.is_library() {
                ledger.owe(Fact::Private(var), design[var].name.span);
            }
        }
        if let Unit::Tree(tree) = self.unit {
            ledger.owe(Fact::Use(tree), design[tree].name.span);
            ledger.pay([Fact::Text(tree)]);
        }
        // A tree that is proved once may use one that each agent proves at its uses.
        if let Unit::Agent(agent) = self.unit {
            let trees = survey.agent(agent).trees.iter().copied();
            let at_uses = trees.filter(|&tree| self.proves_text_of(Some(tree)));
            ledger.pay(at_uses.map(Fact::Text));
        }
    }

    fn key(&self, id: ClaimId) -> ClaimKey {
        let owner = self.survey.claim(id).owner;
        (
            owner,
            self.survey.claims_of(owner).partition_point(|&it| it < id),
        )
    }

    fn enter_claims(&self, ledger: &mut Ledger) {
        let (mover, owner) = match self.unit {
            Unit::Agent(agent) => (Some(Mover::Agent(agent)), Some(ClaimOwner::Agent(agent))),
            Unit::Tree(tree) => (Some(Mover::Tree(tree)), None),
            Unit::Environment => (None, Some(ClaimOwner::Environment)),
            Unit::Parameters | Unit::Claim(_) => (None, None),
        };
        for bound in self.claims.iter().chain(&self.lock_claims) {
            let (known, key) = (self.survey.claim(bound.id), self.key(bound.id));
            ledger.owe(Fact::Claim(key), known.claim.span);
            let mover = mover.filter(|_| self.holds_actions_to(bound));
            ledger.pay(mover.map(|mover| Fact::Kept(key, mover)));
            if Some(known.owner) == owner && !bound.scope.member.twin {
                ledger.pay([Fact::Claim(key)]);
                for fact in self.grounds(bound.id) {
                    ledger.owe(fact, known.claim.span);
                }
            }
        }
    }

    /// What a claim rests on, less what its owner's walk requires.
    fn grounds(&self, id: ClaimId) -> Vec<Fact> {
        let (survey, known, key) = (self.survey, self.survey.claim(id), self.key(id));
        let variables = || known.variables.iter().map(|&var| &self.design[var]);
        if known.kind() == ClaimKind::Init {
            return vec![Fact::AtStart(key)];
        }
        let mut movers = Vec::new();
        if known.limits_world() && variables().any(|it| it.owner == Owner::World) {
            movers.push(Mover::World);
        }
        if !self.hints.proved_at_pauses.contains(&id) {
            let writers = known.variables.iter().flat_map(|&var| survey.writers(var));
            movers.extend(writers.map(|&agent| Mover::Agent(agent)));
        }
        if survey.is_library() {
            let writes = |&tree: &TreeId| {
                !self.design[tree].is_annotated
                    && known
                        .variables
                        .iter()
                        .any(|it| survey.tree(tree).writes.contains_key(it))
            };
            movers.extend(self.design.tree_ids().filter(writes).map(Mover::Tree));
            movers.push(Mover::Users);
        }
        // That there is an initial state shows it of variables that have initial values.
        let selects_start = known.limits_start() && variables().any(|it| it.initial.is_none());
        let kept = movers.into_iter().map(|mover| Fact::Kept(key, mover));
        kept.chain(selects_start.then_some(Fact::AtStart(key)))
            .collect()
    }

    fn enter_nodes(&self, ledger: &mut Ledger) {
        let (design, Member { agent, .. }) = (self.design, self.actor);
        for visit in self.records.visits.iter().filter(|it| !it.entry.dead) {
            let (node, scope) = (&design[visit.node], &visit.scope);
            if let Some(tree) = scope.tree.filter(|_| !self.proves_text_of(scope.tree)) {
                ledger.owe(Fact::Text(tree), design[tree].name.span);
            }
            let is_worlds = |&var: &VarId| {
                design[self.view.info(scope.slot(&self.view, var)).var].owner == Owner::World
            };
            match &node.kind {
                _ if !self.is_user() => {}
                NodeKind::Iter(iter) if matches!(iter.variant, Variant::Assumed) => {
                    ledger.owe(Fact::Ends(agent, visit.node), node.span);
                }
                NodeKind::Guard(guard) if matches!(guard.watch, Watch::Timer(_)) => {
                    ledger.owe(Fact::Ends(agent, visit.node), node.span);
                }
                NodeKind::Group(group) if group.locks.iter().any(|it| is_worlds(&it.var)) => {
                    ledger.owe(Fact::Locked(visit.node), node.span);
                }
                _ => {}
            }
        }
        if self.is_user() {
            let trees = self.records.visits.iter().filter_map(|it| it.scope.tree);
            ledger.pay(trees.filter(|_| agent.is_some()).map(Fact::Use));
            let waits = self.records.waits.iter();
            let waits = waits.filter(|it| !it.blocked.dead && !it.is_timed());
            let runs = self.records.runs.iter();
            let runs = runs.filter(|it| !it.looking.dead && !it.is_timed);
            for node in waits.map(|it| it.node).chain(runs.map(|it| it.node)) {
                ledger.owe(Fact::Ends(agent, node), design[node].span);
            }
        }
    }
}
