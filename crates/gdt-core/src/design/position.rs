//! Where an agent rests in its tree, as a formula can say it.

use rustc_hash::FxHashSet;

use super::{AgentId, Design, NodeId, NodeKind, TreeId, VarId};

/// How an agent stands to a statement between two steps. One of its threads is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Position {
    /// At the pause that leads to it.
    Before,
    /// At a pause of its own: in a wait, between rounds or unordered children, before a lazy goal's
    /// test, or until a `par` has ended.
    At,
    /// Its plan has failed or been interrupted, and what follows from that is yet to be decided.
    After,
    /// At or after it, or anywhere under it, through uses of trees too.
    Inside,
    /// This goal's suspend methods have run, and it has not begun to resume.
    Suspended,
    /// The agent will never step again.
    Finished,
}

impl Position {
    pub const ALL: [Self; 6] = [
        Self::Before,
        Self::At,
        Self::After,
        Self::Inside,
        Self::Suspended,
        Self::Finished,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::At => "at",
            Self::After => "after",
            Self::Inside => "inside",
            Self::Suspended => "suspended",
            Self::Finished => "finished",
        }
    }
}

impl Design {
    /// The long action's name, if this is the counter that `running` reads. That is declared at the name.
    pub fn counted_by(&self, var: VarId) -> Option<&str> {
        let name = &self[var].name;
        let mut long = self.actions.iter().filter(|it| it.long.is_some());
        (name.text.strip_prefix("running.")).filter(|_| long.any(|it| it.name.span == name.span))
    }

    /// A node's children or, if it uses a tree that is inlined, that tree's root.
    pub fn parts(&self, node: NodeId) -> Vec<NodeId> {
        match self[node].kind {
            NodeKind::Use(tree, _) if self[tree].is_inlined => vec![self[tree].root],
            ref other => other.children(),
        }
    }

    /// These nodes and all that is written under them. A tree that they use is not, unless it is inlined.
    pub fn subtrees(&self, roots: &[NodeId]) -> FxHashSet<NodeId> {
        let (mut found, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(self.parts(node));
            }
        }
        found
    }

    /// Every node that an agent may run, those of its trees too, in the order of the text.
    pub fn statements(&self, agent: AgentId) -> Vec<NodeId> {
        let mut pending = Vec::from_iter(self[agent].behaviours.iter().map(|it| it.root));
        let (mut found, mut trees) = (Vec::new(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            found.push(node);
            pending.extend(self[node].kind.children());
            if let NodeKind::Use(tree, _) = self[node].kind
                && trees.insert(tree)
            {
                pending.push(self[tree].root);
            }
        }
        found.sort_unstable_by_key(|&node| (self[node].span, node));
        found
    }

    /// A loop as a `use` names it: by its goal, or by its index. Also gives the loop itself.
    pub fn loop_name(&self, node: NodeId) -> Option<(&str, NodeId)> {
        match &self[node].kind {
            NodeKind::Goal(goal) if matches!(self[goal.plan].kind, NodeKind::Iter(_)) => {
                Some((&goal.name.text, goal.plan))
            }
            NodeKind::For(each) => Some((&self[each.index].name.text, node)),
            _ => None,
        }
    }

    /// The loops of a tree and of those that it uses, in the order in which a `use` numbers them:
    /// each with its name and the uses that lead to it.
    pub fn loops_of(&self, tree: TreeId) -> Vec<(&str, Vec<NodeId>, NodeId)> {
        let (mut found, mut pending) = (Vec::new(), vec![(self[tree].root, Vec::new())]);
        while let Some((node, uses)) = pending.pop() {
            found.extend(
                self.loop_name(node)
                    .map(|(name, it)| (name, uses.clone(), it)),
            );
            let children = self[node].kind.children().into_iter().rev();
            pending.extend(children.map(|child| (child, uses.clone())));
            if let NodeKind::Use(inner, _) = self[node].kind {
                pending.push((self[inner].root, [&uses[..], &[node]].concat()));
            }
        }
        found
    }

    /// The agent's statements whose heads read like this text, but for spaces and comments.
    pub fn statements_like(&self, agent: AgentId, head: &str) -> Vec<NodeId> {
        let wanted = crate::syntax::plain_tokens(head);
        let mut all = self.statements(agent);
        all.retain(|&node| {
            let tokens = crate::syntax::plain_tokens(self.sources.text(self[node].span));
            tokens
                .iter()
                .map(|it| it.1)
                .eq(wanted.iter().map(|it| it.1))
        });
        all
    }
}
