//! What the report says of one agent, tree, goal, plan or action.

use std::collections::BTreeSet;

use gdt_engine::internal::core::design::{Action, Design, NodeKind};
use gdt_engine::internal::core::diagnostic::Label;
use gdt_engine::internal::core::source::Span;
use gdt_engine::internal::show::{Node, Outline};
use gdt_engine::{Method, Verdict};

use super::Page;
use super::html::{badge, code, comment, list, with_code};
use crate::pictures::text::markup;
use crate::proof;

const GPF: &str = "<abbr title=\"guaranteed property on failure\">GPF</abbr>";

impl Page<'_> {
    pub fn outline_details(&self, outline: &Outline) -> String {
        let place = format!("{}, line {}", self.source.name(&outline.file), outline.line);
        let rows = [("Declared", markup(&place))].into_iter();
        facts(rows.chain(clauses(&outline.clauses, &outline.found)))
    }

    pub fn node_details(&self, node: &Node) -> String {
        let (design, mut rows, mut remark) = (self.design, Vec::new(), String::new());
        if let Some(goal) = &node.goal {
            let or_words = |is_none, words: &str, text: &str| match is_none {
                true => words.to_owned(),
                false => code(text),
            };
            let frame = goal.frame.join(", ");
            rows.extend([
                ("Condition", code(&goal.sc)),
                ("Context", code(&goal.context)),
                (GPF, or_words(goal.ns, "none: it never fails", &goal.gpf)),
                ("Changes", or_words(frame.is_empty(), "nothing", &frame)),
            ]);
        }
        rows.extend(clauses(&node.clauses, &node.found));
        match node.id.map(|id| &design[id].kind) {
            Some(NodeKind::Goal(goal)) => remark = comment(&goal.name.doc),
            Some(kind) => remark.extend(written(design, kind).and_then(|it| self.contract(it))),
            None => {}
        }
        facts(rows.into_iter()) + &remark
    }

    /// Those that the design declares and performs.
    pub fn actions(&self) -> String {
        let design = self.design;
        let nodes = self.inferred.nodes().filter_map(|node| node.id);
        let mut performed =
            Vec::from_iter(nodes.filter_map(|id| written(design, &design[id].kind)));
        performed.sort_by_key(|action| action.name.span);
        performed.dedup_by_key(|action| action.name.span);
        match String::from_iter(performed.into_iter().filter_map(|it| self.contract(it))) {
            none if none.is_empty() => none,
            each => format!(
                "<p>Each <code>pre</code> must be proved to hold when its action starts. The proof trusts \
                the action to end as its <code>post</code> or <code>gpf</code> says.</p>\n\
                <div class=\"cards\">\n{each}</div>\n"
            ),
        }
    }

    fn contract(&self, action: &Action) -> Option<String> {
        let (head, clauses) = self.source.action(action.name.span)?;
        let clauses = clauses.into_iter().map(|it| code(&self.source.written(it)));
        let never = action
            .failure
            .is_none()
            .then(|| "It is taken never to fail.".into());
        Some(format!(
            "<div class=\"action\"><h3>{}</h3>\n{}{}</div>\n",
            self.source.quote(head),
            list("clauses", clauses.chain(never)),
            comment(&action.name.doc)
        ))
    }

    /// `linked` has those that a link already leads to, since an obligation may be in several lists.
    pub fn obligations(&self, positions: &[usize], linked: &mut BTreeSet<usize>) -> String {
        if positions.is_empty() {
            return "<h3>Obligations</h3>\n<p>It has none of its own.</p>\n".into();
        }
        let (all, mut positions) = (&self.report.obligations, positions.to_vec());
        positions.sort_by_key(|&position| std::cmp::Reverse(all[position].status));
        let item = |position: usize| {
            let id = match all[position].status != Verdict::Proved && linked.insert(position) {
                true => format!(" id=\"obligation-{position}\""),
                false => String::new(),
            };
            format!("<li{id}>{}</li>\n", self.obligation(position))
        };
        let items = String::from_iter(positions.into_iter().map(item));
        format!("<h3>Obligations</h3>\n<ul class=\"obligations marked\">\n{items}</ul>\n")
    }

    fn obligation(&self, position: usize) -> String {
        let obligation = &self.report.obligations[position];
        let (mark, id) = (badge(obligation.status, ""), code(&obligation.id));
        let place = markup(&self.source.place(obligation.span));
        let Some(open) = &obligation.open else {
            let by = match obligation.method.filter(|&it| it != Method::Tree) {
                Some(method) => format!(", by {}", method.name()),
                None => String::new(),
            };
            let statement = with_code(&obligation.statement);
            let denial = if obligation.status == Verdict::Failed {
                "a run refutes that "
            } else {
                ""
            };
            return format!(
                "{mark} {denial}{statement} <span class=\"place\">{id}, {place}{by}</span>"
            );
        };
        let why = proof::diagnostic(obligation, open);
        let mut text = format!(
            "<p class=\"statement\">{mark} {} <span class=\"place\">{id}</span></p>\n",
            with_code(&why.message)
        );
        let required = Label {
            span: obligation.span,
            message: "it is required here".into(),
        };
        let labels = why.labels[1..].iter().chain([&required]);
        text.extend(labels.map(|label| self.source.excerpt(label)));
        let notes = why.notes.iter();
        text.extend(notes.map(|note| format!("<pre class=\"table\">{}</pre>\n", markup(note))));
        text.extend(
            why.help
                .map(|it| format!("<p class=\"help\">Help: {}</p>\n", with_code(&it))),
        );
        text
    }

    pub fn source_details(&self, head: Span, node: &Node) -> String {
        let plans = node.children.iter().filter_map(|child| child.id).collect();
        format!(
            "<div class=\"text\"><h3>Source <span class=\"place\">({})</span></h3>\n{}</div>\n",
            markup(&self.source.place(head)),
            self.source.of_plans(head, plans)
        )
    }
}

fn clauses(written: &[String], found: &[String]) -> Vec<(&'static str, String)> {
    let written = written.iter().map(|it| ("Has", code(it)));
    (written.chain(found.iter().map(|it| ("Found", code(it))))).collect()
}

/// Both sides are markup.
fn facts(rows: impl Iterator<Item = (&'static str, String)>) -> String {
    match String::from_iter(rows.map(|(name, value)| format!("<dt>{name}</dt><dd>{value}</dd>\n")))
    {
        none if none.is_empty() => none,
        rows => format!("<dl>\n{rows}</dl>\n"),
    }
}

/// The action of a `do`, under the name that it was declared with.
fn written<'d>(design: &'d Design, kind: &NodeKind) -> Option<&'d Action> {
    let action = &design[*kind.actions().first()?];
    Some(action.long.map_or(action, |long| &design[long.end]))
}
