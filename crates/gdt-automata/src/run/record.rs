//! From what a stepper has just done to a step of a trace.

use std::collections::BTreeMap;

use gdt_core::design::{NodeId, NodeKind};
use serde_json::{Map, Value as Json};

use super::trace::to_json;
use super::{Happening, Step, StepKind};
use crate::automaton::Pause;
use crate::instance::{Shape, show_value};
use crate::machine::formula::{Slot, Word};
use crate::machine::{Event, Machine, OpId, OpKind, Stepper};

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

    pub(super) fn slot_value(&self, slot: Slot, word: Word) -> Json {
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
        if let Some(member) = self.mover()
            && let Some(&left) = before.get(&machine.members[member].control)
        {
            self.record_rest(member, left as usize, &mut events);
        }
        Step {
            kind: self.mover().map_or(StepKind::World, |_| StepKind::Agent),
            agent: self
                .mover()
                .map(|member| machine.members[member].name.clone()),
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

    fn record_rest(&self, member: usize, left: usize, events: &mut Vec<Happening>) {
        let (old, new) = (&self.machine.members[member].rests[left], self.rest(member));
        let name = |&variable: &usize| self.machine.variables[variable].name.clone();
        let taken = new.locks.iter().filter(|lock| !old.locks.contains(lock));
        events.splice(
            ..0,
            taken.map(|lock| Happening::Locked {
                variable: name(lock),
            }),
        );
        let freed = old.locks.iter().filter(|lock| !new.locks.contains(lock));
        events.extend(freed.map(|lock| Happening::Unlocked {
            variable: name(lock),
        }));
        if let (Some((Pause::Await, _)), Some(&wait)) = (new.resume, new.within.first()) {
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
            Event::Performed(_) => return None,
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
