//! Words for the places in an agent's behaviours, from which states and functions get their names.

use gdt_automata::automaton::{Automaton, Op, Pause, PointId, Thread, ThreadId};
use gdt_core::design::*;
use rustc_hash::FxHashMap;

use crate::lower::model::Model;
use crate::text::quote;

pub struct Places<'a> {
    model: &'a Model<'a>,
    automaton: &'a Automaton,
    /// The name of the goal, or else the tree or the behaviour, that is nearest around each node.
    within: FxHashMap<NodeId, &'a str>,
    action_word: fn(&Design, &Action) -> String,
}

/// What a thread is about to do where it rests: a few words, and a sentence.
pub struct Rest {
    pub words: String,
    pub doc: String,
    /// The node that they are about.
    pub node: Option<NodeId>,
    /// What may be added to them.
    pub detail: String,
}

impl<'a> Places<'a> {
    pub fn new(
        model: &'a Model<'a>,
        automaton: &'a Automaton,
        action_word: fn(&Design, &Action) -> String,
    ) -> Self {
        let (design, mut within) = (model.design, FxHashMap::default());
        let root = |it: &'a Behaviour| {
            (
                it.root,
                it.name.as_ref().map_or("behaviour", |name| &name.text),
            )
        };
        let mut pending = Vec::from_iter(design[automaton.agent].behaviours.iter().map(root));
        while let Some((node, mut name)) = pending.pop() {
            if let NodeKind::Goal(goal) = &design[node].kind {
                name = &goal.name.text;
            } else if let NodeKind::Use(tree, _) = design[node].kind {
                pending.push((design[tree].root, &design[tree].name.text));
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
        Self {
            model,
            automaton,
            within,
            action_word,
        }
    }

    pub fn within(&self, node: Option<NodeId>) -> &'a str {
        node.map_or("behaviour", |node| self.within[&node])
    }

    pub fn behaviour(&self, position: usize) -> &'a str {
        let design = self.model.design;
        let behaviour = &design[self.automaton.agent].behaviours[position];
        let message = behaviour.mailbox.map(|mailbox| &design[mailbox].message);
        behaviour
            .name
            .as_ref()
            .or(message)
            .map_or("main", |name| &name.text)
    }

    pub fn behaviour_of(&self, thread: ThreadId) -> Option<usize> {
        match self.automaton.threads[thread.index()] {
            Thread::First => None,
            Thread::Main(behaviour)
            | Thread::Methods(behaviour)
            | Thread::Child { behaviour, .. } => Some(behaviour),
        }
    }

    pub fn thread(&self, thread: ThreadId) -> String {
        match self.automaton.threads[thread.index()] {
            Thread::First => "scheduler".into(),
            Thread::Main(behaviour) => self.behaviour(behaviour).into(),
            Thread::Methods(behaviour) => format!("{} methods", self.behaviour(behaviour)),
            Thread::Child {
                behaviour, node, ..
            } => format!("{} {}", self.behaviour(behaviour), self.head(node)),
        }
    }

    /// The behaviour, if there are several, and the goal or the tree around a point.
    pub fn context(&self, point: PointId, node: Option<NodeId>, is_shared: bool) -> String {
        let has_several = self.model.design[self.automaton.agent].behaviours.len() > 1;
        let behaviour = self
            .behaviour_of(self.automaton[point].thread)
            .filter(|_| has_several && !is_shared);
        let within = Some(self.within(node)).filter(|&it| it != "behaviour");
        match (behaviour.map(|it| self.behaviour(it)), within) {
            (Some(behaviour), Some(within)) if behaviour != within => {
                format!("{behaviour} {within}")
            }
            (behaviour, within) => behaviour.or(within).unwrap_or_default().into(),
        }
    }

    pub fn action(&self, action: ActionId) -> String {
        (self.action_word)(self.model.design, &self.model.design[action])
    }

    /// A word for what a node does first.
    pub fn head(&self, node: NodeId) -> String {
        let design = self.model.design;
        String::from(match &design[node].kind {
            NodeKind::Goal(goal) => &goal.name.text,
            NodeKind::Do(action, _) => return self.action(*action),
            NodeKind::Long(long) => return self.action(long.action.end),
            NodeKind::Use(tree, _) => &design[*tree].name.text,
            NodeKind::Group(group) if group.ordered => return self.head(group.children[0]),
            NodeKind::Guard(guarded) => return self.head(guarded.body),
            NodeKind::Group(_) => "choice",
            NodeKind::Iter(_) | NodeKind::For(_) => "loop",
            NodeKind::RunParameter(..) => "plan",
            NodeKind::Check(_) => "check",
            NodeKind::Await(_) => "await",
            NodeKind::Case(_) => "case",
            NodeKind::Pick(_) => "pick",
            NodeKind::Par(_) => "par",
            NodeKind::Race(_) => "race",
            NodeKind::Task(..) => "task",
        })
    }

    /// A word that tells the node from others with its head: an enum's value that it passes, or
    /// the first thing that it tests.
    pub fn detail(&self, node: NodeId) -> String {
        let design = self.model.design;
        let value = |expr: &Expr| match expr.kind {
            ExprKind::Enum(id, position) => Some(design[id].values[position as usize].text.clone()),
            _ => None,
        };
        let tested = |expr: &Expr| {
            let mut first = None;
            expr.walk(design, &mut |part| match &part.kind {
                ExprKind::Var(var, _) if first.is_none() => {
                    first = Some(design[*var].name.text.clone())
                }
                ExprKind::Call(call) if first.is_none() => first = Some(call.name.to_string()),
                _ => {}
            });
            first
        };
        let passed = |argument: &Argument| {
            if let Argument::Value(expr) = argument {
                value(expr)
            } else {
                None
            }
        };
        let word = match &design[node].kind {
            NodeKind::Do(_, arguments) | NodeKind::Long(Long { arguments, .. }) => {
                arguments.iter().find_map(value)
            }
            NodeKind::Use(_, arguments) => arguments.iter().find_map(passed),
            NodeKind::Group(group) if group.ordered => return self.detail(group.children[0]),
            NodeKind::Guard(guarded) => return self.detail(guarded.body),
            NodeKind::Check(test)
            | NodeKind::Await(Await {
                condition: test, ..
            }) => tested(test),
            NodeKind::Case(arms) => arms.iter().find_map(|arm| tested(arm.guard.as_ref()?)),
            _ => None,
        };
        word.unwrap_or_default()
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

    /// `None` unless the point is a pause or an action.
    pub fn rest(&self, id: PointId) -> Option<Rest> {
        let point = &self.automaton[id];
        let (words, doc, node) = match (&point.op, point.node) {
            (Op::Pause(Pause::Trigger, _), _) => {
                ("idle".into(), "Waiting for the trigger.".into(), None)
            }
            (Op::Pause(Pause::Scheduler, _), _) => (
                "ready".into(),
                "Between two steps. Its threads say more.".into(),
                None,
            ),
            (
                &Op::Pause(
                    pause @ (Pause::Method(_, node)
                    | Pause::InCondition(node)
                    | Pause::Unwinding(node)),
                    _,
                ),
                _,
            )
            | (&Op::Pause(pause, _), Some(node)) => {
                let (words, doc) = self.pause(pause, node);
                (words, doc, Some(node))
            }
            (Op::Pause(..), None) => ("start".into(), "Before the first step.".into(), None),
            (&Op::Perform { action, .. }, Some(node)) => (
                format!("performing {}", self.action(action)),
                format!("Performing {}.", self.source(node)),
                Some(node),
            ),
            (&Op::Poll { action, .. }, Some(node)) => (
                format!("ending {}", self.action(action)),
                format!("Taking the result of {}.", self.source(node)),
                Some(node),
            ),
            _ => return None,
        };
        let subject = match (&point.op, node) {
            (Op::Pause(Pause::Before(Some(child)), _), Some(node)) => {
                Some(self.model.design[node].kind.children()[*child])
            }
            (
                Op::Pause(Pause::Await | Pause::Running | Pause::Cancelled, _)
                | Op::Perform { .. }
                | Op::Poll { .. },
                node,
            ) => node,
            _ => None,
        };
        Some(Rest {
            words,
            doc,
            node,
            detail: subject.map_or(String::new(), |node| self.detail(node)),
        })
    }

    fn pause(&self, pause: Pause, node: NodeId) -> (String, String) {
        let (within, source, head) = (self.within(Some(node)), self.source(node), self.head(node));
        match pause {
            Pause::Lazy => (
                format!("{within} begun"),
                format!("About to test {source}."),
            ),
            Pause::Judge => (
                format!("{within} plan failed"),
                format!("About to judge {source}, whose plan failed."),
            ),
            Pause::Before(Some(position)) => {
                let child = self.model.design[node].kind.children()[position];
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
            Pause::Running => (format!("running {head}"), format!("While {source} runs.")),
            Pause::Cancelled => (
                format!("cancelled {head}"),
                format!("After {source} was cancelled."),
            ),
            Pause::Await | Pause::Start | Pause::Trigger | Pause::Scheduler => {
                (format!("{within} waiting"), format!("Waiting in {source}."))
            }
        }
    }
}

/// Whether it was made from `:=` or `assert`, and so has its whole text for a name.
pub fn is_unnamed(action: &Action) -> bool {
    let name = &action.name.text;
    let is_mail =
        action.sends.is_some() || name.starts_with("take ") || name.starts_with("unhandled ");
    action.is_assignment && (!is_mail || name.contains(":="))
}

pub fn action_word(design: &Design, action: &Action) -> String {
    match (
        is_unnamed(action),
        action.writes().find(|&var| !design[var].ghost),
    ) {
        (false, _) => action.name.text.clone(),
        (true, Some(var)) => format!("set {}", design[var].name.text),
        (true, None) => "assertion".into(),
    }
}
