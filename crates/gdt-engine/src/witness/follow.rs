//! Steering the machine along the values of a solver's model, where there are too many to list.
//!
//! A route does not say when the world moves or what the other agents do. So this is a search,
//! which tries first the runs that stray least from it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Instant;

use gdt_automata::machine::formula::{Slot, Word};
use gdt_automata::machine::{Actor, Chooser, End, Event, Fault, Machine, Script, Stepper};
use gdt_automata::run::{RecordedFault, Run, Step, Trace, replay};
use gdt_core::design::{AgentId, NodeId, VarId};
use gdt_core::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Parameters;

const MOST_EXPANDED: usize = 400;
/// In units of [`Stepper::work`]. A model's parameters may be large.
const MOST_WORK: u64 = 1 << 21;
const MOST_STARTS: usize = 4;
/// How many of the route's next states a step or a move may aim at.
const LOOKAHEAD: usize = 3;
/// How many arms are tried after a picked value is replaced.
const MOST_ARMS: Word = 4;

/// One agent's view of a path to a fault.
pub(super) struct Route {
    pub parameters: Parameters,
    pub agent: AgentId,
    pub id: Option<Value>,
    /// Its own variables and the environment's. The first state is an initial one.
    pub states: Vec<Vec<(VarId, Value)>>,
    /// For each `pick`, its value in each round.
    pub picks: FxHashMap<NodeId, Vec<Value>>,
}

struct Reached {
    words: Vec<Word>,
    /// The last step, and the position of the state that it left.
    step: Step,
    from: Option<usize>,
    /// How many of the route's states it has been through, and how often it has left the route.
    progress: usize,
    strays: usize,
}

struct Follower<'a> {
    machine: &'a Machine<'a>,
    route: &'a Route,
    member: usize,
    waypoints: Vec<Vec<(Slot, Word)>>,
    reached: Vec<Reached>,
    seen: FxHashSet<(Vec<Word>, usize)>,
    queue: BinaryHeap<(Reverse<usize>, usize, Reverse<usize>)>,
    run: Option<Run>,
}

/// A replayed run to any fault.
pub(super) fn follow<'a>(
    machine: &'a Machine<'a>,
    route: &'a Route,
    until: Instant,
) -> Option<Run> {
    let mut members = machine.members.iter();
    let member = members.position(|it| it.agent == route.agent && it.id == route.id)?;
    let waypoints = route
        .states
        .iter()
        .map(|state| slots(machine, member, state));
    let mut follower = Follower {
        machine,
        route,
        member,
        waypoints: waypoints.collect(),
        reached: Vec::new(),
        seen: FxHashSet::default(),
        queue: BinaryHeap::new(),
        run: None,
    };
    let mut stepper = Stepper::new(machine, Chooser::All);
    stepper.limit_work(MOST_WORK);
    let _ = stepper.start(&follower.waypoints[0].clone(), &mut |stepper, end| {
        follower.arrive(stepper, end, None);
        let is_enough = follower.run.is_some() || follower.reached.len() == MOST_STARTS;
        if is_enough { Break(()) } else { Continue(()) }
    });
    for _ in 0..MOST_EXPANDED {
        if follower.run.is_some() || stepper.is_spent() || Instant::now() > until {
            break;
        }
        let (.., Reverse(next)) = follower.queue.pop()?;
        follower.expand(&mut stepper, next);
    }
    follower.run
}

fn slots(machine: &Machine, member: usize, state: &[(VarId, Value)]) -> Vec<(Slot, Word)> {
    let own = machine
        .variables
        .iter()
        .filter(|it| it.member.is_none_or(|of| of == member));
    let each = own.filter_map(|variable| {
        let (_, value) = state.iter().find(|(id, _)| *id == variable.id)?;
        Some(variable.slots.clone().zip(machine.words(value)?))
    });
    each.flatten().collect()
}

impl<'a> Follower<'a> {
    fn expand(&mut self, stepper: &mut Stepper<'a>, at: usize) {
        let ahead = self.waypoints.iter().skip(self.reached[at].progress);
        let mut aims: Vec<_> = ahead.take(LOOKAHEAD).cloned().collect();
        aims.push(Vec::new());
        let random = || Chooser::Random(fastrand::Rng::with_seed(at as u64));
        for mover in (0..self.machine.members.len()).map(Some).chain([None]) {
            let ways = self.attempt(stepper, at, mover, random());
            let mut plans = Vec::from_iter(mover.is_none().then(|| (None, Vec::new())));
            for (actor, events) in &ways {
                for plan in self
                    .variations(events)
                    .into_iter()
                    .map(|choices| (*actor, choices))
                {
                    if !plans.contains(&plan) {
                        plans.push(plan);
                    }
                }
            }
            let endings = if mover.is_some() {
                &[true, false][..]
            } else {
                &[true]
            };
            for (actor, choices) in &plans {
                for (values, &succeeded) in aims
                    .iter()
                    .flat_map(|aim| endings.iter().map(move |it| (aim, it)))
                {
                    let script = Script {
                        hidden: None,
                        actor: *actor,
                        choices: choices.clone(),
                        succeeded: Some(succeeded),
                        values: values.clone(),
                    };
                    self.attempt(stepper, at, mover, Chooser::Script(script));
                }
            }
        }
    }

    /// Takes the ways that the chooser takes, and gives the actor and the events of each.
    fn attempt(
        &mut self,
        stepper: &mut Stepper<'a>,
        at: usize,
        mover: Option<usize>,
        chooser: Chooser,
    ) -> Vec<(Option<Actor>, Vec<Event>)> {
        stepper.words_mut().copy_from_slice(&self.reached[at].words);
        stepper.chooser = chooser;
        let mut ways = Vec::new();
        let visit = &mut |stepper: &mut Stepper, end: End| {
            ways.push((stepper.actor(), stepper.events().to_vec()));
            self.arrive(stepper, end, Some(at));
            Continue(())
        };
        let _ = match mover {
            Some(member) => stepper.step(member, visit),
            None => stepper.move_world(visit),
        };
        ways
    }

    /// The choices of a way, and the same with the route's values for its picks.
    fn variations(&self, events: &[Event]) -> Vec<Vec<Word>> {
        let choices = |round: Option<usize>| -> Vec<Word> {
            let each = events.iter().filter_map(|event| match *event {
                Event::Picked(node, word) => {
                    let routed = round.and_then(|round| self.route.picks.get(&node)?.get(round));
                    let routed = routed.and_then(|value| self.machine.words(value)?.pop());
                    Some(routed.unwrap_or(word))
                }
                Event::Chose(_, position) => Some(Word::from(position)),
                _ => None,
            });
            each.collect()
        };
        let rounds = events.iter().filter_map(|event| match event {
            Event::Picked(node, _) => Some(self.route.picks.get(node)?.len()),
            _ => None,
        });
        let mut all = vec![choices(None)];
        let after_picks = events
            .iter()
            .rev()
            .take_while(|it| !matches!(it, Event::Picked(..)));
        let arms = after_picks
            .filter(|it| matches!(it, Event::Chose(..)))
            .count();
        for routed in (0..rounds.max().unwrap_or(0)).map(|round| choices(Some(round))) {
            let picked = &routed[..routed.len() - arms];
            all.extend((0..MOST_ARMS).map(|arm| [picked, &[arm]].concat()));
            all.push(routed);
        }
        all
    }

    fn arrive(&mut self, stepper: &mut Stepper, end: End, from: Option<usize>) {
        let record = |stepper: &mut Stepper| match from {
            Some(_) => stepper.record(),
            None => stepper.record_start(),
        };
        match end {
            End::Fault(fault) if self.run.is_none() => {
                self.run = self.replayed(from, record(stepper), fault);
            }
            End::Taken => {
                let (progress, strays) = self.measure(stepper, from);
                if self.seen.insert((stepper.essence(), progress)) {
                    self.queue
                        .push((Reverse(strays), progress, Reverse(self.reached.len())));
                    let (step, words) = (record(stepper), stepper.words().to_vec());
                    self.reached.push(Reached {
                        words,
                        step,
                        from,
                        progress,
                        strays,
                    });
                }
            }
            _ => {}
        }
    }

    fn measure(&self, stepper: &Stepper, from: Option<usize>) -> (usize, usize) {
        let Some(&Reached {
            progress, strays, ..
        }) = from.map(|it| &self.reached[it])
        else {
            return (1, 0);
        };
        let is_at = |position: usize| {
            let mut cells = self.waypoints[position].iter();
            cells.all(|&(slot, word)| stepper.words()[slot as usize] == word)
        };
        let mut ahead = (progress..self.waypoints.len()).take(LOOKAHEAD);
        match ahead.find(|&position| is_at(position)) {
            Some(next) if next == progress || !is_at(progress - 1) => {
                (next + 1, strays + (next - progress))
            }
            _ => {
                let is_on_route = is_at(progress - 1) && stepper.mover() == Some(self.member);
                (progress, strays + usize::from(!is_on_route))
            }
        }
    }

    fn replayed(&self, from: Option<usize>, last: Step, fault: Fault) -> Option<Run> {
        let past = std::iter::successors(from, |&at| self.reached[at].from);
        let mut steps = vec![last];
        steps.extend(past.map(|at| self.reached[at].step.clone()));
        steps.reverse();
        let mut trace = Trace::new(self.machine.parameters(), steps);
        trace.fault = Some(RecordedFault {
            kind: fault.kind,
            line: self.machine.design.sources.line(fault.span),
        });
        replay(self.machine, &trace)
            .ok()
            .filter(|run| run.fault().is_some())
    }
}
