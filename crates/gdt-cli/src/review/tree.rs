//! The tree that folds. Each item has a number, and a panel of details with the same number.

use std::collections::{BTreeMap, BTreeSet};

use gdt_engine::Verdict;
use gdt_engine::internal::core::design::{NodeId, NodeKind};
use gdt_engine::internal::core::infer::Unit;
use gdt_engine::internal::core::source::Span;
use gdt_engine::internal::po::unit_name;
use gdt_engine::internal::show::{Node, Outline};

use super::Page;
use super::html::badge;
use crate::pictures::text::markup;
use crate::pictures::trees::Shares;

const NS: &str = " <abbr class=\"ns\" title=\"necessarily satisfiable: never fails\">NS</abbr>";

const NOT_CHECKED: &str = " <span class=\"status unknown\">not checked</span>";

pub struct Items<'p> {
    page: &'p Page<'p>,
    shares: Shares<'p>,
    pub tree: String,
    pub details: String,
    pub of_node: BTreeMap<NodeId, usize>,
    /// The obligations that are not proved, by their place.
    open: BTreeMap<Span, Vec<usize>>,
    worst: BTreeMap<NodeId, Option<Verdict>>,
    linked: BTreeSet<usize>,
    addresses: BTreeSet<String>,
    count: usize,
}

struct Item<'a> {
    title: &'a str,
    /// In markup.
    label: String,
    panel: String,
    /// A goal's link, which edits elsewhere leave alone.
    address: Option<String>,
    own: Option<Verdict>,
    /// The worst of what is under it, if that is not proved.
    below: Option<Verdict>,
    has_children: bool,
}

impl<'p> Items<'p> {
    pub fn new(page: &'p Page) -> Self {
        let mut items = Items {
            page,
            shares: Shares::new(page.report),
            tree: String::new(),
            details: String::new(),
            of_node: BTreeMap::new(),
            open: BTreeMap::new(),
            worst: BTreeMap::new(),
            linked: BTreeSet::new(),
            addresses: BTreeSet::new(),
            count: 0,
        };
        for (position, obligation) in page.report.obligations.iter().enumerate() {
            if obligation.status != Verdict::Proved {
                items
                    .open
                    .entry(obligation.span)
                    .or_default()
                    .push(position);
            }
        }
        for (outline, agent) in page.inferred.agents.iter().zip(&page.design.agents) {
            items.outline(
                outline,
                &Vec::from_iter(agent.behaviours.iter().map(|it| it.span)),
            );
        }
        (page.inferred.trees.iter()).for_each(|outline| items.outline(outline, &[]));
        items.add_the_rest();
        items
    }

    /// `heads` are those of an agent's behaviours.
    fn outline(&mut self, outline: &Outline, heads: &[Span]) {
        let own = self.shares.of_unit(&outline.name).to_vec();
        let is_checked = !self.page.unchecked.contains(&outline.name);
        let item = Item {
            title: &outline.head,
            label: markup(&outline.head) + if is_checked { "" } else { NOT_CHECKED },
            panel: self.page.outline_details(outline)
                + &self.page.obligations(&own, &mut self.linked),
            address: None,
            own: self.shares.status(&own),
            below: self.worst_among(&outline.children),
            has_children: true,
        };
        self.open(item);
        for (position, child) in outline.children.iter().enumerate() {
            self.node(&outline.name, child, heads.get(position).copied());
        }
        self.close(true);
    }

    /// The obligations that are about no agent and no tree, such as the environment's.
    fn add_the_rest(&mut self) {
        let inferred = self.page.inferred;
        let outlines = inferred.agents.iter().chain(&inferred.trees);
        let outlined = BTreeSet::from_iter(outlines.map(|it| &*it.name));
        let mut rest = BTreeMap::<&str, Vec<usize>>::new();
        for (position, obligation) in self.page.report.obligations.iter().enumerate() {
            let owner = Shares::owner(obligation);
            let has_goal = (obligation.goals.iter()).any(|goal| self.of_node.contains_key(goal));
            if !has_goal && !outlined.contains(owner) {
                rest.entry(owner).or_default().push(position);
            }
        }
        for (owner, own) in rest {
            let item = Item {
                title: owner,
                label: markup(owner),
                panel: self.page.obligations(&own, &mut self.linked),
                address: None,
                own: self.shares.status(&own),
                below: None,
                has_children: false,
            };
            self.open(item);
            self.close(false);
        }
    }

    /// A goal's obligations. For a plan, those at its head that are not proved.
    fn own(&self, node: NodeId) -> &[usize] {
        let design = self.page.design;
        match design[node].kind {
            NodeKind::Goal(_) => self.shares.of_goal(node),
            _ => self.open.get(&design[node].span).map_or(&[], Vec::as_slice),
        }
    }

    fn worst_among(&mut self, nodes: &[Node]) -> Option<Verdict> {
        let worst = |node: &Node| match node.id {
            Some(id) => self.shares.status(self.own(id)).max(self.worst_under(id)),
            None => self.worst_among(&node.children),
        };
        let worst = nodes.iter().map(worst).max().flatten();
        worst.filter(|&it| it != Verdict::Proved)
    }

    /// Among its plans and the trees that they use.
    fn worst_under(&mut self, node: NodeId) -> Option<Verdict> {
        if let Some(&known) = self.worst.get(&node) {
            return known;
        }
        let design = self.page.design;
        let (mut inner, mut worst) = (design[node].kind.children(), None);
        if let NodeKind::Use(tree, _) = design[node].kind {
            inner.push(design[tree].root);
            let name = unit_name(design, Unit::Tree(tree));
            worst = self.shares.status(self.shares.of_unit(&name));
        }
        for child in inner {
            worst = worst.max(self.shares.status(self.own(child)));
            worst = worst.max(self.worst_under(child));
        }
        let worst = worst.filter(|&it| it != Verdict::Proved);
        self.worst.insert(node, worst);
        worst
    }

    fn node(&mut self, owner: &str, node: &Node, head: Option<Span>) {
        let page = self.page;
        let guard = node.guard.iter();
        let guard = guard.map(|it| format!("<span class=\"guard\">{} ⇒ </span>", markup(it)));
        let label = match &node.goal {
            Some(goal) => {
                let tag = match (goal.unchecked, goal.ns) {
                    (true, _) => NOT_CHECKED,
                    (false, true) => NS,
                    (false, false) => "",
                };
                format!("<b>{}</b>: {}{tag}", markup(&node.head), markup(&goal.sc))
            }
            None => markup(&node.head),
        };
        let own = node.id.map_or(Vec::new(), |id| self.own(id).to_vec());
        let mut panel = page.node_details(node);
        if node.goal.is_some() || !own.is_empty() {
            panel += &page.obligations(&own, &mut self.linked);
        }
        let head = node.id.map(|id| page.design[id].span).or(head);
        panel.extend(head.map(|head| page.source_details(head, node)));
        let item = Item {
            title: &node.head,
            label: String::from_iter(guard) + &label,
            panel,
            address: (node.goal.as_ref()).map(|goal| format!("{owner}.{}", goal.name)),
            own: self.shares.status(&own),
            below: match node.id {
                Some(id) => self.worst_under(id),
                None => self.worst_among(&node.children),
            },
            has_children: !node.children.is_empty(),
        };
        self.open(item);
        self.of_node.extend(node.id.map(|id| (id, self.count)));
        (node.children.iter()).for_each(|child| self.node(owner, child, None));
        self.close(!node.children.is_empty());
    }

    fn open(&mut self, item: Item) {
        self.count += 1;
        let (number, label, panel) = (self.count, item.label, item.panel);
        let mark = item.own.max(item.below).map(|status| badge(status, " "));
        let mark = mark.unwrap_or_default();
        let (state, group) = match item.has_children {
            true => (" aria-expanded=\"true\"", "<ul role=\"group\">"),
            false => ("", ""),
        };
        self.tree += &format!(
            "<li role=\"treeitem\" id=\"item-{number}\" aria-labelledby=\"row-{number}\"{state}><div class=\"row\" id=\"row-{number}\">\
            <span class=\"fold\" aria-hidden=\"true\"></span><span>{mark}{label}</span></div>{group}\n"
        );
        let address = item.address.filter(|it| self.addresses.insert(it.clone()));
        let id = String::from_iter(address.map(|it| format!(" id=\"{}\"", markup(&it))));
        let below = item.below.filter(|_| item.below > item.own).map(|status| {
            format!(
                "<p>{} An obligation under it is not proved.</p>\n",
                badge(status, "")
            )
        });
        self.details += &format!(
            "<article id=\"details-{number}\">\n<h2{id}>{}</h2>\n{}{panel}</article>\n",
            markup(item.title),
            below.unwrap_or_default()
        );
    }

    fn close(&mut self, has_children: bool) {
        self.tree += if has_children {
            "</ul></li>\n"
        } else {
            "</li>\n"
        };
    }
}
