//! Each trace of `gdt run`, which steps the automata, is a run of the interpreter.

use std::collections::HashSet;

use gdt_oracle::design::{ActionId, NodeId, NodeKind, Owner};
use gdt_oracle::generate::Sample;
use gdt_oracle::interpreter::{Actor, Event, Instance, Situation, Transition};
use serde_json::Value;

use super::{MIXES, ask, list, pairs, text};

/// A value of the generator's types, as the interpreter holds it.
fn cell(value: &Value) -> i64 {
    let mode = || {
        ["idle", "busy", "done"]
            .iter()
            .position(|name| value == name)
    };
    let number = value.as_i64().or(value.as_bool().map(i64::from));
    number.unwrap_or_else(|| mode().expect("a mode") as i64)
}

struct Follower<'a> {
    instance: &'a Instance<'a>,
    /// For each member, as a trace writes it.
    members: Vec<String>,
    /// For each cell but those of goals, its name in a trace and its place in a state.
    cells: Vec<(String, usize)>,
}

impl<'a> Follower<'a> {
    fn new(instance: &'a Instance<'a>, start: &Value) -> Self {
        let design = instance.design;
        let members = Vec::from_iter(instance.members.iter().map(|member| {
            let id = member.id.map_or(String::new(), |id| format!("[{id}]"));
            format!("{}{id}", design[member.agent].name.text)
        }));
        let mut cells = Vec::new();
        for var in design.var_ids() {
            let owners = (0..members.len()).filter(|&member| {
                design[var].owner == Owner::Agent(instance.members[member].agent)
            });
            for owner in owners
                .map(Some)
                .chain(design[var].owner.is_environment().then_some(None))
            {
                let prefix = owner.map_or(String::new(), |member| format!("{}.", members[member]));
                let name = format!("{prefix}{}", design[var].name.text);
                let listed = start["changes"].as_object().expect("every cell").keys();
                let names = Vec::from_iter(
                    listed
                        .filter(|cell| **cell == name || cell.starts_with(&format!("{name}[")))
                        .cloned(),
                );
                assert_eq!(
                    names.len(),
                    instance.place(owner, var).len(),
                    "{name} in {start}"
                );
                cells.extend(names.into_iter().zip(instance.place(owner, var)));
            }
        }
        Self {
            instance,
            members,
            cells,
        }
    }

    /// The interpreter's transitions that this step of a trace may be.
    fn candidates(&self, from: Option<&Situation>, step: &Value) -> Vec<Transition> {
        let member = self.members.iter().position(|name| step["agent"] == *name);
        let transitions = match (from, member) {
            (None, _) => self.instance.starts(),
            (Some(from), None) => self.instance.world_moves(from),
            (Some(from), Some(member)) => self.instance.steps(from, member),
        };
        transitions.expect("the design is small")
    }

    fn has_the_values(&self, from: Option<&Situation>, to: &Situation, step: &Value) -> bool {
        self.cells.iter().all(|(name, place)| {
            let changed = step["changes"].get(name).map(cell);
            changed.or(from.map(|from| from.state[*place])) == Some(to.state[*place])
        })
    }

    fn action(&self, action: ActionId) -> &str {
        &self.instance.design[action].name.text
    }

    fn goal(&self, goal: NodeId) -> &str {
        match &self.instance.design[goal].kind {
            NodeKind::Goal(goal) => &goal.name.text,
            _ => unreachable!("only a goal ends"),
        }
    }

    fn has_the_events(&self, transition: &Transition, step: &Value) -> bool {
        let ours = transition.events.iter().filter_map(|event| match event {
            Event::Chose { taken, .. } => Some(format!("chose {taken}")),
            Event::Performed {
                action,
                arguments,
                succeeded,
            } => Some(format!(
                "did {} {:?} {succeeded}",
                self.action(*action),
                Vec::from_iter(arguments.iter().flatten())
            )),
            Event::GoalEnded { goal, achieved } => Some(format!("{} {achieved}", self.goal(*goal))),
            Event::Started { .. } => Some("started".to_owned()),
            Event::Suspended { .. } => Some("suspending".to_owned()),
            Event::Resumed { .. } => Some("resuming".to_owned()),
            Event::Aborted { .. } => Some("aborting".to_owned()),
            Event::RootEnded { .. } => None,
        });
        // Only an agent with threads says that its behaviour has started.
        let is_threaded = step.to_string().contains(r#""event":"started""#);
        let ours = ours.filter(|event| is_threaded || event != "started");
        let theirs =
            step.get("events")
                .map_or(&[][..], list)
                .iter()
                .filter_map(|event| match text(&event["event"]) {
                    "chose" => Some(format!("chose {}", event["position"])),
                    word @ ("started" | "suspending" | "resuming" | "aborting") => {
                        Some(word.to_owned())
                    }
                    "picked" => Some(format!("chose {}", cell(&event["value"]))),
                    "did" => {
                        let arguments = Vec::from_iter(list(&event["arguments"]).iter().map(cell));
                        Some(format!(
                            "did {} {arguments:?} {}",
                            text(&event["action"]),
                            event["succeeded"]
                        ))
                    }
                    ending @ ("achieved" | "failed") => {
                        Some(format!("{} {}", text(&event["goal"]), ending == "achieved"))
                    }
                    _ => None,
                });
        ours.eq(theirs) && (transition.by == Some(Actor::Host)) == (step["kind"] == "host")
    }

    /// Where the step may lead, if the interpreter takes it with no fault.
    fn follow(&self, from: Option<&Situation>, step: &Value) -> Vec<Situation> {
        let leads_to = |transition: &Transition| {
            let to = transition
                .reached()
                .filter(|_| transition.faults.is_empty())?;
            (self.has_the_values(from, to, step) && self.has_the_events(transition, step))
                .then(|| to.clone())
        };
        self.candidates(from, step)
            .iter()
            .filter_map(leads_to)
            .collect()
    }
}

/// How many steps were followed, and whether they ended in a fault.
fn follow_a_run(sample: &Sample, instance: &Instance, seed: u32) -> (usize, bool) {
    let report = ask(
        "run",
        &["--seed", &seed.to_string(), "--steps", "60"],
        sample,
    );
    let trace = list(&report["trace"]);
    let follower = trace.first().map(|start| Follower::new(instance, start));
    let fault = list(&report["faults"])
        .first()
        .map(|fault| text(&fault["kind"]));
    // Steps of two threads may look alike, so a trace may lead to several situations.
    let mut now = HashSet::from([None]);
    for (number, step) in trace.iter().enumerate() {
        let follower = follower.as_ref().expect("the trace has a start");
        let next = now
            .iter()
            .flat_map(|from| follower.follow(from.as_ref(), step));
        let next = HashSet::from_iter(next.map(Some));
        if next.is_empty() {
            let tried = now
                .iter()
                .flat_map(|from| follower.candidates(from.as_ref(), step));
            let mut met = tried.flat_map(|transition| transition.faults);
            let is_the_fault =
                number + 1 == trace.len() && met.any(|met| Some(met.kind.name()) == fault);
            assert!(
                is_the_fault,
                "with --seed {seed}, the interpreter has no step {number}: {step}\n{sample}"
            );
            return (number, true);
        }
        now = next;
    }
    let is_real = |kind| {
        sample
            .findings
            .kinds()
            .iter()
            .any(|real| real.name() == kind)
    };
    assert!(
        fault.is_none_or(is_real),
        "with --seed {seed}, {fault:?} is no fault of\n{sample}"
    );
    (trace.len(), fault.is_some())
}

#[test]
fn the_interpreter_can_follow_each() {
    let (mut steps, mut faults) = (0, 0);
    for sample in MIXES.into_iter().flat_map(|mix| pairs(mix, 20)) {
        let is_finite = !sample.findings.sampled && sample.findings.cut_short.is_none();
        let Some(instance) = Instance::at_defaults(&sample.design).filter(|_| is_finite) else {
            continue;
        };
        for seed in 0..2 {
            let (followed, is_faulty) = follow_a_run(&sample, &instance, seed);
            steps += followed;
            faults += usize::from(is_faulty);
        }
    }
    println!("{steps} steps and {faults} faults");
    assert!(
        steps >= 2_000 && faults >= 30,
        "only {steps} steps and {faults} faults were compared"
    );
}
