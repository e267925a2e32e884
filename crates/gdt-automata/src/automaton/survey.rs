//! The threads and the tasks of an agent, found before its automaton is composed.

use gdt_core::design::*;
use rustc_hash::FxHashMap;

use super::{Thread, ThreadId};

pub(super) struct Survey<'a> {
    pub threads: Vec<Thread>,
    pub mains: Vec<ThreadId>,
    /// The thread of each child of a `par`.
    pub children: FxHashMap<NodeId, ThreadId>,
    pub continuing: Vec<Continuing>,
    pub marked: Vec<Marked<'a>>,
    /// For each task, the positions of its marked goal and of itself under it.
    pub tasks: FxHashMap<NodeId, (usize, usize)>,
}

/// The thread of a continuing goal, or one under it.
pub(super) struct Continuing {
    pub thread: ThreadId,
    pub behaviour: usize,
    /// The numbers of the tasks whose abortion stops it.
    pub stopped_by: Vec<u32>,
}

pub(super) struct Marked<'a> {
    pub goal: NodeId,
    pub behaviour: usize,
    pub marks: &'a Interruption,
    pub methods_thread: ThreadId,
    /// In written order, so the goal's own plan is the first.
    pub tasks: Vec<Task<'a>>,
}

#[derive(Clone)]
pub(super) struct Task<'a> {
    pub node: NodeId,
    pub methods: &'a Methods,
    pub thread: ThreadId,
    /// What the `Aborted` register holds while it is being aborted, if it can be.
    pub number: Option<u32>,
    /// The numbers of the tasks that it is at or under.
    pub stopped_by: Vec<u32>,
    pub continues: bool,
}

#[derive(Clone)]
struct Place {
    behaviour: usize,
    thread: ThreadId,
    marked: Option<usize>,
    stopped_by: Vec<u32>,
    continues: bool,
}

impl<'a> Survey<'a> {
    pub fn of(design: &'a Design, agent: &Agent) -> Self {
        let (mains, children, continuing, marked, tasks) = Default::default();
        let mut survey = Survey {
            threads: vec![Thread::First],
            mains,
            children,
            continuing,
            marked,
            tasks,
        };
        for (behaviour, declared) in agent.behaviours.iter().enumerate() {
            let thread = survey.thread(Thread::Main(behaviour));
            survey.mains.push(thread);
            let place = Place {
                behaviour,
                thread,
                marked: None,
                stopped_by: Vec::new(),
                continues: false,
            };
            survey.visit(design, declared.root, place);
        }
        survey
    }

    /// Whether the agent needs a scheduler.
    pub fn is_threaded(&self, agent: &Agent) -> bool {
        self.threads.len() > 2 || agent.behaviours.iter().any(|b| b.mailbox.is_some())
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
        let below = match &design[node].kind {
            NodeKind::Goal(Goal {
                interruption: marks,
                plan,
                ..
            }) => {
                let methods = &marks.methods;
                if marks.is_marked() {
                    place.marked = Some(self.marked.len());
                    let (behaviour, tasks) = (place.behaviour, Vec::new());
                    let methods_thread = self.thread(Thread::Methods(behaviour));
                    self.marked.push(Marked {
                        goal: node,
                        behaviour,
                        marks,
                        methods_thread,
                        tasks,
                    });
                }
                if marks.is_marked()
                    || methods.in_condition.is_some()
                    || methods.plans().next().is_some()
                {
                    self.task(node, methods, &mut place);
                }
                vec![*plan]
            }
            NodeKind::Task(methods, body) => {
                self.task(node, methods, &mut place);
                vec![*body]
            }
            NodeKind::Par(children) => {
                return children
                    .iter()
                    .for_each(|&child| self.child(design, child, place.clone()));
            }
            NodeKind::Use(..) => Vec::new(),
            other => other.children(),
        };
        for child in below {
            self.visit(design, child, place.clone());
        }
    }

    fn child(&mut self, design: &'a Design, node: NodeId, mut place: Place) {
        let (behaviour, parent) = (place.behaviour, place.thread);
        place.thread = self.thread(Thread::Child {
            behaviour,
            parent,
            node,
        });
        self.children.insert(node, place.thread);
        place.continues |=
            matches!(&design[node].kind, NodeKind::Goal(goal) if goal.interruption.continuing);
        if place.continues {
            let (thread, stopped_by) = (place.thread, place.stopped_by.clone());
            self.continuing.push(Continuing {
                thread,
                behaviour,
                stopped_by,
            });
        }
        self.visit(design, node, place);
    }

    fn task(&mut self, node: NodeId, methods: &'a Methods, place: &mut Place) {
        let Some(position) = place.marked else {
            return;
        };
        let Marked { marks, tasks, .. } = &mut self.marked[position];
        let is_tested = marks.suspendable && methods.in_condition.is_some() && !place.continues;
        let number =
            (is_tested || tasks.is_empty() && marks.abortable).then_some(tasks.len() as u32 + 1);
        place.stopped_by.extend(number);
        self.tasks.insert(node, (position, tasks.len()));
        tasks.push(Task {
            node,
            methods,
            thread: place.thread,
            number,
            stopped_by: place.stopped_by.clone(),
            continues: place.continues,
        });
    }
}
