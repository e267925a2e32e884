//! The claims of a design in one table, with what is known of each.

use super::history::Event;
use super::{Hints, Survey, Unit, Walk};
use crate::design::{
    AgentId, Claim, ClaimKind, Condition, Expr, NodeId, NodeKind, Owner, TreeId, VarId,
};
use crate::logic::{Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClaimId(u32);

impl ClaimId {
    /// Claims are numbered in the order in which they are added.
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClaimOwner {
    Environment,
    Agent(AgentId),
    Tree(TreeId),
    /// The `during` of the long action at this node.
    Running(NodeId),
}

impl ClaimOwner {
    /// Its claims bind only while a thread is in it.
    pub fn is_temporary(self) -> bool {
        matches!(self, ClaimOwner::Tree(_) | ClaimOwner::Running(_))
    }
}

#[derive(Clone, Debug)]
pub struct KnownClaim {
    pub claim: Claim,
    pub owner: ClaimOwner,
    pub variables: Vec<VarId>,
    /// The prover's own. It must be kept like any other, and by the world too.
    pub guessed: bool,
    /// A guessed invariant that holds only while this variable is not locked.
    pub lock: Option<VarId>,
    /// What a `stable` or `rely` claim says of any number of steps, none too.
    pub lasting: Vec<Condition>,
}

impl KnownClaim {
    pub fn kind(&self) -> ClaimKind {
        self.claim.kind
    }

    pub fn relates_steps(&self) -> bool {
        matches!(self.kind(), ClaimKind::Stable | ClaimKind::Rely)
    }

    /// The world makes no move that breaks it.
    pub fn limits_world(&self) -> bool {
        let by_owner = self.owner == ClaimOwner::Environment || self.kind() == ClaimKind::Rely;
        by_owner && !self.guessed && self.kind() != ClaimKind::Init
    }
}

/// What was found out about a `stable` or `rely` claim.
pub struct Lemma {
    claim: ClaimId,
    /// A step that leaves its variables alone keeps it.
    reflexive: bool,
    lasting: Vec<Condition>,
    /// Parts that hold of one step, but perhaps not of several.
    pub unusable: Vec<Expr>,
}

impl Survey<'_> {
    pub fn claim(&self, id: ClaimId) -> &KnownClaim {
        &self.claims[id.0 as usize]
    }

    pub fn claim_ids(&self) -> impl Iterator<Item = ClaimId> + use<> {
        (0..self.claims.len() as u32).map(ClaimId)
    }

    /// Whether some claim may be broken by a step that leaves its variables alone.
    pub fn has_fragile_claim(&self) -> bool {
        !self.fragile.is_empty()
    }

    pub fn claims_of(&self, owner: ClaimOwner) -> &[ClaimId] {
        self.claims_of.get(&owner).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_declared_claims(&mut self) {
        let design = self.design;
        let agents = design
            .agent_ids()
            .map(|id| (ClaimOwner::Agent(id), &design[id].claims));
        let trees = design
            .tree_ids()
            .map(|id| (ClaimOwner::Tree(id), &design[id].claims));
        let environment = [(ClaimOwner::Environment, &design.claims)];
        for (owner, claims) in environment.into_iter().chain(agents).chain(trees) {
            claims
                .iter()
                .for_each(|claim| _ = self.add_claim(owner, claim.clone(), false));
        }
        for node in design.node_ids() {
            if let NodeKind::Long(long) = &design[node].kind
                && let Some(claim) = &long.during
            {
                self.add_claim(ClaimOwner::Running(node), claim.clone(), false);
            }
        }
    }

    /// Adds an invariant or a `rely` that nobody wrote, for walks to require and assume. A
    /// relational one is of no use until it has its [`Lemma`].
    pub fn add_guess(&mut self, owner: AgentId, claim: Claim, lock: Option<VarId>) -> ClaimId {
        let id = self.add_claim(ClaimOwner::Agent(owner), claim, true);
        let known = &mut self.claims[id.index()];
        let is_shared = |&var: &VarId| self.design[var].owner == Owner::Shared;
        assert!(
            lock.is_none()
                || (known.kind() == ClaimKind::Invariant && known.variables.iter().all(is_shared)),
            "nobody would hold the world to a lock's invariant"
        );
        known.lock = lock;
        id
    }

    /// Takes a guess to last, without its lemma. Only for sifting guesses, never for a proof.
    pub fn presume_lasting(&mut self, id: ClaimId) {
        let known = &mut self.claims[id.0 as usize];
        known.lasting = vec![known.claim.condition.clone()];
    }

    fn add_claim(&mut self, owner: ClaimOwner, claim: Claim, guessed: bool) -> ClaimId {
        let id = ClaimId(self.claims.len() as u32);
        let variables = claim.condition.expr.variables(self.design);
        if !owner.is_temporary() {
            variables
                .iter()
                .for_each(|&var| self.claims_about.entry(var).or_default().push(id));
        }
        self.claims_of.entry(owner).or_default().push(id);
        let mut known = KnownClaim {
            claim,
            owner,
            variables,
            guessed,
            lock: None,
            lasting: Vec::new(),
        };
        if known.relates_steps() && !known.claim.condition.relational {
            known.lasting.push(known.claim.condition.clone());
        }
        if known.relates_steps() && !guessed {
            self.fragile.push(id);
        }
        self.claims.push(known);
        id
    }

    /// Finds out whether a claim is reflexive, and which of its parts are also transitive.
    /// `impossible` says whether a solver refutes some facts.
    pub fn lemma(&self, id: ClaimId, impossible: &dyn Fn(&Terms, &[Term]) -> bool) -> Lemma {
        let known = self.claim(id);
        let (whole, hints) = (&known.claim.condition, Hints::default());
        let mut walk = Walk::new(self, &hints, Unit::Claim(id));
        let (first, scope) = walk.any_state_of_claim(id);
        let moving = walk.slots_moving_under(id);
        let second = walk.any_state_after(&first, &moving, Event::Pause);
        let third = walk.any_state_after(&second, &moving, Event::Pause);
        walk.seal();
        let entails = |walk: &mut Walk, state, goal: Term| {
            let mut facts = walk.history.facts(state);
            facts.push(walk.lowering.terms.not(goal));
            goal == Term::TRUE || impossible(&walk.lowering.terms, &facts)
        };

        let (unchanged, checks) = walk.step_keeps(whole, &scope, &first, &first);
        let sound = walk
            .lowering
            .terms
            .and(checks.iter().map(|check| check.holds).chain([unchanged]));
        walk.seal();
        let reflexive = walk.lowering.inexpressible.is_none() && entails(&mut walk, &first, sound);
        let mut lemma = Lemma {
            claim: id,
            reflexive,
            lasting: Vec::new(),
            unusable: Vec::new(),
        };

        let lasts = |walk: &mut Walk, part: &Condition| {
            let pairs = [
                (&first, &first),
                (&first, &second),
                (&second, &third),
                (&first, &third),
            ];
            let [none, one, next, both] = pairs.map(|(a, b)| walk.step_keeps(part, &scope, a, b).0);
            let terms = &mut walk.lowering.terms;
            let steps = terms.and([one, next]);
            let transitive = terms.implies(steps, both);
            walk.seal();
            walk.lowering.inexpressible.is_none()
                && entails(walk, &first, none)
                && entails(walk, &third, transitive)
        };
        if !whole.relational || lasts(&mut walk, whole) {
            lemma.lasting.push(whole.clone());
            return lemma;
        }
        let parts = whole.expr.conjuncts();
        for &expr in &parts {
            let part = Condition {
                expr: expr.clone(),
                relational: true,
            };
            if parts.len() > 1 && lasts(&mut walk, &part) {
                lemma.lasting.push(part);
            } else {
                lemma.unusable.push(part.expr);
            }
        }
        lemma
    }

    pub fn learn(&mut self, lemma: &Lemma) {
        self.claims[lemma.claim.0 as usize].lasting = lemma.lasting.clone();
        self.fragile.retain(|&claim| claim != lemma.claim);
        if !lemma.reflexive {
            self.fragile.push(lemma.claim);
        }
    }
}
