//! A random run of the interpreter, as the JSON that the driver reads.

use fastrand::Rng;
use gdt_oracle::design::{Owner, VarId, Variable};
use gdt_oracle::interpreter::{Actor, End, Event, Instance, Situation, Transition};
use serde_json::{Value, json};

struct Script<'a> {
    instance: &'a Instance<'a>,
}

/// The design has no fault.
pub fn random_run(instance: &Instance, seed: u64) -> Option<Value> {
    let (script, mut rng) = (Script { instance }, Rng::with_seed(seed));
    let mut now = rng
        .choice(instance.starts().unwrap())?
        .reached()
        .unwrap()
        .clone();
    let members = instance.members.iter().enumerate().map(|(number, member)| {
        let initial = script.cells(&now, number, |var| var.owner == Owner::Agent(member.agent) && var.initial.is_none());
        json!({ "agent": instance.design[member.agent].name.text, "id": member.id, "initial": initial })
    });
    let (members, mut steps) = (Vec::from_iter(members), Vec::new());
    for _ in 0..40 {
        if let Some(moved) = rng
            .choice(instance.world_moves(&now).unwrap())
            .filter(|_| rng.bool())
        {
            now = moved.reached().unwrap().clone();
        }
        let member = rng.usize(..instance.members.len());
        if let Some(step) = script.pick(instance.steps(&now, member).unwrap(), &now, &mut rng) {
            steps.extend(script.step(&now, member, &step));
            now = step.reached().cloned().unwrap_or(now);
        }
    }
    Some(json!({ "members": members, "steps": steps }))
}

impl Script<'_> {
    /// A controller prefers a step that does something to one that waits or is refused, so this does.
    fn pick(
        &self,
        mut steps: Vec<Transition>,
        now: &Situation,
        rng: &mut Rng,
    ) -> Option<Transition> {
        let (host_is_quiet, takes_time) = (rng.u8(..4) > 0, rng.u8(..3) == 0);
        steps.retain(|step| match step.by {
            Some(Actor::Host) => !host_is_quiet,
            Some(Actor::Clock) => takes_time,
            by => by != Some(Actor::Stall),
        });
        // A refused step does not say whether the host had ended its action.
        let ends = |step: &Transition| step.events.iter().any(|event| self.end_of(event).is_some());
        steps.retain(|step| !ends(step) || (!takes_time && step.reached().is_some()));
        rng.shuffle(&mut steps);
        let minds =
            |at: &Situation| Vec::from_iter(at.minds.iter().map(|mind| mind.without_responses()));
        steps.into_iter().min_by_key(|step| match step.reached() {
            Some(next) if next.state != now.state || minds(next) != minds(now) => 0,
            None => 1,
            Some(_) => 2,
        })
    }

    /// If the event is a long action's end, whether that is a `sleep`.
    fn end_of(&self, event: &Event) -> Option<bool> {
        let Event::Performed { action, .. } = event else {
            return None;
        };
        self.instance.design[*action]
            .long
            .filter(|long| long.end == *action)
            .map(|long| long.is_sleep)
    }

    fn step(&self, before: &Situation, member: usize, step: &Transition) -> Vec<Value> {
        let End::Reached(after) = &step.end else {
            return vec![self.line(before, member, before, &["Refused", "WaitUntil"])];
        };
        let (mut line, mut ending) = (
            self.line(before, member, after, &["Continue", "Wait", "WaitUntil"]),
            None,
        );
        line["expires"] = json!(step.by == Some(Actor::Clock));
        for event in &step.events {
            match (event, self.end_of(event)) {
                (Event::Suspended { .. }, _) if step.by == Some(Actor::Host) => {
                    line["request"] = json!("suspend")
                }
                (Event::Aborted { .. }, _) if step.by == Some(Actor::Host) => {
                    line["request"] = json!("abort")
                }
                (Event::Resumed { .. }, _) => line["request"] = json!("resume"),
                (Event::Chose { taken, open, .. }, _) if open.len() > 1 => line["choices"]
                    .as_array_mut()
                    .unwrap()
                    .push(json!([taken, open])),
                (_, Some(true)) => line["expires"] = json!(true),
                (Event::Performed { succeeded, .. }, Some(false)) => {
                    line["ends"] = json!(succeeded)
                }
                (
                    Event::Performed {
                        action,
                        arguments,
                        succeeded,
                    },
                    None,
                ) => {
                    let action = &self.instance.design[*action];
                    if !action.is_assignment && !action.long.is_some_and(|long| long.is_sleep) {
                        let arguments = Vec::from_iter(arguments.iter().flatten());
                        line["answers"] = json!(["Perform"]);
                        line["action"] = json!({ "name": action.name.text, "arguments": arguments, "succeeded": succeeded });
                    }
                }
                (Event::RootEnded { achieved }, _) if after.minds[member].is_finished() => {
                    ending = Some(if *achieved { "ACHIEVED" } else { "FAILED" });
                    line["answers"].as_array_mut().unwrap().push(json!(ending));
                }
                _ => {}
            }
        }
        [line]
            .into_iter()
            .chain(ending.map(|ending| self.line(after, member, after, &[ending])))
            .collect()
    }

    fn line(
        &self,
        before: &Situation,
        member: usize,
        after: &Situation,
        answers: &[&str],
    ) -> Value {
        let environment = |at| self.cells(at, member, |var| var.owner.is_environment());
        json!({
            "member": member,
            "sensed": environment(before),
            "held": self.locks(before, |other| other != member),
            "choices": [],
            "answers": answers,
            "env": environment(after),
            "own": self.cells(after, member, |var| var.owner == Owner::Agent(self.instance.members[member].agent)),
            "locks": self.locks(after, |other| other == member),
        })
    }

    fn cells(&self, at: &Situation, member: usize, wanted: impl Fn(&Variable) -> bool) -> Vec<i64> {
        let vars = self
            .instance
            .design
            .var_ids()
            .filter(|&var| wanted(&self.instance.design[var]));
        vars.flat_map(|var| &at.state[self.instance.place(Some(member), var)])
            .copied()
            .collect()
    }

    /// A lock on a whole array covers its cells, if those have locks. The players know which do.
    fn locks(&self, at: &Situation, of: impl Fn(usize) -> bool) -> Vec<String> {
        let design = self.instance.design;
        let holders = at.minds.iter().enumerate().filter(|it| of(it.0));
        let held = holders.flat_map(|(_, mind)| mind.locks(design));
        let name = |(var, cell): (VarId, Vec<i64>)| match &cell[..] {
            [] => design[var].name.text.clone(),
            [index] => format!("{}[{index}]", design[var].name.text),
            _ => unreachable!("a random design's arrays have one index"),
        };
        held.map(name).collect()
    }
}
