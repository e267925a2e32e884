//! `respond` claims.
//!
//! A state has, for each claim, a bound on how many steps in a row have found the response owed,
//! with the one under way. Each step must end with that below the claim's number. A step that can be
//! repeated at will, such as a look at a wait, must find nothing owed. Where the walk skips steps, it
//! takes the worst: that time is up, if the response is owed at all.
//!
//! This asks for more than the claim says, so none of it is assumed afterwards.

use std::sync::Arc;

use super::record::{Need, Part};
use super::tasks::marks_of;
use super::{Slot, State, Unit, Walk};
use crate::design::{Design, NodeId, NodeKind, Response};
use crate::logic::Term;

impl<'s> Walk<'s> {
    /// Those that this walk answers for.
    pub(super) fn responses(&self) -> &'s [Response] {
        match self.unit {
            Unit::Agent(agent) if !self.trusting => &self.design[agent].responses,
            _ => &[],
        }
    }

    fn is_owed(&mut self, response: &Response, state: &State) -> Term {
        let scope = self.scope_of(self.actor);
        self.value(&response.is_owed, &scope, &state.values, &state.values)
    }

    /// For each claim, the count that is a fault.
    fn limits(&mut self, state: &State) -> Vec<Term> {
        let (scope, one) = (self.scope_of(self.actor), self.terms().int(1));
        Vec::from_iter(self.responses().iter().map(|response| {
            let steps = self.value(&response.steps, &scope, &state.values, &state.values);
            let is_positive = self.terms().le(one, steps);
            self.terms().ite(is_positive, steps, one)
        }))
    }

    /// Each count, or 0 if that response is not owed now.
    fn if_owed(&mut self, state: &State, counts: &[Term]) -> Vec<Term> {
        let zero = self.terms().int(0);
        Vec::from_iter(
            self.responses()
                .iter()
                .zip(counts)
                .map(|(response, &count)| {
                    let is_owed = self.is_owed(response, state);
                    self.terms().ite(is_owed, count, zero)
                }),
        )
    }

    /// Gives counts to a state that has none, while they are still those of its step's start.
    pub(super) fn settle_counts(&mut self, state: &mut State) {
        if state.owed.is_none() && !self.responses().is_empty() {
            let limits = self.limits(state);
            state.owed = Some(self.if_owed(state, &limits).into());
        }
    }

    /// The agent has taken no step, or its last one found nothing owed.
    pub(super) fn clear_counts(&mut self, state: &mut State) {
        let claims = self.responses().len();
        state.owed = (claims > 0).then(|| vec![self.terms().int(0); claims].into());
    }

    /// The counts that a step leaves, if it ends in this state.
    pub(super) fn end_step(&mut self, state: &State) -> Vec<Term> {
        let mut state = state.clone();
        self.settle_counts(&mut state);
        self.if_owed(&state, state.owed.as_deref().unwrap_or_default())
    }

    /// The next step starts in this state.
    pub(super) fn begin_step(&mut self, state: &mut State, ended: &[Term]) {
        if self.responses().is_empty() {
            return;
        }
        let (scope, one) = (self.scope_of(self.actor), self.terms().int(1));
        for response in self.responses() {
            self.evaluate(&response.is_owed, &scope, state);
            self.evaluate(&response.steps, &scope, state);
        }
        let counts = match &self.ambient.threads.most_owed {
            Some(most) => most.to_vec(),
            None => Vec::from_iter(ended.iter().map(|&count| self.terms().add(count, one))),
        };
        let counts = self.if_owed(state, &counts).into_iter();
        let terms = &mut self.lowering.terms;
        let named = Vec::from_iter(counts.map(|count| self.history.named(terms, state, count)));
        state.owed = Some(named.into());
    }

    /// Requires the step that ends in this state not to be one too many. Returns the counts.
    pub(super) fn require_in_time(&mut self, state: &State) -> Vec<Term> {
        let (counts, limits) = (self.end_step(state), self.limits(state));
        for (position, (&count, limit)) in counts.iter().zip(limits).enumerate() {
            let in_time = self.terms().lt(count, limit);
            self.record_response(position, in_time, state);
        }
        counts
    }

    /// The agent may take any number of steps in this state that change nothing.
    pub(super) fn require_nothing_owed(&mut self, state: &State) {
        for (position, response) in self.responses().iter().enumerate() {
            let is_owed = self.is_owed(response, state);
            let is_met = self.terms().not(is_owed);
            self.record_response(position, is_met, state);
        }
    }

    /// Beside other threads, steps are not counted. So only an abortion may find a response owed.
    pub(super) fn require_prompt(&mut self, step: &State) {
        if self.ambient.threads.most_owed.is_some() {
            self.require_nothing_owed(step);
        }
    }

    /// A step that a lock refuses counts, however often.
    pub(super) fn require_unrefused(&mut self, needed: Slot, state: &State) {
        if self.responses().is_empty() {
            return;
        }
        let (design, var) = (self.design, self.view.info(needed).var);
        let is_other = |&agent: &_| Some(agent) != self.actor.agent || design[agent].id.is_some();
        let mut others = design.agent_ids().filter(is_other);
        if others.any(|agent| self.survey.agent(agent).locks.contains(&var)) {
            self.require_nothing_owed(state);
        }
    }

    fn record_response(&mut self, position: usize, holds: Term, state: &State) {
        let (Unit::Agent(agent), span) = (self.unit, self.responses()[position].span) else {
            unreachable!("only an agent responds")
        };
        let (need, parts) = (
            Need::Responds(agent, position),
            vec![Part::whole(holds, span)],
        );
        self.record(need, span, parts, &self.scope_of(self.actor), state);
    }

    /// The counts that hold throughout an outermost `par` or `race` that starts in this state.
    pub(super) fn most_owed_in(&mut self, node: NodeId, entry: &State) -> Option<Arc<[Term]>> {
        let agent = self.actor.agent.filter(|_| !self.responses().is_empty())?;
        let threads = &self.ambient.threads;
        // The host's abort takes a step of its own, and a race's last step comes after its children.
        let (more, less) = (
            threads.is_marked,
            matches!(self.design[node].kind, NodeKind::Race(_)),
        );
        let is_simple = self.first_suspendable().is_none() && !self.survey.agent(agent).continues;
        let Some(steps) = steps_of_abortions(self.design, node).filter(|_| is_simple) else {
            return Some(self.limits(entry).into());
        };
        let steps = self
            .terms()
            .int(steps + usize::from(more) - usize::from(less));
        let counts = self.end_step(entry).into_iter();
        Some(counts.map(|count| self.terms().add(count, steps)).collect())
    }
}

/// The most steps that abortions under a node take in a row, with no step of a thread between.
fn steps_of_abortions(design: &Design, node: NodeId) -> Option<usize> {
    let kind = &design[node].kind;
    let methods = kind.methods().cloned().unwrap_or_default();
    let plans = design.parts(node).into_iter();
    let plans = plans.filter(|&plan| methods.plans().all(|method| method != plan));
    let each = plans.map(|plan| steps_of_abortions(design, plan));
    let each: Vec<usize> = each.collect::<Option<_>>()?;
    let inner = match kind {
        NodeKind::Par(_) | NodeKind::Race(_) => each.iter().sum(),
        _ => each.into_iter().max().unwrap_or(0),
    };
    let own = match marks_of(kind) {
        Some(marks) if marks.suspendable => return None,
        Some(marks) => 2 * usize::from(marks.abortable),
        None => matches!(
            kind,
            NodeKind::Long(_) | NodeKind::Guard(_) | NodeKind::Race(_)
        )
        .into(),
    };
    Some(
        inner
            + own
            + methods
                .abort
                .map_or(Some(0), |it| steps_of_method(design, it))?,
    )
}

/// The most steps that a plan in a method takes, if its form says.
fn steps_of_method(design: &Design, node: NodeId) -> Option<usize> {
    let steps = |plan: &NodeId| steps_of_method(design, *plan);
    match &design[node].kind {
        NodeKind::Do(..) | NodeKind::Check(_) => Some(1),
        NodeKind::Goal(goal) => Some(steps(&goal.plan)? + usize::from(goal.lazy) + 1),
        NodeKind::Group(group) => group.children.iter().map(steps).sum(),
        NodeKind::Case(arms) => {
            (arms.iter()).try_fold(1, |most, arm| Some(steps(&arm.body)?.max(most)))
        }
        NodeKind::Pick(pick) => steps(&pick.body),
        NodeKind::Task(_, plan) => steps(plan),
        NodeKind::Use(tree, _) => steps(&design[*tree].root),
        NodeKind::Iter(_)
        | NodeKind::For(_)
        | NodeKind::Await(_)
        | NodeKind::RunParameter(..)
        | NodeKind::Par(_)
        | NodeKind::Race(_)
        | NodeKind::Long(_)
        | NodeKind::Guard(_) => None,
    }
}
