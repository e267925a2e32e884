//! What names mean at one place of a walk.

use std::sync::Arc;

use super::{Member, Slot, Values, View};
use crate::design::{BinderId, NodeId, Time, TreeId, VarId};
use crate::logic::{Names, Term};

/// A place in an agent's tree, as obligations are named by it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// The `use` nodes that lead here, outermost first, each with the goal around it.
    pub uses: Arc<[(Option<NodeId>, NodeId)]>,
    /// The innermost goal, inside the last of those trees.
    pub goal: Option<NodeId>,
}

#[derive(Clone, Debug)]
pub struct Scope {
    pub member: Member,
    /// The tree whose text this is.
    pub tree: Option<TreeId>,
    pub site: Site,
    pub binders: Vec<(BinderId, Term)>,
    /// What the tree's variable parameters stand for.
    pub aliases: Vec<(VarId, Slot)>,
    /// The plans passed to the tree, by position, each with the scope where it is written.
    pub(super) plans: Vec<(usize, NodeId, Arc<Scope>)>,
}

impl Scope {
    pub fn slot(&self, view: &View, var: VarId) -> Slot {
        let alias = self
            .aliases
            .iter()
            .find(|(formal, _)| *formal == var)
            .map(|(_, slot)| *slot);
        alias
            .or_else(|| view.find(var, self.member))
            .expect("a view has all that its unit mentions")
    }

    /// The plan that was passed at this position, and the scope where it is written.
    pub(super) fn plan(&self, position: usize) -> Option<(NodeId, &Arc<Scope>)> {
        let (_, plan, written_in) = self.plans.iter().find(|(at, ..)| *at == position)?;
        Some((*plan, written_in))
    }

    pub fn binding(&self, binders: impl IntoIterator<Item = (BinderId, Term)>) -> Scope {
        let mut inner = self.clone();
        inner.binders.extend(binders);
        inner
    }

    pub fn at<'a>(&'a self, view: &'a View, plain: &'a Values, primed: &'a Values) -> Instants<'a> {
        Instants {
            scope: self,
            view,
            plain,
            primed,
        }
    }
}

/// A scope at the two instants of a formula.
pub struct Instants<'a> {
    scope: &'a Scope,
    view: &'a View,
    plain: &'a Values,
    primed: &'a Values,
}

impl Names for Instants<'_> {
    fn variable(&self, var: VarId, time: Time) -> Term {
        let values = if time == Time::Plain {
            self.plain
        } else {
            self.primed
        };
        values.get(self.scope.slot(self.view, var))
    }

    fn binder(&self, binder: BinderId) -> Term {
        let bound = self.scope.binders.iter().rfind(|(id, _)| *id == binder);
        bound
            .expect("the checker resolves only binders that are in scope")
            .1
    }
}
