//! A random run of the interpreter, in the lines that the driver reads.

use fastrand::Rng;
use gdt_oracle::design::{NodeId, NodeKind, Owner, VarId, Variable};
use gdt_oracle::interpreter::{Actor, End, Event, Instance, Situation, Transition};

struct Script<'a> {
    module: &'a str,
    instance: &'a Instance<'a>,
}

/// The design has no fault.
pub fn random_run(module: &str, instance: &Instance, seed: u64) -> String {
    let (script, mut rng) = (Script { module, instance }, Rng::with_seed(seed));
    let Some(start) = rng.choice(instance.starts().unwrap()) else {
        return String::new();
    };
    let mut now = start.reached().unwrap().clone();
    let mut lines = vec!["run".to_owned()];
    for (number, member) in instance.members.iter().enumerate() {
        let open = script.cells(&now, number, |var| {
            var.owner == Owner::Agent(member.agent) && var.initial.is_none()
        });
        let name = &instance.design[member.agent].name.text;
        lines.push(format!(
            "member|{module}|{name}|{}|{open}",
            member.id.unwrap_or(0)
        ));
    }
    for _ in 0..40 {
        if let Some(moved) = rng
            .choice(instance.world_moves(&now).unwrap())
            .filter(|_| rng.bool())
        {
            now = moved.reached().unwrap().clone();
        }
        let member = rng.usize(..instance.members.len());
        if let Some(step) = pick(instance.steps(&now, member).unwrap(), &now, &mut rng) {
            lines.extend(script.step(&now, member, &step));
            now = step.reached().cloned().unwrap_or(now);
        }
    }
    lines.join("\n") + "\n"
}

/// A controller prefers a step that does something to one that waits or is refused, so this does.
fn pick(mut steps: Vec<Transition>, now: &Situation, rng: &mut Rng) -> Option<Transition> {
    let host_is_quiet = rng.u8(..4) > 0;
    steps.retain(|step| !(host_is_quiet && step.by == Some(Actor::Host)));
    rng.shuffle(&mut steps);
    steps.into_iter().min_by_key(|step| match step.reached() {
        Some(next) if next != now => 0,
        None => 1,
        Some(_) => 2,
    })
}

impl Script<'_> {
    fn step(&self, before: &Situation, member: usize, step: &Transition) -> Vec<String> {
        let End::Reached(after) = &step.end else {
            return vec![self.line(before, member, "||Refused|", before)];
        };
        let (mut choices, mut answer, mut ending) =
            (String::new(), "Continue or Wait|".to_owned(), None);
        let (mut request, is_hosts) = (String::new(), step.by == Some(Actor::Host));
        for event in &step.events {
            match event {
                Event::Suspended { goal } if is_hosts => request = self.request("suspend", *goal),
                Event::Aborted { task } if is_hosts => request = self.request("abort", *task),
                Event::Resumed { goal } => request = self.request("resume", *goal),
                Event::Chose { taken, open, .. } if open.len() > 1 => {
                    choices += &format!("{taken} {open:?};")
                }
                Event::Performed {
                    action,
                    arguments,
                    succeeded,
                } if !self.instance.design[*action].is_assignment => {
                    let name = self.instance.design[*action]
                        .name
                        .text
                        .replace("act", "Act");
                    answer =
                        format!("Perform({name}) or Perform({name} |{succeeded} {arguments:?}");
                }
                Event::RootEnded { achieved } if after.minds[member].is_finished() => {
                    ending = Some(if *achieved {
                        "Finished(Achieved"
                    } else {
                        "Finished(Failed"
                    });
                }
                _ => {}
            }
        }
        if let Some(ending) = ending.filter(|_| answer.starts_with("Continue")) {
            answer = format!("Continue or {ending}|");
        }
        let mut lines = vec![self.line(
            before,
            member,
            &format!("{request}|{choices}|{answer}"),
            after,
        )];
        lines.extend(ending.map(|ending| self.line(after, member, &format!("||{ending}|"), after)));
        lines
    }

    fn request(&self, verb: &str, goal: NodeId) -> String {
        match &self.instance.design[goal].kind {
            NodeKind::Goal(goal) => format!("{verb} {}", goal.name.text.to_uppercase()),
            _ => unreachable!("the host names a goal"),
        }
    }

    fn line(&self, before: &Situation, member: usize, middle: &str, after: &Situation) -> String {
        let environment = |at| self.cells(at, member, |var| var.owner.is_environment());
        let own = self.cells(after, member, |var| {
            var.owner == Owner::Agent(self.instance.members[member].agent)
        });
        let (held, locks) = (
            self.locks(before, |other| other != member),
            self.locks(after, |other| other == member),
        );
        format!(
            "step|{}|{member}|{}|{held}|{middle}|{}|{own}|{locks}",
            self.module,
            environment(before),
            environment(after)
        )
    }

    fn cells(&self, at: &Situation, member: usize, wanted: impl Fn(&Variable) -> bool) -> String {
        let vars = self
            .instance
            .design
            .var_ids()
            .filter(|&var| wanted(&self.instance.design[var]));
        let cells = vars.flat_map(|var| &at.state[self.instance.place(Some(member), var)]);
        format!("{:?}", Vec::from_iter(cells))
    }

    fn locks(&self, at: &Situation, of: impl Fn(usize) -> bool) -> String {
        let design = self.instance.design;
        let is_held = |&var: &VarId| {
            let mut holders = at.minds.iter().enumerate();
            design[var].owner.is_environment()
                && holders.any(|(member, mind)| of(member) && mind.locks(design).contains(&var))
        };
        Vec::from_iter(
            design
                .var_ids()
                .filter(is_held)
                .map(|var| design[var].name.text.as_str()),
        )
        .join(" ")
    }
}
