//! From a path of the whole team to what one member's controller meets along it.

use std::ops::ControlFlow::{Break, Continue};

use gdt_automata::automaton::Note;
use gdt_automata::instance::Shape;
use gdt_automata::machine::formula::{Code, Word};
use gdt_automata::machine::{Actor, Chooser, End, Event, OpKind, Stepper};
use gdt_automata::scenario::{Deed, Interruption, Scenario, Turn};
use gdt_core::design::VarId;
use gdt_core::value::Value;

use super::Path;
use super::graph::Graph;

pub fn scenario(graph: &Graph, member: usize, path: &Path) -> Scenario {
    let machine = graph.machine;
    let mut stepper = Stepper::new(machine, Chooser::All);
    let mut known = Knowledge {
        member,
        words: None,
    };
    graph.load(path[0].0, &mut stepper);
    let start = known.changes(&stepper);
    let own = path
        .iter()
        .filter(|step| graph.way(&step.1).mover == Some(member));
    let turns = own.map(|&(state, link)| {
        graph.load(state, &mut stepper);
        let (sensed, others) = (known.changes(&stepper), all_choices(&mut stepper, member));
        let mut taken = 0..;
        let _ = stepper.step(member, &mut |_, end| match end == End::Taken
            && taken.next() == Some(link.position)
        {
            true => Break(()),
            false => Continue(()),
        });
        let threads = machine.members[member].threads.iter();
        let rests = Vec::from_iter(threads.clone().map(|&thread| stepper.rest(thread)));
        let locks = Vec::from_iter(threads.flat_map(|&thread| stepper.held_by(thread)));
        Turn {
            sensed,
            choices: contested(&choices(&stepper), &others),
            changes: known.changes(&stepper),
            ending: stepper.events().iter().find_map(|event| match event {
                Event::Ended(succeeded) => Some(*succeeded),
                _ => None,
            }),
            interruption: interruption(&stepper),
            is_idle: graph.way(&link).is_idle,
            rests: rests.iter().filter_map(|rest| rest.point).collect(),
            locks: (locks
                .iter()
                .map(|it| (machine.variables[it.variable].id, it.cell)))
            .collect(),
            deed: deed(&mut stepper, member),
        }
    });
    Scenario {
        agent: machine.members[member].agent,
        id: machine.members[member].id.clone(),
        start,
        turns: turns.collect(),
    }
}

/// What the scenario has so far said of the environment and of the member's variables.
struct Knowledge {
    member: usize,
    words: Option<Vec<Word>>,
}

impl Knowledge {
    fn changes(&mut self, stepper: &Stepper) -> Vec<(VarId, Value)> {
        let (machine, now) = (stepper.machine, stepper.words());
        let before = self
            .words
            .replace(now[..machine.variable_slots as usize].to_vec());
        let changed = machine.variables.iter().filter_map(|variable| {
            let slots = variable.slots.start as usize..variable.slots.end as usize;
            let is_new =
                (before.as_ref()).is_none_or(|old| old[slots.clone()] != now[slots.clone()]);
            let is_known = !variable.is_local && variable.member.is_none_or(|m| m == self.member);
            (is_new && is_known).then(|| (variable.id, machine.value(&variable.shape, &now[slots])))
        });
        changed.collect()
    }
}

fn interruption(stepper: &Stepper) -> Option<Interruption> {
    let actor = stepper.actor()?;
    if let Actor::Timeout(node) = actor {
        return Some(Interruption::Timeout(node));
    }
    stepper
        .events()
        .iter()
        .find_map(|event| match (actor, *event) {
            (Actor::HostSuspends, Event::Scheduled(Note::Suspending(goal))) => {
                Some(Interruption::Suspend(goal))
            }
            (Actor::HostAborts(_), Event::Scheduled(Note::Aborting(goal))) => {
                Some(Interruption::Abort(goal))
            }
            _ => None,
        })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Chosen {
    Option(Word),
    Actor(Actor),
}

fn choices(stepper: &Stepper) -> Vec<Chosen> {
    let options = stepper.events().iter().filter_map(|event| match *event {
        Event::Chose(_, position) => Some(Chosen::Option(Word::from(position))),
        Event::Picked(_, value) => Some(Chosen::Option(value)),
        Event::Turn(actor) => Some(Chosen::Actor(actor)),
        _ => None,
    });
    options.collect()
}

/// Of every way through the member's next step in order, those too that are refused or meet a fault.
fn all_choices(stepper: &mut Stepper, member: usize) -> Vec<Vec<Chosen>> {
    let mut all = Vec::new();
    let _ = stepper.step(member, &mut |stepper, _| {
        let own = choices(stepper);
        if all.last() != Some(&own) {
            all.push(own);
        }
        Continue(())
    });
    all
}

/// A controller asks only where it has more than one option, and the host's requests are none.
fn contested(taken: &[Chosen], all: &[Vec<Chosen>]) -> Vec<Word> {
    let answer = |at: usize| {
        let alike = all.iter().filter(|other| other.starts_with(&taken[..at]));
        let mut options: Vec<_> = alike.filter_map(|other| other.get(at)).collect();
        options
            .retain(|option| matches!(option, Chosen::Option(_) | Chosen::Actor(Actor::Thread(_))));
        options.dedup();
        let rank = options.iter().position(|&&option| option == taken[at])?;
        (options.len() > 1).then_some(match taken[at] {
            Chosen::Option(option) => option,
            Chosen::Actor(_) => rank as Word,
        })
    };
    (0..taken.len()).filter_map(answer).collect()
}

fn deed(stepper: &mut Stepper, member: usize) -> Option<Deed> {
    let (machine, events) = (stepper.machine, stepper.events());
    let perform = events.iter().find_map(|event| match event {
        Event::Started(op) => match &machine.ops[*op as usize].kind {
            OpKind::Perform(perform) => Some(perform),
            _ => None,
        },
        _ => None,
    })?;
    let succeeded = events.contains(&Event::Performed(true));
    let which = usize::from(!succeeded);
    let mut value = |shape: &Shape, codes: &[Code]| {
        let words = codes.iter().map(|code| stepper.evaluate(code).ok());
        let words: Vec<Word> = words.collect::<Option<_>>()?;
        (shape.width() == Some(words.len())).then(|| machine.value(shape, &words))
    };
    let arguments = perform.arguments.iter();
    let arguments = arguments
        .map(|(shape, codes)| value(shape, codes))
        .collect::<Option<_>>();
    let variable = |id: VarId| {
        let passed = perform.passed.iter().find(|pair| pair.0 == id);
        let mut all = machine.variables.iter();
        let named = || all.find(|v| v.id == id && v.member.is_none_or(|m| m == member));
        passed.map(|pair| &machine.variables[pair.1]).or_else(named)
    };
    let (mut places, mut results) = (perform.outcomes[which].cells.iter(), Vec::new());
    for change in &machine.design[perform.action]
        .outcomes()
        .nth(which)?
        .changes
    {
        let variable = variable(change.var)?;
        let (Some(cells), Shape::Array(array)) = (&change.cells, &variable.shape) else {
            let codes: Vec<_> = variable.slots.clone().map(Code::Slot).collect();
            results.extend(value(&variable.shape, &codes).map(|new| (change.var, None, new)));
            continue;
        };
        for (indices, places) in cells.iter().zip(places.by_ref()) {
            let codes = places
                .iter()
                .map(|place| Code::Cell(Box::new(place.clone())));
            let new = value(&array.cell, &Vec::from_iter(codes));
            results.extend(new.map(|new| (change.var, Some(indices.clone()), new)));
        }
    }
    let passed = perform.passed.iter();
    Some(Deed {
        point: perform.point,
        action: perform.action,
        arguments: arguments.expect("the arguments of an action that took place are defined"),
        passed: passed
            .map(|&(id, at)| (id, machine.variables[at].id))
            .collect(),
        succeeded,
        results,
    })
}
