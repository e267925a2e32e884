//! A library: a file with no agents, whose trees are proved for users that are not yet written.
//!
//! So a tree's walk must answer for what an agent's would. Its actions keep the environment's
//! claims, others may change any variable that is not its user's own, nobody is there to end a wait,
//! and any two users may want each other's locks.

use std::collections::BTreeSet;

use super::record::{Need, Part, Visit};
use super::{Scope, Slot, State, Survey, Unit, Walk};
use crate::check::same_type;
use crate::design::{
    ClaimKind, Expr, Helper, NodeKind, Owner, TreeId, TreeParameter, VarId, Variant,
};
use crate::logic::{Op, Term};
use crate::source::Span;

/// A tree is walked once for each way to pass it variables that claims mention.
const MOST_ALIASINGS: usize = 256;

/// A step that needs one variable unlocked while its user holds a lock on another.
struct Nesting {
    tree: TreeId,
    visit: usize,
    /// The one that another user may be waiting for.
    held: VarId,
    /// Those that it holds whole, up to that one.
    gates: Vec<VarId>,
    needed: VarId,
}

impl Survey<'_> {
    pub fn is_library(&self) -> bool {
        self.design.agents.is_empty()
    }

    /// Whether a use of a tree may pass this variable for its parameter.
    fn may_pass(&self, var: VarId, tree: TreeId, parameter: VarId) -> bool {
        let (passed, formal) = (&self.design[var], &self.design[parameter]);
        formal.owner == Owner::EnvParameter(tree)
            && passed.owner.is_environment()
            && !passed.ghost
            && !self.tree(tree).mentions.contains(&var)
            && same_type(self.design, &passed.ty, &formal.ty)
    }

    /// The variables of claims that a library's tree may change by way of this parameter.
    pub(super) fn aliases_of(&self, tree: TreeId, parameter: VarId) -> Vec<VarId> {
        if !self.is_library() || !self.tree(tree).writes.contains_key(&parameter) {
            return Vec::new();
        }
        let claimed = BTreeSet::from_iter(self.claims_about.keys().copied());
        let passable = claimed
            .into_iter()
            .filter(|&var| self.may_pass(var, tree, parameter));
        passable.collect()
    }

    /// Whether what one user needs may be the lock that another has taken last.
    fn may_block(&self, waiting: &Nesting, holding: &Nesting) -> bool {
        let is_named = |var: &VarId| self.design[*var].owner.is_environment();
        let (needed, held) = (waiting.needed, holding.held);
        let may_be_one = match (is_named(&needed), is_named(&held)) {
            (true, true) => needed == held,
            (true, false) => self.may_pass(needed, holding.tree, held),
            (false, true) => self.may_pass(held, waiting.tree, needed),
            (false, false) => {
                same_type(self.design, &self.design[needed].ty, &self.design[held].ty)
            }
        };
        let mut gates = waiting.gates.iter().filter(|var| is_named(var));
        may_be_one && !gates.any(|gate| holding.gates.contains(gate))
    }

    fn is_in_ring(&self, first: usize, all: &[Nesting]) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![first]);
        while let Some(at) = pending.pop() {
            let next = (0..all.len()).filter(|&next| self.may_block(&all[at], &all[next]));
            pending.extend(next.filter(|&next| seen.insert(next)));
        }
        seen.contains(&first)
    }
}

impl Walk<'_> {
    /// Whether it stands for whoever runs the trees that it walks, and so owes what a use does.
    pub fn is_user(&self) -> bool {
        match self.unit {
            Unit::Agent(_) => true,
            Unit::Tree(_) => self.survey.is_library(),
            Unit::Parameters | Unit::Environment | Unit::Claim(_) => false,
        }
    }

    pub(super) fn library_tree(&mut self, tree: TreeId) {
        self.any_use(tree, &[]);
        self.require_some_use(tree);
        self.require_lock_order(tree);
        let aliasings = self.aliasings(tree);
        if aliasings.len() > MOST_ALIASINGS {
            let Visit { scope, entry, .. } = self.records.visits[0].clone();
            let span = self.design[tree].name.span;
            self.require_that(Need::Defined, span, Term::FALSE, &scope, &entry, false);
        }
        for aliases in aliasings.iter().take(MOST_ALIASINGS).skip(1) {
            self.any_use(tree, aliases);
        }
        self.require_ends();
    }

    /// The first has no alias.
    fn aliasings(&self, tree: TreeId) -> Vec<Vec<(VarId, VarId)>> {
        let mut all = vec![Vec::new()];
        for parameter in &self.design[tree].parameters {
            let &TreeParameter::Variable(parameter) = parameter else {
                continue;
            };
            let earlier = all.len().min(MOST_ALIASINGS);
            for var in self.survey.aliases_of(tree, parameter) {
                for at in 0..earlier {
                    if all[at].iter().all(|&(_, taken)| taken != var) {
                        all.push([&all[at][..], &[(parameter, var)]].concat());
                    }
                }
            }
        }
        all
    }

    pub(super) fn require_that(
        &mut self,
        need: Need,
        span: Span,
        holds: Term,
        scope: &Scope,
        state: &State,
        exact: bool,
    ) {
        if let Some(required) =
            self.record(need, span, vec![Part::whole(holds, span)], scope, state)
        {
            required.exact = exact;
        }
    }

    /// Anything would follow from a `pre` that no state meets.
    fn require_some_use(&mut self, id: TreeId) {
        let (tree, Visit { scope, entry, .. }) = (&self.design[id], self.records.visits[0].clone());
        if tree.pre.is_none() && tree.claims.iter().all(|it| it.kind != ClaimKind::Invariant) {
            return;
        }
        self.seal();
        let facts = self.history.facts(&entry).into_iter();
        let terms = &mut self.lowering.terms;
        let facts = facts.chain(entry.dead.then_some(Term::FALSE));
        let parts = Vec::from_iter(facts.flat_map(|fact| terms.conjuncts(fact)));
        // Leaving facts out asks for less, and keeps the question easy.
        let is_simple = |&part: &Term| {
            let mut is_simple = true;
            terms.for_each_subterm(&[part], |it| {
                is_simple &= !matches!(terms.op(it), Op::Forall(_) | Op::Count(_));
            });
            is_simple
        };
        let simple = Vec::from_iter(parts.into_iter().filter(is_simple));
        let all = terms.and(simple);
        let some = terms.exist(&terms.symbols(all), all, &[]);
        if some.exact {
            let anywhere = self.history.begin(entry.values, super::Event::Parameters);
            self.require_that(
                Need::SomeUse,
                tree.name.span,
                some.formula,
                &scope,
                &anywhere,
                true,
            );
        }
    }

    fn require_ends(&mut self) {
        let design = self.design;
        for waiting in self
            .records
            .waits
            .clone()
            .iter()
            .filter(|it| !it.is_timed())
        {
            let (node, scope) = (&design[waiting.node], &waiting.scope);
            let NodeKind::Await(wait) = &node.kind else {
                unreachable!("only an `await` waits")
            };
            if matches!(wait.helper, Helper::World) {
                if waiting.is_guarded() {
                    continue;
                }
                self.ambient = waiting.ambient.clone();
                let ends = [(&wait.condition, true)]
                    .into_iter()
                    .chain(wait.unless.iter().map(|it| (it, true)));
                self.require_possible(node.span, ends, &self.changeable(), scope, &waiting.blocked);
            } else if self.proves_text_of(scope.tree) {
                self.require_that(
                    Need::NoWait,
                    node.span,
                    Term::FALSE,
                    scope,
                    &waiting.blocked,
                    true,
                );
            }
        }
        for round in self.records.rounds.clone() {
            if let Some(node) = round.place.node.map(|node| &design[node])
                && let NodeKind::Iter(iter) = &node.kind
                && let Variant::Assumed = iter.variant
                && let Some(NodeKind::Goal(goal)) = round.scope.site.goal.map(|it| &design[it].kind)
                && !goal.sc.relational
            {
                let ends = [(&goal.sc.expr, true)]
                    .into_iter()
                    .chain(iter.guard.iter().map(|it| (it, false)));
                self.ambient.locks.clear();
                self.require_possible(node.span, ends, &round.changing, &round.scope, &round.entry);
            }
        }
    }

    /// Requires that some values of the slots, which the environment's claims allow, give one of
    /// the formulas its truth value. More is needed for an end to be reached, and that is assumed.
    fn require_possible<'e>(
        &mut self,
        span: Span,
        ends: impl Iterator<Item = (&'e Expr, bool)>,
        slots: &[Slot],
        scope: &Scope,
        state: &State,
    ) {
        let (mut later, mut unknowns, mut wanted) = (state.clone(), Vec::new(), Vec::new());
        for &slot in slots {
            let unknown = self.lowering.fresh_by_cell(self.type_of(slot));
            wanted.push(self.fits(unknown.value, self.type_of(slot)));
            later.values.set(slot, unknown.value);
            unknowns.extend(unknown.symbols);
        }
        self.keep_held_cells(&state.values, &mut later.values);
        for (bound, known) in
            self.claims_where(|bound, known| known.limits_world() && bound.touches(slots))
        {
            for part in &known.lasting {
                wanted.push(self.step_keeps(part, &bound.scope, state, &later).0);
            }
            if known.kind() == ClaimKind::Invariant {
                let expr = &known.claim.condition.expr;
                wanted.push(self.value(expr, &bound.scope, &later.values, &later.values));
            }
        }
        let ends = Vec::from_iter(ends.map(|(end, truth)| {
            let holds = self.value(end, scope, &later.values, &later.values);
            if truth {
                holds
            } else {
                self.terms().not(holds)
            }
        }));
        wanted.push(self.terms().or(ends));
        let wanted = self.terms().and(wanted);
        let some = self.terms().exist(&unknowns, wanted, &[]);
        if some.exact {
            self.require_that(Need::CanEnd, span, some.formula, scope, state, true);
        }
    }

    fn require_lock_order(&mut self, tree: TreeId) {
        let (survey, mut all) = (self.survey, self.nestings(tree));
        let own = all.len();
        let others = self.design.tree_ids().filter(|&it| {
            it != tree && !self.design[it].is_annotated && !survey.tree(it).locks.is_empty()
        });
        for other in others.filter(|_| own > 0) {
            let mut walk = Walk::new(survey, self.hints, Unit::Tree(other));
            walk.any_use(other, &[]);
            all.extend(walk.nestings(other));
        }
        let in_rings = (0..own).filter(|&at| survey.is_in_ring(at, &all));
        for visit in BTreeSet::from_iter(in_rings.map(|at| all[at].visit)) {
            let Visit {
                node, scope, entry, ..
            } = self.records.visits[visit].clone();
            self.require_that(
                Need::LockOrder,
                self.design[node].span,
                Term::FALSE,
                &scope,
                &entry,
                true,
            );
        }
    }

    fn nestings(&self, tree: TreeId) -> Vec<Nesting> {
        let (design, mut found) = (self.design, Vec::new());
        // Each variable, with whether it is held whole.
        let mut held_inside: Vec<Vec<(VarId, bool)>> = Vec::new();
        for (position, visit) in self.records.visits.iter().enumerate() {
            let mut held = visit
                .parent
                .map_or(Vec::new(), |at| held_inside[at].clone());
            let (mut needs, takes) = match &design[visit.node].kind {
                NodeKind::Group(group) => {
                    let locks = group.locks.iter().map(|it| (it.var, it.cell.is_empty()));
                    (Vec::from_iter(locks), true)
                }
                kind => {
                    let written = kind
                        .actions()
                        .into_iter()
                        .flat_map(|it| design[it].writes());
                    (written.map(|var| (var, true)).collect(), false)
                }
            };
            needs.retain_mut(|(var, _)| {
                *var = self.view.info(visit.scope.slot(&self.view, *var)).var;
                let is_lockable = matches!(
                    design[*var].owner,
                    Owner::World | Owner::Shared | Owner::EnvParameter(_)
                );
                is_lockable && !held.contains(&(*var, true))
            });
            for &(needed, _) in &needs {
                // The walk requires that the cells of one array are needed in ascending order.
                for last in (0..held.len()).filter(|&at| held[at].0 != needed) {
                    let gates = held[..=last].iter().filter(|it| it.1).map(|it| it.0);
                    found.push(Nesting {
                        tree,
                        visit: position,
                        held: held[last].0,
                        gates: gates.collect(),
                        needed,
                    });
                }
            }
            held.extend(needs.into_iter().filter(|_| takes));
            held_inside.push(held);
        }
        found
    }
}
