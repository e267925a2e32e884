//! Questions that are no obligations: which goals never fail, and what is never reached.

use gdt_core::design::{Action, ActionId, Design, Expr, ExprKind, Helper, NodeId, NodeKind, Time};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Exits, Overlap, Running, State, Unit, Waiting, Walk};
use gdt_core::logic::{Term, Terms};
use gdt_core::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Obligations, Refute, Sequent};

/// What one walk shows of its nodes, in runs up to their first fault.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// For each goal whose text this walk proves, whether it is shown never to fail.
    pub never_fails: FxHashMap<NodeId, bool>,
    pub root_never_fails: bool,
    /// The outermost such nodes.
    pub unreachable: Vec<NodeId>,
    /// Waits that are left to the world, which cannot end them.
    pub endless_waits: Vec<NodeId>,
    /// For each action that may fail and that some `do` reaches, whether it is shown never to succeed.
    pub never_succeeds: FxHashMap<ActionId, bool>,
}

/// For a walk that is still growing: whether a state, with one more fact, is shown never to occur.
pub(crate) fn is_refuted(walk: &mut Walk, state: &State, also: Term, refute: Refute) -> bool {
    if state.dead || also == Term::FALSE {
        return true;
    }
    walk.seal();
    let mut facts = walk.history.facts(state);
    facts.push(also);
    facts.extend(walk.switches().map(|(_, switch)| switch));
    facts.retain(|&fact| fact != Term::TRUE);
    cannot_hold(&walk.lowering.terms, &facts, refute)
}

/// Most of what is asked here can hold, and a model is found sooner than a solver is asked.
fn cannot_hold(terms: &Terms, facts: &[Term], refute: Refute) -> bool {
    !terms.finds_model(facts) && refute(terms, facts)
}

impl Obligations<'_> {
    /// For each two handlers of a message: where they are, and that they never both apply.
    pub fn overlaps(&self) -> impl Iterator<Item = ([Span; 2], Sequent)> {
        self.walk.records.overlaps.iter().map(
            |Overlap {
                 guards,
                 binders,
                 state,
             }| {
                let (state, binders, member) = (state.clone(), binders.clone(), self.walk.actor());
                (
                    *guards,
                    Sequent {
                        state,
                        parts: Vec::new(),
                        denied: Term::TRUE,
                        binders,
                        member,
                    },
                )
            },
        )
    }

    /// Whether the state, with one more fact, is shown never to occur.
    pub fn is_impossible(&self, state: &State, also: Term, refute: Refute) -> bool {
        if state.dead || also == Term::FALSE {
            return true;
        }
        let mut facts = if self.has_short_context(state) {
            [self.walk.history.facts(state), vec![also]].concat()
        } else {
            self.near_facts(state, also)
        };
        facts.retain(|&fact| fact != Term::TRUE);
        cannot_hold(&self.walk.lowering.terms, &facts, refute)
    }

    /// `proved` says that all the obligations hold, so `ns` marks are true and nothing is
    /// unreachable only because a fault comes first.
    pub fn findings(&self, proved: bool, refute: Refute) -> Findings {
        let walk = &self.walk;
        let mut findings = Findings {
            root_never_fails: true,
            ..Findings::default()
        };
        let agent = walk.actor().agent.map(|agent| &walk.design[agent]);
        let behaviours = agent.iter().flat_map(|agent| &agent.behaviours);
        let roots = Vec::from_iter(behaviours.map(|behaviour| behaviour.root));
        for visit in walk
            .records
            .visits
            .iter()
            .filter(|visit| walk.proves_text_of(visit.scope.tree))
        {
            let kind = &walk.design[visit.node].kind;
            let is_goal = matches!(kind, NodeKind::Goal(_));
            // A run that is followed during a suspension has a parent.
            let is_root = visit.parent.is_none() || roots.contains(&visit.node);
            if !is_goal && !is_root {
                continue;
            }
            let is_marked = matches!(kind, NodeKind::Goal(goal) if goal.marked_ns);
            let never =
                (proved && is_marked) || self.is_impossible(&visit.failure, Term::TRUE, refute);
            if is_goal {
                *findings.never_fails.entry(visit.node).or_insert(true) &= never;
            }
            findings.root_never_fails &= never || !is_root;
        }
        findings.never_succeeds = self.never_succeeds(refute);
        if proved {
            findings.unreachable = self.unreachable(refute);
            findings.endless_waits =
                Vec::from_iter(self.endless_waits(refute).iter().map(|it| it.node));
        }
        findings
    }

    fn never_succeeds(&self, refute: Refute) -> FxHashMap<ActionId, bool> {
        let (design, mut found) = (self.walk.design, FxHashMap::default());
        for visit in &self.walk.records.visits {
            let NodeKind::Do(id, _) = design[visit.node].kind else {
                continue;
            };
            if found.get(&id) == Some(&false) || !is_meant_to_go_both_ways(design, &design[id]) {
                continue;
            }
            // A `post` that tests nothing can only contradict itself, and that needs no solver.
            let conjuncts = design[id].success.formula.conjuncts();
            let tests = conjuncts.iter().any(|it| !has_prime(design, it));
            let never = visit.success.dead
                || tests && self.is_impossible(&visit.success, Term::TRUE, refute);
            if !never || !self.is_impossible(&visit.failure, Term::TRUE, refute) {
                found.insert(id, never);
            }
        }
        found
    }

    fn unreachable(&self, refute: Refute) -> Vec<NodeId> {
        let (design, visits) = (self.walk.design, &self.walk.records.visits);
        let own_text = match self.walk.unit {
            Unit::Tree(tree) => Some(tree),
            _ => None,
        };
        // Backwards, since a node that is reached vouches for its parent and its elder siblings.
        let mut child_reached = vec![false; visits.len()];
        let mut reached = FxHashSet::default();
        for (position, visit) in visits.iter().enumerate().rev() {
            let in_sequence = |parent: usize| matches!(&design[visits[parent].node].kind, NodeKind::Group(group) if group.ordered);
            let vouched = child_reached[position]
                || visit
                    .parent
                    .is_some_and(|parent| child_reached[parent] && in_sequence(parent));
            let is_own = visit.scope.tree == own_text;
            if vouched || (is_own && !self.is_impossible(&visit.entry, Term::TRUE, refute)) {
                reached.insert(visit.node);
                visit
                    .parent
                    .into_iter()
                    .for_each(|parent| child_reached[parent] = true);
            }
        }
        let mut outermost = Vec::new();
        let mut told = FxHashSet::default();
        for visit in visits
            .iter()
            .filter(|visit| visit.scope.tree == own_text && !reached.contains(&visit.node))
        {
            let parent = visit.parent.map(|parent| visits[parent].node);
            // Nobody wrote these: the `else` of an `if` that has none, and the arm for no handler.
            let is_implicit =
                parent.is_some_and(|parent| design[parent].span == design[visit.node].span);
            if is_implicit
                || matches!(design[visit.node].kind, NodeKind::Do(action, _) if design[action].pre_fault == FaultKind::Unhandled)
            {
                continue;
            }
            let in_sequence = parent.is_some_and(
                |parent| matches!(&design[parent].kind, NodeKind::Group(group) if group.ordered),
            );
            // One warning serves for the rest of a sequence.
            let warned = if in_sequence {
                parent
            } else {
                Some(visit.node)
            };
            if parent.is_none_or(|parent| reached.contains(&parent))
                && told.insert((warned, in_sequence))
            {
                outermost.push(visit.node);
            }
        }
        outermost
    }

    /// Those that are left to the world, which cannot end them. Each node comes once.
    pub fn endless_waits(&self, refute: Refute) -> Vec<&Waiting> {
        let mut endless: Vec<&Waiting> = Vec::new();
        for waiting in &self.walk.records.waits {
            if matches!(&self.walk.design[waiting.node].kind, NodeKind::Await(wait) if matches!(wait.helper, Helper::World))
                && !waiting.is_guarded()
                && endless.iter().all(|it| it.node != waiting.node)
                && self.is_impossible(&waiting.paused, waiting.over, refute)
                && !self.is_impossible(&waiting.blocked, Term::TRUE, refute)
            {
                endless.push(waiting);
            }
        }
        endless
    }

    /// The long actions that nothing can end or cancel.
    pub fn endless_runs(&self, refute: Refute) -> Vec<&Running> {
        let is_impossible = |state| self.is_impossible(state, Term::TRUE, refute);
        let runs = self.walk.records.runs.iter();
        Vec::from_iter(runs.filter(|run| {
            let Exits { success, failure } = &run.exits;
            let never_ends =
                !run.can_be_aborted && is_impossible(success) && is_impossible(failure);
            never_ends && !is_impossible(&run.looking)
        }))
    }

    /// Whether each long action is shown to be able to end whenever it is looked at, or has a time-out.
    pub fn runs_can_end(&self, refute: Refute) -> bool {
        let mut terms = self.walk.lowering.terms.clone();
        let runs = self.walk.records.runs.iter();
        let mut open =
            runs.filter(|it| !it.is_timed && !it.looking.dead && it.can_end != Term::TRUE);
        open.all(|run| {
            let facts = [
                self.walk.history.facts(&run.looking),
                vec![terms.not(run.can_end)],
            ];
            cannot_hold(&terms, &facts.concat(), refute)
        })
    }
}

/// A plain slip in its `post` has a warning of its own.
fn is_meant_to_go_both_ways(design: &Design, action: &Action) -> bool {
    let post = &action.success.formula;
    action.failure.is_some()
        && !action.is_assignment
        && action.sends.is_none()
        && !post
            .conjuncts()
            .iter()
            .any(|it| matches!(it.kind, ExprKind::Bool(false)))
        && gdt_core::forgotten_primes(design, post).is_empty()
}

fn has_prime(design: &Design, expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(design, &mut |it| {
        found |= matches!(it.kind, ExprKind::Var(_, Time::Primed))
    });
    found
}
