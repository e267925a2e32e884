//! From what a stepper has just done to a step of a trace.

use std::collections::BTreeMap;

use gdt_core::design::{NodeId, NodeKind, Watch};
use serde_json::{Map, Value as Json};

use super::trace::to_json;
use super::{Happening, Step, StepKind};
use crate::automaton::{Method, Note, Pause, Thread as Role};
use crate::instance::{Shape, show_value};
use crate::machine::formula::{Slot, Word};
use crate::machine::{Actor, Event, Machine, OpId, OpKind, Stepper};

impl Machine<'_> {
    /// The name of a variable's slot: `Robot.x`, `dirty[0, 1]`.
    pub fn slot_name(&self, slot: Slot) -> String {
        let variable = self.variable_at(slot);
        let (mut name, mut shape) = (variable.name.clone(), &variable.shape);
        let mut offset = (slot - variable.slots.start) as usize;
        while let Shape::Array(array) = shape {
            let width = array.cell.width().unwrap_or(1);
            let indices = array.indices_at(offset / width);
            let indices = indices.iter().map(|index| show_value(self.design, index));
            name += &format!("[{}]", Vec::from_iter(indices).join(", "));
            (shape, offset) = (&array.cell, offset % width);
        }
        name
    }

    pub(crate) fn slot_value(&self, slot: Slot, word: Word) -> Json {
        to_json(
            self.design,
            &self.value(self.variable_at(slot).shape.scalar(), &[word]),
        )
    }

    pub fn parameters(&self) -> Map<String, Json> {
        let design = self.design;
        let named = design.param_ids().filter_map(|id| {
            let value = self.instance.param(design, id).ok()?;
            Some((design[id].name.text.clone(), to_json(design, &value)))
        });
        named.collect()
    }

    /// `mow`, `mow.methods`, or `mow.2` for the second of the children of its `par`s. An agent's
    /// only thread, or its scheduler, has none.
    pub fn thread_name(&self, thread: usize) -> Option<String> {
        let own = &self.threads[thread];
        let name = |behaviour| self.behaviour_name(own.member, behaviour);
        Some(match own.role {
            Role::First => return None,
            Role::Main(behaviour) => name(behaviour),
            Role::Methods(behaviour) => format!("{}.methods", name(behaviour)),
            Role::Child {
                behaviour,
                in_method,
                ..
            } => {
                let earlier = self.members[own.member]
                    .threads
                    .iter()
                    .filter(|&&other| other < thread);
                let fellows = earlier.filter(|&&at| {
                    matches!(self.threads[at].role, Role::Child { behaviour: of, in_method: kind, .. } if (of, kind) == (behaviour, in_method))
                });
                let part = if in_method { ".methods" } else { "" };
                format!("{}{part}.{}", name(behaviour), fellows.count() + 1)
            }
        })
    }

    fn behaviour_name(&self, member: usize, position: usize) -> String {
        let all = &self.design[self.members[member].agent].behaviours;
        match (all[position].mailbox, &all[position].name) {
            (Some(mailbox), _) => format!("on {}", self.design[mailbox].message.text),
            (None, Some(name)) => name.text.clone(),
            (None, None) if all.len() == 1 => "behaviour".into(),
            (None, None) => format!("behaviour {}", position + 1),
        }
    }

    fn scheduling(&self, member: usize, note: Note) -> Happening {
        let name = |node| self.goal_name(node);
        let task = |node| {
            (
                Some(name(node)).filter(|name| !name.is_empty()),
                self.line(node),
            )
        };
        match note {
            Note::Started(position) => Happening::Started {
                behaviour: self.behaviour_name(member, position),
            },
            Note::Suspending(goal) => Happening::Suspending { goal: name(goal) },
            Note::Suspended(goal) => Happening::Suspended { goal: name(goal) },
            Note::Resuming(goal) => Happening::Resuming { goal: name(goal) },
            Note::Resumed(goal) => Happening::Resumed { goal: name(goal) },
            Note::Aborting(node) => Happening::Aborting {
                goal: task(node).0,
                line: task(node).1,
                copy: self.copy_number(member, node),
                timeout: self.is_timer(node),
            },
            Note::Aborted(node) => Happening::Aborted {
                goal: task(node).0,
                line: task(node).1,
            },
            Note::Method(method, node) => {
                let (goal, line) = task(node);
                let method = match method {
                    Method::Suspend => "suspend",
                    Method::Resume => "resume",
                    Method::Abort => "abort",
                    Method::Cancel => "cancel",
                };
                Happening::Method {
                    method: method.into(),
                    goal,
                    line,
                }
            }
        }
    }

    pub(super) fn is_timer(&self, node: NodeId) -> bool {
        matches!(&self.design[node].kind, NodeKind::Guard(it) if matches!(it.watch, Watch::Timer(_)))
    }

    /// How many of the member's tasks on the same line, and of the same name, come before this one.
    pub(super) fn copy_number(&self, member: usize, node: NodeId) -> usize {
        let key = |it| (self.line(it), self.goal_name(it), self.is_timer(it));
        let all = self
            .design
            .statements(self.members[member].agent)
            .into_iter();
        let earlier = all.take_while(|&it| it != node);
        let is_alike = |&it: &NodeId| self.design[it].kind.is_reactive() && key(it) == key(node);
        earlier.filter(is_alike).count()
    }

    pub(super) fn line(&self, node: NodeId) -> usize {
        self.design.sources.line(self.design[node].span)
    }

    pub(super) fn goal_name(&self, node: NodeId) -> String {
        match &self.design[node].kind {
            NodeKind::Goal(goal) => goal.name.text.clone(),
            _ => String::new(),
        }
    }
}

impl Stepper<'_> {
    /// The whole state, as the first step of a trace.
    pub fn record_start(&self) -> Step {
        Step {
            kind: StepKind::Start,
            agent: None,
            thread: None,
            events: Vec::new(),
            changes: self.values(self.machine.lasting_slots()),
        }
    }

    /// The step, or the move of the world, that is being visited.
    pub fn record(&mut self) -> Step {
        let machine = self.machine;
        // The earliest write of a slot has its value before the step.
        let before: BTreeMap<Slot, Word> = self.written().iter().rev().copied().collect();
        let changed = before
            .range(..machine.variable_slots)
            .filter(|&(&slot, &old)| {
                machine.variable_at(slot).is_local || self.words()[slot as usize] != old
            });
        let changes = self.values(changed.map(|(&slot, _)| slot));
        let events = self.events().to_vec().into_iter();
        let mut events: Vec<_> = events.filter_map(|event| self.happening(event)).collect();
        let member = self.mover().map(|member| &machine.members[member]);
        for &thread in member.iter().flat_map(|member| &member.threads) {
            if let Some(&left) = before.get(&machine.threads[thread].control) {
                self.record_rest(thread, (left as usize, &before), &mut events);
            }
        }
        let (kind, thread) = match self.actor() {
            Some(Actor::Thread(thread)) => (StepKind::Agent, machine.thread_name(thread)),
            Some(Actor::Timeout(_)) => (StepKind::Agent, None),
            Some(Actor::HostSuspends | Actor::HostAborts(_)) => (StepKind::Host, None),
            None => (StepKind::World, None),
        };
        Step {
            kind,
            agent: member.map(|member| member.name.clone()),
            thread,
            events,
            changes,
        }
    }

    fn values(&self, slots: impl Iterator<Item = Slot>) -> Map<String, Json> {
        let value = |slot| self.machine.slot_value(slot, self.words()[slot as usize]);
        slots
            .map(|slot| (self.machine.slot_name(slot), value(slot)))
            .collect()
    }

    /// The thread has left this rest, where the slots that the step wrote had these values.
    fn record_rest(
        &mut self,
        thread: usize,
        (left, before): (usize, &BTreeMap<Slot, Word>),
        events: &mut Vec<Happening>,
    ) {
        let (machine, new, holds) = (self.machine, self.rest(thread), self.held_by(thread));
        let mut swapped = before.clone();
        let mut swap = |stepper: &mut Self| {
            (swapped.iter_mut()).for_each(|(&slot, word)| {
                std::mem::swap(word, &mut stepper.words_mut()[slot as usize])
            });
        };
        swap(self);
        let held = self.named_by(&machine.threads[thread].rests[left].locks);
        swap(self);
        let name = |&lock| machine.held_name(lock);
        let taken = holds.iter().filter(|lock| !held.contains(lock));
        events.splice(
            ..0,
            taken.map(|lock| Happening::Locked {
                variable: name(lock),
            }),
        );
        let freed = held.iter().filter(|lock| !holds.contains(lock));
        events.extend(freed.map(|lock| Happening::Unlocked {
            variable: name(lock),
        }));
        if let (Some((Pause::Await | Pause::Running, _)), Some(&wait)) =
            (new.resume, new.within.first())
        {
            events.push(Happening::Waits {
                line: self.machine.line(wait),
            });
        }
    }

    fn happening(&mut self, event: Event) -> Option<Happening> {
        let (machine, design) = (self.machine, self.machine.design);
        Some(match event {
            Event::Began(goal) => Happening::Began {
                goal: machine.goal_name(goal),
            },
            Event::Achieved(goal) => Happening::Achieved {
                goal: machine.goal_name(goal),
            },
            Event::Failed(goal) => Happening::Failed {
                goal: machine.goal_name(goal),
            },
            Event::Ended(succeeded) => Happening::Ended { succeeded },
            Event::Round(iter) => Happening::Round {
                line: machine.line(iter),
            },
            Event::Chose(node, position) => Happening::Chose {
                position,
                line: machine.line(design[node].kind.children()[position as usize]),
            },
            Event::Picked(node, word) => {
                let NodeKind::Pick(pick) = &design[node].kind else {
                    return None;
                };
                let binder = &design[pick.binder];
                let any_integer = Shape::Int {
                    low: None,
                    high: None,
                };
                let shape = machine
                    .instance
                    .shape(design, &binder.ty)
                    .unwrap_or(any_integer);
                Happening::Picked {
                    name: binder.name.text.clone(),
                    value: to_json(design, &machine.value(&shape, &[word])),
                    line: machine.line(node),
                }
            }
            Event::Started(op) => self.action(op)?,
            Event::Scheduled(note) => machine.scheduling(self.mover()?, note),
            Event::Performed(_) | Event::Turn(_) | Event::Passed(_) => return None,
        })
    }

    fn action(&mut self, op: OpId) -> Option<Happening> {
        let (machine, op) = (self.machine, &self.machine.ops[op as usize]);
        let OpKind::Perform(perform) = &op.kind else {
            return None;
        };
        let arguments = perform.arguments.iter().map(|(shape, scalars)| {
            let words = scalars
                .iter()
                .map(|scalar| self.evaluate(scalar).unwrap_or_default());
            to_json(
                machine.design,
                &machine.value(shape, &Vec::from_iter(words)),
            )
        });
        Some(Happening::Did {
            action: machine.design[perform.action].name.text.clone(),
            arguments: arguments.collect(),
            succeeded: self.events().iter().find_map(|event| match event {
                Event::Performed(succeeded) => Some(*succeeded),
                _ => None,
            }),
            line: machine.line(op.node?),
        })
    }
}
