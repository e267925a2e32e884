//! The walker: its state, and the few things that every kind of node does with it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::FactId;
use super::abortion::{Fate, Stop};
use super::focus::{Deferred, Views};
use super::guarantee::Guarantee;
use super::interference::{Ambient, Bound};
use super::interrupters::Suspensions;
use super::record::{About, Need, Part, Records, Requirement};
use super::{
    ClaimId, Guess, Hints, History, Hypothesis, Member, Scope, Site, Slot, State, Survey, Values,
    View,
};
use crate::design::{AgentId, Condition, Design, Expr, TreeId, Type};
use crate::logic::{Check, Lowering, NoNames, Sort, Term, Terms};
use crate::source::Span;

/// What is proved on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    Parameters,
    /// The declarations, the initial states and the world.
    Environment,
    /// For every use.
    Tree(TreeId),
    Agent(AgentId),
    /// Only for its lemma.
    Claim(ClaimId),
}

/// How a node can end. A way in which it cannot is a dead state.
#[derive(Clone, Debug)]
pub struct Exits {
    pub success: State,
    pub failure: State,
}

#[derive(Clone)]
pub struct Walk<'s> {
    pub survey: &'s Survey<'s>,
    pub design: &'s Design,
    pub hints: &'s Hints,
    pub unit: Unit,
    pub lowering: Lowering<'s>,
    pub history: History,
    pub view: View,
    pub records: Records,
    /// Who is being run.
    pub(super) actor: Member,
    /// Each member's outermost scope, and whether there is such a member.
    pub(super) members: FxHashMap<Member, (Arc<Scope>, Term)>,
    pub(super) claims: Vec<Bound>,
    /// Apart from the others, since they do not hold at every instant.
    pub(super) lock_claims: Vec<Bound>,
    pub(super) ambient: Ambient,
    /// What others can do when the actor holds no lock.
    pub(super) exposed: Guarantee,
    pub(super) deferred: Deferred,
    pub(super) views: Option<Arc<Views>>,
    /// Of each behaviour, by its position.
    pub(super) guarantees: FxHashMap<(Member, usize), Guarantee>,
    pub(super) suspensions: Suspensions,
    pub(super) hypothesis: Option<Hypothesis>,
    /// Requirements are only assumed: other walks prove them.
    pub(super) trusting: bool,
    pub(super) open_visit: Option<usize>,
    /// By visit, until it ends: the states in which abortions have left a node, or its children.
    pub(super) aborted: FxHashMap<(usize, Fate), Vec<State>>,
    pub(super) stops: FxHashMap<usize, Vec<Stop>>,
    switches: FxHashMap<Guess, Term>,
}

impl<'s> Walk<'s> {
    /// Walks a whole unit.
    pub fn of(survey: &'s Survey<'s>, hints: &'s Hints, unit: Unit) -> Self {
        let mut walk = Self::new(survey, hints, unit);
        match unit {
            Unit::Parameters => {
                walk.parameters();
                return walk;
            }
            Unit::Environment => walk.environment(),
            Unit::Tree(tree) if survey.is_library() => walk.library_tree(tree),
            Unit::Tree(tree) => walk.any_use(tree, &[]),
            Unit::Agent(agent) => walk.agent(agent),
            Unit::Claim(_) => {}
        }
        walk.seal();
        walk
    }

    pub(super) fn new(survey: &'s Survey<'s>, hints: &'s Hints, unit: Unit) -> Self {
        Self::with_view(survey, hints, unit, View::new(survey, unit))
    }

    pub(super) fn with_view(
        survey: &'s Survey<'s>,
        hints: &'s Hints,
        unit: Unit,
        view: View,
    ) -> Self {
        let mut walk = Self {
            survey,
            design: survey.design,
            hints,
            unit,
            lowering: Lowering::new(survey.design),
            history: History::new(),
            view,
            records: Records::default(),
            actor: Member::ANYONE,
            members: FxHashMap::default(),
            claims: Vec::new(),
            lock_claims: Vec::new(),
            ambient: Ambient::default(),
            exposed: Guarantee::default(),
            deferred: Deferred::default(),
            views: None,
            guarantees: FxHashMap::default(),
            suspensions: Suspensions::default(),
            hypothesis: None,
            trusting: false,
            open_visit: None,
            aborted: FxHashMap::default(),
            stops: FxHashMap::default(),
            switches: FxHashMap::default(),
        };
        for member in [Member::ANYONE]
            .into_iter()
            .chain(walk.view.members.clone())
        {
            walk.introduce(member);
        }
        let claims = walk.view.claims.iter();
        (walk.claims, walk.lock_claims) = claims
            .map(|&(id, member)| walk.bind_claim(id, walk.scope_of(member)))
            .partition(|bound| survey.claim(bound.id).lock.is_none());
        walk
    }

    fn introduce(&mut self, member: Member) {
        if self.members.contains_key(&member) {
            return;
        }
        let (tree, site, aliases, plans) = (None, Site::default(), Vec::new(), Vec::new());
        let mut scope = Scope {
            member,
            tree,
            site,
            binders: Vec::new(),
            aliases,
            plans,
        };
        let mut present = Term::TRUE;
        if let Some(binder) = member.agent.and_then(|agent| self.design[agent].id) {
            let id = self.lowering.fresh(&self.design[binder].ty).value;
            present = self.fits(id, &self.design[binder].ty);
            if member.twin {
                let first = Member {
                    twin: false,
                    ..member
                };
                self.introduce(first);
                let other = self.scope_of(first).binders[0].1;
                let same = self.terms().eq(id, other);
                let distinct = self.terms().not(same);
                present = self.terms().and([present, distinct]);
            }
            scope.binders.push((binder, id));
        }
        self.members.insert(member, (Arc::new(scope), present));
    }

    /// Why nothing that this walk says can be trusted, if that is so.
    pub fn doubt(&self) -> Option<String> {
        let line = |span| self.design.sources.line(span);
        self.lowering.inexpressible.map(|span| {
            format!(
                "the quantifier on line {} ranges over arrays that are not small, or counts pairs from a range that is not",
                line(span)
            )
        })
    }

    pub fn actor(&self) -> Member {
        self.actor
    }

    pub fn scope_of(&self, member: Member) -> Arc<Scope> {
        self.members[&member].0.clone()
    }

    /// Whether there is such a member. A family may be empty, or have just one.
    pub fn present(&self, member: Member) -> Term {
        self.members[&member].1
    }

    pub fn switches(&self) -> impl Iterator<Item = (&Guess, Term)> {
        self.switches.iter().map(|(guess, &switch)| (guess, switch))
    }

    /// A guessed fact, as it is assumed.
    pub(super) fn switched(&mut self, guess: impl FnOnce() -> Guess, fact: Term) -> Term {
        if !self.hints.switchable {
            return fact;
        }
        let terms = &mut self.lowering.terms;
        let switch = *self
            .switches
            .entry(guess())
            .or_insert_with(|| terms.fresh(Sort::Bool).1);
        terms.implies(switch, fact)
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.lowering.terms
    }

    /// Fills in the first fact, for the parameters met so far. Call it again after lowering more.
    pub fn seal(&mut self) {
        let (mut facts, mut params, mut clauses) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        loop {
            let mut new: Vec<_> = self
                .lowering
                .params
                .keys()
                .copied()
                .filter(|&id| params.insert(id))
                .collect();
            if new.is_empty() {
                break;
            }
            new.sort_unstable();
            for param in new {
                let value = self.lowering.param(param);
                facts.push(self.fits(value, &self.design[param].ty));
                for &clause in self
                    .survey
                    .assumptions_about
                    .get(&param)
                    .into_iter()
                    .flatten()
                {
                    if clauses.insert(clause) {
                        facts.push(
                            self.lowering
                                .value(&self.design.assumptions[clause], &NoNames),
                        );
                    }
                }
            }
        }
        let known = self.terms().and(facts);
        self.history.fill(FactId::FIRST, known);
    }

    /// Whether a value is of a declared type.
    pub fn fits(&mut self, value: Term, ty: &Type) -> Term {
        let mark = self.lowering.checks.len();
        let fits = self.lowering.fits(value, ty, &NoNames);
        self.lowering.checks.truncate(mark);
        fits
    }

    pub fn type_of(&self, slot: Slot) -> &'s Type {
        &self.design[self.view.info(slot).var].ty
    }

    /// The value of an expression between two instants, defined or not.
    pub fn value(&mut self, expr: &Expr, scope: &Scope, plain: &Values, primed: &Values) -> Term {
        self.lowering
            .value(expr, &scope.at(&self.view, plain, primed))
    }

    /// Whether a condition holds now, of something that began then.
    pub fn holds(
        &mut self,
        condition: &Condition,
        scope: &Scope,
        began: &Values,
        now: &Values,
    ) -> Term {
        self.value(
            &condition.expr,
            scope,
            if condition.relational { began } else { now },
            now,
        )
    }

    /// The value of an expression that a run evaluates here.
    pub(super) fn evaluate(&mut self, expr: &Expr, scope: &Scope, state: &mut State) -> Term {
        self.assume_deferred([expr], scope, state);
        let value = self
            .lowering
            .lower(expr, &scope.at(&self.view, &state.values, &state.values));
        self.require_defined(expr.span, scope, state);
        value
    }

    /// The conjuncts of conditions that are evaluated in order. Their checks are left pending.
    pub(super) fn conjuncts<'c>(
        &mut self,
        conditions: impl IntoIterator<Item = (&'c Expr, bool)>,
        scope: &Scope,
        began: &Values,
        now: &Values,
    ) -> Vec<Part> {
        let (mut parts, mut so_far) = (Vec::new(), Term::TRUE);
        for (expr, relational) in conditions {
            let names = scope.at(&self.view, if relational { began } else { now }, now);
            for conjunct in expr.conjuncts() {
                let holds = self.lowering.lower_if(so_far, conjunct, &names);
                so_far = self.lowering.terms.and([so_far, holds]);
                parts.push(Part {
                    holds,
                    span: conjunct.span,
                    about: About::Text,
                });
            }
        }
        parts
    }

    /// Requires a formula about the present instant to be defined and true.
    pub(super) fn require_formula(
        &mut self,
        need: Need,
        span: Span,
        expr: &Expr,
        scope: &Scope,
        state: &mut State,
    ) {
        self.assume_deferred([expr], scope, state);
        let parts = self.conjuncts([(expr, false)], scope, &state.values, &state.values);
        self.require_defined(span, scope, state);
        self.require(need, span, parts, scope, state);
    }

    /// Requires the pending checks.
    pub(super) fn require_defined(&mut self, span: Span, scope: &Scope, state: &mut State) {
        let parts = defined_parts(std::mem::take(&mut self.lowering.checks));
        if !parts.is_empty() {
            self.require(Need::Defined, span, parts, scope, state);
        }
    }

    /// Records a requirement of the text in `scope`, and assumes it.
    pub(super) fn require(
        &mut self,
        need: Need,
        span: Span,
        parts: Vec<Part>,
        scope: &Scope,
        state: &mut State,
    ) {
        let holds = self.all(&parts);
        if self.proves_text_of(scope.tree) {
            self.record(need, span, parts, scope, state);
        }
        self.history.assume(state, holds);
    }

    /// Whether this walk is the one to prove what a tree, or an agent, says of itself.
    pub fn proves_text_of(&self, tree: Option<TreeId>) -> bool {
        match (self.unit, tree) {
            (_, Some(tree)) if self.design[tree].is_annotated => true,
            (Unit::Tree(proved), _) => tree == Some(proved),
            (_, Some(tree)) => {
                self.hints.proved_at_uses.contains(&tree) || self.survey.is_proved_at_uses(tree)
            }
            (_, None) => true,
        }
    }

    pub(super) fn record(
        &mut self,
        need: Need,
        span: Span,
        parts: Vec<Part>,
        scope: &Scope,
        state: &State,
    ) -> Option<&mut Requirement> {
        if self.trusting {
            return None;
        }
        let (site, binders, state) = (scope.site.clone(), scope.binders.clone(), state.clone());
        let requirement = Requirement {
            need,
            site,
            span,
            state,
            parts,
            binders,
            exact: true,
            place: None,
        };
        self.records.requirements.push(requirement);
        self.records.requirements.last_mut()
    }

    pub fn all(&mut self, parts: &[Part]) -> Term {
        self.terms().and(parts.iter().map(|part| part.holds))
    }

    /// The state where `test` holds, and the one where it does not.
    pub fn split(&mut self, state: &State, test: Term) -> Exits {
        let denied = self.terms().not(test);
        Exits {
            success: self.history.assuming(state, test),
            failure: self.history.assuming(state, denied),
        }
    }

    pub(super) fn never(&mut self, state: &State) -> State {
        self.history.assuming(state, Term::FALSE)
    }

    pub fn merge(&mut self, mut states: Vec<State>) -> State {
        states.iter_mut().for_each(|it| self.settle_counts(it));
        self.history.merge(&mut self.lowering.terms, states)
    }

    pub(super) fn assign(&mut self, state: &mut State, slot: Slot, value: Term) {
        self.history
            .assign(&mut self.lowering.terms, state, slot, value);
    }
}

pub(super) fn defined_parts(checks: Vec<Check>) -> Vec<Part> {
    let open = checks.into_iter().filter(|check| check.holds != Term::TRUE);
    open.map(
        |Check {
             hazard,
             span,
             holds,
         }| Part {
            holds,
            span,
            about: About::Hazard(hazard),
        },
    )
    .collect()
}
