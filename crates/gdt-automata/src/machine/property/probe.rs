//! The modalities, in terms of where a member rests and what its step did.

use gdt_core::design::{ActionId, Attitude, Design, NodeId, NodeKind, Position};
use gdt_core::source::Span;

use crate::automaton::Pause;
use crate::machine::formula::{Code, Op, Slot, Sort, operation};
use crate::machine::{End, Event, Machine, OpId, OpKind, Perform, Rest, Stepper};

/// One modality of one member. It holds if any of its parts does.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Has its truth while atoms are evaluated.
    pub slot: Slot,
    pub member: usize,
    /// As it is written: `Robot intends home`.
    pub name: String,
    /// One for each of the member's threads.
    pub stations: Vec<Station>,
    /// A step with one of these events shows it, if the test holds at its end.
    pub on_events: Vec<(Event, Code)>,
}

/// What one thread's rests mean for a probe.
#[derive(Clone, Debug)]
pub struct Station {
    pub thread: usize,
    /// For each rest: when the probe holds there.
    pub at_rest: Vec<Code>,
    /// For each rest: in which states the thread's step from there shows it.
    pub on_leaving: Vec<Code>,
}

impl Station {
    /// For a probe that no step shows.
    fn of_state(thread: usize, at_rest: Vec<Code>) -> Self {
        Self {
            thread,
            on_leaving: vec![Code::FALSE; at_rest.len()],
            at_rest,
        }
    }

    pub(super) fn rest(&self, stepper: &Stepper) -> usize {
        stepper.words()[stepper.machine.threads[self.thread].control as usize] as usize
    }
}

impl Probe {
    pub(super) fn saw_event(&self, stepper: &mut Stepper) -> Result<bool, End<'static>> {
        for (event, test) in &self.on_events {
            if stepper.events().contains(event) && stepper.evaluate(test)? != 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A probe, as it is known before the machine is whole.
#[derive(PartialEq)]
pub(super) struct Question {
    pub slot: Slot,
    pub member: usize,
    pub about: About,
}

#[derive(PartialEq)]
pub(super) enum About {
    Goal(Attitude, Vec<NodeId>),
    /// For each thread and each of its rests, whether the position is that.
    Rests(Position, Vec<Vec<bool>>),
    Suspended(Vec<NodeId>),
    /// With the scalars of each argument that is given.
    Action(Vec<ActionId>, Vec<Option<(Sort, Vec<Code>)>>),
}

impl Question {
    pub fn probe(&self, machine: &Machine) -> Probe {
        let member = &machine.members[self.member];
        let mut probe = Probe {
            slot: self.slot,
            member: self.member,
            name: member.name.clone(),
            stations: Vec::new(),
            on_events: Vec::new(),
        };
        match &self.about {
            About::Goal(attitude, goals) => follow_goal(&mut probe, machine, *attitude, goals),
            About::Rests(position, threads) => {
                probe.name += &format!(" {}", position.word());
                let each = member.threads.iter().zip(threads).map(|(&thread, rests)| {
                    Station::of_state(
                        thread,
                        rests.iter().map(|&it| Code::Const(it.into())).collect(),
                    )
                });
                probe.stations = each.collect();
            }
            About::Suspended(goals) => {
                probe.name += " suspended";
                let all = member.behaviours.iter().flat_map(|it| &it.suspended);
                let holds = Code::any(
                    all.filter(|it| goals.contains(&it.0))
                        .map(|it| it.1.clone()),
                );
                let rests = machine.threads[self.member].rests.len();
                probe.stations = vec![Station::of_state(self.member, vec![holds; rests])];
            }
            About::Action(actions, wanted) => {
                probe.name += &format!(" does {}", machine.design[actions[0]].name.text);
                for (id, op) in (0..).zip(&machine.ops) {
                    if let OpKind::Perform(perform) = &op.kind
                        && actions.contains(&perform.action)
                        && let test = has_arguments(perform, wanted)
                        && test != Code::FALSE
                    {
                        probe.on_events.push((Event::Started(id), test));
                    }
                }
            }
        }
        probe
    }
}

fn has_arguments(perform: &Perform, wanted: &[Option<(Sort, Vec<Code>)>]) -> Code {
    let pairs = perform.arguments.iter().zip(wanted);
    let given = pairs.filter_map(|((_, actual), wanted)| Some((actual, wanted.as_ref()?)));
    Code::all(given.flat_map(|(actual, (sort, wanted))| {
        actual.iter().zip(wanted).map(|(a, b)| {
            let real = *sort == Sort::Real;
            operation(Op::Eq, real, a.clone(), b.clone(), Span::default())
        })
    }))
}

fn follow_goal(probe: &mut Probe, machine: &Machine, attitude: Attitude, goals: &[NodeId]) {
    let (design, member) = (machine.design, &machine.members[probe.member]);
    let NodeKind::Goal(goal) = &design[goals[0]].kind else {
        unreachable!("an attitude is to a goal")
    };
    type OfGoal = fn(NodeId) -> Event;
    let (word, events): (_, &[OfGoal]) = match attitude {
        Attitude::Desires => ("desires", &[Event::Began, Event::Achieved, Event::Failed]),
        Attitude::Intends if goal.lazy => ("intends", &[]),
        Attitude::Intends => ("intends", &[Event::Began]),
        Attitude::Achieved => ("achieved", &[Event::Achieved]),
        Attitude::Failed => ("failed", &[Event::Failed]),
    };
    probe.name += &format!(" {word} {}", goal.name.text);
    for event in events {
        let each = goals.iter().map(|&goal| (event(goal), Code::TRUE));
        probe.on_events.extend(each);
    }
    let stations = member.threads.iter();
    probe.stations = stations
        .map(|&thread| station(machine, thread, attitude, goals))
        .collect();
}

fn station(machine: &Machine, thread: usize, attitude: Attitude, goals: &[NodeId]) -> Station {
    let (design, rests) = (machine.design, &machine.threads[thread].rests);
    let member = &machine.members[machine.threads[thread].member];
    let behaviours = design[member.agent].behaviours.iter();
    let is_root = Vec::from_iter(behaviours.map(|it| goals.contains(&root(design, it.root))));
    let is_among = |nodes: &[NodeId]| nodes.iter().any(|node| goals.contains(node));
    let codes = rests.iter().map(|Rest { resume, within, .. }| {
        let Some((pause, next)) = *resume else {
            return (Code::FALSE, Code::FALSE);
        };
        // A goal's own first and last pauses lie outside its plan.
        let in_plans = &within[usize::from(matches!(pause, Pause::Lazy | Pause::Judge))..];
        let at_rest = match (attitude, pause) {
            (Attitude::Desires, _) if is_among(within) => Code::TRUE,
            (Attitude::Desires, Pause::Start) if is_root[0] => Code::TRUE,
            (Attitude::Desires, Pause::Trigger) if is_root[0] => test_at(machine, next),
            (Attitude::Desires, Pause::Scheduler) => {
                let rooted = member.behaviours.iter().zip(&is_root).filter(|it| *it.1);
                Code::any(rooted.map(|(behaviour, _)| behaviour.ready.clone()))
            }
            (Attitude::Intends, _) if is_among(in_plans) => return (Code::TRUE, Code::TRUE),
            (Attitude::Intends, Pause::Lazy) if is_among(within) => {
                return (Code::FALSE, test_at(machine, next).negated());
            }
            _ => Code::FALSE,
        };
        (at_rest, Code::FALSE)
    });
    let (at_rest, on_leaving) = codes.unzip();
    Station {
        thread,
        at_rest,
        on_leaving,
    }
}

/// The node that a trigger starts, seen through uses of trees.
fn root(design: &Design, node: NodeId) -> NodeId {
    match design[node].kind {
        NodeKind::Use(tree, _) => root(design, design[tree].root),
        _ => node,
    }
}

fn test_at(machine: &Machine, op: OpId) -> Code {
    match &machine.ops[op as usize].kind {
        OpKind::Test(test, ..) => test.clone(),
        _ => unreachable!("a trigger and a lazy goal are tested first thing"),
    }
}
