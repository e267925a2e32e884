//! The threads and the tasks of an agent, found before its automaton is composed.

use gdt_core::design::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Thread, ThreadId};

#[derive(Default)]
pub(super) struct Survey<'a> {
    pub threads: Vec<Thread>,
    pub mains: Vec<ThreadId>,
    /// The thread of each child of a `par` or a `race`.
    pub children: FxHashMap<NodeId, ThreadId>,
    /// Those of these threads that may take a lock.
    pub lockers: Vec<ThreadId>,
    pub continuing: Vec<Continuing>,
    pub regions: Vec<Region<'a>>,
    /// For each task, the positions of its region and of itself in that.
    pub tasks: FxHashMap<NodeId, (usize, usize)>,
}

/// The thread of a continuing goal, or one under it.
pub(super) struct Continuing {
    pub thread: ThreadId,
    pub behaviour: usize,
    /// The numbers of the tasks whose abortion stops it.
    pub stopped_by: Vec<u32>,
    /// The guards around it.
    pub guards: Vec<NodeId>,
    /// Its end starts an abortion.
    pub races: bool,
}

/// An outermost marked goal, guard, `race` or `par`. A behaviour is in at most one at a time.
pub(super) struct Region<'a> {
    pub root: NodeId,
    pub behaviour: usize,
    pub methods_thread: ThreadId,
    /// In written order. There is at least one.
    pub tasks: Vec<Task<'a>>,
}

#[derive(Clone)]
pub(super) struct Task<'a> {
    pub node: NodeId,
    pub kind: &'a NodeKind,
    pub thread: ThreadId,
    /// What the `Aborted` register holds while it is being aborted, if it can be.
    pub number: Option<u32>,
    /// The numbers of the tasks that it is at or under.
    pub stopped_by: Vec<u32>,
    /// A suspension stops it: it is at or under a suspendable goal, and does not continue.
    pub suspends: bool,
    /// Some goal outside it may be suspended with it, or while it continues.
    pub is_part: bool,
    pub continues: bool,
}

impl<'a> Task<'a> {
    pub fn marks(&self) -> Option<&'a Interruption> {
        match self.kind {
            NodeKind::Goal(goal) => Some(&goal.interruption),
            _ => None,
        }
    }

    pub fn is_suspendable(&self) -> bool {
        self.marks().is_some_and(|marks| marks.suspendable)
    }

    pub fn is_abortable(&self) -> bool {
        self.marks().is_some_and(|marks| marks.abortable)
    }

    pub fn watch(&self) -> Option<&'a Watch> {
        match self.kind {
            NodeKind::Guard(guard) => Some(&guard.watch),
            _ => None,
        }
    }

    /// It is aborted by no request and no in-condition, so perhaps under a lock.
    pub fn aborts_itself(&self) -> bool {
        matches!(self.kind, NodeKind::Guard(_) | NodeKind::Race(_))
    }

    /// Its in-condition, if that is ever tested.
    pub fn in_condition(&self) -> Option<&'a Expr> {
        let condition = self.kind.methods()?.in_condition.as_ref();
        condition.filter(|_| self.suspends)
    }
}

#[derive(Clone)]
struct Place {
    behaviour: usize,
    thread: ThreadId,
    /// The root of the region, if it is in one.
    region: Option<NodeId>,
    is_interruptible: bool,
    stopped_by: Vec<u32>,
    guards: Vec<NodeId>,
    suspends: bool,
    continues: bool,
}

impl Place {
    fn new(behaviour: usize, thread: ThreadId) -> Self {
        Place {
            behaviour,
            thread,
            region: None,
            is_interruptible: false,
            stopped_by: Vec::new(),
            guards: Vec::new(),
            suspends: false,
            continues: false,
        }
    }
}

impl<'a> Survey<'a> {
    pub fn of(design: &'a Design, agent: &Agent) -> Self {
        let mut survey = Survey {
            threads: vec![Thread::First],
            ..Survey::default()
        };
        for (behaviour, declared) in agent.behaviours.iter().enumerate() {
            let thread = survey.thread(Thread::Main(behaviour));
            survey.mains.push(thread);
            survey.visit(design, declared.root, Place::new(behaviour, thread));
        }
        survey
    }

    /// Whether the agent needs a scheduler.
    pub fn is_threaded(&self, agent: &Agent) -> bool {
        self.threads.len() > 2 || agent.behaviours.iter().any(|b| b.mailbox.is_some())
    }

    pub fn tasks_of(&self, behaviour: usize) -> impl Iterator<Item = &Task<'a>> {
        let own = self
            .regions
            .iter()
            .filter(move |it| it.behaviour == behaviour);
        own.flat_map(|region| &region.tasks)
    }

    /// The threads of the children of the `par`s and `race`s that this one runs.
    pub fn children_of(&self, thread: ThreadId) -> impl Iterator<Item = ThreadId> {
        let is_child =
            move |it: &Thread| matches!(it, Thread::Child { parent, .. } if *parent == thread);
        let all = (0..).map(ThreadId).zip(&self.threads);
        all.filter(move |it| is_child(it.1)).map(|it| it.0)
    }

    /// Adds the thread, unless it is there.
    fn thread(&mut self, thread: Thread) -> ThreadId {
        let known = self.threads.iter().rposition(|known| *known == thread);
        ThreadId(known.unwrap_or_else(|| {
            self.threads.push(thread);
            self.threads.len() - 1
        }) as u32)
    }

    fn visit(&mut self, design: &'a Design, node: NodeId, mut place: Place) {
        let (kind, outside) = (&design[node].kind, place.clone());
        if kind.is_reactive() {
            self.reactive(node, kind, &mut place);
        }
        if let (Some(&(region, _)), Some(methods)) = (self.tasks.get(&node), kind.methods()) {
            let in_method = Place::new(place.behaviour, self.regions[region].methods_thread);
            (methods.plans()).for_each(|plan| self.visit(design, plan, in_method.clone()));
        }
        let below = match kind {
            NodeKind::Goal(Goal { plan, .. }) | NodeKind::Task(_, plan) => vec![*plan],
            NodeKind::Par(children) | NodeKind::Race(children) => {
                let races = matches!(kind, NodeKind::Race(_));
                let child = |&child| self.child(design, child, place.clone(), races);
                return children.iter().for_each(child);
            }
            NodeKind::Guard(guard) => {
                self.visit(design, guard.body, place);
                place = outside;
                Vec::from_iter(guard.otherwise)
            }
            NodeKind::Use(tree, _) if !design[*tree].is_inlined => Vec::new(),
            _ => design.parts(node),
        };
        for child in below {
            self.visit(design, child, place.clone());
        }
    }

    fn child(&mut self, design: &'a Design, node: NodeId, mut place: Place, races: bool) {
        let (behaviour, parent) = (place.behaviour, place.thread);
        place.thread = self.thread(Thread::Child {
            behaviour,
            parent,
            node,
            in_method: self.threads[parent.index()].is_in_method(),
        });
        self.children.insert(node, place.thread);
        self.lockers
            .extend(may_lock(design, node).then_some(place.thread));
        place.continues |=
            matches!(&design[node].kind, NodeKind::Goal(goal) if goal.interruption.continuing);
        if place.continues {
            place.suspends = false;
            self.continuing.push(Continuing {
                thread: place.thread,
                behaviour,
                stopped_by: place.stopped_by.clone(),
                guards: place.guards.clone(),
                races,
            });
        }
        self.visit(design, node, place);
    }

    fn reactive(&mut self, node: NodeId, kind: &'a NodeKind, place: &mut Place) {
        if let NodeKind::Par(_) = kind {
            place.region.get_or_insert(node);
            return;
        }
        let mut task = Task {
            node,
            kind,
            thread: place.thread,
            number: None,
            stopped_by: Vec::new(),
            suspends: place.suspends,
            is_part: place.suspends || place.thread != self.mains[place.behaviour],
            continues: place.continues,
        };
        task.suspends |= task.is_suspendable();
        place.is_interruptible |=
            task.is_suspendable() || task.is_abortable() || task.aborts_itself();
        if !place.is_interruptible {
            return;
        }
        let (root, behaviour) = (*place.region.get_or_insert(node), place.behaviour);
        if self.regions.last().is_none_or(|last| last.root != root) {
            let methods_thread = self.thread(Thread::Methods(behaviour));
            self.regions.push(Region {
                root,
                behaviour,
                methods_thread,
                tasks: Vec::new(),
            });
        }
        let region = self.regions.len() - 1;
        let tasks = &mut self.regions[region].tasks;
        let is_aborted =
            task.is_abortable() || task.aborts_itself() || task.in_condition().is_some();
        task.number = is_aborted.then_some(tasks.len() as u32 + 1);
        place.suspends = task.suspends;
        place.stopped_by.extend(task.number);
        place.guards.extend(task.watch().map(|_| node));
        task.stopped_by = place.stopped_by.clone();
        self.tasks.insert(node, (region, tasks.len()));
        tasks.push(task);
    }
}

fn may_lock(design: &Design, root: NodeId) -> bool {
    let (mut pending, mut trees) = (vec![root], FxHashSet::default());
    while let Some(node) = pending.pop() {
        match &design[node].kind {
            NodeKind::Group(group) if !group.locks.is_empty() => return true,
            NodeKind::Use(tree, _) if trees.insert(*tree) => pending.push(design[*tree].root),
            _ => {}
        }
        pending.extend(design[node].kind.children());
    }
    false
}
