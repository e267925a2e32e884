//! Names for the places in a behaviour.

use std::collections::BTreeMap;

use gdt_core::design::*;
use rustc_hash::FxHashMap;

use crate::automaton::{Automaton, Op, Pause, PointId};
use crate::rust::layout::{Member, declaration, member};
use crate::rust::model::Model;
use crate::rust::names::Namer;
use crate::rust::shared::PLAIN_ENUM;
use crate::rust::text::quote;

pub struct States<'a> {
    model: &'a Model<'a>,
    /// The name of the goal, or else the tree, that is nearest around each node.
    within: FxHashMap<NodeId, &'a str>,
    /// A variant for each pause and each action.
    pub variants: BTreeMap<PointId, Member>,
}

impl<'a> States<'a> {
    pub fn new(model: &'a Model<'a>, automaton: &Automaton) -> Self {
        let mut states = Self {
            model,
            within: surroundings(model.design, automaton),
            variants: BTreeMap::new(),
        };
        let mut names = Namer::without("Achieved Failed Halted");
        for id in automaton.ids() {
            let point = &automaton[id];
            let (name, doc) = match (&point.op, point.node) {
                (Op::Pause(Pause::Trigger, _), _) => {
                    ("idle".into(), "Waiting for the trigger.".into())
                }
                (Op::Pause(Pause::Scheduler, _), _) => (
                    "ready".into(),
                    "Between two steps. Its threads say more.".into(),
                ),
                (
                    &Op::Pause(
                        pause @ (Pause::Method(_, task)
                        | Pause::InCondition(task)
                        | Pause::Unwinding(task)),
                        _,
                    ),
                    _,
                ) => states.pause(pause, task),
                (Op::Pause(..), None) => ("start".into(), "Before the first step.".into()),
                (Op::Pause(pause, _), Some(node)) => states.pause(*pause, node),
                (Op::Perform { .. }, Some(node)) => (
                    format!("performing {}", states.head(node)),
                    format!("Performing {}.", states.source(node)),
                ),
                _ => continue,
            };
            states.variants.insert(id, member(doc, names.camel(&name)));
        }
        states
    }

    fn pause(&self, pause: Pause, node: NodeId) -> (String, String) {
        let (within, source) = (self.within(Some(node)), self.source(node));
        match pause {
            Pause::Running | Pause::Cancelled => unreachable!("refused"),
            Pause::Lazy => (
                format!("{within} begun"),
                format!("About to test {source}."),
            ),
            Pause::Judge => (
                format!("{within} plan failed"),
                format!("About to judge {source}, whose plan failed."),
            ),
            Pause::Before(Some(position)) => {
                let NodeKind::Group(group) = &self.model.design[node].kind else {
                    unreachable!("only a group pauses between children");
                };
                let child = group.children[position];
                (
                    format!("before {}", self.head(child)),
                    format!("Before {}.", self.source(child)),
                )
            }
            Pause::Before(None) => (
                format!("{within} choosing"),
                format!("Before another child of {source}."),
            ),
            Pause::Round => (
                format!("{within} round done"),
                format!("After a round of {source}."),
            ),
            Pause::Spawned => (
                format!("{within} child begun"),
                format!("Before a child of {source}."),
            ),
            Pause::Join => (
                format!("{within} joining"),
                format!("Until the children of {source} have ended."),
            ),
            Pause::Aborted => (
                format!("{within} aborted"),
                format!("The plan of {source} was aborted, and is about to fail."),
            ),
            Pause::Method(method, _) => (
                format!("before {method:?} of {within}"),
                format!("Before a method of {source}."),
            ),
            Pause::InCondition(_) => (
                format!("checking {within}"),
                format!("About to test the in-condition of {source}."),
            ),
            Pause::Unwinding(_) => (
                format!("unwinding {within}"),
                format!("The stopped goals under {source} are about to fail."),
            ),
            Pause::Await | Pause::Start | Pause::Trigger | Pause::Scheduler => {
                (format!("{within} waiting"), format!("Waiting in {source}."))
            }
        }
    }

    pub fn path(&self, point: PointId) -> String {
        format!("State::{}", self.variants[&point].text)
    }

    pub fn within(&self, node: Option<NodeId>) -> &str {
        node.map_or("behaviour", |node| self.within[&node])
    }

    /// A word for what a node does first.
    pub fn head(&self, node: NodeId) -> &str {
        let design = self.model.design;
        match &design[node].kind {
            NodeKind::Long(_) | NodeKind::Guard(_) | NodeKind::Race(_) => unreachable!("refused"),
            NodeKind::Goal(goal) => &goal.name.text,
            NodeKind::Do(action, _) => action_word(&design[*action]),
            NodeKind::Use(tree, _) => &design[*tree].name.text,
            NodeKind::Group(group) if group.ordered => self.head(group.children[0]),
            NodeKind::Group(_) => "choice",
            NodeKind::Iter(_) | NodeKind::For(_) => "loop",
            NodeKind::RunParameter(..) => "plan",
            NodeKind::Check(_) => "check",
            NodeKind::Await(_) => "await",
            NodeKind::Case(_) => "case",
            NodeKind::Pick(_) => "pick",
            NodeKind::Par(_) => "par",
            NodeKind::Task(..) => "task",
        }
    }

    /// A node's head as it is written, and its line.
    pub fn source(&self, node: NodeId) -> String {
        let (design, span) = (self.model.design, self.model.design[node].span);
        let text = match design[node].kind {
            // It may be to a ghost.
            NodeKind::Do(action, _) if design[action].is_assignment => "the assignment".into(),
            _ => quote(design.sources.text(span).trim_end_matches(';')),
        };
        format!("{text} on {}", self.model.line(span))
    }

    /// Each variant, as `Self::Name`.
    pub fn paths(&self, can_finish: bool) -> Vec<String> {
        let endings = ["Achieved", "Failed"].into_iter().filter(|_| can_finish);
        let names = self.variants.values().map(|variant| variant.text.as_str());
        names
            .chain(endings)
            .chain(["Halted"])
            .map(|name| format!("Self::{name}"))
            .collect()
    }

    pub fn declaration(&self, can_finish: bool) -> String {
        let mut members: Vec<Member> = self
            .variants
            .values()
            .map(|v| member(&v.doc, &v.text))
            .collect();
        if can_finish {
            members.push(member("The root has succeeded.", "Achieved"));
            members.push(member("The root has failed.", "Failed"));
        }
        members.push(member("A fault has been returned.", "Halted"));
        declaration(
            "Where the agent is in its behaviour.",
            &[PLAIN_ENUM, "#[non_exhaustive]"],
            "pub enum State",
            &members,
        )
    }
}

fn surroundings<'a>(design: &'a Design, automaton: &Automaton) -> FxHashMap<NodeId, &'a str> {
    let mut within = FxHashMap::default();
    let mut pending = Vec::from_iter(design[automaton.agent].behaviours.iter().map(|behaviour| {
        (
            behaviour.root,
            behaviour
                .name
                .as_ref()
                .map_or("behaviour", |name| &name.text),
        )
    }));
    while let Some((node, mut name)) = pending.pop() {
        match &design[node].kind {
            NodeKind::Goal(goal) => name = &goal.name.text,
            NodeKind::Use(tree, _) => pending.push((design[*tree].root, &design[*tree].name.text)),
            _ => {}
        }
        if within.insert(node, name).is_none() {
            pending.extend(
                design[node]
                    .kind
                    .children()
                    .into_iter()
                    .map(|child| (child, name)),
            );
        }
    }
    within
}

/// What to call an action. The name of an assignment or an assertion is its whole text.
pub fn action_word(action: &Action) -> &str {
    let name = &action.name.text;
    let is_mail =
        action.sends.is_some() || name.starts_with("take ") || name.starts_with("unhandled ");
    match action.is_assignment && (!is_mail || name.contains(":=")) {
        true => "assignment",
        false => name,
    }
}
