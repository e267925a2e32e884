//! States and steps, searched for variety, so that a search cut short has still met most kinds of
//! step. The order depends on the design alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow::{self, Break, Continue};

use gdt_automata::automaton::Note;
use gdt_automata::controller::is_double;
use gdt_automata::instance::Shape;
use gdt_automata::machine::formula::{Slot, Sort};
use gdt_automata::machine::{Actor, Chooser, End, Event, Machine, OpKind, Sensors, Stepper};
use gdt_core::design::AgentId;
use gdt_core::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::StateId;
use crate::layout::Layout;
use crate::store::Store;

/// The most steps of one member, or moves of the world, that are taken from one state.
const MOST_WAYS: u32 = 4096;
const LONGEST_DIVE: usize = 1000;
const LINKS_PER_STATE: usize = 32;
/// Words for the stored states.
const MOST_WORDS: usize = 1 << 26;

/// What many steps have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Way {
    pub mover: Option<usize>,
    pub marks: Vec<u32>,
    pub is_idle: bool,
    pub fails: bool,
    pub ends_run: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub to: StateId,
    pub way: u32,
    /// Among the steps that its mover can take.
    pub position: u32,
}

pub struct Graph<'m> {
    pub machine: &'m Machine<'m>,
    pub links: Vec<Vec<Link>>,
    pub ways: Vec<Way>,
    /// The transitions, and after them the occasions that were met.
    pub marks: usize,
    pub initial: StateId,
    pub is_complete: bool,
    layout: Layout,
    store: Store,
}

/// What a scenario should hold, though no transition of the machine stands for it.
#[derive(PartialEq, Eq, Hash)]
enum Occasion {
    /// An agent starts one behaviour while another is ready. Only then do priorities and turns show.
    Contest(AgentId, usize, usize),
    /// It has nothing to do, after these transitions.
    Idle(Vec<u32>),
}

struct Search<'m> {
    graph: Graph<'m>,
    most_states: usize,
    reals: Vec<Slot>,
    packed: Vec<u64>,
    numbers: FxHashMap<Way, u32>,
    occasions: FxHashMap<Occasion, u32>,
    /// How many states have the members at these rests.
    crowding: FxHashMap<Vec<usize>, u32>,
    pending: BinaryHeap<Reverse<(u32, StateId)>>,
    expanded: FxHashSet<StateId>,
    links: usize,
}

impl<'m> Graph<'m> {
    pub fn search(machine: &'m Machine<'m>, transitions: usize, max_states: usize) -> Self {
        let layout = Layout::new(machine, &Sensors::default(), &[]);
        let is_real = |&slot: &Slot| machine.domains[slot as usize].sort == Sort::Real;
        let mut search = Search {
            most_states: max_states.min(MOST_WORDS / layout.width.max(1)).max(1),
            reals: (0..machine.variable_slots).filter(is_real).collect(),
            packed: vec![0; layout.width],
            numbers: FxHashMap::default(),
            occasions: FxHashMap::default(),
            crowding: FxHashMap::default(),
            pending: BinaryHeap::new(),
            expanded: FxHashSet::default(),
            links: 0,
            graph: Graph {
                machine,
                links: Vec::new(),
                ways: Vec::new(),
                marks: transitions,
                initial: 0,
                is_complete: true,
                store: Store::new(layout.width),
                layout,
            },
        };
        search.run();
        search.graph
    }

    pub fn way(&self, link: &Link) -> &Way {
        &self.ways[link.way as usize]
    }

    pub fn load(&self, state: StateId, stepper: &mut Stepper) {
        (self.layout).unpack(self.store.get(state), stepper.words_mut());
    }
}

impl<'m> Search<'m> {
    fn run(&mut self) {
        let machine = self.graph.machine;
        let mut stepper = Stepper::new(machine, Chooser::All);
        // The initial states leave room for those that they lead to.
        let (most, mut tried) = (self.most_states.div_ceil(8), 0);
        let flow = stepper.start(&[], &mut |stepper, end| {
            tried += 1;
            if tried > most {
                return Break(());
            }
            self.store(stepper, end);
            Continue(())
        });
        self.graph.is_complete &= flow.is_continue();
        self.graph.initial = self.graph.links.len() as StateId;
        self.spread(self.most_states / 4, &mut stepper);
        if !self.pending.is_empty() {
            self.dive(self.most_states / 4 * 3, &mut stepper);
        }
        self.spread(self.most_states, &mut stepper);
        self.graph.is_complete &= self.expanded.len() == self.graph.links.len();
    }

    fn has_room(&self, states: usize) -> bool {
        self.graph.links.len() < states && self.links < states * LINKS_PER_STATE
    }

    /// The least crowded states first.
    fn spread(&mut self, states: usize, stepper: &mut Stepper<'m>) {
        while self.has_room(states)
            && let Some(Reverse((_, state))) = self.pending.pop()
        {
            self.visit(state, stepper);
        }
    }

    /// Follows single runs, each time by the kind of step that was taken least. This gets to the end
    /// of a team's work, which lies behind more interleavings than can be stored.
    fn dive(&mut self, states: usize, stepper: &mut Stepper<'m>) {
        let (mut random, mut uses) = (fastrand::Rng::with_seed(0), FxHashMap::default());
        let mut state = None;
        for step in 0..4 * states {
            if !self.has_room(states) {
                break;
            }
            let going_on = state.filter(|_| step % LONGEST_DIVE != 0);
            let from = going_on.unwrap_or_else(|| random.u32(..self.graph.initial));
            self.visit(from, stepper);
            let links = self.graph.links[from as usize]
                .iter()
                .filter(|link| link.to != from);
            let wear = |link: &&Link| uses.get(&link.way).map_or(0, |&uses| random.u32(..=uses));
            state = links.min_by_key(wear).map(|link| {
                *uses.entry(link.way).or_insert(0u32) += 1;
                link.to
            });
        }
    }

    fn visit(&mut self, state: StateId, stepper: &mut Stepper<'m>) {
        if !self.expanded.insert(state) {
            return;
        }
        for mover in (0..self.graph.machine.members.len())
            .map(Some)
            .chain([None])
        {
            self.graph.load(state, stepper);
            let flow = self.expand(state, mover, stepper);
            self.graph.is_complete &= flow.is_continue();
        }
        self.links += self.graph.links[state as usize].len();
    }

    fn expand(
        &mut self,
        state: StateId,
        mover: Option<usize>,
        stepper: &mut Stepper<'m>,
    ) -> ControlFlow<()> {
        let (mut position, mut idle, mut is_busy) = (0, Vec::new(), false);
        let member = mover.map(|member| &self.graph.machine.members[member]);
        let behaviours = member.into_iter().flat_map(|member| &member.behaviours);
        let ready = behaviours.enumerate();
        let ready = ready.filter(|(_, behaviour)| stepper.evaluate(&behaviour.ready) == Ok(1));
        let ready: Vec<usize> = ready.map(|(position, _)| position).collect();
        let visit = &mut |stepper: &mut Stepper<'m>, end: End| {
            if position == MOST_WAYS {
                return Break(());
            }
            let to = self.store(stepper, end);
            let is_idle = to == Some(state) && is_silent(stepper.events());
            let is_threads = matches!(stepper.actor(), Some(Actor::Thread(_)));
            is_busy |= !is_idle && is_threads && !ends_a_long_action(stepper);
            if let Some(to) = to {
                let way = self.way(mover, stepper.events(), is_idle, &ready);
                let links = if is_idle {
                    &mut idle
                } else {
                    &mut self.graph.links[state as usize]
                };
                links.push(Link { to, way, position });
            }
            position += u32::from(end == End::Taken);
            Continue(())
        };
        let flow = match mover {
            Some(member) => stepper.step(member, visit),
            None => stepper.move_world(visit),
        };
        // A controller passes over an idle thread while another can step.
        if !is_busy {
            self.graph.links[state as usize].append(&mut idle);
        }
        flow
    }

    /// The state that a step has led to, if it met no fault and a controller can follow.
    fn store(&mut self, stepper: &mut Stepper, end: End) -> Option<StateId> {
        let graph = &mut self.graph;
        let is_exact = |&slot: &Slot| {
            let words = &stepper.words()[slot as usize..][..1];
            matches!(graph.machine.value(&Shape::Real, words), Value::Real(real) if is_double(&real))
        };
        match end {
            End::Taken if self.reals.iter().all(is_exact) => {}
            End::Taken | End::Gap(_) => {
                graph.is_complete = false;
                return None;
            }
            End::Fault(_) | End::Refused(_) => return None,
        }
        graph.layout.pack(stepper, &mut self.packed);
        graph.store.find(&self.packed).or_else(|| {
            let state = graph.links.len() as StateId;
            graph.store.extend(&self.packed, usize::MAX);
            graph.links.push(Vec::new());
            let threads = 0..graph.machine.threads.len();
            let rests = threads.map(|thread| graph.layout.rest_of(&self.packed, thread));
            let crowd = self.crowding.entry(rests.collect()).or_default();
            *crowd += 1;
            self.pending.push(Reverse((*crowd, state)));
            Some(state)
        })
    }

    fn mark(&mut self, occasion: Occasion) -> u32 {
        *self.occasions.entry(occasion).or_insert_with(|| {
            self.graph.marks += 1;
            self.graph.marks as u32 - 1
        })
    }

    fn way(
        &mut self,
        mover: Option<usize>,
        events: &[Event],
        is_idle: bool,
        ready: &[usize],
    ) -> u32 {
        let marks = events.iter().filter_map(|event| match event {
            Event::Passed(mark) => Some(*mark),
            _ => None,
        });
        let mut marks: Vec<u32> = marks.collect();
        for event in events {
            if let (Event::Scheduled(Note::Started(winner)), Some(member)) = (*event, mover) {
                let agent = self.graph.machine.members[member].agent;
                for &rival in ready.iter().filter(|&&rival| rival != winner) {
                    marks.push(self.mark(Occasion::Contest(agent, winner, rival)));
                }
            }
        }
        if is_idle && mover.is_some() {
            marks.push(self.mark(Occasion::Idle(marks.clone())));
        }
        let way = Way {
            mover,
            is_idle,
            marks,
            fails: events.contains(&Event::Performed(false)),
            ends_run: events.iter().any(|event| matches!(event, Event::Ended(_))),
        };
        *self.numbers.entry(way).or_insert_with_key(|way| {
            self.graph.ways.push(way.clone());
            self.graph.ways.len() as u32 - 1
        })
    }
}

fn is_silent(events: &[Event]) -> bool {
    (events.iter()).all(|event| matches!(event, Event::Passed(_) | Event::Turn(_)))
}

/// Its thread is idle until the host says so.
fn ends_a_long_action(stepper: &Stepper) -> bool {
    stepper.events().iter().any(|event| match *event {
        Event::Started(op) => {
            matches!(&stepper.machine.ops[op as usize].kind, OpKind::Perform(it) if it.pending.is_some())
        }
        _ => false,
    })
}
