//! The trees of a design, with what is known put in its place.

use std::collections::BTreeMap;

use gdt_core::design::{
    self, AgentId, Behaviour, BinaryOp, Design, Expr, Goal, NodeId, NodeKind, Owner, TreeId,
    TreeParameter,
};
use gdt_core::infer::Unit;
use gdt_core::{is_total, print};
use gdt_po::unit_name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::Frames;
use super::heads::{Words, list};
use super::question::{Known, as_clause};
use super::wording::{all_of, truth};
use super::{FORMAT, Inferred, InferredGoal, Node, Outline, VERSION};
use crate::guess::formulas::relate;
use crate::prove::report::Report;

/// Where more agents than this give a tree's goal a formula of their own, only what they share is
/// shown.
const MOST_ALTERNATIVES: usize = 3;

struct Outliner<'a> {
    design: &'a Design,
    words: Words<'a>,
    frames: &'a Frames,
    known: &'a BTreeMap<NodeId, Vec<Known>>,
    never_fail: FxHashSet<NodeId>,
    /// `None` if there is no proof at all.
    checked: Option<FxHashSet<NodeId>>,
    found_at: FxHashMap<NodeId, Vec<(&'a str, &'a str)>>,
    found_for: FxHashMap<&'a str, Vec<String>>,
}

pub(super) fn of(
    design: &Design,
    report: Option<&Report>,
    frames: &Frames,
    known: &BTreeMap<NodeId, Vec<Known>>,
) -> Inferred {
    let never_fail = report
        .iter()
        .flat_map(|it| &it.goals)
        .filter(|goal| goal.ns);
    let mut outliner = Outliner {
        design,
        words: Words { design },
        frames,
        known,
        never_fail: never_fail.map(|goal| goal.node).collect(),
        checked: report.map(|it| {
            it.goals
                .iter()
                .filter(|it| it.checked)
                .map(|it| it.node)
                .collect()
        }),
        found_at: FxHashMap::default(),
        found_for: FxHashMap::default(),
    };
    for found in report.iter().flat_map(|it| &it.found) {
        let (owner, text) = (found.owner.as_str(), found.text.as_str());
        match found.node {
            Some(node) => outliner
                .found_at
                .entry(node)
                .or_default()
                .push((owner, text)),
            None => outliner
                .found_for
                .entry(owner)
                .or_default()
                .push(text.into()),
        }
    }
    let used: FxHashSet<TreeId> = (design.nodes.iter())
        .filter_map(|node| match node.kind {
            NodeKind::Use(tree, _) => Some(tree),
            _ => None,
        })
        .collect();
    let is_shown = |id: &TreeId| used.contains(id) || design[*id].name.span.file.0 == 0;
    let fixed = design.params.iter().filter_map(|param| {
        let value = print::value(design, param.fixed.as_ref()?);
        Some(format!("{} = {value}", param.name.text))
    });
    Inferred {
        format: FORMAT.into(),
        version: VERSION,
        verdict: report.map_or(crate::Verdict::Unknown, |it| it.verdict),
        fixed: fixed.collect(),
        agents: design.agent_ids().map(|id| outliner.agent(id)).collect(),
        trees: (design
            .tree_ids()
            .filter(is_shown)
            .map(|id| outliner.tree(id)))
        .collect(),
    }
}

/// Whose text is being outlined.
struct Text {
    name: String,
    tree: Option<TreeId>,
}

impl Outliner<'_> {
    fn agent(&self, id: AgentId) -> Outline {
        let agent = &self.design[id];
        let member = agent.id.map(|id| format!("[{}]", self.words.binder(id)));
        let head = format!("agent {}{}", agent.name.text, member.unwrap_or_default());
        let text = Text {
            name: agent.name.text.clone(),
            tree: None,
        };
        let behaviours = agent.behaviours.iter().map(|it| self.behaviour(it, &text));
        let behaviours = behaviours.collect();
        self.outline(text, head, &agent.name, Vec::new(), behaviours)
    }

    fn behaviour(&self, behaviour: &Behaviour, text: &Text) -> Node {
        let (head, clauses) = self.words.behaviour(behaviour);
        let roots = behaviour.written_roots(self.design).into_iter();
        let roots = roots.map(|(guard, root)| Node {
            guard: guard.map(|it| self.words.written(it)),
            ..self.node(root, text)
        });
        Node {
            kind: "behaviour".into(),
            head,
            line: self.design.sources.line(behaviour.span),
            guard: None,
            goal: None,
            clauses,
            found: Vec::new(),
            children: roots.collect(),
            id: None,
        }
    }

    fn tree(&self, id: TreeId) -> Outline {
        let (design, tree) = (self.design, &self.design[id]);
        let parameters = tree.parameters.iter().map(|parameter| match parameter {
            TreeParameter::Value(binder) => self.words.binder(*binder),
            TreeParameter::Plan(name) => format!("plan {}", name.text),
            TreeParameter::Variable(var) => {
                let design::Variable {
                    name, ty, owner, ..
                } = &design[*var];
                let keyword = if *owner == Owner::EnvParameter(id) {
                    "env"
                } else {
                    "var"
                };
                format!("{keyword} {}: {}", name.text, print::ty(design, ty))
            }
        });
        let name = unit_name(design, Unit::Tree(id));
        let head = format!("tree {name}({})", list(parameters));
        let text = Text {
            name,
            tree: Some(id),
        };
        let (pre, root) = (
            self.words.clause("pre", &tree.pre),
            self.node(tree.root, &text),
        );
        self.outline(text, head, &tree.name, pre, vec![root])
    }

    fn outline(
        &self,
        text: Text,
        head: String,
        name: &design::Name,
        clauses: Vec<String>,
        children: Vec<Node>,
    ) -> Outline {
        let sources = &self.design.sources;
        Outline {
            head,
            file: sources.file(name.span.file).name.clone(),
            line: sources.line(name.span),
            clauses,
            found: self.found_for.get(&*text.name).cloned().unwrap_or_default(),
            children,
            name: text.name,
        }
    }

    fn node(&self, id: NodeId, text: &Text) -> Node {
        let kind = &self.design[id].kind;
        let children = kind.children().into_iter();
        let mut children: Vec<Node> = children.map(|child| self.node(child, text)).collect();
        if let NodeKind::Case(arms) = kind {
            for (arm, child) in arms.iter().zip(&mut children) {
                child.guard = Some(
                    arm.guard
                        .as_ref()
                        .map_or("else".into(), |it| self.words.written(it)),
                );
            }
        }
        if let (NodeKind::Guard(_), [_, otherwise]) = (kind, &mut children[..]) {
            otherwise.guard = Some("else".into());
        }
        for (child, methods) in children.iter_mut().zip(kind.methods().into_iter().cycle()) {
            let events = [
                ("suspend", methods.suspend),
                ("resume", methods.resume),
                ("abort", methods.abort),
            ];
            let event = events.iter().find(|(_, plan)| *plan == child.id);
            child.guard = event.map(|(event, _)| format!("on {event}"));
        }
        let mut found = Vec::new();
        for &(owner, clause) in self.found_at.get(&id).into_iter().flatten() {
            let line = if owner == text.name {
                clause.into()
            } else {
                format!("{clause}  // in a use by {owner}")
            };
            if !found.contains(&line) {
                found.push(line);
            }
        }
        let (keyword, head) = self.words.head(id);
        Node {
            kind: keyword.into(),
            head,
            line: self.design.sources.line(self.design[id].span),
            guard: None,
            goal: match kind {
                NodeKind::Goal(goal) => Some(self.goal(id, goal, text.tree)),
                _ => None,
            },
            clauses: self.words.clauses(kind),
            found,
            children,
            id: Some(id),
        }
    }

    fn goal(&self, id: NodeId, goal: &Goal, tree: Option<TreeId>) -> InferredGoal {
        let (design, frame) = (self.design, self.frames.of_goal(id));
        let variables = frame
            .variables
            .iter()
            .filter(|&&var| design.counted_by(var).is_none())
            .map(|&var| design[var].name.text.clone());
        let plans = frame
            .plans
            .iter()
            .filter_map(|&at| Some(format!("plan {}", self.words.plan(tree?, at))));
        let unchecked = self.checked.as_ref().is_some_and(|it| !it.contains(&id));
        let known = self.known.get(&id).filter(|_| !unchecked);
        let known = known.map_or(&[][..], Vec::as_slice);
        let gpf = match self.never_fail.contains(&id) {
            true => truth(false),
            false => self.some_of(known.iter().map(|it| &it.gpf)),
        };
        let gpf = self.words.expr(&as_clause(design, &gpf));
        InferredGoal {
            name: goal.name.text.clone(),
            lazy: goal.lazy,
            sc: self.words.written(&goal.sc.expr),
            frame: variables.chain(plans).collect(),
            context: self
                .words
                .expr(&self.some_of(known.iter().map(|it| &it.context))),
            ns: gpf == "false",
            unchecked,
            gpf,
        }
    }

    /// A formula that follows from each of these conjunctions, and `true` if there is none.
    fn some_of<'e>(&self, each: impl Iterator<Item = &'e Vec<Expr>>) -> Expr {
        let mut by_text = BTreeMap::new();
        for conjuncts in each {
            let texts: Vec<String> = conjuncts.iter().map(|it| self.words.expr(it)).collect();
            by_text.insert(texts, conjuncts);
        }
        if by_text.len() > 1 {
            by_text.remove(&["false".to_owned()][..]);
        }
        let Some((texts, first)) = by_text.first_key_value() else {
            return truth(true);
        };
        let is_shared = |text: &String| by_text.keys().all(|other| other.contains(text));
        let pick = |texts: &[String], all: &[Expr], shared: bool| -> Vec<Expr> {
            let picked = texts
                .iter()
                .zip(all)
                .filter(|(text, _)| is_shared(text) == shared);
            picked.map(|(_, it)| it.clone()).collect()
        };
        let mut said = pick(texts, first, true);
        let rests: Vec<_> = by_text
            .iter()
            .map(|(texts, all)| pick(texts, all, false))
            .collect();
        let is_defined = |it: &Expr| is_total(self.design, it);
        let is_usable = |rest: &Vec<Expr>| !rest.is_empty() && rest.iter().all(is_defined);
        if rests.len() <= MOST_ALTERNATIVES && rests.iter().all(is_usable) {
            let rests = rests.into_iter().map(all_of);
            said.extend(rests.reduce(|some, next| relate(&some, BinaryOp::Or, &next)));
        }
        all_of(said)
    }
}
