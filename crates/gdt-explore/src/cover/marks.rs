//! Makes each transition of a machine announce itself.

use gdt_automata::automaton::Pause;
use gdt_automata::machine::formula::{Code, Slot};
use gdt_automata::machine::{Actor, Event, Machine, Op, OpId, OpKind, Thread};
use gdt_core::design::{AgentId, Design, ExprKind, Node, NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use gdt_core::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// The members of a family share theirs, as they share a controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    pub agent: AgentId,
    /// `None` for the behaviour's own.
    pub node: Option<NodeId>,
    pub branch: Branch,
    /// Those of an agent that leave one place have the same.
    pub source: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Branch {
    Start,
    /// From a pause. A scheduler tells a thread's pauses apart by their positions.
    Resume(usize),
    /// A scheduler's test of where its threads are.
    Rule(bool),
    /// A scheduler gives the step to the thread at this position among those on offer.
    Thread(usize),
    HostSuspends(usize),
    HostAborts(usize),
    Timeout(usize),
    /// How a test comes out, and the pause of a goal, a loop or a wait that leads straight to it, if any.
    Test(bool, Option<Pause>),
    /// The arm of a `case`, or the child of an `and` or an `or`.
    Choice(usize),
    Pick(bool),
    Outcome(bool),
}

#[derive(Default)]
struct Numbering {
    transitions: Vec<Transition>,
    numbers: FxHashMap<Transition, u32>,
}

impl Numbering {
    /// A new op that announces the transition, and goes on to `next`.
    fn mark(&mut self, ops: &mut Vec<Op>, transition: Transition, next: OpId) -> OpId {
        let number = *self.numbers.entry(transition).or_insert_with(|| {
            self.transitions.push(transition);
            self.transitions.len() as u32 - 1
        });
        ops.push(Op {
            kind: OpKind::Note(Event::Passed(number), next),
            node: transition.node,
        });
        ops.len() as OpId - 1
    }
}

/// An [`Event::Passed`] then gives a position in the answer.
pub fn insert(machine: &mut Machine) -> Vec<Transition> {
    let (pauses, mut numbering) = (pauses_before(machine), Numbering::default());
    for member in 0..machine.members.len() {
        mark_member(machine, member, &pauses, &mut numbering);
    }
    numbering.transitions
}

fn mark_member(
    machine: &mut Machine,
    member: usize,
    pauses: &FxHashMap<OpId, Pause>,
    numbering: &mut Numbering,
) {
    let (design, ops, own) = (machine.design, &mut machine.ops, &machine.members[member]);
    let controls = own.threads.iter().map(|&at| machine.threads[at].control);
    let schedule: Vec<Slot> = controls.chain(own.registers.iter().copied()).collect();
    let Thread { control, rests, .. } = &mut machine.threads[member];
    let transition = |node, branch, source| Transition {
        agent: own.agent,
        node,
        branch,
        source,
    };
    let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
    if let Some((_, first)) = &mut rests[0].resume {
        pending.push(*first);
        *first = numbering.mark(ops, transition(None, Branch::Start, 0), *first);
    }
    while let Some(at) = pending.pop() {
        if !seen.insert(at) {
            continue;
        }
        let (source, Op { mut kind, node }) = (seen.len(), ops[at as usize].clone());
        let ways = match kind {
            OpKind::Rest(slot, rest @ 1..) if slot == *control => {
                let resume = rests[rest as usize].resume.iter_mut();
                resume
                    .map(|(_, next)| (Some(Branch::Resume(0)), next))
                    .collect()
            }
            _ => exits(&mut kind, pauses.get(&at).copied(), &schedule),
        };
        for (branch, next) in ways {
            // A jump names itself for a rest that leads nowhere.
            if *next != at && is_a_way(design, node, branch, &ops[*next as usize]) {
                pending.push(*next);
                if let Some(branch) = branch {
                    let is_jump = matches!(ops[at as usize].kind, OpKind::Jump(..));
                    let node = if is_jump {
                        ops[*next as usize].node
                    } else {
                        node
                    };
                    *next = numbering.mark(ops, transition(node, branch, source), *next);
                }
            }
        }
        ops[at as usize].kind = kind;
    }
}

/// The ops at which a step begins that tests the condition of a goal, a loop or a wait.
fn pauses_before(machine: &Machine) -> FxHashMap<OpId, Pause> {
    let rests = machine.threads.iter().flat_map(|thread| &thread.rests);
    let resumes = rests.filter_map(|rest| rest.resume);
    let tests = resumes.filter(|(pause, _)| {
        matches!(
            pause,
            Pause::Lazy | Pause::Judge | Pause::Round | Pause::Await
        )
    });
    tests.map(|(pause, op)| (op, pause)).collect()
}

/// Not the failure of `skip` or of an `ns` goal, nor a message with no handler, which are not meant to be.
fn is_a_way(design: &Design, node: Option<NodeId>, branch: Option<Branch>, next: &Op) -> bool {
    match (node.map(|node| &design[node].kind), branch, &next.kind) {
        (_, _, OpKind::Require(test, FaultKind::Ns, ..)) if *test == Code::FALSE => false,
        (Some(case @ NodeKind::Case(_)), Some(Branch::Choice(arm)), _) => !matches!(
            design[case.children()[arm]].kind,
            NodeKind::Do(action, _) if design[action].pre_fault == FaultKind::Unhandled
        ),
        (Some(NodeKind::Check(test)), Some(Branch::Test(way, _)), _) => {
            !matches!(test.kind, ExprKind::Bool(holds) if holds != way)
        }
        _ => true,
    }
}

/// `schedule` has the slots that say where the member's threads are.
fn exits<'a>(
    kind: &'a mut OpKind,
    after: Option<Pause>,
    schedule: &[Slot],
) -> Vec<(Option<Branch>, &'a mut OpId)> {
    let choice = |(position, next)| (Some(Branch::Choice(position)), next);
    match kind {
        OpKind::Rest(..) => Vec::new(),
        OpKind::Jump(_, entries) => (entries.iter_mut().enumerate())
            .map(|(position, next)| (Some(Branch::Resume(position)), next))
            .collect(),
        OpKind::Offer(ways) => (ways.iter_mut().enumerate())
            .map(|(position, (_, actor, next))| match actor {
                Actor::Thread(_) => (Some(Branch::Thread(position)), next),
                Actor::HostSuspends => (Some(Branch::HostSuspends(position)), next),
                Actor::Timeout(_) => (Some(Branch::Timeout(position)), next),
                Actor::HostAborts(_) => (Some(Branch::HostAborts(position)), next),
            })
            .collect(),
        OpKind::Note(.., next)
        | OpKind::Require(.., next)
        | OpKind::Set(.., next)
        | OpKind::SetLocal(.., next)
        | OpKind::Descend(.., next)
        | OpKind::Lock(.., next) => vec![(None, next)],
        OpKind::Test(code, yes, no) => {
            let mut is_rule = false;
            code.for_each_read(&mut |read| is_rule |= schedule.contains(&read.start));
            let test = |way| match is_rule {
                true => Some(Branch::Rule(way)),
                false => Some(Branch::Test(way, after)),
            };
            vec![(test(true), yes), (test(false), no)]
        }
        OpKind::Case(arms) => (arms.iter_mut().map(|arm| &mut arm.1).enumerate())
            .map(choice)
            .collect(),
        OpKind::ChooseChild(_, children) => children.iter_mut().enumerate().map(choice).collect(),
        OpKind::Pick(pick) => vec![
            (Some(Branch::Pick(true)), &mut pick.found),
            (Some(Branch::Pick(false)), &mut pick.none),
        ],
        OpKind::Perform(perform) => (perform.outcomes.iter_mut().zip([true, false]))
            .map(|(outcome, way)| (Some(Branch::Outcome(way)), &mut outcome.next))
            .collect(),
    }
}

impl Transition {
    /// Where it is, and what happens in it.
    pub fn describe(&self, design: &Design) -> (Span, String) {
        let either = |way, yes, no| if way { yes } else { no };
        let node = self.node.map(|node| &design[node]);
        let what = match (self.branch, node) {
            (Branch::Start, _) => "the agent takes its first step",
            (Branch::Rule(way), _) => either(
                way,
                "a rule of the scheduler applies",
                "a rule of the scheduler does not apply",
            ),
            (Branch::Thread(_), _) => "the scheduler gives a thread a step",
            (Branch::HostSuspends(_), _) => "the host suspends a goal",
            (Branch::Timeout(_), _) => "a `within` runs out of time",
            (Branch::HostAborts(_), _) => "the host aborts a goal",
            (_, Some(node)) => return self.describe_at(design, node),
            (Branch::Test(way, _), None) => either(way, "a trigger holds", "a trigger is false"),
            (_, None) => "the agent goes on after a pause",
        };
        let span = node.map_or(design[self.agent].name.span, |node| node.span);
        (span, what.into())
    }

    fn describe_at(&self, design: &Design, node: &Node) -> (Span, String) {
        let either = |way, yes, no| if way { yes } else { no };
        let has_in_condition = match &node.kind {
            NodeKind::Goal(goal) => goal.interruption.methods.in_condition.is_some(),
            kind => matches!(kind, NodeKind::Task(..)),
        };
        let what = match (self.branch, &node.kind) {
            (Branch::Choice(position), kind) => {
                let child = &design[kind.children()[position]];
                return (
                    child.span,
                    format!("{} is chosen", head(design, child.span)),
                );
            }
            (Branch::Pick(way), _) => either(way, "finds a value", "finds no value"),
            (Branch::Test(way, Some(Pause::Lazy)), _) => {
                either(way, "holds already", "does not hold yet")
            }
            (Branch::Test(way, None), _) if has_in_condition => either(
                way,
                "passes a test of its conditions",
                "fails a test of its conditions",
            ),
            (Branch::Test(way, _), NodeKind::Goal(_)) => {
                either(way, "holds although its plan failed", "fails")
            }
            (Branch::Test(way, Some(Pause::Round)), NodeKind::Iter(_)) => {
                either(way, "achieves its goal", "needs another round")
            }
            (Branch::Test(way, _), NodeKind::Iter(_)) => {
                either(way, "finds its `while` true", "finds its `while` false")
            }
            (Branch::Test(way, _), NodeKind::For(_)) => either(way, "ends", "starts a round"),
            (Branch::Test(way, _), NodeKind::Group(_)) => {
                either(way, "has run all its children", "has children left")
            }
            (Branch::Test(way, Some(Pause::Await)), _) => {
                either(way, "finds its condition true", "finds its condition false")
            }
            (Branch::Test(way, _), NodeKind::Await(_)) => either(way, "gives up", "keeps waiting"),
            (Branch::Test(way, _) | Branch::Outcome(way), _) => either(way, "succeeds", "fails"),
            _ => "goes on after a pause",
        };
        (node.span, format!("{} {what}", head(design, node.span)))
    }
}

fn head(design: &Design, span: Span) -> String {
    const MOST_WORDS: usize = 8;
    let words: Vec<_> = design.sources.text(span).split_whitespace().collect();
    let more = if words.len() > MOST_WORDS { " .." } else { "" };
    format!("`{}{more}`", words[..words.len().min(MOST_WORDS)].join(" "))
}
