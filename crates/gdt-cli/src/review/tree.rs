//! The tree that folds. Each item has a number, and a panel of details with the same number.

use std::collections::BTreeMap;

use gdt_engine::Verdict;
use gdt_engine::internal::core::design::{Design, NodeId};
use gdt_engine::internal::report::{ObligationReport, Report};
use gdt_engine::internal::show::{Inferred, Node, Outline};

use super::{badge, details};
use crate::pictures::text::markup;
use crate::pictures::trees::Shares;

pub struct Items {
    pub tree: String,
    pub details: String,
    pub of_node: BTreeMap<NodeId, usize>,
    of_owner: BTreeMap<String, usize>,
    count: usize,
}

impl Items {
    pub fn new(design: &Design, report: &Report, inferred: &Inferred) -> Self {
        let (shares, (tree, details, of_node, of_owner)) =
            (Shares::new(report), Default::default());
        let mut items = Items {
            tree,
            details,
            of_node,
            of_owner,
            count: 0,
        };
        for outline in inferred.agents.iter().chain(&inferred.trees) {
            let panel = details::outline(outline, shares.of(&outline.name));
            let number = items.open(
                &markup(&outline.head),
                Some(shares.status(&outline.name)),
                &panel,
                true,
            );
            items.of_owner.insert(outline.name.clone(), number);
            outline
                .children
                .iter()
                .for_each(|child| items.node(design, &shares, outline, child));
            items.close(true);
        }
        let is_left = |it: &&ObligationReport| !items.of_owner.contains_key(Shares::owner(it));
        let rest = Vec::from_iter(report.obligations.iter().filter(is_left));
        if let Some(status) = rest.iter().map(|it| it.status).max() {
            let title = "the design as a whole";
            items.open(
                title,
                Some(status),
                &format!("<h2>{title}</h2>\n{}", details::obligations(&rest)),
                false,
            );
            items.close(false);
        }
        items
    }

    /// One that belongs to no agent, tree or goal is in the last item.
    pub fn of_obligation(&self, obligation: &ObligationReport) -> usize {
        self.of_owner
            .get(Shares::owner(obligation))
            .copied()
            .unwrap_or(self.count)
    }

    fn node(&mut self, design: &Design, shares: &Shares, outline: &Outline, node: &Node) {
        let owner = node
            .goal
            .as_ref()
            .map(|goal| format!("{}.{}", outline.name, goal.name));
        let guard = String::from_iter(
            node.guard
                .iter()
                .map(|it| format!("<span class=\"guard\">{} ⇒ </span>", markup(it))),
        );
        let label = match &node.goal {
            Some(goal) => {
                let ns = if goal.ns {
                    " <abbr class=\"ns\" title=\"never fails\">NS</abbr>"
                } else {
                    ""
                };
                format!(
                    "{guard}<b>{}</b>: {}{ns}",
                    markup(&node.head),
                    markup(&goal.sc)
                )
            }
            None => guard + &markup(&node.head),
        };
        let panel = details::node(design, node, owner.as_ref().map(|owner| shares.of(owner)));
        let has_children = !node.children.is_empty();
        let number = self.open(
            &label,
            owner.as_ref().map(|owner| shares.status(owner)),
            &panel,
            has_children,
        );
        self.of_owner.extend(owner.map(|owner| (owner, number)));
        self.of_node.extend(node.id.map(|id| (id, number)));
        node.children
            .iter()
            .for_each(|child| self.node(design, shares, outline, child));
        self.close(has_children);
    }

    fn open(
        &mut self,
        label: &str,
        status: Option<Verdict>,
        panel: &str,
        has_children: bool,
    ) -> usize {
        self.count += 1;
        let (number, mark) = (
            self.count,
            status.map(|status| badge(status, " ")).unwrap_or_default(),
        );
        let (state, group) = if has_children {
            (" aria-expanded=\"true\"", "<ul role=\"group\">")
        } else {
            ("", "")
        };
        self.tree += &format!(
            "<li role=\"treeitem\" id=\"item-{number}\" aria-labelledby=\"row-{number}\"{state}><div class=\"row\" id=\"row-{number}\">\
            <span class=\"fold\" aria-hidden=\"true\"></span><span>{mark}{label}</span></div>{group}\n"
        );
        self.details += &format!("<article id=\"details-{number}\">\n{panel}</article>\n");
        number
    }

    fn close(&mut self, has_children: bool) {
        self.tree += if has_children {
            "</ul></li>\n"
        } else {
            "</li>\n"
        };
    }
}
