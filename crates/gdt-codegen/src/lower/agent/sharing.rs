//! The checker declares a tree again for each thread that uses it. Copies that do the same get one
//! piece of code, which keeps its slots in arrays with a cell for each thread.

use std::fmt::Write;
use std::mem::discriminant;

use gdt_automata::automaton::{
    Automaton, Op, Output, PointId, Routine, Slot, Switch, Test, Thread, ThreadId,
};
use gdt_core::design::{BinderId, Design, NodeId, Owner, TreeId, TreeParameter, VarId};
use rustc_hash::FxHashMap;

use super::store::{Key, Targets};

#[derive(Default)]
pub struct Sharing {
    /// For a point of a later copy, its like in the first.
    originals: FxHashMap<PointId, PointId>,
    copies: FxHashMap<TreeId, Copy>,
    nodes: FxHashMap<NodeId, TreeId>,
    binders: FxHashMap<BinderId, TreeId>,
}

#[derive(Clone, Copy)]
pub struct Copy {
    pub original: TreeId,
    pub thread: ThreadId,
    /// The last thread that has a copy.
    pub last_thread: ThreadId,
}

struct Survey<'a> {
    design: &'a Design,
    automaton: &'a Automaton,
    targets: &'a Targets,
    entries: FxHashMap<TreeId, PointId>,
    /// The number of each tree's signature, which only its copies have.
    classes: FxHashMap<TreeId, Option<usize>>,
    signatures: FxHashMap<String, usize>,
    members: Vec<Vec<(TreeId, Vec<PointId>)>>,
}

impl Sharing {
    pub fn new(design: &Design, automaton: &Automaton, targets: &Targets) -> Self {
        let uses = automaton.points.iter().filter_map(|point| match point.op {
            Op::Use { tree, entry, .. } => Some((tree, entry)),
            _ => None,
        });
        let (entries, classes, signatures, members) = (
            uses.clone().collect(),
            Default::default(),
            Default::default(),
            Vec::new(),
        );
        let mut survey = Survey {
            design,
            automaton,
            targets,
            entries,
            classes,
            signatures,
            members,
        };
        uses.for_each(|(tree, _)| _ = survey.class(tree));
        let mut sharing = Sharing::default();
        for class in survey.members.iter().filter(|class| class.len() > 1) {
            let thread = |points: &[PointId]| automaton[points[0]].thread;
            let last_thread = class
                .iter()
                .map(|copy| thread(&copy.1))
                .max()
                .unwrap_or(ThreadId::FIRST);
            for (tree, points) in class {
                sharing.copies.insert(
                    *tree,
                    Copy {
                        original: class[0].0,
                        thread: thread(points),
                        last_thread,
                    },
                );
                sharing
                    .originals
                    .extend(points.iter().copied().zip(class[0].1.iter().copied()));
                sharing.note_slots(design, automaton, *tree, points);
            }
        }
        sharing
    }

    fn note_slots(
        &mut self,
        design: &Design,
        automaton: &Automaton,
        tree: TreeId,
        points: &[PointId],
    ) {
        for parameter in &design[tree].parameters {
            if let TreeParameter::Value(binder) = parameter {
                self.binders.insert(*binder, tree);
            }
        }
        for point in points.iter().map(|&id| &automaton[id]) {
            self.nodes.extend(point.node.map(|node| (node, tree)));
            if let Op::Pick { binder, .. } | Op::Emit(Output::BeginFor { index: binder, .. }, _) =
                point.op
            {
                self.binders.insert(binder, tree);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.copies.is_empty()
    }

    pub fn original(&self, point: PointId) -> PointId {
        *self.originals.get(&point).unwrap_or(&point)
    }

    pub fn is_shared(&self, point: PointId) -> bool {
        self.originals.contains_key(&point)
    }

    pub fn routine(&self, routine: Routine) -> Routine {
        match routine {
            Routine::Tree(tree) => {
                Routine::Tree(self.copies.get(&tree).map_or(tree, |copy| copy.original))
            }
            Routine::Behaviour | Routine::Plan(..) => routine,
        }
    }

    /// If the key is a copy's, that copy, and a text that the same key of each other copy has too.
    pub fn locate(&self, design: &Design, key: Key) -> Option<(Copy, String)> {
        let at = |node: NodeId| Some((*self.nodes.get(&node)?, format!("{:?}", design[node].span)));
        let named = |var: VarId| format!("{:?} {}", design[var].name.span, design[var].name.text);
        let (tree, what) = match key {
            Key::Slot(Slot::Caller(Routine::Tree(tree))) => (tree, String::new()),
            Key::Slot(Slot::Done(node) | Slot::Last(node))
            | Key::OuterLocks(node)
            | Key::Began(node)
            | Key::Variant(node)
            | Key::HasVariant(node) => at(node)?,
            Key::Slot(Slot::Saved(node, var)) => {
                at(node).map(|(tree, what)| (tree, what + &named(var)))?
            }
            Key::Slot(Slot::Binder(binder)) => {
                let name = &design[binder].name;
                (
                    *self.binders.get(&binder)?,
                    format!("{:?} {}", name.span, name.text),
                )
            }
            Key::Slot(Slot::Local(var)) | Key::Selected(var) => match design[var].owner {
                Owner::Goal(node) => (at(node)?.0, named(var)),
                Owner::OwnParameter(tree) | Owner::EnvParameter(tree) => (tree, named(var)),
                Owner::World | Owner::Shared | Owner::Agent(_) => return None,
            },
            Key::InTree(tree) => (tree, String::new()),
            _ => return None,
        };
        let copy = *self.copies.get(&tree)?;
        let slot = if let Key::Slot(slot) = key {
            Some(discriminant(&slot))
        } else {
            None
        };
        Some((
            copy,
            format!(
                "{:?} {:?} {slot:?} {what}",
                copy.original,
                discriminant(&key)
            ),
        ))
    }
}

impl Survey<'_> {
    fn class(&mut self, tree: TreeId) -> Option<usize> {
        if let Some(known) = self.classes.get(&tree) {
            return *known;
        }
        let class = self.signature(tree).map(|(mut signature, points)| {
            // Two copies in one thread may run at once.
            loop {
                let fresh = self.members.len();
                let class = *self.signatures.entry(signature.clone()).or_insert(fresh);
                self.members.resize_with(fresh.max(class + 1), Vec::new);
                let thread = |points: &[PointId]| self.automaton[points[0]].thread;
                if self.members[class]
                    .iter()
                    .all(|other| thread(&other.1) != thread(&points))
                {
                    self.members[class].push((tree, points));
                    return class;
                }
                signature.push('\'');
            }
        });
        self.classes.insert(tree, class);
        class
    }

    /// All that could tell two copies apart, and the tree's points in a fixed order. There is none
    /// if its code names a thread, a register or a plan, which are each copy's own.
    fn signature(&mut self, tree: TreeId) -> Option<(String, Vec<PointId>)> {
        let (design, automaton, declared) = (self.design, self.automaton, &self.design[tree]);
        let mut text = format!("{:?}", declared.name.span);
        let has_children = automaton
            .threads
            .iter()
            .any(|it| matches!(it, Thread::Child { .. }));
        for parameter in &declared.parameters {
            match parameter {
                TreeParameter::Variable(var) => write!(text, "{:?}", self.targets.get(var)).ok()?,
                TreeParameter::Value(_) => {}
                TreeParameter::Plan(_) => return None,
            }
        }
        let mut points = vec![*self.entries.get(&tree).filter(|_| !declared.is_annotated)?];
        let mut ranks = FxHashMap::from_iter([(points[0], 0)]);
        for rank in 0.. {
            let Some(point) = points.get(rank).map(|&id| &automaton[id]) else {
                break;
            };
            let detail = match &point.op {
                Op::Use { tree, .. } => format!("{:?}", self.class(*tree)?),
                Op::Perform { action, .. } if design[*action].is_assignment => {
                    format!("{:?}", design[*action].name.span)
                }
                Op::Perform { action, .. } => format!("{action:?}"),
                Op::Pause(pause, _) => format!("{pause:?}"),
                Op::Return(success) => success.to_string(),
                Op::Emit(Output::Lock(_), _) if has_children => return None,
                Op::Emit(Output::Control(_), _)
                | Op::Test {
                    test: Test::Guard(_),
                    ..
                }
                | Op::RunPlan { .. }
                | Op::Poll { .. }
                | Op::Stop => return None,
                Op::Emit(Output::Require(kind, span, _), _) => format!("{kind} {span:?}"),
                Op::Emit(output, _) => format!("{:?}", discriminant(output)),
                Op::Test {
                    test: Test::Holds(formula),
                    ..
                } => format!("{:?}", formula.expr.span),
                Op::Switch(switch) => matches!(switch, Switch::Unwound).then(String::new)?,
                Op::Fault(..)
                | Op::Test { .. }
                | Op::Case(_)
                | Op::ChooseChild(..)
                | Op::Pick { .. } => String::new(),
            };
            let span = point.node.map(|node| design[node].span);
            write!(
                text,
                "\n{:?} {span:?} {detail} {}",
                discriminant(&point.op),
                point.unwind.is_some()
            )
            .ok()?;
            for target in point
                .targets()
                .into_iter()
                .filter(|&it| automaton[it].routine == point.routine)
            {
                let rank = *ranks.entry(target).or_insert_with(|| {
                    points.push(target);
                    points.len() - 1
                });
                write!(text, " {rank}").ok()?;
            }
        }
        Some((text, points))
    }
}
