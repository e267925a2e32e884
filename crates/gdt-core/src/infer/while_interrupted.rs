//! A goal's `while interrupted`: the invariant of the runs that suspend it.

use super::record::Need;
use super::{Scope, State, Values, Walk};
use crate::design::{Expr, NodeId, NodeKind};
use crate::logic::Term;

impl<'s> Walk<'s> {
    fn clause_of(&self, goal: NodeId) -> Option<(&'s Expr, Scope)> {
        let NodeKind::Goal(marked) = &self.design[goal].kind else {
            unreachable!("only a goal is suspended")
        };
        let clause = marked.interruption.invariant.as_ref()?;
        let mut scope = (*self.scope_of(self.actor)).clone();
        scope.site.goal = Some(goal);
        Some((clause, scope))
    }

    /// As the first run starts, or else after any run.
    pub(super) fn require_while_interrupted(
        &mut self,
        goal: NodeId,
        on_entry: bool,
        state: &mut State,
    ) {
        if let Some((clause, scope)) = self.clause_of(goal) {
            let need = Need::WhileInterrupted { on_entry };
            self.require_formula(need, clause.span, clause, &scope, state);
        }
    }

    /// What that requires, as it may be assumed between runs.
    pub(super) fn holds_while_interrupted(&mut self, goal: NodeId, now: &Values) -> Term {
        match self.clause_of(goal) {
            Some((clause, scope)) => self.value(clause, &scope, now, now),
            None => Term::TRUE,
        }
    }
}
